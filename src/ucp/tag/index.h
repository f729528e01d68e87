/*
 * An index of a queue by `tag & mask`. The members with one key form a circle by age, and a table
 * has the oldest. The table holds the keys too, so that a deep queue's other members, which are
 * seldom in the cache, are never touched by a search.
 */
#ifndef UCP_INDEX_H
#define UCP_INDEX_H

#include <ucp/base/types.h>
#include <ucs/datastruct/hash.h>
#include <ucs/datastruct/list.h>

typedef struct ucp_index_slot {
    ucp_tag_t key;
    ucs_list_link_t *oldest; /* NULL in a free slot. */
} ucp_index_slot_t;

/* With only `mask` set it is empty. */
typedef struct ucp_index {
    ucp_tag_t mask;
    ucp_index_slot_t *slots;
    size_t size;  /* Zero, or a power of two. */
    size_t count; /* Of keys. */
} ucp_index_t;

/* The slot that has this key, or the free one where it would go. */
static inline ucp_index_slot_t *ucp_index_slot(const ucp_index_t *index, ucp_tag_t key)
{
    size_t at = ucs_hash_mix(key) & (index->size - 1);

    while (index->slots[at].key != key && index->slots[at].oldest != NULL) {
        at = (at + 1) & (index->size - 1);
    }
    return &index->slots[at];
}

/* The oldest member that goes with this tag, or NULL. */
static inline ucs_list_link_t *ucp_index_oldest(const ucp_index_t *index, ucp_tag_t tag)
{
    return index->count != 0 ? ucp_index_slot(index, tag & index->mask)->oldest : NULL;
}

/* Makes sure that one more member can be added. Returns false if there is no memory. */
bool ucp_index_reserve(ucp_index_t *index);
void ucp_index_add(ucp_index_t *index, ucs_list_link_t *member, ucp_tag_t tag);
void ucp_index_remove(ucp_index_t *index, ucs_list_link_t *member, ucp_tag_t tag);
/* Frees the table, not the members. */
void ucp_index_cleanup(ucp_index_t *index);

#endif
