/* Finds the ports of RDMA devices, opens them, registers memory, and hears their events. */
#include <uct/verbs/verbs.h>

#include <ucs/sys/module.h>

#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* More reads in flight than this gain nothing, and cost the adapter memory for each peer. */
    READS_DEFAULT = 16,
    SOFT_ROCE_VENDOR = 0xffffff
};

ucs_status_t uct_verbs_error(const char *name, const char *what, int error)
{
    const char *fix = "";

    if (error == ENOMEM || error == EPERM) {
        fix = "; raise `ulimit -l`, best to unlimited";
    } else if (error == EMFILE) {
        fix = "; raise `ulimit -n`";
    } else if (error == ENETUNREACH || error == EHOSTUNREACH || error == ETIMEDOUT) {
        fix = "; check the route to the peer, or choose a GID with UCX_IB_GID_INDEX";
    }
    ucs_warn_limited("%s: cannot %s: %s%s", name, what, strerror(error), fix);
    return error == ENOMEM ? UCS_ERR_NO_MEMORY : UCS_ERR_IO_ERROR;
}

/* It loads rdma-core's providers. */
static struct ibv_device **get_device_list(void)
{
    ucs_loader_enter();
    struct ibv_device **list = ibv_get_device_list(NULL);
    ucs_loader_leave();
    return list;
}

/* Reads a port's state into a nic that has its context, or writes why it is of no use. */
static bool examine_port(uct_verbs_nic_t *nic, char *problem)
{
    int error = ibv_query_port(nic->context, nic->port, &nic->attr);

    nic->is_efa = uct_verbs_is_efa(nic->context, &nic->refused_access);
    if (nic->context->device->transport_type != IBV_TRANSPORT_IB && !nic->is_efa) {
        snprintf(problem, UCT_VERBS_PROBLEM_MAX,
                 "it is neither InfiniBand nor RoCE; use its network interface with tcp");
    } else if (error != 0) {
        snprintf(problem, UCT_VERBS_PROBLEM_MAX, "it cannot be queried: %s", strerror(error));
    } else if (nic->attr.state != IBV_PORT_ACTIVE) {
        snprintf(problem, UCT_VERBS_PROBLEM_MAX, "the port is not active (%s); %s",
                 ibv_port_state_str(nic->attr.state),
                 nic->attr.link_layer == IBV_LINK_LAYER_ETHERNET
                     ? "check the cable, and bring its network interface up"
                     : "check the cable, and that a subnet manager is running");
    } else {
        return uct_verbs_find_place(nic, problem);
    }
    return false;
}

static ucs_status_t list_ports(const uct_verbs_config_t *config, struct ibv_device *device,
                               bool of_efa, uct_device_t **devices_p, unsigned *count_p)
{
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_device_attr attr = {.phys_port_cnt = 1};
    int error = context == NULL ? errno : ibv_query_device(context, &attr);
    if (of_efa != (context != NULL && uct_verbs_is_efa(context, &(unsigned){0}))) {
        attr.phys_port_cnt = 0;
    }
    uct_device_t *devices =
        realloc(*devices_p, (*count_p + attr.phys_port_cnt + 1) * sizeof(*devices));

    for (unsigned port = 1; port <= attr.phys_port_cnt && devices != NULL; port++) {
        uct_verbs_nic_t nic = {.config = config, .context = context, .port = port};
        uct_device_t *entry = &devices[(*count_p)++];

        *devices_p = devices;
        *entry = (uct_device_t){0};
        snprintf(entry->name, sizeof(entry->name), "%.27s:%u", ibv_get_device_name(device),
                 nic.port);
        if (context == NULL || error != 0) {
            snprintf(entry->problem, sizeof(entry->problem),
                     "it cannot be opened (%s); check access to /dev/infiniband", strerror(error));
        } else {
            examine_port(&nic, entry->problem);
        }
    }
    if (context != NULL) {
        ibv_close_device(context);
    }
    if (devices == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *devices_p = devices;
    return UCS_OK;
}

ucs_status_t uct_verbs_list_devices(const void *config, bool of_efa, uct_device_t **devices_p,
                                    unsigned *count_p)
{
    ucs_status_t status = UCS_OK;

    *devices_p = NULL;
    *count_p = 0;
    /* Most hosts have no device, and libibverbs would ask the kernel to load drivers for one. */
    struct ibv_device **list = access("/dev/infiniband", F_OK) == 0 ? get_device_list() : NULL;
    if (list == NULL) {
        return UCS_OK;
    }
    for (struct ibv_device **device = list; *device != NULL && status == UCS_OK; device++) {
        /* Opening a device takes milliseconds, and an EFA is never of this type. */
        if (!of_efa || (*device)->transport_type != IBV_TRANSPORT_IB) {
            status = list_ports(config, *device, of_efa, devices_p, count_p);
        }
    }
    ibv_free_device_list(list);
    if (status != UCS_OK) {
        free(*devices_p);
    }
    return status;
}

static struct ibv_context *open_context(const char *name)
{
    struct ibv_device **list = get_device_list();
    struct ibv_context *context = NULL;
    size_t length = strrchr(name, ':') - name;
    int error = ENODEV;

    if (list == NULL) {
        return NULL;
    }
    for (struct ibv_device **device = list; *device != NULL && context == NULL; device++) {
        const char *other = ibv_get_device_name(*device);

        if (strlen(other) == length && strncmp(other, name, length) == 0) {
            context = ibv_open_device(*device);
            error = errno;
        }
    }
    ibv_free_device_list(list);
    errno = error;
    return context;
}

/* Each of the two codes has one bit set. */
static double bandwidth(const struct ibv_port_attr *attr)
{
    static const double lanes[] = {1, 4, 8, 12, 2};
    static const double gigabits[] = {2, 4, 8, 10, 13.6, 25, 50, 100};
    unsigned width = __builtin_ctz(attr->active_width | 0x100);
    unsigned speed = __builtin_ctz(attr->active_speed | 0x80);

    return (width < ucs_static_array_size(lanes) ? lanes[width] : 1) * gigabits[speed] * 1e9 / 8;
}

/* With PCIe's own atomics, the adapter's are atomic against the CPU and other devices too. */
static uct_rdma_atomics_t atomics_of(const uct_verbs_nic_t *nic, const struct ibv_device_attr *attr)
{
    struct ibv_device_attr_ex more = {0};

    if (attr->atomic_cap != IBV_ATOMIC_HCA) {
        return attr->atomic_cap == IBV_ATOMIC_GLOB ? UCT_RDMA_ATOMICS_GLOBAL
                                                   : UCT_RDMA_ATOMICS_NONE;
    }
    return ibv_query_device_ex(nic->context, NULL, &more) == 0 &&
                   (more.pci_atomic_caps.fetch_add & more.pci_atomic_caps.compare_swap &
                    IBV_PCI_ATOMIC_OPERATION_8_BYTE_SIZE_SUP)
               ? UCT_RDMA_ATOMICS_GLOBAL
               : UCT_RDMA_ATOMICS_ADAPTER;
}

static unsigned paths_of(const uct_verbs_nic_t *nic)
{
    char name[IF_NAMESIZE], folder[IF_NAMESIZE + 16];

    if (nic->config->paths != UCS_ULUNITS_AUTO) {
        return nic->config->paths;
    }
    if (nic->interface == 0 || if_indextoname(nic->interface, name) == NULL) {
        return 1;
    }
    snprintf(folder, sizeof(folder), "/sys/class/net/%s", name);
    return ucs_min(uct_verbs_bonded_links(folder), (unsigned)UCT_RDMA_NICS_MAX);
}

static void take_limits(uct_verbs_nic_t *nic, const struct ibv_device_attr *attr)
{
    uct_rdma_nic_t *base = &nic->base;
    const char *folder = nic->context->device->ibdev_path;
    double link = bandwidth(&nic->attr), bus = uct_verbs_pci_bandwidth(folder);
    int reads =
        nic->config->max_reads == UCS_ULUNITS_AUTO ? READS_DEFAULT : (int)nic->config->max_reads;

    base->numa_node = uct_verbs_numa_node(folder);
    base->latency = nic->is_efa                                       ? 10e-6
                    : nic->attr.link_layer == IBV_LINK_LAYER_ETHERNET ? 1.5e-6
                                                                      : 1e-6;
    base->bandwidth = bus > 0 && bus < link ? bus : link;
    base->atomics = atomics_of(nic, attr);
    base->paths = paths_of(nic);
    base->max_transfer = nic->attr.max_msg_sz;
    base->max_send_sge = attr->max_sge;
    base->max_read_sge = ucs_max(ucs_min(attr->max_sge_rd, attr->max_sge), 1);
    base->max_send_depth = base->max_recv_depth = attr->max_qp_wr;
    base->max_srq_depth = attr->max_srq > 0 ? attr->max_srq_wr : 0;
    base->max_cq_depth = attr->max_cqe;
    memcpy(base->place, &nic->place, sizeof(nic->place));
    nic->reads_in = ucs_min(attr->max_qp_rd_atom, reads);
    nic->reads_out = ucs_min(attr->max_qp_init_rd_atom, reads);
    nic->is_soft_roce = attr->vendor_id == SOFT_ROCE_VENDOR;
}

/* Faults of one queue pair are left to its completions and probes, which end its requests. */
static bool on_async_event(void *arg)
{
    uct_verbs_nic_t *nic = arg;
    struct ibv_async_event event;

    while (ibv_get_async_event(nic->context, &event) == 0) {
        enum ibv_event_type type = event.event_type;
        bool is_mine = type == IBV_EVENT_PORT_ERR && event.element.port_num == nic->port;

        ibv_ack_async_event(&event);
        if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR ||
            type == IBV_EVENT_SRQ_ERR) {
            ucs_error("%s has failed (%s), and its connections end: see the kernel's log",
                      nic->name, ibv_event_type_str(type));
            atomic_store(&nic->base.dead, true);
        } else if (is_mine) {
            ucs_warn_limited("the link of %s went down: check the cable and the switch", nic->name);
        } else {
            ucs_debug("%s: %s", nic->name, ibv_event_type_str(type));
        }
    }
    return errno == EAGAIN || errno == EINTR;
}

static ucs_status_t start_nic(uct_verbs_nic_t *nic)
{
    char problem[UCT_VERBS_PROBLEM_MAX];
    struct ibv_device_attr attr;

    nic->context = open_context(nic->name);
    if (nic->context == NULL || !uct_verbs_adopt_context(nic->context) ||
        !uct_verbs_adopt_channel(&nic->context->async_fd)) {
        return uct_verbs_error(nic->name, "open the device", errno);
    }
    int error = ibv_query_device(nic->context, &attr);
    if (error != 0) {
        return uct_verbs_error(nic->name, "query the device", error);
    }
    if (!examine_port(nic, problem)) {
        ucs_warn("%s is not used: %s", nic->name, problem);
        return UCS_ERR_NO_DEVICE;
    }
    take_limits(nic, &attr);
    nic->pd = ibv_alloc_pd(nic->context);
    if (nic->pd == NULL) {
        return uct_verbs_error(nic->name, "allocate a protection domain", errno);
    }
    return ucs_watch_start(nic->context->async_fd, on_async_event, nic, &nic->watch);
}

ucs_status_t uct_verbs_nic_open(const void *config, const char *name, uct_rdma_nic_t **nic_p)
{
    uct_verbs_nic_t *nic = malloc(sizeof(*nic));
    if (nic == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *nic = (uct_verbs_nic_t){
        .config = config, .name = name, .port = strtoul(strrchr(name, ':') + 1, NULL, 10)};

    ucs_status_t status = start_nic(nic);
    if (status != UCS_OK) {
        uct_verbs_nic_close(&nic->base);
        return status;
    }
    *nic_p = &nic->base;
    return UCS_OK;
}

void uct_verbs_nic_close(uct_rdma_nic_t *base)
{
    uct_verbs_nic_t *nic = (uct_verbs_nic_t *)base;

    if (nic->watch != NULL) {
        ucs_watch_stop(nic->watch);
    }
    if (nic->pd != NULL) {
        ibv_dealloc_pd(nic->pd);
    }
    if (nic->context != NULL) {
        ibv_close_device(nic->context);
    }
    free(nic);
}

ucs_status_t uct_verbs_region_open(uct_rdma_nic_t *base, void *address, size_t length,
                                   unsigned access, uct_rdma_region_t *region)
{
    const uct_verbs_nic_t *nic = (uct_verbs_nic_t *)base;
    ucs_ternary_auto_value_t relaxed = nic->config->relaxed_ordering;
    unsigned flags = (access & UCT_RDMA_LOCAL_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0) |
                     (access & UCT_RDMA_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
                     (access & UCT_RDMA_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
                     (access & UCT_RDMA_REMOTE_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);

    /* The flag is optional, so a device that lacks it ignores it. */
    if (relaxed == UCS_AUTO ? access & UCT_RDMA_TRANSIENT
                            : relaxed != UCS_NO && !(access & UCT_RDMA_ORDERED)) {
        flags |= IBV_ACCESS_RELAXED_ORDERING;
    }
    flags &= ~nic->refused_access;
    /* With the vendor's peer memory module, the plain call takes a GPU's address too. */
    struct ibv_mr *mr =
        access & UCT_RDMA_GPU ? uct_verbs_register_dmabuf(nic->pd, address, length, flags) : NULL;
    mr = mr != NULL ? mr : ibv_reg_mr(nic->pd, address, length, flags);
    if (mr == NULL) {
        return errno == ENOMEM || errno == EPERM    ? UCS_ERR_EXCEEDS_LIMIT
               : errno == EFAULT || errno == EINVAL ? UCS_ERR_INVALID_ADDR
                                                    : UCS_ERR_IO_ERROR;
    }
    *region = (uct_rdma_region_t){.handle = mr, .local_key = mr->lkey, .remote_key = mr->rkey};
    return UCS_OK;
}

void uct_verbs_region_close(uct_rdma_region_t *region)
{
    ibv_dereg_mr(region->handle);
}
