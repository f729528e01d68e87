/*
 * UCP's requests. Part of <ucp/api/ucp.h>. A non-blocking call returns one of:
 *
 *   NULL                 it is complete, and no callback will run
 *   UCS_PTR_IS_ERR(ptr)  it failed with UCS_PTR_STATUS(ptr), and no callback will run
 *   a request            leave its buffers alone until it completes, then ucp_request_free it
 *
 * A request points to its user area. Unless UCP_OP_ATTR_FLAG_NO_IMM_CMPL is given, a send's
 * callback never runs before the call returns. A request ends, even with an error, only when no
 * peer can touch its buffer any more.
 */
#ifndef UCP_REQUEST_H_
#define UCP_REQUEST_H_

#include <ucp/api/ucp_def.h>

BEGIN_C_DECLS

typedef enum {
    UCP_OP_ATTR_FIELD_REQUEST = UCS_BIT(0),
    UCP_OP_ATTR_FIELD_CALLBACK = UCS_BIT(1),
    UCP_OP_ATTR_FIELD_USER_DATA = UCS_BIT(2),
    UCP_OP_ATTR_FIELD_DATATYPE = UCS_BIT(3),
    UCP_OP_ATTR_FIELD_FLAGS = UCS_BIT(4),
    UCP_OP_ATTR_FIELD_REPLY_BUFFER = UCS_BIT(5),
    UCP_OP_ATTR_FIELD_MEMORY_TYPE = UCS_BIT(6),
    UCP_OP_ATTR_FIELD_RECV_INFO = UCS_BIT(7),
    UCP_OP_ATTR_FIELD_MEMH = UCS_BIT(8),
    UCP_OP_ATTR_FIELD_REMOTE_DATATYPE = UCS_BIT(9),
    UCP_OP_ATTR_FIELD_REMOTE = UCS_BIT(10),
    UCP_OP_ATTR_FIELD_REMOTE_COUNT = UCS_BIT(11),
    /* Return a request even if complete. Its callback has then run, and may have freed it. */
    UCP_OP_ATTR_FLAG_NO_IMM_CMPL = UCS_BIT(16),
    /*
     * Freeing the buffer soon matters more than bandwidth. A tagged send then does not wait for its
     * receive below UCX_RNDV_SEND_NBR_THRESH, unless UCX_RNDV_THRESH is set or the receiver has no
     * room left in UCX_UNEXPECTED_BUDGET.
     */
    UCP_OP_ATTR_FLAG_FAST_CMPL = UCS_BIT(17),
    /* Complete at once, or do nothing and fail with UCS_ERR_NO_RESOURCE. */
    UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL = UCS_BIT(18),
    /* A hint: many sends will be in flight together. */
    UCP_OP_ATTR_FLAG_MULTI_SEND = UCS_BIT(19)
} ucp_op_attr_t;

typedef struct {
    uint32_t op_attr_mask; /* ucp_op_attr_t: the fields given, and options. */
    uint32_t flags;        /* The call's own. */
    /*
     * A request in the caller's memory, which is never passed to ucp_request_free: a pointer with
     * ucp_context_attr_t.request_size bytes before it, which need no initialising. A receive stores
     * its status and info there even when it completes at once or is truncated.
     */
    void *request;
    union {
        ucp_send_nbx_callback_t send;
        ucp_tag_recv_nbx_callback_t recv;
        ucp_stream_recv_nbx_callback_t recv_stream;
        ucp_am_recv_data_nbx_callback_t recv_am;
    } cb;
    ucp_datatype_t datatype; /* What `count` counts. Bytes unless given. */
    void *user_data;         /* Passed to the callback. */
    void *reply_buffer;      /* For ucp_atomic_op_nbx. */
    ucs_memory_type_t memory_type;
    /* Where a receive that completes at once reports what it got. */
    union {
        size_t *length;
        ucp_tag_recv_info_t *tag_info;
    } recv_info;
    ucp_mem_h memh; /* A mapping that covers the buffer, which may save registering it. */
    /* The target's side of a put or get, as a ucp_dt_make_sgl() list. */
    ucp_datatype_t remote_datatype;
    const void *remote;
    size_t remote_count;
} ucp_request_param_t;

/* UCS_INPROGRESS, or the status that a request ended with. It makes no progress. */
ucs_status_t ucp_request_check_status(void *request);

/*
 * Ends a tagged receive that has not been matched, with UCS_ERR_CANCELED and its callback. Any
 * other request goes on. Either way it must still be freed.
 */
void ucp_request_cancel(ucp_worker_h worker, void *request);

/*
 * Gives a request back, at any time, even inside its callback. One in flight goes on, but its
 * callback will not run: ucp_request_release keeps it.
 */
void ucp_request_free(void *request);

typedef enum {
    UCP_REQUEST_ATTR_FIELD_INFO_STRING = UCS_BIT(0),
    UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE = UCS_BIT(1),
    UCP_REQUEST_ATTR_FIELD_STATUS = UCS_BIT(2),
    UCP_REQUEST_ATTR_FIELD_MEM_TYPE = UCS_BIT(3)
} ucp_req_attr_field;

typedef struct {
    uint64_t field_mask;
    char *debug_string;       /* The caller's buffer, for a description. */
    size_t debug_string_size; /* An input, required with it. */
    ucs_status_t status;
    ucs_memory_type_t mem_type;
} ucp_request_attr_t;

/* Describes a request that has not been freed. */
ucs_status_t ucp_request_query(void *request, ucp_request_attr_t *attr);

END_C_DECLS

#endif
