/* Choosing and connecting lanes, and what follows when one fails. */
#include <ucp/wireup/wireup.h>

#include <ucp/core/ep.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/copy.h>

enum {
    UCP_WIREUP_LAST_POLLS = 256
};

static bool ucp_wireup_has_address(unsigned kind)
{
    return kind == UCP_WIREUP_REQUEST || kind == UCP_WIREUP_CONNECT || kind == UCP_WIREUP_ACCEPT;
}

size_t ucp_wireup_pack(const ucp_worker_t *worker, ucp_wireup_t header, const void *conn_address,
                       uint8_t *bytes)
{
    const ucp_address_t *address = worker->address;

    header.version = UCP_WIRE_VERSION;
    header.address_length =
        ucp_wireup_has_address(header.kind) ? ucp_address_header(address).length : 0;
    memcpy(bytes, &header, sizeof(header));
    if (conn_address != NULL) {
        memcpy(bytes + sizeof(header), conn_address, header.conn_address_length);
    }
    memcpy(bytes + sizeof(header) + header.conn_address_length, address, header.address_length);
    return sizeof(header) + header.conn_address_length + header.address_length;
}

void ucp_wireup_tell(ucp_lane_t *lane, ucp_wireup_t header, const void *conn_address,
                     ucp_request_t *owner)
{
    uint8_t bytes[UCP_WIREUP_MAX];
    size_t length = ucp_wireup_pack(lane->worker, header, conn_address, bytes);

    ucp_lane_tell(lane, UCP_ID_WIREUP, bytes, length, owner);
}

/* Sends a message with nothing but its kind, and runs `then` on the lane once it is on its way. */
static void ucp_wireup_tell_then(ucp_lane_t *lane, ucp_wireup_kind_t kind,
                                 ucp_send_nbx_callback_t then)
{
    ucp_request_t *req = ucp_request_get_internal(lane->worker, then, lane);
    if (req == NULL) {
        ucp_lane_fail(lane, UCS_ERR_NO_MEMORY);
        return;
    }
    ucp_wireup_tell(lane, (ucp_wireup_t){.kind = kind}, NULL, req);
    ucp_request_drop(req, UCS_OK);
}

static void ucp_wireup_then_close(UCS_V_UNUSED void *request, UCS_V_UNUSED ucs_status_t status,
                                  void *lane)
{
    ucp_lane_fail(lane, UCS_ERR_CANCELED);
}

static void ucp_wireup_then_ready(UCS_V_UNUSED void *request, UCS_V_UNUSED ucs_status_t status,
                                  void *lane)
{
    ucp_lane_set_state(lane, UCP_LANE_READY);
}

void ucp_wireup_tell_last(ucp_lane_t *lane, ucp_wireup_kind_t kind)
{
    ucp_wireup_tell_then(lane, kind, ucp_wireup_then_close);
}

/* Choosing. */

static bool ucp_port_needs_joining(const ucp_port_t *port)
{
    return port->uct->tl->conn_join != NULL;
}

static ucp_lane_t *ucp_wireup_dialled_lane(const ucp_peer_t *peer, const ucp_port_t *port)
{
    ucp_lane_t *lane;

    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        if (lane->dial_ep != NULL && lane->state != UCP_LANE_FAILED &&
            (port == NULL || lane->port == port)) {
            return lane;
        }
    }
    return NULL;
}

static bool ucp_wireup_may_carry(const ucp_peer_t *peer, const ucp_port_t *port)
{
    ucp_port_address_t found;

    if (port->uct->tl->conn.reserve == NULL) {
        return false;
    }
    if (port->uct->caps.flags & UCT_TL_LOOPBACK) {
        return ucp_address_find(peer->address, port, &found);
    }
    return port->selected && (ucp_wireup_dialled_lane(peer, port) != NULL ||
                              (ucp_address_find(peer->address, port, &found) && found.selected));
}

ucp_port_t *ucp_wireup_port(const ucp_peer_t *peer)
{
    if (peer->main != NULL) {
        return peer->main->port;
    }
    for (unsigned i = 0; i < peer->worker->port_count; i++) {
        if (!(peer->tried & 1u << i) && ucp_wireup_may_carry(peer, &peer->worker->ports[i])) {
            return &peer->worker->ports[i];
        }
    }
    return NULL;
}

/* Gives the lane to a peer on a port, which may exist already. Stores why not. */
static ucp_lane_t *ucp_wireup_open(ucp_peer_t *peer, ucp_port_t *port, ucs_status_t *status_p)
{
    ucp_port_address_t found;
    uct_conn_t *conn;

    if (!ucp_address_find(peer->address, port, &found)) {
        return NULL;
    }
    /* The lane is made first, since a connection cannot be closed from inside an upcall. */
    ucp_lane_t *fresh = ucp_lane_allocate();
    ucs_status_t status = fresh != NULL
                              ? port->uct->tl->connect(port->uct, found.bytes, found.length, &conn)
                              : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK || conn->owner != NULL) {
        ucp_lane_release(fresh);
    } else {
        ucp_lane_open(fresh, port, conn);
        ucp_lane_set_state(fresh, ucp_port_needs_joining(port) ? UCP_LANE_JOINING : UCP_LANE_OPEN);
    }
    if (status != UCS_OK) {
        *status_p = status != UCS_ERR_UNREACHABLE ? status : *status_p;
        return NULL;
    }

    ucp_lane_t *lane = conn->owner;
    if (lane->state == UCP_LANE_FAILED || (lane->peer != NULL && lane->peer != peer)) {
        return NULL;
    }
    ucp_peer_bind(peer, lane);
    ucp_worker_poll_port(peer->worker, port);
    return lane;
}

/* A lane that can carry the wireup of a point-to-point one. */
static ucp_lane_t *ucp_wireup_open_carrier(ucp_peer_t *peer, ucs_status_t *status_p)
{
    ucp_lane_t *lane = ucp_wireup_dialled_lane(peer, NULL);

    for (unsigned i = 0; lane == NULL && i < peer->worker->port_count; i++) {
        ucp_port_t *port = &peer->worker->ports[i];
        if (port->uct->tl->conn.reserve != NULL && !ucp_port_needs_joining(port)) {
            lane = ucp_wireup_open(peer, port, status_p);
        }
    }
    return lane;
}

/* Tells the other end of a point-to-point lane, by `carrier`, how to join it. */
static void ucp_wireup_offer(ucp_lane_t *carrier, ucp_lane_t *lane, ucp_wireup_kind_t kind)
{
    uint64_t address[UCT_CONN_ADDRESS_MAX / sizeof(uint64_t)];
    ucp_wireup_t header = {.kind = kind,
                           .conn_address_length =
                               lane->port->uct->tl->conn_address(lane->conn, address),
                           .transport = lane->port->transport};

    carrier->carried_wireup = true;
    ucp_wireup_tell(carrier, header, address, NULL);
}

static ucp_lane_t *ucp_wireup_try(ucp_peer_t *peer, ucp_port_t *port, ucs_status_t *status_p)
{
    ucp_lane_t *lane = ucp_wireup_dialled_lane(peer, port);

    if (lane == NULL && ucp_port_needs_joining(port)) {
        lane = ucp_wireup_open(peer, port, status_p);
        if (lane == NULL || lane->joined) {
            return lane;
        }
        ucp_lane_t *carrier = ucp_wireup_open_carrier(peer, status_p);
        if (carrier == NULL) {
            ucp_lane_fail(lane, UCS_ERR_UNREACHABLE);
            return NULL;
        }
        ucp_wireup_offer(carrier, lane, UCP_WIREUP_REQUEST);
        return lane;
    }

    lane = lane != NULL ? lane : ucp_wireup_open(peer, port, status_p);
    if (lane != NULL) {
        /* Messages wait until this has gone, so that they can still move to another transport. */
        lane->vital = true;
        ucp_wireup_tell_then(lane, UCP_WIREUP_REQUEST, ucp_wireup_then_ready);
    }
    return lane;
}

static ucs_status_t ucp_wireup_choose(ucp_peer_t *peer)
{
    ucs_status_t status = UCS_ERR_UNREACHABLE;
    ucp_port_t *port;

    while (peer->main == NULL && (port = ucp_wireup_port(peer)) != NULL) {
        peer->tried |= 1u << (port - peer->worker->ports);
        peer->main = ucp_wireup_try(peer, port, &status);
    }
    if (peer->main != NULL && peer->worker->context->settings.proto_info) {
        ucp_print_protocols(peer, peer->main->port, stdout);
    }
    return peer->main != NULL ? UCS_OK : status;
}

ucs_status_t ucp_wireup_connect(ucp_peer_t *peer)
{
    if (peer->status == UCS_OK && peer->main == NULL) {
        ucs_status_t status = ucp_wireup_choose(peer);
        if (status != UCS_OK) {
            peer->reported = status != UCS_ERR_UNREACHABLE; /* By whoever saw it. */
            ucp_peer_fail(peer, status);
        }
    }
    return peer->status;
}

/* Failing. */

static void ucp_wireup_fall_back(ucp_peer_t *peer, ucp_lane_t *failed)
{
    ucp_ep_t *ep;

    peer->main = NULL;
    ucs_list_for_each (ep, &peer->eps, link) {
        ep->lane = NULL;
    }
    if (ucp_wireup_choose(peer) == UCS_OK) {
        ucp_lane_transfer(failed, peer->main);
    } else {
        ucp_peer_fail(peer, failed->status);
    }
}

static void ucp_wireup_close(ucp_lane_t *lane)
{
    if (lane->dial_ep != NULL) {
        lane->dial_ep->dial->lane = NULL;
        ucp_ep_fail(lane->dial_ep, lane->status);
    }
    ucp_listener_forget_lane(lane);
    ucp_lane_close(lane, lane->status);
}

/*
 * An adapter takes seconds to show that a peer has gone, and never does while a forked child of the
 * peer keeps the device open. The lane that carried its wireup shows it at once.
 */
static bool ucp_wireup_shows_end(const ucp_lane_t *lane)
{
    return lane->carried_wireup && !lane->hung_up && lane->status == UCS_ERR_CONNECTION_RESET;
}

void ucp_wireup_bury(ucp_lane_t *lane)
{
    ucp_peer_t *peer = lane->peer;
    ucp_lane_t *other;

    /* What the peer sent by other lanes before it went comes first. */
    bool live = peer != NULL && peer->status == UCS_OK;
    for (unsigned i = 0; live && i < UCP_WIREUP_LAST_POLLS && ucp_worker_poll(lane->worker); i++) {
    }

    live = peer != NULL && peer->status == UCS_OK;
    if (live && lane == peer->main && !lane->was_ready) {
        ucp_wireup_fall_back(peer, lane);
    } else if (live && (lane->was_ready || lane == peer->main || ucp_wireup_shows_end(lane))) {
        ucp_peer_fail(peer, lane->status);
    } else if (live && lane->carried_wireup) {
        ucs_list_for_each (other, &peer->lanes, peer_link) {
            if (other->state == UCP_LANE_JOINING) {
                ucp_lane_fail(other, UCS_ERR_UNREACHABLE);
            }
        }
    }
    ucp_wireup_close(lane);

    /* All of a failed peer's requests end before its endpoints are reported, and may be freed. */
    while (peer != NULL && peer->status != UCS_OK && !ucs_list_is_empty(&peer->lanes)) {
        ucp_wireup_close(ucs_list_head(&peer->lanes, ucp_lane_t, peer_link));
    }
    if (peer != NULL) {
        ucp_peer_collect(peer);
    }
}

/* Answering. */

void ucp_wireup_on_accepted(uct_conn_t *conn)
{
    ucp_port_t *port = conn->port->owner;
    ucp_worker_t *worker = port->worker;
    ucp_lane_t *lane = ucp_lane_allocate();

    if (lane == NULL) {
        /* The worker's stand-in ignores its messages, until the next progress closes it. */
        conn->owner = worker->refuser;
        worker->refusing = worker->chores = true;
        return;
    }
    ucp_lane_open(lane, port, conn);
    if (conn->acceptor != NULL) {
        lane->listener = conn->acceptor->owner;
        lane->unaccepted = true;
    }
}

static ucp_port_t *ucp_wireup_joinable_port(ucp_worker_t *worker, uint32_t transport)
{
    for (unsigned i = 0; i < worker->port_count; i++) {
        if (worker->ports[i].transport == transport && ucp_port_needs_joining(&worker->ports[i])) {
            return &worker->ports[i];
        }
    }
    return NULL;
}

/* Joins a lane to the end that a message describes, unless it is already. Fails it if it cannot. */
static bool ucp_wireup_join(ucp_lane_t *lane, const ucp_wireup_message_t *message)
{
    if (lane != NULL && !lane->joined) {
        lane->joined = true;
        if (message->header.status != UCS_OK ||
            lane->port->uct->tl->conn_join(lane->conn, message->conn_address,
                                           message->header.conn_address_length) != UCS_OK) {
            ucp_lane_fail(lane, UCS_ERR_UNREACHABLE);
        }
    }
    return lane != NULL && lane->state != UCP_LANE_FAILED;
}

static void ucp_wireup_on_request(ucp_lane_t *carrier, const ucp_wireup_message_t *message)
{
    ucp_peer_t *peer =
        carrier->peer != NULL ? carrier->peer : ucp_peer_get(carrier->worker, message->address);
    if (peer == NULL) {
        ucp_lane_fail(carrier, UCS_ERR_NO_MEMORY);
        return;
    }
    if (peer->uuid.key != ucp_address_header(message->address).uuid) {
        ucp_lane_refuse(carrier, "the address of another worker");
        return;
    }
    ucp_peer_bind(peer, carrier);

    if (message->header.transport == 0) {
        /* A client's early messages wait in its lane until it knows which they will go by. */
        carrier->vital = true;
        if (carrier->dial_ep == NULL || carrier->dial_ep->peer != NULL) {
            ucp_lane_set_state(carrier, UCP_LANE_READY);
        }
        return;
    }

    ucs_status_t status = UCS_ERR_UNREACHABLE;
    ucp_port_t *port = ucp_wireup_joinable_port(carrier->worker, message->header.transport);
    ucp_lane_t *lane = port != NULL ? ucp_wireup_open(peer, port, &status) : NULL;
    if (ucp_wireup_join(lane, message)) {
        ucp_wireup_offer(carrier, lane, UCP_WIREUP_REPLY);
    } else {
        ucp_wireup_t refusal = {.kind = UCP_WIREUP_REPLY,
                                .status = UCS_ERR_UNREACHABLE,
                                .transport = message->header.transport};
        ucp_wireup_tell(carrier, refusal, NULL, NULL);
    }
}

/* A REPLY or an ACK: the other end has joined, or has given up. */
static void ucp_wireup_on_joined(ucp_lane_t *carrier, const ucp_wireup_message_t *message)
{
    ucp_lane_t *lane, *joining = NULL;

    ucs_list_for_each (lane, &carrier->peer->lanes, peer_link) {
        if (lane->state == UCP_LANE_JOINING && lane->port->transport == message->header.transport) {
            joining = lane;
        }
    }
    if (joining == NULL) {
        return; /* Both ends asked at once, and the other exchange has settled it. */
    }

    bool joined = ucp_wireup_join(joining, message) && message->header.status == UCS_OK;
    if (joined) {
        ucp_lane_set_state(joining, UCP_LANE_READY);
    } else {
        ucp_lane_fail(joining, UCS_ERR_UNREACHABLE);
    }
    if (message->header.kind == UCP_WIREUP_REPLY && message->header.status == UCS_OK) {
        ucp_wireup_t ack = {.kind = UCP_WIREUP_ACK,
                            .status = joined ? UCS_OK : UCS_ERR_UNREACHABLE,
                            .transport = message->header.transport};
        /* A transport can probe a lane only once traffic has shown that both ends are joined. */
        ucp_wireup_tell(joined ? joining : carrier, ack, NULL, NULL);
    }
}

/* Returns false if the message has no business on this lane. */
static bool ucp_wireup_dispatch(ucp_lane_t *lane, const ucp_wireup_message_t *message)
{
    unsigned kind = message->header.kind;
    bool at_client = lane->dial_ep != NULL && lane->dial_ep->dial->client;

    if (kind == UCP_WIREUP_HANG_UP && !at_client && !lane->was_ready) {
        lane->hung_up = true;
        if (lane->dial_ep != NULL) {
            lane->dial_ep->dial->lane = NULL;
            lane->dial_ep = NULL;
        }
    } else if (lane->unaccepted) {
        if (kind != UCP_WIREUP_CONNECT || lane->listener == NULL) {
            return false;
        }
        ucp_listener_on_connect(lane, message);
    } else if (kind == UCP_WIREUP_REQUEST) {
        ucp_wireup_on_request(lane, message);
    } else if ((kind == UCP_WIREUP_REPLY || kind == UCP_WIREUP_ACK) && lane->trusted) {
        ucp_wireup_on_joined(lane, message);
    } else if (kind == UCP_WIREUP_ACCEPT && (at_client || lane->trusted)) {
        ucp_client_on_accept(lane, message);
    } else if (kind == UCP_WIREUP_REJECT && at_client) {
        ucp_lane_fail(lane, UCS_ERR_REJECTED);
    } else if (kind == UCP_WIREUP_CLOSE && lane->trusted) {
        ucp_ep_on_remote_close(lane->peer, message->header.ep_id);
    } else {
        /* An answer can cross the close of the client's endpoint. */
        return kind == UCP_WIREUP_ACCEPT || kind == UCP_WIREUP_REJECT || kind == UCP_WIREUP_HANG_UP;
    }
    return true;
}

void ucp_wireup_on_message(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_lane_t *lane = conn->owner;
    uint64_t copy[UCP_WIREUP_MAX / sizeof(uint64_t)];
    ucp_wireup_message_t message = {.conn_address = (ucp_wireup_t *)copy + 1};
    ucp_wireup_t *header = &message.header;

    if (lane->state == UCP_LANE_FAILED) {
        return;
    }
    if (length < sizeof(*header) || length > sizeof(copy)) {
        ucp_lane_refuse(lane, "a wireup message of the wrong length");
        return;
    }
    memcpy(copy, data, length);
    memcpy(header, copy, sizeof(*header));

    bool good = header->version == UCP_WIRE_VERSION &&
                header->conn_address_length <= UCT_CONN_ADDRESS_MAX &&
                header->address_length <= UCP_ADDRESS_MAX &&
                length == sizeof(*header) + header->conn_address_length + header->address_length;
    if (good && ucp_wireup_has_address(header->kind)) {
        message.address = UCS_PTR_BYTE_OFFSET(message.conn_address, header->conn_address_length);
        good = ucp_address_problem(message.address, header->address_length) == NULL;
    }
    if (!good || !ucp_wireup_dispatch(lane, &message)) {
        ucp_lane_refuse(lane, "a wireup message that is malformed or of another version");
    }
}
