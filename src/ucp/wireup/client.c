/*
 * A client's endpoint. It dials a listener and sends CONNECT, and what is posted meanwhile waits in
 * that lane. The server's ACCEPT has a worker address, and from there wireup goes on as usual, with
 * the dialled lane as one more choice.
 */
#include <ucp/wireup/wireup.h>

#include <ucp/core/ep.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>
#include <ucs/sys/sock.h>

#include <stdlib.h>

ucp_port_t *ucp_dial_port(ucp_worker_t *worker, unsigned rank)
{
    /* Selected ports come first, and of those the slowest, as the likeliest to be everywhere. */
    for (unsigned i = 2 * worker->port_count; i-- > 0;) {
        ucp_port_t *port = &worker->ports[i % worker->port_count];
        if (port->uct->tl->dial != NULL && port->selected == (i >= worker->port_count) &&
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
            ucp_lane_open(lane, port, conn);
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

    uint32_t id = ucp_ep_next_own_id(worker);
    ucp_lane_t *lane = ucp_lane_allocate();
    ucp_ep_t *ep = lane != NULL ? ucp_ep_new(worker, NULL, id, id | 1, true) : NULL;
    status = ep != NULL ? ucp_client_dial(worker, params, lane) : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK) {
        ucp_lane_release(lane);
        if (ep != NULL) {
            ucp_ep_free(ep);
        }
        return status;
    }

    ep->dial->lane = lane;
    ep->dial->client = true;
    lane->dial_ep = ep;
    lane->port->uct->tl->conn_sockaddrs(lane->conn, &ep->dial->local, &ep->dial->remote);
    memcpy(&ep->dial->remote, params->sockaddr.addr,
           ucs_min((size_t)params->sockaddr.addrlen, sizeof(ep->dial->remote)));

    bool send_id = (params->field_mask & UCP_EP_PARAM_FIELD_FLAGS) &&
                   (params->flags & UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID);
    ucp_wireup_t connect = {.kind = UCP_WIREUP_CONNECT,
                            .ep_id = ep->remote_id,
                            .client_id = send_id ? worker->client_id : 0};
    ucp_wireup_tell(lane, connect, NULL, NULL);
    ucp_worker_rouse(worker);
    *ep_p = ep;
    return UCS_OK;
}

void ucp_client_on_accept(ucp_lane_t *lane, const ucp_wireup_message_t *message)
{
    /* It comes by the dialled lane and by the server's main one. The first counts. */
    ucp_ep_t *ep = ucp_ep_find(lane->worker, NULL, message->header.ep_id);
    if (ep == NULL || ep->status != UCS_OK || ep->dial->lane == NULL) {
        return;
    }

    ucp_lane_t *dialled = ep->dial->lane;
    ucp_peer_t *peer = ucp_peer_get(lane->worker, message->address);
    if (peer == NULL || (dialled->peer != NULL && dialled->peer != peer)) {
        ucp_lane_fail(dialled, peer == NULL ? UCS_ERR_NO_MEMORY : UCS_ERR_CONNECTION_RESET);
        return;
    }

    bool moved = message->header.flags & UCP_WIREUP_MOVED;
    ucp_ep_attach(ep, peer);
    if (!moved) {
        ucp_peer_bind(peer, dialled);
        dialled->port->uct->tl->conn_sockaddrs(dialled->conn, &ep->dial->local, &ep->dial->remote);
    }
    if (ucp_wireup_connect(peer) != UCS_OK) {
        ucp_lane_fail(dialled, peer->status);
        return;
    }
    ucp_lane_transfer(dialled, peer->main);
    if (moved) {
        ucp_dial_close(ep);
    } else if (dialled->vital && dialled != peer->main) {
        ucp_lane_set_state(dialled, UCP_LANE_READY);
    }
}

void ucp_dial_close(ucp_ep_t *ep)
{
    ucp_lane_t *lane = ep->dial->lane;

    if (lane == NULL) {
        return;
    }
    ep->dial->lane = NULL;
    lane->dial_ep = NULL;

    /* Only the client closes it, so that the server never loses a lane that it has just chosen. */
    if (ep->peer == NULL) {
        ucp_lane_fail(lane, UCS_ERR_CANCELED);
    } else if (ep->dial->client && !lane->vital) {
        ucp_wireup_tell_last(lane, UCP_WIREUP_HANG_UP);
    }
}
