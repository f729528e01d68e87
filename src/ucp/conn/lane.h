/*
 * A lane: one connection to a peer. It is added by wireup, carries the peer's traffic while it is
 * ready, and can be drained and dropped. Order, credit and requests are the peer's, and outlive it.
 */
#ifndef UCP_LANE_H
#define UCP_LANE_H

#include <ucp/base/request.h>

/* A lane's thresholds and limits, which protocols are chosen by. */
typedef struct ucp_figures {
    size_t bcopy, zcopy, rndv; /* The least size for each. SIZE_MAX is never. */
    size_t fast_cmpl;          /* Below this a send with UCP_SEND_FAST_CMPL is eager. */
    size_t piece;              /* What a long copied message is cut into. */
    size_t max_unsplit;        /* The most that goes uncut: a little over a piece. */
} ucp_figures_t;

/* A worker's port on one transport. */
struct ucp_port {
    uct_port_t *uct;
    ucp_worker_t *worker;
    uint32_t transport; /* Its name in addresses. */
    bool selected;      /* See ucp_transport_t. */
    bool polled;
    ucp_figures_t figures[2]; /* For other hosts, and for this one. */
    ucp_counters_t closed;    /* What was sent by endpoints that have closed. */
};

/* Control messages that the transport had no room for. See control.c. */
typedef struct ucp_control_queue {
    ucs_list_link_t messages;
    size_t bytes; /* Of all that is kept for the peer until it reads. */
} ucp_control_queue_t;

typedef enum {
    UCP_LANE_JOINING, /* Point to point, and not yet joined at both ends: nothing may be sent. */
    UCP_LANE_OPEN,    /* Only the lane's own control messages may. */
    UCP_LANE_READY,
    UCP_LANE_DRAINING, /* As when open. */
    UCP_LANE_ENDED     /* Failed or drained. Progress will close it, or has. */
} ucp_lane_state_t;

struct ucp_lane {
    ucp_peer_t *source; /* `peer`, while messages that arrive count. */
    uct_conn_t *conn;   /* NULL once it is closed. */
    ucp_worker_t *worker;
    ucp_port_t *port;
    ucp_peer_t *peer; /* NULL until wireup has named it, and once it is closed. */
    const ucp_figures_t *figures;
    ucp_lane_state_t state;
    ucs_status_t status; /* Why it ended: UCS_OK if it was drained. */
    bool was_ready;      /* Messages may have gone by it, so its failure is the peer's. */
    uint8_t drain_sent, drain_heard; /* UCP_DRAIN_ bits. */
    ucp_control_queue_t control;     /* Wireup and drain messages. */

    unsigned refcount; /* One until it is closed, and one for each rendezvous announced on it. */
    unsigned copies;   /* In progress by its control block. It stays open until they end. */
    unsigned rdma_ops; /* In progress by its adapter. */
    uint64_t epoch;    /* See ucp_lane_withdraw. Used if the connection has no control block. */
    uct_mem_h epoch_memh;
    struct ucp_copy_lane *copy; /* proto/copy.c's, to free(). */

    ucp_work_t work;
    ucs_list_link_t link, peer_link;
};

/* Makes a zeroed lane the connection's owner. */
void ucp_lane_open(ucp_lane_t *lane, ucp_port_t *port, uct_conn_t *conn, ucp_lane_state_t state);
/* Names the other end, whose messages count from here on. */
void ucp_lane_bind(ucp_lane_t *lane, ucp_peer_t *peer);
/* Lets it carry its peer's traffic, which it does if the peer has no other lane to send by. */
void ucp_lane_set_ready(ucp_lane_t *lane);
/* Moves both ends off a ready lane, with nothing lost or out of order, and then ends it. */
void ucp_lane_drain(ucp_lane_t *lane);
/* Stops using a lane. The next progress passes it to the `lane_ended` handler. */
void ucp_lane_end(ucp_lane_t *lane, ucs_status_t status);
/* The same, for a message that no correct peer sends. */
void ucp_lane_refuse(ucp_lane_t *lane, const char *what);
/* Closes the connection of one that has ended. Not inside a transport. */
void ucp_lane_close(ucp_lane_t *lane);
/* Frees a lane whose connection has been parked or suspended, and so is not to be closed. */
void ucp_lane_release(ucp_lane_t *lane);
/* Takes NULL. */
void ucp_lane_unref(ucp_lane_t *lane);

/* Counts a copy or an adapter's operation off `copies` or `rdma_ops`. */
static inline void ucp_lane_transfer_done(ucp_lane_t *lane, unsigned *count)
{
    ucs_assert(*count != 0);
    if (--*count == 0 && lane->state > UCP_LANE_READY && lane->conn != NULL) {
        ucp_work_defer(lane->worker, &lane->work);
    }
}

static inline bool ucp_lane_shares_memory(const ucp_lane_t *lane)
{
    return lane->conn->control_block.local != NULL || lane->conn->control_block.remote != NULL;
}

/* Whether the other end of a lane on this host has closed it or died, even if progress lags. */
bool ucp_lane_is_hung_up(const ucp_lane_t *lane);

/* Commits what `reserve` lent. With `more`, it may wait for the next message to share a packet. */
static inline ucs_status_t ucp_lane_commit(ucp_lane_t *lane, unsigned id, size_t length, bool more)
{
    lane->conn->more = more;
    ucs_status_t status = lane->conn->ops.commit(lane->conn, id, length);
    lane->conn->more = false;
    if (status == UCS_INPROGRESS) {
        ucp_worker_wake(lane->worker);
    }
    return status;
}

/*
 * Takes the answer of a send. After UCS_INPROGRESS it counts as sent, and `req`, unless it is NULL,
 * stays unfinished until the connection has sent all that it has accepted so far.
 */
ucs_status_t ucp_lane_sent(ucp_lane_t *lane, ucp_request_t *req, ucs_status_t status);
/* What a waiter's status means. An error ends the lane, so that callbacks post nothing on it. */
ucs_status_t ucp_lane_waited(ucp_lane_t *lane, ucs_status_t status);

/*
 * A peer may read an announced buffer at any time, and cannot be stopped. So an announcement
 * carries the lane's epoch, withdrawing any buffer changes that, and a reader that finds it changed
 * after reading asks the sender instead. `block` is the sender's control block, or NULL.
 */
static inline _Atomic uint64_t *ucp_lane_epoch(ucp_lane_t *lane, uint64_t *block)
{
    return (_Atomic uint64_t *)(block != NULL ? block : &lane->epoch);
}

static inline void ucp_lane_withdraw(ucp_lane_t *lane)
{
    if (lane->conn != NULL) {
        atomic_fetch_add(ucp_lane_epoch(lane, lane->conn->control_block.local), 1);
    }
}

/* control.c */

/* Runs once a lane's control message is on its way, or cannot be sent. */
typedef void (*ucp_sent_func_t)(ucp_lane_t *lane, ucs_status_t status);

/* Sends a message of at most UCT_MESSAGE_MIN bytes by this lane, now or later. */
void ucp_lane_send_control(ucp_lane_t *lane, ucp_message_id_t id, const void *message,
                           size_t length, ucp_sent_func_t sent);
/* Sends what it can of a queue, and returns whether it is empty. */
bool ucp_control_flush(ucp_lane_t *lane, ucp_control_queue_t *queue);
void ucp_control_purge(ucp_control_queue_t *queue);

/* Upcalls. */
void ucp_lane_on_writable(uct_conn_t *conn);
void ucp_lane_on_failed(uct_conn_t *conn, ucs_status_t status);
bool ucp_lane_is_watched(uct_conn_t *conn);
void ucp_lane_on_drain(uct_conn_t *conn, const void *data, size_t length);

#endif
