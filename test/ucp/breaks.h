/* A pair of workers over TCP, and system calls that break their connections when told to. */
#ifndef TEST_UCP_BREAKS_H
#define TEST_UCP_BREAKS_H

#include "traffic.h"

#include <ucp/wireup/session.h>
#include <uct/tcp/tcp.h>

#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>

static _Atomic int64_t until_reset = INT64_MAX; /* In bytes, by any socket. */
static _Atomic unsigned resets;
static _Atomic bool is_cut_off;
static _Atomic int swallowed_fd = -1; /* Its writes succeed, and go nowhere. */
static ucs_status_t failures[2];
static unsigned warnings;
static ucp_context_h context;
static ucp_worker_params_t worker_params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE};

static inline int reset(int fd)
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

static inline ucs_log_func_rc_t keep_line(UCS_V_UNUSED const char *file, UCS_V_UNUSED unsigned line,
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

static inline void on_failure(void *side, UCS_V_UNUSED ucp_ep_h ep, ucs_status_t status)
{
    failures[(uintptr_t)side] = status;
}

static inline void progress_both(void)
{
    ucp_worker_progress(workers[0]);
    ucp_worker_progress(workers[1]);
}

static inline ucp_ep_h make_ep(uintptr_t side, ucp_err_handling_mode_t mode, ucp_ep_params_t params)
{
    ucp_ep_h ep;

    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = mode;
    params.err_handler = (ucp_err_handler_t){on_failure, (void *)side};
    CHECK(ucp_ep_create(workers[side], &params, &ep) == UCS_OK);
    return ep;
}

static inline ucp_ep_h connect_side(unsigned side, ucp_err_handling_mode_t mode)
{
    return make_ep(side, mode,
                   (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                     .address = workers[!side]->wireup->address});
}

static inline void make_workers(void)
{
    for (unsigned side = 0; side < 2; side++) {
        CHECK(ucp_worker_create(context, &worker_params, &workers[side]) == UCS_OK);
        failures[side] = UCS_OK;
    }
}

static inline void open_pair(ucp_err_handling_mode_t first, ucp_err_handling_mode_t second)
{
    make_workers();
    eps[0] = connect_side(0, first);
    eps[1] = connect_side(1, second);
    open_window(context, 0);
    open_window(context, 1);
}

static inline void await_sessions(void)
{
    for (unsigned side = 0; side < 2; side++) {
        const ucp_peer_t *peer = eps[side]->peer;
        while (peer->session == NULL || peer->session->is_pinned || !peer->session->is_confirmed) {
            progress_both();
        }
    }
}

/* Loses the bytes of some sends with their connection. */
static inline void lose_sends_of_first(void)
{
    swallowed_fd = uct_tcp_conn(eps[0]->peer->session->path->lane->conn)->rails[0].fd;
    for (uint64_t i = 0; i < BATCH; i++) {
        CHECK(finish(ucp_tag_send_nbx(eps[0], &i, sizeof(i), 7, &plain), 0, 1) == UCS_OK);
    }
    CHECK(reset(swallowed_fd) == 0);
    swallowed_fd = -1;
}

static inline void lose_completed_sends(void)
{
    open_pair(UCP_ERR_HANDLING_MODE_FAILOVER, UCP_ERR_HANDLING_MODE_FAILOVER);
    await_sessions();
    lose_sends_of_first();
}

static inline void receive_lost_sends(void)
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

#define RUN(test) (printf("%s\n", #test), alarm(300), test(), passed++)

#endif
