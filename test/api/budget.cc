/* The budget slows senders and never deadlocks them, and whether a send waits is predictable. */
#include "data.h"

#include <algorithm>
#include <atomic>
#include <thread>

namespace
{

/* Eager under any default, and enough of them to pass the default budget of 256 MiB. */
constexpr size_t size = 8000;
constexpr size_t count = 300 * MiB / size;

void send_all(Side &s, const Data &data)
{
    for (size_t i = 0; i < count; ++i) {
        require_ok(s.wait(s.post_send(data, 1)));
    }
}

void receive_all(Side &s)
{
    Data data(size);
    for (size_t i = 0; i < count; ++i) {
        require_ok(s.wait(s.post_recv(data, 1)));
    }
    EXPECT_TRUE(data.holds(size, 1));
}

size_t count_logged(const std::vector<std::string> &lines, const std::string &words)
{
    return std::count_if(lines.begin(), lines.end(), [&](const std::string &line) {
        return line.find(words) != std::string::npos;
    });
}

} // namespace

API_TEST(BudgetPromises, GivesWayForRanksThatSendBeforeTheyReceive, processes)
{
    skip_if_scaled();
    Body rank = [](Side &s) {
        send_all(s, Data(size, 1));
        s.barrier();
        receive_all(s);
        expect_one_line({"256 MiB", "UCX_UNEXPECTED_BUDGET"});
    };
    run({}, rank, rank);
}

API_TEST(BudgetPromises, GivesWayForASleeperThatWaitsForALaterMessage, processes | once)
{
    skip_if_scaled();
    Options options;
    options.sleepy = true;
    run(
        options,
        [](Side &s) {
            s.recv(8, 2);
            receive_all(s);
            expect_one_line({"256 MiB", "UCX_UNEXPECTED_BUDGET"});
        },
        [](Side &s) {
            send_all(s, Data(size, 1));
            s.send(8, 2);
        });
}

/* The first flush ends while a send that was posted after it is still deferred. */
API_TEST(BudgetPromises, EachFlushCoversTheDeferredSendsBeforeIt, apart)
{
    Options options;
    options.settings = {"UNEXPECTED_BUDGET=64k", "RNDV_THRESH=inf"};
    options.allow_log = true;
    run(
        options,
        [](Side &s) {
            const ucp_request_param_t plain = {};
            Data first(MiB, 1);
            Data second(MiB, 2);
            s.post_send(first, 1);
            ucs_status_ptr_t flush = ucp_ep_flush_nbx(s.ep(), &plain);
            Op &send = s.post_send(second, 2);
            require_ok(s.wait(flush));
            flush = ucp_ep_flush_nbx(s.ep(), &plain);
            s.settle();
            require(UCS_PTR_IS_PTR(flush) && !ucp_request_is_completed(flush));
            s.tell("flushing");
            require_ok(s.wait(flush));
            require_ok(s.wait(send));
        },
        [](Side &s) {
            s.await_message(2);
            s.recv(MiB, 1);
            s.hear();
            s.recv(MiB, 2);
        });
}

API_TEST(BudgetPromises, OneThatTheUserSetIsHardAndBothEndsSaySo, processes)
{
    Options options;
    options.settings = {"UNEXPECTED_BUDGET=1m"};
    Body rank = [](Side &s) {
        Data out(size, 1);
        Data in(size);
        std::vector<std::string> lines;
        Op *last = nullptr;
        for (int i = 0; i < 300; ++i) {
            last = &s.post_send(out, 1);
        }
        s.wait([&] {
            for (const std::string &line : take_log()) {
                lines.push_back(line);
            }
            return lines.size() >= 2;
        });
        s.settle();
        EXPECT_FALSE(last->done());
        EXPECT_EQ(1U, count_logged(lines, "senders are waiting"));
        EXPECT_EQ(1U, count_logged(lines, "sends are waiting"));
        s.barrier();
        for (int i = 0; i < 300; ++i) {
            s.post_recv(in, 1);
        }
        s.wait_all();
    };
    run(options, rank, rank);
}

/* Whether each size completes with no receive, after traffic both ways and beside busy threads. */
API_TEST(BudgetPromises, WhetherASendWaitsDependsOnItsSizeAndNotOnLoad, processes)
{
    const size_t sizes[] = {4 * KiB, 12 * KiB, 24 * KiB, 48 * KiB, 96 * KiB, 200 * KiB, MiB};
    Body rank = [&](Side &s) {
        std::vector<bool> first;
        for (unsigned round = 0; round < 3; ++round) {
            std::atomic<bool> busy = round == 1;
            std::vector<std::thread> threads(3);
            for (std::thread &thread : threads) {
                thread = std::thread([&] {
                    while (busy) {
                        os::yield();
                    }
                });
            }
            std::vector<bool> waits;
            for (size_t length : sizes) {
                Data out(length, 1);
                Data in(length);
                for (size_t i = 0; i <= scaled(30) * round; ++i) {
                    s.post_recv(in, 2);
                    s.post_send(out, 2);
                    s.wait_all();
                }
                Op &send = s.post_send(out, 1);
                require_ok(s.flush(s.ep()));
                waits.push_back(!send.done());
                s.barrier();
                s.post_recv(in, 1);
                s.wait_all();
            }
            busy = false;
            for (std::thread &thread : threads) {
                thread.join();
            }
            first = round == 0 ? waits : first;
            EXPECT_EQ(first, waits) << round;
        }
        EXPECT_FALSE(first.front());
    };
    run({}, rank, rank);
}
