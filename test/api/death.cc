/* Peers that die, endpoints that are closed by force, and workers that end with work in hand. */
#include "am.h"

namespace
{

Options mortal_options(ucp_err_handling_mode_t mode = UCP_ERR_HANDLING_MODE_PEER)
{
    Options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM;
    options.err_mode = mode;
    /* With no handler to tell, the library has only its log. */
    options.allow_log = mode == UCP_ERR_HANDLING_MODE_NONE;
    return options;
}

/* What the dying side does once it has nothing more to do. */
void await_death(Side &s)
{
    s.tell("ready to die");
    s.idle([] { return false; });
}

void expect_error(Side &s, Op &op, Where where = {})
{
    require(UCS_STATUS_IS_ERR(s.wait(op, where)), where);
}

/* Keeps sends and receives of random sizes in flight. A tag is the length of its message. */
class Traffic
{
  public:
    Traffic(Side &s, uint64_t seed) : s(s), random{seed}
    {
    }

    /* For use as a wait's condition, so it does not wait. */
    void step()
    {
        for (; !flights.empty() && flights.front().op->done(); flights.pop_front()) {
            const Flight &flight = flights.front();
            EXPECT_TRUE(flight.op->status != UCS_OK ||
                        flight.data.holds(flight.data.length, flight.data.length));
        }
        ucp_tag_recv_info_t info = {};
        while (ucp_tag_message_h message = ucp_tag_probe_nb(s.worker, 0, quiet_bit, 1, &info)) {
            Flight &flight = flights.emplace_back(info.sender_tag, layouts[random.below(3)]);
            flight.op = &s.post_message_recv(flight.data, message);
        }
        if (sending && flights.size() < 8) {
            Flight &flight = flights.emplace_back(random.size(4 * MiB), layouts[random.below(3)]);
            flight.data.fill(flight.data.length);
            flight.op = random.below(4) == 0 ? &s.post_sync(flight.data, flight.data.length)
                                             : &s.post_send(flight.data, flight.data.length);
        }
    }

    void run_for(double seconds)
    {
        double end = os::now() + seconds;
        s.wait([&] {
            step();
            return os::now() > end;
        });
    }

    void drain()
    {
        sending = false;
        s.wait([&] {
            step();
            return flights.empty();
        });
    }

    /* Tags with this bit are left alone. */
    static constexpr ucp_tag_t quiet_bit = ucp_tag_t(1) << 40;

  private:
    struct Flight {
        Flight(size_t length, Layout layout) : data(length, layout)
        {
        }
        Data data;
        Op *op = nullptr;
    };

    Side &s;
    Random random;
    std::deque<Flight> flights;
    bool sending = true;
};

/* The first peer is killed in the midst of its traffic. The second must not notice. */
void kill_in_traffic(Options options, size_t round)
{
    constexpr ucp_tag_t quiet = Traffic::quiet_bit;
    const double delay = static_cast<double>(Random{seed() + round}.size(20000)) * 1e-6;
    options.peers = 2;
    run(
        options,
        [&](Side &s) {
            Traffic traffic(s, round);
            Data never(8, 0);
            Data bystander(large_size(), quiet);
            Op &unanswered = s.post_sync(never, quiet + 1);
            Op &beside = s.post_sync(bystander, quiet, s.ep(1));
            s.peers[0].mortal = true;
            s.hear(0, false);
            traffic.run_for(delay);
            s.kill(0);
            s.wait([&] { return s.peers[0].failure.calls > 0; });
            traffic.drain();
            expect_error(s, unanswered);
            require_ok(s.wait(beside));
            s.recv(300007, quiet);
            EXPECT_EQ(0U, s.peers[1].failure.calls);
        },
        [&](Side &s) {
            if (s.rank == 2) {
                s.recv(large_size(), quiet);
                s.send(300007, quiet);
                return;
            }
            s.tell("starting");
            Traffic traffic(s, ~round);
            traffic.run_for(round % 3 == 2 ? delay / 2 : patience());
            s.start_close(s.ep());
            s.settle(patience());
        });
}

} // namespace

API_TEST(DeathPromises, KilledAtAnyMoment, processes)
{
    for (size_t round = 0; round < 3 + scaled(15); ++round) {
        SCOPED_TRACE("round " + std::to_string(round));
        Options options = mortal_options();
        options.sleepy = options.sleepy || round % 2 == 1;
        kill_in_traffic(options, round);
    }
}

API_TEST(DeathPromises, AtEachStepOfTheWireup, processes)
{
    for (unsigned steps = 0; steps < 8; ++steps) {
        run(
            mortal_options(),
            [](Side &s) {
                Data data(300007, 1);
                s.peers[0].mortal = true;
                expect_error(s, s.post_sync(data, 1));
                s.wait([&] { return s.peers[0].failure.calls > 0; });
                s.await_exit();
            },
            [=](Side &s) {
                Data data(300007, 1);
                if (steps % 2 == 1) {
                    s.post_sync(data, 1);
                }
                double end = os::now() + 0.02;
                for (unsigned done = 0; done < steps / 2 && os::now() < end; os::yield()) {
                    done += ucp_worker_progress(s.worker) > 0 ? 1 : 0;
                }
                Side::vanish();
            });
    }
}

/* Of three senders, one dies in a posted receive, one in a matched one, and one before that. */
API_TEST(DeathPromises, HalfFilledReceivesEnd, processes)
{
    Body receiver = [](Side &s) {
        for (unsigned peer = 0; peer < 3; ++peer) {
            Data data(large_size(), layouts[2 - peer]);
            ucp_tag_t tag = peer + 1;
            ucp_tag_recv_info_t info = {};
            ucp_tag_message_h message = nullptr;
            Op *op = peer == 0 ? &s.post_recv(data, tag) : nullptr;
            /* The sender makes one progress call at a time, so it cannot get far. */
            while (peer == 0 ? data.holds(0, 0) && !op->done() : message == nullptr) {
                s.tell("step", peer);
                s.hear(peer);
                ucp_worker_progress(s.worker);
                message = ucp_tag_probe_nb(s.worker, tag, full_mask, 1, &info);
            }
            op = peer == 1 ? &s.post_message_recv(data, message) : op;
            s.kill(peer);
            if (peer == 2) {
                s.settle();
                op = &s.post_message_recv(data, message);
            }
            /* A receiver that reads the sender's memory, or has deep buffers, may have it all. */
            EXPECT_TRUE(s.wait(*op) != UCS_OK || data.holds(data.length, tag));
            EXPECT_TRUE(data.guards_intact());
        }
    };
    Body sender = [](Side &s) {
        Data data(large_size(), s.rank);
        s.hear(0, false);
        s.post_send(data, s.rank);
        for (;; s.hear(0, false)) {
            ucp_worker_progress(s.worker);
            s.tell("stepped");
        }
    };
    Options options = mortal_options();
    options.peers = 3;
    options.allow_log = true;
    run_each_protocol(options, receiver, sender);
    options.err_mode = UCP_ERR_HANDLING_MODE_NONE;
    run(options, receiver, sender);
}

API_TEST(DeathPromises, EveryKindOfRequestEndsAndTheEndpointStaysSafe, processes)
{
    const std::string header = "header";
    for (auto mode : {UCP_ERR_HANDLING_MODE_PEER, UCP_ERR_HANDLING_MODE_NONE}) {
        run(
            mortal_options(mode),
            [&](Side &s) {
                Data large(large_size(), 1, Layout::generic);
                Data tiny(8, 1);
                Data in(100);
                const ucp_request_param_t none = {};
                s.exchange(8);
                s.hear();
                /* The second time round, the endpoint has failed already. */
                for (int round = 0; round < 2; ++round) {
                    size_t length = 0;
                    std::vector<Op *> ops = {&s.post_send(large, 1), &s.post_sync(tiny, 1),
                                             &post_am(s, 1, header, large)};
                    ucp_request_param_t typed = large.typed({});
                    void *requests[] = {
                        ucp_stream_recv_nbx(s.ep(), in.buffer(), 100, &length, &none),
                        ucp_stream_send_nbx(s.ep(), large.buffer(), large.count(), &typed),
                        ucp_ep_flush_nbx(s.ep(), &none), ucp_worker_flush_nbx(s.worker, &none)};
                    if (round == 0) {
                        s.kill();
                    }
                    for (Op *op : ops) {
                        expect_error(s, *op);
                    }
                    EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(requests[0])));
                    /* With deep enough buffers, the peer's host had all these before it died. */
                    ucs_status_t written = s.wait(requests[1]);
                    ucs_status_t flushed = s.wait(requests[2]);
                    ucs_status_t all_flushed = s.wait(requests[3]);
                    if (round == 1 || written != UCS_OK) {
                        EXPECT_EQ(UCS_ERR_CONNECTION_RESET, written);
                        EXPECT_EQ(UCS_ERR_CONNECTION_RESET, flushed);
                    }
                    /* A worker's flush fails only for a loss that is not yet reported. */
                    EXPECT_EQ(round == 0 ? flushed : UCS_OK, all_flushed);
                }
                expect_error(s, s.post_send(tiny, 1));
                printed([&](FILE *file) { ucp_ep_print_info(s.ep(), file); });
                s.close(s.ep());
                bool handled = mode == UCP_ERR_HANDLING_MODE_PEER;
                EXPECT_EQ(handled ? 1U : 0U, s.peers[0].failure.calls);
                EXPECT_EQ(handled ? 0U : 1U, take_log().size());
            },
            [](Side &s) {
                s.exchange(8);
                await_death(s);
            });
    }
}

/* With no endpoint to the peer, the stored announcement is all that is left of it. */
API_TEST(DeathPromises, AnnouncementOutlivesItsSender, processes)
{
    Options options;
    options.settings = {"RNDV_THRESH=0"};
    options.allow_log = true;
    run(
        options,
        [](Side &s) {
            Data data(8);
            s.await_message(1);
            s.kill();
            s.settle(0.1);
            EXPECT_NE(UCS_OK, s.wait(s.post_recv(data, 1)));
        },
        [](Side &s) { s.send(8, 1); });
}

API_TEST(DeathPromises, CloseInFlightEnds, processes)
{
    run(
        mortal_options(),
        [](Side &s) {
            Data data(large_size(), 1);
            s.exchange(8);
            s.hear();
            Op &send = s.post_send(data, 1);
            Op &close = s.start_close(s.ep());
            s.kill();
            expect_error(s, send);
            s.wait(close);
            /* The handler of an endpoint that is closing is not called, so the log may speak. */
            EXPECT_LE(take_log().size(), 1U);
        },
        [](Side &s) {
            s.exchange(8);
            await_death(s);
        });
}

API_TEST(DeathPromises, WakesAnIdleSleeperWhoseHandlerClosesTheEndpoint, processes)
{
    Options options = mortal_options();
    options.sleepy = true;
    run(
        options,
        [](Side &s) {
            ucp_ep_params_t params = s.ep_params(nullptr);
            params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER;
            params.address = reinterpret_cast<const ucp_address_t *>(s.peers[0].address.data());
            params.err_handler.arg = &s;
            params.err_handler.cb = [](void *side, ucp_ep_h ep, ucs_status_t) {
                static_cast<Side *>(side)->start_close(ep, UCP_EP_CLOSE_FLAG_FORCE);
            };
            require_ok(ucp_ep_create(s.worker, &params, &s.peers[0].ep));
            s.exchange(8);
            s.hear();
            s.peers[0].mortal = true;
            /* The peer dies inside the wait, after this side has gone to sleep. */
            double then = os::now() + 0.05;
            s.wait([&] {
                if (os::now() > then) {
                    os::kill(s.peers[0].child);
                }
                return s.peers[0].ep == nullptr;
            });
        },
        [](Side &s) {
            s.exchange(8);
            await_death(s);
        });
}

API_TEST(DeathPromises, ActiveMessageOfADeadPeerEnds, processes)
{
    const std::string header;
    run(
        mortal_options(),
        [&](Side &s) {
            AmInbox inbox(s, 1);
            Data data(large_size());
            s.exchange(8);
            AmInbox::Message messages[] = {inbox.next(), inbox.next()};
            s.kill();
            s.wait([&] { return s.peers[0].failure.calls > 0; });
            expect_error(s, inbox.fetch(messages[0].kept, data));
            ucp_am_data_release(s.worker, messages[1].kept);
            s.settle();
            /* Only a transport with very deep buffers takes the whole of the eager one. */
            while (!inbox.queue.empty()) {
                inbox.expect(inbox.next(), large_size(), 1);
            }
        },
        [&](Side &s) {
            Data data(large_size(), 1);
            s.exchange(8);
            post_am(s, 1, header, data, UCP_AM_SEND_FLAG_RNDV);
            post_am(s, 1, header, data, UCP_AM_SEND_FLAG_RNDV);
            post_am(s, 1, header, data, UCP_AM_SEND_FLAG_EAGER);
            ucp_worker_progress(s.worker);
            await_death(s);
        });
}

/* The buffers are spoilt after the close, so the peer must get the old bytes or an error. */
API_TEST(ForcedClosePromises, WaitsForNoPeerAndFreesTheBuffers, apart)
{
    run_each_protocol(
        mortal_options(),
        [](Side &s) {
            ucp_ep_h other = s.connect(s.peers[0].address);
            Data first(large_size() / 3, 5);
            Data second(large_size(), 6);
            /* After this much traffic, flow control lets the first start with no answer. */
            s.exchange(300007);
            s.barrier();
            Op *sends[] = {&s.post_send(first, 5), &s.post_sync(second, 6)};
            s.settle(0.005);
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
            s.wait(*sends[0]);
            EXPECT_EQ(UCS_ERR_CANCELED, s.wait(*sends[1]));
            first.fill(0);
            second.fill(0);
            s.barrier(false);
            s.send(300007, 7, other);
            s.barrier();
            s.close(other);
        },
        [](Side &s) {
            Data first(large_size() / 3);
            Data second(large_size());
            s.exchange(300007);
            Op *receives[] = {&s.post_recv(first, 5), &s.post_recv(second, 6)};
            s.barrier(false);
            s.barrier(false);
            s.recv(300007, 7);
            for (Op *op : receives) {
                if (!op->done()) {
                    ucp_request_cancel(s.worker, op->request);
                }
            }
            EXPECT_TRUE(s.wait(*receives[0]) != UCS_OK || first.holds(first.length, 5));
            EXPECT_TRUE(s.wait(*receives[1]) != UCS_OK || second.holds(second.length, 6));
            s.barrier();
        });
}

API_TEST(ForcedClosePromises, NothingWritesToAReceiveThatHasEnded, apart)
{
    run_each_protocol(
        mortal_options(),
        [](Side &s) {
            Data data(large_size());
            s.exchange(8);
            ucp_tag_message_h message = s.take_message(5);
            s.barrier(false);
            Op &receive = s.post_message_recv(data, message);
            ucp_worker_progress(s.worker);
            s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
            s.tell("closed");
            EXPECT_TRUE(s.wait(receive) != UCS_OK || data.holds(data.length, 5));
            data.fill(99);
            s.barrier();
            s.settle(0.005);
            EXPECT_TRUE(data.holds(data.length, 99));
        },
        [](Side &s) {
            Data data(large_size(), 5);
            s.exchange(8);
            Op &send = s.post_send(data, 5);
            s.barrier();
            s.hear(0, false);
            s.wait(send);
            s.barrier();
        });
}

API_TEST(ForcedClosePromises, BeforeTheConnectionIsMade, anywhere)
{
    run(
        mortal_options(),
        [](Side &s) {
            Data data(300007, 9, Layout::generic);
            for (int round = 0; round < 10; ++round) {
                Op &send = s.post_sync(data, 9);
                s.close(s.ep(), UCP_EP_CLOSE_FLAG_FORCE);
                EXPECT_EQ(UCS_ERR_CANCELED, s.wait(send));
            }
            s.barrier(false);
            s.send(300007, 1);
        },
        [](Side &s) {
            s.barrier(false);
            s.recv(300007, 1);
        });
}

API_TEST(DestroyPromises, WorkerEndsWithRequestsOutstanding, apart)
{
    const std::string header;
    run_each_protocol(
        mortal_options(),
        [&](Side &s) {
            Data out(large_size(), 2, Layout::generic);
            Data in(large_size(), Layout::generic);
            Data never(100, Layout::generic);
            AmInbox inbox(s, 1);
            s.exchange(8);
            ucp_tag_message_h message = s.take_message(3);
            s.barrier(false);
            s.post_message_recv(in, message);
            s.post_recv(never, 77);
            s.post_sync(out, 2);
            post_am(s, 9, header, out);
            s.start_close(s.connect(s.peers[0].address));
            ucp_worker_progress(s.worker);
            s.shut_down();
            s.tell("gone");
        },
        [&](Side &s) {
            Data out(large_size(), 3);
            AmInbox inbox(s, 9, 0, [](auto...) { return UCS_OK; });
            s.exchange(8);
            Op *sends[] = {&post_am(s, 1, header, out, UCP_AM_SEND_FLAG_RNDV), &s.post_sync(out, 4),
                           &s.post_send(out, 3)};
            s.barrier();
            /* Closing a socket waits for its peer to make room for what is in it. */
            s.hear(0, variant().tls == "tcp");
            s.wait([&] { return s.peers[0].failure.calls > 0; });
            expect_error(s, *sends[0]);
            expect_error(s, *sends[1]);
            s.wait(*sends[2]);
        });
}
