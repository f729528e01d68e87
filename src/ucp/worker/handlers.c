/* The tables by which transports and the lower layers reach the higher ones. */
#include <ucp/worker/worker.h>

#include <ucp/proto/copy.h>
#include <ucp/proto/rndv.h>
#include <ucp/proto/send.h>
#include <ucp/rma/rma.h>
#include <ucp/stream/stream.h>

static void ucp_on_whole_stream(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_recv_on_whole(conn, data, length, UCP_ID_STREAM);
}

static void ucp_on_whole_tag(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_recv_on_whole(conn, data, length, UCP_ID_TAG);
}

static void ucp_on_whole_am(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_recv_on_whole(conn, data, length, UCP_ID_AM);
}

static void ucp_on_wireup(uct_conn_t *conn, const void *data, size_t length)
{
    const ucp_lane_t *lane = conn->owner;

    ucp_wireup_on_message(conn, data, length);
    ucp_paths_log(lane->peer);
}

static void ucp_on_unknown(uct_conn_t *conn, UCS_V_UNUSED const void *data,
                           UCS_V_UNUSED size_t length)
{
    ucp_lane_refuse(conn->owner, "a message of an unknown kind");
}

static const uct_upcalls_t ucp_upcalls = {
    .accepted = ucp_wireup_on_accepted,
    .writable = ucp_lane_on_writable,
    .failed = ucp_lane_on_failed,
    .is_watched = ucp_lane_is_watched,
    .suspend = ucp_wireup_on_suspend,
    .pin = ucp_target_on_pin,
    .unpin = ucp_target_on_unpin,
    .recv = {[UCP_ID_TAG] = ucp_tag_on_whole,
             [UCP_ID_AM] = ucp_am_on_whole,
             [UCP_ID_STREAM] = ucp_on_whole_stream,
             [UCP_ID_ENVELOPE] = ucp_recv_on_envelope,
             [UCP_ID_PIECE] = ucp_recv_on_piece,
             [UCP_ID_SEGMENT] = ucp_segments_on_start,
             [UCP_ID_ACK] = ucp_send_on_ack,
             [UCP_ID_READY] = ucp_rndv_on_ready,
             [UCP_ID_HELP] = ucp_rndv_on_help,
             [UCP_ID_END] = ucp_segments_on_end,
             [UCP_ID_CREDIT] = ucp_flow_on_credit,
             [UCP_ID_WIREUP] = ucp_on_wireup,
             [UCP_ID_DRAIN] = ucp_lane_on_drain,
             [UCP_ID_PUT] = ucp_target_on_put,
             [UCP_ID_RMA] = ucp_target_on_request,
             [UCP_ID_RESULT] = ucp_message_on_result,
             [UCP_ID_RELAY] = ucp_relay_on_piece,
             [UCP_ID_SESSION] = ucp_session_on_message,
             [UCP_ID_KEPT_WIREUP] = ucp_on_unknown,
             [UCP_ID_UNUSED... UCP_ID_CREDIT - 1] = ucp_on_unknown,
             [UCP_ID_BULK] = ucp_recv_on_bulk},
};

static const ucp_receiver_t ucp_receivers[] = {
    [UCP_ID_TAG] = {.arrive = ucp_tag_arrive},
    [UCP_ID_AM] = {.arrive = ucp_am_arrive, .filled = ucp_am_deliver},
    [UCP_ID_STREAM] = {.arrive = ucp_stream_arrive, .filled = ucp_stream_on_filled}};

static void ucp_on_connect(ucp_peer_t *peer)
{
    ucp_wireup_connect(peer);
    ucp_paths_log(peer);
    if (peer->worker->context->settings.proto_info && peer->lane != NULL && !peer->printed) {
        peer->printed = true;
        ucp_print_protocols(peer, peer->lane->port, stdout);
    }
}

static void ucp_on_open_copier(ucp_peer_t *peer)
{
    ucp_wireup_open_copier(peer);
    ucp_paths_log(peer);
}

static void ucp_on_lane_ended(ucp_lane_t *lane)
{
    ucp_paths_log(lane->peer);
    ucp_paths_expect(lane->worker); /* Another may take its place. */
    ucp_gpu_on_lane_ended(lane);
    ucp_wireup_on_lane_ended(lane);
}

static const ucp_conn_handlers_t ucp_conn_handlers = {.connect = ucp_on_connect,
                                                      .port_for = ucp_wireup_port,
                                                      .open_copier = ucp_on_open_copier,
                                                      .retire = ucp_wireup_step_retire,
                                                      .lane_ended = ucp_on_lane_ended,
                                                      .ep_work = ucp_ep_work,
                                                      .fetch = ucp_desc_fetch_deferred,
                                                      .registration = ucp_adapter_registration};

void ucp_worker_register(ucp_full_worker_t *full)
{
    full->base.progress = ucp_worker_progress;
    full->subject.describe = ucp_worker_describe;
    full->conn.handlers = &ucp_conn_handlers;
    full->proto.receivers = ucp_receivers;
    full->upcalls = ucp_upcalls;
    full->wireup.upcalls = &full->upcalls;
    /* The inline paths log nothing. */
    if (ucs_log_is_enabled(UCS_LOG_LEVEL_TRACE)) {
        full->upcalls.recv[UCP_ID_TAG] = ucp_on_whole_tag;
        full->upcalls.recv[UCP_ID_AM] = ucp_on_whole_am;
    }
}
