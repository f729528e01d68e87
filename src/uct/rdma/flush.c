/*
 * Finds out which messages the peer's adapter has acknowledged. Requests on a queue pair end in
 * order, so one result speaks for the unsignalled sends before it.
 */
#include <uct/rdma/port.h>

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

void uct_rdma_conn_warn_of_loss(const uct_rdma_conn_t *conn)
{
    ucs_warn_limited(
        "messages may be lost, because a peer on %s has not taken them in time and may be "
        "stopped: raise UCX_RC_LINGER here, or UCX_IB_RX_QUEUE_LEN there",
        conn->base.device);
}

void uct_rdma_flush_advance(uct_rdma_conn_t *conn)
{
    if (conn->first_flush != NULL && conn->last_flush->ticket > conn->lanes[0].last_signalled &&
        conn->controls < UCT_RDMA_CONTROLS && conn->state == UCT_RDMA_READY) {
        uct_rdma_send_probe(conn);
    }
}

/* Each waiter is unlinked before it runs, since it may free itself, post, and flush again. */
void uct_rdma_flush_end(uct_rdma_conn_t *conn, uint64_t count, ucs_status_t status)
{
    while (conn->first_flush != NULL && conn->first_flush->ticket <= count) {
        uct_waiter_t *waiter = conn->first_flush;

        conn->first_flush = waiter->next;
        waiter->func(waiter, status);
    }
}

ucs_status_t uct_rdma_conn_flush(uct_conn_t *base, uct_waiter_t *waiter)
{
    uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;

    if (conn->status != UCS_OK || uct_rdma_conn_is_delivered(conn)) {
        return conn->status;
    }
    waiter->ticket = conn->lanes[0].last_message;
    waiter->next = NULL;
    *(conn->first_flush == NULL ? &conn->first_flush : &conn->last_flush->next) = waiter;
    conn->last_flush = waiter;
    uct_rdma_flush_advance(conn);
    return UCS_INPROGRESS;
}
