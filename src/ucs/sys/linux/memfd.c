/* Sealed memfds, made safely whatever the process's limits and standard streams. */
#include <ucs/sys/linux/memfd.h>

#include <ucs/sys/poller.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static int open_with_seals(const char *label, size_t size, int seals)
{
    struct rlimit limit;

    /* The kernel would answer with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG;
        return -1;
    }
    int fd = ucs_fd_avoid_stdio(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    /*
     * On its way here or to a peer it may have the number of a closed stream for a moment. So drop
     * whatever was printed to it, and leave the offset at the sealed end, where a write fails.
     */
    if (fd >= 0 && (ftruncate(fd, 0) != 0 || ftruncate(fd, (off_t)size) != 0 ||
                    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | seals) != 0 ||
                    lseek(fd, 0, SEEK_END) < 0)) {
        ucs_fd_close(fd);
        return -1;
    }
    return fd;
}

int ucs_memfd_open(const char *label, size_t size)
{
    return open_with_seals(label, size, F_SEAL_SEAL);
}

int ucs_memfd_open_sealable(const char *label, size_t size)
{
    return open_with_seals(label, size, 0);
}
