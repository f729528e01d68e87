// Domains, settings and addresses, then puts, gets and atomics, on every transport that has them.
#include "fixture.h"

#include <cstring>

namespace
{

using Interface = Pair;
using InterfacePromises = Pair;

int reaches(const Side &side, const Address &address)
{
    return uct_iface_is_reachable(side.iface,
                                  reinterpret_cast<const uct_device_addr_t *>(address.device),
                                  reinterpret_cast<const uct_iface_addr_t *>(address.iface));
}

TEST(Components, IncludeLoopbackAndAnotherTransport)
{
    size_t loopback = 0;

    for (const Resource &resource : resources()) {
        loopback += resource.type == UCT_DEVICE_TYPE_SELF ? 1 : 0;
    }
    EXPECT_EQ(loopback, 1U);
    EXPECT_GT(resources().size(), 1U);
}

TEST(Workers, RunARegisteredCallbackUntilItIsUnregistered)
{
    Worker owner;
    unsigned calls = 0;
    uct_worker_cb_id_t id = UCS_CALLBACKQ_ID_NULL;
    auto count = [](void *arg) { return ++*static_cast<unsigned *>(arg); };

    uct_worker_progress_register_safe(owner.worker, count, &calls, 0, &id);
    wait_until([&] { return calls >= 3; });
    uct_worker_progress_unregister_safe(owner.worker, &id);
    EXPECT_EQ(id, UCS_CALLBACKQ_ID_NULL);
    calls = 0;
    uct_worker_progress(owner.worker);
    EXPECT_EQ(uct_worker_progress(owner.worker), 0U);
    EXPECT_EQ(calls, 0U);
}

TEST(AllocationPromises, TheFirstMethodThatWorksIsUsed)
{
    const uct_alloc_method_t methods[] = {UCT_ALLOC_METHOD_MD, UCT_ALLOC_METHOD_MMAP};
    uct_mem_alloc_params_t params{};
    uct_allocated_memory_t memory{};

    EXPECT_EQ(uct_mem_alloc(0, methods, 2, &params, &memory), UCS_ERR_INVALID_PARAM);
    EXPECT_EQ(uct_mem_alloc(1, methods, 1, &params, &memory), UCS_ERR_NO_MEMORY);
    EXPECT_EQ(uct_mem_alloc(SIZE_MAX, methods, 2, &params, &memory), UCS_ERR_NO_MEMORY);
    CHECK_OK(uct_mem_alloc(5000, methods, 2, &params, &memory));
    EXPECT_EQ(memory.method, UCT_ALLOC_METHOD_MMAP);
    ASSERT_GE(memory.length, 5000U);
    EXPECT_EQ(memcmp(memory.address, Bytes(memory.length).data(), memory.length), 0);
    EXPECT_EQ(uct_mem_free(&memory), UCS_OK);
}

TEST_P(Interface, ReachesItsPeer)
{
    EXPECT_TRUE(reaches(*a, b->address()));
    EXPECT_GT(a->attr.bandwidth.dedicated + a->attr.bandwidth.shared, 0);
}

TEST_P(Interface, SettingsAreReadAndChangedByName)
{
    uct_iface_config_t *config = nullptr;
    char value[64];

    CHECK_OK(
        uct_md_iface_config_read(a->md, GetParam().transport.c_str(), nullptr, nullptr, &config));
    EXPECT_EQ(uct_config_get(config, "NO_SUCH_NAME", value, sizeof(value)), UCS_ERR_NO_ELEM);
    EXPECT_EQ(uct_config_modify(config, "NO_SUCH_NAME", "1"), UCS_ERR_NO_ELEM);
    if (GetParam().transport == "tcp") {
        EXPECT_EQ(uct_config_modify(config, "TCP_SNDBUF", "65537"), UCS_OK);
        EXPECT_EQ(uct_config_modify(config, "TCP_SNDBUF", "much"), UCS_ERR_INVALID_PARAM);
        EXPECT_EQ(uct_config_get(config, "SNDBUF", value, sizeof(value)), UCS_OK);
        EXPECT_STREQ(value, "65537");
    }
    uct_config_release(config);
}

TEST_P(InterfacePromises, RefusesTheAddressOfAnotherTransport)
{
    for (const Resource &other : resources()) {
        if (other.transport != GetParam().transport) {
            Address address = Side(other).address();

            EXPECT_FALSE(reaches(*a, address)) << other.transport;
            EXPECT_THROW(a->connect(address), std::runtime_error) << other.transport;
        }
    }
    EXPECT_FALSE(reaches(*a, Address{}));
}

TEST_P(InterfacePromises, UnknownNamesGetAStatus)
{
    uct_iface_params_t params{};
    uct_iface_h iface = nullptr;
    uct_md_h md = nullptr;

    EXPECT_EQ(uct_md_open(GetParam().component, "absent", nullptr, &md), UCS_ERR_NO_DEVICE);
    EXPECT_EQ(uct_iface_open(a->md, a->worker, &params, nullptr, &iface), UCS_ERR_INVALID_PARAM);
    params.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE;
    params.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
    params.mode.device.tl_name = GetParam().transport.c_str();
    params.mode.device.dev_name = "absent";
    EXPECT_EQ(uct_iface_open(a->md, a->worker, &params, nullptr, &iface), UCS_ERR_NO_DEVICE);
}

ON_EVERY_TRANSPORT(Interface);
ON_EVERY_TRANSPORT(InterfacePromises);

class OneSided : public Pair
{
  protected:
    static constexpr size_t size = 300000;

    void SetUp() override
    {
        Pair::SetUp();
        if (!a->has(UCT_IFACE_FLAG_PUT_ZCOPY) && !a->has(UCT_IFACE_FLAG_PUT_BCOPY)) {
            GTEST_SKIP() << "it has no one-sided calls";
        }
        ep = a->connect(*b);
        remote = std::make_unique<Region>(GetParam(), *b, model);
        key = remote->key.rkey;
    }

    void TearDown() override
    {
        remote.reset();
        Pair::TearDown();
    }

    Bytes slice(size_t offset, size_t length) const
    {
        return {model.data() + offset, model.data() + offset + length};
    }

    // The remote memory has these bytes at this offset, and is otherwise as it was.
    void expect_written(size_t offset, const void *bytes, size_t length)
    {
        memcpy(model.data() + offset, bytes, length);
        ASSERT_EQ(flush(ep), UCS_OK);
        EXPECT_TRUE(remote->bytes() == model);
    }

    template <typename Word, typename Post, typename Fetch, typename Swap>
    void try_atomics(uint64_t posts, uint64_t fetches, Post post, Fetch fetch, Swap swap)
    {
        const Word value = static_cast<Word>(0x8123456789abcdefULL);
        const uint64_t address = remote->at(64);
        Word word = 0;
        Word result = 0;
        auto advance = [&](unsigned op) {
            const Word after[] = {Word(word + value), word & value, word | value, word ^ value,
                                  value};
            word = after[op];
            expect_written(64, &word, sizeof(word));
        };

        if (fetches == 0) {
            GTEST_SKIP() << "it has no atomics of this width";
        }
        for (unsigned op = 0; op <= UCT_ATOMIC_OP_SWAP; op++) {
            auto opcode = static_cast<uct_atomic_op_t>(op);
            auto reset = [&] { memcpy(remote->data() + 64, &(word = 0x70f0f0f5), sizeof(word)); };

            if ((posts & UCS_BIT(op)) != 0) {
                reset();
                ASSERT_EQ(insist([&] { return post(ep, opcode, value, address, key); }), UCS_OK);
                advance(op);
            }
            if ((fetches & UCS_BIT(op)) != 0) {
                reset();
                ASSERT_EQ(complete([&](uct_completion_t *comp) {
                              return fetch(ep, opcode, value, &result, address, key, comp);
                          }),
                          UCS_OK);
                EXPECT_EQ(result, word);
                advance(op);
            }
        }
        for (Word compare : {Word(word + 1), word}) {
            ASSERT_EQ(complete([&](uct_completion_t *comp) {
                          return swap(ep, compare, 7, address, key, &result, comp);
                      }),
                      UCS_OK);
            EXPECT_EQ(result, word);
            word = compare == word ? 7 : word;
            expect_written(64, &word, sizeof(word));
        }
    }

    Bytes model = pattern(size, 0);
    std::unique_ptr<Region> remote;
    uct_rkey_t key = 0;
    uct_ep_h ep = nullptr;
};

using OneSidedPromises = OneSided;

TEST_P(OneSided, CopiedPutsWriteJustTheirRange)
{
    if (!a->has(UCT_IFACE_FLAG_PUT_SHORT | UCT_IFACE_FLAG_PUT_BCOPY)) {
        GTEST_SKIP() << "it has no copied puts";
    }

    Bytes data = pattern(std::min(a->attr.cap.put.max_short, size / 2), 1);
    ASSERT_EQ(
        insist([&] { return uct_ep_put_short(ep, data.data(), data.size(), remote->at(3), key); }),
        UCS_OK);
    expect_written(3, data.data(), data.size());

    data = pattern(std::min(a->attr.cap.put.max_bcopy, size / 2), 2);
    ASSERT_EQ(insist([&] { return uct_ep_put_bcopy(ep, pack_bytes, &data, remote->at(1), key); }),
              static_cast<ssize_t>(data.size()));
    expect_written(1, data.data(), data.size());
}

TEST_P(OneSided, CopiedGetsReadTheirRange)
{
    if (!a->has(UCT_IFACE_FLAG_GET_BCOPY)) {
        GTEST_SKIP() << "it has no copied gets";
    }

    size_t length = std::min(a->attr.cap.get.max_bcopy, size / 2);
    Bytes got;
    auto unpack = [](void *arg, const void *data, size_t count) {
        const auto *bytes = static_cast<const uint8_t *>(data);
        static_cast<Bytes *>(arg)->assign(bytes, bytes + count);
    };

    ASSERT_EQ(complete([&](uct_completion_t *comp) {
                  return uct_ep_get_bcopy(ep, unpack, &got, length, remote->at(5), key, comp);
              }),
              UCS_OK);
    EXPECT_TRUE(got == slice(5, length));
    if (a->has(UCT_IFACE_FLAG_GET_SHORT)) {
        got.resize(20);
        ASSERT_EQ(uct_ep_get_short(ep, got.data(), 20, remote->at(size - 20), key), UCS_OK);
        EXPECT_EQ(got, slice(size - 20, 20));
    }
}

TEST_P(OneSided, ZcopyGathersAndScatters)
{
    if (!a->has(UCT_IFACE_FLAG_PUT_ZCOPY | UCT_IFACE_FLAG_GET_ZCOPY)) {
        GTEST_SKIP() << "it has no zero-copy puts and gets";
    }

    Region local(GetParam(), *a, pattern(size - 7, 1));
    size_t count = a->attr.cap.get.max_iov > 1 && a->attr.cap.put.max_iov > 1 ? 2 : 1;
    size_t first = count == 2 ? 1000 : local.size;
    uct_iov_t iov[] = {local.iov(0, first), local.iov(first, local.size - first)};

    ASSERT_EQ(complete([&](uct_completion_t *comp) {
                  return uct_ep_put_zcopy(ep, iov, count, remote->at(7), key, comp);
              }),
              UCS_OK);
    expect_written(7, local.data(), local.size);
    ASSERT_EQ(complete([&](uct_completion_t *comp) {
                  return uct_ep_get_zcopy(ep, iov, count, remote->at(), key, comp);
              }),
              UCS_OK);
    EXPECT_TRUE(local.bytes() == slice(0, local.size));
}

TEST_P(OneSided, AFenceOrdersPuts)
{
    if (!a->has(UCT_IFACE_FLAG_PUT_SHORT)) {
        GTEST_SKIP() << "it has no short puts";
    }

    uint64_t value = 0;
    while (value++ < 100) {
        ASSERT_EQ(insist([&] { return uct_ep_put_short(ep, &value, 8, remote->at(), key); }),
                  UCS_OK);
        ASSERT_EQ(uct_ep_fence(ep, 0), UCS_OK);
    }
    expect_written(0, &--value, sizeof(value));
}

TEST_P(OneSided, Atomics64)
{
    try_atomics<uint64_t>(a->attr.cap.atomic64.op_flags, a->attr.cap.atomic64.fop_flags,
                          uct_ep_atomic64_post, uct_ep_atomic64_fetch, uct_ep_atomic_cswap64);
}

TEST_P(OneSided, Atomics32)
{
    try_atomics<uint32_t>(a->attr.cap.atomic32.op_flags, a->attr.cap.atomic32.fop_flags,
                          uct_ep_atomic32_post, uct_ep_atomic32_fetch, uct_ep_atomic_cswap32);
}

TEST_P(OneSidedPromises, BadInputGetsAStatusAndWritesNothing)
{
    Bytes data(std::min(a->attr.cap.put.max_short, size) + 1);
    std::vector<uct_iov_t> many(a->attr.cap.put.max_iov + 1, {data.data(), 1, nullptr, 0, 1});

    if (data.size() > a->attr.cap.put.max_short) {
        EXPECT_EQ(uct_ep_put_short(ep, data.data(), data.size(), remote->at(), key),
                  UCS_ERR_INVALID_PARAM);
    }
    EXPECT_EQ(uct_ep_put_zcopy(ep, many.data(), many.size(), remote->at(), key, nullptr),
              UCS_ERR_INVALID_PARAM);
    EXPECT_EQ(uct_ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 1, remote->at(4), key),
              a->attr.cap.atomic64.op_flags != 0 ? UCS_ERR_INVALID_PARAM : UCS_ERR_UNSUPPORTED);
    if ((a->md_attr.cap.flags & UCT_MD_FLAG_RKEY_PTR) != 0) {
        EXPECT_EQ(uct_ep_put_short(ep, data.data(), 2, remote->at(remote->memory.length - 1), key),
                  UCS_ERR_INVALID_ADDR);
        EXPECT_EQ(uct_ep_get_bcopy(ep, nullptr, nullptr, remote->memory.length + 1, remote->at(),
                                   key, nullptr),
                  UCS_ERR_INVALID_ADDR);
    }
    EXPECT_EQ(uct_ep_put_short(ep, nullptr, 0, remote->at(), key), UCS_OK);
    expect_written(0, data.data(), 0);
}

ON_EVERY_TRANSPORT(OneSided);
ON_EVERY_TRANSPORT(OneSidedPromises);

} // namespace
