/*
 * Endpoints. One is only a name for a peer until it is used. It has a partner at the peer, for
 * streams and replies, and messages name that by an id which is never reused:
 *
 *   made from an address   1, 2, 3...: the nth towards a peer pairs with the nth back from it
 *   client and server      the client picks an even id with the top bit set; the server's is odd
 */
#ifndef UCP_CORE_EP_H
#define UCP_CORE_EP_H

#include <ucp/proto/lane.h>

#define UCP_EP_OWN_ID UINT32_C(0x80000000)

struct ucp_ep {
    ucp_lane_t *lane; /* What it sends by, if that is known and it has not failed. */
    ucp_worker_t *worker;
    ucp_counters_t *counters; /* From its first use. */
    ucp_peer_t *peer;         /* NULL for a client that has had no answer. */
    uint32_t remote_id;
    ucs_status_t status;
    ucs_status_t fault;       /* Of a one-sided operation, for the next flush to report. */
    bool handles_failure : 1; /* UCP_ERR_HANDLING_MODE_PEER */
    bool claimed : 1;         /* The user has it. Otherwise it only holds the peer's stream data. */
    bool reported : 1;
    bool forced : 1;
    bool closing : 1;
    bool flushed : 1; /* For its close. */
    bool uses_rma : 1;
    ucp_err_handler_cb_t on_error;
    void *user_data;
    char *name;
    struct ucp_stream *stream;
    struct ucp_dial *dial;
    ucp_request_t *close_request;
    ucs_hash_entry_t key;
    ucs_list_link_t link; /* In its peer, or the worker's `dialling`. */
    ucs_list_link_t due_link;
    ucs_list_link_t requests; /* Those that a lane has. See ucp_lane_mark. */
};

static inline bool ucp_ep_is_server_id(uint32_t id)
{
    return (id & UCP_EP_OWN_ID) && (id & 1);
}

static inline uint32_t ucp_ep_next_own_id(ucp_worker_t *worker)
{
    return UCP_EP_OWN_ID | ++worker->last_client_number << 1;
}

/* Makes an unclaimed endpoint, with a ucp_dial_t if asked. `peer` may be NULL. */
ucp_ep_t *ucp_ep_new(ucp_worker_t *worker, ucp_peer_t *peer, uint32_t id, uint32_t remote_id,
                     bool dialled);
/* Gives a client its peer. */
void ucp_ep_attach(ucp_ep_t *ep, ucp_peer_t *peer);
void ucp_ep_free(ucp_ep_t *ep);
ucp_ep_t *ucp_ep_find(ucp_worker_t *worker, const ucp_peer_t *peer, uint32_t id);

/* The endpoint that a message names, made if the user has yet to. NULL if it has been closed. */
ucp_ep_t *ucp_ep_for_data(ucp_lane_t *lane, uint32_t id);
/* The same, for the user to reply on. A closed one that came from an address is made again. */
ucp_ep_t *ucp_ep_for_reply(ucp_lane_t *lane, uint32_t id);

ucs_status_t ucp_ep_connect(ucp_ep_t *ep);

/* Gives the lane to post on, which is connected at the first use. */
static inline ucs_status_t ucp_ep_lane(ucp_ep_t *ep, ucp_lane_t **lane_p)
{
    ucs_status_t status = ucs_likely(ep->lane != NULL) ? UCS_OK : ucp_ep_connect(ep);
    *lane_p = ep->lane;
    return status;
}

/* The lane that may have requests of this endpoint, or NULL. Connects nothing. */
ucp_lane_t *ucp_ep_used_lane(const ucp_ep_t *ep);

/* Turns away what is posted from here on. The next progress tells the user. */
void ucp_ep_fail(ucp_ep_t *ep, ucs_status_t status);
void ucp_ep_on_remote_close(ucp_peer_t *peer, uint32_t id);

/* close.c: reports an endpoint's failure or finishes its close. Only for progress. */
void ucp_ep_attend(ucp_ep_t *ep);

/* flush.c: holds a request until what the endpoint has posted is complete. Connects nothing. */
void ucp_ep_flush_start(ucp_ep_t *ep, ucp_request_t *req);

#endif
