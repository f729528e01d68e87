/*
 * A long copy between two processes on one host. One end leads: it copies chunks from the front,
 * and sees the copy through. It invites the other, who, if it is making progress, takes chunks from
 * the back. They claim chunks through one word of the leader's control block, so the leader never
 * waits for an end that is busy elsewhere, only for a chunk that it has begun.
 *
 * The helper's share goes by the kernel too, or else by the lane: see relay.c.
 */
#ifndef UCP_COPY_H
#define UCP_COPY_H

#include <ucp/proto/proto.h>
#include <ucp/proto/timing.h>

#define UCP_COPY_SHARED_MIN ((size_t)256 * 1024)

/* What differs between the ends of a rendezvous and of a put or get. Any may be NULL. */
typedef struct ucp_copy_role {
    /* Around each chunk: makes sure that the memory is still there to copy. */
    ucs_status_t (*pin)(ucp_request_t *req);
    void (*unpin)(ucp_request_t *req);
    /* For a leader. Returns false if there was no room to. */
    bool (*invite)(ucp_request_t *req, const ucp_help_t *help);
    /* This end has nothing more to do. A leader gets the first error of a chunk. */
    void (*done)(ucp_request_t *req, ucs_status_t status);
} ucp_copy_role_t;

/*
 * Has progress copy `rndv.length` bytes between the request's buffer and `rndv.remote_address`.
 * `has_data` is true at the end that they come from. The request stays unfinished meanwhile.
 */
void ucp_copy_lead(ucp_request_t *req, ucp_lane_t *lane, const ucp_copy_role_t *role,
                   bool has_data);
/* Takes up an invitation if it can, and returns whether it did. It takes no reference. */
bool ucp_copy_help(ucp_request_t *req, ucp_lane_t *lane, const ucp_copy_role_t *role, bool has_data,
                   const ucp_help_t *help);
/* Stops helping, if it is. */
void ucp_copy_stop(ucp_request_t *req);
/* Copies a part of it now. UCS_ERR_UNSUPPORTED means that the system does not allow that. */
ucs_status_t ucp_copy_bytes(ucp_lane_t *lane, void *buffer, size_t length, uint64_t address,
                            bool write);
/* The worker's `copy_work`: copies one chunk. */
unsigned ucp_copy_progress(ucp_work_t *work);

/* The rest is between copy.c and relay.c. */

enum {
    UCP_CLAIMS_UNIT_BITS = 22
};

/* The units from `front` up to `back` are unclaimed. */
typedef union ucp_claims {
    uint64_t word;
    struct {
        uint64_t front : UCP_CLAIMS_UNIT_BITS;
        uint64_t back : UCP_CLAIMS_UNIT_BITS;
        uint64_t writing : 1; /* The chunk that starts at `back` is not finished. */
        uint64_t joined : 1;  /* The helper of a relay is ready for it. */
        uint64_t generation : 62 - 2 * UCP_CLAIMS_UNIT_BITS;
    };
} ucp_claims_t;

/* A lane's state, from the first copy that this end shares by it. */
typedef struct ucp_copy_lane {
    bool busy;               /* The claims in the control block are in use. */
    uint32_t generation;     /* Of the last copy to use them. */
    uint64_t ended_ns;       /* That copy. */
    ucp_timing_t timings[2]; /* By direction. */
} ucp_copy_lane_t;

/* Both ends work this out from the length. */
static inline size_t ucp_claims_unit(const ucp_request_t *req)
{
    size_t unit = 4096;
    while (req->rndv.length / unit >= UCS_MASK(UCP_CLAIMS_UNIT_BITS)) {
        unit *= 2;
    }
    return unit;
}

/* Stores the claims, and returns whether they are still this copy's, with units left. */
static inline bool ucp_claims_load(const ucp_copy_t *copy, ucp_claims_t *claims)
{
    claims->word = atomic_load(copy->claims);
    return claims->generation == copy->generation && claims->front < claims->back;
}

/* For a helper: ends its chunk, of which `undone` units go back to the leader. */
static inline void ucp_claims_end_chunk(const ucp_copy_t *copy, size_t undone)
{
    atomic_fetch_add(copy->claims,
                     (ucp_claims_t){.back = undone}.word - (ucp_claims_t){.writing = 1}.word);
}

static inline ucs_status_t ucp_copy_pin(ucp_request_t *req)
{
    return req->rndv.copy.role->pin != NULL ? req->rndv.copy.role->pin(req) : UCS_OK;
}

static inline void ucp_copy_unpin(ucp_request_t *req)
{
    if (req->rndv.copy.role->unpin != NULL) {
        req->rndv.copy.role->unpin(req);
    }
}

static inline bool ucp_copy_is_relayed(const ucp_copy_t *copy)
{
    return copy->way != UCP_WAY_KERNEL;
}

/* What a turn at a copy came to. */
typedef enum {
    UCP_TURN_WORKED,
    UCP_TURN_WAITING, /* For the other end, which was at work a moment ago. */
    UCP_TURN_OVER
} ucp_turn_t;

/* For a leader: chooses the way of a copy, and starts timing it. */
ucp_way_t ucp_relay_choose(ucp_request_t *req);
/* Learns from one that has just ended. */
void ucp_relay_learn(ucp_request_t *req);
/* After UCP_TURN_OVER a helper stops, and a leader copies a chunk by itself. */
ucp_turn_t ucp_relay_turn(ucp_request_t *req);
void ucp_relay_on_piece(uct_conn_t *conn, const void *data, size_t length);

#endif
