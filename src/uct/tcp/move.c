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

    uct_tcp_conn_unwatch(conn);
    port->open_count--;
    uct_conn_cleanup(tl_conn);
    return true;
}

void uct_tcp_conn_adopt(uct_port_t *tl_port, uct_conn_t *tl_conn)
{
    uct_tcp_conn_t *conn = uct_tcp_conn(tl_conn);
    uct_tcp_port_t *port = uct_tcp_port(tl_port);
    uint64_t posted = tl_conn->posted;

    uct_conn_init(tl_conn, tl_port, 0);
    tl_conn->posted = posted;
    conn->port = port;
    uct_tcp_conn_name_device(conn, &conn->shared.local);
    port->open_count++;

    ucs_mutex_lock(&port->setup.lock);
    ucs_list_add_tail(&port->setup.conns, &conn->shared.link);
    uct_tcp_link_watch_peer(conn, conn->rails[0].fd);
    ucs_mutex_unlock(&port->setup.lock);
    uct_tcp_conn_schedule(conn); /* Which puts it in the poller. */

    /* The listener may be of another context. */
    const uct_ssl_key_t *key = port->md->super.ssl_key;
    if (key != NULL && (conn->rails[0].ssl == NULL || conn->rails[0].ssl->key_id != key->id)) {
        ucs_error("tcp: a worker cannot take a client that has not shown its key: give the "
                  "listener's context the same UCX_KEY_FILE");
        ucs_sock_shutdown(conn->rails[0].fd, true);
        (void)uct_tcp_discard_input(conn->rails[0].fd);
        conn->rails[0].ssl = NULL; /* Which discards what the session holds. */
        uct_tcp_conn_break(conn, UCS_ERR_REJECTED);
    }
}
