/* What is reported done has arrived, what is posted leaves, and a dead peer is reported. */
#include "am.h"
#include "rma.h"
#include "server.h"

#include <sys/resource.h>

#include <utility>

namespace
{

enum class Kind {
    tag,
    active,
    stream,
    put
};
constexpr Kind kinds[] = {Kind::tag, Kind::active, Kind::stream, Kind::put};

enum class Flush {
    endpoint,
    worker,
    close
};
constexpr Flush flushes[] = {Flush::endpoint, Flush::worker, Flush::close};

constexpr size_t unit = 200;

Options all_features(ucp_err_handling_mode_t mode = UCP_ERR_HANDLING_MODE_NONE)
{
    Options options = rma_options();
    options.features |= UCP_FEATURE_AM | UCP_FEATURE_STREAM;
    options.err_mode = mode;
    return options;
}

/* Posts messages of one kind. The pattern of each is its number, from 1. */
class Source
{
  public:
    Source(Side &s, Kind kind) : s(s), kind(kind), remote(s)
    {
    }

    Op &post()
    {
        size_t index = buffers.size();
        const Data &data = buffers.emplace_back(unit, index + 1);
        if (kind == Kind::stream) {
            Op &op = s.op();
            ucp_request_param_t param = op.send_param();
            return op.started(ucp_stream_send_nbx(s.ep(), data.buffer(), unit, &param));
        }
        return kind == Kind::tag      ? s.post_send(data, 1)
               : kind == Kind::active ? post_am(s, 1, header, data)
                                      : remote.put(data, index * unit);
    }

    void post(size_t count)
    {
        while (count-- > 0) {
            post();
        }
    }

  private:
    Side &s;
    Kind kind;
    Remote remote;
    std::deque<Data> buffers;
    const std::string header;
};

/* The other end of a Source. */
class Sink
{
  public:
    Sink(Side &s, Kind kind, size_t most)
        : s(s), kind(kind), region(s, most * unit, Memory::heap), inbox(s, 1)
    {
    }

    void expect(size_t count)
    {
        for (; count > 0; --count, ++seen) {
            Data data(unit);
            size_t length = 0;
            ucp_request_param_t param = flagged({}, UCP_STREAM_RECV_FLAG_WAITALL);
            if (kind == Kind::active) {
                inbox.expect(inbox.next(), unit, seen + 1);
            } else if (kind == Kind::put) {
                s.wait([&] { return has_put(seen); });
            } else {
                require_ok(kind == Kind::tag ? s.wait(s.post_recv(data, 1))
                                             : s.wait(ucp_stream_recv_nbx(s.ep(), data.buffer(),
                                                                          unit, &length, &param)));
                require(data.holds(unit, seen + 1));
            }
        }
    }

    bool has_put(size_t index) const
    {
        return is_pattern(region.bytes + index * unit, unit, index + 1);
    }

  private:
    Side &s;
    Kind kind;
    Region region;
    AmInbox inbox;
    size_t seen = 0;
};

Op &start_flush(Side &s, Flush how)
{
    if (how == Flush::close) {
        return s.start_close(s.ep());
    }
    Op &op = s.op();
    ucp_request_param_t param = op.send_param();
    return op.started(how == Flush::worker ? ucp_worker_flush_nbx(s.worker, &param)
                                           : ucp_ep_flush_nbx(s.ep(), &param));
}

void await_death(Side &s)
{
    s.tell("ready to die");
    s.idle([] { return false; });
}

} // namespace

/* The receiver's credit and answers are unread when the sender goes, which resets a socket. */
API_TEST(DeliveryPromises, FlushedMessagesOutliveTheirSender, processes)
{
    const size_t count = scaled(10000);
    for (Kind kind : kinds) {
        for (Flush how : flushes) {
            SCOPED_TRACE(testing::Message() << int(kind) << ", " << int(how));
            Options options = all_features();
            options.allow_log = true;
            run(
                options,
                [&](Side &s) {
                    Sink sink(s, kind, count);
                    Data answer(8, 1);
                    s.peers[0].mortal = true;
                    for (size_t i = 0; i < count; i += 100) {
                        s.wait(s.post_send(answer, 2));
                        sink.expect(std::min<size_t>(100, count - i));
                    }
                    s.wait([&] { return !s.has_news() && s.peers[0].gone; });
                    s.await_exit();
                },
                [&](Side &s) {
                    Source source(s, kind);
                    source.post(count);
                    require_ok(s.wait(start_flush(s, how)));
                    Side::vanish();
                });
        }
    }
}

/* As ranks do that wait in their launcher's barrier. */
API_TEST(DeliveryPromises, FlushNeedsNothingOfAPeerThatHasRoom, processes)
{
    for (Kind kind : {Kind::tag, Kind::active, Kind::stream}) {
        for (Flush how : flushes) {
            run(
                all_features(),
                [&](Side &s) {
                    Sink sink(s, kind, 1);
                    s.exchange(8);
                    s.barrier();
                    s.peers[0].mortal = true;
                    s.tell("away");
                    s.await_exit();
                    sink.expect(10);
                },
                [&](Side &s) {
                    Source source(s, kind);
                    s.exchange(8);
                    s.barrier();
                    s.hear();
                    source.post(10);
                    require_ok(s.wait(start_flush(s, how)));
                    Side::vanish();
                });
        }
    }
}

API_TEST(DeliveryPromises, FlushCoversSendsThatTheBudgetDeferred, processes)
{
    const size_t count = 1500;
    for (Kind kind : {Kind::tag, Kind::stream}) {
        for (Flush how : flushes) {
            Options options = all_features();
            options.settings = {"UNEXPECTED_BUDGET=64k"};
            options.allow_log = true;
            run(
                options,
                [&](Side &s) {
                    Sink sink(s, kind, 1);
                    s.ep();
                    s.hear();
                    s.peers[0].mortal = true;
                    sink.expect(count);
                    s.await_exit();
                },
                [&](Side &s) {
                    Source source(s, kind);
                    source.post(count);
                    Op &flush = start_flush(s, how);
                    s.settle();
                    require(!flush.done());
                    s.tell("waiting");
                    require_ok(s.wait(flush));
                    Side::vanish();
                });
        }
    }
}

API_TEST(DeliveryPromises, BurstLeavesWithNoFurtherCall, processes)
{
    for (Kind kind : kinds) {
        for (bool connected : {true, false}) {
            if (!connected && (is_transport("rc") || is_transport("ud") || is_transport("nd"))) {
                continue; /* These have to hear from the peer first. */
            }
            SCOPED_TRACE(testing::Message() << int(kind) << ", " << connected);
            run(
                all_features(),
                [&](Side &s) {
                    Sink sink(s, kind, 20);
                    if (connected) {
                        s.exchange(8);
                    }
                    sink.expect(20);
                    s.tell("all here");
                },
                [&](Side &s) {
                    Source source(s, kind);
                    if (connected) {
                        s.exchange(8);
                    }
                    source.post(20);
                    s.hear(0, false);
                    s.wait_all();
                });
        }
    }
}

/* A job that says how small it is, as MPI does, starts with credit for more than 288 KiB. */
API_TEST(DeliveryPromises, LongBurstOfASmallJobLeavesWithNoFurtherCall, processes)
{
    constexpr size_t count = 1000;
    Options options = all_features();
    options.settings.emplace_back("NUM_EPS=2");
    if (variant().tls != "tcp") {
        skip("the transport has no room for it");
    }
    run(
        options,
        [&](Side &s) {
            Sink sink(s, Kind::tag, count);
            sink.expect(count);
            s.tell("all here");
        },
        [&](Side &s) {
            Source source(s, Kind::tag);
            require_ok(s.flush(s.ep()));
            source.post(count);
            s.hear(0, false);
            s.wait_all();
        });
}

API_TEST(DeliveryPromises, SmallPutLandsWhileNeitherEndCallsTheLibrary, processes)
{
    if (variant().name != "shm+cma") {
        skip("the target's progress is needed");
    }
    run(
        all_features(),
        [](Side &s) {
            Sink sink(s, Kind::put, 100);
            for (size_t i = 0; i < 100; ++i) {
                s.exchange(8);
                s.idle([&] { return sink.has_put(i); });
                s.tell("landed");
            }
        },
        [](Side &s) {
            Source source(s, Kind::put);
            for (size_t i = 0; i < 100; ++i) {
                s.exchange(8);
                require_ok(source.post().status);
                s.hear(0, false);
            }
        });
}

API_TEST(DeliveryPromises, StoppedTargetHoldsUpNoSmallPutOrGet, processes)
{
    if (variant().name != "shm+cma") {
        skip("the target's progress is needed");
    }
    run_on_each_memory(rma_options(), 64, [](Side &s, Remote &remote, Memory) {
        s.send(0, 1);
        for (uint64_t round = 1; round < 10 + scaled(300); ++round) {
            Data out(64, round);
            Data in(64);
            Op &put = remote.put(out);
            require(os::stop(s.peers[0].child));
            require_ok(remote.outcome(put));
            require_ok(remote.outcome(remote.get(in)));
            require(os::resume(s.peers[0].child));
            require(in.holds(64, round));
        }
    });
}

/* The sender has made no progress since the death, so only the flush can find it out. */
API_TEST(DeadPeerPromises, WhatIsPostedAfterTheDeathFailsItsFlush, processes)
{
    for (auto mode : {UCP_ERR_HANDLING_MODE_PEER, UCP_ERR_HANDLING_MODE_NONE}) {
        for (Kind kind : kinds) {
            for (Flush how : flushes) {
                SCOPED_TRACE(testing::Message() << mode << ", " << int(kind) << ", " << int(how));
                Options options = all_features(mode);
                options.allow_log = true;
                run(
                    options,
                    [&](Side &s) {
                        Source source(s, kind);
                        s.exchange(8);
                        s.hear();
                        s.kill();
                        Op &op = source.post();
                        ucs_status_t flushed = s.wait(start_flush(s, how));
                        ucs_status_t posted = s.wait(op);
                        EXPECT_EQ(UCS_ERR_CONNECTION_RESET, posted != UCS_OK ? posted : flushed);
                    },
                    [&](Side &s) {
                        Sink sink(s, kind, 1);
                        s.exchange(8);
                        await_death(s);
                    });
            }
        }
    }
}

API_TEST(DeadPeerPromises, PutAndGetEndAsAResetHoweverThePeerWent, processes)
{
    for (unsigned bits = 0; bits < 16; ++bits) {
        const bool used = bits & 1, tidy = bits & 2, is_get = bits & 4;
        SCOPED_TRACE(bits);
        run(
            all_features(UCP_ERR_HANDLING_MODE_PEER),
            [&](Side &s) {
                Remote remote(s);
                Data data(unit);
                require_ok(used ? remote.outcome(remote.get(data)) : s.flush(s.ep()));
                s.tell("go");
                s.await_exit();
                EXPECT_EQ(UCS_ERR_CONNECTION_RESET,
                          remote.outcome(is_get ? remote.get(data) : remote.put(data)));
                s.wait([&] { return s.peers[0].failure.calls > 0; });
                EXPECT_EQ(UCS_ERR_CONNECTION_RESET, s.peers[0].failure.status);
            },
            [&](Side &s) {
                Region region(s, unit, memories[bits / 8]);
                s.hear();
                if (tidy) {
                    region.unmap();
                    s.shut_down();
                }
                Side::vanish();
            });
    }
}

API_TEST(DeadPeerPromises, EndpointThatWasNeverUsedIsTold, processes)
{
    run(
        all_features(UCP_ERR_HANDLING_MODE_PEER),
        [](Side &s) {
            s.ep();
            s.settle();
            s.kill();
            s.wait([&] { return s.peers[0].failure.calls > 0; });
        },
        [](Side &s) { s.wait([] { return false; }); });
}

/* Reading the peer's last messages sends it credit, which it will never read. */
API_TEST(DeadPeerPromises, CloseSucceedsIfThePeerReadEveryMessageAndLeft, processes)
{
    run(
        {},
        [](Side &s) {
            s.send(8, 1);
            s.hear();
            s.tell("away");
            s.hear(0, false);
            for (int i = 0; i < 40; ++i) {
                s.recv(4000, 2);
            }
            s.await_exit();
            require_ok(s.close(s.ep()));
        },
        [](Side &s) {
            Data data(4000, 2);
            s.recv(8, 1);
            s.tell("read");
            s.hear();
            for (int i = 0; i < 40; ++i) {
                s.post_send(data, 2);
            }
            s.tell("posted");
            s.wait_all();
            s.shut_down();
            Side::vanish();
        });
}

API_TEST(DeliveryPromises, ForcedCompletionBeforeTheAcceptHarmsNothing, apart)
{
    Options options = all_features(UCP_ERR_HANDLING_MODE_PEER);
    options.settings = {"TLS=" + variant().tls + ",tcp"};
    run(
        options,
        [](Side &s) {
            Server server(s);
            server.announce();
            ucp_conn_request_h request = server.next();
            s.tell("asked");
            s.hear();
            s.peers[0].ep = server.accept(request, &s.peers[0].failure);
            s.recv(8, 2);
            s.barrier();
        },
        [](Side &s) {
            Address address(static_cast<uint16_t>(s.hear_numbers().at(0)));
            ucp_ep_params_t params = s.ep_params(&s.peers[0].failure);
            params.field_mask |= UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS;
            params.flags |= UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
            params.sockaddr = address.param();
            require_ok(ucp_ep_create(s.worker, &params, &s.peers[0].ep));
            s.hear();
            ucp_request_param_t param = {};
            param.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
            EXPECT_EQ(UCS_ERR_NO_RESOURCE, s.wait(ucp_tag_send_nbx(s.ep(), "", 1, 1, &param)));
            s.tell("tried");
            s.send(8, 2);
            EXPECT_EQ(0U, s.peers[0].failure.calls);
            s.barrier();
        });
}

API_TEST(DeliveryPromises, AnswerWaitsForADescriptorAndNothingIsLost, processes)
{
    Options options;
    options.allow_log = true;
    run(
        options,
        [](Side &s) {
            Data data(8);
            rlimit limit = {};
            s.await_message(1);
            s.let_service_start();
            require(getrlimit(RLIMIT_NOFILE, &limit) == 0);
            const rlimit none = {3, limit.rlim_max};
            require(setrlimit(RLIMIT_NOFILE, &none) == 0);
            Op &receive = s.post_recv(data, 1);
            s.settle();
            require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
            require_ok(s.wait(receive));
            s.recv(8, 2);
        },
        [](Side &s) {
            require_ok(s.wait(s.post_sync(Data(8, 1), 1)));
            s.send(8, 2);
        });
}

/* With no descriptor to spare it cannot call the client back, as if that were behind NAT. */
API_TEST(DeliveryPromises, AnotherWorkerServesAClientByItsOwnConnection, processes)
{
    if (variant().name != "tcp") {
        skip("only a TCP connection moves between workers");
    }
    run(
        server_options(),
        [](Side &s) {
            ucp_worker_h second = nullptr;
            require_ok(make_worker(s.options, s.context, &second));
            {
                Server server(s);
                rlimit limit = {};
                server.announce();
                ucp_conn_request_h request = server.next();
                require(getrlimit(RLIMIT_NOFILE, &limit) == 0);
                const rlimit none = {3, limit.rlim_max};
                require(setrlimit(RLIMIT_NOFILE, &none) == 0);
                s.peers[0].ep = server.accept(request, &s.peers[0].failure, second);
                require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
            }
            ucp_worker_destroy(std::exchange(s.worker, second));
            for (size_t size : sample_sizes()) {
                s.exchange(size);
            }
        },
        [](Side &s) {
            s.peers[0].ep = dial(s, Address(hear_port(s)), &s.peers[0].failure);
            for (size_t size : sample_sizes()) {
                s.exchange(size);
            }
        });
}
