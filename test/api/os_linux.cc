/* The fixture's processes, channels and clocks on Linux. */
#include "os.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <system_error>

namespace os
{

const char *const default_transports = "self,shm,shm+cma,tcp";

Child spawn(const std::string &role)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        throw std::system_error(errno, std::generic_category(), "socketpair");
    }
    /* Under Valgrind or an emulator only the link's text names this program, not its target. */
    char path[4096] = {};
    pid_t pid = readlink("/proc/self/exe", path, sizeof(path) - 1) > 0 ? fork() : -1;
    if (pid < 0) {
        throw std::system_error(errno, std::generic_category(), "starting a child");
    }
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDIN_FILENO);
        execl(path, path, role.c_str(), nullptr);
        _exit(127);
    }
    ::close(ends[1]);
    return {pid, {ends[0], ends[0]}};
}

Channel parent_channel()
{
    return {STDIN_FILENO, STDIN_FILENO};
}

void kill(const Child &child)
{
    if (child.process > 0) {
        ::kill(static_cast<pid_t>(child.process), SIGKILL);
    }
}

bool stop(const Child &child)
{
    auto pid = static_cast<pid_t>(child.process);
    siginfo_t info = {};
    return pid > 0 && ::kill(pid, SIGSTOP) == 0 &&
           waitid(P_PID, pid, &info, WSTOPPED | WEXITED | WNOWAIT) == 0 &&
           info.si_code == CLD_STOPPED;
}

bool resume(const Child &child)
{
    return child.process > 0 && ::kill(static_cast<pid_t>(child.process), SIGCONT) == 0;
}

bool reap(Child &child, int *status)
{
    int how = 0;
    if (child.process <= 0 || waitpid(static_cast<pid_t>(child.process), &how, WNOHANG) <= 0) {
        return false;
    }
    *status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    child.process = -1;
    return true;
}

bool read_some(const Channel &channel, std::string &bytes)
{
    char buffer[4096];
    ssize_t count = 0;
    while ((count = recv(static_cast<int>(channel.in), buffer, sizeof(buffer), MSG_DONTWAIT)) > 0) {
        bytes.append(buffer, count);
    }
    return count < 0 && (errno == EAGAIN || errno == EINTR);
}

void write_all(const Channel &channel, const std::string &bytes)
{
    for (size_t done = 0; done < bytes.size();) {
        ssize_t count =
            send(static_cast<int>(channel.out), &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) {
            return; /* The next read reports that the peer is gone. */
        }
        done += count > 0 ? count : 0;
    }
}

void close(Channel &channel)
{
    if (channel.in >= 0) {
        ::close(static_cast<int>(channel.in));
    }
    channel = {};
}

bool readable(int fd)
{
    pollfd entry = {fd, POLLIN, 0};
    return poll(&entry, 1, 0) > 0;
}

FILE *scratch_file()
{
    return tmpfile();
}

double now()
{
    timespec time = {};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

void yield()
{
    sched_yield();
}

void sleep(double seconds)
{
    usleep(static_cast<useconds_t>(seconds * 1e6));
}

void watchdog(unsigned seconds)
{
    alarm(seconds);
}

void set_env(const char *name, const char *value)
{
    if (value == nullptr) {
        unsetenv(name);
    } else {
        setenv(name, value, 1);
    }
}

} // namespace os
