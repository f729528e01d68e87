/* Messages over a tcp connection: sizes, batching, the sink, closing and sleeping. */
#include "peer.h"

#include <memory>
#include <random>

namespace
{

/* Sends enough messages, one at a time, for the receiver to read the socket with no poller. */
void converse(uct_conn_t *conn, Peer &to)
{
    for (int i = 0; i < 100; i++) {
        send(conn, "turn");
        wait_for([&] { return !to.messages.empty(); });
        to.messages.clear();
    }
}

/* Sends while only the sender progresses, until the sockets are full. Returns what went out. */
size_t fill(Peer &sender, uct_conn_t *conn, const std::string &message)
{
    size_t count = 0;

    for (; try_send(conn, message) == UCS_OK; count++) {
        sender.progress();
    }
    return count;
}

void check_random_traffic(Peer &sender, Peer &receiver, size_t largest)
{
    const std::string source = pattern(UCT_TCP_ZCOPY_MAX + 64, 7);
    uct_conn_t *conn = join(sender, receiver);
    std::mt19937 random(1);
    std::vector<std::string> messages;
    std::string bulk;

    for (int i = 0; i < 600; i++) {
        size_t length = random() % ((largest >> random() % 16) + 1);
        const char *data = source.data() + random() % 64;
        std::string header = pattern(random() % (UCT_ZCOPY_HEADER_MAX + 1), i);
        ucs_status_t status;
        if (i % 3 == 0) {
            messages.emplace_back(data, std::min(length, sender.port->caps.max_bcopy));
            status = send(conn, messages.back());
        } else if (random() % 2 == 0) {
            messages.push_back(header + std::string(data, length));
            status = send_zcopy(conn, 2, header, data, length);
        } else {
            bulk.append(data, length);
            status = send_zcopy(conn, UCT_ID_BULK, "", data, length);
        }
        ASSERT_GE(status, UCS_OK);
    }
    wait_for([&] {
        return receiver.messages.size() == messages.size() && receiver.bulk.size() == bulk.size();
    });
    EXPECT_TRUE(receiver.messages == messages);
    EXPECT_TRUE(receiver.bulk == bulk);
}

/* Arms the port, and checks that it sleeps until `cause`. */
void check_wakes(Peer &peer, const std::function<void()> &cause)
{
    while (peer.progress() != 0 || peer.tl->arm(peer.port) != UCS_OK) {
    }
    EXPECT_FALSE(is_readable(peer.port->event_fd, 0));
    cause();
    /* A wakeup may be spurious, as Wine's are for what was read just before. */
    do {
        ASSERT_TRUE(is_readable(peer.port->event_fd, 60000));
    } while (peer.tl->arm(peer.port) == UCS_OK);
    /* With a key it may move only part of a record, which does not count. */
    EXPECT_TRUE(peer.progress() != 0 || default_key != nullptr);
}

} // namespace

TEST_F(Tcp, CarriesEveryKindAndSize)
{
    Peer a, b;
    check_random_traffic(a, b, UCT_TCP_ZCOPY_MAX);
}

TEST_F(Tcp, CarriesThemThroughTinyBuffers)
{
    Peer a(tiny_buffers), b(tiny_buffers);
    check_random_traffic(a, b, 32768);
}

TEST_F(Tcp, CarriesThemToItsOwnAddress)
{
    Peer a;
    check_random_traffic(a, a, UCT_TCP_ZCOPY_MAX);
    EXPECT_TRUE(a.accepted.empty());
}

TEST_F(Tcp, CarriesTheLargestFrame)
{
    Peer a, b;
    std::string header = pattern(UCT_ZCOPY_HEADER_MAX, 1), data = pattern(UCT_TCP_ZCOPY_MAX, 2);

    send_zcopy(join(a, b), 2, header, data.data(), data.size());
    ASSERT_TRUE(wait_for([&] { return !b.messages.empty(); }));
    EXPECT_TRUE(b.messages[0] == header + data);
}

TEST_F(Tcp, ALoneMessageNeedsNoFurtherCall)
{
    Peer a, b;

    EXPECT_EQ(try_send(join(a, b), "alone"), UCS_OK);
    while (b.messages.empty()) {
        b.progress();
    }
    EXPECT_EQ(b.messages[0], "alone");
}

TEST_F(Tcp, ABurstIsQueued)
{
    Peer a, b;
    uct_conn_t *conn = join(a, b);
    size_t count = 0;

    /* A pause between two sends, which a busy host may cause, makes the second a lone one. */
    while (++count < 1000 && try_send(conn, "first") == UCS_OK) {
    }
    for (int i = 0; i < 100; i++, count++) {
        ASSERT_EQ(try_send(conn, "next"), UCS_INPROGRESS);
    }
    EXPECT_EQ(a.tl->arm(a.port), UCS_ERR_BUSY);
    EXPECT_EQ(wait_sent(conn), UCS_OK);
    wait_for([&] { return b.messages.size() == count; });
}

TEST_F(Tcp, AHintedMessageLeavesWithTheNext)
{
    Peer a, b;
    uct_conn_t *conn = join(a, b);

    conn->more = true;
    EXPECT_EQ(try_send(conn, "header"), UCS_INPROGRESS);
    conn->more = false;
    EXPECT_EQ(try_send(conn, "payload"), UCS_OK);
    wait_for([&] { return b.messages.size() == 2; });
}

TEST_F(Tcp, LargePayloadsGoStraightToTheSink)
{
    Peer a, b;
    uct_conn_t *conn = join(a, b);
    std::string data = pattern(4 * UCT_TCP_ZCOPY_MAX, 3), sink(data.size(), 0);

    b.on_message = [&](uct_conn_t *from) { from->sink = {sink.data(), sink.size()}; };
    for (size_t limit : {65536, 1024, 1024}) {
        b.bulk.clear();
        b.staged = 0;
        send(conn, "here it comes");
        for (size_t offset = 0; offset < data.size(); offset += UCT_TCP_ZCOPY_MAX) {
            send_zcopy(conn, UCT_ID_BULK, "", data.data() + offset, UCT_TCP_ZCOPY_MAX);
        }
        wait_for([&] { return b.bulk.size() == data.size(); });
        EXPECT_TRUE(b.bulk == data);
        EXPECT_LE(b.staged, limit + 3 * 1024);
    }
}

TEST_F(Tcp, AFullConnectionRefusesAndThenSaysSo)
{
    Peer a, b;
    uct_conn_t *conn = join(a, b);
    std::string message = pattern(50001, 4);
    size_t count = fill(a, conn, message) + 1;

    for (; try_send(conn, message) == UCS_INPROGRESS; count++) {
    }
    ASSERT_EQ(try_send(conn, message), UCS_ERR_NO_RESOURCE);
    a.writable = 0;
    wait_for([&] { return b.messages.size() == count && a.writable != 0; });
    EXPECT_EQ(try_send(conn, message), UCS_OK);
}

TEST_F(Tcp, DetachFreesTheBuffers)
{
    Peer a(tiny_buffers), b(tiny_buffers);
    uct_conn_t *conn = join(a, b);
    std::string expected;

    for (unsigned round = 0; round < 2; round++) {
        std::string data = pattern(100001, round);
        expected += data;
        EXPECT_EQ(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_INPROGRESS);
        EXPECT_EQ(conn->ops.detach(conn), UCS_OK);
        data.assign(data.size(), 'x');
    }
    EXPECT_EQ(wait_sent(conn), UCS_OK);
    wait_for([&] { return b.bulk.size() == expected.size(); });
    EXPECT_TRUE(b.bulk == expected);
}

TEST_F(Tcp, WhatWasReportedSentOutlivesItsPort)
{
    auto a = std::make_unique<Peer>();
    Peer b;
    uct_conn_t *conn = join(*a, b), *back = b.accepted.at(0);
    size_t count = fill(*a, conn, pattern(10000, 5));

    /* Input that is never read, before the close and after it, makes a plain close reset. */
    EXPECT_EQ(try_send(back, "unread"), UCS_OK);
    a.reset();
    b.on_message = [](uct_conn_t *from) { try_send(from, "thanks"); };
    wait_for([&] { return !b.failed.empty(); });
    /* So does the one that was still in the queue. */
    EXPECT_EQ(b.messages.size(), count + 1);
    EXPECT_EQ(b.failed[back], UCS_ERR_CONNECTION_RESET);
}

TEST_F(Tcp, AFailedSendDoesNotLoseWhatArrived)
{
    Peer a, b;
    uct_conn_t *conn = join(a, b), *back = b.accepted.at(0);

    EXPECT_EQ(try_send(conn, "last words"), UCS_OK);
    a.close(conn);
    while (try_send(back, pattern(65536, 6)) >= UCS_OK) {
    }
    wait_for([&] { return !b.failed.empty(); });
    EXPECT_EQ(b.messages, std::vector<std::string>{"last words"});
    EXPECT_EQ(try_send(back, "again"), UCS_ERR_CONNECTION_RESET);
}

TEST_F(Tcp, QueuedSendsFailWithThePeer)
{
    Peer a(tiny_buffers), b(tiny_buffers);
    uct_conn_t *conn = join(a, b);
    std::string data = pattern(UCT_TCP_ZCOPY_MAX, 8);

    ASSERT_EQ(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_INPROGRESS);
    b.close(b.accepted.at(0));
    EXPECT_EQ(wait_sent(conn), UCS_ERR_CONNECTION_RESET);
    EXPECT_EQ(a.failed[conn], UCS_ERR_CONNECTION_RESET);
}

TEST_F(Tcp, TheServiceThreadWakesAnIdlePort)
{
    Peer a, b;
    uct_conn_t *conn = join(a, b);

    for (int round = 0; round < 2; round++) {
        converse(conn, b);
        for (int i = 0; i < 70000; i++) {
            b.progress();
        }
        send(conn, "wake up");
        wait_for([&] { return !b.messages.empty(); });
    }
}

TEST_F(Tcp, AConnectionIsStillHeardAfterAnotherTakesOver)
{
    Peer a, b, c;
    uct_conn_t *first = join(a, c), *second = join(b, c);

    for (uct_conn_t *conn : {first, second, first, second}) {
        converse(conn, c);
    }
}

TEST_F(Tcp, AnArmedPortWakesForEachKindOfWork)
{
    Peer a, b;
    uct_conn_t *conn = nullptr;

    check_wakes(b, [&] { conn = a.connect(b.address()); });
    ASSERT_EQ(b.accepted.size(), 1u);
    converse(conn, b);
    check_wakes(b, [&] { EXPECT_EQ(try_send(conn, "second"), UCS_OK); });

    Peer c(tiny_buffers), d(tiny_buffers);
    size_t count = fill(c, conn = join(c, d), pattern(60000, 1));
    check_wakes(c, [&] {
        while (d.messages.size() <= count && !is_readable(c.port->event_fd, 1)) {
            d.progress();
        }
    });

    check_wakes(b, [&] { a.close(ucs_list_head(&a.port->conns, uct_conn_t, link)); });
    EXPECT_EQ(b.failed.size(), 1u);
}
