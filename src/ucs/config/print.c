/* Prints settings in the form of a ucx.conf, so that the output can be read back. */
#include <ucs/config/walk.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/module.h>
#include <ucs/sys/string.h>

#include <stdlib.h>

static void print_doc(FILE *stream, const ucs_config_field_t *field)
{
    char allowed[512] = "";

    fprintf(stream, "#\n");
    for (const char *line = field->doc == NULL ? "" : field->doc; *line != '\0';) {
        int length = (int)strcspn(line, "\n");

        /* Long lines are broken at a space. */
        for (int end = length > 96 ? 96 : 0; end > 0 && length > 96; end--) {
            length = line[end] == ' ' ? end : length;
        }
        fprintf(stream, "# %.*s\n", length, line);
        line += length + (line[length] != '\0');
    }
    field->parser.help(allowed, sizeof(allowed), field->parser.arg);
    fprintf(stream, "#\n# syntax:    %s\n#\n", allowed);
}

/* Compares them as printed, since one value can be spelled in many ways. */
static bool is_default(const ucs_config_field_t *field, const char *value)
{
    const ucs_config_parser_t *parser = &field->parser;
    _Alignas(max_align_t) char scratch[UCS_CONFIG_MEMBER_MAX] = {0};
    char text[UCS_CONFIG_VALUE_MAX] = "";

    if (!parser->read(field->dfl_value, scratch, parser->arg)) {
        return false;
    }
    parser->write(text, sizeof(text), scratch, parser->arg);
    parser->release(scratch, parser->arg);
    return strcmp(text, value) == 0;
}

void ucs_config_parser_print_opts(FILE *stream, const char *title, const void *opts,
                                  ucs_config_field_t *fields, const char *table_prefix,
                                  const char *env_prefix, ucs_config_print_flags_t flags,
                                  const char *filter)
{
    bool title_due = (flags & UCS_CONFIG_PRINT_HEADER) && title != NULL;

    for (ucs_config_walk_t walk = {.fields = fields, .prefix = table_prefix};
         ucs_config_walk_next(&walk);) {
        const ucs_config_field_t *field = walk.field;
        char name[256], value[UCS_CONFIG_VALUE_MAX] = "";

        snprintf(name, sizeof(name), "%s%s%s", env_prefix == NULL ? "" : env_prefix,
                 ucs_config_walk_prefix(&walk), field->name);
        if (field->dfl_value == NULL || (filter != NULL && strstr(name, filter) == NULL)) {
            continue;
        }
        if (title_due) {
            fprintf(stream, "\n#\n# %s\n#\n\n", title);
            title_due = false;
        }
        if (!(flags & UCS_CONFIG_PRINT_CONFIG)) {
            continue;
        }
        if (flags & UCS_CONFIG_PRINT_DOC) {
            print_doc(stream, field);
        }
        field->parser.write(value, sizeof(value), (const char *)opts + walk.offset,
                            field->parser.arg);
        bool commented = (flags & UCS_CONFIG_PRINT_COMMENT_DEFAULT) && is_default(field, value);
        fprintf(stream, "%s%s=%s\n%s", commented ? "# " : "", name, value,
                flags & UCS_CONFIG_PRINT_DOC ? "\n" : "");
    }
}

void ucs_config_parser_print_all_opts(FILE *stream, const char *env_prefix,
                                      ucs_config_print_flags_t flags, ucs_list_link_t *list,
                                      const char *filter)
{
    ucs_config_global_list_entry_t *entry;

    ucs_modules_load();
    ucs_list_for_each (entry, list, list) {
        void *opts = calloc(1, entry->size + 1);

        if (opts == NULL) {
            ucs_sys_error("print the settings of '%s'", entry->name);
        } else if (ucs_config_parser_fill_opts(opts, entry, env_prefix, true) == UCS_OK) {
            ucs_config_parser_print_opts(stream, entry->name, opts, entry->table, entry->prefix,
                                         env_prefix, flags, filter);
            ucs_config_parser_release_opts(opts, entry->table);
        }
        free(opts);
    }
    if (flags & UCS_CONFIG_PRINT_CONFIG) {
        ucs_config_print_ignored(stream, flags & UCS_CONFIG_PRINT_HIDDEN, filter);
    }
}
