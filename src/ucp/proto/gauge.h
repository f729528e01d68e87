/*
 * Choosing between two ways to move bytes by timing both. Which is quicker can depend on the
 * processor, on whether two cores share a cache, and on what the program does with the data.
 *
 * One way is kept for a run of bytes, and timed over the second half, once the caches suit it. The
 * way that loses is tried again, less often each time.
 */
#ifndef UCP_GAUGE_H
#define UCP_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is a gauge that starts with the first way. */
typedef struct ucp_gauge {
    float costs[2];          /* Nanoseconds a byte, by way. */
    float last;              /* Of the last run of the favourite, or zero. */
    uint32_t settled, timed; /* Bytes of this run. */
    float spent_ns;
    uint8_t interval, runs_left; /* Until the next trial of the other way. */
    bool favourite;
    bool second; /* The way to use now. */
} ucp_gauge_t;

/* Counts bytes that went the way that `second` says, which may then change. */
void ucp_gauge_add(ucp_gauge_t *gauge, uint32_t run, uint64_t bytes, uint64_t spent_ns);

#endif
