/*
 * The datagram engine's own types. A port has a rail, which is one queue pair, on each adapter. A
 * connection is only state in memory, and what it has yet to send or hand up is on the heap, so a
 * peer that is idle, slow or stopped holds nothing that others need.
 *
 * The service thread receives, acknowledges, resends and serves puts and gets when the port's user
 * does not. The port's lock is held for every call here, unless its comment says otherwise, and
 * never during an upcall. Only the user's thread touches `base`, links and the pool.
 */
#ifndef UCT_DGRAM_PORT_H
#define UCT_DGRAM_PORT_H

#include <uct/dgram/engine.h>
#include <uct/dgram/wire.h>
#include <uct/rdma/port.h>

#define UCT_DGRAM_TICK_NS (4 * UCS_NS_PER_MS)

enum {
    UCT_DGRAM_SECOND = 250, /* In ticks, as every time here is. */
    UCT_DGRAM_WHEEL = 256,
    /* The silence after which another path is tried, or the peer's host is asked about it. */
    UCT_DGRAM_PATIENCE = 2 * UCT_DGRAM_SECOND,
    UCT_DGRAM_FIRST_WINDOW = 8,
    /* The copies of a packet that nothing acknowledges, and whose loss costs the peer a timeout. */
    UCT_DGRAM_LAST_WORDS = 3
};

typedef struct uct_dgram_port uct_dgram_port_t;
typedef struct uct_dgram_conn uct_dgram_conn_t;
typedef struct uct_dgram_op uct_dgram_op_t;

/* What is to be sent, or has arrived, or one packet of that. */
typedef struct uct_dgram_record {
    struct uct_dgram_record *next;
    uint32_t number; /* Of its first packet, once that has gone. */
    uint32_t length;
    uint8_t flags; /* And the kind, as in a header. */
    uint8_t id;
    bool is_counted; /* Among the connection's messages. */
    uint64_t bytes[];
} uct_dgram_record_t;

typedef struct uct_dgram_records {
    uct_dgram_record_t *_Atomic first; /* Whether there is one may be asked without the lock. */
    uct_dgram_record_t *last;
} uct_dgram_records_t;

/* The way to a place, which all the peers there share. */
typedef struct uct_dgram_route {
    ucs_hash_entry_t entry;
    ucs_list_link_t link;
    void *handle; /* NULL if there was no way, at `tried_ns`. */
    uint64_t tried_ns;
    uct_dgram_address_t address;
    uint8_t place[UCT_RDMA_PLACE_SIZE];
} uct_dgram_route_t;

/* A peer's queue, and the way there. */
typedef struct uct_dgram_destination {
    const uct_dgram_route_t *route;
    uint32_t number, key;
    uint16_t service;
} uct_dgram_destination_t;

typedef enum uct_dgram_use {
    UCT_DGRAM_USE_PLAIN, /* Its result matters only if it is an error. */
    UCT_DGRAM_USE_GREETING,
    UCT_DGRAM_USE_LIFELINE
} uct_dgram_use_t;

/* The right to have a work request in flight, and the record of it. */
typedef struct uct_dgram_slot {
    struct uct_dgram_slot *next;
    char *buffer;
    uint32_t key;
    uint32_t number;
    uct_dgram_use_t use;
    uint64_t conn;      /* The id of the connection that is told of its fate, or zero. */
    uct_dgram_op_t *op; /* For a read or a write. */
} uct_dgram_slot_t;

typedef struct uct_dgram_rail {
    uct_dgram_port_t *port;
    uct_rdma_nic_t *nic;
    unsigned index; /* Of the nic. */
    uct_dgram_queue_t *queue;
    const uct_rdma_nic_address_t *address;
    ucs_watch_t *watch;
    ucs_hash_t routes;
    ucs_list_link_t route_list;
    /* A few buffers, enough to hear a first peer, and the rest, once there has been one. */
    uct_rdma_block_t blocks[2];
    uint32_t stride;
    bool cannot_grow;
    bool is_broken;    /* Its queue pair is in error, as when its link is down. */
    bool is_mid_batch; /* Progress has some of its buffers, and may be in an upcall. */
    uint32_t restart_at;
    atomic_bool is_armed[2]; /* For receives, and for sends. */

    uct_dgram_slot_t *slots, *free_slots;
    uint32_t in_flight, transfers; /* Slots, and those of them that read or write. */
    ucs_list_link_t starved;       /* Connections that wait for slots. */
    unsigned spent_count;
    uct_rdma_receive_t spent[UCT_RDMA_BATCH];
    struct {
        uint64_t sent, resent, received;
    } counts;
} uct_dgram_rail_t;

typedef enum uct_dgram_link_state {
    UCT_DGRAM_WANTED,
    UCT_DGRAM_OFFERED,
    UCT_DGRAM_JOINED,
    UCT_DGRAM_PROVING,
    UCT_DGRAM_UP,
    UCT_DGRAM_CLOSING,  /* It waits until all that was posted on it is done. */
    UCT_DGRAM_FINISHED, /* It has said FIN. */
    UCT_DGRAM_BROKEN,   /* Its reliable connection has yet to end. */
    UCT_DGRAM_OVER
} uct_dgram_link_state_t;

/* A reliable connection from the pool, which takes over a datagram connection's traffic. */
typedef struct uct_dgram_link {
    uct_dgram_conn_t *conn;
    uct_rdma_conn_t *rc; /* NULL while it is only wanted. */
    uct_dgram_link_state_t state;
    uint32_t pair;
    unsigned patience; /* Messages that may yet go by the old way. */
    bool was_used;     /* Since the last review. */
    bool is_idle, is_evicting, has_heard_fin;
    bool is_flushing, flushes_again;
    uint64_t flushed; /* What `flush` will show to be at the peer. */
    uct_waiter_t flush;
    uct_rdma_key_t lifeline;
    uct_dgram_vitals_t vitals; /* The peer's, as they were read. */
    uct_completion_t reading;
    /* The peer's clock at the first reading in the silence that began at `silent_since`. */
    bool has_first_clock;
    uint32_t first_clock, silent_since;
    ucs_list_link_t all;
} uct_dgram_link_t;

struct uct_dgram_conn {
    uct_conn_t base; /* It has an `owner` before it is owned only if it was suspended. */
    uct_dgram_port_t *port;
    ucs_hash_entry_t id, peer_port;
    ucs_list_link_t all;
    ucs_list_link_t timer, ready, starved; /* Each points at itself while it is in no list. */
    uct_dgram_rail_t *rail;
    uct_dgram_destination_t target;
    uint64_t peer_id, peer_token;
    uint64_t lifeline; /* The peer's, if the queue can read it, or else zero. */
    uint32_t lifeline_key;
    uct_rdma_port_address_t *peer_address; /* While this end is trying to open it. */
    _Atomic ucs_status_t status;
    uint16_t payload; /* The most in one packet. */
    uint8_t pair, peer_nic;
    uint8_t dead_pairs; /* That have no route, as bits. */

    bool is_open;      /* A packet has gone each way. */
    bool is_confirmed; /* The peer's end is open too. */
    bool is_owned, is_closing, is_closed, is_findable;
    bool is_announced; /* Progress has seen it confirmed, so sends are complete at once. */
    bool is_reported;  /* The owner knows that it has failed. */
    bool has_heard_bye, is_leaving;
    bool was_heard;  /* Since the last review. */
    bool is_probing; /* An answer of any kind is awaited. */
    bool is_silent;  /* For long enough that its link should be asked. */
    bool told_of_silence;
    bool must_greet, must_ack, has_said_leaving;
    uint8_t must_say_leaving; /* So many times. */
    bool wants_writable, may_write;
    bool is_timing, is_sampling;

    /* Sending. Bit n of a mask is for the packet `acked` + n. */
    uct_dgram_records_t unacked;
    uct_dgram_record_t *unsent; /* The first of those that has a packet yet to go. */
    uint32_t record_count;
    uint32_t acked, sent;
    uint64_t arrived, lost, resent;
    uint32_t recovered; /* A loss before this packet has been paid for. */
    uint8_t window, threshold, growth, backoff;
    uint16_t round_trip; /* In eighths of a tick. */
    uint32_t sampled, sampled_at;
    uint32_t due, resend_at, waiting_since;
    uint32_t ask_at, vouched_at; /* When to ask the peer's host, and when that last vouched. */

    uint64_t messages, delivered; /* By either way: all so far, and those at the peer's host. */
    uint64_t needed;              /* The last by datagrams that was reported sent, and matters. */
    _Atomic uint32_t charged, peer_taken; /* Costs. */
    uint32_t needed_cost;                 /* What `charged` was at the last that matters. */
    uct_rdma_waiters_t flushes;

    /* Receiving. */
    uint32_t expected;
    uint64_t early_mask;
    uct_dgram_record_t *early;   /* Packets that came ahead of their turn, in order. */
    uct_dgram_record_t *partial; /* The record that is arriving. */
    uct_dgram_records_t inbox;
    uint32_t held; /* The cost of the inbox. */
    _Atomic uint32_t taken, told_taken;
    uint32_t quick_at;
    uint8_t owed, quick; /* Packets: not yet acknowledged, and acknowledged at once in this tick. */
    bool has_refused_put;
    uint32_t answering; /* The bytes of the answers that it keeps. */

    struct uct_dgram_ops *ops; /* NULL while there are none. */

    uct_dgram_link_t *link;
    /* Messages by any of its links. The second is the first at the last send that was complete. */
    uint32_t link_sent, link_reported, link_received;
    bool link_has_unread;
    bool has_link; /* One that is proved, which can tell a stopped peer from a dead one. */
    bool sends_by_link, wants_link, never_links;
    uint16_t score; /* The cost of its traffic since `scored_at`. */
    uint32_t scored_at;
};

typedef struct uct_dgram_pool {
    uct_rdma_port_t *port; /* That makes the links' connections. NULL if there is no pool. */
    ucs_list_link_t links;
    bool is_changing; /* Some link needs a look after each poll. */
} uct_dgram_pool_t;

enum {
    UCT_DGRAM_CALL_TICK = 1,
    UCT_DGRAM_CALL_REVIEW = 2,
    UCT_DGRAM_CALL_READY = 4
};

struct uct_dgram_port {
    uct_rdma_port_t rdma; /* Which also has the connections of peers with no datagrams. */
    const uct_dgram_backend_t *backend;
    const uct_dgram_config_t *config;
    ucs_mutex_t lock;
    atomic_uint calls;       /* Work for the next progress. */
    atomic_uint active;      /* The rails that have had a peer, as bits. */
    atomic_bool is_attended; /* Progress has run since the service thread last looked. */
    unsigned attended_looks; /* In a row. */
    bool is_asleep;
    bool is_closing, is_exiting;
    unsigned rail_count;
    uct_dgram_rail_t rails[UCT_RDMA_NICS_MAX]; /* By nic. */
    ucs_hash_t by_id, by_port;
    ucs_list_link_t all, ready;
    struct {
        ucs_hash_t by_id, by_port;
        ucs_list_link_t all;
    } suspended;
    uct_dgram_record_t *reserved; /* The user's alone. */
    uct_dgram_pool_t pool;

    uct_dgram_vitals_t *vitals; /* NULL until a peer may read them. */
    uct_mem_h vitals_memh;
    uct_rdma_key_t lifeline;      /* To those, if the rails can read. */
    uct_dgram_monitor_t *monitor; /* May be NULL. */
    ucs_watch_t *monitor_watch;
    atomic_bool has_answers; /* The monitor has work, and its watch is paused. */

    ucs_fd_t timer;
    ucs_watch_t *timer_watch;
    bool is_ticking; /* The timer is set for the next tick. */
    bool had_traffic;
    uint64_t clock_ns;
    uint32_t now, turned, review_at;
    uint32_t timeout;
    ucs_list_link_t wheel[UCT_DGRAM_WHEEL];
};

/* Numbers, costs and times all wrap. */
static inline bool uct_dgram_is_before(uint32_t one, uint32_t other)
{
    return (int32_t)(one - other) < 0;
}

/* For the counts that only one thread changes at a time, and the other may read at any. */
static inline uint32_t uct_dgram_load(const _Atomic uint32_t *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static inline void uct_dgram_store(_Atomic uint32_t *count, uint32_t value)
{
    atomic_store_explicit(count, value, memory_order_relaxed);
}

static inline const char *uct_dgram_rail_name(const uct_dgram_rail_t *rail)
{
    return rail->port->rdma.md->devices[rail->index]->name;
}

static inline void uct_dgram_lock(const uct_dgram_conn_t *conn)
{
    ucs_mutex_lock(&conn->port->lock);
}

static inline void uct_dgram_unlock(const uct_dgram_conn_t *conn)
{
    ucs_mutex_unlock(&conn->port->lock);
}

static inline uct_dgram_conn_t *uct_dgram_find(const uct_dgram_port_t *port, uint64_t id)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&port->by_id, id);

    return entry == NULL ? NULL : ucs_container_of(entry, uct_dgram_conn_t, id);
}

static inline void uct_dgram_unlist(ucs_list_link_t *link)
{
    ucs_list_del(link);
    ucs_list_head_init(link);
}

/* UCS_OK, or the answer to any call that posts. */
static inline ucs_status_t uct_dgram_status(const uct_dgram_conn_t *conn)
{
    return ucs_unlikely(conn->is_closing)
               ? UCS_ERR_CANCELED
               : atomic_load_explicit(&conn->status, memory_order_relaxed);
}

/* Has it pumped once its rail has freed a slot. */
static inline void uct_dgram_starve(uct_dgram_conn_t *conn)
{
    if (ucs_list_is_empty(&conn->starved)) {
        ucs_list_add_tail(&conn->rail->starved, &conn->starved);
    }
}

/* For a work request that has no number, and that no refusal can make lost. */
static inline void uct_dgram_slot_assign(uct_dgram_slot_t *slot, const uct_dgram_conn_t *conn,
                                         uct_dgram_use_t use)
{
    slot->conn = conn->id.key;
    slot->number = conn->acked - 1;
    slot->use = use;
}

static inline unsigned uct_dgram_right_for(uct_dgram_kind_t request)
{
    return request == UCT_DGRAM_PUT   ? UCT_RDMA_REMOTE_WRITE
           : request == UCT_DGRAM_GET ? UCT_RDMA_REMOTE_READ
                                      : UCT_RDMA_CPU_ATOMIC;
}

static inline bool uct_dgram_has_credit(const uct_dgram_conn_t *conn)
{
    return uct_dgram_load(&conn->charged) - uct_dgram_load(&conn->peer_taken) < UCT_DGRAM_CREDIT;
}

static inline void uct_dgram_append(uct_dgram_records_t *records, uct_dgram_record_t *record)
{
    record->next = NULL;
    if (records->first == NULL) {
        atomic_store_explicit(&records->first, record, memory_order_release);
    } else {
        records->last->next = record;
    }
    records->last = record;
}

static inline uct_dgram_record_t *uct_dgram_shift(uct_dgram_records_t *records)
{
    uct_dgram_record_t *record = records->first;

    atomic_store_explicit(&records->first, record->next, memory_order_release);
    return record;
}

static inline uct_dgram_address_t uct_dgram_address_of(const uct_rdma_nic_address_t *nic)
{
    uct_dgram_address_t address;

    memcpy(&address, nic->datagram, sizeof(address));
    return address;
}

/* rail.c. The first two need no lock. */
ucs_status_t uct_dgram_rail_open(uct_dgram_port_t *port, uct_rdma_nic_address_t *address);
void uct_dgram_rail_close(uct_dgram_rail_t *rail);
/* Gives it all its buffers, unless it has them. Returns false, having said why, if it cannot. */
bool uct_dgram_rail_activate(uct_dgram_rail_t *rail);
/* Restarts a broken one, if it is time to try. */
void uct_dgram_rail_mend(uct_dgram_rail_t *rail);
/* Returns whether there is a route to a peer's queue. It drops the lock to make one. */
bool uct_dgram_rail_prepare(uct_dgram_rail_t *rail, const uct_rdma_nic_address_t *nic);
/* Finds the way to a peer's queue, and the longest packet for it. Returns zero if there is none. */
uint32_t uct_dgram_rail_aim(uct_dgram_rail_t *rail, const uct_rdma_nic_address_t *nic,
                            uct_dgram_destination_t *target);
/* The slot that uct_dgram_rail_post will take, or NULL. */
uct_dgram_slot_t *uct_dgram_rail_slot(uct_dgram_rail_t *rail);
void uct_dgram_rail_post(uct_dgram_rail_t *rail, const uct_dgram_destination_t *target,
                         uct_rdma_work_t *work);
/* Posts the packet that is in that slot's buffer. */
void uct_dgram_rail_send(uct_dgram_rail_t *rail, const uct_dgram_destination_t *target);
/* Frees the slots that are done, and gives them to those who wait. Returns how many. */
unsigned uct_dgram_rail_reap(uct_dgram_rail_t *rail);
/* Handles one batch of packets, and returns its size. Only progress may make upcalls. */
unsigned uct_dgram_rail_poll(uct_dgram_rail_t *rail, bool in_progress);

/* window.c */
/* Fails a connection for that reason, and says so. */
void uct_dgram_no_memory(uct_dgram_conn_t *conn);
/* NULL after that. */
uct_dgram_record_t *uct_dgram_record_new(uct_dgram_conn_t *conn, uct_dgram_kind_t kind, unsigned id,
                                         size_t length);
/* Takes a record. It goes at the next uct_dgram_pump. */
void uct_dgram_enqueue(uct_dgram_conn_t *conn, uct_dgram_record_t *record);
/* Makes one of some bytes, and takes it. */
void uct_dgram_enqueue_copy(uct_dgram_conn_t *conn, uct_dgram_kind_t kind, unsigned id,
                            const void *bytes, size_t length);
/* The slot for a connection's next packet. If it is NULL, the connection will be pumped. */
uct_dgram_slot_t *uct_dgram_claim(uct_dgram_conn_t *conn);
/* Writes a header, which acknowledges all so far. */
void uct_dgram_stamp(uct_dgram_conn_t *conn, void *packet, unsigned flags, size_t length);
/* Sends all that it may. */
void uct_dgram_pump(uct_dgram_conn_t *conn);
void uct_dgram_on_ack(uct_dgram_conn_t *conn, const uct_dgram_header_t *header);
/* For a packet that the peer's adapter had no buffer for. */
void uct_dgram_on_refusal(uct_dgram_conn_t *conn, uint32_t number);
/* Starts the wait for an answer, unless it has begun. */
void uct_dgram_await(uct_dgram_conn_t *conn);
/* Asks the peer for any answer, and fails the connection if none comes. */
void uct_dgram_probe(uct_dgram_conn_t *conn);
/* It may be freed. */
void uct_dgram_on_timer(uct_dgram_conn_t *conn);

/* silence.c. The first two need no lock, and are the user's. */
/* Packs a key to the port's `vitals`, if there can be one. */
void uct_dgram_lifeline_pack(uct_dgram_port_t *port, uct_rdma_key_t *key);
void uct_dgram_lifeline_close(uct_dgram_port_t *port);
void uct_dgram_take_answers(uct_dgram_port_t *port);
/* Takes what the adapter says of a work request. It sends nothing. */
void uct_dgram_on_fate(uct_dgram_conn_t *conn, const uct_dgram_slot_t *slot, ucs_status_t status);
/* Takes what a link has read. It fails the connection if the peer is not to be waited for. */
void uct_dgram_on_vitals(uct_dgram_link_t *link);
/* At each timeout. It fails the connection if the peer is not to be waited for. */
void uct_dgram_judge(uct_dgram_conn_t *conn);

/* receive.c */
void uct_dgram_receive(uct_dgram_rail_t *rail, const void *packet, uint32_t length,
                       bool in_progress);
/* Hands up the inbox, as far as a FIN or BYE that messages on the link are ahead of. */
void uct_dgram_deliver(uct_dgram_conn_t *conn);
/* Hands up one message. Without the lock. */
void uct_dgram_hand_up(uct_dgram_conn_t *conn, unsigned id, const void *data, size_t length);
/* Fails it, for what no correct peer sends. */
void uct_dgram_refuse(uct_dgram_conn_t *conn);

/* hello.c */
void uct_dgram_greet(uct_dgram_conn_t *conn);
/* Returns the open connection whose acknowledgements are in the header, or NULL. */
uct_dgram_conn_t *uct_dgram_on_hello(uct_dgram_rail_t *rail, const uct_dgram_header_t *header);
void uct_dgram_on_reset(uct_dgram_conn_t *conn, const uct_dgram_header_t *header);
/* Tells the peer that a connection is over. */
void uct_dgram_send_reset(uct_dgram_conn_t *conn);
/* Aims one that is not open at a pair of adapters, or the next that has a route. It may fail. */
void uct_dgram_try_pair(uct_dgram_conn_t *conn, unsigned pair);
/* Fails one that did not open, and names its path. */
void uct_dgram_give_up(uct_dgram_conn_t *conn);

/* conn.c */
/* Each is NULL if there is no memory. The second makes up an id, and starts to wait. */
uct_dgram_conn_t *uct_dgram_conn_make(uct_dgram_rail_t *rail, uint64_t id, uint64_t port_id,
                                      uint64_t token);
uct_dgram_conn_t *uct_dgram_conn_new(uct_dgram_rail_t *rail, uint64_t port_id, uint64_t token);
void uct_dgram_conn_own(uct_dgram_conn_t *conn);
/* The connection to a port, or NULL. */
uct_dgram_conn_t *uct_dgram_conn_to(const uct_dgram_port_t *port, uint64_t port_id);
void uct_dgram_free_records(uct_dgram_record_t *record);
void uct_dgram_conn_free(uct_dgram_conn_t *conn);
/* Has progress look at it. */
void uct_dgram_conn_nudge(uct_dgram_conn_t *conn);
/* Stops its traffic, and leaves the rest to progress. Does nothing the second time. */
void uct_dgram_conn_fail(uct_dgram_conn_t *conn, ucs_status_t status);
/* Makes the upcalls that it is due. */
void uct_dgram_conn_serve(uct_dgram_conn_t *conn);

/* suspend.c */
/* Offers that to the owner, if the connection is idle. It may be freed. */
void uct_dgram_suspend(uct_dgram_conn_t *conn);
/* Each brings one back, if it is suspended, and returns false if there is no memory for that. */
bool uct_dgram_wake(uct_dgram_port_t *port, uint64_t id);
bool uct_dgram_wake_peer(uct_dgram_port_t *port, uint64_t port_id);
void uct_dgram_forget_suspended(uct_dgram_port_t *port);

/* service.c. The first two need no lock. */
ucs_status_t uct_dgram_service_start(uct_dgram_port_t *port);
void uct_dgram_service_stop(uct_dgram_port_t *port);
/* Brings `now` up to date, and has the timer tick. */
void uct_dgram_start_ticking(uct_dgram_port_t *port);
/* Has uct_dgram_on_timer called no later than this. */
void uct_dgram_schedule(uct_dgram_conn_t *conn, uint32_t due);
/* Does what the service thread does: polls every rail, and runs the timers. */
void uct_dgram_tick(uct_dgram_port_t *port);
/* Leaves the rails to the service thread, for a user who is going to sleep. */
void uct_dgram_leave(uct_dgram_port_t *port);
void uct_dgram_call(uct_dgram_port_t *port, unsigned what);

/* rma.c: the origin's side. */
/* Makes records of waiting operations, and posts their reads and writes, as there is room. */
void uct_dgram_ops_feed(uct_dgram_conn_t *conn);
/* Gives the link what is left of long ones, which began before there was one. */
void uct_dgram_ops_hand_over(uct_dgram_conn_t *conn);
void uct_dgram_on_answer(uct_dgram_conn_t *conn, bool is_refusal, const void *data, size_t length);
void uct_dgram_on_transfer(uct_dgram_op_t *op, ucs_status_t status);
/* Ends those that are done, and all once the connection has a status. Returns if none is left. */
bool uct_dgram_ops_finish(uct_dgram_conn_t *conn, ucs_status_t status);

/* target.c */
void uct_dgram_on_request(uct_dgram_conn_t *conn, uct_dgram_kind_t kind, unsigned id,
                          const void *data, size_t length);

/* send.c */
/* The answer to a call that cannot post now. */
ucs_status_t uct_dgram_no_room(uct_dgram_conn_t *conn);
/* Ends the flushes and zero-copy sends that are done, or all the flushes with an error. */
void uct_dgram_flush_end(uct_dgram_conn_t *conn, ucs_status_t status);

/* pool.c. These need no lock, but for the first. */
/* Counts traffic that went by datagrams towards a link. */
void uct_dgram_score(uct_dgram_conn_t *conn, uint32_t cost);
ucs_status_t uct_dgram_pool_open(uct_dgram_port_t *port, const uct_port_params_t *params);
void uct_dgram_pool_close(uct_dgram_port_t *port);
/* Asks the peer for a link, if there is room. For a new connection there must be plenty. */
void uct_dgram_link_want(uct_dgram_conn_t *conn, bool is_new);
void uct_dgram_on_step(uct_dgram_conn_t *conn, const uct_dgram_record_t *record);
/* Moves on the links that are closing or over. Not inside an upcall. Returns how many moved. */
unsigned uct_dgram_pool_advance(uct_dgram_port_t *port);
/* Once a second. */
void uct_dgram_pool_review(uct_dgram_port_t *port);

/* link.c. These need no lock, but for the first, which sends messages by datagrams again. */
void uct_dgram_link_leave(uct_dgram_conn_t *conn);
extern const uct_upcalls_t uct_dgram_link_upcalls;
void uct_dgram_link_say(uct_dgram_conn_t *conn, uct_dgram_step_t step, const void *bytes,
                        size_t length);
void uct_dgram_link_set_up(uct_dgram_link_t *link);
/* Stops it at once. Progress frees it, once what had arrived by it is handed up. */
void uct_dgram_link_break(uct_dgram_link_t *link, ucs_status_t status);
/* The same for one that cannot be made, after which its connection does without. */
void uct_dgram_link_give_up(uct_dgram_link_t *link);
/* The same for one that has failed. If traffic may have gone by it, its connection fails too. */
void uct_dgram_link_lose(uct_dgram_link_t *link, ucs_status_t status);
/* Closes its reliable connection, which still delivers what was sent. Not inside an upcall. */
void uct_dgram_link_free(uct_dgram_link_t *link);
/* Finds out when the peer's host has the messages so far. */
void uct_dgram_link_flush(uct_dgram_link_t *link);
/* Reads the vitals of a silent peer, whose adapter may answer though its process is gone. */
void uct_dgram_link_check(uct_dgram_link_t *link);

#endif
