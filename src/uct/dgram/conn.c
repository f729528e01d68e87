/* The life of a connection, and the upcalls that progress makes for it. */
#include <uct/dgram/port.h>

#include <ucs/sys/host.h>

#include <stdlib.h>

uct_dgram_conn_t *uct_dgram_conn_to(const uct_dgram_port_t *port, uint64_t port_id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&port->by_port, port_id);

    return entry == NULL ? NULL : ucs_container_of(entry, uct_dgram_conn_t, peer_port);
}

uct_dgram_conn_t *uct_dgram_conn_make(uct_dgram_rail_t *rail, uint64_t id, uint64_t port_id,
                                      uint64_t token)
{
    uct_dgram_port_t *port = rail->port;
    uct_dgram_conn_t *conn = malloc(sizeof(*conn));

    if (conn == NULL) {
        return NULL;
    }
    *conn =
        (uct_dgram_conn_t){.port = port,
                           .rail = rail,
                           .peer_token = token,
                           .is_findable = true,
                           .acked = (uint32_t)id,
                           .sent = (uint32_t)id,
                           .recovered = (uint32_t)id,
                           .window = UCT_DGRAM_FIRST_WINDOW,
                           .threshold = UCT_DGRAM_WINDOW,
                           .never_links = port->pool.port == NULL || port_id == port->rdma.base.id};
    ucs_list_head_init(&conn->timer);
    ucs_list_head_init(&conn->ready);
    ucs_list_head_init(&conn->starved);
    ucs_list_add_tail(&port->all, &conn->all);
    ucs_hash_insert(&port->by_id, &conn->id, id);
    ucs_hash_insert(&port->by_port, &conn->peer_port, port_id);
    return conn;
}

uct_dgram_conn_t *uct_dgram_conn_new(uct_dgram_rail_t *rail, uint64_t port_id, uint64_t token)
{
    uint64_t id;
    uct_dgram_conn_t *conn =
        ucs_random_id(&id) == UCS_OK ? uct_dgram_conn_make(rail, id, port_id, token) : NULL;

    if (conn != NULL) {
        uct_dgram_await(conn);
    }
    return conn;
}

static void make_unfindable(uct_dgram_conn_t *conn)
{
    if (conn->is_findable) {
        conn->is_findable = false;
        ucs_hash_remove(&conn->port->by_port, &conn->peer_port);
    }
}

void uct_dgram_free_records(uct_dgram_record_t *record)
{
    for (uct_dgram_record_t *next; record != NULL; record = next) {
        next = record->next;
        free(record);
    }
}

void uct_dgram_conn_free(uct_dgram_conn_t *conn)
{
    make_unfindable(conn);
    ucs_hash_remove(&conn->port->by_id, &conn->id);
    ucs_list_del(&conn->all);
    ucs_list_del(&conn->timer);
    ucs_list_del(&conn->ready);
    ucs_list_del(&conn->starved);
    uct_dgram_free_records(conn->unacked.first);
    uct_dgram_free_records(conn->inbox.first);
    uct_dgram_free_records(conn->early);
    free(conn->partial);
    free(conn->peer_address);
    free(conn);
}

void uct_dgram_conn_nudge(uct_dgram_conn_t *conn)
{
    uct_dgram_port_t *port = conn->port;

    if (ucs_list_is_empty(&conn->ready) && !conn->is_closed) {
        ucs_list_add_tail(&port->ready, &conn->ready);
        uct_dgram_call(port, UCT_DGRAM_CALL_READY);
    }
}

void uct_dgram_conn_fail(uct_dgram_conn_t *conn, ucs_status_t status)
{
    if (conn->status != UCS_OK) {
        return;
    }
    conn->status = status;
    /* One that the owner has yet to hear of, with nothing to hand up, is nobody's business. */
    if (!conn->is_owned && conn->base.owner == NULL && conn->inbox.first == NULL) {
        make_unfindable(conn);
    }
    uct_dgram_conn_nudge(conn);
    uct_dgram_start_ticking(conn->port);
    uct_dgram_schedule(conn, conn->port->now + 1);
}

void uct_dgram_conn_own(uct_dgram_conn_t *conn)
{
    uct_dgram_port_t *port = conn->port;
    void *owner = conn->base.owner;

    conn->is_owned = true;
    uct_conn_init(&conn->base, &port->rdma.base, 0);
    conn->base.ops = (uct_conn_ops_t){
        UCT_DGRAM_CONN_OPERATIONS,
        .send_zcopy = conn->base.ops.send_zcopy != NULL ? uct_dgram_send_zcopy : NULL};
    conn->base.owner = owner;
    conn->base.needs_no_join = true;
    conn->base.has_all_atomics = port->config->rdma.atomic_mode == UCT_RDMA_ATOMIC_MODE_DEVICE;
    conn->base.device = uct_dgram_rail_name(conn->rail);
}

static bool has_datagrams(const uct_rdma_port_address_t *address)
{
    return uct_dgram_address_of(&address->nics[0]).mtu != 0;
}

static ucs_status_t connect_locked(uct_dgram_port_t *port, const uct_rdma_port_address_t *peer,
                                   uct_conn_t **conn_p)
{
    if (!uct_dgram_wake_peer(port, peer->id)) {
        return UCS_ERR_NO_MEMORY;
    }
    uct_dgram_conn_t *conn = uct_dgram_conn_to(port, peer->id);
    if (conn != NULL && !conn->is_owned && conn->base.owner != NULL) {
        return UCS_ERR_UNREACHABLE; /* That of a suspended one is not the caller. */
    }
    if (conn == NULL && (conn = uct_dgram_conn_new(port->rails, peer->id, peer->token)) == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    if (!conn->is_owned && !conn->is_open) {
        size_t length = uct_rdma_address_length(peer->count);

        conn->peer_address = malloc(length);
        if (conn->peer_address == NULL) {
            uct_dgram_conn_fail(conn, UCS_ERR_NO_MEMORY);
            return UCS_ERR_NO_MEMORY;
        }
        memcpy(conn->peer_address, peer, length);
        conn->is_timing = false;
        uct_dgram_await(conn);
        uct_dgram_try_pair(conn, 0);
        if (conn->status != UCS_OK) {
            return conn->status;
        }
        uct_dgram_pump(conn);
    }
    if (!conn->is_owned) {
        uct_dgram_conn_own(conn);
    }
    *conn_p = &conn->base;
    return UCS_OK;
}

ucs_status_t uct_dgram_connect(uct_port_t *base, const void *address, size_t length,
                               uct_conn_t **conn_p)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    uct_rdma_pair_t pairs[UCT_RDMA_NICS_MAX];
    uct_rdma_port_address_t peer;

    if (port->rail_count == 0 || address == NULL ||
        !uct_rdma_address_read(&peer, address, length) || !has_datagrams(&peer)) {
        if (address != NULL && port->config->rdma.atomic_mode == UCT_RDMA_ATOMIC_MODE_DEVICE) {
            ucs_warn_limited("a peer is reached with no datagrams, so atomics may wait for its "
                             "progress: set UCX_ATOMIC_MODE=device there too, and leave adapters "
                             "with no UD out of UCX_NET_DEVICES");
        }
        return base->tl->conn_join != NULL ? uct_rdma_connect(base, address, length, conn_p)
                                           : UCS_ERR_UNREACHABLE;
    }
    unsigned count = uct_rdma_pair_all(&port->rdma, &peer, pairs);
    if (count == 0) {
        return UCS_ERR_UNREACHABLE;
    }
    ucs_mutex_lock(&port->lock);
    for (const uct_rdma_pair_t *pair = pairs; pair < pairs + count; pair++) {
        if (uct_dgram_rail_prepare(&port->rails[pair->mine->index], pair->theirs)) {
            break;
        }
    }
    ucs_status_t status = connect_locked(port, &peer, conn_p);
    /* Many such calls in a row can keep the service thread out. */
    if (atomic_fetch_and(&port->calls, ~(unsigned)UCT_DGRAM_CALL_TICK) & UCT_DGRAM_CALL_TICK) {
        uct_dgram_tick(port);
    }
    ucs_mutex_unlock(&port->lock);
    return status;
}

static void announce(uct_dgram_conn_t *conn)
{
    bool is_new = !conn->is_owned, is_sound = conn->status == UCS_OK;

    if (is_new) {
        uct_dgram_conn_own(conn);
    }
    conn->is_announced = true;
    conn->needed = is_sound ? conn->messages : 0;
    conn->base.device = uct_dgram_rail_name(conn->rail);
    uct_dgram_unlock(conn);
    if (is_new) {
        conn->base.port->upcalls->accepted(&conn->base);
    } else if (is_sound) {
        uct_dgram_link_want(conn, true);
        uct_conn_sent(&conn->base, conn->base.posted);
    }
    uct_dgram_lock(conn);
}

static bool has_taken_all(const uct_dgram_conn_t *conn)
{
    return !uct_dgram_is_before(uct_dgram_load(&conn->peer_taken), conn->needed_cost);
}

/* Reports a failure, once the link and the adapter have let go of all that they had. */
static void report(uct_dgram_conn_t *conn)
{
    ucs_status_t status = conn->status;

    /* After a BYE, the peer's last messages may still be coming by the link. */
    if (conn->link != NULL) {
        if (!conn->has_heard_bye || conn->inbox.first == NULL) {
            uct_dgram_unlock(conn);
            uct_dgram_link_break(conn->link, status);
            uct_dgram_lock(conn);
        }
        return;
    }
    /* A peer that has closed goes on acknowledging, so then only its credit counts. */
    conn->base.peer_read_all =
        has_taken_all(conn) ||
        (!conn->has_heard_bye && conn->delivered >= conn->needed && !conn->link_has_unread);
    if (!uct_dgram_ops_finish(conn, status)) {
        return;
    }
    conn->is_reported = true;
    make_unfindable(conn);
    uct_dgram_flush_end(conn, status);
    uct_dgram_unlock(conn);
    uct_conn_fail(&conn->base, status);
    uct_dgram_lock(conn);
}

void uct_dgram_conn_serve(uct_dgram_conn_t *conn)
{
    if (conn->is_reported || (!conn->is_owned && !conn->is_findable)) {
        return;
    }
    if (ucs_unlikely(!conn->is_announced) && conn->is_confirmed) {
        announce(conn);
    }
    if (ucs_unlikely(!conn->is_announced) && conn->status == UCS_OK) {
        return;
    }
    /* Whatever came before a failure is in the inbox by the time that the failure is. */
    bool has_failed = conn->status != UCS_OK;
    uct_dgram_deliver(conn);
    uct_dgram_ops_finish(conn, UCS_OK);
    uct_dgram_ops_hand_over(conn);
    if (!conn->has_heard_bye || has_taken_all(conn)) {
        uct_dgram_flush_end(conn, UCS_OK);
    }
    if (ucs_unlikely(has_failed)) {
        report(conn);
        return;
    }

    bool is_writable = conn->may_write, wants_link = conn->wants_link, is_silent = conn->is_silent;
    conn->wants_writable &= !is_writable;
    conn->may_write = conn->wants_link = false;
    uct_dgram_unlock(conn);
    if (wants_link) {
        uct_dgram_link_want(conn, false);
    }
    if (is_silent && conn->link != NULL) {
        uct_dgram_link_check(conn->link);
    }
    if (is_writable) {
        conn->base.port->upcalls->writable(&conn->base);
    }
    uct_dgram_lock(conn);
}

void uct_dgram_conn_close(uct_conn_t *base)
{
    uct_dgram_conn_t *conn = (uct_dgram_conn_t *)base;

    if (!base->needs_no_join) {
        uct_rdma_conn_close(base);
        return;
    }
    uct_dgram_port_t *port = conn->port;

    uct_dgram_lock(conn);
    conn->is_closing = true; /* Any call by one of its last callbacks fails. */
    uct_dgram_unlock(conn);
    if (conn->link != NULL) {
        uct_dgram_link_free(conn->link);
    }
    uct_dgram_lock(conn);
    /* An adapter cannot be told to drop one peer's reads and writes. */
    while (!uct_dgram_ops_finish(conn, UCS_ERR_CANCELED)) {
        uct_dgram_rail_reap(conn->rail);
        uct_dgram_unlock(conn);
        ucs_thread_yield();
        uct_dgram_lock(conn);
    }
    uct_dgram_flush_end(conn, UCS_ERR_CANCELED);
    uct_dgram_unlock(conn);
    uct_conn_cleanup(base);

    ucs_mutex_lock(&port->lock);
    conn->is_closed = true;
    conn->wants_writable = false;
    make_unfindable(conn);
    uct_dgram_unlist(&conn->ready);
    if (conn->status != UCS_OK || !conn->is_announced || base->abandoned) {
        if (!conn->has_heard_bye) {
            uct_dgram_send_reset(conn);
        }
        uct_dgram_conn_free(conn);
    } else {
        /* It stays until BYE is acknowledged, which speaks for every message before it. */
        uct_dgram_enqueue_copy(conn, UCT_DGRAM_BYE, 0, &conn->link_reported,
                               sizeof(conn->link_reported));
        uct_dgram_await(conn);
        uct_dgram_pump(conn);
    }
    ucs_mutex_unlock(&port->lock);
}

/* What only a connection of the reliable engine has. */

size_t uct_dgram_conn_address(uct_conn_t *base, void *address)
{
    return base->needs_no_join ? 0 : uct_rdma_conn_address(base, address);
}

ucs_status_t uct_dgram_conn_join(uct_conn_t *base, const void *address, size_t length)
{
    return base->needs_no_join ? UCS_ERR_INVALID_PARAM : uct_rdma_conn_join(base, address, length);
}

ucs_status_t uct_dgram_conn_sockaddrs(uct_conn_t *base, struct sockaddr_storage *local,
                                      struct sockaddr_storage *remote)
{
    return base->needs_no_join ? UCS_ERR_NOT_CONNECTED
                               : uct_rdma_conn_sockaddrs(base, local, remote);
}
