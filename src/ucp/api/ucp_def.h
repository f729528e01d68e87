/* The handles and callback types of UCP, and the structs that UCX keeps beside them. */
#ifndef UCP_DEF_H_
#define UCP_DEF_H_

#include <ucs/config/types.h>
#include <ucs/memory/memory_type.h>
#include <ucs/sys/compiler_def.h>
#include <ucs/type/status.h>

#include <stddef.h>
#include <stdint.h>

/* The size of a name, with its terminating zero. Longer ones are cut. */
#define UCP_ENTITY_NAME_MAX     32
#define UCP_REMOTE_ADDR_INVALID UINT64_MAX
#define UCP_RKEY_INVALID        NULL

typedef struct ucp_config ucp_config_t;
typedef struct ucp_context *ucp_context_h;
typedef struct ucp_worker *ucp_worker_h;
typedef struct ucp_ep *ucp_ep_h;
typedef struct ucp_listener *ucp_listener_h;
typedef struct ucp_conn_request *ucp_conn_request_h;
typedef struct ucp_mem *ucp_mem_h;               /* A mapped range of local memory. */
typedef struct ucp_rkey *ucp_rkey_h;             /* An unpacked key to a peer's. */
typedef struct ucp_recv_desc *ucp_tag_message_h; /* A message that a probe found. */
typedef struct ucp_tag_recv_info ucp_tag_recv_info_t;
typedef struct ucp_am_recv_param ucp_am_recv_param_t;
typedef uint64_t ucp_tag_t;
typedef uint64_t ucp_datatype_t;

/* Opaque bytes that name a worker. They carry their own length, which is at most 4,096. */
typedef struct ucp_address ucp_address_t;

/* Named so that code which mentions UCX's GPU interface compiles. No call takes them. */
typedef struct ucp_device_local_mem_list *ucp_device_local_mem_list_h;
typedef struct ucp_device_remote_mem_list *ucp_device_remote_mem_list_h;

/* Each runs once on a pooled request's user area: when the pool makes it, and when it frees it. */
typedef void (*ucp_request_init_callback_t)(void *request);
typedef void (*ucp_request_cleanup_callback_t)(void *request);

/* A send, one-sided operation, flush or close has ended. */
typedef void (*ucp_send_nbx_callback_t)(void *request, ucs_status_t status, void *user_data);
typedef void (*ucp_send_callback_t)(void *request, ucs_status_t status);

/* A tagged receive has ended. The info is valid only during the call. */
typedef void (*ucp_tag_recv_nbx_callback_t)(void *request, ucs_status_t status,
                                            const ucp_tag_recv_info_t *tag_info, void *user_data);
typedef void (*ucp_tag_recv_callback_t)(void *request, ucs_status_t status,
                                        ucp_tag_recv_info_t *info);

/* A stream receive has ended, with `length` bytes. */
typedef void (*ucp_stream_recv_nbx_callback_t)(void *request, ucs_status_t status, size_t length,
                                               void *user_data);
typedef void (*ucp_stream_recv_callback_t)(void *request, ucs_status_t status, size_t length);

/* ucp_am_recv_data_nbx has ended, with `length` bytes. */
typedef void (*ucp_am_recv_data_nbx_callback_t)(void *request, ucs_status_t status, size_t length,
                                                void *user_data);

/*
 * Takes an active message. The header is valid only during the call. By param->recv_attr:
 *
 *   ..._FLAG_DATA  `data` is the payload. Return UCS_OK, or UCS_INPROGRESS to keep it until
 *                  ucp_am_data_release or ucp_am_recv_data_nbx.
 *   ..._FLAG_RNDV  `data` stands for `length` bytes still at the sender. Give it to
 *                  ucp_am_recv_data_nbx, now or after returning UCS_INPROGRESS. Otherwise the
 *                  message is dropped, and the send ends with the status returned.
 *   neither        `data` is the payload, valid only during the call. Return UCS_OK.
 */
typedef ucs_status_t (*ucp_am_recv_callback_t)(void *arg, const void *header, size_t header_length,
                                               void *data, size_t length,
                                               const ucp_am_recv_param_t *param);

/*
 * Takes an old-style active message, whole. Returns UCS_OK or, if `flags` has
 * UCP_CB_PARAM_FLAG_DATA, UCS_INPROGRESS to keep the data. `reply_ep` is NULL unless asked for.
 */
typedef ucs_status_t (*ucp_am_callback_t)(void *arg, void *data, size_t length, ucp_ep_h reply_ep,
                                          unsigned flags);

/* Runs once when an endpoint breaks. The endpoint must still be closed, here or later. */
typedef void (*ucp_err_handler_cb_t)(void *arg, ucp_ep_h ep, ucs_status_t status);

typedef struct ucp_err_handler {
    ucp_err_handler_cb_t cb;
    void *arg;
} ucp_err_handler_t;

/* Takes a client's request, to pass to ucp_ep_create or ucp_listener_reject, now or later. */
typedef void (*ucp_listener_conn_callback_t)(ucp_conn_request_h conn_request, void *arg);

typedef struct ucp_listener_conn_handler {
    ucp_listener_conn_callback_t cb;
    void *arg;
} ucp_listener_conn_handler_t;

/* Takes the endpoint that the listener made for a client, and must see that it is closed. */
typedef void (*ucp_listener_accept_callback_t)(ucp_ep_h ep, void *arg);

/* In either supported mode, requests that depend on a dead peer end with an error. */
typedef enum {
    UCP_ERR_HANDLING_MODE_NONE,
    UCP_ERR_HANDLING_MODE_PEER,    /* Also, a forced close never waits for the peer. */
    UCP_ERR_HANDLING_MODE_FAILOVER /* Gets UCS_ERR_UNSUPPORTED. */
} ucp_err_handling_mode_t;

/* Give one of `address`, `sockaddr` and `conn_request`. */
typedef struct ucp_ep_params {
    uint64_t field_mask;          /* enum ucp_ep_params_field */
    const ucp_address_t *address; /* Not needed after the call. */
    ucp_err_handling_mode_t err_mode;
    ucp_err_handler_t err_handler;
    void *user_data;          /* Reported by queries and polls. Also replaces err_handler.arg. */
    unsigned flags;           /* enum ucp_ep_params_flags_field */
    ucs_sock_addr_t sockaddr; /* A listener's, with UCP_EP_PARAMS_FLAGS_CLIENT_SERVER. */
    ucp_conn_request_h conn_request;
    const char *name;
    ucs_sock_addr_t local_sockaddr; /* Where a client connects from. */
} ucp_ep_params_t;

/* The strings belong to the library, and last as long as the context. */
typedef struct {
    const char *transport_name;
    const char *device_name;
} ucp_transport_entry_t;

typedef struct {
    ucp_transport_entry_t *entries; /* The caller's array. */
    unsigned num_entries;           /* Its capacity going in, and the number filled coming out. */
    size_t entry_size;              /* sizeof(ucp_transport_entry_t) */
} ucp_transports_t;

enum ucp_mem_attr_field {
    UCP_MEM_ATTR_FIELD_ADDRESS = UCS_BIT(0),
    UCP_MEM_ATTR_FIELD_LENGTH = UCS_BIT(1),
    UCP_MEM_ATTR_FIELD_MEM_TYPE = UCS_BIT(2)
};

typedef struct ucp_mem_attr {
    uint64_t field_mask;
    void *address;
    size_t length;
    ucs_memory_type_t mem_type;
} ucp_mem_attr_t;

/* What should wake a worker. It may wake for other events too. */
typedef enum ucp_wakeup_event_types {
    UCP_WAKEUP_RMA = UCS_BIT(0),
    UCP_WAKEUP_AMO = UCS_BIT(1),
    UCP_WAKEUP_TAG_SEND = UCS_BIT(2),
    UCP_WAKEUP_TAG_RECV = UCS_BIT(3),
    UCP_WAKEUP_TX = UCS_BIT(10),
    UCP_WAKEUP_RX = UCS_BIT(11),
    UCP_WAKEUP_EDGE = UCS_BIT(16) /* Report only new events, as EPOLLET does. */
} ucp_wakeup_event_t;

#endif
