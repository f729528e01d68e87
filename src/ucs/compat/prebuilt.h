/*
 * What UCC's prebuilt libraries bind and Weft itself does not use. They were compiled with UCX's
 * headers, so the layouts are fixed. This header is not installed.
 */
#ifndef UCS_COMPAT_PREBUILT_H
#define UCS_COMPAT_PREBUILT_H

#include <ucs/type/status.h>

BEGIN_C_DECLS

/* Single inheritance. Every chain of superclasses ends at `void_class`. */
typedef struct ucs_class {
    const char *name;
    size_t size;
    struct ucs_class *superclass;
    void (*init)(void); /* Callers use their own prototypes, never this pointer. */
    void (*cleanup)(void *self);
} ucs_class_t;

extern ucs_class_t void_class;
ucs_status_t void_init(void *self, ucs_class_t *cls, int *init_count);

void *ucs_class_malloc(ucs_class_t *cls);
void ucs_class_free(void *obj);

/* Runs the clean-ups of the `limit` classes nearest the root, or all if negative, derived first. */
void ucs_class_call_cleanup_chain(ucs_class_t *cls, void *obj, int limit);

/* Logs an error if a constructor's status and object contradict each other. */
void ucs_class_check_new_func_result(ucs_status_t status, void *obj);

/* A set of address ranges that do not overlap. The regions belong to the caller. */
typedef struct ucs_pgt_region {
    uintptr_t start;
    uintptr_t end; /* After the last byte. Both are multiples of 16. */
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

/* Weft has no profiler: any mode but zero, which is off, gets UCS_ERR_UNSUPPORTED. */
extern const char *ucs_profile_mode_names[];
ucs_status_t ucs_profile_init(unsigned mode, const char *file, size_t max_size, void **context_p);
void ucs_profile_cleanup(void *context);

/* On Linux only. Each lock starts with a pthread_spinlock_t, which the caller's inline code uses.
 */
void ucs_spinlock_destroy(void *lock);
void ucs_recursive_spinlock_destroy(void *lock);

END_C_DECLS

#endif
