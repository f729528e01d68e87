/* Shared segments as sealed memfds, which need neither /dev/shm nor System V. */
#include <ucs/sys/shmem.h>

#include <ucs/sys/host.h>
#include <ucs/sys/linux/memfd.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

ucs_status_t ucs_shmem_create(const char *label, size_t size, ucs_fd_t *segment_p)
{
    int fd = ucs_memfd_open(label, size);
    if (fd < 0) {
        return ucs_sys_error("create a shared segment of %zu bytes", size);
    }
    *segment_p = fd;
    return UCS_OK;
}

ucs_status_t ucs_shmem_map(ucs_fd_t segment, size_t size, void **address_p)
{
    /* Touching a page past the end of a file raises SIGBUS, so the end must be known and fixed. */
    struct stat info;
    int seals = fcntl(segment, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(segment, &info) != 0 ||
        (size_t)info.st_size < size) {
        return UCS_ERR_SHMEM_SEGMENT;
    }

    int flags = MAP_SHARED | (*address_p != NULL ? MAP_FIXED : 0);
    void *address = mmap(*address_p, size, PROT_READ | PROT_WRITE, flags, segment, 0);
    if (address == MAP_FAILED) {
        return ucs_sys_error("map a shared segment of %zu bytes", size);
    }
    *address_p = address;
    return UCS_OK;
}

void ucs_shmem_unmap(void *address, size_t size)
{
    munmap(address, size);
}
