/* After a successful arm, whatever allows progress wakes the worker, and nothing else does. */
#include "data.h"

#include <atomic>
#include <thread>

namespace
{

Options sleepy_options()
{
    Options options;
    options.sleepy = true;
    return options;
}

/* Gives the descriptor, once the worker is armed. */
int arm(Side &s)
{
    int fd = -1;
    require_ok(ucp_worker_get_efd(s.worker, &fd));
    s.idle(
        [&] { return ucp_worker_progress(s.worker) == 0 && ucp_worker_arm(s.worker) == UCS_OK; });
    return fd;
}

void ping_pong(Side &s, size_t size)
{
    for (unsigned turn : {0, 1}) {
        turn == s.rank ? s.send(size, turn) : s.recv(size, turn);
    }
}

/* Blocks in the library, so only a wakeup or the watchdog ends it. */
void block_until(Side &s, const Op &op)
{
    while (!op.done()) {
        if (ucp_worker_progress(s.worker) == 0 && !op.done()) {
            require_ok(ucp_worker_wait(s.worker));
        }
    }
    require_ok(op.status);
}

} // namespace

API_TEST(Wakeup, EveryProtocolRunsBetweenSleepers, anywhere)
{
    Body body = [](Side &s) {
        for (size_t size : sample_sizes()) {
            ping_pong(s, size);
            Data data(size, s.rank, Layout::iov);
            s.post_sync(data, s.rank);
            s.recv(size, 1 - s.rank);
            s.wait_all();
        }
    };
    run_each_protocol(sleepy_options(), body, body);
}

API_TEST(Wakeup, FirstMessageFromAStrangerWakes, apart)
{
    run(
        sleepy_options(),
        [](Side &s) {
            int fd = arm(s);
            s.barrier(false);
            s.idle([&] { return os::readable(fd); });
            s.recv(8, 1);
        },
        [](Side &s) {
            s.barrier();
            s.send(8, 1);
        });
}

API_TEST(Wakeup, RoomToSendWakes, apart)
{
    const size_t count = 200 + scaled(3000);
    Options options = sleepy_options();
    options.settings = {"RNDV_THRESH=inf"};
    run(
        options,
        [&](Side &s) {
            Data data(8000, 1);
            ping_pong(s, 8);
            s.barrier();
            for (size_t i = 0; i < count; ++i) {
                s.post_send(data, 1);
            }
            s.settle();
            s.tell("full");
            s.wait_all();
        },
        [&](Side &s) {
            ping_pong(s, 8);
            s.barrier(false);
            s.hear(0, false);
            for (size_t i = 0; i < count; ++i) {
                s.recv(8000, 1);
            }
        });
}

/* The gaps vary, so that messages land at every point of the other side's way to sleep. */
API_TEST(Wakeup, BlockingWaitLosesNoMessage, processes)
{
    for (const char *setting : {"RNDV_THRESH=auto", "RNDV_THRESH=1"}) {
        Options options = sleepy_options();
        options.settings = {setting};
        Body body = [](Side &s) {
            Random random = {seed() + s.rank};
            Data out(64, 1);
            Data in(64);
            for (size_t i = s.rank; i < s.rank + 2 * (10 + scaled(500)); ++i) {
                double end = os::now() + static_cast<double>(random.size(200)) * 1e-6;
                while (os::now() < end) {
                }
                block_until(s, i % 2 == 0 ? s.post_send(out, 1) : s.post_recv(in, 1));
            }
            EXPECT_TRUE(in.holds(64, 1));
        };
        run(options, body, body);
    }
}

API_TEST(Wakeup, SignalIsKeptUntilItIsSeen, one_process)
{
    run(sleepy_options(), [](Side &s) {
        int fd = arm(s);
        require_ok(ucp_worker_signal(s.worker));
        require_ok(ucp_worker_signal(s.worker));
        s.idle([&] { return os::readable(fd); });
        EXPECT_EQ(UCS_ERR_BUSY, ucp_worker_arm(s.worker));
        EXPECT_FALSE(os::readable(arm(s)));

        require_ok(ucp_worker_signal(s.worker));
        ucp_worker_progress(s.worker);
        require_ok(ucp_worker_wait(s.worker));
        EXPECT_FALSE(os::readable(arm(s)));
    });
}

API_TEST(Wakeup, SignalFromAnotherThreadEndsAWait, one_process)
{
    run(sleepy_options(), [](Side &s) {
        for (int round = 0; round < 50; ++round) {
            std::atomic<bool> signalled = false;
            std::thread other([&] {
                os::sleep(round * 2e-5);
                signalled = true;
                EXPECT_EQ(UCS_OK, ucp_worker_signal(s.worker));
            });
            while (!signalled) {
                ucp_worker_progress(s.worker);
                EXPECT_EQ(UCS_OK, ucp_worker_wait(s.worker));
            }
            other.join();
        }
    });
}

API_TEST(Wakeup, WaitOnMemoryReturnsOnceItHasChanged, once)
{
    run(sleepy_options(), [](Side &s) {
        std::atomic<uint64_t> word = 0;
        std::thread other([&] { word = 42; });
        while (word == 0) {
            ucp_worker_wait_mem(s.worker, &word);
            os::yield();
        }
        other.join();
        EXPECT_EQ(42U, word);
    });
}

API_TEST(Wakeup, ArmIsRefusedOrWakesWhileAMessageWaits, anywhere)
{
    run(
        sleepy_options(),
        [](Side &s) {
            ping_pong(s, 8);
            Data data(8);
            Op &op = s.post_recv(data, 5);
            int fd = arm(s);
            s.barrier(false);
            s.hear(0, false);
            if (!op.done() && ucp_worker_arm(s.worker) == UCS_OK) {
                s.idle([&] { return os::readable(fd); });
            }
            s.wait(op);
            data.expect(op, 8, 5);
        },
        [](Side &s) {
            ping_pong(s, 8);
            s.barrier();
            s.send(8, 5);
            s.tell("sent");
        });
}

API_TEST(WakeupPromises, NothingWakesAnIdleWorker, anywhere)
{
    if (variant().tls == "rc" || variant().tls == "ud" || variant().tls == "nd") {
        skip("an RDMA worker wakes once a second, to probe its peers");
    }
    Body body = [](Side &s) {
        for (size_t size : sample_sizes()) {
            ping_pong(s, size);
        }
        s.barrier();
        s.settle(0.1);
        s.barrier();
        int fd = arm(s);
        /* The peer's own progress and arming must not ring this side. */
        double end = os::now() + 0.15;
        s.idle([&] {
            bool stirs = s.rank == 1 && ucp_worker_progress(s.worker) == 0;
            EXPECT_TRUE(!stirs || ucp_worker_arm(s.worker) == UCS_OK);
            return os::readable(fd) || os::now() > end;
        });
        EXPECT_FALSE(os::readable(fd));
        s.barrier(false);
    };
    Options options = sleepy_options();
    run(options, body, body);
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    run(options, body, body);
}

API_TEST(WakeupPromises, CallsWithoutTheFeatureGetOneLine, once)
{
    Options options;
    options.sleepy = false;
    run(options, [](Side &s) {
        int fd = -1;
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_worker_get_efd(s.worker, &fd));
        expect_one_line({"UCP_FEATURE_WAKEUP"});
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_worker_arm(s.worker));
        expect_one_line({"UCP_FEATURE_WAKEUP"});
    });
}
