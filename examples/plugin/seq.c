/*
 * "seq": a Weft transport over Unix seqpacket sockets, built outside the tree. See
 * docs/transports.md.
 *
 *   cc -shared -fPIC seq.c -o modules/seq.so $(pkg-config --cflags --libs ucx) -luct -lucs
 *   UCX_MODULE_DIR=modules UCX_TLS=seq ./program
 *
 * A connection is two sockets, each dialled by the side that sends on it, so ports that connect at
 * the same moment do not collide. A socket's name tells who dialled, and the kernel vouches that
 * it is the same user, so there is no handshake.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <uct/base/transport.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    SEQ_MESSAGE_MAX = 32768,
    SEQ_BUDGET = 16,
    SEQ_SOCKET_TYPE = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC
};

typedef struct seq_config {
    unsigned backlog;
} seq_config_t;

typedef struct seq_md {
    uct_md_t base;
    const seq_config_t *config;
} seq_md_t;

typedef struct seq_packet {
    uint64_t id;
    char data[SEQ_MESSAGE_MAX];
} seq_packet_t;

typedef struct seq_conn seq_conn_t;

typedef struct seq_socket {
    ucs_fd_t fd;
    seq_conn_t *conn;
} seq_socket_t;

struct seq_conn {
    uct_conn_t base;
    seq_socket_t tx, rx;
    bool failed;
    size_t held; /* The length of `packet`, while the socket has no room for it. */
    seq_packet_t packet;
};

typedef struct seq_port {
    uct_port_t base; /* Its event_fd is the poller of all its sockets. */
    seq_socket_t listener;
    seq_packet_t packet;
} seq_port_t;

/* An abstract socket name: a port's own, with `to` zero, or that of its socket to another port. */
typedef struct UCS_S_PACKED seq_name {
    sa_family_t family;
    char prefix[10];
    uint64_t from;
    uint64_t to;
} seq_name_t;

static ucs_config_field_t seq_config_table[] = {
    {"BACKLOG", "1024", "How many peers may wait for a port to accept them.",
     offsetof(seq_config_t, backlog), UCS_CONFIG_TYPE_UINT},
    {0}};

UCS_CONFIG_DECLARE_TABLE(seq_config_table, "Unix seqpacket sockets", "SEQ_", seq_config_t)

static seq_name_t seq_name(uint64_t from, uint64_t to)
{
    return (seq_name_t){AF_UNIX, "\0weft-seq", from, to};
}

static bool seq_is_same_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* Takes the descriptor, even when it fails. */
static bool seq_watch(uct_port_t *port, seq_socket_t *socket, int fd, unsigned events)
{
    if (ucs_poller_add(port->event_fd, fd, events, socket) != UCS_OK) {
        close(fd);
        return false;
    }
    socket->fd = fd;
    return true;
}

static void seq_unwatch(uct_port_t *port, seq_socket_t *socket)
{
    if (socket->fd != UCS_FD_NONE) {
        ucs_poller_remove(port->event_fd, socket->fd);
        close(socket->fd);
        socket->fd = UCS_FD_NONE;
    }
}

/* Returns a socket bound to a name, or -1. */
static int seq_bind(seq_name_t name)
{
    int fd = socket(AF_UNIX, SEQ_SOCKET_TYPE, 0);

    if (fd < 0 || bind(fd, (void *)&name, sizeof(name)) != 0) {
        ucs_sys_error("open a seq socket");
        ucs_fd_close(fd);
        return -1;
    }
    return fd;
}

/* Its `tx` stays closed if the peer cannot be reached. */
static seq_conn_t *seq_conn_create(uct_port_t *port, uint64_t peer_id)
{
    seq_conn_t *conn = calloc(1, sizeof(*conn));
    seq_name_t peer = seq_name(peer_id, 0);

    if (conn == NULL) {
        ucs_error("out of memory for a seq connection");
        return NULL;
    }
    uct_conn_init(&conn->base, port, peer_id);
    conn->tx = conn->rx = (seq_socket_t){UCS_FD_NONE, conn};

    int fd = seq_bind(seq_name(port->id, peer_id));
    if (fd >= 0 && connect(fd, (void *)&peer, sizeof(peer)) == 0 && seq_is_same_user(fd)) {
        seq_watch(port, &conn->tx, fd, 0);
    } else {
        ucs_fd_close(fd);
    }
    return conn;
}

static void seq_conn_close(uct_conn_t *base)
{
    seq_conn_t *conn = (seq_conn_t *)base;

    seq_unwatch(base->port, &conn->tx);
    seq_unwatch(base->port, &conn->rx);
    uct_conn_cleanup(base);
    free(conn);
}

static void seq_fail(seq_conn_t *conn, ucs_status_t status)
{
    if (!conn->failed) {
        conn->failed = true;
        seq_unwatch(conn->base.port, &conn->tx);
        seq_unwatch(conn->base.port, &conn->rx);
        uct_conn_fail(&conn->base, status);
    }
}

static ucs_status_t seq_connect(uct_port_t *port, const void *address, size_t length,
                                uct_conn_t **conn_p)
{
    uint64_t peer_id;

    memcpy(&peer_id, address, length);
    *conn_p = uct_port_find(port, peer_id);
    if (*conn_p != NULL) {
        return UCS_OK;
    }

    seq_conn_t *conn = seq_conn_create(port, peer_id);
    if (conn == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    if (conn->tx.fd == UCS_FD_NONE) {
        seq_conn_close(&conn->base);
        return UCS_ERR_UNREACHABLE;
    }
    *conn_p = &conn->base;
    return UCS_OK;
}

static ucs_status_t seq_reserve(uct_conn_t *base, size_t length UCS_V_UNUSED, void **buffer_p)
{
    seq_conn_t *conn = (seq_conn_t *)base;

    if (conn->tx.fd == UCS_FD_NONE) {
        return UCS_ERR_CONNECTION_RESET;
    }
    *buffer_p = conn->packet.data;
    return conn->held > 0 ? UCS_ERR_NO_RESOURCE : UCS_OK;
}

static bool seq_try_send(seq_conn_t *conn)
{
    if (send(conn->tx.fd, &conn->packet, conn->held, MSG_NOSIGNAL) >= 0) {
        conn->held = 0;
    }
    return conn->held == 0;
}

/* A commit cannot be refused, so one that does not fit is held. Progress finds any other error. */
static ucs_status_t seq_commit(uct_conn_t *base, unsigned id, size_t length)
{
    seq_conn_t *conn = (seq_conn_t *)base;

    conn->packet.id = id;
    conn->held = offsetof(seq_packet_t, data) + length;
    base->posted++;
    if (seq_try_send(conn)) {
        return UCS_OK;
    }
    ucs_poller_modify(base->port->event_fd, conn->tx.fd, UCS_POLL_WRITE, &conn->tx);
    return UCS_INPROGRESS;
}

/* Delivers one message. Returns false if there is none. */
static bool seq_receive(seq_conn_t *conn)
{
    seq_port_t *port = (seq_port_t *)conn->base.port;
    ssize_t header = offsetof(seq_packet_t, data);
    ssize_t length = recv(conn->rx.fd, &port->packet, sizeof(port->packet), MSG_TRUNC);

    if (length < 0 && errno == EAGAIN) {
        return false;
    }
    if (length <= 0) {
        seq_fail(conn, UCS_ERR_CONNECTION_RESET);
    } else if (length < header || (size_t)length > sizeof(port->packet) ||
               port->packet.id >= UCT_ID_COUNT) {
        ucs_warn_limited("a seq peer sent a malformed message; use one version on both ends");
        seq_fail(conn, UCS_ERR_IO_ERROR);
    } else {
        port->base.upcalls->recv[port->packet.id](&conn->base, port->packet.data, length - header);
    }
    return !conn->failed;
}

/* Takes one waiting socket. Returns false if there is none. */
static bool seq_accept(seq_port_t *port)
{
    seq_name_t name = {0};
    socklen_t size = sizeof(name);
    int fd = accept4(port->listener.fd, (void *)&name, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0) {
        return false;
    }
    if (size != sizeof(name) || name.from == 0 || !seq_is_same_user(fd)) {
        close(fd);
        return true;
    }

    seq_conn_t *conn = (seq_conn_t *)uct_port_find(&port->base, name.from);
    if (conn != NULL && conn->rx.fd != UCS_FD_NONE) {
        /* The peer has closed that connection, and this is its next. */
        while (seq_receive(conn)) {
        }
        seq_fail(conn, UCS_ERR_CONNECTION_RESET);
        conn = NULL;
    }
    if (conn == NULL) {
        conn = seq_conn_create(&port->base, name.from);
        if (conn == NULL) {
            close(fd);
            return true;
        }
        port->base.upcalls->accepted(&conn->base);
    }
    if (!seq_watch(&port->base, &conn->rx, fd, UCS_POLL_READ)) {
        seq_fail(conn, UCS_ERR_IO_ERROR);
    }
    return true;
}

static void seq_serve_tx(seq_port_t *port, seq_conn_t *conn, unsigned events)
{
    if (events & UCS_POLL_ERROR) {
        /* The failure comes after the peer's last messages, which may not be accepted yet. */
        seq_unwatch(&port->base, &conn->tx);
        while (conn->rx.fd == UCS_FD_NONE && seq_accept(port)) {
        }
        if (conn->rx.fd == UCS_FD_NONE) {
            seq_fail(conn, UCS_ERR_CONNECTION_RESET);
        }
    } else if (conn->held > 0 && seq_try_send(conn)) {
        ucs_poller_modify(port->base.event_fd, conn->tx.fd, 0, &conn->tx);
        uct_conn_sent(&conn->base, conn->base.posted);
        port->base.upcalls->writable(&conn->base);
    }
}

static unsigned seq_progress(uct_port_t *base)
{
    seq_port_t *port = (seq_port_t *)base;
    ucs_poll_event_t events[SEQ_BUDGET];
    unsigned count = ucs_poller_wait(base->event_fd, events, SEQ_BUDGET, 0);

    /* No upcall closes a connection, so every event's socket lasts to the end of the loop. */
    for (unsigned i = 0; i < count; i++) {
        seq_socket_t *socket = events[i].data;

        if (socket->fd == UCS_FD_NONE) {
            continue;
        }
        if (socket == &port->listener) {
            seq_accept(port);
        } else if (socket == &socket->conn->rx) {
            seq_receive(socket->conn);
        } else {
            seq_serve_tx(port, socket->conn, events[i].events);
        }
    }
    return count;
}

static ucs_status_t seq_arm(uct_port_t *port)
{
    ucs_poll_event_t event;

    return ucs_poller_wait(port->event_fd, &event, 1, 0) > 0 ? UCS_ERR_BUSY : UCS_OK;
}

static void seq_port_address(uct_port_t *port, void *address)
{
    memcpy(address, &port->id, sizeof(port->id));
}

static bool seq_reaches(uct_port_t *port, const void *address UCS_V_UNUSED, size_t length,
                        bool same_host)
{
    return same_host && length == port->address_length;
}

static void seq_port_close(uct_port_t *port)
{
    seq_unwatch(port, &((seq_port_t *)port)->listener);
    ucs_fd_close(port->event_fd);
    uct_port_cleanup(port);
    free(port);
}

static ucs_status_t seq_listen(seq_port_t *port)
{
    int fd = seq_bind(seq_name(port->base.id, 0));

    if (fd < 0) {
        return UCS_ERR_IO_ERROR;
    }
    if (listen(fd, (int)((seq_md_t *)port->base.md)->config->backlog) != 0) {
        ucs_status_t status = ucs_sys_error("listen on a seq socket");

        close(fd);
        return status;
    }
    return seq_watch(&port->base, &port->listener, fd, UCS_POLL_READ) ? UCS_OK : UCS_ERR_IO_ERROR;
}

static ucs_status_t seq_port_open(uct_md_h md, const uct_port_params_t *params, uct_port_t **port_p)
{
    seq_port_t *port = malloc(sizeof(*port));

    if (port == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    port->listener = (seq_socket_t){UCS_FD_NONE, NULL};

    ucs_status_t status = uct_port_init(&port->base, md, params);
    if (status == UCS_OK) {
        status = ucs_poller_open(&port->base.event_fd);
    }
    if (status == UCS_OK) {
        status = seq_listen(port);
    }
    if (status != UCS_OK) {
        seq_port_close(&port->base);
        return status;
    }

    port->base.address_length = sizeof(port->base.id);
    port->base.caps = (uct_caps_t){.flags = port->base.caps.flags,
                                   .max_short = 1024,
                                   .max_bcopy = SEQ_MESSAGE_MAX,
                                   .max_iov = 1,
                                   .piece = SEQ_MESSAGE_MAX,
                                   .latency = 3e-6,
                                   .bandwidth = 4e9};
    *port_p = &port->base;
    return UCS_OK;
}

/* The default `md_close` frees it. */
static ucs_status_t seq_md_open(const void *config, const uct_device_t *devices UCS_V_UNUSED,
                                unsigned count UCS_V_UNUSED, uct_md_h *md_p)
{
    seq_md_t *md = calloc(1, sizeof(*md));

    if (md == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    md->config = config;
    *md_p = &md->base;
    return UCS_OK;
}

static uct_tl_t seq_tl = {
    .abi = UCT_TL_ABI,
    .name = "seq",
    .config = UCS_CONFIG_GET_TABLE(seq_config_table),
    .md_open = seq_md_open,
    .port_open = seq_port_open,
    .port_close = seq_port_close,
    .port_address = seq_port_address,
    .reaches = seq_reaches,
    .progress = seq_progress,
    .arm = seq_arm,
    .connect = seq_connect,
    .conn_close = seq_conn_close,
    .conn = {.reserve = seq_reserve, .commit = seq_commit},
};

UCT_TL_REGISTER(seq_tl)
