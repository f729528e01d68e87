/* What libucs offers to other Windows-only code. */
#ifndef UCS_SYS_WINDOWS_SYSTEM_H
#define UCS_SYS_WINDOWS_SYSTEM_H

#include <ucs/sys/compiler_def.h>
#include <ucs/sys/sockaddr.h>

#include <stdbool.h>

BEGIN_C_DECLS

enum {
    UCS_ERROR_TEXT_MAX = 256
};

/* Writes one line, like "Access denied (error 5)", and returns `text`. */
const char *ucs_windows_error_text(uint32_t error, char text[UCS_ERROR_TEXT_MAX]);

/* Starts Winsock, once. That cannot be done while a DLL is being loaded. */
void ucs_winsock_start(void);

/* A wait in the system's thread pool, to be set with SetThreadpoolWait. */
typedef struct ucs_pool_wait {
    PTP_WAIT wait;
    PTP_CLEANUP_GROUP group;
} ucs_pool_wait_t;

/* Returns false with the last error set. It must be closed either way. */
bool ucs_pool_wait_open(ucs_pool_wait_t *self, PTP_WAIT_CALLBACK callback, void *arg);
/* On return the callback is not running, and never will again. Does nothing to all zeros. */
void ucs_pool_wait_close(ucs_pool_wait_t *self);

END_C_DECLS

#endif
