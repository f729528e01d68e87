/* The life of a connection as its owner sees it: made, opened, served, failed and closed. */
#include <uct/tcp/tcp.h>

enum {
    EVENTS_PER_CALL = 64,
    /* The pause between two tries for more rails starts at 2 s, and doubles so often. */
    RAIL_DOUBLINGS = 4
};

/* For the report of a connection whose interface is unknown or was not selected. */
static const char any_device[] = "any";

static void begin(uct_tcp_conn_t *conn, uint64_t peer_id)
{
    uct_conn_init(&conn->super, &conn->port->super, peer_id);
    conn->super.device = any_device;
    conn->state = UCT_TCP_DIALLING;
    conn->tx.is_blocked = true; /* So that sends gather in the queue. */
    conn->port->dial_count++;
    conn->port->polls_left = UCT_TCP_IDLE_POLLS;
}

void uct_tcp_conn_name_device(uct_tcp_conn_t *conn, const ucs_sockaddr_t *address)
{
    const uct_tcp_local_t *local = uct_tcp_md_find(conn->port->md, address);

    conn->super.device = local != NULL && local->name != NULL ? local->name : any_device;
}

static void mark_open(uct_tcp_conn_t *conn, const ucs_sockaddr_t *address)
{
    uct_tcp_conn_name_device(conn, address);
    conn->port->dial_count--;
    conn->port->open_count += !conn->is_self;
    conn->state = UCT_TCP_OPEN;
    conn->tx.is_blocked = false;
}

/* Ends a call that made a connection with the lock held. */
static ucs_status_t finish_start(uct_tcp_port_t *port, uct_tcp_conn_t *conn, ucs_status_t status,
                                 uint64_t peer_id, uct_conn_t **conn_p)
{
    if (status == UCS_OK) {
        begin(conn, peer_id);
        *conn_p = &conn->super;
    } else if (conn != NULL) {
        uct_tcp_link_close(conn, false);
        free(conn);
    }
    ucs_mutex_unlock(&port->setup.lock);
    return status;
}

/* Unpacks an address. It tells of a key, or a port with none would show the token to find out. */
static bool may_dial(const uct_tcp_port_t *port, const void *packed, size_t length,
                     uct_tcp_address_t *address)
{
    bool has_key = (port->address.host & UCT_TCP_HOST_HAS_KEY) != 0;

    if (!uct_tcp_address_unpack(port, packed, length, address)) {
        return false;
    }
    if (has_key != ((address->host & UCT_TCP_HOST_HAS_KEY) != 0)) {
        ucs_warn_limited("tcp: cannot connect to a worker that has %s, as this one has %s: give "
                         "both the same key in UCX_KEY_FILE",
                         has_key ? "no key" : "a key", has_key ? "one" : "none");
        return false;
    }
    return true;
}

ucs_status_t uct_tcp_connect(uct_port_t *tl_port, const void *packed, size_t length,
                             uct_conn_t **conn_p)
{
    uct_tcp_port_t *port = uct_tcp_port(tl_port);
    uct_tcp_address_t address;

    if (!may_dial(port, packed, length, &address)) {
        return UCS_ERR_UNREACHABLE;
    }
    uint16_t check = uct_tcp_token_check(address.token);
    *conn_p = uct_port_find(tl_port, address.id);

    ucs_mutex_lock(&port->setup.lock);
    uct_tcp_conn_t *conn =
        *conn_p != NULL ? uct_tcp_conn(*conn_p) : uct_tcp_link_find(port, address.id);
    if (conn != NULL ? conn->shared.check != check
                     : address.id == tl_port->id && address.token != tl_port->token) {
        ucs_warn_limited("tcp: an address has another token than the connected port of that id: "
                         "pass the address unchanged, and check who else can reach this worker");
        return finish_start(port, NULL, UCS_ERR_UNREACHABLE, 0, conn_p);
    }
    if (*conn_p != NULL) {
        ucs_mutex_unlock(&port->setup.lock);
        return UCS_OK;
    }
    if (conn != NULL) {
        return finish_start(port, conn, UCS_OK, address.id, conn_p);
    }
    if ((conn = uct_tcp_link_new(port, address.id)) != NULL) {
        conn->shared.check = check;
    }
    if (conn == NULL || address.id != tl_port->id) {
        ucs_status_t status =
            conn == NULL ? UCS_ERR_NO_MEMORY : uct_tcp_connector_start(conn, &address, NULL);
        return finish_start(port, conn, status, address.id, conn_p);
    }

    ucs_sockaddr_t own = uct_tcp_path_unpack(&port->address.paths[0]);
    finish_start(port, conn, UCS_OK, address.id, conn_p);
    conn->is_self = true;
    conn->shared.is_watched = true; /* For good: there is no socket to write to. */
    mark_open(conn, &own);
    return UCS_OK;
}

ucs_status_t uct_tcp_reconnect(uct_port_t *tl_port, const void *packed, size_t length,
                               const struct sockaddr_storage *last, uct_conn_t **conn_p)
{
    uct_tcp_port_t *port = uct_tcp_port(tl_port);
    uct_tcp_address_t address;

    if (!may_dial(port, packed, length, &address)) {
        return UCS_ERR_UNREACHABLE;
    }
    ucs_mutex_lock(&port->setup.lock);
    uct_tcp_conn_t *conn = uct_tcp_link_new(port, 0);
    ucs_status_t status =
        conn == NULL ? UCS_ERR_NO_MEMORY : uct_tcp_connector_start(conn, &address, last);
    return finish_start(port, conn, status, 0, conn_p);
}

ucs_status_t uct_tcp_dial(uct_port_t *tl_port, const ucs_sock_addr_t *remote,
                          const ucs_sock_addr_t *local_or_null, uct_conn_t **conn_p)
{
    uct_tcp_port_t *port = uct_tcp_port(tl_port);
    ucs_sockaddr_t to, from;

    if (!ucs_sockaddr_import(&to, remote->addr, remote->addrlen) ||
        (local_or_null != NULL &&
         !ucs_sockaddr_import(&from, local_or_null->addr, local_or_null->addrlen))) {
        return UCS_ERR_NO_DEVICE;
    }
    ucs_mutex_lock(&port->setup.lock);
    uct_tcp_conn_t *conn = uct_tcp_link_new(port, 0);
    ucs_status_t status =
        conn == NULL
            ? UCS_ERR_NO_MEMORY
            : uct_tcp_connector_start_client(conn, &to, local_or_null == NULL ? NULL : &from);
    return finish_start(port, conn, status, 0, conn_p);
}

ucs_status_t uct_tcp_conn_sockaddrs(uct_conn_t *tl_conn, struct sockaddr_storage *local,
                                    struct sockaddr_storage *remote)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);

    memset(local, 0, sizeof(*local));
    memset(remote, 0, sizeof(*remote));
    ucs_mutex_lock(&conn->port->setup.lock);
    memcpy(local, &conn->shared.local, sizeof(conn->shared.local));
    memcpy(remote, &conn->shared.remote, sizeof(conn->shared.remote));
    ucs_mutex_unlock(&conn->port->setup.lock);
    return local->ss_family == AF_UNSPEC ? UCS_ERR_NOT_CONNECTED : UCS_OK;
}

static ucs_status_t watch_rail(uct_tcp_conn_t *conn, unsigned rail, unsigned events)
{
    ucs_fd_t poller = conn->port->poller, fd = conn->rails[rail].fd;
    unsigned old = conn->rails[rail].events;
    ucs_status_t status = UCS_OK;

    if (events == old || fd == UCS_FD_NONE) {
        return UCS_OK;
    }
    /* A hang-up is reported unasked, so a socket that is not waited for must leave the poller. */
    if (events == 0) {
        ucs_poller_remove(poller, fd);
    } else {
        status = (old == 0 ? ucs_poller_add : ucs_poller_modify)(poller, fd, events, conn);
    }
    conn->rails[rail].events = status == UCS_OK ? events : old;
    return status;
}

ucs_status_t uct_tcp_conn_try_watch(uct_tcp_conn_t *conn)
{
    const uct_tcp_port_t *port = conn->port;
    bool is_direct = port->hot == conn && port->streak == UCT_TCP_STREAK;
    ucs_status_t status = UCS_OK;

    for (unsigned rail = 0; rail < port->max_rails && status == UCS_OK; rail++) {
        bool is_read = conn->rx.rail == rail && !is_direct;
        bool is_blocked = conn->tx.is_blocked && conn->tx.blocked_rail == rail;
        status = watch_rail(conn, rail,
                            (is_read ? UCS_POLL_READ : 0) | (is_blocked ? UCS_POLL_WRITE : 0));
    }
    return status;
}

void uct_tcp_conn_watch(uct_tcp_conn_t *conn)
{
    ucs_status_t status = uct_tcp_conn_try_watch(conn);

    if (status != UCS_OK) {
        uct_tcp_conn_fail(conn, status);
    }
}

void uct_tcp_conn_unwatch(uct_tcp_conn_t *conn)
{
    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        watch_rail(conn, rail, 0);
    }
    if (conn->is_pending) {
        ucs_list_del(&conn->pending);
        conn->is_pending = false;
    }
    if (conn->port->hot == conn) {
        conn->port->hot = NULL;
        conn->port->streak = 0;
    }
}

/* Lets go of everything but the connection's memory. May be repeated. */
static void release(uct_tcp_conn_t *conn, bool is_clean)
{
    uct_tcp_port_t *port = conn->port;

    uct_tcp_conn_unwatch(conn);
    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        conn->rails[rail].fd = UCS_FD_NONE;
        conn->rails[rail].ssl = NULL;
    }
    ucs_mutex_lock(&port->setup.lock);
    if (conn->super.abandoned && conn->shared.fds[0] != UCS_FD_NONE) {
        ucs_sock_reset_on_close(conn->shared.fds[0]);
    }
    uct_tcp_link_close(conn, is_clean);
    ucs_mutex_unlock(&port->setup.lock);

    uct_tcp_queue_drop(conn);
    if (conn->rx.block != NULL) {
        uct_tcp_block_put(port, conn->rx.block);
        conn->rx.block = NULL;
    }
    port->dial_count -= conn->state == UCT_TCP_DIALLING;
    port->open_count -= conn->state == UCT_TCP_OPEN && !conn->is_self;
    conn->state = UCT_TCP_FAILED;
}

void uct_tcp_conn_close(uct_conn_t *tl_conn)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);

    conn->send_status = UCS_ERR_CANCELED;
    release(conn, !tl_conn->abandoned);
    uct_conn_cleanup(tl_conn);
    uct_tcp_flush_abort(conn, UCS_ERR_CANCELED);
    free(conn);
}

/* A socket gives its error once. If the service thread got it, the owner sees only a reset. */
static ucs_status_t first_cause(uct_tcp_conn_t *conn, ucs_status_t status)
{
    if (status == UCS_ERR_CONNECTION_RESET) {
        ucs_mutex_lock(&conn->port->setup.lock);
        status = conn->shared.status != UCS_OK ? conn->shared.status : status;
        ucs_mutex_unlock(&conn->port->setup.lock);
    }
    return status;
}

void uct_tcp_conn_fail(uct_tcp_conn_t *conn, ucs_status_t status)
{
    ucs_fd_t fd = conn->rails[0].fd;

    conn->send_status = status = first_cause(conn, status);
    conn->super.peer_closed = fd != UCS_FD_NONE && ucs_sock_output(fd, 0).has_peer_closed;
    uct_tcp_flush_settle(conn);
    /* When the cause is only that another thread is exiting, the peer is still owed the queue. */
    release(conn, uct_tcp_is_exiting);
    uct_conn_sent(&conn->super, conn->tx.written);
    uct_tcp_flush_abort(conn, status);
    uct_conn_fail(&conn->super, status);
}

ucs_status_t uct_tcp_conn_explain(const uct_tcp_conn_t *conn, unsigned rail, ucs_status_t status)
{
    char name[UCS_SOCKADDR_STRING_LEN];

    if (status != UCS_ERR_CONNECTION_RESET && conn->send_status == UCS_OK &&
        !uct_tcp_ssl_explain(conn->rails[rail].ssl, &conn->shared.remote)) {
        ucs_sys_error("go on with the tcp connection to %s",
                      ucs_sockaddr_str(&conn->shared.remote.any, name, sizeof(name)));
    }
    return status;
}

void uct_tcp_conn_break(uct_tcp_conn_t *conn, ucs_status_t status)
{
    if (conn->send_status == UCS_OK) {
        conn->send_status = status = first_cause(conn, status);
        uct_tcp_queue_drop(conn);
        uct_tcp_conn_schedule(conn);
        /* The input is read to its end, so a peer that has lost only another rail must close too.
         */
        if (status == UCS_ERR_CONNECTION_RESET && conn->rails[0].fd != UCS_FD_NONE) {
            ucs_sock_shutdown(conn->rails[0].fd, false);
        }
    }
}

void uct_tcp_conn_want_rails(uct_tcp_conn_t *conn)
{
    uint64_t now = ucs_clock_ns();

    if (now < conn->rails_due_ns) {
        return;
    }
    conn->rails_due_ns = now + (2 * UCS_NS_PER_SEC << conn->rail_tries);
    conn->rail_tries += conn->rail_tries < RAIL_DOUBLINGS;
    ucs_mutex_lock(&conn->port->setup.lock);
    conn->may_add_rails = conn->shared.connector != NULL;
    if (conn->may_add_rails) {
        uct_tcp_connector_add_rails(conn->shared.connector);
    }
    ucs_mutex_unlock(&conn->port->setup.lock);
}

unsigned uct_tcp_conn_serve(uct_tcp_conn_t *conn)
{
    uint64_t written = conn->tx.written;
    unsigned count = 0;

    conn->tx.is_bursting = false;
    if (conn->tx.unannounced_rails != 0) {
        uct_tcp_announce_rails(conn);
    }
    uct_tcp_write(conn);
    uct_tcp_cork_serve(conn);
    if (conn->is_self || conn->send_status != UCS_OK || uct_tcp_has_input(conn)) {
        count += uct_tcp_receive(conn);
    }
    uct_tcp_conn_watch(conn);
    if (conn->state != UCT_TCP_OPEN) {
        return count + 1;
    }
    if (conn->super.first_waiter != NULL) {
        count += uct_conn_sent(&conn->super, conn->tx.written);
    }
    if (!ucs_list_is_empty(&conn->flush.waiting)) {
        count += uct_tcp_flush_serve(conn);
    }
    if (conn->tx.owes_writable && conn->send_status == UCS_OK && !conn->tx.is_blocked) {
        conn->tx.owes_writable = false;
        conn->super.port->upcalls->writable(&conn->super);
        count++;
    }
    if (conn->is_self ? conn->tx.written != conn->super.posted
                      : conn->tx.unannounced_rails != 0 && conn->send_status == UCS_OK &&
                            !conn->tx.is_blocked) {
        uct_tcp_conn_schedule(conn);
    }
    return count + (conn->tx.written != written);
}

/* Acts on a copy of the shared part, so that no upcall is made with the lock held. */
static void handle_event(uct_tcp_conn_t *conn, const uct_tcp_link_t *link)
{
    bool is_accepted = conn->state == UCT_TCP_UNREPORTED;

    if (is_accepted) {
        begin(conn, link->peer.key);
    }
    if (link->fds[0] == UCS_FD_NONE) {
        uct_tcp_conn_fail(conn, link->status);
        return;
    }
    if (conn->state == UCT_TCP_DIALLING) {
        mark_open(conn, &link->local);
        conn->may_add_rails = link->connector != NULL;
    }
    for (unsigned rail = 0; rail < UCT_TCP_RAILS_MAX; rail++) {
        if (conn->rails[rail].fd != link->fds[rail]) {
            conn->rails[rail].fd = link->fds[rail];
            conn->rails[rail].ssl = link->ssls[rail];
            conn->tx.unannounced_rails |= (1u << rail) & ~1u;
        }
    }
    if (is_accepted) {
        conn->super.acceptor = link->acceptor;
        conn->super.port->upcalls->accepted(&conn->super);
        conn->super.acceptor = NULL;
    }
    if (link->status != UCS_OK) {
        uct_tcp_conn_break(conn, link->status);
    }
    uct_tcp_conn_schedule(conn);
}

unsigned uct_tcp_take_events(uct_tcp_port_t *port)
{
    for (unsigned count = 0; count < EVENTS_PER_CALL; count++) {
        ucs_mutex_lock(&port->setup.lock);
        if (ucs_list_is_empty(&port->setup.events)) {
            atomic_store(&port->has_events, false);
            if (port->notifier != UCS_FD_NONE) {
                ucs_notifier_drain(port->notifier);
            }
            ucs_mutex_unlock(&port->setup.lock);
            return count;
        }
        uct_tcp_conn_t *conn =
            ucs_list_extract_head(&port->setup.events, uct_tcp_conn_t, shared.events);
        ucs_list_head_init(&conn->shared.events);
        uct_tcp_link_t link = conn->shared;
        conn->shared.acceptor = NULL;
        ucs_mutex_unlock(&port->setup.lock);
        handle_event(conn, &link);
    }
    return EVENTS_PER_CALL;
}
