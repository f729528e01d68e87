/* What was reported sent arrives: flushes, closes and exits, and receivers that are not looking. */
#include "fixture.h"
#include "mock.h"

#include <uct/rdma/port.h>

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Four shared receive buffers, which a sender's credits can outrun. */
#define FEW_BUFFERS "IB_RX_QUEUE_LEN=4 RC_CREDITS=40"

/* Stops the adapter's work for a connection, as the death of its process would. */
static void kill_end(end_t *end)
{
    side_t *side = end->conn->port->owner;

    uct_rdma_conn_break((uct_rdma_conn_t *)end->conn, UCS_ERR_CANCELED);
    side->is_stopped = true;
}

/* The receiver wakes after the sender's death, so the credits that it returns break its end. */
static void flushed_messages_survive_the_sender(void)
{
    const char *settings[] = {"RC_CREDITS=40", "RC_SRQ=n RC_CREDITS=40"};

    mock.halt_drops_results = true;
    for (unsigned count = 1; count < 40; count += on_mock ? 1 : 37) {
        side_t *a = side_open("0", ""), *b = side_open("1", settings[count % 2]);
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        b->is_stopped = true;
        send_more(ab, count, 3000);
        CHECK(ab->to_send == 0);
        CHECK_OK(flush(ab));
        kill_end(ab);
        b->is_stopped = false;
        send_more(ba, 1, 8);
        await_failure(ba);
        CHECK(ba->received == ab->sent && !ba->conn->peer_read_all);
        side_close(a);
        side_close(b);
    }
}

static void a_flush_waits_for_a_dry_receive_queue(void)
{
    side_t *b = side_open("1", FEW_BUFFERS);
    waiter_t waiter = waiter_new();
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    b->is_stopped = true;
    send_more(ab, 10, 8);
    CHECK(tl->conn_flush(ab->conn, &waiter.base) == UCS_INPROGRESS);
    for (unsigned i = 0; i < 20; i++) {
        progress();
    }
    CHECK(waiter.calls == 0);
    b->is_stopped = false;
    while (waiter.calls == 0) {
        progress();
    }
    CHECK_OK(waiter.status);
    kill_end(ab);
    await_all(ab, ba);
}

/* More flushes than a queue pair has room to probe for. */
static void many_flushes_each_end_once(void)
{
    waiter_t waiters[10];
    end_t *ab, *ba;

    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    for (unsigned i = 0; i < 10; i++) {
        waiters[i] = waiter_new();
        send_more(ab, 1, 8);
        CHECK(tl->conn_flush(ab->conn, &waiters[i].base) == UCS_INPROGRESS);
    }
    uint64_t works = mock.works;
    while (waiters[9].calls == 0) {
        progress();
    }
    CHECK(mock.works <= works + 1);
    for (unsigned i = 0; i < 10; i++) {
        CHECK(waiters[i].calls == 1 && waiters[i].status == UCS_OK);
    }
    CHECK_OK(tl->conn_flush(ab->conn, &waiters[0].base));

    send_more(ab, 1, 8);
    CHECK(tl->conn_flush(ab->conn, &waiters[0].base) == UCS_INPROGRESS);
    end_close(ab);
    CHECK(waiters[0].calls == 2 && waiters[0].status == UCS_ERR_CANCELED);
}

static void a_flush_wakes_a_sleeper(void)
{
    side_t *a = side_open("0", "");
    struct pollfd event = {.fd = a->port->event_fd, .events = POLLIN};
    waiter_t waiter = waiter_new();
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    send_more(ab, 1, 8);
    while (tl->arm(a->port) == UCS_ERR_BUSY) {
        progress();
    }
    a->is_stopped = true;
    CHECK(tl->conn_flush(ab->conn, &waiter.base) == UCS_INPROGRESS);
    /* A tick would wake it too, but only after a second. */
    for (unsigned tries = 0; poll(&event, 1, 1) == 0; tries++) {
        CHECK(progress() && tries < 200);
    }
    a->is_stopped = false;
    while (waiter.calls == 0) {
        progress();
    }
    CHECK_OK(waiter.status);
}

/* The peer's adapter took the last message in the first round, and did not in the second. */
static void a_flush_fails_if_the_peer_is_gone(void)
{
    for (unsigned is_late = 0; is_late < 2; is_late++) {
        end_t *ab, *ba;

        pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
        send_more(ab, 3, 8);
        await_all(ab, ba);
        progress_for(0.1);
        kill_end(ba);
        send_more(ab, is_late, 8);
        CHECK(flush(ab) == UCS_ERR_CONNECTION_RESET);
        await_failure(ab);
        /* A link's disconnection ends it before any request has a result. */
        CHECK(ab->conn->peer_read_all == !is_late || (tl->conn_join == NULL && !is_late));
        CHECK(flush(ab) == UCS_ERR_CONNECTION_RESET);
    }
}

/* It has broken outside progress, as when the adapter refuses a request. */
static void a_flush_fails_only_once_it_is_known_what_the_peer_read(void)
{
    end_t *ab, *ba;

    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    CHECK_OK(flush(ab));
    uct_rdma_conn_break((uct_rdma_conn_t *)ab->conn, UCS_ERR_CONNECTION_RESET);
    CHECK(flush(ab) == UCS_ERR_CONNECTION_RESET && ab->conn->peer_read_all);
    await_failure(ab);
}

static void a_closing_peer_says_whether_it_read_all(void)
{
    for (unsigned round = 0; round < 4; round++) {
        bool is_late = round % 2;
        end_t *ab, *ba;

        pair(side_open("0", ""), side_open("1", round < 2 ? "" : "RC_SRQ=n"), &ab, &ba);
        send_more(ab, 3, 8);
        await_all(ab, ba);
        end_close(ba);
        send_more(ab, is_late, 8);
        await_failure(ab);
        CHECK(ab->status == UCS_ERR_CONNECTION_RESET && ab->conn->peer_read_all == !is_late);
    }
}

/* The receiver makes no call: its service thread copies the messages out of the few buffers. */
static void a_busy_receiver_takes_what_it_gave_credits_for(void)
{
    side_t *b = side_open("1", FEW_BUFFERS);
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    b->is_stopped = true;
    send_more(ab, 30, 5000);
    CHECK(ab->to_send == 0);
    CHECK_OK(flush(ab));
    kill_end(ab);
    b->is_stopped = false;
    await_failure(ba);
    CHECK(ba->received == ab->sent);
}

/* The transfers use the owner's memory in the last two rounds, and are copied in the first two. */
static void closing_during_a_transfer_keeps_the_messages(void)
{
    for (unsigned round = 0; round < 4; round++) {
        side_t *a = side_open("0", ""), *b = side_open("1", "");
        window_t local = window_open(a, 100 * KIB, 1), remote = window_open(b, 100 * KIB, 2);
        uct_iov_t iov = piece_of(&local, 0, local.length);
        completion_t comp = completion_new();
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        iov.memh = round < 2 ? NULL : iov.memh;
        send_more(ab, 5, 100);
        CHECK((round % 2 ? ab->conn->ops.put
                         : ab->conn->ops.get)(ab->conn, &iov, 1, (uintptr_t)remote.bytes,
                                              remote.key, &comp.base) == UCS_INPROGRESS);
        send_more(ab, 5, 100);
        CHECK(ab->to_send == 0);
        end_close(ab);
        CHECK(comp.calls == 1 && comp.base.status == UCS_ERR_CANCELED);

        fill(local.bytes, local.length, 3);
        await_failure(ba);
        CHECK(ba->received == ab->sent && comp.calls == 1);
        CHECK(is_filled(local.bytes, local.length, 3));
        CHECK(is_filled(remote.bytes, remote.length, round % 2 ? 1 : 2));
        window_close(&local);
        window_close(&remote);
    }
}

static void closing_during_a_transfer_does_not_wait_for_ever(void)
{
    side_t *a = side_open("0", "RC_LINGER=50ms");
    window_t window = window_open(a, 100, 1);
    uct_iov_t iov = piece_of(&window, 0, 100);
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    mock.is_paused = true;
    send_more(ab, 1, 8);
    CHECK(ab->conn->ops.send_zcopy(ab->conn, MESSAGE_ID, NULL, 0, &iov, 1) == UCS_INPROGRESS);
    end_close(ab);
    take_line("UCX_RC_LINGER");
    window_close(&window);
    mock.is_paused = false;
}

/* The sender's worker lives on, so nothing is held up by a wait that is longer than the setting. */
static void a_closed_connection_goes_on_delivering(void)
{
    end_t *ab, *ba;

    pair(side_open("0", "RC_LINGER=50ms"), side_open("1", ""), &ab, &ba);
    mock.is_paused = true;
    send_more(ab, 10, 8);
    end_close(ab);
    progress_for(1.5);
    mock.is_paused = false;
    await_failure(ba);
    CHECK(ba->received == ab->sent);
}

static void *progress_until_set(void *flag)
{
    while (!atomic_load((atomic_bool *)flag) && progress()) {
    }
    return NULL;
}

static void wait_at_exit_with(const char *settings, bool has_thread)
{
    side_t *b = side_open("1", settings);
    atomic_bool is_done = false;
    pthread_t thread;
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    b->is_stopped = true;
    send_more(ab, 20, 3000);
    CHECK(!has_thread || pthread_create(&thread, NULL, progress_until_set, &is_done) == 0);
    uct_rdma_wait_at_exit();
    is_done = true;
    CHECK(!has_thread || pthread_join(thread, NULL) == 0);
    kill_end(ab);
    b->is_stopped = false;
    await_all(ab, ba);
}

static void the_exit_waits_for_a_dry_receive_queue(void)
{
    wait_at_exit_with(FEW_BUFFERS, false);
}

static void the_exit_waits_beside_a_progress_thread(void)
{
    wait_at_exit_with("", true);
}

/* As when a signal handler calls `exit`. */
static void an_exit_that_finds_a_lock_held_says_so(void)
{
    ucs_mutex_t *lock = &((uct_rdma_port_t *)side_open("0", "")->port)->lock;

    ucs_mutex_lock(lock);
    uct_rdma_wait_at_exit();
    ucs_mutex_unlock(lock);
    take_line("unflushed messages may be lost");
}

/* As when a peer never has room. */
static void the_exit_does_not_wait_for_ever(void)
{
    side_t *a = side_open("0", "RC_LINGER=50ms"), *b = side_open("1", "");
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    mock.is_paused = true;
    send_more(ab, 1, 8);
    uct_rdma_wait_at_exit();
    take_line("UCX_RC_LINGER");

    /* A later destructor can still use the connection. */
    mock.is_paused = false;
    send_more(ab, 300, 8);
    await_all(ab, ba);
}

/* A child that waited for its parent's messages would warn, and one with a lock held would hang. */
static void a_child_has_none_of_its_parents_ports(void)
{
    side_t *a = side_open("0", "RC_LINGER=50ms");
    end_t *ab, *ba;
    int status;

    pair(a, side_open("1", ""), &ab, &ba);
    mock.is_paused = true;
    send_more(ab, 1, 8);
    pid_t child = fork();
    if (child == 0) {
        side_close(side_open("0", ""));
        uct_rdma_wait_at_exit();
        _exit(logged[0] != '\0');
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    mock.is_paused = false;
    await_all(ab, ba);
}

/* The sender ends by `exit` in the first round, and by a flush and SIGKILL in the second. */
static void messages_outlive_a_process(void)
{
    for (unsigned is_killed = 0; is_killed < 2; is_killed++) {
        int fds[2], status;

        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
        pid_t child = fork();
        side_t *side = child == 0 ? side_open("0", "") : side_open("1", FEW_BUFFERS);
        end_t *end = meet(side, fds[child == 0]);
        if (child == 0) {
            send_more(end, 30, 5000);
            if (is_killed && flush(end) == UCS_OK) {
                raise(SIGKILL);
            }
            exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == (is_killed ? SIGKILL : 0));
        await_failure(end);
        CHECK(end->received == 30);
        side_close(side);
    }
}

const test_case_t delivery_cases[] = {
    {"flushed_messages_survive_the_sender", flushed_messages_survive_the_sender, ANY},
    {"a_flush_waits_for_a_dry_receive_queue", a_flush_waits_for_a_dry_receive_queue, ANY},
    {"many_flushes_each_end_once", many_flushes_each_end_once, ANY},
    {"a_flush_wakes_a_sleeper", a_flush_wakes_a_sleeper, ANY},
    {"a_flush_fails_if_the_peer_is_gone", a_flush_fails_if_the_peer_is_gone, ANY},
    {"a_flush_fails_only_once_it_is_known_what_the_peer_read",
     a_flush_fails_only_once_it_is_known_what_the_peer_read, MOCK},
    {"a_closing_peer_says_whether_it_read_all", a_closing_peer_says_whether_it_read_all, ANY},
    {"a_busy_receiver_takes_what_it_gave_credits_for",
     a_busy_receiver_takes_what_it_gave_credits_for, ANY},
    {"closing_during_a_transfer_keeps_the_messages", closing_during_a_transfer_keeps_the_messages,
     ANY},
    {"closing_during_a_transfer_does_not_wait_for_ever",
     closing_during_a_transfer_does_not_wait_for_ever, JOINING},
    {"a_closed_connection_goes_on_delivering", a_closed_connection_goes_on_delivering, JOINING},
    {"the_exit_waits_for_a_dry_receive_queue", the_exit_waits_for_a_dry_receive_queue, JOINING},
    {"the_exit_waits_beside_a_progress_thread", the_exit_waits_beside_a_progress_thread, MOCK},
    {"an_exit_that_finds_a_lock_held_says_so", an_exit_that_finds_a_lock_held_says_so, JOINING},
    {"the_exit_does_not_wait_for_ever", the_exit_does_not_wait_for_ever, JOINING},
    {"a_child_has_none_of_its_parents_ports", a_child_has_none_of_its_parents_ports, JOINING},
    {"messages_outlive_a_process", messages_outlive_a_process, VERBS},
    {0}};
