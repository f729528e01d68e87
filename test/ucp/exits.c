/* A process that exits with sends which were complete, and were lost with their connection. */
#include "breaks.h"

#include <pthread.h>
#include <sys/wait.h>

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

static void exit_inside_a_call(int log_fd)
{
    ucs_log_pop_handler();
    dup2(log_fd, STDERR_FILENO);
    context = open_context();
    lose_completed_sends();
    is_cut_off = true;
    while (!eps[0]->peer->session->is_broken) {
        ucp_worker_progress(workers[0]);
    }
    ucp_worker_enter(workers[0]); /* As a call has that a signal handler interrupts. */
    exit(0);
}

static void an_exit_inside_a_call_only_warns(void)
{
    int pair[2];

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    pid_t child = start_child(exit_inside_a_call, pair[1]);
    CHECK(recv(pair[0], logged, sizeof(logged) - 1, MSG_WAITALL) > 0);
    close(pair[0]);
    await_child(child);
    CHECK(strstr(logged, "may be lost") != NULL);
}

int main(void)
{
    unsigned passed = 0;

    setbuf(stdout, NULL);
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    RUN(an_exit_first_sends_again_what_was_lost);
    RUN(an_exit_inside_a_call_only_warns);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
