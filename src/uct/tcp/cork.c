/*
 * Corking, for a run of short sends, back to back, that each wait for completion. The queue cannot
 * gather them, since a queued send is not complete. So each is still written, but to a corked
 * socket, where they share packets. A corked socket always has the set-up timer running.
 */
#include <uct/tcp/tcp.h>

/* Corking costs 10 to 20 writes. Only after a run that repaid it does the next start early. */
enum {
    WORTHWHILE = 32,
    EARLY = 8
};

/* A sender that pauses for less than this spends about half its time, or more, in writing. */
#define PAUSE_NS (5 * UCS_NS_PER_US)
/* How long a socket stays corked if its owner makes no progress call. */
#define CORK_NS (200 * UCS_NS_PER_US)
/* A sender that is still going does the timer's work this much sooner, and saves a thread switch.
 */
#define LEAD_NS (20 * UCS_NS_PER_US)

static uint64_t pause_ns(const uct_tcp_conn_t *conn)
{
    return ucs_clock_ns() - conn->tx.written_ns;
}

void uct_tcp_cork_count(uct_tcp_conn_t *conn)
{
    /* The timer itself may interrupt a run, so a longer pause is needed to end one. */
    uint64_t limit_ns = uct_tcp_wants_cork(conn) ? UCT_TCP_BURST_NS : PAUSE_NS;

    if (conn->tx.small_writes != 0 && pause_ns(conn) >= limit_ns) {
        conn->tx.small_writes = 0;
    } else if (conn->tx.small_writes == UCT_TCP_CORK_AFTER + WORTHWHILE) {
        conn->tx.was_worthwhile = true;
    } else if (++conn->tx.small_writes == EARLY && conn->tx.was_worthwhile) {
        conn->tx.was_worthwhile = false;
        conn->tx.small_writes = UCT_TCP_CORK_AFTER;
    }
    if (conn->shared.is_corked && conn->tx.written_ns >= conn->port->uncork_ns) {
        ucs_mutex_lock(&conn->port->setup.lock);
        uct_tcp_setup_tick(conn->port);
        ucs_mutex_unlock(&conn->port->setup.lock);
    }
}

void uct_tcp_link_uncork(uct_tcp_link_t *link)
{
    if (link->is_corked) {
        /* In this order, since an owner that sees no cork may go on to exit. */
        ucs_sock_cork(link->fds[0], false);
        link->is_corked = false;
    }
}

void uct_tcp_cork_update(uct_tcp_conn_t *conn)
{
    uct_tcp_link_t *link = &conn->shared;

    ucs_mutex_lock(&conn->port->setup.lock);
    if (uct_tcp_wants_cork(conn) && !conn->is_self && ucs_sock_cork(link->fds[0], true)) {
        link->is_corked = true;
        uct_tcp_setup_wake_at(conn->port, ucs_clock_ns() + CORK_NS);
        conn->port->uncork_ns = conn->port->setup.due_ns - LEAD_NS;
        uct_tcp_conn_schedule(conn);
    } else {
        conn->tx.small_writes = 0;
        uct_tcp_link_uncork(link);
    }
    ucs_mutex_unlock(&conn->port->setup.lock);
}

void uct_tcp_cork_end(uct_conn_t *tl_conn)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);

    conn->tx.small_writes = 0;
    if (conn->shared.is_corked) {
        uct_tcp_cork_update(conn);
    }
}

void uct_tcp_cork_serve(uct_tcp_conn_t *conn)
{
    if (uct_tcp_wants_cork(conn) && pause_ns(conn) < PAUSE_NS) {
        uct_tcp_conn_schedule(conn);
    } else if (uct_tcp_wants_cork(conn) || conn->shared.is_corked) {
        uct_tcp_cork_end(&conn->super);
    }
}
