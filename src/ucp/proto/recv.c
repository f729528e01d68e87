/* Checking envelopes, and steering the payload that follows one into its request. */
#include <ucp/proto/recv.h>

#include <ucp/am/am.h>
#include <ucp/proto/flow.h>
#include <ucp/rndv/rndv.h>
#include <ucp/stream/stream.h>
#include <ucp/tag/tag.h>
#include <ucs/sys/math.h>

/* Lets the transport read the next bytes straight into the user's buffer. */
static void ucp_recv_aim(ucp_lane_t *lane)
{
    ucp_request_t *req = lane->filling;
    uct_conn_t *conn = lane->conn;

    conn->sink.length = 0;
    if (req != NULL && req->result == UCS_OK && req->dt.kind != UCP_DATATYPE_GENERIC) {
        conn->sink.length = ucs_min(ucp_dt_span(&req->dt, &conn->sink.buffer), lane->filling_left);
    }
}

static void ucp_recv_fill(ucp_lane_t *lane, ucp_request_t *req, size_t length)
{
    ucp_request_hold(req);
    lane->filling = req;
    lane->filling_left = length;
    ucp_recv_aim(lane);
}

void ucp_recv_stop(ucp_lane_t *lane, ucs_status_t status)
{
    ucp_request_t *req = lane->filling;

    lane->filling = NULL;
    lane->filling_left = lane->carried = 0;
    lane->conn->sink.length = 0;
    if (req != NULL) {
        ucp_request_drop(req, status);
    }
}

void ucp_recv_redirect(ucp_lane_t *lane, ucp_request_t *req)
{
    ucp_request_t *old = lane->filling;
    ucp_recv_fill(lane, req, lane->filling_left);
    ucp_request_drop(old, UCS_OK);
}

void ucp_recv_discard(ucp_lane_t *lane, ucs_status_t status)
{
    ucp_request_note(lane->filling, status);
    ucp_recv_aim(lane);
}

void ucp_recv_acknowledge(ucp_lane_t *lane, uint64_t send_id, ucs_status_t status,
                          ucp_request_t *owner)
{
    ucp_answer_t ack = {.send_id = send_id, .status = status};
    ucp_lane_tell(lane, UCP_ID_ACK, &ack, sizeof(ack), owner);
}

void ucp_recv_begin(ucp_request_t *req, ucp_lane_t *lane, const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;

    if (envelope->length > ucp_dt_left(&req->dt)) {
        ucp_request_note(req, UCS_ERR_MESSAGE_TRUNCATED);
    }
    if (envelope->flags & UCP_ENVELOPE_RNDV) {
        ucp_rndv_receive(req, lane, envelope, arrival->key);
        return;
    }
    if (envelope->flags & UCP_ENVELOPE_SYNC) {
        ucp_recv_acknowledge(lane, envelope->send_id, UCS_OK, req);
    }
    ucp_recv_unpack(req, arrival->data, arrival->data_length);
    if (arrival->data_length < envelope->length) {
        ucp_recv_fill(lane, req, envelope->length - arrival->data_length);
    }
}

uint64_t ucp_recv_await_segments(ucp_lane_t *lane, ucp_request_t *req, size_t length,
                                 void (*abandon)(ucp_request_t *req))
{
    req->flags |= UCP_REQUEST_WANTS_DATA;
    req->recv.left = length;
    return ucp_lane_await(lane, req, abandon);
}

static bool ucp_recv_parse(ucp_arrival_t *arrival, const char *data, size_t length)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    bool rndv = envelope->flags & UCP_ENVELOPE_RNDV;
    size_t header_length = envelope->kind == UCP_ID_AM ? ucp_am_header_length(envelope->word) : 0;
    size_t header_start = sizeof(*envelope) + ucp_wire_pad(envelope->key_length);
    size_t data_start = header_start + ucp_wire_pad(header_length);

    if (envelope->kind > UCP_ID_STREAM || envelope->key_length > (rndv ? UCT_PACKED_KEY_MAX : 0) ||
        header_length > UCP_AM_HEADER_MAX || data_start > length ||
        envelope->length > (rndv ? UCP_MESSAGE_MAX : UCP_EAGER_MAX) ||
        length - data_start > (rndv ? 0 : envelope->length)) {
        return false;
    }
    arrival->key = data + sizeof(*envelope);
    arrival->header = data + header_start;
    arrival->data = data + data_start;
    arrival->data_length = length - data_start;
    return true;
}

void ucp_recv_on_envelope(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_arrival_t arrival;
    ucp_envelope_t *envelope = &arrival.envelope;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, envelope, sizeof(*envelope));

    if (lane == NULL) {
        return;
    }
    if (lane->filling_left != 0 || !ucp_recv_parse(&arrival, data, length)) {
        ucp_lane_refuse(lane, "a malformed envelope");
        return;
    }
    if (!(envelope->flags & UCP_ENVELOPE_RNDV)) {
        if (envelope->kind != UCP_ID_AM && !ucp_flow_charge(lane, envelope->length)) {
            return;
        }
        /* If no request takes the rest, it is dropped. */
        lane->filling_left = envelope->length - arrival.data_length;
    }

    if (envelope->kind == UCP_ID_TAG) {
        ucp_tag_arrive(lane, &arrival);
    } else if (envelope->kind == UCP_ID_AM) {
        ucp_am_arrive(lane, &arrival);
    } else {
        ucp_stream_arrive(lane, &arrival);
    }
}

void ucp_recv_on_segment(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_segment_t segment;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &segment, sizeof(segment));
    if (lane == NULL) {
        return;
    }

    ucp_request_t *req = ucp_lane_find(lane, segment.recv_id);
    if (lane->filling_left != 0 || segment.length == 0 ||
        (req != NULL &&
         (!(req->flags & UCP_REQUEST_WANTS_DATA) || segment.length > req->recv.left))) {
        ucp_lane_refuse(lane, "a segment that was not asked for");
        return;
    }
    lane->filling_left = segment.length;
    if (req != NULL) {
        req->recv.left -= segment.length;
        ucp_recv_fill(lane, req, segment.length);
    }
}

void ucp_recv_unpack_cut(ucp_lane_t *lane, ucp_request_t *req, const char *data, size_t length,
                         bool as_sent)
{
    if (ucs_unlikely(lane->carried != 0)) {
        size_t part = ucs_min(length, (size_t)UCP_GRAIN - lane->carried);
        memcpy(lane->carry + lane->carried, data, part);
        lane->carried += part;
        if (lane->carried < UCP_GRAIN && !as_sent) {
            return;
        }
        ucp_recv_unpack(req, lane->carry, lane->carried);
        data += part;
        length -= part;
    }
    lane->carried = as_sent || req->dt.kind != UCP_DATATYPE_GENERIC ? 0 : length % UCP_GRAIN;
    length -= lane->carried;
    ucs_copy(lane->carry, data + length, lane->carried);
    ucp_recv_unpack(req, data, length);
}

static void ucp_recv_payload(uct_conn_t *conn, const void *data, size_t length, bool as_sent)
{
    ucp_lane_t *lane = conn->owner;
    ucp_request_t *req = lane->filling;

    if (ucs_unlikely(!lane->trusted || length > lane->filling_left)) {
        ucp_lane_refuse(lane, "more payload than it had announced");
        return;
    }
    lane->filling_left -= length;
    if (req == NULL) {
        return;
    }
    ucp_recv_unpack_cut(lane, req, data, length, as_sent || lane->filling_left == 0);
    if (lane->filling_left != 0) {
        ucp_recv_aim(lane);
        return;
    }
    if ((req->flags & UCP_REQUEST_AWAITING) && req->recv.left == 0) {
        ucp_lane_answered(req, UCS_OK);
    }
    ucp_recv_stop(lane, UCS_OK);
}

void ucp_recv_on_piece(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_recv_payload(conn, data, length, true);
}

void ucp_recv_on_bulk(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_recv_payload(conn, data, length, false);
}

/* Whether a receive has all its payload, or has let the sender write it. */
static bool ucp_recv_may_be_whole(const ucp_request_t *req)
{
    return req->recv.left == 0 || (req->abandon != NULL && req->rndv.registered);
}

void ucp_recv_on_end(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_answer_t end;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &end, sizeof(end));
    if (lane == NULL) {
        return;
    }

    ucs_status_t status = ucp_wire_status(end.status);
    if (end.recv_id == 0) {
        ucp_recv_stop(lane, status != UCS_OK ? status : UCS_ERR_IO_ERROR);
        return;
    }
    ucp_request_t *req = ucp_lane_find(lane, end.recv_id);
    if (req == NULL) {
        return;
    }
    bool filling = req == lane->filling;
    if (!(req->flags & UCP_REQUEST_WANTS_DATA) ||
        (status == UCS_OK && (filling || !ucp_recv_may_be_whole(req)))) {
        ucp_lane_refuse(lane, "the end of a transfer without its data");
        return;
    }
    ucp_lane_answered(req, status);
    if (filling) {
        ucp_recv_stop(lane, status);
    }
}
