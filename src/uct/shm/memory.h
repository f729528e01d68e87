/*
 * The shared-memory domain. Memory that it allocates is carved from a segment, which peers map.
 * Memory that it registers only gets a lease, under which peers copy by other means.
 *
 * A guest, which is a process that has a key, calls the owner's service thread, gets one answer and
 * hangs up. So the owner need make no progress, and neither keeps a descriptor for the other.
 *
 *   the table   the ids of the regions that exist; the owner writes it, and its guests read it
 *   the pins    the ids that a guest is copying under; it writes them, and all its owners read them
 *   a mark      on the table's segment, while a guest lives and maps it: the guest's pins count
 *
 * A registered region's secret is its id, as that opens nothing but the table. An allocated one has
 * a secret that is only in its key.
 */
#ifndef UCT_SHM_MEMORY_H
#define UCT_SHM_MEMORY_H

#include <uct/base/lease.h>
#include <uct/base/transport.h>

enum {
    UCT_SHM_KEY_VERSION = 3,
    UCT_SHM_KEY_ALLOCATED = 1 << 8,
    UCT_SHM_KEY_DOMAIN_SHIFT = 16,
    UCT_SHM_REGIONS_MAX = 1 << 16,
    UCT_SHM_GUESTS_MAX = 4096,
    UCT_SHM_IDLE_VISITS_MAX = 16
};

/* Only the pages in use take memory. A region's place is its id modulo UCT_SHM_REGIONS_MAX. */
typedef struct uct_shm_table {
    _Atomic uint64_t ids[UCT_SHM_REGIONS_MAX];
} uct_shm_table_t;

typedef struct uct_shm_pins {
    uct_lease_pin_t ids[UCT_LEASE_PINS];
} uct_shm_pins_t;

typedef struct uct_shm_key {
    /* The version in a byte, UCT_SHM_KEY_ALLOCATED, and then the name of the domain's channel. */
    uint64_t header;
    uint64_t secret;
} uct_shm_key_t;

typedef enum {
    UCT_SHM_WANT_TABLE = 1,
    UCT_SHM_WANT_PAGES,
    UCT_SHM_OFFER_PINS /* Comes with their segment. */
} uct_shm_order_kind_t;

/* What a guest asks, on the strength of a key. */
typedef struct uct_shm_order {
    uint64_t kind;
    uint64_t secret;
    uint64_t mark; /* With the pins. */
} uct_shm_order_t;

/* All zeros for a refusal. It comes with the segment that was asked for, if that may be had. */
typedef struct uct_shm_grant {
    uint64_t id;
    uint64_t witness, proof;          /* See uct_lease_t. */
    uint64_t address, length, offset; /* Of the pages. */
} uct_shm_grant_t;

_Static_assert(sizeof(uct_shm_key_t) == 16 && sizeof(uct_shm_order_t) == 24 &&
                   sizeof(uct_shm_grant_t) == 48,
               "wire format");

static inline uint64_t uct_shm_key_domain(const uct_shm_key_t *key)
{
    return key->header >> UCT_SHM_KEY_DOMAIN_SHIFT;
}

/* owner.c and region.c: the owner's side. */
ucs_status_t uct_shm_md_open(const void *config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p);
void uct_shm_md_close(uct_md_h md);
ucs_status_t uct_shm_mem_reg(uct_md_h md, void *address, size_t length, unsigned flags,
                             uct_mem_h *memh_p);
ucs_status_t uct_shm_mem_alloc(uct_md_h md, size_t length, unsigned flags, void **address_p,
                               uct_mem_h *memh_p);
/* For both kinds. */
void uct_shm_mem_release(uct_md_h md, uct_mem_h memh);
void uct_shm_key_pack(uct_md_h md, uct_mem_h memh, void *buffer);

/* guest.c: a peer's. While it has a domain open, it keeps what its last few owners gave it. */
void uct_shm_guest_open(void);
void uct_shm_guest_close(void);
ucs_status_t uct_shm_key_unpack(const void *buffer, size_t length, uct_rkey_t *key_p);
void uct_shm_key_release(uct_rkey_t key);
ucs_status_t uct_shm_key_ptr(uct_rkey_t key, uint64_t address, void **pointer_p);
void uct_shm_key_lease(uct_rkey_t key, uct_lease_t *lease);

#endif
