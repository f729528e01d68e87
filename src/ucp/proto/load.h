/* How the load on one host changes the way that a contiguous tagged message is sent. */
#ifndef UCP_LOAD_H
#define UCP_LOAD_H

#include <ucp/proto/lane.h>

typedef enum {
    UCP_LOAD_AS_USUAL,
    /* It is eager but waits for its receive, as storing it would cost more than sending it. */
    UCP_LOAD_PACED,
    /* By rendezvous: two copies beat the kernel's one only if each has a processor to itself. */
    UCP_LOAD_ONE_COPY
} ucp_load_t;

/* Learns from a message of this length that has begun to arrive. */
void ucp_load_hear(ucp_lane_t *lane, size_t length, bool announced);

/* Whether the peer has time to help with a copy. While long messages cross, it has its own. */
bool ucp_load_leaves_help(const ucp_lane_t *lane);

ucp_load_t ucp_load_judge_long(ucp_lane_t *lane, size_t length);

static inline ucp_load_t ucp_load_judge(ucp_lane_t *lane, ucp_message_id_t kind, const ucp_dt_t *dt)
{
    return ucs_unlikely(dt->length >= lane->table->paced) && dt->kind == UCP_DATATYPE_CONTIG &&
                   kind == UCP_ID_TAG
               ? ucp_load_judge_long(lane, dt->length)
               : UCP_LOAD_AS_USUAL;
}

#endif
