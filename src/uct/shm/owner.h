/* A domain: its regions, their table and pages, and the service that answers guests. */
#ifndef UCT_SHM_OWNER_H
#define UCT_SHM_OWNER_H

#include <ucs/sys/service.h>
#include <uct/shm/listener.h>
#include <uct/shm/memory.h>

typedef struct uct_shm_region {
    ucs_hash_entry_t secret;
    uint64_t id;
    size_t length; /* Zero if the memory is only registered. The rest is for an allocation. */
    void *address;
    ucs_fd_t segment;
    uint64_t offset;
    ucs_list_link_t link;
} uct_shm_region_t;

/* The segment that allocations are being carved from. Its size is zero while there is none. */
typedef struct uct_shm_arena {
    ucs_fd_t segment;
    uint64_t size, used;
} uct_shm_arena_t;

typedef struct uct_shm_owner {
    struct uct_md md;
    uint64_t proof; /* See uct_lease_t. */
    uint32_t process;
    uct_shm_listener_t listener;
    ucs_fd_t table_segment;
    uct_shm_table_t *table; /* NULL until there has been a region. Nothing is open till then. */
    ucs_watch_t *watch;
    ucs_hash_t regions;
    unsigned first_free; /* No place in the table before it is. */
    ucs_list_link_t allocations;
    uct_shm_arena_t arena;
    unsigned arena_count;   /* With the earlier ones that still hold allocations. */
    ucs_list_link_t guests; /* Whose pins count. */
    unsigned guest_count;
} uct_shm_owner_t;

/* Guards all that changes in any domain. A forked child may release what it has inherited. */
extern ucs_mutex_t uct_shm_owner_lock;

/* owner.c: makes the table, and starts to answer. With the lock held. */
ucs_status_t uct_shm_owner_start(uct_shm_owner_t *owner);
/* Without it: waits until no live guest has pinned an id, which is out of the table. */
void uct_shm_owner_await_unpin(uct_shm_owner_t *owner, uint64_t id);

/* pages.c: maps zeros, at the region's address unless that is NULL. With the lock held. */
ucs_status_t uct_shm_pages_map(uct_shm_owner_t *owner, uct_shm_region_t *region);
/* Without it. */
void uct_shm_pages_free(uct_shm_owner_t *owner, uct_shm_region_t *region, bool is_inherited);

#endif
