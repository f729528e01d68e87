/* Moving a client's connection from its listener's port to that of the worker that accepts it. */
#include <uct/tcp/tcp.h>

bool uct_tcp_conn_park(uct_conn_t *tl_conn)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    uct_tcp_port_t *port = conn->port;

    ucs_mutex_lock(&port->setup.lock);
    bool is_quiet = conn->state == UCT_TCP_OPEN && conn->send_status == UCS_OK &&
                    conn->tx.queue == NULL && ucs_list_is_empty(&conn->shared.events);
    if (is_quiet) {
        uct_tcp_background_stop(conn);
        ucs_list_del(&conn->shared.link);
    }
    ucs_mutex_unlock(&port->setup.lock);
    if (!is_quiet) {
        return false;
    }

    if (conn->rails[0].events != 0) {
        ucs_poller_remove(port->poller, conn->rails[0].fd);
        conn->rails[0].events = 0;
    }
    if (conn->is_pending) {
        ucs_list_del(&conn->pending);
        conn->is_pending = false;
    }
    if (port->hot == conn) {
        port->hot = NULL;
        port->streak = 0;
    }
    port->open_count--;
    uct_conn_cleanup(tl_conn);
    return true;
}

void uct_tcp_conn_adopt(uct_port_t *tl_port, uct_conn_t *tl_conn)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    uct_tcp_port_t *port = uct_tcp_port(tl_port);
    const uct_tcp_local_t *local = uct_tcp_md_find(port->md, &conn->shared.local);
    uint64_t posted = tl_conn->posted;

    uct_conn_init(tl_conn, tl_port, 0);
    tl_conn->posted = posted;
    tl_conn->device = local != NULL && local->name != NULL ? local->name : "any";
    conn->port = port;
    port->open_count++;

    ucs_mutex_lock(&port->setup.lock);
    ucs_list_add_tail(&port->setup.conns, &conn->shared.link);
    uct_tcp_link_keep_alive(conn, conn->rails[0].fd);
    ucs_mutex_unlock(&port->setup.lock);
    uct_tcp_conn_schedule(conn); /* Which puts it in the poller. */
}
