/*
 * Endpoints. One is a name for a peer. It has a partner at the peer, for streams and replies, and
 * messages name that by an id which is never reused:
 *
 *   made from an address   1, 2, 3...: the nth towards a peer pairs with the nth back from it
 *   client and server      the client picks an even id with the top bit set; the server's is odd
 */
#ifndef UCP_EP_H
#define UCP_EP_H

#include <ucp/conn/peer.h>

#define UCP_EP_OWN_ID UINT32_C(0x80000000)

struct ucp_ep {
    ucp_peer_t *connected; /* `peer`, from the first use until it fails, and otherwise NULL. */
    ucp_worker_t *worker;
    ucp_counters_t *counters; /* From its first use. */
    ucp_peer_t *peer;
    uint32_t remote_id;
    ucs_status_t status;
    bool handles_failure : 1; /* UCP_ERR_HANDLING_MODE_PEER or _FAILOVER */
    bool claimed : 1;         /* The user has it. Otherwise it only holds the peer's stream data. */
    bool is_ahead : 1;        /* It was made for such data, and counts in `eps_ahead`. */
    bool reported : 1;
    bool lost : 1;        /* Its peer went with messages unread, and no flush has said so. */
    bool fails_close : 1; /* A close by flush is to give its status. */
    bool forced : 1;
    bool flushed : 1; /* For its close. */
    ucp_err_handler_cb_t on_error;
    void *user_data;
    char *name;
    ucp_request_t *close_request;
    struct ucp_stream *stream; /* Each of these three is another layer's, or NULL. */
    struct ucp_rma_ep *rma;
    struct ucp_dial *dial;
    ucs_hash_entry_t key;
    ucs_list_link_t link;     /* In its peer. */
    ucs_list_link_t requests; /* Those that a forced close cancels. */
    ucp_work_t work;
};

static inline uint32_t ucp_ep_next_own_id(ucp_worker_t *worker)
{
    return UCP_EP_OWN_ID | ++worker->conn->last_own_id << 1;
}

/* The id of an endpoint's partner. */
uint32_t ucp_ep_partner(const ucp_peer_t *peer, uint32_t id);

/* Makes an unclaimed endpoint, followed by `extra` zeroed bytes. */
ucp_ep_t *ucp_ep_new(ucp_peer_t *peer, uint32_t id, uint32_t remote_id, size_t extra);
/* For one that the user is given. */
void ucp_ep_claim(ucp_ep_t *ep);
/* Gives it another peer or id. What it has posted, none of which has started, goes with it. */
void ucp_ep_move(ucp_ep_t *ep, ucp_peer_t *peer, uint32_t id);
/* Leaves it as before its first use. What it has sent goes on counting for its port. */
void ucp_ep_set_unused(ucp_ep_t *ep);
/* Its requests go on without it. The caller then collects its peer. */
void ucp_ep_free(ucp_ep_t *ep);
/* With a NULL `peer`, finds a client that is waiting for its server. */
ucp_ep_t *ucp_ep_find(ucp_worker_t *worker, const ucp_peer_t *peer, uint32_t id);
/*
 * The endpoint that a message names, made if the user has yet to. NULL if it has been closed,
 * except that one which came from an address is made again `for_reply`.
 */
ucp_ep_t *ucp_ep_for_message(ucp_peer_t *peer, uint32_t id, bool for_reply);

ucs_status_t ucp_ep_connect(ucp_ep_t *ep);

/* Unlike `connected`, this holds from a move to another peer until it has connected to that. */
static inline bool ucp_ep_is_in_use(const ucp_ep_t *ep)
{
    return ep->status == UCS_OK && ep->counters != NULL;
}

/* Before each post. The first use connects it. */
static inline ucs_status_t ucp_ep_use(ucp_ep_t *ep)
{
    return ucs_likely(ep->connected != NULL) ? UCS_OK : ucp_ep_connect(ep);
}

/* Turns away what is posted from here on. The next progress tells the user. */
void ucp_ep_fail(ucp_ep_t *ep, ucs_status_t status);
/* The same because its peer has gone, which a flush or a close then reports if it has to. */
void ucp_ep_lose_peer(ucp_ep_t *ep, ucs_status_t status, bool has_unread);
/* Aborts its requests. Only for progress. */
void ucp_ep_cancel(ucp_ep_t *ep, ucs_status_t status);

#endif
