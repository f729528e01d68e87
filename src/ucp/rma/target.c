/*
 * The target's side of one-sided operations by messages. Each is checked against the mapping as it
 * is now. A long one keeps the mapping pinned, so that the transport can use the memory in place,
 * and unmapping cuts it off.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/copy.h>
#include <ucp/proto/rndv.h>

static void *ucp_target_memory(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

/* Fails the request that awaits an answer, or else the next flush of the endpoint. */
static void ucp_target_refuse(ucp_peer_t *peer, uint64_t request_id, uint32_t ep_id,
                              ucs_status_t status)
{
    if (request_id != 0) {
        ucp_peer_answer(peer, UCP_ID_RESULT, request_id, status, NULL);
    } else {
        ucp_rma_request_t fault = {.ep_id = ep_id, .kind = UCP_RMA_FAULT, .status = status};
        ucp_peer_send_control(peer, UCP_ID_RMA, &fault, sizeof(fault), NULL);
    }
}

void ucp_target_on_put(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_put_t put;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &put, sizeof(put));

    if (peer == NULL) {
        return;
    }
    length -= sizeof(put);
    ucp_mem_t *mem = ucp_mem_enter(peer->worker, put.key, put.address, length, UCP_RIGHT_WRITE);
    if (mem == NULL) {
        ucp_target_refuse(peer, 0, put.ep_id, UCS_ERR_INVALID_ADDR);
        return;
    }
    void *memory = ucp_target_memory(put.address);
    ucs_status_t status = UCS_OK;
    if (ucs_likely(mem->memory_type == UCS_MEMORY_TYPE_HOST)) {
        ucs_copy_watched(memory, (const ucp_put_t *)data + 1, length);
    } else {
        status = ucp_gpu_write(peer->worker, memory, (const ucp_put_t *)data + 1, length);
    }
    ucp_mem_leave(peer->worker);
    if (status != UCS_OK) {
        ucp_target_refuse(peer, 0, put.ep_id, status);
    }
}

/* Does an atomic or a short get. */
static void ucp_target_answer(ucp_peer_t *peer, const ucp_rma_request_t *request)
{
    struct {
        ucp_answer_t header;
        char data[UCP_RESULT_MAX];
    } result;
    ucp_access_t access = {.kind = request->kind,
                           .opcode = request->opcode,
                           .buffer = result.data,
                           .length = request->length,
                           .value = request->atomic.value,
                           .compare = request->atomic.compare};

    ucp_mem_t *mem = ucp_mem_enter(peer->worker, request->key, request->address, request->length,
                                   ucp_rma_rights(request->kind, request->request_id != 0));
    if (mem == NULL) {
        ucp_target_refuse(peer, request->request_id, request->ep_id, UCS_ERR_INVALID_ADDR);
        return;
    }
    void *memory = ucp_target_memory(request->address);
    ucs_status_t status = UCS_OK;
    if (mem->memory_type != UCS_MEMORY_TYPE_HOST && access.kind == UCP_RMA_GET) {
        status = ucp_gpu_read(peer->worker, result.data, memory, access.length);
    } else if (ucp_memtype_is_device(mem->context, mem->memory_type)) {
        status = UCS_ERR_UNSUPPORTED;
    } else {
        ucp_rma_apply(&access, memory);
    }
    ucp_mem_leave(peer->worker);
    if (status != UCS_OK) {
        ucp_target_refuse(peer, request->request_id, request->ep_id, status);
    } else if (request->request_id != 0) {
        result.header = (ucp_answer_t){.id = request->request_id};
        ucp_peer_send_control(peer, UCP_ID_RESULT, &result, sizeof(result.header) + request->length,
                              NULL);
    }
}

bool ucp_target_on_pin(uct_port_t *port, const uct_access_t *access)
{
    ucp_worker_t *worker = ((ucp_port_t *)port->owner)->worker;
    ucp_mem_t *mem = ucp_mem_enter(worker, access->key, access->address, access->length,
                                   access->is_put ? UCP_RIGHT_WRITE : UCP_RIGHT_READ);

    if (mem != NULL && mem->memory_type != UCS_MEMORY_TYPE_HOST) {
        ucp_mem_leave(worker);
        return false;
    }
    return mem != NULL;
}

void ucp_target_on_unpin(uct_port_t *port)
{
    ucp_mem_leave(((ucp_port_t *)port->owner)->worker);
}

/* Long puts and gets. */

static void ucp_target_unpin(ucp_request_t *req)
{
    ucp_mem_unpin(ucp_rma_op_of(req)->pinned);
}

static void ucp_target_finish(ucp_request_t *req)
{
    ucp_rma_op_t *op = ucp_rma_op_of(req);
    ucp_rma_worker_t *rma = req->worker->rma;

    if (!ucs_list_is_empty(&op->link)) {
        ucp_unlink(&op->link);
        if (ucs_list_is_empty(&rma->served)) {
            atomic_store(&rma->thread, 0);
        }
        ucp_target_unpin(req);
        ucp_control_release(&req->peer->control, 0);
        /* The origin knows of its own abort, and has been told of an unmapping. */
        if (op->access.kind == UCP_RMA_PUT && req->dt.memory_type != UCS_MEMORY_TYPE_HOST &&
            (req->result == UCS_ERR_IO_ERROR || req->result == UCS_ERR_NO_MEMORY)) {
            ucp_target_refuse(req->peer, 0, op->ep_id, req->result);
        }
    }
}

/* An operation over the memory that a request names, or NULL. */
static ucp_rma_op_t *ucp_target_op(ucp_peer_t *peer, const ucp_rma_request_t *request)
{
    static const ucp_proto_t serving = {.name = "serving a put or get",
                                        .step = ucp_segments_step,
                                        .abort = ucp_segments_abort,
                                        .finish = ucp_target_finish};
    ucp_rma_op_t *op = ucp_rma_op_new(peer, NULL, &serving, NULL);

    if (op != NULL) {
        op->access.kind = request->kind;
        op->key = request->key;
        op->ep_id = request->ep_id;
        op->req.rndv.remote_id = request->request_id;
        op->req.rndv.length = request->length;
        ucp_dt_start_contig(&op->req.dt, ucp_target_memory(request->address), request->length);
    }
    return op;
}

static ucs_status_t ucp_target_pin_op(ucp_request_t *req)
{
    ucp_rma_op_t *op = ucp_rma_op_of(req);

    op->pinned = ucp_mem_pin(req->worker->context, op->key, (uintptr_t)req->dt.buffer,
                             req->dt.length, ucp_rma_rights(op->access.kind, false));
    return op->pinned != NULL ? UCS_OK : UCS_ERR_INVALID_ADDR;
}

static void ucp_target_serve(ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    ucp_peer_t *peer = lane->source;

    if (!ucp_control_reserve(&peer->control, 0)) {
        ucp_lane_end(lane, UCS_ERR_IO_ERROR);
        return;
    }
    ucp_rma_op_t *op = ucp_target_op(peer, request);
    ucs_status_t status = op != NULL ? ucp_target_pin_op(&op->req) : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK) {
        ucp_control_release(&peer->control, 0);
        ucp_target_refuse(peer, request->request_id, request->ep_id, status);
    } else {
        ucs_list_add_tail(&peer->worker->rma->served, &op->link);
        atomic_store(&peer->worker->rma->thread, ucs_thread_id());
        ucp_dt_set_memory(&op->req.dt, op->pinned->memory_type);
        if (request->kind == UCP_RMA_PUT) {
            ucp_recv_fill(peer, lane, &op->req);
        } else if (op->pinned->memory_type != UCS_MEMORY_TYPE_HOST) {
            /* The origin is told of a failure only once this is queued. */
            status = ucp_peer_post_later(&op->req, &peer->replies);
        } else {
            status = ucp_peer_post(&op->req, &peer->replies);
        }
    }
    if (op != NULL) {
        ucp_request_unref(&op->req, status);
    }
}

static void ucp_target_cut_off(ucp_rma_op_t *op)
{
    ucp_request_t *req = &op->req;

    if (req == req->peer->rx.request) {
        ucp_target_refuse(req->peer, 0, op->ep_id, UCS_ERR_INVALID_ADDR);
    }
    ucp_request_ref(req);
    ucp_peer_abort(req, UCS_ERR_INVALID_ADDR);
    if (req->unsent_on != NULL && req->unsent_on->conn->ops.detach != NULL) {
        ucp_lane_end(req->unsent_on, UCS_ERR_NO_MEMORY);
    }
    ucp_gpu_wait_for(req);
    ucp_target_finish(req);
    ucp_request_unref(req, UCS_OK);
}

void ucp_target_revoke(ucp_mem_t *mem)
{
    ucp_context_t *context = mem->context;
    ucp_rma_worker_t *rma;
    ucp_rma_op_t *op, *next;

    /* Another thread's worker is left to finish them, and the caller waits for that. */
    ucs_mutex_lock(&context->lock);
    ucs_list_for_each (rma, &context->rma_workers, link) {
        uintptr_t thread = atomic_load(&rma->thread);
        if (thread == 0 || rma->worker->destroying ||
            (rma->worker->threaded ? !ucp_lock_try(&rma->worker->lock)
                                   : context->shared && thread != ucs_thread_id())) {
            continue;
        }
        ucs_list_for_each_safe (op, next, &rma->served, link) {
            if (op->pinned == mem) {
                ucp_target_cut_off(op);
            }
        }
        ucp_worker_leave(rma->worker);
    }
    ucs_mutex_unlock(&context->lock);
}

static ucs_status_t ucp_target_pin_host(ucp_request_t *req)
{
    ucs_status_t status = ucp_target_pin_op(req);

    if (status == UCS_OK && ucp_rma_op_of(req)->pinned->memory_type != UCS_MEMORY_TYPE_HOST) {
        ucp_target_unpin(req);
        return UCS_ERR_INVALID_ADDR;
    }
    return status;
}

/* Helps an origin on this host with its copy. Each chunk is checked and pinned by itself. */
static void ucp_target_help(ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    static const ucp_copy_role_t target = {
        .pin = ucp_target_pin_host, .unpin = ucp_target_unpin, .done = ucp_request_unref};
    ucp_help_t help = {.address = request->help.address,
                       .way = request->help.way,
                       .generation = request->help.generation};

    ucp_rma_op_t *op = ucp_target_op(lane->source, request);
    if (op != NULL &&
        !ucp_copy_help(&op->req, lane, &target, request->kind == UCP_RMA_HELP_GET, &help)) {
        ucp_request_unref(&op->req, UCS_OK);
    }
}

static void ucp_target_on_copied(ucp_request_t *req, UCS_V_UNUSED void *arg)
{
    ucp_peer_answer(req->peer, UCP_ID_ACK, req->rndv.remote_id, UCS_OK, NULL);
}

/* Answers a flush, once the puts before it are in the GPU's memory. */
static void ucp_target_flush(ucp_peer_t *peer, const ucp_rma_request_t *request)
{
    ucp_rma_op_t *op = NULL;
    ucs_status_t status = UCS_OK;

    if (ucp_gpu_is_busy(peer->worker, UCT_GPU_FROM_HOST)) {
        op = ucp_target_op(peer, request);
        status = op != NULL ? ucp_gpu_after(&op->req, UCT_GPU_FROM_HOST, ucp_target_on_copied)
                            : UCS_ERR_NO_MEMORY;
    }
    if (op == NULL || status != UCS_OK) {
        ucp_peer_answer(peer, UCP_ID_ACK, request->request_id, status, NULL);
    }
    if (op != NULL) {
        ucp_request_unref(&op->req, UCS_OK);
    }
}

static bool ucp_target_is_well_formed(const ucp_peer_t *peer, const ucp_rma_request_t *request)
{
    bool sized = request->length != 0 && request->length <= UCP_MESSAGE_MAX;

    switch (request->kind) {
    case UCP_RMA_PUT:
        return sized && request->request_id == 0 && peer->rx.left == 0;
    case UCP_RMA_GET:
        return sized && request->request_id != 0;
    case UCP_RMA_ATOMIC:
        return (request->length == sizeof(uint32_t) || request->length == sizeof(uint64_t)) &&
               request->address % request->length == 0 && request->opcode < UCP_ATOMIC_OP_LAST;
    case UCP_RMA_HELP_PUT:
    case UCP_RMA_HELP_GET:
        return sized;
    default:
        return request->kind == UCP_RMA_FLUSH || request->kind == UCP_RMA_FAULT;
    }
}

void ucp_target_on_request(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_rma_request_t request;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &request, sizeof(request));

    if (peer == NULL) {
        return;
    }
    if (!ucp_target_is_well_formed(peer, &request)) {
        ucp_lane_refuse(conn->owner, "a malformed one-sided request");
    } else if (request.kind == UCP_RMA_FLUSH) {
        ucp_target_flush(peer, &request);
    } else if (request.kind == UCP_RMA_FAULT) {
        ucp_rma_fault(ucp_ep_find(peer->worker, peer, request.ep_id),
                      request.status == UCS_ERR_INVALID_ADDR ? ucp_rma_refused(peer)
                                                             : ucp_wire_status(request.status));
    } else if (request.kind == UCP_RMA_PUT) {
        /* If the put is refused, its payload is dropped. */
        peer->rx.left = request.length;
        ucp_target_serve(conn->owner, &request);
    } else if (request.kind == UCP_RMA_HELP_PUT || request.kind == UCP_RMA_HELP_GET) {
        ucp_target_help(conn->owner, &request);
    } else if (request.length > UCP_RESULT_MAX) {
        ucp_target_serve(conn->owner, &request);
    } else {
        ucp_target_answer(peer, &request);
    }
}
