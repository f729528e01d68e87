/*
 * The age of a request, with no reading of the clock for each. A worker reads it now and then, as
 * it makes progress and before it sleeps, and a request copies the last reading. So a request was
 * posted between that reading and the next. The worker remembers where the two were far apart.
 */
#ifndef UCP_AGE_H
#define UCP_AGE_H

#include <ucp/base/types.h>

enum {
    UCP_TIME_PER_SEC = 100,
    UCP_GAPS_MAX = 16
};

/* A reading of the clock. It wraps round after 497 days. */
typedef uint32_t ucp_time_t;

/* The times for which a worker did not read the clock: those that were longest for their age. */
typedef struct ucp_gaps {
    struct {
        ucp_time_t from, to;
    } at[UCP_GAPS_MAX];
} ucp_gaps_t;

/* The bounds of an age. */
typedef struct ucp_age {
    ucp_time_t least, most;
} ucp_age_t;

ucp_time_t ucp_time_now(void);

/* Sets the worker's `clock`, and how many progress calls may pass before the next reading. */
void ucp_worker_read_clock(ucp_worker_t *worker);
/* The same, and has the next progress read it again. */
void ucp_worker_read_clock_twice(ucp_worker_t *worker);

/* The age at `now` of what copied the worker's `clock` when that was `stamp`. */
ucp_age_t ucp_worker_age(const ucp_worker_t *worker, ucp_time_t stamp, ucp_time_t now);

#endif
