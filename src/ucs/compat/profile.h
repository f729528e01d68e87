/* Profiling, which Weft does not do. Installed as <ucs/profile/profile_{defs,on,off}.h> too. */
#ifndef UCS_COMPAT_PROFILE_H
#define UCS_COMPAT_PROFILE_H

#include <ucs/type/status.h>

BEGIN_C_DECLS

typedef void ucs_profile_context_t;

/* Any mode but zero, which is off, gets UCS_ERR_UNSUPPORTED. */
extern const char *ucs_profile_mode_names[];
ucs_status_t ucs_profile_init(unsigned mode, const char *file, size_t max_size,
                              ucs_profile_context_t **context_p);
void ucs_profile_cleanup(ucs_profile_context_t *context);

END_C_DECLS

/* A client that is built for profiling gets plain functions, and records nothing. */
#define UCS_PROFILE_LOC_ID_DISABLED                                      0
#define UCS_PROFILE_CTX_FUNC_ALWAYS(context, type, name, arguments, ...) type name(__VA_ARGS__)
#define UCS_PROFILE_CTX_FUNC_VOID_ALWAYS(context, name, arguments, ...)  void name(__VA_ARGS__)
#define UCS_PROFILE_CTX_RECORD_ALWAYS(...)                               ((void)0)

#endif
