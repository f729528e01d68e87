/* The public endpoints: connecting them, their pending queues, and their ends. */
#include <uct/public/cm.h>
#include <uct/public/iface.h>

#include <ucs/debug/log_def.h>

#include <stdlib.h>
#include <string.h>

enum {
    UCT_RETRY_BUDGET = 64 /* Requests of one endpoint in one progress call, for fairness. */
};

_Static_assert(offsetof(uct_pending_req_t, priv) % alignof(ucs_list_link_t) == 0, "holds a link");

/* The owner of a failed connection that no endpoint ever used. */
static uct_peer_t unused_and_failed = {.status = UCS_ERR_CONNECTION_RESET};

static ucs_list_link_t *pending_link(uct_pending_req_t *req)
{
    return (ucs_list_link_t *)(void *)req->priv;
}

static uct_pending_req_t *pending_pop(uct_public_ep_t *ep)
{
    return ucs_list_extract_head(&ep->pending, uct_pending_req_t, priv);
}

/* Moves a link to the end of `list`, or to none if that is NULL. */
static void relink(ucs_list_link_t *link, ucs_list_link_t *list)
{
    ucs_list_del(link);
    ucs_list_head_init(link);
    if (list != NULL) {
        ucs_list_add_tail(list, link);
    }
}

static bool may_retry(const uct_public_ep_t *ep)
{
    return ep->status == UCS_OK && !ep->peer->full && !ep->peer->fenced;
}

static ucs_status_t pending_add(uct_ep_h handle, uct_pending_req_t *req,
                                unsigned flags UCS_V_UNUSED)
{
    uct_public_ep_t *ep = uct_public_ep(handle);

    /* On a broken endpoint, posting again is how the caller learns of it. */
    if (ep->status != UCS_OK || (ucs_list_is_empty(&ep->pending) && may_retry(ep))) {
        return UCS_ERR_BUSY;
    }
    ucs_list_add_tail(&ep->pending, pending_link(req));
    if (ucs_list_is_empty(&ep->waiting_link)) {
        relink(&ep->waiting_link, &ep->peer->iface->waiting);
    }
    return UCS_OK;
}

static void pending_purge(uct_ep_h handle, uct_pending_purge_callback_t cb, void *arg)
{
    uct_public_ep_t *ep = uct_public_ep(handle);
    UCS_LIST_HEAD(purged);

    ucs_list_splice_tail(&purged, &ep->pending);
    ucs_list_head_init(&ep->pending);
    relink(&ep->waiting_link, NULL);
    while (cb != NULL && !ucs_list_is_empty(&purged)) {
        cb(ucs_list_extract_head(&purged, uct_pending_req_t, priv), arg);
    }
}

/* A request is off the queue while it runs, since it may free itself, or destroy its endpoint. */
static unsigned retry(uct_public_iface_t *iface, uct_public_ep_t *ep)
{
    unsigned done = 0;

    iface->retrying = ep;
    while (done < UCT_RETRY_BUDGET && !ucs_list_is_empty(&ep->pending) && may_retry(ep)) {
        uct_pending_req_t *req = pending_pop(ep);
        ucs_status_t status = req->func(req);

        if (iface->retrying == NULL) {
            return done + 1;
        }
        if (status != UCS_OK) {
            ucs_list_add_head(&ep->pending, pending_link(req));
        }
        if (status != UCS_OK && status != UCS_INPROGRESS) {
            break;
        }
        done++;
    }
    iface->retrying = NULL;

    bool waits = ep->status == UCS_OK && !ucs_list_is_empty(&ep->pending);
    relink(&ep->waiting_link, waits ? &iface->waiting : NULL);
    return done;
}

void uct_peer_writable(uct_conn_t *conn)
{
    if (conn->owner != NULL) {
        ((uct_peer_t *)conn->owner)->full = false;
    }
}

static void end_peer(uct_peer_t *peer, ucs_status_t status)
{
    uct_public_ep_t *ep;

    peer->status = status;
    peer->iface->has_ended_conns = true;
    ucs_list_for_each (ep, &peer->eps, link) {
        ep->status = status;
    }
}

void uct_peer_failed(uct_conn_t *conn, ucs_status_t status)
{
    if (conn->owner != NULL) {
        end_peer(conn->owner, status);
    } else {
        conn->owner = &unused_and_failed;
        ((uct_public_iface_t *)conn->port->owner)->has_ended_conns = true;
    }
}

/* Its endpoints go to `orphans`. */
static void close_conn(uct_conn_t *conn, ucs_list_link_t *orphans)
{
    uct_peer_t *peer = conn->owner == &unused_and_failed ? NULL : conn->owner;

    while (peer != NULL && !ucs_list_is_empty(&peer->eps)) {
        uct_public_ep_t *ep = ucs_list_head(&peer->eps, uct_public_ep_t, link);

        ep->peer = NULL;
        ep->undelivered = uct_peer_has_undelivered(peer);
        ep->status = peer->status != UCS_OK ? peer->status : UCS_ERR_CANCELED;
        relink(&ep->link, orphans);
    }
    conn->port->tl->conn_close(conn);
    free(peer);
}

static void report_failure(uct_public_iface_t *iface, uct_public_ep_t *ep)
{
    ucs_status_t status = ep->status;

    if (iface->err_handler == NULL) {
        /* A peer that leaves an idle endpoint has done no harm. The next operation is told. */
        ucs_log(ucs_list_is_empty(&ep->pending) ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR,
                "a %s endpoint broke (%s); give uct_iface_open an error handler to be told",
                iface->port->tl->name, ucs_status_string(status));
    } else if (iface->err_handler(iface->err_arg, &ep->handle, status) != UCS_OK) {
        ucs_error("a %s endpoint broke (%s), and its error handler did not deal with that",
                  iface->port->tl->name, ucs_status_string(status));
    }
}

unsigned uct_iface_progress_eps(uct_public_iface_t *iface)
{
    unsigned work = 0;

    while (iface->has_ended_conns) {
        uct_conn_t *conn;
        uct_conn_t *next;

        iface->has_ended_conns = false;
        ucs_list_for_each_safe (conn, next, &iface->port->conns, link) {
            if (conn->owner != NULL && ((uct_peer_t *)conn->owner)->status != UCS_OK) {
                close_conn(conn, &iface->unreported);
                work++;
            }
        }
    }
    while (!ucs_list_is_empty(&iface->unreported)) {
        uct_public_ep_t *ep = ucs_list_head(&iface->unreported, uct_public_ep_t, link);

        relink(&ep->link, &iface->detached);
        report_failure(iface, ep);
    }

    UCS_LIST_HEAD(round);
    ucs_list_splice_tail(&round, &iface->waiting);
    ucs_list_head_init(&iface->waiting);
    while (!ucs_list_is_empty(&round)) {
        work += retry(iface, ucs_list_head(&round, uct_public_ep_t, waiting_link));
    }
    return work;
}

bool uct_iface_eps_have_work(uct_public_iface_t *iface)
{
    uct_public_ep_t *ep;

    ucs_list_for_each (ep, &iface->waiting, waiting_link) {
        if (may_retry(ep)) {
            return true;
        }
    }
    return iface->has_ended_conns;
}

static void ep_destroy(uct_ep_h handle)
{
    uct_public_iface_t *iface = uct_public_iface(handle->iface);
    uct_public_ep_t *ep = uct_public_ep(handle);
    uct_peer_t *peer = ep->peer;
    const uct_tl_t *tl = iface->port->tl;

    if (!ucs_list_is_empty(&ep->pending)) {
        ucs_warn("an endpoint was destroyed with pending requests, which will never run; call "
                 "uct_ep_pending_purge first");
    }
    if (iface->retrying == ep) {
        iface->retrying = NULL;
    }
    ucs_list_del(&ep->link);
    ucs_list_del(&ep->waiting_link);
    free(ep);

    /* A shared connection that carries messages stays, because the peer may be sending on it. */
    if (peer == NULL || !ucs_list_is_empty(&peer->eps) ||
        (tl->conn_join == NULL && tl->conn.reserve != NULL)) {
        return;
    }
    end_peer(peer, UCS_ERR_CANCELED);
    if (!iface->in_progress) {
        iface->in_progress = true;
        close_conn(peer->conn, NULL);
        iface->in_progress = false;
    }
}

void uct_iface_close_eps(uct_public_iface_t *iface)
{
    while (!ucs_list_is_empty(&iface->port->conns)) {
        close_conn(ucs_list_head(&iface->port->conns, uct_conn_t, link), &iface->detached);
    }

    uct_public_ep_t *ep;
    uct_public_ep_t *next;
    ucs_list_for_each_safe (ep, next, &iface->detached, link) {
        ep_destroy(&ep->handle);
    }
}

/* Gives an endpoint the connection to a port, or a new local end if `address` is NULL. */
static ucs_status_t attach(uct_public_ep_t *ep, const void *address, size_t length)
{
    uct_public_iface_t *iface = uct_public_iface(ep->handle.iface);
    uct_conn_t *conn;

    ucs_status_t status = iface->port->tl->connect(iface->port, address, length, &conn);
    if (status != UCS_OK) {
        return status;
    }

    uct_peer_t *peer = conn->owner;
    if (peer == NULL) {
        peer = malloc(sizeof(*peer));
        if (peer == NULL) {
            return uct_no_memory("an endpoint");
        }
        *peer = (uct_peer_t){.conn = conn, .iface = iface};
        ucs_list_head_init(&peer->eps);
        ucs_list_head_init(&peer->ops);
        conn->owner = peer;
    }
    /* A connection that can be found is good, though its last endpoint may just have gone. */
    peer->status = UCS_OK;
    ep->peer = peer;
    relink(&ep->link, &peer->eps);
    return UCS_OK;
}

static ucs_status_t connect_to_iface(uct_public_ep_t *ep, const uct_device_addr_t *dev_addr,
                                     const void *iface_addr, size_t max_length)
{
    uct_public_iface_t *iface = uct_public_iface(ep->handle.iface);
    alignas(uint64_t) char address[UCT_PORT_ADDRESS_MAX];
    size_t length = uct_iface_parse_address(iface, dev_addr, iface_addr, max_length, address);
    ucs_status_t status = length > 0 ? attach(ep, address, length) : UCS_ERR_UNREACHABLE;

    if (status == UCS_OK) {
        ep->status = UCS_OK;
    } else if (status == UCS_ERR_UNREACHABLE) {
        ucs_error("%s cannot reach that address; check that it is a live interface's, of the same "
                  "transport, and that uct_iface_is_reachable accepts it",
                  iface->port->tl->name);
    }
    return status;
}

static ucs_status_t ep_get_address(uct_ep_h handle, uct_ep_addr_t *addr)
{
    uct_public_iface_t *iface = uct_public_iface(handle->iface);
    uct_public_ep_t *ep = uct_public_ep(handle);
    const uct_tl_t *tl = iface->port->tl;
    alignas(uint64_t) char address[UCT_CONN_ADDRESS_MAX];

    if (tl->conn_join == NULL) {
        return uct_iface_get_address(handle->iface, (uct_iface_addr_t *)addr);
    }
    if (ep->peer == NULL) {
        return ep->status;
    }
    memset(addr, 0, iface->attr.ep_addr_len);
    uct_iface_wrap_address(iface, address, tl->conn_address(ep->peer->conn, address), addr);
    return UCS_OK;
}

static ucs_status_t ep_connect_to_ep(uct_ep_h handle, const uct_device_addr_t *dev_addr,
                                     const uct_ep_addr_t *ep_addr)
{
    uct_public_iface_t *iface = uct_public_iface(handle->iface);
    uct_public_ep_t *ep = uct_public_ep(handle);
    const uct_tl_t *tl = iface->port->tl;
    alignas(uint64_t) char address[UCT_CONN_ADDRESS_MAX];

    if (ep->status != UCS_ERR_NOT_CONNECTED) {
        ucs_error("this endpoint has been connected already; create another");
        return UCS_ERR_ALREADY_EXISTS;
    }
    if (tl->conn_join == NULL) {
        return connect_to_iface(ep, dev_addr, ep_addr, SIZE_MAX);
    }

    size_t length = uct_iface_unwrap_address(iface, ep_addr, SIZE_MAX, address, sizeof(address));
    if (length == 0 || ep->peer == NULL) {
        ucs_error("cannot join a %s endpoint to that address; give what uct_ep_get_address wrote",
                  tl->name);
        return UCS_ERR_INVALID_ADDR;
    }

    ucs_status_t status = tl->conn_join(ep->peer->conn, address, length);
    if (status == UCS_OK) {
        ep->status = UCS_OK;
    }
    return status;
}

static ucs_status_t ep_start(uct_public_ep_t *ep, const uct_ep_params_t *params)
{
    const uct_tl_t *tl = uct_public_iface(params->iface)->port->tl;

    if (!UCT_HAS(params, UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR)) {
        return tl->conn_join != NULL ? attach(ep, NULL, 0) : UCS_OK;
    }
    if (tl->conn_join != NULL) {
        ucs_error("a %s endpoint is created without addresses, and then joined by "
                  "uct_ep_connect_to_ep",
                  tl->name);
        return UCS_ERR_UNSUPPORTED;
    }
    if (!UCT_HAS(params, UCT_EP_PARAM_FIELD_DEV_ADDR) ||
        !UCT_HAS(params, UCT_EP_PARAM_FIELD_IFACE_ADDR) ||
        (UCT_HAS(params, UCT_EP_PARAM_FIELD_DEV_ADDR_LENGTH) &&
         params->dev_addr_length < sizeof(uint64_t))) {
        ucs_error("uct_ep_create needs the whole of both the device and the interface address");
        return UCS_ERR_INVALID_PARAM;
    }

    bool bounded = UCT_HAS(params, UCT_EP_PARAM_FIELD_IFACE_ADDR_LENGTH);
    return connect_to_iface(ep, params->dev_addr, params->iface_addr,
                            bounded ? params->iface_addr_length : SIZE_MAX);
}

ucs_status_t uct_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    if (UCT_HAS(params, UCT_EP_PARAM_FIELD_CM)) {
        return uct_cm_ep_create(params, ep_p);
    }
    if (!UCT_HAS(params, UCT_EP_PARAM_FIELD_IFACE) || params->iface == NULL) {
        ucs_error("uct_ep_create needs an interface or a connection manager");
        return UCS_ERR_INVALID_PARAM;
    }

    uct_public_ep_t *ep = malloc(sizeof(*ep));
    if (ep == NULL) {
        return uct_no_memory("an endpoint");
    }
    *ep = (uct_public_ep_t){.handle.iface = params->iface, .status = UCS_ERR_NOT_CONNECTED};
    ucs_list_head_init(&ep->pending);
    ucs_list_head_init(&ep->waiting_link);
    ucs_list_add_tail(&uct_public_iface(params->iface)->detached, &ep->link);

    ucs_status_t status = ep_start(ep, params);
    if (status != UCS_OK) {
        ep_destroy(&ep->handle);
        return status;
    }
    *ep_p = &ep->handle;
    return UCS_OK;
}

static ucs_status_t ep_check(uct_ep_h ep, unsigned flags UCS_V_UNUSED,
                             uct_completion_t *comp UCS_V_UNUSED)
{
    return uct_public_ep(ep)->status;
}

void uct_ep_install(uct_public_iface_t *iface)
{
    const uct_tl_t *tl = iface->port->tl;
    uct_iface_ops_t *ops = &iface->handle.ops;

    ops->ep_create = uct_ep_create;
    ops->ep_destroy = ep_destroy;
    ops->ep_get_address = ep_get_address;
    ops->ep_connect_to_ep = ep_connect_to_ep;
    ops->ep_pending_add = pending_add;
    ops->ep_pending_purge = pending_purge;
    iface->attr.cap.flags |= UCT_IFACE_FLAG_PENDING | UCT_IFACE_FLAG_CONNECT_TO_EP |
                             (tl->conn_join == NULL ? UCT_IFACE_FLAG_CONNECT_TO_IFACE : 0);

    /* Failures are reported from progress, so a transport without it cannot report any. */
    if (tl->progress != NULL && !(tl->flags & UCT_TL_LOOPBACK)) {
        ops->ep_check = ep_check;
        iface->attr.cap.flags |= UCT_IFACE_FLAG_EP_CHECK | UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE;
    }
}

/* The endpoints of interfaces and of connection managers differ, so these go by the table. */

void uct_ep_destroy(uct_ep_h ep)
{
    ep->iface->ops.ep_destroy(ep);
}

ucs_status_t uct_ep_get_address(uct_ep_h ep, uct_ep_addr_t *addr)
{
    return ep->iface->ops.ep_get_address(ep, addr);
}

ucs_status_t uct_ep_connect_to_ep(uct_ep_h ep, const uct_device_addr_t *dev_addr,
                                  const uct_ep_addr_t *ep_addr)
{
    return ep->iface->ops.ep_connect_to_ep(ep, dev_addr, ep_addr);
}

ucs_status_t uct_ep_check(uct_ep_h ep, unsigned flags, uct_completion_t *comp)
{
    return ep->iface->ops.ep_check(ep, flags, comp);
}

ucs_status_t uct_ep_connect(uct_ep_h ep, const uct_ep_connect_params_t *params)
{
    return ep->iface->ops.ep_connect(ep, params);
}

ucs_status_t uct_ep_disconnect(uct_ep_h ep, unsigned flags)
{
    return ep->iface->ops.ep_disconnect(ep, flags);
}

ucs_status_t uct_cm_client_ep_conn_notify(uct_ep_h ep)
{
    return ep->iface->ops.cm_ep_conn_notify(ep);
}
