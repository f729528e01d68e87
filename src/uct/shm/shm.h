/*
 * The shared-memory transport. A connection is one of two kinds:
 *
 * By slots, between ports of one user (layout.h). Each end writes to the queue in the other's
 * segment, or, while it is busy, to a private ring in its own. It needs no descriptor.
 *
 * By a channel, for peers that must not or cannot attach the segment. The channel carries a sealed
 * ring for each direction, and then serves to wake the peer and to show its death.
 *
 * A port polls a few hot rings. The writer of a cold one tells the reader, by a bit in the
 * segment's bell or by the channel. It looks for that need with no fence, and so can miss it, and
 * each poll also looks at one cold ring.
 */
#ifndef UCT_SHM_H
#define UCT_SHM_H

#include <ucs/sys/service.h>
#include <uct/shm/layout.h>
#include <uct/shm/listener.h>

#define UCT_SHM_NO_ADDRESS_SPACE "no address space is left; raise ulimit -v or vm.max_map_count"

enum {
    UCT_SHM_VERSION = 3,
    UCT_SHM_HOT_MAX = 16,
    UCT_SHM_FEW = 4,
    UCT_SHM_EXTENTS = 48 /* Rings of a port's segment, in use or waiting to be read to their end. */
};

/* The values of a ring's `notify`. The writer acts on one once, and puts back POLLED. */
enum {
    UCT_SHM_POLLED,
    UCT_SHM_COLD,
    UCT_SHM_ASLEEP
};

/* A port's address, and how it introduces itself on a channel. MPICH has no room for more. */
typedef struct uct_shm_address {
    uint32_t version : 4;
    uint32_t may_sleep : 1;
    int32_t numa_node : 7; /* Negative if it does not fit. */
    uint32_t user : 20;    /* Of its listener, or zero if that does not fit. */
    uint32_t segment;      /* Its name, or zero. */
    uint64_t id;
    uint64_t token;
} uct_shm_address_t;

/* First on a channel, with the segment of its rings. Each later message is a byte, a wake-up. */
typedef struct uct_shm_hello {
    uct_shm_address_t address; /* The caller's. */
    uint64_t token;            /* The receiver's. */
} uct_shm_hello_t;

_Static_assert(sizeof(uct_shm_address_t) == 24 && sizeof(uct_shm_hello_t) == 32, "wire format");

typedef struct uct_shm_caller {
    bool is_waiting; /* For memory. Its hello has been read, and later callers wait behind it. */
    uct_shm_hello_t hello;
    ucs_fd_t fd, segment;
} uct_shm_caller_t;

/* A channel's segment. */
typedef struct uct_shm_duplex {
    alignas(UCT_SHM_UNIT) uct_ring_t forth; /* From the end that dialled. */
    _Atomic uint32_t crossed; /* The other had dialled too, and has both channels now. */
    alignas(UCT_SHM_UNIT) uct_ring_t back;
} uct_shm_duplex_t;

/* What only a connection by a channel has. */
typedef struct uct_shm_channel {
    ucs_fd_t fd;    /* A live peer closes this one only with the connection. */
    ucs_fd_t spare; /* The second one, while two that crossed become one. */
    uct_shm_duplex_t *dialled, *accepted; /* One is NULL, unless they crossed. */
} uct_shm_channel_t;

typedef struct uct_shm_conn uct_shm_conn_t;

/* A ring in the port's own segment. */
typedef struct uct_shm_extent {
    uct_shm_conn_t *conn; /* NULL if this is unused. */
    uint64_t entry;       /* Which of the connection's entries lists it. */
    uint64_t active_ns;   /* When it was last seen to have been written to. */
    uint32_t seen_head;
    uint16_t first, units;
} uct_shm_extent_t;

/* What only a connection by slots has. */
typedef struct uct_shm_slots {
    ucs_segment_t peer;
    uint64_t peer_id;
    int numa_node; /* The peer's. */
    uint64_t serial, peer_serial;
    uint64_t woken; /* The peer's `sleeps` when its doorbell was last rung. */

    uct_shm_slot_t *out; /* In the peer's segment. NULL if this end only receives. */
    unsigned out_index;
    int cell;          /* The one that messages are added to, or negative. */
    uint32_t filled;   /* Bytes of it. */
    bool writing;      /* It is flagged so. */
    unsigned refusals; /* Tries that found no cell, since the port was last armed. */
    uint64_t posted;
    uint64_t sent; /* To compare with the reader's `delivered`. */

    uct_shm_extent_t *extent; /* Of `tx`. */
    unsigned queued;          /* Messages by the queue since `since_ns`. */
    uint64_t since_ns;

    bool can_watch;    /* The peer's revocable copies. */
    uint16_t back_off; /* How many accesses go without its mailbox after the next miss. */
    uint16_t unasked;  /* How many more do now. */

    uct_shm_slot_t *in; /* In this port's segment. NULL until the peer has connected too. */
    ucs_hash_entry_t in_index;
    uint32_t offset; /* How much has been read of the oldest entry's cell. */
    uint64_t taken, delivered;

    bool closed;          /* By its owner. It lingers while the peer may use its slot or rings. */
    uint64_t dead_ns;     /* When it was first seen to linger for a peer that is dead. */
    ucs_list_link_t link; /* In the port's `watched`. */
} uct_shm_slots_t;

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
    bool reserved; /* A buffer is lent, so `tx` must stay while the owner sends to other peers. */
    bool by_slots;
    bool stopped; /* It has failed or been closed. */
    ucs_status_t status;
    size_t wanted; /* The length of the message that did not fit. */
    /* Each link points to itself when it is in no list. */
    ucs_list_link_t blocked_link, cold_link;

    union {
        uct_shm_slots_t slots;
        uct_shm_channel_t channel;
    };
};

typedef struct uct_shm_port {
    uct_port_t port;
    _Atomic bool attention; /* The poller may have something. Set by the service thread too. */
    unsigned hot_count;
    unsigned polls;
    const _Atomic uint64_t *news;  /* The summary of its segment's bell, or a zero. */
    const _Atomic uint64_t *asked; /* Its mailbox's, or a zero. */
    uint64_t served;               /* The last ticket that it has answered. */
    ucs_list_link_t blocked;       /* Connections that owe a `writable` upcall. */
    ucs_list_link_t cold;
    uct_shm_conn_t *hot[UCT_SHM_HOT_MAX];

    bool may_sleep;
    bool cold_awake;      /* Some cold ring has not been told that the port sleeps. */
    unsigned quiet_polls; /* How many more times to find the poller idle before resting. */
    int numa_node;
    uint32_t process; /* A forked child must leave alone what is shared. */
    ucs_watch_t *watch;
    bool warned; /* Of a shortage that sends peers to other transports. */

    /* For connections by slots. */
    ucs_segment_t segment; /* Not attached if the system gave none. */
    ucs_fd_t doorbell;
    ucs_fd_t spare; /* For watching revocable copies. */
    ucs_hash_t by_slot;
    uint64_t last_serial;
    unsigned peer_count; /* Those that have not stopped. */
    unsigned reviews;    /* Since the last sweep. */
    uint64_t contest_ns; /* When a connection last tried for another's ring. */
    uct_shm_extent_t extents[UCT_SHM_EXTENTS];
    /* Guarded by timer.c's lock. The port's own thread may read the list without it. */
    ucs_list_link_t watched;
    ucs_fd_t timer;
    ucs_watch_t *timer_watch;
    uint64_t woken, scan_ns;

    /* For connections by channels. */
    uct_shm_listener_t listener; /* Its poller is the port's `event_fd`. */
    uct_shm_caller_t caller;
    uint32_t user;
} uct_shm_port_t;

static inline uct_shm_port_t *uct_shm_port_of(const uct_shm_conn_t *conn)
{
    return (uct_shm_port_t *)conn->conn.port;
}

static inline uct_shm_segment_t *uct_shm_own(const uct_shm_port_t *port)
{
    return port->segment.address;
}

static inline uct_shm_segment_t *uct_shm_peer(const uct_shm_conn_t *conn)
{
    return conn->slots.peer.address;
}

static inline void uct_shm_request_sweep(uct_shm_port_t *port)
{
    atomic_fetch_or(&uct_shm_own(port)->bell.summary, UCT_SHM_BELL_SWEEP);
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

/*
 * What connections are found by. Two ports may have one of each kind, if they chose differently at
 * the same moment. Anyone can learn a port's id, so a channel's key takes its token too: a caller
 * cannot pass for a port whose address it does not have.
 */
static inline uint64_t uct_shm_slot_key(uint64_t peer_id)
{
    return peer_id | 1;
}

static inline uint64_t uct_shm_channel_key(const uct_shm_address_t *peer)
{
    return (peer->id ^ peer->token) & ~UINT64_C(1);
}

/* port.c */
void uct_shm_port_address(uct_port_t *base, void *buffer);
void uct_shm_warn_of_shortage(uct_shm_port_t *port, const char *cause_and_fix);

/* conn.c */
uct_shm_conn_t *uct_shm_conn_find(const uct_shm_port_t *port, uint64_t key);
uct_shm_conn_t *uct_shm_conn_create(uct_shm_port_t *port, uint64_t key, bool by_slots);
ucs_status_t uct_shm_connect(uct_port_t *base, const void *address, size_t length,
                             uct_conn_t **conn_p);
void uct_shm_conn_close(uct_conn_t *base);
ucs_status_t uct_shm_conn_flush(uct_conn_t *base, uct_waiter_t *waiter);
void uct_shm_conn_end(uct_shm_conn_t *conn);
void uct_shm_conn_corrupt(uct_shm_conn_t *conn);

/* channel.c */
ucs_status_t uct_shm_channel_connect(uct_shm_port_t *port, const uct_shm_address_t *peer,
                                     uct_shm_conn_t **conn_p);
void uct_shm_channel_stop(uct_shm_conn_t *conn);
void uct_shm_channel_release(uct_shm_conn_t *conn);
unsigned uct_shm_serve_events(uct_shm_port_t *port);

/* slot.c */
ucs_status_t uct_shm_slot_connect(uct_shm_port_t *port, const uct_shm_address_t *address,
                                  uct_shm_conn_t **conn_p);
void uct_shm_slot_stop(uct_shm_conn_t *conn);
void uct_shm_slot_release(uct_shm_conn_t *conn);
void uct_shm_slot_cleanup(uct_shm_port_t *port);
bool uct_shm_slot_needs_sweep(const uct_shm_conn_t *conn);
void uct_shm_signal(uct_shm_conn_t *conn);
void uct_shm_wake_writers(uct_shm_port_t *port);
unsigned uct_shm_sweep(uct_shm_port_t *port);
unsigned uct_shm_serve_slots(uct_shm_port_t *port);

/* queue.c */
ucs_status_t uct_shm_queue_reserve(uct_shm_conn_t *conn, size_t length, void **buffer_p);
ucs_status_t uct_shm_queue_commit(uct_shm_conn_t *conn, unsigned id, size_t length);
bool uct_shm_queue_may_post(const uct_shm_conn_t *conn);
void uct_shm_queue_post(uct_shm_conn_t *conn, unsigned entry);
unsigned uct_shm_queue_read(uct_shm_conn_t *conn);
void uct_shm_queue_leave_ring(uct_shm_conn_t *conn);
void uct_shm_queue_discard(uct_shm_conn_t *conn, bool even_writing);

/* pool.c */
void uct_shm_pool_promote(uct_shm_conn_t *conn, bool starved);
void uct_shm_pool_grow(uct_shm_conn_t *conn);
void uct_shm_pool_retire(uct_shm_conn_t *conn);
void uct_shm_pool_trim(uct_shm_port_t *port);
bool uct_shm_pool_is_read(const uct_shm_conn_t *conn);
void uct_shm_pool_collect(uct_shm_port_t *port, const uct_shm_conn_t *gone);

/* mailbox.c */
ucs_status_t uct_shm_delegate(uct_conn_t *base, const uct_access_t *access, void *buffer);
void uct_shm_mailbox_serve(uct_shm_port_t *port);

static inline bool uct_shm_mailbox_is_asked(const uct_shm_port_t *port)
{
    return atomic_load_explicit(port->asked, memory_order_relaxed) != port->served;
}

/* timer.c */
ucs_status_t uct_shm_timer_open(uct_shm_port_t *port);
void uct_shm_timer_close(uct_shm_port_t *port);
void uct_shm_timer_watch(uct_shm_conn_t *conn);
void uct_shm_timer_unwatch(uct_shm_conn_t *conn);
void uct_shm_timer_arm(uct_shm_port_t *port);

/* send.c */
ucs_status_t uct_shm_reserve(uct_conn_t *base, size_t length, void **buffer_p);
ucs_status_t uct_shm_commit(uct_conn_t *base, unsigned id, size_t length);
ucs_status_t uct_shm_send_short(uct_conn_t *base, unsigned id, uint64_t header, const void *payload,
                                size_t length);
void uct_shm_wake(uct_shm_conn_t *conn);
unsigned uct_shm_retry_blocked(uct_shm_port_t *port);
bool uct_shm_blocked_has_room(uct_shm_port_t *port);
bool uct_shm_blocked_may_sleep(uct_shm_port_t *port);

/* poll.c */
unsigned uct_shm_progress(uct_port_t *base);
bool uct_shm_peek(uct_port_t *base);
ucs_status_t uct_shm_arm(uct_port_t *base);
void uct_shm_expect_events(uct_shm_port_t *port);
void uct_shm_cool(uct_shm_conn_t *conn);
void uct_shm_heat(uct_shm_conn_t *conn);
unsigned uct_shm_visit(uct_shm_conn_t *conn);
void uct_shm_stop_polling(uct_shm_conn_t *conn);

#endif
