// The fixture of the UCT tests, and their main().
#include "fixture.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <stdexcept>
#include <thread>

namespace
{

std::vector<uct_worker_h> workers;

uct_md_h open_md(uct_component_h component, const char *name)
{
    uct_md_config_t *config = nullptr;
    uct_md_h md = nullptr;

    CHECK_OK(uct_md_config_read(component, nullptr, nullptr, &config));
    ucs_status_t status = uct_md_open(component, name, config, &md);
    uct_config_release(config);
    CHECK_OK(status);
    return md;
}

bool is_allowed(const uct_tl_resource_desc_t &resource)
{
    const char *chosen = getenv("WEFT_TEST_NET_DEVICES");
    std::string list = std::string(",") + (chosen != nullptr ? chosen : "lo") + ",";

    return resource.dev_type != UCT_DEVICE_TYPE_NET ||
           list.find(std::string(",") + resource.dev_name + ",") != std::string::npos;
}

void add_resources(uct_component_h component, std::vector<Resource> &found)
{
    uct_component_attr_t attr{};

    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    CHECK_OK(uct_component_query(component, &attr));
    std::vector<uct_md_resource_desc_t> domains(attr.md_resource_count);
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attr.md_resources = domains.data();
    CHECK_OK(uct_component_query(component, &attr));

    for (const auto &domain : domains) {
        uct_md_h md = open_md(component, domain.md_name);
        uct_tl_resource_desc_t *list = nullptr;
        unsigned count = 0;

        CHECK_OK(uct_md_query_tl_resources(md, &list, &count));
        for (unsigned i = 0; i < count; i++) {
            if (is_allowed(list[i])) {
                found.push_back({component, domain.md_name, list[i].tl_name, list[i].dev_name,
                                 list[i].dev_type});
            }
        }
        uct_release_tl_resource_list(list);
        uct_md_close(md);
    }
}

ucs_status_t keep_message(void *arg, void *data, size_t length, unsigned /*flags*/)
{
    auto *bytes = static_cast<uint8_t *>(data);

    static_cast<Side *>(arg)->received.emplace_back(bytes, bytes + length);
    return UCS_OK;
}

ucs_status_t keep_failure(void *arg, uct_ep_h ep, ucs_status_t status)
{
    static_cast<Side *>(arg)->failures.emplace_back(ep, status);
    return UCS_OK;
}

} // namespace

Bytes pattern(size_t length, unsigned seed)
{
    Bytes bytes(length);
    uint32_t state = seed * 2654435761U + 1;

    for (auto &byte : bytes) {
        state = state * 1664525 + 1013904223;
        byte = static_cast<uint8_t>(state >> 24);
    }
    return bytes;
}

size_t pack_bytes(void *dest, void *arg)
{
    const auto &bytes = *static_cast<const Bytes *>(arg);

    std::copy(bytes.begin(), bytes.end(), static_cast<uint8_t *>(dest));
    return bytes.size();
}

void check(ucs_status_t status, const char *call)
{
    if (status != UCS_OK) {
        throw std::runtime_error(std::string(call) + ": " + ucs_status_string(status));
    }
}

void PrintTo(const Resource &resource, std::ostream *stream)
{
    *stream << resource.transport << "/" << resource.device;
}

const std::vector<Resource> &resources()
{
    static const std::vector<Resource> all = [] {
        std::vector<Resource> found;
        uct_component_h *components = nullptr;
        unsigned count = 0;

        CHECK_OK(uct_query_components(&components, &count));
        for (unsigned i = 0; i < count; i++) {
            add_resources(components[i], found);
        }
        uct_release_component_list(components);
        return found;
    }();
    return all;
}

std::string resource_name(const testing::TestParamInfo<Resource> &info)
{
    std::string name = info.param.transport + "_" + info.param.device;

    std::replace_if(
        name.begin(), name.end(), [](char c) { return isalnum(c) == 0; }, '_');
    return name;
}

Completion::Completion(int operations)
    : uct_completion_t{[](uct_completion_t *self) { static_cast<Completion *>(self)->calls++; },
                       operations, UCS_OK}
{
}

Worker::Worker()
{
    CHECK_OK(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async));
    CHECK_OK(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &worker));
    workers.push_back(worker);
}

Worker::~Worker()
{
    workers.erase(std::find(workers.begin(), workers.end(), worker));
    uct_worker_destroy(worker);
    ucs_async_context_destroy(async);
}

void wait_until(const std::function<bool()> &done)
{
    auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);

    while (!done()) {
        unsigned work = 0;

        for (uct_worker_h worker : workers) {
            work += uct_worker_progress(worker);
        }
        if (work == 0) {
            std::this_thread::yield();
        }
        if (std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error("what the test waits for never happened");
        }
    }
}

ssize_t insist(const std::function<ssize_t()> &post)
{
    ssize_t result = 0;

    wait_until([&] { return (result = post()) != UCS_ERR_NO_RESOURCE; });
    return result;
}

ucs_status_t complete(const std::function<ucs_status_t(uct_completion_t *)> &post)
{
    Completion completion;
    auto status = static_cast<ucs_status_t>(insist([&] { return post(&completion); }));

    if (status != UCS_INPROGRESS) {
        EXPECT_EQ(completion.calls, 0);
        return status;
    }
    wait_until([&] { return completion.calls > 0; });
    return completion.status;
}

ucs_status_t flush(uct_ep_h ep)
{
    return complete([&](uct_completion_t *comp) { return uct_ep_flush(ep, 0, comp); });
}

ucs_status_t flush(uct_iface_h iface)
{
    ucs_status_t status = UCS_INPROGRESS;

    wait_until([&] { return (status = uct_iface_flush(iface, 0, nullptr)) != UCS_INPROGRESS; });
    return status;
}

Side::Side(const Resource &resource) : md(open_md(resource.component, resource.md.c_str()))
{
    uct_iface_config_t *config = nullptr;
    uct_iface_params_t params{};

    params.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                        UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG |
                        UCT_IFACE_PARAM_FIELD_KEEPALIVE_INTERVAL;
    params.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
    params.mode.device.tl_name = resource.transport.c_str();
    params.mode.device.dev_name = resource.device.c_str();
    params.err_handler = keep_failure;
    params.err_handler_arg = this;
    params.keepalive_interval = 5000000000;

    CHECK_OK(uct_md_query(md, &md_attr));
    CHECK_OK(uct_md_iface_config_read(md, resource.transport.c_str(), nullptr, nullptr, &config));
    ucs_status_t status = uct_iface_open(md, worker, &params, config, &iface);
    uct_config_release(config);
    CHECK_OK(status);
    CHECK_OK(uct_iface_query(iface, &attr));
    if (has(UCT_IFACE_FLAG_AM_BCOPY)) {
        CHECK_OK(uct_iface_set_am_handler(iface, id, keep_message, this, 0));
    }
    uct_iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
}

Side::~Side()
{
    for (uct_ep_h ep : eps) {
        uct_ep_destroy(ep);
    }
    uct_iface_close(iface);
    uct_md_close(md);
}

bool Side::has(uint64_t flags) const
{
    return (attr.cap.flags & flags) == flags;
}

Address Side::address() const
{
    Address address{};

    if (attr.device_addr_len > sizeof(address.device) ||
        attr.iface_addr_len > sizeof(address.iface)) {
        throw std::length_error("an address is longer than the tests allow for");
    }
    CHECK_OK(
        uct_iface_get_device_address(iface, reinterpret_cast<uct_device_addr_t *>(address.device)));
    CHECK_OK(uct_iface_get_address(iface, reinterpret_cast<uct_iface_addr_t *>(address.iface)));
    return address;
}

uct_ep_h Side::connect(const Address &peer)
{
    uct_ep_params_t params{};
    uct_ep_h ep = nullptr;

    params.field_mask =
        UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR;
    params.iface = iface;
    params.dev_addr = reinterpret_cast<const uct_device_addr_t *>(peer.device);
    params.iface_addr = reinterpret_cast<const uct_iface_addr_t *>(peer.iface);
    CHECK_OK(uct_ep_create(&params, &ep));
    eps.push_back(ep);
    return ep;
}

uct_ep_h Side::connect(Side &peer)
{
    return has(UCT_IFACE_FLAG_CONNECT_TO_IFACE) ? connect(peer.address()) : join(peer);
}

uct_ep_h Side::join(Side &peer)
{
    Side *sides[] = {this, &peer};
    uct_ep_h ends[2] = {};
    Bytes addresses[2];

    for (int i = 0; i < 2; i++) {
        uct_ep_params_t params{};

        params.field_mask = UCT_EP_PARAM_FIELD_IFACE;
        params.iface = sides[i]->iface;
        CHECK_OK(uct_ep_create(&params, &ends[i]));
        sides[i]->eps.push_back(ends[i]);
        addresses[i].resize(sides[i]->attr.ep_addr_len);
        CHECK_OK(
            uct_ep_get_address(ends[i], reinterpret_cast<uct_ep_addr_t *>(addresses[i].data())));
    }
    for (int i = 0; i < 2; i++) {
        Address other = sides[1 - i]->address();

        CHECK_OK(uct_ep_connect_to_ep(ends[i], reinterpret_cast<uct_device_addr_t *>(other.device),
                                      reinterpret_cast<uct_ep_addr_t *>(addresses[1 - i].data())));
    }
    return ends[0];
}

void Side::destroy(uct_ep_h ep)
{
    eps.erase(std::find(eps.begin(), eps.end(), ep));
    uct_ep_destroy(ep);
}

Region::Region(const Resource &resource, Side &side, const Bytes &contents)
    : component(resource.component), size(contents.size())
{
    CHECK_OK(uct_iface_mem_alloc(side.iface, size, UCT_MD_MEM_ACCESS_ALL, "test", &memory));
    std::copy(contents.begin(), contents.end(), data());
    if ((side.md_attr.cap.flags & (UCT_MD_FLAG_ALLOC | UCT_MD_FLAG_REG)) != 0) {
        Bytes packed(side.md_attr.rkey_packed_size + 1);

        CHECK_OK(uct_md_mkey_pack(side.md, memory.memh, packed.data()));
        CHECK_OK(uct_rkey_unpack(component, packed.data(), &key));
        has_key = true;
    }
}

Region::~Region()
{
    if (has_key) {
        EXPECT_EQ(uct_rkey_release(component, &key), UCS_OK);
    }
    uct_iface_mem_free(&memory);
}

uint8_t *Region::data() const
{
    return static_cast<uint8_t *>(memory.address);
}

uint64_t Region::at(size_t offset) const
{
    return reinterpret_cast<uintptr_t>(data() + offset);
}

Bytes Region::bytes() const
{
    return {data(), data() + size};
}

uct_iov_t Region::iov(size_t offset, size_t length) const
{
    return {data() + offset, length, memory.memh, 0, 1};
}

void Pair::SetUp()
{
    a = std::make_shared<Side>(GetParam());
    b = GetParam().type == UCT_DEVICE_TYPE_SELF ? a : std::make_shared<Side>(GetParam());
}

void Pair::TearDown()
{
    a.reset();
    b.reset();
}

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
