/* Choosing, adding and replacing a peer's lanes, and what follows when one ends. */
#include <ucp/wireup/wireup.h>

#include <stdlib.h>

enum {
    UCP_WIREUP_LAST_POLLS = 16384 /* More than any port's queue takes to empty. */
};

static bool ucp_conn_needs_joining(const uct_conn_t *conn)
{
    return conn->port->tl->conn_join != NULL && !conn->needs_no_join;
}

/* A port's bit in a peer's `tried`. */
static unsigned ucp_port_bit(const ucp_port_t *port)
{
    return 1u << (port - port->worker->conn->ports);
}

/* A lane that a client dialled, on this port unless that is NULL. */
static ucp_wired_t *ucp_wireup_dialled_lane(const ucp_peer_t *peer, const ucp_port_t *port)
{
    ucp_wired_t *wired;

    if (ucp_failover_redial(peer) != NULL) {
        return NULL;
    }
    ucs_list_for_each (wired, &peer->lanes, lane.peer_link) {
        if (wired->dial_ep != NULL && wired->lane.state <= UCP_LANE_READY &&
            (port == NULL || wired->lane.port == port)) {
            return wired;
        }
    }
    return NULL;
}

bool ucp_wireup_may_carry(const ucp_peer_t *peer, const ucp_port_t *port)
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

static ucp_port_t *ucp_wireup_untried_port(const ucp_peer_t *peer)
{
    const ucp_conn_worker_t *conn = peer->worker->conn;

    for (unsigned i = 0; i < conn->port_count && peer->address != NULL; i++) {
        if (!(peer->tried & 1u << i) && ucp_wireup_may_carry(peer, &conn->ports[i])) {
            return &conn->ports[i];
        }
    }
    return NULL;
}

ucp_port_t *ucp_wireup_port(const ucp_peer_t *peer)
{
    if (peer->suspended_port != 0) {
        return &peer->worker->conn->ports[peer->suspended_port - 1];
    }
    return peer->lane != NULL ? peer->lane->port : ucp_wireup_untried_port(peer);
}

ucp_wired_t *ucp_wireup_allocate(void)
{
    ucp_wired_t *wired = calloc(1, sizeof(*wired));
    if (wired == NULL) {
        ucp_no_memory("a connection");
    }
    return wired;
}

bool ucp_wireup_isolates(const ucp_peer_t *peer, bool may_sleep)
{
    bool isolate = peer->dialled;
    ucp_ep_t *ep;

    ucs_list_for_each (ep, &peer->eps, link) {
        isolate |= ep->dial != NULL || (may_sleep && ep->handles_failure);
    }
    return isolate;
}

static ucs_status_t ucp_wireup_dial(const ucp_peer_t *peer, uct_port_t *port,
                                    const ucp_port_address_t *found, uct_conn_t **conn_p)
{
    const struct sockaddr_storage *last = ucp_failover_redial(peer);

    if (last != NULL && port->tl->reconnect != NULL) {
        return port->tl->reconnect(port, found->bytes, found->length, last, conn_p);
    }
    port->isolate = ucp_wireup_isolates(peer, peer->worker->context->features & UCP_FEATURE_WAKEUP);
    ucs_status_t status = port->tl->connect(port, found->bytes, found->length, conn_p);
    /* Containers that share only IPC have no such connection, and a later wake-up will do. */
    bool retry = status == UCS_ERR_UNREACHABLE && port->isolate &&
                 !(port->caps.flags & UCT_TL_NETWORK) && !ucp_wireup_isolates(peer, false);
    port->isolate = false;
    return retry ? port->tl->connect(port, found->bytes, found->length, conn_p) : status;
}

ucp_wired_t *ucp_wireup_open(ucp_peer_t *peer, ucp_port_t *port, ucs_status_t *status_p)
{
    ucp_port_address_t found;
    uct_conn_t *conn;

    if (!ucp_address_find(peer->address, port, &found)) {
        return NULL;
    }
    /* The lane is made first, since a connection cannot be closed from inside an upcall. */
    ucp_wired_t *fresh = ucp_wireup_allocate();
    ucs_status_t status =
        fresh != NULL ? ucp_wireup_dial(peer, port->uct, &found, &conn) : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK || conn->owner != NULL) {
        free(fresh);
    } else {
        ucp_lane_open(&fresh->lane, port, conn,
                      ucp_conn_needs_joining(conn) ? UCP_LANE_JOINING : UCP_LANE_OPEN);
    }
    if (status != UCS_OK) {
        *status_p = status != UCS_ERR_UNREACHABLE ? status : *status_p;
        return NULL;
    }

    ucp_lane_t *lane = conn->owner;
    if (lane->state > UCP_LANE_READY || (lane->peer != NULL && lane->peer != peer)) {
        return NULL;
    }
    ucp_lane_bind(lane, peer);
    ucp_port_start_polling(port);
    return ucp_wired_of(lane);
}

/* A lane that can carry the wireup of a point-to-point one. */
static ucp_wired_t *ucp_wireup_open_carrier(ucp_peer_t *peer, ucs_status_t *status_p)
{
    ucp_wired_t *carrier = ucp_wireup_dialled_lane(peer, NULL);

    for (unsigned i = 0; carrier == NULL && i < peer->worker->conn->port_count; i++) {
        ucp_port_t *port = &peer->worker->conn->ports[i];
        if (port->uct->tl->conn.reserve != NULL && port->uct->tl->conn_join == NULL) {
            carrier = ucp_wireup_open(peer, port, status_p);
        }
    }
    return carrier;
}

void ucp_wireup_set_ready(ucp_lane_t *lane)
{
    ucp_lane_set_ready(lane);
    ucp_failover_on_lane_ready(lane);
}

void ucp_wireup_on_first_sent(ucp_lane_t *lane, ucs_status_t status)
{
    if (status == UCS_OK) {
        ucp_wireup_set_ready(lane);
    }
}

ucp_lane_t *ucp_wireup_add_lane(ucp_peer_t *peer, ucp_port_t *port, ucs_status_t *status_p)
{
    ucp_wired_t *dialled =
        port->uct->caps.flags & UCT_TL_PREFERS_CONNECT ? NULL : ucp_wireup_dialled_lane(peer, port);
    ucp_wired_t *wired = dialled != NULL ? dialled : ucp_wireup_open(peer, port, status_p);

    peer->tried |= ucp_port_bit(port);
    if (wired == NULL || wired->joined) {
        return wired != NULL ? &wired->lane : NULL;
    }
    wired->requested = true;
    if (dialled != NULL && !dialled->dial_ep->dial->client) {
        /* The client may have given this one up already, so traffic waits for its ACK. */
        ucp_wireup_send(&wired->lane, (ucp_wireup_t){.kind = UCP_WIREUP_REQUEST}, NULL);
        return &wired->lane;
    }
    if (dialled != NULL || !ucp_conn_needs_joining(wired->lane.conn)) {
        /* With no other to fall back on, or if it is kept, traffic may wait in the connection. */
        bool is_last = ucp_wireup_port(peer) == NULL || peer->session != NULL;
        wired->lane.conn->more = is_last;
        ucp_wireup_send(&wired->lane, (ucp_wireup_t){.kind = UCP_WIREUP_REQUEST},
                        ucp_wireup_on_first_sent);
        wired->lane.conn->more = false;
        if (is_last && ucs_list_is_empty(&wired->lane.control.messages)) {
            ucp_wireup_set_ready(&wired->lane);
        }
        return &wired->lane;
    }
    ucp_wired_t *carrier = ucp_wireup_open_carrier(peer, status_p);
    if (carrier == NULL) {
        ucp_lane_end(&wired->lane, UCS_ERR_UNREACHABLE);
        return NULL;
    }
    ucp_wireup_offer(carrier, &wired->lane, UCP_WIREUP_REQUEST);
    return &wired->lane;
}

ucp_lane_t *ucp_wireup_add_next_lane(ucp_peer_t *peer, ucs_status_t *status_p)
{
    ucp_lane_t *lane = NULL;
    ucp_port_t *port;

    while (lane == NULL && (port = ucp_wireup_untried_port(peer)) != NULL) {
        if (ucp_failover_is_wanted(peer, port) && !ucp_failover_start(peer)) {
            return NULL;
        }
        lane = ucp_wireup_add_lane(peer, port, status_p);
    }
    return lane;
}

/* Gives a peer a lane that is ready, or one that will be, or the best that has not been tried. */
static ucs_status_t ucp_wireup_choose(ucp_peer_t *peer)
{
    ucs_status_t status = UCS_ERR_UNREACHABLE;
    ucp_lane_t *lane, *chosen = NULL;

    ucp_peer_set_lane(peer, NULL);
    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        bool coming = lane->state < UCP_LANE_READY && ucp_wired_of(lane)->requested;
        chosen = lane->state == UCP_LANE_READY || (coming && chosen == NULL) ? lane : chosen;
    }
    chosen = chosen != NULL ? chosen : ucp_wireup_add_next_lane(peer, &status);
    ucp_peer_set_lane(peer, peer->session != NULL ? ucp_failover_lane(peer) : chosen);
    return chosen != NULL ? UCS_OK : status;
}

void ucp_wireup_connect(ucp_peer_t *peer)
{
    ucs_status_t status;

    ucp_wireup_resume(peer);
    if (peer->status == UCS_OK && peer->lane == NULL && !peer->leaving &&
        (status = ucp_wireup_choose(peer)) != UCS_OK) {
        peer->reported = status != UCS_ERR_UNREACHABLE; /* By whoever saw it. */
        ucp_peer_fail(peer, status);
    }
    if (peer->lane != NULL && ucp_failover_is_wanted(peer, peer->lane->port)) {
        ucp_failover_start(peer);
    }
}

ucs_status_t ucp_wireup_replace_lane(ucp_peer_t *peer, ucp_port_t *port)
{
    ucs_status_t status = UCS_ERR_UNREACHABLE;
    ucp_lane_t *old = peer->lane;

    if (!ucp_peer_is_ready(peer) || old->port == port || peer->session != NULL) {
        return UCS_ERR_BUSY;
    }
    if (ucp_wireup_add_lane(peer, port, &status) == NULL) {
        return status;
    }
    ucp_lane_drain(old);
    return UCS_OK;
}

/*
 * An adapter takes seconds to show that a peer has gone, and never does while a forked child of the
 * peer keeps the device open. The lane that carried its wireup shows it at once.
 */
static bool ucp_wireup_shows_end(const ucp_wired_t *wired)
{
    return wired->carried_wireup && !wired->hung_up &&
           wired->lane.status == UCS_ERR_CONNECTION_RESET;
}

/* The other end of a lane whose path is dead waits for its ACK, so the carrier takes a refusal. */
static void ucp_wireup_give_up_joined(const ucp_lane_t *lane)
{
    ucp_wireup_t refusal = {
        .kind = UCP_WIREUP_ACK, .status = UCS_ERR_UNREACHABLE, .transport = lane->port->transport};
    ucp_wired_t *carrier;

    ucs_list_for_each (carrier, &lane->peer->lanes, lane.peer_link) {
        if (carrier->carried_wireup && carrier->lane.state <= UCP_LANE_READY) {
            ucp_wireup_send(&carrier->lane, refusal, NULL);
            return;
        }
    }
}

bool ucp_wireup_end_joining(ucp_peer_t *peer)
{
    bool had_any = false;
    ucp_lane_t *lane;

    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        if (lane->state == UCP_LANE_JOINING) {
            had_any = true;
            ucp_lane_end(lane, UCS_ERR_UNREACHABLE);
        }
    }
    return had_any;
}

static void ucp_wireup_recover(ucp_wired_t *wired, ucp_peer_t *peer)
{
    ucp_lane_t *lane = &wired->lane;

    if (peer->session != NULL) {
        ucp_peer_fail(peer, lane->status != UCS_OK ? lane->status : UCS_ERR_IO_ERROR);
        return;
    }
    if (wired->dial_ep != NULL && peer->eps.next != peer->eps.prev) {
        peer->tried &= ~ucp_port_bit(lane->port); /* Its other endpoints may have dialled too. */
    }
    if (lane->status == UCS_OK) {
        /* Drained. The other end's new lane may have yet to arrive, so try the other ports. */
        peer->tried = ucp_port_bit(lane->port);
        if (lane == peer->lane && ucp_wireup_choose(peer) != UCS_OK) {
            ucp_peer_fail(peer, UCS_ERR_UNREACHABLE);
        }
        peer->tried &= ~ucp_port_bit(lane->port);
    } else if (lane->was_ready || ucp_wireup_shows_end(wired) ||
               (lane == peer->lane && ucp_wireup_choose(peer) != UCS_OK)) {
        ucp_peer_fail(peer, lane->status);
    } else if (wired->carried_wireup) {
        ucp_wireup_end_joining(peer);
    }
}

/* Fails the endpoint whose dialled lane has broken. */
static void ucp_wireup_fail_dial(ucp_ep_t *ep, ucs_status_t status)
{
    ucp_peer_t *peer = ep->peer;

    if (peer->address == NULL) {
        peer->reported = true; /* The endpoint's report names the socket address. */
        ucp_peer_fail(peer, status);
    } else if (!ucp_peer_is_ready(peer) || !ucp_lane_is_hung_up(peer->lane)) {
        /* Otherwise the end of that lane fails it, after the messages that are still there. */
        ucp_ep_lose_peer(ep, status, ucp_peer_has_unread(peer));
    }
}

void ucp_wireup_on_lane_ended(ucp_lane_t *lane)
{
    ucp_wired_t *wired = ucp_wired_of(lane);
    ucp_peer_t *peer = lane->peer;

    /* What the peer sent by other lanes before it went comes first. */
    for (unsigned i = 0; peer != NULL && peer->status == UCS_OK && i < UCP_WIREUP_LAST_POLLS &&
                         ucp_conn_poll(lane->worker->conn) != 0;
         i++) {
    }
    peer = lane->peer;
    if (peer != NULL && peer->status == UCS_OK && wired->joined && !lane->was_ready) {
        peer->tried |= ucp_port_bit(lane->port);
        ucp_wireup_give_up_joined(lane);
    }
    bool is_replaced = ucp_failover_on_lane_ended(wired);
    if (wired->retired && !is_replaced) {
        ucp_wireup_renew(peer);
        ucp_peer_fail(peer, UCS_ERR_CONNECTION_RESET);
    } else if (peer != NULL && peer->status == UCS_OK && !is_replaced) {
        ucp_wireup_recover(wired, peer);
    }
    if (wired->dial_ep != NULL) {
        wired->dial_ep->dial->wired = NULL;
        if (lane->status != UCS_OK && !(is_replaced && wired->dial_ep->peer == peer)) {
            ucp_wireup_fail_dial(wired->dial_ep, lane->status);
        }
    }
    ucp_listener_forget_lane(wired);
    struct ucp_path *path = wired->path; /* The close ends its waiters, and may free `wired`. */
    ucp_lane_close(lane);
    free(path);
    if (peer != NULL) {
        ucp_peer_collect(peer);
    }
}

void ucp_wireup_on_accepted(uct_conn_t *conn)
{
    ucp_port_t *port = conn->port->owner;
    ucp_peer_t *suspended = conn->owner;
    ucp_wired_t *wired = ucp_wireup_allocate();

    if (wired == NULL) {
        conn->owner = &port->worker->wireup->refuser;
        ucp_work_defer(port->worker, &port->worker->wireup->refuser.work);
    } else {
        ucp_lane_open(&wired->lane, port, conn, UCP_LANE_OPEN);
        wired->unaccepted = conn->acceptor != NULL;
        wired->listener = conn->acceptor != NULL ? conn->acceptor->owner : NULL;
    }
    if (suspended != NULL) {
        ucp_wireup_on_resumed(suspended, wired);
    }
}

unsigned ucp_wireup_close_refused(ucp_work_t *work)
{
    ucp_lane_t *refuser = ucs_container_of(work, ucp_lane_t, work);
    uct_conn_t *conn, *next;

    for (unsigned i = 0; i < refuser->worker->conn->port_count; i++) {
        uct_port_t *port = refuser->worker->conn->ports[i].uct;
        ucs_list_for_each_safe (conn, next, &port->conns, link) {
            if (conn->owner == refuser) {
                port->tl->conn_close(conn);
            }
        }
    }
    return 1;
}
