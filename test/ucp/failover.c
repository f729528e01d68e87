/* Failover over TCP, with connections that are reset at chosen bytes, and that cannot be made. */
#include "breaks.h"

static void nothing(void)
{
}

static void sometimes_reset(void)
{
    if (until_reset > INT32_MAX) {
        until_reset = (int64_t)below(longest >> below(12));
    }
}

static void end_pair(void)
{
    until_reset = INT64_MAX;
    CHECK(failures[0] == UCS_OK && failures[1] == UCS_OK);
    close_pair(context);
}

static void survive_resets(void)
{
    resets = 0;
    for (unsigned round = 0; round < 12; round++) {
        exchange(sometimes_reset);
    }
    CHECK(resets >= 12);
    end_pair();
}

static void one_break_is_one_line_at_each_end_at_most(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
    exchange(nothing);
    CHECK(warnings == 0);
    until_reset = 1000;
    exchange(nothing);
    CHECK(resets == 1 && warnings >= 1 && warnings <= 2 && strstr(logged, "went on by tcp/lo"));
    while (workers[0]->conn->lane_count != 2 || workers[1]->conn->lane_count != 2) {
        progress_both();
    }
    end_pair();
}

/* From the first byte of the handshake. It ends at an offset that the exchange does not reach. */
static void a_short_stream_survives_a_reset_at_every_byte(void)
{
    const char *scale = getenv("WEFT_TEST_SCALE");
    const int64_t step = scale != NULL ? 2 * strtol(scale, NULL, 10) - 1 : 1;
    const uint64_t seed = random_state;
    const size_t usual = longest;
    int64_t offset = 0;

    longest = 64;
    do {
        random_state = seed;
        resets = 0;
        until_reset = offset;
        offset += step;
        open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
        exchange(nothing);
        end_pair();
    } while (resets != 0);
    longest = usual;
    printf("reset at each of %lld offsets\n", (long long)(offset / step));
    CHECK(offset > 1000);
}

static void long_messages_survive_resets(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
    survive_resets();
}

static void one_end_may_ask_for_both(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_NONE, UCP_ERR_HANDLING_MODE_FAILOVER);
    await_sessions();
    survive_resets();
}

static void sometimes_ask(void)
{
    if (eps[0]->peer->session == NULL && below(4) == 0) {
        connect_side(0, UCP_ERR_HANDLING_MODE_FAILOVER);
    }
}

static void a_peer_in_use_may_get_a_session_in_mid_stream(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_PEER, UCP_ERR_HANDLING_MODE_PEER);
    exchange(nothing);
    CHECK(eps[0]->peer->session == NULL && workers[0]->wireup->failover == NULL);
    while (eps[0]->peer->session == NULL) {
        exchange(sometimes_ask);
    }
    await_sessions();
    survive_resets();
}

static void on_client(ucp_conn_request_h request, UCS_V_UNUSED void *arg)
{
    eps[1] = make_ep(
        1, UCP_ERR_HANDLING_MODE_FAILOVER,
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST, .conn_request = request});
}

static void open_by_listener(void)
{
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ucp_listener_params_t params = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                  UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                    .sockaddr = {(struct sockaddr *)&any, sizeof(any)},
                                    .conn_handler.cb = on_client};
    ucp_listener_attr_t attr = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    ucp_listener_h listener;

    make_workers();
    CHECK(ucp_listener_create(workers[1], &params, &listener) == UCS_OK);
    CHECK(ucp_listener_query(listener, &attr) == UCS_OK);
    eps[0] = make_ep(
        0, UCP_ERR_HANDLING_MODE_FAILOVER,
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS,
                          .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                          .sockaddr = {(struct sockaddr *)&attr.sockaddr, sizeof(any)}});
    CHECK(finish(ucp_ep_flush_nbx(eps[0], &plain), 0, 2) == UCS_OK);
    ucp_listener_destroy(listener);
    open_window(context, 0);
    open_window(context, 1);
    await_sessions();
}

static void a_client_and_its_server_survive_resets(void)
{
    open_by_listener();
    survive_resets();
}

static void a_closed_client_leaves_nothing(void)
{
    open_by_listener();
    exchange(sometimes_reset);
    until_reset = INT64_MAX;
    CHECK(finish(ucp_ep_close_nbx(eps[0], &plain), 0, 2) == UCS_OK);
    while (failures[1] == UCS_OK) {
        progress_both();
    }
    CHECK(failures[1] == UCS_ERR_CONNECTION_RESET);
    finish(ucp_ep_close_nbx(eps[1], &plain), 0, 2);
    while (workers[0]->conn->lane_count + workers[1]->conn->lane_count != 0) {
        progress_both();
    }
    close_pair(context);
}

static void await_acknowledgements(unsigned side)
{
    while (eps[side]->peer->session->tx.first != NULL) {
        progress_both();
    }
}

/* Replaces a worker, whose last word is lost. */
static void destroy_unheard(unsigned side)
{
    await_acknowledgements(side);
    until_reset = 0;
    ucp_worker_destroy(workers[side]);
    CHECK(ucp_worker_create(context, &worker_params, &workers[side]) == UCS_OK);
}

/* The other has to find its port gone. */
static void a_dead_peer_is_not_waited_for(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
    exchange(nothing);
    destroy_unheard(1);
    while (failures[0] == UCS_OK) {
        progress_both();
    }
    CHECK(failures[0] == UCS_ERR_CONNECTION_RESET);
    close_pair(context);
}

/* The open connection of a side's last sentinel, or NULL. */
static uct_tcp_conn_t *sentinel_of(unsigned side)
{
    uct_tcp_conn_t *conn = NULL;
    const ucp_wired_t *wired;

    ucs_list_for_each (wired, &eps[side]->peer->lanes, lane.peer_link) {
        conn = ucp_path_is_sentinel(wired->path) ? uct_tcp_conn(wired->lane.conn) : conn;
    }
    return conn != NULL && conn->state == UCT_TCP_OPEN ? conn : NULL;
}

/* Returns the client's socket, once both ends have the same one. */
static int await_sentinel(void)
{
    for (;; progress_both()) {
        const uct_tcp_conn_t *client = sentinel_of(0), *server = sentinel_of(1);
        struct sockaddr peer;

        if (client != NULL && server != NULL && !eps[0]->peer->session->wants_sentinel &&
            client->shared.session == server->shared.session &&
            getpeername(client->rails[0].fd, &peer, &(socklen_t){sizeof(peer)}) == 0) {
            /* With input that is unread, the end of a process would reset it. */
            CHECK(client->rx.read.rails[0] == 0);
            return client->rails[0].fd;
        }
    }
}

/* As behind NAT. Resets, of the sentinel too, are no death. */
static void a_dead_client_that_cannot_be_called_is_not_waited_for(void)
{
    open_by_listener();
    reset(await_sentinel());
    exchange(sometimes_reset);
    until_reset = INT64_MAX;
    exchange(nothing);
    await_sentinel();
    CHECK(failures[1] == UCS_OK);

    is_cut_off = true;
    destroy_unheard(0);
    while (failures[1] == UCS_OK) {
        progress_both();
    }
    is_cut_off = false;
    CHECK(failures[1] == UCS_ERR_CONNECTION_RESET);
    close_pair(context);
}

static ucs_status_t on_late(UCS_V_UNUSED void *arg, UCS_V_UNUSED const void *header,
                            UCS_V_UNUSED size_t header_length, UCS_V_UNUSED void *data,
                            UCS_V_UNUSED size_t length,
                            UCS_V_UNUSED const ucp_am_recv_param_t *param)
{
    CHECK(!"a worker that is being destroyed runs no handler");
    return UCS_OK;
}

static void a_worker_that_is_destroyed_first_sends_again_what_was_lost(void)
{
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB, .cb = on_late};

    for (unsigned noticed = 0; noticed < 3; noticed++) {
        lose_completed_sends();
        for (unsigned i = 0; i < noticed; i++) {
            ucp_worker_progress(workers[0]);
        }
        CHECK(ucp_worker_set_am_recv_handler(workers[0], &handler) == UCS_OK);
        void *late = ucp_am_send_nbx(eps[1], 0, NULL, 0, NULL, 0, &plain);
        while (noticed == 0 && !eps[1]->peer->session->is_broken) {
            ucp_worker_progress(workers[1]);
        }
        if (noticed == 0) {
            CHECK(finish(ucp_ep_flush_nbx(eps[1], &plain), 1, 1) == UCS_OK);
        }
        ucp_worker_destroy(workers[0]);
        CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[0]) == UCS_OK);
        receive_lost_sends();
        finish(late, 1, 1);
        close_pair(context);
    }
}

/* Returns the receive of a message that has no path. */
static void *cut_off(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
    exchange(nothing);
    is_cut_off = true;
    until_reset = 0;
    ucp_request_free(ucp_tag_send_sync_nbx(eps[0], NULL, 0, 7, &plain));
    return ucp_tag_recv_nbx(workers[1], NULL, 0, 7, UINT64_MAX, &plain);
}

static void a_path_that_returns_in_time_is_used(void)
{
    void *receive = cut_off();

    while (eps[0]->peer->session->broken_for < UCP_TIME_PER_SEC / 2) {
        progress_both();
    }
    is_cut_off = false;
    CHECK(finish(receive, 0, 2) == UCS_OK);
    exchange(nothing);
    end_pair();
}

/* One end waits alone for so long that it gives up, and then the path returns for the other. */
static void an_end_that_gave_up_is_not_taken_for_the_old_one(void)
{
    context->settings.failover_timeout = 0.3;
    void *receive = cut_off();

    while (failures[0] == UCS_OK) {
        ucp_worker_progress(workers[0]);
    }
    CHECK(failures[0] == UCS_ERR_ENDPOINT_TIMEOUT && strstr(logged, "UCX_FAILOVER_TIMEOUT"));
    context->settings.failover_timeout = 60;
    is_cut_off = false;
    while (failures[1] == UCS_OK || workers[0]->conn->lane_count != 0) {
        progress_both();
    }
    CHECK(failures[1] == UCS_ERR_CONNECTION_RESET);
    ucp_request_cancel(workers[1], receive);
    CHECK(finish(receive, 0, 2) == UCS_ERR_CANCELED);
    close_pair(context);
}

static size_t kept_bytes(const ucp_session_t *session)
{
    size_t bytes = 0;

    for (const ucp_frame_t *frame = session->tx.first; frame != NULL; frame = frame->next) {
        bytes += frame->room + UCP_SESSION_OVERHEAD;
    }
    return bytes;
}

/* Puts need no credit, so only the session holds them back. */
static void what_is_kept_is_bounded_and_given_back(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
    exchange(nothing);
    await_acknowledgements(0);
    const ucp_session_t *session = eps[0]->peer->session;
    for (unsigned i = 0; i < 50000; i++) {
        CHECK(ucp_put_nbi(eps[0], "x", 1, (uintptr_t)windows[1], keys[0]) >= UCS_OK);
        ucp_worker_progress(workers[0]);
    }
    CHECK(kept_bytes(session) > UCP_SESSION_WINDOW / 2);
    CHECK(kept_bytes(session) < UCP_SESSION_WINDOW + 1000);
    CHECK(finish(ucp_ep_flush_nbx(eps[0], &plain), 0, 2) == UCS_OK);
    await_acknowledgements(0);
    end_pair();
}

/* It fills the socket, and goes on until a trial lane has come and gone. */
static void a_busy_peer_is_not_left(void)
{
    open_by_listener();
    const ucp_session_t *session = eps[0]->peer->session;
    uint32_t generation = session->generation;

    for (unsigned i = 0; i < BATCH; i++) {
        CHECK(ucp_put_nbi(eps[0], windows[0], longest, (uintptr_t)windows[1], keys[0]) >= UCS_OK);
    }
    for (ucp_time_t start = ucp_time_now(); ucp_time_now() - start < 7 * UCP_TIME_PER_SEC / 2;) {
        ucp_worker_progress(workers[0]);
        usleep(100);
    }
    CHECK(finish(ucp_ep_flush_nbx(eps[0], &plain), 0, 2) == UCS_OK);
    exchange(nothing);
    CHECK(session->generation == generation);
    end_pair();
}

int main(void)
{
    unsigned passed = 0;

    setbuf(stdout, NULL);
    seed_traffic();
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    ucs_log_push_handler(keep_line);
    context = open_context();
    RUN(one_break_is_one_line_at_each_end_at_most);
    RUN(an_end_that_gave_up_is_not_taken_for_the_old_one);
    RUN(a_short_stream_survives_a_reset_at_every_byte);
    RUN(long_messages_survive_resets);
    RUN(one_end_may_ask_for_both);
    RUN(a_peer_in_use_may_get_a_session_in_mid_stream);
    RUN(a_client_and_its_server_survive_resets);
    RUN(a_closed_client_leaves_nothing);
    RUN(a_dead_peer_is_not_waited_for);
    RUN(a_dead_client_that_cannot_be_called_is_not_waited_for);
    RUN(a_worker_that_is_destroyed_first_sends_again_what_was_lost);
    RUN(a_path_that_returns_in_time_is_used);
    RUN(a_busy_peer_is_not_left);
    RUN(what_is_kept_is_bounded_and_given_back);
    ucp_cleanup(context);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
