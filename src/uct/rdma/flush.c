/*
 * Finds out which messages the peer's adapter has acknowledged. Requests on a queue pair end in
 * order, so one result speaks for the unsignalled sends before it.
 */
#include <uct/rdma/port.h>

#define SHORT_WAIT_S 0.01
#define LONG_WAIT_S  10.0 /* Longer than an adapter takes to give up on a dead peer. */

void uct_rdma_lane_note_result(uct_rdma_lane_t *lane, const uct_rdma_result_t *result)
{
    unsigned kind = uct_rdma_id_kind(result->id);
    uint64_t count = result->id >> UCT_RDMA_ID_BITS;

    if (lane->has_failed) {
        return;
    }
    /* A request that fails always has a result, so all before the first such have succeeded. */
    if (result->status != UCS_OK) {
        lane->has_failed = true;
        count -= kind == UCT_RDMA_ID_SLOT;
    }
    if (count > lane->acked) {
        lane->acked = count;
    }
}

bool uct_rdma_conn_is_delivered(const uct_rdma_conn_t *conn)
{
    return conn->unreturned == 0 || conn->lanes[0].acked >= conn->lanes[0].last_message;
}

bool uct_rdma_conn_is_delivering(const uct_rdma_conn_t *conn, uint64_t ticket)
{
    const uct_rdma_lane_t *lane = &conn->lanes[0];
    bool is_unanswered = conn->unreturned > 0 || lane->acked < lane->last_short_write;

    return is_unanswered && lane->acked < ticket && !lane->is_down && !lane->rail->nic->dead;
}

bool uct_rdma_port_may_wait(uct_rdma_port_t *port, const char *device, double waited)
{
    if (waited > port->md->config->linger) {
        ucs_warn_limited(
            "messages may be lost, because a peer on %s has not taken them in time and "
            "may be stopped: raise UCX_RC_LINGER",
            device);
        return false;
    }
    if (waited > LONG_WAIT_S && !atomic_exchange(&port->told_of_wait, true)) {
        ucs_warn("closing waits for a peer on %s that has not taken its last messages, and may "
                 "be stopped: let that process go on, kill it, or set UCX_RC_LINGER",
                 device);
    }
    return true;
}

void uct_rdma_pause(double waited)
{
    if (waited < SHORT_WAIT_S) {
        ucs_thread_yield();
    } else {
        ucs_thread_nap();
    }
}

void uct_rdma_flush_advance(uct_rdma_conn_t *conn)
{
    if (conn->flushes.first != NULL && conn->flushes.last->ticket > conn->lanes[0].last_signalled &&
        conn->controls < UCT_RDMA_CONTROLS && conn->state == UCT_RDMA_READY) {
        uct_rdma_send_probe(conn);
    }
}

bool uct_rdma_conn_settle(uct_rdma_conn_t *conn)
{
    bool is_done = conn->state == UCT_RDMA_READY && conn->op == NULL && conn->flushes.first == NULL;

    if (conn->lanes[0].posted > conn->lanes[0].last_signalled &&
        conn->controls < UCT_RDMA_CONTROLS && conn->state == UCT_RDMA_READY) {
        uct_rdma_send_probe(conn);
    }
    for (unsigned i = 0; i < conn->lane_count; i++) {
        is_done &= conn->lanes[i].posted == conn->lanes[i].retired && !conn->lanes[i].is_confirming;
    }
    return is_done;
}

void uct_rdma_flush_end(uct_rdma_conn_t *conn, uint64_t count, ucs_status_t status)
{
    for (uct_waiter_t *waiter; (waiter = uct_rdma_waiters_take(&conn->flushes, count)) != NULL;) {
        waiter->func(waiter, status);
    }
}

ucs_status_t uct_rdma_conn_flush(uct_conn_t *base, uct_waiter_t *waiter)
{
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;

    /* It fails with the report, by when `peer_read_all` is known. */
    if (conn->state == UCT_RDMA_BROKEN) {
        uct_rdma_waiters_add(&conn->flushes, waiter, UINT64_MAX);
        return UCS_INPROGRESS;
    }
    if (conn->status != UCS_OK || uct_rdma_conn_is_delivered(conn)) {
        return conn->status;
    }
    uct_rdma_waiters_add(&conn->flushes, waiter, conn->lanes[0].last_message);
    uct_rdma_flush_advance(conn);
    return UCS_INPROGRESS;
}
