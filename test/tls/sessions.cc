/* What encrypting adds to a connection: records that are held or buffered, and keys that change. */
#include "key.h"

#include <uct/ssl/module.h>

#include <random>
#include <sys/ioctl.h>

namespace
{

/* Two sessions, joined by sockets. */
class Sessions : public Tcp
{
  protected:
    void join(ucs_fd_t client, ucs_fd_t server)
    {
        ASSERT_EQ(ops->open(default_key, client, true, &from), UCS_OK);
        ASSERT_EQ(ops->open(default_key, server, false, &to), UCS_OK);
        wait_for([&] {
            EXPECT_GE(from->is_ready ? UCS_OK : ops->handshake(from), UCS_OK);
            return ops->handshake(to) != UCS_INPROGRESS;
        });
        ASSERT_TRUE(from->is_ready && to->is_ready);
    }

    void join_by_socket_pair()
    {
        int pair[2];

        ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
        join(ends[0].fd = pair[0], ends[1].fd = pair[1]);
    }

    /* Sends, and takes the bytes off the wire before the receiver sees them. */
    std::string intercept(const std::string &data)
    {
        ucs_iovec_t iov = {const_cast<char *>(data.data()), data.size()};
        std::string wire(data.size() + 1024, 0);
        size_t sent;

        EXPECT_EQ(ops->send(from, &iov, 1, &sent), UCS_OK);
        wire.resize(::read(ends[1].fd, wire.data(), wire.size()));
        return wire;
    }

    void pass_on(const std::string &wire)
    {
        ASSERT_EQ(write(ends[0].fd, wire.data(), wire.size()), ssize_t(wire.size()));
    }

    void TearDown() override
    {
        ops->close(from);
        ops->close(to);
        Tcp::TearDown();
    }

    /* All that can be read now. */
    std::string read(size_t piece)
    {
        std::string all, bytes(piece, 0);
        ucs_iovec_t iov[] = {{bytes.data(), piece / 3}, {&bytes[piece / 3], piece - piece / 3}};

        for (size_t length = 1; length != 0; all.append(bytes, 0, length)) {
            EXPECT_EQ(ops->recv(to, iov, 2, &length), UCS_OK);
        }
        return all;
    }

    /*
     * Sends 100 records of one byte, as if the key had been used so often. Returns which of them
     * came after a renewal: one byte takes 86 on the wire, and so does a renewal.
     */
    std::vector<int> renewals_after(unsigned uses)
    {
        std::vector<int> renewals;

        uct_ssl_session(from)->tx.key_uses = uses;
        for (int i = 0; i < 100; i++) {
            std::string data = pattern(1, i);
            ucs_iovec_t iov = {data.data(), 1};
            size_t sent;
            int on_wire = 0;

            EXPECT_EQ(ops->send(from, &iov, 1, &sent), UCS_OK);
            ioctl(ends[1].fd, FIONREAD, &on_wire);
            if (on_wire != 86) {
                EXPECT_EQ(on_wire, 2 * 86);
                renewals.push_back(i);
            }
            EXPECT_EQ(read(8), data);
        }
        return renewals;
    }

    const uct_ssl_ops_t *ops = default_key->ops;
    uct_ssl_t *from = nullptr, *to = nullptr;
    Socket ends[2] = {Socket(nullptr), Socket(nullptr)};
};

using Encrypted = Tcp;

} // namespace

TEST_F(Sessions, RenewTheirKeyLongBeforeTheCiphersLimit)
{
    join_by_socket_pair();
    EXPECT_TRUE(renewals_after(0).empty());
    for (int left : {50, 1, 99}) {
        EXPECT_EQ(renewals_after((1 << 22) - left), std::vector<int>{left});
    }
}

TEST_F(Sessions, WaitForTheRestOfARecordOfAnySize)
{
    join_by_socket_pair();
    for (size_t length = 1; length <= 16500; length += length < 400 || length > 16000 ? 1 : 97) {
        std::string data = pattern(length, 1), wire = intercept(data), got;
        size_t cut = length % 7;

        for (const std::string &part :
             {wire.substr(0, cut), wire.substr(cut, wire.size() - cut - 1), {wire.back()}}) {
            pass_on(part);
            got += read(20000);
        }
        ASSERT_TRUE(got == data) << length;
    }
}

TEST_F(Sessions, DoNotWaitForARecordWhoseLengthWasRaised)
{
    char byte;
    ucs_iovec_t one = {&byte, 1};
    size_t moved;

    for (int raise = 1; raise <= 16; raise++) {
        for (size_t at : {3, 4}) {
            if (from != nullptr) {
                ops->close(from), ops->close(to), ends[0].close(), ends[1].close();
            }
            join_by_socket_pair();
            std::string wire = intercept(pattern(raise * 200, 1));
            wire[at] = char(wire[at] + raise);
            pass_on(wire);
            EXPECT_EQ(ops->recv(to, &one, 1, &moved), UCS_ERR_IO_ERROR) << at << " by " << raise;
        }
    }
}

/* The service thread writes for an exiting process after `exit` has run OpenSSL's handler. */
TEST_F(Sessions, GoOnAfterTheProgramsOpenSslIsCleanedUp)
{
    join_by_socket_pair();
    Child child([&](Child &) {
        OPENSSL_cleanup();
        EXPECT_TRUE(renewals_after((1 << 22) - 50).empty());

        /* But not up to the cipher's limit. */
        char byte = 0;
        ucs_iovec_t iov = {&byte, 1};
        size_t sent;
        uct_ssl_session(from)->tx.key_uses = 1 << 23;
        EXPECT_EQ(ops->send(from, &iov, 1, &sent), UCS_ERR_IO_ERROR);
    });
}

/* An exit discards input while another thread may still be reading, and then has more to write. */
TEST_F(Sessions, CanStillSendOnceTheirInputIsLost)
{
    char bytes[128] = "";
    ucs_iovec_t one = {bytes, 1};
    size_t moved;

    join_by_socket_pair();
    to->is_input_lost = [] { return true; };
    ASSERT_EQ(ops->send(from, &one, 1, &moved), UCS_OK);
    ASSERT_EQ(::read(ends[1].fd, bytes, sizeof(bytes)), 86);
    ASSERT_EQ(ops->send(from, &one, 1, &moved), UCS_OK);
    EXPECT_EQ(ops->recv(to, &one, 1, &moved), UCS_ERR_CONNECTION_RESET);
    EXPECT_EQ(ops->send(to, &one, 1, &moved), UCS_OK);
    EXPECT_EQ(ops->recv(from, &one, 1, &moved), UCS_OK);
    EXPECT_EQ(moved, 1u);
}

/* The receiver's socket is small, and it reads only now and then, so records stop half way. */
TEST_F(Sessions, CountOnlyWhatThePeerCanUse)
{
    const std::string source = pattern(3000000, 1);
    std::mt19937 random(1);
    std::string received;
    Socket listener(nullptr);
    ucs_sockaddr_t address = listener.listen();
    int size = 16384;
    size_t sent = 0, offered = 0, stalls = 0;

    ASSERT_EQ(setsockopt(listener.fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)), 0);
    ends[0].connect(address);
    ends[1].accept(listener);
    ASSERT_EQ(setsockopt(ends[0].fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)), 0);
    join(ends[0].fd, ends[1].fd);

    ASSERT_TRUE(wait_for([&] {
        std::vector<ucs_iovec_t> iov;
        size_t moved = 0;

        for (offered = sent; offered < source.size() && (iov.empty() || random() % 8 != 0);) {
            size_t length =
                std::min(1 + random() % (40000 >> random() % 12), source.size() - offered);
            iov.push_back({const_cast<char *>(&source[offered]), length});
            offered += length;
        }
        EXPECT_EQ(iov.empty() ? UCS_OK : ops->send(from, iov.data(), iov.size(), &moved), UCS_OK);
        sent += moved;
        stalls += sent < offered;
        uint64_t unacked = ops->output(from).unacked;
        if (random() % 4 == 0 && unacked <= sent) {
            received += read(1 + random() % 30000);
            EXPECT_GE(received.size(), sent - unacked) << "acknowledged, but not there";
        }
        return received.size() == source.size() && sent == source.size() && unacked == 0;
    }));
    EXPECT_TRUE(received == source);
    EXPECT_GT(stalls, 10u);
}

/* With two peers a turn takes two reads, so these leave the socket well before they are parsed. */
TEST_F(Encrypted, APortDoesNotSleepOnInputThatHasLeftItsSocket)
{
    Peer a, b, idle;
    uct_conn_t *conn = join(a, b);
    std::string data = pattern(40000, 1);

    join(idle, b);
    for (size_t count = 1; count < 30; count++) {
        b.messages.clear();
        send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size());
        for (size_t i = 0; i < count; i++) {
            conn->more = true;
            send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size());
            send(conn, "small");
        }
        conn->more = false;
        ASSERT_EQ(Flush(conn).wait(a), UCS_OK);
        while (b.tl->arm(b.port) != UCS_OK) {
            b.progress();
        }
        ASSERT_EQ(b.messages.size(), count);
    }
}

TEST_F(Encrypted, AClientMovesToAnotherPortWithItsSession)
{
    Peer client, server, worker;
    uct_conn_t *conn = client.dial(sockaddr_of(server.listen(loopback())));

    send(conn, "request");
    wait_for([&] { return !server.messages.empty(); });
    uct_conn_t *moved = server.accepted.at(0);
    ASSERT_TRUE(wait_for([&] { return server.tl->conn_park(moved); }));
    send(conn, "meanwhile");
    worker.tl->conn_adopt(worker.port, moved);
    send(moved, "reply");
    wait_for([&] { return !worker.messages.empty() && !client.messages.empty(); });
    EXPECT_EQ(worker.messages.at(0), "meanwhile");
    EXPECT_EQ(client.messages.at(0), "reply");
}

TEST_F(Encrypted, APortTakesNoClientThatCameWithAnotherKeyOrNone)
{
    Key other = make_key(pattern(32, 2));

    for (uct_ssl_key_t *key : {other.get(), static_cast<uct_ssl_key_t *>(nullptr)}) {
        Peer client({}, true, key), server({}, true, key), worker;
        uct_conn_t *conn = client.dial(sockaddr_of(server.listen(loopback())));

        wait_for([&] { return !server.accepted.empty(); });
        uct_conn_t *moved = server.accepted.at(0);
        ASSERT_TRUE(wait_for([&] { return server.tl->conn_park(moved); }));
        send(conn, "unproven");
        worker.tl->conn_adopt(worker.port, moved);
        EXPECT_EQ(try_send(moved, "secret"), UCS_ERR_REJECTED);
        EXPECT_EQ(failure_of(worker, moved), UCS_ERR_REJECTED);
        EXPECT_EQ(failure_of(client, conn), UCS_ERR_CONNECTION_RESET);
        EXPECT_TRUE(client.messages.empty() && worker.messages.empty());
        EXPECT_EQ(logged("has not shown its key"), 1u);
    }
}

/* Its closing frame would use the same nonce as its parent's next record. */
TEST_F(Encrypted, AForkedChildThatClosesAPortSendsNothing)
{
    auto a = std::make_unique<Peer>();
    Peer b;
    uct_conn_t *conn = join(*a, b);

    {
        Child child([&](Child &) { a.reset(); });
    }
    send(conn, "after");
    wait_for([&] { return !b.messages.empty() || !b.failed.empty(); });
    EXPECT_EQ(b.messages, std::vector<std::string>{"after"});
}

TEST_F(Encrypted, TheSameTextIsTheSameKeyWhateverItsLineEnd)
{
    const std::string text = "6f1c0b7e9a5d4c3b2a19f8e7d6c5b4a3";
    Key bare = make_key(text);

    for (const std::string &bytes : {text + "\n", text + " \r\n\r\n", "\xef\xbb\xbf" + text}) {
        Key edited = make_key(bytes);
        Peer a({}, true, bare.get()), b({}, true, edited.get());
        EXPECT_EQ(Flush(join(a, b)).wait(a), UCS_OK);
    }
    /* Random bytes may end like a line too, and then they all count. */
    EXPECT_NE(make_key(pattern(31, 1) + "\n"), nullptr);
}
