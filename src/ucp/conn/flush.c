/*
 * Flushing a peer. A marker goes through its pending queue, waits for the deferred sends that are
 * ahead of it, and then asks the transport whether the peer's host has everything.
 */
#include <ucp/conn/peer.h>

static ucs_status_t ucp_flush_outcome(ucp_request_t *marker, uct_conn_t *conn, ucs_status_t status)
{
    marker->peer->unflushed |= status != UCS_OK;
    return marker->flush.closing && conn->peer_read_all ? UCS_OK : status;
}

/* The marker's own wait cannot be cancelled, so it is apart from `unsent_on`. */
static void ucp_flush_on_arrived(uct_waiter_t *waiter, ucs_status_t status)
{
    ucp_request_t *marker = ucs_container_of(waiter, ucp_request_t, waiter);
    ucp_lane_t *lane = marker->user_data;

    ucp_request_unref(marker, ucp_flush_outcome(marker, lane->conn, ucp_lane_waited(lane, status)));
}

static ucs_status_t ucp_flush_confirm(ucp_request_t *marker)
{
    ucp_lane_t *lane = marker->peer->lane;
    uct_conn_t *conn = lane->conn;
    ucs_status_t status = UCS_OK;

    marker->peer->unflushed = false;
    marker->user_data = lane;
    marker->waiter.func = ucp_flush_on_arrived;
    uct_conn_push(conn);
    if (conn->port->tl->conn_flush != NULL) {
        status = conn->port->tl->conn_flush(conn, &marker->waiter);
    } else if (conn->first_waiter != NULL) {
        uint64_t ticket = conn->last_waiter->ticket;
        uct_conn_wait_sent(conn, &marker->waiter);
        marker->waiter.ticket = ticket;
        status = UCS_INPROGRESS;
    }
    if (status != UCS_INPROGRESS) {
        return ucp_flush_outcome(marker, conn, status);
    }
    ucp_request_ref(marker);
    ucp_worker_wake(marker->worker);
    return UCS_OK;
}

static void ucp_flush_abort(ucp_request_t *marker, ucs_status_t status)
{
    ucp_request_t *parent = marker->flush.parent;

    marker->flush.parent = NULL;
    if (parent != NULL) {
        ucp_request_unref(parent, status);
    }
}

static void ucp_flush_finish(ucp_request_t *marker)
{
    marker->peer->flushes--;
    ucp_flush_abort(marker, marker->result);
}

static ucs_status_t ucp_flush_step(ucp_request_t *marker)
{
    ucs_list_link_t *deferred = &marker->peer->flow.deferred_sends;

    if (ucs_list_is_empty(deferred)) {
        return ucp_flush_confirm(marker);
    }
    ucp_request_ref(marker);
    ucs_list_add_tail(deferred, &marker->deferred_link);
    return UCS_OK;
}

static const ucp_proto_t ucp_proto_flush = {
    .name = "flush", .step = ucp_flush_step, .abort = ucp_flush_abort, .finish = ucp_flush_finish};
static const ucp_proto_t ucp_proto_flush_resumed = {.name = "flush, after deferred sends",
                                                    .step = ucp_flush_confirm,
                                                    .abort = ucp_flush_abort,
                                                    .finish = ucp_flush_finish};

void ucp_peer_resume_flushes(ucp_peer_t *peer)
{
    ucs_list_link_t *deferred = &peer->flow.deferred_sends;

    while (!ucs_list_is_empty(deferred) &&
           ucs_list_head(deferred, ucp_request_t, deferred_link)->proto == &ucp_proto_flush) {
        ucp_request_t *marker = ucs_list_extract_head(deferred, ucp_request_t, deferred_link);
        marker->proto = &ucp_proto_flush_resumed;
        ucp_request_unref(marker, ucp_peer_post_later(marker, &peer->replies));
    }
}

void ucp_peer_flush(ucp_peer_t *peer, ucp_ep_t *ep, ucp_request_t *parent, bool closing)
{
    ucp_worker_t *worker = peer->worker;
    ucp_request_t *marker = ucp_request_get_internal(worker, &worker->requests, NULL, NULL);

    if (marker == NULL) {
        ucp_request_note(parent, UCS_ERR_NO_MEMORY);
        return;
    }
    ucp_request_track(marker, peer, ep, &ucp_proto_flush);
    ucp_request_ref(parent);
    marker->flush.parent = parent;
    marker->flush.closing = closing;
    peer->flushes++;
    ucp_request_unref(marker, ucp_peer_post(marker, &peer->pending));
}
