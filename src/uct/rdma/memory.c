/* Opens the adapters of a domain, registers memory with them, and packs the keys. */
#include <uct/rdma/port.h>

#include <ucs/sys/host.h>
#include <ucs/sys/string.h>
#include <uct/base/gpu.h>

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct unpacked_key {
    uct_rdma_key_t key;
    bool is_pooled;
} unpacked_key_t;

static size_t key_length(unsigned count)
{
    return offsetof(uct_rdma_key_t, keys) + count * sizeof(uint32_t);
}

bool uct_rdma_setting_in_range(const char *name, size_t value, size_t least, size_t most)
{
    if (value < least || value > most) {
        ucs_error("UCX_%s=%zu is out of range: it must be from %zu to %zu", name, value, least,
                  most);
        return false;
    }
    return true;
}

static bool config_is_valid(const uct_rdma_config_t *config)
{
    return uct_rdma_setting_in_range("RC_SEG_SIZE", config->seg_size, UCT_MESSAGE_MIN, UCS_MBYTE) &&
           uct_rdma_setting_in_range("RC_MAX_TRANSFER", config->max_transfer, 1, SIZE_MAX) &&
           uct_rdma_setting_in_range("RC_TX_INLINE", config->max_inline, 0, 4096) &&
           uct_rdma_setting_in_range("RC_TX_QUEUE_LEN", config->tx_queue_len, 4, 16384) &&
           uct_rdma_setting_in_range("RC_TX_BUFFERS", config->tx_buffers, 4, 16384) &&
           uct_rdma_setting_in_range("IB_RX_QUEUE_LEN", config->rx_queue_len, 4, UCS_MBYTE) &&
           (config->credits == UCS_ULUNITS_AUTO ||
            uct_rdma_setting_in_range("RC_CREDITS", config->credits, 1, UCT_RDMA_WINDOW_MAX));
}

ucs_status_t uct_rdma_md_open(const uct_tl_t *tl, const uct_rdma_backend_t *backend,
                              const void *config, const uct_device_t *devices, unsigned count,
                              uct_md_h *md_p)
{
    if (!config_is_valid(config)) {
        return UCS_ERR_INVALID_PARAM;
    }

    uct_rdma_md_t *md = malloc(sizeof(*md));
    if (md == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *md = (uct_rdma_md_t){.base.tl = tl, .backend = backend, .config = config, .pins = true};
    md->atomics = md->config->atomic_mode == UCT_RDMA_ATOMIC_MODE_CPU ? UCT_RDMA_ATOMICS_ADAPTER
                                                                      : UCT_RDMA_ATOMICS_GLOBAL;

    ucs_status_t status = UCS_ERR_NO_DEVICE;
    for (unsigned i = 0; i < count; i++) {
        if (md->count == UCT_RDMA_NICS_MAX) {
            ucs_diag("%s is not used, since a context takes %d devices: choose them with "
                     "UCX_NET_DEVICES",
                     devices[i].name, UCT_RDMA_NICS_MAX);
            continue;
        }
        status = backend->nic_open(config, devices[i].name, &md->nics[md->count]);
        if (status == UCS_OK) {
            md->atomics = ucs_min(md->atomics, md->nics[md->count]->atomics);
            md->devices[md->count++] = &devices[i];
        }
    }
    if (md->count == 0) {
        uct_rdma_md_close(&md->base);
        return status;
    }
    md->base.packed_key_length = key_length(md->count);
    md->base.cpu_atomics = md->atomics == UCT_RDMA_ATOMICS_GLOBAL;
    *md_p = &md->base;
    return UCS_OK;
}

void uct_rdma_md_close(uct_md_h base)
{
    uct_rdma_md_t *md = (uct_rdma_md_t *)base;

    for (unsigned i = 0; i < md->count; i++) {
        md->backend->nic_close(md->nics[i]);
    }
    ucs_hash_cleanup(&md->served);
    free(md);
}

const char *uct_rdma_memory_advice(ucs_status_t status)
{
    switch (status) {
    case UCS_ERR_EXCEEDS_LIMIT:
        return "too much memory is locked; raise `ulimit -l`, best to unlimited";
    case UCS_ERR_INVALID_ADDR:
        return "the range is not mapped, or lacks the access asked for";
    default:
        return ucs_status_string(status);
    }
}

static ucs_status_t memh_open(uct_rdma_md_t *md, unsigned nics, const void *address, size_t length,
                              unsigned access, uct_rdma_memh_t **memh_p)
{
    uintptr_t start = (uintptr_t)address, end = start + length;

    if (end < start) {
        return UCS_ERR_INVALID_ADDR;
    }
    if ((access & UCT_RDMA_GPU) && !md->pins) {
        return UCS_ERR_UNSUPPORTED;
    }

    uct_rdma_memh_t *memh = calloc(1, sizeof(*memh) + md->count * sizeof(memh->regions[0]));
    if (memh == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    memh->start = start;
    memh->end = end;
    memh->access = access;
    memh->refcount = 1;

    /* Adapters refuse an empty range, and no transfer needs a key for one. */
    for (unsigned i = 0; i < md->count && end > start && md->pins; i++) {
        if (!UCS_BIT_GET(nics, i)) {
            continue;
        }
        ucs_status_t status = md->backend->region_open(md->nics[i], (void *)start, end - start,
                                                       access, &memh->regions[i]);
        if (status != UCS_OK) {
            uct_rdma_mem_dereg(&md->base, memh);
            return status;
        }
        memh->nics |= UCS_BIT(i);
    }
    *memh_p = memh;
    return UCS_OK;
}

/* Lets the datagram engine find a new registration, or else ends it. */
static ucs_status_t serve(uct_rdma_md_t *md, uct_rdma_memh_t *memh, uct_mem_h *memh_p)
{
    uint64_t id = 0;
    ucs_status_t status = md->datagrams != NULL ? ucs_random_id(&id) : UCS_OK;

    if (status != UCS_OK) {
        uct_rdma_mem_dereg(&md->base, memh);
        return status;
    }
    if (id != 0) {
        ucs_mutex_lock(&md->lock);
        ucs_hash_insert(&md->served, &memh->entry, id);
        ucs_mutex_unlock(&md->lock);
    }
    *memh_p = memh;
    return UCS_OK;
}

bool uct_rdma_md_allows(const uct_rdma_md_t *md, uint64_t id, uint64_t address, size_t length,
                        unsigned access)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&md->served, id);
    const uct_rdma_memh_t *memh =
        entry != NULL ? ucs_container_of(entry, uct_rdma_memh_t, entry) : NULL;

    return memh != NULL && !uct_rdma_memh_is_gpu(memh) &&
           uct_rdma_memh_covers(memh, (void *)(uintptr_t)address, length, access);
}

ucs_status_t uct_rdma_memh_borrow(uct_rdma_md_t *md, unsigned nics, const void *address,
                                  size_t length, unsigned access, uct_rdma_memh_t **memh_p)
{
    ucs_status_t status = memh_open(md, nics, address, length, access | UCT_RDMA_TRANSIENT, memh_p);

    if (status == UCS_ERR_EXCEEDS_LIMIT && !atomic_exchange(&md->told_of_limit, true)) {
        ucs_warn("large transfers are copied, because registering %zu bytes failed: %s", length,
                 uct_rdma_memory_advice(status));
    }
    return status;
}

static unsigned access_of(const uct_rdma_md_t *md, unsigned flags)
{
    unsigned access = flags & UCT_MEM_FLAG_GPU ? UCT_RDMA_GPU : 0;

    if (flags & UCT_MD_MEM_ACCESS_LOCAL_WRITE) {
        access |= UCT_RDMA_LOCAL_WRITE;
    }
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_GET) {
        access |= UCT_RDMA_REMOTE_READ;
    }
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_PUT) {
        access |= UCT_RDMA_REMOTE_WRITE | UCT_RDMA_LOCAL_WRITE;
    }
    if ((flags & UCT_MD_MEM_ACCESS_REMOTE_ATOMIC) && md->atomics != UCT_RDMA_ATOMICS_NONE) {
        access |= UCT_RDMA_REMOTE_ATOMIC | UCT_RDMA_LOCAL_WRITE |
                  (md->atomics == UCT_RDMA_ATOMICS_GLOBAL ? UCT_RDMA_COHERENT : 0);
    }
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_ATOMIC) {
        access |= UCT_RDMA_CPU_ATOMIC;
    }
    return access;
}

ucs_status_t uct_rdma_mem_reg(uct_md_h base, void *address, size_t length, unsigned flags,
                              uct_mem_h *memh_p)
{
    uct_rdma_md_t *md = (uct_rdma_md_t *)base;
    uct_rdma_memh_t *memh;
    ucs_status_t status = memh_open(md, UINT_MAX, address, length, access_of(md, flags), &memh);

    if (status != UCS_OK && !(flags & UCT_MD_MEM_FLAG_HIDE_ERRORS)) {
        ucs_error("cannot register %zu bytes at %p with %s: %s", length, address, base->tl->name,
                  uct_rdma_memory_advice(status));
    }
    return status == UCS_OK ? serve(md, memh, memh_p) : status;
}

ucs_status_t uct_rdma_borrow_for(uct_rdma_md_t *md, unsigned nics, void *address, size_t length,
                                 unsigned flags, uct_mem_h *memh_p)
{
    uct_rdma_memh_t *memh;
    ucs_status_t status = uct_rdma_memh_borrow(md, nics != 0 ? nics : UINT_MAX, address, length,
                                               access_of(md, flags), &memh);

    return status == UCS_OK ? serve(md, memh, memh_p) : status;
}

unsigned uct_rdma_port_nics(const uct_rdma_port_t *port)
{
    unsigned nics = 0;

    for (unsigned i = 0; i < port->rail_count; i++) {
        nics |= (unsigned)(port->rails[i]->lanes.count > 0) << port->rails[i]->index;
    }
    return nics;
}

/* The key is for a peer that is connected, so it comes by an adapter that has lanes. */
ucs_status_t uct_rdma_borrow_mem(uct_port_t *base, void *address, size_t length, unsigned flags,
                                 uct_mem_h *memh_p)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)base;

    return uct_rdma_borrow_for(port->md, uct_rdma_port_nics(port), address, length, flags, memh_p);
}

/* A kept handle has its low bit set. It keeps only the regions: the memory itself may go. */
uct_mem_h uct_rdma_mem_keep(uct_md_h base UCS_V_UNUSED, uct_mem_h handle)
{
    atomic_fetch_add(&((uct_rdma_memh_t *)handle)->refcount, 1);
    return (char *)handle + 1;
}

void uct_rdma_mem_dereg(uct_md_h base, uct_mem_h handle)
{
    uct_rdma_md_t *md = (uct_rdma_md_t *)base;
    uct_rdma_memh_t *memh = (uct_rdma_memh_t *)((char *)handle - (uintptr_t)handle % 2);

    if (memh == handle && memh->entry.key != 0) {
        ucs_mutex_lock(&md->lock);
        ucs_hash_remove(&md->served, &memh->entry);
        ucs_mutex_unlock(&md->lock);
    }
    if (atomic_fetch_sub(&memh->refcount, 1) != 1) {
        return;
    }
    for (unsigned i = 0; i < md->count; i++) {
        if (UCS_BIT_GET(memh->nics, i)) {
            md->backend->region_close(&memh->regions[i]);
        }
    }
    free(memh);
}

void uct_rdma_key_pack(uct_md_h base, uct_mem_h handle, void *buffer)
{
    const uct_rdma_md_t *md = (uct_rdma_md_t *)base;
    const uct_rdma_memh_t *memh = handle;
    uct_rdma_key_t key = {.address = memh->start,
                          .length = memh->end - memh->start,
                          .id = memh->entry.key,
                          .access = memh->access,
                          .nics = memh->nics,
                          .count = md->count};

    for (unsigned i = 0; i < md->count; i++) {
        key.keys[i] = memh->regions[i].remote_key;
    }
    memcpy(buffer, &key, base->packed_key_length);
}

/* An adapter would answer a bad access by breaking the connection, so it is refused here. */
ucs_status_t uct_rdma_key_check(const uct_rdma_key_t *key, uint64_t address, size_t length,
                                unsigned access)
{
    if (key == NULL) {
        ucs_warn_limited("a remote key is missing, or was not packed by this peer");
        return UCS_ERR_INVALID_PARAM;
    }
    if (address < key->address || length > key->length ||
        address - key->address > key->length - length || !(key->access & access)) {
        ucs_warn_limited("%zu bytes at 0x%" PRIx64 " are outside the range or rights of a key for "
                         "%" PRIu64 " bytes at 0x%" PRIx64,
                         length, address, key->length, key->address);
        return UCS_ERR_INVALID_ADDR;
    }
    return UCS_OK;
}

ucs_status_t uct_rdma_keys_init(ucs_mpool_t *pool)
{
    ucs_mpool_params_t params;

    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(unpacked_key_t);
    params.alignment = sizeof(uint64_t);
    params.name = "RDMA keys";
    return ucs_mpool_init(&params, pool);
}

static ucs_status_t unpack(ucs_mpool_t *pool_or_null, const void *buffer, size_t length,
                           uct_rkey_t *key_p)
{
    uct_rdma_key_t key = {0};

    if (length >= key_length(0)) {
        memcpy(&key, buffer, key_length(0));
    }
    if (key.count == 0 || key.count > UCT_RDMA_NICS_MAX || length < key_length(key.count) ||
        key.length > UINT64_MAX - key.address) {
        return UCS_ERR_INVALID_PARAM;
    }
    memcpy(&key, buffer, key_length(key.count));

    unpacked_key_t *copy =
        pool_or_null != NULL ? ucs_mpool_get_inline(pool_or_null) : malloc(sizeof(*copy));
    if (copy == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *copy = (unpacked_key_t){.key = key, .is_pooled = pool_or_null != NULL};
    *key_p = (uct_rkey_t)copy;
    return UCS_OK;
}

ucs_status_t uct_rdma_key_unpack(const void *buffer, size_t length, uct_rkey_t *key_p)
{
    return unpack(NULL, buffer, length, key_p);
}

ucs_status_t uct_rdma_borrow_key(uct_port_t *port, const void *buffer, size_t length,
                                 uct_rkey_t *key_p)
{
    return unpack(&((uct_rdma_port_t *)port)->keys, buffer, length, key_p);
}

void uct_rdma_key_release(uct_rkey_t key)
{
    unpacked_key_t *copy = (unpacked_key_t *)key;

    if (copy != NULL && copy->is_pooled) {
        ucs_mpool_put_inline(copy);
    } else {
        free(copy);
    }
}
