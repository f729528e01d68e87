/* The mock back end. Polling any queue moves every queue pair. */
#include "mock.h"
#include "fixture.h"

#include <ucs/sys/socket.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>
#include <string.h>

enum {
    MAX_OBJECTS = 4096,
    MAX_INLINE = 256
};

/* A bounded queue of items of one size. */
typedef struct fifo {
    char *items;
    size_t size, depth, first, count;
} fifo_t;

typedef struct nic {
    uct_rdma_nic_t base;
    unsigned number;
} nic_t;

typedef struct region {
    const nic_t *nic;
    uintptr_t start;
    size_t length;
    unsigned access;
    uint32_t key;
} region_t;

typedef struct result {
    uct_rdma_result_t base;
    uint32_t frees; /* Entries of the send queue. */
} result_t;

typedef struct cq {
    uct_rdma_cq_t base;
    nic_t *nic;
    uct_port_t *port;
    fifo_t results, srq;
    bool is_armed;
} cq_t;

typedef struct work {
    uct_rdma_work_t base;
    uct_rdma_sge_t sges[UCT_RDMA_SGE_MAX];
    char bytes[MAX_INLINE];
    bool is_late; /* Posted in the error state, so it can only be flushed. */
} work_t;

/* A write that its target's adapter has acknowledged, and that is not yet in memory. */
typedef struct unplaced {
    struct unplaced *next;
    void *address;
    size_t length;
    char bytes[];
} unplaced_t;

typedef struct qp {
    uct_rdma_qp_t base;
    cq_t *cq;
    uct_rdma_qp_params_t params;
    fifo_t works, receives;
    uint32_t taken, unsignalled;
    uint32_t peer;
    unplaced_t *unplaced; /* That came in by it, oldest first. */
    bool is_in_error, is_halted, drops_results;
} qp_t;

mock_t mock = {.limits = {.latency = 1e-6,
                          .bandwidth = 1e10,
                          .atomics = UCT_RDMA_ATOMICS_GLOBAL,
                          .paths = 1,
                          .max_transfer = 1 << 30,
                          .max_send_sge = 4,
                          .max_read_sge = 2,
                          .max_send_depth = 256,
                          .max_recv_depth = 256,
                          .max_srq_depth = 1024,
                          .max_cq_depth = 4096},
               .max_inline = 64,
               .lost_from = {SIZE_MAX, SIZE_MAX},
               .max_locked = SIZE_MAX};

/* Held by each call that uses what a poll does, since the engine polls from several threads. */
static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

static region_t *regions[MAX_OBJECTS];
static qp_t *qps[MAX_OBJECTS];
static uint32_t region_count, qp_count;

static void *object_new(size_t size)
{
    void *object = calloc(1, size);

    CHECK(object != NULL);
    mock.objects++;
    return object;
}

static void object_free(void *object)
{
    mock.objects--;
    free(object);
}

static fifo_t fifo_new(size_t size, size_t depth)
{
    return (fifo_t){.items = object_new(size * depth + 1), .size = size, .depth = depth};
}

static void *fifo_at(const fifo_t *fifo, size_t i)
{
    return fifo->items + (fifo->first + i) % fifo->depth * fifo->size;
}

static void *fifo_push(fifo_t *fifo)
{
    CHECK(fifo->count < fifo->depth);
    return fifo_at(fifo, fifo->count++);
}

static void *fifo_pop(fifo_t *fifo)
{
    void *item = fifo_at(fifo, 0);

    fifo->first++;
    fifo->count--;
    return item;
}

bool mock_fails(void)
{
    return mock.failing_call > 0 && --mock.failing_call == 0;
}

static ucs_status_t nic_open(const void *config UCS_V_UNUSED, const char *name,
                             uct_rdma_nic_t **nic_p)
{
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    nic_t *nic = object_new(sizeof(*nic));
    nic->base = mock.limits;
    nic->number = nic->base.numa_node = name[0] - '0';
    ((ucs_sockaddr_t *)&nic->base.ip)->v4 =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    *nic_p = mock.last_nic = &nic->base;
    return UCS_OK;
}

static void nic_close(uct_rdma_nic_t *nic)
{
    object_free(nic);
}

static ucs_status_t region_open(uct_rdma_nic_t *nic, void *address, size_t length, unsigned access,
                                uct_rdma_region_t *handle)
{
    if (mock_fails() || mock.locked + length > mock.max_locked) {
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    region_t *region = object_new(sizeof(*region));
    ucs_mutex_lock(&lock);
    for (unsigned tries = 0;
         regions[region_count = region_count % (MAX_OBJECTS - 1) + 1] != NULL;) {
        CHECK(++tries < MAX_OBJECTS);
    }
    *region = (region_t){(nic_t *)nic, (uintptr_t)address, length, access, region_count};
    CHECK(length > 0);
    regions[region->key] = region;
    ucs_mutex_unlock(&lock);
    mock.locked += length;
    *handle = (uct_rdma_region_t){region, region->key, region->key};
    return UCS_OK;
}

static void place_writes(qp_t *qp)
{
    while (qp != NULL && qp->unplaced != NULL) {
        unplaced_t *write = qp->unplaced;

        qp->unplaced = write->next;
        memcpy(write->address, write->bytes, write->length);
        free(write);
    }
}

/* Returns where the bytes of a write wait. */
static char *hold_write(qp_t *qp, void *address, size_t length)
{
    unplaced_t **end = &qp->unplaced;

    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = allocate(sizeof(**end) + length);
    (*end)->address = address;
    (*end)->length = length;
    return (*end)->bytes;
}

static void region_close(uct_rdma_region_t *handle)
{
    region_t *region = handle->handle;

    mock.locked -= region->length;
    ucs_mutex_lock(&lock);
    for (uint32_t i = 1; i <= qp_count; i++) {
        place_writes(qps[i]);
    }
    regions[region->key] = NULL;
    ucs_mutex_unlock(&lock);
    object_free(region);
}

bool mock_allows(const uct_rdma_nic_t *nic, uint32_t key, uintptr_t start, size_t length,
                 unsigned access)
{
    const region_t *region = key < MAX_OBJECTS ? regions[key] : NULL;

    return region != NULL && &region->nic->base == nic && start >= region->start &&
           start + length <= region->start + region->length && (access & ~region->access) == 0;
}

static bool allows(const qp_t *qp, uint32_t key, uintptr_t start, size_t length, unsigned access)
{
    return mock_allows(&qp->cq->nic->base, key, start, length, access);
}

static ucs_status_t cq_open(uct_rdma_nic_t *nic, uct_port_t *port, uint32_t depth,
                            uint32_t srq_depth, uct_rdma_cq_t **cq_p)
{
    CHECK(depth <= nic->max_cq_depth && srq_depth <= nic->max_srq_depth);
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    cq_t *cq = object_new(sizeof(*cq));
    *cq = (cq_t){.base.event_fd = UCS_FD_NONE,
                 .nic = (nic_t *)nic,
                 .port = port,
                 .results = fifo_new(sizeof(result_t), depth),
                 .srq = fifo_new(sizeof(uct_rdma_receive_t), srq_depth)};
    *cq_p = &cq->base;
    return UCS_OK;
}

static void cq_close(uct_rdma_cq_t *cq)
{
    object_free(((cq_t *)cq)->results.items);
    object_free(((cq_t *)cq)->srq.items);
    object_free(cq);
}

static void report(qp_t *qp, uint64_t id, uint32_t length, ucs_status_t status, uint32_t frees)
{
    *(result_t *)fifo_push(&qp->cq->results) =
        (result_t){{id, qp->base.number, length, status, "the mock says so"}, frees};
    if (qp->cq->is_armed) {
        qp->cq->is_armed = false;
        uct_rdma_wake(qp->cq->port);
    }
}

static void flush_queues(qp_t *qp)
{
    qp->is_halted = true;
    place_writes(qp);
    while (qp->receives.count > 0) {
        report(qp, ((uct_rdma_receive_t *)fifo_pop(&qp->receives))->id, 0, UCS_ERR_CANCELED, 0);
    }
    while (qp->works.count > 0) {
        report(qp, ((work_t *)fifo_pop(&qp->works))->base.id, 0, UCS_ERR_CANCELED, 0);
    }
}

static void qp_flush(uct_rdma_qp_t *qp)
{
    ucs_mutex_lock(&lock);
    ((qp_t *)qp)->is_in_error = true;
    ucs_mutex_unlock(&lock);
}

static void qp_halt(uct_rdma_qp_t *qp)
{
    ucs_mutex_lock(&lock);
    flush_queues((qp_t *)qp);
    ((qp_t *)qp)->drops_results = mock.halt_drops_results && ((qp_t *)qp)->cq->srq.depth == 0;
    ucs_mutex_unlock(&lock);
}

/* Copies between a request's list and the other end's bytes. */
static void move(const qp_t *qp, const work_t *work, char *remote, bool is_inbound)
{
    for (unsigned i = 0; i < work->base.sge_count; i++) {
        const uct_rdma_sge_t *sge = &work->sges[i];

        CHECK((work->base.flags & UCT_RDMA_INLINE) ||
              allows(qp, sge->key, (uintptr_t)sge->address, sge->length,
                     is_inbound ? UCT_RDMA_LOCAL_WRITE : 0));
        memcpy(is_inbound ? (void *)sge->address : remote, is_inbound ? remote : sge->address,
               sge->length);
        remote += sge->length;
        mock.carried[qp->cq->nic->number] += sge->length;
    }
}

static size_t length_of(const uct_rdma_work_t *work)
{
    size_t length = 0;

    for (unsigned i = 0; i < work->sge_count; i++) {
        length += work->sges[i].length;
    }
    return length;
}

static ucs_status_t deliver(const qp_t *qp, qp_t *peer, const work_t *work, size_t length)
{
    fifo_t *queue = peer->cq->srq.depth > 0 ? &peer->cq->srq : &peer->receives;

    /* Only a shared queue may be found empty. */
    if (queue->count == 0) {
        CHECK(queue == &peer->cq->srq || mock.has_forged_credits);
        return UCS_INPROGRESS;
    }
    const uct_rdma_receive_t *receive = fifo_pop(queue);
    char *buffer = (char *)receive->sge.address;
    CHECK(length <= receive->sge.length);
    CHECK(allows(peer, receive->sge.key, (uintptr_t)buffer, length, UCT_RDMA_LOCAL_WRITE));
    move(qp, work, buffer, false);
    if (mock.garbles) {
        mock.garbles = false;
        buffer[1] = (char)UCT_ID_COUNT;
    }
    report(peer, receive->id, length, UCS_OK, 0);
    return UCS_OK;
}

static ucs_status_t execute(const qp_t *qp, const work_t *work)
{
    static const unsigned rights[] = {[UCT_RDMA_WRITE] = UCT_RDMA_REMOTE_WRITE,
                                      [UCT_RDMA_READ] = UCT_RDMA_REMOTE_READ,
                                      [UCT_RDMA_FETCH_ADD] = UCT_RDMA_REMOTE_ATOMIC,
                                      [UCT_RDMA_COMPARE_SWAP] = UCT_RDMA_REMOTE_ATOMIC};
    const uct_rdma_work_t *base = &work->base;
    uint64_t *remote = (uint64_t *)base->remote_address;
    size_t length = length_of(base);
    qp_t *peer = qps[qp->peer];

    if (peer == NULL || peer->is_halted || peer->peer != qp->base.number ||
        length >= mock.lost_from[qp->cq->nic->number]) {
        return UCS_ERR_CONNECTION_RESET;
    }
    if (base->opcode == UCT_RDMA_SEND) {
        place_writes(peer);
        return deliver(qp, peer, work, length);
    }
    if (length == 0) {
        return UCS_OK;
    }
    if (!allows(peer, base->remote_key, base->remote_address, length, rights[base->opcode])) {
        flush_queues(peer);
        return UCS_ERR_INVALID_ADDR;
    }
    if (base->opcode == UCT_RDMA_WRITE) {
        move(qp, work, hold_write(peer, remote, length), false);
        return UCS_OK;
    }
    place_writes(peer);
    move(qp, work, (char *)remote, true);
    if (base->opcode == UCT_RDMA_FETCH_ADD) {
        *remote += base->value;
    } else if (base->opcode == UCT_RDMA_COMPARE_SWAP && *remote == base->compare) {
        *remote = base->value;
    }
    return UCS_OK;
}

static void carry(qp_t *qp)
{
    if (qp->is_in_error && !mock.never_flushes && random_below(3) == 0) {
        flush_queues(qp);
    }
    if (qp->unplaced != NULL && random_below(100) == 0) {
        place_writes(qp);
    }
    while (qp->works.count > 0 && !mock.is_paused && random_below(4) != 0) {
        const work_t *work = fifo_at(&qp->works, 0);
        ucs_status_t status = work->is_late ? UCS_INPROGRESS : execute(qp, work);

        if (status == UCS_INPROGRESS || qp->is_halted) {
            return;
        }
        fifo_pop(&qp->works);
        qp->unsignalled++;
        if (status != UCS_OK || (work->base.flags & UCT_RDMA_SIGNALLED)) {
            report(qp, work->base.id, 0, status, qp->unsignalled);
            qp->unsignalled = 0;
        }
        if (status != UCS_OK) {
            flush_queues(qp);
        }
    }
}

static unsigned cq_poll(uct_rdma_cq_t *base, uct_rdma_result_t *results)
{
    cq_t *cq = (cq_t *)base;
    unsigned count = 0;

    ucs_mutex_lock(&lock);
    for (uint32_t i = 1; i <= qp_count; i++) {
        if (qps[i] != NULL) {
            carry(qps[i]);
        }
    }
    while (count < UCT_RDMA_BATCH && cq->results.count > 0) {
        const result_t *result = fifo_pop(&cq->results);

        qp_t *qp = qps[result->base.qp_number];
        if (qp != NULL) {
            qp->taken -= result->frees;
        }
        if (qp == NULL || !qp->drops_results) {
            results[count++] = result->base;
        }
    }
    ucs_mutex_unlock(&lock);
    return count;
}

static ucs_status_t cq_arm(uct_rdma_cq_t *cq)
{
    ucs_mutex_lock(&lock);
    ((cq_t *)cq)->is_armed = true;
    ucs_mutex_unlock(&lock);
    return UCS_OK;
}

static ucs_status_t post_receives(fifo_t *queue, const uct_rdma_receive_t *receives, unsigned count)
{
    CHECK(count > 0 && count <= UCT_RDMA_BATCH);
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    ucs_mutex_lock(&lock);
    mock.receive_posts++;
    for (unsigned i = 0; i < count; i++) {
        *(uct_rdma_receive_t *)fifo_push(queue) = receives[i];
    }
    ucs_mutex_unlock(&lock);
    return UCS_OK;
}

static ucs_status_t srq_post(uct_rdma_cq_t *cq, const uct_rdma_receive_t *receives, unsigned count)
{
    return post_receives(&((cq_t *)cq)->srq, receives, count);
}

static ucs_status_t qp_receive(uct_rdma_qp_t *qp, const uct_rdma_receive_t *receives,
                               unsigned count)
{
    return post_receives(&((qp_t *)qp)->receives, receives, count);
}

static ucs_status_t qp_open(uct_rdma_cq_t *cq, const uct_rdma_qp_params_t *params,
                            uct_rdma_qp_t **qp_p)
{
    const uct_rdma_nic_t *nic = &((cq_t *)cq)->nic->base;

    CHECK(params->send_depth <= nic->max_send_depth && params->recv_depth <= nic->max_recv_depth &&
          params->max_sge <= nic->max_send_sge && qp_count + 1 < MAX_OBJECTS);
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    qp_t *qp = object_new(sizeof(*qp));
    ucs_mutex_lock(&lock);
    *qp = (qp_t){.base = {++qp_count, mock.max_inline},
                 .cq = (cq_t *)cq,
                 .params = *params,
                 .works = fifo_new(sizeof(work_t), params->send_depth),
                 .receives = fifo_new(sizeof(uct_rdma_receive_t), params->recv_depth)};
    qps[qp_count] = qp;
    mock.qps[qp->cq->nic->number]++;
    ucs_mutex_unlock(&lock);
    *qp_p = &qp->base;
    return UCS_OK;
}

static void qp_close(uct_rdma_qp_t *base)
{
    qp_t *qp = (qp_t *)base;

    ucs_mutex_lock(&lock);
    CHECK(qp->is_halted || qp->is_in_error);
    place_writes(qp);
    qps[base->number] = NULL;
    mock.qps[qp->cq->nic->number]--;
    ucs_mutex_unlock(&lock);
    object_free(qp->works.items);
    object_free(qp->receives.items);
    object_free(qp);
}

static ucs_status_t qp_post(uct_rdma_qp_t *base, const uct_rdma_work_t *works, unsigned count)
{
    qp_t *qp = (qp_t *)base;
    const uct_rdma_nic_t *nic = &qp->cq->nic->base;

    CHECK(qp->peer != 0 && count <= UCT_RDMA_BATCH);
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    ucs_mutex_lock(&lock);
    mock.posts++;
    for (const uct_rdma_work_t *from = works; from < works + count; from++) {
        work_t *work = fifo_push(&qp->works);
        size_t length = length_of(from);

        CHECK(++qp->taken <= qp->params.send_depth && length <= nic->max_transfer);
        CHECK(from->sge_count <=
              (from->opcode == UCT_RDMA_READ ? nic->max_read_sge : qp->params.max_sge));
        work->base = *from;
        work->is_late = qp->is_in_error;
        mock.probes[from->opcode == UCT_RDMA_READ] += length == 0 && !qp->is_in_error;
        work->base.sges = work->sges;
        for (unsigned i = 0; i < from->sge_count; i++) {
            work->sges[i] = from->sges[i];
        }
        if (from->flags & UCT_RDMA_INLINE) {
            CHECK(length <= mock.max_inline && from->opcode <= UCT_RDMA_WRITE);
            move(qp, work, work->bytes, false);
            work->base.sge_count = 1;
            work->sges[0] = (uct_rdma_sge_t){work->bytes, length, 0};
            mock.inlined++;
        }
        mock.works++;
        mock.signalled += (from->flags & UCT_RDMA_SIGNALLED) != 0;
        mock.fenced += (from->flags & UCT_RDMA_FENCE) != 0;
    }
    if (qp->is_halted) {
        flush_queues(qp);
    }
    ucs_mutex_unlock(&lock);
    return UCS_OK;
}

static unsigned affinity(const void *place UCS_V_UNUSED, const void *other UCS_V_UNUSED)
{
    return 1;
}

static void qp_address(uct_rdma_qp_t *qp, const void *peer_place UCS_V_UNUSED, void *address)
{
    memset(address, 0, UCT_RDMA_QP_ADDRESS_SIZE);
    memcpy(address, &qp->number, sizeof(qp->number));
}

static ucs_status_t qp_join(uct_rdma_qp_t *qp, const void *peer_address)
{
    ucs_mutex_lock(&lock);
    memcpy(&((qp_t *)qp)->peer, peer_address, sizeof(uint32_t));
    ucs_mutex_unlock(&lock);
    return mock_fails() ? UCS_ERR_IO_ERROR : UCS_OK;
}

static void qp_describe(const uct_rdma_qp_t *qp, char *text, size_t size)
{
    snprintf(text, size, "from nic %u", ((const qp_t *)qp)->cq->nic->number);
}

const uct_rdma_backend_t mock_queues = {.probe = UCT_RDMA_WRITE,
                                        .nic_open = nic_open,
                                        .nic_close = nic_close,
                                        .region_open = region_open,
                                        .region_close = region_close,
                                        .cq_open = cq_open,
                                        .cq_close = cq_close,
                                        .cq_poll = cq_poll,
                                        .cq_arm = cq_arm,
                                        .srq_post = srq_post,
                                        .qp_open = qp_open,
                                        .qp_flush = qp_flush,
                                        .qp_halt = qp_halt,
                                        .qp_close = qp_close,
                                        .qp_post = qp_post,
                                        .qp_receive = qp_receive,
                                        .affinity = affinity,
                                        .qp_address = qp_address,
                                        .qp_join = qp_join,
                                        .qp_describe = qp_describe};
