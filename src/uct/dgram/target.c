/* Carries out a peer's puts, gets and atomics. Each is checked against its key as that is now. */
#include <uct/dgram/port.h>

#include <ucs/arch/copy.h>

enum {
    /* Twice what a correct peer can make this end keep, with the shortest packets. */
    ANSWERING_MAX = 4 * UCT_DGRAM_ASKED_MAX * 2048
};

static uint64_t combine(uct_atomic_op_t op, uint64_t old, uint64_t value, uint64_t compare)
{
    switch (op) {
    case UCT_ATOMIC_OP_ADD:
        return old + value;
    case UCT_ATOMIC_OP_AND:
        return old & value;
    case UCT_ATOMIC_OP_OR:
        return old | value;
    case UCT_ATOMIC_OP_XOR:
        return old ^ value;
    case UCT_ATOMIC_OP_CSWAP:
        return old == compare ? value : old;
    default:
        return value;
    }
}

/* Returns the earlier value. */
static uint64_t apply(uct_atomic_op_t op, void *word, size_t size, const uint64_t *operands)
{
    uint64_t wide = 0;
    uint32_t narrow = 0;

    while (size == sizeof(wide)
               ? !atomic_compare_exchange_weak((_Atomic uint64_t *)word, &wide,
                                               combine(op, wide, operands[0], operands[1]))
               : !atomic_compare_exchange_weak(
                     (_Atomic uint32_t *)word, &narrow,
                     (uint32_t)combine(op, narrow, operands[0], (uint32_t)operands[1]))) {
    }
    return wide | narrow;
}

static bool is_sound(const uct_dgram_request_t *request, uct_dgram_kind_t kind, unsigned id,
                     size_t extra)
{
    if (kind == UCT_DGRAM_PUT) {
        return request->length == extra;
    }
    if (kind == UCT_DGRAM_GET) {
        return request->length > 0 && request->length <= UCT_DGRAM_CHUNK;
    }
    return id < UCT_ATOMIC_OP_LAST && extra == 2 * sizeof(uint64_t) &&
           (request->length == sizeof(uint32_t) || request->length == sizeof(uint64_t)) &&
           request->address % request->length == 0;
}

static void carry_out(uct_dgram_conn_t *conn, const uct_dgram_request_t *request,
                      uct_dgram_kind_t kind, unsigned id)
{
    char *memory = (char *)(uintptr_t)request->address;

    if (kind == UCT_DGRAM_PUT) {
        ucs_copy_watched(memory, request + 1, request->length);
    } else if (kind == UCT_DGRAM_ATOMIC) {
        uint64_t old = apply(id, memory, request->length, (const uint64_t *)(request + 1));

        uct_dgram_enqueue_copy(conn, UCT_DGRAM_ANSWER, 0, &old, request->length);
    } else {
        for (size_t offset = 0; offset < request->length; offset += conn->payload) {
            uct_dgram_enqueue_copy(conn, UCT_DGRAM_ANSWER, 0, memory + offset,
                                   ucs_min(request->length - offset, (size_t)conn->payload));
        }
    }
}

void uct_dgram_on_request(uct_dgram_conn_t *conn, uct_dgram_kind_t kind, unsigned id,
                          const void *data, size_t length)
{
    uct_rdma_md_t *md = conn->port->rdma.md;
    const uct_dgram_request_t *request = data;

    if (length < sizeof(*request) || !is_sound(request, kind, id, length - sizeof(*request)) ||
        conn->answering > ANSWERING_MAX) {
        uct_dgram_refuse(conn);
        return;
    }
    ucs_mutex_lock(&md->lock);
    bool is_allowed = uct_rdma_md_allows(md, request->key, request->address, request->length,
                                         uct_dgram_right_for(kind));
    if (is_allowed) {
        carry_out(conn, request, kind, id);
    }
    ucs_mutex_unlock(&md->lock);

    if (kind == UCT_DGRAM_PUT) {
        conn->has_refused_put |= !is_allowed;
        if (id != 0) {
            uct_dgram_enqueue_copy(conn, UCT_DGRAM_ANSWER, conn->has_refused_put, NULL, 0);
            conn->has_refused_put = false;
        }
    } else if (!is_allowed) {
        uct_dgram_enqueue_copy(conn, UCT_DGRAM_ANSWER, 1, NULL, 0);
    }
}
