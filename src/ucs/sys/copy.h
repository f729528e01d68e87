/* Copying bytes on the data path, and getting cache lines ready for it. */
#ifndef UCS_SYS_COPY_H
#define UCS_SYS_COPY_H

#include <ucs/sys/compiler_def.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    UCS_COPY_SMALL = 96,
    UCS_COPY_PAGES_MIN = 2048,
    UCS_STREAM_LINE = 64,
    UCS_STREAM_MIN = 1648
};

BEGIN_C_DECLS

/* Like memcpy, for UCS_COPY_PAGES_MIN bytes or more. */
void ucs_copy_pages(void *to, const void *from, size_t length);
/* Like memcpy, for lines that have been asked for ahead. On AMD a loop then beats `rep movsb`. */
void ucs_copy_fetched(void *to, const void *from, size_t length);

/*
 * Whether this is one of AMD's Zen 1 to 4. Between their cores `rep movsb` can be twice as slow as
 * a loop, and ucs_prefetch_write may do nothing for a line that the core holds only to read.
 */
bool ucs_cpu_is_early_zen(void) __attribute__((const));

END_C_DECLS

/* Copies the first and the last `width` bytes, which may overlap. */
static inline void ucs_copy_ends(void *to, const void *from, size_t length, size_t width)
{
    memcpy(to, from, width);
    memcpy((char *)to + length - width, (const char *)from + length - width, width);
}

/* Copies up to UCS_COPY_SMALL bytes with no call, so that its caller need save no registers. */
static inline __attribute__((always_inline)) void ucs_copy_small(void *to, const void *from,
                                                                 size_t length)
{
    if (length - 8 <= 8) {
        ucs_copy_ends(to, from, length, 8);
    } else if (length > 64) {
        ucs_copy_ends((char *)to + 32, (const char *)from + 32, length - 32, 32);
        memcpy(to, from, 32);
    } else if (length > 32) {
        ucs_copy_ends(to, from, length, 32);
    } else if (length > 16) {
        ucs_copy_ends(to, from, length, 16);
    } else if (length >= 4) {
        ucs_copy_ends(to, from, length, 4);
    } else if (length != 0) {
        ucs_copy_ends(to, from, length, 1);
        ((char *)to)[length / 2] = ((const char *)from)[length / 2];
    }
}

/* Like memcpy, but quicker for a few bytes, and an empty copy may have null pointers. */
static inline __attribute__((always_inline)) void ucs_copy(void *to, const void *from,
                                                           size_t length)
{
    if (length <= UCS_COPY_SMALL) {
        ucs_copy_small(to, from, length);
    } else if (length < UCS_COPY_PAGES_MIN) {
        memcpy(to, from, length);
    } else {
        ucs_copy_pages(to, from, length);
    }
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

static inline bool ucs_cpu_is_amd(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

static inline bool ucs_cpu_is_late_zen(void)
{
    return ucs_cpu_is_amd() && !ucs_cpu_is_early_zen();
}

/*
 * The length from which ucs_copy_streaming pays between cores that share no cache. It is known to
 * only on Zen 1 to 4. On Zen 5 it is slower at any distance.
 */
static inline size_t ucs_copy_streaming_min(void)
{
    return ucs_cpu_is_early_zen() ? (size_t)UCS_STREAM_MIN : SIZE_MAX;
}

/* Fills a whole cache line without bringing it into this core's cache. It is not ordered. */
static inline void ucs_stream_line(void *line, const void *from)
{
#if defined(__x86_64__)
    typedef long long vector_t __attribute__((vector_size(16)));

#pragma GCC unroll 4
    for (size_t i = 0; i < UCS_STREAM_LINE / sizeof(vector_t); i++) {
        vector_t value;
        memcpy(&value, (const char *)from + i * sizeof(value), sizeof(value));
        __asm__("movntdq %1, %0" : "=m"(((vector_t *)line)[i]) : "x"(value));
    }
#else
    memcpy(line, from, UCS_STREAM_LINE);
#endif
}

/* Puts what ucs_stream_line has written in place before any later store. */
static inline void ucs_stream_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("sfence" ::: "memory");
#endif
}

/*
 * Copies to memory that a distant core will read, and pads the last line with zeros.
 * The bytes are in place before any later store.
 */
static inline void ucs_copy_streaming(void *to, const void *from, size_t length)
{
    size_t gap = -(uintptr_t)to % UCS_STREAM_LINE, head = gap < length ? gap : length, at = head;
    char last[UCS_STREAM_LINE] = {0};

    for (; length - at >= UCS_STREAM_LINE; at += UCS_STREAM_LINE) {
        ucs_stream_line((char *)to + at, (const char *)from + at);
    }
    if (at != length) {
        memcpy(last, (const char *)from + at, length - at);
        ucs_stream_line((char *)to + at, last);
    }
    ucs_stream_fence();
    memcpy(to, from, head); /* Last, since the reader may be polling this line. */
}

#endif
