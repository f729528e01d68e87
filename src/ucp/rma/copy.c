/*
 * Puts and gets by a copy between processes, under the key's lease. A long one is shared,
 * and a short one is left to a target that is polling, which needs no system call.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/copy.h>

/* A lease shows that memory is mapped, but not in which process. The key's witness does. */
bool ucp_rma_can_copy(ucp_lane_t *lane, ucp_rkey_t *rkey)
{
    uint64_t id = 0;

    if (ucs_likely(rkey->verified == lane->peer->uuid.key) || ucp_peer_copier(lane) == NULL) {
        return ucp_peer_copier(lane) != NULL;
    }
    ucs_status_t status = ucp_copy_bytes(lane, &id, sizeof(id), rkey->witness, false);
    if (status == UCS_OK && id == rkey->proof) {
        rkey->verified = lane->peer->uuid.key;
    }
    /* A copy to a process that has gone fails at once, where a message would seem to succeed. */
    return rkey->verified == lane->peer->uuid.key || status == UCS_ERR_CONNECTION_RESET;
}

static ucs_status_t ucp_rma_copy_status(const ucp_peer_t *peer, ucs_status_t status)
{
    if (status == UCS_ERR_INVALID_ADDR) {
        ucs_warn_limited("a put or get met memory that is missing or protected; check the buffer, "
                         "and that the target frees memory only after ucp_mem_unmap");
    }
    return status == UCS_ERR_NO_ELEM ? ucp_rma_refused(peer) : status;
}

/* A target that helps could keep a request from ending at a forced close. */
static bool ucp_rma_copy_is_shared(const ucp_ep_t *ep, size_t length)
{
    return length >= UCP_COPY_SHARED_MIN && !ep->handles_failure;
}

static ucs_status_t ucp_rma_copy_at_once(ucp_ep_t *ep, const ucp_access_t *access)
{
    uct_conn_t *conn = ep->peer->lane->conn;
    uct_access_t request = {.key = access->rkey->id,
                            .address = access->address,
                            .length = access->length,
                            .is_put = access->kind == UCP_RMA_PUT};

    if (ucp_rma_copy_is_shared(ep, access->length)) {
        return UCS_ERR_NO_RESOURCE;
    }
    ucs_status_t status = conn->ops.delegate != NULL
                              ? conn->ops.delegate(conn, &request, access->buffer)
                              : UCS_ERR_NO_RESOURCE;
    if (status != UCS_ERR_NO_RESOURCE) {
        /* A put that is left to its target is confirmed as a message would be. */
        return ucs_likely(status == UCS_OK) ? UCS_OK : ucp_rma_set_unconfirmed(ep);
    }
    _Atomic uint64_t *pin = uct_lease_pin(&access->rkey->lease);
    status = UCS_ERR_NO_ELEM;
    if (pin != NULL) {
        status = ucp_copy_bytes(ep->peer->lane, access->buffer, access->length, access->address,
                                request.is_put);
        uct_lease_unpin(pin);
    }
    return status == UCS_ERR_UNSUPPORTED ? UCS_ERR_NO_RESOURCE
                                         : ucp_rma_copy_status(ep->peer, status);
}

static ucs_status_t ucp_rma_copy_pin(ucp_request_t *req)
{
    ucp_rma_op_t *op = ucp_rma_op_of(req);

    op->lease_pin = uct_lease_pin(&op->access.rkey->lease);
    return op->lease_pin != NULL ? UCS_OK : UCS_ERR_NO_ELEM;
}

static void ucp_rma_copy_unpin(ucp_request_t *req)
{
    uct_lease_unpin(ucp_rma_op_of(req)->lease_pin);
}

static void ucp_rma_copied(ucp_request_t *req, ucs_status_t status)
{
    ucp_request_note(req, status == UCS_ERR_UNSUPPORTED ? ucp_rma_resend(req)
                                                        : ucp_rma_copy_status(req->peer, status));
}

static ucs_status_t ucp_rma_copy_start(ucp_request_t *req)
{
    static const ucp_copy_role_t origin = {.pin = ucp_rma_copy_pin,
                                           .unpin = ucp_rma_copy_unpin,
                                           .invite = ucp_message_invite,
                                           .done = ucp_rma_copied};
    ucp_rma_op_t *op = ucp_rma_op_of(req);

    if (!ucp_rma_copy_is_shared(req->ep, op->access.length)) {
        return ucp_rma_resend(req);
    }
    op->is_unordered = true;
    req->rndv.remote_address = op->access.address;
    ucp_copy_lead(req, req->peer->lane, &origin, op->access.kind == UCP_RMA_PUT);
    return UCS_OK;
}

static bool ucp_rma_copy_applies(const ucp_select_t *select)
{
    return select->flags & UCP_CAN_COPY;
}

const ucp_rma_proto_t ucp_rma_copy = {.row = {.name = "copy between processes",
                                              .applies = ucp_rma_copy_applies,
                                              .start = ucp_rma_copy_start},
                                      .at_once = ucp_rma_copy_at_once};
