/* A link as the owner of its reliable connection: what arrives by that, and its end. */
#include <uct/dgram/port.h>

#include <stdlib.h>

void uct_dgram_link_say(uct_dgram_conn_t *conn, uct_dgram_step_t step, const void *bytes,
                        size_t length)
{
    uct_dgram_lock(conn);
    uct_dgram_store(&conn->charged, uct_dgram_load(&conn->charged) + uct_dgram_cost(length));
    uct_dgram_enqueue_copy(conn, UCT_DGRAM_LINK, step, bytes, length);
    uct_dgram_pump(conn);
    uct_dgram_unlock(conn);
}

static void set_has_link(uct_dgram_conn_t *conn, bool has_link)
{
    uct_dgram_lock(conn);
    conn->has_link = has_link;
    uct_dgram_conn_nudge(conn);
    uct_dgram_unlock(conn);
}

void uct_dgram_link_set_up(uct_dgram_link_t *link)
{
    link->state = UCT_DGRAM_UP;
    link->was_used = true;
    set_has_link(link->conn, true);
}

void uct_dgram_link_leave(uct_dgram_conn_t *conn)
{
    /* The link may have refused a call, and will not say when to try again. */
    conn->sends_by_link = false;
    conn->may_write = true;
    uct_dgram_conn_nudge(conn);
}

void uct_dgram_link_break(uct_dgram_link_t *link, ucs_status_t status)
{
    if (link->state >= UCT_DGRAM_BROKEN) {
        return;
    }
    if (link->rc != NULL && link->rc->state != UCT_RDMA_OVER) {
        link->state = UCT_DGRAM_BROKEN;
        uct_rdma_conn_break(link->rc, status);
    } else {
        link->state = UCT_DGRAM_OVER;
        link->conn->port->pool.is_changing = true;
    }
}

void uct_dgram_link_give_up(uct_dgram_link_t *link)
{
    if (!link->conn->never_links) {
        link->conn->never_links = true;
        uct_dgram_link_say(link->conn, UCT_DGRAM_NEVER, NULL, 0);
    }
    uct_dgram_link_break(link, UCS_ERR_UNREACHABLE);
}

void uct_dgram_link_lose(uct_dgram_link_t *link, ucs_status_t status)
{
    uct_dgram_conn_t *conn = link->conn;

    if (link->state < UCT_DGRAM_UP) {
        uct_dgram_link_give_up(link);
        return;
    }
    /* A peer that has closed it says so by datagrams too, after any messages that are there. */
    if (link->state <= UCT_DGRAM_CLOSING) {
        uct_dgram_lock(conn);
        if (link->rc->has_heard_bye) {
            uct_dgram_probe(conn);
        } else {
            uct_dgram_conn_fail(conn, status);
        }
        uct_dgram_unlock(conn);
    }
    uct_dgram_link_break(link, status);
}

void uct_dgram_link_free(uct_dgram_link_t *link)
{
    uct_dgram_conn_t *conn = link->conn;

    /* Completions that end here may post, and must find it gone. */
    conn->link = NULL;
    uct_dgram_lock(conn);
    conn->has_link = false;
    uct_dgram_link_leave(conn);
    uct_dgram_unlock(conn);
    if (link->rc != NULL) {
        link->rc->base.abandoned = conn->base.abandoned;
        uct_rdma_conn_close(&link->rc->base);
    }
    ucs_list_del(&link->all);
    free(link);
}

static void on_flushed(uct_waiter_t *waiter, ucs_status_t status)
{
    uct_dgram_link_t *link = ucs_container_of(waiter, uct_dgram_link_t, flush);
    uct_dgram_conn_t *conn = link->conn;

    link->is_flushing = false;
    if (status != UCS_OK) {
        return;
    }
    uct_dgram_lock(conn);
    conn->delivered = link->flushed;
    if (conn->flushes.first != NULL || conn->base.first_waiter != NULL) {
        uct_dgram_conn_nudge(conn);
    }
    uct_dgram_unlock(conn);
    if (link->flushes_again) {
        uct_dgram_link_flush(link);
    }
}

void uct_dgram_link_flush(uct_dgram_link_t *link)
{
    link->flushes_again = link->is_flushing;
    if (link->is_flushing) {
        return;
    }
    link->flushed = link->conn->messages;
    link->flush.func = on_flushed;
    ucs_status_t status = uct_rdma_conn_flush(&link->rc->base, &link->flush);
    link->is_flushing = status == UCS_INPROGRESS;
    if (status == UCS_OK) {
        on_flushed(&link->flush, status);
    }
}

static void on_lifeline_read(uct_completion_t *reading)
{
    uct_dgram_link_t *link = ucs_container_of(reading, uct_dgram_link_t, reading);

    if (reading->status == UCS_OK) {
        uct_dgram_lock(link->conn);
        uct_dgram_on_vitals(link);
        uct_dgram_unlock(link->conn);
    }
}

/* A dead process's adapter stops answering, unless a child of it keeps the device open. */
void uct_dgram_link_check(uct_dgram_link_t *link)
{
    uct_iov_t iov = {.buffer = &link->vitals, .length = UCT_DGRAM_VITALS_SIZE, .count = 1};
    uct_rdma_conn_t *rc = link->rc;

    if (link->state < UCT_DGRAM_UP || rc == NULL || rc->state != UCT_RDMA_READY ||
        link->reading.count > 0) {
        return;
    }
    if (link->lifeline.length == iov.length && uct_rdma_conn_takes_key(rc, &link->lifeline)) {
        link->reading = (uct_completion_t){.func = on_lifeline_read, .count = 1};
        link->reading.count =
            uct_rdma_get(&rc->base, &iov, 1, link->lifeline.address, (uct_rkey_t)&link->lifeline,
                         &link->reading) == UCS_INPROGRESS;
    } else if (rc->controls == 0) {
        uct_rdma_send_probe(rc);
    }
}

static void on_writable(uct_conn_t *rc)
{
    uct_dgram_link_t *link = rc->owner;
    uct_dgram_conn_t *conn = link->conn;

    if (link->state == UCT_DGRAM_PROVING && link->rc->lanes[0].is_proved) {
        uct_dgram_link_set_up(link);
        uct_dgram_link_say(conn, UCT_DGRAM_PROVED, NULL, 0);
    } else if (link->state == UCT_DGRAM_PROVING) {
        uct_rdma_conn_refuse(link->rc);
    } else if (conn->status == UCS_OK) {
        conn->base.port->upcalls->writable(&conn->base);
    }
}

static void on_failed(uct_conn_t *rc, ucs_status_t status)
{
    uct_dgram_link_t *link = rc->owner;

    link->conn->link_has_unread |= !rc->peer_read_all;
    uct_dgram_link_lose(link, status);
    link->state = UCT_DGRAM_OVER;
    link->conn->port->pool.is_changing = true;
    set_has_link(link->conn, false);
}

/* Datagrams do the probing, until they have said BYE. */
static bool is_watched(uct_conn_t *rc)
{
    return ((uct_dgram_link_t *)rc->owner)->conn->status != UCS_OK;
}

/* What the peer sent by datagrams before it is in the inbox, since that was acknowledged. */
static void on_message(uct_conn_t *rc, const void *data, size_t length)
{
    uct_dgram_link_t *link = rc->owner;
    uct_dgram_conn_t *conn = link->conn;
    bool has_inbox = atomic_load_explicit(&conn->inbox.first, memory_order_acquire) != NULL;

    if (ucs_unlikely(has_inbox)) {
        uct_dgram_lock(conn);
        uct_dgram_deliver(conn);
        uct_dgram_conn_nudge(conn); /* The rest may be waiting for this message. */
        uct_dgram_unlock(conn);
    }
    link->was_used = true;
    conn->link_received++;
    uct_dgram_hand_up(conn, uct_rdma_id_of(data), data, length);
}

const uct_upcalls_t uct_dgram_link_upcalls = {.writable = on_writable,
                                              .failed = on_failed,
                                              .is_watched = is_watched,
                                              .recv = {[0 ... UCT_ID_COUNT - 1] = on_message}};
