/* Keeps to the way that has been quickest, and tries the others in turn, ever less often. */
#include <ucp/proto/timing.h>

#include <ucs/sys/math.h>

enum {
    /* A run of one way lets the caches settle for so many bytes, */
    UCP_TIMING_SETTLED = 4 * 1024 * 1024,
    /* and at least so many copies, since each may go over every buffer once. */
    UCP_TIMING_SETTLING = 3,
    /* It is then timed for long enough to cover several of a program's steps. */
    UCP_TIMING_TIMED = 12 * 1024 * 1024,
    /* Runs between trials. It grows by steps, as one may have been interrupted. */
    UCP_TIMING_INTERVAL_MIN = 2,
    UCP_TIMING_INTERVAL_STEP = 3,
    UCP_TIMING_INTERVAL_MAX = 48
};

static void ucp_timing_end_run(ucp_timing_t *timing, float cost)
{
    float *costs = timing->costs, favoured = costs[timing->favourite];

    if (timing->way == timing->favourite) {
        /* One slow run is more often an interruption than a change. */
        costs[timing->way] =
            favoured != 0 ? (3 * favoured + ucs_min(cost, 2 * favoured)) / 4 : cost;
        timing->runs_left -= timing->runs_left != 0;
    } else {
        int longer = ucs_min(UCP_TIMING_INTERVAL_STEP * timing->interval, UCP_TIMING_INTERVAL_MAX);
        costs[timing->way] = cost;
        timing->tried = timing->way;
        timing->favourite = cost < favoured ? timing->way : timing->favourite;
        timing->runs_left = timing->interval =
            cost < favoured ? UCP_TIMING_INTERVAL_MIN : ucs_max(longer, UCP_TIMING_INTERVAL_MIN);
    }

    /* One that is untried, or was quicker than the favourite is now, has its trial at once. */
    timing->way = timing->favourite;
    for (unsigned way = 0; way < UCP_WAY_COUNT; way++) {
        timing->way = costs[way] < costs[timing->way] ? way : timing->way;
    }
    for (unsigned next = 1; timing->runs_left == 0 && timing->way == timing->favourite; next++) {
        timing->way = (timing->tried + next) % UCP_WAY_COUNT;
    }
}

void ucp_timing_learn(ucp_timing_t *timing, uint32_t bytes, uint64_t spent_ns)
{
    if (timing->settled < UCP_TIMING_SETTLED) {
        timing->settled += ucs_min(bytes, (uint32_t)UCP_TIMING_SETTLED / UCP_TIMING_SETTLING + 1);
        return;
    }
    timing->spent_ns += (float)spent_ns;
    timing->timed += bytes;
    if (timing->timed >= UCP_TIMING_TIMED) {
        ucp_timing_end_run(timing, ucs_max(timing->spent_ns, 1.0F) / (float)timing->timed);
        timing->settled = timing->timed = 0;
        timing->spent_ns = 0;
    }
}
