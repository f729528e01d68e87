/* The monotonic clock, which the vDSO serves without a system call. */
#include <ucs/sys/clock.h>

#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * UCS_NS_PER_SEC + now.tv_nsec;
}

uint64_t ucs_clock_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t ucs_clock_coarse_ns(void)
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
}
