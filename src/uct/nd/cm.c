/*
 * Listeners and connectors. A link has one overlapped request at a time. When that ends, the
 * system's thread pool queues the link and wakes the port, which takes the next step itself.
 */
#include <uct/nd/nd.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>
#include <ucs/sys/windows/system.h>

#include <stdlib.h>
#include <string.h>

/* Nothing listens on the discard port, so a host that is up refuses a call to it. */
#define CLOSED_PORT 9

struct uct_rdma_cm {
    uct_port_t *port;
    uct_rdma_nic_t *const *nics;
    unsigned count;
    ucs_mutex_t lock;
    ucs_list_link_t signalled; /* Links whose request may have ended. */
};

/* A provider's listener covers one adapter, even on a wildcard address. */
typedef struct uct_nd_listener {
    uct_rdma_listener_t base;
    nd_listener_t *listeners[UCT_RDMA_NICS_MAX];
    uct_nd_link_t *next_links[UCT_RDMA_NICS_MAX]; /* Each waits for a caller. */
} uct_nd_listener_t;

/* Which request the link has made. */
typedef enum step {
    IDLE,
    GET_CONNECTION_REQUEST,
    CONNECT,
    PROBE_HOST, /* A Connect to CLOSED_PORT. */
    COMPLETE_CONNECT,
    ACCEPT,
    NOTIFY_DISCONNECT
} step_t;

struct uct_nd_link {
    uct_rdma_link_t base;
    uct_rdma_cm_t *cm;
    uct_nd_nic_t *nic;
    uct_nd_listener_t *listener; /* Until a caller comes. */
    uct_nd_qp_t *qp;
    nd_connector_t *connector;
    step_t step;
    HRESULT result;
    OVERLAPPED ov;
    ucs_pool_wait_t pool;
    ucs_list_link_t signalled; /* Points to itself while it is in no list. */
    uint8_t data[UCT_RDMA_HELLO_MAX];
    uint8_t offer[UCT_RDMA_HELLO_MAX]; /* The dialler's data, kept for dialling again. */
    uint64_t dialled;                  /* When it first did. */
    uint64_t host_heard;               /* That, or when the peer's host last answered. */
    bool told_of_wait;
    ucs_sockaddr_t called; /* By the last Connect. */
};

static ULONG size_of(const struct sockaddr_storage *address)
{
    return ucs_sockaddr_size((const struct sockaddr *)address);
}

static bool is_wildcard(const ucs_sockaddr_t *address)
{
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == INADDR_ANY
                                             : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

static bool serves(const uct_rdma_nic_t *nic, const ucs_sockaddr_t *address)
{
    const uct_nd_place_t *place = &((const uct_nd_nic_t *)nic)->place;

    for (unsigned i = 0; i < place->count; i++) {
        if (is_wildcard(address) ? place->addresses[i].any.sa_family == address->any.sa_family
                                 : ucs_sockaddr_same_ip(&place->addresses[i], address)) {
            return true;
        }
    }
    return false;
}

/* The number of nics, if none has the address. */
static unsigned find_nic(const uct_rdma_cm_t *cm, const ucs_sockaddr_t *address)
{
    unsigned index = 0;

    while (index < cm->count && !serves(cm->nics[index], address)) {
        index++;
    }
    return index;
}

ucs_status_t uct_nd_cm_open(uct_rdma_nic_t *const *nics, unsigned count, uct_port_t *port,
                            uct_rdma_cm_t **cm_p)
{
    uct_rdma_cm_t *cm = malloc(sizeof(*cm));

    if (cm == NULL) {
        return ucs_sys_error("create a connection manager");
    }
    *cm = (uct_rdma_cm_t){.port = port, .nics = nics, .count = count};
    ucs_list_head_init(&cm->signalled);
    *cm_p = cm;
    return UCS_OK;
}

void uct_nd_cm_close(uct_rdma_cm_t *cm)
{
    free(cm);
}

static void set_signalled(uct_nd_link_t *link, bool signalled)
{
    ucs_mutex_lock(&link->cm->lock);
    ucs_list_del(&link->signalled);
    ucs_list_head_init(&link->signalled);
    if (signalled) {
        ucs_list_add_tail(&link->cm->signalled, &link->signalled);
    }
    ucs_mutex_unlock(&link->cm->lock);
    if (signalled) {
        uct_rdma_wake(link->cm->port);
    }
}

static void CALLBACK on_signal(PTP_CALLBACK_INSTANCE instance UCS_V_UNUSED, void *link,
                               PTP_WAIT wait UCS_V_UNUSED, TP_WAIT_RESULT result UCS_V_UNUSED)
{
    set_signalled(link, true);
}

/* Has `cm_next` see the end of a request, even one that failed or ended at once. */
static void await(uct_nd_link_t *link, step_t step, HRESULT result)
{
    link->step = step;
    link->result = result;
    if (result == ND_PENDING) {
        SetThreadpoolWait(link->pool.wait, uct_nd_overlapped_event(&link->ov), NULL);
    } else {
        set_signalled(link, true);
    }
}

/* The object that took the link's request. */
static nd_overlapped_t *issuer(const uct_nd_link_t *link)
{
    return link->step == GET_CONNECTION_REQUEST
               ? (nd_overlapped_t *)link->listener->listeners[link->base.nic]
               : (nd_overlapped_t *)link->connector;
}

void uct_nd_link_halt(uct_nd_link_t *link)
{
    nd_connector_t *connector = link->connector;

    ucs_pool_wait_close(&link->pool);
    if (connector == NULL) {
        return;
    }
    set_signalled(link, false);
    uct_nd_overlapped_cancel(issuer(link), &link->ov, link->result);
    if (link->qp != NULL) {
        /* This tells the peer. Its answer may never come, so it is not waited for. */
        uct_nd_overlapped_cancel(connector, &link->ov,
                                 connector->ops->Disconnect(connector, &link->ov));
        link->qp->link = NULL;
        link->qp->accepting = false;
    }
    nd_release(connector);
    link->connector = NULL;
}

void uct_nd_link_close(uct_rdma_link_t *link)
{
    uct_nd_link_t *self = (uct_nd_link_t *)link;

    uct_nd_link_halt(self);
    if (self->ov.hEvent != NULL) {
        CloseHandle(uct_nd_overlapped_event(&self->ov));
    }
    free(self);
}

static ucs_status_t link_create(uct_rdma_cm_t *cm, unsigned index, uct_nd_link_t **link_p)
{
    uct_nd_nic_t *nic = (uct_nd_nic_t *)cm->nics[index];
    uct_nd_link_t *link = malloc(sizeof(*link));
    nd_connector_t *connector = NULL;
    ucs_status_t status;

    if (link == NULL) {
        ucs_sys_error("create a connector");
        return UCS_ERR_NO_MEMORY;
    }
    *link = (uct_nd_link_t){.base.nic = index, .cm = cm, .nic = nic};
    ucs_list_head_init(&link->signalled);
    if (!uct_nd_overlapped_init(&link->ov) || !ucs_pool_wait_open(&link->pool, on_signal, link)) {
        status = ucs_sys_error("create a connector");
    } else {
        HRESULT result = nic->adapter->ops->CreateConnector(nic->adapter, &ND_IID_CONNECTOR,
                                                            nic->file, &connector);
        status = uct_nd_check(nic, result, "create a connector");
    }
    if (status != UCS_OK || connector == NULL) {
        uct_nd_link_close(&link->base);
        return status != UCS_OK ? status : UCS_ERR_IO_ERROR;
    }
    link->connector = connector;
    *link_p = link;
    return UCS_OK;
}

static ucs_status_t await_caller(uct_rdma_cm_t *cm, uct_nd_listener_t *listener, unsigned index)
{
    nd_listener_t *provided = listener->listeners[index];
    uct_nd_link_t *link = NULL;
    ucs_status_t status = link_create(cm, index, &link);

    listener->next_links[index] = link;
    if (status == UCS_OK) {
        link->listener = listener;
        await(link, GET_CONNECTION_REQUEST,
              provided->ops->GetConnectionRequest(provided, link->connector, &link->ov));
    }
    return status;
}

/* Updates the listener's address, so that further adapters take the port that this one got. */
static ucs_status_t listen_on(uct_rdma_cm_t *cm, uct_nd_listener_t *listener, unsigned index)
{
    uct_nd_nic_t *nic = (uct_nd_nic_t *)cm->nics[index];
    struct sockaddr_storage *address = &listener->base.address;
    ucs_sockaddr_t bound;
    ULONG size = sizeof(bound);
    nd_listener_t *provided;

    HRESULT result =
        nic->adapter->ops->CreateListener(nic->adapter, &ND_IID_LISTENER, nic->file, &provided);
    if (result == ND_SUCCESS) {
        listener->listeners[index] = provided;
        result = provided->ops->Bind(provided, (struct sockaddr *)address, size_of(address));
    }
    if (result == ND_SUCCESS) {
        result = provided->ops->Listen(provided, 0);
    }
    if (result == ND_SUCCESS) {
        result = provided->ops->GetLocalAddress(provided, &bound.any, &size);
    }
    if (result != ND_SUCCESS) {
        return uct_nd_meaning(result)->status == UCS_ERR_BUSY ? UCS_ERR_BUSY
                                                              : uct_nd_check(nic, result, "listen");
    }
    ((ucs_sockaddr_t *)address)->v4.sin_port = bound.v4.sin_port;
    return await_caller(cm, listener, index);
}

ucs_status_t uct_nd_listener_open(uct_rdma_cm_t *cm, const struct sockaddr *address,
                                  uct_rdma_listener_t **listener_p)
{
    uct_nd_listener_t *listener = calloc(1, sizeof(*listener));
    ucs_status_t status = UCS_ERR_NO_DEVICE;

    if (listener == NULL) {
        return ucs_sys_error("create a listener");
    }
    memcpy(&listener->base.address, address, ucs_sockaddr_size(address));
    for (unsigned i = 0; i < cm->count && (status == UCS_OK || status == UCS_ERR_NO_DEVICE); i++) {
        if (serves(cm->nics[i], (ucs_sockaddr_t *)&listener->base.address)) {
            status = listen_on(cm, listener, i);
        }
    }
    if (status != UCS_OK) {
        uct_nd_listener_close(&listener->base);
        return status;
    }
    *listener_p = &listener->base;
    return UCS_OK;
}

void uct_nd_listener_close(uct_rdma_listener_t *listener)
{
    uct_nd_listener_t *self = (uct_nd_listener_t *)listener;

    for (unsigned i = 0; i < UCT_RDMA_NICS_MAX; i++) {
        if (self->next_links[i] != NULL) {
            uct_nd_link_close(&self->next_links[i]->base);
        }
        nd_release(self->listeners[i]);
    }
    free(self);
}

/* Connecting a datagram socket sends nothing, but has the routing table choose a source. */
static bool find_source(const ucs_sockaddr_t *remote, ucs_sockaddr_t *source)
{
    SOCKET probe = WSASocketW(remote->any.sa_family, SOCK_DGRAM, IPPROTO_UDP, NULL, 0,
                              WSA_FLAG_NO_HANDLE_INHERIT);
    int size = sizeof(*source);

    if (probe == INVALID_SOCKET) {
        return false;
    }
    bool found = connect(probe, &remote->any, (int)ucs_sockaddr_size(&remote->any)) == 0 &&
                 getsockname(probe, &source->any, &size) == 0;
    closesocket(probe);
    return found;
}

ucs_status_t uct_nd_link_open(uct_rdma_cm_t *cm, const struct sockaddr *remote,
                              const struct sockaddr *local_or_null, uct_rdma_link_t **link_p)
{
    ucs_sockaddr_t to, from;
    uct_nd_link_t *link = NULL;

    if (!ucs_sockaddr_import(&to, remote, sizeof(to)) || is_wildcard(&to)) {
        return UCS_ERR_NO_DEVICE;
    }
    bool is_bound =
        local_or_null != NULL && ucs_sockaddr_import(&from, local_or_null, sizeof(from));
    USHORT port = is_bound ? from.v4.sin_port : 0;
    if (!is_bound || is_wildcard(&from)) {
        from = to;
        if (find_nic(cm, &to) == cm->count && !find_source(&to, &from)) {
            return UCS_ERR_NO_DEVICE;
        }
    }
    from.v4.sin_port = port;
    unsigned index = find_nic(cm, &from);
    if (index == cm->count || from.any.sa_family != to.any.sa_family) {
        return UCS_ERR_NO_DEVICE;
    }

    ucs_status_t status = link_create(cm, index, &link);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(&link->base.local, &from, sizeof(from));
    memcpy(&link->base.remote, &to, sizeof(to));
    HRESULT result =
        link->connector->ops->Bind(link->connector, &from.any, size_of(&link->base.local));
    status = uct_nd_check(link->nic, result, "bind a connector");
    if (status != UCS_OK) {
        uct_nd_link_close(&link->base);
        return status;
    }
    *link_p = &link->base;
    return UCS_OK;
}

static uct_nd_link_t *pair(uct_rdma_link_t *base, uct_rdma_qp_t *qp)
{
    uct_nd_link_t *link = (uct_nd_link_t *)base;

    link->qp = (uct_nd_qp_t *)qp;
    link->qp->link = link;
    return link;
}

/* Here and below, the provider lowers the read limits to what the peer offers. */
static void dial(uct_nd_link_t *link, step_t step)
{
    const nd_adapter_info_t *info = &link->nic->info;

    memcpy(&link->called, &link->base.remote, sizeof(link->called));
    if (step == PROBE_HOST) {
        link->called.v4.sin_port = htons(CLOSED_PORT);
    }
    await(link, step,
          link->connector->ops->Connect(link->connector, link->qp->qp, &link->called.any,
                                        size_of(&link->base.remote), info->MaxInboundReadLimit,
                                        info->MaxOutboundReadLimit, link->offer,
                                        step == CONNECT ? UCT_RDMA_HELLO_MAX : 0, &link->ov));
}

ucs_status_t uct_nd_link_connect(uct_rdma_link_t *link, uct_rdma_qp_t *qp, const void *data)
{
    uct_nd_link_t *self = pair(link, qp);

    memcpy(self->offer, data, sizeof(self->offer));
    self->dialled = self->host_heard = ucs_clock_ns();
    dial(self, CONNECT);
    return UCS_OK;
}

ucs_status_t uct_nd_link_accept(uct_rdma_link_t *link, uct_rdma_qp_t *qp, const void *data)
{
    uct_nd_link_t *self = pair(link, qp);
    const nd_adapter_info_t *info = &self->nic->info;

    self->qp->accepting = true;
    await(self, ACCEPT,
          self->connector->ops->Accept(self->connector, self->qp->qp, info->MaxInboundReadLimit,
                                       info->MaxOutboundReadLimit, data, UCT_RDMA_HELLO_MAX,
                                       &self->ov));
    return UCS_OK;
}

void uct_nd_link_finish_accept(uct_nd_link_t *link)
{
    link->qp->accepting = false;
    link->result = nd_wait(link->connector, &link->ov, link->result);
    set_signalled(link, true);
}

/* If this fails, closing the link refuses the caller just as well. */
void uct_nd_link_reject(uct_rdma_link_t *link, const void *data)
{
    nd_connector_t *connector = ((uct_nd_link_t *)link)->connector;

    connector->ops->Reject(connector, data, UCT_RDMA_HELLO_MAX);
}

/* The data may be padded beyond our buffer, in which case what fits is still copied. */
static void read_private_data(uct_nd_link_t *link)
{
    ULONG size = sizeof(link->data);

    link->connector->ops->GetPrivateData(link->connector, link->data, &size);
}

/* A provider need not know an address until it is connected, and the old value then stays. */
static void read_addresses(uct_nd_link_t *link)
{
    nd_connector_t *connector = link->connector;
    ULONG size = sizeof(link->base.local);

    connector->ops->GetLocalAddress(connector, (struct sockaddr *)&link->base.local, &size);
    size = sizeof(link->base.remote);
    connector->ops->GetPeerAddress(connector, (struct sockaddr *)&link->base.remote, &size);
}

static bool on_caller(uct_nd_link_t *link, uct_rdma_event_t *event)
{
    uct_nd_listener_t *listener = link->listener;
    ucs_status_t status = uct_nd_check(link->nic, link->result, "take a connection");

    /* Only a caller that gave up leaves hope for the next. */
    listener->next_links[link->base.nic] = NULL;
    if (status == UCS_OK || status == UCS_ERR_CONNECTION_RESET) {
        await_caller(link->cm, listener, link->base.nic);
    }
    if (status != UCS_OK) {
        uct_nd_link_close(&link->base);
        return false;
    }
    link->base.local = listener->base.address;
    read_addresses(link);
    read_private_data(link);
    event->type = UCT_RDMA_REQUESTED;
    event->listener = &listener->base;
    return true;
}

static ucs_status_t end_status(uct_nd_link_t *link, step_t step)
{
    ucs_status_t status = uct_nd_status(link->nic, link->result);

    ucs_debug("a NetworkDirect connection at %s ended with status %#lx", link->nic->place.name,
              link->result);
    if ((step == ACCEPT || step == COMPLETE_CONNECT) &&
        (status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED)) {
        return UCS_ERR_TIMED_OUT;
    }
    if (step == PROBE_HOST) {
        return UCS_ERR_UNREACHABLE;
    }
    if (step != CONNECT) {
        return status == UCS_ERR_NO_DEVICE ? status : UCS_ERR_CONNECTION_RESET;
    }
    if (status == UCS_ERR_NOT_CONNECTED) {
        read_private_data(link);
    } else if (status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_UNREACHABLE) {
        status = UCS_ERR_UNREACHABLE;
    } else {
        uct_nd_check(link->nic, link->result, "connect");
    }
    return status;
}

static bool has_timed_out(const uct_nd_link_t *link)
{
    return link->result == ND_IO_TIMEOUT || link->result == ND_TIMEOUT;
}

static bool is_overdue(const uct_nd_link_t *link, uint64_t since)
{
    return (double)(ucs_clock_ns() - since) / UCS_NS_PER_SEC >= link->nic->connect_timeout;
}

/* At the end of a probe. A peer accepts only in its progress, so its host's answer is enough. */
static bool should_dial_again(uct_nd_link_t *link)
{
    char name[UCS_SOCKADDR_STRING_LEN];

    ucs_sockaddr_str((struct sockaddr *)&link->base.remote, name, sizeof(name));
    if (link->result == ND_CONNECTION_REFUSED) {
        link->host_heard = ucs_clock_ns();
        if (!link->told_of_wait && is_overdue(link, link->dialled)) {
            link->told_of_wait = true;
            ucs_warn_limited("the NetworkDirect peer at %s is waited for: its host answers, but it "
                             "has not accepted; let it make progress, or go on if it is stopped",
                             name);
        }
        return true;
    }
    if (is_overdue(link, link->host_heard)) {
        ucs_warn_limited("neither the NetworkDirect peer at %s nor its host has answered for %g s: "
                         "check the fabric and the firewall, or raise UCX_ND_CONNECT_TIMEOUT",
                         name, link->nic->connect_timeout);
        return false;
    }
    return link->result != ND_SUCCESS; /* Which has spent the queue pair. */
}

/* Acts on the end of a link's request, and returns whether that makes an event. */
static bool advance(uct_nd_link_t *link, uct_rdma_event_t *event)
{
    nd_connector_t *connector = link->connector;
    step_t step = link->step;

    link->step = IDLE;
    *event = (uct_rdma_event_t){.type = UCT_RDMA_ESTABLISHED, .link = &link->base};
    if (step == GET_CONNECTION_REQUEST) {
        return on_caller(link, event);
    }
    if (step == CONNECT ? has_timed_out(link) : step == PROBE_HOST && should_dial_again(link)) {
        dial(link, step == CONNECT ? PROBE_HOST : CONNECT);
        return false;
    }
    link->qp->accepting = false;
    if (link->result != ND_SUCCESS || step == NOTIFY_DISCONNECT || step == PROBE_HOST) {
        event->type = UCT_RDMA_ENDED;
        event->status = end_status(link, step);
        return true;
    }
    if (step == CONNECT) {
        read_private_data(link);
        await(link, COMPLETE_CONNECT, connector->ops->CompleteConnect(connector, &link->ov));
        return false;
    }
    read_addresses(link);
    await(link, NOTIFY_DISCONNECT, connector->ops->NotifyDisconnect(connector, &link->ov));
    return step == COMPLETE_CONNECT;
}

static uct_nd_link_t *next_signalled(uct_rdma_cm_t *cm)
{
    uct_nd_link_t *link = NULL;

    ucs_mutex_lock(&cm->lock);
    if (!ucs_list_is_empty(&cm->signalled)) {
        link = ucs_list_extract_head(&cm->signalled, uct_nd_link_t, signalled);
        ucs_list_head_init(&link->signalled);
    }
    ucs_mutex_unlock(&cm->lock);
    return link;
}

bool uct_nd_cm_next(uct_rdma_cm_t *cm, uct_rdma_event_t *event)
{
    for (uct_nd_link_t *link = next_signalled(cm); link != NULL; link = next_signalled(cm)) {
        if (link->result == ND_PENDING) {
            link->result = issuer(link)->ops->GetOverlappedResult(issuer(link), &link->ov, FALSE);
        }
        if (link->result == ND_PENDING) {
            /* It has gone on to a further phase. */
            await(link, link->step, ND_PENDING);
        } else if (link->step != IDLE && advance(link, event)) {
            memcpy(event->data, link->data, sizeof(event->data));
            return true;
        }
    }
    return false;
}
