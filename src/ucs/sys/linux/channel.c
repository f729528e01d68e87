/* Channels as Unix sockets in the abstract namespace. */
#include <ucs/sys/channel.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/linux/channel_file.h>
#include <ucs/sys/linux/fd.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A shortage that comes back within this time is the same one. */
#define UCS_CHANNEL_SHORTAGE_NS (60 * UCS_NS_PER_SEC)

enum {
    UCS_CHANNEL_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC
};

typedef union ucs_channel_control {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(sizeof(int))];
} ucs_channel_control_t;

static ucs_status_t ucs_channel_open(uint64_t name, struct sockaddr_un *address, ucs_fd_t *fd_p,
                                     socklen_t *length_p)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "weft-%016" PRIx64, name);
    *length_p = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    ucs_fd_create_begin();
    *fd_p = ucs_fd_create_end(socket(AF_UNIX, SOCK_SEQPACKET | UCS_CHANNEL_FLAGS, 0));
    if (*fd_p < 0) {
        return ucs_sys_error("open a Unix socket");
    }
    return UCS_OK;
}

ucs_status_t ucs_channel_listen(uint64_t name, ucs_fd_t *listener_p)
{
    struct sockaddr_un address;
    socklen_t length;
    ucs_fd_t fd;
    ucs_status_t status = ucs_channel_open(name, &address, &fd, &length);
    if (status != UCS_OK) {
        return status;
    }
    if (bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, INT32_MAX) != 0) {
        status = ucs_sys_error("listen on a Unix socket");
        ucs_fd_close(fd);
        return status;
    }
    *listener_p = fd;
    return UCS_OK;
}

uint32_t ucs_channel_user(void)
{
    return geteuid();
}

ucs_status_t ucs_channel_connect(uint64_t name, uint32_t user, ucs_fd_t *channel_p)
{
    struct sockaddr_un address;
    socklen_t length;
    ucs_fd_t fd;
    ucs_status_t status = ucs_channel_open(name, &address, &fd, &length);
    if (status != UCS_OK) {
        return status;
    }
    struct ucred peer;
    if ((!ucs_channel_file_connect(fd, name) &&
         connect(fd, (struct sockaddr *)&address, length) != 0) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) != 0 ||
        (peer.uid != geteuid() && peer.uid != 0 && peer.uid != user)) {
        ucs_fd_close(fd);
        return UCS_ERR_UNREACHABLE;
    }
    *channel_p = fd;
    return UCS_OK;
}

static ucs_status_t ucs_channel_shortage(int error)
{
    static _Atomic uint64_t last_ns;
    uint64_t now_ns = ucs_clock_ns(), before_ns = atomic_exchange(&last_ns, now_ns);

    if (before_ns == 0 || now_ns > before_ns + UCS_CHANNEL_SHORTAGE_NS) {
        ucs_warn("peers on this host have to wait: %s; %s", strerror(error),
                 error == EMFILE   ? "raise ulimit -n"
                 : error == ENFILE ? "raise the sysctl fs.file-max"
                                   : "see the process's limits on memory and descriptors");
    }
    return UCS_ERR_NO_RESOURCE;
}

static bool ucs_channel_poll(ucs_fd_t fd, short events)
{
    struct pollfd one = {.fd = fd, .events = events};
    int count;

    do {
        count = poll(&one, 1, 0);
    } while (count < 0 && errno == EINTR);
    /* Under a limit of no descriptors at all the call is refused. Then a caller may be waiting. */
    return count < 0 ? events == POLLIN : count > 0;
}

ucs_status_t ucs_channel_accept(ucs_fd_t listener, ucs_fd_t *channel_p)
{
    int fd = -1;

    /* Channels never take the last descriptor, or none of them could receive its segment. */
    ucs_fd_create_begin();
    int reserve = fcntl(listener, F_DUPFD_CLOEXEC, 0);
    int error = errno == EINVAL ? EMFILE : errno;
    if (reserve >= 0) {
        fd = accept4(listener, NULL, NULL, UCS_CHANNEL_FLAGS);
        error = errno;
        close(reserve);
    }
    fd = ucs_fd_create_end(fd);
    if (fd >= 0) {
        *channel_p = fd;
        return UCS_OK;
    }
    /* A lack of descriptors is reported even if nobody is waiting. */
    if (error == EAGAIN || error == EINTR || error == ECONNABORTED ||
        !ucs_channel_poll(listener, POLLIN)) {
        return UCS_ERR_NO_PROGRESS;
    }
    return ucs_channel_shortage(error);
}

ucs_status_t ucs_channel_send(ucs_fd_t channel, const void *data, size_t length, ucs_fd_t segment)
{
    ucs_channel_control_t control = {.bytes = {0}};
    struct iovec iov = {.iov_base = (void *)data, .iov_len = length};
    struct msghdr message = {.msg_iov = &iov, .msg_iovlen = 1};

    if (segment != UCS_FD_NONE) {
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
        control.aligned.cmsg_level = SOL_SOCKET;
        control.aligned.cmsg_type = SCM_RIGHTS;
        control.aligned.cmsg_len = CMSG_LEN(sizeof(int));
        memcpy(CMSG_DATA(&control.aligned), &segment, sizeof(int));
    }
    if (sendmsg(channel, &message, MSG_NOSIGNAL) >= 0) {
        return UCS_OK;
    }
    switch (errno) {
    case EAGAIN:
    case EINTR:
    case ETOOMANYREFS: /* The user has `ulimit -n` descriptors on their way to other processes. */
        return UCS_ERR_NO_RESOURCE;
    case EPIPE:
    case ECONNRESET:
    case ECONNREFUSED:
    case ENOTCONN:
        return UCS_ERR_CONNECTION_RESET;
    default:
        return ucs_sys_error("send on a Unix socket");
    }
}

static ucs_status_t ucs_channel_read(ucs_fd_t channel, struct msghdr *message, int flags)
{
    ssize_t got = recvmsg(channel, message, flags);
    if (got < 0 && errno == ECONNRESET) {
        /* A reset is reported once, ahead of messages that are still to be read. */
        got = recvmsg(channel, message, flags);
    }
    if (got < 0) {
        return errno == EAGAIN || errno == EINTR ? UCS_ERR_NO_PROGRESS
                                                 : ucs_sys_error("receive on a Unix socket");
    }
    if ((size_t)got != message->msg_iov->iov_len || (message->msg_flags & MSG_TRUNC)) {
        return got == 0 ? UCS_ERR_CONNECTION_RESET : UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

/* Gets the next message's segment, if any. A plain read would destroy one that it has no room for.
 */
static ucs_status_t ucs_channel_peek_segment(ucs_fd_t channel, struct iovec *iov,
                                             ucs_fd_t *segment_p)
{
    ucs_channel_control_t control = {.bytes = {0}};
    /* Room for exactly one descriptor: the kernel closes any more. */
    struct msghdr message = {.msg_iov = iov,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ucs_status_t status = ucs_channel_read(channel, &message, MSG_PEEK | MSG_CMSG_CLOEXEC);
    bool came = control.aligned.cmsg_type == SCM_RIGHTS;

    if (came) {
        memcpy(segment_p, CMSG_DATA(&control.aligned), sizeof(int));
        *segment_p = ucs_fd_avoid_stdio(*segment_p);
    }
    if (status == UCS_OK && *segment_p == UCS_FD_NONE &&
        (came || (message.msg_flags & MSG_CTRUNC))) {
        return ucs_channel_shortage(EMFILE);
    }
    return status;
}

ucs_status_t ucs_channel_recv(ucs_fd_t channel, void *data, size_t length, ucs_fd_t *segment_p)
{
    struct iovec iov = {.iov_base = data, .iov_len = length};
    struct msghdr message = {.msg_iov = &iov, .msg_iovlen = 1};

    if (segment_p == NULL) {
        return ucs_channel_read(channel, &message, 0);
    }
    *segment_p = UCS_FD_NONE;
    ucs_status_t status = ucs_channel_peek_segment(channel, &iov, segment_p);
    if (status == UCS_OK || status == UCS_ERR_INVALID_PARAM) {
        status = ucs_channel_read(channel, &message, 0);
    }
    if (status != UCS_OK) {
        ucs_fd_close(*segment_p);
        *segment_p = UCS_FD_NONE;
    }
    return status;
}

bool ucs_channel_has_hung_up(ucs_fd_t channel)
{
    return ucs_channel_poll(channel, POLLRDHUP);
}

void ucs_channel_wait(ucs_fd_t channel, int timeout_ms)
{
    (void)poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, timeout_ms);
}

ucs_status_t ucs_channel_recv_or_hang_up(ucs_fd_t channel, void *data, size_t length,
                                         ucs_fd_t *segment_p)
{
    ucs_status_t status = ucs_channel_recv(channel, data, length, segment_p);

    if (status != UCS_ERR_NO_PROGRESS) {
        return status;
    }
    /* From here the peer's sends fail, and what came just before can still be read. */
    shutdown(channel, SHUT_RDWR);
    return ucs_channel_recv(channel, data, length, segment_p);
}
