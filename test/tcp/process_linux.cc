/* What needs another process or a limit: a stopped peer, and running out of descriptors. */
#include "child_linux.h"

#include <csignal>
#include <fcntl.h>
#include <memory>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace
{

void pause_ms(uint64_t ms)
{
    uint64_t until = ucs_clock_ns() + ms * UCS_NS_PER_MS;

    wait_for([&] { return usleep(1000), ucs_clock_ns() > until; });
}

/* Holds every free descriptor while it lives. */
class Hog
{
  public:
    Hog()
    {
        getrlimit(RLIMIT_NOFILE, &before);
        rlimit low = {256, before.rlim_max};
        setrlimit(RLIMIT_NOFILE, &low);
        for (int fd; (fd = open("/dev/null", O_RDONLY)) >= 0;) {
            fds.push_back(fd);
        }
    }

    ~Hog()
    {
        release(fds.size());
        setrlimit(RLIMIT_NOFILE, &before);
    }

    void release(size_t count)
    {
        for (; count > 0; count--, fds.pop_back()) {
            close(fds.back());
        }
    }

  private:
    rlimit before = {};
    std::vector<int> fds;
};

} // namespace

TEST_F(Tcp, AStoppedPeerIsWaitedFor)
{
    Child child([](Child &parent) {
        Peer receiver;
        parent.tell(receiver.address());
        raise(SIGSTOP);
        wait_for([&] { return !receiver.messages.empty(); });
    });
    Peer sender(Settings{{"CONNECT_TIMEOUT", "100ms"}});
    auto address = child.hear<uct_tcp_address_t>();

    waitpid(child.pid, nullptr, WUNTRACED);
    uct_conn_t *conn = sender.connect(address);
    pause_ms(300);
    EXPECT_EQ(send_hinted(conn, "early"), UCS_INPROGRESS);
    kill(child.pid, SIGCONT);
    EXPECT_EQ(wait_sent(conn), UCS_OK);
}

/* The service thread is kept writing, with the port's locks held, while the owner forks. */
TEST_F(Tcp, AForkedChildCanCloseAPortThatTheServiceThreadWasUsing)
{
    auto a = std::make_unique<Peer>(Settings{{"LINGER", "0s"}});
    Peer b;
    uct_conn_t *conn = join(*a, b);
    std::string data = pattern(UCT_TCP_ZCOPY_MAX, 1);

    for (int round = 0; round < 20; round++) {
        b.bulk.clear();
        conn->more = true;
        for (int i = 0; i < 3; i++) {
            ASSERT_GE(send_zcopy(conn, UCT_ID_BULK, "", data.data(), data.size()), UCS_OK);
        }
        ASSERT_TRUE(is_readable(b.port->event_fd, 60000));
        Child child([&](Child &) {
            alarm(60);
            a.reset();
        });
        wait_for([&] { return b.bulk.size() == 3 * data.size(); });
        while (a->progress() + b.progress() != 0 || b.tl->arm(b.port) != UCS_OK) {
        }
    }
    EXPECT_TRUE(a->failed.empty() && b.failed.empty());
    EXPECT_EQ(Flush(conn).wait(*a), UCS_OK);
}

TEST_F(Tcp, NoDescriptorIsAStandardOne)
{
    Child child([](Child &) {
        for (int fd = 0; fd <= 2; fd++) {
            close(fd);
        }
        Peer a, b;
        EXPECT_EQ(Flush(join(a, b)).wait(a), UCS_OK);
        for (int fd = 0; fd <= 2; fd++) {
            EXPECT_EQ(fcntl(fd, F_GETFD), -1);
        }
    });
}

TEST_F(Tcp, AFullBacklogIsRetried)
{
    Peer a;
    Socket listener, ahead, served, server;
    ucs_sockaddr_t address = listener.listen();
    uct_tcp_hello_t yes = {UCT_TCP_MAGIC, UCT_TCP_VERSION, UCT_TCP_SAY_YES, 0, 1, 0, 0, 0, 0, 0, 0};

    /* Linux keeps one more than it is asked to. */
    ASSERT_EQ(listen(listener.fd, 0), 0);
    ahead.connect(address);
    uct_conn_t *conn = a.dial(address);
    pause_ms(50);
    served.accept(listener);
    server.accept(listener);
    EXPECT_EQ(server.read_hello().word, UCT_TCP_ASK_CLIENT);
    server.write(bytes_of(yes));
    EXPECT_GE(send(conn, "in"), UCS_OK);
    EXPECT_EQ(Flush(conn).wait(a), UCS_OK);
}

TEST_F(Tcp, WithNoDescriptorsLeftOldConnectionsGoOn)
{
    Peer a, b, c;
    uct_conn_t *old = a.connect(b.address()), *conn = nullptr;
    uct_tcp_address_t address = c.address();
    uint8_t packed[UCT_TCP_ADDRESS_MAX];
    size_t length = uct_tcp_address_write(&address, packed);

    send(old, "before");
    wait_for([&] { return !b.messages.empty() && a.progress() == 0; });
    {
        Hog hog;
        EXPECT_LT(a.tl->connect(a.port, packed, length, &conn), UCS_OK);
        EXPECT_EQ(logged("ulimit -n"), 1u);

        /* Now there is one to dial with, but none to accept with. */
        hog.release(1);
        conn = a.connect(address);
        wait_for([] { return logged("ulimit -n") != 0; });
        send(old, "during");
        wait_for([&] { return b.messages.size() == 2; });
    }
    send(conn, "after");
    wait_for([&] { return c.messages.size() == 1; });
    EXPECT_TRUE(a.failed.empty());
}
