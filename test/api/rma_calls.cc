/* Puts, gets and atomics in all their forms. */
#include "rma.h"

#include <algorithm>
#include <numeric>

namespace
{

constexpr size_t room = 4 * MiB;

unsigned old_callbacks = 0;

void on_old(void *, ucs_status_t status)
{
    EXPECT_EQ(UCS_OK, status);
    ++old_callbacks;
}

/* Requires success, and one callback if the call returned a request. */
void finish_old(Side &s, ucs_status_ptr_t result, Where where = {})
{
    unsigned expected = old_callbacks + (UCS_PTR_IS_PTR(result) ? 1 : 0);
    require_ok(s.wait(result, where), where);
    require(old_callbacks == expected, where);
}

API_TEST(Rma, EverySizeArrivesAndComesBack, anywhere)
{
    run_on_each_memory(
        rma_options(), room,
        [](Side &s, Remote &remote, Memory) {
            for (size_t size : rma_sizes()) {
                Data out(size, size);
                Data in(size);
                require_ok(remote.outcome(remote.put(out, 3)));
                s.barrier();
                require_ok(s.wait(remote.get(in, 3)));
                EXPECT_TRUE(in.holds(size, size));
                s.barrier();
            }
        },
        [](Side &s, Region &region) {
            size_t longest = 0;
            for (size_t size : rma_sizes()) {
                s.barrier();
                longest = std::max(longest, size);
                EXPECT_TRUE(is_pattern(region.bytes + 3, size, size)) << size;
                EXPECT_EQ(0, region.bytes[2] | region.bytes[3 + longest]);
                s.barrier();
            }
        });
}

API_TEST(Rma, OlderAndImplicitCalls, anywhere)
{
    run_on_each_memory(rma_options(), room, [](Side &s, Remote &r, Memory) {
        ucp_request_param_t param = {};
        for (size_t size : rma_sizes()) {
            Data out(size, 1);
            Data in(size);
            finish_old(s, ucp_put_nb(r.ep, out.buffer(), size, r.address, r.rkey, on_old));
            require_ok(s.flush(r.ep));
            require(ucp_get_nbi(r.ep, in.buffer(), size, r.address, r.rkey) >= 0);
            require_ok(s.wait(ucp_worker_flush_nbx(s.worker, &param)));
            EXPECT_TRUE(in.holds(size, 1));

            out.fill(2);
            require(ucp_put_nbi(r.ep, out.buffer(), size, r.address, r.rkey) >= 0);
            require_ok(s.flush(r.ep));
            finish_old(s, ucp_get_nb(r.ep, in.buffer(), size, r.address, r.rkey, on_old));
            EXPECT_TRUE(in.holds(size, 2));
        }
    });
}

API_TEST(Rma, BlockingCalls, one_worker | processes)
{
    run_on_each_memory(rma_options(), room, [](Side &, Remote &r, Memory) {
        uint32_t narrow[4] = {};
        uint64_t wide[4] = {};
        const uint64_t high = uint64_t(1) << 40;
        require_ok(ucp_atomic_add32(r.ep, 5, r.address, r.rkey));
        require_ok(ucp_atomic_add64(r.ep, high, r.address + 8, r.rkey));
        require_ok(ucp_ep_flush(r.ep));
        require_ok(ucp_atomic_fadd32(r.ep, 2, r.address, r.rkey, &narrow[0]));
        require_ok(ucp_atomic_cswap32(r.ep, 7, 9, r.address, r.rkey, &narrow[1]));
        require_ok(ucp_atomic_cswap32(r.ep, 7, 11, r.address, r.rkey, &narrow[2]));
        require_ok(ucp_atomic_swap32(r.ep, 0, r.address, r.rkey, &narrow[3]));
        EXPECT_EQ((std::vector<uint32_t>{5, 7, 9, 9}), std::vector<uint32_t>(narrow, narrow + 4));
        require_ok(ucp_atomic_fadd64(r.ep, 2, r.address + 8, r.rkey, &wide[0]));
        require_ok(ucp_atomic_cswap64(r.ep, 2, 1, r.address + 8, r.rkey, &wide[1]));
        require_ok(ucp_atomic_cswap64(r.ep, high + 2, 3, r.address + 8, r.rkey, &wide[2]));
        require_ok(ucp_atomic_swap64(r.ep, 0, r.address + 8, r.rkey, &wide[3]));
        EXPECT_EQ((std::vector<uint64_t>{high, high + 2, high + 2, 3}),
                  std::vector<uint64_t>(wide, wide + 4));

        for (size_t size : rma_sizes()) {
            Data data(size, size);
            require_ok(ucp_put(r.ep, data.buffer(), size, r.address, r.rkey));
            data.fill(0);
            require_ok(ucp_ep_flush(r.ep));
            require_ok(ucp_get(r.ep, data.buffer(), size, r.address, r.rkey));
            EXPECT_TRUE(data.holds(size, size));
        }
    });
}

API_TEST(RmaPromises, OptionsOfACall, anywhere)
{
    run_on_each_memory(rma_options(), room, [](Side &s, Remote &r, Memory) {
        Data out(scaled(MiB) / 8 * 8, 1);
        Data in(out.length, Layout::iov);
        ucp_mem_map_params_t local = map_params(out.buffer(), out.length);
        Op &op = s.op();
        ucp_request_param_t param = op.send_param();
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_MEMH;
        param.datatype = ucp_dt_make_contig(8);
        require_ok(ucp_mem_map(s.context, &local, &param.memh));
        op.started(ucp_put_nbx(r.ep, out.buffer(), out.length / 8, r.address, r.rkey, &param));
        require_ok(r.outcome(op));
        require_ok(ucp_mem_unmap(s.context, param.memh));

        /* A forced put either is done or has done nothing. */
        Data other(out.length, 2);
        param = {};
        param.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
        void *result = ucp_put_nbx(r.ep, other.buffer(), other.length, r.address, r.rkey, &param);
        require(result == nullptr || UCS_PTR_STATUS(result) == UCS_ERR_NO_RESOURCE);
        require_ok(s.flush(r.ep));
        require_ok(s.wait(r.get(in)));
        EXPECT_TRUE(in.holds(in.length, result == nullptr ? 2 : 1));

        param.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
        for (size_t size : {0, 8}) {
            result = ucp_put_nbx(r.ep, out.buffer(), size, r.address, r.rkey, &param);
            EXPECT_TRUE(UCS_PTR_IS_PTR(result));
            require_ok(s.wait(result));
        }
        require_ok(s.flush(r.ep));
    });
}

/* A random local list and a random remote one of as many bytes, and where each byte is in them. */
struct Lists {
    static constexpr size_t span = 64 * KiB;

    Lists(Random &random, char *base, const std::deque<Remote> &remotes)
    {
        for (size_t n = random.below(8), at = 0; n > 0; --n) {
            buffers.push_back(base + at);
            lengths.push_back(random.size(600));
            counts.push_back(random.below(4));
            strides.push_back(lengths.back() + random.below(9));
            for (size_t block = 0; block < counts.back(); ++block, at += strides.back()) {
                for (size_t i = 0; i < lengths.back(); ++i) {
                    here.push_back(at + i);
                }
            }
        }
        for (size_t at = 0; there.size() < here.size() || random.below(2) == 0;) {
            size_t region = random.below(remotes.size());
            at += random.below(9);
            addresses.push_back(remotes[region].address + at);
            keys.push_back(remotes[region].rkey);
            sizes.push_back(std::min(random.size(2000), here.size() - there.size()));
            for (size_t i = 0; i < sizes.back(); ++i) {
                there.push_back(region * span + at++);
            }
        }
    }

    ucs_status_ptr_t post(ucp_ep_h ep, bool put) const
    {
        ucp_dt_local_sgl_t local = {
            UCP_DT_LOCAL_SGL_FIELD_BUFFERS | UCP_DT_LOCAL_SGL_FIELD_LENGTHS |
                UCP_DT_LOCAL_SGL_FIELD_COUNTS | UCP_DT_LOCAL_SGL_FIELD_STRIDES,
            buffers.data(),
            lengths.data(),
            nullptr,
            counts.data(),
            strides.data()};
        ucp_dt_remote_sgl_t remote = {UCP_DT_REMOTE_SGL_FIELD_REMOTE_ADDRS |
                                          UCP_DT_REMOTE_SGL_FIELD_LENGTHS |
                                          UCP_DT_REMOTE_SGL_FIELD_RKEYS,
                                      addresses.data(), sizes.data(), keys.data()};
        ucp_request_param_t param = {};
        param.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REMOTE_DATATYPE |
                             UCP_OP_ATTR_FIELD_REMOTE | UCP_OP_ATTR_FIELD_REMOTE_COUNT;
        param.datatype = param.remote_datatype = ucp_dt_make_sgl();
        param.remote = &remote;
        param.remote_count = sizes.size();
        return put ? ucp_put_nbx(ep, &local, lengths.size(), UCP_REMOTE_ADDR_INVALID, nullptr,
                                 &param)
                   : ucp_get_nbx(ep, &local, lengths.size(), UCP_REMOTE_ADDR_INVALID, nullptr,
                                 &param);
    }

    std::vector<void *> buffers;
    std::vector<size_t> lengths, counts, strides, sizes, here, there;
    std::vector<uint64_t> addresses;
    std::vector<ucp_rkey_h> keys;
};

/* However two lists are cut, the nth byte of one goes to the nth of the other, and no other moves.
 */
API_TEST(RmaPromises, ListsOfDifferentShapesPairUpByteForByte, one_process)
{
    Body origin = [](Side &s) {
        std::deque<Remote> remotes;
        remotes.emplace_back(s);
        remotes.emplace_back(s);
        Random random{seed()};
        std::string model(2 * Lists::span, 0);
        std::string local(Lists::span, 0);
        for (size_t round = 0; round < scaled(200); ++round) {
            Lists lists(random, local.data(), remotes);
            bool put = random.below(2) == 0;
            fill_pattern(local.data(), local.size(), round);
            std::string expected = local;
            for (size_t i = 0; i < lists.here.size(); ++i) {
                char &mine = expected[lists.here[i]];
                char &theirs = model[lists.there[i]];
                (put ? theirs : mine) = put ? mine : theirs;
            }
            require_ok(s.wait(lists.post(s.ep(), put)));
            require_ok(s.flush(s.ep()));
            require(local == expected);

            /* Nor does anything move if the last entry is too long, or has no key. */
            if (!lists.sizes.empty() && lists.sizes.back() != 0 && round % 8 == 0) {
                fill_pattern(local.data(), local.size(), ~round);
                round % 16 == 0 ? void(++lists.sizes.back()) : void(lists.keys.back() = nullptr);
                EXPECT_EQ(UCS_ERR_INVALID_PARAM, s.wait(lists.post(s.ep(), true)));
                expect_one_line({"put"});
            }
        }
        s.tell(model);
        s.barrier();
    };
    run(rma_options(), origin, [](Side &s) {
        Region first(s, Lists::span, Memory::heap);
        Region second(s, Lists::span, Memory::allocated);
        std::string model = s.hear();
        EXPECT_TRUE(model ==
                    std::string(first.bytes, Lists::span) + std::string(second.bytes, Lists::span));
        s.barrier();
    });
}

/* Each step takes another path than the one before, and works on what that left. */
API_TEST(Rma, FenceOrdersEveryPairOfPaths, anywhere)
{
    run_on_each_memory(rma_options(), room, [](Side &s, Remote &remote, Memory) {
        std::deque<Data> buffers;
        std::deque<uint64_t> replies;
        std::vector<std::function<void()>> checks;
        Random random{seed()};
        const size_t sizes[] = {8, 3000, 20000, scaled(MiB)};
        for (uint64_t round = 1; round <= 24; ++round) {
            size_t size = sizes[random.below(4)];
            uint64_t last = size / 8 * 8 - 8;
            uint64_t word = 0;
            fill_pattern(&word, 8, round, last);
            remote.put(buffers.emplace_back(size, round));
            require_ok(ucp_worker_fence(s.worker));
            if (round % 2 == 0) {
                Data &in = buffers.emplace_back(size);
                remote.get(in);
                checks.emplace_back([&in, round] { EXPECT_TRUE(in.holds(in.length, round)); });
            } else {
                uint64_t &reply = replies.emplace_back();
                remote.atomic<uint64_t>(UCP_ATOMIC_OP_ADD, 1, last, &reply);
                checks.emplace_back([&reply, word] { EXPECT_EQ(word, reply); });
            }
            require_ok(ucp_worker_fence(s.worker));
        }
        s.wait_all();
        for (const auto &check : checks) {
            check();
        }
    });
}

API_TEST(Rma, BothWaysAtOnceWithFences, apart)
{
    Body body = [](Side &s) {
        const size_t size = scaled(8 * MiB);
        Region region(s, size, Memory::heap);
        Remote remote(s);
        Data out(size, s.rank);
        Data in(size);
        for (int round = 0; round < 2; ++round) {
            remote.put(out);
            require_ok(ucp_worker_fence(s.worker));
            remote.get(in);
            require_ok(ucp_worker_fence(s.worker));
        }
        s.wait_all();
        s.barrier();
        EXPECT_TRUE(in.holds(size, s.rank) && is_pattern(region.bytes, size, 1 - s.rank));
    };
    run(rma_options(), body, body);
}

API_TEST(Rma, CloseFlushesAFloodOfPutsAndGets, anywhere)
{
    const size_t count = scaled(20000);
    run_on_each_memory(
        rma_options(), 8 * count,
        [=](Side &s, Remote &r, Memory) {
            std::vector<uint64_t> values(count);
            std::iota(values.begin(), values.end(), 1);
            ucp_ep_h ep = s.connect(s.peers[0].address);
            ucp_rkey_h rkey = nullptr;
            require_ok(ucp_ep_rkey_unpack(ep, r.packed.data(), &rkey));
            for (size_t i = 0; i < count; ++i) {
                require(ucp_put_nbi(ep, &values[i], 8, r.address + 8 * i, rkey) >= 0);
            }
            require_ok(ucp_worker_fence(s.worker));
            std::vector<uint64_t> fetched(count);
            for (size_t i = 0; i < count; ++i) {
                require(ucp_get_nbi(ep, &fetched[i], 8, r.address + 8 * i, rkey) >= 0);
            }
            require_ok(s.close(ep));
            EXPECT_TRUE(fetched == values);
            ucp_rkey_destroy(rkey);
            s.barrier();
        },
        [=](Side &s, Region &region) {
            s.barrier();
            for (size_t i = 0; i < count; ++i) {
                require(region.word(8 * i) == i + 1);
            }
        });
}

template <typename Word> void check_atomics(Side &s, Remote &r)
{
    Random random{seed()};
    Word model = 0;
    const uint64_t offset = 8 * sizeof(Word);
    for (unsigned round = 0; round < 96; ++round) {
        auto opcode = static_cast<ucp_atomic_op_t>(round % UCP_ATOMIC_OP_LAST);
        bool old_call = round / 6 % 2 == 0;
        bool swaps = opcode == UCP_ATOMIC_OP_SWAP || opcode == UCP_ATOMIC_OP_CSWAP;
        bool fetch = swaps || round / 12 % 2 == 0;
        auto operand = static_cast<Word>(random.next());
        auto reply = static_cast<Word>(random.next());
        operand = opcode == UCP_ATOMIC_OP_CSWAP && fetch && round / 24 % 2 == 0 ? model : operand;
        const Word results[] = {Word(model + operand),
                                operand,
                                model == operand ? reply : model,
                                Word(model & operand),
                                Word(model | operand),
                                Word(model ^ operand)};
        if (!old_call) {
            require_ok(s.wait(r.atomic(opcode, operand, offset, fetch ? &reply : nullptr)));
        } else if (fetch) {
            finish_old(s, ucp_atomic_fetch_nb(r.ep, static_cast<ucp_atomic_fetch_op_t>(opcode),
                                              operand, &reply, sizeof(Word), r.address + offset,
                                              r.rkey, on_old));
        } else {
            auto post =
                static_cast<ucp_atomic_post_op_t>(opcode == UCP_ATOMIC_OP_ADD ? 0 : opcode - 2);
            require_ok(
                ucp_atomic_post(r.ep, post, operand, sizeof(Word), r.address + offset, r.rkey));
        }
        EXPECT_TRUE(!fetch || reply == model) << round;
        model = results[opcode];
        require_ok(ucp_worker_fence(s.worker));
    }
    require_ok(s.flush(r.ep));
    s.tell_numbers({model});
}

API_TEST(Atomic, EveryOperationOnBothSizes, anywhere)
{
    run_on_each_memory(
        rma_options(), 128,
        [](Side &s, Remote &remote, Memory) {
            check_atomics<uint32_t>(s, remote);
            check_atomics<uint64_t>(s, remote);
        },
        [](Side &s, Region &region) {
            uint64_t narrow = s.hear_numbers()[0];
            uint64_t wide = s.hear_numbers()[0];
            EXPECT_EQ(narrow, region.word(32));
            EXPECT_EQ(wide, region.word(64));
            EXPECT_EQ(0U, region.word(24) | region.word(40) | region.word(56) | region.word(72));
        });
}

/* One peer comes by the transport under test and the other by the network. The owner adds too. */
API_TEST(Atomic, OneWordByDifferentTransportsLosesNothing, processes)
{
    const size_t count = scaled(20000);
    Options options = rma_options();
    options.peers = 2;
    options.sleepy = false;
    options.settings = {"TLS=" + variant().tls + ",tcp"};
    Body owner = [=](Side &s) {
        s.tell(address_of(s.worker), 0);
        s.tell(address_of(s.worker, UCP_WORKER_ADDRESS_FLAG_NET_ONLY), 1);
        for (Memory memory : memories) {
            Region region(s, 8, memory);
            uint64_t own = 0;
            s.wait([&] {
                for (int i = 0; i < 100; ++i, ++own) {
                    __atomic_fetch_add(reinterpret_cast<uint64_t *>(region.bytes), 1,
                                       __ATOMIC_RELAXED);
                }
                return s.has_news(0) && s.has_news(1);
            });
            s.barrier();
            EXPECT_EQ(own + 2 * count, region.word(0));
        }
    };
    run(options, owner, [=](Side &s) {
        s.peers[0].address = s.hear();
        for (size_t round = 0; round < std::size(memories); ++round) {
            Remote r(s);
            for (size_t i = 0; i < count; ++i) {
                require_ok(ucp_atomic_add64(r.ep, 1, r.address, r.rkey));
            }
            require_ok(s.flush(r.ep));
            s.barrier();
        }
    });
}

API_TEST(RmaPromises, OperationsAreCountedAndTheirPathIsPrinted, anywhere)
{
    run(
        rma_options(),
        [](Side &s) {
            Remote remote(s);
            Data out(100, 1);
            Data in(30);
            remote.put(out);
            remote.put(out);
            remote.get(in);
            s.wait_all();
            require_ok(s.flush(s.ep()));
            std::string text = printed([&](FILE *f) { ucp_ep_print_info(s.ep(), f); });
            EXPECT_NE(std::string::npos, text.find("put 2 (200 bytes), get 1 (30 bytes),")) << text;
            EXPECT_NE(std::string::npos, text.find("put and get")) << text;
            s.barrier();
        },
        [](Side &s) {
            Region region(s, 100, Memory::heap);
            s.barrier();
        });
}

} // namespace
