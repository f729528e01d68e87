/* Flushes, and how a peer's end is reported. flush_linux.cc has those that count on Linux. */
#include "peer.h"

namespace
{

class Flushing : public Tcp
{
  protected:
    Peer a, b;
};

} // namespace

TEST_F(Flushing, NeedsNoCallByThePeer)
{
    uct_conn_t *conn = a.connect(b.address());

    /* The first comes before the handshake has ended. */
    for (size_t count = 1; count <= 20; count++) {
        conn->more = count % 2 != 0;
        ASSERT_GE(try_send(conn, "flushed"), UCS_OK);
        ASSERT_EQ(Flush(conn).wait(a), UCS_OK);
    }
    EXPECT_EQ(Flush(conn).status, UCS_OK);
    wait_for([&] { return b.messages.size() == 20; });
    EXPECT_EQ(b.bulk, "");
}

TEST_F(Flushing, ToItsOwnAddressDelivers)
{
    uct_conn_t *conn = a.connect(a.address());

    ASSERT_GE(try_send(conn, "mine"), UCS_OK);
    EXPECT_EQ(Flush(conn).wait(a), UCS_OK);
    EXPECT_EQ(a.messages, std::vector<std::string>{"mine"});
}

TEST_F(Flushing, FailsIfNoConnectionCanBeMade)
{
    uct_tcp_address_t gone = Peer().address();
    uct_conn_t *conn = a.connect(gone);

    ASSERT_EQ(send_hinted(conn, "nowhere"), UCS_INPROGRESS);
    EXPECT_EQ(Flush(conn).wait(a), UCS_ERR_UNREACHABLE);
    EXPECT_EQ(Flush(conn).status, UCS_ERR_UNREACHABLE);
}

TEST_F(Flushing, EndsWhenItsConnectionIsClosed)
{
    uct_conn_t *conn = a.connect(b.address());

    ASSERT_EQ(send_hinted(conn, "early"), UCS_INPROGRESS);
    Flush flush(conn);
    a.close(conn);
    EXPECT_EQ(flush.status, UCS_ERR_CANCELED);
}

TEST_F(Flushing, APeerThatClosesTellsWhetherItReadAll)
{
    enum {
        READ,
        UNREAD,
        SENT_AFTER
    };

    for (int last : {READ, UNREAD, SENT_AFTER}) {
        uct_conn_t *conn = join(a, b);

        ASSERT_GE(try_send(conn, "last"), UCS_OK);
        if (last != UNREAD) {
            wait_for([&] { return !b.messages.empty(); });
        }
        /* What a flush adds to the stream is no message, and need not be read. */
        ASSERT_EQ(Flush(conn).wait(a), UCS_OK);
        b.close(b.accepted.back());
        if (last == SENT_AFTER) {
            try_send(conn, "too late");
        }
        wait_for([&] { return a.failed.count(conn) != 0; });
        EXPECT_EQ(a.failed[conn], UCS_ERR_CONNECTION_RESET);
        EXPECT_EQ(conn->peer_read_all, last == READ) << last;
        a.close(conn);
        b.messages.clear();
    }
}
