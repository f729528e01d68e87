/* Puts, gets and atomics with no reliable connection, and packets that no correct peer sends. */
#include "sim.h"

#include <stdlib.h>

enum {
    LENGTH = 300 * KIB
};

static void put_and_get(end_t *ab, side_t *a, side_t *b)
{
    window_t local = window_open(a, LENGTH, 1), remote = window_open(b, LENGTH, 2);
    const size_t lengths[] = {1, 4040, 4041, 32 * KIB, 32 * KIB + 1, LENGTH};

    for (unsigned i = 0; i < 3 * ucs_static_array_size(lengths); i++) {
        size_t length = lengths[i / 3], cut = random_below(length);
        uct_iov_t whole = piece_of(&local, 0, length);
        uct_iov_t list[] = {piece_of(&local, 0, cut), piece_of(&local, cut, 0),
                            piece_of(&local, cut, length - cut)};
        const uct_iov_t *iov = i % 3 == 2 ? list : &whole;

        whole.memh = i % 3 == 0 ? NULL : whole.memh;
        fill(local.bytes, length, i);
        CHECK_OK(transfer(ab, true, iov, iov == list ? 3 : 1, remote.bytes, remote.key));
        CHECK(is_filled(remote.bytes, length, i));
        fill(remote.bytes, length, i + 1);
        CHECK_OK(transfer(ab, false, iov, iov == list ? 3 : 1, remote.bytes, remote.key));
        CHECK(is_filled(local.bytes, length, i + 1));
    }
    window_close(&local);
    window_close(&remote);
}

/* The target never makes a progress call. */
static void a_target_that_computes_is_reached(void)
{
    fabric_spoil();
    for (unsigned mtu = 256; mtu <= 4096; mtu *= 16) {
        fabric.mtu = mtu;
        side_t *a = side_open("0", ""), *b = side_open("1", "");
        end_t *ab;

        b->is_stopped = true;
        CHECK_OK(connect_to(a, b, &ab));
        put_and_get(ab, a, b);
    }
}

static void the_adapter_reads_and_writes_where_it_can(void)
{
    uint64_t by_reads = 0;

    for (unsigned abilities = 0; abilities < 3; abilities++) {
        fabric.can_read = abilities > 0;
        fabric.can_write = abilities > 1;
        fabric.transferred = 0;
        side_t *a = side_open("0", SMALL), *b = side_open("1", "");
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        put_and_get(ab, a, b);
        by_reads = abilities == 1 ? fabric.transferred : by_reads;
        CHECK(fabric.transferred == abilities * by_reads);
    }
    CHECK(by_reads > 2 * LENGTH);
}

static void every_atomic_is_done_once(void)
{
    side_t *a = side_open("0", "ATOMIC_MODE=device"), *b = side_open("1", "");
    window_t remote = window_open(b, 16, 0);
    const struct {
        uct_atomic_op_t op;
        uint64_t value, compare, after;
    } steps[] = {{UCT_ATOMIC_OP_SWAP, 12, 0, 12}, {UCT_ATOMIC_OP_ADD, -1, 0, 11},
                 {UCT_ATOMIC_OP_AND, 6, 0, 2},    {UCT_ATOMIC_OP_OR, 7, 0, 7},
                 {UCT_ATOMIC_OP_XOR, 9, 0, 14},   {UCT_ATOMIC_OP_CSWAP, 1, 2, 14},
                 {UCT_ATOMIC_OP_CSWAP, 0, 14, 0}};
    uint64_t *words = memset(remote.bytes, 0, 16), before = 0;
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    sim_run(0.1);
    CHECK(ab->conn->has_all_atomics && !ba->conn->has_all_atomics);
    b->is_stopped = true;
    fabric.lost = fabric.repeated = fabric.late = 20;
    for (unsigned i = 0; i < 20 * ucs_static_array_size(steps); i++) {
        unsigned at = i % ucs_static_array_size(steps), is_narrow = i / 7 % 2;
        completion_t comp = completion_new();
        uint64_t result = UINT64_MAX;

        CHECK(ab->conn->ops.atomic(ab->conn, steps[at].op | (is_narrow ? UCT_ATOMIC_32_BITS : 0),
                                   steps[at].value, steps[at].compare, &result, (uintptr_t)words,
                                   remote.key, &comp.base) == UCS_INPROGRESS);
        while (comp.calls == 0) {
            progress();
        }
        CHECK(comp.base.status == UCS_OK && words[0] == steps[at].after && words[1] == 0);
        CHECK(result == (is_narrow ? UINT64_MAX << 32 : 0) + before);
        before = words[0];
    }
    window_close(&remote);
}

/* More than there is room for, so that some are refused and posted again. */
static void many_small_puts_arrive_though_their_origin_exits(void)
{
    side_t *a = side_open("0", NO_LINKS), *b = side_open("1", "");
    window_t remote = window_open(b, 1000, 0);
    completion_t comp = completion_new();
    uint8_t bytes[1000];
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    fabric_spoil();
    fill(bytes, sizeof(bytes), 5);
    comp.base.count = sizeof(bytes);
    for (size_t i = 0; i < sizeof(bytes); i++) {
        uint8_t byte = bytes[i];

        while (ab->conn->ops.put_short(ab->conn, &byte, 1, (uintptr_t)remote.bytes + i, remote.key,
                                       &comp.base) != UCS_INPROGRESS) {
            progress();
        }
    }
    uct_rdma_wait_at_exit();
    kill_side(a);
    CHECK(comp.calls == 1 && is_filled(remote.bytes, sizeof(bytes), 5));
    window_close(&remote);
}

/* The last round's key is kept for an adapter, which must not let the CPU at the memory. */
static void a_key_that_has_ended_fails_only_its_operation(void)
{
    fabric.can_read = fabric.can_write = false;
    side_t *a = side_open("0", NO_LINKS), *b = side_open("1", "");
    window_t local = window_open(a, LENGTH, 1);
    uct_iov_t iov = piece_of(&local, 0, LENGTH);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    for (unsigned round = 0; round < 3; round++) {
        window_t remote = window_open(b, LENGTH, 2);
        uct_mem_h kept = round == 2 ? tl->mem_keep(b->md, remote.memh) : NULL;

        tl->mem_dereg(b->md, remote.memh);
        remote.memh = kept;
        CHECK(transfer(ab, round == 0, &iov, 1, remote.bytes, remote.key) == UCS_ERR_INVALID_ADDR);
        CHECK(is_filled(local.bytes, LENGTH, 1) && is_filled(remote.bytes, LENGTH, 2));
        window_close(&remote);
    }
    window_close(&local);
    put_and_get(ab, a, b);
}

static void the_target_checks_what_the_origin_did_not(void)
{
    side_t *a = side_open("0", NO_LINKS), *b = side_open("1", "");
    window_t remote = window_open(b, 200, 2);
    uint8_t bytes[8] = {0};
    uct_iov_t iov = {.buffer = bytes, .length = sizeof(bytes), .count = 1};
    uct_rdma_key_t key = {0};
    uct_mem_h memh;
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    CHECK_OK(tl->mem_reg(b->md, remote.bytes, 100, UCT_MD_MEM_ACCESS_REMOTE_GET, &memh));
    tl->key_pack(b->md, memh, &key);
    key.length = 200;
    key.access |= UCT_RDMA_REMOTE_WRITE;
    CHECK(transfer(ab, true, &iov, 1, remote.bytes, (uct_rkey_t)&key) == UCS_ERR_INVALID_ADDR);
    CHECK(transfer(ab, false, &iov, 1, remote.bytes + 93, (uct_rkey_t)&key) ==
          UCS_ERR_INVALID_ADDR);
    CHECK_OK(transfer(ab, false, &iov, 1, remote.bytes + 92, (uct_rkey_t)&key));
    CHECK(is_filled(remote.bytes, 200, 2));
    tl->mem_dereg(b->md, memh);
    window_close(&remote);
}

/* By a close at each moment of a transfer, and then by the peer's death. */
static void an_operation_that_has_ended_leaves_its_buffer_alone(void)
{
    for (unsigned round = 0; round < 24; round++) {
        side_t *a = side_open("0", ""), *b = side_open("1", "");
        window_t local = window_open(a, LENGTH, 1), remote = window_open(b, LENGTH, 2);
        uct_iov_t iov = piece_of(&local, 0, LENGTH);
        completion_t comp = completion_new();
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        if (round >= 22) {
            window_close(&remote);
            kill_side(b);
            remote = window_open(a, LENGTH, 2);
        }
        CHECK((round % 2 ? ab->conn->ops.put
                         : ab->conn->ops.get)(ab->conn, &iov, 1, (uintptr_t)remote.bytes,
                                              remote.key, &comp.base) == UCS_INPROGRESS);
        for (unsigned turn = 0; turn < round / 2; turn++) {
            progress();
        }
        round < 22 ? end_close(ab) : await_failure(ab);
        CHECK(comp.calls == 1 && (round < 22 || comp.base.status != UCS_OK));
        fill(local.bytes, LENGTH, 3);
        sim_run(0.1);
        CHECK(is_filled(local.bytes, LENGTH, 3));
        CHECK(is_filled(remote.bytes, 64, 1) || is_filled(remote.bytes, 64, 2));
        window_close(&local);
        window_close(&remote);
        side_close(a);
    }
}

static void a_failed_adapter_is_stopped_before_its_reads_end(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    window_t local = window_open(a, LENGTH, 1), remote = window_open(b, LENGTH, 2);
    uct_iov_t iov = piece_of(&local, 0, LENGTH);
    completion_t comp = completion_new();
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    CHECK(ab->conn->ops.get(ab->conn, &iov, 1, (uintptr_t)remote.bytes, remote.key, &comp.base) ==
          UCS_INPROGRESS);
    conn_of(ab)->rail->nic->dead = true;
    end_close(ab);
    sim_run(0.1);
    CHECK(comp.calls == 1 && comp.base.status != UCS_OK && is_filled(local.bytes, LENGTH, 1));
    window_close(&local);
    window_close(&remote);
}

static void on_any_message(uct_conn_t *conn, const void *data, size_t length)
{
    static volatile char seen;

    CHECK(length <= conn->port->caps.max_bcopy && (uintptr_t)data % 8 == 0);
    seen += length > 0 ? ((const char *)data)[length - 1] : 0;
}

/* The id is left alone, since a packet without it gets nowhere. So is the mock's part of an offer.
 */
static bool garble(unsigned from_nic UCS_V_UNUSED, uct_dgram_header_t *packet)
{
    size_t length = sizeof(*packet) + ucs_min(packet->length, (uint16_t)48) - sizeof(packet->conn);

    if (random_below(16) == 0) {
        ((uint8_t *)&packet->early)[random_below(length)] ^= 1 << random_below(8);
    }
    return false;
}

static void garbled_packets_harm_only_their_connection(void)
{
    static uct_upcalls_t upcalls;
    unsigned refusals = 0;

    for (unsigned round = 0; round < 300; round++) {
        side_t *a = side_open("0", SMALL), *b = side_open("1", SMALL);
        window_t local = window_open(a, 10000, 1), remote = window_open(b, 10000, 2);
        uct_iov_t iov = {.buffer = local.bytes, .length = local.length, .count = 1};
        completion_t comp = completion_new();
        end_t *ab, *ba;

        upcalls = *a->port->upcalls;
        for (unsigned id = 0; id < UCT_ID_COUNT; id++) {
            upcalls.recv[id] = on_any_message;
        }
        a->port->upcalls = b->port->upcalls = &upcalls;
        fabric.filter = garble;
        CHECK_OK(try_pair(a, b, &ab, &ba));
        comp.base.count = 4;
        send_more(ab, 5, 8000);
        send_more(ba, 5, 8000);
        uintptr_t address = (uintptr_t)remote.bytes;
        ab->conn->ops.put(ab->conn, &iov, 1, address, remote.key, &comp.base);
        ab->conn->ops.get(ab->conn, &iov, 1, address, remote.key, &comp.base);
        ab->conn->ops.atomic(ab->conn, UCT_ATOMIC_OP_ADD, 1, 0, NULL, address, remote.key,
                             &comp.base);
        sim_run(0.05);
        end_close(ab);
        sim_run(0.01);
        window_close(&local);
        window_close(&remote);
        kill_side(a);
        kill_side(b);
        refusals += strstr(logged, "malformed") != NULL;
        logged[0] = '\0';
    }
    CHECK(refusals > 0);
}

const test_case_t dgram_transfer_cases[] = {
    CASE(a_target_that_computes_is_reached, ALL),
    CASE(the_adapter_reads_and_writes_where_it_can, SRD),
    CASE(every_atomic_is_done_once, ALL),
    CASE(many_small_puts_arrive_though_their_origin_exits, UD | SRD),
    CASE(a_key_that_has_ended_fails_only_its_operation, ALL),
    CASE(the_target_checks_what_the_origin_did_not, UD),
    CASE(an_operation_that_has_ended_leaves_its_buffer_alone, ALL),
    CASE(a_failed_adapter_is_stopped_before_its_reads_end, SRD),
    CASE(garbled_packets_harm_only_their_connection, ALL),
    {0}};
