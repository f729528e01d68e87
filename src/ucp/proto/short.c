/* Eager short: a word and a few bytes go inline. ucp_send_short is the same, with no request. */
#include <ucp/proto/send.h>

static bool ucp_short_applies(const ucp_select_t *select)
{
    return select->length < select->figures->bcopy && select->datatype == UCP_DATATYPE_CONTIG &&
           !(select->flags & (UCP_SEND_SYNC | UCP_SEND_HAS_HEADER));
}

static ucs_status_t ucp_short_step(ucp_request_t *req)
{
    ucp_lane_t *lane = req->peer->lane;

    ucs_status_t status = lane->conn->ops.send_short(lane->conn, req->send.kind, req->send.word,
                                                     req->dt.buffer, req->dt.length);
    if (status >= 0) {
        ucp_send_begun(req, &ucp_proto_short);
    }
    return ucp_lane_sent(lane, req, status);
}

const ucp_proto_t ucp_proto_short = {.name = "eager short",
                                     .counter = UCP_COUNT_SHORT,
                                     .applies = ucp_short_applies,
                                     .step = ucp_short_step};
