/* Checking a message's first frame, and steering the payload that follows it into its request. */
#include <ucp/proto/rndv.h>

/* Lets the transport read the next bytes straight into the user's buffer. */
static void ucp_recv_aim(ucp_peer_t *peer, uct_conn_t *conn)
{
    ucp_request_t *req = peer->rx.request;

    conn->sink.length = 0;
    if (req->result == UCS_OK && req->dt.memory_type != UCS_MEMORY_TYPE_HOST) {
        conn->sink.length = ucp_staged_span(req, peer->rx.left, &conn->sink.buffer);
    } else if (req->result == UCS_OK && req->dt.kind != UCP_DATATYPE_GENERIC) {
        conn->sink.length = ucs_min(ucp_dt_span(&req->dt, &conn->sink.buffer), peer->rx.left);
    }
}

void ucp_recv_fill(ucp_peer_t *peer, ucp_lane_t *lane, ucp_request_t *req)
{
    ucs_assert(peer->rx.request == NULL && peer->rx.left != 0);
    ucp_request_ref(req);
    peer->rx.request = req;
    if (lane != NULL && lane->source != NULL) {
        ucp_recv_aim(peer, lane->conn);
    }
}

void ucp_recv_begin(ucp_request_t *req, const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;

    if (envelope->length > ucp_dt_left(&req->dt)) {
        ucp_request_note(req, UCS_ERR_MESSAGE_TRUNCATED);
    }
    if (envelope->flags & UCP_ENVELOPE_RNDV) {
        ucp_rndv_receive(req, arrival);
        return;
    }
    if (envelope->flags & UCP_ENVELOPE_SYNC) {
        ucp_peer_answer(arrival->peer, UCP_ID_ACK, envelope->send_id, UCS_OK, req);
    }
    ucp_recv_unpack(req, arrival->data, arrival->data_length);
    if (arrival->data_length < envelope->length) {
        ucp_recv_fill(arrival->peer, arrival->lane, req);
    }
}

/* Checks and takes apart what follows an envelope, and passes the message on. */
static void ucp_recv_arrive(ucp_arrival_t *arrival, const char *data, size_t length, bool whole)
{
    ucp_envelope_t *envelope = &arrival->envelope;
    bool rndv = envelope->flags & UCP_ENVELOPE_RNDV;
    size_t header_start = ucp_wire_keys_size(envelope->key_length);
    size_t data_start = header_start + ucp_wire_pad(ucp_wire_header_length(envelope));

    envelope->length = whole ? length - data_start : envelope->length;
    size_t eager = rndv ? 0 : envelope->length;
    if (arrival->peer->rx.left != 0 || envelope->kind > UCP_ID_STREAM || data_start > length ||
        envelope->key_length > (rndv ? UCT_PACKED_KEY_MAX : 0) ||
        ucp_wire_header_length(envelope) > UCP_AM_HEADER_MAX || length - data_start > eager ||
        eager > UCP_EAGER_MAX || envelope->length > UCP_MESSAGE_MAX) {
        ucp_lane_refuse(arrival->lane, "a malformed envelope");
        return;
    }
    if (envelope->kind != UCP_ID_AM && !ucp_flow_charge(arrival->lane, eager)) {
        return;
    }
    arrival->keys = data;
    arrival->header = data + header_start;
    arrival->data = data + data_start;
    arrival->data_length = length - data_start;
    arrival->peer->rx.left = eager - arrival->data_length; /* Dropped if no request takes it. */
    ucs_trace("%s of %llu bytes arrived by %s, word 0x%llx", rndv ? "announcement" : "message",
              (unsigned long long)envelope->length, arrival->lane->port->uct->tl->name,
              (unsigned long long)envelope->word);
    arrival->lane->worker->proto->receivers[envelope->kind].arrive(arrival);
}

void ucp_recv_on_whole(uct_conn_t *conn, const void *data, size_t length, ucp_message_id_t kind)
{
    ucp_arrival_t arrival; /* Clearing all of it would take as long as the rest of this. */

    arrival.envelope = (ucp_envelope_t){.kind = kind};
    arrival.lane = conn->owner;
    arrival.peer = ucp_peer_receive(conn, data, length, &arrival.envelope.word, sizeof(uint64_t));
    if (arrival.peer != NULL) {
        ucp_recv_arrive(&arrival, (const char *)data + sizeof(uint64_t), length - sizeof(uint64_t),
                        true);
    }
}

void ucp_recv_on_envelope(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_arrival_t arrival;

    arrival.lane = conn->owner;
    arrival.peer = ucp_peer_receive(conn, data, length, &arrival.envelope, sizeof(ucp_envelope_t));
    if (arrival.peer != NULL) {
        ucp_recv_arrive(&arrival, (const char *)data + sizeof(ucp_envelope_t),
                        length - sizeof(ucp_envelope_t), false);
    }
}

void ucp_recv_unpack_cut(ucp_peer_t *peer, ucp_request_t *req, const char *data, size_t length,
                         bool as_sent)
{
    if (ucs_unlikely(req->dt.memory_type != UCS_MEMORY_TYPE_HOST)) {
        ucp_staged_unpack(req, data, length, peer->rx.left);
        return;
    }
    if (ucs_unlikely(peer->carried != 0)) {
        size_t part = ucs_min(length, (size_t)UCP_GRAIN - peer->carried);
        memcpy(peer->carry + peer->carried, data, part);
        peer->carried += part;
        if (peer->carried < UCP_GRAIN && !as_sent) {
            return;
        }
        ucp_recv_unpack(req, peer->carry, peer->carried);
        data += part;
        length -= part;
    }
    peer->carried = as_sent || req->dt.kind != UCP_DATATYPE_GENERIC ? 0 : length % UCP_GRAIN;
    length -= peer->carried;
    ucs_copy_small(peer->carry, data + length, peer->carried % UCP_GRAIN);
    ucp_recv_unpack(req, data, length);
}

static void ucp_recv_payload(uct_conn_t *conn, const void *data, size_t length, bool as_sent)
{
    ucp_lane_t *lane = conn->owner;
    ucp_peer_t *peer = lane->source;

    if (ucs_unlikely(peer == NULL || length > peer->rx.left)) {
        ucp_lane_refuse(lane, "more payload than it had announced");
        return;
    }
    ucp_request_t *req = peer->rx.request;
    peer->rx.left -= length;
    if (req == NULL) {
        return;
    }
    ucp_recv_unpack_cut(peer, req, data, length, as_sent || peer->rx.left == 0);
    if (peer->rx.left != 0) {
        ucp_recv_aim(peer, conn);
        return;
    }
    /* Only one that asked for segments is tracked. */
    if ((req->flags & UCP_REQUEST_TRACKED) && req->awaits != 0 && req->rndv.left == 0) {
        ucp_peer_answered(req, UCS_OK);
    }
    ucp_peer_stop_filling(peer, UCS_OK);
}

void ucp_recv_on_piece(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_recv_payload(conn, data, length, true);
}

void ucp_recv_on_bulk(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_recv_payload(conn, data, length, false);
}
