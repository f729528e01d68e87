/*
 * Flow control, which bounds what a worker stores for receives that are not yet posted.
 *
 * Tagged and stream messages cost credit, which the receiver tops up while it has room. A sender
 * that runs short asks for more. Once denied, it defers its payloads: it only announces them, so
 * order holds and a later message can be matched, and the receiver fetches them when it has room.
 * When announcements have used up the budget too, the sender waits.
 */
#ifndef UCP_FLOW_H
#define UCP_FLOW_H

#include <ucp/base/request.h>

enum {
    UCP_FLOW_OVERHEAD = 256, /* What storing a message costs beyond its payload. */
    UCP_FLOW_LARGE = 256 * 1024,
    /* A peer's first credit is this, halved as often as the receiver's address says. */
    UCP_FLOW_FIRST_CREDIT = 4608 * 1024,
    /* If the peers' number is unknown: 288 KiB, enough for any message that is not large. */
    UCP_FLOW_SHIFT_DEFAULT = 4,
    UCP_FLOW_SHIFT_MAX = 13,
    UCP_FLOW_WINDOW_MAX = 8 * 1024 * 1024 /* The most credit that is granted unasked. */
};

/* A peer's part. */
typedef struct ucp_flow {
    size_t tx_credit; /* Bytes that we may send before the peer grants more. */
    size_t rx_credit; /* Bytes that it may send us. */
    size_t rx_low;    /* Below this, `rx_credit` is topped up. */
    size_t promised;  /* What `rx_credit` was after the last grant. */
    size_t wanted;    /* The credit that it is waiting for, or zero. */
    size_t stored;    /* Its share of the budget's. */
    size_t reserved;  /* Its unspent credit beyond the window, granted for one large message. */
    bool asked;       /* We have sent an ASK that it has yet to answer. */
    bool denied;      /* Its last answer was a DENY. */
    bool denying;     /* Our last answer was. */
    bool told_full;   /* We have sent it a FULL. */
    bool is_client;   /* It came by a listener, so the budget does not give way for it. */
    ucs_list_link_t deferred_sends;    /* Ours, in order, and the flushes behind them. */
    ucs_list_link_t deferred_payloads; /* Its own, that we have yet to fetch. */
    ucs_list_link_t link;              /* In the budget's `waiting`. */
} ucp_flow_t;

/* A worker's part. */
typedef struct ucp_budget {
    size_t stored;           /* What its stored messages take. */
    size_t limit, base;      /* Now, and before it gave way. */
    size_t promised;         /* The sum of the peers' `promised`. */
    size_t reserved;         /* And of their `reserved`. */
    ucs_list_link_t waiting; /* Peers that are denied, or have deferred payloads. */
    uint8_t first_shift;     /* How often its peers' first credit is halved. */
    bool is_hard, warned_full, warned_waiting;
    uint64_t stalled_ns, ticked_ns;
    ucp_work_t review, tick;
    ucp_worker_t *worker;
} ucp_budget_t;

/* A deferred payload, at its receiver. */
typedef struct ucp_deferred {
    ucs_list_link_t link;
    size_t length;
} ucp_deferred_t;

void ucp_budget_init(ucp_budget_t *budget, ucp_worker_t *worker);
/* Leaves `tx_credit` for whoever learns the peer's address. */
void ucp_flow_init(ucp_peer_t *peer);
/* Forgets what a failed peer was promised, or was waiting for. */
void ucp_flow_cleanup(ucp_peer_t *peer);

static inline size_t ucp_flow_first_credit(unsigned shift)
{
    return (size_t)UCP_FLOW_FIRST_CREDIT >> shift;
}

static inline size_t ucp_flow_cost(size_t length)
{
    return length + UCP_FLOW_OVERHEAD;
}

/* For the sender: asks for credit, unless it has already. */
void ucp_flow_ask(ucp_peer_t *peer, size_t cost);
/* For the sender: gives back what it has beyond `kept`. */
void ucp_flow_give_back(ucp_peer_t *peer, size_t kept);
/* For the sender: lists a deferred send, which later flushes then wait for. */
void ucp_flow_defer_send(ucp_request_t *req);

/* For the receiver: the credit that a peer may hold, with as many as there are now. */
size_t ucp_flow_share(const ucp_peer_t *peer);
/* For the receiver: asks a new peer for the first credit that it has beyond that. */
void ucp_flow_trim(ucp_peer_t *peer);

/* For the receiver: whether the sender will still have plenty of credit after a message. */
static inline bool ucp_flow_is_ample(const ucp_flow_t *flow, size_t length)
{
    return ucp_flow_cost(length) + flow->rx_low <= flow->rx_credit;
}

/* For the receiver: counts a message with this much payload. Ends the lane if it had no credit. */
bool ucp_flow_charge(ucp_lane_t *lane, size_t length);
/* For the receiver: has a payload fetched when there is room, unless it is unlinked first. */
void ucp_flow_defer_payload(ucp_peer_t *peer, ucp_deferred_t *deferred);
/* For the receiver: a stored message has come, and has gone. */
void ucp_flow_store(ucp_peer_t *peer, size_t bytes);
void ucp_flow_release(ucp_peer_t *peer, size_t bytes);

void ucp_flow_on_credit(uct_conn_t *conn, const void *data, size_t length);

#endif
