/*
 * Rendezvous. The sender announces a message, and the payload moves once a receive has matched:
 *
 *   on one host   both CPUs copy it between the processes, claiming chunks (shared.c)
 *   over RDMA     the receiver reads it and acknowledges, or asks the sender to write it
 *   otherwise     the receiver says that it is ready, and the sender sends it in segments
 *
 * The last always works, so the others fall back on it.
 */
#ifndef UCP_RNDV_H
#define UCP_RNDV_H

#include <ucp/proto/recv.h>

/* Whether the other end may reach the request's buffer, or this end copy straight into it. */
bool ucp_rndv_can_expose(const ucp_request_t *req);
/* The length of the key that ucp_rndv_announce may pack, in a frame that has `used` bytes. */
size_t ucp_rndv_key_length(const ucp_request_t *req, size_t used);
/* Fills in the envelope, and holds the request until the receiver answers. */
void ucp_rndv_announce(ucp_request_t *req, ucp_envelope_t *envelope, void *key);

/*
 * For a send that is being cancelled. A read through a dead key would break the connection for
 * every endpoint, so the key lives until the receiver answers, and is told `status`.
 */
void ucp_rndv_keep_key(ucp_request_t *req, ucs_status_t status);

/* Fetches an announced payload, and holds the request meanwhile. */
void ucp_rndv_receive(ucp_request_t *req, ucp_lane_t *lane, const ucp_envelope_t *envelope,
                      const void *key);
/* Has the sender send the payload. */
void ucp_rndv_ask(ucp_request_t *req);

void ucp_rndv_on_ready(uct_conn_t *conn, const void *data, size_t length);

/* shared.c */

/* What one end of a copy does. The leader sees it through, and the other helps if it can. */
typedef struct ucp_shared_role {
    bool has_data; /* The bytes go from this end to the other. */
    ucs_status_t (*copy)(ucp_request_t *req, size_t start, size_t length);
    /* Only for a leader. Returns false if the lane had no room. */
    bool (*invite)(ucp_request_t *req, const ucp_help_t *help);
    /* No chunk is left for this end. A helper must call ucp_shared_stop_helping. */
    void (*finish)(ucp_request_t *req);
    /* If the buffer can go at any time: keeps it in place, or returns NULL. */
    ucp_mem_h (*pin)(ucp_request_t *req);
    void (*unpin)(ucp_mem_h pinned);
} ucp_shared_role_t;

/* Has progress copy `rndv.length` bytes, and holds the request meanwhile. */
void ucp_shared_lead(ucp_request_t *req, const ucp_shared_role_t *role);
/* Takes up an invitation, or returns false if it is malformed. */
bool ucp_shared_join(ucp_request_t *req, const ucp_help_t *help, const ucp_shared_role_t *role);
/* Copies between a part of the request's buffer and the same part of `rndv.remote_address`. */
ucs_status_t ucp_shared_copy(ucp_request_t *req, size_t start, size_t length, bool write);

/* The connection by which this CPU can copy from and to the other end of a lane, or NULL. */
uct_conn_t *ucp_shared_copier(ucp_lane_t *lane);
void ucp_shared_start(ucp_request_t *req);
/* Copies one chunk of the worker's transfers, if it has any. */
unsigned ucp_shared_progress(ucp_worker_t *worker);
void ucp_shared_stop_helping(ucp_request_t *req);
/* Ends a closing lane's transfers. */
void ucp_shared_stop(ucp_lane_t *lane, ucs_status_t status);
void ucp_shared_on_help(uct_conn_t *conn, const void *data, size_t length);

/* relay.c */
void ucp_relay_on_piece(uct_conn_t *conn, const void *data, size_t length);

#endif
