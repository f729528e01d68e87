/* Forks, signals, limits and the environment. */
#include "log_capture.h"

#include <ucs/config/parser.h>
#include <ucs/sys/host.h>
#include <ucs/sys/lifeline.h>
#include <ucs/sys/service.h>
#include <ucs/sys/shmem.h>
#include <ucs/sys/thread.h>

#include <csignal>
#include <fcntl.h>
#include <numaif.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whether a function succeeds in a child. An alarm ends a child that hangs. */
template <typename Function> static bool in_child(Function function)
{
    int status = -1;
    pid_t child = fork();

    if (child == 0) {
        alarm(60);
        _exit(function() ? 0 : 1);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* A watch that sends back the bytes that it gets. */
struct Echo {
    Echo()
    {
        auto echo = [](void *fd) {
            char byte;
            return read(*(int *)fd, &byte, 1) == 1 && write(*(int *)fd, &byte, 1) == 1;
        };

        EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        status = ucs_watch_start(ends[1], echo, &ends[1], &watch);
    }

    bool answers() const
    {
        char byte = 'x';

        return status == UCS_OK && write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1;
    }

    void stop() const
    {
        if (status == UCS_OK) {
            ucs_watch_stop(watch);
        }
        ucs_fd_close(ends[0]);
        ucs_fd_close(ends[1]);
    }

    int ends[2] = {-1, -1};
    ucs_watch_t *watch = nullptr;
    ucs_status_t status;
};

static int count_descriptors()
{
    int count = 0;

    for (int fd = 0; fd < 256; fd++) {
        count += fcntl(fd, F_GETFD) >= 0;
    }
    return count;
}

TEST(Fork, AChildHasItsOwnServiceAndLeavesTheParents)
{
    Echo parents;

    ASSERT_TRUE(parents.answers());
    EXPECT_TRUE(in_child([&] {
        Echo childs;

        ucs_watch_resume(parents.watch);
        parents.stop();
        bool answered = childs.answers();
        childs.stop();
        return answered;
    }));
    EXPECT_TRUE(parents.answers());
    parents.stop();
}

TEST(Fork, AChildDoesNotKeepAMarkedSocketOpen)
{
    int ends[2];
    char byte;

    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    ucs_fd_close_on_fork(ends[1]);
    auto connected = [&] { return send(ends[1], "x", 1, MSG_NOSIGNAL) == 1; };
    EXPECT_TRUE(in_child([&] { return !connected() && fcntl(ends[1], F_GETFD) == FD_CLOEXEC; }));
    EXPECT_EQ(recv(ends[0], &byte, 1, 0), -1);
    EXPECT_TRUE(connected());

    /* The mark goes with the descriptor, not with its number. */
    ucs_fd_close(ends[1]);
    ucs_fd_close(ends[0]);
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    EXPECT_TRUE(in_child(connected));
    ucs_fd_close(ends[0]);
    ucs_fd_close(ends[1]);
}

TEST(Limits, TheServiceFailsCleanlyAtEachDescriptorAndLeavesNone)
{
    LogCapture log;
    rlimit old = {};
    int failures = 0;

    Echo().stop();
    int before = count_descriptors();
    ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &old), 0);
    for (int room = 2; room < 6; room++) {
        rlimit low = {0, old.rlim_max};

        for (int unused = 0; unused < room; low.rlim_cur++) {
            unused += fcntl((int)low.rlim_cur, F_GETFD) < 0;
        }
        ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
        Echo echo;
        ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &old), 0);
        if (!echo.answers()) {
            EXPECT_EQ(echo.status, UCS_ERR_EXCEEDS_LIMIT);
            EXPECT_TRUE(one_line_with(log.take(), "raise ulimit -n"));
            failures++;
        }
        echo.stop();
        EXPECT_EQ(count_descriptors(), before);
    }
    EXPECT_EQ(failures, 2) << "besides the echo's two, it needs a poller and a notifier";
}

static bool limit_file_size(rlim_t bytes)
{
    rlimit limit = {bytes, bytes};

    return signal(SIGXFSZ, SIG_DFL) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &limit) == 0;
}

TEST(Limits, ASegmentOverTheFileSizeLimitIsRefused)
{
    EXPECT_TRUE(in_child([] {
        LogCapture log;
        ucs_fd_t segment;

        return limit_file_size(4096) && ucs_shmem_create("fits", 4096, &segment) == UCS_OK &&
               ucs_shmem_create("over", 4097, &segment) == UCS_ERR_EXCEEDS_LIMIT &&
               one_line_with(log.take(), "raise ulimit -f");
    }));
}

static bool log_and_serve_with_no_room_in_files()
{
    if (!limit_file_size(0) || dup2(memfd_create("full", 0), STDERR_FILENO) < 0) {
        return false;
    }
    ucs_error("this does not fit");
    Echo echo;
    bool answered = echo.answers();
    echo.stop();
    return answered;
}

TEST(Limits, TheServiceAndTheLogSurviveTheFileSizeLimit)
{
    EXPECT_TRUE(in_child(log_and_serve_with_no_room_in_files));
}

TEST(Streams, NoSharedMemoryTakesThePlaceOfAClosedOne)
{
    EXPECT_TRUE(in_child([] {
        ucs_fd_t segment;

        close(STDERR_FILENO);
        ucs_lifeline_open();
        return ucs_lifeline_own_name()->fd > STDERR_FILENO &&
               ucs_shmem_create("segment", 1, &segment) == UCS_OK &&
               fcntl(STDERR_FILENO, F_GETFD) < 0 && fcntl(segment, F_GETFD) == FD_CLOEXEC;
    }));
}

TEST(Signals, AreBlockedInAStartedThread)
{
    ucs_thread_t *thread;
    sigset_t theirs, ours;
    auto get_mask = [](void *mask) { pthread_sigmask(SIG_BLOCK, nullptr, (sigset_t *)mask); };

    ASSERT_EQ(ucs_thread_start(get_mask, &theirs, &thread), UCS_OK);
    ucs_thread_join(thread);
    get_mask(&ours);
    EXPECT_TRUE(sigismember(&theirs, SIGINT));
    EXPECT_FALSE(sigismember(&ours, SIGINT));
}

static bool log_to_a_broken_pipe()
{
    int ends[2];

    if (signal(SIGPIPE, SIG_DFL) == SIG_ERR || pipe(ends) != 0 || dup2(ends[1], 2) < 0) {
        return false;
    }
    close(ends[0]);
    ucs_error("nobody reads this");
    return true;
}

TEST(Signals, LoggingToABrokenPipeRaisesNone)
{
    EXPECT_TRUE(in_child(log_to_a_broken_pipe));
}

TEST(Log, AMessageIsOneCleanLine)
{
    testing::internal::CaptureStderr();
    ucs_warn("a\nb\033[2J%s", std::string(10000, 'c').c_str());
    EXPECT_TRUE(one_line_with(testing::internal::GetCapturedStderr(), "UCX  WARN  a b?[2Jccc"));
}

/* UCC keeps its settings with this parser, under a prefix of its own. */
TEST(Environment, AnotherLibrarysPrefixSeesNoneOfOurs)
{
    ucs_config_field_t fields[] = {{"LEVEL", "1", "", 0, UCS_CONFIG_TYPE_INT}, {}};
    ucs_config_global_list_entry_t entry = {"", "", fields, sizeof(int), {}, 0};
    int level = 0;

    for (auto [name, expected] :
         {std::pair{"UCX_LEVEL", 1}, {"UCC_LEVEL", 3}, {"OMPI_UCC_LEVEL", 4}}) {
        setenv(name, expected == 1 ? "2" : std::to_string(expected).c_str(), 1);
        EXPECT_EQ(ucs_config_parser_fill_opts(&level, &entry, "OMPI_UCC_", 0), UCS_OK);
        EXPECT_EQ(level, expected);
    }
    for (const char *name : {"UCX_LEVEL", "UCC_LEVEL", "OMPI_UCC_LEVEL"}) {
        unsetenv(name);
    }
}

TEST(Numa, MemoryPrefersTheNodeThatWasAskedFor)
{
    void *page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t nodes[16] = {};
    int policy = -1;
    auto query = [&] {
        return syscall(SYS_get_mempolicy, &policy, nodes, 1024, page, MPOL_F_ADDR);
    };

    ASSERT_NE(page, MAP_FAILED);
    if (query() != 0) {
        GTEST_SKIP() << "this system has no NUMA policies, or forbids them";
    }
    unsigned node = 0;
    ASSERT_EQ(getcpu(nullptr, &node), 0);
    ucs_numa_prefer(page, 1, static_cast<int>(node));
    EXPECT_EQ(query(), 0);
    EXPECT_EQ(policy, MPOL_PREFERRED);
    EXPECT_EQ(nodes[node / 64], uint64_t(1) << node % 64);
    munmap(page, 1);
}
