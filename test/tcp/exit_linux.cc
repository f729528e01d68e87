/* A sender that exits while its socket still holds what it was told had been sent. */
#include "child_linux.h"

#include <optional>
#include <thread>

namespace
{

/* Longer than a test may take, so an exit that waits it out fails the test. */
const Settings patient = {{"LINGER", "1000s"}};
/* A receiver that `fill` is sure to fill. */
const Settings narrow = {{"RCVBUF", "64k"}};

/* Sends until the peer's buffer and its own are full, and returns how many were taken whole. */
size_t fill(Peer &sender, uct_conn_t *conn)
{
    std::string message = pattern(10000, 1);
    size_t count = 1;

    if (send(conn, message) == UCS_INPROGRESS) {
        EXPECT_EQ(wait_sent(conn), UCS_OK);
    }
    for (conn->urgent = true; send(conn, message) == UCS_OK;) {
        count++;
    }
    conn->urgent = false;
    EXPECT_TRUE(sender.failed.empty());
    return count;
}

[[noreturn]] void exit_with_ports_open()
{
    alarm(60);
    exit(testing::Test::HasFailure());
}

/* The receiver reads late, and writes first, which resets a socket that has been closed. */
void expect_all_after(const std::function<void(Peer &, uct_conn_t *)> &ending, unsigned late_ms)
{
    Child child([&](Child &parent) {
        Peer sender(patient);
        uct_conn_t *conn = sender.connect(parent.hear<uct_tcp_address_t>());

        parent.tell(fill(sender, conn));
        ending(sender, conn);
    });
    Peer receiver(narrow);

    child.tell(receiver.address());
    size_t count = child.hear<size_t>();
    usleep(late_ms * 1000);
    receiver.on_message = [](uct_conn_t *conn) { try_send(conn, "thanks"); };
    wait_for([&] { return !receiver.failed.empty(); });
    EXPECT_GT(count, 20u);
    /* The one that did not fit comes too: its user may have been told that it is complete. */
    EXPECT_GT(receiver.messages.size(), count);
}

/* The thread outlives the static objects of the tests, so its upcalls must not use them. */
void keep_polling(Peer &peer, void (*on_message)(uct_conn_t *, const void *, size_t),
                  const std::function<void()> &between)
{
    static uct_upcalls_t upcalls = {};

    upcalls.writable = [](uct_conn_t *) {};
    upcalls.failed = [](uct_conn_t *, ucs_status_t) {};
    std::fill_n(upcalls.recv, UCT_ID_COUNT, on_message);
    peer.port->upcalls = &upcalls;
    std::thread([tl = peer.tl, port = peer.port, between] {
        for (;; between()) {
            tl->progress(port);
        }
    }).detach();
    usleep(50000);
}

using Exit = Tcp;

} // namespace

TEST_F(Exit, AfterClosingThePortLosesNothing)
{
    expect_all_after([](Peer &, uct_conn_t *) {}, 100);
}

TEST_F(Exit, AfterClosingOnlyTheConnectionLosesNothing)
{
    expect_all_after(
        [](Peer &sender, uct_conn_t *conn) { sender.close(conn), exit_with_ports_open(); }, 100);
}

TEST_F(Exit, WithoutClosingLosesNothing)
{
    for (unsigned late_ms : {50, 600}) {
        expect_all_after([](Peer &, uct_conn_t *) { exit_with_ports_open(); }, late_ms);
    }
}

TEST_F(Exit, RightAfterAQueuedMessageLosesNothing)
{
    for (bool closes : {false, true}) {
        Child child([&](Child &parent) {
            Peer sender(patient);
            uct_conn_t *conn = sender.connect(parent.hear<uct_tcp_address_t>());

            send(conn, "hello");
            EXPECT_EQ(send_hinted(conn, "put"), UCS_INPROGRESS);
            if (!closes) {
                exit_with_ports_open();
            }
        });
        Peer receiver(narrow);

        child.tell(receiver.address());
        wait_for([&] { return !receiver.failed.empty(); });
        EXPECT_EQ(receiver.messages, (std::vector<std::string>{"hello", "put"}));
    }
}

TEST_F(Exit, WhileAnotherThreadSendsLosesNothing)
{
    expect_all_after(
        [](Peer &sender, uct_conn_t *conn) {
            keep_polling(
                sender, [](uct_conn_t *, const void *, size_t) {},
                [conn] { conn->ops.send_short(conn, 1, 0, nullptr, 0); });
            exit_with_ports_open();
        },
        600);
}

TEST_F(Exit, WhileAnotherThreadClosesThePortLosesNothing)
{
    expect_all_after(
        [](Peer &sender, uct_conn_t *conn) {
            sender.close(conn);
            std::thread([&] { sender.tl->port_close(sender.port); }).detach();
            usleep(50000);
            exit_with_ports_open();
        },
        600);
}

TEST_F(Exit, GivesAnotherThreadNoInputWithAHoleInItAndLosesNothing)
{
    Child child([](Child &parent) {
        Peer sender(patient);

        size_t count = fill(sender, sender.connect(parent.hear<uct_tcp_address_t>()));
        keep_polling(
            sender,
            [](uct_conn_t *, const void *data, size_t) {
                static uint64_t expected;
                if (*static_cast<const uint64_t *>(data) != expected++) {
                    _exit(1);
                }
            },
            [] { usleep(3000); });
        parent.tell(count);
        exit_with_ports_open();
    });
    Peer receiver(narrow);

    child.tell(receiver.address());
    size_t count = child.hear<size_t>();
    wait_for([&] { return !receiver.accepted.empty(); });
    uct_conn_t *conn = receiver.accepted.at(0);
    conn->urgent = true;
    for (uint64_t i = 0; i < 1500; i++, usleep(300)) {
        conn->ops.send_short(conn, 1, i, nullptr, 0);
    }
    wait_for([&] { return !receiver.failed.empty(); });
    EXPECT_GT(receiver.messages.size(), count);
}

/* Each has two ports, and is stuck on a connection by which nothing comes to it. */
TEST_F(Exit, IsNotHeldUpByPeersThatAreExitingToo)
{
    auto body = [](Child &parent) {
        Peer in(Settings{*patient.begin(), *narrow.begin()}), out(patient);

        parent.tell(in.address());
        uct_conn_t *conn = out.connect(parent.hear<uct_tcp_address_t>());
        send(conn, "hello");
        wait_for([&] { return !in.messages.empty(); });
        parent.tell(true);
        parent.hear<bool>();
        EXPECT_GT(fill(out, conn), 20u);
        parent.tell(true);
        parent.hear<bool>();
        exit_with_ports_open();
    };
    Child ring[] = {Child(body), Child(body), Child(body)};

    for (int i = 0; i < 3; i++) {
        ring[i].tell(ring[(i + 1) % 3].hear<uct_tcp_address_t>());
    }
    for (int stage = 0; stage < 2; stage++) {
        for (Child &child : ring) {
            EXPECT_TRUE(child.hear<bool>());
        }
        for (Child &child : ring) {
            child.tell(true);
        }
    }
}

TEST_F(Exit, IsNotHeldUpByAPeerThatHasGone)
{
    Child child([](Child &parent) {
        Peer sender(patient);

        parent.tell(fill(sender, sender.connect(parent.hear<uct_tcp_address_t>())));
        parent.hear<bool>();
        exit_with_ports_open();
    });
    {
        Peer receiver(narrow);
        child.tell(receiver.address());
        EXPECT_GT(child.hear<size_t>(), 20u);
    }
    child.tell(true);
}

TEST_F(Exit, GivesUpOnAPeerThatNeverReadsAndSaysSo)
{
    for (bool closes : {false, true}) {
        Child child([&](Child &parent) {
            Peer sender(Settings{{"LINGER", "400ms"}});
            uct_conn_t *conn = sender.connect(parent.hear<uct_tcp_address_t>());

            fill(sender, conn);
            if (closes) {
                sender.close(conn);
            }
            ucs_log_pop_handler();
            dup2(parent.fd, STDOUT_FILENO);
            dup2(parent.fd, STDERR_FILENO);
            exit_with_ports_open();
        });
        Peer receiver(narrow);
        std::string output(4096, '\0');

        child.tell(receiver.address());
        EXPECT_GT(recv(child.fd, &output[0], output.size(), MSG_WAITALL), 0);
        EXPECT_NE(output.find("raise UCX_TCP_LINGER"), output.npos) << output.c_str();
    }
}

/* The port gives up at once, and the process lives on. */
TEST_F(Exit, IsNotNeededForWhatAClosedPortLeftUnwritten)
{
    Child child([](Child &parent) {
        size_t count = 0;
        {
            Peer sender(Settings{{"LINGER", "0s"}});
            count = fill(sender, sender.connect(parent.hear<uct_tcp_address_t>()));
        }
        parent.tell(count);
        parent.hear<bool>();
    });
    Peer receiver(narrow);

    child.tell(receiver.address());
    size_t count = child.hear<size_t>();
    receiver.on_message = [](uct_conn_t *conn) { try_send(conn, "thanks"); };
    wait_for([&] { return !receiver.failed.empty(); });
    EXPECT_GT(receiver.messages.size(), count);
    child.tell(true);
}

TEST_F(Exit, ByDefaultWaitsForAsLongAsThePeerLivesAndSaysSo)
{
    Child child([](Child &parent) {
        Peer sender;

        parent.tell(fill(sender, sender.connect(parent.hear<uct_tcp_address_t>())));
        ucs_log_pop_handler();
        dup2(parent.fd, STDERR_FILENO);
        exit_with_ports_open();
    });
    Peer receiver(narrow);
    std::string output(4096, '\0');

    child.tell(receiver.address());
    size_t count = child.hear<size_t>();
    EXPECT_GT(recv(child.fd, &output[0], output.size(), 0), 0);
    EXPECT_NE(output.find("exiting waits for"), output.npos) << output.c_str();
    usleep(300000);
    receiver.on_message = [](uct_conn_t *conn) { try_send(conn, "thanks"); };
    wait_for([&] { return !receiver.failed.empty(); });
    EXPECT_GT(receiver.messages.size(), count);
}

/* Its host has the message at once, but a reset would still take it away. */
TEST_F(Exit, WaitsForAWindowsPeerToCloseToo)
{
    for (bool closes : {false, true}) {
        Child child([&](Child &parent) {
            Peer sender(patient);

            parent.tell(sender.address());
            wait_for([&] { return !sender.accepted.empty(); });
            send(sender.accepted.at(0), "last");
            if (!closes) {
                exit_with_ports_open();
            }
        });
        Socket caller;

        call_as_windows(caller, child.hear<uct_tcp_address_t>());
        EXPECT_TRUE(caller.is_closed());
        EXPECT_FALSE(is_readable(child.fd, 100)) << "it has gone";
    }
}

TEST_F(Exit, OfAWindowsPeerIsAnsweredWithNoCall)
{
    Peer receiver;
    Socket caller;

    call_as_windows(caller, receiver.address());
    caller.write_without_progress((default_key == nullptr ? mark(UCT_TCP_MARK_DATA, 12) : "") +
                                  bytes_of(uct_tcp_frame_t{4, 1, 0, 0}) + "last");
    ucs_sock_shutdown(caller.fd, false);
    EXPECT_TRUE(wait_without_progress([&] { return is_readable(caller.fd, 0); }));
    EXPECT_TRUE(caller.is_closed());
    wait_for([&] { return !receiver.failed.empty(); });
    EXPECT_EQ(receiver.messages, std::vector<std::string>{"last"});
}

/* A parent that receives only once its child has gone. The system's first buffer is 128 KiB. */
TEST_F(Exit, NeedsNoCallByAPeerForAMegabyte)
{
    std::optional<Peer> receiver;
    {
        Child child([](Child &parent) {
            Peer sender;
            uct_conn_t *conn = sender.connect(parent.hear<uct_tcp_address_t>());

            for (int i = 0; i < 100; i++) {
                if (send(conn, pattern(10000, 1)) == UCS_INPROGRESS) {
                    EXPECT_EQ(wait_sent(conn), UCS_OK);
                }
            }
            exit_with_ports_open();
        });
        child.tell(receiver.emplace().address());
    }
    wait_for([&] { return !receiver->failed.empty(); });
    EXPECT_EQ(receiver->messages.size(), 100u);
}

/* Reading it all takes several times as long as the sender would wait for one that stood still. */
TEST_F(Exit, WaitsForAPeerThatReadsSlowly)
{
    for (bool closes : {false, true}) {
        Child child([&](Child &parent) {
            Peer sender(Settings{{"LINGER", "1s"}});

            parent.tell(fill(sender, sender.connect(parent.hear<uct_tcp_address_t>())));
            if (!closes) {
                ucs_log_pop_handler();
                dup2(parent.fd, STDOUT_FILENO);
                dup2(parent.fd, STDERR_FILENO);
                exit_with_ports_open();
            }
        });
        Peer receiver(narrow);
        char warning;

        child.tell(receiver.address());
        size_t count = child.hear<size_t>();
        receiver.on_message = [&](uct_conn_t *conn) {
            try_send(conn, "thanks");
            usleep(2500000 / count);
        };
        wait_for([&] { return !receiver.failed.empty(); });
        EXPECT_GT(receiver.messages.size(), count);
        EXPECT_EQ(recv(child.fd, &warning, 1, 0), 0);
    }
}

TEST_F(Exit, ThatGivesUpSoonStillLosesNothingToUnreadInput)
{
    std::optional<Peer> receiver;
    size_t count = 0;
    {
        Child child([](Child &parent) {
            Peer sender(Settings{{"LINGER", "20ms"}});
            uct_conn_t *conn = sender.connect(parent.hear<uct_tcp_address_t>());

            send(conn, "hello");
            parent.hear<bool>();
            parent.tell(fill(sender, conn));
            parent.hear<bool>();
            ucs_log_pop_handler(); /* The warning comes after the handler's list is destroyed. */
            exit_with_ports_open();
        });
        child.tell(receiver.emplace(narrow).address());
        wait_for([&] { return !receiver->messages.empty(); });
        child.tell(true);
        count = child.hear<size_t>();
        EXPECT_GE(try_send(receiver->accepted.at(0), "unread"), UCS_OK);
        child.tell(true);
    }
    wait_for([&] { return !receiver->failed.empty(); });
    EXPECT_GT(receiver->messages.size(), count);
}

TEST_F(Exit, ThatGivesUpLosesNothingToAReceiverThatWritesFirst)
{
    Socket probe;
    probe.listen();
    if (!ucs_sock_ignore_input(probe.fd)) {
        GTEST_SKIP() << "this user may not filter a TCP socket";
    }
    std::optional<Peer> receiver;
    size_t count = 0;
    {
        Child child([](Child &parent) {
            Peer sender(Settings{{"LINGER", "20ms"}});

            parent.tell(fill(sender, sender.connect(parent.hear<uct_tcp_address_t>())));
            ucs_log_pop_handler();
            exit_with_ports_open();
        });
        child.tell(receiver.emplace(narrow).address());
        count = child.hear<size_t>();
    }
    receiver->on_message = [](uct_conn_t *conn) { try_send(conn, "thanks"); };
    wait_for([&] { return !receiver->failed.empty(); });
    EXPECT_GT(count, 20u);
    EXPECT_GE(receiver->messages.size(), count);
}

TEST_F(Exit, OfAForkedChildLeavesItsParentsConnectionsAlone)
{
    Child other([](Child &parent) {
        Peer receiver(narrow);
        parent.tell(receiver.address());
        size_t count = parent.hear<size_t>();
        wait_for([&] { return receiver.messages.size() >= count + 2; });
        EXPECT_EQ(receiver.messages.back(), "after");
    });
    Peer sender(patient);
    uct_conn_t *conn = sender.connect(other.hear<uct_tcp_address_t>());
    size_t count = fill(sender, conn);

    {
        /* Like a daemon, it has the numbers of the library's descriptors name other things. */
        Child forked([](Child &) {
            int pair[2];
            ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
            ASSERT_EQ(write(pair[0], "unread", 6), 6);
            for (int fd = 3; fd < 64; fd++) {
                if (fd != pair[1]) {
                    dup2(pair[0], fd);
                }
            }
            exit_with_ports_open();
        });
    }
    other.tell(count);
    EXPECT_GE(send(conn, "after"), UCS_OK);
    EXPECT_EQ(wait_sent(conn), UCS_OK);
}
