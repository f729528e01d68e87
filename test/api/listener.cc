/* Clients and servers that find each other by socket address. */
#include "listener.h"
#include "rma.h"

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

/* UCXX's futures report a refusal at once as an error that Dask does not try again after. */
API_TEST(ListenerPromises, StreamReceiveOfARefusedClientFailsByItsCallback, two_workers)
{
    run(server_options(), [](Side &s) {
        uint16_t port = Server::port_of(Server(s).listener);
        Failure failure;
        ucp_ep_h ep = dial(s, Address(port), &failure);
        char byte = 0;
        auto post = [&]() -> Op & {
            Op &op = s.op();
            ucp_request_param_t param = op.length_param();
            return op.started(ucp_stream_recv_nbx(ep, &byte, 1, &op.info.length, &param));
        };
        s.wait([&] { return failure.calls > 0; });

        Op &served = post();
        EXPECT_FALSE(served.done());
        EXPECT_EQ(UCS_ERR_NOT_CONNECTED, s.wait(served));
        EXPECT_EQ(1U, served.callbacks);
        Op &closed = post();
        s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
        EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(closed)));
        EXPECT_LE(take_log().size(), 1U);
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
