/* What a connection has accepted leaves with no further call by the sender. */
#include "peer.h"

#include <random>

namespace
{

class Background : public Tcp
{
  protected:
    /* Only the receiver makes calls. */
    bool arrives(size_t count, size_t bulk_bytes = 0)
    {
        return wait_without_progress([&] {
            b.progress();
            return b.messages.size() == count && b.bulk.size() == bulk_bytes;
        });
    }

    Peer a, b;
};

} // namespace

TEST_F(Background, ABurstLeaves)
{
    uct_conn_t *conn = join(a, b);
    size_t count = 0;

    /* Each round adds to a queue that the service thread has written, and may have stopped
     * watching.
     */
    for (int round = 0; round < 20; round++) {
        for (int queued = 0; queued < 10;) {
            queued += try_send(conn, std::to_string(count++)) == UCS_INPROGRESS;
        }
        ASSERT_TRUE(arrives(count));
        for (int i = 0; i < round; i++) {
            ucs_thread_nap();
        }
    }
    EXPECT_EQ(wait_sent(conn), UCS_OK);
    ASSERT_EQ(b.messages.size(), count);
    for (size_t i = 0; i < count; i++) {
        ASSERT_EQ(b.messages[i], std::to_string(i));
    }
}

TEST_F(Background, AHintedMessageLeavesAndItsWaiterEndsOnlyInProgress)
{
    static bool has_ended;
    uct_conn_t *conn = join(a, b);
    uct_waiter_t waiter = {nullptr, 0, [](uct_waiter_t *, ucs_status_t) { has_ended = true; }};

    has_ended = false;
    ASSERT_EQ(send_hinted(conn, "put"), UCS_INPROGRESS);
    uct_conn_wait_sent(conn, &waiter);
    EXPECT_TRUE(arrives(1));
    EXPECT_FALSE(has_ended);
    a.progress();
    EXPECT_TRUE(has_ended);
}

TEST_F(Background, MessagesFromBeforeTheHandshakeLeave)
{
    uct_conn_t *conn = a.connect(b.address());

    EXPECT_EQ(try_send(conn, "cannot wait"), UCS_ERR_NO_RESOURCE);
    EXPECT_EQ(send_hinted(conn, "first"), UCS_INPROGRESS);
    EXPECT_EQ(try_send(conn, "second"), UCS_INPROGRESS);
    ASSERT_TRUE(arrives(2));
    EXPECT_EQ(b.messages, (std::vector<std::string>{"first", "second"}));
}

TEST_F(Background, TheRestOfALongMessageLeavesAsRoomComes)
{
    for (bool detaches : {false, true}) {
        Peer slow(tiny_buffers);
        uct_conn_t *conn = join(slow, b);
        std::string data = pattern(UCT_TCP_ZCOPY_MAX, detaches), expected = data;

        b.bulk.clear();
        if (send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()) == UCS_OK) {
            GTEST_SKIP() << "this system's sockets take a write of any size";
        }
        if (detaches) {
            EXPECT_EQ(conn->ops.detach(conn), UCS_OK);
            data.assign(data.size(), 'x');
        }
        ASSERT_TRUE(arrives(0, data.size()));
        EXPECT_TRUE(b.bulk == expected);
        EXPECT_EQ(wait_sent(conn), UCS_OK);
    }
}

/* The sender pauses for about as long as the service thread waits, so that each meets the other. */
TEST_F(Background, TheServiceThreadAndTheOwnerKeepTheOrder)
{
    const std::string source = pattern(70000, 1);
    uct_conn_t *conn = join(a, b);
    std::vector<std::string> messages;
    std::mt19937 random(2);

    for (uint64_t end = ucs_clock_ns() + UCS_NS_PER_SEC; ucs_clock_ns() < end;) {
        size_t length = random() % (random() % 200 == 0 ? source.size() : 40);
        std::string header = std::to_string(messages.size());

        conn->more = random() % 500 != 0;
        if (random() % 20 == 0 || length > 40) {
            messages.push_back(header + source.substr(0, length));
            ASSERT_GE(send_zcopy(conn, 1, header, source.data(), length), UCS_OK);
        } else {
            messages.push_back(header);
            ASSERT_GE(send(conn, header), UCS_OK);
        }
        if (random() % 300 == 0) {
            ASSERT_EQ(conn->ops.detach(conn), UCS_OK);
        }
        for (uint64_t until = ucs_clock_ns() + random() % 20000; ucs_clock_ns() < until;) {
            b.progress();
        }
    }
    ASSERT_TRUE(arrives(messages.size()));
    EXPECT_TRUE(b.messages == messages);
    EXPECT_EQ(Flush(conn).wait(a), UCS_OK); /* Only then may `source` go. */
}
