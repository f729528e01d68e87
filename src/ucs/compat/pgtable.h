/* A set of address ranges that do not overlap. Installed as <ucs/datastruct/pgtable.h> too. */
#ifndef UCS_COMPAT_PGTABLE_H
#define UCS_COMPAT_PGTABLE_H

#include <ucs/type/status.h>

BEGIN_C_DECLS

#define UCS_PGT_ADDR_ALIGN 16ul

typedef uintptr_t ucs_pgt_addr_t;
typedef struct ucs_pgt_dir {
    char unused;
} ucs_pgt_dir_t;

/* It belongs to the caller. */
typedef struct ucs_pgt_region {
    uintptr_t start;
    uintptr_t end; /* After the last byte. Both are multiples of UCS_PGT_ADDR_ALIGN. */
} ucs_pgt_region_t;

/* Callers allocate it, and read `num_regions`. */
typedef struct ucs_pgtable {
    ucs_pgt_region_t **regions; /* Sorted. */
    size_t capacity;
    uintptr_t unused;
    unsigned unused_too;
    unsigned num_regions;
    void *unused_callbacks[2];
} ucs_pgtable_t;

typedef void (*ucs_pgt_search_callback_t)(const ucs_pgtable_t *table, ucs_pgt_region_t *region,
                                          void *arg);

/* The two callbacks allocate the nodes of UCX's tree. There are none here, so they are not used. */
ucs_status_t ucs_pgtable_init(ucs_pgtable_t *table, void *alloc_cb, void *release_cb);
void ucs_pgtable_cleanup(ucs_pgtable_t *table);
ucs_status_t ucs_pgtable_insert(ucs_pgtable_t *table, ucs_pgt_region_t *region);
ucs_status_t ucs_pgtable_remove(ucs_pgtable_t *table, ucs_pgt_region_t *region);
ucs_pgt_region_t *ucs_pgtable_lookup(const ucs_pgtable_t *table, uintptr_t address);

/* Visits the regions that touch [first, last]. The callback must not change the table. */
void ucs_pgtable_search_range(const ucs_pgtable_t *table, uintptr_t first, uintptr_t last,
                              ucs_pgt_search_callback_t cb, void *arg);

/* Empties the table, and then visits what it held. */
void ucs_pgtable_purge(ucs_pgtable_t *table, ucs_pgt_search_callback_t cb, void *arg);

END_C_DECLS

#endif
