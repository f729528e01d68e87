/* The tools' system calls on Windows. */
#include "os.h"
#include "tool.h"

#include <mstcpip.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

void os_sleep_ms(unsigned ms)
{
    Sleep(ms);
}

void os_exit_now(int status)
{
    /* ExitProcess would run the libraries' destructors. */
    TerminateProcess(GetCurrentProcess(), (UINT)status);
    _exit(status);
}

void os_set_affinity(const unsigned *cpus, unsigned count)
{
    DWORD_PTR mask = 0;

    for (unsigned i = 0; i < count; i++) {
        if (cpus[i] >= 8 * sizeof(mask)) {
            tool_die("cannot run on CPU %u: only the first processor group is usable", cpus[i]);
        }
        mask |= (DWORD_PTR)1 << cpus[i];
    }
    if (SetThreadAffinityMask(GetCurrentThread(), mask) == 0) {
        tool_die("cannot run on the CPUs given: one is absent or outside this job's set");
    }
}

unsigned os_cpu_count(void)
{
    SYSTEM_INFO info;

    GetSystemInfo(&info);
    return info.dwNumberOfProcessors;
}

char **os_environment(void)
{
    return _environ;
}

FILE *os_scratch_file(void)
{
    /* tmpfile() writes to the root of the drive, which few users may. "D" deletes on close. */
    char folder[MAX_PATH], path[MAX_PATH];
    FILE *file = NULL;

    if (GetTempPathA(sizeof(folder), folder) != 0 &&
        GetTempFileNameA(folder, "ucx", 0, path) != 0) {
        file = fopen(path, "w+bD");
    }
    if (file == NULL) {
        tool_die("cannot create a temporary file: check that TEMP names a writable folder");
    }
    return file;
}

size_t os_utf16_to_utf8(char *utf16, size_t length, char *utf8, size_t capacity)
{
    /* Windows takes only little-endian text. */
    if (utf16[0] == '\xfe') {
        _swab(utf16, utf16, (int)length);
    }

    int result = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, (const WCHAR *)utf16,
                                     (int)(length / 2), utf8, (int)capacity, NULL, NULL);
    return result > 0 && length % 2 == 0 ? (size_t)result : SIZE_MAX;
}

intptr_t os_spawn_self(const char *argument)
{
    char path[4096] = "", command[TOOL_LINE_MAX] = "";
    STARTUPINFOA startup = {.cb = sizeof(startup)};
    PROCESS_INFORMATION process;

    GetModuleFileNameA(NULL, path, sizeof(path) - 1);
    tool_append(command, sizeof(command), "%s %s", tool_name, argument);
    if (!CreateProcessA(path, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &process)) {
        tool_die("cannot start a second process: system error %lu", GetLastError());
    }
    CloseHandle(process.hThread);
    return (intptr_t)process.hProcess;
}

bool os_wait_for_child(intptr_t child)
{
    DWORD status = 1;

    WaitForSingleObject((HANDLE)child, INFINITE);
    GetExitCodeProcess((HANDLE)child, &status);
    CloseHandle((HANDLE)child);
    return status == 0;
}

void os_sockets_init(void)
{
    WSADATA data;
    int error = WSAStartup(MAKEWORD(2, 2), &data);

    if (error != 0) {
        tool_die("cannot start Winsock: system error %d", error);
    }
}

intptr_t os_socket_open(int family)
{
    return (intptr_t)WSASocketW(family, SOCK_STREAM, 0, NULL, 0,
                                WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

void os_socket_reuse_address(intptr_t socket UCS_V_UNUSED)
{
    /* That is the default. SO_REUSEADDR here would let two servers share the port. */
}

void os_socket_tune(intptr_t socket)
{
    struct tcp_keepalive times = {.onoff = 1, .keepalivetime = 10000, .keepaliveinterval = 2000};
    DWORD returned, on = 1;

    setsockopt((SOCKET)socket, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof(on));
    WSAIoctl((SOCKET)socket, SIO_KEEPALIVE_VALS, &times, sizeof(times), NULL, 0, &returned, NULL,
             NULL);
}

bool os_socket_wait_readable(intptr_t socket, int timeout_ms)
{
    WSAPOLLFD entry = {.fd = (SOCKET)socket, .events = POLLRDNORM};

    return WSAPoll(&entry, 1, timeout_ms) > 0;
}

intptr_t os_socket_send(intptr_t socket, const void *data, size_t length)
{
    return send((SOCKET)socket, data, (int)length, 0);
}

void os_socket_close(intptr_t socket)
{
    closesocket((SOCKET)socket);
}

bool os_socket_was_refused(void)
{
    return WSAGetLastError() == WSAECONNREFUSED;
}

const char *os_socket_error(void)
{
    /* Only the main thread asks. */
    static char text[256];
    DWORD error = (DWORD)WSAGetLastError();

    if (FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                           FORMAT_MESSAGE_MAX_WIDTH_MASK,
                       NULL, error, 0, text, sizeof(text), NULL) == 0) {
        snprintf(text, sizeof(text), "socket error %lu", error);
    }
    return text;
}

unsigned os_resolve(const char *host, int family, struct sockaddr_storage *addresses, unsigned max)
{
    ADDRINFOA *list, hints = {.ai_family = family, .ai_socktype = SOCK_STREAM};
    unsigned count = 0;

    if (getaddrinfo(host, NULL, &hints, &list) != 0) {
        tool_die("cannot find host %s: %s", host, os_socket_error());
    }
    for (const ADDRINFOA *at = list; at != NULL && count < max; at = at->ai_next) {
        memcpy(&addresses[count++], at->ai_addr, at->ai_addrlen);
    }
    freeaddrinfo(list);
    return count;
}
