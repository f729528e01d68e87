/* Writing to a connection's ring, and waiting for room in it. */
#include <uct/shm/shm.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/shmem.h>
#include <ucs/sys/thread.h>
#include <uct/base/distant.h>

enum {
    UCT_SHM_FAR_NS = 70, /* A line comes sooner than this from a core that shares a cache. */
    UCT_SHM_VOTES = 32,
    /* The longest short payload that shares a line with the record's header and its own. */
    UCT_SHM_ONE_LINE = UCS_CACHE_LINE - 2 * sizeof(uint64_t),
    /* How far ahead of a burst the ring is kept warm, at least and at most. */
    UCT_SHM_WARM_MIN = 256,
    UCT_SHM_WARM_AHEAD = 1280,
    /*
     * Writing is quicker once the reader's own cache has dropped the lines, which takes a long lap.
     * Only a few of a port's rings get one, once they have proved busy, as it costs memory.
     */
    UCT_SHM_LONG_RINGS = 4,
    UCT_SHM_LAPS_TO_GROW = 4,
    UCT_SHM_GAPLESS = 2048 /* Within a burst, no gap follows a record of up to this size. */
};

static UCS_F_NOINLINE void uct_shm_notify(uct_shm_conn_t *conn)
{
    uint32_t wish = atomic_exchange(&conn->tx.ring->notify, UCT_SHM_POLLED);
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

/* Makes the ring and hands it over. Nothing is written to it until the peer is sure to get it. */
static ucs_status_t uct_shm_open_ring(uct_shm_conn_t *conn)
{
    ucs_status_t status;

    if (conn->unsent == UCS_FD_NONE) {
        status = ucs_shmem_create("weft-ring", sizeof(uct_ring_t), &conn->unsent);
        if (status != UCS_OK) {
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
        conn->conn.board.mine = conn->tx.ring->board;
    }
    status = uct_shm_conn_tell(conn, UCT_SHM_RING, conn->unsent);
    if (status == UCS_OK) {
        ucs_fd_close(conn->unsent);
        conn->unsent = UCS_FD_NONE;
    }
    return status;
}

/*
 * Between cores that share no cache, some processors move data faster through memory than from
 * cache to cache. Threads and virtual CPUs move, so the distance is measured: it is the time that
 * loading the tail takes, when the reader has just written it.
 */
static void uct_shm_gauge_distance(uct_shm_conn_t *conn)
{
    ucs_clock_ns(); /* The first reading is slow, as it waits behind the last record's stores. */
    uint64_t before = ucs_clock_ns();
    /* The index is zero, but the processor has to have read the clock to know that. */
    uint32_t tail = atomic_load(&conn->tx.ring->tail + (before >> 63));
    uint64_t after = ucs_clock_ns();

    if (tail != conn->tx.seen_tail) {
        uint64_t reading_ns = ucs_clock_ns() - after;
        if (after - before > reading_ns + UCT_SHM_FAR_NS) {
            /* Counts double, since a prefetch often hides a miss, and little else mimics one. */
            conn->far_votes += conn->far_votes < UCT_SHM_VOTES ? 2 : 0;
        } else {
            conn->far_votes -= conn->far_votes > 0;
        }
        bool distant = conn->far_votes > UCT_SHM_VOTES / 2;
        uct_distance_t distance = distant ? UCT_DISTANCE_FAR : UCT_DISTANCE_NEAR;
        if (distance != conn->conn.distance) {
            conn->conn.distance = distance;
            conn->streaming_min = distant ? ucs_copy_streaming_min() : SIZE_MAX;
            conn->conn.streaming_min = conn->streaming_min;
            conn->early_gaps = distant && ucs_cpu_is_late_zen();
        }
    }
}

static void uct_shm_count_lap(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    if (conn->tx.lap != UCT_RING_SIZE && ++conn->laps >= UCT_SHM_LAPS_TO_GROW &&
        port->long_rings < UCT_SHM_LONG_RINGS) {
        conn->tx.lap = UCT_RING_SIZE;
        port->long_rings++;
    }
}

static ucs_status_t uct_shm_try_room(uct_shm_conn_t *conn, size_t length)
{
    if (conn->status == UCS_OK && (conn->tx.ring == NULL || conn->unsent != UCS_FD_NONE)) {
        ucs_status_t status = uct_shm_open_ring(conn);
        if (status == UCS_ERR_NO_RESOURCE) {
            return status;
        }
        conn->status = status;
    }
    if (conn->status != UCS_OK) {
        return conn->status;
    }

    if (length >= UCS_CACHE_LINE && ucs_cpu_is_amd()) {
        uct_shm_gauge_distance(conn);
    }
    uint32_t head = conn->tx.head;
    /*
     * A crowded writer takes turns with its reader, so a lap need only hold what it sends in one.
     * Finding that out takes a system call now and then, which short messages must not.
     */
    bool short_lap = length <= UCT_RING_SMALL || uct_shm_has_many(uct_shm_port_of(conn)) ||
                     (length > UCT_SHM_WARM_MAX && head >= conn->burst + 2 * UCT_RING_BATCH &&
                      ucs_thread_is_crowded());
    bool fits = uct_ring_make_room(&conn->tx, length, short_lap);
    if (conn->tx.head != head) {
        uct_shm_published(conn);
        if (!short_lap) {
            uct_shm_count_lap(conn);
        }
    }
    return fits ? UCS_OK : UCS_ERR_NO_RESOURCE;
}

static UCS_F_NOINLINE ucs_status_t uct_shm_find_room(uct_shm_conn_t *conn, size_t length)
{
    ucs_status_t status = uct_shm_try_room(conn, length);

    /* Progress owes an upcall now: `writable`, or `failed` if the ring could not be made. */
    if (status != UCS_OK && conn->channel != NULL) {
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
        ucs_status_t status = uct_shm_find_room(conn, length);
        if (status != UCS_OK) {
            return status;
        }
    }
    *buffer_p = uct_ring_reserve(&conn->tx);
    base->cleared_line = NULL;
    return UCS_OK;
}

/* Follows a record of a burst. If it is a short one, gets lines ready for those to come. */
static inline void uct_shm_keep_warm(uct_ring_writer_t *tx, size_t length, uint32_t size)
{
    if (size > UCT_SHM_WARM_MAX) {
        return;
    }
    if (length > sizeof(uint64_t) + UCS_COPY_SMALL) {
        /* Storing to so many lines would hold up the next record. */
        for (uint32_t at = size + UCS_CACHE_LINE; at <= 2 * size; at += UCS_CACHE_LINE) {
            ucs_prefetch_write(&tx->ring->data[(tx->head + at) % UCT_RING_SIZE]);
        }
    } else if (tx->warmed < tx->head + UCT_SHM_WARM_MIN) {
        uct_ring_warm(tx, UCT_SHM_WARM_AHEAD);
    }
}

/* The longest lone record that no gap follows. */
static inline uint32_t uct_shm_lone_gapless(const uct_shm_conn_t *conn)
{
    return conn->early_gaps ? (uint32_t)UCT_RING_SMALL : (uint32_t)UCT_SHM_LONE_SMALL;
}

ucs_status_t uct_shm_commit(uct_conn_t *base, unsigned id, size_t length)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;
    uct_ring_writer_t *tx = &conn->tx;
    uint32_t end = uct_ring_end(tx->head, length), size = end - tx->head, gap = 0;
    bool first = tx->head == conn->seen_head;

    conn->last_size = size;
    if (base->cleared_line != NULL) {
        /* All of that line was free, since the reader gives space back in whole ones. */
        tx->cleared = base->cleared_line == tx->ring->data + end ? end : tx->head;
    } else if (size > (first ? uct_shm_lone_gapless(conn) : UCT_SHM_GAPLESS) &&
               !uct_shm_has_many(uct_shm_port_of(conn))) {
        gap = uct_ring_gap(tx, length);
        conn->seen_head += gap;
    }
    uct_ring_commit(tx, id, length, gap);
    uct_shm_published(conn);
    if (!first) {
        base->streaming_min = conn->streaming_min;
        base->fetched = false;
        uct_shm_keep_warm(tx, length, base->cleared_line == NULL ? size : UINT32_MAX);
    }
    return UCS_OK;
}

static UCS_F_NOINLINE ucs_status_t uct_shm_send_any_short(uct_conn_t *base, unsigned id,
                                                          uint64_t header, const void *payload,
                                                          size_t length)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;
    void *buffer;

    ucs_status_t status = uct_shm_reserve(base, sizeof(header) + length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    if (ucs_unlikely(length >= base->streaming_min)) {
        uct_conn_stream(base, (uint64_t *)buffer + 1, payload, length);
    } else {
        if (length < uct_shm_lone_gapless(conn)) {
            uct_ring_clear_after(&conn->tx, sizeof(header) + length);
        }
        ucs_copy((uint64_t *)buffer + 1, payload, length);
    }
    memcpy(buffer, &header, sizeof(header));
    return uct_shm_commit(base, id, sizeof(header) + length);
}

/* Clearing ahead keeps up with a burst of one-line records, but not with one of longer ones. */
static UCS_F_NOINLINE ucs_status_t uct_shm_after_two_lines(uct_shm_conn_t *conn)
{
    uct_ring_writer_t *tx = &conn->tx;

    if (tx->head - conn->seen_head > 2 * UCS_CACHE_LINE) {
        uct_shm_keep_warm(tx, UCS_COPY_SMALL, 2 * UCS_CACHE_LINE);
    } else if (uct_shm_has_many(uct_shm_port_of(conn))) {
        /* The lines that the next record fills or clears can come while other peers are served. */
        for (uint32_t at = UCS_CACHE_LINE; at <= 4 * UCS_CACHE_LINE; at += UCS_CACHE_LINE) {
            ucs_prefetch_write(&tx->ring->data[(tx->head + at) % UCT_RING_SIZE]);
        }
    }
    return UCS_OK;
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
    if (ucs_unlikely(length > UCT_SHM_ONE_LINE)) {
        return uct_shm_after_two_lines(conn);
    }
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

        ucs_status_t status = uct_shm_try_room(conn, conn->wanted);
        if (status == UCS_OK) {
            port->port.upcalls->writable(&conn->conn);
            count++;
        } else if (status == UCS_ERR_CONNECTION_RESET) {
            /* The channel will say so too, after what the peer sent before it went. */
            uct_shm_expect_channels(port, 1);
        } else if (status == UCS_ERR_NO_RESOURCE) {
            ucs_list_add_tail(&port->blocked, &conn->blocked_link);
        } else {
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
        if (uct_shm_try_room(conn, conn->wanted) != UCS_ERR_NO_RESOURCE) {
            return true;
        }
    }
    return false;
}

/* Asks the readers of full rings for a wake-up. Returns false if progress has work already. */
bool uct_shm_blocked_may_sleep(uct_shm_port_t *port)
{
    uct_shm_conn_t *conn;

    ucs_list_for_each (conn, &port->blocked, blocked_link) {
        if (conn->status != UCS_OK || conn->unsent != UCS_FD_NONE) {
            return false;
        }
        atomic_store(&conn->tx.ring->wants_space, 1);
    }
    return !uct_shm_blocked_has_room(port);
}
