/*
 * The shared-memory domain. Memory that it allocates is a segment, which peers map. Memory that it
 * registers only gets a lease, under which peers copy by other means. The service thread hands the
 * segments and the table of leases to whoever has a key, so the owner need make no progress.
 *
 * A region has a random id, which every guest can read in the table, and a random secret, which is
 * only in its key. A segment is given for its own secret alone.
 */
#ifndef UCT_SHM_MEMORY_H
#define UCT_SHM_MEMORY_H

#include <uct/base/lease.h>
#include <uct/base/transport.h>

enum {
    UCT_SHM_KEY_VERSION = 2,
    UCT_SHM_REGIONS_MAX = 1 << 16,
    UCT_SHM_GUESTS_MAX = 4096
};

/* Only the pages in use take memory. A region's place is its id modulo UCT_SHM_REGIONS_MAX. */
typedef struct uct_shm_table {
    _Atomic uint64_t ids[UCT_SHM_REGIONS_MAX];
    _Atomic uint64_t pins[UCT_SHM_GUESTS_MAX][UCT_LEASE_PINS];
} uct_shm_table_t;

typedef struct uct_shm_key {
    uint32_t version;
    uint32_t is_segment;
    uint64_t domain; /* The name of its channel. */
    uint64_t secret;
    uint64_t id;
    uint64_t address;
    uint64_t length;
} uct_shm_key_t;

/* Asks for a segment on the strength of a key. It comes back, with the segment if that is right. */
typedef struct uct_shm_order {
    uint64_t secret;
    uint64_t id;
    uint32_t wants_table; /* And not the region's own segment. */
    uint32_t row;         /* In the answer: the guest's pins. */
} uct_shm_order_t;

_Static_assert(sizeof(uct_shm_key_t) == 48 && sizeof(uct_shm_order_t) == 24, "wire format");

/* domain.c: the owner's side. */
ucs_status_t uct_shm_md_open(const void *config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p);
void uct_shm_md_close(uct_md_h base);
ucs_status_t uct_shm_mem_reg(uct_md_h md, void *address, size_t length, unsigned flags,
                             uct_mem_h *memh_p);
ucs_status_t uct_shm_mem_alloc(uct_md_h md, size_t length, unsigned flags, void **address_p,
                               uct_mem_h *memh_p);
/* For both kinds. */
void uct_shm_mem_release(uct_md_h base, uct_mem_h memh);
void uct_shm_key_pack(uct_md_h md, uct_mem_h memh, void *buffer);

/* guest.c: a peer's. */
ucs_status_t uct_shm_key_unpack(const void *buffer, size_t length, uct_rkey_t *key_p);
void uct_shm_key_release(uct_rkey_t key);
ucs_status_t uct_shm_key_ptr(uct_rkey_t key, uint64_t address, void **pointer_p);
void uct_shm_key_lease(uct_rkey_t key, uct_lease_t *lease);

#endif
