/*
 * The types that a setting can have. Each UCS_CONFIG_TYPE_ macro is the `parser` of a table's
 * field; its comment names the C type of the member. Prebuilt clients bind the functions by name.
 */
#ifndef UCS_CONFIG_VALUES_H
#define UCS_CONFIG_VALUES_H

#include <ucs/type/status.h>

BEGIN_C_DECLS

/* `read` and `write` return 1 for success and 0 for failure. Each gets the parser's `arg`. */
typedef int ucs_config_read_t(const char *text, void *dest, const void *arg);
typedef int ucs_config_write_t(char *text, size_t max, const void *source, const void *arg);
typedef ucs_status_t ucs_config_clone_t(const void *source, void *dest, const void *arg);
typedef void ucs_config_release_t(void *value, const void *arg);
typedef void ucs_config_help_t(char *text, size_t max, const void *arg);
typedef void ucs_config_doc_t(void *text, const void *arg);

typedef struct ucs_config_parser {
    ucs_config_read_t *read;
    ucs_config_write_t *write;
    ucs_config_clone_t *clone;
    ucs_config_release_t *release;
    ucs_config_help_t *help; /* Says what is allowed. */
    ucs_config_doc_t *doc;   /* Not called. */
    const void *arg;
} ucs_config_parser_t;

typedef struct ucs_config_array {
    size_t elem_size;
    ucs_config_parser_t parser;
} ucs_config_array_t;

typedef struct ucs_range_spec {
    unsigned first;
    unsigned last;
} ucs_range_spec_t;

#define UCS_CONFIG_ARRAY_MAX 128

ucs_config_read_t ucs_config_sscanf_string, ucs_config_sscanf_int, ucs_config_sscanf_uint,
    ucs_config_sscanf_ulong, ucs_config_sscanf_ulunits, ucs_config_sscanf_hex,
    ucs_config_sscanf_double, ucs_config_sscanf_bool, ucs_config_sscanf_ternary,
    ucs_config_sscanf_ternary_auto, ucs_config_sscanf_on_off_auto, ucs_config_sscanf_enum,
    ucs_config_sscanf_bitmap, ucs_config_sscanf_time, ucs_config_sscanf_memunits,
    ucs_config_sscanf_range_spec, ucs_config_sscanf_array, ucs_config_sscanf_allow_list,
    ucs_config_sscanf_table;
ucs_config_write_t ucs_config_sprintf_string, ucs_config_sprintf_int, ucs_config_sprintf_uint,
    ucs_config_sprintf_ulong, ucs_config_sprintf_ulunits, ucs_config_sprintf_hex,
    ucs_config_sprintf_double, ucs_config_sprintf_bool, ucs_config_sprintf_ternary_auto,
    ucs_config_sprintf_on_off_auto, ucs_config_sprintf_enum, ucs_config_sprintf_bitmap,
    ucs_config_sprintf_time, ucs_config_sprintf_memunits, ucs_config_sprintf_range_spec,
    ucs_config_sprintf_array, ucs_config_sprintf_allow_list;
ucs_config_clone_t ucs_config_clone_string, ucs_config_clone_int, ucs_config_clone_uint,
    ucs_config_clone_ulong, ucs_config_clone_double, ucs_config_clone_range_spec,
    ucs_config_clone_log_comp, ucs_config_clone_array, ucs_config_clone_allow_list,
    ucs_config_clone_table;
ucs_config_release_t ucs_config_release_nop, ucs_config_release_string, ucs_config_release_array,
    ucs_config_release_allow_list, ucs_config_release_table;
ucs_config_help_t ucs_config_help_generic, ucs_config_help_enum, ucs_config_help_bitmap,
    ucs_config_help_array, ucs_config_help_allow_list, ucs_config_help_table;
ucs_config_doc_t ucs_config_doc_nop;

extern ucs_config_array_t ucs_config_array_string;

/* clang-format off */
#define UCS_CONFIG_PARSER(read, write, clone, release, help, arg)                                  \
    {ucs_config_sscanf_##read, ucs_config_sprintf_##write, ucs_config_clone_##clone,               \
     ucs_config_release_##release, ucs_config_help_##help, ucs_config_doc_nop, arg}
#define UCS_CONFIG_SCALAR(name, clone, allowed)                                                    \
    {ucs_config_sscanf_##name, ucs_config_sprintf_##name, ucs_config_clone_##clone,                \
     ucs_config_release_nop, ucs_config_help_generic, ucs_config_doc_nop, allowed}

/* Another table's struct. Its default overrides that table's: "NAME=value;NAME=value". */
#define UCS_CONFIG_TYPE_TABLE(fields)                                                              \
    {ucs_config_sscanf_table, NULL, ucs_config_clone_table, ucs_config_release_table,              \
     ucs_config_help_table, ucs_config_doc_nop, fields}

/* Defines the element type for UCS_CONFIG_TYPE_ARRAY(name). */
#define UCS_CONFIG_DEFINE_ARRAY(name, elem_size, ...)                                              \
    ucs_config_array_t ucs_config_array_##name = {elem_size, __VA_ARGS__};
/* clang-format on */

/* char * */
#define UCS_CONFIG_TYPE_STRING UCS_CONFIG_PARSER(string, string, string, string, generic, "text")
/* int */
#define UCS_CONFIG_TYPE_INT UCS_CONFIG_SCALAR(int, int, "an integer")
/* unsigned */
#define UCS_CONFIG_TYPE_UINT UCS_CONFIG_SCALAR(uint, uint, "a whole number, or inf")
/* size_t */
#define UCS_CONFIG_TYPE_ULONG UCS_CONFIG_SCALAR(ulong, ulong, "a whole number")
/* size_t, which may be UCS_ULUNITS_INF or UCS_ULUNITS_AUTO */
#define UCS_CONFIG_TYPE_ULUNITS UCS_CONFIG_SCALAR(ulunits, ulong, "a whole number, inf or auto")
/* unsigned, which may be UCS_HEXUNITS_AUTO */
#define UCS_CONFIG_TYPE_HEX UCS_CONFIG_SCALAR(hex, uint, "a number like 0x7fff, or auto")
/* double */
#define UCS_CONFIG_TYPE_DOUBLE UCS_CONFIG_SCALAR(double, double, "a number")
/* int */
#define UCS_CONFIG_TYPE_BOOL UCS_CONFIG_SCALAR(bool, int, "y or n")
/* ucs_ternary_auto_value_t */
#define UCS_CONFIG_TYPE_TERNARY                                                                    \
    UCS_CONFIG_PARSER(ternary, ternary_auto, int, nop, generic, "yes, no or try")
#define UCS_CONFIG_TYPE_TERNARY_AUTO UCS_CONFIG_SCALAR(ternary_auto, int, "yes, no, try or auto")
/* ucs_on_off_auto_value_t */
#define UCS_CONFIG_TYPE_ON_OFF_AUTO UCS_CONFIG_SCALAR(on_off_auto, int, "on, off or auto")
/* unsigned or an enum: the index in an array of names that ends with NULL */
#define UCS_CONFIG_TYPE_ENUM(names) UCS_CONFIG_PARSER(enum, enum, uint, nop, enum, names)
/* uint64_t: a bit for each of the names that is listed */
#define UCS_CONFIG_TYPE_BITMAP(names) UCS_CONFIG_PARSER(bitmap, bitmap, ulong, nop, bitmap, names)
/* double, in seconds. "inf" is infinity. */
#define UCS_CONFIG_TYPE_TIME                                                                       \
    UCS_CONFIG_SCALAR(time, double, "a time like 20s (ns, us, ms, s, m), or inf")
/* size_t, which may be UCS_MEMUNITS_INF or UCS_MEMUNITS_AUTO */
#define UCS_CONFIG_TYPE_MEMUNITS                                                                   \
    UCS_CONFIG_SCALAR(memunits, ulong, "a size like 8192, 8k or 3M, inf or auto")
/* ucs_range_spec_t */
#define UCS_CONFIG_TYPE_RANGE_SPEC                                                                 \
    UCS_CONFIG_SCALAR(range_spec, range_spec, "a number, or a range like 5000-5100")
/* ucs_log_component_config_t */
#define UCS_CONFIG_TYPE_LOG_COMP                                                                   \
    UCS_CONFIG_PARSER(enum, enum, log_comp, nop, enum, ucs_log_level_names)
/* UCS_CONFIG_ARRAY_FIELD */
#define UCS_CONFIG_TYPE_ARRAY(name)                                                                \
    UCS_CONFIG_PARSER(array, array, array, array, array, &ucs_config_array_##name)
/* ucs_config_names_array_t */
#define UCS_CONFIG_TYPE_STRING_ARRAY UCS_CONFIG_TYPE_ARRAY(string)
/* ucs_config_allow_list_t */
#define UCS_CONFIG_TYPE_ALLOW_LIST                                                                 \
    UCS_CONFIG_PARSER(allow_list, allow_list, allow_list, allow_list, allow_list,                  \
                      &ucs_config_array_string)

END_C_DECLS

#endif
