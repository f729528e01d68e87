/*
 * The order of an endpoint's one-sided operations. After a fence, an operation waits until those
 * before it are done at the target, unless they are all messages, which keep their order. A flush
 * is a marker in `active`, so it holds up nothing that is posted after it.
 */
#include <ucp/rma/rma.h>

#include <stdlib.h>

const ucp_proto_t *const ucp_rma_protos[] = {&ucp_rma_local.row,   &ucp_rma_ipc.row,
                                             &ucp_rma_copy.row,    &ucp_rma_adapter.row,
                                             &ucp_rma_message.row, NULL};

ucp_rma_worker_t *ucp_rma_worker(ucp_worker_t *worker)
{
    ucs_mpool_params_t params;

    if (ucs_likely(worker->rma != NULL)) {
        return worker->rma;
    }
    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(ucp_rma_op_t);
    params.name = "one-sided operations";
    ucp_rma_worker_t *rma = calloc(1, sizeof(*rma));
    if (rma == NULL || ucs_mpool_init(&params, &rma->ops) != UCS_OK) {
        ucp_no_memory(params.name);
        free(rma);
        return NULL;
    }
    rma->worker = worker;
    ucs_list_head_init(&rma->served);
    ucs_mutex_lock(&worker->context->lock);
    ucs_list_add_tail(&worker->context->rma_workers, &rma->link);
    ucs_mutex_unlock(&worker->context->lock);
    return worker->rma = rma;
}

void ucp_rma_worker_cleanup(ucp_worker_t *worker)
{
    if (worker->rma != NULL) {
        ucs_mutex_lock(&worker->context->lock);
        ucs_list_del(&worker->rma->link);
        ucs_mutex_unlock(&worker->context->lock);
        ucs_mpool_cleanup(&worker->rma->ops, 1);
        free(worker->rma);
    }
}

ucp_rma_op_t *ucp_rma_op_new(ucp_peer_t *peer, ucp_ep_t *ep, const ucp_proto_t *proto,
                             ucp_send_nbx_callback_t done)
{
    ucp_rma_worker_t *rma = ucp_rma_worker(peer->worker);
    ucp_rma_op_t *op =
        rma != NULL ? (ucp_rma_op_t *)ucp_request_get_internal(peer->worker, &rma->ops, done, NULL)
                    : NULL;

    if (op != NULL) {
        memset(&op->parent, 0, sizeof(*op) - offsetof(ucp_rma_op_t, parent));
        op->access.rkey = NULL;
        ucs_list_head_init(&op->link);
        op->req.user_data = op;
        op->req.rndv.registered = false;
        ucp_request_track(&op->req, peer, ep, proto);
    }
    return op;
}

static ucp_rma_op_t *ucp_rma_first(ucs_list_link_t *list)
{
    return ucs_list_is_empty(list) ? NULL : ucs_list_head(list, ucp_rma_op_t, link);
}

void ucp_rma_fault(ucp_ep_t *ep, ucs_status_t status)
{
    if (ep != NULL && ep->rma != NULL && ep->rma->fault == UCS_OK) {
        ep->rma->fault = status;
    }
}

ucs_status_t ucp_rma_refused(const ucp_peer_t *peer)
{
    if (peer->lane != NULL && ucp_lane_is_hung_up(peer->lane)) {
        return UCS_ERR_CONNECTION_RESET;
    }
    ucs_warn_limited("a put, get or atomic was refused, as its target has no such mapping; use a "
                     "key only with the peer that packed it, and flush before ucp_mem_unmap");
    return UCS_ERR_INVALID_ADDR;
}

void ucp_rma_done(UCS_V_UNUSED void *request, ucs_status_t status, void *user_data)
{
    ucp_rma_op_t *op = user_data;
    ucp_ep_t *ep = op->req.ep;

    ucs_list_del(&op->link);
    ucp_rkey_destroy(op->access.rkey);
    if (ep != NULL) {
        ep->rma->unordered -= op->is_unordered;
        if (!ucs_list_is_empty(&ep->rma->waiting) || !ucs_list_is_empty(&ep->rma->active)) {
            ucp_work_defer(ep->worker, &ep->rma->work);
        }
    }
    if (op->parent != NULL) {
        ucp_request_unref(op->parent, status);
    } else {
        ucp_rma_fault(ep, status);
    }
}

/* An operation that waits in one of its endpoint's lists, with its first reference. */
static void ucp_rma_abort_waiting(ucp_request_t *req, ucs_status_t status)
{
    ucp_request_unref(req, status);
}

static ucs_status_t ucp_rma_step_nothing(UCS_V_UNUSED ucp_request_t *req)
{
    return UCS_OK;
}

static const ucp_proto_t ucp_rma_waiting = {.name = "waiting", .abort = ucp_rma_abort_waiting};
static const ucp_proto_t ucp_rma_connecting = {.name = "waiting for a lane",
                                               .step = ucp_rma_step_nothing};

/* Starts an operation that only waits: for a lane, or until the target has acted on all so far. */
static ucs_status_t ucp_rma_wait_for(ucp_ep_t *ep, const ucp_proto_t *proto, ucs_list_link_t *after)
{
    ucp_rma_op_t *op = ucp_rma_op_new(ep->peer, ep, proto, ucp_rma_done);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->access = (ucp_access_t){.kind = UCP_RMA_FLUSH};
    ucs_list_insert_after(after, &op->link);
    ucp_request_unref(&op->req, ucp_peer_post(&op->req, &ep->peer->pending));
    return UCS_OK;
}

static ucs_status_t ucp_rma_confirm(ucp_rma_ep_t *rma)
{
    ucs_status_t status = rma->unconfirmed
                              ? ucp_rma_wait_for(rma->ep, &ucp_rma_message.row, rma->active.prev)
                              : UCS_OK;

    rma->unconfirmed = status != UCS_OK;
    return status;
}

ucs_status_t ucp_rma_resend(ucp_request_t *req)
{
    ucp_ep_t *ep = req->ep;
    bool unconfirmed = ep != NULL && ep->rma->unconfirmed;

    req->proto = &ucp_rma_message.row;
    ucs_status_t status = req->proto->start(req);
    if (status != UCS_OK || ep == NULL) {
        return status;
    }
    /* A flush may be waiting already, so this has a question of its own, ahead of that marker. */
    ep->rma->unconfirmed = unconfirmed;
    return ucp_rma_wait_for(ep, req->proto, &ucp_rma_op_of(req)->link);
}

static unsigned ucp_rma_reach_host(ucp_lane_t *lane, const ucp_access_t *access)
{
    const uct_conn_t *conn = lane->conn;
    ucp_rkey_t *rkey = access->rkey;

    if (ucs_unlikely(!rkey->bound)) {
        ucp_rkey_bind(rkey, conn->port->tl);
    }
    if (rkey->mapped != NULL || rkey->is_own) {
        return UCP_CAN_LOAD_STORE;
    }
    if (rkey->tl != conn->port->tl) {
        return 0;
    }
    if (rkey->lease.word != NULL) {
        return access->kind != UCP_RMA_ATOMIC && ucp_rma_can_copy(lane, rkey) ? UCP_CAN_COPY : 0;
    }
    bool able =
        access->kind != UCP_RMA_ATOMIC
            ? conn->ops.put != NULL && conn->ops.get != NULL
            : conn->has_all_atomics ||
                  (conn->ops.atomic != NULL && (conn->port->caps.flags & UCT_TL_CPU_ATOMICS) &&
                   rkey->cpu_atomics && access->length == sizeof(uint64_t) &&
                   (access->opcode == UCP_ATOMIC_OP_ADD || access->opcode == UCP_ATOMIC_OP_CSWAP));
    return able ? UCP_CAN_RDMA : 0;
}

static unsigned ucp_rma_reach(ucp_lane_t *lane, const ucp_access_t *access)
{
    const ucp_rkey_t *rkey = access->rkey;
    unsigned flags = ucp_rma_reach_host(lane, access);

    if (ucs_likely(access->memory_type == UCS_MEMORY_TYPE_HOST && !rkey->is_gpu)) {
        return flags;
    }
    /* Nothing but a lease would tell that a peer's memory is still mapped. */
    bool shared = rkey->ipc_key != NULL && (rkey->is_own || rkey->lease.word != NULL) &&
                  ucp_proto_may_share(lane->peer, access->memory_type);
    bool suits =
        ucp_memtype_suits(lane->worker->context, access->memory_type, lane->conn->port->tl);
    return (shared ? UCP_CAN_IPC : 0) | (suits ? flags & UCP_CAN_RDMA : 0);
}

/* The protocol of an access that was posted at `fence` and is next in line. NULL if it must wait.
 */
static const ucp_rma_proto_t *ucp_rma_choose(ucp_ep_t *ep, const ucp_access_t *access,
                                             uint64_t fence)
{
    ucp_lane_t *lane = ep->peer->lane;
    ucp_rma_ep_t *rma = ep->rma;
    ucp_select_t select = {.length = access->length,
                           .flags = ucp_rma_reach(lane, access),
                           .memory_type = access->memory_type,
                           .figures = lane->figures};
    const ucp_rma_proto_t *proto = (const void *)ucp_proto_select(ucp_rma_protos, &select);

    if (rma != NULL && ucs_list_is_empty(&rma->active) && !rma->unconfirmed) {
        rma->fence = fence;
        rma->lagging = false;
    }
    if (rma != NULL && rma->fence != fence &&
        (proto != &ucp_rma_message || rma->unordered != 0 || rma->lagging)) {
        return NULL;
    }
    ucs_trace("endpoint %p: access of %zu bytes by %s", (void *)ep, access->length,
              proto->row.name);
    /* Only the target's answer shows that it is alive, so a flush has to ask the transport. */
    ep->peer->unflushed |= proto != &ucp_rma_message;
    return proto;
}

ucs_status_t ucp_rma_try(ucp_ep_t *ep, const ucp_access_t *access)
{
    const ucp_rma_ep_t *rma = ep->rma;
    const ucp_rma_proto_t *proto =
        ucp_peer_is_ready(ep->peer) && (rma == NULL || ucs_list_is_empty(&rma->waiting))
            ? ucp_rma_choose(ep, access, rma != NULL ? ep->worker->rma->fences : 0)
            : NULL;

    return proto != NULL && proto->at_once != NULL ? proto->at_once(ep, access)
                                                   : UCS_ERR_NO_RESOURCE;
}

/* Starts the first of the waiting operations. Returns false if it must go on waiting. */
static bool ucp_rma_start(ucp_rma_ep_t *rma, ucp_rma_op_t *op)
{
    ucp_ep_t *ep = rma->ep;
    const ucp_rma_proto_t *proto = NULL;
    ucs_status_t status = UCS_OK;

    if (op->access.kind == UCP_RMA_FLUSH) {
        ucp_request_note(&op->req, ucp_rma_confirm(rma));
        ucs_list_add_tail(&rma->active, ucs_list_pop(&rma->waiting));
        ucp_work_defer(ep->worker, &rma->work);
        return true;
    }
    if (!ucp_peer_is_ready(ep->peer)) {
        status = ucs_list_is_empty(&rma->active)
                     ? ucp_rma_wait_for(ep, &ucp_rma_connecting, &rma->active)
                     : UCS_OK;
    } else if ((proto = ucp_rma_choose(ep, &op->access, op->fence)) == NULL) {
        status = ucp_rma_confirm(rma);
    } else {
        ucs_list_add_tail(&rma->active, ucs_list_pop(&rma->waiting));
        op->req.proto = &proto->row;
        status = proto->at_once != NULL ? proto->at_once(ep, &op->access) : UCS_ERR_NO_RESOURCE;
    }
    if (status == UCS_ERR_NO_RESOURCE) {
        ucp_dt_start_contig(&op->req.dt, op->access.buffer, op->access.length);
        ucp_dt_set_memory(&op->req.dt, op->access.memory_type);
        op->req.dt.memh = op->access.memory_type != UCS_MEMORY_TYPE_HOST ? op->access.memh : NULL;
        op->req.rndv.length = op->access.length;
        status = proto->row.start(&op->req);
        rma->unordered += op->is_unordered;
    }
    if (proto == NULL && status == UCS_OK) {
        return false;
    }
    ucp_request_unref(&op->req, status);
    return true;
}

static void ucp_rma_take_fault(ucp_rma_ep_t *rma, ucp_request_t *req)
{
    ucp_request_note(req, rma->fault);
    rma->fault = UCS_OK;
}

/* Ends the flushes that are due, and starts what has waited. */
static unsigned ucp_rma_run(ucp_work_t *work)
{
    ucp_rma_ep_t *rma = ucs_container_of(work, ucp_rma_ep_t, work);
    unsigned count = 0;

    for (; rma->ep->status == UCS_OK; count++) {
        ucp_rma_op_t *op = ucp_rma_first(&rma->active);
        if (op != NULL && op->req.proto == &ucp_rma_waiting) {
            ucp_rma_take_fault(rma, &op->req);
            ucp_request_unref(&op->req, UCS_OK);
        } else if ((op = ucp_rma_first(&rma->waiting)) == NULL || !ucp_rma_start(rma, op)) {
            break;
        }
    }
    ucp_unlink(&work->link);
    return count;
}

ucp_rma_ep_t *ucp_rma_ep(ucp_ep_t *ep)
{
    if (ucs_unlikely(ep->rma == NULL) && ucp_rma_worker(ep->worker) != NULL) {
        ep->rma = malloc(sizeof(*ep->rma));
        if (ep->rma == NULL) {
            ucp_no_memory("one-sided operations");
            return NULL;
        }
        *ep->rma = (ucp_rma_ep_t){.fence = ep->worker->rma->fences, .ep = ep};
        ucs_list_head_init(&ep->rma->waiting);
        ucs_list_head_init(&ep->rma->active);
        ucp_work_init(&ep->rma->work, ucp_rma_run);
    }
    return ep->rma;
}

void ucp_rma_ep_cleanup(ucp_ep_t *ep)
{
    if (ep->rma != NULL) {
        /* What is left cannot be stopped, and ends by itself. */
        ucs_assert(ucs_list_is_empty(&ep->rma->waiting));
        ucs_list_del(&ep->rma->active);
        ucs_list_del(&ep->rma->work.link);
        free(ep->rma);
    }
}

ucs_status_t ucp_rma_post(ucp_ep_t *ep, const ucp_access_t *access, ucp_request_t *parent)
{
    ucp_rma_ep_t *rma = ucp_rma_ep(ep);
    ucp_rma_op_t *op =
        rma != NULL ? ucp_rma_op_new(ep->peer, ep, &ucp_rma_waiting, ucp_rma_done) : NULL;
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->access = *access;
    op->parent = parent;
    op->fence = ep->worker->rma->fences;
    if (access->rkey != NULL) {
        atomic_fetch_add_explicit(&access->rkey->refcount, 1, memory_order_relaxed);
    }
    if (parent != NULL) {
        ucp_request_ref(parent);
        ucp_trace_request(parent, "waits for request %p", (void *)(&op->req + 1));
    }
    ucs_list_add_tail(&rma->waiting, &op->link);
    if (ucp_rma_first(&rma->waiting) == op) {
        ucp_rma_start(rma, op);
    }
    return UCS_OK;
}

void ucp_rma_flush(ucp_ep_t *ep, ucp_request_t *req)
{
    ucp_rma_ep_t *rma = ep->rma;
    bool outstanding =
        rma->unconfirmed || !ucs_list_is_empty(&rma->waiting) || !ucs_list_is_empty(&rma->active);

    if (outstanding && ep->status == UCS_OK) {
        ucp_request_note(req, ucp_rma_post(ep, &(ucp_access_t){.kind = UCP_RMA_FLUSH}, req));
        return;
    }
    /* Puts that were complete here may not have arrived. */
    ucp_request_note(req, outstanding ? ep->status : UCS_OK);
    rma->unconfirmed = false;
    ucp_rma_take_fault(rma, req);
}

ucs_status_t ucp_worker_fence(ucp_worker_h worker)
{
    ucp_worker_enter(worker);
    if (worker->rma != NULL) {
        worker->rma->fences++;
    }
    ucp_worker_leave(worker);
    /* Orders this CPU's own accesses to mapped memory. */
    atomic_thread_fence(memory_order_seq_cst);
    return UCS_OK;
}
