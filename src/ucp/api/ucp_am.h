/*
 * Active messages, with UCP_FEATURE_AM: each runs a handler inside the target's
 * ucp_worker_progress. Part of <ucp/api/ucp.h>.
 */
#ifndef UCP_AM_H_
#define UCP_AM_H_

#include <ucp/api/ucp_request.h>

BEGIN_C_DECLS

enum ucp_am_cb_flags {
    UCP_AM_FLAG_WHOLE_MSG = UCS_BIT(0),      /* Always so: a handler never gets a fragment. */
    UCP_AM_FLAG_PERSISTENT_DATA = UCS_BIT(1) /* Let the handler keep the data of any message. */
};

enum ucp_am_handler_param_field {
    UCP_AM_HANDLER_PARAM_FIELD_ID = UCS_BIT(0),
    UCP_AM_HANDLER_PARAM_FIELD_FLAGS = UCS_BIT(1),
    UCP_AM_HANDLER_PARAM_FIELD_CB = UCS_BIT(2),
    UCP_AM_HANDLER_PARAM_FIELD_ARG = UCS_BIT(3)
};

typedef struct ucp_am_handler_param {
    uint64_t field_mask;
    unsigned id;               /* Required. At most UINT16_MAX. */
    uint32_t flags;            /* enum ucp_am_cb_flags */
    ucp_am_recv_callback_t cb; /* Required. NULL removes the handler. */
    void *arg;
} ucp_am_handler_param_t;

/* Sets or replaces the handler of one id. A message that has none is dropped, with a warning. */
ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker,
                                            const ucp_am_handler_param_t *param);

/* See ucp_am_recv_callback_t. */
typedef enum {
    UCP_AM_RECV_ATTR_FIELD_REPLY_EP = UCS_BIT(0),
    UCP_AM_RECV_ATTR_FLAG_DATA = UCS_BIT(16),
    UCP_AM_RECV_ATTR_FLAG_RNDV = UCS_BIT(17)
} ucp_am_recv_attr_t;

struct ucp_am_recv_param {
    uint64_t recv_attr; /* ucp_am_recv_attr_t */
    ucp_ep_h reply_ep;  /* Leads back to the sender. */
};

/* See ucp_am_callback_t. */
enum ucp_cb_param_flags {
    UCP_CB_PARAM_FLAG_DATA = UCS_BIT(0)
};

enum ucp_send_am_flags {
    UCP_AM_SEND_FLAG_REPLY = UCS_BIT(0), /* Give the handler a reply_ep. */
    UCP_AM_SEND_FLAG_EAGER = UCS_BIT(1), /* Deliver the data whole and in order, at any size. */
    UCP_AM_SEND_FLAG_RNDV = UCS_BIT(2),  /* Let the target fetch the data, at any size. */
    UCP_AM_SEND_FLAG_COPY_HEADER = UCS_BIT(3), /* The header is free when the call returns. */
    UCP_AM_SEND_REPLY = UCP_AM_SEND_FLAG_REPLY
};

/*
 * Sends a header, of at most the worker's max_am_header bytes, and data. Either may be empty. Both
 * must last until it completes. param->flags takes enum ucp_send_am_flags.
 */
ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
                                 const void *buffer, size_t count,
                                 const ucp_request_param_t *param);

/*
 * Receives into a buffer what a handler was given with UCP_AM_RECV_ATTR_FLAG_RNDV or _DATA. That
 * uses `data_desc` up. If it returns NULL, see param->recv_info.length.
 */
ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void *data_desc, void *buffer,
                                      size_t count, const ucp_request_param_t *param);

/* Frees data that a handler kept. A rendezvous is dropped unread, and its send completes. */
void ucp_am_data_release(ucp_worker_h worker, void *data);

END_C_DECLS

#endif
