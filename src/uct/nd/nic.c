/* The nd transport's registration and settings, its adapters, and their memory regions. */
#include <uct/nd/nd.h>

#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NetworkDirect reports neither, so these are what protocols are chosen by. */
#define LATENCY          1.5e-6
#define DEFAULT_MEGABITS 25000

typedef struct uct_nd_config {
    uct_rdma_config_t rdma;
    char *provider;
    double connect_timeout;
} uct_nd_config_t;

static ucs_config_field_t uct_nd_config_table[] = {
    {"", "", NULL, offsetof(uct_nd_config_t, rdma), UCS_CONFIG_TYPE_TABLE(uct_rdma_config_table)},
    {"ND_PROVIDER", "",
     "A NetworkDirect provider's DLL, to use in place of those that are installed.",
     offsetof(uct_nd_config_t, provider), UCS_CONFIG_TYPE_STRING},
    {"ND_CONNECT_TIMEOUT", "300s",
     "How long to keep dialling a peer whose host does not answer. One that computes or is\n"
     "stopped is waited for with no limit, and a warning after this long.",
     offsetof(uct_nd_config_t, connect_timeout), UCS_CONFIG_TYPE_TIME},
    {0}};
UCS_CONFIG_DECLARE_TABLE(uct_nd_config_table, "NetworkDirect transport", "", uct_nd_config_t)

typedef struct region {
    uct_nd_nic_t *nic;
    nd_mr_t *mr;
    OVERLAPPED ov;
} region_t;

/* The lowest bit of the handle keeps the request out of the file's completion port. */
bool uct_nd_overlapped_init(OVERLAPPED *ov)
{
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);

    *ov = (OVERLAPPED){.hEvent = event == NULL ? NULL : (HANDLE)((uintptr_t)event | 1)};
    return event != NULL;
}

HANDLE uct_nd_overlapped_event(const OVERLAPPED *ov)
{
    return (HANDLE)((uintptr_t)ov->hEvent & ~(uintptr_t)1);
}

void uct_nd_overlapped_cancel(void *object, OVERLAPPED *ov, HRESULT result)
{
    if (result == ND_PENDING) {
        ((nd_overlapped_t *)object)->ops->CancelOverlappedRequests(object);
        nd_wait(object, ov, result);
    }
}

/* Microsoft's programs pass one version and its documents ask for the other. */
static HRESULT query(uct_nd_nic_t *nic)
{
    static const ULONG versions[] = {ND_VERSION_2, ND_VERSION_1};
    HRESULT result = ND_UNSUCCESSFUL;

    for (size_t i = 0; i < ucs_static_array_size(versions) && result != ND_SUCCESS; i++) {
        ULONG size = sizeof(nic->info);
        nic->info = (nd_adapter_info_t){.InfoVersion = versions[i]};
        result = nic->adapter->ops->Query(nic->adapter, &nic->info, &size);
    }
    return result;
}

static const char *shortcoming(const nd_adapter_info_t *info)
{
    if (ucs_min(info->MaxCallerData, info->MaxCalleeData) < UCT_RDMA_HELLO_MAX) {
        return "it carries too little private data for a handshake";
    }
    if (info->MaxInboundReadLimit == 0 || info->MaxOutboundReadLimit == 0 ||
        info->MaxReadSge == 0) {
        return "it cannot read remote memory";
    }
    if (info->MaxInitiatorSge == 0 || info->MaxReceiveSge == 0 ||
        info->MaxCompletionQueueDepth == 0) {
        return "it cannot carry messages";
    }
    return NULL;
}

/* Returns NULL, or why the adapter is of no use, in which case it is not left open. */
static const char *open_adapter(uct_nd_nic_t *nic, nd_provider_t *provider,
                                const uct_nd_place_t *place)
{
    HRESULT result =
        provider->ops->OpenAdapter(provider, &ND_IID_ADAPTER, place->id, &nic->adapter);

    if (result != ND_SUCCESS) {
        nic->adapter = NULL;
        return uct_nd_meaning(result)->cause;
    }
    nic->place = *place;
    result = query(nic);
    const char *problem =
        result == ND_SUCCESS ? shortcoming(&nic->info) : uct_nd_meaning(result)->cause;
    if (problem != NULL) {
        nd_release(nic->adapter);
        nic->adapter = NULL;
    }
    return problem;
}

typedef struct listing {
    uct_device_t devices[2 * UCT_RDMA_NICS_MAX];
    unsigned count;
} listing_t;

/* Several providers may serve one address. The first that works has it. */
static bool list_adapter(nd_provider_t *provider, const uct_nd_place_t *place, void *arg)
{
    listing_t *listing = arg;
    uct_device_t *device = listing->devices;
    uct_nd_nic_t nic;

    while (device < listing->devices + listing->count && strcmp(device->name, place->name) != 0) {
        device++;
    }
    bool is_new = device == listing->devices + listing->count;
    if (is_new || device->problem[0] != '\0') {
        const char *problem = open_adapter(&nic, provider, place);
        nd_release(nic.adapter);
        memcpy(device->name, place->name, sizeof(device->name));
        snprintf(device->problem, sizeof(device->problem), "%s", problem == NULL ? "" : problem);
    }
    listing->count += is_new;
    return listing->count == ucs_static_array_size(listing->devices);
}

static ucs_status_t list_devices(const void *config, uct_device_t **devices_p, unsigned *count_p)
{
    /* The devices come first, so the caller's free() of them frees it all. */
    listing_t *listing = calloc(1, sizeof(*listing));

    if (listing == NULL) {
        return ucs_sys_error("list the NetworkDirect adapters");
    }
    ucs_status_t status =
        uct_nd_walk(((const uct_nd_config_t *)config)->provider, list_adapter, listing);
    if (status != UCS_OK) {
        free(listing);
        return status;
    }
    *count_p = listing->count;
    *devices_p = listing->devices;
    return UCS_OK;
}

static bool open_if_named(nd_provider_t *provider, const uct_nd_place_t *place, void *arg)
{
    uct_nd_nic_t *nic = arg;

    return strcmp(place->name, nic->place.name) == 0 && open_adapter(nic, provider, place) == NULL;
}

static double bandwidth_of(const ucs_sockaddr_t *address)
{
    ucs_netif_t *netifs = NULL;
    unsigned count = 0;
    uint32_t megabits = 0;

    ucs_netif_list(&netifs, &count);
    for (unsigned i = 0; i < count && megabits == 0; i++) {
        if (ucs_sockaddr_same_ip(&netifs[i].address, address)) {
            megabits = ucs_netif_speed(netifs[i].name);
        }
    }
    free(netifs);
    return (megabits == 0 ? DEFAULT_MEGABITS : megabits) * 1e6 / 8;
}

static void nic_close(uct_rdma_nic_t *base)
{
    uct_nd_nic_t *nic = (uct_nd_nic_t *)base;

    if (nic->file != NULL) {
        CloseHandle(nic->file);
    }
    if (nic->completion_port != NULL) {
        CloseHandle(nic->completion_port);
    }
    nd_release(nic->adapter);
    free(nic);
}

static ucs_status_t open_file(uct_nd_nic_t *nic)
{
    HANDLE file;
    ucs_status_t status = uct_nd_check(
        nic, nic->adapter->ops->CreateOverlappedFile(nic->adapter, &file), "create a file");

    if (status != UCS_OK) {
        return status;
    }
    /* Without a port, Windows cancels a request when the thread that started it ends. */
    nic->file = file;
    nic->completion_port = CreateIoCompletionPort(file, NULL, 0, 1);
    return nic->completion_port == NULL ? ucs_sys_error("create a completion port") : UCS_OK;
}

static ucs_status_t nic_open(const void *config, const char *name, uct_rdma_nic_t **nic_p)
{
    uct_nd_nic_t *nic = calloc(1, sizeof(*nic));

    if (nic == NULL) {
        return ucs_sys_error("open the NetworkDirect adapter at %s", name);
    }
    snprintf(nic->place.name, sizeof(nic->place.name), "%s", name);
    nic->connect_timeout = ((const uct_nd_config_t *)config)->connect_timeout;
    ucs_status_t status =
        uct_nd_walk(((const uct_nd_config_t *)config)->provider, open_if_named, nic);
    if (status == UCS_OK) {
        status = nic->adapter != NULL ? open_file(nic)
                                      : uct_nd_check(nic, ND_DEVICE_NOT_READY, "start work");
    }
    if (status != UCS_OK) {
        nic_close(&nic->base);
        return status;
    }

    const nd_adapter_info_t *info = &nic->info;
    nic->base = (uct_rdma_nic_t){.numa_node = -1,
                                 .latency = LATENCY,
                                 .bandwidth = bandwidth_of(&nic->place.addresses[0]),
                                 .atomics = UCT_RDMA_ATOMICS_NONE,
                                 .paths = 1,
                                 .max_transfer = info->MaxTransferLength,
                                 .max_send_sge = info->MaxInitiatorSge,
                                 .max_read_sge = info->MaxReadSge,
                                 .max_send_depth = info->MaxInitiatorQueueDepth,
                                 .max_recv_depth = info->MaxReceiveQueueDepth,
                                 /* By the documents, the limit itself is too much. */
                                 .max_cq_depth = info->MaxCompletionQueueDepth - 1};
    memcpy(&nic->base.ip, &nic->place.addresses[0], sizeof(nic->place.addresses[0]));
    *nic_p = &nic->base;
    return UCS_OK;
}

static void region_free(region_t *region)
{
    nd_release(region->mr);
    CloseHandle(uct_nd_overlapped_event(&region->ov));
    free(region);
}

static ucs_status_t region_open(uct_rdma_nic_t *base, void *address, size_t length, unsigned access,
                                uct_rdma_region_t *opened)
{
    uct_nd_nic_t *nic = (uct_nd_nic_t *)base;
    ULONG flags =
        (access & UCT_RDMA_LOCAL_WRITE ? ND_MR_FLAG_ALLOW_LOCAL_WRITE | ND_MR_FLAG_RDMA_READ_SINK
                                       : 0) |
        (access & UCT_RDMA_REMOTE_READ ? ND_MR_FLAG_ALLOW_REMOTE_READ : 0) |
        (access & UCT_RDMA_REMOTE_WRITE ? ND_MR_FLAG_ALLOW_REMOTE_WRITE : 0);

    if (length > nic->info.MaxRegistrationSize) {
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    region_t *region = calloc(1, sizeof(*region));
    if (region == NULL || !uct_nd_overlapped_init(&region->ov)) {
        free(region);
        return UCS_ERR_NO_MEMORY;
    }
    region->nic = nic;
    nd_mr_t *mr;
    HRESULT result =
        nic->adapter->ops->CreateMemoryRegion(nic->adapter, &ND_IID_MR, nic->file, &mr);
    if (result == ND_SUCCESS) {
        region->mr = mr;
        result =
            nd_wait(mr, &region->ov, mr->ops->Register(mr, address, length, flags, &region->ov));
    }
    if (result != ND_SUCCESS) {
        region_free(region);
        return uct_nd_status(nic, result);
    }
    *opened = (uct_rdma_region_t){.handle = region,
                                  .local_key = mr->ops->GetLocalToken(mr),
                                  .remote_key = mr->ops->GetRemoteToken(mr)};
    return UCS_OK;
}

static void region_close(uct_rdma_region_t *opened)
{
    region_t *region = opened->handle;
    nd_mr_t *mr = region->mr;

    uct_nd_check(region->nic, nd_wait(mr, &region->ov, mr->ops->Deregister(mr, &region->ov)),
                 "deregister memory");
    region_free(region);
}

static const uct_rdma_backend_t backend = {
    .probe = UCT_RDMA_READ, /* Over iWARP, a write ends with no answer. */
    .nic_open = nic_open,
    .nic_close = nic_close,
    .region_open = region_open,
    .region_close = region_close,
    .cq_open = uct_nd_cq_open,
    .cq_close = uct_nd_cq_close,
    .cq_poll = uct_nd_cq_poll,
    .cq_arm = uct_nd_cq_arm,
    .qp_open = uct_nd_qp_open,
    .qp_halt = uct_nd_qp_halt,
    .qp_close = uct_nd_qp_close,
    .qp_post = uct_nd_qp_post,
    .qp_receive = uct_nd_qp_receive,
    .cm_open = uct_nd_cm_open,
    .cm_close = uct_nd_cm_close,
    .cm_next = uct_nd_cm_next,
    .listener_open = uct_nd_listener_open,
    .listener_close = uct_nd_listener_close,
    .link_open = uct_nd_link_open,
    .link_connect = uct_nd_link_connect,
    .link_accept = uct_nd_link_accept,
    .link_reject = uct_nd_link_reject,
    .link_close = uct_nd_link_close};

static uct_tl_t uct_nd_tl;

static ucs_status_t md_open(const void *config, const uct_device_t *devices, unsigned count,
                            uct_md_h *md_p)
{
    return uct_rdma_md_open(&uct_nd_tl, &backend, config, devices, count, md_p);
}

static uct_tl_t uct_nd_tl = {UCT_RDMA_OPERATIONS, .name = "nd",
                             .config = UCS_CONFIG_GET_TABLE(uct_nd_config_table),
                             .list_devices = list_devices, .md_open = md_open};
UCT_TL_REGISTER(uct_nd_tl)

UCS_AT_EXIT(uct_rdma_wait_at_exit)
