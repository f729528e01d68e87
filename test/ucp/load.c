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
    SETTLE = 400, /* Round trips. */
    COUNT = 1000,
    LONGEST_INTERVAL = 4500,
    QUICK_NS = 5000,
    SLOW_NS = 10000,
    SKIPPED = 77
};

static _Atomic uint64_t now_ns = UCS_NS_PER_SEC;
static bool crowded;
static unsigned passed;

__attribute__((visibility("default"))) uint64_t ucs_clock_ns(void)
{
    return now_ns;
}

__attribute__((visibility("default"))) bool ucs_thread_is_crowded(void)
{
    return crowded;
}

static void on_failure(UCS_V_UNUSED void *arg, UCS_V_UNUSED ucp_ep_h ep, ucs_status_t status)
{
    CHECK(status == UCS_OK);
}

static void set_distance(uct_distance_t distance)
{
    for (int i = 0; i < 2; i++) {
        uct_shm_conn_t *conn = (uct_shm_conn_t *)eps[i]->lane->conn;
        conn->conn.distance = distance;
        conn->far_votes = distance == UCT_DISTANCE_FAR ? INT32_MAX : 0;
    }
}

/* Passes a message from one side to the other, and returns whether it went by rendezvous. */
static bool pass(unsigned side, uint32_t flags)
{
    static uint8_t from[LENGTH], to[LENGTH];
    const ucp_request_param_t param = {.op_attr_mask = flags};
    uint64_t before = eps[side]->counters->by_proto[UCP_PROTO_RNDV].messages;

    from[0] = ++from[LENGTH - 1];
    void *receive = ucp_tag_recv_nbx(workers[!side], to, LENGTH, 0, 0, &plain);
    CHECK(finish(ucp_tag_send_nbx(eps[side], from, LENGTH, 0, &param), side, 2) == UCS_OK);
    CHECK(finish(receive, side, 2) == UCS_OK && memcmp(to, from, LENGTH) == 0);
    return eps[side]->counters->by_proto[UCP_PROTO_RNDV].messages != before;
}

/* Returns the percentage of the messages that went by rendezvous, rounded up. */
static unsigned ping_pong(unsigned trips, uint64_t eager_ns, uint64_t one_copy_ns, uint32_t flags)
{
    unsigned announced = 0;

    for (unsigned i = 0; i < 2 * trips; i++) {
        bool one_copy = pass(i % 2, flags);
        now_ns += one_copy ? one_copy_ns : eager_ns;
        announced += one_copy;
    }
    return ucs_div_round_up(50 * announced, trips);
}

static unsigned settled_share(uint64_t eager_ns, uint64_t one_copy_ns)
{
    ping_pong(SETTLE, eager_ns, one_copy_ns, 0);
    return ping_pong(COUNT, eager_ns, one_copy_ns, 0);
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
    CHECK(ping_pong(LONGEST_INTERVAL, SLOW_NS, SLOW_NS + QUICK_NS, 0) <= 5);
    ping_pong(LONGEST_INTERVAL, SLOW_NS, QUICK_NS, 0);
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
}

static void recovers_soon_from_interrupted_trials(void)
{
    for (int trial = 0; trial < 2; trial++) {
        while (ping_pong(1, SLOW_NS, UCS_NS_PER_SEC, 0) == 0) {
        }
        while (ping_pong(1, SLOW_NS, UCS_NS_PER_SEC, 0) != 0) {
        }
    }
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
}

static void tries_nothing_in_a_shared_cache(void)
{
    set_distance(UCT_DISTANCE_NEAR);
    CHECK(ping_pong(COUNT, SLOW_NS, QUICK_NS, 0) == 0);
}

static void leaves_a_prompt_send_eager(void)
{
    CHECK(settled_share(SLOW_NS, QUICK_NS) >= 90);
    CHECK(ping_pong(SETTLE, SLOW_NS, QUICK_NS, UCP_OP_ATTR_FLAG_FAST_CMPL) == 0);
}

static void copies_once_while_crowded_whatever_the_times(void)
{
    CHECK(settled_share(QUICK_NS, SLOW_NS) <= 10);
    crowded = true;
    CHECK(ping_pong(SETTLE, QUICK_NS, SLOW_NS, 0) == 100);
    crowded = false;
}

static void run(ucp_context_h context, void (*test)(void))
{
    connect_pair(context, on_failure);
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

    if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) != 0) {
        printf("cross-process copy is not allowed here\n");
        return SKIPPED;
    }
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
    run(context, leaves_a_prompt_send_eager);
    run(context, copies_once_while_crowded_whatever_the_times);
    ucp_cleanup(context);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
