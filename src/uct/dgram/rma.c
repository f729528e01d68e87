/*
 * Puts, gets and atomics, at their origin. They go by the connection's link if it has one, and by
 * the datagram adapter's own reads and writes if it has those. Otherwise they go as requests, which
 * the target's engine carries out and answers in order, with no call by the target's user.
 */
#include <uct/dgram/port.h>

#include <stdlib.h>

enum {
    OPS_MAX = 256,
    RECORDS_MAX = 2 * UCT_DGRAM_WINDOW, /* A put is copied no further ahead than this. */
    /* Copying this much is quicker than registering it. */
    COPY_MAX = 128 * 1024,
    OP_SCORE = 4
};

struct uct_dgram_op {
    ucs_list_link_t link;
    uct_dgram_conn_t *conn;
    uct_completion_t *comp;
    ucs_status_t status;
    uct_dgram_kind_t kind;
    uct_atomic_op_t atomic;
    uint64_t operands[2];
    uct_rdma_key_t key;
    uint64_t address;
    size_t length, posted, answered;
    bool is_short;
    /* If the adapter does it. */
    uct_rdma_memh_t *memh;
    bool is_borrowed;
    unsigned transfers; /* In flight. */
    size_t count;
    uct_iov_t iov[];
};

typedef struct uct_dgram_ops {
    ucs_list_link_t waiting; /* Not wholly requested. Only the first may be partly. */
    ucs_list_link_t asked, by_adapter, done;
    unsigned count;
    uint32_t cost; /* Of the requests that are unanswered. */
} ops_t;

static uct_dgram_op_t *first_of(ucs_list_link_t *list)
{
    return ucs_list_is_empty(list) ? NULL : ucs_list_head(list, uct_dgram_op_t, link);
}

static void move(uct_dgram_op_t *op, ucs_list_link_t *list)
{
    ucs_list_del(&op->link);
    ucs_list_add_tail(list, &op->link);
}

/* Between a buffer and the operation's bytes from an offset. */
static void copy(const uct_dgram_op_t *op, size_t offset, char *buffer, size_t length)
{
    for (const uct_iov_t *part = op->iov; length > 0 && part < op->iov + op->count; part++) {
        size_t skipped = ucs_min(offset, uct_rdma_iov_length(part));
        size_t size = ucs_min(uct_rdma_iov_length(part) - skipped, length);

        if (size > 0) {
            char *user = (char *)part->buffer + skipped;

            memcpy(op->kind == UCT_DGRAM_PUT ? buffer : user,
                   op->kind == UCT_DGRAM_PUT ? user : buffer, size);
        }
        offset -= skipped;
        buffer += size;
        length -= size;
    }
}

/* The length of the request that starts at an offset, which a put's pieces share. */
static size_t span_at(const uct_dgram_op_t *op, size_t offset)
{
    return op->kind == UCT_DGRAM_GET ? ucs_min(op->length - offset, (size_t)UCT_DGRAM_CHUNK)
                                     : op->length;
}

static uint32_t cost_at(const uct_dgram_op_t *op, size_t offset)
{
    return uct_dgram_cost(op->kind == UCT_DGRAM_GET ? span_at(op, offset) : 0);
}

static void request_next(uct_dgram_conn_t *conn, uct_dgram_op_t *op)
{
    uct_dgram_request_t request = {op->key.id, op->address + op->posted, span_at(op, op->posted)};
    size_t extra = op->kind == UCT_DGRAM_ATOMIC ? sizeof(op->operands) : 0;

    if (op->kind == UCT_DGRAM_PUT) {
        extra = request.length = ucs_min(op->length - op->posted, conn->payload - sizeof(request));
    }
    bool is_last = op->posted + request.length == op->length;
    uct_dgram_record_t *record =
        uct_dgram_record_new(conn, op->kind, op->kind == UCT_DGRAM_ATOMIC ? op->atomic : is_last,
                             sizeof(request) + extra);
    if (record == NULL) {
        return;
    }
    char *end = (char *)memcpy(record->bytes, &request, sizeof(request)) + sizeof(request);
    if (op->kind == UCT_DGRAM_PUT) {
        copy(op, op->posted, end, extra);
    } else {
        memcpy(end, op->operands, extra);
    }
    if (is_last || op->kind == UCT_DGRAM_GET) {
        conn->ops->cost += cost_at(op, op->posted);
    }
    if (is_last) {
        move(op, &conn->ops->asked);
    }
    if (is_last && op->is_short) {
        record->is_counted = true;
        conn->needed = ++conn->messages;
    }
    op->posted += request.length;
    uct_dgram_enqueue(conn, record);
}

static bool may_request(const uct_dgram_conn_t *conn)
{
    return conn->record_count < RECORDS_MAX &&
           (conn->ops == NULL || conn->ops->cost < UCT_DGRAM_ASKED_MAX);
}

/* Returns false if there is no slot. Half of them are kept for packets. */
static bool transfer_next(uct_dgram_conn_t *conn, uct_dgram_op_t *op)
{
    uct_dgram_rail_t *rail = conn->rail;
    uct_dgram_slot_t *slot = uct_dgram_rail_slot(rail);
    bool is_put = op->kind == UCT_DGRAM_PUT;
    size_t max = ucs_min(rail->port->config->rdma.max_transfer,
                         (size_t)(is_put ? rail->queue->max_write : rail->queue->max_read));

    if (slot == NULL || rail->transfers >= rail->queue->send_depth / 2) {
        uct_dgram_starve(conn);
        return false;
    }
    uct_rdma_sge_t sge = {(char *)op->iov[0].buffer + op->posted,
                          ucs_min(op->length - op->posted, max),
                          op->memh->regions[rail->index].local_key};
    uct_rdma_work_t work = {.opcode = is_put ? UCT_RDMA_WRITE : UCT_RDMA_READ,
                            .sges = &sge,
                            .sge_count = 1,
                            .remote_key = op->key.keys[conn->peer_nic],
                            .remote_address = op->address + op->posted};
    op->posted += sge.length;
    op->transfers++;
    slot->op = op;
    uct_dgram_rail_post(rail, &conn->target, &work);
    return true;
}

void uct_dgram_ops_feed(uct_dgram_conn_t *conn)
{
    uct_dgram_op_t *op;

    while ((op = first_of(&conn->ops->waiting)) != NULL && uct_dgram_status(conn) == UCS_OK &&
           (may_request(conn) || op->is_short)) {
        request_next(conn, op);
    }
    ucs_list_for_each (op, &conn->ops->by_adapter, link) {
        while (op->posted < op->length && op->status == UCS_OK &&
               uct_dgram_status(conn) == UCS_OK) {
            if (!transfer_next(conn, op)) {
                return;
            }
        }
    }
}

void uct_dgram_on_answer(uct_dgram_conn_t *conn, bool is_refusal, const void *data, size_t length)
{
    ops_t *ops = conn->ops;

    if (conn->is_closing) {
        return;
    }
    uct_dgram_op_t *op =
        ops == NULL ? NULL : first_of(ucs_list_is_empty(&ops->asked) ? &ops->waiting : &ops->asked);
    if (op == NULL || op->answered == op->posted) {
        uct_dgram_refuse(conn);
        return;
    }
    size_t start = op->kind == UCT_DGRAM_GET ? ucs_align_down(op->answered, UCT_DGRAM_CHUNK) : 0;
    size_t end = start + span_at(op, start);
    bool has_data = !is_refusal && op->kind != UCT_DGRAM_PUT;
    if (end > op->posted || length > (has_data ? end - op->answered : 0)) {
        uct_dgram_refuse(conn);
        return;
    }
    copy(op, op->answered, (char *)data, length);
    op->answered = has_data ? op->answered + length : end;
    op->status = is_refusal ? UCS_ERR_INVALID_ADDR : op->status;
    if (op->answered == end) {
        ops->cost -= cost_at(op, start);
    }
    if (op->answered == op->length) {
        move(op, &ops->done);
        uct_dgram_conn_nudge(conn);
    }
}

void uct_dgram_on_transfer(uct_dgram_op_t *op, ucs_status_t status)
{
    op->transfers--;
    if (status != UCS_OK && status != UCS_ERR_INVALID_ADDR) {
        uct_dgram_conn_fail(op->conn,
                            status == UCS_ERR_IO_ERROR ? status : UCS_ERR_CONNECTION_RESET);
        status = op->conn->status;
    }
    op->status = op->status == UCS_OK ? status : op->status;
    uct_dgram_conn_nudge(op->conn);
}

/* An adapter that has failed may report no more, and yet go on until it is stopped. */
static void forget_transfers(uct_dgram_rail_t *rail, uct_dgram_op_t *op)
{
    if (op->transfers > 0) {
        rail->port->backend->halt(rail->queue);
    }
    for (uint32_t i = 0; i < rail->queue->send_depth && op->transfers > 0; i++) {
        if (rail->slots[i].op == op) {
            rail->slots[i].op = NULL;
            rail->transfers--;
            uct_dgram_on_transfer(op, UCS_ERR_IO_ERROR);
        }
    }
}

static void collect(uct_dgram_conn_t *conn, ucs_status_t status)
{
    ops_t *ops = conn->ops;
    uct_dgram_op_t *op, *next;

    while (status != UCS_OK &&
           ((op = first_of(&ops->asked)) != NULL || (op = first_of(&ops->waiting)) != NULL)) {
        op->status = status;
        move(op, &ops->done);
    }
    ucs_list_for_each_safe (op, next, &ops->by_adapter, link) {
        if (atomic_load(&conn->rail->nic->dead)) {
            forget_transfers(conn->rail, op);
        }
        if (op->status == UCS_OK && op->posted < op->length) {
            op->status = status;
        }
        if (op->transfers == 0 && (op->status != UCS_OK || op->posted == op->length)) {
            move(op, &ops->done);
        }
    }
}

bool uct_dgram_ops_finish(uct_dgram_conn_t *conn, ucs_status_t status)
{
    uct_dgram_op_t *op;
    UCS_LIST_HEAD(done);

    if (conn->ops == NULL) {
        return true;
    }
    collect(conn, status);
    uct_rdma_take_list(&done, &conn->ops->done);
    while ((op = first_of(&done)) != NULL) {
        ucs_list_del(&op->link);
        conn->ops->count--;
        conn->may_write |= conn->wants_writable;
        uct_dgram_unlock(conn);
        if (op->is_borrowed) {
            uct_rdma_mem_dereg(conn->base.port->md, op->memh);
        }
        if (op->comp != NULL) {
            uct_completion_finish(op->comp, op->status);
        }
        free(op);
        uct_dgram_lock(conn);
    }
    if (conn->ops->count == 0) {
        free(conn->ops);
        conn->ops = NULL;
    }
    return conn->ops == NULL;
}

/* The reliable connection to use for a key, or NULL. */
static uct_conn_t *link_for(uct_dgram_conn_t *conn, uct_rkey_t key)
{
    uct_dgram_link_t *link = conn->link;

    if (link == NULL || link->state != UCT_DGRAM_UP || uct_dgram_status(conn) != UCS_OK ||
        !uct_rdma_conn_takes_key(link->rc, (const uct_rdma_key_t *)key)) {
        return NULL;
    }
    link->was_used = true;
    return &link->rc->base;
}

/* Gives an operation to the adapter, if that can do it and is the quicker. */
static void try_adapter(const uct_dgram_conn_t *conn, uct_dgram_op_t *op, const uct_rdma_key_t *key)
{
    const uct_dgram_rail_t *rail = conn->rail;
    unsigned access = op->kind == UCT_DGRAM_GET ? UCT_RDMA_LOCAL_WRITE : 0;
    uint32_t max = op->kind == UCT_DGRAM_GET ? rail->queue->max_read : rail->queue->max_write;
    uct_rdma_memh_t *memh = op->iov[0].memh;

    if (max == 0 || op->count != 1 || !uct_rdma_key_has(key, conn->peer_nic)) {
        return;
    }
    if (memh != NULL && UCS_BIT_GET(memh->nics, rail->index) &&
        uct_rdma_memh_covers(memh, op->iov[0].buffer, op->length, access)) {
        op->memh = memh;
    } else if (op->length > COPY_MAX && !uct_rdma_memh_is_gpu(memh)) {
        op->is_borrowed =
            uct_rdma_memh_borrow(rail->port->rdma.md, UCS_BIT(rail->index), op->iov[0].buffer,
                                 op->length, access, &op->memh) == UCS_OK;
    }
}

/* Whether either end is a GPU's memory, which no CPU may copy. */
static bool needs_adapter(const uct_dgram_op_t *op, const uct_rdma_key_t *key)
{
    bool on_gpu = key->access & UCT_RDMA_GPU;

    for (size_t i = 0; i < op->count; i++) {
        on_gpu |= uct_rdma_memh_is_gpu(op->iov[i].memh);
    }
    return on_gpu;
}

static ucs_status_t make_room(uct_dgram_conn_t *conn, bool is_short)
{
    ops_t *ops = conn->ops;

    if (is_short && (!may_request(conn) || (ops != NULL && (ops->count >= OPS_MAX ||
                                                            !ucs_list_is_empty(&ops->waiting))))) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (ops != NULL) {
        return ops->count < OPS_MAX ? UCS_OK : uct_dgram_no_room(conn);
    }
    ops = conn->ops = calloc(1, sizeof(*ops));
    if (ops == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ucs_list_head_init(&ops->waiting);
    ucs_list_head_init(&ops->asked);
    ucs_list_head_init(&ops->by_adapter);
    ucs_list_head_init(&ops->done);
    return UCS_OK;
}

static ucs_status_t start(uct_dgram_conn_t *conn, const uct_dgram_op_t *model, const uct_iov_t *iov,
                          uct_rkey_t handle)
{
    const uct_rdma_key_t *key = (const uct_rdma_key_t *)handle;

    ucs_status_t status = uct_dgram_status(conn);
    if (status == UCS_OK) {
        status = uct_rdma_key_check(key, model->address, model->length,
                                    uct_dgram_right_for(model->kind));
    }
    if (status != UCS_OK) {
        return status;
    }
    uct_dgram_op_t *op = malloc(sizeof(*op) + model->count * sizeof(*iov));
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *op = *model;
    op->conn = conn;
    op->key = *key;
    memcpy(op->iov, iov, op->count * sizeof(*iov));
    if (conn->is_announced && !op->is_short && op->kind != UCT_DGRAM_ATOMIC) {
        try_adapter(conn, op, key);
    }

    uct_dgram_lock(conn);
    if (op->memh == NULL && needs_adapter(op, key)) {
        uct_dgram_score(conn, UINT32_MAX); /* Asks for a link, for the next one. */
        status = UCS_ERR_UNSUPPORTED;
    } else {
        status = make_room(conn, op->is_short);
    }
    if (status == UCS_OK) {
        conn->ops->count++;
        ucs_list_add_tail(op->memh != NULL ? &conn->ops->by_adapter : &conn->ops->waiting,
                          &op->link);
        uct_dgram_score(conn, OP_SCORE + uct_dgram_cost(ucs_min(op->length, (size_t)UINT32_MAX)));
        uct_dgram_pump(conn);
    }
    uct_dgram_unlock(conn);
    if (status == UCS_OK) {
        return UCS_INPROGRESS;
    }
    if (op->is_borrowed) {
        uct_rdma_mem_dereg(conn->base.port->md, op->memh);
    }
    free(op);
    return status;
}

static ucs_status_t transfer(uct_dgram_conn_t *conn, uct_dgram_kind_t kind, const uct_iov_t *iov,
                             size_t count, uint64_t address, uct_rkey_t key, uct_completion_t *comp)
{
    uct_conn_t *link = link_for(conn, key);

    if (link != NULL) {
        return (kind == UCT_DGRAM_PUT ? uct_rdma_put : uct_rdma_get)(link, iov, count, address, key,
                                                                     comp);
    }
    if (count > UCT_RDMA_IOV_MAX) {
        return UCS_ERR_INVALID_PARAM;
    }
    uct_dgram_op_t model = {.comp = comp,
                            .kind = kind,
                            .address = address,
                            .length = uct_rdma_iov_total(iov, count),
                            .count = count};
    return model.length == 0 ? UCS_OK : start(conn, &model, iov, key);
}

/* The first that is waiting, has much left, and that the link can take now. */
static uct_dgram_op_t *find_long(uct_dgram_conn_t *conn)
{
    uct_dgram_op_t *op;

    if (conn->ops == NULL || conn->link == NULL || conn->link->state != UCT_DGRAM_UP ||
        conn->link->rc->op != NULL) {
        return NULL;
    }
    ucs_list_for_each (op, &conn->ops->waiting, link) {
        if (op->length - op->posted > COPY_MAX && op->count == 1 && op->comp != NULL &&
            link_for(conn, (uct_rkey_t)&op->key) != NULL) {
            return op;
        }
    }
    return NULL;
}

void uct_dgram_ops_hand_over(uct_dgram_conn_t *conn)
{
    for (uct_dgram_op_t *op; (op = find_long(conn)) != NULL;) {
        size_t kept = op->posted + UCT_DGRAM_CHUNK;
        uct_iov_t rest = {(char *)op->iov[0].buffer + kept, op->length - kept, op->iov[0].memh, 0,
                          1};

        op->length = kept;
        op->comp->count++;
        uct_dgram_unlock(conn);
        ucs_status_t status = (op->kind == UCT_DGRAM_PUT ? uct_rdma_put : uct_rdma_get)(
            &conn->link->rc->base, &rest, 1, op->address + kept, (uct_rkey_t)&op->key, op->comp);
        if (status != UCS_INPROGRESS) {
            uct_completion_finish(op->comp, status);
        }
        uct_dgram_lock(conn);
    }
}

ucs_status_t uct_dgram_put(uct_conn_t *base, const uct_iov_t *iov, size_t count, uint64_t address,
                           uct_rkey_t key, uct_completion_t *comp)
{
    return transfer((uct_dgram_conn_t *)base, UCT_DGRAM_PUT, iov, count, address, key, comp);
}

ucs_status_t uct_dgram_get(uct_conn_t *base, const uct_iov_t *iov, size_t count, uint64_t address,
                           uct_rkey_t key, uct_completion_t *comp)
{
    return transfer((uct_dgram_conn_t *)base, UCT_DGRAM_GET, iov, count, address, key, comp);
}

ucs_status_t uct_dgram_put_short(uct_conn_t *base, const void *buffer, size_t length,
                                 uint64_t address, uct_rkey_t key, uct_completion_t *comp)
{
    uct_dgram_conn_t *conn = (uct_dgram_conn_t *)base;
    uct_conn_t *link = link_for(conn, key);
    uct_iov_t iov = {.buffer = (void *)buffer, .length = length, .count = 1};
    uct_dgram_op_t model = {.comp = comp,
                            .kind = UCT_DGRAM_PUT,
                            .address = address,
                            .length = length,
                            .is_short = true,
                            .count = 1};

    if (link != NULL) {
        return uct_rdma_put_short(link, buffer, length, address, key, comp);
    }
    /* It counts as a message, and so may not go by the other way. */
    if (length == 0 || length > UCT_MESSAGE_MIN || !conn->is_announced || conn->sends_by_link) {
        return UCS_ERR_NO_RESOURCE;
    }
    return start(conn, &model, &iov, key);
}

ucs_status_t uct_dgram_atomic(uct_conn_t *base, uct_atomic_op_t kind, uint64_t value,
                              uint64_t compare, uint64_t *result, uint64_t address, uct_rkey_t key,
                              uct_completion_t *comp)
{
    uct_dgram_conn_t *conn = (uct_dgram_conn_t *)base;
    const uct_rdma_key_t *unpacked = (const uct_rdma_key_t *)key;
    size_t length = kind & UCT_ATOMIC_32_BITS ? sizeof(uint32_t) : sizeof(uint64_t);
    uct_iov_t iov = {.buffer = result, .length = length, .count = 1};
    uct_dgram_op_t model = {.comp = comp,
                            .kind = UCT_DGRAM_ATOMIC,
                            .atomic = kind & ~UCT_ATOMIC_32_BITS,
                            .operands = {value, compare},
                            .address = address,
                            .length = length,
                            .count = result != NULL};

    if (model.atomic >= UCT_ATOMIC_OP_LAST || address % length != 0) {
        return UCS_ERR_INVALID_PARAM;
    }
    /* Other origins have the target's CPU do it, so its adapter must be atomic against that. */
    uct_conn_t *link = (kind == UCT_ATOMIC_OP_ADD || kind == UCT_ATOMIC_OP_CSWAP) &&
                               conn->port->rdma.md->atomics != UCT_RDMA_ATOMICS_NONE &&
                               unpacked != NULL && (unpacked->access & UCT_RDMA_COHERENT)
                           ? link_for(conn, key)
                           : NULL;
    return link != NULL ? uct_rdma_atomic(link, kind, value, compare, result, address, key, comp)
                        : start(conn, &model, &iov, key);
}
