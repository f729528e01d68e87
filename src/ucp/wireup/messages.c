/* Sending, checking and answering wireup messages. */
#include <ucp/wireup/wireup.h>

static bool ucp_wireup_has_address(unsigned kind)
{
    return kind == UCP_WIREUP_REQUEST || kind == UCP_WIREUP_CONNECT || kind == UCP_WIREUP_ACCEPT;
}

/* Completes a message whose `conn_address` is in place, and returns its length. */
static size_t ucp_wireup_pack(const ucp_worker_t *worker, ucp_wireup_t header, void *bytes)
{
    const ucp_address_t *address = worker->wireup->address;
    size_t start = sizeof(header) + header.conn_address_length;

    header.version = UCP_WIRE_VERSION;
    header.address_length =
        ucp_wireup_has_address(header.kind) ? ucp_address_header(address).length : 0;
    memcpy(bytes, &header, sizeof(header));
    memcpy((char *)bytes + start, address, header.address_length);
    return start + header.address_length;
}

static uint8_t ucp_wireup_flags(const ucp_lane_t *lane)
{
    return lane->peer != NULL && lane->peer->session != NULL ? UCP_WIREUP_FAILOVER : 0;
}

void ucp_wireup_send(ucp_lane_t *lane, ucp_wireup_t header, ucp_sent_func_t sent)
{
    char bytes[UCP_WIREUP_MAX];

    header.flags |= ucp_wireup_flags(lane);
    ucp_lane_send_control(lane, UCP_ID_WIREUP, bytes, ucp_wireup_pack(lane->worker, header, bytes),
                          sent);
}

void ucp_wireup_send_to_peer(ucp_peer_t *peer, ucp_wireup_t header, ucp_request_t *owner)
{
    char bytes[UCP_WIREUP_MAX];
    ucp_peer_send_control(peer, UCP_ID_WIREUP, bytes, ucp_wireup_pack(peer->worker, header, bytes),
                          owner);
}

static void ucp_wireup_on_last_sent(ucp_lane_t *lane, UCS_V_UNUSED ucs_status_t status)
{
    ucp_lane_end(lane, UCS_ERR_CANCELED);
}

void ucp_wireup_send_last(ucp_lane_t *lane, ucp_wireup_kind_t kind)
{
    ucp_wireup_send(lane, (ucp_wireup_t){.kind = kind}, ucp_wireup_on_last_sent);
}

void ucp_wireup_offer(ucp_wired_t *carrier, ucp_lane_t *lane, ucp_wireup_kind_t kind)
{
    uint64_t bytes[UCP_WIREUP_MAX / sizeof(uint64_t)];
    ucp_wireup_t header = {.kind = kind,
                           .flags = ucp_wireup_flags(lane),
                           .conn_address_length = lane->port->uct->tl->conn_address(
                               lane->conn, (ucp_wireup_t *)bytes + 1),
                           .transport = lane->port->transport};

    carrier->carried_wireup = true;
    ucp_lane_send_control(&carrier->lane, UCP_ID_WIREUP, bytes,
                          ucp_wireup_pack(lane->worker, header, bytes), NULL);
}

/* Joins a lane to the end that a message describes, unless it is already. Ends it if it cannot. */
static bool ucp_wireup_join(ucp_wired_t *wired, const ucp_wireup_message_t *message)
{
    ucp_lane_t *lane = &wired->lane;

    if (message->header.status != UCS_OK ||
        (!wired->joined &&
         lane->port->uct->tl->conn_join(lane->conn, message->conn_address,
                                        message->header.conn_address_length) != UCS_OK)) {
        ucp_lane_end(lane, UCS_ERR_UNREACHABLE);
    }
    wired->joined = true;
    return lane->state != UCP_LANE_ENDED;
}

static void ucp_wireup_on_request(ucp_wired_t *carrier, const ucp_wireup_message_t *message)
{
    ucp_lane_t *lane = &carrier->lane;
    ucp_conn_worker_t *conn = lane->worker->conn;
    ucp_wired_t *wired = NULL;
    ucs_status_t status;

    /* A peer that was told BYE asks for a new lane only if it has forgotten this end. */
    ucp_peer_t *peer = ucp_wireup_find_peer(lane->worker, message->address);
    if (peer != NULL && !carrier->retired) {
        ucp_wireup_renew(peer);
    }
    peer = lane->peer != NULL ? lane->peer : ucp_wireup_get_peer(lane->worker, message->address);
    if (peer == NULL) {
        ucp_lane_end(lane, UCS_ERR_NO_MEMORY);
        return;
    }
    if (peer->uuid.key != ucp_address_header(message->address).uuid) {
        ucp_lane_refuse(lane, "the address of another worker");
        return;
    }
    ucp_lane_bind(lane, peer);
    if ((message->header.flags & UCP_WIREUP_FAILOVER) || ucp_failover_is_wanted(peer, lane->port)) {
        ucp_failover_start(peer);
    }
    if (!(message->header.flags & UCP_WIREUP_FAILOVER)) {
        ucp_failover_pin(lane);
    }
    if (message->header.transport == 0) {
        if (carrier->dial_ep != NULL && carrier->dial_ep->dial->client) {
            ucp_wireup_send(lane, (ucp_wireup_t){.kind = UCP_WIREUP_ACK}, NULL);
        }
        ucp_wireup_set_ready(lane);
        return;
    }

    for (ucp_port_t *port = conn->ports; port < conn->ports + conn->port_count; port++) {
        if (port->transport == message->header.transport && port->uct->tl->conn_join != NULL) {
            wired = ucp_wireup_open(peer, port, &status);
        }
    }
    if (wired != NULL && ucp_wireup_join(wired, message)) {
        ucp_wireup_offer(carrier, &wired->lane, UCP_WIREUP_REPLY);
    } else {
        ucp_wireup_t refusal = {.kind = UCP_WIREUP_REPLY,
                                .status = UCS_ERR_UNREACHABLE,
                                .transport = message->header.transport};
        ucp_wireup_send(lane, refusal, NULL);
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

    bool joined = ucp_wireup_join(ucp_wired_of(joining), message);
    if (message->header.kind == UCP_WIREUP_REPLY && message->header.status == UCS_OK) {
        ucp_wireup_t ack = {.kind = UCP_WIREUP_ACK,
                            .status = joined ? UCS_OK : UCS_ERR_UNREACHABLE,
                            .transport = message->header.transport};
        /* A transport sends this only once it has proved the path, so traffic waits for that. */
        joining->state = joined ? UCP_LANE_OPEN : joining->state;
        ucp_wireup_send(joined ? joining : carrier, ack, joined ? ucp_wireup_on_first_sent : NULL);
    } else {
        ucp_wireup_set_ready(joining);
    }
}

/* Returns false if the message has no business on this lane. */
static bool ucp_wireup_dispatch(ucp_wired_t *wired, const ucp_wireup_message_t *message)
{
    ucp_lane_t *lane = &wired->lane;
    unsigned kind = message->header.kind;
    bool at_client = wired->dial_ep != NULL && wired->dial_ep->dial->client;

    if (kind == UCP_WIREUP_HANG_UP && !at_client && !lane->was_ready) {
        wired->hung_up = true;
        if (wired->dial_ep != NULL) {
            wired->dial_ep->dial->wired = NULL;
            wired->dial_ep = NULL;
        }
    } else if (wired->unaccepted) {
        if (kind != UCP_WIREUP_CONNECT || wired->listener == NULL) {
            return false;
        }
        ucp_listener_on_connect(wired, message);
    } else if (kind == UCP_WIREUP_REQUEST) {
        ucp_wireup_on_request(wired, message);
    } else if (kind == UCP_WIREUP_ACK && message->header.transport == 0 && lane->source != NULL) {
        ucp_wireup_set_ready(lane);
    } else if ((kind == UCP_WIREUP_REPLY || kind == UCP_WIREUP_ACK) && lane->source != NULL) {
        ucp_wireup_on_joined(lane, message);
    } else if (kind == UCP_WIREUP_ACCEPT && (at_client || lane->source != NULL)) {
        ucp_client_on_accept(lane, message);
    } else if (kind == UCP_WIREUP_REJECT && at_client) {
        ucp_lane_end(lane, UCS_ERR_REJECTED);
    } else if (kind == UCP_WIREUP_CLOSE && lane->source != NULL) {
        ucp_ep_t *ep = ucp_ep_find(lane->worker, lane->source, message->header.ep_id);
        if (ep != NULL && ep->dial != NULL) {
            ucp_ep_fail(ep, UCS_ERR_CONNECTION_RESET);
        }
    } else if (kind == UCP_WIREUP_BYE && lane->source != NULL) {
        ucp_wireup_on_bye(lane->source);
    } else if (kind == UCP_WIREUP_STAY && lane->source != NULL) {
        ucp_wireup_on_stay(lane->source);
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

    bool good =
        lane->state != UCP_LANE_ENDED && length >= sizeof(*header) && length <= sizeof(copy);
    if (good) {
        memcpy(header, memcpy(copy, data, length), sizeof(*header));
        good = header->version == UCP_WIRE_VERSION &&
               header->conn_address_length <= UCT_CONN_ADDRESS_MAX &&
               header->address_length <= UCP_ADDRESS_MAX &&
               length == sizeof(*header) + header->conn_address_length + header->address_length;
    }
    if (good && ucp_wireup_has_address(header->kind)) {
        message.address = UCS_PTR_BYTE_OFFSET(message.conn_address, header->conn_address_length);
        good = ucp_address_problem(message.address, header->address_length) == NULL;
    }
    if (!good || !ucp_wireup_dispatch(ucp_wired_of(lane), &message)) {
        ucp_lane_refuse(lane, "a wireup message that is malformed or of another version");
    }
}
