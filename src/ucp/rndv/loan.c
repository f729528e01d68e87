/*
 * A loan is a rendezvous for a send that must not wait for its receive. The receiver takes it only
 * if it can read the payload at once. If it declines, or is silent for a moment, the announcement
 * is void and the sender starts again, eagerly. The sender posts nothing meanwhile, so order holds.
 *
 * Whichever end decides first says so in a word of the sender's board: the id of the last loan to
 * be settled, times two, plus one if it was taken. Ids only grow.
 */
#include <ucp/rndv/rndv.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>

enum {
    UCP_LOAN_PATIENCE_NS = 2000, /* Several round trips to a receiver that is polling. */
    UCP_LOAN_SPINS = 16,         /* Between looks at the clock. */
    UCP_LOAN_ANSWERS = 2 * sizeof(ucp_answer_t) /* Takes as much room as a HELP and an ACK. */
};

static _Atomic uint64_t *ucp_loan_word(uint64_t *board)
{
    return (_Atomic uint64_t *)&board[UCP_BOARD_LOAN];
}

/* Decides unless the other end has, and returns whether the loan is taken. */
static bool ucp_loan_settle(uint64_t *board, uint64_t id, bool take)
{
    uint64_t seen = atomic_load(ucp_loan_word(board));

    if (seen >> 1 < id &&
        atomic_compare_exchange_strong(ucp_loan_word(board), &seen, id << 1 | take)) {
        return take;
    }
    return seen == (id << 1 | 1);
}

bool ucp_loan_await(ucp_request_t *req)
{
    uint64_t *board = req->lane->conn->board.mine;
    uint64_t id = req->id.key, deadline = ucs_clock_ns() + UCP_LOAN_PATIENCE_NS;

    for (unsigned spins = 1; atomic_load(ucp_loan_word(board)) >> 1 < id &&
                             (spins % UCP_LOAN_SPINS != 0 || ucs_clock_ns() < deadline);
         spins++) {
        ucs_cpu_relax();
    }
    if (ucp_loan_settle(board, id, false)) {
        return true;
    }
    ucp_lane_answered(req, UCS_OK);
    return false;
}

/* Whether the progress call that is running can read the payload, and say so. */
static bool ucp_loan_can_finish(ucp_lane_t *lane, const ucp_request_t *req)
{
    uct_conn_t *conn = lane->conn;
    void *room;

    return req != NULL && ucp_rndv_can_expose(req) && ucp_shared_copier(lane) != NULL &&
           ucs_list_is_empty(&lane->worker->reading) && ucs_list_is_empty(&lane->control) &&
           ucs_list_is_empty(&lane->pending) &&
           conn->ops.reserve(conn, UCP_LOAN_ANSWERS, &room) == UCS_OK;
}

bool ucp_loan_take(ucp_lane_t *lane, const ucp_envelope_t *envelope, const ucp_request_t *req)
{
    bool take = envelope->address != 0 && ucp_loan_can_finish(lane, req);

    return ucp_loan_settle(lane->conn->board.theirs, envelope->send_id, take) && take;
}
