/*
 * A payload between GPU buffers on one host: the receiver opens the sender's allocation, and its
 * GPU copies. It then makes sure that the buffer was not withdrawn meanwhile: by the epoch if the
 * lane shares memory, and otherwise by asking the sender.
 */
#include <ucp/proto/rndv.h>

#include <ucp/proto/gpu.h>

/* A handle opens a whole allocation, so like shared memory's queue it is not for a listener's
 * peers. */
bool ucp_proto_may_share(const ucp_peer_t *peer, ucs_memory_type_t type)
{
    const ucp_context_t *context = peer->worker->context;
    const ucp_ep_t *ep;

    if (!ucp_memtype_is_device(context, type) || !context->gpu_ipc || !peer->same_host) {
        return false;
    }
    bool dialled = peer->dialled;
    ucs_list_for_each (ep, &peer->eps, link) {
        dialled |= ep->dial != NULL;
    }
    return !dialled || context->settings.gpu_ipc_clients;
}

/* The sender's epoch, if the lane shows it, or else NULL. */
static const _Atomic uint64_t *ucp_ipc_epoch(const ucp_request_t *req)
{
    ucp_lane_t *lane = req->rndv.lane;
    uint64_t *block = lane->state == UCP_LANE_READY ? lane->conn->control_block.remote : NULL;

    return block != NULL ? ucp_lane_epoch(lane, block) : NULL;
}

/* The copy is not confirmed, so it may hold what the sender wrote after withdrawing its buffer. */
static void ucp_ipc_abort(ucp_request_t *req, ucs_status_t status)
{
    ucp_request_note(req, status);
    ucp_gpu_wipe(req, NULL);
}

static void ucp_ipc_on_copied(ucp_request_t *req, UCS_V_UNUSED void *arg)
{
    const _Atomic uint64_t *epoch = ucp_ipc_epoch(req);

    if (req->result != UCS_OK ||
        (epoch != NULL && (uint32_t)atomic_load(epoch) == req->rndv.epoch)) {
        ucp_rndv_received(req, true);
        return;
    }
    if (req->peer->status != UCS_OK) {
        ucp_ipc_abort(req, req->peer->status);
        return;
    }
    ucp_ready_t copied = {.send_id = req->rndv.remote_id,
                          .recv_id = ucp_peer_await(req, UCS_BIT(UCP_ID_END)),
                          .address = UCP_READY_COPIED};
    ucp_peer_send_control(req->peer, UCP_ID_READY, &copied, sizeof(copied), NULL);
}

static ucs_status_t ucp_ipc_start(ucp_request_t *req)
{
    const _Atomic uint64_t *epoch = ucp_ipc_epoch(req);
    /* A buffer that may have been withdrawn may have been freed. */
    void *remote = epoch == NULL || (uint32_t)atomic_load(epoch) == req->rndv.epoch
                       ? ucp_gpu_open_shared(req, req->rndv.ipc_key, req->rndv.remote_address)
                       : NULL;

    if (remote != NULL) {
        ucp_gpu_copy_shared(req, remote, ucp_ipc_on_copied, NULL, NULL);
        return UCS_OK;
    }
    req->proto = &ucp_proto_rndv_staged;
    return req->proto->start(req);
}

static bool ucp_ipc_applies(const ucp_select_t *select)
{
    return (select->flags & UCP_CAN_IPC) && ucp_rndv_can_expose(select);
}

const ucp_proto_t ucp_proto_rndv_ipc = {.name = "rendezvous, from GPU to GPU",
                                        .applies = ucp_ipc_applies,
                                        .start = ucp_ipc_start,
                                        .abort = ucp_ipc_abort,
                                        .finish = ucp_rndv_finish};
