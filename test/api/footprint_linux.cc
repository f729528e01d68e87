/* What the library holds: under a flood, for each endpoint, and after its peers have gone. */
#include "data.h"
#include "interposer_linux.h"
#include "server.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace
{

constexpr size_t budget = 4 * MiB;
/* Pools grow in chunks, and each connection has buffers of its own. */
constexpr size_t slack = 3 * MiB;

Options with_budget()
{
    Options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_STREAM;
    options.settings = {"UNEXPECTED_BUDGET=" + std::to_string(budget)};
    options.allow_log = true;
    return options;
}

void check_tag_flood(Options options, size_t limit, size_t size, size_t count, unsigned senders)
{
    options.peers = senders;
    run(
        options,
        [&](Side &s) {
            Data data(size);
            {
                Interposer interposer;
                s.barrier();
                for (unsigned i = 0; i < senders; ++i) {
                    s.recv(8, 2);
                }
                EXPECT_LT(Interposer::bytes_held(), limit + slack) << size;
            }
            for (size_t i = 0; i < count * senders; ++i) {
                s.post_recv(data, 1);
            }
            s.wait_all();
            EXPECT_TRUE(data.holds(size, 1));
        },
        [&](Side &s) {
            Data data(size, 1);
            s.barrier(false);
            for (size_t i = 0; i < count; ++i) {
                s.post_send(data, 1);
            }
            s.send(8, 2);
            s.wait_all();
        });
}

/* A client of the test below, in a process of its own. It dies with work of both sides in hand. */
[[noreturn]] void be_client(Side &s, size_t index)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        require_ok(make_context(s.options, 1, &s.context));
        require_ok(make_worker(s.options, s.context, &s.worker));
        std::string address = address_of(s.worker);
        ucp_request_param_t param = {};
        Data data(300007, 2);
        require_ok(s.wait(ucp_tag_send_nbx(s.ep(), address.data(), address.size(), 1, &param)));
        s.post_send(data, 2);
        if (index % 2 == 0) {
            s.await_message(3);
        } else {
            s.wait(s.post_sync(Data(0), 3));
        }
        raise(SIGKILL);
    } catch (...) {
        fflush(stdout);
    }
    _exit(1);
}

/* To every other client the server makes no endpoint, so the library must clean up alone. */
void serve_client(Side &s, size_t index)
{
    std::string address(4096, '\0');
    ucp_request_param_t param = {};
    require_ok(
        s.wait(ucp_tag_recv_nbx(s.worker, address.data(), address.size(), 1, full_mask, &param)));
    ucp_tag_message_h message = s.take_message(2);
    Data data(300007);
    if (index % 2 == 0) {
        Failure failure;
        ucp_ep_h ep = s.connect(address, &failure);
        require(s.wait(s.post_sync(data, 3, ep)) != UCS_OK);
        s.wait([&] { return failure.calls > 0; });
        s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
    } else {
        s.recv(0, 3);
    }
    s.wait(s.post_message_recv(data, message));
    s.wait_all();
}

} // namespace

API_TEST(FootprintPromises, UnexpectedMessagesStayWithinTheBudget, processes)
{
    Options options = with_budget();
    check_tag_flood(options, budget, 7000, 2000, 1);
    check_tag_flood(options, budget, 20000, 500, 3);
    options.settings.emplace_back("RNDV_THRESH=inf");
    check_tag_flood(options, budget, MiB, 10 + scaled(50), 2);
}

/* Each sender is given its credit while it is the newest, and spends it when the budget is full. */
API_TEST(FootprintPromises, EarlySendersCannotAddUpToMoreThanTheBudget, processes)
{
    skip_if_scaled();
    constexpr size_t limit = 64 * MiB;
    constexpr size_t size = 100000;
    constexpr size_t count = 90;
    Options options;
    options.peers = 24;
    options.settings = {"RNDV_THRESH=inf", "UNEXPECTED_BUDGET=" + std::to_string(limit)};
    options.allow_log = true;
    Body receiver = [&](Side &s) {
        Data data(size);
        for (unsigned peer = 0; peer < options.peers; ++peer) {
            s.tell("start", peer);
            s.recv(2 * size, 1);
        }
        {
            Interposer interposer;
            for (unsigned peer = options.peers; peer-- > 0;) {
                s.tell("flood", peer);
                s.recv(8, 2);
            }
            EXPECT_LT(Interposer::bytes_held(), limit + options.peers * 288 * KiB + slack);
        }
        for (size_t i = 0; i < options.peers * count; ++i) {
            require_ok(s.wait(s.post_recv(data, 1)));
        }
    };
    run(options, receiver, [&](Side &s) {
        Data data(size, 1);
        s.hear(0, false);
        s.send(2 * size, 1);
        s.hear(0, false);
        for (size_t i = 0; i < count; ++i) {
            s.post_send(data, 1);
        }
        s.send(8, 2);
        s.wait_all();
    });
}

API_TEST(FootprintPromises, AnnouncementsStayWithinTheBudget, processes)
{
    const size_t count = 30000 + scaled(70000);
    Options options = with_budget();
    options.settings.emplace_back("RNDV_THRESH=0");
    run(
        options,
        [&](Side &s) {
            Data data(8);
            {
                Interposer interposer;
                s.barrier();
                s.wait([] { return !take_log().empty(); });
                s.settle(0.1);
                EXPECT_LT(Interposer::bytes_held(), budget + slack);
            }
            for (size_t i = 0; i < count; ++i) {
                s.post_recv(data, 1);
            }
            s.wait_all();
        },
        [&](Side &s) {
            Data data(8, 1);
            s.barrier(false);
            for (size_t i = 0; i < count; ++i) {
                s.post_send(data, 1);
            }
            s.wait_all();
        });
}

API_TEST(FootprintPromises, DefaultBudgetHoldsUnder600Megabytes, processes)
{
    skip_if_scaled();
    Options options;
    options.settings = {"RNDV_THRESH=inf"};
    check_tag_flood(options, 256 * MiB, 30000, 20000, 1);
}

API_TEST(FootprintPromises, UnreadStreamStaysWithinTheBudget, processes)
{
    const size_t count = 400 + scaled(600);
    constexpr size_t size = 50000;
    ucp_request_param_t param = {};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    run(
        with_budget(),
        [&](Side &s) {
            {
                Interposer interposer;
                s.barrier();
                s.ep();
                s.barrier();
                EXPECT_LT(Interposer::bytes_held(), budget + slack);
            }
            param.flags = UCP_STREAM_RECV_FLAG_WAITALL;
            for (size_t i = 0, length = 0; i < count; ++i) {
                Data data(size);
                require_ok(
                    s.wait(ucp_stream_recv_nbx(s.ep(), data.buffer(), size, &length, &param)));
                require(data.holds(size, 1));
            }
        },
        [&](Side &s) {
            Data data(size, 1);
            s.barrier(false);
            for (size_t i = 0; i < count; ++i) {
                Op &op = s.op();
                param = op.send_param();
                op.started(ucp_stream_send_nbx(s.ep(), data.buffer(), size, &param));
            }
            s.settle(0.3);
            s.barrier();
            s.wait_all();
        });
}

API_TEST(FootprintPromises, StreamMessageOverTheBudgetWaitsUntilItIsRead, processes)
{
    constexpr size_t size = 4 * budget;
    run(
        with_budget(),
        [&](Side &s) {
            ucp_stream_poll_ep_t readable = {};
            {
                Interposer interposer;
                s.ep();
                s.barrier();
                s.wait([&] { return ucp_stream_worker_poll(s.worker, &readable, 1, 0) == 1; });
                s.settle();
                EXPECT_LT(Interposer::bytes_held(), budget + slack);
            }
            size_t length = 0;
            EXPECT_EQ(nullptr, ucp_stream_recv_data_nb(s.ep(), &length));
            s.wait([&] { return ucp_stream_worker_poll(s.worker, &readable, 1, 0) == 1; });
            void *bytes = ucp_stream_recv_data_nb(s.ep(), &length);
            require(UCS_PTR_IS_PTR(bytes) && length == size);
            EXPECT_EQ(0, memcmp(bytes, Data(size, 1).buffer(), size));
            ucp_stream_data_release(s.ep(), bytes);
        },
        [&](Side &s) {
            Data data(size, 1);
            ucp_request_param_t param = {};
            s.barrier(false);
            require_ok(s.wait(ucp_stream_send_nbx(s.ep(), data.buffer(), size, &param)));
        });
}

/* Each message would fit by itself, and every sender asks before any has sent. */
API_TEST(FootprintPromises, LargeMessagesOfSeveralPeersShareTheBudget, processes)
{
    constexpr size_t size = budget / 2 + budget / 8;
    Options options = with_budget();
    options.peers = 5;
    run(
        options,
        [&](Side &s) {
            Data data(size);
            for (unsigned peer = 0; peer < options.peers; ++peer) {
                s.ep(peer);
                s.recv(8, 1);
            }
            {
                Interposer interposer;
                s.barrier();
                s.barrier(false);
                s.settle(0.1);
                s.barrier(false);
                s.settle(0.2);
                EXPECT_LT(Interposer::bytes_held(), budget + slack);
            }
            for (unsigned peer = 0; peer < options.peers; ++peer) {
                size_t length = 0;
                ucp_request_param_t param = flagged({}, UCP_STREAM_RECV_FLAG_WAITALL);
                require_ok(
                    s.wait(ucp_stream_recv_nbx(s.ep(peer), data.buffer(), size, &length, &param)));
                EXPECT_TRUE(data.holds(size, 1));
            }
        },
        [&](Side &s) {
            Data data(size, 1);
            ucp_request_param_t param = {};
            s.send(8, 1);
            s.barrier();
            ucs_status_ptr_t send = ucp_stream_send_nbx(s.ep(), data.buffer(), size, &param);
            s.barrier(false);
            s.barrier(false);
            require_ok(s.wait(send));
        });
}

/* The clients make no progress after their close. */
API_TEST(FootprintPromises, ServerKeepsNothingForAClientThatHasClosed, processes)
{
    for (unsigned flags : {0U, unsigned(UCP_EP_CLOSE_FLAG_FORCE)}) {
        Options options = server_options();
        options.peers = 6;
        run(
            options,
            [&](Side &s) {
                Server server(s);
                size_t first = 0;
                for (unsigned peer = 0; peer < options.peers; ++peer) {
                    Failure failure;
                    s.tell_numbers({Server::port_of(server.listener)}, peer);
                    ucp_ep_h ep = server.accept(server.next(), &failure);
                    s.exchange(8, ep);
                    s.tell("close", peer);
                    s.wait([&] { return failure.calls > 0; });
                    s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
                    s.settle();
                    first = peer == 0 ? open_descriptors().size() + shared_mappings() : first;
                }
                s.wait([&] { return open_descriptors().size() + shared_mappings() <= first; });
                s.barrier();
            },
            [&](Side &s) {
                Failure failure;
                ucp_ep_h ep = dial(s, Address(hear_port(s)), &failure);
                s.exchange(8, ep);
                s.hear();
                s.settle();
                s.close(ep, flags);
                s.barrier(false);
            });
    }
}

/* Tells the receiver how many of the sends end while it takes none, and then finishes them. */
static void send_burst_and_tell(Side &s, size_t size, size_t count)
{
    Data data(size, 1);
    std::vector<Op *> sends(count);

    std::generate(sends.begin(), sends.end(), [&] { return &s.post_send(data, 1); });
    s.settle();
    auto is_done = [](const Op *send) { return send->done(); };
    s.tell(std::to_string(std::count_if(sends.begin(), sends.end(), is_done)));
    s.barrier(false);
    s.wait_all();
}

/* Every sender spends its first credit before the receiver has read anything. */
API_TEST(FootprintPromises, FirstCreditOfExpectedPeersStaysWithinTheBudget, processes)
{
    constexpr size_t size = 4000;
    constexpr size_t count = 100;
    Options options = with_budget();
    options.settings = {"UNEXPECTED_BUDGET=512k"};
    options.peers = 8;
    options.adjust_context = [](ucp_params_t &params) {
        params.field_mask |= UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
        params.estimated_num_eps = 8;
    };
    run(
        options,
        [&](Side &s) {
            size_t sent = 0;
            s.barrier();
            for (unsigned peer = 0; peer < options.peers; ++peer) {
                sent += std::stoul(s.hear(peer, false));
            }
            EXPECT_GE(sent, options.peers);
            EXPECT_LE(sent * size, 512 * KiB);
            s.barrier();
            for (size_t i = 0; i < count * options.peers; ++i) {
                s.recv(size, 1);
            }
        },
        [&](Side &s) {
            require_ok(s.flush(s.ep()));
            s.barrier();
            send_burst_and_tell(s, size, count);
        });
}

/* Nobody has said how many will come. Each has heard from the receiver, which then goes quiet. */
API_TEST(FootprintPromises, FirstCreditOfUnexpectedPeersIsTakenBack, processes)
{
    constexpr size_t size = 4000;
    constexpr size_t count = 30;
    Options options = with_budget();
    options.settings = {"UNEXPECTED_BUDGET=320k"};
    options.peers = 12;
    run(
        options,
        [&](Side &s) {
            size_t sent = 0;
            for (unsigned peer = 0; peer < options.peers; ++peer) {
                s.recv(8, 2);
            }
            s.settle();
            s.barrier();
            for (unsigned peer = 0; peer < options.peers; ++peer) {
                sent += std::stoul(s.hear(peer, false));
            }
            EXPECT_LE(sent * size, 320 * KiB);
            s.barrier();
            for (size_t i = 0; i < count * options.peers; ++i) {
                s.recv(size, 1);
            }
        },
        [&](Side &s) {
            s.send(8, 2);
            s.barrier();
            s.settle();
            send_burst_and_tell(s, size, count);
        });
}

API_TEST(FootprintPromises, EndpointsAreSmallAndShareAConnection, processes)
{
    const size_t counts[] = {100, 1000, 1000 + scaled(9000)};
    run(
        {},
        [&](Side &s) {
            s.let_service_start();
            const std::set<int> descriptors = open_descriptors();
            const size_t mappings = shared_mappings();
            Interposer interposer;
            std::vector<ucp_ep_h> eps = {s.connect(s.peers[0].address)};
            const size_t first = Interposer::bytes_held();
            for (size_t count : counts) {
                while (eps.size() < count) {
                    eps.push_back(s.connect(s.peers[0].address));
                }
                EXPECT_LT((Interposer::bytes_held() - first) / count, 512U) << count;
            }
            s.settle();
            EXPECT_EQ(descriptors, open_descriptors());
            EXPECT_EQ(mappings, shared_mappings());

            for (ucp_ep_h ep : eps) {
                s.send(8, 1, ep);
            }
            s.barrier();
            EXPECT_LT(Interposer::bytes_held(), 512 * eps.size() + slack);
            EXPECT_LT(open_descriptors().size(), descriptors.size() + 10);
            for (ucp_ep_h ep : eps) {
                s.start_close(ep);
            }
            s.wait_all();
        },
        [&](Side &s) {
            for (size_t i = 0; i < counts[2]; ++i) {
                s.recv(8, 1);
            }
            s.barrier();
        });
}

API_TEST(FootprintPromises, UnusedEndpointToAPeerOfItsOwnIsSmall, two_workers)
{
    run({}, [](Side &s) {
        std::vector<std::string> addresses(10 + scaled(190));
        std::vector<ucp_ep_h> eps;
        for (std::string &address : addresses) {
            ucp_worker_h worker = nullptr;
            require_ok(make_worker(s.options, s.context, &worker));
            address = address_of(worker);
            ucp_worker_destroy(worker);
        }
        eps.reserve(addresses.size());
        eps.push_back(s.connect(address_of(s.worker)));
        Interposer interposer;
        for (const std::string &address : addresses) {
            eps.push_back(s.connect(address));
        }
        EXPECT_LT(Interposer::bytes_held() / addresses.size(), 704 + addresses[0].size());
        for (ucp_ep_h ep : eps) {
            require_ok(s.close(ep, UCP_EP_CLOSE_FLAG_FORCE));
        }
    });
}

API_TEST(FootprintPromises, KilledClientsLeaveNothingBehind, processes)
{
    const size_t batches = 10;
    const size_t each = scaled(30);
    Options options;
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    run(
        options,
        [&](Side &s) {
            s.let_service_start();
            Interposer interposer;
            const size_t descriptors = open_descriptors().size();
            const size_t mappings = shared_mappings();
            std::vector<size_t> least(batches, SIZE_MAX);
            s.barrier();
            for (size_t i = 0; i < batches * each; ++i) {
                serve_client(s, i);
                s.barrier();
                least[i / each] = std::min(least[i / each], Interposer::bytes_held());
            }
            /* A worker may make a thing or two for all its peers when it first needs them. */
            const bool is_verbs = variant().tls == "rc" || variant().tls == "ud";
            const size_t of_rdma_cm = is_verbs ? 2 : 0; /* It keeps open a device that it used. */
            s.wait([&] { return open_descriptors().size() <= descriptors + 2 + of_rdma_cm; });
            s.wait([&] { return shared_mappings() <= mappings + 2; });
            if (is_verbs) {
                /* An adapter keeps a closed connection's buffers until its last sends have ended.
                 */
                s.wait([&] { return Interposer::bytes_held() < least.front() + 64 * KiB; });
                return;
            }
            /* A pool may grow once or twice, but a leak makes batch after batch hold more. */
            size_t rises = 0;
            for (size_t i = 1; i < batches; ++i) {
                rises += least[i] > least[i - 1] ? 1 : 0;
            }
            /* A sample may also catch the last few clients, whose deaths are yet to be seen. */
            bool is_level = least.back() < least.front() + 2 * KiB;
            EXPECT_TRUE(is_level || (rises <= 3 && least.back() < least.front() + MiB))
                << testing::PrintToString(least);
        },
        [&](Side &s) {
            s.shut_down();
            s.barrier();
            for (size_t i = 0; i < batches * each; ++i) {
                int status = 0;
                pid_t client = fork();
                if (client == 0) {
                    be_client(s, i);
                }
                require(client > 0 && waitpid(client, &status, 0) == client && WIFSIGNALED(status));
                s.barrier();
            }
        });
}
