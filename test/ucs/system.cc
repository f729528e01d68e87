/* Locks, pollers and the service thread, on every system. */
#include "log_capture.h"

#include <ucs/sys/channel.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/service.h>
#include <ucs/sys/thread.h>

#include <atomic>

/* Allows far longer than any of this takes, and only so that a fault is a failure, not a hang. */
static bool becomes_readable(ucs_fd_t fd, int timeout_ms = 30000)
{
    ucs_poll_event_t event;
    ucs_fd_t poller = UCS_FD_NONE;

    EXPECT_EQ(ucs_poller_open(&poller), UCS_OK);
    EXPECT_EQ(ucs_poller_add(poller, fd, UCS_POLL_READ, nullptr), UCS_OK);
    bool readable = ucs_poller_wait(poller, &event, 1, timeout_ms) == 1;
    ucs_poller_remove(poller, fd);
    ucs_fd_close(poller);
    return readable;
}

struct Notifier {
    Notifier()
    {
        EXPECT_EQ(ucs_notifier_open(&fd), UCS_OK);
    }

    ~Notifier()
    {
        ucs_fd_close(fd);
    }

    void signal() const
    {
        ucs_notifier_signal(fd);
    }

    bool await() const
    {
        return becomes_readable(fd) && ucs_notifier_drain(fd);
    }

    ucs_fd_t fd = UCS_FD_NONE;
};

static void run_threads(void (*run)(void *))
{
    ucs_thread_t *threads[4];

    for (auto &thread : threads) {
        ASSERT_EQ(ucs_thread_start(run, nullptr, &thread), UCS_OK);
    }
    for (auto *thread : threads) {
        ucs_thread_join(thread);
    }
}

TEST(Host, IdsAreStableOrFresh)
{
    uint64_t first, second;

    EXPECT_EQ(ucs_host_id(), ucs_host_id());
    EXPECT_STRNE(ucs_host_name(), "");
    ASSERT_EQ(ucs_random_id(&first), UCS_OK);
    ASSERT_EQ(ucs_random_id(&second), UCS_OK);
    EXPECT_NE(first, second);

    void *memory = ucs_aligned_alloc(ucs_page_size(), 1);
    EXPECT_EQ((uintptr_t)memory % ucs_page_size(), 0U);
    ucs_aligned_free(memory);
}

TEST(Threads, AMutexExcludes)
{
    static ucs_mutex_t mutex;
    static int total;

    total = 0;
    run_threads([](void *) {
        for (int i = 0; i < 5000; i++) {
            ucs_mutex_lock(&mutex);
            int seen = total;
            if (i % 500 == 0) {
                ucs_thread_yield();
            }
            total = seen + 1;
            ucs_mutex_unlock(&mutex);
        }
    });
    EXPECT_EQ(total, 20000);
    EXPECT_TRUE(ucs_mutex_trylock(&mutex));
    EXPECT_FALSE(ucs_mutex_trylock(&mutex));
    ucs_mutex_unlock(&mutex);
}

TEST(Poller, ReportsOnceUntilModifiedAndNests)
{
    Notifier notifier;
    ucs_poll_event_t event;
    ucs_fd_t poller;

    ASSERT_EQ(ucs_poller_open(&poller), UCS_OK);
    ASSERT_EQ(ucs_poller_add(poller, notifier.fd, UCS_POLL_READ | UCS_POLL_ONCE, &event), UCS_OK);
    EXPECT_FALSE(becomes_readable(poller, 0));
    notifier.signal();
    EXPECT_TRUE(becomes_readable(poller));
    ASSERT_EQ(ucs_poller_wait(poller, &event, 1, 0), 1U);
    EXPECT_EQ(event.data, &event);
    EXPECT_EQ(event.events, UCS_POLL_READ);
    EXPECT_EQ(ucs_poller_wait(poller, &event, 1, 0), 0U);

    ASSERT_EQ(ucs_poller_modify(poller, notifier.fd, UCS_POLL_READ, nullptr), UCS_OK);
    EXPECT_EQ(ucs_poller_wait(poller, &event, 1, 30000), 1U);
    EXPECT_TRUE(ucs_notifier_drain(notifier.fd));
    EXPECT_FALSE(ucs_notifier_drain(notifier.fd));
    ucs_poller_remove(poller, notifier.fd);
    ucs_fd_close(poller);
}

TEST(Poller, ATimerIsReadableUntilSetAgain)
{
    ucs_fd_t timer;

    ASSERT_EQ(ucs_timer_open(&timer), UCS_OK);
    ucs_timer_set(timer, UCS_NS_PER_MS);
    EXPECT_TRUE(becomes_readable(timer));
    EXPECT_TRUE(becomes_readable(timer, 0));
    ucs_timer_set(timer, 0);
    EXPECT_FALSE(becomes_readable(timer, 0));
    ucs_fd_close(timer);
}

/* A watch on `request`, whose function may signal `reply`. */
struct Watched {
    explicit Watched(bool (*func)(Watched &)) : func(func)
    {
        auto call = [](void *self) { return ((Watched *)self)->func(*(Watched *)self); };

        EXPECT_EQ(ucs_watch_start(request.fd, call, this, &watch), UCS_OK);
    }

    bool round_trip() const
    {
        request.signal();
        return reply.await();
    }

    static bool answer(Watched &self)
    {
        ucs_notifier_drain(self.request.fd);
        self.runs++;
        self.reply.signal();
        return true;
    }

    bool (*func)(Watched &);
    Notifier request, reply;
    std::atomic<int> runs = 0;
    ucs_watch_t *watch = nullptr;
};

TEST(ServiceThread, APausedWatchWaitsForItsResume)
{
    Watched pausing([](Watched &self) { return !Watched::answer(self); });
    Watched other(Watched::answer);

    EXPECT_TRUE(pausing.round_trip());
    pausing.request.signal();
    EXPECT_TRUE(other.round_trip() && other.round_trip());
    EXPECT_EQ(pausing.runs, 1);

    /* These resumes race with the function's return. */
    for (int i = 0; i < 200; i++) {
        ucs_watch_resume(pausing.watch);
        ASSERT_TRUE(pausing.reply.await());
        pausing.request.signal();
    }
    ucs_watch_stop(pausing.watch);
    ucs_watch_stop(other.watch);
}

TEST(ServiceThread, StopWaitsForARunningFunction)
{
    Watched slow([](Watched &self) {
        self.reply.signal();
        becomes_readable(Notifier().fd, 20);
        self.runs++;
        return false;
    });

    EXPECT_TRUE(slow.round_trip());
    ucs_watch_stop(slow.watch);
    EXPECT_EQ(slow.runs, 1);
}

TEST(ServiceThread, AFunctionMayStopTheLastWatchAndStartAnother)
{
    static Watched *successor;
    static std::atomic<bool> started;
    Watched first([](Watched &self) {
        ucs_watch_stop(self.watch);
        successor = new Watched(Watched::answer);
        started = true;
        return Watched::answer(self);
    });

    ASSERT_TRUE(first.round_trip() && started);
    first.request.signal();
    EXPECT_TRUE(successor->round_trip() && successor->round_trip());
    EXPECT_EQ(first.runs, 1);
    ucs_watch_stop(successor->watch);
    delete successor;
}

TEST(ServiceThread, ComesAndGoesUnderManyThreads)
{
    run_threads([](void *) {
        for (int i = 0; i < 50; i++) {
            Watched watched(Watched::answer);

            EXPECT_TRUE(watched.round_trip());
            watched.request.signal();
            ucs_watch_stop(watched.watch);
        }
    });
}

TEST(Channel, LosesNoMessageToAHangUp)
{
    ucs_fd_t listener, caller, callee;
    uint64_t name;
    char byte = 0;

    ASSERT_EQ(ucs_random_id(&name), UCS_OK);
    ASSERT_EQ(ucs_channel_listen(name, &listener), UCS_OK);
    ASSERT_EQ(ucs_channel_connect(name, 0, &caller), UCS_OK);
    while (ucs_channel_accept(listener, &callee) == UCS_ERR_NO_PROGRESS) {
    }
    bool hung_up = ucs_channel_recv_or_hang_up(callee, &byte, 1, nullptr) != UCS_ERR_NO_PROGRESS;
    EXPECT_EQ(ucs_channel_send(caller, &byte, 1, UCS_FD_NONE) != UCS_OK, hung_up);
    for (ucs_fd_t fd : {listener, caller, callee}) {
        ucs_fd_close(fd);
    }
}
