/*
 * The order of a lane's one-sided operations. After a fence, an operation waits in `deferred` until
 * those before it are done at the target, unless they are all messages, which keep their order. A
 * flush is a marker in `active`, so it holds up nothing that is posted after it.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/recv.h>
#include <ucp/wireup/peer.h>

#include <stdlib.h>

enum {
    /* Bounds the results that a target has to keep for an origin that is slow to read them. */
    UCP_RMA_FETCHING_MAX = 1024
};

static ucp_rma_worker_t *ucp_rma_worker(ucp_worker_t *worker)
{
    ucs_mpool_params_t params;

    if (ucs_likely(worker->rma != NULL)) {
        return worker->rma;
    }
    ucp_rma_worker_t *rma = calloc(1, sizeof(*rma));
    if (rma == NULL) {
        ucp_no_memory("one-sided operations");
        return NULL;
    }
    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(ucp_rma_op_t);
    params.name = "one-sided operations";
    if (ucs_mpool_init(&params, &rma->ops) != UCS_OK) {
        free(rma);
        return NULL;
    }
    rma->worker = worker;
    ucs_list_head_init(&rma->loans);
    ucs_mutex_lock(&worker->context->lock);
    ucs_list_add_tail(&worker->context->lenders, &rma->link);
    ucs_mutex_unlock(&worker->context->lock);
    return worker->rma = rma;
}

void ucp_rma_worker_stop(ucp_worker_t *worker)
{
    if (worker->rma != NULL) {
        ucs_mutex_lock(&worker->context->lock);
        ucs_list_del(&worker->rma->link);
        ucs_mutex_unlock(&worker->context->lock);
    }
}

void ucp_rma_worker_cleanup(ucp_worker_t *worker)
{
    if (worker->rma != NULL) {
        ucs_mpool_cleanup(&worker->rma->ops, 1);
        free(worker->rma);
    }
}

ucp_rma_op_t *ucp_rma_op_new(ucp_lane_t *lane, ucp_send_nbx_callback_t done)
{
    ucp_rma_worker_t *rma = ucp_rma_worker(lane->worker);
    ucp_rma_op_t *op = rma != NULL ? ucs_mpool_get_inline(&rma->ops) : NULL;

    if (op != NULL) {
        memset(&op->access, 0, sizeof(*op) - offsetof(ucp_rma_op_t, access));
        ucs_list_head_init(&op->link);
        ucp_request_init(&op->req, lane->worker,
                         UCP_REQUEST_INTERNAL | UCP_REQUEST_RELEASED | UCP_REQUEST_CALLBACK);
        op->req.callback.send = done;
        op->req.user_data = op;
        op->req.lane = lane;
        op->req.ep = NULL;
    }
    return op;
}

ucp_rma_lane_t *ucp_rma_lane(ucp_lane_t *lane)
{
    if (ucs_unlikely(lane->rma == NULL)) {
        lane->rma = calloc(1, sizeof(*lane->rma));
        if (lane->rma == NULL) {
            ucp_no_memory("one-sided operations");
            return NULL;
        }
        lane->rma->fence = lane->worker->fences;
        ucs_list_head_init(&lane->rma->deferred);
        ucs_list_head_init(&lane->rma->active);
    }
    return lane->rma;
}

static ucp_rma_op_t *ucp_rma_first(ucs_list_link_t *list)
{
    return ucs_list_is_empty(list) ? NULL : ucs_list_head(list, ucp_rma_op_t, link);
}

static void ucp_rma_keep(ucp_ep_t *ep, ucs_status_t status)
{
    if (ep != NULL && ep->fault == UCS_OK && ep->uses_rma) {
        ep->fault = status;
        ep->worker->faulted = true;
    }
}

void ucp_rma_fault(ucp_lane_t *lane, uint32_t ep_id, ucs_status_t status)
{
    ucp_rma_keep(ucp_ep_find(lane->worker, lane->peer, ep_id), status);
}

static void ucp_rma_take_fault(ucp_ep_t *ep, ucp_request_t *req)
{
    ucp_request_note(req, ep->fault);
    ep->fault = UCS_OK;
}

void ucp_rma_report(ucp_worker_t *worker, ucp_ep_t *ep, ucp_request_t *req)
{
    ucp_peer_t *peer;

    if (ep != NULL) {
        ucp_rma_take_fault(ep, req);
    } else if (worker->faulted) {
        worker->faulted = false;
        ucs_list_for_each (peer, &worker->peers, link) {
            ucs_list_for_each (ep, &peer->eps, link) {
                ucp_rma_take_fault(ep, req);
            }
        }
    }
}

static void ucp_rma_done(UCS_V_UNUSED void *request, ucs_status_t status, void *user_data)
{
    ucp_rma_op_t *op = user_data;
    ucp_lane_t *lane = op->req.lane;
    ucp_rma_lane_t *rma = lane->rma;

    ucs_list_del(&op->link);
    rma->unordered -= op->is_unordered;
    rma->fetching -= op->is_fetching;
    ucp_rkey_destroy(op->access.rkey);
    const ucp_rma_op_t *next = ucp_rma_first(&rma->active);
    if (lane->state != UCP_LANE_FAILED &&
        ((next != NULL && next->is_marker) || !ucs_list_is_empty(&rma->deferred))) {
        ucp_lane_drain_later(lane);
    }
    if (op->parent != NULL) {
        ucp_request_drop(op->parent, status);
    } else if (status != UCS_OK) {
        ucp_rma_keep(op->req.ep, status);
    }
}

/* Asks the target to say when it has acted on all the messages so far. */
static ucs_status_t ucp_rma_ask(ucp_lane_t *lane, ucs_list_link_t *after)
{
    ucp_rma_op_t *op = ucp_rma_op_new(lane, ucp_rma_done);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->access.kind = UCP_RMA_FLUSH;
    ucs_list_insert_after(after, &op->link);
    ucs_status_t status = ucp_message_start(op);
    ucp_request_drop(&op->req, status);
    return status;
}

static ucs_status_t ucp_rma_confirm(ucp_lane_t *lane)
{
    ucp_rma_lane_t *rma = lane->rma;
    ucs_status_t status = rma->unconfirmed ? ucp_rma_ask(lane, rma->active.prev) : UCS_OK;

    rma->unconfirmed = status != UCS_OK;
    return status;
}

ucs_status_t ucp_rma_resend(ucp_rma_op_t *op)
{
    ucs_status_t status = ucp_message_start(op);

    /* A flush may be waiting already, so the question goes ahead of its marker. */
    return status == UCS_OK && op->access.kind == UCP_RMA_PUT ? ucp_rma_ask(op->req.lane, &op->link)
                                                              : status;
}

/* Whether an access that was posted at `fence`, and is behind none in `deferred`, may start. */
static inline bool ucp_rma_may_start(ucp_lane_t *lane, ucp_path_t path, uint64_t fence)
{
    ucp_rma_lane_t *rma = lane->rma;

    if (path == UCP_PATH_MESSAGE && rma->fetching >= UCP_RMA_FETCHING_MAX) {
        return false;
    }
    if (rma->fence != fence && ucs_list_is_empty(&rma->active) && !rma->unconfirmed) {
        rma->fence = fence;
    }
    return rma->fence == fence || (path == UCP_PATH_MESSAGE && rma->unordered == 0);
}

ucs_status_t ucp_rma_try(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access)
{
    if (ucs_unlikely(lane->state != UCP_LANE_READY ||
                     (lane->rma != NULL && !ucs_list_is_empty(&lane->rma->deferred)))) {
        return UCS_ERR_NO_RESOURCE;
    }
    ucp_path_t path = ucp_path_choose(lane, access);
    if (lane->rma != NULL && !ucp_rma_may_start(lane, path, lane->worker->fences)) {
        return UCS_ERR_NO_RESOURCE;
    }
    return ucp_path_try(lane, ep, access, path);
}

/* Each of these takes an operation that is next in line. It returns false if that must wait. */

static bool ucp_rma_start_marker(ucp_lane_t *lane, ucp_rma_op_t *op)
{
    ucp_request_note(&op->req, ucp_rma_confirm(lane));
    ucs_list_del(&op->link);
    ucs_list_add_tail(&lane->rma->active, &op->link);
    if (ucp_rma_first(&lane->rma->active) == op) {
        ucp_lane_drain_later(lane);
    }
    return true;
}

static bool ucp_rma_start_access(ucp_lane_t *lane, ucp_rma_op_t *op)
{
    ucp_rma_lane_t *rma = lane->rma;
    ucp_path_t path = ucp_path_choose(lane, &op->access);
    ucs_status_t status;

    if (!ucp_rma_may_start(lane, path, op->fence)) {
        status = ucp_rma_confirm(lane);
        if (status != UCS_OK) {
            ucp_request_drop(&op->req, status);
        }
        return status != UCS_OK;
    }
    ucs_list_del(&op->link);
    ucs_list_add_tail(&rma->active, &op->link);
    status = ucp_path_try(lane, op->req.ep, &op->access, path);
    if (status == UCS_ERR_NO_RESOURCE) {
        status = ucp_path_start(op, path);
        rma->unordered += op->is_unordered;
    }
    ucp_request_drop(&op->req, status);
    return true;
}

static bool ucp_rma_start(ucp_lane_t *lane, ucp_rma_op_t *op)
{
    return lane->state == UCP_LANE_READY &&
           (op->is_marker ? ucp_rma_start_marker(lane, op) : ucp_rma_start_access(lane, op));
}

ucs_status_t ucp_rma_post(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access,
                          ucp_request_t *parent)
{
    if (lane->state == UCP_LANE_FAILED) {
        return lane->status;
    }
    ucp_rma_op_t *op = ucp_rma_lane(lane) != NULL ? ucp_rma_op_new(lane, ucp_rma_done) : NULL;
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->access = *access;
    op->req.ep = ep;
    op->parent = parent;
    op->fence = lane->worker->fences;
    op->is_marker = access->kind == UCP_RMA_FLUSH;
    if (!op->is_marker) {
        ucp_rkey_hold(access->rkey);
    }
    if (parent != NULL) {
        ucp_request_hold(parent);
    }
    ucs_list_add_tail(&lane->rma->deferred, &op->link);
    if (ucp_rma_first(&lane->rma->deferred) == op) {
        ucp_rma_start(lane, op);
    }
    return UCS_OK;
}

void ucp_rma_flush(ucp_lane_t *lane, ucp_ep_t *ep, ucp_request_t *req)
{
    ucp_rma_lane_t *rma = lane->rma;

    if (ucs_list_is_empty(&rma->deferred) && ucs_list_is_empty(&rma->active) && !rma->unconfirmed) {
        ucp_rma_report(lane->worker, ep, req);
    } else {
        ucp_request_note(req, ucp_rma_post(lane, ep, &(ucp_access_t){.kind = UCP_RMA_FLUSH}, req));
    }
}

void ucp_rma_attend(ucp_lane_t *lane)
{
    ucp_rma_lane_t *rma = lane->rma;

    for (bool more = true; more && lane->state == UCP_LANE_READY;) {
        ucp_rma_op_t *op = ucp_rma_first(&rma->active);
        if (op != NULL && op->is_marker) {
            ucp_rma_report(lane->worker, op->req.ep, &op->req);
            ucp_request_drop(&op->req, UCS_OK);
        } else {
            op = ucp_rma_first(&rma->deferred);
            more = op != NULL && ucp_rma_start(lane, op);
        }
    }
}

/* Ends the operations in a list of their own, each of which has only its first hold. */
static void ucp_rma_end_all(ucs_list_link_t *list, ucs_status_t status)
{
    while (!ucs_list_is_empty(list)) {
        ucp_request_drop(&ucp_rma_first(list)->req, status);
    }
}

void ucp_rma_transfer(ucp_lane_t *from, ucp_lane_t *to)
{
    ucp_rma_op_t *op;

    if (ucp_rma_lane(to) == NULL) {
        ucp_lane_fail(from, UCS_ERR_NO_MEMORY);
        return;
    }
    ucs_list_for_each (op, &from->rma->deferred, link) {
        op->req.lane = to;
    }
    ucs_list_splice_tail(&to->rma->deferred, &from->rma->deferred);
    ucs_list_head_init(&from->rma->deferred);
}

void ucp_rma_cancel(ucp_lane_t *lane, const ucp_ep_t *ep, ucs_status_t status)
{
    ucs_list_link_t *lists[] = {&lane->rma->active, &lane->rma->deferred};
    UCS_LIST_HEAD(cancelled);
    ucp_rma_op_t *op, *next;

    /* Accesses that have started are in the lane's own lists, or cannot be stopped. */
    for (unsigned i = 0; i < 2; i++) {
        ucs_list_for_each_safe (op, next, lists[i], link) {
            if (op->req.ep == ep && &op->req == lane->filling) {
                /* The rest of a get's segment may never come. If it does, it is dropped. */
                size_t left = lane->filling_left;
                ucp_recv_stop(lane, status);
                lane->filling_left = left;
            } else if (op->req.ep == ep && (op->is_marker || lists[i] == &lane->rma->deferred)) {
                ucs_list_del(&op->link);
                ucs_list_add_tail(&cancelled, &op->link);
            }
        }
    }
    ucp_rma_end_all(&cancelled, status);
}

void ucp_rma_disown(ucp_lane_t *lane, const ucp_ep_t *ep)
{
    ucs_list_link_t *lists[] = {&lane->rma->active, &lane->rma->deferred};
    ucp_rma_op_t *op;

    for (unsigned i = 0; i < 2; i++) {
        ucs_list_for_each (op, lists[i], link) {
            op->req.ep = op->req.ep == ep ? NULL : op->req.ep;
        }
    }
}

void ucp_rma_close(ucp_lane_t *lane, ucp_peer_t *peer, ucs_status_t status)
{
    ucp_ep_t *ep;

    /* Puts that were complete here may not have arrived, and a worker's flush has to say so. */
    if (peer != NULL && lane->rma->unconfirmed) {
        ucs_list_for_each (ep, &peer->eps, link) {
            ucp_rma_keep(ep, status);
        }
    }

    /* Only markers are left in `active`. */
    ucp_rma_end_all(&lane->rma->active, status);
    ucp_rma_end_all(&lane->rma->deferred, status);
    free(lane->rma);
    lane->rma = NULL;
}

ucs_status_t ucp_worker_fence(ucp_worker_h worker)
{
    ucp_worker_enter(worker);
    worker->fences++;
    ucp_worker_leave(worker);
    /* Orders this CPU's own accesses to mapped memory. */
    atomic_thread_fence(memory_order_seq_cst);
    return UCS_OK;
}
