/* Progress: which rings are polled, which ring a bell, and going to sleep. */
#include <uct/shm/shm.h>

enum {
    UCT_SHM_PREFETCH_MAX = 8 * 1024 + UCS_CACHE_LINE,
    UCT_SHM_BUDGET = 64,  /* Records from one ring in one poll, for fairness. */
    UCT_SHM_HOT_KEPT = 2, /* This many rings stay hot even when idle. */
    UCT_SHM_REVIEW_POLLS = 4096,
    UCT_SHM_QUIET_POLLS = 16
};

static UCS_F_NOINLINE void uct_shm_return_space(uct_shm_conn_t *conn)
{
    if (!conn->tx.fenced) {
        uct_ring_return_space(&conn->rx, memory_order_release);
        return;
    }
    /* The writer stores `wants_space` and then loads the tail, so one of us sees the other. */
    uct_ring_return_space(&conn->rx, memory_order_seq_cst);
    if (atomic_load(&conn->rx.ring->wants_space) != 0) {
        atomic_store(&conn->rx.ring->wants_space, 0);
        uct_shm_wake(conn);
    }
}

/* Acts on a header that is neither a record's nor a wrap. */
static UCS_F_NOINLINE void uct_shm_stop_reading(uct_shm_conn_t *conn, uint64_t header)
{
    if (header == UCT_RING_LAST && conn->by_slots) {
        uct_shm_queue_leave_ring(conn);
    } else {
        uct_shm_conn_corrupt(conn);
    }
}

/* Asks for all the lines of a record at once, so that they come together and not in turn. */
static UCS_F_NOINLINE void uct_shm_prefetch_record(const uct_ring_reader_t *rx, size_t length)
{
    const uint8_t *record = rx->ring->data + rx->position;

    for (size_t at = UCS_CACHE_LINE; at < sizeof(uint64_t) + length; at += UCS_CACHE_LINE) {
        __builtin_prefetch(UCS_PTR_BYTE_OFFSET(record, at));
    }
}

static UCS_F_ALWAYS_INLINE unsigned uct_shm_read(uct_shm_conn_t *conn, uint64_t header,
                                                 unsigned budget)
{
    unsigned count = 0;
    do {
        size_t length = (uint16_t)header;
        if (ucs_unlikely(length > UCS_CACHE_LINE) && length <= UCT_SHM_PREFETCH_MAX) {
            uct_shm_prefetch_record(&conn->rx, length);
        }
        if (ucs_unlikely(!uct_ring_read(&conn->rx, header, &conn->conn))) {
            uct_shm_stop_reading(conn, header);
            return count + 1;
        }
        if (ucs_unlikely(uct_ring_owes_space(&conn->rx))) {
            uct_shm_return_space(conn);
        }
    } while (++count < budget && (header = uct_ring_peek(&conn->rx)) != 0);
    return count;
}

void uct_shm_stop_polling(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    for (unsigned i = 0; conn->hot; i++) {
        if (port->hot[i] == conn) {
            port->hot[i] = port->hot[--port->hot_count];
            conn->hot = false;
        }
    }
    uct_shm_unlink(&conn->cold_link);
}

void uct_shm_cool(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    uct_shm_stop_polling(conn);

    /* A request to be woken stands, since another thread may be asleep on it. */
    uint32_t wish = UCT_SHM_POLLED;
    atomic_compare_exchange_strong(&conn->rx.ring->notify, &wish, UCT_SHM_COLD);
    bool unread = uct_ring_peek(&conn->rx) != 0;
    port->cold_awake |= unread || wish != UCT_SHM_ASLEEP;

    /* A ring that is not empty will get no word, so it is the next cold one to be looked at. */
    ucs_list_insert_after(unread ? &port->cold : port->cold.prev, &conn->cold_link);
}

void uct_shm_heat(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    if (conn->hot) {
        return;
    }
    if (port->hot_count == UCT_SHM_HOT_MAX) {
        /* In turn, passing over rings with unread records if there is another. */
        unsigned victim = port->polls++ % UCT_SHM_HOT_MAX;
        for (unsigned i = 0; i < UCT_SHM_HOT_MAX && uct_ring_peek(&port->hot[victim]->rx); i++) {
            victim = (victim + 1) % UCT_SHM_HOT_MAX;
        }
        uct_shm_cool(port->hot[victim]);
    }
    uct_shm_stop_polling(conn);
    atomic_store_explicit(&conn->rx.ring->notify, UCT_SHM_POLLED, memory_order_relaxed);
    conn->hot = conn->active = conn->streaming = true;
    port->hot[port->hot_count++] = conn;
}

/* Reads the queue, or heats a ring that has a record and reads that, as it may soon be cooled. */
unsigned uct_shm_visit(uct_shm_conn_t *conn)
{
    if (conn->rx.ring == NULL) {
        return conn->slots.in != NULL ? uct_shm_queue_read(conn) : 0;
    }
    uint64_t header = uct_ring_peek(&conn->rx);
    if (header == 0) {
        /* The writer may have spent the request on a record that had been read already. */
        if (atomic_load_explicit(&conn->rx.ring->notify, memory_order_relaxed) == UCT_SHM_POLLED) {
            atomic_store(&conn->rx.ring->notify, UCT_SHM_COLD);
            uct_shm_port_of(conn)->cold_awake = true;
        }
        return 0;
    }
    uct_shm_heat(conn);
    return uct_shm_read(conn, header, UCT_SHM_BUDGET);
}

static UCS_F_NOINLINE unsigned uct_shm_poll_cold(uct_shm_port_t *port)
{
    uct_shm_conn_t *conn = ucs_container_of(port->cold.next, uct_shm_conn_t, cold_link);
    ucs_list_del(&conn->cold_link);
    ucs_list_add_tail(&port->cold, &conn->cold_link);
    return uct_shm_visit(conn);
}

/* Cools idle rings. It also sweeps, less often the more peers there are, so that the cost is flat.
 */
static UCS_F_NOINLINE unsigned uct_shm_review(uct_shm_port_t *port)
{
    for (unsigned i = port->hot_count; i-- > 0;) {
        uct_shm_conn_t *conn = port->hot[i];
        if (!conn->active && port->hot_count > UCT_SHM_HOT_KEPT) {
            uct_shm_cool(conn);
        }
        conn->active = false;
    }
    return !ucs_list_is_empty(&port->watched) && ++port->reviews >= port->peer_count
               ? uct_shm_sweep(port)
               : 0;
}

/* Has progress look at the poller itself for a while, which is quicker than being told. */
void uct_shm_expect_events(uct_shm_port_t *port)
{
    port->quiet_polls = UCT_SHM_QUIET_POLLS;
    atomic_store_explicit(&port->attention, true, memory_order_relaxed);
}

static UCS_F_NOINLINE unsigned uct_shm_attend(uct_shm_port_t *port)
{
    unsigned count = uct_shm_serve_events(port);
    if (count != 0) {
        port->quiet_polls = UCT_SHM_QUIET_POLLS;
    } else if (port->quiet_polls != 0) {
        port->quiet_polls--;
    } else {
        /* From here the service thread watches them, and polling makes no system call. */
        atomic_store(&port->attention, false);
        ucs_watch_resume(port->watch);
    }
    return count;
}

unsigned uct_shm_progress(uct_port_t *base)
{
    uct_shm_port_t *port = (uct_shm_port_t *)base;
    unsigned count = 0;

    if (ucs_unlikely(atomic_load_explicit(&port->attention, memory_order_relaxed))) {
        count += uct_shm_attend(port);
    }
    if (ucs_unlikely(atomic_load_explicit(port->news, memory_order_relaxed) != 0)) {
        count += uct_shm_serve_slots(port);
    }
    if (ucs_unlikely(uct_shm_mailbox_is_asked(port))) {
        uct_shm_mailbox_serve(port);
    }
    if (ucs_unlikely(++port->polls % UCT_SHM_REVIEW_POLLS == 0)) {
        count += uct_shm_review(port);
    }
    for (unsigned i = port->hot_count; i-- > 0;) {
        uct_shm_conn_t *conn = port->hot[i];
        uint64_t header = uct_ring_peek(&conn->rx);
        if (header == 0) {
            conn->streaming = false;
            if (ucs_unlikely(conn->idle_head != conn->tx.head)) {
                conn->expecting = conn->tx.head - conn->idle_head <= UCS_CACHE_LINE;
                conn->idle_head = conn->tx.head;
            }
            continue;
        }
        if (conn->expecting) {
            /* The peer polls the line where an answer would go. Fetch it while this is handled. */
            conn->expecting = false;
            ucs_prefetch_write(&conn->tx.ring->data[conn->tx.head]);
        }
        /* A lone record is not kept from the caller by the cache miss of looking for another. */
        unsigned budget = conn->streaming ? UCT_SHM_BUDGET : 1;
        conn->streaming = conn->active = true;
        count += uct_shm_read(conn, header, budget);
    }
    if (ucs_unlikely(!ucs_list_is_empty(&port->cold))) {
        count += uct_shm_poll_cold(port);
    }
    if (ucs_unlikely(!ucs_list_is_empty(&port->blocked))) {
        count += uct_shm_retry_blocked(port);
    }
    return count;
}

bool uct_shm_peek(uct_port_t *base)
{
    uct_shm_port_t *port = (uct_shm_port_t *)base;
    bool work = atomic_load_explicit(port->news, memory_order_relaxed) != 0;

    for (unsigned i = 0; i < port->hot_count && !work; i++) {
        work = uct_ring_peek(&port->hot[i]->rx) != 0;
    }
    return work || (!ucs_list_is_empty(&port->blocked) && uct_shm_blocked_has_room(port));
}

/* The writer stores a header and then loads `notify`, so one of us sees the other. */
static bool uct_shm_ring_may_sleep(uct_shm_conn_t *conn)
{
    atomic_store(&conn->rx.ring->notify, UCT_SHM_ASLEEP);
    return uct_ring_peek(&conn->rx) == 0;
}

ucs_status_t uct_shm_arm(uct_port_t *base)
{
    uct_shm_port_t *port = (uct_shm_port_t *)base;
    uct_shm_conn_t *conn;
    ucs_poll_event_t event;

    /* Whatever ends the sleep comes by the doorbell or a channel. */
    uct_shm_expect_events(port);
    if (uct_shm_own(port) != NULL) {
        uct_shm_timer_arm(port);
    }
    if (atomic_load(port->news) != 0) {
        return UCS_ERR_BUSY;
    }

    for (unsigned i = 0; i < port->hot_count; i++) {
        if (!uct_shm_ring_may_sleep(port->hot[i])) {
            return UCS_ERR_BUSY;
        }
    }
    /* A cold ring stays asleep until its writer says otherwise, so this walk is seldom needed. */
    if (port->cold_awake) {
        ucs_list_for_each (conn, &port->cold, cold_link) {
            if (!uct_shm_ring_may_sleep(conn)) {
                uct_shm_heat(conn);
                return UCS_ERR_BUSY;
            }
        }
        port->cold_awake = false;
    }
    if (!uct_shm_blocked_may_sleep(port) || ucs_poller_wait(base->event_fd, &event, 1, 0) != 0) {
        return UCS_ERR_BUSY;
    }
    return UCS_OK;
}
