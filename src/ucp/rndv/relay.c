/*
 * The other way for two ends on one host to share a long copy. The end that has the data sends it
 * through the lane, piece by piece from the back, and the other claims each piece as it arrives. If
 * either stops, the leader copies the rest between the processes as usual.
 *
 * That is two copies in place of the kernel's one, but they run side by side and pin no pages.
 * Which way wins can change from second to second, so each lane times both.
 */
#include <ucp/rndv/claims.h>

#include <ucs/sys/clock.h>

enum {
    /*
     * How long an end waits for a sign of the other. A leader, who could copy by itself, is hasty
     * unless long messages are crossing, which keeps the other end busy between its signs.
     */
    UCP_RELAY_HASTE_NS = 10000,
    UCP_RELAY_PATIENCE_NS = 100000,
    UCP_RELAY_PIECES_PER_TURN = 16,
    UCP_RELAY_RUN = 8 * 1024 * 1024,
    /* A longer transfer leaves the caches, and then two copies gain nothing. */
    UCP_RELAY_LENGTH_MAX = 8 * 1024 * 1024,
    UCP_RELAY_GAP_FACTOR = 6
};

/* Choosing. */

static ucp_gauge_t *ucp_relay_gauge(const ucp_request_t *req)
{
    return &req->lane->relay.gauges[req->rndv.role->has_data];
}

static size_t ucp_relay_piece_units(const ucp_request_t *req)
{
    return (req->lane->conn->port->caps.max_bcopy - sizeof(ucp_relay_t)) /
           ucp_claims_unit(req->rndv.length);
}

bool ucp_relay_choose(ucp_request_t *req)
{
    const ucp_settings_t *settings = &req->worker->context->settings;
    bool wanted = settings->relay == UCS_CONFIG_ON;

    if (settings->relay == UCS_CONFIG_AUTO && settings->rndv_scheme == UCP_RNDV_SCHEME_AUTO) {
        wanted = ucp_relay_gauge(req)->second && req->rndv.length <= UCP_RELAY_LENGTH_MAX;
    }
    req->rndv.begun_ns = ucs_clock_ns();
    return wanted && ucp_relay_piece_units(req) != 0;
}

void ucp_relay_judge(ucp_request_t *req)
{
    ucp_gauge_t *gauge = ucp_relay_gauge(req);
    uint64_t now_ns = ucs_clock_ns(), since_last_ns = now_ns - req->lane->relay.ended_ns;

    req->lane->relay.ended_ns = now_ns;
    if (req->rndv.relay == gauge->second && req->rndv.length <= UCP_RELAY_LENGTH_MAX) {
        /* A short gap counts too: where the bytes land changes how fast the program reads them. */
        ucp_gauge_add(gauge, UCP_RELAY_RUN, req->rndv.length,
                      ucs_min(since_last_ns, UCP_RELAY_GAP_FACTOR * (now_ns - req->rndv.begun_ns)));
    }
}

/* Moving pieces. */

void ucp_relay_start(ucp_request_t *req)
{
    req->rndv.relay = true;
    req->rndv.unsent = ucs_div_round_up(req->rndv.length, ucp_claims_unit(req->rndv.length));
    req->rndv.heard = 0;
}

/* Keeps the request's buffer in place until ucp_relay_unpin. Returns false if it has gone. */
static bool ucp_relay_pin(ucp_request_t *req, ucp_mem_h *pin_p)
{
    *pin_p = req->rndv.role->pin != NULL ? req->rndv.role->pin(req) : NULL;
    return req->rndv.role->pin == NULL || *pin_p != NULL;
}

static void ucp_relay_unpin(const ucp_request_t *req, ucp_mem_h pin)
{
    if (pin != NULL) {
        req->rndv.role->unpin(pin);
    }
}

static bool ucp_relay_send(ucp_request_t *req, bool leads)
{
    uct_conn_t *conn = req->lane->conn;
    size_t unit = ucp_claims_unit(req->rndv.length), units = ucp_relay_piece_units(req);
    ucp_relay_t relay = {.first = req->rndv.unsent - ucs_min((size_t)req->rndv.unsent, units),
                         .generation = req->rndv.generation,
                         .from_leader = leads};
    size_t start = relay.first * unit;
    size_t length = ucs_min(req->rndv.unsent * unit, req->rndv.length) - start;
    void *buffer;

    if (units == 0 || length == 0 ||
        conn->ops.reserve(conn, sizeof(relay) + length, &buffer) != UCS_OK) {
        return false;
    }
    ucp_dt_t rest;
    ucp_dt_start_contig(&rest, (char *)req->dt.buffer + start, length);
    ucp_lane_pack(req->lane, &rest, (ucp_relay_t *)buffer + 1, length);
    memcpy(buffer, &relay, sizeof(relay));
    conn->ops.commit(conn, UCP_ID_RELAY, sizeof(relay) + length);
    req->rndv.unsent = relay.first;
    return true;
}

ucp_turn_t ucp_relay_turn(ucp_request_t *req, bool leads)
{
    ucp_lane_t *lane = req->lane;
    ucp_claims_t claims;
    unsigned sent = 0;

    if (!ucp_claims_load(req, &claims) || lane->state == UCP_LANE_FAILED) {
        return UCP_TURN_OVER;
    }
    if (!leads && !claims.joined) {
        ucp_claims_t next = claims;
        next.joined = 1;
        atomic_compare_exchange_strong(ucp_claims_word(req), &claims.word, next.word);
        return UCP_TURN_WORKED;
    }

    /* Nothing is sent to a helper that has not joined, whose ring it would only fill. */
    ucp_mem_h pin;
    if (req->rndv.role->has_data && claims.joined && ucp_relay_pin(req, &pin)) {
        while (req->rndv.unsent > claims.front && sent < UCP_RELAY_PIECES_PER_TURN &&
               ucp_relay_send(req, leads)) {
            sent++;
        }
        ucp_relay_unpin(req, pin);
    }
    if (!leads && req->rndv.role->has_data && req->rndv.unsent <= claims.front) {
        return UCP_TURN_OVER;
    }

    uint64_t now_ns = ucs_clock_ns();
    claims.front = leads ? 0 : claims.front; /* Its own chunks are no sign of the other end. */
    if (sent != 0 || claims.word != req->rndv.heard) {
        req->rndv.heard = claims.word;
        req->rndv.heard_ns = now_ns;
    }
    if (sent != 0) {
        return UCP_TURN_WORKED;
    }
    uint64_t patience_ns =
        leads && ucs_list_is_empty(&lane->awaiting) ? UCP_RELAY_HASTE_NS : UCP_RELAY_PATIENCE_NS;
    return now_ns - req->rndv.heard_ns < patience_ns ? UCP_TURN_WAITING : UCP_TURN_OVER;
}

/* Claims and copies what the leader has left of a piece, if it is the next from the back. */
static void ucp_relay_take(ucp_request_t *req, bool leads, size_t first, const char *piece,
                           size_t length)
{
    size_t unit = ucp_claims_unit(req->rndv.length), end = first * unit + length;
    ucp_claims_t seen, next;

    do {
        if (!ucp_claims_load(req, &seen) || seen.writing || first >= seen.back ||
            end != ucs_min((size_t)seen.back * unit, req->rndv.length)) {
            return;
        }
        next = seen;
        next.back = ucs_max(first, (size_t)seen.front);
        next.writing =
            !leads; /* Only the leader waits for a copy to end, or has to take it over. */
    } while (!atomic_compare_exchange_strong(ucp_claims_word(req), &seen.word, next.word));

    size_t start = ucs_min((size_t)next.back * unit, end);
    ucp_mem_h pin;
    bool copied = ucp_relay_pin(req, &pin);
    if (copied) {
        ucs_copy((char *)req->dt.buffer + start, piece + (start - first * unit), end - start);
        ucp_relay_unpin(req, pin);
    }
    if (!leads) {
        ucp_claims_t flag = {.writing = 1}, returned = {.back = copied ? 0 : seen.back - next.back};
        atomic_fetch_add(ucp_claims_word(req), returned.word - flag.word);
    }
}

void ucp_relay_on_piece(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_relay_t relay;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &relay, sizeof(relay));
    ucp_request_t *req;

    if (lane == NULL) {
        return;
    }
    /* A piece that comes too late, or after its helper has stopped, is the leader's to copy. */
    bool leads = !relay.from_leader;
    ucs_list_link_t *list = leads ? &lane->worker->reading : &lane->worker->helping;
    ucs_list_for_each (req, list, link) {
        if (req->lane == lane && req->rndv.relay && !req->rndv.role->has_data &&
            req->rndv.generation == relay.generation) {
            ucp_relay_take(req, leads, relay.first, (const char *)data + sizeof(relay),
                           length - sizeof(relay));
            return;
        }
    }
}
