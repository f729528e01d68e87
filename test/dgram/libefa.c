/*
 * Stands in for libibverbs and libefa under the product's EFA back end, and passes its work to the
 * simulated fabric. It fails the test on a call that EFA's documents do not allow.
 */
#include "sim.h"

#include <uct/verbs/verbs.h>

#include <infiniband/efadv.h>

#include <errno.h>

/* A queue pair's own copy of a device, since the mock's nics are not those of verbs. */
typedef struct device {
    uct_verbs_nic_t nic;
    struct ibv_context context;
    struct ibv_comp_channel channel;
    struct ibv_cq cqs[2];
    unsigned cq_count;
    struct ibv_qp_ex qp;
    uint64_t operations;
    uct_rdma_nic_t *mock_nic;
    uint32_t key;
    uct_dgram_queue_t *queue;
    /* The request that is being built. */
    uct_rdma_work_t work;
    uct_rdma_sge_t sge;
    uct_dgram_target_t target;
} device_t;

static device_t *device_of(struct ibv_context *context)
{
    return ucs_container_of(context, device_t, context);
}

ucs_status_t uct_verbs_error(const char *name UCS_V_UNUSED, const char *what UCS_V_UNUSED,
                             int error UCS_V_UNUSED)
{
    return UCS_ERR_IO_ERROR;
}

const uct_dgram_monitor_ops_t uct_verbs_monitor; /* Which only UD has. */

bool uct_verbs_adopt_channel(int *fd UCS_V_UNUSED)
{
    return true;
}

int efadv_query_device(struct ibv_context *ibvctx UCS_V_UNUSED, struct efadv_device_attr *attr,
                       uint32_t inlen)
{
    CHECK(inlen == sizeof(*attr));
    *attr = (struct efadv_device_attr){
        .max_sq_wr = 1024,
        .max_rq_wr = 1024,
        .max_sq_sge = 2,
        .max_rq_sge = 1,
        .inline_buf_size = 32,
        .device_caps = EFADV_DEVICE_ATTR_CAPS_RNR_RETRY | (fabric.can_write ? 8 : 0) |
                       (fabric.can_read ? EFADV_DEVICE_ATTR_CAPS_RDMA_READ : 0),
        .max_rdma_size = 64 * KIB};
    return 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    device_of(context)->channel.context = context;
    return &device_of(context)->channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    CHECK(device_of(channel->context)->cq_count == 0);
    return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context UCS_V_UNUSED,
                             struct ibv_comp_channel *channel, int comp_vector UCS_V_UNUSED)
{
    device_t *device = device_of(context);

    if (channel != NULL && fabric.has_no_events) {
        errno = EOPNOTSUPP;
        return NULL;
    }
    CHECK(device->cq_count < 2);
    device->cqs[device->cq_count] = (struct ibv_cq){.context = context, .cqe = cqe};
    return &device->cqs[device->cq_count++];
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    CHECK(device_of(cq->context)->queue == NULL);
    device_of(cq->context)->cq_count--;
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq UCS_V_UNUSED,
                     void **cq_context UCS_V_UNUSED)
{
    fabric_backend.clear(device_of(channel->context)->queue);
    return -1;
}

static bool is_for_sends(const struct ibv_cq *cq)
{
    return cq == device_of(cq->context)->qp.qp_base.send_cq;
}

static int notify(struct ibv_cq *cq, int solicited_only)
{
    CHECK(!solicited_only);
    return fabric_backend.arm(device_of(cq->context)->queue, is_for_sends(cq));
}

static int poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *entries)
{
    static const enum ibv_wc_status statuses[-UCS_ERR_LAST] = {
        [-UCS_ERR_NO_RESOURCE] = IBV_WC_RNR_RETRY_EXC_ERR,
        [-UCS_ERR_NOT_CONNECTED] = IBV_WC_REM_INV_RD_REQ_ERR,
        [-UCS_ERR_ENDPOINT_TIMEOUT] = IBV_WC_RESP_TIMEOUT_ERR,
        [-UCS_ERR_INVALID_ADDR] = IBV_WC_REM_ACCESS_ERR};
    uct_rdma_result_t results[UCT_RDMA_BATCH];
    int count = fabric_backend.poll(device_of(cq->context)->queue, is_for_sends(cq), results);

    CHECK(count <= max);
    for (int i = 0; i < count; i++) {
        entries[i] = (struct ibv_wc){.wr_id = results[i].id,
                                     .status = statuses[-results[i].status],
                                     .byte_len = results[i].length};
    }
    return count;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
                     struct ibv_recv_wr **bad UCS_V_UNUSED)
{
    for (; wr != NULL; wr = wr->next) {
        uct_rdma_receive_t receive = {
            wr->wr_id, {(void *)wr->sg_list->addr, wr->sg_list->length, wr->sg_list->lkey}};

        CHECK(wr->num_sge == 1 && qp->state != IBV_QPS_RESET);
        fabric_backend.receive(device_of(qp->context)->queue, &receive, 1);
    }
    return 0;
}

static device_t *builder(struct ibv_qp_ex *qp)
{
    return device_of(qp->qp_base.context);
}

static void wr_start(struct ibv_qp_ex *qp)
{
    CHECK(qp->qp_base.state == IBV_QPS_RTS && builder(qp)->work.sges == NULL);
    builder(qp)->target.route = NULL;
}

static void begin(struct ibv_qp_ex *qp, uint64_t operation, uct_rdma_work_t work)
{
    CHECK((builder(qp)->operations & operation) && (qp->wr_flags & IBV_SEND_SIGNALED));
    work.id = qp->wr_id;
    work.sges = &builder(qp)->sge;
    builder(qp)->work = work;
}

static void wr_send(struct ibv_qp_ex *qp)
{
    begin(qp, IBV_QP_EX_WITH_SEND, (uct_rdma_work_t){.opcode = UCT_RDMA_SEND});
}

static void wr_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    begin(qp, IBV_QP_EX_WITH_RDMA_READ,
          (uct_rdma_work_t){.opcode = UCT_RDMA_READ, .remote_key = key, .remote_address = address});
}

static void wr_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    begin(
        qp, IBV_QP_EX_WITH_RDMA_WRITE,
        (uct_rdma_work_t){.opcode = UCT_RDMA_WRITE, .remote_key = key, .remote_address = address});
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length)
{
    CHECK(builder(qp)->work.sges != NULL && builder(qp)->work.sge_count++ == 0);
    builder(qp)->sge = (uct_rdma_sge_t){(void *)address, length, key};
}

static void wr_set_inline(struct ibv_qp_ex *qp, void *address, size_t length)
{
    wr_set_sge(qp, 0, (uintptr_t)address, length);
    builder(qp)->work.flags = UCT_RDMA_INLINE;
}

static void wr_set_address(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t number, uint32_t key)
{
    CHECK(builder(qp)->work.sges != NULL);
    builder(qp)->target = (uct_dgram_target_t){ah, number, key};
}

static int wr_complete(struct ibv_qp_ex *qp)
{
    device_t *device = builder(qp);

    CHECK(device->target.route != NULL);
    fabric_backend.post(device->queue, &device->target, &device->work);
    device->work.sges = NULL;
    return 0;
}

struct ibv_qp *efadv_create_qp_ex(struct ibv_context *ibvctx, struct ibv_qp_init_attr_ex *attr_ex,
                                  struct efadv_qp_init_attr *efa_attr, uint32_t inlen)
{
    uint64_t offered = IBV_QP_EX_WITH_SEND | (fabric.can_read ? IBV_QP_EX_WITH_RDMA_READ : 0) |
                       (fabric.can_write ? IBV_QP_EX_WITH_RDMA_WRITE : 0);
    const struct ibv_qp_cap *cap = &attr_ex->cap;
    device_t *device = device_of(ibvctx);

    CHECK(inlen == sizeof(*efa_attr) && efa_attr->driver_qp_type == EFADV_QP_DRIVER_TYPE_SRD);
    CHECK(attr_ex->qp_type == IBV_QPT_DRIVER && attr_ex->srq == NULL &&
          attr_ex->comp_mask == (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS));
    CHECK((attr_ex->send_ops_flags & ~offered) == 0 && cap->max_inline_data <= 32);
    CHECK(cap->max_send_wr <= (uint32_t)ucs_min(attr_ex->send_cq->cqe, 1024) &&
          cap->max_recv_wr <= (uint32_t)ucs_min(attr_ex->recv_cq->cqe, 1024));
    if (fabric_backend.queue_open(device->mock_nic, cap->max_send_wr, cap->max_recv_wr, device->key,
                                  &device->queue) != UCS_OK) {
        errno = fabric.has_no_datagrams ? EOPNOTSUPP : ENOMEM;
        return NULL;
    }
    device->operations = attr_ex->send_ops_flags;
    device->qp = (struct ibv_qp_ex){.qp_base = {.context = ibvctx,
                                                .send_cq = attr_ex->send_cq,
                                                .qp_num = device->queue->address.number},
                                    .wr_start = wr_start,
                                    .wr_send = wr_send,
                                    .wr_rdma_read = wr_read,
                                    .wr_rdma_write = wr_write,
                                    .wr_set_sge = wr_set_sge,
                                    .wr_set_inline_data = wr_set_inline,
                                    .wr_set_ud_addr = wr_set_address,
                                    .wr_complete = wr_complete};
    return &device->qp.qp_base;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    return &device_of(qp->context)->qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    static const int masks[] = {[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
                                [IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_RNR_RETRY};

    if (attr->qp_state == IBV_QPS_RESET) {
        fabric_backend.halt(device_of(qp->context)->queue);
        return 0;
    }
    /* With 7, or with none, a peer that has no buffer would never be reported. */
    CHECK(attr->rnr_retry < 7);
    CHECK(attr->qp_state == qp->state + 1 && attr_mask == (IBV_QP_STATE | masks[attr->qp_state]));
    CHECK(attr->qkey == device_of(qp->context)->key);
    qp->state = attr->qp_state;
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    fabric_backend.queue_close(device_of(qp->context)->queue);
    device_of(qp->context)->queue = NULL;
    return 0;
}

static ucs_status_t queue_open(uct_rdma_nic_t *nic, uint32_t send_depth, uint32_t recv_depth,
                               uint32_t key, uct_dgram_queue_t **queue_p)
{
    static const uct_verbs_config_t config;
    device_t *device = allocate(sizeof(*device));

    device->nic = (uct_verbs_nic_t){.base.max_cq_depth = nic->max_cq_depth,
                                    .config = &config,
                                    .context = &device->context,
                                    .attr = {.max_msg_sz = fabric.mtu, .lid = fabric.host},
                                    .is_efa = true};
    device->context.ops = (struct ibv_context_ops){
        .poll_cq = poll_cq, .req_notify_cq = notify, .post_recv = post_recv};
    device->mock_nic = nic;
    device->key = key;
    CHECK(uct_verbs_is_efa(&device->context, &device->nic.refused_access));
    CHECK(!(device->nic.refused_access & IBV_ACCESS_REMOTE_WRITE) == fabric.can_write);
    ucs_status_t status =
        uct_verbs_srd.queue_open(&device->nic.base, send_depth, recv_depth, key, queue_p);
    if (status != UCS_OK) {
        free(device);
        return status;
    }
    CHECK(((*queue_p)->event_fd == UCS_FD_NONE) == fabric.has_no_events);
    (*queue_p)->event_fd = device->queue->event_fd;
    return UCS_OK;
}

static void queue_close(uct_dgram_queue_t *queue)
{
    device_t *device = device_of(((uct_verbs_queue_t *)queue)->nic->context);

    uct_verbs_srd.queue_close(queue);
    free(device);
}

/* Routes stay the fabric's: test/rdma/paths.c checks those of verbs. */
uct_dgram_backend_t efa_on_fabric(void)
{
    uct_dgram_backend_t backend = uct_verbs_srd;

    backend.queue_open = queue_open;
    backend.queue_close = queue_close;
    backend.route_open = fabric_backend.route_open;
    backend.route_close = fabric_backend.route_close;
    backend.describe = fabric_backend.describe;
    return backend;
}
