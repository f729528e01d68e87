/* Channels as Unix sockets in the abstract namespace. */
#include <ucs/sys/channel.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/linux/fd.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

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

ucs_status_t ucs_channel_connect(uint64_t name, ucs_fd_t *channel_p)
{
    struct sockaddr_un address;
    socklen_t length;
    ucs_fd_t fd;
    ucs_status_t status = ucs_channel_open(name, &address, &fd, &length);
    if (status != UCS_OK) {
        return status;
    }
    if (connect(fd, (struct sockaddr *)&address, length) != 0) {
        ucs_fd_close(fd);
        return UCS_ERR_UNREACHABLE;
    }
    *channel_p = fd;
    return UCS_OK;
}

ucs_status_t ucs_channel_accept(ucs_fd_t listener, ucs_fd_t *channel_p)
{
    ucs_fd_create_begin();
    int fd = ucs_fd_create_end(accept4(listener, NULL, NULL, UCS_CHANNEL_FLAGS));
    if (fd >= 0) {
        *channel_p = fd;
        return UCS_OK;
    }
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) {
        return UCS_ERR_NO_PROGRESS;
    }
    /* The caller stays in the backlog, so this comes back until there is room for it. */
    ucs_warn_limited("cannot accept a peer on this host: %s; raise `ulimit -n`", strerror(errno));
    return UCS_ERR_EXCEEDS_LIMIT;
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

ucs_status_t ucs_channel_recv(ucs_fd_t channel, void *data, size_t length, ucs_fd_t *segment_p)
{
    ucs_channel_control_t control;
    struct iovec iov = {.iov_base = data, .iov_len = length};
    /* Room for exactly one descriptor: the kernel closes any more. */
    struct msghdr message = {.msg_iov = &iov,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};

    *segment_p = UCS_FD_NONE;
    ssize_t got = recvmsg(channel, &message, MSG_CMSG_CLOEXEC);
    if (got < 0 && errno == ECONNRESET) {
        /* A reset is reported once, ahead of messages that are still to be read. */
        got = recvmsg(channel, &message, MSG_CMSG_CLOEXEC);
    }
    if (got < 0) {
        return errno == EAGAIN || errno == EINTR ? UCS_ERR_NO_PROGRESS
                                                 : ucs_sys_error("receive on a Unix socket");
    }

    int fd = UCS_FD_NONE;
    if (message.msg_controllen >= CMSG_LEN(sizeof(int)) &&
        control.aligned.cmsg_type == SCM_RIGHTS) {
        memcpy(&fd, CMSG_DATA(&control.aligned), sizeof(int));
    } else if (message.msg_flags & MSG_CTRUNC) {
        errno = EMFILE;
        return ucs_sys_error("receive a shared segment");
    }
    if ((size_t)got != length || (message.msg_flags & MSG_TRUNC)) {
        ucs_fd_close(fd);
        return got == 0 ? UCS_ERR_CONNECTION_RESET : UCS_ERR_INVALID_PARAM;
    }
    *segment_p = fd;
    return UCS_OK;
}
