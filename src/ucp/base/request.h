/*
 * Requests. One ends when its reference count falls to zero. Whatever may still touch the user's
 * buffer has a reference: the posting call, a queue, a transport, a peer that has yet to answer.
 */
#ifndef UCP_REQUEST_H
#define UCP_REQUEST_H

#include <ucp/base/memtype.h>
#include <ucp/base/wire.h>
#include <ucs/sys/probe.h>

enum {
    UCP_REQUEST_DONE = 1 << 0,
    UCP_REQUEST_RELEASED = 1 << 1, /* Goes back to the pool when it is done. */
    UCP_REQUEST_CALLBACK = 1 << 2,
    UCP_REQUEST_INTERNAL = 1 << 3,  /* The callback is the library's own. */
    UCP_REQUEST_TAG_RECV = 1 << 4,  /* The callback takes the info. */
    UCP_REQUEST_DATA_RECV = 1 << 5, /* The callback takes the length. */
    UCP_REQUEST_POSTED = 1 << 6,    /* A receive in a tag's or a stream's queue. */
    UCP_REQUEST_TRACKED = 1 << 7,   /* It has a peer and a protocol. */
    UCP_REQUEST_QUEUED = 1 << 8,    /* In one of that peer's queues. */
    UCP_REQUEST_MESSAGE = 1 << 9    /* It sends a message, which `sent` describes. */
};

struct ucp_select;

/* A protocol: one way to move a request's data. It needs `step` to queue, and `start` to fetch. */
struct ucp_proto {
    const char *name;
    ucp_count_t counter; /* For a way to send. UCP_COUNT_RNDV means that it only announces. */
    /* For ucp_proto_select. It looks at nothing but its argument. NULL is always. */
    bool (*applies)(const struct ucp_select *select);
    /* Begins a request that does not begin by joining a queue. */
    ucs_status_t (*start)(ucp_request_t *req);
    /*
     * Sends what it can of the request at the head of a queue. UCS_ERR_NO_RESOURCE leaves it there,
     * UCS_INPROGRESS sends it to the back, UCS_OK takes it out, and another error aborts it.
     */
    ucs_status_t (*step)(ucp_request_t *req);
    /* It is being cancelled, or its peer has failed: stops the peer from counting on it. */
    void (*abort)(ucp_request_t *req, ucs_status_t status);
    /* A lane is being drained: restarts a dequeued request in a way that any lane has. */
    ucs_status_t (*reset)(ucp_request_t *req);
    /* It is ending, for whatever reason: frees the protocol's state. */
    void (*finish)(ucp_request_t *req);
};

/* A tagged receive that waits for a message. */
typedef struct ucp_posted {
    ucs_list_link_t link; /* In the queue, and then in an index. */
    ucp_tag_t tag;
    ucp_tag_t mask;
    uint64_t order; /* Zero until it is indexed. */
} ucp_posted_t;

/* A tagged, active or stream message to send, but for its payload. */
typedef struct ucp_message {
    ucp_message_id_t kind;
    unsigned flags; /* UCP_SEND_ bits. */
    uint64_t word;
    const void *header; /* An active message's. */
    size_t header_length;
} ucp_message_t;

/* One end of a copy between processes. See proto/copy.h. */
typedef struct ucp_copy {
    const struct ucp_copy_role *role; /* NULL unless it is under way. */
    ucp_lane_t *lane;
    ucs_list_link_t link;
    _Atomic uint64_t *claims; /* `own_claims`, or a shared word once both ends may copy. */
    _Atomic uint64_t own_claims;
    uint32_t generation;
    ucs_status_t status; /* Of the first chunk that failed. */
    bool leads, has_data;
    uint8_t way;     /* A ucp_way_t. */
    uint32_t unsent; /* Units that have yet to be relayed. */
    uint64_t begun_ns;
    uint64_t heard, heard_ns; /* The claims when the other end last changed them. */
} ucp_copy_t;

/* Either end of a transfer whose payload moves apart from its first message. */
typedef struct ucp_rndv {
    ucp_lane_t *lane; /* That it was announced on, with a reference, or NULL. */
    uint64_t remote_id, remote_address;
    size_t length;
    size_t left; /* Of the segments that it has asked for. */
    uct_md_h md; /* That it is `registered` with. */
    uct_mem_h memh;
    bool registered;
    uct_gpu_mapping_t *ipc_mapping; /* See ucp_gpu_open_shared. */
    const void *ipc_key;            /* The announcement's, only while its protocol starts. */
    unsigned key_count, reads;
    uct_rkey_t keys[2]; /* To the other end's buffer, and to its epoch. */
    uint64_t epoch, epoch_address, epoch_read;
    uct_completion_t completion;
    ucp_copy_t copy;
} ucp_rndv_t;

struct ucp_request {
    uint32_t flags;
    uint32_t refcount;
    ucs_status_t result;   /* The first error so far. */
    _Atomic int8_t status; /* UCS_INPROGRESS until it is done. Read without the lock. */
    ucp_time_t posted_at;  /* The worker's `clock` then. */
    ucp_worker_t *worker;
    union {
        ucp_send_nbx_callback_t send;
        ucp_tag_recv_nbx_callback_t tag;
        ucp_stream_recv_nbx_callback_t data;
    } callback;
    void *user_data;
    ucp_dt_t dt;
    union {
        ucp_tag_recv_info_t info; /* What a receive got. */
        /* What reports need of `send`, which a protocol's state may overwrite. */
        struct {
            uint64_t word;
            ucp_message_id_t kind;
        } sent;
    };

    union {
        ucp_posted_t posted;
        struct {
            size_t unit; /* The size of an element. */
            bool waitall;
        } stream;
        ucp_message_t send;
        ucp_rndv_t rndv;
        struct {
            ucp_request_t *parent; /* NULL if it has been cancelled. */
            bool closing;
        } flush;
    };

    /* The rest is for conn/, from when it is tracked. */
    const ucp_proto_t *proto;
    ucp_peer_t *peer;
    ucp_ep_t *ep; /* Whose forced close cancels it, or NULL. */
    ucs_list_link_t ep_link, queue_link, awaiting_link, deferred_link;
    ucp_lane_t *unsent_on; /* The lane whose connection lists `waiter`, or NULL. */
    uct_waiter_t waiter;
    uint32_t awaits; /* The ids of the messages that may answer it, as bits, or zero. */
    ucs_hash_entry_t id;
} UCS_V_ALIGNED(8);

#define ucp_trace_request(req, format, ...)                                                        \
    ucs_trace("request %p: " format, (void *)((req) + 1), ##__VA_ARGS__)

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

static inline ucs_memory_type_t ucp_param_memory_type(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE ? param->memory_type
                                                               : UCS_MEMORY_TYPE_UNKNOWN;
}

/* Whether the caller has named no other type. */
static inline bool ucp_param_is_host(const ucp_worker_t *worker, const ucp_request_param_t *param)
{
    return !(param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE) ||
           ucp_memory_is_host(worker->context, param->memory_type);
}

static inline bool ucp_param_may_be_gpu(ucp_worker_t *worker, const ucp_request_param_t *param)
{
    return ucp_memtype_may_be_gpu(worker) || !ucp_param_is_host(worker, param);
}

/*
 * The parameters for an older call. Its callback takes no user data, and ignores what it is passed
 * for that, as the C calling conventions of all supported systems allow.
 */
static inline void ucp_param_old(ucp_request_param_t *param, ucp_datatype_t datatype,
                                 void (*callback)(void), uint32_t more)
{
    param->op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_CALLBACK | more;
    param->cb.send = (ucp_send_nbx_callback_t)callback;
    param->datatype = datatype;
    param->memory_type = UCS_MEMORY_TYPE_UNKNOWN; /* Unused, which gcc cannot always see. */
}

#define UCP_OLD_CALLBACK(function) ((void (*)(void))(function))

/* Starts a cursor over the user's buffer. */
static UCS_F_ALWAYS_INLINE ucs_status_t ucp_param_start_dt(ucp_worker_t *worker,
                                                           const ucp_request_param_t *param,
                                                           ucp_dt_t *dt, const void *buffer,
                                                           size_t count, bool packing)
{
    ucs_status_t status =
        ucp_dt_start(dt, ucp_param_datatype(param), (void *)buffer, count, packing);

    if (ucs_unlikely(ucp_param_may_be_gpu(worker, param)) && status == UCS_OK) {
        status = ucp_memtype_find_dt(worker, dt, ucp_param_memory_type(param));
        dt->must_end_at_once = param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    }
    if (ucs_unlikely(param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH) && status == UCS_OK &&
        dt->kind == UCP_DATATYPE_CONTIG) {
        dt->memh = param->memh;
    }
    return status;
}

static inline void ucp_request_init(ucp_request_t *req, ucp_worker_t *worker, uint32_t flags)
{
    req->flags = flags;
    req->refcount = 1;
    req->result = UCS_OK;
    atomic_init(&req->status, UCS_INPROGRESS);
    req->posted_at = worker->clock;
    req->worker = worker;
    req->dt.kind = UCP_DATATYPE_CONTIG;
    req->dt.memory_type = UCS_MEMORY_TYPE_HOST;
    UCS_PROBE(request_start, req + 1, flags);
}

/* A request for a posting call, with one reference: the caller's own, or from the pool, or NULL. */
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

/* Gives a request the message that it is to send. */
static inline void ucp_request_set_message(ucp_request_t *req, const ucp_message_t *message)
{
    req->flags |= UCP_REQUEST_MESSAGE;
    req->send = *message;
    req->sent.word = message->word;
    req->sent.kind = message->kind;
}

/* One that the user never sees, from a pool, with one reference, or NULL. `done` may be NULL. */
ucp_request_t *ucp_request_get_internal(ucp_worker_t *worker, ucs_mpool_t *pool,
                                        ucp_send_nbx_callback_t done, void *arg);

void ucp_request_call_back(ucp_request_t *req, ucs_status_t status);

/* Ends a request that has no other reference, no protocol, and no generic datatype to finish. */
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

/* Records a status, unless the request has an error already. */
static inline void ucp_request_note(ucp_request_t *req, ucs_status_t status)
{
    if (ucs_unlikely(status != UCS_OK) && req->result == UCS_OK) {
        req->result = status;
    }
}

static inline void ucp_request_ref(ucp_request_t *req)
{
    ucs_assert(!(req->flags & UCP_REQUEST_DONE));
    req->refcount++;
}

/* Notes a status and drops a reference. May run the user's callback, and free the request. */
void ucp_request_unref(ucp_request_t *req, ucs_status_t status);

/* Drops the posting call's reference, and gives what that call returns. `req` may be NULL. */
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

/*
 * For the blocking calls: progresses until the result of a posting call has completed, and frees
 * it. Inside a callback, where progress cannot run, the operation goes on and gives UCS_INPROGRESS.
 */
ucs_status_t ucp_request_wait(ucp_worker_t *worker, ucs_status_ptr_t posted);
bool ucp_worker_is_in_callback(ucp_worker_t *worker);

#endif
