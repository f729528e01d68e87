/* What the rest of UCP needs of active messages. */
#ifndef UCP_AM_AM_H
#define UCP_AM_AM_H

#include <ucp/proto/desc.h>

/* This layer's part of a worker. */
typedef struct ucp_am_worker {
    struct ucp_am_handler *handlers; /* By id, to free(). */
    unsigned handler_count;
    size_t alignment; /* Of the data that handlers get. */
} ucp_am_worker_t;

void ucp_am_on_whole(uct_conn_t *conn, const void *data, size_t length);
void ucp_am_arrive(const ucp_arrival_t *arrival);
/* Calls the handler of a stored message. */
void ucp_am_deliver(ucp_desc_t *desc);

#endif
