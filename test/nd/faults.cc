/* UCP over nd when the adapter is feeble, odd or failing. The API suite covers the rest. */
#include "control.h"

#include <api/data.h>

#include <algorithm>
#include <list>

namespace
{

/* Gives each side's process these softnd settings, and checks afterwards that nothing leaked. */
void run_with(const std::string &settings, Options options, const Body &first, const Body &second)
{
    options.prepare = [=](unsigned) { softnd::configure(settings); };
    run(options, first, second);
    softnd::configure("");
    EXPECT_TRUE(softnd::is_idle());
}

Options surviving(bool sleepy = false)
{
    Options options;
    options.features |= UCP_FEATURE_WAKEUP;
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    options.sleepy = sleepy;
    return options;
}

/* Both sides send every size at once, more often than there are credits. */
void exchange(Side &s)
{
    for (size_t size : {0UL, 1UL, 200UL, 8000UL, 70001UL, 1000003UL}) {
        std::list<Data> sent, received;
        for (unsigned i = 0; i < (size < 10000 ? 80 : 3); i++) {
            s.post_send(sent.emplace_back(size, size + i, layouts[i % 3]), size);
            s.post_recv(received.emplace_back(size, layouts[i / 2 % 3]), size);
        }
        s.wait_all();
        size_t pattern = size;
        for (const Data &data : received) {
            EXPECT_TRUE(data.holds(size, pattern++));
        }
    }
}

/* Leaves a connection made, and quiet. */
void greet(Side &s)
{
    s.send(8, 1);
    s.recv(8, 1);
    s.barrier();
}

void await_failure(Side &s)
{
    s.wait([&] { return s.peers[0].failure.calls != 0; });
    EXPECT_EQ(s.peers[0].failure.calls, 1U);
}

bool log_mentions(const std::string &text)
{
    std::vector<std::string> lines = take_log();
    return std::any_of(lines.begin(), lines.end(),
                       [&](const auto &line) { return line.find(text) != std::string::npos; });
}

API_TEST(Nd, WorksUnderEitherReadingOfTheInterface, apart)
{
    for (const char *settings : {"documents=0,pend=0", "documents=1,pend=0", "documents=1"}) {
        run_with(settings, surviving(true), exchange, exchange);
    }
}

API_TEST(Nd, KeepsWithinLowLimits, apart)
{
    run_with("sge=1,inline_size=0,transfer=10000,reads=1,depth=8,cq_depth=64,private_data=48,"
             "documents=1",
             {}, exchange, exchange);
    run_with("sge=3,read_sge=2,inline_size=24,transfer=33333", {}, exchange, exchange);
}

API_TEST(Nd, CopiesWhatIsTooLargeToRegister, apart)
{
    auto body = [](Side &s) {
        s.rank == 0 ? s.send(8 * MiB, 1) : s.recv(8 * MiB, 1);
        s.barrier();
        take_log();
    };
    run_with("registration=4000000", {}, body, body);
}

/* The routing table leads from the first adapter to the second, and not back. */
API_TEST(Nd, ConnectsAcrossAdapters, apart)
{
    auto body = [](Side &s) {
        os::set_env("WEFT_TEST_PEER_NET_DEVICES", nullptr);
        s.rank == 0 ? s.send(8, 1) : s.recv(8, 1);
        exchange(s);
        EXPECT_EQ(transports_of(s.ep()).at(0), s.rank == 0 ? "nd/127.0.0.1" : "nd/127.0.0.2");
    };
    os::set_env("WEFT_TEST_PEER_NET_DEVICES", "127.0.0.2");
    run_with("adapters=2", {}, body, body);
}

API_TEST(Nd, ARejectedConnectionEndsItsRequestsAndSaysSo, two_workers)
{
    run_with(
        "reject_connect=1", {},
        [](Side &s) {
            Data data(8, 1);
            ucp_ep_h ep = s.connect(s.peers[0].address);
            EXPECT_EQ(s.wait(s.post_send(data, 1, ep)), UCS_ERR_UNREACHABLE);
            expect_one_line({"cannot reach"});
            s.close(ep);
        },
        [](Side &) {});
}

/* The busy side finds a request that has timed out, and may have dialled too by then. */
API_TEST(Nd, APeerThatIsBusyAtFirstContactIsWaitedFor, processes)
{
    for (unsigned round = 0; round < 4; round++) {
        auto body = [=](Side &s) {
            bool is_busy = s.rank == round % 2;
            Data data(8, 1);
            s.barrier(false);
            if (is_busy) {
                s.hear(0, false);
            }
            if (is_busy && round >= 2) {
                s.recv(8, 1);
            }
            s.post_send(data, 1);
            if (!is_busy) {
                s.settle(0.3);
                s.tell("timed out");
            }
            if (!is_busy || round < 2) {
                s.recv(8, 1);
            }
            s.wait_all();
        };
        run_with("timeout=100,documents=" + std::to_string(round / 2), surviving(), body, body);
    }
}

API_TEST(Nd, ADiallerThatIsBusyAfterItsRequestDialsAgain, processes)
{
    run_with(
        "timeout=100", surviving(),
        [](Side &s) {
            Data data(8, 1);
            s.barrier();
            s.post_send(data, 1);
            os::sleep(0.4);
            s.wait_all();
        },
        [](Side &s) {
            s.barrier();
            s.recv(8, 1);
        });
}

Options impatient()
{
    Options options = surviving();
    options.settings = {"ND_CONNECT_TIMEOUT=300ms"};
    return options;
}

API_TEST(Nd, APeerWhoseHostAnswersIsWaitedForWithNoLimit, processes)
{
    for (const char *settings : {"timeout=50,documents=0", "timeout=50,documents=1"}) {
        run_with(
            settings, impatient(),
            [](Side &s) {
                Data data(8, 1);
                s.barrier(false);
                Op &send = s.post_send(data, 1);
                s.settle(1.5);
                EXPECT_FALSE(send.done());
                expect_one_line({"is waited for"});
                softnd::configure("");
                s.tell("go on");
                EXPECT_EQ(s.wait(send), UCS_OK);
            },
            [](Side &s) {
                s.barrier(false);
                s.hear(0, false);
                softnd::configure("");
                s.recv(8, 1);
            });
    }
}

API_TEST(Nd, APeerWhoseHostGoesDownIsGivenUp, processes)
{
    run_with(
        "timeout=50", impatient(),
        [](Side &s) {
            Data data(8, 1);
            s.barrier(false);
            Op &send = s.post_send(data, 1);
            s.settle(0.2);
            softnd::configure("timeout=50,cut_off=1");
            EXPECT_EQ(s.wait(send), UCS_ERR_UNREACHABLE);
            await_failure(s);
            EXPECT_TRUE(log_mentions("UCX_ND_CONNECT_TIMEOUT"));
            s.tell("given up");
        },
        [](Side &s) {
            s.barrier(false);
            s.hear(0, false);
        });
}

API_TEST(Nd, RemovalEndsEveryRequestAtBothEnds, processes)
{
    for (bool sleepy : {false, true}) {
        auto body = [](Side &s) {
            greet(s);
            Data large(MiB, 1), small(8, 2);
            Op &rendezvous = s.post_send(large, 2), &synchronous = s.post_sync(small, 3);
            s.barrier();
            if (s.rank == 0) {
                softnd::configure("removed=1");
            }
            EXPECT_NE(s.wait(rendezvous), UCS_OK);
            EXPECT_NE(s.wait(synchronous), UCS_OK);
            await_failure(s);
            EXPECT_EQ(log_mentions("adapter at 127.0.0.1 was removed"), s.rank == 0);
        };
        run_with("documents=1", surviving(sleepy), body, body);
    }
}

/* The fault strikes at each call in turn, from the handshake to the last acknowledgement. */
API_TEST(Nd, AFaultAtAnyRequestEndsTheTransfer, two_workers)
{
    for (const char *fault :
         {"fail_post=", "fail_completion=", "remove_at_post=", "fail_register="}) {
        unsigned failures = 0;
        for (unsigned at = 1; at <= 8; at++) {
            Options options = surviving();
            options.allow_log = true;
            Data from(MiB, 1), to(MiB);
            auto sender = [&](Side &s) {
                failures += s.wait(s.post_send(from, 1)) != UCS_OK;
                s.tell("ended");
            };
            auto receiver = [&](Side &s) {
                Op &receive = s.post_recv(to, 1);
                s.hear();
                if (!receive.done()) {
                    ucp_request_cancel(s.worker, receive.request);
                }
                if (s.wait(receive) == UCS_OK) {
                    EXPECT_TRUE(to.holds(MiB, 1));
                }
            };
            run_with(fault + std::to_string(at), options, sender, receiver);
        }
        EXPECT_GE(failures, 2U) << fault;
    }
}

API_TEST(Nd, ADeadPeerEndsRequestsUnderEitherReading, processes)
{
    for (const char *settings : {"documents=0", "documents=1"}) {
        run_with(
            settings, surviving(true),
            [](Side &s) {
                greet(s);
                Data large(MiB, 1);
                Op &send = s.post_send(large, 2);
                s.kill();
                EXPECT_EQ(s.wait(send), UCS_ERR_CONNECTION_RESET);
                await_failure(s);
                take_log();
            },
            [](Side &s) {
                greet(s);
                s.wait([] { return false; });
            });
    }
}

} // namespace
