/* A worker's readings of the clock, and the gaps between them. */
#include <ucp/base/worker.h>

#include <ucs/sys/clock.h>

enum {
    UCP_GAP_MIN = UCP_TIME_PER_SEC / 10,
    UCP_CLOCK_STRIDE_MAX = UINT8_MAX
};

ucp_time_t ucp_time_now(void)
{
    return (ucp_time_t)(ucs_clock_coarse_ns() / (UCS_NS_PER_SEC / UCP_TIME_PER_SEC));
}

/* Takes the place of the gap whose loss changes an age by the smallest fraction. */
static void ucp_gaps_add(ucp_gaps_t *gaps, ucp_time_t from, ucp_time_t now)
{
    unsigned victim = 0;
    double least = 1;

    for (unsigned i = 0; i < UCP_GAPS_MAX; i++) {
        double share = (gaps->at[i].to - gaps->at[i].from) / (now - gaps->at[i].from + 1.0);
        if (share < least) {
            least = share;
            victim = i;
        }
    }
    gaps->at[victim].from = from;
    gaps->at[victim].to = now;
}

void ucp_worker_read_clock(ucp_worker_t *worker)
{
    ucp_time_t now = ucp_time_now();
    bool late = now - worker->clock >= UCP_GAP_MIN;

    if (late) {
        ucp_gaps_add(&worker->gaps, worker->clock, now);
    }
    worker->clock = now;
    worker->clock_stride = late ? 1 : ucs_min(2 * worker->clock_stride + 1, UCP_CLOCK_STRIDE_MAX);
    worker->polls_to_clock = worker->clock_stride;
}

void ucp_worker_read_clock_twice(ucp_worker_t *worker)
{
    ucp_worker_read_clock(worker);
    worker->polls_to_clock = 1;
}

ucp_age_t ucp_worker_age(const ucp_worker_t *worker, ucp_time_t stamp, ucp_time_t now)
{
    /* A stamp that is newer than this view of the worker counts as its last reading. */
    bool is_last = (int32_t)(stamp - worker->clock) >= 0;
    ucp_time_t most = ucs_max((int32_t)(now - stamp), 0), least = is_last ? 0 : most;

    for (unsigned i = 0; i < UCP_GAPS_MAX && !is_last; i++) {
        least = worker->gaps.at[i].from == stamp ? now - worker->gaps.at[i].to : least;
    }
    return (ucp_age_t){.least = ucs_min(least, most), .most = most};
}
