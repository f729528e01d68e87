/* Following a lane's recent traffic, and judging a send by it. */
#include <ucp/proto/load.h>

#include <ucp/wireup/peer.h>

enum {
    /* How many long messages, either way, a lane stays duplex for. */
    UCP_DUPLEX_MESSAGES = 64,
    /* How many sends a message from the peer counts as an answer to. */
    UCP_ANSWERED_MESSAGES = 128
};

void ucp_load_hear(ucp_lane_t *lane, size_t length, bool announced)
{
    lane->answered = UCP_ANSWERED_MESSAGES;
    if (length < lane->table->busy_rndv) {
        return;
    }
    /*
     * Against an eager message, sends that await an answer are no sign of crossing. They would keep
     * this end to rendezvous and the other not, which leaves the other with two copies to one.
     */
    bool crossed = announced ? !ucp_lane_is_idle(lane) : !ucs_list_is_empty(&lane->pending);
    lane->duplex = crossed ? UCP_DUPLEX_MESSAGES : lane->duplex - (lane->duplex != 0);
}

/* A whole message is not heard, so as to cost nothing, but it shows in the peer's credit. */
static bool ucp_load_is_answered(ucp_lane_t *lane)
{
    if (lane->granted != lane->granted_seen) {
        lane->granted_seen = lane->granted;
        lane->answered = UCP_ANSWERED_MESSAGES;
    }
    lane->answered -= lane->answered != 0;
    return lane->answered != 0;
}

bool ucp_load_leaves_help(const ucp_lane_t *lane)
{
    return lane->duplex == 0 ||
           (lane->conn->distance == UCT_DISTANCE_NEAR && !ucs_thread_is_crowded());
}

ucp_load_t ucp_load_judge_long(ucp_lane_t *lane, size_t length)
{
    if (!ucp_load_is_answered(lane)) {
        return ucs_thread_is_crowded() ? UCP_LOAD_PACED : UCP_LOAD_AS_USUAL;
    }
    if (length < lane->table->busy_rndv) {
        return UCP_LOAD_AS_USUAL;
    }
    bool duplex = lane->duplex != 0 && lane->conn->distance != UCT_DISTANCE_NEAR;
    lane->duplex -= lane->duplex != 0;
    return (duplex || ucs_thread_is_crowded()) && ucp_peer_copier(lane->peer) != NULL
               ? UCP_LOAD_ONE_COPY
               : UCP_LOAD_AS_USUAL;
}
