/* A send, from the posting call to its protocol, and the frames that the protocols share. */
#include <ucp/proto/send.h>

#include <ucp/proto/gpu.h>

#include <stdlib.h>

/* Writes an active message's header, and returns where what follows it goes. */
static inline char *ucp_send_put_header(char *to, const ucp_message_t *message)
{
    size_t padded = ucp_wire_pad(message->header_length);
    if (padded != 0) {
        memset(to + padded - sizeof(uint64_t), 0, sizeof(uint64_t));
        ucs_copy(to, message->header, message->header_length);
    }
    return to + padded;
}

inline size_t ucp_send_whole_size(const ucp_lane_t *lane, const ucp_message_t *message,
                                  const ucp_dt_t *dt)
{
    size_t size = sizeof(uint64_t) + ucp_wire_pad(message->header_length) + dt->length;

    /* A generic datatype may pack less than it is asked for. */
    return dt->length <= lane->figures->max_unsplit && size <= lane->port->uct->caps.max_bcopy &&
                   dt->kind != UCP_DATATYPE_GENERIC && !(message->flags & UCP_SEND_SYNC) &&
                   (dt->length <= UCP_GPU_SHORT_MAX || dt->memory_type == UCS_MEMORY_TYPE_HOST)
               ? size
               : 0;
}

ucs_status_t ucp_send_whole(ucp_lane_t *lane, const ucp_message_t *message, ucp_dt_t *dt,
                            size_t size)
{
    void *frame;

    ucs_status_t status = lane->conn->ops.reserve(lane->conn, size, &frame);
    if (status != UCS_OK) {
        return status;
    }
    char *payload = ucp_send_put_header((char *)frame + sizeof(uint64_t), message);
    if (ucs_likely(dt->memory_type == UCS_MEMORY_TYPE_HOST)) {
        ucp_dt_pack(dt, payload, dt->length);
    } else if ((status = ucp_staged_pack(lane->worker, dt, payload, dt->length)) != UCS_OK) {
        return status;
    }
    memcpy(frame, &message->word, sizeof(uint64_t)); /* Last: the receiver may poll its line. */
    return ucp_lane_commit(lane, message->kind, size, false);
}

static size_t ucp_proto_cost(const ucp_proto_t *proto, ucp_message_id_t kind, size_t length)
{
    return ucp_send_cost(kind, proto->counter == UCP_COUNT_RNDV ? 0 : length);
}

static void ucp_send_count(ucp_peer_t *peer, ucp_ep_t *ep, const ucp_proto_t *proto,
                           ucp_message_id_t kind, size_t length)
{
    ucp_counters_t *counters = ep != NULL ? ep->counters : &peer->lane->port->closed;

    ucp_send_account(peer, counters, proto->counter, length, ucp_proto_cost(proto, kind, length));
    counters->port = peer->lane->port;
}

static void ucp_send_free_header(ucp_request_t *req)
{
    if (req->send.flags & UCP_SEND_OWNS_HEADER) {
        free((void *)req->send.header);
    }
}

void ucp_send_begun(ucp_request_t *req, const ucp_proto_t *proto)
{
    ucp_trace_request(req, "sent by %s: %s", req->peer->lane->port->uct->tl->name, proto->name);
    ucp_send_count(req->peer, req->ep, proto, req->send.kind, req->dt.length);
    ucp_send_free_header(req);
    req->proto = proto;
}

ucs_status_t ucp_send_open(ucp_request_t *req, const ucp_proto_t *proto, size_t key_length,
                           size_t payload, ucp_envelope_t **envelope_p, char **data_p)
{
    const ucp_message_t *message = &req->send;
    uct_conn_t *conn = req->peer->lane->conn;
    size_t header_start = sizeof(ucp_envelope_t) + ucp_wire_keys_size(key_length);
    void *frame;

    ucs_status_t status = conn->ops.reserve(
        conn, header_start + ucp_wire_pad(message->header_length) + payload, &frame);
    if (status != UCS_OK) {
        return status;
    }
    *data_p = ucp_send_put_header((char *)frame + header_start, message);
    *envelope_p = frame;
    **envelope_p =
        (ucp_envelope_t){.word = message->word,
                         .length = req->dt.length,
                         .key_length = key_length,
                         .kind = message->kind,
                         .flags = req->dt.kind == UCP_DATATYPE_GENERIC ? UCP_ENVELOPE_PIECES : 0};
    ucp_send_begun(req, proto);
    return UCS_OK;
}

ucs_status_t ucp_send_payload(ucp_request_t *req)
{
    ucp_payload_t *tx = &req->peer->tx;
    bool zcopy =
        req->dt.kind != UCP_DATATYPE_GENERIC && req->dt.length >= req->peer->lane->figures->zcopy;

    ucs_assert(tx->request == req);
    for (size_t length; tx->left != 0; tx->left -= length) {
        ucs_status_t status = req->dt.memory_type != UCS_MEMORY_TYPE_HOST
                                  ? ucp_staged_send_piece(req, &length)
                              : zcopy ? ucp_zcopy_send_piece(req, &length)
                                      : ucp_bcopy_send_piece(req, &length);
        if (status != UCS_OK) {
            return status;
        }
    }
    tx->request = NULL;
    return UCS_OK;
}

ucs_status_t ucp_send_eager(ucp_request_t *req, const ucp_proto_t *proto, size_t first)
{
    ucp_peer_t *peer = req->peer;
    ucp_envelope_t *envelope;
    char *end;

    if (peer->tx.request == req) {
        return ucp_send_payload(req);
    }
    size_t used = sizeof(*envelope) + ucp_wire_pad(req->send.header_length);
    first = used + first <= peer->lane->port->uct->caps.max_bcopy ? first : 0;
    ucs_status_t status = ucp_send_open(req, proto, 0, first, &envelope, &end);
    if (status != UCS_OK) {
        return status;
    }
    if (req->send.flags & UCP_SEND_SYNC) {
        envelope->flags |= UCP_ENVELOPE_SYNC;
        envelope->send_id = ucp_peer_await(req, UCS_BIT(UCP_ID_ACK));
    }
    end += ucp_dt_pack(&req->dt, end, first);

    /* The connection keeps order, so waiting for the last piece covers the others. */
    size_t left = ucp_dt_left(&req->dt);
    status = ucp_lane_commit(peer->lane, UCP_ID_ENVELOPE, end - (char *)envelope, left != 0);
    status = ucp_lane_sent(peer->lane, left != 0 ? NULL : req, status);
    if (status != UCS_OK || left == 0) {
        return status;
    }
    peer->tx = (ucp_payload_t){.request = req, .left = left};
    return ucp_send_payload(req);
}

/* Chooses by the lane that is ready. Answers UCS_ERR_NO_RESOURCE if it has to wait for credit. */
static ucs_status_t ucp_send_choose(ucp_peer_t *peer, const ucp_message_t *message,
                                    const ucp_dt_t *dt, const ucp_proto_t **proto_p)
{
    ucp_select_t select = ucp_select_for(peer->lane, dt, message->flags);
    size_t cost = ucp_send_cost(message->kind, dt->length);

    /* A large one is deferred, since waiting for credit would hold up all behind it. */
    bool outsize = cost > peer->flow.tx_credit && dt->length >= UCP_FLOW_LARGE &&
                   !(message->flags & UCP_SEND_EAGER);
    select.flags |= cost != 0 && (peer->flow.denied || outsize) ? UCP_SEND_NO_CREDIT : 0;
    select.flags |= message->header_length != 0 ? UCP_SEND_HAS_HEADER : 0;
    *proto_p = ucp_proto_select(ucp_send_protos, &select);

    size_t due = ucp_proto_cost(*proto_p, message->kind, dt->length);
    if (ucs_unlikely(due > peer->flow.tx_credit)) {
        ucp_flow_ask(peer, due);
        return UCS_ERR_NO_RESOURCE;
    }
    if (*proto_p == &ucp_proto_deferred && !peer->flow.denied && cost <= UCP_FLOW_WINDOW_MAX) {
        ucp_flow_ask(peer, cost); /* For the next of its size. */
    }
    return UCS_OK;
}

static ucs_status_t ucp_send_first_step(ucp_request_t *req)
{
    const ucp_proto_t *proto;

    ucs_status_t status = ucp_send_choose(req->peer, &req->send, &req->dt, &proto);
    return status == UCS_OK ? proto->step(req) : status;
}

/* A send has this row until its first frame has gone, so the lane that takes it decides. */
static const ucp_proto_t ucp_proto_unchosen = {
    .name = "not chosen yet", .step = ucp_send_first_step, .finish = ucp_send_free_header};

/* Sends all of a message now, with no request, or none of it and answers UCS_ERR_NO_RESOURCE. */
static ucs_status_t ucp_send_at_once(ucp_ep_t *ep, const ucp_message_t *message, ucp_dt_t *dt,
                                     bool forced)
{
    ucp_peer_t *peer = ep->peer;
    uct_conn_t *conn = peer->conn;
    size_t size = conn != NULL ? ucp_send_whole_size(peer->lane, message, dt) : 0;
    const ucp_proto_t *proto;

    if (size == 0 || (forced && conn->first_waiter != NULL) ||
        ucp_send_choose(peer, message, dt, &proto) != UCS_OK ||
        (proto != &ucp_proto_short && proto != &ucp_proto_bcopy && proto != &ucp_proto_staged)) {
        return UCS_ERR_NO_RESOURCE;
    }
    conn->urgent = forced;
    ucs_status_t status = ucp_send_whole(peer->lane, message, dt, size);
    conn->urgent = false;
    if (status >= 0) {
        ucs_trace("endpoint %p: %zu bytes sent at once by %s: %s", (void *)ep, dt->length,
                  conn->port->tl->name, proto->name);
        ucp_send_count(peer, ep, proto, message->kind, dt->length);
    }
    return forced && status == UCS_INPROGRESS ? UCS_OK : status;
}

static ucs_status_t ucp_send_post(ucp_ep_t *ep, ucp_request_t *req, const ucp_message_t *message)
{
    ucp_request_set_message(req, message);
    ucp_trace_request(req, "send of %zu bytes on endpoint %p, word 0x%llx", req->dt.length,
                      (void *)ep, (unsigned long long)message->word);
    ucp_request_track(req, ep->peer, ep, &ucp_proto_unchosen);
    ucs_status_t status = ucp_peer_post(req, &ep->peer->pending);
    ep->counters->waits += (req->flags & UCP_REQUEST_QUEUED) != 0;

    if (status == UCS_OK && req->proto == &ucp_proto_unchosen &&
        (message->flags & UCP_SEND_COPY_HEADER) && message->header_length != 0) {
        void *copy = malloc(message->header_length);
        if (copy == NULL) {
            ucp_peer_abort(req, ucp_no_memory("a copy of an active message's header"));
            return UCS_ERR_NO_MEMORY;
        }
        req->send.header = memcpy(copy, message->header, message->header_length);
        req->send.flags |= UCP_SEND_OWNS_HEADER;
    }
    return status;
}

static UCS_F_ALWAYS_INLINE ucs_status_ptr_t ucp_send_any(ucp_ep_t *ep, const ucp_message_t *message,
                                                         const void *buffer, size_t count,
                                                         const ucp_request_param_t *param)
{
    bool forced = param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    ucp_dt_t dt = {.kind = UCP_DATATYPE_CONTIG};

    ucs_status_t status = ucp_param_start_dt(ep->worker, param, &dt, buffer, count, true);
    if (ucs_unlikely(status == UCS_OK && dt.length > UCP_MESSAGE_MAX)) {
        ucs_error("a message of %zu bytes is longer than memory; check its count and datatype",
                  dt.length);
        status = UCS_ERR_INVALID_PARAM;
    }
    if (status == UCS_OK && (status = ucp_ep_use(ep)) == UCS_OK) {
        status = forced || !(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL)
                     ? ucp_send_at_once(ep, message, &dt, forced)
                     : UCS_ERR_NO_RESOURCE;
    }
    if (status == UCS_ERR_NO_RESOURCE && !forced) {
        ucp_request_t *req = ucp_request_get(ep->worker, param, 0);
        if (ucs_likely(req != NULL)) {
            req->dt = dt;
            return ucp_request_return(req, ucp_send_post(ep, req, message), param);
        }
        status = UCS_ERR_NO_MEMORY;
    }
    ucp_dt_finish(&dt);
    return status == UCS_INPROGRESS ? ucp_send_unsent(ep, param)
                                    : ucp_request_none(ep->worker, status, param);
}

ucs_status_ptr_t ucp_send(ucp_ep_t *ep, const ucp_message_t *message, const void *buffer,
                          size_t count, const ucp_request_param_t *param)
{
    ucp_worker_t *worker = ep->worker;
    ucs_status_ptr_t result;

    /* The inline path takes no lock and asks no GPU's driver, so short messages come here too. */
    ucp_worker_enter(worker);
    if (!ucp_watch_has_tripped(worker->slow_paths) || message->header_length != 0 ||
        (message->flags & (UCP_SEND_SYNC | UCP_SEND_RNDV)) ||
        (ucp_memtype_may_be_gpu(worker) && ucp_param_memory_type(param) != UCS_MEMORY_TYPE_HOST) ||
        !ucp_send_short(ep, message->kind, message->word, buffer, count, param, &result)) {
        result = ucp_send_any(ep, message, buffer, count, param);
    }
    ucp_worker_leave(worker);
    return result;
}

ucs_status_ptr_t ucp_send_unsent(ucp_ep_t *ep, const ucp_request_param_t *param)
{
    ucp_request_t *req = ucp_request_get(ep->worker, param, 0);

    if (ucs_likely(req != NULL)) {
        ucp_request_track(req, ep->peer, ep, &ucp_proto_bcopy);
        ucp_lane_sent(ep->peer->lane, req, UCS_INPROGRESS);
    }
    return ucp_request_return(req, UCS_OK, param);
}

void ucp_send_on_ack(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_answer_t ack;
    ucp_request_t *req;

    if (ucp_peer_receive(conn, data, length, &ack, sizeof(ack)) != NULL &&
        (req = ucp_peer_find_request(conn->owner, ack.id, UCP_ID_ACK)) != NULL) {
        ucp_peer_answered(req, ucp_wire_status(ack.status));
    }
}
