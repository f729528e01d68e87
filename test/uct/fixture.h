// The fixture of the UCT tests. It uses only the public interface, so the tests also run on UCX,
// apart from the suites named *Promises.
#ifndef TEST_UCT_FIXTURE_H
#define TEST_UCT_FIXTURE_H

#include <uct/api/uct.h>

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

using Bytes = std::vector<uint8_t>;

// Bytes that differ with their position and with the seed.
Bytes pattern(size_t length, unsigned seed);

// For uct_pack_callback_t, with a Bytes as its argument.
size_t pack_bytes(void *dest, void *arg);

// Throws unless the status is UCS_OK, which fails the test.
void check(ucs_status_t status, const char *call);
#define CHECK_OK(call) check(call, #call)

struct Resource {
    uct_component_h component;
    std::string md, transport, device;
    uct_device_type_t type;
};

void PrintTo(const Resource &resource, std::ostream *stream);

// Every transport on this host's memory, on lo, or on a device in $WEFT_TEST_NET_DEVICES.
const std::vector<Resource> &resources();

// Trivially copyable, so that it can cross a pipe.
struct Address {
    uint8_t device[256];
    uint8_t iface[2048];
};

struct Completion : uct_completion_t {
    explicit Completion(int operations = 1);
    int calls = 0;
};

struct Worker {
    Worker();
    Worker(const Worker &) = delete;
    ~Worker();

    ucs_async_context_t *async = nullptr;
    uct_worker_h worker = nullptr;
};

// Makes progress on every worker until `done`. Throws if that takes absurdly long.
void wait_until(const std::function<bool()> &done);

// Calls `post`, making progress, until it answers something other than UCS_ERR_NO_RESOURCE.
ssize_t insist(const std::function<ssize_t()> &post);

// Posts likewise, waits for the completion if need be, and returns the operation's status.
ucs_status_t complete(const std::function<ucs_status_t(uct_completion_t *)> &post);
ucs_status_t flush(uct_ep_h ep);
ucs_status_t flush(uct_iface_h iface);

// A worker with one interface, which keeps the messages that it gets under `id`.
struct Side : Worker {
    static constexpr uint8_t id = 5;

    explicit Side(const Resource &resource);
    ~Side();

    bool has(uint64_t flags) const;
    Address address() const;
    uct_ep_h connect(const Address &peer);
    uct_ep_h connect(Side &peer);
    // By uct_ep_connect_to_ep. Returns this side's end.
    uct_ep_h join(Side &peer);
    void destroy(uct_ep_h ep);

    uct_md_h md = nullptr;
    uct_iface_h iface = nullptr;
    uct_md_attr_t md_attr{};
    uct_iface_attr_t attr{};
    std::vector<uct_ep_h> eps;
    std::vector<Bytes> received;
    std::vector<std::pair<uct_ep_h, ucs_status_t>> failures;
};

// Memory that an interface can reach, and a key to it.
struct Region {
    Region(const Resource &resource, Side &side, const Bytes &contents);
    Region(const Region &) = delete;
    ~Region();

    uint8_t *data() const;
    uint64_t at(size_t offset = 0) const;
    Bytes bytes() const;
    uct_iov_t iov(size_t offset, size_t length) const;

    uct_component_h component;
    size_t size;
    uct_allocated_memory_t memory{};
    uct_rkey_bundle_t key{};
    bool has_key = false;
};

// Two sides, which are the same one on a loopback transport.
class Pair : public testing::TestWithParam<Resource>
{
  protected:
    void SetUp() override;
    void TearDown() override;

    std::shared_ptr<Side> a, b;
};

std::string resource_name(const testing::TestParamInfo<Resource> &info);

#define ON_EVERY_TRANSPORT(suite)                                                                  \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(resources()), resource_name)

#endif
