/*
 * Free lists by size, for stored messages. The C library would give the memory back to the system
 * as a queue drains, and the page faults of each refill cost more than the messages.
 */
#ifndef UCP_FREELIST_H
#define UCP_FREELIST_H

#include <stddef.h>

enum {
    UCP_FREELIST_STEPS = 8, /* Sizes from one power of two to the next. */
    UCP_FREELIST_CLASSES = 12 * UCP_FREELIST_STEPS
};

/* All zeros is empty. */
typedef struct ucp_freelist {
    size_t bytes;
    void *lists[UCP_FREELIST_CLASSES];
} ucp_freelist_t;

/* Like malloc. The block goes back by ucp_freelist_put, with the same size. */
void *ucp_freelist_get(ucp_freelist_t *cache, size_t size);
void ucp_freelist_put(ucp_freelist_t *cache, void *block, size_t size);
void ucp_freelist_drop(ucp_freelist_t *cache);

#endif
