/*
 * The engine's own types. A port has a rail on each adapter that it has used, and another whenever
 * one is full. A connection has a lane, which is a queue pair, on one or more rails. Messages take
 * the first lane; large reads and writes take all that have been proved.
 */
#ifndef UCT_RDMA_PORT_H
#define UCT_RDMA_PORT_H

#include <ucs/datastruct/mpool.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/math.h>
#include <ucs/sys/service.h>
#include <ucs/sys/thread.h>
#include <uct/rdma/memory.h>
#include <uct/rdma/wire.h>

#include <string.h>

enum {
    UCT_RDMA_IOV_MAX = 16,
    /* Credit messages and probes that a connection may have in flight. */
    UCT_RDMA_CONTROLS = 2,
    /* Work requests that a lane posts with no slot: two for its proof, and the marker of a halt. */
    UCT_RDMA_SLOTLESS_EXTRA = 3,
    /* And a first lane: the controls too, BYE, and the exit's probe. */
    UCT_RDMA_SLOTLESS = UCT_RDMA_SLOTLESS_EXTRA + UCT_RDMA_CONTROLS + 2,
    /* A lane's share of slots once its rail runs short. */
    UCT_RDMA_FAIR_SLOTS = 4
};

/* The low bits of an id. A receive's is its buffer; a send's counts the slots posted so far. */
enum {
    UCT_RDMA_ID_RECEIVE,
    UCT_RDMA_ID_SLOT,
    UCT_RDMA_ID_CONTROL,
    UCT_RDMA_ID_BYE,
    UCT_RDMA_ID_CONFIRM, /* See proof.c. */
    UCT_RDMA_ID_MARKER,  /* See halt.c. */
    UCT_RDMA_ID_COPY,    /* A receive whose message was moved to the heap. No adapter sees it. */
    UCT_RDMA_ID_BITS = 3
};

typedef struct uct_rdma_port uct_rdma_port_t;
typedef struct uct_rdma_conn uct_rdma_conn_t;
typedef struct uct_rdma_op uct_rdma_op_t;

/* Registered buffers, side by side. */
typedef struct uct_rdma_block {
    char *memory;
    uct_rdma_region_t region;
} uct_rdma_block_t;

typedef enum uct_rdma_use {
    UCT_RDMA_USE_COPIED, /* A message. */
    UCT_RDMA_USE_ZCOPY,
    UCT_RDMA_USE_READ,
    UCT_RDMA_USE_WRITE, /* Or an atomic. This and the next stay until they are confirmed. */
    UCT_RDMA_USE_SHORT_WRITE
} uct_rdma_use_t;

/* The right to have a work request in flight, and the record of it. */
typedef struct uct_rdma_slot {
    struct uct_rdma_slot *next;
    char *buffer;      /* NULL until the rail carries messages. */
    uct_rdma_op_t *op; /* NULL for a message. */
    uint32_t length;   /* Of a piece of `op`. */
    uct_rdma_use_t use;
} uct_rdma_slot_t;

/* Results that have left the completion queue, and wait for progress. */
typedef struct uct_rdma_backlog {
    uct_rdma_result_t *results;
    size_t first, count, capacity;
    size_t copies; /* How many are of the kind UCT_RDMA_ID_COPY. */
} uct_rdma_backlog_t;

typedef struct uct_rdma_rail {
    uct_rdma_port_t *port;
    uct_rdma_nic_t *nic;
    unsigned index; /* Of the nic. */
    uct_rdma_cq_t *cq;
    uint32_t cq_depth;
    uint32_t cq_spare; /* Entries not promised to slots, receives or lanes: it cannot overrun. */
    ucs_hash_t lanes;  /* By queue pair number. */
    uct_rdma_block_t scratch;
    bool is_slow_to_flush; /* Its adapter once was, so it is not waited for again. */

    uct_rdma_slot_t *free_slots;
    uint32_t free_count;
    uint32_t slot_count;
    uint32_t lane_depth;     /* Slots for one lane. */
    ucs_list_link_t starved; /* Connections that wait for slots. */
    bool has_freed;          /* A slot, since they were last resumed. */

    uint32_t window; /* The credits that each peer gets. */
    uint32_t srq_depth;
    uct_rdma_block_t block; /* Control messages, send buffers, shared receive buffers. */
    unsigned spent_count;   /* Shared receive buffers to post again. */
    uct_rdma_receive_t spent[UCT_RDMA_BATCH];

    uct_rdma_backlog_t backlog;

    struct {
        uint64_t works, signalled, posts, bytes;
    } counts;
    uct_rdma_slot_t slots[];
} uct_rdma_rail_t;

typedef struct uct_rdma_lane {
    uct_rdma_conn_t *conn;
    uct_rdma_rail_t *rail;
    uct_rdma_qp_t *qp;
    uct_rdma_slot_t *oldest, *newest;
    uint64_t posted, retired; /* Slots. */
    /* Each of these is a value that `posted` has had. */
    _Atomic uint64_t acked; /* The peer's adapter has acknowledged so many. */
    uint64_t last_message;
    uint64_t last_copied; /* The last request that was reported sent as soon as it was posted. */
    uint64_t last_short_write;
    uint64_t last_write;
    uint64_t succeeded;  /* Progress has seen a good result for so many. */
    uint64_t visible;    /* The peer's CPU sees the writes among so many. */
    uint64_t last_zcopy; /* The last request that uses the owner's memory. */
    uint64_t last_signalled;
    uint64_t exit_ticket; /* What the process's exit waits for. */
    bool has_failed;      /* One of its requests has. */
    bool is_down;         /* It was halted, or a result shows that it will be. */
    bool is_flushed;      /* Its marker has had a result. */
    bool is_confirming;
    bool was_tried; /* Its proof has begun. */
    bool is_proved;
    uint32_t cq_share;
    float bandwidth; /* Of the slower end. */
    uct_rdma_scratch_t peer_scratch;
    unsigned peer_nic; /* Which of a key's parts to use. */
    ucs_hash_entry_t entry;
    uint8_t address[UCT_RDMA_QP_ADDRESS_SIZE];
} uct_rdma_lane_t;

/* Waiters in the order of their tickets. */
typedef struct uct_rdma_waiters {
    uct_waiter_t *first, *last;
} uct_rdma_waiters_t;

typedef enum uct_rdma_state {
    UCT_RDMA_UNJOINED, /* Waits for the peer's address, or its answer. */
    UCT_RDMA_ACCEPTED, /* Waits for OPEN. */
    UCT_RDMA_READY,
    UCT_RDMA_BROKEN, /* Halted, but results may still be in the queue. */
    UCT_RDMA_OVER
} uct_rdma_state_t;

struct uct_rdma_conn {
    uct_conn_t base;
    uct_rdma_state_t state;
    ucs_status_t status;
    uint32_t credits;            /* Zero unless it is ready and proved. */
    _Atomic uint32_t unreturned; /* Credits spent on messages that the peer may not have read. */
    uint32_t last_notices;       /* How many of the last messages had UCT_ID_NOTICE. */
    uint32_t owed;               /* To the peer, for buffers that are posted again. */
    uint32_t peer_window;
    unsigned controls; /* In flight. */
    uint64_t zcopy_done;
    uct_rdma_waiters_t flushes; /* A ticket is the first lane's `last_message`. */
    uct_rdma_op_t *op;          /* The one-sided operation that is not wholly posted. */

    bool is_owned;   /* The owner knows of it. */
    bool is_closed;  /* By the owner. It stays to deliver what was sent. */
    bool is_live;    /* It has carried traffic, so the peer's end is joined and answers probes. */
    bool was_heard;  /* Since the last tick. */
    bool is_garbled; /* The peer broke the protocol, so nothing more of it is delivered. */
    bool has_heard_bye; /* So `unreturned` is exactly what the peer did not read. */
    bool wants_writable;
    bool explains_dead_path; /* Its owner does, if the first lane's proof fails. */
    unsigned age;            /* Ticks since it ended. */

    /* Its own receive buffers, if there is no shared queue. They complete in order. */
    struct {
        uct_rdma_block_t block;
        uint32_t size, next;
        uint32_t spent, spent_data;
    } ring;

    uct_rdma_link_t *link;
    uint64_t peer_token;
    /* What its first lane was joined to, or the uct_rdma_ip_t at which the peer's port listens. */
    uint8_t peer_address[UCT_RDMA_QP_ADDRESS_SIZE];
    struct sockaddr_storage *sockaddrs; /* Local and remote, if it was made by a link. */

    ucs_list_link_t all;
    ucs_list_link_t queue; /* In `ready`, `broken`, a rail's `starved`, or pointing at itself. */
    unsigned lane_count;
    uct_rdma_lane_t lanes[];
};

enum {
    UCT_RDMA_CALL_CM = 1,
    UCT_RDMA_CALL_TICK = 2
};

typedef enum uct_rdma_exit_state {
    UCT_RDMA_EXIT_NOT_BEGUN,
    UCT_RDMA_EXIT_WAITING,
    UCT_RDMA_EXIT_DONE
} uct_rdma_exit_state_t;

struct uct_rdma_port {
    uct_port_t base;
    /*
     * Keeps the service thread and an exiting thread apart from the port's user. It is held to post
     * work and shared receives, to poll, and to change `rails`, `all`, lanes and backlogs, and
     * never during an upcall.
     */
    ucs_mutex_t lock;
    const uct_rdma_backend_t *backend;
    uct_rdma_md_t *md;
    atomic_uint calls; /* Work that other threads found. */
    unsigned rail_count;
    uct_rdma_rail_t **rails; /* In order of first use. */
    ucs_list_link_t all, ready, broken;
    ucs_mpool_t ops, keys;
    uint32_t stride; /* From one buffer to the next. */
    int numa_node;
    bool is_unusable; /* Its first rail could not be set up, and the user was told. */

    ucs_fd_t notifier, timer;
    ucs_watch_t *timer_watch;
    bool is_ticking;

    ucs_list_link_t exit_link;
    uct_rdma_exit_state_t exit_state;
    /* For a port that is extended: whether its extension is still delivering. May be NULL. */
    bool (*_Atomic holds_up_exit)(uct_rdma_port_t *port, double waited);
    atomic_bool told_of_wait;

    uct_rdma_cm_t *cm;
    uct_rdma_listener_t *listeners[UCT_RDMA_NICS_MAX]; /* Behind its address, if peers dial it. */
    uct_rdma_port_address_t address;
};

static inline unsigned uct_rdma_id_kind(uint64_t id)
{
    return id & UCS_MASK(UCT_RDMA_ID_BITS);
}

/* The buffer of a receive. */
static inline void *uct_rdma_id_buffer(uint64_t id)
{
    return (void *)(uintptr_t)(id - uct_rdma_id_kind(id));
}

/* The lane that a result is of, or NULL if that is closed. */
static inline uct_rdma_lane_t *uct_rdma_rail_find(const uct_rdma_rail_t *rail,
                                                  const uct_rdma_result_t *result)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&rail->lanes, result->qp_number);

    return entry == NULL ? NULL : ucs_container_of(entry, uct_rdma_lane_t, entry);
}

/* The request that posts one of a rail's shared receive buffers. */
static inline uct_rdma_receive_t uct_rdma_rail_receive(const uct_rdma_rail_t *rail,
                                                       const void *buffer)
{
    return (uct_rdma_receive_t){.id = (uintptr_t)buffer,
                                .sge = {buffer,
                                        rail->port->base.caps.max_bcopy + sizeof(uct_rdma_header_t),
                                        rail->block.region.local_key}};
}

static inline uct_rdma_port_t *uct_rdma_port_of(const uct_rdma_conn_t *conn)
{
    return (uct_rdma_port_t *)conn->base.port;
}

static inline const char *uct_rdma_rail_name(const uct_rdma_rail_t *rail)
{
    return rail->port->md->devices[rail->index]->name;
}

static inline double uct_rdma_seconds_since(uint64_t start_ns)
{
    return (double)(ucs_clock_ns() - start_ns) / UCS_NS_PER_SEC;
}

static inline size_t uct_rdma_iov_length(const uct_iov_t *iov)
{
    return iov->length * iov->count;
}

static inline size_t uct_rdma_iov_total(const uct_iov_t *iov, size_t count)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        total += uct_rdma_iov_length(&iov[i]);
    }
    return total;
}

/* Copies a header, and then the pieces. */
static inline void uct_rdma_pack(char *to, const void *header, size_t header_length,
                                 const uct_iov_t *iov, size_t count)
{
    if (header_length > 0) {
        memcpy(to, header, header_length);
    }
    to += header_length;
    for (size_t i = 0; i < count; i++) {
        if (uct_rdma_iov_length(&iov[i]) > 0) {
            memcpy(to, iov[i].buffer, uct_rdma_iov_length(&iov[i]));
            to += uct_rdma_iov_length(&iov[i]);
        }
    }
}

/* The id of the message that a `recv` upcall has been given. */
static inline unsigned uct_rdma_id_of(const void *data)
{
    return ((const uct_rdma_header_t *)data)[-1].id;
}

static inline bool uct_rdma_key_has(const uct_rdma_key_t *key, unsigned nic)
{
    return nic < key->count && nic < UCT_RDMA_NICS_MAX && UCS_BIT_GET(key->nics, nic);
}

static inline void uct_rdma_take_list(ucs_list_link_t *to, ucs_list_link_t *from)
{
    ucs_list_splice_tail(to, from);
    ucs_list_head_init(from);
}

static inline void uct_rdma_waiters_add(uct_rdma_waiters_t *waiters, uct_waiter_t *waiter,
                                        uint64_t ticket)
{
    waiter->ticket = ticket;
    waiter->next = NULL;
    *(waiters->first == NULL ? &waiters->first : &waiters->last->next) = waiter;
    waiters->last = waiter;
}

/* Takes out the first, if its ticket is at most `count`. It may then free itself, or wait again. */
static inline uct_waiter_t *uct_rdma_waiters_take(uct_rdma_waiters_t *waiters, uint64_t count)
{
    uct_waiter_t *waiter = waiters->first;

    if (waiter == NULL || waiter->ticket > count) {
        return NULL;
    }
    waiters->first = waiter->next;
    return waiter;
}

/* Moves a connection to the end of a list or, with NULL, to none. */
static inline void uct_rdma_conn_enqueue(uct_rdma_conn_t *conn, ucs_list_link_t *list)
{
    ucs_list_del(&conn->queue);
    ucs_list_head_init(&conn->queue);
    if (list != NULL) {
        ucs_list_add_tail(list, &conn->queue);
    }
}

/* Has progress resume a connection, if anything on it was waiting. */
static inline void uct_rdma_conn_nudge(uct_rdma_conn_t *conn)
{
    if (ucs_unlikely(conn->wants_writable || conn->op != NULL) && conn->state == UCT_RDMA_READY) {
        uct_rdma_conn_enqueue(conn, &uct_rdma_port_of(conn)->ready);
    }
}

/*
 * Whether a lane that is allowed `depth` slots may take another. If not, its connection will be
 * resumed. The last quarter of a rail's slots is shared out, so that stuck peers cannot hold all.
 */
static inline bool uct_rdma_lane_has_room(uct_rdma_lane_t *lane, uint32_t depth)
{
    uct_rdma_rail_t *rail = lane->rail;
    uint64_t held = lane->posted - lane->retired;

    if (ucs_unlikely(held >= depth)) {
        return false;
    }
    if (ucs_likely(rail->free_count > rail->slot_count / 4) ||
        (rail->free_count > 0 && held < UCT_RDMA_FAIR_SLOTS)) {
        return true;
    }
    if (ucs_list_is_empty(&lane->conn->queue)) {
        uct_rdma_conn_enqueue(lane->conn, &rail->starved);
    }
    return false;
}

/* Gives the rail's first free slot to a lane, and returns the id for its work request. */
static inline uint64_t uct_rdma_lane_take(uct_rdma_lane_t *lane, uct_rdma_op_t *op, uint32_t length,
                                          uct_rdma_use_t use)
{
    uct_rdma_rail_t *rail = lane->rail;
    uct_rdma_slot_t *slot = rail->free_slots;

    rail->free_slots = slot->next;
    rail->free_count--;
    rail->counts.bytes += length;
    slot->op = op;
    slot->length = length;
    slot->use = use;
    *(lane->posted == lane->retired ? &lane->oldest : &lane->newest->next) = slot;
    lane->newest = slot;
    return ++lane->posted << UCT_RDMA_ID_BITS | UCT_RDMA_ID_SLOT;
}

/* memory.c */
/* The adapters that a port has lanes on, as bits. */
unsigned uct_rdma_port_nics(const uct_rdma_port_t *port);
/* Logs why a key, which may be NULL, does not allow an access. */
ucs_status_t uct_rdma_key_check(const uct_rdma_key_t *key, uint64_t address, size_t length,
                                unsigned access);

/* port.c */
/* `port_open`, for a port that is the first member of a zeroed struct of this size. */
ucs_status_t uct_rdma_port_new(uct_md_h md, const uct_port_params_t *params, size_t size,
                               uct_port_t **port_p);
ucs_status_t uct_rdma_port_start_ticking(uct_rdma_port_t *port);

/* pairing.c */
typedef struct uct_rdma_pair {
    const uct_rdma_nic_address_t *mine, *theirs;
} uct_rdma_pair_t;

void uct_rdma_address_fill(uct_rdma_port_t *port, unsigned max_rails);
/* Stores the pairs of adapters that lead to a peer, best first. Both ends find the same. */
unsigned uct_rdma_pair_all(const uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                           uct_rdma_pair_t *pairs);
/* Likewise those for each lane, without the first `skipped`. Each returns how many. */
unsigned uct_rdma_pair_nics(const uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                            unsigned skipped, uct_rdma_pair_t *pairs);
size_t uct_rdma_address_length(unsigned nic_count);
/* Copies an untrusted address, and returns whether it is well formed. */
bool uct_rdma_address_read(uct_rdma_port_address_t *to, const void *from, size_t length);

/* rail.c. A rail is opened at first use, and gets buffers when it first carries messages. */
ucs_status_t uct_rdma_rail_get(uct_rdma_port_t *port, unsigned nic, bool for_messages,
                               uct_rdma_rail_t **rail_p);
/* The entries of the completion queue that one lane may need. */
uint32_t uct_rdma_rail_share(const uct_rdma_rail_t *rail, bool for_messages);
void uct_rdma_rail_close(uct_rdma_rail_t *rail);
/* Handles one batch of results, and returns its size. */
unsigned uct_rdma_rail_poll(uct_rdma_rail_t *rail);
ucs_status_t uct_rdma_block_open(uct_rdma_port_t *port, unsigned nic, size_t length,
                                 unsigned access, uct_rdma_block_t *block);
void uct_rdma_block_close(uct_rdma_port_t *port, uct_rdma_block_t *block);
/*
 * Frees a lane's slots until `count` have been retired, and ends what they were the last of. With
 * UCS_OK it stops at a write that is not yet visible.
 */
void uct_rdma_lane_retire(uct_rdma_lane_t *lane, uint64_t count, ucs_status_t status);

/* backlog.c. Once a rail is in its port, the port's lock is held for each of these. */
/* Makes room for all that the completion queue can hold, or returns false. */
bool uct_rdma_backlog_reserve(uct_rdma_rail_t *rail);
void uct_rdma_backlog_cleanup(uct_rdma_backlog_t *backlog);
/* Disowns the results of a queue pair that is closed, whose number may be used again. */
void uct_rdma_backlog_forget(uct_rdma_backlog_t *backlog, uint32_t qp_number);
/* Stores the rail's next results, up to UCT_RDMA_BATCH, and returns how many. */
unsigned uct_rdma_backlog_take(uct_rdma_rail_t *rail, uct_rdma_result_t *results);
/* Empties the completion queue into the backlog, and so brings the lanes' `acked` up to date. */
void uct_rdma_backlog_fill(uct_rdma_rail_t *rail);
/*
 * Frees shared receive buffers, if they are running out, by copying their messages to the heap.
 * Peers have more credits in all than there are buffers. Returns whether it freed any.
 */
bool uct_rdma_backlog_spill(uct_rdma_rail_t *rail);

/* exit.c: the ports that uct_rdma_wait_at_exit waits for. */
void uct_rdma_exit_add(uct_rdma_port_t *port);
/* Does nothing the second time. */
void uct_rdma_exit_remove(uct_rdma_port_t *port);
/* Takes a lock, or warns if it is held for so long that its holder must be the exiting thread. */
bool uct_rdma_lock_patiently(ucs_mutex_t *lock);

/* halt.c: stops a connection's lanes. On return the adapters are done with all of its memory. */
void uct_rdma_conn_halt(uct_rdma_conn_t *conn);

/* proof.c */
/* Begins the proof of each lane that needs one. */
void uct_rdma_proof_start(uct_rdma_conn_t *conn);
/* Makes a connection ready, with its first lane taken as proved, so that the owner can post. */
void uct_rdma_conn_trust(uct_rdma_conn_t *conn);
/* Deals with an error on a lane that is not proved, unless it returns false. */
bool uct_rdma_proof_failed(uct_rdma_lane_t *lane);
void uct_rdma_lane_warn_of_path(const uct_rdma_lane_t *lane);
/* `path` is as a back end describes it. */
void uct_rdma_warn_of_path(const char *name, const char *path);
/* Describes the read that confirms a lane's writes, which the caller posts, if one is due. */
bool uct_rdma_confirm_describe(uct_rdma_lane_t *lane, uct_rdma_work_t *work, uct_rdma_sge_t *sge);
void uct_rdma_confirm_post(uct_rdma_lane_t *lane);
void uct_rdma_confirm_done(uct_rdma_lane_t *lane, uint64_t count);

/* conn.c */
ucs_status_t uct_rdma_conn_new(uct_rdma_port_t *port, uint64_t peer_id, unsigned max_lanes,
                               uct_rdma_conn_t **conn_p);
ucs_status_t uct_rdma_conn_add_lane(uct_rdma_conn_t *conn, unsigned nic, unsigned peer_nic);
/* Makes the local end of a point-to-point one, which does without the first `skipped` pairs. */
ucs_status_t uct_rdma_make_end(uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                               unsigned skipped, uct_rdma_conn_t **conn_p);
/* Closes its link and lanes. */
void uct_rdma_conn_strip(uct_rdma_conn_t *conn);
void uct_rdma_conn_free(uct_rdma_conn_t *conn);
uct_rdma_hello_t uct_rdma_conn_hello(const uct_rdma_conn_t *conn);
/* Takes the peer's terms from its hello, or logs why they will not do. */
ucs_status_t uct_rdma_conn_agree(uct_rdma_conn_t *conn, const uct_rdma_hello_t *hello);
void uct_rdma_warn_of_seg_size(size_t here, uint32_t there);
/* Halts it, and leaves the rest to progress. Does nothing the second time. */
void uct_rdma_conn_break(uct_rdma_conn_t *conn, ucs_status_t status);
/* Ends a broken one's operations and tells the owner. It may be freed. */
void uct_rdma_conn_end(uct_rdma_conn_t *conn);
/* Once a second. It may be freed. */
void uct_rdma_conn_tick(uct_rdma_conn_t *conn);

/* message.c */
/* Only the last work request may be signalled. A failure breaks the connection. */
ucs_status_t uct_rdma_lane_post(uct_rdma_lane_t *lane, const uct_rdma_work_t *works,
                                unsigned count);
/* The answer to a call that cannot post now. */
ucs_status_t uct_rdma_conn_refuse(uct_rdma_conn_t *conn);
void uct_rdma_send_control(uct_rdma_conn_t *conn, uct_rdma_kind_t kind);
void uct_rdma_send_probe(uct_rdma_conn_t *conn);
void uct_rdma_return_credits(uct_rdma_conn_t *conn);
ucs_status_t uct_rdma_ring_refill(uct_rdma_conn_t *conn);
void uct_rdma_receive(uct_rdma_conn_t *conn, const void *buffer, uint32_t length);

/* flush.c */
/* Updates `acked` and `has_failed` from the result of a request that the lane posted. */
void uct_rdma_lane_note_result(uct_rdma_lane_t *lane, const uct_rdma_result_t *result);
/* Whether the peer's host is known to have every message. */
bool uct_rdma_conn_is_delivered(const uct_rdma_conn_t *conn);
/* Whether what was sent up to `ticket` is on its way, and may yet arrive. Needs the port's lock. */
bool uct_rdma_conn_is_delivering(const uct_rdma_conn_t *conn, uint64_t ticket);
/* Whether to go on after so many seconds of waiting for that. It explains a long wait, or a loss.
 */
bool uct_rdma_port_may_wait(uct_rdma_port_t *port, const char *device, double waited);
/* Lets other threads run, between two looks of such a wait. */
void uct_rdma_pause(double waited);
/* Posts a probe if a flush waits for an unsignalled send, and there is room. */
void uct_rdma_flush_advance(uct_rdma_conn_t *conn);
/* Whether all that was posted is done. If not, it sees to it that there will be a result. */
bool uct_rdma_conn_settle(uct_rdma_conn_t *conn);
/* Ends the flushes that wait for at most `count` slots. */
void uct_rdma_flush_end(uct_rdma_conn_t *conn, uint64_t count, ucs_status_t status);

/* rma.c */
ucs_status_t uct_rdma_ops_init(ucs_mpool_t *pool);
/* Whether a key, which may be NULL, is good for the first lane. */
bool uct_rdma_conn_takes_key(const uct_rdma_conn_t *conn, const uct_rdma_key_t *key);
/* Posts as much of conn->op as there is room for. */
void uct_rdma_op_advance(uct_rdma_conn_t *conn);
/* Counts off the piece that a slot held. Its buffer is untouched. */
void uct_rdma_op_piece_done(uct_rdma_conn_t *conn, const uct_rdma_slot_t *slot,
                            ucs_status_t status);
/* Ends conn->op, none of whose pieces is in flight. */
void uct_rdma_op_abandon(uct_rdma_conn_t *conn, ucs_status_t status);

/* dial.c, for connections that are made by links. */
ucs_status_t uct_rdma_dial_open(uct_rdma_port_t *port);
void uct_rdma_dial_stop_listening(uct_rdma_port_t *port);
bool uct_rdma_dial_reaches(const uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                           bool same_host);
ucs_status_t uct_rdma_dial_port(uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                                uct_rdma_conn_t **conn_p);
/* Lets a connection that the peer dialled be dialled from here, should its handshake fail. */
void uct_rdma_dial_remember(uct_rdma_conn_t *conn, const uct_rdma_port_address_t *peer);
void uct_rdma_dial_again(uct_rdma_conn_t *conn);
unsigned uct_rdma_dial_progress(uct_rdma_port_t *port);

#endif
