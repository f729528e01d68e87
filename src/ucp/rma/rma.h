/*
 * One-sided operations. An access is one unbroken put, get or atomic. Most finish inside the
 * posting call, and the rest become an operation, which the user's request waits for.
 *
 *   calls.c    the public calls, which cut their lists into accesses (split.c)
 *   order.c    what must wait for a connection or a fence, and flushing
 *   path.c     how an access gets there, and the ways that need no message
 *   message.c  the way that always works, at the origin
 *   target.c   and at the target
 */
#ifndef UCP_RMA_H
#define UCP_RMA_H

#include <ucp/core/ep.h>
#include <ucp/rma/hooks.h>
#include <ucp/rma/key.h>

typedef struct ucp_access {
    ucp_rma_kind_t kind; /* A put, get, atomic or flush. */
    ucp_atomic_op_t opcode;
    void *buffer; /* For an atomic, where the earlier value goes, or NULL. */
    size_t length;
    ucp_mem_t *memh; /* May be NULL. */
    uint64_t address;
    ucp_rkey_t *rkey;
    uint64_t value, compare;
} ucp_access_t;

typedef enum {
    UCP_PATH_OWN,     /* Memory of this context. */
    UCP_PATH_MAPPED,  /* A peer's, mapped here. */
    UCP_PATH_COPY,    /* Between processes, under a lease. */
    UCP_PATH_ADAPTER, /* The connection's own put, get or atomic. */
    UCP_PATH_MESSAGE
} ucp_path_t;

typedef struct ucp_rma_op {
    ucp_request_t req;
    ucp_access_t access;
    ucs_list_link_t link;  /* In a lane's `deferred` or `active`, or a worker's `loans`. */
    ucp_request_t *parent; /* NULL if a flush is to report its error. */
    uint64_t fence;        /* The worker's count when it was posted. */
    bool is_marker;        /* A flush, which ends when all that is ahead of it has. */
    bool is_unordered;     /* A later message could take effect first. */
    bool is_fetching;      /* A message that has a result. */
    /* At the target. */
    ucp_mem_t *loan; /* Pinned, unless it has been recalled. */
    uint64_t key;
    uint32_t ep_id;
} ucp_rma_op_t;

/* Both kinds of state are made at their first use. */
typedef struct ucp_rma_worker {
    ucs_mpool_t ops;
    ucp_worker_t *worker;
    ucs_list_link_t loans;    /* Long transfers for peers, which keep a mapping pinned. */
    _Atomic uintptr_t thread; /* That made the last of them, or zero while there are none. */
    ucs_list_link_t link;     /* In the context's `lenders`. */
} ucp_rma_worker_t;

typedef struct ucp_rma_lane {
    ucs_list_link_t deferred; /* Not started, in order. */
    ucs_list_link_t active;   /* Started, in order. */
    uint64_t fence;           /* Nothing that was posted before this one is outstanding. */
    unsigned unordered;       /* How many of `active` are. */
    unsigned fetching;        /* Likewise. */
    bool unconfirmed;         /* Messages with no answer have gone since the last question. */
} ucp_rma_lane_t;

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

/* How messages name the endpoint that posted them, which may be closed and NULL. */
static inline uint32_t ucp_rma_ep_id(const ucp_ep_t *ep)
{
    return ep != NULL ? (uint32_t)ep->key.key : 0;
}

/* Whether nothing that has been posted on a lane has to take effect before a new access. */
static inline bool ucp_rma_is_clear(const ucp_lane_t *lane)
{
    const ucp_rma_lane_t *rma = lane->rma;

    return lane->state == UCP_LANE_READY && (rma == NULL || (ucs_list_is_empty(&rma->deferred) &&
                                                             rma->fence == lane->worker->fences));
}

/* order.c */

/* An operation that the caller holds, or NULL. `done` gets it as its user data. */
ucp_rma_op_t *ucp_rma_op_new(ucp_lane_t *lane, ucp_send_nbx_callback_t done);
/* Makes the lane's state if it has none. NULL if out of memory. */
ucp_rma_lane_t *ucp_rma_lane(ucp_lane_t *lane);
/* Does a checked access at once, or does nothing and answers UCS_ERR_NO_RESOURCE. */
ucs_status_t ucp_rma_try(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access);
/* Makes an operation of it, which holds `parent` if there is one. */
ucs_status_t ucp_rma_post(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access,
                          ucp_request_t *parent);
/* Starts an active operation again, by messages. */
ucs_status_t ucp_rma_resend(ucp_rma_op_t *op);
/* Keeps an error for an endpoint's next flush. */
void ucp_rma_fault(ucp_lane_t *lane, uint32_t ep_id, ucs_status_t status);

/* path.c */

ucp_path_t ucp_path_choose(ucp_lane_t *lane, const ucp_access_t *access);
/* Answers UCS_ERR_NO_RESOURCE if the access needs an operation. */
ucs_status_t ucp_path_try(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access,
                          ucp_path_t path);
ucs_status_t ucp_path_start(ucp_rma_op_t *op, ucp_path_t path);
/* Carries out an access on memory of this process. */
void ucp_path_apply(const ucp_access_t *access, void *memory);
/* Copies between processes. UCS_ERR_NO_RESOURCE means that only messages can. */
ucs_status_t ucp_path_copy(ucp_lane_t *lane, const ucp_access_t *access);
/* Logs that the target refused an access, and returns the status for that. */
ucs_status_t ucp_path_refused(void);

/* message.c */

/* Sends what needs one frame and no answer, or answers UCS_ERR_NO_RESOURCE. */
ucs_status_t ucp_message_try(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access);
ucs_status_t ucp_message_start(ucp_rma_op_t *op);
/* Invites the target to share a copy, if the lane has room. */
bool ucp_message_invite(ucp_request_t *req, const ucp_help_t *help);

/* target.c */

/* Ends the loans of a mapping by each worker that the calling thread may use. */
void ucp_target_recall(ucp_mem_t *mem);

#endif
