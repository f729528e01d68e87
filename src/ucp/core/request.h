/*
 * Requests. One ends when its last hold is dropped. Whatever may still touch the user's buffer has
 * a hold: the posting call, a queue, a transport, a peer that has yet to answer.
 */
#ifndef UCP_REQUEST_H
#define UCP_REQUEST_H

#include <ucp/core/worker.h>
#include <ucp/dt/dt.h>
#include <ucp/proto/wire.h>
#include <ucs/sys/probe.h>

enum {
    UCP_REQUEST_DONE = 1 << 0,
    UCP_REQUEST_RELEASED = 1 << 1, /* Goes back to the pool when it is done. */
    UCP_REQUEST_CALLBACK = 1 << 2,
    UCP_REQUEST_INTERNAL = 1 << 3,     /* The callback is the library's own. */
    UCP_REQUEST_TAG_RECV = 1 << 4,     /* The callback takes the info. */
    UCP_REQUEST_DATA_RECV = 1 << 5,    /* The callback takes the length. */
    UCP_REQUEST_POSTED = 1 << 6,       /* In the queue of tagged receives. */
    UCP_REQUEST_QUEUED = 1 << 7,       /* In a lane's pending queue. */
    UCP_REQUEST_HELD = 1 << 8,         /* Its waiter is listed in the connection. */
    UCP_REQUEST_AWAITING = 1 << 9,     /* It has an id, by which the peer will answer. */
    UCP_REQUEST_PARTLY_SENT = 1 << 10, /* The receiver has some of its payload, and wants more. */
    UCP_REQUEST_ANNOUNCED = 1 << 11,   /* A rendezvous send that the receiver may be reading. */
    UCP_REQUEST_COPYING = 1 << 12,     /* In the worker's `reading` or `helping`. */
    UCP_REQUEST_EAGER = 1 << 13,       /* Asked to be, or its loan was not taken. */
    UCP_REQUEST_WAITALL = 1 << 14,
    UCP_REQUEST_STREAM = 1 << 15,      /* In a stream's queue of receives. */
    UCP_REQUEST_OWNS_HEADER = 1 << 16, /* A copy, to free when it leaves the pending queue. */
    UCP_REQUEST_WANTS_DATA = 1 << 17,  /* It has asked the peer for segments. */
    UCP_REQUEST_LISTED = 1 << 18,      /* In its endpoint's `requests`. */
    UCP_REQUEST_PREPARED = 1 << 19,    /* `abandon` runs if it is dequeued before it starts. */
    UCP_REQUEST_ASKED = 1 << 20,       /* For credit of its own. */
    UCP_REQUEST_PROMPT = 1 << 21       /* Sent with UCP_SEND_PROMPT. */
};

/*
 * Sends what it can of a request at the head of a pending queue. UCS_ERR_NO_RESOURCE leaves it
 * there, UCS_INPROGRESS sends it to the back, and anything else takes it out.
 */
typedef ucs_status_t (*ucp_step_func_t)(ucp_request_t *req);

/* A rendezvous in progress, at either end. */
typedef struct ucp_rndv {
    uint64_t remote_id;
    uint64_t remote_address;
    size_t length;
    uct_rkey_t key;
    uct_mem_h memh;
    uint64_t *claims; /* The shared word, while both ends may copy. */
    uint64_t own_claims;
    const struct ucp_shared_role *role;
    uint32_t generation;
    uint32_t epoch;
    /* See relay.c. */
    uint64_t begun_ns;
    uint64_t heard, heard_ns; /* The claims when the other end last changed them. */
    uint32_t unsent;          /* Units. */
    bool relay;
    bool has_key, registered, confirm;
    bool spoilt; /* A copy failed, so the sender will be asked for all of it. */
} ucp_rndv_t;

struct ucp_request {
    uint32_t flags;
    uint32_t holds;
    ucs_status_t result;   /* The first error so far. */
    _Atomic int8_t status; /* UCS_INPROGRESS until it is done. Read without the lock. */
    ucp_worker_t *worker;
    union {
        ucp_send_nbx_callback_t send;
        ucp_tag_recv_nbx_callback_t tag;
        ucp_stream_recv_nbx_callback_t data;
    } callback;
    void *user_data;
    ucp_dt_t dt;

    union {
        struct {
            ucp_tag_recv_info_t info;
            ucp_posted_t posted;
            size_t left; /* Payload that is still to come. */
            size_t unit; /* A stream's element size. */
        } recv;
        struct {
            ucp_envelope_t envelope;
            const void *header; /* An active message's, or all of a control message. */
            size_t header_length;
            size_t left; /* Of the payload, or of a rendezvous segment. */
            ucp_proto_t proto;
        } send;
    };

    /* Set when it first needs a lane. */
    ucp_lane_t *lane;
    ucp_ep_t *ep; /* Whose forced close cancels it, or NULL. */
    ucs_list_link_t ep_link;
    ucs_list_link_t link; /* In a pending queue, a stream's queue, or a list of copies. */
    ucp_step_func_t step;
    uct_waiter_t waiter;
    uct_completion_t completion;
    ucs_hash_entry_t id;
    ucs_list_link_t awaiting_link;
    /* While awaiting: gives up whatever the peer was to act on. May be NULL. */
    void (*abandon)(ucp_request_t *req);
    ucp_rndv_t rndv;
} UCS_V_ALIGNED(8);

/* The user's pointer is to the user's area, which follows ours. */
static inline ucp_request_t *ucp_request_of(void *handle)
{
    return (ucp_request_t *)handle - 1;
}

static inline ucp_datatype_t ucp_param_datatype(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE ? param->datatype
                                                            : ucp_dt_make_contig(1);
}

static inline uint32_t ucp_param_flags(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_FLAGS ? param->flags : 0;
}

static inline bool ucp_param_is_host(const ucp_request_param_t *param)
{
    return !(param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE) ||
           param->memory_type == UCS_MEMORY_TYPE_HOST ||
           param->memory_type == UCS_MEMORY_TYPE_UNKNOWN;
}

/*
 * Sets the parameters for an older call. Its callback takes no user data, and ignores what it is
 * passed for that, as the C calling conventions of all supported systems allow.
 */
static inline void ucp_param_old(ucp_request_param_t *param, ucp_datatype_t datatype,
                                 void (*callback)(void), uint32_t more)
{
    param->op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_CALLBACK | more;
    param->cb.send = (ucp_send_nbx_callback_t)callback;
    param->datatype = datatype;
}

#define UCP_OLD_CALLBACK(function) ((void (*)(void))(function))

static inline void ucp_request_init(ucp_request_t *req, ucp_worker_t *worker, uint32_t flags)
{
    req->flags = flags;
    req->holds = 1;
    req->result = UCS_OK;
    atomic_init(&req->status, UCS_INPROGRESS);
    req->worker = worker;
    req->dt.kind = UCP_DATATYPE_CONTIG;
    UCS_PROBE(request_start, req + 1, flags);
}

/* A request for a posting call, which holds it: the caller's own, or from the pool, or NULL. */
static UCS_F_ALWAYS_INLINE ucp_request_t *
ucp_request_get(ucp_worker_t *worker, const ucp_request_param_t *param, uint32_t flags)
{
    ucp_request_t *req = param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST
                             ? ucp_request_of(param->request)
                             : ucs_mpool_get_inline(&worker->requests);
    if (ucs_unlikely(req == NULL)) {
        return NULL;
    }
    if ((param->op_attr_mask & UCP_OP_ATTR_FIELD_CALLBACK) && param->cb.send != NULL) {
        flags |= UCP_REQUEST_CALLBACK;
        req->callback.send = param->cb.send;
        req->user_data =
            param->op_attr_mask & UCP_OP_ATTR_FIELD_USER_DATA ? param->user_data : NULL;
    }
    ucp_request_init(req, worker, flags);
    return req;
}

/* One that the user never sees, held by the caller, or NULL. `done` may be NULL. */
ucp_request_t *ucp_request_get_internal(ucp_worker_t *worker, ucp_send_nbx_callback_t done,
                                        void *arg);

ucs_status_t ucp_request_refuse_memory_type(const ucp_request_param_t *param);

/* Starts the cursor over the user's buffer. */
static UCS_F_ALWAYS_INLINE ucs_status_t ucp_request_start_dt(ucp_request_t *req, const void *buffer,
                                                             size_t count, bool packing,
                                                             const ucp_request_param_t *param)
{
    if (ucs_unlikely(!ucp_param_is_host(param))) {
        return ucp_request_refuse_memory_type(param);
    }
    return ucp_dt_start(&req->dt, ucp_param_datatype(param), (void *)buffer, count, packing);
}

void ucp_request_call_back(ucp_request_t *req, ucs_status_t status);

/* Ends a request that has no other hold, and no generic datatype to finish. */
static UCS_F_ALWAYS_INLINE void ucp_request_end(ucp_request_t *req, ucs_status_t status)
{
    req->flags |= UCP_REQUEST_DONE;
    UCS_PROBE(request_end, req + 1, (int)status);
    if (req->flags & (UCP_REQUEST_CALLBACK | UCP_REQUEST_RELEASED)) {
        ucp_request_call_back(req, status);
    } else {
        /* Releases the buffer and the request to a thread that is polling it. */
        atomic_store_explicit(&req->status, (int8_t)status, memory_order_release);
    }
}

/* Ends any request that has no other hold. */
static UCS_F_ALWAYS_INLINE void ucp_request_complete(ucp_request_t *req, ucs_status_t status)
{
    ucp_dt_finish(&req->dt);
    ucp_request_end(req, status);
}

static inline void ucp_request_note(ucp_request_t *req, ucs_status_t status)
{
    if (ucs_unlikely(status != UCS_OK) && req->result == UCS_OK) {
        req->result = status;
    }
}

static inline void ucp_request_hold(ucp_request_t *req)
{
    req->holds++;
}

/* May run the user's callback, and free the request. */
void ucp_request_drop(ucp_request_t *req, ucs_status_t status);

/* Drops the posting call's hold, and gives what that call returns. */
ucs_status_ptr_t ucp_request_return(ucp_request_t *req, ucs_status_t status,
                                    const ucp_request_param_t *param);

/* What a posting call returns when it has finished with no request of its own. */
static inline ucs_status_ptr_t ucp_request_none(ucp_worker_t *worker, ucs_status_t status,
                                                const ucp_request_param_t *param)
{
    if (param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST) {
        ucp_request_t *req = ucp_request_of(param->request);
        req->flags = UCP_REQUEST_DONE;
        req->worker = worker;
        atomic_init(&req->status, (int8_t)status);
    }
    return UCS_STATUS_PTR(status);
}

ucs_status_t ucp_request_pool_init(ucp_worker_t *worker);

#endif
