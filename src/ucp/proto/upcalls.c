/* Where each thing that a transport reports goes. */
#include <ucp/proto/upcalls.h>

#include <ucp/am/am.h>
#include <ucp/proto/send.h>
#include <ucp/rma/hooks.h>
#include <ucp/rndv/rndv.h>
#include <ucp/stream/stream.h>
#include <ucp/tag/tag.h>
#include <ucp/wireup/wireup.h>

static void ucp_on_writable(uct_conn_t *conn)
{
    ucp_lane_drain(conn->owner);
}

static void ucp_on_failed(uct_conn_t *conn, ucs_status_t status)
{
    ucp_lane_fail(conn->owner, status);
}

static void ucp_on_unknown(uct_conn_t *conn, UCS_V_UNUSED const void *data,
                           UCS_V_UNUSED size_t length)
{
    ucp_lane_refuse(conn->owner, "a message of an unknown kind");
}

const uct_upcalls_t ucp_upcalls = {
    .accepted = ucp_wireup_on_accepted,
    .writable = ucp_on_writable,
    .failed = ucp_on_failed,
    .recv = {[UCP_ID_TAG] = ucp_tag_on_whole,
             [UCP_ID_AM] = ucp_am_on_whole,
             [UCP_ID_STREAM] = ucp_stream_on_whole,
             [UCP_ID_ENVELOPE] = ucp_recv_on_envelope,
             [UCP_ID_PIECE] = ucp_recv_on_piece,
             [UCP_ID_SEGMENT] = ucp_recv_on_segment,
             [UCP_ID_ACK] = ucp_send_on_ack,
             [UCP_ID_READY] = ucp_rndv_on_ready,
             [UCP_ID_HELP] = ucp_shared_on_help,
             [UCP_ID_END] = ucp_recv_on_end,
             [UCP_ID_CREDIT] = ucp_flow_on_credit,
             [UCP_ID_WIREUP] = ucp_wireup_on_message,
             [UCP_ID_PUT] = ucp_target_on_put,
             [UCP_ID_RMA] = ucp_target_on_request,
             [UCP_ID_RESULT] = ucp_message_on_result,
             [UCP_ID_RELAY] = ucp_relay_on_piece,
             [UCP_ID_UNUSED... UCP_ID_BULK - 1] = ucp_on_unknown,
             [UCP_ID_BULK] = ucp_recv_on_bulk},
};
