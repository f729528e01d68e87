/*
 * One-sided operations. An access is one unbroken put, get or atomic. Most finish inside the
 * posting call, and the rest become an operation, which the user's request waits for.
 *
 *   calls.c     the public calls, which cut their lists into accesses (split.c)
 *   order.c     choosing an access's protocol, waiting for a lane or a fence, and flushing
 *   local.c, ipc.c, copy.c, adapter.c, message.c     the protocols; the last always works
 *   target.c    the other end of that one
 */
#ifndef UCP_RMA_H
#define UCP_RMA_H

#include <ucp/proto/proto.h>
#include <ucp/rma/key.h>

typedef struct ucp_access {
    ucp_rma_kind_t kind; /* A put, get, atomic or flush. */
    ucp_atomic_op_t opcode;
    void *buffer; /* For an atomic, where the earlier value goes, or NULL. */
    size_t length;
    ucs_memory_type_t memory_type; /* Of `buffer`. */
    ucp_mem_t *memh;               /* May be NULL. */
    uint64_t address;
    ucp_rkey_t *rkey;
    uint64_t value, compare;
} ucp_access_t;

typedef struct ucp_rma_op {
    ucp_request_t req;
    ucp_access_t access;
    ucs_list_link_t link;  /* In an endpoint's `waiting` or `active`, or a worker's `served`. */
    ucp_request_t *parent; /* NULL if a flush is to report its error. */
    uint64_t fence;        /* The worker's count when it was posted. */
    bool is_unordered;     /* A later message could take effect first. */
    bool is_fetching;      /* It counts in its peer's `fetches`. */
    _Atomic uint64_t *lease_pin;
    /* At the target. */
    ucp_mem_t *pinned;
    uint64_t key;
    uint32_t ep_id;
} ucp_rma_op_t;

/* A one-sided protocol. Its `start` gets an operation. */
typedef struct ucp_rma_proto {
    ucp_proto_t row;
    /* Does an access now, or does nothing and answers UCS_ERR_NO_RESOURCE. May be NULL. */
    ucs_status_t (*at_once)(ucp_ep_t *ep, const ucp_access_t *access);
} ucp_rma_proto_t;

extern const ucp_rma_proto_t ucp_rma_local, ucp_rma_ipc, ucp_rma_copy, ucp_rma_adapter,
    ucp_rma_message;
extern const ucp_proto_t *const ucp_rma_protos[];

enum {
    UCP_RMA_PINS = 32
};

/* A pin of a lease, shared by the puts that a GPU is copying under one key. */
typedef struct ucp_rma_pin {
    const ucp_rkey_t *rkey;
    _Atomic uint64_t *word;
    _Atomic unsigned puts; /* Zero if it is unused. The service thread may count one off. */
} ucp_rma_pin_t;

/* This layer's part of a worker, and of an endpoint. Each is made at its first use. */
typedef struct ucp_rma_worker {
    uint64_t fences;            /* How many times ucp_worker_fence has been called. */
    ucp_mem_t *_Atomic entered; /* See ucp_mem_enter. */
    ucs_mpool_t ops;
    ucp_worker_t *worker;
    ucs_list_link_t served;   /* Long transfers for peers, which keep a mapping pinned. */
    _Atomic uintptr_t thread; /* That made the last of them, or zero while there are none. */
    ucs_list_link_t link;     /* In the context's `rma_workers`. */
    ucp_rma_pin_t pins[UCP_RMA_PINS];
} ucp_rma_worker_t;

typedef struct ucp_rma_ep {
    ucs_list_link_t waiting; /* Not started, in order. */
    ucs_list_link_t active;  /* Started, in order. */
    uint64_t fence;          /* Nothing that was posted before this one is outstanding. */
    unsigned unordered;      /* How many of `active` are. */
    bool unconfirmed;        /* Messages with no answer have gone since the last question. */
    bool lagging;            /* Later ones may pass a put among them, which a GPU copies. */
    ucs_status_t fault;      /* For the next flush to report. */
    ucp_work_t work;
    ucp_ep_t *ep;
} ucp_rma_ep_t;

static inline ucp_rma_op_t *ucp_rma_op_of(ucp_request_t *req)
{
    return ucs_container_of(req, ucp_rma_op_t, req);
}

static inline unsigned ucp_rma_rights(ucp_rma_kind_t kind, bool fetches)
{
    if (kind == UCP_RMA_GET || kind == UCP_RMA_HELP_GET) {
        return UCP_RIGHT_READ;
    }
    return kind == UCP_RMA_ATOMIC && fetches ? UCP_RIGHT_READ | UCP_RIGHT_WRITE : UCP_RIGHT_WRITE;
}

/* Whether nothing that has been posted on an endpoint has to take effect before a new access. */
static inline bool ucp_rma_is_clear(const ucp_ep_t *ep)
{
    return ep->rma == NULL ||
           (ucs_list_is_empty(&ep->rma->waiting) && ep->rma->fence == ep->worker->rma->fences);
}

/* order.c, for the layers above. */

/* Keeps `req` unfinished until what has been posted is done at the target. Needs `ep->rma`. */
void ucp_rma_flush(ucp_ep_t *ep, ucp_request_t *req);
void ucp_rma_ep_cleanup(ucp_ep_t *ep);
/* After a worker's lanes are closed. */
void ucp_rma_worker_cleanup(ucp_worker_t *worker);

/* And for this one. */

/* Makes the worker's state if it has none. NULL if out of memory. */
ucp_rma_worker_t *ucp_rma_worker(ucp_worker_t *worker);
/* A tracked operation with one reference, or NULL. `done` gets it as its user data. */
ucp_rma_op_t *ucp_rma_op_new(ucp_peer_t *peer, ucp_ep_t *ep, const ucp_proto_t *proto,
                             ucp_send_nbx_callback_t done);
/* The `done` of an operation in one of its endpoint's lists. */
void ucp_rma_done(void *request, ucs_status_t status, void *user_data);
/* Makes the endpoint's state if it has none. NULL if out of memory. */
ucp_rma_ep_t *ucp_rma_ep(ucp_ep_t *ep);

/* Has the next flush or fence ask the target whether it has acted on all so far. */
static inline ucs_status_t ucp_rma_set_unconfirmed(ucp_ep_t *ep)
{
    if (ucp_rma_ep(ep) == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ep->rma->unconfirmed = true;
    return UCS_OK;
}

/* Does a checked access at once, or does nothing and answers UCS_ERR_NO_RESOURCE. */
ucs_status_t ucp_rma_try(ucp_ep_t *ep, const ucp_access_t *access);
/* Makes an operation of it, which `parent` waits for if there is one. */
ucs_status_t ucp_rma_post(ucp_ep_t *ep, const ucp_access_t *access, ucp_request_t *parent);
/* Starts an active operation again, by messages. One that is queued keeps its place. */
ucs_status_t ucp_rma_resend(ucp_request_t *req);
/* Keeps an error for an endpoint's next flush. Takes NULL. */
void ucp_rma_fault(ucp_ep_t *ep, ucs_status_t status);
/* The status for an access that found no mapping, which is logged unless the peer has gone. */
ucs_status_t ucp_rma_refused(const ucp_peer_t *peer);

/*
 * mem.c: ucp_mem_pin for one short access at a time. It writes only the worker's own memory, so
 * workers that serve one mapping do not slow each other.
 */
ucp_mem_t *ucp_mem_enter(ucp_worker_t *worker, uint64_t id, uint64_t address, uint64_t length,
                         unsigned rights);

static inline void ucp_mem_leave(ucp_worker_t *worker)
{
    /* Releases the access to the thread that unmaps. */
    atomic_store_explicit(&worker->rma->entered, NULL, memory_order_release);
}

/* local.c: carries out an access on memory of this process. */
void ucp_rma_apply(const ucp_access_t *access, void *memory);
/* copy.c: whether a key with a lease is to the process at the other end of a lane. */
bool ucp_rma_can_copy(ucp_lane_t *lane, ucp_rkey_t *rkey);

/* adapter.c: see ucp_conn_handlers_t. */
uct_mem_h ucp_adapter_registration(ucp_mem_h memh, uct_md_h md, const void *address, size_t length,
                                   unsigned access);

/* message.c */

/* Invites the target to share a copy, if the lane has room. */
bool ucp_message_invite(ucp_request_t *req, const ucp_help_t *help);
void ucp_message_on_result(uct_conn_t *conn, const void *data, size_t length);

/* target.c */

/* Cuts off the transfers of a mapping by each worker that the calling thread may use. */
void ucp_target_revoke(ucp_mem_t *mem);
bool ucp_target_on_pin(uct_port_t *port, const uct_access_t *access);
void ucp_target_on_unpin(uct_port_t *port);
void ucp_target_on_put(uct_conn_t *conn, const void *data, size_t length);
void ucp_target_on_request(uct_conn_t *conn, const void *data, size_t length);

#endif
