/* Making, querying and destroying a worker. */
#include <ucp/core/worker.h>

#include <ucp/core/ep.h>
#include <ucp/proto/desc.h>
#include <ucp/proto/upcalls.h>
#include <ucp/rma/hooks.h>
#include <ucp/tag/tag.h>
#include <ucp/wireup/wireup.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/string.h>

#include <stdlib.h>

enum {
    UCP_REQUEST_INFO_MAX = 128
};

void ucp_worker_poll_port(ucp_worker_t *worker, ucp_port_t *port)
{
    if (!port->polled && port->uct->tl->progress != NULL) {
        port->polled = true;
        worker->polled[worker->polled_count].progress = port->uct->tl->progress;
        worker->polled[worker->polled_count++].port = port->uct;
        ucp_worker_rouse(worker); /* A sleeper has not armed this one. */
    }
}

static ucs_status_t ucp_worker_open_port(ucp_worker_t *worker, const ucp_transport_t *transport)
{
    const ucp_context_t *context = worker->context;
    uct_port_params_t params = {
        .upcalls = &ucp_upcalls,
        .may_sleep = context->features & UCP_FEATURE_WAKEUP,
        .max_rails = context->settings.max_rndv_rails,
        .keepalive_ns = (uint64_t)(context->settings.keepalive_interval * UCS_NS_PER_SEC)};
    uct_port_t *uct;

    ucs_status_t status = transport->tl->port_open(transport->md, &params, &uct);
    if (status != UCS_OK) {
        return status;
    }
    unsigned place = worker->port_count++;
    for (; place > 0 && worker->ports[place - 1].uct->caps.latency > uct->caps.latency; place--) {
        worker->ports[place] = worker->ports[place - 1];
    }
    worker->ports[place] = (ucp_port_t){.uct = uct,
                                        .worker = worker,
                                        .transport = ucp_transport_id(transport->tl),
                                        .selected = transport->selected};
    return UCS_OK;
}

/* The port whose `get` a rendezvous by this one would use, or NULL. */
static const uct_port_t *ucp_worker_reader(const ucp_worker_t *worker, const uct_port_t *port)
{
    if (port->tl->conn.get != NULL) {
        return port;
    }
    for (unsigned i = 0; i < worker->port_count && !(port->caps.flags & UCT_TL_NETWORK); i++) {
        const uct_port_t *other = worker->ports[i].uct;
        if ((other->caps.flags & (UCT_TL_CPU_COPY | UCT_TL_LOOPBACK)) == UCT_TL_CPU_COPY) {
            return other;
        }
    }
    return NULL;
}

static ucs_status_t ucp_worker_open_ports(ucp_worker_t *worker)
{
    const ucp_context_t *context = worker->context;
    ucs_status_t failure = UCS_OK;
    bool reaches_others = false;

    /* A transport that fails has said why, and the others take its place. */
    for (unsigned i = 0; i < context->transport_count; i++) {
        const ucp_transport_t *transport = &context->transports[i];
        ucs_status_t status = ucp_worker_open_port(worker, transport);
        failure = status != UCS_OK ? status : failure;
        reaches_others |= status == UCS_OK && transport->selected &&
                          transport->tl->conn.reserve != NULL &&
                          !(transport->tl->flags & UCT_TL_LOOPBACK);
    }

    for (unsigned i = 0; i < worker->port_count; i++) {
        ucp_port_t *port = &worker->ports[i];
        const uct_port_t *reader = ucp_worker_reader(worker, port->uct);
        port->uct->owner = port;
        ucp_proto_table_init(&port->tables[0], port->uct, reader, &context->settings, false);
        ucp_proto_table_init(&port->tables[1], port->uct, reader, &context->settings, true);
        /* Nothing can come by a loopback port before this worker has sent by it. */
        if (!(port->uct->caps.flags & UCT_TL_LOOPBACK)) {
            ucp_worker_poll_port(worker, port);
        }
    }
    return reaches_others ? UCS_OK : failure;
}

static ucs_status_t ucp_worker_configure(ucp_worker_t *worker, const ucp_worker_params_t *params)
{
    uint64_t fields = params->field_mask;

    worker->thread_mode =
        fields & UCP_WORKER_PARAM_FIELD_THREAD_MODE ? params->thread_mode : UCS_THREAD_MODE_SINGLE;
    /* In a shared context, ucp_mem_unmap cannot tell which thread has a serialized worker. */
    worker->threaded =
        worker->thread_mode == UCS_THREAD_MODE_MULTI ||
        (worker->thread_mode == UCS_THREAD_MODE_SERIALIZED && worker->context->shared);
    worker->client_id = fields & UCP_WORKER_PARAM_FIELD_CLIENT_ID ? params->client_id : 0;
    worker->am_alignment = fields & UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT ? params->am_alignment : 1;
    worker->am_alignment += worker->am_alignment == 0;
    ucp_entity_name(worker->name, fields & UCP_WORKER_PARAM_FIELD_NAME ? params->name : NULL,
                    worker);

    if (worker->thread_mode >= UCS_THREAD_MODE_LAST) {
        ucs_error("thread mode %d is unknown; use a UCS_THREAD_MODE_ value", worker->thread_mode);
        return UCS_ERR_INVALID_PARAM;
    }
    if (!ucs_is_pow2(worker->am_alignment) || worker->am_alignment > UCS_GBYTE) {
        ucs_error("`am_alignment` is %zu; make it a power of two, up to 1 GiB",
                  worker->am_alignment);
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

static ucs_status_t ucp_worker_open(ucp_worker_t *worker, const ucp_worker_params_t *params)
{
    ucs_status_t status;

    if ((status = ucp_match_init(&worker->match, &worker->descs)) != UCS_OK ||
        (status = ucp_worker_configure(worker, params)) != UCS_OK ||
        (status = ucs_random_id(&worker->uuid)) != UCS_OK ||
        (status = ucp_request_pool_init(worker)) != UCS_OK ||
        (status = ucp_desc_pool_init(worker)) != UCS_OK ||
        (status = ucp_worker_open_ports(worker)) != UCS_OK ||
        (status = ucp_wakeup_open(worker, params)) != UCS_OK) {
        return status;
    }
    worker->refuser = ucp_lane_allocate();
    worker->address = worker->refuser != NULL ? ucp_address_pack(worker, false) : NULL;
    return worker->address != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                               ucp_worker_h *worker_p)
{
    ucp_worker_t *worker =
        calloc(1, sizeof(*worker) + context->transport_count * sizeof(ucp_port_t));
    if (worker == NULL) {
        return ucp_no_memory("a worker");
    }

    ucs_list_link_t *lists[] = {&worker->due_lanes, &worker->due_eps,       &worker->reading,
                                &worker->helping,   &worker->denied,        &worker->lanes,
                                &worker->peers,     &worker->dialling,      &worker->listeners,
                                &worker->readable,  &worker->conn_requests, &worker->lent};
    for (size_t i = 0; i < ucs_static_array_size(lists); i++) {
        ucs_list_head_init(lists[i]);
    }
    worker->context = context;
    worker->poller = worker->notifier = worker->user_poller = UCS_FD_NONE;

    ucs_status_t status = ucp_worker_open(worker, params);
    if (status != UCS_OK) {
        ucp_worker_destroy(worker);
        return status;
    }
    *worker_p = worker;
    return UCS_OK;
}

static void ucp_worker_free_eps(ucs_list_link_t *eps)
{
    ucp_ep_t *ep, *next;

    ucs_list_for_each_safe (ep, next, eps, link) {
        ucp_ep_free(ep);
    }
}

/* Closes a port and its lanes. What was reported sent has arrived, or will. */
static void ucp_worker_close_port(ucp_port_t *port)
{
    ucp_lane_t *lane, *next;

    ucs_list_for_each_safe (lane, next, &port->worker->lanes, link) {
        if (lane->port == port) {
            ucp_lane_close(lane, UCS_ERR_CANCELED);
        }
    }
    port->uct->tl->port_close(port->uct);
    port->uct = NULL;
}

/* Ends every request, without calling the user back. */
static void ucp_worker_close_all(ucp_worker_t *worker)
{
    ucp_peer_t *peer, *next;

    worker->destroying = worker->progressing = true;
    worker->armed = false;
    ucp_listener_cleanup(worker);
    ucp_worker_close_refused(worker);
    /* These go first, since a peer takes the end of the lane that joined them for the last word. */
    for (unsigned i = 0; i < worker->port_count; i++) {
        if (worker->ports[i].uct->tl->conn_join != NULL) {
            ucp_worker_close_port(&worker->ports[i]);
        }
    }
    while (!ucs_list_is_empty(&worker->lanes)) {
        ucp_lane_close(ucs_list_head(&worker->lanes, ucp_lane_t, link), UCS_ERR_CANCELED);
    }
    ucp_worker_free_eps(&worker->dialling);
    ucs_list_for_each_safe (peer, next, &worker->peers, link) {
        ucp_worker_free_eps(&peer->eps);
        ucp_peer_free(peer);
    }
    ucp_tag_cleanup(worker);
    while (!ucs_list_is_empty(&worker->lent)) {
        ucp_desc_free(ucs_list_extract_head(&worker->lent, ucp_desc_t, unexpected.link));
    }
}

static void ucp_worker_free_pool(ucs_mpool_t *pool)
{
    if (pool->data != NULL) {
        ucs_mpool_cleanup(pool, 0);
    }
}

void ucp_worker_destroy(ucp_worker_h worker)
{
    if (worker->context->settings.print_stats && worker->address != NULL) {
        ucp_print_counters(worker, stdout);
    }
    ucp_rma_worker_stop(worker);
    ucp_worker_close_all(worker);
    ucp_rma_worker_cleanup(worker);
    ucp_wakeup_close(worker);
    for (unsigned i = 0; i < worker->port_count; i++) {
        if (worker->ports[i].uct != NULL) {
            ucp_worker_close_port(&worker->ports[i]);
        }
    }
    ucp_match_cleanup(&worker->match);
    ucp_worker_free_pool(&worker->descs);
    ucp_spares_drop(&worker->spares);
    ucp_worker_free_pool(&worker->requests);
    ucs_hash_cleanup(&worker->peers_by_uuid);
    ucs_hash_cleanup(&worker->eps_by_id);
    ucs_hash_cleanup(&worker->requests_by_id);
    ucp_lane_release(worker->refuser);
    free(worker->am_handlers);
    free(worker->address);
    free(worker);
}

ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t *attr)
{
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_THREAD_MODE) {
        attr->thread_mode = worker->thread_mode;
    }
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER) {
        attr->max_am_header = UCP_AM_HEADER_MAX;
    }
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_NAME) {
        ucs_strncpy_safe(attr->name, worker->name, sizeof(attr->name));
    }
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_MAX_INFO_STRING) {
        attr->max_debug_string = UCP_REQUEST_INFO_MAX;
    }
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_ADDRESS) {
        bool network_only = (attr->field_mask & UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS) &&
                            (attr->address_flags & UCP_WORKER_ADDRESS_FLAG_NET_ONLY);
        ucp_worker_enter(worker);
        attr->address = ucp_address_pack(worker, network_only);
        ucp_worker_leave(worker);
        if (attr->address == NULL) {
            return UCS_ERR_NO_MEMORY;
        }
        attr->address_length = ucp_address_header(attr->address).length;
    }
    return UCS_OK;
}
