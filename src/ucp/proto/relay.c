/*
 * The other way to share a long copy. The end that has the data sends it through the lane, piece by
 * piece from the back, and the other claims each piece as it arrives. If either stops, the leader
 * copies the rest between the processes as usual.
 *
 * That is two copies in place of the kernel's one, but they run side by side and pin no pages.
 * Streaming stores can make them quicker again between cores that share no cache. Which way wins
 * depends on that, on the processor, and on what the program does with the data. So it is timed,
 * and nothing that a program sees depends on it.
 */
#include <ucp/proto/copy.h>

#include <ucs/sys/clock.h>

enum {
    /*
     * How long an end waits for a sign of the other. A leader, who could copy by itself, is hasty
     * unless it has sends under way too, which keep the other end busy between its signs.
     */
    UCP_RELAY_HASTE_NS = 10000,
    UCP_RELAY_PATIENCE_NS = 100000,
    UCP_RELAY_PIECES_PER_TURN = 16,
    /* A longer copy leaves the caches, and then two copies gain nothing. */
    UCP_RELAY_LENGTH_MAX = 8 * 1024 * 1024,
    UCP_RELAY_GAP_FACTOR = 6
};

/* Choosing. */

static size_t ucp_relay_piece_units(const ucp_request_t *req)
{
    return (req->rndv.copy.lane->port->uct->caps.max_bcopy - sizeof(ucp_relay_t)) /
           ucp_claims_unit(req);
}

/* The way that the timing asks for, as far as the settings allow. */
static ucp_way_t ucp_relay_way(const ucp_request_t *req)
{
    const ucp_settings_t *settings = &req->worker->context->settings;
    const ucp_copy_t *copy = &req->rndv.copy;
    ucp_way_t way = copy->lane->copy->timings[copy->has_data].way;

    if (settings->relay == UCS_CONFIG_ON) {
        return way != UCP_WAY_KERNEL ? way : UCP_WAY_RELAY;
    }
    return settings->relay == UCS_CONFIG_AUTO && settings->rndv_scheme == UCP_RNDV_SCHEME_AUTO &&
                   req->rndv.length <= UCP_RELAY_LENGTH_MAX
               ? way
               : UCP_WAY_KERNEL;
}

ucp_way_t ucp_relay_choose(ucp_request_t *req)
{
    req->rndv.copy.begun_ns = ucs_clock_ns();
    return ucp_relay_piece_units(req) != 0 ? ucp_relay_way(req) : UCP_WAY_KERNEL;
}

void ucp_relay_learn(ucp_request_t *req)
{
    const ucp_copy_t *copy = &req->rndv.copy;
    ucp_copy_lane_t *lane = copy->lane->copy;
    uint64_t now_ns = ucs_clock_ns(), since_last_ns = now_ns - lane->ended_ns;

    lane->ended_ns = now_ns;
    /* A short gap counts too: where the bytes land changes how fast the program reads them. */
    if (req->rndv.length <= UCP_RELAY_LENGTH_MAX) {
        ucp_timing_learn(&lane->timings[copy->has_data], req->rndv.length,
                         ucs_min(since_last_ns, UCP_RELAY_GAP_FACTOR * (now_ns - copy->begun_ns)));
    }
}

/* Moving pieces. */

static bool ucp_relay_send(ucp_request_t *req)
{
    ucp_copy_t *copy = &req->rndv.copy;
    uct_conn_t *conn = copy->lane->conn;
    size_t unit = ucp_claims_unit(req), units = ucp_relay_piece_units(req);
    ucp_relay_t relay = {.first = copy->unsent - ucs_min((size_t)copy->unsent, units),
                         .generation = copy->generation,
                         .from_leader = copy->leads};
    size_t start = relay.first * unit;
    size_t length = ucs_min(copy->unsent * unit, req->rndv.length) - start;
    void *buffer;

    if (units == 0 || length == 0 ||
        conn->ops.reserve(conn, sizeof(relay) + length, &buffer) != UCS_OK) {
        return false;
    }
    if (copy->way == UCP_WAY_STREAMING && length >= UCS_COPY_PAGES_MIN) {
        ucs_copy_streaming((ucp_relay_t *)buffer + 1, (char *)req->dt.buffer + start, length);
    } else {
        ucs_copy((ucp_relay_t *)buffer + 1, (char *)req->dt.buffer + start, length);
    }
    memcpy(buffer, &relay, sizeof(relay));
    conn->ops.commit(conn, UCP_ID_RELAY, sizeof(relay) + length);
    copy->unsent = relay.first;
    return true;
}

ucp_turn_t ucp_relay_turn(ucp_request_t *req)
{
    ucp_copy_t *copy = &req->rndv.copy;
    ucp_claims_t claims;
    unsigned sent = 0;

    if (!ucp_claims_load(copy, &claims)) {
        return UCP_TURN_OVER;
    }
    if (!copy->leads && !claims.joined) {
        ucp_claims_t next = claims;
        next.joined = 1;
        atomic_compare_exchange_strong(copy->claims, &claims.word, next.word);
        return UCP_TURN_WORKED;
    }

    /* Nothing is sent to a helper that has not joined, whose ring it would only fill. */
    if (copy->has_data && claims.joined && ucp_copy_pin(req) == UCS_OK) {
        while (copy->unsent > claims.front && sent < UCP_RELAY_PIECES_PER_TURN &&
               ucp_relay_send(req)) {
            sent++;
        }
        ucp_copy_unpin(req);
    }
    if (!copy->leads && copy->has_data && copy->unsent <= claims.front) {
        return UCP_TURN_OVER;
    }

    uint64_t now_ns = ucs_clock_ns();
    claims.front =
        copy->leads ? 0 : claims.front; /* Its own chunks are no sign of the other end. */
    if (sent != 0 || claims.word != copy->heard) {
        copy->heard = claims.word;
        copy->heard_ns = now_ns;
    }
    if (sent != 0) {
        return UCP_TURN_WORKED;
    }
    bool hasty = copy->leads && ucs_list_is_empty(&req->peer->awaiting);
    return now_ns - copy->heard_ns < (hasty ? UCP_RELAY_HASTE_NS : UCP_RELAY_PATIENCE_NS)
               ? UCP_TURN_WAITING
               : UCP_TURN_OVER;
}

/* Claims and copies what the leader has left of a piece, if it is the next from the back. */
static void ucp_relay_take(ucp_request_t *req, size_t first, const char *piece, size_t length)
{
    ucp_copy_t *copy = &req->rndv.copy;
    size_t unit = ucp_claims_unit(req), end = first * unit + length;
    ucp_claims_t seen, next;

    do {
        if (!ucp_claims_load(copy, &seen) || seen.writing || first >= seen.back ||
            end != ucs_min((size_t)seen.back * unit, req->rndv.length)) {
            return;
        }
        next = seen;
        next.back = ucs_max(first, (size_t)seen.front);
        next.writing = !copy->leads; /* Only the leader has to wait for a chunk, or take it over. */
    } while (!atomic_compare_exchange_strong(copy->claims, &seen.word, next.word));

    size_t start = ucs_min((size_t)next.back * unit, end);
    ucs_status_t status = ucp_copy_pin(req);
    if (status == UCS_OK) {
        ucs_copy((char *)req->dt.buffer + start, piece + (start - first * unit), end - start);
        ucp_copy_unpin(req);
    }
    if (!copy->leads) {
        ucp_claims_end_chunk(copy, status == UCS_OK ? 0 : seen.back - next.back);
    } else if (copy->status == UCS_OK) {
        copy->status = status;
    }
}

void ucp_relay_on_piece(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_lane_t *lane = conn->owner;
    ucp_relay_t relay;
    ucp_request_t *req;

    if (ucp_peer_receive(conn, data, length, &relay, sizeof(relay)) == NULL) {
        return;
    }
    /* A piece that comes too late, or after its helper has stopped, is the leader's to copy. */
    ucp_proto_worker_t *proto = lane->worker->proto;
    ucs_list_link_t *list = relay.from_leader ? &proto->helping : &proto->leading;
    ucs_list_for_each (req, list, rndv.copy.link) {
        const ucp_copy_t *copy = &req->rndv.copy;
        if (copy->lane == lane && ucp_copy_is_relayed(copy) && !copy->has_data &&
            copy->generation == relay.generation) {
            ucp_relay_take(req, relay.first, (const char *)data + sizeof(relay),
                           length - sizeof(relay));
            return;
        }
    }
}
