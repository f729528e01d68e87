/*
 * The choice of GIDs, partitions and path attributes, on fabrics that the guest does not have:
 * InfiniBand, and RoCE with several subnets. The three libibverbs calls involved are replaced.
 */
#include <uct/verbs/verbs.h>

#include <infiniband/ib.h>

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static struct ibv_gid_entry table[64];
static size_t table_count;
static uint16_t pkeys[4];
static struct ibv_qp_attr to_rtr, to_rts;
static char problem[UCT_VERBS_PROBLEM_MAX];
static unsigned failures;

static const uct_verbs_config_t defaults = {.gid_index = UCS_ULUNITS_AUTO,
                                            .service_level = UCS_ULUNITS_AUTO,
                                            .traffic_class = UCS_ULUNITS_AUTO,
                                            .pkey = UCS_HEXUNITS_AUTO,
                                            .timeout = 1,
                                            .retry_count = 7,
                                            .hop_limit = 255};

static void check(bool condition, const char *text, int line)
{
    if (!condition) {
        printf("%s:%d: expected %s\n", __FILE__, line, text);
        failures++;
    }
}

ssize_t _ibv_query_gid_table(struct ibv_context *context UCS_V_UNUSED,
                             struct ibv_gid_entry *entries, size_t max_entries,
                             uint32_t flags UCS_V_UNUSED, size_t entry_size)
{
    if (max_entries < table_count) {
        return -EINVAL;
    }
    memcpy(entries, table, table_count * entry_size);
    return table_count;
}

int ibv_query_pkey(struct ibv_context *context UCS_V_UNUSED, uint8_t port_num UCS_V_UNUSED,
                   int index, __be16 *pkey)
{
    *pkey = htobe16(pkeys[index]);
    return 0;
}

int ibv_modify_qp(struct ibv_qp *qp UCS_V_UNUSED, struct ibv_qp_attr *attr,
                  int attr_mask UCS_V_UNUSED)
{
    *(attr->qp_state == IBV_QPS_RTR ? &to_rtr : &to_rts) = *attr;
    return 0;
}

ucs_status_t uct_verbs_error(const char *name UCS_V_UNUSED, const char *what UCS_V_UNUSED,
                             int error UCS_V_UNUSED)
{
    return UCS_ERR_IO_ERROR;
}

static void add_gid(unsigned port, unsigned index, enum ibv_gid_type type, const char *text)
{
    struct ibv_gid_entry *entry = &table[table_count++];

    *entry = (struct ibv_gid_entry){.gid_index = index, .port_num = port, .gid_type = type};
    CHECK(inet_pton(AF_INET6, text, entry->gid.raw) == 1);
}

static uct_verbs_nic_t new_nic(const uct_verbs_config_t *config, uint8_t link_layer, uint16_t lid)
{
    return (uct_verbs_nic_t){.config = config,
                             .port = 1,
                             .attr = {.link_layer = link_layer,
                                      .lid = lid,
                                      .active_mtu = IBV_MTU_4096,
                                      .pkey_tbl_len = ucs_static_array_size(pkeys)},
                             .reads_in = 16,
                             .reads_out = 16};
}

/* A port with the GIDs that were added since the last one. */
static uct_verbs_nic_t found_nic(const uct_verbs_config_t *config, uint8_t link_layer, uint16_t lid)
{
    uct_verbs_nic_t nic = new_nic(config, link_layer, lid);

    CHECK(uct_verbs_find_place(&nic, problem));
    table_count = 0;
    return nic;
}

/* Leaves the attributes of the first one's queue pair in `to_rtr` and `to_rts`. */
static void join(uct_verbs_nic_t *mine, uct_verbs_nic_t *theirs)
{
    uct_verbs_qp_t qp = {.nic = mine, .first_packet = 5};
    uct_verbs_qp_t peer = {.base.number = 77, .nic = theirs, .first_packet = 9};
    char address[UCT_RDMA_QP_ADDRESS_SIZE];

    CHECK(uct_verbs_affinity(&mine->place, &theirs->place) ==
          uct_verbs_affinity(&theirs->place, &mine->place));
    uct_verbs_qp_address(&qp.base, &theirs->place, address);
    uct_verbs_qp_address(&peer.base, &mine->place, address);
    CHECK(uct_verbs_qp_join(&qp.base, address) == UCS_OK);
    CHECK(to_rtr.dest_qp_num == 77 && to_rtr.rq_psn == 9 && to_rts.sq_psn == 5);
}

static void infiniband_goes_by_lid(void)
{
    uct_verbs_config_t config = defaults;

    config.service_level = 3;
    add_gid(1, 0, IBV_GID_TYPE_IB, "fe80::1");
    uct_verbs_nic_t a = found_nic(&config, IBV_LINK_LAYER_INFINIBAND, 11);
    add_gid(1, 0, IBV_GID_TYPE_IB, "fe80::2");
    uct_verbs_nic_t b = found_nic(&defaults, IBV_LINK_LAYER_INFINIBAND, 22);
    add_gid(1, 0, IBV_GID_TYPE_ROCE_V2, "fe80::3");
    uct_verbs_nic_t roce = found_nic(&defaults, IBV_LINK_LAYER_ETHERNET, 0);

    b.attr.active_mtu = IBV_MTU_2048;
    b.reads_in = 4;
    join(&a, &b);
    CHECK(to_rtr.ah_attr.dlid == 22 && !to_rtr.ah_attr.is_global && to_rtr.ah_attr.sl == 3);
    CHECK(to_rtr.path_mtu == IBV_MTU_2048 && to_rts.max_rd_atomic == 4);
    CHECK(to_rts.timeout == 18 && to_rts.retry_cnt == 7 && to_rts.rnr_retry == 7);

    b.attr.flags = IBV_QPF_GRH_REQUIRED;
    join(&a, &b);
    CHECK(to_rtr.ah_attr.is_global && to_rtr.ah_attr.grh.dgid.raw[15] == 2);
    CHECK(uct_verbs_affinity(&a.place, &roce.place) == 0);

    struct sockaddr_storage here, there;
    struct sockaddr_ib from, to;
    uct_verbs_path_sockaddrs(&a, &b.place, 0x1234, &here, &there);
    memcpy(&from, &here, sizeof(from));
    memcpy(&to, &there, sizeof(to));
    CHECK(from.sib_family == AF_IB && from.sib_addr.sib_raw[15] == 1 && from.sib_pkey == 0xffff);
    CHECK(to.sib_addr.sib_raw[15] == 2 && be64toh(to.sib_sid & to.sib_sid_mask) == 0x01111234);

    uct_dgram_address_t queue = {.lid = 22};
    struct ibv_ah_attr path = uct_verbs_path_to(&a, &b.place, &queue);
    CHECK(path.dlid == 22 && !path.is_global && path.sl == 3 && path.port_num == 1);
    queue.needs_grh = true;
    path = uct_verbs_path_to(&a, &b.place, &queue);
    CHECK(path.is_global && path.grh.dgid.raw[15] == 2);
}

/* As cm.c moves a queue pair, with the attributes of the route that rdma_cm found. */
static void the_service_level_overrides_a_route(void)
{
    uct_verbs_config_t config = defaults;
    uct_verbs_nic_t nic = new_nic(&config, IBV_LINK_LAYER_INFINIBAND, 11);
    uct_verbs_qp_t qp = {.nic = &nic};
    struct ibv_qp_attr route = {.qp_state = IBV_QPS_RTR, .ah_attr.sl = 5};

    CHECK(uct_verbs_qp_move(&qp, &route, IBV_QP_AV) == UCS_OK && to_rtr.ah_attr.sl == 5);
    config.service_level = 3;
    CHECK(uct_verbs_qp_move(&qp, &route, IBV_QP_AV) == UCS_OK && to_rtr.ah_attr.sl == 3);
}

static void partitions_are_chosen_and_kept_apart(void)
{
    uct_verbs_config_t config = defaults;

    memcpy(pkeys, (uint16_t[]){0x7fff, 0, 0x8002, 0x0003}, sizeof(pkeys));
    add_gid(1, 0, IBV_GID_TYPE_IB, "fe80::1");
    uct_verbs_nic_t full = found_nic(&defaults, IBV_LINK_LAYER_INFINIBAND, 1);
    config.pkey = 0x8003;
    add_gid(1, 0, IBV_GID_TYPE_IB, "fe80::2");
    uct_verbs_nic_t named = found_nic(&config, IBV_LINK_LAYER_INFINIBAND, 2);
    CHECK(full.pkey_index == 2 && named.pkey_index == 3);
    CHECK(uct_verbs_affinity(&full.place, &named.place) == 0);

    config.pkey = 4;
    CHECK(!uct_verbs_find_place(&named, problem) && strstr(problem, "UCX_IB_PKEY") != NULL);
}

static void a_sparse_table_gives_its_best(void)
{
    uct_verbs_config_t config = defaults;

    for (unsigned i = 0; i < 40; i++) {
        add_gid(2, i, IBV_GID_TYPE_ROCE_V2, "::ffff:203.0.113.1");
    }
    add_gid(1, 0, IBV_GID_TYPE_ROCE_V1, "fe80::1");
    add_gid(1, 1, IBV_GID_TYPE_ROCE_V2, "fe80::1");
    add_gid(1, 6, IBV_GID_TYPE_ROCE_V1, "::ffff:198.51.100.7");
    add_gid(1, 200, IBV_GID_TYPE_ROCE_V2, "::ffff:198.51.100.7");

    uct_verbs_nic_t nic = new_nic(&config, IBV_LINK_LAYER_ETHERNET, 0);
    config.gid_index = 5;
    CHECK(!uct_verbs_find_place(&nic, problem) && strstr(problem, "UCX_IB_GID_INDEX") != NULL);
    config.gid_index = 6;
    CHECK(uct_verbs_find_place(&nic, problem) && nic.place.count == 1 && nic.gid_indexes[0] == 6);

    nic = found_nic(&defaults, IBV_LINK_LAYER_ETHERNET, 0);
    join(&nic, &nic);
    CHECK(to_rtr.ah_attr.is_global && to_rtr.ah_attr.grh.sgid_index == 200);
    CHECK(to_rtr.ah_attr.grh.traffic_class == 106);
}

static void both_ends_choose_the_same_subnet(void)
{
    add_gid(1, 1, IBV_GID_TYPE_ROCE_V2, "2001:db8:1::a");
    add_gid(1, 2, IBV_GID_TYPE_ROCE_V2, "2001:db8:3::a");
    add_gid(1, 3, IBV_GID_TYPE_ROCE_V2, "2001:db8:2::a");
    uct_verbs_nic_t a = found_nic(&defaults, IBV_LINK_LAYER_ETHERNET, 0);
    add_gid(1, 4, IBV_GID_TYPE_ROCE_V2, "2001:db8:2::b");
    add_gid(1, 5, IBV_GID_TYPE_ROCE_V2, "2001:db8:3::b");
    uct_verbs_nic_t b = found_nic(&defaults, IBV_LINK_LAYER_ETHERNET, 0);
    add_gid(1, 1, IBV_GID_TYPE_ROCE_V2, "2001:db8:9::c");
    uct_verbs_nic_t routed = found_nic(&defaults, IBV_LINK_LAYER_ETHERNET, 0);

    join(&a, &b);
    CHECK(to_rtr.ah_attr.grh.sgid_index == 3 && to_rtr.ah_attr.grh.dgid.raw[5] == 2);
    struct ibv_ah_attr path = uct_verbs_path_to(&a, &b.place, &(uct_dgram_address_t){0});
    CHECK(path.is_global && path.grh.sgid_index == 3 && path.grh.dgid.raw[5] == 2);
    join(&b, &a);
    CHECK(to_rtr.ah_attr.grh.sgid_index == 4 && to_rtr.ah_attr.grh.dgid.raw[5] == 2);

    unsigned by_router = uct_verbs_affinity(&a.place, &routed.place);
    CHECK(by_router > 0 && by_router < uct_verbs_affinity(&a.place, &b.place));
    routed.place.count = UCT_VERBS_GIDS_MAX + 1;
    CHECK(uct_verbs_affinity(&a.place, &routed.place) == 0);
}

static void settings_shape_the_path(void)
{
    uct_verbs_config_t config = defaults;

    config.path_mtu = IBV_MTU_1024;
    config.hop_limit = 9;
    config.is_global = true;
    add_gid(1, 0, IBV_GID_TYPE_IB, "fe80::1");
    uct_verbs_nic_t a = found_nic(&config, IBV_LINK_LAYER_INFINIBAND, 11);
    add_gid(1, 0, IBV_GID_TYPE_IB, "fe80::2");
    uct_verbs_nic_t b = found_nic(&defaults, IBV_LINK_LAYER_INFINIBAND, 22);

    join(&a, &b);
    CHECK(to_rtr.path_mtu == IBV_MTU_1024 && to_rtr.ah_attr.grh.hop_limit == 9);
    b.is_soft_roce = true;
    join(&b, &a);
    CHECK(to_rtr.path_mtu == IBV_MTU_1024 && to_rtr.ah_attr.is_global && to_rts.retry_cnt == 6);
}

static void a_gid_with_no_interface_id_is_passed_over(void)
{
    add_gid(1, 0, IBV_GID_TYPE_ROCE_V2, "fe80::");
    add_gid(1, 1, IBV_GID_TYPE_ROCE_V2, "fe80::5");
    uct_verbs_nic_t nic = found_nic(&defaults, IBV_LINK_LAYER_ETHERNET, 0);

    join(&nic, &nic);
    CHECK(to_rtr.ah_attr.grh.sgid_index == 1 && to_rtr.ah_attr.grh.dgid.raw[15] == 5);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");

    CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void sysfs_gives_the_bus_and_the_bond(void)
{
    static const char *const made[] = {"device/numa_node",
                                       "device/current_link_speed",
                                       "device/current_link_width",
                                       "bonding/slaves",
                                       "bonding/mode",
                                       "device",
                                       "bonding"};
    char folder[] = "/tmp/weft-sysfs-XXXXXX";

    if (mkdtemp(folder) == NULL || chdir(folder) != 0) {
        CHECK(false);
        return;
    }
    CHECK(uct_verbs_numa_node(".") == -1 && uct_verbs_pci_bandwidth(".") == 0);
    CHECK(uct_verbs_bonded_links(".") == 1);
    CHECK(mkdir("device", 0700) == 0 && mkdir("bonding", 0700) == 0);
    write_file(made[0], "3\n");
    write_file(made[1], "16.0 GT/s PCIe\n");
    write_file(made[2], "8\n");
    CHECK(uct_verbs_numa_node(".") == 3 && uct_verbs_pci_bandwidth(".") == 16e9);
    write_file(made[1], "Unknown\n");
    CHECK(uct_verbs_pci_bandwidth(".") == 0);
    write_file(made[3], "ens1f0 ens1f1\n");
    write_file(made[4], "802.3ad 4\n");
    CHECK(uct_verbs_bonded_links(".") == 2);
    write_file(made[4], "active-backup 1\n");
    CHECK(uct_verbs_bonded_links(".") == 1);
    for (size_t i = 0; i < ucs_static_array_size(made); i++) {
        CHECK(remove(made[i]) == 0);
    }
    CHECK(chdir("/") == 0 && rmdir(folder) == 0);
}

int main(void)
{
    void (*const cases[])(void) = {infiniband_goes_by_lid,
                                   the_service_level_overrides_a_route,
                                   partitions_are_chosen_and_kept_apart,
                                   a_sparse_table_gives_its_best,
                                   both_ends_choose_the_same_subnet,
                                   settings_shape_the_path,
                                   a_gid_with_no_interface_id_is_passed_over,
                                   sysfs_gives_the_bus_and_the_bond};
    size_t failed = 0;

    for (size_t i = 0; i < ucs_static_array_size(cases); i++) {
        memcpy(pkeys, (uint16_t[]){0xffff, 0, 0, 0}, sizeof(pkeys));
        failures = 0;
        cases[i]();
        failed += failures > 0;
    }
    printf("%zu passed, %zu failed, 0 skipped\n", ucs_static_array_size(cases) - failed, failed);
    return failed > 0;
}
