/* Finding, failing and freeing peers. */
#include <ucp/wireup/peer.h>

#include <ucp/core/ep.h>
#include <ucp/stream/stream.h>
#include <ucs/debug/log_def.h>

#include <inttypes.h>
#include <stdlib.h>

ucp_peer_t *ucp_peer_find(ucp_worker_t *worker, const ucp_address_t *address)
{
    return (ucp_peer_t *)ucs_hash_find(&worker->peers_by_uuid, ucp_address_header(address).uuid);
}

static bool ucp_peer_set_address(ucp_peer_t *peer, const ucp_address_t *address)
{
    size_t length = ucp_address_header(address).length;
    void *copy = malloc(length);

    if (copy != NULL) {
        free(peer->address);
        peer->address = memcpy(copy, address, length);
    }
    return copy != NULL;
}

static void ucp_peer_unlist(ucp_peer_t *peer)
{
    if (peer->listed) {
        peer->listed = false;
        ucs_hash_remove(&peer->worker->peers_by_uuid, &peer->uuid);
    }
}

ucp_peer_t *ucp_peer_get(ucp_worker_t *worker, const ucp_address_t *address)
{
    ucp_address_header_t header = ucp_address_header(address);
    ucp_peer_t *peer = ucp_peer_find(worker, address);

    if (peer != NULL && peer->status == UCS_OK) {
        /* A full address tells more than one for the network only. Either will do. */
        if (header.length > ucp_address_header(peer->address).length) {
            ucp_peer_set_address(peer, address);
        }
        return peer;
    }
    if (peer != NULL) {
        ucp_peer_unlist(peer);
    }

    peer = calloc(1, sizeof(*peer));
    if (peer == NULL || !ucp_peer_set_address(peer, address)) {
        free(peer);
        ucp_no_memory("a peer");
        return NULL;
    }
    peer->worker = worker;
    worker->last_peer_index += worker->last_peer_index == UINT32_MAX ? 2 : 1;
    peer->index = worker->last_peer_index;
    peer->listed = true;
    ucs_list_head_init(&peer->eps);
    ucs_list_head_init(&peer->lanes);
    ucs_list_add_tail(&worker->peers, &peer->link);
    ucs_hash_insert(&worker->peers_by_uuid, &peer->uuid, header.uuid);
    return peer;
}

void ucp_peer_free(ucp_peer_t *peer)
{
    if (peer->copier != NULL) {
        peer->copier->port->tl->conn_close(peer->copier);
    }
    ucp_peer_unlist(peer);
    ucs_list_del(&peer->link);
    free(peer->address);
    free(peer);
}

void ucp_peer_collect(ucp_peer_t *peer)
{
    /* Endpoints pair up by their number, so a live peer's count of them is kept. */
    if (ucs_list_is_empty(&peer->eps) && ucs_list_is_empty(&peer->lanes) &&
        (peer->status != UCS_OK || peer->last_id == 0)) {
        ucp_peer_free(peer);
    }
}

void ucp_peer_bind(ucp_peer_t *peer, ucp_lane_t *lane)
{
    if (lane->peer == NULL) {
        lane->peer = peer;
        lane->trusted = lane->state != UCP_LANE_FAILED;
        lane->table = &lane->port->tables[ucp_address_is_local(peer->address)];
        ucs_list_add_tail(&peer->lanes, &lane->peer_link);
    }
}

void ucp_peer_report(ucp_peer_t *peer)
{
    const char *place = ucp_address_is_local(peer->address) ? "this" : "another";

    if (peer->reported) {
        return;
    }
    peer->reported = true;
    if (peer->status == UCS_ERR_UNREACHABLE) {
        ucs_error("cannot reach worker %016" PRIx64 " on %s host; check that it is running, that "
                  "UCX_TLS and UCX_NET_DEVICES leave both ends a transport in common, and the "
                  "firewall",
                  peer->uuid.key, place);
    } else {
        ucs_error("lost worker %016" PRIx64 " on %s host (%s), and what was in progress with it; "
                  "see why it ended, or set an error handler on the endpoint",
                  peer->uuid.key, place, ucs_status_string(peer->status));
    }
}

void ucp_peer_fail(ucp_peer_t *peer, ucs_status_t status)
{
    bool busy = status == UCS_ERR_UNREACHABLE;
    ucp_lane_t *lane;
    ucp_ep_t *ep;

    if (peer->status != UCS_OK) {
        return;
    }
    peer->status = status;
    peer->main = NULL;
    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        busy |= !ucp_lane_is_idle(lane);
        ucp_lane_fail(lane, status);
    }
    ucs_list_for_each (ep, &peer->eps, link) {
        peer->unhandled |= ep->claimed && ep->on_error == NULL;
        ucp_ep_fail(ep, status);
    }

    /* A peer that exits while nothing is expected of it is no news, nor one that is handled. */
    if (busy && peer->unhandled) {
        ucp_peer_report(peer);
    } else {
        ucs_debug("worker %016" PRIx64 " is gone: %s", peer->uuid.key, ucs_status_string(status));
    }
}

ucp_port_t *ucp_peer_copier_port(const ucp_peer_t *peer, ucp_port_address_t *found)
{
    for (unsigned i = 0; i < peer->worker->port_count; i++) {
        ucp_port_t *port = &peer->worker->ports[i];
        if ((port->uct->caps.flags & (UCT_TL_CPU_COPY | UCT_TL_LOOPBACK)) == UCT_TL_CPU_COPY &&
            ucp_address_find(peer->address, port, found)) {
            return port;
        }
    }
    return NULL;
}

uct_conn_t *ucp_peer_copier(ucp_peer_t *peer)
{
    ucp_port_address_t found;
    uct_conn_t *conn;

    if (!peer->copier_sought) {
        peer->copier_sought = true;
        ucp_port_t *port = ucp_peer_copier_port(peer, &found);
        if (port != NULL &&
            port->uct->tl->connect(port->uct, found.bytes, found.length, &conn) == UCS_OK) {
            /* An earlier, failed peer with this address may still have it. */
            if (conn->owner != NULL) {
                ((ucp_peer_t *)conn->owner)->copier = NULL;
            }
            conn->owner = peer;
            peer->copier = conn;
        } else if (port != NULL) {
            ucp_peer_forbid_copying(peer);
        }
    }
    return peer->copy_forbidden ? NULL : peer->copier;
}

void ucp_peer_forbid_copying(ucp_peer_t *peer)
{
    if (!peer->copy_forbidden) {
        peer->copy_forbidden = true;
        ucs_diag("cannot copy straight from worker %016" PRIx64 ", so large messages take two "
                 "copies; allow ptrace between the processes for full speed",
                 peer->uuid.key);
    }
}
