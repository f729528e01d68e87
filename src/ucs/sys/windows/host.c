/* Facts about the host and process, and the meaning of Windows' error codes. */
#include <ucs/sys/sockaddr.h>

#include <ucs/datastruct/hash.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/string.h>
#include <ucs/sys/windows/system.h>

#include <bcrypt.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

static char host_name[256] = "localhost";
static uint64_t host_id;

/* Under Wine the kernel is Linux, whose own processes are on this host too. Windows has no such
 * path. */
static bool read_boot_id(char *text, DWORD length)
{
    DWORD got = 0;
    HANDLE file = CreateFileA("\\\\?\\unix\\proc\\sys\\kernel\\random\\boot_id", GENERIC_READ,
                              FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);

    if (file != INVALID_HANDLE_VALUE) {
        ReadFile(file, text, length, &got, NULL);
        CloseHandle(file);
    }
    return got == length;
}

static BOOL CALLBACK identify_host(INIT_ONCE *once UCS_V_UNUSED, void *arg UCS_V_UNUSED,
                                   void **context UCS_V_UNUSED)
{
    char installation[64] = "", boot_id[37] = "";
    DWORD size = sizeof(host_name);

    GetComputerNameExA(ComputerNamePhysicalDnsHostname, host_name, &size);
    size = sizeof(installation);
    RegGetValueA(HKEY_LOCAL_MACHINE, "SOFTWARE\\Microsoft\\Cryptography", "MachineGuid",
                 RRF_RT_REG_SZ, NULL, installation, &size);
    /* Name and installation both, since the nodes of a cluster may be clones of one installation.
     */
    host_id = read_boot_id(boot_id, sizeof(boot_id) - 1)
                  ? ucs_hash_string(boot_id)
                  : ucs_hash_string(host_name) ^ ucs_hash_string(installation);
    return TRUE;
}

const char *ucs_host_name(void)
{
    static INIT_ONCE once;

    InitOnceExecuteOnce(&once, identify_host, NULL, NULL);
    return host_name;
}

uint64_t ucs_host_id(void)
{
    ucs_host_name();
    return host_id;
}

uint32_t ucs_process_id(void)
{
    return GetCurrentProcessId();
}

size_t ucs_page_size(void)
{
    return 4096; /* On every processor that Windows still runs on. */
}

ucs_status_t ucs_random_id(uint64_t *id_p)
{
    do {
        NTSTATUS result =
            BCryptGenRandom(NULL, (UCHAR *)id_p, sizeof(*id_p), BCRYPT_USE_SYSTEM_PREFERRED_RNG);
        if (result != 0) {
            ucs_error("cannot get random bytes: status %#lx", result);
            return UCS_ERR_IO_ERROR;
        }
    } while (*id_p == 0);
    return UCS_OK;
}

/* Windows takes a preferred node only when memory is allocated, so placement is left to it. */
int ucs_numa_current_node(void)
{
    return -1;
}

unsigned ucs_numa_distance(int node UCS_V_UNUSED, int other UCS_V_UNUSED)
{
    return 0;
}

void ucs_numa_prefer(void *address UCS_V_UNUSED, size_t length UCS_V_UNUSED, int node UCS_V_UNUSED)
{
}

void *ucs_aligned_alloc(size_t alignment, size_t size)
{
    return _aligned_malloc(ucs_max(size, (size_t)1), alignment);
}

void ucs_aligned_free(void *memory)
{
    _aligned_free(memory);
}

const char *ucs_windows_error_text(uint32_t error, char text[UCS_ERROR_TEXT_MAX])
{
    const size_t suffix_max = 24;
    size_t length = FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                       FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                   NULL, error, 0, text, UCS_ERROR_TEXT_MAX - suffix_max, NULL);

    while (length > 0 && strchr(". \r\n", text[length - 1]) != NULL) {
        length--;
    }
    snprintf(text + length, suffix_max, length == 0 ? "error %u" : " (error %u)", error);
    return text;
}

static const struct {
    DWORD error;
    ucs_status_t status;
    const char *advice;
} meanings[] = {
    {ERROR_NOT_ENOUGH_MEMORY, UCS_ERR_NO_MEMORY, ""},
    {ERROR_OUTOFMEMORY, UCS_ERR_NO_MEMORY, ""},
    {ERROR_COMMITMENT_LIMIT, UCS_ERR_NO_MEMORY, "; enlarge the paging file"},
    {WSAENOBUFS, UCS_ERR_NO_MEMORY, ""},
    {ERROR_NO_SYSTEM_RESOURCES, UCS_ERR_EXCEEDS_LIMIT, ""},
    {ERROR_TOO_MANY_OPEN_FILES, UCS_ERR_EXCEEDS_LIMIT, ""},
    {WSAEMFILE, UCS_ERR_EXCEEDS_LIMIT, ""},
    {ERROR_INVALID_PARAMETER, UCS_ERR_INVALID_PARAM, ""},
    {ERROR_INVALID_HANDLE, UCS_ERR_INVALID_PARAM, ""},
    {WSAEINVAL, UCS_ERR_INVALID_PARAM, ""},
    {WSAENOTSOCK, UCS_ERR_INVALID_PARAM, ""},
    {ERROR_INVALID_ADDRESS, UCS_ERR_INVALID_ADDR, ""},
    {WSAEFAULT, UCS_ERR_INVALID_ADDR, ""},
    {WSAEADDRNOTAVAIL, UCS_ERR_INVALID_ADDR, ""},
    {WSAEADDRINUSE, UCS_ERR_BUSY, ""},
    {ERROR_ALREADY_EXISTS, UCS_ERR_ALREADY_EXISTS, ""},
    {ERROR_NOT_SUPPORTED, UCS_ERR_UNSUPPORTED, ""},
    {WSAEAFNOSUPPORT, UCS_ERR_UNSUPPORTED, ""},
    {WSAETIMEDOUT, UCS_ERR_TIMED_OUT, ""},
    {WSAECONNREFUSED, UCS_ERR_UNREACHABLE, ""},
    {WSAENETUNREACH, UCS_ERR_UNREACHABLE, ""},
    {WSAEHOSTUNREACH, UCS_ERR_UNREACHABLE, ""},
    {WSAECONNRESET, UCS_ERR_CONNECTION_RESET, ""},
    {ERROR_BROKEN_PIPE, UCS_ERR_CONNECTION_RESET, ""},
    {0, UCS_ERR_IO_ERROR, ""},
};

ucs_status_t ucs_sys_error(const char *what, ...)
{
    DWORD error = GetLastError();
    char action[512], reason[UCS_ERROR_TEXT_MAX];
    size_t i = 0;
    va_list args;

    /* malloc reports through errno alone. Clear it, or it would hide the next error. */
    if (errno == ENOMEM) {
        error = ERROR_NOT_ENOUGH_MEMORY;
        errno = 0;
    }
    va_start(args, what);
    vsnprintf(action, sizeof(action), what, args);
    va_end(args);

    while (meanings[i].error != 0 && meanings[i].error != error) {
        i++;
    }
    ucs_error("cannot %s: %s%s", action, ucs_windows_error_text(error, reason), meanings[i].advice);
    SetLastError(error);
    return meanings[i].status;
}
