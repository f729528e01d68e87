/* Peers that answer no datagram, since they are stopped, dead or cut off. */
#include "sim.h"

typedef struct ends {
    side_t *a, *b;
    end_t *ab, *ba;
} ends_t;

/* They have no link, and the second is stopped with messages waiting for it. */
static ends_t stop_one(const char *settings)
{
    ends_t ends = {.a = side_open("0", settings), .b = side_open("1", NO_LINKS)};

    pair(ends.a, ends.b, &ends.ab, &ends.ba);
    sim_run(0.1);
    sim_freeze(ends.b, true);
    send_more(ends.ab, 100, 1000);
    CHECK(ends.ab->to_send == 0);
    return ends;
}

static void a_stopped_peer_stalls_only_its_own_traffic(void)
{
    ends_t ends = stop_one(SMALL);
    end_t *ac, *ca;

    fabric_spoil();
    send_more(ends.ab, 1000, 8000);
    pair(ends.a, side_open("1", NO_LINKS), &ac, &ca);
    for (unsigned minutes = 0; minutes < 10; minutes++) {
        send_more(ac, 50, 8000);
        await_all(ac, ca);
        sim_run(60);
    }
    take_line("is waited for");
    CHECK(fabric.questions < 200);
    sim_freeze(ends.b, false);
    await_all(ends.ab, ends.ba);
}

/* By closing its port, and by exiting. */
static void a_sender_that_leaves_waits_for_a_stopped_peer(void)
{
    for (unsigned exits = 0; exits < 2; exits++) {
        ends_t ends = stop_one("");
        unsigned sent = ends.ab->sent;
        double start = sim_seconds();

        sim_thaw_after(ends.b, 200);
        if (exits) {
            uct_rdma_exit_remove((uct_rdma_port_t *)ends.b->port);
            uct_rdma_wait_at_exit();
            kill_side(ends.a);
        } else {
            side_close(ends.a);
        }
        await_failure(ends.ba);
        CHECK(ends.ba->received == sent && sim_seconds() - start > 200);
        CHECK(strstr(logged, "closing waits") != NULL && strstr(logged, "lost") == NULL);
        logged[0] = '\0';
        side_close(ends.b);
    }
}

static void that_wait_may_be_given_a_limit(void)
{
    ends_t ends = stop_one("RC_LINGER=5s");

    side_close(ends.a);
    take_line("UCX_RC_LINGER");
    kill_side(ends.b);
}

/* As when a signal handler calls `exit`. There is one line, however many ports are locked. */
static void an_exit_that_finds_a_lock_held_says_so(void)
{
    ends_t ends = stop_one("");

    uct_dgram_lock(conn_of(ends.ab));
    uct_dgram_lock(conn_of(ends.ba));
    uct_rdma_wait_at_exit();
    uct_dgram_unlock(conn_of(ends.ba));
    uct_dgram_unlock(conn_of(ends.ab));
    take_line("unflushed messages may be lost");
    sim_freeze(ends.b, false);
}

static void a_peer_that_was_stopped_before_they_met_is_waited_for(void)
{
    side_t *b = side_open("01", "");
    end_t *ab;

    sim_freeze(b, true);
    CHECK_OK(connect_to(side_open("0", ""), b, &ab));
    send_more(ab, 10, 8);
    sim_run(200);
    take_line("is waited for");
    sim_freeze(b, false);
    await_all(ab, &b->ends[0]);
}

/* At once, after a long stop, and with a child that keeps its queue pair. */
static void a_killed_peer_is_seen_in_seconds(void)
{
    for (unsigned round = 0; round < 3; round++) {
        ends_t ends = stop_one("");

        sim_run(round == 0 ? 0 : 100);
        CHECK(ends.ab->failures == 0);
        double start = sim_seconds();
        if (round == 2) {
            orphan_side(ends.b);
        } else {
            kill_side(ends.b);
        }
        await_failure(ends.ab);
        CHECK(sim_seconds() - start < (round == 0 ? 3 : 5));
        CHECK(ends.ab->status == UCS_ERR_CONNECTION_RESET && !ends.ab->conn->peer_read_all);
        if (round == 2) {
            kill_side(ends.b);
        }
        logged[0] = '\0';
    }
}

static void expect_timeout(const ends_t *ends)
{
    double start = sim_seconds();

    await_failure(ends->ab);
    CHECK(sim_seconds() - start > 25 && sim_seconds() - start < 32);
    CHECK(!ends->ab->conn->peer_read_all && strstr(logged, "UCX_UD_TIMEOUT") != NULL);
    logged[0] = '\0';
    kill_side(ends->b);
}

static void a_stopped_peer_whose_host_goes_is_given_up(void)
{
    ends_t ends = stop_one("");

    sim_run(100);
    fabric.filter = lose_all;
    expect_timeout(&ends);
}

static void with_no_monitor_a_stop_ends_in_a_warning(void)
{
    fabric.has_no_monitors = true;
    ends_t ends = stop_one("");

    expect_timeout(&ends);
}

static void outlast_a_stop(side_t *from, side_t *to)
{
    end_t *out, *in;

    pair(from, to, &out, &in);
    sim_freeze(to, true);
    send_more(out, 10, 1000);
    sim_run(100);
    sim_freeze(to, false);
    await_all(out, in);
    CHECK_OK(flush(out));
    CHECK(!out->conn->needs_no_join && fabric.packets == 0);
}

/* Its peers have datagrams, or have none either. */
static void do_without_datagrams(bool *fault)
{
    side_t *whole[] = {side_open("1", ""), side_open("1", "")};

    *fault = true;
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    take_line("/dev/infiniband/rdma_cm");
    outlast_a_stop(whole[0], a);
    outlast_a_stop(a, whole[1]);
    outlast_a_stop(a, b);
}

static void with_no_monitor_a_pool_sends_no_datagrams(void)
{
    do_without_datagrams(&fabric.has_no_monitors);
}

static void with_a_monitor_that_cannot_listen_a_pool_sends_none(void)
{
    do_without_datagrams(&fabric.cannot_listen);
}

static void with_no_monitor_device_atomics_keep_their_datagrams(void)
{
    end_t *ab, *ba;

    fabric.has_no_monitors = true;
    pair(side_open("0", "ATOMIC_MODE=device"), side_open("1", "ATOMIC_MODE=device"), &ab, &ba);
    CHECK(ab->conn->needs_no_join);
}

const test_case_t silence_cases[] = {
    CASE(a_stopped_peer_stalls_only_its_own_traffic, ALL),
    CASE(a_sender_that_leaves_waits_for_a_stopped_peer, ALL),
    CASE(that_wait_may_be_given_a_limit, UD),
    CASE(an_exit_that_finds_a_lock_held_says_so, ALL),
    CASE(a_peer_that_was_stopped_before_they_met_is_waited_for, ALL),
    CASE(a_killed_peer_is_seen_in_seconds, ALL),
    CASE(a_stopped_peer_whose_host_goes_is_given_up, ALL),
    CASE(with_no_monitor_a_stop_ends_in_a_warning, UD),
    CASE(with_no_monitor_a_pool_sends_no_datagrams, POOL),
    CASE(with_a_monitor_that_cannot_listen_a_pool_sends_none, POOL),
    CASE(with_no_monitor_device_atomics_keep_their_datagrams, POOL),
    {0}};
