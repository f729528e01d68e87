/*
 * A tcp port's address, and its packed form. That is kept short, since clients hold a worker's
 * address in fields of a fixed size: MPICH's port names have room for 119 bytes.
 *
 *   the port   id (8 bytes), token (8), host (4)
 *   each path  flags (1), TCP port (2), and unless it is 127.0.0.1: speed (2), IP address (4 or 16)
 */
#ifndef UCT_TCP_ADDRESS_H
#define UCT_TCP_ADDRESS_H

#include <uct/base/transport.h>

#include <string.h>

enum {
    UCT_TCP_PATHS_MAX = 32,
    UCT_TCP_ADDRESS_HEAD = 20,
    UCT_TCP_ADDRESS_MAX = UCT_TCP_ADDRESS_HEAD + 21 * UCT_TCP_PATHS_MAX,
    UCT_TCP_SPEED_UNIT = 100 /* Of a packed speed, in megabits per second. */
};

/* A packed path's flags. */
enum {
    UCT_TCP_PATH_DEVICE = UCT_TCP_PATHS_MAX - 1, /* The index of its interface's first path. */
    UCT_TCP_PATH_V6 = 0x20,
    UCT_TCP_PATH_LOCALHOST = 0x40,
    UCT_TCP_PATH_LAST = 0x80
};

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

/* Returns the length, which is at most UCT_TCP_ADDRESS_MAX. */
static inline size_t uct_tcp_address_write(const uct_tcp_address_t *address, void *packed)
{
    uint8_t *at = (uint8_t *)memcpy(packed, address, UCT_TCP_ADDRESS_HEAD) + UCT_TCP_ADDRESS_HEAD;

    for (unsigned i = 0; i < address->count; i++) {
        const uct_tcp_path_t *path = &address->paths[i];
        size_t ip_size = path->is_v6 ? 16 : 4;
        bool is_localhost = !path->is_v6 && path->speed == uct_tcp_localhost.speed &&
                            memcmp(path->ip, uct_tcp_localhost.ip, ip_size) == 0;
        unsigned first = 0;

        while (address->paths[first].device != path->device) {
            first++;
        }
        at[0] = (uint8_t)(first | (path->is_v6 ? UCT_TCP_PATH_V6 : 0) |
                          (is_localhost ? UCT_TCP_PATH_LOCALHOST : 0) |
                          (i + 1 == address->count ? UCT_TCP_PATH_LAST : 0));
        memcpy(at + 1, path->port, 2);
        at += 3;
        if (!is_localhost) {
            uint32_t units = (path->speed - 1) / UCT_TCP_SPEED_UNIT + 1;
            uint16_t speed = units < UINT16_MAX ? (uint16_t)units : UINT16_MAX;

            memcpy(at, &speed, 2);
            memcpy(at + 2, path->ip, ip_size);
            at += 2 + ip_size;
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
        uint8_t flags = bytes[at];
        size_t ip_size = flags & UCT_TCP_PATH_V6 ? 16 : 4;
        size_t size = flags & UCT_TCP_PATH_LOCALHOST ? 3 : 5 + ip_size;

        if (size > length - at) {
            return false;
        }
        *path = uct_tcp_localhost;
        path->device = flags & UCT_TCP_PATH_DEVICE;
        memcpy(path->port, bytes + at + 1, 2);
        if (!(flags & UCT_TCP_PATH_LOCALHOST)) {
            uint16_t speed;

            memcpy(&speed, bytes + at + 3, 2);
            path->speed = speed == UINT16_MAX ? UINT32_MAX : (uint32_t)speed * UCT_TCP_SPEED_UNIT;
            path->is_v6 = (flags & UCT_TCP_PATH_V6) != 0;
            memcpy(path->ip, bytes + at + 5, ip_size);
        }
        at += size;
        if (flags & UCT_TCP_PATH_LAST) {
            memcpy(address, packed, UCT_TCP_ADDRESS_HEAD);
            address->count = i + 1;
            return address->id != 0;
        }
    }
    return false;
}

#endif
