/* What the tcp transport puts on sockets: with a key, inside TLS. Numbers are little-endian. */
#ifndef UCT_TCP_WIRE_H
#define UCT_TCP_WIRE_H

#include <uct/tcp/address.h>

enum {
    UCT_TCP_MAGIC = 0x74666557, /* "Weft" */
    UCT_TCP_VERSION = 4,
    UCT_TCP_RAILS_MAX = 4,
    UCT_TCP_ZCOPY_MAX = 256 * 1024,
    UCT_TCP_FRAME_MAX = UCT_TCP_ZCOPY_MAX + UCT_ZCOPY_HEADER_MAX
};

/* The side that dials asks, and the side that listens answers. */
typedef enum uct_tcp_word {
    UCT_TCP_ASK_PROBE = 1, /* Are you `target`? Has no token, since a stranger may be listening. */
    UCT_TCP_ASK_MAIN,      /* Make this the connection between our ports. */
    UCT_TCP_ASK_RAIL,      /* Add this to that connection. */
    UCT_TCP_ASK_CLIENT,    /* To an acceptor: make this a new connection. */
    UCT_TCP_SAY_YES,       /* Frames follow, unless it answers a probe. */
    UCT_TCP_SAY_LATER, /* Another connection between our ports is being made or has not ended. */
    UCT_TCP_SAY_NO,
    UCT_TCP_ASK_ANOTHER /* Make this a new connection between our ports, beside any other. */
} uct_tcp_word_t;

/*
 * The sender's system cannot tell what has arrived, and drops unread input at a reset. So an end
 * that closes waits until the other has too, which that one's service thread does in answer. And
 * unless there is a key, what follows the hellos is cut up by marks.
 */
#define UCT_TCP_FLAG_NEEDS_CLOSE 1

/* A mark is 8 bytes: its kind, and above that a count of bytes. See receipts.c. */
#define UCT_TCP_MARK_SHIFT 2

typedef enum uct_tcp_mark_kind {
    UCT_TCP_MARK_DATA = 1, /* So many bytes of frames follow. */
    UCT_TCP_MARK_ASK,      /* For a receipt. The count is zero. */
    UCT_TCP_MARK_RECEIPT   /* The sender's process has taken so many in all. */
} uct_tcp_mark_kind_t;

static inline uint64_t uct_tcp_mark(uct_tcp_mark_kind_t kind, uint64_t bytes)
{
    return bytes << UCT_TCP_MARK_SHIFT | kind;
}

typedef struct uct_tcp_hello {
    uint32_t magic;
    uint16_t version;
    uint8_t word;
    uint8_t rail;
    uint64_t source;  /* Port ids. */
    uint64_t target;  /* From a client: the TCP port that it dialled, if that is on its own host. */
    uint64_t token;   /* The target's. */
    uint32_t session; /* Ties a rail to its connection. */
    uint16_t check;   /* With UCT_TCP_ASK_MAIN: of the source's own token. */
    uint16_t flags;
    uint64_t process; /* Equal for the ports of one process. */
} uct_tcp_hello_t;

/*
 * What shows that a caller is the port that it names. It has one guess, so a part of the token is
 * enough, and a stranger who is dialled by mistake does not learn the rest.
 */
static inline uint16_t uct_tcp_token_check(uint64_t token)
{
    return (uint16_t)(token ^ token >> 16 ^ token >> 32 ^ token >> 48);
}

/* The id of an empty frame which says that its sender is ready to read `rail`. */
#define UCT_TCP_ID_RAIL UCT_ID_COUNT
/* The id of a frame that only takes up room. */
#define UCT_TCP_ID_GAP (UCT_ID_COUNT + 1)

/* The id of the last frame from a peer that closes in good order. See uct_tcp_close_t. */
#define UCT_TCP_ID_CLOSE (UCT_ID_COUNT + 2)

/* A place in a connection's output: the bytes before it on each rail, since the handshake. */
typedef struct uct_tcp_offsets {
    uint64_t rails[UCT_TCP_RAILS_MAX];
} uct_tcp_offsets_t;

/* Every frame header is on rail 0. So is the payload, except that of some bulk frames and gaps. */
typedef struct uct_tcp_frame {
    uint32_t length;
    uint8_t id;
    uint8_t rail;
    uint16_t padding; /* Up to 7 bytes after the payload, to align the next frame. */
} uct_tcp_frame_t;

typedef struct uct_tcp_close {
    uct_tcp_frame_t header;
    uct_tcp_offsets_t read; /* How much of the other end's output was taken. */
} uct_tcp_close_t;

UCS_STATIC_ASSERT(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
UCS_STATIC_ASSERT(sizeof(uct_tcp_hello_t) == 48);
UCS_STATIC_ASSERT(sizeof(uct_tcp_close_t) == 40);
UCS_STATIC_ASSERT(sizeof(uct_tcp_frame_t) == 8);

#endif
