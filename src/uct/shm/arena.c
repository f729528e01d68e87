/* Carving allocations from sparse segments. */
#include <uct/shm/arena.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>

enum {
    UCT_SHM_ARENAS_MAX = 4, /* Only a limit on the size of files makes a second one needed. */
    UCT_SHM_HUGE_PAGE = 2 << 20
};

static ucs_status_t uct_shm_arena_open(ucs_list_link_t *arenas, size_t least,
                                       uct_shm_arena_t **arena_p)
{
    uint64_t sparse = ucs_shmem_sparse_size();

    if (sparse != 0 && ucs_list_length(arenas) == UCT_SHM_ARENAS_MAX) {
        ucs_warn_limited("allocations have filled %d shared segments, so peers cannot map more of "
                         "them; raise ulimit -f",
                         UCT_SHM_ARENAS_MAX);
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    uct_shm_arena_t *arena = malloc(sizeof(*arena));
    if (arena == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *arena = (uct_shm_arena_t){.size = ucs_max(sparse, (uint64_t)least)};
    ucs_status_t status = ucs_shmem_try_create("weft-memory", arena->size, &arena->segment);
    if (status != UCS_OK) {
        free(arena);
        return status;
    }
    ucs_list_head_init(&arena->extents);
    ucs_list_add_tail(arenas, &arena->link);
    *arena_p = arena;
    return UCS_OK;
}

/* Where an extent of this size would start. A large one may get huge pages. */
static uint64_t uct_shm_arena_next(const uct_shm_arena_t *arena, size_t size)
{
    return size < UCT_SHM_HUGE_PAGE ? arena->used : ucs_align_up(arena->used, UCT_SHM_HUGE_PAGE);
}

ucs_status_t uct_shm_extent_map(uct_shm_extent_t *extent, ucs_list_link_t *arenas, size_t length,
                                void *address)
{
    size_t page = ucs_page_size(), size = ucs_align_up(length, page);
    uct_shm_arena_t *arena =
        ucs_list_is_empty(arenas) ? NULL : ucs_list_tail(arenas, uct_shm_arena_t, link);
    ucs_status_t status;

    if (length > SIZE_MAX / 4) {
        return UCS_ERR_NO_MEMORY;
    }
    if ((arena == NULL || uct_shm_arena_next(arena, size) + size > arena->size) &&
        (status = uct_shm_arena_open(arenas, size, &arena)) != UCS_OK) {
        return status;
    }
    *extent = (uct_shm_extent_t){.arena = arena,
                                 .offset = uct_shm_arena_next(arena, size),
                                 .size = size,
                                 .address = address};
    ucs_list_add_tail(&arena->extents, &extent->link);
    status = ucs_shmem_map_part(arena->segment, extent->offset, size, &extent->address);
    if (status == UCS_OK) {
        arena->used = extent->offset + size;
    } else {
        uct_shm_extent_forget(extent);
    }
    return status;
}

void uct_shm_extent_gap(const uct_shm_extent_t *extent, uint64_t *offset_p, uint64_t *size_p)
{
    const uct_shm_arena_t *arena = extent->arena;
    uint64_t start = 0, end = arena->used;

    if (extent->link.prev != &arena->extents) {
        const uct_shm_extent_t *before = ucs_list_prev(&extent->link, uct_shm_extent_t, link);
        start = before->offset + before->size;
    }
    if (extent->link.next != &arena->extents) {
        end = ucs_list_next(&extent->link, uct_shm_extent_t, link)->offset;
    }
    *offset_p = start;
    *size_p = end - start;
}

void uct_shm_extent_forget(uct_shm_extent_t *extent)
{
    uct_shm_arena_t *arena = extent->arena;

    ucs_list_del(&extent->link);
    if (ucs_list_is_empty(&arena->extents)) {
        ucs_list_del(&arena->link);
        ucs_fd_close(arena->segment);
        free(arena);
    }
}
