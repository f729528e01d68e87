/*
 * Settings. A table describes the members of a struct, and the parser fills that struct from the
 * defaults, then ucx.conf, then the environment:
 *
 *   static ucs_config_field_t my_table[] = {
 *       {"SEG_SIZE", "8k", "What it does.", offsetof(my_config_t, seg_size),
 *        UCS_CONFIG_TYPE_MEMUNITS},
 *       {0}};
 *   UCS_CONFIG_DECLARE_TABLE(my_table, "My transport", "MY_", my_config_t)
 *
 * That setting is UCX_MY_SEG_SIZE. As in UCX, plain UCX_SEG_SIZE counts when it is not set.
 */
#ifndef UCS_CONFIG_PARSER_H
#define UCS_CONFIG_PARSER_H

#include <ucs/config/types.h>
#include <ucs/config/values.h>
#include <ucs/datastruct/list.h>

#include <stdio.h>

BEGIN_C_DECLS

#define UCS_DEFAULT_ENV_PREFIX "UCX_"

/* A table ends with a NULL name. A field with no default is another name for the same member. */
typedef struct ucs_config_field {
    const char *name;
    const char *dfl_value;
    const char *doc;
    size_t offset;
    ucs_config_parser_t parser;
} ucs_config_field_t;

typedef struct ucs_config_global_list_entry {
    const char *name;   /* A title. */
    const char *prefix; /* Of its settings' names, after "UCX_". */
    ucs_config_field_t *table;
    size_t size; /* Of the struct. */
    ucs_list_link_t list;
    uint8_t flags; /* Not used. */
} ucs_config_global_list_entry_t;

#define UCS_CONFIG_DECLARE_TABLE(fields, title, name_prefix, type)                                 \
    static ucs_config_global_list_entry_t fields##_config_entry = {                                \
        title, name_prefix, fields, sizeof(type), {NULL, NULL}, 0};
#define UCS_CONFIG_GET_TABLE(fields) (&fields##_config_entry)

/* The tables that are known: their names are accepted, suggested and printed. */
extern ucs_list_link_t ucs_config_global_list;

/* Adds a table to that list, unless it is there. Call it from a constructor. */
void ucs_config_register(ucs_config_global_list_entry_t *entry);

/*
 * Fills a struct. With an `env_prefix` like "MPI_UCX_" or "UCX_MPI_", names that start so override
 * those that start with "UCX_". A bad value is logged, and fails the call with
 * UCS_ERR_INVALID_PARAM unless `ignore_errors` is set. After a failure there is nothing to release.
 */
ucs_status_t ucs_config_parser_fill_opts(void *opts, ucs_config_global_list_entry_t *entry,
                                         const char *env_prefix, int ignore_errors);
/* Fills a struct with the defaults alone. */
ucs_status_t ucs_config_parser_set_default_values(void *opts, ucs_config_field_t *fields);
/* Fills `dest` with a deep copy, which is released separately. */
ucs_status_t ucs_config_parser_clone_opts(const void *source, void *dest,
                                          ucs_config_field_t *fields);
/* Frees what the fields own, but not the struct. */
void ucs_config_parser_release_opts(void *opts, ucs_config_field_t *fields);

/*
 * `name` has no "UCX_", and may start with the table's `prefix`, which may be NULL. A name that is
 * not in the table gets UCS_ERR_NO_ELEM, silently. A bad value is logged and changes nothing.
 */
ucs_status_t ucs_config_parser_set_value(void *opts, ucs_config_field_t *fields, const char *prefix,
                                         const char *name, const char *value);
/* Writes a setting's value as text, in at most `max` bytes. */
ucs_status_t ucs_config_parser_get_value(void *opts, ucs_config_field_t *fields, const char *name,
                                         char *value, size_t max);

/* Prints the settings whose full names contain `filter`, or all of them if it is NULL. */
void ucs_config_parser_print_opts(FILE *stream, const char *title, const void *opts,
                                  ucs_config_field_t *fields, const char *table_prefix,
                                  const char *env_prefix, ucs_config_print_flags_t flags,
                                  const char *filter);

/*
 * Loads the modules, then prints every table of a list, normally &ucs_config_global_list with
 * UCS_DEFAULT_ENV_PREFIX, as the environment sets it. Then, in comments, it lists the settings
 * that are accepted but have no effect: those that are set or, with UCS_CONFIG_PRINT_HIDDEN, all.
 */
void ucs_config_parser_print_all_opts(FILE *stream, const char *env_prefix,
                                      ucs_config_print_flags_t flags, ucs_list_link_t *list,
                                      const char *filter);

/* Whether a name, without "UCX_", is one of UCX's that is accepted even if no table has it. */
int ucs_config_is_ignored(const char *name);

/*
 * Writes what a condition in ucx.conf is matched with: this host's "CPU vendor", "CPU model" or
 * "Product name". Returns `text`, or NULL for another name.
 */
const char *ucs_config_host_fact(const char *name, char *text, size_t max);

/* Warns of each unknown UCX_ name in ucx.conf and the environment, once per process. */
void ucs_config_parser_print_env_vars_once(const char *env_prefix);

END_C_DECLS

#endif
