/* What libucs offers to other Windows-only code. */
#ifndef UCS_SYS_WINDOWS_SYSTEM_H
#define UCS_SYS_WINDOWS_SYSTEM_H

#include <ucs/sys/compiler_def.h>

BEGIN_C_DECLS

enum {
    UCS_ERROR_TEXT_MAX = 256
};

/* Writes one line, like "Access denied (error 5)", and returns `text`. */
const char *ucs_windows_error_text(uint32_t error, char text[UCS_ERROR_TEXT_MAX]);

/* Starts Winsock, once. That cannot be done while a DLL is being loaded. */
void ucs_winsock_start(void);

END_C_DECLS

#endif
