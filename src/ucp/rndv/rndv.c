/* Announcing a message, choosing how its payload moves, and moving it by get or put. */
#include <ucp/rndv/rndv.h>

#include <ucp/proto/send.h>

static ucp_rndv_scheme_t ucp_rndv_scheme(const ucp_request_t *req)
{
    return req->worker->context->settings.rndv_scheme;
}

static bool ucp_rndv_has_keys(const ucp_lane_t *lane)
{
    const uct_port_t *port = lane->port->uct;
    return port->tl->conn.get != NULL && port->tl->conn.put != NULL && port->tl->mem_reg != NULL &&
           !(port->caps.flags & UCT_TL_CPU_COPY);
}

bool ucp_rndv_can_expose(const ucp_request_t *req)
{
    return req->dt.kind == UCP_DATATYPE_CONTIG && req->dt.length != 0 &&
           ucp_rndv_scheme(req) != UCP_RNDV_SCHEME_AM;
}

/* Registers the request's buffer and packs its key. Returns the key's length, or zero. */
static size_t ucp_rndv_expose(ucp_request_t *req, unsigned access, void *key)
{
    uct_port_t *port = req->lane->port->uct;
    uct_md_h md = port->md;

    if (port->tl->borrow_mem(port, req->dt.buffer, req->rndv.length, access, &req->rndv.memh) !=
        UCS_OK) {
        return 0;
    }
    req->rndv.registered = true;
    memset(key, 0, ucp_wire_pad(md->packed_key_length));
    md->tl->key_pack(md, req->rndv.memh, key);
    return md->packed_key_length;
}

/* Gives back whatever let either end reach the other's buffer. */
static void ucp_rndv_release(ucp_request_t *req)
{
    uct_md_h md = req->lane->port->uct->md;

    req->flags &= ~UCP_REQUEST_ANNOUNCED;
    ucp_shared_stop_helping(req);
    if (req->rndv.registered) {
        req->rndv.registered = false;
        md->tl->mem_dereg(md, req->rndv.memh);
    }
    if (req->rndv.has_key && md->tl->key_release != NULL) {
        md->tl->key_release(req->rndv.key);
    }
    req->rndv.has_key = false;
}

static bool ucp_rndv_take_key(ucp_request_t *req, const void *key, size_t length)
{
    uct_port_t *port = req->lane->port->uct;

    req->rndv.has_key = length != 0 && ucp_rndv_has_keys(req->lane) &&
                        port->tl->borrow_key(port, key, length, &req->rndv.key) == UCS_OK;
    if (req->rndv.has_key) {
        req->flags |= UCP_REQUEST_PREPARED;
        req->abandon = ucp_rndv_release;
    }
    return req->rndv.has_key;
}

size_t ucp_rndv_key_length(const ucp_request_t *req, size_t used)
{
    size_t length = req->lane->port->uct->md->packed_key_length;
    bool wanted = ucp_rndv_can_expose(req) && ucp_rndv_has_keys(req->lane) &&
                  ucp_rndv_scheme(req) != UCP_RNDV_SCHEME_PUT &&
                  used + ucp_wire_pad(length) <= UCT_MESSAGE_MIN;
    return wanted ? length : 0;
}

void ucp_rndv_announce(ucp_request_t *req, ucp_envelope_t *envelope, void *key)
{
    ucp_lane_t *lane = req->lane;
    size_t used = sizeof(*envelope) + ucp_wire_pad(req->send.header_length);

    req->rndv = (ucp_rndv_t){.length = req->dt.length};
    req->flags |= UCP_REQUEST_ANNOUNCED;
    envelope->flags |= UCP_ENVELOPE_RNDV;
    envelope->send_id = ucp_lane_await(lane, req, ucp_rndv_release);
    envelope->epoch = atomic_load(ucp_lane_epoch(lane, lane->conn->board.mine));

    if (ucp_rndv_key_length(req, used) != 0) {
        envelope->key_length =
            ucp_rndv_expose(req, UCT_MD_MEM_ACCESS_REMOTE_GET | UCT_MD_MEM_ACCESS_LOCAL_READ, key);
        /* A client's or server's sends are cancelled when its partner closes. */
        req->rndv.confirm = req->ep != NULL && (req->ep->handles_failure || req->ep->dial != NULL);
        envelope->flags |= req->rndv.confirm ? UCP_ENVELOPE_CONFIRM : 0;
    }
    if (ucp_rndv_can_expose(req) &&
        !(lane->port->uct->caps.flags & UCT_TL_NETWORK && !ucp_rndv_has_keys(lane))) {
        envelope->address = (uintptr_t)req->dt.buffer;
    }
}

void ucp_rndv_keep_key(ucp_request_t *req, ucs_status_t status)
{
    if (!(req->flags & UCP_REQUEST_ANNOUNCED) || !req->rndv.registered || !req->rndv.confirm) {
        return;
    }
    ucp_request_t *heir = ucp_request_get_internal(req->worker, NULL, NULL);
    if (heir != NULL) {
        heir->rndv = req->rndv;
        req->rndv.registered = false;
        ucp_lane_await(req->lane, heir, ucp_rndv_release);
        ucp_lane_swap_ids(req, heir);
        ucp_request_drop(heir, status);
    }
}

/* A step that moves the whole payload by one get or put, and then runs `completion.func`. */
static ucs_status_t ucp_rndv_move(ucp_request_t *req, bool put)
{
    uct_conn_t *conn = req->lane->conn;
    uct_iov_t iov = {.buffer = req->dt.buffer, .length = req->rndv.length, .count = 1};

    req->completion.count = 1;
    req->completion.status = UCS_OK;
    ucs_status_t status = (put ? conn->ops.put : conn->ops.get)(
        conn, &iov, 1, req->rndv.remote_address, req->rndv.key, &req->completion);
    if (status == UCS_ERR_NO_RESOURCE) {
        return status;
    }

    /* From here the completion answers the peer, and there is nothing left to cancel. */
    req->flags &= ~(UCP_REQUEST_PARTLY_SENT | UCP_REQUEST_PREPARED);
    ucp_request_hold(req);
    if (status == UCS_INPROGRESS) {
        ucp_worker_rouse(req->worker);
    } else {
        uct_completion_finish(&req->completion, status);
    }
    return UCS_OK;
}

/* The receiver's side. */

static void ucp_rndv_tell_ready(ucp_request_t *req, bool writable)
{
    struct {
        ucp_ready_t ready;
        uint8_t key[UCT_PACKED_KEY_MAX];
    } message;
    size_t key_length = 0;

    if (req->lane->state == UCP_LANE_FAILED) {
        ucp_request_note(req, req->lane->status);
        return;
    }
    message.ready = (ucp_ready_t){.send_id = req->rndv.remote_id};
    if (writable) {
        key_length = ucp_rndv_expose(
            req, UCT_MD_MEM_ACCESS_REMOTE_PUT | UCT_MD_MEM_ACCESS_LOCAL_WRITE, message.key);
        message.ready.address = key_length != 0 ? (uintptr_t)req->dt.buffer : 0;
    }
    message.ready.recv_id =
        ucp_recv_await_segments(req->lane, req, req->rndv.length, ucp_rndv_release);
    ucp_lane_tell(req->lane, UCP_ID_READY, &message, sizeof(message.ready) + key_length, NULL);
}

void ucp_rndv_ask(ucp_request_t *req)
{
    ucp_rndv_tell_ready(req, false);
}

static void ucp_rndv_got(uct_completion_t *completion)
{
    ucp_request_t *req = ucs_container_of(completion, ucp_request_t, completion);
    ucp_lane_t *lane = req->lane;

    ucp_rndv_release(req);
    if (completion->status != UCS_OK || lane->state == UCP_LANE_FAILED) {
        ucp_rndv_ask(req);
    } else if (req->rndv.confirm) {
        ucp_answer_t ack = {.send_id = req->rndv.remote_id,
                            .recv_id = ucp_recv_await_segments(lane, req, 0, NULL)};
        ucp_lane_tell(lane, UCP_ID_ACK, &ack, sizeof(ack), NULL);
    } else {
        ucp_recv_acknowledge(lane, req->rndv.remote_id, UCS_OK, req);
    }
    ucp_request_drop(req, UCS_OK);
}

static ucs_status_t ucp_rndv_get(ucp_request_t *req)
{
    req->completion.func = ucp_rndv_got;
    return ucp_rndv_move(req, false);
}

void ucp_rndv_receive(ucp_request_t *req, ucp_lane_t *lane, const ucp_envelope_t *envelope,
                      const void *key)
{
    if (req->result != UCS_OK || envelope->length == 0) {
        ucp_recv_acknowledge(lane, envelope->send_id, UCS_OK, req);
        return;
    }
    if (lane->state == UCP_LANE_FAILED) {
        ucp_request_note(req, lane->status);
        return;
    }

    req->lane = lane;
    req->ep = NULL;
    req->rndv = (ucp_rndv_t){.remote_id = envelope->send_id,
                             .remote_address = envelope->address,
                             .length = envelope->length,
                             .epoch = envelope->epoch,
                             .confirm = envelope->flags & UCP_ENVELOPE_CONFIRM};

    bool direct = envelope->address != 0 && ucp_rndv_can_expose(req);
    if (direct && ucp_shared_copier(lane) != NULL) {
        ucp_shared_start(req);
    } else if (direct && ucp_rndv_scheme(req) != UCP_RNDV_SCHEME_PUT &&
               ucp_rndv_take_key(req, key, envelope->key_length)) {
        ucp_request_note(req, ucp_lane_post(lane, req, ucp_rndv_get));
    } else {
        ucp_rndv_tell_ready(req, direct && ucp_rndv_has_keys(lane));
    }
}

/* The sender's side. */

static void ucp_rndv_put_done(uct_completion_t *completion)
{
    ucp_request_t *req = ucs_container_of(completion, ucp_request_t, completion);
    ucp_answer_t end = {.recv_id = req->rndv.remote_id, .status = completion->status};

    ucp_rndv_release(req);
    ucp_lane_tell(req->lane, UCP_ID_END, &end, sizeof(end), req);
    ucp_request_drop(req, completion->status);
}

static ucs_status_t ucp_rndv_put(ucp_request_t *req)
{
    req->completion.func = ucp_rndv_put_done;
    return ucp_rndv_move(req, true);
}

void ucp_rndv_on_ready(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_ready_t ready;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &ready, sizeof(ready));
    if (lane == NULL) {
        return;
    }

    ucp_request_t *req = ucp_lane_find(lane, ready.send_id);
    if (req == NULL || req->result != UCS_OK) {
        ucp_answer_t end = {.recv_id = ready.recv_id, .status = UCS_ERR_CANCELED};
        ucp_lane_tell(lane, UCP_ID_END, &end, sizeof(end), NULL);
        if (req != NULL) {
            ucp_lane_answered(req, UCS_OK);
        }
        return;
    }
    if (!(req->flags & UCP_REQUEST_ANNOUNCED) || req->dt.length == 0 || ready.recv_id == 0) {
        ucp_lane_refuse(lane, "a request for data that was not announced");
        return;
    }

    ucp_request_hold(req);
    ucp_lane_answered(req, UCS_OK);
    req->flags |= UCP_REQUEST_PARTLY_SENT;
    req->rndv.remote_id = ready.recv_id;
    req->rndv.remote_address = ready.address;
    bool put = ready.address != 0 && req->dt.kind == UCP_DATATYPE_CONTIG &&
               ucp_rndv_take_key(req, (const ucp_ready_t *)data + 1, length - sizeof(ready));
    /* Answers to announcements that came with this must not wait behind the data. */
    ucp_request_drop(req, put ? ucp_lane_post(lane, req, ucp_rndv_put)
                              : ucp_lane_post_later(lane, req, ucp_send_segments));
}
