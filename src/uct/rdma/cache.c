/*
 * Keeps registrations between transfers, but only of memory whose unmapping will be reported. The
 * cache is small and bounded, so it is a list in order of use, and entries may overlap.
 */
#include <uct/rdma/memory.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <uct/rdma/unmap.h>

/* Nothing allocates, frees or deregisters under it: see uct_rdma_unmap_start. */
static ucs_mutex_t lock;
static UCS_LIST_HEAD(domains);

static void unlist(uct_rdma_md_t *md, uct_rdma_memh_t *memh)
{
    ucs_list_del(&memh->link);
    memh->is_listed = false;
    md->cache.count--;
    md->cache.bytes -= memh->end - memh->start;
    if (memh->users == 0) {
        ucs_list_add_tail(&md->cache.stale, &memh->link);
    }
}

static void on_unmap(uintptr_t start, uintptr_t end)
{
    uct_rdma_md_t *md;
    uct_rdma_memh_t *memh, *next;

    ucs_list_for_each (md, &domains, cache.link) {
        ucs_list_for_each_safe (memh, next, &md->cache.entries, link) {
            if (memh->start < end && start < memh->end) {
                unlist(md, memh);
            }
        }
    }
}

/* Drops the oldest unused entries until the cache is within these bounds. */
static void evict(uct_rdma_md_t *md, size_t max_count, size_t max_bytes)
{
    ucs_list_link_t *link = md->cache.entries.prev;

    while (link != &md->cache.entries &&
           (md->cache.count > max_count || md->cache.bytes > max_bytes)) {
        uct_rdma_memh_t *memh = ucs_container_of(link, uct_rdma_memh_t, link);

        link = link->prev;
        if (memh->users == 0) {
            unlist(md, memh);
        }
    }
}

/* Unlocks, and then deregisters the stale entries. Returns whether there were any. */
static bool unlock_and_sweep(uct_rdma_md_t *md)
{
    uct_rdma_memh_t *memh, *next;
    bool any = !ucs_list_is_empty(&md->cache.stale);
    UCS_LIST_HEAD(stale);

    ucs_list_splice_tail(&stale, &md->cache.stale);
    ucs_list_head_init(&md->cache.stale);
    ucs_mutex_unlock(&lock);
    ucs_list_for_each_safe (memh, next, &stale, link) {
        uct_rdma_memh_close(md, memh);
    }
    return any;
}

ucs_status_t uct_rdma_cache_open(uct_rdma_md_t *md)
{
    if (md->config->cache == UCS_NO) {
        return UCS_OK;
    }

    const char *problem = uct_rdma_unmap_start(&lock, on_unmap);
    if (problem != NULL && md->config->cache == UCS_YES) {
        ucs_error("there can be no registration cache, because %s: set UCX_RCACHE_ENABLE=try",
                  problem);
        return UCS_ERR_UNSUPPORTED;
    }
    if (problem != NULL) {
        ucs_diag("memory is registered for each transfer, because %s", problem);
        return UCS_OK;
    }

    md->cache.enabled = true;
    ucs_list_head_init(&md->cache.entries);
    ucs_list_head_init(&md->cache.stale);
    ucs_mutex_lock(&lock);
    ucs_list_add_tail(&domains, &md->cache.link);
    ucs_mutex_unlock(&lock);
    return UCS_OK;
}

void uct_rdma_cache_close(uct_rdma_md_t *md)
{
    if (md->cache.enabled) {
        ucs_mutex_lock(&lock);
        evict(md, 0, 0);
        ucs_list_del(&md->cache.link);
        unlock_and_sweep(md);
        uct_rdma_unmap_stop();
    }
}

static uct_rdma_memh_t *find(uct_rdma_md_t *md, const void *address, size_t length, unsigned access)
{
    uct_rdma_memh_t *memh, *found = NULL;
    bool is_settled = uct_rdma_unmap_is_settled();

    ucs_mutex_lock(&lock);
    ucs_list_for_each (memh, &md->cache.entries, link) {
        if (is_settled && uct_rdma_memh_covers(memh, address, length, access)) {
            found = memh;
            found->users++;
            ucs_list_del(&found->link);
            ucs_list_add_head(&md->cache.entries, &found->link);
            break;
        }
    }
    unlock_and_sweep(md);
    return found;
}

ucs_status_t uct_rdma_cache_get(uct_rdma_md_t *md, const void *address, size_t length,
                                unsigned access, uct_rdma_memh_t **memh_p)
{
    *memh_p = find(md, address, length, access);
    if (*memh_p != NULL) {
        return UCS_OK;
    }

    uintptr_t start = (uintptr_t)address;
    ucs_status_t status = uct_rdma_memh_open(md, start, start + length, access, memh_p);
    if (status != UCS_OK) {
        return status;
    }

    uct_rdma_memh_t *memh = *memh_p;
    uintptr_t from = ucs_align_down(memh->start, ucs_page_size());
    uintptr_t to = ucs_align_up(memh->end, ucs_page_size());
    if (length > md->config->cache_size || !uct_rdma_unmap_is_visible(from, to) ||
        !uct_rdma_unmap_widen(&from, &to)) {
        return UCS_OK;
    }
    ucs_mutex_lock(&lock);
    if (uct_rdma_unmap_watch(from, to)) {
        memh->is_shared = memh->is_listed = true;
        memh->users = 1;
        ucs_list_add_head(&md->cache.entries, &memh->link);
        md->cache.count++;
        md->cache.bytes += length;
    }
    ucs_mutex_unlock(&lock);
    return UCS_OK;
}

void uct_rdma_cache_put(uct_rdma_md_t *md, uct_rdma_memh_t *memh)
{
    ucs_mutex_lock(&lock);
    if (--memh->users == 0 && !memh->is_listed) {
        ucs_list_add_tail(&md->cache.stale, &memh->link);
    }
    evict(md, md->config->cache_regions, md->config->cache_size);
    unlock_and_sweep(md);
}

bool uct_rdma_cache_trim(uct_rdma_md_t *md, bool all)
{
    if (!md->cache.enabled) {
        return false;
    }
    ucs_mutex_lock(&lock);
    if (all) {
        evict(md, 0, 0);
    }
    return unlock_and_sweep(md);
}
