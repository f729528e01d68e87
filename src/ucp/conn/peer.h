/*
 * A peer: another worker. It owns the order of what is sent to it, the credit both ways, and the
 * requests that depend on it. All of its traffic leaves by one lane at a time, and may come by any.
 */
#ifndef UCP_PEER_H
#define UCP_PEER_H

#include <ucp/conn/flow.h>
#include <ucp/conn/lane.h>

#include <string.h>

/* A generic datatype is given whole multiples of this, as it may not take half of a number. */
enum {
    UCP_GRAIN = 16
};

/* A payload in mid-stream. No other may start in the same direction until it has ended. */
typedef struct ucp_payload {
    ucp_request_t *request; /* NULL if there is none, or what is arriving is to be dropped. */
    size_t left;
} ucp_payload_t;

/* What wireup does at the next progress, or once the peer is idle. See wireup/retire.c. */
typedef enum {
    UCP_RETIRE_NOTHING,
    UCP_RETIRE_SAY_BYE,
    UCP_RETIRE_ANSWER_BYE,
    UCP_RETIRE_CONNECT /* It has the endpoints of one that has been given up. */
} ucp_retire_step_t;

struct ucp_peer {
    uct_conn_t *conn;   /* That of `lane` while it is ready and nothing is queued, or else NULL. */
    size_t short_limit; /* Shorter messages may take the inline path. Zero if none may. */
    bool unflushed;     /* Something has been sent that no flush has covered. */
    ucp_flow_t flow;
    ucp_worker_t *worker;
    ucp_lane_t *lane; /* What it sends by. NULL before wireup has chosen one. */

    ucp_control_queue_t control;
    ucs_list_link_t pending; /* What the user has posted, in order. */
    ucs_list_link_t replies; /* What needs no credit or order: mostly payloads that it asked for. */
    ucs_list_link_t awaiting; /* Requests that it has yet to answer. */
    ucp_payload_t tx, rx;
    uint8_t carry[UCP_GRAIN], carried; /* See ucp_recv_unpack_cut. */
    bool dispatching;
    unsigned flushes; /* In progress. */
    unsigned fetches; /* Gets and fetching atomics that it has yet to answer. */

    ucs_status_t status;
    ucp_retire_step_t retire;
    bool same_host;
    bool dialled;    /* It has been a client or a server of this worker. */
    bool leaving;    /* We have said BYE, and send nothing more. See wireup/retire.c. */
    bool fails_over; /* It has had an endpoint that asked for that. */
    bool listed;     /* It can be found by uuid. */
    bool unhandled;  /* It has had an endpoint with no error handler. */
    bool reported;   /* Its failure has been logged. */
    bool printed;    /* And its protocols. */
    bool copier_tried, copy_forbidden;
    uint8_t suspended_port; /* One more than the index of the port that has it so, or zero. */
    uint16_t tried;         /* The ports that wireup has chosen for it, as bits. */
    uint32_t index;         /* With an endpoint's id, that endpoint's key in the worker. */
    uint32_t last_ep_id;    /* Of the endpoints made from its address. */
    uint32_t eps_ahead;     /* How many of its endpoints have `is_ahead`. */
    unsigned refcount;      /* One until it is closed, and one for each stored message. */
    ucp_address_t *address; /* NULL, as `index` is zero, while a client waits for its server. */
    uct_conn_t *copier;     /* See ucp_peer_copier. */
    struct ucp_session *session; /* Wireup's, for failover, or NULL. */
    uint64_t ticket; /* To its connection, while that is suspended. See wireup/suspend.c. */
    ucs_hash_entry_t uuid;
    ucs_list_link_t lanes, eps, link;
    ucp_work_t work;
};

/* How this layer reaches those above it. */
typedef struct ucp_conn_handlers {
    /* Gives a peer with an address a lane to send by, or fails it. */
    void (*connect)(ucp_peer_t *peer);
    /* The port that a peer's messages go by, or would. NULL if none can. */
    ucp_port_t *(*port_for)(const ucp_peer_t *peer);
    /* Sets a peer's `copier`, if it can have one. */
    void (*open_copier)(ucp_peer_t *peer);
    /* Takes a peer's `retire` step. Progress calls it as the peer's requests end. */
    void (*retire)(ucp_peer_t *peer);
    /* Closes a lane, and replaces it or fails what depended on it. */
    void (*lane_ended)(ucp_lane_t *lane);
    /* An endpoint's deferred work: reports its failure, or finishes its close. */
    unsigned (*ep_work)(ucp_work_t *work);
    /* Starts to store a deferred payload, for which there is room now. */
    void (*fetch)(ucp_deferred_t *deferred);
    /* A mapping's registration with a domain, if it gives `access` to the range, or else NULL. */
    uct_mem_h (*registration)(ucp_mem_h memh, uct_md_h md, const void *address, size_t length,
                              unsigned access);
} ucp_conn_handlers_t;

/* This layer's part of a worker. */
typedef struct ucp_conn_worker {
    unsigned polled_count, port_count;
    struct {
        unsigned (*progress)(uct_port_t *port);
        uct_port_t *port;
    } polled[UCT_TL_MAX + 1]; /* And a GPU's copies. */
    ucp_port_t *ports;        /* Lowest latency first. Failover adds one after `port_count`. */
    ucp_budget_t budget;
    const ucp_conn_handlers_t *handlers;
    ucs_list_link_t lanes;
    ucs_list_link_t peers, unused_peers; /* A worker's flush looks only at the first. */
    size_t lane_count;
    ucs_hash_t peers_by_uuid, eps_by_id, requests_by_id;
    uint64_t last_request_id;
    uint32_t last_peer_index, last_own_id;
} ucp_conn_worker_t;

/* Polls each port once. Only for progress. */
static inline unsigned ucp_conn_poll(const ucp_conn_worker_t *conn)
{
    unsigned count = 0;

    for (unsigned i = 0; i < conn->polled_count; i++) {
        count += conn->polled[i].progress(conn->polled[i].port);
    }
    return count;
}

void ucp_port_start_polling(ucp_port_t *port);

/* peer.c */

/* Makes a peer with no address. NULL if out of memory. */
ucp_peer_t *ucp_peer_new(ucp_worker_t *worker);
/* Frees its address, and leaves one that names no port. */
void ucp_peer_forget_address(ucp_peer_t *peer);
/* Gives it its lane again, if that is suspended. */
void ucp_peer_wake(ucp_peer_t *peer);
void ucp_peer_set_lane(ucp_peer_t *peer, ucp_lane_t *lane);
/* Whether it may not have read all that was posted, if it has gone. */
bool ucp_peer_has_unread(const ucp_peer_t *peer);
/* Ends its lanes and fails its endpoints. The next progress ends its requests, and reports them. */
void ucp_peer_fail(ucp_peer_t *peer, ucs_status_t status);
/* The same, for what no correct peer sends. */
void ucp_peer_refuse(ucp_peer_t *peer, const char *what);
/* Ends all that depends on a failed peer. Callbacks may post meanwhile, and are turned away. */
void ucp_peer_purge(ucp_peer_t *peer);
/* Logs why it failed, once. */
void ucp_peer_report(ucp_peer_t *peer);
/* Closes it if nothing needs it any more. */
void ucp_peer_collect(ucp_peer_t *peer);
/* Takes it out of the table by uuid, if it is in it. */
void ucp_peer_unlist(ucp_peer_t *peer);
void ucp_peer_unref(ucp_peer_t *peer);

/* The connection by which this CPU can copy from and to the other end of a lane, or NULL. */
uct_conn_t *ucp_peer_copier(ucp_lane_t *lane);
/* For when the system does not allow such copies. */
void ucp_peer_forbid_copying(ucp_peer_t *peer);

/* Whether nothing is queued for it, awaited from it, or half received. */
bool ucp_peer_is_idle(const ucp_peer_t *peer);

static inline bool ucp_peer_is_ready(const ucp_peer_t *peer)
{
    return peer->lane != NULL && peer->lane->state == UCP_LANE_READY;
}

/*
 * Copies out the fixed part of a message, which the peer could otherwise change while it is used.
 * Returns its sender, or NULL if the message is to be ignored.
 */
static inline ucp_peer_t *ucp_peer_receive(uct_conn_t *conn, const void *data, size_t length,
                                           void *message, size_t size)
{
    ucp_lane_t *lane = conn->owner;

    if (ucs_unlikely(lane->source == NULL || length < size)) {
        ucp_lane_refuse(lane, "a message that was too short or too early");
        return NULL;
    }
    memcpy(message, data, size);
    return lane->source;
}

/* queue.c */

/* Gives a request its peer and its protocol. A forced close of `ep`, if given, cancels it. */
void ucp_request_track(ucp_request_t *req, ucp_peer_t *peer, ucp_ep_t *ep,
                       const ucp_proto_t *proto);
/* Runs a request's step now if nothing is ahead of it in `queue`, and queues it if need be. */
ucs_status_t ucp_peer_post(ucp_request_t *req, ucs_list_link_t *queue);
/* The same, with the first step left until the ports have been polled. */
ucs_status_t ucp_peer_post_later(ucp_request_t *req, ucs_list_link_t *queue);
/* Sends what it can from the queues. */
void ucp_peer_dispatch(ucp_peer_t *peer);
/* Works out `conn` and `short_limit` again. */
void ucp_peer_update(ucp_peer_t *peer);
/* Runs the `reset` of each queued request that has one. */
void ucp_peer_reset_queued(ucp_peer_t *peer);

/* Gives a request an id, by which the peer is to answer it with one of `answers`, as bits. */
uint64_t ucp_peer_await(ucp_request_t *req, uint32_t answers);
/* The request that an answer names. NULL if it has been cancelled, or the answer is refused. */
ucp_request_t *ucp_peer_find_request(ucp_lane_t *lane, uint64_t id, ucp_message_id_t answer);
/* Forgets a request's id, and drops the reference that went with it. */
void ucp_peer_answered(ucp_request_t *req, ucs_status_t status);
/* Has the answer to an awaiting request go to another in its place. */
void ucp_peer_hand_over(ucp_request_t *req, ucp_request_t *heir);

/* Ends the part that a request has in the payload that is arriving. The rest of it is dropped. */
void ucp_peer_stop_filling(ucp_peer_t *peer, ucs_status_t status);
/* Ends a request without the peer's help, unless a transport or a copy still has its buffer. */
void ucp_peer_abort(ucp_request_t *req, ucs_status_t status);

/* control.c */

/*
 * Sends a message of at most UCT_MESSAGE_MIN bytes, now or later. `owner`, unless it is NULL, stays
 * unfinished until the message is on its way.
 */
void ucp_peer_send_control(ucp_peer_t *peer, ucp_message_id_t id, const void *message,
                           size_t length, ucp_request_t *owner);
/* The same for an ACK, an END, or a RESULT with no data. */
void ucp_peer_answer(ucp_peer_t *peer, ucp_message_id_t id, uint64_t request_id,
                     ucs_status_t status, ucp_request_t *owner);
/* Gives another peer the queued messages that have one id. */
void ucp_peer_move_control(ucp_peer_t *peer, ucp_peer_t *heir, ucp_message_id_t id);
/* Count an answer that is kept for a peer. Only one that asks and never reads passes the limit. */
bool ucp_control_reserve(ucp_control_queue_t *queue, size_t length);
void ucp_control_release(ucp_control_queue_t *queue, size_t length);

/* flush.c */

/*
 * Keeps `parent` unfinished until the peer's host has all the messages posted so far. With
 * `closing`, a peer that took them all and then went is no error. `ep` may be NULL.
 */
void ucp_peer_flush(ucp_peer_t *peer, ucp_ep_t *ep, ucp_request_t *parent, bool closing);
/* Lets go the flushes that waited for a deferred send, which has ended. */
void ucp_peer_resume_flushes(ucp_peer_t *peer);

static inline bool ucp_peer_needs_flush(const ucp_peer_t *peer)
{
    return peer->unflushed || peer->flushes != 0 || !ucs_list_is_empty(&peer->pending) ||
           !ucs_list_is_empty(&peer->flow.deferred_sends);
}

#endif
