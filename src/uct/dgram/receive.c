/* The receiving half of a connection: putting packets in order, acknowledging, and handing up. */
#include <uct/dgram/port.h>

#include <stdlib.h>

enum {
    /*
     * So many packets in each tick are acknowledged before they are handed up, since their owner
     * may then exit. In heavier traffic an acknowledgement waits to ride on an answer.
     */
    QUICK_ACKS = 4,
    ACK_INTERVAL = UCT_DGRAM_WINDOW / 4,
    STEPS_MAX = 16 /* The steps of a link are charged, but do not wait for credit. */
};

void uct_dgram_refuse(uct_dgram_conn_t *conn)
{
    ucs_warn_limited("a peer on %s sent a malformed datagram, and is disconnected: run the same "
                     "release of Weft at both ends",
                     uct_dgram_rail_name(conn->rail));
    uct_dgram_conn_fail(conn, UCS_ERR_IO_ERROR);
}

static void return_credit(uct_dgram_conn_t *conn, size_t length)
{
    uct_dgram_store(&conn->taken, uct_dgram_load(&conn->taken) + uct_dgram_cost(length));
}

void uct_dgram_hand_up(uct_dgram_conn_t *conn, unsigned id, const void *data, size_t length)
{
    return_credit(conn, length);
    conn->base.port->upcalls->recv[id](&conn->base, data, length);
    if (uct_dgram_load(&conn->taken) - uct_dgram_load(&conn->told_taken) >= UCT_DGRAM_CREDIT / 4) {
        uct_dgram_lock(conn);
        conn->must_ack = true;
        uct_dgram_pump(conn);
        uct_dgram_unlock(conn);
    }
}

/* Whether it ends a link, some of whose messages have yet to be handed up. */
static bool waits_for_link(const uct_dgram_conn_t *conn, const uct_dgram_record_t *record)
{
    uint32_t count;

    if (record->flags != UCT_DGRAM_BYE &&
        (record->flags != UCT_DGRAM_LINK || record->id != UCT_DGRAM_FIN)) {
        return false;
    }
    memcpy(&count, record->bytes, sizeof(count));
    return uct_dgram_is_before(conn->link_received, count);
}

void uct_dgram_deliver(uct_dgram_conn_t *conn)
{
    uct_dgram_record_t *last = conn->inbox.last;

    /* What arrives meanwhile waits for another turn. */
    for (bool is_done = false;
         !is_done && conn->inbox.first != NULL && !waits_for_link(conn, conn->inbox.first);) {
        uct_dgram_record_t *record = uct_dgram_shift(&conn->inbox);

        is_done = record == last;
        conn->held -= uct_dgram_cost(record->length);
        uct_dgram_unlock(conn);
        if (record->flags == UCT_DGRAM_MESSAGE) {
            uct_dgram_hand_up(conn, record->id, record->bytes, record->length);
        } else if (record->flags == UCT_DGRAM_LINK) {
            return_credit(conn, record->length);
            uct_dgram_on_step(conn, record);
        }
        free(record);
        uct_dgram_lock(conn);
    }
    if (conn->inbox.first != NULL && conn->link == NULL &&
        waits_for_link(conn, conn->inbox.first)) {
        uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET); /* They will never come. */
    }
}

static bool is_well_formed(const uct_dgram_conn_t *conn, const uct_dgram_record_t *record)
{
    size_t most = conn->port->rdma.base.caps.max_bcopy;

    if (conn->held >= UCT_DGRAM_CREDIT + STEPS_MAX + uct_dgram_cost(most)) {
        return false;
    }
    if (record->flags == UCT_DGRAM_MESSAGE) {
        return record->id < UCT_ID_COUNT;
    }
    if (record->flags == UCT_DGRAM_BYE || record->id == UCT_DGRAM_FIN) {
        return record->length == sizeof(uint32_t);
    }
    return record->id < UCT_DGRAM_FIN &&
           record->length == (record->id <= UCT_DGRAM_JOIN ? sizeof(uct_dgram_offer_t) : 0);
}

/* Adds a packet to the record that is arriving, and puts that in the inbox once it is whole. */
static void store(uct_dgram_conn_t *conn, unsigned flags, unsigned id, const void *data,
                  size_t length)
{
    size_t start = conn->partial != NULL ? conn->partial->length : 0;

    if (start + length > conn->port->rdma.base.caps.max_bcopy) {
        uct_dgram_refuse(conn);
        return;
    }
    uct_dgram_record_t *record = realloc(conn->partial, sizeof(*record) + start + length);
    if (record == NULL) {
        uct_dgram_no_memory(conn);
        return;
    }
    *record = (uct_dgram_record_t){
        .length = start + length, .flags = flags & UCT_DGRAM_KIND_MASK, .id = id};
    memcpy((char *)record->bytes + start, data, length);
    conn->partial = record;
    if (flags & UCT_DGRAM_MORE) {
        return;
    }
    if (!is_well_formed(conn, record)) {
        uct_dgram_refuse(conn);
        return;
    }
    conn->partial = NULL;
    conn->held += uct_dgram_cost(record->length);
    uct_dgram_append(&conn->inbox, record);
    uct_dgram_conn_nudge(conn);
}

static void count_packet(uct_dgram_conn_t *conn)
{
    conn->expected++;
    conn->early_mask >>= 1;
}

/* Acts on the next packet in order. */
static void take(uct_dgram_conn_t *conn, unsigned flags, unsigned id, const void *data,
                 size_t length)
{
    uct_dgram_kind_t kind = flags & UCT_DGRAM_KIND_MASK;

    count_packet(conn);
    if (conn->is_closed) {
        /* It goes on acknowledging, so that two ends that close at once can both finish. */
    } else if (kind <= UCT_DGRAM_BYE) {
        store(conn, flags, id, data, length);
    } else if (kind == UCT_DGRAM_ANSWER) {
        uct_dgram_on_answer(conn, id != 0, data, length);
    } else {
        uct_dgram_on_request(conn, kind, id, data, length);
    }
    if (kind == UCT_DGRAM_BYE) {
        conn->has_heard_bye = true;
        uct_dgram_send_reset(conn);
        uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
    }
}

/* With no memory it is dropped, and comes again. */
static void keep_early(uct_dgram_conn_t *conn, const uct_dgram_header_t *header)
{
    uct_dgram_record_t *record = malloc(sizeof(*record) + header->length), **at = &conn->early;

    if (record == NULL) {
        return;
    }
    while (*at != NULL && uct_dgram_is_before((*at)->number, header->number)) {
        at = &(*at)->next;
    }
    *record = (uct_dgram_record_t){.next = *at,
                                   .number = header->number,
                                   .length = header->length,
                                   .flags = header->flags,
                                   .id = header->id};
    memcpy(record->bytes, header + 1, header->length);
    *at = record;
    conn->early_mask |= UCS_BIT(header->number - conn->expected);
}

static void take_early(uct_dgram_conn_t *conn)
{
    while (conn->early != NULL && conn->early->number == conn->expected && conn->status == UCS_OK) {
        uct_dgram_record_t *record = conn->early;

        conn->early = record->next;
        conn->must_ack = true;
        take(conn, record->flags, record->id, record->bytes, record->length);
        free(record);
    }
}

static void owe_ack(uct_dgram_conn_t *conn)
{
    uint32_t now = conn->port->now;

    if (conn->quick_at != now) {
        conn->quick_at = now;
        conn->quick = 0;
    }
    conn->must_ack |= ++conn->owed >= ACK_INTERVAL || conn->quick < QUICK_ACKS;
    conn->quick += conn->quick < QUICK_ACKS;
    if (!conn->must_ack) {
        uct_dgram_schedule(conn, now + 1);
    }
}

/* Returns whether it is a message that the caller is to hand up, from where it is. */
static bool on_numbered(uct_dgram_conn_t *conn, const uct_dgram_header_t *header, bool in_progress)
{
    uint32_t place = header->number - conn->expected;

    if (ucs_unlikely(place >= UCT_DGRAM_WINDOW || UCS_BIT_GET(conn->early_mask, place))) {
        conn->must_ack = true; /* A repeat: the acknowledgement may have been lost. */
        return false;
    }
    /* Nothing may be acted on, or answered, before the path back is known. */
    if (ucs_unlikely(place > 0 || !conn->is_open)) {
        conn->must_ack |= !conn->rail->queue->reorders;
        owe_ack(conn);
        keep_early(conn, header);
        return false;
    }
    bool is_direct = in_progress && (header->flags & ~UCT_DGRAM_ASK) == UCT_DGRAM_MESSAGE &&
                     header->id < UCT_ID_COUNT && conn->is_announced && !conn->is_closed &&
                     conn->inbox.first == NULL && conn->partial == NULL;
    owe_ack(conn);
    if (is_direct) {
        count_packet(conn);
    } else {
        take(conn, header->flags, header->id, header + 1, header->length);
    }
    return is_direct;
}

void uct_dgram_receive(uct_dgram_rail_t *rail, const void *packet, uint32_t length,
                       bool in_progress)
{
    const uct_dgram_header_t *header = packet;
    uct_dgram_kind_t kind = header->flags & UCT_DGRAM_KIND_MASK;

    if (ucs_unlikely(header->length != length - sizeof(*header) || kind >= UCT_DGRAM_KINDS)) {
        return;
    }
    uct_dgram_conn_t *conn = ucs_unlikely(kind == UCT_DGRAM_HELLO)
                                 ? uct_dgram_on_hello(rail, header)
                                 : uct_dgram_find(rail->port, header->conn);
    if (ucs_unlikely(conn == NULL) && kind != UCT_DGRAM_HELLO &&
        uct_dgram_wake(rail->port, header->conn)) {
        conn = uct_dgram_find(rail->port, header->conn);
    }
    if (ucs_unlikely(conn == NULL || conn->status != UCS_OK)) {
        return;
    }
    if (ucs_unlikely(kind == UCT_DGRAM_RESET)) {
        uct_dgram_on_reset(conn, header);
        return;
    }
    if (ucs_unlikely(!conn->is_confirmed) && conn->is_open &&
        (kind != UCT_DGRAM_HELLO || (header->flags & UCT_DGRAM_OPEN) || conn->early != NULL)) {
        conn->is_confirmed = true;
        uct_dgram_conn_nudge(conn);
    }
    if (ucs_likely(conn->is_open)) {
        conn->must_ack |= kind != UCT_DGRAM_HELLO && (header->flags & UCT_DGRAM_ASK);
        uct_dgram_on_ack(conn, header);
    }
    conn->is_leaving |= kind == UCT_DGRAM_LEAVING;

    bool is_direct = kind >= UCT_DGRAM_MESSAGE && on_numbered(conn, header, in_progress);
    if (ucs_unlikely(conn->early != NULL) && conn->is_open) {
        take_early(conn);
    }
    uct_dgram_pump(conn);
    if (is_direct) {
        uct_dgram_unlock(conn);
        uct_dgram_hand_up(conn, header->id, header + 1, header->length);
        uct_dgram_lock(conn);
    }
}
