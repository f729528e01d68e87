/* What was reported sent arrives: flushes, closes and exits, and receivers that are not looking. */
#include "fixture.h"
#include "mock.h"

#include <uct/rdma/port.h>

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Four shared receive buffers, which a sender's credits can outrun. */
#define FEW_BUFFERS "IB_RX_QUEUE_LEN=4 RC_CREDITS=40"

static ucs_status_t flush(end_t *end)
{
    waiter_t waiter = waiter_new();
    ucs_status_t status = tl->conn_flush(end->conn, &waiter.base);

    while (status == UCS_INPROGRESS && waiter.calls == 0) {
        progress();
    }
    CHECK(waiter.calls == (status == UCS_INPROGRESS));
    return status == UCS_INPROGRESS ? waiter.status : status;
}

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
    for (unsigned i = 0; i < 100; i++) {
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

const test_case_t delivery_cases[] = {
    {"flushed_messages_survive_the_sender", flushed_messages_survive_the_sender, ANY},
    {"a_flush_waits_for_a_dry_receive_queue", a_flush_waits_for_a_dry_receive_queue, ANY},
    {"many_flushes_each_end_once", many_flushes_each_end_once, ANY},
    {"a_flush_wakes_a_sleeper", a_flush_wakes_a_sleeper, ANY},
    {"a_flush_fails_if_the_peer_is_gone", a_flush_fails_if_the_peer_is_gone, ANY},
    {"a_closing_peer_says_whether_it_read_all", a_closing_peer_says_whether_it_read_all, ANY},
    {0}};
