/* Writing to a connection's ring, or else to the queue, and waiting for room. */
#include <uct/shm/shm.h>

enum {
    /*
     * Writing is quicker once the reader's own cache has dropped the lines, which takes a long lap.
     * A ring of the pool gets one only once it has proved busy, as it costs memory.
     */
    UCT_SHM_LAPS_TO_GROW = 4,
    /* No gap follows a record of up to this size: the first of a burst, and the others. */
    UCT_SHM_GAPLESS_FIRST = 512,
    UCT_SHM_GAPLESS = 2048
};

/* Has the peer look at the rings. A channel that is too full for this has woken it already. */
void uct_shm_wake(uct_shm_conn_t *conn)
{
    if (conn->by_slots) {
        uct_shm_signal(conn);
    } else {
        ucs_channel_send(conn->channel.fd, "", 1, UCS_FD_NONE);
    }
}

static UCS_F_NOINLINE void uct_shm_notify(uct_shm_conn_t *conn)
{
    atomic_store(&conn->tx.ring->notify, UCT_SHM_POLLED);
    uct_shm_wake(conn);
}

/* Follows each header that is stored. */
static inline void uct_shm_published(uct_shm_conn_t *conn)
{
    if (ucs_unlikely(atomic_load(&conn->tx.ring->notify) != UCT_SHM_POLLED)) {
        uct_shm_notify(conn);
    }
}

/* Lends room for a message. With a NULL `buffer_p`, only tells whether there is some. */
static ucs_status_t uct_shm_try_room(uct_shm_conn_t *conn, size_t length, void **buffer_p)
{
    if (conn->status != UCS_OK) {
        return conn->status;
    }
    if (conn->tx.ring == NULL) {
        ucs_status_t status = uct_shm_queue_reserve(conn, length, buffer_p);
        if (conn->tx.ring == NULL) {
            return status;
        }
    }
    if (conn->laps >= UCT_SHM_LAPS_TO_GROW) {
        conn->laps = 0;
        uct_shm_pool_grow(conn);
    }

    uint32_t head = conn->tx.head;
    bool short_lap = length <= UCT_RING_SMALL || uct_shm_has_many(uct_shm_port_of(conn));
    bool fits = uct_ring_make_room(&conn->tx, length, short_lap);
    if (conn->tx.head != head) {
        uct_shm_published(conn);
        if (conn->by_slots) {
            conn->laps += !short_lap;
            conn->slots.extent->seen_head = UINT32_MAX; /* It is busy, wherever its head is next. */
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

    conn->reserved = status == UCS_OK;
    if (status == UCS_ERR_NO_RESOURCE) {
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
    conn->reserved = true;
    *buffer_p = uct_ring_reserve(&conn->tx);
    return UCS_OK;
}

ucs_status_t uct_shm_commit(uct_conn_t *base, unsigned id, size_t length)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;
    uct_ring_writer_t *tx = &conn->tx;

    conn->reserved = false;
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

        if (uct_shm_try_room(conn, conn->wanted, NULL) == UCS_OK) {
            port->port.upcalls->writable(&conn->conn);
            count++;
        } else {
            ucs_list_add_tail(&port->blocked, &conn->blocked_link);
        }
    }
    return count;
}

bool uct_shm_blocked_has_room(uct_shm_port_t *port)
{
    uct_shm_conn_t *conn;

    ucs_list_for_each (conn, &port->blocked, blocked_link) {
        if (uct_shm_try_room(conn, conn->wanted, NULL) == UCS_OK) {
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
        if (conn->tx.ring != NULL) {
            atomic_store(&conn->tx.ring->wants_space, 1);
        } else {
            uct_shm_bits_set(&uct_shm_peer(conn)->waiting, conn->slots.out_index);
            conn->slots.refusals = 0;
        }
        if (conn->by_slots && conn->slots.in == NULL) {
            /* It may be unable to answer, and so to ring the bell. Then the timer will. */
            uct_shm_request_sweep(port);
        }
    }
    return !uct_shm_blocked_has_room(port);
}
