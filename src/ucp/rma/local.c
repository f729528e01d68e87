/* Accesses by this CPU's loads, stores and atomics: to its own memory, or a peer's that it maps. */
#include <ucp/rma/rma.h>

#define UCP_RMA_DEFINE_ATOMIC(bits)                                                                \
    static void ucp_rma_atomic##bits(const ucp_access_t *access, _Atomic uint##bits##_t *word)     \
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
        if (access->buffer != NULL) {                                                              \
            memcpy(access->buffer, &old, sizeof(old));                                             \
        }                                                                                          \
    }

UCP_RMA_DEFINE_ATOMIC(32)
UCP_RMA_DEFINE_ATOMIC(64)

void ucp_rma_apply(const ucp_access_t *access, void *memory)
{
    if (access->kind == UCP_RMA_PUT) {
        ucs_move_watched(memory, access->buffer, access->length);
    } else if (access->kind == UCP_RMA_GET) {
        memmove(access->buffer, memory, access->length);
    } else if (access->length == sizeof(uint64_t)) {
        ucp_rma_atomic64(access, memory);
    } else {
        ucp_rma_atomic32(access, memory);
    }
}

static ucs_status_t ucp_local_at_once(ucp_ep_t *ep, const ucp_access_t *access)
{
    const ucp_rkey_t *rkey = access->rkey;

    /* This needs no pin: pages that the owner has freed read as zeros, and are never used again. */
    if (rkey->mapped != NULL && uct_lease_is_valid(&rkey->lease)) {
        ucp_rma_apply(access, rkey->mapped + (access->address - rkey->range.address));
        bool has_read = access->kind != UCP_RMA_PUT && access->buffer != NULL;
        return !has_read || uct_lease_held(&rkey->lease) ? UCS_OK : ucp_rma_refused(ep->peer);
    }
    /* The rights have been checked against the key. */
    if (ucp_mem_enter(ep->worker, rkey->id, access->address, access->length, 0) == NULL) {
        return ucp_rma_refused(ep->peer);
    }
    ucp_rma_apply(access, (void *)(uintptr_t)access->address);
    ucp_mem_leave(ep->worker);
    return UCS_OK;
}

static bool ucp_local_applies(const ucp_select_t *select)
{
    return select->flags & UCP_CAN_LOAD_STORE;
}

const ucp_rma_proto_t ucp_rma_local = {
    .row = {.name = "load and store", .applies = ucp_local_applies}, .at_once = ucp_local_at_once};
