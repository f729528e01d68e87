/*
 * A process that exits with ports still open. The system would destroy their queue pairs with what
 * they have yet to send, so the exit waits for its acknowledgement. It makes no upcall and closes
 * nothing, since other threads and later destructors may still use the ports. It allocates nothing
 * and waits for no lock, since `exit` may come from a signal handler that interrupted the holder.
 */
#include <uct/rdma/port.h>

/* How long a lock may stay taken before its holder is judged to be the exiting thread. */
#define LOCK_PATIENCE_NS UCS_NS_PER_SEC

static ucs_mutex_t ports_lock;
static UCS_LIST_HEAD(ports);

/* The parent's ports are left in a circle of their own. */
static void forget_parent(void)
{
    ucs_list_del(&ports);
    ucs_list_head_init(&ports);
}

UCS_FORK_GUARD(ports_lock, forget_parent)

void uct_rdma_exit_add(uct_rdma_port_t *port)
{
    ucs_mutex_lock(&ports_lock);
    ucs_list_add_tail(&ports, &port->exit_link);
    ucs_mutex_unlock(&ports_lock);
}

void uct_rdma_exit_remove(uct_rdma_port_t *port)
{
    ucs_mutex_lock(&ports_lock);
    ucs_list_del(&port->exit_link);
    ucs_list_head_init(&port->exit_link);
    ucs_mutex_unlock(&ports_lock);
}

bool uct_rdma_lock_patiently(ucs_mutex_t *lock)
{
    static atomic_bool has_told;
    bool is_taken = ucs_mutex_lock_within(lock, LOCK_PATIENCE_NS);

    if (!is_taken && !atomic_exchange(&has_told, true)) {
        ucs_warn("unflushed messages may be lost, because exit was called inside the library, as "
                 "by a signal handler: flush first, or exit once the interrupted call has "
                 "returned");
    }
    return is_taken;
}

/* Fixes what the exit waits for on a connection, and makes sure that it will have a result. */
static void ask_for_acknowledgement(uct_rdma_conn_t *conn)
{
    uct_rdma_lane_t *lane = &conn->lanes[0];
    uct_rdma_work_t probe = {.id = lane->last_copied << UCT_RDMA_ID_BITS | UCT_RDMA_ID_SLOT,
                             .opcode = uct_rdma_port_of(conn)->backend->probe,
                             .flags = UCT_RDMA_SIGNALLED};

    if (uct_rdma_conn_is_delivering(conn, lane->last_copied) &&
        (lane->last_signalled >= lane->last_copied ||
         uct_rdma_port_of(conn)->backend->qp_post(lane->qp, &probe, 1) == UCS_OK)) {
        lane->exit_ticket = lane->last_copied;
    }
}

/* Returns whether to go on waiting for a port, whose lock is held. */
static bool is_awaited(uct_rdma_port_t *port, double waited)
{
    const uct_rdma_conn_t *late = NULL;
    uct_rdma_conn_t *conn;

    for (unsigned i = 0; i < port->rail_count; i++) {
        uct_rdma_backlog_fill(port->rails[i]);
    }
    ucs_list_for_each (conn, &port->all, all) {
        if (conn->lane_count == 0) {
            continue;
        }
        if (port->exit_state == UCT_RDMA_EXIT_NOT_BEGUN) {
            ask_for_acknowledgement(conn);
        }
        if (uct_rdma_conn_is_delivering(conn, conn->lanes[0].exit_ticket)) {
            late = conn;
        }
    }
    return late != NULL && uct_rdma_port_may_wait(port, late->base.device, waited);
}

void uct_rdma_wait_at_exit(void)
{
    uint64_t start = ucs_clock_ns();

    for (bool is_waiting = true; is_waiting && uct_rdma_lock_patiently(&ports_lock);) {
        double waited = uct_rdma_seconds_since(start);
        uct_rdma_port_t *port;

        is_waiting = false;
        ucs_list_for_each (port, &ports, exit_link) {
            bool waits = false;

            if (port->exit_state != UCT_RDMA_EXIT_DONE && uct_rdma_lock_patiently(&port->lock)) {
                waits = is_awaited(port, waited);
                ucs_mutex_unlock(&port->lock);
                waits |= port->holds_up_exit != NULL && port->holds_up_exit(port, waited);
            }
            port->exit_state = waits ? UCT_RDMA_EXIT_WAITING : UCT_RDMA_EXIT_DONE;
            is_waiting |= waits;
        }
        ucs_mutex_unlock(&ports_lock);
        if (is_waiting) {
            ucs_thread_nap();
        }
    }
}
