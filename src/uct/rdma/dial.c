/*
 * Connections that a connection manager makes: by socket address and, for back ends that cannot
 * join queue pairs themselves, to the listeners behind a port's address. They have one lane.
 */
#include <uct/rdma/port.h>

#include <ucs/sys/socket.h>

#include <stdlib.h>
#include <string.h>

enum {
    LOCAL,
    REMOTE
};

typedef struct acceptor {
    uct_acceptor_t base;
    uct_rdma_listener_t *listener;
} acceptor_t;

static ucs_status_t need_cm(uct_rdma_port_t *port)
{
    return port->cm != NULL
               ? UCS_OK
               : port->backend->cm_open(port->md->nics, port->md->count, &port->base, &port->cm);
}

static void pack_ip(const struct sockaddr_storage *from, void *place)
{
    const ucs_sockaddr_t *address = (const ucs_sockaddr_t *)from;
    uct_rdma_ip_t ip = {.version = 4, .port = address->v4.sin_port};

    if (from->ss_family == AF_INET6) {
        ip = (uct_rdma_ip_t){.version = 6, .port = address->v6.sin6_port};
        memcpy(ip.address, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
    } else {
        memcpy(ip.address, &address->v4.sin_addr, sizeof(address->v4.sin_addr));
    }
    memcpy(place, &ip, sizeof(ip));
}

/* A malformed place gives the family AF_UNSPEC. */
static ucs_sockaddr_t unpack_ip(const void *place)
{
    ucs_sockaddr_t address;
    uct_rdma_ip_t ip;

    memset(&address, 0, sizeof(address));
    memcpy(&ip, place, sizeof(ip));
    if (ip.version == 6) {
        address.v6.sin6_family = AF_INET6;
        address.v6.sin6_port = ip.port;
        memcpy(&address.v6.sin6_addr, ip.address, sizeof(address.v6.sin6_addr));
    } else if (ip.version == 4) {
        address.v4.sin_family = AF_INET;
        address.v4.sin_port = ip.port;
        memcpy(&address.v4.sin_addr, ip.address, sizeof(address.v4.sin_addr));
    }
    return address;
}

ucs_status_t uct_rdma_dial_open(uct_rdma_port_t *port)
{
    ucs_status_t status = need_cm(port);

    for (unsigned i = 0; i < port->address.count && status == UCS_OK; i++) {
        const uct_rdma_nic_t *nic = port->md->nics[port->address.nics[i].index];

        status = port->backend->listener_open(port->cm, (const struct sockaddr *)&nic->ip,
                                              &port->listeners[i]);
        if (status == UCS_OK) {
            port->listeners[i]->owner = NULL;
            pack_ip(&port->listeners[i]->address, port->address.nics[i].place);
        }
    }
    return status;
}

void uct_rdma_dial_stop_listening(uct_rdma_port_t *port)
{
    for (unsigned i = 0; i < UCT_RDMA_NICS_MAX && port->listeners[i] != NULL; i++) {
        port->backend->listener_close(port->listeners[i]);
        port->listeners[i] = NULL;
    }
}

bool uct_rdma_dial_reaches(const uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                           bool same_host)
{
    for (unsigned i = 0; i < peer->count; i++) {
        ucs_sockaddr_t remote = unpack_ip(peer->nics[i].place);

        for (unsigned j = 0; j < port->md->count; j++) {
            if (remote.any.sa_family == port->md->nics[j]->ip.ss_family &&
                (same_host || !ucs_sockaddr_is_loopback(&remote))) {
                return true;
            }
        }
    }
    return false;
}

/* Gives a connection a link, which it closes in any case, and a lane on the link's adapter. */
static ucs_status_t attach(uct_rdma_conn_t *conn, uct_rdma_link_t *link)
{
    conn->link = link;
    link->owner = conn;
    if (conn->sockaddrs == NULL) {
        conn->sockaddrs = calloc(2, sizeof(*conn->sockaddrs));
        if (conn->sockaddrs == NULL) {
            return UCS_ERR_NO_MEMORY;
        }
    }
    conn->sockaddrs[LOCAL] = link->local;
    conn->sockaddrs[REMOTE] = link->remote;
    return uct_rdma_conn_add_lane(conn, link->nic, 0);
}

static ucs_status_t start_dialling(uct_rdma_conn_t *conn, const struct sockaddr *remote,
                                   const struct sockaddr *local)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);
    uct_rdma_link_t *link;

    ucs_status_t status = port->backend->link_open(port->cm, remote, local, &link);
    if (status == UCS_OK) {
        status = attach(conn, link);
    }
    if (status == UCS_OK) {
        uct_rdma_hello_t hello = uct_rdma_conn_hello(conn);

        status = port->backend->link_connect(link, conn->lanes[0].qp, &hello);
    }
    return status;
}

ucs_status_t uct_rdma_dial_port(uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                                uct_rdma_conn_t **conn_p)
{
    ucs_status_t status = uct_rdma_conn_new(port, peer->id, 1, conn_p);
    if (status != UCS_OK) {
        return status;
    }

    (*conn_p)->peer_token = peer->token;
    status = UCS_ERR_NO_DEVICE;
    for (unsigned i = 0; i < peer->count && status == UCS_ERR_NO_DEVICE; i++) {
        ucs_sockaddr_t remote = unpack_ip(peer->nics[i].place);

        if (remote.any.sa_family != AF_UNSPEC) {
            memcpy((*conn_p)->peer_address, peer->nics[i].place, sizeof(uct_rdma_ip_t));
            status = start_dialling(*conn_p, &remote.any, NULL);
        }
    }
    if (status != UCS_OK) {
        uct_rdma_conn_free(*conn_p);
        return UCS_ERR_UNREACHABLE;
    }
    return UCS_OK;
}

void uct_rdma_dial_remember(uct_rdma_conn_t *conn, const uct_rdma_port_address_t *peer)
{
    conn->peer_token = peer->token;
    for (unsigned i = 0; i < peer->count; i++) {
        ucs_sockaddr_t place = unpack_ip(peer->nics[i].place);

        if (i == 0 || ucs_sockaddr_same_ip(&place, (ucs_sockaddr_t *)&conn->sockaddrs[REMOTE])) {
            memcpy(conn->peer_address, peer->nics[i].place, sizeof(uct_rdma_ip_t));
        }
    }
}

void uct_rdma_dial_again(uct_rdma_conn_t *conn)
{
    ucs_sockaddr_t remote = unpack_ip(conn->peer_address);

    if (remote.any.sa_family == AF_UNSPEC || start_dialling(conn, &remote.any, NULL) != UCS_OK) {
        uct_rdma_conn_break(conn, UCS_ERR_UNREACHABLE);
    }
}

ucs_status_t uct_rdma_dial(uct_port_t *base, const ucs_sock_addr_t *remote,
                           const ucs_sock_addr_t *local_or_null, uct_conn_t **conn_p)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)base;
    const ucs_sock_addr_t *local = local_or_null;
    ucs_sockaddr_t to, from;
    uct_rdma_conn_t *conn;

    if (!ucs_sockaddr_import(&to, remote->addr, remote->addrlen) ||
        (local != NULL && !ucs_sockaddr_import(&from, local->addr, local->addrlen))) {
        return UCS_ERR_NO_DEVICE;
    }
    ucs_status_t status = need_cm(port);
    if (status == UCS_OK) {
        status = uct_rdma_conn_new(port, 0, 1, &conn);
    }
    if (status != UCS_OK) {
        return status;
    }
    status = start_dialling(conn, &to.any, local != NULL ? &from.any : NULL);
    if (status != UCS_OK) {
        uct_rdma_conn_free(conn);
        return status;
    }
    conn->is_owned = true;
    *conn_p = &conn->base;
    return UCS_OK;
}

ucs_status_t uct_rdma_conn_sockaddrs(uct_conn_t *base, struct sockaddr_storage *local,
                                     struct sockaddr_storage *remote)
{
    const uct_rdma_conn_t *conn = (uct_rdma_conn_t *)base;

    if (conn->sockaddrs == NULL) {
        return UCS_ERR_NOT_CONNECTED;
    }
    *local = conn->sockaddrs[LOCAL];
    *remote = conn->sockaddrs[REMOTE];
    return UCS_OK;
}

ucs_status_t uct_rdma_listen(uct_port_t *base, const ucs_sock_addr_t *address,
                             uct_acceptor_t **acceptor_p)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)base;
    ucs_sockaddr_t at;

    if (!ucs_sockaddr_import(&at, address->addr, address->addrlen)) {
        return UCS_ERR_NO_DEVICE;
    }
    acceptor_t *acceptor = malloc(sizeof(*acceptor));
    ucs_status_t status = acceptor == NULL ? UCS_ERR_NO_MEMORY : need_cm(port);
    if (status == UCS_OK) {
        status = port->backend->listener_open(port->cm, &at.any, &acceptor->listener);
    }
    if (status == UCS_ERR_BUSY) {
        char name[UCS_SOCKADDR_STRING_LEN];

        ucs_error("%s cannot listen on %s: the address is in use; choose another port",
                  base->tl->name, ucs_sockaddr_str(&at.any, name, sizeof(name)));
    }
    if (status != UCS_OK) {
        free(acceptor);
        return status;
    }
    acceptor->listener->owner = acceptor;
    acceptor->base = (uct_acceptor_t){.port = base, .address = acceptor->listener->address};
    *acceptor_p = &acceptor->base;
    return UCS_OK;
}

void uct_rdma_acceptor_close(uct_acceptor_t *acceptor)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)acceptor->port;
    uct_rdma_conn_t *conn, *next;

    ucs_list_for_each_safe (conn, next, &port->all, all) {
        if (conn->base.acceptor == acceptor && !conn->is_owned) {
            uct_rdma_conn_close(&conn->base);
        }
    }
    port->backend->listener_close(((acceptor_t *)acceptor)->listener);
    free(acceptor);
}

static void reject(uct_rdma_port_t *port, uct_rdma_link_t *link, uct_rdma_verdict_t verdict)
{
    uct_rdma_hello_t hello = {.magic = UCT_RDMA_MAGIC, .verdict = verdict};

    port->backend->link_reject(link, &hello);
    port->backend->link_close(link);
}

/*
 * Finds the connection that a request to the port is for, or makes one. When two ports dial each
 * other, the attempt of the one with the lower id is kept, and the other's takes over its link.
 */
static uct_rdma_verdict_t place_request(uct_rdma_port_t *port, const uct_rdma_hello_t *hello,
                                        bool is_by_address, uct_rdma_conn_t **conn_p)
{
    if (hello->magic != UCT_RDMA_MAGIC || hello->token != (is_by_address ? 0 : port->base.token)) {
        return UCT_RDMA_REFUSED;
    }

    /* A port that dials itself has both ends, and only the dialling one can be found. */
    uint64_t peer_id = is_by_address || hello->port_id == port->base.id ? 0 : hello->port_id;
    uct_rdma_conn_t *conn =
        peer_id == 0 ? NULL : (uct_rdma_conn_t *)uct_port_find(&port->base, peer_id);
    if (conn == NULL) {
        return uct_rdma_conn_new(port, peer_id, 1, conn_p) == UCS_OK ? UCT_RDMA_AGREED
                                                                     : UCT_RDMA_REFUSED;
    }
    if (conn->state != UCT_RDMA_UNJOINED || (conn->link != NULL && port->base.id < peer_id)) {
        return UCT_RDMA_CROSSED;
    }
    uct_rdma_conn_strip(conn);
    *conn_p = conn;
    return UCT_RDMA_AGREED;
}

static void on_request(uct_rdma_port_t *port, const uct_rdma_event_t *event,
                       const uct_rdma_hello_t *hello)
{
    uct_acceptor_t *acceptor = event->listener->owner;
    uct_rdma_conn_t *conn;

    uct_rdma_verdict_t verdict = place_request(port, hello, acceptor != NULL, &conn);
    if (verdict != UCT_RDMA_AGREED) {
        reject(port, event->link, verdict);
        return;
    }

    conn->base.acceptor = acceptor;
    ucs_status_t status = attach(conn, event->link);
    if (status == UCS_OK) {
        status = uct_rdma_conn_agree(conn, hello);
    }
    if (status != UCS_OK) {
        conn->link = NULL;
        reject(port, event->link, UCT_RDMA_REFUSED);
    } else {
        uct_rdma_hello_t answer = uct_rdma_conn_hello(conn);

        conn->state = UCT_RDMA_ACCEPTED;
        status = port->backend->link_accept(event->link, conn->lanes[0].qp, &answer);
    }
    if (status != UCS_OK) {
        uct_rdma_conn_break(conn, UCS_ERR_UNREACHABLE);
    }
}

static void on_established(uct_rdma_conn_t *conn, const uct_rdma_hello_t *hello)
{
    if (conn->state != UCT_RDMA_UNJOINED) {
        return;
    }
    ucs_status_t status = uct_rdma_conn_agree(conn, hello);
    if (status != UCS_OK) {
        uct_rdma_conn_break(conn, status);
        return;
    }
    conn->sockaddrs[LOCAL] = conn->link->local;
    conn->is_live = true;
    uct_rdma_conn_trust(conn);
    uct_rdma_send_control(conn, UCT_RDMA_OPEN);
}

static void on_ended(uct_rdma_conn_t *conn, ucs_status_t status, const uct_rdma_hello_t *hello)
{
    bool is_to_port = conn->peer_token != 0;
    bool was_left = status == UCS_ERR_TIMED_OUT && conn->state <= UCT_RDMA_ACCEPTED;

    if (was_left && !conn->is_owned) {
        /* At once, since the peer's next request may be the next event. */
        uct_rdma_conn_free(conn);
    } else if (was_left && is_to_port) {
        /* One end was busy for too long. If the peer has died instead, the next dial is refused. */
        uct_rdma_conn_strip(conn);
        conn->state = UCT_RDMA_UNJOINED;
    } else if (conn->state != UCT_RDMA_UNJOINED || was_left) {
        uct_rdma_conn_break(conn, UCS_ERR_CONNECTION_RESET);
    } else if (is_to_port && hello->magic == UCT_RDMA_MAGIC && hello->verdict == UCT_RDMA_CROSSED) {
        /* The peer's own request is on its way. Should it not come, the next tick dials again. */
        uct_rdma_conn_strip(conn);
    } else {
        uct_rdma_conn_break(conn, is_to_port ? UCS_ERR_UNREACHABLE : status);
    }
}

unsigned uct_rdma_dial_progress(uct_rdma_port_t *port)
{
    uct_rdma_event_t event;
    unsigned count = 0;

    for (; port->backend->cm_next(port->cm, &event); count++) {
        uct_rdma_hello_t hello;

        memcpy(&hello, event.data, sizeof(hello));
        if (event.type == UCT_RDMA_REQUESTED) {
            on_request(port, &event, &hello);
        } else if (event.type == UCT_RDMA_ESTABLISHED) {
            on_established(event.link->owner, &hello);
        } else {
            on_ended(event.link->owner, event.status, &hello);
        }
        if (count == UCT_RDMA_BATCH) {
            uct_rdma_wake(&port->base);
            break;
        }
    }
    return count;
}
