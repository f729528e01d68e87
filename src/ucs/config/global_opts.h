/* The settings that belong to the process, not to a context. They are read when libucs loads. */
#ifndef UCS_GLOBAL_OPTS_H
#define UCS_GLOBAL_OPTS_H

#include <ucs/config/types.h>
#include <ucs/type/status.h>

#include <stdio.h>

BEGIN_C_DECLS

/* Only the first member is where UCX has it, since that is the one its log macros read. */
typedef struct {
    ucs_log_component_config_t log_component;
    char *log_file;
    char *module_dir;
    int warn_unused_env_vars;
} ucs_global_opts_t;

extern ucs_global_opts_t ucs_global_opts;

/* `name` has no prefix: "LOG_LEVEL". Another name gets UCS_ERR_NO_ELEM, and nothing is logged. */
ucs_status_t ucs_global_opts_set_value(const char *name, const char *value);
ucs_status_t ucs_global_opts_get_value(const char *name, char *value, size_t max);

/* Prints the process's settings, in the form that `flags` choose. */
void ucs_global_opts_print(FILE *stream, ucs_config_print_flags_t flags);

END_C_DECLS

#endif
