/* Choosing how an access reaches its memory, and doing it by this CPU or by an adapter. */
#include <ucp/rma/rma.h>

#include <ucp/rndv/rndv.h>
#include <ucp/wireup/peer.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/copy.h>

/* From here a copy is worth sharing with the target. */
#define UCP_PATH_SHARED_MIN ((size_t)256 * 1024)

#define UCP_PATH_DEFINE_ATOMIC(bits)                                                               \
    static void ucp_path_atomic##bits(const ucp_access_t *access, _Atomic uint##bits##_t *word)    \
    {                                                                                              \
        uint##bits##_t value = access->value, old = access->compare;                               \
        ucp_atomic_op_t op = access->opcode;                                                       \
                                                                                                   \
        old = op == UCP_ATOMIC_OP_ADD    ? atomic_fetch_add(word, value)                           \
              : op == UCP_ATOMIC_OP_SWAP ? atomic_exchange(word, value)                            \
              : op == UCP_ATOMIC_OP_AND  ? atomic_fetch_and(word, value)                           \
              : op == UCP_ATOMIC_OP_OR   ? atomic_fetch_or(word, value)                            \
              : op == UCP_ATOMIC_OP_XOR                                                            \
                  ? atomic_fetch_xor(word, value)                                                  \
                  : (atomic_compare_exchange_strong(word, &old, value), old);                      \
        ucs_copy(access->buffer, &old, access->buffer != NULL ? sizeof(old) : 0);                  \
    }

UCP_PATH_DEFINE_ATOMIC(32)
UCP_PATH_DEFINE_ATOMIC(64)

void ucp_path_apply(const ucp_access_t *access, void *memory)
{
    if (access->kind == UCP_RMA_PUT) {
        memmove(memory, access->buffer, access->length);
    } else if (access->kind == UCP_RMA_GET) {
        memmove(access->buffer, memory, access->length);
    } else if (access->length == sizeof(uint64_t)) {
        ucp_path_atomic64(access, memory);
    } else {
        ucp_path_atomic32(access, memory);
    }
}

ucs_status_t ucp_path_refused(void)
{
    ucs_warn_limited("a put, get or atomic was refused, as its target has no such mapping; use a "
                     "key only with the peer that packed it, and flush before ucp_mem_unmap");
    return UCS_ERR_INVALID_ADDR;
}

/* Copying between processes. */

/* A lease shows that memory is mapped, but not in which process. The key's witness does. */
static bool ucp_path_can_copy(ucp_lane_t *lane, ucp_rkey_t *rkey)
{
    uct_conn_t *copier = ucp_peer_copier(lane->peer);
    uint64_t id = 0;

    if (ucs_likely(copier == NULL || rkey->verified == lane->peer->uuid.key)) {
        return copier != NULL;
    }
    uct_iov_t iov = {.buffer = &id, .length = sizeof(id), .count = 1};
    ucs_status_t status = copier->ops.get(copier, &iov, 1, rkey->witness, UCT_INVALID_RKEY, NULL);
    if (status == UCS_ERR_UNSUPPORTED) {
        ucp_peer_forbid_copying(lane->peer);
    }
    if (status != UCS_OK || id != rkey->id) {
        return false;
    }
    rkey->verified = lane->peer->uuid.key;
    return true;
}

ucs_status_t ucp_path_copy(ucp_lane_t *lane, const ucp_access_t *access)
{
    uct_iov_t iov = {.buffer = access->buffer, .length = access->length, .count = 1};
    uct_conn_t *copier = ucp_peer_copier(lane->peer);

    if (copier == NULL) {
        return UCS_ERR_NO_RESOURCE;
    }
    _Atomic uint64_t *pin = uct_lease_pin(&access->rkey->lease);
    if (pin == NULL) {
        return ucp_path_refused();
    }
    ucs_status_t status = (access->kind == UCP_RMA_PUT ? copier->ops.put : copier->ops.get)(
        copier, &iov, 1, access->address, UCT_INVALID_RKEY, NULL);
    uct_lease_unpin(pin);

    if (status == UCS_ERR_UNSUPPORTED) {
        ucp_peer_forbid_copying(lane->peer);
        return UCS_ERR_NO_RESOURCE;
    }
    if (status == UCS_ERR_INVALID_ADDR) {
        ucs_warn_limited("a put or get met memory that is missing or protected; check the buffer, "
                         "and that the target frees memory only after ucp_mem_unmap");
    }
    return status;
}

static ucs_status_t ucp_path_copy_chunk(ucp_request_t *req, size_t start, size_t length)
{
    ucp_access_t chunk = ucp_rma_op_of(req)->access;

    chunk.buffer = (char *)chunk.buffer + start;
    chunk.address += start;
    chunk.length = length;
    ucs_status_t status = ucp_path_copy(req->lane, &chunk);
    ucp_request_note(req, status != UCS_ERR_NO_RESOURCE ? status : UCS_OK);
    return status;
}

static void ucp_path_copied(ucp_request_t *req)
{
    if (req->rndv.spoilt && req->result == UCS_OK) {
        ucp_request_note(req, ucp_rma_resend(ucp_rma_op_of(req)));
    }
}

static const ucp_shared_role_t ucp_path_getter = {
    .copy = ucp_path_copy_chunk, .invite = ucp_message_invite, .finish = ucp_path_copied};
static const ucp_shared_role_t ucp_path_putter = {.has_data = true,
                                                  .copy = ucp_path_copy_chunk,
                                                  .invite = ucp_message_invite,
                                                  .finish = ucp_path_copied};

/* A target that helps could keep a request from ending at a forced close. */
static bool ucp_path_is_shared(const ucp_ep_t *ep, const ucp_access_t *access)
{
    return access->length >= UCP_PATH_SHARED_MIN && ep != NULL && !ep->handles_failure;
}

/* Adapters. */

static bool ucp_path_adapter_can(const uct_conn_t *conn, const ucp_access_t *access)
{
    if (access->kind != UCP_RMA_ATOMIC) {
        return conn->ops.put != NULL && conn->ops.get != NULL;
    }
    return conn->ops.atomic != NULL && (conn->port->caps.flags & UCT_TL_CPU_ATOMICS) &&
           access->rkey->cpu_atomics && access->length == sizeof(uint64_t) &&
           (access->opcode == UCP_ATOMIC_OP_ADD || access->opcode == UCP_ATOMIC_OP_CSWAP);
}

static void ucp_path_adapter_done(uct_completion_t *completion)
{
    ucp_request_drop(ucs_container_of(completion, ucp_request_t, completion), completion->status);
}

static ucs_status_t ucp_path_adapter_step(ucp_request_t *req)
{
    const ucp_access_t *access = &ucp_rma_op_of(req)->access;
    uct_conn_t *conn = req->lane->conn;
    uct_rkey_t key = access->rkey->key;
    ucs_status_t status;

    req->completion = (uct_completion_t){.func = ucp_path_adapter_done, .count = 1};
    if (access->kind == UCP_RMA_ATOMIC) {
        status = conn->ops.atomic(
            conn, access->opcode == UCP_ATOMIC_OP_ADD ? UCT_ATOMIC_OP_ADD : UCT_ATOMIC_OP_CSWAP,
            access->value, access->compare, access->buffer, access->address, key, &req->completion);
    } else {
        uct_iov_t iov = {.buffer = access->buffer, .length = access->length, .count = 1};
        iov.memh = access->memh != NULL ? ucp_mem_registration(access->memh, conn->port->md) : NULL;
        status = (access->kind == UCP_RMA_PUT ? conn->ops.put : conn->ops.get)(
            conn, &iov, 1, access->address, key, &req->completion);
    }
    if (status != UCS_INPROGRESS) {
        return status;
    }
    ucp_request_hold(req);
    ucp_worker_rouse(req->worker);
    return UCS_OK;
}

/* Choosing. */

ucp_path_t ucp_path_choose(ucp_lane_t *lane, const ucp_access_t *access)
{
    const uct_conn_t *conn = lane->conn;
    ucp_rkey_t *rkey = access->rkey;

    if (ucs_unlikely(!rkey->bound)) {
        ucp_rkey_bind(rkey, conn->port->tl);
    }
    if (rkey->mapped != NULL) {
        return UCP_PATH_MAPPED;
    }
    if (rkey->tl != conn->port->tl) {
        return rkey->is_own ? UCP_PATH_OWN : UCP_PATH_MESSAGE;
    }
    if (rkey->lease.word == NULL) {
        return ucp_path_adapter_can(conn, access) ? UCP_PATH_ADAPTER : UCP_PATH_MESSAGE;
    }
    if (access->kind == UCP_RMA_ATOMIC || !ucp_path_can_copy(lane, rkey)) {
        return UCP_PATH_MESSAGE;
    }
    return UCP_PATH_COPY;
}

static ucs_status_t ucp_path_try_own(ucp_context_t *context, const ucp_access_t *access)
{
    /* The rights have been checked against the key. */
    ucp_mem_t *mem = ucp_mem_pin(context, access->rkey->id, access->address, access->length, 0);
    if (mem == NULL) {
        return ucp_path_refused();
    }
    ucp_path_apply(access, (void *)(uintptr_t)access->address);
    ucp_mem_unpin(mem);
    return UCS_OK;
}

ucs_status_t ucp_path_try(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access,
                          ucp_path_t path)
{
    const ucp_rkey_t *rkey = access->rkey;

    switch (path) {
    case UCP_PATH_OWN:
        return ucp_path_try_own(lane->worker->context, access);
    case UCP_PATH_MAPPED:
        /* This needs no pin: once the owner has let go of a segment, it is only this process's. */
        if (ucs_unlikely(!uct_lease_is_valid(&rkey->lease))) {
            return ucp_path_refused();
        }
        ucp_path_apply(access, rkey->mapped + (access->address - rkey->range.address));
        return UCS_OK;
    case UCP_PATH_COPY:
        return ucp_path_is_shared(ep, access) ? UCS_ERR_NO_RESOURCE : ucp_path_copy(lane, access);
    case UCP_PATH_MESSAGE:
        return ucp_message_try(lane, ep, access);
    default:
        return UCS_ERR_NO_RESOURCE;
    }
}

ucs_status_t ucp_path_start(ucp_rma_op_t *op, ucp_path_t path)
{
    ucp_request_t *req = &op->req;

    if (path == UCP_PATH_ADAPTER) {
        op->is_unordered = true;
        return ucp_lane_post(req->lane, req, ucp_path_adapter_step);
    }
    if (path == UCP_PATH_COPY && ucp_path_is_shared(req->ep, &op->access)) {
        op->is_unordered = true;
        req->rndv = (ucp_rndv_t){.length = op->access.length};
        ucp_dt_start_contig(&req->dt, op->access.buffer, op->access.length);
        ucp_shared_lead(req, op->access.kind == UCP_RMA_PUT ? &ucp_path_putter : &ucp_path_getter);
        return UCS_OK;
    }
    return ucp_message_start(op);
}
