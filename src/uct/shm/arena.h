/*
 * Allocations, carved from a few sparse segments. No offset is ever used twice, so a peer that
 * still maps a freed allocation cannot reach a later one. The caller does the locking.
 */
#ifndef UCT_SHM_ARENA_H
#define UCT_SHM_ARENA_H

#include <ucs/datastruct/list.h>
#include <ucs/sys/poller.h>

/* A segment, which is open while any allocation is in it. */
typedef struct uct_shm_arena {
    ucs_list_link_t link;
    ucs_fd_t segment;
    uint64_t size;
    uint64_t used;           /* Nothing after it has been handed out. */
    ucs_list_link_t extents; /* By offset. */
} uct_shm_arena_t;

/* An allocation's pages. */
typedef struct uct_shm_extent {
    ucs_list_link_t link;
    uct_shm_arena_t *arena;
    uint64_t offset;
    size_t size;
    void *address;
} uct_shm_extent_t;

/* Takes zeroed pages from a list of arenas, and maps them: at `address`, unless that is NULL. */
ucs_status_t uct_shm_extent_map(uct_shm_extent_t *extent, ucs_list_link_t *arenas, size_t length,
                                void *address);
/* The part of its segment between an extent's neighbours, where no other will ever be. */
void uct_shm_extent_gap(const uct_shm_extent_t *extent, uint64_t *offset_p, uint64_t *size_p);
/* Takes it out of its arena, and leaves its mapping to the caller. */
void uct_shm_extent_forget(uct_shm_extent_t *extent);

#endif
