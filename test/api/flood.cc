/* A flood loses nothing, blocks nothing, and shuts out no other sender. */
#include "data.h"

#include <algorithm>

namespace
{

Options hard_budget(size_t bytes)
{
    Options options;
    options.settings = {"UNEXPECTED_BUDGET=" + std::to_string(bytes)};
    options.allow_log = true;
    return options;
}

} // namespace

API_TEST(FloodPromises, LaterMessageOvertakesAndOrderHolds, anywhere)
{
    const size_t count = 1000 + scaled(4000);
    auto size_of = [](size_t index) { return Random{index}.size(64 * KiB); };
    run(
        hard_budget(count * 3 * KiB),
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
    const size_t counts[] = {300, 10, 10, 300, 10};
    run(
        hard_budget(MiB),
        [&](Side &s) {
            Data data(7 * KiB, 1);
            for (size_t count : counts) {
                for (size_t i = 0; i < count; ++i) {
                    s.post_send(data, 1);
                }
                if (count == 10) {
                    s.wait_all();
                }
                s.send(0, 2);
                s.wait_all();
                s.recv(0, 3);
                s.settle();
            }
        },
        [&](Side &s) {
            Data data(7 * KiB);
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

API_TEST(FloodPromises, SendThatAsksToCompleteSoonWaitsOnlyWhileThereIsNoRoom, anywhere)
{
    const size_t size = 8 * KiB, count = 200, early = 130;
    Options options = hard_budget(MiB);
    options.settings.emplace_back("RNDV_THRESH=auto");
    run(
        options,
        [&](Side &s) {
            Data data(size, 1);
            auto send_soon = [&](ucp_tag_t tag) -> Op & {
                Op &op = s.op();
                ucp_request_param_t param = op.send_param();
                param.op_attr_mask |= UCP_OP_ATTR_FLAG_FAST_CMPL;
                return op.started(
                    ucp_tag_send_nbx(s.ep(), data.buffer(), data.count(), tag, &param));
            };
            for (size_t i = 0; i < count; ++i) {
                send_soon(1);
            }
            Op &refused = send_soon(2);
            s.hear();
            s.settle();
            EXPECT_FALSE(refused.done());
            s.barrier();
            require_ok(s.wait(refused));
            require_ok(s.wait(send_soon(3)));
            s.tell("sent");
            s.wait_all();
        },
        [&](Side &s) {
            s.await_message(2);
            s.tell("it is full");
            s.barrier();
            for (size_t i = 0; i < count; ++i) {
                if (i == early) {
                    s.hear();
                }
                s.recv(size, 1);
            }
            Data data(size);
            for (ucp_tag_t tag : {2, 3}) {
                require_ok(s.wait(s.post_recv(data, tag)));
                EXPECT_TRUE(data.holds(size, 1));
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
