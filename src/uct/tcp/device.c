/* The tcp transport's settings, its devices, which are network interfaces, and its addresses. */
#include <ucs/sys/string.h>
#include <uct/tcp/tcp.h>

#include <stdio.h>

enum {
    UNKNOWN_SPEED = 1000,
    /* Interfaces may have dozens of addresses, and a peer tries every one that it is given. */
    PATHS_PER_DEVICE = 4
};

static ucs_config_field_t uct_tcp_config_table[] = {
    {"PORT_RANGE", "0",
     "The ports that workers may listen on, such as 50000-50099. A worker takes one on each "
     "address. With 0 the system chooses.",
     offsetof(uct_tcp_config_t, ports), UCS_CONFIG_TYPE_RANGE_SPEC},
    {"SNDBUF", "auto", "The size of each socket's send buffer. With auto the system adjusts it.",
     offsetof(uct_tcp_config_t, send_buffer), UCS_CONFIG_TYPE_MEMUNITS},
    {"RCVBUF", "auto", "The size of each socket's receive buffer. With auto the system adjusts it.",
     offsetof(uct_tcp_config_t, receive_buffer), UCS_CONFIG_TYPE_MEMUNITS},
    {"CONNECT_TIMEOUT", "30s",
     "How long a peer's host may take to answer a connection, and a caller to finish its "
     "handshake.",
     offsetof(uct_tcp_config_t, connect_timeout), UCS_CONFIG_TYPE_TIME},
    {"MAX_HANDSHAKES", "256",
     "How many callers a worker keeps in their handshake at once. More wait in the backlog.",
     offsetof(uct_tcp_config_t, max_handshakes), UCS_CONFIG_TYPE_UINT},
    {"LINGER", "10s",
     "How long destroying a worker, or exiting, waits for a peer that takes no more of what was "
     "sent.",
     offsetof(uct_tcp_config_t, linger), UCS_CONFIG_TYPE_TIME},
    {0}};

ucs_config_global_list_entry_t uct_tcp_config_entry = {.name = "TCP transport",
                                                       .prefix = "TCP_",
                                                       .table = uct_tcp_config_table,
                                                       .size = sizeof(uct_tcp_config_t)};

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

ucs_status_t uct_tcp_list_devices(UCS_V_UNUSED const void *config, uct_device_t **devices_p,
                                  unsigned *count_p)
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
        if (netif->is_up && is_routable(&netif->address)) {
            device->problem[0] = '\0';
        }
    }
    free(netifs);
    *devices_p = devices;
    *count_p = count;
    return UCS_OK;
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
                !(is_loopback && has_loopback) && total < UCT_TCP_PATHS_MAX) {
                local->is_advertised = is_served[local->device] = true;
                has_loopback |= is_loopback;
                total++;
            }
        }
    }
}

static size_t buffer_size(size_t setting)
{
    return setting == UCS_MEMUNITS_AUTO ? 0 : setting;
}

/* A year stands for "inf", so that adding it to the clock cannot overflow. */
static uint64_t to_ns(double seconds)
{
    return (uint64_t)(ucs_min(seconds, 365 * 86400.0) * 1e9);
}

static bool check_config(const uct_tcp_config_t *config)
{
    if (config->ports.first > config->ports.last || config->ports.last > UINT16_MAX ||
        (config->ports.first == 0 && config->ports.last != 0)) {
        ucs_error("UCX_TCP_PORT_RANGE=%u-%u is not allowed: give 0, or a rising range in 1-65535",
                  config->ports.first, config->ports.last);
    } else if (config->max_handshakes == 0) {
        ucs_error("UCX_TCP_MAX_HANDSHAKES=0 is not allowed: give 1 or more");
    } else if (!(config->connect_timeout > 0)) {
        ucs_error("UCX_TCP_CONNECT_TIMEOUT=%gs is not allowed: give a time above zero",
                  config->connect_timeout);
    } else if (!(config->linger >= 0)) {
        ucs_error("UCX_TCP_LINGER=%gs is not allowed: give a time of zero or more", config->linger);
    } else {
        return true;
    }
    return false;
}

ucs_status_t uct_tcp_md_open(const void *any_config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p)
{
    const uct_tcp_config_t *config = any_config;
    ucs_netif_t *netifs;
    unsigned netif_count;

    if (!check_config(config)) {
        return UCS_ERR_INVALID_PARAM;
    }
    ucs_status_t status = ucs_netif_list(&netifs, &netif_count);
    if (status != UCS_OK) {
        return status;
    }
    uct_tcp_md_t *md = malloc(sizeof(*md) + netif_count * sizeof(*md->locals));
    if (md == NULL) {
        free(netifs);
        return ucs_sys_error("allocate the tcp domain");
    }
    *md = (uct_tcp_md_t){.ports = config->ports,
                         .send_buffer = buffer_size(config->send_buffer),
                         .receive_buffer = buffer_size(config->receive_buffer),
                         .timeout_ns = to_ns(config->connect_timeout),
                         .linger_ns = to_ns(config->linger),
                         .max_handshakes = config->max_handshakes};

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
        if (address->host == port->address.host ||
            (!ucs_sockaddr_is_loopback(&remote) && uct_tcp_md_find(port->md, &remote) == NULL)) {
            address->paths[kept++] = address->paths[i];
        }
    }
    address->count = kept;
    return kept > 0;
}
