/* Sealed memfds, made safely whatever the process's limits and standard streams. */
#include <ucs/sys/linux/memfd.h>

#include <ucs/sys/poller.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int ucs_memfd_open(const char *label, size_t size)
{
    struct rlimit limit;

    /* The kernel would answer with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG;
        return -1;
    }
    int fd = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* In the place of a closed standard stream, it would be overwritten by whatever is printed. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        ucs_fd_close(low);
    }
    if (fd >= 0 && (ftruncate(fd, (off_t)size) != 0 ||
                    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)) {
        ucs_fd_close(fd);
        return -1;
    }
    return fd;
}
