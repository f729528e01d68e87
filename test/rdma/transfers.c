/* Puts, gets and atomics: splitting, striping, bouncing, keys, and their ends. */
#include "fixture.h"
#include "mock.h"

#include <uct/rdma/port.h>

#include <stdlib.h>
#include <string.h>

/* Puts and gets lists of pieces with gaps between them, and checks the gaps too. */
static void shapes(const char *devices, const char *settings, size_t longest, unsigned rounds)
{
    side_t *a = side_open(devices, settings), *b = side_open(devices, "");
    window_t local = window_open(a, 2 * longest + 64, 1), remote = window_open(b, longest + 64, 2);
    uint8_t *local_model = allocate(local.length), *remote_model = allocate(remote.length);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    for (unsigned round = 0; round < rounds; round++) {
        size_t count = 1 + random_below(16), most = (longest >> (round / 2 % 4 * 4)) / count;
        size_t here = random_below(32), start = random_below(32), there = start;
        bool is_put = round % 2 == 0;
        uct_iov_t iov[16];

        fill(local_model, local.length, round);
        fill(remote_model, remote.length, round + 100);
        memcpy(local.bytes, local_model, local.length);
        memcpy(remote.bytes, remote_model, remote.length);
        for (size_t i = 0; i < count; i++) {
            size_t length = random_below(8) == 0 ? 0 : random_below(most + 1);

            iov[i] = piece_of(&local, here, length);
            iov[i].memh = round % 3 == 0 && i % 2 == 0 ? NULL : iov[i].memh;
            memcpy(is_put ? remote_model + there : local_model + here,
                   is_put ? local_model + here : remote_model + there, length);
            there += length;
            here += length + random_below(most + 1);
        }
        send_more(ab, 3, 100);
        CHECK_OK(transfer(ab, is_put, iov, count, remote.bytes + start, remote.key));
        CHECK(memcmp(local.bytes, local_model, local.length) == 0);
        CHECK(memcmp(remote.bytes, remote_model, remote.length) == 0);
    }
    await_all(ab, ba);
    free(local_model);
    free(remote_model);
    window_close(&local);
    window_close(&remote);
    side_close(a);
    side_close(b);
}

static void lists_on_one_rail(void)
{
    shapes("0", "", 512 * KIB, on_mock ? 48 : 16);
}

static void lists_on_two_rails(void)
{
    shapes("01", "", on_mock ? 8 * MIB : MIB, 8);
}

static void lists_are_cut_to_the_limits(void)
{
    shapes("01", "RC_MAX_TRANSFER=1000 RC_TX_QUEUE_LEN=4", 256 * KIB, 16);
    mock.limits.max_transfer = 9001;
    mock.limits.max_send_sge = mock.limits.max_read_sge = 1;
    shapes("01", "RC_TX_BUFFERS=4", 256 * KIB, 16);
}

static uint64_t packets_sent(unsigned device)
{
    char path[128], text[32];

    snprintf(path, sizeof(path), "/sys/class/infiniband/rxe%u/ports/1/hw_counters/sent_pkts",
             device);
    FILE *file = fopen(path, "re");
    CHECK(file != NULL && fgets(text, sizeof(text), file) != NULL);
    fclose(file);
    return strtoull(text, NULL, 10);
}

static uint64_t bytes_carried(unsigned device)
{
    return on_mock ? mock.carried[device] : packets_sent(device) * 4096;
}

static void both_rails_carry_data(void)
{
    side_t *a = side_open("01", ""), *b = side_open("01", "");
    window_t local = window_open(a, 2 * MIB, 1), remote = window_open(b, 2 * MIB, 2);
    uct_iov_t iov = piece_of(&local, 0, local.length);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    for (unsigned is_put = 0; is_put < 2; is_put++) {
        uint64_t before[] = {bytes_carried(0), bytes_carried(1)};

        CHECK_OK(transfer(ab, is_put, &iov, 1, remote.bytes, remote.key));
        progress_for(0.02); /* The kernel refreshes its counters every 10 ms. */
        CHECK(bytes_carried(0) - before[0] >= MIB && bytes_carried(1) - before[1] >= MIB);
    }
    CHECK(is_filled(local.bytes, local.length, 2));
    window_close(&local);
    window_close(&remote);
}

static void pieces_are_chained(void)
{
    side_t *a = side_open("0", "RC_MAX_TRANSFER=4k RC_FENCE=weak"), *b = side_open("0", "");
    window_t local = window_open(a, 60 * KIB, 1), remote = window_open(b, 60 * KIB, 2);
    uct_iov_t iov = piece_of(&local, 0, local.length);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    mock.posts = mock.works = mock.signalled = 0;
    CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));
    /* The last is the read that confirms them. */
    CHECK(mock.works == 16 && mock.posts == 1 && mock.signalled == 1 && mock.fenced == 15);
    window_close(&local);
    window_close(&remote);
}

static void set_speed(side_t *side, unsigned nic, double bandwidth)
{
    ((uct_rdma_md_t *)side->md)->nics[nic]->bandwidth = bandwidth;
    uct_rdma_address_fill((uct_rdma_port_t *)side->port, 2);
}

/* The sender makes no call after the put. One end of the second rail is a third as fast. */
static void put_on_unequal_rails(bool is_near)
{
    side_t *a = side_open("01", ""), *b = side_open("01", "");

    set_speed(is_near ? a : b, 1, mock.limits.bandwidth / 3);
    window_t local = window_open(a, 32 * MIB, 1), remote = window_open(b, 32 * MIB, 2);
    uct_iov_t iov = piece_of(&local, 0, local.length);
    completion_t comp = completion_new();
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    a->is_stopped = true;
    mock.carried[0] = mock.carried[1] = 0;
    CHECK(ab->conn->ops.put(ab->conn, &iov, 1, (uintptr_t)remote.bytes, remote.key, &comp.base) ==
          UCS_INPROGRESS);
    while (mock.carried[0] + mock.carried[1] < local.length + 2 * sizeof(uint64_t)) {
        progress();
    }
    CHECK(is_filled(remote.bytes, remote.length, 1));
    const uct_rdma_lane_t *lane = ((uct_rdma_conn_t *)ab->conn)->lanes;
    lane += (is_near ? lane->rail->index : lane->peer_nic) != 1;
    CHECK(mock.carried[lane->rail->index] > 7 * MIB && mock.carried[lane->rail->index] < 9 * MIB);
    end_close(ab);
    window_close(&local);
    window_close(&remote);
}

static void a_long_put_is_posted_whole(void)
{
    put_on_unequal_rails(true);
}

static void a_slow_rail_at_the_peer_gets_less(void)
{
    put_on_unequal_rails(false);
}

static void what_cannot_be_registered_is_bounced(void)
{
    side_t *a = side_open("01", ""), *b = side_open("01", "");
    window_t remote = window_open(b, MIB, 2);
    uct_iov_t iov = {.buffer = allocate(MIB), .length = MIB, .count = 1};
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    mock.max_locked = mock.locked + ((uct_rdma_conn_t *)ab->conn)->lane_count * MIB - 1;
    CHECK_OK(transfer(ab, false, &iov, 1, remote.bytes, remote.key));
    CHECK(is_filled(iov.buffer, MIB, 2));
    fill(iov.buffer, MIB, 3);
    CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));
    CHECK(is_filled(remote.bytes, MIB, 3));
    take_line("ulimit -l");
    free(iov.buffer);
    window_close(&remote);
}

static uint64_t atomic(end_t *end, uct_atomic_op_t op, uint64_t value, uint64_t compare,
                       const window_t *window, bool fetches)
{
    completion_t comp = completion_new();
    uint64_t old = 0;

    CHECK(end->conn->ops.atomic(end->conn, op, value, compare, fetches ? &old : NULL,
                                (uintptr_t)window->bytes, window->key,
                                &comp.base) == UCS_INPROGRESS);
    while (comp.calls == 0) {
        progress();
    }
    CHECK_OK(comp.base.status);
    return old;
}

static void atomics(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    window_t word = window_open(b, 8, 0);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    *(uint64_t *)word.bytes = 40;
    CHECK(atomic(ab, UCT_ATOMIC_OP_ADD, 1, 0, &word, true) == 40);
    atomic(ab, UCT_ATOMIC_OP_ADD, 1, 0, &word, false);
    CHECK(atomic(ab, UCT_ATOMIC_OP_CSWAP, 7, 41, &word, true) == 42);
    CHECK(atomic(ab, UCT_ATOMIC_OP_CSWAP, 9, 42, &word, true) == 42);
    CHECK(*(uint64_t *)word.bytes == 9);
    /* Soft-RoCE's are atomic only against itself. */
    CHECK(!(a->port->caps.flags & UCT_TL_CPU_ATOMICS) == !on_mock);
    window_close(&word);
}

static void keys_are_checked(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    window_t local = window_open(a, 100, 1), remote = window_open(b, 100, 2);
    uct_iov_t iov = piece_of(&local, 0, 100);
    char packed[UCT_PACKED_KEY_MAX];
    uct_rkey_t key;
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    CHECK(transfer(ab, true, &iov, 1, remote.bytes + 1, remote.key) == UCS_ERR_INVALID_ADDR);
    take_line("outside the range");
    CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));

    tl->key_pack(b->md, remote.memh, packed);
    CHECK(tl->key_unpack(packed, b->md->packed_key_length - 1, &key) == UCS_ERR_INVALID_PARAM);
    memset(packed, 0xff, sizeof(packed));
    CHECK(tl->key_unpack(packed, SIZE_MAX, &key) == UCS_ERR_INVALID_PARAM);

    /* Only the target's adapter knows that a key was withdrawn. */
    tl->mem_dereg(b->md, remote.memh);
    remote.memh = NULL;
    CHECK(transfer(ab, false, &iov, 1, remote.bytes, remote.key) == UCS_ERR_INVALID_ADDR);
    CHECK(ab->failures == 1 && ab->status == UCS_ERR_INVALID_ADDR);
    take_line("broke");
    window_close(&local);
    window_close(&remote);
}

/* Had the key been freed, the allocator would give its place to the block of the same size. */
static void a_borrowed_key_is_used_again(void)
{
    side_t *side = side_open("0", "");
    window_t window = window_open(side, 100, 1);
    uct_rkey_t first, second;
    char packed[UCT_PACKED_KEY_MAX];

    tl->key_pack(side->md, window.memh, packed);
    CHECK_OK(tl->borrow_key(side->port, packed, side->md->packed_key_length, &first));
    tl->key_release(first);
    void *volatile block = malloc(sizeof(uct_rdma_key_t) + 1);
    CHECK_OK(tl->borrow_key(side->port, packed, side->md->packed_key_length, &second));
    CHECK(second == first);
    tl->key_release(second);
    free(block);
    window_close(&window);
}

static void closing_ends_transfers(void)
{
    side_t *a = side_open("01", ""), *b = side_open("01", "");
    window_t local = window_open(a, 8 * MIB, 1), remote = window_open(b, 8 * MIB, 2);
    uct_iov_t iov[] = {piece_of(&local, 0, 100), piece_of(&local, 0, local.length)};
    completion_t comps[] = {completion_new(), completion_new(), completion_new()};
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    CHECK_OK(flush(ab));
    mock.is_paused = true;
    for (unsigned i = 0; i < 2; i++) {
        CHECK(ab->conn->ops.get(ab->conn, &iov[i], 1, (uintptr_t)remote.bytes, remote.key,
                                &comps[i].base) == UCS_INPROGRESS);
    }
    end_close(ab);
    for (unsigned i = 0; i < 2; i++) {
        CHECK(comps[i].calls == 1 && comps[i].base.status == UCS_ERR_CANCELED);
    }
    mock.is_paused = false;

    iov[1] = piece_of(&remote, 0, remote.length);
    CHECK(ba->conn->ops.put(ba->conn, &iov[1], 1, (uintptr_t)local.bytes, local.key,
                            &comps[2].base) == UCS_INPROGRESS);
    while (ba->failures == 0) {
        progress();
    }
    /* If an adapter had finished the gets, the close was an orderly one, which the put may beat. */
    bool was_orderly = ((uct_rdma_conn_t *)ba->conn)->has_heard_bye;
    CHECK(comps[2].calls == 1 && (comps[2].base.status == UCS_ERR_CONNECTION_RESET ||
                                  (was_orderly && comps[2].base.status == UCS_OK)));
    window_close(&local);
    window_close(&remote);
}

const test_case_t transfer_cases[] = {
    {"lists_on_one_rail", lists_on_one_rail, ANY},
    {"lists_on_two_rails", lists_on_two_rails, JOINING | VERBS},
    {"lists_are_cut_to_the_limits", lists_are_cut_to_the_limits, ANY},
    {"both_rails_carry_data", both_rails_carry_data, JOINING | VERBS},
    {"pieces_are_chained", pieces_are_chained, JOINING},
    {"a_long_put_is_posted_whole", a_long_put_is_posted_whole, JOINING},
    {"a_slow_rail_at_the_peer_gets_less", a_slow_rail_at_the_peer_gets_less, JOINING},
    {"what_cannot_be_registered_is_bounced", what_cannot_be_registered_is_bounced, MOCK},
    {"atomics", atomics, JOINING | VERBS},
    {"keys_are_checked", keys_are_checked, ANY},
    {"a_borrowed_key_is_used_again", a_borrowed_key_is_used_again, JOINING},
    {"closing_ends_transfers", closing_ends_transfers, ANY},
    {0}};
