/* Worker addresses. See ucp_address_header_t for the format. */
#ifndef UCP_ADDRESS_H
#define UCP_ADDRESS_H

#include <ucp/conn/peer.h>

/* What belongs in the header's `check`. */
uint32_t ucp_address_check(const uint8_t *address, size_t length);

/* Returns an address to free(), or NULL. */
ucp_address_t *ucp_address_pack(const ucp_worker_t *worker, bool network_only);

/*
 * Returns NULL if an address is whole and lies within `limit` bytes, or else what is wrong with it.
 * The calls below take only addresses that have passed.
 */
const char *ucp_address_problem(const void *address, size_t limit);

ucp_address_header_t ucp_address_header(const ucp_address_t *address);

/* One port's part of an address. */
typedef struct ucp_port_address {
    uint64_t bytes[UCT_PORT_ADDRESS_MAX / sizeof(uint64_t)];
    size_t length;
    bool selected;
} ucp_port_address_t;

/* Finds the part that a local port can reach. */
bool ucp_address_find(const ucp_address_t *address, const ucp_port_t *port,
                      ucp_port_address_t *found);

bool ucp_address_is_local(const ucp_address_t *address);

#endif
