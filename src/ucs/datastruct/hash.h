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
/* The entry with this key, or NULL. */
ucs_hash_entry_t *ucs_hash_find(const ucs_hash_t *hash, uint64_t key);
/* Takes out an entry that is in the table. */
void ucs_hash_remove(ucs_hash_t *hash, ucs_hash_entry_t *entry);

/* Frees the buckets, not the entries, and leaves an empty table. */
void ucs_hash_cleanup(ucs_hash_t *hash);

/* Mixes a key so that every bit of it affects every bit of the result. Not for secrets. */
static inline uint64_t ucs_hash_mix(uint64_t key)
{
    key = (key ^ key >> 32) * UINT64_C(0xd6e8feb86659fd93);
    key = (key ^ key >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return key ^ key >> 32;
}

/* A key for a string, the same in every process. */
uint64_t ucs_hash_string(const char *text);

END_C_DECLS

#endif
