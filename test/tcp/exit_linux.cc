/* A sender that exits while its socket still holds what it was told had been sent. */
#include "child_linux.h"

#include <thread>

namespace
{

/* Longer than a test may take, so an exit that waits it out fails the test. */
const Settings patient = {{"LINGER", "1000s"}};

/* Sends until the peer's buffer and its own are full, and returns how many were taken whole. */
size_t fill(Peer &sender, uct_conn_t *conn)
{
    std::string message = pattern(10000, 1);
    size_t count = 0;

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
    Peer receiver;

    child.tell(receiver.address());
    size_t count = child.hear<size_t>();
    usleep(late_ms * 1000);
    receiver.on_message = [](uct_conn_t *conn) { try_send(conn, "thanks"); };
    wait_for([&] { return !receiver.failed.empty(); });
    EXPECT_GT(count, 20u);
    EXPECT_GE(receiver.messages.size(), count);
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

TEST_F(Exit, WhileAnotherThreadSendsLosesNothing)
{
    expect_all_after(
        [](Peer &sender, uct_conn_t *conn) {
            /* It outlives the static objects of the tests, so its upcalls must not use them. */
            std::thread([tl = sender.tl, port = sender.port, conn] {
                static uct_upcalls_t deaf = {};
                deaf.writable = [](uct_conn_t *) {};
                deaf.failed = [](uct_conn_t *, ucs_status_t) {};
                std::fill_n(deaf.recv, UCT_ID_COUNT, [](uct_conn_t *, const void *, size_t) {});
                for (port->upcalls = &deaf;; tl->progress(port)) {
                    conn->ops.send_short(conn, 1, 0, nullptr, 0);
                }
            }).detach();
            usleep(50000);
            exit_with_ports_open();
        },
        600);
}

TEST_F(Exit, IsNotHeldUpByAPeerThatIsExitingToo)
{
    auto body = [](Child &parent) {
        Peer self(patient);
        parent.tell(self.address());
        uct_conn_t *conn = self.connect(parent.hear<uct_tcp_address_t>());

        send(conn, "hello");
        wait_for([&] { return !self.messages.empty(); });
        parent.tell(true);
        parent.hear<bool>();
        while (try_send(conn, pattern(10000, 1)) != UCS_ERR_NO_RESOURCE && self.failed.empty()) {
        }
        parent.tell(true);
        parent.hear<bool>();
        exit_with_ports_open();
    };
    Child a(body), b(body);

    a.tell(b.hear<uct_tcp_address_t>());
    b.tell(a.hear<uct_tcp_address_t>());
    for (int stage = 0; stage < 2; stage++) {
        ASSERT_TRUE(a.hear<bool>() && b.hear<bool>());
        a.tell(true);
        b.tell(true);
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
        Peer receiver;
        child.tell(receiver.address());
        EXPECT_GT(child.hear<size_t>(), 20u);
    }
    child.tell(true);
}

TEST_F(Exit, GivesUpOnAPeerThatNeverReadsAndSaysSo)
{
    Child child([](Child &parent) {
        Peer sender(Settings{{"LINGER", "400ms"}});

        fill(sender, sender.connect(parent.hear<uct_tcp_address_t>()));
        ucs_log_pop_handler();
        dup2(parent.fd, STDOUT_FILENO);
        dup2(parent.fd, STDERR_FILENO);
        exit_with_ports_open();
    });
    Peer receiver;
    std::string output(4096, '\0');

    child.tell(receiver.address());
    EXPECT_GT(recv(child.fd, &output[0], output.size(), MSG_WAITALL), 0);
    EXPECT_NE(output.find("raise UCX_TCP_LINGER"), output.npos) << output.c_str();
}

TEST_F(Exit, OfAForkedChildLeavesItsParentsConnectionsAlone)
{
    Child other([](Child &parent) {
        Peer receiver;
        parent.tell(receiver.address());
        size_t count = parent.hear<size_t>();
        wait_for([&] { return receiver.messages.size() >= count + 2; });
        EXPECT_EQ(receiver.messages.back(), "after");
    });
    Peer sender(patient);
    uct_conn_t *conn = sender.connect(other.hear<uct_tcp_address_t>());
    size_t count = fill(sender, conn);

    {
        Child forked([](Child &) { exit_with_ports_open(); });
    }
    other.tell(count);
    EXPECT_GE(send(conn, "after"), UCS_OK);
    EXPECT_EQ(wait_sent(conn), UCS_OK);
}
