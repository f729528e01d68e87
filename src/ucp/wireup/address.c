/* Packing, checking and searching worker addresses. */
#include <ucp/wireup/address.h>

#include <ucs/sys/host.h>

#include <stdlib.h>

#define UCP_ADDRESS_MAGIC 'W'

/*
 * Ports may share an id and a token, which an address then holds once. In an entry with the flag
 * below in its length, one byte stands for the first UCP_ADDRESS_SHARED_SIZE: their earlier offset.
 */
enum {
    UCP_ADDRESS_SHARED = 0x4000,
    UCP_ADDRESS_SHARED_SIZE = 2 * sizeof(uint64_t)
};

uint32_t ucp_address_check(const uint8_t *address, size_t length)
{
    size_t start = offsetof(ucp_address_header_t, uuid);
    return ucp_wire_hash(address + start, length - start);
}

/* Shortens a port's address if it starts with bytes that are packed already. Returns its length. */
static size_t ucp_address_share(const uint8_t *packed, size_t packed_length, uint8_t *own,
                                size_t length)
{
    for (size_t offset = sizeof(ucp_address_header_t);
         length >= UCP_ADDRESS_SHARED_SIZE && offset <= UINT8_MAX &&
         offset + UCP_ADDRESS_SHARED_SIZE <= packed_length;
         offset++) {
        if (memcmp(packed + offset, own, UCP_ADDRESS_SHARED_SIZE) == 0) {
            own[0] = (uint8_t)offset;
            memmove(own + 1, own + UCP_ADDRESS_SHARED_SIZE, length - UCP_ADDRESS_SHARED_SIZE);
            return length - UCP_ADDRESS_SHARED_SIZE + 1;
        }
    }
    return length;
}

ucp_address_t *ucp_address_pack(const ucp_worker_t *worker, bool network_only)
{
    uint8_t bytes[UCP_ADDRESS_MAX];
    size_t length = sizeof(ucp_address_header_t);

    for (unsigned i = 0; i < worker->conn->port_count; i++) {
        const ucp_port_t *port = &worker->conn->ports[i];
        uint64_t own[UCT_PORT_ADDRESS_MAX / sizeof(uint64_t)];

        if ((port->uct->caps.flags & UCT_TL_LOOPBACK) ||
            (network_only && !(port->uct->caps.flags & UCT_TL_NETWORK))) {
            continue;
        }
        port->uct->tl->port_address(port->uct, own);
        size_t own_length =
            ucp_address_share(bytes, length, (uint8_t *)own, port->uct->address_length);
        ucp_address_entry_t entry = {
            .transport = (uint16_t)port->transport,
            .length = own_length | (port->selected ? 0 : UCP_ADDRESS_BOOTSTRAP_ONLY) |
                      (own_length < port->uct->address_length ? UCP_ADDRESS_SHARED : 0)};
        if (length + sizeof(entry) + own_length > sizeof(bytes)) {
            ucs_warn("%s does not fit in the worker's address; choose fewer devices with "
                     "UCX_NET_DEVICES",
                     port->uct->tl->name);
            continue;
        }
        memcpy(bytes + length, &entry, sizeof(entry));
        memcpy(bytes + length + sizeof(entry), own, own_length);
        length += sizeof(entry) + own_length;
    }

    ucp_address_header_t header = {.magic = UCP_ADDRESS_MAGIC,
                                   .version = UCP_WIRE_VERSION,
                                   .length = length,
                                   .not_length = ~length,
                                   .uuid = worker->uuid,
                                   .host = ucs_host_id(),
                                   .credit_shift = worker->conn->budget.first_shift};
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

/* Reads the entry at an offset, and returns the length of the port's address that follows it. */
static size_t ucp_address_entry(const void *address, size_t offset, ucp_address_entry_t *entry)
{
    memcpy(entry, (const uint8_t *)address + offset, sizeof(*entry));
    return entry->length & ~(UCP_ADDRESS_BOOTSTRAP_ONLY | UCP_ADDRESS_SHARED);
}

/* Copies out the port's address of the entry at an offset. Returns false if it is malformed. */
static bool ucp_address_unpack(const uint8_t *address, size_t offset, ucp_port_address_t *found)
{
    ucp_address_entry_t entry;
    size_t length = ucp_address_entry(address, offset, &entry), shared = 0;
    const uint8_t *own = address + offset + sizeof(entry);

    if (entry.length & UCP_ADDRESS_SHARED) {
        shared = UCP_ADDRESS_SHARED_SIZE;
        if (length == 0 || *own + shared > offset) {
            return false;
        }
        memcpy(found->bytes, address + *own++, shared);
        length--;
    }
    if (shared + length > sizeof(found->bytes)) {
        return false;
    }
    memcpy((uint8_t *)found->bytes + shared, own, length);
    found->length = shared + length;
    found->selected = !(entry.length & UCP_ADDRESS_BOOTSTRAP_ONLY);
    return true;
}

const char *ucp_address_problem(const void *address, size_t limit)
{
    static const char damaged[] = "is damaged; pass on all of its bytes, unchanged";
    const uint8_t *bytes = address;

    /* Byte by byte, so as not to read far into something that is no address at all. */
    if (address == NULL || limit < sizeof(ucp_address_header_t) || bytes[0] != UCP_ADDRESS_MAGIC) {
        return "is not one of Weft's; run Weft on both ends, and pass what ucp_worker_query gave";
    }
    if (bytes[offsetof(ucp_address_header_t, version)] != UCP_WIRE_VERSION) {
        return "has an unknown version; run the same release of Weft on both ends";
    }
    ucp_address_header_t header = ucp_address_header(address);
    if ((header.length ^ header.not_length) != UINT16_MAX || header.length < sizeof(header) ||
        header.length > limit || header.uuid == 0 || header.credit_shift > UCP_FLOW_SHIFT_MAX ||
        header.check != ucp_address_check(bytes, header.length)) {
        return damaged;
    }

    size_t offset = sizeof(header);
    while (offset + sizeof(ucp_address_entry_t) <= header.length) {
        ucp_address_entry_t entry;
        ucp_port_address_t unused;
        size_t next = offset + sizeof(entry) + ucp_address_entry(address, offset, &entry);
        if (next > header.length || !ucp_address_unpack(bytes, offset, &unused)) {
            return damaged;
        }
        offset = next;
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
    ucp_address_header_t header = ucp_address_header(address);
    uct_port_t *uct = port->uct;
    ucp_address_entry_t entry;

    if (uct->caps.flags & UCT_TL_LOOPBACK) {
        uct->tl->port_address(uct, found->bytes);
        found->length = uct->address_length;
        found->selected = port->selected;
        return header.uuid == port->worker->uuid;
    }
    for (size_t offset = sizeof(header), next; offset < header.length; offset = next) {
        next = offset + sizeof(entry) + ucp_address_entry(address, offset, &entry);
        if (entry.transport == (uint16_t)port->transport &&
            ucp_address_unpack((const uint8_t *)address, offset, found) &&
            uct->tl->reaches(uct, found->bytes, found->length, ucp_address_is_local(address))) {
            return true;
        }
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
