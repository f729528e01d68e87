/* softnd's completion queues and queue pairs: what is checked when a request is posted. */
#include "softnd.h"

enum {
    SOFT_COMMON_FLAGS = ND_OP_FLAG_SILENT_SUCCESS | ND_OP_FLAG_READ_FENCE
};

static void soft_cq_disarm(soft_object_t *object)
{
    soft_cq_t *cq = (soft_cq_t *)object;
    cq->armed_any = cq->armed_solicited = false;
}

/* Whether an entry that is still queued and has woken nobody yet is due a wake-up. */
static bool soft_cq_announce(soft_cq_t *cq)
{
    uint64_t old = max(cq->announced, cq->taken);
    if (!(cq->armed_any && cq->added > old) && !(cq->armed_solicited && cq->urgent > old)) {
        return false;
    }
    cq->announced = cq->added;
    soft_cq_disarm(&cq->object);
    soft_finish(&cq->object, SOFT_WAIT_ENTRY, ND_SUCCESS);
    return true;
}

static void soft_cq_add(soft_cq_t *cq, const nd_result_t *result, bool solicited)
{
    if (cq->overrun || cq->added - cq->taken == cq->depth) {
        cq->overrun = true;
        soft_cq_disarm(&cq->object);
        soft_finish(&cq->object, SOFT_WAIT_ENTRY, ND_BUFFER_OVERFLOW);
        return;
    }
    cq->results[cq->added++ % cq->depth] = *result;
    if (solicited || result->Status != ND_SUCCESS) {
        cq->urgent = cq->added;
    }
    soft_cq_announce(cq);
}

static HRESULT WINAPI soft_cq_affinity(nd_cq_t *self SOFT_UNUSED, USHORT *group,
                                       KAFFINITY *affinity)
{
    *group = 0;
    *affinity = 0;
    return ND_NOT_SUPPORTED;
}

static HRESULT WINAPI soft_cq_resize(nd_cq_t *self SOFT_UNUSED, ULONG depth SOFT_UNUSED)
{
    return ND_NOT_SUPPORTED;
}

static HRESULT WINAPI soft_cq_notify(nd_cq_t *self, ULONG type, OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_cq_t *cq = (soft_cq_t *)self;
    if (cq->object.adapter->removed) {
        return ND_DEVICE_REMOVED;
    }
    if (cq->overrun) {
        return ND_BUFFER_OVERFLOW;
    }
    cq->armed_any |= type == ND_CQ_NOTIFY_ANY;
    cq->armed_solicited |= type == ND_CQ_NOTIFY_SOLICITED;
    return soft_cq_announce(cq) ? soft_succeed(&cq->object, ov)
                                : soft_pend(&cq->object, SOFT_WAIT_ENTRY, ov, NULL);
}

static ULONG WINAPI soft_cq_results(nd_cq_t *self, nd_result_t *results, ULONG capacity)
{
    SOFT_LOCKED;
    soft_cq_t *cq = (soft_cq_t *)self;
    ULONG count = 0;
    soft_engine_poll();
    while (count < capacity && cq->taken != cq->added && !cq->overrun &&
           !cq->object.adapter->removed) {
        results[count++] = cq->results[cq->taken++ % cq->depth];
    }
    return count;
}

static void soft_cq_destroy(soft_object_t *object)
{
    free(((soft_cq_t *)object)->results);
}

HRESULT WINAPI soft_create_cq(nd_adapter_t *self, const GUID *iid, HANDLE file, ULONG depth,
                              USHORT group SOFT_UNUSED, KAFFINITY affinity SOFT_UNUSED,
                              nd_cq_t **out)
{
    static const nd_cq_ops_t ops = {.overlapped = SOFT_OVERLAPPED_OPS,
                                    .GetNotifyAffinity = soft_cq_affinity,
                                    .Resize = soft_cq_resize,
                                    .Notify = soft_cq_notify,
                                    .GetResults = soft_cq_results};
    static const soft_class_t class = {.ops = &ops,
                                       .iid = &ND_IID_CQ,
                                       .size = sizeof(soft_cq_t),
                                       .overlapped = true,
                                       .cancel = soft_cq_disarm,
                                       .destroy = soft_cq_destroy};
    SOFT_LOCKED;
    if (depth == 0 || depth > soft_settings.cq_depth - soft_settings.documents) {
        return ND_INVALID_PARAMETER_N(3);
    }
    soft_cq_t *cq;
    HRESULT status = soft_create(&class, self, iid, file, &cq);
    if (status != ND_SUCCESS) {
        return status;
    }
    cq->depth = depth;
    cq->results = malloc(depth * sizeof(*cq->results));
    if (cq->results == NULL) {
        soft_put(&cq->object);
        return ND_NO_MEMORY;
    }
    *out = (nd_cq_t *)cq;
    return ND_SUCCESS;
}

void soft_complete(soft_qp_t *qp, soft_queue_t *queue, HRESULT status, ULONG bytes, bool solicited)
{
    const soft_work_t *work = &queue->work[queue->completed++ % queue->depth];
    if (status == ND_SUCCESS && (work->flags & ND_OP_FLAG_SILENT_SUCCESS)) {
        return;
    }
    queue->freed = queue->completed;
    soft_cq_add(queue->cq,
                &(nd_result_t){.Status = status,
                               .BytesTransferred = bytes,
                               .QueuePairContext = qp->context,
                               .RequestContext = work->context,
                               .RequestType = work->type},
                solicited);
}

void soft_qp_flush(soft_qp_t *qp)
{
    qp->flushed = true;
    while (qp->requests.completed != qp->requests.posted) {
        soft_complete(qp, &qp->requests, ND_CANCELED, 0, false);
    }
    while (qp->receives.completed != qp->receives.posted) {
        soft_complete(qp, &qp->receives, ND_CANCELED, 0, false);
    }
    if (qp->connected && qp->connector != NULL) {
        qp->connector->mine->closed = true;
        soft_wire_ring(qp->connector);
    }
}

static HRESULT WINAPI soft_flush(nd_qp_t *self)
{
    SOFT_LOCKED;
    soft_qp_flush((soft_qp_t *)self);
    return ND_SUCCESS;
}

static HRESULT soft_check_queue(soft_qp_t *qp, const soft_queue_t *queue)
{
    bool initiates = queue == &qp->requests;
    if (initiates && soft_fault(&soft_settings.remove_at_post)) {
        soft_remove(qp->object.adapter);
    }
    if (qp->object.adapter->removed) {
        return ND_DEVICE_REMOVED;
    }
    if (initiates && !qp->connected) {
        return ND_CONNECTION_INVALID;
    }
    if (initiates && soft_fault(&soft_settings.fail_post)) {
        return ND_INSUFFICIENT_RESOURCES;
    }
    return queue->posted - queue->freed == queue->depth ? ND_NO_MORE_ENTRIES : ND_SUCCESS;
}

/* Copies the list, or an inline request's bytes. Any other bytes are read later, as by DMA. */
static HRESULT soft_take_list(const soft_qp_t *qp, const soft_queue_t *queue, soft_work_t *work,
                              const nd_sge_t *sge, ULONG count)
{
    uint64_t length = 0;
    for (ULONG i = 0; i < count; i++) {
        length += sge[i].BufferLength;
    }
    bool inlined = work->flags & ND_OP_FLAG_INLINE;
    if (length > (inlined ? qp->max_inline : soft_settings.transfer)) {
        return ND_BUFFER_OVERFLOW;
    }
    if (!inlined && (count > queue->max_sge ||
                     (work->type == ND_REQUEST_READ && count > soft_settings.read_sge))) {
        return ND_DATA_OVERRUN;
    }
    for (ULONG i = 0; i < count; i++) {
        if (inlined) {
            memcpy(work->inlined + work->length, sge[i].Buffer, sge[i].BufferLength);
        } else {
            work->sge[work->count++] = sge[i];
        }
        work->length += sge[i].BufferLength;
    }
    return ND_SUCCESS;
}

static void soft_enqueue(soft_qp_t *qp, soft_queue_t *queue, const soft_work_t *work)
{
    queue->work[queue->posted++ % queue->depth] = *work;
    if (qp->flushed) {
        soft_qp_flush(qp);
    } else if (queue == &qp->requests) {
        soft_engine_kick(false);
    }
}

static HRESULT soft_post(nd_qp_t *self, soft_work_t *work, const nd_sge_t *sge, ULONG count)
{
    SOFT_LOCKED;
    soft_qp_t *qp = (soft_qp_t *)self;
    soft_queue_t *queue = work->type == ND_REQUEST_RECEIVE ? &qp->receives : &qp->requests;
    HRESULT status = soft_check_queue(qp, queue);
    if (status == ND_SUCCESS) {
        status = soft_take_list(qp, queue, work, sge, count);
    }
    if (status != ND_SUCCESS) {
        return status;
    }
    if (queue == &qp->requests && !qp->may_send) {
        work->status = ND_INVALID_DEVICE_REQUEST;
    } else if (queue == &qp->requests && soft_fault(&soft_settings.fail_completion)) {
        work->status = ND_INTERNAL_ERROR;
    }
    soft_enqueue(qp, queue, work);
    return ND_SUCCESS;
}

static HRESULT WINAPI soft_send(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count,
                                ULONG flags)
{
    soft_work_t work = {.type = ND_REQUEST_SEND, .context = context, .flags = flags};
    return flags & ~(ULONG)(SOFT_COMMON_FLAGS | ND_OP_FLAG_INLINE |
                            ND_OP_FLAG_SEND_AND_SOLICIT_EVENT)
               ? ND_INVALID_PARAMETER_N(4)
               : soft_post(self, &work, sge, count);
}

static HRESULT WINAPI soft_receive(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count)
{
    soft_work_t work = {.type = ND_REQUEST_RECEIVE, .context = context};
    return soft_post(self, &work, sge, count);
}

static HRESULT WINAPI soft_read(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count,
                                UINT64 address, UINT32 token, ULONG flags)
{
    soft_work_t work = {ND_REQUEST_READ, context, .flags = flags, .address = address, token};
    return flags & ~(ULONG)SOFT_COMMON_FLAGS ? ND_INVALID_PARAMETER_N(6)
                                             : soft_post(self, &work, sge, count);
}

static HRESULT WINAPI soft_write(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count,
                                 UINT64 address, UINT32 token, ULONG flags)
{
    soft_work_t work = {ND_REQUEST_WRITE, context, .flags = flags, .address = address, token};
    return flags & ~(ULONG)(SOFT_COMMON_FLAGS | ND_OP_FLAG_INLINE)
               ? ND_INVALID_PARAMETER_N(6)
               : soft_post(self, &work, sge, count);
}

static HRESULT WINAPI soft_bind(nd_qp_t *self, void *context, nd_mr_t *mr, nd_mw_t *mw,
                                const void *buffer, SIZE_T length, ULONG flags)
{
    SOFT_LOCKED;
    soft_qp_t *qp = (soft_qp_t *)self;
    HRESULT status = soft_check_queue(qp, &qp->requests);
    if (status == ND_SUCCESS) {
        soft_work_t work = {.type = ND_REQUEST_BIND, .context = context, .flags = flags};
        work.status = soft_window_bind(qp, mr, mw, buffer, length, flags);
        soft_enqueue(qp, &qp->requests, &work);
    }
    return status;
}

static HRESULT WINAPI soft_invalidate(nd_qp_t *self, void *context, nd_mw_t *mw, ULONG flags)
{
    SOFT_LOCKED;
    soft_qp_t *qp = (soft_qp_t *)self;
    HRESULT status = soft_check_queue(qp, &qp->requests);
    if (status == ND_SUCCESS) {
        soft_work_t work = {.type = ND_REQUEST_INVALIDATE, .context = context, .flags = flags};
        work.status = soft_window_invalidate(qp, mw);
        soft_enqueue(qp, &qp->requests, &work);
    }
    return status;
}

static void soft_qp_destroy(soft_object_t *object)
{
    soft_qp_t *qp = (soft_qp_t *)object;
    if (qp->connector != NULL) {
        soft_connector_close(qp->connector);
    }
    soft_qp_flush(qp);
    soft_put(&qp->receives.cq->object);
    soft_put(&qp->requests.cq->object);
    free(qp->receives.work);
    free(qp->requests.work);
}

static bool soft_queue_init(soft_queue_t *queue, nd_cq_t *cq, ULONG depth, ULONG max_sge)
{
    *queue = (soft_queue_t){.cq = (soft_cq_t *)cq, .depth = depth, .max_sge = max_sge};
    queue->cq->object.references++;
    queue->work = malloc(depth * sizeof(*queue->work));
    return queue->work != NULL;
}

HRESULT WINAPI soft_create_qp(nd_adapter_t *self, const GUID *iid, nd_cq_t *receive_cq,
                              nd_cq_t *initiator_cq, void *context, ULONG receive_depth,
                              ULONG initiator_depth, ULONG max_receive_sge, ULONG max_initiator_sge,
                              ULONG max_inline, nd_qp_t **out)
{
    static const nd_qp_ops_t ops = {.unknown = SOFT_UNKNOWN_OPS,
                                    .Flush = soft_flush,
                                    .Send = soft_send,
                                    .Receive = soft_receive,
                                    .Bind = soft_bind,
                                    .Invalidate = soft_invalidate,
                                    .Read = soft_read,
                                    .Write = soft_write};
    static const soft_class_t class = {
        .ops = &ops, .iid = &ND_IID_QP, .size = sizeof(soft_qp_t), .destroy = soft_qp_destroy};
    SOFT_LOCKED;
    const bool invalid[] = {[2] = !soft_is(receive_cq, &ND_IID_CQ, (soft_adapter_t *)self),
                            [3] = !soft_is(initiator_cq, &ND_IID_CQ, (soft_adapter_t *)self),
                            [5] = receive_depth == 0 || receive_depth > soft_settings.depth,
                            [6] = initiator_depth == 0 || initiator_depth > soft_settings.depth,
                            [7] = max_receive_sge > soft_settings.sge,
                            [8] = max_initiator_sge > soft_settings.sge,
                            [9] = max_inline > soft_settings.inline_size};
    for (unsigned n = 0; n < ARRAYSIZE(invalid); n++) {
        if (invalid[n]) {
            return ND_INVALID_PARAMETER_N(n);
        }
    }
    soft_qp_t *qp;
    HRESULT status = soft_create(&class, self, iid, NULL, &qp);
    if (status != ND_SUCCESS) {
        return status;
    }
    qp->context = context;
    qp->max_inline = max_inline;
    bool made = soft_queue_init(&qp->receives, receive_cq, receive_depth, max_receive_sge);
    if (!soft_queue_init(&qp->requests, initiator_cq, initiator_depth, max_initiator_sge) ||
        !made) {
        soft_put(&qp->object);
        return ND_NO_MEMORY;
    }
    *out = (nd_qp_t *)qp;
    return ND_SUCCESS;
}
