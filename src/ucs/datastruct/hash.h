/* A hash table of entries that are embedded in their owners and have a 64-bit key. */
#ifndef UCS_HASH_H
#define UCS_HASH_H

#include <ucs/sys/compiler_def.h>

#include <stddef.h>
#include <stdint.h>

BEGIN_C_DECLS

typedef struct ucs_hash_entry {
    struct ucs_hash_entry *next;
    uint64_t key;
} ucs_hash_entry_t;

/* All zeros is an empty table. */
typedef struct ucs_hash {
    ucs_hash_entry_t **buckets; /* NULL while there is only `first`. */
    ucs_hash_entry_t *first;
    uint32_t mask;
    uint32_t count;
} ucs_hash_t;

/* Cannot fail: a table that has no memory to grow gets longer chains. Keys must differ. */
void ucs_hash_insert(ucs_hash_t *hash, ucs_hash_entry_t *entry, uint64_t key);
ucs_hash_entry_t *ucs_hash_find(const ucs_hash_t *hash, uint64_t key);
void ucs_hash_remove(ucs_hash_t *hash, ucs_hash_entry_t *entry);

/* Frees the buckets, not the entries, and leaves an empty table. */
void ucs_hash_cleanup(ucs_hash_t *hash);

END_C_DECLS

#endif
