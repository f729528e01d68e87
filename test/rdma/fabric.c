/* What real adapters and fabrics do, and Soft-RoCE does not: late writes, dead paths, and bonds. */
#include "fixture.h"
#include "mock.h"

#include <uct/rdma/port.h>

#include <stdlib.h>
#include <string.h>

/* A completion that checks the target's bytes at the moment when it runs. */
typedef struct witness {
    uct_completion_t base;
    const uint8_t *bytes;
    size_t length;
    unsigned seed;
} witness_t;

static void on_witnessed(uct_completion_t *comp)
{
    const witness_t *witness = (witness_t *)comp;

    CHECK(comp->status == UCS_OK && is_filled(witness->bytes, witness->length, witness->seed));
}

static const uct_rdma_conn_t *conn_of(const end_t *end)
{
    return (const uct_rdma_conn_t *)end->conn;
}

/* Long puts take both rails, and short ones are posted while others are being confirmed. */
static void a_put_ends_only_once_it_is_visible(void)
{
    const size_t part = 80 * KIB;
    side_t *a = side_open("01", ""), *b = side_open("01", "");
    window_t local = window_open(a, 8 * part, 0), remote = window_open(b, 8 * part, 0);
    witness_t puts[8];
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    for (unsigned round = 1; round <= (on_mock ? 20 : 2); round++) {
        for (unsigned i = 0; i < 8; i++) {
            uct_iov_t iov = piece_of(&local, i * part, random_below(2) ? part : 8);

            puts[i] =
                (witness_t){{on_witnessed, 1, UCS_OK}, remote.bytes + i * part, iov.length, round};
            fill(iov.buffer, iov.length, round);
            CHECK(ab->conn->ops.put(ab->conn, &iov, 1, (uintptr_t)puts[i].bytes, remote.key,
                                    &puts[i].base) == UCS_INPROGRESS);
            CHECK(random_below(2) == 0 || progress());
        }
        for (unsigned i = 0; i < 8; i++) {
            while (puts[i].base.count > 0 && progress()) {
            }
        }
    }
    window_close(&local);
    window_close(&remote);
}

/* The sender goes by a close in the first round, and by `exit` in the second. */
static void short_puts_are_copied_and_outlive_the_sender(void)
{
    for (unsigned exits = 0; exits < 2; exits++) {
        side_t *a = side_open("0", ""), *b = side_open("1", "");
        window_t remote = window_open(b, 16 * KIB, 0);
        completion_t comp = completion_new();
        uint8_t *bytes = allocate(remote.length);
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        uint64_t works = mock.works;
        CHECK(uct_rdma_put_short(ab->conn, bytes, remote.length, (uintptr_t)remote.bytes,
                                 remote.key, &comp.base) == UCS_ERR_NO_RESOURCE);
        fill(bytes, remote.length, 1);
        comp.base.count = 32;
        for (size_t at = 0; at < remote.length; at += 512) {
            CHECK(uct_rdma_put_short(ab->conn, bytes + at, 512, (uintptr_t)remote.bytes + at,
                                     remote.key, &comp.base) == UCS_INPROGRESS);
            memset(bytes + at, 0, 512);
        }
        CHECK(mock.works == works + 32 + 1);
        if (exits) {
            uct_rdma_wait_at_exit();
            uct_rdma_conn_break((uct_rdma_conn_t *)ab->conn, UCS_ERR_CANCELED);
        }
        side_close(a);
        await_failure(ba);
        CHECK(comp.calls == 1 && is_filled(remote.bytes, remote.length, 1));
        window_close(&remote);
        free(bytes);
    }
}

static void close_during_gets(unsigned rounds)
{
    side_t *a = side_open("01", ""), *b = side_open("01", "");
    window_t local = window_open(a, 128 * KIB, 1), remote = window_open(b, 128 * KIB, 2);
    uct_iov_t iov = piece_of(&local, 0, local.length);
    end_t *ab, *ba;

    for (unsigned round = 0; round < rounds; round++) {
        completion_t comp = completion_new();

        pair(a, b, &ab, &ba);
        CHECK_OK(flush(ab));
        CHECK(ab->conn->ops.get(ab->conn, &iov, 1, (uintptr_t)remote.bytes, remote.key,
                                &comp.base) == UCS_INPROGRESS);
        mock.is_paused = true;
        end_close(ab);
        mock.is_paused = false;
        CHECK(comp.calls == 1);
        fill(local.bytes, local.length, 3);
        send_more(ba, 40, 8);
        while (progress() && ba->failures == 0) {
            send_more(ba, 1, 8);
        }
        CHECK(is_filled(local.bytes, local.length, 3));
        end_close(ba);
    }
    window_close(&local);
    window_close(&remote);
}

static void a_closed_connection_leaves_memory_alone(void)
{
    close_during_gets(20);
}

static void an_adapter_that_never_flushes_is_reset(void)
{
    mock.never_flushes = true;
    close_during_gets(2);
    mock.never_flushes = false;
}

static void lose_packets_from(size_t length, const char *settings)
{
    end_t *ab, *ba;

    mock.lost_from[0] = length;
    CHECK_OK(try_pair(side_open("0", settings), side_open("1", ""), &ab, &ba));
    send_more(ab, 1, 8);
    await_failure(ab);
    CHECK(ab->status == UCS_ERR_UNREACHABLE && ab->sent == 0);
    take_line("0 is not used for a peer, since no answer came");
}

static void a_dead_path_fails_before_it_takes_a_message(void)
{
    lose_packets_from(0, "");
}

/* As with a switch whose MTU is too low. */
static void a_path_that_loses_long_packets_is_dead(void)
{
    lose_packets_from(1500, "RC_SRQ=n");
}

static void a_dead_second_rail_is_left_out(void)
{
    side_t *a = side_open("01", ""), *b = side_open("01", "");
    window_t local = window_open(a, MIB, 1), remote = window_open(b, MIB, 2);
    uct_iov_t iov = piece_of(&local, 0, MIB);
    end_t *ab, *ba;

    CHECK_OK(try_pair(a, b, &ab, &ba));
    mock.lost_from[conn_of(ab)->lanes[1].rail->index] = 0;
    send_more(ab, 1, 8);
    while (logged[0] == '\0' && progress()) {
    }
    CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));
    CHECK(is_filled(remote.bytes, MIB, 1));
    await_all(ab, ba);
    while (conn_of(ba)->lanes[1].is_confirming && progress()) {
    }
    CHECK(ab->failures + ba->failures == 0 && strstr(logged, "is not used for a peer") != NULL);
    logged[0] = '\0';
    window_close(&local);
    window_close(&remote);
}

static void only_watched_peers_are_probed(void)
{
    bool by_read = tl == &mock_dialling;
    end_t *ab, *ba;

    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    ab->is_unwatched = ba->is_unwatched = true;
    for (unsigned ticks = 0; ticks < 3; ticks++) {
        uct_rdma_conn_tick((uct_rdma_conn_t *)ab->conn);
    }
    CHECK(mock.probes[0] + mock.probes[1] == 0);
    ab->is_unwatched = false;
    uct_rdma_conn_tick((uct_rdma_conn_t *)ab->conn);
    CHECK(mock.probes[by_read] == 1 && mock.probes[!by_read] == 0);
}

/* The mock fails the case if a queue overflows. The hub makes no call while the peers go. */
static void more_peers_than_a_completion_queue_holds(void)
{
    side_t *hub = side_open("0", "RC_CQ_LEN=64"), *peers[24];
    end_t *out[24], *in[24];

    for (unsigned i = 0; i < 24; i++) {
        peers[i] = side_open("1", "RC_CQ_LEN=64");
        pair(hub, peers[i], &out[i], &in[i]);
    }
    CHECK(((uct_rdma_port_t *)hub->port)->rail_count > 1);
    for (unsigned i = 0; i < 24; i++) {
        send_more(out[i], 50, 100);
        send_more(in[i], 50, 100);
    }
    for (unsigned i = 0; i < 24; i++) {
        await_all(out[i], in[i]);
        await_all(in[i], out[i]);
    }
    hub->is_stopped = true;
    for (unsigned i = 0; i < 24; i++) {
        uct_rdma_conn_break((uct_rdma_conn_t *)in[i]->conn, UCS_ERR_CANCELED);
        send_more(out[i], 50, 100);
        progress();
    }
    hub->is_stopped = false;
    for (unsigned i = 0; i < 24; i++) {
        await_failure(out[i]);
    }
}

/* Each choice is a fair coin, so 40 of one kind would come once in 2^39 runs. */
static void workers_spread_over_equal_adapters(void)
{
    unsigned chosen = 0;

    for (unsigned i = 0; i < 40 && chosen != 3; i++) {
        side_t *sides[] = {side_open("01", "RC_CQ_LEN=64"), side_open("01", "RC_CQ_LEN=64")};
        end_t *ab, *ba;

        for (unsigned j = 0; j < 2; j++) {
            ((uct_rdma_port_t *)sides[j]->port)->numa_node = -1;
            uct_rdma_address_fill((uct_rdma_port_t *)sides[j]->port, 2);
        }
        pair(sides[0], sides[1], &ab, &ba);
        CHECK(strcmp(ab->conn->device, ba->conn->device) == 0);
        chosen |= 1u << conn_of(ab)->lanes[0].rail->index;
        side_close(sides[0]);
        side_close(sides[1]);
    }
    CHECK(chosen == 3);
}

static void a_bond_gets_a_queue_pair_for_each_link(void)
{
    side_t *plain = side_open("1", "");

    mock.limits.paths = 2;
    side_t *bond = side_open("0", on_mock ? "" : "IB_NUM_PATHS=2");
    window_t local = window_open(plain, MIB, 1), remote = window_open(bond, MIB, 2);
    uct_iov_t iov = piece_of(&local, 0, MIB);
    end_t *ab, *ba;

    pair(plain, bond, &ab, &ba);
    CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));
    CHECK(conn_of(ab)->lane_count == 2 && conn_of(ab)->lanes[1].posted > 0);
    CHECK(is_filled(remote.bytes, MIB, 1));
    window_close(&local);
    window_close(&remote);
}

static void a_transfer_registers_only_with_its_adapters(void)
{
    side_t *a = side_open("01", "");
    void *bytes = allocate(MIB);
    uct_mem_h memh;
    end_t *ab, *ba;

    pair(a, side_open("0", ""), &ab, &ba);
    size_t locked = mock.locked;
    CHECK_OK(tl->borrow_mem(a->port, bytes, MIB, UCT_MD_MEM_ACCESS_REMOTE_GET, &memh));
    CHECK(mock.locked == locked + MIB);
    tl->mem_dereg(a->md, memh);
    free(bytes);
}

const test_case_t fabric_cases[] = {
    {"a_put_ends_only_once_it_is_visible", a_put_ends_only_once_it_is_visible, ANY},
    {"short_puts_are_copied_and_outlive_the_sender", short_puts_are_copied_and_outlive_the_sender,
     JOINING},
    {"a_closed_connection_leaves_memory_alone", a_closed_connection_leaves_memory_alone, MOCK},
    {"an_adapter_that_never_flushes_is_reset", an_adapter_that_never_flushes_is_reset, JOINING},
    {"a_dead_path_fails_before_it_takes_a_message", a_dead_path_fails_before_it_takes_a_message,
     JOINING},
    {"a_path_that_loses_long_packets_is_dead", a_path_that_loses_long_packets_is_dead, JOINING},
    {"a_dead_second_rail_is_left_out", a_dead_second_rail_is_left_out, JOINING},
    {"only_watched_peers_are_probed", only_watched_peers_are_probed, MOCK},
    {"more_peers_than_a_completion_queue_holds", more_peers_than_a_completion_queue_holds, MOCK},
    {"workers_spread_over_equal_adapters", workers_spread_over_equal_adapters, JOINING},
    {"a_bond_gets_a_queue_pair_for_each_link", a_bond_gets_a_queue_pair_for_each_link,
     JOINING | VERBS},
    {"a_transfer_registers_only_with_its_adapters", a_transfer_registers_only_with_its_adapters,
     JOINING},
    {0}};
