/* The types of settings, and a few others that all layers share. */
#ifndef UCS_CONFIG_TYPES_H
#define UCS_CONFIG_TYPES_H

#include <ucs/sys/compiler_def.h>
#include <ucs/sys/sockaddr.h>

BEGIN_C_DECLS

/* Each level includes those before it. */
typedef enum {
    UCS_LOG_LEVEL_FATAL,
    UCS_LOG_LEVEL_ERROR,
    UCS_LOG_LEVEL_WARN,
    UCS_LOG_LEVEL_DIAG,
    UCS_LOG_LEVEL_INFO,
    UCS_LOG_LEVEL_DEBUG,
    UCS_LOG_LEVEL_TRACE,
    UCS_LOG_LEVEL_TRACE_REQ,
    UCS_LOG_LEVEL_TRACE_DATA,
    UCS_LOG_LEVEL_TRACE_ASYNC,
    UCS_LOG_LEVEL_TRACE_FUNC,
    UCS_LOG_LEVEL_TRACE_POLL,
    UCS_LOG_LEVEL_LAST,
    UCS_LOG_LEVEL_PRINT
} ucs_log_level_t;

/* A source of log lines, with its own level. */
typedef struct ucs_log_component_config {
    ucs_log_level_t log_level;
    char name[16];
    const char *file_filter; /* Not used. */
} ucs_log_component_config_t;

typedef enum {
    UCS_ASYNC_MODE_SIGNAL,
    UCS_ASYNC_MODE_THREAD,
    UCS_ASYNC_MODE_THREAD_SPINLOCK = UCS_ASYNC_MODE_THREAD,
    UCS_ASYNC_MODE_THREAD_MUTEX,
    UCS_ASYNC_MODE_POLL,
    UCS_ASYNC_MODE_LAST
} ucs_async_mode_t;

typedef enum ucs_ternary_auto_value {
    UCS_NO,
    UCS_YES,
    UCS_TRY,
    UCS_AUTO,
    UCS_TERNARY_LAST
} ucs_ternary_auto_value_t;

typedef enum ucs_on_off_auto_value {
    UCS_CONFIG_OFF,
    UCS_CONFIG_ON,
    UCS_CONFIG_AUTO,
    UCS_CONFIG_ON_OFF_LAST
} ucs_on_off_auto_value_t;

typedef enum {
    UCS_CONFIG_PRINT_CONFIG = UCS_BIT(0),         /* The NAME=value lines. */
    UCS_CONFIG_PRINT_HEADER = UCS_BIT(1),         /* A title above each table. */
    UCS_CONFIG_PRINT_DOC = UCS_BIT(2),            /* Each setting's description and syntax. */
    UCS_CONFIG_PRINT_HIDDEN = UCS_BIT(3),         /* The settings that have no effect, too. */
    UCS_CONFIG_PRINT_COMMENT_DEFAULT = UCS_BIT(4) /* Comments out those left at their default. */
} ucs_config_print_flags_t;

/* The member of a settings struct that UCS_CONFIG_TYPE_ARRAY fills. */
#define UCS_CONFIG_ARRAY_FIELD(type, items)                                                        \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        unsigned count;                                                                            \
        unsigned truncated;                                                                        \
    }
#define UCS_CONFIG_STRING_ARRAY_FIELD(items) UCS_CONFIG_ARRAY_FIELD(char *, items)

typedef UCS_CONFIG_STRING_ARRAY_FIELD(names) ucs_config_names_array_t;

typedef enum {
    UCS_CONFIG_ALLOW_LIST_ALLOW_ALL, /* "all" */
    UCS_CONFIG_ALLOW_LIST_ALLOW,     /* "a,b" */
    UCS_CONFIG_ALLOW_LIST_NEGATE     /* "^a,b" */
} ucs_config_allow_list_mode_t;

/* The names have no spaces around them, and keep the letter case that was typed. */
typedef struct {
    ucs_config_names_array_t array;
    ucs_config_allow_list_mode_t mode;
} ucs_config_allow_list_t;

typedef struct ucs_sock_addr {
    const struct sockaddr *addr;
    socklen_t addrlen;
} ucs_sock_addr_t;

END_C_DECLS

#endif
