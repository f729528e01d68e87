/* A flood loses nothing, blocks nothing, and shuts out no other sender. */
#include "data.h"

#include <algorithm>

namespace
{

Options tight_budget()
{
    Options options;
    options.settings = {"UNEXPECTED_BUDGET=1m"};
    return options;
}

} // namespace

API_TEST(FloodPromises, LaterMessageOvertakesAndOrderHolds, anywhere)
{
    const size_t count = 2000 + scaled(8000);
    auto size_of = [](size_t index) { return Random{index}.size(16 * KiB); };
    run(
        tight_budget(),
        [&](Side &s) {
            std::deque<Data> buffers;
            for (size_t i = 0; i < count; ++i) {
                s.post_send(buffers.emplace_back(size_of(i), i, layouts[i % 7 / 3]), 1);
            }
            s.send(3001, 2);
            s.wait_all();
        },
        [&](Side &s) {
            s.recv(3001, 2);
            std::deque<Data> buffers;
            for (size_t i = 0; i < count; ++i) {
                s.post_recv(buffers.emplace_back(size_of(i)), 1);
            }
            s.wait_all();
            for (size_t i = 0; i < count; ++i) {
                require(buffers[i].holds(size_of(i), i));
            }
        });
}

API_TEST(FloodPromises, LongFirstMessageHoldsNothingUpWhileTheReceiverIsAway, processes)
{
    run(
        {},
        [](Side &s) {
            s.exchange(8);
            s.barrier();
            Data data(400 * KiB, 1);
            s.hear();
            s.post_send(data, 1);
            s.send(8, 2);
            s.tell("sent");
            s.wait_all();
        },
        [](Side &s) {
            s.exchange(8);
            s.barrier();
            s.tell("away");
            EXPECT_EQ("sent", s.hear(0, false));
            s.recv(8, 2);
            s.recv(400 * KiB, 1);
        });
}

/* Each round fits the budget, so its sends must complete before any receive is posted. */
API_TEST(FloodPromises, BudgetComesBackAsMessagesAreReceived, anywhere)
{
    const size_t counts[] = {3000, 50, 50, 3000, 50};
    run(
        tight_budget(),
        [&](Side &s) {
            Data data(KiB, 1);
            for (size_t count : counts) {
                for (size_t i = 0; i < count; ++i) {
                    s.post_send(data, 1);
                }
                if (count == 50) {
                    s.wait_all();
                }
                s.send(0, 2);
                s.wait_all();
                s.recv(0, 3);
                s.settle();
            }
        },
        [&](Side &s) {
            Data data(KiB);
            for (size_t count : counts) {
                s.recv(0, 2);
                for (size_t i = 0; i < count; ++i) {
                    s.post_recv(data, 1);
                }
                s.wait_all();
                s.send(0, 3);
            }
        });
}

/* In one process every sender gets a progress call for each of the receiver's. */
API_TEST(FloodPromises, SendersAreServedFairly, two_workers)
{
    const size_t count = 2000 + scaled(8000);
    Options options;
    options.peers = 8;
    run(
        options,
        [&](Side &s) {
            std::vector<size_t> received(options.peers);
            Data data(KiB);
            for (unsigned i = 0; i < options.peers; ++i) {
                s.recv(8, 0);
            }
            s.barrier();
            s.barrier(false);
            for (size_t i = 0; i < count * options.peers; ++i) {
                Op &op = s.post_recv(data, 0, 0);
                require_ok(s.wait(op));
                if (++received.at(op.info.sender_tag - 1) == count) {
                    EXPECT_GT(*std::min_element(received.begin(), received.end()), count / 4);
                }
            }
        },
        [&](Side &s) {
            Data data(KiB, 1);
            s.send(8, 0);
            s.barrier();
            for (size_t i = 0; i < count; ++i) {
                s.post_send(data, s.rank);
            }
            s.barrier(false);
            s.wait_all();
        });
}
