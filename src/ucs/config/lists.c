/* The types of setting that hold a list. Spaces around commas, and empty items, do not count. */
#include <ucs/config/parser.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>

#include <stdlib.h>

/* Stands for a UCS_CONFIG_ARRAY_FIELD of any type. */
typedef struct UCS_S_MAY_ALIAS {
    char *items;
    unsigned count;
    unsigned truncated;
} array_t;

UCS_CONFIG_DEFINE_ARRAY(string, sizeof(char *), UCS_CONFIG_TYPE_STRING)

/* Cuts the next item off the list at *rest_p. Returns NULL after the last. */
static char *next_item(char **rest_p)
{
    while (**rest_p != '\0') {
        char *item = *rest_p;
        char *end = item + strcspn(item, ",");

        *rest_p = end + (*end == ',');
        *end = '\0';
        if (*ucs_unquote(item) != '\0') {
            return item;
        }
    }
    return NULL;
}

int ucs_config_sscanf_array(const char *text, void *dest, const void *arg)
{
    const ucs_config_array_t *type = arg;
    size_t capacity = ucs_min(strlen(text) / 2 + 1, (size_t)UCS_CONFIG_ARRAY_MAX);
    array_t array = {.items = calloc(capacity, type->elem_size)};
    char *copy = strdup(text), *rest = copy;
    bool ok = array.items != NULL && copy != NULL;

    for (char *item; ok && (item = next_item(&rest)) != NULL; array.count += ok) {
        ok = array.count < capacity &&
             type->parser.read(item, array.items + array.count * type->elem_size, type->parser.arg);
    }
    free(copy);
    if (ok) {
        *(array_t *)dest = array;
    } else {
        ucs_config_release_array(&array, arg);
    }
    return ok;
}

int ucs_config_sprintf_array(char *text, size_t max, const void *source, const void *arg)
{
    const ucs_config_array_t *type = arg;
    const array_t *array = source;

    ucs_strncpy_safe(text, "", max);
    for (unsigned i = 0; i < array->count; i++) {
        ucs_string_appendf(text, max, "%s", i == 0 ? "" : ",");
        size_t length = strnlen(text, max);
        if (!type->parser.write(text + length, max - length, array->items + i * type->elem_size,
                                type->parser.arg)) {
            return 0;
        }
    }
    return 1;
}

ucs_status_t ucs_config_clone_array(const void *source, void *dest, const void *arg)
{
    const ucs_config_array_t *type = arg;
    const array_t *original = source;
    array_t array = {.items = calloc(original->count + 1, type->elem_size)};

    if (array.items == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    for (; array.count < original->count; array.count++) {
        size_t offset = array.count * type->elem_size;
        ucs_status_t status =
            type->parser.clone(original->items + offset, array.items + offset, type->parser.arg);

        if (status != UCS_OK) {
            ucs_config_release_array(&array, arg);
            return status;
        }
    }
    *(array_t *)dest = array;
    return UCS_OK;
}

void ucs_config_release_array(void *value, const void *arg)
{
    const ucs_config_array_t *type = arg;
    array_t *array = value;

    for (unsigned i = 0; i < array->count; i++) {
        type->parser.release(array->items + i * type->elem_size, type->parser.arg);
    }
    free(array->items);
    *array = (array_t){0};
}

void ucs_config_help_array(char *text, size_t max, const void *arg)
{
    const ucs_config_array_t *type = arg;
    char item[256] = "";

    type->parser.help(item, sizeof(item), type->parser.arg);
    snprintf(text, max, "a list, with commas, of at most %d of: %s", UCS_CONFIG_ARRAY_MAX, item);
}

int ucs_config_sscanf_allow_list(const char *text, void *dest, const void *arg)
{
    bool negate = *text == '^';
    ucs_config_allow_list_t list = {.mode = negate ? UCS_CONFIG_ALLOW_LIST_NEGATE
                                                   : UCS_CONFIG_ALLOW_LIST_ALLOW};
    bool ok = true, has_all = false, has_exclusion = negate;

    if (!ucs_config_sscanf_array(text + negate, &list.array, arg)) {
        return 0;
    }
    for (unsigned i = 0; i < list.array.count; i++) {
        char *name = list.array.names[i];

        /* "^a,^b" can only mean "^a,b". In "a,^b" the second is just a name that nothing has. */
        if (name[0] == '^' && negate) {
            name[0] = ' ';
            ok = ok && *ucs_strtrim(name) != '\0' && *name != '^';
        }
        has_all |= ucs_same_word(name, "all");
        has_exclusion |= name[0] == '^';
    }
    if (has_all) {
        /* "all,^b" would keep b, and say nothing. */
        ok = ok && !has_exclusion;
        list.mode = UCS_CONFIG_ALLOW_LIST_ALLOW_ALL;
    }
    if (!ok || has_all) {
        ucs_config_release_array(&list.array, arg);
    }
    if (ok) {
        *(ucs_config_allow_list_t *)dest = list;
    }
    return ok;
}

int ucs_config_sprintf_allow_list(char *text, size_t max, const void *source, const void *arg)
{
    const ucs_config_allow_list_t *list = source;

    if (list->mode == UCS_CONFIG_ALLOW_LIST_ALLOW_ALL) {
        ucs_strncpy_safe(text, "all", max);
        return 1;
    }
    if (list->mode == UCS_CONFIG_ALLOW_LIST_NEGATE && max > 1) {
        *text++ = '^';
        max--;
    }
    return ucs_config_sprintf_array(text, max, &list->array, arg);
}

ucs_status_t ucs_config_clone_allow_list(const void *source, void *dest, const void *arg)
{
    const ucs_config_allow_list_t *original = source;
    ucs_config_allow_list_t *list = dest;

    list->mode = original->mode;
    return ucs_config_clone_array(&original->array, &list->array, arg);
}

void ucs_config_release_allow_list(void *value, const void *arg)
{
    ucs_config_release_array(&((ucs_config_allow_list_t *)value)->array, arg);
}

void ucs_config_help_allow_list(char *text, size_t max, const void *arg UCS_V_UNUSED)
{
    snprintf(text, max, "all, a list like a,b or a list to leave out like ^a,b (at most %d names)",
             UCS_CONFIG_ARRAY_MAX);
}

int ucs_config_sscanf_bitmap(const char *text, void *dest, const void *arg)
{
    char *copy = strdup(text), *rest = copy;
    bool ok = copy != NULL;
    uint64_t bits = 0;

    for (char *item; ok && (item = next_item(&rest)) != NULL;) {
        unsigned index = 0;

        ok = ucs_config_sscanf_enum(item, &index, arg) && index < 64;
        bits |= UCS_BIT(index % 64);
    }
    free(copy);
    if (ok) {
        *(uint64_t *)dest = bits;
    }
    return ok;
}

int ucs_config_sprintf_bitmap(char *text, size_t max, const void *source, const void *arg)
{
    const char *const *names = (const char *const *)arg;
    const char *separator = "";

    ucs_strncpy_safe(text, "", max);
    for (unsigned i = 0; i < 64 && names[i] != NULL; i++) {
        if (UCS_BIT_GET(*(const uint64_t *)source, i)) {
            ucs_string_appendf(text, max, "%s%s", separator, names[i]);
            separator = ",";
        }
    }
    return 1;
}

void ucs_config_help_bitmap(char *text, size_t max, const void *arg)
{
    char names[256];

    ucs_config_help_enum(names, sizeof(names), arg);
    snprintf(text, max, "a list, with commas, of: %s", names);
}
