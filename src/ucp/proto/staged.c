/*
 * GPU memory by any transport: its payload passes through pinned buffers of the host. The sender's
 * GPU fills the next few while one is sent, and the receiver's empties one while the next arrives.
 * Short runs of bytes are copied at once.
 */
#include <ucp/proto/gpu.h>

#include <ucp/proto/rndv.h>
#include <ucp/proto/send.h>

enum {
    UCP_STAGED_AHEAD = 4 /* Buffers that a sender fills at a time. */
};

/* A list may have entries in host memory too. */
static bool ucp_staged_is_host(const ucp_worker_t *worker, const ucp_dt_t *dt, const void *span)
{
    return dt->kind == UCP_DATATYPE_IOV &&
           worker->context->gpu->detect(span) == UCS_MEMORY_TYPE_HOST;
}

ucs_status_t ucp_staged_pack(ucp_worker_t *worker, ucp_dt_t *dt, void *to, size_t length)
{
    ucs_status_t status = UCS_OK;

    for (size_t done = 0, part; done < length && status == UCS_OK; done += part) {
        void *span;
        part = ucs_min(ucp_dt_span(dt, &span), length - done);
        if (ucp_staged_is_host(worker, dt, span)) {
            memcpy((char *)to + done, span, part);
        } else {
            status = ucp_gpu_read(worker, (char *)to + done, span, part);
        }
        ucp_dt_skip(dt, part);
    }
    return status;
}

static void ucp_staged_on_filled(ucp_request_t *req, void *bounce)
{
    ((ucp_bounce_t *)bounce)->is_ready = true;
    if ((req->flags & UCP_REQUEST_QUEUED) && req->peer->status == UCS_OK) {
        ucp_work_defer(req->worker, &req->peer->work);
    }
}

/* It stays within the payload in mid-stream, so a peer has buffers for one request at a time. */
static ucs_status_t ucp_staged_read_ahead(ucp_request_t *req)
{
    ucp_bounce_t **end = &req->dt.bounces;
    size_t ahead = 0, count = 0;
    void *span;
    size_t run = ucs_min(ucp_dt_span(&req->dt, &span), req->peer->tx.left);

    for (; *end != NULL; end = &(*end)->next, count++) {
        ahead += (*end)->length - (*end)->used;
    }
    if (count == 0 &&
        (run <= UCP_GPU_SHORT_MAX || ucp_staged_is_host(req->worker, &req->dt, span))) {
        return UCS_OK;
    }
    for (; count < UCP_STAGED_AHEAD && ahead < run; end = &(*end)->next, count++) {
        ucp_bounce_t *bounce = *end =
            ucp_gpu_get_bounce(req->worker, (char *)span + ahead, run - ahead, count == 0);
        if (bounce == NULL) {
            break;
        }
        ucs_status_t status =
            ucp_gpu_copy_bounce(req, UCT_GPU_TO_HOST, bounce, ucp_staged_on_filled);
        if (status != UCS_OK) {
            return status;
        }
        ahead += bounce->length;
    }
    return UCS_OK;
}

/*
 * What there is room for has to leave with no further call, so a posting call waits for the GPU as
 * it would for a memcpy, even in a callback. Progress does not wait for what it takes from a queue,
 * and there is never room for more than a window.
 */
static bool ucp_staged_may_wait(const ucp_request_t *req)
{
    return !(req->worker->progressing && (req->flags & UCP_REQUEST_QUEUED)) &&
           req->dt.length <= UCP_FLOW_WINDOW_MAX;
}

ucs_status_t ucp_staged_send_piece(ucp_request_t *req, size_t *length_p)
{
    ucp_lane_t *lane = req->peer->lane;
    size_t left = req->peer->tx.left;
    void *frame;

    ucs_status_t status = req->result != UCS_OK ? req->result : ucp_staged_read_ahead(req);
    ucp_bounce_t *bounce = req->dt.bounces;
    bool is_filling = bounce != NULL && !bounce->is_ready;
    if (status != UCS_OK || (is_filling && !ucp_staged_may_wait(req))) {
        return status != UCS_OK ? status : UCS_ERR_NO_RESOURCE;
    }
    size_t ready =
        bounce != NULL ? bounce->length - bounce->used : ucs_min(left, UCP_GPU_SHORT_MAX);
    size_t length = *length_p = ucs_min(ready, lane->figures->piece);
    if ((status = lane->conn->ops.reserve(lane->conn, length, &frame)) != UCS_OK) {
        return status;
    }
    if (is_filling) {
        ucp_gpu_await_bounce(req->worker, bounce);
    }
    if (req->result != UCS_OK || (is_filling && !bounce->is_ready)) {
        return req->result != UCS_OK ? req->result : UCS_ERR_NO_RESOURCE;
    }
    if (bounce != NULL) {
        ucs_copy(frame, bounce->data + bounce->used, length);
        ucp_dt_skip(&req->dt, length);
        if ((bounce->used += length) == bounce->length) {
            ucp_bounce_put(ucp_dt_pop_bounce(&req->dt));
        }
    } else if ((status = ucp_staged_pack(req->worker, &req->dt, frame, length)) != UCS_OK) {
        return status;
    }
    bool more = length < left;
    return ucp_lane_sent(lane, more ? NULL : req, ucp_lane_commit(lane, UCP_ID_BULK, length, more));
}

/* The buffer that is being filled. There is a new one if enough is `due` to fill it with. */
static ucp_bounce_t *ucp_staged_open(ucp_request_t *req, size_t at_hand, size_t due)
{
    ucp_dt_t *dt = &req->dt;
    void *span;
    size_t run = ucs_min(ucp_dt_span(dt, &span), due);

    if (dt->bounces == NULL && !dt->must_end_at_once && run > ucs_min(at_hand, UCP_GPU_SHORT_MAX) &&
        !ucp_staged_is_host(req->worker, dt, span)) {
        dt->bounces = ucp_gpu_get_bounce(req->worker, span, run, true);
    }
    return dt->bounces;
}

size_t ucp_staged_span(ucp_request_t *req, size_t coming, void **start_p)
{
    req->dt.must_end_at_once = false; /* It has not, and the rest comes in progress. */
    const ucp_bounce_t *bounce = ucp_staged_open(req, coming, coming);

    *start_p = bounce != NULL ? bounce->data + bounce->used : NULL;
    return bounce != NULL ? bounce->length - bounce->used : 0;
}

static void ucp_staged_on_emptied(UCS_V_UNUSED ucp_request_t *req, void *bounce)
{
    ucp_bounce_put(bounce);
}

static ucs_status_t ucp_staged_empty(ucp_request_t *req, ucp_bounce_t *bounce)
{
    ucs_status_t status =
        ucp_gpu_copy_bounce(req, UCT_GPU_FROM_HOST, bounce, ucp_staged_on_emptied);

    if (status != UCS_OK) {
        ucp_bounce_put(bounce);
    }
    return status;
}

void ucp_staged_unpack(ucp_request_t *req, const char *data, size_t length, size_t coming)
{
    for (size_t part; length != 0 && req->result == UCS_OK; data += part, length -= part) {
        ucp_bounce_t *bounce = ucp_staged_open(req, length, length + coming);
        void *to = bounce != NULL ? bounce->data + bounce->used : NULL;

        part = ucs_min(bounce != NULL ? bounce->length - bounce->used : ucp_dt_span(&req->dt, &to),
                       length);
        if (bounce == NULL && !ucp_staged_is_host(req->worker, &req->dt, to)) {
            ucp_request_note(req, ucp_gpu_write(req->worker, to, data, part));
        } else if (to != data) {
            ucs_copy(to, data, part);
        }
        ucp_dt_skip(&req->dt, part);
        if (bounce != NULL && (bounce->used += part) == bounce->length) {
            ucp_request_note(req, ucp_staged_empty(req, ucp_dt_pop_bounce(&req->dt)));
        }
    }
}

static bool ucp_staged_applies(const ucp_select_t *select)
{
    return select->memory_type != UCS_MEMORY_TYPE_HOST;
}

static ucs_status_t ucp_staged_step(ucp_request_t *req)
{
    return ucp_bcopy_send(req, &ucp_proto_staged, 0);
}

const ucp_proto_t ucp_proto_staged = {.name = "eager, through pinned buffers",
                                      .counter = UCP_COUNT_BCOPY,
                                      .applies = ucp_staged_applies,
                                      .step = ucp_staged_step};

const ucp_proto_t ucp_proto_rndv_staged = {.name = "rendezvous, through pinned buffers",
                                           .applies = ucp_staged_applies,
                                           .start = ucp_segments_start,
                                           .finish = ucp_rndv_finish};
