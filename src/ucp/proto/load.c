/* Following a lane's recent traffic, and judging a send by it. */
#include <ucp/proto/load.h>

#include <ucp/wireup/peer.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/math.h>

enum {
    /* How many long messages, either way, a lane stays duplex for. */
    UCP_DUPLEX_MESSAGES = 64,
    /* How many sends a message from the peer counts as an answer to, or an example for. */
    UCP_ANSWERED_MESSAGES = 128,
    UCP_ROUND_RUN = 4 * 1024 * 1024,
    UCP_ROUND_MIN = 128 * 1024, /* Spares most sends from reading the clock. */
    /* A round ends after so many bytes at most. What is in flight is then a small part of them. */
    UCP_ROUND_MAX = 16 * 1024 * 1024,
    /* A round that takes longer for each byte was spent on other work, and counts as this. */
    UCP_ROUND_NS_PER_BYTE = 1,
    /* Rendezvous makes the sender wait, so it has to win by one part in so many. */
    UCP_ROUND_HANDICAP = 16
};

void ucp_load_hear(ucp_lane_t *lane, size_t length, unsigned flags)
{
    bool announced = flags & UCP_ENVELOPE_RNDV, timed = flags & UCP_ENVELOPE_TIMED;

    lane->answered = UCP_ANSWERED_MESSAGES;
    /* One end chooses for both, so that a trial changes all of what is timed. */
    if (timed && lane->conn->port->id > lane->conn->peer.key) {
        lane->round.following = UCP_ANSWERED_MESSAGES;
        lane->round.one_copy = announced;
    }
    if (length < lane->table->busy_rndv) {
        return;
    }
    /*
     * Against an eager message, sends that await an answer are no sign of crossing. They would keep
     * this end to rendezvous and the other not, which leaves the other with two copies to one.
     * Against a timed one, they would make a trial last for ever.
     */
    bool crossed =
        announced && !timed ? !ucp_lane_is_idle(lane) : !ucs_list_is_empty(&lane->pending);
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

/* Charges the round that has ended to its gauge, and starts one with a message of this length. */
static void ucp_load_start_round(ucp_lane_t *lane, size_t length)
{
    ucp_rounds_t *round = &lane->round;
    uint64_t now_ns = ucs_clock_ns();
    unsigned size = 0;

    if (round->gauge != NULL) {
        uint64_t spent_ns = ucs_min(now_ns - round->begun_ns, round->bytes * UCP_ROUND_NS_PER_BYTE);
        spent_ns += round->one_copy ? spent_ns / UCP_ROUND_HANDICAP : 0;
        ucp_gauge_add(round->gauge, UCP_ROUND_RUN, round->bytes, spent_ns);
    }
    while (size + 1 < UCP_ROUND_SIZES && length > lane->table->last_piece << (size + 1)) {
        size++;
    }
    round->gauge = &round->gauges[size];
    round->one_copy = round->gauge->second;
    round->begun_ns = now_ns;
    round->bytes = 0;
}

static bool ucp_load_round_is_over(const ucp_lane_t *lane)
{
    bool just_answered = lane->answered == UCP_ANSWERED_MESSAGES - 1;
    return lane->round.bytes >=
           (just_answered && ucp_lane_is_idle(lane) ? UCP_ROUND_MIN : UCP_ROUND_MAX);
}

static unsigned ucp_load_follow_gauge(ucp_lane_t *lane, size_t length)
{
    ucp_rounds_t *round = &lane->round;

    if (round->following != 0) {
        round->following--;
        round->gauge = NULL;
    } else if (round->gauge == NULL || ucp_load_round_is_over(lane)) {
        ucp_load_start_round(lane, length);
    }
    return UCP_ENVELOPE_TIMED | (round->one_copy ? UCP_ENVELOPE_RNDV : 0);
}

static unsigned ucp_load_choose(ucp_lane_t *lane, size_t length, bool answered)
{
    uct_distance_t distance = lane->conn->distance;
    bool busy = length >= lane->table->busy_rndv, crossing = busy && lane->duplex != 0;
    bool timed = length >= lane->table->timed && length < lane->table->rndv;
    /* Time that is shared with other processes says too little about one lane. */
    bool crowded = (busy || timed || !answered) && ucs_thread_is_crowded();

    lane->duplex -= crossing;
    if (!crowded && !crossing && distance != UCT_DISTANCE_NEAR) {
        return timed ? ucp_load_follow_gauge(lane, length) : 0;
    }
    lane->round.gauge = NULL;
    /* Two copies beat one in a shared cache, and elsewhere only if each has a processor. */
    bool one_copy = crowded ? busy && (answered || distance == UCT_DISTANCE_FAR)
                            : distance != UCT_DISTANCE_NEAR;
    return (one_copy ? UCP_ENVELOPE_RNDV : 0) | (crowded && !answered ? UCP_ENVELOPE_SYNC : 0);
}

unsigned ucp_load_judge_long(ucp_lane_t *lane, size_t length)
{
    unsigned flags = ucp_load_choose(lane, length, ucp_load_is_answered(lane));

    return (flags & UCP_ENVELOPE_RNDV) && ucp_peer_copier(lane->peer) == NULL
               ? flags & ~UCP_ENVELOPE_RNDV
               : flags;
}
