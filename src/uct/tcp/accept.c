/* The side that listens: a port's own sockets, acceptors, and the answers to callers. */
#include <uct/tcp/tcp.h>

enum {
    ACCEPTS_PER_EVENT = 32,
    /* A handshake takes about this many times as long with a key. */
    KEY_SLOWDOWN = 8
};

/* How long a listener pauses when there is no room, and the least that a caller is given. */
#define PAUSE_NS (100 * UCS_NS_PER_MS)

typedef struct uct_tcp_listener {
    uct_tcp_waiting_t waiting;
    ucs_list_link_t link;
    uint64_t resume_ns;
    uct_acceptor_t acceptor; /* Its `port` is NULL in the port's own listeners. */
} uct_tcp_listener_t;

typedef struct uct_tcp_caller {
    uct_tcp_waiting_t waiting;
    ucs_list_link_t link;
    uct_acceptor_t *acceptor;
    ucs_sockaddr_t address;
    uint64_t since_ns;
} uct_tcp_caller_t;

static void caller_free(uct_tcp_port_t *port, uct_tcp_caller_t *caller)
{
    uct_tcp_waiting_close(port, &caller->waiting);
    ucs_list_del(&caller->link);
    port->setup.caller_count--;
    free(caller);
}

static uct_tcp_word_t refuse(const uct_tcp_caller_t *caller, const char *why)
{
    char name[UCS_SOCKADDR_STRING_LEN];

    ucs_warn_limited("tcp: closed the connection from %s, which %s",
                     ucs_sockaddr_str(&caller->address.any, name, sizeof(name)), why);
    return UCT_TCP_SAY_NO;
}

/* When both ports ask at once, the one with the lower id gets its way. */
static uct_tcp_word_t judge_main(uct_tcp_port_t *port, const uct_tcp_hello_t *hello,
                                 uct_tcp_conn_t **conn_p)
{
    uint64_t peer_id = hello->source;
    uct_tcp_conn_t *conn = uct_tcp_link_find(port, peer_id);

    if (conn == NULL) {
        conn = uct_tcp_link_new(port, peer_id);
    } else if (conn->shared.fds[0] != UCS_FD_NONE || conn->shared.connector == NULL ||
               conn->shared.check != hello->check ||
               (uct_tcp_connector_has_asked(conn->shared.connector) && port->super.id < peer_id)) {
        return UCT_TCP_SAY_LATER;
    } else {
        uct_tcp_connector_free(conn->shared.connector);
    }
    *conn_p = conn;
    return conn == NULL ? UCT_TCP_SAY_NO : UCT_TCP_SAY_YES;
}

/* What rails find a connection by, if it is not the main one between its ports. */
static uint64_t other_key(const uct_tcp_hello_t *hello)
{
    return ucs_hash_mix(hello->source + hello->session) | 1;
}

static uct_tcp_word_t judge_another(uct_tcp_port_t *port, const uct_tcp_hello_t *hello,
                                    uct_tcp_conn_t **conn_p)
{
    /* A caller that heard no answer asks again. Its first socket is left to end by itself. */
    *conn_p = uct_tcp_link_new(
        port, uct_tcp_link_find(port, other_key(hello)) == NULL ? other_key(hello) : 0);
    return *conn_p == NULL ? UCT_TCP_SAY_NO : UCT_TCP_SAY_YES;
}

static uct_tcp_word_t judge_rail(uct_tcp_port_t *port, const uct_tcp_hello_t *hello,
                                 uct_tcp_conn_t **conn_p)
{
    uct_tcp_conn_t *conn = uct_tcp_link_find(port, other_key(hello));

    conn = conn != NULL ? conn : uct_tcp_link_find(port, hello->source);
    if (conn == NULL || conn->shared.session != hello->session || hello->rail >= port->max_rails ||
        conn->shared.fds[0] == UCS_FD_NONE || conn->shared.fds[hello->rail] != UCS_FD_NONE) {
        return UCT_TCP_SAY_NO;
    }
    *conn_p = conn;
    return UCT_TCP_SAY_YES;
}

/* All have one key, so an outsider could lead a client back to its own listener (RFC 9257). */
static bool is_reflected(const uct_tcp_port_t *port, const uct_tcp_caller_t *caller)
{
    const uct_tcp_hello_t *hello = &caller->waiting.hello;

    return caller->waiting.ssl != NULL && hello->source == port->super.id &&
           hello->target != uct_tcp_port_number((const ucs_sockaddr_t *)&caller->acceptor->address);
}

/* Returns the answer, and stores the connection if the socket is to join one. */
static uct_tcp_word_t judge(uct_tcp_port_t *port, const uct_tcp_caller_t *caller,
                            uct_tcp_conn_t **conn_p)
{
    const uct_tcp_hello_t *hello = &caller->waiting.hello;

    if ((hello->word < UCT_TCP_ASK_PROBE || hello->word > UCT_TCP_ASK_CLIENT) &&
        hello->word != UCT_TCP_ASK_ANOTHER) {
        return refuse(caller, "sent a malformed handshake");
    }
    if (hello->word == UCT_TCP_ASK_CLIENT && caller->acceptor != NULL) {
        if (is_reflected(port, caller)) {
            return refuse(caller,
                          "is this worker's own, turned back on the way: check the network");
        }
        *conn_p = uct_tcp_link_new(port, 0);
        return *conn_p == NULL ? UCT_TCP_SAY_NO : UCT_TCP_SAY_YES;
    }
    /* Meant for somebody else, which is how trying a peer's addresses often ends. */
    if (hello->word == UCT_TCP_ASK_CLIENT || caller->acceptor != NULL ||
        hello->target != port->super.id) {
        return UCT_TCP_SAY_NO;
    }
    if (hello->word == UCT_TCP_ASK_PROBE) {
        return UCT_TCP_SAY_YES;
    }
    if (hello->token != port->super.token || hello->source == 0 ||
        hello->source == port->super.id) {
        return refuse(caller, "gave a wrong token: it must connect with this worker's address");
    }
    if (hello->word == UCT_TCP_ASK_ANOTHER) {
        return judge_another(port, hello, conn_p);
    }
    return hello->word == UCT_TCP_ASK_MAIN ? judge_main(port, hello, conn_p)
                                           : judge_rail(port, hello, conn_p);
}

static void on_caller(uct_tcp_port_t *port, uct_tcp_waiting_t *waiting)
{
    uct_tcp_caller_t *caller = (uct_tcp_caller_t *)waiting;
    const uct_tcp_hello_t *hello = &waiting->hello;
    uct_tcp_conn_t *conn = NULL;
    uct_tcp_word_t answer = UCT_TCP_SAY_NO;

    ucs_status_t status = uct_tcp_hello_receive(waiting, &caller->address);
    if (status == UCS_INPROGRESS) {
        return;
    }
    if (status == UCS_OK) {
        answer = judge(port, caller, &conn);
    } else if (status != UCS_ERR_INVALID_PARAM && waiting->received != 0) {
        refuse(caller, "left in the middle of its handshake");
    }

    /* Even a stranger is answered, so that another release can tell its user what is wrong. */
    uint64_t id = answer == UCT_TCP_SAY_NO ? 0 : port->super.id;
    status = uct_tcp_hello_send(port, waiting, (uct_tcp_hello_t){.word = answer, .source = id});
    if (conn != NULL && status != UCS_OK) {
        /* Then the caller tries again, and the owner's first read fails. */
        ucs_sock_shutdown(waiting->fd, true);
    }
    if (conn != NULL) {
        conn->shared.session = hello->session;
        conn->shared.check = hello->word == UCT_TCP_ASK_MAIN ? hello->check : conn->shared.check;
        conn->shared.acceptor = caller->acceptor;
        uct_tcp_link_attach(conn, hello->word == UCT_TCP_ASK_RAIL ? hello->rail : 0, waiting,
                            &caller->address);
    }
    if (conn != NULL || answer != UCT_TCP_SAY_YES || status != UCS_OK) {
        caller_free(port, caller);
    }
}

/* Frees the callers that have had this long, and returns whether there were any. */
static bool expire_callers(uct_tcp_port_t *port, uint64_t now, uint64_t age_ns, unsigned most)
{
    uct_tcp_caller_t *caller, *next;
    unsigned count = 0;

    ucs_list_for_each_safe (caller, next, &port->setup.callers, link) {
        if (count == most || now < caller->since_ns + age_ns) {
            uct_tcp_setup_wake_at(port, caller->since_ns + port->md->timeout_ns);
            break;
        }
        refuse(caller, "did not finish its handshake in time: if it is a peer, raise "
                       "UCX_TCP_CONNECT_TIMEOUT or UCX_TCP_MAX_HANDSHAKES");
        caller_free(port, caller);
        count++;
    }
    return count > 0;
}

/* Logs a lack of descriptors or memory, which lasts, only once a minute. */
static void complain(uct_tcp_port_t *port, uint64_t now)
{
    if (now >= port->setup.quiet_until_ns) {
        port->setup.quiet_until_ns = now + 60 * UCS_NS_PER_SEC;
        ucs_sys_error("accept a tcp connection");
    }
}

static ucs_status_t accept_one(uct_tcp_port_t *port, uct_tcp_listener_t *listener, uint64_t now)
{
    uct_tcp_caller_t *caller = calloc(1, sizeof(*caller));
    ucs_fd_t fd = UCS_FD_NONE;
    ucs_status_t status = caller == NULL
                              ? UCS_ERR_NO_MEMORY
                              : ucs_sock_accept(listener->waiting.fd, &fd, &caller->address);

    if (status == UCS_OK) {
        caller->waiting = (uct_tcp_waiting_t){.ready = on_caller, .fd = fd};
        status = uct_tcp_hello_begin(port, &caller->waiting, false);
    }
    if (status == UCS_OK) {
        status = ucs_poller_add(port->setup.poller, fd, UCS_POLL_READ, caller);
    } else if (status != UCS_ERR_NO_PROGRESS) {
        complain(port, now);
    }
    if (status != UCS_OK) {
        if (caller != NULL) {
            uct_tcp_ssl_close(&caller->waiting.ssl);
        }
        ucs_fd_close(fd);
        free(caller);
        return status;
    }
    caller->acceptor = listener->acceptor.port == NULL ? NULL : &listener->acceptor;
    caller->since_ns = now;
    ucs_list_add_tail(&port->setup.callers, &caller->link);
    port->setup.caller_count++;
    uct_tcp_setup_wake_at(port, now + port->md->timeout_ns);
    on_caller(port, &caller->waiting);
    return UCS_OK;
}

static void listener_pause(uct_tcp_port_t *port, uct_tcp_listener_t *listener, uint64_t now)
{
    listener->resume_ns = now + PAUSE_NS;
    uct_tcp_setup_wake_at(port, listener->resume_ns);
}

static void listener_resume(uct_tcp_port_t *port, uct_tcp_listener_t *listener, uint64_t now)
{
    listener->resume_ns = UCT_TCP_NEVER;
    if (ucs_poller_modify(port->setup.poller, listener->waiting.fd, UCS_POLL_READ | UCS_POLL_ONCE,
                          listener) != UCS_OK) {
        listener_pause(port, listener, now);
    }
}

static void on_listener(uct_tcp_port_t *port, uct_tcp_waiting_t *waiting)
{
    uct_tcp_listener_t *listener = (uct_tcp_listener_t *)waiting;
    uct_tcp_setup_t *setup = &port->setup;
    unsigned slowdown = port->md->super.ssl_key == NULL ? 1 : KEY_SLOWDOWN;
    uint64_t now = ucs_clock_ns();

    /* The oldest caller makes way, or idle ones could lock peers out. A peer would call again. */
    bool is_full = setup->caller_count >= port->md->config->max_handshakes;
    ucs_status_t status = !is_full || expire_callers(port, now, PAUSE_NS * slowdown, 1)
                              ? UCS_OK
                              : UCS_ERR_NO_RESOURCE;

    for (unsigned i = 0; i < ACCEPTS_PER_EVENT / slowdown && status == UCS_OK &&
                         setup->caller_count < port->md->config->max_handshakes;
         i++) {
        status = accept_one(port, listener, now);
    }
    if (status == UCS_OK || status == UCS_ERR_NO_PROGRESS) {
        listener_resume(port, listener, now);
    } else {
        listener_pause(port, listener, now);
    }
}

void uct_tcp_accept_tick(uct_tcp_port_t *port, uint64_t now)
{
    uct_tcp_listener_t *listener;

    expire_callers(port, now, port->md->timeout_ns, port->setup.caller_count);
    ucs_list_for_each (listener, &port->setup.listeners, link) {
        if (now >= listener->resume_ns) {
            listener_resume(port, listener, now);
        }
        uct_tcp_setup_wake_at(port, listener->resume_ns);
    }
}

/* Logs, unless it answers UCS_ERR_BUSY, UCS_ERR_INVALID_ADDR or UCS_ERR_UNSUPPORTED. */
static ucs_status_t listener_open(uct_tcp_port_t *port, const ucs_sockaddr_t *address, int backlog,
                                  ucs_sockaddr_t *bound, uct_tcp_listener_t **listener_p)
{
    uct_tcp_listener_t *listener = calloc(1, sizeof(*listener));
    ucs_fd_t fd = UCS_FD_NONE;
    char name[UCS_SOCKADDR_STRING_LEN];

    ucs_sockaddr_str(&address->any, name, sizeof(name));
    ucs_status_t status = listener == NULL
                              ? UCS_ERR_NO_MEMORY
                              : ucs_sock_open(address->any.sa_family, port->md->send_buffer,
                                              port->md->receive_buffer, &fd);
    if (status == UCS_OK) {
        status = ucs_sock_bind(fd, address);
    }
    if (status == UCS_OK) {
        status = ucs_sock_listen(fd, backlog);
    }
    if (status == UCS_OK) {
        status = ucs_sock_local(fd, bound);
    }
    if (status == UCS_OK) {
        *listener = (uct_tcp_listener_t){.waiting = {.ready = on_listener, .fd = fd},
                                         .resume_ns = UCT_TCP_NEVER};
        status = ucs_poller_add(port->setup.poller, fd, UCS_POLL_READ | UCS_POLL_ONCE, listener);
    } else if (status != UCS_ERR_BUSY && status != UCS_ERR_INVALID_ADDR &&
               status != UCS_ERR_UNSUPPORTED) {
        ucs_sys_error("listen on %s", name);
    }
    if (status != UCS_OK) {
        ucs_fd_close(fd);
        free(listener);
        return status;
    }
    ucs_list_add_tail(&port->setup.listeners, &listener->link);
    *listener_p = listener;
    return UCS_OK;
}

static void listener_free(uct_tcp_port_t *port, uct_tcp_listener_t *listener)
{
    uct_tcp_waiting_close(port, &listener->waiting);
    ucs_list_del(&listener->link);
    free(listener);
}

/* Starts at a random port, so that the workers of a host do not all try the same ones. */
static ucs_status_t listen_in_range(uct_tcp_port_t *port, const uct_tcp_local_t *local)
{
    ucs_range_spec_t range = port->md->ports;
    unsigned size = range.last - range.first + 1;
    ucs_sockaddr_t address = local->address, bound;
    uct_tcp_listener_t *listener;

    for (unsigned i = 0; i < size; i++) {
        uint16_t number = htons((uint16_t)(range.first + (port->super.id % size + i) % size));
        *(address.any.sa_family == AF_INET ? &address.v4.sin_port : &address.v6.sin6_port) = number;

        ucs_status_t status = listener_open(port, &address, INT_MAX, &bound, &listener);
        if (status == UCS_OK) {
            port->address.paths[port->address.count++] = uct_tcp_path_pack(local, &bound);
        }
        if (status != UCS_ERR_BUSY) {
            return status;
        }
    }
    if (range.first == 0) {
        ucs_error("tcp: no port is free on %s: widen the system's range of local ports "
                  "(net.ipv4.ip_local_port_range)",
                  local->name);
    } else {
        ucs_error("tcp: every port in UCX_TCP_PORT_RANGE=%u-%u is in use on %s: widen the range",
                  range.first, range.last, local->name);
    }
    return UCS_ERR_BUSY;
}

/* A socket for each address, so that an interface that was not selected has no open port. */
ucs_status_t uct_tcp_accept_open(uct_tcp_port_t *port)
{
    const uct_tcp_md_t *md = port->md;

    for (const uct_tcp_local_t *local = md->locals; local < md->locals + md->count; local++) {
        ucs_status_t status = local->is_advertised ? listen_in_range(port, local) : UCS_OK;
        /* An address may have gone since it was listed, or still be on probation. */
        if (status != UCS_OK && status != UCS_ERR_INVALID_ADDR && status != UCS_ERR_UNSUPPORTED) {
            return status;
        }
    }
    if (port->address.count == 0) {
        ucs_error("tcp: no selected interface has an address that is ready: check them with "
                  "'ip address', or change UCX_NET_DEVICES");
        return UCS_ERR_NO_DEVICE;
    }
    return UCS_OK;
}

static void drop_callers(uct_tcp_port_t *port, const uct_acceptor_t *acceptor)
{
    uct_tcp_caller_t *caller, *next;

    ucs_list_for_each_safe (caller, next, &port->setup.callers, link) {
        if (caller->acceptor == acceptor) {
            caller_free(port, caller);
        }
    }
}

void uct_tcp_accept_close(uct_tcp_port_t *port)
{
    uct_tcp_listener_t *listener, *next;

    drop_callers(port, NULL);
    ucs_list_for_each_safe (listener, next, &port->setup.listeners, link) {
        listener_free(port, listener);
    }
}

ucs_status_t uct_tcp_listen(uct_port_t *tl_port, const ucs_sock_addr_t *address,
                            uct_acceptor_t **acceptor_p)
{
    uct_tcp_port_t *port = uct_tcp_port(tl_port);
    ucs_sockaddr_t wanted, bound;
    uct_tcp_listener_t *listener;
    char name[UCS_SOCKADDR_STRING_LEN];

    if (!ucs_sockaddr_import(&wanted, address->addr, address->addrlen)) {
        return UCS_ERR_NO_DEVICE;
    }
    ucs_mutex_lock(&port->setup.lock);
    ucs_status_t status = listener_open(port, &wanted, port->md->backlog, &bound, &listener);
    if (status == UCS_OK) {
        listener->acceptor.port = tl_port;
        memcpy(&listener->acceptor.address, &bound, sizeof(bound));
        *acceptor_p = &listener->acceptor;
    }
    ucs_mutex_unlock(&port->setup.lock);

    if (status == UCS_ERR_BUSY) {
        ucs_error("cannot listen on %s: the address is in use; choose another port",
                  ucs_sockaddr_str(&wanted.any, name, sizeof(name)));
    }
    return status == UCS_ERR_INVALID_ADDR || status == UCS_ERR_UNSUPPORTED ? UCS_ERR_NO_DEVICE
                                                                           : status;
}

void uct_tcp_acceptor_close(uct_acceptor_t *acceptor)
{
    uct_tcp_port_t *port = uct_tcp_port(acceptor->port);
    uct_tcp_conn_t *conn, *next;

    ucs_mutex_lock(&port->setup.lock);
    drop_callers(port, acceptor);
    ucs_list_for_each_safe (conn, next, &port->setup.events, shared.events) {
        if (conn->shared.acceptor == acceptor) {
            uct_tcp_link_close(conn, false);
            free(conn);
        }
    }
    listener_free(port, ucs_container_of(acceptor, uct_tcp_listener_t, acceptor));
    ucs_mutex_unlock(&port->setup.lock);
}
