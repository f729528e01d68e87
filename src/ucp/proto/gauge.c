/* Deciding which way the next run of bytes goes. */
#include <ucp/proto/gauge.h>

#include <ucs/sys/math.h>

enum {
    /* A run's first half is at least so many counts, since each may go over every buffer once. */
    UCP_GAUGE_SETTLING = 3,
    /* Runs between trials. It grows by steps, since one trial may have been interrupted. */
    UCP_GAUGE_INTERVAL_MIN = 2,
    UCP_GAUGE_INTERVAL_STEP = 4,
    UCP_GAUGE_INTERVAL_MAX = 128
};

static void ucp_gauge_end_run(ucp_gauge_t *gauge, float cost)
{
    /* One slow run of the favourite is more often an interruption than a change. */
    bool favoured = gauge->second == gauge->favourite;
    gauge->costs[gauge->second] = favoured && gauge->last != 0 ? ucs_min(cost, gauge->last) : cost;
    gauge->last = favoured ? cost : gauge->last;
    bool better = gauge->costs[true] < gauge->costs[false];

    if (better != gauge->favourite) {
        gauge->favourite = better;
        gauge->last = 0;
        gauge->runs_left = gauge->interval = UCP_GAUGE_INTERVAL_MIN;
    } else if (!favoured) {
        int interval = ucs_max(gauge->interval, UCP_GAUGE_INTERVAL_MIN);
        gauge->runs_left = gauge->interval =
            ucs_min(UCP_GAUGE_INTERVAL_STEP * interval, UCP_GAUGE_INTERVAL_MAX);
    } else {
        gauge->runs_left -= gauge->runs_left != 0;
    }
    gauge->second = better != (gauge->runs_left == 0);
}

void ucp_gauge_add(ucp_gauge_t *gauge, uint32_t run, uint64_t bytes, uint64_t spent_ns)
{
    if (gauge->settled < run / 2) {
        gauge->settled += ucs_min(bytes, (uint64_t)ucs_div_round_up(run / 2, UCP_GAUGE_SETTLING));
        return;
    }
    gauge->spent_ns += (float)spent_ns;
    if (gauge->timed + bytes < run / 2) {
        gauge->timed += bytes;
        return;
    }
    ucp_gauge_end_run(gauge, gauge->spent_ns / (float)(gauge->timed + bytes));
    gauge->settled = gauge->timed = 0;
    gauge->spent_ns = 0;
}
