/*
 * The end of an endpoint: reporting its failure, and closing it. Unless it was the last to a client
 * or a server, its lane stays, since the worker goes on receiving from the peer, and answering it.
 */
#include <ucp/worker/worker.h>

#include <ucp/rma/rma.h>
#include <ucp/stream/stream.h>
#include <ucs/sys/sock.h>

void ucp_ep_release(ucp_ep_t *ep)
{
    ucp_peer_t *peer = ep->peer;

    if (ep->dial != NULL) {
        peer->dialled = true;
        ucp_dial_close(ep);
    }
    ucp_stream_close(ep);
    ucp_rma_ep_cleanup(ep);
    ucp_ep_free(ep);
    ucp_wireup_retire(peer);
    ucp_peer_collect(peer);
}

/* Frees an endpoint that is flushed or forced, and drops that reference to its close request. */
static void ucp_ep_finish_close(ucp_ep_t *ep)
{
    ucp_request_t *req = ep->close_request;
    bool has_partner = ep->status == UCS_OK && ep->dial != NULL && ep->peer->address != NULL;
    bool failed = ep->status != UCS_OK;

    ucp_ep_fail(ep, UCS_ERR_CANCELED);
    if (ep->forced || failed) {
        ucp_ep_cancel(ep, ep->status);
    }
    if (has_partner) {
        ucp_wireup_t close = {.kind = UCP_WIREUP_CLOSE, .ep_id = ep->remote_id};
        ucp_wireup_send_to_peer(ep->peer, close, ep->forced ? NULL : req);
    }
    ep->peer->unhandled |= ep->on_error == NULL && !ep->forced;
    ucp_ep_release(ep);
    ucp_request_unref(req, UCS_OK);
}

static void ucp_ep_report(ucp_ep_t *ep)
{
    char text[UCS_SOCKADDR_STRING_LEN];

    ep->reported = true;
    ucp_ep_cancel(ep, ep->status);
    ucp_stream_serve(ep);
    if (ep->close_request != NULL) {
        return;
    }
    if (ep->on_error != NULL) {
        ep->on_error(ep->user_data, ep, ep->status);
    } else if (ep->peer->address == NULL) {
        ucs_error("cannot connect to %s: %s; check that the server is listening there and takes "
                  "this client",
                  ucs_sockaddr_str((struct sockaddr *)&ep->dial->remote, text, sizeof(text)),
                  ucs_status_string(ep->status));
    }
}

unsigned ucp_ep_work(ucp_work_t *work)
{
    ucp_ep_t *ep = ucs_container_of(work, ucp_ep_t, work);

    if (ep->flushed || ep->forced) {
        ucp_ep_finish_close(ep);
    } else if (!ep->claimed && !ucp_stream_has_data(ep)) {
        ucp_ep_release(ep);
    } else if (!ep->reported) {
        ucp_ep_report(ep);
    }
    return 1;
}

static void ucp_ep_on_flushed(UCS_V_UNUSED void *request, ucs_status_t status, void *user_data)
{
    ucp_ep_t *ep = user_data;

    ep->flushed = true;
    ucp_request_note(ep->close_request, status);
    ucp_work_defer(ep->worker, &ep->work);
}

static ucs_status_t ucp_ep_start_close(ucp_ep_t *ep, ucp_request_t *req, bool forced)
{
    ucp_worker_t *worker = ep->worker;
    ucp_request_t *flush = NULL;

    if (!forced && (flush = ucp_request_get_internal(worker, &worker->requests, ucp_ep_on_flushed,
                                                     ep)) == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ucp_trace_request(req, "close of endpoint %p", (void *)ep);
    ucp_request_ref(req);
    ep->close_request = req;
    ep->forced = forced;
    if (forced) {
        ucp_work_defer(worker, &ep->work);
    } else {
        ucp_ep_flush_start(ep, flush, true);
        ucp_request_unref(flush, ep->fails_close ? ep->status : UCS_OK);
    }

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
    ucs_status_t status = UCS_ERR_NOT_CONNECTED;

    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, 0);
    if (ep->close_request != NULL) {
        ucs_error("the endpoint is being closed already; close it only once");
    } else if (req != NULL) {
        status = ucp_ep_start_close(ep, req, ucp_param_flags(param) & UCP_EP_CLOSE_FLAG_FORCE);
    }
    ucs_status_ptr_t result = ucp_request_return(req, status, param);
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
    ucp_request_wait(worker, ucp_disconnect_nb(ep));
}
