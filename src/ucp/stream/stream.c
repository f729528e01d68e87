/*
 * Streams. Each send is a message, which the receiver queues on the endpoint and serves as bytes.
 * A long one goes straight into a receive that has room for it. Sends are eager, so that they do
 * not wait for a receive, unless the receiver is over its budget.
 */
#include <ucp/stream/stream.h>

#include <ucp/proto/desc.h>
#include <ucp/proto/send.h>
#include <ucs/sys/math.h>

#include <stdlib.h>

typedef struct ucp_stream {
    ucp_ep_t *ep;
    ucs_list_link_t descs;
    ucs_list_link_t receives;
    ucs_list_link_t readable_link;
    bool serving;
    size_t wanted; /* By a call that queues no receive, and has just found less. */
} ucp_stream_t;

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
        ep->stream = stream;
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
               : ucs_list_head(&stream->receives, ucp_request_t, link);
}

static bool ucp_stream_is_ready(const ucp_desc_t *desc)
{
    return desc != NULL && desc->fill == NULL && desc->status == UCS_OK &&
           !(desc->envelope.flags & UCP_ENVELOPE_RNDV);
}

static bool ucp_stream_is_announced(const ucp_desc_t *desc)
{
    return desc != NULL && desc->status == UCS_OK && (desc->envelope.flags & UCP_ENVELOPE_RNDV);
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
    bool waitall = req->flags & UCP_REQUEST_WAITALL;
    ucp_desc_t *next;
    size_t length = ucp_stream_available(stream, ucp_dt_left(&req->dt), &next);

    if (next != NULL && next->stream.direct) {
        return false;
    }
    for (length -= waitall ? 0 : length % req->recv.unit; length != 0;) {
        ucp_desc_t *desc = ucp_stream_first_desc(stream);
        size_t part = ucs_min(length, desc->envelope.length - desc->stream.consumed);
        ucp_recv_unpack(req, desc->data + desc->stream.consumed, part);
        length -= part;
        desc->stream.consumed += part;
        if (desc->stream.consumed == desc->envelope.length) {
            ucp_stream_drop(desc);
        }
    }

    req->recv.info.length = req->dt.offset;
    if (ucp_dt_left(&req->dt) == 0 || (!waitall && req->dt.offset != 0)) {
        return true;
    }
    ucp_request_note(req, next != NULL ? next->status : stream->ep->status);
    return req->result != UCS_OK;
}

static void ucp_stream_end_receive(ucp_request_t *req, ucs_status_t status)
{
    req->flags &= ~UCP_REQUEST_STREAM;
    req->recv.info.length = req->dt.offset;
    ucs_list_del(&req->link);
    ucp_request_drop(req, status);
}

/* Accounts for a message whose payload has stopped arriving. */
static void ucp_stream_settle(ucp_desc_t *desc)
{
    bool direct = desc->stream.direct;

    desc->stream.direct = false;
    if (direct && desc->status == UCS_OK) {
        ucp_dt_skip(&ucp_stream_first_receive(desc->stream.owner)->dt, desc->envelope.length);
        ucp_stream_drop(desc);
    }
}

static void ucp_stream_on_filled(UCS_V_UNUSED void *request, ucs_status_t status, void *user_data)
{
    ucp_desc_t *desc = ucp_desc_filled(user_data, status);
    ucp_stream_t *stream = desc->stream.owner;

    if (stream == NULL) {
        ucp_desc_free(desc);
        return;
    }
    ucp_stream_settle(desc);
    ucp_stream_serve(stream->ep);
}

static ucp_desc_t *ucp_stream_store(ucp_stream_t *stream, ucp_lane_t *lane,
                                    const ucp_arrival_t *arrival, size_t room,
                                    ucs_list_link_t *before)
{
    ucp_desc_t *desc = ucp_desc_create(lane, arrival, room, 1);
    if (desc != NULL) {
        desc->stream.owner = stream;
        desc->stream.consumed = 0;
        desc->stream.direct = false;
        ucs_list_insert_before(before, &desc->unexpected.link);
    }
    return desc;
}

/* Replaces an announcement with a descriptor that receives its payload. */
static void ucp_stream_fetch(ucp_stream_t *stream, ucp_desc_t *announced)
{
    ucp_arrival_t arrival = ucp_desc_arrival(announced);
    ucp_desc_t *desc = ucp_stream_store(stream, announced->lane, &arrival, arrival.envelope.length,
                                        &announced->unexpected.link);
    if (desc == NULL) {
        announced->status = UCS_ERR_NO_MEMORY;
        return;
    }
    desc->envelope.flags &= ~UCP_ENVELOPE_RNDV;
    ucp_desc_fill(desc, announced->lane, &arrival, ucp_stream_on_filled);
    ucp_stream_drop(announced);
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
    /* One announced payload at a time is fetched. Unless it is asked for, it has to fit. */
    size_t needed = req != NULL ? ucp_dt_left(&req->dt) : stream->wanted;
    ucp_stream_available(stream, ucs_max(needed, (size_t)1), &next);
    if (ucp_stream_is_announced(next) &&
        (needed != 0 || ucp_flow_cost(next->envelope.length) <= ucp_flow_room(next->worker))) {
        ucp_stream_fetch(stream, next);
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
        ucs_list_add_tail(&ep->worker->readable, &stream->readable_link);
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
                ((req->flags & UCP_REQUEST_WAITALL) || length % req->recv.unit == 0);
    return fits ? req : NULL;
}

void ucp_stream_arrive(ucp_lane_t *lane, const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    bool announced = envelope->flags & UCP_ENVELOPE_RNDV;
    ucp_ep_t *ep = ucp_ep_for_data(lane, (uint32_t)envelope->word);

    if (ep == NULL || envelope->length == 0) {
        if (announced) {
            ucp_recv_acknowledge(lane, envelope->send_id, UCS_OK, NULL);
        }
        return;
    }
    ucp_stream_t *stream = ucp_stream_of(ep);
    if (stream == NULL) {
        ucp_lane_fail(lane, UCS_ERR_NO_MEMORY);
        return;
    }

    ucp_request_t *direct = ucp_stream_direct(stream, arrival);
    ucp_desc_t *desc = ucp_stream_store(
        stream, lane, arrival, announced || direct != NULL ? 0 : envelope->length, &stream->descs);
    if (desc == NULL) {
        return;
    }
    if (direct != NULL) {
        desc->stream.direct = true;
        desc->data = (char *)direct->dt.buffer + direct->dt.offset;
    }
    if (!announced && ucp_desc_fill(desc, lane, arrival, ucp_stream_on_filled)) {
        ucp_stream_settle(desc);
    }
    ucp_stream_serve(ep);
}

void ucp_stream_on_whole(uct_conn_t *conn, const void *data, size_t length)
{
    uint64_t word;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &word, sizeof(word));

    if (lane != NULL && ucp_flow_charge(lane, length - sizeof(word))) {
        ucp_arrival_t arrival = ucp_arrival_whole(UCP_ID_STREAM, word, (const uint64_t *)data + 1,
                                                  length - sizeof(word));
        ucp_stream_arrive(lane, &arrival);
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
        ucp_request_hold(req);
        ucp_stream_end_receive(req, UCS_ERR_CANCELED);
        ucp_stream_serve(ep);
        ucp_request_drop(req, UCS_OK);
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
        ucs_list_del(&desc->unexpected.link);
        desc->stream.owner = NULL;
        if (desc->stream.direct) {
            ucp_recv_discard(desc->lane, UCS_ERR_CANCELED);
        }
        if (desc->envelope.flags & UCP_ENVELOPE_RNDV) {
            ucp_recv_acknowledge(desc->lane, desc->envelope.send_id, UCS_OK, NULL);
        }
        if (desc->fill == NULL) {
            ucp_desc_free(desc);
        }
    }
    while (!ucs_list_is_empty(&stream->receives)) {
        ucp_stream_end_receive(ucp_stream_first_receive(stream), UCS_ERR_CANCELED);
    }
    ucs_list_del(&stream->readable_link);
    free(stream);
    ep->stream = NULL;
}

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
                                     const ucp_request_param_t *param)
{
    ucp_worker_t *worker = ep->worker;
    ucp_message_t message = {.kind = UCP_ID_STREAM,
                             .flags = UCP_SEND_EAGER,
                             .word = ep->remote_id,
                             .buffer = buffer,
                             .count = count};
    ucs_status_ptr_t result;

    ucp_worker_enter(worker);
    if (!ucp_send_short(ep, UCP_ID_STREAM, message.word, buffer, count, param, &result)) {
        result = ucp_send(ep, &message, param);
    }
    ucp_worker_leave(worker);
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

/* Reads at once if it can, and otherwise queues the receive, with a hold. */
static ucs_status_t ucp_stream_post(ucp_stream_t *stream, ucp_request_t *req, bool forced)
{
    ucp_desc_t *next;
    size_t needed = req->flags & UCP_REQUEST_WAITALL ? req->dt.length : req->recv.unit;
    bool first = ucs_list_is_empty(&stream->receives);

    if (forced && (!first || ucp_stream_available(stream, needed, &next) < needed)) {
        stream->wanted = needed;
        ucp_stream_serve(stream->ep);
        return UCS_ERR_NO_RESOURCE;
    }
    if (!first || !ucp_stream_read(stream, req)) {
        req->flags |= UCP_REQUEST_STREAM;
        ucp_request_hold(req);
        ucs_list_add_tail(&stream->receives, &req->link);
    }
    ucp_stream_serve(stream->ep);
    return UCS_OK;
}

ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void *buffer, size_t count, size_t *length,
                                     const ucp_request_param_t *param)
{
    ucp_worker_t *worker = ep->worker;
    ucp_datatype_t datatype = ucp_param_datatype(param);
    bool waitall = ucp_param_flags(param) & UCP_STREAM_RECV_FLAG_WAITALL;
    ucs_status_ptr_t result = UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);

    ucp_worker_enter(worker);
    ucp_stream_t *stream = ucp_stream_of(ep);
    ucp_request_t *req =
        stream == NULL
            ? NULL
            : ucp_request_get(worker, param,
                              UCP_REQUEST_DATA_RECV | (waitall ? UCP_REQUEST_WAITALL : 0));
    if (req != NULL) {
        size_t unit = ucp_dt_is_contig(datatype) ? ucp_dt_contig_length(datatype, 1) : 1;
        req->ep = ep;
        req->recv.unit = unit != 0 ? unit : 1;
        req->recv.info.length = 0;
        ucs_status_t status = ucp_request_start_dt(req, buffer, count, false, param);
        if (status == UCS_OK) {
            status =
                ucp_stream_post(stream, req, param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL);
        }
        if (req->holds == 1 && length != NULL) {
            *length = req->recv.info.length;
        }
        result = ucp_request_return(req, status, param);
    }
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
        result = ucp_desc_lend(desc, desc->data + desc->stream.consumed);
        ucs_list_del(&desc->unexpected.link);
        ucs_list_add_tail(&worker->lent, &desc->unexpected.link);
        ucp_stream_serve(ep);
    }
    ucp_worker_leave(worker);
    return result;
}

void ucp_stream_data_release(UCS_V_UNUSED ucp_ep_h ep, void *data)
{
    ucp_desc_t *desc = ucp_desc_of(data);
    ucp_worker_t *worker = desc->worker;

    ucp_worker_enter(worker);
    ucp_stream_drop(desc);
    ucp_worker_leave(worker);
}

ssize_t ucp_stream_worker_poll(ucp_worker_h worker, ucp_stream_poll_ep_t *poll_eps, size_t max_eps,
                               UCS_V_UNUSED unsigned flags)
{
    size_t count = 0;

    ucp_worker_enter(worker);
    for (; count < max_eps && !ucs_list_is_empty(&worker->readable); count++) {
        ucp_stream_t *stream = ucs_list_head(&worker->readable, ucp_stream_t, readable_link);
        ucp_unlink(&stream->readable_link);
        poll_eps[count] =
            (ucp_stream_poll_ep_t){.ep = stream->ep, .user_data = stream->ep->user_data};
    }
    ucp_worker_leave(worker);
    return (ssize_t)count;
}
