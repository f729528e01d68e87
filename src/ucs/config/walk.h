/* Visiting the settings of a table, and of the tables nested in it. */
#ifndef UCS_CONFIG_WALK_H
#define UCS_CONFIG_WALK_H

#include <ucs/config/parser.h>

#include <stdbool.h>

enum {
    UCS_CONFIG_DEPTH_MAX = 8,
    /* Tables do not give the size of a member. This is room for any, of a client's types too. */
    UCS_CONFIG_MEMBER_MAX = 1024,
    UCS_CONFIG_VALUE_MAX = 8192 /* As printed. */
};

/* A walk starts as {.fields = table, .prefix = the table's prefix, or NULL}. */
typedef struct ucs_config_walk {
    const ucs_config_field_t *fields;
    const char *prefix;

    /* The setting that was reached, and its member's offset in the outermost struct. */
    const ucs_config_field_t *field;
    size_t offset;

    unsigned depth;
    struct {
        const ucs_config_field_t *next;
        const char *prefix;
        size_t offset;
    } tables[UCS_CONFIG_DEPTH_MAX];
} ucs_config_walk_t;

/* Moves to the next setting, or returns false. */
bool ucs_config_walk_next(ucs_config_walk_t *walk);

/* The prefix that the setting is shown with: the outermost one. */
const char *ucs_config_walk_prefix(const ucs_config_walk_t *walk);

/* Zero unless `name` is the setting's. Then it is 1 with no prefix, and more for an outer one. */
int ucs_config_walk_match(const ucs_config_walk_t *walk, const char *name);

/* Reads a value as the field would, and drops it. A bad one is logged under the name given. */
ucs_status_t ucs_config_try_value(const ucs_config_field_t *field, const char *name,
                                  const char *value);

/* Prints, as comments, the settings that are accepted without effect: all, or those set. */
void ucs_config_print_ignored(FILE *stream, bool all, const char *filter);

#endif
