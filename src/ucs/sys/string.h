/* Bounded strings, and sizes as people write them. */
#ifndef UCS_STRING_H
#define UCS_STRING_H

#include <ucs/compat/helpers.h>
#include <ucs/sys/math.h>
#include <ucs/type/status.h>

#include <string.h>

BEGIN_C_DECLS

/* What "inf" and "auto" are read as. */
#define UCS_MEMUNITS_INF  ((size_t)-1)
#define UCS_MEMUNITS_AUTO ((size_t)-2)
#define UCS_ULUNITS_INF   UCS_MEMUNITS_INF
#define UCS_ULUNITS_AUTO  UCS_MEMUNITS_AUTO
#define UCS_HEXUNITS_AUTO ((uint16_t)-2)

/* Copies what fits in `max` bytes, always with a final NUL. Returns `dest`. */
char *ucs_strncpy_safe(char *dest, const char *source, size_t max);

/* Appends what fits to the string in a buffer of `max` bytes. */
void ucs_string_appendf(char *buffer, size_t max, const char *format, ...) UCS_F_PRINTF(3, 4);

/* Removes the white space at both ends, in place. Returns `text`. */
char *ucs_strtrim(char *text);

/* Writes a size exactly, in the largest unit that divides it: "8K", "8193", "inf". */
char *ucs_memunits_to_str(size_t value, char *buffer, size_t max);

/* Writes "1K..8K", or one size if the two are equal. */
const char *ucs_memunits_range_str(size_t first, size_t last, char *buffer, size_t max);

/* Reads "8192", "8k", "1.5 MiB", "inf", "-1" or "auto" into a size_t. Logs nothing. */
ucs_status_t ucs_str_to_memunits(const char *text, void *size_p);

END_C_DECLS

#endif
