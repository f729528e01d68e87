/* Flushing: a marker goes through a lane's queue, and then waits for the connection. */
#include <ucp/core/ep.h>

#include <ucp/rma/hooks.h>

static ucs_status_t ucp_flush_step(ucp_request_t *marker)
{
    uct_conn_t *conn = marker->lane->conn;

    uct_conn_push(conn);
    if (conn->first_waiter != NULL) {
        uint64_t ticket = conn->last_waiter->ticket;
        ucp_lane_hold(marker);
        marker->waiter.ticket = ticket;
    }
    return UCS_OK;
}

static void ucp_flush_marker_done(UCS_V_UNUSED void *request, ucs_status_t status, void *req)
{
    ucp_request_drop(req, status);
}

static void ucp_flush_lane(ucp_lane_t *lane, ucp_ep_t *ep, ucp_request_t *req)
{
    ucp_request_t *marker = ucp_request_get_internal(lane->worker, ucp_flush_marker_done, req);
    if (marker == NULL) {
        ucp_request_note(req, UCS_ERR_NO_MEMORY);
        return;
    }
    marker->ep = ep;
    ucp_request_hold(req);
    ucp_request_drop(marker, ucp_lane_post(lane, marker, ucp_flush_step));
}

static bool ucp_flush_is_needed(const ucp_lane_t *lane)
{
    return !ucs_list_is_empty(&lane->pending) ||
           (lane->state == UCP_LANE_READY && lane->conn->first_waiter != NULL);
}

/* `ep` is NULL for all that use the lane. */
static void ucp_flush_start(ucp_lane_t *lane, ucp_ep_t *ep, ucp_request_t *req, bool connect)
{
    if (ucp_flush_is_needed(lane) || (connect && lane->state != UCP_LANE_READY)) {
        ucp_flush_lane(lane, ep, req);
    } else if (lane->state == UCP_LANE_READY) {
        uct_conn_push(lane->conn);
    }
    if (lane->rma != NULL && (ep == NULL || ep->uses_rma)) {
        ucp_rma_flush(lane, ep, req);
    }
}

static ucs_status_ptr_t ucp_flush_return(ucp_request_t *req, ucs_status_t status,
                                         const ucp_request_param_t *param)
{
    /* This CPU's stores to mapped memory come before whatever follows the flush. */
    atomic_thread_fence(memory_order_seq_cst);
    return ucp_request_return(req, status, param);
}

void ucp_ep_flush_start(ucp_ep_t *ep, ucp_request_t *req)
{
    ucp_lane_t *lane = ucp_ep_used_lane(ep);

    if (lane != NULL && ep->status == UCS_OK) {
        ucp_flush_start(lane, ep, req, false);
    }
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
    ucp_worker_t *worker = ep->worker;
    ucs_status_ptr_t result = UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    ucp_lane_t *lane;

    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, 0);
    if (req != NULL) {
        /* Programs flush a new endpoint in order to wait for its connection. */
        ucs_status_t status = ucp_ep_lane(ep, &lane);
        if (status == UCS_OK) {
            ucp_flush_start(lane, ep, req, true);
        }
        result = ucp_flush_return(req, status, param);
    }
    ucp_worker_leave(worker);
    return result;
}

ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t *param)
{
    ucs_status_ptr_t result = UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    ucp_lane_t *lane;

    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, 0);
    if (req != NULL) {
        ucs_list_for_each (lane, &worker->lanes, link) {
            ucp_flush_start(lane, NULL, req, false);
        }
        ucp_rma_report(worker, NULL, req);
        result = ucp_flush_return(req, UCS_OK, param);
    }
    ucp_worker_leave(worker);
    return result;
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
    return ucp_worker_finish(ep->worker, ucp_ep_flush_nb(ep, 0, NULL));
}

ucs_status_t ucp_worker_flush(ucp_worker_h worker)
{
    return ucp_worker_finish(worker, ucp_worker_flush_nb(worker, 0, NULL));
}
