/*
 * The target's side of one-sided operations by messages. Each is checked against the mapping as it
 * is now. A long one takes the memory on loan, so that the transport can use it in place, and
 * unmapping recalls the loan.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/recv.h>
#include <ucp/proto/send.h>
#include <ucp/rndv/rndv.h>
#include <ucs/sys/copy.h>

static void *ucp_target_memory(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

static ucp_mem_t *ucp_target_pin(const ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    return ucp_mem_pin(lane->worker->context, request->key, request->address, request->length,
                       ucp_rma_rights(request->kind, request->request_id != 0));
}

/* Fails the request that awaits an answer, or else the next flush of the endpoint. */
static void ucp_target_refuse(ucp_lane_t *lane, uint64_t request_id, uint32_t ep_id,
                              ucs_status_t status)
{
    if (request_id != 0) {
        ucp_result_t result = {.request_id = request_id, .status = status};
        ucp_lane_tell(lane, UCP_ID_RESULT, &result, sizeof(result), NULL);
    } else {
        ucp_rma_request_t fault = {.ep_id = ep_id, .kind = UCP_RMA_FAULT, .status = status};
        ucp_lane_tell(lane, UCP_ID_RMA, &fault, sizeof(fault), NULL);
    }
}

void ucp_target_on_put(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_put_t put;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &put, sizeof(put));

    if (lane == NULL) {
        return;
    }
    length -= sizeof(put);
    ucp_mem_t *mem =
        ucp_mem_pin(lane->worker->context, put.key, put.address, length, UCP_RIGHT_WRITE);
    if (mem == NULL) {
        ucp_target_refuse(lane, 0, put.ep_id, UCS_ERR_INVALID_ADDR);
        return;
    }
    ucs_copy(ucp_target_memory(put.address), (const ucp_put_t *)data + 1, length);
    ucp_mem_unpin(mem);
}

/* Does an atomic or a short get. */
static void ucp_target_answer(ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    struct {
        ucp_result_t header;
        char data[UCP_RESULT_MAX];
    } result;
    ucp_access_t access = {.kind = request->kind,
                           .opcode = request->opcode,
                           .buffer = result.data,
                           .length = request->length,
                           .value = request->atomic.value,
                           .compare = request->atomic.compare};

    ucp_mem_t *mem = ucp_target_pin(lane, request);
    if (mem == NULL) {
        ucp_target_refuse(lane, request->request_id, request->ep_id, UCS_ERR_INVALID_ADDR);
        return;
    }
    ucp_path_apply(&access, ucp_target_memory(request->address));
    ucp_mem_unpin(mem);
    if (request->request_id != 0) {
        result.header = (ucp_result_t){.request_id = request->request_id};
        ucp_lane_tell(lane, UCP_ID_RESULT, &result, sizeof(result.header) + request->length, NULL);
    }
}

/* Loans. */

static void ucp_target_end_loan(ucp_rma_op_t *op)
{
    ucp_rma_worker_t *rma = op->req.worker->rma;

    if (op->loan != NULL) {
        ucp_unlink(&op->link);
        if (ucs_list_is_empty(&rma->loans)) {
            atomic_store(&rma->thread, 0);
        }
        ucp_mem_unpin(op->loan);
        op->loan = NULL;
        ucp_lane_repay(op->req.lane, 0);
    }
}

static void ucp_target_done(UCS_V_UNUSED void *request, UCS_V_UNUSED ucs_status_t status, void *op)
{
    ucp_target_end_loan(op);
}

/* An operation over the memory that a request names, or NULL. */
static ucp_rma_op_t *ucp_target_op(ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    ucp_rma_op_t *op = ucp_rma_op_new(lane, ucp_target_done);

    if (op != NULL) {
        op->access.kind = request->kind;
        op->key = request->key;
        op->ep_id = request->ep_id;
        op->req.rndv = (ucp_rndv_t){.remote_id = request->request_id, .length = request->length};
        ucp_dt_start_contig(&op->req.dt, ucp_target_memory(request->address), request->length);
    }
    return op;
}

/* Starts a long put or get. */
static void ucp_target_lend(ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    if (!ucp_lane_owe(lane, 0)) {
        return;
    }
    ucp_mem_t *mem = ucp_target_pin(lane, request);
    ucp_rma_op_t *op = mem != NULL ? ucp_target_op(lane, request) : NULL;
    if (op == NULL) {
        ucp_lane_repay(lane, 0);
        ucp_target_refuse(lane, request->request_id, request->ep_id,
                          mem != NULL ? UCS_ERR_NO_MEMORY : UCS_ERR_INVALID_ADDR);
        if (mem != NULL) {
            ucp_mem_unpin(mem);
        }
        return;
    }
    op->loan = mem;
    ucs_list_add_tail(&lane->worker->rma->loans, &op->link);
    atomic_store(&lane->worker->rma->thread, ucs_thread_id());

    ucp_request_t *req = &op->req;
    if (request->kind == UCP_RMA_PUT) {
        ucp_recv_begin(req, lane, &(ucp_arrival_t){.envelope.length = request->length});
    } else {
        req->flags |= UCP_REQUEST_PARTLY_SENT;
        req->send.proto = UCP_PROTO_RNDV;
        req->send.left = 0;
        ucp_request_note(req, ucp_lane_post(lane, req, ucp_send_segments));
    }
    ucp_request_drop(req, UCS_OK);
}

static void ucp_target_recall_loan(ucp_rma_op_t *op)
{
    ucp_request_t *req = &op->req;
    ucp_lane_t *lane = req->lane;

    if (req == lane->filling) {
        ucp_recv_discard(lane, UCS_ERR_INVALID_ADDR);
        ucp_target_refuse(lane, 0, op->ep_id, UCS_ERR_INVALID_ADDR);
    }
    if ((req->flags & UCP_REQUEST_HELD) && lane->conn->ops.detach != NULL &&
        lane->conn->ops.detach(lane->conn) != UCS_OK) {
        ucp_lane_fail(lane, UCS_ERR_NO_MEMORY);
    }
    ucp_target_end_loan(op);
    if (req->flags & UCP_REQUEST_QUEUED) {
        ucp_send_give_up(req, UCS_ERR_INVALID_ADDR);
        if (req->send.left != 0) {
            /* An origin that has cancelled the get knows no id, and is dropping this segment. */
            ucp_answer_t end = {.status = UCS_ERR_INVALID_ADDR};
            ucp_lane_tell(lane, UCP_ID_END, &end, sizeof(end), NULL);
        }
        ucp_lane_dequeue(req);
        ucp_lane_set_state(lane, lane->state);
        ucp_request_drop(req, UCS_OK);
    }
}

void ucp_target_recall(ucp_mem_t *mem)
{
    ucp_context_t *context = mem->context;
    ucp_rma_worker_t *rma;
    ucp_rma_op_t *op, *next;

    /* Another thread's worker is left to finish its loans, and the caller waits for that. */
    ucs_mutex_lock(&context->lock);
    ucs_list_for_each (rma, &context->lenders, link) {
        uintptr_t thread = atomic_load(&rma->thread);
        if (thread == 0 || (rma->worker->threaded ? !ucp_lock_try(&rma->worker->lock)
                                                  : context->shared && thread != ucs_thread_id())) {
            continue;
        }
        ucs_list_for_each_safe (op, next, &rma->loans, link) {
            if (op->loan == mem) {
                ucp_target_recall_loan(op);
            }
        }
        ucp_worker_leave(rma->worker);
    }
    ucs_mutex_unlock(&context->lock);
}

/* Helping an origin on this host with its copy. Each chunk is checked and pinned by itself. */

static ucp_mem_t *ucp_target_pin_helped(ucp_request_t *req)
{
    const ucp_rma_op_t *op = ucp_rma_op_of(req);
    return ucp_mem_pin(req->worker->context, op->key, (uintptr_t)req->dt.buffer, req->dt.length,
                       ucp_rma_rights(op->access.kind, false));
}

static ucs_status_t ucp_target_copy_chunk(ucp_request_t *req, size_t start, size_t length)
{
    ucp_mem_t *mem = ucp_target_pin_helped(req);
    if (mem == NULL) {
        return UCS_ERR_INVALID_ADDR;
    }
    ucs_status_t status = ucp_shared_copy(req, start, length, req->rndv.role->has_data);
    ucp_mem_unpin(mem);
    return status;
}

static void ucp_target_helped(ucp_request_t *req)
{
    ucp_shared_stop_helping(req);
    ucp_request_drop(req, UCS_OK);
}

static void ucp_target_help(ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    static const ucp_shared_role_t taker = {.copy = ucp_target_copy_chunk,
                                            .finish = ucp_target_helped,
                                            .pin = ucp_target_pin_helped,
                                            .unpin = ucp_mem_unpin};
    static const ucp_shared_role_t giver = {.has_data = true,
                                            .copy = ucp_target_copy_chunk,
                                            .finish = ucp_target_helped,
                                            .pin = ucp_target_pin_helped,
                                            .unpin = ucp_mem_unpin};
    ucp_help_t help = {.address = request->help.address,
                       .slot = request->help.slot,
                       .relay = request->help.relay,
                       .generation = request->help.generation};

    ucp_rma_op_t *op = ucp_target_op(lane, request);
    if (op != NULL &&
        !ucp_shared_join(&op->req, &help, request->kind == UCP_RMA_HELP_GET ? &giver : &taker)) {
        ucp_request_drop(&op->req, UCS_OK);
    }
}

static bool ucp_target_is_well_formed(const ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    bool sized = request->length != 0 && request->length <= UCP_MESSAGE_MAX;

    switch (request->kind) {
    case UCP_RMA_PUT:
        return sized && request->request_id == 0 && lane->filling_left == 0;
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
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &request, sizeof(request));

    if (lane == NULL) {
        return;
    }
    if (!ucp_target_is_well_formed(lane, &request)) {
        ucp_lane_refuse(lane, "a malformed one-sided request");
    } else if (request.kind == UCP_RMA_FLUSH) {
        ucp_recv_acknowledge(lane, request.request_id, UCS_OK, NULL);
    } else if (request.kind == UCP_RMA_FAULT) {
        ucp_rma_fault(lane, request.ep_id,
                      request.status == UCS_ERR_INVALID_ADDR ? ucp_path_refused()
                                                             : ucp_wire_status(request.status));
    } else if (request.kind == UCP_RMA_PUT) {
        /* If the put is refused, its payload is dropped. */
        lane->filling_left = request.length;
        ucp_target_lend(lane, &request);
    } else if (request.kind == UCP_RMA_HELP_PUT || request.kind == UCP_RMA_HELP_GET) {
        ucp_target_help(lane, &request);
    } else if (request.length > UCP_RESULT_MAX) {
        ucp_target_lend(lane, &request);
    } else {
        ucp_target_answer(lane, &request);
    }
}
