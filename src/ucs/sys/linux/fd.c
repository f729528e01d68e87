/* Closing descriptors, and close-on-fork, which Linux has no flag for. */
#include <ucs/debug/log_def.h>
#include <ucs/sys/poller.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Held across a fork, so that the child sees marks that agree with its descriptors. */
static ucs_mutex_t lock;
static bool *marked; /* Indexed by descriptor. */
static size_t capacity;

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

void ucs_fd_close_on_fork(ucs_fd_t fd)
{
    if (fd < 0) {
        return;
    }
    ucs_mutex_lock(&lock);
    bool fits = (size_t)fd < capacity || make_room(fd);
    if (fits) {
        marked[fd] = true;
    }
    ucs_mutex_unlock(&lock);

    if (!fits) {
        ucs_diag("out of memory: a forked child would keep descriptor %d open", fd);
    }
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

static void before_fork(void)
{
    ucs_mutex_lock(&lock);
}

static void in_parent(void)
{
    ucs_mutex_unlock(&lock);
}

/*
 * The child has copies of the objects that own these descriptors, and may yet destroy them. So each
 * number stays taken, by an unconnected socket, lest it come to name something else by then.
 */
static void in_child(void)
{
    int error = errno;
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
    lock = (ucs_mutex_t){0};
    errno = error;
}

UCS_F_CTOR static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
