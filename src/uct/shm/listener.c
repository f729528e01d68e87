/* Accepting callers, and waiting for their requests. */
#include <uct/shm/listener.h>

#include <string.h>

/* Closes the descriptor if it fails. */
static ucs_status_t uct_shm_listener_add(uct_shm_listener_t *listener, ucs_fd_t fd)
{
    ucs_status_t status = ucs_poller_add(listener->poller, fd, UCS_POLL_READ, listener);

    if (status == UCS_OK) {
        listener->fds[listener->count++] = fd;
    } else {
        ucs_fd_close(fd);
    }
    return status;
}

static ucs_fd_t uct_shm_listener_take(uct_shm_listener_t *listener, unsigned index)
{
    ucs_fd_t *place = &listener->fds[index], fd = *place;

    memmove(place, place + 1, (--listener->count - index) * sizeof(fd));
    ucs_poller_remove(listener->poller, fd);
    return fd;
}

ucs_status_t uct_shm_listener_open(uct_shm_listener_t *listener, uint64_t name)
{
    ucs_status_t status;
    ucs_fd_t fd;

    *listener = (uct_shm_listener_t){.name = name, .poller = UCS_FD_NONE};
    if ((status = ucs_poller_open(&listener->poller)) == UCS_OK &&
        (status = ucs_channel_listen(name, &fd)) == UCS_OK &&
        (status = uct_shm_listener_add(listener, fd)) == UCS_OK &&
        (fd = ucs_channel_file_listen(name)) != UCS_FD_NONE) {
        status = uct_shm_listener_add(listener, fd);
    }
    listener->sockets = listener->count;
    return status;
}

void uct_shm_listener_close(uct_shm_listener_t *listener)
{
    ucs_channel_file_remove(listener->name);
    while (listener->count != 0) {
        ucs_fd_close(uct_shm_listener_take(listener, 0));
    }
    ucs_fd_close(listener->poller);
}

void uct_shm_listener_postpone(uct_shm_listener_t *listener)
{
    for (unsigned i = 0; i < listener->count; i++) {
        ucs_poller_postpone(listener->poller, listener->fds[i], UCS_POLL_READ, listener);
    }
}

ucs_status_t uct_shm_listener_next(uct_shm_listener_t *listener, void *request, size_t length,
                                   ucs_fd_t *channel_p, ucs_fd_t *segment_p)
{
    const unsigned full = listener->sockets + UCT_SHM_CALLERS_MAX + 1;
    ucs_status_t status = UCS_ERR_NO_PROGRESS;
    ucs_fd_t fd;

    for (unsigned i = 0;
         i < listener->sockets && listener->count < full && status == UCS_ERR_NO_PROGRESS; i++) {
        if ((status = ucs_channel_accept(listener->fds[i], &fd)) == UCS_OK) {
            uct_shm_listener_add(listener, fd);
            status = UCS_INPROGRESS;
        }
    }
    /* Oldest first, and after accepting: a process sends one request before it calls again. */
    for (unsigned i = listener->sockets; i < listener->count; i++) {
        ucs_status_t heard = (listener->count == full
                                  ? ucs_channel_recv_or_hang_up
                                  : ucs_channel_recv)(listener->fds[i], request, length, segment_p);
        if (heard == UCS_ERR_NO_RESOURCE) {
            status = heard;
            break;
        }
        if (heard != UCS_ERR_NO_PROGRESS) {
            *channel_p = uct_shm_listener_take(listener, i);
            ucs_fd_close(heard != UCS_OK ? *channel_p : UCS_FD_NONE);
            return heard;
        }
    }
    if (status == UCS_ERR_NO_RESOURCE) {
        uct_shm_listener_postpone(listener);
    }
    return status;
}
