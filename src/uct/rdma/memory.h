/* The engine's memory domain: its adapters, registrations and their caches. All thread safe. */
#ifndef UCT_RDMA_MEMORY_H
#define UCT_RDMA_MEMORY_H

#include <ucs/datastruct/mpool.h>
#include <ucs/sys/thread.h>
#include <uct/rdma/engine.h>

typedef struct uct_rdma_md {
    struct uct_md base;
    const uct_rdma_backend_t *backend;
    const uct_rdma_config_t *config;
    const uct_device_t *devices[UCT_RDMA_NICS_MAX];
    uct_rdma_nic_t *nics[UCT_RDMA_NICS_MAX];
    unsigned count;
    uct_rdma_atomics_t atomics; /* The weakest of the adapters'. */
    atomic_bool told_of_limit;
    bool is_caching;
} uct_rdma_md_t;

/* A port's registrations for single transfers. */
typedef struct uct_rdma_cache {
    uct_rdma_md_t *md;
    ucs_list_link_t link;
    ucs_mutex_t lock;        /* Guards the rest. */
    ucs_list_link_t entries; /* The most recently used first. */
    ucs_list_link_t stale;   /* Unmapped and unused, but still to be deregistered. */
    size_t count;
    size_t bytes;
} uct_rdma_cache_t;

/* One range, registered with every adapter. */
typedef struct uct_rdma_memh {
    uintptr_t start, end;
    unsigned access;
    uct_rdma_cache_t *cache; /* NULL, or where it came from, which guards the next three. */
    bool is_listed;
    unsigned users;
    ucs_list_link_t link;
    uct_rdma_region_t regions[];
} uct_rdma_memh_t;

/* Registers, and logs nothing. */
ucs_status_t uct_rdma_memh_open(uct_rdma_md_t *md, uintptr_t start, uintptr_t end, unsigned access,
                                uct_rdma_memh_t **memh_p);
void uct_rdma_memh_close(uct_rdma_md_t *md, uct_rdma_memh_t *memh);

/* For one transfer, so perhaps from the cache. Released by uct_rdma_mem_dereg. */
ucs_status_t uct_rdma_memh_borrow(uct_rdma_cache_t *cache, const void *address, size_t length,
                                  unsigned access, uct_rdma_memh_t **memh_p);

static inline bool uct_rdma_memh_covers(const uct_rdma_memh_t *memh, const void *address,
                                        size_t length, unsigned access)
{
    uintptr_t start = (uintptr_t)address;

    return start >= memh->start && start <= memh->end && length <= memh->end - start &&
           (access & ~memh->access) == 0;
}

/* Says why a registration failed, and what to change. */
const char *uct_rdma_memory_advice(ucs_status_t status);

/* Sets `is_caching`, if that is wanted and the system allows it. */
ucs_status_t uct_rdma_caching_start(uct_rdma_md_t *md);
void uct_rdma_caching_stop(uct_rdma_md_t *md);

void uct_rdma_cache_open(uct_rdma_cache_t *cache, uct_rdma_md_t *md);
/* None of its entries may be in use. */
void uct_rdma_cache_close(uct_rdma_cache_t *cache);
ucs_status_t uct_rdma_cache_get(uct_rdma_cache_t *cache, const void *address, size_t length,
                                unsigned access, uct_rdma_memh_t **memh_p);
void uct_rdma_cache_put(uct_rdma_memh_t *memh);
/* Deregisters what was unmapped. */
void uct_rdma_cache_sweep(uct_rdma_cache_t *cache);
/* At the limit on locked memory: deregisters all that is unused. True if there was any. */
bool uct_rdma_caches_empty(uct_rdma_md_t *md);

/* The pool from which a port unpacks the keys of single transfers. */
ucs_status_t uct_rdma_keys_init(ucs_mpool_t *pool);

#endif
