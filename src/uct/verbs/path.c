/*
 * Paths between ports. Each port publishes its best few GIDs. Both ends of a connection pick the
 * same pair from the two lists if it shares a subnet, and otherwise each asks its routing table.
 */
#include <uct/verbs/verbs.h>

#include <infiniband/ib.h>

#include <endian.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FULL_MEMBER = 0x8000,
    ROCE_TRAFFIC_CLASS = 106,
    RNR_TIMER = 12, /* 0.64 ms */
    RNR_FOR_EVER = 7,
    SOFT_ROCE_RETRIES_MAX = 6 /* It takes 7 to mean for ever. */
};

/* How good a path two GIDs make. */
enum {
    PATH_NONE,
    PATH_UNSURE, /* It works only if they happen to share a link, or there is an IB router. */
    PATH_ROUTED,
    PATH_ROCE_V1,
    PATH_ROCE_V2,
    PATH_INFINIBAND
};

static const uint8_t v4_mapped[12] = {[10] = 0xff, [11] = 0xff};

static bool is_v4(const uint8_t *raw)
{
    return memcmp(raw, v4_mapped, sizeof(v4_mapped)) == 0;
}

static bool is_link_local(const uint8_t *raw)
{
    return raw[0] == 0xfe && (raw[1] & 0xc0) == 0x80;
}

/* Such a GID names a subnet and no port, as some drivers list for an unconfigured one. */
static bool has_interface_id(const uint8_t *raw)
{
    return memcmp(raw + 8, (uint8_t[8]){0}, 8) != 0;
}

/* Writes an IP address, or a netmask, as a GID is. */
static bool gid_of(const struct sockaddr *from, uint8_t *raw)
{
    const ucs_sockaddr_t *address = (const ucs_sockaddr_t *)from;

    if (from != NULL && from->sa_family == AF_INET) {
        memcpy(raw, v4_mapped, sizeof(v4_mapped));
        memcpy(raw + sizeof(v4_mapped), &address->v4.sin_addr, sizeof(address->v4.sin_addr));
        return true;
    }
    if (from != NULL && from->sa_family == AF_INET6) {
        memcpy(raw, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
        return true;
    }
    return false;
}

static uint8_t prefix_of(const uint8_t *raw, const struct ifaddrs *interface)
{
    for (; interface != NULL; interface = interface->ifa_next) {
        uint8_t address[16], mask[16];

        if (gid_of(interface->ifa_addr, address) && memcmp(address, raw, sizeof(address)) == 0 &&
            gid_of(interface->ifa_netmask, mask)) {
            unsigned start = is_v4(raw) ? sizeof(v4_mapped) : 0;
            unsigned bits = start * 8;

            for (unsigned i = start; i < sizeof(mask); i++) {
                bits += __builtin_popcount(mask[i]);
            }
            return bits;
        }
    }
    return is_v4(raw) ? 128 : 64;
}

static unsigned rank(const struct ibv_gid_entry *entry)
{
    const uint8_t *raw = entry->gid.raw;

    if (entry->gid_type == IBV_GID_TYPE_IB) {
        return entry->gid_index == 0;
    }
    return !is_link_local(raw) * 4 + (entry->gid_type == IBV_GID_TYPE_ROCE_V2) * 2 + is_v4(raw);
}

static int compare_entries(const void *a, const void *b)
{
    const struct ibv_gid_entry *first = a, *second = b;

    return rank(first) != rank(second) ? (int)rank(second) - (int)rank(first)
                                       : (int)first->gid_index - (int)second->gid_index;
}

/* The table is sparse and covers all of a device's ports. Only valid entries come back. */
static ssize_t read_gids(struct ibv_context *context, struct ibv_gid_entry **entries_p)
{
    ssize_t count = -EINVAL;

    *entries_p = NULL;
    for (size_t max = 32; count == -EINVAL && max <= 2048; max *= 8) {
        free(*entries_p);
        *entries_p = calloc(max, sizeof(**entries_p));
        count = *entries_p == NULL ? -ENOMEM : ibv_query_gid_table(context, *entries_p, max, 0);
    }
    return count;
}

static bool find_gids(uct_verbs_nic_t *nic, char *problem)
{
    size_t wanted = nic->config->gid_index;
    uct_verbs_place_t *place = &nic->place;
    struct ifaddrs *interfaces = NULL;
    struct ibv_gid_entry *entries;
    ssize_t count = read_gids(nic->context, &entries);

    if (count > 0) {
        qsort(entries, count, sizeof(*entries), compare_entries);
    }
    if (nic->attr.link_layer == IBV_LINK_LAYER_ETHERNET && getifaddrs(&interfaces) != 0) {
        interfaces = NULL;
    }
    for (ssize_t i = 0; i < count && place->count < UCT_VERBS_GIDS_MAX; i++) {
        const struct ibv_gid_entry *entry = &entries[i];
        uct_verbs_gid_t *gid = &place->gids[place->count];

        if (entry->port_num == nic->port &&
            (wanted == UCS_ULUNITS_AUTO ? has_interface_id(entry->gid.raw)
                                        : wanted == entry->gid_index)) {
            nic->interface = place->count == 0 ? entry->ndev_ifindex : nic->interface;
            memcpy(gid->raw, entry->gid.raw, sizeof(gid->raw));
            gid->type = entry->gid_type;
            gid->prefix = prefix_of(gid->raw, interfaces);
            nic->gid_indexes[place->count++] = entry->gid_index;
        }
    }
    if (interfaces != NULL) {
        freeifaddrs(interfaces);
    }
    free(entries);

    if (count < 0) {
        snprintf(problem, UCT_VERBS_PROBLEM_MAX, "its GIDs cannot be read: %s", strerror(-count));
    } else if (place->count == 0 && wanted != UCS_ULUNITS_AUTO) {
        snprintf(problem, UCT_VERBS_PROBLEM_MAX,
                 "it has no GID at index %zu; unset UCX_IB_GID_INDEX, or take one from "
                 "`ibv_devinfo -v`",
                 wanted);
    } else if (place->count == 0) {
        snprintf(problem, UCT_VERBS_PROBLEM_MAX,
                 "it has no GID; give its network interface an IP address");
    }
    return place->count > 0;
}

bool uct_verbs_find_place(uct_verbs_nic_t *nic, char *problem)
{
    unsigned wanted = nic->config->pkey;
    unsigned found = 0;

    /* The first that fits, but a full member before a limited one. */
    for (uint16_t i = 0; i < nic->attr.pkey_tbl_len && !(found & FULL_MEMBER); i++) {
        __be16 raw = 0;
        unsigned pkey = ibv_query_pkey(nic->context, nic->port, i, &raw) == 0 ? be16toh(raw) : 0;

        if ((pkey & ~FULL_MEMBER) != 0 && (found == 0 || (pkey & FULL_MEMBER)) &&
            (wanted == UCS_HEXUNITS_AUTO || ((pkey ^ wanted) & ~FULL_MEMBER) == 0)) {
            found = pkey;
            nic->pkey_index = i;
        }
    }
    if (found == 0) {
        snprintf(problem, UCT_VERBS_PROBLEM_MAX,
                 "it is in no partition that UCX_IB_PKEY allows; unset that, or have the subnet "
                 "manager add the port");
        return false;
    }
    nic->place.partition[0] = found & 0xff;
    nic->place.partition[1] = (found & ~FULL_MEMBER) >> 8;
    return find_gids(nic, problem);
}

static bool share_subnet(const uct_verbs_gid_t *a, const uct_verbs_gid_t *b)
{
    unsigned bits = ucs_max(a->prefix, b->prefix);

    if (bits >= 128) {
        return memcmp(a->raw, b->raw, sizeof(a->raw)) == 0;
    }
    return memcmp(a->raw, b->raw, bits / 8) == 0 &&
           (a->raw[bits / 8] ^ b->raw[bits / 8]) >> (8 - bits % 8) == 0;
}

static unsigned path_between(const uct_verbs_gid_t *a, const uct_verbs_gid_t *b)
{
    if (a->type != b->type) {
        return PATH_NONE;
    }
    if (a->type == IBV_GID_TYPE_IB) {
        return share_subnet(a, b) ? PATH_INFINIBAND : PATH_UNSURE;
    }
    if (is_v4(a->raw) != is_v4(b->raw) || is_link_local(a->raw) != is_link_local(b->raw)) {
        return PATH_NONE;
    }
    if (is_link_local(a->raw)) {
        return PATH_UNSURE;
    }
    if (a->type == IBV_GID_TYPE_ROCE_V1) {
        return share_subnet(a, b) ? PATH_ROCE_V1 : PATH_UNSURE;
    }
    return share_subnet(a, b) ? PATH_ROCE_V2 : PATH_ROUTED;
}

/* Finds the best pair of GIDs. Ties go to the lowest bytes, so the two ends agree. */
static unsigned best_path(const uct_verbs_place_t *mine, const uct_verbs_place_t *theirs,
                          unsigned *mine_p, unsigned *theirs_p)
{
    uint8_t best_pair[2][16] = {{0}};
    unsigned best = PATH_NONE;

    *mine_p = *theirs_p = 0;
    if (mine->count > UCT_VERBS_GIDS_MAX || theirs->count > UCT_VERBS_GIDS_MAX ||
        memcmp(mine->partition, theirs->partition, sizeof(mine->partition)) != 0) {
        return PATH_NONE;
    }
    for (unsigned i = 0; i < mine->count; i++) {
        for (unsigned j = 0; j < theirs->count; j++) {
            unsigned path = path_between(&mine->gids[i], &theirs->gids[j]);
            bool is_higher = memcmp(mine->gids[i].raw, theirs->gids[j].raw, 16) > 0;
            uint8_t pair[2][16];

            memcpy(pair[is_higher], mine->gids[i].raw, 16);
            memcpy(pair[!is_higher], theirs->gids[j].raw, 16);
            if (path > best || (path == best && memcmp(pair, best_pair, sizeof(pair)) < 0)) {
                best = path;
                memcpy(best_pair, pair, sizeof(pair));
                *mine_p = i;
                *theirs_p = j;
            }
        }
    }
    return best;
}

unsigned uct_verbs_affinity(const void *place, const void *other)
{
    unsigned mine, theirs;

    return best_path(place, other, &mine, &theirs);
}

bool uct_verbs_route(const ucs_sockaddr_t *remote, ucs_sockaddr_t *local)
{
    int fd = ucs_fd_avoid_stdio(socket(remote->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    socklen_t length = sizeof(*local);

    if (fd < 0) {
        return false;
    }
    bool found = connect(fd, &remote->any, ucs_sockaddr_size(&remote->any)) == 0 &&
                 getsockname(fd, &local->any, &length) == 0;
    close(fd);
    local->v4.sin_port = 0; /* Both families have it in this place. */
    return found;
}

static ucs_sockaddr_t ip_of(const uint8_t *raw)
{
    ucs_sockaddr_t ip = {.v6 = {.sin6_family = AF_INET6}};

    memcpy(&ip.v6.sin6_addr, raw, sizeof(ip.v6.sin6_addr));
    if (is_v4(raw)) {
        ip.v4 = (struct sockaddr_in){.sin_family = AF_INET};
        memcpy(&ip.v4.sin_addr, raw + sizeof(v4_mapped), sizeof(ip.v4.sin_addr));
    }
    return ip;
}

bool uct_verbs_find_neighbour(const uct_verbs_nic_t *nic, const struct sockaddr *remote,
                              ucs_sockaddr_t *local)
{
    uct_verbs_gid_t peer = {.type = IBV_GID_TYPE_ROCE_V2};

    for (unsigned i = 0; i < nic->place.count && gid_of(remote, peer.raw); i++) {
        if (path_between(&nic->place.gids[i], &peer) == PATH_ROCE_V2) {
            *local = ip_of(nic->place.gids[i].raw);
            return true;
        }
    }
    return false;
}

static void follow_route(const uct_verbs_place_t *place, const uct_verbs_gid_t *peer,
                         unsigned *mine_p)
{
    ucs_sockaddr_t remote = ip_of(peer->raw), local;
    uint8_t source[16];

    if (uct_verbs_route(&remote, &local) && gid_of(&local.any, source)) {
        for (unsigned i = 0; i < place->count; i++) {
            if (place->gids[i].type == peer->type &&
                memcmp(place->gids[i].raw, source, sizeof(source)) == 0) {
                *mine_p = i;
            }
        }
    }
}

/* The same as best_path, but it asks the routing table which GID leads to another subnet. */
static unsigned choose_path(const uct_verbs_nic_t *nic, const uct_verbs_place_t *peer,
                            unsigned *mine_p, unsigned *theirs_p)
{
    unsigned path = best_path(&nic->place, peer, mine_p, theirs_p);

    if (path == PATH_ROUTED) {
        follow_route(&nic->place, &peer->gids[*theirs_p], mine_p);
    }
    return path;
}

bool uct_verbs_needs_grh(const uct_verbs_nic_t *nic)
{
    return nic->attr.link_layer == IBV_LINK_LAYER_ETHERNET ||
           (nic->attr.flags & IBV_QPF_GRH_REQUIRED) || nic->config->is_global || nic->is_efa;
}

enum ibv_mtu uct_verbs_mtu(const uct_verbs_nic_t *nic)
{
    unsigned limit = nic->config->path_mtu;

    return limit != 0 && limit < nic->attr.active_mtu ? limit : nic->attr.active_mtu;
}

void uct_verbs_qp_address(uct_rdma_qp_t *base, const void *peer_place, void *address)
{
    uct_verbs_qp_t *qp = (uct_verbs_qp_t *)base;
    const uct_verbs_nic_t *nic = qp->nic;
    unsigned theirs;
    unsigned path = choose_path(nic, peer_place, &qp->gid, &theirs);
    uct_verbs_qp_address_t mine = {.number = base->number,
                                   .first_packet = qp->first_packet,
                                   .lid = nic->attr.lid,
                                   .mtu = uct_verbs_mtu(nic),
                                   .max_reads = nic->reads_in,
                                   .needs_grh =
                                       uct_verbs_needs_grh(nic) || path != PATH_INFINIBAND};
    memcpy(mine.gid, nic->place.gids[qp->gid].raw, sizeof(mine.gid));
    memcpy(address, &mine, sizeof(mine));
}

uint8_t uct_verbs_traffic_class(const uct_verbs_nic_t *nic)
{
    if (nic->config->traffic_class != UCS_ULUNITS_AUTO) {
        return nic->config->traffic_class;
    }
    return nic->attr.link_layer == IBV_LINK_LAYER_ETHERNET ? ROCE_TRAFFIC_CLASS : 0;
}

static struct ibv_ah_attr path_from(const uct_verbs_nic_t *nic, unsigned gid, uint16_t peer_lid,
                                    const uint8_t *peer_gid, bool is_global)
{
    struct ibv_ah_attr path = {.dlid = peer_lid,
                               .port_num = nic->port,
                               .is_global = is_global || uct_verbs_needs_grh(nic),
                               .grh = {.sgid_index = nic->gid_indexes[gid],
                                       .hop_limit = nic->config->hop_limit,
                                       .traffic_class = uct_verbs_traffic_class(nic)}};

    memcpy(path.grh.dgid.raw, peer_gid, sizeof(path.grh.dgid.raw));
    return path;
}

struct ibv_ah_attr uct_verbs_path_to(const uct_verbs_nic_t *nic, const void *peer_place,
                                     const uct_dgram_address_t *address)
{
    const uct_verbs_place_t *peer = peer_place;
    unsigned mine, theirs;
    bool is_global =
        choose_path(nic, peer, &mine, &theirs) != PATH_INFINIBAND || address->needs_grh;
    struct ibv_ah_attr path = path_from(nic, mine, address->lid, peer->gids[theirs].raw, is_global);

    path.sl = nic->config->service_level != UCS_ULUNITS_AUTO ? nic->config->service_level : 0;
    return path;
}

/* InfiniBand's are GIDs, so that it needs no IP addresses. */
static void write_sockaddr(const uct_verbs_nic_t *nic, const uct_verbs_gid_t *gid, uint16_t service,
                           struct sockaddr_storage *to)
{
    const uint8_t *partition = nic->place.partition;
    struct sockaddr_ib ib = {.sib_family = AF_IB,
                             .sib_pkey = htobe16(FULL_MEMBER | partition[1] << 8 | partition[0]),
                             .sib_sid = htobe64(RDMA_IB_IP_PS_UDP | service),
                             .sib_sid_mask = UINT64_MAX};
    ucs_sockaddr_t ip = ip_of(gid->raw);

    memset(to, 0, sizeof(*to));
    if (gid->type == IBV_GID_TYPE_IB) {
        memcpy(&ib.sib_addr, gid->raw, sizeof(gid->raw));
        memcpy(to, &ib, sizeof(ib));
        return;
    }
    ip.v4.sin_port = htons(service); /* Both families have it in this place. */
    if (is_link_local(gid->raw)) {
        ip.v6.sin6_scope_id = nic->interface;
    }
    memcpy(to, &ip, ucs_sockaddr_size(&ip.any));
}

void uct_verbs_path_sockaddrs(const uct_verbs_nic_t *nic, const void *peer_place, uint16_t service,
                              struct sockaddr_storage *here, struct sockaddr_storage *there)
{
    const uct_verbs_place_t *peer = peer_place;
    unsigned mine, theirs;

    choose_path(nic, peer, &mine, &theirs);
    write_sockaddr(nic, &nic->place.gids[mine], 0, here);
    write_sockaddr(nic, &peer->gids[theirs], service, there);
}

ucs_status_t uct_verbs_qp_move(uct_verbs_qp_t *qp, struct ibv_qp_attr *attr, int mask)
{
    const uct_verbs_nic_t *nic = qp->nic;

    if (attr->qp_state == IBV_QPS_RTR) {
        if (nic->config->service_level != UCS_ULUNITS_AUTO) {
            attr->ah_attr.sl = nic->config->service_level;
        }
        attr->min_rnr_timer = RNR_TIMER;
        attr->max_dest_rd_atomic = nic->reads_in;
        mask |= IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC;
    } else {
        /* The code n stands for 4.096 us times 2 to the n. Zero would be for ever. */
        attr->timeout = 1;
        while (attr->timeout < 31 && 4.096e-6 * UCS_BIT(attr->timeout) < nic->config->timeout) {
            attr->timeout++;
        }
        attr->retry_cnt = nic->config->retry_count;
        if (nic->is_soft_roce && attr->retry_cnt > SOFT_ROCE_RETRIES_MAX) {
            attr->retry_cnt = SOFT_ROCE_RETRIES_MAX;
        }
        /* An empty shared receive queue means a slow peer, not a dead one. */
        attr->rnr_retry = RNR_FOR_EVER;
        attr->max_rd_atomic = ucs_min(attr->max_rd_atomic, nic->reads_out);
        mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    }

    int error = ibv_modify_qp(qp->qp, attr, mask);
    if (error != 0) {
        uct_verbs_error(nic->name, "connect a queue pair", error);
        return UCS_ERR_UNREACHABLE;
    }
    return UCS_OK;
}

ucs_status_t uct_verbs_qp_join(uct_rdma_qp_t *base, const void *peer_address)
{
    uct_verbs_qp_t *qp = (uct_verbs_qp_t *)base;
    const uct_verbs_nic_t *nic = qp->nic;
    uct_verbs_qp_address_t peer;

    memcpy(&peer, peer_address, sizeof(peer));
    if (peer.mtu < IBV_MTU_256 || (peer.number | peer.first_packet) > UCS_MASK(24)) {
        return UCS_ERR_INVALID_PARAM;
    }

    qp->path = path_from(nic, qp->gid, peer.lid, peer.gid, peer.needs_grh);
    /* The flow label spreads connections over a routed fabric's paths. It is equal at both ends. */
    qp->path.grh.flow_label = (qp->first_packet ^ peer.first_packet) & UCS_MASK(20);

    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR,
                               .path_mtu = ucs_min((enum ibv_mtu)peer.mtu, uct_verbs_mtu(nic)),
                               .dest_qp_num = peer.number,
                               .rq_psn = peer.first_packet,
                               .ah_attr = qp->path};
    ucs_status_t status = uct_verbs_qp_move(
        qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN);
    if (status != UCS_OK) {
        return status;
    }
    attr = (struct ibv_qp_attr){
        .qp_state = IBV_QPS_RTS, .sq_psn = qp->first_packet, .max_rd_atomic = peer.max_reads};
    return uct_verbs_qp_move(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

void uct_verbs_qp_describe(const uct_rdma_qp_t *base, char *text, size_t size)
{
    const uct_verbs_qp_t *qp = (const uct_verbs_qp_t *)base;

    uct_verbs_path_describe(qp->nic, &qp->path, text, size);
}

void uct_verbs_path_describe(const uct_verbs_nic_t *nic, const struct ibv_ah_attr *path, char *text,
                             size_t size)
{
    char here[INET6_ADDRSTRLEN], there[INET6_ADDRSTRLEN];
    unsigned gid = 0;

    while (gid + 1 < nic->place.count && nic->gid_indexes[gid] != path->grh.sgid_index) {
        gid++;
    }
    inet_ntop(AF_INET6, nic->place.gids[gid].raw, here, sizeof(here));
    inet_ntop(AF_INET6, path->grh.dgid.raw, there, sizeof(there));
    if (nic->is_efa) {
        snprintf(text, size,
                 "from %s to %s: check that they share a subnet, and a security group that allows "
                 "all traffic to and from itself",
                 here, there);
    } else if (nic->attr.link_layer == IBV_LINK_LAYER_ETHERNET) {
        snprintf(text, size,
                 "from %s (GID index %u) to %s: check the VLAN, the MTU and that UDP port 4791 is "
                 "open, or set UCX_IB_GID_INDEX or UCX_NET_DEVICES",
                 here, nic->gid_indexes[gid], there);
    } else {
        snprintf(text, size,
                 "from LID %u (%s) to LID %u (%s): check that they share a fabric and a partition, "
                 "or set UCX_NET_DEVICES",
                 nic->attr.lid, here, path->dlid, there);
    }
}
