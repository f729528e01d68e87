/*
 * Amazon's EFA, by its scalable reliable datagrams. They are addressed as UD's are. The adapter
 * resends what is lost, in any order, and reports a peer that had no buffer or no such queue pair.
 */
#include <uct/verbs/verbs.h>

#include <infiniband/efadv.h>

#include <errno.h>

enum {
    CAN_WRITE = 8, /* EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE, which older headers lack. */
    MTU_MAX = 8928,
    RNR_RETRIES = 3 /* With no limit, a stopped peer would come to hold every send slot. */
};

bool uct_verbs_is_efa(struct ibv_context *context, unsigned *refused_p)
{
    struct efadv_device_attr attr = {0};

    if (efadv_query_device(context, &attr, sizeof(attr)) != 0) {
        return false;
    }
    *refused_p =
        (attr.device_caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ ? 0 : IBV_ACCESS_REMOTE_READ) |
        (attr.device_caps & CAN_WRITE ? 0 : IBV_ACCESS_REMOTE_WRITE);
    return true;
}

static struct ibv_qp *create_srd(uct_verbs_queue_t *queue)
{
    const uct_dgram_queue_t *base = &queue->base;
    struct efadv_qp_init_attr kind = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
    struct ibv_qp_init_attr_ex attr = {
        .recv_cq = queue->cqs[0],
        .send_cq = queue->cqs[1],
        .cap = {.max_send_wr = base->send_depth,
                .max_recv_wr = base->recv_depth,
                .max_send_sge = 1,
                .max_recv_sge = 1,
                .max_inline_data = base->max_inline},
        .qp_type = IBV_QPT_DRIVER,
        .sq_sig_all = 1,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = queue->nic->pd,
        .send_ops_flags = IBV_QP_EX_WITH_SEND |
                          (base->max_read > 0 ? IBV_QP_EX_WITH_RDMA_READ : 0) |
                          (base->max_write > 0 ? IBV_QP_EX_WITH_RDMA_WRITE : 0)};

    struct ibv_qp *qp = efadv_create_qp_ex(queue->nic->context, &attr, &kind, sizeof(kind));
    struct efadv_device_attr device = {0};
    if (qp != NULL && efadv_query_device(queue->nic->context, &device, sizeof(device)) == 0 &&
        (device.device_caps & EFADV_DEVICE_ATTR_CAPS_RNR_RETRY)) {
        queue->rnr_retries = RNR_RETRIES;
        queue->base.refuses = true;
    }
    queue->extended = qp != NULL ? ibv_qp_to_qp_ex(qp) : NULL;
    return qp;
}

static ucs_status_t open_srd(uct_rdma_nic_t *base, uint32_t send_depth, uint32_t recv_depth,
                             uint32_t key, uct_dgram_queue_t **queue_p)
{
    uct_verbs_nic_t *nic = (uct_verbs_nic_t *)base;
    struct efadv_device_attr attr = {0};

    int error = efadv_query_device(nic->context, &attr, sizeof(attr));
    if (error != 0) {
        return uct_verbs_error(nic->name, "query the device", error);
    }
    uct_dgram_queue_t model = {
        .address = {.key = key, .mtu = ucs_min(nic->attr.max_msg_sz, (uint32_t)MTU_MAX)},
        .max_inline = attr.inline_buf_size,
        .send_depth = ucs_min(send_depth, attr.max_sq_wr),
        .recv_depth = ucs_min(recv_depth, attr.max_rq_wr),
        .max_read = attr.device_caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ ? attr.max_rdma_size : 0,
        .max_write = attr.device_caps & CAN_WRITE ? attr.max_rdma_size : 0,
        .reorders = true};
    return uct_verbs_queue_open(nic, &model, create_srd, queue_p);
}

static ucs_status_t post_srd(uct_dgram_queue_t *base, const uct_dgram_target_t *target,
                             const uct_rdma_work_t *work)
{
    const uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;
    const uct_rdma_sge_t *sge = work->sges;
    struct ibv_qp_ex *qp = queue->extended;

    ibv_wr_start(qp);
    qp->wr_id = work->id;
    qp->wr_flags = IBV_SEND_SIGNALED;
    if (work->opcode == UCT_RDMA_SEND) {
        ibv_wr_send(qp);
    } else if (work->opcode == UCT_RDMA_READ) {
        ibv_wr_rdma_read(qp, work->remote_key, work->remote_address);
    } else {
        ibv_wr_rdma_write(qp, work->remote_key, work->remote_address);
    }
    if (work->flags & UCT_RDMA_INLINE) {
        ibv_wr_set_inline_data(qp, (void *)sge->address, sge->length);
    } else {
        ibv_wr_set_sge(qp, sge->key, (uintptr_t)sge->address, sge->length);
    }
    ibv_wr_set_ud_addr(qp, target->route, target->number, target->key);

    int error = ibv_wr_complete(qp);
    return error == 0 ? UCS_OK : uct_verbs_error(queue->nic->name, "post a send", error);
}

static ucs_status_t status_of(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return UCS_ERR_NO_RESOURCE;
    case IBV_WC_REM_INV_RD_REQ_ERR:
        return UCS_ERR_NOT_CONNECTED;
    case IBV_WC_REM_INV_REQ_ERR: /* A read or a write that its key does not allow. */
        return UCS_ERR_INVALID_ADDR;
    default:
        return uct_verbs_status_of(status);
    }
}

static unsigned poll_srd(uct_dgram_queue_t *base, bool of_sends, uct_rdma_result_t *results)
{
    const uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;

    return uct_verbs_poll(queue->nic, queue->cqs[of_sends], status_of, results);
}

const uct_dgram_backend_t uct_verbs_srd = {UCT_VERBS_DATAGRAM_CALLS, .queue_open = open_srd,
                                           .post = post_srd, .poll = poll_srd};
