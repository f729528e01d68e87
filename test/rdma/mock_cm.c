/* The mock's connection manager, and its two transports. A port number is an index in a table. */
#include "fixture.h"
#include "mock.h"

#include <ucs/sys/socket.h>

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PORTS = 1024,
    MAX_EVENTS = 64
};

struct uct_rdma_cm {
    uct_port_t *port;
    unsigned count;
    uct_rdma_event_t events[MAX_EVENTS];
};

typedef struct listener {
    uct_rdma_listener_t base;
    uct_rdma_cm_t *cm;
} listener_t;

typedef struct link {
    uct_rdma_link_t base;
    uct_rdma_cm_t *cm;
    struct link *peer;
    uct_rdma_qp_t *qp;
    bool is_dialling; /* Until its owner hears that it is established. */
} link_t;

static listener_t *listeners[MAX_PORTS];
static unsigned last_port;

static uint16_t *port_of(struct sockaddr_storage *address)
{
    return &((ucs_sockaddr_t *)address)->v4.sin_port;
}

static ucs_status_t cm_open(uct_rdma_nic_t *const *nics UCS_V_UNUSED, unsigned count UCS_V_UNUSED,
                            uct_port_t *port, uct_rdma_cm_t **cm_p)
{
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    *cm_p = allocate(sizeof(**cm_p));
    (*cm_p)->port = port;
    return UCS_OK;
}

static void cm_close(uct_rdma_cm_t *cm)
{
    CHECK(cm->count == 0);
    free(cm);
}

static void tell(link_t *link, uct_rdma_event_t event, const void *data)
{
    CHECK(link->cm->count < MAX_EVENTS);
    event.link = &link->base;
    if (data != NULL) {
        memcpy(event.data, data, sizeof(event.data));
    }
    link->cm->events[link->cm->count++] = event;
    uct_rdma_wake(link->cm->port);
}

static uct_rdma_event_t take_event(uct_rdma_cm_t *cm, unsigned at)
{
    uct_rdma_event_t event = cm->events[at];

    memmove(&cm->events[at], &cm->events[at + 1], (--cm->count - at) * sizeof(event));
    return event;
}

/* Events of one link keep their order, but those of different links do not. */
static bool cm_next(uct_rdma_cm_t *cm, uct_rdma_event_t *event)
{
    unsigned at = 0;

    if (cm->count == 0) {
        return false;
    }
    for (const uct_rdma_link_t *link = cm->events[random_below(cm->count)].link;
         cm->events[at].link != link;) {
        at++;
    }
    *event = take_event(cm, at);
    ((link_t *)event->link)->is_dialling = false;
    return true;
}

static void end_peer(link_t *link, ucs_status_t status, const void *data)
{
    if (link->peer != NULL) {
        tell(link->peer, (uct_rdma_event_t){.type = UCT_RDMA_ENDED, .status = status}, data);
        link->peer->peer = NULL;
        link->peer = NULL;
    }
}

static void link_close(uct_rdma_link_t *base)
{
    link_t *link = (link_t *)base;

    if (link->is_dialling) {
        end_peer(link, UCS_ERR_TIMED_OUT, NULL);
    }
    end_peer(link, link->qp == NULL ? UCS_ERR_NOT_CONNECTED : UCS_ERR_CONNECTION_RESET, NULL);
    for (unsigned i = link->cm->count; i-- > 0;) {
        if (link->cm->events[i].link == base) {
            take_event(link->cm, i);
        }
    }
    free(link);
}

static ucs_status_t listener_open(uct_rdma_cm_t *cm, const struct sockaddr *address,
                                  uct_rdma_listener_t **listener_p)
{
    unsigned port = ((const ucs_sockaddr_t *)address)->v4.sin_port;

    port = port == 0 ? ++last_port : port;
    CHECK(port < MAX_PORTS);
    if (listeners[port] != NULL || mock_fails()) {
        return UCS_ERR_BUSY;
    }
    listener_t *listener = listeners[port] = allocate(sizeof(*listener));
    listener->cm = cm;
    memcpy(&listener->base.address, address, ucs_sockaddr_size(address));
    *port_of(&listener->base.address) = port;
    *listener_p = &listener->base;
    return UCS_OK;
}

static void listener_close(uct_rdma_listener_t *base)
{
    uct_rdma_cm_t *cm = ((listener_t *)base)->cm;

    for (unsigned i = cm->count; i-- > 0;) {
        if (cm->events[i].listener == base) {
            link_close(cm->events[i].link);
        }
    }
    listeners[*port_of(&base->address)] = NULL;
    free(base);
}

static ucs_status_t link_open(uct_rdma_cm_t *cm, const struct sockaddr *remote,
                              const struct sockaddr *local UCS_V_UNUSED, uct_rdma_link_t **link_p)
{
    if (mock_fails()) {
        return UCS_ERR_NO_DEVICE;
    }
    link_t *link = allocate(sizeof(*link));
    link->cm = cm;
    memcpy(&link->base.remote, remote, ucs_sockaddr_size(remote));
    link->base.local = link->base.remote;
    *port_of(&link->base.local) = ++last_port;
    *link_p = &link->base;
    return UCS_OK;
}

static ucs_status_t link_connect(uct_rdma_link_t *base, uct_rdma_qp_t *qp, const void *data)
{
    link_t *link = (link_t *)base;
    listener_t *listener = listeners[*port_of(&base->remote) % MAX_PORTS];

    link->qp = qp;
    link->is_dialling = true;
    if (listener == NULL) {
        tell(link, (uct_rdma_event_t){.type = UCT_RDMA_ENDED, .status = UCS_ERR_NOT_CONNECTED},
             NULL);
        return UCS_OK;
    }
    link->peer = allocate(sizeof(*link));
    *link->peer = (link_t){
        .base = {.local = base->remote, .remote = base->local}, .cm = listener->cm, .peer = link};
    tell(link->peer, (uct_rdma_event_t){.type = UCT_RDMA_REQUESTED, .listener = &listener->base},
         data);
    return UCS_OK;
}

static ucs_status_t link_accept(uct_rdma_link_t *base, uct_rdma_qp_t *qp, const void *data)
{
    link_t *link = (link_t *)base;

    link->qp = qp;
    if (link->peer == NULL) {
        return UCS_OK;
    }
    if (mock_queues.qp_join(qp, &link->peer->qp->number) != UCS_OK ||
        mock_queues.qp_join(link->peer->qp, &qp->number) != UCS_OK) {
        return UCS_ERR_IO_ERROR;
    }
    tell(link->peer, (uct_rdma_event_t){.type = UCT_RDMA_ESTABLISHED}, data);
    return UCS_OK;
}

static void link_reject(uct_rdma_link_t *link, const void *data)
{
    end_peer((link_t *)link, UCS_ERR_NOT_CONNECTED, data);
}

static uct_rdma_backend_t with_cm(bool joins)
{
    uct_rdma_backend_t backend = mock_queues;

    if (!joins) {
        /* As NetworkDirect is. */
        backend.probe = UCT_RDMA_READ;
        backend.qp_flush = NULL;
        backend.qp_join = NULL;
    }
    backend.cm_open = cm_open;
    backend.cm_close = cm_close;
    backend.cm_next = cm_next;
    backend.listener_open = listener_open;
    backend.listener_close = listener_close;
    backend.link_open = link_open;
    backend.link_connect = link_connect;
    backend.link_accept = link_accept;
    backend.link_reject = link_reject;
    backend.link_close = link_close;
    return backend;
}

static ucs_status_t open_joining(const void *config, const uct_device_t *devices, unsigned count,
                                 uct_md_h *md_p)
{
    static uct_rdma_backend_t backend;

    backend = with_cm(true);
    return uct_rdma_md_open(&mock_joining, &backend, config, devices, count, md_p);
}

static ucs_status_t open_dialling(const void *config, const uct_device_t *devices, unsigned count,
                                  uct_md_h *md_p)
{
    static uct_rdma_backend_t backend;

    backend = with_cm(false);
    return uct_rdma_md_open(&mock_dialling, &backend, config, devices, count, md_p);
}

static ucs_config_global_list_entry_t settings = {.name = "Mock",
                                                  .prefix = "",
                                                  .table = uct_rdma_config_table,
                                                  .size = sizeof(uct_rdma_config_t)};

uct_tl_t mock_joining = {UCT_RDMA_OPERATIONS,
                         .name = "joining",
                         .config = &settings,
                         .md_open = open_joining,
                         .conn_address = uct_rdma_conn_address,
                         .conn_join = uct_rdma_conn_join,
                         .conn.atomic = uct_rdma_atomic};

uct_tl_t mock_dialling = {UCT_RDMA_OPERATIONS, .name = "dialling", .config = &settings,
                          .md_open = open_dialling, .conn.atomic = uct_rdma_atomic};
