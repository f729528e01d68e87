/*
 * The public connection managers and listeners, over a transport's `listen` and `dial`.
 *
 * Each side sends each kind of message at most once. Upcalls only record what came, and the
 * caller's callbacks run afterwards, one at a time, so they may destroy endpoints and listeners.
 */
#include <uct/public/cm.h>
#include <uct/public/iface.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/string.h>

#include <stdlib.h>

static void schedule(uct_cm_ep_t *ep)
{
    if (ucs_list_is_empty(&ep->schedule_link)) {
        ucs_list_add_tail(&((uct_cm_h)ep->handle.iface)->scheduled, &ep->schedule_link);
    }
}

static void on_sent(uct_waiter_t *waiter, ucs_status_t status UCS_V_UNUSED)
{
    uct_cm_ep_t *ep = ucs_container_of(waiter, struct uct_cm_waiter, waiter)->ep;

    ep->in_flight--;
    schedule(ep);
}

/* Stops at an error, as `writable` or `failed` will follow. */
static void send_queued(uct_cm_ep_t *ep)
{
    while (ep->unsent != 0 && ep->status == UCS_OK) {
        int index = __builtin_ctz(ep->unsent);
        uct_cm_msg_t *msg;
        uint32_t length = (1 << index) == UCT_CM_HELLO ? ep->local.length : 0;
        void *buffer;

        if (ep->conn->ops.reserve(ep->conn, UCT_CM_MSG_HEADER + length, &buffer) != UCS_OK) {
            return;
        }
        msg = memcpy(buffer, &ep->local, UCT_CM_MSG_HEADER + length);
        msg->kind = (uint16_t)(1 << index);
        msg->length = length;
        ep->unsent &= ep->unsent - 1;
        if (ep->conn->ops.commit(ep->conn, 0, UCT_CM_MSG_HEADER + length) == UCS_INPROGRESS) {
            ep->waiters[index] = (struct uct_cm_waiter){.waiter.func = on_sent, .ep = ep};
            ep->in_flight++;
            uct_conn_wait_sent(ep->conn, &ep->waiters[index].waiter);
        }
    }
}

static void post(uct_cm_ep_t *ep, unsigned kind)
{
    ep->unsent |= kind & ~ep->posted;
    ep->posted |= kind;
    send_queued(ep);
}

static uct_cm_ep_t *ep_alloc(uct_cm_h cm, uct_cm_state_t state)
{
    uct_cm_ep_t *ep = calloc(1, sizeof(*ep));

    if (ep == NULL) {
        uct_no_memory("a connection");
        return NULL;
    }
    ep->handle.iface = &cm->iface;
    ep->state = state;
    ep->local.version = UCT_CM_VERSION;
    ep->local.host = ucs_host_id();
    ucs_list_head_init(&ep->schedule_link);
    return ep;
}

static void close_conn(uct_conn_t *conn)
{
    uct_cm_ep_t *ep = conn->owner;

    conn->port->tl->conn_close(conn);
    if (ep != NULL) {
        ucs_list_del(&ep->schedule_link);
        free(ep);
    }
}

static void ep_destroy(uct_ep_h handle)
{
    uct_cm_ep_t *ep = (uct_cm_ep_t *)handle;

    ep->state = UCT_CM_DESTROYED;
    ep->listener = NULL;
    if (!((uct_cm_h)handle->iface)->in_progress && ep->unsent == 0 && ep->in_flight == 0) {
        close_conn(ep->conn);
    } else {
        schedule(ep);
    }
}

static void on_accepted(uct_conn_t *conn)
{
    uct_cm_h cm = conn->port->owner;
    uct_cm_ep_t *ep = conn->acceptor != NULL ? ep_alloc(cm, UCT_CM_ARRIVING) : NULL;

    if (ep == NULL) {
        cm->has_unowned = true;
        return;
    }
    ep->conn = conn;
    ep->listener = conn->acceptor->owner;
    conn->owner = ep;
}

static void on_writable(uct_conn_t *conn)
{
    if (conn->owner != NULL) {
        schedule(conn->owner);
    }
}

static void on_failed(uct_conn_t *conn, ucs_status_t status)
{
    uct_cm_ep_t *ep = conn->owner;

    if (ep != NULL && ep->status == UCS_OK) {
        ep->status = status;
        schedule(ep);
    }
}

static void on_message(uct_conn_t *conn, const void *data, size_t length)
{
    uct_cm_ep_t *ep = conn->owner;
    uct_cm_msg_t msg;

    if (ep == NULL || ep->status != UCS_OK) {
        return;
    }
    memset(&msg, 0, UCT_CM_MSG_HEADER);
    memcpy(&msg, data, ucs_min(length, sizeof(msg)));
    if (msg.version != UCT_CM_VERSION || length > sizeof(msg) ||
        length != UCT_CM_MSG_HEADER + msg.length || (msg.kind & ep->received) != 0) {
        ucs_warn_limited("dropped a connection whose peer is not a UCT connection manager of this "
                         "release; use the same interface and release of Weft on both ends");
        on_failed(conn, UCS_ERR_IO_ERROR);
        return;
    }
    if (msg.kind == UCT_CM_HELLO) {
        memcpy(&ep->remote, &msg, length);
    }
    ep->received |= msg.kind;
    schedule(ep);
}

static uct_cm_remote_data_t remote_data(const uct_cm_ep_t *ep)
{
    return (uct_cm_remote_data_t){.field_mask = UCT_CM_REMOTE_DATA_FIELD_DEV_ADDR |
                                                UCT_CM_REMOTE_DATA_FIELD_DEV_ADDR_LENGTH |
                                                UCT_CM_REMOTE_DATA_FIELD_CONN_PRIV_DATA |
                                                UCT_CM_REMOTE_DATA_FIELD_CONN_PRIV_DATA_LENGTH,
                                  .dev_addr = (const uct_device_addr_t *)&ep->remote.host,
                                  .dev_addr_length = sizeof(ep->remote.host),
                                  .conn_priv_data = ep->remote.data,
                                  .conn_priv_data_length = ep->remote.length};
}

static ucs_status_t set_private_data(uct_cm_ep_t *ep, const void *data, size_t length)
{
    ucs_status_t status =
        uct_check_length("a connection's private data", length, UCT_CM_PRIVATE_MAX);

    if (status == UCS_OK && data != NULL) {
        memcpy(ep->local.data, data, length);
        ep->local.length = (uint32_t)length;
    }
    return status;
}

static ucs_status_t post_hello(uct_cm_ep_t *ep)
{
    if (ep->on_pack != NULL) {
        uct_cm_ep_priv_data_pack_args_t args = {UCT_CM_EP_PRIV_DATA_PACK_ARGS_FIELD_DEVICE_NAME,
                                                ""};

        ucs_strncpy_safe(args.dev_name, ep->conn->device, sizeof(args.dev_name));
        ssize_t length = ep->on_pack(ep->arg, &args, ep->local.data);
        if (length < 0 || length > UCT_CM_PRIVATE_MAX) {
            return length < 0 ? (ucs_status_t)length : UCS_ERR_BUFFER_TOO_SMALL;
        }
        ep->local.length = (uint32_t)length;
    }
    post(ep, UCT_CM_HELLO);
    return UCS_OK;
}

static void resolve(uct_cm_ep_t *ep)
{
    uct_cm_ep_resolve_args_t args = {.field_mask = UCT_CM_EP_RESOLVE_ARGS_FIELD_DEV_NAME |
                                                   UCT_CM_EP_RESOLVE_ARGS_FIELD_STATUS};

    ucs_strncpy_safe(args.dev_name, ep->conn->device, sizeof(args.dev_name));
    ep->state = UCT_CM_ASKING;

    ucs_status_t status = ep->on_resolve != NULL ? ep->on_resolve(ep->arg, &args) : post_hello(ep);
    if (status != UCS_OK) {
        on_failed(ep->conn, status);
    }
}

static void answer_client(uct_cm_ep_t *ep, ucs_status_t status)
{
    uct_cm_remote_data_t remote = remote_data(ep);
    uct_cm_ep_client_connect_args_t args = {UCT_CM_EP_CLIENT_CONNECT_ARGS_FIELD_REMOTE_DATA |
                                                UCT_CM_EP_CLIENT_CONNECT_ARGS_FIELD_STATUS,
                                            &remote, status};

    ep->state = status == UCS_OK ? UCT_CM_CONNECTED : UCT_CM_OVER;
    if (ep->on_connect != NULL) {
        ep->on_connect(&ep->handle, ep->arg, &args);
    }
}

static void offer(uct_cm_ep_t *ep)
{
    uct_cm_listener_t *listener = ep->listener;
    uct_cm_remote_data_t remote = remote_data(ep);
    struct sockaddr_storage local;
    struct sockaddr_storage client;
    uct_cm_listener_conn_request_args_t args = {
        .field_mask = UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_DEV_NAME |
                      UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_CONN_REQUEST |
                      UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_REMOTE_DATA,
        .conn_request = ep,
        .remote_data = &remote};

    if (ep->conn->port->tl->conn_sockaddrs(ep->conn, &local, &client) == UCS_OK) {
        args.field_mask |= UCT_CM_LISTENER_CONN_REQUEST_ARGS_FIELD_CLIENT_ADDR;
        args.client_address.addr = (const struct sockaddr *)&client;
        args.client_address.addrlen =
            client.ss_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    }
    ucs_strncpy_safe(args.dev_name, ep->conn->device, sizeof(args.dev_name));
    ep->state = UCT_CM_OFFERED;
    ep->listener = NULL;
    listener->callback(&listener->handle, listener->arg, &args);
}

static void notify_server(uct_cm_ep_t *ep, ucs_status_t status)
{
    uct_cm_ep_server_conn_notify_args_t args = {UCT_CM_EP_SERVER_CONN_NOTIFY_ARGS_FIELD_STATUS,
                                                status};

    ep->state = status == UCS_OK ? UCT_CM_CONNECTED : UCT_CM_OVER;
    if (ep->on_notify != NULL) {
        ep->on_notify(&ep->handle, ep->arg, &args);
    }
}

/* Takes an endpoint one state on, if it can go. */
static void step(uct_cm_ep_t *ep)
{
    ucs_status_t gone = (ep->received & UCT_CM_DISCONNECT) ? UCS_ERR_CONNECTION_RESET : ep->status;

    if (ep->state == UCT_CM_RESOLVING) {
        resolve(ep);
    } else if (ep->state == UCT_CM_ASKING && (ep->received & (UCT_CM_HELLO | UCT_CM_REJECT))) {
        answer_client(ep, (ep->received & UCT_CM_REJECT) ? UCS_ERR_REJECTED : UCS_OK);
    } else if (ep->state == UCT_CM_ASKING && gone != UCS_OK) {
        answer_client(ep, gone);
    } else if (ep->state == UCT_CM_ARRIVING && gone != UCS_OK) {
        ep_destroy(&ep->handle);
    } else if (ep->state == UCT_CM_ARRIVING && (ep->received & UCT_CM_HELLO)) {
        offer(ep);
    } else if (ep->state == UCT_CM_ACCEPTED && ((ep->received & UCT_CM_NOTIFY) || gone != UCS_OK)) {
        notify_server(ep, (ep->received & UCT_CM_NOTIFY) ? UCS_OK : gone);
    } else if (ep->state == UCT_CM_CONNECTED && gone != UCS_OK) {
        ep->state = UCT_CM_OVER;
        if (ep->on_disconnect != NULL) {
            ep->on_disconnect(&ep->handle, ep->arg);
        }
    }
}

static unsigned progress(void *arg)
{
    uct_cm_h cm = arg;

    if (cm->in_progress) {
        return 0;
    }
    cm->in_progress = true;

    unsigned work = cm->port->tl->progress(cm->port);
    if (cm->has_unowned) {
        uct_conn_t *conn;
        uct_conn_t *next;

        cm->has_unowned = false;
        ucs_list_for_each_safe (conn, next, &cm->port->conns, link) {
            if (conn->owner == NULL) {
                close_conn(conn);
            }
        }
    }
    for (; !ucs_list_is_empty(&cm->scheduled); work++) {
        uct_cm_ep_t *ep = ucs_list_extract_head(&cm->scheduled, uct_cm_ep_t, schedule_link);
        uct_cm_state_t before = ep->state;

        ucs_list_head_init(&ep->schedule_link);
        send_queued(ep);
        step(ep);
        if (ep->state != before) {
            schedule(ep);
        } else if (ep->state == UCT_CM_DESTROYED &&
                   (ep->status != UCS_OK || (ep->unsent == 0 && ep->in_flight == 0))) {
            close_conn(ep->conn);
        }
    }
    cm->in_progress = false;
    return work;
}

#define UCT_CM_PARAM(params, field, member)                                                        \
    (UCT_HAS(params, UCT_EP_PARAM_FIELD_##field) ? (params)->member : 0)

static ucs_status_t take_params(uct_cm_ep_t *ep, const uct_ep_params_t *params)
{
    ep->arg = UCT_CM_PARAM(params, USER_DATA, user_data);
    ep->on_resolve = UCT_CM_PARAM(params, CM_RESOLVE_CB, cm_resolve_cb);
    ep->on_pack = UCT_CM_PARAM(params, SOCKADDR_PACK_CB, sockaddr_pack_cb);
    ep->on_connect = UCT_CM_PARAM(params, SOCKADDR_CONNECT_CB_CLIENT, sockaddr_cb_client);
    ep->on_notify = UCT_CM_PARAM(params, SOCKADDR_NOTIFY_CB_SERVER, sockaddr_cb_server);
    ep->on_disconnect = UCT_CM_PARAM(params, SOCKADDR_DISCONNECT_CB, disconnect_cb);
    return set_private_data(ep, UCT_CM_PARAM(params, PRIV_DATA, private_data),
                            UCT_CM_PARAM(params, PRIV_DATA_LENGTH, private_data_length));
}

ucs_status_t uct_listener_reject(uct_listener_h listener UCS_V_UNUSED,
                                 uct_conn_request_h conn_request)
{
    post(conn_request, UCT_CM_REJECT);
    ep_destroy(conn_request);
    return UCS_OK;
}

static ucs_status_t accept_request(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    uct_cm_ep_t *ep = params->conn_request;
    ucs_status_t status = take_params(ep, params);

    if (status == UCS_OK) {
        status = post_hello(ep);
    }
    if (status != UCS_OK) {
        uct_listener_reject(NULL, ep);
        return status;
    }
    ep->state = UCT_CM_ACCEPTED;
    schedule(ep);
    *ep_p = &ep->handle;
    return UCS_OK;
}

ucs_status_t uct_cm_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    if (UCT_CM_PARAM(params, CONN_REQUEST, conn_request) != NULL) {
        return accept_request(params, ep_p);
    }
    if (UCT_CM_PARAM(params, SOCKADDR, sockaddr) == NULL) {
        ucs_error("with a connection manager, uct_ep_create needs a socket address or a request");
        return UCS_ERR_INVALID_PARAM;
    }

    uct_port_t *port = params->cm->port;
    uct_cm_ep_t *ep = ep_alloc(params->cm, UCT_CM_RESOLVING);
    if (ep == NULL) {
        return UCS_ERR_NO_MEMORY;
    }

    ucs_status_t status = take_params(ep, params);
    if (status == UCS_OK) {
        status = port->tl->dial(port, params->sockaddr,
                                UCT_CM_PARAM(params, LOCAL_SOCKADDR, local_sockaddr), &ep->conn);
    }
    if (status != UCS_OK) {
        free(ep);
        return status;
    }
    ep->conn->owner = ep;
    schedule(ep);
    *ep_p = &ep->handle;
    return UCS_OK;
}

static ucs_status_t ep_connect(uct_ep_h handle, const uct_ep_connect_params_t *params)
{
    uct_cm_ep_t *ep = (uct_cm_ep_t *)handle;
    ucs_status_t status = UCS_OK;

    if (ep->state != UCT_CM_ASKING || ep->posted != 0) {
        ucs_error("uct_ep_connect is for a client, once, during or after its resolve callback");
        return UCS_ERR_INVALID_PARAM;
    }
    if (UCT_HAS(params, UCT_EP_CONNECT_PARAM_FIELD_PRIVATE_DATA) &&
        UCT_HAS(params, UCT_EP_CONNECT_PARAM_FIELD_PRIVATE_DATA_LENGTH)) {
        status = set_private_data(ep, params->private_data, params->private_data_length);
    }
    return status == UCS_OK ? post_hello(ep) : status;
}

static ucs_status_t ep_conn_notify(uct_ep_h handle)
{
    uct_cm_ep_t *ep = (uct_cm_ep_t *)handle;

    if (ep->state != UCT_CM_CONNECTED) {
        return UCS_ERR_NOT_CONNECTED;
    }
    post(ep, UCT_CM_NOTIFY);
    return UCS_OK;
}

static ucs_status_t ep_disconnect(uct_ep_h handle, unsigned flags UCS_V_UNUSED)
{
    uct_cm_ep_t *ep = (uct_cm_ep_t *)handle;

    if (ep->posted & UCT_CM_DISCONNECT) {
        return ep->state == UCT_CM_OVER ? UCS_ERR_NOT_CONNECTED : UCS_INPROGRESS;
    }
    if (ep->state < UCT_CM_ACCEPTED) {
        return UCS_ERR_BUSY;
    }
    post(ep, UCT_CM_DISCONNECT);
    return UCS_OK;
}

ucs_status_t uct_listener_create(uct_cm_h cm, const struct sockaddr *saddr, socklen_t socklen,
                                 const uct_listener_params_t *params, uct_listener_h *listener_p)
{
    if (!UCT_HAS(params, UCT_LISTENER_PARAM_FIELD_CONN_REQUEST_CB) ||
        params->conn_request_cb == NULL ||
        (UCT_HAS(params, UCT_LISTENER_PARAM_FIELD_BACKLOG) && params->backlog <= 0)) {
        ucs_error("a listener needs a callback for requests, and a backlog, if any, above zero");
        return UCS_ERR_INVALID_PARAM;
    }

    uct_cm_listener_t *listener = malloc(sizeof(*listener));
    if (listener == NULL) {
        return uct_no_memory("a listener");
    }
    *listener = (uct_cm_listener_t){
        .handle.cm = cm,
        .callback = params->conn_request_cb,
        .arg = UCT_HAS(params, UCT_LISTENER_PARAM_FIELD_USER_DATA) ? params->user_data : NULL};

    ucs_sock_addr_t address = {saddr, socklen};
    ucs_status_t status = cm->port->tl->listen(cm->port, &address, &listener->acceptor);
    if (status != UCS_OK) {
        free(listener);
        return status;
    }
    listener->acceptor->owner = listener;
    *listener_p = &listener->handle;
    return UCS_OK;
}

void uct_listener_destroy(uct_listener_h listener)
{
    uct_cm_listener_t *self = (uct_cm_listener_t *)listener;
    uct_port_t *port = listener->cm->port;
    uct_conn_t *conn;
    uct_conn_t *next;

    ucs_list_for_each_safe (conn, next, &port->conns, link) {
        if (conn->owner != NULL && ((uct_cm_ep_t *)conn->owner)->listener == self) {
            uct_listener_reject(listener, conn->owner);
        }
    }
    port->tl->acceptor_close(self->acceptor);
    free(self);
}

ucs_status_t uct_listener_query(uct_listener_h listener, uct_listener_attr_t *listener_attr)
{
    if (UCT_HAS(listener_attr, UCT_LISTENER_ATTR_FIELD_SOCKADDR)) {
        listener_attr->sockaddr = ((uct_cm_listener_t *)listener)->acceptor->address;
    }
    return UCS_OK;
}

ucs_status_t uct_cm_query(uct_cm_h cm UCS_V_UNUSED, uct_cm_attr_t *cm_attr)
{
    if (UCT_HAS(cm_attr, UCT_CM_ATTR_FIELD_MAX_CONN_PRIV)) {
        cm_attr->max_conn_priv = UCT_CM_PRIVATE_MAX;
    }
    return UCS_OK;
}

void uct_cm_close(uct_cm_h cm)
{
    if (cm->progress_id != UCS_CALLBACKQ_ID_NULL) {
        ucs_callbackq_remove(&cm->worker->progress_q, cm->progress_id);
    }
    if (cm->port != NULL) {
        while (!ucs_list_is_empty(&cm->port->conns)) {
            close_conn(ucs_list_head(&cm->port->conns, uct_conn_t, link));
        }
        cm->port->tl->port_close(cm->port);
    }
    uct_domain_close(cm->domain);
    free(cm);
}

ucs_status_t uct_cm_open(uct_component_h component, uct_worker_h worker,
                         const uct_cm_config_t *config, uct_cm_h *cm_p)
{
    const uct_tl_t *tl = uct_component_tl(component);
    uct_domain_t *domain;

    if (tl->listen == NULL) {
        return UCS_ERR_UNSUPPORTED;
    }

    ucs_status_t status = uct_domain_open(tl, (const uct_config_t *)config, NULL, &domain);
    if (status != UCS_OK) {
        return status;
    }

    uct_cm_h cm = malloc(sizeof(*cm));
    if (cm == NULL) {
        uct_domain_close(domain);
        return uct_no_memory("a connection manager");
    }
    *cm = (uct_cm_t){
        .iface.ops = uct_unsupported_ops,
        .worker = worker,
        .domain = domain,
        .upcalls = {.accepted = on_accepted, .writable = on_writable, .failed = on_failed},
        .progress_id = UCS_CALLBACKQ_ID_NULL};
    cm->iface.ops.ep_connect = ep_connect;
    cm->iface.ops.ep_disconnect = ep_disconnect;
    cm->iface.ops.cm_ep_conn_notify = ep_conn_notify;
    cm->iface.ops.ep_destroy = ep_destroy;
    for (unsigned id = 0; id < UCT_ID_COUNT; id++) {
        cm->upcalls.recv[id] = on_message;
    }
    ucs_list_head_init(&cm->scheduled);

    uct_port_params_t params = {.upcalls = &cm->upcalls, .owner = cm, .max_rails = 1};
    uct_port_t *port;
    status = tl->port_open(domain->md, &params, &port);
    if (status == UCS_OK) {
        cm->port = port;
        cm->progress_id = ucs_callbackq_add(&worker->progress_q, progress, cm);
        status = cm->progress_id == UCS_CALLBACKQ_ID_NULL ? UCS_ERR_NO_MEMORY : UCS_OK;
    }
    if (status != UCS_OK) {
        uct_cm_close(cm);
        return status;
    }
    *cm_p = cm;
    return UCS_OK;
}
