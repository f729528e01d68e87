/* Failover over TCP, with connections that are reset at chosen bytes, and that cannot be made. */
#include "traffic.h"

#include <ucp/wireup/session.h>
#include <uct/tcp/tcp.h>

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

static _Atomic int64_t until_reset = INT64_MAX; /* In bytes, by any socket. */
static _Atomic unsigned resets;
static _Atomic bool is_cut_off;
static _Atomic int swallowed_fd = -1; /* Its writes succeed, and go nowhere. */
static ucs_status_t failures[2];
static unsigned warnings;
static ucp_context_h context;
static ucp_worker_params_t worker_params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE};

static int reset(int fd)
{
    struct sockaddr none = {.sa_family = AF_UNSPEC};
    return (int)syscall(SYS_connect, fd, &none, sizeof(none));
}

#pragma GCC visibility push(default)
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    struct iovec iov[1024];
    struct msghdr part = {.msg_iov = iov};
    int64_t allowed = until_reset, length = 0;

    if (allowed <= 0) {
        until_reset = INT64_MAX;
        resets++;
        reset(fd);
        errno = ECONNRESET;
        return -1;
    }
    for (; part.msg_iovlen < message->msg_iovlen && length < allowed; part.msg_iovlen++) {
        struct iovec *next = &iov[part.msg_iovlen];
        *next = message->msg_iov[part.msg_iovlen];
        next->iov_len = ucs_min(next->iov_len, (size_t)(allowed - length));
        length += (int64_t)next->iov_len;
    }
    if (fd == swallowed_fd) {
        return length;
    }
    ssize_t sent = syscall(SYS_sendmsg, fd, &part, flags);
    until_reset -= sent > 0 ? sent : 0;
    return sent;
}

ssize_t send(int fd, const void *bytes, size_t length, int flags)
{
    struct iovec iov = {(void *)bytes, length};
    return sendmsg(fd, &(struct msghdr){.msg_iov = &iov, .msg_iovlen = 1}, flags);
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    errno = ENETUNREACH;
    return is_cut_off ? -1 : (int)syscall(SYS_connect, fd, address, length);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#pragma GCC visibility pop

static ucs_log_func_rc_t keep_line(UCS_V_UNUSED const char *file, UCS_V_UNUSED unsigned line,
                                   UCS_V_UNUSED const char *function, ucs_log_level_t level,
                                   UCS_V_UNUSED const ucs_log_component_config_t *component,
                                   const char *format, va_list args)
{
    if (level <= UCS_LOG_LEVEL_WARN && gettid() == getpid()) {
        vsnprintf(logged, sizeof(logged), format, args);
        warnings++;
    }
    return level <= UCS_LOG_LEVEL_WARN ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

static void on_failure(void *side, UCS_V_UNUSED ucp_ep_h ep, ucs_status_t status)
{
    failures[(uintptr_t)side] = status;
}

static void progress_both(void)
{
    ucp_worker_progress(workers[0]);
    ucp_worker_progress(workers[1]);
}

static ucp_ep_h make_ep(uintptr_t side, ucp_err_handling_mode_t mode, ucp_ep_params_t params)
{
    ucp_ep_h ep;

    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = mode;
    params.err_handler = (ucp_err_handler_t){on_failure, (void *)side};
    CHECK(ucp_ep_create(workers[side], &params, &ep) == UCS_OK);
    return ep;
}

static ucp_ep_h connect_side(unsigned side, ucp_err_handling_mode_t mode)
{
    return make_ep(side, mode,
                   (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                     .address = workers[!side]->wireup->address});
}

static void make_workers(void)
{
    for (unsigned side = 0; side < 2; side++) {
        CHECK(ucp_worker_create(context, &worker_params, &workers[side]) == UCS_OK);
        failures[side] = UCS_OK;
    }
}

static void open_pair(ucp_err_handling_mode_t first, ucp_err_handling_mode_t second)
{
    make_workers();
    eps[0] = connect_side(0, first);
    eps[1] = connect_side(1, second);
    open_window(context, 0);
    open_window(context, 1);
}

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

static void await_sessions(void)
{
    for (unsigned side = 0; side < 2; side++) {
        const ucp_peer_t *peer = eps[side]->peer;
        while (peer->session == NULL || peer->session->is_pinned || !peer->session->is_confirmed) {
            progress_both();
        }
    }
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

/* Loses the bytes of some sends with their connection. */
static void lose_sends_of_first(void)
{
    swallowed_fd = uct_tcp_conn(eps[0]->peer->session->path->lane->conn)->rails[0].fd;
    for (uint64_t i = 0; i < BATCH; i++) {
        CHECK(finish(ucp_tag_send_nbx(eps[0], &i, sizeof(i), 7, &plain), 0, 1) == UCS_OK);
    }
    CHECK(reset(swallowed_fd) == 0);
    swallowed_fd = -1;
}

static void lose_completed_sends(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
    await_sessions();
    lose_sends_of_first();
}

static void receive_lost_sends(void)
{
    for (uint64_t i = 0, got = BATCH; i < BATCH; i++) {
        void *receive = ucp_tag_recv_nbx(workers[1], &got, sizeof(got), 7, UINT64_MAX, &plain);
        while (UCS_PTR_IS_PTR(receive) && ucp_request_check_status(receive) == UCS_INPROGRESS) {
            CHECK(failures[1] == UCS_OK);
            ucp_worker_progress(workers[1]);
        }
        CHECK(finish(receive, 1, 1) == UCS_OK && got == i);
    }
}

/* Makes one side of a pair whose other is in the process at the other end of `fd`. */
static void open_side(unsigned side, int fd)
{
    static char address[UCP_ADDRESS_MAX];

    context = open_context();
    make_workers();
    const ucp_address_t *own = workers[side]->wireup->address;
    CHECK(write(fd, own, ucp_address_header(own).length) > 0);
    CHECK(read(fd, address, sizeof(address)) > 0);
    eps[side] = make_ep(side, UCP_ERR_HANDLING_MODE_FAILOVER,
                        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                          .address = (ucp_address_t *)address});
}

static void *poll_for_ever(void *worker)
{
    for (;;) {
        ucp_worker_progress(worker);
    }
    return NULL;
}

static void *exit_elsewhere(UCS_V_UNUSED void *arg)
{
    exit(0);
}

static void exit_after_a_break(int fd)
{
    pthread_t thread;

    open_side(0, fd);
    CHECK(finish(ucp_tag_send_sync_nbx(eps[0], NULL, 0, 8, &plain), 0, 1) == UCS_OK);
    while (eps[0]->peer->session->is_pinned) {
        ucp_worker_progress(workers[0]);
    }
    lose_sends_of_first();
    if (worker_params.thread_mode == UCS_THREAD_MODE_MULTI) {
        CHECK(pthread_create(&thread, NULL, poll_for_ever, workers[0]) == 0);
        exit(0);
    }
    CHECK(pthread_create(&thread, NULL, exit_elsewhere, NULL) == 0);
    pthread_join(thread, NULL);
}

static void receive_from_one_that_exits(int fd)
{
    open_side(1, fd);
    CHECK(finish(ucp_tag_recv_nbx(workers[1], NULL, 0, 8, UINT64_MAX, &plain), 1, 1) == UCS_OK);
    receive_lost_sends();
    while (failures[1] == UCS_OK) {
        ucp_worker_progress(workers[1]);
    }
    _exit(0);
}

static pid_t start_child(void (*body)(int fd), int fd)
{
    pid_t child = fork();

    if (child == 0) {
        alarm(100);
        ucs_log_push_handler(keep_line);
        body(fd);
    }
    close(fd);
    return child;
}

static void await_child(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void an_exit_first_sends_again_what_was_lost(void)
{
    for (int mode = UCS_THREAD_MODE_LAST, pair[2]; mode-- > 0;) {
        worker_params.thread_mode = mode;
        CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0);
        pid_t sender = start_child(exit_after_a_break, pair[0]);
        await_child(start_child(receive_from_one_that_exits, pair[1]));
        await_child(sender);
    }
}

static void exit_from_a_handler(int log_fd)
{
    ucs_log_pop_handler();
    dup2(log_fd, STDERR_FILENO);
    context = open_context();
    lose_completed_sends();
    is_cut_off = true;
    while (!eps[0]->peer->session->is_broken) {
        ucp_worker_progress(workers[0]);
    }
    signal(SIGUSR1, exit);        /* NOLINT: programs do it. */
    ucp_worker_enter(workers[0]); /* As any call that it may interrupt has. */
    raise(SIGUSR1);
}

static void an_exit_inside_a_call_only_warns(void)
{
    int pair[2], status;

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    pid_t child = start_child(exit_from_a_handler, pair[1]);
    CHECK(recv(pair[0], logged, sizeof(logged) - 1, MSG_WAITALL) > 0);
    close(pair[0]);
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == SIGUSR1);
    CHECK(strstr(logged, "may be lost") != NULL);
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

#define RUN(test) (printf("%s\n", #test), alarm(300), test(), passed++)

int main(void)
{
    unsigned passed = 0;

    setbuf(stdout, NULL);
    seed_traffic();
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    /* These fork, so they come before there are threads. */
    RUN(an_exit_first_sends_again_what_was_lost);
    RUN(an_exit_inside_a_call_only_warns);
    logged[0] = 0;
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
