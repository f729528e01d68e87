/* Completion queues and queue pairs: the data path, in libibverbs' terms. */
#include <uct/verbs/verbs.h>

#include <ucs/sys/host.h>

#include <errno.h>
#include <stdlib.h>

UCS_STATIC_ASSERT(sizeof(uct_rdma_sge_t) == sizeof(struct ibv_sge));
UCS_STATIC_ASSERT(offsetof(uct_rdma_sge_t, length) == offsetof(struct ibv_sge, length));
UCS_STATIC_ASSERT(offsetof(uct_rdma_sge_t, key) == offsetof(struct ibv_sge, lkey));

typedef struct queue {
    uct_rdma_cq_t base;
    uct_verbs_nic_t *nic;
    struct ibv_comp_channel *channel; /* NULL if the port never sleeps. */
    struct ibv_cq *cq;
    struct ibv_srq *srq;
} queue_t;

ucs_status_t uct_verbs_channel_open(const uct_verbs_nic_t *nic, struct ibv_comp_channel **channel_p)
{
    *channel_p = ibv_create_comp_channel(nic->context);
    return *channel_p != NULL && uct_verbs_adopt_channel(&(*channel_p)->fd)
               ? UCS_OK
               : uct_verbs_error(nic->name, "create a completion channel", errno);
}

struct ibv_cq *uct_verbs_create_cq(const uct_verbs_nic_t *nic, uint32_t depth,
                                   struct ibv_comp_channel *channel)
{
    /* Processes take different interrupt vectors, so that one core does not serve them all. */
    int vector = ucs_process_id() % ucs_max(nic->context->num_comp_vectors, 1);

    return ibv_create_cq(nic->context, depth, NULL, channel, vector);
}

static ucs_status_t start_queue(queue_t *queue, bool may_sleep, uint32_t depth, uint32_t srq_depth)
{
    const uct_verbs_nic_t *nic = queue->nic;

    if (may_sleep) {
        ucs_status_t status = uct_verbs_channel_open(nic, &queue->channel);
        if (status != UCS_OK) {
            return status;
        }
        queue->base.event_fd = queue->channel->fd;
    }
    queue->cq = uct_verbs_create_cq(nic, depth, queue->channel);
    if (queue->cq == NULL) {
        return uct_verbs_error(nic->name, "create a completion queue", errno);
    }
    if (srq_depth > 0) {
        struct ibv_srq_init_attr attr = {.attr = {.max_wr = srq_depth, .max_sge = 1}};

        queue->srq = ibv_create_srq(nic->pd, &attr);
        if (queue->srq == NULL) {
            return uct_verbs_error(nic->name, "create a shared receive queue (UCX_RC_SRQ)", errno);
        }
    }
    return UCS_OK;
}

ucs_status_t uct_verbs_cq_open(uct_rdma_nic_t *nic, uct_port_t *port, uint32_t depth,
                               uint32_t srq_depth, uct_rdma_cq_t **cq_p)
{
    queue_t *queue = malloc(sizeof(*queue));
    if (queue == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *queue = (queue_t){.base.event_fd = UCS_FD_NONE, .nic = (uct_verbs_nic_t *)nic};

    ucs_status_t status = start_queue(queue, port->event_fd != UCS_FD_NONE, depth, srq_depth);
    if (status != UCS_OK) {
        uct_verbs_cq_close(&queue->base);
        return status;
    }
    *cq_p = &queue->base;
    return UCS_OK;
}

void uct_verbs_cq_close(uct_rdma_cq_t *cq)
{
    queue_t *queue = (queue_t *)cq;

    if (queue->srq != NULL) {
        ibv_destroy_srq(queue->srq);
    }
    if (queue->cq != NULL) {
        ibv_destroy_cq(queue->cq);
    }
    if (queue->channel != NULL) {
        ibv_destroy_comp_channel(queue->channel);
    }
    free(queue);
}

ucs_status_t uct_verbs_status_of(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_WR_FLUSH_ERR:
        return UCS_ERR_CANCELED;
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_REM_ABORT_ERR:
    case IBV_WC_REM_OP_ERR: /* As from a dying peer, whose buffers go before its queue pair. */
        return UCS_ERR_CONNECTION_RESET;
    case IBV_WC_REM_ACCESS_ERR:
        return UCS_ERR_INVALID_ADDR;
    case IBV_WC_RNR_RETRY_EXC_ERR:
    case IBV_WC_RESP_TIMEOUT_ERR:
        return UCS_ERR_ENDPOINT_TIMEOUT;
    default:
        return UCS_ERR_IO_ERROR;
    }
}

unsigned uct_verbs_poll(uct_verbs_nic_t *nic, struct ibv_cq *cq,
                        ucs_status_t (*status_of)(enum ibv_wc_status), uct_rdma_result_t *results)
{
    struct ibv_wc entries[UCT_RDMA_BATCH];
    int count = ibv_poll_cq(cq, UCT_RDMA_BATCH, entries);

    if (ucs_unlikely(count < 0)) {
        if (!atomic_exchange(&nic->base.dead, true)) {
            ucs_error("%s cannot be polled, and its connections end: see the kernel's log",
                      nic->name);
        }
        return 0;
    }
    for (int i = 0; i < count; i++) {
        const struct ibv_wc *entry = &entries[i];

        results[i] = (uct_rdma_result_t){
            .id = entry->wr_id, .qp_number = entry->qp_num, .length = entry->byte_len};
        if (ucs_unlikely(entry->status != IBV_WC_SUCCESS)) {
            results[i].status = status_of(entry->status);
            results[i].cause = ibv_wc_status_str(entry->status);
        }
    }
    return count;
}

unsigned uct_verbs_cq_poll(uct_rdma_cq_t *cq, uct_rdma_result_t *results)
{
    return uct_verbs_poll(((queue_t *)cq)->nic, ((queue_t *)cq)->cq, uct_verbs_status_of, results);
}

void uct_verbs_channel_clear(struct ibv_comp_channel *channel)
{
    struct ibv_cq *woken;
    void *context;

    while (ibv_get_cq_event(channel, &woken, &context) == 0) {
        ibv_ack_cq_events(woken, 1);
    }
}

ucs_status_t uct_verbs_notify(const uct_verbs_nic_t *nic, struct ibv_cq *cq)
{
    int error = ibv_req_notify_cq(cq, 0);

    return error == 0 ? UCS_OK : uct_verbs_error(nic->name, "ask for a wake-up", error);
}

ucs_status_t uct_verbs_cq_arm(uct_rdma_cq_t *cq)
{
    queue_t *queue = (queue_t *)cq;

    uct_verbs_channel_clear(queue->channel);
    return uct_verbs_notify(queue->nic, queue->cq);
}

static void chain_receives(const uct_rdma_receive_t *receives, unsigned count,
                           struct ibv_recv_wr *chain)
{
    for (unsigned i = 0; i < count; i++) {
        chain[i] = (struct ibv_recv_wr){.wr_id = receives[i].id,
                                        .next = i + 1 < count ? &chain[i + 1] : NULL,
                                        .sg_list = (struct ibv_sge *)&receives[i].sge,
                                        .num_sge = 1};
    }
}

ucs_status_t uct_verbs_srq_post(uct_rdma_cq_t *cq, const uct_rdma_receive_t *receives,
                                unsigned count)
{
    queue_t *queue = (queue_t *)cq;
    struct ibv_recv_wr chain[UCT_RDMA_BATCH], *failed;

    chain_receives(receives, count, chain);
    int error = ibv_post_srq_recv(queue->srq, chain, &failed);
    return error == 0 ? UCS_OK : uct_verbs_error(queue->nic->name, "post receives", abs(error));
}

ucs_status_t uct_verbs_post_receives(const uct_verbs_nic_t *nic, struct ibv_qp *qp,
                                     const uct_rdma_receive_t *receives, unsigned count)
{
    struct ibv_recv_wr chain[UCT_RDMA_BATCH], *failed;

    chain_receives(receives, count, chain);
    int error = ibv_post_recv(qp, chain, &failed);
    return error == 0 ? UCS_OK : uct_verbs_error(nic->name, "post receives", abs(error));
}

ucs_status_t uct_verbs_qp_receive(uct_rdma_qp_t *base, const uct_rdma_receive_t *receives,
                                  unsigned count)
{
    uct_verbs_qp_t *qp = (uct_verbs_qp_t *)base;

    return uct_verbs_post_receives(qp->nic, qp->qp, receives, count);
}

/* No call tells how much a device takes inline, so it is asked for less until it agrees. */
struct ibv_qp *uct_verbs_create_qp(const uct_verbs_nic_t *nic, const struct ibv_qp_init_attr *attr,
                                   uint32_t *max_inline_p)
{
    for (uint32_t max_inline = attr->cap.max_inline_data;; max_inline /= 2) {
        struct ibv_qp_init_attr granted = *attr;

        granted.cap.max_inline_data = max_inline;
        struct ibv_qp *qp = ibv_create_qp(nic->pd, &granted);
        if (qp != NULL || max_inline == 0) {
            *max_inline_p = granted.cap.max_inline_data;
            return qp;
        }
    }
}

static struct ibv_qp *create_qp(const queue_t *queue, const uct_rdma_qp_params_t *params,
                                uint32_t *max_inline_p)
{
    struct ibv_qp_init_attr attr = {.send_cq = queue->cq,
                                    .recv_cq = queue->cq,
                                    .srq = queue->srq,
                                    .qp_type = IBV_QPT_RC,
                                    .cap = {.max_send_wr = params->send_depth,
                                            .max_send_sge = params->max_sge,
                                            .max_inline_data = params->max_inline}};

    if (queue->srq == NULL) {
        attr.cap.max_recv_wr = ucs_max(params->recv_depth, 1u);
        attr.cap.max_recv_sge = 1;
    }
    return uct_verbs_create_qp(queue->nic, &attr, max_inline_p);
}

ucs_status_t uct_verbs_qp_open(uct_rdma_cq_t *cq, const uct_rdma_qp_params_t *params,
                               uct_rdma_qp_t **qp_p)
{
    uct_verbs_nic_t *nic = ((queue_t *)cq)->nic;
    uint64_t random;

    ucs_status_t status = ucs_random_id(&random);
    if (status != UCS_OK) {
        return status;
    }
    uct_verbs_qp_t *qp = malloc(sizeof(*qp));
    if (qp == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    /* A random start keeps out the packets of an earlier queue pair with the same number. */
    *qp = (uct_verbs_qp_t){.nic = nic, .first_packet = random & UCS_MASK(24)};
    qp->qp = create_qp((queue_t *)cq, params, &qp->base.max_inline);
    if (qp->qp == NULL) {
        status = uct_verbs_error(nic->name, "create a queue pair", errno);
        free(qp);
        return status;
    }
    qp->base.number = qp->qp->qp_num;

    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .pkey_index = nic->pkey_index,
        .port_num = nic->port,
        .qp_access_flags =
            IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
            (nic->base.atomics == UCT_RDMA_ATOMICS_NONE ? 0 : IBV_ACCESS_REMOTE_ATOMIC)};
    int error = ibv_modify_qp(qp->qp, &attr,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    if (error != 0) {
        uct_verbs_qp_close(&qp->base);
        return uct_verbs_error(nic->name, "initialise a queue pair", error);
    }
    *qp_p = &qp->base;
    return UCS_OK;
}

/* Every state may move to these two, so that fails only on a device that has stopped anyway. */
static void stop(uct_rdma_qp_t *qp, enum ibv_qp_state state)
{
    ibv_modify_qp(((uct_verbs_qp_t *)qp)->qp, &(struct ibv_qp_attr){.qp_state = state},
                  IBV_QP_STATE);
}

void uct_verbs_qp_flush(uct_rdma_qp_t *qp)
{
    stop(qp, IBV_QPS_ERR);
}

void uct_verbs_qp_halt(uct_rdma_qp_t *qp)
{
    stop(qp, IBV_QPS_RESET);
}

void uct_verbs_qp_close(uct_rdma_qp_t *qp)
{
    ibv_destroy_qp(((uct_verbs_qp_t *)qp)->qp);
    free(qp);
}

ucs_status_t uct_verbs_qp_post(uct_rdma_qp_t *base, const uct_rdma_work_t *works, unsigned count)
{
    static const enum ibv_wr_opcode opcodes[] = {[UCT_RDMA_SEND] = IBV_WR_SEND,
                                                 [UCT_RDMA_WRITE] = IBV_WR_RDMA_WRITE,
                                                 [UCT_RDMA_READ] = IBV_WR_RDMA_READ,
                                                 [UCT_RDMA_FETCH_ADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
                                                 [UCT_RDMA_COMPARE_SWAP] =
                                                     IBV_WR_ATOMIC_CMP_AND_SWP};
    uct_verbs_qp_t *qp = (uct_verbs_qp_t *)base;
    struct ibv_send_wr chain[UCT_RDMA_BATCH];

    /* Only the fields that the opcode uses are set: the whole struct is two cache lines. */
    for (unsigned i = 0; i < count; i++) {
        const uct_rdma_work_t *work = &works[i];
        struct ibv_send_wr *wr = &chain[i];

        wr->wr_id = work->id;
        wr->next = i + 1 < count ? wr + 1 : NULL;
        wr->sg_list = (struct ibv_sge *)work->sges;
        wr->num_sge = work->sge_count;
        wr->opcode = opcodes[work->opcode];
        wr->send_flags = (work->flags & UCT_RDMA_SIGNALLED ? IBV_SEND_SIGNALED : 0) |
                         (work->flags & UCT_RDMA_INLINE ? IBV_SEND_INLINE : 0) |
                         (work->flags & UCT_RDMA_FENCE ? IBV_SEND_FENCE : 0);
        if (work->opcode == UCT_RDMA_WRITE || work->opcode == UCT_RDMA_READ) {
            wr->wr.rdma.remote_addr = work->remote_address;
            wr->wr.rdma.rkey = work->remote_key;
        } else if (work->opcode != UCT_RDMA_SEND) {
            wr->wr.atomic.remote_addr = work->remote_address;
            wr->wr.atomic.rkey = work->remote_key;
            wr->wr.atomic.compare_add =
                work->opcode == UCT_RDMA_FETCH_ADD ? work->value : work->compare;
            wr->wr.atomic.swap = work->value;
        }
    }
    return uct_verbs_post_send(qp->nic, qp->qp, chain);
}
