/* Reading words and numbers the same way in every locale. */
#ifndef UCS_SYS_TEXT_H
#define UCS_SYS_TEXT_H

#include <ucs/sys/compiler_def.h>

#include <stdbool.h>
#include <stdint.h>

static inline bool ucs_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline int ucs_upper(char c)
{
    return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

BEGIN_C_DECLS

const char *ucs_skip_spaces(const char *text);

/* These two ignore letter case. The first returns what follows the prefix, or NULL. */
const char *ucs_skip_prefix(const char *text, const char *prefix);
bool ucs_same_word(const char *a, const char *b);

/* Matches a shell pattern, with *, ?, [a-z] and [!a-z], in any letter case. */
bool ucs_glob_match(const char *pattern, const char *text);

/* Trims, in place, and then takes off a pair of quotes around the whole. */
char *ucs_unquote(char *text);

/* Each reads an unsigned number and returns what follows it: NULL if it is absent or too large. */
const char *ucs_read_whole(const char *text, unsigned base, uint64_t *value_p);
const char *ucs_read_decimal(const char *text, double *value_p);

END_C_DECLS

#endif
