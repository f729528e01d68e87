/* Keeps rdma-core from taking descriptors 0 to 2, and from leaving a lock held in a forked child.
 */
#include <uct/verbs/verbs.h>

#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>

static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

void uct_verbs_library_lock(void)
{
    ucs_mutex_lock(&lock);
}

void uct_verbs_library_unlock(void)
{
    int error = errno;

    ucs_mutex_unlock(&lock);
    errno = error;
}

bool uct_verbs_adopt_channel(int *fd)
{
    *fd = ucs_fd_avoid_stdio(*fd);
    return *fd >= 0 && fcntl(*fd, F_SETFL, fcntl(*fd, F_GETFL) | O_NONBLOCK) == 0;
}

bool uct_verbs_adopt_context(struct ibv_context *context)
{
    context->cmd_fd = ucs_fd_avoid_stdio(context->cmd_fd);
    context->async_fd = ucs_fd_avoid_stdio(context->async_fd);
    return context->cmd_fd >= 0 && context->async_fd >= 0;
}

ucs_status_t uct_verbs_events_open(const char *loss, struct rdma_event_channel **channel_p)
{
    uct_verbs_library_lock();
    struct rdma_event_channel *channel = *channel_p = rdma_create_event_channel();
    bool is_adopted = channel != NULL && uct_verbs_adopt_channel(&channel->fd);
    if (is_adopted) {
        /* Its closing tells the peers, though a child keeps the queue pairs. */
        ucs_fd_close_on_fork(channel->fd);
    }
    uct_verbs_library_unlock();
    if (channel == NULL) {
        ucs_diag("%s: %s; load the rdma_ucm kernel module", loss, strerror(errno));
        return UCS_ERR_NO_DEVICE;
    }
    if (!is_adopted) {
        ucs_status_t status = uct_verbs_error("rdma_cm", "create a channel", errno);

        uct_verbs_events_close(channel);
        return status;
    }
    return UCS_OK;
}

void uct_verbs_events_close(struct rdma_event_channel *channel)
{
    ucs_fd_close(channel->fd);
    channel->fd = UCS_FD_NONE;
    rdma_destroy_event_channel(channel);
}

/* librdmacm opens a device, and keeps it open, when an id is first bound to it. */
static bool adopt_device(const struct rdma_cm_id *id)
{
    return id->verbs == NULL || uct_verbs_adopt_context(id->verbs);
}

bool uct_verbs_events_next(struct rdma_event_channel *channel, struct rdma_cm_event *event,
                           void *data, size_t size)
{
    struct rdma_cm_event *next;

    uct_verbs_library_lock();
    bool has_event = rdma_get_cm_event(channel, &next) == 0;
    if (has_event) {
        adopt_device(next->id);
    }
    uct_verbs_library_unlock();
    if (!has_event) {
        return false;
    }
    /* A datagram service has its data in the same place. */
    *event = *next;
    memset(data, 0, size);
    if (next->param.conn.private_data != NULL) {
        memcpy(data, next->param.conn.private_data,
               ucs_min((size_t)next->param.conn.private_data_len, size));
    }
    /* Destroying an id waits until its events are acknowledged. */
    rdma_ack_cm_event(next);
    return true;
}

struct rdma_cm_id *uct_verbs_id_open(struct rdma_event_channel *channel, void *context,
                                     enum rdma_port_space space)
{
    struct rdma_cm_id *id;

    uct_verbs_library_lock();
    bool is_created = rdma_create_id(channel, &id, context, space) == 0;
    uct_verbs_library_unlock();
    return is_created ? id : NULL;
}

bool uct_verbs_id_bind(struct rdma_cm_id *id, const void *sockaddr)
{
    uct_verbs_library_lock();
    bool is_bound = rdma_bind_addr(id, (struct sockaddr *)sockaddr) == 0 && adopt_device(id);
    uct_verbs_library_unlock();
    return is_bound;
}

void uct_verbs_id_close(struct rdma_cm_id *id)
{
    uct_verbs_library_lock();
    rdma_destroy_id(id);
    uct_verbs_library_unlock();
}
