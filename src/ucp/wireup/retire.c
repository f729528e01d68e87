/*
 * Giving up a client or a server whose last endpoint has closed, so that neither keeps a lane.
 *
 * That end says BYE once it is idle, and then sends nothing. The other closes the lanes and forgets
 * it, which needs no more progress by the first, or answers STAY if it still has a use for them.
 * Endpoints that are made meanwhile wait for the outcome.
 */
#include <ucp/wireup/wireup.h>

/* An endpoint that was made from an address may need an answer at any time, even once closed. */
static bool ucp_retire_is_unused(const ucp_peer_t *peer)
{
    const ucp_ep_t *ep;

    ucs_list_for_each (ep, &peer->eps, link) {
        if (ep->status == UCS_OK) {
            return false;
        }
    }
    return peer->last_ep_id == 0;
}

static void ucp_retire_mark(ucp_peer_t *peer, bool leaving)
{
    ucp_wired_t *wired;

    peer->leaving = leaving;
    ucs_list_for_each (wired, &peer->lanes, lane.peer_link) {
        /* A dialled lane that never carried traffic is hung up by itself. */
        wired->retired = leaving && (wired->lane.was_ready || wired->carried_wireup);
    }
}

void ucp_wireup_retire(ucp_peer_t *peer)
{
    ucp_lane_t *lane = peer->lane;

    if (peer->retire > UCP_RETIRE_SAY_BYE) {
        return; /* That step ends by coming back here. */
    }
    peer->retire = UCP_RETIRE_NOTHING;
    if (!peer->dialled || !ucs_list_is_empty(&peer->eps) || peer->last_ep_id != 0 || lane == NULL ||
        peer->uuid.key == peer->worker->uuid) {
        return;
    }
    if (!ucp_peer_is_ready(peer) || !ucp_peer_is_idle(peer)) {
        peer->retire = UCP_RETIRE_SAY_BYE;
        return;
    }
    ucp_retire_mark(peer, true);
    ucp_peer_set_lane(peer, NULL);
    ucp_wireup_send(lane, (ucp_wireup_t){.kind = UCP_WIREUP_BYE}, NULL);
}

static void ucp_retire_answer(ucp_peer_t *peer)
{
    if (peer->leaving || (ucp_retire_is_unused(peer) && ucp_peer_is_idle(peer))) {
        ucp_wireup_renew(peer);
        ucp_peer_fail(peer, UCS_ERR_CONNECTION_RESET);
    } else {
        ucp_wireup_send_to_peer(peer, (ucp_wireup_t){.kind = UCP_WIREUP_STAY}, NULL);
    }
}

void ucp_wireup_on_bye(ucp_peer_t *peer)
{
    /* The CLOSE that came before it has yet to cancel its endpoint's requests. */
    peer->retire = UCP_RETIRE_ANSWER_BYE;
    ucp_work_defer(peer->worker, &peer->work);
}

void ucp_wireup_on_stay(ucp_peer_t *peer)
{
    if (peer->leaving) {
        ucp_retire_mark(peer, false);
        ucp_wireup_connect(peer);
    }
}

static void ucp_retire_move_lanes(ucp_peer_t *peer, ucp_peer_t *heir)
{
    ucp_wired_t *wired, *next;

    ucs_list_for_each_safe (wired, next, &peer->lanes, lane.peer_link) {
        if (!wired->retired && wired->dial_ep != NULL) {
            ucs_list_del(&wired->lane.peer_link);
            wired->lane.peer = NULL;
            ucp_lane_bind(&wired->lane, heir);
        }
    }
}

/* This waits for progress, by when the old lanes may have closed and so freed their ports. */
static void ucp_retire_connect(ucp_peer_t *heir)
{
    ucp_ep_t *ep;

    ucs_list_for_each (ep, &heir->eps, link) {
        if (ucp_ep_is_in_use(ep) || (ep->status == UCS_OK && ep->dial != NULL)) {
            ucp_ep_use(ep);
        }
    }
}

void ucp_wireup_step_retire(ucp_peer_t *peer)
{
    ucp_retire_step_t step = peer->retire;

    peer->retire = UCP_RETIRE_NOTHING;
    if (step == UCP_RETIRE_ANSWER_BYE) {
        ucp_retire_answer(peer);
    } else if (step == UCP_RETIRE_CONNECT) {
        ucp_retire_connect(peer);
    }
    ucp_wireup_retire(peer);
}

void ucp_wireup_renew(ucp_peer_t *peer)
{
    if (!peer->leaving || !peer->listed || peer->status != UCS_OK) {
        return;
    }
    /* The old one lasts until its lanes end, for the sake of what is still in them. */
    ucp_peer_unlist(peer);
    ucp_peer_t *heir =
        ucs_list_is_empty(&peer->eps) ? NULL : ucp_wireup_get_peer(peer->worker, peer->address);
    if (heir == NULL) {
        return;
    }
    heir->last_ep_id = peer->last_ep_id;
    heir->flow.is_client = peer->flow.is_client;
    peer->last_ep_id = 0;
    ucp_retire_move_lanes(peer, heir);
    ucp_peer_move_control(peer, heir, UCP_ID_WIREUP);
    while (!ucs_list_is_empty(&peer->eps)) {
        ucp_ep_t *ep = ucs_list_head(&peer->eps, ucp_ep_t, link);
        ucp_ep_move(ep, heir, (uint32_t)ep->key.key);
    }
    heir->retire = UCP_RETIRE_CONNECT;
    ucp_work_defer(heir->worker, &heir->work);
}
