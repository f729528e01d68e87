/* Datagram queue pairs in libibverbs' terms: UD, and all that EFA's SRD has in common with it. */
#include <uct/verbs/verbs.h>

#include <errno.h>
#include <stdlib.h>

enum {
    GRH_SIZE = sizeof(struct ibv_grh),
    INLINE_WISH = 128
};

static ucs_status_t open_cqs(uct_verbs_queue_t *queue)
{
    const uct_verbs_nic_t *nic = queue->nic;
    uint32_t depths[] = {queue->base.recv_depth, queue->base.send_depth};

    ucs_status_t status = uct_verbs_channel_open(nic, &queue->channel);
    for (unsigned i = 0; i < 2 && status == UCS_OK; i++) {
        queue->cqs[i] = uct_verbs_create_cq(nic, depths[i], queue->channel);
        /* The first EFA devices raise no events. */
        if (queue->cqs[i] == NULL && errno == EOPNOTSUPP && i == 0) {
            ibv_destroy_comp_channel(queue->channel);
            queue->channel = NULL;
            queue->cqs[i] = uct_verbs_create_cq(nic, depths[i], NULL);
        }
        if (queue->cqs[i] == NULL) {
            status = uct_verbs_error(nic->name, "create a completion queue", errno);
        }
    }
    queue->base.event_fd = queue->channel != NULL ? queue->channel->fd : UCS_FD_NONE;
    return status;
}

static ucs_status_t make_ready(uct_verbs_queue_t *queue, uint32_t key)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .pkey_index = queue->nic->pkey_index,
                               .port_num = queue->nic->port,
                               .qkey = key};

    int error = ibv_modify_qp(queue->qp, &attr,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    if (error == 0) {
        attr.qp_state = IBV_QPS_RTR;
        error = ibv_modify_qp(queue->qp, &attr, IBV_QP_STATE);
    }
    if (error == 0) {
        attr.qp_state = IBV_QPS_RTS;
        attr.rnr_retry = queue->rnr_retries;
        error = ibv_modify_qp(queue->qp, &attr,
                              IBV_QP_STATE | IBV_QP_SQ_PSN |
                                  (attr.rnr_retry > 0 ? IBV_QP_RNR_RETRY : 0));
    }
    return error == 0 ? UCS_OK
                      : uct_verbs_error(queue->nic->name, "start a datagram queue pair", error);
}

ucs_status_t uct_verbs_queue_open(uct_verbs_nic_t *nic, const uct_dgram_queue_t *model,
                                  struct ibv_qp *(*create_qp)(uct_verbs_queue_t *queue),
                                  uct_dgram_queue_t **queue_p)
{
    uct_verbs_queue_t *queue = malloc(sizeof(*queue));
    if (queue == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *queue = (uct_verbs_queue_t){.base = *model, .nic = nic};
    queue->base.recv_depth = ucs_min(model->recv_depth, nic->base.max_cq_depth);

    ucs_status_t status = open_cqs(queue);
    if (status == UCS_OK && (queue->qp = create_qp(queue)) == NULL) {
        status = errno == EOPNOTSUPP || errno == EINVAL || errno == ENOSYS
                     ? UCS_ERR_UNSUPPORTED
                     : uct_verbs_error(nic->name, "create a datagram queue pair", errno);
    }
    if (queue->qp != NULL) {
        queue->base.address.number = queue->qp->qp_num;
        queue->base.address.lid = nic->attr.lid;
        queue->base.address.needs_grh = uct_verbs_needs_grh(nic);
        status = make_ready(queue, model->address.key);
    }
    if (status != UCS_OK) {
        uct_verbs_queue_close(&queue->base);
        return status;
    }
    *queue_p = &queue->base;
    return UCS_OK;
}

void uct_verbs_queue_halt(uct_dgram_queue_t *base)
{
    ibv_modify_qp(((uct_verbs_queue_t *)base)->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET},
                  IBV_QP_STATE);
}

bool uct_verbs_queue_restart(uct_dgram_queue_t *base)
{
    uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;
    struct ibv_port_attr attr = {0};

    return ibv_query_port(queue->nic->context, queue->nic->port, &attr) == 0 &&
           attr.state == IBV_PORT_ACTIVE && make_ready(queue, base->address.key) == UCS_OK;
}

void uct_verbs_queue_close(uct_dgram_queue_t *base)
{
    uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;

    if (queue->qp != NULL) {
        ibv_destroy_qp(queue->qp);
    }
    for (unsigned i = 0; i < 2 && queue->cqs[i] != NULL; i++) {
        ibv_destroy_cq(queue->cqs[i]);
    }
    if (queue->channel != NULL) {
        ibv_destroy_comp_channel(queue->channel);
    }
    free(queue);
}

void *uct_verbs_route_open(uct_rdma_nic_t *base, const void *place,
                           const uct_dgram_address_t *address)
{
    const uct_verbs_nic_t *nic = (uct_verbs_nic_t *)base;
    struct ibv_ah_attr path = uct_verbs_path_to(nic, place, address);
    struct ibv_ah *handle = ibv_create_ah(nic->pd, &path);

    if (handle == NULL) {
        ucs_diag("%s: cannot make an address handle: %s", nic->name, strerror(errno));
    }
    return handle;
}

void uct_verbs_route_close(void *route)
{
    ibv_destroy_ah(route);
}

void uct_verbs_route_describe(const uct_rdma_nic_t *base, const void *place,
                              const uct_dgram_address_t *address, char *text, size_t size)
{
    const uct_verbs_nic_t *nic = (const uct_verbs_nic_t *)base;
    struct ibv_ah_attr path = uct_verbs_path_to(nic, place, address);

    uct_verbs_path_describe(nic, &path, text, size);
}

ucs_status_t uct_verbs_queue_receive(uct_dgram_queue_t *base, const uct_rdma_receive_t *receives,
                                     unsigned count)
{
    const uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;

    return uct_verbs_post_receives(queue->nic, queue->qp, receives, count);
}

ucs_status_t uct_verbs_queue_arm(uct_dgram_queue_t *base, bool of_sends)
{
    const uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;

    return uct_verbs_notify(queue->nic, queue->cqs[of_sends]);
}

void uct_verbs_queue_clear(uct_dgram_queue_t *base)
{
    uct_verbs_channel_clear(((uct_verbs_queue_t *)base)->channel);
}

static struct ibv_qp *create_ud(uct_verbs_queue_t *queue)
{
    struct ibv_qp_init_attr attr = {.recv_cq = queue->cqs[0],
                                    .send_cq = queue->cqs[1],
                                    .qp_type = IBV_QPT_UD,
                                    .cap = {.max_send_wr = queue->base.send_depth,
                                            .max_recv_wr = queue->base.recv_depth,
                                            .max_send_sge = 1,
                                            .max_recv_sge = 1,
                                            .max_inline_data = INLINE_WISH}};

    return uct_verbs_create_qp(queue->nic, &attr, &queue->base.max_inline);
}

static ucs_status_t open_ud(uct_rdma_nic_t *base, uint32_t send_depth, uint32_t recv_depth,
                            uint32_t key, uct_dgram_queue_t **queue_p)
{
    uct_verbs_nic_t *nic = (uct_verbs_nic_t *)base;
    uct_dgram_queue_t model = {.address = {.key = key, .mtu = 128 << uct_verbs_mtu(nic)},
                               .prefix = GRH_SIZE,
                               .send_depth = ucs_min(send_depth, base->max_send_depth),
                               .recv_depth = ucs_min(recv_depth, base->max_recv_depth)};

    return uct_verbs_queue_open(nic, &model, create_ud, queue_p);
}

static ucs_status_t post_ud(uct_dgram_queue_t *base, const uct_dgram_target_t *target,
                            const uct_rdma_work_t *work)
{
    const uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;
    struct ibv_send_wr wr = {.wr_id = work->id,
                             .sg_list = (struct ibv_sge *)work->sges,
                             .num_sge = 1,
                             .opcode = IBV_WR_SEND,
                             .send_flags = IBV_SEND_SIGNALED |
                                           (work->flags & UCT_RDMA_INLINE ? IBV_SEND_INLINE : 0),
                             .wr.ud = {target->route, target->number, target->key}};

    return uct_verbs_post_send(queue->nic, queue->qp, &wr);
}

static unsigned poll_ud(uct_dgram_queue_t *base, bool of_sends, uct_rdma_result_t *results)
{
    const uct_verbs_queue_t *queue = (uct_verbs_queue_t *)base;

    return uct_verbs_poll(queue->nic, queue->cqs[of_sends], uct_verbs_status_of, results);
}

const uct_dgram_backend_t uct_verbs_ud = {UCT_VERBS_DATAGRAM_CALLS, .monitor = &uct_verbs_monitor,
                                          .queue_open = open_ud, .post = post_ud, .poll = poll_ud};
