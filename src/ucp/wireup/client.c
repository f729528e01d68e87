/*
 * A client's endpoint. It dials a listener and sends CONNECT, and what is posted meanwhile waits in
 * a peer with no address. The server's ACCEPT has a worker address, and from there wireup goes on
 * as usual, with the dialled lane as one more choice.
 */
#include <ucp/wireup/wireup.h>

#include <ucs/sys/sock.h>

#include <stdlib.h>

ucp_port_t *ucp_dial_port(ucp_worker_t *worker, unsigned rank)
{
    /* Selected ports come first, and of those the slowest, as the likeliest to be everywhere. */
    for (unsigned i = 2 * worker->conn->port_count; i-- > 0;) {
        ucp_port_t *port = &worker->conn->ports[i % worker->conn->port_count];
        if (port->uct->tl->dial != NULL && port->selected == (i >= worker->conn->port_count) &&
            rank-- == 0) {
            return port;
        }
    }
    return NULL;
}

ucs_status_t ucp_dial_check(const ucs_sock_addr_t *address)
{
    const struct sockaddr *sockaddr = address->addr;

    if (sockaddr == NULL || (size_t)address->addrlen < sizeof(struct sockaddr_in) ||
        (sockaddr->sa_family != AF_INET &&
         (sockaddr->sa_family != AF_INET6 ||
          (size_t)address->addrlen < sizeof(struct sockaddr_in6)))) {
        ucs_error("the socket address is not IPv4 or IPv6; check its family and `addrlen`");
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

ucs_status_t ucp_dial_no_transport(const ucs_sock_addr_t *address)
{
    char text[UCS_SOCKADDR_STRING_LEN];

    ucs_error("no transport in use serves the socket address %s; check the address, that "
              "UCX_TLS includes tcp, and that UCX_NET_DEVICES leaves it an interface",
              ucs_sockaddr_str(address->addr, text, sizeof(text)));
    return UCS_ERR_INVALID_ADDR;
}

ucp_ep_t *ucp_dial_new_ep(ucp_peer_t *peer, uint32_t id)
{
    ucp_ep_t *ep = ucp_ep_new(peer, id, id ^ 1, sizeof(ucp_dial_t));
    if (ep != NULL) {
        ep->dial = (ucp_dial_t *)(ep + 1);
    }
    return ep;
}

static ucs_status_t ucp_client_dial(ucp_worker_t *worker, const ucp_ep_params_t *params,
                                    ucp_lane_t *lane)
{
    const ucs_sock_addr_t *local =
        params->field_mask & UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR ? &params->local_sockaddr : NULL;
    ucs_status_t status = local != NULL ? ucp_dial_check(local) : UCS_OK;
    ucp_port_t *port;
    uct_conn_t *conn;

    if (status != UCS_OK) {
        return status;
    }
    for (unsigned rank = 0; (port = ucp_dial_port(worker, rank)) != NULL; rank++) {
        status = port->uct->tl->dial(port->uct, &params->sockaddr, local, &conn);
        if (status == UCS_OK) {
            ucp_lane_open(lane, port, conn, UCP_LANE_OPEN);
        }
        if (status != UCS_ERR_NO_DEVICE) {
            return status;
        }
    }
    return ucp_dial_no_transport(&params->sockaddr);
}

ucs_status_t ucp_client_create(ucp_worker_t *worker, const ucp_ep_params_t *params, ucp_ep_t **ep_p)
{
    ucs_status_t status = ucp_dial_check(&params->sockaddr);
    if (status != UCS_OK) {
        return status;
    }

    ucp_wired_t *wired = ucp_wireup_allocate();
    ucp_peer_t *peer = wired != NULL ? ucp_peer_new(worker) : NULL;
    ucp_ep_t *ep = peer != NULL ? ucp_dial_new_ep(peer, ucp_ep_next_own_id(worker)) : NULL;
    status = ep != NULL ? ucp_client_dial(worker, params, &wired->lane) : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK) {
        free(wired);
        if (ep != NULL) {
            ucp_ep_free(ep);
        }
        if (peer != NULL) {
            ucp_peer_collect(peer);
        }
        return status;
    }

    ucp_lane_t *lane = &wired->lane;
    ep->dial->wired = wired;
    ep->dial->client = true;
    wired->dial_ep = ep;
    lane->port->uct->tl->conn_sockaddrs(lane->conn, &ep->dial->local, &ep->dial->remote);
    memcpy(&ep->dial->remote, params->sockaddr.addr,
           ucs_min((size_t)params->sockaddr.addrlen, sizeof(ep->dial->remote)));

    bool send_id = (params->field_mask & UCP_EP_PARAM_FIELD_FLAGS) &&
                   (params->flags & UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID);
    ucp_wireup_t connect = {.kind = UCP_WIREUP_CONNECT,
                            .ep_id = ep->remote_id,
                            .client_id = send_id ? worker->wireup->client_id : 0};
    ucp_wireup_send(lane, connect, NULL);
    *ep_p = ep;
    return UCS_OK;
}

void ucp_client_on_accept(ucp_lane_t *lane, const ucp_wireup_message_t *message)
{
    ucp_worker_t *worker = lane->worker;

    /* It comes by the dialled lane and by the one that the server sends by. The first counts. */
    ucp_ep_t *ep = ucp_ep_find(worker, NULL, message->header.ep_id);
    if (ep == NULL || ep->status != UCS_OK || ep->dial->wired == NULL) {
        /* A server with a session does not learn from the end of the dialled lane. */
        if (lane->source != NULL && lane->source->session != NULL &&
            ucp_ep_find(worker, lane->source, message->header.ep_id) == NULL) {
            ucp_wireup_t close = {.kind = UCP_WIREUP_CLOSE, .ep_id = message->header.ep_id ^ 1};
            ucp_wireup_send_to_peer(lane->source, close, NULL);
        }
        return;
    }

    ucp_lane_t *dialled = &ep->dial->wired->lane;
    ucp_peer_t *peer = ucp_wireup_get_peer(worker, message->address);
    if (peer == NULL || (dialled->peer != NULL && dialled->peer != peer)) {
        ucp_lane_end(dialled, peer == NULL ? UCS_ERR_NO_MEMORY : UCS_ERR_CONNECTION_RESET);
        return;
    }

    if (message->header.credit != 0) {
        ucp_flow_give_back(peer, message->header.credit);
    }
    ucp_ep_move(ep, peer, message->header.ep_id);
    if (message->header.flags & UCP_WIREUP_MOVED) {
        ucp_dial_close(ep);
    } else {
        ucp_lane_bind(dialled, peer);
        dialled->port->uct->tl->conn_sockaddrs(dialled->conn, &ep->dial->local, &ep->dial->remote);
    }
    ucp_ep_connect(ep);
}

void ucp_dial_close(ucp_ep_t *ep)
{
    ucp_wired_t *wired = ep->dial->wired;

    if (wired == NULL) {
        return;
    }
    ep->dial->wired = NULL;
    wired->dial_ep = NULL;

    /* Only the client closes it, so that the server never loses a lane that it has just chosen. */
    if (ep->peer->address == NULL) {
        ucp_lane_end(&wired->lane, UCS_ERR_CANCELED);
    } else if (ep->dial->client && !wired->lane.was_ready && &wired->lane != ep->peer->lane) {
        ucp_wireup_send_last(&wired->lane, UCP_WIREUP_HANG_UP);
    }
}
