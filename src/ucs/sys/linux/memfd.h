/* Files that live only in memory, for segments and for the lifeline. */
#ifndef UCS_SYS_LINUX_MEMFD_H
#define UCS_SYS_LINUX_MEMFD_H

#include <stddef.h>

/* Makes one of zeros that cannot be resized. Returns -1 and sets errno, and logs nothing. */
int ucs_memfd_open(const char *label, size_t size);
/* The same, but the caller adds its own seals, and F_SEAL_SEAL. */
int ucs_memfd_open_sealable(const char *label, size_t size);

#endif
