/* Eager zcopy: the transport sends from the user's buffer, and the send ends when that is free. */
#include <ucp/proto/rndv.h>
#include <ucp/proto/send.h>

#define UCP_IOV_MAX ((size_t)16)

ucs_status_t ucp_zcopy_send_piece(ucp_request_t *req, size_t *length_p)
{
    ucp_lane_t *lane = req->peer->lane;
    uct_conn_t *conn = lane->conn;
    const uct_caps_t *caps = &conn->port->caps;
    size_t left = req->peer->tx.left;
    uct_iov_t iov[UCP_IOV_MAX];

    *length_p = ucs_min(left, caps->max_zcopy);
    size_t count = ucp_dt_list(&req->dt, iov, ucs_min(caps->max_iov, UCP_IOV_MAX), length_p);

    /* Many small entries are cheaper to copy together. */
    if (*length_p < left && *length_p < ucs_min(lane->figures->piece, caps->max_zcopy)) {
        return ucp_bcopy_send_piece(req, length_p);
    }
    iov[0].memh = ucp_rndv_users_memh(req, lane, req->dt.length, 0);
    conn->more = *length_p < left;
    ucs_status_t status = conn->ops.send_zcopy(conn, UCP_ID_BULK, NULL, 0, iov, count);
    conn->more = false;
    if (status >= 0) {
        ucp_dt_skip(&req->dt, *length_p);
    }
    return ucp_lane_sent(lane, req, status);
}

static bool ucp_zcopy_applies(const ucp_select_t *select)
{
    return select->length >= select->figures->zcopy && select->datatype != UCP_DATATYPE_GENERIC;
}

static ucs_status_t ucp_zcopy_step(ucp_request_t *req)
{
    return ucp_send_eager(req, &ucp_proto_zcopy, 0);
}

const ucp_proto_t ucp_proto_zcopy = {.name = "eager zcopy",
                                     .counter = UCP_COUNT_ZCOPY,
                                     .applies = ucp_zcopy_applies,
                                     .step = ucp_zcopy_step};
