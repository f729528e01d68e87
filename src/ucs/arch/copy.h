/* Copying bytes on the data path. */
#ifndef UCS_ARCH_COPY_H
#define UCS_ARCH_COPY_H

#include <ucs/sys/compiler_def.h>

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

#endif
