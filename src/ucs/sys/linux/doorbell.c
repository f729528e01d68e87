/* Doorbells as Unix datagram sockets in the abstract namespace. */
#include <ucs/sys/doorbell.h>

#include <ucs/sys/host.h>
#include <ucs/sys/linux/fd.h>

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    DRAIN_BUDGET = 64
};

static socklen_t address_of(uint64_t name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
                          "weft-doorbell-%016" PRIx64, name);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

static ucs_fd_t open_socket(void)
{
    ucs_fd_create_begin();
    return ucs_fd_create_end(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

ucs_status_t ucs_doorbell_open(uint64_t name, ucs_fd_t *doorbell_p)
{
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    ucs_fd_t fd = open_socket();

    if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) != 0) {
        ucs_status_t status = ucs_sys_error("open a Unix socket");
        ucs_fd_close(fd);
        return status;
    }
    *doorbell_p = fd;
    return UCS_OK;
}

bool ucs_doorbell_ring(ucs_fd_t own, uint64_t name)
{
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);

    if (sendto(own, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address, length) == 1) {
        return true;
    }
    if (errno == ECONNREFUSED) {
        return false;
    }
    /* Rings that other sleepers have yet to take may have filled the buffer of `own`. */
    ucs_fd_t fresh = open_socket();
    bool rung = fresh >= 0 &&
                (sendto(fresh, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address, length) == 1 ||
                 errno == EAGAIN);
    ucs_fd_close(fresh);
    return rung;
}

void ucs_doorbell_drain(ucs_fd_t doorbell)
{
    char byte;

    for (unsigned i = 0; i < DRAIN_BUDGET && recv(doorbell, &byte, 1, 0) >= 0; i++) {
    }
}
