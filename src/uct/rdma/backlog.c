/*
 * Takes results from a rail's completion queue. Those that are taken outside progress, where no
 * upcall can be made, wait in the rail's backlog.
 */
#include <uct/rdma/port.h>

#include <stdlib.h>
#include <string.h>

bool uct_rdma_backlog_reserve(uct_rdma_rail_t *rail)
{
    uct_rdma_backlog_t *backlog = &rail->backlog;
    size_t capacity = backlog->count + rail->cq_depth + UCT_RDMA_BATCH;

    if (capacity > backlog->capacity) {
        uct_rdma_result_t *larger = realloc(backlog->results, capacity * sizeof(*larger));

        if (larger == NULL) {
            return false;
        }
        backlog->results = larger;
        backlog->capacity = capacity;
    }
    return true;
}

void uct_rdma_backlog_cleanup(uct_rdma_backlog_t *backlog)
{
    for (size_t i = 0; i < backlog->count; i++) {
        uint64_t id = backlog->results[backlog->first + i].id;

        if (uct_rdma_id_kind(id) == UCT_RDMA_ID_COPY) {
            free(uct_rdma_id_buffer(id));
        }
    }
    free(backlog->results);
}

void uct_rdma_backlog_forget(uct_rdma_backlog_t *backlog, uint32_t qp_number)
{
    for (size_t i = backlog->first; i < backlog->first + backlog->count; i++) {
        if (backlog->results[i].qp_number == qp_number) {
            backlog->results[i].qp_number = UCT_RDMA_NO_QP;
        }
    }
}

static bool holds_message(const uct_rdma_result_t *result)
{
    return uct_rdma_id_kind(result->id) == UCT_RDMA_ID_RECEIVE && result->status == UCS_OK;
}

/* Notes what a result says about its lane, for those who wait outside progress. */
static void note(const uct_rdma_rail_t *rail, const uct_rdma_result_t *result)
{
    if (holds_message(result) && result->length != sizeof(uct_rdma_header_t)) {
        return;
    }
    uct_rdma_lane_t *lane = uct_rdma_rail_find(rail, result);
    if (lane == NULL) {
        return;
    }
    if (holds_message(result)) {
        lane->is_down |=
            ((uct_rdma_header_t *)uct_rdma_id_buffer(result->id))->kind == UCT_RDMA_BYE;
        return;
    }
    lane->is_down |= result->status != UCS_OK;
    lane->is_flushed |= uct_rdma_id_kind(result->id) == UCT_RDMA_ID_MARKER;
    if (uct_rdma_id_kind(result->id) != UCT_RDMA_ID_RECEIVE) {
        uct_rdma_lane_note_result(lane, result);
    }
}

static unsigned poll_queue(uct_rdma_rail_t *rail, uct_rdma_result_t *results)
{
    unsigned count = rail->port->backend->cq_poll(rail->cq, results);

    for (unsigned i = 0; i < count; i++) {
        note(rail, &results[i]);
    }
    return count;
}

unsigned uct_rdma_backlog_take(uct_rdma_rail_t *rail, uct_rdma_result_t *results)
{
    uct_rdma_backlog_t *backlog = &rail->backlog;

    if (ucs_likely(backlog->count == 0)) {
        return poll_queue(rail, results);
    }
    unsigned count = ucs_min(backlog->count, (size_t)UCT_RDMA_BATCH);
    for (unsigned i = 0; i < count; i++) {
        results[i] = backlog->results[backlog->first++];
        backlog->copies -= uct_rdma_id_kind(results[i].id) == UCT_RDMA_ID_COPY;
    }
    backlog->count -= count;
    return count;
}

void uct_rdma_backlog_fill(uct_rdma_rail_t *rail)
{
    uct_rdma_backlog_t *backlog = &rail->backlog;

    if (backlog->first > 0) {
        memmove(backlog->results, backlog->results + backlog->first,
                backlog->count * sizeof(backlog->results[0]));
        backlog->first = 0;
    }
    for (unsigned count = 1; count > 0 && backlog->count + UCT_RDMA_BATCH <= backlog->capacity;) {
        count = poll_queue(rail, backlog->results + backlog->count);
        backlog->count += count;
    }
}

/* Moves a message to the heap, and gives its buffer back to the adapter. */
static bool copy_out(uct_rdma_rail_t *rail, uct_rdma_result_t *result)
{
    uct_rdma_receive_t receive = uct_rdma_rail_receive(rail, uct_rdma_id_buffer(result->id));
    void *copy = malloc(ucs_max((size_t)result->length, sizeof(uct_rdma_header_t)));

    if (copy == NULL) {
        return false;
    }
    memcpy(copy, receive.sge.address, result->length);
    if (rail->port->backend->srq_post(rail->cq, &receive, 1) != UCS_OK) {
        free(copy);
        return false;
    }
    result->id = (uintptr_t)copy | UCT_RDMA_ID_COPY;
    rail->backlog.copies++;
    return true;
}

bool uct_rdma_backlog_spill(uct_rdma_rail_t *rail)
{
    uct_rdma_backlog_t *backlog = &rail->backlog;
    /* No credit is returned for a copy, so only a peer that ignores credits meets this limit. */
    size_t limit = (size_t)rail->lanes.count * (rail->window + UCT_RDMA_SPARE_RECEIVES);
    size_t before = backlog->copies, held = 0;

    uct_rdma_backlog_fill(rail);
    for (size_t i = 0; i < backlog->count; i++) {
        held += holds_message(&backlog->results[i]);
    }
    if (held < rail->srq_depth / 2 || !uct_rdma_backlog_reserve(rail)) {
        return false;
    }
    for (size_t i = 0; i < backlog->count && backlog->copies < limit; i++) {
        if (holds_message(&backlog->results[i]) && !copy_out(rail, &backlog->results[i])) {
            break;
        }
    }
    return backlog->copies > before;
}
