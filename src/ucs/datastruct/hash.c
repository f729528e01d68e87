/* Chained hashing. A small table is one chain and allocates nothing. */
#include <ucs/datastruct/hash.h>

#include <stdlib.h>

enum {
    ONE_CHAIN_MAX = 4,
    BUCKETS_MIN = 16
};

static ucs_hash_entry_t **chain_of(ucs_hash_t *hash, uint64_t key)
{
    return hash->buckets == NULL ? &hash->first : &hash->buckets[ucs_hash_mix(key) & hash->mask];
}

static void push(ucs_hash_t *hash, ucs_hash_entry_t *entry)
{
    ucs_hash_entry_t **chain = chain_of(hash, entry->key);

    entry->next = *chain;
    *chain = entry;
}

static void resize(ucs_hash_t *hash, uint32_t size)
{
    ucs_hash_t resized = {.buckets = (ucs_hash_entry_t **)calloc(size, sizeof(void *)),
                          .mask = size - 1,
                          .count = hash->count};
    ucs_hash_entry_t **chains = hash->buckets == NULL ? &hash->first : hash->buckets;

    if (resized.buckets == NULL) {
        return;
    }
    for (uint32_t i = 0; i <= hash->mask; i++) {
        for (ucs_hash_entry_t *entry = chains[i], *next; entry != NULL; entry = next) {
            next = entry->next;
            push(&resized, entry);
        }
    }
    free((void *)hash->buckets);
    *hash = resized;
}

/* Each entry that a search passes or a resize moves is a cache miss, so tables are kept sparse. */
void ucs_hash_insert(ucs_hash_t *hash, ucs_hash_entry_t *entry, uint64_t key)
{
    if (hash->count >= ONE_CHAIN_MAX && hash->count > hash->mask / 2 &&
        hash->mask < INT32_MAX / 2) {
        resize(hash, hash->buckets == NULL ? BUCKETS_MIN : 4 * (hash->mask + 1));
    }
    entry->key = key;
    push(hash, entry);
    hash->count++;
}

ucs_hash_entry_t *ucs_hash_find(const ucs_hash_t *hash, uint64_t key)
{
    ucs_hash_entry_t *entry = *chain_of((ucs_hash_t *)hash, key);

    while (entry != NULL && entry->key != key) {
        entry = entry->next;
    }
    return entry;
}

void ucs_hash_remove(ucs_hash_t *hash, ucs_hash_entry_t *entry)
{
    for (ucs_hash_entry_t **at = chain_of(hash, entry->key); *at != NULL; at = &(*at)->next) {
        if (*at == entry) {
            *at = entry->next;
            hash->count--;
            return;
        }
    }
}

void ucs_hash_cleanup(ucs_hash_t *hash)
{
    free((void *)hash->buckets);
    *hash = (ucs_hash_t){0};
}

uint64_t ucs_hash_string(const char *text)
{
    uint64_t key = 1;

    for (; *text != '\0'; text++) {
        key = ucs_hash_mix(key + (unsigned char)*text);
    }
    return key;
}
