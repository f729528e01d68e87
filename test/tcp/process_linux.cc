/* What needs another process or a limit: exit, a stopped peer, and running out of descriptors. */
#include "peer.h"

#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace
{

/* Runs `body` in a new process, with a socket to this one. Make it before any port. */
class Child
{
  public:
    explicit Child(const std::function<void(Child &)> &body)
    {
        int fds[2];

        EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
        pid = fork();
        fd = fds[pid == 0];
        close(fds[pid != 0]);
        if (pid == 0) {
            body(*this);
            _exit(testing::Test::HasFailure());
        }
    }

    ~Child()
    {
        int status = -1;

        close(fd);
        kill(pid, SIGCONT);
        EXPECT_EQ(waitpid(pid, &status, 0), pid);
        EXPECT_EQ(status, 0);
    }

    template <typename T> void tell(const T &value)
    {
        EXPECT_EQ(write(fd, &value, sizeof(value)), ssize_t{sizeof(value)});
    }

    template <typename T> T hear()
    {
        T value = {};

        EXPECT_EQ(recv(fd, &value, sizeof(value), MSG_WAITALL), ssize_t{sizeof(value)});
        return value;
    }

    pid_t pid;
    int fd;
};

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

TEST_F(Tcp, WhatWasReportedSentOutlivesItsProcess)
{
    Child child([](Child &parent) {
        Peer sender;
        uct_conn_t *conn = sender.connect(parent.hear<uct_tcp_address_t>());
        std::string message = pattern(10000, 1);
        size_t count = 0;

        for (; send(conn, message) == UCS_OK; count++) {
            sender.progress();
        }
        parent.tell(count);
    });
    Peer receiver;

    child.tell(receiver.address());
    size_t count = child.hear<size_t>();
    usleep(100000);
    receiver.on_message = [](uct_conn_t *conn) { try_send(conn, "thanks"); };
    wait_for([&] { return !receiver.failed.empty(); });
    EXPECT_GT(count, 20u);
    EXPECT_EQ(receiver.messages.size(), count);
}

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
    EXPECT_EQ(try_send(conn, "early"), UCS_ERR_NO_RESOURCE);
    kill(child.pid, SIGCONT);
    EXPECT_EQ(send(conn, "awake"), UCS_OK);
}

TEST_F(Tcp, AFullBacklogIsRetried)
{
    Peer a;
    Socket listener, ahead, served, server;
    ucs_sockaddr_t address = listener.listen();
    uct_tcp_hello_t yes = {UCT_TCP_MAGIC, UCT_TCP_VERSION, UCT_TCP_SAY_YES, 0, 1, 0, 0, 0, 0};

    /* Linux keeps one more than it is asked to. */
    ASSERT_EQ(listen(listener.fd, 0), 0);
    ahead.connect(address);
    uct_conn_t *conn = a.dial(address);
    pause_ms(50);
    served.accept(listener);
    server.accept(listener);
    EXPECT_EQ(server.read_hello().word, UCT_TCP_ASK_CLIENT);
    server.write(bytes_of(yes));
    EXPECT_EQ(send(conn, "in"), UCS_OK);
}

TEST_F(Tcp, WithNoDescriptorsLeftOldConnectionsGoOn)
{
    Peer a, b, c;
    uct_conn_t *old = a.connect(b.address()), *conn = nullptr;
    uct_tcp_address_t address = c.address();

    send(old, "before");
    {
        Hog hog;
        EXPECT_LT(a.tl->connect(a.port, &address, sizeof(address), &conn), UCS_OK);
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
