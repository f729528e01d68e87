/*
 * Listeners as socket files in /dev/shm, which can be called from another network namespace. Such a
 * file holds no data, so the size of the mount does not matter.
 */
#include <ucs/sys/linux/channel_file.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/linux/fd.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define PATH_START "/dev/shm/weft-socket-"
/* The kernel's fixed inode number for the host's own IPC namespace. */
#define HOST_IPC_INODE 0xEFFFFFFFu

enum {
    /* Clearing stops at this many live files, or a job would pay for the square of its ranks. */
    LIVE_FILES_MAX = 16
};

typedef struct file {
    struct file *next;
    uint64_t name;
} file_t;

static ucs_mutex_t lock;
static file_t *files; /* That this process has made. */

static struct sockaddr_un address_of(uint64_t name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), PATH_START "%016" PRIx64, name);
    return address;
}

static ucs_fd_t open_socket(int type)
{
    ucs_fd_create_begin();
    return ucs_fd_create_end(socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static bool is_own_socket(const struct sockaddr_un *address)
{
    struct stat info;

    return lstat(address->sun_path, &info) == 0 && S_ISSOCK(info.st_mode) &&
           info.st_uid == geteuid();
}

/* A call of the wrong type is refused only if nobody listens, and a listener never sees it. */
static void remove_abandoned(uint64_t random)
{
    glob_t found;

    if (glob(PATH_START "*", GLOB_NOSORT, NULL, &found) != 0) {
        return;
    }
    ucs_fd_t probe = open_socket(SOCK_DGRAM);
    for (size_t i = 0, live = 0; i < found.gl_pathc && live < LIVE_FILES_MAX; i++) {
        const char *path = found.gl_pathv[(random + i) % found.gl_pathc];
        struct sockaddr_un address = address_of(strtoull(path + strlen(PATH_START), NULL, 16));
        if (!is_own_socket(&address)) {
            continue;
        }
        if (connect(probe, (struct sockaddr *)&address, sizeof(address)) != 0 &&
            errno == ECONNREFUSED) {
            unlink(address.sun_path);
        } else {
            live++;
        }
    }
    ucs_fd_close(probe);
    globfree(&found);
}

ucs_fd_t ucs_channel_file_listen(uint64_t name)
{
    struct sockaddr_un address = address_of(name);
    struct stat info;

    if (stat("/proc/self/ns/ipc", &info) == 0 && info.st_ino == HOST_IPC_INODE) {
        return UCS_FD_NONE;
    }
    remove_abandoned(name);

    file_t *file = malloc(sizeof(*file));
    ucs_fd_t fd = file != NULL ? open_socket(SOCK_SEQPACKET) : UCS_FD_NONE;
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(fd, INT32_MAX) != 0) {
        ucs_diag("cannot listen on %s, so containers that share only /dev/shm cannot call: %s",
                 address.sun_path, strerror(errno));
        ucs_fd_close(fd);
        free(file);
        return UCS_FD_NONE;
    }
    ucs_mutex_lock(&lock);
    *file = (file_t){.next = files, .name = name};
    files = file;
    ucs_mutex_unlock(&lock);
    return fd;
}

/* The name is no secret, so another user could have made the file. */
bool ucs_channel_file_connect(ucs_fd_t fd, uint64_t name)
{
    struct sockaddr_un address = address_of(name);

    return is_own_socket(&address) &&
           connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}

static void forget(file_t **at)
{
    file_t *file = *at;

    *at = file->next;
    free(file);
}

static void remove_file(file_t **at)
{
    struct sockaddr_un address = address_of((*at)->name);

    unlink(address.sun_path);
    forget(at);
}

void ucs_channel_file_remove(uint64_t name)
{
    file_t **at = &files;

    ucs_mutex_lock(&lock);
    while (*at != NULL && (*at)->name != name) {
        at = &(*at)->next;
    }
    if (*at != NULL) {
        remove_file(at);
    }
    ucs_mutex_unlock(&lock);
}

__attribute__((destructor)) static void remove_at_exit(void)
{
    ucs_mutex_lock(&lock);
    while (files != NULL) {
        remove_file(&files);
    }
    ucs_mutex_unlock(&lock);
}

static void forget_parent(void)
{
    while (files != NULL) {
        forget(&files);
    }
}

UCS_FORK_GUARD(lock, forget_parent)
