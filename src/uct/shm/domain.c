/* The regions of a shared-memory domain, and their keys. It opens nothing until it has a first. */
#include <uct/shm/owner.h>

#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>
#include <string.h>

typedef struct uct_shm_md {
    struct uct_md base;
    uct_shm_owner_t *owner;
} uct_shm_md_t;

/* Guards each domain's `owner` and all in it. A forked child may release what it has inherited. */
static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

/* A forked child shares the table and the segments with its parent, and must leave them alone. */
static bool uct_shm_is_inherited(const uct_shm_owner_t *owner)
{
    return owner->process != ucs_process_id();
}

/* Gives a region a place in the table, and its pages if it has a length. */
static ucs_status_t uct_shm_region_list(uct_shm_owner_t *owner, uct_shm_region_t *region,
                                        void *address)
{
    uint64_t random, secret;
    ucs_status_t status;

    if (uct_shm_is_inherited(owner)) {
        return UCS_ERR_UNSUPPORTED;
    }
    while (owner->first_free < UCT_SHM_REGIONS_MAX &&
           atomic_load(&owner->table->ids[owner->first_free]) != 0) {
        owner->first_free++;
    }
    if (owner->first_free == UCT_SHM_REGIONS_MAX) {
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    if ((status = ucs_random_id(&random)) != UCS_OK) {
        return status;
    }
    /* An odd multiple, so that no id is zero. */
    region->id = secret = (random | 1) * UCT_SHM_REGIONS_MAX + owner->first_free;
    if (region->length != 0 && ((status = ucs_random_id(&secret)) != UCS_OK ||
                                (status = uct_shm_extent_map(&region->extent, &owner->arenas,
                                                             region->length, address)) != UCS_OK)) {
        return status;
    }
    ucs_hash_insert(&owner->regions, &region->secret, secret);
    atomic_store(&owner->table->ids[owner->first_free], region->id);
    return UCS_OK;
}

static ucs_status_t uct_shm_region_add(uct_md_h base, size_t to_allocate, void *address,
                                       uct_mem_h *memh_p)
{
    uct_shm_md_t *md = (uct_shm_md_t *)base;
    uct_shm_region_t *region = malloc(sizeof(*region));

    if (region == NULL) {
        return ucs_sys_error("allocate a shared-memory region");
    }
    *region = (uct_shm_region_t){.length = to_allocate};
    ucs_mutex_lock(&lock);
    ucs_status_t status = md->owner != NULL ? UCS_OK : uct_shm_owner_open(&lock, &md->owner);
    if (md->owner != NULL) {
        status = uct_shm_region_list(md->owner, region, address);
    }
    ucs_mutex_unlock(&lock);
    if (status == UCS_OK) {
        *memh_p = region;
    } else {
        free(region);
    }
    return status;
}

ucs_status_t uct_shm_mem_reg(uct_md_h md, UCS_V_UNUSED void *address, UCS_V_UNUSED size_t length,
                             UCS_V_UNUSED unsigned flags, uct_mem_h *memh_p)
{
    return uct_shm_region_add(md, 0, NULL, memh_p);
}

ucs_status_t uct_shm_mem_alloc(uct_md_h md, size_t length, UCS_V_UNUSED unsigned flags,
                               void **address_p, uct_mem_h *memh_p)
{
    ucs_status_t status =
        length != 0 ? uct_shm_region_add(md, length, *address_p, memh_p) : UCS_ERR_INVALID_PARAM;

    if (status == UCS_OK) {
        *address_p = ((uct_shm_region_t *)*memh_p)->extent.address;
    }
    return status;
}

static void uct_shm_free_pages(uct_shm_extent_t *extent, bool is_inherited)
{
    uint64_t offset, size;

    ucs_shmem_unmap(extent->address, extent->size);
    /* The whole gap, as a stale pointer may have brought back pages that were freed earlier. */
    ucs_mutex_lock(&lock);
    uct_shm_extent_gap(extent, &offset, &size);
    ucs_mutex_unlock(&lock);
    if (!is_inherited) {
        ucs_shmem_discard(extent->arena->segment, offset, size);
    }
    ucs_mutex_lock(&lock);
    uct_shm_extent_forget(extent);
    ucs_mutex_unlock(&lock);
}

void uct_shm_mem_release(uct_md_h base, uct_mem_h memh)
{
    uct_shm_owner_t *owner = ((uct_shm_md_t *)base)->owner;
    uct_shm_region_t *region = memh;
    unsigned place = region->id % UCT_SHM_REGIONS_MAX;
    bool is_inherited = uct_shm_is_inherited(owner);

    ucs_mutex_lock(&lock);
    ucs_hash_remove(&owner->regions, &region->secret);
    if (!is_inherited) {
        atomic_store(&owner->table->ids[place], 0);
        owner->first_free = ucs_min(owner->first_free, place);
    }
    ucs_mutex_unlock(&lock);

    if (!is_inherited) {
        uct_shm_owner_await_unpin(owner, region->id);
    }
    if (region->extent.arena != NULL) {
        uct_shm_free_pages(&region->extent, is_inherited);
    }
    free(region);
}

void uct_shm_key_pack(uct_md_h md, uct_mem_h memh, void *buffer)
{
    const uct_shm_region_t *region = memh;
    uct_shm_key_t key = {.version = UCT_SHM_KEY_VERSION,
                         .is_allocated = region->extent.arena != NULL,
                         .secret = region->secret.key};

    for (unsigned i = 0; i < sizeof(key.domain); i++) {
        key.domain[i] = (uint8_t)(((uct_shm_md_t *)md)->owner->name >> 8 * i);
    }
    memcpy(buffer, &key, sizeof(key));
}

ucs_status_t uct_shm_md_open(UCS_V_UNUSED const void *config,
                             UCS_V_UNUSED const uct_device_t *devices, UCS_V_UNUSED unsigned count,
                             uct_md_h *md_p)
{
    uct_shm_md_t *md = calloc(1, sizeof(*md));
    if (md == NULL) {
        return ucs_sys_error("allocate a shared-memory domain");
    }
    md->base.packed_key_length = sizeof(uct_shm_key_t);
    uct_shm_guest_open();
    *md_p = &md->base;
    return UCS_OK;
}

void uct_shm_md_close(uct_md_h base)
{
    uct_shm_md_t *md = (uct_shm_md_t *)base;

    if (md->owner != NULL) {
        uct_shm_owner_close(md->owner);
    }
    uct_shm_guest_close();
    free(md);
}
