/* Eager bcopy: the payload is packed into the transport's buffers, in one piece or many. */
#include <ucp/proto/send.h>

ucs_status_t ucp_bcopy_send_piece(ucp_request_t *req, size_t *length_p)
{
    ucp_lane_t *lane = req->peer->lane;
    size_t left = req->peer->tx.left;
    size_t room = left <= lane->figures->max_unsplit ? left : lane->figures->piece;
    void *buffer;

    ucs_status_t status = lane->conn->ops.reserve(lane->conn, room, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    *length_p = ucp_dt_pack(&req->dt, buffer, room);
    if (ucs_unlikely(*length_p == 0)) {
        ucs_error("a generic datatype packed nothing into %zu bytes, with %zu to go; its pack "
                  "callback must make progress",
                  room, ucp_dt_left(&req->dt));
        return UCS_ERR_INVALID_PARAM;
    }
    bool more = *length_p < left;
    status = ucp_lane_commit(
        lane, req->dt.kind == UCP_DATATYPE_GENERIC ? UCP_ID_PIECE : UCP_ID_BULK, *length_p, more);
    return ucp_lane_sent(lane, more ? NULL : req, status);
}

ucs_status_t ucp_bcopy_send(ucp_request_t *req, const ucp_proto_t *proto, size_t first)
{
    ucp_lane_t *lane = req->peer->lane;
    size_t size =
        req->peer->tx.request != req ? ucp_send_whole_size(lane, &req->send, &req->dt) : 0;

    if (size == 0) {
        return ucp_send_eager(req, proto, first);
    }
    ucs_status_t status = ucp_send_whole(lane, &req->send, &req->dt, size);
    if (status >= 0) {
        ucp_send_begun(req, proto);
    }
    return ucp_lane_sent(lane, req, status);
}

static ucs_status_t ucp_bcopy_step(ucp_request_t *req)
{
    const ucp_figures_t *figures = req->peer->lane->figures;

    return ucp_bcopy_send(req, &ucp_proto_bcopy,
                          req->dt.length <= figures->max_unsplit
                              ? req->dt.length
                              : ucs_align_down(figures->piece, UCP_GRAIN));
}

const ucp_proto_t ucp_proto_bcopy = {
    .name = "eager bcopy", .counter = UCP_COUNT_BCOPY, .step = ucp_bcopy_step};
