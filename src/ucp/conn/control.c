/*
 * Control messages: answers, credit and wireup. They go ahead of all else, even between the pieces
 * of a message, so an answer never waits for a question. One with no room is copied and queued.
 */
#include <ucp/conn/peer.h>

#include <stdlib.h>

#define UCP_CONTROL_BYTES_MAX ((size_t)1 << 30)

enum {
    UCP_CONTROL_OVERHEAD = 512 /* About what keeping an answer costs beyond its bytes. */
};

typedef struct ucp_control {
    ucs_list_link_t link;
    uct_waiter_t waiter;
    ucp_lane_t *lane;     /* A peer's has none until it is sent. */
    ucp_sent_func_t sent; /* May be NULL. */
    ucp_request_t *owner; /* Likewise. */
    unsigned id;
    size_t length;
    char bytes[];
} ucp_control_t;

/* Its loss is the lane's failure, and not the owner's. */
static void ucp_control_end(ucp_control_t *control, ucs_status_t status)
{
    if (control->sent != NULL) {
        control->sent(control->lane, status);
    }
    if (control->owner != NULL) {
        ucp_request_unref(control->owner, UCS_OK);
    }
    free(control);
}

static void ucp_control_on_sent(uct_waiter_t *waiter, ucs_status_t status)
{
    ucp_control_t *control = ucs_container_of(waiter, ucp_control_t, waiter);
    ucp_control_end(control, ucp_lane_waited(control->lane, status));
}

static ucs_status_t ucp_control_try(ucp_lane_t *lane, unsigned id, const void *bytes, size_t length)
{
    void *buffer;

    ucs_status_t status = lane->conn->ops.reserve(lane->conn, length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(buffer, bytes, length);
    return ucp_lane_commit(lane, id, length, false);
}

bool ucp_control_flush(ucp_lane_t *lane, ucp_control_queue_t *queue)
{
    while (!ucs_list_is_empty(&queue->messages) && lane->state != UCP_LANE_ENDED) {
        ucp_control_t *control = ucs_list_head(&queue->messages, ucp_control_t, link);
        ucs_status_t status = ucp_control_try(lane, control->id, control->bytes, control->length);
        if (status == UCS_ERR_NO_RESOURCE) {
            break;
        }
        ucs_list_pop(&queue->messages);
        ucp_control_release(queue, control->length);
        control->lane = lane;
        if (status == UCS_INPROGRESS) {
            uct_conn_wait_sent(lane->conn, &control->waiter);
        } else {
            ucp_control_end(control, status);
        }
    }
    return ucs_list_is_empty(&queue->messages);
}

void ucp_control_purge(ucp_control_queue_t *queue)
{
    while (!ucs_list_is_empty(&queue->messages)) {
        ucp_control_end(ucs_list_extract_head(&queue->messages, ucp_control_t, link),
                        UCS_ERR_CANCELED);
    }
}

bool ucp_control_reserve(ucp_control_queue_t *queue, size_t length)
{
    if (queue->bytes + UCP_CONTROL_OVERHEAD + length > UCP_CONTROL_BYTES_MAX) {
        ucs_warn_limited("gave up a peer that sent requests without reading 1 GiB of their "
                         "answers; run the same release of Weft on both ends");
        return false;
    }
    queue->bytes += UCP_CONTROL_OVERHEAD + length;
    return true;
}

void ucp_control_release(ucp_control_queue_t *queue, size_t length)
{
    queue->bytes -= UCP_CONTROL_OVERHEAD + length;
}

/* Sends by `model.lane` if `may_send`, or else queues. Fails only if it can do neither. */
static ucs_status_t ucp_control_send(ucp_control_queue_t *queue, bool may_send, ucp_control_t model,
                                     const void *bytes)
{
    ucs_status_t status = may_send && ucs_list_is_empty(&queue->messages)
                              ? ucp_control_try(model.lane, model.id, bytes, model.length)
                              : UCS_ERR_NO_RESOURCE;
    bool queued = status == UCS_ERR_NO_RESOURCE;

    /* After an error the transport will report why, once it has delivered what it has received. */
    if (!queued && (status != UCS_INPROGRESS || (model.sent == NULL && model.owner == NULL))) {
        if (model.sent != NULL) {
            model.sent(model.lane, status);
        }
        return UCS_OK;
    }
    if (queued && !ucp_control_reserve(queue, model.length)) {
        return UCS_ERR_IO_ERROR;
    }
    ucp_control_t *control = malloc(sizeof(*control) + (queued ? model.length : 0));
    if (control == NULL) {
        return ucp_no_memory("a control message");
    }
    *control = model;
    control->waiter.func = ucp_control_on_sent;
    if (model.owner != NULL) {
        ucp_request_ref(model.owner);
    }
    if (queued) {
        memcpy(control->bytes, bytes, model.length);
        ucs_list_add_tail(&queue->messages, &control->link);
    } else {
        uct_conn_wait_sent(model.lane->conn, &control->waiter);
    }
    return UCS_OK;
}

void ucp_lane_send_control(ucp_lane_t *lane, ucp_message_id_t id, const void *message,
                           size_t length, ucp_sent_func_t sent)
{
    if (lane->state != UCP_LANE_ENDED) {
        ucp_control_t model = {.lane = lane, .sent = sent, .id = id, .length = length};
        ucp_lane_waited(lane, ucp_control_send(&lane->control, lane->state != UCP_LANE_JOINING,
                                               model, message));
        ucp_worker_wake(lane->worker);
    }
}

void ucp_peer_send_control(ucp_peer_t *peer, ucp_message_id_t id, const void *message,
                           size_t length, ucp_request_t *owner)
{
    if (ucs_unlikely(peer->lane == NULL)) {
        ucp_peer_wake(peer);
    }
    if (peer->status != UCS_OK) {
        return;
    }
    ucp_control_t model = {.lane = peer->lane, .owner = owner, .id = id, .length = length};
    ucs_status_t status = ucp_control_send(&peer->control, ucp_peer_is_ready(peer), model, message);
    if (status != UCS_OK) {
        ucp_peer_fail(peer, status);
    } else if (!ucs_list_is_empty(&peer->control.messages)) {
        ucp_peer_update(peer);
        ucp_worker_wake(peer->worker);
    }
}

void ucp_peer_move_control(ucp_peer_t *peer, ucp_peer_t *heir, ucp_message_id_t id)
{
    ucp_control_t *control, *next;

    ucs_list_for_each_safe (control, next, &peer->control.messages, link) {
        if (control->id == id) {
            ucs_list_del(&control->link);
            ucp_control_release(&peer->control, control->length);
            ucp_peer_send_control(heir, id, control->bytes, control->length, control->owner);
            ucp_control_end(control, UCS_OK);
        }
    }
}

void ucp_peer_answer(ucp_peer_t *peer, ucp_message_id_t id, uint64_t request_id,
                     ucs_status_t status, ucp_request_t *owner)
{
    ucp_answer_t answer = {.id = request_id, .status = status};
    ucp_peer_send_control(peer, id, &answer, sizeof(answer), owner);
}
