/* Many senders at one receiver. */
#include "sim.h"

/* They all start at once, and overflow the receiver's queue. */
static void a_thousand_senders_all_finish(void)
{
    enum {
        SENDERS = 1000,
        EACH = 30
    };
    side_t *hub = side_open("0", fabric.is_srd ? "IB_RX_QUEUE_LEN=32" : "");
    end_t *ends[SENDERS];
    unsigned total = 0;

    fabric_spoil();
    sim_step_ns = 100 * UCS_NS_PER_US;
    for (unsigned i = 0; i < SENDERS; i++) {
        CHECK_OK(connect_to(side_open("1", SMALL), hub, &ends[i]));
        send_more(ends[i], EACH, 1000);
    }
    while (total < SENDERS * EACH) {
        for (unsigned turn = 0; turn < 16; turn++) {
            tl->progress(hub->port);
        }
        progress();
        ucs_thread_yield();
        total = 0;
        for (unsigned i = 0; i < hub->end_count; i++) {
            total += hub->ends[i].received;
            CHECK(hub->ends[i].failures == 0 && mock.qps[0] <= 64);
        }
    }
    printf("     %.2f s, with %llu of %llu packets dropped for lack of a buffer\n",
           sim_seconds() - 1, (unsigned long long)fabric.overflows,
           (unsigned long long)fabric.packets);
    CHECK(fabric.overflows > 0 && fabric.packets < 4 * SENDERS * EACH);
    for (unsigned i = 0; i < SENDERS; i++) {
        CHECK(ends[i]->failures == 0);
        kill_side(ends[i]->conn->port->owner);
    }
    kill_side(hub);
}

const test_case_t scale_cases[] = {CASE(a_thousand_senders_all_finish, ALL), {0}};
