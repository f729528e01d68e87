/* The peer that an address names, and the connection that copies to and from it. */
#include <ucp/wireup/wireup.h>

#include <stdlib.h>

ucp_peer_t *ucp_wireup_find_peer(ucp_worker_t *worker, const ucp_address_t *address)
{
    ucs_hash_entry_t *entry =
        ucs_hash_find(&worker->conn->peers_by_uuid, ucp_address_header(address).uuid);
    return entry != NULL ? ucs_container_of(entry, ucp_peer_t, uuid) : NULL;
}

ucp_peer_t *ucp_wireup_get_peer(ucp_worker_t *worker, const ucp_address_t *address)
{
    ucp_address_header_t header = ucp_address_header(address);
    ucp_peer_t *known = ucp_wireup_find_peer(worker, address);

    if (known != NULL) {
        ucp_wireup_resume(known); /* Before it can get a second lane. */
    }
    bool live = known != NULL && known->status == UCS_OK;

    /* A full address tells more than one for the network only. Either will do. */
    if (live && header.length <= ucp_address_header(known->address).length) {
        return known;
    }
    void *copy = malloc(header.length);
    ucp_peer_t *peer = live ? known : copy != NULL ? ucp_peer_new(worker) : NULL;
    if (copy == NULL || peer == NULL) {
        ucp_no_memory("a peer's address");
        free(copy);
        return peer;
    }
    ucp_peer_forget_address(peer);
    peer->address = memcpy(copy, address, header.length);
    if (!live) {
        if (known != NULL) {
            ucp_peer_unlist(known);
        }
        worker->conn->last_peer_index += worker->conn->last_peer_index == UINT32_MAX ? 2 : 1;
        peer->index = worker->conn->last_peer_index;
        peer->same_host = ucp_address_is_local(address);
        peer->flow.tx_credit = ucp_flow_first_credit(header.credit_shift);
        peer->listed = true;
        ucs_hash_insert(&worker->conn->peers_by_uuid, &peer->uuid, header.uuid);
    }
    return peer;
}

ucp_port_t *ucp_wireup_copier_port(const ucp_peer_t *peer, ucp_port_address_t *found)
{
    for (unsigned i = 0; i < peer->worker->conn->port_count; i++) {
        ucp_port_t *port = &peer->worker->conn->ports[i];
        if ((port->uct->caps.flags & (UCT_TL_CPU_COPY | UCT_TL_LOOPBACK)) == UCT_TL_CPU_COPY &&
            ucp_address_find(peer->address, port, found)) {
            return port;
        }
    }
    return NULL;
}

void ucp_wireup_open_copier(ucp_peer_t *peer)
{
    ucp_port_address_t found;
    ucp_port_t *port = ucp_wireup_copier_port(peer, &found);
    uct_conn_t *conn;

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
