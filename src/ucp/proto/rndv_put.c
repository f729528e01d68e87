/* The receiver gives a key to its buffer. The sender's adapter writes the payload, then an END. */
#include <ucp/proto/rndv.h>

static bool ucp_put_applies(const ucp_select_t *select)
{
    return (select->flags & UCP_PEER_CAN_RDMA) && ucp_rndv_can_expose(select);
}

static ucs_status_t ucp_put_start(ucp_request_t *req)
{
    return ucp_rndv_ask(req, true);
}

static void ucp_put_end(ucp_request_t *req, ucs_status_t status)
{
    ucp_rndv_release(req);
    req->peer->unflushed = true;
    ucp_request_note(req, status);
    ucp_peer_answer(req->peer, UCP_ID_END, req->rndv.remote_id, status, req);
}

static void ucp_put_on_written(uct_completion_t *completion)
{
    ucp_request_t *req = ucp_rndv_rdma_done(completion);

    ucp_put_end(req, completion->status);
    ucp_request_unref(req, UCS_OK);
}

static void ucp_put_fall_back(ucp_request_t *req)
{
    ucp_rndv_release(req);
    req->proto = &ucp_proto_rndv_segments;
}

static ucs_status_t ucp_put_step(ucp_request_t *req)
{
    ucp_lane_t *lane = req->rndv.lane;
    uct_iov_t iov = {.buffer = req->dt.buffer,
                     .length = req->rndv.length,
                     .memh = ucp_rndv_local_memh(req),
                     .count = 1};

    ucs_status_t status =
        lane->conn->ops.put(lane->conn, &iov, 1, req->rndv.remote_address, req->rndv.keys[0],
                            ucp_rndv_rdma_begin(req, lane, ucp_put_on_written));
    if (status == UCS_ERR_UNSUPPORTED) { /* As for GPU memory, with no adapter on this path. */
        ucp_put_fall_back(req);
        return UCS_INPROGRESS;
    }
    if (ucp_rndv_rdma_posted(req, status) != UCS_INPROGRESS && status != UCS_ERR_NO_RESOURCE) {
        ucp_put_end(req, status);
    }
    return status == UCS_ERR_NO_RESOURCE ? status : UCS_OK;
}

static ucs_status_t ucp_put_reset(ucp_request_t *req)
{
    ucp_put_fall_back(req);
    return ucp_peer_post_later(req, &req->peer->replies);
}

const ucp_proto_t ucp_proto_rndv_put = {.name = "rendezvous, written by the adapter",
                                        .applies = ucp_put_applies,
                                        .start = ucp_put_start,
                                        .step = ucp_put_step,
                                        .abort = ucp_segments_abort,
                                        .reset = ucp_put_reset,
                                        .finish = ucp_rndv_finish};
