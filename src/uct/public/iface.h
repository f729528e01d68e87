/*
 * What stands behind the public interfaces and endpoints. An interface owns a port. Endpoints are
 * handles, with a pending queue each, and those to one peer share its connection.
 */
#ifndef UCT_PUBLIC_IFACE_H
#define UCT_PUBLIC_IFACE_H

#include <uct/public/domain.h>

#include <stdalign.h>

enum {
    UCT_IOV_MAX = 16
};

typedef struct uct_public_ep uct_public_ep_t;

typedef struct uct_public_iface {
    uct_iface_t handle;
    uct_port_t *port;
    uct_worker_h worker;
    uct_md_h md;              /* The public domain. */
    uct_domain_t *own_domain; /* The port's, if that is another. */
    uct_iface_attr_t attr;

    bool in_progress;
    bool has_ended_conns; /* They cannot be closed inside the port's progress. */
    unsigned enabled;     /* UCT_PROGRESS_SEND and UCT_PROGRESS_RECV. */
    uct_worker_cb_id_t progress_id;
    size_t in_flight;

    ucs_list_link_t detached;   /* Endpoints that have no connection. */
    ucs_list_link_t unreported; /* Likewise, and the error handler has yet to be told. */
    ucs_list_link_t waiting;    /* Endpoints that have pending requests. */
    uct_public_ep_t *retrying;  /* The one whose request is running, which may post. */

    uct_error_handler_t err_handler;
    void *err_arg;
    uct_am_tracer_t tracer;
    void *tracer_arg;
    struct {
        uct_am_callback_t func;
        void *arg;
    } handlers[UCT_AM_ID_MAX];
} uct_public_iface_t;

/* The owner of a connection that endpoints use. */
typedef struct uct_peer {
    uct_conn_t *conn;
    uct_public_iface_t *iface;
    ucs_list_link_t eps;
    ucs_list_link_t ops; /* In flight, oldest first. */
    size_t one_sided;    /* How many of those are. */
    ucs_status_t status; /* Not UCS_OK once the connection is to be closed. */
    ucs_status_t lost;   /* The first error of an operation that had no completion to report it. */
    uint64_t sent;       /* Messages that the connection has accepted. */
    uint64_t delivered;  /* How many of those `conn_flush` has found at the peer's host. */
    bool just_delivered; /* A `conn_flush` has succeeded, and no endpoint's flush has seen that. */
    bool full;           /* A `writable` upcall is owed. */
    bool fenced;         /* Nothing is posted until `one_sided` is zero. */
} uct_peer_t;

struct uct_public_ep {
    uct_ep_t handle;
    uct_peer_t *peer;    /* Never NULL while `status` is UCS_OK. */
    ucs_status_t status; /* What operations get. */
    bool undelivered;    /* It broke with data undelivered, and no flush has answered so. */
    ucs_list_link_t link;
    ucs_list_link_t pending;
    ucs_list_link_t waiting_link;
};

typedef enum {
    UCT_OP_MESSAGE,
    UCT_OP_ONE_SIDED,
    UCT_OP_DELIVERY, /* A `conn_flush` that is in progress. */
    UCT_OP_FLUSH     /* Ends when it is the oldest. */
} uct_op_kind_t;

/* An operation that a transport has accepted and not finished. */
typedef struct uct_op {
    ucs_list_link_t link;
    uct_peer_t *peer;
    uct_op_kind_t kind;
    uct_completion_t *user_comp;
    uct_waiter_t waiter;   /* Ends a message or a delivery. */
    uint64_t covers;       /* For a delivery: the peer's `sent` when it began. */
    uct_completion_t comp; /* Ends a one-sided operation. */
    uct_unpack_callback_t unpack;
    void *unpack_arg;
    size_t length;
    alignas(uint64_t) char data[];
} uct_op_t;

static inline uct_public_iface_t *uct_public_iface(uct_iface_h iface)
{
    return (uct_public_iface_t *)iface;
}

static inline uct_public_ep_t *uct_public_ep(uct_ep_h ep)
{
    return (uct_public_ep_t *)ep;
}

/* Whether an operation may be posted now. */
static inline ucs_status_t uct_ep_admit(const uct_public_ep_t *ep)
{
    if (ucs_unlikely(ep->status != UCS_OK)) {
        return ep->status;
    }
    if (ucs_unlikely(ep->peer->fenced ||
                     (!ucs_list_is_empty(&ep->pending) && ep->peer->iface->retrying != ep))) {
        return UCS_ERR_NO_RESOURCE;
    }
    return UCS_OK;
}

/* iface.c */
extern const uct_iface_ops_t uct_unsupported_ops;
/* Checks an untrusted pair of addresses, and copies out the port's. Returns its length, or zero. */
size_t uct_iface_parse_address(uct_public_iface_t *iface, const uct_device_addr_t *dev_addr,
                               const void *address, size_t max_length, void *port_address);
/* Writes an address of `length` bytes so that it carries its length and transport. */
void uct_iface_wrap_address(const uct_public_iface_t *iface, const void *bytes, size_t length,
                            void *address);
/* Undoes that, into `capacity` bytes. Returns the length, or zero if it is not such an address. */
size_t uct_iface_unwrap_address(const uct_public_iface_t *iface, const void *address,
                                size_t max_length, void *bytes, size_t capacity);

/* ep.c */
void uct_ep_install(uct_public_iface_t *iface);
void uct_peer_writable(uct_conn_t *conn);
void uct_peer_failed(uct_conn_t *conn, ucs_status_t status);
/* Closes ended connections, reports failures and retries requests. Returns how much it did. */
unsigned uct_iface_progress_eps(uct_public_iface_t *iface);
bool uct_iface_eps_have_work(uct_public_iface_t *iface);
void uct_iface_close_eps(uct_public_iface_t *iface);

/* op.c */
void uct_op_install(uct_public_iface_t *iface);
/* With `length` bytes of data. Returns NULL, having logged it, when out of memory. */
uct_op_t *uct_op_create(uct_peer_t *peer, uct_op_kind_t kind, size_t length,
                        uct_completion_t *user_comp);
/* Takes an operation and what the transport answered to it, and returns that. */
ucs_status_t uct_op_posted(uct_op_t *op, ucs_status_t status);
/* Whether anything that was posted to it has failed, or is not known to be at its host. */
bool uct_peer_has_undelivered(const uct_peer_t *peer);
/* Returns an error, having logged it, if `length` is over `limit`. */
ucs_status_t uct_check_length(const char *call, size_t length, size_t limit);
/* Checks a caller's list, and copies it as one item to each entry, which is what transports take.
 */
ucs_status_t uct_iov_flatten(const uct_iov_t *iov, size_t count, size_t max_count,
                             uct_iov_t flat[UCT_IOV_MAX], size_t *length_p);

/* am.c and rma.c. Each adds the operations that the port has, and advertises them. */
extern const uct_upcalls_t uct_iface_upcalls;
void uct_am_install(uct_public_iface_t *iface);
void uct_rma_install(uct_public_iface_t *iface);

#endif
