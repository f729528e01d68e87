/* What the rest of UCP needs of tagged messages. */
#ifndef UCP_TAG_TAG_H
#define UCP_TAG_TAG_H

#include <ucp/proto/recv.h>

void ucp_tag_on_whole(uct_conn_t *conn, const void *data, size_t length);
void ucp_tag_arrive(ucp_lane_t *lane, const ucp_arrival_t *arrival);
/* Cancels the waiting receives and drops the waiting messages, once the lanes are closed. */
void ucp_tag_cleanup(ucp_worker_t *worker);

#endif
