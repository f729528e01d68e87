/* Messages: credits, slots, signalling, zero-copy sends, and waking a sleeper. */
#include "fixture.h"
#include "mock.h"

#include <ucs/sys/poller.h>

#include <poll.h>
#include <string.h>

enum {
    LONGEST = UCT_MESSAGE_MIN - 8
};

static void flood(const char *a_settings, const char *b_settings)
{
    unsigned count = on_mock ? 3000 : 400;
    side_t *a = side_open("0", a_settings), *b = side_open("1", b_settings);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    send_more(ab, count, 100);
    await_all(ab, ba);
    send_more(ab, count, 100);
    send_more(ba, count, 100);
    await_all(ab, ba);
    await_all(ba, ab);
    send_more(ab, count / 4, LONGEST);
    send_more(ba, count / 8, LONGEST);
    await_all(ab, ba);
    await_all(ba, ab);
    side_close(a);
    side_close(b);
}

static void flood_with_defaults(void)
{
    flood("", "");
    flood("RC_SRQ=n", "");
}

static void flood_with_few_credits(void)
{
    flood("RC_SRQ=n RC_CREDITS=1", "RC_SRQ=n RC_CREDITS=1");
    flood("RC_SRQ=n RC_CREDITS=2", "RC_SRQ=n RC_CREDITS=5");
    flood("RC_CREDITS=1", "RC_SRQ=n RC_CREDITS=3");
}

static void flood_with_short_queues(void)
{
    flood("RC_TX_QUEUE_LEN=4 RC_TX_INLINE=0", "RC_TX_BUFFERS=4 IB_RX_QUEUE_LEN=4 RC_CREDITS=8");
}

static void flood_on_a_poor_adapter(void)
{
    mock.max_inline = 0;
    mock.limits.max_srq_depth = 0;
    mock.limits.max_send_sge = 1;
    mock.limits.max_send_depth = 8;
    mock.limits.max_recv_depth = 6;
    mock.limits.max_cq_depth = 32;
    flood("", "");
}

static void work_is_batched(void)
{
    const uint64_t count = 16000;
    end_t *ab, *ba;

    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    mock.works = mock.signalled = mock.inlined = mock.receive_posts = 0;
    send_more(ab, count, 40);
    await_all(ab, ba);
    /* One credit message for 64, and one signal and one reposting for 16. */
    CHECK(mock.works <= count + count / 64 + 1 && mock.inlined == mock.works);
    CHECK(mock.signalled <= count / 16 + count / 64 + 2);
    CHECK(mock.receive_posts <= mock.works / 16 + 2);
}

static void replies_carry_the_credits(void)
{
    end_t *ab, *ba;

    pair(side_open("0", "RC_SRQ=n"), side_open("1", ""), &ab, &ba);
    mock.works = 0;
    for (unsigned i = 0; i < 500; i++) {
        send_more(ab, 1, 8);
        await_all(ab, ba);
        send_more(ba, 1, 8);
        await_all(ba, ab);
    }
    CHECK(mock.works == 1000);
}

/* Their receive queues run empty, so the sends to them stay in flight and hold their slots. */
static void stuck_peers_do_not_starve_another(void)
{
    side_t *hub = side_open("0", "RC_TX_BUFFERS=64"), *peers[4];
    end_t *out[4], *in[4];

    for (unsigned i = 0; i < 4; i++) {
        peers[i] = side_open("1", "IB_RX_QUEUE_LEN=4 RC_CREDITS=100");
        pair(hub, peers[i], &out[i], &in[i]);
        peers[i]->is_stopped = i < 3;
    }
    for (unsigned i = 0; i < 4; i++) {
        send_more(out[i], 100, 500);
    }
    await_all(out[3], in[3]);
    for (unsigned i = 0; i < 3; i++) {
        peers[i]->is_stopped = false;
        await_all(out[i], in[i]);
    }
}

static void many_peers_share_few_slots(void)
{
    side_t *hub = side_open("0", "RC_TX_BUFFERS=8 IB_RX_QUEUE_LEN=16");
    end_t *out[12], *in[12];

    for (unsigned i = 0; i < 12; i++) {
        pair(hub, side_open("1", "RC_SRQ=n RC_TX_BUFFERS=16"), &out[i], &in[i]);
    }
    for (unsigned i = 0; i < 12; i++) {
        send_more(out[i], 100, 300);
        send_more(in[i], 100, 300);
    }
    for (unsigned i = 0; i < 12; i++) {
        await_all(out[i], in[i]);
        await_all(in[i], out[i]);
    }
}

/* Sends the start of a window as the next numbered message, in so many pieces. */
static ucs_status_t send_pieces(end_t *end, window_t *window, size_t count, bool is_registered)
{
    uint64_t header = (uint64_t)(count * 401) << 32 | end->sent;
    uct_iov_t iov[16];

    fill(window->bytes, window->length, end->sent++);
    for (size_t i = 0; i < count; i++) {
        iov[i] = piece_of(window, i * 401, 401);
        iov[i].memh = is_registered ? iov[i].memh : NULL;
    }
    return end->conn->ops.send_zcopy(end->conn, MESSAGE_ID, &header, sizeof(header), iov, count);
}

static void zero_copy_sends(void)
{
    side_t *a = side_open("0", "");
    window_t window = window_open(a, 8 * KIB, 0);
    waiter_t waiter = waiter_new();
    end_t *ab, *ba;

    pair(a, side_open("1", ""), &ab, &ba);
    CHECK(send_pieces(ab, &window, 3, true) == UCS_INPROGRESS);
    uct_conn_wait_sent(ab->conn, &waiter.base);
    while (waiter.calls == 0) {
        progress();
    }
    CHECK_OK(waiter.status);

    /* With no registration, or more pieces than the adapter gathers, they are copied. */
    CHECK_OK(send_pieces(ab, &window, 3, false));
    CHECK_OK(send_pieces(ab, &window, 16, true));
    memset(window.bytes, 0, window.length);
    await_all(ab, ba);

    CHECK_OK(flush(ab));
    mock.is_paused = true;
    CHECK(send_pieces(ab, &window, 1, true) == UCS_INPROGRESS);
    uct_conn_wait_sent(ab->conn, &waiter.base);
    end_close(ab);
    CHECK(waiter.calls == 2 && waiter.status == UCS_ERR_CANCELED);
    window_close(&window);
    mock.is_paused = false;
}

static void a_sleeper_is_woken(void)
{
    side_t *b = side_open("1", "");
    struct pollfd event = {.fd = b->port->event_fd, .events = POLLIN};
    end_t *ab, *ba;

    pair(side_open("0", ""), b, &ab, &ba);
    for (unsigned i = 0; i < 20; i++) {
        while (tl->arm(b->port) == UCS_ERR_BUSY) {
            progress();
        }
        b->is_stopped = true;
        send_more(ab, 1, 8);
        /* A tick would wake it too, but only after a second. */
        for (unsigned tries = 0; poll(&event, 1, 1) == 0; tries++) {
            CHECK(progress() && tries < 200);
        }
        b->is_stopped = false;
        await_all(ab, ba);
    }
}

static void a_malformed_message_ends_the_connection(void)
{
    end_t *ab, *ba;

    pair(side_open("0", ""), side_open("1", ""), &ab, &ba);
    mock.garbles = true;
    send_more(ab, 5, 8);
    while (ba->failures == 0) {
        progress();
    }
    CHECK(ba->status == UCS_ERR_IO_ERROR && ba->received == 1);
    take_line("malformed");
}

const test_case_t message_cases[] = {
    {"flood_with_defaults", flood_with_defaults, ANY},
    {"flood_with_few_credits", flood_with_few_credits, ANY},
    {"flood_with_short_queues", flood_with_short_queues, ANY},
    {"flood_on_a_poor_adapter", flood_on_a_poor_adapter, MOCK},
    {"work_is_batched", work_is_batched, JOINING},
    {"replies_carry_the_credits", replies_carry_the_credits, JOINING},
    {"stuck_peers_do_not_starve_another", stuck_peers_do_not_starve_another, ANY},
    {"many_peers_share_few_slots", many_peers_share_few_slots, ANY},
    {"zero_copy_sends", zero_copy_sends, ANY},
    {"a_sleeper_is_woken", a_sleeper_is_woken, ANY},
    {"a_malformed_message_ends_the_connection", a_malformed_message_ends_the_connection, MOCK},
    {0}};
