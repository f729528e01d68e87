/* The log's line for each kind of path that the process uses: a transport, a device and a place. */
#include <ucp/worker/worker.h>

#include <ucs/sys/host.h>

enum {
    UCP_PATH_KINDS_MAX = 256,
    UCP_PATH_PATIENCE = UCP_TIME_PER_SEC /* How long a lane may take to learn its device. */
};

/* Whether the process has yet to log this kind. A forked child starts afresh. */
static bool ucp_path_is_new(const uct_conn_t *conn, bool same_host)
{
    static _Atomic uint64_t logged[UCP_PATH_KINDS_MAX];
    uint64_t kind = ucs_hash_mix(ucs_hash_string(conn->port->tl->name) + ucs_process_id()) +
                    ucs_hash_string(conn->device);

    kind = kind << 2 | (uint64_t)same_host << 1 | 1;
    for (unsigned i = 0; i < UCP_PATH_KINDS_MAX; i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&logged[i], &found, kind) || found == kind) {
            return found == 0;
        }
    }
    return false;
}

static void ucp_path_log(const char *traffic, const uct_conn_t *conn, const ucp_peer_t *peer)
{
    const char *place = peer->same_host ? "with peers on this host" : "with other hosts";

    if (ucp_path_is_new(conn, peer->same_host)) {
        ucs_info("using %s/%s for %s %s", conn->port->tl->name, conn->device, traffic,
                 conn->port->caps.flags & UCT_TL_LOOPBACK ? "from a worker to itself" : place);
    }
}

/*
 * Returns false if it is too early to say. A lane that only carries wireup never becomes ready, and
 * one that is ready while it still dials does not know its device, and may yet fail.
 */
static bool ucp_path_log_lane(const ucp_lane_t *lane, bool patient)
{
    bool dialling = strcmp(lane->conn->device, "any") == 0;
    bool ended = lane->state == UCP_LANE_ENDED;

    if (lane->peer != NULL && lane->was_ready && !(dialling && (patient || ended))) {
        ucp_path_log("messages", lane->conn, lane->peer);
        return true;
    }
    return ended || (!lane->was_ready && (lane->peer == NULL || lane->peer->lane != lane));
}

void ucp_paths_expect(ucp_worker_t *worker)
{
    ucp_full_worker(worker)->has_unlogged = ucs_log_is_enabled(UCS_LOG_LEVEL_INFO);
    ucp_full_worker(worker)->unlogged_at = worker->clock;
}

void ucp_paths_log(const ucp_peer_t *peer)
{
    const ucp_lane_t *lane;

    if (!ucs_log_is_enabled(UCS_LOG_LEVEL_INFO) || peer == NULL) {
        return;
    }
    ucs_list_for_each (lane, &peer->lanes, peer_link) {
        if (!ucp_path_log_lane(lane, true)) {
            ucp_worker_read_clock(peer->worker);
            ucp_paths_expect(peer->worker);
        }
    }
    if (peer->copier != NULL) {
        ucp_path_log("large transfers", peer->copier, peer);
    }
}

void ucp_paths_review(ucp_full_worker_t *full)
{
    bool patient = full->base.clock - full->unlogged_at < UCP_PATH_PATIENCE;
    const ucp_lane_t *lane;

    full->has_unlogged = false;
    ucs_list_for_each (lane, &full->conn.lanes, link) {
        full->has_unlogged |= !ucp_path_log_lane(lane, patient);
    }
}
