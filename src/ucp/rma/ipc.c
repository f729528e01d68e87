/*
 * Puts and gets between GPU buffers on one host, which the origin's GPU copies. A copy that has
 * begun cannot be stopped, so a put pins the key's lease. A get looks for the mapping again
 * afterwards.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/gpu.h>

static ucs_status_t ucp_rma_ipc_check(ucp_request_t *req)
{
    const ucp_rkey_t *rkey = ucp_rma_op_of(req)->access.rkey;
    bool is_mapped = rkey->is_own ? ucp_rkey_is_mapped_here(rkey, req->worker->context)
                                  : uct_lease_held(&rkey->lease);

    return req->peer->status != UCS_OK || is_mapped ? req->peer->status
                                                    : ucp_rma_refused(req->peer);
}

/* Pins a key's lease, or returns NULL. Half of the pins are left to copies that wait for one. */
static ucp_rma_pin_t *ucp_rma_ipc_pin(ucp_rma_worker_t *rma, const ucp_rkey_t *rkey)
{
    ucp_rma_pin_t *unused = NULL;

    for (ucp_rma_pin_t *pin = rma->pins; pin < rma->pins + UCP_RMA_PINS; pin++) {
        unsigned puts = atomic_load(&pin->puts);
        while (puts != 0 && pin->rkey == rkey) {
            if (atomic_compare_exchange_weak(&pin->puts, &puts, puts + 1)) {
                return pin;
            }
        }
        unused = puts == 0 ? pin : unused;
    }
    for (unsigned i = UCT_LEASE_PINS / 2; unused != NULL && i < UCT_LEASE_PINS; i++) {
        _Atomic uint64_t *word = uct_lease_try_pin(&rkey->lease, i);
        if (word != NULL) {
            unused->rkey = rkey;
            unused->word = word;
            atomic_store(&unused->puts, 1);
            return unused;
        }
    }
    return NULL;
}

static void ucp_rma_ipc_unpin(void *arg)
{
    ucp_rma_pin_t *pin = arg;
    _Atomic uint64_t *word = pin->word; /* The worker may use the pin again at once. */

    if (atomic_fetch_sub(&pin->puts, 1) == 1) {
        uct_lease_unpin(word);
    }
}

static void ucp_rma_ipc_on_copied(ucp_request_t *req, void *pin)
{
    ucp_request_note(req, pin != NULL ? req->peer->status : ucp_rma_ipc_check(req));
}

static ucs_status_t ucp_rma_ipc_start(ucp_request_t *req)
{
    ucp_rma_op_t *op = ucp_rma_op_of(req);
    const ucp_access_t *access = &op->access;
    bool writes = access->kind == UCP_RMA_PUT;
    ucp_rma_pin_t *pin = NULL;

    ucs_status_t status = ucp_rma_ipc_check(req);
    if (status != UCS_OK) {
        return status;
    }
    void *remote = ucp_gpu_open_shared(req, access->rkey->ipc_key, access->address);
    if (remote == NULL) {
        return ucp_rma_resend(req);
    }
    /* An owner in this process might wait for the pin in the thread that is to release it. */
    if (writes && (req->rndv.ipc_mapping == NULL || access->rkey->is_own ||
                   (pin = ucp_rma_ipc_pin(req->worker->rma, access->rkey)) == NULL)) {
        ucp_gpu_close_shared(req);
        return ucp_rma_resend(req);
    }
    op->is_unordered = true;
    ucp_gpu_copy_shared(req, remote, ucp_rma_ipc_on_copied, writes ? ucp_rma_ipc_unpin : NULL, pin);
    return UCS_OK;
}

static bool ucp_rma_ipc_applies(const ucp_select_t *select)
{
    return select->flags & UCP_CAN_IPC;
}

const ucp_rma_proto_t ucp_rma_ipc = {.row = {.name = "copy from GPU to GPU",
                                             .applies = ucp_rma_ipc_applies,
                                             .start = ucp_rma_ipc_start}};
