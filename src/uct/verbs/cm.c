/*
 * Listens and dials through librdmacm. That library opens devices for itself, so the queue pairs
 * are not its own: it carries their numbers, and says which attributes to give them.
 */
#include <uct/verbs/verbs.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    BACKLOG = 1024
};

struct uct_rdma_cm {
    struct rdma_event_channel *channel;
    ucs_watch_t *watch;
    uct_port_t *port;
    uct_rdma_nic_t *const *nics;
    unsigned count;
};

typedef struct listener {
    uct_rdma_listener_t base;
    struct rdma_cm_id *id;
} listener_t;

typedef struct link {
    uct_rdma_link_t base;
    struct rdma_cm_id *id;
    uct_verbs_qp_t *qp;
    uint8_t data[UCT_RDMA_HELLO_MAX]; /* Kept until the route is known. */
} link_t;

static bool on_readable(void *arg)
{
    uct_rdma_wake(((uct_rdma_cm_t *)arg)->port);
    return false;
}

static void close_channel(uct_rdma_cm_t *cm)
{
    uct_verbs_events_close(cm->channel);
    free(cm);
}

ucs_status_t uct_verbs_cm_open(uct_rdma_nic_t *const *nics, unsigned count, uct_port_t *port,
                               uct_rdma_cm_t **cm_p)
{
    uct_rdma_cm_t *cm = malloc(sizeof(*cm));
    if (cm == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    *cm = (uct_rdma_cm_t){.port = port, .nics = nics, .count = count};

    ucs_status_t status =
        uct_verbs_events_open("socket addresses are not served by RDMA", &cm->channel);
    if (status != UCS_OK) {
        free(cm);
        return status;
    }
    status = ucs_watch_start(cm->channel->fd, on_readable, cm, &cm->watch);
    if (status != UCS_OK) {
        close_channel(cm);
        return status;
    }
    *cm_p = cm;
    return UCS_OK;
}

void uct_verbs_cm_close(uct_rdma_cm_t *cm)
{
    ucs_watch_stop(cm->watch);
    close_channel(cm);
}

/* Whether an id is bound to one of the selected devices, and to which. */
static bool find_nic(const uct_rdma_cm_t *cm, const struct rdma_cm_id *id, unsigned *index_p)
{
    for (unsigned i = 0; i < cm->count && id->verbs != NULL; i++) {
        const uct_verbs_nic_t *nic = (uct_verbs_nic_t *)cm->nics[i];

        if (nic->port == id->port_num && strcmp(ibv_get_device_name(nic->context->device),
                                                ibv_get_device_name(id->verbs->device)) == 0) {
            *index_p = i;
            return true;
        }
    }
    return false;
}

static void copy_address(struct sockaddr_storage *to, const struct sockaddr *from)
{
    memset(to, 0, sizeof(*to));
    memcpy(to, from, ucs_sockaddr_size(from));
}

static bool is_wildcard(const struct sockaddr *address)
{
    const ucs_sockaddr_t *ip = (const ucs_sockaddr_t *)address;

    return address->sa_family == AF_INET ? ip->v4.sin_addr.s_addr == htonl(INADDR_ANY)
                                         : IN6_IS_ADDR_UNSPECIFIED(&ip->v6.sin6_addr);
}

static ucs_status_t open_bound(uct_rdma_cm_t *cm, const struct sockaddr *address, void *context,
                               struct rdma_cm_id **id_p, unsigned *nic_p)
{
    int on = 1;

    *id_p = uct_verbs_id_open(cm->channel, context, RDMA_PS_TCP);
    if (*id_p == NULL) {
        return uct_verbs_error("rdma_cm", "create an id", errno);
    }
    /* As with TCP, a server that restarts may take the port that its old connections still use. */
    rdma_set_option(*id_p, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on, sizeof(on));

    ucs_status_t status = UCS_OK;
    if (!uct_verbs_id_bind(*id_p, address)) {
        status = errno == EADDRINUSE ? UCS_ERR_BUSY : UCS_ERR_NO_DEVICE;
    } else if (!is_wildcard(address) && !find_nic(cm, *id_p, nic_p)) {
        status = UCS_ERR_NO_DEVICE;
    }
    if (status != UCS_OK) {
        uct_verbs_id_close(*id_p);
    }
    return status;
}

ucs_status_t uct_verbs_listener_open(uct_rdma_cm_t *cm, const struct sockaddr *address,
                                     uct_rdma_listener_t **listener_p)
{
    listener_t *listener = calloc(1, sizeof(*listener));
    unsigned nic;

    ucs_status_t status = listener == NULL ? UCS_ERR_NO_MEMORY
                                           : open_bound(cm, address, listener, &listener->id, &nic);
    if (status != UCS_OK) {
        free(listener);
        return status;
    }
    if (rdma_listen(listener->id, BACKLOG) != 0) {
        status = errno == EADDRINUSE ? UCS_ERR_BUSY : uct_verbs_error("rdma_cm", "listen", errno);
        uct_verbs_listener_close(&listener->base);
        return status;
    }
    copy_address(&listener->base.address, rdma_get_local_addr(listener->id));
    *listener_p = &listener->base;
    return UCS_OK;
}

void uct_verbs_listener_close(uct_rdma_listener_t *listener)
{
    uct_verbs_id_close(((listener_t *)listener)->id);
    free(listener);
}

/* The route may leave by a device that was not selected, though one that was shares the subnet. */
static bool find_source(const uct_rdma_cm_t *cm, const struct sockaddr *remote,
                        ucs_sockaddr_t *source)
{
    bool is_found = uct_verbs_route((const ucs_sockaddr_t *)remote, source);
    const ucs_sockaddr_t routed = *source;
    ucs_sockaddr_t neighbour;

    for (unsigned i = 0; i < cm->count; i++) {
        if (uct_verbs_find_neighbour((uct_verbs_nic_t *)cm->nics[i], remote, &neighbour)) {
            *source = neighbour;
            is_found = true;
            if (ucs_sockaddr_same_ip(&neighbour, &routed)) {
                break;
            }
        }
    }
    return is_found;
}

ucs_status_t uct_verbs_link_open(uct_rdma_cm_t *cm, const struct sockaddr *remote,
                                 const struct sockaddr *local_or_null, uct_rdma_link_t **link_p)
{
    const struct sockaddr *local = local_or_null;
    ucs_sockaddr_t routed = {0};

    /* Binding names the device at once, where resolving would do so only later. */
    if (local == NULL || is_wildcard(local)) {
        if (!find_source(cm, remote, &routed)) {
            return UCS_ERR_NO_DEVICE;
        }
        routed.v4.sin_port = local == NULL ? 0 : ((const ucs_sockaddr_t *)local)->v4.sin_port;
        local = &routed.any;
    }

    link_t *link = calloc(1, sizeof(*link));
    ucs_status_t status =
        link == NULL ? UCS_ERR_NO_MEMORY : open_bound(cm, local, link, &link->id, &link->base.nic);
    if (status != UCS_OK) {
        free(link);
        return status;
    }
    copy_address(&link->base.local, rdma_get_local_addr(link->id));
    copy_address(&link->base.remote, remote);
    *link_p = &link->base;
    return UCS_OK;
}

ucs_status_t uct_verbs_link_connect(uct_rdma_link_t *base, uct_rdma_qp_t *qp, const void *data)
{
    link_t *link = (link_t *)base;

    link->qp = (uct_verbs_qp_t *)qp;
    memcpy(link->data, data, sizeof(link->data));

    uint8_t traffic_class = uct_verbs_traffic_class(link->qp->nic);
    rdma_set_option(link->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &traffic_class,
                    sizeof(traffic_class));
    return rdma_resolve_addr(link->id, NULL, (struct sockaddr *)&base->remote,
                             UCT_VERBS_RESOLVE_MS) == 0
               ? UCS_OK
               : UCS_ERR_UNREACHABLE;
}

static struct rdma_conn_param conn_param(const link_t *link, const void *data)
{
    const uct_verbs_qp_t *qp = link->qp;

    return (struct rdma_conn_param){.private_data = data,
                                    .private_data_len = UCT_RDMA_HELLO_MAX,
                                    .responder_resources = qp->nic->reads_in,
                                    .initiator_depth = qp->nic->reads_out,
                                    .retry_count = qp->nic->config->retry_count,
                                    .rnr_retry_count = 7,
                                    .srq = qp->qp->srq != NULL,
                                    .qp_num = qp->base.number};
}

/* Moves the queue pair to RTS, and tells how many reads it may have in flight. */
static ucs_status_t start_qp(const link_t *link, uint8_t *reads_out_p)
{
    static const enum ibv_qp_state states[] = {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS};
    const char *name = link->qp->nic->name;
    ucs_status_t status = UCS_OK;

    for (size_t i = 0; i < ucs_static_array_size(states) && status == UCS_OK; i++) {
        struct ibv_qp_attr attr = {.qp_state = states[i]};
        int mask = 0;

        if (rdma_init_qp_attr(link->id, &attr, &mask) != 0) {
            return uct_verbs_error(name, "learn the path to a peer", errno);
        }
        if (states[i] == IBV_QPS_INIT) {
            /* The address decides the partition. The rights stay as they are. */
            int error = ibv_modify_qp(link->qp->qp, &attr, mask & ~IBV_QP_ACCESS_FLAGS);

            status = error == 0 ? UCS_OK : uct_verbs_error(name, "set a partition", error);
        } else {
            status = uct_verbs_qp_move(link->qp, &attr, mask);
        }
        *reads_out_p = attr.max_rd_atomic;
    }
    return status;
}

ucs_status_t uct_verbs_link_accept(uct_rdma_link_t *base, uct_rdma_qp_t *qp, const void *data)
{
    link_t *link = (link_t *)base;

    link->qp = (uct_verbs_qp_t *)qp;
    struct rdma_conn_param param = conn_param(link, data);
    ucs_status_t status = start_qp(link, &param.initiator_depth);
    if (status == UCS_OK && rdma_accept(link->id, &param) != 0) {
        return UCS_ERR_CONNECTION_RESET;
    }
    return status;
}

void uct_verbs_link_reject(uct_rdma_link_t *link, const void *data)
{
    rdma_reject(((link_t *)link)->id, data, UCT_RDMA_HELLO_MAX);
}

/* Destroying an id refuses or disconnects, whichever its state calls for. */
void uct_verbs_link_close(uct_rdma_link_t *link)
{
    uct_verbs_id_close(((link_t *)link)->id);
    free(link);
}

static bool on_request(const uct_rdma_cm_t *cm, const struct rdma_cm_event *raw,
                       uct_rdma_event_t *event)
{
    link_t *link = calloc(1, sizeof(*link));

    if (link == NULL || !find_nic(cm, raw->id, &link->base.nic)) {
        uct_verbs_id_close(raw->id);
        free(link);
        return false;
    }
    event->type = UCT_RDMA_REQUESTED;
    event->listener = raw->listen_id->context;
    event->link = &link->base;
    link->id = raw->id;
    link->id->context = link;
    copy_address(&link->base.local, rdma_get_local_addr(link->id));
    copy_address(&link->base.remote, rdma_get_peer_addr(link->id));
    return true;
}

/* Takes a link one step on. UCS_INPROGRESS is no news for the engine, and UCS_OK is established. */
static ucs_status_t advance(link_t *link, enum rdma_cm_event_type type)
{
    struct rdma_conn_param param;
    uint8_t reads_out;

    switch (type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return rdma_resolve_route(link->id, UCT_VERBS_RESOLVE_MS) == 0 ? UCS_INPROGRESS
                                                                       : UCS_ERR_UNREACHABLE;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        param = conn_param(link, link->data);
        return rdma_connect(link->id, &param) == 0 ? UCS_INPROGRESS : UCS_ERR_UNREACHABLE;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        return start_qp(link, &reads_out) == UCS_OK && rdma_establish(link->id) == 0
                   ? UCS_OK
                   : UCS_ERR_UNREACHABLE;
    case RDMA_CM_EVENT_REJECTED:
        return UCS_ERR_NOT_CONNECTED;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
    case RDMA_CM_EVENT_UNREACHABLE:
    case RDMA_CM_EVENT_CONNECT_ERROR:
        return UCS_ERR_UNREACHABLE;
    case RDMA_CM_EVENT_DISCONNECTED:
        return UCS_ERR_CONNECTION_RESET;
    default:
        /* A removed device is reported by its own event, and a listener has no other. */
        return UCS_INPROGRESS;
    }
}

bool uct_verbs_cm_next(uct_rdma_cm_t *cm, uct_rdma_event_t *event)
{
    struct rdma_cm_event raw;

    *event = (uct_rdma_event_t){0};
    while (uct_verbs_events_next(cm->channel, &raw, event->data, sizeof(event->data))) {
        link_t *link = raw.id->context;

        event->status = UCS_OK;
        if (raw.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            if (on_request(cm, &raw, event)) {
                return true;
            }
            continue;
        }

        event->status = advance(link, raw.event);
        if (event->status != UCS_INPROGRESS) {
            event->type = event->status == UCS_OK ? UCT_RDMA_ESTABLISHED : UCT_RDMA_ENDED;
            event->link = &link->base;
            return true;
        }
    }
    ucs_watch_resume(cm->watch);
    return false;
}
