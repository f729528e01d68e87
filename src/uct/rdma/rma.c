/*
 * Puts, gets and atomics. An operation is cut into pieces that fit the adapters, spread over the
 * lanes, and ends once, when its last piece has. Memory that is not worth registering, or cannot
 * be, goes through the slots' buffers. A piece that writes ends only once it is confirmed.
 */
#include <uct/rdma/port.h>

#include <string.h>

enum {
    STRIPE_MIN = 32 * 1024, /* A lane's part of a transfer is no shorter. */
    /* Copying this much is quicker than registering it. */
    BOUNCE_MAX = 128 * 1024
};

typedef struct part {
    char *address;
    size_t length;
    uct_rdma_memh_t *memh;
    bool is_borrowed;
} part_t;

typedef struct cursor {
    unsigned part;
    size_t offset;
} cursor_t;

struct uct_rdma_op {
    uct_completion_t *comp;
    ucs_status_t status;
    uct_rdma_opcode_t opcode;
    uct_rdma_use_t use;
    bool bounces;
    bool has_gpu_part; /* So it may neither bounce nor go inline. */
    unsigned pieces;   /* In flight. */
    unsigned lane_count;
    unsigned usable; /* The lanes that are proved, and that its key is good for, as bits. */
    size_t left;     /* Bytes not yet posted. */
    uint64_t remote_address;
    uint64_t value, compare;
    size_t stripes[UCT_RDMA_NICS_MAX];       /* The bytes that each lane has yet to post. */
    uint32_t remote_keys[UCT_RDMA_NICS_MAX]; /* By lane. */
    cursor_t posted;
    cursor_t filled; /* By bounced reads, which end in order since they use one lane. */
    unsigned part_count;
    part_t parts[UCT_RDMA_IOV_MAX]; /* None is empty. */
};

ucs_status_t uct_rdma_ops_init(ucs_mpool_t *pool)
{
    ucs_mpool_params_t params;

    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(uct_rdma_op_t);
    params.name = "RDMA operations";
    return ucs_mpool_init(&params, pool);
}

/* Moves a cursor over at most `max` adjacent bytes, and returns how many. */
static size_t step(const uct_rdma_op_t *op, cursor_t *cursor, size_t max, char **address_p)
{
    const part_t *part = &op->parts[cursor->part];
    size_t length = ucs_min(part->length - cursor->offset, max);

    *address_p = part->address + cursor->offset;
    cursor->offset += length;
    if (cursor->offset == part->length) {
        *cursor = (cursor_t){.part = cursor->part + 1};
    }
    return length;
}

static void copy(const uct_rdma_op_t *op, cursor_t *cursor, char *buffer, size_t length)
{
    while (length > 0) {
        char *user;
        size_t size = step(op, cursor, length, &user);

        if (op->opcode == UCT_RDMA_WRITE) {
            memcpy(buffer, user, size);
        } else {
            memcpy(user, buffer, size);
        }
        buffer += size;
        length -= size;
    }
}

static size_t bounce_size(const uct_rdma_port_t *port)
{
    return ucs_min(ucs_align_down(port->base.caps.max_bcopy, 1024), port->md->config->max_transfer);
}

/* Takes a slot and describes the next piece, of at most `max` bytes. Returns its length. */
static size_t cut_piece(uct_rdma_op_t *op, uct_rdma_lane_t *lane, size_t max, uct_rdma_work_t *work,
                        uct_rdma_sge_t *sges)
{
    const uct_rdma_rail_t *rail = lane->rail;
    const uct_rdma_config_t *config = rail->port->md->config;
    size_t length = 0;

    *work = (uct_rdma_work_t){.opcode = op->opcode,
                              .sges = sges,
                              .remote_key = op->remote_keys[lane - lane->conn->lanes],
                              .remote_address = op->remote_address,
                              .value = op->value,
                              .compare = op->compare};
    if (op->opcode == UCT_RDMA_WRITE || op->opcode == UCT_RDMA_READ) {
        size_t limit = ucs_min(config->max_transfer, (size_t)rail->nic->max_transfer);

        max = ucs_min(max, limit);
    }

    if (op->bounces) {
        char *buffer = rail->free_slots->buffer;

        length = ucs_min(max, bounce_size(rail->port));
        if (op->opcode == UCT_RDMA_WRITE) {
            copy(op, &op->posted, buffer, length);
        }
        sges[work->sge_count++] = (uct_rdma_sge_t){buffer, length, rail->block.region.local_key};
    } else {
        uint32_t max_sge =
            op->opcode == UCT_RDMA_READ ? rail->nic->max_read_sge : rail->nic->max_send_sge;

        while (length < max && work->sge_count < max_sge && work->sge_count < UCT_RDMA_SGE_MAX) {
            uint32_t key = op->parts[op->posted.part].memh->regions[rail->index].local_key;
            char *address;
            size_t size = step(op, &op->posted, max - length, &address);

            sges[work->sge_count++] = (uct_rdma_sge_t){address, size, key};
            length += size;
        }
    }

    if (op->opcode == UCT_RDMA_WRITE && length <= lane->qp->max_inline && !op->has_gpu_part) {
        work->flags |= UCT_RDMA_INLINE;
    }
    if (op->opcode != UCT_RDMA_READ && config->fence == UCT_RDMA_FENCE_WEAK) {
        work->flags |= UCT_RDMA_FENCE;
    }
    work->id = uct_rdma_lane_take(lane, op, length, op->use);
    if (op->opcode != UCT_RDMA_READ) {
        lane->last_write = lane->posted;
    }
    if (!op->bounces && !(work->flags & UCT_RDMA_INLINE)) {
        lane->last_zcopy = lane->posted;
    }
    op->pieces++;
    op->left -= length;
    op->remote_address += length;
    return length;
}

/* The rest of the queue is kept for messages. */
static bool has_room_for_piece(uct_rdma_lane_t *lane)
{
    return uct_rdma_lane_has_room(lane, lane->rail->lane_depth - lane->rail->lane_depth / 4);
}

/* Posts one chain from a lane's stripe, and returns whether there was room for any of it. */
static bool post_stripe(uct_rdma_op_t *op, uct_rdma_lane_t *lane)
{
    uct_rdma_work_t works[UCT_RDMA_BATCH];
    uct_rdma_sge_t sges[UCT_RDMA_BATCH][UCT_RDMA_SGE_MAX];
    size_t *stripe = &op->stripes[lane - lane->conn->lanes];
    unsigned count = 0;

    while (*stripe > 0 && count < UCT_RDMA_BATCH && has_room_for_piece(lane)) {
        *stripe -= cut_piece(op, lane, *stripe, &works[count], sges[count]);
        count++;
    }
    if (count > 0) {
        if (*stripe == 0 && count < UCT_RDMA_BATCH) {
            count += uct_rdma_confirm_describe(lane, &works[count], sges[count]);
        }
        works[count - 1].flags |= UCT_RDMA_SIGNALLED;
        uct_rdma_lane_post(lane, works, count);
    }
    return count > 0;
}

void uct_rdma_op_advance(uct_rdma_conn_t *conn)
{
    uct_rdma_op_t *op = conn->op;

    for (bool moved = true; moved;) {
        moved = false;
        for (unsigned i = 0; i < op->lane_count && conn->state == UCT_RDMA_READY; i++) {
            moved |= post_stripe(op, &conn->lanes[i]);
        }
    }
    for (unsigned i = 0; i < op->lane_count; i++) {
        uct_rdma_confirm_post(&conn->lanes[i]);
    }
    if (op->left == 0) {
        conn->op = NULL;
    }
}

static void give_back(uct_rdma_md_t *md, uct_rdma_op_t *op)
{
    for (unsigned i = 0; i < op->part_count; i++) {
        if (op->parts[i].is_borrowed) {
            uct_rdma_mem_dereg(&md->base, op->parts[i].memh);
            op->parts[i].is_borrowed = false;
        }
    }
}

static void finish(uct_rdma_conn_t *conn, uct_rdma_op_t *op)
{
    uct_completion_t *comp = op->comp;
    ucs_status_t status = op->status;

    give_back(uct_rdma_port_of(conn)->md, op);
    ucs_mpool_put_inline(op);
    if (comp != NULL) {
        uct_completion_finish(comp, status);
    }
}

void uct_rdma_op_piece_done(uct_rdma_conn_t *conn, const uct_rdma_slot_t *slot, ucs_status_t status)
{
    uct_rdma_op_t *op = slot->op;

    if (status != UCS_OK) {
        op->status = status;
    } else if (op->bounces && op->opcode != UCT_RDMA_WRITE && op->part_count > 0) {
        copy(op, &op->filled, slot->buffer, slot->length);
    }
    if (--op->pieces == 0 && op->left == 0) {
        finish(conn, op);
    }
}

void uct_rdma_op_abandon(uct_rdma_conn_t *conn, ucs_status_t status)
{
    uct_rdma_op_t *op = conn->op;

    conn->op = NULL;
    op->status = status;
    finish(conn, op);
}

bool uct_rdma_conn_takes_key(const uct_rdma_conn_t *conn, const uct_rdma_key_t *key)
{
    return key != NULL && uct_rdma_key_has(key, conn->lanes[0].peer_nic);
}

static bool may_start(const uct_rdma_conn_t *conn)
{
    return conn->state == UCT_RDMA_READY && conn->status == UCS_OK && conn->lanes[0].is_proved &&
           conn->op == NULL;
}

static ucs_status_t op_new(uct_rdma_conn_t *conn, uct_rdma_opcode_t opcode, size_t length,
                           uint64_t address, uct_rkey_t handle, uct_rdma_op_t **op_p)
{
    const uct_rdma_key_t *key = (const uct_rdma_key_t *)handle;

    if (!may_start(conn)) {
        return uct_rdma_conn_refuse(conn);
    }
    unsigned access = opcode == UCT_RDMA_WRITE  ? UCT_RDMA_REMOTE_WRITE
                      : opcode == UCT_RDMA_READ ? UCT_RDMA_REMOTE_READ
                                                : UCT_RDMA_REMOTE_ATOMIC;
    if (key == NULL || (key->length > 0 && !uct_rdma_conn_takes_key(conn, key))) {
        return uct_rdma_key_check(NULL, address, length, access);
    }
    ucs_status_t status = uct_rdma_key_check(key, address, length, access);
    if (status != UCS_OK) {
        return status;
    }
    uct_rdma_op_t *op = ucs_mpool_get_inline(&uct_rdma_port_of(conn)->ops);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }

    memset(op, 0, offsetof(uct_rdma_op_t, parts));
    op->opcode = opcode;
    op->use = opcode == UCT_RDMA_READ ? UCT_RDMA_USE_READ : UCT_RDMA_USE_WRITE;
    op->left = length;
    op->remote_address = address;
    op->lane_count = 1;
    op->stripes[0] = length;
    for (unsigned i = 0; i < conn->lane_count; i++) {
        const uct_rdma_lane_t *lane = &conn->lanes[i];

        if (lane->is_proved && uct_rdma_key_has(key, lane->peer_nic)) {
            op->remote_keys[i] = key->keys[lane->peer_nic];
            op->usable |= UCS_BIT(i);
        }
    }
    *op_p = op;
    return UCS_OK;
}

static ucs_status_t start(uct_rdma_conn_t *conn, uct_rdma_op_t *op, uct_completion_t *comp)
{
    op->comp = comp;
    conn->op = op;
    conn->is_live = true;
    uct_rdma_op_advance(conn);
    return UCS_INPROGRESS;
}

/* Gives every part a registration, or returns false if the operation is to bounce. */
static bool register_parts(const uct_rdma_conn_t *conn, uct_rdma_op_t *op)
{
    uct_rdma_md_t *md = uct_rdma_port_of(conn)->md;
    unsigned access = op->opcode == UCT_RDMA_READ ? UCT_RDMA_LOCAL_WRITE : 0;
    unsigned nics = 0;

    for (unsigned i = 0; i < conn->lane_count; i++) {
        nics |= (unsigned)UCS_BIT_GET(op->usable, i) << conn->lanes[i].rail->index;
    }
    for (unsigned i = 0; i < op->part_count; i++) {
        part_t *part = &op->parts[i];
        bool is_gpu = uct_rdma_memh_is_gpu(part->memh);

        if (part->memh != NULL && (!is_gpu || (nics & ~part->memh->nics) == 0) &&
            uct_rdma_memh_covers(part->memh, part->address, part->length, access)) {
            continue;
        }
        if (is_gpu || op->left <= BOUNCE_MAX ||
            uct_rdma_memh_borrow(md, nics, part->address, part->length, access, &part->memh) !=
                UCS_OK) {
            give_back(md, op);
            return false;
        }
        part->is_borrowed = true;
    }
    return true;
}

/* Divides an operation among its lanes by their speeds, so that it can all be posted at once. */
static void share_out(const uct_rdma_conn_t *conn, uct_rdma_op_t *op)
{
    double total = conn->lanes[0].bandwidth;

    for (size_t i = 1, used = 1; i < conn->lane_count && used < op->left / STRIPE_MIN; i++) {
        if (UCS_BIT_GET(op->usable, i)) {
            total += conn->lanes[i].bandwidth;
            op->lane_count = i + 1;
            used++;
        }
    }
    for (unsigned i = 1; i < op->lane_count; i++) {
        double share = UCS_BIT_GET(op->usable, i) ? conn->lanes[i].bandwidth / total : 0;

        op->stripes[i] = ucs_align_down((size_t)(share * (double)op->left), 4096);
        op->stripes[0] -= op->stripes[i];
    }
}

static ucs_status_t start_transfer(uct_rdma_conn_t *conn, uct_rdma_opcode_t opcode,
                                   const uct_iov_t *iov, size_t count, uint64_t address,
                                   uct_rkey_t key, uct_completion_t *comp)
{
    uct_rdma_op_t *op = NULL;

    if (count > UCT_RDMA_IOV_MAX) {
        return UCS_ERR_INVALID_PARAM;
    }
    size_t length = uct_rdma_iov_total(iov, count);
    if (length == 0) {
        return UCS_OK;
    }
    ucs_status_t status = op_new(conn, opcode, length, address, key, &op);
    if (op == NULL) {
        return status;
    }

    for (size_t i = 0; i < count; i++) {
        if (uct_rdma_iov_length(&iov[i]) > 0) {
            op->parts[op->part_count++] =
                (part_t){iov[i].buffer, uct_rdma_iov_length(&iov[i]), iov[i].memh, false};
            op->has_gpu_part |= uct_rdma_memh_is_gpu(iov[i].memh);
        }
    }
    op->bounces = !register_parts(conn, op);
    if (op->bounces && op->has_gpu_part) {
        ucs_mpool_put_inline(op);
        return UCS_ERR_UNSUPPORTED;
    }
    if (!op->bounces) {
        share_out(conn, op);
    }
    return start(conn, op, comp);
}

ucs_status_t uct_rdma_put(uct_conn_t *conn, const uct_iov_t *iov, size_t count, uint64_t address,
                          uct_rkey_t key, uct_completion_t *comp)
{
    return start_transfer((uct_rdma_conn_t *)conn, UCT_RDMA_WRITE, iov, count, address, key, comp);
}

ucs_status_t uct_rdma_put_short(uct_conn_t *base, const void *buffer, size_t length,
                                uint64_t address, uct_rkey_t key, uct_completion_t *comp)
{
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;
    uct_rdma_op_t *op = NULL;

    if (length == 0 || length > bounce_size(uct_rdma_port_of(conn)) || !may_start(conn) ||
        !has_room_for_piece(&conn->lanes[0])) {
        return UCS_ERR_NO_RESOURCE;
    }
    ucs_status_t status = op_new(conn, UCT_RDMA_WRITE, length, address, key, &op);
    if (op == NULL) {
        return status;
    }
    op->use = UCT_RDMA_USE_SHORT_WRITE;
    op->bounces = true;
    op->parts[op->part_count++] = (part_t){.address = (char *)buffer, .length = length};
    return start(conn, op, comp);
}

ucs_status_t uct_rdma_get(uct_conn_t *conn, const uct_iov_t *iov, size_t count, uint64_t address,
                          uct_rkey_t key, uct_completion_t *comp)
{
    return start_transfer((uct_rdma_conn_t *)conn, UCT_RDMA_READ, iov, count, address, key, comp);
}

ucs_status_t uct_rdma_atomic(uct_conn_t *base, uct_atomic_op_t kind, uint64_t value,
                             uint64_t compare, uint64_t *result, uint64_t address, uct_rkey_t key,
                             uct_completion_t *comp)
{
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;
    uct_rdma_op_t *op = NULL;

    if (uct_rdma_port_of(conn)->md->atomics == UCT_RDMA_ATOMICS_NONE ||
        (kind != UCT_ATOMIC_OP_ADD && kind != UCT_ATOMIC_OP_CSWAP)) {
        return UCS_ERR_UNSUPPORTED;
    }
    if (address % sizeof(*result) != 0) {
        return UCS_ERR_INVALID_PARAM;
    }
    ucs_status_t status =
        op_new(conn, kind == UCT_ATOMIC_OP_ADD ? UCT_RDMA_FETCH_ADD : UCT_RDMA_COMPARE_SWAP,
               sizeof(*result), address, key, &op);
    if (op == NULL) {
        return status;
    }
    op->bounces = true;
    op->value = value;
    op->compare = compare;
    if (result != NULL) {
        op->parts[op->part_count++] =
            (part_t){.address = (char *)result, .length = sizeof(*result)};
    }
    return start(conn, op, comp);
}
