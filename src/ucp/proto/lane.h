/*
 * A lane: one connection that carries messages, with all that the protocols know about it. The
 * endpoints to a peer share one lane for what they send, and an answer goes back by the lane that
 * brought the question.
 *
 * A lane has two queues. Messages wait in `pending`, in order. Control messages wait in `control`,
 * which goes first, even between the pieces of a message, so an answer never waits for a question.
 */
#ifndef UCP_LANE_H
#define UCP_LANE_H

#include <ucp/core/request.h>
#include <ucp/proto/gauge.h>

enum {
    UCP_GRAIN = 16, /* The longest number. */
};

typedef enum {
    UCP_LANE_JOINING, /* Point to point, and not yet joined at both ends: nothing may be sent. */
    UCP_LANE_OPEN,    /* Only control messages may. */
    UCP_LANE_READY,
    UCP_LANE_FAILED
} ucp_lane_state_t;

struct ucp_lane {
    uct_conn_t *conn;   /* NULL once it is closed. */
    size_t short_limit; /* Shorter messages may go at once. Zero if anything has to wait. */
    size_t credit;      /* See flow.h. */
    size_t granted;
    size_t low_grant;
    ucp_worker_t *worker;
    bool trusted;   /* The other end is known, and the lane has not failed: its messages count. */
    bool vital;     /* One end sends its messages by it, so it outlives any one endpoint. */
    bool joined;    /* Point to point: this end has joined the other. */
    bool was_ready; /* Messages may have gone by it, so its failure is the peer's. */
    bool carried_wireup; /* For a point-to-point lane. */
    bool draining;
    bool asked, denied; /* For credit. */
    ucp_lane_state_t state;
    ucs_status_t status;

    ucp_port_t *port;
    ucp_peer_t *peer; /* NULL until wireup has named it, and once it is closed. */
    const ucp_proto_table_t *table;
    ucs_list_link_t pending;
    ucs_list_link_t control;
    size_t owed;     /* See ucp_lane_owe. */
    size_t promised; /* What `granted` was after the last grant. */
    ucs_list_link_t awaiting;

    ucp_request_t *filling; /* The receive that the next payload is for. */
    size_t filling_left;
    uint8_t carry[UCP_GRAIN]; /* See ucp_recv_unpack_cut. */
    unsigned carried;

    struct ucp_rma_lane *rma; /* NULL until a one-sided operation needs it. */

    uint64_t epoch;      /* See ucp_lane_withdraw. Used if the connection has no board. */
    unsigned slots_used; /* Of its board. */
    unsigned generation; /* Of the last transfer to take a slot. */
    struct {
        ucp_gauge_t gauges[2]; /* By direction. The second way is relayed. */
        uint64_t ended_ns;     /* The last transfer. */
    } relay;
    unsigned refs; /* One until it is closed, and one for each message that is owed an answer. */

    /* For a lane that a client dialled. */
    bool unaccepted;         /* At the server, until the application takes the client. */
    bool hung_up;            /* At the server: the client has said that it is closing it. */
    ucp_ep_t *dial_ep;       /* The endpoint that fails with it. */
    ucp_listener_h listener; /* Until the client has said who it is. */
    ucp_conn_request_h conn_request;

    ucs_list_link_t link, peer_link, due_link, denied_link;
};

/* Returns a closed lane, or NULL. */
ucp_lane_t *ucp_lane_allocate(void);
/* Makes it the connection's owner. */
void ucp_lane_open(ucp_lane_t *lane, ucp_port_t *port, uct_conn_t *conn);
/* Drops a reference. Takes NULL. */
void ucp_lane_release(ucp_lane_t *lane);
void ucp_lane_set_state(ucp_lane_t *lane, ucp_lane_state_t state);

/* Stops using a lane. The next progress closes it, and tells its peer and endpoints. */
void ucp_lane_fail(ucp_lane_t *lane, ucs_status_t status);
/* The same, for a message that no correct peer sends. */
void ucp_lane_refuse(ucp_lane_t *lane, const char *what);
/* Closes the connection and ends every request that depends on it. Not inside a transport. */
void ucp_lane_close(ucp_lane_t *lane, ucs_status_t status);
bool ucp_lane_is_idle(const ucp_lane_t *lane);

/*
 * Set and clear UCP_REQUEST_QUEUED, _HELD or _AWAITING. While a request has one, its endpoint lists
 * it, so that closing an endpoint costs nothing for the others that share the lane.
 */
void ucp_lane_mark(ucp_request_t *req, uint32_t flag);
void ucp_lane_unmark(ucp_request_t *req, uint32_t flag);

/* Runs a request's step now if nothing is ahead of it, and queues it, with a hold, if need be. */
ucs_status_t ucp_lane_post(ucp_lane_t *lane, ucp_request_t *req, ucp_step_func_t step);
/* The same for an upcall, with the first step left until the ports have been polled. */
ucs_status_t ucp_lane_post_later(ucp_lane_t *lane, ucp_request_t *req, ucp_step_func_t step);
/* Takes a request out of the pending queue. The caller gets the queue's hold. */
void ucp_lane_dequeue(ucp_request_t *req);
/* Sends what it can from both queues. */
void ucp_lane_drain(ucp_lane_t *lane);

static inline void ucp_lane_drain_later(ucp_lane_t *lane)
{
    ucp_worker_schedule(lane->worker, &lane->worker->due_lanes, &lane->due_link);
}

/* Moves the pending requests, of which none has started, to the back of another lane's. */
void ucp_lane_transfer(ucp_lane_t *from, ucp_lane_t *to);

/*
 * Count what is kept for the peer until it reads. Too much can only pile up for one that asks and
 * never reads, and then the lane fails and false is returned.
 */
bool ucp_lane_owe(ucp_lane_t *lane, size_t length);
void ucp_lane_repay(ucp_lane_t *lane, size_t length);

/*
 * Sends a control message of at most UCT_MESSAGE_MIN bytes, or keeps a copy to send later. If it
 * cannot, the lane fails. `owner`, if not NULL, is held until the message is on its way.
 */
void ucp_lane_tell(ucp_lane_t *lane, ucp_message_id_t id, const void *message, size_t length,
                   ucp_request_t *owner);

/* Has a request held until its connection has sent all that it has accepted so far. */
void ucp_lane_hold(ucp_request_t *req);

/* Takes the answer of a send. A held message counts as sent, but holds the request. */
static inline ucs_status_t ucp_lane_sent(ucp_request_t *req, ucs_status_t status)
{
    if (status == UCS_INPROGRESS) {
        ucp_lane_hold(req);
        return UCS_OK;
    }
    return status;
}

size_t ucp_lane_pack_streaming(const ucp_lane_t *lane, ucp_dt_t *dt, void *to, size_t length);

/* Packs into the end of what the connection's `reserve` has lent. */
static inline size_t ucp_lane_pack(const ucp_lane_t *lane, ucp_dt_t *dt, void *to, size_t length)
{
    if (ucs_unlikely(length >= lane->conn->streaming_min)) {
        return ucp_lane_pack_streaming(lane, dt, to, length);
    }
    if (lane->conn->fetched && dt->kind == UCP_DATATYPE_CONTIG) {
        ucs_copy_fetched(to, UCS_PTR_BYTE_OFFSET(dt->buffer, dt->offset), length);
        dt->offset += length;
        return length;
    }
    return ucp_dt_pack(dt, to, length);
}

/* Gives a request an id for the peer to answer by, and holds it until ucp_lane_answered. */
uint64_t ucp_lane_await(ucp_lane_t *lane, ucp_request_t *req, void (*abandon)(ucp_request_t *req));
/* The request of this lane that has an id, or NULL if it has been given up. */
ucp_request_t *ucp_lane_find(const ucp_lane_t *lane, uint64_t id);
/* Has the peer's answer to each of two awaiting requests go to the other. */
void ucp_lane_swap_ids(ucp_request_t *first, ucp_request_t *second);
/* Runs `abandon`, forgets the id, and drops the hold. */
void ucp_lane_answered(ucp_request_t *req, ucs_status_t status);

/* Ends an endpoint's requests without the peer's help. Not inside a transport. */
void ucp_lane_cancel(ucp_lane_t *lane, ucp_ep_t *ep, ucs_status_t status);
/* Lets an endpoint's requests go on without it. `lane` may be NULL. */
void ucp_lane_disown(ucp_lane_t *lane, ucp_ep_t *ep);

/*
 * A peer that shares memory may read an announced buffer at any time, and cannot be stopped. So an
 * announcement carries the lane's epoch, withdrawing any buffer changes it, and a reader that finds
 * it changed after copying asks the sender instead.
 */
static inline _Atomic uint64_t *ucp_lane_epoch(ucp_lane_t *lane, uint64_t *board)
{
    return (_Atomic uint64_t *)(board != NULL ? board : &lane->epoch);
}

static inline void ucp_lane_withdraw(ucp_lane_t *lane)
{
    atomic_fetch_add(ucp_lane_epoch(lane, lane->conn->board.mine), 1);
}

#endif
