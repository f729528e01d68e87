/*
 * The context that uct_worker_create asks for. Weft runs every callback inside a progress call, so
 * it has nothing to lock or defer, and all modes behave alike.
 */
#ifndef UCS_ASYNC_FWD_H
#define UCS_ASYNC_FWD_H

#include <ucs/config/types.h>
#include <ucs/time/time_def.h>
#include <ucs/type/status.h>

BEGIN_C_DECLS

typedef struct ucs_async_context ucs_async_context_t;

/* Fails only if the mode is unknown, or when out of memory. */
ucs_status_t ucs_async_context_create(ucs_async_mode_t mode, ucs_async_context_t **async_p);
/* Frees it. Destroy its workers first. */
void ucs_async_context_destroy(ucs_async_context_t *async);

END_C_DECLS

#endif
