/* Calls in an unusual order, and callbacks that close, destroy or make what is in use. */
#include "am.h"
#include "rma.h"

#include <ucs/sys/sock.h>

namespace
{

Options with(uint64_t features)
{
    Options options;
    options.features = UCP_FEATURE_TAG | features;
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    return options;
}

/* Gives the descriptor, once the worker is armed. */
int arm(Side &s)
{
    int fd = -1;
    require_ok(ucp_worker_get_efd(s.worker, &fd));
    s.idle(
        [&] { return ucp_worker_progress(s.worker) == 0 && ucp_worker_arm(s.worker) == UCS_OK; });
    return fd;
}

/* Closes an endpoint from inside a callback, where nothing can wait. */
void let_go(ucp_ep_h ep, unsigned flags)
{
    ucp_request_param_t param = flagged({}, flags);
    ucs_status_ptr_t request = ucp_ep_close_nbx(ep, &param);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
}

/* Answers each failure with a new endpoint to the same address. */
struct Redialler {
    void dial()
    {
        ucp_ep_params_t params = s.ep_params(nullptr);
        params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER;
        params.address = reinterpret_cast<const ucp_address_t *>(s.peers[0].address.data());
        params.err_handler.arg = this;
        params.err_handler.cb = [](void *arg, ucp_ep_h ep, ucs_status_t /*status*/) {
            auto *self = static_cast<Redialler *>(arg);
            let_go(ep, UCP_EP_CLOSE_FLAG_FORCE);
            if (++self->failures < limit) {
                self->dial();
            }
        };
        ucp_ep_h ep = nullptr;
        ucp_request_param_t param = {};
        ASSERT_EQ(ucp_ep_create(s.worker, &params, &ep), UCS_OK);
        ucs_status_ptr_t request = ucp_ep_flush_nbx(ep, &param);
        if (UCS_PTR_IS_PTR(request)) {
            ucp_request_free(request);
        }
    }

    static constexpr unsigned limit = 20;
    Side &s;
    unsigned failures = 0;
};

} // namespace

API_TEST(CornerPromises, FirstSendToItselfWakesAnArmedWorker, one_worker)
{
    run(with(UCP_FEATURE_WAKEUP), [](Side &s) {
        Data data(8, 1);
        ucp_ep_h ep = s.connect(address_of(s.worker));
        int fd = arm(s);
        s.post_send(data, 1, ep);
        EXPECT_TRUE(os::readable(fd));
        s.recv(8, 1);
        s.wait_all();
        require_ok(s.close(ep));
    });
}

/* One thread may poll for a while, and stop, while another sleeps. */
API_TEST(CornerPromises, IdleProgressLeavesTheWorkerArmed, two_workers)
{
    Options options = with(UCP_FEATURE_WAKEUP);
    options.peers = 4;
    run(
        options,
        [](Side &s) {
            const unsigned last = s.options.peers - 1;
            for (unsigned peer = 0; peer <= last; ++peer) {
                s.tell("send", peer);
                s.recv(8, peer + 1);
            }
            int fd = arm(s);
            /* Long enough for a transport to stop polling the peers that it met last. */
            for (unsigned i = 0; i < 10000; ++i) {
                if (ucp_worker_progress(s.worker) != 0) {
                    arm(s);
                }
            }
            s.tell("send again", last);
            s.idle([&] { return os::readable(fd); });
            s.recv(8, last + 1);
        },
        [](Side &s) {
            for (unsigned i = 0; i < (s.rank == s.options.peers ? 2 : 1); ++i) {
                s.hear();
                s.settle();
                s.send(8, s.rank);
            }
        });
}

API_TEST(CornerPromises, HandlerThatReconnectsDoesNotTrapProgress, processes)
{
    if (is_transport("rc") || is_transport("ud")) {
        skip("each call to a dead worker by datagrams takes half of UCX_UD_TIMEOUT");
    }
    run(
        with(0),
        [](Side &s) {
            s.hear();
            s.kill();
            Redialler redialler = {s};
            redialler.dial();
            s.idle([&] {
                unsigned before = redialler.failures;
                ucp_worker_progress(s.worker);
                require(redialler.failures - before <= 1);
                return redialler.failures == Redialler::limit;
            });
            s.settle();
        },
        [](Side &s) {
            s.tell("here");
            s.hear();
        });
}

API_TEST(CornerPromises, NewEndpointIsNotTheReplyOneThatIsClosing, apart)
{
    run(
        with(UCP_FEATURE_AM),
        [](Side &s) {
            ucp_ep_h reply = nullptr;
            ucp_ep_h made = nullptr;
            AmInbox inbox(s, 1, 0,
                          [&](const std::string & /*header*/, void * /*data*/, size_t /*length*/,
                              const ucp_am_recv_param_t &param) {
                              reply = param.reply_ep;
                              let_go(reply, 0);
                              made = s.ep();
                              return UCS_OK;
                          });
            s.barrier();
            s.wait([&] { return made != nullptr; });
            require(made != reply);
            s.exchange(8);
        },
        [](Side &s) {
            Data data(8, 1);
            const std::string header;
            s.barrier();
            require_ok(s.wait(post_am(s, 1, header, data, UCP_AM_SEND_FLAG_REPLY)));
            s.exchange(8);
        });
}

API_TEST(CornerPromises, CancelledStreamReceiveMakesWayForTheNext, apart)
{
    run(
        with(UCP_FEATURE_STREAM),
        [](Side &s) {
            Data word(8);
            Data bytes(8);
            Op &first = s.op();
            Op &second = s.op();
            ucp_request_param_t param = first.length_param();
            param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
            param.datatype = ucp_dt_make_contig(8);
            first.started(
                ucp_stream_recv_nbx(s.ep(), word.buffer(), 1, &first.info.length, &param));
            param = second.length_param();
            second.started(
                ucp_stream_recv_nbx(s.ep(), bytes.buffer(), 8, &second.info.length, &param));

            s.recv(8, 1); /* It follows half of the first one's element. */
            ucp_request_cancel(s.worker, first.request);
            EXPECT_EQ(s.wait(first), UCS_ERR_CANCELED);
            require_ok(s.wait(second));
            bytes.expect(second, 4, 7);
        },
        [](Side &s) {
            Data half(4, 7);
            ucp_request_param_t param = {};
            require_ok(s.wait(ucp_stream_send_nbx(s.ep(), half.buffer(), 4, &param)));
            s.send(8, 1);
        });
}

API_TEST(CornerPromises, HandlerRejectsAndDestroysItsListener, two_workers)
{
    Options options = with(0);
    options.settings = {"TLS=" + variant().tls + (variant().tls == "rc" ? "" : ",tcp")};
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    if (inet_pton(AF_INET, env_or("WEFT_TEST_ADDRESS", "127.0.0.1").c_str(), &address.sin_addr) !=
        1) {
        skip("it listens on IPv4");
    }
    const ucs_sock_addr_t where = {reinterpret_cast<sockaddr *>(&address), sizeof(address)};

    run(
        options,
        [&](Side &s) {
            ucp_listener_h listener = nullptr;
            ucp_listener_params_t params = {};
            params.field_mask =
                UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
            params.sockaddr = where;
            params.conn_handler.arg = static_cast<void *>(&listener);
            params.conn_handler.cb = [](ucp_conn_request_h request, void *arg) {
                auto *listener_p = static_cast<ucp_listener_h *>(arg);
                EXPECT_EQ(ucp_listener_reject(*listener_p, request), UCS_OK);
                ucp_listener_destroy(*listener_p);
                *listener_p = nullptr;
            };
            require_ok(ucp_listener_create(s.worker, &params, &listener));

            ucp_listener_attr_t attr = {};
            attr.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR;
            require_ok(ucp_listener_query(listener, &attr));
            memcpy(&address, &attr.sockaddr, sizeof(address));
            s.tell("listening");
            s.hear();
            EXPECT_EQ(listener, nullptr);
        },
        [&](Side &s) {
            std::vector<Failure> failures(8);
            std::vector<ucp_ep_h> eps(failures.size());
            s.hear();
            for (size_t i = 0; i < eps.size(); ++i) {
                ucp_ep_params_t params = s.ep_params(&failures[i]);
                params.field_mask |= UCP_EP_PARAM_FIELD_SOCK_ADDR;
                params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
                params.sockaddr = where;
                require_ok(ucp_ep_create(s.worker, &params, &eps[i]));
            }
            for (size_t i = 0; i < eps.size(); ++i) {
                s.wait([&] { return failures[i].calls == 1; });
                require_ok(s.close(eps[i], UCP_EP_CLOSE_FLAG_FORCE));
            }
            s.tell("all turned away");
        });
}
