/* Where values come from: files, the environment and the program, as lists of assignments. */
#ifndef UCS_CONFIG_SOURCE_H
#define UCS_CONFIG_SOURCE_H

#include <ucs/config/parser.h>

#include <stdbool.h>

BEGIN_C_DECLS

/* A later source overrides an earlier one. */
typedef enum {
    UCS_CONFIG_FROM_FILE,
    UCS_CONFIG_FROM_NAMED_FILE,
    UCS_CONFIG_FROM_ENVIRONMENT,
    UCS_CONFIG_FROM_PROGRAM
} ucs_config_source_t;

/* Lists hold the newest first. A fault in a file has an empty name, and is told by the value. */
typedef struct ucs_config_var {
    struct ucs_config_var *next;
    ucs_config_source_t source;
    char *name; /* In full: "UCX_TLS". */
    char *value;
    char *origin; /* "path:line", or empty. */
} ucs_config_var_t;

/* Adds a copy of an assignment. The name is `prefix` and `name` together. */
ucs_status_t ucs_config_vars_add(ucs_config_var_t **list_p, ucs_config_source_t source,
                                 const char *prefix, const char *name, const char *value);
void ucs_config_vars_free(ucs_config_var_t *list);

/* Adds what a file assigns. One that does not exist assigns nothing. */
ucs_status_t ucs_config_vars_read(ucs_config_var_t **list_p, ucs_config_source_t source,
                                  const char *path);

/* Like ucs_config_parser_fill_opts, with more assignments to choose from. */
ucs_status_t ucs_config_fill(void *opts, const ucs_config_global_list_entry_t *entry,
                             const char *env_prefix, const ucs_config_var_t *more,
                             bool ignore_errors);

/* Warns of the faults and unknown names in a list. */
void ucs_config_vars_check(const ucs_config_var_t *list, const char *env_prefix);

/*
 * Tries a value on every registered table that has the name, which has no "UCX_". With none, and
 * unless it is one to ignore, it logs the nearest name at the diag level: programs probe for names.
 * Either fault is UCS_ERR_INVALID_PARAM.
 */
ucs_status_t ucs_config_validate(const char *name, const char *value);

/* Whether a table has a name, as ucs_config_parser_set_value takes it. */
bool ucs_config_has_field(const ucs_config_field_t *fields, const char *prefix, const char *name);

/* How many letters must be added, dropped, changed or swapped to turn one word into the other. */
unsigned ucs_config_distance(const char *a, const char *b);

/*
 * Prints as NAME=value the assignments in force, of the program's (`more`), the environment and
 * ucx.conf, to known names that are not in the table `printed`.
 */
void ucs_config_print_assigned(FILE *stream, const char *env_prefix, const ucs_config_var_t *more,
                               const ucs_config_field_t *printed);

END_C_DECLS

/* Adds what a file's text assigns. It changes the text, which has a NUL after its `length` bytes.
 */
ucs_status_t ucs_config_vars_parse(ucs_config_var_t **list_p, ucs_config_source_t source,
                                   const char *path, char *text, size_t length);

/* What the ucx.conf files assign. The first call, from the library's constructor, reads them. */
const ucs_config_var_t *ucs_config_file_vars(void);

/* Adds the environment's variables that may have this prefix, or a more general form of it. */
ucs_status_t ucs_config_vars_from_env(ucs_config_var_t **list_p, const char *env_prefix);

/* The part of a name after `env_prefix` or a more general form of it, or NULL. */
const char *ucs_config_strip_prefix(const char *name, const char *env_prefix, int *rank_p);

#endif
