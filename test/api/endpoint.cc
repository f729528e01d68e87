/* Endpoints: connecting, waiting for room, flushing and closing. */
#include "data.h"

namespace
{

/* More than a ring or a socket holds, in messages of mixed sizes that all go eagerly. */
class Backlog
{
  public:
    static void post(Side &s, const Data &source, std::vector<Op *> *sends = nullptr)
    {
        for (size_t i = 0; i < count(); ++i) {
            Op &op = s.op();
            ucp_request_param_t param = op.send_param();
            const char *start = static_cast<char *>(source.buffer()) + i % 100;
            op.started(ucp_tag_send_nbx(s.ep(), start, length(i), i, &param));
            if (sends != nullptr) {
                sends->push_back(&op);
            }
        }
    }

    static void receive(Side &s)
    {
        for (size_t i = 0; i < count(); ++i) {
            Data data(length(i));
            Op &op = s.post_recv(data, 0, 0);
            require_ok(s.wait(op));
            require(op.info.sender_tag == i && data.holds(length(i), 0, i % 100));
        }
    }

    static Options options()
    {
        Options options;
        options.settings = {"RNDV_THRESH=inf"};
        return options;
    }

    static constexpr size_t longest = 30000;

  private:
    static size_t count()
    {
        return 500 + scaled(4500);
    }
    static size_t length(size_t index)
    {
        return Random{index}.size(longest - 100);
    }
};

void ignore(void *, ucs_status_t)
{
}

} // namespace

API_TEST(Endpoint, SendsWaitInOrderWhileTheReceiverIsBusy, anywhere)
{
    run(
        Backlog::options(),
        [](Side &s) {
            Data source(Backlog::longest, 0);
            for (int round = 0; round < 2; ++round) {
                Backlog::post(s, source);
                s.settle();
                s.barrier();
                s.wait_all();
            }
        },
        [](Side &s) {
            for (int round = 0; round < 2; ++round) {
                s.barrier(false);
                Backlog::receive(s);
            }
        });
}

API_TEST(Endpoint, BothSidesFillEachOtherAtOnce, apart)
{
    Body body = [](Side &s) {
        Data source(Backlog::longest, 0);
        Backlog::post(s, source);
        s.barrier(false);
        s.wait_all();
        Backlog::receive(s);
    };
    run(Backlog::options(), body, body);
}

API_TEST(EndpointPromises, EachFlushAndCloseEndsAfterTheSendsBeforeIt, anywhere)
{
    const ucp_request_param_t none = {};
    const std::function<ucs_status_ptr_t(Side &, ucp_ep_h)> calls[] = {
        [&](Side &, ucp_ep_h ep) { return ucp_ep_flush_nbx(ep, &none); },
        [&](Side &, ucp_ep_h ep) { return ucp_ep_flush_nb(ep, 0, ignore); },
        [&](Side &s, ucp_ep_h) { return ucp_worker_flush_nbx(s.worker, &none); },
        [&](Side &s, ucp_ep_h) { return ucp_worker_flush_nb(s.worker, 0, ignore); },
        [&](Side &s, ucp_ep_h ep) {
            s.peers[0].ep = nullptr;
            return ucp_ep_close_nbx(ep, &none);
        }};
    run(
        Backlog::options(),
        [&](Side &s) {
            Data source(Backlog::longest, 0);
            for (const auto &call : calls) {
                std::vector<Op *> sends;
                Backlog::post(s, source, &sends);
                ucs_status_ptr_t request = call(s, s.ep());
                s.barrier(false);
                require_ok(s.wait(request));
                for (const Op *send : sends) {
                    require_ok(send->status);
                }
            }
        },
        [&](Side &s) {
            for (size_t i = 0; i < std::size(calls); ++i) {
                s.barrier(false);
                Backlog::receive(s);
            }
        });
}

API_TEST(EndpointPromises, BlockingFlushesAndCloses, processes)
{
    run(
        Backlog::options(),
        [](Side &s) {
            Data source(Backlog::longest, 0);
            std::vector<Op *> sends;
            Backlog::post(s, source, &sends);
            require_ok(ucp_ep_flush(s.ep()));
            require_ok(sends.back()->status);
            Backlog::post(s, source, &sends);
            require_ok(ucp_worker_flush(s.worker));
            require_ok(sends.back()->status);
            Backlog::post(s, source, &sends);
            ucp_ep_destroy(s.ep());
            s.peers[0].ep = nullptr;
            require_ok(sends.back()->status);
        },
        [](Side &s) {
            for (int round = 0; round < 3; ++round) {
                Backlog::receive(s);
            }
        });
}

API_TEST(Endpoint, OldClosesDeliverWhatWasSent, anywhere)
{
    run(
        {},
        [](Side &s) {
            for (ucp_tag_t tag : {0, 1}) {
                Data data(100, tag);
                ucp_ep_h ep = s.connect(s.peers[0].address);
                s.post_send(data, tag, ep);
                require_ok(s.wait(tag == 0 ? ucp_disconnect_nb(ep)
                                           : ucp_ep_close_nb(ep, UCP_EP_CLOSE_MODE_FLUSH)));
                s.wait_all();
            }
        },
        [](Side &s) {
            s.recv(100, 0);
            s.recv(100, 1);
        });
}

API_TEST(Endpoint, UnusedOneFlushesAndCloses, anywhere)
{
    Body body = [](Side &s) {
        require_ok(s.close(s.ep()));
        require_ok(s.flush(s.ep()));
        require_ok(s.close(s.ep()));
        s.barrier();
        s.exchange(8);
    };
    run({}, body, body);
}

/* Each round has new workers, since only their first messages can cross. */
API_TEST(Endpoint, BothSidesConnectAtOnce, apart)
{
    Body body = [](Side &s) {
        for (size_t round = 0; round < 2 + scaled(30); ++round) {
            ucp_worker_destroy(s.worker);
            s.worker = nullptr;
            require_ok(make_worker(s.options, s.context, &s.worker));
            s.tell(address_of(s.worker));
            s.peers[0].address = s.hear(0, false);
            std::deque<Data> buffers;
            for (ucp_tag_t tag = 0; tag < 6; ++tag) {
                s.post_send(buffers.emplace_back(sample_sizes()[(tag + round) % 6], tag), tag);
            }
            s.barrier(round % 2 == 0);
            for (ucp_tag_t tag = 0; tag < 6; ++tag) {
                Data data(buffers[tag].length);
                Op &op = s.post_recv(data, 0, 0);
                s.wait(op);
                data.expect(op, data.length, tag);
            }
            s.wait_all();
            s.barrier();
            require_ok(s.close(s.ep()));
            s.barrier();
        }
    };
    run({}, body, body);
}

API_TEST(Endpoint, SeveralToOnePeerAreIndependent, anywhere)
{
    constexpr size_t count = 8;
    run(
        {},
        [](Side &s) {
            std::deque<ucp_ep_h> eps;
            Data data(300007, 1);
            for (size_t i = 0; i < count; ++i) {
                eps.push_back(s.connect(s.peers[0].address));
            }
            for (; !eps.empty(); eps.pop_front()) {
                for (ucp_ep_h ep : eps) {
                    s.post_send(data, 1, ep);
                }
                s.wait_all();
                require_ok(s.close(eps.front()));
            }
        },
        [](Side &s) {
            for (size_t i = 0; i < count * (count + 1) / 2; ++i) {
                s.recv(300007, 1);
            }
        });
}

API_TEST(Endpoint, OpensAndClosesOverAndOver, anywhere)
{
    Body body = [](Side &s) {
        for (size_t round = 0; round < 3 + scaled(30); ++round) {
            s.exchange(sample_sizes()[round % 6]);
            s.barrier();
            require_ok(s.close(s.ep()));
            s.barrier();
        }
    };
    run({}, body, body);
}

API_TEST(Endpoint, WorkerReachesItself, apart)
{
    run({}, [](Side &s) {
        ucp_ep_h ep = s.connect(address_of(s.worker));
        for (size_t size : sample_sizes()) {
            Data data(size, size);
            s.post_sync(data, size, ep);
            s.recv(size, size);
            s.wait_all();
        }
        require_ok(s.close(ep));
    });
}

API_TEST(EndpointPromises, WorkerStillAnswersAPeerWhoseEndpointItClosed, apart)
{
    run(
        {},
        [](Side &s) {
            s.exchange(8);
            require_ok(s.close(s.ep()));
            s.barrier();
            for (size_t size : sample_sizes()) {
                s.recv(size, 5);
            }
        },
        [](Side &s) {
            s.exchange(8);
            s.barrier();
            for (size_t size : sample_sizes()) {
                Data data(size, 5);
                require_ok(s.wait(s.post_sync(data, 5)));
            }
        });
}

API_TEST(EndpointPromises, ClosesWhileThePeerNeverProgressesAgain, apart)
{
    run(
        {},
        [](Side &s) {
            s.exchange(300007);
            s.barrier();
            s.send(8, 9);
            require_ok(s.close(s.ep()));
            s.barrier(false);
        },
        [](Side &s) {
            s.exchange(300007);
            s.barrier();
            s.barrier(false);
            s.recv(8, 9);
        });
}

API_TEST(EndpointPromises, ClosesQuietlyAfterThePeerHasLeft, processes)
{
    for (double delay : {0.0, 0.05}) {
        run(
            {},
            [&](Side &s) {
                s.exchange(300007);
                s.barrier();
                s.await_exit();
                if (delay > 0) {
                    s.settle(delay);
                }
                require_ok(s.close(s.ep()));
            },
            [](Side &s) {
                s.exchange(300007);
                s.barrier();
                require_ok(s.close(s.ep()));
                s.shut_down();
                Side::vanish();
            });
    }
}

API_TEST(EndpointPromises, CompletedSendArrivesWhileTheSenderSleeps, apart)
{
    const size_t count = 10 + scaled(100);
    run(
        {},
        [&](Side &s) {
            for (size_t size : sample_sizes()) {
                Data data(size, 1);
                for (size_t i = 0; i < (size < 64 * KiB ? count : 2); ++i) {
                    s.post_send(data, 1);
                }
                s.wait_all();
                s.hear(0, false);
            }
        },
        [&](Side &s) {
            for (size_t size : sample_sizes()) {
                for (size_t i = 0; i < (size < 64 * KiB ? count : 2); ++i) {
                    s.recv(size, 1);
                }
                s.tell("all here");
            }
        });
}

API_TEST(EndpointPromises, CompletedSendArrivesAfterTheSenderHasLeft, processes)
{
    run(
        Backlog::options(),
        [](Side &s) {
            s.peers[0].mortal = true;
            s.send(8, 0); /* It is never received, and a socket closed with unread bytes resets. */
            s.tell("sent");
            Backlog::receive(s);
            s.await_exit();
        },
        [](Side &s) {
            Data source(Backlog::longest, 0);
            s.hear();
            Backlog::post(s, source);
            s.wait_all();
            require_ok(s.close(s.ep()));
            s.shut_down();
            Side::vanish();
        });
}

API_TEST(Endpoint, NetworkAddressAndFullAddressNameOneWorker, apart)
{
    Options options;
    options.settings = {"TLS=" + variant().tls + (variant().tls == "nd" ? "" : ",tcp")};
    run(
        options,
        [](Side &s) {
            ucp_ep_h ep = s.connect(s.hear());
            s.exchange(300007, ep);
            s.exchange(8);
            require_ok(s.close(ep));
        },
        [](Side &s) {
            std::string addresses[] = {address_of(s.worker, UCP_WORKER_ADDRESS_FLAG_NET_ONLY),
                                       address_of(s.worker), s.peers[0].address};
            std::vector<uint64_t> ids;
            for (std::string &address : addresses) {
                ucp_worker_address_attr_t attr = {UCP_WORKER_ADDRESS_ATTR_FIELD_UID, 0};
                auto *packed = reinterpret_cast<ucp_address_t *>(address.data());
                require_ok(ucp_worker_address_query(packed, &attr));
                EXPECT_LE(address.size(), 4096U);
                ids.push_back(attr.worker_uid);
            }
            EXPECT_EQ(ids[0], ids[1]);
            EXPECT_NE(ids[0], ids[2]);
            s.tell(addresses[0]);
            s.exchange(300007);
            s.exchange(8);
        });
}

API_TEST(EndpointPromises, CloseLetsARendezvousFinish, anywhere)
{
    run(
        {},
        [](Side &s) {
            Data data(large_size(), 1);
            s.post_send(data, 1);
            s.post_sync(data, 1);
            s.start_close(s.ep());
            s.settle();
            s.barrier();
            s.wait_all();
        },
        [](Side &s) {
            s.barrier();
            s.recv(large_size(), 1);
            s.recv(large_size(), 1);
        });
}

API_TEST(EndpointPromises, FirstSendOnOneHostNeedsNoProgressFromThePeer, apart)
{
    const bool shared_memory = variant().name.rfind("shm", 0) == 0;
    run(
        {},
        [&](Side &s) {
            s.barrier(false);
            s.send(100, 1);
            s.barrier(false);
        },
        [&](Side &s) {
            s.barrier(false);
            /* Other transports may need an answer to connect. */
            s.barrier(!shared_memory);
            s.recv(100, 1);
        });
}
