/*
 * A session's receiving side. Once a worker has a session, every upcall comes here first. What
 * follows a START on a lane is counted, and passed on as the session's unless it has come before.
 */
#include <ucp/wireup/session.h>

static ucp_session_message_t ucp_session_message(const ucp_session_t *session,
                                                 ucp_session_kind_t kind)
{
    return (ucp_session_message_t){.kind = kind,
                                   .generation = session->generation,
                                   .from = session->id,
                                   .to = session->remote_id,
                                   .received = session->rx.position,
                                   .start = session->tx.passed};
}

void ucp_session_say(ucp_path_t *path, ucp_session_kind_t kind)
{
    ucp_session_message_t message = ucp_session_message(path->session, kind);

    path->session->rx.acked = message.received;
    ucp_lane_send_control(path->lane, kind == UCP_SESSION_ACK ? UCP_ID_CREDIT : UCP_ID_SESSION,
                          &message, sizeof(message), NULL);
}

void ucp_session_say_end(ucp_session_t *session)
{
    ucp_session_message_t message = ucp_session_message(session, UCP_SESSION_END);
    uct_conn_t *real = session->path != NULL ? session->path->lane->conn : NULL;
    void *buffer;

    if (real != NULL && real->ops.reserve(real, sizeof(message), &buffer) == UCS_OK) {
        memcpy(buffer, &message, sizeof(message));
        real->ops.commit(real, UCP_ID_CREDIT, sizeof(message));
    }
}

/* Returns false if the two ends are not talking of the same pair of sessions. */
static bool ucp_session_identify(ucp_path_t *path, const ucp_session_message_t *message)
{
    ucp_session_t *session = path->session;
    bool is_for_older = message->to != 0 && message->to != session->id;

    if (session->remote_id == 0 && !is_for_older) {
        session->remote_id = message->from;
    }
    if (session->remote_id == message->from && !is_for_older) {
        return true;
    }
    /* One end has forgotten the other. A new session with messages of its own goes on. */
    path->rx = UCP_PATH_STALE;
    if (!is_for_older || (session->remote_id == 0 && session->tx.message_end == 0)) {
        ucp_lane_end(session->lane, UCS_ERR_CONNECTION_RESET);
    }
    return false;
}

void ucp_session_on_message(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_session_message_t message;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &message, sizeof(message));

    if (peer == NULL || !ucp_failover_start(peer) || peer->session->lane->state == UCP_LANE_ENDED) {
        return;
    }
    ucp_session_t *session = peer->session;
    if (conn == &session->conn) {
        ucp_lane_refuse(conn->owner, "a session within a session");
        return;
    }
    ucp_path_t *path = ucp_failover_path(session, conn->owner);
    if (path == NULL || !ucp_session_identify(path, &message)) {
        return;
    }
    if (message.received > session->conn.posted ||
        (message.kind == UCP_SESSION_START && message.start > session->rx.position)) {
        ucp_lane_refuse(session->lane, "a position that its session has not reached");
        return;
    }
    session->tx.acked = ucs_max(session->tx.acked, message.received);
    session->was_heard = true;
    path->answered |= message.kind == UCP_SESSION_ACK;
    path->is_sentinel |= message.kind == UCP_SESSION_SENTINEL;
    if (path == session->path) {
        ucp_failover_confirm(session);
    }

    if (message.kind == UCP_SESSION_START) {
        session->rx.is_started = true;
        path->rx = UCP_PATH_STARTED;
        path->rx_position = message.start;
        path->generation = ucs_max(path->generation, message.generation);
        conn->sink.length = 0;
    }
    if (message.kind == UCP_SESSION_START || message.kind == UCP_SESSION_PING) {
        ucp_session_say(path, UCP_SESSION_ACK);
    } else if (message.kind == UCP_SESSION_END) {
        session->conn.peer_read_all = message.received >= session->tx.message_end;
        ucp_session_serve(session);
        ucp_lane_end(session->lane, UCS_ERR_CONNECTION_RESET);
    }
    ucp_session_defer(session);
}

static void ucp_session_deliver(ucp_path_t *path, uct_recv_func_t func, unsigned id,
                                const char *data, size_t length)
{
    ucp_session_t *session = path->session;
    uint64_t start = path->rx_position, repeated = session->rx.position - start;

    path->rx_position += ucp_session_span(id, length);
    if (path->rx_position <= session->rx.position) {
        return;
    }
    if (repeated != 0 && id != UCP_ID_BULK) {
        ucp_lane_refuse(session->lane, "a message again, with another length");
        return;
    }
    /* Only the path that is furthest ahead may read straight into the user's buffer. */
    if (session->rx.path != path && session->rx.path != NULL) {
        session->rx.path->lane->conn->sink.length = 0;
    }
    session->rx.path = path;
    session->rx.position = path->rx_position;
    session->was_heard = true;
    func(&session->conn, data + repeated, length - repeated);
    path->lane->conn->sink = session->conn.sink;

    ucp_session_activate(session);
    if (session->rx.position - session->rx.acked >= UCP_SESSION_ACK_AFTER) {
        ucp_session_say(path, UCP_SESSION_ACK);
    }
}

static void ucp_session_receive(uct_conn_t *conn, const void *data, size_t length, unsigned id)
{
    ucp_lane_t *lane = conn->owner;
    const uct_recv_func_t *plain = lane->worker->wireup->failover->plain.recv;
    ucp_path_t *path = lane->source != NULL ? ucp_path_of(conn) : NULL;

    if (id == UCP_ID_CREDIT && length == sizeof(ucp_session_message_t)) {
        ucp_session_on_message(conn, data, length);
    } else if (ucs_unlikely(lane->worker->destroying)) {
        return;
    } else if (path == NULL || path->rx == UCP_PATH_PLAIN) {
        plain[id](conn, data, length);
    } else if (path->rx == UCP_PATH_STARTED && path->session != NULL) {
        ucp_session_deliver(path, plain[id == UCP_ID_KEPT_WIREUP ? UCP_ID_WIREUP : id], id, data,
                            length);
    }
}

static void ucp_session_on_writable(uct_conn_t *conn)
{
    ucp_lane_t *lane = conn->owner;

    ucp_lane_on_writable(conn);
    if (lane->source != NULL && lane->source->session != NULL) {
        ucp_session_defer(lane->source->session);
    }
}

/* An upcall is not told its id, so each id needs a function. */
/* clang-format off */
#define UCP_SESSION_IDS(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) \
    X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(62) X(63)
#define UCP_SESSION_DEFINE(id) \
    static void ucp_session_on_##id(uct_conn_t *conn, const void *data, size_t length) \
    { \
        ucp_session_receive(conn, data, length, id); \
    }
#define UCP_SESSION_ENTRY(id) [id] = ucp_session_on_##id,
/* clang-format on */

_Static_assert(UCP_ID_UNUSED <= 24 && UCP_ID_CREDIT == 62 && UCP_ID_BULK == 63, "each has one");

UCP_SESSION_IDS(UCP_SESSION_DEFINE)

void ucp_session_intercept(ucp_failover_t *failover, uct_upcalls_t *upcalls)
{
    static const uct_recv_func_t funcs[UCT_ID_COUNT] = {UCP_SESSION_IDS(UCP_SESSION_ENTRY)};

    failover->plain = *upcalls;
    upcalls->writable = ucp_session_on_writable;
    for (unsigned id = 0; id < UCT_ID_COUNT; id++) {
        if (funcs[id] != NULL && id != UCP_ID_WIREUP && id != UCP_ID_SESSION) {
            upcalls->recv[id] = funcs[id];
        }
    }
}
