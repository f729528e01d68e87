/* What contexts, workers and endpoints say about themselves. */
#include <ucp/core/ep.h>
#include <ucp/wireup/wireup.h>
#include <ucs/sys/math.h>
#include <ucs/sys/string.h>

#include <inttypes.h>

static const char *const ucp_proto_names[UCP_PROTO_COUNT] = {
    "short", "bcopy", "zcopy", "rendezvous", "put", "get", "atomic"};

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
    for (unsigned i = 0; i < UCP_PROTO_COUNT; i++) {
        if (i >= UCP_PROTO_PUT && counters->by_proto[i].messages == 0) {
            continue;
        }
        fprintf(stream, " %s %" PRIu64 " (%" PRIu64 " bytes),", ucp_proto_names[i],
                counters->by_proto[i].messages, counters->by_proto[i].bytes);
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

    fprintf(stream, "# Counters of worker %s\n", worker->name);
    for (unsigned i = 0; i < worker->port_count; i++) {
        const ucp_port_t *port = &worker->ports[i];
        ucp_counters_t total = port->closed;
        ucs_list_for_each (peer, &worker->peers, link) {
            ucp_print_add_eps(&total, peer, port);
        }
        if (port->uct->tl->conn.reserve != NULL) {
            ucp_print_sent(stream, port->uct->tl->name, &total);
        }
    }
    fprintf(stream, "#   unexpected: %zu messages, %zu bytes stored\n", worker->match.depth,
            worker->stored);
}

void ucp_worker_print_info(ucp_worker_h worker, FILE *stream)
{
    ucp_worker_enter(worker);
    fprintf(stream, "#\n# UCP worker '%s'\n#\n#   uuid: %016" PRIx64 "\n#   address: %u bytes\n",
            worker->name, worker->uuid, ucp_address_header(worker->address).length);
    fprintf(stream, "#   thread mode: %s\n#   connections: %zu\n#\n",
            ucs_thread_mode_names[worker->thread_mode], worker->lane_count);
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

    for (unsigned i = 0; i < peer->worker->context->transport_count; i++) {
        const ucp_transport_t *transport = &peer->worker->context->transports[i];
        route.device = transport->tl == port->uct->tl ? transport->devices[0].name : route.device;
    }
    if (peer->main != NULL && peer->main->port == port) {
        route.device = peer->main->conn->device;
    }
    return route;
}

/* The route that reads a rendezvous payload. Its port is NULL if the payload is sent instead. */
static ucp_route_t ucp_route_for_reading(const ucp_peer_t *peer, const ucp_port_t *port)
{
    ucp_port_address_t found;
    const ucp_port_t *reader = port;

    if (port->uct->tl->conn.get == NULL) {
        bool local = !(port->uct->caps.flags & UCT_TL_NETWORK) && !peer->copy_forbidden;
        reader = local ? ucp_peer_copier_port(peer, &found) : NULL;
    }
    if (reader == NULL || peer->worker->context->settings.rndv_scheme == UCP_RNDV_SCHEME_AM) {
        return (ucp_route_t){0};
    }
    return ucp_route_by(peer, reader);
}

static void ucp_print_range(FILE *stream, size_t first, size_t end, const char *protocol,
                            ucp_route_t route)
{
    char range[48], by[48];

    if (first >= end) {
        return;
    }
    if (end == SIZE_MAX) {
        snprintf(range, sizeof(range), "%zu..inf", first);
    } else {
        snprintf(range, sizeof(range), "%zu..%zu", first, end - 1);
    }
    snprintf(by, sizeof(by), "%s/%s", route.port->tl->name, route.device);
    fprintf(stream, "# | %18s | %-36s | %-16s |\n", range, protocol, by);
}

static void ucp_print_table(FILE *stream, const char *title, const ucp_peer_t *peer,
                            const ucp_port_t *port, bool rendezvous)
{
    const ucp_proto_table_t *table = &port->tables[ucp_address_is_local(peer->address)];
    ucp_route_t route = ucp_route_by(peer, port), reader = ucp_route_for_reading(peer, port);
    size_t rndv = rendezvous ? table->rndv : SIZE_MAX;
    size_t zcopy = ucs_min(table->zcopy, rndv);
    size_t bcopy = ucs_min(table->bcopy, zcopy);
    size_t pieces = ucs_min(table->last_piece + 1, zcopy);

    pieces = ucs_max(pieces, bcopy);
    fprintf(stream, "#\n# %s\n", title);
    ucp_print_range(stream, 0, bcopy, "eager short", route);
    ucp_print_range(stream, bcopy, pieces, "eager bcopy", route);
    ucp_print_range(stream, pieces, zcopy, "eager bcopy, in pieces", route);
    ucp_print_range(stream, zcopy, rndv, "eager zcopy", route);
    ucp_print_range(stream, rndv, SIZE_MAX,
                    reader.port != NULL ? "rendezvous, straight between buffers"
                                        : "rendezvous, sent in segments",
                    reader.port != NULL ? reader : route);
}

static void ucp_print_one_sided(FILE *stream, const ucp_peer_t *peer, const ucp_port_t *port)
{
    const uct_port_t *uct = port->uct;
    ucp_port_address_t found;
    bool local = !(uct->caps.flags & UCT_TL_NETWORK);
    const ucp_port_t *copier =
        local && !peer->copy_forbidden ? ucp_peer_copier_port(peer, &found) : NULL;
    const char *path = "messages";

    if (uct->caps.flags & UCT_TL_LOOPBACK) {
        path = "load and store";
    } else if (uct->tl->conn.get != NULL) {
        path = "read and write by the adapter";
    } else if (copier != NULL) {
        path = "copy between processes";
        port = copier;
    }
    fprintf(stream, "#\n# put and get on the peer's own memory%s\n",
            local ? "; what ucp_mem_map allocated is loaded and stored" : "");
    ucp_print_range(stream, 0, SIZE_MAX, path, ucp_route_by(peer, port));
}

void ucp_print_protocols(const ucp_peer_t *peer, const ucp_port_t *port, FILE *stream)
{
    uint64_t features = peer->worker->context->features;

    fprintf(stream, "#   peer: worker %016" PRIx64 " on %s host\n", peer->uuid.key,
            ucp_address_is_local(peer->address) ? "this" : "another");
    if (features & UCP_FEATURE_TAG) {
        ucp_print_table(stream, "tagged message by ucp_tag_send*", peer, port, true);
    }
    if (features & UCP_FEATURE_AM) {
        ucp_print_table(stream, "active message by ucp_am_send*", peer, port, true);
    }
    if (features & UCP_FEATURE_STREAM) {
        ucp_print_table(stream, "stream by ucp_stream_send*", peer, port, false);
    }
    if (features & UCP_FEATURE_RMA) {
        ucp_print_one_sided(stream, peer, port);
    }
    fprintf(stream, "#\n");
}

static ucp_port_t *ucp_ep_port(const ucp_ep_t *ep)
{
    return ep->status == UCS_OK && ep->peer != NULL ? ucp_wireup_port(ep->peer) : NULL;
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
        routes[1] = ucp_route_for_reading(ep->peer, port);
        routes[1].port = routes[1].port != port->uct ? routes[1].port : NULL;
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
