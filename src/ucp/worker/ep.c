/* Making and changing endpoints. */
#include <ucp/worker/worker.h>

#include <ucp/stream/stream.h>

#include <inttypes.h>
#include <stdlib.h>

static ucs_status_t ucp_ep_from_address(ucp_worker_t *worker, const ucp_address_t *address,
                                        unsigned flags, ucp_ep_t **ep_p)
{
    const char *problem = ucp_address_problem(address, UCP_ADDRESS_MAX);
    if (problem != NULL) {
        ucs_error("the worker address %s", problem);
        return UCS_ERR_INVALID_ADDR;
    }

    /* The peer may have used this endpoint's partner already, and may even have gone since. */
    ucp_peer_t *peer = ucp_wireup_find_peer(worker, address);
    bool loopback = ucp_address_header(address).uuid == worker->uuid &&
                    !(flags & UCP_EP_PARAMS_FLAGS_NO_LOOPBACK);
    *ep_p = peer != NULL && !loopback ? ucp_ep_find(worker, peer, peer->last_ep_id + 1) : NULL;
    if (*ep_p != NULL && (*ep_p)->close_request != NULL) {
        /* A reply endpoint on its way out gives up its id to the new one. */
        ucp_ep_move(*ep_p, peer, ucp_ep_next_own_id(worker));
    } else if (*ep_p != NULL) {
        peer->last_ep_id++;
        if (peer->status != UCS_OK) {
            (*ep_p)->reported = false;
            ucp_work_defer(worker, &(*ep_p)->work);
        } else {
            ucp_wireup_get_peer(worker, address); /* Failover needs what a suspension frees. */
        }
        return UCS_OK;
    }

    peer = ucp_wireup_get_peer(worker, address);
    if (peer == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ucs_status_t status = UCS_ERR_UNREACHABLE;
    if (ucp_wireup_port(peer) == NULL) {
        ucs_error("no transport in use reaches worker %016" PRIx64
                  " on %s host; give both ends one "
                  "in common with UCX_TLS and UCX_NET_DEVICES",
                  peer->uuid.key, peer->same_host ? "this" : "another");
    } else if (peer->last_ep_id + 1 == UCP_EP_OWN_ID) {
        status = UCS_ERR_EXCEEDS_LIMIT;
        ucs_error("2^31 endpoints have been made to worker %016" PRIx64 "; keep and reuse them",
                  peer->uuid.key);
    } else {
        uint32_t id = loopback ? ucp_ep_next_own_id(worker) : peer->last_ep_id + 1;
        *ep_p = ucp_ep_new(peer, id, loopback ? id : ucp_ep_partner(peer, id), 0);
        status = *ep_p != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
        peer->last_ep_id += status == UCS_OK && !loopback;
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
        (unsigned)params->err_mode > UCP_ERR_HANDLING_MODE_FAILOVER) {
        ucs_error("error handling mode %d is unknown; use a UCP_ERR_HANDLING_MODE_ value",
                  params->err_mode);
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
        ucp_peer_wake(ep->peer); /* To be probed. */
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
        ucp_ep_claim(ep);
        ep->name = name;
        ep->handles_failure = (params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE) &&
                              params->err_mode != UCP_ERR_HANDLING_MODE_NONE;
        ep->peer->fails_over |=
            ep->handles_failure && params->err_mode == UCP_ERR_HANDLING_MODE_FAILOVER;
        ucp_ep_set_handler(ep, params);
        /* Without a connection it would never learn of a death. */
        if (ep->handles_failure) {
            ucp_ep_connect(ep);
        }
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
