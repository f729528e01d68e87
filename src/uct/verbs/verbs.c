/* Registers InfiniBand and RoCE as the transport rc_verbs, with its settings. */
#include <uct/verbs/verbs.h>

static ucs_config_field_t config_table[] = {
    {"", "", NULL, 0, UCS_CONFIG_TYPE_TABLE(uct_rdma_config_table)},
    {"IB_GID_INDEX", "auto", "The GID to send from. auto chooses for each peer, by route.",
     offsetof(uct_verbs_config_t, gid_index), UCS_CONFIG_TYPE_ULUNITS},
    {"IB_SL", "auto", "The service level, or Ethernet priority, from 0 to 15. auto is 0.",
     offsetof(uct_verbs_config_t, service_level), UCS_CONFIG_TYPE_ULUNITS},
    {"IB_TRAFFIC_CLASS", "auto",
     "The traffic class, from 0 to 255. auto is 106 (DSCP 26 with ECN) on RoCE, and otherwise 0.",
     offsetof(uct_verbs_config_t, traffic_class), UCS_CONFIG_TYPE_ULUNITS},
    {"IB_PKEY", "auto", "The partition key. auto is the first with full membership.",
     offsetof(uct_verbs_config_t, pkey), UCS_CONFIG_TYPE_HEX},
    {"RC_TIMEOUT", "250ms",
     "How long the adapter waits for an acknowledgement, rounded up to 4.096us times a power of 2.",
     offsetof(uct_verbs_config_t, timeout), UCS_CONFIG_TYPE_TIME},
    {"RC_RETRY_COUNT", "6",
     "How often it then sends again, up to 7, before the peer counts as dead.",
     offsetof(uct_verbs_config_t, retry_count), UCS_CONFIG_TYPE_UINT},
    {"IB_PCI_RELAXED_ORDERING", "auto",
     "Let PCIe reorder the adapter's writes to registered user memory. auto is no.",
     offsetof(uct_verbs_config_t, relaxed_ordering), UCS_CONFIG_TYPE_TERNARY_AUTO},
    {"IB_FORK_INIT", "try", "Protect registered memory from fork, on kernels that need it.",
     offsetof(uct_verbs_config_t, fork_init), UCS_CONFIG_TYPE_TERNARY},
    {0}};

UCS_CONFIG_DECLARE_TABLE(config_table, "Verbs transport", "", uct_verbs_config_t)

static const uct_rdma_backend_t backend = {.nic_open = uct_verbs_nic_open,
                                           .nic_close = uct_verbs_nic_close,
                                           .region_open = uct_verbs_region_open,
                                           .region_close = uct_verbs_region_close,
                                           .cq_open = uct_verbs_cq_open,
                                           .cq_close = uct_verbs_cq_close,
                                           .cq_poll = uct_verbs_cq_poll,
                                           .cq_arm = uct_verbs_cq_arm,
                                           .srq_post = uct_verbs_srq_post,
                                           .qp_open = uct_verbs_qp_open,
                                           .qp_halt = uct_verbs_qp_halt,
                                           .qp_close = uct_verbs_qp_close,
                                           .qp_post = uct_verbs_qp_post,
                                           .qp_receive = uct_verbs_qp_receive,
                                           .affinity = uct_verbs_affinity,
                                           .qp_address = uct_verbs_qp_address,
                                           .qp_join = uct_verbs_qp_join,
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

static uct_tl_t verbs;

static bool is_at_most(const char *name, size_t value, size_t most)
{
    if (value != UCS_ULUNITS_AUTO && value > most) {
        ucs_error("UCX_%s=%zu is out of range: it must be from 0 to %zu", name, value, most);
        return false;
    }
    return true;
}

static ucs_status_t md_open(const void *settings, const uct_device_t *devices, unsigned count,
                            uct_md_h *md_p)
{
    const uct_verbs_config_t *config = settings;

    if (!is_at_most("IB_SL", config->service_level, 15) ||
        !is_at_most("IB_TRAFFIC_CLASS", config->traffic_class, 255) ||
        !is_at_most("RC_RETRY_COUNT", config->retry_count, 7)) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (config->fork_init != UCS_NO && ibv_is_fork_initialized() == IBV_FORK_DISABLED &&
        ibv_fork_init() != 0 && config->fork_init == UCS_YES) {
        ucs_error("ibv_fork_init failed, as it does once memory is registered: set "
                  "RDMAV_FORK_SAFE=1, or UCX_IB_FORK_INIT=try");
        return UCS_ERR_IO_ERROR;
    }
    return uct_rdma_md_open(&verbs, &backend, config, devices, count, md_p);
}

static uct_tl_t verbs = {
    UCT_RDMA_OPERATIONS, .name = "rc_verbs", .aliases = "ib,rc,rc_v",
    /* Excluding a mode that Weft does not have leaves the one that it has. */
    .variants = "rc_x,rc_mlx5,dc,dc_v,dc_x,dc_verbs,dc_mlx5,ud,ud_v,ud_x,ud_verbs,ud_mlx5,"
                "ib_v,ib_x,ib_verbs,ib_mlx5",
    .config = UCS_CONFIG_GET_TABLE(config_table), .list_devices = uct_verbs_list_devices,
    .md_open = md_open, .conn_address = uct_rdma_conn_address, .conn_join = uct_rdma_conn_join,
    .conn.atomic = uct_rdma_atomic};

UCT_TL_REGISTER(verbs)

UCS_F_DTOR static void wait_at_exit(void)
{
    uct_rdma_wait_at_exit();
}
