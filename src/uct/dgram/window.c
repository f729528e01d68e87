/*
 * The sending half of a connection: numbering packets, taking acknowledgements, and resending.
 *
 * A packet is lost once three later ones have arrived, or when no acknowledgement has come for
 * twice the round trip. The window grows by one for each acknowledged packet up to a threshold,
 * and then by one a round trip. A loss halves it, and a timeout shuts it to one.
 */
#include <uct/dgram/port.h>

#include <stdlib.h>

enum {
    LATER_ARRIVALS = 3,
    /* Longer than a peer's service thread takes to stand in for a user who has just left. */
    RESEND_MIN = 4,
    BACKOFF_MAX = 6,
    /* The timeouts after which the peer is asked, by address, whether it knows the connection. */
    BACKOFF_TO_ASK = 2
};

void uct_dgram_no_memory(uct_dgram_conn_t *conn)
{
    ucs_warn_limited("out of memory for a datagram, so its connection ends; free some");
    uct_dgram_conn_fail(conn, UCS_ERR_NO_MEMORY);
}

uct_dgram_record_t *uct_dgram_record_new(uct_dgram_conn_t *conn, uct_dgram_kind_t kind, unsigned id,
                                         size_t length)
{
    uct_dgram_record_t *record = malloc(sizeof(*record) + length);

    if (ucs_unlikely(record == NULL)) {
        uct_dgram_no_memory(conn);
        return NULL;
    }
    *record = (uct_dgram_record_t){.length = length, .flags = kind, .id = id};
    return record;
}

/* What keeping an answer costs, by which a peer that asks and never acknowledges is bounded. */
static uint32_t weight_of(const uct_dgram_record_t *record)
{
    return record->flags == UCT_DGRAM_ANSWER ? sizeof(*record) + record->length : 0;
}

void uct_dgram_enqueue(uct_dgram_conn_t *conn, uct_dgram_record_t *record)
{
    uct_dgram_append(&conn->unacked, record);
    conn->record_count++;
    conn->answering += weight_of(record);
    if (conn->unsent == NULL) {
        conn->unsent = record;
        record->number = conn->sent;
    }
}

void uct_dgram_enqueue_copy(uct_dgram_conn_t *conn, uct_dgram_kind_t kind, unsigned id,
                            const void *bytes, size_t length)
{
    uct_dgram_record_t *record = uct_dgram_record_new(conn, kind, id, length);

    if (record != NULL) {
        if (length > 0) {
            memcpy(record->bytes, bytes, length);
        }
        uct_dgram_enqueue(conn, record);
    }
}

/* The number after a record's last packet. */
static uint32_t end_of(const uct_dgram_conn_t *conn, const uct_dgram_record_t *record)
{
    return record->number +
           (record->length <= conn->payload ? 1 : ucs_div_round_up(record->length, conn->payload));
}

static uint64_t first_bits(uint32_t count)
{
    return count >= UCT_DGRAM_WINDOW ? UINT64_MAX : UCS_MASK(count);
}

/* The packets that may still be on their way. */
static uint64_t in_flight(const uct_dgram_conn_t *conn)
{
    return first_bits(conn->sent - conn->acked) & ~conn->arrived & ~conn->lost;
}

static bool window_is_open(const uct_dgram_conn_t *conn)
{
    return (conn->arrived | conn->lost) == 0 ? conn->sent - conn->acked < conn->window
                                             : __builtin_popcountll(in_flight(conn)) < conn->window;
}

static bool has_new_packet(const uct_dgram_conn_t *conn)
{
    return conn->unsent != NULL && conn->sent - conn->acked < UCT_DGRAM_WINDOW;
}

static bool is_waiting(const uct_dgram_conn_t *conn)
{
    return conn->unacked.first != NULL || !conn->is_confirmed || conn->is_probing ||
           (conn->wants_writable && !uct_dgram_has_credit(conn));
}

/* With a part that differs between connections, so that those who lost together part ways. */
static uint32_t resend_time(const uct_dgram_conn_t *conn)
{
    uint32_t now = conn->port->now;
    uint32_t delay = (RESEND_MIN + conn->round_trip / 4) << conn->backoff;

    delay = ucs_min(delay, (uint32_t)UCT_DGRAM_SECOND * 2 / 3);
    return now + delay + (uint32_t)(ucs_hash_mix(conn->id.key + now) & 0xff) * delay / 512;
}

void uct_dgram_await(uct_dgram_conn_t *conn)
{
    if (!conn->is_timing) {
        uct_dgram_start_ticking(conn->port);
        conn->is_timing = true;
        conn->backoff = 0;
        conn->waiting_since = conn->port->now;
        conn->resend_at = resend_time(conn);
        uct_dgram_schedule(conn, conn->resend_at);
    }
}

uct_dgram_slot_t *uct_dgram_claim(uct_dgram_conn_t *conn)
{
    uct_dgram_slot_t *slot = uct_dgram_rail_slot(conn->rail);

    if (ucs_unlikely(slot == NULL)) {
        uct_dgram_starve(conn);
    }
    return slot;
}

void uct_dgram_stamp(uct_dgram_conn_t *conn, void *packet, unsigned flags, size_t length)
{
    uint32_t taken = uct_dgram_load(&conn->taken);

    *(uct_dgram_header_t *)packet = (uct_dgram_header_t){.conn = conn->peer_id,
                                                         .early = conn->early_mask,
                                                         .ack = conn->expected,
                                                         .taken = taken,
                                                         .length = length,
                                                         .flags = flags};
    uct_dgram_store(&conn->told_taken, taken);
    conn->owed = 0;
    conn->must_ack = false;
}

/* Sends the first lost packet, or else a new one. */
static void send_numbered(uct_dgram_conn_t *conn, uct_dgram_slot_t *slot)
{
    uct_dgram_record_t *record = conn->unsent;
    uint32_t number = conn->sent;
    bool asks = conn->lost != 0;

    if (ucs_unlikely(conn->lost != 0)) {
        unsigned place = __builtin_ctzll(conn->lost);

        number = conn->acked + place;
        conn->lost &= ~UCS_BIT(place);
        conn->resent |= UCS_BIT(place);
        conn->rail->counts.resent++;
        record = conn->unacked.first;
        while (!uct_dgram_is_before(number, end_of(conn, record))) {
            record = record->next;
        }
    } else if (++conn->sent == end_of(conn, record) && (conn->unsent = record->next) != NULL) {
        conn->unsent->number = conn->sent;
    }
    uct_dgram_await(conn);
    if (!conn->is_sampling) {
        conn->is_sampling = true;
        conn->sampled = number;
        conn->sampled_at = conn->port->now;
    }

    size_t offset = (size_t)(number - record->number) * conn->payload;
    size_t length = ucs_min(record->length - offset, (size_t)conn->payload);
    uct_dgram_header_t *header = (uct_dgram_header_t *)slot->buffer;
    asks |= !window_is_open(conn) || (conn->flushes.first != NULL && conn->unsent == NULL);
    uct_dgram_stamp(conn, header,
                    record->flags | (offset + length < record->length ? UCT_DGRAM_MORE : 0) |
                        (asks ? UCT_DGRAM_ASK : 0),
                    length);
    header->number = slot->number = number;
    header->id = record->id;
    slot->conn = conn->id.key;
    memcpy(header + 1, (char *)record->bytes + offset, length);
    uct_dgram_rail_send(conn->rail, &conn->target);
}

/* Returns false if there is no slot. */
static bool send_bare(uct_dgram_conn_t *conn, unsigned flags)
{
    uct_dgram_slot_t *slot = uct_dgram_claim(conn);

    if (slot != NULL) {
        uct_dgram_stamp(conn, slot->buffer, flags, 0);
        uct_dgram_slot_assign(slot, conn, UCT_DGRAM_USE_PLAIN);
        uct_dgram_rail_send(conn->rail, &conn->target);
    }
    return slot != NULL;
}

void uct_dgram_pump(uct_dgram_conn_t *conn)
{
    uct_dgram_slot_t *slot;

    if (ucs_unlikely(conn->must_greet) && conn->status == UCS_OK) {
        uct_dgram_greet(conn);
    }
    if (ucs_unlikely(!conn->is_open || conn->status != UCS_OK)) {
        return;
    }
    if (ucs_unlikely(conn->ops != NULL)) {
        uct_dgram_ops_feed(conn);
    }
    while ((conn->lost != 0 || has_new_packet(conn)) && window_is_open(conn) &&
           (slot = uct_dgram_claim(conn)) != NULL) {
        send_numbered(conn, slot);
    }
    while (ucs_unlikely(conn->must_say_leaving > 0) && send_bare(conn, UCT_DGRAM_LEAVING)) {
        conn->must_say_leaving--;
    }
    if (conn->must_ack) {
        send_bare(conn, UCT_DGRAM_ACK | (conn->is_probing ? UCT_DGRAM_ASK : 0));
    }
}

void uct_dgram_probe(uct_dgram_conn_t *conn)
{
    if (conn->is_open && conn->status == UCS_OK) {
        conn->is_probing = conn->must_ack = true;
        uct_dgram_await(conn);
        uct_dgram_pump(conn);
    }
}

/* Once for all the losses of one round trip. */
static void back_off(uct_dgram_conn_t *conn)
{
    if (!uct_dgram_is_before(conn->acked, conn->recovered)) {
        conn->recovered = conn->sent;
        conn->window = conn->threshold = ucs_max(conn->window / 2, 2);
        conn->growth = 0;
    }
}

static void grow(uct_dgram_conn_t *conn, uint32_t count)
{
    if (conn->window < conn->threshold) {
        conn->window = ucs_min(conn->window + count, (uint32_t)conn->threshold);
    } else if (conn->window < UCT_DGRAM_WINDOW && (conn->growth += count) >= conn->window) {
        conn->growth = 0;
        conn->window++;
    }
}

/* A packet that was resent is timed from its first sending, which errs towards patience. */
static void sample_round_trip(uct_dgram_conn_t *conn)
{
    if (conn->is_sampling && uct_dgram_is_before(conn->sampled, conn->acked)) {
        uint32_t ticks = conn->port->now - conn->sampled_at;

        conn->is_sampling = false;
        conn->round_trip += ucs_min(ticks, (uint32_t)UCT_DGRAM_SECOND);
        conn->round_trip -= ucs_div_round_up(conn->round_trip, 8);
    }
}

static void advance(uct_dgram_conn_t *conn, uint32_t count)
{
    uint64_t *masks[] = {&conn->arrived, &conn->lost, &conn->resent};

    for (size_t i = 0; i < ucs_static_array_size(masks); i++) {
        *masks[i] = count == UCT_DGRAM_WINDOW ? 0 : *masks[i] >> count;
    }
    conn->acked += count;
    while (conn->unacked.first != conn->unsent &&
           !uct_dgram_is_before(conn->acked, end_of(conn, conn->unacked.first))) {
        uct_dgram_record_t *record = uct_dgram_shift(&conn->unacked);

        conn->record_count--;
        conn->answering -= weight_of(record);
        conn->delivered += record->is_counted;
        free(record);
    }
    if (!uct_dgram_is_before(conn->acked, conn->recovered)) {
        conn->recovered = conn->acked;
    }
    grow(conn, count);
    sample_round_trip(conn);
    conn->backoff = 0;
    conn->resend_at = resend_time(conn);
    uct_dgram_schedule(conn, conn->is_closed && conn->unacked.first == NULL ? conn->port->now + 1
                                                                            : conn->resend_at);
}

static void find_losses(uct_dgram_conn_t *conn)
{
    uint64_t later = conn->arrived;

    for (unsigned i = 1; i < LATER_ARRIVALS && later != 0; i++) {
        later &= ~UCS_BIT(63 - __builtin_clzll(later));
    }
    uint64_t lost =
        later == 0 ? 0 : in_flight(conn) & ~conn->resent & UCS_MASK(63 - __builtin_clzll(later));
    if (lost != 0) {
        conn->lost |= lost;
        back_off(conn);
    }
}

void uct_dgram_on_ack(uct_dgram_conn_t *conn, const uct_dgram_header_t *header)
{
    uint32_t count = header->ack - conn->acked;
    uint32_t taken = uct_dgram_load(&conn->peer_taken);
    bool has_news =
        header->taken != taken && header->taken - taken <= uct_dgram_load(&conn->charged) - taken;

    if (has_news) {
        uct_dgram_store(&conn->peer_taken, header->taken);
    }
    /* An older one is far out of this range. */
    if (count <= conn->sent - conn->acked) {
        if (count > 0) {
            advance(conn, count);
            has_news = true;
        }
        if (ucs_unlikely(header->early != 0)) {
            conn->arrived |= header->early & first_bits(conn->sent - conn->acked) & ~UCS_BIT(0);
            conn->lost &= ~conn->arrived;
            if (!conn->rail->queue->reorders) {
                find_losses(conn);
            }
        }
        /* A peer that answers, and never takes a packet, is no better than a dead one. */
        if (count > 0 || conn->acked == conn->sent) {
            conn->waiting_since = conn->port->now;
            conn->is_silent = false;
        }
    }
    conn->was_heard = true;
    conn->is_probing = false;
    conn->is_timing &= is_waiting(conn);
    conn->may_write |= has_news && conn->wants_writable && uct_dgram_has_credit(conn);
    if (conn->may_write ||
        (conn->flushes.first != NULL && conn->flushes.first->ticket <= conn->delivered)) {
        uct_dgram_conn_nudge(conn);
    }
}

void uct_dgram_on_refusal(uct_dgram_conn_t *conn, uint32_t number)
{
    uint32_t place = number - conn->acked;

    /* It goes again with the next acknowledgement, or the timeout. */
    if (place < conn->sent - conn->acked && !UCS_BIT_GET(conn->arrived, place)) {
        conn->lost |= UCS_BIT(place);
        back_off(conn);
    }
}

static void on_timeout(uct_dgram_conn_t *conn)
{
    uint32_t silence = conn->port->now - conn->waiting_since;

    if (atomic_load(&conn->rail->nic->dead)) {
        uct_dgram_conn_fail(conn, conn->is_open ? UCS_ERR_NO_DEVICE : UCS_ERR_UNREACHABLE);
    }
    if (conn->status == UCS_OK) {
        uct_dgram_judge(conn);
    }
    if (conn->status != UCS_OK) {
        return;
    }
    if (conn->peer_address != NULL && silence >= UCT_DGRAM_PATIENCE) {
        uct_dgram_try_pair(conn, conn->pair + 1);
    }
    if (conn->acked != conn->sent) {
        back_off(conn);
        conn->window = 1;
        conn->lost |= in_flight(conn);
        conn->resent = 0;
    } else if (conn->is_open) {
        conn->is_probing = conn->must_ack = true;
    }
    conn->must_greet = conn->is_open ? !conn->is_confirmed || conn->backoff >= BACKOFF_TO_ASK
                                     : conn->peer_address != NULL;
    conn->backoff = ucs_min(conn->backoff + 1, BACKOFF_MAX);
    conn->resend_at = resend_time(conn);
}

void uct_dgram_on_timer(uct_dgram_conn_t *conn)
{
    conn->is_timing &= conn->status == UCS_OK && is_waiting(conn);
    if (conn->is_timing && !uct_dgram_is_before(conn->port->now, conn->resend_at)) {
        on_timeout(conn);
    }
    bool is_over = conn->status != UCS_OK;
    if (conn->is_closed ? is_over || conn->unacked.first == NULL
                        : is_over && !conn->is_owned && !conn->is_findable) {
        uct_dgram_conn_free(conn);
        return;
    }
    conn->must_ack |= conn->owed > 0;
    uct_dgram_pump(conn);
    if (conn->is_timing && !is_over) {
        uct_dgram_schedule(conn, conn->resend_at);
    }
}
