/* What valgrind cannot see for itself. Outside it, a call costs a few instructions. */
#ifndef UCS_SYS_MEMCHECK_H
#define UCS_SYS_MEMCHECK_H

#include <stddef.h>

#if defined(__ELF__) && __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#endif

/* Says that bytes count as initialised, since another process or a device may have written them. */
static inline void ucs_memcheck_written(const void *address, size_t length)
{
#ifdef VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE
    VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(address, length);
#endif
    (void)address, (void)length;
}

#endif
