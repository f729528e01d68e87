/* The tcp transport's devices, which are network interfaces, and its addresses. */
#include <uct/tcp/tcp.h>

#include <stdio.h>

enum {
    UNKNOWN_SPEED = 1000,
    /* Interfaces may have dozens of addresses, and a peer tries every one that it is given. */
    PATHS_PER_DEVICE = 4
};

/* A link-local address means nothing to a peer, which cannot tell which link is meant. */
static bool is_routable(const ucs_sockaddr_t *address)
{
    int family = address->any.sa_family;
    return family == AF_INET ||
           (family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr));
}

static unsigned device_index(const uct_device_t *devices, unsigned count, const char *name)
{
    unsigned index = 0;

    while (index < count && strncmp(devices[index].name, name, sizeof(devices->name) - 1) != 0) {
        index++;
    }
    return index;
}

ucs_status_t uct_tcp_list_devices(const void *config, uct_device_t **devices_p, unsigned *count_p)
{
    ucs_netif_t *netifs;
    unsigned netif_count, count = 0;
    ucs_status_t status = ucs_netif_list(&netifs, &netif_count);

    if (status != UCS_OK) {
        return status;
    }
    uct_device_t *devices = calloc(netif_count + 1, sizeof(*devices));
    if (devices == NULL) {
        free(netifs);
        return ucs_sys_error("list the tcp devices");
    }

    for (const ucs_netif_t *netif = netifs; netif < netifs + netif_count; netif++) {
        uct_device_t *device = &devices[device_index(devices, count, netif->name)];
        if (device == &devices[count]) {
            count++;
            snprintf(device->name, sizeof(device->name), "%s", netif->name);
            snprintf(device->problem, sizeof(device->problem), "%s",
                     netif->is_up ? "it has no IP address that a peer can use; give it one"
                                  : "it is down; bring it up and check its link");
        }
        if (!netif->is_up || !is_routable(&netif->address) || device->problem[0] == '\0') {
            continue;
        }
        bool is_wanted = uct_tcp_family_rank(config, netif->address.any.sa_family) != UINT_MAX;
        snprintf(device->problem, sizeof(device->problem), "%s",
                 is_wanted ? "" : "UCX_TCP_AF_PRIO lists no kind of address that it has");
    }
    free(netifs);
    *devices_p = devices;
    *count_p = count;
    return UCS_OK;
}

/* Whether its device has no address of a kind that comes earlier in UCX_TCP_AF_PRIO. */
static bool is_preferred(const uct_tcp_md_t *md, const uct_tcp_local_t *local)
{
    unsigned rank = uct_tcp_family_rank(md->config, local->address.any.sa_family);

    for (const uct_tcp_local_t *other = md->locals; other < md->locals + md->count; other++) {
        if (other->device == local->device &&
            uct_tcp_family_rank(md->config, other->address.any.sa_family) < rank) {
            return false;
        }
    }
    return true;
}

/* Gives each device one address before any gets a second, so that none is left out. */
static void choose_advertised(uct_tcp_md_t *md)
{
    unsigned total = 0;
    bool has_loopback = false;

    for (unsigned round = 0; round < PATHS_PER_DEVICE; round++) {
        bool is_served[UINT8_MAX + 1] = {false};
        for (uct_tcp_local_t *local = md->locals; local < md->locals + md->count; local++) {
            bool is_loopback = ucs_sockaddr_is_loopback(&local->address);
            if (local->name != NULL && !local->is_advertised && !is_served[local->device] &&
                !(is_loopback && has_loopback) && total < UCT_TCP_PATHS_MAX &&
                is_preferred(md, local)) {
                local->is_advertised = is_served[local->device] = true;
                has_loopback |= is_loopback;
                total++;
            }
        }
    }
}

ucs_status_t uct_tcp_md_open(const void *config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p)
{
    ucs_netif_t *netifs;
    unsigned netif_count;

    ucs_status_t status = ucs_netif_list(&netifs, &netif_count);
    if (status != UCS_OK) {
        return status;
    }
    uct_tcp_md_t *md = malloc(sizeof(*md) + netif_count * sizeof(*md->locals));
    if (md == NULL) {
        free(netifs);
        return ucs_sys_error("allocate the tcp domain");
    }
    status = uct_tcp_config_apply(config, md);
    if (status != UCS_OK) {
        free(netifs);
        free(md);
        return status;
    }

    for (const ucs_netif_t *netif = netifs; netif < netifs + netif_count; netif++) {
        if (!is_routable(&netif->address)) {
            continue;
        }
        unsigned index = device_index(devices, count, netif->name);
        uct_tcp_local_t *local = &md->locals[md->count++];
        *local = (uct_tcp_local_t){.address = netif->address, .device = (uint8_t)index};
        if (index < count) {
            local->name = devices[index].name;
            local->speed = ucs_sockaddr_is_loopback(&netif->address) ? UINT32_MAX
                                                                     : ucs_netif_speed(netif->name);
            local->speed = local->speed == 0 ? UNKNOWN_SPEED : local->speed;
        }
    }
    free(netifs);
    choose_advertised(md);
    *md_p = &md->super;
    return UCS_OK;
}

void uct_tcp_md_close(uct_md_h md)
{
    free(md);
}

const uct_tcp_local_t *uct_tcp_md_find(const uct_tcp_md_t *md, const ucs_sockaddr_t *address)
{
    const uct_tcp_local_t *found = NULL;

    /* Two interfaces can have one address. If either was selected, the address was. */
    for (const uct_tcp_local_t *local = md->locals; local < md->locals + md->count; local++) {
        if (ucs_sockaddr_same_ip(&local->address, address) && (found == NULL || !found->name)) {
            found = local;
        }
    }
    return found;
}

uct_tcp_path_t uct_tcp_path_pack(const uct_tcp_local_t *local, const ucs_sockaddr_t *bound)
{
    uct_tcp_path_t path = {
        .speed = local->speed, .is_v6 = bound->any.sa_family == AF_INET6, .device = local->device};

    if (path.is_v6) {
        memcpy(path.ip, &bound->v6.sin6_addr, sizeof(bound->v6.sin6_addr));
        memcpy(path.port, &bound->v6.sin6_port, sizeof(path.port));
    } else {
        memcpy(path.ip, &bound->v4.sin_addr, sizeof(bound->v4.sin_addr));
        memcpy(path.port, &bound->v4.sin_port, sizeof(path.port));
    }
    return path;
}

ucs_sockaddr_t uct_tcp_path_unpack(const uct_tcp_path_t *path)
{
    ucs_sockaddr_t address = {.v6 = {.sin6_family = path->is_v6 ? AF_INET6 : AF_INET}};

    if (path->is_v6) {
        memcpy(&address.v6.sin6_addr, path->ip, sizeof(address.v6.sin6_addr));
        memcpy(&address.v6.sin6_port, path->port, sizeof(path->port));
    } else {
        memcpy(&address.v4.sin_addr, path->ip, sizeof(address.v4.sin_addr));
        memcpy(&address.v4.sin_port, path->port, sizeof(path->port));
    }
    return address;
}

bool uct_tcp_address_unpack(const uct_tcp_port_t *port, const void *packed, size_t length,
                            uct_tcp_address_t *address)
{
    unsigned kept = 0;

    if (!uct_tcp_address_read(packed, length, address)) {
        return false;
    }

    /* From another host, the peer's loopback or an address that both have would lead back here. */
    for (unsigned i = 0; i < address->count; i++) {
        ucs_sockaddr_t remote = uct_tcp_path_unpack(&address->paths[i]);
        if (((address->host ^ port->address.host) & ~UCT_TCP_HOST_HAS_KEY) == 0 ||
            (!ucs_sockaddr_is_loopback(&remote) && uct_tcp_md_find(port->md, &remote) == NULL)) {
            address->paths[kept++] = address->paths[i];
        }
    }
    address->count = kept;
    return kept > 0;
}
