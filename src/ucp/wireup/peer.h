/* A peer: another worker, with the endpoints and lanes that lead to it. */
#ifndef UCP_PEER_H
#define UCP_PEER_H

#include <ucp/proto/lane.h>
#include <ucp/wireup/address.h>

struct ucp_peer {
    ucs_hash_entry_t uuid;
    ucp_worker_t *worker;
    ucp_address_t *address;
    ucp_lane_t *main;   /* What its endpoints send by. NULL until one does. */
    uct_conn_t *copier; /* See ucp_peer_copier. */
    ucs_list_link_t link;
    ucs_list_link_t eps;
    ucs_list_link_t lanes;
    uint32_t index;   /* With an endpoint's id, its key in the worker. Never zero. */
    uint32_t last_id; /* Of the endpoints made from its address. */
    uint16_t tried;   /* The ports that have been chosen for `main`. */
    ucs_status_t status;
    bool copier_sought;
    bool copy_forbidden;
    bool unhandled; /* It has had an endpoint with no error handler. */
    bool reported;  /* Its failure has been logged. */
    bool listed;    /* It can be found by uuid. */
};

/* The peer with an address's uuid, even one that has failed, or NULL. */
ucp_peer_t *ucp_peer_find(ucp_worker_t *worker, const ucp_address_t *address);
/* The same, but makes a new one if it is missing or has failed. NULL if out of memory. */
ucp_peer_t *ucp_peer_get(ucp_worker_t *worker, const ucp_address_t *address);
/* Frees a peer that nothing needs any more. */
void ucp_peer_collect(ucp_peer_t *peer);
void ucp_peer_free(ucp_peer_t *peer);

/* Names the other end of a lane, whose messages count from here on. */
void ucp_peer_bind(ucp_peer_t *peer, ucp_lane_t *lane);

/* Fails its endpoints and lanes. They are reported and closed by the next progress. */
void ucp_peer_fail(ucp_peer_t *peer, ucs_status_t status);
/* Logs why it failed, once. */
void ucp_peer_report(ucp_peer_t *peer);

/* The port whose CPU copies reach a peer on this host, or NULL. */
ucp_port_t *ucp_peer_copier_port(const ucp_peer_t *peer, ucp_port_address_t *found);
/* A connection on that port, or NULL. */
uct_conn_t *ucp_peer_copier(ucp_peer_t *peer);
/* For when the system has stopped allowing them. */
void ucp_peer_forbid_copying(ucp_peer_t *peer);

#endif
