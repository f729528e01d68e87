/* Making tcp connections: paths, races, acceptors, settings, and callers that misbehave. */
#include "peer.h"

#include <cstring>
#include <memory>

namespace
{

uct_tcp_hello_t answer(uct_tcp_word_t word, uint64_t source)
{
    return {UCT_TCP_MAGIC, UCT_TCP_VERSION, static_cast<uint8_t>(word), 0, source, 0, 0, 0, 0, 0,
            bare_process};
}

/* Puts a path first that claims to be the fastest. */
void add_path(uct_tcp_address_t &address, const ucs_sockaddr_t &where)
{
    address.paths[address.count++] = address.paths[0];
    address.paths[address.count - 1].speed = 1000;
    address.paths[0].speed = UINT32_MAX;
    memcpy(address.paths[0].port, &where.v4.sin_port, sizeof(where.v4.sin_port));
}

/* The address of a port that is played by a bare listener. */
uct_tcp_address_t address_of(Socket &listener, const Peer &model, uint64_t id)
{
    uct_tcp_address_t address = model.address();

    add_path(address, listener.listen());
    address.count = 1;
    address.id = id;
    return address;
}

bool delivers(uct_conn_t *conn, Peer &to)
{
    to.messages.clear();
    return send(conn, "ping") >= UCS_OK && wait_for([&] { return !to.messages.empty(); }) &&
           to.messages[0] == "ping";
}

/* A caller that sends these bytes is closed, and a connection made before it goes on. */
void check_refused(const std::function<std::string(uct_tcp_hello_t)> &bytes)
{
    Peer a, b;
    uct_conn_t *conn = a.connect(b.address());
    Socket caller;

    ASSERT_TRUE(delivers(conn, b));
    caller.connect(sockaddr_of(b.address()));
    caller.write(bytes(hello_for(b.address())));
    uct_tcp_hello_t reply = caller.read_hello();
    EXPECT_EQ(reply.word, UCT_TCP_SAY_NO);
    EXPECT_EQ(reply.source, 0u);
    EXPECT_TRUE(caller.is_closed());
    EXPECT_TRUE(delivers(conn, b));
    EXPECT_EQ(b.accepted.size(), 1u);
}

void shake_hands(Socket &caller, Peer &peer, uint64_t source = 42)
{
    size_t before = peer.accepted.size();

    caller.connect(sockaddr_of(peer.address()));
    caller.write(bytes_of(hello_for(peer.address(), source)));
    ASSERT_EQ(caller.read_hello().word, UCT_TCP_SAY_YES);
    wait_for([&] { return peer.accepted.size() > before; });
}

} // namespace

TEST_F(Tcp, TheServiceThreadAnswersForABusyPeer)
{
    Peer a, b;
    uct_conn_t *conn = a.connect(b.address());

    EXPECT_EQ(try_send(conn, "early"), UCS_ERR_NO_RESOURCE);
    wait_without_progress([&] { return a.progress(), a.writable != 0 || !a.failed.empty(); });
    EXPECT_EQ(try_send(conn, "sent"), UCS_OK);
    EXPECT_TRUE(b.accepted.empty());

    /* Asking for a connection that has come in but was not yet announced takes that one. */
    uct_conn_t *back = b.connect(a.address());
    wait_for([&] { return !b.messages.empty(); });
    EXPECT_TRUE(delivers(back, a));
    EXPECT_TRUE(a.accepted.empty() && b.accepted.empty());
}

TEST_F(Tcp, CrossedConnectsEndInOneConnectionOnAnyThread)
{
    for (int round = 0; round < 100; round++) {
        Peer a, b;
        uct_conn_t *there = a.connect(b.address());
        for (int i = 0; i < round % 3; i++) {
            a.progress();
        }
        uct_conn_t *back = b.connect(a.address());
        ASSERT_TRUE(delivers(there, b) && delivers(back, a));
        ASSERT_EQ(a.connect(b.address()), there);
        ASSERT_TRUE(a.accepted.empty() && b.accepted.empty());
        ASSERT_TRUE(a.failed.empty() && b.failed.empty());
    }
}

TEST_F(Tcp, WhenBothHaveAskedTheLowerIdWins)
{
    for (uint64_t id : {UINT64_C(1), UINT64_MAX}) {
        Peer a;
        Socket listener, asked, asking;
        uct_conn_t *conn = a.connect(address_of(listener, a, id));

        asked.accept(listener);
        EXPECT_EQ(asked.read_hello().word, UCT_TCP_ASK_MAIN);
        asking.connect(sockaddr_of(a.address()));
        asking.write(bytes_of(hello_for(a.address(), id)));
        EXPECT_EQ(asking.read_hello().word, id == 1 ? UCT_TCP_SAY_YES : UCT_TCP_SAY_LATER);
        asked.write(bytes_of(answer(id == 1 ? UCT_TCP_SAY_LATER : UCT_TCP_SAY_YES, id)));

        send(conn, "12345678");
        EXPECT_EQ((id == 1 ? asking : asked).read(16).substr(8), "12345678");
        EXPECT_TRUE((id == 1 ? asked : asking).is_closed());
        EXPECT_TRUE(a.accepted.empty());
    }
}

TEST_F(Tcp, ANewConnectionFollowsTheEndOfTheOld)
{
    Peer a, b;
    uct_conn_t *conn = a.connect(b.address());

    ASSERT_TRUE(delivers(conn, b));
    EXPECT_EQ(send(conn, "old"), UCS_OK);
    a.close(conn);
    send(a.connect(b.address()), "new");
    wait_for([&] { return b.messages.size() == 3; });
    EXPECT_EQ(b.messages, (std::vector<std::string>{"ping", "old", "new"}));
    EXPECT_EQ(b.accepted.size(), 2u);
    EXPECT_EQ(b.failed.size(), 1u);
}

TEST_F(Tcp, DecoysNeitherFailNorStallNorLearnTheToken)
{
    Peer a, b, other;
    Socket mute, closed, heard;
    uct_tcp_address_t address = b.address();

    add_path(address, sockaddr_of(other.address()));
    add_path(address, closed.listen());
    closed.close();
    add_path(address, mute.listen());
    EXPECT_TRUE(delivers(a.connect(address), b));
    EXPECT_TRUE(other.accepted.empty());

    heard.accept(mute);
    EXPECT_EQ(heard.read_hello().token, 0u);
    EXPECT_TRUE(heard.is_closed());
}

TEST_F(Tcp, APortThatHasGoneIsUnreachable)
{
    Peer a, other;
    uct_tcp_address_t address = Peer().address();

    add_path(address, sockaddr_of(other.address()));
    uct_conn_t *conn = a.connect(address);
    EXPECT_EQ(failure_of(a, conn), UCS_ERR_UNREACHABLE);
    EXPECT_EQ(try_send(conn, "late"), UCS_ERR_UNREACHABLE);
}

TEST_F(Tcp, AHangUpIsRetriedAndASlowAnswerAwaited)
{
    Peer a(Settings{{"CONNECT_TIMEOUT", "200ms"}});
    Socket listener, socket;
    uct_conn_t *conn = a.connect(address_of(listener, a, 7));

    for (int i = 0; i < 3; i++) {
        socket.close();
        socket.accept(listener);
        socket.read_hello();
    }
    uint64_t until = ucs_clock_ns() + 300 * UCS_NS_PER_MS;
    wait_for([&] { return ucs_clock_ns() > until; });
    socket.write(bytes_of(answer(UCT_TCP_SAY_YES, 7)));
    EXPECT_GE(send(conn, "at last"), UCS_OK);
    EXPECT_EQ(Flush(conn).wait(a), UCS_OK);
}

TEST_F(Tcp, BadAddressesAreNotReached)
{
    Peer a;
    uct_tcp_address_t address = a.address();
    uint8_t packed[UCT_PORT_ADDRESS_MAX] = {};
    size_t whole = uct_tcp_address_write(&address, packed);
    auto reaches = [&](size_t length) { return a.tl->reaches(a.port, packed, length, true); };

    EXPECT_TRUE(reaches(whole));
    for (size_t length = 0; length < whole; length++) {
        EXPECT_FALSE(reaches(length));
    }
    packed[UCT_TCP_ADDRESS_HEAD] &= ~UCT_TCP_PATH_LAST;
    EXPECT_FALSE(reaches(sizeof(packed))) << "too many paths";
    address.host++;
    EXPECT_FALSE(reaches(uct_tcp_address_write(&address, packed))) << "another host's loopback";
}

TEST_F(Tcp, AnAddressIsShortAndKeepsItsPaths)
{
    uct_tcp_address_t address = {1, 2, 3, 0, {}}, copy;
    uint8_t packed[UCT_TCP_ADDRESS_MAX];
    const std::pair<uct_tcp_path_t, size_t> steps[] = {
        {uct_tcp_localhost, 23},
        {{{10, 0, 0, 1}, 25000, {1, 2}, false, 1}, 30},
        {{{0xfd, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, 25000, {3, 4}, true, 1}, 50},
        {{{127, 0, 0, 2}, UINT32_MAX, {5, 6}, false, 0}, 58},
        {{{10, 0, 1, 1}, 800000, {7, 8}, false, 4}, 65}};

    for (const auto &[path, length] : steps) {
        address.paths[address.count++] = path;
        ASSERT_EQ(uct_tcp_address_write(&address, packed), length);
        copy = {};
        ASSERT_TRUE(uct_tcp_address_read(packed, length, &copy));
        EXPECT_EQ(bytes_of(copy), bytes_of(address));
    }
    address.paths[1].speed = 24000;
    size_t length = uct_tcp_address_write(&address, packed);
    ASSERT_TRUE(uct_tcp_address_read(packed, length, &copy));
    EXPECT_EQ(copy.paths[1].speed, 25000u);
    packed[steps[0].second] = UCT_TCP_SPEED_COUNT;
    EXPECT_FALSE(uct_tcp_address_read(packed, length, &copy)) << "no such speed";
}

TEST_F(Tcp, JunkIsRefused)
{
    check_refused([](uct_tcp_hello_t) { return "GET / HTTP/1.0\r\n\r\n"; });
    check_refused([](uct_tcp_hello_t) { return std::string(1, '\0'); });
    EXPECT_EQ(logged("does not speak Weft's protocol"), 2u);
}

TEST_F(Tcp, AnotherVersionIsRefused)
{
    check_refused([](uct_tcp_hello_t hello) { return hello.version++, bytes_of(hello); });
    EXPECT_EQ(logged("speaks version " + std::to_string(UCT_TCP_VERSION + 1)), 1u);
}

TEST_F(Tcp, AWrongTokenIsRefused)
{
    check_refused([](uct_tcp_hello_t hello) { return hello.token++, bytes_of(hello); });
    EXPECT_EQ(logged("wrong token"), 1u);
}

TEST_F(Tcp, AConnectionIsNotFoundByAnAddressWithAnotherToken)
{
    Peer a, b;
    auto refuses = [](Peer &from, uct_tcp_address_t address) {
        uint8_t packed[UCT_TCP_ADDRESS_MAX];
        uct_conn_t *conn;

        address.token ^= UINT64_C(1) << 40;
        size_t length = uct_tcp_address_write(&address, packed);
        return from.tl->connect(from.port, packed, length, &conn) == UCS_ERR_UNREACHABLE;
    };
    uct_conn_t *conn = a.connect(b.address());

    wait_without_progress([&] { return a.progress(), try_send(conn, "early") == UCS_OK; });
    EXPECT_TRUE(refuses(a, b.address())) << "dialled";
    EXPECT_TRUE(refuses(b, a.address())) << "not yet announced";
    wait_for([&] { return !b.messages.empty(); });
    EXPECT_TRUE(refuses(b, a.address())) << "accepted";
    EXPECT_TRUE(refuses(a, a.address())) << "its own";
    EXPECT_GE(logged("has another token"), 1u);
    EXPECT_EQ(b.connect(a.address()), b.accepted.at(0));
}

TEST_F(Tcp, ACallerWithoutItsTokenDoesNotTakeAPeersPlace)
{
    Peer a;
    Socket listener, asked, asking;
    uct_conn_t *conn = a.connect(address_of(listener, a, 1));
    uct_tcp_hello_t hello = hello_for(a.address(), 1);

    asked.accept(listener);
    asked.read_hello();
    hello.check++;
    asking.connect(sockaddr_of(a.address()));
    asking.write(bytes_of(hello));
    EXPECT_EQ(asking.read_hello().word, UCT_TCP_SAY_LATER);
    asked.write(bytes_of(answer(UCT_TCP_SAY_YES, 1)));
    send(conn, "12345678");
    EXPECT_EQ(asked.read(16).substr(8), "12345678");
}

TEST_F(Tcp, AWrongRequestIsRefused)
{
    for (uint8_t word : {UCT_TCP_ASK_RAIL, UCT_TCP_ASK_CLIENT, UCT_TCP_SAY_YES}) {
        check_refused([&](uct_tcp_hello_t hello) { return hello.word = word, bytes_of(hello); });
    }
    EXPECT_EQ(logged("malformed handshake"), 1u);
}

TEST_F(Tcp, AServerThatIsNotWeftIsNamed)
{
    Peer a;
    Socket listener, server;
    uct_conn_t *conn = a.dial(listener.listen());

    server.accept(listener);
    server.write("SSH-2.0-Test\r\n");
    EXPECT_EQ(failure_of(a, conn), UCS_ERR_NOT_CONNECTED);
    EXPECT_EQ(logged("does not speak Weft's protocol"), 1u);
}

TEST_F(Tcp, AServerThatAlwaysHangsUpIsNamed)
{
    Peer a;
    Socket listener;
    uct_conn_t *conn = a.dial(listener.listen());

    wait_for([&] {
        Socket server;
        ucs_sockaddr_t from;
        ucs_sock_accept(listener.fd, &server.fd, &from);
        return !a.failed.empty();
    });
    EXPECT_EQ(a.failed[conn], UCS_ERR_NOT_CONNECTED);
    EXPECT_EQ(logged("check that it runs Weft"), 1u);
}

TEST_F(Tcp, AHalfFinishedHandshakeHasADeadline)
{
    Peer a(Settings{{"CONNECT_TIMEOUT", "50ms"}});
    Socket caller;

    caller.connect(sockaddr_of(a.address()));
    caller.write(bytes_of(hello_for(a.address())).substr(0, 20));
    EXPECT_TRUE(caller.is_closed());
    EXPECT_EQ(logged("did not finish its handshake"), 1u);
}

TEST_F(Tcp, IdleCallersAreCappedAndLockNobodyOut)
{
    Peer a, b({{"MAX_HANDSHAKES", "8"}, {"CONNECT_TIMEOUT", "1000s"}});
    std::vector<Socket> callers(24);

    for (Socket &caller : callers) {
        caller.connect(sockaddr_of(b.address()));
    }
    EXPECT_TRUE(delivers(a.connect(b.address()), b));
    for (size_t i = 0; i < callers.size() - 8; i++) {
        EXPECT_TRUE(callers[i].is_closed());
    }
    EXPECT_LE(logged("did not finish its handshake"), 5u) << "the rate is limited";
}

TEST_F(Tcp, FramesMayComeAByteAtATime)
{
    Peer a;
    Socket caller;
    std::string stream = bytes_of(uct_tcp_frame_t{3, UCT_ID_BULK, 0, 2}) + "abc.." +
                         bytes_of(uct_tcp_frame_t{5, 1, 0, 7}) + "hello......." +
                         bytes_of(uct_tcp_frame_t{4, UCT_TCP_ID_GAP, 0, 0}) + "...." +
                         bytes_of(uct_tcp_frame_t{0, 1, 0, 0}) +
                         bytes_of(uct_tcp_frame_t{100, 1, 0, 0}) + "cut short";

    shake_hands(caller, a);
    for (char byte : stream) {
        caller.write(std::string(1, byte));
        wait_for([&] { return a.progress() != 0; });
    }
    caller.close();
    EXPECT_EQ(failure_of(a, a.accepted.at(0)), UCS_ERR_CONNECTION_RESET);
    EXPECT_EQ(a.bulk, "abc");
    EXPECT_EQ(a.messages, (std::vector<std::string>{"hello", ""}));
}

TEST_F(Tcp, ALargePayloadKeepsAwayFromTheStartOfAWrite)
{
    Peer a;
    Socket caller;
    std::string data = pattern(40000, 1);
    std::string expected = bytes_of(uct_tcp_frame_t{256, UCT_TCP_ID_GAP, 0, 0}) +
                           std::string(256, '\0') +
                           bytes_of(uct_tcp_frame_t{40000, UCT_ID_BULK, 0, 0}) + data;

    shake_hands(caller, a);
    send_zcopy(a.accepted.at(0), UCT_ID_BULK, "", data.data(), data.size());
    EXPECT_TRUE(caller.read(expected.size()) == expected);
}

TEST_F(Tcp, ABadFrameClosesOnlyItsConnection)
{
    Peer a, b;
    uct_conn_t *conn = a.connect(b.address());

    ASSERT_TRUE(delivers(conn, b));
    for (uct_tcp_frame_t frame : {uct_tcp_frame_t{UCT_TCP_FRAME_MAX + 1, 1, 0, 0},
                                  {UINT32_MAX, UCT_ID_BULK, 0, 0},
                                  {8, 200, 0, 0},
                                  {8, 1, 0, 8},
                                  {8, 1, 1, 0},
                                  {8, UCT_ID_BULK, 1, 0},
                                  {8, UCT_TCP_ID_GAP, 1, 0},
                                  {8, UCT_TCP_ID_CLOSE, 0, 0},
                                  {32, UCT_TCP_ID_CLOSE, 1, 0},
                                  {8, UCT_TCP_ID_RAIL, 1, 0},
                                  {0, UCT_TCP_ID_RAIL, UCT_TCP_RAILS_MAX, 0}}) {
        Socket caller;
        shake_hands(caller, b);
        caller.write(bytes_of(frame));
        EXPECT_EQ(failure_of(b, b.accepted.back()), UCS_ERR_IO_ERROR);
        EXPECT_TRUE(caller.is_closed());
        EXPECT_TRUE(delivers(conn, b));
    }
    EXPECT_EQ(logged("sent a bad frame"), 5u) << "the rate is limited";
}

TEST_F(Tcp, AnAcceptorKnowsItsClients)
{
    Peer server, client;
    uct_acceptor_t *acceptor = server.listen(loopback());
    sockaddr_storage near_end[2], far_end[2];

    ASSERT_NE(acceptor, nullptr);
    uct_conn_t *conn = client.dial(sockaddr_of(acceptor));
    ASSERT_TRUE(delivers(conn, server));
    EXPECT_NE(client.dial(sockaddr_of(acceptor)), conn);
    EXPECT_EQ(client.tl->conn_sockaddrs(conn, &near_end[0], &near_end[1]), UCS_OK);
    EXPECT_EQ(server.tl->conn_sockaddrs(server.accepted.at(0), &far_end[1], &far_end[0]), UCS_OK);
    EXPECT_EQ(bytes_of(near_end), bytes_of(far_end));
    EXPECT_EQ(bytes_of(near_end[1]), bytes_of(acceptor->address));
}

TEST_F(Tcp, ARestartedServerGetsItsPortBack)
{
    Peer client;
    auto server = std::make_unique<Peer>();
    ucs_sockaddr_t address = sockaddr_of(server->listen(loopback()));
    uct_conn_t *conn = client.dial(address);

    ASSERT_TRUE(delivers(conn, *server));
    EXPECT_EQ(client.listen(address), nullptr);
    EXPECT_EQ(logged("the address is in use"), 1u);

    server = std::make_unique<Peer>();
    EXPECT_EQ(failure_of(client, conn), UCS_ERR_CONNECTION_RESET);
    EXPECT_EQ(failure_of(client, client.dial(address)), UCS_ERR_NOT_CONNECTED);
    ASSERT_NE(server->listen(address), nullptr);
    EXPECT_TRUE(delivers(client.dial(address), *server));
}

TEST_F(Tcp, ThePortRangeIsKeptAndNamedWhenFull)
{
    uint16_t number = ntohs(Socket().listen().v4.sin_port);
    Settings settings = {{"PORT_RANGE", std::to_string(number) + "-" + std::to_string(number)}};
    Peer a(settings), b(settings, false);

    EXPECT_EQ(ntohs(sockaddr_of(a.address()).v4.sin_port), number);
    EXPECT_EQ(b.status, UCS_ERR_BUSY);
    EXPECT_EQ(logged("every port in UCX_TCP_PORT_RANGE="), 1u);
}

TEST_F(Tcp, ARangeFromZeroKeepsItsUpperBound)
{
    uint16_t number =
        ntohs(sockaddr_of(Peer(Settings{{"PORT_RANGE", "0-5000"}}).address()).v4.sin_port);

    EXPECT_TRUE(number >= 1024 && number <= 5000) << number;
}

TEST_F(Tcp, HangUpsAreRetriedOnlySoOften)
{
    Peer a(Settings{{"MAX_CONN_RETRIES", "2"}});
    Socket listener;
    uct_conn_t *conn = a.connect(address_of(listener, a, 7));

    for (int i = 0; i < 2; i++) {
        Socket socket;
        socket.accept(listener);
        socket.read_hello();
    }
    EXPECT_EQ(failure_of(a, conn), UCS_ERR_UNREACHABLE);
    EXPECT_EQ(logged("hung up on each of 2 handshakes"), 1u);
}

TEST_F(Tcp, BadSettingsAreNamed)
{
    for (const auto &[name, value] : Settings{{"PORT_RANGE", "65000-70000"},
                                              {"SYN_CNT", "256"},
                                              {"MAX_HANDSHAKES", "0"},
                                              {"CONNECT_TIMEOUT", "0"}}) {
        EXPECT_EQ(Peer({{name, value}}, false).status, UCS_ERR_INVALID_PARAM);
        EXPECT_EQ(logged("UCX_TCP_" + name + "=" + value), 1u);
    }
}
