/* Sending a tagged, active or stream message, by whichever protocol suits its size. */
#ifndef UCP_SEND_H
#define UCP_SEND_H

#include <ucp/core/ep.h>
#include <ucp/proto/flow.h>

enum {
    UCP_SEND_SYNC = 1,
    UCP_SEND_EAGER = 2, /* Never by rendezvous. */
    UCP_SEND_RNDV = 4,  /* Always. */
    UCP_SEND_COPY_HEADER = 8,
    /* The caller blocks, and may post the matching receive only afterwards. */
    UCP_SEND_PROMPT = 16
};

#define UCP_SEND_FORCING_FLAGS (UCP_OP_ATTR_FLAG_NO_IMM_CMPL | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)

typedef struct ucp_message {
    ucp_message_id_t kind;
    unsigned flags;
    uint64_t word;
    const void *header; /* An active message's. */
    size_t header_length;
    const void *buffer;
    size_t count;
} ucp_message_t;

/* The general path. The caller has entered the worker. */
ucs_status_ptr_t ucp_send(ucp_ep_t *ep, const ucp_message_t *message,
                          const ucp_request_param_t *param);

ucs_status_ptr_t ucp_send_held(ucp_ep_t *ep, const ucp_request_param_t *param);

/* The credit that an eager message takes. An active message is not stored, and takes none. */
static inline size_t ucp_send_cost(ucp_message_id_t kind, size_t length)
{
    return kind == UCP_ID_AM ? 0 : ucp_flow_cost(length);
}

/* Ends a posting call whose message the connection has taken, with this status, and no request. */
static UCS_F_ALWAYS_INLINE ucs_status_ptr_t ucp_send_accepted(ucp_ep_t *ep, ucp_proto_t proto,
                                                              size_t length, size_t cost,
                                                              ucs_status_t status,
                                                              const ucp_request_param_t *param)
{
    ep->lane->credit -= cost;
    ucp_counters_add(ep->counters, proto, length);
    return ucs_likely(status == UCS_OK) ? ucp_request_none(ep->worker, UCS_OK, param)
                                        : ucp_send_held(ep, param);
}

/* The short protocol, which needs no request. Returns false if the message must go by ucp_send. */
static UCS_F_ALWAYS_INLINE bool ucp_send_short(ucp_ep_t *ep, ucp_message_id_t kind, uint64_t word,
                                               const void *buffer, size_t count,
                                               const ucp_request_param_t *param,
                                               ucs_status_ptr_t *result_p)
{
    ucp_lane_t *lane = ep->lane;
    size_t length = count;

    if (param->op_attr_mask &
        (UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_SEND_FORCING_FLAGS)) {
        ucp_datatype_t datatype = ucp_param_datatype(param);
        if (ucs_unlikely(!ucp_dt_is_contig(datatype) || !ucp_param_is_host(param) ||
                         (param->op_attr_mask & UCP_SEND_FORCING_FLAGS))) {
            return false;
        }
        length = ucp_dt_contig_length(datatype, count);
    }

    size_t cost = ucp_send_cost(kind, length);
    if (ucs_unlikely(lane == NULL || length >= lane->short_limit || cost > lane->credit)) {
        return false;
    }
    ucs_status_t status = lane->conn->ops.send_short(lane->conn, kind, word, buffer, length);
    if (ucs_unlikely(status < 0)) {
        return false;
    }
    *result_p = ucp_send_accepted(ep, UCP_PROTO_SHORT, length, cost, status, param);
    return true;
}

/* A step that sends the next `send.left` bytes. */
ucs_status_t ucp_send_payload(ucp_request_t *req);
/* A step that sends the rest of a request's data to the receive `rndv.remote_id`, in segments. */
ucs_status_t ucp_send_segments(ucp_request_t *req);

/* Tells the receiver of a partly sent message that no more will come. */
void ucp_send_give_up(ucp_request_t *req, ucs_status_t status);

void ucp_send_on_ack(uct_conn_t *conn, const void *data, size_t length);

#endif
