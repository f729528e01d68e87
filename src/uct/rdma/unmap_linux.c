/*
 * Learns of unmapping from a userfaultfd. Ranges are registered for write protection but never
 * protected, so there are events and no faults.
 *
 * The reader is a thread of its own. The service thread allocates and frees, so it could wait for
 * an allocator that is inside munmap, which in turn waits for the event to be read.
 */
#include <uct/rdma/unmap.h>

#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/poller.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGEMAP_EXCLUSIVE UCS_BIT(56)
#define PAGEMAP_SHARED    UCS_BIT(61)
#define PAGEMAP_PRESENT   UCS_BIT(63)

static struct {
    ucs_mutex_t users_lock;
    unsigned users;
    ucs_fd_t events, pagemap, stop;
    ucs_thread_t *thread;
    const uct_rdma_unmap_user_t *user;
} monitor = {.events = UCS_FD_NONE, .pagemap = UCS_FD_NONE, .stop = UCS_FD_NONE};

static void close_fd(ucs_fd_t *fd)
{
    if (*fd != UCS_FD_NONE) {
        close(*fd);
        *fd = UCS_FD_NONE;
    }
}

static void close_all(void)
{
    close_fd(&monitor.events);
    close_fd(&monitor.pagemap);
    ucs_fd_close(monitor.stop);
    monitor.stop = UCS_FD_NONE;
}

/* A child's copy would keep the parent's ranges registered after the reader has stopped. */
static void reset_in_child(void)
{
    close_fd(&monitor.events);
    close_fd(&monitor.pagemap);
    monitor.stop = UCS_FD_NONE;
    monitor.users = 0;
    monitor.users_lock = (ucs_mutex_t){0};
    monitor.user->forked();
}

static void read_events(void *arg UCS_V_UNUSED)
{
    struct pollfd fds[] = {{.fd = monitor.events, .events = POLLIN},
                           {.fd = monitor.stop, .events = POLLIN}};
    struct uffd_msg event;

    while (poll(fds, 2, -1) < 0 || fds[1].revents == 0) {
        monitor.user->hold();
        while (read(monitor.events, &event, sizeof(event)) == sizeof(event)) {
            if (event.event == UFFD_EVENT_REMAP) {
                monitor.user->gone(event.arg.remap.from,
                                   event.arg.remap.from + event.arg.remap.len);
            } else {
                monitor.user->gone(event.arg.remove.start, event.arg.remove.end);
            }
        }
        monitor.user->release();
    }
    /* This ends every watch, before the thread's own exit can unmap anything. */
    monitor.user->hold();
    close_fd(&monitor.events);
    monitor.user->release();
}

static const char *open_all(void)
{
    /* The flag lets any user have one. Kernels before 5.11 do not know it. */
    monitor.events = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY);
    if (monitor.events < 0 && errno == EINVAL) {
        monitor.events = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
    }
    if (monitor.events < 0) {
        return "userfaultfd is missing or forbidden, as by a container's seccomp profile";
    }

    struct uffdio_api api = {.api = UFFD_API,
                             .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                                         UFFD_FEATURE_EVENT_REMAP};
    if (ioctl(monitor.events, UFFDIO_API, &api) != 0 ||
        !(api.features & UFFD_FEATURE_PAGEFAULT_FLAG_WP)) {
        return "this kernel's userfaultfd has no write protection";
    }
    monitor.pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (monitor.pagemap < 0) {
        return "/proc/self/pagemap cannot be read";
    }
    if (ucs_notifier_open(&monitor.stop) != UCS_OK ||
        ucs_thread_start(read_events, NULL, &monitor.thread) != UCS_OK) {
        return "its thread cannot be started";
    }
    return NULL;
}

const char *uct_rdma_unmap_start(const uct_rdma_unmap_user_t *user)
{
    const char *problem = NULL;

    ucs_mutex_lock(&monitor.users_lock);
    if (monitor.user == NULL) {
        monitor.user = user;
        if (pthread_atfork(NULL, NULL, reset_in_child) != 0) {
            monitor.user = NULL;
            problem = "there is no memory";
        }
    }
    if (problem == NULL && monitor.users == 0) {
        problem = open_all();
    }
    if (problem == NULL) {
        monitor.users++;
    } else {
        close_all();
    }
    ucs_mutex_unlock(&monitor.users_lock);
    return problem;
}

void uct_rdma_unmap_stop(void)
{
    ucs_mutex_lock(&monitor.users_lock);
    if (monitor.users > 0 && --monitor.users == 0) {
        ucs_notifier_signal(monitor.stop);
        ucs_thread_join(monitor.thread);
        close_all();
    }
    ucs_mutex_unlock(&monitor.users_lock);
}

/*
 * Only private pages that this process alone maps will do. Another process can cut pages out of a
 * file or of shared memory, and a write replaces a copy-on-write page, both with no event.
 */
bool uct_rdma_unmap_is_visible(uintptr_t start, uintptr_t end)
{
    const uint64_t wanted = PAGEMAP_PRESENT | PAGEMAP_EXCLUSIVE;
    uint64_t entries[512];
    size_t page = start / ucs_page_size();
    size_t last = end / ucs_page_size();

    while (page < last) {
        size_t count = ucs_min(last - page, ucs_static_array_size(entries));
        ssize_t size = count * sizeof(entries[0]);

        if (pread(monitor.pagemap, entries, size, page * sizeof(entries[0])) != size) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            if ((entries[i] & (wanted | PAGEMAP_SHARED)) != wanted) {
                return false;
            }
        }
        page += count;
    }
    return true;
}

/* Each line starts with a mapping's range, and they come in order of address. */
bool uct_rdma_unmap_widen(uintptr_t *start_p, uintptr_t *end_p)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    uintptr_t end = 0;
    char range[40], *dash;

    if (maps == NULL) {
        return false;
    }
    while (end < *end_p && fscanf(maps, "%39s%*[^\n]", range) == 1) {
        uintptr_t start = strtoull(range, &dash, 16);

        end = strtoull(dash + 1, NULL, 16);
        if (start <= *start_p && *start_p < end) {
            *start_p = start;
        }
    }
    fclose(maps);
    if (end < *end_p) {
        return false;
    }
    *end_p = end;
    return true;
}

bool uct_rdma_unmap_watch(uintptr_t start, uintptr_t end)
{
    struct uffdio_register request = {.range = {.start = start, .len = end - start},
                                      .mode = UFFDIO_REGISTER_MODE_WP};

    return ioctl(monitor.events, UFFDIO_REGISTER, &request) == 0;
}

/* The kernel answers EAGAIN while an event is unread, before it finds that the range is empty. */
bool uct_rdma_unmap_is_settled(void)
{
    struct uffdio_writeprotect nothing = {0};

    return ioctl(monitor.events, UFFDIO_WRITEPROTECT, &nothing) != 0 && errno == EINVAL;
}
