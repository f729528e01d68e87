/* The walk over a table's settings, and the rule for which names a setting answers to. */
#include <ucs/config/source.h>
#include <ucs/config/walk.h>
#include <ucs/sys/text.h>

static void enter(ucs_config_walk_t *walk, const ucs_config_field_t *fields, const char *prefix,
                  size_t offset)
{
    if (fields != NULL && walk->depth < UCS_CONFIG_DEPTH_MAX) {
        walk->tables[walk->depth].next = fields;
        walk->tables[walk->depth].prefix = prefix == NULL ? "" : prefix;
        walk->tables[walk->depth++].offset = offset;
    }
}

bool ucs_config_walk_next(ucs_config_walk_t *walk)
{
    enter(walk, walk->fields, walk->prefix, 0);
    walk->fields = NULL;

    while (walk->depth > 0) {
        const ucs_config_field_t *field = walk->tables[walk->depth - 1].next++;
        size_t base = walk->tables[walk->depth - 1].offset;

        if (field->name == NULL) {
            walk->depth--;
        } else if (field->parser.write == NULL) {
            /* Only a nested table cannot be written. */
            enter(walk, field->parser.arg, field->name, base + field->offset);
        } else {
            walk->field = field;
            walk->offset = base + field->offset;
            return true;
        }
    }
    return false;
}

const char *ucs_config_walk_prefix(const ucs_config_walk_t *walk)
{
    for (unsigned i = 0; i < walk->depth; i++) {
        if (*walk->tables[i].prefix != '\0') {
            return walk->tables[i].prefix;
        }
    }
    return "";
}

/* In UCX, UCX_IB_SL can be overridden by UCX_RC_SL, and that by UCX_RC_VERBS_SL. */
static int match_narrower(const char *field_name, const char *name)
{
    static const char prefixes[][10] = {"IB_", "RC_", "RC_VERBS_"};
    const int count = ucs_static_array_size(prefixes);

    for (int wide = 0; wide < count; wide++) {
        const char *stem = ucs_skip_prefix(field_name, prefixes[wide]);

        for (int narrow = wide + 1; stem != NULL && narrow < count; narrow++) {
            const char *rest = ucs_skip_prefix(name, prefixes[narrow]);

            if (rest != NULL && ucs_same_word(rest, stem)) {
                return 1 + narrow;
            }
        }
    }
    return 0;
}

int ucs_config_walk_match(const ucs_config_walk_t *walk, const char *name)
{
    for (unsigned i = 0; i < walk->depth; i++) {
        const char *rest = ucs_skip_prefix(name, walk->tables[i].prefix);

        if (rest != NULL && rest != name && ucs_same_word(rest, walk->field->name)) {
            return (int)(1 + UCS_CONFIG_DEPTH_MAX - i);
        }
    }
    return ucs_same_word(name, walk->field->name) ? 1 : match_narrower(walk->field->name, name);
}

bool ucs_config_has_field(const ucs_config_field_t *fields, const char *prefix, const char *name)
{
    for (ucs_config_walk_t walk = {.fields = fields, .prefix = prefix};
         ucs_config_walk_next(&walk);) {
        if (ucs_config_walk_match(&walk, name) > 0) {
            return true;
        }
    }
    return false;
}
