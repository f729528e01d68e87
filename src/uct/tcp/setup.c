/*
 * What dialling and accepting have in common: the poller and timer that drive them, and handing
 * sockets to the owner. It also watches established connections for silence.
 */
#include <uct/tcp/tcp.h>

enum {
    EVENTS_PER_STEP = 64
};

/* Handshakes with a key take long, and the service thread has other ports' sends to write. */
#define STEP_NS UCS_NS_PER_MS
/* How long a peer's flush or close may go unanswered, where it waits for the answer. */
#define CLOSE_NS (250 * UCS_NS_PER_MS)

static void check_silence(uct_tcp_conn_t *conn)
{
    uct_tcp_link_t *link = &conn->shared;
    unsigned limit_s = uct_tcp_silence_limit_s(conn->port);
    const char *setting =
        conn->port->md->config->keep_idle < 0 ? "UCX_KEEPALIVE_INTERVAL" : "UCX_TCP_KEEPIDLE";
    char name[UCS_SOCKADDR_STRING_LEN];

    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX && link->status == UCS_OK; rail++) {
        if (link->fds[rail] != UCS_FD_NONE && ucs_sock_is_silent(link->fds[rail], limit_s)) {
            ucs_warn_limited("tcp: %s has not answered for %u s: check the network, or raise "
                             "%s",
                             ucs_sockaddr_str(&link->remote.any, name, sizeof(name)), limit_s,
                             setting);
            uct_tcp_link_fail(conn, UCS_ERR_ENDPOINT_TIMEOUT);
        }
    }
}

static void schedule_check(uct_tcp_port_t *port)
{
    if (port->setup.check_due_ns == UCT_TCP_NEVER) {
        port->setup.check_due_ns = ucs_clock_ns() + port->keepalive.interval_s * UCS_NS_PER_SEC / 2;
    }
    uct_tcp_setup_wake_at(port, port->setup.check_due_ns);
}

static void schedule_close(uct_tcp_port_t *port)
{
    port->setup.close_due_ns = ucs_min(port->setup.close_due_ns, ucs_clock_ns() + CLOSE_NS);
    uct_tcp_setup_wake_at(port, port->setup.close_due_ns);
}

static void answer_peer(uct_tcp_conn_t *conn)
{
    const uct_tcp_link_t *link = &conn->shared;

    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        if (uct_tcp_receipts_serve(link->ssls[rail])) {
            uct_tcp_link_notify(conn);
        }
        /* With both outputs ended nothing can reset a socket, so its input waits safely. */
        if (link->fds[rail] != UCS_FD_NONE && ucs_sock_output(link->fds[rail], 0).is_peer_gone) {
            ucs_sock_shutdown(link->fds[rail], false);
        }
    }
    schedule_close(conn->port);
}

static void wake_owner(uct_tcp_port_t *port)
{
    if (!atomic_exchange(&port->has_events, true) && port->notifier != UCS_FD_NONE) {
        ucs_notifier_signal(port->notifier);
    }
}

/* Each part does what is due, and asks again for whatever it is still waiting for. */
void uct_tcp_setup_tick(uct_tcp_port_t *port)
{
    uct_tcp_setup_t *setup = &port->setup;
    uint64_t now = ucs_clock_ns();
    uct_tcp_conn_t *conn;

    setup->due_ns = UCT_TCP_NEVER;
    ucs_timer_set(setup->timer, 0);
    bool is_close_due = now >= setup->close_due_ns;
    setup->close_due_ns = is_close_due ? UCT_TCP_NEVER : setup->close_due_ns;
    uct_tcp_setup_wake_at(port, setup->close_due_ns);
    ucs_list_for_each (conn, &setup->conns, shared.link) {
        uct_tcp_link_uncork(&conn->shared);
        if (is_close_due && conn->shared.needs_close) {
            answer_peer(conn);
        }
    }
    if (now >= setup->wake_due_ns) {
        setup->wake_due_ns = UCT_TCP_NEVER;
        wake_owner(port);
    }
    uct_tcp_setup_wake_at(port, setup->wake_due_ns);
    uct_tcp_background_tick(port, now);
    uct_tcp_accept_tick(port, now);
    uct_tcp_connector_tick(port, now);
    if (uct_tcp_linger_sweep() != 0) {
        uct_tcp_setup_wake_at(port, now + UCT_TCP_SWEEP_NS);
    }
    if (now < setup->check_due_ns) {
        uct_tcp_setup_wake_at(port, setup->check_due_ns);
        return;
    }
    setup->check_due_ns = UCT_TCP_NEVER;
    ucs_list_for_each (conn, &setup->conns, shared.link) {
        if (conn->shared.fds[0] != UCS_FD_NONE && !conn->shared.is_local) {
            check_silence(conn);
            schedule_check(port);
        }
    }
}

/* One event at a time, since handling one may free what another points to. */
void uct_tcp_setup_step(uct_tcp_port_t *port)
{
    ucs_poll_event_t event;

    ucs_mutex_lock(&port->setup.lock);
    uint64_t until_ns = port->md->super.ssl_key == NULL ? 0 : ucs_clock_ns() + STEP_NS;
    for (unsigned i = 0; i < EVENTS_PER_STEP && ucs_poller_wait(port->setup.poller, &event, 1, 0);
         i++) {
        uct_tcp_waiting_t *waiting = event.data;
        if (waiting == NULL) {
            uct_tcp_setup_tick(port);
        } else {
            waiting->ready(port, waiting);
        }
        if (until_ns != 0 && ucs_clock_ns() >= until_ns) {
            break;
        }
    }
    ucs_mutex_unlock(&port->setup.lock);
}

/* Keeps a fork from copying a port that the service thread has locked, so a child can close it. */
static ucs_mutex_t service_lock;

UCS_FORK_GUARD(service_lock, NULL)

static bool on_setup_event(void *port)
{
    ucs_mutex_lock(&service_lock);
    uct_tcp_setup_step(port);
    ucs_mutex_unlock(&service_lock);
    return true;
}

void uct_tcp_setup_wake_at(uct_tcp_port_t *port, uint64_t time_ns)
{
    if (time_ns < port->setup.due_ns) {
        uint64_t now = ucs_clock_ns();
        port->setup.due_ns = time_ns;
        ucs_timer_set(port->setup.timer, time_ns > now ? time_ns - now : 1);
    }
}

void uct_tcp_setup_init(uct_tcp_port_t *port)
{
    uct_tcp_setup_t *setup = &port->setup;

    *setup = (uct_tcp_setup_t){.poller = UCS_FD_NONE,
                               .timer = UCS_FD_NONE,
                               .due_ns = UCT_TCP_NEVER,
                               .check_due_ns = UCT_TCP_NEVER,
                               .close_due_ns = UCT_TCP_NEVER,
                               .write_due_ns = UCT_TCP_NEVER,
                               .wake_due_ns = UCT_TCP_NEVER};
    ucs_list_head_init(&setup->listeners);
    ucs_list_head_init(&setup->callers);
    ucs_list_head_init(&setup->connectors);
    ucs_list_head_init(&setup->conns);
    ucs_list_head_init(&setup->unwritten);
    ucs_list_head_init(&setup->events);
}

ucs_status_t uct_tcp_setup_open(uct_tcp_port_t *port)
{
    uct_tcp_setup_t *setup = &port->setup;
    ucs_status_t status = ucs_poller_open(&setup->poller);

    if (status == UCS_OK) {
        status = ucs_timer_open(&setup->timer);
    }
    if (status == UCS_OK) {
        status = ucs_poller_add(setup->poller, setup->timer, UCS_POLL_READ, NULL);
    }
    if (status == UCS_OK) {
        status = uct_tcp_accept_open(port);
    }
    return status == UCS_OK ? ucs_watch_start(setup->poller, on_setup_event, port, &setup->watch)
                            : status;
}

/* Also after a failed open. The connections that are left are those that the owner never saw. */
void uct_tcp_setup_close(uct_tcp_port_t *port)
{
    uct_tcp_setup_t *setup = &port->setup;
    uct_tcp_conn_t *conn, *next;

    if (setup->watch != NULL) {
        ucs_watch_stop(setup->watch);
    }
    uct_tcp_accept_close(port);
    ucs_list_for_each_safe (conn, next, &setup->conns, shared.link) {
        uct_tcp_link_close(conn, false);
        free(conn);
    }
    ucs_hash_cleanup(&setup->by_peer);
    if (setup->timer != UCS_FD_NONE) {
        ucs_poller_remove(setup->poller, setup->timer);
    }
    ucs_fd_close(setup->timer);
    ucs_fd_close(setup->poller);
    uct_tcp_linger_wait();
}

void uct_tcp_waiting_close(uct_tcp_port_t *port, uct_tcp_waiting_t *waiting)
{
    if (waiting->fd != UCS_FD_NONE) {
        ucs_poller_remove(port->setup.poller, waiting->fd);
        ucs_fd_close(waiting->fd);
        waiting->fd = UCS_FD_NONE;
    }
    uct_tcp_ssl_close(&waiting->ssl);
    waiting->received = 0;
    waiting->is_unsent = false;
}

uct_tcp_conn_t *uct_tcp_link_new(uct_tcp_port_t *port, uint64_t peer_id)
{
    uct_tcp_conn_t *conn = calloc(1, sizeof(*conn));

    if (conn == NULL) {
        ucs_sys_error("allocate a tcp connection");
        return NULL;
    }
    conn->port = port;
    conn->shared.full.fd = UCS_FD_NONE;
    ucs_list_head_init(&conn->shared.unwritten);
    ucs_list_head_init(&conn->flush.waiting);
    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        conn->rails[rail].fd = conn->shared.fds[rail] = UCS_FD_NONE;
    }
    ucs_list_head_init(&conn->shared.events);
    ucs_list_add_tail(&port->setup.conns, &conn->shared.link);
    if (peer_id != 0) {
        ucs_hash_insert(&port->setup.by_peer, &conn->shared.peer, peer_id);
    }
    return conn;
}

uct_tcp_conn_t *uct_tcp_link_find(uct_tcp_port_t *port, uint64_t peer_id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&port->setup.by_peer, peer_id);
    return entry == NULL ? NULL : ucs_container_of(entry, uct_tcp_conn_t, shared.peer);
}

void uct_tcp_link_notify(uct_tcp_conn_t *conn)
{
    uct_tcp_port_t *port = conn->port;

    if (ucs_list_is_empty(&conn->shared.events)) {
        ucs_list_add_tail(&port->setup.events, &conn->shared.events);
    }
    wake_owner(port);
}

void uct_tcp_link_watch_peer(uct_tcp_conn_t *conn, ucs_fd_t fd)
{
    if (!conn->shared.is_local && conn->port->keepalive.count != 0) {
        ucs_sock_keep_alive(fd, &conn->port->keepalive);
        schedule_check(conn->port);
    }
    if (conn->shared.needs_close) {
        schedule_close(conn->port);
    }
}

void uct_tcp_link_attach(uct_tcp_conn_t *conn, unsigned rail, uct_tcp_waiting_t *waiting,
                         const ucs_sockaddr_t *remote)
{
    uct_tcp_port_t *port = conn->port;
    uct_tcp_link_t *link = &conn->shared;
    ucs_fd_t fd = waiting->fd;

    ucs_poller_remove(port->setup.poller, fd);
    waiting->fd = UCS_FD_NONE;
    link->fds[rail] = fd;
    link->ssls[rail] = waiting->ssl;
    waiting->ssl = NULL;
    if (rail == 0) {
        link->remote = *remote;
        (void)ucs_sock_local(fd, &link->local);
        link->is_local =
            ucs_sockaddr_is_loopback(remote) || ucs_sockaddr_same_ip(remote, &link->local);
        link->is_same_process = waiting->hello.process == port->process;
        link->needs_close =
            !link->is_same_process &&
            (!ucs_sock_tells_sending() || (waiting->hello.flags & UCT_TCP_FLAG_NEEDS_CLOSE));
    }
    link->records[rail] = link->is_same_process ? NULL : uct_tcp_record_open(conn, fd);

    if (link->needs_close && link->ssls[rail] == NULL &&
        (link->ssls[rail] = uct_tcp_receipts_open(fd)) == NULL) {
        link->status = ucs_sys_error("allocate a tcp socket's receipts");
        ucs_sock_shutdown(fd, true);
    }
    if (port->md->receive_buffer == 0 && ucs_sock_widen(fd, UCT_TCP_UNREAD_BYTES) != UCS_OK) {
        link->status = ucs_sys_error("size a tcp socket's receive buffer");
    }
    if (port->md->user_timeout_ms != 0) {
        ucs_sock_limit_unacked(fd, port->md->user_timeout_ms);
    }
    if (link->is_local) {
        ucs_sock_tune_local(fd);
    }
    uct_tcp_link_watch_peer(conn, fd);
    if (atomic_load(&conn->tx.published) != 0) {
        uct_tcp_background_start(conn);
    }
    uct_tcp_link_notify(conn);
}

static void forget_peer(uct_tcp_conn_t *conn)
{
    if (conn->shared.peer.key != 0) {
        ucs_hash_remove(&conn->port->setup.by_peer, &conn->shared.peer);
        conn->shared.peer.key = 0;
    }
}

void uct_tcp_link_fail(uct_tcp_conn_t *conn, ucs_status_t status)
{
    conn->shared.status = status;
    if (conn->shared.fds[0] == UCS_FD_NONE) {
        forget_peer(conn);
    }
    uct_tcp_link_notify(conn);
}

void uct_tcp_link_close(uct_tcp_conn_t *conn, bool is_clean)
{
    uct_tcp_port_t *port = conn->port;
    uct_tcp_link_t *link = &conn->shared;

    uct_tcp_background_stop(conn);
    uct_tcp_link_uncork(link);
    forget_peer(conn);
    ucs_list_del(&link->link);
    ucs_list_head_init(&link->link);
    ucs_list_del(&link->events);
    ucs_list_head_init(&link->events);
    if (link->connector != NULL) {
        uct_tcp_connector_free(link->connector);
    }

    /* Nobody waits for a peer in this process: that may be waiting for the caller to return. */
    uint64_t linger_ns = link->is_same_process ? 0 : port->md->linger_ns;
    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        if (link->fds[rail] == UCS_FD_NONE || !is_clean) {
            uct_tcp_record_close(link->records[rail], link->fds[rail]);
        } else if (uct_tcp_linger(conn, rail, linger_ns)) {
            uct_tcp_setup_wake_at(port, ucs_clock_ns() + UCT_TCP_SWEEP_NS);
        }
        uct_tcp_ssl_close(&link->ssls[rail]);
        link->fds[rail] = UCS_FD_NONE;
        link->records[rail] = NULL;
    }
}
