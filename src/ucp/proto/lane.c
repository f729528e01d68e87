/* A lane's life, and the requests that wait on its connection or its peer. */
#include <ucp/proto/lane.h>

#include <ucp/core/ep.h>
#include <ucp/proto/flow.h>
#include <ucp/proto/recv.h>
#include <ucp/proto/send.h>
#include <ucp/rma/hooks.h>
#include <ucp/rndv/rndv.h>
#include <ucs/debug/log_def.h>
#include <uct/base/distant.h>

#include <stdlib.h>

ucp_lane_t *ucp_lane_allocate(void)
{
    ucp_lane_t *lane = malloc(sizeof(*lane));
    if (lane == NULL) {
        ucp_no_memory("a connection");
        return NULL;
    }
    *lane = (ucp_lane_t){.state = UCP_LANE_FAILED, .refs = 1};
    return lane;
}

void ucp_lane_open(ucp_lane_t *lane, ucp_port_t *port, uct_conn_t *conn)
{
    *lane = (ucp_lane_t){.conn = conn,
                         .credit = UCP_FLOW_FIRST_CREDIT,
                         .granted = UCP_FLOW_FIRST_CREDIT,
                         .low_grant = UCP_FLOW_FIRST_CREDIT / 2,
                         .worker = port->worker,
                         .state = UCP_LANE_OPEN,
                         .port = port,
                         .table = &port->tables[0],
                         .refs = 1};
    ucs_list_head_init(&lane->pending);
    ucs_list_head_init(&lane->control);
    ucs_list_head_init(&lane->awaiting);
    ucs_list_head_init(&lane->peer_link);
    ucs_list_head_init(&lane->due_link);
    ucs_list_head_init(&lane->denied_link);
    ucs_list_add_tail(&lane->worker->lanes, &lane->link);
    lane->worker->lane_count++;
    conn->owner = lane;
}

void ucp_lane_release(ucp_lane_t *lane)
{
    if (lane != NULL && --lane->refs == 0) {
        free(lane);
    }
}

static void ucp_lane_stop(ucp_lane_t *lane, ucs_status_t status)
{
    if (lane->state != UCP_LANE_FAILED) {
        lane->state = UCP_LANE_FAILED;
        lane->status = status;
        lane->short_limit = 0;
        lane->trusted = false;
        lane->conn->sink.length = 0;
    }
}

void ucp_lane_fail(ucp_lane_t *lane, ucs_status_t status)
{
    if (lane->state != UCP_LANE_FAILED) {
        ucp_lane_stop(lane, status);
        ucp_worker_schedule(lane->worker, &lane->worker->due_lanes, &lane->due_link);
    }
}

void ucp_lane_refuse(ucp_lane_t *lane, const char *what)
{
    if (lane->state != UCP_LANE_FAILED) {
        ucs_warn_limited("closed a %s connection whose peer sent %s; run the same release of Weft "
                         "on both ends",
                         lane->conn->port->tl->name, what);
        ucp_lane_fail(lane, UCS_ERR_IO_ERROR);
    }
}

bool ucp_lane_is_idle(const ucp_lane_t *lane)
{
    return ucs_list_is_empty(&lane->pending) && ucs_list_is_empty(&lane->awaiting) &&
           lane->filling == NULL;
}

void ucp_lane_close(ucp_lane_t *lane, ucs_status_t status)
{
    ucp_lane_stop(lane, status);
    ucp_unlink(&lane->due_link);
    ucp_unlink(&lane->denied_link);
    ucp_unlink(&lane->peer_link);
    ucs_list_del(&lane->link);
    lane->worker->lane_count--;
    lane->worker->promised -= lane->promised;

    /* Callbacks may post from here on, but the lane's state turns them away. */
    ucp_lane_withdraw(lane);
    ucp_recv_stop(lane, status);
    ucp_shared_stop(lane, status);
    while (!ucs_list_is_empty(&lane->control)) {
        ucp_request_drop(ucs_list_extract_head(&lane->control, ucp_request_t, link), status);
    }
    while (!ucs_list_is_empty(&lane->pending)) {
        ucp_request_t *req = ucs_list_head(&lane->pending, ucp_request_t, link);
        ucp_lane_dequeue(req);
        ucp_request_drop(req, status);
    }

    /* Closing the connection first stops an adapter from touching the buffers of those below. */
    ucp_request_t *req;
    ucs_list_for_each (req, &lane->awaiting, awaiting_link) {
        ucp_request_note(req, status);
    }
    lane->conn->port->tl->conn_close(lane->conn);
    ucp_peer_t *peer = lane->peer;
    lane->conn = NULL;
    lane->peer = NULL;
    while (!ucs_list_is_empty(&lane->awaiting)) {
        ucp_lane_answered(ucs_list_head(&lane->awaiting, ucp_request_t, awaiting_link), status);
    }
    if (lane->rma != NULL) {
        ucp_rma_close(lane, peer, status);
    }
    ucp_lane_release(lane);
}

void ucp_lane_mark(ucp_request_t *req, uint32_t flag)
{
    if (req->ep != NULL && !(req->flags & UCP_REQUEST_LISTED)) {
        ucs_list_add_tail(&req->ep->requests, &req->ep_link);
        flag |= UCP_REQUEST_LISTED;
    }
    req->flags |= flag;
}

void ucp_lane_unmark(ucp_request_t *req, uint32_t flag)
{
    uint32_t marks = UCP_REQUEST_QUEUED | UCP_REQUEST_HELD | UCP_REQUEST_AWAITING;

    req->flags &= ~flag;
    if ((req->flags & (marks | UCP_REQUEST_LISTED)) == UCP_REQUEST_LISTED) {
        req->flags &= ~UCP_REQUEST_LISTED;
        ucs_list_del(&req->ep_link);
    }
}

static void ucp_lane_on_sent(uct_waiter_t *waiter, ucs_status_t status)
{
    ucp_request_t *req = ucs_container_of(waiter, ucp_request_t, waiter);

    /* Keeps what the callback posts off a broken connection, and says why it was closed. */
    if (status != UCS_OK) {
        ucp_lane_fail(req->lane, status);
        status = req->lane->status;
    }
    ucp_lane_unmark(req, UCP_REQUEST_HELD);
    ucp_request_drop(req, status);
}

void ucp_lane_hold(ucp_request_t *req)
{
    uct_conn_t *conn = req->lane->conn;

    if (req->flags & UCP_REQUEST_HELD) {
        req->waiter.ticket = conn->posted;
        return;
    }
    ucp_lane_mark(req, UCP_REQUEST_HELD);
    req->waiter.func = ucp_lane_on_sent;
    ucp_request_hold(req);
    uct_conn_wait_sent(conn, &req->waiter);
    ucp_worker_rouse(req->worker);
}

uint64_t ucp_lane_await(ucp_lane_t *lane, ucp_request_t *req, void (*abandon)(ucp_request_t *req))
{
    ucp_worker_t *worker = lane->worker;

    req->lane = lane;
    req->abandon = abandon;
    ucp_lane_mark(req, UCP_REQUEST_AWAITING);
    ucp_request_hold(req);
    ucs_list_add_tail(&lane->awaiting, &req->awaiting_link);
    ucs_hash_insert(&worker->requests_by_id, &req->id, ++worker->last_request_id);
    return req->id.key;
}

ucp_request_t *ucp_lane_find(const ucp_lane_t *lane, uint64_t id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&lane->worker->requests_by_id, id);
    ucp_request_t *req = entry != NULL ? ucs_container_of(entry, ucp_request_t, id) : NULL;
    return req != NULL && req->lane == lane ? req : NULL;
}

void ucp_lane_swap_ids(ucp_request_t *first, ucp_request_t *second)
{
    ucs_hash_t *by_id = &first->worker->requests_by_id;
    uint64_t first_id = first->id.key;

    ucs_hash_remove(by_id, &first->id);
    ucs_hash_remove(by_id, &second->id);
    ucs_hash_insert(by_id, &first->id, second->id.key);
    ucs_hash_insert(by_id, &second->id, first_id);
}

void ucp_lane_answered(ucp_request_t *req, ucs_status_t status)
{
    ucp_lane_unmark(req, UCP_REQUEST_AWAITING);
    ucs_list_del(&req->awaiting_link);
    ucs_hash_remove(&req->worker->requests_by_id, &req->id);
    if (req->abandon != NULL) {
        req->abandon(req);
    }
    ucp_request_drop(req, status);
}

static void ucp_lane_move(ucs_list_link_t *link, ucs_list_link_t *to)
{
    ucs_list_del(link);
    ucs_list_add_tail(to, link);
}

/* Unlinks and returns the waiters of an endpoint's requests. */
static uct_waiter_t *ucp_lane_collect_held(uct_conn_t *conn, const ucp_ep_t *ep)
{
    uct_waiter_t *taken = NULL, **taken_end = &taken, **place = &conn->first_waiter;

    for (uct_waiter_t *waiter = *place; waiter != NULL; waiter = *place) {
        if (ucs_container_of(waiter, ucp_request_t, waiter)->ep == ep) {
            *place = waiter->next;
            *taken_end = waiter;
            taken_end = &waiter->next;
        } else {
            conn->last_waiter = waiter;
            place = &waiter->next;
        }
    }
    *taken_end = NULL;
    return taken;
}

void ucp_lane_cancel(ucp_lane_t *lane, ucp_ep_t *ep, ucs_status_t status)
{
    uct_conn_t *conn = lane->conn;
    UCS_LIST_HEAD(pending);
    UCS_LIST_HEAD(awaiting);
    ucp_request_t *req;
    bool any_held = false;

    if (lane->rma != NULL && ep->uses_rma) {
        ucp_rma_cancel(lane, ep, status);
    }

    /* Nothing is called back until the lane is in order again. */
    ucs_list_for_each (req, &ep->requests, ep_link) {
        uint32_t flags = req->lane == lane ? req->flags : 0;
        if (flags & UCP_REQUEST_QUEUED) {
            ucp_lane_move(&req->link, &pending);
        }
        if (flags & UCP_REQUEST_AWAITING) {
            ucp_lane_move(&req->awaiting_link, &awaiting);
        }
        any_held |= flags & UCP_REQUEST_HELD;
    }
    ucs_list_for_each (req, &pending, link) {
        if (req->flags & UCP_REQUEST_PARTLY_SENT) {
            ucp_send_give_up(req, status);
        }
    }
    if (!ucs_list_is_empty(&awaiting)) {
        ucp_lane_withdraw(lane);
    }

    /* A buffer that the transport cannot let go of keeps its request until it has been sent. */
    uct_waiter_t *held = NULL;
    if (any_held && conn->ops.detach != NULL && conn->ops.detach(conn) == UCS_OK) {
        held = ucp_lane_collect_held(conn, ep);
    }
    ucp_lane_disown(lane, ep);

    while (!ucs_list_is_empty(&pending)) {
        req = ucs_list_head(&pending, ucp_request_t, link);
        ucp_lane_dequeue(req);
        ucp_request_drop(req, status);
    }
    while (!ucs_list_is_empty(&awaiting)) {
        req = ucs_list_head(&awaiting, ucp_request_t, awaiting_link);
        ucp_rndv_keep_key(req, status);
        ucp_lane_answered(req, status);
    }
    while (held != NULL) {
        req = ucs_container_of(held, ucp_request_t, waiter);
        held = held->next;
        ucp_lane_unmark(req, UCP_REQUEST_HELD);
        ucp_request_drop(req, status);
    }
    ucp_lane_drain(lane);
}

void ucp_lane_disown(ucp_lane_t *lane, ucp_ep_t *ep)
{
    if (lane != NULL && lane->rma != NULL && ep->uses_rma) {
        ucp_rma_disown(lane, ep);
    }
    while (!ucs_list_is_empty(&ep->requests)) {
        ucp_request_t *req = ucs_list_extract_head(&ep->requests, ucp_request_t, ep_link);
        req->flags &= ~UCP_REQUEST_LISTED;
        req->ep = NULL;
    }
}

size_t ucp_lane_pack_streaming(const ucp_lane_t *lane, ucp_dt_t *dt, void *to, size_t length)
{
    ucp_worker_t *worker = lane->worker;
    const void *from = worker->staging;

    /* What is not contiguous is gathered first, unless this is a send from a pack callback. */
    if (dt->kind == UCP_DATATYPE_CONTIG) {
        from = UCS_PTR_BYTE_OFFSET(dt->buffer, dt->offset);
        dt->offset += length;
    } else if (worker->staging_busy || length > sizeof(worker->staging)) {
        return ucp_dt_pack(dt, to, length);
    } else {
        worker->staging_busy = true;
        length = ucp_dt_pack(dt, worker->staging, length);
        worker->staging_busy = false;
    }
    uct_conn_stream(lane->conn, to, from, length);
    return length;
}
