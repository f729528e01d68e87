/* What shared.c and relay.c share: the word through which two ends divide a copy between them. */
#ifndef UCP_CLAIMS_H
#define UCP_CLAIMS_H

#include <ucp/rndv/rndv.h>
#include <ucs/sys/math.h>

enum {
    UCP_CLAIMS_UNIT_BITS = 22,
    UCP_CLAIMS_GENERATION_BITS = 62 - 2 * UCP_CLAIMS_UNIT_BITS
};

/* The units from `front` up to `back` are unclaimed. */
typedef union ucp_claims {
    uint64_t word;
    struct {
        uint64_t front : UCP_CLAIMS_UNIT_BITS;
        uint64_t back : UCP_CLAIMS_UNIT_BITS;
        uint64_t writing : 1; /* The chunk that starts at `back` is not finished. */
        uint64_t joined : 1;  /* The helper of a relay is ready for it. */
        uint64_t generation : UCP_CLAIMS_GENERATION_BITS;
    };
} ucp_claims_t;

/* Both ends work this out from the length. */
static inline size_t ucp_claims_unit(size_t length)
{
    size_t unit = 4096;
    while (length / unit >= UCS_MASK(UCP_CLAIMS_UNIT_BITS)) {
        unit *= 2;
    }
    return unit;
}

static inline _Atomic uint64_t *ucp_claims_word(const ucp_request_t *req)
{
    return (_Atomic uint64_t *)req->rndv.claims;
}

/* Stores the claims, and returns whether they are still this transfer's, with units left. */
static inline bool ucp_claims_load(const ucp_request_t *req, ucp_claims_t *claims)
{
    claims->word = atomic_load(ucp_claims_word(req));
    return claims->generation == req->rndv.generation && claims->front < claims->back;
}

/* What a turn at a transfer came to. */
typedef enum {
    UCP_TURN_WORKED,
    UCP_TURN_WAITING, /* For the other end, which was at work a moment ago. */
    UCP_TURN_OVER
} ucp_turn_t;

/* relay.c */

/* For a leader: chooses whether a transfer is to be relayed, and starts timing it. */
bool ucp_relay_choose(ucp_request_t *req);
/* Learns from one that has just ended. */
void ucp_relay_judge(ucp_request_t *req);
/* For either end, once it has the claims. */
void ucp_relay_start(ucp_request_t *req);
/* After UCP_TURN_OVER a helper stops, and a leader copies a chunk by itself. */
ucp_turn_t ucp_relay_turn(ucp_request_t *req, bool leads);

#endif
