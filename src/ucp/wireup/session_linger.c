/*
 * Destroying a worker whose sessions have messages that may not be at their peers' hosts. Their
 * sends are complete, and a path may have broken unnoticed. So the worker goes on with failover
 * alone until they are. It delivers nothing meanwhile, starts no message, and calls nobody back.
 *
 * An exit does the same for each worker whose lock it can take, and otherwise only warns.
 */
#include <ucp/wireup/session.h>

#include <ucp/base/memtype.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/thread.h>

#include <inttypes.h>
#include <stdatomic.h>

enum {
    /* A peer on this host that takes nothing may be waiting for this very thread. */
    UCP_LINGER_LOCAL = 2 * UCP_TIME_PER_SEC
};

/* How long an exit waits for another thread to leave a worker. */
#define UCP_LINGER_LOCK_NS UCS_NS_PER_SEC

static atomic_int ucp_stranded_count;
static ucs_mutex_t ucp_listed_lock; /* An exit keeps it while it waits, so it is no fork guard. */
static UCS_LIST_HEAD(ucp_listed);

static bool ucp_linger_is_owed(const ucp_peer_t *peer)
{
    const ucp_session_t *session = peer != NULL ? peer->session : NULL;

    /* Nothing is reported sent before a first path has connected. */
    return session != NULL && session->lane->state != UCP_LANE_ENDED &&
           (session->was_confirmed || session->is_broken || session->tx.sent != 0) &&
           session->tx.message_end > ucs_max(session->tx.arrived, session->tx.acked);
}

void ucp_session_note_stranded(ucp_session_t *session)
{
    bool is_stranded = (session->is_broken || session->was_confirmed) &&
                       (!session->is_confirmed || session->tx.unpassed != NULL) &&
                       ucp_linger_is_owed(session->lane->peer);

    if (is_stranded != session->tx.is_stranded) {
        session->tx.is_stranded = is_stranded;
        ucp_stranded_count += is_stranded ? 1 : -1;
    }
}

/* Returns whether to go on waiting. With no path, the session's own timeout ends that. */
static bool ucp_linger_step(ucp_session_t *session)
{
    const ucp_peer_t *peer = session->lane->peer;
    ucp_lane_t *lane, *next;

    ucs_list_for_each_safe (lane, next, &peer->lanes, peer_link) {
        if (lane != session->lane && lane->state == UCP_LANE_ENDED && lane->copies == 0) {
            ucp_wireup_on_lane_ended(lane);
        }
    }
    ucp_failover_run(&session->work);
    if (!ucp_linger_is_owed(peer)) {
        return false;
    }
    ucp_session_probe(session, false);

    /* A transport goes on delivering what it has taken. */
    bool is_passed = session->is_confirmed && session->tx.unpassed == NULL;
    if (session->stalled_for < ucp_time_of(peer->worker->context->settings.failover_timeout) &&
        (session->stalled_for < UCP_LINGER_LOCAL || !is_passed || !peer->same_host)) {
        return true;
    }
    if (!is_passed) {
        ucs_warn("destroying a worker gave up on worker %016" PRIx64 ", which has not taken its "
                 "last messages; let it make progress, or raise UCX_FAILOVER_TIMEOUT",
                 peer->uuid.key);
    }
    ucp_lane_end(session->lane, UCS_ERR_CANCELED);
    return false;
}

/* Ends all that has nothing to do with the wait, and returns whether there is to be one. */
static bool ucp_linger_begin(ucp_conn_worker_t *conn)
{
    bool is_needed = false;
    ucp_peer_t *peer;
    ucp_lane_t *lane;

    ucs_list_for_each (peer, &conn->peers, link) {
        if (ucp_linger_is_owed(peer)) {
            is_needed = true;
            ucp_peer_stop_filling(peer, UCS_ERR_CANCELED);
        } else {
            ucp_peer_fail(peer, UCS_ERR_CANCELED);
        }
    }
    /* Any other that has yet to name its peer may be the only path to one behind NAT. */
    ucs_list_for_each (lane, &conn->lanes, link) {
        if (ucp_wired_of(lane)->unaccepted) {
            ucp_lane_end(lane, UCS_ERR_CANCELED);
        }
    }
    return is_needed;
}

void ucp_failover_linger(ucp_worker_t *worker)
{
    const ucp_failover_t *failover = worker->wireup->failover;
    ucp_session_t *session;

    for (bool waits = failover != NULL && ucp_linger_begin(worker->conn); waits;) {
        ucp_worker_read_clock(worker);
        ucp_failover_tick(worker);
        waits = false;
        ucs_list_for_each (session, &failover->uct.conns, conn.link) {
            waits |= ucp_linger_is_owed(session->lane->peer) && ucp_linger_step(session);
        }
        if (waits && ucp_conn_poll(worker->conn) == 0) {
            ucs_thread_nap();
        }
    }
}

/* Exiting. */

void ucp_failover_list(ucp_worker_t *worker)
{
    ucp_failover_t *failover = worker->wireup->failover;

    /* Only a lock can tell an exit that no call is in progress. */
    if (!worker->threaded) {
        worker->threaded = true;
        ucp_memtype_watch(worker);
    }
    ucs_mutex_lock(&ucp_listed_lock);
    ucs_list_add_tail(&ucp_listed, &failover->link);
    ucs_mutex_unlock(&ucp_listed_lock);
}

void ucp_failover_unlist(ucp_worker_t *worker)
{
    if (worker->wireup->failover != NULL) {
        ucs_mutex_lock(&ucp_listed_lock);
        ucs_list_del(&worker->wireup->failover->link);
        ucs_mutex_unlock(&ucp_listed_lock);
    }
}

/* The parent's workers are left in a circle of their own. */
static void ucp_linger_forget_parent(void)
{
    ucp_stranded_count = 0;
    ucp_listed_lock = (ucs_mutex_t){0};
    ucp_unlink(&ucp_listed);
}

UCS_F_CTOR static void ucp_linger_init(void)
{
    ucs_thread_after_fork(ucp_linger_forget_parent);
}

/* A worker that owes nothing stays usable for later destructors. Any other's endpoints fail. */
static void ucp_linger_for_exit(ucp_worker_t *worker)
{
    const ucp_failover_t *failover = worker->wireup->failover;
    ucp_session_t *session;
    bool owes = false;

    ucs_list_for_each (session, &failover->uct.conns, conn.link) {
        if (ucp_linger_is_owed(session->lane->peer)) {
            ucp_session_probe(session, false);
            owes |= ucp_linger_is_owed(session->lane->peer);
        }
    }
    if (owes) {
        ucp_worker_begin_ending(worker);
        ucp_failover_linger(worker);
    }
    ucs_list_for_each (session, &failover->uct.conns, conn.link) {
        if (owes) {
            ucp_peer_fail(session->lane->peer, UCS_ERR_CANCELED);
        }
        ucp_session_note_stranded(session);
    }
    worker->destroying = worker->progressing = false;
}

static void ucp_linger_at_exit(void)
{
    ucp_failover_t *failover;

    if (ucs_mutex_lock_within(&ucp_listed_lock, UCP_LINGER_LOCK_NS)) {
        ucs_list_for_each (failover, &ucp_listed, link) {
            ucp_worker_t *worker = ((ucp_port_t *)failover->uct.owner)->worker;
            if (ucp_lock_take_within(&worker->lock, UCP_LINGER_LOCK_NS)) {
                /* The call that made it `threaded` has no lock. */
                if (!worker->progressing) {
                    ucp_linger_for_exit(worker);
                }
                ucp_worker_leave(worker);
            }
        }
        ucs_mutex_unlock(&ucp_listed_lock);
    }
    if (ucp_stranded_count > 0) {
        ucs_warn("exiting in the middle of a failover, so the last messages to a peer may be lost; "
                 "flush first, or do not exit from a callback or a signal handler");
    }
}

UCS_AT_EXIT(ucp_linger_at_exit)
