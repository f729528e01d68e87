/*
 * Tag matching: the receives that wait for a message, and the messages that wait for a receive.
 *
 * Each is a queue whose oldest few entries are simply compared, which is all that most traffic
 * needs. A search that would go deeper indexes the queue by `tag & mask`, with a table for each
 * mask in use. An entry is indexed once, so a match costs the same at any depth.
 */
#ifndef UCP_MATCH_H
#define UCP_MATCH_H

#include <ucp/proto/desc.h>
#include <ucp/tag/index.h>

enum {
    UCP_MATCH_INDEX_MAX = 8
};

/* An index of the messages from the oldest to `last`. */
typedef struct ucp_match_view {
    ucp_index_t index;
    ucs_list_link_t *last;
} ucp_match_view_t;

typedef struct ucp_match {
    ucs_list_link_t posted; /* Those not indexed, which are all newer than those that are. */
    ucs_list_link_t unexpected;
    unsigned posted_index_count;
    unsigned posted_index_room;
    unsigned view_count;
    unsigned next_victim;
    size_t depth; /* How many messages wait. */
    uint64_t last_order;
    ucp_index_t *posted_indexes;
    ucp_match_view_t views[UCP_MATCH_INDEX_MAX];
    ucs_mpool_t refs;
    ucs_mpool_t *messages; /* Where small ones are allocated. */
    size_t indexed;        /* How many have been since that pool was sorted. */
    /* Receives that have their data, and end at the next progress. See ucp_tag_end_later. */
    ucs_list_link_t ending;
    ucp_work_t ending_work;
} ucp_match_t;

ucs_status_t ucp_match_init(ucp_match_t *match, ucs_mpool_t *messages);
/* Both queues must be empty. */
void ucp_match_cleanup(ucp_match_t *match);

static inline bool ucp_match_tags(ucp_tag_t sent, ucp_tag_t wanted, ucp_tag_t mask)
{
    return ((sent ^ wanted) & mask) == 0;
}

static inline void ucp_match_post(ucp_match_t *match, ucp_posted_t *posted, ucp_tag_t tag,
                                  ucp_tag_t mask)
{
    posted->tag = tag;
    posted->mask = mask;
    posted->order = 0;
    ucs_list_add_tail(&match->posted, &posted->link);
}

void ucp_match_unpost(ucp_match_t *match, ucp_posted_t *posted);
/* For tearing down: puts every waiting receive in `posted`, in no order. */
void ucp_match_unindex_posted(ucp_match_t *match);
/* Takes the oldest receive that wants this tag out of the queue, or returns NULL. */
ucp_posted_t *ucp_match_take_posted(ucp_match_t *match, ucp_tag_t tag);

/* The oldest receive of all, left in the queue, if it wants this tag and nothing is indexed. */
static inline ucp_posted_t *ucp_match_oldest_posted(const ucp_match_t *match, ucp_tag_t tag)
{
    ucp_posted_t *oldest = ucs_container_of(match->posted.next, ucp_posted_t, link);
    bool wanted = match->posted_index_count == 0 && !ucs_list_is_empty(&match->posted) &&
                  ucp_match_tags(tag, oldest->tag, oldest->mask);
    return ucs_likely(wanted) ? oldest : NULL;
}

static inline void ucp_match_keep(ucp_match_t *match, ucp_unexpected_t *message, ucp_tag_t tag)
{
    message->tag = tag;
    message->member.next = NULL;
    message->refs = NULL;
    ucs_list_add_tail(&match->unexpected, &message->link);
    match->depth++;
}

/* The oldest message with a wanted tag, left in the queue, or NULL. */
ucp_unexpected_t *ucp_match_find(ucp_match_t *match, ucp_tag_t tag, ucp_tag_t mask);
void ucp_match_remove(ucp_match_t *match, ucp_unexpected_t *message);

#endif
