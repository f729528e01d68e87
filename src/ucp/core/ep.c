/* Making, finding and querying endpoints. */
#include <ucp/core/ep.h>

#include <ucp/stream/stream.h>
#include <ucp/wireup/wireup.h>
#include <ucs/debug/log_def.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* How many endpoints a peer may use before the user has made their partners. */
    UCP_EP_AHEAD_MAX = 1 << 16
};

static uint64_t ucp_ep_key(const ucp_peer_t *peer, uint32_t id)
{
    return (uint64_t)(peer != NULL ? peer->index : 0) << 32 | id;
}

static void ucp_ep_list(ucp_ep_t *ep, ucp_peer_t *peer, uint32_t id)
{
    ep->peer = peer;
    ucs_list_add_tail(peer != NULL ? &peer->eps : &ep->worker->dialling, &ep->link);
    ucs_hash_insert(&ep->worker->eps_by_id, &ep->key, ucp_ep_key(peer, id));
}

static void ucp_ep_unlist(ucp_ep_t *ep)
{
    ucs_list_del(&ep->link);
    ucs_hash_remove(&ep->worker->eps_by_id, &ep->key);
}

ucp_ep_t *ucp_ep_new(ucp_worker_t *worker, ucp_peer_t *peer, uint32_t id, uint32_t remote_id,
                     bool dialled)
{
    ucp_ep_t *ep = calloc(1, sizeof(*ep) + (dialled ? sizeof(ucp_dial_t) : 0));
    if (ep == NULL) {
        ucp_no_memory("an endpoint");
        return NULL;
    }
    ep->worker = worker;
    ep->remote_id = remote_id;
    ep->dial = dialled ? (ucp_dial_t *)(ep + 1) : NULL;
    ucs_list_head_init(&ep->due_link);
    ucs_list_head_init(&ep->requests);
    ucp_ep_list(ep, peer, id);
    return ep;
}

void ucp_ep_attach(ucp_ep_t *ep, ucp_peer_t *peer)
{
    ucp_ep_unlist(ep);
    ucp_ep_list(ep, peer, (uint32_t)ep->key.key);
    ep->lane = NULL;
}

void ucp_ep_free(ucp_ep_t *ep)
{
    ucp_lane_disown(NULL, ep);
    ucp_stream_close(ep);
    ucp_ep_unlist(ep);
    ucs_list_del(&ep->due_link);
    if (ep->counters != NULL && ep->counters->port != NULL) {
        ucp_counters_merge(&ep->counters->port->closed, ep->counters);
    }
    free(ep->counters);
    free(ep->name);
    free(ep);
}

ucp_ep_t *ucp_ep_find(ucp_worker_t *worker, const ucp_peer_t *peer, uint32_t id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&worker->eps_by_id, ucp_ep_key(peer, id));
    return entry != NULL ? ucs_container_of(entry, ucp_ep_t, key) : NULL;
}

/* With UCP_EP_PARAMS_FLAGS_NO_LOOPBACK, a worker's endpoints to itself pair up: 1 with 2... */
static uint32_t ucp_ep_partner(const ucp_peer_t *peer, uint32_t id)
{
    if (id & UCP_EP_OWN_ID) {
        return id ^ 1;
    }
    return peer->uuid.key == peer->worker->uuid ? ((id - 1) ^ 1) + 1 : id;
}

static ucp_ep_t *ucp_ep_for_peer(ucp_lane_t *lane, uint32_t id, bool even_if_closed)
{
    ucp_peer_t *peer = lane->peer;
    ucp_ep_t *ep = ucp_ep_find(lane->worker, peer, id);
    bool closed = (id & UCP_EP_OWN_ID) || id <= peer->last_id;

    if (ep != NULL || (closed && !even_if_closed) || (id & UCP_EP_OWN_ID)) {
        return ep;
    }
    if (!closed && id - peer->last_id > UCP_EP_AHEAD_MAX) {
        ucp_lane_refuse(lane, "messages for over 65536 endpoints that do not exist here");
        return NULL;
    }
    ep = ucp_ep_new(lane->worker, peer, id, ucp_ep_partner(peer, id), false);
    if (ep == NULL) {
        ucp_lane_fail(lane, UCS_ERR_NO_MEMORY);
    }
    return ep;
}

ucp_ep_t *ucp_ep_for_data(ucp_lane_t *lane, uint32_t id)
{
    return ucp_ep_for_peer(lane, id, false);
}

ucp_ep_t *ucp_ep_for_reply(ucp_lane_t *lane, uint32_t id)
{
    ucp_ep_t *ep = ucp_ep_for_peer(lane, id, true);
    if (ep != NULL) {
        ep->claimed = true;
    }
    return ep;
}

ucs_status_t ucp_ep_connect(ucp_ep_t *ep)
{
    if (ep->counters == NULL && (ep->counters = calloc(1, sizeof(*ep->counters))) == NULL) {
        return ucp_no_memory("an endpoint");
    }
    if (ep->status == UCS_OK && (ep->peer == NULL || ucp_wireup_connect(ep->peer) == UCS_OK)) {
        ep->lane = ucp_ep_used_lane(ep);
        ep->counters->port = ep->lane->port;
    } else if (ep->on_error == NULL && ep->peer != NULL && ep->peer->status != UCS_OK) {
        ucp_peer_report(ep->peer);
    }
    return ep->status;
}

ucp_lane_t *ucp_ep_used_lane(const ucp_ep_t *ep)
{
    return ep->peer != NULL ? ep->peer->main : ep->dial->lane;
}

void ucp_ep_fail(ucp_ep_t *ep, ucs_status_t status)
{
    if (ep->status == UCS_OK) {
        ep->status = status;
        ep->lane = NULL;
        ucp_worker_schedule(ep->worker, &ep->worker->due_eps, &ep->due_link);
    }
}

void ucp_ep_on_remote_close(ucp_peer_t *peer, uint32_t id)
{
    ucp_ep_t *ep = ucp_ep_find(peer->worker, peer, id);
    if (ep != NULL && ep->dial != NULL) {
        ucp_ep_fail(ep, UCS_ERR_CONNECTION_RESET);
    }
}

static ucs_status_t ucp_ep_from_address(ucp_worker_t *worker, const ucp_address_t *address,
                                        unsigned flags, ucp_ep_t **ep_p)
{
    const char *problem = ucp_address_problem(address, UCP_ADDRESS_MAX);
    if (problem != NULL) {
        ucs_error("the worker address %s", problem);
        return UCS_ERR_INVALID_ADDR;
    }

    /* The peer may have used this endpoint's partner already, and may even have gone since. */
    ucp_peer_t *peer = ucp_peer_find(worker, address);
    bool loopback = ucp_address_header(address).uuid == worker->uuid &&
                    !(flags & UCP_EP_PARAMS_FLAGS_NO_LOOPBACK);
    *ep_p = peer != NULL && !loopback ? ucp_ep_find(worker, peer, peer->last_id + 1) : NULL;
    if (*ep_p != NULL && (*ep_p)->closing) {
        /* A reply endpoint on its way out gives up its id to the new one. */
        ucp_ep_unlist(*ep_p);
        ucp_ep_list(*ep_p, peer, ucp_ep_next_own_id(worker));
    } else if (*ep_p != NULL) {
        peer->last_id++;
        if (peer->status != UCS_OK) {
            (*ep_p)->reported = false;
            ucp_worker_schedule(worker, &worker->due_eps, &(*ep_p)->due_link);
        }
        return UCS_OK;
    }

    peer = ucp_peer_get(worker, address);
    if (peer == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ucs_status_t status = UCS_ERR_UNREACHABLE;
    if (ucp_wireup_port(peer) == NULL) {
        ucs_error("no transport in use reaches worker %016" PRIx64
                  " on %s host; give both ends one "
                  "in common with UCX_TLS and UCX_NET_DEVICES",
                  peer->uuid.key, ucp_address_is_local(address) ? "this" : "another");
    } else {
        uint32_t id = loopback ? ucp_ep_next_own_id(worker) : peer->last_id + 1;
        *ep_p = ucp_ep_new(worker, peer, id, loopback ? id : ucp_ep_partner(peer, id), false);
        status = *ep_p != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
        peer->last_id += status == UCS_OK && !loopback;
    }
    ucp_peer_collect(peer);
    return status;
}

static ucs_status_t ucp_ep_open(ucp_worker_t *worker, const ucp_ep_params_t *params,
                                ucp_ep_t **ep_p)
{
    uint64_t fields = params->field_mask;
    unsigned flags = fields & UCP_EP_PARAM_FIELD_FLAGS ? params->flags : 0;

    if ((fields & UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE) &&
        params->err_mode > UCP_ERR_HANDLING_MODE_PEER) {
        ucs_error("failover is not supported; use UCP_ERR_HANDLING_MODE_PEER");
        return UCS_ERR_UNSUPPORTED;
    }
    if (fields & UCP_EP_PARAM_FIELD_CONN_REQUEST) {
        return ucp_server_create(worker, params->conn_request, ep_p);
    }
    if ((fields & UCP_EP_PARAM_FIELD_SOCK_ADDR) && (flags & UCP_EP_PARAMS_FLAGS_CLIENT_SERVER)) {
        return ucp_client_create(worker, params, ep_p);
    }
    if (fields & UCP_EP_PARAM_FIELD_REMOTE_ADDRESS) {
        return ucp_ep_from_address(worker, params->address, flags, ep_p);
    }
    ucs_error("the endpoint has no destination; give a worker address, a connection request, or a "
              "socket address with UCP_EP_PARAMS_FLAGS_CLIENT_SERVER");
    return UCS_ERR_INVALID_PARAM;
}

static void ucp_ep_set_handler(ucp_ep_t *ep, const ucp_ep_params_t *params)
{
    if (params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLER) {
        ep->on_error = params->err_handler.cb;
        ep->user_data = params->err_handler.arg;
    }
    if (params->field_mask & UCP_EP_PARAM_FIELD_USER_DATA) {
        ep->user_data = params->user_data;
    }
}

ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p)
{
    char *name = NULL;
    ucp_ep_t *ep = NULL;

    if ((params->field_mask & UCP_EP_PARAM_FIELD_NAME) && params->name != NULL) {
        name = strdup(params->name);
        if (name == NULL) {
            return ucp_no_memory("an endpoint");
        }
    }

    ucp_worker_enter(worker);
    ucs_status_t status = ucp_ep_open(worker, params, &ep);
    if (status == UCS_OK) {
        ep->claimed = true;
        ep->name = name;
        ep->handles_failure = (params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE) &&
                              params->err_mode == UCP_ERR_HANDLING_MODE_PEER;
        ucp_ep_set_handler(ep, params);
        ucp_stream_serve(ep);
        *ep_p = ep;
    } else {
        free(name);
    }
    ucp_worker_leave(worker);
    return status;
}

ucs_status_ptr_t ucp_ep_modify_nb(ucp_ep_h ep, const ucp_ep_params_t *params)
{
    if (params->field_mask & (UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_SOCK_ADDR |
                              UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE)) {
        ucs_error("only an endpoint's error handler and user data can change; make a new endpoint");
        return UCS_STATUS_PTR(UCS_ERR_INVALID_PARAM);
    }
    ucp_worker_enter(ep->worker);
    ucp_ep_set_handler(ep, params);
    ucp_worker_leave(ep->worker);
    return NULL;
}
