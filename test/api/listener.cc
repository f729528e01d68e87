/* Clients and servers that find each other by socket address. */
#include "am.h"
#include "rma.h"
#include "server.h"

namespace
{

ucp_ep_h dial(Side &s, Address address, Failure *failure, Address *local = nullptr)
{
    ucp_ep_params_t params = s.ep_params(failure);
    params.field_mask |= UCP_EP_PARAM_FIELD_SOCK_ADDR;
    params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER | UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID;
    params.sockaddr = address.param();
    if (local != nullptr) {
        params.field_mask |= UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR;
        params.local_sockaddr = local->param();
    }
    ucp_ep_h ep = nullptr;
    require_ok(ucp_ep_create(s.worker, &params, &ep));
    return ep;
}

uint16_t hear_port(Side &s)
{
    return static_cast<uint16_t>(s.hear_numbers()[0]);
}

void dial_peer(Side &s)
{
    s.peers[0].failure = {};
    s.peers[0].ep = dial(s, Address(hear_port(s)), &s.peers[0].failure);
}

constexpr uint64_t client_id = 0xfedcba9876543210;

Options server_options()
{
    Options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM;
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    /* These have connection managers of their own, which tcp would take the place of. */
    bool is_rdma = variant().tls == "rc" || variant().tls == "nd";
    options.settings = {"TLS=" + variant().tls + (is_rdma ? "" : ",tcp")};
    options.adjust_worker = [](ucp_worker_params_t &params) {
        params.field_mask |= UCP_WORKER_PARAM_FIELD_CLIENT_ID;
        params.client_id = client_id;
    };
    return options;
}

/* Tags, an active message and a stream, each both ways. */
void converse(Side &s)
{
    AmInbox inbox(s, s.rank);
    for (size_t size : sample_sizes()) {
        Data data(size, s.rank);
        s.post_sync(data, s.rank);
        s.recv(size, 1 - s.rank);
        s.wait_all();
    }
    Data out(20011, 5);
    Data in(20011);
    const std::string header = "hello";
    post_am(s, 1 - s.rank, header, out, UCP_AM_SEND_FLAG_REPLY);
    AmInbox::Message message = inbox.next();
    EXPECT_EQ(s.ep(), message.param.reply_ep);
    inbox.expect(message, out.length, 5);

    size_t length = 0;
    ucp_request_param_t param = {};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    require_ok(s.wait(ucp_stream_send_nbx(s.ep(), out.buffer(), out.length, &param)));
    param.flags = UCP_STREAM_RECV_FLAG_WAITALL;
    require_ok(s.wait(ucp_stream_recv_nbx(s.ep(), in.buffer(), in.length, &length, &param)));
    EXPECT_TRUE(in.holds(in.length, 5));
    s.wait_all();
    s.barrier();
}

void serve(Side &s)
{
    Server(s).accept_peer();
    converse(s);
}

void visit(Side &s)
{
    dial_peer(s);
    converse(s);
}

void await_failure(Side &s, ucs_status_t status, Where where = {})
{
    s.wait([&] { return s.peers[0].failure.calls > 0; }, where);
    testing::ScopedTrace trace(where.file, where.line, "");
    EXPECT_EQ(status, s.peers[0].failure.status);
}

/* A worker beside the side's own, in a context of its own. */
struct SecondWorker {
    explicit SecondWorker(const Options &options)
    {
        require_ok(make_context(options, 0, &context));
        require_ok(make_worker(options, context, &worker));
    }
    ~SecondWorker()
    {
        ucp_worker_destroy(worker);
        ucp_cleanup(context);
    }
    ucp_context_h context = nullptr;
    ucp_worker_h worker = nullptr;
};

std::string sockaddrs_of(ucp_ep_h ep, bool swapped)
{
    ucp_ep_attr_t attr = {};
    attr.field_mask = UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR | UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR;
    require_ok(ucp_ep_query(ep, &attr));
    std::string local = Address(attr.local_sockaddr).text();
    std::string remote = Address(attr.remote_sockaddr).text();
    return swapped ? remote + " " + local : local + " " + remote;
}

} // namespace

API_TEST(Listener, ConnectionCarriesEverythingAndOutlivesItsListener, anywhere)
{
    Options options = server_options();
    run(options, serve, visit);
    options.sleepy = true;
    run(options, serve, visit);
    options.err_mode = UCP_ERR_HANDLING_MODE_NONE;
    run(options, serve, visit);
}

API_TEST(Listener, SendsPostedBeforeTheAcceptArriveInOrder, apart)
{
    run(
        server_options(),
        [](Side &s) {
            Server server(s);
            server.announce();
            ucp_conn_request_h request = server.next();
            s.barrier();
            s.settle();
            ucp_tag_recv_info_t info = {};
            EXPECT_EQ(nullptr, ucp_tag_probe_nb(s.worker, 0, 0, 0, &info));
            s.peers[0].ep = server.accept(request, &s.peers[0].failure);
            for (size_t size : sample_sizes()) {
                s.recv(size, 1);
            }
        },
        [](Side &s) {
            std::deque<Data> buffers;
            dial_peer(s);
            for (size_t size : sample_sizes()) {
                s.post_send(buffers.emplace_back(size, 1), 1);
            }
            s.barrier();
            s.wait_all();
        });
}

API_TEST(ListenerPromises, PutsAndGetsMayComeBeforeTheAccept, apart)
{
    Body serve = [](Side &s) {
        Server server(s);
        server.announce();
        Region region(s, 100000, Memory::heap);
        s.barrier();
        s.peers[0].ep = server.accept(server.next(), &s.peers[0].failure);
        s.barrier();
    };
    run(server_options(), serve, [](Side &s) {
        dial_peer(s);
        Remote remote(s);
        Data out(100000, 1);
        Data in(out.length);
        remote.put(out);
        require_ok(ucp_worker_fence(s.worker));
        remote.get(in);
        s.barrier();
        s.wait_all();
        EXPECT_TRUE(in.holds(in.length, 1));
        s.barrier();
    });
}

API_TEST(Listener, OldAcceptHandlerGetsAReadyEndpoint, apart)
{
    Options options = server_options();
    options.err_mode = UCP_ERR_HANDLING_MODE_NONE;
    run(
        options,
        [](Side &s) {
            Address address(0);
            ucp_listener_params_t params = {};
            params.field_mask =
                UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER;
            params.sockaddr = address.param();
            params.accept_handler = {
                [](ucp_ep_h ep, void *arg) { *static_cast<ucp_ep_h *>(arg) = ep; }, &s.peers[0].ep};
            ucp_listener_h listener = nullptr;
            require_ok(ucp_listener_create(s.worker, &params, &listener));
            s.tell_numbers({Server::port_of(listener)});
            s.wait([&] { return s.peers[0].ep != nullptr; });
            ucp_ep_params_t change = s.ep_params(&s.peers[0].failure);
            change.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLER;
            require_ok(s.wait(ucp_ep_modify_nb(s.ep(), &change)));
            converse(s);
            ucp_listener_destroy(listener);
        },
        visit);
}

API_TEST(Listener, RequestNamesTheClientAndBothEndsAgree, apart)
{
    run(
        server_options(),
        [](Side &s) {
            Server server(s);
            server.announce();
            ucp_conn_request_h request = server.next();
            ucp_conn_request_attr_t attr = {};
            attr.field_mask =
                UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR | UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID;
            require_ok(ucp_conn_request_query(request, &attr));
            EXPECT_EQ(client_id, attr.client_id);
            s.peers[0].ep = server.accept(request, &s.peers[0].failure);
            converse(s);
            std::string expected = Address(attr.client_address).text() + " " +
                                   Address(Server::port_of(server.listener)).text();
            EXPECT_EQ(expected, sockaddrs_of(s.ep(), true));
            EXPECT_EQ(expected, s.hear());
        },
        [](Side &s) {
            /* A listener that has gone leaves a port that is known to be free. */
            Address local(Server::port_of(Server(s).listener));
            s.peers[0].ep = dial(s, Address(hear_port(s)), &s.peers[0].failure, &local);
            converse(s);
            EXPECT_EQ(0U, sockaddrs_of(s.ep(), false).find(local.text() + " "));
            s.tell(sockaddrs_of(s.ep(), false));
        });
}

API_TEST(Listener, RejectedClientIsToldAndMayTryAgain, apart)
{
    run(
        server_options(),
        [](Side &s) {
            Server server(s);
            server.announce();
            require_ok(ucp_listener_reject(server.listener, server.next()));
            server.accept_peer();
            converse(s);
        },
        [](Side &s) {
            Data data(8, 0);
            dial_peer(s);
            Op &send = s.post_send(data, 0);
            await_failure(s, UCS_ERR_REJECTED);
            EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(send)));
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
            visit(s);
        });
}

API_TEST(ListenerPromises, AnotherWorkerMayAccept, apart)
{
    run(
        server_options(),
        [](Side &s) {
            SecondWorker second(s.options);
            Server server(s);
            Failure failure;
            Data in(100);
            Data out(100, 2);
            server.announce();
            ucp_ep_h ep = server.accept(server.next(), &failure, second.worker);

            Op &recv = s.op();
            Op &send = s.op();
            ucp_request_param_t param = recv.tag_param();
            recv.started(ucp_tag_recv_nbx(second.worker, in.buffer(), 100, 1, full_mask, &param));
            param = send.send_param();
            send.started(ucp_tag_send_nbx(ep, out.buffer(), 100, 2, &param));
            s.wait([&] {
                ucp_worker_progress(second.worker);
                return recv.done() && send.done() && s.has_news();
            });
            s.hear();
            s.wait_all();
            EXPECT_TRUE(in.holds(100, 1));
            EXPECT_EQ(0U, failure.calls);
        },
        [](Side &s) {
            dial_peer(s);
            s.send(100, 1);
            s.recv(100, 2);
            EXPECT_EQ(0U, s.peers[0].failure.calls);
            s.tell("done");
            await_failure(s, UCS_ERR_CONNECTION_RESET);
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
        });
}

API_TEST(ListenerPromises, ClientIsRejectedIfTheAcceptingWorkerCannotReachIt, apart)
{
    Options options = server_options();
    options.sleepy = true;
    run(
        options,
        [](Side &s) {
            Options cut_off = s.options;
            cut_off.settings = {"TLS=self"};
            SecondWorker second(cut_off);
            Server server(s);
            Failure failure;
            server.announce();
            server.accept(server.next(), &failure, second.worker);
            ucp_worker_progress(second.worker);
            EXPECT_EQ(UCS_ERR_UNREACHABLE, failure.status);
            EXPECT_LE(take_log().size(), 1U);
            s.barrier();
        },
        [](Side &s) {
            dial_peer(s);
            await_failure(s, UCS_ERR_REJECTED);
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
            s.barrier();
        });
}

API_TEST(Listener, ClientOfAClosedPortIsTold, two_workers)
{
    run(server_options(), [](Side &s) {
        uint16_t port = Server::port_of(Server(s).listener);
        Failure failure;
        ucp_ep_h ep = dial(s, Address(port), &failure);
        s.wait([&] { return failure.calls > 0; });
        EXPECT_EQ(UCS_ERR_NOT_CONNECTED, failure.status);
        s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
        EXPECT_LE(take_log().size(), 1U);
    });
}

API_TEST(Listener, CloseByEitherEndReachesTheOtherAfterItsMessages, apart)
{
    for (unsigned closer : {0, 1}) {
        Body body = [=](Side &s) {
            s.rank == 0 ? Server(s).accept_peer() : dial_peer(s);
            Data data(100, 1);
            if (s.rank == closer) {
                for (int i = 0; i < 100; ++i) {
                    s.post_send(data, 1);
                }
                require_ok(s.close(s.ep()));
                s.wait_all();
                EXPECT_EQ(0U, s.peers[0].failure.calls);
                return;
            }
            await_failure(s, UCS_ERR_CONNECTION_RESET);
            for (int i = 0; i < 100; ++i) {
                s.recv(100, 1);
            }
            s.close(s.ep());
        };
        run(server_options(), body, body);
    }
}

/* The buffer is spoilt once its send has ended, so the receiver must get an error. */
API_TEST(ListenerPromises, SendThatThePartnersCloseCancelsIsNotRead, apart)
{
    Options options = server_options();
    options.err_mode = UCP_ERR_HANDLING_MODE_NONE;
    options.allow_log = true;
    run(
        options,
        [](Side &s) {
            Data data(large_size(), 9);
            serve(s);
            EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(s.post_send(data, 9))));
            data.fill(0);
            s.barrier();
            s.barrier();
            s.close(s.ep());
        },
        [](Side &s) {
            Data data(large_size());
            visit(s);
            s.await_message(9);
            require_ok(s.close(s.ep()));
            s.barrier();
            EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(s.post_recv(data, 9))));
            s.barrier();
        });
}

API_TEST(ListenerPromises, ForcedCloseNeedsNoAnswerAndFailsThePeersRequests, apart)
{
    run(
        server_options(),
        [](Side &s) {
            Data data(100, 9);
            serve(s);
            Op &send = s.post_sync(data, 9);
            s.barrier();
            s.barrier(false);
            await_failure(s, UCS_ERR_CONNECTION_RESET);
            EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(send)));
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
        },
        [](Side &s) {
            visit(s);
            s.barrier();
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
            s.barrier();
        });
}

API_TEST(Listener, ManyClientsAtOnceAreAllServed, apart)
{
    const size_t each = 2 + scaled(248);
    Options options = server_options();
    options.peers = 2;
    run(
        options,
        [&](Side &s) {
            Server server(s);
            std::deque<Failure> failures(2 * each);
            std::vector<ucp_ep_h> eps;
            Data data(100, 1);
            server.announce();
            s.barrier(false);
            for (Failure &failure : failures) {
                eps.push_back(server.accept(server.next(), &failure));
                s.post_sync(data, 1, eps.back());
            }
            s.wait_all();
            s.barrier();
            for (size_t i = 0; i < eps.size(); ++i) {
                s.wait([&] { return failures[i].calls > 0; });
                s.close(eps[i], UCP_EP_CLOSE_FLAG_FORCE);
            }
        },
        [&](Side &s) {
            Address address(hear_port(s));
            std::deque<Failure> failures(each);
            std::vector<ucp_ep_h> eps(each);
            for (size_t i = 0; i < each; ++i) {
                eps[i] = dial(s, address, &failures[i]);
            }
            s.barrier();
            for (size_t i = 0; i < each; ++i) {
                s.recv(100, 1);
            }
            s.barrier();
            for (ucp_ep_h ep : eps) {
                s.start_close(ep);
            }
            s.wait_all();
        });
}

API_TEST(ListenerPromises, PortIsBusyUntilTheServerEndsAndThenFreeAtOnce, apart)
{
    run(
        server_options(),
        [](Side &s) {
            uint16_t port = 0;
            for (int round = 0; round < 3; ++round) {
                Server server(s, Address(port));
                port = Server::port_of(server.listener);
                ucp_listener_h second = nullptr;
                EXPECT_EQ(UCS_ERR_BUSY, Server::create(s, Address(port), &second, nullptr));
                expect_one_line({std::to_string(port)});
                server.accept_peer();
                converse(s);
                /* The end that closes first is the one whose port lingers. */
                require_ok(s.close(s.ep()));
                s.barrier();
            }
        },
        [](Side &s) {
            for (int round = 0; round < 3; ++round) {
                visit(s);
                await_failure(s, UCS_ERR_CONNECTION_RESET);
                s.close(s.ep());
                s.barrier();
            }
        });
}

API_TEST(ListenerPromises, EndpointMovesToTheBestTransport, apart)
{
    Body body = [](Side &s) {
        s.rank == 0 ? serve(s) : visit(s);
        std::string best = variant().name.substr(0, variant().name.find('+'));
        std::vector<std::string> names = transports_of(s.ep());
        require(!names.empty());
        EXPECT_EQ(0U, names[0].find(best)) << names[0];
    };
    run(server_options(), body, body);
}

API_TEST(ListenerPromises, ClientThatLeavesBeforeTheAcceptHarmsNothing, apart)
{
    run(
        server_options(),
        [](Side &s) {
            Server server(s);
            server.announce();
            server.announce();
            ucp_conn_request_h requests[] = {server.next(), server.next()};
            s.barrier();
            s.barrier();
            s.settle();
            ucp_listener_reject(server.listener, requests[0]);

            Failure failure;
            ucp_ep_params_t params = s.ep_params(&failure);
            params.field_mask |= UCP_EP_PARAM_FIELD_CONN_REQUEST;
            params.conn_request = requests[1];
            ucp_ep_h ep = nullptr;
            if (ucp_ep_create(s.worker, &params, &ep) == UCS_OK) {
                s.wait([&] { return failure.calls > 0; });
                s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
            }
            EXPECT_LE(take_log().size(), 1U);
            server.accept_peer();
            converse(s);
        },
        [](Side &s) {
            Failure failure;
            ucp_ep_h eps[] = {dial(s, Address(hear_port(s)), &failure),
                              dial(s, Address(hear_port(s)), &failure)};
            s.barrier();
            for (ucp_ep_h ep : eps) {
                s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
            }
            s.barrier();
            visit(s);
        });
}

/* The server accepts the first call before it has seen that the client gave it up. */
API_TEST(ListenerPromises, ClientThatGivesUpAndCallsAgainIsServed, apart)
{
    run(
        server_options(),
        [](Side &s) {
            Server server(s);
            Failure failure;
            server.announce();
            ucp_conn_request_h requests[] = {server.next(), server.next()};
            s.barrier();
            s.hear(0, false);
            ucp_ep_h given_up = server.accept(requests[0], &failure);
            s.peers[0].ep = server.accept(requests[1], &s.peers[0].failure);
            converse(s);
            s.wait([&] { return failure.calls > 0; });
            s.close(given_up, UCP_EP_CLOSE_FLAG_FORCE);
            s.barrier();
        },
        [](Side &s) {
            Failure failure;
            Address address(hear_port(s));
            ucp_ep_h first = dial(s, address, &failure);
            s.settle();
            s.peers[0].ep = dial(s, address, &s.peers[0].failure);
            s.barrier();
            s.close(first, UCP_EP_CLOSE_FLAG_FORCE);
            s.settle();
            s.tell("gave up");
            converse(s);
            s.barrier();
        });
}

API_TEST(ListenerPromises, WorkerFlushEndsWhenTheClientIsRejected, apart)
{
    run(
        server_options(),
        [](Side &s) {
            Server server(s);
            server.announce();
            ucp_conn_request_h request = server.next();
            s.hear();
            ucp_listener_reject(server.listener, request);
            s.barrier();
        },
        [](Side &s) {
            const ucp_request_param_t plain = {};
            Data data(8, 1);
            dial_peer(s);
            Op &send = s.post_send(data, 1);
            ucs_status_ptr_t flush = ucp_worker_flush_nbx(s.worker, &plain);
            s.tell("flushing");
            EXPECT_EQ(UCS_ERR_REJECTED, s.wait(flush));
            EXPECT_EQ(UCS_ERR_REJECTED, s.wait(send));
            s.barrier();
        });
}

API_TEST(ListenerPromises, CloseFailsIfTheClientDiedWithMessagesUnread, processes)
{
    run(
        server_options(),
        [](Side &s) {
            Server server(s);
            server.accept_peer();
            s.exchange(8);
            s.hear();
            s.send(8, 3);
            s.kill();
            s.wait([&] { return s.peers[0].failure.calls > 0; });
            EXPECT_EQ(UCS_ERR_CONNECTION_RESET, s.close(s.ep()));
        },
        [](Side &s) {
            dial_peer(s);
            s.exchange(8);
            s.tell("away");
            s.idle([] { return false; });
        });
}

API_TEST(ListenerPromises, OverIpv6, apart)
{
    Options options = server_options();
    options.allow_log = true;
    bool possible = true;
    run(
        options,
        [&](Side &s) {
            ucp_listener_h probe = nullptr;
            possible = Server::create(s, Address(0, "::1"), &probe, nullptr) == UCS_OK;
            s.tell(possible ? "yes" : "no");
            if (possible) {
                ucp_listener_destroy(probe);
                Server(s, Address(0, "::1")).accept_peer();
                converse(s);
            }
        },
        [](Side &s) {
            if (s.hear() == "yes") {
                s.peers[0].ep = dial(s, Address(hear_port(s), "::1"), &s.peers[0].failure);
                converse(s);
            }
        });
    if (!possible) {
        skip("this host cannot listen on ::1");
    }
}
