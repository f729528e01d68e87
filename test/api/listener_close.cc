/* Clients and servers that close, give up or die. */
#include "listener.h"

#include <optional>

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

/* Each close starts to give up the peer, and the next call meets that at a random stage. */
API_TEST(ListenerPromises, ClientMayCallAgainAtAnyMomentAfterItsClose, apart)
{
    const size_t rounds = 10 + scaled(150);
    Body rank = [&](Side &s) {
        Random shared = {seed()};
        Random own = {seed() + 1 + s.rank};
        std::optional<Server> server;
        uint16_t port = 0;
        if (s.rank == 0) {
            server.emplace(s).announce();
        } else {
            port = hear_port(s);
        }
        std::deque<Failure> failures;
        for (size_t round = 0; round < rounds; ++round) {
            Failure *failure = &failures.emplace_back();
            ucp_ep_h ep =
                server ? server->accept(server->next(), failure) : dial(s, Address(port), failure);
            for (size_t i = 1 + shared.below(4); i > 0; --i) {
                s.exchange(shared.size(scaled(300 * KiB)), ep);
            }
            s.barrier();
            for (size_t i = own.size(30); i > 0; --i) {
                ucp_worker_progress(s.worker);
            }
            s.close(ep, own.below(2) == 0 ? UCP_EP_CLOSE_FLAG_FORCE : 0);
            for (size_t i = own.size(30); i > 0; --i) {
                ucp_worker_progress(s.worker);
            }
        }
        s.barrier();
    };
    run(server_options(), rank, rank);
}

/* The sends wait for the old connection to end, and the flush comes at each step of that. */
API_TEST(ListenerPromises, FlushCoversSendsThatWaitedForTheLastClose, apart)
{
    for (unsigned bits = 0; bits < 8; ++bits) {
        SCOPED_TRACE(bits);
        const unsigned steps = bits / 2;
        const bool closes = bits % 2;
        run(
            server_options(),
            [](Side &s) {
                Server(s).accept_peer();
                s.exchange(8);
                s.barrier();
                s.hear(0, false);
                await_failure(s, UCS_ERR_CONNECTION_RESET);
                s.close(s.ep());
                s.settle();
                s.tell("forgotten");
                s.recv(100, 5);
                s.barrier();
            },
            [&](Side &s) {
                const ucp_request_param_t plain = {};
                Data data(100, 5);
                Failure failure;
                dial_peer(s);
                s.exchange(8);
                s.barrier();
                s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
                s.settle();
                ucp_ep_h ep = s.connect(s.peers[0].address, &failure);
                Op &send = s.post_send(data, 5, ep);
                s.tell("posted");
                s.hear(0, false);
                for (unsigned i = 0; i < steps; ++i) {
                    ucp_worker_progress(s.worker);
                }
                require_ok(closes ? s.close(ep) : s.wait(ucp_worker_flush_nbx(s.worker, &plain)));
                EXPECT_EQ(UCS_OK, send.status);
                s.barrier();
                require_ok(closes ? UCS_OK : s.close(ep, UCP_EP_CLOSE_FLAG_FORCE));
            });
    }
}

API_TEST(ListenerPromises, EndpointFromAnAddressOutlivesTheDialledOnes, apart)
{
    for (unsigned keeper : {0, 1}) {
        Body rank = [&](Side &s) {
            std::optional<Server> server;
            if (s.rank == 0) {
                server.emplace(s).accept_peer();
            } else {
                dial_peer(s);
            }
            s.exchange(8);
            Failure failure;
            ucp_ep_h kept = s.rank == keeper ? s.connect(s.peers[0].address, &failure) : nullptr;
            s.barrier();
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
            s.settle();
            for (size_t size : sample_sizes()) {
                kept != nullptr ? s.send(size, 4, kept) : s.recv(size, 4);
            }
            s.barrier();
            EXPECT_EQ(0U, failure.calls);
            require_ok(kept != nullptr ? s.close(kept) : UCS_OK);
            s.barrier();
        };
        run(server_options(), rank, rank);
    }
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
