/* The tools' system calls on Linux. */
#include "os.h"
#include "tool.h"

#include <errno.h>
#include <iconv.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void os_sleep_ms(unsigned ms)
{
    poll(NULL, 0, (int)ms);
}

void os_exit_now(int status)
{
    _exit(status);
}

void os_set_affinity(const unsigned *cpus, unsigned count)
{
    cpu_set_t wanted, granted;

    CPU_ZERO(&wanted);
    CPU_ZERO(&granted);
    for (unsigned i = 0; i < count; i++) {
        CPU_SET(cpus[i], &wanted);
    }
    /* The kernel succeeds if any one of them is usable. */
    if (sched_setaffinity(0, sizeof(wanted), &wanted) == 0) {
        sched_getaffinity(0, sizeof(granted), &granted);
    }
    for (unsigned i = 0; i < count; i++) {
        if (!CPU_ISSET(cpus[i], &granted)) {
            tool_die("cannot run on CPU %u: it is absent or outside this job's set", cpus[i]);
        }
    }
}

unsigned os_cpu_count(void)
{
    return (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
}

char **os_environment(void)
{
    return environ;
}

FILE *os_scratch_file(void)
{
    FILE *file = tmpfile();

    if (file == NULL) {
        tool_die("cannot create a temporary file: %s", strerror(errno));
    }
    return file;
}

size_t os_utf16_to_utf8(char *utf16, size_t length, char *utf8, size_t capacity)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t left = capacity;

    if ((intptr_t)converter == -1) {
        return SIZE_MAX;
    }

    size_t result = iconv(converter, &utf16, &length, &utf8, &left);
    iconv_close(converter);
    return result == SIZE_MAX ? SIZE_MAX : capacity - left;
}

intptr_t os_spawn_self(const char *argument)
{
    char path[4096] = "";
    char *argv[] = {path, (char *)argument, NULL};
    pid_t pid = 0;
    int error = readlink("/proc/self/exe", path, sizeof(path) - 1) < 0
                    ? posix_spawnp(&pid, program_invocation_name, NULL, NULL, argv, environ)
                    : posix_spawn(&pid, path, NULL, NULL, argv, environ);

    if (error != 0) {
        tool_die("cannot start a second process: %s", strerror(error));
    }
    return pid;
}

bool os_wait_for_child(intptr_t child)
{
    int status = 0;

    /* With SIGCHLD ignored there is no status to have. */
    return waitpid((pid_t)child, &status, 0) < 0 ? errno == ECHILD : status == 0;
}

void os_sockets_init(void)
{
}

intptr_t os_socket_open(int family)
{
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

static void set_option(intptr_t socket, int level, int name, int value)
{
    setsockopt((int)socket, level, name, &value, sizeof(value));
}

void os_socket_reuse_address(intptr_t socket)
{
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
}

void os_socket_tune(intptr_t socket)
{
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 2);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 30000);
}

bool os_socket_wait_readable(intptr_t socket, int timeout_ms)
{
    struct pollfd entry = {.fd = (int)socket, .events = POLLIN};

    return poll(&entry, 1, timeout_ms) > 0;
}

intptr_t os_socket_send(intptr_t socket, const void *data, size_t length)
{
    return send((int)socket, data, length, MSG_NOSIGNAL);
}

void os_socket_close(intptr_t socket)
{
    close((int)socket);
}

bool os_socket_was_refused(void)
{
    return errno == ECONNREFUSED;
}

const char *os_socket_error(void)
{
    return strerror(errno);
}

unsigned os_resolve(const char *host, int family, struct sockaddr_storage *addresses, unsigned max)
{
    struct addrinfo *list, hints = {.ai_family = family, .ai_socktype = SOCK_STREAM};
    int error = getaddrinfo(host, NULL, &hints, &list);
    unsigned count = 0;

    if (error != 0) {
        tool_die("cannot find host %s: %s", host, gai_strerror(error));
    }
    for (const struct addrinfo *at = list; at != NULL && count < max; at = at->ai_next) {
        memcpy(&addresses[count++], at->ai_addr, at->ai_addrlen);
    }
    freeaddrinfo(list);
    return count;
}
