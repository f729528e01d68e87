/* A histogram of times whose buckets widen with their values, as a float's steps do. */
#include "meter.h"

#include <ucs/sys/clock.h>

#include <string.h>

const double meter_tail_ranks[METER_TAILS] = {50, 90, 99, 99.9, 100};

static unsigned bucket_of(uint64_t ns)
{
    unsigned shift = 63 - METER_BITS - (unsigned)__builtin_clzll(ns | 1U << METER_BITS);

    return (shift << METER_BITS) + (unsigned)(ns >> shift);
}

static double middle_of(unsigned bucket)
{
    unsigned shift = bucket >> METER_BITS == 0 ? 0 : (bucket >> METER_BITS) - 1;
    uint64_t first = (uint64_t)(bucket - (shift << METER_BITS)) << shift;

    return (double)first + ((double)((UINT64_C(1) << shift) - 1) / 2);
}

void meter_start(meter_t *meter, unsigned batch)
{
    memset(meter, 0, sizeof(*meter));
    meter->batch = meter->left = batch;
    meter->start_ns = meter->sample_ns = meter->latest.ns = ucs_clock_ns();
}

bool meter_sample(meter_t *meter)
{
    uint64_t now = ucs_clock_ns();

    meter->counts[bucket_of(now - meter->sample_ns)]++;
    meter->sample_ns = now;
    meter->left = meter->batch;
    return now - meter->latest.ns >= UCS_NS_PER_SEC;
}

void meter_mark(meter_t *meter, uint64_t iterations)
{
    /* With nothing new, the last interval just lasted longer. */
    if (iterations > meter->latest.iterations) {
        meter->previous = meter->latest;
    }
    meter->latest.ns = ucs_clock_ns();
    meter->latest.iterations = iterations;
}

void meter_merge(meter_t *meter, const meter_t *other)
{
    for (unsigned i = 0; i < METER_BUCKETS; i++) {
        meter->counts[i] += other->counts[i];
    }
}

static double percentile_ns(const meter_t *meter, double rank)
{
    uint64_t total = 0, seen = 0;

    for (unsigned i = 0; i < METER_BUCKETS; i++) {
        total += meter->counts[i];
    }
    for (unsigned i = 0; i < METER_BUCKETS; i++) {
        seen += meter->counts[i];
        if (seen > 0 && (double)seen >= rank / 100 * (double)total) {
            return middle_of(i) / meter->batch;
        }
    }
    return 0;
}

/* A coarse clock may not have moved, and no figure may be infinite. */
static double microseconds_each(uint64_t ns, uint64_t count)
{
    return (double)(ns == 0 ? 1 : ns) / 1e3 / (double)count;
}

perf_figures_t meter_figures(const meter_t *meter, unsigned messages, uint64_t size, double rank)
{
    perf_figures_t figures = {.iterations = meter->latest.iterations,
                              .percentile = percentile_ns(meter, rank) / 1e3 / messages};
    double megabytes = (double)size / (1 << 20);

    for (unsigned i = 0; i < METER_TAILS; i++) {
        figures.tails[i] = percentile_ns(meter, meter_tail_ranks[i]) / 1e3 / messages;
    }
    figures.average.time =
        microseconds_each(meter->latest.ns - meter->previous.ns,
                          (figures.iterations - meter->previous.iterations) * messages);
    figures.overall.time =
        microseconds_each(meter->latest.ns - meter->start_ns, figures.iterations * messages);
    figures.average.rate = 1e6 / figures.average.time;
    figures.overall.rate = 1e6 / figures.overall.time;
    figures.average.bandwidth = figures.average.rate * megabytes;
    figures.overall.bandwidth = figures.overall.rate * megabytes;
    return figures;
}
