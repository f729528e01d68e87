/*
 * Gives old-style handlers the small messages of one peer in each progress call, and the next
 * peer's in the next.
 *
 * MPICH's MPI_Win_start makes progress until its count of such messages equals its group's size. It
 * hangs if one call takes it past that, with a message of the next epoch. On UCX, an epoch's puts
 * to heap memory wait for the target's progress, so its peers cannot get that far ahead. Here they
 * are copied between the processes, so they can.
 */
#include <ucp/am/am.h>

enum {
    UCP_AM_PACED_LENGTH_MAX = 128
};

/* Delivers the oldest messages, even those of a peer that has gone since. */
static void ucp_am_release(ucp_am_pace_t *pace, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        ucp_am_hand_over(pace->waiting[i], true);
    }
    pace->count -= count;
    memmove((void *)pace->waiting, (void *)(pace->waiting + count), pace->count * sizeof(void *));
}

static unsigned ucp_am_end_turn(ucp_work_t *work)
{
    ucp_am_pace_t *pace = ucs_container_of(work, ucp_am_pace_t, work);
    unsigned waiting = pace->count, due = 0;

    while (pace->heard == NULL && due < waiting &&
           pace->waiting[due]->peer == pace->waiting[0]->peer) {
        due++;
    }
    ucp_am_release(pace, due);
    pace->heard = NULL;
    if (pace->count != 0) {
        ucp_work_defer(pace->waiting[0]->peer->worker, work);
    }
    return waiting;
}

/* With no reply endpoint or error handler, nothing else that the user sees depends on its order. */
static bool ucp_am_may_wait(const ucp_arrival_t *arrival)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    ucp_peer_t *peer = arrival->peer;
    ucp_ep_t *ep;

    ucs_list_for_each (ep, &peer->eps, link) {
        if (ep->on_error != NULL) {
            return false;
        }
    }
    return (peer->worker->context->features & UCP_FEATURE_RMA) && peer->same_host &&
           envelope->word >> 32 == 0 && !(envelope->flags & UCP_ENVELOPE_RNDV) &&
           envelope->length == arrival->data_length && envelope->length <= UCP_AM_PACED_LENGTH_MAX;
}

bool ucp_am_pace(const ucp_arrival_t *arrival, bool old_style)
{
    ucp_worker_t *worker = arrival->peer->worker;
    ucp_am_pace_t *pace = &worker->am->pace;

    if (!old_style || pace->count == UCP_AM_WAITING_MAX || !ucp_am_may_wait(arrival)) {
        ucp_am_release(pace, pace->count);
        return false;
    }
    if (pace->work.run == NULL) {
        ucp_work_init(&pace->work, ucp_am_end_turn);
    }
    if (pace->count == 0 && pace->heard == NULL) {
        pace->heard = arrival->peer;
        ucp_work_defer(worker, &pace->work);
    }
    if (pace->count == 0 && pace->heard == arrival->peer) {
        return false;
    }

    ucp_desc_t *desc = ucp_desc_create(arrival, arrival->data_length, worker->am->alignment);
    if (desc != NULL) {
        ucp_desc_fill(desc, arrival);
        ucs_list_add_tail(&worker->proto->user_descs, &desc->unexpected.link);
        pace->waiting[pace->count++] = desc;
    }
    return true;
}
