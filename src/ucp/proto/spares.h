/*
 * Blocks of memory that are kept for the next stored message. The C library would give them back to
 * the system as a queue drains, and the page faults of each refill cost more than the messages.
 */
#ifndef UCP_SPARES_H
#define UCP_SPARES_H

#include <stddef.h>

enum {
    UCP_SPARES_STEPS = 8, /* Sizes from one power of two to the next. */
    UCP_SPARES_CLASSES = 12 * UCP_SPARES_STEPS
};

/* All zeros is empty. */
typedef struct ucp_spares {
    size_t bytes;
    void *lists[UCP_SPARES_CLASSES];
} ucp_spares_t;

/* Like malloc. The block goes back by ucp_spares_put, with the same size. */
void *ucp_spares_get(ucp_spares_t *spares, size_t size);
void ucp_spares_put(ucp_spares_t *spares, void *block, size_t size);
void ucp_spares_drop(ucp_spares_t *spares);

#endif
