/* What each device can do, and why UCP leaves out those that it does. */
#include "info.h"

#include <tools/common/resources.h>

#include <ucs/async/async_fwd.h>
#include <ucs/sys/module.h>
#include <ucs/sys/string.h>
#include <uct/base/gpu.h>
#include <uct/base/ssl.h>

#include <stdarg.h>
#include <stdlib.h>

/* The two of UCP's settings that choose among devices, read by the parser that UCP uses. */
typedef struct choice {
    ucs_config_allow_list_t transports, devices;
} choice_t;

static ucs_config_field_t choice_table[] = {
    {"TLS", "all", "", offsetof(choice_t, transports), UCS_CONFIG_TYPE_ALLOW_LIST},
    {"NET_DEVICES", "all", "", offsetof(choice_t, devices), UCS_CONFIG_TYPE_ALLOW_LIST},
    {0}};
UCS_CONFIG_DECLARE_TABLE(choice_table, "", "", choice_t)

typedef struct walk {
    const uct_tl_t *only; /* Or NULL. */
    uct_worker_h worker;
    choice_t choice;
    uct_ssl_config_t ssl;
    unsigned unused;
} walk_t;

static void read_settings(void *settings, ucs_config_global_list_entry_t *table)
{
    tool_check(ucs_config_parser_fill_opts(settings, table, UCS_DEFAULT_ENV_PREFIX, 0),
               "read the settings");
}

static void print_limit(const char *name, bool present, size_t max, size_t max_iov)
{
    char text[32];

    if (present) {
        printf("# %20s: %s%s", name, max == SIZE_MAX ? "unlimited" : "<= ",
               max == SIZE_MAX ? "" : ucs_memunits_to_str(max, text, sizeof(text)));
        if (max_iov > 0) {
            printf(", up to %zu iov", max_iov);
        }
        printf("\n");
    }
}

static void print_atomics(const char *prefix, uint64_t narrow, uint64_t wide)
{
    static const char *const names[] = {"add", "and", "or", "xor", "swap", "cswap"};
    static const char *const widths[] = {NULL, "32", "64", "32, 64"};

    for (unsigned op = 0; op < TOOL_COUNT(names); op++) {
        const char *width = widths[(narrow >> op & 1) | (wide >> op & 1) << 1];
        char name[32];

        if (width != NULL) {
            snprintf(name, sizeof(name), "atomic_%s%s", op < UCT_ATOMIC_OP_SWAP ? prefix : "",
                     names[op]);
            printf("# %20s: %s bit\n", name, width);
        }
    }
}

static void print_either(const char *name, bool has_a, const char *a, bool has_b, const char *b)
{
    printf("# %20s: %s%s%s%s\n", name, has_a ? a : "", has_a && has_b ? ", " : "", has_b ? b : "",
           has_a || has_b ? "" : "none");
}

static void print_capabilities(const uct_iface_attr_t *attr)
{
    uint64_t flags = attr->cap.flags;

    printf("#      capabilities:\n");
    printf("#            bandwidth: %.2f/ppn + %.2f MB/sec\n", attr->bandwidth.shared / (1 << 20),
           attr->bandwidth.dedicated / (1 << 20));
    printf("#              latency: %.0f nsec\n", attr->latency.c * 1e9);
    printf("#             overhead: %.0f nsec\n", attr->overhead * 1e9);
    print_limit("put_short", flags & UCT_IFACE_FLAG_PUT_SHORT, attr->cap.put.max_short, 0);
    print_limit("put_bcopy", flags & UCT_IFACE_FLAG_PUT_BCOPY, attr->cap.put.max_bcopy, 0);
    print_limit("put_zcopy", flags & UCT_IFACE_FLAG_PUT_ZCOPY, attr->cap.put.max_zcopy,
                attr->cap.put.max_iov);
    print_limit("get_short", flags & UCT_IFACE_FLAG_GET_SHORT, attr->cap.get.max_short, 0);
    print_limit("get_bcopy", flags & UCT_IFACE_FLAG_GET_BCOPY, attr->cap.get.max_bcopy, 0);
    print_limit("get_zcopy", flags & UCT_IFACE_FLAG_GET_ZCOPY, attr->cap.get.max_zcopy,
                attr->cap.get.max_iov);
    print_limit("am_short", flags & UCT_IFACE_FLAG_AM_SHORT, attr->cap.am.max_short, 0);
    print_limit("am_bcopy", flags & UCT_IFACE_FLAG_AM_BCOPY, attr->cap.am.max_bcopy, 0);
    print_limit("am_zcopy", flags & UCT_IFACE_FLAG_AM_ZCOPY, attr->cap.am.max_zcopy,
                attr->cap.am.max_iov);
    print_limit("am header", flags & UCT_IFACE_FLAG_AM_ZCOPY, attr->cap.am.max_hdr, 0);
    print_atomics("", attr->cap.atomic32.op_flags, attr->cap.atomic64.op_flags);
    print_atomics("f", attr->cap.atomic32.fop_flags, attr->cap.atomic64.fop_flags);
    print_either("connection", flags & UCT_IFACE_FLAG_CONNECT_TO_EP, "to ep",
                 flags & UCT_IFACE_FLAG_CONNECT_TO_IFACE, "to iface");
    printf("#       device address: %zu bytes\n", attr->device_addr_len);
    printf("#        iface address: %zu bytes\n", attr->iface_addr_len);
    print_either("error handling", flags & UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE, "peer failure",
                 flags & UCT_IFACE_FLAG_EP_CHECK, "ep_check");
}

static void print_resource(const walk_t *walk, uct_md_h md, const uct_tl_resource_desc_t *resource)
{
    static const char *const types[] = {"network", "intra-node", "accelerator", "loopback"};
    static const bool closing = true;
    uct_iface_attr_t attr;
    uct_iface_h iface;
    ucs_status_t status;

    printf("#\n#      Transport: %s\n#         Device: %s\n#           Type: %s\n#\n",
           resource->tl_name, resource->dev_name, types[resource->dev_type]);
    fflush(stdout);
    status = tool_open_iface(md, walk->worker, resource, &closing, &iface);
    if (status != UCS_OK) {
        printf("#      It cannot be opened: %s\n", ucs_status_string(status));
        return;
    }
    tool_check(uct_iface_query(iface, &attr), "query an interface");
    print_capabilities(&attr);
    uct_iface_close(iface);
}

static bool print_domain(const tool_domain_t *domain, void *arg)
{
    const walk_t *walk = arg;
    uct_md_attr_t attr;

    if (domain->count == 0 ||
        (walk->only != NULL && strcmp(domain->resources->tl_name, walk->only->name) != 0)) {
        return false;
    }
    tool_check(uct_md_query(domain->md, &attr), "query a memory domain");
    printf("#\n# Memory domain: %s\n#     Component: %s\n", domain->name, attr.component_name);
    print_limit("allocate", attr.cap.flags & UCT_MD_FLAG_ALLOC, attr.cap.max_alloc, 0);
    print_limit("register", attr.cap.flags & UCT_MD_FLAG_REG, attr.cap.max_reg, 0);
    printf("#           remote key: %zu bytes\n", attr.rkey_packed_size);
    for (unsigned i = 0; i < domain->count; i++) {
        print_resource(walk, domain->md, &domain->resources[i]);
    }
    printf("#\n");
    return false;
}

static UCS_F_PRINTF(2, 3) void print_unused(walk_t *walk, const char *format, ...)
{
    va_list args;

    printf("%s#   ", walk->unused++ == 0 ? "#\n# Not used:\n" : "");
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    printf("\n");
}

static bool is_chosen(const choice_t *choice, const uct_tl_t *tl)
{
    return (tl->flags & UCT_TL_LOOPBACK) || uct_tl_is_selected(tl, &choice->transports);
}

static void explain_devices(walk_t *walk, const uct_tl_t *tl, const uct_device_t *devices,
                            unsigned count)
{
    const char *change =
        walk->choice.devices.mode == UCS_CONFIG_ALLOW_LIST_NEGATE ? "remove" : "add";

    if (count == 0) {
        print_unused(walk,
                     "%s: no device was found; check that the adapter's driver is loaded and, in "
                     "a container, that its device files are passed in",
                     tl->name);
    }
    for (unsigned i = 0; i < count; i++) {
        if (devices[i].problem[0] != '\0') {
            print_unused(walk, "%s/%s: %s", tl->name, devices[i].name, devices[i].problem);
        } else if ((tl->flags & UCT_TL_NETWORK) &&
                   !uct_device_is_selected(devices[i].name, &walk->choice.devices)) {
            print_unused(walk, "%s/%s: UCX_NET_DEVICES leaves it out; %s its name there", tl->name,
                         devices[i].name, change);
        }
    }
}

static void explain_transport(walk_t *walk, const uct_tl_t *tl)
{
    void *settings = tl->config == NULL ? NULL : tool_alloc(tl->config->size, 1);
    uct_device_t *devices;
    ucs_status_t status;
    unsigned count;

    if (!is_chosen(&walk->choice, tl)) {
        print_unused(walk, "%s: UCX_TLS leaves it out; %s its name there", tl->name,
                     walk->choice.transports.mode == UCS_CONFIG_ALLOW_LIST_NEGATE ? "remove"
                                                                                  : "add");
    }
    if (settings != NULL) {
        read_settings(settings, tl->config);
    }
    status = uct_ssl_list_devices(&walk->ssl, tl, settings, &devices, &count);
    if (status == UCS_OK) {
        explain_devices(walk, tl, devices, count);
        free(devices);
    } else {
        print_unused(walk, "%s: its devices cannot be listed: %s", tl->name,
                     ucs_status_string(status));
    }
    if (settings != NULL) {
        ucs_config_parser_release_opts(settings, tl->config->table);
        free(settings);
    }
}

static void explain_modules(walk_t *walk)
{
    const ucs_module_t *first = ucs_modules_load();

    while (first != NULL && first->problem == NULL) {
        first = first->next;
    }
    if (first == NULL && tool_find_transport("rc") == NULL && tool_find_transport("nd") == NULL) {
        print_unused(walk, "RDMA: no module is installed; build Weft where its headers are "
                           "(libibverbs-dev and librdmacm-dev), or set UCX_MODULE_DIR");
    }
    for (const ucs_module_t *module = ucs_modules_load(); module != NULL; module = module->next) {
        if (module->problem != NULL) {
            print_unused(walk, "%s: %s; install what it needs, or rebuild it", module->path,
                         module->problem);
        }
    }
}

static void print_gpus(walk_t *walk, const uct_gpu_t *gpu)
{
    uct_device_t *devices;
    unsigned count;

    tool_check(gpu->list_devices(&devices, &count), "list the GPUs");
    if (devices->problem[0] != '\0') {
        print_unused(walk, "%s: %s", gpu->name, devices->problem);
    } else {
        printf("#\n# GPU memory: %s\n#     Transport: %s\n#     Transport: %s\n", gpu->name,
               gpu->copy_name, gpu->ipc_name);
        for (unsigned i = 0; i < count; i++) {
            printf("#         GPU %u: %s\n", i, devices[i].name);
        }
    }
    free(devices);
}

static const uct_tl_t *find_transport(const uct_tl_t **tls, unsigned count, const char *name)
{
    const uct_tl_t *found = tool_find_transport(name);
    char names[TOOL_LINE_MAX] = "";

    if (found != NULL) {
        return found;
    }
    for (unsigned i = 0; i < count; i++) {
        tool_append(names, sizeof(names), "%s%s", i == 0 ? "" : ", ", tls[i]->name);
    }
    tool_die("-t: '%s' is not one of %s", name, names);
}

void info_print_devices(const char *transport)
{
    const uct_tl_t *tls[UCT_TL_MAX];
    unsigned count = uct_tl_list(NULL, tls);
    walk_t walk = {.only = transport == NULL ? NULL : find_transport(tls, count, transport)};
    ucs_async_context_t *async;

    read_settings(&walk.choice, UCS_CONFIG_GET_TABLE(choice_table));
    read_settings(&walk.ssl, &uct_ssl_config_entry);
    tool_check(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_MUTEX, &async), "create a context");
    tool_check(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &walk.worker), "create a worker");
    tool_each_domain(print_domain, &walk);
    uct_worker_destroy(walk.worker);
    ucs_async_context_destroy(async);

    for (unsigned i = 0; walk.only == NULL && uct_gpu_at(i) != NULL; i++) {
        print_gpus(&walk, uct_gpu_at(i));
    }
    for (unsigned i = 0; i < count; i++) {
        if (walk.only == NULL || walk.only == tls[i]) {
            explain_transport(&walk, tls[i]);
        }
    }
    if (walk.only == NULL) {
        explain_modules(&walk);
    }
    ucs_config_parser_release_opts(&walk.choice, choice_table);
    ucs_config_parser_release_opts(&walk.ssl, uct_ssl_config_entry.table);
}

void info_list_transports(info_kind_t kind, char text[TOOL_LINE_MAX])
{
    static const unsigned flags[] = {[INFO_NET] = UCT_TL_NETWORK, [INFO_SELF] = UCT_TL_LOOPBACK};
    const uct_tl_t *tls[UCT_TL_MAX];
    unsigned count = uct_tl_list(NULL, tls);
    choice_t choice;

    read_settings(&choice, UCS_CONFIG_GET_TABLE(choice_table));
    text[0] = '\0';
    for (unsigned i = 0; i < count; i++) {
        if (is_chosen(&choice, tls[i]) &&
            (tls[i]->flags & (UCT_TL_NETWORK | UCT_TL_LOOPBACK)) == flags[kind]) {
            tool_append(text, TOOL_LINE_MAX, "%s%s", text[0] == '\0' ? "" : ",", tls[i]->name);
        }
    }
    ucs_config_parser_release_opts(&choice, choice_table);
}
