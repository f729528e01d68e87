/* A payload that the sender sends once it is asked, in segments that take turns with the rest. */
#include <ucp/proto/rndv.h>

#include <ucp/proto/send.h>

#define UCP_SEGMENT_MAX ((size_t)1024 * 1024)

ucs_status_t ucp_segments_step(ucp_request_t *req)
{
    ucp_peer_t *peer = req->peer;
    uct_conn_t *conn = peer->lane->conn;
    ucs_status_t status;

    if (peer->tx.request != req) {
        /* A generic datatype chooses its own cuts, which a segment's end would not respect. */
        uint64_t length = req->dt.kind == UCP_DATATYPE_GENERIC
                              ? ucp_dt_left(&req->dt)
                              : ucs_min(ucp_dt_left(&req->dt), UCP_SEGMENT_MAX);
        conn->more = true;
        status = conn->ops.send_short(conn, UCP_ID_SEGMENT, req->rndv.remote_id, &length,
                                      sizeof(length));
        conn->more = false;
        if (status < 0) {
            return status;
        }
        peer->tx = (ucp_payload_t){.request = req, .left = length};
    }
    peer->unflushed |= req->proto == &ucp_proto_rndv_segments; /* Not for a get that is served. */
    status = ucp_send_payload(req);
    return status == UCS_OK && ucp_dt_left(&req->dt) != 0 ? UCS_INPROGRESS : status;
}

void ucp_segments_abort(ucp_request_t *req, ucs_status_t status)
{
    /* The sender's end is queued for as long as it has more to send. */
    if (req->flags & UCP_REQUEST_QUEUED) {
        ucp_peer_answer(req->peer, UCP_ID_END, req->rndv.remote_id, status, NULL);
    }
}

uint64_t ucp_segments_await(ucp_request_t *req, uint32_t answers)
{
    req->rndv.left = req->rndv.length;
    return ucp_peer_await(req, UCS_BIT(UCP_ID_SEGMENT) | UCS_BIT(UCP_ID_END) | answers);
}

void ucp_segments_on_start(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_segment_t segment;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &segment, sizeof(segment));
    if (peer == NULL) {
        return;
    }

    ucp_request_t *req = ucp_peer_find_request(conn->owner, segment.recv_id, UCP_ID_SEGMENT);
    if (peer->rx.left != 0 || segment.length == 0 ||
        (req != NULL && segment.length > req->rndv.left)) {
        ucp_lane_refuse(conn->owner, "a segment that was not asked for");
        return;
    }
    peer->rx.left = segment.length;
    if (req != NULL) {
        req->rndv.left -= segment.length;
        ucp_recv_fill(peer, conn->owner, req);
    }
}

void ucp_segments_on_end(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_answer_t end;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &end, sizeof(end));
    if (peer == NULL) {
        return;
    }

    ucs_status_t status = ucp_wire_status(end.status);
    ucp_request_t *req = ucp_peer_find_request(conn->owner, end.id, UCP_ID_END);
    if (end.id == 0) {
        /* A put that is being served awaits nothing, and its origin knows why it gave up. */
        req = peer->rx.request;
        bool is_put = req != NULL && (req->flags & UCP_REQUEST_TRACKED) && req->awaits == 0;
        status = is_put ? UCS_ERR_CANCELED : status;
        peer->rx.left = 0;
        ucp_peer_stop_filling(peer, status != UCS_OK ? status : UCS_ERR_IO_ERROR);
    } else if (req != NULL &&
               (req == peer->rx.request ||
                (status == UCS_OK && !req->rndv.registered && req->proto != &ucp_proto_rndv_ipc))) {
        ucp_lane_refuse(conn->owner, "the end of a transfer without its data");
    } else if (req != NULL && status != UCS_OK && req->proto == &ucp_proto_rndv_ipc) {
        ucp_peer_abort(req, status);
    } else if (req != NULL) {
        ucp_peer_answered(req, status);
    }
}

ucs_status_t ucp_segments_start(ucp_request_t *req)
{
    return ucp_rndv_ask(req, false);
}

const ucp_proto_t ucp_proto_rndv_segments = {.name = "rendezvous, sent in segments",
                                             .start = ucp_segments_start,
                                             .step = ucp_segments_step,
                                             .abort = ucp_segments_abort,
                                             .finish = ucp_rndv_finish};
