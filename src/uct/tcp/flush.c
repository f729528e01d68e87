/*
 * Flushes. One is done when the peer's system has acknowledged, on each rail, the last message that
 * came before it. That takes no call by the peer, nor its service thread, but see receipts.c. No
 * event tells of an acknowledgement, so the owner asks its own system, ever less often while
 * nothing changes.
 */
#include <uct/tcp/tcp.h>

/*
 * A receiver delays an acknowledgement for 40 ms or more, but not past a second full segment
 * (RFC 1122). Linux takes two equal segments of 536 bytes or more for full ones. So a flush prompts
 * with two gaps, each in a packet of its own.
 *
 * Gaps use up the room of a peer that is not reading, and Linux ignores them while its window
 * shrinks. So a small window gets short ones. They still put a second packet in flight, after which
 * our system sends a tail loss probe within milliseconds, and that is acknowledged at once.
 */
enum {
    PROMPTS = 2,
    LONG_PROMPT_BYTES = 544,
    SHORT_PROMPT_BYTES = 8,
    SMALL_WINDOW = 48 * 1024
};

/* The bounds of the pause between two looks, which is a quarter of the time waited. */
#define PAUSE_MIN_NS (2 * UCS_NS_PER_US)
#define PAUSE_MAX_NS (20 * UCS_NS_PER_MS)

struct uct_tcp_flush {
    ucs_list_link_t link;
    uct_waiter_t *waiter;
    uct_tcp_offsets_t end;
    bool is_late; /* The peer had gone when it began, so it fails with the connection. */
};

static bool covers(const uct_tcp_offsets_t *offsets, const uct_tcp_offsets_t *end)
{
    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        if (offsets->rails[rail] < end->rails[rail]) {
            return false;
        }
    }
    return true;
}

static bool is_done(const uct_tcp_conn_t *conn, const uct_tcp_flush_t *flush)
{
    return !flush->is_late && covers(&conn->flush.acked, &flush->end);
}

static void note_acked(uct_tcp_conn_t *conn, unsigned rail, uint64_t offset)
{
    if (offset > conn->flush.acked.rails[rail]) {
        conn->flush.acked.rails[rail] = offset;
        conn->flush.since_ns = ucs_clock_ns();
    }
}

/* Asks the system about a rail, and notes what is acknowledged. */
static ucs_sock_output_t query(uct_tcp_conn_t *conn, unsigned rail)
{
    /* A connection to itself has delivered whatever has left its queue. */
    if (conn->is_self) {
        note_acked(conn, 0, conn->tx.written);
    }
    if (conn->rails[rail].fd == UCS_FD_NONE) {
        return (ucs_sock_output_t){.unsent = UINT64_MAX};
    }
    ucs_mutex_lock(&conn->tx.lock);
    uint64_t written = conn->tx.in_socket.rails[rail];
    uct_ssl_t *ssl = conn->rails[rail].ssl;
    ucs_sock_output_t output =
        ssl == NULL ? ucs_sock_output(conn->rails[rail].fd, written) : ssl->ops->output(ssl);
    ucs_mutex_unlock(&conn->tx.lock);

    note_acked(conn, rail, written - ucs_min(output.unacked, written));
    if (uct_tcp_has_input(conn)) {
        uct_tcp_conn_schedule(conn); /* It was in front of a receipt. */
    }
    return output;
}

/* Looks at a rail, and prompts once all up to `end` has left. Returns whether the peer had gone. */
static bool check_rail(uct_tcp_conn_t *conn, unsigned rail, uint64_t end)
{
    const uint64_t *acked = &conn->flush.acked.rails[rail];
    ucs_sock_output_t output = query(conn, rail);

    if (output.is_peer_gone) {
        uct_tcp_conn_break(conn, UCS_ERR_CONNECTION_RESET);
        return true;
    }
    if (output.unsent != 0 || conn->flush.prompted.rails[rail] >= end) {
        return false;
    }
    uint32_t length = output.window < SMALL_WINDOW ? SHORT_PROMPT_BYTES : LONG_PROMPT_BYTES;
    for (unsigned i = 0;
         i < PROMPTS && *acked < end && conn->send_status == UCS_OK && conn->tx.queue == NULL;
         i++) {
        conn->flush.prompted.rails[rail] = end;
        uct_tcp_send_gap(conn, rail, length);
        if (!conn->shared.is_local) {
            /* Or the system may keep it back for an adapter that is busy, and merge the two. */
            (void)ucs_sock_cork(conn->rails[rail].fd, false);
        }
        query(conn, rail);
    }
    return false;
}

/* Returns whether the peer had gone. */
static bool check(uct_tcp_conn_t *conn, const uct_tcp_offsets_t *end)
{
    bool is_gone = false;

    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        if (rail == 0 || conn->flush.acked.rails[rail] < end->rails[rail]) {
            is_gone |= check_rail(conn, rail, end->rails[rail]);
        }
    }
    return is_gone;
}

/*
 * A flush fails only when its connection does, which is after the input has been read. By then
 * `peer_read_all` is known.
 */
ucs_status_t uct_tcp_conn_flush(uct_conn_t *tl_conn, uct_waiter_t *waiter)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    uct_tcp_flush_t flush = {.waiter = waiter, .end = uct_tcp_message_end(conn)};

    if (conn->state == UCT_TCP_FAILED) {
        return conn->send_status;
    }
    uct_tcp_cork_end(tl_conn);
    if (conn->state == UCT_TCP_OPEN && conn->tx.queue != NULL) {
        uct_tcp_write(conn);
        uct_tcp_conn_schedule(conn);
    }
    flush.is_late = conn->send_status != UCS_OK || conn->rx.is_closed || check(conn, &flush.end);
    /* It ends after the sends that it covers, whose waiters run only in progress. */
    if (is_done(conn, &flush) && ucs_list_is_empty(&conn->flush.waiting) &&
        tl_conn->first_waiter == NULL) {
        return UCS_OK;
    }

    uct_tcp_flush_t *listed = malloc(sizeof(*listed));
    if (listed == NULL) {
        uct_tcp_conn_break(conn, ucs_sys_error("allocate a tcp flush"));
        return conn->send_status;
    }
    if (ucs_list_is_empty(&conn->flush.waiting)) {
        ucs_list_add_tail(&conn->port->flushing, &conn->flush.link);
    }
    *listed = flush;
    ucs_list_add_tail(&conn->flush.waiting, &listed->link);
    conn->flush.due_ns = conn->flush.since_ns = ucs_clock_ns();
    conn->port->polls_left = UCT_TCP_IDLE_POLLS;
    return UCS_INPROGRESS;
}

static uct_tcp_flush_t *oldest(const uct_tcp_conn_t *conn)
{
    return ucs_list_is_empty(&conn->flush.waiting)
               ? NULL
               : ucs_list_head(&conn->flush.waiting, uct_tcp_flush_t, link);
}

/* It is unlisted before its waiter runs, which may post and flush again. */
static void finish(uct_tcp_conn_t *conn, uct_tcp_flush_t *flush, ucs_status_t status)
{
    uct_waiter_t *waiter = flush->waiter;

    ucs_list_del(&flush->link);
    free(flush);
    if (ucs_list_is_empty(&conn->flush.waiting)) {
        ucs_list_del(&conn->flush.link);
    }
    waiter->func(waiter, status);
}

unsigned uct_tcp_flush_serve(uct_tcp_conn_t *conn)
{
    unsigned count = 0;

    check(conn, &ucs_list_tail(&conn->flush.waiting, uct_tcp_flush_t, link)->end);

    uint64_t now = ucs_clock_ns();
    uint64_t pause_ns = ucs_max((now - conn->flush.since_ns) / 4, PAUSE_MIN_NS);
    conn->flush.due_ns = now + ucs_min(pause_ns, PAUSE_MAX_NS);

    /* Those that these waiters add are left for the next call, so that this one ends. */
    for (size_t most = ucs_list_length(&conn->flush.waiting);
         count < most && is_done(conn, oldest(conn)); count++) {
        finish(conn, oldest(conn), UCS_OK);
    }
    return count;
}

uint64_t uct_tcp_flush_poll(uct_tcp_port_t *port)
{
    uint64_t now = ucs_clock_ns(), next_ns = UCT_TCP_NEVER;
    uct_tcp_conn_t *conn;

    ucs_list_for_each (conn, &port->flushing, flush.link) {
        if (conn->state != UCT_TCP_OPEN) {
            continue; /* Opening schedules it. */
        }
        if (now >= conn->flush.due_ns) {
            uct_tcp_conn_schedule(conn);
        } else {
            next_ns = ucs_min(next_ns, conn->flush.due_ns);
        }
    }
    return next_ns;
}

void uct_tcp_flush_settle(uct_tcp_conn_t *conn)
{
    uct_tcp_offsets_t end = uct_tcp_message_end(conn);

    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX && oldest(conn) != NULL; rail++) {
        query(conn, rail);
        note_acked(conn, rail, conn->rx.peer_read.rails[rail]);
    }
    conn->super.peer_read_all = conn->rx.is_closed && covers(&conn->rx.peer_read, &end);
}

void uct_tcp_flush_abort(uct_tcp_conn_t *conn, ucs_status_t status)
{
    for (uct_tcp_flush_t *flush; (flush = oldest(conn)) != NULL;) {
        finish(conn, flush, status != UCS_ERR_CANCELED && is_done(conn, flush) ? UCS_OK : status);
    }
}
