/* A registration cache that keeps nothing, and so is never stale. */
#include <ucs/compat/rcache.h>

#include <ucs/compat/atomic.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>

struct ucs_rcache {
    ucs_rcache_params_t params;
    ucs_mutex_t lock; /* Of `regions`. */
    ucs_list_link_t regions;
};

ucs_status_t ucs_rcache_create(const ucs_rcache_params_t *params, const char *name,
                               ucs_stats_node_t *stats_parent UCS_V_UNUSED, ucs_rcache_t **rcache_p)
{
    if (params->region_struct_size < sizeof(ucs_rcache_region_t) || params->ops == NULL) {
        ucs_error(
            "the registration cache '%s' needs `ops`, and a `region_struct_size` of at least %zu",
            name, sizeof(ucs_rcache_region_t));
        return UCS_ERR_INVALID_PARAM;
    }
    ucs_rcache_t *rcache = calloc(1, sizeof(*rcache));
    if (rcache == NULL) {
        return ucs_sys_error("allocate a registration cache");
    }
    rcache->params = *params;
    ucs_list_head_init(&rcache->regions);
    *rcache_p = rcache;
    return UCS_OK;
}

static void ucs_rcache_release(ucs_rcache_t *rcache, ucs_rcache_region_t *region)
{
    ucs_mutex_lock(&rcache->lock);
    ucs_list_del(&region->link);
    ucs_mutex_unlock(&rcache->lock);
    rcache->params.ops->mem_dereg(rcache->params.context, rcache, region);
    free(region);
}

void ucs_rcache_destroy(ucs_rcache_t *rcache)
{
    ucs_rcache_region_t *region, *next;

    ucs_list_for_each_safe (region, next, &rcache->regions, link) {
        ucs_rcache_release(rcache, region);
    }
    free(rcache);
}

ucs_status_t ucs_rcache_get(ucs_rcache_t *rcache, void *address, size_t length, size_t alignment,
                            int prot, void *arg, ucs_rcache_region_t **region_p)
{
    ucs_rcache_region_t *region = calloc(1, rcache->params.region_struct_size);
    if (region == NULL) {
        return ucs_sys_error("allocate a region of a registration cache");
    }
    region->alignment = ucs_max(alignment, (size_t)UCS_PGT_ADDR_ALIGN);
    region->super.start = ucs_align_down((uintptr_t)address, region->alignment);
    region->super.end = ucs_align_up((uintptr_t)address + length, region->alignment);
    region->refcount = 1;
    region->prot = prot;

    ucs_status_t status =
        rcache->params.ops->mem_reg(rcache->params.context, rcache, arg, region, 0);
    if (status != UCS_OK) {
        free(region);
        return status;
    }
    ucs_mutex_lock(&rcache->lock);
    ucs_list_add_tail(&rcache->regions, &region->link);
    ucs_mutex_unlock(&rcache->lock);
    *region_p = region;
    return UCS_OK;
}

void ucs_rcache_region_hold(ucs_rcache_t *rcache UCS_V_UNUSED, ucs_rcache_region_t *region)
{
    ucs_atomic_add32(&region->refcount, 1);
}

void ucs_rcache_region_put(ucs_rcache_t *rcache, ucs_rcache_region_t *region)
{
    if (ucs_atomic_fsub32(&region->refcount, 1) == 1) {
        ucs_rcache_release(rcache, region);
    }
}
