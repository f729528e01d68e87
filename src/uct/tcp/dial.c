/*
 * The side that dials. A connector tries all of a peer's addresses side by side, and asks for the
 * connection on the best one where the right port answers. Run again, it finds more rails.
 *
 * A full backlog drops callers in silence, and the system repeats their packets after the same
 * doubling pauses, so that they come back together and most are dropped again. So an attempt that
 * has had no answer starts afresh, after a pause of random length.
 */
#include <uct/tcp/tcp.h>

enum {
    BACKOFF_STEPS = 8,
    /* An attempt starts afresh after a second and a random part, which grows to this many. */
    REDIAL_SPREAD_MAX_S = 4
};

/* How long a path that has answered waits for a faster one. */
#define GRACE_NS (50 * UCS_NS_PER_MS)
/* How long the other paths have to answer, once one has said that the peer is gone. */
#define DOUBT_NS (250 * UCS_NS_PER_MS)

typedef enum uct_tcp_stage {
    UCT_TCP_STAGE_OVER,
    UCT_TCP_STAGE_BACKOFF,
    UCT_TCP_STAGE_CONNECTING,
    /* These two have no deadline: the peer's host has answered, and the peer may only be slow. */
    UCT_TCP_STAGE_PROBING,
    UCT_TCP_STAGE_ASKING,
    UCT_TCP_STAGE_READY
} uct_tcp_stage_t;

typedef struct uct_tcp_attempt {
    uct_tcp_waiting_t waiting;
    uct_tcp_connector_t *connector;
    uct_tcp_stage_t stage;
    uint64_t due_ns;     /* When backing off or the grace ends, or to look for an answer. */
    uint64_t give_up_ns; /* While connecting. */
    unsigned retries, hang_ups, redials;
    ucs_sockaddr_t remote;
    uint32_t speed; /* Of the slower end, once the local one is known. */
    uint8_t device, local_device;
    bool is_rail; /* It has become one. */
} uct_tcp_attempt_t;

struct uct_tcp_connector {
    ucs_list_link_t link; /* Points to itself while it is not running. */
    uct_tcp_conn_t *conn;
    uct_tcp_word_t word;
    uint64_t id, token;
    ucs_sockaddr_t local; /* To bind to, or AF_UNSPEC. */
    ucs_sockaddr_t last;  /* Where the peer was last reached, or AF_UNSPEC. */
    ucs_status_t status;  /* What to fail with. */
    bool lacks_ports;
    unsigned rails;
    unsigned count;
    uct_tcp_attempt_t attempts[];
};

static void attempt_enter(uct_tcp_attempt_t *attempt, uct_tcp_stage_t stage, uint64_t delay_ns)
{
    uct_tcp_port_t *port = attempt->connector->conn->port;

    if (stage == UCT_TCP_STAGE_OVER || stage == UCT_TCP_STAGE_BACKOFF) {
        uct_tcp_waiting_close(port, &attempt->waiting);
    }
    attempt->stage = stage;
    attempt->due_ns = delay_ns == 0 ? UCT_TCP_NEVER : ucs_clock_ns() + delay_ns;
    uct_tcp_setup_wake_at(port, attempt->due_ns);
}

static void attempt_back_off(uct_tcp_attempt_t *attempt)
{
    attempt->retries += attempt->retries < BACKOFF_STEPS;
    attempt_enter(attempt, UCT_TCP_STAGE_BACKOFF, UCS_NS_PER_MS << attempt->retries);
}

/* How long to wait for the peer's host before starting afresh. */
static uint64_t attempt_patience(const uct_tcp_attempt_t *attempt)
{
    uint64_t spread = ucs_min(attempt->redials + 1, (unsigned)REDIAL_SPREAD_MAX_S) * UCS_NS_PER_SEC;
    uint64_t seed = ucs_clock_ns() ^ attempt->connector->conn->port->super.id;

    return UCS_NS_PER_SEC + (seed * UINT64_C(0x9e3779b97f4a7c15) >> 16) % spread;
}

/* A firewall on one link can refuse too, so the others still have a moment. */
static void suspect_gone(uct_tcp_connector_t *connector)
{
    uint64_t until_ns = ucs_clock_ns() + DOUBT_NS;

    connector->status = UCS_ERR_NOT_CONNECTED;
    for (uct_tcp_attempt_t *attempt = connector->attempts;
         attempt < connector->attempts + connector->count; attempt++) {
        if (attempt->stage == UCT_TCP_STAGE_CONNECTING) {
            attempt->give_up_ns = attempt->due_ns = until_ns;
            uct_tcp_setup_wake_at(connector->conn->port, until_ns);
        }
    }
}

static void attempt_fail(uct_tcp_attempt_t *attempt, ucs_status_t status)
{
    char name[UCS_SOCKADDR_STRING_LEN];

    /* A peer with a full backlog can hang up. */
    if (status == UCS_ERR_CONNECTION_RESET &&
        ++attempt->hang_ups < attempt->connector->conn->port->md->config->max_hang_ups) {
        attempt_back_off(attempt);
        return;
    }
    ucs_sockaddr_str(&attempt->remote.any, name, sizeof(name));
    if (status == UCS_ERR_CONNECTION_RESET) {
        ucs_warn_limited("tcp: %s hung up on each of %u handshakes: check that it runs Weft", name,
                         attempt->hang_ups);
    } else {
        ucs_diag("tcp: no connection by %s: %s", name, ucs_status_string(status));
    }
    if (attempt->connector->word == UCT_TCP_ASK_CLIENT && status != UCS_ERR_ENDPOINT_TIMEOUT) {
        attempt->connector->status = UCS_ERR_NOT_CONNECTED;
    }
    /* Somebody has answered, but not with a yes, so it is not worth another try for a rail. */
    if (status == UCS_ERR_REJECTED || status == UCS_ERR_INVALID_PARAM ||
        status == UCS_ERR_CONNECTION_RESET) {
        attempt->speed = 0;
    }
    attempt_enter(attempt, UCT_TCP_STAGE_OVER, 0);
    if (attempt->connector->word == UCT_TCP_ASK_ANOTHER &&
        (status == UCS_ERR_NOT_CONNECTED || status == UCS_ERR_REJECTED) &&
        (attempt->connector->last.any.sa_family == AF_UNSPEC ||
         ucs_sockaddr_is_loopback(&attempt->connector->last) ||
         ucs_sockaddr_same_ip(&attempt->connector->last, &attempt->remote))) {
        suspect_gone(attempt->connector);
    }
}

/* What a client's hello has in place of a target. */
static uint64_t dialled_here(const uct_tcp_conn_t *conn)
{
    const uct_tcp_link_t *link = &conn->shared;
    /* Dialling the wildcard address leads to loopback. */
    bool is_here = ucs_sockaddr_is_loopback(&link->local) ||
                   ucs_sockaddr_same_ip(&link->local, &link->remote) ||
                   uct_tcp_md_find(conn->port->md, &link->remote) != NULL;

    return is_here ? uct_tcp_port_number(&link->remote) : 0;
}

static void attempt_ask(uct_tcp_attempt_t *attempt, uct_tcp_word_t word)
{
    const uct_tcp_connector_t *connector = attempt->connector;
    const uct_tcp_port_t *port = connector->conn->port;
    bool is_probe = word == UCT_TCP_ASK_PROBE;
    uint64_t own_token = word == UCT_TCP_ASK_MAIN ? port->super.token : 0;
    uct_tcp_hello_t hello = {.word = word,
                             .rail = (uint8_t)connector->rails,
                             .source = port->super.id,
                             .target = word == UCT_TCP_ASK_CLIENT ? dialled_here(connector->conn)
                                                                  : connector->id,
                             .token = is_probe ? 0 : connector->token,
                             .session = connector->conn->shared.session,
                             .check = uct_tcp_token_check(own_token)};

    ucs_status_t status = uct_tcp_hello_send(port, &attempt->waiting, hello);
    if (status != UCS_OK) {
        attempt_fail(attempt, status);
        return;
    }
    /* Any other request may have been granted already, and dropping it would look like a death. */
    bool may_drop = is_probe || word == UCT_TCP_ASK_CLIENT;
    attempt_enter(attempt, is_probe ? UCT_TCP_STAGE_PROBING : UCT_TCP_STAGE_ASKING,
                  may_drop ? attempt_patience(attempt) : 0);
}

static uct_tcp_attempt_t *find_best(const uct_tcp_connector_t *connector, uct_tcp_stage_t stage)
{
    const uct_tcp_attempt_t *best = NULL;

    for (unsigned i = 0; i < connector->count; i++) {
        const uct_tcp_attempt_t *attempt = &connector->attempts[i];
        if (attempt->stage == stage && (best == NULL || attempt->speed > best->speed)) {
            best = attempt;
        }
    }
    return (uct_tcp_attempt_t *)best;
}

static bool is_running(const uct_tcp_connector_t *connector)
{
    for (unsigned i = 0; i < connector->count; i++) {
        if (connector->attempts[i].stage != UCT_TCP_STAGE_OVER) {
            return true;
        }
    }
    return false;
}

/* Takes the local end into account. Returns false if the route leaves by an excluded interface. */
static bool attempt_locate(uct_tcp_attempt_t *attempt)
{
    uct_tcp_conn_t *conn = attempt->connector->conn;
    ucs_sockaddr_t address;

    if (ucs_sock_local(attempt->waiting.fd, &address) != UCS_OK) {
        return true;
    }
    if (attempt->connector->word == UCT_TCP_ASK_CLIENT) {
        conn->shared.local = address;
        return true;
    }
    const uct_tcp_local_t *local = uct_tcp_md_find(conn->port->md, &address);
    if (local != NULL && local->name != NULL) {
        attempt->speed = ucs_min(attempt->speed, local->speed);
        attempt->local_device = local->device;
    }
    return local == NULL || local->name != NULL;
}

/* Returns an error, logged, only if this host lacks something and no other attempt is under way. */
static ucs_status_t attempt_start(uct_tcp_attempt_t *attempt)
{
    uct_tcp_connector_t *connector = attempt->connector;
    uct_tcp_port_t *port = connector->conn->port;
    char name[UCS_SOCKADDR_STRING_LEN];
    ucs_fd_t fd = UCS_FD_NONE;

    uint64_t now = ucs_clock_ns();
    if (attempt->stage != UCT_TCP_STAGE_CONNECTING) {
        attempt->give_up_ns = now + port->md->connect_ns;
    }
    attempt->stage = UCT_TCP_STAGE_OVER;
    attempt->due_ns = UCT_TCP_NEVER;
    ucs_sockaddr_str(&attempt->remote.any, name, sizeof(name));
    ucs_status_t status = ucs_sock_open(attempt->remote.any.sa_family, port->md->send_buffer,
                                        port->md->receive_buffer, &fd);
    if (status == UCS_ERR_UNSUPPORTED || (status != UCS_OK && connector->rails > 0)) {
        return UCS_OK;
    }
    if (status != UCS_OK && is_running(connector)) {
        attempt_back_off(attempt);
        return UCS_OK;
    }
    if (status != UCS_OK) {
        return ucs_sys_error("open a socket to %s", name);
    }
    if (connector->local.any.sa_family != AF_UNSPEC) {
        status = ucs_sock_bind(fd, &connector->local);
    }
    if (status != UCS_OK) {
        ucs_sys_error("bind the local address of the connection to %s", name);
        ucs_fd_close(fd);
        return status;
    }

    ucs_status_t outcome = ucs_sock_connect(fd, &attempt->remote);
    if (outcome == UCS_OK) {
        status = ucs_poller_add(port->setup.poller, fd, UCS_POLL_WRITE, attempt);
    }
    if (outcome != UCS_OK || status != UCS_OK) {
        ucs_fd_close(fd);
        /* With IPv6 the same answer usually means that this host has no address to send from. */
        connector->lacks_ports |=
            outcome == UCS_ERR_EXCEEDS_LIMIT && (attempt->remote.any.sa_family == AF_INET ||
                                                 ucs_sockaddr_is_loopback(&attempt->remote));
        attempt_fail(attempt, outcome == UCS_OK ? status : outcome);
        return status;
    }
    attempt->waiting.fd = fd;
    if (attempt_locate(attempt)) {
        uint64_t left_ns = attempt->give_up_ns > now ? attempt->give_up_ns - now : 1;
        uint64_t patience_ns = attempt_patience(attempt);
        attempt_enter(attempt, UCT_TCP_STAGE_CONNECTING, ucs_min(patience_ns, left_ns));
    } else {
        ucs_diag("tcp: the route to %s leaves by an interface that UCX_NET_DEVICES excludes", name);
        attempt_enter(attempt, UCT_TCP_STAGE_OVER, 0);
    }
    return UCS_OK;
}

static void connector_stop(uct_tcp_connector_t *connector)
{
    for (unsigned i = 0; i < connector->count; i++) {
        attempt_enter(&connector->attempts[i], UCT_TCP_STAGE_OVER, 0);
    }
    ucs_list_del(&connector->link);
    ucs_list_head_init(&connector->link);
}

void uct_tcp_connector_free(uct_tcp_connector_t *connector)
{
    connector_stop(connector);
    connector->conn->shared.connector = NULL;
    free(connector);
}

/* Stripes are dealt out evenly, so a rail much slower than the others would delay them. */
static bool would_add_speed(const uct_tcp_attempt_t *attempt, bool is_located)
{
    const uct_tcp_connector_t *connector = attempt->connector;

    for (const uct_tcp_attempt_t *rail = connector->attempts;
         rail < connector->attempts + connector->count; rail++) {
        if (rail->is_rail &&
            (attempt->device == rail->device || attempt->speed <= rail->speed / 2 ||
             (is_located && attempt->local_device == rail->local_device))) {
            return false;
        }
    }
    return true;
}

static ucs_status_t connector_verdict(const uct_tcp_connector_t *connector)
{
    if (!connector->lacks_ports || connector->rails > 0) {
        return connector->status;
    }
    ucs_error("tcp: no local port is left to connect from: close some connections, or widen the "
              "system's range (net.ipv4.ip_local_port_range)");
    return UCS_ERR_EXCEEDS_LIMIT;
}

/* Failing to add a rail is no failure of the connection, and its link may come back. */
static void connector_fail(uct_tcp_connector_t *connector, ucs_status_t status)
{
    if (connector->rails == 0) {
        uct_tcp_link_fail(connector->conn, status);
        uct_tcp_connector_free(connector);
    } else {
        connector_stop(connector);
    }
}

static bool is_outranked(const uct_tcp_attempt_t *ready)
{
    const uct_tcp_attempt_t *connecting = find_best(ready->connector, UCT_TCP_STAGE_CONNECTING);
    const uct_tcp_attempt_t *probing = find_best(ready->connector, UCT_TCP_STAGE_PROBING);

    return ready->due_ns != UCT_TCP_NEVER &&
           ((connecting != NULL && connecting->speed > ready->speed) ||
            (probing != NULL && probing->speed > ready->speed));
}

/* Decides what comes next after any attempt has changed. It may free the connector. */
static void connector_review(uct_tcp_connector_t *connector)
{
    while (!uct_tcp_connector_has_asked(connector)) {
        uct_tcp_attempt_t *best = find_best(connector, UCT_TCP_STAGE_READY);
        if (best == NULL || is_outranked(best)) {
            break;
        }
        if (would_add_speed(best, true)) {
            attempt_ask(best, connector->word);
        } else {
            attempt_enter(best, UCT_TCP_STAGE_OVER, 0);
        }
    }
    if (!is_running(connector)) {
        connector_fail(connector, connector_verdict(connector));
    }
}

static void attempt_win(uct_tcp_attempt_t *attempt)
{
    uct_tcp_connector_t *connector = attempt->connector;
    uct_tcp_conn_t *conn = connector->conn;

    uct_tcp_link_attach(conn, connector->rails++, &attempt->waiting, &attempt->remote);
    attempt->is_rail = true;
    attempt_enter(attempt, UCT_TCP_STAGE_OVER, 0);

    bool has_more = false;
    for (unsigned i = 0; i < connector->count; i++) {
        has_more |= would_add_speed(&connector->attempts[i], false);
    }
    if (!has_more || connector->rails == conn->port->max_rails || conn->shared.is_local) {
        uct_tcp_connector_free(connector);
    } else if (connector->rails == 1) {
        connector_stop(connector);
    } else {
        connector_review(connector);
    }
}

static void attempt_connected(uct_tcp_attempt_t *attempt)
{
    const uct_tcp_connector_t *connector = attempt->connector;
    const uct_tcp_port_t *port = connector->conn->port;

    ucs_status_t status =
        ucs_poller_modify(port->setup.poller, attempt->waiting.fd, UCS_POLL_READ, attempt);
    if (status == UCS_OK) {
        status = uct_tcp_hello_begin(port, &attempt->waiting, true);
    }
    if (status != UCS_OK) {
        attempt_fail(attempt, status);
        return;
    }
    /* The answer has no deadline, so only the system can notice that the peer's host has gone. */
    if (port->keepalive.count != 0 && !ucs_sockaddr_is_loopback(&attempt->remote)) {
        ucs_sock_keep_alive(attempt->waiting.fd, &port->keepalive);
    }
    /* Where the backlog has been full, a probe shows first that this socket got into it. */
    bool is_sure =
        connector->word == UCT_TCP_ASK_CLIENT || (connector->count == 1 && attempt->redials == 0);
    attempt_ask(attempt, is_sure ? connector->word : UCT_TCP_ASK_PROBE);
}

static void on_attempt(UCS_V_UNUSED uct_tcp_port_t *port, uct_tcp_waiting_t *waiting)
{
    uct_tcp_attempt_t *attempt = (uct_tcp_attempt_t *)waiting;
    uct_tcp_connector_t *connector = attempt->connector;
    const uct_tcp_hello_t *hello = &waiting->hello;

    if (attempt->stage == UCT_TCP_STAGE_CONNECTING) {
        attempt_connected(attempt);
        connector_review(connector);
        return;
    }
    ucs_status_t status = uct_tcp_hello_receive(waiting, &attempt->remote);
    if (status == UCS_INPROGRESS) {
        /* The socket is past the backlog, so a hello that is in flight is no reason to redial. */
        if (attempt->stage != UCT_TCP_STAGE_READY) {
            attempt->due_ns = UCT_TCP_NEVER;
        }
        return;
    }
    bool is_peer = connector->word == UCT_TCP_ASK_CLIENT || hello->source == connector->id;
    if (status != UCS_OK) {
        attempt_fail(attempt, status);
    } else if (is_peer && hello->word == UCT_TCP_SAY_LATER) {
        attempt_back_off(attempt);
    } else if (!is_peer || hello->word != UCT_TCP_SAY_YES ||
               attempt->stage == UCT_TCP_STAGE_READY) {
        attempt_fail(attempt, UCS_ERR_REJECTED);
    } else if (attempt->stage == UCT_TCP_STAGE_PROBING) {
        attempt_enter(attempt, UCT_TCP_STAGE_READY, GRACE_NS);
    } else {
        attempt_win(attempt);
        return;
    }
    connector_review(connector);
}

static bool is_unanswered(const uct_tcp_attempt_t *attempt)
{
    return attempt->stage == UCT_TCP_STAGE_CONNECTING ||
           (attempt->stage != UCT_TCP_STAGE_READY &&
            ucs_sock_output(attempt->waiting.fd, sizeof(uct_tcp_hello_t)).unacked != 0);
}

static ucs_status_t attempt_tick(uct_tcp_attempt_t *attempt, uint64_t now)
{
    if (now < attempt->due_ns) {
        uct_tcp_setup_wake_at(attempt->connector->conn->port, attempt->due_ns);
    } else if (attempt->stage == UCT_TCP_STAGE_BACKOFF) {
        return attempt_start(attempt);
    } else if (attempt->stage == UCT_TCP_STAGE_CONNECTING && now >= attempt->give_up_ns) {
        attempt_fail(attempt, UCS_ERR_ENDPOINT_TIMEOUT);
    } else if (is_unanswered(attempt)) {
        attempt->redials++;
        uct_tcp_waiting_close(attempt->connector->conn->port, &attempt->waiting);
        return attempt_start(attempt);
    } else {
        attempt->due_ns = UCT_TCP_NEVER;
    }
    return UCS_OK;
}

void uct_tcp_connector_tick(uct_tcp_port_t *port, uint64_t now)
{
    uct_tcp_connector_t *connector, *next;

    ucs_list_for_each_safe (connector, next, &port->setup.connectors, link) {
        ucs_status_t status = UCS_OK;
        for (unsigned i = 0; i < connector->count && status == UCS_OK; i++) {
            status = attempt_tick(&connector->attempts[i], now);
        }
        if (status == UCS_OK) {
            connector_review(connector);
        } else {
            connector_fail(connector, status);
        }
    }
}

bool uct_tcp_connector_has_asked(const uct_tcp_connector_t *connector)
{
    return find_best(connector, UCT_TCP_STAGE_ASKING) != NULL;
}

static uct_tcp_connector_t *connector_new(uct_tcp_conn_t *conn, uct_tcp_word_t word, unsigned count)
{
    uct_tcp_connector_t *connector =
        calloc(1, sizeof(*connector) + count * sizeof(*connector->attempts));

    if (connector == NULL) {
        return NULL;
    }
    *connector = (uct_tcp_connector_t){
        .conn = conn, .word = word, .status = UCS_ERR_UNREACHABLE, .count = count};
    ucs_list_head_init(&connector->link);
    for (unsigned i = 0; i < count; i++) {
        connector->attempts[i] =
            (uct_tcp_attempt_t){.waiting = {.ready = on_attempt, .fd = UCS_FD_NONE},
                                .connector = connector,
                                .due_ns = UCT_TCP_NEVER,
                                .local_device = UINT8_MAX};
    }
    conn->shared.connector = connector;
    conn->shared.session = ++conn->port->setup.sessions;
    return connector;
}

static ucs_status_t connector_run(uct_tcp_connector_t *connector)
{
    ucs_status_t status = UCS_OK;

    ucs_list_add_tail(&connector->conn->port->setup.connectors, &connector->link);
    for (unsigned i = 0; i < connector->count && status == UCS_OK; i++) {
        if (would_add_speed(&connector->attempts[i], false)) {
            status = attempt_start(&connector->attempts[i]);
        }
    }
    if (status == UCS_OK && connector->lacks_ports && !is_running(connector)) {
        status = connector_verdict(connector);
    }
    if (status == UCS_OK) {
        connector_review(connector);
    } else {
        uct_tcp_connector_free(connector);
    }
    return status;
}

ucs_status_t uct_tcp_connector_start(uct_tcp_conn_t *conn, const uct_tcp_address_t *address,
                                     const struct sockaddr_storage *last)
{
    uct_tcp_connector_t *connector =
        connector_new(conn, last != NULL ? UCT_TCP_ASK_ANOTHER : UCT_TCP_ASK_MAIN, address->count);

    if (connector == NULL) {
        return ucs_sys_error("allocate a tcp connection");
    }
    if (last != NULL) {
        ucs_sockaddr_import(&connector->last, (const struct sockaddr *)last, sizeof(*last));
    }
    connector->id = address->id;
    connector->token = address->token;
    for (unsigned i = 0; i < connector->count; i++) {
        connector->attempts[i].remote = uct_tcp_path_unpack(&address->paths[i]);
        connector->attempts[i].speed = address->paths[i].speed;
        connector->attempts[i].device = address->paths[i].device;
    }
    return connector_run(connector);
}

ucs_status_t uct_tcp_connector_start_client(uct_tcp_conn_t *conn, const ucs_sockaddr_t *remote,
                                            const ucs_sockaddr_t *local_or_null)
{
    uct_tcp_connector_t *connector = connector_new(conn, UCT_TCP_ASK_CLIENT, 1);

    if (connector == NULL) {
        return ucs_sys_error("allocate a tcp connection");
    }
    if (local_or_null != NULL) {
        connector->local = *local_or_null;
    }
    connector->attempts[0].remote = conn->shared.remote = *remote;
    return connector_run(connector);
}

void uct_tcp_connector_add_rails(uct_tcp_connector_t *connector)
{
    if (ucs_list_is_empty(&connector->link)) {
        connector->word = UCT_TCP_ASK_RAIL;
        (void)connector_run(connector);
    }
}
