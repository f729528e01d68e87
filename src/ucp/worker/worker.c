/* Making, querying and destroying a worker. */
#include <ucp/worker/worker.h>

#include <ucp/proto/copy.h>
#include <ucp/rma/rma.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/string.h>

#include <stdlib.h>

enum {
    UCP_REQUEST_INFO_MAX = 128
};

static ucs_status_t ucp_worker_open_port(ucp_full_worker_t *full, const ucp_transport_t *transport)
{
    const ucp_context_t *context = full->base.context;
    uct_port_params_t params = {
        .upcalls = &full->upcalls,
        .may_sleep = context->features & UCP_FEATURE_WAKEUP,
        .may_skip_join = true,
        .max_rails = context->settings.max_rndv_rails,
        .keepalive_ns = (uint64_t)(context->settings.keepalive_interval * UCS_NS_PER_SEC)};
    uct_port_t *uct;

    for (const ucp_port_t *port = full->ports; port < full->ports + full->conn.port_count; port++) {
        if (!(port->uct->caps.flags & (UCT_TL_LOOPBACK | UCT_TL_NETWORK)) &&
            port->uct->tl->conn.reserve != NULL) {
            params.twin = port->uct;
            break;
        }
    }
    ucs_status_t status = transport->tl->port_open(transport->md, &params, &uct);
    if (status != UCS_OK) {
        return status;
    }
    uct->caps.max_zcopy = transport->tl->conn.send_zcopy != NULL ? uct->caps.max_zcopy : 0;
    unsigned place = full->conn.port_count++;
    for (; place > 0 && full->ports[place - 1].uct->caps.latency > uct->caps.latency; place--) {
        full->ports[place] = full->ports[place - 1];
    }
    full->ports[place] = (ucp_port_t){.uct = uct,
                                      .worker = &full->base,
                                      .transport = ucp_transport_id(transport->tl),
                                      .selected = transport->selected};
    return UCS_OK;
}

/* The figures of the port whose `get` a rendezvous by this one would use, or NULL. */
static const uct_caps_t *ucp_worker_reader(const ucp_conn_worker_t *conn, const uct_port_t *port)
{
    if (port->tl->conn.get != NULL) {
        return &port->caps;
    }
    for (unsigned i = 0; i < conn->port_count && !(port->caps.flags & UCT_TL_NETWORK); i++) {
        const uct_caps_t *other = &conn->ports[i].uct->caps;
        if ((other->flags & (UCT_TL_CPU_COPY | UCT_TL_LOOPBACK)) == UCT_TL_CPU_COPY) {
            return other;
        }
    }
    return NULL;
}

static ucs_status_t ucp_worker_open_ports(ucp_full_worker_t *full)
{
    const ucp_context_t *context = full->base.context;
    ucs_status_t failure = UCS_OK;
    bool reaches_others = false;

    /* A transport that fails has said why, and the others take its place. */
    for (unsigned i = 0; i < context->transport_count; i++) {
        const ucp_transport_t *transport = &context->transports[i];
        ucs_status_t status = ucp_worker_open_port(full, transport);
        failure = status != UCS_OK ? status : failure;
        reaches_others |= status == UCS_OK && transport->selected &&
                          transport->tl->conn.reserve != NULL &&
                          !(transport->tl->flags & UCT_TL_LOOPBACK);
    }

    for (ucp_port_t *port = full->ports; port < full->ports + full->conn.port_count; port++) {
        const uct_caps_t *reader = ucp_worker_reader(&full->conn, port->uct);
        port->uct->owner = port;
        port->figures[0] = ucp_proto_figures(&port->uct->caps, reader, &context->settings, false);
        port->figures[1] = ucp_proto_figures(&port->uct->caps, reader, &context->settings, true);
        /* Nothing can come by a loopback port before this worker has sent by it. */
        if (!(port->uct->caps.flags & UCT_TL_LOOPBACK)) {
            ucp_port_start_polling(port);
        }
    }
    return reaches_others ? UCS_OK : failure;
}

static ucs_status_t ucp_worker_configure(ucp_full_worker_t *full, const ucp_worker_params_t *params)
{
    ucp_worker_t *worker = &full->base;
    uint64_t fields = params->field_mask;
    size_t alignment = fields & UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT ? params->am_alignment : 1;

    full->thread_mode =
        fields & UCP_WORKER_PARAM_FIELD_THREAD_MODE ? params->thread_mode : UCS_THREAD_MODE_SINGLE;
    /* In a shared context, ucp_mem_unmap cannot tell which thread has a serialized worker. */
    worker->threaded = full->thread_mode == UCS_THREAD_MODE_MULTI ||
                       (full->thread_mode == UCS_THREAD_MODE_SERIALIZED && worker->context->shared);
    ucp_memtype_watch(worker);
    full->wireup.client_id = fields & UCP_WORKER_PARAM_FIELD_CLIENT_ID ? params->client_id : 0;
    full->am.alignment = alignment != 0 ? alignment : 1;
    ucp_entity_name(full->name, fields & UCP_WORKER_PARAM_FIELD_NAME ? params->name : NULL, worker);

    if (full->thread_mode >= UCS_THREAD_MODE_LAST) {
        ucs_error("thread mode %d is unknown; use a UCS_THREAD_MODE_ value", full->thread_mode);
        return UCS_ERR_INVALID_PARAM;
    }
    if (!ucs_is_pow2(full->am.alignment) || alignment > UCS_GBYTE) {
        ucs_error("`am_alignment` is %zu; make it a power of two, up to 1 GiB", alignment);
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

/* What cannot fail, after which the worker can be destroyed. */
static void ucp_worker_init(ucp_full_worker_t *full, ucp_context_t *context)
{
    ucp_worker_t *worker = &full->base;
    ucs_list_link_t *lists[] = {
        &worker->deferred,           &full->conn.lanes,       &full->conn.peers,
        &full->conn.unused_peers,    &full->proto.user_descs, &full->proto.leading,
        &full->proto.helping,        &full->readable_streams, &full->wireup.listeners,
        &full->wireup.conn_requests, &worker->unowned};

    *worker = (ucp_worker_t){.conn = &full->conn,
                             .proto = &full->proto,
                             .tag = &full->tag,
                             .am = &full->am,
                             .readable_streams = &full->readable_streams,
                             .wireup = &full->wireup,
                             .polls_to_clock = 1,
                             .clock = ucp_time_now(),
                             .notifier = UCS_FD_NONE,
                             .context = context};
    for (size_t i = 0; i < ucs_static_array_size(lists); i++) {
        ucs_list_head_init(lists[i]);
    }
    full->conn.ports = full->ports;
    full->poller = full->user_poller = full->ticker = UCS_FD_NONE;
    full->wireup.refuser = (ucp_lane_t){.worker = worker, .state = UCP_LANE_ENDED};
    ucp_work_init(&full->wireup.refuser.work, ucp_wireup_close_refused);
    ucp_work_init(&full->proto.copy_work, ucp_copy_progress);
    ucp_budget_init(&full->conn.budget, worker);
    ucp_worker_register(full);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                               ucp_worker_h *worker_p)
{
    ucp_full_worker_t *full =
        calloc(1, sizeof(*full) + (context->transport_count + 1) * sizeof(ucp_port_t));
    if (full == NULL) {
        return ucp_no_memory("a worker");
    }

    ucp_worker_t *worker = &full->base;
    ucs_status_t status;
    ucp_worker_init(full, context);
    if ((status = ucp_match_init(&full->tag, &full->proto.descs)) == UCS_OK &&
        (status = ucp_worker_configure(full, params)) == UCS_OK &&
        (status = ucs_random_id(&worker->uuid)) == UCS_OK &&
        (status = ucp_request_pool_init(worker)) == UCS_OK &&
        (status = ucp_desc_pool_init(worker)) == UCS_OK &&
        (status = ucp_worker_open_ports(full)) == UCS_OK &&
        (status = ucp_wakeup_open(full, params)) == UCS_OK &&
        (full->wireup.address = ucp_address_pack(worker, false)) != NULL) {
        full->maker = __builtin_return_address(0);
        ucs_inspect_add(&full->subject);
        *worker_p = worker;
        return UCS_OK;
    }
    ucp_worker_destroy(worker);
    return status != UCS_OK ? status : UCS_ERR_NO_MEMORY;
}

/* A peer that has begun a chunk of a copy may still write to the user's buffer. */
static void ucp_worker_await_copies(ucp_proto_worker_t *proto)
{
    uint64_t warn_at_ns = ucs_clock_ns() + UCS_NS_PER_SEC;

    while (!ucs_list_is_empty(&proto->leading) || !ucs_list_is_empty(&proto->helping)) {
        if (ucp_copy_progress(&proto->copy_work) == 0 && !ucs_list_is_empty(&proto->leading)) {
            ucs_thread_nap();
        }
        if (ucs_clock_ns() > warn_at_ns) {
            warn_at_ns = UINT64_MAX;
            ucs_warn("destroying a worker waits for a process that is stopped in the middle of "
                     "copying to or from one of its buffers; let that process go on, or kill it");
        }
    }
}

/* Closes the point-to-point lanes, or the others. */
static void ucp_worker_close_lanes(ucp_conn_worker_t *conn, bool point_to_point)
{
    ucp_lane_t *lane, *next;

    ucs_list_for_each_safe (lane, next, &conn->lanes, link) {
        if ((lane->port->uct->tl->conn_join != NULL) == point_to_point) {
            ucp_wireup_on_lane_ended(lane);
        }
    }
}

/* Likewise the ports. What was reported sent has arrived, or will. */
static void ucp_worker_close_ports(ucp_conn_worker_t *conn, bool point_to_point)
{
    for (ucp_port_t *port = conn->ports; port < conn->ports + conn->port_count; port++) {
        if (port->uct != NULL && (port->uct->tl->conn_join != NULL) == point_to_point) {
            port->uct->tl->port_close(port->uct);
            port->uct = NULL;
        }
    }
}

/* Ends every request, without calling the user back, and frees the lanes, endpoints and peers. */
static void ucp_worker_close_all(ucp_full_worker_t *full)
{
    ucp_worker_t *worker = &full->base;
    ucp_conn_worker_t *conn = &full->conn;
    ucp_lane_t *lane;
    ucp_peer_t *peer;

    ucp_worker_begin_ending(worker);
    ucp_listener_cleanup(worker);
    ucp_failover_linger(worker);
    ucp_wireup_close_refused(&full->wireup.refuser.work);
    ucs_list_splice_tail(&conn->peers, &conn->unused_peers);
    ucs_list_for_each (peer, &conn->peers, link) {
        ucp_peer_fail(peer, UCS_ERR_CANCELED);
    }
    ucs_list_for_each (lane, &conn->lanes, link) {
        ucp_lane_end(lane, UCS_ERR_CANCELED);
    }
    ucp_worker_await_copies(&full->proto);
    ucp_gpu_drain(worker);

    /* These go first, since a peer takes the end of the lane that joined them for the last word. */
    ucp_worker_close_lanes(conn, true);
    ucs_list_for_each (peer, &conn->peers, link) {
        ucp_peer_purge(peer);
    }
    ucp_worker_close_ports(conn, true);
    ucp_worker_close_lanes(conn, false);
    while (!ucs_list_is_empty(&conn->peers)) {
        peer = ucs_list_head(&conn->peers, ucp_peer_t, link);
        ucp_ep_t *ep = ucs_list_head(&peer->eps, ucp_ep_t, link);
        if (ucs_list_is_empty(&peer->eps)) {
            ucp_peer_collect(peer);
        } else {
            ucp_ep_cancel(ep, UCS_ERR_CANCELED);
            ucp_ep_release(ep);
        }
    }
    ucp_tag_cleanup(worker);
    while (!ucs_list_is_empty(&full->proto.user_descs)) {
        ucp_desc_free(ucs_list_extract_head(&full->proto.user_descs, ucp_desc_t, unexpected.link));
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
    ucp_full_worker_t *full = ucp_full_worker(worker);

    ucp_failover_unlist(worker);
    if (worker->context->settings.print_stats && full->wireup.address != NULL) {
        ucp_print_counters(worker, stdout);
    }
    if (full->has_unlogged) {
        ucp_paths_review(full);
    }
    ucp_worker_close_all(full);
    ucp_rma_worker_cleanup(worker);
    ucp_gpu_cleanup(worker);
    ucp_wakeup_close(full);
    ucp_worker_close_ports(&full->conn, false);
    ucs_inspect_remove(&full->subject); /* Last, as what is above may wait for a peer. */
    ucp_match_cleanup(&full->tag);
    ucp_worker_free_pool(&full->proto.descs);
    ucp_freelist_drop(&full->proto.large_descs);
    ucp_worker_free_pool(&worker->requests);
    ucs_hash_cleanup(&full->conn.peers_by_uuid);
    ucs_hash_cleanup(&full->conn.eps_by_id);
    ucs_hash_cleanup(&full->conn.requests_by_id);
    ucp_memtype_unwatch(worker);
    free(full->am.handlers);
    free(full->wireup.failover);
    free(full->wireup.address);
    free(full);
}

ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t *attr)
{
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_THREAD_MODE) {
        attr->thread_mode = ucp_full_worker(worker)->thread_mode;
    }
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER) {
        attr->max_am_header = UCP_AM_HEADER_MAX;
    }
    if (attr->field_mask & UCP_WORKER_ATTR_FIELD_NAME) {
        ucs_strncpy_safe(attr->name, ucp_full_worker(worker)->name, sizeof(attr->name));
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

ucs_status_t ucp_worker_get_address(ucp_worker_h worker, ucp_address_t **address_p,
                                    size_t *address_length_p)
{
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};

    ucs_status_t status = ucp_worker_query(worker, &attr);
    if (status == UCS_OK) {
        *address_p = attr.address;
        *address_length_p = attr.address_length;
    }
    return status;
}

void ucp_worker_release_address(UCS_V_UNUSED ucp_worker_h worker, ucp_address_t *address)
{
    free(address);
}
