/* The calls that flush: each waits for a peer's messages, and for an endpoint's accesses. */
#include <ucp/worker/worker.h>

#include <ucp/rma/rma.h>

/* What is an endpoint's own: its accesses, and the news that its peer went with messages unread. */
static void ucp_ep_flush_own(ucp_ep_t *ep, ucp_request_t *req)
{
    ucp_request_note(req, ep->lost ? ep->status : UCS_OK);
    ep->lost = false;
    if (ep->rma != NULL) {
        ucp_rma_flush(ep, req);
    }
}

/* A lane with nothing to fall back on is ready at once, while its REQUEST still waits to leave. */
static bool ucp_peer_is_connecting(const ucp_peer_t *peer)
{
    return !ucp_peer_is_ready(peer) || peer->lane->conn->first_waiter != NULL;
}

void ucp_ep_flush_start(ucp_ep_t *ep, ucp_request_t *req, bool closing)
{
    /* Programs flush a new endpoint in order to wait for its connection. */
    if (ucp_ep_is_in_use(ep) &&
        (ucp_peer_needs_flush(ep->peer) || (!closing && ucp_peer_is_connecting(ep->peer)))) {
        ucp_peer_flush(ep->peer, ep, req, closing);
    }
    ucp_ep_flush_own(ep, req);
}

static ucs_status_ptr_t ucp_flush_return(ucp_worker_t *worker, ucp_request_t *req,
                                         ucs_status_t status, const ucp_request_param_t *param)
{
    /* This CPU's stores to mapped memory come before whatever follows the flush. */
    atomic_thread_fence(memory_order_seq_cst);
    ucs_status_ptr_t result = ucp_request_return(req, status, param);
    ucp_worker_leave(worker);
    return result;
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
    ucp_worker_enter(ep->worker);
    ucp_request_t *req = ucp_request_get(ep->worker, param, 0);
    ucs_status_t status = ucp_ep_use(ep);
    if (req != NULL) {
        ucp_trace_request(req, "flush of endpoint %p", (void *)ep);
        ucp_request_note(req, status);
        ucp_ep_flush_start(ep, req, false);
    }
    return ucp_flush_return(ep->worker, req, status, param);
}

ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t *param)
{
    ucp_peer_t *peer;
    ucp_ep_t *ep;

    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, 0);
    ucs_list_for_each (peer, &worker->conn->peers, link) {
        if (req == NULL) {
            break;
        }
        if (peer->status == UCS_OK && ucp_peer_needs_flush(peer)) {
            ucp_peer_flush(peer, NULL, req, true);
        }
        ucs_list_for_each (ep, &peer->eps, link) {
            ucp_ep_flush_own(ep, req);
        }
    }
    return ucp_flush_return(worker, req, UCS_OK, param);
}

ucs_status_ptr_t ucp_ep_flush_nb(ucp_ep_h ep, UCS_V_UNUSED unsigned flags, ucp_send_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, 0, UCP_OLD_CALLBACK(cb), 0);
    return ucp_ep_flush_nbx(ep, &param);
}

ucs_status_ptr_t ucp_worker_flush_nb(ucp_worker_h worker, UCS_V_UNUSED unsigned flags,
                                     ucp_send_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, 0, UCP_OLD_CALLBACK(cb), 0);
    return ucp_worker_flush_nbx(worker, &param);
}

ucs_status_t ucp_ep_flush(ucp_ep_h ep)
{
    return ucp_request_wait(ep->worker, ucp_ep_flush_nb(ep, 0, NULL));
}

ucs_status_t ucp_worker_flush(ucp_worker_h worker)
{
    return ucp_request_wait(worker, ucp_worker_flush_nb(worker, 0, NULL));
}
