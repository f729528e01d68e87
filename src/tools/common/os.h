/* What the tools need from the system beyond ucs/sys. Each call dies if it fails, unless it says.
 */
#ifndef TOOL_OS_H
#define TOOL_OS_H

#include <ucs/sys/sockaddr.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

void os_sleep_ms(unsigned ms);
_Noreturn void os_exit_now(int status);
/* Confines the calling thread, and those that it starts, to these CPUs. */
void os_set_affinity(const unsigned *cpus, unsigned count);
unsigned os_cpu_count(void);
/* NAME=value strings, ending with NULL. */
char **os_environment(void);
/* A file to write and read back, which vanishes when closed. */
FILE *os_scratch_file(void);
/* For text with a byte-order mark. Returns its new length, or SIZE_MAX if it is invalid. */
size_t os_utf16_to_utf8(char *utf16, size_t length, char *utf8, size_t capacity);

/* Runs this program again, with one argument. */
intptr_t os_spawn_self(const char *argument);
/* Returns whether it exited with status 0. */
bool os_wait_for_child(intptr_t child);

/*
 * The differences between the systems' blocking sockets. A socket is an intptr_t, negative if
 * invalid, and os_socket_error describes the calling thread's last failure.
 */
intptr_t os_socket_open(int family);
/* Lets a server bind its port again at once. */
void os_socket_reuse_address(intptr_t socket);
/* Sends without delay, and lets a silent partition end the connection in about half a minute. */
void os_socket_tune(intptr_t socket);
bool os_socket_wait_readable(intptr_t socket, int timeout_ms);
/* Returns how many bytes it took, or less than one. Raises no signal. */
intptr_t os_socket_send(intptr_t socket, const void *data, size_t length);
void os_socket_close(intptr_t socket);
void os_sockets_init(void);
bool os_socket_was_refused(void);
const char *os_socket_error(void);

/* Stores a name's addresses, which have no port yet, and returns how many: at least one. */
unsigned os_resolve(const char *host, int family, struct sockaddr_storage *addresses, unsigned max);

#endif
