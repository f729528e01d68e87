/* What the rest of UCP needs of active messages. */
#ifndef UCP_AM_AM_H
#define UCP_AM_AM_H

#include <ucp/proto/recv.h>

void ucp_am_on_whole(uct_conn_t *conn, const void *data, size_t length);
void ucp_am_arrive(ucp_lane_t *lane, const ucp_arrival_t *arrival);

#endif
