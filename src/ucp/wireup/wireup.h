/*
 * Wireup: choosing the lane that a peer's endpoints send by, and the messages that set it up.
 *
 * Most transports connect straight to a port. Then a REQUEST goes first on the new lane to say who
 * is sending, and messages follow without waiting for an answer. The two ends of a point-to-point
 * lane must learn each other's addresses: REQUEST, REPLY and ACK carry them over some other lane.
 * If a lane fails before it is ready, the next best transport is tried.
 */
#ifndef UCP_WIREUP_H
#define UCP_WIREUP_H

#include <ucp/wireup/peer.h>

enum {
    UCP_WIREUP_MAX = sizeof(ucp_wireup_t) + UCT_CONN_ADDRESS_MAX + UCP_ADDRESS_MAX
};

/* Where a client's or server's endpoint was dialled from and to. */
typedef struct ucp_dial {
    ucp_lane_t *lane; /* The lane that was dialled, while that is open. */
    bool client;
    struct sockaddr_storage local;
    struct sockaddr_storage remote;
} ucp_dial_t;

/* A wireup message that has been checked, and copied out of the transport's buffer. */
typedef struct ucp_wireup_message {
    ucp_wireup_t header;
    const void *conn_address;
    const ucp_address_t *address; /* NULL if it has none. */
} ucp_wireup_message_t;

/* The port that a peer's messages go by, or would if there were one to send. NULL if none can. */
ucp_port_t *ucp_wireup_port(const ucp_peer_t *peer);

/* Sets the peer's main lane if it has none. Fails the peer if it cannot. */
ucs_status_t ucp_wireup_connect(ucp_peer_t *peer);

/* Writes a message and gives its length. REQUEST, CONNECT and ACCEPT get the worker's address. */
size_t ucp_wireup_pack(const ucp_worker_t *worker, ucp_wireup_t header, const void *conn_address,
                       uint8_t *bytes);
/* Sends one as a control message. */
void ucp_wireup_tell(ucp_lane_t *lane, ucp_wireup_t header, const void *conn_address,
                     ucp_request_t *owner);
/* Sends a message, and closes the lane once it is on its way. */
void ucp_wireup_tell_last(ucp_lane_t *lane, ucp_wireup_kind_t kind);

/* Closes a failed lane, and tries another or fails what depended on it. Only for progress. */
void ucp_wireup_bury(ucp_lane_t *lane);

void ucp_wireup_on_accepted(uct_conn_t *conn);
void ucp_wireup_on_message(uct_conn_t *conn, const void *data, size_t length);

/* client.c */

/* The ports that take socket addresses, in the order that both ends try them. NULL at the end. */
ucp_port_t *ucp_dial_port(ucp_worker_t *worker, unsigned rank);
ucs_status_t ucp_dial_check(const ucs_sock_addr_t *address);
ucs_status_t ucp_dial_no_transport(const ucs_sock_addr_t *address);
ucs_status_t ucp_client_create(ucp_worker_t *worker, const ucp_ep_params_t *params,
                               ucp_ep_t **ep_p);
void ucp_client_on_accept(ucp_lane_t *lane, const ucp_wireup_message_t *message);
/* Lets go of the dialled lane of an endpoint that is closing. */
void ucp_dial_close(ucp_ep_t *ep);

/* listener.c */

ucs_status_t ucp_server_create(ucp_worker_t *worker, ucp_conn_request_h request, ucp_ep_t **ep_p);
void ucp_listener_on_connect(ucp_lane_t *lane, const ucp_wireup_message_t *message);
void ucp_listener_forget_lane(ucp_lane_t *lane);
/* Ends the requests that other workers have given back, and returns how many. */
unsigned ucp_listener_collect(ucp_worker_t *worker);
void ucp_listener_cleanup(ucp_worker_t *worker);

#endif
