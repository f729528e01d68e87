/*
 * What only a read of the peer's scratch page can show.
 *
 * That writes are visible. A write's result says only that the peer's adapter has it. A later read
 * on the same queue pair is answered once it is in memory, unless the read is empty and so need not
 * cross the bus. A lane has one such read in flight, which speaks for all the writes before it.
 *
 * That a path works. Queue pairs join without sending a packet, so before a lane is used, a packet
 * of the largest size goes each way.
 */
#include <uct/rdma/port.h>

static uct_rdma_work_t scratch_work(uct_rdma_lane_t *lane, uct_rdma_opcode_t opcode,
                                    uint32_t length, uct_rdma_sge_t *sge)
{
    const uct_rdma_block_t *scratch = &lane->rail->scratch;

    *sge = (uct_rdma_sge_t){scratch->memory, length, scratch->region.local_key};
    lane->is_confirming = true;
    return (uct_rdma_work_t){.id = lane->posted << UCT_RDMA_ID_BITS | UCT_RDMA_ID_CONFIRM,
                             .opcode = opcode,
                             .flags = opcode == UCT_RDMA_READ ? UCT_RDMA_SIGNALLED : 0,
                             .sges = sge,
                             .sge_count = 1,
                             .remote_key = lane->peer_scratch.key,
                             .remote_address = lane->peer_scratch.address};
}

bool uct_rdma_confirm_describe(uct_rdma_lane_t *lane, uct_rdma_work_t *work, uct_rdma_sge_t *sge)
{
    if (lane->is_confirming || lane->last_write <= lane->visible) {
        return false;
    }
    *work = scratch_work(lane, UCT_RDMA_READ, sizeof(uint64_t), sge);
    return true;
}

void uct_rdma_confirm_post(uct_rdma_lane_t *lane)
{
    uct_rdma_work_t work;
    uct_rdma_sge_t sge;

    if (lane->conn->state == UCT_RDMA_READY && !lane->conn->is_closed &&
        uct_rdma_confirm_describe(lane, &work, &sge)) {
        uct_rdma_lane_post(lane, &work, 1);
    }
}

void uct_rdma_confirm_done(uct_rdma_lane_t *lane, uint64_t count)
{
    uct_rdma_conn_t *conn = lane->conn;

    lane->is_confirming = false;
    lane->visible = count;
    if (lane == &conn->lanes[0] && !lane->is_proved && conn->state == UCT_RDMA_READY) {
        conn->is_live = true;
        uct_rdma_conn_trust(conn);
    }
    lane->is_proved = true;
    uct_rdma_lane_retire(lane, count, UCS_OK);
    uct_rdma_confirm_post(lane);
}

void uct_rdma_proof_start(uct_rdma_conn_t *conn)
{
    for (unsigned i = 0; i < conn->lane_count && conn->state == UCT_RDMA_READY; i++) {
        uct_rdma_lane_t *lane = &conn->lanes[i];
        uct_rdma_sge_t sge;

        if (!lane->is_proved && !lane->was_tried) {
            uct_rdma_work_t works[] = {
                scratch_work(lane, UCT_RDMA_WRITE, UCT_RDMA_SCRATCH_SIZE, &sge),
                scratch_work(lane, UCT_RDMA_READ, UCT_RDMA_SCRATCH_SIZE, &sge)};

            lane->was_tried = true;
            uct_rdma_lane_post(lane, works, ucs_static_array_size(works));
        }
    }
}

void uct_rdma_conn_trust(uct_rdma_conn_t *conn)
{
    conn->state = UCT_RDMA_READY;
    conn->lanes[0].is_proved = true;
    if (!conn->is_closed) {
        conn->credits = conn->peer_window;
        uct_rdma_conn_nudge(conn);
        uct_rdma_proof_start(conn);
    }
}

void uct_rdma_warn_of_path(const char *name, const char *path)
{
    ucs_warn_limited("%s is not used for a peer, since no answer came by the path %s", name, path);
}

void uct_rdma_lane_warn_of_path(const uct_rdma_lane_t *lane)
{
    char path[256];

    lane->rail->port->backend->qp_describe(lane->qp, path, sizeof(path));
    uct_rdma_warn_of_path(uct_rdma_rail_name(lane->rail), path);
}

bool uct_rdma_proof_failed(uct_rdma_lane_t *lane)
{
    uct_rdma_conn_t *conn = lane->conn;
    bool is_first = lane == &conn->lanes[0];

    if (!lane->was_tried) {
        return false;
    }
    /* A dead first lane speaks for the others, whose failures come at the same moment. */
    if (lane->is_confirming && conn->state == UCT_RDMA_READY && !conn->is_closed &&
        (is_first ? !conn->explains_dead_path : conn->lanes[0].is_proved)) {
        uct_rdma_lane_warn_of_path(lane);
    }
    lane->is_confirming = false;
    if (is_first) {
        uct_rdma_conn_break(conn, UCS_ERR_UNREACHABLE);
    }
    return true;
}
