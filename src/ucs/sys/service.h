/*
 * The service thread, which answers for a process that is busy outside the library. It runs while
 * any watch exists, with signals blocked. A forked child starts with no watches.
 */
#ifndef UCS_SYS_SERVICE_H
#define UCS_SYS_SERVICE_H

#include <ucs/sys/poller.h>

BEGIN_C_DECLS

typedef struct ucs_watch ucs_watch_t;

/*
 * Runs on the service thread when the descriptor is readable, and must not block. Returns true to
 * go on watching, or false to pause until ucs_watch_resume. It may start and stop watches.
 */
typedef bool (*ucs_watch_func_t)(void *arg);

/* Has `func` run whenever `fd` is readable. The caller still owns the descriptor. */
ucs_status_t ucs_watch_start(ucs_fd_t fd, ucs_watch_func_t func, void *arg, ucs_watch_t **watch_p);

/* May be called from any thread, even while the function that asked for the pause is returning. */
void ucs_watch_resume(ucs_watch_t *watch);

/* When this returns the function is not running, unless it is the caller, and never will again. */
void ucs_watch_stop(ucs_watch_t *watch);

END_C_DECLS

#endif
