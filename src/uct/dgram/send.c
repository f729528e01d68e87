/* The owner's sends and flushes, which go by datagrams or by the connection's link. */
#include <uct/dgram/port.h>

#include <stdlib.h>

ucs_status_t uct_dgram_no_room(uct_dgram_conn_t *conn)
{
    conn->wants_writable = true;
    /* Asking again covers credit that was returned in a lost packet, and a peer that has died. */
    if (!uct_dgram_has_credit(conn)) {
        uct_dgram_await(conn);
    }
    return UCS_ERR_NO_RESOURCE;
}

/*
 * Messages change their way only while the peer's host has all that went by the old one, which
 * keeps them in order. A sender that never pauses for that long is made to.
 */
static ucs_status_t change_way(uct_dgram_conn_t *conn)
{
    uct_dgram_link_t *link = conn->link;

    if (link->state == UCT_DGRAM_UP && conn->delivered == conn->messages) {
        conn->sends_by_link = true;
    } else if (link->patience > 0) {
        link->patience--;
    } else {
        uct_dgram_probe(conn);
        return uct_dgram_no_room(conn);
    }
    return UCS_OK;
}

static inline bool is_changing_way(const uct_dgram_conn_t *conn)
{
    return conn->link != NULL &&
           conn->link->state == (conn->sends_by_link ? UCT_DGRAM_CLOSING : UCT_DGRAM_UP);
}

/* Whether a message may go, after which `sends_by_link` says how. */
static inline ucs_status_t admit(uct_dgram_conn_t *conn)
{
    ucs_status_t status = uct_dgram_status(conn);

    if (ucs_unlikely(!uct_dgram_has_credit(conn) || is_changing_way(conn)) && status == UCS_OK) {
        uct_dgram_lock(conn);
        status = !uct_dgram_has_credit(conn) ? uct_dgram_no_room(conn)
                 : is_changing_way(conn)     ? change_way(conn)
                                             : UCS_OK;
        uct_dgram_unlock(conn);
    }
    return status;
}

static inline void charge(uct_dgram_conn_t *conn, unsigned id, size_t length)
{
    uint32_t charged = uct_dgram_load(&conn->charged) + uct_dgram_cost(length);

    uct_dgram_store(&conn->charged, charged);
    conn->messages++;
    if (id != UCT_ID_NOTICE) {
        conn->needed_cost = charged;
    }
}

/* Takes the answer of a send by the link. */
static inline ucs_status_t sent_by_link(uct_dgram_conn_t *conn, unsigned id, size_t length,
                                        ucs_status_t status)
{
    if (ucs_likely(status >= UCS_OK)) {
        charge(conn, id, length);
        conn->link->was_used = true;
        conn->link_sent++;
    }
    if (ucs_likely(status == UCS_OK)) {
        conn->link_reported = conn->link_sent;
    } else if (status == UCS_INPROGRESS) {
        conn->base.posted = conn->messages;
        uct_dgram_link_flush(conn->link);
    }
    return status;
}

static ucs_status_t reserve_record(uct_dgram_conn_t *conn, size_t length, void **buffer_p)
{
    uct_dgram_port_t *port = conn->port;

    if (ucs_unlikely(length > conn->base.port->caps.max_bcopy)) {
        return UCS_ERR_INVALID_PARAM;
    }
    free(port->reserved);
    port->reserved = malloc(sizeof(*port->reserved) + length);
    if (ucs_unlikely(port->reserved == NULL)) {
        uct_dgram_lock(conn);
        uct_dgram_no_memory(conn);
        uct_dgram_unlock(conn);
        return UCS_ERR_NO_MEMORY;
    }
    *buffer_p = port->reserved->bytes;
    return UCS_OK;
}

static ucs_status_t commit_record(uct_dgram_conn_t *conn, unsigned id, size_t length)
{
    uct_dgram_port_t *port = conn->port;
    uct_dgram_record_t *record = port->reserved;

    port->reserved = NULL;
    *record = (uct_dgram_record_t){
        .length = length, .flags = UCT_DGRAM_MESSAGE, .id = id, .is_counted = true};
    ucs_mutex_lock(&port->lock);
    charge(conn, id, length);
    if (id != UCT_ID_NOTICE && conn->is_announced) {
        conn->needed = conn->messages;
    }
    uct_dgram_enqueue(conn, record);
    uct_dgram_await(conn);
    uct_dgram_pump(conn);
    uct_dgram_score(conn, uct_dgram_cost(length));
    ucs_mutex_unlock(&port->lock);
    if (ucs_likely(conn->is_announced)) {
        return UCS_OK;
    }
    /* If the path turns out to be dead, the owner can still send it by another. */
    conn->base.posted = conn->messages;
    return UCS_INPROGRESS;
}

ucs_status_t uct_dgram_reserve(uct_conn_t *base, size_t length, void **buffer_p)
{
    uct_dgram_conn_t *conn = (uct_dgram_conn_t *)base;
    ucs_status_t status = admit(conn);

    if (ucs_unlikely(status != UCS_OK)) {
        return status;
    }
    return conn->sends_by_link ? uct_rdma_reserve(&conn->link->rc->base, length, buffer_p)
                               : reserve_record(conn, length, buffer_p);
}

ucs_status_t uct_dgram_commit(uct_conn_t *base, unsigned id, size_t length)
{
    uct_dgram_conn_t *conn = (uct_dgram_conn_t *)base;

    return conn->sends_by_link
               ? sent_by_link(conn, id, length, uct_rdma_commit(&conn->link->rc->base, id, length))
               : commit_record(conn, id, length);
}

ucs_status_t uct_dgram_send_short(uct_conn_t *base, unsigned id, uint64_t header,
                                  const void *payload, size_t length)
{
    uct_iov_t iov = {.buffer = (void *)payload, .length = length, .count = 1};
    void *buffer = NULL;
    ucs_status_t status = uct_dgram_reserve(base, sizeof(header) + length, &buffer);

    if (ucs_unlikely(buffer == NULL)) {
        return status;
    }
    uct_rdma_pack(buffer, &header, sizeof(header), &iov, 1);
    return uct_dgram_commit(base, id, sizeof(header) + length);
}

ucs_status_t uct_dgram_send_zcopy(uct_conn_t *base, unsigned id, const void *header,
                                  size_t header_length, const uct_iov_t *iov, size_t count)
{
    uct_dgram_conn_t *conn = (uct_dgram_conn_t *)base;
    size_t length = header_length + uct_rdma_iov_total(iov, count);
    void *buffer = NULL;

    ucs_status_t status = admit(conn);
    if (status == UCS_OK && conn->sends_by_link) {
        status = uct_rdma_send_zcopy(&conn->link->rc->base, id, header, header_length, iov, count);
        return sent_by_link(conn, id, length, status);
    }
    if (status == UCS_OK) {
        status = reserve_record(conn, length, &buffer);
    }
    if (buffer == NULL) {
        return status;
    }
    uct_rdma_pack(buffer, header, header_length, iov, count);
    return commit_record(conn, id, length);
}

void uct_dgram_flush_end(uct_dgram_conn_t *conn, ucs_status_t status)
{
    uint64_t count = status == UCS_OK ? conn->delivered : UINT64_MAX;

    if (status == UCS_OK && !conn->is_announced) {
        return;
    }
    if (status == UCS_OK && conn->base.first_waiter != NULL) {
        uct_dgram_unlock(conn);
        uct_conn_sent(&conn->base, count);
        uct_dgram_lock(conn);
    }
    for (uct_waiter_t *waiter; (waiter = uct_rdma_waiters_take(&conn->flushes, count)) != NULL;) {
        uct_dgram_unlock(conn);
        waiter->func(waiter, status);
        uct_dgram_lock(conn);
    }
}

ucs_status_t uct_dgram_conn_flush(uct_conn_t *base, uct_waiter_t *waiter)
{
    uct_dgram_conn_t *conn = (uct_dgram_conn_t *)base;

    if (!base->needs_no_join) {
        return uct_rdma_conn_flush(base, waiter);
    }
    if (conn->sends_by_link) {
        uct_dgram_link_flush(conn->link);
    }
    uct_dgram_lock(conn);
    ucs_status_t status = uct_dgram_status(conn);
    if (status == UCS_OK && (conn->delivered < conn->messages || !conn->is_announced)) {
        status = UCS_INPROGRESS;
        uct_rdma_waiters_add(&conn->flushes, waiter, conn->messages);
        /* Otherwise the last packet will ask. */
        if (!conn->sends_by_link && conn->unsent == NULL) {
            uct_dgram_probe(conn);
        }
    } else if (status != UCS_OK && !conn->is_reported && !conn->is_closing) {
        /* It fails with the report, by when `peer_read_all` is known. */
        status = UCS_INPROGRESS;
        uct_rdma_waiters_add(&conn->flushes, waiter, UINT64_MAX);
    }
    uct_dgram_unlock(conn);
    return status;
}
