/* The origin's side of one-sided operations by messages, which the target's progress carries out.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/recv.h>
#include <ucp/proto/send.h>
#include <ucs/sys/copy.h>

static bool ucp_message_is_whole_put(const ucp_lane_t *lane, const ucp_access_t *access)
{
    return access->kind == UCP_RMA_PUT && access->length <= lane->table->piece &&
           access->length < lane->table->zcopy &&
           sizeof(ucp_put_t) + access->length <= lane->conn->port->caps.max_bcopy;
}

static bool ucp_message_has_result(const ucp_access_t *access)
{
    return access->kind == UCP_RMA_GET ||
           (access->kind == UCP_RMA_ATOMIC && access->buffer != NULL);
}

/* A message that the transport holds goes with the next progress. Only a flush promises more. */
static ucs_status_t ucp_message_commit(ucp_lane_t *lane, ucp_message_id_t id, size_t length,
                                       bool more)
{
    uct_conn_t *conn = lane->conn;

    conn->more = more;
    ucs_status_t status = conn->ops.commit(conn, id, length);
    conn->more = false;
    if (status == UCS_INPROGRESS) {
        ucp_worker_rouse(lane->worker);
        return UCS_OK;
    }
    return status;
}

/* It may wait for the next message, so a put and its flush share a packet. */
static ucs_status_t ucp_message_send_put(ucp_lane_t *lane, const ucp_ep_t *ep,
                                         const ucp_access_t *access)
{
    ucp_put_t put = {
        .key = access->rkey->id, .address = access->address, .ep_id = ucp_rma_ep_id(ep)};
    void *buffer;

    ucs_status_t status =
        lane->conn->ops.reserve(lane->conn, sizeof(put) + access->length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(buffer, &put, sizeof(put));
    ucs_copy((ucp_put_t *)buffer + 1, access->buffer, access->length);
    return ucp_message_commit(lane, UCP_ID_PUT, sizeof(put) + access->length, true);
}

static ucp_rma_request_t ucp_message_describe(const ucp_ep_t *ep, const ucp_access_t *access)
{
    return (ucp_rma_request_t){.key = access->rkey != NULL ? access->rkey->id : 0,
                               .address = access->address,
                               .length = access->length,
                               .ep_id = ucp_rma_ep_id(ep),
                               .kind = access->kind,
                               .opcode = access->opcode,
                               .atomic = {.value = access->value, .compare = access->compare}};
}

static ucs_status_t ucp_message_send(ucp_lane_t *lane, const ucp_rma_request_t *request)
{
    void *buffer;

    ucs_status_t status = lane->conn->ops.reserve(lane->conn, sizeof(*request), &buffer);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(buffer, request, sizeof(*request));
    return ucp_message_commit(lane, UCP_ID_RMA, sizeof(*request), request->kind == UCP_RMA_PUT);
}

ucs_status_t ucp_message_try(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access)
{
    bool put = ucp_message_is_whole_put(lane, access);

    if (lane->short_limit == 0 ||
        !(put || (access->kind == UCP_RMA_ATOMIC && access->buffer == NULL))) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (ucp_rma_lane(lane) == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    lane->rma->unconfirmed = true;
    if (put) {
        return ucp_message_send_put(lane, ep, access);
    }
    ucp_rma_request_t request = ucp_message_describe(ep, access);
    return ucp_message_send(lane, &request);
}

/* The step of a put, or of an atomic that fetches nothing. */
static ucs_status_t ucp_message_tell(ucp_request_t *req)
{
    const ucp_access_t *access = &ucp_rma_op_of(req)->access;

    if (ucp_message_is_whole_put(req->lane, access)) {
        return ucp_message_send_put(req->lane, req->ep, access);
    }
    ucp_rma_request_t request = ucp_message_describe(req->ep, access);
    ucs_status_t status = ucp_message_send(req->lane, &request);
    if (status != UCS_OK || access->kind != UCP_RMA_PUT) {
        return status;
    }
    req->flags |= UCP_REQUEST_PARTLY_SENT;
    req->send.proto = UCP_PROTO_BCOPY;
    req->send.left = access->length;
    req->step = ucp_send_payload;
    return ucp_send_payload(req);
}

/* The step of all that has an answer. */
static ucs_status_t ucp_message_ask(ucp_request_t *req)
{
    const ucp_access_t *access = &ucp_rma_op_of(req)->access;
    ucp_rma_request_t request = ucp_message_describe(req->ep, access);
    ucp_lane_t *lane = req->lane;
    void *buffer;

    ucs_status_t status = lane->conn->ops.reserve(lane->conn, sizeof(request), &buffer);
    if (status != UCS_OK) {
        return status;
    }
    request.request_id = access->kind == UCP_RMA_FLUSH
                             ? ucp_lane_await(lane, req, NULL)
                             : ucp_recv_await_segments(lane, req, access->length, NULL);
    memcpy(buffer, &request, sizeof(request));
    return ucp_message_commit(lane, UCP_ID_RMA, sizeof(request), false);
}

ucs_status_t ucp_message_start(ucp_rma_op_t *op)
{
    const ucp_access_t *access = &op->access;
    bool answered = access->kind == UCP_RMA_FLUSH || ucp_message_has_result(access);
    ucp_lane_t *lane = op->req.lane;

    /* The target reads for a long get bit by bit, while it acts on later messages. */
    op->is_unordered |= access->kind == UCP_RMA_GET && access->length > UCP_RESULT_MAX;
    op->is_fetching = ucp_message_has_result(access);
    lane->rma->fetching += op->is_fetching;
    lane->rma->unconfirmed |= !answered;
    ucp_dt_start_contig(&op->req.dt, access->buffer, access->length);
    return ucp_lane_post(lane, &op->req, answered ? ucp_message_ask : ucp_message_tell);
}

bool ucp_message_invite(ucp_request_t *req, const ucp_help_t *help)
{
    const ucp_access_t *access = &ucp_rma_op_of(req)->access;
    ucp_rma_request_t request = ucp_message_describe(req->ep, access);

    request.kind = access->kind == UCP_RMA_PUT ? UCP_RMA_HELP_PUT : UCP_RMA_HELP_GET;
    request.help.address = (uintptr_t)access->buffer;
    request.help.slot = help->slot;
    request.help.relay = help->relay;
    request.help.generation = help->generation;
    return req->lane->state == UCP_LANE_READY && ucp_message_send(req->lane, &request) == UCS_OK;
}

void ucp_message_on_result(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_result_t result;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &result, sizeof(result));
    ucp_request_t *req = lane != NULL ? ucp_lane_find(lane, result.request_id) : NULL;

    if (req == NULL) {
        return;
    }
    length -= sizeof(result);
    if (!(req->flags & UCP_REQUEST_WANTS_DATA) || req == lane->filling ||
        length != (result.status == UCS_OK ? req->recv.left : 0)) {
        ucp_lane_refuse(lane, "a result that was not asked for");
        return;
    }
    ucp_recv_unpack(req, (const ucp_result_t *)data + 1, length);
    ucp_lane_answered(req, result.status == UCS_ERR_INVALID_ADDR ? ucp_path_refused()
                                                                 : ucp_wire_status(result.status));
}
