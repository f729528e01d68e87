/* The handles, limits and callback types of UCT. */
#ifndef UCT_DEF_H_
#define UCT_DEF_H_

#include <ucs/config/types.h>
#include <ucs/sys/compiler_def.h>
#include <ucs/type/status.h>

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define UCT_COMPONENT_NAME_MAX   16
#define UCT_MD_GLOBAL_ID_MAX     256
#define UCT_TL_NAME_MAX          10
#define UCT_MD_NAME_MAX          16
#define UCT_DEVICE_NAME_MAX      32
#define UCT_PENDING_REQ_PRIV_LEN 40
#define UCT_TAG_PRIV_LEN         32
#define UCT_AM_ID_BITS           5
#define UCT_AM_ID_MAX            UCS_BIT(UCT_AM_ID_BITS)
#define UCT_MEM_HANDLE_NULL      NULL
#define UCT_INVALID_RKEY         ((uintptr_t)(-1))
#define UCT_DMABUF_FD_INVALID    (-1)
#define UCT_INLINE_API           static UCS_F_ALWAYS_INLINE

typedef struct uct_component *uct_component_h;
typedef struct uct_md uct_md_t;
typedef struct uct_md *uct_md_h;
typedef struct uct_worker *uct_worker_h;
typedef struct uct_iface *uct_iface_h;
typedef struct uct_ep *uct_ep_h;
typedef struct uct_cm uct_cm_t;
typedef uct_cm_t *uct_cm_h;
typedef struct uct_listener *uct_listener_h;
typedef void *uct_conn_request_h;
typedef void *uct_mem_h;      /* A local registration. */
typedef uintptr_t uct_rkey_t; /* An unpacked key to a peer's registration. */
typedef void *uct_rkey_ctx_h;
typedef uint64_t uct_tag_t;
typedef int uct_worker_cb_id_t;

/* Settings, released by uct_config_release. */
typedef struct uct_md_config uct_md_config_t;
typedef struct uct_iface_config uct_iface_config_t;
typedef struct uct_cm_config uct_cm_config_t;

/* Opaque bytes to send to a peer. Their lengths are in uct_iface_attr_t. */
typedef struct uct_device_addr uct_device_addr_t;
typedef struct uct_iface_addr uct_iface_addr_t;
typedef struct uct_ep_addr uct_ep_addr_t;

typedef struct uct_md_ops uct_md_ops_t;
typedef struct uct_md_attr uct_md_attr_t;
typedef struct uct_iface_attr uct_iface_attr_t;
typedef struct uct_iface_params uct_iface_params_t;
typedef struct uct_ep_attr uct_ep_attr_t;
typedef struct uct_ep_params uct_ep_params_t;
typedef struct uct_ep_connect_params uct_ep_connect_params_t;
typedef struct uct_cm_attr uct_cm_attr_t;
typedef struct uct_listener_attr uct_listener_attr_t;
typedef struct uct_listener_params uct_listener_params_t;
typedef struct uct_completion uct_completion_t;
typedef struct uct_pending_req uct_pending_req_t;
typedef struct uct_tag_context uct_tag_context_t;

/* Named so that code which mentions UCX's GPU interface compiles. No call takes them. */
typedef struct uct_device_ep *uct_device_ep_h;
typedef union uct_device_mem_elem uct_device_mem_elem_t;
typedef struct uct_device_local_mem_elem uct_device_local_mem_elem_t;
typedef struct uct_device_remote_tl_elem uct_device_remote_tl_elem_t;
typedef struct uct_device_remote_mem_elem uct_device_remote_mem_elem_t;

/* One piece of a local buffer. */
typedef struct uct_iov {
    void *buffer;
    size_t length;
    uct_mem_h memh; /* A registration that covers it, or UCT_MEM_HANDLE_NULL. */
    size_t stride;  /* Zero or `length`: gaps between items are not supported. */
    unsigned count; /* How many items of `length` bytes. */
} uct_iov_t;

typedef enum uct_am_trace_type {
    UCT_AM_TRACE_TYPE_SEND,
    UCT_AM_TRACE_TYPE_RECV,
    UCT_AM_TRACE_TYPE_SEND_DROP,
    UCT_AM_TRACE_TYPE_RECV_DROP,
    UCT_AM_TRACE_TYPE_LAST
} uct_am_trace_type_t;

/* The `flags` of a receive callback. */
enum uct_cb_param_flags {
    UCT_CB_PARAM_FLAG_DESC = UCS_BIT(0),  /* The callback may keep the data. */
    UCT_CB_PARAM_FLAG_FIRST = UCS_BIT(1), /* Tag offload: a message's first fragment. */
    UCT_CB_PARAM_FLAG_MORE = UCS_BIT(2)   /* Tag offload: not its last. */
};

/*
 * Takes an active message and returns UCS_OK. `data` is aligned to 8 bytes. It is valid only during
 * the call, as no interface gives UCT_CB_PARAM_FLAG_DESC.
 */
typedef ucs_status_t (*uct_am_callback_t)(void *arg, void *data, size_t length, unsigned flags);

/* Describes a message for the log, as a string of at most `max` bytes in `buffer`. */
typedef void (*uct_am_tracer_t)(void *arg, uct_am_trace_type_t type, uint8_t id, const void *data,
                                size_t length, char *buffer, size_t max);

/* Runs when a completion's count reaches zero. */
typedef void (*uct_completion_callback_t)(uct_completion_t *self);

/*
 * Tries a waiting operation again. UCS_OK takes it off the queue, UCS_INPROGRESS asks for another
 * call, and any other answer leaves it first in line until there is room.
 */
typedef ucs_status_t (*uct_pending_callback_t)(uct_pending_req_t *self);
typedef void (*uct_pending_purge_callback_t)(uct_pending_req_t *self, void *arg);

/* Runs once for a broken endpoint, which it may destroy. An answer other than UCS_OK is logged. */
typedef ucs_status_t (*uct_error_handler_t)(void *arg, uct_ep_h ep, ucs_status_t status);

/* Writes at most the operation's max_bcopy bytes to `dest`, and returns how many. */
typedef size_t (*uct_pack_callback_t)(void *dest, void *arg);
/* Takes fetched bytes, which are valid only during the call. */
typedef void (*uct_unpack_callback_t)(void *arg, const void *data, size_t length);

/* For UCT_IFACE_FLAG_EVENT_ASYNC_CB, which no interface has. */
typedef void (*uct_async_event_cb_t)(void *arg, unsigned flags);

/* What the callbacks of a connection manager are given. All of it is valid only during the call. */

enum uct_cm_ep_priv_data_pack_args_field {
    UCT_CM_EP_PRIV_DATA_PACK_ARGS_FIELD_DEVICE_NAME = UCS_BIT(0)
};

typedef struct uct_cm_ep_priv_data_pack_args {
    uint64_t field_mask;
    char dev_name[UCT_DEVICE_NAME_MAX];
} uct_cm_ep_priv_data_pack_args_t;

enum uct_cm_ep_resolve_args_field {
    UCT_CM_EP_RESOLVE_ARGS_FIELD_DEV_NAME = UCS_BIT(0),
    UCT_CM_EP_RESOLVE_ARGS_FIELD_STATUS = UCS_BIT(1)
};

typedef struct uct_cm_ep_resolve_args {
    uint64_t field_mask;
    char dev_name[UCT_DEVICE_NAME_MAX];
    ucs_status_t status;
} uct_cm_ep_resolve_args_t;

enum uct_cm_remote_data_field {
    UCT_CM_REMOTE_DATA_FIELD_DEV_ADDR = UCS_BIT(0),
    UCT_CM_REMOTE_DATA_FIELD_DEV_ADDR_LENGTH = UCS_BIT(1),
    UCT_CM_REMOTE_DATA_FIELD_CONN_PRIV_DATA = UCS_BIT(2),
    UCT_CM_REMOTE_DATA_FIELD_CONN_PRIV_DATA_LENGTH = UCS_BIT(3)
};

/* The peer's device, and the private data that it sent. */
typedef struct uct_cm_remote_data {
    uint64_t field_mask;
    const uct_device_addr_t *dev_addr;
    size_t dev_addr_length;
    const void *conn_priv_data;
    size_t conn_priv_data_length;
} uct_cm_remote_data_t;

enum uct_cm_listener_conn_request_args_field {
    UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_DEV_NAME = UCS_BIT(0),
    UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_CONN_REQUEST = UCS_BIT(1),
    UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_REMOTE_DATA = UCS_BIT(2),
    UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_CLIENT_ADDR = UCS_BIT(3)
};

typedef struct uct_cm_listener_conn_request_args {
    uint64_t field_mask;
    char dev_name[UCT_DEVICE_NAME_MAX];
    uct_conn_request_h conn_request; /* Lasts until uct_ep_create or uct_listener_reject. */
    const uct_cm_remote_data_t *remote_data;
    ucs_sock_addr_t client_address;
} uct_cm_listener_conn_request_args_t;

enum uct_cm_ep_client_connect_args_field {
    UCT_CM_EP_CLIENT_CONNECT_ARGS_FIELD_REMOTE_DATA = UCS_BIT(0),
    UCT_CM_EP_CLIENT_CONNECT_ARGS_FIELD_STATUS = UCS_BIT(1)
};

typedef struct uct_cm_ep_client_connect_args {
    uint64_t field_mask;
    const uct_cm_remote_data_t *remote_data;
    ucs_status_t status; /* UCS_ERR_REJECTED if the server declined. */
} uct_cm_ep_client_connect_args_t;

enum uct_cm_ep_server_conn_notify_args_field {
    UCT_CM_EP_SERVER_CONN_NOTIFY_ARGS_FIELD_STATUS = UCS_BIT(0)
};

typedef struct uct_cm_ep_server_conn_notify_args {
    uint64_t field_mask;
    ucs_status_t status;
} uct_cm_ep_server_conn_notify_args_t;

/* A client asks a listener for a connection. */
typedef void (*uct_cm_listener_conn_request_callback_t)(
    uct_listener_h listener, void *arg, const uct_cm_listener_conn_request_args_t *conn_req_args);

/* The client's device is known, so it may call uct_ep_connect. An error ends the attempt. */
typedef ucs_status_t (*uct_cm_ep_resolve_callback_t)(void *user_data,
                                                     const uct_cm_ep_resolve_args_t *resolve_args);

/* Writes at most max_conn_priv bytes for the peer, and returns how many, or an error. */
typedef ssize_t (*uct_cm_ep_priv_data_pack_callback_t)(
    void *arg, const uct_cm_ep_priv_data_pack_args_t *pack_args, void *priv_data);

/* The server has answered, or the attempt has failed. */
typedef void (*uct_cm_ep_client_connect_callback_t)(
    uct_ep_h ep, void *arg, const uct_cm_ep_client_connect_args_t *connect_args);

/* The client has called uct_cm_client_ep_conn_notify, or has gone away first. */
typedef void (*uct_cm_ep_server_conn_notify_callback_t)(
    uct_ep_h ep, void *arg, const uct_cm_ep_server_conn_notify_args_t *connect_args);

/* The peer of an established connection has disconnected or gone away. */
typedef void (*uct_ep_disconnect_cb_t)(uct_ep_h ep, void *arg);

/* For UCT_IFACE_FLAG_CONNECT_TO_SOCKADDR, which no interface has: use a listener. */
typedef void (*uct_sockaddr_conn_request_callback_t)(uct_iface_h iface, void *arg,
                                                     uct_conn_request_h conn_request,
                                                     const void *conn_priv_data, size_t length);

/* For tag offload, which no interface has. */
typedef ucs_status_t (*uct_tag_unexp_eager_cb_t)(void *arg, void *data, size_t length,
                                                 unsigned flags, uct_tag_t stag, uint64_t imm,
                                                 void **context);
typedef ucs_status_t (*uct_tag_unexp_rndv_cb_t)(void *arg, unsigned flags, uint64_t stag,
                                                const void *header, unsigned header_length,
                                                uint64_t remote_addr, size_t length,
                                                const void *rkey_buf);

#endif
