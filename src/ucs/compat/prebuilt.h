/* All that exists only for clients. This header is not installed, as UCX declares these in none. */
#ifndef UCS_COMPAT_PREBUILT_H
#define UCS_COMPAT_PREBUILT_H

#include <ucs/compat/class.h>
#include <ucs/compat/crc.h>
#include <ucs/compat/helpers.h>
#include <ucs/compat/pgtable.h>
#include <ucs/compat/profile.h>

BEGIN_C_DECLS

/* malloc and free. `name` says what the memory is for. */
void *ucs_malloc(size_t size, const char *name);
void ucs_free(void *address);

/* Asks for no signal handlers, which Weft never installs. */
void ucs_debug_disable_signals(void);

/* For a client's own failed assertion: logs it and aborts. Weft never calls it. */
void ucs_fatal_error_format(const char *file, unsigned line, const char *function,
                            const char *format, ...) UCS_F_NORETURN UCS_F_PRINTF(4, 5);

END_C_DECLS

#endif
