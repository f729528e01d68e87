/* The regions of a shared-memory domain, and their keys. */
#include <uct/shm/owner.h>

#include <ucs/sys/host.h>
#include <ucs/sys/math.h>

#include <stdlib.h>
#include <string.h>

/* A forked child shares the table and the segments with its parent, and must leave them alone. */
static bool uct_shm_is_inherited(const uct_shm_owner_t *owner)
{
    return owner->process != ucs_process_id();
}

/* Gives a region a place in the table, and its pages if it has a length. */
static ucs_status_t uct_shm_region_list(uct_shm_owner_t *owner, uct_shm_region_t *region)
{
    uint64_t random, secret;
    ucs_status_t status;

    if (owner->table == NULL && (status = uct_shm_owner_start(owner)) != UCS_OK) {
        return status;
    }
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
                                (status = uct_shm_pages_map(owner, region)) != UCS_OK)) {
        return status;
    }
    ucs_hash_insert(&owner->regions, &region->secret, secret);
    atomic_store(&owner->table->ids[owner->first_free], region->id);
    return UCS_OK;
}

static ucs_status_t uct_shm_region_add(uct_md_h md, size_t to_allocate, void *address,
                                       uct_mem_h *memh_p)
{
    uct_shm_region_t *region = malloc(sizeof(*region));

    if (region == NULL) {
        return ucs_sys_error("allocate a shared-memory region");
    }
    *region = (uct_shm_region_t){.length = to_allocate, .address = address};
    ucs_mutex_lock(&uct_shm_owner_lock);
    ucs_status_t status = uct_shm_region_list((uct_shm_owner_t *)md, region);
    ucs_mutex_unlock(&uct_shm_owner_lock);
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
        *address_p = ((uct_shm_region_t *)*memh_p)->address;
    }
    return status;
}

void uct_shm_mem_release(uct_md_h md, uct_mem_h memh)
{
    uct_shm_owner_t *owner = (uct_shm_owner_t *)md;
    uct_shm_region_t *region = memh;
    unsigned place = region->id % UCT_SHM_REGIONS_MAX;
    bool is_inherited = uct_shm_is_inherited(owner);

    ucs_mutex_lock(&uct_shm_owner_lock);
    ucs_hash_remove(&owner->regions, &region->secret);
    if (!is_inherited) {
        atomic_store(&owner->table->ids[place], 0);
        owner->first_free = ucs_min(owner->first_free, place);
    }
    ucs_mutex_unlock(&uct_shm_owner_lock);

    if (!is_inherited) {
        uct_shm_owner_await_unpin(owner, region->id);
    }
    if (region->length != 0) {
        uct_shm_pages_free(owner, region, is_inherited);
    }
    free(region);
}

void uct_shm_key_pack(uct_md_h md, uct_mem_h memh, void *buffer)
{
    const uct_shm_region_t *region = memh;
    uint64_t name = ((uct_shm_owner_t *)md)->listener.name;
    uct_shm_key_t key = {.header = UCT_SHM_KEY_VERSION |
                                   (region->length != 0 ? UCT_SHM_KEY_ALLOCATED : 0) |
                                   name << UCT_SHM_KEY_DOMAIN_SHIFT,
                         .secret = region->secret.key};

    memcpy(buffer, &key, sizeof(key));
}
