/* Sending a tagged, active or stream message, by whichever protocol suits it. */
#ifndef UCP_SEND_H
#define UCP_SEND_H

#include <ucp/proto/proto.h>

/* The general path. */
ucs_status_ptr_t ucp_send(ucp_ep_t *ep, const ucp_message_t *message, const void *buffer,
                          size_t count, const ucp_request_param_t *param);

/* Gives a request that ends when the connection has sent what it has just accepted. */
ucs_status_ptr_t ucp_send_unsent(ucp_ep_t *ep, const ucp_request_param_t *param);

/* The credit that this much payload takes. An active message is not stored, and takes none. */
static inline size_t ucp_send_cost(ucp_message_id_t kind, size_t length)
{
    return kind == UCP_ID_AM ? 0 : ucp_flow_cost(length);
}

/* Accounts for a message whose first frame the connection has accepted. */
static inline void ucp_send_account(ucp_peer_t *peer, ucp_counters_t *counters, ucp_count_t kind,
                                    size_t length, size_t cost)
{
    ucs_assert(cost <= peer->flow.tx_credit);
    peer->flow.tx_credit -= cost;
    peer->unflushed = true;
    ucp_counters_add(counters, kind, length);
}

/* The short protocol for host memory, with no request. Returns false if it has done nothing. */
static UCS_F_ALWAYS_INLINE bool ucp_send_short(ucp_ep_t *ep, ucp_message_id_t kind, uint64_t word,
                                               const void *buffer, size_t count,
                                               const ucp_request_param_t *param,
                                               ucs_status_ptr_t *result_p)
{
    const uint32_t forcing = UCP_OP_ATTR_FLAG_NO_IMM_CMPL | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    ucp_peer_t *peer = ep->connected;
    size_t length = count;

    if (param->op_attr_mask &
        (UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_MEMORY_TYPE | forcing)) {
        ucp_datatype_t datatype = ucp_param_datatype(param);
        if (ucs_unlikely(!ucp_dt_is_contig(datatype) || !ucp_param_is_host(ep->worker, param) ||
                         (param->op_attr_mask & forcing))) {
            return false;
        }
        length = ucp_dt_contig_length(datatype, count);
    }

    size_t cost = ucp_send_cost(kind, length);
    if (ucs_unlikely(peer == NULL || length >= peer->short_limit || cost > peer->flow.tx_credit)) {
        return false;
    }
    ucs_status_t status = peer->conn->ops.send_short(peer->conn, kind, word, buffer, length);
    if (ucs_unlikely(status < 0)) {
        return false;
    }
    ucp_send_account(peer, ep->counters, UCP_COUNT_SHORT, length, cost);
    *result_p = ucs_likely(status == UCS_OK) ? ucp_request_none(ep->worker, UCS_OK, param)
                                             : ucp_send_unsent(ep, param);
    return true;
}

/* The same for a caller that has checked nothing, and goes on to ucp_send. */
static UCS_F_ALWAYS_INLINE bool ucp_send_inline(ucp_ep_t *ep, ucp_message_id_t kind, uint64_t word,
                                                const void *buffer, size_t count,
                                                const ucp_request_param_t *param,
                                                ucs_status_ptr_t *result_p)
{
    return !ucp_watch_has_tripped(ep->worker->slow_paths) &&
           ucp_send_short(ep, kind, word, buffer, count, param, result_p);
}

/* For the protocols. */

/* The size of the frame if a message can go whole, with only its word in front, or else zero. */
size_t ucp_send_whole_size(const ucp_lane_t *lane, const ucp_message_t *message,
                           const ucp_dt_t *dt);
/* Sends such a frame. */
ucs_status_t ucp_send_whole(ucp_lane_t *lane, const ucp_message_t *message, ucp_dt_t *dt,
                            size_t size);
/*
 * Reserves a first frame, and writes its envelope and header, with room for keys and `payload`
 * bytes. Stores where the payload goes. The request then belongs to `proto`, and must commit.
 */
ucs_status_t ucp_send_open(ucp_request_t *req, const ucp_proto_t *proto, size_t key_length,
                           size_t payload, ucp_envelope_t **envelope_p, char **data_p);
/* Accounts for a request's first frame, and hands the request over to `proto`. */
void ucp_send_begun(ucp_request_t *req, const ucp_proto_t *proto);
/* The step of an eager message with an envelope, which has up to `first` bytes of the payload. */
ucs_status_t ucp_send_eager(ucp_request_t *req, const ucp_proto_t *proto, size_t first);
/* The same, or the message goes whole if it can. */
ucs_status_t ucp_bcopy_send(ucp_request_t *req, const ucp_proto_t *proto, size_t first);
/* Sends the rest of the payload that is in mid-stream, which is this request's. */
ucs_status_t ucp_send_payload(ucp_request_t *req);

/* Each sends the next piece of that, and stores its length. */
ucs_status_t ucp_bcopy_send_piece(ucp_request_t *req, size_t *length_p);
ucs_status_t ucp_zcopy_send_piece(ucp_request_t *req, size_t *length_p);
ucs_status_t ucp_staged_send_piece(ucp_request_t *req, size_t *length_p);

void ucp_send_on_ack(uct_conn_t *conn, const void *data, size_t length);

#endif
