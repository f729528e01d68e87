/*
 * Keeps a port's registrations between transfers, but only of memory whose unmapping will be
 * reported. A cache is small and bounded, so it is a list in order of use, and entries may overlap.
 *
 * A transfer takes only its own cache's lock. The monitor takes all of them, to report. Nothing
 * allocates, frees or deregisters under any: see uct_rdma_unmap_start.
 */
#include <uct/rdma/memory.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <uct/rdma/unmap.h>

static ucs_mutex_t caches_lock; /* Taken before a cache's own. */
static UCS_LIST_HEAD(caches);

static void unlist(uct_rdma_cache_t *cache, uct_rdma_memh_t *memh)
{
    ucs_list_del(&memh->link);
    memh->is_listed = false;
    cache->count--;
    cache->bytes -= memh->end - memh->start;
    if (memh->users == 0) {
        ucs_list_add_tail(&cache->stale, &memh->link);
    }
}

static void hold_all(void)
{
    uct_rdma_cache_t *cache;

    ucs_mutex_lock(&caches_lock);
    ucs_list_for_each (cache, &caches, link) {
        ucs_mutex_lock(&cache->lock);
    }
}

static void release_all(void)
{
    uct_rdma_cache_t *cache;

    ucs_list_for_each (cache, &caches, link) {
        ucs_mutex_unlock(&cache->lock);
    }
    ucs_mutex_unlock(&caches_lock);
}

static void on_unmap(uintptr_t start, uintptr_t end)
{
    uct_rdma_cache_t *cache;
    uct_rdma_memh_t *memh, *next;

    ucs_list_for_each (cache, &caches, link) {
        ucs_list_for_each_safe (memh, next, &cache->entries, link) {
            if (memh->start < end && start < memh->end) {
                unlist(cache, memh);
            }
        }
    }
}

/* The parent's caches are left in a circle of their own, with their locks in any state. */
static void forget_all(void)
{
    caches_lock = (ucs_mutex_t){0};
    ucs_list_del(&caches);
    ucs_list_head_init(&caches);
}

ucs_status_t uct_rdma_caching_start(uct_rdma_md_t *md)
{
    static const uct_rdma_unmap_user_t user = {
        .hold = hold_all, .gone = on_unmap, .release = release_all, .forked = forget_all};

    if (md->config->cache == UCS_NO) {
        return UCS_OK;
    }

    const char *problem = uct_rdma_unmap_start(&user);
    if (problem != NULL && md->config->cache == UCS_YES) {
        ucs_error("there can be no registration cache, because %s: set UCX_RCACHE_ENABLE=try",
                  problem);
        return UCS_ERR_UNSUPPORTED;
    }
    if (problem != NULL) {
        ucs_diag("memory is registered for each transfer, because %s", problem);
    }
    md->is_caching = problem == NULL;
    return UCS_OK;
}

void uct_rdma_caching_stop(uct_rdma_md_t *md)
{
    if (md->is_caching) {
        uct_rdma_unmap_stop();
    }
}

/* Drops the oldest unused entries until the cache is within these bounds. */
static void evict(uct_rdma_cache_t *cache, size_t max_count, size_t max_bytes)
{
    ucs_list_link_t *link = cache->entries.prev;

    while (link != &cache->entries && (cache->count > max_count || cache->bytes > max_bytes)) {
        uct_rdma_memh_t *memh = ucs_container_of(link, uct_rdma_memh_t, link);

        link = link->prev;
        if (memh->users == 0) {
            unlist(cache, memh);
        }
    }
}

static void unlock_taking_stale(uct_rdma_cache_t *cache, ucs_list_link_t *stale)
{
    ucs_list_splice_tail(stale, &cache->stale);
    ucs_list_head_init(&cache->stale);
    ucs_mutex_unlock(&cache->lock);
}

static void deregister(uct_rdma_md_t *md, ucs_list_link_t *stale)
{
    uct_rdma_memh_t *memh, *next;

    ucs_list_for_each_safe (memh, next, stale, link) {
        uct_rdma_memh_close(md, memh);
    }
}

static void unlock_and_sweep(uct_rdma_cache_t *cache)
{
    UCS_LIST_HEAD(stale);

    unlock_taking_stale(cache, &stale);
    deregister(cache->md, &stale);
}

void uct_rdma_cache_open(uct_rdma_cache_t *cache, uct_rdma_md_t *md)
{
    *cache = (uct_rdma_cache_t){.md = md};
    ucs_list_head_init(&cache->entries);
    ucs_list_head_init(&cache->stale);
    if (md->is_caching) {
        ucs_mutex_lock(&caches_lock);
        ucs_list_add_tail(&caches, &cache->link);
        ucs_mutex_unlock(&caches_lock);
    }
}

void uct_rdma_cache_close(uct_rdma_cache_t *cache)
{
    if (!cache->md->is_caching) {
        return;
    }
    ucs_mutex_lock(&caches_lock);
    ucs_list_del(&cache->link);
    ucs_mutex_unlock(&caches_lock);
    evict(cache, 0, 0);
    deregister(cache->md, &cache->stale);
}

static uct_rdma_memh_t *find(uct_rdma_cache_t *cache, const void *address, size_t length,
                             unsigned access)
{
    uct_rdma_memh_t *memh, *found = NULL;
    bool is_settled = uct_rdma_unmap_is_settled();

    ucs_mutex_lock(&cache->lock);
    ucs_list_for_each (memh, &cache->entries, link) {
        if (is_settled && uct_rdma_memh_covers(memh, address, length, access)) {
            found = memh;
            found->users++;
            ucs_list_del(&found->link);
            ucs_list_add_head(&cache->entries, &found->link);
            break;
        }
    }
    unlock_and_sweep(cache);
    return found;
}

ucs_status_t uct_rdma_cache_get(uct_rdma_cache_t *cache, const void *address, size_t length,
                                unsigned access, uct_rdma_memh_t **memh_p)
{
    *memh_p = find(cache, address, length, access);
    if (*memh_p != NULL) {
        return UCS_OK;
    }

    uintptr_t start = (uintptr_t)address;
    ucs_status_t status = uct_rdma_memh_open(cache->md, start, start + length, access, memh_p);
    if (status != UCS_OK) {
        return status;
    }

    uct_rdma_memh_t *memh = *memh_p;
    uintptr_t from = ucs_align_down(memh->start, ucs_page_size());
    uintptr_t to = ucs_align_up(memh->end, ucs_page_size());
    if (length > cache->md->config->cache_size || !uct_rdma_unmap_is_visible(from, to) ||
        !uct_rdma_unmap_widen(&from, &to)) {
        return UCS_OK;
    }
    ucs_mutex_lock(&cache->lock);
    if (uct_rdma_unmap_watch(from, to)) {
        memh->cache = cache;
        memh->is_listed = true;
        memh->users = 1;
        ucs_list_add_head(&cache->entries, &memh->link);
        cache->count++;
        cache->bytes += length;
    }
    ucs_mutex_unlock(&cache->lock);
    return UCS_OK;
}

void uct_rdma_cache_put(uct_rdma_memh_t *memh)
{
    uct_rdma_cache_t *cache = memh->cache;

    ucs_mutex_lock(&cache->lock);
    if (--memh->users == 0 && !memh->is_listed) {
        ucs_list_add_tail(&cache->stale, &memh->link);
    }
    evict(cache, cache->md->config->cache_regions, cache->md->config->cache_size);
    unlock_and_sweep(cache);
}

void uct_rdma_cache_sweep(uct_rdma_cache_t *cache)
{
    ucs_mutex_lock(&cache->lock);
    unlock_and_sweep(cache);
}

bool uct_rdma_caches_empty(uct_rdma_md_t *md)
{
    uct_rdma_cache_t *cache;
    UCS_LIST_HEAD(stale);

    if (!md->is_caching) {
        return false;
    }
    ucs_mutex_lock(&caches_lock);
    ucs_list_for_each (cache, &caches, link) {
        if (cache->md == md) {
            ucs_mutex_lock(&cache->lock);
            evict(cache, 0, 0);
            unlock_taking_stale(cache, &stale);
        }
    }
    ucs_mutex_unlock(&caches_lock);

    bool any = !ucs_list_is_empty(&stale);
    deregister(md, &stale);
    return any;
}
