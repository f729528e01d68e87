/*
 * Copies of a few pages. For these glibc may use `rep movsb`, which on AMD's processors is up to
 * twice as slow as a loop when the lines are in another core's cache.
 */
#include <ucs/sys/copy.h>

#if defined(__x86_64__) && defined(__GLIBC__)
#include <immintrin.h>

enum {
    LOOP_MAX = 64 * 1024 /* Beyond this the C library knows better. */
};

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
    copy_line(to, from); /* Last, since a reader may be polling this line. */
}
#endif

void ucs_copy_pages(void *to, const void *from, size_t length)
{
#if defined(__x86_64__) && defined(__GLIBC__)
    if (length <= LOOP_MAX && __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2")) {
        copy_lines(to, from, length);
        return;
    }
#endif
    memcpy(to, from, length);
}
