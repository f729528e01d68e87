/* Packing, checking and searching worker addresses. */
#include <ucp/wireup/address.h>

#include <ucs/sys/host.h>

#include <stdlib.h>

#define UCP_ADDRESS_MAGIC "Wft"

uint64_t ucp_address_check(const uint8_t *address, size_t length)
{
    size_t start = offsetof(ucp_address_header_t, uuid);
    return ucp_wire_hash(address + start, length - start);
}

ucp_address_t *ucp_address_pack(const ucp_worker_t *worker, bool network_only)
{
    uint8_t bytes[UCP_ADDRESS_MAX];
    size_t length = sizeof(ucp_address_header_t);

    for (unsigned i = 0; i < worker->conn->port_count; i++) {
        const ucp_port_t *port = &worker->conn->ports[i];
        ucp_address_entry_t entry = {.transport = port->transport,
                                     .length = port->uct->address_length,
                                     .bootstrap_only = !port->selected};
        uint64_t own[UCT_PORT_ADDRESS_MAX / sizeof(uint64_t)];

        if (network_only && !(port->uct->caps.flags & (UCT_TL_NETWORK | UCT_TL_LOOPBACK))) {
            continue;
        }
        if (length + sizeof(entry) + entry.length > sizeof(bytes)) {
            ucs_warn("%s does not fit in the worker's address; choose fewer devices with "
                     "UCX_NET_DEVICES",
                     port->uct->tl->name);
            continue;
        }
        port->uct->tl->port_address(port->uct, own);
        memcpy(bytes + length, &entry, sizeof(entry));
        memcpy(bytes + length + sizeof(entry), own, entry.length);
        length += sizeof(entry) + entry.length;
    }

    ucp_address_header_t header = {.magic = UCP_ADDRESS_MAGIC,
                                   .version = UCP_WIRE_VERSION,
                                   .length = length,
                                   .not_length = ~length,
                                   .uuid = worker->uuid,
                                   .host = ucs_host_id()};
    memcpy(bytes, &header, sizeof(header));
    header.check = ucp_address_check(bytes, length);
    memcpy(bytes, &header, sizeof(header));

    void *address = malloc(length);
    if (address == NULL) {
        ucp_no_memory("an address");
        return NULL;
    }
    return memcpy(address, bytes, length);
}

ucp_address_header_t ucp_address_header(const ucp_address_t *address)
{
    ucp_address_header_t header;
    memcpy(&header, address, sizeof(header));
    return header;
}

const char *ucp_address_problem(const void *address, size_t limit)
{
    static const char damaged[] = "is damaged; pass on all of its bytes, unchanged";
    const uint8_t *bytes = address;

    /* Byte by byte, so as not to read far into something that is no address at all. */
    if (address == NULL || limit < sizeof(ucp_address_header_t) ||
        bytes[0] != UCP_ADDRESS_MAGIC[0] || bytes[1] != UCP_ADDRESS_MAGIC[1] ||
        bytes[2] != UCP_ADDRESS_MAGIC[2]) {
        return "is not one of Weft's; run Weft on both ends, and pass what ucp_worker_query gave";
    }
    ucp_address_header_t header = ucp_address_header(address);
    if (header.version != UCP_WIRE_VERSION) {
        return "has an unknown version; run the same release of Weft on both ends";
    }
    if ((header.length ^ header.not_length) != UINT16_MAX || header.length < sizeof(header) ||
        header.length > limit || header.uuid == 0 ||
        header.check != ucp_address_check(bytes, header.length)) {
        return damaged;
    }

    size_t offset = sizeof(header);
    while (offset + sizeof(ucp_address_entry_t) <= header.length) {
        ucp_address_entry_t entry;
        memcpy(&entry, bytes + offset, sizeof(entry));
        offset += sizeof(entry) + entry.length;
    }
    return offset == header.length ? NULL : damaged;
}

bool ucp_address_is_local(const ucp_address_t *address)
{
    return ucp_address_header(address).host == ucs_host_id();
}

bool ucp_address_find(const ucp_address_t *address, const ucp_port_t *port,
                      ucp_port_address_t *found)
{
    const uint8_t *next = (const uint8_t *)address + sizeof(ucp_address_header_t);
    const uint8_t *end = (const uint8_t *)address + ucp_address_header(address).length;

    while (next < end) {
        ucp_address_entry_t entry;
        memcpy(&entry, next, sizeof(entry));
        *found = (ucp_port_address_t){.bytes = next + sizeof(entry),
                                      .length = entry.length,
                                      .selected = !entry.bootstrap_only};
        if (entry.transport == port->transport) {
            return port->uct->tl->reaches(port->uct, found->bytes, found->length,
                                          ucp_address_is_local(address));
        }
        next += sizeof(entry) + entry.length;
    }
    return false;
}

ucs_status_t ucp_worker_address_query(ucp_address_t *address, ucp_worker_address_attr_t *attr)
{
    const char *problem = ucp_address_problem(address, UCP_ADDRESS_MAX);
    if (problem != NULL) {
        ucs_error("the worker address %s", problem);
        return UCS_ERR_INVALID_ADDR;
    }
    if (attr->field_mask & UCP_WORKER_ADDRESS_ATTR_FIELD_UID) {
        attr->worker_uid = ucp_address_header(address).uuid;
    }
    return UCS_OK;
}
