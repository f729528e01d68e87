/*
 * The pool of reliable connections, which go to the peers that are busy. A link is only a faster
 * way: nothing waits for one, so making or ending it may wait for the peer's progress. The steps
 * travel as datagrams, in order with the messages.
 *
 *   WANT ──▶                          EVICT ──▶     for an idle one, when the pool is full
 *        ◀── OFFER, or NOT_NOW              ◀── FIN, or KEEP if it is not idle there
 *   JOIN ──▶                            FIN ──▶
 *        ◀── PROVED
 *
 * An end says FIN once all that it posted is done, and drops the link when it has also had the
 * other's. NEVER gives up a link that cannot be made, and the connection goes on without.
 */
#include <uct/dgram/port.h>

#include <stdlib.h>

enum {
    BUSY_SCORE = 64, /* In a second: so many short messages, a dozen short puts, or 128 KiB. */
    PATIENCE = 64
};

void uct_dgram_score(uct_dgram_conn_t *conn, uint32_t cost)
{
    uint32_t now = conn->port->now;

    if (conn->never_links || conn->link != NULL) {
        return;
    }
    if (now - conn->scored_at >= UCT_DGRAM_SECOND) {
        conn->scored_at = now;
        conn->score = 0;
    }
    if (conn->score < BUSY_SCORE &&
        (conn->score += ucs_min(cost, (uint32_t)BUSY_SCORE)) >= BUSY_SCORE) {
        conn->wants_link = true;
        uct_dgram_conn_nudge(conn);
    }
}

ucs_status_t uct_dgram_pool_open(uct_dgram_port_t *port, const uct_port_params_t *params)
{
    uct_port_params_t own = *params;
    uct_port_t *inner;

    own.upcalls = &uct_dgram_link_upcalls;
    ucs_status_t status = uct_rdma_port_open(port->rdma.base.md, &own, &inner);
    if (status != UCS_OK) {
        return status;
    }
    /* Peers know it by the outer one's address. */
    port->pool.port = (uct_rdma_port_t *)inner;
    port->pool.port->address = port->rdma.address;
    inner->id = port->rdma.base.id;
    inner->token = port->rdma.base.token;
    return params->may_sleep
               ? ucs_poller_add(port->rdma.base.event_fd, inner->event_fd, UCS_POLL_READ, NULL)
               : UCS_OK;
}

void uct_dgram_pool_close(uct_dgram_port_t *port)
{
    uct_dgram_pool_t *pool = &port->pool;

    if (pool->port == NULL) {
        return;
    }
    if (pool->port->base.event_fd != UCS_FD_NONE) {
        ucs_poller_remove(port->rdma.base.event_fd, pool->port->base.event_fd);
    }
    uct_rdma_port_close(&pool->port->base);
}

static void send_offer(uct_dgram_link_t *link, uct_dgram_step_t step, bool is_new)
{
    uct_dgram_port_t *port = link->conn->port;
    uct_dgram_offer_t offer = {.pair = link->pair, .is_new = is_new, .port = port->rdma.address};

    if (link->rc != NULL) {
        uct_rdma_conn_address(&link->rc->base, &offer.conn);
        uct_dgram_lifeline_pack(port, &offer.lifeline);
    }
    uct_dgram_link_say(link->conn, step, &offer, sizeof(offer));
}

/*
 * Whether there is room for a link. If not, it starts to make some for the next time. A new
 * connection may take from the first half of the pool, so that in a small job every peer has one.
 */
static bool find_room(uct_dgram_port_t *port, bool is_new)
{
    /* A connection that has ended holds its queue pairs until the adapter is done with them. */
    size_t count = ucs_list_length(&port->pool.port->all);
    uct_dgram_link_t *link, *idle = NULL;

    ucs_list_for_each (link, &port->pool.links, all) {
        count += link->rc == NULL;
        if (idle == NULL && link->state == UCT_DGRAM_UP && link->is_idle && !link->was_used &&
            !link->is_evicting) {
            idle = link;
        }
    }
    if (count < port->config->pool_size / (is_new ? 2 : 1)) {
        return true;
    }
    if (!is_new && idle != NULL) {
        idle->is_evicting = true;
        uct_dgram_link_say(idle->conn, UCT_DGRAM_EVICT, NULL, 0);
    }
    return false;
}

static uct_dgram_link_t *link_new(uct_dgram_conn_t *conn, bool is_new)
{
    uct_dgram_port_t *port = conn->port;
    uct_dgram_link_t *link = NULL;

    if (!conn->never_links && conn->link == NULL && conn->status == UCS_OK &&
        find_room(port, is_new) && (link = malloc(sizeof(*link))) != NULL) {
        *link = (uct_dgram_link_t){.conn = conn, .pair = conn->pair, .patience = PATIENCE};
        ucs_list_add_tail(&port->pool.links, &link->all);
        conn->link = link;
    }
    return link;
}

void uct_dgram_link_want(uct_dgram_conn_t *conn, bool is_new)
{
    uct_dgram_link_t *link = link_new(conn, is_new);

    if (link != NULL) {
        send_offer(link, UCT_DGRAM_WANT, is_new);
    }
}

/* Makes this end of the reliable connection. */
static bool make_end(uct_dgram_link_t *link, const uct_dgram_offer_t *offer)
{
    uct_rdma_port_address_t peer;

    if (!uct_rdma_address_read(&peer, &offer->port, sizeof(offer->port)) ||
        peer.id != link->conn->peer_port.key ||
        uct_rdma_make_end(link->conn->port->pool.port, &peer, link->pair, &link->rc) != UCS_OK) {
        link->rc = NULL;
        return false;
    }
    link->rc->is_owned = link->rc->explains_dead_path = true;
    link->rc->base.owner = link;
    return true;
}

static bool join(uct_dgram_link_t *link, const uct_dgram_offer_t *offer)
{
    link->lifeline = offer->lifeline;
    return uct_rdma_conn_join(&link->rc->base, &offer->conn, sizeof(offer->conn)) == UCS_OK;
}

static void on_want(uct_dgram_conn_t *conn, const uct_dgram_offer_t *offer)
{
    uct_dgram_link_t *link = conn->link;

    /* If both ask at once, the port with the lower id is answered. */
    if (link == NULL || link->state != UCT_DGRAM_WANTED) {
        link = link_new(conn, offer->is_new);
    } else if (conn->base.port->id < conn->peer_port.key) {
        return;
    }
    if (link == NULL) {
        uct_dgram_link_say(conn, conn->never_links ? UCT_DGRAM_NEVER : UCT_DGRAM_NOT_NOW, NULL, 0);
        return;
    }
    link->pair = offer->pair;
    if (make_end(link, offer)) {
        link->state = UCT_DGRAM_OFFERED;
        send_offer(link, UCT_DGRAM_OFFER, false);
    } else {
        uct_dgram_link_give_up(link);
    }
}

static void start_closing(uct_dgram_link_t *link)
{
    link->state = UCT_DGRAM_CLOSING;
    link->patience = PATIENCE;
    link->conn->port->pool.is_changing = true;
}

/* A step that does not suit the state is of a link that has ended meanwhile. */
static void take_step(uct_dgram_link_t *link, uct_dgram_step_t step, const uct_dgram_offer_t *offer)
{
    if (step == UCT_DGRAM_OFFER && link->state == UCT_DGRAM_WANTED) {
        if (make_end(link, offer) && join(link, offer)) {
            link->state = UCT_DGRAM_JOINED;
            send_offer(link, UCT_DGRAM_JOIN, false);
        } else {
            uct_dgram_link_give_up(link);
        }
    } else if (step == UCT_DGRAM_JOIN && link->state == UCT_DGRAM_OFFERED) {
        if (join(link, offer)) {
            link->state = UCT_DGRAM_PROVING;
            uct_rdma_conn_refuse(link->rc); /* Which starts the proof, and asks to be told. */
        } else {
            uct_dgram_link_give_up(link);
        }
    } else if (step == UCT_DGRAM_PROVED && link->state == UCT_DGRAM_JOINED) {
        if (link->rc->state == UCT_RDMA_READY && !link->rc->lanes[0].is_proved) {
            link->rc->is_live = true;
            uct_rdma_conn_trust(link->rc);
        }
        uct_dgram_link_set_up(link);
    } else if (step == UCT_DGRAM_NOT_NOW && link->state == UCT_DGRAM_WANTED) {
        uct_dgram_link_break(link, UCS_ERR_CANCELED);
    } else if (step == UCT_DGRAM_EVICT && link->state == UCT_DGRAM_UP) {
        if (link->is_idle && !link->was_used) {
            start_closing(link);
        } else {
            uct_dgram_link_say(link->conn, UCT_DGRAM_KEEP, NULL, 0);
        }
    } else if (step == UCT_DGRAM_KEEP) {
        link->is_evicting = false;
        link->was_used = true;
    } else if (step == UCT_DGRAM_FIN && link->state >= UCT_DGRAM_UP) {
        link->has_heard_fin = true;
        link->conn->port->pool.is_changing = true;
        if (link->state == UCT_DGRAM_UP) {
            start_closing(link);
        }
    }
}

void uct_dgram_on_step(uct_dgram_conn_t *conn, const uct_dgram_record_t *record)
{
    const uct_dgram_offer_t *offer = (const uct_dgram_offer_t *)record->bytes;

    if (conn->status != UCS_OK) {
        return;
    }
    if (record->id == UCT_DGRAM_WANT) {
        on_want(conn, offer);
    } else if (record->id == UCT_DGRAM_NEVER) {
        conn->never_links = true;
        /* The proving end cannot tell a dead path from this end's death, so this one says it. */
        if (conn->link != NULL && conn->link->state == UCT_DGRAM_JOINED) {
            uct_rdma_lane_warn_of_path(&conn->link->rc->lanes[0]);
        }
        if (conn->link != NULL) {
            uct_dgram_link_lose(conn->link, UCS_ERR_CONNECTION_RESET);
        }
    } else if (conn->link != NULL) {
        take_step(conn->link, record->id, offer);
    }
}

static void finish(uct_dgram_link_t *link)
{
    uct_dgram_conn_t *conn = link->conn;

    link->state = UCT_DGRAM_FINISHED;
    uct_dgram_link_say(conn, UCT_DGRAM_FIN, &conn->link_sent, sizeof(conn->link_sent));
    uct_dgram_lock(conn);
    if (conn->sends_by_link) {
        conn->delivered = conn->messages;
    }
    uct_dgram_link_leave(conn);
    uct_dgram_unlock(conn);
}

unsigned uct_dgram_pool_advance(uct_dgram_port_t *port)
{
    uct_dgram_link_t *link, *next;
    unsigned count = 0;

    port->pool.is_changing = false;
    ucs_list_for_each_safe (link, next, &port->pool.links, all) {
        if (link->state == UCT_DGRAM_CLOSING && uct_rdma_conn_settle(link->rc)) {
            finish(link);
            count++;
        }
        if (link->state == UCT_DGRAM_FINISHED && link->has_heard_fin) {
            uct_dgram_link_break(link, UCS_ERR_CANCELED);
        }
        port->pool.is_changing |= link->state == UCT_DGRAM_CLOSING;
        if (link->state == UCT_DGRAM_OVER) {
            uct_dgram_link_free(link);
            count++;
        }
    }
    return count;
}

void uct_dgram_pool_review(uct_dgram_port_t *port)
{
    uct_dgram_link_t *link;

    ucs_list_for_each (link, &port->pool.links, all) {
        link->is_idle = !link->was_used;
        link->was_used = false;
    }
}
