/* A port's share of one adapter: its completion queue, slots and buffers, and the results. */
#include <uct/rdma/port.h>

#include <ucs/sys/host.h>
#include <ucs/sys/string.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_WITH_SRQ = 128,
    WINDOW_WITHOUT_SRQ = 32
};

ucs_status_t uct_rdma_block_open(uct_rdma_port_t *port, unsigned nic, size_t length,
                                 unsigned access, uct_rdma_block_t *block)
{
    int nic_node = port->md->nics[nic]->numa_node;
    size_t size = ucs_align_up(length, ucs_page_size());
    ucs_status_t status = UCS_ERR_NO_MEMORY;

    block->memory = ucs_aligned_alloc(ucs_page_size(), size);
    if (block->memory != NULL) {
        ucs_numa_prefer(block->memory, size, nic_node >= 0 ? nic_node : port->numa_node);
        if (access & UCT_RDMA_REMOTE_READ) {
            memset(block->memory, 0, size);
        }
        status = port->backend->region_open(port->md->nics[nic], block->memory, size,
                                            access | UCT_RDMA_LOCAL_WRITE | UCT_RDMA_ORDERED,
                                            &block->region);
    }
    if (status != UCS_OK) {
        /* The limit is the process's, so every worker would say the same. */
        static atomic_int told;

        if (atomic_exchange(&told, status) != status) {
            ucs_warn("%s cannot be used without %zu KiB of buffers: %s",
                     port->md->devices[nic]->name, size / 1024, uct_rdma_memory_advice(status));
        }
        ucs_aligned_free(block->memory);
        block->memory = NULL;
    }
    return status;
}

void uct_rdma_block_close(uct_rdma_port_t *port, uct_rdma_block_t *block)
{
    if (block->memory != NULL) {
        port->backend->region_close(&block->region);
        ucs_aligned_free(block->memory);
        block->memory = NULL;
    }
}

/* Fits the settings to the adapter. Slots and shared receives take at most half of the queue. */
static uct_rdma_rail_t *rail_new(uct_rdma_port_t *port, unsigned index)
{
    const uct_rdma_config_t *config = port->md->config;
    uct_rdma_nic_t *nic = port->md->nics[index];
    uint32_t cq_depth = ucs_min(ucs_max(config->cq_len, 64u), nic->max_cq_depth);
    uint32_t slot_count = ucs_min(config->tx_buffers, cq_depth / 4);

    uct_rdma_rail_t *rail = calloc(1, sizeof(*rail) + slot_count * sizeof(rail->slots[0]));
    if (rail == NULL) {
        return NULL;
    }
    rail->port = port;
    rail->nic = nic;
    rail->index = index;
    rail->cq_depth = cq_depth;
    rail->slot_count = rail->free_count = slot_count;
    rail->lane_depth = ucs_min(config->tx_queue_len, nic->max_send_depth - UCT_RDMA_SLOTLESS);
    if (config->srq) {
        rail->srq_depth = ucs_min(config->rx_queue_len, nic->max_srq_depth);
        rail->srq_depth = ucs_min(rail->srq_depth, cq_depth / 4);
    }
    rail->cq_spare = cq_depth - slot_count - rail->srq_depth;

    if (config->credits != UCS_ULUNITS_AUTO) {
        rail->window = config->credits;
    } else if (rail->srq_depth > 0) {
        rail->window = ucs_min((uint32_t)WINDOW_WITH_SRQ, ucs_div_round_up(rail->srq_depth, 4));
    } else {
        rail->window = WINDOW_WITHOUT_SRQ;
    }
    if (rail->srq_depth == 0) {
        rail->window = ucs_min(rail->window, nic->max_recv_depth - UCT_RDMA_SPARE_RECEIVES);
    }

    if (!uct_rdma_backlog_reserve(rail)) {
        free(rail);
        return NULL;
    }
    ucs_list_head_init(&rail->starved);
    for (uint32_t i = slot_count; i-- > 0;) {
        rail->slots[i].next = rail->free_slots;
        rail->free_slots = &rail->slots[i];
    }
    return rail;
}

static void rail_free(uct_rdma_rail_t *rail)
{
    uct_rdma_block_close(rail->port, &rail->scratch);
    uct_rdma_backlog_cleanup(&rail->backlog);
    ucs_hash_cleanup(&rail->lanes);
    free(rail);
}

static bool make_room_for_rail(uct_rdma_port_t *port)
{
    ucs_mutex_lock(&port->lock);
    uct_rdma_rail_t **rails = realloc(port->rails, (port->rail_count + 1) * sizeof(void *));
    port->rails = rails != NULL ? rails : port->rails;
    ucs_mutex_unlock(&port->lock);
    return rails != NULL;
}

static ucs_status_t rail_open(uct_rdma_port_t *port, unsigned index, uct_rdma_rail_t **rail_p)
{
    const uct_rdma_nic_t *nic = port->md->nics[index];

    if (nic->max_send_depth <= UCT_RDMA_SLOTLESS || nic->max_cq_depth < 16 ||
        nic->max_recv_depth <= UCT_RDMA_SPARE_RECEIVES ||
        nic->max_transfer < port->base.caps.max_bcopy + sizeof(uct_rdma_header_t)) {
        ucs_warn("%s cannot be used: its queues are too short, or it cannot send UCX_RC_SEG_SIZE",
                 port->md->devices[index]->name);
        return UCS_ERR_UNSUPPORTED;
    }

    uct_rdma_rail_t *rail = make_room_for_rail(port) ? rail_new(port, index) : NULL;
    if (rail == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    /* Only a path that was joined is proved, which takes a write. */
    unsigned access =
        UCT_RDMA_REMOTE_READ | (port->backend->qp_join != NULL ? UCT_RDMA_REMOTE_WRITE : 0);
    ucs_status_t status =
        uct_rdma_block_open(port, index, UCT_RDMA_SCRATCH_SIZE, access, &rail->scratch);
    if (status == UCS_OK) {
        status = port->backend->cq_open(rail->nic, &port->base, rail->cq_depth, rail->srq_depth,
                                        &rail->cq);
    }
    if (status != UCS_OK) {
        rail_free(rail);
        return status;
    }
    if (port->base.event_fd != UCS_FD_NONE && rail->cq->event_fd != UCS_FD_NONE) {
        status = ucs_poller_add(port->base.event_fd, rail->cq->event_fd, UCS_POLL_READ, NULL);
        if (status != UCS_OK) {
            port->backend->cq_close(rail->cq);
            rail_free(rail);
            return status;
        }
    }
    /* The port may be armed already, and this queue is not. */
    uct_rdma_wake(&port->base);
    ucs_mutex_lock(&port->lock);
    port->rails[port->rail_count++] = rail;
    ucs_mutex_unlock(&port->lock);
    *rail_p = rail;
    return UCS_OK;
}

static void break_all(uct_rdma_rail_t *rail, ucs_status_t status)
{
    uct_rdma_conn_t *conn;

    ucs_list_for_each (conn, &rail->port->all, all) {
        if (conn->lane_count > 0 && conn->lanes[0].rail == rail) {
            uct_rdma_conn_break(conn, status);
        }
    }
}

/* Shared receive buffers go back in batches, which are small beside the queue. */
static void srq_give(uct_rdma_rail_t *rail, const void *buffer, bool at_once)
{
    uct_rdma_port_t *port = rail->port;

    rail->spent[rail->spent_count++] = uct_rdma_rail_receive(rail, buffer);
    if (at_once || rail->spent_count == UCT_RDMA_BATCH ||
        rail->spent_count >= rail->srq_depth / 4) {
        ucs_mutex_lock(&port->lock);
        ucs_status_t status = port->backend->srq_post(rail->cq, rail->spent, rail->spent_count);
        ucs_mutex_unlock(&port->lock);

        rail->spent_count = 0;
        if (status != UCS_OK) {
            port->is_unusable = true;
            break_all(rail, status);
        }
    }
}

static ucs_status_t add_buffers(uct_rdma_rail_t *rail)
{
    uint32_t stride = rail->port->stride;
    ucs_status_t status = uct_rdma_block_open(
        rail->port, rail->index, (size_t)(1 + rail->slot_count + rail->srq_depth) * stride, 0,
        &rail->block);
    if (status != UCS_OK) {
        return status;
    }

    /* Control messages never change, so all lanes send them from the first buffer. */
    uct_rdma_header_t *controls = (uct_rdma_header_t *)rail->block.memory;
    for (unsigned kind = 0; kind < UCT_RDMA_DATA; kind++) {
        controls[kind] = (uct_rdma_header_t){.kind = kind};
    }
    controls[UCT_RDMA_CREDIT].credits = ucs_div_round_up(rail->window, 2);

    char *buffer = rail->block.memory + stride;
    for (uint32_t i = 0; i < rail->slot_count; i++, buffer += stride) {
        rail->slots[i].buffer = buffer;
    }
    for (uint32_t i = 1; i <= rail->srq_depth; i++, buffer += stride) {
        srq_give(rail, buffer, i == rail->srq_depth);
    }
    ucs_debug("%s: buffers at %p", uct_rdma_rail_name(rail), (void *)rail->block.memory);
    return rail->port->is_unusable ? UCS_ERR_IO_ERROR : UCS_OK;
}

uint32_t uct_rdma_rail_share(const uct_rdma_rail_t *rail, bool for_messages)
{
    if (!for_messages) {
        return UCT_RDMA_SLOTLESS_EXTRA;
    }
    return UCT_RDMA_SLOTLESS + (rail->srq_depth == 0 ? rail->window + UCT_RDMA_SPARE_RECEIVES : 0);
}

/* If a lane does not fit in an empty rail, another would be no better. */
static bool is_full(const uct_rdma_rail_t *rail, bool for_messages)
{
    return rail->lanes.count > 0 && rail->cq_spare < uct_rdma_rail_share(rail, for_messages);
}

ucs_status_t uct_rdma_rail_get(uct_rdma_port_t *port, unsigned nic, bool for_messages,
                               uct_rdma_rail_t **rail_p)
{
    ucs_status_t status = UCS_OK;
    unsigned i = 0;

    if (port->is_unusable) {
        return UCS_ERR_UNREACHABLE;
    }
    while (i < port->rail_count &&
           (port->rails[i]->index != nic || is_full(port->rails[i], for_messages))) {
        i++;
    }
    if (i < port->rail_count) {
        *rail_p = port->rails[i];
    } else {
        status = rail_open(port, nic, rail_p);
    }
    if (status == UCS_OK && for_messages && (*rail_p)->block.memory == NULL) {
        status = add_buffers(*rail_p);
    }
    port->is_unusable = status != UCS_OK;
    return status;
}

void uct_rdma_rail_close(uct_rdma_rail_t *rail)
{
    uct_rdma_port_t *port = rail->port;

    ucs_info("%s carried %" PRIu64 " bytes in %" PRIu64 " work requests, %" PRIu64
             " signalled, by %" PRIu64 " posts",
             uct_rdma_rail_name(rail), rail->counts.bytes, rail->counts.works,
             rail->counts.signalled, rail->counts.posts);
    if (port->base.event_fd != UCS_FD_NONE && rail->cq->event_fd != UCS_FD_NONE) {
        ucs_poller_remove(port->base.event_fd, rail->cq->event_fd);
    }
    port->backend->cq_close(rail->cq);
    uct_rdma_block_close(port, &rail->block);
    rail_free(rail);
}

void uct_rdma_lane_retire(uct_rdma_lane_t *lane, uint64_t count, ucs_status_t status)
{
    uct_rdma_rail_t *rail = lane->rail;
    uct_rdma_conn_t *conn = lane->conn;

    while (lane->retired < count) {
        uct_rdma_slot_t *slot = lane->oldest;

        if (slot->use >= UCT_RDMA_USE_WRITE && lane->retired >= lane->visible && status == UCS_OK) {
            return;
        }
        lane->oldest = slot->next;
        lane->retired++;
        slot->next = rail->free_slots;
        rail->free_slots = slot;
        rail->free_count++;
        rail->has_freed = true;
        if (slot->op != NULL) {
            uct_rdma_op_piece_done(conn, slot, status);
        } else if (slot->use == UCT_RDMA_USE_ZCOPY && status == UCS_OK) {
            uct_conn_sent(&conn->base, ++conn->zcopy_done);
        }
    }
}

static void on_error(uct_rdma_lane_t *lane, const uct_rdma_result_t *result)
{
    uct_rdma_conn_t *conn = lane->conn;

    if (!lane->is_proved && uct_rdma_proof_failed(lane)) {
        return;
    }
    uct_rdma_conn_break(conn, UCS_ERR_CONNECTION_RESET);
    /* A flushed receive may be seen before the result that says why. */
    if (result->status != UCS_ERR_CANCELED && result->status != UCS_ERR_CONNECTION_RESET &&
        conn->status == UCS_ERR_CONNECTION_RESET) {
        conn->status = result->status;
        ucs_warn_limited("a connection on %s broke: %s", uct_rdma_rail_name(lane->rail),
                         result->cause);
    }
}

static void on_result(uct_rdma_lane_t *lane, const uct_rdma_result_t *result, unsigned kind)
{
    uct_rdma_conn_t *conn = lane->conn;

    if (ucs_unlikely(conn->state == UCT_RDMA_OVER)) {
        return;
    }
    if (ucs_unlikely(result->status != UCS_OK)) {
        on_error(lane, result);
        return;
    }
    conn->was_heard = true;
    if (kind == UCT_RDMA_ID_RECEIVE || kind == UCT_RDMA_ID_COPY) {
        uct_rdma_receive(conn, uct_rdma_id_buffer(result->id), result->length);
        return;
    }

    /* Requests end in order, so this speaks for the unsignalled ones before it. */
    uint64_t count = result->id >> UCT_RDMA_ID_BITS;
    lane->succeeded = ucs_max(lane->succeeded, count);
    if (kind == UCT_RDMA_ID_CONFIRM) {
        uct_rdma_confirm_done(lane, count);
    } else {
        uct_rdma_lane_retire(lane, count, UCS_OK);
    }
    if (lane == &conn->lanes[0]) {
        uct_rdma_flush_end(conn, count, UCS_OK);
    }
    if (kind == UCT_RDMA_ID_CONTROL) {
        conn->controls--;
        uct_rdma_flush_advance(conn);
        uct_rdma_return_credits(conn);
    } else if (kind == UCT_RDMA_ID_BYE) {
        uct_rdma_conn_break(conn, UCS_ERR_CANCELED);
    }
    uct_rdma_conn_nudge(conn);
}

unsigned uct_rdma_rail_poll(uct_rdma_rail_t *rail)
{
    uct_rdma_result_t results[UCT_RDMA_BATCH];
    uct_rdma_lane_t *lane = NULL;

    ucs_mutex_lock(&rail->port->lock);
    unsigned count = uct_rdma_backlog_take(rail, results);
    ucs_mutex_unlock(&rail->port->lock);

    for (const uct_rdma_result_t *result = results; result < results + count; result++) {
        unsigned kind = uct_rdma_id_kind(result->id);

        if (lane == NULL || lane->entry.key != result->qp_number) {
            lane = uct_rdma_rail_find(rail, result);
        }
        if (lane != NULL) {
            on_result(lane, result, kind);
        }
        if (kind == UCT_RDMA_ID_RECEIVE && rail->srq_depth > 0) {
            srq_give(rail, uct_rdma_id_buffer(result->id), false);
        } else if (ucs_unlikely(kind == UCT_RDMA_ID_COPY)) {
            free(uct_rdma_id_buffer(result->id));
        }
    }
    return count;
}
