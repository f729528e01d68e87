/* The private services of ucs/sys/os.h: the environment, log output, files and modules. */
#include <ucs/sys/os.h>

#include <ucs/sys/poller.h>
#include <ucs/sys/string.h>

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool ucs_os_is_privileged(void)
{
    return getauxval(AT_SECURE) != 0;
}

char *const *ucs_os_environment(void)
{
    static char *const none[] = {NULL};

    return environ == NULL || ucs_os_is_privileged() ? none : environ;
}

uint64_t ucs_os_wall_clock_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

uint64_t ucs_os_get_error(void)
{
    return errno;
}

void ucs_os_set_error(uint64_t error)
{
    errno = (int)error;
}

/* Returns an errno, or zero. Launchers may have made the descriptor non-blocking. */
static int write_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(fd, bytes, length);

        if (written >= 0) {
            bytes += written;
            length -= written;
        } else if (errno == EAGAIN) {
            if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 1000) == 0) {
                return EAGAIN;
            }
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* Takes back the signal that comes of a pipe with no reader, or of a file at its size limit. */
static bool write_without_signals(int fd, const char *bytes, size_t length)
{
    sigset_t signals, old_mask, pending;

    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &old_mask);
    sigpending(&pending);

    int error = write_all(fd, bytes, length);
    int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    if (raised != 0 && !sigismember(&pending, raised)) {
        sigemptyset(&signals);
        sigaddset(&signals, raised);
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    return error == 0;
}

bool ucs_os_write_line(const char *destination, const char *line, size_t length)
{
    if (strcmp(destination, "stderr") == 0) {
        return write_without_signals(STDERR_FILENO, line, length);
    }
    if (strcmp(destination, "stdout") == 0) {
        return write_without_signals(STDOUT_FILENO, line, length);
    }

    int fd = ucs_fd_avoid_stdio(
        open(destination, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
    if (fd < 0) {
        return false;
    }
    bool written = write_without_signals(fd, line, length);
    close(fd);
    return written;
}

/* The holder may rename the file, so a lock counts only if the path still leads to it. */
intptr_t ucs_os_lock_log(const char *path, uint64_t *size_p)
{
    struct stat named, held;

    for (int tries = 0; tries < 1000 && (lstat(path, &named) != 0 || S_ISREG(named.st_mode));
         tries++) {
        int fd = ucs_fd_avoid_stdio(
            open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, 0666));
        if (fd < 0) {
            break;
        }
        /* Some cluster file systems have no locks. The size is then still kept, if less exactly. */
        if ((flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(fd, &held) == 0 &&
            lstat(path, &named) == 0 && held.st_ino == named.st_ino) {
            *size_p = held.st_size;
            return fd;
        }
        ucs_os_unlock_log(fd);
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    }
    return -1;
}

/* Closing alone would leave the lock with a child that was forked meanwhile. */
void ucs_os_unlock_log(intptr_t lock)
{
    flock((int)lock, LOCK_UN);
    close((int)lock);
}

const char *ucs_os_hardware(ucs_hardware_fact_t fact, char text[UCS_HARDWARE_TEXT_MAX])
{
    static const char *const paths[] = {
        [UCS_HARDWARE_PRODUCT] = "/sys/devices/virtual/dmi/id/product_name",
        [UCS_HARDWARE_ARM_ID] = "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1",
        [UCS_HARDWARE_SOC_ID] = "/sys/devices/soc0/soc_id"};
    FILE *file = ucs_os_open_file(paths[fact]);
    bool is_known = file != NULL && fgets(text, UCS_HARDWARE_TEXT_MAX, file) != NULL;

    if (file != NULL) {
        fclose(file);
    }
    return is_known ? ucs_strtrim(text) : "unknown";
}

static bool is_regular(const struct stat *info)
{
    errno = S_ISDIR(info->st_mode) ? EISDIR : EINVAL;
    return S_ISREG(info->st_mode);
}

/* Leaves in `info` what was opened, or else what was found. It stays as it was if nothing was. */
static FILE *open_regular(const char *path, int flags, struct stat *info)
{
    /* Opening a device could disturb it. A folder that may not be searched has nothing to offer. */
    if (stat(path, info) != 0) {
        errno = ENOENT;
        return NULL;
    }
    if (!is_regular(info)) {
        return NULL;
    }
    /* By now it may be a FIFO, which must not block. */
    int fd = ucs_fd_avoid_stdio(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags));
    FILE *file = fd >= 0 && fstat(fd, info) == 0 && is_regular(info) ? fdopen(fd, "rb") : NULL;
    if (file == NULL) {
        ucs_fd_close(fd);
    }
    return file;
}

FILE *ucs_os_open_file(const char *path)
{
    struct stat info;

    return open_regular(path, 0, &info);
}

static const char *distrust(const struct stat *info)
{
    if (info->st_uid != geteuid() && info->st_uid != 0) {
        return "it belongs to another user";
    }
    return !S_ISLNK(info->st_mode) && (info->st_mode & S_IWOTH) ? "any user may write to it" : NULL;
}

/* A link is judged too, as another user's could point at a file of ours that holds their text. */
FILE *ucs_os_open_own_file(const char *name, const char **distrust_p)
{
    char target[UCS_PATH_MAX] = "";
    struct stat info;
    int entry = ucs_fd_avoid_stdio(open(name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    bool found = entry >= 0 && fstat(entry, &info) == 0;
    bool is_link = found && readlinkat(entry, "", target, sizeof(target) - 1) > 0;

    ucs_fd_close(entry);
    *distrust_p = found ? distrust(&info) : NULL;
    if (!found || *distrust_p != NULL) {
        errno = ENOENT;
        return NULL;
    }
    FILE *file = is_link ? open_regular(target, 0, &info) : open_regular(name, O_NOFOLLOW, &info);
    *distrust_p = distrust(&info);
    if (file != NULL && *distrust_p != NULL) {
        fclose(file);
        return NULL;
    }
    return file;
}

bool ucs_os_is_current_folder(const char *path)
{
    struct stat there, here;

    return path != NULL && stat(path, &there) == 0 && stat(".", &here) == 0 &&
           there.st_dev == here.st_dev && there.st_ino == here.st_ino;
}

/* Found at load time, since the loader's path may be relative to a folder that is later left. */
static const char *library_folder(void)
{
    static char *folder;
    Dl_info info;

    if (folder == NULL && dladdr((void *)&folder, &info) != 0 && info.dli_fname != NULL) {
        folder = realpath(info.dli_fname, NULL);
        if (folder != NULL) {
            *strrchr(folder, '/') = '\0';
        }
    }
    return folder;
}

bool ucs_os_library_folder(char folder[UCS_PATH_MAX])
{
    const char *found = library_folder();

    return found != NULL && snprintf(folder, UCS_PATH_MAX, "%s", found) < UCS_PATH_MAX;
}

bool ucs_os_module_folder(char folder[UCS_PATH_MAX])
{
    const char *found = library_folder();

    return found != NULL && snprintf(folder, UCS_PATH_MAX, "%s/weft", found) < UCS_PATH_MAX;
}

static int is_module(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return suffix != NULL && strcmp(suffix, ".so") == 0;
}

void ucs_os_load_modules(const char *folder, void (*report)(const char *path, const char *problem))
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_module, alphasort);

    for (int i = 0; i < count; i++) {
        char path[UCS_PATH_MAX];

        if (snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name) < UCS_PATH_MAX) {
            /* Binding now turns a missing symbol into a reason, instead of a later crash. */
            report(path, dlopen(path, RTLD_NOW | RTLD_LOCAL) != NULL ? NULL : dlerror());
        }
        free(entries[i]);
    }
    free((void *)entries);
}
