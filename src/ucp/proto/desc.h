/* Descriptors: messages, or announcements of them, that are stored until the user takes them. */
#ifndef UCP_DESC_H
#define UCP_DESC_H

#include <ucp/proto/recv.h>

struct ucp_recv_desc {
    ucp_unexpected_t unexpected; /* Its `link` serves a stream's queue too. */
    ucp_envelope_t envelope;
    ucp_worker_t *worker;
    ucp_lane_t *lane;    /* Kept if the sender is owed an answer or has more to send, else NULL. */
    ucp_request_t *fill; /* The internal receive, while the payload is arriving. */
    char *data;          /* Aligned as asked. A pointer back to here comes just before it. */
    size_t cost;         /* Against the worker's budget. */
    uint32_t *pieces;    /* Their lengths, if a generic datatype packed it in several. */
    uint32_t piece_count;
    ucs_status_t status; /* Of the fill. */
    size_t size;         /* Of all this, with what follows. */
    union {
        struct {
            struct ucp_stream *owner; /* NULL if it has been closed. */
            size_t consumed;
            bool direct; /* The payload is going into the first waiting receive. */
        } stream;
        struct {
            bool in_handler;
            bool finished; /* During the handler, which frees it afterwards. */
        } am;
    };
    /* Then the packed key, an active message's header, and the payload. */
};

ucs_status_t ucp_desc_pool_init(ucp_worker_t *worker);

/*
 * Stores an arrival's envelope, key and header, with `room` for payload. Without memory the message
 * would be lost, so the lane fails and NULL is returned.
 */
ucp_desc_t *ucp_desc_create(ucp_lane_t *lane, const ucp_arrival_t *arrival, size_t room,
                            size_t alignment);
void ucp_desc_free(ucp_desc_t *desc);

/*
 * Receives the payload into `data`. Returns true if that is over, with `status` set. Otherwise
 * `done` is called with the descriptor as its user data, and must call ucp_desc_filled.
 */
bool ucp_desc_fill(ucp_desc_t *desc, ucp_lane_t *lane, const ucp_arrival_t *arrival,
                   ucp_send_nbx_callback_t done);

static inline ucp_desc_t *ucp_desc_filled(void *user_data, ucs_status_t status)
{
    ucp_desc_t *desc = user_data;
    desc->fill = NULL;
    desc->status = status;
    return desc;
}

/* Like ucp_recv_begin, for a message that is stored, arriving or announced. */
void ucp_desc_receive(ucp_desc_t *desc, ucp_request_t *req);

/* The arrival that an announcement was stored from. */
static inline ucp_arrival_t ucp_desc_arrival(const ucp_desc_t *desc)
{
    return (ucp_arrival_t){.envelope = desc->envelope,
                           .key = desc + 1,
                           .header =
                               (const char *)(desc + 1) + ucp_wire_pad(desc->envelope.key_length)};
}

/* Makes `data`, in the descriptor's payload, lead back to it. Overwrites what is before. */
static inline void *ucp_desc_lend(ucp_desc_t *desc, char *data)
{
    memcpy(data - sizeof(void *), &desc, sizeof(void *));
    return data;
}

static inline ucp_desc_t *ucp_desc_of(const void *data)
{
    ucp_desc_t *desc;
    memcpy(&desc, (const char *)data - sizeof(void *), sizeof(void *));
    return desc;
}

#endif
