/*
 * UCT's connection managers, which let two sides meet at a socket address and swap private data,
 * such as the addresses of their interfaces. Part of <uct/api/uct.h>.
 *
 * The client calls uct_ep_create, and uct_ep_connect if it gave a resolve callback. The listener's
 * callback accepts with uct_ep_create, or rejects. The client's connect callback runs, and it calls
 * uct_cm_client_ep_conn_notify. Every callback runs inside uct_worker_progress.
 */
#ifndef UCT_CM_H_
#define UCT_CM_H_

#include <uct/api/tl.h>

BEGIN_C_DECLS

enum uct_cm_attr_field {
    UCT_CM_ATTR_FIELD_MAX_CONN_PRIV = UCS_BIT(0)
};

struct uct_cm_attr {
    uint64_t field_mask;
    size_t max_conn_priv; /* The most private data that each side can send. */
};

/* Reads a connection manager's settings, as uct_md_config_read does. */
ucs_status_t uct_cm_config_read(uct_component_h component, const char *env_prefix,
                                const char *filename, uct_cm_config_t **config_p);

/* Opens a connection manager. A component without UCT_COMPONENT_FLAG_CM: UCS_ERR_UNSUPPORTED. */
ucs_status_t uct_cm_open(uct_component_h component, uct_worker_h worker,
                         const uct_cm_config_t *config, uct_cm_h *cm_p);

/* Closes a connection manager, after its listeners and endpoints. Not from its own callbacks. */
void uct_cm_close(uct_cm_h cm);

/* Reports a connection manager's limit. */
ucs_status_t uct_cm_query(uct_cm_h cm, uct_cm_attr_t *cm_attr);

enum uct_listener_params_field {
    UCT_LISTENER_PARAM_FIELD_BACKLOG = UCS_BIT(0),
    UCT_LISTENER_PARAM_FIELD_CONN_REQUEST_CB = UCS_BIT(1),
    UCT_LISTENER_PARAM_FIELD_USER_DATA = UCS_BIT(2)
};

struct uct_listener_params {
    uint64_t field_mask;
    int backlog; /* Must be positive if given. The transport's own is used. */
    uct_cm_listener_conn_request_callback_t conn_request_cb; /* Required. */
    void *user_data;
};

enum uct_listener_attr_field {
    UCT_LISTENER_ATTR_FIELD_SOCKADDR = UCS_BIT(0)
};

struct uct_listener_attr {
    uint64_t field_mask;
    struct sockaddr_storage sockaddr;
};

/* Listens on an address; port 0 picks a free one. An address in use gets UCS_ERR_BUSY. */
ucs_status_t uct_listener_create(uct_cm_h cm, const struct sockaddr *saddr, socklen_t socklen,
                                 const uct_listener_params_t *params, uct_listener_h *listener_p);

/* Stops listening. Requests already given to the callback must still be accepted or rejected. */
void uct_listener_destroy(uct_listener_h listener);

/* Declines a request, and frees it. The client gets UCS_ERR_REJECTED. */
ucs_status_t uct_listener_reject(uct_listener_h listener, uct_conn_request_h conn_request);

/* Reports the address that a listener is bound to. */
ucs_status_t uct_listener_query(uct_listener_h listener, uct_listener_attr_t *listener_attr);

enum uct_ep_connect_params_field {
    UCT_EP_CONNECT_PARAM_FIELD_PRIVATE_DATA = UCS_BIT(0),
    UCT_EP_CONNECT_PARAM_FIELD_PRIVATE_DATA_LENGTH = UCS_BIT(1)
};

struct uct_ep_connect_params {
    uint64_t field_mask;
    const void *private_data; /* Copied. */
    size_t private_data_length;
};

/* Sends a client's request, during or after its resolve callback. */
ucs_status_t uct_ep_connect(uct_ep_h ep, const uct_ep_connect_params_t *params);

/* Tells the server, during or after the client's connect callback, that the client is ready. */
ucs_status_t uct_cm_client_ep_conn_notify(uct_ep_h ep);

/*
 * Has the peer's disconnect callback run, where it should call this too. Answers UCS_ERR_BUSY
 * before the connection is made, UCS_INPROGRESS if repeated before the peer has answered, and
 * UCS_ERR_NOT_CONNECTED after that. `flags` is zero.
 */
ucs_status_t uct_ep_disconnect(uct_ep_h ep, unsigned flags);

END_C_DECLS

#endif
