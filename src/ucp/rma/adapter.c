/* Puts, gets and atomics by the lane's adapter. */
#include <ucp/rma/rma.h>

#include <ucp/proto/rndv.h>

static void ucp_adapter_done(uct_completion_t *completion)
{
    ucp_request_unref(ucp_rndv_rdma_done(completion), completion->status);
}

static ucs_status_t ucp_adapter_step(ucp_request_t *req)
{
    const ucp_access_t *access = &ucp_rma_op_of(req)->access;
    uct_conn_t *conn = req->peer->lane->conn;
    uct_completion_t *completion = ucp_rndv_rdma_begin(req, req->peer->lane, ucp_adapter_done);
    uct_rkey_t key = access->rkey->key;
    ucs_status_t status;

    if (access->kind == UCP_RMA_ATOMIC) {
        status = conn->ops.atomic(
            conn, access->opcode == UCP_ATOMIC_OP_ADD ? UCT_ATOMIC_OP_ADD : UCT_ATOMIC_OP_CSWAP,
            access->value, access->compare, access->buffer, access->address, key, completion);
    } else {
        uct_iov_t iov = {.buffer = access->buffer, .length = access->length, .count = 1};
        iov.memh = access->memh != NULL ? ucp_mem_registration(access->memh, conn->port->md) : NULL;
        status = (access->kind == UCP_RMA_PUT ? conn->ops.put : conn->ops.get)(
            conn, &iov, 1, access->address, key, completion);
    }
    return ucp_rndv_rdma_posted(req, status) == UCS_INPROGRESS ? UCS_OK : status;
}

static ucs_status_t ucp_adapter_start(ucp_request_t *req)
{
    ucp_rma_op_of(req)->is_unordered = true;
    return ucp_peer_post(req, &req->peer->pending);
}

static bool ucp_adapter_applies(const ucp_select_t *select)
{
    return select->flags & UCP_CAN_RDMA;
}

const ucp_rma_proto_t ucp_rma_adapter = {.row = {.name = "read and write by the adapter",
                                                 .applies = ucp_adapter_applies,
                                                 .start = ucp_adapter_start,
                                                 .step = ucp_adapter_step,
                                                 .reset = ucp_rma_resend}};
