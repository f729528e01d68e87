/* Lets a client note its own allocations. Weft logs them at the trace level, and keeps no totals.
 */
#ifndef UCS_MEMTRACK_H
#define UCS_MEMTRACK_H

#include <ucs/sys/compiler_def.h>

BEGIN_C_DECLS

/* Notes that `size` bytes were allocated for the purpose `name`. */
void ucs_memtrack_allocated(void *address, size_t size, const char *name);
/* Notes that an allocation is about to be freed. */
void ucs_memtrack_releasing(void *address);

END_C_DECLS

#endif
