/*
 * Choosing a session's path. Either end may move to another lane at any time, and
 * the other follows.
 *
 * A path that breaks is replaced at once. One that stalls may only lead to a peer that is busy, so
 * trial lanes are opened beside it, and the session moves when the peer answers on one of those.
 *
 * A death looks like a broken path until the peer's host refuses a new connection. A server may
 * have no way to call a client, so each client keeps an idle lane, its sentinel. Since nothing is
 * unread on that, the end of the process closes it in good order, as no fault of a network does.
 */
#include <ucp/wireup/session.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    UCP_FAILOVER_TICK = UCP_TIME_PER_SEC / 10,
    UCP_FAILOVER_TICK_MAX = UCP_TIME_PER_SEC / 2, /* Of a longer pause, only so much counts. */
    UCP_FAILOVER_PROBE_AFTER = 2 * UCP_FAILOVER_TICK,
    UCP_FAILOVER_STALL = UCP_TIME_PER_SEC,
    UCP_FAILOVER_FIRST_STALL = 5 * UCP_TIME_PER_SEC, /* A job that is starting answers slowly. */
    UCP_FAILOVER_DOUBLINGS = 6,                      /* Of the time that a trial lane is given. */
    UCP_FAILOVER_HOME_EVERY = 4 * UCP_TIME_PER_SEC
};

ucp_path_t *ucp_failover_path(ucp_session_t *session, ucp_lane_t *lane)
{
    ucp_wired_t *wired = ucp_wired_of(lane);

    if (wired->path == NULL && (wired->path = calloc(1, sizeof(*wired->path))) == NULL) {
        ucp_lane_end(lane, ucp_no_memory("a connection"));
        return NULL;
    }
    wired->path->lane = lane;
    wired->path->session = session;
    return wired->path;
}

/* Whether this end is its peer's client, or `otherwise` if neither end is. */
static bool ucp_failover_is_client(const ucp_peer_t *peer, bool otherwise)
{
    const ucp_ep_t *ep;

    ucs_list_for_each (ep, &peer->eps, link) {
        otherwise = ep->dial != NULL ? ep->dial->client : otherwise;
    }
    return otherwise;
}

/* Choosing a path. */

static bool ucp_failover_is_stalled(const ucp_session_t *session)
{
    return session->stalled_for >=
           (session->was_confirmed ? UCP_FAILOVER_STALL : UCP_FAILOVER_FIRST_STALL);
}

static bool ucp_failover_is_home(const ucp_session_t *session, const ucp_lane_t *lane)
{
    return lane->port == session->home && strcmp(lane->conn->device, session->home_device) == 0;
}

static bool ucp_failover_is_better(const ucp_session_t *session, const ucp_lane_t *lane)
{
    const ucp_lane_t *current = session->path->lane;

    return lane->port < current->port ||
           (ucp_failover_is_home(session, lane) && !ucp_failover_is_home(session, current));
}

static void ucp_failover_note_remote(ucp_session_t *session, uct_conn_t *conn)
{
    struct sockaddr_storage local, remote;

    if (conn->port->tl->reconnect != NULL &&
        conn->port->tl->conn_sockaddrs(conn, &local, &remote) == UCS_OK) {
        session->remote = remote;
    }
}

void ucp_failover_confirm(ucp_session_t *session)
{
    const ucp_lane_t *lane = session->path->lane;
    char name[sizeof(session->name)];

    if (session->is_confirmed) {
        return;
    }
    snprintf(name, sizeof(name), "%s/%s", lane->conn->port->tl->name, lane->conn->device);
    if (session->is_broken && session->was_confirmed) {
        ucs_warn_limited("lost the path to worker %016" PRIx64 " by %s, and went on by %s; check "
                         "that link",
                         lane->peer->uuid.key, session->name, name);
    } else if (session->was_confirmed && strcmp(name, session->name) != 0) {
        ucs_info("moved to %s for worker %016" PRIx64, name, lane->peer->uuid.key);
    }
    memcpy(session->name, name, sizeof(name));
    session->conn.device = lane->conn->device;
    ucp_failover_note_remote(session, lane->conn);
    if (session->home == NULL || lane->port < session->home) {
        session->home = lane->port;
        session->home_device = lane->conn->device;
    }
    session->is_confirmed = session->was_confirmed = session->may_search = true;
    session->is_broken = false;
    session->searches = 0;
    session->stalled_for = session->broken_for = 0;
}

void ucp_failover_move(ucp_session_t *session, ucp_path_t *path)
{
    const ucp_peer_t *peer = session->lane->peer;
    const ucp_worker_t *worker = peer->worker;

    if (path->generation <= session->generation) {
        /* The last bit differs between the ends, so that one of two moves at once wins. */
        path->generation = (session->generation | 1) + 1 + (worker->uuid > peer->uuid.key);
    }
    session->generation = path->generation;
    if (path == session->path) {
        return;
    }
    /* A peer that never answered may have received these, and since given this end up. */
    if (session->has_redialled && session->remote_id == 0 && session->tx.first != NULL &&
        ucp_time_now() - session->started_at >
            ucp_time_of(worker->context->settings.failover_timeout)) {
        ucp_lane_end(session->lane, UCS_ERR_ENDPOINT_TIMEOUT);
        return;
    }
    path->is_trial = false;
    session->has_redialled = session->wants_sentinel = true;
    session->is_broken |= ucp_failover_is_stalled(session);
    session->is_confirmed = false;
    session->stalled_for = 0;
    ucp_session_set_path(session, path);
    if (path->answered || path->rx == UCP_PATH_STARTED) {
        ucp_failover_confirm(session);
    }
}

/* Moves to the lane that the peer has moved to, or to one that is needed and works. */
static void ucp_failover_choose(ucp_session_t *session)
{
    ucp_path_t *newest = NULL, *spare = NULL, *path;
    ucp_lane_t *lane;

    ucs_list_for_each (lane, &session->lane->peer->lanes, peer_link) {
        if (lane == session->lane || lane->state != UCP_LANE_READY ||
            (path = ucp_failover_path(session, lane)) == NULL) {
            continue;
        }
        if (path->generation > (newest != NULL ? newest->generation : session->generation)) {
            newest = path;
        } else if (path->generation != 0 || path->is_sentinel) {
            continue;
        } else if (session->path == NULL) {
            spare = path;
        } else if (path->is_trial &&
                   (ucp_failover_is_stalled(session) || ucp_failover_is_better(session, lane))) {
            spare = path->answered_first ? path : spare;
            if (!path->pinged) {
                path->pinged = true;
                ucp_session_say(path, UCP_SESSION_PING);
            }
        }
    }
    if (newest != NULL || spare != NULL) {
        ucp_failover_move(session, newest != NULL ? newest : spare);
    }
}

/* Closes the lanes that both ends have left. */
static void ucp_failover_drop_old(ucp_session_t *session)
{
    ucp_wired_t *wired;

    ucs_list_for_each (wired, &session->lane->peer->lanes, lane.peer_link) {
        if (wired->path != NULL && wired->path->generation != 0 && wired->path != session->path &&
            wired->path->generation <= session->generation) {
            ucp_lane_end(&wired->lane, UCS_ERR_CANCELED);
        }
    }
}

/* Opens a trial lane on a port, unless it has one, or has the only lane that it can have. */
static void ucp_failover_try(ucp_session_t *session, ucp_port_t *port)
{
    ucp_peer_t *peer = session->lane->peer;
    ucs_status_t status;
    ucp_wired_t *wired;

    ucs_list_for_each (wired, &peer->lanes, lane.peer_link) {
        if (wired->lane.port == port &&
            (port->uct->tl->reconnect == NULL ||
             (wired->path != NULL && wired->path->is_trial && !wired->carried_wireup &&
              wired->lane.state != UCP_LANE_ENDED))) {
            return;
        }
    }
    /* A point-to-point lane comes with another that carries its wireup. */
    ucs_list_link_t *before = peer->lanes.prev;
    if (ucp_port_is_network(port) && ucp_wireup_may_carry(peer, port)) {
        ucp_wireup_add_lane(peer, port, &status);
    }
    for (ucs_list_link_t *link = before->next; link != &peer->lanes; link = link->next) {
        ucp_path_t *path =
            ucp_failover_path(session, ucs_container_of(link, ucp_lane_t, peer_link));
        if (path != NULL) {
            path->is_trial = path != session->path;
        }
    }
}

static void ucp_failover_search(ucp_session_t *session)
{
    const ucp_conn_worker_t *conn = session->lane->worker->conn;

    session->may_search = false;
    for (unsigned i = 0; i < conn->port_count; i++) {
        ucp_failover_try(session, &conn->ports[i]);
    }
}

/* The old one may be on the link that was lost. */
static void ucp_failover_renew_sentinel(ucp_session_t *session)
{
    ucp_peer_t *peer = session->lane->peer;
    ucp_conn_worker_t *conn = peer->worker->conn;
    ucp_lane_t *lane = NULL;
    ucs_status_t status;
    ucp_wired_t *wired;
    ucp_path_t *path;

    session->wants_sentinel = false;
    ucs_list_for_each (wired, &peer->lanes, lane.peer_link) {
        if (ucp_path_is_sentinel(wired->path)) {
            ucp_lane_end(&wired->lane, UCS_ERR_CANCELED);
        }
    }
    for (ucp_port_t *port = conn->ports; port < conn->ports + conn->port_count; port++) {
        if (lane == NULL && port->uct->tl->reconnect != NULL && ucp_wireup_may_carry(peer, port)) {
            lane = ucp_wireup_add_lane(peer, port, &status);
        }
    }
    if (lane != NULL && (path = ucp_failover_path(session, lane)) != NULL) {
        path->is_sentinel = lane->conn->abandoned = true;
        ucp_session_say(path, UCP_SESSION_SENTINEL);
    }
}

/* Whether a request still waits for a real lane that its peer sent by before the session. */
static bool ucp_failover_has_plain_sends(const ucp_session_t *session)
{
    return session->is_pinned && session->path->lane->conn->first_waiter != NULL;
}

static void ucp_failover_review(ucp_session_t *session)
{
    if (session->is_pinned && session->path != NULL && session->path->answered &&
        session->lane->was_ready && session->rx.is_started) {
        session->is_pinned = false;
    }
    if (!session->is_pinned || session->path == NULL) {
        ucp_failover_choose(session);
    }
    if (session->path == NULL) {
        return;
    }
    if (session->path->rx == UCP_PATH_STARTED && !session->is_pinned) {
        ucp_failover_drop_old(session);
    }
    if (!ucp_failover_has_plain_sends(session)) {
        ucp_lane_set_ready(session->lane);
    }
}

unsigned ucp_failover_run(ucp_work_t *work)
{
    ucp_session_t *session = ucs_container_of(work, ucp_session_t, work);

    if (session->lane->state == UCP_LANE_ENDED) {
        return 0;
    }
    ucp_failover_review(session);
    if (session->has_redialled && session->may_search && !session->is_pinned &&
        (session->path == NULL || ucp_failover_is_stalled(session))) {
        ucp_failover_search(session);
    }
    /* By now the server has a session too. */
    if (session->wants_sentinel && !session->is_pinned && session->path != NULL &&
        session->path->answered && ucp_failover_is_client(session->lane->peer, false)) {
        ucp_failover_renew_sentinel(session);
    }
    ucp_session_serve(session);
    return 1;
}

void ucp_failover_on_lane_ready(ucp_lane_t *lane)
{
    ucp_session_t *session = lane->peer != NULL ? lane->peer->session : NULL;

    if (session != NULL && session->lane->state != UCP_LANE_ENDED) {
        ucp_failover_review(session);
    }
}

/* The passing of time. */

/* Ends the trial lanes that have had their time, but for the last that carried wireup. */
static bool ucp_failover_age_trials(ucp_session_t *session, ucp_time_t elapsed)
{
    ucp_time_t patience = 2 * UCP_FAILOVER_STALL << session->searches;
    ucp_wired_t *wired, *carrier = NULL;
    bool has_trials = false, has_expired = false;

    ucs_list_for_each (wired, &session->lane->peer->lanes, lane.peer_link) {
        carrier = wired->carried_wireup ? wired : carrier;
    }
    ucs_list_for_each (wired, &session->lane->peer->lanes, lane.peer_link) {
        if (wired->path != NULL && wired->path->is_trial && wired != carrier) {
            has_trials = true;
            wired->path->answered_first = wired->path->answered;
            if ((wired->path->age += elapsed) >= patience) {
                has_expired = true;
                ucp_lane_end(&wired->lane, UCS_ERR_CANCELED);
            }
        }
    }
    session->searches += has_expired && session->searches < UCP_FAILOVER_DOUBLINGS &&
                         ucp_failover_is_stalled(session);
    return has_trials;
}

/* One end looks for the path that was lost, while the other answers. A server leaves it be. */
static bool ucp_failover_look_home(ucp_session_t *session, ucp_time_t elapsed)
{
    const ucp_peer_t *peer = session->lane->peer;

    if (session->path == NULL || !session->is_confirmed || !session->was_heard ||
        ucp_failover_is_home(session, session->path->lane)) {
        return false;
    }
    bool leads = ucp_failover_is_client(peer, peer->worker->uuid < peer->uuid.key);
    if (leads && (session->away_for += elapsed) >= UCP_FAILOVER_HOME_EVERY) {
        session->away_for = 0;
        session->was_heard = false;
        ucp_failover_try(session, session->home);
    }
    return leads;
}

/* Returns whether the session needs the next tick. */
static bool ucp_failover_tick_session(ucp_session_t *session, ucp_time_t elapsed)
{
    const ucp_peer_t *peer = session->lane->peer;
    double timeout = peer->worker->context->settings.failover_timeout;
    uint64_t arrived = ucs_max(session->tx.arrived, session->tx.acked);
    bool waits = !session->is_confirmed || arrived < session->conn.posted;

    if (session->rx.position != session->rx.acked && session->path != NULL) {
        ucp_session_say(session->path, UCP_SESSION_ACK);
    }
    session->stalled_for = waits && session->path != NULL && arrived == session->last_arrived
                               ? session->stalled_for + elapsed
                               : 0;
    session->last_arrived = arrived;
    /* A sender that is held back needs an answer, which a silent path would lose. */
    session->blocked_for = !waits && session->tx.owes_writable ? session->blocked_for + elapsed : 0;
    if (session->blocked_for >= UCP_FAILOVER_STALL) {
        session->is_confirmed = false;
    }
    if (session->stalled_for >= UCP_FAILOVER_PROBE_AFTER ||
        session->blocked_for >= UCP_FAILOVER_STALL) {
        session->blocked_for = 0;
        ucp_session_probe(session, true);
    }
    if (session->is_broken && (session->broken_for += elapsed) >= ucp_time_of(timeout)) {
        ucs_warn_limited("found no path to worker %016" PRIx64 " in %g s; check the network, or "
                         "raise UCX_FAILOVER_TIMEOUT",
                         peer->uuid.key, timeout);
        ucp_lane_end(session->lane, UCS_ERR_ENDPOINT_TIMEOUT);
        return false;
    }
    bool is_active = ucp_failover_look_home(session, elapsed);
    is_active |= ucp_failover_age_trials(session, elapsed) || waits || session->is_pinned ||
                 session->tx.owes_writable;
    if (is_active) {
        session->may_search = true;
        ucp_session_defer(session);
    }
    return is_active;
}

void ucp_failover_tick(ucp_worker_t *worker)
{
    ucp_failover_t *failover = worker->wireup->failover;
    ucp_time_t elapsed = worker->clock - failover->ticked_at;
    ucp_session_t *session;

    if (elapsed < UCP_FAILOVER_TICK) {
        return;
    }
    failover->ticked_at = worker->clock;
    failover->is_active = false;
    ucs_list_for_each (session, &failover->uct.conns, conn.link) {
        if (session->lane->state != UCP_LANE_ENDED &&
            ucp_failover_tick_session(session,
                                      ucs_min(elapsed, (ucp_time_t)UCP_FAILOVER_TICK_MAX))) {
            failover->is_active = true;
        }
    }
}

bool ucp_failover_needs_ticks(const ucp_worker_t *worker)
{
    return worker->wireup->failover != NULL && worker->wireup->failover->is_active;
}

/* Lanes that end. */

const struct sockaddr_storage *ucp_failover_redial(const ucp_peer_t *peer)
{
    return peer->session != NULL && peer->session->has_redialled ? &peer->session->remote : NULL;
}

/* Whether the end of a lane is the end of its peer. */
static bool ucp_failover_is_final(const ucp_session_t *session, const ucp_wired_t *wired)
{
    /* A firewall may refuse a sentinel, and still let the path be. */
    return (wired->lane.status == UCS_ERR_NOT_CONNECTED && !ucp_path_is_sentinel(wired->path)) ||
           (session->is_peer_gone && (session->path == NULL || wired->path == session->path)) ||
           (session->is_pinned && wired->path != NULL &&
            (wired->path->is_plain || wired->path == session->path));
}

/* An adapter is slow to show a death, so a connection like the one that carried wireup stays. */
static void ucp_failover_replace_carrier(ucp_session_t *session, ucp_lane_t *lane)
{
    ucs_status_t status;
    ucp_wired_t *wired;

    ucs_list_for_each (wired, &lane->peer->lanes, lane.peer_link) {
        if (wired->carried_wireup && wired->lane.state != UCP_LANE_ENDED) {
            return;
        }
    }
    ucp_failover_note_remote(session, lane->conn);
    if (lane->port->uct->tl->reconnect != NULL &&
        (wired = ucp_wireup_open(lane->peer, lane->port, &status)) != NULL) {
        wired->carried_wireup = true;
    }
}

static void ucp_failover_lose_path(ucp_session_t *session, ucs_status_t status)
{
    const ucp_settings_t *settings = &session->lane->worker->context->settings;

    /* The transport has taken this long to give up a silent peer. */
    if (!session->is_broken && status == UCS_ERR_ENDPOINT_TIMEOUT) {
        session->broken_for = ucp_time_of(settings->keepalive_interval / 2);
    }
    session->is_broken = session->has_redialled = true;
    session->is_confirmed = false;
    session->stalled_for = 0;
    ucp_session_set_path(session, NULL);
}

/* With no path so far, a lane that could not connect is replaced as if there were no session. */
static void ucp_failover_fall_back(ucp_session_t *session, const ucp_wired_t *wired)
{
    ucs_status_t status = wired->lane.status;

    ucp_session_set_path(session, NULL);
    session->has_redialled = false;
    if (wired->carried_wireup && ucp_wireup_end_joining(wired->lane.peer)) {
        return; /* The end of those comes back here. */
    }
    if (ucp_wireup_add_next_lane(wired->lane.peer, &status) == NULL) {
        ucp_lane_end(session->lane, status);
    }
}

bool ucp_failover_on_lane_ended(ucp_wired_t *wired)
{
    ucp_lane_t *lane = &wired->lane;
    ucp_session_t *session = lane->peer != NULL ? lane->peer->session : NULL;

    if (session == NULL || lane == session->lane) {
        return false;
    }
    bool is_path = wired->path != NULL && wired->path == session->path;
    bool is_needed = is_path || (session->path == NULL && !wired->hung_up);
    bool is_reset = lane->status == UCS_ERR_CONNECTION_RESET;
    bool has_ended = session->lane->state == UCP_LANE_ENDED;

    /* What it has yet to send goes by another path, if there is to be one. */
    lane->conn->abandoned =
        wired->path != NULL &&
        (!is_path || !has_ended || session->lane->status == UCS_ERR_ENDPOINT_TIMEOUT);
    if (ucp_path_is_sentinel(wired->path)) {
        lane->conn->abandoned = !has_ended;
        session->is_peer_gone |= lane->conn->peer_closed && !wired->requested;
        session->wants_sentinel |=
            is_reset ? !lane->conn->peer_closed : lane->status == UCS_ERR_ENDPOINT_TIMEOUT;
    }
    if (has_ended || ucp_failover_is_final(session, wired)) {
        if (is_path) {
            ucp_session_leave(session);
        }
        ucp_lane_end(session->lane, lane->status == UCS_ERR_NOT_CONNECTED ? UCS_ERR_CONNECTION_RESET
                                                                          : lane->status);
    } else if (is_needed && !session->was_confirmed && !session->is_broken && !is_reset) {
        ucp_failover_fall_back(session, wired);
    } else if (is_needed) {
        ucp_failover_lose_path(session, lane->status);
    } else if (is_reset && wired->carried_wireup && !wired->hung_up) {
        ucp_failover_replace_carrier(session, lane);
    }

    if (wired->path != NULL) {
        wired->path->session = NULL;
        session->rx.path = session->rx.path != wired->path ? session->rx.path : NULL;
    }
    ucp_peer_reset_queued(lane->peer);
    ucp_session_activate(session);
    ucp_session_defer(session);
    return true;
}
