/* The public calls on workers and interfaces: opening, addresses, progress and events. */
#include <uct/public/iface.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/string.h>

#include <stdlib.h>

/* For an interface that has an error handler. */
#define UCT_KEEPALIVE_DEFAULT_NS (20 * UCS_NS_PER_SEC)

/* Leads an interface's or endpoint's address, since the calls that take one give no length. */
typedef struct uct_address_header {
    char tl_name[UCT_TL_NAME_MAX];
    uint16_t length;
} uct_address_header_t;

_Static_assert(sizeof(uct_address_header_t) == 12, "wire format");

ucs_status_t uct_worker_create(ucs_async_context_t *async UCS_V_UNUSED,
                               ucs_thread_mode_t thread_mode UCS_V_UNUSED, uct_worker_h *worker_p)
{
    uct_worker_h worker = malloc(sizeof(*worker));
    if (worker == NULL) {
        return uct_no_memory("a worker");
    }

    ucs_status_t status = ucs_callbackq_init(&worker->progress_q);
    if (status != UCS_OK) {
        free(worker);
        return status;
    }
    *worker_p = worker;
    return UCS_OK;
}

void uct_worker_destroy(uct_worker_h worker)
{
    ucs_callbackq_cleanup(&worker->progress_q);
    free(worker);
}

void uct_worker_progress_register_safe(uct_worker_h worker, ucs_callback_t func, void *arg,
                                       unsigned flags, uct_worker_cb_id_t *id_p)
{
    if (*id_p == UCS_CALLBACKQ_ID_NULL) {
        *id_p = (flags & UCS_CALLBACKQ_FLAG_ONESHOT)
                    ? ucs_callbackq_add_once(&worker->progress_q, func, arg)
                    : ucs_callbackq_add_safe(&worker->progress_q, func, arg);
    }
}

void uct_worker_progress_unregister_safe(uct_worker_h worker, uct_worker_cb_id_t *id_p)
{
    if (*id_p != UCS_CALLBACKQ_ID_NULL) {
        ucs_callbackq_remove_safe(&worker->progress_q, *id_p);
        *id_p = UCS_CALLBACKQ_ID_NULL;
    }
}

/* It reads no argument, and its result is the same as a status, a length or a pointer. */
static intptr_t unsupported(void)
{
    return UCS_ERR_UNSUPPORTED;
}

#define UCT_UNSUPPORTED(name) .name = (uct_##name##_func_t)(void (*)(void))unsupported

const uct_iface_ops_t uct_unsupported_ops = {
    UCT_UNSUPPORTED(ep_put_short),
    UCT_UNSUPPORTED(ep_put_bcopy),
    UCT_UNSUPPORTED(ep_put_zcopy),
    UCT_UNSUPPORTED(ep_get_short),
    UCT_UNSUPPORTED(ep_get_bcopy),
    UCT_UNSUPPORTED(ep_get_zcopy),
    UCT_UNSUPPORTED(ep_am_short),
    UCT_UNSUPPORTED(ep_am_short_iov),
    UCT_UNSUPPORTED(ep_am_bcopy),
    UCT_UNSUPPORTED(ep_am_zcopy),
    UCT_UNSUPPORTED(ep_atomic_cswap64),
    UCT_UNSUPPORTED(ep_atomic_cswap32),
    UCT_UNSUPPORTED(ep_atomic32_post),
    UCT_UNSUPPORTED(ep_atomic64_post),
    UCT_UNSUPPORTED(ep_atomic32_fetch),
    UCT_UNSUPPORTED(ep_atomic64_fetch),
    UCT_UNSUPPORTED(ep_tag_eager_short),
    UCT_UNSUPPORTED(ep_tag_eager_bcopy),
    UCT_UNSUPPORTED(ep_tag_eager_zcopy),
    UCT_UNSUPPORTED(ep_tag_rndv_zcopy),
    UCT_UNSUPPORTED(ep_tag_rndv_cancel),
    UCT_UNSUPPORTED(ep_tag_rndv_request),
    UCT_UNSUPPORTED(iface_tag_recv_zcopy),
    UCT_UNSUPPORTED(iface_tag_recv_cancel),
    UCT_UNSUPPORTED(ep_pending_add),
    UCT_UNSUPPORTED(ep_pending_purge),
    UCT_UNSUPPORTED(ep_flush),
    UCT_UNSUPPORTED(ep_fence),
    UCT_UNSUPPORTED(ep_check),
    UCT_UNSUPPORTED(ep_connect),
    UCT_UNSUPPORTED(ep_disconnect),
    UCT_UNSUPPORTED(cm_ep_conn_notify),
    UCT_UNSUPPORTED(ep_get_address),
    UCT_UNSUPPORTED(ep_connect_to_ep),
    UCT_UNSUPPORTED(iface_accept),
    UCT_UNSUPPORTED(iface_reject),
    UCT_UNSUPPORTED(iface_event_fd_get),
    UCT_UNSUPPORTED(iface_event_arm),
};

void uct_iface_wrap_address(const uct_public_iface_t *iface, const void *bytes, size_t length,
                            void *address)
{
    uct_address_header_t header = {.length = (uint16_t)length};

    ucs_strncpy_safe(header.tl_name, iface->port->tl->name, sizeof(header.tl_name));
    memcpy(address, &header, sizeof(header));
    memcpy((char *)address + sizeof(header), bytes, length);
}

size_t uct_iface_unwrap_address(const uct_public_iface_t *iface, const void *address,
                                size_t max_length, void *bytes, size_t capacity)
{
    uct_address_header_t header;

    if (address == NULL || max_length < sizeof(header)) {
        return 0;
    }
    memcpy(&header, address, sizeof(header));
    if (strncmp(header.tl_name, iface->port->tl->name, sizeof(header.tl_name)) != 0 ||
        header.length > ucs_min(capacity, max_length - sizeof(header))) {
        return 0;
    }
    memcpy(bytes, (const char *)address + sizeof(header), header.length);
    return header.length;
}

size_t uct_iface_parse_address(uct_public_iface_t *iface, const uct_device_addr_t *dev_addr,
                               const void *address, size_t max_length, void *port_address)
{
    uint64_t host = ucs_host_id();
    size_t length =
        uct_iface_unwrap_address(iface, address, max_length, port_address, UCT_PORT_ADDRESS_MAX);

    if (length == 0 || dev_addr == NULL) {
        return 0;
    }

    bool same_host = memcmp(dev_addr, &host, sizeof(host)) == 0;
    return iface->port->tl->reaches(iface->port, port_address, length, same_host) ? length : 0;
}

ucs_status_t uct_iface_get_device_address(uct_iface_h iface UCS_V_UNUSED, uct_device_addr_t *addr)
{
    uint64_t host = ucs_host_id();

    memcpy(addr, &host, sizeof(host));
    return UCS_OK;
}

ucs_status_t uct_iface_get_address(uct_iface_h iface, uct_iface_addr_t *addr)
{
    uct_port_t *port = uct_public_iface(iface)->port;
    alignas(uint64_t) char address[UCT_PORT_ADDRESS_MAX];

    port->tl->port_address(port, address);
    uct_iface_wrap_address(uct_public_iface(iface), address, port->address_length, addr);
    return UCS_OK;
}

int uct_iface_is_reachable(uct_iface_h iface, const uct_device_addr_t *dev_addr,
                           const uct_iface_addr_t *iface_addr)
{
    alignas(uint64_t) char address[UCT_PORT_ADDRESS_MAX];

    return uct_iface_parse_address(uct_public_iface(iface), dev_addr, iface_addr, SIZE_MAX,
                                   address) > 0;
}

ucs_status_t uct_iface_query(uct_iface_h iface, uct_iface_attr_t *iface_attr)
{
    *iface_attr = uct_public_iface(iface)->attr;
    return UCS_OK;
}

static unsigned progress(void *arg)
{
    uct_public_iface_t *iface = arg;
    uct_port_t *port = iface->port;

    if (ucs_unlikely(iface->in_progress)) {
        return 0;
    }
    iface->in_progress = true;

    unsigned work = port->tl->progress != NULL ? port->tl->progress(port) : 0;
    if (ucs_unlikely(iface->has_ended_conns || !ucs_list_is_empty(&iface->waiting))) {
        work += uct_iface_progress_eps(iface);
    }
    iface->in_progress = false;
    return work;
}

static unsigned iface_progress(uct_iface_h iface)
{
    return progress(iface);
}

static void progress_enable(uct_iface_h handle, unsigned flags)
{
    uct_public_iface_t *iface = uct_public_iface(handle);

    iface->enabled |= flags & (UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    if (iface->enabled != 0) {
        uct_worker_progress_register_safe(iface->worker, progress, iface, 0, &iface->progress_id);
    }
}

static void progress_disable(uct_iface_h handle, unsigned flags)
{
    uct_public_iface_t *iface = uct_public_iface(handle);

    iface->enabled &= ~flags;
    if (iface->enabled != 0 || iface->progress_id == UCS_CALLBACKQ_ID_NULL) {
        return;
    }
    if (flags & UCT_PROGRESS_THREAD_SAFE) {
        ucs_callbackq_remove_safe(&iface->worker->progress_q, iface->progress_id);
    } else {
        ucs_callbackq_remove(&iface->worker->progress_q, iface->progress_id);
    }
    iface->progress_id = UCS_CALLBACKQ_ID_NULL;
}

static ucs_status_t event_fd_get(uct_iface_h iface, int *fd_p)
{
    *fd_p = (int)uct_public_iface(iface)->port->event_fd;
    return UCS_OK;
}

static ucs_status_t event_arm(uct_iface_h handle, unsigned events UCS_V_UNUSED)
{
    uct_public_iface_t *iface = uct_public_iface(handle);

    return uct_iface_eps_have_work(iface) ? UCS_ERR_BUSY : iface->port->tl->arm(iface->port);
}

ucs_status_t uct_iface_event_fd_get(uct_iface_h iface, int *fd_p)
{
    return iface->ops.iface_event_fd_get(iface, fd_p);
}

ucs_status_t uct_iface_event_arm(uct_iface_h iface, unsigned events)
{
    return iface->ops.iface_event_arm(iface, events);
}

ucs_status_t uct_iface_accept(uct_iface_h iface, uct_conn_request_h conn_request)
{
    return iface->ops.iface_accept(iface, conn_request);
}

ucs_status_t uct_iface_reject(uct_iface_h iface, uct_conn_request_h conn_request)
{
    return iface->ops.iface_reject(iface, conn_request);
}

static void install(uct_public_iface_t *iface)
{
    const uct_port_t *port = iface->port;
    uct_iface_ops_t *ops = &iface->handle.ops;
    size_t address_length = sizeof(uct_address_header_t) + port->address_length;
    bool joins = port->tl->conn_join != NULL;

    *ops = uct_unsupported_ops;
    ops->iface_progress_enable = progress_enable;
    ops->iface_progress_disable = progress_disable;
    ops->iface_progress = iface_progress;
    ops->iface_close = uct_iface_close;
    ops->iface_query = uct_iface_query;
    ops->iface_get_device_address = uct_iface_get_device_address;
    ops->iface_get_address = uct_iface_get_address;
    ops->iface_is_reachable = uct_iface_is_reachable;

    iface->attr = (uct_iface_attr_t){
        .cap.flags = (port->caps.flags & UCT_TL_NETWORK) ? UCT_IFACE_FLAG_INTER_NODE : 0,
        .device_addr_len = sizeof(uint64_t),
        .iface_addr_len = address_length,
        .ep_addr_len = joins ? sizeof(uct_address_header_t) + UCT_CONN_ADDRESS_MAX : address_length,
        .overhead = port->tl->conn.reserve != NULL ? 0 : port->caps.rma_overhead,
        .bandwidth.dedicated = ucs_max(port->caps.bandwidth, port->caps.rma_bandwidth),
        .latency.c = port->caps.latency,
        .max_num_eps = SIZE_MAX,
        .dev_num_paths = 1,
        .ctl_device = UCS_SYS_DEVICE_ID_UNKNOWN};

    if (port->tl->arm != NULL && port->event_fd != UCS_FD_NONE) {
        ops->iface_event_fd_get = event_fd_get;
        ops->iface_event_arm = event_arm;
        iface->attr.cap.event_flags =
            UCT_IFACE_FLAG_EVENT_SEND_COMP | UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;
    }
    uct_ep_install(iface);
    uct_op_install(iface);
    uct_am_install(iface);
    uct_rma_install(iface);
}

static ucs_status_t check_params(const uct_domain_t *domain, const uct_iface_params_t *params)
{
    if (UCT_HAS(params, UCT_IFACE_PARAM_FIELD_OPEN_MODE) &&
        params->open_mode != UCT_IFACE_OPEN_MODE_DEVICE) {
        ucs_error("an interface opens only with UCT_IFACE_OPEN_MODE_DEVICE; use uct_cm_open for "
                  "socket addresses");
        return UCS_ERR_UNSUPPORTED;
    }
    if (!UCT_HAS(params, UCT_IFACE_PARAM_FIELD_OPEN_MODE) ||
        !UCT_HAS(params, UCT_IFACE_PARAM_FIELD_DEVICE) || params->mode.device.tl_name == NULL ||
        params->mode.device.dev_name == NULL) {
        ucs_error("uct_iface_open needs an open mode, and the names of a transport and a device");
        return UCS_ERR_INVALID_PARAM;
    }
    for (unsigned i = 0; i < domain->count; i++) {
        if (strcmp(params->mode.device.tl_name, domain->handle.tl->name) == 0 &&
            strcmp(params->mode.device.dev_name, domain->devices[i].name) == 0) {
            return UCS_OK;
        }
    }
    ucs_error("this memory domain has no %s/%s; uct_md_query_tl_resources lists what it has",
              params->mode.device.tl_name, params->mode.device.dev_name);
    return UCS_ERR_NO_DEVICE;
}

static ucs_status_t open_port(uct_public_iface_t *iface, const uct_iface_params_t *params,
                              const uct_config_t *config)
{
    const uct_tl_t *tl = iface->md->tl;
    uct_domain_t *domain = uct_domain_of(iface->md);
    uct_port_params_t port_params = {
        .upcalls = &uct_iface_upcalls, .owner = iface, .may_sleep = true, .max_rails = 1};

    if (UCT_HAS(params, UCT_IFACE_PARAM_FIELD_KEEPALIVE_INTERVAL)) {
        port_params.keepalive_ns = params->keepalive_interval;
    } else if (iface->err_handler != NULL) {
        port_params.keepalive_ns = UCT_KEEPALIVE_DEFAULT_NS;
    }
    if (domain->md == NULL) {
        ucs_status_t status = uct_domain_open(tl, config, params->mode.device.dev_name, &domain);
        if (status != UCS_OK) {
            return status;
        }
        iface->own_domain = domain;
    }
    return tl->port_open(domain->md, &port_params, &iface->port);
}

static void free_iface(uct_public_iface_t *iface)
{
    if (iface->own_domain != NULL) {
        uct_domain_close(iface->own_domain);
    }
    free(iface);
}

ucs_status_t uct_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                            const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    ucs_status_t status = check_params(uct_domain_of(md), params);
    if (status != UCS_OK) {
        return status;
    }

    uct_public_iface_t *iface = malloc(sizeof(*iface));
    if (iface == NULL) {
        return uct_no_memory("an interface");
    }
    *iface = (uct_public_iface_t){.worker = worker, .md = md, .progress_id = UCS_CALLBACKQ_ID_NULL};
    ucs_list_head_init(&iface->detached);
    ucs_list_head_init(&iface->unreported);
    ucs_list_head_init(&iface->waiting);
    if (UCT_HAS(params, UCT_IFACE_PARAM_FIELD_ERR_HANDLER)) {
        iface->err_handler = params->err_handler;
    }
    if (UCT_HAS(params, UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG)) {
        iface->err_arg = params->err_handler_arg;
    }

    status = open_port(iface, params, (const uct_config_t *)config);
    if (status != UCS_OK) {
        free_iface(iface);
        return status;
    }
    install(iface);
    *iface_p = &iface->handle;
    return UCS_OK;
}

void uct_iface_close(uct_iface_h iface)
{
    uct_public_iface_t *self = uct_public_iface(iface);

    progress_disable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    /* Cancelled completions run in here, and must not make progress. */
    self->in_progress = true;
    uct_iface_close_eps(self);
    self->port->tl->port_close(self->port);
    free_iface(self);
}
