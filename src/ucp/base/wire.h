/*
 * UCP's messages. Fields are little-endian, and structs have no padding. A change to any of this,
 * but for a new hint that a reader may ignore, is a change of UCP_WIRE_VERSION, which addresses
 * carry and wireup checks.
 */
#ifndef UCP_WIRE_H
#define UCP_WIRE_H

#include <uct/base/transport.h>

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the wire format is little-endian");

enum {
    UCP_WIRE_VERSION = 5,
    UCP_ADDRESS_MAX = 4096,
    UCP_KEY_MAX = 1020,
    UCP_RESULT_MAX = 4096 /* A longer get is answered in segments. */
};

typedef enum {
    /* A whole message: a word, an active message's header padded to 8 bytes, and the payload. */
    UCP_ID_TAG,    /* The word is the tag. */
    UCP_ID_AM,     /* See ucp_am_word. */
    UCP_ID_STREAM, /* The word is the id of the receiver's endpoint. */

    UCP_ID_ENVELOPE,    /* ucp_envelope_t: any other message of those three kinds. */
    UCP_ID_PIECE,       /* More payload, as a generic datatype packed it. */
    UCP_ID_SEGMENT,     /* ucp_segment_t */
    UCP_ID_ACK,         /* ucp_answer_t: the receiver has matched, or finished reading. */
    UCP_ID_READY,       /* ucp_ready_t */
    UCP_ID_HELP,        /* ucp_help_t */
    UCP_ID_END,         /* ucp_answer_t: the sender has finished, or given up. */
    UCP_ID_WIREUP,      /* ucp_wireup_t */
    UCP_ID_DRAIN,       /* A word: UCP_DRAIN_FIN or UCP_DRAIN_ACK. */
    UCP_ID_PUT,         /* ucp_put_t */
    UCP_ID_RMA,         /* ucp_rma_request_t */
    UCP_ID_RESULT,      /* ucp_answer_t, and the data unless it reports an error. */
    UCP_ID_RELAY,       /* ucp_relay_t */
    UCP_ID_SESSION,     /* ucp_session_message_t */
    UCP_ID_KEPT_WIREUP, /* ucp_wireup_t, within a session. */

    UCP_ID_UNUSED,
    UCP_ID_CREDIT = UCT_ID_NOTICE, /* ucp_credit_t */
    UCP_ID_BULK = UCT_ID_BULK      /* More payload, cut anywhere. */
} ucp_message_id_t;

/* An active message's word. `reply_id` is the receiver's endpoint to reply on, or zero. */
static inline uint64_t ucp_am_word(uint16_t handler, uint16_t header_length, uint32_t reply_id)
{
    return handler | (uint64_t)header_length << 16 | (uint64_t)reply_id << 32;
}

static inline size_t ucp_am_header_length(uint64_t word)
{
    return (uint16_t)(word >> 16);
}

enum {
    UCP_ENVELOPE_SYNC = 1,     /* Acknowledge when a receive matches. */
    UCP_ENVELOPE_RNDV = 2,     /* The payload stays with the sender until then. */
    UCP_ENVELOPE_DEFERRED = 4, /* Or until the receiver has room: it is eager, but had no credit. */
    UCP_ENVELOPE_PIECES = 8,   /* A generic datatype packed it. */
    UCP_ENVELOPE_IPC = 16,     /* Its first key is to a GPU's allocation, and the rest are zeros. */
};

/*
 * Followed by keys (see ucp_wire_keys_size), an active message's header padded to 8 bytes, and the
 * start of an eager payload. The rest of that comes before any other payload from its sender.
 */
typedef struct ucp_envelope {
    uint64_t word;
    uint64_t length;
    uint64_t send_id;
    uint64_t address; /* Where the receiver may read a rendezvous payload, or zero. */
    uint32_t epoch;   /* See ucp_lane_withdraw. */
    uint16_t key_length;
    uint8_t kind;
    uint8_t flags;
} ucp_envelope_t;

/* The receiver wants a rendezvous payload. Followed by a packed key if it has one. */
typedef struct ucp_ready {
    uint64_t send_id;
    uint64_t recv_id;
    uint64_t address; /* Where the sender may write it, or zero to have it sent. */
} ucp_ready_t;

/* As that address: the receiver has copied it, and an END is to tell whether it still stood. */
#define UCP_READY_COPIED UINT64_MAX

/* How a helper's share of a copy goes. See proto/relay.c. */
typedef enum {
    UCP_WAY_KERNEL,
    UCP_WAY_RELAY,
    UCP_WAY_STREAMING, /* Relayed, by streaming stores. */
    UCP_WAY_COUNT
} ucp_way_t;

/* The receiver is reading a rendezvous payload, and the sender may write some of it meanwhile. */
typedef struct ucp_help {
    uint64_t send_id;
    uint64_t address;
    uint32_t way;
    uint32_t generation;
} ucp_help_t;

/* Followed by a piece of the payload that a HELP was for. See proto/copy.h. */
typedef struct ucp_relay {
    uint32_t first; /* Its offset, in ucp_claims_unit. */
    uint32_t generation;
    uint64_t from_leader;
} ucp_relay_t;

/* The next `length` bytes of payload from the sender continue this receive. */
typedef struct ucp_segment {
    uint64_t recv_id;
    uint64_t length;
} ucp_segment_t;

typedef struct ucp_answer {
    uint64_t id; /* Of the reader's request. In an END, zero means the payload in progress. */
    int64_t status;
} ucp_answer_t;

typedef enum {
    UCP_CREDIT_ASK,   /* The sender has a message that costs this much, and less credit. */
    UCP_CREDIT_GRANT, /* The sender may send this much more. */
    UCP_CREDIT_DENY,  /* The same, but until the next grant it is to defer its payloads. */
    UCP_CREDIT_FULL,  /* The sender is being kept waiting by a hard limit. */
    UCP_CREDIT_KEEP,  /* The sender is to give back what it has beyond this. */
    UCP_CREDIT_RETURN /* The sender gives this much back. */
} ucp_credit_kind_t;

typedef struct ucp_credit {
    uint64_t kind;
    uint64_t bytes;
} ucp_credit_t;

enum {
    UCP_DRAIN_FIN = 1, /* The sender has stopped using this lane. */
    UCP_DRAIN_ACK = 2  /* It has also read the other end's FIN, and so all before it. */
};

typedef enum {
    UCP_SESSION_START = 16, /* What follows on this lane is the session's, from position `start`. */
    UCP_SESSION_PING,
    /* These two are notices, with the id of a ucp_credit_t. */
    UCP_SESSION_ACK, /* It also answers the first two. */
    UCP_SESSION_END,
    UCP_SESSION_SENTINEL /* This lane stays idle, and closes in good order only as the session ends.
                          */
} ucp_session_kind_t;

/* See wireup/session.h. */
typedef struct ucp_session_message {
    uint32_t kind;
    uint32_t generation;
    uint64_t from, to; /* The sessions' ids. The second is zero until it is known. */
    uint64_t received;
    uint64_t start;
} ucp_session_message_t;

_Static_assert(sizeof(ucp_session_message_t) == 40, "wire format");

/* Followed by all of the data. */
typedef struct ucp_put {
    uint64_t key;
    uint64_t address;
    uint64_t ep_id; /* The origin's endpoint, for a fault to name. */
} ucp_put_t;

typedef enum {
    UCP_RMA_PUT,      /* Its data is the next payload from the sender. */
    UCP_RMA_GET,      /* Answered by a result, or by segments. */
    UCP_RMA_ATOMIC,   /* Answered by a result if it has a `request_id`. */
    UCP_RMA_FLUSH,    /* Answered by an ACK. */
    UCP_RMA_HELP_PUT, /* The origin is copying, and the target may copy some of it meanwhile. */
    UCP_RMA_HELP_GET,
    UCP_RMA_FAULT /* To the origin: something that has no answer was refused. */
} ucp_rma_kind_t;

typedef struct ucp_rma_request {
    uint64_t key;
    uint64_t address;
    uint64_t length;
    uint64_t request_id;
    uint32_t ep_id;
    uint8_t kind;
    uint8_t opcode;
    int16_t status;
    union {
        struct {
            uint64_t value, compare;
        } atomic;
        struct {
            uint64_t address;
            uint32_t way, generation;
        } help; /* As in ucp_help_t. */
    };
} ucp_rma_request_t;

enum {
    UCP_KEY_GPU = 0x20,    /* The lower flags are the rights. */
    UCP_KEY_DEVICE = 0x40, /* It is not managed, so the CPU cannot do atomics there. */
    UCP_KEY_EXPORTED = 0x80
};

/*
 * A packed key: this, and then an entry for each transport that has a key of its own. With shm and
 * one adapter that comes to the 64 bytes that libfabric has room for.
 */
typedef struct ucp_key_header {
    uint8_t magic[2];
    uint8_t version;
    uint8_t words;     /* The whole key's length, in units of UCP_KEY_WORD. */
    uint8_t not_words; /* Its complement, so that a changed length is not followed. */
    uint8_t flags;
    uint16_t check; /* A CRC of the flags and of all that follows. */
    uint64_t id;
    uint64_t address;
    uint64_t size;
} ucp_key_header_t;

enum {
    UCP_KEY_WORD = 4,
    /* The flags of an entry. */
    UCP_KEY_CPU_ATOMICS = 1,
    UCP_KEY_SAME_RANGE = 2 /* Its key starts with the address and the size, which are left out. */
};

/* Followed by the transport's key, padded to a word. */
typedef struct ucp_key_entry {
    uint16_t transport; /* The upper half of its id. */
    uint8_t last;       /* The key's length, less one. */
    uint8_t flags;
} ucp_key_entry_t;

_Static_assert(sizeof(ucp_put_t) == 24 && sizeof(ucp_rma_request_t) == 56 &&
                   sizeof(ucp_key_header_t) == 32 && sizeof(ucp_key_entry_t) == 4,
               "wire format");

typedef enum {
    UCP_WIREUP_REQUEST, /* Who the sender is, and which lane it wants to send by. */
    UCP_WIREUP_REPLY,   /* The receiver has joined the point-to-point lane, or could not. */
    UCP_WIREUP_ACK,     /* So has the initiator. Or a client has had its server's REQUEST. */
    UCP_WIREUP_CONNECT, /* A client asks a listener for an endpoint. */
    UCP_WIREUP_ACCEPT,
    UCP_WIREUP_REJECT,
    UCP_WIREUP_HANG_UP, /* The client is closing the lane that it dialled, and that is no fault. */
    UCP_WIREUP_CLOSE,   /* The sender has closed its end of a client's and server's pair. */
    UCP_WIREUP_BYE,     /* It has no more use for the receiver, who may close their lanes. */
    UCP_WIREUP_STAY     /* The answer of one that still needs them. */
} ucp_wireup_kind_t;

enum {
    UCP_WIREUP_MOVED = 1,   /* The accepting worker is not the listener's. */
    UCP_WIREUP_FAILOVER = 2 /* The sender of a REQUEST has a session. */
};

/* Followed by the address of one end of a point-to-point lane, and then the worker's address. */
typedef struct ucp_wireup {
    uint8_t version;
    uint8_t kind;
    uint8_t flags;
    int8_t status;
    uint16_t conn_address_length;
    uint16_t address_length;
    uint32_t transport; /* Of the point-to-point lane, or zero for the lane that carries this. */
    uint32_t ep_id;     /* The receiver's endpoint. */
    union {
        uint64_t client_id; /* In a CONNECT. */
        uint64_t credit;    /* In an ACCEPT: the most that the client may keep, or zero for all. */
    };
} ucp_wireup_t;

/*
 * A worker's address: this, and then an entry and a transport's own address for each port that
 * others can reach. It is packed, as MPICH has room for only 119 bytes.
 */
typedef struct __attribute__((packed)) ucp_address_header {
    uint8_t magic;
    uint8_t version;
    uint16_t length;
    uint16_t not_length; /* Its complement, so that a damaged length is not followed. */
    uint32_t check;      /* A hash of all that follows. */
    uint64_t uuid;
    uint64_t host;
    uint8_t credit_shift; /* A sender's first credit is UCP_FLOW_FIRST_CREDIT, halved so often. */
} ucp_address_header_t;

enum {
    UCP_ADDRESS_BOOTSTRAP_ONLY = 0x8000
};

typedef struct ucp_address_entry {
    uint16_t transport; /* The low bits of ucp_transport_id. */
    uint16_t length;    /* And that flag. */
} ucp_address_entry_t;

_Static_assert(sizeof(ucp_envelope_t) == 40 && sizeof(ucp_ready_t) == 24 &&
                   sizeof(ucp_help_t) == 24 && sizeof(ucp_relay_t) == 16 &&
                   sizeof(ucp_segment_t) == 16 && sizeof(ucp_answer_t) == 16 &&
                   sizeof(ucp_credit_t) == 16 && sizeof(ucp_wireup_t) == 24 &&
                   sizeof(ucp_address_header_t) == 27 && sizeof(ucp_address_entry_t) == 4,
               "wire format");

enum {
    UCP_AM_HEADER_MAX = UCT_MESSAGE_MIN - sizeof(ucp_envelope_t)
};

/* The longest message that a receiver must allocate for, and the longest of all. */
#define UCP_EAGER_MAX   (UINT64_C(1) << 32)
#define UCP_MESSAGE_MAX (UINT64_C(1) << 48)

static inline size_t ucp_wire_pad(size_t length)
{
    return (length + 7) & ~(size_t)7;
}

/* FNV-1a, for the checks of addresses and keys. */
static inline uint32_t ucp_wire_hash(const void *data, size_t length)
{
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < length; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619u;
    }
    return hash;
}

/* A transport's name in addresses, keys and wireup messages. Never zero. */
static inline uint32_t ucp_transport_id(const uct_tl_t *tl)
{
    return ucp_wire_hash(tl->name, strlen(tl->name)) | 1;
}

/* An envelope with keys has one to the payload, one to the lane's epoch, and that word's address.
 */
static inline size_t ucp_wire_keys_size(size_t key_length)
{
    return key_length != 0 ? 2 * ucp_wire_pad(key_length) + sizeof(uint64_t) : 0;
}

static inline size_t ucp_wire_header_length(const ucp_envelope_t *envelope)
{
    return envelope->kind == UCP_ID_AM ? ucp_am_header_length(envelope->word) : 0;
}

/* The status for an error that a peer reports, which may be any number. */
static inline ucs_status_t ucp_wire_status(int64_t status)
{
    return status <= UCS_OK && status > UCS_ERR_LAST && status != UCS_ERR_NO_RESOURCE
               ? (ucs_status_t)status
               : UCS_ERR_IO_ERROR;
}

#endif
