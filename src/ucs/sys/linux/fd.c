/* Making and closing descriptors, and close-on-fork, which Linux has no flag for. */
#include <ucs/sys/linux/fd.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/poller.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Held across a fork, so that the child sees marks that agree with its descriptors. */
static ucs_mutex_t lock;
static bool *marked; /* Indexed by descriptor. */
static size_t capacity;
static int fillers[STDERR_FILENO + 1]; /* Open only while a descriptor is being made. */

static bool make_room(size_t fd)
{
    size_t wanted = 2 * fd + 64;
    bool *larger = realloc(marked, wanted);

    if (larger == NULL) {
        return false;
    }
    memset(larger + capacity, 0, wanted - capacity);
    marked = larger;
    capacity = wanted;
    return true;
}

/* Marks a descriptor, unless it is negative, and releases the lock. */
static void mark_and_unlock(int fd)
{
    bool fits = fd >= 0 && ((size_t)fd < capacity || make_room(fd));

    if (fits) {
        marked[fd] = true;
    }
    ucs_mutex_unlock(&lock);
    if (fd >= 0 && !fits) {
        ucs_diag("out of memory: a forked child would keep descriptor %d open", fd);
    }
}

void ucs_fd_close_on_fork(ucs_fd_t fd)
{
    ucs_mutex_lock(&lock);
    mark_and_unlock(fd);
}

ucs_fd_t ucs_fd_avoid_stdio(ucs_fd_t fd)
{
    if (fd < 0 || fd > STDERR_FILENO) {
        return fd;
    }
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    if (moved < 0) {
        errno = EMFILE; /* A limit of 3 or less gives EINVAL. */
    }
    return moved;
}

/*
 * Moving a descriptor afterwards would not do for an accepted socket: another thread could print to
 * it first, and at the limit it would be lost. A filler refuses reads and writes, as if closed.
 */
void ucs_fd_create_begin(void)
{
    struct pollfd streams[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};

    ucs_mutex_lock(&lock);
    (void)poll(streams, STDERR_FILENO + 1, 0);
    for (int i = 0; i <= STDERR_FILENO; i++) {
        fillers[i] = streams[i].revents & POLLNVAL ? open("/", O_PATH | O_CLOEXEC) : -1;
    }
}

int ucs_fd_create_end(int fd)
{
    fd = ucs_fd_avoid_stdio(fd);
    int error = errno;

    for (int i = 0; i <= STDERR_FILENO; i++) {
        /* The program may have put a stream of its own there meanwhile. */
        if (fillers[i] >= 0 && (fcntl(fillers[i], F_GETFL) & O_PATH)) {
            close(fillers[i]);
        }
    }
    mark_and_unlock(fd);
    errno = error;
    return fd;
}

void ucs_fd_close(ucs_fd_t fd)
{
    int error = errno;

    if (fd < 0) {
        return;
    }
    ucs_mutex_lock(&lock);
    if ((size_t)fd < capacity) {
        marked[fd] = false;
    }
    close(fd);
    ucs_mutex_unlock(&lock);
    errno = error;
}

/*
 * The child has copies of the objects that own these descriptors, and may yet destroy them. So each
 * number stays taken, by an unconnected socket, lest it come to name something else by then.
 */
static void in_child(void)
{
    int filler = -1;

    for (int fd = 0; (size_t)fd < capacity; fd++) {
        if (!marked[fd]) {
            continue;
        }
        marked[fd] = false;
        if (filler >= 0) {
            dup3(filler, fd, O_CLOEXEC);
            continue;
        }
        /* Closing first leaves room even at the limit on descriptors. */
        close(fd);
        int fresh = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (fresh >= 0 && fresh != fd) {
            dup3(fresh, fd, O_CLOEXEC);
            close(fresh);
        }
        filler = fresh < 0 ? -1 : fd;
    }
}

UCS_FORK_GUARD(lock, in_child)
