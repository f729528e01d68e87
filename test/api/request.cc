/* The life of a request, its callback and its user area, on which MPI libraries depend. */
#include "data.h"

#include <set>

namespace
{

/* A callback that leaves the request alone. */
ucp_request_param_t counting(unsigned *calls)
{
    ucp_request_param_t param = {};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.user_data = calls;
    param.cb.send = [](void *, ucs_status_t status, void *user_data) {
        EXPECT_EQ(UCS_OK, status);
        ++*static_cast<unsigned *>(user_data);
    };
    return param;
}

void check_given_up(void (*give_up)(void *), unsigned expected_calls)
{
    run(
        {},
        [=](Side &s) {
            unsigned calls = 0;
            Data data(large_size(), 1);
            ucp_request_param_t param = counting(&calls);
            void *request = ucp_tag_send_sync_nbx(s.ep(), data.buffer(), data.count(), 1, &param);
            require(UCS_PTR_IS_PTR(request));
            s.barrier();
            give_up(request);
            s.barrier();
            s.recv(8, 2);
            s.wait([&] { return calls >= expected_calls; });
            s.settle();
            EXPECT_EQ(expected_calls, calls);
        },
        [](Side &s) {
            s.barrier();
            s.barrier();
            s.recv(large_size(), 1);
            s.send(8, 2);
        });
    run(
        {},
        [](Side &s) {
            s.barrier();
            s.send(100, 1);
            s.send(8, 2);
        },
        [=](Side &s) {
            unsigned calls = 0;
            Data data(100);
            ucp_request_param_t param = counting(&calls);
            param.cb.recv = [](void *, ucs_status_t, const ucp_tag_recv_info_t *, void *user_data) {
                ++*static_cast<unsigned *>(user_data);
            };
            give_up(ucp_tag_recv_nbx(s.worker, data.buffer(), 100, 1, full_mask, &param));
            s.barrier();
            s.recv(8, 2);
            EXPECT_TRUE(data.holds(100, 1));
            EXPECT_EQ(expected_calls, calls);
        });
}

constexpr size_t area_size = 100;
std::set<void *> live_areas;

void init_area(void *request)
{
    EXPECT_TRUE(live_areas.insert(request).second);
    EXPECT_EQ(0U, reinterpret_cast<uintptr_t>(request) % 8);
    fill_pattern(request, area_size, reinterpret_cast<uintptr_t>(request));
}

void check_area(void *request)
{
    EXPECT_EQ(1U, live_areas.count(request));
    EXPECT_TRUE(is_pattern(request, area_size, reinterpret_cast<uintptr_t>(request)));
}

void clean_area(void *request)
{
    check_area(request);
    live_areas.erase(request);
}

void use_areas(Side &s)
{
    for (size_t size : sample_sizes()) {
        Data out(size, 1);
        Data in(size);
        std::vector<void *> requests;
        ucp_request_param_t param = {};
        param.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
        for (size_t i = 0; i < (size < KiB ? 300 : 2); ++i) {
            requests.push_back(ucp_tag_send_nbx(s.ep(), out.buffer(), size, s.rank, &param));
            requests.push_back(
                ucp_tag_recv_nbx(s.worker, in.buffer(), size, 1 - s.rank, full_mask, &param));
        }
        for (void *request : requests) {
            require(UCS_PTR_IS_PTR(request));
            s.wait([&] { return ucp_request_is_completed(request); });
            check_area(request);
            ucp_request_free(request);
        }
    }
}

unsigned released_in_callback;

/* Sends the next message from the callback of the last. */
struct Chain {
    Side &s;
    size_t left;
    Data data{20011, 1};

    void advance()
    {
        ucp_request_param_t param = {};
        param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
        param.user_data = this;
        param.cb.send = [](void *request, ucs_status_t status, void *self) {
            EXPECT_EQ(UCS_OK, status);
            ucp_request_free(request);
            if (--static_cast<Chain *>(self)->left > 0) {
                static_cast<Chain *>(self)->advance();
            }
        };
        EXPECT_TRUE(
            UCS_PTR_IS_PTR(ucp_tag_send_sync_nbx(s.ep(), data.buffer(), data.count(), 1, &param)));
    }
};

} // namespace

API_TEST(Request, FreedInFlightGoesOnWithoutItsCallback, anywhere)
{
    check_given_up(ucp_request_free, 0);
}

API_TEST(Request, ReleasedInFlightGoesOnWithItsCallback, anywhere)
{
    check_given_up(ucp_request_release, 1);
}

API_TEST(Request, SendCallsBackOnlyAfterItHasReturned, anywhere)
{
    run(
        {},
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                for (Layout layout : layouts) {
                    Data data(size, size, layout);
                    s.hear();
                    Op &op = s.post_send(data, size);
                    EXPECT_EQ(0U, op.callbacks);
                    require_ok(s.wait(op));
                }
            }
        },
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                for (Layout layout : layouts) {
                    Data data(size, layout);
                    Op &op = s.post_recv(data, size);
                    s.tell("posted");
                    s.wait(op);
                    data.expect(op, size, size);
                }
            }
        });
}

API_TEST(Request, NoImmediateCompletionAlwaysGivesARequestAndACallback, anywhere)
{
    run(
        {},
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                Data data(size, size);
                Op &op = s.op();
                ucp_request_param_t param = op.send_param();
                param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
                void *request = ucp_tag_send_nbx(s.ep(), data.buffer(), size, size, &param);
                require(UCS_PTR_IS_PTR(request));
                require_ok(s.wait(op.started(request)));
                EXPECT_EQ(1U, op.callbacks);
            }
        },
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                Data data(size);
                Op &op = s.op();
                ucp_request_param_t param = op.tag_param();
                param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
                s.await_message(size);
                void *request =
                    ucp_tag_recv_nbx(s.worker, data.buffer(), size, size, full_mask, &param);
                require(UCS_PTR_IS_PTR(request));
                EXPECT_TRUE(size > 8 || op.callbacks == 1);
                s.wait(op.started(request));
                EXPECT_EQ(1U, op.callbacks);
                data.expect(op, size, size);
            }
        });
}

API_TEST(Request, OldReceiveOfAWaitingMessageHasCalledBackOnReturn, anywhere)
{
    run(
        {},
        [](Side &s) {
            s.send(8, 1);
            s.send(8, 2);
        },
        [](Side &s) {
            ucp_tag_recv_callback_t release = [](void *request, ucs_status_t status,
                                                 ucp_tag_recv_info_t *info) {
                EXPECT_EQ(UCS_OK, status);
                EXPECT_EQ(++released_in_callback, info->sender_tag);
                ucp_request_release(request);
            };
            released_in_callback = 0;
            s.await_message(2);
            for (ucp_tag_t tag : {1, 2}) {
                Data data(8);
                EXPECT_TRUE(UCS_PTR_IS_PTR(
                    ucp_tag_recv_nb(s.worker, data.buffer(), 8, data.datatype(), 0, 0, release)));
                EXPECT_EQ(tag, released_in_callback);
                EXPECT_TRUE(data.holds(8, tag));
            }
        });
}

API_TEST(Request, ForcedImmediateCompletionSendsAllOrNothing, anywhere)
{
    run(
        {},
        [](Side &s) {
            ucp_request_param_t param = {};
            param.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
            Data large(large_size(), 1);
            Data tiny(8, 2);
            s.send(8, 0);
            EXPECT_EQ(UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE),
                      ucp_tag_send_nbx(s.ep(), large.buffer(), large.count(), 1, &param));
            size_t sent = 0;
            for (size_t i = 0; i < scaled(10000); ++i) {
                void *result = ucp_tag_send_nbx(s.ep(), tiny.buffer(), 8, 2, &param);
                require(result == nullptr || result == UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE));
                sent += result == nullptr ? 1 : 0;
            }
            s.tell_numbers({sent});
            s.send(8, 3);
        },
        [](Side &s) {
            ucp_tag_recv_info_t info = {};
            s.recv(8, 0);
            s.recv(8, 3);
            for (size_t left = s.hear_numbers()[0]; left > 0; --left) {
                s.recv(8, 2);
            }
            EXPECT_EQ(nullptr, ucp_tag_probe_nb(s.worker, 0, 0, 0, &info));
        });
}

API_TEST(Request, UserAreaIsInitialisedOnceAndNeverWritten, anywhere)
{
    Options options;
    options.adjust_context = [](ucp_params_t &params) {
        params.field_mask |= UCP_PARAM_FIELD_REQUEST_SIZE | UCP_PARAM_FIELD_REQUEST_INIT |
                             UCP_PARAM_FIELD_REQUEST_CLEANUP;
        params.request_size = area_size;
        params.request_init = init_area;
        params.request_cleanup = clean_area;
    };
    live_areas.clear();
    run(options, use_areas, use_areas);
    EXPECT_EQ(0U, live_areas.size());
}

API_TEST(Request, CallbackPostsTheNextSend, anywhere)
{
    const size_t count = 3 + scaled(50);
    run(
        {},
        [&](Side &s) {
            Chain chain = {s, count};
            chain.advance();
            s.wait([&] { return chain.left == 0; });
        },
        [&](Side &s) {
            for (size_t i = 0; i < count; ++i) {
                s.recv(20011, 1);
            }
        });
}

API_TEST(Request, QueryGivesStatusAndMemoryType, anywhere)
{
    run(
        {},
        [](Side &s) {
            Data data(100, 1);
            ucp_request_param_t param = {};
            void *request = ucp_tag_send_sync_nbx(s.ep(), data.buffer(), 100, 1, &param);
            require(UCS_PTR_IS_PTR(request));
            std::string text(64, '!');
            ucp_request_attr_t attr = {};
            attr.field_mask = UCP_REQUEST_ATTR_FIELD_STATUS | UCP_REQUEST_ATTR_FIELD_MEM_TYPE |
                              UCP_REQUEST_ATTR_FIELD_INFO_STRING |
                              UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE;
            attr.mem_type = UCS_MEMORY_TYPE_UNKNOWN;
            attr.debug_string = text.data();
            attr.debug_string_size = 8;
            require_ok(ucp_request_query(request, &attr));
            EXPECT_EQ(UCS_INPROGRESS, attr.status);
            EXPECT_EQ(UCS_MEMORY_TYPE_HOST, attr.mem_type);
            EXPECT_LT(text.find('\0'), 8U);
            EXPECT_EQ(std::string(56, '!'), text.substr(8));
            s.barrier();
            s.wait([&] { return ucp_request_is_completed(request); });
            attr.field_mask = UCP_REQUEST_ATTR_FIELD_STATUS;
            require_ok(ucp_request_query(request, &attr));
            EXPECT_EQ(UCS_OK, attr.status);
            ucp_request_free(request);
        },
        [](Side &s) {
            s.barrier();
            s.recv(100, 1);
        });
}

API_TEST(RequestPromises, InfoStringHasTheLengthAndTheMemoryType, one_worker)
{
    run(
        {},
        [](Side &s) {
            Data out(100000, 1), in(100001);
            Op &receive = s.post_recv(in, 1), &send = s.post_sync(out, 1);
            for (auto [op, length] :
                 {std::pair(&send, "length 100000"), {&receive, "length 100001"}}) {
                char text[200];
                ucp_request_attr_t attr = {};
                attr.field_mask =
                    UCP_REQUEST_ATTR_FIELD_INFO_STRING | UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE;
                attr.debug_string = text;
                attr.debug_string_size = sizeof(text);
                require_ok(ucp_request_query(op->request, &attr));
                EXPECT_TRUE(strstr(text, length) != nullptr && strstr(text, "host") != nullptr)
                    << text;
            }
            s.wait_all();
        },
        [](Side &) {});
}

API_TEST(Datatype, GenericStartsInsideTheCallAndFinishesOnce, anywhere)
{
    auto transfer = [](Side &s) {
        for (size_t size : sample_sizes()) {
            Data out(size, 1, Layout::generic);
            Data in(size, Layout::generic);
            s.post_recv(in, 1 - s.rank);
            s.post_send(out, s.rank);
            EXPECT_EQ(1U, out.starts);
            EXPECT_EQ(1U, in.starts);
            s.wait_all();
            EXPECT_EQ(1U, out.finishes);
            EXPECT_EQ(1U, in.finishes);
            EXPECT_TRUE(in.holds(size, 1));
        }
    };
    run({}, transfer, transfer);
}

API_TEST(DatatypePromises, UnpackErrorEndsTheReceiveAndNothingElse, anywhere)
{
    run(
        {},
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                s.send(size + 1, 1);
                s.send(size, 2);
            }
        },
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                Data data(size + 1, Layout::generic);
                data.unpack_status = UCS_ERR_IO_ERROR;
                EXPECT_EQ(UCS_ERR_IO_ERROR, s.wait(s.post_recv(data, 1))) << size;
                s.recv(size, 2);
            }
        });
}

API_TEST(Datatype, QueryGivesThePackedSize, once)
{
    for (Layout layout : layouts) {
        Data data(12345, layout);
        ucp_datatype_attr_t attr = {};
        attr.field_mask = UCP_DATATYPE_ATTR_FIELD_PACKED_SIZE | UCP_DATATYPE_ATTR_FIELD_BUFFER |
                          UCP_DATATYPE_ATTR_FIELD_COUNT;
        attr.buffer = data.buffer();
        attr.count = data.count();
        require_ok(ucp_dt_query(data.datatype(), &attr));
        EXPECT_EQ(12345U, attr.packed_size);
    }
    ucp_datatype_attr_t attr = {};
    attr.field_mask = UCP_DATATYPE_ATTR_FIELD_PACKED_SIZE;
    require_ok(ucp_dt_query(ucp_dt_make_contig(24), &attr));
    EXPECT_EQ(24U, attr.packed_size);
}

/* UCXX sleeps once more after its requests are done. */
API_TEST(RequestPromises, MessageToItselfRefusesOneArmAfterItHasArrived, one_worker)
{
    Options options;
    options.features |= UCP_FEATURE_WAKEUP;
    run(
        options,
        [](Side &s) {
            Data out(8, 1), in(8);
            Op &receive = s.post_recv(in, 1);
            s.post_send(out, 1);
            EXPECT_EQ(UCS_ERR_BUSY, ucp_worker_arm(s.worker));
            while (ucp_worker_progress(s.worker) != 0) {
            }
            require(receive.done());
            EXPECT_EQ(UCS_ERR_BUSY, ucp_worker_arm(s.worker));
            EXPECT_EQ(UCS_OK, ucp_worker_arm(s.worker));
            s.wait_all();
        },
        [](Side &) {});
}
