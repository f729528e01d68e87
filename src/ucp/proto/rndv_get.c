/* The receiver's adapter reads the payload, and then the sender's epoch: see ucp_lane_withdraw. */
#include <ucp/proto/rndv.h>

static bool ucp_get_applies(const ucp_select_t *select)
{
    return (select->flags & UCP_CAN_RDMA) && ucp_rndv_can_expose(select) &&
           select->scheme != UCP_RNDV_SCHEME_PUT;
}

static ucs_status_t ucp_get_start(ucp_request_t *req)
{
    return ucp_peer_post(req, &req->peer->replies);
}

static void ucp_get_end(ucp_request_t *req, ucs_status_t status)
{
    ucp_rndv_received(req, status == UCS_OK && req->rndv.reads == 2 &&
                               (uint32_t)req->rndv.epoch_read == req->rndv.epoch);
}

static void ucp_get_on_read(uct_completion_t *completion)
{
    ucp_request_t *req = ucp_rndv_rdma_done(completion);
    ucs_status_t status = completion->status;

    if (++req->rndv.reads == 1 && status == UCS_OK && req->rndv.lane->state == UCP_LANE_READY) {
        ucp_request_note(req, ucp_get_start(req));
    } else {
        ucp_get_end(req, status);
    }
    ucp_request_unref(req, UCS_OK);
}

static ucs_status_t ucp_get_step(ucp_request_t *req)
{
    ucp_rndv_t *rndv = &req->rndv;
    uct_conn_t *conn = rndv->lane->conn;
    ucs_status_t status;

    do {
        uct_iov_t payload = {.buffer = req->dt.buffer,
                             .length = rndv->length,
                             .memh = ucp_rndv_local_memh(req),
                             .count = 1};
        uct_iov_t epoch = {.buffer = &rndv->epoch_read, .length = sizeof(uint64_t), .count = 1};
        status = conn->ops.get(conn, rndv->reads == 0 ? &payload : &epoch, 1,
                               rndv->reads == 0 ? rndv->remote_address : rndv->epoch_address,
                               rndv->keys[rndv->reads],
                               ucp_rndv_rdma_begin(req, rndv->lane, ucp_get_on_read));
    } while (ucp_rndv_rdma_posted(req, status) == UCS_OK && ++rndv->reads < 2);

    if (status != UCS_INPROGRESS && status != UCS_ERR_NO_RESOURCE) {
        ucp_get_end(req, status);
    }
    return status == UCS_ERR_NO_RESOURCE ? status : UCS_OK;
}

static ucs_status_t ucp_get_reset(ucp_request_t *req)
{
    ucp_rndv_release(req);
    return ucp_rndv_ask(req, false);
}

const ucp_proto_t ucp_proto_rndv_get = {.name = "rendezvous, read by the adapter",
                                        .applies = ucp_get_applies,
                                        .start = ucp_get_start,
                                        .step = ucp_get_step,
                                        .reset = ucp_get_reset,
                                        .finish = ucp_rndv_finish};
