/* A payload on one host: the receiver leads a copy between the processes, and the sender helps. */
#include <ucp/proto/rndv.h>

#include <ucp/proto/copy.h>

/* A withdrawn buffer may be unmapped, which a worker that reads from itself would not survive. */
static ucs_status_t ucp_rndv_copy_check(ucp_request_t *req)
{
    ucp_lane_t *lane = req->rndv.lane;
    uint32_t epoch = atomic_load(ucp_lane_epoch(lane, lane->conn->control_block.remote));

    return epoch == req->rndv.epoch ? UCS_OK : UCS_ERR_CANCELED;
}

static bool ucp_rndv_copy_invite(ucp_request_t *req, const ucp_help_t *help)
{
    ucp_peer_send_control(req->peer, UCP_ID_HELP, help, sizeof(*help), NULL);
    return true;
}

static void ucp_rndv_copied(ucp_request_t *req, ucs_status_t status)
{
    /* Keeps the copy's loads from passing the one that tells whether they were in time. */
    atomic_thread_fence(memory_order_acquire);
    ucp_rndv_received(req, status == UCS_OK && ucp_rndv_copy_check(req) == UCS_OK);
}

static ucs_status_t ucp_rndv_copy_start(ucp_request_t *req)
{
    static const ucp_copy_role_t receiver = {
        .pin = ucp_rndv_copy_check, .invite = ucp_rndv_copy_invite, .done = ucp_rndv_copied};

    ucp_copy_lead(req, req->rndv.lane, &receiver, false);
    return UCS_OK;
}

void ucp_rndv_on_help(uct_conn_t *conn, const void *data, size_t length)
{
    static const ucp_copy_role_t sender = {0};
    ucp_help_t help;
    ucp_request_t *req;

    if (ucp_peer_receive(conn, data, length, &help, sizeof(help)) != NULL &&
        (req = ucp_peer_find_request(conn->owner, help.send_id, UCP_ID_HELP)) != NULL &&
        req->rndv.copy.role == NULL && req->result == UCS_OK) {
        ucp_copy_help(req, req->rndv.lane, &sender, true, &help);
    }
}

static bool ucp_rndv_copy_applies(const ucp_select_t *select)
{
    return (select->flags & UCP_CAN_COPY) && ucp_rndv_can_expose(select) &&
           select->memory_type == UCS_MEMORY_TYPE_HOST;
}

const ucp_proto_t ucp_proto_rndv_copy = {.name = "rendezvous, straight between buffers",
                                         .applies = ucp_rndv_copy_applies,
                                         .start = ucp_rndv_copy_start,
                                         .finish = ucp_rndv_finish};
