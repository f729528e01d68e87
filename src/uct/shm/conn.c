/* What both kinds of connection have in common: finding, choosing, failing and closing one. */
#include <uct/shm/shm.h>

#include <ucs/debug/log_def.h>

#include <stdlib.h>

uct_shm_conn_t *uct_shm_conn_find(const uct_shm_port_t *port, uint64_t key)
{
    return (uct_shm_conn_t *)uct_port_find(&port->port, key);
}

uct_shm_conn_t *uct_shm_conn_create(uct_shm_port_t *port, uint64_t key, bool by_slots)
{
    uct_shm_conn_t *conn = calloc(1, sizeof(*conn));
    if (conn == NULL) {
        ucs_warn_limited("out of memory for a shared-memory connection");
        return NULL;
    }
    uct_conn_init(&conn->conn, &port->port, key);
    conn->by_slots = by_slots;
    ucs_list_head_init(&conn->blocked_link);
    ucs_list_head_init(&conn->cold_link);
    return conn;
}

ucs_status_t uct_shm_connect(uct_port_t *base, const void *address, UCS_V_UNUSED size_t length,
                             uct_conn_t **conn_p)
{
    uct_shm_port_t *port = (uct_shm_port_t *)base;
    ucs_status_t status = UCS_ERR_UNREACHABLE;
    uct_shm_address_t peer;
    uct_shm_conn_t *conn;

    memcpy(&peer, address, sizeof(peer));
    if ((conn = uct_shm_conn_find(port, uct_shm_channel_key(&peer))) != NULL ||
        (conn = uct_shm_conn_find(port, uct_shm_slot_key(peer.id))) != NULL) {
        const uct_shm_segment_t *found = conn->by_slots ? uct_shm_peer(conn) : NULL;
        bool is_forged = found != NULL && found->token != peer.token;
        *conn_p = &conn->conn;
        return conn->conn.receive_only || is_forged ? UCS_ERR_UNREACHABLE : UCS_OK;
    }
    if (!base->isolate && uct_shm_own(port) != NULL && peer.segment != 0) {
        status = uct_shm_slot_connect(port, &peer, &conn);
    }
    if (status == UCS_ERR_UNREACHABLE) {
        status = uct_shm_channel_connect(port, &peer, &conn);
    }
    *conn_p = (uct_conn_t *)conn;
    return status;
}

/* What is shared stays mapped until the close, as the owner may be using the control blocks. */
static void uct_shm_conn_stop(uct_shm_conn_t *conn)
{
    if (conn->stopped) {
        return;
    }
    conn->stopped = true;
    uct_shm_stop_polling(conn);
    uct_shm_unlink(&conn->blocked_link);
    if (conn->rx.ring != NULL && uct_shm_port_of(conn)->process == ucs_process_id()) {
        /* The exact position tells the writer whether everything was read. */
        atomic_store(&conn->rx.ring->tail, conn->rx.position);
        atomic_store(&conn->rx.ring->closed, 1);
    }
    (conn->by_slots ? uct_shm_slot_stop : uct_shm_channel_stop)(conn);
    conn->tx.limit = 0;
}

static void uct_shm_note_end(uct_shm_conn_t *conn)
{
    const uct_shm_slots_t *slots = &conn->slots;

    if (conn->by_slots) {
        conn->conn.peer_read_all =
            slots->out == NULL ||
            (atomic_load(&slots->out->delivered) == slots->sent && uct_shm_pool_is_read(conn));
    } else {
        conn->conn.peer_read_all = uct_ring_is_read(conn->tx.ring);
    }
}

static void uct_shm_conn_fail(uct_shm_conn_t *conn, ucs_status_t status)
{
    if (!conn->stopped) {
        conn->status = status;
        uct_shm_note_end(conn);
        uct_shm_conn_stop(conn);
        uct_conn_fail(&conn->conn, status);
    }
}

void uct_shm_conn_corrupt(uct_shm_conn_t *conn)
{
    ucs_warn_limited("closed a shared-memory connection that holds a malformed record; "
                     "look for a stray write in the sending process");
    uct_shm_conn_fail(conn, UCS_ERR_IO_ERROR);
}

/* Delivers what the peer sent before it went, and then reports that it has. */
void uct_shm_conn_end(uct_shm_conn_t *conn)
{
    /* The bound is for a peer that goes on writing. */
    const unsigned most = UCT_SHM_ENTRIES * (UCT_RING_SIZE / UCT_RING_SLOT);

    for (unsigned total = 0, count = 1; count != 0 && total < most && !conn->stopped;
         total += count) {
        count = uct_shm_visit(conn);
    }
    uct_shm_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
}

void uct_shm_conn_close(uct_conn_t *base)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;

    uct_shm_conn_stop(conn);
    uct_conn_cleanup(base);
    (conn->by_slots ? uct_shm_slot_release : uct_shm_channel_release)(conn);
}

/* What was sent is at the peer's host already, so all there is to ask is whether it lives. */
ucs_status_t uct_shm_conn_flush(uct_conn_t *base, UCS_V_UNUSED uct_waiter_t *waiter)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;

    if (conn->status != UCS_OK) {
        return conn->status;
    }
    if (conn->by_slots && uct_shm_slot_needs_sweep(conn)) {
        uct_shm_request_sweep(uct_shm_port_of(conn));
    } else if (!conn->by_slots && ucs_channel_has_hung_up(conn->channel.fd)) {
        uct_shm_expect_events(uct_shm_port_of(conn));
    } else {
        return UCS_OK;
    }
    uct_shm_note_end(conn);
    return UCS_ERR_CONNECTION_RESET;
}
