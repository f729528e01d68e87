/* The types of setting that hold one value. A reader that fails leaves its destination alone. */
#include <ucs/config/parser.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>

#include <float.h>
#include <limits.h>
#include <stdlib.h>

/* Most types have no use for the parser's argument, which holds their help. */
#define NO_ARG const void *arg UCS_V_UNUSED

static bool read_whole(const char *text, uint64_t limit, uint64_t *value_p)
{
    const char *digits = ucs_skip_prefix(text, "0x");
    const char *rest = ucs_read_whole(digits ? digits : text, digits ? 16 : 10, value_p);

    return rest != NULL && *rest == '\0' && *value_p <= limit;
}

static int write_text(char *text, size_t max, const char *value)
{
    return snprintf(text, max, "%s", value) >= 0;
}

int ucs_config_sscanf_string(const char *text, void *dest, const void *arg)
{
    return ucs_config_clone_string((const void *)&text, dest, arg) == UCS_OK;
}

int ucs_config_sprintf_string(char *text, size_t max, const void *source, NO_ARG)
{
    const char *value = *(char *const *)source;

    return write_text(text, max, value == NULL ? "" : value);
}

ucs_status_t ucs_config_clone_string(const void *source, void *dest, NO_ARG)
{
    const char *value = *(char *const *)source;
    char *copy = strdup(value == NULL ? "" : value);

    if (copy == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *(char **)dest = copy;
    return UCS_OK;
}

void ucs_config_release_string(void *value, NO_ARG)
{
    free(*(char **)value);
    *(char **)value = NULL;
}

int ucs_config_sscanf_int(const char *text, void *dest, NO_ARG)
{
    bool negative = *text == '-';
    uint64_t value;

    if (!read_whole(text + (negative || *text == '+'), (uint64_t)INT_MAX + negative, &value)) {
        return 0;
    }
    *(int *)dest = (int)(negative ? -(int64_t)value : (int64_t)value);
    return 1;
}

int ucs_config_sprintf_int(char *text, size_t max, const void *source, NO_ARG)
{
    return snprintf(text, max, "%d", *(const int *)source) >= 0;
}

int ucs_config_sscanf_uint(const char *text, void *dest, NO_ARG)
{
    uint64_t value = UINT_MAX;

    if (!ucs_same_word(text, "inf") && !ucs_same_word(text, "-1") &&
        !read_whole(text, UINT_MAX, &value)) {
        return 0;
    }
    *(unsigned *)dest = (unsigned)value;
    return 1;
}

int ucs_config_sprintf_uint(char *text, size_t max, const void *source, NO_ARG)
{
    unsigned value = *(const unsigned *)source;

    return value == UINT_MAX ? write_text(text, max, "inf") : snprintf(text, max, "%u", value) >= 0;
}

int ucs_config_sscanf_ulong(const char *text, void *dest, NO_ARG)
{
    uint64_t value = SIZE_MAX;

    if (!ucs_same_word(text, "-1") && !read_whole(text, SIZE_MAX, &value)) {
        return 0;
    }
    *(size_t *)dest = value;
    return 1;
}

int ucs_config_sprintf_ulong(char *text, size_t max, const void *source, NO_ARG)
{
    return snprintf(text, max, "%zu", *(const size_t *)source) >= 0;
}

int ucs_config_sscanf_ulunits(const char *text, void *dest, const void *arg)
{
    return ucs_same_word(text, "inf") || ucs_same_word(text, "auto")
               ? ucs_config_sscanf_memunits(text, dest, arg)
               : ucs_config_sscanf_ulong(text, dest, arg);
}

int ucs_config_sprintf_ulunits(char *text, size_t max, const void *source, const void *arg)
{
    return *(const size_t *)source >= UCS_ULUNITS_AUTO
               ? ucs_config_sprintf_memunits(text, max, source, arg)
               : ucs_config_sprintf_ulong(text, max, source, arg);
}

int ucs_config_sscanf_memunits(const char *text, void *dest, NO_ARG)
{
    return ucs_str_to_memunits(text, dest) == UCS_OK;
}

int ucs_config_sprintf_memunits(char *text, size_t max, const void *source, NO_ARG)
{
    ucs_memunits_to_str(*(const size_t *)source, text, max);
    return 1;
}

/* The "0x" is required, since "8001" could be meant either way. */
int ucs_config_sscanf_hex(const char *text, void *dest, const void *arg)
{
    if (ucs_same_word(text, "auto")) {
        *(unsigned *)dest = UCS_HEXUNITS_AUTO;
        return 1;
    }
    return ucs_skip_prefix(text, "0x") != NULL && ucs_config_sscanf_uint(text, dest, arg);
}

int ucs_config_sprintf_hex(char *text, size_t max, const void *source, NO_ARG)
{
    unsigned value = *(const unsigned *)source;

    return value == UCS_HEXUNITS_AUTO ? write_text(text, max, "auto")
                                      : snprintf(text, max, "0x%x", value) >= 0;
}

int ucs_config_sscanf_double(const char *text, void *dest, NO_ARG)
{
    double value;
    const char *rest = ucs_read_decimal(text + (*text == '-' || *text == '+'), &value);

    if (rest == NULL || *rest != '\0') {
        return 0;
    }
    *(double *)dest = *text == '-' ? -value : value;
    return 1;
}

int ucs_config_sprintf_double(char *text, size_t max, const void *source, NO_ARG)
{
    return snprintf(text, max, "%.15g", *(const double *)source) >= 0;
}

static const struct {
    char name[4];
    double per_second;
} time_units[] = {{"s", 1}, {"ms", 1e3}, {"us", 1e6}, {"ns", 1e9}, {"m", 1.0 / 60}, {"", 1}};

int ucs_config_sscanf_time(const char *text, void *dest, NO_ARG)
{
    double value = __builtin_inf();
    const char *unit = ucs_same_word(text, "inf") ? "" : ucs_read_decimal(text, &value);

    for (size_t i = 0; unit != NULL && i < ucs_static_array_size(time_units); i++) {
        if (ucs_same_word(ucs_skip_spaces(unit), time_units[i].name)) {
            *(double *)dest = value / time_units[i].per_second;
            return 1;
        }
    }
    return 0;
}

int ucs_config_sprintf_time(char *text, size_t max, const void *source, NO_ARG)
{
    double seconds = *(const double *)source;
    size_t i = 0;

    if (!(seconds >= 0 && seconds < 1e10)) {
        return write_text(text, max, "inf");
    }
    /* In the largest unit that needs no fraction, whose point would depend on the locale. */
    uint64_t ns = (uint64_t)(seconds * 2e9) / 2 + (uint64_t)(seconds * 2e9) % 2;
    uint64_t unit = 1000000000;
    for (; ns % unit != 0; unit /= 1000) {
        i++;
    }
    return snprintf(text, max, "%zu%s", (size_t)(ns / unit), time_units[i].name) >= 0;
}

int ucs_config_sscanf_bool(const char *text, void *dest, NO_ARG)
{
    static const char words[][6] = {"n", "y", "no", "yes", "0", "1", "off", "on", "false", "true"};

    for (size_t i = 0; i < ucs_static_array_size(words); i++) {
        if (ucs_same_word(text, words[i])) {
            *(int *)dest = (int)(i % 2);
            return 1;
        }
    }
    return 0;
}

int ucs_config_sprintf_bool(char *text, size_t max, const void *source, NO_ARG)
{
    return write_text(text, max, *(const int *)source ? "y" : "n");
}

static bool read_word(const char *text, const char *word, int value, void *dest)
{
    if (ucs_same_word(text, word)) {
        *(int *)dest = value;
        return true;
    }
    return false;
}

int ucs_config_sscanf_ternary(const char *text, void *dest, const void *arg)
{
    return read_word(text, "try", UCS_TRY, dest) || read_word(text, "maybe", UCS_TRY, dest) ||
           ucs_config_sscanf_bool(text, dest, arg);
}

int ucs_config_sscanf_ternary_auto(const char *text, void *dest, const void *arg)
{
    return read_word(text, "auto", UCS_AUTO, dest) || ucs_config_sscanf_ternary(text, dest, arg);
}

int ucs_config_sprintf_ternary_auto(char *text, size_t max, const void *source, NO_ARG)
{
    static const char *const words[] = {"no", "yes", "try", "auto", NULL};

    return ucs_config_sprintf_enum(text, max, source, (const void *)words);
}

int ucs_config_sscanf_on_off_auto(const char *text, void *dest, const void *arg)
{
    return read_word(text, "auto", UCS_CONFIG_AUTO, dest) ||
           read_word(text, "try", UCS_CONFIG_AUTO, dest) || ucs_config_sscanf_bool(text, dest, arg);
}

int ucs_config_sprintf_on_off_auto(char *text, size_t max, const void *source, NO_ARG)
{
    static const char *const words[] = {"off", "on", "auto", NULL};

    return ucs_config_sprintf_enum(text, max, source, (const void *)words);
}

int ucs_config_sscanf_enum(const char *text, void *dest, const void *arg)
{
    const char *const *names = (const char *const *)arg;

    for (int i = 0; names[i] != NULL; i++) {
        if (read_word(text, names[i], i, dest)) {
            return 1;
        }
    }
    return 0;
}

int ucs_config_sprintf_enum(char *text, size_t max, const void *source, const void *arg)
{
    const char *const *names = (const char *const *)arg;

    for (unsigned i = 0; names[i] != NULL; i++) {
        if (i == *(const unsigned *)source) {
            return write_text(text, max, names[i]);
        }
    }
    return 0;
}

void ucs_config_help_enum(char *text, size_t max, const void *arg)
{
    const char *const *names = (const char *const *)arg;

    write_text(text, max, names[0]);
    for (size_t i = 1; names[i] != NULL; i++) {
        ucs_string_appendf(text, max, "%s%s", names[i + 1] == NULL ? " or " : ", ", names[i]);
    }
}

int ucs_config_sscanf_range_spec(const char *text, void *dest, NO_ARG)
{
    uint64_t first = 0;
    const char *rest = ucs_read_whole(text, 10, &first);
    uint64_t last = first;

    if (rest != NULL && *ucs_skip_spaces(rest) == '-') {
        rest = ucs_read_whole(ucs_skip_spaces(ucs_skip_spaces(rest) + 1), 10, &last);
    }
    if (rest == NULL || *rest != '\0' || first > last || last > UINT_MAX) {
        return 0;
    }
    *(ucs_range_spec_t *)dest = (ucs_range_spec_t){.first = first, .last = last};
    return 1;
}

int ucs_config_sprintf_range_spec(char *text, size_t max, const void *source, NO_ARG)
{
    const ucs_range_spec_t *range = source;

    return (range->first == range->last
                ? snprintf(text, max, "%u", range->first)
                : snprintf(text, max, "%u-%u", range->first, range->last)) >= 0;
}

static ucs_status_t copy(const void *source, void *dest, size_t size)
{
    memcpy(dest, source, size);
    return UCS_OK;
}

ucs_status_t ucs_config_clone_int(const void *source, void *dest, NO_ARG)
{
    return copy(source, dest, sizeof(int));
}

ucs_status_t ucs_config_clone_uint(const void *source, void *dest, NO_ARG)
{
    return copy(source, dest, sizeof(unsigned));
}

ucs_status_t ucs_config_clone_ulong(const void *source, void *dest, NO_ARG)
{
    return copy(source, dest, sizeof(size_t));
}

ucs_status_t ucs_config_clone_double(const void *source, void *dest, NO_ARG)
{
    return copy(source, dest, sizeof(double));
}

ucs_status_t ucs_config_clone_range_spec(const void *source, void *dest, NO_ARG)
{
    return copy(source, dest, sizeof(ucs_range_spec_t));
}

ucs_status_t ucs_config_clone_log_comp(const void *source, void *dest, NO_ARG)
{
    return copy(source, dest, sizeof(ucs_log_component_config_t));
}

void ucs_config_release_nop(void *value UCS_V_UNUSED, NO_ARG)
{
}

void ucs_config_doc_nop(void *text UCS_V_UNUSED, NO_ARG)
{
}

void ucs_config_help_generic(char *text, size_t max, const void *arg)
{
    write_text(text, max, arg);
}
