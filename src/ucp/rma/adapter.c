/* Puts, gets and atomics by the lane's adapter. */
#include <ucp/rma/rma.h>

#include <ucp/proto/rndv.h>

enum {
    UCP_ADAPTER_COPY_MAX = 256 /* A longer put is not copied if its buffer is registered. */
};

uct_mem_h ucp_adapter_registration(ucp_mem_h memh, uct_md_h md, const void *address, size_t length,
                                   unsigned access)
{
    unsigned rights = (access & UCT_MD_MEM_ACCESS_REMOTE_GET ? UCP_RIGHT_READ : 0) |
                      (access & UCT_MD_MEM_ACCESS_REMOTE_PUT ? UCP_RIGHT_WRITE : 0);

    return ucp_range_allows(&memh->range, (uintptr_t)address, length, rights)
               ? ucp_mem_registration(memh, md)
               : NULL;
}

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

/* A small put is copied, so its call needs no request. A flush or a fence waits for its operation.
 */
static ucs_status_t ucp_adapter_at_once(ucp_ep_t *ep, const ucp_access_t *access)
{
    uct_conn_t *conn = ep->peer->conn;

    if (access->kind != UCP_RMA_PUT || conn == NULL || conn->ops.put_short == NULL ||
        access->length > (access->memh != NULL ? UCP_ADAPTER_COPY_MAX : UCT_MESSAGE_MIN)) {
        return UCS_ERR_NO_RESOURCE;
    }
    ucp_rma_ep_t *rma = ucp_rma_ep(ep);
    ucp_rma_op_t *op =
        rma != NULL ? ucp_rma_op_new(ep->peer, ep, &ucp_rma_adapter.row, ucp_rma_done) : NULL;
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->access = (ucp_access_t){.kind = UCP_RMA_PUT, .length = access->length};
    op->is_unordered = true;
    rma->unordered++;
    ucs_list_add_tail(&rma->active, &op->link);

    ucs_status_t status = ucp_rndv_rdma_posted(
        &op->req, conn->ops.put_short(
                      conn, access->buffer, access->length, access->address, access->rkey->key,
                      ucp_rndv_rdma_begin(&op->req, ep->peer->lane, ucp_adapter_done)));
    ucp_request_unref(&op->req, UCS_OK);
    return status == UCS_INPROGRESS ? UCS_OK : status;
}

static bool ucp_adapter_applies(const ucp_select_t *select)
{
    return select->flags & UCP_CAN_RDMA;
}

const ucp_rma_proto_t ucp_rma_adapter = {.row = {.name = "read and write by the adapter",
                                                 .applies = ucp_adapter_applies,
                                                 .start = ucp_adapter_start,
                                                 .step = ucp_adapter_step,
                                                 .reset = ucp_rma_resend},
                                         .at_once = ucp_adapter_at_once};
