/* Receiving tagged messages: the public calls, and what happens when one arrives. */
#include <ucp/tag/tag.h>

#include <ucp/proto/desc.h>
#include <ucp/proto/flow.h>
#include <ucp/rndv/rndv.h>
#include <ucs/sys/copy.h>

static inline ucp_request_t *ucp_tag_matched(ucp_posted_t *posted, ucp_tag_t tag, size_t length)
{
    ucp_request_t *req = ucs_container_of(posted, ucp_request_t, recv.posted);
    req->flags &= ~UCP_REQUEST_POSTED;
    req->recv.info = (ucp_tag_recv_info_t){.sender_tag = tag, .length = length};
    return req;
}

static void ucp_tag_on_filled(UCS_V_UNUSED void *request, ucs_status_t status, void *desc)
{
    ucp_desc_filled(desc, status);
}

static void ucp_tag_deliver(ucp_lane_t *lane, const ucp_arrival_t *arrival, ucp_request_t *req)
{
    if (req != NULL) {
        ucp_recv_begin(req, lane, arrival);
        ucp_request_drop(req, UCS_OK);
        return;
    }

    bool announced = arrival->envelope.flags & UCP_ENVELOPE_RNDV;
    ucp_desc_t *desc = ucp_desc_create(lane, arrival, announced ? 0 : arrival->envelope.length, 1);
    if (desc != NULL) {
        ucp_match_keep(&lane->worker->match, &desc->unexpected, arrival->envelope.word);
        if (!announced) {
            ucp_desc_fill(desc, lane, arrival, ucp_tag_on_filled);
        }
    }
}

void ucp_tag_arrive(ucp_lane_t *lane, const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;

    ucp_posted_t *posted = ucp_match_take_posted(&lane->worker->match, envelope->word);
    ucp_tag_deliver(lane, arrival,
                    posted != NULL ? ucp_tag_matched(posted, envelope->word, envelope->length)
                                   : NULL);
}

static UCS_F_NOINLINE void ucp_tag_deliver_whole(ucp_lane_t *lane, ucp_tag_t tag, const void *data,
                                                 size_t length, ucp_request_t *req)
{
    ucp_arrival_t arrival = ucp_arrival_whole(UCP_ID_TAG, tag, data, length);
    ucp_tag_deliver(lane, &arrival, req);
}

static UCS_F_NOINLINE void ucp_tag_on_any_whole(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_tag_t tag;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &tag, sizeof(tag));

    data = (const ucp_tag_t *)data + 1;
    length -= sizeof(tag);
    if (ucs_unlikely(lane == NULL || !ucp_flow_charge(lane, length))) {
        return;
    }

    ucp_posted_t *posted = ucp_match_take_posted(&lane->worker->match, tag);
    ucp_request_t *req = posted != NULL ? ucp_tag_matched(posted, tag, length) : NULL;
    if (ucs_unlikely(req == NULL || length > req->dt.length)) {
        ucp_tag_deliver_whole(lane, tag, data, length, req);
    } else if (ucs_likely(req->dt.kind == UCP_DATATYPE_CONTIG)) {
        if (conn->fetched) {
            ucs_copy_fetched(req->dt.buffer, data, length);
        } else {
            ucs_copy(req->dt.buffer, data, length);
        }
        ucp_request_complete(req, UCS_OK);
    } else {
        ucp_request_drop(req, ucp_dt_unpack(&req->dt, data, length));
    }
}

/* A small message for the oldest receive takes a path with no calls in it. */
void ucp_tag_on_whole(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_lane_t *lane = conn->owner;
    size_t payload = length - sizeof(ucp_tag_t);
    ucp_tag_t tag;

    if (ucs_likely(payload <= UCS_COPY_SMALL && lane->trusted &&
                   ucp_flow_is_ample(lane, payload))) {
        memcpy(&tag, data, sizeof(tag));
        ucp_posted_t *posted = ucp_match_oldest_posted(&lane->worker->match, tag);
        ucp_request_t *req = ucs_container_of(posted, ucp_request_t, recv.posted);
        if (ucs_likely(posted != NULL && req->dt.kind == UCP_DATATYPE_CONTIG &&
                       payload <= req->dt.length)) {
            lane->granted -= ucp_flow_cost(payload);
            ucs_list_del(&posted->link);
            ucp_tag_matched(posted, tag, payload);
            ucs_copy_small(req->dt.buffer, (const ucp_tag_t *)data + 1, payload);
            ucp_request_end(req, UCS_OK);
            return;
        }
    }
    ucp_tag_on_any_whole(conn, data, length);
}

/* Receives a message that is in no queue any more, and ends the posting call. */
static ucs_status_ptr_t ucp_tag_take(ucp_request_t *req, ucp_desc_t *desc,
                                     const ucp_request_param_t *param)
{
    req->recv.info =
        (ucp_tag_recv_info_t){.sender_tag = desc->envelope.word, .length = desc->envelope.length};
    ucp_desc_receive(desc, req);
    ucp_desc_free(desc);
    if (req->holds == 1 && (param->op_attr_mask & UCP_OP_ATTR_FIELD_RECV_INFO)) {
        *param->recv_info.tag_info = req->recv.info;
    }
    return ucp_request_return(req, UCS_OK, param);
}

static bool ucp_tag_is_here(const ucp_desc_t *desc)
{
    return desc != NULL && desc->fill == NULL &&
           !(desc->envelope.flags & (UCP_ENVELOPE_RNDV | UCP_ENVELOPE_SYNC));
}

/* Ends a posting call that may have a message to take. */
static ucs_status_ptr_t ucp_tag_search(ucp_request_t *req, ucp_tag_t tag, ucp_tag_t mask,
                                       const ucp_request_param_t *param)
{
    ucp_match_t *match = &req->worker->match;
    ucp_desc_t *desc = match->depth != 0 ? (ucp_desc_t *)ucp_match_find(match, tag, mask) : NULL;

    if ((param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) && !ucp_tag_is_here(desc)) {
        return ucp_request_return(req, UCS_ERR_NO_RESOURCE, param);
    }
    if (desc != NULL) {
        ucp_match_remove(match, &desc->unexpected);
        return ucp_tag_take(req, desc, param);
    }
    req->flags |= UCP_REQUEST_POSTED;
    ucp_match_post(match, &req->recv.posted, tag, mask);
    return req + 1;
}

static UCS_F_NOINLINE ucs_status_ptr_t ucp_tag_recv_any(ucp_worker_h worker, void *buffer,
                                                        size_t count, ucp_tag_t tag, ucp_tag_t mask,
                                                        const ucp_request_param_t *param)
{
    ucs_status_ptr_t result = UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);

    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, UCP_REQUEST_TAG_RECV);
    if (ucs_likely(req != NULL)) {
        ucs_status_t status = ucp_request_start_dt(req, buffer, count, false, param);
        result = ucs_likely(status == UCS_OK) ? ucp_tag_search(req, tag, mask, param)
                                              : ucp_request_return(req, status, param);
    }
    ucp_worker_leave(worker);
    return result;
}

/* A contiguous receive with no message to look at takes a path with no calls in it. */
static UCS_F_ALWAYS_INLINE ucs_status_ptr_t ucp_tag_recv(ucp_worker_h worker, void *buffer,
                                                         size_t count, ucp_tag_t tag,
                                                         ucp_tag_t mask,
                                                         const ucp_request_param_t *param)
{
    ucp_datatype_t datatype = ucp_param_datatype(param);
    size_t length;

    if (ucs_unlikely(worker->threaded || worker->match.depth != 0 ||
                     worker->requests.freelist == NULL ||
                     (param->op_attr_mask &
                      (UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_MEMORY_TYPE)) ||
                     !ucp_dt_is_contig(datatype) ||
                     __builtin_mul_overflow(datatype >> UCP_DATATYPE_SHIFT, count, &length))) {
        return ucp_tag_recv_any(worker, buffer, count, tag, mask, param);
    }
    ucp_request_t *req = ucp_request_get(worker, param, UCP_REQUEST_TAG_RECV | UCP_REQUEST_POSTED);
    ucp_dt_start_contig(&req->dt, buffer, length);
    ucp_match_post(&worker->match, &req->recv.posted, tag, mask);
    return req + 1;
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t *param)
{
    return ucp_tag_recv(worker, buffer, count, tag, tag_mask, param);
}

ucs_status_ptr_t ucp_tag_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
                                 ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t tag_mask,
                                 ucp_tag_recv_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    return ucp_tag_recv(worker, buffer, count, tag, tag_mask, &param);
}

ucs_status_t ucp_tag_recv_nbr(ucp_worker_h worker, void *buffer, size_t count,
                              ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t tag_mask, void *req)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, NULL, UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    param.request = req;

    ucs_status_ptr_t result = ucp_tag_recv(worker, buffer, count, tag, tag_mask, &param);
    return UCS_PTR_IS_ERR(result) ? UCS_PTR_RAW_STATUS(result) : UCS_OK;
}

ucp_tag_message_h ucp_tag_probe_nb(ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t tag_mask,
                                   int remove, ucp_tag_recv_info_t *info)
{
    ucp_worker_enter(worker);
    ucp_desc_t *desc = (ucp_desc_t *)ucp_match_find(&worker->match, tag, tag_mask);
    if (desc != NULL) {
        *info = (ucp_tag_recv_info_t){.sender_tag = desc->envelope.word,
                                      .length = desc->envelope.length};
    }
    if (desc != NULL && remove) {
        ucp_match_remove(&worker->match, &desc->unexpected);
        ucs_list_add_tail(&worker->lent, &desc->unexpected.link);
    }
    ucp_worker_leave(worker);
    return desc;
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                      ucp_tag_message_h message, const ucp_request_param_t *param)
{
    ucs_status_ptr_t result = UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);

    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, UCP_REQUEST_TAG_RECV);
    if (req != NULL) {
        ucs_status_t status = ucp_request_start_dt(req, buffer, count, false, param);
        if (status == UCS_OK && (param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) &&
            !ucp_tag_is_here(message)) {
            status = UCS_ERR_NO_RESOURCE;
        }
        if (status == UCS_OK) {
            ucs_list_del(&message->unexpected.link);
            result = ucp_tag_take(req, message, param);
        } else {
            result = ucp_request_return(req, status, param);
        }
    }
    ucp_worker_leave(worker);
    return result;
}

ucs_status_ptr_t ucp_tag_msg_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
                                     ucp_datatype_t datatype, ucp_tag_message_h message,
                                     ucp_tag_recv_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    return ucp_tag_msg_recv_nbx(worker, buffer, count, message, &param);
}

void ucp_tag_cleanup(ucp_worker_t *worker)
{
    ucp_match_t *match = &worker->match;

    ucp_match_unindex_posted(match);
    while (!ucs_list_is_empty(&match->posted)) {
        ucp_request_drop(ucs_list_extract_head(&match->posted, ucp_request_t, recv.posted.link),
                         UCS_ERR_CANCELED);
    }
    while (!ucs_list_is_empty(&match->unexpected)) {
        ucp_desc_t *desc = ucs_list_head(&match->unexpected, ucp_desc_t, unexpected.link);
        ucp_match_remove(match, &desc->unexpected);
        ucp_desc_free(desc);
    }
}
