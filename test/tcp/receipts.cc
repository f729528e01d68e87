/* A port whose peer is on Windows, where a reset drops unread input. A bare socket plays that. */
#include "peer.h"

namespace
{

class Receipts : public Tcp
{
  protected:
    void SetUp() override
    {
        Tcp::SetUp();
        if (default_key != nullptr) {
            GTEST_SKIP() << "Windows does not encrypt";
        }
        call_as_windows(caller, peer.address());
        ASSERT_TRUE(wait_for([&] { return !peer.accepted.empty(); }));
        conn = peer.accepted.at(0);
    }

    Peer peer;
    Socket caller;
    uct_conn_t *conn = nullptr;
};

std::string frame(const std::string &message)
{
    return bytes_of(uct_tcp_frame_t{static_cast<uint32_t>(message.size()), 1, 0, 0}) + message;
}

std::string marked(const std::string &bytes)
{
    return mark(UCT_TCP_MARK_DATA, bytes.size()) + bytes;
}

} // namespace

TEST_F(Receipts, AloneEndAFlush)
{
    send(conn, "12345678");
    Flush flush(conn);
    std::string expected = marked(frame("12345678")) + mark(UCT_TCP_MARK_ASK, 0);
    EXPECT_EQ(caller.read(expected.size()), expected);

    /* The host has long acknowledged it all. */
    caller.write(mark(UCT_TCP_MARK_RECEIPT, 15) + marked(frame("in front")));
    wait_for([&] { return !peer.messages.empty(); });
    for (uint64_t end = ucs_clock_ns() + 100 * UCS_NS_PER_MS; ucs_clock_ns() < end;) {
        peer.progress();
    }
    EXPECT_EQ(flush.status, UCS_INPROGRESS);
    caller.write(mark(UCT_TCP_MARK_RECEIPT, 16));
    EXPECT_EQ(flush.wait(peer), UCS_OK);
}

TEST_F(Receipts, AreGivenWithNoCallAndOutlastAReset)
{
    std::string bytes;

    for (unsigned i = 0; i < 5; i++) {
        bytes += frame(pattern(8000, i));
    }
    caller.write_without_progress(marked(bytes) + mark(UCT_TCP_MARK_ASK, 0));
    EXPECT_TRUE(wait_without_progress([&] { return is_readable(caller.fd, 0); }));
    EXPECT_EQ(caller.read(8), mark(UCT_TCP_MARK_RECEIPT, bytes.size()));
    ucs_sock_reset_on_close(caller.fd);
    caller.close();

    EXPECT_EQ(failure_of(peer, conn), UCS_ERR_CONNECTION_RESET);
    ASSERT_EQ(peer.messages.size(), 5u);
    EXPECT_EQ(peer.messages.back(), pattern(8000, 4));
}

TEST_F(Receipts, MarksMayBeCutAnywhereAndMayCutAFrame)
{
    std::string whole = frame("a message");
    std::string bytes = marked(whole.substr(0, 3)) + mark(UCT_TCP_MARK_ASK, 0) +
                        mark(UCT_TCP_MARK_RECEIPT, 0) + marked(whole.substr(3));

    for (char byte : bytes) {
        caller.write(std::string(1, byte));
        peer.progress();
    }
    wait_for([&] { return !peer.messages.empty(); });
    EXPECT_EQ(peer.messages, std::vector<std::string>{"a message"});
}

/* The socket fills in the middle of what a mark has announced, so the answer has to wait. */
TEST_F(Receipts, NeverSplitData)
{
    std::string message = pattern(60000, 1), data;
    size_t count = 0, receipts = 0;

    for (conn->urgent = true; try_send(conn, message) >= UCS_OK;) {
        count++;
    }
    caller.write(mark(UCT_TCP_MARK_ASK, 0));
    while (receipts == 0 || data.size() < count * frame(message).size()) {
        uint64_t next = 0;
        ASSERT_EQ(caller.read(8).copy(reinterpret_cast<char *>(&next), 8), 8u);
        receipts += next == uct_tcp_mark(UCT_TCP_MARK_RECEIPT, 0);
        data += caller.read(next >> UCT_TCP_MARK_SHIFT);
    }
    EXPECT_EQ(receipts, 1u);
    for (size_t i = 0; i < count; i++) {
        EXPECT_TRUE(data.substr(i * frame(message).size(), frame(message).size()) ==
                    frame(message));
    }
}

TEST_F(Receipts, ForWhatWasNotSentFailTheConnection)
{
    caller.write(marked(frame("before")) + mark(UCT_TCP_MARK_RECEIPT, 1));
    EXPECT_EQ(failure_of(peer, conn), UCS_ERR_IO_ERROR);
    EXPECT_EQ(peer.messages, std::vector<std::string>{"before"});
    EXPECT_EQ(logged("bad mark"), 1u);
}
