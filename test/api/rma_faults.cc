/* One-sided operations with bad arguments, and with targets that are busy, unmapping or dead. */
#include "am.h"
#include "rma.h"

#include <atomic>
#include <thread>
#include <utility>

namespace
{

constexpr size_t room = 4 * MiB;

bool is_blank(const char *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

Options noisy_options()
{
    Options options = rma_options();
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    options.allow_log = true;
    return options;
}

void share_context(ucp_params_t &params)
{
    params.field_mask |= UCP_PARAM_FIELD_MT_WORKERS_SHARED;
    params.mt_workers_shared = 1;
}

/* An adapter answers a stale key by breaking the connection. */
bool survives_stale_keys()
{
    return is_transport("self") || is_transport("shm") || is_transport("tcp");
}

API_TEST(RmaPromises, OutsideTheKeyIsRefused, anywhere)
{
    run_on_each_memory(
        rma_options(), 4096,
        [](Side &s, Remote &r, Memory) {
            Data data(16, 1);
            uint64_t reply = 0;
            auto refused = [&](Op &op, ucs_status_t status, const char *word, Where where = {}) {
                require(r.outcome(op, where) == status, where);
                expect_one_line({word}, where);
            };
            for (uint64_t offset : {uint64_t(-8), uint64_t(4088), uint64_t(4096), -r.address - 8}) {
                refused(r.put(data, offset), UCS_ERR_INVALID_ADDR, "outside");
                refused(r.get(data, offset), UCS_ERR_INVALID_ADDR, "outside");
            }
            refused(r.atomic<uint64_t>(UCP_ATOMIC_OP_ADD, 1, 4096, &reply), UCS_ERR_INVALID_ADDR,
                    "outside");
            refused(r.atomic<uint64_t>(UCP_ATOMIC_OP_ADD, 1, 4), UCS_ERR_INVALID_PARAM,
                    "misaligned");
            refused(r.atomic<uint32_t>(UCP_ATOMIC_OP_ADD, 1, 2), UCS_ERR_INVALID_PARAM,
                    "misaligned");
            refused(r.atomic<uint16_t>(UCP_ATOMIC_OP_ADD, 1, 0), UCS_ERR_INVALID_PARAM, "4 or 8");
            refused(r.atomic<uint64_t>(UCP_ATOMIC_OP_LAST, 1, 0), UCS_ERR_INVALID_PARAM, "opcode");
            refused(r.atomic<uint64_t>(UCP_ATOMIC_OP_CSWAP, 0, 0), UCS_ERR_INVALID_PARAM, "reply");
            refused(r.put(Data(16, 1, Layout::generic)), UCS_ERR_INVALID_PARAM, "datatype");
            refused(r.put(Data(4097, 1, Layout::iov)), UCS_ERR_INVALID_ADDR, "outside");

            ucp_request_param_t param = {};
            param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
            param.memory_type = UCS_MEMORY_TYPE_CUDA;
            refused(s.op().started(ucp_put_nbx(r.ep, &reply, 8, r.address, r.rkey, &param)),
                    UCS_ERR_UNSUPPORTED, "host memory");
            EXPECT_TRUE(data.holds(16, 1));
            require_ok(s.wait(r.get(data, 4080)));
            s.barrier();
        },
        [](Side &s, Region &region) {
            s.barrier();
            EXPECT_TRUE(is_blank(region.bytes, 4096));
        });
}

API_TEST(RmaPromises, RightsAreKept, one_process)
{
    Body origin = [](Side &s) {
        Remote readable(s);
        Remote writable(s);
        Data data(8, 1);
        uint64_t reply = 0;
        EXPECT_EQ(UCS_ERR_INVALID_ADDR, readable.outcome(readable.put(data)));
        EXPECT_EQ(UCS_ERR_INVALID_ADDR,
                  readable.outcome(readable.atomic<uint64_t>(UCP_ATOMIC_OP_OR, 1, 0)));
        EXPECT_EQ(UCS_ERR_INVALID_ADDR, writable.outcome(writable.get(data)));
        EXPECT_EQ(UCS_ERR_INVALID_ADDR,
                  writable.outcome(writable.atomic<uint64_t>(UCP_ATOMIC_OP_OR, 0, 0, &reply)));
        EXPECT_EQ(4U, take_log().size());
        EXPECT_EQ(UCS_OK, writable.outcome(writable.put(data)));
        EXPECT_EQ(UCS_OK, readable.outcome(readable.get(data)));
        s.barrier();
    };
    run(rma_options(), origin, [](Side &s) {
        Region readable(s, 8, Memory::heap, UCP_MEM_MAP_PROT_REMOTE_READ);
        Region writable(s, 8, Memory::allocated, UCP_MEM_MAP_PROT_REMOTE_WRITE);
        s.barrier();
        EXPECT_TRUE(readable.word(0) == 0 && is_pattern(writable.bytes, 8, 1));
    });
}

API_TEST(RmaPromises, BadMappingsAreRefused, two_workers | once)
{
    run(rma_options(), [](Side &s) {
        alignas(8) char bytes[8] = {};
        ucp_mem_h memh = nullptr;
        auto refused = [&](ucp_mem_map_params_t params, const char *word, Where where = {}) {
            require(UCS_STATUS_IS_ERR(ucp_mem_map(s.context, &params, &memh)), where);
            expect_one_line({word}, where);
        };
        refused({}, "length");
        refused(map_params(nullptr, 8), "address");
        refused(map_params(bytes, SIZE_MAX), "end of memory");
        refused(map_params(bytes + 1, 8, UCP_MEM_MAP_ALLOCATE | UCP_MEM_MAP_FIXED), "page-aligned");
        refused(map_params(nullptr, SIZE_MAX / 4, UCP_MEM_MAP_ALLOCATE), "cannot");
        ucp_mem_map_params_t params = map_params(bytes, 8);
        require_ok(ucp_mem_map(s.context, &params, &memh));

        ucp_memh_pack_params_t pack = {UCP_MEMH_PACK_PARAM_FIELD_FLAGS, UCP_MEMH_PACK_FLAG_EXPORT};
        void *buffer = nullptr;
        size_t length = 0;
        EXPECT_EQ(UCS_ERR_UNSUPPORTED, ucp_memh_pack(memh, &pack, &buffer, &length));
        expect_one_line({"UCP_MEM_MAP_ALLOCATE"});
        require_ok(ucp_mem_unmap(s.context, memh));
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_mem_unmap(s.context, memh));
        expect_one_line({"once"});
        params.field_mask |= UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
        params.memory_type = UCS_MEMORY_TYPE_CUDA;
        refused(params, "host memory");
    });
}

API_TEST(RmaPromises, AKeyWithAnyByteChangedIsRefused, one_process)
{
    run_on_each_memory(rma_options(), 4096, [](Side &, Remote &remote, Memory) {
        ucp_rkey_h rkey = nullptr;
        size_t refused = 0;
        for (size_t i = 0; i < remote.packed.size(); ++i) {
            std::vector<char> damaged(remote.packed.begin(), remote.packed.end());
            damaged[i] = static_cast<char>(damaged[i] ^ 0x10);
            refused += ucp_ep_rkey_unpack(remote.ep, damaged.data(), &rkey) == UCS_ERR_INVALID_PARAM
                           ? 1
                           : 0;
        }
        EXPECT_EQ(remote.packed.size(), refused);
        EXPECT_EQ(refused, take_log().size());
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_ep_rkey_unpack(remote.ep, "", &rkey));
        expect_one_line({"not packed by Weft"});
    });
}

/* The heap memory is even mapped again, which must not bring the old key back. */
API_TEST(RmaPromises, AKeyEndsWithItsMapping, anywhere)
{
    run_on_each_memory(
        noisy_options(), room,
        [](Side &s, Remote &r, Memory memory) {
            if (memory != Memory::heap && !survives_stale_keys()) {
                s.barrier();
                s.barrier();
                s.barrier();
                return;
            }
            require_ok(r.outcome(r.put(Data(8, 1), room - 8)));
            ucp_ep_h other = s.connect(s.peers[0].address);
            s.barrier();
            s.barrier();
            uint64_t reply = 0;
            for (size_t size : rma_sizes()) {
                Data data(size, 1);
                EXPECT_NE(UCS_OK, r.outcome(r.put(data))) << size;
                EXPECT_NE(UCS_OK, s.wait(r.get(data))) << size;
                EXPECT_TRUE(data.holds(size, 1));
            }
            EXPECT_NE(UCS_OK, r.outcome(r.atomic<uint64_t>(UCP_ATOMIC_OP_ADD, 1, 0)));
            EXPECT_NE(UCS_OK, s.wait(r.atomic<uint64_t>(UCP_ATOMIC_OP_ADD, 1, 0, &reply)));

            /* An error with no request goes to one flush, and not to another endpoint's. */
            ucp_request_param_t param = {};
            if (survives_stale_keys() && ucp_get_nbi(r.ep, &reply, 8, r.address, r.rkey) >= 0) {
                EXPECT_EQ(UCS_OK, s.flush(other));
                EXPECT_EQ(UCS_ERR_INVALID_ADDR, s.wait(ucp_worker_flush_nbx(s.worker, &param)));
                EXPECT_EQ(UCS_OK, s.flush(r.ep));
            }
            s.close(other);
            s.barrier();
        },
        [](Side &s, Region &region) {
            s.barrier();
            region.unmap();
            ucp_mem_map_params_t params = map_params(region.heap.data(), region.heap.size());
            require_ok(ucp_mem_map(s.context, &params, &region.memh));
            s.barrier();
            s.barrier();
            EXPECT_TRUE(region.heap.empty() || is_blank(region.bytes, room - 8));
        });
}

/* Whatever is on its way when ucp_mem_unmap returns must leave the memory alone. */
API_TEST(RmaPromises, UnmappingStopsTransfersInProgress, apart)
{
    if (!survives_stale_keys()) {
        skip("an adapter would break the connection");
    }
    const size_t length = scaled(16 * MiB);
    const size_t sizes[] = {8, 100000, length};
    Body origin = [&](Side &s) {
        for (size_t round = 0; round < 2 * std::size(sizes); ++round) {
            Remote remote(s);
            Data data(sizes[round / 2], 1);
            require_ok(remote.outcome(remote.put(data)));
            s.barrier();
            while (remote.outcome(round % 2 == 0 ? remote.put(data) : remote.get(data)) == UCS_OK) {
                /* A get that succeeds never has what was stored after the unmapping. */
                require(data.holds(data.length, 1));
                s.settle(0);
                s.wait_all();
            }
            s.wait_all();
            s.exchange(100000);
        }
    };
    run(noisy_options(), origin, [&](Side &s) {
        for (size_t round = 0; round < 2 * std::size(sizes); ++round) {
            Region region(s, sizes[round / 2], Memory::heap);
            s.barrier();
            s.settle(0.002);
            region.unmap();
            memset(region.bytes, 0, region.heap.size());
            s.exchange(100000);
            EXPECT_TRUE(is_blank(region.bytes, region.heap.size()));
        }
    });
}

API_TEST(RmaPromises, AKeyOfAnotherPeerReachesNothingOfThisOne, processes)
{
    if (!survives_stale_keys()) {
        skip("an adapter would break the connection");
    }
    Options options = noisy_options();
    options.peers = 2;
    Body origin = [](Side &s) {
        Remote mistaken(s, s.ep(1));
        s.hear(1);
        s.hear(1);
        for (size_t size : rma_sizes()) {
            EXPECT_EQ(UCS_ERR_INVALID_ADDR, mistaken.outcome(mistaken.put(Data(size, 1))));
        }
        s.barrier();
    };
    run(options, origin, [](Side &s) {
        Region region(s, room, Memory::heap);
        s.barrier();
        EXPECT_TRUE(is_blank(region.bytes, room));
    });
}

/* The target never makes progress: not to connect, nor to hand out its memory. */
API_TEST(RmaPromises, OnOneHostTheTargetMayBeBusy, apart)
{
    if (!is_transport("shm")) {
        skip("the target's progress is needed");
    }
    const bool copies = variant().name == "shm+cma";
    Body origin = [=](Side &s) {
        for (Memory memory : memories) {
            Remote remote(s);
            uint64_t reply = 1;
            if (memory == Memory::allocated) {
                require_ok(
                    remote.outcome(remote.atomic<uint64_t>(UCP_ATOMIC_OP_ADD, 1, 0, &reply)));
                EXPECT_EQ(0U, reply);
            }
            for (size_t size :
                 copies || memory != Memory::heap ? rma_sizes() : std::vector<size_t>()) {
                Data in(size);
                require_ok(s.wait(remote.put(Data(size, 0))));
                require_ok(ucp_worker_fence(s.worker));
                require_ok(remote.outcome(remote.put(Data(size, 1))));
                require_ok(s.wait(remote.get(in)));
                EXPECT_TRUE(in.holds(size, 1));
            }
            s.barrier();
        }
        require_ok(s.close(std::exchange(s.peers[0].ep, nullptr)));
        s.barrier();
    };
    run(rma_options(), origin, [=](Side &s) {
        Region heap(s, room, Memory::heap);
        s.barrier(false);
        Region allocated(s, room, Memory::allocated);
        s.barrier(false);
        s.barrier(false);
        /* What was offered by message and then copied must not be done again now. */
        s.settle();
        EXPECT_TRUE(!copies || is_pattern(heap.bytes, rma_sizes().back(), 1));
        EXPECT_TRUE(is_pattern(allocated.bytes, rma_sizes().back(), 1));
    });
}

/* The target finds invitations to help that are long over, and then that their sender has gone. */
API_TEST(RmaPromises, AnOriginThatFinishedAndLeftIsNoNews, apart)
{
    if (variant().name != "shm+cma") {
        skip("the target's progress is needed");
    }
    Body origin = [](Side &s) {
        {
            Remote remote(s);
            require_ok(remote.outcome(remote.put(Data(room, 1))));
        }
        s.shut_down();
        s.tell("gone");
    };
    run(rma_options(), origin, [](Side &s) {
        Region region(s, room, Memory::heap);
        s.hear(0, false);
        s.settle();
        EXPECT_TRUE(is_pattern(region.bytes, room, 1));
        EXPECT_EQ(std::vector<std::string>(), take_log());
    });
}

/* Posts all that can wait for a target, behind a fence too. */
std::vector<Op *> post_stuck(Side &s, Remote &remote, Data &data, uint32_t *reply)
{
    std::vector<Op *> ops = {&remote.atomic<uint32_t>(UCP_ATOMIC_OP_XOR, 1, 0, reply)};
    require_ok(ucp_worker_fence(s.worker));
    ops.push_back(&remote.get(data));
    require_ok(ucp_worker_fence(s.worker));
    ops.push_back(&remote.put(data));
    Op &flush = s.op();
    ucp_request_param_t param = flush.send_param();
    ops.push_back(&flush.started(ucp_ep_flush_nbx(remote.ep, &param)));
    s.settle();
    return ops;
}

API_TEST(RmaPromises, AForcedCloseEndsWhatWaitsForTheTarget, apart)
{
    Body origin = [](Side &s) {
        Remote remote(s, s.connect(s.peers[0].address));
        Data data(room, 1);
        uint32_t reply = 0;
        require_ok(remote.outcome(remote.put(data)));
        s.barrier();
        s.hear();
        std::vector<Op *> ops = post_stuck(s, remote, data, &reply);
        require_ok(s.close(remote.ep, UCP_EP_CLOSE_FLAG_FORCE));
        for (Op *op : ops) {
            EXPECT_EQ(UCS_ERR_CANCELED, s.wait(*op));
        }
        s.barrier();
        s.exchange(100000);
    };
    run(noisy_options(), origin, [](Side &s) {
        Region region(s, room, Memory::heap);
        s.barrier();
        s.tell("busy");
        s.barrier(false);
        s.exchange(100000);
    });
}

/* The target stops in the middle of its answer, and later takes the memory back as well. */
API_TEST(RmaPromises, AForcedCloseEndsAHalfAnsweredGet, apart)
{
    const size_t length = scaled(16 * MiB);
    Body origin = [=](Side &s) {
        Remote remote(s, s.connect(s.peers[0].address));
        Data data(length);
        s.exchange(8);
        s.barrier();
        Op &get = remote.get(data);
        s.barrier(false);
        s.barrier(false);
        s.settle();
        require_ok(s.close(remote.ep, UCP_EP_CLOSE_FLAG_FORCE));
        ucs_status_t status = s.wait(get);
        EXPECT_TRUE(status == UCS_ERR_CANCELED || status == UCS_OK);
        data.fill(1);
        s.barrier();
        s.exchange(100000);
        EXPECT_TRUE(data.holds(length, 1));
    };
    run(noisy_options(), origin, [=](Side &s) {
        Region region(s, length, Memory::heap);
        s.exchange(8);
        s.barrier();
        s.barrier(false);
        s.settle();
        s.barrier(false);
        s.barrier(false);
        region.unmap();
        s.exchange(100000);
    });
}

API_TEST(RmaPromises, ADeadTargetFailsWhatWaitsForIt, processes)
{
    Body origin = [](Side &s) {
        Remote remote(s);
        Data data(room, 1);
        uint32_t reply = 0;
        require_ok(remote.outcome(remote.put(data)));
        s.barrier();
        s.hear();
        std::vector<Op *> ops = post_stuck(s, remote, data, &reply);
        s.kill();
        for (Op *op : ops) {
            EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(*op)));
        }
        s.wait([&] { return s.peers[0].failure.calls == 1; });
        EXPECT_TRUE(UCS_STATUS_IS_ERR(s.wait(remote.put(data))));
    };
    run(noisy_options(), origin, [](Side &s) {
        Region region(s, room, Memory::heap);
        s.barrier();
        s.tell("ready to die");
        s.idle([] { return false; });
    });
}

/* The origin spends nearly all of its time in a copy, and so dies with the memory pinned. */
API_TEST(RmaPromises, UnmappingDoesNotWaitForADeadOrigin, processes)
{
    const size_t length = scaled(16 * MiB);
    Body target = [=](Side &s) {
        Region region(s, length, Memory::heap);
        s.wait([&] { return region.word(0) != 0; });
        s.kill();
        region.unmap();
        memset(region.bytes, 0, region.heap.size());
        s.settle();
        EXPECT_TRUE(is_blank(region.bytes, length));
    };
    run(noisy_options(), target, [=](Side &s) {
        Remote remote(s);
        Data data(length, 1);
        for (;;) {
            require_ok(remote.outcome(remote.put(data)));
        }
    });
}

/* The thread that began to serve a long get has gone, and the origin reads no more of it. */
API_TEST(RmaThreadsPromises, UnmappingTakesBackWhatASerializedWorkerLent, processes)
{
    if (variant().name != "shm" && !is_transport("tcp")) {
        skip("the target does not serve the get");
    }
    Options options = noisy_options();
    options.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    options.adjust_context = share_context;
    Body origin = [](Side &s) {
        Remote remote(s);
        Data data(32 * MiB);
        s.exchange(8);
        s.hear();
        Op &get = remote.get(data);
        s.barrier(false);
        s.barrier(false);
        EXPECT_EQ(UCS_ERR_INVALID_ADDR, s.wait(get));
        s.barrier();
    };
    run(options, origin, [](Side &s) {
        Region region(s, 32 * MiB, Memory::heap);
        s.exchange(8);
        s.tell("busy");
        s.barrier(false);
        std::thread([&] {
            for (double end = os::now() + 0.1; os::now() < end;) {
                ucp_worker_progress(s.worker);
            }
        }).join();
        region.unmap();
        s.barrier(false);
        s.barrier();
    });
}

API_TEST(RmaPromises, ABlockingCallInACallbackEndsAtOnce, two_workers)
{
    if (!is_transport("tcp")) {
        skip("the call may not have to wait");
    }
    Options options = rma_options();
    options.features |= UCP_FEATURE_AM;
    Body origin = [](Side &s) {
        Remote r(s);
        uint64_t result = 7;
        std::vector<ucs_status_t> statuses;
        AmInbox inbox(s, 1, 0, [&](auto...) {
            statuses = {ucp_get(r.ep, &result, 8, r.address, r.rkey),
                        ucp_atomic_fadd64(r.ep, 1, r.address, r.rkey, &result)};
            return UCS_OK;
        });
        s.barrier();
        s.wait([&] { return !statuses.empty(); });
        require_ok(s.flush(r.ep));
        EXPECT_EQ(std::vector<ucs_status_t>(2, UCS_ERR_NO_RESOURCE), statuses);
        EXPECT_EQ(2U, take_log().size());
        EXPECT_EQ(7U, result);
        s.barrier();
    };
    run(options, origin, [](Side &s) {
        Region region(s, 8, Memory::heap);
        s.barrier();
        require_ok(s.wait(post_am(s, 1, "", Data(0))));
        s.barrier();
        EXPECT_EQ(0U, region.word(0));
    });
}

/* Threads post on one worker, while at the target another maps and unmaps beside the progress. */
API_TEST(RmaThreads, ShareAWorkerWhileMappingsChange, one_worker | processes)
{
    static constexpr size_t slice = 512 * KiB;
    const size_t rounds = scaled(40);
    Options options = rma_options();
    options.thread_mode = UCS_THREAD_MODE_MULTI;
    options.sleepy = false;
    options.adjust_context = share_context;
    auto origin = [=](Side &s, Remote &r, Memory) {
        std::atomic<unsigned> finished = 0;
        auto work = [&](uint64_t start) {
            Random random{seed() + start};
            for (size_t round = 0; round < rounds; ++round) {
                Data out(1 + random.size(slice - 1), round);
                Data in(out.length);
                EXPECT_GE(ucp_put_nbi(r.ep, out.buffer(), out.length, r.address + start, r.rkey),
                          0);
                EXPECT_EQ(UCS_OK, ucp_atomic_add64(r.ep, 1, r.address, r.rkey));
                EXPECT_EQ(UCS_OK, ucp_worker_fence(s.worker));
                EXPECT_EQ(UCS_OK, ucp_get(r.ep, in.buffer(), in.length, r.address + start, r.rkey));
                EXPECT_TRUE(in.holds(in.length, round));
            }
            ++finished;
        };
        std::thread first(work, slice);
        std::thread second(work, 2 * slice);
        s.wait([&] { return finished == 2; });
        first.join();
        second.join();
        require_ok(s.flush(r.ep));
        s.barrier();
    };
    run_on_each_memory(options, 3 * slice, origin, [=](Side &s, Region &region) {
        std::thread mapper([&] {
            std::vector<ucp_mem_h> handles(50);
            ucp_mem_map_params_t params = map_params(region.bytes, 8);
            for (ucp_mem_h &memh : handles) {
                EXPECT_EQ(UCS_OK, ucp_mem_map(s.context, &params, &memh));
                os::yield();
            }
            for (ucp_mem_h memh : handles) {
                EXPECT_EQ(UCS_OK, ucp_mem_unmap(s.context, memh));
            }
        });
        s.barrier();
        mapper.join();
        EXPECT_EQ(2 * rounds, region.word(0));
    });
}

} // namespace
