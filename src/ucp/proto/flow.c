/* Granting and denying credit. */
#include <ucp/proto/flow.h>

#include <ucp/proto/recv.h>
#include <ucs/sys/math.h>

#define UCP_FLOW_WINDOW_MIN ((size_t)32 * 1024)
#define UCP_FLOW_WINDOW_MAX ((size_t)8 * 1024 * 1024)

static void ucp_flow_tell(ucp_lane_t *lane, ucp_credit_kind_t kind, size_t bytes)
{
    ucp_credit_t message = {.kind = kind, .bytes = bytes};
    ucp_lane_tell(lane, UCP_ID_CREDIT, &message, sizeof(message), NULL);
}

void ucp_flow_ask(ucp_lane_t *lane, size_t cost)
{
    if (!lane->asked) {
        lane->asked = true;
        ucp_flow_tell(lane, UCP_CREDIT_ASK, cost);
    }
}

/* Three quarters of the budget may be stored. The rest covers the credit that is out. */
size_t ucp_flow_room(const ucp_worker_t *worker)
{
    size_t limit = worker->context->settings.unexpected_budget / 4 * 3;
    return limit > worker->stored ? limit - worker->stored : 0;
}

/*
 * An equal share of the last quarter of the budget. Credit cannot be taken back, so peers that came
 * earlier may hold more than theirs. The others then get no more than they started with.
 */
static size_t ucp_flow_window(const ucp_lane_t *lane)
{
    const ucp_worker_t *worker = lane->worker;
    size_t quarter = worker->context->settings.unexpected_budget / 4;
    size_t others = worker->promised - lane->promised;
    size_t unpromised = ucs_max(quarter - ucs_min(others, quarter), (size_t)UCP_FLOW_FIRST_CREDIT);
    size_t share = ucs_max(quarter / worker->lane_count, UCP_FLOW_WINDOW_MIN);

    share = ucs_min(share, UCP_FLOW_WINDOW_MAX);
    return ucs_min(share, unpromised);
}

static void ucp_flow_grant(ucp_lane_t *lane, size_t at_least)
{
    size_t window = ucp_flow_window(lane);

    lane->low_grant = window / 2;
    window = ucs_max(window, at_least);

    size_t bytes = window > lane->granted ? window - lane->granted : 0;
    lane->granted += bytes;
    lane->worker->promised += lane->granted - lane->promised;
    lane->promised = lane->granted;
    ucp_unlink(&lane->denied_link);
    ucp_flow_tell(lane, UCP_CREDIT_GRANT, bytes);
}

bool ucp_flow_charge_slow(ucp_lane_t *lane, size_t cost)
{
    if (cost > lane->granted) {
        ucp_lane_refuse(lane, "more than it had credit for");
        return false;
    }
    lane->granted -= cost;
    if (ucp_flow_room(lane->worker) > cost) {
        ucp_flow_grant(lane, 0);
    }
    return true;
}

void ucp_flow_regrant(ucp_worker_t *worker)
{
    while (!ucs_list_is_empty(&worker->denied) &&
           worker->stored < worker->context->settings.unexpected_budget / 2) {
        ucp_flow_grant(ucs_list_head(&worker->denied, ucp_lane_t, denied_link), 0);
    }
}

static void ucp_flow_answer(ucp_lane_t *lane, size_t cost)
{
    if (cost <= lane->granted) {
        return; /* A grant is on its way. */
    }
    if (cost <= ucp_flow_room(lane->worker) && cost <= UCP_EAGER_MAX) {
        ucp_flow_grant(lane, cost);
        return;
    }
    ucp_flow_tell(lane, UCP_CREDIT_DENY, 0);
    if (ucs_list_is_empty(&lane->denied_link)) {
        ucs_list_add_tail(&lane->worker->denied, &lane->denied_link);
    }
    /* If only that message was too large, the denial is for it alone. */
    if (ucp_flow_room(lane->worker) > UCP_FLOW_FIRST_CREDIT) {
        ucp_flow_regrant(lane->worker);
    }
}

void ucp_flow_on_credit(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_credit_t message;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &message, sizeof(message));

    if (lane == NULL) {
        return;
    }
    if (message.kind == UCP_CREDIT_ASK) {
        ucp_flow_answer(lane, message.bytes);
        return;
    }
    lane->asked = false;
    lane->denied = message.kind == UCP_CREDIT_DENY;
    lane->credit += message.bytes;
    ucp_lane_drain(lane);
}
