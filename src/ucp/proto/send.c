/* The steps that a send goes through: a first frame, and then the rest of its payload in pieces. */
#include <ucp/proto/send.h>

#include <ucp/proto/recv.h>
#include <ucp/rndv/rndv.h>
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

    const ucp_proto_table_t *table = req->lane->table;
    size_t length = req->send.left <= table->last_piece ? req->send.left : table->piece;
    ucs_status_t status = conn->ops.reserve(conn, length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    *length_p = ucp_lane_pack(req->lane, &req->dt, buffer, length);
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
    conn->more = *length_p < req->send.left;
    ucs_status_t status = conn->ops.send_zcopy(conn, UCP_ID_BULK, NULL, 0, iov, count);
    conn->more = false;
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
    return length <= lane->table->last_piece && size <= lane->conn->port->caps.max_bcopy ? size : 0;
}

/* Writes a message that has one frame, with only its word in front. */
static inline void ucp_send_fill_frame(const ucp_lane_t *lane, const ucp_message_t *message,
                                       ucp_dt_t *dt, void *frame)
{
    char *next = (char *)frame + sizeof(uint64_t);

    next += ucp_send_put_header(next, message->header, message->header_length);
    ucp_lane_pack(lane, dt, next, dt->length);
    memcpy(frame, &message->word, sizeof(uint64_t)); /* Last: the receiver may poll its line. */
}

static ucs_status_t ucp_send_whole(ucp_request_t *req, size_t size)
{
    uct_conn_t *conn = req->lane->conn;
    ucp_message_t message = {.word = req->send.envelope.word,
                             .header = req->send.header,
                             .header_length = req->send.header_length};
    void *frame;

    ucs_status_t status = conn->ops.reserve(conn, size, &frame);
    if (status != UCS_OK) {
        return status;
    }
    ucp_send_fill_frame(req->lane, &message, &req->dt, frame);
    return ucp_lane_sent(req, conn->ops.commit(conn, req->send.envelope.kind, size));
}

/* Commits a first frame, which ends at `end`. */
static ucs_status_t ucp_send_commit_envelope(ucp_request_t *req, const ucp_envelope_t *envelope,
                                             void *buffer, const char *end)
{
    uct_conn_t *conn = req->lane->conn;
    bool rndv = req->send.proto == UCP_PROTO_RNDV;

    memcpy(buffer, envelope, sizeof(*envelope));
    req->send.left = rndv ? 0 : ucp_dt_left(&req->dt);
    conn->more = req->send.left != 0;
    ucs_status_t status = conn->ops.commit(conn, UCP_ID_ENVELOPE, end - (char *)buffer);
    conn->more = false;
    if (status == UCS_INPROGRESS && (rndv || req->send.left != 0)) {
        ucp_worker_rouse(req->worker);
        return UCS_OK;
    }
    return ucp_lane_sent(req, status);
}

/* How much of a copied payload goes in a first frame that has `used` bytes. */
static size_t ucp_send_first_piece(const ucp_request_t *req, size_t used)
{
    size_t piece = req->lane->table->piece, length = req->dt.length;

    if (length > req->lane->table->last_piece) {
        length = ucs_align_down(piece, UCP_GRAIN);
    }
    return used + length <= req->lane->conn->port->caps.max_bcopy ? length : 0;
}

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
    } else if (req->send.proto != UCP_PROTO_ZCOPY) {
        payload = ucp_send_first_piece(req, size);
    }
    ucs_status_t status = conn->ops.reserve(conn, size + payload, &buffer);
    if (status != UCS_OK) {
        return status;
    }

    char *next = (char *)buffer + sizeof(envelope);
    if (rndv) {
        ucp_rndv_announce(req, &envelope, next);
        next += ucp_wire_pad(envelope.key_length);
    } else if (envelope.flags & UCP_ENVELOPE_SYNC) {
        envelope.send_id = ucp_lane_await(lane, req, NULL);
    }
    next += ucp_send_put_header(next, req->send.header, req->send.header_length);
    next += ucp_lane_pack(lane, &req->dt, next, payload);
    return ucp_send_commit_envelope(req, &envelope, buffer, next);
}

static ucp_proto_t ucp_send_choose(ucp_request_t *req, ucp_lane_t *lane)
{
    size_t length = req->dt.length;
    bool prompt = (req->flags & UCP_REQUEST_PROMPT) && length < lane->table->prompt;
    bool eager = prompt || (req->flags & UCP_REQUEST_EAGER);
    /* An older denial may no longer hold, and is too little to make a prompt send wait on. */
    bool denied = lane->denied && (!prompt || ((req->flags & UCP_REQUEST_ASKED) && !lane->asked));
    ucp_proto_t proto =
        eager ? ucp_proto_eager(lane->table, length) : ucp_proto_choose(lane->table, length);
    size_t cost = ucp_send_cost(req->send.envelope.kind, length);

    if ((req->send.envelope.flags & UCP_ENVELOPE_RNDV) || length > UCP_EAGER_MAX ||
        (denied && cost > lane->credit)) {
        return UCP_PROTO_RNDV;
    }
    /* Waiting for credit would hold up the messages behind it. The next such will have some. */
    if (length >= lane->table->credited && proto != UCP_PROTO_RNDV && !eager &&
        cost > lane->credit) {
        ucp_flow_ask(lane, cost);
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

/* Accounts for a message whose first frame has gone. */
static void ucp_send_count(const ucp_request_t *req, size_t cost)
{
    ucp_lane_t *lane = req->lane;
    ucp_counters_t *counters = req->ep != NULL ? req->ep->counters : &lane->port->closed;

    lane->credit -= cost;
    ucp_counters_add(counters, req->send.proto, req->dt.length);
    counters->port = lane->port;
}

static ucs_status_t ucp_send_first(ucp_request_t *req)
{
    ucp_lane_t *lane = req->lane;

    req->send.proto = ucp_send_choose(req, lane);
    size_t cost = req->send.proto == UCP_PROTO_RNDV
                      ? 0
                      : ucp_send_cost(req->send.envelope.kind, req->dt.length);
    if (ucs_unlikely(cost > lane->credit)) {
        req->flags |= lane->asked ? 0 : UCP_REQUEST_ASKED;
        ucp_flow_ask(lane, cost);
        return UCS_ERR_NO_RESOURCE;
    }

    size_t whole = ucp_send_whole_size(req);
    ucs_status_t status = whole != 0 ? ucp_send_whole(req, whole) : ucp_send_envelope(req);
    if (status != UCS_OK) {
        return status;
    }
    ucp_send_count(req, cost);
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
    req->flags |= message->flags & UCP_SEND_PROMPT ? UCP_REQUEST_PROMPT : 0;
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

/* Whether a message may go in one frame, with no request, if it turns out to fit. */
static inline bool ucp_send_is_plain(const ucp_ep_t *ep, const ucp_message_t *message,
                                     const ucp_request_param_t *param)
{
    return ep->lane != NULL && ep->lane->short_limit != 0 && ucp_param_is_host(param) &&
           !(message->flags & (UCP_SEND_SYNC | UCP_SEND_RNDV)) &&
           !(param->op_attr_mask & UCP_SEND_FORCING_FLAGS);
}

/* Goes on from a first frame that a generic datatype packed only a part of the message into. */
static UCS_F_NOINLINE ucs_status_t ucp_send_continue(ucp_request_t *req, ucp_lane_t *lane,
                                                     char *frame)
{
    char *data = memmove(frame + sizeof(ucp_envelope_t), frame + sizeof(uint64_t), req->dt.offset);

    req->lane = lane;
    req->send.proto = UCP_PROTO_BCOPY;
    ucs_status_t status =
        ucp_send_commit_envelope(req, &req->send.envelope, frame, data + req->dt.offset);
    if (status != UCS_OK) {
        return status;
    }
    ucp_send_count(req, ucp_send_cost(req->send.envelope.kind, req->dt.length));
    req->flags |= UCP_REQUEST_PARTLY_SENT;
    return ucp_lane_post(lane, req, ucp_send_payload);
}

/* Sends by a request. `dt`, if given, has been started, and `frame` holds what it packed. */
static UCS_F_NOINLINE ucs_status_ptr_t ucp_send_by_request(ucp_ep_t *ep,
                                                           const ucp_message_t *message,
                                                           ucp_dt_t *dt, void *frame,
                                                           const ucp_request_param_t *param)
{
    ucp_request_t *req = ucp_request_get(ep->worker, param, 0);
    ucs_status_t status = UCS_OK;
    ucp_lane_t *lane;

    if (ucs_unlikely(req == NULL)) {
        if (dt != NULL) {
            ucp_dt_finish(dt);
        }
        return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    }
    req->ep = ep;
    if (dt != NULL) {
        req->dt = *dt;
    } else {
        status = ucp_request_start_dt(req, message->buffer, message->count, true, param);
    }
    if (status == UCS_OK && (status = ucp_send_prepare(req, message)) == UCS_OK &&
        (status = ucp_ep_lane(ep, &lane)) == UCS_OK) {
        bool copy_header = (message->flags & UCP_SEND_COPY_HEADER) && message->header_length != 0;
        status = frame != NULL ? ucp_send_continue(req, lane, frame)
                               : ucp_send_post(lane, req, copy_header);
    }
    return ucp_request_return(req, status, param);
}

ucs_status_ptr_t ucp_send(ucp_ep_t *ep, const ucp_message_t *message,
                          const ucp_request_param_t *param)
{
    ucp_lane_t *lane = ep->lane;
    void *frame;
    ucp_dt_t dt;

    if (ucs_unlikely(!ucp_send_is_plain(ep, message, param))) {
        return param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL
                   ? ucp_send_forced(ep, message, param)
                   : ucp_send_by_request(ep, message, NULL, NULL, param);
    }
    ucs_status_t status =
        ucp_dt_start(&dt, ucp_param_datatype(param), (void *)message->buffer, message->count, true);
    if (ucs_unlikely(status != UCS_OK)) {
        return ucp_request_none(ep->worker, status, param);
    }

    /* A generic datatype may pack less than it is asked for, and then an envelope must fit in. */
    bool generic = dt.kind == UCP_DATATYPE_GENERIC;
    size_t size = ucp_send_frame_size(lane, message->header_length, dt.length);
    size_t cost = ucp_send_cost(message->kind, dt.length);
    if (size == 0 || cost > lane->credit || (generic && message->header_length != 0) ||
        ucp_proto_choose(lane->table, dt.length) > UCP_PROTO_BCOPY ||
        lane->conn->ops.reserve(lane->conn, generic ? sizeof(ucp_envelope_t) + dt.length : size,
                                &frame) != UCS_OK) {
        return ucp_send_by_request(ep, message, &dt, NULL, param);
    }
    ucp_send_fill_frame(lane, message, &dt, frame);
    if (ucs_unlikely(ucp_dt_left(&dt) != 0)) {
        return ucp_send_by_request(ep, message, &dt, frame, param);
    }
    status = lane->conn->ops.commit(lane->conn, message->kind, size);
    ucp_dt_finish(&dt);
    return status < 0 ? ucp_request_none(ep->worker, status, param)
                      : ucp_send_accepted(ep, UCP_PROTO_BCOPY, dt.length, cost, status, param);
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
