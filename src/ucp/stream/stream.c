/*
 * Streams. Each send is a message, which the receiver queues on the endpoint and serves as bytes.
 * A long one goes straight into a receive that has room for it. Sends are eager, so that they do
 * not wait for a receive, unless the receiver is over its budget.
 */
#include <ucp/stream/stream.h>

#include <ucp/proto/gpu.h>
#include <ucp/proto/send.h>

#include <stdlib.h>

static unsigned ucp_stream_serve_deferred(ucp_work_t *work)
{
    ucp_stream_serve(ucs_container_of(work, ucp_stream_t, serve_work)->ep);
    return 1;
}

static ucp_stream_t *ucp_stream_of(ucp_ep_t *ep)
{
    if (ep->stream == NULL) {
        ucp_stream_t *stream = malloc(sizeof(*stream));
        if (stream == NULL) {
            ucp_no_memory("a stream");
            return NULL;
        }
        *stream = (ucp_stream_t){.ep = ep};
        ucs_list_head_init(&stream->descs);
        ucs_list_head_init(&stream->receives);
        ucs_list_head_init(&stream->readable_link);
        ucp_work_init(&stream->serve_work, ucp_stream_serve_deferred);
        ep->stream = stream;
        ucp_peer_wake(ep->peer); /* To be probed. */
    }
    return ep->stream;
}

static ucp_desc_t *ucp_stream_first_desc(const ucp_stream_t *stream)
{
    return ucs_list_is_empty(&stream->descs)
               ? NULL
               : ucs_list_head(&stream->descs, ucp_desc_t, unexpected.link);
}

static ucp_request_t *ucp_stream_first_receive(const ucp_stream_t *stream)
{
    return ucs_list_is_empty(&stream->receives)
               ? NULL
               : ucs_list_head(&stream->receives, ucp_request_t, queue_link);
}

static bool ucp_stream_is_ready(const ucp_desc_t *desc)
{
    return desc != NULL && desc->fill == NULL && desc->status == UCS_OK &&
           !ucp_desc_is_announced(desc);
}

static bool ucp_stream_is_announced(const ucp_desc_t *desc)
{
    return desc != NULL && ucp_desc_is_announced(desc);
}

/* Counts the bytes that can be read, up to `limit`. Stores the message that stops them, if any. */
static size_t ucp_stream_available(const ucp_stream_t *stream, size_t limit, ucp_desc_t **next_p)
{
    size_t available = 0;
    ucp_desc_t *desc;

    *next_p = NULL;
    ucs_list_for_each (desc, &stream->descs, unexpected.link) {
        if (!ucp_stream_is_ready(desc)) {
            *next_p = desc;
            break;
        }
        available += desc->envelope.length - desc->stream.consumed;
        if (available >= limit) {
            return limit;
        }
    }
    return available;
}

static void ucp_stream_drop(ucp_desc_t *desc)
{
    ucs_list_del(&desc->unexpected.link);
    ucp_desc_free(desc);
}

/* Gives a receive what it can take. Returns whether that ends it. */
static bool ucp_stream_read(ucp_stream_t *stream, ucp_request_t *req)
{
    bool waitall = req->stream.waitall;
    ucp_desc_t *next;
    size_t length = ucp_stream_available(stream, ucp_dt_left(&req->dt), &next);

    if (next != NULL && next->stream.direct) {
        return false;
    }
    for (length -= waitall ? 0 : length % req->stream.unit; length != 0;) {
        ucp_desc_t *desc = ucp_stream_first_desc(stream);
        size_t part = ucs_min(length, desc->envelope.length - desc->stream.consumed);
        ucp_recv_unpack(req, desc->data + desc->stream.consumed, part);
        length -= part;
        desc->stream.consumed += part;
        if (desc->stream.consumed == desc->envelope.length) {
            ucp_stream_drop(desc);
        }
    }

    req->info.length = req->dt.offset;
    if (ucp_dt_left(&req->dt) == 0 || (!waitall && req->dt.offset != 0)) {
        return true;
    }
    ucp_request_note(req, next != NULL ? next->status : stream->ep->status);
    return req->result != UCS_OK;
}

static void ucp_stream_end_receive(ucp_request_t *req, ucs_status_t status)
{
    req->flags &= ~UCP_REQUEST_POSTED;
    req->info.length = req->dt.offset;
    ucs_list_del(&req->queue_link);
    ucp_request_unref(req, status);
}

void ucp_stream_on_filled(ucp_desc_t *desc)
{
    ucp_stream_t *stream = desc->stream.owner;
    bool direct = desc->stream.direct;

    desc->stream.direct = false;
    if (direct && desc->status == UCS_OK) {
        ucp_dt_skip(&ucp_stream_first_receive(stream)->dt, desc->envelope.length);
        ucp_stream_drop(desc);
    }
    ucp_stream_serve(stream->ep);
}

/* Returns whether it did anything. */
static bool ucp_stream_serve_once(ucp_stream_t *stream)
{
    ucp_request_t *req = ucp_stream_first_receive(stream);
    ucp_desc_t *next;

    if (req != NULL && ucp_stream_read(stream, req)) {
        ucp_stream_end_receive(req, UCS_OK);
        return true;
    }
    /* An announced payload that is asked for is fetched, whether or not it fits the budget. */
    size_t needed = req != NULL ? ucp_dt_left(&req->dt) : stream->wanted;
    ucp_stream_available(stream, needed, &next);
    if (needed != 0 && ucp_stream_is_announced(next)) {
        ucp_desc_fetch(next, 1);
        return true;
    }
    return false;
}

void ucp_stream_serve(ucp_ep_t *ep)
{
    ucp_stream_t *stream = ep->stream;

    if (stream == NULL || stream->serving) {
        return;
    }
    /* A callback may close the endpoint, which is put off while this is set. */
    bool nested = ep->worker->progressing;
    ep->worker->progressing = stream->serving = true;
    while (ucp_stream_serve_once(stream)) {
    }
    stream->serving = false;
    stream->wanted = 0;
    ep->worker->progressing = nested;

    const ucp_desc_t *first = ucp_stream_first_desc(stream);
    if (!(ucp_stream_is_ready(first) || ucp_stream_is_announced(first)) || !ep->claimed) {
        ucp_unlink(&stream->readable_link);
    } else if (ucs_list_is_empty(&stream->readable_link)) {
        ucs_list_add_tail(ep->worker->readable_streams, &stream->readable_link);
    }
}

/* The waiting receive that a message which comes in pieces can go straight into, or NULL. */
static ucp_request_t *ucp_stream_direct(const ucp_stream_t *stream, const ucp_arrival_t *arrival)
{
    ucp_request_t *req = ucp_stream_first_receive(stream);
    size_t length = arrival->envelope.length;

    bool fits = req != NULL && ucs_list_is_empty(&stream->descs) &&
                !(arrival->envelope.flags & UCP_ENVELOPE_RNDV) &&
                req->dt.kind == UCP_DATATYPE_CONTIG && length <= ucp_dt_left(&req->dt) &&
                (req->stream.waitall || length % req->stream.unit == 0) &&
                (req->dt.memory_type == UCS_MEMORY_TYPE_HOST || arrival->data_length < length);
    return fits ? req : NULL;
}

void ucp_stream_arrive(const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    bool announced = envelope->flags & UCP_ENVELOPE_RNDV;
    ucp_ep_t *ep = ucp_ep_for_message(arrival->peer, (uint32_t)envelope->word, false);

    if (ep == NULL || envelope->length == 0) {
        ucp_recv_decline(arrival->peer, envelope, UCS_OK);
        return;
    }
    ucp_stream_t *stream = ucp_stream_of(ep);
    if (stream == NULL) {
        ucp_lane_end(arrival->lane, UCS_ERR_NO_MEMORY);
        return;
    }

    ucp_request_t *direct = ucp_stream_direct(stream, arrival);
    ucp_desc_t *desc =
        ucp_desc_create(arrival, announced || direct != NULL ? 0 : envelope->length, 1);
    if (desc == NULL) {
        return;
    }
    desc->stream.owner = stream;
    desc->stream.consumed = 0;
    desc->stream.direct = direct != NULL;
    ucs_list_add_tail(&stream->descs, &desc->unexpected.link);
    if (direct != NULL) {
        desc->data = (char *)direct->dt.buffer + direct->dt.offset;
        desc->memory_type = direct->dt.memory_type;
    }
    if (!announced) {
        ucp_desc_fill(desc, arrival);
    }
    if (desc->fill == NULL) {
        ucp_stream_on_filled(desc);
    }
}

bool ucp_stream_has_data(const ucp_ep_t *ep)
{
    return ep->stream != NULL && ucp_stream_is_ready(ucp_stream_first_desc(ep->stream));
}

void ucp_stream_cancel(ucp_request_t *req)
{
    ucp_ep_t *ep = req->ep;
    ucp_desc_t *first = ucp_stream_first_desc(ep->stream);
    bool filling =
        first != NULL && first->stream.direct && req == ucp_stream_first_receive(ep->stream);

    if (req->dt.offset == 0 && !filling) {
        /* The next may take what was too little for this one, whose callback may close `ep`. */
        ucp_request_ref(req);
        ucp_stream_end_receive(req, UCS_ERR_CANCELED);
        ucp_stream_serve(ep);
        ucp_request_unref(req, UCS_OK);
    }
}

void ucp_stream_close(ucp_ep_t *ep)
{
    ucp_stream_t *stream = ep->stream;
    ucp_desc_t *desc;

    if (stream == NULL) {
        return;
    }
    while ((desc = ucp_stream_first_desc(stream)) != NULL) {
        ucp_peer_t *filling =
            desc->stream.direct && desc->peer->rx.request == desc->fill ? desc->peer : NULL;
        /* The receive has to outlast the copies into its buffer, which are the fill's. */
        if (desc->stream.direct && desc->memory_type != UCS_MEMORY_TYPE_HOST &&
            ucp_gpu_is_busy(ep->worker, UCT_GPU_FROM_HOST) &&
            ucp_gpu_after(ucp_stream_first_receive(stream), UCT_GPU_FROM_HOST, NULL) != UCS_OK) {
            ucp_gpu_wait_for(desc->fill);
        }
        ucp_recv_decline(desc->peer, &desc->envelope, UCS_OK);
        ucp_stream_drop(desc);
        if (filling != NULL) {
            ucp_peer_stop_filling(filling, UCS_ERR_CANCELED);
        }
    }
    while (!ucs_list_is_empty(&stream->receives)) {
        ucp_stream_end_receive(ucp_stream_first_receive(stream), UCS_ERR_CANCELED);
    }
    ucs_list_del(&stream->readable_link);
    ucs_list_del(&stream->serve_work.link);
    free(stream);
    ep->stream = NULL;
}

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
                                     const ucp_request_param_t *param)
{
    ucp_message_t message = {.kind = UCP_ID_STREAM, .flags = UCP_SEND_EAGER, .word = ep->remote_id};
    ucs_status_ptr_t result;

    if (!ucp_send_inline(ep, UCP_ID_STREAM, message.word, buffer, count, param, &result)) {
        result = ucp_send(ep, &message, buffer, count, param);
    }
    return result;
}

ucs_status_ptr_t ucp_stream_send_nb(ucp_ep_h ep, const void *buffer, size_t count,
                                    ucp_datatype_t datatype, ucp_send_callback_t cb,
                                    UCS_V_UNUSED unsigned flags)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), 0);
    return ucp_stream_send_nbx(ep, buffer, count, &param);
}

/* Reads at once if it can, and otherwise queues the receive, with a reference. */
static ucs_status_t ucp_stream_post(ucp_stream_t *stream, ucp_request_t *req, bool forced)
{
    ucp_desc_t *next;
    size_t needed = req->stream.waitall ? req->dt.length : req->stream.unit;
    bool first = ucs_list_is_empty(&stream->receives);

    if (forced && (!first || ucp_stream_available(stream, needed, &next) < needed)) {
        stream->wanted = needed;
        ucp_stream_serve(stream->ep);
        return UCS_ERR_NO_RESOURCE;
    }
    /*
     * On a failed endpoint, one with a callback fails by that, as if it had been posted earlier.
     * With Python futures, UCXX has Dask connect again only if it hears of the failure that way.
     */
    bool fails_later = stream->ep->status != UCS_OK && (req->flags & UCP_REQUEST_CALLBACK) &&
                       !forced && !stream->serving && ucs_list_is_empty(&stream->descs);
    if (fails_later || !first || !ucp_stream_read(stream, req)) {
        req->flags |= UCP_REQUEST_POSTED;
        ucp_request_ref(req);
        ucs_list_add_tail(&stream->receives, &req->queue_link);
    }
    if (fails_later) {
        ucp_work_defer(req->worker, &stream->serve_work);
    } else {
        ucp_stream_serve(stream->ep);
    }
    return UCS_OK;
}

ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void *buffer, size_t count, size_t *length,
                                     const ucp_request_param_t *param)
{
    ucp_worker_t *worker = ep->worker;
    ucp_datatype_t datatype = ucp_param_datatype(param);
    size_t unit = ucp_dt_is_contig(datatype) ? ucp_dt_contig_length(datatype, 1) : 1;
    ucs_status_t status = UCS_ERR_NO_MEMORY;

    ucp_worker_enter(worker);
    ucp_request_t *req =
        ucp_stream_of(ep) != NULL ? ucp_request_get(worker, param, UCP_REQUEST_DATA_RECV) : NULL;
    if (req != NULL) {
        req->ep = ep;
        req->stream.unit = unit != 0 ? unit : 1;
        req->stream.waitall = ucp_param_flags(param) & UCP_STREAM_RECV_FLAG_WAITALL;
        req->info.length = 0;
        status = ucp_param_start_dt(req->worker, param, &req->dt, buffer, count, false);
    }
    if (status == UCS_OK) {
        ucp_trace_request(req, "stream receive of %zu bytes", req->dt.length);
        status =
            ucp_stream_post(ep->stream, req, param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL);
    }
    if (req != NULL && req->refcount == 1 && length != NULL) {
        *length = req->info.length;
    }
    ucs_status_ptr_t result = ucp_request_return(req, status, param);
    ucp_worker_leave(worker);
    return result;
}

ucs_status_ptr_t ucp_stream_recv_nb(ucp_ep_h ep, void *buffer, size_t count,
                                    ucp_datatype_t datatype, ucp_stream_recv_callback_t cb,
                                    size_t *length, unsigned flags)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), UCP_OP_ATTR_FIELD_FLAGS);
    param.flags = flags;
    return ucp_stream_recv_nbx(ep, buffer, count, length, &param);
}

ucs_status_ptr_t ucp_stream_recv_data_nb(ucp_ep_h ep, size_t *length)
{
    ucp_worker_t *worker = ep->worker;

    ucp_worker_enter(worker);
    if (ep->stream != NULL && ucp_stream_is_announced(ucp_stream_first_desc(ep->stream))) {
        ep->stream->wanted = 1;
        ucp_stream_serve(ep);
    }
    ucp_desc_t *desc = ep->stream != NULL ? ucp_stream_first_desc(ep->stream) : NULL;
    ucs_status_ptr_t result = UCS_STATUS_PTR(desc != NULL ? desc->status : ep->status);
    if (ucp_stream_is_ready(desc)) {
        *length = desc->envelope.length - desc->stream.consumed;
        result = ucp_desc_link_data(desc, desc->data + desc->stream.consumed);
        ucs_list_del(&desc->unexpected.link);
        ucs_list_add_tail(&worker->proto->user_descs, &desc->unexpected.link);
        ucp_stream_serve(ep);
    }
    ucp_worker_leave(worker);
    return result;
}

void ucp_stream_data_release(UCS_V_UNUSED ucp_ep_h ep, void *data)
{
    ucp_desc_t *desc = ucp_desc_of(data);
    ucp_worker_t *worker = desc->peer->worker;

    ucp_worker_enter(worker);
    ucp_stream_drop(desc);
    ucp_worker_leave(worker);
}

ssize_t ucp_stream_worker_poll(ucp_worker_h worker, ucp_stream_poll_ep_t *poll_eps, size_t max_eps,
                               UCS_V_UNUSED unsigned flags)
{
    size_t count = 0;

    ucp_worker_enter(worker);
    for (; count < max_eps && !ucs_list_is_empty(worker->readable_streams); count++) {
        ucp_stream_t *stream = ucs_list_head(worker->readable_streams, ucp_stream_t, readable_link);
        ucp_unlink(&stream->readable_link);
        poll_eps[count] =
            (ucp_stream_poll_ep_t){.ep = stream->ep, .user_data = stream->ep->user_data};
    }
    ucp_worker_leave(worker);
    return (ssize_t)count;
}
