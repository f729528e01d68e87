/*
 * Mapped memory. A key names a mapping by an id, whose low bits are its place in the context's
 * table and the rest random. Places are never freed, so a worker finds and pins a mapping without a
 * lock.
 */
#ifndef UCP_MEM_H
#define UCP_MEM_H

#include <ucp/base/memtype.h>

typedef struct ucp_mem ucp_mem_t;
typedef struct ucp_rkey ucp_rkey_t;

enum {
    UCP_RIGHT_READ = 1,
    UCP_RIGHT_WRITE = 2
};

/* What a key allows. */
typedef struct ucp_range {
    uint64_t address;
    uint64_t length;
    unsigned rights;
} ucp_range_t;

struct ucp_mem {
    _Atomic uint64_t id;   /* Zero while the place is free. */
    _Atomic unsigned pins; /* Accesses in progress. The rest does not change while there are any. */
    uint32_t place;
    ucp_range_t range;
    ucs_memory_type_t memory_type;
    ucp_context_t *context;
    uct_mem_h memhs[UCT_TL_MAX]; /* By the context's transports. Any may be NULL. */
    const ucp_transport_t *allocator;
    bool is_allocated;
    ucp_rkey_t *import; /* The key that maps it, if it is another process's. */
    ucp_mem_t *next_free;
};

static inline bool ucp_range_holds(const ucp_range_t *range, uint64_t address, uint64_t length)
{
    return length <= range->length && address - range->address <= range->length - length;
}

static inline bool ucp_range_allows(const ucp_range_t *range, uint64_t address, uint64_t length,
                                    unsigned rights)
{
    return ucp_range_holds(range, address, length) && (rights & ~range->rights) == 0;
}

/* Keeps a mapping from ending, or returns NULL if there is none that allows the access. */
ucp_mem_t *ucp_mem_pin(ucp_context_t *context, uint64_t id, uint64_t address, uint64_t length,
                       unsigned rights);

static inline void ucp_mem_unpin(ucp_mem_t *mem)
{
    /* Releases the access to the thread that unmaps. */
    atomic_fetch_sub_explicit(&mem->pins, 1, memory_order_release);
}

/* Its registration with a domain, or NULL. */
uct_mem_h ucp_mem_registration(const ucp_mem_t *mem, uct_md_h md);

/* Ends the mappings that the user has left. */
void ucp_mem_cleanup(ucp_context_t *context);

#endif
