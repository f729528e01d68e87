/* What the system lets this process use. */
#ifndef UCS_SYS_LIMIT_H
#define UCS_SYS_LIMIT_H

#include <ucs/sys/compiler_def.h>

#include <stddef.h>

BEGIN_C_DECLS

/* Bytes: the least of the host's memory, and the limits of the process and its control groups. */
size_t ucs_memory_limit(void);

END_C_DECLS

#endif
