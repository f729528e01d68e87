/* Copies of a few pages. The first line is written last, since a reader may be polling it. */
#include <ucs/sys/copy.h>

#include <stdatomic.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum {
    FETCHED_MAX = 8 * 1024,
    TUNED_MAX = 64 * 1024 /* Beyond this the C library knows better. */
};

bool ucs_cpu_is_early_zen(void)
{
#if defined(__x86_64__)
    static _Atomic unsigned known_family; /* Asking a virtual processor takes microseconds. */
    unsigned family = atomic_load_explicit(&known_family, memory_order_relaxed);
    unsigned signature = 0, unused;

    if (family == 0 && __get_cpuid(1, &signature, &unused, &unused, &unused)) {
        family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
        atomic_store_explicit(&known_family, family, memory_order_relaxed);
    }
    return family >= 0x17 && family <= 0x19 && __builtin_cpu_is("amd");
#else
    return false;
#endif
}

#if defined(__x86_64__) && defined(__GLIBC__)
#include <immintrin.h>

__attribute__((target("avx2"))) static inline void copy_line(char *to, const char *from)
{
    __m256i low = _mm256_loadu_si256((const __m256i *)from);
    __m256i high = _mm256_loadu_si256((const __m256i *)from + 1);

    _mm256_storeu_si256((__m256i *)to, low);
    _mm256_storeu_si256((__m256i *)to + 1, high);
}

__attribute__((target("avx2"))) static void copy_lines(char *to, const char *from, size_t length)
{
    for (size_t at = 64 - (uintptr_t)to % 64; at + 128 <= length; at += 128) {
        copy_line(to + at, from + at);
        copy_line(to + at + 64, from + at + 64);
    }
    copy_line(to + length - 128, from + length - 128);
    copy_line(to + length - 64, from + length - 64);
    copy_line(to, from);
}
#endif

void ucs_copy_pages(void *to, const void *from, size_t length)
{
    if (length > TUNED_MAX) {
        memcpy(to, from, length);
        return;
    }
#if defined(__x86_64__) && defined(__GLIBC__)
    if (ucs_cpu_is_early_zen() && __builtin_cpu_supports("avx2")) {
        copy_lines(to, from, length);
        return;
    }
#endif
    size_t head = 64 - (uintptr_t)to % 64;
    memcpy((char *)to + head, (const char *)from + head, length - head);
    memcpy(to, from, 64);
}

void ucs_copy_fetched(void *to, const void *from, size_t length)
{
#if defined(__x86_64__) && defined(__GLIBC__)
    if (length >= UCS_COPY_PAGES_MIN && length <= FETCHED_MAX && ucs_cpu_is_amd() &&
        __builtin_cpu_supports("avx2")) {
        copy_lines(to, from, length);
        return;
    }
#endif
    ucs_copy(to, from, length);
}
