/* Each form of the tag calls, and what synchronous sends, probes and cancels promise. */
#include "data.h"

namespace
{

/* The old callbacks take no argument of the caller's, so they find their Op in the request. */
Options with_op_in_request()
{
    Options options;
    options.adjust_context = [](ucp_params_t &params) {
        params.field_mask |= UCP_PARAM_FIELD_REQUEST_SIZE | UCP_PARAM_FIELD_REQUEST_INIT;
        params.request_size = sizeof(Op);
        params.request_init = [](void *request) { new (request) Op; };
    };
    return options;
}

void old_send_done(void *request, ucs_status_t status)
{
    static_cast<Op *>(request)->status = status;
    ++static_cast<Op *>(request)->callbacks;
}

void old_recv_done(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    static_cast<Op *>(request)->info = *info;
    old_send_done(request, status);
}

Op finish_old(Side &s, ucs_status_ptr_t request, Where where = {})
{
    require(UCS_PTR_IS_PTR(request), where);
    Op &live = *static_cast<Op *>(request);
    s.wait(live);
    Op result = live;
    EXPECT_EQ(1U, result.callbacks);
    EXPECT_EQ(result.status, ucp_request_check_status(request));
    EXPECT_TRUE(ucp_request_is_completed(request));
    live = {};
    ucp_request_free(request);
    return result;
}

/* Storage that the caller owns, full of junk. The handle points past the library's part. */
class OwnRequest
{
  public:
    explicit OwnRequest(Side &s)
    {
        ucp_context_attr_t attr = {};
        attr.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE;
        require_ok(ucp_context_query(s.context, &attr));
        storage.assign(attr.request_size, '\xee');
    }
    void *handle()
    {
        return storage.data() + storage.size();
    }
    Op finish_receive(Side &s)
    {
        Op op;
        s.wait([&] {
            op.status = ucp_tag_recv_request_test(handle(), &op.info);
            return op.done();
        });
        return op;
    }
    ucs_status_t finish_send(Side &s)
    {
        s.wait([&] { return ucp_request_check_status(handle()) != UCS_INPROGRESS; });
        return ucp_request_check_status(handle());
    }

  private:
    std::vector<char> storage;
};

Op &receive_message(Side &s, Data &data, ucp_tag_message_h message)
{
    Op &op = s.post_message_recv(data, message);
    s.wait(op);
    return op;
}

constexpr unsigned send_forms = 6;

ucs_status_t send_in_form(Side &s, unsigned form, const Data &data, ucp_tag_t tag)
{
    OwnRequest own(s);
    ucp_request_param_t param = data.typed({});
    switch (form) {
    case 0: {
        void *request = ucp_tag_send_nb(s.ep(), data.buffer(), data.count(), data.datatype(), tag,
                                        old_send_done);
        return request == nullptr ? UCS_OK : finish_old(s, request).status;
    }
    case 1:
        return finish_old(s, ucp_tag_send_sync_nb(s.ep(), data.buffer(), data.count(),
                                                  data.datatype(), tag, old_send_done))
            .status;
    case 2: {
        ucs_status_t status = ucp_tag_send_nbr(s.ep(), data.buffer(), data.count(), data.datatype(),
                                               tag, own.handle());
        return status == UCS_INPROGRESS ? own.finish_send(s) : status;
    }
    case 3: {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_FAST_CMPL;
        param.request = own.handle();
        void *request = ucp_tag_send_nbx(s.ep(), data.buffer(), data.count(), tag, &param);
        require(request == nullptr || request == own.handle());
        return request == nullptr ? UCS_OK : own.finish_send(s);
    }
    case 4:
        param.op_attr_mask |= UCP_OP_ATTR_FLAG_MULTI_SEND | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
        param.memory_type = UCS_MEMORY_TYPE_HOST;
        return s.wait(ucp_tag_send_nbx(s.ep(), data.buffer(), data.count(), tag, &param));
    default:
        return s.wait(ucp_tag_send_sync_nbx(s.ep(), data.buffer(), data.count(), tag, &param));
    }
}

/* It shares no factor with send_forms, so that counting through both meets every pair. */
constexpr unsigned receive_forms = 5;

Op receive_in_form(Side &s, unsigned form, Data &data, ucp_tag_t tag)
{
    OwnRequest own(s);
    ucp_request_param_t param = data.typed({});
    switch (form) {
    case 0:
        return finish_old(s, ucp_tag_recv_nb(s.worker, data.buffer(), data.count(), data.datatype(),
                                             tag, full_mask, old_recv_done));
    case 1:
        return finish_old(s,
                          ucp_tag_msg_recv_nb(s.worker, data.buffer(), data.count(),
                                              data.datatype(), s.take_message(tag), old_recv_done));
    case 2:
        return receive_message(s, data, s.take_message(tag));
    case 3:
        ucp_tag_recv_nbr(s.worker, data.buffer(), data.count(), data.datatype(), tag, full_mask,
                         own.handle());
        return own.finish_receive(s);
    default:
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_REQUEST;
        param.request = own.handle();
        ucp_tag_recv_nbx(s.worker, data.buffer(), data.count(), tag, full_mask, &param);
        return own.finish_receive(s);
    }
}

/* Open MPI ignores what these calls return, so the request itself must have the outcome. */
void check_forms(bool unexpected, bool truncated)
{
    const size_t sizes[] = {8, 3001, 300007};
    constexpr unsigned pairs = send_forms * receive_forms;
    run(
        with_op_in_request(),
        [&](Side &s) {
            for (ucp_tag_t tag = 0; tag < pairs * std::size(sizes); ++tag) {
                Data data(sizes[tag / pairs], tag, layouts[tag / 7 % 3]);
                require_ok(send_in_form(s, tag % send_forms, data, tag));
            }
        },
        [&](Side &s) {
            for (ucp_tag_t tag = 0; tag < pairs * std::size(sizes); ++tag) {
                size_t size = sizes[tag / pairs];
                Data data(truncated ? size - 1 : size, layouts[tag / 11 % 3]);
                if (unexpected) {
                    s.await_message(tag);
                }
                Op op = receive_in_form(s, tag % receive_forms, data, tag);
                if (truncated) {
                    EXPECT_EQ(UCS_ERR_MESSAGE_TRUNCATED, op.status) << tag;
                } else {
                    data.expect(op, size, tag);
                }
                /* An _nbx call that fails at once has no request to say more in. */
                EXPECT_TRUE(op.info.sender_tag == tag || (truncated && tag % receive_forms == 2));
            }
        });
}

} // namespace

API_TEST(TagCalls, EverySendFormMeetsEveryReceiveForm, anywhere)
{
    check_forms(false, false);
    check_forms(true, false);
}

API_TEST(TagCalls, EveryReceiveFormReportsTruncation, anywhere)
{
    check_forms(false, true);
    check_forms(true, true);
}

/* Many MPI programs count on this: each rank calls MPI_Send, and only then MPI_Recv. */
API_TEST(TagCalls, SendThatAsksToCompleteSoonDoesNotWaitForTheReceive, anywhere)
{
    Options options;
    options.settings = {"RNDV_THRESH=auto"};
    Body body = [](Side &s) {
        for (unsigned form : {2, 3}) {
            for (size_t size : {16 * KiB, 100 * KiB, 256 * KiB - 1}) {
                require_ok(send_in_form(s, form, Data(size, s.rank), s.rank));
                s.recv(size, 1 - s.rank);
            }
        }
    };
    run(options, body, body);
}

API_TEST(TagPromises, SettingsMoveTheSizeAtWhichThatSendWaits, anywhere)
{
    for (bool raised : {true, false}) {
        Options options;
        options.settings = {"RNDV_SEND_NBR_THRESH=1m",
                            raised ? "RNDV_THRESH=auto" : "RNDV_THRESH=100k"};
        Body send = [=](Side &s) {
            Data data(600 * KiB, 1);
            Op &op = s.op();
            ucp_request_param_t param = op.send_param();
            param.op_attr_mask |= UCP_OP_ATTR_FLAG_FAST_CMPL;
            op.started(ucp_tag_send_nbx(s.ep(), data.buffer(), data.count(), 1, &param));
            if (raised) {
                s.wait(op);
            }
            s.barrier();
            s.settle();
            EXPECT_EQ(raised, op.done());
            s.barrier();
            s.wait_all();
        };
        run(options, send, [](Side &s) {
            s.await_message(1);
            s.barrier();
            s.barrier();
            s.recv(600 * KiB, 1);
        });
    }
}

API_TEST(TagCalls, SynchronousSendWaitsForTheReceive, anywhere)
{
    std::vector<size_t> sizes = sample_sizes();
    run(
        {},
        [&](Side &s) {
            std::deque<Data> buffers;
            std::vector<Op *> sends;
            for (ucp_tag_t tag = 0; tag < sizes.size(); ++tag) {
                sends.push_back(&s.post_sync(buffers.emplace_back(sizes[tag], tag), tag));
            }
            for (size_t left = sizes.size(); left > 0; --left) {
                s.hear();
                s.settle(0.005);
                for (size_t i = 0; i < left; ++i) {
                    EXPECT_FALSE(sends[i]->done()) << sizes[i];
                }
                s.tell("receive the last");
                require_ok(s.wait(*sends[left - 1]));
            }
        },
        [&](Side &s) {
            for (ucp_tag_t tag = sizes.size(); tag-- > 0;) {
                s.await_message(tag);
                s.tell("it is here");
                s.hear();
                s.recv(sizes[tag], tag);
            }
        });
}

API_TEST(TagCalls, ProbeLeavesOrTakesTheOldestMatch, anywhere)
{
    std::vector<size_t> sizes = sample_sizes();
    run(
        {},
        [&](Side &s) {
            std::deque<Data> buffers;
            for (size_t i = 0; i < sizes.size(); ++i) {
                s.post_send(buffers.emplace_back(sizes[i], i), 0x100 + i);
            }
            s.wait_all();
        },
        [&](Side &s) {
            ucp_tag_recv_info_t info = {};
            s.await_message(0x100 + sizes.size() - 1);
            EXPECT_EQ(nullptr, ucp_tag_probe_nb(s.worker, 0x200, 0xf00, 1, &info));
            std::vector<ucp_tag_message_h> taken;
            for (size_t i = 0; i < sizes.size(); ++i) {
                for (int remove : {0, 0, 1}) {
                    ucp_tag_message_h found =
                        ucp_tag_probe_nb(s.worker, 0x1ff, 0xf00, remove, &info);
                    require(found != nullptr);
                    EXPECT_EQ(0x100 + i, info.sender_tag);
                    EXPECT_EQ(sizes[i], info.length);
                    taken.resize(i + 1);
                    taken[i] = found;
                }
            }
            Data spare(8);
            Op &any = s.post_recv(spare, 0, 0);
            for (size_t i = sizes.size(); i-- > 0;) {
                Data data(sizes[i]);
                data.expect(receive_message(s, data, taken[i]), sizes[i], i);
            }
            require(!any.done());
            ucp_request_cancel(s.worker, any.request);
            EXPECT_EQ(UCS_ERR_CANCELED, s.wait(any));
        });
}

API_TEST(TagPromises, CancelledReceiveTakesNothingAndFinishesItsDatatype, anywhere)
{
    run(
        {},
        [](Side &s) {
            s.barrier();
            s.send(100, 1);
        },
        [](Side &s) {
            std::deque<Data> buffers;
            for (Layout layout : layouts) {
                for (ucp_tag_t mask : {full_mask, ucp_tag_t(1), ucp_tag_t(0)}) {
                    Op &op = s.post_recv(buffers.emplace_back(100, layout), 1, mask);
                    ucp_request_cancel(s.worker, op.request);
                    EXPECT_EQ(UCS_ERR_CANCELED, s.wait(op));
                }
            }
            s.barrier();
            s.recv(100, 1);
            for (const Data &data : buffers) {
                EXPECT_TRUE(data.holds(0, 0));
                EXPECT_EQ(data.layout == Layout::generic ? 1U : 0U, data.finishes);
            }
        });
}

API_TEST(TagCalls, CancelAfterTheMatchChangesNothing, anywhere)
{
    run(
        {}, [](Side &s) { s.send(large_size(), 1); },
        [](Side &s) {
            Data data(large_size());
            ucp_request_param_t param = {};
            param.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
            s.await_message(1);
            void *request = ucp_tag_recv_nbx(s.worker, data.buffer(), data.count(), 1, 1, &param);
            require(UCS_PTR_IS_PTR(request));
            ucp_request_cancel(s.worker, request);
            s.wait([&] { return ucp_request_is_completed(request); });
            ucp_request_cancel(s.worker, request);
            Op op;
            op.status = ucp_request_test(request, &op.info);
            data.expect(op, large_size(), 1);
            ucp_request_free(request);
        });
}

API_TEST(TagCalls, AllBitsOfATagCount, anywhere)
{
    run(
        {},
        [](Side &s) {
            for (size_t bit = 0; bit < 64; ++bit) {
                s.send(bit, full_mask ^ (ucp_tag_t(1) << bit));
            }
        },
        [](Side &s) {
            for (size_t bit = 64; bit-- > 0;) {
                ucp_tag_t mask = ucp_tag_t(1) << bit;
                Data data(bit);
                Op &op = s.post_recv(data, 0, mask);
                s.wait(op);
                EXPECT_EQ(~mask, op.info.sender_tag);
                data.expect(op, data.length, ~mask);
            }
        });
}

/* MPICH 5.0 hangs if the callback of a receive from any source runs inside the posting call. */
API_TEST(TagPromises, LargeWildcardReceiveCallsBackFromProgress, anywhere)
{
    constexpr size_t size = 16 * KiB;
    run(
        {},
        [](Side &s) {
            Data data(size, 1);
            s.post_send(data, 1);
            s.send(8, 2);
            s.wait_all();
        },
        [](Side &s) {
            Data data(size);
            s.recv(8, 2);
            Op &op = s.op();
            ucp_request_param_t param = op.tag_param();
            param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
            void *request = ucp_tag_recv_nbx(s.worker, data.buffer(), size, 1, 0xff, &param);
            EXPECT_EQ(0U, op.callbacks);
            ucp_request_cancel(s.worker, request);
            require_ok(s.wait(op.started(request)));
            data.expect(op, size, 1);
        });
}
