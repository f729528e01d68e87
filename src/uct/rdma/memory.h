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
#include <ucs/sys/thread.h>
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
    bool pins; /* Registrations have regions. */
    /* The back end of a datagram engine, which serves the registrations with the CPU, or NULL. */
    const void *datagrams;
    ucs_mutex_t lock; /* Held to use `served`, and the memory that it allows. */
    ucs_hash_t served;
} uct_rdma_md_t;

/* One range, registered with every adapter, or for one transfer with those that it may use. */
typedef struct uct_rdma_memh {
    uintptr_t start, end;
    unsigned access;
    unsigned nics;          /* That have a region, as bits. */
    atomic_uint refcount;   /* Its maker's, and one for each uct_rdma_mem_keep. */
    ucs_hash_entry_t entry; /* In `served`, unless its key is zero. */
    uct_rdma_region_t regions[];
} uct_rdma_memh_t;

/* Registers for one transfer, which the caller copies if this fails. See uct_rdma_mem_dereg. */
ucs_status_t uct_rdma_memh_borrow(uct_rdma_md_t *md, unsigned nics, const void *address,
                                  size_t length, unsigned access, uct_rdma_memh_t **memh_p);

/* `borrow_mem`, for the adapters that peers may come by, as bits. Zero stands for all. */
ucs_status_t uct_rdma_borrow_for(uct_rdma_md_t *md, unsigned nics, void *address, size_t length,
                                 unsigned flags, uct_mem_h *memh_p);

/* Whether the registration that a key's id names is alive, and allows an access. Needs the lock. */
bool uct_rdma_md_allows(const uct_rdma_md_t *md, uint64_t id, uint64_t address, size_t length,
                        unsigned access);

static inline bool uct_rdma_memh_covers(const uct_rdma_memh_t *memh, const void *address,
                                        size_t length, unsigned access)
{
    uintptr_t start = (uintptr_t)address;

    return start >= memh->start && start <= memh->end && length <= memh->end - start &&
           (access & ~memh->access) == 0;
}

/* Takes NULL. */
static inline bool uct_rdma_memh_is_gpu(const uct_rdma_memh_t *memh)
{
    return memh != NULL && (memh->access & UCT_RDMA_GPU);
}

/* Says why a registration failed, and what to change. */
const char *uct_rdma_memory_advice(ucs_status_t status);

/* The pool from which a port unpacks the keys of single transfers. */
ucs_status_t uct_rdma_keys_init(ucs_mpool_t *pool);

#endif
