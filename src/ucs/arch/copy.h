/* Copying bytes on the data path. */
#ifndef UCS_ARCH_COPY_H
#define UCS_ARCH_COPY_H

#include <ucs/sys/compiler_def.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    UCS_COPY_SMALL = 96,
    UCS_COPY_PAGES_MIN = 2048
};

BEGIN_C_DECLS

/* Like memcpy, for UCS_COPY_PAGES_MIN bytes or more. */
void ucs_copy_pages(void *to, const void *from, size_t length);

/*
 * The same by streaming stores, which go to memory and not to this core's cache. That is the
 * quicker way to a reader that shares no cache with it. The bytes are ordered before any later
 * store.
 */
void ucs_copy_streaming(void *to, const void *from, size_t length);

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

typedef volatile uint64_t __attribute__((may_alias, aligned(1))) ucs_word64_t;
typedef volatile uint32_t __attribute__((may_alias, aligned(1))) ucs_word32_t;
typedef volatile uint16_t __attribute__((may_alias, aligned(1))) ucs_word16_t;

/*
 * Copies 1, 2, 4 or 8 bytes by one store, and returns false for any other length. The other copies,
 * like memcpy, may store a word twice, and so set a flag again that its reader has just cleared.
 */
static inline __attribute__((always_inline)) bool ucs_copy_word(void *to, const void *from,
                                                                size_t length)
{
    if (length > 8) {
        return false;
    }
    if (length == 8) {
        *(ucs_word64_t *)to = *(const ucs_word64_t *)from;
    } else if (length == 4) {
        *(ucs_word32_t *)to = *(const ucs_word32_t *)from;
    } else if (length == 2) {
        *(ucs_word16_t *)to = *(const ucs_word16_t *)from;
    } else if (length == 1) {
        *(volatile char *)to = *(const char *)from;
    } else {
        return false;
    }
    return true;
}

/* ucs_copy and memmove, for memory that another thread or process may be watching. */

static inline __attribute__((always_inline)) void ucs_copy_watched(void *to, const void *from,
                                                                   size_t length)
{
    if (!ucs_copy_word(to, from, length)) {
        ucs_copy(to, from, length);
    }
}

static inline void ucs_move_watched(void *to, const void *from, size_t length)
{
    if (!ucs_copy_word(to, from, length)) {
        memmove(to, from, length);
    }
}

#endif
