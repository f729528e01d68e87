/*
 * Sending. Every frame joins its connection's queue, which is written at once for a lone message,
 * and otherwise when enough has gathered or at the next progress call. If neither comes soon, the
 * service thread writes it: see background.c.
 */
#include <uct/tcp/tcp.h>

enum {
    /* What a burst gathers before it is worth a system call. */
    BATCH_BYTES = 60 * 1024,
    /* The same for the frames of one long message, which cost nothing to gather. */
    LONG_BATCH_BYTES = 1024 * 1024,
    /* Bounds what `detach` may have to copy. */
    QUEUED_BYTES_MAX = 4 * 1024 * 1024,
    GAP_BYTES = 256,
    ALIGNMENT = 8
};

UCS_STATIC_ASSERT(offsetof(uct_tcp_queue_t, data) % ALIGNMENT == 0);

static void queue_free(uct_tcp_conn_t *conn)
{
    uct_tcp_queue_t *queue = conn->tx.queue;

    if (queue != NULL) {
        if (queue->copy != NULL) {
            free(queue->copy);
        }
        uct_tcp_block_put(conn->port, queue);
        conn->tx.queue = NULL;
    }
    conn->tx.is_blocked = false;
    atomic_store_explicit(&conn->tx.published, 0, memory_order_relaxed);
}

void uct_tcp_queue_drop(uct_tcp_conn_t *conn)
{
    ucs_mutex_lock(&conn->tx.lock);
    conn->tx.written += conn->tx.ahead;
    conn->tx.ahead = 0;
    queue_free(conn);
    ucs_mutex_unlock(&conn->tx.lock);
}

static inline void queue_add(uct_tcp_conn_t *conn, unsigned rail, void *base, size_t length)
{
    uct_tcp_queue_t *queue = conn->tx.queue;
    unsigned last = queue->count - 1;

    if (queue->count > 0 && queue->rails[last] == rail &&
        (char *)queue->iov[last].base + queue->iov[last].length == base) {
        /* The service thread may be reading it. */
        __atomic_store_n(&queue->iov[last].length, queue->iov[last].length + length,
                         __ATOMIC_RELAXED);
    } else {
        queue->rails[queue->count] = (uint8_t)rail;
        queue->iov[queue->count++] = (ucs_iovec_t){base, length};
    }
    conn->super.posted += length;
}

static void queue_advance(uct_tcp_conn_t *conn, size_t length)
{
    uct_tcp_queue_t *queue = conn->tx.queue;

    conn->tx.written += length;
    while (queue->first < queue->count && length >= queue->iov[queue->first].length) {
        length -= queue->iov[queue->first++].length;
    }
    if (queue->first == queue->count) {
        queue_free(conn);
    } else {
        queue->iov[queue->first].base = (char *)queue->iov[queue->first].base + length;
        queue->iov[queue->first].length -= length;
    }
}

size_t uct_tcp_queue_read(uct_tcp_conn_t *conn, ucs_iovec_t to)
{
    size_t total = 0;

    while (total < to.length && conn->tx.queue != NULL && conn->tx.queue->count > 0) {
        const ucs_iovec_t *from = &conn->tx.queue->iov[conn->tx.queue->first];
        size_t length = ucs_min(from->length, to.length - total);
        memcpy((char *)to.base + total, from->base, length);
        total += length;
        queue_advance(conn, length);
    }
    return total;
}

/* Takes out of the queue what the service thread has written. */
static void catch_up(uct_tcp_conn_t *conn)
{
    if (ucs_unlikely(conn->tx.ahead != 0)) {
        queue_advance(conn, conn->tx.ahead);
        conn->tx.ahead = 0;
    }
}

static ucs_status_t write_queue(uct_tcp_conn_t *conn)
{
    uct_tcp_queue_t *queue;

    catch_up(conn);
    while ((queue = conn->tx.queue) != NULL && queue->count > 0) {
        unsigned rail = queue->rails[queue->first], end = queue->first + 1;
        size_t sent = 0;

        while (end < queue->count && queue->rails[end] == rail) {
            end++;
        }
        ucs_status_t status =
            conn->is_self ? UCS_OK
                          : uct_tcp_sock_send(conn->rails[rail].fd, conn->rails[rail].ssl,
                                              &queue->iov[queue->first], end - queue->first, &sent);
        if (status != UCS_OK) {
            return uct_tcp_conn_explain(conn, rail, status);
        }
        conn->tx.written_ns = ucs_clock_ns();
        conn->tx.in_socket.rails[rail] += sent;
        queue_advance(conn, sent);
        conn->tx.is_blocked = conn->tx.queue != NULL && queue->first < end;
        if (conn->tx.is_blocked) {
            conn->tx.blocked_rail = (uint8_t)rail;
            break;
        }
    }
    return UCS_OK;
}

void uct_tcp_write(uct_tcp_conn_t *conn)
{
    if (conn->tx.queue == NULL || conn->state != UCT_TCP_OPEN) {
        return;
    }
    /* The service thread leaves a queue alone until it is published, which a lone message's is not.
     */
    bool is_shared = atomic_load_explicit(&conn->tx.published, memory_order_relaxed) != 0;
    if (is_shared) {
        ucs_mutex_lock(&conn->tx.lock);
    }
    ucs_status_t status = write_queue(conn);
    if (is_shared) {
        ucs_mutex_unlock(&conn->tx.lock);
    }
    if (ucs_unlikely(conn->tx.written_ns >= conn->port->look_ns)) {
        uct_tcp_background_look(conn->port);
    }

    if (status != UCS_OK) {
        uct_tcp_conn_break(conn, status);
    } else if (conn->tx.is_blocked) {
        uct_tcp_publish(conn);
    }
}

static inline bool has_room(const uct_tcp_conn_t *conn, size_t length, size_t entries)
{
    const uct_tcp_queue_t *queue = conn->tx.queue;

    return queue != NULL && queue->count + entries <= UCS_IOVEC_MAX &&
           sizeof(*queue) + queue->used + sizeof(uct_tcp_frame_t) + length + ALIGNMENT <=
               UCT_TCP_BLOCK &&
           conn->super.posted - conn->tx.written < QUEUED_BYTES_MAX;
}

/* Gives the connection an empty queue, if it can be rid of the one that it has. */
static ucs_status_t renew_queue(uct_tcp_conn_t *conn)
{
    if (conn->tx.queue != NULL && !conn->tx.is_blocked) {
        uct_tcp_write(conn);
        uct_tcp_conn_schedule(conn);
    }
    /*
     * Closing drops what a connection that is still being made has queued. So that starts a queue
     * only for an owner which says that the message can wait, and keeps it until it is reported
     * sent.
     */
    bool is_early = conn->state == UCT_TCP_DIALLING && !conn->super.more;
    if (conn->send_status != UCS_OK || conn->tx.queue != NULL || is_early) {
        conn->tx.owes_writable = true;
        return conn->send_status != UCS_OK ? conn->send_status : UCS_ERR_NO_RESOURCE;
    }
    /* Or a thread that goes on sending could keep the exit waiting for ever. */
    if (ucs_unlikely(uct_tcp_is_exiting)) {
        uct_tcp_conn_break(conn, UCS_ERR_CONNECTION_RESET);
        return conn->send_status;
    }
    uct_tcp_queue_t *queue = conn->tx.queue = uct_tcp_block_get(conn->port);
    if (queue == NULL) {
        uct_tcp_conn_break(conn, ucs_sys_error("allocate a tcp send buffer"));
        return conn->send_status;
    }
    queue->first = queue->count = queue->detached = 0;
    queue->used = 0;
    queue->copy = NULL;
    return UCS_OK;
}

/* A connection that refuses sends has no queue, so this checks send_status too. */
static inline ucs_status_t make_room(uct_tcp_conn_t *conn, size_t length, size_t entries)
{
    return ucs_likely(has_room(conn, length, entries)) ? UCS_OK : renew_queue(conn);
}

static inline char *next_payload(const uct_tcp_conn_t *conn)
{
    return conn->tx.queue->data + conn->tx.queue->used + sizeof(uct_tcp_frame_t);
}

/* Queues a header, and the `copied` bytes that stand at next_payload. */
static inline void queue_frame(uct_tcp_conn_t *conn, uct_tcp_frame_t frame, size_t copied)
{
    uct_tcp_queue_t *queue = conn->tx.queue;
    char *start = queue->data + queue->used;

    memcpy(start, &frame, sizeof(frame));
    queue->used += ucs_align_up(sizeof(frame) + copied, ALIGNMENT);
    queue_add(conn, 0, start, sizeof(frame) + copied);
}

static ucs_status_t write_now(uct_tcp_conn_t *conn)
{
    if (ucs_unlikely(conn->shared.is_corked != uct_tcp_wants_cork(conn))) {
        uct_tcp_cork_update(conn);
    }
    uct_tcp_write(conn);
    conn->tx.epoch = conn->port->epoch;
    conn->port->polls_left = UCT_TCP_IDLE_POLLS;
    if (conn->tx.queue != NULL) {
        uct_tcp_conn_schedule(conn);
        return UCS_INPROGRESS;
    }
    return conn->send_status;
}

/* After a send, writes the queue or lets it gather more. */
static inline ucs_status_t dispatch(uct_tcp_conn_t *conn, size_t batch)
{
    if (conn->tx.is_blocked) {
        uct_tcp_publish(conn);
        return UCS_INPROGRESS;
    }
    if (conn->super.posted - conn->tx.written >= batch || conn->super.urgent ||
        uct_tcp_wants_cork(conn)) {
        return write_now(conn);
    }
    if (!conn->super.more) {
        if (!conn->tx.is_bursting && (conn->tx.epoch != conn->port->epoch ||
                                      ucs_clock_ns() - conn->tx.written_ns > UCT_TCP_BURST_NS)) {
            return write_now(conn);
        }
        conn->tx.is_bursting = true;
    }
    uct_tcp_publish(conn);
    uct_tcp_conn_schedule(conn);
    return UCS_INPROGRESS;
}

static inline ucs_status_t commit(uct_tcp_conn_t *conn, unsigned id, size_t length)
{
    uint16_t padding = -length % ALIGNMENT;

    if (conn->tx.queue->count == 0 && !conn->super.more) {
        uct_tcp_cork_count(conn);
    } else {
        conn->tx.small_writes = 0;
    }
    memset(next_payload(conn) + length, 0, ALIGNMENT);
    if (ucs_unlikely(id == UCT_ID_NOTICE)) {
        conn->flush.message_end = uct_tcp_message_end(conn);
    }
    queue_frame(
        conn, (uct_tcp_frame_t){.length = (uint32_t)length, .id = (uint8_t)id, .padding = padding},
        length + padding);
    if (ucs_unlikely(id == UCT_ID_NOTICE)) {
        conn->flush.control_end = conn->super.posted;
    }
    return dispatch(conn, BATCH_BYTES);
}

ucs_status_t uct_tcp_reserve(uct_conn_t *tl_conn, size_t length, void **buffer_p)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    ucs_status_t status = make_room(conn, length, 1);

    if (status == UCS_OK) {
        *buffer_p = next_payload(conn);
    }
    return status;
}

ucs_status_t uct_tcp_commit(uct_conn_t *conn, unsigned id, size_t length)
{
    return commit(uct_tcp_conn(conn), id, length);
}

ucs_status_t uct_tcp_send_short(uct_conn_t *tl_conn, unsigned id, uint64_t header,
                                const void *payload, size_t length)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    ucs_status_t status = make_room(conn, sizeof(header) + length, 1);

    if (status != UCS_OK) {
        return status;
    }
    memcpy(next_payload(conn), &header, sizeof(header));
    if (length != 0) {
        memcpy(next_payload(conn) + sizeof(header), payload, length);
    }
    return commit(conn, id, sizeof(header) + length);
}

/* Takes in turn the rails that both ends have. */
static uint8_t next_rail(uct_tcp_conn_t *conn)
{
    unsigned rail = conn->tx.last_rail;

    if (conn->may_add_rails) {
        uct_tcp_conn_want_rails(conn);
    }
    do {
        rail = (rail + 1) % UCT_TCP_RAILS_MAX;
    } while (rail != 0 &&
             (!UCS_BIT_GET(conn->tx.peer_rails, rail) || conn->rails[rail].fd == UCS_FD_NONE));
    return conn->tx.last_rail = (uint8_t)rail;
}

/*
 * An idle socket's next write goes to the start of a page of the system's, and large buffers start
 * near that of theirs. A copy can be many times slower when the target's offset
 * in its page is just above the source's. So a large payload keeps away from the start of a write.
 */
static void leave_gap(uct_tcp_conn_t *conn)
{
    if (conn->super.posted - conn->tx.written < GAP_BYTES) {
        memset(next_payload(conn), 0, GAP_BYTES);
        queue_frame(conn, (uct_tcp_frame_t){.length = GAP_BYTES, .id = UCT_TCP_ID_GAP}, GAP_BYTES);
    }
}

ucs_status_t uct_tcp_send_zcopy(uct_conn_t *tl_conn, unsigned id, const void *header,
                                size_t header_length, const uct_iov_t *iov, size_t count)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    uct_tcp_frame_t frame = {.length = (uint32_t)header_length, .id = (uint8_t)id};
    ucs_status_t status = make_room(conn, sizeof(frame) + GAP_BYTES + header_length, 2 + count);

    if (status != UCS_OK) {
        return status;
    }
    for (size_t i = 0; i < count; i++) {
        frame.length += (uint32_t)iov[i].length;
    }
    if (frame.length >= UCT_TCP_LARGE) {
        leave_gap(conn);
    }
    if (header_length != 0) {
        memcpy(next_payload(conn), header, header_length);
    } else if (id == UCT_ID_BULK && frame.length >= UCT_TCP_LARGE) {
        frame.rail = next_rail(conn);
        conn->tx.striped.rails[frame.rail] += frame.length;
    }
    queue_frame(conn, frame, header_length);
    for (size_t i = 0; i < count; i++) {
        if (iov[i].length != 0) {
            queue_add(conn, frame.rail, iov[i].buffer, iov[i].length);
        }
    }
    conn->tx.small_writes = 0;
    return dispatch(conn, tl_conn->more ? LONG_BATCH_BYTES : BATCH_BYTES);
}

ucs_status_t uct_tcp_detach(uct_conn_t *tl_conn)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    uct_tcp_queue_t *queue = conn->tx.queue;

    if (queue == NULL || queue->count == 0) {
        return UCS_OK;
    }
    char *copy = malloc(tl_conn->posted - conn->tx.written), *next = copy;
    if (copy == NULL) {
        /* Dropping the queue frees the buffers too. */
        uct_tcp_conn_break(conn, ucs_sys_error("copy the rest of a tcp send"));
        return conn->send_status;
    }
    ucs_mutex_lock(&conn->tx.lock);
    for (ucs_iovec_t *iov = &queue->iov[queue->first]; iov < &queue->iov[queue->count]; iov++) {
        iov->base = memcpy(next, iov->base, iov->length);
        next += iov->length;
    }
    free(queue->copy);
    queue->copy = copy;
    queue->detached = queue->count;
    ucs_mutex_unlock(&conn->tx.lock);
    return UCS_OK;
}

uct_tcp_offsets_t uct_tcp_message_end(const uct_tcp_conn_t *conn)
{
    uct_tcp_offsets_t end = conn->tx.striped;

    end.rails[0] = conn->super.posted;
    for (unsigned rail = 1; rail < UCT_TCP_RAILS_MAX; rail++) {
        end.rails[0] -= end.rails[rail];
    }
    return conn->super.posted == conn->flush.control_end ? conn->flush.message_end : end;
}

/* Queues a frame of the transport's own, with a payload of zeros. No flush waits for it. */
static bool queue_control(uct_tcp_conn_t *conn, uct_tcp_frame_t frame)
{
    if (make_room(conn, frame.length, 2) != UCS_OK) {
        return false;
    }
    char *payload = memset(next_payload(conn), 0, frame.length);

    conn->flush.message_end = uct_tcp_message_end(conn);
    queue_frame(conn, frame, 0);
    if (frame.length != 0) {
        conn->tx.queue->used += ucs_align_up(frame.length, ALIGNMENT);
        conn->tx.striped.rails[frame.rail] += frame.length;
        queue_add(conn, frame.rail, payload, frame.length);
    }
    conn->flush.control_end = conn->super.posted;
    return true;
}

void uct_tcp_send_gap(uct_tcp_conn_t *conn, unsigned rail, uint32_t length)
{
    if (queue_control(conn,
                      (uct_tcp_frame_t){.length = length, .id = UCT_TCP_ID_GAP, .rail = rail})) {
        uct_tcp_write(conn);
    }
    if (conn->tx.is_blocked) {
        uct_tcp_conn_schedule(conn);
    }
}

static bool is_in_block(const uct_tcp_queue_t *queue, unsigned index)
{
    return (uintptr_t)queue->iov[index].base - (uintptr_t)queue->data < queue->used;
}

ucs_iovec_t uct_tcp_queue_copy_rest(uct_tcp_conn_t *conn, bool *is_whole_p)
{
    ucs_iovec_t rest = {NULL, 0};

    catch_up(conn);
    const uct_tcp_queue_t *queue = conn->tx.queue;
    if (queue != NULL && queue->first < queue->count) {
        /* What `detach` copied is no longer in the block, but is ours too. */
        size_t most = conn->super.posted - conn->tx.written;
        rest.base = malloc(most + sizeof(uct_tcp_close_t));
        for (unsigned i = queue->first;
             rest.base != NULL && i < queue->count && queue->rails[i] == 0 &&
             (i < queue->detached || is_in_block(queue, i));
             i++) {
            memcpy((char *)rest.base + rest.length, queue->iov[i].base, queue->iov[i].length);
            rest.length += queue->iov[i].length;
        }
    }
    *is_whole_p = conn->tx.written + rest.length == conn->super.posted;
    return rest;
}

void uct_tcp_announce_rails(uct_tcp_conn_t *conn)
{
    for (unsigned rail = 1; rail < UCT_TCP_RAILS_MAX; rail++) {
        if (UCS_BIT_GET(conn->tx.unannounced_rails, rail) &&
            queue_control(conn, (uct_tcp_frame_t){.id = UCT_TCP_ID_RAIL, .rail = rail})) {
            conn->tx.unannounced_rails &= ~(1u << rail);
        }
    }
}
