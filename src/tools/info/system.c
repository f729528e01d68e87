/* Reports on the build and on the host. */
#include "info.h"

#include <tools/common/os.h>

#include <ucp/api/ucp.h>
#include <ucs/datastruct/mpool.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/module.h>

#include <stdlib.h>
#include <string.h>

extern const char weft_revision[]; /* The build writes it. */

void info_print_version(void)
{
    printf("# Weft version: %s\n", PACKAGE_VERSION);
    printf("# Revision: %s\n", weft_revision);
    printf("# Library version: %s\n", ucp_get_version_string());
    printf("# API headers version: %d.%d.0\n", UCP_API_MAJOR, UCP_API_MINOR);
}

void info_print_build(void)
{
    printf("#define %-25s \"%s\"\n", "PACKAGE_NAME", PACKAGE_NAME);
    printf("#define %-25s \"%s\"\n", "PACKAGE_VERSION", PACKAGE_VERSION);
    printf("#define %-25s \"%s\"\n", "COMPILER_VERSION", __VERSION__);
    printf("#define %-25s \"%s\"\n", "SYSCONFDIR", WEFT_SYSCONFDIR);
    printf("#define %-25s %d\n", "UCT_TL_ABI", UCT_TL_ABI);
    printf("#define %-25s %d\n", "ENABLE_MT", 1);
#ifdef ENABLE_ASSERT
    printf("#define %-25s %d\n", "ENABLE_ASSERT", ENABLE_ASSERT);
#endif
    for (const ucs_module_t *module = ucs_modules_load(); module != NULL; module = module->next) {
        printf("#define %-25s \"%s\"\n", "MODULE", module->path);
    }
}

#define PRINT_SIZE(type) printf("    %-36s %zu\n", "sizeof(" #type ") =", sizeof(type))

void info_print_types(void)
{
    printf("UCS:\n");
    PRINT_SIZE(ucs_mpool_t);
    PRINT_SIZE(ucs_config_field_t);
    PRINT_SIZE(ucs_list_link_t);
    printf("\nUCT:\n");
    PRINT_SIZE(uct_iface_t);
    PRINT_SIZE(uct_iface_attr_t);
    PRINT_SIZE(uct_md_attr_t);
    PRINT_SIZE(uct_completion_t);
    PRINT_SIZE(uct_pending_req_t);
    PRINT_SIZE(uct_iov_t);
    PRINT_SIZE(uct_port_t);
    PRINT_SIZE(uct_conn_t);
    printf("\nUCP:\n");
    PRINT_SIZE(ucp_params_t);
    PRINT_SIZE(ucp_worker_params_t);
    PRINT_SIZE(ucp_ep_params_t);
    PRINT_SIZE(ucp_request_param_t);
}

void info_print_system(void)
{
    const unsigned reads = 10000;
    uint64_t start = ucs_clock_ns(), end = start;

    for (unsigned i = 0; i < reads; i++) {
        end = ucs_clock_ns();
    }
    printf("# Host: %s\n", ucs_host_name());
    static const char *const facts[] = {"CPU vendor", "CPU model", "Product name"};
    for (size_t i = 0; i < ucs_static_array_size(facts); i++) {
        char text[128];
        printf("# %s: %s\n", facts[i], ucs_config_host_fact(facts[i], text, sizeof(text)));
    }
    printf("# CPUs: %u\n", os_cpu_count());
    printf("# Page size: %zu bytes\n", ucs_page_size());
    printf("# Reading the clock takes: %.0f nsec\n", (double)(end - start) / reads);
}

void info_print_topology(void)
{
    int node = ucs_numa_current_node();

    printf("#\n# System topology\n#\n");
    if (node < 0) {
        printf("# This host does not report NUMA nodes.\n");
    } else {
        printf("# This process is on NUMA node %d.\n", node);
    }
    printf("# Weft keeps no table of distances. To prefer a device, set UCX_NET_DEVICES.\n");
}

void info_print_copy_speed(void)
{
    /* Called through a volatile pointer, so that no copy is optimised away. */
    static void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    const size_t max = (size_t)64 << 20;
    char *from = memset(tool_alloc(max, 1), 1, max);
    char *to = memset(tool_alloc(max, 1), 2, max);

    printf("# Memcpy bandwidth:\n");
    for (size_t size = 4096; size <= max; size *= 4) {
        uint64_t start = ucs_clock_ns(), bytes = 0, ns;

        do {
            for (size_t done = 0; done < 1 << 20; done += size, bytes += size) {
                copy(to, from, size);
            }
        } while ((ns = ucs_clock_ns() - start) < 50 * UCS_NS_PER_MS);
        printf("#     %10zu bytes: %.3f MB/s\n", size,
               (double)bytes / (1 << 20) * 1e9 / (double)ns);
    }
    free(from);
    free(to);
}
