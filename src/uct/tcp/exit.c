/*
 * A process that exits with ports still open. The system would drop what their sockets have yet to
 * send, as linger.c explains, so the exit waits for it. Other threads may still be using the ports,
 * and `exit` may have been called by a signal handler that interrupted the holder of any lock.
 */
#include <uct/tcp/tcp.h>

/* For a lock, or for a peer that is reading: longer than an acknowledgement is delayed. */
#define GRACE_NS (250 * UCS_NS_PER_MS)

static ucs_mutex_t lock;
static uct_tcp_port_t *first;

void uct_tcp_exit_enrol(uct_tcp_port_t *port)
{
    ucs_mutex_lock(&lock);
    port->next_open = first;
    first = port;
    ucs_mutex_unlock(&lock);
}

void uct_tcp_exit_withdraw(uct_tcp_port_t *port)
{
    ucs_mutex_lock(&lock);
    for (uct_tcp_port_t **next_p = &first; *next_p != NULL; next_p = &(*next_p)->next_open) {
        if (*next_p == port) {
            *next_p = port->next_open;
            break;
        }
    }
    ucs_mutex_unlock(&lock);
}

static void forget_parent(void)
{
    lock = (ucs_mutex_t){0};
    first = NULL;
}

UCS_F_CTOR static void watch_forks(void)
{
    ucs_thread_after_fork(forget_parent);
}

static bool take_unless_stuck(ucs_mutex_t *mutex)
{
    for (uint64_t start = ucs_clock_ns(); !ucs_mutex_trylock(mutex); ucs_thread_nap()) {
        if (ucs_clock_ns() - start > GRACE_NS) {
            return false;
        }
    }
    return true;
}

/*
 * At first it only looks, so that a later destructor can still use the connection. Then it ends the
 * connection and discards its input, since the peer may be exiting too, and waiting in the same
 * way.
 */
static bool is_delivered(uct_tcp_link_t *link, bool is_late)
{
    bool delivered = true;

    uct_tcp_link_uncork(link);
    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        ucs_fd_t fd = link->fds[rail];
        if (fd != UCS_FD_NONE && link->is_forsaken) {
            ucs_sock_shutdown(fd, false);
            delivered &= uct_tcp_linger_is_done(fd, link->is_local);
        } else if (fd != UCS_FD_NONE) {
            delivered &= !ucs_sock_is_sending(fd, link->is_local);
        }
    }
    if (!delivered && is_late) {
        link->is_forsaken = true;
    }
    return delivered;
}

/* Needs the port's lock, which keeps its sockets open. */
static void wait_for_peers(uct_tcp_port_t *port, uint64_t start)
{
    char name[UCS_SOCKADDR_STRING_LEN];
    uct_tcp_conn_t *conn;

    for (;; ucs_thread_nap()) {
        uint64_t now = ucs_clock_ns();
        const uct_tcp_link_t *slow = NULL;

        ucs_list_for_each (conn, &port->setup.conns, shared.link) {
            if (!conn->shared.is_sibling && conn->shared.status == UCS_OK &&
                !is_delivered(&conn->shared, now - start > GRACE_NS)) {
                slow = &conn->shared;
            }
        }
        if (uct_tcp_linger_sweep() <= now && slow == NULL) {
            return;
        }
        if (slow != NULL && now - start >= port->md->linger_ns) {
            ucs_warn("tcp: exiting before %s has taken all that was sent, which may be lost: have "
                     "it receive first, or raise UCX_TCP_LINGER",
                     ucs_sockaddr_str(&slow->remote.any, name, sizeof(name)));
            return;
        }
    }
}

UCS_F_DTOR static void wait_at_exit(void)
{
    uint64_t start = ucs_clock_ns();

    if (!ucs_sock_tells_sending() || !take_unless_stuck(&lock)) {
        return;
    }
    for (uct_tcp_port_t *port = first; port != NULL; port = port->next_open) {
        if (take_unless_stuck(&port->setup.lock)) {
            wait_for_peers(port, start);
            ucs_mutex_unlock(&port->setup.lock);
        }
    }
    ucs_mutex_unlock(&lock);
}
