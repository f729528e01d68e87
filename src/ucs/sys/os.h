/* What libucs itself needs from the system, beyond the installed headers. None of it logs. */
#ifndef UCS_SYS_OS_H
#define UCS_SYS_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define UCS_PATH_MAX 4096

/* "NAME=value" strings, ended by NULL. Empty in a process that must not trust its caller. */
char *const *ucs_os_environment(void);

/* Whether the process has privileges that whoever started it lacks. */
bool ucs_os_is_privileged(void);

/* Microseconds since 1970. */
uint64_t ucs_os_wall_clock_us(void);

/* The calling thread's errno, and the system's last error where that is another thing. */
uint64_t ucs_os_get_error(void);
void ucs_os_set_error(uint64_t error);

/* Writes a whole line at once to "stdout", "stderr", or the end of the file with that path. */
bool ucs_os_write_line(const char *destination, const char *line, size_t length);

/* Opens a regular file to read its bytes, or returns NULL with errno set. */
FILE *ucs_os_open_file(const char *path);

/*
 * The same for a file in the current folder, which anybody may have put there. If it is another
 * user's, or any user may change it, this returns NULL and says so in *distrust_p.
 */
FILE *ucs_os_open_own_file(const char *name, const char **distrust_p);

/* Whether a path, which may be NULL, leads to the current folder. */
bool ucs_os_is_current_folder(const char *path);

/* The folder that libucs was loaded from, and the one with Weft's own modules. */
bool ucs_os_library_folder(char folder[UCS_PATH_MAX]);
bool ucs_os_module_folder(char folder[UCS_PATH_MAX]);

/* Loads each module in a folder for good, and reports it: with NULL, or with why it failed. */
void ucs_os_load_modules(const char *folder, void (*report)(const char *path, const char *problem));

#endif
