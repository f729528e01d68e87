/* Bounded strings, and sizes as people write them. */
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>

#include <stdarg.h>
#include <stdio.h>

static const char units[] = "KMGTP";

char *ucs_strncpy_safe(char *dest, const char *source, size_t max)
{
    if (max > 0) {
        size_t length = strnlen(source, max - 1);

        memcpy(dest, source, length);
        dest[length] = '\0';
    }
    return dest;
}

void ucs_string_appendf(char *buffer, size_t max, const char *format, ...)
{
    size_t length = strnlen(buffer, max);
    va_list args;

    va_start(args, format);
    vsnprintf(buffer + length, max - length, format, args);
    va_end(args);
}

char *ucs_strtrim(char *text)
{
    const char *start = ucs_skip_spaces(text);
    size_t length = strlen(start);

    while (length > 0 && ucs_is_space(start[length - 1])) {
        length--;
    }
    memmove(text, start, length);
    text[length] = '\0';
    return text;
}

char *ucs_memunits_to_str(size_t value, char *buffer, size_t max)
{
    char unit[2] = "";

    if (value == UCS_MEMUNITS_INF || value == UCS_MEMUNITS_AUTO) {
        return ucs_strncpy_safe(buffer, value == UCS_MEMUNITS_INF ? "inf" : "auto", max);
    }
    for (const char *next = units; *next != '\0' && value != 0 && value % 1024 == 0; next++) {
        value /= 1024;
        unit[0] = *next;
    }
    snprintf(buffer, max, "%zu%s", value, unit);
    return buffer;
}

const char *ucs_memunits_range_str(size_t first, size_t last, char *buffer, size_t max)
{
    char end[24];

    ucs_memunits_to_str(first, buffer, max);
    if (last != first) {
        ucs_string_appendf(buffer, max, "..%s", ucs_memunits_to_str(last, end, sizeof(end)));
    }
    return buffer;
}

/* The bytes in "", "b", "k", "kb", "KiB" and so on, or zero. */
static uint64_t unit_size(const char *unit)
{
    if (*unit == '\0' || ucs_same_word(unit, "b")) {
        return 1;
    }
    const char *known = strchr(units, ucs_upper(*unit++));
    if (known != NULL && (*unit == '\0' || ucs_same_word(unit, "b") || ucs_same_word(unit, "ib"))) {
        return UCS_BIT(10 * (known - units + 1));
    }
    return 0;
}

ucs_status_t ucs_str_to_memunits(const char *text, void *size_p)
{
    size_t *size = size_p;
    uint64_t whole;
    double number;

    text = ucs_skip_spaces(text);
    if (ucs_same_word(text, "inf") || ucs_same_word(text, "-1") || ucs_same_word(text, "auto")) {
        *size = ucs_same_word(text, "auto") ? UCS_MEMUNITS_AUTO : UCS_MEMUNITS_INF;
        return UCS_OK;
    }

    const char *rest = ucs_read_decimal(text, &number);
    uint64_t unit = rest == NULL ? 0 : unit_size(ucs_skip_spaces(rest));
    if (unit == 0) {
        return UCS_ERR_INVALID_PARAM;
    }
    /* A double would round a large whole number. */
    if (ucs_read_whole(text, 10, &whole) == rest && whole <= SIZE_MAX / unit) {
        *size = whole * unit;
    } else if (number * (double)unit < (double)(SIZE_MAX / 2)) {
        *size = (size_t)(number * (double)unit);
    } else {
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}
