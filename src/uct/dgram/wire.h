/*
 * The packets of the datagram engine. All are little-endian.
 *
 * A record is cut into numbered packets, which are sent until they are acknowledged. That says that
 * the peer's process has them. Credit is apart from it, and returns as the owner takes messages.
 */
#ifndef UCT_DGRAM_WIRE_H
#define UCT_DGRAM_WIRE_H

#include <ucs/sys/lifeline.h>
#include <uct/dgram/backend.h>
#include <uct/rdma/wire.h>

enum {
    UCT_DGRAM_WINDOW = 64,      /* Packets, from the first that is not acknowledged. */
    UCT_DGRAM_CREDIT = 512,     /* A sender waits once this much is untaken. See uct_dgram_cost. */
    UCT_DGRAM_CHUNK = 32 << 10, /* The most that one GET asks for. */
    UCT_DGRAM_ASKED_MAX = 128   /* The cost of the requests that may be unanswered. */
};

typedef enum uct_dgram_kind {
    /* These have no number. */
    UCT_DGRAM_ACK,
    UCT_DGRAM_HELLO,
    UCT_DGRAM_RESET,   /* The id is a uct_dgram_reason_t. */
    UCT_DGRAM_LEAVING, /* The sender's process is exiting, so silence will mean that it has. */
    /* These wait for the owner's progress, in order. */
    UCT_DGRAM_MESSAGE,
    UCT_DGRAM_LINK, /* The id is a uct_dgram_step_t. */
    UCT_DGRAM_BYE,  /* With a uint32_t, as in UCT_DGRAM_FIN. */
    /* These take one packet, and are acted on by whichever thread receives it. */
    UCT_DGRAM_PUT, /* With an id of 1 it is the last of its operation, and is answered. */
    UCT_DGRAM_GET,
    UCT_DGRAM_ATOMIC, /* The id is a uct_atomic_op_t. */
    UCT_DGRAM_ANSWER, /* To the oldest request. With an id of 1 it is a refusal of all of that. */
    UCT_DGRAM_KINDS
} uct_dgram_kind_t;

enum {
    UCT_DGRAM_KIND_MASK = 0x0f,
    UCT_DGRAM_MORE = 0x10, /* The record goes on in the next packet. */
    UCT_DGRAM_ASK = 0x20,  /* Answer at once. */
    UCT_DGRAM_OPEN = 0x40  /* In a HELLO: the sender's end is open. */
};

typedef enum uct_dgram_reason {
    UCT_DGRAM_GONE,    /* The sender has no connection with the id that is in `early`. */
    UCT_DGRAM_REFUSED, /* It wants no new one. */
    UCT_DGRAM_BUSY     /* It takes a new one once its owner has heard that the last has ended. */
} uct_dgram_reason_t;

typedef struct uct_dgram_header {
    uint64_t conn;  /* The receiver's random id for it. Zero in a HELLO that does not know that. */
    uint64_t early; /* Bit n: the packet `ack` + n has arrived. */
    uint32_t number;
    uint32_t ack;    /* Every packet before this one has arrived. */
    uint32_t taken;  /* The cost of all that the owner has taken. */
    uint16_t length; /* Of what follows. */
    uint8_t flags;   /* And the kind. */
    uint8_t id;
} uct_dgram_header_t;

/* What a peer's adapter can read of a port: the first UCT_DGRAM_VITALS_SIZE bytes. */
typedef struct uct_dgram_vitals {
    uint32_t clock; /* The port's, which stands still while its process is stopped. */
    uint32_t has_tie;
    ucs_lifeline_tie_t tie; /* The kernel clears its `holder` when the process ends. */
} uct_dgram_vitals_t;

#define UCT_DGRAM_VITALS_SIZE offsetof(uct_dgram_vitals_t, tie.unused)

/* Until its sender's end is open, it is padded to the longest packet, to prove the path. */
typedef struct uct_dgram_hello {
    uint32_t magic;
    uint32_t seg_size;
    uint64_t token;     /* The receiver's. */
    uint64_t own_token; /* This and the rest are the sender's. */
    uint64_t port_id;
    uint64_t conn;
    uint32_t pair; /* Which of the two ports' pairs of adapters it goes by. */
    uint32_t lifeline_key;
    uint64_t lifeline; /* The address of a uct_dgram_vitals_t, or zero. */
    uct_rdma_nic_address_t nic;
} uct_dgram_hello_t;

/* A PUT has its data after this, and an ATOMIC its value and what to compare. */
typedef struct uct_dgram_request {
    uint64_t key;
    uint64_t address;
    uint64_t length;
} uct_dgram_request_t;

/* The making and ending of a link. See pool.c. */
typedef enum uct_dgram_step {
    UCT_DGRAM_WANT, /* This and the next two have a uct_dgram_offer_t. */
    UCT_DGRAM_OFFER,
    UCT_DGRAM_JOIN,
    UCT_DGRAM_PROVED,
    UCT_DGRAM_NOT_NOW,
    UCT_DGRAM_NEVER,
    UCT_DGRAM_EVICT,
    UCT_DGRAM_KEEP,
    UCT_DGRAM_FIN /* With a uint32_t: how many messages have come by links, ahead of what follows.
                   */
} uct_dgram_step_t;

typedef struct uct_dgram_offer {
    uint32_t pair;           /* The first to use. */
    uint32_t is_new;         /* The connection is, and has yet to show that it is busy. */
    uct_rdma_key_t lifeline; /* To a uct_dgram_vitals_t, or with a count of zero. */
    uct_rdma_port_address_t port;
    uct_rdma_conn_address_t conn; /* Not in a WANT. */
} uct_dgram_offer_t;

/* What a message or a step takes of the credit, and a request of UCT_DGRAM_ASKED_MAX. */
static inline uint32_t uct_dgram_cost(size_t length)
{
    return 1 + (uint32_t)(length / 2048);
}

UCS_STATIC_ASSERT(sizeof(uct_dgram_address_t) == UCT_RDMA_DATAGRAM_SIZE);
UCS_STATIC_ASSERT(sizeof(uct_dgram_header_t) == 32);
UCS_STATIC_ASSERT(sizeof(uct_dgram_hello_t) == 160);
UCS_STATIC_ASSERT(sizeof(uct_dgram_request_t) == 24);
UCS_STATIC_ASSERT(sizeof(uct_dgram_offer_t) == 1424);

#endif
