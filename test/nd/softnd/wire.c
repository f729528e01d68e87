/*
 * softnd's data path. The initiator cuts a request into slots of its ring, the target serves each
 * in place, and the initiator retires it. Tokens are checked again for every slot.
 */
#include "softnd.h"

void soft_wire_ring(const soft_connector_t *connector)
{
    if (atomic_exchange(&connector->theirs->wants_bell, false)) {
        SetEvent(connector->peer_bell);
    }
}

/* Copies a slot's bytes into a request's list, or out of it. */
static void soft_copy(const soft_work_t *work, soft_slot_t *slot, bool into_list)
{
    if (work->flags & ND_OP_FLAG_INLINE) {
        memcpy(slot->data, work->inlined, slot->length);
        return;
    }
    ULONG skip = slot->offset;
    for (ULONG i = 0, done = 0; done < slot->length; i++) {
        ULONG skipped = min(skip, work->sge[i].BufferLength);
        ULONG length = min(work->sge[i].BufferLength - skipped, slot->length - done);
        char *piece = (char *)work->sge[i].Buffer + skipped;
        memcpy(into_list ? piece : slot->data + done, into_list ? slot->data + done : piece,
               length);
        skip -= skipped;
        done += length;
    }
}

static bool soft_is_last(const soft_slot_t *slot)
{
    return slot->offset + slot->length == slot->total;
}

static soft_work_t *soft_oldest(const soft_queue_t *queue)
{
    return &queue->work[queue->completed % queue->depth];
}

static HRESULT soft_serve_send(soft_qp_t *qp, soft_slot_t *slot)
{
    if (qp->receives.completed == qp->receives.posted) {
        return ND_IO_TIMEOUT;
    }
    const soft_work_t *work = soft_oldest(&qp->receives);
    if (slot->total > work->length || !soft_allows_local(qp, work)) {
        soft_complete(qp, &qp->receives,
                      slot->total > work->length ? ND_BUFFER_OVERFLOW : ND_ACCESS_VIOLATION, 0,
                      false);
        return ND_REMOTE_ERROR;
    }
    soft_copy(work, slot, true);
    if (soft_is_last(slot)) {
        qp->may_send = true;
        soft_complete(qp, &qp->receives, ND_SUCCESS, slot->total,
                      slot->flags & ND_OP_FLAG_SEND_AND_SOLICIT_EVENT);
    }
    return ND_SUCCESS;
}

static HRESULT soft_serve_memory(const soft_qp_t *qp, soft_slot_t *slot)
{
    if (slot->total == 0) {
        return ND_SUCCESS;
    }
    if (!soft_allows_remote(qp, slot)) {
        return soft_settings.documents ? ND_REMOTE_ERROR : ND_ACCESS_VIOLATION;
    }
    char *memory = (char *)(uintptr_t)slot->address + slot->offset;
    bool reads = slot->type == ND_REQUEST_READ;
    memcpy(reads ? slot->data : memory, reads ? memory : slot->data, slot->length);
    return ND_SUCCESS;
}

static bool soft_serve(soft_qp_t *qp)
{
    soft_end_t *theirs = qp->connector->theirs;
    uint32_t first = theirs->served;
    for (uint32_t next = first, end = theirs->produced; next != end && !qp->flushed; next++) {
        soft_slot_t *slot = &theirs->slots[next % SOFT_SLOTS];
        HRESULT status =
            slot->type == ND_REQUEST_SEND ? soft_serve_send(qp, slot) : soft_serve_memory(qp, slot);
        slot->status = status;
        theirs->served = next + 1;
        if (status != ND_SUCCESS) {
            soft_qp_flush(qp);
        }
    }
    return theirs->served != first;
}

static void soft_finish_request(soft_qp_t *qp, HRESULT status)
{
    soft_complete(qp, &qp->requests, status, 0, false);
    if (status != ND_SUCCESS) {
        soft_qp_flush(qp);
    }
}

static bool soft_retire(soft_qp_t *qp)
{
    soft_end_t *mine = qp->connector->mine;
    uint32_t first = qp->retired;
    for (uint32_t end = mine->served; qp->retired != end && !qp->flushed; qp->retired++) {
        soft_slot_t *slot = &mine->slots[qp->retired % SOFT_SLOTS];
        const soft_work_t *work = soft_oldest(&qp->requests);
        HRESULT status = slot->status;
        if (status == ND_SUCCESS && work->type == ND_REQUEST_READ) {
            qp->reads -= soft_is_last(slot);
            if (soft_allows_local(qp, work)) {
                soft_copy(work, slot, true);
            } else {
                status = ND_ACCESS_VIOLATION;
            }
        }
        if (status != ND_SUCCESS || soft_is_last(slot)) {
            soft_finish_request(qp, status);
        }
    }
    return qp->retired != first;
}

/* Puts one more piece of a request on the wire, or ends it here. False if it has to wait. */
static bool soft_issue_piece(soft_qp_t *qp, soft_work_t *work)
{
    soft_end_t *mine = qp->connector->mine;
    bool reads = work->type == ND_REQUEST_READ;
    if (!soft_allows_local(qp, work)) {
        work->status = ND_ACCESS_VIOLATION;
    } else if (reads && qp->max_reads == 0) {
        work->status = ND_INVALID_DEVICE_REQUEST;
    }
    if (work->status != ND_SUCCESS || work->type == ND_REQUEST_BIND ||
        work->type == ND_REQUEST_INVALIDATE) {
        if (mine->produced != qp->retired) {
            return false;
        }
        qp->requests.issued++;
        soft_finish_request(qp, work->status);
        return true;
    }
    if (mine->produced - qp->retired == SOFT_SLOTS || (reads && qp->reads == qp->max_reads) ||
        ((work->flags & ND_OP_FLAG_READ_FENCE) && qp->reads != 0)) {
        return false;
    }
    soft_slot_t *slot = &mine->slots[mine->produced % SOFT_SLOTS];
    slot->type = work->type;
    slot->flags = work->flags;
    slot->offset = qp->issued_bytes;
    slot->length = min(work->length - qp->issued_bytes, SOFT_SLOT_BYTES);
    slot->total = work->length;
    slot->token = work->token;
    slot->address = work->address;
    if (!reads) {
        soft_copy(work, slot, false);
    }
    qp->issued_bytes += slot->length;
    if (soft_is_last(slot)) {
        qp->issued_bytes = 0;
        qp->requests.issued++;
        qp->reads += reads;
    }
    mine->produced++;
    return true;
}

static bool soft_issue(soft_qp_t *qp)
{
    soft_queue_t *queue = &qp->requests;
    bool busy = false;
    while (!qp->flushed && queue->issued != queue->posted &&
           soft_issue_piece(qp, &queue->work[queue->issued % queue->depth])) {
        busy = true;
    }
    return busy;
}

bool soft_wire_step(soft_qp_t *qp, bool peer_left)
{
    if (qp->receives.cq->overrun || qp->requests.cq->overrun) {
        soft_qp_flush(qp);
    }
    bool busy = soft_retire(qp);
    if (!peer_left) {
        busy |= soft_serve(qp);
        busy |= soft_issue(qp);
    } else if (!soft_settings.documents) {
        soft_qp_flush(qp);
    } else if (qp->requests.completed != qp->requests.posted) {
        soft_finish_request(qp, ND_IO_TIMEOUT);
    }
    if (busy) {
        soft_wire_ring(qp->connector);
    }
    return busy;
}
