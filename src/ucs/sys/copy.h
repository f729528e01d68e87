/* Copying bytes on the data path. */
#ifndef UCS_SYS_COPY_H
#define UCS_SYS_COPY_H

#include <stddef.h>
#include <string.h>

/* Like memcpy, but a word or two costs no call, and an empty copy may have null pointers. */
static inline void ucs_copy(void *to, const void *from, size_t length)
{
    if (length - 8 <= 8) {
        memcpy(to, from, 8);
        memcpy((char *)to + length - 8, (const char *)from + length - 8, 8);
    } else if (length != 0) {
        memcpy(to, from, length);
    }
}

#endif
