/* The steps that a send goes through: a first frame, and then the rest of its payload in pieces. */
#include <ucp/proto/send.h>

#include <ucp/proto/recv.h>
#include <ucp/rndv/rndv.h>
#include <ucp/wireup/peer.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/copy.h>
#include <ucs/sys/math.h>

#include <stdlib.h>

#define UCP_SEGMENT_MAX ((size_t)1024 * 1024)
#define UCP_IOV_MAX     ((size_t)16)

void ucp_send_give_up(ucp_request_t *req, ucs_status_t status)
{
    ucp_answer_t end = {.recv_id = req->send.proto == UCP_PROTO_RNDV ? req->rndv.remote_id : 0,
                        .status = status};
    req->flags &= ~UCP_REQUEST_PARTLY_SENT;
    ucp_lane_tell(req->lane, UCP_ID_END, &end, sizeof(end), NULL);
}

static ucs_status_t ucp_send_copied_piece(ucp_request_t *req, size_t *length_p)
{
    uct_conn_t *conn = req->lane->conn;
    void *buffer;

    size_t length = ucs_min(req->send.left, req->lane->table->piece);
    ucs_status_t status = conn->ops.reserve(conn, length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    *length_p = ucp_dt_pack(&req->dt, buffer, length, conn->distant);
    if (ucs_unlikely(*length_p == 0)) {
        ucs_error("a generic datatype packed nothing into %zu bytes, with %zu to go; its pack "
                  "callback must make progress",
                  length, ucp_dt_left(&req->dt));
        ucp_send_give_up(req, UCS_ERR_INVALID_PARAM);
        return UCS_ERR_INVALID_PARAM;
    }

    conn->more = *length_p < req->send.left;
    status = conn->ops.commit(
        conn, req->dt.kind == UCP_DATATYPE_GENERIC ? UCP_ID_PIECE : UCP_ID_BULK, *length_p);
    /* The connection keeps order, so holding for the last piece covers the others. */
    status = conn->more && status == UCS_INPROGRESS ? UCS_OK : ucp_lane_sent(req, status);
    conn->more = false;
    return status;
}

static ucs_status_t ucp_send_zcopy_piece(ucp_request_t *req, size_t *length_p)
{
    uct_conn_t *conn = req->lane->conn;
    const uct_caps_t *caps = &conn->port->caps;
    uct_iov_t iov[UCP_IOV_MAX];

    *length_p = ucs_min(req->send.left, caps->max_zcopy);
    size_t count = ucp_dt_list(&req->dt, iov, ucs_min(caps->max_iov, UCP_IOV_MAX), length_p);

    /* Many small entries are cheaper to copy together. */
    if (*length_p < req->send.left &&
        *length_p < ucs_min(req->lane->table->piece, caps->max_zcopy)) {
        return ucp_send_copied_piece(req, length_p);
    }
    ucs_status_t status = conn->ops.send_zcopy(conn, UCP_ID_BULK, NULL, 0, iov, count);
    if (status >= 0) {
        ucp_dt_skip(&req->dt, *length_p);
    }
    return ucp_lane_sent(req, status);
}

ucs_status_t ucp_send_payload(ucp_request_t *req)
{
    bool zcopy = req->dt.kind != UCP_DATATYPE_GENERIC && req->dt.length >= req->lane->table->zcopy;

    while (req->send.left != 0) {
        size_t length;
        ucs_status_t status =
            zcopy ? ucp_send_zcopy_piece(req, &length) : ucp_send_copied_piece(req, &length);
        if (status != UCS_OK) {
            /* A send that has failed is owed no acknowledgement. */
            if (status != UCS_ERR_NO_RESOURCE && (req->flags & UCP_REQUEST_AWAITING)) {
                ucp_lane_answered(req, status);
            }
            return status;
        }
        req->send.left -= length;
    }
    return UCS_OK;
}

ucs_status_t ucp_send_segments(ucp_request_t *req)
{
    uct_conn_t *conn = req->lane->conn;
    ucs_status_t status;

    if (req->send.left == 0) {
        /* A generic datatype chooses its own cuts, which a segment's end would not respect. */
        uint64_t length = req->dt.kind == UCP_DATATYPE_GENERIC
                              ? ucp_dt_left(&req->dt)
                              : ucs_min(ucp_dt_left(&req->dt), UCP_SEGMENT_MAX);
        conn->more = true;
        status = conn->ops.send_short(conn, UCP_ID_SEGMENT, req->rndv.remote_id, &length,
                                      sizeof(length));
        conn->more = false;
        if (status < 0) {
            return status;
        }
        req->send.left = length;
    }
    status = ucp_send_payload(req);
    return status == UCS_OK && ucp_dt_left(&req->dt) != 0 ? UCS_INPROGRESS : status;
}

/* Writes an active message's header, and returns the space that it takes. */
static inline size_t ucp_send_put_header(char *to, const void *header, size_t length)
{
    size_t padded = ucp_wire_pad(length);
    if (padded != 0) {
        memset(to + padded - sizeof(uint64_t), 0, sizeof(uint64_t));
        ucs_copy(to, header, length);
    }
    return padded;
}

/* The size of the frame if a copied message can go whole, or else zero. */
static inline size_t ucp_send_frame_size(const ucp_lane_t *lane, size_t header_length,
                                         size_t length)
{
    size_t size = sizeof(uint64_t) + ucp_wire_pad(header_length) + length;
    return length <= lane->table->piece && size <= lane->conn->port->caps.max_bcopy ? size : 0;
}

/* A message in one frame, with only its word in front. */
static inline ucs_status_t ucp_send_frame(uct_conn_t *conn, const ucp_message_t *message,
                                          ucp_dt_t *dt, size_t size)
{
    void *buffer;

    ucs_status_t status = conn->ops.reserve(conn, size, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    char *next = (char *)buffer + sizeof(uint64_t);
    next += ucp_send_put_header(next, message->header, message->header_length);
    ucp_dt_pack(dt, next, dt->length, conn->distant);
    memcpy(buffer, &message->word, sizeof(uint64_t)); /* Last: the receiver may poll its line. */
    return conn->ops.commit(conn, message->kind, size);
}

static ucs_status_t ucp_send_whole(ucp_request_t *req, size_t size)
{
    ucp_message_t message = {.kind = req->send.envelope.kind,
                             .word = req->send.envelope.word,
                             .header = req->send.header,
                             .header_length = req->send.header_length};
    return ucp_lane_sent(req, ucp_send_frame(req->lane->conn, &message, &req->dt, size));
}

/* An envelope, with the payload if all of that can go in the same frame. */
static ucs_status_t ucp_send_envelope(ucp_request_t *req)
{
    ucp_lane_t *lane = req->lane;
    uct_conn_t *conn = lane->conn;
    ucp_envelope_t envelope = req->send.envelope;
    bool rndv = req->send.proto == UCP_PROTO_RNDV;
    size_t size = sizeof(envelope) + ucp_wire_pad(req->send.header_length);
    size_t payload = 0;
    void *buffer;

    if (rndv) {
        size += ucp_wire_pad(ucp_rndv_key_length(req, size));
    } else if (req->send.proto != UCP_PROTO_ZCOPY && req->dt.length <= lane->table->piece &&
               size + req->dt.length <= conn->port->caps.max_bcopy) {
        payload = req->dt.length;
    }
    ucs_status_t status = conn->ops.reserve(conn, size + payload, &buffer);
    if (status != UCS_OK) {
        return status;
    }

    char *next = (char *)buffer + sizeof(envelope);
    if (envelope.flags == UCP_ENVELOPE_PIECES && !rndv && size == sizeof(envelope) &&
        payload == req->dt.length) {
        /* A generic datatype that packs all of it at one go needs no envelope after all. */
        char *data = (char *)buffer + sizeof(envelope.word);
        size_t packed = ucp_dt_pack(&req->dt, data, payload, false);
        if (packed == payload) {
            memcpy(buffer, &envelope.word, sizeof(envelope.word));
            req->send.left = 0;
            return ucp_lane_sent(
                req, conn->ops.commit(conn, envelope.kind, sizeof(envelope.word) + packed));
        }
        next = (char *)memmove(next, data, packed) + packed;
        payload = 0;
    } else if (rndv) {
        ucp_rndv_announce(req, &envelope, next);
        next += ucp_wire_pad(envelope.key_length);
    } else if (envelope.flags & UCP_ENVELOPE_SYNC) {
        envelope.send_id = ucp_lane_await(lane, req, NULL);
    }
    next += ucp_send_put_header(next, req->send.header, req->send.header_length);
    next += ucp_dt_pack(&req->dt, next, payload, conn->distant);
    memcpy(buffer, &envelope, sizeof(envelope));

    req->send.left = rndv ? 0 : ucp_dt_left(&req->dt);
    conn->more = req->send.left != 0;
    status = conn->ops.commit(conn, UCP_ID_ENVELOPE, next - (char *)buffer);
    conn->more = false;
    if (status == UCS_INPROGRESS && (rndv || req->send.left != 0)) {
        ucp_worker_rouse(lane->worker);
        return UCS_OK;
    }
    return ucp_lane_sent(req, status);
}

static size_t ucp_send_cost(const ucp_request_t *req)
{
    return req->send.envelope.kind == UCP_ID_AM ? 0 : ucp_flow_cost(req->dt.length);
}

static bool ucp_send_is_crowded_out(const ucp_request_t *req, const ucp_lane_t *lane)
{
    return req->dt.length >= lane->table->crowded_rndv && req->dt.kind == UCP_DATATYPE_CONTIG &&
           req->send.envelope.kind == UCP_ID_TAG && ucs_thread_is_crowded() &&
           ucp_peer_copier(lane->peer) != NULL;
}

static ucp_proto_t ucp_send_choose(const ucp_request_t *req, const ucp_lane_t *lane)
{
    size_t length = req->dt.length;
    ucp_proto_t proto = req->flags & UCP_REQUEST_EAGER ? ucp_proto_eager(lane->table, length)
                                                       : ucp_proto_choose(lane->table, length);

    if ((req->send.envelope.flags & UCP_ENVELOPE_RNDV) || length > UCP_EAGER_MAX ||
        (lane->denied && ucp_send_cost(req) > lane->credit) ||
        (proto != UCP_PROTO_RNDV && ucp_send_is_crowded_out(req, lane))) {
        return UCP_PROTO_RNDV;
    }
    return proto == UCP_PROTO_RNDV ||
                   (proto == UCP_PROTO_ZCOPY && req->dt.kind != UCP_DATATYPE_GENERIC)
               ? proto
               : UCP_PROTO_BCOPY;
}

static size_t ucp_send_whole_size(const ucp_request_t *req)
{
    return req->send.proto == UCP_PROTO_BCOPY && req->send.envelope.flags == 0
               ? ucp_send_frame_size(req->lane, req->send.header_length, req->dt.length)
               : 0;
}

static ucs_status_t ucp_send_first(ucp_request_t *req)
{
    ucp_lane_t *lane = req->lane;

    req->send.proto = ucp_send_choose(req, lane);
    size_t cost = req->send.proto == UCP_PROTO_RNDV ? 0 : ucp_send_cost(req);
    if (ucs_unlikely(cost > lane->credit)) {
        ucp_flow_ask(lane, cost);
        return UCS_ERR_NO_RESOURCE;
    }

    size_t whole = ucp_send_whole_size(req);
    ucs_status_t status = whole != 0 ? ucp_send_whole(req, whole) : ucp_send_envelope(req);
    if (status != UCS_OK) {
        return status;
    }
    lane->credit -= cost;
    ucp_counters_t *counters = req->ep != NULL ? req->ep->counters : &lane->port->closed;
    ucp_counters_add(counters, req->send.proto, req->dt.length);
    counters->port = lane->port;
    if (whole != 0 || req->send.left == 0) {
        return UCS_OK;
    }
    req->flags |= UCP_REQUEST_PARTLY_SENT;
    req->step = ucp_send_payload;
    return ucp_send_payload(req);
}

/* For UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL: sends all of the message now, or none of it. */
static ucs_status_t ucp_send_at_once(ucp_lane_t *lane, ucp_request_t *req)
{
    req->lane = lane;
    req->send.proto = ucp_send_choose(req, lane);
    if (lane->short_limit == 0 || lane->conn->first_waiter != NULL ||
        ucp_send_whole_size(req) == 0) {
        return UCS_ERR_NO_RESOURCE;
    }
    lane->conn->urgent = true;
    ucs_status_t status = ucp_send_first(req);
    lane->conn->urgent = false;
    return status;
}

static ucs_status_t ucp_send_prepare(ucp_request_t *req, const ucp_message_t *message)
{
    if (ucs_unlikely(req->dt.length > UCP_MESSAGE_MAX)) {
        ucs_error("a message of %zu bytes is longer than memory; check its count and datatype",
                  req->dt.length);
        return UCS_ERR_INVALID_PARAM;
    }
    req->send.envelope =
        (ucp_envelope_t){.word = message->word,
                         .length = req->dt.length,
                         .kind = message->kind,
                         .flags = (message->flags & UCP_SEND_SYNC ? UCP_ENVELOPE_SYNC : 0) |
                                  (message->flags & UCP_SEND_RNDV ? UCP_ENVELOPE_RNDV : 0) |
                                  (req->dt.kind == UCP_DATATYPE_GENERIC ? UCP_ENVELOPE_PIECES : 0)};
    req->send.header = message->header;
    req->send.header_length = message->header_length;
    req->flags |= message->flags & UCP_SEND_EAGER ? UCP_REQUEST_EAGER : 0;
    return UCS_OK;
}

static ucs_status_t ucp_send_post(ucp_lane_t *lane, ucp_request_t *req, bool copy_header)
{
    void *copy = NULL;

    if (copy_header) {
        copy = malloc(req->send.header_length);
        if (copy == NULL) {
            return ucp_no_memory("a copy of an active message's header");
        }
        req->send.header = memcpy(copy, req->send.header, req->send.header_length);
    }
    ucs_status_t status = ucp_lane_post(lane, req, ucp_send_first);
    req->ep->counters->waits += (req->flags & UCP_REQUEST_QUEUED) != 0;
    if (copy_header && (req->flags & UCP_REQUEST_QUEUED)) {
        req->flags |= UCP_REQUEST_OWNS_HEADER;
    } else if (copy_header) {
        free(copy);
    }
    return status;
}

static ucs_status_ptr_t ucp_send_forced(ucp_ep_t *ep, const ucp_message_t *message,
                                        const ucp_request_param_t *param)
{
    ucp_request_t *req = ucp_request_get_internal(ep->worker, NULL, NULL);
    ucp_lane_t *lane;
    ucs_status_t status = UCS_ERR_NO_MEMORY;

    if (req != NULL) {
        req->ep = ep;
        if ((status = ucp_request_start_dt(req, message->buffer, message->count, true, param)) ==
                UCS_OK &&
            (status = ucp_send_prepare(req, message)) == UCS_OK &&
            (status = ucp_ep_lane(ep, &lane)) == UCS_OK) {
            status = ucp_send_at_once(lane, req);
        }
        ucp_request_drop(req, status);
    }
    return ucp_request_none(ep->worker, status, param);
}

/* Sends a message that fits one frame on a clear lane, with no request. Else returns false. */
static inline bool ucp_send_copied(ucp_ep_t *ep, const ucp_message_t *message,
                                   const ucp_request_param_t *param, ucs_status_ptr_t *result_p)
{
    ucp_datatype_t datatype = ucp_param_datatype(param);
    ucp_lane_t *lane = ep->lane;
    ucp_dt_t dt;

    if (lane == NULL || lane->short_limit == 0 || !ucp_param_is_host(param) ||
        (message->flags & (UCP_SEND_SYNC | UCP_SEND_RNDV)) ||
        (param->op_attr_mask & UCP_SEND_FORCING_FLAGS)) {
        return false;
    }
    if (ucp_dt_is_contig(datatype)) {
        ucp_dt_start_contig(&dt, (void *)message->buffer,
                            ucp_dt_contig_length(datatype, message->count));
    } else if (datatype != UCP_DATATYPE_IOV ||
               !ucp_dt_start_iov(&dt, message->buffer, message->count)) {
        return false;
    }

    size_t size = ucp_send_frame_size(lane, message->header_length, dt.length);
    size_t cost = message->kind == UCP_ID_AM ? 0 : ucp_flow_cost(dt.length);
    if (size == 0 || cost > lane->credit ||
        ucp_proto_choose(lane->table, dt.length) > UCP_PROTO_BCOPY) {
        return false;
    }
    ucs_status_t status = ucp_send_frame(lane->conn, message, &dt, size);
    if (status < 0) {
        return false;
    }
    *result_p = ucp_send_accepted(ep, UCP_PROTO_BCOPY, dt.length, cost, status, param);
    return true;
}

ucs_status_ptr_t ucp_send(ucp_ep_t *ep, const ucp_message_t *message,
                          const ucp_request_param_t *param)
{
    ucs_status_ptr_t result;

    if (ucp_send_copied(ep, message, param, &result)) {
        return result;
    }
    if (ucs_unlikely(param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)) {
        return ucp_send_forced(ep, message, param);
    }
    ucp_request_t *req = ucp_request_get(ep->worker, param, 0);
    if (ucs_unlikely(req == NULL)) {
        return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    }

    ucp_lane_t *lane;
    req->ep = ep;
    ucs_status_t status = ucp_request_start_dt(req, message->buffer, message->count, true, param);
    if (status == UCS_OK) {
        status = ucp_send_prepare(req, message);
    }
    if (status == UCS_OK) {
        status = ucp_ep_lane(ep, &lane);
    }
    if (status == UCS_OK) {
        status = ucp_send_post(
            lane, req, (message->flags & UCP_SEND_COPY_HEADER) && message->header_length != 0);
    }
    return ucp_request_return(req, status, param);
}

ucs_status_ptr_t ucp_send_held(ucp_ep_t *ep, const ucp_request_param_t *param)
{
    ucp_request_t *req = ucp_request_get(ep->worker, param, 0);
    if (ucs_unlikely(req == NULL)) {
        return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    }
    req->ep = ep;
    req->lane = ep->lane;
    ucp_lane_hold(req);
    return ucp_request_return(req, UCS_OK, param);
}

void ucp_send_on_ack(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_answer_t ack;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &ack, sizeof(ack));
    if (lane == NULL) {
        return;
    }

    ucp_request_t *req = ucp_lane_find(lane, ack.send_id);
    if (req != NULL && (req->flags & UCP_REQUEST_WANTS_DATA)) {
        ucp_lane_refuse(lane, "an acknowledgement of a receive");
        return;
    }
    if (ack.recv_id != 0) {
        ucp_answer_t end = {.recv_id = ack.recv_id, .status = req ? req->result : UCS_ERR_CANCELED};
        ucp_lane_tell(lane, UCP_ID_END, &end, sizeof(end), req);
    }
    if (req != NULL) {
        ucp_lane_answered(req, ucp_wire_status(ack.status));
    }
}
