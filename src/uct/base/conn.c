/* The bookkeeping that all ports and connections share: identity, lookup, waiters and failure. */
#include <uct/base/transport.h>

#include <ucs/sys/host.h>

ucs_status_t uct_port_init(uct_port_t *port, uct_md_h md, const uct_port_params_t *params)
{
    *port = (uct_port_t){.tl = md->tl,
                         .md = md,
                         .upcalls = params->upcalls,
                         .owner = params->owner,
                         .caps.flags = md->tl->flags,
                         .event_fd = UCS_FD_NONE};
    ucs_list_head_init(&port->conns);

    ucs_status_t status = ucs_random_id(&port->id);

    return status == UCS_OK ? ucs_random_id(&port->token) : status;
}

void uct_port_cleanup(uct_port_t *port)
{
    ucs_hash_cleanup(&port->by_peer);
}

uct_conn_t *uct_port_find(const uct_port_t *port, uint64_t peer_id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&port->by_peer, peer_id);

    return entry == NULL ? NULL : ucs_container_of(entry, uct_conn_t, peer);
}

void uct_conn_init(uct_conn_t *conn, uct_port_t *port, uint64_t peer_id)
{
    *conn = (uct_conn_t){.ops = port->tl->conn, .port = port, .device = "memory"};
    ucs_list_add_tail(&port->conns, &conn->link);
    if (peer_id != 0) {
        ucs_hash_insert(&port->by_peer, &conn->peer, peer_id);
    }
}

/* Each waiter is unlinked before it runs, since it may free itself, post, and wait again. */
static unsigned end_waiters(uct_conn_t *conn, uint64_t count, ucs_status_t status)
{
    unsigned ended = 0;

    while (conn->first_waiter != NULL && conn->first_waiter->ticket <= count) {
        uct_waiter_t *waiter = conn->first_waiter;

        conn->first_waiter = waiter->next;
        waiter->func(waiter, status);
        ended++;
    }
    return ended;
}

/* The key stays, so that the owner can still tell who the peer was. */
static void make_unfindable(uct_conn_t *conn)
{
    if (conn->peer.key != 0 && uct_port_find(conn->port, conn->peer.key) == conn) {
        ucs_hash_remove(&conn->port->by_peer, &conn->peer);
    }
}

void uct_conn_cleanup(uct_conn_t *conn)
{
    make_unfindable(conn);
    end_waiters(conn, UINT64_MAX, UCS_ERR_CANCELED);
    ucs_list_del(&conn->link);
}

unsigned uct_conn_sent(uct_conn_t *conn, uint64_t count)
{
    return end_waiters(conn, count, UCS_OK);
}

void uct_conn_fail(uct_conn_t *conn, ucs_status_t status)
{
    make_unfindable(conn);
    end_waiters(conn, UINT64_MAX, status);
    conn->port->upcalls->failed(conn, status);
}
