/* Sends and receives messages, and keeps the credits that wire.h describes. */
#include <uct/rdma/port.h>

#include <string.h>

enum {
    SIGNAL_INTERVAL = 16
};

ucs_status_t uct_rdma_lane_post(uct_rdma_lane_t *lane, const uct_rdma_work_t *works, unsigned count)
{
    uct_rdma_rail_t *rail = lane->rail;

    rail->counts.posts++;
    rail->counts.works += count;

    ucs_mutex_lock(&rail->port->lock);
    if (works[count - 1].flags & UCT_RDMA_SIGNALLED) {
        rail->counts.signalled++;
        lane->last_signalled = lane->posted;
    }
    if (uct_rdma_id_kind(works->id) == UCT_RDMA_ID_SLOT) {
        uct_rdma_use_t use = lane->newest->use;

        if (use <= UCT_RDMA_USE_ZCOPY) {
            lane->last_message = lane->posted;
            *(use == UCT_RDMA_USE_ZCOPY ? &lane->last_zcopy : &lane->last_copied) = lane->posted;
        } else if (use == UCT_RDMA_USE_SHORT_WRITE) {
            lane->last_copied = lane->last_short_write = lane->posted;
        }
    }
    ucs_status_t status = rail->port->backend->qp_post(lane->qp, works, count);
    lane->has_failed |= status != UCS_OK; /* So no later result speaks for these. */
    ucs_mutex_unlock(&rail->port->lock);

    if (ucs_unlikely(status != UCS_OK)) {
        uct_rdma_conn_break(lane->conn, status);
    }
    return status;
}

ucs_status_t uct_rdma_conn_refuse(uct_rdma_conn_t *conn)
{
    if (conn->status != UCS_OK) {
        return conn->status;
    }
    conn->wants_writable = true;
    /* The owner's first post shows that the other end has joined too. */
    if (conn->state == UCT_RDMA_READY && !conn->lanes[0].is_proved) {
        uct_rdma_proof_start(conn);
    }
    return UCS_ERR_NO_RESOURCE;
}

/* Only the port's user changes the count, so this needs no atomic addition. */
static inline void set_unreturned(uct_rdma_conn_t *conn, uint32_t count)
{
    atomic_store_explicit(&conn->unreturned, count, memory_order_relaxed);
}

/* The buffer is that of the rail's first free slot, which is taken only if it is sent. */
static inline ucs_status_t reserve(uct_rdma_conn_t *conn, size_t length, char **payload_p)
{
    uct_rdma_lane_t *lane = &conn->lanes[0];

    if (ucs_unlikely(length > conn->base.port->caps.max_bcopy)) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (ucs_unlikely(conn->credits == 0 || !uct_rdma_lane_has_room(lane, lane->rail->lane_depth))) {
        return uct_rdma_conn_refuse(conn);
    }
    *payload_p = lane->rail->free_slots->buffer + sizeof(uct_rdma_header_t);
    return UCS_OK;
}

/* Sends `copied` bytes of the reserved buffer, which fill sges[0], and then any other entries. */
static inline ucs_status_t send_data(uct_rdma_conn_t *conn, unsigned id, size_t copied,
                                     size_t total, uct_rdma_sge_t *sges, unsigned count)
{
    uct_rdma_lane_t *lane = &conn->lanes[0];
    uct_rdma_rail_t *rail = lane->rail;
    uct_rdma_header_t *header = (uct_rdma_header_t *)rail->free_slots->buffer;
    bool is_zcopy = count > 1;

    *header = (uct_rdma_header_t){.kind = UCT_RDMA_DATA, .id = id, .credits = conn->owed};
    conn->owed = 0;
    conn->credits--;
    set_unreturned(conn, conn->unreturned + 1);
    conn->last_notices = id == UCT_ID_NOTICE ? conn->last_notices + 1 : 0;
    conn->is_live = true;
    sges[0] = (uct_rdma_sge_t){header, sizeof(*header) + copied, rail->block.region.local_key};

    uct_rdma_work_t work = {
        .id = uct_rdma_lane_take(lane, NULL, total,
                                 is_zcopy ? UCT_RDMA_USE_ZCOPY : UCT_RDMA_USE_COPIED),
        .opcode = UCT_RDMA_SEND,
        .sges = sges,
        .sge_count = count};
    if (!is_zcopy && sges[0].length <= lane->qp->max_inline) {
        work.flags |= UCT_RDMA_INLINE;
    }
    /* Unsignalled slots stay taken, so they may fill only half of a lane or of the rail. */
    uint64_t unsignalled = lane->posted - lane->last_signalled;
    if (is_zcopy || unsignalled >= SIGNAL_INTERVAL || unsignalled >= rail->lane_depth / 2 ||
        rail->free_count < rail->slot_count / 2) {
        work.flags |= UCT_RDMA_SIGNALLED;
    }
    return uct_rdma_lane_post(lane, &work, 1);
}

ucs_status_t uct_rdma_reserve(uct_conn_t *conn, size_t length, void **buffer_p)
{
    char *payload = NULL;
    ucs_status_t status = reserve((uct_rdma_conn_t *)conn, length, &payload);

    *buffer_p = payload;
    return status;
}

ucs_status_t uct_rdma_commit(uct_conn_t *conn, unsigned id, size_t length)
{
    uct_rdma_sge_t sge;

    return send_data((uct_rdma_conn_t *)conn, id, length, length, &sge, 1);
}

ucs_status_t uct_rdma_send_short(uct_conn_t *conn, unsigned id, uint64_t header,
                                 const void *payload, size_t length)
{
    char *buffer = NULL;
    ucs_status_t status = reserve((uct_rdma_conn_t *)conn, sizeof(header) + length, &buffer);

    if (ucs_unlikely(buffer == NULL)) {
        return status;
    }
    memcpy(buffer, &header, sizeof(header));
    if (length > 0) {
        memcpy(buffer + sizeof(header), payload, length);
    }
    return uct_rdma_commit(conn, id, sizeof(header) + length);
}

/* Lists the pieces after sges[0], and returns the count with it, or 1 if they must be copied. */
static unsigned gather(const uct_rdma_rail_t *rail, const uct_iov_t *iov, size_t count,
                       uct_rdma_sge_t *sges)
{
    unsigned max = ucs_min(rail->nic->max_send_sge, (uint32_t)UCT_RDMA_SGE_MAX);
    unsigned used = 1;

    for (size_t i = 0; i < count; i++) {
        const uct_rdma_memh_t *memh = iov[i].memh;

        if (uct_rdma_iov_length(&iov[i]) == 0) {
            continue;
        }
        /* Copying one buffer's worth costs less than registering it, or even looking it up. */
        if (used == max || memh == NULL ||
            !uct_rdma_memh_covers(memh, iov[i].buffer, uct_rdma_iov_length(&iov[i]), 0)) {
            return 1;
        }
        sges[used++] = (uct_rdma_sge_t){iov[i].buffer, uct_rdma_iov_length(&iov[i]),
                                        memh->regions[rail->index].local_key};
    }
    return used;
}

ucs_status_t uct_rdma_send_zcopy(uct_conn_t *base, unsigned id, const void *header,
                                 size_t header_length, const uct_iov_t *iov, size_t count)
{
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;
    uct_rdma_sge_t sges[UCT_RDMA_SGE_MAX];
    size_t total = header_length + uct_rdma_iov_total(iov, count);
    char *buffer = NULL;

    ucs_status_t status = reserve(conn, total, &buffer);
    if (buffer == NULL) {
        return status;
    }
    unsigned used = gather(conn->lanes[0].rail, iov, count, sges);
    uct_rdma_pack(buffer, header, header_length, iov, used > 1 ? 0 : count);
    if (used > 1) {
        base->posted++;
        status = send_data(conn, id, header_length, total, sges, used);
        return status == UCS_OK ? UCS_INPROGRESS : status;
    }
    return uct_rdma_commit(base, id, total);
}

static void post_control(uct_rdma_conn_t *conn, uct_rdma_work_t *work, unsigned id_kind)
{
    conn->controls++;
    work->id = conn->lanes[0].posted << UCT_RDMA_ID_BITS | id_kind;
    work->flags |= UCT_RDMA_SIGNALLED;
    uct_rdma_lane_post(&conn->lanes[0], work, 1);
}

void uct_rdma_send_control(uct_rdma_conn_t *conn, uct_rdma_kind_t kind)
{
    const uct_rdma_block_t *block = &conn->lanes[0].rail->block;
    uct_rdma_sge_t sge = {(uct_rdma_header_t *)block->memory + kind, sizeof(uct_rdma_header_t),
                          block->region.local_key};
    uct_rdma_work_t work = {.opcode = UCT_RDMA_SEND,
                            .flags =
                                sge.length <= conn->lanes[0].qp->max_inline ? UCT_RDMA_INLINE : 0,
                            .sges = &sge,
                            .sge_count = 1};

    /* Only an inline BYE can differ from the shared one, and return the last credits. */
    uct_rdma_header_t bye = {.kind = UCT_RDMA_BYE, .credits = conn->owed + conn->ring.spent_data};
    if (kind == UCT_RDMA_BYE && (work.flags & UCT_RDMA_INLINE)) {
        sge.address = &bye;
    }
    post_control(conn, &work, kind == UCT_RDMA_BYE ? UCT_RDMA_ID_BYE : UCT_RDMA_ID_CONTROL);
}

/* The peer's adapter answers a probe, so a process that is only stopped passes. */
void uct_rdma_send_probe(uct_rdma_conn_t *conn)
{
    uct_rdma_work_t work = {.opcode = uct_rdma_port_of(conn)->backend->probe};

    post_control(conn, &work, UCT_RDMA_ID_CONTROL);
}

void uct_rdma_return_credits(uct_rdma_conn_t *conn)
{
    uint32_t half = ucs_div_round_up(conn->lanes[0].rail->window, 2);

    while (conn->owed >= half && conn->controls < UCT_RDMA_CONTROLS &&
           conn->state == UCT_RDMA_READY && !conn->is_closed) {
        conn->owed -= half;
        uct_rdma_send_control(conn, UCT_RDMA_CREDIT);
    }
}

ucs_status_t uct_rdma_ring_refill(uct_rdma_conn_t *conn)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);
    uct_rdma_receive_t receives[UCT_RDMA_BATCH];

    while (conn->ring.spent > 0) {
        unsigned count = ucs_min(conn->ring.spent, (uint32_t)UCT_RDMA_BATCH);

        for (unsigned i = 0; i < count; i++) {
            char *buffer = conn->ring.block.memory + (size_t)conn->ring.next * port->stride;

            conn->ring.next = conn->ring.next + 1 == conn->ring.size ? 0 : conn->ring.next + 1;
            receives[i] = (uct_rdma_receive_t){
                .id = (uintptr_t)buffer,
                .sge = {buffer, port->base.caps.max_bcopy + sizeof(uct_rdma_header_t),
                        conn->ring.block.region.local_key}};
        }
        ucs_status_t status = port->backend->qp_receive(conn->lanes[0].qp, receives, count);
        if (status != UCS_OK) {
            return status;
        }
        conn->ring.spent -= count;
    }
    conn->owed += conn->ring.spent_data;
    conn->ring.spent_data = 0;
    return UCS_OK;
}

/* A spare buffer goes back at once: the next send can make the peer need it again. */
static void release_buffer(uct_rdma_conn_t *conn, bool was_data)
{
    if (conn->ring.size == 0) {
        conn->owed += was_data;
        return;
    }
    conn->ring.spent++;
    conn->ring.spent_data += was_data;
    if (conn->state <= UCT_RDMA_READY && (!was_data || conn->ring.spent >= UCT_RDMA_BATCH ||
                                          conn->ring.spent >= conn->lanes[0].rail->window / 4)) {
        ucs_status_t status = uct_rdma_ring_refill(conn);

        if (status != UCS_OK) {
            uct_rdma_conn_break(conn, status);
        }
    }
}

void uct_rdma_receive(uct_rdma_conn_t *conn, const void *buffer, uint32_t length)
{
    const uct_rdma_header_t header = *(const uct_rdma_header_t *)buffer;
    const uct_upcalls_t *upcalls = conn->base.port->upcalls;

    conn->is_live = true;
    /* A peer sends only by a path that it has proved. */
    if (ucs_unlikely(!conn->lanes[0].is_proved) &&
        (conn->state == UCT_RDMA_ACCEPTED || conn->state == UCT_RDMA_READY)) {
        uct_rdma_conn_trust(conn);
    }
    if (ucs_unlikely(length < sizeof(header) || header.kind > UCT_RDMA_DATA ||
                     header.id >= UCT_ID_COUNT || header.credits > conn->unreturned)) {
        ucs_warn_limited("a peer on %s sent a malformed message, and is disconnected",
                         conn->base.device);
        uct_rdma_conn_break(conn, UCS_ERR_IO_ERROR);
        conn->is_garbled = true;
    }
    if (ucs_unlikely(conn->is_closed || conn->is_garbled)) {
        if (header.kind == UCT_RDMA_BYE) {
            uct_rdma_conn_break(conn, UCS_ERR_CONNECTION_RESET);
        }
        return;
    }
    /* Even if it has broken since, for the sake of the messages that arrived. */
    if (ucs_unlikely(!conn->is_owned)) {
        conn->is_owned = true;
        upcalls->accepted(&conn->base);
        conn->base.acceptor = NULL;
    }
    set_unreturned(conn, conn->unreturned - header.credits);
    if (header.credits > 0 && conn->state == UCT_RDMA_READY) {
        conn->credits += header.credits;
        uct_rdma_conn_nudge(conn);
    }

    if (ucs_likely(header.kind == UCT_RDMA_DATA)) {
        upcalls->recv[header.id](&conn->base, (const uct_rdma_header_t *)buffer + 1,
                                 length - sizeof(header));
    } else if (header.kind == UCT_RDMA_BYE) {
        conn->has_heard_bye = true;
        uct_rdma_conn_break(conn, UCS_ERR_CONNECTION_RESET);
    }
    release_buffer(conn, header.kind == UCT_RDMA_DATA);
    uct_rdma_return_credits(conn);
}
