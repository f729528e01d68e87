/*
 * Logging. A message is one line, with no newline of its own. Arguments are evaluated only if the
 * level is enabled. UCX_LOG_LEVEL and UCX_LOG_FILE say what is written, and where.
 */
#ifndef UCS_LOG_DEF_H
#define UCS_LOG_DEF_H

#include <ucs/config/global_opts.h>

#include <stdarg.h>

BEGIN_C_DECLS

#define ucs_log_component_is_enabled(level, component)                                             \
    ucs_unlikely((level) <= (component)->log_level)
#define ucs_log_is_enabled(level)                                                                  \
    ucs_log_component_is_enabled(level, &ucs_global_opts.log_component)

#define ucs_log_component(level, component, ...)                                                   \
    (ucs_log_component_is_enabled(level, component)                                                \
         ? ucs_log_dispatch(__FILE__, __LINE__, __func__, (ucs_log_level_t)(level), component,     \
                            __VA_ARGS__)                                                           \
         : (void)0)
#define ucs_log(level, ...) ucs_log_component(level, &ucs_global_opts.log_component, __VA_ARGS__)

#define ucs_error(...) ucs_log(UCS_LOG_LEVEL_ERROR, __VA_ARGS__)
#define ucs_warn(...)  ucs_log(UCS_LOG_LEVEL_WARN, __VA_ARGS__)
#define ucs_diag(...)  ucs_log(UCS_LOG_LEVEL_DIAG, __VA_ARGS__)
#define ucs_info(...)  ucs_log(UCS_LOG_LEVEL_INFO, __VA_ARGS__)
#define ucs_debug(...) ucs_log(UCS_LOG_LEVEL_DEBUG, __VA_ARGS__)
#define ucs_trace(...) ucs_log(UCS_LOG_LEVEL_TRACE, __VA_ARGS__)

/* What one call site of ucs_warn_limited has written. All zeros at first. */
typedef struct ucs_log_limit {
    uint64_t window_start;
    unsigned written;
    unsigned skipped;
} ucs_log_limit_t;

/*
 * A warning for a fault that a peer can cause at will. Each call site writes at most 5 lines a
 * minute, and its next line tells how many it left out.
 */
#define ucs_warn_limited(...)                                                                      \
    __extension__({                                                                                \
        static ucs_log_limit_t ucs_log_limit;                                                      \
        ucs_log_limited(&ucs_log_limit, __FILE__, __LINE__, __func__, __VA_ARGS__);                \
    })

typedef enum {
    UCS_LOG_FUNC_RC_STOP,    /* The message is dealt with. */
    UCS_LOG_FUNC_RC_CONTINUE /* Pass it to the handler that was pushed before this one. */
} ucs_log_func_rc_t;

/* May be called on any thread, the library's own included. */
typedef ucs_log_func_rc_t (*ucs_log_func_t)(const char *file, unsigned line, const char *function,
                                            ucs_log_level_t level,
                                            const ucs_log_component_config_t *component,
                                            const char *format, va_list args);

/* Indexed by level. */
extern const char *ucs_log_level_names[];

/* Gives a message to the handlers, whatever its level. The last system error is preserved. */
void ucs_log_dispatch(const char *file, unsigned line, const char *function, ucs_log_level_t level,
                      ucs_log_component_config_t *component, const char *format, ...)
    UCS_F_PRINTF(6, 7);
/* The body of ucs_warn_limited. `limit` starts as zeros, and belongs to one call site. */
void ucs_log_limited(ucs_log_limit_t *limit, const char *file, unsigned line, const char *function,
                     const char *format, ...) UCS_F_PRINTF(5, 6);

/* The handler at the bottom of the stack, which writes the line. */
ucs_log_func_rc_t ucs_log_default_handler(const char *file, unsigned line, const char *function,
                                          ucs_log_level_t level,
                                          const ucs_log_component_config_t *component,
                                          const char *format, va_list args);

/* The newest handler sees a message first. The count includes the default one, which stays. */
void ucs_log_push_handler(ucs_log_func_t handler);
void ucs_log_pop_handler(void);
unsigned ucs_log_num_handlers(void);

/* The longest message that is written whole. */
size_t ucs_log_get_buffer_size(void);

END_C_DECLS

#endif
