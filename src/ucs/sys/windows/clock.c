/* The monotonic clock, from the performance counter. */
#include <ucs/sys/clock.h>

#include <windows.h>

uint64_t ucs_clock_ns(void)
{
    LARGE_INTEGER now, frequency;

    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    /* In two parts, since the plain product would overflow within an hour. */
    return now.QuadPart / frequency.QuadPart * UCS_NS_PER_SEC +
           now.QuadPart % frequency.QuadPart * UCS_NS_PER_SEC / frequency.QuadPart;
}

uint64_t ucs_clock_coarse_ns(void)
{
    return GetTickCount64() * UCS_NS_PER_MS;
}
