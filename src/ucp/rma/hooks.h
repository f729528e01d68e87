/* What the rest of UCP calls of one-sided operations. Those on a lane need it to have `rma`. */
#ifndef UCP_RMA_HOOKS_H
#define UCP_RMA_HOOKS_H

#include <ucp/proto/lane.h>

/* Starts what has waited, and ends the flushes that are due. For when the lane has drained. */
void ucp_rma_attend(ucp_lane_t *lane);
/* Holds a request until what has been posted is done at the target. `ep` is NULL for all. */
void ucp_rma_flush(ucp_lane_t *lane, ucp_ep_t *ep, ucp_request_t *req);
/* Gives a flush the errors that were kept for it. */
void ucp_rma_report(ucp_worker_t *worker, ucp_ep_t *ep, ucp_request_t *req);

/* These go with the lane's calls of the same names. */
void ucp_rma_transfer(ucp_lane_t *from, ucp_lane_t *to);
void ucp_rma_cancel(ucp_lane_t *lane, const ucp_ep_t *ep, ucs_status_t status);
void ucp_rma_disown(ucp_lane_t *lane, const ucp_ep_t *ep);
void ucp_rma_close(ucp_lane_t *lane, ucp_peer_t *peer, ucs_status_t status);

/* Before a worker's lanes are closed, and after. */
void ucp_rma_worker_stop(ucp_worker_t *worker);
void ucp_rma_worker_cleanup(ucp_worker_t *worker);

void ucp_target_on_put(uct_conn_t *conn, const void *data, size_t length);
void ucp_target_on_request(uct_conn_t *conn, const void *data, size_t length);
void ucp_message_on_result(uct_conn_t *conn, const void *data, size_t length);

#endif
