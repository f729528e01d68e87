/*
 * Granting and denying credit, and the budget that it comes from. The default budget gives way
 * where it would be a deadlock: at once if this worker's own send is waiting too, or else after it
 * has made progress for a while with a sender waiting and nothing stored being received.
 */
#include <ucp/conn/peer.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/limit.h>

#include <inttypes.h>

#define UCP_BUDGET_DEFAULT      ((size_t)256 * 1024 * 1024)
#define UCP_BUDGET_PATIENCE_NS  (5 * UCS_NS_PER_SEC)
#define UCP_FLOW_WINDOW_MIN     ucp_flow_first_credit(UCP_FLOW_SHIFT_MAX)
#define UCP_FLOW_ANNOUNCING_MAX ((size_t)32 * 1024) /* The credit of a peer that is denied. */

static ucp_budget_t *ucp_budget_of(const ucp_peer_t *peer)
{
    return &peer->worker->conn->budget;
}

static void ucp_budget_review_soon(ucp_budget_t *budget)
{
    if (ucs_unlikely(!ucs_list_is_empty(&budget->waiting))) {
        ucp_work_defer(budget->worker, &budget->review);
    }
}

static void ucp_flow_send(ucp_peer_t *peer, ucp_credit_kind_t kind, size_t bytes)
{
    ucp_credit_t message = {.kind = kind, .bytes = bytes};
    ucp_peer_send_control(peer, UCP_ID_CREDIT, &message, sizeof(message), NULL);
}

/* The sender's side. */

void ucp_flow_ask(ucp_peer_t *peer, size_t cost)
{
    if (!peer->flow.asked) {
        peer->flow.asked = true;
        ucp_flow_send(peer, UCP_CREDIT_ASK, cost);
        ucp_budget_review_soon(ucp_budget_of(peer));
    }
}

void ucp_flow_give_back(ucp_peer_t *peer, size_t kept)
{
    if (peer->flow.tx_credit > kept) {
        ucp_flow_send(peer, UCP_CREDIT_RETURN, peer->flow.tx_credit - kept);
        peer->flow.tx_credit = kept;
    }
}

void ucp_flow_defer_send(ucp_request_t *req)
{
    ucs_list_add_tail(&req->peer->flow.deferred_sends, &req->deferred_link);
    ucp_budget_review_soon(ucp_budget_of(req->peer));
}

static bool ucp_flow_own_send_waits(ucp_conn_worker_t *conn)
{
    ucp_peer_t *peer;

    ucs_list_for_each (peer, &conn->peers, link) {
        if (!ucs_list_is_empty(&peer->flow.deferred_sends) ||
            (peer->flow.denied && peer->flow.asked && peer->status == UCS_OK)) {
            return true;
        }
    }
    return false;
}

/* The receiver's side. */

static size_t ucp_flow_limit(const ucp_peer_t *peer)
{
    return peer->flow.is_client ? ucp_budget_of(peer)->base : ucp_budget_of(peer)->limit;
}

/* Payload may take three quarters of the budget. The rest is for credit and announcements. */
static bool ucp_flow_fits(const ucp_peer_t *peer, size_t bytes)
{
    size_t limit = ucp_flow_limit(peer) / 4 * 3;
    size_t taken = ucp_budget_of(peer)->stored + ucp_budget_of(peer)->reserved;

    return taken <= limit && bytes <= limit - taken;
}

/* Sets aside room for what a peer may send beyond its window, so that no other is granted it. */
static void ucp_flow_reserve(ucp_peer_t *peer, size_t bytes)
{
    if (bytes < peer->flow.reserved) {
        ucp_budget_review_soon(ucp_budget_of(peer));
    }
    ucp_budget_of(peer)->reserved += bytes - peer->flow.reserved;
    peer->flow.reserved = bytes;
}

static void ucp_flow_top_up(ucp_peer_t *peer, ucp_credit_kind_t kind, size_t window)
{
    ucp_flow_t *flow = &peer->flow;
    size_t bytes = window > flow->rx_credit ? window - flow->rx_credit : 0;

    flow->rx_credit += bytes;
    ucp_budget_of(peer)->promised += flow->rx_credit - flow->promised;
    flow->promised = flow->rx_credit;
    flow->wanted = 0;
    flow->denying = kind == UCP_CREDIT_DENY;
    ucp_flow_send(peer, kind, bytes);
}

size_t ucp_flow_share(const ucp_peer_t *peer)
{
    size_t share = ucp_flow_limit(peer) / 8 / ucs_max(peer->worker->conn->lane_count, (size_t)1);

    share = ucs_max(share, UCP_FLOW_WINDOW_MIN);
    return ucs_min(share, (size_t)UCP_FLOW_WINDOW_MAX);
}

void ucp_flow_trim(ucp_peer_t *peer)
{
    if (peer->flow.promised == 0 && peer->flow.rx_credit > ucp_flow_share(peer)) {
        ucp_flow_send(peer, UCP_CREDIT_KEEP, ucp_flow_share(peer));
    }
}

/*
 * Grants an equal share of an eighth of the budget. Credit cannot be taken back, so peers
 * that came earlier may hold more than theirs. The others then get no more than they started with.
 */
static void ucp_flow_grant(ucp_peer_t *peer)
{
    size_t pool = ucp_flow_limit(peer) / 8, window = ucp_flow_share(peer);
    size_t others = ucp_budget_of(peer)->promised - peer->flow.promised;
    size_t first = ucp_flow_first_credit(ucp_budget_of(peer)->first_shift);
    size_t unpromised = ucs_max(pool - ucs_min(others, pool), first);

    window = ucs_min(window, unpromised);
    peer->flow.rx_low = window / 2;
    if (peer->flow.wanted > window) {
        ucp_flow_reserve(peer, peer->flow.wanted - window);
    }
    ucp_flow_top_up(peer, UCP_CREDIT_GRANT, ucs_max(window, peer->flow.wanted));
}

bool ucp_flow_charge(ucp_lane_t *lane, size_t length)
{
    ucp_peer_t *peer = lane->source;
    bool ample = ucp_flow_is_ample(&peer->flow, length);

    if (ucp_flow_cost(length) > peer->flow.rx_credit) {
        ucp_lane_refuse(lane, "more than it had credit for");
        return false;
    }
    peer->flow.rx_credit -= ucp_flow_cost(length);
    if (ucs_unlikely(peer->flow.reserved != 0)) {
        ucp_flow_reserve(peer, peer->flow.reserved - ucs_min(peer->flow.reserved, length));
    }
    if (!ample && !peer->flow.denying && ucp_flow_fits(peer, ucp_flow_cost(length))) {
        ucp_flow_grant(peer);
    }
    return lane->source != NULL;
}

static void ucp_flow_list_waiting(ucp_peer_t *peer)
{
    if (ucs_list_is_empty(&peer->flow.link) && peer->status == UCS_OK) {
        ucs_list_add_tail(&ucp_budget_of(peer)->waiting, &peer->flow.link);
    }
    ucp_budget_review_soon(ucp_budget_of(peer));
}

void ucp_flow_defer_payload(ucp_peer_t *peer, ucp_deferred_t *deferred)
{
    ucs_list_add_tail(&peer->flow.deferred_payloads, &deferred->link);
    ucp_flow_list_waiting(peer);
}

void ucp_flow_store(ucp_peer_t *peer, size_t bytes)
{
    peer->flow.stored += bytes;
    ucp_budget_of(peer)->stored += bytes;
}

void ucp_flow_release(ucp_peer_t *peer, size_t bytes)
{
    ucp_budget_t *budget = ucp_budget_of(peer);

    ucs_assert(bytes <= peer->flow.stored);
    if (bytes != 0) {
        peer->flow.stored -= bytes;
        budget->stored -= bytes;
        budget->stalled_ns = 0;
        ucp_budget_review_soon(budget);
    }
}

/* Answers a peer that has asked for credit, unless it is to go on waiting. */
static void ucp_flow_answer(ucp_peer_t *peer)
{
    /* One that has little stored may always announce, or a flood from another would shut it out. */
    size_t announcing = ucs_min(ucp_flow_share(peer), UCP_FLOW_ANNOUNCING_MAX);
    bool may_announce =
        ucp_budget_of(peer)->stored < ucp_flow_limit(peer) || peer->flow.stored < announcing;

    if (peer->flow.wanted <= UCP_EAGER_MAX && ucp_flow_fits(peer, peer->flow.wanted)) {
        ucp_flow_grant(peer);
    } else if (may_announce || !peer->flow.denying) {
        ucp_flow_top_up(peer, UCP_CREDIT_DENY, may_announce ? announcing : 0);
    }
}

/* Gives a peer what there is room for. Returns whether one of its sends still waits. */
static bool ucp_flow_serve(ucp_peer_t *peer)
{
    ucp_flow_t *flow = &peer->flow;
    size_t half = ucp_flow_limit(peer) / 2;
    ucp_deferred_t *deferred, *next;

    /* In order, but for those so long that they might never fit. */
    ucs_list_for_each_safe (deferred, next, &flow->deferred_payloads, link) {
        if (ucp_flow_fits(peer, deferred->length)) {
            peer->worker->conn->handlers->fetch(deferred);
        } else if (deferred->length <= half / 2) {
            break;
        }
    }
    if (flow->wanted != 0) {
        ucp_flow_answer(peer);
    } else if (flow->denying && ucp_budget_of(peer)->stored < half) {
        ucp_flow_grant(peer);
    }
    return flow->wanted != 0 || !ucs_list_is_empty(&flow->deferred_payloads);
}

static void ucp_flow_report_full(ucp_peer_t *peer)
{
    ucp_budget_t *budget = ucp_budget_of(peer);

    if (!budget->warned_full) {
        budget->warned_full = true;
        ucs_warn("senders are waiting, as messages that no receive has asked for fill the limit of "
                 "%zu KiB; post receives sooner, or raise UCX_UNEXPECTED_BUDGET",
                 ucp_flow_limit(peer) / 1024);
    }
    if (!peer->flow.told_full) {
        peer->flow.told_full = true;
        ucp_flow_send(peer, UCP_CREDIT_FULL, 0);
    }
}

/* Serves the peers that wait. Returns whether a larger budget would help one of them. */
static bool ucp_budget_serve(ucp_budget_t *budget)
{
    ucp_flow_t *flow, *next;
    bool wanted = false;

    ucs_list_for_each_safe (flow, next, &budget->waiting, link) {
        ucp_peer_t *peer = ucs_container_of(flow, ucp_peer_t, flow);
        bool waits = ucp_flow_serve(peer);
        if (waits && (budget->is_hard || flow->is_client)) {
            ucp_flow_report_full(peer);
        } else if (!waits && !flow->denying) {
            ucp_unlink(&flow->link);
        }
        wanted |= waits && !budget->is_hard && !flow->is_client;
    }
    if (!ucs_list_is_empty(&budget->waiting)) {
        ucs_list_add_tail(&budget->waiting, ucs_list_pop(&budget->waiting)); /* They take turns. */
    }
    return wanted;
}

static void ucp_budget_double(ucp_budget_t *budget)
{
    size_t most = ucs_max(ucs_memory_limit() / 4, budget->limit);

    if (budget->limit == budget->base && most > budget->limit) {
        ucs_warn("messages that no receive has asked for have passed %zu MiB, and may take up to "
                 "%zu MiB; post receives sooner, or set UCX_UNEXPECTED_BUDGET",
                 budget->base >> 20, most >> 20);
    }
    budget->limit = ucs_min(2 * budget->limit, most);
    budget->is_hard = budget->limit == most;
}

static unsigned ucp_budget_review(ucp_work_t *work)
{
    ucp_budget_t *budget = ucs_container_of(work, ucp_budget_t, review);
    ucp_worker_t *worker = budget->worker;
    bool stalled = budget->stalled_ns >= UCP_BUDGET_PATIENCE_NS, wanted;
    size_t taken = budget->stored + budget->reserved;

    /* After a stall it doubles until somebody has been served. */
    while ((wanted = ucp_budget_serve(budget)) &&
           ((stalled && budget->stored + budget->reserved == taken) ||
            ucp_flow_own_send_waits(worker->conn))) {
        ucp_budget_double(budget);
    }
    if (stalled || worker->periodic == NULL) {
        budget->stalled_ns = 0;
        budget->ticked_ns = ucs_clock_ns();
    }
    worker->periodic = wanted ? &budget->tick : NULL;
    return 0;
}

/* Counts the time that the worker spends making progress, or asleep waiting to. */
static unsigned ucp_budget_tick(ucp_work_t *work)
{
    ucp_budget_t *budget = ucs_container_of(work, ucp_budget_t, tick);
    uint64_t now_ns = ucs_clock_ns();

    budget->stalled_ns += ucs_min(now_ns - budget->ticked_ns, 2 * UCP_TICK_NS);
    budget->ticked_ns = now_ns;
    return budget->stalled_ns >= UCP_BUDGET_PATIENCE_NS ? ucp_budget_review(&budget->review) : 0;
}

void ucp_flow_on_credit(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_credit_t message;
    ucp_peer_t *peer = ucp_peer_receive(conn, data, length, &message, sizeof(message));

    if (peer == NULL) {
        return;
    }
    if (message.kind == UCP_CREDIT_GRANT || message.kind == UCP_CREDIT_DENY) {
        peer->flow.asked = false;
        peer->flow.denied = message.kind == UCP_CREDIT_DENY;
        peer->flow.tx_credit += message.bytes;
        ucp_peer_dispatch(peer);
    } else if (message.kind == UCP_CREDIT_FULL && !ucp_budget_of(peer)->warned_waiting) {
        ucp_budget_of(peer)->warned_waiting = true;
        ucs_warn("sends are waiting for worker %016" PRIx64 ", which has no room for more messages "
                 "that no receive has asked for; have it post receives sooner, or raise its "
                 "UCX_UNEXPECTED_BUDGET",
                 peer->uuid.key);
    } else if (message.kind == UCP_CREDIT_KEEP) {
        ucp_flow_give_back(peer, message.bytes);
    } else if (message.kind == UCP_CREDIT_RETURN) {
        peer->flow.rx_credit -= ucs_min((size_t)message.bytes, peer->flow.rx_credit);
    } else if (message.kind == UCP_CREDIT_ASK && message.bytes > peer->flow.rx_credit) {
        /* Otherwise a grant is on its way. */
        peer->flow.wanted = message.bytes;
        ucp_flow_answer(peer);
        if (peer->flow.denying) {
            ucp_flow_list_waiting(peer);
        }
    }
}

void ucp_budget_init(ucp_budget_t *budget, ucp_worker_t *worker)
{
    size_t setting = worker->context->settings.unexpected_budget;

    budget->worker = worker;
    budget->is_hard = setting != UCS_MEMUNITS_AUTO;
    budget->limit = budget->base = budget->is_hard ? setting : UCP_BUDGET_DEFAULT;
    /* The first credit of all the peers that are expected takes another eighth. */
    size_t share = budget->base / 8 / worker->context->estimated_num_eps;
    budget->first_shift = worker->context->estimated_num_eps > 1 ? 0 : UCP_FLOW_SHIFT_DEFAULT;
    while (ucp_flow_first_credit(budget->first_shift) > share &&
           budget->first_shift < UCP_FLOW_SHIFT_MAX) {
        budget->first_shift++;
    }
    ucs_list_head_init(&budget->waiting);
    ucp_work_init(&budget->review, ucp_budget_review);
    ucp_work_init(&budget->tick, ucp_budget_tick);
}

void ucp_flow_init(ucp_peer_t *peer)
{
    ucp_flow_t *flow = &peer->flow;

    flow->rx_credit = ucp_flow_first_credit(ucp_budget_of(peer)->first_shift);
    flow->rx_low = flow->rx_credit / 2;
    ucs_list_head_init(&flow->deferred_sends);
    ucs_list_head_init(&flow->deferred_payloads);
    ucs_list_head_init(&flow->link);
}

void ucp_flow_cleanup(ucp_peer_t *peer)
{
    ucp_budget_review_soon(ucp_budget_of(peer));
    ucp_flow_reserve(peer, 0);
    ucp_budget_of(peer)->promised -= peer->flow.promised;
    ucp_unlink(&peer->flow.link);
}
