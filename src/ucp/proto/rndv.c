/* Announcing a message, and what the ways of moving its payload have in common. */
#include <ucp/proto/rndv.h>

#include <ucp/proto/copy.h>
#include <ucp/proto/send.h>

#define UCP_RNDV_READABLE (UCT_MD_MEM_ACCESS_REMOTE_GET | UCT_MD_MEM_ACCESS_LOCAL_READ)

bool ucp_rndv_has_keys(const ucp_port_t *port)
{
    const uct_tl_t *tl = port->uct->tl;
    return tl->conn.get != NULL && tl->conn.put != NULL && tl->mem_reg != NULL &&
           !(port->uct->caps.flags & UCT_TL_CPU_COPY);
}

bool ucp_rndv_expose(ucp_request_t *req, unsigned access, void *key)
{
    uct_port_t *port = req->rndv.lane->port->uct;
    uct_mem_h memh = ucp_rndv_users_memh(req, req->rndv.lane, req->rndv.length, access);

    req->rndv.memh = NULL; /* Unless it is this request's to release. */
    req->rndv.registered =
        memh != NULL || port->tl->borrow_mem(port, req->dt.buffer, req->rndv.length, access,
                                             &req->rndv.memh) == UCS_OK;
    if (req->rndv.registered) {
        port->tl->key_pack(port->md, memh != NULL ? memh : req->rndv.memh, key);
    }
    return req->rndv.registered;
}

bool ucp_rndv_take_key(ucp_request_t *req, const void *key, size_t length)
{
    ucp_lane_t *lane = req->rndv.lane;
    uct_port_t *port = lane->port->uct;

    bool taken =
        length != 0 && lane->state == UCP_LANE_READY && ucp_rndv_has_keys(lane->port) &&
        port->tl->borrow_key(port, key, length, &req->rndv.keys[req->rndv.key_count]) == UCS_OK;
    req->rndv.key_count += taken;
    return taken;
}

uct_completion_t *ucp_rndv_rdma_begin(ucp_request_t *req, ucp_lane_t *lane,
                                      uct_completion_callback_t done)
{
    req->rndv.lane = lane;
    req->rndv.completion = (uct_completion_t){.func = done, .count = 1};
    return &req->rndv.completion;
}

ucs_status_t ucp_rndv_rdma_posted(ucp_request_t *req, ucs_status_t status)
{
    if (status == UCS_INPROGRESS) {
        ucp_request_ref(req);
        req->rndv.lane->rdma_ops++;
        ucp_worker_wake(req->worker);
    }
    return status;
}

ucp_request_t *ucp_rndv_rdma_done(uct_completion_t *completion)
{
    ucp_request_t *req = ucs_container_of(completion, ucp_request_t, rndv.completion);

    ucp_lane_transfer_done(req->rndv.lane, &req->rndv.lane->rdma_ops);
    return req;
}

void ucp_rndv_release(ucp_request_t *req)
{
    const ucp_port_t *port = req->rndv.lane->port;

    ucp_copy_stop(req);
    if (req->rndv.registered && req->rndv.memh != NULL) {
        port->uct->tl->mem_dereg(port->uct->md, req->rndv.memh);
    }
    req->rndv.registered = false;
    while (req->rndv.key_count != 0) {
        uct_rkey_t key = req->rndv.keys[--req->rndv.key_count];
        if (port->uct->tl->key_release != NULL) {
            port->uct->tl->key_release(key);
        }
    }
}

void ucp_rndv_finish(ucp_request_t *req)
{
    ucp_rndv_release(req);
    ucp_lane_unref(req->rndv.lane);
    if (!ucs_list_is_empty(&req->deferred_link)) {
        ucs_list_del(&req->deferred_link);
        ucp_peer_resume_flushes(req->peer);
    }
}

static void ucp_rndv_init(ucp_request_t *req, ucp_lane_t *lane, size_t length)
{
    req->rndv = (ucp_rndv_t){.lane = lane, .length = length};
    lane->refcount++;
}

/* The sender's side. */

/* The length of each key that a send's envelope is to have, or zero. */
static size_t ucp_rndv_key_length(const ucp_request_t *req, const ucp_select_t *select)
{
    ucp_lane_t *lane = req->peer->lane;
    uct_port_t *port = lane->port->uct;
    size_t size = sizeof(ucp_envelope_t) + ucp_wire_keys_size(port->md->packed_key_length) +
                  ucp_wire_pad(req->send.header_length);
    uct_mem_h memh;

    if (!ucp_rndv_can_expose(select) || !ucp_rndv_has_keys(lane->port) ||
        select->scheme == UCP_RNDV_SCHEME_PUT || size > UCT_MESSAGE_MIN) {
        return 0;
    }
    if (lane->epoch_memh == NULL && port->tl->borrow_mem(port, &lane->epoch, sizeof(lane->epoch),
                                                         UCP_RNDV_READABLE, &memh) == UCS_OK) {
        lane->epoch_memh = memh;
    }
    return lane->epoch_memh != NULL ? port->md->packed_key_length : 0;
}

ucs_status_t ucp_rndv_announce(ucp_request_t *req, const ucp_proto_t *proto)
{
    ucp_lane_t *lane = req->peer->lane;
    uct_port_t *port = lane->port->uct;
    ucp_select_t select = ucp_select_for(lane, &req->dt, 0);
    size_t key_length = ucp_rndv_key_length(req, &select);
    ucp_envelope_t *envelope;
    char *end;

    ucs_status_t status = ucp_send_open(req, proto, key_length, 0, &envelope, &end);
    if (status != UCS_OK) {
        return status;
    }
    ucp_rndv_init(req, lane, req->dt.length);
    envelope->flags |= UCP_ENVELOPE_RNDV;
    envelope->epoch = atomic_load(ucp_lane_epoch(lane, lane->conn->control_block.local));
    envelope->send_id =
        ucp_peer_await(req, UCS_BIT(UCP_ID_ACK) | UCS_BIT(UCP_ID_READY) | UCS_BIT(UCP_ID_HELP));
    if (ucp_rndv_can_expose(&select) &&
        (!(port->caps.flags & UCT_TL_NETWORK) || ucp_rndv_has_keys(lane->port))) {
        envelope->address = (uintptr_t)req->dt.buffer;
    }

    /* If the buffer cannot be registered, an epoch at address zero tells the receiver so. */
    char *keys = memset(envelope + 1, 0, ucp_wire_keys_size(key_length));
    if (key_length != 0 && ucp_rndv_expose(req, UCP_RNDV_READABLE, keys)) {
        uint64_t epoch_address = (uintptr_t)&lane->epoch;
        port->tl->key_pack(port->md, lane->epoch_memh, keys + ucp_wire_pad(key_length));
        memcpy(keys + 2 * ucp_wire_pad(key_length), &epoch_address, sizeof(epoch_address));
    }
    if (proto == &ucp_proto_deferred) {
        envelope->flags |= UCP_ENVELOPE_DEFERRED;
        ucp_flow_defer_send(req);
    }
    return ucp_lane_sent(lane, NULL,
                         ucp_lane_commit(lane, UCP_ID_ENVELOPE, end - (char *)envelope, false));
}

/*
 * A read through a dead key would break the connection for every endpoint. So a stand-in keeps the
 * key until the receiver answers, and the epoch tells the receiver not to trust what it read.
 */
void ucp_rndv_withdraw(ucp_request_t *req, ucs_status_t status)
{
    ucp_worker_t *worker = req->worker;
    ucp_request_t *heir;

    ucp_lane_withdraw(req->rndv.lane);
    if (req->rndv.registered && req->awaits != 0 && req->peer->status == UCS_OK &&
        (heir = ucp_request_get_internal(worker, &worker->requests, NULL, NULL)) != NULL) {
        ucp_request_track(heir, req->peer, NULL, &ucp_proto_rndv);
        heir->result = status;
        heir->rndv = req->rndv;
        heir->rndv.lane->refcount++;
        req->rndv.registered = false;
        ucp_peer_hand_over(req, heir);
        ucp_request_unref(heir, status);
    }
}

static bool ucp_rndv_applies(const ucp_select_t *select)
{
    bool eager = (select->flags & UCP_SEND_EAGER) || ((select->flags & UCP_SEND_FAST_CMPL) &&
                                                      select->length < select->figures->fast_cmpl);

    return (!eager && select->length >= select->figures->rndv) || (select->flags & UCP_SEND_RNDV) ||
           select->length > UCP_EAGER_MAX ||
           ucs_test_all_flags(select->flags, UCP_SEND_SYNC | UCP_SEND_NO_CREDIT);
}

static ucs_status_t ucp_rndv_step(ucp_request_t *req)
{
    return ucp_rndv_announce(req, &ucp_proto_rndv);
}

const ucp_proto_t ucp_proto_rndv = {.name = "rendezvous",
                                    .counter = UCP_COUNT_RNDV,
                                    .applies = ucp_rndv_applies,
                                    .step = ucp_rndv_step,
                                    .abort = ucp_rndv_withdraw,
                                    .finish = ucp_rndv_finish};

void ucp_rndv_on_ready(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_ready_t ready;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &ready, sizeof(ready));
    if (peer == NULL) {
        return;
    }

    ucp_request_t *req = ucp_peer_find_request(conn->owner, ready.send_id, UCP_ID_READY);
    if (req == NULL || req->result != UCS_OK) {
        ucp_peer_answer(peer, UCP_ID_END, ready.recv_id, UCS_ERR_CANCELED, NULL);
    } else if (req->dt.length == 0 || ready.recv_id == 0) {
        ucp_lane_refuse(conn->owner, "a request for data that was not announced");
        return;
    } else {
        ucp_rndv_release(req);
        bool put = ready.address != 0 && req->dt.kind == UCP_DATATYPE_CONTIG &&
                   ucp_rndv_take_key(req, (const ucp_ready_t *)data + 1, length - sizeof(ready));
        req->rndv.remote_id = ready.recv_id;
        req->rndv.remote_address = ready.address;
        req->proto = put ? &ucp_proto_rndv_put : &ucp_proto_rndv_segments;
        ucp_trace_request(req, "asked for its payload: %s", req->proto->name);
        /* Answers to announcements that came with this must not wait behind the data. */
        ucp_request_note(req, ucp_peer_post_later(req, &peer->replies));
    }
    if (req != NULL) {
        ucp_peer_answered(req, UCS_OK);
    }
}

/* The receiver's side. */

ucs_status_t ucp_rndv_ask(ucp_request_t *req, bool writable)
{
    struct {
        ucp_ready_t ready;
        uint8_t key[UCT_PACKED_KEY_MAX];
    } message = {.ready.send_id = req->rndv.remote_id};
    size_t length = sizeof(message.ready);

    if (req->peer->status != UCS_OK) {
        return req->peer->status;
    }
    if (writable &&
        ucp_rndv_expose(req, UCT_MD_MEM_ACCESS_REMOTE_PUT | UCT_MD_MEM_ACCESS_LOCAL_WRITE,
                        message.key)) {
        message.ready.address = (uintptr_t)req->dt.buffer;
        length += req->rndv.lane->port->uct->md->packed_key_length;
    }
    message.ready.recv_id = ucp_segments_await(req, 0);
    ucp_peer_send_control(req->peer, UCP_ID_READY, &message, length, NULL);
    return UCS_OK;
}

void ucp_rndv_received(ucp_request_t *req, bool intact)
{
    ucp_rndv_release(req);
    if (intact) {
        ucp_peer_answer(req->peer, UCP_ID_ACK, req->rndv.remote_id, UCS_OK, req);
    } else {
        ucp_request_note(req, ucp_rndv_ask(req, false));
    }
}

/* Unpacks an announcement's keys, if it has them and they can be used. */
static bool ucp_rndv_take_keys(ucp_request_t *req, const ucp_arrival_t *arrival)
{
    size_t length = arrival->envelope.key_length, padded = ucp_wire_pad(length);

    if (length != 0) {
        memcpy(&req->rndv.epoch_address, arrival->keys + 2 * padded, sizeof(uint64_t));
    }
    return req->rndv.epoch_address != 0 && ucp_rndv_take_key(req, arrival->keys, length) &&
           ucp_rndv_take_key(req, arrival->keys + padded, length);
}

void ucp_rndv_receive(ucp_request_t *req, const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    ucp_lane_t *lane = arrival->lane;

    if (req->result != UCS_OK || envelope->length == 0) {
        ucp_peer_answer(arrival->peer, UCP_ID_ACK, envelope->send_id, UCS_OK, req);
        return;
    }
    ucp_rndv_init(req, lane, envelope->length);
    req->rndv.remote_id = envelope->send_id;
    req->rndv.remote_address = envelope->address;
    req->rndv.epoch = envelope->epoch;

    ucp_select_t select = ucp_select_for(lane, &req->dt, 0);
    if (envelope->address != 0 && lane->state == UCP_LANE_READY) {
        select.flags = (ucp_peer_copier(lane) != NULL ? UCP_CAN_COPY : 0) |
                       (ucp_rndv_take_keys(req, arrival) ? UCP_CAN_RDMA : 0) |
                       (ucp_rndv_has_keys(lane->port) ? UCP_PEER_CAN_RDMA : 0);
    }
    ucp_request_track(req, arrival->peer, NULL, ucp_proto_select(ucp_fetch_protos, &select));
    ucp_trace_request(req, "fetches its payload: %s", req->proto->name);
    ucp_request_note(req, req->proto->start(req));
}
