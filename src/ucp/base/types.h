/* The names of UCP's private types, which refer to each other. */
#ifndef UCP_TYPES_H
#define UCP_TYPES_H

#include <ucp/api/ucp.h>

#include <stdbool.h>

typedef struct ucp_context ucp_context_t;
typedef struct ucp_worker ucp_worker_t;
typedef struct ucp_port ucp_port_t;
typedef struct ucp_peer ucp_peer_t;
typedef struct ucp_lane ucp_lane_t;
typedef struct ucp_ep ucp_ep_t;
typedef struct ucp_request ucp_request_t;
typedef struct ucp_recv_desc ucp_desc_t;
typedef struct ucp_proto ucp_proto_t;

typedef enum {
    UCP_COUNT_SHORT,
    UCP_COUNT_BCOPY,
    UCP_COUNT_ZCOPY,
    UCP_COUNT_RNDV,
    /* One-sided operations are counted as they are posted, whichever protocol they take. */
    UCP_COUNT_PUT,
    UCP_COUNT_GET,
    UCP_COUNT_ATOMIC,
    UCP_COUNT_KINDS
} ucp_count_t;

/* What has been sent. */
typedef struct ucp_counters {
    struct {
        uint64_t messages;
        uint64_t bytes;
    } by_kind[UCP_COUNT_KINDS];
    ucp_port_t *port; /* For an endpoint's: what it last sent by. */
    uint64_t waits;   /* Sends that had to join the pending queue. */
} ucp_counters_t;

static inline void ucp_counters_add(ucp_counters_t *counters, ucp_count_t kind, size_t bytes)
{
    counters->by_kind[kind].messages++;
    counters->by_kind[kind].bytes += bytes;
}

static inline void ucp_counters_merge(ucp_counters_t *total, const ucp_counters_t *counters)
{
    for (unsigned i = 0; i < UCP_COUNT_KINDS; i++) {
        total->by_kind[i].messages += counters->by_kind[i].messages;
        total->by_kind[i].bytes += counters->by_kind[i].bytes;
    }
    total->waits += counters->waits;
}

#endif
