/*
 * Making and ending connections by channels, and what is said on those.
 *
 * A sender does not wait to be accepted, so its messages may lie in a ring whose descriptor is
 * still in a channel, which is still in the backlog. With no descriptor free to take them, steps
 * here answer UCS_ERR_NO_RESOURCE, leave everything in place, and are tried again a little later.
 */
#include <uct/shm/shm.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/doorbell.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>

enum {
    UCT_SHM_STRANGERS_MAX = 256, /* Channels that have not said hello. The oldest gives way. */
    UCT_SHM_EVENT_BUDGET = 16,
    UCT_SHM_NOTE_BUDGET = 512,
    UCT_SHM_BACKLOG_BUDGET = 4096,
    UCT_SHM_DIALS_MAX = 4,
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
    ucs_poller_remove(port->port.event_fd, port->listener);
}

static uct_shm_conn_t *uct_shm_channel_conn_create(uct_shm_port_t *port, uct_shm_channel_t *channel,
                                                   const uct_shm_address_t *peer)
{
    uct_shm_conn_t *conn = uct_shm_conn_create(port, uct_shm_channel_key(peer), false);

    if (conn != NULL) {
        conn->tx.fenced = peer->may_sleep;
        conn->numa_node = peer->numa_node;
        conn->unsent = UCS_FD_NONE;
        conn->channel = channel;
        uct_shm_channel_give(channel, conn);
    }
    return conn;
}

void uct_shm_channel_stop(uct_shm_conn_t *conn)
{
    uct_shm_channel_close(uct_shm_port_of(conn), conn->channel);
    uct_shm_channel_close(uct_shm_port_of(conn), conn->spare);
    conn->channel = conn->spare = NULL;
}

void uct_shm_channel_release(uct_shm_conn_t *conn)
{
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

ucs_status_t uct_shm_channel_flush(uct_shm_conn_t *conn, bool always_look)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    if (!always_look && conn->tx.limit == 0 &&
        !atomic_load_explicit(&port->attention, memory_order_relaxed)) {
        return UCS_OK;
    }
    /* Of two channels that crossed, a live peer may close the spare, but never this one. */
    if (ucs_channel_has_hung_up(conn->channel->fd)) {
        uct_shm_note_end(conn);
        uct_shm_expect_events(port, 1);
        return UCS_ERR_CONNECTION_RESET;
    }
    /* The next send has to raise this again. Unlike the head, it shows a whole lap of sends too. */
    conn->tx.limit = 0;
    return UCS_OK;
}

/* A caller that is slow to say hello may be hung up on, and then has only to call again. */
static ucs_status_t uct_shm_dial(uct_shm_port_t *port, const uct_shm_address_t *peer,
                                 ucs_fd_t *fd_p)
{
    uct_shm_note_t hello = {
        .kind = UCT_SHM_HELLO, .address = uct_shm_port_describe(port), .token = peer->token};
    ucs_status_t status = UCS_ERR_CONNECTION_RESET;

    for (unsigned i = 0; i < UCT_SHM_DIALS_MAX && status == UCS_ERR_CONNECTION_RESET; i++) {
        status = ucs_channel_connect(peer->id, fd_p);
        if (status != UCS_OK) {
            return status;
        }
        status = ucs_channel_send(*fd_p, &hello, sizeof(hello), UCS_FD_NONE);
        if (status == UCS_OK) {
            return UCS_OK;
        }
        ucs_fd_close(*fd_p);
    }
    return UCS_ERR_UNREACHABLE;
}

ucs_status_t uct_shm_channel_connect(uct_shm_port_t *port, const uct_shm_address_t *peer,
                                     uct_shm_conn_t **conn_p)
{
    ucs_fd_t fd;

    ucs_status_t status = uct_shm_dial(port, peer, &fd);
    if (status != UCS_OK) {
        return status;
    }

    uct_shm_channel_t *channel = uct_shm_channel_open(port, fd);
    uct_shm_conn_t *conn =
        channel != NULL ? uct_shm_channel_conn_create(port, channel, peer) : NULL;
    if (conn == NULL) {
        uct_shm_channel_close(port, channel);
        return UCS_ERR_NO_MEMORY;
    }
    conn->dialled = true;
    uct_shm_expect_events(port, UCT_SHM_REPLY_POLLS);
    *conn_p = conn;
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
        conn->conn.control_block.remote = mapped != NULL ? conn->rx.ring->control_block : NULL;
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
static ucs_status_t uct_shm_conn_end(uct_shm_conn_t *conn, ucs_status_t status)
{
    if (status == UCS_ERR_CONNECTION_RESET &&
        (uct_shm_read_notes(conn->channel) == UCS_ERR_NO_RESOURCE ||
         (conn->spare != NULL && uct_shm_read_notes(conn->spare) == UCS_ERR_NO_RESOURCE))) {
        return UCS_ERR_NO_RESOURCE;
    }
    uct_shm_drain(conn);
    uct_shm_conn_fail(conn, status);
    return UCS_OK;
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

/* Gives a stranger that has said hello to its connection: one that it crossed, or a new one. */
static ucs_status_t uct_shm_admit(uct_shm_port_t *port, uct_shm_channel_t *channel,
                                  const uct_shm_address_t *peer)
{
    uct_shm_conn_t *conn = uct_shm_conn_find(port, uct_shm_channel_key(peer));

    if (conn != NULL && uct_shm_conn_crossed(conn)) {
        uct_shm_channel_give(channel, conn);
        conn->dialled = false;
        conn->spare = channel;
        if (port->port.id < peer->id) {
            uct_shm_note_t taken = {.kind = UCT_SHM_TAKEN};
            ucs_channel_send(channel->fd, &taken, sizeof(taken), UCS_FD_NONE);
        }
        uct_shm_merge_channels(conn);
        return UCS_OK;
    }
    if (conn != NULL && uct_shm_conn_end(conn, UCS_ERR_CONNECTION_RESET) != UCS_OK) {
        return UCS_ERR_NO_RESOURCE;
    }
    conn = uct_shm_channel_conn_create(port, channel, peer);
    if (conn == NULL) {
        uct_shm_channel_close(port, channel);
    } else {
        port->port.upcalls->accepted(&conn->conn);
    }
    return UCS_OK;
}

/* No other stranger is heard while a successor waits, so a peer's connections keep their order. */
static ucs_status_t uct_shm_admit_successor(uct_shm_port_t *port)
{
    uct_shm_channel_t *channel = port->successor;

    if (channel == NULL) {
        return UCS_OK;
    }
    ucs_status_t status = uct_shm_admit(port, channel, &port->successor_address);
    port->successor = status == UCS_OK ? NULL : channel;
    return status;
}

/* Admits a stranger that has said a proper hello. Closes one that has not, at its last chance. */
static ucs_status_t uct_shm_greet(uct_shm_port_t *port, uct_shm_channel_t *channel,
                                  bool last_chance)
{
    uct_shm_note_t hello;

    if (port->successor != NULL) {
        return UCS_ERR_NO_RESOURCE;
    }
    ucs_status_t status = last_chance
                              ? ucs_channel_recv_or_hang_up(channel->fd, &hello, sizeof(hello))
                              : ucs_channel_recv(channel->fd, &hello, sizeof(hello), NULL);
    if (status == UCS_ERR_NO_PROGRESS && !last_chance) {
        return UCS_OK;
    }
    if (status != UCS_OK || hello.kind != UCT_SHM_HELLO || hello.address.id == 0 ||
        hello.address.version != UCT_SHM_VERSION || hello.token != port->port.token) {
        if (status != UCS_ERR_CONNECTION_RESET) {
            ucs_warn_limited("refused a shared-memory connection with a wrong token or version; "
                             "peers need this worker's address and the same release of Weft");
        }
        uct_shm_channel_close(port, channel);
        return UCS_OK;
    }
    port->successor = channel;
    port->successor_address = hello.address;
    return uct_shm_admit_successor(port);
}

/* Takes one caller from the backlog. UCS_ERR_NO_PROGRESS if there is none. */
static ucs_status_t uct_shm_accept(uct_shm_port_t *port)
{
    ucs_status_t status = port->successor == NULL ? UCS_OK : UCS_ERR_NO_RESOURCE;
    ucs_fd_t fd;

    if (status == UCS_OK && port->stranger_count >= UCT_SHM_STRANGERS_MAX) {
        status =
            uct_shm_greet(port, ucs_list_head(&port->strangers, uct_shm_channel_t, link), true);
    }
    if (status != UCS_OK || (status = ucs_channel_accept(port->listener, &fd)) != UCS_OK) {
        return status;
    }
    uct_shm_channel_t *channel = uct_shm_channel_open(port, fd);
    return channel != NULL ? uct_shm_greet(port, channel, false) : UCS_OK;
}

/* A departed peer's ring may be on a channel of its own dialling that has not been met yet. */
static ucs_status_t uct_shm_find_crossed_channel(uct_shm_port_t *port, uct_shm_conn_t *conn)
{
    uct_shm_channel_t *channel, *next;
    ucs_status_t status = UCS_OK;

    ucs_list_for_each_safe (channel, next, &port->strangers, link) {
        status = uct_shm_greet(port, channel, false);
    }
    for (unsigned i = 0; i < UCT_SHM_BACKLOG_BUDGET && conn->dialled && status == UCS_OK; i++) {
        status = uct_shm_accept(port);
    }
    return status;
}

static ucs_status_t uct_shm_serve(uct_shm_port_t *port, uct_shm_channel_t *channel)
{
    uct_shm_conn_t *conn = channel->conn;
    ucs_status_t status = uct_shm_read_notes(channel);

    if (status == UCS_ERR_NO_RESOURCE) {
        return status;
    }
    if (status == UCS_OK) {
        uct_shm_merge_channels(conn);
        return UCS_OK;
    }
    if (status == UCS_ERR_CONNECTION_RESET && channel == conn->spare) {
        uct_shm_channel_close(port, channel);
        conn->spare = NULL;
        return UCS_OK;
    }
    if (status == UCS_ERR_CONNECTION_RESET && conn->dialled && conn->rx.ring == NULL) {
        ucs_status_t search = uct_shm_find_crossed_channel(port, conn);
        if (conn->channel != channel) {
            return UCS_OK; /* It has ended, or gone over to the other channel. */
        }
        if (search == UCS_ERR_NO_RESOURCE && conn->dialled) {
            return search;
        }
    }
    return uct_shm_conn_end(conn, status);
}

/* Acts on a channel's event, or the listener's. Returns false if nothing came of it. */
static bool uct_shm_serve_event(uct_shm_port_t *port, uct_shm_channel_t *channel)
{
    ucs_status_t status;

    if (channel == NULL) {
        status = uct_shm_accept(port);
    } else if (channel->conn == NULL) {
        status = uct_shm_greet(port, channel, false);
    } else {
        status = uct_shm_serve(port, channel);
    }
    if (status == UCS_ERR_NO_RESOURCE) {
        ucs_poller_postpone(port->port.event_fd, channel != NULL ? channel->fd : port->listener,
                            UCS_POLL_READ, channel);
    }
    return status == UCS_OK;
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
        } else {
            count += uct_shm_serve_event(port, event.data);
        }
        /* What a successor waits for is a channel that has hung up, and so keeps giving events. */
        count += port->successor != NULL && uct_shm_admit_successor(port) == UCS_OK;
    }
    return count;
}
