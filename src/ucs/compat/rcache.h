/*
 * The interface of a registration cache, installed as <ucs/memory/rcache.h> too. Weft cannot see
 * memory being freed, so it keeps nothing: each get registers, and the last put deregisters.
 */
#ifndef UCS_COMPAT_RCACHE_H
#define UCS_COMPAT_RCACHE_H

#include <ucs/compat/pgtable.h>
#include <ucs/config/parser.h>
#include <ucs/stats/stats_fwd.h>

#ifndef _WIN32
#include <sys/mman.h>
#endif

BEGIN_C_DECLS

typedef struct ucs_rcache ucs_rcache_t;

/* The start of the caller's own region, whose other members begin as zeros. */
typedef struct ucs_rcache_region {
    ucs_pgt_region_t super;
    ucs_list_link_t link;
    void *unused[4];
    size_t alignment;
    volatile uint32_t refcount;
    ucs_status_t status;
    uint8_t prot;
    uint64_t priv; /* The caller's. */
} ucs_rcache_region_t;

/* Only the first two are called. */
typedef struct ucs_rcache_ops {
    ucs_status_t (*mem_reg)(void *context, ucs_rcache_t *rcache, void *arg,
                            ucs_rcache_region_t *region, uint16_t flags);
    void (*mem_dereg)(void *context, ucs_rcache_t *rcache, ucs_rcache_region_t *region);
    void (*merge)(void *context, ucs_rcache_t *rcache, void *arg, ucs_rcache_region_t *region);
    void (*dump_region)(void *context, ucs_rcache_t *rcache, ucs_rcache_region_t *region,
                        char *buffer, size_t max);
} ucs_rcache_ops_t;

/* Only `region_struct_size`, `ops` and `context` have an effect. */
typedef struct ucs_rcache_params {
    size_t region_struct_size;
    int ucm_events;
    int ucm_event_priority;
    const ucs_rcache_ops_t *ops;
    void *context;
    int flags;
    unsigned long max_regions;
    size_t max_size;
    size_t max_unreleased;
} ucs_rcache_params_t;

ucs_status_t ucs_rcache_create(const ucs_rcache_params_t *params, const char *name,
                               ucs_stats_node_t *stats_parent, ucs_rcache_t **rcache_p);
/* Deregisters the regions that were never put back. */
void ucs_rcache_destroy(ucs_rcache_t *rcache);

/* Registers a range, widened to `alignment`, a power of two. `arg` is for `mem_reg`. */
ucs_status_t ucs_rcache_get(ucs_rcache_t *rcache, void *address, size_t length, size_t alignment,
                            int prot, void *arg, ucs_rcache_region_t **region_p);
void ucs_rcache_region_hold(ucs_rcache_t *rcache, ucs_rcache_region_t *region);
void ucs_rcache_region_put(ucs_rcache_t *rcache, ucs_rcache_region_t *region);

END_C_DECLS

#endif
