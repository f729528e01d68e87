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

typedef enum {
    UCP_PROTO_SHORT,
    UCP_PROTO_BCOPY,
    UCP_PROTO_ZCOPY,
    UCP_PROTO_RNDV,
    /* One-sided operations are counted as they are posted, whichever path they take. */
    UCP_PROTO_PUT,
    UCP_PROTO_GET,
    UCP_PROTO_ATOMIC,
    UCP_PROTO_COUNT
} ucp_proto_t;

/* What has been sent. */
typedef struct ucp_counters {
    struct {
        uint64_t messages;
        uint64_t bytes;
    } by_proto[UCP_PROTO_COUNT];
    ucp_port_t *port; /* For an endpoint's: what it last sent by. */
    uint64_t waits;   /* Sends that had to join a pending queue. */
} ucp_counters_t;

static inline void ucp_counters_add(ucp_counters_t *counters, ucp_proto_t proto, size_t bytes)
{
    counters->by_proto[proto].messages++;
    counters->by_proto[proto].bytes += bytes;
}

static inline void ucp_counters_merge(ucp_counters_t *total, const ucp_counters_t *counters)
{
    for (unsigned i = 0; i < UCP_PROTO_COUNT; i++) {
        total->by_proto[i].messages += counters->by_proto[i].messages;
        total->by_proto[i].bytes += counters->by_proto[i].bytes;
    }
    total->waits += counters->waits;
}

#endif
