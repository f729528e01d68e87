/*
 * The engine's memory domain: its adapters and registrations. All thread safe.
 *
 * No registration is kept for a later transfer. An adapter holds pages and not addresses, and the
 * system does not report every way in which an address gets new ones. A kept registration would
 * also leave its key working after the request that gave it out had ended.
 */
#ifndef UCT_RDMA_MEMORY_H
#define UCT_RDMA_MEMORY_H

#include <ucs/datastruct/mpool.h>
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
} uct_rdma_md_t;

/* One range, registered with every adapter, or for one transfer with those that it may use. */
typedef struct uct_rdma_memh {
    uintptr_t start, end;
    unsigned access;
    unsigned nics; /* That have a region, as bits. */
    uct_rdma_region_t regions[];
} uct_rdma_memh_t;

/* Registers for one transfer, which the caller copies if this fails. See uct_rdma_mem_dereg. */
ucs_status_t uct_rdma_memh_borrow(uct_rdma_md_t *md, unsigned nics, const void *address,
                                  size_t length, unsigned access, uct_rdma_memh_t **memh_p);

static inline bool uct_rdma_memh_covers(const uct_rdma_memh_t *memh, const void *address,
                                        size_t length, unsigned access)
{
    uintptr_t start = (uintptr_t)address;

    return start >= memh->start && start <= memh->end && length <= memh->end - start &&
           (access & ~memh->access) == 0;
}

/* Says why a registration failed, and what to change. */
const char *uct_rdma_memory_advice(ucs_status_t status);

/* The pool from which a port unpacks the keys of single transfers. */
ucs_status_t uct_rdma_keys_init(ucs_mpool_t *pool);

#endif
