/* Receiving tagged messages: the public calls, and what happens when one arrives. */
#include <ucp/tag/tag.h>

enum {
    UCP_TAG_END_AT_ONCE_MAX = 4096
};

static inline ucp_request_t *ucp_tag_matched(ucp_posted_t *posted, ucp_tag_t tag, size_t length)
{
    ucp_request_t *req = ucs_container_of(posted, ucp_request_t, posted);
    req->flags &= ~UCP_REQUEST_POSTED;
    req->info = (ucp_tag_recv_info_t){.sender_tag = tag, .length = length};
    return req;
}

void ucp_tag_arrive(const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    ucp_match_t *match = arrival->lane->worker->tag;
    bool announced = envelope->flags & UCP_ENVELOPE_RNDV;
    ucp_desc_t *desc;

    ucp_posted_t *posted = ucp_match_take_posted(match, envelope->word);
    if (posted != NULL) {
        ucp_request_t *req = ucp_tag_matched(posted, envelope->word, envelope->length);
        ucp_trace_request(req, "matched");
        ucp_recv_begin(req, arrival);
        ucp_request_unref(req, UCS_OK);
    } else if ((desc = ucp_desc_create(arrival, announced ? 0 : envelope->length, 1)) != NULL) {
        ucp_match_keep(match, &desc->unexpected, envelope->word);
        if (!announced) {
            ucp_desc_fill(desc, arrival);
        }
    }
}

static UCS_F_NOINLINE void ucp_tag_copy_and_end(ucp_request_t *req, const void *data)
{
    ucs_copy(req->dt.buffer, data, req->info.length);
    ucp_request_end(req, UCS_OK);
}

/* A message for the oldest receive goes straight to it. A small one takes a path with no calls. */
void ucp_tag_on_whole(uct_conn_t *conn, const void *data, size_t length)
{
    const ucp_lane_t *lane = conn->owner;
    ucp_peer_t *peer = lane->source;
    size_t payload = length - sizeof(ucp_tag_t);
    ucp_tag_t tag;

    if (ucs_likely(length >= sizeof(tag) && peer != NULL &&
                   ucp_flow_is_ample(&peer->flow, payload))) {
        memcpy(&tag, data, sizeof(tag));
        ucp_posted_t *posted = ucp_match_oldest_posted(lane->worker->tag, tag);
        ucp_request_t *req = ucs_container_of(posted, ucp_request_t, posted);
        if (ucs_likely(posted != NULL && ucp_dt_is_plain(&req->dt) && payload <= req->dt.length)) {
            peer->flow.rx_credit -= ucp_flow_cost(payload);
            ucs_list_del(&posted->link);
            ucp_tag_matched(posted, tag, payload);
            if (ucs_likely(payload <= UCS_COPY_SMALL)) {
                ucs_copy_small(req->dt.buffer, (const ucp_tag_t *)data + 1, payload);
                ucp_request_end(req, UCS_OK);
            } else {
                ucp_tag_copy_and_end(req, (const ucp_tag_t *)data + 1);
            }
            return;
        }
    }
    ucp_recv_on_whole(conn, data, length, UCP_ID_TAG);
}

static unsigned ucp_tag_end_waiting(ucp_work_t *work)
{
    ucp_match_t *match = ucs_container_of(work, ucp_match_t, ending_work);
    unsigned count = 0;
    UCS_LIST_HEAD(round);

    ucs_list_splice_tail(&round, &match->ending);
    ucs_list_head_init(&match->ending);
    for (; !ucs_list_is_empty(&round); count++) {
        ucp_request_unref(ucs_list_extract_head(&round, ucp_request_t, posted.link), UCS_OK);
    }
    return count;
}

/*
 * MPICH 5.0 hangs if the callback of a receive from any source runs inside the posting call. On UCX
 * a message of over a few KiB is a rendezvous, where that never happens. So here too, such a
 * receive ends at the next progress.
 */
static void ucp_tag_end_later(ucp_request_t *req, ucp_tag_t mask, const ucp_request_param_t *param)
{
    ucp_match_t *match = req->worker->tag;

    if (req->info.length > UCP_TAG_END_AT_ONCE_MAX && mask != UINT64_MAX && req->refcount == 1 &&
        (param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) &&
        (req->flags & (UCP_REQUEST_CALLBACK | UCP_REQUEST_TRACKED)) == UCP_REQUEST_CALLBACK) {
        ucp_request_ref(req);
        ucs_list_add_tail(&match->ending, &req->posted.link);
        if (match->ending_work.run == NULL) {
            ucp_work_init(&match->ending_work, ucp_tag_end_waiting);
        }
        ucp_work_defer(req->worker, &match->ending_work);
    }
}

/* Gives a receive the message that was probed, or the oldest that matches, or else queues it. */
static ucs_status_t ucp_tag_post(ucp_request_t *req, ucp_tag_t tag, ucp_tag_t mask,
                                 ucp_desc_t *probed, const ucp_request_param_t *param)
{
    ucp_match_t *match = req->worker->tag;
    ucp_desc_t *desc = probed != NULL ? probed : (ucp_desc_t *)ucp_match_find(match, tag, mask);

    if ((param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) &&
        (desc == NULL || desc->fill != NULL ||
         (desc->envelope.flags & (UCP_ENVELOPE_RNDV | UCP_ENVELOPE_SYNC)))) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (desc == NULL) {
        req->flags |= UCP_REQUEST_POSTED;
        ucp_request_ref(req);
        ucp_match_post(match, &req->posted, tag, mask);
        return UCS_OK;
    }

    if (probed != NULL) {
        ucs_list_del(&desc->unexpected.link);
    } else {
        ucp_match_remove(match, &desc->unexpected);
    }
    req->info =
        (ucp_tag_recv_info_t){.sender_tag = desc->envelope.word, .length = desc->envelope.length};
    ucp_desc_receive(desc, req);
    ucp_desc_free(desc);
    if (req->refcount == 1 && (param->op_attr_mask & UCP_OP_ATTR_FIELD_RECV_INFO)) {
        *param->recv_info.tag_info = req->info;
    }
    if (probed == NULL) {
        ucp_tag_end_later(req, mask, param);
    }
    return UCS_OK;
}

static UCS_F_NOINLINE ucs_status_ptr_t ucp_tag_recv_any(ucp_worker_h worker, void *buffer,
                                                        size_t count, ucp_tag_t tag, ucp_tag_t mask,
                                                        ucp_desc_t *probed,
                                                        const ucp_request_param_t *param)
{
    ucp_worker_enter(worker);
    ucp_request_t *req = ucp_request_get(worker, param, UCP_REQUEST_TAG_RECV);
    ucs_status_t status = req != NULL
                              ? ucp_param_start_dt(worker, param, &req->dt, buffer, count, false)
                              : UCS_ERR_NO_MEMORY;
    if (ucs_likely(status == UCS_OK)) {
        ucp_trace_request(req, "receive of %zu bytes, tag 0x%llx", req->dt.length,
                          (unsigned long long)tag);
        status = ucp_tag_post(req, tag, mask, probed, param);
    }
    ucs_status_ptr_t result = ucp_request_return(req, status, param);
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

    if (ucs_unlikely(
            ucp_watch_has_tripped(worker->slow_paths) || worker->tag->depth != 0 ||
            worker->requests.freelist == NULL ||
            (param->op_attr_mask & (UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL |
                                    UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FIELD_MEMH)) ||
            !ucp_dt_is_contig(datatype) ||
            __builtin_mul_overflow(datatype >> UCP_DATATYPE_SHIFT, count, &length))) {
        return ucp_tag_recv_any(worker, buffer, count, tag, mask, NULL, param);
    }
    ucp_request_t *req = ucp_request_get(worker, param, UCP_REQUEST_TAG_RECV | UCP_REQUEST_POSTED);
    ucp_dt_start_contig(&req->dt, buffer, length);
    ucp_match_post(worker->tag, &req->posted, tag, mask);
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
    ucp_desc_t *desc = (ucp_desc_t *)ucp_match_find(worker->tag, tag, tag_mask);
    if (desc != NULL) {
        *info = (ucp_tag_recv_info_t){.sender_tag = desc->envelope.word,
                                      .length = desc->envelope.length};
    }
    if (desc != NULL && remove) {
        ucp_match_remove(worker->tag, &desc->unexpected);
        ucs_list_add_tail(&worker->proto->user_descs, &desc->unexpected.link);
    }
    ucp_worker_leave(worker);
    return desc;
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                      ucp_tag_message_h message, const ucp_request_param_t *param)
{
    return ucp_tag_recv_any(worker, buffer, count, message->envelope.word, 0, message, param);
}

ucs_status_ptr_t ucp_tag_msg_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
                                     ucp_datatype_t datatype, ucp_tag_message_h message,
                                     ucp_tag_recv_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    return ucp_tag_msg_recv_nbx(worker, buffer, count, message, &param);
}

void ucp_tag_cancel(ucp_request_t *req)
{
    ucp_match_unpost(req->worker->tag, &req->posted);
    ucp_request_unref(ucp_tag_matched(&req->posted, 0, 0), UCS_ERR_CANCELED);
}

void ucp_tag_cleanup(ucp_worker_t *worker)
{
    ucp_match_t *match = worker->tag;

    ucp_tag_end_waiting(&match->ending_work);
    ucp_match_unindex_posted(match);
    while (!ucs_list_is_empty(&match->posted)) {
        ucp_request_unref(ucs_list_extract_head(&match->posted, ucp_request_t, posted.link),
                          UCS_ERR_CANCELED);
    }
    while (!ucs_list_is_empty(&match->unexpected)) {
        ucp_desc_t *desc = ucs_list_head(&match->unexpected, ucp_desc_t, unexpected.link);
        ucp_match_remove(match, &desc->unexpected);
        ucp_desc_free(desc);
    }
}
