/* Each allocation and system call fails in turn, and gives a status, with no leak and no hang. */
#include "interposer_linux.h"
#include "rma.h"

#include <ucs/sys/sock.h>

#include <algorithm>
#include <utility>

namespace
{

/* Thrown at the first status that is an error. */
struct Refused {
};

void check(ucs_status_t status)
{
    if (UCS_STATUS_IS_ERR(status)) {
        throw Refused();
    }
}

/* Two workers' whole lives. It goes as far as it can, and then takes everything down. */
class Life
{
  public:
    /* True if every step succeeded. */
    bool live(bool by_listener)
    {
        bool whole = true;
        try {
            for (End &end : ends) {
                open(end, by_listener);
            }
            by_listener ? connect_by_listener() : connect_by_address();
            transfer();
            for (Memory memory : memories) {
                access(memory);
            }
            for (End &end : ends) {
                start(end, [&](Op &op) { return close(end, op, 0); });
                wait([&] { return all_done(); }, false);
            }
        } catch (const Refused &) {
            whole = false;
        }
        take_down();
        return whole;
    }

  private:
    struct End {
        ucp_context_h context = nullptr;
        ucp_worker_h worker = nullptr;
        ucp_ep_h ep = nullptr;
        Failure failure;
        std::deque<Op> ops;
    };

    void open(End &end, bool with_tcp)
    {
        ucp_config_t *config = nullptr;
        check(ucp_config_read(nullptr, nullptr, &config));
        std::string tls = variant().tls + (with_tcp ? ",tcp" : "");
        std::string devices = env_or("WEFT_TEST_NET_DEVICES", "lo");
        ucp_params_t params = {};
        params.field_mask = UCP_PARAM_FIELD_FEATURES;
        params.features =
            UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM | UCP_FEATURE_WAKEUP;
        ucs_status_t status = ucp_config_modify(config, "TLS", tls.c_str());
        if (status == UCS_OK) {
            status = ucp_config_modify(config, "NET_DEVICES", devices.c_str());
        }
        if (status == UCS_OK) {
            status = ucp_init(&params, config, &end.context);
        }
        ucp_config_release(config);
        check(status);
        check(make_worker({}, end.context, &end.worker));
    }

    static ucp_ep_params_t ep_params(End &end, uint64_t field)
    {
        Side side;
        side.options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
        ucp_ep_params_t params = side.ep_params(&end.failure);
        params.field_mask |= field;
        return params;
    }

    void connect_by_address()
    {
        for (size_t i = 0; i < 2; ++i) {
            ucp_address_t *address = nullptr;
            size_t length = 0;
            check(ucp_worker_get_address(ends[1 - i].worker, &address, &length));
            ucp_ep_params_t params = ep_params(ends[i], UCP_EP_PARAM_FIELD_REMOTE_ADDRESS);
            params.address = address;
            ucs_status_t status = ucp_ep_create(ends[i].worker, &params, &ends[i].ep);
            ucp_worker_release_address(ends[1 - i].worker, address);
            check(status);
        }
    }

    void connect_by_listener()
    {
        sockaddr_in any_port = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
        ucp_listener_params_t listen = {};
        listen.field_mask =
            UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
        listen.sockaddr = {reinterpret_cast<sockaddr *>(&any_port), sizeof(any_port)};
        listen.conn_handler = {[](ucp_conn_request_h request, void *self) {
                                   static_cast<Life *>(self)->conn_request = request;
                               },
                               this};
        check(ucp_listener_create(ends[0].worker, &listen, &listener));
        ucp_listener_attr_t attr = {};
        attr.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR;
        check(ucp_listener_query(listener, &attr));

        ucp_ep_params_t params = ep_params(ends[1], UCP_EP_PARAM_FIELD_SOCK_ADDR);
        params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
        params.sockaddr = {reinterpret_cast<sockaddr *>(&attr.sockaddr), sizeof(any_port)};
        check(ucp_ep_create(ends[1].worker, &params, &ends[1].ep));
        wait([&] { return conn_request != nullptr; });
        params = ep_params(ends[0], UCP_EP_PARAM_FIELD_CONN_REQUEST);
        params.conn_request = std::exchange(conn_request, nullptr);
        check(ucp_ep_create(ends[0].worker, &params, &ends[0].ep));
    }

    static ucs_status_t on_am(void *self, const void *, size_t, void *data, size_t length,
                              const ucp_am_recv_param_t *)
    {
        EXPECT_TRUE(is_pattern(data, length, 1));
        ++static_cast<Life *>(self)->am_count;
        return UCS_OK;
    }

    void transfer()
    {
        End &from = ends[0];
        End &to = ends[1];
        ucp_am_handler_param_t handler = {UCP_AM_HANDLER_PARAM_FIELD_ID |
                                              UCP_AM_HANDLER_PARAM_FIELD_CB |
                                              UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                          1, 0, on_am, this};
        check(ucp_worker_set_am_recv_handler(to.worker, &handler));
        for (size_t size : {size_t(8), size_t(12000), size_t(600000)}) {
            const Data &out = buffers.emplace_back(size, 1);
            Data &tagged = buffers.emplace_back(size, Layout::iov);
            Data &back = buffers.emplace_back(size);
            Data &streamed = buffers.emplace_back(size);
            size_t expected = am_count + 1;
            start(from, [&](Op &op) {
                ucp_request_param_t param = op.send_param();
                return ucp_tag_send_nbx(from.ep, out.buffer(), size, 1, &param);
            });
            start(from, [&](Op &op) {
                ucp_request_param_t param = flagged(op.send_param(), UCP_AM_SEND_FLAG_EAGER);
                return ucp_am_send_nbx(from.ep, 1, "head", 4, out.buffer(), size, &param);
            });
            start(from, [&](Op &op) {
                ucp_request_param_t param = op.send_param();
                return ucp_stream_send_nbx(from.ep, out.buffer(), size, &param);
            });
            start(from, [&](Op &op) { return receive(from, op, back); });
            start(to, [&](Op &op) {
                ucp_request_param_t param = op.send_param();
                return ucp_tag_send_sync_nbx(to.ep, out.buffer(), size, 1, &param);
            });
            wait([&] { return am_count == expected; });
            start(to, [&](Op &op) { return receive(to, op, tagged); });
            start(to, [&](Op &op) {
                ucp_request_param_t param =
                    flagged(op.length_param(), UCP_STREAM_RECV_FLAG_WAITALL);
                return ucp_stream_recv_nbx(to.ep, streamed.buffer(), size, &op.info.length, &param);
            });
            wait([&] { return all_done(); });
            EXPECT_TRUE(tagged.holds(size, 1) && back.holds(size, 1) && streamed.holds(size, 1));
            ucs_status_t armed = ucp_worker_arm(from.worker);
            check(armed == UCS_ERR_BUSY ? UCS_OK : armed);
        }
    }

    /* Puts to the second end's memory, and gets it back behind a fence. */
    void access(Memory memory)
    {
        End &from = ends[0];
        const size_t length = 300000;
        ucp_mem_map_params_t params =
            memory == Memory::heap ? map_params(buffers.emplace_back(length).buffer(), length)
                                   : map_params(nullptr, length, UCP_MEM_MAP_ALLOCATE);
        ucp_mem_h memh = nullptr;
        ucp_rkey_h rkey = nullptr;
        void *packed = nullptr;
        size_t packed_length = 0;
        check(ucp_mem_map(ends[1].context, &params, &memh));
        check(ucp_rkey_pack(ends[1].context, memh, &packed, &packed_length));
        ucs_status_t status = ucp_ep_rkey_unpack(from.ep, packed, &rkey);
        ucp_rkey_buffer_release(packed);
        check(status);
        keys.push_back(rkey);

        auto address = reinterpret_cast<uintptr_t>(address_of(memh));
        for (size_t size : {size_t(8), length}) {
            const Data &out = buffers.emplace_back(size, size);
            Data &back = buffers.emplace_back(size);
            check(ucp_put_nbi(from.ep, out.buffer(), size, address, rkey));
            check(ucp_worker_fence(from.worker));
            check(ucp_get_nbi(from.ep, back.buffer(), size, address, rkey));
            start(from, [&](Op &op) {
                ucp_request_param_t param = op.send_param();
                return ucp_ep_flush_nbx(from.ep, &param);
            });
            wait([&] { return all_done(); });
            EXPECT_TRUE(back.holds(size, size));
        }
    }

    static ucs_status_ptr_t receive(End &end, Op &op, Data &data)
    {
        ucp_request_param_t param = data.typed(op.tag_param());
        return ucp_tag_recv_nbx(end.worker, data.buffer(), data.count(), 1, full_mask, &param);
    }

    static ucs_status_ptr_t close(End &end, Op &op, unsigned flags)
    {
        ucp_request_param_t param = flagged(op.send_param(), flags);
        return ucp_ep_close_nbx(std::exchange(end.ep, nullptr), &param);
    }

    static void start(End &end, const std::function<ucs_status_ptr_t(Op &)> &call)
    {
        Op &op = end.ops.emplace_back();
        op.started(call(op));
    }

    bool all_done() const
    {
        return std::all_of(std::begin(ends), std::end(ends), [](const End &end) {
            return std::all_of(end.ops.begin(), end.ops.end(), std::mem_fn(&Op::done));
        });
    }

    /* A strict wait gives up as soon as the library has reported anything wrong. */
    void wait(const Condition &condition, bool strict = true, Where where = {})
    {
        double deadline = os::now() + patience();
        for (bool met = false; !met;) {
            met = condition();
            unsigned work = 0;
            for (End &end : ends) {
                check(strict ? end.failure.status : UCS_OK);
                for (const Op &op : end.ops) {
                    check(strict ? op.status : UCS_OK);
                }
                work += met || end.worker == nullptr ? 0 : ucp_worker_progress(end.worker);
            }
            if (os::now() > deadline) {
                fail("no request ended and no error was reported", where);
            }
            if (work == 0 && !met) {
                os::yield();
            }
        }
    }

    void take_down()
    {
        for (End &end : ends) {
            if (end.ep != nullptr) {
                start(end, [&](Op &op) { return close(end, op, UCP_EP_CLOSE_FLAG_FORCE); });
            }
            for (const Op &op : end.ops) {
                if (!op.done()) {
                    ucp_request_cancel(end.worker, op.request);
                }
            }
        }
        wait([&] { return all_done(); }, false);
        std::for_each(keys.begin(), keys.end(), ucp_rkey_destroy);
        if (conn_request != nullptr) {
            ucp_listener_reject(listener, conn_request);
        }
        if (listener != nullptr) {
            ucp_listener_destroy(listener);
        }
        for (End &end : ends) {
            Side side;
            side.worker = end.worker;
            side.context = end.context;
            side.shut_down();
        }
    }

    End ends[2];
    std::deque<Data> buffers;
    std::vector<ucp_rkey_h> keys;
    ucp_listener_h listener = nullptr;
    ucp_conn_request_h conn_request = nullptr;
    size_t am_count = 0;
};

void fail_each_call(bool by_listener)
{
    /* The first life makes what the library keeps for as long as it is loaded. */
    require(Life().live(by_listener));
    const std::set<int> descriptors = open_descriptors();
    const size_t mappings = shared_mappings();
    Interposer interposer;
    require(Life().live(by_listener));
    require(take_log().empty());

    size_t refusals = 0;
    for (const auto &[function, count] : Interposer::calls()) {
        /* How often a worker polls is chance, so the later of those calls are only sampled. */
        bool polls = function == "epoll_wait" || function == "poll" || function == "recv";
        size_t step = 1;
        for (size_t number = 1; number <= count; number += step) {
            step = (polls && number > 20) || scaled(2) == 1 ? 1 + number / 2 : 1;
            SCOPED_TRACE("call " + std::to_string(number) + " of " + function + " fails");
            Interposer::fail_call(function, number);
            bool whole = Life().live(by_listener);
            refusals += whole ? 0 : 1;
            EXPECT_TRUE(whole || Interposer::has_failed());
            EXPECT_EQ(0U, Interposer::bytes_held());
            EXPECT_EQ(descriptors, open_descriptors());
            EXPECT_EQ(mappings, shared_mappings());
            take_log();
            if (testing::Test::HasFailure()) {
                return;
            }
        }
    }
    EXPECT_GT(refusals, 10U);
}

} // namespace

API_TEST(InjectionPromises, EachCallFailsInTurn, two_workers)
{
    fail_each_call(false);
}

API_TEST(InjectionPromises, EachCallFailsInTurnWithAListener, two_workers)
{
    fail_each_call(true);
}
