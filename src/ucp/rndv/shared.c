/*
 * Rendezvous on one host, with both CPUs copying. The receiver reads chunks from the front of the
 * sender's buffer. It also invites the sender, who, if it is making progress, writes chunks from
 * the back. They claim chunks through one shared word, so the receiver never waits for a sender
 * that is busy elsewhere, only for a chunk that the sender has begun. It does so between progress
 * calls.
 *
 * A long put or get goes the same way, with its origin in the receiver's place. See the roles.
 * Where it is quicker, the sender's share goes through the lane instead: see relay.c.
 */
#include <ucp/rndv/claims.h>

#include <ucp/wireup/peer.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>

enum {
    /* Each cache line of a board, but for the first and the last, has a transfer's claims. */
    UCP_SHARED_SLOT_WORDS = UCS_CACHE_LINE / sizeof(uint64_t),
    UCP_SHARED_SLOTS = UCT_BOARD_WORDS / UCP_SHARED_SLOT_WORDS,
    UCP_SHARED_AHEAD = 4
};

#define UCP_SHARED_CHUNK_MIN ((size_t)128 * 1024)
#define UCP_SHARED_CHUNK_MAX ((size_t)2 * 1024 * 1024)
/* How long closing waits for a chunk that a live sender is writing. */
#define UCP_SHARED_PATIENCE_NS UCS_NS_PER_SEC

static bool ucp_shared_is_long(const ucp_request_t *req)
{
    return req->rndv.length >= 2 * UCP_SHARED_CHUNK_MIN;
}

/* How many units to claim. Chunks shrink, so that the two ends finish together. */
static size_t ucp_shared_chunk(const ucp_request_t *req, ucp_claims_t claims, bool shared)
{
    size_t unit = ucp_claims_unit(req->rndv.length), left = claims.back - claims.front;
    size_t least = ucs_min(req->rndv.length / 2 + req->rndv.length % 2, UCP_SHARED_CHUNK_MIN);
    size_t bytes = shared ? ucs_max(left * unit / 2, least) : UCP_SHARED_CHUNK_MAX;
    bytes = ucs_min(bytes, UCP_SHARED_CHUNK_MAX);
    return ucs_min(ucs_div_round_up(bytes, unit), left);
}

/* The peer can write anything in the word, so the range is cut to the request's buffer here. */
static ucs_status_t ucp_shared_copy_units(ucp_request_t *req, size_t first, size_t count)
{
    size_t unit = ucp_claims_unit(req->rndv.length);
    size_t start = ucs_min(first * unit, req->rndv.length);

    return req->rndv.role->copy(req, start, ucs_min(count * unit, req->rndv.length - start));
}

ucs_status_t ucp_shared_copy(ucp_request_t *req, size_t start, size_t length, bool write)
{
    uct_iov_t iov = {.buffer = (char *)req->dt.buffer + start, .length = length, .count = 1};

    uct_conn_t *copier = ucp_shared_copier(req->lane);
    if (copier == NULL) {
        return UCS_ERR_UNSUPPORTED;
    }
    ucs_status_t status = (write ? copier->ops.put : copier->ops.get)(
        copier, &iov, 1, req->rndv.remote_address + start, UCT_INVALID_RKEY, NULL);
    if (status == UCS_ERR_UNSUPPORTED) {
        ucp_peer_forbid_copying(req->lane->peer);
    }
    return status;
}

uct_conn_t *ucp_shared_copier(ucp_lane_t *lane)
{
    if (lane->port->uct->caps.flags & UCT_TL_CPU_COPY) {
        return lane->conn;
    }
    return lane->conn->board.theirs != NULL ? ucp_peer_copier(lane->peer) : NULL;
}

static void ucp_shared_enlist(ucp_request_t *req, ucs_list_link_t *list)
{
    req->flags |= UCP_REQUEST_COPYING;
    ucs_list_head_init(&req->link);
    ucp_worker_schedule(req->worker, list, &req->link);
}

/* The sender's side. */

bool ucp_shared_join(ucp_request_t *req, const ucp_help_t *help, const ucp_shared_role_t *role)
{
    uint64_t *board = req->lane->conn->board.theirs;

    if (req->dt.kind != UCP_DATATYPE_CONTIG || board == NULL || help->slot >= UCP_SHARED_SLOTS) {
        ucp_lane_refuse(req->lane, "a malformed request for help");
        return false;
    }
    req->rndv.role = role;
    req->rndv.claims = board + (size_t)help->slot * UCP_SHARED_SLOT_WORDS;
    req->rndv.generation = help->generation;
    req->rndv.remote_address = help->address;
    req->rndv.relay = false;
    if (help->relay) {
        ucp_relay_start(req);
    }
    ucp_shared_enlist(req, &req->worker->helping);
    return true;
}

static ucs_status_t ucp_shared_write_chunk(ucp_request_t *req, size_t start, size_t length)
{
    return ucp_shared_copy(req, start, length, true);
}

void ucp_shared_on_help(uct_conn_t *conn, const void *data, size_t length)
{
    static const ucp_shared_role_t sender = {
        .has_data = true, .copy = ucp_shared_write_chunk, .finish = ucp_shared_stop_helping};
    ucp_help_t help;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &help, sizeof(help));
    ucp_request_t *req = lane != NULL ? ucp_lane_find(lane, help.send_id) : NULL;

    if (req == NULL ||
        (req->flags & (UCP_REQUEST_ANNOUNCED | UCP_REQUEST_COPYING)) != UCP_REQUEST_ANNOUNCED) {
        return;
    }
    ucp_shared_join(req, &help, &sender);
}

void ucp_shared_stop_helping(ucp_request_t *req)
{
    if (req->flags & UCP_REQUEST_COPYING) {
        req->flags &= ~UCP_REQUEST_COPYING;
        ucs_list_del(&req->link);
    }
}

/* Writes one chunk. */
static ucp_turn_t ucp_shared_help(ucp_request_t *req)
{
    ucp_claims_t seen, next;

    if (req->lane->state == UCP_LANE_FAILED || ucp_shared_copier(req->lane) == NULL ||
        !ucp_claims_load(req, &seen)) {
        return UCP_TURN_OVER;
    }
    size_t count = ucp_shared_chunk(req, seen, true);
    next = seen;
    next.back -= count;
    next.writing = 1;
    if (!atomic_compare_exchange_strong(ucp_claims_word(req), &seen.word, next.word)) {
        return UCP_TURN_WORKED;
    }

    /* A chunk that could not be written goes back, for the receiver to read. */
    bool written = ucp_shared_copy_units(req, next.back, count) == UCS_OK;
    ucp_claims_t flag = {.writing = 1}, returned = {.back = written ? 0 : count};
    atomic_fetch_add(ucp_claims_word(req), returned.word - flag.word);
    return written ? UCP_TURN_WORKED : UCP_TURN_OVER;
}

/* The receiver's side. */

void ucp_shared_lead(ucp_request_t *req, const ucp_shared_role_t *role)
{
    ucp_claims_t claims = {
        .back = ucs_div_round_up(req->rndv.length, ucp_claims_unit(req->rndv.length))};

    req->rndv.role = role;
    req->rndv.own_claims = claims.word;
    req->rndv.claims = &req->rndv.own_claims;
    ucp_request_hold(req);
    ucp_shared_enlist(req, &req->worker->reading);
}

static bool ucp_shared_is_open(const ucp_request_t *req)
{
    return req->rndv.claims != &req->rndv.own_claims;
}

/*
 * Moves the claims to the board and tells the sender, if that is possible and worthwhile. Only an
 * invitation that finds room uses up a generation, so they cannot wrap round to one that is unread.
 */
static void ucp_shared_invite(ucp_request_t *req)
{
    ucp_lane_t *lane = req->lane;
    unsigned slot = __builtin_ctz(~(lane->slots_used | 1));

    if (!ucp_shared_is_long(req) || lane->conn->board.mine == NULL || slot >= UCP_SHARED_SLOTS ||
        !ucs_list_is_empty(&lane->control) ||
        req->worker->context->settings.rndv_scheme == UCP_RNDV_SCHEME_GET) {
        return;
    }
    ucp_claims_t claims = {.word = req->rndv.own_claims};
    claims.generation = lane->generation + 1;
    req->rndv.claims = lane->conn->board.mine + (size_t)slot * UCP_SHARED_SLOT_WORDS;
    atomic_store(ucp_claims_word(req), claims.word);

    req->rndv.generation = claims.generation;
    if (ucp_shared_is_long(req) && ucp_relay_choose(req)) {
        ucp_relay_start(req);
    }
    ucp_help_t help = {.send_id = req->rndv.remote_id,
                       .address = (uintptr_t)req->dt.buffer,
                       .slot = slot,
                       .relay = req->rndv.relay,
                       .generation = claims.generation};
    if (req->rndv.role->invite(req, &help)) {
        lane->generation++;
        lane->slots_used |= 1u << slot;
    } else {
        req->rndv.claims = &req->rndv.own_claims;
        req->rndv.relay = false;
    }
}

/* Claims units from the front: a chunk, or all that is left. Stores the claims as they were. */
static size_t ucp_shared_claim(ucp_request_t *req, bool all, ucp_claims_t *seen)
{
    seen->word = atomic_load(ucp_claims_word(req));
    while (seen->front < seen->back) {
        size_t count = all ? (size_t)(seen->back - seen->front)
                           : ucp_shared_chunk(req, *seen, ucp_shared_is_open(req));
        ucp_claims_t next = *seen;
        next.front += count;
        if (atomic_compare_exchange_weak(ucp_claims_word(req), &seen->word, next.word)) {
            return count;
        }
    }
    return 0;
}

static void ucp_shared_delist(ucp_request_t *req)
{
    if (ucp_shared_is_open(req)) {
        size_t slot = (req->rndv.claims - req->lane->conn->board.mine) / UCP_SHARED_SLOT_WORDS;
        req->lane->slots_used &= ~(1u << slot);
    }
    req->flags &= ~UCP_REQUEST_COPYING;
    ucs_list_del(&req->link);
}

static bool ucp_shared_may_be_withdrawn(const ucp_request_t *req)
{
    uint32_t epoch = atomic_load(ucp_lane_epoch(req->lane, req->lane->conn->board.theirs));
    return epoch != req->rndv.epoch;
}

/* A withdrawn buffer may be unmapped, which a worker that reads from itself would not survive. */
static ucs_status_t ucp_shared_read_chunk(ucp_request_t *req, size_t start, size_t length)
{
    return ucp_shared_may_be_withdrawn(req) ? UCS_ERR_CANCELED
                                            : ucp_shared_copy(req, start, length, false);
}

static bool ucp_shared_tell_help(ucp_request_t *req, const ucp_help_t *help)
{
    ucp_lane_tell(req->lane, UCP_ID_HELP, help, sizeof(*help), NULL);
    return true;
}

static void ucp_shared_received(ucp_request_t *req)
{
    /* Keeps the copy's loads from passing the one that tells whether they were in time. */
    atomic_thread_fence(memory_order_acquire);
    if (req->rndv.spoilt || ucp_shared_may_be_withdrawn(req)) {
        ucp_rndv_ask(req);
    } else {
        ucp_recv_acknowledge(req->lane, req->rndv.remote_id, UCS_OK, req);
    }
}

void ucp_shared_start(ucp_request_t *req)
{
    static const ucp_shared_role_t receiver = {.copy = ucp_shared_read_chunk,
                                               .invite = ucp_shared_tell_help,
                                               .finish = ucp_shared_received};
    ucp_shared_lead(req, &receiver);
}

/* Returns whether there was a chunk left to read. */
static bool ucp_shared_read_next(ucp_request_t *req)
{
    ucp_claims_t seen;

    size_t count = ucp_shared_claim(req, req->rndv.spoilt, &seen);
    if (count != 0 && !req->rndv.spoilt) {
        req->rndv.spoilt = ucp_shared_copy_units(req, seen.front, count) != UCS_OK;
    }
    return count != 0;
}

static bool ucp_shared_is_copied(const ucp_request_t *req)
{
    ucp_claims_t seen = {.word = atomic_load(ucp_claims_word(req))};
    return seen.front >= seen.back && !seen.writing;
}

/* Reads one chunk, or finishes. */
static ucp_turn_t ucp_shared_read(ucp_request_t *req)
{
    ucp_turn_t turn =
        req->rndv.relay && !req->rndv.spoilt ? ucp_relay_turn(req, true) : UCP_TURN_OVER;
    if (turn != UCP_TURN_OVER) {
        return turn;
    }
    bool worked = ucp_shared_read_next(req);
    if (ucp_shared_is_copied(req)) {
        if (ucp_shared_is_open(req) && ucp_shared_is_long(req)) {
            ucp_relay_judge(req);
        }
        ucp_shared_delist(req);
        req->rndv.role->finish(req);
        ucp_request_drop(req, UCS_OK);
        return UCP_TURN_WORKED;
    }
    return worked ? UCP_TURN_WORKED : UCP_TURN_OVER;
}

unsigned ucp_shared_progress(ucp_worker_t *worker)
{
    ucp_request_t *req, *next;
    unsigned waiting = 0;

    /* While one waits for pieces this CPU must stay free for them, so the next few are only
     * invited. */
    ucs_list_for_each (req, &worker->reading, link) {
        if (!ucp_shared_is_open(req) && !req->rndv.spoilt) {
            ucp_shared_invite(req);
        }
        if (waiting == UCP_SHARED_AHEAD) {
            break;
        }
        if (waiting != 0) {
            waiting++;
            continue;
        }
        ucp_turn_t turn = ucp_shared_read(req);
        if (turn == UCP_TURN_WORKED) {
            return 1;
        }
        waiting = turn == UCP_TURN_WAITING;
    }
    ucs_list_for_each_safe (req, next, &worker->helping, link) {
        ucp_turn_t turn = req->rndv.relay ? ucp_relay_turn(req, false) : ucp_shared_help(req);
        if (turn != UCP_TURN_OVER) {
            return turn == UCP_TURN_WORKED;
        }
        req->rndv.role->finish(req);
    }
    return 0;
}

void ucp_shared_stop(ucp_lane_t *lane, ucs_status_t status)
{
    UCS_LIST_HEAD(stopped);
    ucp_request_t *req, *next;
    ucp_claims_t seen;

    ucs_list_for_each_safe (req, next, &lane->worker->helping, link) {
        if (req->lane == lane) {
            req->rndv.role->finish(req);
        }
    }

    /* A sender that has closed or died is writing nothing. Another may be. */
    uint64_t deadline =
        status == UCS_ERR_CONNECTION_RESET ? 0 : ucs_clock_ns() + UCP_SHARED_PATIENCE_NS;
    ucs_list_for_each_safe (req, next, &lane->worker->reading, link) {
        if (req->lane != lane) {
            continue;
        }
        while ((ucp_shared_claim(req, true, &seen) != 0 || seen.writing) &&
               ucs_clock_ns() < deadline) {
            ucs_thread_yield();
        }
        ucp_shared_delist(req);
        ucs_list_add_tail(&stopped, &req->link);
    }
    while (!ucs_list_is_empty(&stopped)) {
        ucp_request_drop(ucs_list_extract_head(&stopped, ucp_request_t, link), status);
    }
}
