/* The monotonic clock, which the vDSO serves without a system call. */
#include <ucs/sys/clock.h>

#include <time.h>

uint64_t ucs_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * UCS_NS_PER_SEC + now.tv_nsec;
}
