/* Searching and indexing the two queues. With no memory for an index, a search takes longer. */
#include <ucp/tag/match.h>

#include <stdlib.h>

enum {
    UCP_MATCH_SHALLOW = 8
};

typedef struct ucp_match_ref {
    ucp_match_node_t node;
    ucp_unexpected_t *message;
    ucp_match_index_t *index;
    struct ucp_match_ref *next; /* Of the same message. */
} ucp_match_ref_t;

static ucp_match_node_t *ucp_index_oldest(const ucp_match_index_t *index, ucp_tag_t tag)
{
    return (ucp_match_node_t *)ucs_hash_find(&index->table, tag & index->mask);
}

static void ucp_index_add(ucp_match_index_t *index, ucp_match_node_t *node, ucp_tag_t tag)
{
    ucp_match_node_t *oldest = ucp_index_oldest(index, tag);
    if (oldest == NULL) {
        ucs_list_head_init(&node->same);
        ucs_hash_insert(&index->table, &node->entry, tag & index->mask);
    } else {
        ucs_list_add_tail(&oldest->same, &node->same);
        node->entry.next = &node->entry; /* Marks it as not in the table. */
    }
}

static void ucp_index_remove(ucp_match_index_t *index, ucp_match_node_t *node)
{
    if (node->entry.next != &node->entry) {
        ucs_hash_remove(&index->table, &node->entry);
        if (!ucs_list_is_empty(&node->same)) {
            ucp_match_node_t *heir = ucs_container_of(node->same.next, ucp_match_node_t, same);
            ucs_hash_insert(&index->table, &heir->entry, node->entry.key);
        }
    }
    ucs_list_del(&node->same);
}

static ucp_match_index_t *ucp_index_by_mask(ucp_match_index_t *indexes, unsigned count,
                                            ucp_tag_t mask)
{
    for (unsigned i = 0; i < count; i++) {
        if (indexes[i].mask == mask) {
            return &indexes[i];
        }
    }
    return NULL;
}

ucs_status_t ucp_match_init(ucp_match_t *match)
{
    ucs_mpool_params_t params;

    *match = (ucp_match_t){0};
    ucs_list_head_init(&match->posted);
    ucs_list_head_init(&match->unexpected);
    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(ucp_match_ref_t);
    params.alignment = sizeof(void *);
    params.name = "tag index";
    return ucs_mpool_init(&params, &match->refs);
}

void ucp_match_cleanup(ucp_match_t *match)
{
    free(match->posted_indexes);
    if (match->refs.data != NULL) {
        ucs_mpool_cleanup(&match->refs, 0);
    }
}

/* Receives. Each is in the one index of its own mask, which exists while it has any. */

static ucp_match_index_t *ucp_match_posted_index(ucp_match_t *match, ucp_tag_t mask)
{
    ucp_match_index_t *index =
        ucp_index_by_mask(match->posted_indexes, match->posted_index_count, mask);
    if (index != NULL) {
        return index;
    }
    if (match->posted_index_count == match->posted_index_room) {
        unsigned room = 2 * match->posted_index_room + 4;
        index = realloc(match->posted_indexes, room * sizeof(*index));
        if (index == NULL) {
            return NULL;
        }
        match->posted_indexes = index;
        match->posted_index_room = room;
    }
    index = &match->posted_indexes[match->posted_index_count++];
    *index = (ucp_match_index_t){.mask = mask};
    return index;
}

static void ucp_match_index_posted(ucp_match_t *match)
{
    while (!ucs_list_is_empty(&match->posted)) {
        ucp_posted_t *posted = ucs_container_of(match->posted.next, ucp_posted_t, node.same);
        ucp_match_index_t *index = ucp_match_posted_index(match, posted->mask);
        if (index == NULL) {
            return;
        }
        ucs_list_del(&posted->node.same);
        posted->order = ++match->last_order;
        ucp_index_add(index, &posted->node, posted->tag);
    }
}

void ucp_match_unpost(ucp_match_t *match, ucp_posted_t *posted)
{
    if (posted->order == 0) {
        ucs_list_del(&posted->node.same);
        return;
    }
    ucp_match_index_t *index = ucp_match_posted_index(match, posted->mask);
    ucp_index_remove(index, &posted->node);
    if (index->table.count == 0) {
        ucs_hash_cleanup(&index->table);
        *index = match->posted_indexes[--match->posted_index_count];
    }
}

static ucp_posted_t *ucp_match_look_up_posted(const ucp_match_t *match, ucp_tag_t tag)
{
    ucp_posted_t *oldest = NULL;

    for (unsigned i = 0; i < match->posted_index_count; i++) {
        ucp_posted_t *posted = (ucp_posted_t *)ucp_index_oldest(&match->posted_indexes[i], tag);
        if (posted != NULL && (oldest == NULL || posted->order < oldest->order)) {
            oldest = posted;
        }
    }
    return oldest;
}

/* Compares up to `limit` of those not indexed. Stores whether there were more. */
static ucp_posted_t *ucp_match_scan_posted(ucp_match_t *match, ucp_tag_t tag, size_t limit,
                                           bool *more_p)
{
    ucp_posted_t *posted;

    ucs_list_for_each (posted, &match->posted, node.same) {
        if (ucp_match_tags(tag, posted->tag, posted->mask)) {
            return posted;
        }
        if (--limit == 0) {
            *more_p = true;
            break;
        }
    }
    return NULL;
}

ucp_posted_t *ucp_match_search_posted(ucp_match_t *match, ucp_tag_t tag)
{
    bool more = false;

    ucp_posted_t *posted = ucp_match_look_up_posted(match, tag);
    if (posted == NULL) {
        posted = ucp_match_scan_posted(match, tag, UCP_MATCH_SHALLOW, &more);
    }
    if (more) {
        ucp_match_index_posted(match);
        posted = ucp_match_look_up_posted(match, tag);
        if (posted == NULL) {
            posted = ucp_match_scan_posted(match, tag, SIZE_MAX, &more);
        }
    }
    if (posted != NULL) {
        ucp_match_unpost(match, posted);
    }
    return posted;
}

void ucp_match_unindex_posted(ucp_match_t *match)
{
    for (; match->posted_index_count != 0; match->posted_index_count--) {
        ucs_hash_t *table = &match->posted_indexes[match->posted_index_count - 1].table;
        for (size_t i = 0; i <= table->mask; i++) {
            ucs_hash_entry_t *entry = table->buckets != NULL ? table->buckets[i] : table->first;
            for (; entry != NULL; entry = entry->next) {
                ucs_list_link_t *oldest = &((ucp_match_node_t *)entry)->same;
                ucs_list_splice_tail(&match->posted, oldest);
                ucs_list_add_tail(&match->posted, oldest);
            }
        }
        ucs_hash_cleanup(table);
    }
}

/* Messages. Each index covers them from the oldest on, and is extended when it is searched. */

static void ucp_match_drop_index(ucp_match_t *match, ucp_match_index_t *index)
{
    for (ucs_list_link_t *link = index->last; link != &match->unexpected; link = link->prev) {
        ucp_match_ref_t **place = &ucs_container_of(link, ucp_unexpected_t, link)->refs;
        while ((*place)->index != index) {
            place = &(*place)->next;
        }
        ucp_match_ref_t *ref = *place;
        *place = ref->next;
        ucs_mpool_put_inline(ref);
    }
    ucs_hash_cleanup(&index->table);
}

static ucp_match_index_t *ucp_match_unexpected_index(ucp_match_t *match, ucp_tag_t mask)
{
    ucp_match_index_t *index =
        ucp_index_by_mask(match->unexpected_indexes, match->unexpected_index_count, mask);
    if (index != NULL) {
        return index;
    }
    if (match->unexpected_index_count < UCP_MATCH_INDEX_MAX) {
        index = &match->unexpected_indexes[match->unexpected_index_count++];
    } else {
        index = &match->unexpected_indexes[match->next_victim++ % UCP_MATCH_INDEX_MAX];
        ucp_match_drop_index(match, index);
    }
    *index = (ucp_match_index_t){.mask = mask, .last = &match->unexpected};
    return index;
}

static ucp_unexpected_t *ucp_match_find_deep(ucp_match_t *match, ucp_tag_t tag, ucp_tag_t mask)
{
    ucp_match_index_t *index = ucp_match_unexpected_index(match, mask);
    ucp_match_ref_t *ref = (ucp_match_ref_t *)ucp_index_oldest(index, tag);
    if (ref != NULL) {
        return ref->message;
    }

    for (ucs_list_link_t *link = index->last->next; link != &match->unexpected; link = link->next) {
        ucp_unexpected_t *message = ucs_container_of(link, ucp_unexpected_t, link);
        __builtin_prefetch(link->next);
        if (ucp_match_tags(message->tag, tag, mask)) {
            return message;
        }
        if (link->prev == index->last && (ref = ucs_mpool_get_inline(&match->refs)) != NULL) {
            ref->message = message;
            ref->index = index;
            ref->next = message->refs;
            message->refs = ref;
            ucp_index_add(index, &ref->node, message->tag);
            index->last = link;
        }
    }
    return NULL;
}

ucp_unexpected_t *ucp_match_find(ucp_match_t *match, ucp_tag_t tag, ucp_tag_t mask)
{
    unsigned limit = match->unexpected_index_count == 0 ? UCP_MATCH_SHALLOW : 1;
    ucp_unexpected_t *message;

    ucs_list_for_each (message, &match->unexpected, link) {
        if (ucp_match_tags(message->tag, tag, mask)) {
            return message;
        }
        if (--limit == 0) {
            return ucp_match_find_deep(match, tag, mask);
        }
    }
    return NULL;
}

void ucp_match_remove(ucp_match_t *match, ucp_unexpected_t *message)
{
    for (ucp_match_ref_t *ref = message->refs, *next; ref != NULL; ref = next) {
        next = ref->next;
        ucp_index_remove(ref->index, &ref->node);
        if (ref->index->last == &message->link) {
            ref->index->last = message->link.prev;
        }
        ucs_mpool_put_inline(ref);
    }
    ucs_list_del(&message->link);

    if (--match->depth == 0) {
        while (match->unexpected_index_count != 0) {
            ucs_hash_cleanup(&match->unexpected_indexes[--match->unexpected_index_count].table);
        }
    }
}
