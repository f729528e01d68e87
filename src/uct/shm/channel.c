/*
 * Making and ending connections by channels.
 *
 * The caller makes both rings, and passes them with its hello. It does not wait to be accepted, so
 * its messages may lie in a ring whose descriptor is still in the backlog. With no descriptor or
 * memory to take them they wait, and are tried again a little later.
 *
 * If both ends dial at once, each goes on writing to the ring that it made, and reads the other's.
 */
#include <uct/shm/shm.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/doorbell.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>

enum {
    UCT_SHM_EVENT_BUDGET = 16,
    UCT_SHM_WAKE_BUDGET = 512,
    UCT_SHM_BACKLOG_BUDGET = 8192,
    UCT_SHM_DIALS_MAX = 8
};

static void uct_shm_hang_up(uct_shm_conn_t *conn, ucs_fd_t *fd_p)
{
    if (*fd_p != UCS_FD_NONE) {
        ucs_poller_remove(conn->conn.port->event_fd, *fd_p);
        ucs_fd_close(*fd_p);
        *fd_p = UCS_FD_NONE;
    }
}

void uct_shm_channel_stop(uct_shm_conn_t *conn)
{
    uct_shm_hang_up(conn, &conn->channel.fd);
    uct_shm_hang_up(conn, &conn->channel.spare);
}

static void uct_shm_unmap_duplex(uct_shm_duplex_t *duplex)
{
    if (duplex != NULL) {
        ucs_shmem_unmap(duplex, sizeof(*duplex));
    }
}

void uct_shm_channel_release(uct_shm_conn_t *conn)
{
    uct_shm_unmap_duplex(conn->channel.dialled);
    uct_shm_unmap_duplex(conn->channel.accepted);
    free(conn);
}

static void uct_shm_read_from(uct_shm_conn_t *conn, uct_ring_t *ring)
{
    conn->rx = (uct_ring_reader_t){.ring = ring};
    conn->conn.control_block.remote = ring->control_block;
    ucs_numa_prefer(ring, sizeof(*ring), uct_shm_port_of(conn)->numa_node);
    uct_shm_cool(conn);
}

/* Takes the channel and the rings, unless it fails. */
static uct_shm_conn_t *uct_shm_channel_conn_create(uct_shm_port_t *port,
                                                   const uct_shm_address_t *peer, ucs_fd_t fd,
                                                   uct_shm_duplex_t *duplex, bool dialled)
{
    uct_shm_conn_t *conn = uct_shm_conn_create(port, uct_shm_channel_key(peer), false);

    if (conn == NULL) {
        return NULL;
    }
    if (ucs_poller_add(port->port.event_fd, fd, UCS_POLL_READ, conn) != UCS_OK) {
        uct_conn_cleanup(&conn->conn);
        free(conn);
        return NULL;
    }
    conn->channel = (uct_shm_channel_t){.fd = fd, .spare = UCS_FD_NONE};
    *(dialled ? &conn->channel.dialled : &conn->channel.accepted) = duplex;
    conn->tx = (uct_ring_writer_t){.ring = dialled ? &duplex->forth : &duplex->back,
                                   .lap = UCT_RING_FIRST_LAP,
                                   .fenced = peer->may_sleep};
    conn->conn.control_block.local = conn->tx.ring->control_block;
    ucs_numa_prefer(conn->tx.ring, sizeof(uct_ring_t), peer->numa_node);
    uct_shm_read_from(conn, dialled ? &duplex->back : &duplex->forth);
    return conn;
}

/* A caller that is slow to say hello may be hung up on, and then has only to call again. */
static ucs_status_t uct_shm_dial(uct_shm_port_t *port, const uct_shm_address_t *peer,
                                 ucs_fd_t segment, ucs_fd_t *fd_p)
{
    uct_shm_hello_t hello = {.token = peer->token};
    ucs_status_t status = UCS_ERR_CONNECTION_RESET;

    uct_shm_port_address(&port->port, &hello.address);
    for (unsigned i = 0; i < UCT_SHM_DIALS_MAX && status == UCS_ERR_CONNECTION_RESET; i++) {
        if ((status = ucs_channel_connect(peer->id, peer->user, fd_p)) != UCS_OK ||
            (status = ucs_channel_send(*fd_p, &hello, sizeof(hello), segment)) == UCS_OK) {
            return status;
        }
        ucs_fd_close(*fd_p);
    }
    if (status == UCS_ERR_NO_RESOURCE) {
        uct_shm_warn_of_shortage(
            port, "busy peers have yet to take too many descriptors; raise ulimit -n");
    }
    return UCS_ERR_UNREACHABLE;
}

ucs_status_t uct_shm_channel_connect(uct_shm_port_t *port, const uct_shm_address_t *peer,
                                     uct_shm_conn_t **conn_p)
{
    ucs_fd_t segment, fd;
    void *duplex = NULL;

    ucs_status_t status = ucs_shmem_create("weft-ring", sizeof(uct_shm_duplex_t), &segment);
    if (status == UCS_OK &&
        (status = ucs_shmem_map(segment, 0, sizeof(uct_shm_duplex_t), &duplex)) != UCS_OK) {
        uct_shm_warn_of_shortage(port, UCT_SHM_NO_ADDRESS_SPACE);
    }
    if (status == UCS_OK) {
        /* Another thread may be asleep on the port already. */
        ((uct_shm_duplex_t *)duplex)->back.notify = UCT_SHM_ASLEEP;
        /* So the channel is readable if there is a message, which has a waiting call retried. */
        ((uct_shm_duplex_t *)duplex)->forth.notify = UCT_SHM_ASLEEP;
        status = uct_shm_dial(port, peer, segment, &fd);
    }
    ucs_fd_close(segment);
    if (status == UCS_OK &&
        (*conn_p = uct_shm_channel_conn_create(port, peer, fd, duplex, true)) == NULL) {
        ucs_fd_close(fd);
        status = UCS_ERR_NO_MEMORY;
    }
    if (status != UCS_OK) {
        uct_shm_unmap_duplex(duplex);
    }
    return status;
}

/* Whether the peer may have dialled too. Once it has closed this one, its call is a new start. */
static bool uct_shm_may_cross(const uct_shm_conn_t *conn)
{
    return conn->channel.accepted == NULL && !atomic_load(&conn->tx.ring->closed);
}

/* Closes the spare once both ends have both channels. Until then, its hang-up is the peer's. */
static void uct_shm_merge(uct_shm_conn_t *conn)
{
    if (conn->channel.spare != UCS_FD_NONE && atomic_load(&conn->channel.dialled->crossed)) {
        uct_shm_hang_up(conn, &conn->channel.spare);
    }
}

/* Of two channels that crossed, the one that the lower id dialled stays. */
static void uct_shm_cross(uct_shm_conn_t *conn, ucs_fd_t fd, uct_shm_duplex_t *duplex,
                          bool is_lower)
{
    uct_shm_channel_t *channel = &conn->channel;

    channel->accepted = duplex;
    channel->spare = is_lower ? fd : channel->fd;
    channel->fd = is_lower ? channel->fd : fd;
    uct_shm_read_from(conn, &duplex->forth);
    if (ucs_poller_add(conn->conn.port->event_fd, fd, UCS_POLL_READ, conn) != UCS_OK) {
        uct_shm_conn_end(conn);
        return;
    }
    uct_shm_heat(conn);
    atomic_store(&duplex->crossed, 1);
    uct_shm_merge(conn);
}

/* Gives a channel to the connection that it crossed or a new one, or hangs up. False if it lacks
 * memory. */
static bool uct_shm_try_admit(uct_shm_port_t *port, const uct_shm_hello_t *hello, ucs_fd_t fd,
                              ucs_fd_t segment)
{
    void *duplex = NULL;

    if (hello->address.id != 0 && hello->address.version == UCT_SHM_VERSION &&
        hello->token == port->port.token &&
        ucs_shmem_map(segment, 0, sizeof(uct_shm_duplex_t), &duplex) == UCS_ERR_NO_MEMORY) {
        return false;
    }
    if (duplex == NULL) {
        ucs_warn_limited("refused a shared-memory connection with a wrong token or version; "
                         "peers need this worker's address and the same release of Weft");
        ucs_fd_close(fd);
        return true;
    }
    uct_shm_conn_t *conn = uct_shm_conn_find(port, uct_shm_channel_key(&hello->address));
    if (conn != NULL && !uct_shm_may_cross(conn)) {
        uct_shm_conn_end(conn); /* The upcalls may connect again. */
        conn = uct_shm_conn_find(port, uct_shm_channel_key(&hello->address));
    }
    if (conn != NULL) {
        uct_shm_cross(conn, fd, duplex, port->port.id < hello->address.id);
    } else if ((conn = uct_shm_channel_conn_create(port, &hello->address, fd, duplex, false)) !=
               NULL) {
        uct_shm_heat(conn);
        port->port.upcalls->accepted(&conn->conn);
    } else {
        uct_shm_unmap_duplex(duplex);
    }
    return conn != NULL;
}

/* Admits a caller, or keeps it until there is memory for that. Answers as the listener. */
static ucs_status_t uct_shm_admit(uct_shm_port_t *port)
{
    uct_shm_caller_t *caller = &port->caller;
    ucs_status_t status;

    if (caller->is_waiting) {
        ucs_poller_remove(port->port.event_fd, caller->fd);
    } else if ((status =
                    uct_shm_listener_next(&port->listener, &caller->hello, sizeof(caller->hello),
                                          &caller->fd, &caller->segment)) != UCS_OK) {
        return status;
    }
    if (uct_shm_try_admit(port, &caller->hello, caller->fd, caller->segment)) {
        caller->is_waiting = false;
        ucs_fd_close(caller->segment);
        return UCS_OK;
    }
    if (!caller->is_waiting) {
        ucs_warn_limited("peers on this host have to wait: " UCT_SHM_NO_ADDRESS_SPACE);
    }
    caller->is_waiting = true;
    if (ucs_poller_add(port->port.event_fd, caller->fd, UCS_POLL_READ, &port->listener) == UCS_OK) {
        ucs_poller_postpone(port->port.event_fd, caller->fd, UCS_POLL_READ, &port->listener);
    }
    uct_shm_listener_postpone(&port->listener);
    return UCS_ERR_NO_RESOURCE;
}

/* Takes the wake-ups that have come, and returns whether the channel is still open. */
static bool uct_shm_take_wakes(ucs_fd_t fd)
{
    ucs_status_t status = UCS_OK;
    char wake;

    for (unsigned i = 0; i < UCT_SHM_WAKE_BUDGET && status == UCS_OK; i++) {
        status = ucs_channel_recv(fd, &wake, sizeof(wake), NULL);
    }
    return status == UCS_OK || status == UCS_ERR_NO_PROGRESS;
}

/* Acts on an event of a connection's channels. Returns false if it has to wait out a shortage. */
static bool uct_shm_serve(uct_shm_port_t *port, uct_shm_conn_t *conn)
{
    uct_shm_channel_t *channel = &conn->channel;
    bool has_spare = channel->spare != UCS_FD_NONE && uct_shm_take_wakes(channel->spare);

    uct_shm_merge(conn);
    if (uct_shm_take_wakes(channel->fd) && (has_spare || channel->spare == UCS_FD_NONE)) {
        uct_shm_heat(conn);
        return true;
    }
    /* What the peer sent before it went may be on a channel of its own dialling. */
    for (unsigned i = 0; i < UCT_SHM_BACKLOG_BUDGET && !conn->stopped && uct_shm_may_cross(conn);
         i++) {
        ucs_status_t status = uct_shm_admit(port);
        if (status == UCS_ERR_NO_RESOURCE) {
            ucs_poller_postpone(port->port.event_fd, channel->fd, UCS_POLL_READ, conn);
            return false;
        }
        if (status == UCS_ERR_NO_PROGRESS) {
            break;
        }
    }
    uct_shm_conn_end(conn);
    return true;
}

unsigned uct_shm_serve_events(uct_shm_port_t *port)
{
    ucs_poll_event_t event;
    unsigned count = 0;

    /* One event at a time, since serving one channel can close another. */
    for (unsigned i = 0;
         i < UCT_SHM_EVENT_BUDGET && ucs_poller_wait(port->port.event_fd, &event, 1, 0) != 0; i++) {
        if (event.data == &port->doorbell) {
            ucs_doorbell_drain(port->doorbell);
            count++;
        } else if (event.data == &port->listener) {
            count += uct_shm_admit(port) != UCS_ERR_NO_RESOURCE;
        } else {
            count += uct_shm_serve(port, event.data);
        }
    }
    return count;
}
