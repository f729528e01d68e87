/*
 * Frees the lane of an idle peer, whose transport has offered to suspend the connection, and makes
 * it again for the next message in either direction. Meanwhile the peer has no lane at all.
 */
#include <ucp/wireup/wireup.h>

static bool ucp_suspend_is_safe(const ucp_lane_t *lane)
{
    const ucp_peer_t *peer = lane->peer;

    return peer != NULL && peer->lane == lane && peer->conn != NULL &&
           peer->lanes.next == peer->lanes.prev && !peer->dialled && lane->refcount == 1 &&
           ucs_list_is_empty(&lane->control.messages) && ucp_peer_is_idle(peer) &&
           peer->refcount == 1 && peer->flushes == 0 && !peer->flow.asked &&
           ucs_list_is_empty(&peer->flow.link) && ucs_list_is_empty(&peer->flow.deferred_sends) &&
           !ucp_wireup_isolates(peer, false);
}

void *ucp_wireup_on_suspend(uct_conn_t *conn, uint64_t ticket)
{
    ucp_lane_t *lane = conn->owner;
    ucp_peer_t *peer = lane->peer;
    ucp_ep_t *ep;

    if (!ucp_suspend_is_safe(lane)) {
        return NULL;
    }
    peer->suspended_port = lane->port - peer->worker->conn->ports + 1;
    peer->ticket = ticket;
    peer->unflushed = false; /* Its host has everything. */
    ucs_list_for_each (ep, &peer->eps, link) {
        ucp_ep_set_unused(ep);
    }
    ucp_peer_forget_address(peer);
    ucp_peer_set_lane(peer, NULL);
    ucp_lane_release(lane);
    peer->worker->conn->lane_count++; /* It keeps its share of the credit. */
    return peer;
}

void ucp_wireup_on_resumed(ucp_peer_t *peer, ucp_wired_t *wired)
{
    peer->suspended_port = 0;
    peer->worker->conn->lane_count--;
    if (wired == NULL) {
        ucp_peer_fail(peer, UCS_ERR_NO_MEMORY);
        return;
    }
    ucp_lane_bind(&wired->lane, peer);
    ucp_lane_set_ready(&wired->lane);
}

void ucp_wireup_resume(ucp_peer_t *peer)
{
    if (peer->suspended_port == 0) {
        return;
    }
    uct_port_t *port = ucp_wireup_port(peer)->uct;
    uct_conn_t *conn = port->tl->conn_resume(port, peer->ticket);

    if (conn != NULL) {
        ucp_wireup_on_accepted(conn);
    } else {
        ucp_no_memory("a connection");
        ucp_wireup_on_resumed(peer, NULL);
    }
}
