/*
 * The choice between two copies and one for messages of a few pieces. The library's clock is this
 * program's, and moves by a cost that each case sets for each way, so nothing is really timed.
 */
#include "pair.h"

#include <ucs/sys/clock.h>
#include <ucs/sys/thread.h>
#include <uct/shm/shm.h>

#include <sys/uio.h>
#include <unistd.h>

enum {
    LENGTH = 130000,
    SETTLE = 400, /* Pairs of messages. */
    COUNT = 1000,
    LONGEST_INTERVAL = 4500,
    QUICK_NS = 5000,
    SLOW_NS = 10000
};

static struct traffic {
    enum {
        PING_PONG,
        CROSSING,
        ONE_WAY
    } shape;
    size_t length;
    uint32_t flags[2];
} traffic;

static _Atomic uint64_t now_ns = UCS_NS_PER_SEC;
static bool crowded;
static _Thread_local int sending = -1; /* The side that is in a call to send. */
static unsigned passed;

/* A sender that looks at the clock with a loan out is waiting for the receiver. */
__attribute__((visibility("default"))) uint64_t ucs_clock_ns(void)
{
    int side = sending;

    if (side >= 0 && (traffic.flags[side] & UCP_OP_ATTR_FLAG_FAST_CMPL) &&
        !ucs_list_is_empty(&eps[side]->lane->awaiting)) {
        sending = -1;
        ucp_worker_progress(workers[!side]);
        sending = side;
    }
    return now_ns;
}

__attribute__((visibility("default"))) bool ucs_thread_is_crowded(void)
{
    return crowded;
}

static void set_distance(uct_distance_t distance)
{
    for (int i = 0; i < 2; i++) {
        uct_shm_conn_t *conn = (uct_shm_conn_t *)eps[i]->lane->conn;
        conn->conn.distance = distance;
        conn->far_votes = distance == UCT_DISTANCE_FAR ? INT32_MAX : 0;
    }
}

static uint64_t announced(unsigned side)
{
    return eps[side]->counters->by_proto[UCP_PROTO_RNDV].messages;
}

/* Passes a message from each of so many sides at once. */
static void pass(unsigned first, unsigned sides)
{
    static uint8_t from[2][LENGTH], to[2][LENGTH];
    ucp_dt_iov_t lists[2] = {{from[0], traffic.length}, {from[1], traffic.length}};
    void *sends[2] = {0}, *receives[2] = {0};

    for (unsigned side = first; side < first + sides; side++) {
        const ucp_request_param_t param = {.op_attr_mask = traffic.flags[side],
                                           .datatype = ucp_dt_make_iov()};
        bool listed = traffic.flags[side] & UCP_OP_ATTR_FIELD_DATATYPE;
        const void *data = listed ? (void *)&lists[side] : from[side];
        size_t count = listed ? 1 : traffic.length;
        from[side][0] = ++from[side][traffic.length - 1];
        receives[side] = ucp_tag_recv_nbx(workers[!side], to[side], traffic.length, 0, 0, &plain);
        sending = (int)side;
        sends[side] = ucp_tag_send_nbx(eps[side], data, count, 0, &param);
        sending = -1;
    }
    for (unsigned side = first; side < first + sides; side++) {
        CHECK(finish(sends[side], side, 2) == UCS_OK && finish(receives[side], side, 2) == UCS_OK);
        CHECK(memcmp(to[side], from[side], traffic.length) == 0);
    }
}

/* Returns the percentage of the messages that went by rendezvous, rounded up. */
static unsigned share(unsigned pairs, uint64_t eager_ns, uint64_t one_copy_ns)
{
    unsigned step = traffic.shape == CROSSING ? 2 : 1, total = 0;

    for (unsigned i = 0; i < 2 * pairs; i += step) {
        uint64_t before = announced(0) + announced(1);
        pass(traffic.shape == PING_PONG ? i % 2 : 0, step);
        uint64_t count = announced(0) + announced(1) - before;
        now_ns += count * one_copy_ns + (step - count) * eager_ns;
        total += count;
    }
    return ucs_div_round_up(50 * total, pairs);
}

static unsigned settled_share(uint64_t eager_ns, uint64_t one_copy_ns)
{
    share(SETTLE, eager_ns, one_copy_ns);
    return share(COUNT, eager_ns, one_copy_ns);
}

static void takes_one_copy_both_ways_if_it_is_quicker(void)
{
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
}

static void stays_eager_if_that_is_quicker(void)
{
    CHECK(settled_share(QUICK_NS, SLOW_NS) <= 10);
}

static void stays_eager_for_a_small_gain(void)
{
    CHECK(settled_share(SLOW_NS, SLOW_NS - SLOW_NS / 50) <= 10);
}

static void stays_eager_if_the_time_goes_elsewhere(void)
{
    CHECK(settled_share(2 * UCS_NS_PER_SEC / 1000, UCS_NS_PER_SEC / 1000) <= 10);
}

static void finds_that_the_other_way_has_become_quicker(void)
{
    CHECK(share(LONGEST_INTERVAL, SLOW_NS, SLOW_NS + QUICK_NS) <= 5);
    share(LONGEST_INTERVAL, SLOW_NS, QUICK_NS);
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
}

static void recovers_soon_from_interrupted_trials(void)
{
    for (int trial = 0; trial < 2; trial++) {
        while (share(1, SLOW_NS, UCS_NS_PER_SEC) == 0) {
        }
        while (share(1, SLOW_NS, UCS_NS_PER_SEC) != 0) {
        }
    }
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
}

static void tries_nothing_in_a_shared_cache(void)
{
    set_distance(UCT_DISTANCE_NEAR);
    CHECK(share(COUNT, SLOW_NS, QUICK_NS) == 0);
}

static void times_prompt_sends_too(void)
{
    traffic.flags[0] = traffic.flags[1] = UCP_OP_ATTR_FLAG_FAST_CMPL;
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
    CHECK(settled_share(QUICK_NS, 2 * (uint64_t)SLOW_NS) <= 10);
}

static void leaves_a_crowded_prompt_send_eager(void)
{
    traffic.flags[0] = traffic.flags[1] = UCP_OP_ATTR_FLAG_FAST_CMPL;
    crowded = true;
    CHECK(share(SETTLE, SLOW_NS, QUICK_NS) == 0);
}

static void follows_the_other_end_only_while_that_has_a_choice(void)
{
    traffic.flags[eps[0]->lane->conn->port->id > eps[1]->lane->conn->port->id] =
        UCP_OP_ATTR_FIELD_DATATYPE;
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 45);
    traffic.flags[0] = traffic.flags[1] = 0;
    share(1, SLOW_NS, QUICK_NS);
    CHECK(share(10, SLOW_NS, QUICK_NS) == 0);
}

static void ends_a_trial_while_messages_cross(void)
{
    traffic.shape = CROSSING;
    CHECK(settled_share(QUICK_NS, SLOW_NS) <= 10);
}

static void times_a_stream_that_is_never_answered(void)
{
    traffic.shape = ONE_WAY;
    share(2 * COUNT, SLOW_NS, QUICK_NS);
    CHECK(share(COUNT, SLOW_NS, QUICK_NS) >= 70);
}

static void keeps_a_choice_for_each_size(void)
{
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
    traffic.length = LENGTH / 2;
    CHECK(share(COUNT, QUICK_NS, SLOW_NS) <= 20);
    traffic.length = LENGTH;
    CHECK(share(SETTLE, SLOW_NS, QUICK_NS) >= 90);
}

static void copes_with_a_clock_that_stands_still(void)
{
    share(SETTLE, 0, 0);
    CHECK(settled_share(QUICK_NS, SLOW_NS) <= 10);
}

static void copies_once_while_crowded_whatever_the_times(void)
{
    CHECK(settled_share(QUICK_NS, SLOW_NS) <= 10);
    crowded = true;
    CHECK(share(SETTLE, QUICK_NS, SLOW_NS) == 100);
}

static void drops_the_timed_choice_as_soon_as_it_is_crowded(void)
{
    traffic.length = eps[0]->lane->table->timed;
    share(COUNT, SLOW_NS, QUICK_NS);
    for (int trial = 0; trial < 3; trial++) {
        crowded = false;
        while (share(1, SLOW_NS, QUICK_NS) != 100) {
        }
        crowded = true;
        CHECK(share(10, SLOW_NS, QUICK_NS) == 0);
    }
}

static void copies_an_unanswered_stream_once_while_crowded_if_distant(void)
{
    traffic.shape = ONE_WAY;
    crowded = true;
    share(SETTLE, QUICK_NS, SLOW_NS);
    CHECK(share(SETTLE, QUICK_NS, SLOW_NS) == 100);
    set_distance(UCT_DISTANCE_NEAR);
    CHECK(share(SETTLE, QUICK_NS, SLOW_NS) == 0);
}

static void run(ucp_context_h context, void (*test)(void))
{
    traffic = (struct traffic){.length = LENGTH};
    crowded = false;
    connect_pair(context, must_not_fail);
    set_distance(UCT_DISTANCE_FAR);
    test();
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
    passed++;
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    skip_without_cma();
    alarm(300);
    setenv("UCX_TLS", "sm", 1);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    run(context, takes_one_copy_both_ways_if_it_is_quicker);
    run(context, stays_eager_if_that_is_quicker);
    run(context, stays_eager_for_a_small_gain);
    run(context, stays_eager_if_the_time_goes_elsewhere);
    run(context, finds_that_the_other_way_has_become_quicker);
    run(context, recovers_soon_from_interrupted_trials);
    run(context, tries_nothing_in_a_shared_cache);
    run(context, times_prompt_sends_too);
    run(context, leaves_a_crowded_prompt_send_eager);
    run(context, follows_the_other_end_only_while_that_has_a_choice);
    run(context, ends_a_trial_while_messages_cross);
    run(context, times_a_stream_that_is_never_answered);
    run(context, keeps_a_choice_for_each_size);
    run(context, copes_with_a_clock_that_stands_still);
    run(context, copies_once_while_crowded_whatever_the_times);
    run(context, drops_the_timed_choice_as_soon_as_it_is_crowded);
    run(context, copies_an_unanswered_stream_once_while_crowded_if_distant);
    ucp_cleanup(context);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
