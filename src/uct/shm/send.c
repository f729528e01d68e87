/* Writing to a connection's ring, or else to the queue, and waiting for room. */
#include <uct/shm/shm.h>

#include <ucs/sys/channel.h>
#include <ucs/sys/host.h>
#include <ucs/sys/shmem.h>

enum {
    /*
     * Writing is quicker once the reader's own cache has dropped the lines, which takes a long lap.
     * Only a few of a port's rings get one, once they have proved busy, as it costs memory.
     */
    UCT_SHM_LAPS_TO_GROW = 4,
    UCT_SHM_LONG_RINGS = 4, /* Of connections by channels. See pool.c for the others. */
    /* No gap follows a record of up to this size: the first of a burst, and the others. */
    UCT_SHM_GAPLESS_FIRST = 512,
    UCT_SHM_GAPLESS = 2048
};

static UCS_F_NOINLINE void uct_shm_notify(uct_shm_conn_t *conn)
{
    uint32_t wish = atomic_exchange(&conn->tx.ring->notify, UCT_SHM_POLLED);
    if (conn->by_slots) {
        uct_shm_signal(conn);
        return;
    }
    if (conn->peer_bell != NULL) {
        atomic_fetch_or(conn->peer_bell, conn->peer_mask);
    }
    if (wish == UCT_SHM_ASLEEP || conn->peer_bell == NULL) {
        /* A channel too full for this has woken the peer already. */
        uct_shm_conn_tell(conn, UCT_SHM_WAKE, UCS_FD_NONE);
    }
}

/* Follows each header that is stored. */
static inline void uct_shm_published(uct_shm_conn_t *conn)
{
    if (ucs_unlikely(atomic_load(&conn->tx.ring->notify) != UCT_SHM_POLLED)) {
        uct_shm_notify(conn);
    }
}

void uct_shm_end_ring(uct_shm_conn_t *conn)
{
    uct_ring_store_header(&conn->tx, UCT_RING_LAST);
    uct_shm_published(conn);
}

/* Makes a channel's ring and hands it over. Nothing is written to it until the peer is sure to get
 * it. */
static ucs_status_t uct_shm_open_ring(uct_shm_conn_t *conn)
{
    ucs_status_t status;

    if (conn->unsent == UCS_FD_NONE) {
        /* Failing would lose what the peer is sending, so an answer waits for a descriptor. */
        status = conn->rx.ring != NULL ? ucs_channel_check_room(conn->channel->fd) : UCS_OK;
        if (status != UCS_OK ||
            (status = ucs_shmem_create("weft-ring", sizeof(uct_ring_t), &conn->unsent)) != UCS_OK) {
            return status;
        }
        void *ring = NULL;
        status = ucs_shmem_map(conn->unsent, sizeof(uct_ring_t), &ring);
        if (status != UCS_OK) {
            return status;
        }
        ucs_numa_prefer(ring, sizeof(uct_ring_t), conn->numa_node);
        conn->tx.ring = ring;
        conn->tx.lap = UCT_RING_FIRST_LAP;
        conn->conn.control_block.local = conn->tx.ring->control_block;
    }
    status = uct_shm_conn_tell(conn, UCT_SHM_RING, conn->unsent);
    if (status == UCS_OK) {
        ucs_fd_close(conn->unsent);
        conn->unsent = UCS_FD_NONE;
    }
    return status;
}

static void uct_shm_grow(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    conn->laps = 0;
    if (conn->by_slots) {
        uct_shm_pool_grow(conn);
    } else if (conn->tx.lap != UCT_RING_SIZE && port->long_rings < UCT_SHM_LONG_RINGS) {
        conn->tx.lap = UCT_RING_SIZE;
        port->long_rings++;
    }
}

/* Lends room for a message. With a NULL `buffer_p`, only tells whether there is some. */
static ucs_status_t uct_shm_try_room(uct_shm_conn_t *conn, size_t length, void **buffer_p)
{
    ucs_status_t status;

    if (conn->status == UCS_OK && !conn->by_slots &&
        (conn->tx.ring == NULL || conn->unsent != UCS_FD_NONE)) {
        if ((status = uct_shm_open_ring(conn)) == UCS_ERR_NO_RESOURCE) {
            return status;
        }
        conn->status = status;
    }
    if (conn->status != UCS_OK) {
        return conn->status;
    }
    if (conn->tx.ring == NULL) {
        status = uct_shm_queue_reserve(conn, length, buffer_p);
        if (conn->tx.ring == NULL) {
            return status;
        }
    }
    if (conn->laps >= UCT_SHM_LAPS_TO_GROW) {
        uct_shm_grow(conn);
    }

    uint32_t head = conn->tx.head;
    bool short_lap = length <= UCT_RING_SMALL || uct_shm_has_many(uct_shm_port_of(conn));
    bool fits = uct_ring_make_room(&conn->tx, length, short_lap);
    if (conn->tx.head != head) {
        uct_shm_published(conn);
        conn->laps += !short_lap;
        if (conn->by_slots) {
            conn->slots.lease->seen_head = UINT32_MAX; /* It is busy, wherever its head is next. */
        }
    }
    if (fits && buffer_p != NULL) {
        *buffer_p = uct_ring_reserve(&conn->tx);
    }
    return fits ? UCS_OK : UCS_ERR_NO_RESOURCE;
}

static UCS_F_NOINLINE ucs_status_t uct_shm_reserve_slowly(uct_shm_conn_t *conn, size_t length,
                                                          void **buffer_p)
{
    ucs_status_t status = uct_shm_try_room(conn, length, buffer_p);

    /* Progress owes an upcall now: `writable`, or `failed` if the ring could not be made. */
    if (status != UCS_OK && !conn->stopped) {
        conn->wanted = length;
        if (ucs_list_is_empty(&conn->blocked_link)) {
            ucs_list_add_tail(&uct_shm_port_of(conn)->blocked, &conn->blocked_link);
        }
    }
    return status;
}

ucs_status_t uct_shm_reserve(uct_conn_t *base, size_t length, void **buffer_p)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;

    if (ucs_unlikely(!uct_ring_fits(&conn->tx, length))) {
        return uct_shm_reserve_slowly(conn, length, buffer_p);
    }
    *buffer_p = uct_ring_reserve(&conn->tx);
    return UCS_OK;
}

ucs_status_t uct_shm_commit(uct_conn_t *base, unsigned id, size_t length)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;
    uct_ring_writer_t *tx = &conn->tx;

    if (ucs_unlikely(tx->ring == NULL)) {
        return uct_shm_queue_commit(conn, id, length);
    }
    bool first = tx->head == conn->idle_head;
    bool gapless = length <= (first ? UCT_SHM_GAPLESS_FIRST : UCT_SHM_GAPLESS) ||
                   uct_shm_has_many(uct_shm_port_of(conn));
    uint32_t gap = gapless ? 0 : uct_ring_gap(tx, length);

    conn->idle_head += gap;
    uct_ring_commit(tx, id, length, gap);
    uct_shm_published(conn);
    return UCS_OK;
}

static UCS_F_NOINLINE ucs_status_t uct_shm_send_any_short(uct_conn_t *base, unsigned id,
                                                          uint64_t header, const void *payload,
                                                          size_t length)
{
    uct_ring_writer_t *tx = &((uct_shm_conn_t *)base)->tx;
    void *buffer = NULL;

    ucs_status_t status = uct_shm_reserve(base, sizeof(header) + length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    if (length < UCT_SHM_GAPLESS_FIRST && uct_ring_fits(tx, sizeof(header) + length)) {
        uct_ring_clear_after(tx, sizeof(header) + length);
    }
    ucs_copy((uint64_t *)buffer + 1, payload, length);
    memcpy(buffer, &header, sizeof(header));
    return uct_shm_commit(base, id, sizeof(header) + length);
}

/* A few bytes that fit take a path with no calls in it. */
ucs_status_t uct_shm_send_short(uct_conn_t *base, unsigned id, uint64_t header, const void *payload,
                                size_t length)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;

    if (ucs_unlikely(length > UCS_COPY_SMALL ||
                     !uct_ring_fits(&conn->tx, sizeof(header) + length))) {
        return uct_shm_send_any_short(base, id, header, payload, length);
    }
    /* Sends to several peers then wait for their lines together, and not in turn. */
    ucs_prefetch_write(&conn->tx.ring->data[conn->tx.head]);
    uct_ring_write(&conn->tx, id, header, payload, length);
    uct_shm_published(conn);
    return UCS_OK;
}

unsigned uct_shm_retry_blocked(uct_shm_port_t *port)
{
    /* Upcalls may block connections again, and those wait for the next round. */
    UCS_LIST_HEAD(round);
    ucs_list_splice_tail(&round, &port->blocked);
    ucs_list_head_init(&port->blocked);

    unsigned count = 0;
    while (!ucs_list_is_empty(&round)) {
        uct_shm_conn_t *conn = ucs_container_of(round.next, uct_shm_conn_t, blocked_link);
        uct_shm_unlink(&conn->blocked_link);

        ucs_status_t status = uct_shm_try_room(conn, conn->wanted, NULL);
        if (status == UCS_OK) {
            port->port.upcalls->writable(&conn->conn);
            count++;
        } else if (status == UCS_ERR_CONNECTION_RESET) {
            /* The channel will say so too, after what the peer sent before it went. */
            uct_shm_expect_events(port, 1);
        } else if (status == UCS_ERR_NO_RESOURCE) {
            ucs_list_add_tail(&port->blocked, &conn->blocked_link);
        } else {
            uct_shm_drain(conn);
            uct_shm_conn_fail(conn, status);
            count++;
        }
    }
    return count;
}

bool uct_shm_blocked_has_room(uct_shm_port_t *port)
{
    uct_shm_conn_t *conn;

    ucs_list_for_each (conn, &port->blocked, blocked_link) {
        if (uct_shm_try_room(conn, conn->wanted, NULL) != UCS_ERR_NO_RESOURCE) {
            return true;
        }
    }
    return false;
}

/* Asks the readers that have no room for a wake-up. Returns false if progress has work already. */
bool uct_shm_blocked_may_sleep(uct_shm_port_t *port)
{
    uct_shm_conn_t *conn;

    ucs_list_for_each (conn, &port->blocked, blocked_link) {
        if (conn->status != UCS_OK ||
            (!conn->by_slots && (conn->tx.ring == NULL || conn->unsent != UCS_FD_NONE))) {
            return false;
        }
        if (conn->tx.ring != NULL) {
            atomic_store(&conn->tx.ring->wants_space, 1);
        } else {
            uct_shm_bits_set(&uct_shm_peer(conn)->waiting, conn->slots.out_index);
            conn->slots.refusals = 0;
        }
    }
    return !uct_shm_blocked_has_room(port);
}
