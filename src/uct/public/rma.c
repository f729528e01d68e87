/*
 * The public puts, gets and atomics. A connection that has them does them. Otherwise the CPU does,
 * on memory that a key maps.
 */
#include <uct/public/iface.h>

#include <ucs/arch/copy.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/string.h>

#include <limits.h>
#include <stdlib.h>

enum {
    UCT_RMA_COPY_MAX = 8192
};

typedef enum {
    UCT_PUT,
    UCT_GET
} uct_direction_t;

/* A remote range's place in this process. */
static ucs_status_t map(uct_ep_h ep, uint64_t address, size_t length, uct_rkey_t key,
                        void **pointer_p)
{
    const uct_tl_t *tl = uct_public_iface(ep->iface)->port->tl;
    void *last;

    if (tl->key_ptr == NULL) {
        *pointer_p = (void *)(uintptr_t)address;
        return UCS_OK;
    }
    if (key == UCT_INVALID_RKEY || address + length < address ||
        tl->key_ptr(key, address, pointer_p) != UCS_OK ||
        tl->key_ptr(key, address + length - 1, &last) != UCS_OK) {
        ucs_error("%zu bytes at %p are not all in memory that this key maps; check the range, and "
                  "allocate it with uct_iface_mem_alloc",
                  length, (void *)(uintptr_t)address);
        return UCS_ERR_INVALID_ADDR;
    }
    return UCS_OK;
}

static ucs_status_t copy_mapped(uct_ep_h ep, uct_direction_t direction, const uct_iov_t *iov,
                                size_t count, size_t length, uint64_t address, uct_rkey_t key)
{
    void *start;

    ucs_status_t status = map(ep, address, length, key, &start);
    if (status != UCS_OK) {
        return status;
    }
    for (size_t i = 0, offset = 0; i < count; offset += iov[i++].length) {
        char *remote = (char *)start + offset;

        if (iov[i].length > 0) {
            ucs_move_watched(direction == UCT_PUT ? remote : iov[i].buffer,
                             direction == UCT_PUT ? iov[i].buffer : remote, iov[i].length);
        }
    }
    return UCS_OK;
}

/* Whether every put and get is over when it returns. */
static bool is_immediate(const uct_port_t *port)
{
    return port->tl->conn.put == NULL || (port->caps.flags & UCT_TL_CPU_COPY);
}

/* On an admitted endpoint. `comp` may be NULL if transfers are immediate. */
static ucs_status_t transfer(uct_ep_h ep, uct_direction_t direction, const uct_iov_t *iov,
                             size_t count, size_t length, uint64_t address, uct_rkey_t key,
                             uct_completion_t *comp)
{
    uct_conn_t *conn = uct_public_ep(ep)->peer->conn;

    if (length == 0) {
        return UCS_OK;
    }
    if (conn->ops.put == NULL) {
        return copy_mapped(ep, direction, iov, count, length, address, key);
    }
    return (direction == UCT_PUT ? conn->ops.put : conn->ops.get)(conn, iov, count, address, key,
                                                                  comp);
}

/* Admits an operation, and makes its record with room for `length` bytes. */
static ucs_status_t begin(uct_ep_h ep, const char *call, size_t length, uct_completion_t *comp,
                          uct_op_t **op_p)
{
    ucs_status_t status = ucs_unlikely(length > UCT_RMA_COPY_MAX)
                              ? uct_check_length(call, length, UCT_RMA_COPY_MAX)
                              : uct_ep_admit(uct_public_ep(ep));
    if (status != UCS_OK) {
        return status;
    }
    *op_p = uct_op_create(uct_public_ep(ep)->peer, UCT_OP_ONE_SIDED, length, comp);
    return *op_p == NULL ? UCS_ERR_NO_MEMORY : UCS_OK;
}

/* Transfers an operation's own data. */
static ucs_status_t post_copy(uct_ep_h ep, uct_direction_t direction, uct_op_t *op,
                              uint64_t address, uct_rkey_t key)
{
    uct_iov_t iov = {.buffer = op->data, .length = op->length, .count = 1};

    return uct_op_posted(op, transfer(ep, direction, &iov, 1, op->length, address, key, &op->comp));
}

static ucs_status_t move_now(uct_ep_h ep, uct_direction_t direction, void *buffer, size_t length,
                             uint64_t address, uct_rkey_t key)
{
    uct_iov_t iov = {.buffer = buffer, .length = length, .count = 1};
    ucs_status_t status = uct_ep_admit(uct_public_ep(ep));

    return status != UCS_OK ? status : transfer(ep, direction, &iov, 1, length, address, key, NULL);
}

static ucs_status_t put_short_now(uct_ep_h ep, const void *buffer, unsigned length,
                                  uint64_t address, uct_rkey_t key)
{
    return move_now(ep, UCT_PUT, (void *)buffer, length, address, key);
}

static ucs_status_t get_short(uct_ep_h ep, void *buffer, unsigned length, uint64_t address,
                              uct_rkey_t key)
{
    return move_now(ep, UCT_GET, buffer, length, address, key);
}

static ucs_status_t put_short(uct_ep_h ep, const void *buffer, unsigned length, uint64_t address,
                              uct_rkey_t key)
{
    uct_op_t *op;

    ucs_status_t status = begin(ep, "uct_ep_put_short", length, NULL, &op);
    if (status != UCS_OK) {
        return status;
    }
    if (length > 0) {
        memcpy(op->data, buffer, length);
    }
    status = post_copy(ep, UCT_PUT, op, address, key);
    return status == UCS_INPROGRESS ? UCS_OK : status;
}

static ssize_t put_bcopy(uct_ep_h ep, uct_pack_callback_t pack_cb, void *arg, uint64_t address,
                         uct_rkey_t key)
{
    uct_op_t *op;

    ucs_status_t status = begin(ep, "uct_ep_put_bcopy", UCT_RMA_COPY_MAX, NULL, &op);
    if (status != UCS_OK) {
        return status;
    }

    size_t length = pack_cb(op->data, arg);
    op->length = length;
    status = uct_check_length("uct_ep_put_bcopy", length, UCT_RMA_COPY_MAX);
    status =
        status == UCS_OK ? post_copy(ep, UCT_PUT, op, address, key) : uct_op_posted(op, status);
    return status == UCS_OK || status == UCS_INPROGRESS ? (ssize_t)length : status;
}

static ucs_status_t get_bcopy(uct_ep_h ep, uct_unpack_callback_t unpack_cb, void *arg,
                              size_t length, uint64_t address, uct_rkey_t key,
                              uct_completion_t *comp)
{
    uct_op_t *op;

    ucs_status_t status = begin(ep, "uct_ep_get_bcopy", length, comp, &op);
    if (status != UCS_OK) {
        return status;
    }
    op->unpack = unpack_cb;
    op->unpack_arg = arg;
    return post_copy(ep, UCT_GET, op, address, key);
}

/* It unpacks from the mapping itself, so it needs no buffer and has no limit. */
static ucs_status_t get_bcopy_mapped(uct_ep_h ep, uct_unpack_callback_t unpack_cb, void *arg,
                                     size_t length, uint64_t address, uct_rkey_t key,
                                     uct_completion_t *comp UCS_V_UNUSED)
{
    void *start = &length; /* An empty get maps nothing, but its callback is owed a pointer. */

    ucs_status_t status = uct_ep_admit(uct_public_ep(ep));
    if (status == UCS_OK && length > 0) {
        status = map(ep, address, length, key, &start);
    }
    if (status == UCS_OK) {
        unpack_cb(arg, start, length);
    }
    return status;
}

static ucs_status_t zcopy(uct_ep_h ep, uct_direction_t direction, const uct_iov_t *iov,
                          size_t count, uint64_t address, uct_rkey_t key, uct_completion_t *comp)
{
    uct_iov_t flat[UCT_IOV_MAX];
    size_t length;
    uct_op_t *op;

    ucs_status_t status = uct_iov_flatten(
        iov, count, uct_public_iface(ep->iface)->attr.cap.put.max_iov, flat, &length);
    if (status == UCS_OK) {
        status = begin(ep, "", 0, comp, &op);
    }
    if (status != UCS_OK) {
        return status;
    }
    return uct_op_posted(op, transfer(ep, direction, flat, count, length, address, key, &op->comp));
}

static ucs_status_t put_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t count, uint64_t address,
                              uct_rkey_t key, uct_completion_t *comp)
{
    return zcopy(ep, UCT_PUT, iov, count, address, key, comp);
}

static ucs_status_t get_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t count, uint64_t address,
                              uct_rkey_t key, uct_completion_t *comp)
{
    return zcopy(ep, UCT_GET, iov, count, address, key, comp);
}

typedef struct uct_atomic {
    unsigned opcode;
    size_t width;
    uint64_t value;
    uint64_t compare;
    void *result; /* Of that width. May be NULL. */
} uct_atomic_t;

static uint64_t combine(const uct_atomic_t *atomic, uint64_t old)
{
    switch (atomic->opcode) {
    case UCT_ATOMIC_OP_ADD:
        return old + atomic->value;
    case UCT_ATOMIC_OP_AND:
        return old & atomic->value;
    case UCT_ATOMIC_OP_OR:
        return old | atomic->value;
    case UCT_ATOMIC_OP_XOR:
        return old ^ atomic->value;
    case UCT_ATOMIC_OP_SWAP:
        return atomic->value;
    default:
        return old == atomic->compare ? atomic->value : old;
    }
}

static void apply(const uct_atomic_t *atomic, void *word)
{
    uint64_t old64 = 0;
    uint32_t old32 = 0;
    bool wide = atomic->width == sizeof(old64);
    bool done = false;

    /* An exchange that fails loads the word for the next try. */
    while (!done) {
        done = wide ? __atomic_compare_exchange_n((uint64_t *)word, &old64, combine(atomic, old64),
                                                  true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)
                    : __atomic_compare_exchange_n((uint32_t *)word, &old32,
                                                  (uint32_t)combine(atomic, old32), true,
                                                  __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    }
    if (atomic->result != NULL) {
        memcpy(atomic->result, wide ? (void *)&old64 : (void *)&old32, atomic->width);
    }
}

static ucs_status_t run_atomic(uct_ep_h ep, uct_atomic_t atomic, uint64_t address, uct_rkey_t key,
                               uct_completion_t *comp)
{
    const uct_public_iface_t *iface = uct_public_iface(ep->iface);
    uct_op_t *op;
    void *word;

    if (atomic.opcode >= UCT_ATOMIC_OP_LAST ||
        !(iface->attr.cap.atomic64.fop_flags & UCS_BIT(atomic.opcode))) {
        return UCS_ERR_UNSUPPORTED;
    }
    if (address % atomic.width != 0) {
        ucs_error("an atomic's address, %p, must be a multiple of its width, %zu",
                  (void *)(uintptr_t)address, atomic.width);
        return UCS_ERR_INVALID_PARAM;
    }

    ucs_status_t status;
    if (iface->port->tl->conn.atomic == NULL) {
        status = uct_ep_admit(uct_public_ep(ep));
        if (status == UCS_OK) {
            status = map(ep, address, atomic.width, key, &word);
        }
        if (status == UCS_OK) {
            apply(&atomic, word);
        }
        return status;
    }

    status = begin(ep, "", 0, comp, &op);
    if (status != UCS_OK) {
        return status;
    }

    uct_conn_t *conn = op->peer->conn;
    status = uct_op_posted(op, conn->ops.atomic(conn, atomic.opcode, atomic.value, atomic.compare,
                                                atomic.result, address, key, &op->comp));
    return status == UCS_INPROGRESS && atomic.result == NULL ? UCS_OK : status;
}

static ucs_status_t fetch64(uct_ep_h ep, unsigned opcode, uint64_t value, uint64_t *result,
                            uint64_t address, uct_rkey_t key, uct_completion_t *comp)
{
    return run_atomic(ep, (uct_atomic_t){opcode, sizeof(value), value, 0, result}, address, key,
                      comp);
}

static ucs_status_t fetch32(uct_ep_h ep, unsigned opcode, uint32_t value, uint32_t *result,
                            uint64_t address, uct_rkey_t key, uct_completion_t *comp)
{
    return run_atomic(ep, (uct_atomic_t){opcode, sizeof(value), value, 0, result}, address, key,
                      comp);
}

static ucs_status_t post64(uct_ep_h ep, unsigned opcode, uint64_t value, uint64_t address,
                           uct_rkey_t key)
{
    return fetch64(ep, opcode, value, NULL, address, key, NULL);
}

static ucs_status_t post32(uct_ep_h ep, unsigned opcode, uint32_t value, uint64_t address,
                           uct_rkey_t key)
{
    return fetch32(ep, opcode, value, NULL, address, key, NULL);
}

static ucs_status_t cswap64(uct_ep_h ep, uint64_t compare, uint64_t swap, uint64_t address,
                            uct_rkey_t key, uint64_t *result, uct_completion_t *comp)
{
    return run_atomic(ep, (uct_atomic_t){UCT_ATOMIC_OP_CSWAP, sizeof(swap), swap, compare, result},
                      address, key, comp);
}

static ucs_status_t cswap32(uct_ep_h ep, uint32_t compare, uint32_t swap, uint64_t address,
                            uct_rkey_t key, uint32_t *result, uct_completion_t *comp)
{
    return run_atomic(ep, (uct_atomic_t){UCT_ATOMIC_OP_CSWAP, sizeof(swap), swap, compare, result},
                      address, key, comp);
}

static void install_atomics(uct_public_iface_t *iface, bool by_cpu)
{
    const uint64_t swaps = UCS_BIT(UCT_ATOMIC_OP_SWAP) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);
    uct_iface_ops_t *ops = &iface->handle.ops;
    uct_iface_attr_t *attr = &iface->attr;

    ops->ep_atomic64_post = post64;
    ops->ep_atomic64_fetch = fetch64;
    ops->ep_atomic_cswap64 = cswap64;
    attr->cap.flags |= UCT_IFACE_FLAG_ATOMIC_CPU;
    attr->cap.atomic64.fop_flags = by_cpu
                                       ? UCS_MASK(UCT_ATOMIC_OP_LAST)
                                       : UCS_BIT(UCT_ATOMIC_OP_ADD) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);
    attr->cap.atomic64.op_flags = attr->cap.atomic64.fop_flags & ~swaps;
    if (by_cpu) {
        ops->ep_atomic32_post = post32;
        ops->ep_atomic32_fetch = fetch32;
        ops->ep_atomic_cswap32 = cswap32;
        attr->cap.atomic32 = attr->cap.atomic64;
    }
}

void uct_rma_install(uct_public_iface_t *iface)
{
    const uct_port_t *port = iface->port;
    const uct_tl_t *tl = port->tl;
    uct_iface_ops_t *ops = &iface->handle.ops;
    uct_iface_attr_t *attr = &iface->attr;
    bool mapped = tl->conn.put == NULL;

    if (mapped && tl->key_ptr == NULL) {
        return;
    }
    ops->ep_put_short = is_immediate(port) ? put_short_now : put_short;
    ops->ep_put_bcopy = put_bcopy;
    ops->ep_put_zcopy = put_zcopy;
    ops->ep_get_bcopy = mapped ? get_bcopy_mapped : get_bcopy;
    ops->ep_get_zcopy = get_zcopy;
    attr->cap.flags |= UCT_IFACE_FLAG_PUT_SHORT | UCT_IFACE_FLAG_PUT_BCOPY |
                       UCT_IFACE_FLAG_PUT_ZCOPY | UCT_IFACE_FLAG_GET_BCOPY |
                       UCT_IFACE_FLAG_GET_ZCOPY;
    attr->cap.put.max_short = attr->cap.put.max_bcopy = UCT_RMA_COPY_MAX;
    attr->cap.put.max_zcopy = SIZE_MAX;
    attr->cap.put.opt_zcopy_align = attr->cap.put.align_mtu = 1;
    attr->cap.put.max_iov = mapped ? UCT_IOV_MAX : ucs_min(port->caps.max_iov, (size_t)UCT_IOV_MAX);
    attr->cap.get = attr->cap.put;
    attr->cap.get.max_bcopy = mapped ? SIZE_MAX : UCT_RMA_COPY_MAX;
    if (is_immediate(port)) {
        ops->ep_get_short = get_short;
        attr->cap.flags |= UCT_IFACE_FLAG_GET_SHORT;
        attr->cap.put.max_short = attr->cap.get.max_short = UINT_MAX;
    } else {
        attr->cap.get.max_short = 0;
    }

    if (tl->conn.atomic != NULL) {
        /* Atomics that the target's CPU could tear are not offered. */
        if (port->caps.flags & UCT_TL_CPU_ATOMICS) {
            install_atomics(iface, false);
        }
    } else if (mapped || (tl->flags & UCT_TL_LOOPBACK)) {
        install_atomics(iface, true);
    }
}
