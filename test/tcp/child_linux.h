/* A second process for a tcp test. */
#ifndef TEST_TCP_CHILD_LINUX_H
#define TEST_TCP_CHILD_LINUX_H

#include "peer.h"

#include <csignal>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs `body` in a new process, with a socket to this one. Make it before any port. */
class Child
{
  public:
    explicit Child(const std::function<void(Child &)> &body)
    {
        int fds[2];

        EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
        fflush(nullptr); /* Or a child that calls `exit` would write it again. */
        pid = fork();
        fd = fds[pid == 0];
        close(fds[pid != 0]);
        if (pid == 0) {
            body(*this);
            _exit(testing::Test::HasFailure());
        }
    }

    /* Sends no SIGCONT, which would discard the stop that a leak check at exit is waiting for. */
    ~Child()
    {
        int status = -1;

        close(fd);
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

#endif
