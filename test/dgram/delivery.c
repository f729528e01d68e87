/* Messages by datagrams: loss, and ranks that compute, stop, die or exit. */
#include "sim.h"

#include <poll.h>

static void flood(end_t *ab, end_t *ba, unsigned count, size_t max_length)
{
    send_more(ab, count, max_length);
    send_more(ba, count, max_length);
    await_all(ab, ba);
    await_all(ba, ab);
}

static void a_bad_fabric_loses_and_reorders_nothing(void)
{
    const unsigned mtus[][2] = {{4096, 4096}, {256, 256}, {1024, 4096}};

    fabric_spoil();
    for (unsigned i = 0; i < ucs_static_array_size(mtus); i++) {
        side_t *sides[2];
        end_t *ab, *ba;

        for (unsigned j = 0; j < 2; j++) {
            fabric.mtu = mtus[i][j];
            sides[j] = side_open(j == 0 ? "0" : "1", i == 1 ? SMALL : "");
        }
        pair(sides[0], sides[1], &ab, &ba);
        flood(ab, ba, 2000, 40);
        flood(ab, ba, 300, 8000);
    }
}

static void numbers_wrap(void)
{
    end_t *ends[2];

    pair(side_open("0", NO_LINKS), side_open("1", NO_LINKS), &ends[0], &ends[1]);
    sim_run(0.1);
    for (unsigned i = 0; i < 2; i++) {
        uct_dgram_conn_t *conn = conn_of(ends[i]);

        conn->acked = conn->sent = conn->recovered = conn->expected = UINT32_MAX - 300;
        conn->charged = conn->peer_taken = conn->taken = conn->told_taken = UINT32_MAX - 700;
    }
    fabric_spoil();
    flood(ends[0], ends[1], 2000, 100);
    CHECK(conn_of(ends[0])->sent < 3000);
}

static void acknowledgements_ride_on_answers(void)
{
    end_t *ab, *ba;

    pair(side_open("0", NO_LINKS), side_open("1", NO_LINKS), &ab, &ba);
    uint64_t before = fabric.packets;
    for (unsigned i = 0; i < 2000; i++) {
        send_more(i % 2 ? ab : ba, 1, 8);
        await_all(i % 2 ? ab : ba, i % 2 ? ba : ab);
    }
    CHECK(fabric.packets - before < 2100);

    before = fabric.bare_acks;
    send_more(ab, 4000, 8);
    await_all(ab, ba);
    CHECK(fabric.bare_acks - before < 4000 / 8);
}

static uint32_t next_number;

static bool lose_one_in_fifty(unsigned from_nic, uct_dgram_header_t *packet)
{
    static unsigned count;
    bool is_new = from_nic == 0 && packet->id == MESSAGE_ID && packet->number == next_number;

    next_number += is_new;
    return is_new && ++count % 50 == 0 && count < 900;
}

/* Without a timeout, which would take longer than the whole flood does. */
static void a_gap_is_resent_at_once_and_halves_the_window(void)
{
    end_t *ab, *ba;

    pair(side_open("0", NO_LINKS), side_open("1", NO_LINKS), &ab, &ba);
    double start = sim_seconds();
    next_number = conn_of(ab)->sent;
    fabric.filter = lose_one_in_fifty;
    send_more(ab, 900, 8);
    await_all(ab, ba);
    CHECK(sim_seconds() - start < 0.01 && conn_of(ab)->rail->counts.resent == 17);
    CHECK(conn_of(ab)->window < UCT_DGRAM_WINDOW / 2);
    send_more(ab, 5000, 8);
    await_all(ab, ba);
    CHECK(conn_of(ab)->window == UCT_DGRAM_WINDOW);
}

static void reordering_is_not_taken_for_loss(void)
{
    end_t *ab, *ba;

    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    flood(ab, ba, 2000, 3000);
    CHECK(conn_of(ab)->rail->counts.resent == 0 && fabric.overflows == 0);
}

/* It has never made a progress call, and a flush needs none. */
static void a_receiver_may_compute_for_minutes(void)
{
    for (unsigned round = 0; round < (fabric.is_srd ? 2 : 1); round++) {
        fabric.has_no_events = round == 1;
        side_t *a = side_open("0", ""), *b = side_open("1", SMALL);
        end_t *ab;

        fabric_spoil();
        b->is_stopped = true;
        CHECK_OK(connect_to(a, b, &ab));
        double start = sim_seconds();
        send_more(ab, 3 * UCT_DGRAM_CREDIT, 1000);
        CHECK_OK(flush(ab));
        CHECK(sim_seconds() - start < 3 && ab->sent == UCT_DGRAM_CREDIT);
        sim_run(round == 0 ? 300 : 40);
        CHECK(ab->failures == 0 && ab->sent == UCT_DGRAM_CREDIT);
        b->is_stopped = false;
        await_all(ab, &b->ends[0]);
    }
}

static void a_sender_may_compute_for_minutes(void)
{
    side_t *a = side_open("0", NO_LINKS);
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    sim_run(3);
    fabric_spoil();
    send_more(ab, 100, 8000);
    a->is_stopped = true;
    sim_run(2);
    CHECK(ba->received == ab->sent && ab->to_send == 0);
    sim_run(300);
    a->is_stopped = false;
    flood(ab, ba, 10, 8);
}

static void what_was_accepted_leaves_within_10_ms(void)
{
    side_t *a = side_open("0", NO_LINKS);
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    for (unsigned round = 0; round < 20; round++) {
        a->is_stopped = false;
        flood(ab, ba, 1, 8);
        sim_run(random_below(20) * 1e-3);
        send_more(ab, 200, 8);
        a->is_stopped = true;
        sim_run(0.010);
        CHECK(ba->received == ab->sent);
    }
}

static void only_peers_that_something_waits_for_are_probed(void)
{
    side_t *b = side_open("1", "");
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    ab->is_unwatched = ba->is_unwatched = true;
    sim_run(3);
    uint64_t before = fabric.packets + mock.works;
    fabric.filter = lose_all;
    sim_run(100);
    CHECK(fabric.packets + mock.works == before);
    fabric.filter = NULL;

    kill_side(b);
    ab->is_unwatched = false;
    double start = sim_seconds();
    await_failure(ab);
    CHECK(ab->status == UCS_ERR_CONNECTION_RESET && ab->conn->peer_read_all);
    CHECK(sim_seconds() - start < 5);
    CHECK(flush(ab) == UCS_ERR_CONNECTION_RESET);
}

static void an_outage_is_only_a_delay(void)
{
    end_t *ab, *ba;

    pair(side_open("0", NO_LINKS), side_open("1", ""), &ab, &ba);
    fabric.filter = lose_all;
    send_more(ab, 1000, 3000);
    sim_run(25);
    fabric.filter = NULL;
    await_all(ab, ba);
}

/* As when a batch system suspends a job. */
static void time_that_a_process_was_stopped_for_does_not_count(void)
{
    fabric.has_no_monitors = true;
    side_t *a = side_open("0", NO_LINKS), *b = side_open("1", "");
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    sim_freeze(b, true);
    send_more(ab, 10, 8);
    sim_freeze(a, true);
    sim_run(600);
    sim_freeze(a, false);
    sim_run(10);
    sim_freeze(b, false);
    flood(ab, ba, 10, 8);
}

/* By closing its port, by exiting, and by a flush and a kill, while the receiver computes. */
static void messages_outlive_their_sender(void)
{
    fabric_spoil();
    for (unsigned round = 0; round < 30; round++) {
        side_t *a = side_open("0", ""), *b = side_open("1", "");
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        sim_run(round % 2 * 0.2);
        b->is_stopped = true;
        send_more(ab, 50, 8000);
        unsigned sent = ab->sent;
        ab->to_send = 0;
        if (round % 3 == 0) {
            side_close(a);
        } else {
            round % 3 == 1 ? uct_rdma_wait_at_exit() : CHECK_OK(flush(ab));
            kill_side(a);
        }
        b->is_stopped = false;
        await_failure(ba);
        CHECK(ba->received == sent && sent > 1);
        CHECK(ba->status == UCS_ERR_CONNECTION_RESET);
        side_close(b);
    }
}

static void nobody_waits_long_for_a_peer_that_exited(void)
{
    side_t *a = side_open("0", NO_LINKS), *b = side_open("1", "");
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    uct_rdma_exit_remove((uct_rdma_port_t *)a->port);
    uct_rdma_wait_at_exit();
    kill_side(b);
    sim_run(0.001);
    double start = sim_seconds();
    send_more(ab, 1, 8);
    side_close(a);
    CHECK(sim_seconds() - start < 3.5);
}

/* As when the owner has moved its traffic off a path that is dead. */
static void an_abandoned_connection_is_not_waited_for(void)
{
    side_t *a = side_open("0", "");
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    sim_run(0.1);
    fabric.filter = lose_all;
    mock.is_paused = true;
    send_more(ab, 10, 8);
    double start = sim_seconds();
    ab->conn->abandoned = true;
    side_close(a);
    CHECK(sim_seconds() - start < 0.1);
}

/* The receiver is killed as soon as it has the message. */
static void a_lone_message_is_acknowledged_before_it_is_handed_up(void)
{
    side_t *b = side_open("1", "");
    end_t *ab, *ba;

    pair(side_open("0", NO_LINKS), b, &ab, &ba);
    sim_run(0.1);
    send_more(ab, 1, 8);
    await_all(ab, ba);
    kill_side(b);
    CHECK_OK(flush(ab));
}

static void a_closing_peer_says_whether_it_read_all(void)
{
    for (unsigned is_late = 0; is_late < 2; is_late++) {
        end_t *ab, *ba;

        pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
        sim_run(0.1);
        send_more(ab, 3, 8);
        await_all(ab, ba);
        end_close(ba);
        send_more(ab, is_late, 8);
        await_failure(ab);
        CHECK(ab->status == UCS_ERR_CONNECTION_RESET && ab->conn->peer_read_all == !is_late);
    }
}

/* The service thread has seen the close, and progress has yet to report it. */
static void a_flush_fails_only_once_it_is_known_what_the_peer_read(void)
{
    side_t *a = side_open("0", "");
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    sim_run(0.1);
    send_more(ab, 3, 8);
    await_all(ab, ba);
    a->is_stopped = true;
    end_close(ba);
    sim_run(1);
    a->is_stopped = false;
    CHECK(flush(ab) == UCS_ERR_CONNECTION_RESET && ab->conn->peer_read_all);
    await_failure(ab);
}

/* Each end in turn closes and connects again at once, with old packets still on their way. */
static void a_new_connection_follows_the_old_one(void)
{
    side_t *sides[] = {side_open("0", ""), side_open("1", "")};
    end_t *ends[2];

    fabric.lost = fabric.repeated = fabric.late = 15;
    pair(sides[0], sides[1], &ends[0], &ends[1]);
    for (unsigned round = 0; round < 40; round++) {
        unsigned one = random_below(2), count = sides[!one]->end_count;
        end_t *old = ends[one];

        send_more(old, 20, 100);
        old->to_send = 0;
        end_close(old);
        CHECK_OK(connect_to(sides[one], sides[!one], &ends[one]));
        while (ends[!one]->failures == 0 && progress()) {
            CHECK(sides[!one]->end_count == count || ends[!one]->failures > 0);
        }
        CHECK(ends[!one]->received == old->sent);
        end_close(ends[!one]);
        CHECK_OK(connect_to(sides[!one], sides[one], &ends[!one]));
        flood(ends[0], ends[1], 5, 100);
    }
    sim_run(5);
}

static void a_new_connection_waits_for_a_peer_that_computes(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    b->is_stopped = true;
    end_close(ab);
    CHECK_OK(connect_to(a, b, &ab));
    send_more(ab, 10, 8);
    sim_run(120);
    b->is_stopped = false;
    await_failure(ba);
    await_all(ab, &b->ends[1]);
}

static void a_message_wakes_a_sleeper(void)
{
    side_t *b = side_open("1", "");
    struct pollfd event = {.fd = b->port->event_fd, .events = POLLIN};
    end_t *ab;

    CHECK_OK(connect_to(side_open("0", NO_LINKS), b, &ab));
    for (unsigned round = 0; round < 50; round++) {
        while (tl->arm(b->port) == UCS_ERR_BUSY) {
            progress();
        }
        b->is_stopped = true;
        CHECK(poll(&event, 1, 0) == 0);
        send_more(ab, 1, 8);
        for (double start = sim_seconds(); poll(&event, 1, 0) == 0; progress()) {
            CHECK(sim_seconds() - start < 0.002);
        }
        b->is_stopped = false;
        await_all(ab, &b->ends[0]);
        sim_run(random_below(3) * 0.005);
    }
}

/* Each call of the back end fails in turn. The fixture checks that nothing is left open. */
static void every_failing_call_is_survived(void)
{
    for (unsigned call = 1; mock.failing_call == 0; call++) {
        side_t *a, *b = side_open("1", SMALL);
        end_t *ab = NULL;

        mock.failing_call = call;
        if (side_try("01", SMALL, &a) == UCS_OK && ((uct_dgram_port_t *)a->port)->rail_count > 0 &&
            connect_to(a, b, &ab) == UCS_OK) {
            send_more(ab, 10, 8000);
            while (ab->failures == 0 && b->ends[0].received < 10) {
                progress();
            }
            sim_run(0.05);
        }
        unsigned left = mock.failing_call;
        mock.failing_call = 0;
        side_close(a);
        side_close(b);
        logged[0] = '\0';
        mock.failing_call = left;
        CHECK(left == 0 || (ab != NULL && call > 8));
    }
}

const test_case_t dgram_delivery_cases[] = {
    CASE(a_bad_fabric_loses_and_reorders_nothing, ALL),
    CASE(numbers_wrap, UD | SRD),
    CASE(acknowledgements_ride_on_answers, UD),
    CASE(a_gap_is_resent_at_once_and_halves_the_window, UD),
    CASE(reordering_is_not_taken_for_loss, SRD),
    CASE(a_receiver_may_compute_for_minutes, UD | SRD),
    CASE(a_sender_may_compute_for_minutes, ALL),
    CASE(what_was_accepted_leaves_within_10_ms, UD),
    CASE(only_peers_that_something_waits_for_are_probed, ALL),
    CASE(an_outage_is_only_a_delay, ALL),
    CASE(time_that_a_process_was_stopped_for_does_not_count, UD),
    CASE(messages_outlive_their_sender, ALL),
    CASE(nobody_waits_long_for_a_peer_that_exited, ALL),
    CASE(an_abandoned_connection_is_not_waited_for, ALL),
    CASE(a_lone_message_is_acknowledged_before_it_is_handed_up, UD),
    CASE(a_closing_peer_says_whether_it_read_all, ALL),
    CASE(a_flush_fails_only_once_it_is_known_what_the_peer_read, ALL),
    CASE(a_new_connection_follows_the_old_one, ALL),
    CASE(a_new_connection_waits_for_a_peer_that_computes, ALL),
    CASE(a_message_wakes_a_sleeper, ALL),
    CASE(every_failing_call_is_survived, ALL),
    {0}};
