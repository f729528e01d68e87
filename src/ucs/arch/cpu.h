/* The processor: its cache line, and hints to it. Only this folder knows which one it is. */
#ifndef UCS_ARCH_CPU_H
#define UCS_ARCH_CPU_H

#define UCS_CACHE_LINE 64
/* Words with different writers are kept this far apart, since lines are loaded in pairs. */
#define UCS_CACHE_LINE_PAIR (2 * UCS_CACHE_LINE)

/* Tells the processor that the caller is spinning. */
static inline void ucs_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Asks for a cache line in order to write it, which takes it from other cores. */
static inline void ucs_prefetch_write(const void *address)
{
#if defined(__x86_64__)
    /* The builtin gives a plain prefetch unless the build is for newer processors only. */
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

#endif
