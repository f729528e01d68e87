/* UCP's one timed choice: the way of a helper's share of a copy. See relay.c. */
#ifndef UCP_TIMING_H
#define UCP_TIMING_H

#include <ucp/base/wire.h>

/* For one lane and direction. All zeros starts with the first way. */
typedef struct ucp_timing {
    float costs[UCP_WAY_COUNT]; /* Nanoseconds a byte, or zero if it is untried. */
    uint32_t settled, timed;    /* Bytes of this run. */
    float spent_ns;
    uint8_t interval, runs_left; /* Until the next trial of another way. */
    uint8_t favourite, tried;    /* And the way that had the last trial. */
    uint8_t way;                 /* The one to use now. */
} ucp_timing_t;

/* Learns from a copy by `timing->way`, which it may change. */
void ucp_timing_learn(ucp_timing_t *timing, uint32_t bytes, uint64_t spent_ns);

#endif
