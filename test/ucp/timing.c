/* The timed choice, in simulated time: it finds the quickest way through noise, and follows it. */
#include <ucp/proto/timing.h>

#include <stdio.h>

enum {
    SEEDS = 20,
    /* Of each phase, in MiB. */
    WARM_UP = 2048,
    MEASURED = 8192
};

static uint64_t state;

static double random_unit(void)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(state >> 11) / (double)(UINT64_C(1) << 53);
}

/* The mean cost of the ways that it chose. Each copy is timed within half, and some are held up. */
static double run(ucp_timing_t *timing, const double *costs, uint32_t bytes, uint64_t mebibytes)
{
    uint64_t count = (mebibytes << 20) / bytes;
    double sum = 0;

    for (uint64_t i = 0; i < count; i++) {
        double noise = 0.5 + random_unit() + (random_unit() < 0.01 ? 5 : 0);
        sum += costs[timing->way];
        ucp_timing_learn(timing, bytes, (uint64_t)(costs[timing->way] * noise * bytes / 10));
    }
    return sum / (double)count;
}

int main(void)
{
    /* The best way changes as the others get quicker, and as it gets slower. Its cost is first. */
    static const struct {
        double best, costs[UCP_WAY_COUNT];
    } phases[] = {{1, {1, 1.6, 2.5}}, {1, {1.6, 1, 2}}, {2, {4, 3.5, 2}}, {1, {1, 3, 2}}};
    unsigned passed = 0, failed = 0;

    for (uint32_t bytes = 256 << 10; bytes <= 4 << 20; bytes *= 4) {
        for (unsigned i = 0; i < sizeof(phases) / sizeof(*phases); i++) {
            double sum = 0;
            for (unsigned seed = 1; seed <= SEEDS; seed++) {
                ucp_timing_t timing = {0};
                state = seed;
                for (unsigned phase = 0; phase <= i; phase++) {
                    run(&timing, phases[phase].costs, bytes, WARM_UP);
                }
                sum += run(&timing, phases[i].costs, bytes, MEASURED) / phases[i].best;
            }
            bool ok = sum / SEEDS < 1.1;
            printf("%s copies of %u bytes, phase %u: %.3f of the best way's time\n",
                   ok ? "ok  " : "FAIL", bytes, i, sum / SEEDS);
            ++*(ok ? &passed : &failed);
        }
    }
    printf("%u passed, %u failed, 0 skipped\n", passed, failed);
    return failed != 0;
}
