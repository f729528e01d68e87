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

/* Returns whether the buffer has a registration: the user's, or else one in `rndv.memh`. */
static bool ucp_rndv_register(ucp_request_t *req, unsigned access)
{
    ucp_rndv_t *rndv = &req->rndv;
    uct_port_t *port = rndv->lane->port->uct;
    ucs_memory_type_t type = req->dt.memory_type;

    rndv->md = port->md;
    rndv->memh = NULL; /* Unless it is this request's to release. */
    rndv->registered =
        ucp_memtype_suits(req->worker->context, type, port->tl) &&
        (ucp_rndv_users_memh(req, rndv->lane, rndv->length, access) != NULL ||
         port->tl->borrow_mem(port, req->dt.buffer, rndv->length, access | ucp_memtype_flags(type),
                              &rndv->memh) == UCS_OK);
    if (type != UCS_MEMORY_TYPE_HOST && rndv->registered) {
        req->worker->proto->gpu_bytes[UCP_GPU_REGISTERED] += rndv->length;
    } else if (type != UCS_MEMORY_TYPE_HOST) {
        ucs_diag("%s cannot register the %s memory at %p, so it goes through the host; only device "
                 "memory can be, with dma-buf or peer memory in the kernel",
                 port->tl->name, ucs_memory_type_names[type], req->dt.buffer);
    }
    return rndv->registered;
}

bool ucp_rndv_can_post(ucp_request_t *req)
{
    return req->dt.memory_type == UCS_MEMORY_TYPE_HOST || ucp_rndv_register(req, 0);
}

bool ucp_rndv_expose(ucp_request_t *req, unsigned access, void *key)
{
    uct_port_t *port = req->rndv.lane->port->uct;

    if (ucp_rndv_register(req, access)) {
        port->tl->key_pack(port->md, ucp_rndv_local_memh(req), key);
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

void ucp_rndv_deregister(ucp_request_t *req)
{
    if (req->rndv.registered && req->rndv.memh != NULL) {
        req->rndv.md->tl->mem_dereg(req->rndv.md, req->rndv.memh);
    }
    req->rndv.registered = false;
}

void ucp_rndv_release(ucp_request_t *req)
{
    const ucp_port_t *port = req->rndv.lane->port;

    ucp_copy_stop(req);
    ucp_rndv_deregister(req);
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

static bool ucp_rndv_has_room_for_keys(const ucp_request_t *req, size_t length)
{
    return sizeof(ucp_envelope_t) + ucp_wire_keys_size(length) +
               ucp_wire_pad(req->send.header_length) <=
           UCT_MESSAGE_MIN;
}

/* Packs a key by which the peer's GPU can read a send's buffer, if it may. */
static bool ucp_rndv_share(const ucp_request_t *req, const ucp_select_t *select, void *key)
{
    return ucp_proto_may_share(req->peer, select->memory_type) && ucp_rndv_can_expose(select) &&
           ucp_rndv_has_room_for_keys(req, UCT_GPU_KEY_SIZE) &&
           req->worker->context->gpu->ipc_pack(req->dt.buffer, req->dt.length, key);
}

/* The length of each adapter's key that a send's envelope is to have, or zero. */
static size_t ucp_rndv_key_length(const ucp_request_t *req, const ucp_select_t *select)
{
    ucp_lane_t *lane = req->peer->lane;
    uct_port_t *port = lane->port->uct;
    uct_mem_h memh;

    if (!ucp_rndv_can_expose(select) || !ucp_rndv_has_keys(lane->port) ||
        select->scheme == UCP_RNDV_SCHEME_PUT ||
        !ucp_rndv_has_room_for_keys(req, port->md->packed_key_length)) {
        return 0;
    }
    if (lane->epoch_memh == NULL && port->tl->borrow_mem(port, &lane->epoch, sizeof(lane->epoch),
                                                         UCP_RNDV_READABLE, &memh) == UCS_OK) {
        lane->epoch_memh = memh;
    }
    return lane->epoch_memh != NULL ? port->md->packed_key_length : 0;
}

/* Whether the receiver may copy from the buffer, read it, or offer its own to be written. */
static bool ucp_rndv_is_reachable(const ucp_request_t *req, size_t key_length)
{
    const ucp_port_t *port = req->rndv.lane->port;
    ucs_memory_type_t type = req->dt.memory_type;

    if (type == UCS_MEMORY_TYPE_HOST) {
        return !(port->uct->caps.flags & UCT_TL_NETWORK) || ucp_rndv_has_keys(port);
    }
    return key_length != 0 ? req->rndv.registered
                           : ucp_rndv_has_keys(port) &&
                                 ucp_memtype_suits(req->worker->context, type, port->uct->tl);
}

ucs_status_t ucp_rndv_announce(ucp_request_t *req, const ucp_proto_t *proto)
{
    ucp_lane_t *lane = req->peer->lane;
    uct_port_t *port = lane->port->uct;
    ucp_select_t select = ucp_select_for(lane, &req->dt, 0);
    uint8_t ipc_key[UCT_GPU_KEY_SIZE];
    bool shared = ucp_rndv_share(req, &select, ipc_key);
    size_t key_length = shared ? sizeof(ipc_key) : ucp_rndv_key_length(req, &select);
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

    /* If the buffer cannot be registered, an epoch at address zero tells the receiver so. */
    char *keys = memset(envelope + 1, 0, ucp_wire_keys_size(key_length));
    if (shared) {
        envelope->flags |= UCP_ENVELOPE_IPC;
        memcpy(keys, ipc_key, sizeof(ipc_key));
    } else if (key_length != 0 && ucp_rndv_expose(req, UCP_RNDV_READABLE, keys)) {
        uint64_t epoch_address = (uintptr_t)&lane->epoch;
        port->tl->key_pack(port->md, lane->epoch_memh, keys + ucp_wire_pad(key_length));
        memcpy(keys + 2 * ucp_wire_pad(key_length), &epoch_address, sizeof(epoch_address));
    }
    if (shared || (ucp_rndv_can_expose(&select) && ucp_rndv_is_reachable(req, key_length))) {
        envelope->address = (uintptr_t)req->dt.buffer;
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
        uct_md_h md = req->rndv.md;
        if (md->tl->mem_keep != NULL) {
            heir->rndv.memh = md->tl->mem_keep(md, ucp_rndv_local_memh(req));
        } else {
            req->rndv.registered = false;
        }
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
    } else if (ready.address == UCP_READY_COPIED) {
        ucp_peer_answer(peer, UCP_ID_END, ready.recv_id, UCS_OK, req);
    } else {
        ucp_rndv_release(req);
        bool put = ready.address != 0 && req->dt.kind == UCP_DATATYPE_CONTIG &&
                   ucp_rndv_take_key(req, (const ucp_ready_t *)data + 1, length - sizeof(ready)) &&
                   ucp_rndv_can_post(req);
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

static void ucp_rndv_on_wiped(ucp_request_t *req, UCS_V_UNUSED void *arg)
{
    ucp_request_note(req, ucp_rndv_ask(req, false));
}

void ucp_rndv_received(ucp_request_t *req, bool intact)
{
    ucp_rndv_release(req);
    if (intact) {
        ucp_peer_answer(req->peer, UCP_ID_ACK, req->rndv.remote_id, UCS_OK, req);
        return;
    }
    /* What was read may be what the sender wrote after withdrawing its buffer. */
    if (req->dt.memory_type != UCS_MEMORY_TYPE_HOST) {
        ucp_gpu_wipe(req, ucp_rndv_on_wiped);
        return;
    }
    if (!req->worker->destroying) {
        memset(req->dt.buffer, 0, req->rndv.length);
    }
    ucp_rndv_on_wiped(req, NULL);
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
    if (envelope->flags & UCP_ENVELOPE_IPC) {
        req->rndv.ipc_key = arrival->keys;
        select.flags = envelope->key_length == UCT_GPU_KEY_SIZE &&
                               arrival->peer->status == UCS_OK &&
                               ucp_proto_may_share(arrival->peer, select.memory_type)
                           ? UCP_CAN_IPC
                           : 0;
    } else if (envelope->address != 0 && lane->state == UCP_LANE_READY) {
        select.flags = (ucp_peer_copier(lane) != NULL ? UCP_CAN_COPY : 0) |
                       (ucp_rndv_take_keys(req, arrival) ? UCP_CAN_RDMA : 0) |
                       (ucp_rndv_has_keys(lane->port) ? UCP_PEER_CAN_RDMA : 0);
    }
    const ucp_proto_t *proto = ucp_proto_select(ucp_fetch_protos, &select);
    if (proto == &ucp_proto_rndv_get && !ucp_rndv_can_post(req)) {
        proto = &ucp_proto_rndv_staged;
    }
    ucp_request_track(req, arrival->peer, NULL, proto);
    ucp_trace_request(req, "fetches its payload: %s", req->proto->name);
    ucp_request_note(req, req->proto->start(req));
}
