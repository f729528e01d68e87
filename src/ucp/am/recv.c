/* Active message handlers, and the data that they may keep or fetch. */
#include <ucp/am/am.h>

#include <stdlib.h>

typedef struct ucp_am_handler {
    ucp_am_recv_callback_t callback;
    ucp_am_callback_t old_callback;
    void *arg;
    bool persistent; /* It is always given data that it may keep. */
} ucp_am_handler_t;

static ucs_status_t ucp_am_set(ucp_worker_t *worker, unsigned id, const ucp_am_handler_t *handler)
{
    ucs_status_t status = UCS_OK;

    ucp_worker_enter(worker);
    if (id >= worker->am->handler_count) {
        unsigned count = (id | 15) + 1;
        ucp_am_handler_t *handlers = realloc(worker->am->handlers, count * sizeof(*handlers));
        if (handlers == NULL) {
            status = ucp_no_memory("an active message handler");
        } else {
            memset(handlers + worker->am->handler_count, 0,
                   (count - worker->am->handler_count) * sizeof(*handlers));
            worker->am->handlers = handlers;
            worker->am->handler_count = count;
        }
    }
    if (status == UCS_OK) {
        worker->am->handlers[id] = *handler;
    }
    ucp_worker_leave(worker);
    return status;
}

ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker,
                                            const ucp_am_handler_param_t *param)
{
    uint64_t fields = param->field_mask;

    if (!(fields & UCP_AM_HANDLER_PARAM_FIELD_ID) || !(fields & UCP_AM_HANDLER_PARAM_FIELD_CB) ||
        param->id > UINT16_MAX) {
        ucs_error("an active message handler needs a callback and an id up to %u; set both fields",
                  UINT16_MAX);
        return UCS_ERR_INVALID_PARAM;
    }
    ucp_am_handler_t handler = {.callback = param->cb,
                                .arg = fields & UCP_AM_HANDLER_PARAM_FIELD_ARG ? param->arg : NULL,
                                .persistent = (fields & UCP_AM_HANDLER_PARAM_FIELD_FLAGS) &&
                                              (param->flags & UCP_AM_FLAG_PERSISTENT_DATA)};
    return ucp_am_set(worker, param->id, &handler);
}

ucs_status_t ucp_worker_set_am_handler(ucp_worker_h worker, uint16_t id, ucp_am_callback_t cb,
                                       void *arg, uint32_t flags)
{
    ucp_am_handler_t handler = {
        .old_callback = cb, .arg = arg, .persistent = flags & UCP_AM_FLAG_PERSISTENT_DATA};
    return ucp_am_set(worker, id, &handler);
}

static const ucp_am_handler_t *ucp_am_handler(const ucp_worker_t *worker, uint64_t word)
{
    uint16_t id = word;

    if (ucs_likely(id < worker->am->handler_count &&
                   (worker->am->handlers[id].callback != NULL ||
                    worker->am->handlers[id].old_callback != NULL))) {
        return &worker->am->handlers[id];
    }
    ucs_warn_limited("dropped an active message with id %u, which has no handler; set one before "
                     "peers send",
                     id);
    return NULL;
}

static ucs_status_t ucp_am_call(const ucp_am_handler_t *handler, ucp_peer_t *peer, uint64_t word,
                                const void *header, const void *data, size_t length,
                                uint64_t attributes)
{
    ucp_am_recv_param_t param = {.recv_attr = attributes};
    size_t header_length = ucp_am_header_length(word);

    if (word >> 32 != 0) {
        param.reply_ep = ucp_ep_for_message(peer, word >> 32, true);
        if (param.reply_ep == NULL) {
            ucs_diag("dropped an active message whose reply endpoint has been closed");
            return UCS_ERR_CANCELED;
        }
        param.recv_attr |= UCP_AM_RECV_ATTR_FIELD_REPLY_EP;
    }
    if (ucs_likely(handler->callback != NULL)) {
        return handler->callback(handler->arg, header_length != 0 ? header : NULL, header_length,
                                 (void *)data, length, &param);
    }
    return handler->old_callback(handler->arg, (void *)data, length, param.reply_ep,
                                 attributes & UCP_AM_RECV_ATTR_FLAG_DATA ? UCP_CB_PARAM_FLAG_DATA
                                                                         : 0);
}

/* Gives up a descriptor. The sender of a payload that was never fetched is told `status`. */
static void ucp_am_finish(ucp_desc_t *desc, ucs_status_t status)
{
    ucp_recv_decline(desc->peer, &desc->envelope, status);
    ucs_list_del(&desc->unexpected.link);
    if (desc->am.in_handler) {
        desc->am.finished = true;
    } else {
        ucp_desc_free(desc);
    }
}

void ucp_am_hand_over(ucp_desc_t *desc, bool wanted)
{
    const ucp_envelope_t *envelope = &desc->envelope;
    const ucp_am_handler_t *handler =
        wanted ? ucp_am_handler(desc->peer->worker, envelope->word) : NULL;
    ucs_status_t status = UCS_ERR_NO_ELEM;

    desc->am.in_handler = true;
    if (handler != NULL) {
        status = ucp_am_call(handler, desc->peer, envelope->word, ucp_desc_header(desc), desc->data,
                             envelope->length,
                             ucp_desc_is_announced(desc) ? UCP_AM_RECV_ATTR_FLAG_RNDV
                                                         : UCP_AM_RECV_ATTR_FLAG_DATA);
    }
    desc->am.in_handler = false;
    if (desc->am.finished) {
        ucp_desc_free(desc);
    } else if (status != UCS_INPROGRESS) {
        ucp_am_finish(desc, status);
    }
}

void ucp_am_deliver(ucp_desc_t *desc)
{
    ucs_list_add_tail(&desc->peer->worker->proto->user_descs, &desc->unexpected.link);
    ucp_am_hand_over(desc, desc->status == UCS_OK && desc->peer->status == UCS_OK);
}

void ucp_am_arrive(const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    ucp_am_worker_t *am = arrival->peer->worker->am;
    uint16_t id = envelope->word;
    size_t alignment = am->alignment;
    bool announced = envelope->flags & UCP_ENVELOPE_RNDV;
    bool old_style = id < am->handler_count && am->handlers[id].old_callback != NULL;

    if (ucs_unlikely(old_style || am->pace.count != 0) && ucp_am_pace(arrival, old_style)) {
        return;
    }
    const ucp_am_handler_t *handler = ucp_am_handler(arrival->peer->worker, id);
    if (handler == NULL) {
        ucp_recv_decline(arrival->peer, envelope, UCS_OK);
        return;
    }
    if (ucs_likely(!announced && arrival->data_length == envelope->length && !handler->persistent &&
                   ((uintptr_t)arrival->data & (alignment - 1)) == 0)) {
        am->lent = arrival->data;
        am->lent_length = envelope->length;
        ucp_am_call(handler, arrival->peer, envelope->word, arrival->header, arrival->data,
                    envelope->length, 0);
        am->lent = NULL;
        return;
    }
    if (handler->callback == NULL && envelope->length > UCP_EAGER_MAX) {
        ucs_warn_limited("refused an active message of over 4 GiB for an old-style handler; use "
                         "ucp_worker_set_am_recv_handler");
        ucp_recv_decline(arrival->peer, envelope, UCS_ERR_EXCEEDS_LIMIT);
        return;
    }

    ucp_desc_t *desc = ucp_desc_create(arrival, announced ? 0 : envelope->length, alignment);
    if (desc == NULL) {
        return;
    }
    if (!announced) {
        ucp_desc_fill(desc, arrival);
    } else if (handler->callback == NULL) {
        ucp_desc_fetch(desc, alignment); /* An old handler cannot do that for itself. */
    }
    if (desc->fill == NULL) {
        ucp_am_deliver(desc);
    }
}

/* A message with no header and no reply endpoint goes straight to its handler. */
void ucp_am_on_whole(uct_conn_t *conn, const void *data, size_t length)
{
    const ucp_lane_t *lane = conn->owner;
    ucp_am_worker_t *am = lane->worker->am;
    uint64_t *payload = (uint64_t *)data + 1;
    bool readable = lane->source != NULL && length >= sizeof(uint64_t);
    uint64_t word = 0;

    if (ucs_likely(readable)) {
        memcpy(&word, data, sizeof(word));
    }
    if (ucs_likely(readable && word < am->handler_count && am->pace.count == 0)) {
        const ucp_am_handler_t *handler = &am->handlers[word];
        if (ucs_likely(handler->callback != NULL && !handler->persistent &&
                       ((uintptr_t)payload & (am->alignment - 1)) == 0)) {
            am->lent = payload;
            am->lent_length = length - sizeof(word);
            handler->callback(handler->arg, NULL, 0, payload, length - sizeof(word),
                              &(ucp_am_recv_param_t){0});
            am->lent = NULL;
            return;
        }
    }
    ucp_recv_on_whole(conn, data, length, UCP_ID_AM);
}

ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void *data_desc, void *buffer,
                                      size_t count, const ucp_request_param_t *param)
{
    ucp_worker_enter(worker);
    ucp_desc_t *desc = data_desc != worker->am->lent ? ucp_desc_of(data_desc) : NULL;
    ucp_request_t *req = ucp_request_get(worker, param, UCP_REQUEST_DATA_RECV);
    ucs_status_t status = UCS_ERR_NO_MEMORY;
    if (req != NULL) {
        req->info.length = desc != NULL ? desc->envelope.length : worker->am->lent_length;
        status = ucp_param_start_dt(worker, param, &req->dt, buffer, count, false);
    }
    if (status == UCS_OK) {
        if (desc != NULL) {
            ucp_desc_receive(desc, req);
        } else if (req->info.length <= ucp_dt_left(&req->dt)) {
            ucp_recv_unpack(req, data_desc, req->info.length);
        } else {
            ucp_request_note(req, UCS_ERR_MESSAGE_TRUNCATED);
        }
        if (req->refcount == 1 && (param->op_attr_mask & UCP_OP_ATTR_FIELD_RECV_INFO)) {
            *param->recv_info.length = req->info.length;
        }
    }
    if (desc != NULL) {
        ucp_am_finish(desc, status);
    }
    ucs_status_ptr_t result = ucp_request_return(req, status, param);
    ucp_worker_leave(worker);
    return result;
}

void ucp_am_data_release(ucp_worker_h worker, void *data)
{
    ucp_worker_enter(worker);
    if (data != worker->am->lent) {
        ucp_am_finish(ucp_desc_of(data), UCS_OK);
    }
    ucp_worker_leave(worker);
}
