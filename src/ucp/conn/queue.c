/* A peer's unfinished requests: those queued to send, and those that await its answer. */
#include <ucp/conn/ep.h>

void ucp_request_track(ucp_request_t *req, ucp_peer_t *peer, ucp_ep_t *ep, const ucp_proto_t *proto)
{
    ucs_assert(!(req->flags & UCP_REQUEST_TRACKED));
    req->flags |= UCP_REQUEST_TRACKED;
    req->proto = proto;
    req->peer = peer;
    req->ep = ep;
    req->unsent_on = NULL;
    req->awaits = 0;
    ucs_list_head_init(&req->deferred_link);
    ucs_list_add_tail(ep != NULL ? &ep->requests : &req->worker->unowned, &req->ep_link);
}

/* Whether the first request of a queue may send. */
static bool ucp_peer_may_step(const ucp_peer_t *peer, const ucp_request_t *req)
{
    return ucp_peer_is_ready(peer) && ucs_list_is_empty(&peer->control.messages) &&
           (peer->tx.request == NULL || peer->tx.request == req);
}

void ucp_peer_update(ucp_peer_t *peer)
{
    bool clear = ucp_peer_may_step(peer, NULL) && ucs_list_is_empty(&peer->pending) &&
                 ucs_list_is_empty(&peer->replies);

    peer->conn = clear ? peer->lane->conn : NULL;
    peer->short_limit = 0;
    if (clear && !peer->flow.denied && !ucs_log_is_enabled(UCS_LOG_LEVEL_TRACE)) {
        const ucp_figures_t *figures = peer->lane->figures;
        size_t eager = ucs_min(figures->bcopy, figures->zcopy);
        peer->short_limit = ucs_min(eager, figures->rndv);
    }
}

static ucs_status_t ucp_peer_enqueue(ucp_request_t *req, ucs_list_link_t *queue, bool soon)
{
    ucp_peer_t *peer = req->peer;

    ucs_assert(!(req->flags & UCP_REQUEST_QUEUED));
    if (ucs_unlikely(peer->lane == NULL)) {
        ucp_peer_wake(peer);
        soon |= peer->lane != NULL;
    }
    if (peer->status != UCS_OK) {
        return peer->status;
    }
    ucp_trace_request(req, "queued");
    req->flags |= UCP_REQUEST_QUEUED;
    ucp_request_ref(req);
    ucs_list_add_tail(queue, &req->queue_link);
    peer->conn = NULL;
    peer->short_limit = 0;
    ucp_worker_wake(peer->worker);
    if (soon) {
        ucp_work_defer(peer->worker, &peer->work);
    }
    return UCS_OK;
}

static void ucp_peer_may_be_idle(ucp_peer_t *peer)
{
    if (ucs_unlikely(peer->retire != UCP_RETIRE_NOTHING)) {
        ucp_work_defer(peer->worker, &peer->work);
    }
}

static void ucp_peer_dequeue(ucp_request_t *req, ucs_status_t status)
{
    req->flags &= ~UCP_REQUEST_QUEUED;
    ucs_list_del(&req->queue_link);
    ucp_peer_may_be_idle(req->peer);
    ucp_request_unref(req, status);
}

ucs_status_t ucp_peer_post(ucp_request_t *req, ucs_list_link_t *queue)
{
    ucs_status_t status = ucs_list_is_empty(queue) && ucp_peer_may_step(req->peer, req)
                              ? req->proto->step(req)
                              : UCS_ERR_NO_RESOURCE;

    if (status == UCS_ERR_NO_RESOURCE || status == UCS_INPROGRESS) {
        status = ucp_peer_enqueue(req, queue, status == UCS_INPROGRESS);
    }
    if (status != UCS_OK) {
        ucp_peer_abort(req, status);
    }
    return status;
}

ucs_status_t ucp_peer_post_later(ucp_request_t *req, ucs_list_link_t *queue)
{
    return ucp_peer_enqueue(req, queue, true);
}

/* Returns whether a request has left the queue. */
static bool ucp_peer_step(ucp_peer_t *peer, ucs_list_link_t *queue)
{
    if (!ucp_peer_is_ready(peer) || !ucp_control_flush(peer->lane, &peer->control)) {
        return false;
    }
    ucp_request_t *req = ucs_list_head(queue, ucp_request_t, queue_link);
    if (ucs_list_is_empty(queue) || !ucp_peer_may_step(peer, req)) {
        return false;
    }
    ucs_status_t status = req->proto->step(req);
    if (status == UCS_OK) {
        ucp_peer_dequeue(req, UCS_OK);
    } else if (status == UCS_INPROGRESS) {
        /* A long transfer takes turns with other messages, and with receiving. */
        ucs_list_add_tail(queue, ucs_list_pop(queue));
        ucp_work_defer(peer->worker, &peer->work);
    } else if (status != UCS_ERR_NO_RESOURCE) {
        ucp_peer_abort(req, status);
    }
    return status != UCS_INPROGRESS && status != UCS_ERR_NO_RESOURCE;
}

void ucp_peer_dispatch(ucp_peer_t *peer)
{
    if (peer->dispatching) {
        return;
    }
    peer->dispatching = true;
    for (bool more = true; more;) {
        more = ucp_peer_step(peer, &peer->replies);
        more |= ucp_peer_step(peer, &peer->pending);
    }
    peer->dispatching = false;
    ucp_peer_update(peer);
}

void ucp_peer_reset_queued(ucp_peer_t *peer)
{
    ucs_list_link_t *queues[] = {&peer->replies, &peer->pending};
    ucp_request_t *req, *next;
    UCS_LIST_HEAD(taken);

    for (unsigned i = 0; i < 2; i++) {
        ucs_list_for_each_safe (req, next, queues[i], queue_link) {
            if (req->proto->reset != NULL) {
                ucs_list_del(&req->queue_link);
                ucs_list_add_tail(&taken, &req->queue_link);
            }
        }
    }
    while (!ucs_list_is_empty(&taken)) {
        req = ucs_list_extract_head(&taken, ucp_request_t, queue_link);
        req->flags &= ~UCP_REQUEST_QUEUED;
        ucp_request_unref(req, req->proto->reset(req));
    }
    ucp_work_defer(peer->worker, &peer->work);
}

static void ucp_peer_list_awaiting(ucp_request_t *req, uint32_t answers, uint64_t id)
{
    ucs_assert(req->awaits == 0 && answers != 0);
    req->awaits = answers;
    ucp_request_ref(req);
    ucs_list_add_tail(&req->peer->awaiting, &req->awaiting_link);
    ucs_hash_insert(&req->worker->conn->requests_by_id, &req->id, id);
}

uint64_t ucp_peer_await(ucp_request_t *req, uint32_t answers)
{
    ucp_peer_list_awaiting(req, answers, ++req->worker->conn->last_request_id);
    ucp_trace_request(req, "awaits the peer, as id %llu", (unsigned long long)req->id.key);
    return req->id.key;
}

ucp_request_t *ucp_peer_find_request(ucp_lane_t *lane, uint64_t id, ucp_message_id_t answer)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&lane->worker->conn->requests_by_id, id);
    ucp_request_t *req = entry != NULL ? ucs_container_of(entry, ucp_request_t, id) : NULL;

    if (req == NULL || req->peer != lane->source) {
        return NULL;
    }
    if (!(req->awaits & UCS_BIT(answer))) {
        ucp_lane_refuse(lane, "an answer of a kind that was not asked for");
        return NULL;
    }
    return req;
}

void ucp_peer_answered(ucp_request_t *req, ucs_status_t status)
{
    req->awaits = 0;
    ucs_list_del(&req->awaiting_link);
    ucs_hash_remove(&req->worker->conn->requests_by_id, &req->id);
    ucp_peer_may_be_idle(req->peer);
    ucp_request_unref(req, status);
}

void ucp_peer_hand_over(ucp_request_t *req, ucp_request_t *heir)
{
    uint32_t answers = req->awaits;

    ucs_assert(req->refcount > 1);
    ucp_peer_answered(req, heir->result);
    ucp_peer_list_awaiting(heir, answers, req->id.key);
}

void ucp_peer_stop_filling(ucp_peer_t *peer, ucs_status_t status)
{
    ucp_request_t *req = peer->rx.request;
    ucp_lane_t *lane;

    peer->rx.request = NULL;
    peer->carried = 0;
    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        lane->conn->sink.length = 0;
    }
    if (req != NULL) {
        ucp_request_unref(req, status);
    }
}

void ucp_peer_abort(ucp_request_t *req, ucs_status_t status)
{
    ucp_peer_t *peer = req->peer;

    ucp_trace_request(req, "aborted: %s", ucs_status_string(status));
    ucp_request_ref(req);
    if (peer->tx.request == req) {
        peer->tx = (ucp_payload_t){0};
        ucp_peer_answer(peer, UCP_ID_END, 0, status, NULL);
    }
    if (req->proto->abort != NULL) {
        req->proto->abort(req, status);
    }
    if (peer->rx.request == req) {
        ucp_peer_stop_filling(peer, status);
    }
    if (req->awaits != 0) {
        ucp_peer_answered(req, status);
    }
    if (req->flags & UCP_REQUEST_QUEUED) {
        ucp_peer_dequeue(req, status);
        if (peer->status == UCS_OK) {
            ucp_work_defer(peer->worker, &peer->work);
        }
    }

    /* A buffer that the transport cannot let go of keeps its request until it has been sent. */
    uct_conn_t *conn = req->unsent_on != NULL ? req->unsent_on->conn : NULL;
    if (conn != NULL && conn->ops.detach != NULL && conn->ops.detach(conn) == UCS_OK) {
        uct_conn_cancel_wait(conn, &req->waiter);
        req->unsent_on = NULL;
        ucp_request_unref(req, status);
    }
    ucp_request_unref(req, UCS_OK);
}
