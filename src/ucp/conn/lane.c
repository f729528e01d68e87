/*
 * A lane's life. To drain one, each end stops using it and says FIN, then answers the other's FIN
 * with an ACK. An end that has had the ACK knows that all it sent has been read, so its peer can go
 * on by another lane, even in the middle of a message.
 */
#include <ucp/conn/ep.h>

#include <stdlib.h>

static void ucp_lane_on_ack_sent(ucp_lane_t *lane, UCS_V_UNUSED ucs_status_t status)
{
    lane->drain_sent |= UCP_DRAIN_ACK;
    ucp_work_defer(lane->worker, &lane->work);
}

static void ucp_lane_step_drain(ucp_lane_t *lane)
{
    /* The ACK has a bit of its own while it is on its way out. */
    const uint64_t fin = UCP_DRAIN_FIN, ack = UCP_DRAIN_ACK, acking = 2 * UCP_DRAIN_ACK;

    if (!(lane->drain_sent & fin) && lane->copies == 0 && lane->rdma_ops == 0) {
        lane->drain_sent |= fin;
        ucp_lane_send_control(lane, UCP_ID_DRAIN, &fin, sizeof(fin), NULL);
    }
    if (lane->drain_sent == fin && (lane->drain_heard & fin)) {
        lane->drain_sent |= acking;
        ucp_lane_send_control(lane, UCP_ID_DRAIN, &ack, sizeof(ack), ucp_lane_on_ack_sent);
    }
    if (lane->drain_sent & lane->drain_heard & ack) {
        ucp_lane_end(lane, UCS_OK);
    }
}

static unsigned ucp_lane_run(ucp_work_t *work)
{
    ucp_lane_t *lane = ucs_container_of(work, ucp_lane_t, work);

    if (lane->state == UCP_LANE_DRAINING) {
        ucp_lane_step_drain(lane);
    } else if (lane->state == UCP_LANE_ENDED && lane->copies == 0) {
        lane->worker->conn->handlers->lane_ended(lane);
    } else if (lane->state == UCP_LANE_OPEN && lane->was_ready) {
        /* It only receives, so answers need another. What has come so far is delivered by now. */
        lane->worker->conn->handlers->connect(lane->peer);
    }
    return 1;
}

void ucp_lane_open(ucp_lane_t *lane, ucp_port_t *port, uct_conn_t *conn, ucp_lane_state_t state)
{
    *lane = (ucp_lane_t){
        .conn = conn, .worker = port->worker, .port = port, .state = state, .refcount = 1};
    ucs_list_head_init(&lane->control.messages);
    ucs_list_head_init(&lane->peer_link);
    ucp_work_init(&lane->work, ucp_lane_run);
    ucs_list_add_tail(&lane->worker->conn->lanes, &lane->link);
    lane->worker->conn->lane_count++;
    conn->owner = lane;
}

void ucp_lane_bind(ucp_lane_t *lane, ucp_peer_t *peer)
{
    if (lane->peer == NULL) {
        lane->peer = peer;
        lane->source = lane->state != UCP_LANE_ENDED ? peer : NULL;
        lane->figures = &lane->port->figures[peer->same_host];
        ucs_list_add_tail(&peer->lanes, &lane->peer_link);
        /* A network's buffers hold more than the first credit, so its first use tops that up. */
        if ((lane->port->uct->caps.flags & UCT_TL_NETWORK) && peer->flow.promised == 0) {
            peer->flow.rx_low = peer->flow.rx_credit;
        }
    }
}

void ucp_lane_set_ready(ucp_lane_t *lane)
{
    if (lane->state < UCP_LANE_READY && lane->conn->receive_only) {
        lane->was_ready = true;
        ucp_work_defer(lane->worker, &lane->work);
    } else if (lane->state < UCP_LANE_READY) {
        lane->state = UCP_LANE_READY;
        lane->was_ready = true;
        ucp_control_flush(lane, &lane->control);
        ucp_peer_set_lane(lane->peer, lane->peer->lane != NULL ? lane->peer->lane : lane);
        ucp_flow_trim(lane->peer);
    }
}

static void ucp_lane_stop(ucp_lane_t *lane, ucp_lane_state_t state)
{
    lane->state = state;
    ucp_work_defer(lane->worker, &lane->work);
    if (lane->peer != NULL) {
        ucp_peer_update(lane->peer);
    }
}

void ucp_lane_drain(ucp_lane_t *lane)
{
    if (lane->state < UCP_LANE_DRAINING) {
        ucp_lane_stop(lane, UCP_LANE_DRAINING);
        ucp_peer_reset_queued(lane->peer);
    }
}

void ucp_lane_on_drain(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_lane_t *lane = conn->owner;
    uint64_t kind;

    if (ucp_peer_receive(conn, data, length, &kind, sizeof(kind)) != NULL) {
        lane->drain_heard |= kind & (UCP_DRAIN_FIN | UCP_DRAIN_ACK);
        ucp_lane_drain(lane);
        ucp_lane_step_drain(lane);
    }
}

void ucp_lane_end(ucp_lane_t *lane, ucs_status_t status)
{
    if (lane->state != UCP_LANE_ENDED) {
        /* The other end closes a drained lane as soon as it has had this end's ACK. */
        lane->status = lane->drain_heard & UCP_DRAIN_ACK ? UCS_OK : status;
        lane->source = NULL;
        lane->conn->sink.length = 0;
        ucp_lane_stop(lane, UCP_LANE_ENDED);
    }
}

void ucp_lane_refuse(ucp_lane_t *lane, const char *what)
{
    if (lane->state != UCP_LANE_ENDED) {
        ucs_warn_limited("closed a %s connection whose peer sent %s; run the same release of Weft "
                         "on both ends",
                         lane->conn->port->tl->name, what);
        lane->drain_heard = 0;
        ucp_lane_end(lane, UCS_ERR_IO_ERROR);
    }
}

void ucp_lane_close(ucp_lane_t *lane)
{
    uct_port_t *port = lane->port->uct;

    ucs_assert(lane->state == UCP_LANE_ENDED && lane->copies == 0);
    ucp_lane_withdraw(lane);
    ucp_control_purge(&lane->control);
    port->tl->conn_close(lane->conn);
    ucp_lane_release(lane);
}

void ucp_lane_release(ucp_lane_t *lane)
{
    uct_port_t *port = lane->port->uct;

    ucs_assert(lane->peer == NULL || lane->peer->lane != lane);
    if (lane->epoch_memh != NULL) {
        port->tl->mem_dereg(port->md, lane->epoch_memh);
    }
    lane->conn = NULL;
    lane->peer = NULL;
    ucs_list_del(&lane->work.link);
    ucs_list_del(&lane->peer_link);
    ucs_list_del(&lane->link);
    lane->worker->conn->lane_count--;
    ucp_lane_unref(lane);
}

void ucp_lane_unref(ucp_lane_t *lane)
{
    if (lane != NULL && --lane->refcount == 0) {
        free(lane->copy);
        free(lane);
    }
}

bool ucp_lane_is_hung_up(const ucp_lane_t *lane)
{
    const uct_tl_t *tl = lane->port->uct->tl;

    return ucp_lane_shares_memory(lane) && tl->conn_flush != NULL &&
           tl->conn_flush(lane->conn, NULL) != UCS_OK;
}

ucs_status_t ucp_lane_waited(ucp_lane_t *lane, ucs_status_t status)
{
    if (status != UCS_OK) {
        ucp_lane_end(lane, status);
        return lane->status;
    }
    return UCS_OK;
}

static void ucp_lane_on_sent(uct_waiter_t *waiter, ucs_status_t status)
{
    ucp_request_t *req = ucs_container_of(waiter, ucp_request_t, waiter);

    status = ucp_lane_waited(req->unsent_on, status);
    req->unsent_on = NULL;
    ucp_request_unref(req, status);
}

ucs_status_t ucp_lane_sent(ucp_lane_t *lane, ucp_request_t *req, ucs_status_t status)
{
    if (ucs_likely(status != UCS_INPROGRESS)) {
        return status;
    }
    if (req != NULL && req->unsent_on != NULL) {
        ucs_assert(req->unsent_on == lane);
        req->waiter.ticket = lane->conn->posted;
    } else if (req != NULL) {
        req->unsent_on = lane;
        req->waiter.func = ucp_lane_on_sent;
        ucp_request_ref(req);
        uct_conn_wait_sent(lane->conn, &req->waiter);
    }
    ucp_worker_wake(lane->worker);
    return UCS_OK;
}

void ucp_lane_on_writable(uct_conn_t *conn)
{
    ucp_lane_t *lane = conn->owner;

    if (lane->state != UCP_LANE_ENDED && lane->state != UCP_LANE_JOINING &&
        ucp_control_flush(lane, &lane->control) && lane->peer != NULL) {
        ucp_peer_dispatch(lane->peer);
    }
}

void ucp_lane_on_failed(uct_conn_t *conn, ucs_status_t status)
{
    ucp_lane_end(conn->owner, status);
}

bool ucp_lane_is_watched(uct_conn_t *conn)
{
    const ucp_lane_t *lane = conn->owner;
    const ucp_peer_t *peer = lane->peer;
    const ucp_ep_t *ep;

    if (peer == NULL || lane->state != UCP_LANE_READY || peer->rx.left != 0 ||
        !ucs_list_is_empty(&peer->awaiting) || !ucs_list_is_empty(&peer->pending)) {
        return true;
    }
    ucs_list_for_each (ep, &peer->eps, link) {
        if (ep->handles_failure || ep->on_error != NULL || ep->stream != NULL) {
            return true;
        }
    }
    return false;
}
