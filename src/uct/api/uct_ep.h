/*
 * UCT's endpoints and the operations on them. Part of <uct/api/uct.h>.
 *
 * An operation answers UCS_OK when its buffers are free; UCS_INPROGRESS when they will be once its
 * completion has counted it; UCS_ERR_NO_RESOURCE when nothing was done for lack of room, so make
 * progress or use uct_ep_pending_add; or another error. A length over the limit in uct_iface_attr_t
 * gets UCS_ERR_INVALID_PARAM. Messages on one endpoint arrive in order.
 */
#ifndef UCT_EP_H_
#define UCT_EP_H_

#include <uct/api/tl.h>

BEGIN_C_DECLS

/*
 * Counts operations that answered UCS_INPROGRESS. The caller sets all three fields, and keeps it
 * alive. A zero-copy call or flush may be given NULL instead.
 */
struct uct_completion {
    uct_completion_callback_t func;
    int count;
    ucs_status_t status; /* UCS_OK to begin with, then the first error. */
};

/* Records `status` in a completion, unless that holds an error already. */
UCT_INLINE_API void uct_completion_update_status(uct_completion_t *comp, ucs_status_t status)
{
    if (comp->status == UCS_OK) {
        comp->status = status;
    }
}

/* An operation that waits for room. */
struct uct_pending_req {
    uct_pending_callback_t func;
    char priv[UCT_PENDING_REQ_PRIV_LEN]; /* The library's, while the request is queued. */
};

enum uct_ep_params_field {
    UCT_EP_PARAM_FIELD_IFACE = UCS_BIT(0),
    UCT_EP_PARAM_FIELD_USER_DATA = UCS_BIT(1),
    UCT_EP_PARAM_FIELD_DEV_ADDR = UCS_BIT(2),
    UCT_EP_PARAM_FIELD_IFACE_ADDR = UCS_BIT(3),
    UCT_EP_PARAM_FIELD_SOCKADDR = UCS_BIT(4),
    UCT_EP_PARAM_FIELD_SOCKADDR_CB_FLAGS = UCS_BIT(5),
    UCT_EP_PARAM_FIELD_SOCKADDR_PACK_CB = UCS_BIT(6),
    UCT_EP_PARAM_FIELD_CM = UCS_BIT(7),
    UCT_EP_PARAM_FIELD_CONN_REQUEST = UCS_BIT(8),
    UCT_EP_PARAM_FIELD_SOCKADDR_CONNECT_CB_CLIENT = UCS_BIT(9),
    UCT_EP_PARAM_FIELD_SOCKADDR_NOTIFY_CB_SERVER = UCS_BIT(10),
    UCT_EP_PARAM_FIELD_SOCKADDR_DISCONNECT_CB = UCS_BIT(11),
    UCT_EP_PARAM_FIELD_PATH_INDEX = UCS_BIT(12),
    UCT_EP_PARAM_FIELD_CM_RESOLVE_CB = UCS_BIT(13),
    UCT_EP_PARAM_FIELD_PRIV_DATA = UCS_BIT(14),
    UCT_EP_PARAM_FIELD_PRIV_DATA_LENGTH = UCS_BIT(15),
    UCT_EP_PARAM_FIELD_LOCAL_SOCKADDR = UCS_BIT(16),
    UCT_EP_PARAM_FIELD_DEV_ADDR_LENGTH = UCS_BIT(17),
    UCT_EP_PARAM_FIELD_IFACE_ADDR_LENGTH = UCS_BIT(18)
};

struct uct_ep_params {
    uint64_t field_mask;
    uct_iface_h iface;
    void *user_data; /* Passed to a connection manager's callbacks. */
    const uct_device_addr_t *dev_addr;
    const uct_iface_addr_t *iface_addr;
    const ucs_sock_addr_t *sockaddr; /* The listener to connect to. */
    uint32_t sockaddr_cb_flags;      /* Ignored. */
    uct_cm_ep_priv_data_pack_callback_t sockaddr_pack_cb;
    uct_cm_h cm;
    uct_conn_request_h conn_request; /* The request to accept. */
    uct_cm_ep_client_connect_callback_t sockaddr_cb_client;
    uct_cm_ep_server_conn_notify_callback_t sockaddr_cb_server;
    uct_ep_disconnect_cb_t disconnect_cb;
    unsigned path_index; /* Ignored. */
    uct_cm_ep_resolve_callback_t cm_resolve_cb;
    const void *private_data; /* For the peer, in place of `sockaddr_pack_cb`. Copied. */
    size_t private_data_length;
    const ucs_sock_addr_t *local_sockaddr; /* Where a client connects from. */
    size_t dev_addr_length;                /* If given, no more than this is read. */
    size_t iface_addr_length;              /* Likewise. */
};

/*
 * Creates an endpoint, without waiting for the peer, from one of these sets of fields:
 *
 *   iface, dev_addr, iface_addr   to that interface (UCT_IFACE_FLAG_CONNECT_TO_IFACE)
 *   iface alone                   for uct_ep_connect_to_ep (UCT_IFACE_FLAG_CONNECT_TO_EP)
 *   cm, sockaddr                  a client of a listener
 *   cm, conn_request              the server's side of that; the request is used up either way
 *
 * The last two carry private data while connecting, and no operations.
 */
ucs_status_t uct_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p);

/* Destroys an endpoint, once its pending requests are purged. What is in flight still completes. */
void uct_ep_destroy(uct_ep_h ep);

/* Writes ep_addr_len bytes, for the peer's uct_ep_connect_to_ep. */
ucs_status_t uct_ep_get_address(uct_ep_h ep, uct_ep_addr_t *addr);

/* Joins an endpoint to a peer's. Both sides must have done so before either posts. */
ucs_status_t uct_ep_connect_to_ep(uct_ep_h ep, const uct_device_addr_t *dev_addr,
                                  const uct_ep_addr_t *ep_addr);

/* Answers UCS_OK, or the error that broke the endpoint. Progress finds failures unprompted. */
ucs_status_t uct_ep_check(uct_ep_h ep, unsigned flags, uct_completion_t *comp);

/* Accepted and ignored: any message wakes a peer, and failures are always reported. */
enum uct_msg_flags {
    UCT_SEND_FLAG_SIGNALED = UCS_BIT(0),
    UCT_SEND_FLAG_PEER_CHECK = UCS_BIT(1)
};

/* Sends the 8 bytes of `header` followed by `payload`, as one message. */
UCT_INLINE_API ucs_status_t uct_ep_am_short(uct_ep_h ep, uint8_t id, uint64_t header,
                                            const void *payload, unsigned length)
{
    return ep->iface->ops.ep_am_short(ep, id, header, payload, length);
}

/* Sends a copy of the pieces, up to am.max_short bytes in all, as one message. */
UCT_INLINE_API ucs_status_t uct_ep_am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov,
                                                size_t iovcnt)
{
    return ep->iface->ops.ep_am_short_iov(ep, id, iov, iovcnt);
}

/* Sends what `pack_cb` writes. Returns its length, or a negative status. */
UCT_INLINE_API ssize_t uct_ep_am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack_cb,
                                       void *arg, unsigned flags)
{
    return ep->iface->ops.ep_am_bcopy(ep, id, pack_cb, arg, flags);
}

/* Sends a copy of `header`, followed by the pieces straight from their buffers, as one message. */
UCT_INLINE_API ucs_status_t uct_ep_am_zcopy(uct_ep_h ep, uint8_t id, const void *header,
                                            unsigned header_length, const uct_iov_t *iov,
                                            size_t iovcnt, unsigned flags, uct_completion_t *comp)
{
    return ep->iface->ops.ep_am_zcopy(ep, id, header, header_length, iov, iovcnt, flags, comp);
}

/* Writes a copy of `buffer` to the peer's memory. A flush tells when it is there. */
UCT_INLINE_API ucs_status_t uct_ep_put_short(uct_ep_h ep, const void *buffer, unsigned length,
                                             uint64_t remote_addr, uct_rkey_t rkey)
{
    return ep->iface->ops.ep_put_short(ep, buffer, length, remote_addr, rkey);
}

/*
 * Writes what `pack_cb` packs to the peer's memory. Returns its length, or a negative status, in
 * which case `pack_cb` may have run.
 */
UCT_INLINE_API ssize_t uct_ep_put_bcopy(uct_ep_h ep, uct_pack_callback_t pack_cb, void *arg,
                                        uint64_t remote_addr, uct_rkey_t rkey)
{
    return ep->iface->ops.ep_put_bcopy(ep, pack_cb, arg, remote_addr, rkey);
}

/* Gathers the pieces into one range of the peer's memory. */
UCT_INLINE_API ucs_status_t uct_ep_put_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt,
                                             uint64_t remote_addr, uct_rkey_t rkey,
                                             uct_completion_t *comp)
{
    return ep->iface->ops.ep_put_zcopy(ep, iov, iovcnt, remote_addr, rkey, comp);
}

/* Reads the peer's memory into `buffer` before it returns. */
UCT_INLINE_API ucs_status_t uct_ep_get_short(uct_ep_h ep, void *buffer, unsigned length,
                                             uint64_t remote_addr, uct_rkey_t rkey)
{
    return ep->iface->ops.ep_get_short(ep, buffer, length, remote_addr, rkey);
}

/* Reads the peer's memory and passes it to `unpack_cb`, before the operation completes. */
UCT_INLINE_API ucs_status_t uct_ep_get_bcopy(uct_ep_h ep, uct_unpack_callback_t unpack_cb,
                                             void *arg, size_t length, uint64_t remote_addr,
                                             uct_rkey_t rkey, uct_completion_t *comp)
{
    return ep->iface->ops.ep_get_bcopy(ep, unpack_cb, arg, length, remote_addr, rkey, comp);
}

/* Scatters one range of the peer's memory into the pieces. */
UCT_INLINE_API ucs_status_t uct_ep_get_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt,
                                             uint64_t remote_addr, uct_rkey_t rkey,
                                             uct_completion_t *comp)
{
    return ep->iface->ops.ep_get_zcopy(ep, iov, iovcnt, remote_addr, rkey, comp);
}

/* An atomic's remote address must be aligned to its width. */
typedef enum uct_atomic_op {
    UCT_ATOMIC_OP_ADD,
    UCT_ATOMIC_OP_AND,
    UCT_ATOMIC_OP_OR,
    UCT_ATOMIC_OP_XOR,
    UCT_ATOMIC_OP_SWAP,
    UCT_ATOMIC_OP_CSWAP,
    UCT_ATOMIC_OP_LAST
} uct_atomic_op_t;

/* Applies `opcode` and `value` to a remote word. A flush tells when it is done. */
UCT_INLINE_API ucs_status_t uct_ep_atomic64_post(uct_ep_h ep, uct_atomic_op_t opcode,
                                                 uint64_t value, uint64_t remote_addr,
                                                 uct_rkey_t rkey)
{
    return ep->iface->ops.ep_atomic64_post(ep, opcode, value, remote_addr, rkey);
}

/* The same on 32 bits. */
UCT_INLINE_API ucs_status_t uct_ep_atomic32_post(uct_ep_h ep, uct_atomic_op_t opcode,
                                                 uint32_t value, uint64_t remote_addr,
                                                 uct_rkey_t rkey)
{
    return ep->iface->ops.ep_atomic32_post(ep, opcode, value, remote_addr, rkey);
}

/* Applies `opcode` and `value` to a remote word, and stores its earlier value in `result`. */
UCT_INLINE_API ucs_status_t uct_ep_atomic64_fetch(uct_ep_h ep, uct_atomic_op_t opcode,
                                                  uint64_t value, uint64_t *result,
                                                  uint64_t remote_addr, uct_rkey_t rkey,
                                                  uct_completion_t *comp)
{
    return ep->iface->ops.ep_atomic64_fetch(ep, opcode, value, result, remote_addr, rkey, comp);
}

/* The same on 32 bits. */
UCT_INLINE_API ucs_status_t uct_ep_atomic32_fetch(uct_ep_h ep, uct_atomic_op_t opcode,
                                                  uint32_t value, uint32_t *result,
                                                  uint64_t remote_addr, uct_rkey_t rkey,
                                                  uct_completion_t *comp)
{
    return ep->iface->ops.ep_atomic32_fetch(ep, opcode, value, result, remote_addr, rkey, comp);
}

/* Sets a remote word to `swap` if it equals `compare`, and stores its earlier value in `result`. */
UCT_INLINE_API ucs_status_t uct_ep_atomic_cswap64(uct_ep_h ep, uint64_t compare, uint64_t swap,
                                                  uint64_t remote_addr, uct_rkey_t rkey,
                                                  uint64_t *result, uct_completion_t *comp)
{
    return ep->iface->ops.ep_atomic_cswap64(ep, compare, swap, remote_addr, rkey, result, comp);
}

/* The same on 32 bits. */
UCT_INLINE_API ucs_status_t uct_ep_atomic_cswap32(uct_ep_h ep, uint32_t compare, uint32_t swap,
                                                  uint64_t remote_addr, uct_rkey_t rkey,
                                                  uint32_t *result, uct_completion_t *comp)
{
    return ep->iface->ops.ep_atomic_cswap32(ep, compare, swap, remote_addr, rkey, result, comp);
}

/*
 * Queues a request whose operation got UCS_ERR_NO_RESOURCE. Progress calls it when there is room,
 * in order, and nothing overtakes it. UCS_ERR_BUSY means that there is room now: post again.
 */
UCT_INLINE_API ucs_status_t uct_ep_pending_add(uct_ep_h ep, uct_pending_req_t *req, unsigned flags)
{
    return ep->iface->ops.ep_pending_add(ep, req, flags);
}

/* Empties an endpoint's queue, handing each request to `cb`. */
UCT_INLINE_API void uct_ep_pending_purge(uct_ep_h ep, uct_pending_purge_callback_t cb, void *arg)
{
    ep->iface->ops.ep_pending_purge(ep, cb, arg);
}

enum uct_flush_flags {
    UCT_FLUSH_FLAG_LOCAL = 0,
    UCT_FLUSH_FLAG_CANCEL =
        UCS_BIT(0),                    /* Succeed on a broken endpoint, and pass queued requests. */
    UCT_FLUSH_FLAG_REMOTE = UCS_BIT(1) /* Changes nothing: puts always complete at the target. */
};

/*
 * Completes when everything posted so far has: the peer's host has the messages, so they arrive
 * even if this process is killed, and one-sided operations are done. It fails if the peer is known
 * to be gone, and gets UCS_ERR_NO_RESOURCE while requests are queued.
 */
UCT_INLINE_API ucs_status_t uct_ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *comp)
{
    return ep->iface->ops.ep_flush(ep, flags, comp);
}

/* Has the one-sided operations posted so far take effect before any operation posted later. */
UCT_INLINE_API ucs_status_t uct_ep_fence(uct_ep_h ep, unsigned flags)
{
    return ep->iface->ops.ep_fence(ep, flags);
}

END_C_DECLS

#endif
