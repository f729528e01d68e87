/* The private services of ucs/sys/os.h: the environment, log output, files and modules. */
#include <ucs/sys/compiler_def.h>
#include <ucs/sys/os.h>
#include <ucs/sys/windows/system.h>

#include <aclapi.h>
#include <errno.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <windows.h>

/* A process gets no rights from its program file. */
bool ucs_os_is_privileged(void)
{
    return false;
}

char *const *ucs_os_environment(void)
{
    /* In a program that starts at wmain, the first getenv makes the narrow copy. */
    (void)getenv("PATH");
    return _environ;
}

uint64_t ucs_os_wall_clock_us(void)
{
    const uint64_t us_from_1601_to_1970 = UINT64_C(11644473600000000);
    FILETIME now;

    GetSystemTimePreciseAsFileTime(&now);
    return ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) / 10 - us_from_1601_to_1970;
}

uint64_t ucs_os_get_error(void)
{
    return (uint64_t)GetLastError() << 32 | (uint32_t)errno;
}

void ucs_os_set_error(uint64_t error)
{
    errno = (int)error;
    SetLastError(error >> 32);
}

/* Nothing forks here. A thread-local count would also need libgcc's DLL. */
void ucs_os_count_log_handler(int change)
{
    (void)change;
}

bool ucs_os_write_line(const char *destination, const char *line, size_t length)
{
    FILE *stream = strcmp(destination, "stderr") == 0   ? stderr
                   : strcmp(destination, "stdout") == 0 ? stdout
                                                        : NULL;
    if (stream != NULL) {
        return _write(_fileno(stream), line, length) == (int)length;
    }

    DWORD written = 0;
    HANDLE file = CreateFileA(destination, FILE_APPEND_DATA,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file != INVALID_HANDLE_VALUE) {
        WriteFile(file, line, length, &written, NULL);
        CloseHandle(file);
    }
    return written == length;
}

/* One lock serves every log file of the session. */
intptr_t ucs_os_lock_log(const char *path, uint64_t *size_p)
{
    HANDLE mutex = CreateMutexA(NULL, FALSE, "Local\\weft-log");
    DWORD outcome = mutex == NULL ? WAIT_FAILED : WaitForSingleObject(mutex, 100);
    struct _stat64 info;

    if (outcome != WAIT_OBJECT_0 && outcome != WAIT_ABANDONED) {
        if (mutex != NULL) {
            CloseHandle(mutex);
        }
        return -1;
    }
    *size_p = _stat64(path, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
    return (intptr_t)mutex;
}

void ucs_os_unlock_log(intptr_t lock)
{
    ReleaseMutex((HANDLE)lock);
    CloseHandle((HANDLE)lock);
}

const char *ucs_os_hardware(ucs_hardware_fact_t fact UCS_V_UNUSED,
                            char text[UCS_HARDWARE_TEXT_MAX] UCS_V_UNUSED)
{
    return "unknown";
}

FILE *ucs_os_open_file(const char *path)
{
    struct _stat64 info;

    if (_stat64(path, &info) != 0) {
        return NULL;
    }
    if (!S_ISREG(info.st_mode)) {
        errno = S_ISDIR(info.st_mode) ? EISDIR : EINVAL;
        return NULL;
    }
    return fopen(path, "rb");
}

static bool is_current_user(PSID sid)
{
    union {
        TOKEN_USER user;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } info;
    HANDLE token;
    DWORD length;

    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
        return false;
    }
    bool same = GetTokenInformation(token, TokenUser, &info, sizeof(info), &length) &&
                EqualSid(sid, info.user.User.Sid);
    CloseHandle(token);
    return same;
}

/* Only the owner is judged. A file system that records none has no other users. */
FILE *ucs_os_open_own_file(const char *name, const char **distrust_p)
{
    FILE *file = ucs_os_open_file(name);
    PSECURITY_DESCRIPTOR security;
    PSID owner = NULL;

    *distrust_p = NULL;
    if (file == NULL ||
        GetSecurityInfo((HANDLE)_get_osfhandle(_fileno(file)), SE_FILE_OBJECT,
                        OWNER_SECURITY_INFORMATION, &owner, NULL, NULL, NULL, &security) != 0) {
        return file;
    }
    if (owner != NULL && !is_current_user(owner) &&
        !IsWellKnownSid(owner, WinBuiltinAdministratorsSid) &&
        !IsWellKnownSid(owner, WinLocalSystemSid)) {
        *distrust_p = "it belongs to another user";
        fclose(file);
        file = NULL;
    }
    LocalFree(security);
    return file;
}

bool ucs_os_is_current_folder(const char *path)
{
    char joined[UCS_PATH_MAX], there[UCS_PATH_MAX], here[UCS_PATH_MAX];

    /* The dot takes away any separator at the end. */
    return path != NULL && *path != '\0' &&
           snprintf(joined, sizeof(joined), "%s\\.", path) < UCS_PATH_MAX &&
           _fullpath(there, joined, sizeof(there)) != NULL &&
           _fullpath(here, ".", sizeof(here)) != NULL && _stricmp(there, here) == 0;
}

bool ucs_os_library_folder(char folder[UCS_PATH_MAX])
{
    static const char inside_this_library;
    HMODULE library;

    if (!GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            &inside_this_library, &library)) {
        return false;
    }
    DWORD length = GetModuleFileNameA(library, folder, UCS_PATH_MAX);
    char *last = length == 0 || length == UCS_PATH_MAX ? NULL : strrchr(folder, '\\');
    if (last != NULL) {
        *last = '\0';
    }
    return last != NULL;
}

/* Libraries are installed in bin, where programs find them, and modules in lib. */
bool ucs_os_module_folder(char folder[UCS_PATH_MAX])
{
    char bin[UCS_PATH_MAX];

    return ucs_os_library_folder(bin) &&
           snprintf(folder, UCS_PATH_MAX, "%s\\..\\lib\\weft", bin) < UCS_PATH_MAX;
}

static void load_module(const char *path, void (*report)(const char *path, const char *problem))
{
    char full[UCS_PATH_MAX], problem[UCS_ERROR_TEXT_MAX];
    DWORD mode;

    if (GetFullPathNameA(path, sizeof(full), full, NULL) - 1 >= sizeof(full) - 1) {
        return;
    }
    /* No dialog box for a broken file, and no search of the current folder for what it needs. */
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    HMODULE module = LoadLibraryExA(
        full, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    report(full, module != NULL ? NULL : ucs_windows_error_text(GetLastError(), problem));
    SetThreadErrorMode(mode, NULL);
}

void ucs_os_load_modules(const char *folder, void (*report)(const char *path, const char *problem))
{
    char path[UCS_PATH_MAX];
    WIN32_FIND_DATAA file;

    snprintf(path, sizeof(path), "%s\\*.dll", folder);
    HANDLE search = FindFirstFileA(path, &file);
    if (search == INVALID_HANDLE_VALUE) {
        return;
    }
    do {
        if (snprintf(path, sizeof(path), "%s\\%s", folder, file.cFileName) < UCS_PATH_MAX) {
            load_module(path, report);
        }
    } while (FindNextFileA(search, &file));
    FindClose(search);
}
