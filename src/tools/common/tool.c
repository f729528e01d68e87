/* Messages, fatal errors, memory and the watchdog. */
#include "tool.h"
#include "os.h"

#include <ucs/sys/thread.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WATCHDOG_NAP_MS = 50
};

static struct {
    ucs_mutex_t lock;
    bool quiet;
    char origin[TOOL_LINE_MAX];
    char advice[TOOL_LINE_MAX];
    void (*on_death)(const char *message);
} messages;

static struct {
    ucs_thread_t *thread;
    unsigned seconds;
    const char *remedy;
    atomic_bool alive, stop;
} watchdog;

void tool_set_quiet(bool quiet)
{
    ucs_mutex_lock(&messages.lock);
    messages.quiet = quiet;
    ucs_mutex_unlock(&messages.lock);
}

static void set_line(char *line, const char *text, const char *end)
{
    ucs_mutex_lock(&messages.lock);
    line[0] = '\0';
    if (text != NULL) {
        tool_append(line, TOOL_LINE_MAX, "%s%s", text, end);
    }
    ucs_mutex_unlock(&messages.lock);
}

void tool_set_origin(const char *origin)
{
    set_line(messages.origin, origin, ": ");
}

void tool_set_advice(const char *advice)
{
    set_line(messages.advice, advice, "\n");
}

void tool_on_death(void (*func)(const char *message))
{
    ucs_mutex_lock(&messages.lock);
    messages.on_death = func;
    ucs_mutex_unlock(&messages.lock);
}

static void print_message(const char *message, const char *advice)
{
    fflush(stdout);
    if (!messages.quiet) {
        fprintf(stderr, "%s: %s%s\n%s", tool_name, messages.origin, message, advice);
        fflush(stderr);
    }
}

void tool_error(const char *format, ...)
{
    char message[TOOL_LINE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    ucs_mutex_lock(&messages.lock);
    print_message(message, "");
    ucs_mutex_unlock(&messages.lock);
}

void tool_die(const char *format, ...)
{
    char message[TOOL_LINE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    /* Never unlocked: other threads that fail in consequence stay silent. */
    ucs_mutex_lock(&messages.lock);
    print_message(message, messages.advice);
    if (messages.on_death != NULL) {
        messages.on_death(message);
    }
    /* They may still be inside the library, so its destructors must not run. */
    os_exit_now(EXIT_FAILURE);
}

void *tool_alloc(size_t count, size_t size)
{
    void *memory = calloc(tool_max(count, 1), tool_max(size, 1));

    if (memory == NULL) {
        tool_die("out of memory for %zu x %zu bytes", count, size);
    }
    return memory;
}

void *tool_copy(const void *data, size_t length)
{
    return memcpy(tool_alloc(length, 1), data, length);
}

void *tool_grow(void *array, size_t count, size_t size)
{
    char *grown = realloc(array, (count + 1) * size);

    if (grown == NULL) {
        tool_die("out of memory for %zu x %zu bytes", count + 1, size);
    }
    memset(grown + (count * size), 0, size);
    return grown;
}

void tool_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;

    va_start(args, format);
    vsnprintf(text + used, size - used, format, args);
    va_end(args);
}

static void watchdog_run(void *arg UCS_V_UNUSED)
{
    /* Naps are counted in place of time, so that a job that was suspended is not blamed. */
    uint64_t silent_ms = 0;

    while (!atomic_load(&watchdog.stop)) {
        os_sleep_ms(WATCHDOG_NAP_MS);
        silent_ms = atomic_exchange(&watchdog.alive, false) ? 0 : silent_ms + WATCHDOG_NAP_MS;
        if (silent_ms >= watchdog.seconds * UINT64_C(1000)) {
            tool_die("nothing has completed for %u s; %s", watchdog.seconds, watchdog.remedy);
        }
    }
}

void tool_watchdog_start(unsigned seconds, const char *remedy)
{
    watchdog.remedy = remedy;
    watchdog.seconds = seconds;
    if (seconds != 0) {
        tool_check(ucs_thread_start(watchdog_run, NULL, &watchdog.thread), "start a thread");
    }
}

void tool_watchdog_stop(void)
{
    if (watchdog.thread != NULL) {
        atomic_store(&watchdog.stop, true);
        ucs_thread_join(watchdog.thread);
    }
}

void tool_heartbeat(void)
{
    /* Looking first keeps busy threads from fighting over the cache line. */
    if (!atomic_load_explicit(&watchdog.alive, memory_order_relaxed)) {
        atomic_store_explicit(&watchdog.alive, true, memory_order_relaxed);
    }
}

int tool_finish(bool ok)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        tool_error("cannot write to standard output");
        return EXIT_FAILURE;
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The length of the UTF-8 sequence that starts here, or zero if it is not one. */
static size_t utf8_length(const uint8_t *text)
{
    size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);

    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return text[0] >= 0xc2 && text[0] <= 0xf4 ? length : 0;
}

void tool_write_json_string(FILE *file, const char *before, const char *text)
{
    fprintf(file, "%s\"", before);
    for (const uint8_t *c = (const uint8_t *)text; *c != '\0'; c++) {
        size_t length = *c < 0x80 ? 1 : utf8_length(c);

        if (*c == '"' || *c == '\\') {
            fprintf(file, "\\%c", *c);
        } else if (*c < ' ' || length == 0) {
            fprintf(file, "\\u%04x", *c);
        } else {
            fwrite(c, 1, length, file);
            c += length - 1;
        }
    }
    fprintf(file, "\"");
}
