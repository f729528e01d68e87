/* The public active messages: sending them in each form, and passing them to their handlers. */
#include <uct/public/iface.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/string.h>

enum {
    /* UCX's usual limit. Every packed send reserves the limit, so a larger one wastes room. */
    UCT_AM_BCOPY_MAX = 8256
};

static UCS_F_NOINLINE void trace(const uct_public_iface_t *iface, unsigned id, const void *data,
                                 size_t length)
{
    char text[256] = "";

    if (iface->tracer != NULL) {
        iface->tracer(iface->tracer_arg, UCT_AM_TRACE_TYPE_RECV, (uint8_t)id, data, length, text,
                      sizeof(text) - 1);
    }
    ucs_log(UCS_LOG_LEVEL_TRACE_DATA, "received id %u, %zu bytes %s", id, length, text);
}

static void deliver(uct_conn_t *conn, unsigned id, const void *data, size_t length)
{
    const uct_public_iface_t *iface = conn->port->owner;

    if (ucs_unlikely(id >= UCT_AM_ID_MAX || iface->handlers[id].func == NULL)) {
        ucs_warn_limited("dropped an active message with id %u, which has no handler; call "
                         "uct_iface_set_am_handler before peers send",
                         id);
        return;
    }
    if (ucs_log_is_enabled(UCS_LOG_LEVEL_TRACE_DATA)) {
        trace(iface, id, data, length);
    }
    iface->handlers[id].func(iface->handlers[id].arg, (void *)data, length, 0);
}

/* An upcall is not told its id, so each id has a function. They are numbered in octal. */
/* clang-format off */
#define UCT_EIGHT_IDS(each, high)                                                                  \
    each(high##0) each(high##1) each(high##2) each(high##3)                                        \
    each(high##4) each(high##5) each(high##6) each(high##7)
#define UCT_ALL_IDS(each)                                                                          \
    UCT_EIGHT_IDS(each, 00) UCT_EIGHT_IDS(each, 01) UCT_EIGHT_IDS(each, 02)                        \
    UCT_EIGHT_IDS(each, 03) UCT_EIGHT_IDS(each, 04) UCT_EIGHT_IDS(each, 05)                        \
    UCT_EIGHT_IDS(each, 06) UCT_EIGHT_IDS(each, 07)
#define UCT_DEFINE_RECV(id)                                                                        \
    static void recv_##id(uct_conn_t *conn, const void *data, size_t length)                       \
    {                                                                                              \
        deliver(conn, id, data, length);                                                           \
    }
#define UCT_NAME_RECV(id) recv_##id,

_Static_assert(UCT_ID_COUNT == 64, "the ids listed above");

UCT_ALL_IDS(UCT_DEFINE_RECV)

/* The port lists it, and it gets an owner when an endpoint first uses it. */
static void accepted(uct_conn_t *conn UCS_V_UNUSED)
{
}
/* clang-format on */

const uct_upcalls_t uct_iface_upcalls = {.accepted = accepted,
                                         .writable = uct_peer_writable,
                                         .failed = uct_peer_failed,
                                         .recv = {UCT_ALL_IDS(UCT_NAME_RECV)}};

static UCS_F_NOINLINE ucs_status_t bad_id(unsigned id)
{
    ucs_error("the active message id %u is out of range; use one below %u", id,
              (unsigned)UCT_AM_ID_MAX);
    return UCS_ERR_INVALID_PARAM;
}

ucs_status_t uct_iface_set_am_handler(uct_iface_h iface, uint8_t id, uct_am_callback_t cb,
                                      void *arg, uint32_t flags UCS_V_UNUSED)
{
    if (id >= UCT_AM_ID_MAX) {
        return bad_id(id);
    }
    uct_public_iface(iface)->handlers[id].func = cb;
    uct_public_iface(iface)->handlers[id].arg = arg;
    return UCS_OK;
}

ucs_status_t uct_iface_set_am_tracer(uct_iface_h iface, uct_am_tracer_t tracer, void *arg)
{
    uct_public_iface(iface)->tracer = tracer;
    uct_public_iface(iface)->tracer_arg = arg;
    return UCS_OK;
}

/* Handles a copied send that was refused, or queued: then an operation is left for flushes. */
static UCS_F_NOINLINE ucs_status_t not_sent(uct_peer_t *peer, ucs_status_t status)
{
    if (status != UCS_INPROGRESS) {
        peer->full |= status == UCS_ERR_NO_RESOURCE;
        return status;
    }
    if (!ucs_list_is_empty(&peer->ops)) {
        uct_op_t *newest = ucs_list_tail(&peer->ops, uct_op_t, link);

        if (newest->kind == UCT_OP_MESSAGE && newest->user_comp == NULL) {
            newest->waiter.ticket = peer->conn->posted;
            return UCS_OK;
        }
    }

    uct_op_t *op = uct_op_create(peer, UCT_OP_MESSAGE, 0, NULL);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    uct_op_posted(op, UCS_INPROGRESS);
    return UCS_OK;
}

static inline ucs_status_t sent(uct_peer_t *peer, ucs_status_t status)
{
    peer->sent += !UCS_STATUS_IS_ERR(status);
    return ucs_likely(status == UCS_OK) ? UCS_OK : not_sent(peer, status);
}

static inline ucs_status_t admit(uct_ep_h ep, unsigned id, const char *call, size_t length,
                                 size_t limit)
{
    if (ucs_unlikely(id >= UCT_AM_ID_MAX)) {
        return bad_id(id);
    }
    if (ucs_unlikely(length > limit)) {
        return uct_check_length(call, length, limit);
    }
    return uct_ep_admit(uct_public_ep(ep));
}

static ucs_status_t am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                             unsigned length)
{
    ucs_status_t status = admit(ep, id, "uct_ep_am_short", sizeof(header) + length,
                                uct_public_iface(ep->iface)->attr.cap.am.max_short);
    if (ucs_unlikely(status != UCS_OK)) {
        return status;
    }

    uct_peer_t *peer = uct_public_ep(ep)->peer;
    return sent(peer, peer->conn->ops.send_short(peer->conn, id, header, payload, length));
}

static ucs_status_t am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t iovcnt)
{
    uct_peer_t *peer = uct_public_ep(ep)->peer;
    uct_iov_t flat[UCT_IOV_MAX];
    size_t length;
    void *buffer;

    ucs_status_t status = uct_iov_flatten(iov, iovcnt, UCT_IOV_MAX, flat, &length);
    if (status == UCS_OK) {
        status = admit(ep, id, "uct_ep_am_short_iov", length,
                       uct_public_iface(ep->iface)->attr.cap.am.max_short);
    }
    if (status != UCS_OK) {
        return status;
    }
    status = peer->conn->ops.reserve(peer->conn, length, &buffer);
    if (status != UCS_OK) {
        return not_sent(peer, status);
    }
    for (size_t i = 0, offset = 0; i < iovcnt; offset += flat[i++].length) {
        if (flat[i].length > 0) {
            memcpy((char *)buffer + offset, flat[i].buffer, flat[i].length);
        }
    }
    return sent(peer, peer->conn->ops.commit(peer->conn, id, length));
}

static ssize_t am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack_cb, void *arg,
                        unsigned flags UCS_V_UNUSED)
{
    size_t limit = uct_public_iface(ep->iface)->attr.cap.am.max_bcopy;
    uct_peer_t *peer = uct_public_ep(ep)->peer;
    void *buffer;

    ucs_status_t status = admit(ep, id, "uct_ep_am_bcopy", 0, limit);
    if (status != UCS_OK) {
        return status;
    }
    status = peer->conn->ops.reserve(peer->conn, limit, &buffer);
    if (status != UCS_OK) {
        return not_sent(peer, status);
    }

    size_t length = pack_cb(buffer, arg);
    status = length > limit ? uct_check_length("uct_ep_am_bcopy", length, limit)
                            : sent(peer, peer->conn->ops.commit(peer->conn, id, length));
    return status == UCS_OK ? (ssize_t)length : status;
}

static ucs_status_t am_zcopy(uct_ep_h ep, uint8_t id, const void *header, unsigned header_length,
                             const uct_iov_t *iov, size_t iovcnt, unsigned flags UCS_V_UNUSED,
                             uct_completion_t *comp)
{
    const uct_iface_attr_t *attr = &uct_public_iface(ep->iface)->attr;
    uct_peer_t *peer = uct_public_ep(ep)->peer;
    uct_iov_t flat[UCT_IOV_MAX];
    size_t length;

    ucs_status_t status = uct_iov_flatten(iov, iovcnt, attr->cap.am.max_iov, flat, &length);
    if (status == UCS_OK) {
        status = uct_check_length("uct_ep_am_zcopy's header", header_length, attr->cap.am.max_hdr);
    }
    if (status == UCS_OK) {
        status = admit(ep, id, "uct_ep_am_zcopy", length, attr->cap.am.max_zcopy - header_length);
    }
    if (status != UCS_OK) {
        return status;
    }

    uct_op_t *op = uct_op_create(peer, UCT_OP_MESSAGE, 0, comp);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    status = peer->conn->ops.send_zcopy(peer->conn, id, header, header_length, flat, iovcnt);
    peer->sent += !UCS_STATUS_IS_ERR(status);
    return uct_op_posted(op, status);
}

void uct_am_install(uct_public_iface_t *iface)
{
    const uct_conn_ops_t *conn = &iface->port->tl->conn;
    const uct_caps_t *caps = &iface->port->caps;
    uct_iface_ops_t *ops = &iface->handle.ops;
    uct_iface_attr_t *attr = &iface->attr;

    if (conn->reserve == NULL) {
        return;
    }
    ops->ep_am_short = am_short;
    ops->ep_am_short_iov = am_short_iov;
    ops->ep_am_bcopy = am_bcopy;
    attr->cap.flags |= UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_CB_SYNC |
                       UCT_IFACE_FLAG_ERRHANDLE_AM_ID;
    attr->cap.am.max_short = ucs_min(caps->max_short + sizeof(uint64_t), caps->max_bcopy);
    attr->cap.am.max_bcopy = ucs_min(caps->max_bcopy, (size_t)UCT_AM_BCOPY_MAX);
    attr->cap.am.opt_zcopy_align = attr->cap.am.align_mtu = 1;
    attr->cap.am.max_iov = UCT_IOV_MAX;

    if (conn->send_zcopy != NULL && caps->max_zcopy >= UCT_ZCOPY_HEADER_MAX) {
        ops->ep_am_zcopy = am_zcopy;
        attr->cap.flags |= UCT_IFACE_FLAG_AM_ZCOPY;
        /* A handler takes a message whole, so the receiver must be able to hold it. */
        attr->cap.am.max_zcopy = ucs_min(caps->max_zcopy, caps->max_bcopy);
        attr->cap.am.max_hdr = UCT_ZCOPY_HEADER_MAX;
        attr->cap.am.max_iov = ucs_min(caps->max_iov, (size_t)UCT_IOV_MAX);
    }
}
