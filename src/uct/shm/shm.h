/*
 * The shared-memory transport. A connection is a ring each way, made by its writer at first use,
 * and a channel. The channel carries the handshake and the rings' descriptors, wakes a sleeper, and
 * shows the peer's death.
 *
 * A port polls a few hot rings. The writer of a cold one sets a bit in the port's bell, a shared
 * word. That takes no fence, so a bit can be missed, and each poll also looks at one cold ring.
 */
#ifndef UCT_SHM_H
#define UCT_SHM_H

#include <ucs/sys/service.h>
#include <uct/base/ring.h>

enum {
    UCT_SHM_VERSION = 2,
    UCT_SHM_HOT_MAX = 16,
    UCT_SHM_FEW = 4,
    UCT_SHM_BELL_BITS = 64
};

/* The values of a ring's `notify`. The writer acts on one once, and puts back POLLED. */
enum {
    UCT_SHM_POLLED,
    UCT_SHM_COLD,
    UCT_SHM_ASLEEP
};

/* A port's address, and how it introduces itself. */
typedef struct uct_shm_address {
    uint8_t version;
    uint8_t may_sleep;
    int16_t numa_node;
    uint32_t reserved;
    uint64_t id;
    uint64_t token;
} uct_shm_address_t;

enum {
    UCT_SHM_HELLO = 1, /* First on a channel: the sender's address, with the receiver's token. */
    UCT_SHM_RING,      /* With the segment of the sender's ring. */
    UCT_SHM_BELL,      /* With the segment of the sender's bell, and the bit to use. */
    UCT_SHM_TAKEN,     /* Both ends dialled, and the sender has this channel too. */
    UCT_SHM_WAKE       /* Look at the rings. */
};

/* What a channel carries. */
typedef struct uct_shm_note {
    uint32_t kind;
    uint32_t bit;
    uct_shm_address_t address;
} uct_shm_note_t;

_Static_assert(sizeof(uct_shm_address_t) == 24 && sizeof(uct_shm_note_t) == 32, "wire format");

typedef struct uct_shm_conn uct_shm_conn_t;

typedef struct uct_shm_channel {
    ucs_fd_t fd;
    uct_shm_conn_t *conn; /* NULL until the peer has said hello. */
    ucs_list_link_t link; /* Among the port's strangers until then. */
} uct_shm_channel_t;

struct uct_shm_conn {
    uct_conn_t conn;
    uct_ring_writer_t tx;
    uct_ring_reader_t rx;
    bool streaming; /* The last poll found a record. */
    bool active;    /* Some poll has found one since the hot rings were last reviewed. */
    bool hot;
    bool expecting;     /* One small record has gone, so what comes next may need an answer. */
    unsigned laps;      /* Full ones, while `tx` is short. */
    uint32_t idle_head; /* The head of `tx` at the last idle poll, plus the gaps left since. */
    bool dialled;       /* This end made the channel. */
    bool taken;         /* The peer has said so. */
    bool bell_sent;
    ucs_status_t status;
    int numa_node;      /* The peer's. */
    size_t wanted;      /* The length of the message that did not fit. */
    ucs_fd_t unsent;    /* The segment of `tx`, until the channel takes it. */
    unsigned bit;       /* This ring's bit in the port's bell. */
    uint64_t peer_mask; /* And the bit to set in the peer's. */
    _Atomic uint64_t *peer_bell;
    uct_shm_channel_t *channel;
    uct_shm_channel_t *spare; /* The second channel, while two that crossed become one. */
    /* Each link points to itself when it is in no list. */
    ucs_list_link_t blocked_link, cold_link, bit_link;
};

typedef struct uct_shm_port {
    uct_port_t port;
    _Atomic bool attention; /* The channels may have something. Set by the service thread too. */
    unsigned hot_count;
    unsigned polls;
    ucs_list_link_t blocked; /* Connections that owe a `writable` upcall. */
    ucs_list_link_t cold;
    uct_shm_conn_t *hot[UCT_SHM_HOT_MAX];

    bool may_sleep;
    bool cold_awake;      /* Some cold ring has not been told that the port sleeps. */
    unsigned quiet_polls; /* How many more times to find the channels idle before resting. */
    unsigned stranger_count;
    unsigned long_rings; /* Of its own, that use the whole lap. */
    unsigned next_bit;
    int numa_node;
    ucs_fd_t listener;
    ucs_fd_t bell_segment;
    _Atomic uint64_t *bell; /* NULL until a ring first goes cold. */
    ucs_watch_t *watch;
    ucs_list_link_t strangers;
    /* A stranger that has said hello, and waits until its peer's earlier connection has ended. */
    uct_shm_channel_t *successor;
    uct_shm_address_t successor_address;
    ucs_list_link_t by_bit[UCT_SHM_BELL_BITS];
} uct_shm_port_t;

static inline uct_shm_port_t *uct_shm_port_of(const uct_shm_conn_t *conn)
{
    return (uct_shm_port_t *)conn->conn.port;
}

/* With many busy peers, what counts is that all their rings stay in the cache. */
static inline bool uct_shm_has_many(const uct_shm_port_t *port)
{
    return port->hot_count > UCT_SHM_FEW;
}

static inline void uct_shm_unlink(ucs_list_link_t *link)
{
    ucs_list_del(link);
    ucs_list_head_init(link);
}

/* port.c */
uct_shm_address_t uct_shm_port_describe(const uct_shm_port_t *port);

/* conn.c */
ucs_status_t uct_shm_connect(uct_port_t *base, const void *address, size_t length,
                             uct_conn_t **conn_p);
void uct_shm_conn_close(uct_conn_t *base);
ucs_status_t uct_shm_conn_flush(uct_conn_t *base, uct_waiter_t *waiter);
void uct_shm_conn_fail(uct_shm_conn_t *conn, ucs_status_t status);
ucs_status_t uct_shm_conn_tell(uct_shm_conn_t *conn, unsigned kind, ucs_fd_t segment);
unsigned uct_shm_serve_channels(uct_shm_port_t *port);
void uct_shm_close_strangers(uct_shm_port_t *port);

/* send.c */
ucs_status_t uct_shm_reserve(uct_conn_t *base, size_t length, void **buffer_p);
ucs_status_t uct_shm_commit(uct_conn_t *base, unsigned id, size_t length);
ucs_status_t uct_shm_send_short(uct_conn_t *base, unsigned id, uint64_t header, const void *payload,
                                size_t length);
unsigned uct_shm_retry_blocked(uct_shm_port_t *port);
bool uct_shm_blocked_has_room(uct_shm_port_t *port);
bool uct_shm_blocked_may_sleep(uct_shm_port_t *port);

/* poll.c */
unsigned uct_shm_progress(uct_port_t *base);
bool uct_shm_peek(uct_port_t *base);
ucs_status_t uct_shm_arm(uct_port_t *base);
void uct_shm_expect_channels(uct_shm_port_t *port, unsigned polls);
void uct_shm_heat(uct_shm_conn_t *conn);
void uct_shm_stop_polling(uct_shm_conn_t *conn);
void uct_shm_drain(uct_shm_conn_t *conn);

#endif
