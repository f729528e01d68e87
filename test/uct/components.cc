// A component whose devices come and go, as no real one can be made to.
#include "fixture.h"

#include <uct/base/registry.h>

#include <cstdio>
#include <cstdlib>

namespace
{

unsigned adapters;

ucs_status_t list_adapters(const void * /*config*/, uct_device_t **devices_p, unsigned *count_p)
{
    *devices_p = static_cast<uct_device_t *>(calloc(adapters + 1, sizeof(uct_device_t)));
    for (*count_p = 0; *count_p < adapters; ++*count_p) {
        snprintf((*devices_p)[*count_p].name, sizeof(uct_device_t::name), "card%u", *count_p);
    }
    return UCS_OK;
}

// A network transport with keys has a domain for each device. Unregistered, it meets no other test.
uct_component_h changing_component()
{
    static uct_tl_t tl{};

    tl.name = "changing";
    tl.flags = UCT_TL_NETWORK;
    tl.list_devices = list_adapters;
    tl.mem_reg = [](auto...) { return UCS_ERR_UNSUPPORTED; };
    return reinterpret_cast<uct_component_h>(&tl);
}

TEST(ComponentPromises, NameAsManyDomainsAsTheyCounted)
{
    uct_component_h component = changing_component();
    uct_component_attr_t attr{};
    uct_md_h md = nullptr;

    adapters = 2;
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    CHECK_OK(uct_component_query(component, &attr));
    ASSERT_EQ(attr.md_resource_count, 2U);

    for (uint64_t count_too : {uint64_t{0}, uint64_t{UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT}}) {
        for (unsigned now : {3, 1}) {
            uct_md_resource_desc_t names[3] = {};

            adapters = now;
            attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES | count_too;
            attr.md_resources = names;
            CHECK_OK(uct_component_query(component, &attr));
            EXPECT_EQ(attr.md_resource_count, 2U);
            EXPECT_STREQ(names[1].md_name, "card1");
            EXPECT_STREQ(names[2].md_name, "");
        }
    }
    EXPECT_EQ(uct_md_open(component, "card1", nullptr, &md), UCS_ERR_NO_DEVICE);
}

} // namespace
