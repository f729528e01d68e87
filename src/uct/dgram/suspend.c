/*
 * Shrinks an idle connection to the few numbers that it takes to go on, and lets the owner free its
 * own part. The peer knows nothing of it: a packet from there, or the owner's call, brings it back.
 * A port says no goodbye for one, since a peer that watches this end keeps waking it.
 */
#include <uct/dgram/port.h>

#include <stdlib.h>

typedef struct suspended {
    ucs_hash_entry_t id, peer_port;
    ucs_list_link_t all;
    void *owner;
    uct_dgram_destination_t target;
    uint64_t peer_id, peer_token, lifeline;
    uint32_t lifeline_key;
    uint32_t sent, expected;
    uint32_t charged, peer_taken, needed_cost, taken;
    uint32_t link_sent, link_received;
    uint16_t payload;
    uint8_t rail, pair, peer_nic;
    bool never_links, has_refused_put;
} suspended_t;

static bool is_idle(const uct_dgram_conn_t *conn)
{
    return conn->status == UCS_OK && conn->link == NULL && conn->ops == NULL &&
           conn->unacked.first == NULL && conn->inbox.first == NULL && conn->early == NULL &&
           conn->partial == NULL && conn->delivered == conn->messages &&
           conn->flushes.first == NULL && conn->base.first_waiter == NULL && conn->owed == 0 &&
           !conn->must_ack && !conn->is_timing && !conn->wants_writable && !conn->is_leaving &&
           !conn->link_has_unread && ucs_list_is_empty(&conn->ready);
}

static void shrink(uct_dgram_conn_t *conn, suspended_t *rest)
{
    uct_dgram_port_t *port = conn->port;

    *rest = (suspended_t){.owner = conn->base.owner,
                          .target = conn->target,
                          .peer_id = conn->peer_id,
                          .peer_token = conn->peer_token,
                          .lifeline = conn->lifeline,
                          .lifeline_key = conn->lifeline_key,
                          .sent = conn->sent,
                          .expected = conn->expected,
                          .charged = conn->charged,
                          .peer_taken = conn->peer_taken,
                          .needed_cost = conn->needed_cost,
                          .taken = conn->taken,
                          .link_sent = conn->link_sent,
                          .link_received = conn->link_received,
                          .payload = conn->payload,
                          .rail = conn->rail->index,
                          .pair = conn->pair,
                          .peer_nic = conn->peer_nic,
                          .never_links = conn->never_links,
                          .has_refused_put = conn->has_refused_put};
    ucs_hash_insert(&port->suspended.by_id, &rest->id, conn->id.key);
    ucs_hash_insert(&port->suspended.by_port, &rest->peer_port, conn->peer_port.key);
    ucs_list_add_tail(&port->suspended.all, &rest->all);
    uct_dgram_conn_free(conn);
}

void uct_dgram_suspend(uct_dgram_conn_t *conn)
{
    const uct_upcalls_t *upcalls = conn->base.port->upcalls;

    if (upcalls->suspend == NULL || !is_idle(conn)) {
        return;
    }
    uct_dgram_unlock(conn);
    void *owner = upcalls->suspend(&conn->base, conn->id.key);
    uct_dgram_lock(conn);
    if (owner == NULL) {
        return;
    }
    uct_conn_cleanup(&conn->base);
    conn->base.owner = owner;
    conn->is_owned = conn->is_announced = false;

    /* The service thread may have taken a packet during the upcall. */
    suspended_t *rest = is_idle(conn) ? malloc(sizeof(*rest)) : NULL;
    if (rest != NULL) {
        shrink(conn, rest);
    } else {
        uct_dgram_conn_nudge(conn);
    }
}

static void forget(uct_dgram_port_t *port, suspended_t *rest)
{
    ucs_hash_remove(&port->suspended.by_id, &rest->id);
    ucs_hash_remove(&port->suspended.by_port, &rest->peer_port);
    ucs_list_del(&rest->all);
    free(rest);
}

/* The next progress announces it. NULL if there is no memory. */
static uct_dgram_conn_t *expand(uct_dgram_port_t *port, suspended_t *rest)
{
    uct_dgram_conn_t *conn = uct_dgram_conn_make(&port->rails[rest->rail], rest->id.key,
                                                 rest->peer_port.key, rest->peer_token);

    if (conn == NULL) {
        return NULL;
    }
    conn->base.owner = rest->owner;
    conn->target = rest->target;
    conn->peer_id = rest->peer_id;
    conn->lifeline = rest->lifeline;
    conn->lifeline_key = rest->lifeline_key;
    conn->acked = conn->sent = conn->recovered = rest->sent;
    conn->expected = rest->expected;
    conn->charged = rest->charged;
    conn->peer_taken = rest->peer_taken;
    conn->needed_cost = rest->needed_cost;
    conn->taken = conn->told_taken = rest->taken;
    conn->link_sent = conn->link_reported = rest->link_sent;
    conn->link_received = rest->link_received;
    conn->payload = rest->payload;
    conn->pair = rest->pair;
    conn->peer_nic = rest->peer_nic;
    conn->never_links = rest->never_links;
    conn->has_refused_put = rest->has_refused_put;
    conn->is_open = conn->is_confirmed = conn->was_heard = true;
    forget(port, rest);
    uct_dgram_conn_nudge(conn);
    uct_dgram_start_ticking(port); /* With no other connection, there have been no reviews. */
    return conn;
}

static suspended_t *find_suspended(const uct_dgram_port_t *port, uint64_t id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&port->suspended.by_id, id);

    return entry == NULL ? NULL : ucs_container_of(entry, suspended_t, id);
}

bool uct_dgram_wake(uct_dgram_port_t *port, uint64_t id)
{
    suspended_t *rest = find_suspended(port, id);

    return rest == NULL || expand(port, rest) != NULL;
}

bool uct_dgram_wake_peer(uct_dgram_port_t *port, uint64_t port_id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&port->suspended.by_port, port_id);

    return entry == NULL || expand(port, ucs_container_of(entry, suspended_t, peer_port)) != NULL;
}

uct_conn_t *uct_dgram_conn_resume(uct_port_t *base, uint64_t ticket)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    uct_dgram_conn_t *conn = NULL;

    ucs_mutex_lock(&port->lock);
    if (uct_dgram_wake(port, ticket)) {
        conn = uct_dgram_find(port, ticket);
        uct_dgram_conn_own(conn);
        conn->is_announced = true;
    } else {
        forget(port, find_suspended(port, ticket));
    }
    ucs_mutex_unlock(&port->lock);
    return conn != NULL ? &conn->base : NULL;
}

void uct_dgram_forget_suspended(uct_dgram_port_t *port)
{
    while (!ucs_list_is_empty(&port->suspended.all)) {
        forget(port, ucs_list_head(&port->suspended.all, suspended_t, all));
    }
    ucs_hash_cleanup(&port->suspended.by_id);
    ucs_hash_cleanup(&port->suspended.by_port);
}
