/* The progress loop: poll the ports, and then do what could not be done inside a transport. */
#include <ucp/core/ep.h>
#include <ucp/rndv/rndv.h>
#include <ucp/wireup/wireup.h>
#include <ucs/debug/log_def.h>

static inline unsigned ucp_worker_poll_inline(ucp_worker_t *worker)
{
    unsigned count = 0;

    for (unsigned i = 0; i < worker->polled_count; i++) {
        count += worker->polled[i].progress(worker->polled[i].port);
    }
    return count;
}

unsigned ucp_worker_poll(ucp_worker_t *worker)
{
    return ucp_worker_poll_inline(worker);
}

void ucp_worker_close_refused(ucp_worker_t *worker)
{
    for (unsigned i = 0; i < worker->port_count && worker->refusing; i++) {
        uct_port_t *port = worker->ports[i].uct;
        uct_conn_t *conn, *next;
        ucs_list_for_each_safe (conn, next, &port->conns, link) {
            if (conn->owner == worker->refuser) {
                port->tl->conn_close(conn);
            }
        }
    }
    worker->refusing = false;
}

static UCS_F_NOINLINE unsigned ucp_worker_do_chores(ucp_worker_t *worker)
{
    unsigned count = 0;

    ucp_worker_close_refused(worker);
    if (atomic_load(&worker->nudged) && atomic_exchange(&worker->nudged, false)) {
        count += ucp_listener_collect(worker);
    }

    /* What joins a list while it is served, such as a handler's new endpoint, waits its turn. */
    for (size_t n = ucs_list_length(&worker->due_lanes);
         n != 0 && !ucs_list_is_empty(&worker->due_lanes); n--, count++) {
        ucp_lane_t *lane = ucs_list_head(&worker->due_lanes, ucp_lane_t, due_link);
        ucp_unlink(&lane->due_link);
        if (lane->state == UCP_LANE_FAILED) {
            ucp_wireup_bury(lane);
        } else {
            ucp_lane_drain(lane);
        }
    }
    for (size_t n = ucs_list_length(&worker->due_eps);
         n != 0 && !ucs_list_is_empty(&worker->due_eps); n--, count++) {
        ucp_ep_t *ep = ucs_list_head(&worker->due_eps, ucp_ep_t, due_link);
        ucp_unlink(&ep->due_link);
        ucp_ep_attend(ep);
    }
    count += ucp_shared_progress(worker);

    worker->chores = worker->refusing || !ucs_list_is_empty(&worker->due_lanes) ||
                     !ucs_list_is_empty(&worker->due_eps) || !ucs_list_is_empty(&worker->reading) ||
                     !ucs_list_is_empty(&worker->helping);
    return count;
}

static UCS_F_ALWAYS_INLINE unsigned ucp_worker_run(ucp_worker_t *worker)
{
    if (ucs_unlikely(worker->progressing)) {
        return 0;
    }
    worker->progressing = true;
    unsigned count = ucp_worker_poll_inline(worker);
    if (ucs_unlikely(worker->chores ||
                     atomic_load_explicit(&worker->nudged, memory_order_relaxed))) {
        count += ucp_worker_do_chores(worker);
    }
    worker->progressing = false;
    return count;
}

static UCS_F_NOINLINE unsigned ucp_worker_run_locked(ucp_worker_t *worker)
{
    if (!ucp_lock_try(&worker->lock)) {
        return 0;
    }
    unsigned count = ucp_worker_run(worker);
    /* This thread may have done what one that is asleep was waiting for. */
    if (count != 0) {
        ucp_worker_rouse(worker);
    }
    ucp_lock_release(&worker->lock);
    return count;
}

unsigned ucp_worker_progress(ucp_worker_h worker)
{
    if (ucs_unlikely(worker->threaded)) {
        return ucp_worker_run_locked(worker);
    }
    worker->armed = false;
    return ucp_worker_run(worker);
}

bool ucp_worker_is_in_callback(ucp_worker_t *worker)
{
    ucp_worker_enter(worker);
    bool progressing = worker->progressing;
    ucp_worker_leave(worker);
    return progressing;
}

ucs_status_t ucp_worker_finish(ucp_worker_t *worker, ucs_status_ptr_t posted)
{
    if (!UCS_PTR_IS_PTR(posted)) {
        return UCS_PTR_RAW_STATUS(posted);
    }

    bool nested = ucp_worker_is_in_callback(worker);
    ucs_status_t status;
    for (unsigned idle = 1;
         (status = ucp_request_check_status(posted)) == UCS_INPROGRESS && !nested;) {
        if (ucp_worker_progress(worker) == 0 && idle++ % 1024 == 0) {
            ucs_thread_yield();
        }
    }
    ucp_request_free(posted);
    return status;
}
