/* Facts about the host and process, memory placement, and the meaning of errno. */
#include <ucs/datastruct/hash.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/poller.h>
#include <ucs/sys/string.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not pthread_once, which only some C libraries restart in a child that was forked during it. */
static ucs_mutex_t name_lock;
UCS_FORK_GUARD(name_lock, NULL)

const char *ucs_host_name(void)
{
    static char name[HOST_NAME_MAX + 2];

    ucs_mutex_lock(&name_lock);
    if (name[0] == '\0' && (gethostname(name, sizeof(name) - 1) != 0 || name[0] == '\0')) {
        ucs_strncpy_safe(name, "localhost", sizeof(name));
    }
    ucs_mutex_unlock(&name_lock);
    return name;
}

static bool read_file(const char *path, void *bytes, size_t length)
{
    int fd = ucs_fd_avoid_stdio(open(path, O_RDONLY | O_CLOEXEC));

    if (fd < 0) {
        return false;
    }
    bool complete = read(fd, bytes, length) == (ssize_t)length;
    close(fd);
    return complete;
}

uint64_t ucs_host_id(void)
{
    static uint64_t cached;
    uint64_t id = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    char boot_id[37] = "";

    if (id != 0) {
        return id;
    }
    /* Without /proc, the name is the best that there is. */
    bool have_boot_id = read_file("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id) - 1);
    id = ucs_hash_string(have_boot_id ? boot_id : ucs_host_name());
    if (have_boot_id || errno == ENOENT) {
        __atomic_store_n(&cached, id, __ATOMIC_RELAXED);
    }
    return id;
}

uint32_t ucs_process_id(void)
{
    return getpid();
}

size_t ucs_page_size(void)
{
    return getpagesize();
}

ucs_status_t ucs_random_id(uint64_t *id_p)
{
    do {
        /* Some sandboxes refuse the system call. */
        if (getrandom(id_p, sizeof(*id_p), 0) != sizeof(*id_p) &&
            !read_file("/dev/urandom", id_p, sizeof(*id_p))) {
            return ucs_sys_error("get random bytes from getrandom or /dev/urandom");
        }
    } while (*id_p == 0);
    return UCS_OK;
}

int ucs_numa_current_node(void)
{
    unsigned cpu, node;

    return numa_max_node() > 0 && syscall(SYS_getcpu, &cpu, &node, NULL) == 0 ? (int)node : -1;
}

unsigned ucs_numa_distance(int node, int other)
{
    if (node < 0 || other < 0 || node > numa_max_node() || other > numa_max_node()) {
        return 0;
    }
    return node == other ? 10 : numa_distance(node, other);
}

void ucs_numa_prefer(void *address, size_t length, int node)
{
    uint64_t nodes[16] = {0};
    const int limit = sizeof(nodes) * CHAR_BIT;

    if (node < 0 || node >= limit) {
        return;
    }
    nodes[node / 64] = UCS_BIT(node % 64);
    /* Containers often forbid it, and the memory works wherever it is. */
    if (mbind(address, length, MPOL_PREFERRED, nodes, limit + 1, 0) != 0) {
        ucs_debug("cannot place memory on NUMA node %d: %s", node, strerror(errno));
    }
}

void *ucs_aligned_alloc(size_t alignment, size_t size)
{
    void *memory;
    int error = posix_memalign(&memory, ucs_max(alignment, sizeof(void *)), size);

    if (error != 0) {
        errno = error;
        return NULL;
    }
    return memory;
}

void ucs_aligned_free(void *memory)
{
    free(memory);
}

static const struct {
    int error;
    ucs_status_t status;
    const char *advice;
} meanings[] = {
    {ENOMEM, UCS_ERR_NO_MEMORY, " (see ulimit -v, the cgroup's memory.max and vm.max_map_count)"},
    {ENOBUFS, UCS_ERR_NO_MEMORY, ""},
    {EMFILE, UCS_ERR_EXCEEDS_LIMIT, " (raise ulimit -n)"},
    {ETOOMANYREFS, UCS_ERR_EXCEEDS_LIMIT, " (raise ulimit -n)"},
    {ENFILE, UCS_ERR_EXCEEDS_LIMIT, " (raise the sysctl fs.file-max)"},
    {ENOSPC, UCS_ERR_EXCEEDS_LIMIT, " (for epoll, raise the sysctl fs.epoll.max_user_watches)"},
    {EFBIG, UCS_ERR_EXCEEDS_LIMIT, " (raise ulimit -f)"},
    /* Not UCS_ERR_NO_RESOURCE, which promises that trying again will help. */
    {EAGAIN, UCS_ERR_EXCEEDS_LIMIT, ""},
    {EINVAL, UCS_ERR_INVALID_PARAM, ""},
    {EBADF, UCS_ERR_INVALID_PARAM, ""},
    {EFAULT, UCS_ERR_INVALID_ADDR, ""},
    {EADDRNOTAVAIL, UCS_ERR_INVALID_ADDR, ""},
    {EADDRINUSE, UCS_ERR_BUSY, ""},
    {EEXIST, UCS_ERR_ALREADY_EXISTS, ""},
    {ENODEV, UCS_ERR_NO_DEVICE, ""},
    {ENOSYS, UCS_ERR_UNSUPPORTED, ""},
    {EOPNOTSUPP, UCS_ERR_UNSUPPORTED, ""},
    {EAFNOSUPPORT, UCS_ERR_UNSUPPORTED, ""},
    {ETIMEDOUT, UCS_ERR_TIMED_OUT, ""},
    {ECONNREFUSED, UCS_ERR_UNREACHABLE, ""},
    {ENETUNREACH, UCS_ERR_UNREACHABLE, ""},
    {EHOSTUNREACH, UCS_ERR_UNREACHABLE, ""},
    {ECONNRESET, UCS_ERR_CONNECTION_RESET, ""},
    {EPIPE, UCS_ERR_CONNECTION_RESET, ""},
    {0, UCS_ERR_IO_ERROR, ""},
};

ucs_status_t ucs_sys_error(const char *what, ...)
{
    int error = errno;
    char action[512];
    size_t i = 0;
    va_list args;

    va_start(args, what);
    vsnprintf(action, sizeof(action), what, args);
    va_end(args);

    while (meanings[i].error != 0 && meanings[i].error != error) {
        i++;
    }
    ucs_error("cannot %s: %s%s", action, strerror(error), meanings[i].advice);
    errno = error;
    return meanings[i].status;
}
