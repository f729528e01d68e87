/* What the rest of UCP needs of streams. */
#ifndef UCP_STREAM_STREAM_H
#define UCP_STREAM_STREAM_H

#include <ucp/proto/desc.h>

/* An endpoint's stream: the messages that wait for a receive, and the receives that wait. */
typedef struct ucp_stream {
    ucp_ep_t *ep;
    ucs_list_link_t descs;
    ucs_list_link_t receives;
    ucs_list_link_t readable_link;
    ucp_work_t serve_work;
    bool serving;
    size_t wanted; /* By a call that queues no receive, and has just found less. */
} ucp_stream_t;

void ucp_stream_arrive(const ucp_arrival_t *arrival);
void ucp_stream_on_filled(ucp_desc_t *desc);

/* Gives waiting receives what there is. Once the endpoint has failed, that may be its status. */
void ucp_stream_serve(ucp_ep_t *ep);
bool ucp_stream_has_data(const ucp_ep_t *ep);
/* Cancels a receive that has taken nothing yet. */
void ucp_stream_cancel(ucp_request_t *req);
/* Cancels all of an endpoint's receives, and drops its data. */
void ucp_stream_close(ucp_ep_t *ep);

#endif
