/* Mapping memory, and its keys and pointers. */
#include "rma.h"

#include <algorithm>

namespace
{

API_TEST(RmaMemory, QueryAdviseAndPrint, one_process)
{
    run(rma_options(), [](Side &s) {
        ucp_mem_map_params_t params = map_params(nullptr, 100000, UCP_MEM_MAP_ALLOCATE);
        ucp_mem_h memh = nullptr;
        require_ok(ucp_mem_map(s.context, &params, &memh));
        ucp_mem_attr_t attr = {UCP_MEM_ATTR_FIELD_LENGTH | UCP_MEM_ATTR_FIELD_MEM_TYPE, nullptr, 0,
                               UCS_MEMORY_TYPE_UNKNOWN};
        require_ok(ucp_mem_query(memh, &attr));
        EXPECT_GE(attr.length, params.length);
        EXPECT_EQ(UCS_MEMORY_TYPE_HOST, attr.mem_type);
        char *address = address_of(memh);
        ucp_mem_advise_params_t advice = {UCP_MEM_ADVISE_PARAM_FIELD_ADDRESS |
                                              UCP_MEM_ADVISE_PARAM_FIELD_LENGTH |
                                              UCP_MEM_ADVISE_PARAM_FIELD_ADVICE,
                                          address, attr.length, UCP_MADV_WILLNEED};
        EXPECT_EQ(UCS_OK, ucp_mem_advise(s.context, memh, &advice));
        ++advice.length;
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_mem_advise(s.context, memh, &advice));
        EXPECT_LE(take_log().size(), 1U);
        require_ok(ucp_mem_unmap(s.context, memh));

        /* The place that was just freed is known to be free. */
        params = map_params(address, 100000, UCP_MEM_MAP_ALLOCATE | UCP_MEM_MAP_FIXED);
        require_ok(ucp_mem_map(s.context, &params, &memh));
        EXPECT_EQ(address, address_of(memh));
        std::fill_n(address, params.length, 1);
        require_ok(ucp_mem_unmap(s.context, memh));

        auto print = [&](const char *size) {
            return printed([&](FILE *stream) { ucp_mem_print_info(size, s.context, stream); });
        };
        EXPECT_NE(std::string::npos, print("4m").find("allocated 4M"));
        EXPECT_EQ(std::string::npos, print("plenty").find("allocated"));
    });
}

/* With a counter for an id, 64 mappings would differ in six bits of it. */
API_TEST(RmaPromises, OneKeyDoesNotGiveAwayTheNext, two_workers | once)
{
    run(rma_options(), [](Side &s) {
        const size_t id_offset = 8;
        uint64_t varying = 0;
        uint64_t first = 0;
        for (int i = 0; i < 64; ++i) {
            uint64_t id = 0;
            ucp_mem_h memh = nullptr;
            ucp_mem_map_params_t params = {};
            params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
            params.address = &varying;
            params.length = sizeof(varying);
            void *key = nullptr;
            size_t length = 0;
            require_ok(ucp_mem_map(s.context, &params, &memh));
            require_ok(ucp_rkey_pack(s.context, memh, &key, &length));
            memcpy(&id, static_cast<char *>(key) + id_offset, sizeof(id));
            ucp_rkey_buffer_release(key);
            require_ok(ucp_mem_unmap(s.context, memh));
            first = i == 0 ? id : first;
            varying |= id ^ first;
        }
        EXPECT_GE(__builtin_popcountll(varying), 40);
    });
}

API_TEST(RmaMemory, ManyMappingsHaveKeysOfTheirOwn, one_process)
{
    static constexpr size_t count = 100;
    Body origin = [](Side &s) {
        Remote empty(s);
        EXPECT_EQ(UCS_OK, empty.outcome(empty.put(Data(0))));
        std::deque<Remote> remotes;
        for (uint64_t i = 0; i < count; ++i) {
            Remote &remote = remotes.emplace_back(s);
            /* What libfabric has room for. An adapter's key grows with its devices. */
            EXPECT_LE(remote.packed.size(), is_transport("shm") ? 64U : 1024U);
            require_ok(s.wait(remote.put(Data(8, i))));
        }
        require_ok(s.flush(s.ep()));

        auto compare = [&](ucp_rkey_h first, ucp_rkey_h second) {
            ucp_rkey_compare_params_t params = {};
            int result = 0;
            require_ok(ucp_rkey_compare(s.worker, first, second, &params, &result));
            return result;
        };
        Remote again(s);
        EXPECT_EQ(0, compare(again.rkey, remotes[0].rkey));
        EXPECT_NE(0, compare(again.rkey, remotes[1].rkey));
        EXPECT_NE(compare(again.rkey, remotes[1].rkey) < 0,
                  compare(remotes[1].rkey, again.rkey) < 0);
        s.barrier();
    };
    run(rma_options(), origin, [](Side &s) {
        Region empty(s, 0, Memory::heap);
        std::deque<Region> regions;
        for (size_t i = 0; i < count; ++i) {
            regions.emplace_back(s, 8, memories[i % 2]);
        }
        void *key = nullptr;
        size_t length = 0;
        require_ok(ucp_rkey_pack(s.context, regions[0].memh, &key, &length));
        s.tell(std::string(static_cast<char *>(key), length));
        s.tell_numbers({0});
        ucp_rkey_buffer_release(key);
        s.barrier();
        for (size_t i = 0; i < count; ++i) {
            EXPECT_TRUE(is_pattern(regions[i].bytes, 8, i));
        }
    });
}

API_TEST(RmaPromises, PointersReachWhatCanBeMapped, anywhere)
{
    run_on_each_memory(rma_options(), 4096, [](Side &s, Remote &r, Memory memory) {
        void *pointer = nullptr;
        ucs_status_t status = ucp_rkey_ptr(r.rkey, r.address + 100, &pointer);
        if (!is_transport("self") && !(is_transport("shm") && memory == Memory::allocated)) {
            EXPECT_EQ(UCS_ERR_UNREACHABLE, status);
            return;
        }
        require_ok(status);
        fill_pattern(pointer, 50, 7);
        Data in(50);
        require_ok(s.wait(r.get(in, 100)));
        EXPECT_TRUE(in.holds(50, 7));
        EXPECT_EQ(UCS_ERR_INVALID_ADDR, ucp_rkey_ptr(r.rkey, r.address + 4096, &pointer));
    });
}

API_TEST(RmaPromises, AnExportedHandleMapsTheSameMemory, apart)
{
    if (!is_transport("shm")) {
        skip("only shared segments can be exported");
    }
    Body importer = [](Side &s) {
        Remote remote(s);
        std::string handle = s.hear();
        ucp_mem_map_params_t params = {};
        params.field_mask = UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER;
        ucp_mem_h memh = nullptr;
        params.exported_memh_buffer = remote.packed.data();
        EXPECT_EQ(UCS_ERR_INVALID_PARAM, ucp_mem_map(s.context, &params, &memh));
        expect_one_line({"UCP_MEMH_PACK_FLAG_EXPORT"});
        params.exported_memh_buffer = handle.data();
        require_ok(ucp_mem_map(s.context, &params, &memh));
        fill_pattern(address_of(memh), 5000, 3);
        require_ok(ucp_mem_unmap(s.context, memh));
        s.barrier();
    };
    run(rma_options(), importer, [](Side &s) {
        Region region(s, 5000, Memory::allocated);
        s.tell(packed_key(region.memh, UCP_MEMH_PACK_FLAG_EXPORT));
        s.barrier();
        EXPECT_TRUE(is_pattern(region.bytes, 5000, 3));
    });
}

} // namespace
