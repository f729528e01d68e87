/* Active messages, by the new calls and the old. */
#include "am.h"
#include "rma.h"

#include <algorithm>
#include <set>

namespace
{

const std::string no_header;

Options am_options()
{
    Options options;
    options.features = UCP_FEATURE_AM;
    return options;
}

std::string header_of(size_t length)
{
    std::string header(length, '\0');
    fill_pattern(header.data(), length, length);
    return header;
}

/* Sends one message of each sample size, once the peer has a handler. */
Body send_samples(unsigned flags, ucs_status_t outcome = UCS_OK)
{
    return [=](Side &s) {
        std::deque<Data> buffers;
        std::vector<Op *> sends;
        s.barrier();
        for (size_t size : sample_sizes()) {
            Data &data = buffers.emplace_back(size + 1, size);
            sends.push_back(&post_am(s, 1, no_header, data, flags));
        }
        for (Op *send : sends) {
            EXPECT_EQ(outcome, s.wait(*send));
        }
    };
}

struct OldMessage {
    std::string copy;
    void *kept;
    size_t length;
    ucp_ep_h reply_ep;
};

ucs_status_t old_handler(void *arg, void *data, size_t length, ucp_ep_h reply_ep, unsigned flags)
{
    bool keep = (flags & UCP_CB_PARAM_FLAG_DATA) != 0;
    const char *start = static_cast<char *>(data);
    static_cast<std::deque<OldMessage> *>(arg)->push_back(
        {{start, start + length}, keep ? data : nullptr, length, reply_ep});
    return keep ? UCS_INPROGRESS : UCS_OK;
}

ucs_status_ptr_t old_send(ucp_ep_h ep, uint16_t id, const Data &data, unsigned flags)
{
    return ucp_am_send_nb(
        ep, id, data.buffer(), data.count(), data.datatype(), [](void *, ucs_status_t) {}, flags);
}

} // namespace

API_TEST(Am, PayloadAtEveryBoundaryInEachDatatype, anywhere)
{
    const std::string headers[] = {"", header_of(1), header_of(24), header_of(333)};
    run_each_protocol(
        am_options(),
        [&](Side &s) {
            std::vector<uint64_t> sizes = boundary_sizes(s, 256 * KiB);
            s.tell_numbers(sizes);
            for (size_t round = 0; round < std::size(headers); ++round) {
                std::deque<Data> buffers;
                s.barrier();
                for (size_t size : sizes) {
                    Layout layout = layouts[round == 0 ? 0 : (size + round) % 3];
                    post_am(s, 1, headers[round], buffers.emplace_back(size, size, layout));
                }
                s.wait_all();
            }
        },
        [&](Side &s) {
            AmInbox inbox(s, 1);
            std::vector<uint64_t> sizes = s.hear_numbers();
            for (const std::string &header : headers) {
                s.barrier();
                /* The order of messages that go by different protocols is not promised. */
                std::vector<uint64_t> seen;
                for (size_t i = 0; i < sizes.size(); ++i) {
                    AmInbox::Message message = inbox.next();
                    EXPECT_EQ(header, message.header);
                    inbox.expect(message, message.length, message.length, layouts[i / 3 % 3]);
                    seen.push_back(message.length);
                }
                std::sort(seen.begin(), seen.end());
                EXPECT_EQ(sizes, seen);
            }
        });
}

API_TEST(Am, HeadersUpToTheLimit, anywhere)
{
    run(
        am_options(),
        [](Side &s) {
            ucp_worker_attr_t attr = {};
            attr.field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER;
            require_ok(ucp_worker_query(s.worker, &attr));
            EXPECT_GE(attr.max_am_header, 8000U);
            std::vector<uint64_t> lengths = {7, 1000, 8000, attr.max_am_header};
            s.tell_numbers(lengths);
            s.barrier();
            for (size_t length : lengths) {
                for (size_t size : sample_sizes()) {
                    Data data(size, size);
                    std::string header = header_of(length);
                    require_ok(s.wait(post_am(s, 1, header, data, UCP_AM_SEND_FLAG_REPLY)));
                }
            }
        },
        [](Side &s) {
            AmInbox inbox(s, 1);
            std::vector<uint64_t> lengths = s.hear_numbers();
            s.barrier();
            for (size_t length : lengths) {
                for (size_t size : sample_sizes()) {
                    AmInbox::Message message = inbox.next();
                    EXPECT_TRUE(message.header == header_of(length)) << length;
                    inbox.expect(message, size, size);
                }
            }
        });
}

API_TEST(Am, EagerFlagDeliversWholeAndInOrder, anywhere)
{
    Options options = am_options();
    options.settings = {"RNDV_THRESH=1"};
    run(options, send_samples(UCP_AM_SEND_FLAG_EAGER), [](Side &s) {
        AmInbox inbox(s, 1);
        s.barrier();
        for (size_t size : sample_sizes()) {
            AmInbox::Message message = inbox.next();
            EXPECT_FALSE(message.is_rendezvous());
            inbox.expect(message, size + 1, size);
        }
    });
}

API_TEST(Am, RendezvousFlagLetsTheReceiverChooseTheOrder, anywhere)
{
    run(am_options(), send_samples(UCP_AM_SEND_FLAG_RNDV), [](Side &s) {
        AmInbox inbox(s, 1);
        std::vector<size_t> sizes = sample_sizes();
        s.barrier();
        s.wait([&] { return inbox.queue.size() == sizes.size(); });
        for (; !sizes.empty(); sizes.pop_back(), inbox.queue.pop_back()) {
            EXPECT_TRUE(inbox.queue.back().is_rendezvous());
            inbox.expect(inbox.queue.back(), sizes.back() + 1, sizes.back());
        }
    });
}

API_TEST(Am, HandlerReceivesTheDataItself, anywhere)
{
    run(am_options(), send_samples(0), [](Side &s) {
        std::deque<Data> buffers;
        AmInbox inbox(s, 1, UCP_AM_FLAG_PERSISTENT_DATA,
                      [&](const std::string &, void *data, size_t length, auto) {
                          inbox.fetch(data, buffers.emplace_back(length));
                          return UCS_INPROGRESS;
                      });
        s.barrier();
        s.wait([&] { return buffers.size() == sample_sizes().size(); });
        s.wait_all();
        for (const Data &data : buffers) {
            EXPECT_TRUE(data.holds(data.length, data.length - 1));
        }
    });
}

API_TEST(Am, RendezvousThatIsNotWantedEndsTheSend, anywhere)
{
    for (ucs_status_t answer : {UCS_OK, UCS_ERR_REJECTED}) {
        run(am_options(), send_samples(UCP_AM_SEND_FLAG_RNDV, answer), [&](Side &s) {
            size_t calls = 0;
            AmInbox inbox(s, 1, 0, [&](auto...) {
                ++calls;
                return answer;
            });
            s.barrier();
            s.wait([&] { return calls == sample_sizes().size(); });
        });
    }
    run(am_options(), send_samples(UCP_AM_SEND_FLAG_RNDV), [](Side &s) {
        AmInbox inbox(s, 1);
        s.barrier();
        for (size_t i = 0; i < sample_sizes().size(); ++i) {
            ucp_am_data_release(s.worker, inbox.next().kept);
        }
    });
}

API_TEST(Am, KeptDataIsAlignedAndOutlastsLaterTraffic, anywhere)
{
    const size_t count = 50 + scaled(1500);
    auto size_of = [](size_t index) { return 1 + Random{index}.size(40 * KiB); };
    for (size_t alignment : {1, 64, 256}) {
        Options options = am_options();
        options.adjust_worker = [=](ucp_worker_params_t &params) {
            params.field_mask |= UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT;
            params.am_alignment = alignment;
        };
        run(
            options,
            [&](Side &s) {
                std::deque<Data> buffers;
                std::deque<std::string> headers;
                s.barrier();
                for (size_t i = 0; i < count; ++i) {
                    post_am(s, 1, headers.emplace_back(header_of(i % 20)),
                            buffers.emplace_back(size_of(i), i), UCP_AM_SEND_FLAG_EAGER);
                }
                s.wait_all();
            },
            [&](Side &s) {
                AmInbox inbox(s, 1, UCP_AM_FLAG_PERSISTENT_DATA);
                s.barrier();
                s.wait([&] { return inbox.queue.size() == count; });
                for (size_t i = 0; i < count; ++i) {
                    AmInbox::Message message = inbox.next();
                    require(message.kept != nullptr);
                    EXPECT_EQ(0U, reinterpret_cast<uintptr_t>(message.kept) % alignment);
                    inbox.expect(message, size_of(i), i);
                }
            });
    }
}

API_TEST(Am, CopiedHeaderMayChangeAtOnce, anywhere)
{
    const size_t count = 100 + scaled(2000);
    run(
        am_options(),
        [&](Side &s) {
            Data data(3001, 1);
            std::string header;
            s.barrier();
            for (size_t i = 0; i < count; ++i) {
                header = std::to_string(i);
                post_am(s, 1, header, data,
                        UCP_AM_SEND_FLAG_COPY_HEADER |
                            (i < count - 10 ? UCP_AM_SEND_FLAG_EAGER : UCP_AM_SEND_FLAG_RNDV));
            }
            header = "spoilt";
            s.barrier(false);
            s.wait_all();
        },
        [&](Side &s) {
            AmInbox inbox(s, 1);
            s.barrier();
            s.barrier(false);
            for (size_t i = 0; i < count; ++i) {
                AmInbox::Message message = inbox.next();
                require(message.header == std::to_string(i));
                inbox.expect(message, 3001, 1);
            }
        });
}

API_TEST(Am, ServerAnswersEachClientFromItsHandler, anywhere)
{
    Options options = am_options();
    options.peers = 2;
    run(
        options,
        [](Side &s) {
            std::deque<Data> answers;
            AmInbox inbox(s, 0, 0, [&](const std::string &header, void *, size_t, auto param) {
                EXPECT_NE(0U, param.recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP);
                size_t size = std::stoul(header.substr(1));
                post_am(s, header[0], no_header, answers.emplace_back(size, size), 0,
                        param.reply_ep);
                return UCS_OK;
            });
            s.barrier();
            s.wait([&] { return answers.size() == 2 * sample_sizes().size(); });
            s.wait_all();
        },
        [](Side &s) {
            AmInbox inbox(s, s.rank);
            s.barrier();
            for (size_t size : sample_sizes()) {
                Data data(size, 0);
                std::string header = static_cast<char>(s.rank) + std::to_string(size);
                post_am(s, 0, header, data, UCP_AM_SEND_FLAG_REPLY);
                AmInbox::Message message = inbox.next();
                EXPECT_EQ(0U, message.param.recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP);
                inbox.expect(message, size, size);
                s.wait_all();
            }
        });
}

API_TEST(Am, EachIdHasItsOwnHandler, anywhere)
{
    const unsigned ids[] = {0, 1, 63, 64, 1000, 65535};
    run(
        am_options(),
        [&](Side &s) {
            s.barrier();
            for (unsigned id : ids) {
                require_ok(s.wait(post_am(s, id, no_header, Data(50, id))));
            }
        },
        [&](Side &s) {
            std::deque<AmInbox> inboxes;
            for (unsigned id : ids) {
                inboxes.emplace_back(s, id);
            }
            s.barrier();
            for (size_t i = 0; i < std::size(ids); ++i) {
                inboxes[i].expect(inboxes[i].next(), 50, ids[i]);
            }
        });
}

API_TEST(Am, OldCallsDeliverWholeAndInOrder, anywhere)
{
    Options options = am_options();
    options.settings = {"RNDV_THRESH=1000"};
    Body body = [](Side &s) {
        std::deque<OldMessage> arrived;
        std::deque<Data> buffers;
        std::vector<void *> sends;
        require_ok(ucp_worker_set_am_handler(s.worker, s.rank, old_handler, &arrived,
                                             UCP_AM_FLAG_WHOLE_MSG));
        s.barrier();
        for (Layout layout : layouts) {
            for (size_t size : sample_sizes()) {
                Data &data = buffers.emplace_back(size, size, layout);
                if (s.rank == 0) {
                    sends.push_back(old_send(s.ep(), 1, data, UCP_AM_SEND_FLAG_REPLY));
                }
            }
        }
        for (size_t i = 0; i < buffers.size(); ++i) {
            s.wait([&] { return arrived.size() > i; });
            const OldMessage &message = arrived[i];
            require(message.length == buffers[i].length);
            require((message.reply_ep != nullptr) == (s.rank == 1));
            EXPECT_TRUE(is_pattern(message.copy.data(), message.length, message.length));
            if (s.rank == 1) {
                sends.push_back(old_send(message.reply_ep, 0, buffers[i], 0));
            }
        }
        for (size_t i = 0; i < buffers.size(); ++i) {
            require_ok(s.wait(sends[i]));
            if (arrived[i].kept != nullptr) {
                EXPECT_TRUE(is_pattern(arrived[i].kept, arrived[i].length, arrived[i].length));
                ucp_am_data_release(s.worker, arrived[i].kept);
            }
        }
    };
    run(options, body, body);
}

API_TEST(AmPromises, MessageWithNoHandlerIsReportedAndDropped, processes)
{
    Options options = am_options();
    options.allow_log = true;
    run(
        options,
        [](Side &s) {
            s.barrier();
            for (size_t size : sample_sizes()) {
                s.wait(post_am(s, 77, no_header, Data(size, 1)));
            }
            require_ok(s.wait(post_am(s, 1, no_header, Data(8, 1))));
        },
        [](Side &s) {
            AmInbox inbox(s, 1);
            s.barrier();
            inbox.expect(inbox.next(), 8, 1);
            /* Such lines are rate-limited, which is why this side needs a fresh process. */
            std::vector<std::string> lines = take_log();
            require(!lines.empty());
            EXPECT_NE(std::string::npos, lines[0].find("77")) << lines[0];
        });
}

API_TEST(AmPromises, ShortBufferTruncatesARendezvous, anywhere)
{
    run(
        am_options(),
        [](Side &s) {
            s.barrier();
            s.wait(post_am(s, 1, no_header, Data(300007, 1), UCP_AM_SEND_FLAG_RNDV));
        },
        [](Side &s) {
            AmInbox inbox(s, 1);
            Data data(300006);
            s.barrier();
            EXPECT_EQ(UCS_ERR_MESSAGE_TRUNCATED, s.wait(inbox.fetch(inbox.next().kept, data)));
            EXPECT_TRUE(data.guards_intact());
        });
}

API_TEST(AmPromises, BadArgumentsGetOneLineEach, once)
{
    run(am_options(), [](Side &s) {
        ucp_ep_h ep = s.connect(address_of(s.worker));
        Data data(8, 1);
        const unsigned both = UCP_AM_SEND_FLAG_EAGER | UCP_AM_SEND_FLAG_RNDV;
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, post_am(s, 1, header_of(MiB), data, 0, ep).status);
        expect_one_line({"header"});
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, post_am(s, 65536, no_header, data, 0, ep).status);
        expect_one_line({"65536"});
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, post_am(s, 1, no_header, data, both, ep).status);
        expect_one_line({});
        ucp_am_handler_param_t param = {};
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_worker_set_am_recv_handler(s.worker, &param));
        expect_one_line({});
        require_ok(s.close(ep));
    });
}

/* JUCX does this with data that it was not told it may keep. */
API_TEST(AmPromises, HandlerReceivesEagerDataThatItMayNotKeep, anywhere)
{
    const size_t sizes[] = {0, 8, 1000, 4096};
    run(
        am_options(),
        [&](Side &s) {
            s.barrier();
            for (const std::string &header : {no_header, header_of(5)}) {
                for (size_t size : sizes) {
                    Data data(size, size);
                    require_ok(s.wait(post_am(s, 1, header, data, UCP_AM_SEND_FLAG_EAGER)));
                }
                Data data(100, 1);
                require_ok(s.wait(post_am(s, 2, header, data, UCP_AM_SEND_FLAG_EAGER)));
            }
        },
        [&](Side &s) {
            size_t count = 0;
            AmInbox whole(s, 1, 0, [&](auto &, void *payload, size_t length, auto &) {
                Data data(length, layouts[count++ % std::size(layouts)]);
                Op &op = whole.fetch(payload, data);
                EXPECT_EQ(UCS_OK, op.status);
                EXPECT_TRUE(data.holds(length, length));
                return UCS_OK;
            });
            AmInbox cut(s, 2, 0, [&](auto &, void *payload, size_t length, auto &) {
                Data data(length - 1);
                Op &op = cut.fetch(payload, data);
                EXPECT_EQ(UCS_ERR_MESSAGE_TRUNCATED, op.status);
                op.awaited = true;
                count++;
                return UCS_OK;
            });
            s.barrier();
            s.wait([&] { return count == 2 * (std::size(sizes) + 1); });
        });
}

/* A backlog that is too long to hold back, or a new-style message, must not upset the order. */
API_TEST(AmPromises, OldHandlerHearsOneLocalPeerInEachProgress, two_workers)
{
    if (is_transport("rc") || is_transport("ud") || is_transport("nd")) {
        skip("a burst may need credits that only the receiver's progress returns");
    }
    struct Heard {
        std::vector<uint32_t> next = std::vector<uint32_t>(4);
        std::set<uint32_t> peers;
        size_t count = 0;
    };
    static const auto hear = [](void *arg, void *data, size_t, ucp_ep_h, unsigned) {
        Heard &heard = *static_cast<Heard *>(arg);
        uint32_t words[2];
        memcpy(words, data, sizeof(words));
        EXPECT_EQ(heard.next.at(words[0])++, words[1]);
        heard.peers.insert(words[0]);
        heard.count++;
        return UCS_OK;
    };
    const uint32_t bursts[] = {1, 2, 100, 7};
    Options options = am_options();
    options.features |= UCP_FEATURE_RMA;
    options.peers = 3;
    run(
        options,
        [&](Side &s) {
            Heard heard;
            size_t expected = 0;
            require_ok(ucp_worker_set_am_handler(s.worker, 1, hear, &heard, 0));
            AmInbox inbox(s, 2, 0, [&](auto &, void *data, size_t length, auto &) {
                return hear(&heard, data, length, nullptr, 0);
            });
            s.barrier();
            for (uint32_t burst : bursts) {
                s.barrier(false);
                s.barrier(false);
                expected += size_t(burst) * options.peers;
                for (unsigned i = 0; burst <= 2 && i < 100; ++i) {
                    heard.peers.clear();
                    ucp_worker_progress(s.worker);
                    EXPECT_LE(heard.peers.size(), 1U);
                }
                s.wait([&] { return heard.count == expected; });
            }
        },
        [&](Side &s) {
            uint32_t words[2] = {s.rank, 0};
            require_ok(s.flush(s.ep()));
            s.barrier();
            for (uint32_t burst : bursts) {
                s.barrier();
                for (uint32_t i = 0; i < burst; ++i, ++words[1]) {
                    ucp_request_param_t param = {};
                    unsigned id = burst == 7 && i == 4 ? 2 : 1;
                    require_ok(s.wait(
                        ucp_am_send_nbx(s.ep(), id, nullptr, 0, words, sizeof(words), &param)));
                }
                s.barrier();
            }
        });
}

/* The server makes no endpoint of its own, and closes few of those that it is given. */
API_TEST(AmPromises, ClientMayUseANewEndpointForEachRequest, two_workers | once)
{
    constexpr size_t count = 66000;
    run(
        am_options(),
        [](Side &s) {
            const ucp_request_param_t forced = flagged({}, UCP_EP_CLOSE_FLAG_FORCE);
            size_t served = 0;
            AmInbox inbox(s, 1, 0, [&](auto, auto, auto, const ucp_am_recv_param_t &param) {
                if (++served % 1000 == 0) {
                    ucp_request_free(ucp_ep_close_nbx(param.reply_ep, &forced));
                }
                return UCS_OK;
            });
            s.barrier();
            s.wait([&] { return served == count; });
            s.barrier();
        },
        [](Side &s) {
            const Data data(8, 1);
            s.barrier();
            for (size_t i = 0; i < count; ++i) {
                ucp_ep_h ep = s.connect(s.peers[0].address);
                post_am(s, 1, no_header, data, UCP_AM_SEND_FLAG_REPLY, ep);
                s.wait_all();
                s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
            }
            s.barrier();
        });
}
