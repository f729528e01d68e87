/* Registers the transports, rc_verbs and ud_verbs for InfiniBand and RoCE and srd for EFA. */
#include <uct/verbs/verbs.h>

#include <ucs/sys/thread.h>

/* In the order of enum ibv_mtu. */
static const char *mtu_names[] = {"default", "256", "512", "1024", "2048", "4096", NULL};

static ucs_config_field_t config_table[] = {
    {"", "", NULL, 0, UCS_CONFIG_TYPE_TABLE(uct_dgram_config_table)},
    {"IB_GID_INDEX", "auto", "The GID to send from. auto chooses for each peer, by route.",
     offsetof(uct_verbs_config_t, gid_index), UCS_CONFIG_TYPE_ULUNITS},
    {"IB_SL", "auto", "The service level, or Ethernet priority, from 0 to 15. auto is 0.",
     offsetof(uct_verbs_config_t, service_level), UCS_CONFIG_TYPE_ULUNITS},
    {"IB_TRAFFIC_CLASS", "auto",
     "The traffic class, from 0 to 255. auto is 106 (DSCP 26 with ECN) on RoCE, and otherwise 0.",
     offsetof(uct_verbs_config_t, traffic_class), UCS_CONFIG_TYPE_ULUNITS},
    {"IB_PKEY", "auto", "The partition key. auto is the first with full membership.",
     offsetof(uct_verbs_config_t, pkey), UCS_CONFIG_TYPE_HEX},
    {"IB_PATH_MTU", "default",
     "The longest packet, if less than both ports allow. rdma_cm takes the route's.",
     offsetof(uct_verbs_config_t, path_mtu), UCS_CONFIG_TYPE_ENUM(mtu_names)},
    {"IB_HOP_LIMIT", "255", "The hop limit of routed packets. rdma_cm takes the route's.",
     offsetof(uct_verbs_config_t, hop_limit), UCS_CONFIG_TYPE_UINT},
    {"IB_IS_GLOBAL", "n", "Give InfiniBand packets a global header even within a subnet.",
     offsetof(uct_verbs_config_t, is_global), UCS_CONFIG_TYPE_BOOL},
    {"IB_NUM_PATHS", "auto",
     "Queue pairs to a peer on one port, from 1 to 8, within MAX_RNDV_RAILS. auto is one for each\n"
     "link of a bond.",
     offsetof(uct_verbs_config_t, paths), UCS_CONFIG_TYPE_ULUNITS},
    {"RC_MAX_RD_ATOMIC", "auto", "Reads and atomics in flight on one queue pair. auto is 16.",
     offsetof(uct_verbs_config_t, max_reads), UCS_CONFIG_TYPE_ULUNITS},
    {"RC_TIMEOUT", "1s",
     "How long the adapter waits for an acknowledgement, rounded up to 4.096us times a power of 2.",
     offsetof(uct_verbs_config_t, timeout), UCS_CONFIG_TYPE_TIME},
    {"RC_RETRY_COUNT", "7",
     "How often it then sends again, up to 7, before the peer counts as dead. Soft-RoCE takes 6\n"
     "at most.",
     offsetof(uct_verbs_config_t, retry_count), UCS_CONFIG_TYPE_UINT},
    {"IB_PCI_RELAXED_ORDERING", "auto",
     "Let PCIe reorder the adapter's writes to registered user memory. auto does so for memory\n"
     "that is registered for one transfer, which no program polls.",
     offsetof(uct_verbs_config_t, relaxed_ordering), UCS_CONFIG_TYPE_TERNARY_AUTO},
    {"IB_FORK_INIT", "try", "Protect registered memory from fork, on kernels that need it.",
     offsetof(uct_verbs_config_t, fork_init), UCS_CONFIG_TYPE_TERNARY},
    {0}};

UCS_CONFIG_DECLARE_TABLE(config_table, "Verbs transport", "", uct_verbs_config_t)

static const uct_rdma_backend_t backend = {.probe = UCT_RDMA_WRITE,
                                           .nic_open = uct_verbs_nic_open,
                                           .nic_close = uct_verbs_nic_close,
                                           .region_open = uct_verbs_region_open,
                                           .region_close = uct_verbs_region_close,
                                           .cq_open = uct_verbs_cq_open,
                                           .cq_close = uct_verbs_cq_close,
                                           .cq_poll = uct_verbs_cq_poll,
                                           .cq_arm = uct_verbs_cq_arm,
                                           .srq_post = uct_verbs_srq_post,
                                           .qp_open = uct_verbs_qp_open,
                                           .qp_flush = uct_verbs_qp_flush,
                                           .qp_halt = uct_verbs_qp_halt,
                                           .qp_close = uct_verbs_qp_close,
                                           .qp_post = uct_verbs_qp_post,
                                           .qp_receive = uct_verbs_qp_receive,
                                           .affinity = uct_verbs_affinity,
                                           .qp_address = uct_verbs_qp_address,
                                           .qp_join = uct_verbs_qp_join,
                                           .qp_describe = uct_verbs_qp_describe,
                                           .cm_open = uct_verbs_cm_open,
                                           .cm_close = uct_verbs_cm_close,
                                           .cm_next = uct_verbs_cm_next,
                                           .listener_open = uct_verbs_listener_open,
                                           .listener_close = uct_verbs_listener_close,
                                           .link_open = uct_verbs_link_open,
                                           .link_connect = uct_verbs_link_connect,
                                           .link_accept = uct_verbs_link_accept,
                                           .link_reject = uct_verbs_link_reject,
                                           .link_close = uct_verbs_link_close};

static bool is_within(const char *name, size_t value, size_t least, size_t most)
{
    return value == UCS_ULUNITS_AUTO || uct_rdma_setting_in_range(name, value, least, most);
}

static ucs_status_t md_open(const uct_tl_t *tl, const uct_dgram_backend_t *queues, bool pins,
                            const uct_verbs_config_t *config, const uct_device_t *devices,
                            unsigned count, uct_md_h *md_p)
{
    if (!is_within("IB_SL", config->service_level, 0, 15) ||
        !is_within("IB_TRAFFIC_CLASS", config->traffic_class, 0, 255) ||
        !is_within("IB_HOP_LIMIT", config->hop_limit, 0, 255) ||
        !is_within("IB_NUM_PATHS", config->paths, 1, UCT_RDMA_NICS_MAX) ||
        !is_within("RC_MAX_RD_ATOMIC", config->max_reads, 1, 255) ||
        !is_within("RC_RETRY_COUNT", config->retry_count, 0, 7)) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (config->fork_init != UCS_NO && ibv_is_fork_initialized() == IBV_FORK_DISABLED &&
        ibv_fork_init() != 0 && config->fork_init == UCS_YES) {
        ucs_error("ibv_fork_init failed, as it does once memory is registered: set "
                  "RDMAV_FORK_SAFE=1, or UCX_IB_FORK_INIT=try");
        return UCS_ERR_IO_ERROR;
    }
    return uct_dgram_md_open(tl, &backend, queues, pins, config, devices, count, md_p);
}

static ucs_status_t list_ports(const void *config, uct_device_t **devices_p, unsigned *count_p)
{
    return uct_verbs_list_devices(config, false, devices_p, count_p);
}

static uct_tl_t rc, ud;

static ucs_status_t open_rc(const void *config, const uct_device_t *devices, unsigned count,
                            uct_md_h *md_p)
{
    return md_open(&rc, &uct_verbs_ud, true, config, devices, count, md_p);
}

static ucs_status_t open_ud(const void *config, const uct_device_t *devices, unsigned count,
                            uct_md_h *md_p)
{
    return md_open(&ud, &uct_verbs_ud, false, config, devices, count, md_p);
}

static uct_tl_t rc = {
    UCT_DGRAM_POOL_OPERATIONS, .name = "rc_verbs", .aliases = "ib,rc,rc_v",
    /* Excluding a mode that Weft does not have leaves the one that it has. */
    .variants = "rc_x,rc_mlx5,dc,dc_v,dc_x,dc_verbs,dc_mlx5,ib_v,ib_x,ib_verbs,ib_mlx5",
    .config = UCS_CONFIG_GET_TABLE(config_table), .list_devices = list_ports, .md_open = open_rc};

static uct_tl_t ud = {UCT_DGRAM_OPERATIONS,       .name = "ud_verbs",
                      .aliases = "ib,ud,ud_v",    .variants = "ud_x,ud_mlx5",
                      .part_of = "rc_verbs",      .config = UCS_CONFIG_GET_TABLE(config_table),
                      .list_devices = list_ports, .md_open = open_ud};

UCT_TL_REGISTER(rc)
UCT_TL_REGISTER(ud)

#ifdef HAVE_EFA
static uct_tl_t srd;

static ucs_status_t list_efa(const void *config, uct_device_t **devices_p, unsigned *count_p)
{
    return uct_verbs_list_devices(config, true, devices_p, count_p);
}

static ucs_status_t open_srd(const void *config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p)
{
    return md_open(&srd, &uct_verbs_srd, true, config, devices, count, md_p);
}

static uct_tl_t srd = {UCT_DGRAM_OPERATIONS,     .name = "srd",
                       .aliases = "ib,efa",      .config = UCS_CONFIG_GET_TABLE(config_table),
                       .list_devices = list_efa, .md_open = open_srd};

UCT_TL_REGISTER(srd)
#endif

UCS_AT_EXIT(uct_rdma_wait_at_exit)
