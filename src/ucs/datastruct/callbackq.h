/* A set of callbacks that are all run, again and again, by one thread: a worker's progress. */
#ifndef UCS_CALLBACKQ_H
#define UCS_CALLBACKQ_H

#include <ucs/datastruct/list.h>
#include <ucs/type/status.h>

BEGIN_C_DECLS

#define UCS_CALLBACKQ_FAST_COUNT 7
#define UCS_CALLBACKQ_ID_NULL    (-1)

/* Returns how much work it did. */
typedef unsigned (*ucs_callback_t)(void *arg);

typedef struct ucs_callbackq_elem {
    ucs_callback_t cb;
    void *arg;
} ucs_callbackq_elem_t;

typedef struct ucs_callbackq_priv ucs_callbackq_priv_t;

/* Clients inline the dispatch loop, so the array and its final NULL are part of the ABI. */
typedef struct ucs_callbackq {
    ucs_callbackq_elem_t fast_elems[UCS_CALLBACKQ_FAST_COUNT + 1];
    ucs_callbackq_priv_t *priv;
} ucs_callbackq_t;

/* Makes an empty set, which must not move. Fails only when out of memory. */
ucs_status_t ucs_callbackq_init(ucs_callbackq_t *cbq);
/* Frees the set. Callbacks that remain are not run. */
void ucs_callbackq_cleanup(ucs_callbackq_t *cbq);

/*
 * For the dispatching thread, also inside a callback. Adding returns an id, or
 * UCS_CALLBACKQ_ID_NULL when out of memory. Removing returns the callback's argument.
 */
int ucs_callbackq_add(ucs_callbackq_t *cbq, ucs_callback_t cb, void *arg);
void *ucs_callbackq_remove(ucs_callbackq_t *cbq, int id);

/* The same for any thread. A dispatch that is under way may still run a removed callback. */
int ucs_callbackq_add_safe(ucs_callbackq_t *cbq, ucs_callback_t cb, void *arg);
void *ucs_callbackq_remove_safe(ucs_callbackq_t *cbq, int id);

/* For any thread: adds a callback that is removed just before its first run. */
int ucs_callbackq_add_once(ucs_callbackq_t *cbq, ucs_callback_t cb, void *arg);

/* Runs every callback, and returns the sum of their results. */
static inline unsigned ucs_callbackq_dispatch(ucs_callbackq_t *cbq)
{
    unsigned work = 0;

    for (const ucs_callbackq_elem_t *elem = cbq->fast_elems;; elem++) {
        ucs_callback_t cb = __atomic_load_n(&elem->cb, __ATOMIC_ACQUIRE);

        if (cb == NULL) {
            return work;
        }
        work += cb(elem->arg);
    }
}

END_C_DECLS

#endif
