/* Packing keys to mapped memory, and checking and unpacking those of peers. */
#include <ucp/rma/key.h>

#include <ucp/conn/ep.h>

#include <stdlib.h>
#include <string.h>

enum {
    UCP_KEY_RANGE = 2 * sizeof(uint64_t) /* The length of a header's address and size. */
};

_Static_assert(UCP_KEY_MAX == UINT8_MAX * UCP_KEY_WORD && UCT_PACKED_KEY_MAX == UINT8_MAX + 1,
               "each length fits its byte");

static const uint8_t ucp_key_magic[] = {'W', 'k'};

static ucp_key_header_t ucp_rkey_header(const void *packed)
{
    ucp_key_header_t header;
    memcpy(&header, packed, sizeof(header));
    return header;
}

static size_t ucp_rkey_length(const void *packed)
{
    return (size_t)ucp_rkey_header(packed).words * UCP_KEY_WORD;
}

/* One step of CRC-16/CCITT, which finds any change within two neighbouring bytes. */
static uint16_t ucp_rkey_crc(uint16_t crc, uint8_t byte)
{
    unsigned top = (crc >> 8) ^ byte;

    top ^= top >> 4;
    return (uint16_t)((unsigned)crc << 8 ^ top << 12 ^ top << 5 ^ top);
}

uint16_t ucp_rkey_check(const void *packed, size_t length)
{
    uint16_t crc = ucp_rkey_crc(UINT16_MAX, ucp_rkey_header(packed).flags);

    for (size_t i = offsetof(ucp_key_header_t, id); i < length; i++) {
        crc = ucp_rkey_crc(crc, ((const uint8_t *)packed)[i]);
    }
    return crc;
}

static uint16_t ucp_rkey_transport(const uct_tl_t *tl)
{
    return ucp_transport_id(tl) >> 16;
}

static uint16_t ucp_rkey_gpu(const uct_gpu_t *gpu)
{
    return ucp_rkey_transport(&(uct_tl_t){.name = gpu->ipc_name});
}

/* How many of the first bytes of an entry's key are left out. */
static size_t ucp_rkey_left_out(const ucp_key_entry_t *entry)
{
    return entry->flags & UCP_KEY_SAME_RANGE ? UCP_KEY_RANGE : 0;
}

/* What an entry takes, with its key. */
static size_t ucp_rkey_entry_size(const ucp_key_entry_t *entry)
{
    return sizeof(*entry) + ucs_align_up(entry->last + 1 - ucp_rkey_left_out(entry), UCP_KEY_WORD);
}

/* Reads the entry at *offset_p and moves past it. Returns its bytes, or NULL if none fits. */
static const void *ucp_rkey_next(const void *packed, size_t *offset_p, ucp_key_entry_t *entry)
{
    size_t start = *offset_p, room = ucp_rkey_length(packed) - start;

    if (room < sizeof(*entry)) {
        return NULL;
    }
    memcpy(entry, UCS_PTR_BYTE_OFFSET(packed, start), sizeof(*entry));
    if (entry->last + 1u < ucp_rkey_left_out(entry) || ucp_rkey_entry_size(entry) > room) {
        return NULL;
    }
    *offset_p += ucp_rkey_entry_size(entry);
    return UCS_PTR_BYTE_OFFSET(packed, start + sizeof(*entry));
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
    size_t length = ucp_rkey_length(packed);
    bool whole = (header.words ^ header.not_words) == UINT8_MAX && length >= offset &&
                 length <= limit && header.address + header.size >= header.address &&
                 header.check == ucp_rkey_check(packed, length);
    while (whole && offset < length) {
        whole = ucp_rkey_next(packed, &offset, &entry) != NULL;
    }
    return whole ? NULL : "is damaged; pass all of its bytes, unchanged";
}

/* Writes the entries, and returns where they end. `packed` has UCP_KEY_MAX bytes. */
static size_t ucp_rkey_pack_entries(const ucp_mem_t *mem, uint8_t *packed)
{
    const uint64_t range[] = {mem->range.address, mem->range.length};
    const ucp_context_t *context = mem->context;
    size_t end = sizeof(ucp_key_header_t);

    /* A GPU's key gives every right. */
    if (ucp_memtype_is_device(context, mem->memory_type) && context->gpu_ipc &&
        mem->range.rights == (UCP_RIGHT_READ | UCP_RIGHT_WRITE) &&
        context->gpu->ipc_pack((void *)(uintptr_t)range[0], range[1],
                               packed + end + sizeof(ucp_key_entry_t))) {
        ucp_key_entry_t entry = {.transport = ucp_rkey_gpu(context->gpu),
                                 .last = UCT_GPU_KEY_SIZE - 1};
        memcpy(packed + end, &entry, sizeof(entry));
        end += ucp_rkey_entry_size(&entry);
    }
    for (unsigned i = 0; i < mem->context->transport_count; i++) {
        const ucp_transport_t *transport = &mem->context->transports[i];
        size_t length = transport->md->packed_key_length;
        uint64_t key[UCT_PACKED_KEY_MAX / sizeof(uint64_t)] = {0};

        if (mem->memhs[i] == NULL || length == 0) {
            continue;
        }
        transport->tl->key_pack(transport->md, mem->memhs[i], key);
        bool same_range = length >= sizeof(range) && memcmp(key, range, sizeof(range)) == 0;
        ucp_key_entry_t entry = {.transport = ucp_rkey_transport(transport->tl),
                                 .last = length - 1,
                                 .flags = (transport->md->cpu_atomics ? UCP_KEY_CPU_ATOMICS : 0) |
                                          (same_range ? UCP_KEY_SAME_RANGE : 0)};
        size_t size = ucp_rkey_entry_size(&entry);

        /* A transport that is left out reaches the memory by messages. */
        if (end + size <= UCP_KEY_MAX) {
            memcpy(packed + end, &entry, sizeof(entry));
            memcpy(packed + end + sizeof(entry), (uint8_t *)key + ucp_rkey_left_out(&entry),
                   size - sizeof(entry));
            end += size;
        }
    }
    return end;
}

size_t ucp_rkey_packed_length(const ucp_mem_t *mem)
{
    uint8_t packed[UCP_KEY_MAX];
    return ucp_rkey_pack_entries(mem, packed);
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

    uint8_t packed[UCP_KEY_MAX];
    size_t length = ucp_rkey_pack_entries(mem, packed);
    unsigned flags = (export ? UCP_KEY_EXPORTED : 0) |
                     (mem->memory_type != UCS_MEMORY_TYPE_HOST ? UCP_KEY_GPU : 0) |
                     (ucp_memtype_is_device(mem->context, mem->memory_type) ? UCP_KEY_DEVICE : 0);
    ucp_key_header_t header = {.magic = {ucp_key_magic[0], ucp_key_magic[1]},
                               .version = UCP_WIRE_VERSION,
                               .words = length / UCP_KEY_WORD,
                               .not_words = UINT8_MAX - length / UCP_KEY_WORD,
                               .flags = mem->range.rights | flags,
                               .id = mem->id,
                               .address = mem->range.address,
                               .size = mem->range.length};
    memcpy(packed, &header, sizeof(header));
    header.check = ucp_rkey_check(packed, length);
    memcpy(packed, &header, sizeof(header));

    void *buffer = malloc(length);
    if (buffer == NULL) {
        return ucp_no_memory("a packed key");
    }
    *buffer_p = memcpy(buffer, packed, length);
    *buffer_size_p = length;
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
    ucp_rkey_t *rkey = malloc(sizeof(*rkey) + ucp_rkey_length(packed));
    if (rkey == NULL) {
        return ucp_no_memory("a remote key");
    }
    *rkey = (ucp_rkey_t){.range = {.address = header.address,
                                   .length = header.size,
                                   .rights = header.flags & (UCP_RIGHT_READ | UCP_RIGHT_WRITE)},
                         .id = header.id,
                         .is_gpu = header.flags & UCP_KEY_GPU,
                         .is_device = header.flags & UCP_KEY_DEVICE,
                         .refcount = 1};
    memcpy(rkey->packed, packed, ucp_rkey_length(packed));
    *rkey_p = rkey;
    return UCS_OK;
}

/* The bytes of a transport's entry, or NULL. */
static const void *ucp_rkey_find(const ucp_rkey_t *rkey, uint16_t transport, ucp_key_entry_t *entry)
{
    size_t offset = sizeof(ucp_key_header_t);
    const void *bytes;

    do {
        bytes = ucp_rkey_next(rkey->packed, &offset, entry);
    } while (bytes != NULL && entry->transport != transport);
    return bytes;
}

/* Unpacks a transport's part of a key into `rkey->key`. Returns false if it has none of use. */
static bool ucp_rkey_unpack_entry(ucp_rkey_t *rkey, const uct_tl_t *tl)
{
    uint64_t key[UCT_PACKED_KEY_MAX / sizeof(uint64_t)] = {rkey->range.address, rkey->range.length};
    ucp_key_entry_t entry;

    const void *bytes = ucp_rkey_find(rkey, ucp_rkey_transport(tl), &entry);
    if (bytes == NULL) {
        return false;
    }
    size_t length = entry.last + 1, left_out = ucp_rkey_left_out(&entry);
    memcpy((uint8_t *)key + left_out, bytes, length - left_out);
    rkey->cpu_atomics = entry.flags & UCP_KEY_CPU_ATOMICS;
    return tl->key_unpack(key, length, &rkey->key) == UCS_OK;
}

static void ucp_rkey_unbind(ucp_rkey_t *rkey)
{
    if (rkey->tl != NULL && rkey->tl->key_release != NULL) {
        rkey->tl->key_release(rkey->key);
    }
    rkey->tl = NULL;
    rkey->lease = (uct_lease_t){0};
}

void ucp_rkey_bind(ucp_rkey_t *rkey, const uct_tl_t *tl)
{
    const ucp_range_t *range = &rkey->range;
    void *first, *last;

    rkey->bound = true;
    if (range->length == 0 || tl->key_unpack == NULL || !ucp_rkey_unpack_entry(rkey, tl)) {
        return;
    }
    rkey->tl = tl;
    if (tl->key_lease == NULL) {
        return;
    }
    tl->key_lease(rkey->key, &rkey->lease);
    rkey->witness = rkey->lease.witness;
    rkey->proof = rkey->lease.proof;
    /* Atomics are checked for alignment by the peer's address, so the two must agree on it. */
    if (tl->key_ptr != NULL && tl->key_ptr(rkey->key, range->address, &first) == UCS_OK &&
        tl->key_ptr(rkey->key, range->address + range->length - 1, &last) == UCS_OK &&
        (uintptr_t)last - (uintptr_t)first == range->length - 1 &&
        ((uintptr_t)first - range->address) % sizeof(uint64_t) == 0) {
        rkey->mapped = first;
    } else if (rkey->lease.pins == NULL) {
        /* The owner would not wait for a copy, so this key is for messages. */
        ucp_rkey_unbind(rkey);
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

bool ucp_rkey_is_mapped_here(const ucp_rkey_t *rkey, ucp_context_t *context)
{
    ucp_mem_t *mem = ucp_mem_pin(context, rkey->id, rkey->range.address, rkey->range.length, 0);

    if (mem != NULL) {
        ucp_mem_unpin(mem);
    }
    return mem != NULL;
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
    rkey->is_own = port != NULL && (port->uct->caps.flags & UCT_TL_LOOPBACK) &&
                   ucp_rkey_is_mapped_here(rkey, worker->context);
    if (rkey->is_device && worker->context->gpu != NULL) {
        ucp_key_entry_t entry;
        const void *key = ucp_rkey_find(rkey, ucp_rkey_gpu(worker->context->gpu), &entry);
        rkey->ipc_key =
            key != NULL && entry.last == UCT_GPU_KEY_SIZE - 1 && entry.flags == 0 ? key : NULL;
    }
    *rkey_p = rkey;
    return UCS_OK;
}

void ucp_rkey_destroy(ucp_rkey_h rkey)
{
    if (rkey == NULL || atomic_fetch_sub(&rkey->refcount, 1) != 1) {
        return;
    }
    ucp_rkey_unbind(rkey);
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
