/* Searching and indexing the two queues. With no memory for an index, a search takes longer. */
#include <ucp/tag/match.h>

#include <stdlib.h>

enum {
    UCP_MATCH_SHALLOW = 8
};

typedef struct ucp_match_ref {
    ucs_list_link_t member;
    ucp_unexpected_t *message;
    ucp_match_view_t *view;
    struct ucp_match_ref *next; /* Of the same message. */
} ucp_match_ref_t;

ucs_status_t ucp_match_init(ucp_match_t *match, ucs_mpool_t *messages)
{
    ucs_mpool_params_t params;

    *match = (ucp_match_t){.messages = messages};
    ucs_list_head_init(&match->posted);
    ucs_list_head_init(&match->unexpected);
    ucs_list_head_init(&match->ending);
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

static ucp_index_t *ucp_match_index_of(const ucp_match_t *match, const ucp_posted_t *posted)
{
    for (unsigned i = 0; i < match->posted_index_count; i++) {
        if (match->posted_indexes[i].mask == posted->mask) {
            return &match->posted_indexes[i];
        }
    }
    return NULL;
}

/* The index for a receive, with room for it, or NULL. */
static ucp_index_t *ucp_match_make_room(ucp_match_t *match, const ucp_posted_t *posted)
{
    ucp_index_t *index = ucp_match_index_of(match, posted);
    if (index != NULL) {
        return ucp_index_reserve(index) ? index : NULL;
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
    index = &match->posted_indexes[match->posted_index_count];
    *index = (ucp_index_t){.mask = posted->mask};
    return ucp_index_reserve(index) ? &match->posted_indexes[match->posted_index_count++] : NULL;
}

static void ucp_match_index_posted(ucp_match_t *match)
{
    while (!ucs_list_is_empty(&match->posted)) {
        ucp_posted_t *posted = ucs_list_head(&match->posted, ucp_posted_t, link);
        ucp_index_t *index = ucp_match_make_room(match, posted);
        if (index == NULL) {
            return;
        }
        ucs_list_del(&posted->link);
        posted->order = ++match->last_order;
        ucp_index_add(index, &posted->link, posted->tag);
    }
}

void ucp_match_unpost(ucp_match_t *match, ucp_posted_t *posted)
{
    if (posted->order == 0) {
        ucs_list_del(&posted->link);
        return;
    }
    ucp_index_t *index = ucp_match_index_of(match, posted);
    ucp_index_remove(index, &posted->link, posted->tag);
    if (index->count == 0) {
        ucp_index_cleanup(index);
        *index = match->posted_indexes[--match->posted_index_count];
    }
}

static ucp_posted_t *ucp_match_look_up_posted(const ucp_match_t *match, ucp_tag_t tag)
{
    ucp_posted_t *oldest = NULL;

    for (unsigned i = 0; i < match->posted_index_count; i++) {
        ucs_list_link_t *member = ucp_index_oldest(&match->posted_indexes[i], tag);
        ucp_posted_t *posted = ucs_container_of(member, ucp_posted_t, link);
        if (member != NULL && (oldest == NULL || posted->order < oldest->order)) {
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

    ucs_list_for_each (posted, &match->posted, link) {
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

ucp_posted_t *ucp_match_take_posted(ucp_match_t *match, ucp_tag_t tag)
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
        ucp_index_t *index = &match->posted_indexes[match->posted_index_count - 1];
        for (size_t i = 0; i < index->size; i++) {
            ucs_list_link_t *oldest = index->slots[i].oldest;
            if (oldest != NULL) {
                ucs_list_splice_tail(&match->posted, oldest);
                ucs_list_add_tail(&match->posted, oldest);
            }
        }
        ucp_index_cleanup(index);
    }
}

/* Messages. A view is extended when it is searched. The first lasts while any message waits. */

static void ucp_match_drop_view(ucp_match_t *match, ucp_match_view_t *view)
{
    for (ucs_list_link_t *link = view->last; link != &match->unexpected; link = link->prev) {
        ucp_match_ref_t **place = &ucs_container_of(link, ucp_unexpected_t, link)->refs;
        while ((*place)->view != view) {
            place = &(*place)->next;
        }
        ucp_match_ref_t *ref = *place;
        *place = ref->next;
        ucs_mpool_put_inline(ref);
    }
    ucp_index_cleanup(&view->index);
}

static ucp_match_view_t *ucp_match_view(ucp_match_t *match, ucp_tag_t mask)
{
    ucp_match_view_t *view;

    for (view = match->views; view < &match->views[match->view_count]; view++) {
        if (view->index.mask == mask) {
            return view;
        }
    }
    if (match->view_count < UCP_MATCH_INDEX_MAX) {
        match->view_count++;
    } else {
        view = &match->views[1 + match->next_victim++ % (UCP_MATCH_INDEX_MAX - 1)];
        ucp_match_drop_view(match, view);
    }
    *view = (ucp_match_view_t){.index.mask = mask, .last = &match->unexpected};
    return view;
}

static bool ucp_match_extend(ucp_match_t *match, ucp_match_view_t *view, ucp_unexpected_t *message)
{
    ucs_list_link_t *member = &message->member;

    if (!ucp_index_reserve(&view->index)) {
        return false;
    }
    if (view != match->views) {
        ucp_match_ref_t *ref = ucs_mpool_get_inline(&match->refs);
        if (ref == NULL) {
            return false;
        }
        *ref = (ucp_match_ref_t){.message = message, .view = view, .next = message->refs};
        message->refs = ref;
        member = &ref->member;
    }
    ucp_index_add(&view->index, member, message->tag);
    view->last = &message->link;
    match->indexed++;
    return true;
}

static ucp_unexpected_t *ucp_match_find_deep(ucp_match_t *match, ucp_tag_t tag, ucp_tag_t mask)
{
    ucp_match_view_t *view = ucp_match_view(match, mask);
    ucs_list_link_t *member = ucp_index_oldest(&view->index, tag);

    if (member != NULL) {
        return view == match->views ? ucs_container_of(member, ucp_unexpected_t, member)
                                    : ucs_container_of(member, ucp_match_ref_t, member)->message;
    }

    bool extending = true;
    for (ucs_list_link_t *link = view->last->next; link != &match->unexpected; link = link->next) {
        ucp_unexpected_t *message = ucs_container_of(link, ucp_unexpected_t, link);
        __builtin_prefetch(link->next);
        if (ucp_match_tags(message->tag, tag, mask)) {
            return message;
        }
        extending = extending && ucp_match_extend(match, view, message);
    }
    return NULL;
}

ucp_unexpected_t *ucp_match_find(ucp_match_t *match, ucp_tag_t tag, ucp_tag_t mask)
{
    unsigned limit = match->view_count == 0 ? UCP_MATCH_SHALLOW : 1;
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

static void ucp_match_leave(ucp_match_view_t *view, ucp_unexpected_t *message,
                            ucs_list_link_t *member)
{
    ucp_index_remove(&view->index, member, message->tag);
    if (view->last == &message->link) {
        view->last = message->link.prev;
    }
}

/* Taking messages out of order scatters their pool. Sorting it spares the next deep queue's misses.
 */
static void ucp_match_drained(ucp_match_t *match)
{
    while (match->view_count != 0) {
        ucp_index_cleanup(&match->views[--match->view_count].index);
    }
    if (ucs_mpool_sort(match->messages, 2 * match->indexed)) {
        match->indexed = 0;
    }
}

void ucp_match_remove(ucp_match_t *match, ucp_unexpected_t *message)
{
    if (message->member.next != NULL) {
        ucp_match_leave(match->views, message, &message->member);
    }
    for (ucp_match_ref_t *ref = message->refs, *next; ref != NULL; ref = next) {
        next = ref->next;
        ucp_match_leave(ref->view, message, &ref->member);
        ucs_mpool_put_inline(ref);
    }
    ucs_list_del(&message->link);

    if (--match->depth == 0 && match->view_count != 0) {
        ucp_match_drained(match);
    }
}
