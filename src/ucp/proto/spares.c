/* A free list for each class of size. A block's first word links it. */
#include <ucp/proto/spares.h>

#include <ucs/datastruct/mpool.h>
#include <ucs/sys/math.h>

#include <stdlib.h>

enum {
    UCP_SPARES_SMALLEST = 256,
    UCP_SPARES_BYTES_MAX = 8 * 1024 * 1024
};

/* Rounds a size up to that of its class, and returns the class, which may be past the last. */
static unsigned ucp_spares_class(size_t *size_p)
{
    size_t below = ucs_max(*size_p, (size_t)UCP_SPARES_SMALLEST + 1) - 1;
    unsigned doublings = 63 - __builtin_clzll(below / UCP_SPARES_SMALLEST);
    size_t step = (size_t)UCP_SPARES_SMALLEST / UCP_SPARES_STEPS << doublings;
    unsigned index = doublings * UCP_SPARES_STEPS + below / step - UCP_SPARES_STEPS;

    if (index < UCP_SPARES_CLASSES) {
        *size_p = (below / step + 1) * step;
    }
    return index;
}

void *ucp_spares_get(ucp_spares_t *spares, size_t size)
{
    unsigned index = ucp_spares_class(&size);

    if (index >= UCP_SPARES_CLASSES) {
        return malloc(size);
    }
    void **block = spares->lists[index];
    if (block == NULL) {
        /* What is kept is of sizes that may not come again, and leaves no room for this one. */
        if (spares->bytes + size > UCP_SPARES_BYTES_MAX) {
            ucp_spares_drop(spares);
        }
        return malloc(size);
    }
    UCS_UNPOISON(block, size);
    spares->lists[index] = *block;
    spares->bytes -= size;
    return block;
}

void ucp_spares_put(ucp_spares_t *spares, void *block, size_t size)
{
    unsigned index = ucp_spares_class(&size);

    if (index >= UCP_SPARES_CLASSES || spares->bytes + size > UCP_SPARES_BYTES_MAX) {
        free(block);
    } else {
        *(void **)block = spares->lists[index];
        spares->lists[index] = block;
        spares->bytes += size;
        UCS_POISON((void **)block + 1, size - sizeof(void *));
    }
}

void ucp_spares_drop(ucp_spares_t *spares)
{
    for (unsigned index = 0; index < UCP_SPARES_CLASSES; index++) {
        for (void **block; (block = spares->lists[index]) != NULL; free(block)) {
            spares->lists[index] = *block;
        }
    }
    spares->bytes = 0;
}
