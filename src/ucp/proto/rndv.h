/*
 * Rendezvous. The sender announces a message (rndv.c), and the receiver chooses how it moves:
 *
 *   rndv_ipc.c        on one host, the receiver's GPU copies it from the sender's
 *   rndv_copy.c       on one host, both CPUs copy it between the processes
 *   rndv_get.c        the receiver's adapter reads it
 *   rndv_put.c        the sender's adapter writes it
 *   staged.c          the next, into GPU memory
 *   rndv_segments.c   the sender sends it; this always works, so the others fall back on it
 */
#ifndef UCP_RNDV_H
#define UCP_RNDV_H

#include <ucp/proto/recv.h>

/* Whether the other end may reach the buffer, or this end copy straight into it. */
static inline bool ucp_rndv_can_expose(const ucp_select_t *select)
{
    return select->datatype == UCP_DATATYPE_CONTIG && select->length != 0 &&
           select->scheme != UCP_RNDV_SCHEME_AM;
}

/* Whether a port's adapter reads and writes by keys. */
bool ucp_rndv_has_keys(const ucp_port_t *port);

/* The step and the abort of a protocol that announces. */
ucs_status_t ucp_rndv_announce(ucp_request_t *req, const ucp_proto_t *proto);
void ucp_rndv_withdraw(ucp_request_t *req, ucs_status_t status);

/* Fetches an announced payload. The request stays unfinished meanwhile. */
void ucp_rndv_receive(ucp_request_t *req, const ucp_arrival_t *arrival);
/* Has the sender send it in segments, or with `writable` write it. */
ucs_status_t ucp_rndv_ask(ucp_request_t *req, bool writable);
/* For a receiver that has read it all: acknowledges, or asks for it if it may have been withdrawn.
 */
void ucp_rndv_received(ucp_request_t *req, bool intact);

/* The registration of the mapping that a contiguous buffer came with, if that will do, or NULL. */
static inline uct_mem_h ucp_rndv_users_memh(const ucp_request_t *req, const ucp_lane_t *lane,
                                            size_t length, unsigned access)
{
    return req->dt.kind == UCP_DATATYPE_CONTIG && req->dt.memh != NULL
               ? req->worker->conn->handlers->registration(req->dt.memh, lane->port->uct->md,
                                                           req->dt.buffer, length, access)
               : NULL;
}

/* What this end's adapter is to use the buffer by. For host memory, NULL leaves that to it. */
static inline uct_mem_h ucp_rndv_local_memh(const ucp_request_t *req)
{
    return req->rndv.registered && req->rndv.memh != NULL
               ? req->rndv.memh
               : ucp_rndv_users_memh(req, req->rndv.lane, req->rndv.length, 0);
}

/* Whether this end's adapter can use the buffer. GPU memory is registered, since nothing can copy
 * it. */
bool ucp_rndv_can_post(ucp_request_t *req);
/* Packs a key to the request's buffer, unless that needs a registration which is refused. */
bool ucp_rndv_expose(ucp_request_t *req, unsigned access, void *key);
/* Unpacks the next of `keys`. */
bool ucp_rndv_take_key(ucp_request_t *req, const void *key, size_t length);
/* Prepares an operation by a lane's adapter, and gives the completion to post it with. */
uct_completion_t *ucp_rndv_rdma_begin(ucp_request_t *req, ucp_lane_t *lane,
                                      uct_completion_callback_t done);
/* Passes on the answer to that post. After UCS_INPROGRESS, `done` runs once. */
ucs_status_t ucp_rndv_rdma_posted(ucp_request_t *req, ucs_status_t status);
/* For `done`, which ends by dropping a reference to the request that this returns. */
ucp_request_t *ucp_rndv_rdma_done(uct_completion_t *completion);
/* Ends the registration that one of the above made, if any. */
void ucp_rndv_deregister(ucp_request_t *req);
/* Gives back that, and whatever else let either end reach the other's buffer. */
void ucp_rndv_release(ucp_request_t *req);
/* The `finish` of every such protocol. */
void ucp_rndv_finish(ucp_request_t *req);

/* The step and the abort of the end that sends segments, to `rndv.remote_id`. */
ucs_status_t ucp_segments_step(ucp_request_t *req);
void ucp_segments_abort(ucp_request_t *req, ucs_status_t status);
/* The other end's start. */
ucs_status_t ucp_segments_start(ucp_request_t *req);
/* For the other end: gives the id for `rndv.length` bytes of them, or for another of `answers`. */
uint64_t ucp_segments_await(ucp_request_t *req, uint32_t answers);

void ucp_rndv_on_ready(uct_conn_t *conn, const void *data, size_t length);
void ucp_rndv_on_help(uct_conn_t *conn, const void *data, size_t length);
void ucp_segments_on_start(uct_conn_t *conn, const void *data, size_t length);
void ucp_segments_on_end(uct_conn_t *conn, const void *data, size_t length);

#endif
