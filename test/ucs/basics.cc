/* Containers, strings, logging, and the calls that prebuilt clients bind. */
#include "log_capture.h"

#include <ucm/api/ucm.h>
#include <ucs/arch/copy.h>
#include <ucs/async/async_fwd.h>
#include <ucs/compat/prebuilt.h>
#include <ucs/datastruct/callbackq.h>
#include <ucs/datastruct/hash.h>
#include <ucs/datastruct/mpool.h>
#include <ucs/memory/memtype_cache.h>
#include <ucs/sys/string.h>
#include <ucs/sys/thread.h>
#include <ucs/type/cpu_set.h>

#include <cerrno>
#include <vector>

TEST(Copy, MovesExactlyItsBytesAtEveryAlignment)
{
    std::vector<char> from(66000);
    for (size_t i = 0; i < from.size(); ++i) {
        from[i] = static_cast<char>(i % 251 + 1);
    }
    for (size_t length :
         {0,   1,   2,   3,   4,   7,    8,    9,    16,   17,   32,   33,   64,   65,    96,   97,
          511, 512, 575, 576, 577, 1500, 2047, 2048, 2049, 2175, 2176, 8192, 8193, 65536, 65537}) {
        for (size_t start = 0; start < 64; ++start) {
            std::vector<char> to(from.size(), '?'), expected = to;
            memcpy(&expected[start], &from[3], length);
            ucs_copy(&to[start], &from[3], length);
            ASSERT_EQ(expected, to) << length << " bytes at " << start;
        }
    }
}

TEST(Macros, WorkOnSixtyFourBits)
{
    ucs_cpu_set_t set;

    EXPECT_EQ(UCS_MASK(0), 0U);
    EXPECT_EQ(UCS_MASK(40), 0xffffffffffULL);
    EXPECT_EQ(UCS_MASK(64), UINT64_MAX);
    EXPECT_EQ(UCS_PTR_STATUS(UCS_STATUS_PTR(UCS_ERR_BUSY)), UCS_ERR_BUSY);
    EXPECT_EQ(UCS_PTR_STATUS(&set), UCS_INPROGRESS);

    UCS_CPU_ZERO(&set);
    UCS_CPU_SET(1023, &set);
    UCS_CPU_SET(1024, &set);
    EXPECT_TRUE(ucs_cpu_is_set(1023, &set));
    EXPECT_FALSE(ucs_cpu_is_set(0, &set) || ucs_cpu_is_set(1024, &set) || ucs_cpu_is_set(-1, &set));
}

TEST(Status, EveryErrorHasWordsOfItsOwn)
{
    std::set<std::string> words = {"", ucs_status_string(UCS_ERR_LAST)};

    for (int status = UCS_INPROGRESS; status >= UCS_ERR_CONNECTION_RESET; status--) {
        EXPECT_TRUE(words.insert(ucs_status_string((ucs_status_t)status)).second) << status;
    }
    EXPECT_STREQ(ucs_status_string(UCS_ERR_ENDPOINT_TIMEOUT), "Endpoint timeout");
}

TEST(List, KeepsOrderThroughRemovalAndSplicing)
{
    struct item_t {
        char name;
        ucs_list_link_t link;
    } items[5], *item, *next;
    UCS_LIST_HEAD(first);
    UCS_LIST_HEAD(second);
    std::string order;

    for (int i = 0; i < 5; i++) {
        items[i].name = (char)('a' + i);
        ucs_list_add_tail(i < 3 ? &second : &first, &items[i].link);
    }
    ucs_list_splice_tail(&first, &second);
    ucs_list_for_each_safe (item, next, &first, link) {
        if (item->name == 'a' || item->name == 'c') {
            ucs_list_del(&item->link);
            item->link = {};
        }
    }
    ucs_list_for_each (item, &first, link) {
        order += item->name;
    }
    EXPECT_EQ(order, "deb");
    EXPECT_EQ(ucs_list_extract_head(&first, item_t, link), &items[3]);
    EXPECT_EQ(ucs_list_length(&first), 2U);
}

TEST(Hash, SpreadsKeysThatDifferInAnyBits)
{
    for (int shift : {0, 12, 32, 52}) {
        std::vector<ucs_hash_entry_t> entries(4000);
        ucs_hash_t hash = {};
        size_t longest = 0;

        for (uint64_t i = 0; i < entries.size(); i++) {
            ASSERT_EQ(ucs_hash_find(&hash, i << shift), nullptr);
            ucs_hash_insert(&hash, &entries[i], i << shift);
        }
        for (uint32_t bucket = 0; bucket <= hash.mask; bucket++) {
            size_t length = 0;

            for (auto *entry = hash.buckets[bucket]; entry != nullptr; entry = entry->next) {
                longest = std::max(longest, ++length);
            }
        }
        EXPECT_LE(longest, 10U) << shift;

        for (size_t i = 0; i < entries.size(); i += 2) {
            ucs_hash_remove(&hash, &entries[i]);
        }
        for (uint64_t i = 0; i < entries.size(); i++) {
            ASSERT_EQ(ucs_hash_find(&hash, i << shift), i % 2 ? &entries[i] : nullptr);
        }
        EXPECT_EQ(hash.count, 2000U);
        ucs_hash_cleanup(&hash);
    }
}

class Pool : public testing::Test
{
  protected:
    Pool()
    {
        live = 0;
        ops.chunk_alloc = ucs_mpool_chunk_malloc;
        ops.chunk_release = ucs_mpool_chunk_free;
        ops.obj_init = [](ucs_mpool_t *, void *obj, void *) { *(char *)obj = 'i', live++; };
        ops.obj_cleanup = [](ucs_mpool_t *, void *obj) { live -= *(char *)obj == 'i'; };
        ucs_mpool_params_reset(&params);
        params.elem_size = 100;
        params.ops = &ops;
        params.name = "things";
    }

    static inline int live;
    LogCapture log;
    ucs_mpool_ops_t ops = {};
    ucs_mpool_params_t params = {};
    ucs_mpool_t pool = {};
};

TEST_F(Pool, AlignsGrowsAndStopsAtItsLimit)
{
    std::vector<char *> objects;

    params.alignment = 128;
    params.align_offset = 24;
    params.max_elems = 100;
    ASSERT_EQ(ucs_mpool_init(&params, &pool), UCS_OK);
    EXPECT_EQ(live, 0);
    while (char *obj = (char *)ucs_mpool_get(&pool)) {
        EXPECT_EQ((uintptr_t)(obj + 24) % 128, 0U);
        EXPECT_EQ(*obj, 'i');
        memset(obj + 1, 0xff, 99);
        objects.push_back(obj);
        EXPECT_LE(live, 8 + 2 * (int)objects.size());
    }
    ASSERT_EQ(objects.size(), 100U);

    ucs_mpool_put(objects[7]);
    EXPECT_EQ(ucs_mpool_get(&pool), objects[7]);
    for (size_t i = 3; i < objects.size(); i++) {
        ucs_mpool_put(objects[i]);
    }
    ucs_mpool_cleanup(&pool, 1);
    EXPECT_EQ(live, 0);
    EXPECT_EQ(log.take(), "WARN 3 objects were not returned to the pool 'things'\n");
}

TEST_F(Pool, SortsItsFreeObjectsUnlessItIsTooLarge)
{
    std::vector<void *> objects(8 + 16);

    ASSERT_EQ(ucs_mpool_init(&params, &pool), UCS_OK);
    for (void *&obj : objects) {
        obj = ucs_mpool_get(&pool);
    }
    for (size_t i : {20, 1, 9, 5}) {
        ucs_mpool_put(objects[i]);
    }
    EXPECT_FALSE(ucs_mpool_sort(&pool, objects.size() - 1));
    EXPECT_EQ(pool.freelist + 1, objects[5]);
    EXPECT_TRUE(ucs_mpool_sort(&pool, objects.size()));
    for (size_t i : {1, 5, 9, 20}) {
        EXPECT_EQ(ucs_mpool_get(&pool), objects[i]);
    }
    EXPECT_EQ(pool.freelist, nullptr);
    ucs_mpool_cleanup(&pool, 0);
}

TEST_F(Pool, RecoversFromAFailedChunk)
{
    ops.chunk_alloc = [](ucs_mpool_t *, size_t *, void **) { return UCS_ERR_NO_MEMORY; };
    ASSERT_EQ(ucs_mpool_init(&params, &pool), UCS_OK);
    EXPECT_EQ(ucs_mpool_get(&pool), nullptr);
    EXPECT_TRUE(one_line_with(log.take(), "'things': Out of memory"));
    ops.chunk_alloc = ucs_mpool_chunk_malloc;
    EXPECT_NE(ucs_mpool_get(&pool), nullptr);
    ucs_mpool_cleanup(&pool, 0);
}

TEST_F(Pool, RefusesABadAlignment)
{
    params.alignment = 48;
    EXPECT_EQ(ucs_mpool_init(&params, &pool), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(one_line_with(log.take(), "power-of-two"));
}

static unsigned count_call(void *counter)
{
    ++*(int *)counter;
    return 1;
}

TEST(CallbackQueue, RunsEachOnceADispatch)
{
    ucs_callbackq_t queue;
    int calls[20] = {}, ids[20], once = 0;

    ASSERT_EQ(ucs_callbackq_init(&queue), UCS_OK);
    EXPECT_EQ(ucs_callbackq_dispatch(&queue), 0U);
    for (int i = 0; i < 20; i++) {
        ids[i] = ucs_callbackq_add(&queue, count_call, &calls[i]);
    }
    ucs_callbackq_add_once(&queue, count_call, &once);
    EXPECT_EQ(ucs_callbackq_dispatch(&queue), 21U);
    EXPECT_EQ(ucs_callbackq_remove(&queue, ids[4]), &calls[4]);
    EXPECT_EQ(ucs_callbackq_dispatch(&queue), 19U);
    EXPECT_EQ(std::vector<int>({calls[3], calls[4], once}), std::vector<int>({2, 1, 1}));
    ucs_callbackq_cleanup(&queue);
}

static unsigned add_again(void *queue)
{
    ucs_callbackq_add_once((ucs_callbackq_t *)queue, add_again, queue);
    return 1;
}

TEST(CallbackQueue, OneThatAddsItselfRunsNextTime)
{
    ucs_callbackq_t queue;

    ASSERT_EQ(ucs_callbackq_init(&queue), UCS_OK);
    add_again(&queue);
    EXPECT_EQ(ucs_callbackq_dispatch(&queue), 1U);
    EXPECT_EQ(ucs_callbackq_dispatch(&queue), 1U);
    ucs_callbackq_cleanup(&queue);
}

TEST(CallbackQueue, LosesNothingThatAnotherThreadAdds)
{
    static int calls;
    ucs_callbackq_t queue;
    ucs_thread_t *thread;
    auto add_many = [](void *queue) {
        for (int i = 0; i < 2000; i++) {
            ucs_callbackq_add_once((ucs_callbackq_t *)queue, count_call, &calls);
        }
    };

    calls = 0;
    ASSERT_EQ(ucs_callbackq_init(&queue), UCS_OK);
    ASSERT_EQ(ucs_thread_start(add_many, &queue, &thread), UCS_OK);
    for (int i = 0; i < 200; i++) {
        ucs_callbackq_dispatch(&queue);
        ucs_thread_yield();
    }
    ucs_thread_join(thread);
    ucs_callbackq_dispatch(&queue);
    EXPECT_EQ(calls, 2000);
    ucs_callbackq_cleanup(&queue);
}

TEST(Strings, StayInsideTheirBuffers)
{
    char text[8], padded[] = " \t a b\r\n";

    EXPECT_STREQ(ucs_strncpy_safe(text, "0123456789", 5), "0123");
    ucs_string_appendf(text, sizeof(text), "%d", 456789);
    EXPECT_STREQ(text, "0123456");
    EXPECT_STREQ(ucs_strtrim(padded), "a b");
    EXPECT_STREQ(ucs_memunits_range_str(1024, UCS_MEMUNITS_INF, text, sizeof(text)), "1K..inf");
}

TEST(Log, HandlersStackAndKeepErrno)
{
    LogCapture log;
    auto pass_on = [](const char *, unsigned, const char *, ucs_log_level_t,
                      const ucs_log_component_config_t *, const char *, va_list args) {
        EXPECT_EQ(va_arg(args, int), 7);
        errno = 0;
        return UCS_LOG_FUNC_RC_CONTINUE;
    };

    ucs_log_push_handler(pass_on);
    EXPECT_EQ(ucs_log_num_handlers(), 3U);
    errno = ERANGE;
    ucs_warn("%d", 7);
    EXPECT_EQ(errno, ERANGE);
    ucs_log_pop_handler();
    ucs_error("%d", 8);
    ucs_diag("below the default level");
    EXPECT_EQ(log.take(), "WARN 7\nERROR 8\n");
}

TEST(Log, ALimitedWarningCountsWhatItLeavesOut)
{
    LogCapture log;
    ucs_log_limit_t limit = {};

    for (int i = 0; i < 100; i++) {
        ucs_log_limited(&limit, __FILE__, __LINE__, __func__, "%d", i);
    }
    EXPECT_EQ(log.take(),
              "WARN 0\nWARN 1\nWARN 2\nWARN 3\nWARN 4 (no more like it for up to a minute)\n");
    limit.window_start = 0;
    ucs_log_limited(&limit, __FILE__, __LINE__, __func__, "later");
    EXPECT_EQ(log.take(), "WARN later (95 like it were not shown)\n");
}

TEST(Prebuilt, ClassesCleanUpOnlyWhatWasBuilt)
{
    ucs_class_t base = {"base", 8, &void_class, nullptr, [](void *s) { *(std::string *)s += 'b'; }};
    ucs_class_t derived = {"derived", 8, &base, nullptr, [](void *s) { *(std::string *)s += 'd'; }};

    for (auto [limit, expected] : {std::pair{-1, "db"}, {3, "db"}, {2, "b"}, {1, ""}}) {
        std::string ran;

        ucs_class_call_cleanup_chain(&derived, &ran, limit);
        EXPECT_EQ(ran, expected) << limit;
    }
}

TEST(Prebuilt, ThePageTableFindsRanges)
{
    ucs_pgt_region_t regions[] = {{320, 480}, {16, 160}, {160, 176}}, overlap = {304, 336};
    auto note = [](const ucs_pgtable_t *, ucs_pgt_region_t *region, void *seen) {
        *(std::string *)seen += std::to_string(region->start) + " ";
    };
    ucs_pgtable_t table;
    std::string found, purged;

    static_assert(sizeof(table) == 48 && offsetof(ucs_pgtable_t, num_regions) == 28);
    ASSERT_EQ(ucs_pgtable_init(&table, nullptr, nullptr), UCS_OK);
    for (auto &region : regions) {
        ASSERT_EQ(ucs_pgtable_insert(&table, &region), UCS_OK);
    }
    EXPECT_EQ(ucs_pgtable_insert(&table, &overlap), UCS_ERR_ALREADY_EXISTS);
    EXPECT_EQ(ucs_pgtable_remove(&table, &overlap), UCS_ERR_NO_ELEM);
    EXPECT_EQ(ucs_pgtable_lookup(&table, 159), &regions[1]);
    EXPECT_EQ(ucs_pgtable_lookup(&table, 176), nullptr);
    ucs_pgtable_search_range(&table, 160, 320, note, &found);
    EXPECT_EQ(ucs_pgtable_remove(&table, &regions[2]), UCS_OK);
    ucs_pgtable_purge(&table, note, &purged);
    EXPECT_EQ(found + "/ " + purged, "160 320 / 16 320 ");
    ucs_pgtable_cleanup(&table);
}

TEST(Prebuilt, TheMemoryTypeCacheKnowsWhatItWasTold)
{
    char memory[100] = {};
    ucs_memory_info_t info;

    EXPECT_EQ(ucs_memtype_cache_lookup(memory, 1, &info), UCS_ERR_NO_ELEM);
    ucs_memtype_cache_update(memory, 50, UCS_MEMORY_TYPE_CUDA, 3, 0);
    ASSERT_EQ(ucs_memtype_cache_lookup(memory + 10, 40, &info), UCS_OK);
    EXPECT_EQ(info.type, UCS_MEMORY_TYPE_CUDA);
    ASSERT_EQ(ucs_memtype_cache_lookup(memory + 10, 41, &info), UCS_OK);
    EXPECT_EQ(info.type, UCS_MEMORY_TYPE_UNKNOWN);
    ucs_memtype_cache_remove(memory + 49, 10);
    EXPECT_EQ(ucs_memtype_cache_lookup(memory, 1, &info), UCS_ERR_NO_ELEM);
}

TEST(Prebuilt, WhatCannotWorkIsRefused)
{
    LogCapture log;
    ucs_async_context_t *async;
    void *profile;

    EXPECT_EQ(ucm_test_events(UCM_EVENT_VM_UNMAPPED), UCS_OK);
    EXPECT_EQ(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, nullptr, nullptr),
              UCS_ERR_UNSUPPORTED);
    EXPECT_EQ(ucs_async_context_create(UCS_ASYNC_MODE_LAST, &async), UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(one_line_with(log.take(), "ucs_async_mode_t"));
    EXPECT_EQ(ucs_profile_init(0, "", 0, &profile), UCS_OK);
    EXPECT_EQ(ucs_profile_init(1, "", 0, &profile), UCS_ERR_UNSUPPORTED);
    EXPECT_TRUE(one_line_with(log.take(), "no profiler"));
}
