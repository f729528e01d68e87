/*
 * A tcp port's address, and its packed form. That is kept short, since clients hold a worker's
 * address in fields of a fixed size: MPICH's port names have room for 119 bytes.
 *
 *   the port   id (8 bytes), token (8), host and whether it has a key (4)
 *   each path  flags (1), TCP port (2), IP address (0, 4 or 16), and for an alias its device (1)
 */
#ifndef UCT_TCP_ADDRESS_H
#define UCT_TCP_ADDRESS_H

#include <uct/base/transport.h>

#include <string.h>

enum {
    UCT_TCP_PATHS_MAX = 32,
    UCT_TCP_ADDRESS_HEAD = 20,
    UCT_TCP_ADDRESS_MAX = UCT_TCP_ADDRESS_HEAD + 20 * UCT_TCP_PATHS_MAX
};

/* A packed path's flags. */
enum {
    UCT_TCP_PATH_SPEED = 0x1f,     /* An index in uct_tcp_speeds, or: */
    UCT_TCP_PATH_LOCALHOST = 0x1f, /* It is 127.0.0.1, which is left out. */
    UCT_TCP_PATH_V6 = 0x20,
    UCT_TCP_PATH_ALIAS = 0x40, /* Its interface has an earlier path, whose index ends this one. */
    UCT_TCP_PATH_LAST = 0x80
};

/* The bit of an address's `host` that says that its port encrypts. */
#define UCT_TCP_HOST_HAS_KEY (1u << 31)

/* One place where a port listens. */
typedef struct uct_tcp_path {
    uint8_t ip[16];  /* IPv4 takes the first four. */
    uint32_t speed;  /* Of the interface, in megabits per second. UINT32_MAX for loopback. */
    uint8_t port[2]; /* In network order. */
    bool is_v6;
    uint8_t device; /* Equal for paths on one interface. */
} uct_tcp_path_t;

typedef struct uct_tcp_address {
    uint64_t id;
    uint64_t token;
    uint32_t host;  /* Says which paths are worth trying. The handshake checks where they lead. */
    unsigned count; /* At least one. */
    uct_tcp_path_t paths[UCT_TCP_PATHS_MAX];
} uct_tcp_address_t;

UCS_STATIC_ASSERT(offsetof(uct_tcp_address_t, count) == UCT_TCP_ADDRESS_HEAD);
UCS_STATIC_ASSERT((int)UCT_TCP_ADDRESS_MAX <= (int)UCT_PORT_ADDRESS_MAX);

static const uct_tcp_path_t uct_tcp_localhost = {{127, 0, 0, 1}, UINT32_MAX, {0, 0}, false, 0};

/* What a path's speed is rounded up to. The last is loopback's. */
static const uint32_t uct_tcp_speeds[] = {
    10,    100,   1000,  2000,  2500,   4000,   5000,   10000,  20000,   25000,   32000,
    40000, 50000, 56000, 80000, 100000, 200000, 400000, 800000, 1600000, 3200000, UINT32_MAX};

enum {
    UCT_TCP_SPEED_COUNT = sizeof(uct_tcp_speeds) / sizeof(*uct_tcp_speeds)
};

UCS_STATIC_ASSERT((int)UCT_TCP_SPEED_COUNT <= (int)UCT_TCP_PATH_LOCALHOST);

/* Returns the length, which is at most UCT_TCP_ADDRESS_MAX. */
static inline size_t uct_tcp_address_write(const uct_tcp_address_t *address, void *packed)
{
    uint8_t *at = (uint8_t *)memcpy(packed, address, UCT_TCP_ADDRESS_HEAD) + UCT_TCP_ADDRESS_HEAD;

    for (unsigned i = 0; i < address->count; i++) {
        const uct_tcp_path_t *path = &address->paths[i];
        size_t ip_size = path->is_v6 ? 16 : 4;
        unsigned first = 0, speed = 0;

        while (address->paths[first].device != path->device) {
            first++;
        }
        while (uct_tcp_speeds[speed] < path->speed) {
            speed++;
        }
        if (!path->is_v6 && path->speed == uct_tcp_localhost.speed &&
            memcmp(path->ip, uct_tcp_localhost.ip, ip_size) == 0) {
            speed = UCT_TCP_PATH_LOCALHOST;
            ip_size = 0;
        }
        at[0] = (uint8_t)(speed | (path->is_v6 ? UCT_TCP_PATH_V6 : 0) |
                          (first != i ? UCT_TCP_PATH_ALIAS : 0) |
                          (i + 1 == address->count ? UCT_TCP_PATH_LAST : 0));
        memcpy(at + 1, path->port, 2);
        memcpy(at + 3, path->ip, ip_size);
        at += 3 + ip_size;
        if (first != i) {
            *at++ = (uint8_t)first;
        }
    }
    return (size_t)(at - (uint8_t *)packed);
}

/* Returns false unless the `length` bytes start with a whole address. */
static inline bool uct_tcp_address_read(const void *packed, size_t length,
                                        uct_tcp_address_t *address)
{
    const uint8_t *bytes = (const uint8_t *)packed;
    size_t at = UCT_TCP_ADDRESS_HEAD;

    for (unsigned i = 0; i < UCT_TCP_PATHS_MAX && at < length; i++) {
        uct_tcp_path_t *path = &address->paths[i];
        unsigned flags = bytes[at], speed = flags & UCT_TCP_PATH_SPEED;
        bool is_localhost = speed == UCT_TCP_PATH_LOCALHOST;
        size_t ip_size = is_localhost ? 0 : flags & UCT_TCP_PATH_V6 ? 16 : 4;
        size_t size = 3 + ip_size + (flags & UCT_TCP_PATH_ALIAS ? 1 : 0);

        if (size > length - at || (!is_localhost && speed >= UCT_TCP_SPEED_COUNT)) {
            return false;
        }
        *path = uct_tcp_localhost;
        memcpy(path->port, bytes + at + 1, 2);
        if (!is_localhost) {
            path->speed = uct_tcp_speeds[speed];
            path->is_v6 = (flags & UCT_TCP_PATH_V6) != 0;
            memcpy(path->ip, bytes + at + 3, ip_size);
        }
        at += size;
        path->device = flags & UCT_TCP_PATH_ALIAS ? bytes[at - 1] : (uint8_t)i;
        if (flags & UCT_TCP_PATH_LAST) {
            memcpy(address, packed, UCT_TCP_ADDRESS_HEAD);
            address->count = i + 1;
            return address->id != 0;
        }
    }
    return false;
}

#endif
