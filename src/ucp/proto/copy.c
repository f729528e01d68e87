/* Leading and helping with a copy between processes. */
#include <ucp/proto/copy.h>

#include <ucs/arch/cpu.h>
#include <ucs/sys/memcheck.h>

#include <stdlib.h>

#define UCP_COPY_CHUNK_MIN (UCP_COPY_SHARED_MIN / 2)
#define UCP_COPY_CHUNK_MAX ((size_t)2 * 1024 * 1024)

/* The claims are in a control block's second cache line, apart from the epoch. */
static _Atomic uint64_t *ucp_copy_claims_in(uint64_t *block)
{
    return (_Atomic uint64_t *)(block + UCS_CACHE_LINE / sizeof(*block));
}

static bool ucp_copy_is_shared(const ucp_copy_t *copy)
{
    return copy->claims != &copy->own_claims;
}

ucs_status_t ucp_copy_bytes(ucp_lane_t *lane, void *buffer, size_t length, uint64_t address,
                            bool write)
{
    uct_iov_t iov = {.buffer = buffer, .length = length, .count = 1};
    uct_conn_t *copier = ucp_peer_copier(lane);

    ucs_status_t status = copier == NULL ? UCS_ERR_UNSUPPORTED
                                         : (write ? copier->ops.put : copier->ops.get)(
                                               copier, &iov, 1, address, UCT_INVALID_RKEY, NULL);
    if (status == UCS_ERR_UNSUPPORTED) {
        ucp_peer_forbid_copying(lane->peer);
    }
    return status;
}

/* How many units to claim. Shared chunks shrink, so that the two ends finish together. */
static size_t ucp_copy_chunk_units(const ucp_request_t *req, ucp_claims_t claims)
{
    size_t unit = ucp_claims_unit(req), left = claims.back - claims.front;
    size_t bytes = ucp_copy_is_shared(&req->rndv.copy) ? left * unit / 2 : UCP_COPY_CHUNK_MAX;

    bytes = ucs_max(bytes, UCP_COPY_CHUNK_MIN);
    bytes = ucs_min(bytes, UCP_COPY_CHUNK_MAX);
    return ucs_min(ucs_div_round_up(bytes, unit), left);
}

/* The peer can write anything in the claims, so the range is cut to the request's buffer here. */
static ucs_status_t ucp_copy_chunk(ucp_request_t *req, size_t first, size_t count)
{
    size_t unit = ucp_claims_unit(req), start = ucs_min(first * unit, req->rndv.length);

    ucs_status_t status = ucp_copy_pin(req);
    if (status == UCS_OK) {
        status = ucp_copy_bytes(req->rndv.copy.lane, (char *)req->dt.buffer + start,
                                ucs_min(count * unit, req->rndv.length - start),
                                req->rndv.remote_address + start, req->rndv.copy.has_data);
        ucp_copy_unpin(req);
    }
    return status;
}

static void ucp_copy_begin(ucp_request_t *req, ucp_copy_t model)
{
    ucp_proto_worker_t *proto = req->worker->proto;
    ucp_copy_t *copy = &req->rndv.copy;

    *copy = model;
    copy->unsent = ucs_div_round_up(req->rndv.length, ucp_claims_unit(req));
    copy->lane->copies++;
    ucs_list_add_tail(copy->leads ? &proto->leading : &proto->helping, &copy->link);
    ucp_work_defer(req->worker, &proto->copy_work);
}

void ucp_copy_stop(ucp_request_t *req)
{
    ucp_copy_t *copy = &req->rndv.copy;

    if (copy->role != NULL) {
        copy->role = NULL;
        ucs_list_del(&copy->link);
        ucp_lane_transfer_done(copy->lane, &copy->lane->copies);
    }
}

static void ucp_copy_end(ucp_request_t *req, ucs_status_t status)
{
    const ucp_copy_role_t *role = req->rndv.copy.role;

    ucp_copy_stop(req);
    if (role->done != NULL) {
        role->done(req, status);
    }
}

/* The helper's side. */

bool ucp_copy_help(ucp_request_t *req, ucp_lane_t *lane, const ucp_copy_role_t *role, bool has_data,
                   const ucp_help_t *help)
{
    if (lane->state != UCP_LANE_READY || lane->conn->control_block.remote == NULL ||
        !ucp_dt_is_plain(&req->dt)) {
        return false;
    }
    req->rndv.remote_address = help->address;
    ucp_copy_begin(req, (ucp_copy_t){.role = role,
                                     .lane = lane,
                                     .claims = ucp_copy_claims_in(lane->conn->control_block.remote),
                                     .generation = help->generation,
                                     .has_data = has_data,
                                     .way = help->way});
    return true;
}

static ucp_turn_t ucp_copy_help_turn(ucp_request_t *req)
{
    ucp_copy_t *copy = &req->rndv.copy;
    ucp_claims_t seen;

    if (copy->lane->state != UCP_LANE_READY || !ucp_claims_load(copy, &seen)) {
        return UCP_TURN_OVER;
    }
    if (ucp_copy_is_relayed(copy)) {
        return ucp_relay_turn(req);
    }
    size_t count = ucp_copy_chunk_units(req, seen);
    ucp_claims_t next = seen;
    next.back -= count;
    next.writing = 1;
    if (!atomic_compare_exchange_strong(copy->claims, &seen.word, next.word)) {
        return UCP_TURN_WORKED;
    }
    bool copied = ucp_copy_chunk(req, next.back, count) == UCS_OK;
    ucp_claims_end_chunk(copy, copied ? 0 : count);
    return copied ? UCP_TURN_WORKED : UCP_TURN_OVER;
}

/* The leader's side. */

void ucp_copy_lead(ucp_request_t *req, ucp_lane_t *lane, const ucp_copy_role_t *role, bool has_data)
{
    ucp_copy_t *copy = &req->rndv.copy;

    ucp_request_ref(req);
    ucp_copy_begin(req, (ucp_copy_t){.role = role,
                                     .lane = lane,
                                     .claims = &copy->own_claims,
                                     .leads = true,
                                     .has_data = has_data});
    copy->own_claims = (ucp_claims_t){.back = copy->unsent}.word;
}

/*
 * Moves the claims to the control block and tells the other end, if that is worthwhile. Only an
 * invitation that finds room uses up a generation, so they cannot wrap round to one that is unread.
 */
static void ucp_copy_invite(ucp_request_t *req)
{
    ucp_copy_t *copy = &req->rndv.copy;
    ucp_lane_t *lane = copy->lane;

    if (req->rndv.length < UCP_COPY_SHARED_MIN || lane != req->peer->lane ||
        lane->state != UCP_LANE_READY || lane->conn->control_block.local == NULL ||
        !ucs_list_is_empty(&req->peer->control.messages) ||
        req->worker->context->settings.rndv_scheme == UCP_RNDV_SCHEME_GET ||
        (lane->copy == NULL && (lane->copy = calloc(1, sizeof(*lane->copy))) == NULL) ||
        lane->copy->busy) {
        return;
    }
    ucp_claims_t claims = {.word = copy->own_claims};
    _Atomic uint64_t *shared = ucp_copy_claims_in(lane->conn->control_block.local);
    claims.generation = lane->copy->generation + 1;
    atomic_store(shared, claims.word);

    ucp_help_t help = {.send_id = req->rndv.remote_id,
                       .address = (uintptr_t)req->dt.buffer,
                       .way = ucp_relay_choose(req),
                       .generation = claims.generation};
    if (copy->role->invite(req, &help)) {
        lane->copy->busy = true;
        lane->copy->generation = copy->generation = claims.generation;
        copy->claims = shared;
        copy->way = help.way;
    }
}

/* Whether a helper that has begun a chunk can no longer finish it. One that is stopped still can.
 */
static bool ucp_copy_helper_is_gone(ucp_lane_t *lane)
{
    return ucp_lane_is_hung_up(lane) && ucp_copy_bytes(lane, NULL, 0, 0, false) != UCS_OK;
}

/* Copies one chunk, or finishes. After an error it only claims what is left. */
static ucp_turn_t ucp_copy_lead_turn(ucp_request_t *req)
{
    ucp_copy_t *copy = &req->rndv.copy;
    bool ended = copy->lane->state == UCP_LANE_ENDED;
    ucp_claims_t seen, next;
    size_t count;

    copy->status = ended && copy->status == UCS_OK ? UCS_ERR_CANCELED : copy->status;
    if (copy->status == UCS_OK && !ucp_copy_is_shared(copy)) {
        ucp_copy_invite(req);
    }
    ucp_turn_t turn =
        ucp_copy_is_relayed(copy) && copy->status == UCS_OK ? ucp_relay_turn(req) : UCP_TURN_OVER;
    if (turn != UCP_TURN_OVER) {
        return turn;
    }

    seen.word = atomic_load(copy->claims);
    do {
        count = seen.front >= seen.back  ? 0
                : copy->status != UCS_OK ? (size_t)(seen.back - seen.front)
                                         : ucp_copy_chunk_units(req, seen);
        next = seen;
        next.front += count;
    } while (count != 0 && !atomic_compare_exchange_weak(copy->claims, &seen.word, next.word));
    if (count != 0 && copy->status == UCS_OK) {
        copy->status = ucp_copy_chunk(req, seen.front, count);
    }

    /* The request cannot end, whatever has happened, while the helper may write to its buffer. */
    seen.word = atomic_load(copy->claims);
    if (seen.front < seen.back ||
        (seen.writing && !(ended && ucp_copy_helper_is_gone(copy->lane)))) {
        return count != 0 ? UCP_TURN_WORKED : UCP_TURN_OVER;
    }
    if (ucp_copy_is_shared(copy)) {
        copy->lane->copy->busy = false;
        ucp_relay_learn(req);
        if (!copy->has_data) {
            ucs_memcheck_written(req->dt.buffer, req->rndv.length); /* In part by the helper. */
        }
    }
    if (ended) {
        ucp_copy_stop(req);
    } else {
        ucp_copy_end(req, copy->status);
    }
    ucp_request_unref(req, ended ? copy->lane->status : UCS_OK);
    return UCP_TURN_WORKED;
}

static bool ucp_copy_take_turns(ucp_proto_worker_t *proto)
{
    ucp_request_t *req, *next;
    ucp_turn_t turn = UCP_TURN_OVER;

    /* While one waits for relayed pieces, this CPU must stay free for them. */
    ucs_list_for_each (req, &proto->leading, rndv.copy.link) {
        if ((turn = ucp_copy_lead_turn(req)) != UCP_TURN_OVER) {
            break;
        }
    }
    if (turn == UCP_TURN_WORKED) {
        return true;
    }
    ucs_list_for_each_safe (req, next, &proto->helping, rndv.copy.link) {
        if ((turn = ucp_copy_help_turn(req)) != UCP_TURN_OVER) {
            return turn == UCP_TURN_WORKED;
        }
        ucp_copy_end(req, UCS_OK);
    }
    return false;
}

unsigned ucp_copy_progress(ucp_work_t *work)
{
    ucp_proto_worker_t *proto = ucs_container_of(work, ucp_proto_worker_t, copy_work);
    bool worked = ucp_copy_take_turns(proto);
    ucs_list_link_t *list = ucs_list_is_empty(&proto->leading) ? &proto->helping : &proto->leading;

    if (!ucs_list_is_empty(list)) {
        ucp_work_defer(ucs_list_head(list, ucp_request_t, rndv.copy.link)->worker, work);
    }
    return worked;
}
