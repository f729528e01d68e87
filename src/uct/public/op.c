/* Keeps track of the public operations that are in flight, for completions, flushes and fences. */
#include <uct/public/iface.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>

#include <stdatomic.h>
#include <stdlib.h>

ucs_status_t uct_check_length(const char *call, size_t length, size_t limit)
{
    if (length > limit) {
        ucs_error("%s was given %zu bytes, but this interface's limit is %zu", call, length, limit);
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

ucs_status_t uct_iov_flatten(const uct_iov_t *iov, size_t count, size_t max_count,
                             uct_iov_t flat[UCT_IOV_MAX], size_t *length_p)
{
    if (count > max_count) {
        ucs_error("a list of %zu buffers is over this interface's max_iov of %zu", count,
                  max_count);
        return UCS_ERR_INVALID_PARAM;
    }
    *length_p = 0;
    for (size_t i = 0; i < count; i++) {
        flat[i] = (uct_iov_t){.buffer = iov[i].buffer, .memh = iov[i].memh, .count = 1};
        if (iov[i].count > 1 && iov[i].stride != 0 && iov[i].stride != iov[i].length) {
            ucs_error("a buffer has gaps between its items; give each item an entry of its own");
            return UCS_ERR_UNSUPPORTED;
        }
        if (__builtin_mul_overflow(iov[i].length, iov[i].count, &flat[i].length) ||
            __builtin_add_overflow(*length_p, flat[i].length, length_p)) {
            ucs_error("the lengths in a list of buffers add up to more than memory holds");
            return UCS_ERR_INVALID_PARAM;
        }
    }
    return UCS_OK;
}

/* Gives a caller what its operation fetched, and frees the operation. */
static void retire(uct_op_t *op, ucs_status_t status)
{
    if (status == UCS_OK && op->unpack != NULL) {
        op->unpack(op->unpack_arg, op->data, op->length);
    }
    free(op);
}

static void finish_one(uct_op_t *op, ucs_status_t status)
{
    uct_peer_t *peer = op->peer;
    uct_completion_t *comp = op->user_comp;

    ucs_list_del(&op->link);
    peer->iface->in_flight--;
    if (op->kind == UCT_OP_ONE_SIDED && --peer->one_sided == 0) {
        peer->fenced = false;
    }
    if (comp == NULL && peer->lost == UCS_OK) {
        peer->lost = status;
    }
    retire(op, status);
    if (comp != NULL) {
        uct_completion_finish(comp, status);
    }
}

static void finish(uct_op_t *op, ucs_status_t status)
{
    uct_peer_t *peer = op->peer;

    finish_one(op, status);
    while (!ucs_list_is_empty(&peer->ops)) {
        uct_op_t *oldest = ucs_list_head(&peer->ops, uct_op_t, link);

        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a finished operation has left the list. */
        if (oldest->kind != UCT_OP_FLUSH) {
            break;
        }
        finish_one(oldest, status != UCS_OK ? status : peer->lost);
    }
}

static void on_sent(uct_waiter_t *waiter, ucs_status_t status)
{
    finish(ucs_container_of(waiter, uct_op_t, waiter), status);
}

static void on_completion(uct_completion_t *comp)
{
    finish(ucs_container_of(comp, uct_op_t, comp), comp->status);
}

uct_op_t *uct_op_create(uct_peer_t *peer, uct_op_kind_t kind, size_t length,
                        uct_completion_t *user_comp)
{
    uct_op_t *op = malloc(sizeof(*op) + length);

    if (op == NULL) {
        uct_no_memory("an operation");
        return NULL;
    }
    *op = (uct_op_t){.peer = peer,
                     .kind = kind,
                     .user_comp = user_comp,
                     .waiter.func = on_sent,
                     .comp = {.func = on_completion, .count = 1},
                     .length = length};
    return op;
}

ucs_status_t uct_op_posted(uct_op_t *op, ucs_status_t status)
{
    uct_peer_t *peer = op->peer;

    if (status != UCS_INPROGRESS) {
        peer->full |= status == UCS_ERR_NO_RESOURCE;
        retire(op, status);
        return status;
    }
    ucs_list_add_tail(&peer->ops, &op->link);
    peer->iface->in_flight++;
    peer->one_sided += op->kind == UCT_OP_ONE_SIDED;
    if (op->kind == UCT_OP_MESSAGE) {
        uct_conn_wait_sent(peer->conn, &op->waiter);
    }
    return UCS_INPROGRESS;
}

static void on_delivered(uct_waiter_t *waiter, ucs_status_t status)
{
    uct_op_t *op = ucs_container_of(waiter, uct_op_t, waiter);

    if (status == UCS_OK) {
        op->peer->delivered = ucs_max(op->peer->delivered, op->covers);
        op->peer->just_delivered = true;
    }
    finish(op, status);
}

/* Asks whether the peer's host has every message. UCS_INPROGRESS adds an operation that waits. */
static ucs_status_t check_delivery(uct_peer_t *peer)
{
    const uct_tl_t *tl = peer->conn->port->tl;

    if (tl->conn_flush == NULL) {
        return UCS_OK;
    }

    uct_op_t *op = uct_op_create(peer, UCT_OP_DELIVERY, 0, NULL);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->waiter.func = on_delivered;
    op->covers = peer->sent;

    ucs_status_t status = uct_op_posted(op, tl->conn_flush(peer->conn, &op->waiter));
    if (status == UCS_OK) {
        peer->delivered = peer->sent;
    }
    return status;
}

bool uct_peer_has_undelivered(const uct_peer_t *peer)
{
    return peer->lost != UCS_OK ||
           (peer->sent != peer->delivered && peer->conn->port->tl->conn_flush != NULL &&
            !peer->conn->peer_read_all);
}

static ucs_status_t ep_flush(uct_ep_h handle, unsigned flags, uct_completion_t *comp)
{
    uct_public_ep_t *ep = uct_public_ep(handle);
    uct_peer_t *peer = ep->peer;
    bool cancel = (flags & UCT_FLUSH_FLAG_CANCEL) != 0;

    if (ep->status != UCS_OK) {
        ep->undelivered = false;
        return cancel ? UCS_OK : ep->status;
    }
    if (!cancel && !ucs_list_is_empty(&ep->pending) && peer->iface->retrying != ep) {
        return UCS_ERR_NO_RESOURCE;
    }
    uct_conn_push(peer->conn);

    /*
     * A caller with no completion polls. It asks only once the earlier operations are over, and not
     * again if one of those has just answered.
     */
    bool just_delivered = peer->just_delivered && peer->sent == peer->delivered;

    peer->just_delivered &= !ucs_list_is_empty(&peer->ops);
    if (!cancel && (comp != NULL || (ucs_list_is_empty(&peer->ops) && !just_delivered))) {
        ucs_status_t status = check_delivery(peer);
        if (UCS_STATUS_IS_ERR(status)) {
            return status;
        }
    }
    if (ucs_list_is_empty(&peer->ops)) {
        /* What the CPU wrote to a peer's memory is seen before whatever follows. */
        atomic_thread_fence(memory_order_seq_cst);
        return cancel ? UCS_OK : peer->lost;
    }
    if (comp == NULL) {
        return UCS_INPROGRESS;
    }

    uct_op_t *op = uct_op_create(peer, UCT_OP_FLUSH, 0, comp);
    return op == NULL ? UCS_ERR_NO_MEMORY : uct_op_posted(op, UCS_INPROGRESS);
}

/* One peer's part of an interface's flush. If it has gone, progress must first close it. */
static bool is_flushed(uct_peer_t *peer)
{
    if (peer->status != UCS_OK) {
        return !uct_peer_has_undelivered(peer);
    }
    return ucs_list_is_empty(&peer->ops) &&
           (peer->sent == peer->delivered || check_delivery(peer) == UCS_OK);
}

/* Returns the error of a listed endpoint that broke with data undelivered, and forgets them all. */
static ucs_status_t take_undelivered(ucs_list_link_t *eps, ucs_status_t status)
{
    uct_public_ep_t *ep;

    ucs_list_for_each (ep, eps, link) {
        if (ep->undelivered) {
            ep->undelivered = false;
            status = ep->status;
        }
    }
    return status;
}

static ucs_status_t iface_flush(uct_iface_h handle, unsigned flags UCS_V_UNUSED,
                                uct_completion_t *comp)
{
    uct_public_iface_t *iface = uct_public_iface(handle);
    bool flushed = true;
    uct_conn_t *conn;

    if (comp != NULL) {
        return UCS_ERR_UNSUPPORTED;
    }
    ucs_list_for_each (conn, &iface->port->conns, link) {
        uct_conn_push(conn);
        flushed &= conn->owner == NULL || is_flushed(conn->owner);
    }
    atomic_thread_fence(memory_order_seq_cst);
    if (!flushed || iface->in_flight > 0) {
        return UCS_INPROGRESS;
    }
    return take_undelivered(&iface->detached, take_undelivered(&iface->unreported, UCS_OK));
}

static void fence(uct_peer_t *peer)
{
    if (peer != NULL && peer->one_sided > 0) {
        peer->fenced = true;
    }
}

static ucs_status_t ep_fence(uct_ep_h ep, unsigned flags UCS_V_UNUSED)
{
    atomic_thread_fence(memory_order_seq_cst);
    fence(uct_public_ep(ep)->peer);
    return UCS_OK;
}

static ucs_status_t iface_fence(uct_iface_h handle, unsigned flags UCS_V_UNUSED)
{
    uct_public_iface_t *iface = uct_public_iface(handle);
    uct_conn_t *conn;

    atomic_thread_fence(memory_order_seq_cst);
    if (iface->in_flight > 0) {
        ucs_list_for_each (conn, &iface->port->conns, link) {
            fence(conn->owner);
        }
    }
    return UCS_OK;
}

void uct_op_install(uct_public_iface_t *iface)
{
    uct_iface_ops_t *ops = &iface->handle.ops;

    ops->ep_flush = ep_flush;
    ops->ep_fence = ep_fence;
    ops->iface_flush = iface_flush;
    ops->iface_fence = iface_fence;
}
