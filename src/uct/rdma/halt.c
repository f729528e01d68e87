/*
 * Stops a connection. An adapter may go on moving data for a queue pair that is in the error state,
 * so a marker is posted behind everything, and nothing is released until that has had its result.
 */
#include <uct/rdma/port.h>

#include <ucs/sys/clock.h>

/* A flush takes microseconds, and needs nothing of the peer. */
#define FLUSH_PATIENCE_NS UCS_NS_PER_SEC

/* Returns whether the adapter is done with the lane. */
static bool flush_lane(uct_rdma_lane_t *lane)
{
    uct_rdma_rail_t *rail = lane->rail;
    const uct_rdma_backend_t *backend = rail->port->backend;
    uct_rdma_work_t marker = {.id = lane->posted << UCT_RDMA_ID_BITS | UCT_RDMA_ID_MARKER,
                              .opcode = backend->probe,
                              .flags = UCT_RDMA_SIGNALLED};

    backend->qp_flush(lane->qp);
    if (lane->conn->state != UCT_RDMA_READY) {
        return true; /* It has posted nothing, and its peer has no key. */
    }
    if (rail->is_slow_to_flush || atomic_load(&rail->nic->dead) ||
        backend->qp_post(lane->qp, &marker, 1) != UCS_OK) {
        return false;
    }
    for (uint64_t deadline = ucs_clock_ns() + FLUSH_PATIENCE_NS;; ucs_thread_yield()) {
        bool is_late = ucs_clock_ns() > deadline;

        uct_rdma_backlog_fill(rail);
        if (lane->is_flushed) {
            return true;
        }
        if (is_late) {
            ucs_diag("%s does not flush its queue pairs, so they are reset",
                     uct_rdma_rail_name(rail));
            rail->is_slow_to_flush = true;
            return false;
        }
    }
}

void uct_rdma_conn_halt(uct_rdma_conn_t *conn)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);

    ucs_mutex_lock(&port->lock);
    for (unsigned i = 0; i < conn->lane_count; i++) {
        uct_rdma_lane_t *lane = &conn->lanes[i];

        lane->is_down = true;
        uct_rdma_backlog_reserve(lane->rail);
        if (port->backend->qp_flush == NULL || !flush_lane(lane)) {
            uct_rdma_backlog_fill(lane->rail); /* Halting may drop the messages that arrived. */
            port->backend->qp_halt(lane->qp);
        }
    }
    ucs_mutex_unlock(&port->lock);
    if (conn->link != NULL) {
        port->backend->link_close(conn->link);
        conn->link = NULL;
    }
}
