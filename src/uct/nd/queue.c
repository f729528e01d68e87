/* Completion queues and queue pairs: the data path. */
#include <uct/nd/nd.h>

#include <ucs/sys/host.h>
#include <ucs/sys/windows/descriptor.h>

#include <stdlib.h>

static_assert(sizeof(uct_rdma_sge_t) == sizeof(nd_sge_t) &&
                  offsetof(uct_rdma_sge_t, length) == offsetof(nd_sge_t, BufferLength) &&
                  offsetof(uct_rdma_sge_t, key) == offsetof(nd_sge_t, MemoryRegionToken),
              "lists go to the provider as they are");

enum {
    ARM_TRIES = 4
};

typedef struct uct_nd_cq {
    uct_rdma_cq_t base; /* Its descriptor is the event of `notify`. */
    uct_nd_nic_t *nic;
    nd_cq_t *cq;
    OVERLAPPED notify;
    HRESULT notified; /* How the last Notify stands. */
    uint32_t last_number;
} uct_nd_cq_t;

ucs_status_t uct_nd_cq_open(uct_rdma_nic_t *nic, uct_port_t *port UCS_V_UNUSED, uint32_t depth,
                            uint32_t srq_depth UCS_V_UNUSED, uct_rdma_cq_t **cq_p)
{
    uct_nd_cq_t *cq = calloc(1, sizeof(*cq));

    if (cq == NULL || !uct_nd_overlapped_init(&cq->notify)) {
        free(cq);
        return ucs_sys_error("create a completion queue");
    }
    cq->base.event_fd = ucs_fd_of(uct_nd_overlapped_event(&cq->notify));
    cq->nic = (uct_nd_nic_t *)nic;

    nd_adapter_t *adapter = cq->nic->adapter;
    HRESULT result = adapter->ops->CreateCompletionQueue(adapter, &ND_IID_CQ, cq->nic->file, depth,
                                                         0, 0, &cq->cq);
    ucs_status_t status = uct_nd_check(cq->nic, result, "create a completion queue");
    if (status != UCS_OK) {
        cq->cq = NULL;
        uct_nd_cq_close(&cq->base);
        return status;
    }
    *cq_p = &cq->base;
    return UCS_OK;
}

void uct_nd_cq_close(uct_rdma_cq_t *cq)
{
    uct_nd_cq_t *self = (uct_nd_cq_t *)cq;

    uct_nd_overlapped_cancel(self->cq, &self->notify, self->notified);
    nd_release(self->cq);
    ucs_fd_close(cq->event_fd);
    free(self);
}

unsigned uct_nd_cq_poll(uct_rdma_cq_t *cq, uct_rdma_result_t *results)
{
    uct_nd_cq_t *self = (uct_nd_cq_t *)cq;
    nd_result_t entries[UCT_RDMA_BATCH];
    unsigned count = self->cq->ops->GetResults(self->cq, entries, UCT_RDMA_BATCH);

    for (unsigned i = 0; i < count; i++) {
        results[i] = (uct_rdma_result_t){.id = (uintptr_t)entries[i].RequestContext,
                                         .qp_number = (uintptr_t)entries[i].QueuePairContext,
                                         .length = entries[i].BytesTransferred};
        if (ucs_unlikely(entries[i].Status != ND_SUCCESS)) {
            results[i].status = uct_nd_status(self->nic, entries[i].Status);
            results[i].cause = uct_nd_meaning(entries[i].Status)->cause;
        }
    }
    return count;
}

ucs_status_t uct_nd_cq_arm(uct_rdma_cq_t *cq)
{
    uct_nd_cq_t *self = (uct_nd_cq_t *)cq;
    const nd_cq_ops_t *ops = self->cq->ops;
    HANDLE event = uct_nd_overlapped_event(&self->notify);

    if (self->notified == ND_PENDING) {
        self->notified = ops->overlapped.GetOverlappedResult(self->cq, &self->notify, FALSE);
    }
    /* A Notify that ends at once leaves the queue unarmed, maybe for an entry that is long gone. */
    for (int i = 0; i < ARM_TRIES && self->notified == ND_SUCCESS; i++) {
        ResetEvent(event);
        self->notified = ops->Notify(self->cq, ND_CQ_NOTIFY_ANY, &self->notify);
    }
    if (self->notified == ND_SUCCESS) {
        return UCS_ERR_BUSY;
    }
    if (self->notified != ND_PENDING) {
        /* The queue will report nothing more. The engine's next tick ends its connections. */
        ResetEvent(event);
        if (!atomic_load(&self->nic->base.dead)) {
            uct_nd_check(self->nic, self->notified, "wait for completions");
            atomic_store(&self->nic->base.dead, true);
        }
    }
    return UCS_OK;
}

ucs_status_t uct_nd_qp_open(uct_rdma_cq_t *cq, const uct_rdma_qp_params_t *params,
                            uct_rdma_qp_t **qp_p)
{
    uct_nd_cq_t *owner = (uct_nd_cq_t *)cq;
    uct_nd_nic_t *nic = owner->nic;
    uct_nd_qp_t *qp = malloc(sizeof(*qp));

    if (qp == NULL) {
        return ucs_sys_error("create a queue pair");
    }
    *qp = (uct_nd_qp_t){.base.number = ++owner->last_number,
                        .base.max_inline = ucs_min(params->max_inline, nic->info.MaxInlineDataSize),
                        .nic = nic};

    HRESULT result = nic->adapter->ops->CreateQueuePair(
        nic->adapter, &ND_IID_QP, owner->cq, owner->cq, (void *)(uintptr_t)qp->base.number,
        ucs_max(params->recv_depth, 1U), params->send_depth, 1, params->max_sge,
        qp->base.max_inline, &qp->qp);
    ucs_status_t status = uct_nd_check(nic, result, "create a queue pair");
    if (status != UCS_OK) {
        free(qp);
        return status;
    }
    *qp_p = &qp->base;
    return UCS_OK;
}

/* Flush may return before the adapter is done with the buffers. Only destruction makes sure. */
void uct_nd_qp_halt(uct_rdma_qp_t *qp)
{
    uct_nd_qp_t *self = (uct_nd_qp_t *)qp;

    if (self->link != NULL) {
        uct_nd_link_halt(self->link);
    }
    if (self->qp != NULL) {
        self->qp->ops->Flush(self->qp);
        nd_release(self->qp);
        self->qp = NULL;
    }
}

void uct_nd_qp_close(uct_rdma_qp_t *qp)
{
    uct_nd_qp_halt(qp);
    free(qp);
}

static HRESULT post(nd_qp_t *qp, const uct_rdma_work_t *work)
{
    const nd_sge_t *sge = work->sge_count == 0 ? NULL : (const nd_sge_t *)work->sges;
    void *context = (void *)(uintptr_t)work->id;
    ULONG flags = (work->flags & UCT_RDMA_SIGNALLED ? 0 : ND_OP_FLAG_SILENT_SUCCESS) |
                  (work->flags & UCT_RDMA_INLINE ? ND_OP_FLAG_INLINE : 0) |
                  (work->flags & UCT_RDMA_FENCE ? ND_OP_FLAG_READ_FENCE : 0);

    switch (work->opcode) {
    case UCT_RDMA_SEND:
        return qp->ops->Send(qp, context, sge, work->sge_count, flags);
    case UCT_RDMA_WRITE:
        return qp->ops->Write(qp, context, sge, work->sge_count, work->remote_address,
                              work->remote_key, flags);
    case UCT_RDMA_READ:
        return qp->ops->Read(qp, context, sge, work->sge_count, work->remote_address,
                             work->remote_key, flags);
    default:
        return ND_NOT_SUPPORTED;
    }
}

ucs_status_t uct_nd_qp_post(uct_rdma_qp_t *qp, const uct_rdma_work_t *works, unsigned count)
{
    uct_nd_qp_t *self = (uct_nd_qp_t *)qp;
    HRESULT result = self->qp == NULL ? ND_CONNECTION_INVALID : ND_SUCCESS;

    if (ucs_unlikely(self->accepting)) {
        uct_nd_link_finish_accept(self->link);
    }
    for (unsigned i = 0; i < count && result == ND_SUCCESS; i++) {
        result = post(self->qp, &works[i]);
    }
    return ucs_likely(result == ND_SUCCESS) ? UCS_OK
                                            : uct_nd_check(self->nic, result, "post a request");
}

ucs_status_t uct_nd_qp_receive(uct_rdma_qp_t *qp, const uct_rdma_receive_t *receives,
                               unsigned count)
{
    uct_nd_qp_t *self = (uct_nd_qp_t *)qp;
    HRESULT result = self->qp == NULL ? ND_CONNECTION_INVALID : ND_SUCCESS;

    for (unsigned i = 0; i < count && result == ND_SUCCESS; i++) {
        result = self->qp->ops->Receive(self->qp, (void *)(uintptr_t)receives[i].id,
                                        (const nd_sge_t *)&receives[i].sge, 1);
    }
    return ucs_likely(result == ND_SUCCESS) ? UCS_OK
                                            : uct_nd_check(self->nic, result, "post a receive");
}
