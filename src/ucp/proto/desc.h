/* Descriptors: messages, or announcements of them, that are stored until the user takes them. */
#ifndef UCP_DESC_H
#define UCP_DESC_H

#include <ucp/proto/recv.h>

/* A descriptor's place in a queue. All but `link` is for tag matching. */
typedef struct ucp_unexpected {
    ucs_list_link_t link;
    ucp_tag_t tag;
    ucs_list_link_t member;     /* Of the first index, or with a null `next`. */
    struct ucp_match_ref *refs; /* One for each other index that has it. */
} ucp_unexpected_t;

struct ucp_recv_desc {
    ucp_unexpected_t unexpected;
    ucp_envelope_t envelope;
    ucp_peer_t *peer;        /* With a reference. */
    char *data;              /* Aligned as asked. A pointer back to here comes just before it. */
    size_t size;             /* Of all this, with what follows. */
    ucp_deferred_t deferred; /* Listed until it is fetched or received. */
    /* From here on it starts as zeros. */
    ucp_lane_t *lane;    /* With a reference if the payload was not all in the first frame. */
    ucp_request_t *fill; /* The internal receive, while the payload is arriving. */
    ucs_status_t status; /* Of the fill. */
    bool abandoned;      /* It is to be freed when the fill ends. */
    uint8_t memory_type; /* Of `data`, which may be a stream's receive. */
    uint32_t piece_count;
    uint32_t *pieces; /* Their lengths, if a generic datatype packed it in several. */
    void *fetched;    /* The memory for a payload that was announced, or NULL. */
    union {
        ucp_request_t *receiver; /* A tagged receive that waits for a fetch, or NULL. */
        struct {
            struct ucp_stream *owner;
            size_t consumed;
            bool direct; /* The payload is going into the first waiting receive. */
        } stream;
        struct {
            bool in_handler;
            bool finished; /* During the handler, which frees it afterwards. */
        } am;
    };
    /* Then the keys, an active message's header, and an eager payload. */
};

ucs_status_t ucp_desc_pool_init(ucp_worker_t *worker);

/*
 * Stores an arrival's envelope, keys and header, with `room` for payload. Without memory the
 * message would be lost, so the lane ends and NULL is returned.
 */
ucp_desc_t *ucp_desc_create(const ucp_arrival_t *arrival, size_t room, size_t alignment);
/* One whose payload is arriving is freed when that stops, and its receiver is not told. */
void ucp_desc_free(ucp_desc_t *desc);

/*
 * Each receives the payload into `data`: of an eager message, and of an announced one, which is
 * then announced no more. If `fill` is set afterwards, the receiver's `filled` will be called.
 */
void ucp_desc_fill(ucp_desc_t *desc, const ucp_arrival_t *arrival);
void ucp_desc_fetch(ucp_desc_t *desc, size_t alignment);
/* The `fetch` handler of flow control. */
void ucp_desc_fetch_deferred(ucp_deferred_t *deferred);

/* Like ucp_recv_begin, for a message that is stored, arriving or announced. */
void ucp_desc_receive(ucp_desc_t *desc, ucp_request_t *req);

static inline bool ucp_desc_is_announced(const ucp_desc_t *desc)
{
    return desc->envelope.flags & UCP_ENVELOPE_RNDV;
}

static inline const char *ucp_desc_header(const ucp_desc_t *desc)
{
    return (const char *)(desc + 1) + ucp_wire_keys_size(desc->envelope.key_length);
}

/* Makes `data`, in the descriptor's payload, lead back to it. Overwrites what is before. */
static inline void *ucp_desc_link_data(ucp_desc_t *desc, char *data)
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
