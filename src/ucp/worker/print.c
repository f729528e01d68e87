/* What contexts, workers and endpoints say about themselves. */
#include <ucp/worker/worker.h>

#include <ucp/proto/rndv.h>
#include <ucp/rma/rma.h>
#include <ucs/sys/string.h>

#include <inttypes.h>

const char *const ucp_count_names[UCP_COUNT_KINDS] = {"short", "bcopy", "zcopy", "rendezvous",
                                                      "put",   "get",   "atomic"};

void ucp_context_print_info(ucp_context_h context, FILE *stream)
{
    unsigned resource = 0;

    fprintf(stream, "#\n# UCP context %s\n#\n", context->name);
    for (unsigned i = 0; i < context->transport_count; i++) {
        fprintf(stream, "#            md %-2u :  %s\n", i, context->transports[i].tl->name);
    }
    fprintf(stream, "#\n");

    /* Open MPI reads these lines to decide whether to use the library. */
    for (unsigned i = 0; i < context->transport_count; i++) {
        const ucp_transport_t *transport = &context->transports[i];
        for (unsigned j = 0; j < transport->device_count; j++, resource++) {
            fprintf(stream, "#      resource %-2u :  md %-2u dev %-2u flags %s %s/%s\n", resource,
                    i, resource, transport->selected ? "--" : "a-", transport->tl->name,
                    transport->devices[j].name);
        }
    }
    fprintf(stream, "#\n");
}

static void ucp_print_sent(FILE *stream, const char *name, const ucp_counters_t *counters)
{
    fprintf(stream, "#   sent by %s:", name);
    for (unsigned i = 0; i < UCP_COUNT_KINDS; i++) {
        if (i >= UCP_COUNT_PUT && counters->by_kind[i].messages == 0) {
            continue;
        }
        fprintf(stream, " %s %" PRIu64 " (%" PRIu64 " bytes),", ucp_count_names[i],
                counters->by_kind[i].messages, counters->by_kind[i].bytes);
    }
    fprintf(stream, " waits %" PRIu64 "\n", counters->waits);
}

static void ucp_print_add_eps(ucp_counters_t *total, const ucp_peer_t *peer, const ucp_port_t *port)
{
    ucp_ep_t *ep;

    ucs_list_for_each (ep, &peer->eps, link) {
        if (ep->counters != NULL && ep->counters->port == port) {
            ucp_counters_merge(total, ep->counters);
        }
    }
}

void ucp_print_counters(ucp_worker_t *worker, FILE *stream)
{
    ucp_peer_t *peer;

    fprintf(stream, "# Counters of worker %s\n", ucp_full_worker(worker)->name);
    for (unsigned i = 0; i < worker->conn->port_count + (worker->wireup->failover != NULL); i++) {
        const ucp_port_t *port = &worker->conn->ports[i];
        ucp_counters_t total = port->closed;
        ucs_list_for_each (peer, &worker->conn->peers, link) {
            ucp_print_add_eps(&total, peer, port);
        }
        if (port->uct->tl->conn.reserve != NULL) {
            ucp_print_sent(stream, port->uct->tl->name, &total);
        }
    }
    const uint64_t *bytes = worker->proto->gpu_bytes;
    if (worker->proto->gpu != NULL || bytes[UCP_GPU_REGISTERED] != 0) {
        fprintf(stream,
                "#   GPU memory, in bytes: to the host %" PRIu64 ", from the host %" PRIu64
                ", from GPU to GPU %" PRIu64 ", given to the adapter %" PRIu64 "\n",
                bytes[UCT_GPU_TO_HOST], bytes[UCT_GPU_FROM_HOST], bytes[UCT_GPU_DIRECT],
                bytes[UCP_GPU_REGISTERED]);
    }
    fprintf(stream, "#   unexpected: %zu messages, %zu bytes stored\n", worker->tag->depth,
            worker->conn->budget.stored);
}

void ucp_worker_print_info(ucp_worker_h worker, FILE *stream)
{
    ucp_worker_enter(worker);
    fprintf(stream, "#\n# UCP worker '%s'\n#\n#   uuid: %016" PRIx64 "\n#   address: %u bytes\n",
            ucp_full_worker(worker)->name, worker->uuid,
            ucp_address_header(worker->wireup->address).length);
    fprintf(stream, "#   thread mode: %s\n#   connections: %zu\n#\n",
            ucs_thread_mode_names[ucp_full_worker(worker)->thread_mode], worker->conn->lane_count);
    ucp_print_counters(worker, stream);
    ucp_worker_leave(worker);
}

/* A transport that an endpoint uses, or would. */
typedef struct ucp_route {
    const uct_port_t *port;
    const char *device;
} ucp_route_t;

static ucp_route_t ucp_route_by(const ucp_peer_t *peer, const ucp_port_t *port)
{
    ucp_route_t route = {.port = port->uct};
    const ucp_lane_t *real = ucp_failover_real_lane(peer);

    for (unsigned i = 0; i < peer->worker->context->transport_count; i++) {
        const ucp_transport_t *transport = &peer->worker->context->transports[i];
        route.device = transport->tl == port->uct->tl ? transport->devices[0].name : route.device;
    }
    if (peer->lane != NULL && peer->lane->port == port) {
        const uct_conn_t *conn = (real != NULL ? real : peer->lane)->conn;
        route = (ucp_route_t){.port = conn->port, .device = conn->device};
    }
    return route;
}

/* How this end would reach a peer's buffer. Stores the port that does, which may be another. */
static unsigned ucp_route_reach(const ucp_peer_t *peer, const ucp_port_t **port_p)
{
    const uct_port_t *uct = (*port_p)->uct;
    ucp_port_address_t found;
    const ucp_port_t *copier = !(uct->caps.flags & UCT_TL_NETWORK) && !peer->copy_forbidden
                                   ? ucp_wireup_copier_port(peer, &found)
                                   : NULL;

    if (uct->caps.flags & UCT_TL_CPU_COPY) {
        return UCP_CAN_LOAD_STORE | UCP_CAN_COPY;
    }
    if (ucp_rndv_has_keys(*port_p)) {
        return UCP_CAN_RDMA | UCP_PEER_CAN_RDMA;
    }
    *port_p = copier != NULL ? copier : *port_p;
    return copier != NULL ? UCP_CAN_COPY : 0;
}

/* What is being asked: an operation's table and flags, and the memory at both ends. */
typedef struct ucp_query {
    const ucp_proto_t *const *table;
    unsigned flags;
    ucs_memory_type_t memory_type;
} ucp_query_t;

/* What is left of that reach for GPU memory, if the driver and the adapter refuse nothing. */
static unsigned ucp_route_reach_gpu(const ucp_peer_t *peer, const uct_port_t *port,
                                    ucp_query_t query, unsigned reach)
{
    bool shared = ucp_proto_may_share(peer, query.memory_type) &&
                  (query.table != ucp_rma_protos || !(port->caps.flags & UCT_TL_NETWORK));
    bool suits = ucp_memtype_suits(peer->worker->context, query.memory_type, port->tl);

    return (shared ? UCP_CAN_IPC : 0) | (suits ? reach & (UCP_CAN_RDMA | UCP_PEER_CAN_RDMA) : 0);
}

/* The protocol for contiguous memory. Stores the port that moves the bytes. */
static const ucp_proto_t *ucp_route_select(const ucp_peer_t *peer, const ucp_port_t **port_p,
                                           ucp_query_t query, size_t length)
{
    const ucp_port_t *reacher = *port_p;
    unsigned reach = ucp_route_reach(peer, &reacher);
    if (query.memory_type != UCS_MEMORY_TYPE_HOST) {
        reach = ucp_route_reach_gpu(peer, (*port_p)->uct, query, reach);
    }
    ucp_select_t select = {.length = length,
                           .flags = query.flags | reach,
                           .memory_type = query.memory_type,
                           .scheme = peer->worker->context->settings.rndv_scheme,
                           .figures = &(*port_p)->figures[peer->same_host]};

    const ucp_proto_t *proto = ucp_proto_select(query.table, &select);
    proto = proto == &ucp_proto_rndv ? ucp_proto_select(ucp_fetch_protos, &select) : proto;
    *port_p = proto == &ucp_proto_rndv_copy || proto == &ucp_rma_copy.row ? reacher : *port_p;
    return proto;
}

/* Prints a row for each range of sizes that has one protocol, whose end it finds by halving. */
static void ucp_print_table(FILE *stream, const char *title, const ucp_peer_t *peer,
                            const ucp_port_t *port, ucp_query_t query)
{
    if (query.memory_type == UCS_MEMORY_TYPE_HOST) {
        fprintf(stream, "#\n# %s\n", title);
    } else {
        fprintf(stream, "#\n# %s memory at both ends: %s\n",
                ucs_memory_type_names[query.memory_type], title);
    }
    for (size_t first = 0, last; first <= UCP_EAGER_MAX; first = last + 1) {
        const ucp_port_t *mover = port, *unused = port;
        const ucp_proto_t *proto = ucp_route_select(peer, &mover, query, first);
        char range[48], by[48];

        last = first;
        for (size_t step = UCP_EAGER_MAX; step != 0; step /= 2, unused = port) {
            bool same = last + step <= UCP_EAGER_MAX &&
                        ucp_route_select(peer, &unused, query, last + step) == proto;
            last += same ? step : 0;
        }
        ucp_route_t route = ucp_route_by(peer, mover);
        snprintf(range, sizeof(range), last < UCP_EAGER_MAX ? "%zu..%zu" : "%zu..inf", first, last);
        snprintf(by, sizeof(by), "%s/%s", route.port->tl->name, route.device);
        if (proto == &ucp_proto_rndv_ipc || proto == &ucp_rma_ipc.row) {
            snprintf(by, sizeof(by), "%s", peer->worker->context->gpu->ipc_name);
        }
        fprintf(stream, "# | %18s | %-36s | %-16s |\n", range, proto->name, by);
    }
}

static void ucp_print_tables(FILE *stream, const ucp_peer_t *peer, const ucp_port_t *port,
                             ucs_memory_type_t type)
{
    uint64_t features = peer->worker->context->features;
    ucp_query_t send = {.table = ucp_send_protos, .memory_type = type};

    if (features & UCP_FEATURE_TAG) {
        ucp_print_table(stream, "tagged message by ucp_tag_send*", peer, port, send);
    }
    if (features & UCP_FEATURE_AM) {
        ucp_print_table(stream, "active message by ucp_am_send*", peer, port, send);
    }
    if (features & UCP_FEATURE_STREAM) {
        send.flags = UCP_SEND_EAGER;
        ucp_print_table(stream, "stream by ucp_stream_send*", peer, port, send);
    }
    if (features & UCP_FEATURE_RMA) {
        ucp_print_table(stream,
                        type != UCS_MEMORY_TYPE_HOST
                            ? "put and get"
                            : "put and get on memory that ucp_mem_map did not allocate",
                        peer, port, (ucp_query_t){.table = ucp_rma_protos, .memory_type = type});
    }
}

void ucp_print_protocols(const ucp_peer_t *peer, const ucp_port_t *port, FILE *stream)
{
    const uct_gpu_t *gpu = peer->worker->context->gpu;

    fprintf(stream, "#   peer: worker %016" PRIx64 " on %s host\n", peer->uuid.key,
            peer->same_host ? "this" : "another");
    ucp_print_tables(stream, peer, port, UCS_MEMORY_TYPE_HOST);
    if (gpu != NULL) {
        ucp_print_tables(stream, peer, port, gpu->device_type);
    }
    fprintf(stream, "#\n");
}

static ucp_port_t *ucp_ep_port(const ucp_ep_t *ep)
{
    return ep->status == UCS_OK ? ucp_wireup_port(ep->peer) : NULL;
}

void ucp_ep_print_info(ucp_ep_h ep, FILE *stream)
{
    char name[UCP_ENTITY_NAME_MAX];

    ucp_worker_enter(ep->worker);
    ucp_port_t *port = ucp_ep_port(ep);
    ucp_entity_name(name, ep->name, ep);
    fprintf(stream, "#\n# UCP endpoint %s\n#\n", name);
    if (port == NULL) {
        fprintf(stream, "#   not connected: %s\n#\n",
                ep->status != UCS_OK ? ucs_status_string(ep->status) : "waiting for the server");
    } else {
        ucp_print_protocols(ep->peer, port, stream);
    }
    if (ep->counters != NULL && ep->counters->port != NULL) {
        fprintf(stream, "# Counters of endpoint %s\n", name);
        ucp_print_sent(stream, ep->counters->port->uct->tl->name, ep->counters);
    }
    ucp_worker_leave(ep->worker);
}

static void ucp_ep_query_transports(const ucp_ep_t *ep, ucp_transports_t *transports)
{
    const ucp_port_t *port = ucp_ep_port(ep);
    ucp_route_t routes[2] = {{0}};
    unsigned count = 0;

    if (port != NULL) {
        routes[0] = ucp_route_by(ep->peer, port);
        const ucp_port_t *reader = port;
        ucp_route_select(ep->peer, &reader, (ucp_query_t){.table = ucp_fetch_protos}, 1);
        routes[1] = reader != port ? ucp_route_by(ep->peer, reader) : routes[1];
    }
    for (; count < 2 && count < transports->num_entries && routes[count].port != NULL; count++) {
        ucp_transport_entry_t entry = {routes[count].port->tl->name, routes[count].device};
        memcpy((char *)transports->entries + count * transports->entry_size, &entry,
               ucs_min(transports->entry_size, sizeof(entry)));
    }
    transports->num_entries = count;
}

ucs_status_t ucp_ep_query(ucp_ep_h ep, ucp_ep_attr_t *attr)
{
    uint64_t fields = attr->field_mask;

    if ((fields & (UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR | UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR)) &&
        ep->dial == NULL) {
        return UCS_ERR_NOT_CONNECTED;
    }
    ucp_worker_enter(ep->worker);
    if (fields & UCP_EP_ATTR_FIELD_NAME) {
        ucp_entity_name(attr->name, ep->name, ep);
    }
    if (fields & UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR) {
        attr->local_sockaddr = ep->dial->local;
    }
    if (fields & UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR) {
        attr->remote_sockaddr = ep->dial->remote;
    }
    if (fields & UCP_EP_ATTR_FIELD_TRANSPORTS) {
        ucp_ep_query_transports(ep, &attr->transports);
    }
    if (fields & UCP_EP_ATTR_FIELD_USER_DATA) {
        attr->user_data = ep->user_data;
    }
    ucp_worker_leave(ep->worker);
    return UCS_OK;
}

ucs_status_t ucp_ep_evaluate_perf(ucp_ep_h ep, const ucp_ep_evaluate_perf_param_t *param,
                                  ucp_ep_evaluate_perf_attr_t *attr)
{
    if (!(attr->field_mask & UCP_EP_PERF_ATTR_FIELD_ESTIMATED_TIME)) {
        return UCS_OK;
    }
    if (!(param->field_mask & UCP_EP_PERF_PARAM_FIELD_MESSAGE_SIZE)) {
        return UCS_ERR_INVALID_PARAM;
    }
    ucp_worker_enter(ep->worker);
    const ucp_port_t *port = ucp_ep_port(ep);
    ucp_worker_leave(ep->worker);
    if (port == NULL) {
        return UCS_ERR_NOT_CONNECTED;
    }
    attr->estimated_time =
        port->uct->caps.latency + (double)param->message_size / port->uct->caps.bandwidth;
    return UCS_OK;
}
