/*
 * The stack of log handlers, and the default one. Each line is one write, and the log file is
 * opened for each, so that threads, ranks and forked children can share a file with no state to go
 * stale.
 */
#include <ucs/config/log_opts.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/os.h>
#include <ucs/sys/string.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdatomic.h>

enum {
    HANDLERS_MAX = 32,
    MESSAGE_MAX = 2048,
    LIMITED_LINES = 5,
    NAME_SIZE = UCS_PATH_MAX + 12
};

#define LIMITED_WINDOW_NS (60 * UCS_NS_PER_SEC)

const char *ucs_log_level_names[] = {"FATAL", "ERROR", "WARN",  "DIAG", "INFO", "DEBUG", "TRACE",
                                     "REQ",   "DATA",  "ASYNC", "FUNC", "POLL", NULL,    "PRINT"};

/* Pushed handlers. One that is being pushed or popped may be NULL. */
static _Atomic(ucs_log_func_t) handlers[HANDLERS_MAX];
static atomic_uint pushed; /* May count some that did not fit. */

void ucs_log_push_handler(ucs_log_func_t handler)
{
    unsigned index = atomic_fetch_add(&pushed, 1);

    if (index < HANDLERS_MAX) {
        handlers[index] = handler;
    } else {
        ucs_warn("a log handler is ignored: at most %d can be pushed", HANDLERS_MAX);
    }
}

void ucs_log_pop_handler(void)
{
    unsigned count = pushed;

    while (count > 0 && !atomic_compare_exchange_weak(&pushed, &count, count - 1)) {
    }
    if (count > 0 && count <= HANDLERS_MAX) {
        handlers[count - 1] = NULL;
    }
}

unsigned ucs_log_num_handlers(void)
{
    return pushed + 1;
}

size_t ucs_log_get_buffer_size(void)
{
    return MESSAGE_MAX;
}

/* Expands %p and %h in UCX_LOG_FILE, which may start with "file:". */
static void find_destination(const char *pattern, char path[UCS_PATH_MAX])
{
    path[0] = '\0';
    for (const char *at = pattern + (strncmp(pattern, "file:", 5) == 0 ? 5 : 0); *at != '\0';
         at++) {
        if (at[0] == '%' && at[1] == 'p') {
            ucs_string_appendf(path, UCS_PATH_MAX, "%" PRIu32, ucs_process_id());
            at++;
        } else if (at[0] == '%' && at[1] == 'h') {
            ucs_string_appendf(path, UCS_PATH_MAX, "%s", ucs_host_name());
            at++;
        } else {
            ucs_string_appendf(path, UCS_PATH_MAX, "%c", *at);
        }
    }
}

/* Backup 0 is the log itself. */
static const char *backup_name(const char *path, unsigned number, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, number == 0 ? "%s" : "%s.%u", path, number);
    return name;
}

/* Moves each file up by one, as far as the first gap, and drops one that would be too many. */
static bool rotate(const char *path, unsigned backups)
{
    char from[NAME_SIZE], to[NAME_SIZE];
    unsigned last = 0;

    for (FILE *file; last < backups && (file = ucs_os_open_file(backup_name(path, last, to)));
         last++) {
        fclose(file);
    }
    bool is_gone = remove(backup_name(path, last, to)) == 0;
    for (; last > 0; last--) {
        is_gone = rename(backup_name(path, last - 1, from), backup_name(path, last, to)) == 0;
    }
    return is_gone;
}

/* A line is never split or dropped, so one that is longer than the limit gets a file to itself. */
static bool write_within_size(const ucs_log_output_t *output, const char *path, const char *line,
                              size_t length)
{
    bool is_bounded = output->size < UCS_MEMUNITS_AUTO && strcmp(path, "stderr") != 0 &&
                      strcmp(path, "stdout") != 0;
    uint64_t size = 0;
    intptr_t lock = is_bounded ? ucs_os_lock_log(path, &size) : -1;

    while (lock != -1 && size > 0 && size + length > output->size &&
           rotate(path, output->backups)) {
        ucs_os_unlock_log(lock);
        lock = ucs_os_lock_log(path, &size);
    }
    bool is_written = ucs_os_write_line(path, line, length);
    if (lock != -1) {
        ucs_os_unlock_log(lock);
    }
    return is_written;
}

static void write_line(const char *source, const char *line, size_t length)
{
    static atomic_bool complained;
    ucs_log_output_t output;
    char path[UCS_PATH_MAX];

    if (!ucs_log_output_get(source, &output)) {
        return;
    }
    find_destination(output.path, path);
    if (write_within_size(&output, path, line, length) || strcmp(path, "stderr") == 0) {
        return;
    }
    if (!atomic_exchange(&complained, true)) {
        char complaint[512];

        snprintf(complaint, sizeof(complaint),
                 "UCX  WARN  cannot write to UCX_LOG_FILE '%.400s', so logging here\n", path);
        ucs_os_write_line("stderr", complaint, strlen(complaint));
    }
    ucs_os_write_line("stderr", line, length);
}

ucs_log_func_rc_t ucs_log_default_handler(const char *file, unsigned line,
                                          const char *function UCS_V_UNUSED, ucs_log_level_t level,
                                          const ucs_log_component_config_t *component,
                                          const char *format, va_list args)
{
    char text[MESSAGE_MAX + 256];
    uint64_t now = ucs_os_wall_clock_us();
    const char *slash = strrchr(file, '/');

    if (level != UCS_LOG_LEVEL_PRINT &&
        (level >= UCS_LOG_LEVEL_LAST || level > component->log_level)) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }

    snprintf(text, 256, "[%" PRIu64 ".%06" PRIu64 "] [%s:%" PRIu32 "] %14.40s:%-4u %-4.16s %-5s ",
             now / 1000000, now % 1000000, ucs_host_name(), ucs_process_id(),
             slash == NULL ? file : slash + 1, line, component->name, ucs_log_level_names[level]);
    vsnprintf(text + strlen(text), MESSAGE_MAX, format, args);

    /* Messages quote what users and peers wrote, which must not forge lines or drive a terminal. */
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '\n') {
        length--;
    }
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < ' ' || text[i] == '\x7f') {
            text[i] = isspace((unsigned char)text[i]) ? ' ' : '?';
        }
    }
    text[length] = '\n';
    write_line(file, text, length + 1);
    return UCS_LOG_FUNC_RC_CONTINUE;
}

void ucs_log_dispatch(const char *file, unsigned line, const char *function, ucs_log_level_t level,
                      ucs_log_component_config_t *component, const char *format, ...)
{
    uint64_t error = ucs_os_get_error();
    ucs_log_func_rc_t rc = UCS_LOG_FUNC_RC_CONTINUE;
    unsigned count = pushed;

    for (int i = (int)ucs_min(count, (unsigned)HANDLERS_MAX);
         i >= 0 && rc == UCS_LOG_FUNC_RC_CONTINUE; i--) {
        ucs_log_func_t handler = i == 0 ? ucs_log_default_handler : handlers[i - 1];
        va_list args;

        if (handler != NULL) {
            va_start(args, format);
            ucs_os_count_log_handler(1);
            rc = handler(file, line, function, level, component, format, args);
            ucs_os_count_log_handler(-1);
            va_end(args);
            ucs_os_set_error(error);
        }
    }
}

void ucs_log_limited(ucs_log_limit_t *limit, const char *file, unsigned line, const char *function,
                     const char *format, ...)
{
    char text[MESSAGE_MAX];
    va_list args;

    if (!ucs_log_is_enabled(UCS_LOG_LEVEL_WARN)) {
        return;
    }

    /* Threads that race here write a line more or less, which does no harm. */
    uint64_t now = ucs_clock_ns();
    uint64_t start = __atomic_load_n(&limit->window_start, __ATOMIC_RELAXED);
    if (start == 0 || now >= start + LIMITED_WINDOW_NS) {
        __atomic_store_n(&limit->window_start, now, __ATOMIC_RELAXED);
        __atomic_store_n(&limit->written, 0, __ATOMIC_RELAXED);
    }
    unsigned rank = __atomic_add_fetch(&limit->written, 1, __ATOMIC_RELAXED);
    if (rank > LIMITED_LINES) {
        __atomic_add_fetch(&limit->skipped, 1, __ATOMIC_RELAXED);
        return;
    }

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);

    unsigned skipped = __atomic_exchange_n(&limit->skipped, 0, __ATOMIC_RELAXED);
    if (skipped > 0) {
        ucs_string_appendf(text, sizeof(text), " (%u like it were not shown)", skipped);
    } else if (rank == LIMITED_LINES) {
        ucs_string_appendf(text, sizeof(text), " (no more like it for up to a minute)");
    }
    ucs_log_dispatch(file, line, function, UCS_LOG_LEVEL_WARN, &ucs_global_opts.log_component, "%s",
                     text);
}
