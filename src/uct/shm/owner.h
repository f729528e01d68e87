/* What a domain has once it has a region: the table, and the service that answers guests. */
#ifndef UCT_SHM_OWNER_H
#define UCT_SHM_OWNER_H

#include <ucs/sys/service.h>
#include <uct/shm/arena.h>
#include <uct/shm/memory.h>

typedef struct uct_shm_region {
    ucs_hash_entry_t secret;
    uint64_t id;
    size_t length;           /* Of an allocation. */
    uct_shm_extent_t extent; /* `arena` is NULL if the memory is only registered. */
} uct_shm_region_t;

typedef struct uct_shm_owner {
    ucs_mutex_t *lock; /* Guards all that changes. */
    uint64_t name;
    uint64_t proof; /* See uct_lease_t. */
    uint32_t process;
    ucs_fd_t listener, poller, table_segment;
    uct_shm_table_t *table;
    ucs_watch_t *watch;
    ucs_hash_t regions;
    unsigned first_free; /* No place in the table before it is. */
    ucs_list_link_t arenas;
    ucs_list_link_t callers; /* Connected, with no order yet. The oldest is first. */
    ucs_list_link_t guests;  /* Whose pins count. */
    unsigned guest_count;
} uct_shm_owner_t;

/* With the lock held. */
ucs_status_t uct_shm_owner_open(ucs_mutex_t *lock, uct_shm_owner_t **owner_p);
/* These two without it. */
void uct_shm_owner_close(uct_shm_owner_t *owner);
/* Waits until no live guest has pinned an id, which has been taken out of the table. */
void uct_shm_owner_await_unpin(uct_shm_owner_t *owner, uint64_t id);

#endif
