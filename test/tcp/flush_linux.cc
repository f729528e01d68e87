/* Flushes against the system's own acknowledgements: full windows, rails, kills and resets. */
#include "child_linux.h"

#include <algorithm>
#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace
{

/* The sender's socket takes a long message whole, and the receiver's does not. */
const Settings roomy_sender = {{"SNDBUF", "200k"}}, small_receiver = {{"RCVBUF", "16k"}};

void expect_waiting(Flush &flush, Peer &owner)
{
    uint64_t until = ucs_clock_ns() + 100 * UCS_NS_PER_MS;

    wait_without_progress([&] { return owner.progress(), ucs_clock_ns() > until; });
    EXPECT_EQ(flush.status, UCS_INPROGRESS);
}

void reset(Socket &socket)
{
    linger now = {1, 0};

    EXPECT_EQ(setsockopt(socket.fd, SOL_SOCKET, SO_LINGER, &now, sizeof(now)), 0);
    socket.close();
}

std::string frame(unsigned id, const std::string &payload, uint8_t rail = 0)
{
    uct_tcp_frame_t header = {static_cast<uint32_t>(payload.size()), static_cast<uint8_t>(id), rail,
                              0};
    return bytes_of(header) + (rail == 0 ? payload : "");
}

/* A port whose peer is played by two bare sockets. */
class Rails : public Tcp
{
  protected:
    void SetUp() override
    {
        uct_tcp_address_t address = a.address();
        uct_tcp_hello_t hello = hello_for(address);

        Tcp::SetUp();
        for (Socket &socket : sockets) {
            socket.connect(sockaddr_of(address));
            socket.write(bytes_of(hello));
            ASSERT_EQ(socket.read_hello().word, UCT_TCP_SAY_YES);
            hello.word = UCT_TCP_ASK_RAIL;
            hello.rail = 1;
        }
        ASSERT_EQ(sockets[0].read(8), frame(UCT_TCP_ID_RAIL, "", 1));
        sockets[0].write(frame(UCT_TCP_ID_RAIL, "", 1) + frame(1, "ready"));
        wait_for([&] { return !a.messages.empty(); });
        a.messages.clear();
        conn = a.accepted.at(0);
    }

    /* The port makes no call meanwhile. */
    static void put(Socket &socket, const std::string &bytes)
    {
        socket.write_without_progress(bytes);
        wait_without_progress([&] {
            int unacked = 0;
            return ioctl(socket.fd, SIOCOUTQ, &unacked) == 0 && unacked == 0;
        });
    }

    Peer a{Settings{{"LINGER", "0s"}}};
    Socket sockets[2];
    uct_conn_t *conn = nullptr;
};

using Flushed = Tcp;

} // namespace

TEST_F(Flushed, NotUntilThePeersHostHasIt)
{
    Peer a(roomy_sender), b(small_receiver);
    uct_conn_t *conn = join(a, b);
    std::string data = pattern(100000, 1);

    ASSERT_EQ(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_OK);
    Flush flush(conn);
    expect_waiting(flush, a);
    wait_for([&] { return flush.status != UCS_INPROGRESS; });
    EXPECT_EQ(flush.status, UCS_OK);
}

TEST_F(Flushed, WhateverWasSentLater)
{
    Peer a, b(small_receiver);
    uct_conn_t *conn = a.connect(b.address());
    std::string data = pattern(UCT_TCP_ZCOPY_MAX, 1);

    ASSERT_EQ(send_hinted(conn, "first"), UCS_INPROGRESS);
    Flush first(conn);
    ASSERT_EQ(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_INPROGRESS);
    Flush second(conn);
    EXPECT_EQ(first.wait(a), UCS_OK);
    expect_waiting(second, a);
    b.progress();
    b.close(b.accepted.at(0));
    a.close(conn);
    EXPECT_EQ(second.status, UCS_ERR_CANCELED);
}

TEST_F(Flushed, WakesASleepingSender)
{
    Peer a(roomy_sender), b(small_receiver);
    uct_conn_t *conn = join(a, b);
    std::string data = pattern(100000, 1);

    ASSERT_EQ(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_OK);
    Flush flush(conn);
    expect_waiting(flush, a);
    while (a.progress(), flush.status == UCS_INPROGRESS) {
        if (a.tl->arm(a.port) == UCS_OK) {
            wait_without_progress([&] { return b.progress(), b.bulk.size() == data.size(); });
            ASSERT_TRUE(is_readable(a.port->event_fd, 60000));
        }
    }
    EXPECT_EQ(flush.status, UCS_OK);
}

/* After a conversation, the receiver's system would wait 40 ms for a reply to carry its answer. */
TEST_F(Flushed, WithoutWaitingForADelayedAcknowledgement)
{
    Peer a, b;
    uct_conn_t *conn = join(a, b);
    std::vector<uint64_t> times;

    b.on_message = [](uct_conn_t *back) { try_send(back, "pong"); };
    for (int round = 0; round < 21; round++) {
        for (int turn = 0; turn < 40; turn++) {
            size_t before = a.messages.size();
            send(conn, "ping");
            wait_for(
                [&] { return a.messages.size() > before && a.progress() + b.progress() == 0; });
        }
        uint64_t start = ucs_clock_ns();
        ASSERT_GE(try_send(conn, "last"), UCS_OK);
        ASSERT_EQ(Flush(conn).wait(a), UCS_OK);
        times.push_back(ucs_clock_ns() - start);
    }
    std::sort(times.begin(), times.end());
    EXPECT_LT(times[times.size() / 2], 30 * UCS_NS_PER_MS);
}

TEST_F(Flushed, NeverToAPeerThatHasGoneUnnoticed)
{
    for (bool sends : {false, true}) {
        Peer a, b;
        uct_conn_t *conn = join(a, b);

        ASSERT_EQ(Flush(conn).wait(a), UCS_OK);
        while (a.progress() != 0 || a.tl->arm(a.port) != UCS_OK) {
        }
        b.close(b.accepted.at(0));
        ASSERT_TRUE(is_readable(a.port->event_fd, 60000));
        if (sends) {
            try_send(conn, "too late");
        }
        EXPECT_EQ(Flush(conn).wait(a), UCS_ERR_CONNECTION_RESET);
        EXPECT_EQ(conn->peer_read_all, !sends);
        EXPECT_EQ(a.failed.count(conn), 1u);
    }
}

TEST_F(Flushed, MessagesOutliveAKilledSenderAndAReceiverThatAnswers)
{
    for (size_t count : {1, 50, 10000}) {
        Child child([&](Child &parent) {
            auto address = parent.hear<uct_tcp_address_t>();
            pid_t pid = fork();
            if (pid == 0) {
                Peer sender;
                uct_conn_t *conn = sender.connect(address);
                for (size_t i = 0; i < count; i++) {
                    send(conn, pattern(700, i));
                }
                raise(Flush(conn).wait(sender) == UCS_OK ? SIGKILL : SIGTERM);
            }
            int status = 0;
            waitpid(pid, &status, 0);
            parent.tell(WTERMSIG(status));
        });
        Peer receiver;

        child.tell(receiver.address());
        receiver.on_message = [&](uct_conn_t *conn) {
            try_send(conn, "thanks");
            usleep(receiver.messages.size() % 50 == 0 ? 500 : 0);
        };
        /* These fit in its socket, so it first learns of the connection after the sender's death.
         */
        if (count <= 50) {
            EXPECT_EQ(child.hear<int>(), SIGKILL);
        }
        wait_for([&] { return !receiver.failed.empty(); });
        if (count > 50) {
            EXPECT_EQ(child.hear<int>(), SIGKILL);
        }
        ASSERT_EQ(receiver.messages.size(), count);
        EXPECT_EQ(receiver.messages.back(), pattern(700, count - 1));
        EXPECT_FALSE(receiver.accepted.at(0)->peer_read_all);
    }
}

TEST_F(Flushed, MessagesReachADiallerThatWasStoppedInItsHandshake)
{
    Child child([](Child &parent) {
        Peer dialler;
        dialler.dial(parent.hear<ucs_sockaddr_t>());
        dialler.on_message = [](uct_conn_t *conn) { try_send(conn, "thanks"); };
        wait_for([&] { return !dialler.failed.empty(); });
        EXPECT_EQ(dialler.messages, (std::vector<std::string>{"one", "two"}));
    });
    Socket listener, server;
    uct_tcp_hello_t yes = {UCT_TCP_MAGIC, UCT_TCP_VERSION, UCT_TCP_SAY_YES, 0, 1, 0, 0, 0, 0, 0, 0};

    child.tell(listener.listen());
    server.accept(listener);
    server.read_hello();
    kill(child.pid, SIGSTOP);
    waitpid(child.pid, nullptr, WUNTRACED);
    server.write(bytes_of(yes) + frame(1, "one") + frame(1, "two"));
    reset(server);
    kill(child.pid, SIGCONT);
}

TEST_F(Rails, AFlushWaitsForEach)
{
    std::string data = pattern(UCT_TCP_ZCOPY_MAX, 1);
    int size = 16384;

    ASSERT_EQ(setsockopt(sockets[1].fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)), 0);
    ASSERT_GE(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_OK);
    Flush flush(conn);
    expect_waiting(flush, a);
    EXPECT_TRUE(sockets[1].read(data.size()) == data);
    EXPECT_EQ(flush.wait(a), UCS_OK);
}

TEST_F(Rails, WhatArrivedOnEachIsDeliveredAfterAReset)
{
    std::string data = pattern(20000, 1), gap(544, 0);

    put(sockets[0], frame(1, "before") + frame(UCT_ID_BULK, data, 1) +
                        frame(UCT_TCP_ID_GAP, gap, 1) + frame(UCT_ID_BULK, data, 1) +
                        frame(1, "after"));
    put(sockets[1], data + gap + data);
    reset(sockets[0]);
    reset(sockets[1]);
    conn->urgent = true;
    wait_without_progress([&] { return try_send(conn, "credit") == UCS_ERR_CONNECTION_RESET; });
    wait_for([&] { return !a.failed.empty(); });
    EXPECT_EQ(a.messages, (std::vector<std::string>{"before", "after"}));
    EXPECT_TRUE(a.bulk == data + data);
}

TEST_F(Rails, TheFirstIsReadToItsEndAfterAnotherIsReset)
{
    std::string data = pattern(UCT_TCP_ZCOPY_MAX / 8, 1);

    reset(sockets[1]);
    wait_for([&] {
        return send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()) ==
               UCS_ERR_CONNECTION_RESET;
    });
    EXPECT_TRUE(sockets[0].is_closed());
    sockets[0].write(frame(1, "still on its way"));
    sockets[0].close();
    wait_for([&] { return !a.failed.empty(); });
    EXPECT_EQ(a.messages, std::vector<std::string>{"still on its way"});
}

/* The service thread's write takes the socket's error, so the flush finds only a closed socket. */
TEST_F(Tcp, ATimeoutThatTheServiceThreadMetIsNotTakenForAReset)
{
    Settings settings = tiny_buffers;
    settings["USER_TIMEOUT"] = "300ms";
    Peer sender(settings), deaf(tiny_buffers);
    uct_conn_t *conn = join(sender, deaf);
    std::string data = pattern(UCT_TCP_ZCOPY_MAX, 1);

    ASSERT_EQ(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_INPROGRESS);
    ASSERT_TRUE(wait_without_progress([] { return logged("timed out") != 0; }));
    EXPECT_EQ(Flush(conn).wait(sender), UCS_ERR_ENDPOINT_TIMEOUT);
    EXPECT_EQ(failure_of(sender, conn), UCS_ERR_ENDPOINT_TIMEOUT);
}
