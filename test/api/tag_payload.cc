/* Tagged payloads arrive whole and in order, whichever protocol and datatype carry them. */
#include "data.h"

#include <algorithm>

namespace
{

enum class Arrival {
    expected,
    unexpected
};

/* Both sides cut the sizes into batches alike, so that little memory is in use at once. */
size_t batch_end(const std::vector<uint64_t> &sizes, size_t first)
{
    size_t end = first;
    for (size_t bytes = 0; end < sizes.size() && bytes < 4 * MiB; ++end) {
        bytes += sizes[end];
    }
    return end;
}

void send_each(Side &s, const std::vector<uint64_t> &sizes, Layout layout, bool sync = false)
{
    s.tell_numbers(sizes);
    for (size_t i = 0; i < sizes.size();) {
        std::deque<Data> batch;
        s.hear();
        for (size_t end = batch_end(sizes, i); i < end; ++i) {
            Data &data = batch.emplace_back(sizes[i], i, layout);
            sync ? s.post_sync(data, i) : s.post_send(data, i);
        }
        s.wait_all();
    }
}

/* `split` is a kind of cut that a generic datatype must not see. */
void receive_each(Side &s, Layout layout, Arrival arrival, bool Data::*split = nullptr)
{
    std::vector<uint64_t> sizes = s.hear_numbers();
    for (size_t first = 0; first < sizes.size();) {
        size_t end = batch_end(sizes, first);
        if (arrival == Arrival::unexpected) {
            s.tell("send");
            EXPECT_EQ(sizes[end - 1], s.await_message(end - 1));
        }
        std::deque<Data> batch;
        std::vector<Op *> receives;
        for (size_t i = first; i < end; ++i) {
            /* Every other buffer has room to spare, which must stay as it is. */
            Data &data = batch.emplace_back(sizes[i] + (i % 2) * 100, layout);
            receives.push_back(&s.post_recv(data, 0, 0));
        }
        if (arrival == Arrival::expected) {
            s.tell("send");
        }
        for (size_t i = 0; first < end; ++i, ++first) {
            s.wait(*receives[i]);
            EXPECT_EQ(first, receives[i]->info.sender_tag);
            batch[i].expect(*receives[i], sizes[first], first);
            EXPECT_FALSE(split != nullptr && batch[i].*split) << sizes[first];
        }
    }
}

void check_boundaries(bool sync, size_t limit)
{
    run_each_protocol(
        {},
        [=](Side &s) {
            std::vector<uint64_t> sizes = boundary_sizes(s, limit);
            send_each(s, sizes, Layout::contig, sync);
            send_each(s, sizes, Layout::contig, sync);
        },
        [](Side &s) {
            receive_each(s, Layout::contig, Arrival::expected);
            receive_each(s, Layout::contig, Arrival::unexpected);
        });
}

void check_datatypes(Layout sent, bool Data::*split = nullptr)
{
    run_each_protocol(
        {},
        [=](Side &s) {
            std::vector<uint64_t> sizes = boundary_sizes(s, 64 * KiB);
            sizes.push_back(sample_sizes().back());
            for (size_t i = 0; i < 2 * std::size(layouts); ++i) {
                send_each(s, sizes, sent);
            }
        },
        [=](Side &s) {
            for (Layout layout : layouts) {
                receive_each(s, layout, Arrival::expected, split);
                receive_each(s, layout, Arrival::unexpected, split);
            }
        });
}

} // namespace

API_TEST(TagPayload, AtEveryBoundary, anywhere)
{
    check_boundaries(false, 2 * MiB);
}

API_TEST(TagPayload, SynchronousAtEveryBoundary, anywhere)
{
    check_boundaries(true, 256 * KiB);
}

API_TEST(TagPayload, ContiguousIntoEachDatatype, anywhere)
{
    check_datatypes(Layout::contig);
}

API_TEST(TagPayload, IovIntoEachDatatype, anywhere)
{
    check_datatypes(Layout::iov);
}

API_TEST(TagPayload, GenericIntoEachDatatype, anywhere)
{
    check_datatypes(Layout::generic, &Data::split_element);
}

/* MPICH's datatypes cannot unpack part of a number. */
API_TEST(TagPayloadPromises, GenericReceiveIsNotCutInsideANumber, anywhere)
{
    check_datatypes(Layout::contig, &Data::split_number);
    check_datatypes(Layout::iov, &Data::split_number);
}

/* Where a fragment is full depends on the size of its header, which no table shows. */
API_TEST(TagPayload, EverySmallSizeAndEverySizeNearAFragment, anywhere)
{
    std::vector<uint64_t> sizes;
    for (uint64_t size = 0; size < 100 + scaled(1100); ++size) {
        sizes.push_back(size);
    }
    for (uint64_t edge = 2 * KiB; edge <= 8 * KiB + scaled(56 * KiB); edge *= 2) {
        for (uint64_t size = edge - 80; size <= edge + 16; ++size) {
            sizes.push_back(size);
        }
    }
    run(
        {},
        [&](Side &s) {
            send_each(s, sizes, Layout::contig);
            send_each(s, sizes, Layout::iov);
        },
        [](Side &s) {
            receive_each(s, Layout::contig, Arrival::expected);
            receive_each(s, Layout::contig, Arrival::unexpected);
        });
}

API_TEST(TagPayload, InOrderAcrossProtocols, anywhere)
{
    Random random = {seed()};
    std::vector<uint64_t> sizes(20 + scaled(400));
    std::generate(sizes.begin(), sizes.end(), [&] { return random.size(sample_sizes().back()); });
    Options options;
    options.settings = {"ZCOPY_THRESH=4k", "RNDV_THRESH=100k"};
    run(
        options,
        [&](Side &s) {
            send_each(s, sizes, Layout::contig);
            send_each(s, sizes, Layout::contig);
        },
        [](Side &s) {
            receive_each(s, Layout::contig, Arrival::expected);
            receive_each(s, Layout::contig, Arrival::unexpected);
        });
}

API_TEST(TagPayload, LargeMessagesCrossBothWays, anywhere)
{
    Body body = [](Side &s) {
        Data out(large_size(), s.rank);
        Data in(large_size());
        s.post_send(out, s.rank);
        Op &receive = s.post_recv(in, 1 - s.rank);
        s.wait(receive);
        in.expect(receive, large_size(), 1 - s.rank);
        s.wait_all();
    };
    run_each_protocol({}, body, body);
}

/* A receive that is posted while an eager message is half there takes over the rest. */
API_TEST(TagPayload, ReceivePostedMidMessage, anywhere)
{
    Options options;
    options.settings = {"RNDV_THRESH=inf"};
    run(
        options,
        [](Side &s) {
            for (ucp_tag_t tag = 0; tag < std::size(layouts); ++tag) {
                s.hear();
                s.send(large_size(), tag);
            }
        },
        [](Side &s) {
            for (ucp_tag_t tag = 0; tag < std::size(layouts); ++tag) {
                Data data(large_size(), layouts[tag]);
                s.tell("send");
                s.await_message(tag);
                Op &receive = s.post_recv(data, tag);
                s.wait(receive);
                data.expect(receive, large_size(), tag);
                EXPECT_FALSE(data.split_number);
            }
        });
}

API_TEST(TagPayload, BufferIsFreeWhenTheSendCompletes, anywhere)
{
    run_each_protocol(
        {},
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                Data data(size);
                for (ucp_tag_t tag = 0; tag < 3; ++tag) {
                    data.fill(tag);
                    require_ok(s.wait(s.post_send(data, tag)));
                }
                data.fill(99);
            }
        },
        [](Side &s) {
            for (size_t size : sample_sizes()) {
                for (ucp_tag_t tag = 0; tag < 3; ++tag) {
                    s.recv(size, tag);
                }
            }
        });
}

API_TEST(TagPayload, TruncationWritesNothingOutsideTheBuffer, anywhere)
{
    std::vector<size_t> sizes = sample_sizes();
    sizes.erase(sizes.begin());
    /* Each size goes to each layout, a byte short, half short or empty, expected and not. */
    constexpr size_t cases = 18;
    run_each_protocol(
        {},
        [&](Side &s) {
            for (size_t size : sizes) {
                Data data(size, 1);
                for (ucp_tag_t tag = 0; tag < cases; ++tag) {
                    if (tag == 0) {
                        s.hear();
                    }
                    tag % 4 == 0 ? s.post_sync(data, tag) : s.post_send(data, tag);
                }
                s.send(size, cases);
                s.wait_all();
            }
        },
        [&](Side &s) {
            for (size_t size : sizes) {
                const size_t room[] = {size - 1, size / 2, 0};
                std::deque<Data> buffers;
                std::vector<Op *> receives;
                for (ucp_tag_t tag = 0; tag < cases; ++tag) {
                    if (tag == cases / 2) {
                        s.tell("send");
                        s.recv(size, cases);
                    }
                    Data &data = buffers.emplace_back(room[tag % 3], layouts[tag / 3 % 3]);
                    receives.push_back(&s.post_recv(data, tag));
                }
                for (ucp_tag_t tag = 0; tag < cases; ++tag) {
                    EXPECT_EQ(UCS_ERR_MESSAGE_TRUNCATED, s.wait(*receives[tag])) << size;
                    EXPECT_TRUE(buffers[tag].guards_intact()) << size;
                }
            }
        });
}

API_TEST(TagPayload, ElementsWiderThanAByte, anywhere)
{
    ucp_request_param_t param = {};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
    run(
        {},
        [&](Side &s) {
            for (size_t count : sample_sizes()) {
                Data data(count * 3, count);
                param.datatype = ucp_dt_make_contig(3);
                require_ok(s.wait(ucp_tag_send_nbx(s.ep(), data.buffer(), count, 0, &param)));
            }
        },
        [](Side &s) {
            for (size_t count : sample_sizes()) {
                size_t words = count * 3 / 8 + 1;
                Data data(words * 8);
                Op &op = s.op();
                ucp_request_param_t own = op.tag_param();
                own.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
                own.datatype = ucp_dt_make_contig(8);
                s.wait(op.started(ucp_tag_recv_nbx(s.worker, data.buffer(), words, 0, 0, &own)));
                data.expect(op, count * 3, count);
            }
        });
}

API_TEST(TagPayload, IovOfThousandsOfPiecesOrNone, anywhere)
{
    auto transfer = [](Side &s, size_t piece) {
        for (size_t length : {size_t(0), size_t(6000), 6000 * scaled(40)}) {
            Data data(length);
            std::vector<ucp_dt_iov_t> list;
            for (size_t at = 0; at < length; at += piece) {
                list.push_back({static_cast<char *>(data.buffer()) + at, piece});
            }
            ucp_request_param_t param = {};
            param.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
            param.datatype = ucp_dt_make_iov();
            if (s.rank == 0) {
                data.fill(length);
                require_ok(s.wait(ucp_tag_send_nbx(s.ep(), list.data(), list.size(), 0, &param)));
            } else {
                require_ok(
                    s.wait(ucp_tag_recv_nbx(s.worker, list.data(), list.size(), 0, 0, &param)));
            }
            EXPECT_TRUE(data.holds(length, length));
        }
    };
    run_each_protocol(
        {}, [&](Side &s) { transfer(s, 3); }, [&](Side &s) { transfer(s, 40); });
}

API_TEST(TagPromises, TableCoversEverySizeAndFollowsTheThreshold, anywhere)
{
    Options options;
    options.settings = {"RNDV_THRESH=30000"};
    run(
        options,
        [](Side &s) {
            s.send(8, 0);
            std::vector<ProtocolRow> rows = protocol_table(s.ep(), "tagged message");
            require(!rows.empty());
            uint64_t next = 0;
            for (const ProtocolRow &row : rows) {
                EXPECT_EQ(next, row.first);
                EXPECT_EQ(row.first >= 30000, row.protocol.find("eager") == std::string::npos)
                    << row.first << " " << row.protocol;
                next = row.last + 1;
            }
            EXPECT_EQ(UINT64_MAX, rows.back().last);
            EXPECT_TRUE(std::any_of(rows.begin(), rows.end(),
                                    [](const ProtocolRow &row) { return row.first == 30000; }));
        },
        [](Side &s) { s.recv(8, 0); });
}

/* Otherwise the two directions would take turns, where they could run side by side. */
API_TEST(TagPromises, AnAnnouncementIsAnsweredAheadOfDataThatWasAskedForWithIt, processes)
{
    static const size_t count = 16, small = 2000;
    if (variant().name != "tcp") {
        skip("only a socket keeps answers behind data");
    }
    Options options;
    options.settings = {"RNDV_THRESH=1000"};
    run(
        options,
        [](Side &s) {
            Data out(MiB, 5), in(small);
            s.exchange(8);
            Op &receive = s.post_recv(in, 6);
            for (size_t i = 0; i < count; ++i) {
                s.post_send(out, 100 + i);
            }
            s.barrier();
            s.tell("no more progress");
            s.hear(0, false);
            s.idle([&] { return ucp_worker_progress(s.worker) != 0; });
            s.tell("done");
            s.hear(0, false);
            require_ok(s.wait(receive));
            in.expect(receive, small, 6);
            s.wait_all();
        },
        [](Side &s) {
            Data in(MiB), out(small, 6);
            s.exchange(8);
            s.await_message(100 + count - 1);
            s.barrier();
            s.hear();
            for (size_t i = 0; i < count; ++i) {
                s.post_recv(in, 100 + i);
            }
            Op &send = s.post_send(out, 6);
            s.settle();
            s.tell("make progress once");
            s.hear(0, false);
            require_ok(s.wait(send));
            s.tell("sent");
            s.wait_all();
        });
}
