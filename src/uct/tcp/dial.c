/*
 * The side that dials. A trial tries all of a peer's addresses side by side, and asks for the
 * connection on the best one where the right port answers. Run again, it finds more rails.
 */
#include <uct/tcp/tcp.h>

enum {
    /* How often an address may hang up, as one with a full backlog can, before it is given up. */
    HANG_UPS_MAX = 16,
    BACKOFF_STEPS = 8
};

/* How long a path that has answered waits for a faster one. */
#define GRACE_NS (50 * UCS_NS_PER_MS)

typedef enum uct_tcp_stage {
    UCT_TCP_STAGE_OVER,
    UCT_TCP_STAGE_RESTING,
    UCT_TCP_STAGE_CONNECTING,
    /* These two have no deadline: the peer's host has answered, and the peer may only be slow. */
    UCT_TCP_STAGE_PROBING,
    UCT_TCP_STAGE_ASKING,
    UCT_TCP_STAGE_READY
} uct_tcp_stage_t;

typedef struct uct_tcp_attempt {
    uct_tcp_waiting_t waiting;
    uct_tcp_trial_t *trial;
    uct_tcp_stage_t stage;
    uint64_t due_ns; /* When resting, connecting or the grace ends. */
    unsigned rests, hang_ups;
    ucs_sockaddr_t remote;
    uint32_t speed; /* Of the slower end, once the local one is known. */
    uint8_t device, local_device;
    bool is_rail; /* It has become one. */
} uct_tcp_attempt_t;

struct uct_tcp_trial {
    ucs_list_link_t link; /* Points to itself while it is not running. */
    uct_tcp_conn_t *conn;
    uct_tcp_word_t word;
    uint64_t id, token;
    ucs_sockaddr_t local; /* To bind to, or AF_UNSPEC. */
    ucs_status_t status;  /* What to fail with. */
    bool lacks_ports;
    unsigned rails;
    unsigned count;
    uct_tcp_attempt_t attempts[];
};

static void attempt_enter(uct_tcp_attempt_t *attempt, uct_tcp_stage_t stage, uint64_t delay_ns)
{
    uct_tcp_port_t *port = attempt->trial->conn->port;

    if (stage == UCT_TCP_STAGE_OVER || stage == UCT_TCP_STAGE_RESTING) {
        uct_tcp_waiting_close(port, &attempt->waiting);
    }
    attempt->stage = stage;
    attempt->due_ns = delay_ns == 0 ? UCT_TCP_NEVER : ucs_clock_ns() + delay_ns;
    uct_tcp_setup_wake_at(port, attempt->due_ns);
}

static void attempt_rest(uct_tcp_attempt_t *attempt)
{
    attempt->rests += attempt->rests < BACKOFF_STEPS;
    attempt_enter(attempt, UCT_TCP_STAGE_RESTING, UCS_NS_PER_MS << attempt->rests);
}

static void attempt_fail(uct_tcp_attempt_t *attempt, ucs_status_t status)
{
    char name[UCS_SOCKADDR_STRING_LEN];

    if (status == UCS_ERR_CONNECTION_RESET && ++attempt->hang_ups < HANG_UPS_MAX) {
        attempt_rest(attempt);
        return;
    }
    ucs_sockaddr_str(&attempt->remote.any, name, sizeof(name));
    if (status == UCS_ERR_CONNECTION_RESET) {
        ucs_warn_limited("tcp: %s hung up on each of %u handshakes: check that it runs Weft", name,
                         attempt->hang_ups);
    } else {
        ucs_diag("tcp: no connection by %s: %s", name, ucs_status_string(status));
    }
    if (attempt->trial->word == UCT_TCP_ASK_CLIENT && status != UCS_ERR_ENDPOINT_TIMEOUT) {
        attempt->trial->status = UCS_ERR_NOT_CONNECTED;
    }
    attempt_enter(attempt, UCT_TCP_STAGE_OVER, 0);
}

static void attempt_ask(uct_tcp_attempt_t *attempt, uct_tcp_word_t word)
{
    const uct_tcp_trial_t *trial = attempt->trial;
    const uct_tcp_port_t *port = trial->conn->port;
    bool is_probe = word == UCT_TCP_ASK_PROBE;
    uct_tcp_hello_t hello = {.word = word,
                             .rail = (uint8_t)trial->rails,
                             .source = port->super.id,
                             .target = trial->id,
                             .token = is_probe ? 0 : trial->token,
                             .session = trial->conn->shared.session};

    ucs_status_t status = uct_tcp_hello_send(port, attempt->waiting.fd, hello);
    if (status != UCS_OK) {
        attempt_fail(attempt, status);
    } else {
        attempt_enter(attempt, is_probe ? UCT_TCP_STAGE_PROBING : UCT_TCP_STAGE_ASKING, 0);
    }
}

static uct_tcp_attempt_t *find_best(const uct_tcp_trial_t *trial, uct_tcp_stage_t stage)
{
    const uct_tcp_attempt_t *best = NULL;

    for (unsigned i = 0; i < trial->count; i++) {
        const uct_tcp_attempt_t *attempt = &trial->attempts[i];
        if (attempt->stage == stage && (best == NULL || attempt->speed > best->speed)) {
            best = attempt;
        }
    }
    return (uct_tcp_attempt_t *)best;
}

static bool is_running(const uct_tcp_trial_t *trial)
{
    for (unsigned i = 0; i < trial->count; i++) {
        if (trial->attempts[i].stage != UCT_TCP_STAGE_OVER) {
            return true;
        }
    }
    return false;
}

/* Takes the local end into account. Returns false if the route leaves by an excluded interface. */
static bool attempt_locate(uct_tcp_attempt_t *attempt)
{
    uct_tcp_conn_t *conn = attempt->trial->conn;
    ucs_sockaddr_t address;

    if (ucs_sock_local(attempt->waiting.fd, &address) != UCS_OK) {
        return true;
    }
    if (attempt->trial->word == UCT_TCP_ASK_CLIENT) {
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
    uct_tcp_trial_t *trial = attempt->trial;
    uct_tcp_port_t *port = trial->conn->port;
    char name[UCS_SOCKADDR_STRING_LEN];
    ucs_fd_t fd = UCS_FD_NONE;

    attempt->stage = UCT_TCP_STAGE_OVER;
    attempt->due_ns = UCT_TCP_NEVER;
    ucs_sockaddr_str(&attempt->remote.any, name, sizeof(name));
    ucs_status_t status = ucs_sock_open(attempt->remote.any.sa_family, port->md->send_buffer,
                                        port->md->receive_buffer, &fd);
    if (status == UCS_ERR_UNSUPPORTED || (status != UCS_OK && trial->rails > 0)) {
        return UCS_OK;
    }
    if (status != UCS_OK && is_running(trial)) {
        attempt_rest(attempt);
        return UCS_OK;
    }
    if (status != UCS_OK) {
        return ucs_sys_error("open a socket to %s", name);
    }
    if (trial->local.any.sa_family != AF_UNSPEC) {
        status = ucs_sock_bind(fd, &trial->local);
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
        trial->lacks_ports |=
            outcome == UCS_ERR_EXCEEDS_LIMIT && (attempt->remote.any.sa_family == AF_INET ||
                                                 ucs_sockaddr_is_loopback(&attempt->remote));
        attempt_fail(attempt, outcome == UCS_OK ? status : outcome);
        return status;
    }
    attempt->waiting.fd = fd;
    if (attempt_locate(attempt)) {
        attempt_enter(attempt, UCT_TCP_STAGE_CONNECTING, port->md->timeout_ns);
    } else {
        ucs_diag("tcp: the route to %s leaves by an interface that UCX_NET_DEVICES excludes", name);
        attempt_enter(attempt, UCT_TCP_STAGE_OVER, 0);
    }
    return UCS_OK;
}

static void trial_stop(uct_tcp_trial_t *trial)
{
    for (unsigned i = 0; i < trial->count; i++) {
        attempt_enter(&trial->attempts[i], UCT_TCP_STAGE_OVER, 0);
    }
    ucs_list_del(&trial->link);
    ucs_list_head_init(&trial->link);
}

void uct_tcp_trial_free(uct_tcp_trial_t *trial)
{
    trial_stop(trial);
    trial->conn->shared.trial = NULL;
    free(trial);
}

/* Stripes are dealt out evenly, so a rail much slower than the others would hold them back. */
static bool would_add_speed(const uct_tcp_attempt_t *attempt, bool is_located)
{
    const uct_tcp_trial_t *trial = attempt->trial;

    for (const uct_tcp_attempt_t *rail = trial->attempts; rail < trial->attempts + trial->count;
         rail++) {
        if (rail->is_rail &&
            (attempt->device == rail->device || attempt->speed <= rail->speed / 2 ||
             (is_located && attempt->local_device == rail->local_device))) {
            return false;
        }
    }
    return true;
}

static ucs_status_t trial_verdict(const uct_tcp_trial_t *trial)
{
    if (!trial->lacks_ports || trial->rails > 0) {
        return trial->status;
    }
    ucs_error("tcp: no local port is left to connect from: close some connections, or widen the "
              "system's range (net.ipv4.ip_local_port_range)");
    return UCS_ERR_EXCEEDS_LIMIT;
}

/* Failing to add a rail is no failure of the connection. */
static void trial_fail(uct_tcp_trial_t *trial, ucs_status_t status)
{
    if (trial->rails == 0) {
        uct_tcp_link_fail(trial->conn, status);
    }
    uct_tcp_trial_free(trial);
}

static bool is_outranked(const uct_tcp_attempt_t *ready)
{
    const uct_tcp_attempt_t *connecting = find_best(ready->trial, UCT_TCP_STAGE_CONNECTING);
    const uct_tcp_attempt_t *probing = find_best(ready->trial, UCT_TCP_STAGE_PROBING);

    return ready->due_ns != UCT_TCP_NEVER &&
           ((connecting != NULL && connecting->speed > ready->speed) ||
            (probing != NULL && probing->speed > ready->speed));
}

/* Decides what comes next after any attempt has changed. It may free the trial. */
static void trial_review(uct_tcp_trial_t *trial)
{
    while (!uct_tcp_trial_has_asked(trial)) {
        uct_tcp_attempt_t *best = find_best(trial, UCT_TCP_STAGE_READY);
        if (best == NULL || is_outranked(best)) {
            break;
        }
        if (would_add_speed(best, true)) {
            attempt_ask(best, trial->word);
        } else {
            attempt_enter(best, UCT_TCP_STAGE_OVER, 0);
        }
    }
    if (!is_running(trial)) {
        trial_fail(trial, trial_verdict(trial));
    }
}

static void attempt_win(uct_tcp_attempt_t *attempt)
{
    uct_tcp_trial_t *trial = attempt->trial;
    uct_tcp_conn_t *conn = trial->conn;

    uct_tcp_link_attach(conn, trial->rails++, &attempt->waiting, &attempt->remote);
    attempt->is_rail = true;
    attempt_enter(attempt, UCT_TCP_STAGE_OVER, 0);

    bool has_more = false;
    for (unsigned i = 0; i < trial->count; i++) {
        has_more |= would_add_speed(&trial->attempts[i], false);
    }
    if (!has_more || trial->rails == conn->port->max_rails || conn->shared.is_local) {
        uct_tcp_trial_free(trial);
    } else if (trial->rails == 1) {
        trial_stop(trial);
    } else {
        trial_review(trial);
    }
}

static void attempt_connected(uct_tcp_attempt_t *attempt)
{
    const uct_tcp_trial_t *trial = attempt->trial;
    const uct_tcp_port_t *port = trial->conn->port;

    ucs_status_t status =
        ucs_poller_modify(port->setup.poller, attempt->waiting.fd, UCS_POLL_READ, attempt);
    if (status != UCS_OK) {
        attempt_fail(attempt, status);
        return;
    }
    /* The answer has no deadline, so only the system can notice that the peer's host has gone. */
    if (port->probe_s != 0 && !ucs_sockaddr_is_loopback(&attempt->remote)) {
        ucs_sock_keep_alive(attempt->waiting.fd, port->probe_s);
    }
    attempt_ask(attempt, trial->count == 1 ? trial->word : UCT_TCP_ASK_PROBE);
}

static void on_attempt(UCS_V_UNUSED uct_tcp_port_t *port, uct_tcp_waiting_t *waiting)
{
    uct_tcp_attempt_t *attempt = (uct_tcp_attempt_t *)waiting;
    uct_tcp_trial_t *trial = attempt->trial;
    const uct_tcp_hello_t *hello = &waiting->hello;

    if (attempt->stage == UCT_TCP_STAGE_CONNECTING) {
        attempt_connected(attempt);
        trial_review(trial);
        return;
    }
    ucs_status_t status = uct_tcp_hello_receive(waiting, &attempt->remote);
    if (status == UCS_INPROGRESS) {
        return;
    }
    bool is_peer = trial->word == UCT_TCP_ASK_CLIENT || hello->source == trial->id;
    if (status != UCS_OK) {
        attempt_fail(attempt, status);
    } else if (is_peer && hello->word == UCT_TCP_SAY_LATER) {
        attempt_rest(attempt);
    } else if (!is_peer || hello->word != UCT_TCP_SAY_YES ||
               attempt->stage == UCT_TCP_STAGE_READY) {
        attempt_fail(attempt, UCS_ERR_REJECTED);
    } else if (attempt->stage == UCT_TCP_STAGE_PROBING) {
        attempt_enter(attempt, UCT_TCP_STAGE_READY, GRACE_NS);
    } else {
        attempt_win(attempt);
        return;
    }
    trial_review(trial);
}

static ucs_status_t attempt_tick(uct_tcp_attempt_t *attempt, uint64_t now)
{
    if (now < attempt->due_ns) {
        uct_tcp_setup_wake_at(attempt->trial->conn->port, attempt->due_ns);
    } else if (attempt->stage == UCT_TCP_STAGE_RESTING) {
        return attempt_start(attempt);
    } else if (attempt->stage == UCT_TCP_STAGE_CONNECTING) {
        attempt_fail(attempt, UCS_ERR_ENDPOINT_TIMEOUT);
    } else {
        attempt->due_ns = UCT_TCP_NEVER;
    }
    return UCS_OK;
}

void uct_tcp_trial_tick(uct_tcp_port_t *port, uint64_t now)
{
    uct_tcp_trial_t *trial, *next;

    ucs_list_for_each_safe (trial, next, &port->setup.trials, link) {
        ucs_status_t status = UCS_OK;
        for (unsigned i = 0; i < trial->count && status == UCS_OK; i++) {
            status = attempt_tick(&trial->attempts[i], now);
        }
        if (status == UCS_OK) {
            trial_review(trial);
        } else {
            trial_fail(trial, status);
        }
    }
}

bool uct_tcp_trial_has_asked(const uct_tcp_trial_t *trial)
{
    return find_best(trial, UCT_TCP_STAGE_ASKING) != NULL;
}

static uct_tcp_trial_t *trial_new(uct_tcp_conn_t *conn, uct_tcp_word_t word, unsigned count)
{
    uct_tcp_trial_t *trial = calloc(1, sizeof(*trial) + count * sizeof(*trial->attempts));

    if (trial == NULL) {
        return NULL;
    }
    *trial = (uct_tcp_trial_t){
        .conn = conn, .word = word, .status = UCS_ERR_UNREACHABLE, .count = count};
    ucs_list_head_init(&trial->link);
    for (unsigned i = 0; i < count; i++) {
        trial->attempts[i] =
            (uct_tcp_attempt_t){.waiting = {.ready = on_attempt, .fd = UCS_FD_NONE},
                                .trial = trial,
                                .due_ns = UCT_TCP_NEVER,
                                .local_device = UINT8_MAX};
    }
    conn->shared.trial = trial;
    conn->shared.session = ++conn->port->setup.sessions;
    return trial;
}

static ucs_status_t trial_run(uct_tcp_trial_t *trial)
{
    ucs_status_t status = UCS_OK;

    ucs_list_add_tail(&trial->conn->port->setup.trials, &trial->link);
    for (unsigned i = 0; i < trial->count && status == UCS_OK; i++) {
        if (would_add_speed(&trial->attempts[i], false)) {
            status = attempt_start(&trial->attempts[i]);
        }
    }
    if (status == UCS_OK && trial->lacks_ports && !is_running(trial)) {
        status = trial_verdict(trial);
    }
    if (status == UCS_OK) {
        trial_review(trial);
    } else {
        uct_tcp_trial_free(trial);
    }
    return status;
}

ucs_status_t uct_tcp_trial_start(uct_tcp_conn_t *conn, const uct_tcp_address_t *address)
{
    uct_tcp_trial_t *trial = trial_new(conn, UCT_TCP_ASK_MAIN, (unsigned)address->count);

    if (trial == NULL) {
        return ucs_sys_error("allocate a tcp connection");
    }
    trial->id = address->id;
    trial->token = address->token;
    for (unsigned i = 0; i < trial->count; i++) {
        trial->attempts[i].remote = uct_tcp_path_unpack(&address->paths[i]);
        trial->attempts[i].speed = address->paths[i].speed;
        trial->attempts[i].device = address->paths[i].device;
    }
    return trial_run(trial);
}

ucs_status_t uct_tcp_trial_start_client(uct_tcp_conn_t *conn, const ucs_sockaddr_t *remote,
                                        const ucs_sockaddr_t *local_or_null)
{
    uct_tcp_trial_t *trial = trial_new(conn, UCT_TCP_ASK_CLIENT, 1);

    if (trial == NULL) {
        return ucs_sys_error("allocate a tcp connection");
    }
    if (local_or_null != NULL) {
        trial->local = *local_or_null;
    }
    trial->attempts[0].remote = conn->shared.remote = *remote;
    return trial_run(trial);
}

void uct_tcp_trial_add_rails(uct_tcp_trial_t *trial)
{
    trial->word = UCT_TCP_ASK_RAIL;
    (void)trial_run(trial);
}
