/* What the rest of UCP needs of active messages. */
#ifndef UCP_AM_AM_H
#define UCP_AM_AM_H

#include <ucp/proto/desc.h>

enum {
    UCP_AM_WAITING_MAX = 64
};

/* The messages that wait for a later progress call. See pace.c. */
typedef struct ucp_am_pace {
    unsigned count;
    const ucp_peer_t *heard; /* Whose messages this progress call delivers, or NULL. */
    ucp_work_t work;         /* Runs at the end of that call. */
    ucp_desc_t *waiting[UCP_AM_WAITING_MAX];
} ucp_am_pace_t;

/* This layer's part of a worker. */
typedef struct ucp_am_worker {
    struct ucp_am_handler *handlers; /* By id, to free(). */
    unsigned handler_count;
    size_t alignment; /* Of the data that handlers get. */
    /* The payload that a handler has now, if it is still in the transport's buffer, or NULL. */
    const void *lent;
    size_t lent_length;
    ucp_am_pace_t pace;
} ucp_am_worker_t;

void ucp_am_on_whole(uct_conn_t *conn, const void *data, size_t length);
void ucp_am_arrive(const ucp_arrival_t *arrival);
/* Calls the handler of a stored message. */
void ucp_am_deliver(ucp_desc_t *desc);

/* Within this layer. */

/* Delivers a message that is in the worker's `user_descs`, or drops it if it is not `wanted`. */
void ucp_am_hand_over(ucp_desc_t *desc, bool wanted);
/* Returns whether it has taken a message for later. If not, none is waiting ahead of it. */
bool ucp_am_pace(const ucp_arrival_t *arrival, bool old_style);

#endif
