/* Finding, connecting and failing endpoints. */
#include <ucp/conn/ep.h>

#include <stdlib.h>

enum {
    /* How many endpoints may hold a peer's stream data before the user has them. */
    UCP_EP_AHEAD_MAX = 1 << 16
};

static uint64_t ucp_ep_key(const ucp_peer_t *peer, uint32_t id)
{
    return (uint64_t)(peer != NULL ? peer->index : 0) << 32 | id;
}

static void ucp_ep_list(ucp_ep_t *ep, ucp_peer_t *peer, uint32_t id)
{
    ep->peer = peer;
    ucs_list_add_tail(&peer->eps, &ep->link);
    ucs_hash_insert(&ep->worker->conn->eps_by_id, &ep->key, ucp_ep_key(peer, id));
}

static void ucp_ep_uncount(ucp_ep_t *ep)
{
    ep->peer->eps_ahead -= ep->is_ahead;
    ep->is_ahead = false;
}

void ucp_ep_claim(ucp_ep_t *ep)
{
    ep->claimed = true;
    ucp_ep_uncount(ep);
}

static void ucp_ep_unlist(ucp_ep_t *ep)
{
    ucp_ep_uncount(ep);
    ucs_list_del(&ep->link);
    ucs_hash_remove(&ep->worker->conn->eps_by_id, &ep->key);
}

/* A worker's flush covers it from here on. */
static void ucp_ep_mark_peer_used(ucp_peer_t *peer)
{
    ucs_list_del(&peer->link);
    ucs_list_add_tail(&peer->worker->conn->peers, &peer->link);
}

ucp_ep_t *ucp_ep_new(ucp_peer_t *peer, uint32_t id, uint32_t remote_id, size_t extra)
{
    ucp_ep_t *ep = calloc(1, sizeof(*ep) + extra);
    if (ep == NULL) {
        ucp_no_memory("an endpoint");
        return NULL;
    }
    ep->worker = peer->worker;
    ep->remote_id = remote_id;
    ucs_list_head_init(&ep->requests);
    ucp_work_init(&ep->work, ep->worker->conn->handlers->ep_work);
    ucp_ep_list(ep, peer, id);
    return ep;
}

void ucp_ep_move(ucp_ep_t *ep, ucp_peer_t *peer, uint32_t id)
{
    ucp_peer_t *old = ep->peer;
    ucp_request_t *req;

    ucp_ep_unlist(ep);
    ucp_ep_list(ep, peer, id);
    if (old == peer) {
        return;
    }
    ucs_list_for_each (req, &ep->requests, ep_link) {
        req->peer = peer;
    }
    ucs_list_for_each (req, &old->pending, queue_link) {
        req->peer = peer;
    }
    ucs_list_splice_tail(&peer->pending, &old->pending);
    ucs_list_head_init(&old->pending);
    peer->fails_over |= old->fails_over;
    peer->flushes += old->flushes;
    old->flushes = 0;
    ucp_peer_set_lane(peer, peer->lane);
    ucp_ep_mark_peer_used(peer);
    ep->connected = NULL;
    ucp_peer_collect(old);
}

void ucp_ep_set_unused(ucp_ep_t *ep)
{
    if (ep->counters != NULL && ep->counters->port != NULL) {
        ucp_counters_merge(&ep->counters->port->closed, ep->counters);
    }
    free(ep->counters);
    ep->counters = NULL;
    ep->connected = NULL;
}

void ucp_ep_free(ucp_ep_t *ep)
{
    while (!ucs_list_is_empty(&ep->requests)) {
        ucp_request_t *req = ucs_list_head(&ep->requests, ucp_request_t, ep_link);
        ucs_list_add_tail(&ep->worker->unowned, ucs_list_pop(&ep->requests));
        req->ep = NULL;
    }
    ucp_ep_unlist(ep);
    ucs_list_del(&ep->work.link);
    ucp_ep_set_unused(ep);
    free(ep->name);
    free(ep);
}

ucp_ep_t *ucp_ep_find(ucp_worker_t *worker, const ucp_peer_t *peer, uint32_t id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&worker->conn->eps_by_id, ucp_ep_key(peer, id));
    return entry != NULL ? ucs_container_of(entry, ucp_ep_t, key) : NULL;
}

/* With UCP_EP_PARAMS_FLAGS_NO_LOOPBACK, a worker's endpoints to itself pair up: 1 with 2... */
uint32_t ucp_ep_partner(const ucp_peer_t *peer, uint32_t id)
{
    return peer->uuid.key == peer->worker->uuid ? ((id - 1) ^ 1) + 1 : id;
}

ucp_ep_t *ucp_ep_for_message(ucp_peer_t *peer, uint32_t id, bool for_reply)
{
    ucp_ep_t *ep = ucp_ep_find(peer->worker, peer, id);
    bool closed = id <= peer->last_ep_id;

    if (ep == NULL && !(id & UCP_EP_OWN_ID) && (!closed || for_reply)) {
        if (!for_reply && peer->eps_ahead == UCP_EP_AHEAD_MAX) {
            ucp_peer_refuse(peer, "stream data for over 65536 endpoints that do not exist here");
        } else if ((ep = ucp_ep_new(peer, id, ucp_ep_partner(peer, id), 0)) == NULL) {
            ucp_peer_fail(peer, UCS_ERR_NO_MEMORY);
        } else {
            ep->is_ahead = true;
            peer->eps_ahead++;
        }
    }
    if (ep != NULL && for_reply) {
        ucp_ep_claim(ep);
    }
    return ep;
}

ucs_status_t ucp_ep_connect(ucp_ep_t *ep)
{
    ucp_peer_t *peer = ep->peer;

    if (ep->counters == NULL && (ep->counters = calloc(1, sizeof(*ep->counters))) == NULL) {
        return ucp_no_memory("an endpoint");
    }
    if (ep->status == UCS_OK && peer->address != NULL) {
        ep->worker->conn->handlers->connect(peer);
    }
    if (ep->status == UCS_OK) {
        ep->connected = peer;
        ep->counters->port = peer->lane != NULL ? peer->lane->port : NULL;
        ucp_ep_mark_peer_used(peer);
    } else if (ep->on_error == NULL && peer->status != UCS_OK) {
        ucp_peer_report(peer);
    }
    return ep->status;
}

void ucp_ep_fail(ucp_ep_t *ep, ucs_status_t status)
{
    if (ep->status == UCS_OK) {
        ep->status = status;
        ep->connected = NULL;
        ucp_work_defer(ep->worker, &ep->work);
    }
}

void ucp_ep_lose_peer(ucp_ep_t *ep, ucs_status_t status, bool has_unread)
{
    if (ep->status == UCS_OK) {
        ep->lost = has_unread && ep->counters != NULL;
        ep->fails_close = ep->lost || ep->handles_failure;
        ucp_ep_fail(ep, status);
    }
}

void ucp_ep_cancel(ucp_ep_t *ep, ucs_status_t status)
{
    while (!ucs_list_is_empty(&ep->requests)) {
        ucp_request_t *req = ucs_list_head(&ep->requests, ucp_request_t, ep_link);
        ucs_list_add_tail(&ep->worker->unowned, ucs_list_pop(&ep->requests));
        ucp_request_ref(req);
        ucp_peer_abort(req, status);
        req->ep = req->refcount == 1 ? ep : NULL;
        ucp_request_unref(req, UCS_OK);
    }
}
