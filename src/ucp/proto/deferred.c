/* An eager message with no credit: a rendezvous that waits only for room, and that a flush covers.
 */
#include <ucp/proto/rndv.h>

enum {
    UCP_DEFERRED_MIN = 64 /* Announcing less would save the receiver nothing. */
};

static bool ucp_deferred_applies(const ucp_select_t *select)
{
    return (select->flags & UCP_SEND_NO_CREDIT) && select->length >= UCP_DEFERRED_MIN;
}

static ucs_status_t ucp_deferred_step(ucp_request_t *req)
{
    return ucp_rndv_announce(req, &ucp_proto_deferred);
}

const ucp_proto_t ucp_proto_deferred = {.name = "eager, deferred",
                                        .counter = UCP_COUNT_RNDV,
                                        .applies = ucp_deferred_applies,
                                        .step = ucp_deferred_step,
                                        .abort = ucp_rndv_withdraw,
                                        .finish = ucp_rndv_finish};
