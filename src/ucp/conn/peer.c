/* A peer's life: its lane, its failure and its end. */
#include <ucp/conn/ep.h>

#include <inttypes.h>
#include <stdlib.h>

void ucp_port_start_polling(ucp_port_t *port)
{
    ucp_conn_worker_t *conn = port->worker->conn;

    if (!port->polled && port->uct->tl->progress != NULL) {
        port->polled = true;
        conn->polled[conn->polled_count].progress = port->uct->tl->progress;
        conn->polled[conn->polled_count++].port = port->uct;
        ucp_worker_wake(port->worker); /* A sleeper has not armed this one. */
    }
}

void ucp_peer_purge(ucp_peer_t *peer)
{
    ucs_list_link_t *queues[] = {&peer->pending, &peer->replies};

    ucp_peer_stop_filling(peer, peer->status);
    ucp_control_purge(&peer->control);
    while (!ucs_list_is_empty(&peer->awaiting)) {
        ucp_peer_abort(ucs_list_head(&peer->awaiting, ucp_request_t, awaiting_link), peer->status);
    }
    for (unsigned i = 0; i < 2; i++) {
        while (!ucs_list_is_empty(queues[i])) {
            ucp_peer_abort(ucs_list_head(queues[i], ucp_request_t, queue_link), peer->status);
        }
    }
}

static unsigned ucp_peer_run(ucp_work_t *work)
{
    ucp_peer_t *peer = ucs_container_of(work, ucp_peer_t, work);

    if (peer->status == UCS_OK) {
        ucp_peer_dispatch(peer);
        if (peer->retire != UCP_RETIRE_NOTHING) {
            peer->worker->conn->handlers->retire(peer);
        }
    } else {
        ucp_peer_purge(peer);
    }
    return 1;
}

ucp_peer_t *ucp_peer_new(ucp_worker_t *worker)
{
    ucp_peer_t *peer = malloc(sizeof(*peer));
    if (peer == NULL) {
        ucp_no_memory("a peer");
        return NULL;
    }
    *peer = (ucp_peer_t){.worker = worker, .refcount = 1};

    ucs_list_link_t *lists[] = {&peer->control.messages, &peer->pending, &peer->replies,
                                &peer->awaiting,         &peer->lanes,   &peer->eps};
    for (size_t i = 0; i < ucs_static_array_size(lists); i++) {
        ucs_list_head_init(lists[i]);
    }
    ucp_flow_init(peer);
    ucp_work_init(&peer->work, ucp_peer_run);
    ucs_list_add_tail(&worker->conn->unused_peers, &peer->link);
    return peer;
}

void ucp_peer_forget_address(ucp_peer_t *peer)
{
    static const ucp_address_header_t empty = {.length = sizeof(empty)};

    if (peer->address != (const ucp_address_t *)&empty) {
        free(peer->address);
        peer->address = (ucp_address_t *)&empty;
    }
}

void ucp_peer_wake(ucp_peer_t *peer)
{
    if (peer->suspended_port != 0 && !peer->worker->destroying) {
        peer->worker->conn->handlers->connect(peer);
    }
}

void ucp_peer_set_lane(ucp_peer_t *peer, ucp_lane_t *lane)
{
    peer->lane = peer->status == UCS_OK && !peer->leaving ? lane : NULL;
    ucp_peer_update(peer);
    if (ucp_peer_is_ready(peer) && peer->conn == NULL) {
        ucp_work_defer(peer->worker, &peer->work);
    }
}

void ucp_peer_report(ucp_peer_t *peer)
{
    const char *place = peer->same_host ? "this" : "another";

    if (peer->reported) {
        return;
    }
    peer->reported = true;
    if (peer->status == UCS_ERR_UNREACHABLE) {
        ucs_error("cannot reach worker %016" PRIx64 " on %s host; check that it is running, that "
                  "UCX_TLS and UCX_NET_DEVICES leave both ends a transport in common, and the "
                  "firewall",
                  peer->uuid.key, place);
    } else {
        ucs_error("lost worker %016" PRIx64 " on %s host (%s), and what was in progress with it; "
                  "see why it ended, or set an error handler on the endpoint",
                  peer->uuid.key, place, ucs_status_string(peer->status));
    }
}

bool ucp_peer_has_unread(const ucp_peer_t *peer)
{
    return !ucs_list_is_empty(&peer->pending) || !ucs_list_is_empty(&peer->flow.deferred_sends) ||
           (peer->unflushed && !(peer->lane != NULL && peer->lane->conn->peer_read_all));
}

static bool ucp_peer_is_busy(const ucp_peer_t *peer)
{
    return !ucs_list_is_empty(&peer->pending) || !ucs_list_is_empty(&peer->replies) ||
           !ucs_list_is_empty(&peer->awaiting) || peer->rx.request != NULL;
}

bool ucp_peer_is_idle(const ucp_peer_t *peer)
{
    const ucp_lane_t *lane;

    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        if (lane->copies != 0 || lane->rdma_ops != 0) {
            return false;
        }
    }
    return !ucp_peer_is_busy(peer) && ucs_list_is_empty(&peer->control.messages);
}

void ucp_peer_fail(ucp_peer_t *peer, ucs_status_t status)
{
    ucp_peer_wake(peer); /* To close its connection. */

    bool busy = ucp_peer_is_busy(peer);
    bool lost = ucp_peer_has_unread(peer);
    ucp_lane_t *lane;
    ucp_ep_t *ep;

    if (peer->status != UCS_OK) {
        return;
    }
    peer->status = status;
    ucp_peer_set_lane(peer, NULL);
    ucp_flow_cleanup(peer);

    /* In this order, adapters let go of buffers, then requests end, then handlers run. */
    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        ucp_lane_end(lane, status);
        ucp_work_defer(peer->worker, &lane->work);
    }
    ucp_work_defer(peer->worker, &peer->work);
    ucs_list_for_each (ep, &peer->eps, link) {
        peer->unhandled |= ep->claimed && ep->on_error == NULL;
        ucp_ep_lose_peer(ep, status, lost);
    }

    /* A peer that exits while nothing is expected of it is no news, nor one that is handled. */
    if ((busy || status == UCS_ERR_UNREACHABLE) && peer->unhandled && !peer->worker->destroying) {
        ucp_peer_report(peer);
    } else {
        ucs_debug("worker %016" PRIx64 " is gone: %s", peer->uuid.key, ucs_status_string(status));
    }
}

void ucp_peer_refuse(ucp_peer_t *peer, const char *what)
{
    if (!ucs_list_is_empty(&peer->lanes)) {
        ucp_lane_refuse(ucs_list_head(&peer->lanes, ucp_lane_t, peer_link), what);
    }
    ucp_peer_fail(peer, UCS_ERR_IO_ERROR);
}

void ucp_peer_unlist(ucp_peer_t *peer)
{
    if (peer->listed) {
        peer->listed = false;
        ucs_hash_remove(&peer->worker->conn->peers_by_uuid, &peer->uuid);
    }
}

void ucp_peer_collect(ucp_peer_t *peer)
{
    /* Endpoints pair up by their number, so a live peer's count of them is kept. */
    if (!ucs_list_is_empty(&peer->eps) || !ucs_list_is_empty(&peer->lanes) ||
        (peer->status == UCS_OK && (peer->last_ep_id != 0 || peer->suspended_port != 0))) {
        return;
    }
    peer->reported = true;
    ucp_peer_fail(peer, UCS_ERR_CANCELED);
    ucp_peer_unlist(peer);
    ucs_list_del(&peer->link);
    ucp_peer_purge(peer);
    ucp_unlink(&peer->work.link);
    if (peer->copier != NULL) {
        peer->copier->port->tl->conn_close(peer->copier);
    }
    ucp_peer_unref(peer);
}

void ucp_peer_unref(ucp_peer_t *peer)
{
    if (--peer->refcount == 0) {
        ucp_peer_forget_address(peer);
        free(peer);
    }
}

uct_conn_t *ucp_peer_copier(ucp_lane_t *lane)
{
    ucp_peer_t *peer = lane->peer;

    if (lane->port->uct->caps.flags & UCT_TL_CPU_COPY) {
        return lane->conn;
    }
    if (!ucp_lane_shares_memory(lane)) {
        return NULL;
    }
    if (!peer->copier_tried) {
        peer->copier_tried = true;
        peer->worker->conn->handlers->open_copier(peer);
    }
    return peer->copy_forbidden ? NULL : peer->copier;
}

void ucp_peer_forbid_copying(ucp_peer_t *peer)
{
    if (!peer->copy_forbidden) {
        peer->copy_forbidden = true;
        ucs_diag("cannot copy straight from worker %016" PRIx64 ", so large messages take two "
                 "copies; allow ptrace between the processes for full speed",
                 peer->uuid.key);
    }
}
