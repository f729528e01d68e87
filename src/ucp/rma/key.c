/* Packing keys to mapped memory, and checking and unpacking those of peers. */
#include <ucp/rma/key.h>

#include <ucp/conn/ep.h>

#include <stdlib.h>
#include <string.h>

static const uint8_t ucp_key_magic[] = {'W', 'k'};

static ucp_key_header_t ucp_rkey_header(const void *packed)
{
    ucp_key_header_t header;
    memcpy(&header, packed, sizeof(header));
    return header;
}

uint64_t ucp_rkey_check(const void *packed, size_t length)
{
    size_t start = offsetof(ucp_key_header_t, id);
    return (uint64_t)ucp_rkey_header(packed).flags << 32 |
           ucp_wire_hash((const char *)packed + start, length - start);
}

/* Reads the entry at *offset_p and moves past it. Returns its bytes, or NULL if none fits. */
static const void *ucp_rkey_next(const void *packed, size_t *offset_p, ucp_key_entry_t *entry)
{
    size_t start = *offset_p + sizeof(*entry), length = ucp_rkey_header(packed).length;

    if (start > length) {
        return NULL;
    }
    memcpy(entry, UCS_PTR_BYTE_OFFSET(packed, *offset_p), sizeof(*entry));
    if (entry->length > UCT_PACKED_KEY_MAX || entry->length > length - start) {
        return NULL;
    }
    *offset_p = start + entry->length;
    return UCS_PTR_BYTE_OFFSET(packed, start);
}

const char *ucp_rkey_problem(const void *packed, size_t limit)
{
    const uint8_t *bytes = packed;
    size_t offset = sizeof(ucp_key_header_t);
    ucp_key_entry_t entry;

    /* Byte by byte, since what is not a key may be shorter than a header. */
    if (packed == NULL || limit < offset || bytes[0] != ucp_key_magic[0] ||
        bytes[1] != ucp_key_magic[1]) {
        return "was not packed by Weft; run it on both ends, and pass the bytes unchanged";
    }
    if (bytes[offsetof(ucp_key_header_t, version)] != UCP_WIRE_VERSION) {
        return "is from another release of Weft; run the same one on both ends";
    }

    ucp_key_header_t header = ucp_rkey_header(packed);
    bool whole = (header.length ^ header.not_length) == UINT16_MAX && header.length >= offset &&
                 header.length <= limit && header.length <= UCP_KEY_MAX &&
                 header.address + header.size >= header.address &&
                 header.check == ucp_rkey_check(packed, header.length);
    while (whole && offset < header.length) {
        whole = ucp_rkey_next(packed, &offset, &entry) != NULL;
    }
    return whole ? NULL : "is damaged; pass all of its bytes, unchanged";
}

/* Writes the entries, unless `packed` is NULL, and returns where they end. */
static size_t ucp_rkey_pack_entries(const ucp_mem_t *mem, uint8_t *packed)
{
    size_t end = sizeof(ucp_key_header_t);

    for (unsigned i = 0; i < mem->context->transport_count; i++) {
        const ucp_transport_t *transport = &mem->context->transports[i];
        ucp_key_entry_t entry = {.transport = ucp_transport_id(transport->tl),
                                 .length = transport->md->packed_key_length,
                                 .cpu_atomics = transport->md->cpu_atomics};

        /* A transport that is left out reaches the memory by messages. */
        if (mem->memhs[i] == NULL || entry.length == 0 ||
            end + sizeof(entry) + entry.length > UCP_KEY_MAX) {
            continue;
        }
        if (packed != NULL) {
            memcpy(packed + end, &entry, sizeof(entry));
            transport->tl->key_pack(transport->md, mem->memhs[i], packed + end + sizeof(entry));
        }
        end += sizeof(entry) + entry.length;
    }
    return end;
}

size_t ucp_rkey_packed_length(const ucp_mem_t *mem)
{
    return ucp_rkey_pack_entries(mem, NULL);
}

ucs_status_t ucp_memh_pack(ucp_mem_h mem, const ucp_memh_pack_params_t *params, void **buffer_p,
                           size_t *buffer_size_p)
{
    bool export = params != NULL && (params->field_mask & UCP_MEMH_PACK_PARAM_FIELD_FLAGS) &&
                  (params->flags & UCP_MEMH_PACK_FLAG_EXPORT);

    if (mem == NULL || mem->id == 0) {
        ucs_error("cannot pack a key to memory that is not mapped; call ucp_mem_map first");
        return UCS_ERR_INVALID_PARAM;
    }
    if (export && mem->allocator == NULL) {
        ucs_error("cannot export memory that other processes cannot map; use "
                  "UCP_MEM_MAP_ALLOCATE, with shm in UCX_TLS");
        return UCS_ERR_UNSUPPORTED;
    }

    ucp_key_header_t header = {.magic = {ucp_key_magic[0], ucp_key_magic[1]},
                               .version = UCP_WIRE_VERSION,
                               .flags = mem->range.rights | (export ? UCP_KEY_EXPORTED : 0),
                               .length = ucp_rkey_packed_length(mem),
                               .id = mem->id,
                               .address = mem->range.address,
                               .size = mem->range.length,
                               .witness = (uintptr_t)&mem->id};
    uint8_t *packed = calloc(1, header.length);
    if (packed == NULL) {
        return ucp_no_memory("a packed key");
    }
    memcpy(packed, &header, sizeof(header));
    ucp_rkey_pack_entries(mem, packed);
    header.not_length = ~header.length;
    header.check = ucp_rkey_check(packed, header.length);
    *buffer_p = memcpy(packed, &header, sizeof(header));
    *buffer_size_p = header.length;
    return UCS_OK;
}

void ucp_memh_buffer_release(void *buffer,
                             UCS_V_UNUSED const ucp_memh_buffer_release_params_t *params)
{
    free(buffer);
}

ucs_status_t ucp_rkey_pack(UCS_V_UNUSED ucp_context_h context, ucp_mem_h memh, void **rkey_buffer_p,
                           size_t *size_p)
{
    return ucp_memh_pack(memh, NULL, rkey_buffer_p, size_p);
}

void ucp_rkey_buffer_release(void *rkey_buffer)
{
    free(rkey_buffer);
}

static ucs_status_t ucp_rkey_new(const void *packed, bool exported, ucp_rkey_t **rkey_p)
{
    const char *problem = ucp_rkey_problem(packed, UCP_KEY_MAX);

    if (problem == NULL && exported != !!(ucp_rkey_header(packed).flags & UCP_KEY_EXPORTED)) {
        problem = "is of the wrong kind; UCP_MEMH_PACK_FLAG_EXPORT makes one for ucp_mem_map only";
    }
    if (problem != NULL) {
        ucs_error("the packed key %s", problem);
        return UCS_ERR_INVALID_PARAM;
    }

    ucp_key_header_t header = ucp_rkey_header(packed);
    ucp_rkey_t *rkey = malloc(sizeof(*rkey) + header.length);
    if (rkey == NULL) {
        return ucp_no_memory("a remote key");
    }
    *rkey = (ucp_rkey_t){.range = {.address = header.address,
                                   .length = header.size,
                                   .rights = header.flags & (UCP_RIGHT_READ | UCP_RIGHT_WRITE)},
                         .id = header.id,
                         .witness = header.witness,
                         .proof = header.id,
                         .refcount = 1};
    memcpy(rkey->packed, packed, header.length);
    *rkey_p = rkey;
    return UCS_OK;
}

void ucp_rkey_bind(ucp_rkey_t *rkey, const uct_tl_t *tl)
{
    const ucp_range_t *range = &rkey->range;
    size_t offset = sizeof(ucp_key_header_t);
    ucp_key_entry_t entry;
    const void *bytes;
    void *first, *last;

    rkey->bound = true;
    do {
        bytes = ucp_rkey_next(rkey->packed, &offset, &entry);
    } while (bytes != NULL && entry.transport != ucp_transport_id(tl));
    if (bytes == NULL || range->length == 0 || tl->key_unpack == NULL ||
        tl->key_unpack(bytes, entry.length, &rkey->key) != UCS_OK) {
        return;
    }
    rkey->tl = tl;
    rkey->cpu_atomics = entry.cpu_atomics != 0;
    if (tl->key_lease == NULL) {
        return;
    }
    tl->key_lease(rkey->key, &rkey->lease);
    /* Atomics are checked for alignment by the peer's address, so the two must agree on it. */
    if (tl->key_ptr != NULL && tl->key_ptr(rkey->key, range->address, &first) == UCS_OK &&
        tl->key_ptr(rkey->key, range->address + range->length - 1, &last) == UCS_OK &&
        (uintptr_t)last - (uintptr_t)first == range->length - 1 &&
        ((uintptr_t)first - range->address) % sizeof(uint64_t) == 0) {
        rkey->mapped = first;
    }
}

ucs_status_t ucp_rkey_import(ucp_mem_t *mem, const void *packed)
{
    ucs_status_t status = ucp_rkey_new(packed, true, &mem->import);
    if (status != UCS_OK) {
        return status;
    }

    ucp_rkey_t *rkey = mem->import;
    for (unsigned i = 0; i < mem->context->transport_count && rkey->tl == NULL; i++) {
        if (mem->context->transports[i].tl->key_ptr != NULL) {
            ucp_rkey_bind(rkey, mem->context->transports[i].tl);
        }
    }
    if (rkey->mapped == NULL) {
        ucs_error("cannot import the memory; its exporter must be on this host and still have it "
                  "mapped, and UCX_TLS must include shm");
        return UCS_ERR_UNREACHABLE;
    }
    mem->range.address = (uintptr_t)rkey->mapped;
    mem->range.length = rkey->range.length;
    mem->range.rights &= rkey->range.rights;
    return UCS_OK;
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void *rkey_buffer, ucp_rkey_h *rkey_p)
{
    ucp_worker_t *worker = ep->worker;
    ucp_rkey_t *rkey = NULL;

    ucs_status_t status = ucp_rkey_new(rkey_buffer, false, &rkey);
    if (rkey == NULL) {
        return status;
    }

    /* A client that has had no answer does not know its transport. The first use binds that key. */
    ucp_worker_enter(worker);
    const ucp_port_t *port = worker->conn->handlers->port_for(ep->peer);
    ucp_worker_leave(worker);
    if (port != NULL) {
        ucp_rkey_bind(rkey, port->uct->tl);
    }
    if (port != NULL && (port->uct->caps.flags & UCT_TL_LOOPBACK)) {
        ucp_mem_t *mem =
            ucp_mem_pin(worker->context, rkey->id, rkey->range.address, rkey->range.length, 0);
        rkey->is_own = mem != NULL;
        if (mem != NULL) {
            ucp_mem_unpin(mem);
        }
    }
    *rkey_p = rkey;
    return UCS_OK;
}

void ucp_rkey_destroy(ucp_rkey_h rkey)
{
    if (rkey == NULL || atomic_fetch_sub(&rkey->refcount, 1) != 1) {
        return;
    }
    if (rkey->tl != NULL && rkey->tl->key_release != NULL) {
        rkey->tl->key_release(rkey->key);
    }
    free(rkey);
}

ucs_status_t ucp_rkey_ptr(ucp_rkey_h rkey, uint64_t raddr, void **addr_p)
{
    if (rkey->mapped == NULL && !rkey->is_own) {
        return UCS_ERR_UNREACHABLE;
    }
    if (!ucp_range_holds(&rkey->range, raddr, 1)) {
        return UCS_ERR_INVALID_ADDR;
    }
    *addr_p =
        rkey->is_own ? (void *)(uintptr_t)raddr : rkey->mapped + (raddr - rkey->range.address);
    return UCS_OK;
}

ucs_status_t ucp_rkey_compare(UCS_V_UNUSED ucp_worker_h worker, ucp_rkey_h rkey1, ucp_rkey_h rkey2,
                              const ucp_rkey_compare_params_t *params, int *result)
{
    if (rkey1 == NULL || rkey2 == NULL || params == NULL || params->field_mask != 0 ||
        result == NULL) {
        ucs_error("ucp_rkey_compare needs two keys, parameters with no fields, and a result");
        return UCS_ERR_INVALID_PARAM;
    }
    /* The header's id names the mapping, and the rest of the key follows from that. */
    *result = memcmp(rkey1->packed, rkey2->packed, sizeof(ucp_key_header_t));
    return UCS_OK;
}
