/*
 * The pages of allocations, carved from a few sparse segments. No offset is ever used twice, so a
 * peer that still maps a freed allocation cannot reach a later one. The owner lists allocations in
 * the order of their making, so those of one segment are neighbours, and the last closes it.
 */
#include <uct/shm/owner.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/shmem.h>

enum {
    UCT_SHM_ARENAS_MAX = 4, /* Only a limit on the size of files makes a second one needed. */
    UCT_SHM_HUGE_PAGE = 2 << 20
};

static ucs_status_t uct_shm_arena_open(uct_shm_owner_t *owner, uint64_t least)
{
    uint64_t sparse = ucs_shmem_sparse_size();
    uct_shm_arena_t arena = {.size = ucs_max(sparse, least)};

    if (sparse != 0 && owner->arena_count == UCT_SHM_ARENAS_MAX) {
        ucs_warn_limited("allocations have filled %d shared segments, so peers cannot map more of "
                         "them; raise ulimit -f",
                         UCT_SHM_ARENAS_MAX);
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    ucs_status_t status = ucs_shmem_try_create("weft-memory", arena.size, &arena.segment);
    if (status == UCS_OK) {
        owner->arena = arena;
        owner->arena_count++;
    }
    return status;
}

/* The allocation at a link next to a region's, or NULL if there is none in the same segment. */
static const uct_shm_region_t *uct_shm_neighbour(const uct_shm_owner_t *owner,
                                                 const uct_shm_region_t *region,
                                                 ucs_list_link_t *link)
{
    const uct_shm_region_t *other =
        link != &owner->allocations ? ucs_container_of(link, uct_shm_region_t, link) : NULL;

    return other != NULL && other->segment == region->segment ? other : NULL;
}

static void uct_shm_pages_forget(uct_shm_owner_t *owner, uct_shm_region_t *region)
{
    if (uct_shm_neighbour(owner, region, region->link.prev) == NULL &&
        uct_shm_neighbour(owner, region, region->link.next) == NULL) {
        owner->arena.size = region->segment == owner->arena.segment ? 0 : owner->arena.size;
        owner->arena_count--;
        ucs_fd_close(region->segment);
    }
    ucs_list_del(&region->link);
}

ucs_status_t uct_shm_pages_map(uct_shm_owner_t *owner, uct_shm_region_t *region)
{
    size_t size = ucs_align_up(region->length, ucs_page_size());
    /* A large one may get huge pages. */
    uint64_t offset =
        ucs_align_up(owner->arena.used, size < UCT_SHM_HUGE_PAGE ? 1 : UCT_SHM_HUGE_PAGE);
    ucs_status_t status = region->length <= SIZE_MAX / 4 ? UCS_OK : UCS_ERR_NO_MEMORY;

    if (status == UCS_OK && offset + size > owner->arena.size) {
        status = uct_shm_arena_open(owner, size);
        offset = 0;
    }
    if (status != UCS_OK) {
        return status;
    }
    region->segment = owner->arena.segment;
    region->offset = offset;
    ucs_list_add_tail(&owner->allocations, &region->link);
    if ((status = ucs_shmem_map(region->segment, offset, size, &region->address)) == UCS_OK) {
        owner->arena.used = offset + size;
    } else {
        uct_shm_pages_forget(owner, region);
    }
    return status;
}

void uct_shm_pages_free(uct_shm_owner_t *owner, uct_shm_region_t *region, bool is_inherited)
{
    size_t page = ucs_page_size();

    ucs_shmem_unmap(region->address, region->length);
    /* All between its neighbours, as a stale pointer may have brought back pages freed earlier. */
    ucs_mutex_lock(&uct_shm_owner_lock);
    const uct_shm_region_t *before = uct_shm_neighbour(owner, region, region->link.prev);
    const uct_shm_region_t *after = uct_shm_neighbour(owner, region, region->link.next);
    uint64_t start = before != NULL ? ucs_align_up(before->offset + before->length, page) : 0;
    uint64_t end =
        after != NULL ? after->offset : ucs_align_up(region->offset + region->length, page);
    ucs_mutex_unlock(&uct_shm_owner_lock);
    if (!is_inherited) {
        ucs_shmem_discard(region->segment, start, end - start);
    }
    ucs_mutex_lock(&uct_shm_owner_lock);
    uct_shm_pages_forget(owner, region);
    ucs_mutex_unlock(&uct_shm_owner_lock);
}
