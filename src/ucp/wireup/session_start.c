/* Giving a peer a session, before its first message or in mid-stream. */
#include <ucp/wireup/session.h>

#include <ucp/proto/proto.h>
#include <ucs/sys/host.h>

#include <stdlib.h>

enum {
    UCP_FAILOVER_PIECE = 256 * 1024
};

bool ucp_failover_is_wanted(const ucp_peer_t *peer, const ucp_port_t *port)
{
    const ucp_lane_t *lane;

    if (!(peer->fails_over || peer->worker->context->settings.failover) ||
        !ucp_port_is_network(port) || peer->uuid.key == peer->worker->uuid) {
        return false;
    }
    /* Such a peer is on this host, and its half of the traffic could never move. */
    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        if (lane->conn->receive_only) {
            return false;
        }
    }
    return true;
}

/* A port whose messages any path can take. */
static ucp_failover_t *ucp_failover_open(ucp_worker_t *worker)
{
    static struct uct_md md = {.tl = &ucp_session_tl};
    uct_caps_t caps = {.flags = UCT_TL_NETWORK,
                       .max_short = UCT_MESSAGE_MIN - sizeof(uint64_t),
                       .max_bcopy = UCP_FAILOVER_PIECE,
                       .max_zcopy = UCP_FAILOVER_PIECE,
                       .max_iov = 1};
    ucp_failover_t *failover = malloc(sizeof(*failover));

    if (failover == NULL) {
        return NULL;
    }
    for (unsigned i = worker->conn->port_count; i-- > 0;) {
        const uct_caps_t *own = &worker->conn->ports[i].uct->caps;
        if (worker->conn->ports[i].uct->tl->conn.reserve != NULL) {
            caps.max_short = ucs_min(caps.max_short, own->max_short);
            caps.max_bcopy = ucs_min(caps.max_bcopy, own->max_bcopy);
        }
        if (ucp_port_is_network(&worker->conn->ports[i])) {
            caps.zcopy_overhead = ucs_max(caps.zcopy_overhead, own->zcopy_overhead);
            caps.latency = own->latency;
            caps.bandwidth = own->bandwidth;
        }
    }
    ucp_port_t *port = &worker->conn->ports[worker->conn->port_count];
    *failover =
        (ucp_failover_t){.uct = {.tl = &ucp_session_tl, .md = &md, .owner = port, .caps = caps},
                         .ticked_at = worker->clock};
    *port =
        (ucp_port_t){.uct = &failover->uct,
                     .worker = worker,
                     .figures = {ucp_proto_figures(&caps, NULL, &worker->context->settings, false),
                                 ucp_proto_figures(&caps, NULL, &worker->context->settings, true)}};
    ucs_list_head_init(&failover->uct.conns);
    ucp_session_intercept(failover, worker->wireup->upcalls);
    worker->wireup->failover = failover;
    ucp_failover_list(worker);
    return failover;
}

bool ucp_failover_start(ucp_peer_t *peer)
{
    ucp_worker_t *worker = peer->worker;
    ucp_lane_t *plain = peer->lane;

    if (peer->session != NULL || peer->status != UCS_OK || peer->leaving) {
        return peer->session != NULL;
    }
    ucp_failover_t *failover =
        worker->wireup->failover != NULL ? worker->wireup->failover : ucp_failover_open(worker);
    ucp_session_t *session = failover != NULL ? calloc(1, sizeof(*session)) : NULL;
    ucp_wired_t *wired = session != NULL ? calloc(1, sizeof(*wired)) : NULL;
    ucs_status_t status = wired != NULL ? ucs_random_id(&session->id) : ucp_no_memory("failover");
    if (status != UCS_OK) {
        free(wired);
        free(session);
        ucp_peer_fail(peer, status);
        return false;
    }

    uct_conn_init(&session->conn, &failover->uct, 0);
    session->conn.device = "any";
    session->lane = &wired->lane;
    session->started_at = ucp_time_now();
    session->may_search = true;
    ucp_work_init(&session->work, ucp_failover_run);
    ucp_lane_open(session->lane, failover->uct.owner, &session->conn, UCP_LANE_OPEN);
    ucp_lane_bind(session->lane, peer);
    peer->session = session;
    peer->unflushed = true; /* So that a flush waits for the connection. */
    ucp_peer_set_lane(peer, session->lane);
    ucp_session_activate(session);

    /* The session's messages follow those that have gone without it, by the same lane. */
    if (plain != NULL && plain->was_ready) {
        ucp_path_t *path = ucp_failover_path(session, plain);
        session->is_pinned = true;
        ucp_peer_reset_queued(peer);
        if (path != NULL) {
            path->is_plain = true;
            ucp_failover_move(session, path);
        }
    }
    return true;
}

ucp_lane_t *ucp_failover_lane(const ucp_peer_t *peer)
{
    return peer->session->lane;
}

void ucp_failover_pin(ucp_lane_t *lane)
{
    ucp_session_t *session = lane->peer->session;
    ucp_path_t *path;

    if (session != NULL && !session->rx.is_started && lane != session->lane &&
        (path = ucp_failover_path(session, lane)) != NULL) {
        session->is_pinned = path->is_plain = true;
    }
}

const ucp_lane_t *ucp_failover_real_lane(const ucp_peer_t *peer)
{
    return peer->session != NULL && peer->session->path != NULL ? peer->session->path->lane : NULL;
}
