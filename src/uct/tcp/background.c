/*
 * Writing for an owner that has left messages in a queue and makes no further call. This runs with
 * the port's lock held, usually on the service thread.
 *
 * A send takes no lock to add to the queue: it only publishes how far the queue is whole. So
 * nothing here changes the queue. It writes published bytes under tx.lock, which the owner takes
 * only around system calls, and counts them in tx.ahead. The owner takes them out later, and ends
 * their waiters.
 */
#include <uct/tcp/tcp.h>

/* A message waits for at most the sum of these. Each look interrupts some thread, so they are few.
 */
#define PERIOD_NS (5 * UCS_NS_PER_MS)
/* An owner that wrote more recently than this is left to go on by itself. */
#define QUIET_NS UCS_NS_PER_MS
/* An owner that is still writing does the timer's work this much sooner, and saves a thread switch.
 */
#define LEAD_NS UCS_NS_PER_MS

void uct_tcp_background_start(uct_tcp_conn_t *conn)
{
    uct_tcp_setup_t *setup = &conn->port->setup;

    if (ucs_list_is_empty(&conn->shared.unwritten)) {
        ucs_list_add_tail(&setup->unwritten, &conn->shared.unwritten);
    }
    uct_tcp_record_unwritten(conn->shared.records[0], true);
    if (setup->write_due_ns == UCT_TCP_NEVER) {
        setup->write_due_ns = ucs_clock_ns() + PERIOD_NS;
        uct_tcp_setup_wake_at(conn->port, setup->write_due_ns);
    }
}

void uct_tcp_background_watch(uct_tcp_conn_t *conn)
{
    ucs_mutex_lock(&conn->port->setup.lock);
    atomic_store_explicit(&conn->shared.is_watched, true, memory_order_relaxed);
    uct_tcp_background_start(conn);
    conn->port->look_ns = conn->port->setup.write_due_ns - LEAD_NS;
    ucs_mutex_unlock(&conn->port->setup.lock);
}

void uct_tcp_background_look(uct_tcp_port_t *port)
{
    ucs_mutex_lock(&port->setup.lock);
    if (ucs_clock_ns() >= port->setup.write_due_ns - LEAD_NS) {
        port->setup.write_due_ns = 0;
        uct_tcp_setup_tick(port);
    }
    port->look_ns = port->setup.write_due_ns - LEAD_NS;
    ucs_mutex_unlock(&port->setup.lock);
}

static void stop_waiting_for_room(uct_tcp_conn_t *conn)
{
    if (conn->shared.full.fd != UCS_FD_NONE) {
        ucs_poller_remove(conn->port->setup.poller, conn->shared.full.fd);
        conn->shared.full.fd = UCS_FD_NONE;
    }
}

static void unlist(uct_tcp_conn_t *conn)
{
    ucs_list_del(&conn->shared.unwritten);
    ucs_list_head_init(&conn->shared.unwritten);
}

void uct_tcp_background_stop(uct_tcp_conn_t *conn)
{
    stop_waiting_for_room(conn);
    unlist(conn);
}

/* The next published bytes that are unwritten, as far as they go to one rail. */
typedef struct uct_tcp_span {
    unsigned rail;
    size_t count, length;
    ucs_iovec_t iov[UCS_IOVEC_MAX];
} uct_tcp_span_t;

/* It reads no entry past `end`, since the owner may be filling that in. */
static void find_span(const uct_tcp_conn_t *conn, uint64_t end, uct_tcp_span_t *span)
{
    const uct_tcp_queue_t *queue = conn->tx.queue;
    uint64_t skip = conn->tx.ahead, left = end - conn->tx.written;

    span->rail = 0;
    span->count = span->length = 0;
    for (unsigned i = queue->first; left != 0; i++) {
        size_t length = __atomic_load_n(&queue->iov[i].length, __ATOMIC_RELAXED);
        length = ucs_min(length, (size_t)left);
        left -= length;
        if (skip >= length) {
            skip -= length;
            continue;
        }
        if (span->count != 0 && queue->rails[i] != span->rail) {
            return;
        }
        span->rail = queue->rails[i];
        span->iov[span->count++] = (ucs_iovec_t){(char *)queue->iov[i].base + skip, length - skip};
        span->length += length - skip;
        skip = 0;
    }
}

static void on_room(uct_tcp_port_t *port, uct_tcp_waiting_t *waiting);

/* Needs tx.lock. Returns whether the rest, if any, is left to the timer. */
static bool write_until(uct_tcp_conn_t *conn, uint64_t end)
{
    uct_tcp_link_t *link = &conn->shared;
    char name[UCS_SOCKADDR_STRING_LEN];
    uct_tcp_span_t span;
    size_t sent;

    stop_waiting_for_room(conn);
    while (conn->tx.written + conn->tx.ahead < end) {
        find_span(conn, end, &span);
        ucs_fd_t fd = link->fds[span.rail];
        uct_ssl_t *ssl = link->ssls[span.rail];
        ucs_status_t status = uct_tcp_sock_send(fd, ssl, span.iov, span.count, &sent);
        if (status != UCS_OK) {
            if (status != UCS_ERR_CONNECTION_RESET && !uct_tcp_ssl_explain(ssl, &link->remote)) {
                ucs_sys_error("write to %s",
                              ucs_sockaddr_str(&link->remote.any, name, sizeof(name)));
            }
            uct_tcp_link_fail(conn, status);
            return false;
        }
        conn->tx.ahead += sent;
        conn->tx.in_socket.rails[span.rail] += sent;
        if (sent != 0) {
            uct_tcp_link_notify(conn);
        }
        if (sent < span.length) {
            if (ucs_poller_add(conn->port->setup.poller, fd, UCS_POLL_WRITE, &link->full) !=
                UCS_OK) {
                return true;
            }
            link->full = (uct_tcp_waiting_t){.ready = on_room, .fd = fd};
            return false;
        }
    }
    return false;
}

/* Returns whether the timer has to look again. Getting its first socket lists a connection anew. */
static bool write_for_owner(uct_tcp_conn_t *conn)
{
    if (conn->shared.fds[0] == UCS_FD_NONE || conn->shared.status != UCS_OK) {
        stop_waiting_for_room(conn);
        return false;
    }
    if (!ucs_mutex_trylock(&conn->tx.lock)) {
        return true;
    }
    uint64_t end = atomic_load_explicit(&conn->tx.published, memory_order_acquire);
    bool is_left = end != 0 && conn->tx.written + conn->tx.ahead < end &&
                   (ucs_clock_ns() - conn->tx.written_ns < QUIET_NS || write_until(conn, end));
    ucs_mutex_unlock(&conn->tx.lock);
    return is_left;
}

static void on_room(UCS_V_UNUSED uct_tcp_port_t *port, uct_tcp_waiting_t *waiting)
{
    uct_tcp_conn_t *conn = ucs_container_of(waiting, uct_tcp_conn_t, shared.full);

    stop_waiting_for_room(conn);
    (void)write_for_owner(conn);
    uct_tcp_background_start(conn);
}

void uct_tcp_background_tick(uct_tcp_port_t *port, uint64_t now)
{
    uct_tcp_setup_t *setup = &port->setup;
    uct_tcp_conn_t *conn, *next;

    if (now >= setup->write_due_ns) {
        ucs_list_for_each_safe (conn, next, &setup->unwritten, shared.unwritten) {
            /*
             * A send publishes and then reads this flag, with no fence. If it still saw it set, its
             * store may not show yet, but it will by the next look, which is milliseconds away.
             */
            bool was_watched = atomic_exchange(&conn->shared.is_watched, false);
            if (!write_for_owner(conn) && !was_watched) {
                unlist(conn);
                uct_tcp_record_unwritten(conn->shared.records[0],
                                         conn->shared.full.fd != UCS_FD_NONE);
            }
        }
        setup->write_due_ns =
            ucs_list_is_empty(&setup->unwritten) ? UCT_TCP_NEVER : now + PERIOD_NS;
    }
    uct_tcp_setup_wake_at(port, setup->write_due_ns);
}
