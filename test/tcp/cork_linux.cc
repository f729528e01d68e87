/* Runs of short sends: when the socket is corked, and everything that uncorks it. */
#include "peer.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

namespace
{

class Cork : public Tcp
{
  protected:
    void SetUp() override
    {
        Tcp::SetUp();
        conn = a.connect(b.address());
        ASSERT_GE(send(conn, std::to_string(sent++)), UCS_OK);
        wait_for([&] { return !b.messages.empty(); });
        for (ucs_sockaddr_t far = {}; far.v4.sin_port != sockaddr_of(b.address()).v4.sin_port;) {
            socklen_t size = sizeof(far);
            ASSERT_LT(++fd, 1024) << "the sender's socket was not found";
            (void)getpeername(fd, &far.any, &size);
        }
    }

    void TearDown() override
    {
        wait_for([&] { return b.messages.size() == sent; });
        for (size_t i = 0; i < b.messages.size(); i++) {
            ASSERT_EQ(b.messages[i], std::to_string(i));
        }
        Tcp::TearDown();
    }

    bool is_corked() const
    {
        int value = 0;
        socklen_t size = sizeof(value);

        EXPECT_EQ(getsockopt(fd, IPPROTO_TCP, TCP_CORK, &value, &size), 0);
        return value != 0;
    }

    void send_at_once()
    {
        conn->urgent = true;
        send(conn, std::to_string(sent++));
        conn->urgent = false;
    }

    /* A busy host may break up any number of tries. */
    bool send_until_corked()
    {
        return wait_for([&] {
            for (int i = 0; i < 140; i++) {
                send_at_once();
            }
            return is_corked();
        });
    }

    /* Makes no call on either port. The system never takes the cork out by itself. */
    bool is_uncorked_unaided() const
    {
        uint64_t deadline = ucs_clock_ns() + 60 * UCS_NS_PER_SEC;

        while (is_corked() && ucs_clock_ns() < deadline) {
            ucs_thread_yield();
        }
        return !is_corked();
    }

    Peer a, b;
    uct_conn_t *conn = nullptr;
    int fd = -1;
    size_t sent = 0;
};

} // namespace

TEST_F(Cork, EndsWithNoFurtherCall)
{
    ASSERT_TRUE(send_until_corked());
    EXPECT_TRUE(is_uncorked_unaided());
}

TEST_F(Cork, EndsBeforeTheSenderSleeps)
{
    ASSERT_TRUE(send_until_corked());
    while (a.progress() != 0 || a.tl->arm(a.port) != UCS_OK) {
    }
    EXPECT_FALSE(is_corked());
}

TEST_F(Cork, EndsWithAPush)
{
    ASSERT_TRUE(send_until_corked());
    uct_conn_push(conn);
    EXPECT_FALSE(is_corked());
}

TEST_F(Cork, EndsWithALongMessage)
{
    std::string data = pattern(70000, 1);

    ASSERT_TRUE(send_until_corked());
    ASSERT_GE(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_OK);
    EXPECT_FALSE(is_corked());
    wait_for([&] { return b.bulk.size() == data.size(); });
}

TEST_F(Cork, OnlyALongRunLetsTheNextStartEarly)
{
    auto is_corked_after = [&](int count) {
        uct_conn_push(conn);
        for (int i = 0; i < count; i++) {
            send_at_once();
        }
        return is_corked();
    };

    EXPECT_FALSE(is_corked_after(100));
    ASSERT_TRUE(wait_for([&] { return is_corked_after(200) && is_corked_after(10); }));
    EXPECT_FALSE(is_corked_after(100));
}

TEST_F(Cork, IsNotForAConversation)
{
    for (size_t turn = 1; turn < 30; turn++) {
        send(b.accepted.at(0), "reply");
        b.progress();
        uct_conn_push(conn);
        for (int i = 0; i < 140; i++) {
            send_at_once();
            while (i == 70 && a.messages.size() != turn) {
                a.progress();
            }
        }
        ASSERT_FALSE(is_corked());
    }
}

TEST_F(Cork, IsNotForBurstsThatDoNotWait)
{
    for (int burst = 0; burst < 500; burst++) {
        while (send(conn, std::to_string(sent++)) == UCS_OK) {
            ASSERT_FALSE(is_corked());
        }
        send(conn, std::to_string(sent++));
        a.progress();
    }
}
