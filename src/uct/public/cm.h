/* The state of connection managers, listeners and their endpoints, and their wire format. */
#ifndef UCT_PUBLIC_CM_H
#define UCT_PUBLIC_CM_H

#include <uct/public/domain.h>

enum {
    UCT_CM_PRIVATE_MAX = 2048,
    UCT_CM_VERSION = 1
};

/* In the order that they are sent. */
enum {
    UCT_CM_HELLO = 1, /* The client's request, or the server's acceptance. */
    UCT_CM_REJECT = 2,
    UCT_CM_NOTIFY = 4,
    UCT_CM_DISCONNECT = 8
};

typedef struct uct_cm_msg {
    uint16_t version;
    uint16_t kind;
    uint32_t length; /* Of the data that is sent, which only a hello has. */
    uint64_t host;   /* The sender's device address. */
    char data[UCT_CM_PRIVATE_MAX];
} uct_cm_msg_t;

#define UCT_CM_MSG_HEADER offsetof(uct_cm_msg_t, data)
_Static_assert(UCT_CM_MSG_HEADER == 16, "wire format");

struct uct_cm {
    uct_iface_t iface; /* The table that its endpoints are called through. */
    uct_worker_h worker;
    uct_domain_t *domain;
    uct_port_t *port;
    uct_upcalls_t upcalls;
    ucs_list_link_t scheduled; /* Endpoints that the next progress call steps. */
    int progress_id;
    bool in_progress;
    bool has_unowned; /* Connections that there was no memory to own. */
};

typedef struct uct_cm_listener {
    uct_listener_t handle;
    uct_acceptor_t *acceptor;
    uct_cm_listener_conn_request_callback_t callback;
    void *arg;
} uct_cm_listener_t;

typedef enum {
    UCT_CM_RESOLVING, /* A client that has not been told its device. */
    UCT_CM_ASKING,    /* A client that has no answer. */
    UCT_CM_ARRIVING,  /* A request that the listener's owner has not seen. */
    UCT_CM_OFFERED,   /* One that it has. */
    UCT_CM_ACCEPTED,  /* A server that has not been notified. */
    UCT_CM_CONNECTED,
    UCT_CM_OVER,     /* The last callback has run. */
    UCT_CM_DESTROYED /* Freed once its messages are sent. */
} uct_cm_state_t;

/* An endpoint, or a request that may become one. */
typedef struct uct_cm_ep {
    uct_ep_t handle;
    uct_conn_t *conn;
    uct_cm_listener_t *listener; /* While it is arriving. */
    uct_cm_state_t state;
    ucs_status_t status; /* The connection's. */
    unsigned posted;     /* This and the next two are sets of message kinds. */
    unsigned unsent;
    unsigned received;
    unsigned in_flight; /* How many of the waiters are in use. */
    struct uct_cm_waiter {
        uct_waiter_t waiter;
        struct uct_cm_ep *ep;
    } waiters[4];
    ucs_list_link_t schedule_link;

    void *arg;
    uct_cm_ep_resolve_callback_t on_resolve;
    uct_cm_ep_priv_data_pack_callback_t on_pack;
    uct_cm_ep_client_connect_callback_t on_connect;
    uct_cm_ep_server_conn_notify_callback_t on_notify;
    uct_ep_disconnect_cb_t on_disconnect;
    uct_cm_msg_t local; /* The hello that this side sends. */
    uct_cm_msg_t remote;
} uct_cm_ep_t;

/* uct_ep_create, for parameters that name a connection manager. */
ucs_status_t uct_cm_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p);

#endif
