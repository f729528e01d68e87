/* The progress loop: poll the ports, and then do what could not be done inside a transport. */
#include <ucp/worker/worker.h>

#include <ucp/stream/stream.h>

UCS_F_NOINLINE unsigned ucp_worker_run_deferred(ucp_worker_t *worker)
{
    bool idle = ucs_list_is_empty(&worker->deferred); /* Only then is there time for a fence. */
    unsigned count = 0;
    UCS_LIST_HEAD(round);

    if (atomic_load(&worker->nudged) && atomic_exchange(&worker->nudged, false)) {
        count += ucp_listener_collect(worker);
    }
    /* What is deferred meanwhile, such as a handler's new endpoint, waits for the next round. */
    ucs_list_splice_tail(&round, &worker->deferred);
    ucs_list_head_init(&worker->deferred);
    while (!ucs_list_is_empty(&round)) {
        ucp_work_t *work = ucs_list_extract_head(&round, ucp_work_t, link);
        ucs_list_head_init(&work->link);
        count += work->run(work);
    }
    if (worker->periodic != NULL) {
        count += worker->periodic->run(worker->periodic);
    } else if (idle && ucs_list_is_empty(&worker->deferred)) {
        /* Another thread sets `nudged` and then this, so one of us leaves it set. */
        atomic_store(&worker->has_work, false);
        if (atomic_load(&worker->nudged)) {
            atomic_store(&worker->has_work, true);
        }
    }
    return count;
}

/* What a busy worker does only once in many calls. */
static UCS_F_NOINLINE void ucp_worker_tick(ucp_worker_t *worker)
{
    ucp_worker_read_clock(worker);
    if (worker->wireup->failover != NULL) {
        ucp_failover_tick(worker);
    }
    if (ucp_full_worker(worker)->has_unlogged) {
        ucp_paths_review(ucp_full_worker(worker));
    }
}

static UCS_F_ALWAYS_INLINE unsigned ucp_worker_run(ucp_worker_t *worker)
{
    if (ucs_unlikely(worker->progressing)) {
        return 0;
    }
    worker->progressing = true;
    if (ucs_unlikely(--worker->polls_to_clock == 0)) {
        ucp_worker_tick(worker);
    }
    unsigned count = ucp_conn_poll(&ucp_full_worker(worker)->conn);
    if (ucs_unlikely(atomic_load_explicit(&worker->has_work, memory_order_relaxed))) {
        count += ucp_worker_run_deferred(worker);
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
        ucp_worker_wake(worker);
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

void ucp_request_cancel(ucp_worker_h worker, void *request)
{
    ucp_request_t *req = ucp_request_of(request);

    ucp_worker_enter(worker);
    if (req->flags & UCP_REQUEST_POSTED) {
        (req->flags & UCP_REQUEST_TAG_RECV ? ucp_tag_cancel : ucp_stream_cancel)(req);
    }
    ucp_worker_leave(worker);
}
