/*
 * Small puts to heap memory on one host. A message is quickest while the target polls, but a copy
 * between the processes needs no target. So the origin sends the message as an offer and logs it,
 * and if it is not taken soon, claims it back and copies. Offers are numbered, and taken or claimed
 * in order, through two words of the origin's board:
 *
 *   claim   the next offer that may be taken, times two, plus one while the target is copying it
 *   seen    how many offers the target has seen, times two, plus one if it took the last
 *
 * They are in different cache lines, so the origin can poll one while the target keeps the other.
 */
#include <ucp/rma/rma.h>

#include <ucp/proto/recv.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/copy.h>

#include <stdlib.h>

enum {
    UCP_OFFER_MAX = 4096,
    UCP_OFFER_LOG_SIZE = 32 * 1024,
    UCP_OFFER_PATIENCE_NS = 2000, /* About what the copy would take. */
    UCP_OFFER_SPINS = 32,         /* Between looks at the clock. */
    UCP_OFFER_POLLS = 64
};

/* An entry of the log. From `put` on, with the data that follows, it is also the message. */
typedef struct ucp_offer {
    ucp_rkey_t *rkey;
    uint64_t length;
    ucp_put_t put;
} ucp_offer_t;

static _Atomic uint64_t *ucp_offer_word(uint64_t *board, unsigned word)
{
    return (_Atomic uint64_t *)&board[word];
}

static uint64_t ucp_offer_seen(const ucp_lane_t *lane)
{
    return atomic_load(ucp_offer_word(lane->conn->board.mine, UCP_BOARD_OFFERS_SEEN));
}

static uint64_t ucp_offer_count(uint32_t count, bool flag)
{
    return (uint64_t)count << 1 | flag;
}

static size_t ucp_offer_size(size_t length)
{
    return sizeof(ucp_offer_t) + ucp_wire_pad(length);
}

void ucp_offer_forget(ucp_rma_lane_t *rma)
{
    for (size_t at = 0; at < rma->log_length;) {
        ucp_offer_t *offer = (ucp_offer_t *)(rma->log + at);
        at += ucp_offer_size(offer->length);
        ucp_rkey_destroy(offer->rkey);
    }
    rma->log_length = 0;
    rma->idle_polls = 0;
}

static void ucp_offer_redeem(ucp_lane_t *lane, ucp_offer_t *offer)
{
    ucp_access_t access = {.kind = UCP_RMA_PUT,
                           .buffer = offer + 1,
                           .length = offer->length,
                           .address = offer->put.address,
                           .rkey = offer->rkey};

    ucs_status_t status = ucp_path_copy(lane, &access);
    if (status == UCS_ERR_NO_RESOURCE) {
        /* Any fence since the offer has counted on it, so what follows checks again. */
        lane->rma->fence = UINT64_MAX;
        lane->rma->unconfirmed = true;
        ucp_lane_tell(lane, UCP_ID_PUT, &offer->put, sizeof(offer->put) + offer->length, NULL);
    } else if (status != UCS_OK) {
        ucp_rma_fault(lane, offer->put.ep_id, status);
    }
}

static bool ucp_offer_claim(ucp_lane_t *lane)
{
    _Atomic uint64_t *word = ucp_offer_word(lane->conn->board.mine, UCP_BOARD_OFFERS_CLAIM);
    ucp_rma_lane_t *rma = lane->rma;
    uint64_t claim = atomic_load(word);

    if ((claim & 1) ||
        !atomic_compare_exchange_strong(word, &claim, ucp_offer_count(rma->offered, false))) {
        return false;
    }
    for (size_t at = 0; at < rma->log_length;) {
        ucp_offer_t *offer = (ucp_offer_t *)(rma->log + at);
        at += ucp_offer_size(offer->length);
        if ((int32_t)(offer->put.ticket - (uint32_t)(claim >> 1)) >= 0) {
            ucp_offer_redeem(lane, offer);
        }
    }
    return true;
}

/* Waits for as long as the target keeps up. Returns whether it took every offer. */
static bool ucp_offer_await(ucp_lane_t *lane)
{
    uint32_t offered = lane->rma->offered, waiting = UINT32_MAX;
    uint64_t deadline = 0;

    for (unsigned spins = 1;; spins++) {
        uint64_t seen = ucp_offer_seen(lane);
        uint32_t behind = offered - (uint32_t)(seen >> 1);
        if (behind == 0) {
            return seen & 1;
        }
        if (spins % UCP_OFFER_SPINS == 0) {
            if (deadline == 0 || (behind < waiting && behind < UCP_OFFER_LOG_SIZE)) {
                waiting = behind;
                deadline = ucs_clock_ns() + UCP_OFFER_PATIENCE_NS;
            } else if (ucs_clock_ns() > deadline) {
                return false;
            }
        }
        ucs_cpu_relax();
    }
}

bool ucp_offer_settle(ucp_lane_t *lane)
{
    if (lane->rma->log_length == 0) {
        return true;
    }
    if (!ucp_offer_await(lane) && !ucp_offer_claim(lane)) {
        return false;
    }
    ucp_offer_forget(lane->rma);
    return true;
}

bool ucp_offer_poll(ucp_lane_t *lane)
{
    ucp_rma_lane_t *rma = lane->rma;

    if (rma->log_length != 0 && ++rma->idle_polls < UCP_OFFER_POLLS &&
        ucp_offer_seen(lane) >> 1 != rma->offered) {
        return false;
    }
    /* What waits in `deferred` may have waited for this, so it takes another turn. */
    return rma->log_length == 0 || (ucp_offer_settle(lane) && ucs_list_is_empty(&rma->deferred));
}

bool ucp_offer_is_possible(ucp_lane_t *lane, size_t length)
{
    uct_conn_t *conn = lane->conn;
    void *buffer;

    if (length > UCP_OFFER_MAX || conn->board.mine == NULL || lane->short_limit == 0 ||
        ucp_rma_lane(lane) == NULL) {
        return false;
    }
    ucp_rma_lane_t *rma = lane->rma;
    if (rma->log_length + ucp_offer_size(length) > UCP_OFFER_LOG_SIZE && !ucp_offer_settle(lane)) {
        return false;
    }
    if (ucs_unlikely(rma->log == NULL) && (rma->log = malloc(UCP_OFFER_LOG_SIZE)) == NULL) {
        return false;
    }
    /* A target that has not even seen the offers that were claimed back is busy elsewhere. */
    return (rma->log_length != 0 || ucp_offer_seen(lane) >> 1 == rma->offered) &&
           conn->ops.reserve(conn, sizeof(ucp_put_t) + length, &buffer) == UCS_OK;
}

ucs_status_t ucp_offer_put(ucp_lane_t *lane, ucp_ep_t *ep, const ucp_access_t *access)
{
    ucp_rma_lane_t *rma = lane->rma;
    uct_conn_t *conn = lane->conn;
    ucp_put_t put = {.key = access->rkey->id,
                     .address = access->address,
                     .ep_id = ucp_rma_ep_id(ep),
                     .ticket = rma->offered};
    void *buffer;

    ucs_status_t status = conn->ops.reserve(conn, sizeof(put) + access->length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(buffer, &put, sizeof(put));
    ucs_copy((ucp_put_t *)buffer + 1, access->buffer, access->length);
    conn->ops.commit(conn, UCP_ID_OFFER, sizeof(put) + access->length);

    ucp_offer_t *offer = (ucp_offer_t *)(rma->log + rma->log_length);
    *offer =
        (ucp_offer_t){.rkey = ucp_rkey_hold(access->rkey), .length = access->length, .put = put};
    ucs_copy(offer + 1, access->buffer, access->length);
    rma->log_length += ucp_offer_size(access->length);
    rma->offered++;
    ucp_lane_drain_later(lane);
    return UCS_OK;
}

void ucp_offer_on_put(uct_conn_t *conn, const void *data, size_t length)
{
    ucp_put_t put;
    ucp_lane_t *lane = ucp_recv_control(conn, data, length, &put, sizeof(put));

    if (lane == NULL) {
        return;
    }
    if (conn->board.theirs == NULL) {
        ucp_lane_refuse(lane, "an offer without shared memory");
        return;
    }

    /* One that is not allowed is left for the origin, which claims it and finds out why. */
    _Atomic uint64_t *claim = ucp_offer_word(conn->board.theirs, UCP_BOARD_OFFERS_CLAIM);
    uint64_t open = ucp_offer_count(put.ticket, false);
    length -= sizeof(put);
    ucp_mem_t *mem =
        ucp_mem_pin(lane->worker->context, put.key, put.address, length, UCP_RIGHT_WRITE);
    bool taken = mem != NULL && atomic_compare_exchange_strong(claim, &open, open | 1);
    if (taken) {
        ucs_copy((void *)(uintptr_t)put.address, (const ucp_put_t *)data + 1, length);
        /* Each word releases the data to the origin. */
        atomic_store_explicit(claim, ucp_offer_count(put.ticket + 1, false), memory_order_release);
    }
    atomic_store_explicit(ucp_offer_word(conn->board.theirs, UCP_BOARD_OFFERS_SEEN),
                          ucp_offer_count(put.ticket + 1, taken), memory_order_release);
    if (mem != NULL) {
        ucp_mem_unpin(mem);
    }
}
