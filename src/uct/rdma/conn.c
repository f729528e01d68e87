/* The life of a connection: its lanes, joining point to point, breaking, and closing. */
#include <uct/rdma/port.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

ucs_status_t uct_rdma_conn_new(uct_rdma_port_t *port, uint64_t peer_id, unsigned max_lanes,
                               uct_rdma_conn_t **conn_p)
{
    ucs_status_t status = uct_rdma_port_start_ticking(port);
    if (status != UCS_OK) {
        return status;
    }

    uct_rdma_conn_t *conn = calloc(1, sizeof(*conn) + max_lanes * sizeof(conn->lanes[0]));
    if (conn == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    uct_conn_init(&conn->base, &port->base, peer_id);
    ucs_list_head_init(&conn->queue);
    ucs_mutex_lock(&port->lock);
    ucs_list_add_tail(&port->all, &conn->all);
    ucs_mutex_unlock(&port->lock);
    *conn_p = conn;
    return UCS_OK;
}

ucs_status_t uct_rdma_conn_add_lane(uct_rdma_conn_t *conn, unsigned nic, unsigned peer_nic)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);
    uct_rdma_lane_t *lane = &conn->lanes[conn->lane_count];
    bool is_first = conn->lane_count == 0;
    uct_rdma_rail_t *rail;

    ucs_status_t status = uct_rdma_rail_get(port, nic, is_first, &rail);
    if (status != UCS_OK) {
        return status;
    }

    uint32_t controls = is_first ? UCT_RDMA_SLOTLESS : UCT_RDMA_SLOTLESS_EXTRA;
    uct_rdma_qp_params_t params = {
        .send_depth = rail->lane_depth + controls,
        .recv_depth = is_first && rail->srq_depth == 0 ? rail->window + UCT_RDMA_SPARE_RECEIVES : 0,
        .max_sge = ucs_min(rail->nic->max_send_sge, (uint32_t)UCT_RDMA_SGE_MAX),
        .max_inline = port->md->config->max_inline};
    *lane = (uct_rdma_lane_t){.conn = conn,
                              .rail = rail,
                              .cq_share = uct_rdma_rail_share(rail, is_first),
                              .bandwidth = (float)rail->nic->bandwidth,
                              .peer_nic = peer_nic};
    if (lane->cq_share > rail->cq_spare) {
        ucs_warn_limited("%s has no room for a peer in a completion queue of %" PRIu32
                         " entries: raise UCX_RC_CQ_LEN, or lower UCX_RC_CREDITS",
                         uct_rdma_rail_name(rail), rail->cq_depth);
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    status = port->backend->qp_open(rail->cq, &params, &lane->qp);
    if (status != UCS_OK) {
        return status;
    }
    lane->qp->max_inline = ucs_min(lane->qp->max_inline, params.max_inline);
    rail->cq_spare -= lane->cq_share;
    ucs_mutex_lock(&port->lock);
    ucs_hash_insert(&rail->lanes, &lane->entry, lane->qp->number);
    conn->lane_count++;
    ucs_mutex_unlock(&port->lock);

    if (is_first) {
        conn->base.device = uct_rdma_rail_name(rail);
    }
    if (params.recv_depth == 0) {
        return UCS_OK;
    }
    conn->ring.size = conn->ring.spent = params.recv_depth;
    status = uct_rdma_block_open(port, nic, (size_t)conn->ring.size * port->stride, 0,
                                 &conn->ring.block);
    return status == UCS_OK ? uct_rdma_ring_refill(conn) : status;
}

void uct_rdma_conn_strip(uct_rdma_conn_t *conn)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);

    if (conn->state < UCT_RDMA_BROKEN) {
        uct_rdma_conn_halt(conn);
    }
    ucs_mutex_lock(&port->lock);
    for (unsigned i = 0; i < conn->lane_count; i++) {
        uct_rdma_lane_t *lane = &conn->lanes[i];

        /* Its share of the queue may go to another only once its last results are out. */
        uct_rdma_backlog_reserve(lane->rail);
        uct_rdma_backlog_fill(lane->rail);
        uct_rdma_backlog_forget(&lane->rail->backlog, lane->qp->number);
        port->backend->qp_close(lane->qp);
        ucs_hash_remove(&lane->rail->lanes, &lane->entry);
        lane->rail->cq_spare += lane->cq_share;
    }
    conn->lane_count = 0;
    ucs_mutex_unlock(&port->lock);
    uct_rdma_block_close(port, &conn->ring.block);
    memset(&conn->ring, 0, sizeof(conn->ring));
}

void uct_rdma_conn_free(uct_rdma_conn_t *conn)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);

    uct_rdma_conn_strip(conn);
    if (!conn->is_closed) {
        uct_conn_cleanup(&conn->base);
    }
    ucs_list_del(&conn->queue);
    ucs_mutex_lock(&port->lock);
    ucs_list_del(&conn->all);
    ucs_mutex_unlock(&port->lock);
    free(conn->sockaddrs);
    free(conn);
}

static uct_rdma_scratch_t scratch_of(const uct_rdma_rail_t *rail)
{
    return (uct_rdma_scratch_t){.address = (uintptr_t)rail->scratch.memory,
                                .key = rail->scratch.region.remote_key};
}

uct_rdma_hello_t uct_rdma_conn_hello(const uct_rdma_conn_t *conn)
{
    const uct_rdma_rail_t *rail = conn->lanes[0].rail;

    return (uct_rdma_hello_t){.magic = UCT_RDMA_MAGIC,
                              .lane_count = conn->lane_count,
                              .nic = rail->index,
                              .window = rail->window,
                              .seg_size = conn->base.port->caps.max_bcopy,
                              .port_id = conn->base.port->id,
                              .token = conn->peer_token,
                              .scratch = scratch_of(rail)};
}

void uct_rdma_warn_of_seg_size(size_t here, uint32_t there)
{
    ucs_warn_limited("UCX_RC_SEG_SIZE is %zu here and %" PRIu32 " at a peer: make them equal", here,
                     there);
}

ucs_status_t uct_rdma_conn_agree(uct_rdma_conn_t *conn, const uct_rdma_hello_t *hello)
{
    if (hello->magic != UCT_RDMA_MAGIC || hello->window == 0 ||
        hello->window > UCT_RDMA_WINDOW_MAX || hello->lane_count != conn->lane_count) {
        ucs_warn_limited("a peer on %s is not this version of Weft: run the same at both ends",
                         conn->base.device);
        return UCS_ERR_UNREACHABLE;
    }
    if (hello->seg_size != conn->base.port->caps.max_bcopy) {
        uct_rdma_warn_of_seg_size(conn->base.port->caps.max_bcopy, hello->seg_size);
        return UCS_ERR_UNREACHABLE;
    }
    conn->peer_window = hello->window;
    conn->lanes[0].peer_nic = hello->nic;
    conn->lanes[0].peer_scratch = hello->scratch;
    return UCS_OK;
}

bool uct_rdma_reaches(uct_port_t *base, const void *address, size_t length, bool same_host)
{
    const uct_rdma_port_t *port = (uct_rdma_port_t *)base;
    uct_rdma_port_address_t peer;
    uct_rdma_pair_t pairs[UCT_RDMA_NICS_MAX];

    if (!uct_rdma_address_read(&peer, address, length)) {
        return false;
    }
    return port->backend->qp_join != NULL ? uct_rdma_pair_all(port, &peer, pairs) > 0
                                          : uct_rdma_dial_reaches(port, &peer, same_host);
}

ucs_status_t uct_rdma_make_end(uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                               unsigned skipped, uct_rdma_conn_t **conn_p)
{
    uct_rdma_pair_t pairs[UCT_RDMA_NICS_MAX];
    unsigned count = uct_rdma_pair_nics(port, peer, skipped, pairs);

    ucs_status_t status =
        count == 0 ? UCS_ERR_UNREACHABLE : uct_rdma_conn_new(port, peer->id, count, conn_p);
    if (status != UCS_OK) {
        return status;
    }
    uct_rdma_conn_t *conn = *conn_p;
    conn->peer_token = peer->token;
    for (unsigned i = 0; i < count; i++) {
        const uct_rdma_nic_address_t *theirs = pairs[i].theirs;
        uct_rdma_lane_t *lane = &conn->lanes[i];

        if (uct_rdma_conn_add_lane(conn, pairs[i].mine->index, theirs->index) != UCS_OK) {
            uct_rdma_conn_free(conn);
            return UCS_ERR_UNREACHABLE;
        }
        lane->bandwidth = ucs_min(lane->bandwidth, 1e6F * (float)ucs_max(theirs->megabytes, 1u));
        port->backend->qp_address(lane->qp, theirs->place, lane->address);
    }
    return UCS_OK;
}

ucs_status_t uct_rdma_connect(uct_port_t *base, const void *address, size_t length,
                              uct_conn_t **conn_p)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)base;
    uct_rdma_port_address_t peer;

    if (address == NULL && port->backend->qp_join != NULL) {
        /* A peer that is not known yet is taken to be on the same network as this port. */
        peer = port->address;
        peer.id = peer.token = 0;
    } else if (!uct_rdma_address_read(&peer, address, length)) {
        return UCS_ERR_UNREACHABLE;
    }
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)uct_port_find(base, peer.id);
    if (conn == NULL) {
        ucs_status_t status = port->backend->qp_join != NULL
                                  ? uct_rdma_make_end(port, &peer, 0, &conn)
                                  : uct_rdma_dial_port(port, &peer, &conn);
        if (status != UCS_OK) {
            return status;
        }
    } else if (conn->state == UCT_RDMA_ACCEPTED && conn->peer_token == 0) {
        uct_rdma_dial_remember(conn, &peer);
    }
    conn->is_owned = true;
    *conn_p = &conn->base;
    return UCS_OK;
}

static size_t conn_address_length(const uct_rdma_conn_t *conn)
{
    return offsetof(uct_rdma_conn_address_t, lanes) +
           conn->lane_count * ucs_field_sizeof(uct_rdma_conn_address_t, lanes[0]);
}

size_t uct_rdma_conn_address(uct_conn_t *base, void *address)
{
    const uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;
    uct_rdma_conn_address_t mine = {.hello = uct_rdma_conn_hello(conn)};

    for (unsigned i = 0; i < conn->lane_count; i++) {
        memcpy(mine.lanes[i].qp, conn->lanes[i].address, UCT_RDMA_QP_ADDRESS_SIZE);
        mine.lanes[i].scratch = scratch_of(conn->lanes[i].rail);
    }
    memcpy(address, &mine, conn_address_length(conn));
    return conn_address_length(conn);
}

ucs_status_t uct_rdma_conn_join(uct_conn_t *base, const void *address, size_t length)
{
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;
    uct_rdma_conn_address_t theirs;

    if (conn->status != UCS_OK) {
        return conn->status;
    }
    if (length < conn_address_length(conn)) {
        return UCS_ERR_INVALID_PARAM;
    }
    memcpy(&theirs, address, conn_address_length(conn));
    if (base->peer.key != 0 &&
        (theirs.hello.token != base->port->token || theirs.hello.port_id != base->peer.key)) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (conn->state == UCT_RDMA_READY) {
        /* Both owners may start wireup. An address of another end comes from a peer that closed. */
        return memcmp(theirs.lanes[0].qp, conn->peer_address, sizeof(conn->peer_address)) == 0
                   ? UCS_OK
                   : UCS_ERR_ALREADY_EXISTS;
    }

    ucs_status_t status = uct_rdma_conn_agree(conn, &theirs.hello);
    for (unsigned i = 0; i < conn->lane_count && status == UCS_OK; i++) {
        status = uct_rdma_port_of(conn)->backend->qp_join(conn->lanes[i].qp, theirs.lanes[i].qp);
        conn->lanes[i].peer_scratch = theirs.lanes[i].scratch;
    }
    if (status != UCS_OK) {
        return status;
    }
    memcpy(conn->peer_address, theirs.lanes[0].qp, sizeof(conn->peer_address));
    conn->state = UCT_RDMA_READY;
    /* The public calls chose the path themselves, and may post as soon as they have joined. */
    if (base->peer.key == 0) {
        uct_rdma_conn_trust(conn);
    }
    uct_rdma_conn_nudge(conn);
    return UCS_OK;
}

void uct_rdma_conn_break(uct_rdma_conn_t *conn, ucs_status_t status)
{
    if (conn->state < UCT_RDMA_BROKEN) {
        uct_rdma_conn_halt(conn);
        conn->state = UCT_RDMA_BROKEN;
        conn->status = status;
        conn->credits = 0;
        uct_rdma_conn_enqueue(conn, &uct_rdma_port_of(conn)->broken);
    }
}

/*
 * A halted queue pair may still hold a shared receive buffer, and closing it before that has come
 * back as a result would lose the buffer. So such a one waits out a whole tick.
 */
static void free_if_done(uct_rdma_conn_t *conn)
{
    bool may_hold_buffer =
        conn->peer_window > 0 && conn->lane_count > 0 && conn->lanes[0].rail->srq_depth > 0;

    if (conn->is_closed && (!may_hold_buffer || conn->age >= 2)) {
        uct_rdma_conn_free(conn);
    }
}

static void end_operations(uct_rdma_conn_t *conn, ucs_status_t status)
{
    conn->state = UCT_RDMA_OVER;
    conn->age = 0;
    uct_rdma_conn_enqueue(conn, NULL);
    for (unsigned i = 0; i < conn->lane_count; i++) {
        uct_rdma_lane_retire(&conn->lanes[i], conn->lanes[i].posted, status);
    }
    if (conn->op != NULL) {
        uct_rdma_op_abandon(conn, status);
    }
    uct_rdma_flush_end(conn, UINT64_MAX, status);
}

static void disown(uct_rdma_conn_t *conn)
{
    conn->is_closed = true;
    conn->base.acceptor = NULL;
    uct_conn_cleanup(&conn->base);
}

void uct_rdma_conn_end(uct_rdma_conn_t *conn)
{
    /* A peer that has closed goes on acknowledging, so then only its credits count. */
    conn->base.peer_read_all = conn->unreturned <= conn->last_notices ||
                               (!conn->has_heard_bye && uct_rdma_conn_is_delivered(conn));
    /* A peer may close on seeing a write, before it is confirmed. Nothing can follow it now. */
    for (unsigned i = 0; i < conn->lane_count; i++) {
        conn->lanes[i].visible = conn->lanes[i].succeeded;
        uct_rdma_lane_retire(&conn->lanes[i], conn->lanes[i].succeeded, UCS_OK);
    }
    end_operations(conn, conn->status);
    if (!conn->is_closed && conn->is_owned) {
        uct_conn_fail(&conn->base, conn->status);
    } else if (!conn->is_closed) {
        disown(conn);
    }
    free_if_done(conn);
}

static bool uses_owners_memory(const uct_rdma_conn_t *conn)
{
    for (unsigned i = 0; i < conn->lane_count; i++) {
        if (conn->lanes[i].acked < conn->lanes[i].last_zcopy) {
            return true;
        }
    }
    return false;
}

/*
 * Only halting a queue pair takes the owner's memory back from the adapter, and that drops the
 * messages in it. So while it has both that memory and messages that were reported sent, this waits
 * for the adapter to finish with either. The peer need make no call for that.
 */
static void wait_until_halting_is_harmless(uct_rdma_conn_t *conn)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);
    uint64_t start = ucs_clock_ns();

    while (uses_owners_memory(conn)) {
        ucs_mutex_lock(&port->lock);
        for (unsigned i = 0; i < conn->lane_count; i++) {
            uct_rdma_backlog_fill(conn->lanes[i].rail);
        }
        bool is_delivering = uct_rdma_conn_is_delivering(conn, conn->lanes[0].last_copied);
        ucs_mutex_unlock(&port->lock);

        double waited = uct_rdma_seconds_since(start);
        if (!is_delivering || !uct_rdma_port_may_wait(port, conn->base.device, waited)) {
            return;
        }
        uct_rdma_pause(waited);
    }
}

/* Ends the one-sided operations, and leaves their slots to the adapter, which has only buffers. */
static void cancel_operations(uct_rdma_conn_t *conn)
{
    for (unsigned i = 0; i < conn->lane_count; i++) {
        const uct_rdma_lane_t *lane = &conn->lanes[i];
        uct_rdma_slot_t *slot = lane->oldest;

        for (uint64_t count = lane->retired; count < lane->posted; count++, slot = slot->next) {
            if (slot->op != NULL) {
                uct_rdma_op_piece_done(conn, slot, UCS_ERR_CANCELED);
                slot->op = NULL;
            }
        }
    }
    if (conn->op != NULL) {
        uct_rdma_op_abandon(conn, UCS_ERR_CANCELED);
    }
}

void uct_rdma_conn_close(uct_conn_t *base)
{
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;

    /* Any call by one of its last callbacks fails. */
    conn->status = UCS_ERR_CANCELED;
    conn->credits = 0;
    conn->wants_writable = false;
    if (base->abandoned) {
        uct_rdma_conn_break(conn, UCS_ERR_CANCELED);
    }
    if (conn->state == UCT_RDMA_READY) {
        wait_until_halting_is_harmless(conn);
    }
    /* It stays until BYE is acknowledged, which speaks for every message before it. */
    if (conn->state == UCT_RDMA_READY && !uses_owners_memory(conn)) {
        cancel_operations(conn);
        uct_rdma_flush_end(conn, UINT64_MAX, UCS_ERR_CANCELED);
        disown(conn);
        uct_rdma_conn_enqueue(conn, NULL);
        uct_rdma_send_control(conn, UCT_RDMA_BYE);
        return;
    }

    uct_rdma_conn_break(conn, UCS_ERR_CANCELED);
    end_operations(conn, UCS_ERR_CANCELED);
    disown(conn);
    free_if_done(conn);
}

/* What is in flight needs no probe, since the adapter reports its failure. */
static bool is_watched(uct_rdma_conn_t *conn)
{
    const uct_upcalls_t *upcalls = conn->base.port->upcalls;

    return !conn->is_owned || conn->wants_writable || upcalls->is_watched == NULL ||
           (!conn->is_closed && upcalls->is_watched(&conn->base));
}

void uct_rdma_conn_tick(uct_rdma_conn_t *conn)
{
    conn->age++;
    if (conn->state == UCT_RDMA_OVER) {
        free_if_done(conn);
        return;
    }
    for (unsigned i = 0; i < conn->lane_count; i++) {
        if (atomic_load(&conn->lanes[i].rail->nic->dead)) {
            uct_rdma_conn_break(conn, UCS_ERR_NO_DEVICE);
        }
    }

    if (conn->state == UCT_RDMA_UNJOINED && conn->lane_count == 0) {
        uct_rdma_dial_again(conn);
    } else if (conn->state == UCT_RDMA_READY && conn->is_live && !conn->was_heard &&
               conn->controls == 0 && is_watched(conn)) {
        uct_rdma_send_probe(conn);
    }
    conn->was_heard = false;
}
