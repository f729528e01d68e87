/* A free list for each class of size. A block's first word links it. */
#include <ucp/base/freelist.h>

#include <ucs/datastruct/mpool.h>
#include <ucs/sys/math.h>

#include <stdlib.h>

enum {
    UCP_FREELIST_SMALLEST = 256,
    UCP_FREELIST_BYTES_MAX = 8 * 1024 * 1024
};

/* Rounds a size up to that of its class, and returns the class, which may be past the last. */
static unsigned ucp_freelist_class(size_t *size_p)
{
    size_t below = ucs_max(*size_p, (size_t)UCP_FREELIST_SMALLEST + 1) - 1;
    unsigned doublings = 63 - __builtin_clzll(below / UCP_FREELIST_SMALLEST);
    size_t step = (size_t)UCP_FREELIST_SMALLEST / UCP_FREELIST_STEPS << doublings;
    unsigned index = doublings * UCP_FREELIST_STEPS + below / step - UCP_FREELIST_STEPS;

    if (index < UCP_FREELIST_CLASSES) {
        *size_p = (below / step + 1) * step;
    }
    return index;
}

void *ucp_freelist_get(ucp_freelist_t *cache, size_t size)
{
    unsigned index = ucp_freelist_class(&size);

    if (index >= UCP_FREELIST_CLASSES) {
        return malloc(size);
    }
    void **block = cache->lists[index];
    if (block == NULL) {
        /* What is kept is of sizes that may not come again, and leaves no room for this one. */
        if (cache->bytes + size > UCP_FREELIST_BYTES_MAX) {
            ucp_freelist_drop(cache);
        }
        return malloc(size);
    }
    UCS_UNPOISON(block, size);
    cache->lists[index] = *block;
    cache->bytes -= size;
    return block;
}

void ucp_freelist_put(ucp_freelist_t *cache, void *block, size_t size)
{
    unsigned index = ucp_freelist_class(&size);

    if (index >= UCP_FREELIST_CLASSES || cache->bytes + size > UCP_FREELIST_BYTES_MAX) {
        free(block);
    } else {
        *(void **)block = cache->lists[index];
        cache->lists[index] = block;
        cache->bytes += size;
        UCS_POISON((void **)block + 1, size - sizeof(void *));
    }
}

void ucp_freelist_drop(ucp_freelist_t *cache)
{
    for (unsigned index = 0; index < UCP_FREELIST_CLASSES; index++) {
        for (void **block; (block = cache->lists[index]) != NULL; free(block)) {
            cache->lists[index] = *block;
        }
    }
    cache->bytes = 0;
}
