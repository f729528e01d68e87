/* Times iterations, and keeps their distribution to within 0.4%. */
#ifndef PERF_METER_H
#define PERF_METER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    METER_BITS = 7,
    METER_BUCKETS = (65 - METER_BITS) << METER_BITS,
    METER_TAILS = 5
};

/* The percentiles in perf_figures_t's `tails`. */
extern const double meter_tail_ranks[METER_TAILS];

typedef struct meter {
    unsigned batch; /* Iterations to a sample. */
    unsigned left;  /* Until the next sample. */
    uint64_t start_ns, sample_ns;
    /* The last two reports. The figures called "average" are for the time between them. */
    struct {
        uint64_t ns, iterations;
    } previous, latest;
    uint64_t counts[METER_BUCKETS];
} meter_t;

/* Times are in microseconds for one message, bandwidths in 2^20 bytes per second. */
typedef struct perf_figures {
    uint64_t iterations;
    double percentile, tails[METER_TAILS];
    struct {
        double time, bandwidth, rate;
    } average, overall;
} perf_figures_t;

void meter_start(meter_t *meter, unsigned batch);
/* Returns whether a second has passed since the last report. */
bool meter_sample(meter_t *meter);
/* Ends the interval of a report, now. */
void meter_mark(meter_t *meter, uint64_t iterations);
/* Adds the samples of another that has the same batch. */
void meter_merge(meter_t *meter, const meter_t *other);
/* An iteration moves `messages` messages of `size` bytes. */
perf_figures_t meter_figures(const meter_t *meter, unsigned messages, uint64_t size, double rank);

#endif
