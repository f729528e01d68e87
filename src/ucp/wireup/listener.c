/* Listeners, connection requests, and the endpoints that a server makes from them. */
#include <ucp/wireup/wireup.h>

#include <stdlib.h>

struct ucp_listener {
    ucp_worker_t *worker;
    uct_acceptor_t *acceptors[UCT_TL_MAX]; /* All on one address, so a client may dial by any. */
    unsigned count;
    ucp_listener_accept_handler_t on_accept;
    ucp_listener_conn_handler_t on_request;
    ucs_list_link_t link;
};

/*
 * It belongs to the listener's worker. Another worker, perhaps in another thread, may borrow it to
 * accept the client, and gives it back with the outcome. `lock` is for the fields that this takes.
 * If the transport allows, the client's connection is parked meanwhile, for either worker to take.
 */
struct ucp_conn_request {
    ucs_mutex_t lock;
    ucp_worker_t *worker; /* NULL if it has been destroyed, so that the borrower frees this. */
    bool borrowed, returned;
    ucs_status_t outcome;

    uct_conn_t *parked;
    const uct_tl_t *tl;

    ucp_wired_t *wired;      /* NULL while it is parked, and once the client has gone. */
    ucp_listener_h listener; /* Until the handler has been called, by `work`. */
    ucp_work_t work;
    ucp_wireup_t connect;
    struct sockaddr_storage local;
    struct sockaddr_storage remote;
    ucs_list_link_t link;
    uint8_t address[];
};

static ucs_status_t ucp_listener_check(const ucp_listener_params_t *params)
{
    bool accepts = params->field_mask & UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER;
    bool asks = params->field_mask & UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;

    if (!(params->field_mask & UCP_LISTENER_PARAM_FIELD_SOCK_ADDR) || accepts == asks ||
        (accepts ? params->accept_handler.cb == NULL : params->conn_handler.cb == NULL)) {
        ucs_error("a listener needs a socket address and one handler; set "
                  "UCP_LISTENER_PARAM_FIELD_SOCK_ADDR and _CONN_HANDLER");
        return UCS_ERR_INVALID_PARAM;
    }
    return ucp_dial_check(&params->sockaddr);
}

static ucs_status_t ucp_listener_open(ucp_listener_h listener, const ucs_sock_addr_t *address)
{
    ucs_sock_addr_t bound = *address;
    ucp_port_t *port;

    for (unsigned rank = 0; (port = ucp_dial_port(listener->worker, rank)) != NULL; rank++) {
        uct_acceptor_t **acceptor_p = &listener->acceptors[listener->count];
        ucs_status_t status = port->uct->tl->listen(port->uct, &bound, acceptor_p);
        if (status == UCS_OK) {
            (*acceptor_p)->owner = listener;
            listener->count++;
            bound.addr = (struct sockaddr *)&listener->acceptors[0]->address;
        } else if (status != UCS_ERR_NO_DEVICE && listener->count == 0) {
            return status;
        }
    }
    if (listener->count == 0) {
        return ucp_dial_no_transport(address);
    }
    ucs_list_add_tail(&listener->worker->wireup->listeners, &listener->link);
    return UCS_OK;
}

ucs_status_t ucp_listener_create(ucp_worker_h worker, const ucp_listener_params_t *params,
                                 ucp_listener_h *listener_p)
{
    ucs_status_t status = ucp_listener_check(params);
    if (status != UCS_OK) {
        return status;
    }
    ucp_listener_h listener = calloc(1, sizeof(*listener));
    if (listener == NULL) {
        return ucp_no_memory("a listener");
    }
    listener->worker = worker;
    if (params->field_mask & UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER) {
        listener->on_accept = params->accept_handler;
    } else {
        listener->on_request = params->conn_handler;
    }

    ucp_worker_enter(worker);
    status = ucp_listener_open(listener, &params->sockaddr);
    ucp_worker_leave(worker);
    if (status != UCS_OK) {
        free(listener);
        return status;
    }
    *listener_p = listener;
    return UCS_OK;
}

/* Gives a worker the parked connection, if there is one and it has that transport. */
static ucp_wired_t *ucp_conn_request_unpark(ucp_conn_request_h request, ucp_worker_t *worker)
{
    ucp_port_t *port = worker->conn->ports, *end = port + worker->conn->port_count;

    while (port < end && port->uct->tl != request->tl) {
        port++;
    }
    ucs_mutex_lock(&request->lock);
    uct_conn_t *conn = port < end ? request->parked : NULL;
    request->parked = conn != NULL ? NULL : request->parked;
    ucs_mutex_unlock(&request->lock);
    if (conn == NULL) {
        return NULL;
    }
    request->tl->conn_adopt(port->uct, conn);
    ucp_wireup_on_accepted(conn);
    ucp_worker_wake(worker);
    if (conn->owner == &worker->wireup->refuser) {
        return NULL;
    }
    ucp_wired_of(conn->owner)->unaccepted = true;
    return ucp_wired_of(conn->owner);
}

/* Ends the listener's part in a request, and turns the client away if `status` is an error. */
static void ucp_conn_request_end(ucp_conn_request_h request, ucs_status_t status)
{
    ucp_wired_t *wired =
        request->wired != NULL ? request->wired : ucp_conn_request_unpark(request, request->worker);

    if (wired != NULL) {
        wired->conn_request = NULL;
        if (status != UCS_OK) {
            ucp_wireup_send_last(&wired->lane, UCP_WIREUP_REJECT);
        }
    }
    ucs_list_del(&request->work.link);
    ucs_list_del(&request->link);

    ucs_mutex_lock(&request->lock);
    bool borrowed = request->borrowed;
    request->worker = NULL;
    ucs_mutex_unlock(&request->lock);
    if (!borrowed) {
        free(request);
    }
}

void ucp_listener_destroy(ucp_listener_h listener)
{
    ucp_worker_t *worker = listener->worker;
    ucp_conn_request_h request, next;
    ucp_wired_t *wired;

    ucp_worker_enter(worker);
    for (unsigned i = 0; i < listener->count; i++) {
        listener->acceptors[i]->port->tl->acceptor_close(listener->acceptors[i]);
    }
    ucs_list_for_each (wired, &worker->conn->lanes, lane.link) {
        if (wired->listener == listener) {
            wired->listener = NULL;
            ucp_wireup_send_last(&wired->lane, UCP_WIREUP_REJECT);
        }
    }
    ucs_list_for_each_safe (request, next, &worker->wireup->conn_requests, link) {
        if (request->listener == listener) {
            ucp_conn_request_end(request, UCS_ERR_REJECTED);
        }
    }
    ucs_list_del(&listener->link);
    ucp_worker_leave(worker);
    free(listener);
}

ucs_status_t ucp_listener_query(ucp_listener_h listener, ucp_listener_attr_t *attr)
{
    if (attr->field_mask & UCP_LISTENER_ATTR_FIELD_SOCKADDR) {
        attr->sockaddr = listener->acceptors[0]->address;
    }
    return UCS_OK;
}

void ucp_listener_forget_lane(ucp_wired_t *wired)
{
    if (wired->conn_request != NULL) {
        wired->conn_request->wired = NULL;
        wired->conn_request = NULL;
    }
}

void ucp_listener_cleanup(ucp_worker_t *worker)
{
    ucp_listener_h listener, next_listener;
    ucp_conn_request_h request, next_request;

    ucs_list_for_each_safe (listener, next_listener, &worker->wireup->listeners, link) {
        ucp_listener_destroy(listener);
    }
    ucs_list_for_each_safe (request, next_request, &worker->wireup->conn_requests, link) {
        ucp_conn_request_end(request, UCS_OK);
    }
}

unsigned ucp_listener_collect(ucp_worker_t *worker)
{
    ucp_conn_request_h request, next;
    unsigned count = 0;

    ucs_list_for_each_safe (request, next, &worker->wireup->conn_requests, link) {
        ucs_mutex_lock(&request->lock);
        bool returned = request->returned;
        ucs_mutex_unlock(&request->lock);
        if (returned) {
            ucp_conn_request_end(request, request->outcome);
            count++;
        }
    }
    return count;
}

/* Parks the client's connection, which cannot be done inside an upcall, and calls the handler. */
static unsigned ucp_listener_hand_out(ucp_work_t *work)
{
    ucp_conn_request_h request = ucs_container_of(work, struct ucp_conn_request, work);
    ucp_listener_h listener = request->listener;
    ucp_lane_t *lane = request->wired != NULL ? &request->wired->lane : NULL;
    ucp_ep_t *ep;

    request->listener = NULL;
    if (listener->on_request.cb == NULL) {
        if (ucp_server_create(request->worker, request, &ep) == UCS_OK) {
            ep->claimed = true;
            listener->on_accept.cb(ep, listener->on_accept.arg);
        }
        return 1;
    }
    if (lane != NULL && lane->state == UCP_LANE_OPEN && request->tl->conn_park != NULL &&
        request->tl->conn_park(lane->conn)) {
        request->parked = lane->conn;
        request->wired = NULL;
        ucp_lane_release(lane);
    }
    listener->on_request.cb(request, listener->on_request.arg);
    return 1;
}

void ucp_listener_on_connect(ucp_wired_t *wired, const ucp_wireup_message_t *message)
{
    ucp_lane_t *lane = &wired->lane;
    ucp_worker_t *worker = lane->worker;

    if (!ucs_test_all_flags(message->header.ep_id, UCP_EP_OWN_ID | 1)) {
        ucp_lane_refuse(lane, "a connection request with a malformed endpoint id");
        return;
    }
    ucp_conn_request_h request = calloc(1, sizeof(*request) + message->header.address_length);
    if (request == NULL) {
        ucp_lane_end(lane, ucp_no_memory("a connection request"));
        return;
    }
    request->worker = worker;
    request->wired = wired;
    request->connect = message->header;
    memcpy(request->address, message->address, message->header.address_length);
    lane->port->uct->tl->conn_sockaddrs(lane->conn, &request->local, &request->remote);
    ucs_list_add_tail(&worker->wireup->conn_requests, &request->link);
    wired->conn_request = request;
    request->tl = lane->port->uct->tl;
    request->listener = wired->listener;
    wired->listener = NULL;
    ucp_work_init(&request->work, ucp_listener_hand_out);
    ucp_work_defer(worker, &request->work);
}

ucs_status_t ucp_conn_request_query(ucp_conn_request_h conn_request, ucp_conn_request_attr_t *attr)
{
    if (attr->field_mask & UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR) {
        attr->client_address = conn_request->remote;
    }
    if (attr->field_mask & UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID) {
        attr->client_id = conn_request->connect.client_id;
    }
    return UCS_OK;
}

ucs_status_t ucp_listener_reject(UCS_V_UNUSED ucp_listener_h listener,
                                 ucp_conn_request_h conn_request)
{
    ucp_worker_t *worker = conn_request->worker;

    ucp_worker_enter(worker);
    ucp_conn_request_end(conn_request, UCS_ERR_REJECTED);
    ucp_worker_leave(worker);
    return UCS_OK;
}

static ucs_status_t ucp_server_new_ep(ucp_worker_t *worker, ucp_conn_request_h request,
                                      ucp_ep_t **ep_p)
{
    uint32_t id = request->connect.ep_id;
    ucp_peer_t *peer = ucp_wireup_get_peer(worker, (const ucp_address_t *)request->address);

    if (peer != NULL && ucp_ep_find(worker, peer, id) != NULL) {
        ucs_error("a client asked for an endpoint that it has already; run the same release of "
                  "Weft on both ends");
        return UCS_ERR_ALREADY_EXISTS;
    }
    ucp_ep_t *ep = peer != NULL ? ucp_dial_new_ep(peer, id) : NULL;
    if (ep == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    peer->flow.is_client = true;
    ep->dial->local = request->local;
    ep->dial->remote = request->remote;
    *ep_p = ep;
    return UCS_OK;
}

/* A server cannot tell how many clients will come, so later ones keep less of their first credit.
 */
static ucp_wireup_t ucp_server_acceptance(const ucp_ep_t *ep, unsigned flags)
{
    size_t share = ucp_flow_share(ep->peer);
    size_t first = ucp_flow_first_credit(ep->worker->conn->budget.first_shift);

    return (ucp_wireup_t){.kind = UCP_WIREUP_ACCEPT,
                          .flags = flags,
                          .ep_id = ep->remote_id,
                          .credit = share < first ? share : 0};
}

/* Accepting by the worker that has the lane that the client dialled. */
static void ucp_server_accept_here(ucp_ep_t *ep, ucp_wired_t *dialled)
{
    ucp_wireup_t accept = ucp_server_acceptance(ep, 0);
    ucp_peer_t *peer = ep->peer;

    ep->dial->wired = dialled;
    dialled->dial_ep = ep;
    dialled->unaccepted = false;
    ucp_lane_bind(&dialled->lane, peer);

    /* By the peer's own lane too, so that it comes before this endpoint's messages. */
    ucp_wireup_connect(peer);
    ucp_wireup_send_to_peer(peer, accept, NULL);
    if ((&dialled->lane != peer->lane || !ucp_peer_is_ready(peer)) && peer->status == UCS_OK) {
        ucp_wireup_send(&dialled->lane, accept, NULL);
    }
}

/* Accepting by one that cannot have that lane, and so has to reach the client by its address. */

static void ucp_server_give_back(ucp_conn_request_h request, ucs_status_t status)
{
    ucs_mutex_lock(&request->lock);
    ucp_worker_t *owner = request->worker;
    request->borrowed = false;
    request->returned = true;
    request->outcome = status;
    if (owner != NULL) {
        atomic_store(&owner->nudged, true);
        atomic_store(&owner->has_work, true);
        if (owner->notifier != UCS_FD_NONE) {
            ucs_notifier_signal(owner->notifier);
        }
    }
    ucs_mutex_unlock(&request->lock);
    if (owner == NULL) {
        free(request);
    }
}

static void ucp_server_on_accept_sent(void *req, ucs_status_t status, void *request)
{
    ucp_server_give_back(request, status == UCS_OK ? ucp_request_of(req)->peer->status : status);
}

static ucs_status_t ucp_server_accept_elsewhere(ucp_worker_t *worker, ucp_conn_request_h request,
                                                ucp_ep_t **ep_p)
{
    ucp_request_t *req =
        ucp_request_get_internal(worker, &worker->requests, ucp_server_on_accept_sent, request);
    if (req == NULL) {
        ucp_server_give_back(request, UCS_ERR_NO_MEMORY);
        return UCS_ERR_NO_MEMORY;
    }
    ucs_status_t status = ucp_server_new_ep(worker, request, ep_p);
    if (status == UCS_OK) {
        req->peer = (*ep_p)->peer;
        ucp_wireup_connect(req->peer);
        ucp_wireup_send_to_peer(req->peer, ucp_server_acceptance(*ep_p, UCP_WIREUP_MOVED), req);
    }
    ucp_request_unref(req, status);
    return status;
}

ucs_status_t ucp_server_create(ucp_worker_t *worker, ucp_conn_request_h request, ucp_ep_t **ep_p)
{
    ucs_mutex_lock(&request->lock);
    bool borrowed = request->borrowed = worker != request->worker;
    ucs_mutex_unlock(&request->lock);

    ucp_wired_t *wired = !borrowed && request->wired != NULL
                             ? request->wired
                             : ucp_conn_request_unpark(request, worker);
    if (borrowed && wired == NULL) {
        return ucp_server_accept_elsewhere(worker, request, ep_p);
    }
    ucs_status_t status = UCS_ERR_CONNECTION_RESET;
    if (wired != NULL && wired->lane.state != UCP_LANE_ENDED) {
        status = ucp_server_new_ep(worker, request, ep_p);
        if (status == UCS_OK) {
            ucp_server_accept_here(*ep_p, wired);
        } else {
            ucp_wireup_send_last(&wired->lane, UCP_WIREUP_REJECT);
        }
    }
    (borrowed ? ucp_server_give_back : ucp_conn_request_end)(request, UCS_OK);
    return status;
}
