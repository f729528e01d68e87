/* Receiving a tagged, active or stream message into a request, by whichever protocol it came. */
#ifndef UCP_RECV_H
#define UCP_RECV_H

#include <ucp/proto/lane.h>

#include <string.h>

/* The first frame of a message, checked and taken apart. It points into the transport's buffer. */
typedef struct ucp_arrival {
    ucp_envelope_t envelope;
    const void *key;
    const void *header;
    const void *data; /* The start of the payload. */
    size_t data_length;
} ucp_arrival_t;

/*
 * Copies out a control message, which the peer could otherwise change while it is used. Returns
 * its lane, or NULL if the message is to be ignored.
 */
static inline ucp_lane_t *ucp_recv_control(uct_conn_t *conn, const void *data, size_t length,
                                           void *message, size_t size)
{
    ucp_lane_t *lane = conn->owner;

    if (ucs_unlikely(!lane->trusted || length < size)) {
        ucp_lane_refuse(lane, "a message that was too short or too early");
        return NULL;
    }
    memcpy(message, data, size);
    return lane;
}

/* The arrival of a message that is all here. */
static inline ucp_arrival_t ucp_arrival_whole(ucp_message_id_t kind, uint64_t word,
                                              const void *data, size_t length)
{
    return (ucp_arrival_t){.envelope = {.word = word, .length = length, .kind = kind},
                           .data = data,
                           .data_length = length};
}

/*
 * Starts to receive a message at the request's cursor, and holds the request until that is done.
 * A message that does not fit is dropped, with UCS_ERR_MESSAGE_TRUNCATED.
 */
void ucp_recv_begin(ucp_request_t *req, ucp_lane_t *lane, const ucp_arrival_t *arrival);

/* After an error the request takes no more. */
static inline void ucp_recv_unpack(ucp_request_t *req, const void *data, size_t length)
{
    if (ucs_likely(req->result == UCS_OK)) {
        ucp_request_note(req, ucp_dt_unpack(&req->dt, data, length));
    }
}

/*
 * The same for the lane's current payload, which a transport may have cut anywhere. A generic
 * datatype may be unable to unpack part of a number, so it gets whole grains, and the lane carries
 * the rest over, unless the sender cut it there too.
 */
void ucp_recv_unpack_cut(ucp_lane_t *lane, ucp_request_t *req, const char *data, size_t length,
                         bool as_sent);

/* Holds the request for `length` bytes that the peer will send as segments, and gives its id. */
uint64_t ucp_recv_await_segments(ucp_lane_t *lane, ucp_request_t *req, size_t length,
                                 void (*abandon)(ucp_request_t *req));

/* Sends the rest of the lane's current payload to another request, and drops the old one's hold. */
void ucp_recv_redirect(ucp_lane_t *lane, ucp_request_t *req);
/* Drops the rest of it, so that the request's buffer is not touched again. */
void ucp_recv_discard(ucp_lane_t *lane, ucs_status_t status);
/* Ends the receive that it is for. */
void ucp_recv_stop(ucp_lane_t *lane, ucs_status_t status);

/* `owner`, which may be NULL, is held until the answer is on its way. */
void ucp_recv_acknowledge(ucp_lane_t *lane, uint64_t send_id, ucs_status_t status,
                          ucp_request_t *owner);

void ucp_recv_on_envelope(uct_conn_t *conn, const void *data, size_t length);
void ucp_recv_on_segment(uct_conn_t *conn, const void *data, size_t length);
void ucp_recv_on_piece(uct_conn_t *conn, const void *data, size_t length);
void ucp_recv_on_bulk(uct_conn_t *conn, const void *data, size_t length);
void ucp_recv_on_end(uct_conn_t *conn, const void *data, size_t length);

#endif
