/*
 * The end of an endpoint: reporting its failure, and closing it. Its lane stays, since the worker
 * goes on receiving from the peer, and answering it.
 */
#include <ucp/core/ep.h>

#include <ucp/stream/stream.h>
#include <ucp/wireup/wireup.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/sock.h>

/* Frees an endpoint that is flushed or forced, and drops that hold on its close request. */
static void ucp_ep_finish_close(ucp_ep_t *ep)
{
    ucp_request_t *req = ep->close_request;
    ucp_lane_t *lane = ucp_ep_used_lane(ep);
    ucp_peer_t *peer = ep->peer;
    bool connected = ep->status == UCS_OK && peer != NULL && lane != NULL;

    ep->lane = NULL;
    ep->status = ep->status == UCS_OK ? UCS_ERR_CANCELED : ep->status;
    if (lane != NULL && ep->forced) {
        ucp_lane_cancel(lane, ep, UCS_ERR_CANCELED);
    } else if (lane != NULL) {
        ucp_lane_disown(lane, ep);
    }
    if (ep->dial != NULL && connected) {
        ucp_wireup_t close = {.kind = UCP_WIREUP_CLOSE, .ep_id = ep->remote_id};
        ucp_wireup_tell(lane, close, NULL, ep->forced ? NULL : req);
    }
    if (ep->dial != NULL) {
        ucp_dial_close(ep);
    }
    bool unhandled = ep->on_error == NULL && !ep->forced;
    ucp_ep_free(ep);
    if (peer != NULL) {
        peer->unhandled |= unhandled;
        ucp_peer_collect(peer);
    }
    ucp_request_drop(req, UCS_OK);
}

static void ucp_ep_report(ucp_ep_t *ep)
{
    char text[UCS_SOCKADDR_STRING_LEN];
    ucp_lane_t *lane = ucp_ep_used_lane(ep);

    /* When only the partner has closed, the lane lives on, and has to give up the requests. */
    ep->reported = true;
    if (lane != NULL) {
        ucp_lane_cancel(lane, ep, ep->status);
    }
    ucp_stream_serve(ep);
    if (ep->closing) {
        return;
    }
    if (ep->on_error != NULL) {
        ep->on_error(ep->user_data, ep, ep->status);
    } else if (ep->peer == NULL) {
        ucs_error("cannot connect to %s: %s; check that the server is listening there and takes "
                  "this client",
                  ucs_sockaddr_str((struct sockaddr *)&ep->dial->remote, text, sizeof(text)),
                  ucs_status_string(ep->status));
    }
}

void ucp_ep_attend(ucp_ep_t *ep)
{
    ucp_peer_t *peer = ep->peer;

    if (ep->flushed || ep->forced) {
        ucp_ep_finish_close(ep);
    } else if (!ep->claimed && !ucp_stream_has_data(ep)) {
        ucp_ep_free(ep);
        ucp_peer_collect(peer);
    } else if (!ep->reported) {
        ucp_ep_report(ep);
    }
}

static void ucp_ep_on_flushed(UCS_V_UNUSED void *request, ucs_status_t status, void *user_data)
{
    ucp_ep_t *ep = user_data;

    ep->flushed = true;
    ucp_request_note(ep->close_request, status);
    ucp_worker_schedule(ep->worker, &ep->worker->due_eps, &ep->due_link);
}

static ucs_status_t ucp_ep_start_close(ucp_ep_t *ep, ucp_request_t *req, bool forced)
{
    ucp_worker_t *worker = ep->worker;

    ep->close_request = req;
    if (forced) {
        ep->forced = true;
        ucp_worker_schedule(worker, &worker->due_eps, &ep->due_link);
    } else {
        ucp_request_t *flush = ucp_request_get_internal(worker, ucp_ep_on_flushed, ep);
        if (flush == NULL) {
            return UCS_ERR_NO_MEMORY;
        }
        ucp_ep_flush_start(ep, flush);
        ucp_request_drop(flush, UCS_OK);
    }
    ep->closing = true;
    ucp_request_hold(req);

    /* Inside a callback, whoever called that may still be using the endpoint. */
    if ((ep->flushed || forced) && !worker->progressing) {
        worker->progressing = true;
        ucp_ep_finish_close(ep);
        worker->progressing = false;
    }
    return UCS_OK;
}

ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
    ucp_worker_t *worker = ep->worker;
    ucs_status_ptr_t result = UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);

    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, 0);
    if (req != NULL && ep->closing) {
        ucs_error("the endpoint is being closed already; close it only once");
        result = ucp_request_return(req, UCS_ERR_NOT_CONNECTED, param);
    } else if (req != NULL) {
        bool forced = ucp_param_flags(param) & UCP_EP_CLOSE_FLAG_FORCE;
        result = ucp_request_return(req, ucp_ep_start_close(ep, req, forced), param);
    }
    ucp_worker_leave(worker);
    return result;
}

ucs_status_ptr_t ucp_ep_close_nb(ucp_ep_h ep, unsigned mode)
{
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags =
                                     mode == UCP_EP_CLOSE_MODE_FORCE ? UCP_EP_CLOSE_FLAG_FORCE : 0};
    return ucp_ep_close_nbx(ep, &param);
}

ucs_status_ptr_t ucp_disconnect_nb(ucp_ep_h ep)
{
    return ucp_ep_close_nb(ep, UCP_EP_CLOSE_MODE_FLUSH);
}

void ucp_ep_destroy(ucp_ep_h ep)
{
    ucp_worker_t *worker = ep->worker;
    ucp_worker_finish(worker, ucp_disconnect_nb(ep));
}
