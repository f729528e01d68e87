/*
 * Wireup: choosing the lane that a peer's traffic leaves by, and the messages that set it up.
 *
 * Most transports connect straight to a port. Then a REQUEST goes first on the new lane to say who
 * is sending, and messages follow without waiting for an answer. The two ends of a point-to-point
 * lane must learn each other's addresses: REQUEST and REPLY carry them over some other lane, and an
 * ACK is first on the new one. If a lane fails before it is ready, the next best transport is
 * tried.
 */
#ifndef UCP_WIREUP_H
#define UCP_WIREUP_H

#include <ucp/conn/ep.h>
#include <ucp/wireup/address.h>

enum {
    UCP_WIREUP_MAX = sizeof(ucp_wireup_t) + UCT_CONN_ADDRESS_MAX + UCP_ADDRESS_MAX
};

/* A lane, with what only wireup knows of it. */
typedef struct ucp_wired {
    ucp_lane_t lane;
    bool requested;        /* This end has asked to send by it. */
    bool joined;           /* Point to point: this end has joined the other. */
    bool retired;          /* It was there when this end said BYE. */
    bool carried_wireup;   /* For a point-to-point lane. */
    struct ucp_path *path; /* What its peer's session knows of it, or NULL. */

    /* For one that a client dialled. */
    bool unaccepted;         /* At the server, until the application takes the client. */
    bool hung_up;            /* At the server: the client has said that it is closing it. */
    ucp_ep_t *dial_ep;       /* The endpoint that fails with it. */
    ucp_listener_h listener; /* Until the client has said who it is. */
    ucp_conn_request_h conn_request;
} ucp_wired_t;

/* This layer's part of a worker. */
typedef struct ucp_wireup_worker {
    ucp_address_t *address;
    uint64_t client_id;
    ucs_list_link_t listeners, conn_requests;
    struct ucp_failover *failover; /* NULL until a peer has a session. */
    uct_upcalls_t *upcalls;        /* The ports' table, which that changes. */
    ucp_lane_t refuser; /* An ended lane, to own connections that there was no memory for. */
} ucp_wireup_worker_t;

/* Where a client's or server's endpoint was dialled from and to. It follows the endpoint. */
typedef struct ucp_dial {
    ucp_wired_t *wired; /* The lane that was dialled, while that is open. */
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

static inline ucp_wired_t *ucp_wired_of(ucp_lane_t *lane)
{
    return ucs_container_of(lane, ucp_wired_t, lane);
}

/* peers.c */

/* The peer with an address's uuid, even one that has failed, or NULL. */
ucp_peer_t *ucp_wireup_find_peer(ucp_worker_t *worker, const ucp_address_t *address);
/* The same, but makes a new one if it is missing or has failed. NULL if out of memory. */
ucp_peer_t *ucp_wireup_get_peer(ucp_worker_t *worker, const ucp_address_t *address);
/* The port whose CPU copies reach a peer on this host, or NULL. */
ucp_port_t *ucp_wireup_copier_port(const ucp_peer_t *peer, ucp_port_address_t *found);
void ucp_wireup_open_copier(ucp_peer_t *peer);

/* lanes.c. See ucp_conn_handlers_t for the first three. */

ucp_port_t *ucp_wireup_port(const ucp_peer_t *peer);
void ucp_wireup_connect(ucp_peer_t *peer);
void ucp_wireup_on_lane_ended(ucp_lane_t *lane);
/* Adds a lane on a port, and drains the one in use, so that traffic moves to it in mid-stream. */
ucs_status_t ucp_wireup_replace_lane(ucp_peer_t *peer, ucp_port_t *port);
/*
 * Whether a peer needs a connection that shares nothing with others: a client or a server does, and
 * so does one whose death must wake a worker that `may_sleep` at once.
 */
bool ucp_wireup_isolates(const ucp_peer_t *peer, bool may_sleep);
/* Whether both ends would send by a port. */
bool ucp_wireup_may_carry(const ucp_peer_t *peer, const ucp_port_t *port);
/* Each adds a lane, which is ready or will be: on a port, or on the best untried. Stores why not.
 */
ucp_lane_t *ucp_wireup_add_lane(ucp_peer_t *peer, ucp_port_t *port, ucs_status_t *status_p);
ucp_lane_t *ucp_wireup_add_next_lane(ucp_peer_t *peer, ucs_status_t *status_p);
/* Ends the lanes that a lost carrier has left unjoined, and returns whether there were any. */
bool ucp_wireup_end_joining(ucp_peer_t *peer);
/* Lets a lane carry its peer's traffic, or that of its peer's session. */
void ucp_wireup_set_ready(ucp_lane_t *lane);
/* Gives the lane to a peer on a port, which may exist already. Stores why not. */
ucp_wired_t *ucp_wireup_open(ucp_peer_t *peer, ucp_port_t *port, ucs_status_t *status_p);
/* Makes a lane ready once its first message has gone. Until then, another can take its traffic. */
void ucp_wireup_on_first_sent(ucp_lane_t *lane, ucs_status_t status);
/* Returns a zeroed one, or NULL. */
ucp_wired_t *ucp_wireup_allocate(void);
void ucp_wireup_on_accepted(uct_conn_t *conn);
/* The refuser's work: closes its connections. */
unsigned ucp_wireup_close_refused(ucp_work_t *work);

/* messages.c. REQUEST, CONNECT and ACCEPT get the worker's address. */

void ucp_wireup_send(ucp_lane_t *lane, ucp_wireup_t header, ucp_sent_func_t sent);
/* The same by whichever lane the peer has, ahead of its endpoints' messages. */
void ucp_wireup_send_to_peer(ucp_peer_t *peer, ucp_wireup_t header, ucp_request_t *owner);
/* Sends a message, and closes the lane once it is on its way. */
void ucp_wireup_send_last(ucp_lane_t *lane, ucp_wireup_kind_t kind);
/* Tells the other end of a point-to-point lane, by `carrier`, how to join it. */
void ucp_wireup_offer(ucp_wired_t *carrier, ucp_lane_t *lane, ucp_wireup_kind_t kind);
void ucp_wireup_on_message(uct_conn_t *conn, const void *data, size_t length);

/* retire.c */

/* Starts to give up a client or a server, if nothing needs it any more, or once that is so. */
void ucp_wireup_retire(ucp_peer_t *peer);
void ucp_wireup_step_retire(ucp_peer_t *peer);
void ucp_wireup_on_bye(ucp_peer_t *peer);
void ucp_wireup_on_stay(ucp_peer_t *peer);
/* For a peer that has forgotten this end: gives what has been made since the BYE to a new one. */
void ucp_wireup_renew(ucp_peer_t *peer);

/* suspend.c */

void *ucp_wireup_on_suspend(uct_conn_t *conn, uint64_t ticket);
/* Does nothing unless the peer's connection is suspended. */
void ucp_wireup_resume(ucp_peer_t *peer);
/* Gives a peer its new lane, or fails it if there was no memory for one. */
void ucp_wireup_on_resumed(ucp_peer_t *peer, ucp_wired_t *wired);

/* Failover. See session.h. */

/* Whether a peer that is to send by a port needs a session. */
bool ucp_failover_is_wanted(const ucp_peer_t *peer, const ucp_port_t *port);
/* Gives a peer a session, unless it has one, and returns whether it has. */
bool ucp_failover_start(ucp_peer_t *peer);
/* The lane that is its session. */
ucp_lane_t *ucp_failover_lane(const ucp_peer_t *peer);
/* And the one that this sends by, or NULL. */
const ucp_lane_t *ucp_failover_real_lane(const ucp_peer_t *peer);
/* For a lane whose peer may be sending by it with no session of its own yet. */
void ucp_failover_pin(ucp_lane_t *lane);
/* NULL, unless a peer's next connection is to be a new one: then where it was last reached. */
const struct sockaddr_storage *ucp_failover_redial(const ucp_peer_t *peer);
void ucp_failover_on_lane_ready(ucp_lane_t *lane);
/* Returns whether it was a session's to deal with. */
bool ucp_failover_on_lane_ended(ucp_wired_t *wired);
/* For a worker that has `failover`, whenever it has read the clock. */
void ucp_failover_tick(ucp_worker_t *worker);
bool ucp_failover_needs_ticks(const ucp_worker_t *worker);
/* The first step of destroying a worker: from here on an exit leaves it alone. */
void ucp_failover_unlist(ucp_worker_t *worker);
/* For a worker that is being destroyed: waits until peers' hosts have what its sessions keep. */
void ucp_failover_linger(ucp_worker_t *worker);
void ucp_session_on_message(uct_conn_t *conn, const void *data, size_t length);

/* client.c */

/* The ports that take socket addresses, in the order that both ends try them. NULL at the end. */
ucp_port_t *ucp_dial_port(ucp_worker_t *worker, unsigned rank);
ucs_status_t ucp_dial_check(const ucs_sock_addr_t *address);
ucs_status_t ucp_dial_no_transport(const ucs_sock_addr_t *address);
/* Makes an endpoint with a ucp_dial_t, whose partner's id differs in the last bit. */
ucp_ep_t *ucp_dial_new_ep(ucp_peer_t *peer, uint32_t id);
ucs_status_t ucp_client_create(ucp_worker_t *worker, const ucp_ep_params_t *params,
                               ucp_ep_t **ep_p);
void ucp_client_on_accept(ucp_lane_t *lane, const ucp_wireup_message_t *message);
/* Lets go of the dialled lane of an endpoint that is closing. */
void ucp_dial_close(ucp_ep_t *ep);

/* listener.c */

ucs_status_t ucp_server_create(ucp_worker_t *worker, ucp_conn_request_h request, ucp_ep_t **ep_p);
void ucp_listener_on_connect(ucp_wired_t *wired, const ucp_wireup_message_t *message);
void ucp_listener_forget_lane(ucp_wired_t *wired);
/* Ends the requests that other workers have given back, and returns how many. */
unsigned ucp_listener_collect(ucp_worker_t *worker);
void ucp_listener_cleanup(ucp_worker_t *worker);

#endif
