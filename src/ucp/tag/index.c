/* Changing an index. Its table is probed linearly, and is at most three quarters full. */
#include <ucp/tag/index.h>

#include <stdlib.h>

enum {
    UCP_INDEX_SIZE_MIN = 16,
    UCP_INDEX_GROWTH = 4
};

bool ucp_index_reserve(ucp_index_t *index)
{
    if (ucs_likely(index->count < index->size / 4 * 3)) {
        return true;
    }
    ucp_index_t grown = *index;
    grown.size = index->size != 0 ? UCP_INDEX_GROWTH * index->size : UCP_INDEX_SIZE_MIN;
    grown.slots = calloc(grown.size, sizeof(*grown.slots));
    if (grown.slots == NULL) {
        return false;
    }
    for (size_t at = 0; at < index->size; at++) {
        if (index->slots[at].oldest != NULL) {
            *ucp_index_slot(&grown, index->slots[at].key) = index->slots[at];
        }
    }
    free(index->slots);
    *index = grown;
    return true;
}

void ucp_index_add(ucp_index_t *index, ucs_list_link_t *member, ucp_tag_t tag)
{
    ucp_index_slot_t *slot = ucp_index_slot(index, tag & index->mask);

    if (slot->oldest != NULL) {
        ucs_list_add_tail(slot->oldest, member);
        return;
    }
    ucs_list_head_init(member);
    *slot = (ucp_index_slot_t){.key = tag & index->mask, .oldest = member};
    index->count++;
}

/* Frees a slot, and moves back each later key that a search would no longer reach. */
static void ucp_index_vacate(ucp_index_t *index, size_t hole)
{
    ucp_index_slot_t *slots = index->slots;
    size_t last = index->size - 1;

    for (size_t at = (hole + 1) & last; slots[at].oldest != NULL; at = (at + 1) & last) {
        if (((at - ucs_hash_mix(slots[at].key)) & last) >= ((at - hole) & last)) {
            slots[hole] = slots[at];
            hole = at;
        }
    }
    slots[hole].oldest = NULL;
    index->count--;
}

void ucp_index_remove(ucp_index_t *index, ucs_list_link_t *member, ucp_tag_t tag)
{
    ucp_index_slot_t *slot = ucp_index_slot(index, tag & index->mask);

    if (ucs_list_is_empty(member)) {
        ucp_index_vacate(index, slot - index->slots);
        return;
    }
    if (slot->oldest == member) {
        slot->oldest = member->next;
    }
    ucs_list_del(member);
}

void ucp_index_cleanup(ucp_index_t *index)
{
    free(index->slots);
}
