/* The two ends of one-sided tests: memory that a side maps, and a peer's key to it. */
#ifndef TEST_API_RMA_H
#define TEST_API_RMA_H

#include "data.h"

enum class Memory {
    heap,
    allocated /* By ucp_mem_map. */
};
constexpr Memory memories[] = {Memory::heap, Memory::allocated};

inline Options rma_options()
{
    Options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64;
    return options;
}

inline bool is_transport(const char *name)
{
    return variant().name.rfind(name, 0) == 0;
}

inline ucp_mem_map_params_t map_params(void *address, size_t length, unsigned flags = 0)
{
    ucp_mem_map_params_t params = {};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                        UCP_MEM_MAP_PARAM_FIELD_FLAGS;
    params.address = address;
    params.length = length;
    params.flags = flags;
    return params;
}

inline char *address_of(ucp_mem_h memh)
{
    ucp_mem_attr_t attr = {UCP_MEM_ATTR_FIELD_ADDRESS, nullptr, 0, {}};
    require_ok(ucp_mem_query(memh, &attr));
    return static_cast<char *>(attr.address);
}

inline std::string packed_key(ucp_mem_h memh, uint64_t flags = 0)
{
    ucp_memh_pack_params_t params = {UCP_MEMH_PACK_PARAM_FIELD_FLAGS, flags};
    ucp_memh_buffer_release_params_t release = {};
    void *buffer = nullptr;
    size_t length = 0;
    require_ok(ucp_memh_pack(memh, &params, &buffer, &length));
    std::string key(static_cast<char *>(buffer), length);
    ucp_memh_buffer_release(buffer, &release);
    return key;
}

/* Mapped memory, filled with zeros, whose key has been sent to every peer. */
class Region
{
  public:
    Region(Side &s, size_t length, Memory memory, unsigned prot = 0)
        : s(s), heap(memory == Memory::heap ? length : 0)
    {
        ucp_mem_map_params_t params =
            map_params(heap.data(), length, memory == Memory::heap ? 0 : UCP_MEM_MAP_ALLOCATE);
        params.field_mask |= prot != 0 ? UCP_MEM_MAP_PARAM_FIELD_PROT : 0;
        params.prot = prot | UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE;
        require_ok(ucp_mem_map(s.context, &params, &memh));
        bytes = address_of(memh);
        std::fill_n(bytes, length, 0);
        for (unsigned i = 0; i < s.peers.size(); ++i) {
            s.tell(packed_key(memh), i);
            s.tell_numbers({reinterpret_cast<uintptr_t>(bytes)}, i);
        }
    }
    Region(const Region &) = delete;
    Region &operator=(const Region &) = delete;
    ~Region()
    {
        unmap();
    }

    void unmap()
    {
        if (memh != nullptr && s.context != nullptr) {
            EXPECT_EQ(UCS_OK, ucp_mem_unmap(s.context, memh));
        }
        memh = nullptr;
    }
    template <typename Word = uint64_t> Word word(size_t offset) const
    {
        return __atomic_load_n(reinterpret_cast<Word *>(bytes + offset), __ATOMIC_ACQUIRE);
    }

    Side &s;
    std::vector<char> heap;
    char *bytes = nullptr;
    ucp_mem_h memh = nullptr;
};

/* The peer's next Region. Offsets count from its start. */
class Remote
{
  public:
    explicit Remote(Side &s, ucp_ep_h to = nullptr)
        : s(s), packed(s.hear()), address(s.hear_numbers().at(0)), ep(to != nullptr ? to : s.ep())
    {
        require_ok(ucp_ep_rkey_unpack(ep, packed.data(), &rkey));
    }
    Remote(const Remote &) = delete;
    Remote &operator=(const Remote &) = delete;
    ~Remote()
    {
        ucp_rkey_destroy(rkey);
    }

    Op &put(const Data &data, uint64_t offset = 0) const
    {
        Op &op = s.op();
        ucp_request_param_t param = data.typed(op.send_param());
        return op.started(
            ucp_put_nbx(ep, data.buffer(), data.count(), address + offset, rkey, &param));
    }
    Op &get(Data &data, uint64_t offset = 0) const
    {
        Op &op = s.op();
        ucp_request_param_t param = data.typed(op.send_param());
        return op.started(
            ucp_get_nbx(ep, data.buffer(), data.count(), address + offset, rkey, &param));
    }
    template <typename Word>
    Op &atomic(ucp_atomic_op_t opcode, Word operand, uint64_t offset, Word *reply = nullptr) const
    {
        Op &op = s.op();
        ucp_request_param_t param = op.send_param();
        param.op_attr_mask |=
            UCP_OP_ATTR_FIELD_DATATYPE | (reply != nullptr ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
        param.datatype = ucp_dt_make_contig(sizeof(Word));
        param.reply_buffer = reply;
        return op.started(
            ucp_atomic_op_nbx(ep, opcode, &operand, 1, address + offset, rkey, &param));
    }
    /* What an operation ends with, or else the flush that follows it. */
    ucs_status_t outcome(Op &op, Where where = {}) const
    {
        ucs_status_t status = s.wait(op, where);
        ucs_status_t flushed = s.flush(ep, where);
        return status != UCS_OK ? status : flushed;
    }

    Side &s;
    const std::string packed;
    const uint64_t address;
    ucp_ep_h ep;
    ucp_rkey_h rkey = nullptr;
};

/* One for each path, and some at their edges. */
inline std::vector<size_t> rma_sizes()
{
    return {1, 8, 100, 4096, 4097, 8193, 70001, 256 * KiB, scaled(3 * MiB) + 5};
}

/* Runs a test on each kind of memory. The target makes progress until the origin has finished. */
inline void run_on_each_memory(const Options &options, size_t length,
                               const std::function<void(Side &, Remote &, Memory)> &origin,
                               const std::function<void(Side &, Region &)> &target = nullptr)
{
    run(
        options,
        [&](Side &s) {
            for (Memory memory : memories) {
                Remote remote(s);
                origin(s, remote, memory);
                s.barrier();
            }
        },
        [&](Side &s) {
            for (Memory memory : memories) {
                Region region(s, length, memory);
                if (target) {
                    target(s, region);
                }
                s.barrier();
            }
        });
}

#endif
