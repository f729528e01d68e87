/* Shared segments as sealed memfds, which need neither /dev/shm nor System V. */
#include <ucs/sys/shmem.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/linux/memfd.h>
#include <ucs/sys/math.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef F_SEAL_FUTURE_WRITE
#define F_SEAL_FUTURE_WRITE 0x10
#endif

/* Held while a mark could still pass to a forked child. */
static ucs_mutex_t marking;
UCS_FORK_GUARD(marking, NULL)

static const char *advice_for(int error)
{
    return error == EMFILE                     ? "raise ulimit -n"
           : error == EFBIG                    ? "raise ulimit -f"
           : error == EPERM || error == ENOSYS ? "let the sandbox allow memfd_create"
                                               : "see the limits on memory and open files";
}

ucs_status_t ucs_shmem_create(const char *label, size_t size, ucs_fd_t *segment_p)
{
    if ((*segment_p = ucs_memfd_open(label, size)) >= 0) {
        return UCS_OK;
    }
    int error = errno;
    ucs_warn_limited("no shared memory for messages, so they go over TCP if UCX_TLS allows: %s; %s",
                     strerror(error), advice_for(error));
    return error == EMFILE || error == EFBIG ? UCS_ERR_EXCEEDS_LIMIT : UCS_ERR_SHMEM_SEGMENT;
}

/* For a call that has failed, and whose caller can do without. */
static ucs_status_t warn_once(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    int error = errno;

    if (!atomic_flag_test_and_set(&warned)) {
        ucs_warn(
            "no shared memory for puts and gets, which may need their target's progress: %s; %s",
            strerror(error), advice_for(error));
    }
    return UCS_ERR_SHMEM_SEGMENT;
}

ucs_status_t ucs_shmem_try_create(const char *label, size_t size, ucs_fd_t *segment_p)
{
    *segment_p = ucs_memfd_open(label, size);
    return *segment_p >= 0 ? UCS_OK : warn_once();
}

static ucs_status_t map(ucs_fd_t segment, uint64_t offset, size_t size, int protection,
                        void **address_p)
{
    /* Touching a page past the end of a file raises SIGBUS, so the end must be known and fixed. */
    struct stat info;
    int seals = fcntl(segment, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(segment, &info) != 0 ||
        (uint64_t)info.st_size < size || (uint64_t)info.st_size - size < offset) {
        return UCS_ERR_SHMEM_SEGMENT;
    }

    int flags = MAP_SHARED | (*address_p != NULL ? MAP_FIXED : 0);
    void *address = mmap(*address_p, size, protection, flags, segment, (off_t)offset);
    if (address == MAP_FAILED) {
        /* A seal against writing, or a lack of huge pages, is the segment's fault. */
        struct statfs system;
        bool is_unfit = errno == EPERM || errno == EACCES ||
                        (fstatfs(segment, &system) == 0 && system.f_type == HUGETLBFS_MAGIC);
        return is_unfit ? UCS_ERR_SHMEM_SEGMENT : UCS_ERR_NO_MEMORY;
    }
    *address_p = address;
    return UCS_OK;
}

ucs_status_t ucs_shmem_map(ucs_fd_t segment, uint64_t offset, size_t size, void **address_p)
{
    return map(segment, offset, size, PROT_READ | PROT_WRITE, address_p);
}

void ucs_shmem_unmap(void *address, size_t size)
{
    munmap(address, size);
}

uint64_t ucs_shmem_sparse_size(void)
{
    uint64_t size = UCS_BIT(56);
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? ucs_min(size, (uint64_t)limit.rlim_cur) : size;
}

void ucs_shmem_discard(ucs_fd_t segment, uint64_t offset, uint64_t size)
{
    if (fallocate(segment, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)size) != 0) {
        ucs_diag("freed shared pages stay until their segment is empty: %s", strerror(errno));
    }
}

bool ucs_shmem_is_open_to(ucs_fd_t channel)
{
    struct ucred peer;
    socklen_t length = sizeof(peer);

    return getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

ucs_status_t ucs_shmem_publish(const char *label, size_t size, ucs_fd_t *segment_p,
                               void **address_p)
{
    int fd = ucs_memfd_open_sealable(label, size);
    void *address = NULL;

    if (fd < 0 || ucs_shmem_map(fd, 0, size, &address) != UCS_OK) {
        ucs_fd_close(fd);
        return warn_once();
    }
    /* Before Linux 5.1 there is no such seal, and readers are trusted not to write. */
    if (fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SEAL) != 0) {
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL);
    }
    *segment_p = fd;
    *address_p = address;
    return UCS_OK;
}

ucs_status_t ucs_shmem_view(ucs_fd_t segment, size_t size, const void **address_p)
{
    void *address = NULL;
    ucs_status_t status = map(segment, 0, size, PROT_READ, &address);

    *address_p = address;
    return status;
}

/* A mark is a lock on one byte, which need not be inside the file. */
static struct flock mark_lock(uint64_t mark, short type)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(mark >> 2), .l_len = 1};
}

/*
 * The lock belongs to an open file of its own, which a mapping keeps open with no descriptor. The
 * kernel takes that mapping down only when no thread of the process can be in a copy.
 */
ucs_status_t ucs_shmem_mark(ucs_fd_t segment, uint64_t mark, void **handle_p)
{
    struct flock byte = mark_lock(mark, F_RDLCK);
    void *page = MAP_FAILED;
    char path[48];

    snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", segment);
    ucs_mutex_lock(&marking);
    int fd = ucs_fd_avoid_stdio(open(path, O_RDONLY | O_CLOEXEC));
    if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &byte) == 0) {
        page = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    }
    bool marked = page != MAP_FAILED && madvise(page, 1, MADV_DONTFORK) == 0;
    bool is_shortage = errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOLCK;
    if (!marked && page != MAP_FAILED) {
        munmap(page, 1);
    }
    if (fd >= 0) {
        close(fd);
    }
    ucs_mutex_unlock(&marking);
    *handle_p = page;
    return marked ? UCS_OK : is_shortage ? UCS_ERR_EXCEEDS_LIMIT : UCS_ERR_UNSUPPORTED;
}

void ucs_shmem_unmark(void *handle)
{
    munmap(handle, 1);
}

bool ucs_shmem_is_marked(ucs_fd_t segment, uint64_t mark)
{
    struct flock byte = mark_lock(mark, F_WRLCK);

    return fcntl(segment, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}

ucs_status_t ucs_pages_alloc(size_t size, void **address_p)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (*address_p != NULL ? MAP_FIXED : 0);
    void *address = mmap(*address_p, size, PROT_READ | PROT_WRITE, flags, -1, 0);

    if (address == MAP_FAILED) {
        return ucs_sys_error("allocate %zu bytes", size);
    }
    *address_p = address;
    return UCS_OK;
}

void ucs_pages_free(void *address, size_t size)
{
    munmap(address, size);
}
