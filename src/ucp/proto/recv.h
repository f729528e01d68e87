/* Receiving a tagged, active or stream message into a request, by whichever protocol it came. */
#ifndef UCP_RECV_H
#define UCP_RECV_H

#include <ucp/proto/gpu.h>

/* The first frame of a message, checked and taken apart. It points into the transport's buffer. */
typedef struct ucp_arrival {
    ucp_envelope_t envelope;
    ucp_peer_t *peer;
    ucp_lane_t *lane;
    const char *keys;
    const void *header;
    const void *data; /* The start of the payload. */
    size_t data_length;
} ucp_arrival_t;

/*
 * Starts to receive a message at the request's cursor. It stays unfinished until that is done. A
 * message that does not fit is dropped, with UCS_ERR_MESSAGE_TRUNCATED.
 */
void ucp_recv_begin(ucp_request_t *req, const ucp_arrival_t *arrival);

/* Has the rest of the payload in mid-stream go to a request. `lane`, if known, is bringing it. */
void ucp_recv_fill(ucp_peer_t *peer, ucp_lane_t *lane, ucp_request_t *req);

/* After an error the request takes no more. */
static inline void ucp_recv_unpack(ucp_request_t *req, const void *data, size_t length)
{
    if (ucs_unlikely(req->dt.memory_type != UCS_MEMORY_TYPE_HOST)) {
        ucp_staged_unpack(req, data, length, 0);
    } else if (ucs_likely(req->result == UCS_OK)) {
        ucp_request_note(req, ucp_dt_unpack(&req->dt, data, length));
    }
}

/*
 * The same for the payload in mid-stream, which a transport may have cut anywhere. A generic
 * datatype gets whole grains, and the peer carries the rest over, unless the sender cut it there.
 */
void ucp_recv_unpack_cut(ucp_peer_t *peer, ucp_request_t *req, const char *data, size_t length,
                         bool as_sent);

/* Tells the sender of an announcement that nothing will fetch it. Does nothing for an eager one. */
static inline void ucp_recv_decline(ucp_peer_t *peer, const ucp_envelope_t *envelope,
                                    ucs_status_t status)
{
    if (envelope->flags & UCP_ENVELOPE_RNDV) {
        ucp_peer_answer(peer, UCP_ID_ACK, envelope->send_id, status, NULL);
    }
}

/* A message that is all in one frame, with only its word in front. */
void ucp_recv_on_whole(uct_conn_t *conn, const void *data, size_t length, ucp_message_id_t kind);
void ucp_recv_on_envelope(uct_conn_t *conn, const void *data, size_t length);
void ucp_recv_on_piece(uct_conn_t *conn, const void *data, size_t length);
void ucp_recv_on_bulk(uct_conn_t *conn, const void *data, size_t length);

#endif
