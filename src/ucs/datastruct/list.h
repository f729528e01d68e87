/* A circular, doubly linked list whose links are embedded in its members. */
#ifndef UCS_LIST_H
#define UCS_LIST_H

#include <ucs/sys/compiler_def.h>

/* Both a list's head and a member's link. */
typedef struct ucs_list_link {
    struct ucs_list_link *prev;
    struct ucs_list_link *next;
} ucs_list_link_t;

/* clang-format off */
#define UCS_LIST_INITIALIZER(prev, next) {(prev), (next)}
/* clang-format on */
#define UCS_LIST_HEAD(name) ucs_list_link_t name = UCS_LIST_INITIALIZER(&(name), &(name))

/* Makes an empty list. */
static inline void ucs_list_head_init(ucs_list_link_t *head)
{
    head->prev = head;
    head->next = head;
}

/* Whether the list has no member. */
static inline int ucs_list_is_empty(const ucs_list_link_t *head)
{
    return head->next == head;
}

/* Puts `link` just after `position`, a member or the head. */
static inline void ucs_list_insert_after(ucs_list_link_t *position, ucs_list_link_t *link)
{
    ucs_list_link_t *next = position->next;

    link->prev = position;
    link->next = next;
    position->next = link;
    next->prev = link;
}

/* Puts `link` just before `position`, a member or the head. */
static inline void ucs_list_insert_before(ucs_list_link_t *position, ucs_list_link_t *link)
{
    ucs_list_insert_after(position->prev, link);
}

/* Makes `link` the first member. */
static inline void ucs_list_add_head(ucs_list_link_t *head, ucs_list_link_t *link)
{
    ucs_list_insert_after(head, link);
}

/* Makes `link` the last member. */
static inline void ucs_list_add_tail(ucs_list_link_t *head, ucs_list_link_t *link)
{
    ucs_list_insert_before(head, link);
}

/* Leaves the link's own pointers as they were. */
static inline void ucs_list_del(ucs_list_link_t *link)
{
    link->next->prev = link->prev;
    link->prev->next = link->next;
}

/* Takes out the first link of a list that is not empty. */
static inline ucs_list_link_t *ucs_list_pop(ucs_list_link_t *head)
{
    ucs_list_link_t *first = head->next;

    head->next = first->next;
    first->next->prev = head;
    return first;
}

/* Appends the members of `other`, whose head must be initialised again before it is reused. */
static inline void ucs_list_splice_tail(ucs_list_link_t *head, ucs_list_link_t *other)
{
    if (!ucs_list_is_empty(other)) {
        other->next->prev = head->prev;
        head->prev->next = other->next;
        other->prev->next = head;
        head->prev = other->prev;
    }
}

/* Counts the members, by walking them. */
static inline size_t ucs_list_length(const ucs_list_link_t *head)
{
    size_t length = 0;

    for (const ucs_list_link_t *link = head->next; link != head; link = link->next) {
        length++;
    }
    return length;
}

#define ucs_list_next(link, type, member)         ucs_container_of((link)->next, type, member)
#define ucs_list_prev(link, type, member)         ucs_container_of((link)->prev, type, member)
#define ucs_list_head(head, type, member)         ucs_list_next(head, type, member)
#define ucs_list_tail(head, type, member)         ucs_list_prev(head, type, member)
#define ucs_list_extract_head(head, type, member) ucs_container_of(ucs_list_pop(head), type, member)

/* By arithmetic, because at the end of a loop `item` is not a real member, and may be misaligned.
 */
#define ucs_list_link_of(item, member)                                                             \
    ((ucs_list_link_t *)((uintptr_t)(item) + offsetof(ucs_typeof(*(item)), member)))
#define ucs_list_after(item, member)                                                               \
    ucs_list_next(ucs_list_link_of(item, member), ucs_typeof(*(item)), member)

#define ucs_list_for_each(item, head, member)                                                      \
    for ((item) = ucs_list_head(head, ucs_typeof(*(item)), member);                                \
         ucs_list_link_of(item, member) != (head); (item) = ucs_list_after(item, member))

/* The body may remove `item`, and no other member. */
#define ucs_list_for_each_safe(item, following, head, member)                                      \
    for ((item) = ucs_list_head(head, ucs_typeof(*(item)), member);                                \
         (following) = ucs_list_after(item, member), ucs_list_link_of(item, member) != (head);     \
         (item) = (following))

#endif
