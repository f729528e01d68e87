/* How threads may share an object. */
#ifndef UCS_THREAD_MODE_H
#define UCS_THREAD_MODE_H

#include <ucs/sys/compiler_def.h>

BEGIN_C_DECLS

typedef enum {
    UCS_THREAD_MODE_SINGLE,     /* Only the thread that made it. */
    UCS_THREAD_MODE_SERIALIZED, /* Any thread, one at a time. */
    UCS_THREAD_MODE_MULTI,      /* Any threads at once. */
    UCS_THREAD_MODE_LAST
} ucs_thread_mode_t;

/* Indexed by mode, and ended by NULL. */
extern const char *ucs_thread_mode_names[];

END_C_DECLS

#endif
