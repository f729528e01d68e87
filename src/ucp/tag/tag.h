/* What the rest of UCP needs of tagged messages. */
#ifndef UCP_TAG_TAG_H
#define UCP_TAG_TAG_H

#include <ucp/tag/match.h>

void ucp_tag_on_whole(uct_conn_t *conn, const void *data, size_t length);
void ucp_tag_arrive(const ucp_arrival_t *arrival);
/* Cancels a receive that is UCP_REQUEST_POSTED. */
void ucp_tag_cancel(ucp_request_t *req);
/* Cancels the waiting receives and drops the waiting messages, once the lanes are closed. */
void ucp_tag_cleanup(ucp_worker_t *worker);

#endif
