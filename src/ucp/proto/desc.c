/* Storing a message, and handing a stored one to a receive. */
#include <ucp/proto/desc.h>

#include <stdlib.h>

enum {
    UCP_DESC_POOLED_SIZE = sizeof(ucp_desc_t) + sizeof(void *) + 32
};

ucs_status_t ucp_desc_pool_init(ucp_worker_t *worker)
{
    ucs_mpool_params_t params;

    ucs_mpool_params_reset(&params);
    params.elem_size = UCP_DESC_POOLED_SIZE;
    params.alignment = sizeof(void *);
    params.name = "messages";
    return ucs_mpool_init(&params, &worker->proto->descs);
}

/* Places `data` after a pointer back, in memory that has ucp_desc_data_size bytes. */
static void ucp_desc_place_data(ucp_desc_t *desc, char *memory, size_t alignment)
{
    char *data = memory + sizeof(void *);
    desc->data = ucp_desc_link_data(desc, data + (-(uintptr_t)data & (alignment - 1)));
}

static size_t ucp_desc_data_size(size_t length, size_t alignment)
{
    return sizeof(void *) + length + (alignment > sizeof(void *) ? alignment : 0);
}

/* What it counts for in the budget. The user decides how many active messages are kept. */
static size_t ucp_desc_cost(const ucp_desc_t *desc)
{
    return desc->envelope.kind == UCP_ID_AM
               ? 0
               : desc->size + (desc->fetched != NULL ? desc->envelope.length : 0);
}

ucp_desc_t *ucp_desc_create(const ucp_arrival_t *arrival, size_t room, size_t alignment)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    ucp_proto_worker_t *proto = arrival->lane->worker->proto;
    size_t extra =
        ucp_wire_keys_size(envelope->key_length) + ucp_wire_pad(ucp_wire_header_length(envelope));
    size_t size = sizeof(ucp_desc_t) + extra + ucp_desc_data_size(room, alignment);

    bool pooled = size <= UCP_DESC_POOLED_SIZE;
    ucp_desc_t *desc =
        pooled ? ucs_mpool_get_inline(&proto->descs) : ucp_freelist_get(&proto->large_descs, size);
    if (ucs_unlikely(desc == NULL)) {
        ucp_lane_end(arrival->lane,
                     pooled ? UCS_ERR_NO_MEMORY : ucp_no_memory("an incoming message"));
        return NULL;
    }

    memset(&desc->lane, 0, sizeof(*desc) - offsetof(ucp_desc_t, lane));
    desc->envelope = *envelope;
    desc->peer = arrival->peer;
    desc->size = size;
    desc->peer->refcount++;
    ucp_flow_store(desc->peer, ucp_desc_cost(desc));
    ucs_copy(desc + 1, arrival->keys, extra);
    ucp_desc_place_data(desc, (char *)(desc + 1) + extra, alignment);
    ucs_list_head_init(&desc->deferred.link);
    if (arrival->data_length < envelope->length || ucp_desc_is_announced(desc)) {
        desc->lane = arrival->lane;
        desc->lane->refcount++;
    }
    if (ucs_test_all_flags(envelope->flags, UCP_ENVELOPE_RNDV | UCP_ENVELOPE_DEFERRED) &&
        envelope->kind != UCP_ID_AM && envelope->length != 0) {
        desc->deferred.length = envelope->length;
        ucp_flow_defer_payload(desc->peer, &desc->deferred);
    }
    return desc;
}

void ucp_desc_free(ucp_desc_t *desc)
{
    ucp_peer_t *peer = desc->peer;

    if (desc->fill != NULL) {
        desc->abandoned = true;
        return;
    }
    ucp_flow_release(peer, ucp_desc_cost(desc));
    if (desc->lane != NULL) {
        ucs_list_del(&desc->deferred.link);
        ucp_lane_unref(desc->lane);
        free(desc->pieces);
        free(desc->fetched);
    }
    if (desc->size <= UCP_DESC_POOLED_SIZE) {
        ucs_mpool_put_inline(desc);
    } else {
        ucp_freelist_put(&peer->worker->proto->large_descs, desc, desc->size);
    }
    ucp_peer_unref(peer);
}

/* A generic datatype that stores the pieces of a message and remembers where they were cut. */
static ucs_status_t ucp_desc_record(void *state, size_t offset, const void *data, size_t length)
{
    ucp_desc_t *desc = state;
    uint32_t count = desc->piece_count;

    if ((count & (count - 1)) == 0) {
        uint32_t *pieces =
            realloc(desc->pieces, (count != 0 ? 2 * (size_t)count : 1) * sizeof(*pieces));
        if (pieces == NULL) {
            return ucp_no_memory("an incoming message");
        }
        desc->pieces = pieces;
    }
    desc->pieces[desc->piece_count++] = length;
    memcpy(desc->data + offset, data, length);
    return UCS_OK;
}

static void ucp_desc_recorded(UCS_V_UNUSED void *state)
{
}

static void ucp_desc_on_filled(UCS_V_UNUSED void *request, ucs_status_t status, void *user_data)
{
    ucp_desc_t *desc = user_data;
    ucp_request_t *req = desc->envelope.kind == UCP_ID_TAG ? desc->receiver : NULL;
    const ucp_receiver_t *receiver = &desc->peer->worker->proto->receivers[desc->envelope.kind];

    desc->fill = NULL;
    desc->status = status;
    if (req != NULL) {
        ucp_desc_receive(desc, req);
    }
    if (desc->abandoned) {
        ucp_desc_free(desc);
    } else if (receiver->filled != NULL) {
        receiver->filled(desc);
    }
    if (req != NULL) {
        ucp_request_unref(req, UCS_OK);
    }
}

void ucp_desc_fill(ucp_desc_t *desc, const ucp_arrival_t *arrival)
{
    static const ucp_dt_generic_t recorder = {
        .ops = {.unpack = ucp_desc_record, .finish = ucp_desc_recorded}};
    ucp_worker_t *worker = desc->peer->worker;

    if (desc->lane == NULL) {
        ucs_copy(desc->data, arrival->data, arrival->data_length);
        return;
    }
    ucp_request_t *fill =
        ucp_request_get_internal(worker, &worker->requests, ucp_desc_on_filled, desc);
    if (fill == NULL) {
        desc->status = UCS_ERR_NO_MEMORY;
        ucp_peer_fail(desc->peer, desc->status);
        return;
    }
    ucp_dt_start_contig(&fill->dt, desc->data, arrival->envelope.length);
    ucp_dt_set_memory(&fill->dt, desc->memory_type);
    if ((arrival->envelope.flags & UCP_ENVELOPE_PIECES) &&
        arrival->envelope.kind != UCP_ID_STREAM) {
        fill->dt.kind = UCP_DATATYPE_GENERIC;
        fill->dt.generic.type = &recorder;
        fill->dt.generic.state = desc;
    }

    ucp_arrival_t unmatched = *arrival;
    unmatched.envelope.flags &= ~UCP_ENVELOPE_SYNC;
    ucp_recv_begin(fill, &unmatched);
    if (fill->refcount == 1) {
        desc->status = fill->result;
        fill->flags &= ~UCP_REQUEST_CALLBACK;
    } else {
        desc->fill = fill;
    }
    ucp_request_unref(fill, UCS_OK);
}

/* The arrival that an announcement was stored from, which is about to be answered. */
static ucp_arrival_t ucp_desc_take_announcement(ucp_desc_t *desc)
{
    ucp_arrival_t arrival = {.envelope = desc->envelope,
                             .peer = desc->peer,
                             .lane = desc->lane,
                             .keys = (const char *)(desc + 1)};

    desc->envelope.flags &= ~(UCP_ENVELOPE_RNDV | UCP_ENVELOPE_SYNC);
    ucp_unlink(&desc->deferred.link);
    return arrival;
}

void ucp_desc_fetch(ucp_desc_t *desc, size_t alignment)
{
    ucp_arrival_t arrival = ucp_desc_take_announcement(desc);

    size_t before = ucp_desc_cost(desc);
    desc->fetched = malloc(ucp_desc_data_size(desc->envelope.length, alignment));
    if (desc->fetched == NULL) {
        desc->status = ucp_no_memory("an incoming message");
        ucp_recv_decline(desc->peer, &arrival.envelope, desc->status);
        return;
    }
    ucp_flow_store(desc->peer, ucp_desc_cost(desc) - before);
    ucp_desc_place_data(desc, desc->fetched, alignment);
    ucp_desc_fill(desc, &arrival);
}

void ucp_desc_fetch_deferred(ucp_deferred_t *deferred)
{
    ucp_desc_fetch(ucs_container_of(deferred, ucp_desc_t, deferred), 1);
}

void ucp_desc_receive(ucp_desc_t *desc, ucp_request_t *req)
{
    const ucp_envelope_t *envelope = &desc->envelope;
    ucp_request_t *fill = desc->fill;

    if (ucp_desc_is_announced(desc)) {
        ucp_arrival_t arrival = ucp_desc_take_announcement(desc);
        ucp_recv_begin(req, &arrival);
        return;
    }
    if (fill != NULL && desc->fetched != NULL) {
        desc->receiver = req;
        ucp_request_ref(req);
        return;
    }

    ucp_request_note(req, fill != NULL ? fill->result : desc->status);
    if (envelope->length > ucp_dt_left(&req->dt)) {
        ucp_request_note(req, UCS_ERR_MESSAGE_TRUNCATED);
    }
    if (envelope->flags & UCP_ENVELOPE_SYNC) {
        ucp_peer_answer(desc->peer, UCP_ID_ACK, envelope->send_id, UCS_OK, req);
    }
    if (fill != NULL) {
        /* The request takes the fill's place, and what has come so far. */
        size_t arrived = fill->dt.offset;
        fill->flags &= ~UCP_REQUEST_CALLBACK;
        desc->fill = NULL;
        ucp_peer_stop_filling(desc->peer, UCS_OK);
        if (desc->piece_count == 0) {
            ucp_recv_unpack_cut(desc->peer, req, desc->data, arrived, false);
        }
    } else if (desc->piece_count == 0) {
        ucp_recv_unpack(req, desc->data, envelope->length);
    }
    for (size_t i = 0, offset = 0; i < desc->piece_count; offset += desc->pieces[i++]) {
        ucp_recv_unpack(req, desc->data + offset, desc->pieces[i]);
    }
    if (fill != NULL) {
        ucp_recv_fill(desc->peer, desc->lane, req);
    }
}
