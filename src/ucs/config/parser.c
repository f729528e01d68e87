/* Fills, changes, copies and releases the structs that tables describe. */
#include <ucs/config/source.h>
#include <ucs/config/walk.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>

#include <errno.h>
#include <stdlib.h>

static bool is_alias(const ucs_config_field_t *field)
{
    return field->dfl_value == NULL && field->parser.write != NULL;
}

/* UCC reads its own file, and leaves a line's comment in the value. Returns whether it had one. */
static bool drop_comment(char *text)
{
    char *comment = strstr(text, " #");

    if (comment != NULL) {
        *comment = '\0';
    }
    return comment != NULL;
}

/* Reads into a member that holds nothing. */
static ucs_status_t read_value(const ucs_config_field_t *field, void *member, const char *name,
                               const char *value, const char *origin)
{
    const ucs_config_parser_t *parser = &field->parser;
    char allowed[512] = "";

    errno = 0;
    char *text = strdup(value);
    /* A number may have a plus sign. Where "auto" has no meaning of its own, it is the default. */
    bool ok = text != NULL &&
              (parser->read(ucs_unquote(text), member, parser->arg) ||
               (drop_comment(text) && parser->read(ucs_unquote(text), member, parser->arg)) ||
               (text[0] == '+' && text[1] >= '0' && text[1] <= '9' &&
                parser->read(text + 1, member, parser->arg)) ||
               (errno != ENOMEM && ucs_same_word(text, "auto") && field->dfl_value != NULL &&
                parser->read(field->dfl_value, member, parser->arg)));
    bool out_of_memory = errno == ENOMEM;
    free(text);

    if (ok) {
        return UCS_OK;
    }
    if (out_of_memory) {
        ucs_error("cannot store the setting %s: out of memory", name);
        return UCS_ERR_NO_MEMORY;
    }
    parser->help(allowed, sizeof(allowed), parser->arg);
    ucs_error("%s%s%s cannot be '%.200s': use %s", origin, *origin == '\0' ? "" : ": ", name, value,
              allowed);
    return UCS_ERR_INVALID_PARAM;
}

static ucs_status_t try_value(const ucs_config_field_t *field, const char *name, const char *value,
                              const char *origin)
{
    _Alignas(max_align_t) char scratch[UCS_CONFIG_MEMBER_MAX] = {0};
    ucs_status_t status = read_value(field, scratch, name, value, origin);

    if (status == UCS_OK) {
        field->parser.release(scratch, field->parser.arg);
    }
    return status;
}

ucs_status_t ucs_config_try_value(const ucs_config_field_t *field, const char *name,
                                  const char *value)
{
    return try_value(field, name, value, "");
}

/* A trial comes first, so that a bad value leaves the old one. */
static ucs_status_t replace_value(const ucs_config_field_t *field, void *member, const char *name,
                                  const char *value, const char *origin)
{
    ucs_status_t status = try_value(field, name, value, origin);

    if (status != UCS_OK) {
        return status;
    }
    field->parser.release(member, field->parser.arg);
    return read_value(field, member, name, value, origin);
}

/* Releases the fields before `end`, or all of them if it is NULL. */
static void release_fields(void *opts, const ucs_config_field_t *fields,
                           const ucs_config_field_t *end)
{
    for (const ucs_config_field_t *field = fields;
         field != NULL && field != end && field->name != NULL; field++) {
        if (!is_alias(field)) {
            field->parser.release((char *)opts + field->offset, field->parser.arg);
        }
    }
}

void ucs_config_parser_release_opts(void *opts, ucs_config_field_t *fields)
{
    release_fields(opts, fields, NULL);
}

ucs_status_t ucs_config_parser_set_default_values(void *opts, ucs_config_field_t *fields)
{
    for (const ucs_config_field_t *field = fields; field != NULL && field->name != NULL; field++) {
        void *member = (char *)opts + field->offset;
        ucs_status_t status = UCS_OK;

        if (field->parser.write == NULL) {
            const char *overrides = field->dfl_value == NULL ? "" : field->dfl_value;

            status = field->parser.read(overrides, member, field->parser.arg)
                         ? UCS_OK
                         : UCS_ERR_INVALID_PARAM;
        } else if (!is_alias(field)) {
            status = read_value(field, member, field->name, field->dfl_value, "");
        }
        if (status != UCS_OK) {
            release_fields(opts, fields, field);
            return status;
        }
    }
    return UCS_OK;
}

ucs_status_t ucs_config_parser_clone_opts(const void *source, void *dest,
                                          ucs_config_field_t *fields)
{
    for (const ucs_config_field_t *field = fields; field != NULL && field->name != NULL; field++) {
        if (is_alias(field)) {
            continue;
        }
        ucs_status_t status = field->parser.clone((const char *)source + field->offset,
                                                  (char *)dest + field->offset, field->parser.arg);
        if (status != UCS_OK) {
            release_fields(dest, fields, field);
            return status;
        }
    }
    return UCS_OK;
}

ucs_status_t ucs_config_parser_set_value(void *opts, ucs_config_field_t *fields, const char *prefix,
                                         const char *name, const char *value)
{
    ucs_status_t status = UCS_ERR_NO_ELEM;

    for (ucs_config_walk_t walk = {.fields = fields, .prefix = prefix};
         ucs_config_walk_next(&walk);) {
        if (ucs_config_walk_match(&walk, name) > 0) {
            status = replace_value(walk.field, (char *)opts + walk.offset, name, value, "");
            if (status != UCS_OK) {
                break;
            }
        }
    }
    return status;
}

ucs_status_t ucs_config_parser_get_value(void *opts, ucs_config_field_t *fields, const char *name,
                                         char *value, size_t max)
{
    for (ucs_config_walk_t walk = {.fields = fields}; ucs_config_walk_next(&walk);) {
        const ucs_config_parser_t *parser = &walk.field->parser;

        if (ucs_config_walk_match(&walk, name) > 0) {
            return parser->write(value, max, (char *)opts + walk.offset, parser->arg)
                       ? UCS_OK
                       : UCS_ERR_INVALID_PARAM;
        }
    }
    return UCS_ERR_NO_ELEM;
}

/*
 * The assignment that decides a setting: from the latest source, then with the application's own
 * prefix, then with the most exact name, then the newest.
 */
static const ucs_config_var_t *choose(const ucs_config_walk_t *walk, const char *env_prefix,
                                      const ucs_config_var_t *const lists[3])
{
    const ucs_config_var_t *best = NULL;
    int best_rank = 0;

    for (size_t i = 0; i < 3; i++) {
        for (const ucs_config_var_t *var = lists[i]; var != NULL; var = var->next) {
            int own_prefix;
            const char *name = ucs_config_strip_prefix(var->name, env_prefix, &own_prefix);
            int exactness = name == NULL ? 0 : ucs_config_walk_match(walk, name);
            int rank = ((int)var->source * 2 + own_prefix) * (UCS_CONFIG_DEPTH_MAX + 2) + exactness;

            if (exactness > 0 && rank > best_rank) {
                best = var;
                best_rank = rank;
            }
        }
    }
    return best;
}

static ucs_status_t apply(void *opts, const ucs_config_global_list_entry_t *entry,
                          const char *env_prefix, const ucs_config_var_t *const lists[3],
                          bool ignore_errors)
{
    for (ucs_config_walk_t walk = {.fields = entry->table, .prefix = entry->prefix};
         ucs_config_walk_next(&walk);) {
        const ucs_config_var_t *var = choose(&walk, env_prefix, lists);

        if (var == NULL) {
            continue;
        }
        ucs_status_t status = replace_value(walk.field, (char *)opts + walk.offset, var->name,
                                            var->value, var->origin);
        if (status != UCS_OK && !(ignore_errors && status == UCS_ERR_INVALID_PARAM)) {
            return status;
        }
    }
    return UCS_OK;
}

ucs_status_t ucs_config_fill(void *opts, const ucs_config_global_list_entry_t *entry,
                             const char *env_prefix, const ucs_config_var_t *more,
                             bool ignore_errors)
{
    ucs_config_var_t *env = NULL;

    env_prefix = env_prefix == NULL ? UCS_DEFAULT_ENV_PREFIX : env_prefix;
    ucs_status_t status = ucs_config_parser_set_default_values(opts, entry->table);
    if (status != UCS_OK || entry->table == NULL) {
        return status;
    }
    status = ucs_config_vars_from_env(&env, env_prefix);
    if (status == UCS_OK) {
        const ucs_config_var_t *lists[] = {more, env, ucs_config_file_vars()};

        status = apply(opts, entry, env_prefix, lists, ignore_errors);
    }
    ucs_config_vars_free(env);
    if (status != UCS_OK) {
        release_fields(opts, entry->table, NULL);
    }
    return status;
}

ucs_status_t ucs_config_parser_fill_opts(void *opts, ucs_config_global_list_entry_t *entry,
                                         const char *env_prefix, int ignore_errors)
{
    return ucs_config_fill(opts, entry, env_prefix, NULL, ignore_errors);
}

/* Sets a nested struct to its table's defaults, and then applies "NAME=value;NAME=value". */
int ucs_config_sscanf_table(const char *text, void *dest, const void *arg)
{
    ucs_config_field_t *fields = (ucs_config_field_t *)arg;

    if (ucs_config_parser_set_default_values(dest, fields) != UCS_OK) {
        return 0;
    }
    while (*text != '\0') {
        size_t length = strcspn(text, ";");
        char item[512];

        ucs_strncpy_safe(item, text, ucs_min(length + 1, sizeof(item)));
        char *value = item + strcspn(item, "=");
        bool complete = *value == '=' && length < sizeof(item);
        *value++ = '\0';
        if (!complete || ucs_config_parser_set_value(dest, fields, NULL, item, value) != UCS_OK) {
            ucs_error("the default '%s' does not fit its table of settings", text);
            release_fields(dest, fields, NULL);
            return 0;
        }
        text += length + (text[length] == ';');
    }
    return 1;
}

ucs_status_t ucs_config_clone_table(const void *source, void *dest, const void *arg)
{
    return ucs_config_parser_clone_opts(source, dest, (ucs_config_field_t *)arg);
}

void ucs_config_release_table(void *value, const void *arg)
{
    release_fields(value, arg, NULL);
}

void ucs_config_help_table(char *text, size_t max, const void *arg UCS_V_UNUSED)
{
    snprintf(text, max, "NAME=value;NAME=value");
}
