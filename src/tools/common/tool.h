/*
 * How the tools fail. A failure ends the process with status 1 and one line, from whichever thread
 * sees it first, so that a dead or stuck peer cannot hold a tool inside the library.
 */
#ifndef TOOL_H
#define TOOL_H

#include <ucs/sys/compiler_def.h>
#include <ucs/type/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define TOOL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    TOOL_LINE_MAX = 1024
};

/* Defined by each tool. */
extern const char tool_name[];

void tool_set_quiet(bool quiet);
/* Where the text being parsed came from, to start messages with. NULL clears it. */
void tool_set_origin(const char *origin);
/* A second line for a fatal message. NULL clears it. */
void tool_set_advice(const char *advice);
/* `func` gets the fatal message just before the process ends. */
void tool_on_death(void (*func)(const char *message));

void tool_error(const char *format, ...) UCS_F_PRINTF(1, 2);
_Noreturn void tool_die(const char *format, ...) UCS_F_PRINTF(1, 2);

static inline void tool_check(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        tool_die("cannot %s: %s", what, ucs_status_string(status));
    }
}

/* Zeroed memory to free(). Neither returns NULL. */
void *tool_alloc(size_t count, size_t size);
void *tool_copy(const void *data, size_t length);
/* Adds a zeroed element to an array of `count`. */
void *tool_grow(void *array, size_t count, size_t size);

/* Adds to a string, as far as it fits. */
void tool_append(char *text, size_t size, const char *format, ...) UCS_F_PRINTF(3, 4);

/* Writes `before` as it is, and then `text` as a JSON string. */
void tool_write_json_string(FILE *file, const char *before, const char *text);

/* Dies if tool_heartbeat is not called for `seconds`. Zero never does. */
void tool_watchdog_start(unsigned seconds, const char *remedy);
void tool_watchdog_stop(void);
void tool_heartbeat(void);

/* Returns the exit status for `ok`, which output that could not be written spoils. */
int tool_finish(bool ok);

static inline uint64_t tool_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t tool_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif
