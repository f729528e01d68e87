/* UCP's endpoints, and listeners that make them for clients. Part of <ucp/api/ucp.h>. */
#ifndef UCP_EP_H_
#define UCP_EP_H_

#include <ucp/api/ucp_compat.h>
#include <ucp/api/ucp_request.h>

#include <stdio.h>

BEGIN_C_DECLS

enum ucp_ep_params_field {
    UCP_EP_PARAM_FIELD_REMOTE_ADDRESS = UCS_BIT(0),
    UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE = UCS_BIT(1),
    UCP_EP_PARAM_FIELD_ERR_HANDLER = UCS_BIT(2),
    UCP_EP_PARAM_FIELD_USER_DATA = UCS_BIT(3),
    UCP_EP_PARAM_FIELD_SOCK_ADDR = UCS_BIT(4),
    UCP_EP_PARAM_FIELD_FLAGS = UCS_BIT(5),
    UCP_EP_PARAM_FIELD_CONN_REQUEST = UCS_BIT(6),
    UCP_EP_PARAM_FIELD_NAME = UCS_BIT(7),
    UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR = UCS_BIT(8)
};

enum ucp_ep_params_flags_field {
    UCP_EP_PARAMS_FLAGS_CLIENT_SERVER = UCS_BIT(0), /* Connect to the listener at `sockaddr`. */
    /* Two endpoints from a worker to itself are each other's peer, rather than each its own. */
    UCP_EP_PARAMS_FLAGS_NO_LOOPBACK = UCS_BIT(1),
    UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID = UCS_BIT(2) /* Show the server the worker's client_id. */
};

/*
 * Creates an endpoint, without waiting for the peer. Operations may be posted at once, and wait in
 * order. An address that no transport reaches gets UCS_ERR_UNREACHABLE; later failures go to the
 * error handler and to the requests. A `conn_request` is used up even if the call fails.
 */
ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p);

typedef enum {
    UCP_EP_CLOSE_FLAG_FORCE = UCS_BIT(0) /* End what is in flight with UCS_ERR_CANCELED. */
} ucp_ep_close_flags_t;

/*
 * Closes an endpoint once what was posted on it has completed. The handle is invalid from the call
 * on. With no one-sided operation unacknowledged, it needs no reply from the peer. The worker still
 * receives from that peer, and answers it. param->flags takes ucp_ep_close_flags_t.
 */
ucs_status_ptr_t ucp_ep_close_nbx(ucp_ep_h ep, const ucp_request_param_t *param);

/*
 * Completes when the one-sided operations posted so far are done, here and at the target. It ends
 * with the first error since the last flush that no call or request has reported.
 */
ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t *param);

enum ucp_ep_attr_field {
    UCP_EP_ATTR_FIELD_NAME = UCS_BIT(0),
    UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR = UCS_BIT(1),
    UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR = UCS_BIT(2),
    UCP_EP_ATTR_FIELD_TRANSPORTS = UCS_BIT(3),
    UCP_EP_ATTR_FIELD_USER_DATA = UCS_BIT(4)
};

typedef struct ucp_ep_attr {
    uint64_t field_mask;
    char name[UCP_ENTITY_NAME_MAX];
    struct sockaddr_storage local_sockaddr;
    struct sockaddr_storage remote_sockaddr;
    ucp_transports_t transports;
    void *user_data;
} ucp_ep_attr_t;

/* Describes an endpoint. One not made through a listener has no socket addresses to ask for. */
ucs_status_t ucp_ep_query(ucp_ep_h ep, ucp_ep_attr_t *attr);

/* Prints an endpoint's transports, and the protocol that it uses at each size. */
void ucp_ep_print_info(ucp_ep_h ep, FILE *stream);

typedef enum ucp_ep_perf_param_field {
    UCP_EP_PERF_PARAM_FIELD_MESSAGE_SIZE = UCS_BIT(0)
} ucp_ep_perf_param_field_t;

typedef struct {
    uint64_t field_mask;
    size_t message_size; /* Required. */
} ucp_ep_evaluate_perf_param_t;

typedef enum ucp_ep_perf_attr_field {
    UCP_EP_PERF_ATTR_FIELD_ESTIMATED_TIME = UCS_BIT(0)
} ucp_ep_perf_attr_field_t;

typedef struct {
    uint64_t field_mask;
    double estimated_time; /* Seconds. */
} ucp_ep_evaluate_perf_attr_t;

/* Estimates how long a message takes, from the transports' figures. Nothing is sent. */
ucs_status_t ucp_ep_evaluate_perf(ucp_ep_h ep, const ucp_ep_evaluate_perf_param_t *param,
                                  ucp_ep_evaluate_perf_attr_t *attr);

enum ucp_listener_params_field {
    UCP_LISTENER_PARAM_FIELD_SOCK_ADDR = UCS_BIT(0),
    UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER = UCS_BIT(1),
    UCP_LISTENER_PARAM_FIELD_CONN_HANDLER = UCS_BIT(2)
};

/* Give the address and one of the handlers, which runs inside ucp_worker_progress. */
typedef struct ucp_listener_params {
    uint64_t field_mask;
    ucs_sock_addr_t sockaddr; /* IPv4 or IPv6. Port 0 picks a free one. */
    ucp_listener_accept_handler_t accept_handler;
    ucp_listener_conn_handler_t conn_handler;
} ucp_listener_params_t;

/* Starts taking clients on a socket address. One that is in use gets UCS_ERR_BUSY. */
ucs_status_t ucp_listener_create(ucp_worker_h worker, const ucp_listener_params_t *params,
                                 ucp_listener_h *listener_p);

/* Stops taking clients. Endpoints made for earlier ones go on. */
void ucp_listener_destroy(ucp_listener_h listener);

/* Declines a request, and frees it. The client's endpoint fails with UCS_ERR_REJECTED. */
ucs_status_t ucp_listener_reject(ucp_listener_h listener, ucp_conn_request_h conn_request);

enum ucp_listener_attr_field {
    UCP_LISTENER_ATTR_FIELD_SOCKADDR = UCS_BIT(0)
};

typedef struct ucp_listener_attr {
    uint64_t field_mask;
    struct sockaddr_storage sockaddr;
} ucp_listener_attr_t;

/* Reports the address that a listener is bound to. */
ucs_status_t ucp_listener_query(ucp_listener_h listener, ucp_listener_attr_t *attr);

enum ucp_conn_request_attr_field {
    UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR = UCS_BIT(0),
    UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID = UCS_BIT(1)
};

typedef struct ucp_conn_request_attr {
    uint64_t field_mask;
    struct sockaddr_storage client_address;
    uint64_t client_id; /* Zero unless the client sent one. */
} ucp_conn_request_attr_t;

/* Describes the client of a request that is not yet accepted or rejected. */
ucs_status_t ucp_conn_request_query(ucp_conn_request_h conn_request, ucp_conn_request_attr_t *attr);

END_C_DECLS

#endif
