/* The host's identity, under the name that clients know. */
#ifndef UCS_UID_H
#define UCS_UID_H

#include <ucs/sys/compiler_def.h>

BEGIN_C_DECLS

/* Equal in all processes that run on one kernel. */
uint64_t ucs_get_system_id(void);

END_C_DECLS

#endif
