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

/* Ends a registration of GPU memory that was made for one operation. */
static void ucp_adapter_release(ucp_request_t *req)
{
    if (ucs_unlikely(req->rndv.registered)) {
        ucp_rndv_deregister(req);
    }
}

static void ucp_adapter_done(uct_completion_t *completion)
{
    ucp_request_t *req = ucp_rndv_rdma_done(completion);

    ucp_adapter_release(req);
    ucp_request_unref(req, completion->status);
}

static ucs_status_t ucp_adapter_reset(ucp_request_t *req)
{
    ucp_adapter_release(req);
    return ucp_rma_resend(req);
}

/* For GPU memory on a path with no adapter. It must be queued, so that its question follows it. */
static ucs_status_t ucp_adapter_fall_back(ucp_request_t *req)
{
    if (!(req->flags & UCP_REQUEST_QUEUED)) {
        return UCS_INPROGRESS;
    }
    ucs_status_t status = ucp_adapter_reset(req);
    return status == UCS_OK ? req->proto->step(req) : status;
}

static ucs_status_t ucp_adapter_step(ucp_request_t *req)
{
    static const uct_atomic_op_t atomics[] = {
        [UCP_ATOMIC_OP_ADD] = UCT_ATOMIC_OP_ADD,     [UCP_ATOMIC_OP_SWAP] = UCT_ATOMIC_OP_SWAP,
        [UCP_ATOMIC_OP_CSWAP] = UCT_ATOMIC_OP_CSWAP, [UCP_ATOMIC_OP_AND] = UCT_ATOMIC_OP_AND,
        [UCP_ATOMIC_OP_OR] = UCT_ATOMIC_OP_OR,       [UCP_ATOMIC_OP_XOR] = UCT_ATOMIC_OP_XOR};
    const ucp_access_t *access = &ucp_rma_op_of(req)->access;
    uct_conn_t *conn = req->peer->lane->conn;
    uct_completion_t *completion = ucp_rndv_rdma_begin(req, req->peer->lane, ucp_adapter_done);
    uct_rkey_t key = access->rkey->key;
    ucs_status_t status;

    if (access->kind == UCP_RMA_ATOMIC) {
        status = conn->ops.atomic(
            conn,
            atomics[access->opcode] | (access->length == sizeof(uint32_t) ? UCT_ATOMIC_32_BITS : 0),
            access->value, access->compare, access->buffer, access->address, key, completion);
    } else {
        uct_iov_t iov = {.buffer = access->buffer, .length = access->length, .count = 1};
        if (ucs_likely(access->memory_type == UCS_MEMORY_TYPE_HOST)) {
            iov.memh =
                access->memh != NULL ? ucp_mem_registration(access->memh, conn->port->md) : NULL;
        } else {
            iov.memh = ucp_rndv_local_memh(req);
        }
        status = (access->kind == UCP_RMA_PUT ? conn->ops.put : conn->ops.get)(
            conn, &iov, 1, access->address, key, completion);
    }
    if (ucs_unlikely(status == UCS_ERR_UNSUPPORTED) && access->kind != UCP_RMA_ATOMIC) {
        return ucp_adapter_fall_back(req);
    }
    return ucp_rndv_rdma_posted(req, status) == UCS_INPROGRESS ? UCS_OK : status;
}

static ucs_status_t ucp_adapter_start(ucp_request_t *req)
{
    req->rndv.lane = req->peer->lane;
    if (!ucp_rndv_can_post(req)) {
        return ucp_rma_resend(req);
    }
    ucp_rma_op_of(req)->is_unordered = true;
    return ucp_peer_post(req, &req->peer->pending);
}

/* A small put is copied, so its call needs no request. A flush or a fence waits for its operation.
 */
static ucs_status_t ucp_adapter_at_once(ucp_ep_t *ep, const ucp_access_t *access)
{
    uct_conn_t *conn = ep->peer->conn;

    if (access->kind != UCP_RMA_PUT || conn == NULL || conn->ops.put_short == NULL ||
        access->memory_type != UCS_MEMORY_TYPE_HOST || access->rkey->is_gpu ||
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
                                                 .reset = ucp_adapter_reset,
                                                 .finish = ucp_adapter_release},
                                         .at_once = ucp_adapter_at_once};
