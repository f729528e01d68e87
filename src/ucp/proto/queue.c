/* A lane's two queues of things to send. */
#include <ucp/proto/lane.h>

#include <ucp/rma/hooks.h>
#include <ucs/sys/math.h>

#include <stdlib.h>
#include <string.h>

#define UCP_LANE_OWED_MAX ((size_t)1 << 30)

enum {
    UCP_LANE_OWED_EACH = 512 /* About what keeping an answer costs beyond its bytes. */
};

static bool ucp_lane_is_clear(const ucp_lane_t *lane)
{
    return lane->state == UCP_LANE_READY && ucs_list_is_empty(&lane->pending) &&
           ucs_list_is_empty(&lane->control);
}

static void ucp_lane_update_limit(ucp_lane_t *lane)
{
    const ucp_proto_table_t *table = lane->table;
    size_t eager = ucs_min(table->bcopy, table->zcopy);
    lane->short_limit = ucp_lane_is_clear(lane) ? ucs_min(eager, table->rndv) : 0;
}

void ucp_lane_set_state(ucp_lane_t *lane, ucp_lane_state_t state)
{
    if (lane->state == UCP_LANE_FAILED) {
        return;
    }
    lane->state = state;
    lane->was_ready |= state == UCP_LANE_READY;
    ucp_lane_update_limit(lane);
    if (!ucs_list_is_empty(&lane->pending) || !ucs_list_is_empty(&lane->control) ||
        lane->rma != NULL) {
        ucp_lane_drain_later(lane);
    }
}

static void ucp_lane_enqueue(ucp_lane_t *lane, ucp_request_t *req)
{
    ucp_lane_mark(req, UCP_REQUEST_QUEUED);
    ucp_request_hold(req);
    ucs_list_add_tail(&lane->pending, &req->link);
    lane->short_limit = 0;
    ucp_worker_rouse(lane->worker);
}

ucs_status_t ucp_lane_post(ucp_lane_t *lane, ucp_request_t *req, ucp_step_func_t step)
{
    ucs_status_t status = UCS_ERR_NO_RESOURCE;

    req->lane = lane;
    req->step = step;
    if (ucs_likely(ucp_lane_is_clear(lane))) {
        status = step(req);
        if (status != UCS_ERR_NO_RESOURCE && status != UCS_INPROGRESS) {
            return status;
        }
    } else if (lane->state == UCP_LANE_FAILED) {
        return lane->status;
    }

    ucp_lane_enqueue(lane, req);
    if (status == UCS_INPROGRESS) {
        ucp_lane_drain_later(lane);
    }
    return UCS_OK;
}

ucs_status_t ucp_lane_post_later(ucp_lane_t *lane, ucp_request_t *req, ucp_step_func_t step)
{
    if (lane->state == UCP_LANE_FAILED) {
        return lane->status;
    }
    req->lane = lane;
    req->step = step;
    ucp_lane_enqueue(lane, req);
    ucp_lane_drain_later(lane);
    return UCS_OK;
}

void ucp_lane_dequeue(ucp_request_t *req)
{
    ucp_lane_unmark(req, UCP_REQUEST_QUEUED);
    ucs_list_del(&req->link);
    if (req->flags & UCP_REQUEST_PREPARED) {
        req->flags &= ~UCP_REQUEST_PREPARED;
        req->abandon(req);
    }
    if (req->flags & UCP_REQUEST_OWNS_HEADER) {
        req->flags &= ~UCP_REQUEST_OWNS_HEADER;
        free((void *)req->send.header);
    }
}

void ucp_lane_transfer(ucp_lane_t *from, ucp_lane_t *to)
{
    while (from != to && !ucs_list_is_empty(&from->pending)) {
        ucp_request_t *req = ucs_list_extract_head(&from->pending, ucp_request_t, link);
        req->lane = to;
        ucs_list_add_tail(&to->pending, &req->link);
    }
    if (from != to && from->rma != NULL) {
        ucp_rma_transfer(from, to);
    }
    ucp_lane_set_state(to, to->state);
}

bool ucp_lane_owe(ucp_lane_t *lane, size_t length)
{
    if (lane->owed + UCP_LANE_OWED_EACH + length > UCP_LANE_OWED_MAX) {
        ucp_lane_refuse(lane, "requests without reading 1 GiB of their answers");
        return false;
    }
    lane->owed += UCP_LANE_OWED_EACH + length;
    return true;
}

void ucp_lane_repay(ucp_lane_t *lane, size_t length)
{
    lane->owed -= UCP_LANE_OWED_EACH + length;
}

static ucs_status_t ucp_lane_send_control(ucp_lane_t *lane, unsigned id, const void *message,
                                          size_t length)
{
    uct_conn_t *conn = lane->conn;
    void *buffer;

    ucs_status_t status = conn->ops.reserve(conn, length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(buffer, message, length);
    return conn->ops.commit(conn, id, length);
}

/* Ends a control message that had to wait. Its loss is the lane's failure, and not the owner's. */
static void ucp_lane_control_done(void *request, UCS_V_UNUSED ucs_status_t status, void *owner)
{
    free((void *)ucp_request_of(request)->send.header);
    if (owner != NULL) {
        ucp_request_drop(owner, UCS_OK);
    }
}

void ucp_lane_tell(ucp_lane_t *lane, ucp_message_id_t id, const void *message, size_t length,
                   ucp_request_t *owner)
{
    ucs_status_t status = UCS_ERR_NO_RESOURCE;

    if (lane->state == UCP_LANE_FAILED) {
        return;
    }
    if (lane->state != UCP_LANE_JOINING && ucs_list_is_empty(&lane->control)) {
        status = ucp_lane_send_control(lane, id, message, length);
    }
    if (status != UCS_INPROGRESS && status != UCS_ERR_NO_RESOURCE) {
        return; /* Sent, or the transport will report why not after what it has received. */
    }

    bool unsent = status == UCS_ERR_NO_RESOURCE;
    if (unsent && !ucp_lane_owe(lane, length)) {
        return;
    }
    void *copy = unsent ? malloc(length) : NULL;
    ucp_request_t *req = unsent && copy == NULL
                             ? NULL
                             : ucp_request_get_internal(lane->worker, ucp_lane_control_done, owner);
    if (req == NULL) {
        free(copy);
        ucp_lane_fail(lane, ucp_no_memory("a control message"));
        return;
    }
    if (owner != NULL) {
        ucp_request_hold(owner);
    }
    req->lane = lane;
    req->send.header = copy;
    if (!unsent) {
        ucp_request_drop(req, ucp_lane_sent(req, status));
        return;
    }
    memcpy(copy, message, length);
    req->send.header_length = length;
    req->send.envelope.kind = id;
    ucs_list_add_tail(&lane->control, &req->link);
    lane->short_limit = 0;
    ucp_worker_rouse(lane->worker);
}

/* Each returns whether to go on. */

static bool ucp_lane_step_control(ucp_lane_t *lane)
{
    ucp_request_t *req = ucs_list_head(&lane->control, ucp_request_t, link);
    ucs_status_t status = ucp_lane_send_control(lane, req->send.envelope.kind, req->send.header,
                                                req->send.header_length);
    if (status == UCS_ERR_NO_RESOURCE) {
        return false;
    }
    ucs_list_del(&req->link);
    ucp_lane_repay(lane, req->send.header_length);
    ucp_request_drop(req, ucp_lane_sent(req, status));
    return true;
}

static bool ucp_lane_step_pending(ucp_lane_t *lane)
{
    ucp_request_t *req = ucs_list_head(&lane->pending, ucp_request_t, link);
    ucs_status_t status = req->step(req);

    if (status == UCS_ERR_NO_RESOURCE) {
        return false;
    }
    if (status == UCS_INPROGRESS) {
        /* A long transfer takes turns with other messages, and with receiving. */
        ucs_list_del(&req->link);
        ucs_list_add_tail(&lane->pending, &req->link);
        ucp_lane_drain_later(lane);
        return false;
    }
    ucp_lane_dequeue(req);
    ucp_request_drop(req, status);
    return true;
}

void ucp_lane_drain(ucp_lane_t *lane)
{
    if (lane->draining) {
        return;
    }
    lane->draining = true;
    for (bool more = true; more;) {
        if (!ucs_list_is_empty(&lane->control)) {
            more = (lane->state == UCP_LANE_OPEN || lane->state == UCP_LANE_READY) &&
                   ucp_lane_step_control(lane);
        } else {
            more = lane->state == UCP_LANE_READY && !ucs_list_is_empty(&lane->pending) &&
                   ucp_lane_step_pending(lane);
        }
    }
    lane->draining = false;
    ucp_lane_update_limit(lane);
    if (lane->rma != NULL) {
        ucp_rma_attend(lane);
    }
}
