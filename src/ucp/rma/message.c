/* The origin's side of one-sided operations by messages, which the target's progress carries out.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/rndv.h>
#include <ucp/proto/send.h>

enum {
    /* Bounds the results that a target has to keep for an origin that is slow to read them. */
    UCP_RMA_FETCHES_MAX = 1024
};

static bool ucp_message_is_whole_put(const ucp_lane_t *lane, const ucp_access_t *access)
{
    return access->kind == UCP_RMA_PUT && access->length <= lane->figures->piece &&
           (access->memory_type == UCS_MEMORY_TYPE_HOST ? access->length < lane->figures->zcopy
                                                        : access->length <= UCP_GPU_SHORT_MAX) &&
           sizeof(ucp_put_t) + access->length <= lane->conn->port->caps.max_bcopy;
}

static bool ucp_message_has_result(const ucp_access_t *access)
{
    return access->kind == UCP_RMA_GET ||
           (access->kind == UCP_RMA_ATOMIC && access->buffer != NULL);
}

/* How messages name the endpoint that posted them, which may be closed and NULL. */
static uint32_t ucp_message_ep_id(const ucp_ep_t *ep)
{
    return ep != NULL ? (uint32_t)ep->key.key : 0;
}

/* A put may wait a moment for the next message, so that it shares a packet with its flush. */
static ucs_status_t ucp_message_send_put(ucp_lane_t *lane, const ucp_ep_t *ep,
                                         const ucp_access_t *access)
{
    ucp_put_t put = {
        .key = access->rkey->id, .address = access->address, .ep_id = ucp_message_ep_id(ep)};
    size_t size = sizeof(put) + access->length;
    void *buffer;

    ucs_status_t status = lane->conn->ops.reserve(lane->conn, size, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(buffer, &put, sizeof(put));
    if (ucs_likely(access->memory_type == UCS_MEMORY_TYPE_HOST)) {
        ucs_copy((ucp_put_t *)buffer + 1, access->buffer, access->length);
    } else {
        status =
            ucp_gpu_read(lane->worker, (ucp_put_t *)buffer + 1, access->buffer, access->length);
    }
    return status != UCS_OK ? status : ucp_lane_commit(lane, UCP_ID_PUT, size, true);
}

static ucp_rma_request_t ucp_message_describe(const ucp_ep_t *ep, const ucp_access_t *access)
{
    return (ucp_rma_request_t){.key = access->rkey != NULL ? access->rkey->id : 0,
                               .address = access->address,
                               .length = access->length,
                               .ep_id = ucp_message_ep_id(ep),
                               .kind = access->kind,
                               .opcode = access->opcode,
                               .atomic = {.value = access->value, .compare = access->compare}};
}

/* `asker`, unless it is NULL, then awaits the answer. */
static ucs_status_t ucp_message_send(ucp_lane_t *lane, ucp_rma_request_t request,
                                     ucp_request_t *asker)
{
    void *buffer;

    ucs_status_t status = lane->conn->ops.reserve(lane->conn, sizeof(request), &buffer);
    if (status != UCS_OK) {
        return status;
    }
    if (asker != NULL) {
        request.request_id = request.kind == UCP_RMA_FLUSH
                                 ? ucp_peer_await(asker, UCS_BIT(UCP_ID_ACK))
                                 : ucp_segments_await(asker, UCS_BIT(UCP_ID_RESULT));
    }
    memcpy(buffer, &request, sizeof(request));
    return ucp_lane_commit(lane, UCP_ID_RMA, sizeof(request), request.kind == UCP_RMA_PUT);
}

/* Only what needs one frame and no answer. A connection with waiters may not be made yet. */
static ucs_status_t ucp_message_at_once(ucp_ep_t *ep, const ucp_access_t *access)
{
    ucp_lane_t *lane = ep->peer->lane;
    bool put = ucp_message_is_whole_put(lane, access);

    if (ep->peer->conn == NULL || lane->conn->first_waiter != NULL ||
        !(put || (access->kind == UCP_RMA_ATOMIC && access->buffer == NULL))) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (ucp_rma_set_unconfirmed(ep) != UCS_OK) {
        return UCS_ERR_NO_MEMORY;
    }
    return ucp_lane_sent(lane, NULL,
                         put ? ucp_message_send_put(lane, ep, access)
                             : ucp_message_send(lane, ucp_message_describe(ep, access), NULL));
}

static ucs_status_t ucp_message_step(ucp_request_t *req)
{
    ucp_rma_op_t *op = ucp_rma_op_of(req);
    const ucp_access_t *access = &op->access;
    bool fetches = ucp_message_has_result(access);
    ucp_peer_t *peer = req->peer;

    if (peer->tx.request == req) {
        return ucp_send_payload(req);
    }
    if (ucp_message_is_whole_put(peer->lane, access)) {
        return ucp_lane_sent(peer->lane, req, ucp_message_send_put(peer->lane, req->ep, access));
    }
    ucs_status_t status =
        fetches && peer->fetches == UCP_RMA_FETCHES_MAX
            ? UCS_ERR_NO_RESOURCE
            : ucp_message_send(peer->lane, ucp_message_describe(req->ep, access),
                               fetches || access->kind == UCP_RMA_FLUSH ? req : NULL);
    status = ucp_lane_sent(peer->lane, access->kind == UCP_RMA_ATOMIC ? req : NULL, status);
    if (status == UCS_OK && access->kind == UCP_RMA_PUT) {
        peer->tx = (ucp_payload_t){.request = req, .left = access->length};
        return ucp_send_payload(req);
    }
    op->is_fetching = status == UCS_OK && fetches;
    peer->fetches += op->is_fetching;
    return status;
}

static void ucp_message_finish(ucp_request_t *req)
{
    if (ucp_rma_op_of(req)->is_fetching && req->peer->fetches-- == UCP_RMA_FETCHES_MAX &&
        req->peer->status == UCS_OK) {
        ucp_work_defer(req->worker, &req->peer->work);
    }
}

static ucs_status_t ucp_message_start(ucp_request_t *req)
{
    ucp_rma_op_t *op = ucp_rma_op_of(req);

    /* The target reads for a long get bit by bit, while it acts on later messages. */
    op->is_unordered |= op->access.kind == UCP_RMA_GET && op->access.length > UCP_RESULT_MAX;
    if (req->ep != NULL) {
        req->ep->rma->unconfirmed |= !ucp_message_has_result(&op->access);
        req->ep->rma->lagging |= op->access.kind == UCP_RMA_PUT && op->access.rkey->is_gpu;
    }
    return req->flags & UCP_REQUEST_QUEUED ? UCS_OK : ucp_peer_post(req, &req->peer->pending);
}

const ucp_rma_proto_t ucp_rma_message = {.row = {.name = "messages",
                                                 .start = ucp_message_start,
                                                 .step = ucp_message_step,
                                                 .finish = ucp_message_finish},
                                         .at_once = ucp_message_at_once};

bool ucp_message_invite(ucp_request_t *req, const ucp_help_t *help)
{
    const ucp_access_t *access = &ucp_rma_op_of(req)->access;
    ucp_rma_request_t request = ucp_message_describe(req->ep, access);

    request.kind = access->kind == UCP_RMA_PUT ? UCP_RMA_HELP_PUT : UCP_RMA_HELP_GET;
    request.help.address = help->address;
    request.help.way = help->way;
    request.help.generation = help->generation;
    return ucp_message_send(req->peer->lane, request, NULL) >= UCS_OK;
}

void ucp_message_on_result(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_answer_t result;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &result, sizeof(result));
    ucp_request_t *req =
        peer != NULL ? ucp_peer_find_request(conn->owner, result.id, UCP_ID_RESULT) : NULL;

    if (req == NULL) {
        return;
    }
    length -= sizeof(result);
    if (req == peer->rx.request || length != (result.status == UCS_OK ? req->rndv.left : 0)) {
        ucp_lane_refuse(conn->owner, "a result that was not asked for");
        return;
    }
    ucp_recv_unpack(req, (const ucp_answer_t *)data + 1, length);
    ucp_peer_answered(req, result.status == UCS_ERR_INVALID_ADDR ? ucp_rma_refused(peer)
                                                                 : ucp_wire_status(result.status));
}
