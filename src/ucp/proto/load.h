/* How the load on one host changes the way that a contiguous tagged message is sent. */
#ifndef UCP_LOAD_H
#define UCP_LOAD_H

#include <ucp/proto/lane.h>

/* Learns from a message that has begun to arrive, with these flags in its envelope. */
void ucp_load_hear(ucp_lane_t *lane, size_t length, unsigned flags);

/* Whether the peer has time to help with a copy. While long messages cross, it has its own. */
bool ucp_load_leaves_help(const ucp_lane_t *lane);

unsigned ucp_load_judge_long(ucp_lane_t *lane, size_t length);

/*
 * Returns the flags that the message's envelope should have, which are usually none.
 * SYNC: it is eager but waits for its receive, as storing it would cost more than sending it.
 * RNDV: the kernel's one copy beats two. TIMED: a gauge chose for or against that.
 */
static inline unsigned ucp_load_judge(ucp_lane_t *lane, ucp_message_id_t kind, const ucp_dt_t *dt)
{
    return ucs_unlikely(dt->length >= lane->table->paced) && dt->kind == UCP_DATATYPE_CONTIG &&
                   kind == UCP_ID_TAG
               ? ucp_load_judge_long(lane, dt->length)
               : 0;
}

#endif
