/* Making and ending shared-memory connections, and what is said on their channels. */
#include <uct/shm/shm.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>

enum {
    UCT_SHM_STRANGERS_MAX = 256, /* Channels that have not said hello. The oldest gives way. */
    UCT_SHM_EVENT_BUDGET = 16,
    UCT_SHM_NOTE_BUDGET = 512,
    UCT_SHM_BACKLOG_BUDGET = 4096,
    UCT_SHM_REPLY_POLLS = 2048 /* A peer that is connected to often connects back at once. */
};

/* Takes the descriptor, even when it fails. */
static uct_shm_channel_t *uct_shm_channel_open(uct_shm_port_t *port, ucs_fd_t fd)
{
    uct_shm_channel_t *channel = calloc(1, sizeof(*channel));
    if (channel == NULL) {
        ucs_error("out of memory for a shared-memory connection");
    } else if (ucs_poller_add(port->port.event_fd, fd, UCS_POLL_READ, channel) == UCS_OK) {
        channel->fd = fd;
        ucs_list_add_tail(&port->strangers, &channel->link);
        port->stranger_count++;
        return channel;
    }
    free(channel);
    ucs_fd_close(fd);
    return NULL;
}

static void uct_shm_channel_give(uct_shm_channel_t *channel, uct_shm_conn_t *conn)
{
    channel->conn = conn;
    ucs_list_del(&channel->link);
    uct_shm_port_of(conn)->stranger_count--;
}

static void uct_shm_channel_close(uct_shm_port_t *port, uct_shm_channel_t *channel)
{
    if (channel == NULL) {
        return;
    }
    if (channel->conn == NULL) {
        ucs_list_del(&channel->link);
        port->stranger_count--;
    }
    ucs_poller_remove(port->port.event_fd, channel->fd);
    ucs_fd_close(channel->fd);
    free(channel);
}

void uct_shm_close_strangers(uct_shm_port_t *port)
{
    uct_shm_channel_t *channel, *next;
    ucs_list_for_each_safe (channel, next, &port->strangers, link) {
        uct_shm_channel_close(port, channel);
    }
}

static uct_shm_conn_t *uct_shm_conn_create(uct_shm_port_t *port, uct_shm_channel_t *channel,
                                           const uct_shm_address_t *peer)
{
    uct_shm_conn_t *conn = calloc(1, sizeof(*conn));
    if (conn == NULL) {
        ucs_error("out of memory for a shared-memory connection");
        return NULL;
    }
    uct_conn_init(&conn->conn, &port->port, peer->id);
    conn->conn.device = "memory";
    conn->streaming_min = SIZE_MAX;
    conn->tx.fenced = peer->may_sleep;
    conn->numa_node = peer->numa_node;
    conn->unsent = UCS_FD_NONE;
    conn->channel = channel;
    ucs_list_head_init(&conn->blocked_link);
    ucs_list_head_init(&conn->cold_link);
    ucs_list_head_init(&conn->bit_link);
    uct_shm_channel_give(channel, conn);
    return conn;
}

/* The rings stay mapped until the close, as the owner may be using their boards. */
static void uct_shm_conn_stop(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    if (conn->rx.ring != NULL) {
        atomic_store(&conn->rx.ring->closed, 1);
    }
    uct_shm_stop_polling(conn);
    uct_shm_unlink(&conn->blocked_link);
    uct_shm_channel_close(port, conn->channel);
    uct_shm_channel_close(port, conn->spare);
    conn->channel = conn->spare = NULL;
    conn->tx.limit = 0;
}

void uct_shm_conn_fail(uct_shm_conn_t *conn, ucs_status_t status)
{
    if (conn->channel != NULL) {
        conn->status = status;
        uct_shm_conn_stop(conn);
        uct_conn_fail(&conn->conn, status);
    }
}

void uct_shm_conn_close(uct_conn_t *base)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;

    uct_shm_conn_stop(conn);
    uct_conn_cleanup(base);
    ucs_fd_close(conn->unsent);
    if (conn->tx.ring != NULL) {
        uct_shm_port_of(conn)->long_rings -= conn->tx.lap == UCT_RING_SIZE;
        ucs_shmem_unmap(conn->tx.ring, sizeof(uct_ring_t));
    }
    if (conn->rx.ring != NULL) {
        ucs_shmem_unmap(conn->rx.ring, sizeof(uct_ring_t));
    }
    if (conn->peer_bell != NULL) {
        ucs_shmem_unmap((void *)conn->peer_bell, sizeof(uint64_t));
    }
    free(conn);
}

ucs_status_t uct_shm_conn_tell(uct_shm_conn_t *conn, unsigned kind, ucs_fd_t segment)
{
    uct_shm_note_t note = {.kind = kind, .bit = conn->bit};
    return ucs_channel_send(conn->channel->fd, &note, sizeof(note), segment);
}

ucs_status_t uct_shm_connect(uct_port_t *base, const void *address, UCS_V_UNUSED size_t length,
                             uct_conn_t **conn_p)
{
    uct_shm_port_t *port = (uct_shm_port_t *)base;
    uct_shm_address_t peer;
    ucs_fd_t fd;

    memcpy(&peer, address, sizeof(peer));
    *conn_p = uct_port_find(base, peer.id);
    if (*conn_p != NULL) {
        return UCS_OK;
    }

    ucs_status_t status = ucs_channel_connect(peer.id, &fd);
    if (status != UCS_OK) {
        return status;
    }
    uct_shm_note_t hello = {.kind = UCT_SHM_HELLO, .address = uct_shm_port_describe(port)};
    hello.address.token = peer.token;
    if (ucs_channel_send(fd, &hello, sizeof(hello), UCS_FD_NONE) != UCS_OK) {
        ucs_fd_close(fd);
        return UCS_ERR_UNREACHABLE;
    }

    uct_shm_channel_t *channel = uct_shm_channel_open(port, fd);
    uct_shm_conn_t *conn = channel != NULL ? uct_shm_conn_create(port, channel, &peer) : NULL;
    if (conn == NULL) {
        uct_shm_channel_close(port, channel);
        return UCS_ERR_NO_MEMORY;
    }
    conn->dialled = true;
    uct_shm_expect_channels(port, UCT_SHM_REPLY_POLLS);
    *conn_p = &conn->conn;
    return UCS_OK;
}

static ucs_status_t uct_shm_take_note(uct_shm_conn_t *conn, const uct_shm_note_t *note,
                                      ucs_fd_t segment)
{
    ucs_status_t status = UCS_ERR_INVALID_PARAM;
    void *mapped = NULL;

    if (note->kind == UCT_SHM_WAKE || note->kind == UCT_SHM_TAKEN) {
        conn->taken |= note->kind == UCT_SHM_TAKEN;
        status = UCS_OK;
    } else if (note->kind == UCT_SHM_RING && conn->rx.ring == NULL) {
        status = ucs_shmem_map(segment, sizeof(uct_ring_t), &mapped);
        conn->rx.ring = mapped;
        conn->conn.board.theirs = mapped != NULL ? conn->rx.ring->board : NULL;
    } else if (note->kind == UCT_SHM_BELL && conn->peer_bell == NULL) {
        conn->peer_mask = UINT64_C(1) << (note->bit % UCT_SHM_BELL_BITS);
        status = ucs_shmem_map(segment, sizeof(uint64_t), &mapped);
        conn->peer_bell = mapped;
        return status;
    }
    uct_shm_heat(conn);
    return status;
}

/* Acts on the notes that have come. Returns UCS_OK if the channel is still good. */
static ucs_status_t uct_shm_read_notes(uct_shm_channel_t *channel)
{
    ucs_status_t status = UCS_OK;

    for (unsigned i = 0; i < UCT_SHM_NOTE_BUDGET && status == UCS_OK; i++) {
        uct_shm_note_t note;
        ucs_fd_t segment;
        status = ucs_channel_recv(channel->fd, &note, sizeof(note), &segment);
        if (status == UCS_OK) {
            status = uct_shm_take_note(channel->conn, &note, segment);
            ucs_fd_close(segment);
        }
    }
    if (status == UCS_ERR_INVALID_PARAM || status == UCS_ERR_SHMEM_SEGMENT) {
        ucs_warn_limited("closed a shared-memory connection whose peer broke the protocol; "
                         "run the same release of Weft on both ends");
        return UCS_ERR_IO_ERROR;
    }
    return status == UCS_ERR_NO_PROGRESS ? UCS_OK : status;
}

/* Delivers what the peer sent before it went, and then reports that it has. */
static void uct_shm_conn_end(uct_shm_conn_t *conn, ucs_status_t status)
{
    if (conn->spare != NULL) {
        uct_shm_read_notes(conn->spare);
    }
    uct_shm_drain(conn);
    uct_shm_conn_fail(conn, status);
}

/* Whether a hello from a connection's peer means that both dialled at once, or a new start. */
static bool uct_shm_conn_crossed(const uct_shm_conn_t *conn)
{
    return conn->dialled && conn->spare == NULL &&
           (conn->tx.ring == NULL || !atomic_load(&conn->tx.ring->closed));
}

/*
 * Of two channels that crossed, the one that the lower id dialled stays. The higher closes its own,
 * but only once told that it was taken: until then its closing is the only sign that it was not.
 */
static void uct_shm_merge_channels(uct_shm_conn_t *conn)
{
    if (conn->taken && conn->spare != NULL) {
        uct_shm_channel_close(uct_shm_port_of(conn), conn->channel);
        conn->channel = conn->spare;
        conn->spare = NULL;
        uct_shm_heat(conn); /* A wake-up may have gone with the closed one. */
    }
}

/* Gives a stranger's channel to a connection if it has said a proper hello, or closes it if not. */
static void uct_shm_greet(uct_shm_port_t *port, uct_shm_channel_t *channel)
{
    uct_shm_note_t hello;
    ucs_fd_t segment;

    ucs_status_t status = ucs_channel_recv(channel->fd, &hello, sizeof(hello), &segment);
    ucs_fd_close(segment);
    if (status == UCS_ERR_NO_PROGRESS) {
        return;
    }
    if (status != UCS_OK || hello.kind != UCT_SHM_HELLO || hello.address.id == 0 ||
        hello.address.version != UCT_SHM_VERSION || hello.address.token != port->port.token) {
        if (status != UCS_ERR_CONNECTION_RESET) {
            ucs_warn_limited("refused a shared-memory connection with a wrong token or version; "
                             "peers need this worker's address and the same release of Weft");
        }
        uct_shm_channel_close(port, channel);
        return;
    }

    uct_shm_conn_t *conn = (uct_shm_conn_t *)uct_port_find(&port->port, hello.address.id);
    if (conn != NULL && uct_shm_conn_crossed(conn)) {
        uct_shm_channel_give(channel, conn);
        conn->dialled = false;
        conn->spare = channel;
        if (port->port.id < hello.address.id) {
            uct_shm_note_t taken = {.kind = UCT_SHM_TAKEN};
            ucs_channel_send(channel->fd, &taken, sizeof(taken), UCS_FD_NONE);
        }
        uct_shm_merge_channels(conn);
        return;
    }
    if (conn != NULL) {
        uct_shm_read_notes(conn->channel);
        uct_shm_conn_end(conn, UCS_ERR_CONNECTION_RESET);
    }
    conn = uct_shm_conn_create(port, channel, &hello.address);
    if (conn == NULL) {
        uct_shm_channel_close(port, channel);
        return;
    }
    port->port.upcalls->accepted(&conn->conn);
}

static bool uct_shm_accept(uct_shm_port_t *port)
{
    ucs_fd_t fd;

    if (ucs_channel_accept(port->listener, &fd) != UCS_OK) {
        return false;
    }
    if (port->stranger_count == UCT_SHM_STRANGERS_MAX) {
        uct_shm_channel_close(port,
                              ucs_container_of(port->strangers.next, uct_shm_channel_t, link));
    }
    uct_shm_channel_t *channel = uct_shm_channel_open(port, fd);
    if (channel != NULL) {
        uct_shm_greet(port, channel);
    }
    return true;
}

/* A departed peer's ring may be on a channel of its own dialling that has not been met yet. */
static void uct_shm_find_crossed_channel(uct_shm_port_t *port, uct_shm_conn_t *conn)
{
    uct_shm_channel_t *channel, *next;

    ucs_list_for_each_safe (channel, next, &port->strangers, link) {
        uct_shm_greet(port, channel);
    }
    for (unsigned i = 0; i < UCT_SHM_BACKLOG_BUDGET && conn->dialled; i++) {
        if (!uct_shm_accept(port)) {
            break;
        }
    }
    if (conn->channel != NULL) {
        uct_shm_read_notes(conn->channel);
    }
}

static void uct_shm_serve(uct_shm_port_t *port, uct_shm_channel_t *channel)
{
    uct_shm_conn_t *conn = channel->conn;
    ucs_status_t status = uct_shm_read_notes(channel);

    if (status == UCS_OK) {
        uct_shm_merge_channels(conn);
        return;
    }
    if (status == UCS_ERR_CONNECTION_RESET && channel == conn->spare) {
        uct_shm_channel_close(port, channel);
        conn->spare = NULL;
        return;
    }
    if (status == UCS_ERR_CONNECTION_RESET && conn->dialled && conn->rx.ring == NULL) {
        uct_shm_find_crossed_channel(port, conn);
    }
    if (conn->channel != NULL) {
        uct_shm_conn_end(conn, status);
    }
}

unsigned uct_shm_serve_channels(uct_shm_port_t *port)
{
    ucs_poll_event_t event;
    unsigned count = 0;

    /* One event at a time, since serving one channel can close another. */
    while (count < UCT_SHM_EVENT_BUDGET && ucs_poller_wait(port->port.event_fd, &event, 1, 0)) {
        uct_shm_channel_t *channel = event.data;
        if (channel == NULL) {
            if (!uct_shm_accept(port)) {
                break;
            }
        } else if (channel->conn == NULL) {
            uct_shm_greet(port, channel);
        } else {
            uct_shm_serve(port, channel);
        }
        count++;
    }
    return count;
}
