/* Streams: bytes arrive in order, however the sender and the receiver cut them. */
#include "data.h"

#include <algorithm>

namespace
{

Options stream_options()
{
    Options options;
    options.features = UCP_FEATURE_STREAM;
    /* Otherwise each endpoint of a worker to itself would be its own peer. */
    options.ep_flags = UCP_EP_PARAMS_FLAGS_NO_LOOPBACK;
    return options;
}

Op &post_write(Side &s, const Data &data, ucp_ep_h ep)
{
    Op &op = s.op();
    ucp_request_param_t param = data.typed(op.send_param());
    return op.started(ucp_stream_send_nbx(ep, data.buffer(), data.count(), &param));
}

Op &post_read(Side &s, Data &data, unsigned flags, ucp_ep_h ep)
{
    Op &op = s.op();
    ucp_request_param_t param = flagged(data.typed(op.length_param()), flags);
    return op.started(
        ucp_stream_recv_nbx(ep, data.buffer(), data.count(), &op.info.length, &param));
}

void write_all(Side &s, size_t length, uint64_t pattern, ucp_ep_h ep, Where where = {})
{
    require_ok(s.wait(post_write(s, Data(length, pattern), ep), where), where);
}

void read_all(Side &s, size_t length, uint64_t pattern, ucp_ep_h ep, Where where = {})
{
    Data data(length);
    Op &op = post_read(s, data, UCP_STREAM_RECV_FLAG_WAITALL, ep);
    s.wait(op, where);
    data.expect(op, length, pattern, where);
}

size_t stream_length()
{
    return MiB + scaled(3 * MiB);
}

void write_in_random_cuts(Side &s)
{
    Random random = {seed()};
    std::deque<Data> buffers;
    for (size_t done = 0; done < stream_length(); done += buffers.back().length) {
        size_t size = std::min(random.size(256 * KiB), stream_length() - done);
        Data &data = buffers.emplace_back(size, layouts[random.below(3)]);
        data.fill(1, done);
        post_write(s, data, s.ep());
    }
    s.wait_all();
}

/* Checks the next bytes that the library holds, and gives how many there were. */
size_t take_data(ucp_ep_h ep, uint64_t pattern, size_t offset)
{
    size_t length = 0;
    void *data = ucp_stream_recv_data_nb(ep, &length);
    if (!UCS_PTR_IS_PTR(data)) {
        EXPECT_EQ(nullptr, data);
        return 0;
    }
    EXPECT_TRUE(length > 0 && is_pattern(data, length, pattern, offset)) << offset;
    ucp_stream_data_release(ep, data);
    return length;
}

} // namespace

API_TEST(StreamPromises, AnyMixOfReceivesGetsTheBytesInOrder, anywhere)
{
    run_each_protocol(stream_options(), write_in_random_cuts, [](Side &s) {
        Random random = {~seed()};
        for (size_t done = 0; done < stream_length();) {
            size_t size = std::min(1 + random.size(256 * KiB), stream_length() - done);
            bool all = random.below(2) == 0;
            Data data(size, layouts[random.below(all ? 3 : 2)]);
            Op &op = post_read(s, data, all ? UCP_STREAM_RECV_FLAG_WAITALL : 0, s.ep());
            require_ok(s.wait(op));
            require(op.info.length >= (all ? size : 1) && data.holds(op.info.length, 1, done));
            done += op.info.length;
            done += random.below(4) == 0 ? take_data(s.ep(), 1, done) : 0;
        }
    });
}

API_TEST(StreamPromises, ReceivesPostedAheadFillInOrder, anywhere)
{
    run(
        stream_options(),
        [](Side &s) {
            s.barrier();
            write_in_random_cuts(s);
        },
        [](Side &s) {
            Random random = {~seed()};
            std::deque<Data> buffers;
            size_t done = 0;
            for (; done < stream_length(); done += buffers.back().length) {
                size_t size = std::min(1 + random.size(256 * KiB), stream_length() - done);
                post_read(s, buffers.emplace_back(size, layouts[random.below(3)]),
                          UCP_STREAM_RECV_FLAG_WAITALL, s.ep());
            }
            s.barrier();
            s.wait_all();
            for (; !buffers.empty(); buffers.pop_back()) {
                done -= buffers.back().length;
                require(buffers.back().holds(buffers.back().length, 1, done));
            }
        });
}

API_TEST(Stream, WriteOfEveryBoundarySize, anywhere)
{
    run(
        stream_options(),
        [](Side &s) {
            std::vector<uint64_t> sizes = boundary_sizes(s, MiB);
            s.tell_numbers(sizes);
            for (size_t size : sizes) {
                write_all(s, size, size, s.ep());
            }
        },
        [](Side &s) {
            for (size_t size : s.hear_numbers()) {
                if (size > 0) {
                    read_all(s, size, size, s.ep());
                }
            }
        });
}

API_TEST(Stream, BytesWaitForTheEndpointToBeMade, anywhere)
{
    run(
        stream_options(),
        [](Side &s) {
            write_all(s, 100, 1, s.ep());
            s.barrier();
            read_all(s, 100, 2, s.ep());
        },
        [](Side &s) {
            s.barrier();
            s.settle();
            read_all(s, 100, 1, s.ep());
            write_all(s, 100, 2, s.ep());
        });
}

API_TEST(Stream, OldReceiveEndsOnAWholeElement, anywhere)
{
    const ucp_datatype_t bytes = ucp_dt_make_contig(1);
    run(
        stream_options(),
        [&](Side &s) {
            Data data(12, 1);
            for (size_t offset = 0; offset < 12; offset += 3) {
                s.barrier();
                require_ok(s.wait(ucp_stream_send_nb(
                    s.ep(), static_cast<char *>(data.buffer()) + offset, 3, bytes,
                    [](void *, ucs_status_t) {}, 0)));
            }
        },
        [](Side &s) {
            static size_t reported;
            Data data(100);
            size_t length = 0;
            reported = 0;
            void *request = ucp_stream_recv_nb(
                s.ep(), data.buffer(), 25, ucp_dt_make_contig(4),
                [](void *, ucs_status_t, size_t count) { reported = count; }, &length, 0);
            require(UCS_PTR_IS_PTR(request));
            s.barrier();
            s.settle();
            EXPECT_EQ(UCS_INPROGRESS, ucp_stream_recv_request_test(request, &length));
            for (int i = 0; i < 3; ++i) {
                s.barrier();
            }
            s.wait([&] { return ucp_stream_recv_request_test(request, &length) == UCS_OK; });
            ucp_request_free(request);
            EXPECT_EQ(length, reported);
            EXPECT_TRUE(length > 0 && length % 4 == 0) << length;
            EXPECT_TRUE(data.holds(length, 1));
            s.wait([&] { return (length += take_data(s.ep(), 1, length)) == 12; });
        });
}

API_TEST(Stream, EndpointsPairInOrderAndPollNamesThoseWithData, apart)
{
    constexpr size_t count = 6;
    Body body = [](Side &s) {
        ucp_ep_h eps[count];
        size_t received[count] = {};
        for (size_t i = 0; i < count; ++i) {
            ucp_ep_params_t params = s.ep_params(nullptr);
            params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_USER_DATA;
            params.address = reinterpret_cast<const ucp_address_t *>(s.peers[0].address.data());
            params.user_data = &received[i];
            require_ok(ucp_ep_create(s.worker, &params, &eps[i]));
        }
        ucp_stream_poll_ep_t ready[2];
        EXPECT_EQ(0, ucp_stream_worker_poll(s.worker, ready, 2, 0));
        s.barrier(false);
        for (size_t i = count; i-- > 1;) {
            write_all(s, 20011, i, eps[i]);
        }
        size_t total = 0;
        s.wait([&] {
            ssize_t found = ucp_stream_worker_poll(s.worker, ready, 2, 0);
            EXPECT_TRUE(found >= 0 && found <= 2);
            for (ssize_t k = 0; k < found; ++k) {
                size_t i = static_cast<size_t *>(ready[k].user_data) - received;
                EXPECT_EQ(eps[i], ready[k].ep);
                for (size_t length = 0; (length = take_data(eps[i], i, received[i])) > 0;) {
                    received[i] += length;
                    total += length;
                }
            }
            return total == (count - 1) * 20011;
        });
        EXPECT_EQ(0U, received[0]);
        EXPECT_EQ(0, ucp_stream_worker_poll(s.worker, ready, 2, 0));
        s.barrier();
        for (ucp_ep_h ep : eps) {
            s.close(ep);
        }
    };
    run(stream_options(), body, body);
}

API_TEST(Stream, EndpointToItsOwnWorkerReadsWhatItWrites, one_process)
{
    Options options = stream_options();
    options.ep_flags = 0;
    run(options, [](Side &s) {
        ucp_ep_h ep = s.connect(address_of(s.worker));
        write_all(s, 20011, 1, ep);
        read_all(s, 20011, 1, ep);
        require_ok(s.close(ep));
    });
}

API_TEST(Stream, CloseEndsAReceiveAndDropsUnreadBytes, anywhere)
{
    run(
        stream_options(),
        [](Side &s) {
            Data data(100);
            Op &read = post_read(s, data, UCP_STREAM_RECV_FLAG_WAITALL, s.ep());
            write_all(s, 20011, 1, s.ep());
            s.barrier();
            require_ok(s.close(s.ep()));
            EXPECT_EQ(UCS_ERR_CANCELED, s.wait(read));
        },
        [](Side &s) {
            write_all(s, 10, 1, s.ep());
            read_all(s, 10, 1, s.ep());
            s.barrier();
        });
}
