/* Copies of a few pages. The first line is written last, since a reader may be polling it. */
#include <ucs/arch/copy.h>

#include <ucs/arch/cpu.h>

enum {
    UCS_COPY_PAGES_MAX = 64 * 1024 /* Beyond this the C library knows better. */
};

static void ucs_copy_by_library(char *to, const char *from, size_t length)
{
    size_t head = UCS_CACHE_LINE - (uintptr_t)to % UCS_CACHE_LINE;

    memcpy(to + head, from + head, length - head);
    memcpy(to, from, UCS_CACHE_LINE);
}

/* All that depends on the processor's model. The default is good everywhere. */
static struct {
    void (*copy_pages)(char *to, const char *from, size_t length);
} ucs_cpu = {.copy_pages = ucs_copy_by_library};

#if defined(__x86_64__) && defined(__GLIBC__)
#include <cpuid.h>
#include <immintrin.h>

__attribute__((target("avx2"))) static inline void ucs_copy_line(char *to, const char *from)
{
    __m256i low = _mm256_loadu_si256((const __m256i *)from);
    __m256i high = _mm256_loadu_si256((const __m256i *)from + 1);

    _mm256_storeu_si256((__m256i *)to, low);
    _mm256_storeu_si256((__m256i *)to + 1, high);
}

__attribute__((target("avx2"))) static void ucs_copy_by_loop(char *to, const char *from,
                                                             size_t length)
{
    for (size_t at = 64 - (uintptr_t)to % 64; at + 128 <= length; at += 128) {
        ucs_copy_line(to + at, from + at);
        ucs_copy_line(to + at + 64, from + at + 64);
    }
    ucs_copy_line(to + length - 128, from + length - 128);
    ucs_copy_line(to + length - 64, from + length - 64);
    ucs_copy_line(to, from);
}

/* Between the cores of AMD's Zen 1 to 4, glibc's `rep movsb` is up to twice as slow as a loop. */
UCS_F_CTOR static void ucs_cpu_detect(void)
{
    unsigned signature = 0, unused;

    __builtin_cpu_init();
    if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx2") &&
        __get_cpuid(1, &signature, &unused, &unused, &unused) &&
        (signature >> 8 & 0xf) + (signature >> 20 & 0xff) <= 0x19) {
        ucs_cpu.copy_pages = ucs_copy_by_loop;
    }
}
#endif

#ifdef __x86_64__
#include <emmintrin.h>

void ucs_copy_streaming(void *to, const void *from, size_t length)
{
    size_t head = UCS_CACHE_LINE - (uintptr_t)to % UCS_CACHE_LINE, at = head;

    for (; at + UCS_CACHE_LINE <= length; at += UCS_CACHE_LINE) {
        const __m128i *source = UCS_PTR_BYTE_OFFSET(from, at);
        __m128i *target = UCS_PTR_BYTE_OFFSET(to, at);
        _mm_stream_si128(target, _mm_loadu_si128(source));
        _mm_stream_si128(target + 1, _mm_loadu_si128(source + 1));
        _mm_stream_si128(target + 2, _mm_loadu_si128(source + 2));
        _mm_stream_si128(target + 3, _mm_loadu_si128(source + 3));
    }
    ucs_copy_small(UCS_PTR_BYTE_OFFSET(to, at), UCS_PTR_BYTE_OFFSET(from, at), length - at);
    ucs_copy_small(to, from, head);
    _mm_sfence();
}
#else
void ucs_copy_streaming(void *to, const void *from, size_t length)
{
    ucs_copy_pages(to, from, length);
}
#endif

void ucs_copy_pages(void *to, const void *from, size_t length)
{
    if (length > UCS_COPY_PAGES_MAX) {
        memcpy(to, from, length);
    } else {
        ucs_cpu.copy_pages(to, from, length);
    }
}
