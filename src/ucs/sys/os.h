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

/* This thread enters (1) or leaves (-1) a log handler, which may fork while any lock is held. */
void ucs_os_count_log_handler(int change);

/* Writes a whole line at once to "stdout", "stderr", or the end of the file with that path. */
bool ucs_os_write_line(const char *destination, const char *line, size_t length);

/*
 * Keeps other threads and processes that ask for a log file's lock waiting, and stores its size.
 * Returns -1 if the path is not of a regular file, or if the lock stays taken for about 100 ms.
 */
intptr_t ucs_os_lock_log(const char *path, uint64_t *size_p);
void ucs_os_unlock_log(intptr_t lock);

typedef enum {
    UCS_HARDWARE_PRODUCT, /* What the firmware calls this computer. */
    UCS_HARDWARE_ARM_ID,  /* An Arm processor's main ID register, in hexadecimal. */
    UCS_HARDWARE_SOC_ID
} ucs_hardware_fact_t;

#define UCS_HARDWARE_TEXT_MAX 128

/* Returns `text`, or "unknown" if the system does not tell. */
const char *ucs_os_hardware(ucs_hardware_fact_t fact, char text[UCS_HARDWARE_TEXT_MAX]);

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
