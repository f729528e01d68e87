/* The pool of reliable connections: its bound, and order and keys as links come and go. */
#include "sim.h"

static void link_up(end_t *ab, end_t *ba)
{
    for (double start = sim_seconds(); !conn_of(ab)->sends_by_link; sim_run(0.01)) {
        CHECK(sim_seconds() - start < 20);
        send_more(ab, 10, 8);
        await_all(ab, ba);
    }
}

static void a_small_job_sends_by_reliable_connections(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    window_t local = window_open(a, MIB, 1), remote = window_open(b, MIB, 2);
    uct_iov_t iov = piece_of(&local, 0, MIB);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    sim_run(0.01);
    uint64_t before = fabric.packets;
    send_more(ab, 1000, 8);
    await_all(ab, ba);
    CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));
    CHECK(is_filled(remote.bytes, MIB, 1) && mock.carried[0] > MIB);
    CHECK(fabric.packets - before < 20 && mock.qps[0] == 1);
    window_close(&local);
    window_close(&remote);
}

/* Every peer in turn is busy until it has a link, which the hub must take from another. */
static void idle_links_go_to_busy_peers(void)
{
    enum {
        PEERS = 12
    };
    side_t *hub = side_open("0", "RC_POOL_SIZE=4"), *peers[PEERS];
    window_t local = window_open(hub, 50 * KIB, 1), remotes[PEERS];
    uct_iov_t iov = piece_of(&local, 0, local.length);
    end_t *out[PEERS], *in[PEERS];

    fabric_spoil();
    for (unsigned i = 0; i < PEERS; i++) {
        peers[i] = side_open("1", SMALL);
        remotes[i] = window_open(peers[i], local.length, 0);
        pair(hub, peers[i], &out[i], &in[i]);
    }
    for (unsigned turn = 0; turn < 3 * PEERS; turn++) {
        unsigned i = turn % PEERS;
        end_t *from = turn % 5 < 2 ? in[i] : out[i], *to = from == in[i] ? out[i] : in[i];

        for (double start = sim_seconds(); !conn_of(from)->sends_by_link; sim_run(0.05)) {
            unsigned other = random_below(PEERS), bursts = random_below(40) == 0 ? 200 : 0;

            CHECK(sim_seconds() - start < 30 && mock.qps[0] <= 4);
            send_more(from, 10, 3000);
            send_more(random_below(2) ? in[other] : out[other], bursts, 3000);
        }
        await_all(from, to);
        fill(local.bytes, local.length, turn);
        CHECK_OK(transfer(out[i], true, &iov, 1, remotes[i].bytes, remotes[i].key));
        CHECK(is_filled(remotes[i].bytes, local.length, turn));
    }
    for (unsigned i = 0; i < PEERS; i++) {
        await_all(out[i], in[i]);
        await_all(in[i], out[i]);
        window_close(&remotes[i]);
    }
    window_close(&local);
}

/* Traffic starts again at each moment of the ending, and the receiver may be computing. */
static void order_holds_while_a_link_ends(void)
{
    side_t *sides[] = {side_open("0", ""), side_open("1", "")};
    end_t *ends[2];

    fabric.lost = fabric.repeated = fabric.late = 10;
    pair(sides[0], sides[1], &ends[0], &ends[1]);
    for (unsigned round = 0; round < 100; round++) {
        link_up(ends[0], ends[1]);
        link_up(ends[1], ends[0]);
        uct_dgram_link_t *link = conn_of(ends[1])->link;
        link->is_idle = true;
        link->was_used = false;
        uct_dgram_link_say(conn_of(ends[0]), UCT_DGRAM_EVICT, NULL, 0);
        while (link->state == UCT_DGRAM_UP) {
            progress();
        }
        for (unsigned turn = 0; turn < 10; turn++) {
            sides[turn % 2]->is_stopped = random_below(3) == 0;
            send_more(ends[random_below(2)], random_below(round % 4 == 0 ? 500 : 3), 100);
            sim_run(random_below(2) * 20e-6);
            progress();
        }
        sides[0]->is_stopped = sides[1]->is_stopped = false;
        await_all(ends[0], ends[1]);
        await_all(ends[1], ends[0]);
        sim_run(3);
    }
}

/* It asked for the link to end, and then computes, so it never says its own FIN. */
static void ending_a_link_needs_nothing_of_a_peer_that_computes(void)
{
    side_t *b = side_open("1", "");
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    link_up(ab, ba);
    sim_run(3);
    uct_dgram_link_say(conn_of(ba), UCT_DGRAM_EVICT, NULL, 0);
    b->is_stopped = true;
    sim_run(1);
    CHECK(conn_of(ab)->link->state == UCT_DGRAM_FINISHED);
    send_more(ab, 100, 100);
    CHECK_OK(flush(ab));
    sim_run(120);
    b->is_stopped = false;
    await_all(ab, ba);
}

static void a_target_cannot_end_a_link_that_its_origin_uses(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "RC_POOL_SIZE=1");
    window_t remote = window_open(b, 100, 0);
    uct_iov_t iov = {.buffer = (char[100]){0}, .length = 100, .count = 1};
    end_t *ab, *ba, *cb, *bc;

    pair(a, b, &ab, &ba);
    link_up(ab, ba);
    pair(side_open("0", ""), b, &cb, &bc);
    for (unsigned i = 0; i < 100; i++) {
        CHECK_OK(transfer(ab, false, &iov, 1, remote.bytes, remote.key));
        send_more(cb, 20, 8);
        sim_run(0.1);
        CHECK(conn_of(ab)->sends_by_link && !conn_of(cb)->has_link);
    }
    window_close(&remote);
}

static void a_long_transfer_moves_to_a_new_link(void)
{
    for (unsigned is_put = 0; is_put < 2; is_put++) {
        side_t *a = side_open("0", ""), *b = side_open("1", "");
        window_t local = window_open(a, 16 * MIB, 1), remote = window_open(b, 16 * MIB, 2);
        uct_iov_t iov = piece_of(&local, 0, local.length);
        uint64_t before = mock.carried[0];
        end_t *ab;

        CHECK_OK(connect_to(a, b, &ab));
        CHECK_OK(transfer(ab, is_put, &iov, 1, remote.bytes, remote.key));
        CHECK(is_filled(is_put ? remote.bytes : local.bytes, local.length, is_put ? 1 : 2));
        CHECK(mock.carried[0] - before > local.length / 2);
        window_close(&local);
        window_close(&remote);
    }
}

static void zero_copy_sends_end_in_order(void)
{
    side_t *a = side_open("0", "");
    window_t window = window_open(a, 1000, 0);
    uct_iov_t iov = piece_of(&window, 0, window.length);
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    link_up(ab, ba);
    for (unsigned round = 0; round < 20; round++) {
        waiter_t waiters[] = {waiter_new(), waiter_new()};
        uint64_t header = (uint64_t)window.length << 32 | ab->sent++;

        fill(window.bytes, window.length, (uint32_t)header);
        CHECK(ab->conn->ops.send_zcopy(ab->conn, MESSAGE_ID, &header, sizeof(header), &iov, 1) ==
              UCS_INPROGRESS);
        uct_conn_wait_sent(ab->conn, &waiters[0].base);
        send_more(ab, 1, 8);
        CHECK(tl->conn_flush(ab->conn, &waiters[1].base) == UCS_INPROGRESS);
        while (waiters[0].calls == 0) {
            CHECK(waiters[1].calls == 0 && progress());
        }
        fill(window.bytes, window.length, 0);
        while (waiters[1].calls == 0) {
            progress();
        }
        CHECK(waiters[0].status == UCS_OK && waiters[1].status == UCS_OK);
    }
    await_all(ab, ba);
    window_close(&window);
}

/* A key for one transfer covers only the adapters that had peers when it was made. */
static void a_key_is_used_only_on_the_rails_that_it_covers(void)
{
    side_t *a = side_open("01", "RC_POOL_SIZE=1"), *b = side_open("01", "RC_POOL_SIZE=1");
    window_t local = window_open(a, MIB, 1), remote = window_open(b, MIB, 2);
    uct_iov_t iov = piece_of(&local, 0, MIB);
    uct_rdma_key_t key = {0};
    uct_mem_h memh;
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    CHECK_OK(tl->borrow_mem(b->port, remote.bytes, MIB, UCT_MD_MEM_ACCESS_RMA, &memh));
    tl->key_pack(b->md, memh, &key);
    link_up(ab, ba);
    CHECK(key.nics == 1 || key.nics == 2);
    CHECK_OK(transfer(ab, false, &iov, 1, remote.bytes, (uct_rkey_t)&key));
    CHECK(ucs_max(mock.carried[0], mock.carried[1]) > MIB);
    CHECK_OK(transfer(ab, false, &iov, 1, remote.bytes, remote.key));
    CHECK(ucs_min(mock.carried[0], mock.carried[1]) > MIB / 4 && is_filled(local.bytes, MIB, 2));
    tl->mem_dereg(b->md, memh);
    window_close(&local);
    window_close(&remote);
}

static void datagrams_go_on_where_a_link_cannot_be_made(void)
{
    end_t *ab, *ba;

    mock.lost_from[0] = mock.lost_from[1] = 0;
    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    for (unsigned i = 0; i < 5; i++) {
        send_more(ab, 500, 8000);
        await_all(ab, ba);
        sim_run(1);
    }
    CHECK(mock.qps[0] + mock.qps[1] == 0);
    take_line("is not used for a peer");
}

static void a_link_that_breaks_fails_both_ends(void)
{
    end_t *ab, *ba;

    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    link_up(ab, ba);
    mock.lost_from[0] = 0;
    send_more(ab, 1, 8);
    CHECK(flush(ab) == UCS_ERR_CONNECTION_RESET);
    await_failure(ab);
    CHECK(!ab->conn->peer_read_all);
    end_close(ab);
    await_failure(ba);
}

/* Its adapter answers in both cases: a child of the dead process keeps the device open. */
static void a_link_tells_a_stopped_peer_from_a_dead_one(void)
{
    side_t *b = side_open("1", "");
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    link_up(ab, ba);
    sim_freeze(b, true);
    send_more(ab, 1000, 8);
    sim_run(300);
    CHECK(ab->failures == 0);
    take_line("it is alive");

    double start = sim_seconds();
    ucs_lifeline_untie(&((uct_dgram_port_t *)b->port)->vitals->tie);
    await_failure(ab);
    CHECK(sim_seconds() - start < 2);
    kill_side(b);
}

/* Credit returns by datagrams, so the sender stalls. The receiver makes progress, or computes. */
static void a_running_peer_that_only_its_link_reaches_is_given_up(void)
{
    for (unsigned computes = 0; computes < 2; computes++) {
        side_t *b = side_open("1", "UD_TIMEOUT=inf");
        end_t *ab, *ba;

        fabric.filter = NULL;
        pair(side_open("0", ""), b, &ab, &ba);
        link_up(ab, ba);
        fabric.filter = lose_all;
        b->is_stopped = computes;
        send_more(ab, 1000, 8);
        sim_run(29);
        CHECK(ab->failures == 0);
        sim_run(7);
        CHECK(ab->failures == 1 && ab->status == UCS_ERR_CONNECTION_RESET);
        CHECK(strstr(logged, "UCX_UD_TIMEOUT") != NULL);
        logged[0] = '\0';
        kill_side(b);
    }
}

/* Its host cannot be asked, and it ran for most of the timeout before it was stopped. */
static void a_stopped_peer_that_only_its_link_reaches_is_waited_for(void)
{
    side_t *b = side_open("1", "");
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    link_up(ab, ba);
    for (unsigned round = 0; round < 2; round++) {
        fabric.filter = lose_all;
        send_more(ab, 1000, 8);
        sim_run(20);
        sim_freeze(b, true);
        sim_run(100);
        sim_freeze(b, false);
        sim_run(3);
        fabric.filter = NULL;
        await_all(ab, ba);
    }
    CHECK(strstr(logged, "is waited for") != NULL && strstr(logged, "lost") == NULL);
    logged[0] = '\0';
}

/* It has no datagrams, or it is told to send none. */
static void a_peer_with_no_datagrams_is_joined(void)
{
    side_t *a = side_open("0", "");

    for (unsigned round = 0; round < 2; round++) {
        end_t *ab, *ba;

        fabric.has_no_datagrams = round == 0;
        pair(a, side_open("1", round == 0 ? "" : "RC_POOL_SIZE=inf"), &ab, &ba);
        send_more(ab, 500, 8000);
        await_all(ab, ba);
        CHECK_OK(flush(ab));
        CHECK(!ab->conn->needs_no_join && fabric.packets == 0);
    }
}

/* As on Soft-RoCE, a send while the link is down puts the queue pair in error. */
static void a_port_whose_link_was_down_works_again(void)
{
    side_t *a = side_open("01", NO_LINKS);
    end_t *ab, *ba, *ac, *ca;

    pair(a, side_open("01", ""), &ab, &ba);
    unsigned nic = conn_of(ab)->rail->index;
    fabric.down = UCS_BIT(nic);
    send_more(ab, 1000, 3000);
    sim_run(1);
    CHECK(strstr(logged, "have stopped") != NULL);
    pair(a, side_open("01", ""), &ac, &ca);
    CHECK(conn_of(ac)->rail->index != nic);
    sim_run(10);
    fabric.down = 0;
    await_all(ab, ba);
    send_more(ba, 1000, 3000);
    await_all(ba, ab);
    logged[0] = '\0';
}

/* Its few shared buffers are full, so the sender's adapter has the rest until it goes on. */
static void closing_waits_for_a_stopped_peer(void)
{
    side_t *a = side_open("0", "RC_POOL_SIZE=inf");
    end_t *ab, *ba;

    side_t *sleeper = side_open("1", "IB_RX_QUEUE_LEN=4 RC_CREDITS=40");
    pair(a, sleeper, &ab, &ba);
    sim_freeze(sleeper, true);
    send_more(ab, 30, 100);
    sim_thaw_after(sleeper, 100);
    side_close(a);
    take_line("closing waits for a peer");
    await_failure(ba);
    CHECK(ba->received == 31);
}

const test_case_t pool_cases[] = {
    CASE(a_small_job_sends_by_reliable_connections, POOL),
    CASE(idle_links_go_to_busy_peers, POOL),
    CASE(order_holds_while_a_link_ends, POOL),
    CASE(ending_a_link_needs_nothing_of_a_peer_that_computes, POOL),
    CASE(a_target_cannot_end_a_link_that_its_origin_uses, POOL),
    CASE(a_long_transfer_moves_to_a_new_link, POOL),
    CASE(zero_copy_sends_end_in_order, POOL),
    CASE(a_key_is_used_only_on_the_rails_that_it_covers, POOL),
    CASE(datagrams_go_on_where_a_link_cannot_be_made, POOL),
    CASE(a_link_that_breaks_fails_both_ends, POOL),
    CASE(a_link_tells_a_stopped_peer_from_a_dead_one, POOL),
    CASE(a_running_peer_that_only_its_link_reaches_is_given_up, POOL),
    CASE(a_stopped_peer_that_only_its_link_reaches_is_waited_for, POOL),
    CASE(a_peer_with_no_datagrams_is_joined, POOL),
    CASE(a_port_whose_link_was_down_works_again, UD | POOL),
    CASE(closing_waits_for_a_stopped_peer, POOL),
    {0}};
