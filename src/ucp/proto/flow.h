/*
 * Flow control, which bounds the payload that a worker stores for receives not yet posted.
 *
 * Eager tagged and stream messages cost credit. The receiver tops it up while it is within its
 * budget. A sender that runs short asks, and waits for a grant or a denial. Once denied, it only
 * announces what it has no credit for, so order holds and a later message can still be matched.
 */
#ifndef UCP_FLOW_H
#define UCP_FLOW_H

#include <ucp/proto/lane.h>

enum {
    UCP_FLOW_OVERHEAD = 128, /* What storing a message costs beyond its payload. */
    /* Enough, with no word from the peer, for any message under the table's `credited`. */
    UCP_FLOW_FIRST_CREDIT = 288 * 1024
};

static inline size_t ucp_flow_cost(size_t length)
{
    return length + UCP_FLOW_OVERHEAD;
}

/* For the sender: asks for credit, unless it has already. */
void ucp_flow_ask(ucp_lane_t *lane, size_t cost);

/* For the receiver: how much more it may store. */
size_t ucp_flow_room(const ucp_worker_t *worker);

bool ucp_flow_charge_slow(ucp_lane_t *lane, size_t cost);

/* For the receiver: whether the sender will still have plenty of credit after a message. */
static inline bool ucp_flow_is_ample(const ucp_lane_t *lane, size_t length)
{
    return ucp_flow_cost(length) + lane->low_grant <= lane->granted;
}

/* For the receiver: counts an eager message. Fails the lane if it had no credit. */
static inline bool ucp_flow_charge(ucp_lane_t *lane, size_t length)
{
    size_t cost = ucp_flow_cost(length);
    if (ucs_unlikely(!ucp_flow_is_ample(lane, length))) {
        return ucp_flow_charge_slow(lane, cost);
    }
    lane->granted -= cost;
    return true;
}

void ucp_flow_regrant(ucp_worker_t *worker);

/* For the receiver: a stored payload has gone. */
static inline void ucp_flow_discharge(ucp_worker_t *worker, size_t cost)
{
    worker->stored -= cost;
    if (ucs_unlikely(!ucs_list_is_empty(&worker->denied))) {
        ucp_flow_regrant(worker);
    }
}

void ucp_flow_on_credit(uct_conn_t *conn, const void *data, size_t length);

#endif
