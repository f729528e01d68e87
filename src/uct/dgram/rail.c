/* A port's queue pair on one adapter: its buffers, its routes, and the results. */
#include <uct/dgram/port.h>

#include <ucs/arch/cpu.h>

#include <inttypes.h>
#include <stdlib.h>

/* Failing to find a route takes a second, so it is not tried again for each rank of a host. */
#define ROUTE_RETRY_NS (10 * UCS_NS_PER_SEC)

enum {
    FIRST_SENDS = 4,
    FIRST_RECEIVES = 8,
    SENDS_MAX = 128,
    RESTART_TICKS = UCT_DGRAM_SECOND / 5
};

/* Its connections stay, and take the time until it is mended for an outage. */
static void break_rail(uct_dgram_rail_t *rail, const char *cause)
{
    if (!rail->is_broken) {
        rail->is_broken = true;
        rail->restart_at = rail->port->now + RESTART_TICKS;
        ucs_warn_limited("datagrams on %s have stopped (%s), and start again once its link is up: "
                         "check the cable, the switch and the kernel's log",
                         uct_dgram_rail_name(rail), cause);
    }
}

static void break_if_refused(uct_dgram_rail_t *rail, ucs_status_t status)
{
    if (ucs_unlikely(status != UCS_OK)) {
        break_rail(rail, "a request was refused");
    }
}

static void post_spent(uct_dgram_rail_t *rail)
{
    break_if_refused(rail,
                     rail->port->backend->receive(rail->queue, rail->spent, rail->spent_count));
    rail->spent_count = 0;
}

/* Its id is its address, with the index of its block in the low bit. */
static void give_buffer(uct_dgram_rail_t *rail, uint64_t id)
{
    rail->spent[rail->spent_count++] = (uct_rdma_receive_t){
        .id = id,
        .sge = {uct_rdma_id_buffer(id), rail->queue->prefix + rail->queue->address.mtu,
                rail->blocks[id & 1].region.local_key}};
    if (rail->spent_count == UCT_RDMA_BATCH) {
        post_spent(rail);
    }
}

/* How many slots, or receive buffers, the blocks before this one have. */
static uint32_t count_before(const uct_dgram_rail_t *rail, unsigned block, bool of_sends)
{
    if (block == 2) {
        return of_sends ? rail->queue->send_depth : rail->queue->recv_depth;
    }
    return block * (of_sends ? FIRST_SENDS : FIRST_RECEIVES);
}

/* Frees a block's slots, and posts its receives. */
static void use_block(uct_dgram_rail_t *rail, unsigned index)
{
    const uct_rdma_block_t *block = &rail->blocks[index];
    char *buffer = block->memory;

    if (buffer == NULL) {
        return;
    }
    for (uint32_t i = count_before(rail, index, true); i < count_before(rail, index + 1, true);
         i++, buffer += rail->stride) {
        rail->slots[i] = (uct_dgram_slot_t){
            .next = rail->free_slots, .buffer = buffer, .key = block->region.local_key};
        rail->free_slots = &rail->slots[i];
    }
    for (uint32_t i = count_before(rail, index, false); i < count_before(rail, index + 1, false);
         i++, buffer += rail->stride) {
        give_buffer(rail, (uintptr_t)buffer | index);
    }
    if (rail->spent_count > 0) {
        post_spent(rail);
    }
}

static ucs_status_t add_block(uct_dgram_rail_t *rail, unsigned index)
{
    size_t count = count_before(rail, index + 1, true) - count_before(rail, index, true) +
                   count_before(rail, index + 1, false) - count_before(rail, index, false);
    ucs_status_t status = count == 0
                              ? UCS_OK
                              : uct_rdma_block_open(&rail->port->rdma, rail->index,
                                                    count * rail->stride, 0, &rail->blocks[index]);

    if (!rail->is_broken) {
        use_block(rail, index);
    }
    return status;
}

void uct_dgram_rail_mend(uct_dgram_rail_t *rail)
{
    const uct_dgram_backend_t *backend = rail->port->backend;
    uct_rdma_result_t results[UCT_RDMA_BATCH];

    if (rail->is_mid_batch || uct_dgram_is_before(rail->port->now, rail->restart_at)) {
        return;
    }
    rail->restart_at = rail->port->now + RESTART_TICKS;
    backend->halt(rail->queue);
    while (backend->poll(rail->queue, false, results) + backend->poll(rail->queue, true, results) >
           0) {
    }
    for (uint32_t i = 0; i < rail->queue->send_depth; i++) {
        if (rail->slots[i].op != NULL) {
            uct_dgram_on_transfer(rail->slots[i].op, UCS_ERR_IO_ERROR);
            rail->slots[i].op = NULL;
        }
    }
    rail->free_slots = NULL;
    rail->in_flight = rail->transfers = rail->spent_count = 0;
    if (backend->restart(rail->queue)) {
        rail->is_broken = false;
        use_block(rail, 0);
        use_block(rail, 1);
    }
}

ucs_status_t uct_dgram_rail_open(uct_dgram_port_t *port, uct_rdma_nic_address_t *address)
{
    const uct_rdma_config_t *config = &port->config->rdma;
    uct_dgram_rail_t *rail = &port->rails[address->index];

    *rail = (uct_dgram_rail_t){.port = port,
                               .nic = port->rdma.md->nics[address->index],
                               .index = address->index,
                               .address = address};
    ucs_list_head_init(&rail->route_list);
    ucs_list_head_init(&rail->starved);
    ucs_status_t status =
        port->backend->queue_open(rail->nic, ucs_min(config->tx_buffers, (unsigned)SENDS_MAX),
                                  ucs_max(config->rx_queue_len, (unsigned)FIRST_RECEIVES),
                                  (uint32_t)(port->rdma.base.id >> 33), &rail->queue);
    if (status != UCS_OK) {
        rail->queue = NULL;
        return status;
    }
    const uct_dgram_queue_t *queue = rail->queue;
    if (queue->send_depth < FIRST_SENDS || queue->recv_depth < FIRST_RECEIVES ||
        queue->address.mtu < UCT_DGRAM_MTU_MIN) {
        return UCS_ERR_UNSUPPORTED;
    }
    rail->stride = ucs_align_up(queue->prefix + queue->address.mtu, UCS_CACHE_LINE);
    rail->slots = calloc(queue->send_depth, sizeof(*rail->slots));
    rail->queue->address.service =
        port->monitor != NULL ? port->backend->monitor->listen(port->monitor, rail->nic) : 0;
    memcpy(address->datagram, &queue->address, sizeof(address->datagram));
    return rail->slots == NULL ? UCS_ERR_NO_MEMORY : add_block(rail, 0);
}

bool uct_dgram_rail_activate(uct_dgram_rail_t *rail)
{
    if (!UCS_BIT_GET(atomic_load(&rail->port->active), rail->index) && !rail->cannot_grow) {
        rail->cannot_grow = add_block(rail, 1) != UCS_OK;
        atomic_fetch_or(&rail->port->active, (unsigned)!rail->cannot_grow << rail->index);
    }
    return !rail->cannot_grow;
}

void uct_dgram_rail_close(uct_dgram_rail_t *rail)
{
    if (rail->queue == NULL) {
        return;
    }
    if (rail->counts.sent > 0) {
        ucs_info("%s sent %" PRIu64 " datagrams, %" PRIu64 " of them again, and received %" PRIu64,
                 uct_dgram_rail_name(rail), rail->counts.sent, rail->counts.resent,
                 rail->counts.received);
    }
    rail->port->backend->queue_close(rail->queue);
    while (!ucs_list_is_empty(&rail->route_list)) {
        uct_dgram_route_t *route =
            ucs_list_extract_head(&rail->route_list, uct_dgram_route_t, link);

        if (route->handle != NULL) {
            rail->port->backend->route_close(route->handle);
        }
        free(route);
    }
    ucs_hash_cleanup(&rail->routes);
    uct_rdma_block_close(&rail->port->rdma, &rail->blocks[0]);
    uct_rdma_block_close(&rail->port->rdma, &rail->blocks[1]);
    free(rail->slots);
    rail->queue = NULL;
}

/* NULL if there is no memory. */
static uct_dgram_route_t *find_route(uct_dgram_rail_t *rail, const uint8_t *place,
                                     const uct_dgram_address_t *address)
{
    uint64_t key = address->lid, word;
    ucs_hash_entry_t *entry;

    for (size_t i = 0; i < UCT_RDMA_PLACE_SIZE; i += sizeof(word)) {
        memcpy(&word, place + i, sizeof(word));
        key = ucs_hash_mix(key ^ word);
    }
    for (; (entry = ucs_hash_find(&rail->routes, key)) != NULL; key++) {
        uct_dgram_route_t *route = ucs_container_of(entry, uct_dgram_route_t, entry);

        if (route->address.lid == address->lid && route->address.needs_grh == address->needs_grh &&
            memcmp(route->place, place, sizeof(route->place)) == 0) {
            return route;
        }
    }

    uct_dgram_route_t *route = malloc(sizeof(*route));
    if (route != NULL) {
        *route = (uct_dgram_route_t){.address = *address};
        memcpy(route->place, place, sizeof(route->place));
        ucs_hash_insert(&rail->routes, &route->entry, key);
        ucs_list_add_tail(&rail->route_list, &route->link);
    }
    return route;
}

/* NULL if there can be none. */
static uct_dgram_route_t *route_to(uct_dgram_rail_t *rail, const uct_rdma_nic_address_t *nic)
{
    uct_dgram_address_t address = uct_dgram_address_of(nic);
    bool is_sound = address.mtu >= UCT_DGRAM_MTU_MIN &&
                    rail->port->rdma.backend->affinity(rail->address->place, nic->place) > 0;

    return is_sound ? find_route(rail, nic->place, &address) : NULL;
}

static bool is_worth_trying(const uct_dgram_route_t *route)
{
    return route != NULL && route->handle == NULL &&
           (route->tried_ns == 0 || ucs_clock_ns() - route->tried_ns > ROUTE_RETRY_NS);
}

bool uct_dgram_rail_prepare(uct_dgram_rail_t *rail, const uct_rdma_nic_address_t *nic)
{
    uct_dgram_port_t *port = rail->port;
    uct_dgram_route_t *route = route_to(rail, nic);

    if (is_worth_trying(route)) {
        ucs_mutex_unlock(&port->lock);
        void *handle = port->backend->route_open(rail->nic, route->place, &route->address);
        ucs_mutex_lock(&port->lock);
        route->tried_ns = ucs_clock_ns();
        if (route->handle == NULL) {
            route->handle = handle;
        } else if (handle != NULL) {
            port->backend->route_close(handle); /* The service thread has made one meanwhile. */
        }
    }
    return route != NULL && route->handle != NULL;
}

uint32_t uct_dgram_rail_aim(uct_dgram_rail_t *rail, const uct_rdma_nic_address_t *nic,
                            uct_dgram_destination_t *target)
{
    uct_dgram_address_t address = uct_dgram_address_of(nic);
    uct_dgram_route_t *route = route_to(rail, nic);

    if (is_worth_trying(route)) {
        route->handle = rail->port->backend->route_open(rail->nic, route->place, &route->address);
        route->tried_ns = ucs_clock_ns();
    }
    if (route == NULL || route->handle == NULL) {
        return 0;
    }
    *target = (uct_dgram_destination_t){route, address.number, address.key, address.service};
    return ucs_align_down(ucs_min(address.mtu, rail->queue->address.mtu), sizeof(uint64_t));
}

static void on_send_result(uct_dgram_rail_t *rail, const uct_dgram_slot_t *slot,
                           const uct_rdma_result_t *result)
{
    uct_dgram_conn_t *conn = uct_dgram_find(rail->port, slot->conn);

    if (result->status == UCS_ERR_IO_ERROR || result->status == UCS_ERR_CANCELED) {
        break_rail(rail, result->cause);
    } else if (conn != NULL) {
        uct_dgram_on_fate(conn, slot, result->status);
    }
}

/* It sends nothing, so it can be called in the middle of sending. */
static unsigned free_slots(uct_dgram_rail_t *rail)
{
    uct_rdma_result_t results[UCT_RDMA_BATCH];
    unsigned count = rail->port->backend->poll(rail->queue, true, results);

    for (const uct_rdma_result_t *result = results; result < results + count; result++) {
        uct_dgram_slot_t *slot = &rail->slots[result->id];

        if (ucs_unlikely(slot->op != NULL)) {
            rail->transfers--;
            uct_dgram_on_transfer(slot->op, result->status);
        } else if (ucs_unlikely(result->status != UCS_OK || slot->use != UCT_DGRAM_USE_PLAIN)) {
            on_send_result(rail, slot, result);
        }
        slot->op = NULL;
        slot->conn = 0;
        slot->use = UCT_DGRAM_USE_PLAIN;
        slot->next = rail->free_slots;
        rail->free_slots = slot;
    }
    rail->in_flight -= count;
    return count;
}

uct_dgram_slot_t *uct_dgram_rail_slot(uct_dgram_rail_t *rail)
{
    /* Reusing the first few keeps their buffers in the cache. */
    if (rail->free_slots == NULL || rail->in_flight % UCT_RDMA_BATCH == UCT_RDMA_BATCH - 1) {
        free_slots(rail);
    }
    return rail->is_broken || atomic_load_explicit(&rail->nic->dead, memory_order_relaxed)
               ? NULL
               : rail->free_slots;
}

void uct_dgram_rail_post(uct_dgram_rail_t *rail, const uct_dgram_destination_t *target,
                         uct_rdma_work_t *work)
{
    uct_dgram_target_t to = {target->route->handle, target->number, target->key};
    uct_dgram_slot_t *slot = rail->free_slots;

    work->id = slot - rail->slots;
    ucs_status_t status = rail->port->backend->post(rail->queue, &to, work);
    break_if_refused(rail, status);
    if (status == UCS_OK) {
        rail->free_slots = slot->next;
        rail->in_flight++;
        rail->transfers += slot->op != NULL;
    } else if (slot->op != NULL) {
        uct_dgram_on_transfer(slot->op, status);
        slot->op = NULL;
    }
    uct_dgram_start_ticking(rail->port);
}

void uct_dgram_rail_send(uct_dgram_rail_t *rail, const uct_dgram_destination_t *target)
{
    const uct_dgram_slot_t *slot = rail->free_slots;
    const uct_dgram_header_t *header = (uct_dgram_header_t *)slot->buffer;
    uct_rdma_sge_t sge = {header, sizeof(*header) + header->length, slot->key};
    uct_rdma_work_t work = {.opcode = UCT_RDMA_SEND,
                            .flags = sge.length <= rail->queue->max_inline ? UCT_RDMA_INLINE : 0,
                            .sges = &sge,
                            .sge_count = 1};

    rail->counts.sent++;
    uct_dgram_rail_post(rail, target, &work);
}

unsigned uct_dgram_rail_reap(uct_dgram_rail_t *rail)
{
    unsigned count = 0;
    UCS_LIST_HEAD(waiting);

    for (unsigned freed = UCT_RDMA_BATCH; freed == UCT_RDMA_BATCH && rail->in_flight > 0;) {
        freed = free_slots(rail);
        count += freed;
    }
    /* Each has one turn, and those that had none stay ahead of those that came back for more. */
    uct_rdma_take_list(&waiting, &rail->starved);
    for (unsigned turns = 0; !ucs_list_is_empty(&waiting) && rail->free_slots != NULL &&
                             turns < rail->queue->send_depth;
         turns++) {
        uct_dgram_conn_t *conn = ucs_list_head(&waiting, uct_dgram_conn_t, starved);

        uct_dgram_unlist(&conn->starved);
        uct_dgram_pump(conn);
    }
    uct_rdma_take_list(&waiting, &rail->starved);
    uct_rdma_take_list(&rail->starved, &waiting);
    return count;
}

unsigned uct_dgram_rail_poll(uct_dgram_rail_t *rail, bool in_progress)
{
    uct_rdma_result_t results[UCT_RDMA_BATCH];
    uint32_t prefix = rail->queue->prefix;
    unsigned count = rail->port->backend->poll(rail->queue, false, results);

    if (count == 0) {
        return 0;
    }
    rail->counts.received += count;
    rail->is_mid_batch |= in_progress;
    uct_dgram_start_ticking(rail->port);
    for (const uct_rdma_result_t *result = results; result < results + count; result++) {
        if (ucs_unlikely(result->status != UCS_OK)) {
            break_rail(rail, result->cause);
            continue;
        }
        if (result->length >= prefix + sizeof(uct_dgram_header_t)) {
            uct_dgram_receive(rail, (char *)uct_rdma_id_buffer(result->id) + prefix,
                              result->length - prefix, in_progress);
        }
        give_buffer(rail, result->id);
    }
    rail->is_mid_batch &= !in_progress;
    /* They go back in batches, which are small beside the queue. */
    if (rail->spent_count > 0 &&
        (rail->blocks[1].memory == NULL || rail->spent_count >= rail->queue->recv_depth / 8)) {
        post_spent(rail);
    }
    return count;
}
