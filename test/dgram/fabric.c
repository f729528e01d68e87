/*
 * A simulated fabric of datagram adapters, on the nics of the reliable mock. As UD it drops what
 * has no buffer or the wrong key, in silence. As SRD it says so, and ends requests in any order.
 */
#include "sim.h"

#include <stdlib.h>

enum {
    QUEUES_MAX = 2048,
    DEPTH_MAX = 1024,
    UD_PREFIX = 40,
    LATENCY_NS = 3000,
    JITTER_NS = 200000
};

typedef struct results {
    uct_rdma_result_t *items;
    unsigned first, count;
    bool is_armed;
} results_t;

typedef struct queue {
    uct_dgram_queue_t base;
    const uct_rdma_nic_t *nic;
    uint64_t serial; /* Numbers are reused, and this is not. */
    bool is_in_error;
    uct_rdma_receive_t *receives;
    unsigned first_receive, receive_count;
    unsigned taken[2]; /* Entries of the receive and send queues. */
    results_t results[2];
} queue_t;

typedef struct route {
    const uct_rdma_nic_t *nic;
} route_t;

/* A request's arrival, or its end, or both. */
typedef struct event {
    uint64_t when_ns, order;
    bool arrives, ends;
    uint32_t from;
    uint64_t from_serial;
    uct_dgram_target_t target;
    uct_rdma_work_t work;
    uct_rdma_sge_t sge;
    ucs_status_t status;
    uint64_t bytes[];
} event_t;

fabric_t fabric = {.mtu = 4096};

static queue_t *queues[QUEUES_MAX];
static event_t **events; /* A binary heap. */
static size_t event_count, event_capacity;
static uint64_t serials;

void fabric_spoil(void)
{
    fabric.lost = fabric.repeated = fabric.late = 5;
}

bool lose_all(unsigned from_nic UCS_V_UNUSED, uct_dgram_header_t *packet UCS_V_UNUSED)
{
    return true;
}

static bool is_sooner(const event_t *a, const event_t *b)
{
    return a->when_ns != b->when_ns ? a->when_ns < b->when_ns : a->order < b->order;
}

static void add_event(event_t *event)
{
    size_t at = event_count++;

    if (event_count > event_capacity) {
        event_capacity = 2 * event_count;
        CHECK((events = realloc(events, event_capacity * sizeof(*events))) != NULL);
    }
    event->order = ++serials;
    for (; at > 0 && is_sooner(event, events[(at - 1) / 2]); at = (at - 1) / 2) {
        events[at] = events[(at - 1) / 2];
    }
    events[at] = event;
}

static event_t *take_event(void)
{
    event_t *first = events[0], *last = events[--event_count];
    size_t at = 0;

    for (size_t child = 1; child < event_count; at = child, child = 2 * at + 1) {
        child += child + 1 < event_count && is_sooner(events[child + 1], events[child]);
        if (!is_sooner(events[child], last)) {
            break;
        }
        events[at] = events[child];
    }
    events[at] = last;
    return first;
}

uint64_t fabric_next_ns(void)
{
    return event_count > 0 ? events[0]->when_ns : UINT64_MAX;
}

static unsigned depth_of(const queue_t *queue, bool of_sends)
{
    return of_sends ? queue->base.send_depth : queue->base.recv_depth;
}

static void report(queue_t *queue, bool of_sends, uint64_t id, uint32_t length, ucs_status_t status)
{
    results_t *results = &queue->results[of_sends];

    CHECK(results->count < depth_of(queue, of_sends));
    results->items[(results->first + results->count++) % depth_of(queue, of_sends)] =
        (uct_rdma_result_t){
            .id = id, .length = length, .status = status, .cause = "the mock says so"};
    if (results->is_armed) {
        results->is_armed = false;
        sim_event_set(queue->base.event_fd, true);
    }
}

static ucs_status_t deliver(queue_t *to, const event_t *event)
{
    size_t length = to->base.prefix + event->sge.length;

    if (to->receive_count == 0) {
        fabric.overflows++;
        return UCS_ERR_NO_RESOURCE;
    }
    const uct_rdma_receive_t *receive = &to->receives[to->first_receive];
    to->first_receive = (to->first_receive + 1) % to->base.recv_depth;
    to->receive_count--;
    CHECK(length <= receive->sge.length);
    CHECK(mock_allows(to->nic, receive->sge.key, (uintptr_t)receive->sge.address, length,
                      UCT_RDMA_LOCAL_WRITE));
    char *buffer = memset((void *)receive->sge.address, '?', to->base.prefix);
    memcpy(buffer + to->base.prefix, event->bytes, event->sge.length);
    report(to, false, receive->id, length, UCS_OK);
    return UCS_OK;
}

static ucs_status_t arrive(const queue_t *from, const event_t *event)
{
    queue_t *to = event->target.number < QUEUES_MAX ? queues[event->target.number] : NULL;
    const uct_rdma_work_t *work = &event->work;
    bool is_read = work->opcode == UCT_RDMA_READ;
    void *remote = (void *)(uintptr_t)work->remote_address, *local = (void *)event->sge.address;

    if (to == NULL || to->is_in_error || UCS_BIT_GET(fabric.down, to->nic->numa_node) ||
        to->base.address.key != event->target.key) {
        return UCS_ERR_NOT_CONNECTED;
    }
    if (work->opcode == UCT_RDMA_SEND) {
        return deliver(to, event);
    }
    if (from == NULL ||
        !mock_allows(to->nic, work->remote_key, work->remote_address, event->sge.length,
                     is_read ? UCT_RDMA_REMOTE_READ : UCT_RDMA_REMOTE_WRITE)) {
        return UCS_ERR_INVALID_ADDR;
    }
    CHECK(mock_allows(from->nic, event->sge.key, (uintptr_t)local, event->sge.length,
                      is_read ? UCT_RDMA_LOCAL_WRITE : 0));
    memcpy(is_read ? local : remote, is_read ? remote : local, event->sge.length);
    fabric.transferred += event->sge.length;
    return UCS_OK;
}

void fabric_advance(uint64_t now_ns)
{
    while (fabric_next_ns() <= now_ns) {
        event_t *event = take_event();
        queue_t *from = queues[event->from];

        from = from != NULL && from->serial == event->from_serial ? from : NULL;
        ucs_status_t status = event->arrives ? arrive(from, event) : event->status;
        if (event->ends && from != NULL) {
            /* The adapter may read a buffer at any time until now. */
            CHECK(event->work.opcode != UCT_RDMA_SEND || (event->work.flags & UCT_RDMA_INLINE) ||
                  event->arrives ||
                  memcmp(event->sge.address, event->bytes, event->sge.length) == 0);
            report(from, true, event->work.id, 0, status);
        }
        free(event);
    }
}

static event_t *event_new(const queue_t *queue, const uct_dgram_target_t *target,
                          const uct_rdma_work_t *work, uint64_t delay_ns)
{
    size_t length = work->opcode == UCT_RDMA_SEND ? work->sges->length : 0;
    event_t *event = malloc(sizeof(*event) + length);

    CHECK(event != NULL);
    *event = (event_t){.when_ns = ucs_clock_ns() + delay_ns,
                       .from = queue->base.address.number,
                       .from_serial = queue->serial,
                       .target = *target,
                       .work = *work,
                       .sge = *work->sges};
    memcpy(event->bytes, work->sges->address, length);
    return event;
}

static bool happens(unsigned percent)
{
    return percent > 0 && random_below(100) < percent;
}

bool fabric_loses(const uct_rdma_nic_t *from, uct_dgram_header_t *packet)
{
    return happens(fabric.lost) ||
           (fabric.filter != NULL && fabric.filter(from->numa_node, packet));
}

static ucs_status_t post(uct_dgram_queue_t *base, const uct_dgram_target_t *target,
                         const uct_rdma_work_t *work)
{
    queue_t *queue = (queue_t *)base;
    const uct_rdma_sge_t *sge = work->sges;
    bool is_send = work->opcode == UCT_RDMA_SEND, is_ended = false;
    uint32_t max = is_send                         ? base->address.mtu
                   : work->opcode == UCT_RDMA_READ ? base->max_read
                                                   : base->max_write;

    CHECK(((route_t *)target->route)->nic == queue->nic && work->sge_count == 1);
    CHECK(sge->length > 0 && sge->length <= max && ++queue->taken[1] <= base->send_depth);
    CHECK(work->flags & UCT_RDMA_INLINE
              ? is_send && sge->length <= base->max_inline
              : mock_allows(queue->nic, sge->key, (uintptr_t)sge->address, sge->length, 0));
    if (queue->is_in_error || UCS_BIT_GET(fabric.down, queue->nic->numa_node)) {
        report(queue, true, work->id, 0, queue->is_in_error ? UCS_ERR_CANCELED : UCS_ERR_IO_ERROR);
        queue->is_in_error = true;
        return UCS_OK;
    }
    fabric.packets += is_send;
    fabric.bare_acks +=
        is_send && (((uct_dgram_header_t *)sge->address)->flags & ~UCT_DGRAM_ASK) == UCT_DGRAM_ACK;

    for (unsigned copies = 1 + (!fabric.is_srd && happens(fabric.repeated)); copies > 0; copies--) {
        bool is_late = fabric.is_srd || happens(fabric.late);
        event_t *event =
            event_new(queue, target, work, LATENCY_NS + (is_late ? random_below(JITTER_NS) : 0));

        if (is_send && fabric_loses(queue->nic, (uct_dgram_header_t *)event->bytes)) {
            free(event);
            continue;
        }
        event->arrives = true;
        event->ends = is_ended = fabric.is_srd;
        add_event(event);
    }
    if (!is_ended) {
        event_t *event = event_new(queue, target, work, LATENCY_NS / 2);

        event->ends = true;
        event->status = fabric.is_srd ? UCS_ERR_ENDPOINT_TIMEOUT : UCS_OK;
        add_event(event);
    }
    return UCS_OK;
}

static ucs_status_t receive(uct_dgram_queue_t *base, const uct_rdma_receive_t *receives,
                            unsigned count)
{
    queue_t *queue = (queue_t *)base;

    CHECK(count > 0 && count <= UCT_RDMA_BATCH && (queue->taken[0] += count) <= base->recv_depth);
    for (unsigned i = 0; i < count; i++) {
        queue->receives[(queue->first_receive + queue->receive_count++) % base->recv_depth] =
            receives[i];
    }
    return UCS_OK;
}

static unsigned poll_queue(uct_dgram_queue_t *base, bool of_sends, uct_rdma_result_t *out)
{
    queue_t *queue = (queue_t *)base;
    results_t *results = &queue->results[of_sends];
    unsigned count = ucs_min(results->count, (unsigned)UCT_RDMA_BATCH);

    for (unsigned i = 0; i < count; i++) {
        out[i] = results->items[results->first];
        results->first = (results->first + 1) % depth_of(queue, of_sends);
    }
    results->count -= count;
    queue->taken[of_sends] -= count;
    return count;
}

static ucs_status_t arm(uct_dgram_queue_t *queue, bool of_sends)
{
    CHECK(queue->event_fd != UCS_FD_NONE);
    ((queue_t *)queue)->results[of_sends].is_armed = true;
    return UCS_OK;
}

static void clear(uct_dgram_queue_t *queue)
{
    sim_event_set(queue->event_fd, false);
}

static ucs_status_t queue_open(uct_rdma_nic_t *nic, uint32_t send_depth, uint32_t recv_depth,
                               uint32_t key, uct_dgram_queue_t **queue_p)
{
    uint32_t number = 1;

    if (fabric.has_no_datagrams || mock_fails()) {
        return fabric.has_no_datagrams ? UCS_ERR_UNSUPPORTED : UCS_ERR_IO_ERROR;
    }
    while (queues[number] != NULL) {
        CHECK(++number < QUEUES_MAX);
    }
    CHECK(key <= INT32_MAX);
    queue_t *queue = queues[number] = allocate(sizeof(*queue));
    queue->base = (uct_dgram_queue_t){
        .address = {.number = number, .key = key, .mtu = fabric.mtu, .lid = fabric.host},
        .event_fd = fabric.has_no_events ? UCS_FD_NONE : sim_event_open(),
        .prefix = fabric.is_srd ? 0 : UD_PREFIX,
        .max_inline = fabric.is_srd ? 32 : 64,
        .send_depth = ucs_min(send_depth, (uint32_t)DEPTH_MAX),
        .recv_depth = ucs_min(recv_depth, (uint32_t)DEPTH_MAX),
        .max_read = fabric.can_read ? 64 * KIB : 0,
        .max_write = fabric.can_write ? 64 * KIB : 0,
        .reorders = fabric.is_srd,
        .refuses = fabric.is_srd};
    queue->nic = nic;
    queue->serial = ++serials;
    queue->receives = allocate(queue->base.recv_depth * sizeof(*queue->receives));
    for (unsigned i = 0; i < 2; i++) {
        queue->results[i].items = allocate(depth_of(queue, i) * sizeof(uct_rdma_result_t));
    }
    mock.objects++;
    *queue_p = &queue->base;
    return UCS_OK;
}

static void halt(uct_dgram_queue_t *queue)
{
    ((queue_t *)queue)->serial = ++serials;
    ((queue_t *)queue)->is_in_error = true;
}

static bool restart(uct_dgram_queue_t *base)
{
    queue_t *queue = (queue_t *)base;

    CHECK(queue->is_in_error && queue->results[0].count + queue->results[1].count == 0);
    queue->taken[0] = queue->taken[1] = queue->receive_count = 0;
    queue->is_in_error = UCS_BIT_GET(fabric.down, queue->nic->numa_node);
    return !queue->is_in_error;
}

static void queue_close(uct_dgram_queue_t *base)
{
    queue_t *queue = (queue_t *)base;

    queues[base->address.number] = NULL;
    ucs_fd_close(base->event_fd);
    free(queue->results[0].items);
    free(queue->results[1].items);
    free(queue->receives);
    free(queue);
    mock.objects--;
}

static void *route_open(uct_rdma_nic_t *nic, const void *place UCS_V_UNUSED,
                        const uct_dgram_address_t *address UCS_V_UNUSED)
{
    fabric.route_calls++;
    for (unsigned naps = fabric.route_naps; naps > 0; naps--) {
        ucs_thread_nap();
    }
    if (UCS_BIT_GET(fabric.unroutable, nic->numa_node) || mock_fails()) {
        return NULL;
    }
    route_t *route = allocate(sizeof(*route));
    *route = (route_t){nic};
    mock.objects++;
    fabric.routes++;
    return route;
}

static void route_close(void *route)
{
    mock.objects--;
    fabric.routes--;
    free(route);
}

static void describe(const uct_rdma_nic_t *nic, const void *place UCS_V_UNUSED,
                     const uct_dgram_address_t *address, char *text, size_t size)
{
    snprintf(text, size, "from nic %d to host %u", nic->numa_node, address->lid);
}

const uct_dgram_backend_t fabric_backend = {.queue_open = queue_open,
                                            .halt = halt,
                                            .restart = restart,
                                            .queue_close = queue_close,
                                            .route_open = route_open,
                                            .route_close = route_close,
                                            .describe = describe,
                                            .post = post,
                                            .receive = receive,
                                            .poll = poll_queue,
                                            .arm = arm,
                                            .clear = clear};
