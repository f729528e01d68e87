/* Storing a message, and handing a stored one to a receive. */
#include <ucp/proto/desc.h>

#include <ucp/proto/flow.h>
#include <ucs/sys/copy.h>
#include <ucs/sys/host.h>

#include <stdlib.h>

enum {
    UCP_DESC_POOLED_SIZE = sizeof(ucp_desc_t) + sizeof(void *) + 64
};

ucs_status_t ucp_desc_pool_init(ucp_worker_t *worker)
{
    ucs_mpool_params_t params;

    ucs_mpool_params_reset(&params);
    params.elem_size = UCP_DESC_POOLED_SIZE;
    params.alignment = sizeof(void *);
    params.name = "messages";
    return ucs_mpool_init(&params, &worker->descs);
}

ucp_desc_t *ucp_desc_create(ucp_lane_t *lane, const ucp_arrival_t *arrival, size_t room,
                            size_t alignment)
{
    const ucp_envelope_t *envelope = &arrival->envelope;
    ucp_worker_t *worker = lane->worker;
    size_t key_size = ucp_wire_pad(envelope->key_length);
    size_t header_length = envelope->kind == UCP_ID_AM ? ucp_am_header_length(envelope->word) : 0;
    size_t start = sizeof(ucp_desc_t) + key_size + ucp_wire_pad(header_length) + sizeof(void *);
    size_t size = start + room + (alignment > sizeof(void *) ? alignment : 0);

    bool pooled = size <= UCP_DESC_POOLED_SIZE;
    ucp_desc_t *desc =
        pooled ? ucs_mpool_get_inline(&worker->descs) : ucp_spares_get(&worker->spares, size);
    if (ucs_unlikely(desc == NULL)) {
        ucp_lane_fail(lane, pooled ? UCS_ERR_NO_MEMORY : ucp_no_memory("an incoming message"));
        return NULL;
    }

    desc->envelope = *envelope;
    desc->worker = worker;
    desc->lane = NULL;
    desc->fill = NULL;
    desc->pieces = NULL;
    desc->piece_count = 0;
    desc->status = UCS_OK;
    desc->size = size;
    desc->cost = envelope->kind == UCP_ID_AM || (envelope->flags & UCP_ENVELOPE_RNDV && room == 0)
                     ? 0
                     : ucp_flow_cost(room);
    worker->stored += desc->cost;

    char *data = (char *)desc + start;
    desc->data = ucp_desc_lend(desc, data + (-(uintptr_t)data & (alignment - 1)));
    ucs_copy(desc + 1, arrival->key, envelope->key_length);
    ucs_copy((char *)(desc + 1) + key_size, arrival->header, header_length);
    if ((envelope->flags & (UCP_ENVELOPE_SYNC | UCP_ENVELOPE_RNDV)) ||
        arrival->data_length < envelope->length) {
        desc->lane = lane;
        lane->refs++;
    }
    return desc;
}

void ucp_desc_free(ucp_desc_t *desc)
{
    ucp_worker_t *worker = desc->worker;
    size_t cost = desc->cost;

    if (desc->lane != NULL) {
        ucp_lane_release(desc->lane);
        free(desc->pieces);
    }
    if (desc->size <= UCP_DESC_POOLED_SIZE) {
        ucs_mpool_put_inline(desc);
    } else {
        ucp_spares_put(&worker->spares, desc, desc->size);
    }
    ucp_flow_discharge(worker, cost);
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

bool ucp_desc_fill(ucp_desc_t *desc, ucp_lane_t *lane, const ucp_arrival_t *arrival,
                   ucp_send_nbx_callback_t done)
{
    static const ucp_dt_generic_t recorder = {
        .ops = {.unpack = ucp_desc_record, .finish = ucp_desc_recorded}};
    ucp_arrival_t unmatched = *arrival;

    if (arrival->data_length == arrival->envelope.length &&
        !(arrival->envelope.flags & UCP_ENVELOPE_RNDV)) {
        ucs_copy(desc->data, arrival->data, arrival->data_length);
        return true;
    }
    ucp_request_t *fill = ucp_request_get_internal(desc->worker, done, desc);
    if (fill == NULL) {
        desc->status = UCS_ERR_NO_MEMORY;
        ucp_lane_fail(lane, desc->status);
        return true;
    }
    ucp_dt_start_contig(&fill->dt, desc->data, arrival->envelope.length);
    if ((arrival->envelope.flags & UCP_ENVELOPE_PIECES) &&
        arrival->envelope.kind != UCP_ID_STREAM) {
        fill->dt.kind = UCP_DATATYPE_GENERIC;
        fill->dt.generic.type = &recorder;
        fill->dt.generic.state = desc;
    }

    unmatched.envelope.flags &= ~UCP_ENVELOPE_SYNC;
    ucp_recv_begin(fill, lane, &unmatched);
    if (fill->holds == 1) {
        desc->status = fill->result;
        fill->flags &= ~UCP_REQUEST_CALLBACK;
    } else {
        desc->fill = fill;
    }
    ucp_request_drop(fill, UCS_OK);
    return desc->fill == NULL;
}

void ucp_desc_receive(ucp_desc_t *desc, ucp_request_t *req)
{
    const ucp_envelope_t *envelope = &desc->envelope;
    ucp_request_t *fill = desc->fill;

    if (envelope->flags & UCP_ENVELOPE_RNDV) {
        ucp_arrival_t arrival = ucp_desc_arrival(desc);
        ucp_recv_begin(req, desc->lane, &arrival);
        return;
    }

    ucp_request_note(req, fill != NULL ? fill->result : desc->status);
    if (envelope->length > ucp_dt_left(&req->dt)) {
        ucp_request_note(req, UCS_ERR_MESSAGE_TRUNCATED);
    }
    if (envelope->flags & UCP_ENVELOPE_SYNC) {
        ucp_recv_acknowledge(desc->lane, envelope->send_id, UCS_OK, req);
    }
    if (desc->pieces == NULL && fill == NULL) {
        ucp_recv_unpack(req, desc->data, envelope->length);
    } else if (desc->pieces == NULL) {
        ucp_recv_unpack_cut(desc->lane, req, desc->data, fill->dt.offset, false);
    } else {
        for (size_t i = 0, offset = 0; i < desc->piece_count; offset += desc->pieces[i++]) {
            ucp_recv_unpack(req, desc->data + offset, desc->pieces[i]);
        }
    }
    if (fill != NULL) {
        fill->flags &= ~UCP_REQUEST_CALLBACK;
        desc->fill = NULL;
        ucp_recv_redirect(desc->lane, req);
    }
}
