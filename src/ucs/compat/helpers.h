/* Small calls and macros that clients expect, and get by way of <ucs/sys/string.h>. */
#ifndef UCS_COMPAT_HELPERS_H
#define UCS_COMPAT_HELPERS_H

#include <ucs/compat/preprocessor.h>
#include <ucs/sys/compiler_def.h>

#include <sys/types.h>

#ifndef WEFT_BUILD /* UCC counts on getting these too. */
#include <math.h>
#include <stdlib.h>
#endif

BEGIN_C_DECLS

/* The index of `text` in a list that ends with NULL, or -1. */
ssize_t ucs_string_find_in_list(const char *text, const char **list, int case_sensitive);

/*
 * Cuts `text` in place at any of the `delimiters`, into `count` tokens, each stored through a
 * `char **` argument. Missing ones are NULL. Returns the rest of the text, or NULL.
 */
char *ucs_string_split(char *text, const char *delimiters, int count, ...);

END_C_DECLS

#define UCS_EMPTY_STATEMENT                                                                        \
    {                                                                                              \
    }
#define UCS_VALUE_AUTO_STR "auto"

/* From a pointer to the member `super`, which comes first, to the struct. */
#define ucs_derived_of(ptr, type) ucs_container_of(ptr, type, super)

/* The index of the highest bit that is set. There must be one. */
#define ucs_ilog2(n) (63u - (unsigned)__builtin_clzll(n))

/* Sets `index` to each bit that is set in `map`, from the lowest. */
#define ucs_for_each_bit(index, map)                                                               \
    for (uint64_t ucs_bits_##index = (map);                                                        \
         ucs_bits_##index != 0 && ((index) = __builtin_ctzll(ucs_bits_##index), 1);                \
         ucs_bits_##index &= ucs_bits_##index - 1)

/* Keeps a table of settings (ucs/config/parser.h) in a list while the caller's library is loaded.
 */
#define UCS_CONFIG_REGISTER_TABLE(fields, title, prefix, type, head)                               \
    UCS_CONFIG_DECLARE_TABLE(fields, title, prefix, type)                                          \
    UCS_CONFIG_REGISTER_TABLE_ENTRY(&fields##_config_entry, head)
#define UCS_CONFIG_REGISTER_TABLE_ENTRY(entry, head)                                               \
    UCS_CONFIG_KEEP_LISTED(entry, head, __COUNTER__)
#define UCS_CONFIG_KEEP_LISTED(entry, head, id)                                                    \
    static void UCS_F_CTOR UCS_PP_TOKENPASTE(ucs_config_list_, id)(void)                           \
    {                                                                                              \
        ucs_list_add_tail(head, &(entry)->list);                                                   \
    }                                                                                              \
    static void UCS_F_DTOR UCS_PP_TOKENPASTE(ucs_config_unlist_, id)(void)                         \
    {                                                                                              \
        ucs_list_del(&(entry)->list);                                                              \
    }

#endif
