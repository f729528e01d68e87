/* Words and numbers. The C library's readers follow the locale, and let "-1" pass as unsigned. */
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>

#include <float.h>

const char *ucs_skip_spaces(const char *text)
{
    while (ucs_is_space(*text)) {
        text++;
    }
    return text;
}

const char *ucs_skip_prefix(const char *text, const char *prefix)
{
    for (; *prefix != '\0'; text++, prefix++) {
        if (ucs_upper(*text) != ucs_upper(*prefix)) {
            return NULL;
        }
    }
    return text;
}

bool ucs_same_word(const char *a, const char *b)
{
    const char *rest = ucs_skip_prefix(a, b);

    return rest != NULL && *rest == '\0';
}

/* Matches one character with the start of a pattern. Returns the pattern's rest, or NULL. */
static const char *match_one(const char *pattern, char character)
{
    int wanted = ucs_upper(character);
    bool negated = pattern[0] == '[' && (pattern[1] == '!' || pattern[1] == '^'), found = false;
    const char *set = pattern + 1 + negated;
    const char *end = pattern[0] == '[' && *set != '\0' ? strchr(set + 1, ']') : NULL;

    if (end == NULL) {
        return *pattern == '?' || ucs_upper(*pattern) == wanted ? pattern + 1 : NULL;
    }
    while (set < end) {
        const char *last = set + 2 < end && set[1] == '-' ? set + 2 : set;

        found |= wanted >= ucs_upper(*set) && wanted <= ucs_upper(*last);
        set = last + 1;
    }
    return found != negated ? end + 1 : NULL;
}

/* On a mismatch the latest star takes one more character. Earlier stars never need to. */
bool ucs_glob_match(const char *pattern, const char *text)
{
    const char *after_star = NULL, *star_text = NULL;

    while (*text != '\0') {
        const char *rest = *pattern == '*' ? NULL : match_one(pattern, *text);

        if (*pattern == '*') {
            after_star = ++pattern;
            star_text = text;
        } else if (rest != NULL) {
            pattern = rest;
            text++;
        } else if (after_star != NULL) {
            pattern = after_star;
            text = ++star_text;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

char *ucs_unquote(char *text)
{
    size_t length = strlen(ucs_strtrim(text));

    if (length >= 2 && (text[0] == '"' || text[0] == '\'') &&
        strchr(text + 1, text[0]) == &text[length - 1]) {
        text[0] = text[length - 1] = ' ';
        ucs_strtrim(text);
    }
    return text;
}

/* Above any base if it is not a digit. */
static unsigned digit_of(char c)
{
    if (c >= '0' && c <= '9') {
        return c - '0';
    }
    return ucs_upper(c) >= 'A' && ucs_upper(c) <= 'F' ? ucs_upper(c) - 'A' + 10 : 99;
}

const char *ucs_read_whole(const char *text, unsigned base, uint64_t *value_p)
{
    const char *at = text;
    uint64_t value = 0;

    for (; digit_of(*at) < base; at++) {
        if (value > (UINT64_MAX - digit_of(*at)) / base) {
            return NULL;
        }
        value = value * base + digit_of(*at);
    }
    *value_p = value;
    return at == text ? NULL : at;
}

const char *ucs_read_decimal(const char *text, double *value_p)
{
    double value = 0, divisor = 1;
    bool any_digit = false, after_point = false;

    for (; digit_of(*text) < 10 || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        value = value * 10 + digit_of(*text);
        divisor *= after_point ? 10 : 1;
        any_digit = true;
    }
    if (ucs_upper(*text) == 'E') {
        bool negative = text[1] == '-';
        uint64_t exponent;

        text = ucs_read_whole(text + 1 + (negative || text[1] == '+'), 10, &exponent);
        if (text == NULL || exponent > DBL_MAX_10_EXP) {
            return NULL;
        }
        while (exponent-- > 0) {
            *(negative ? &divisor : &value) *= 10;
        }
    }
    *value_p = value / divisor;
    return any_digit && *value_p <= DBL_MAX ? text : NULL;
}
