/* A worker: a port on each transport, its peers and endpoints, and the loop that drives them. */
#ifndef UCP_WORKER_H
#define UCP_WORKER_H

#include <ucp/core/context.h>
#include <ucp/proto/spares.h>
#include <ucp/proto/table.h>
#include <ucp/tag/match.h>
#include <ucs/sys/thread.h>

#include <stdatomic.h>

struct ucp_port {
    uct_port_t *uct;
    ucp_worker_t *worker;
    uint32_t transport; /* Its name in addresses. */
    bool selected;      /* See ucp_transport_t. */
    bool polled;
    ucp_proto_table_t tables[2]; /* For other hosts, and for this one. */
    ucp_counters_t closed;       /* What was sent by endpoints that have closed. */
};

/* A recursive lock, so that callbacks can call the API. */
typedef struct ucp_lock {
    ucs_mutex_t mutex;
    _Atomic uintptr_t owner;
    _Atomic unsigned waiting;
    unsigned depth;
} ucp_lock_t;

enum {
    UCP_STAGING_SIZE = 32 * 1024
};

struct ucp_worker {
    bool threaded;    /* Every call takes the lock. */
    bool progressing; /* Inside progress, where nothing may be freed or closed at once. */
    bool chores;      /* One of the lists below may have work for the next progress. */
    bool armed;       /* A thread may be asleep, and must be told of new chores. */
    bool destroying;
    _Atomic bool nudged; /* Another worker has given back a connection request. */
    unsigned polled_count;
    ucs_mpool_t requests;
    struct {
        unsigned (*progress)(uct_port_t *port);
        uct_port_t *port;
    } polled[UCT_TL_MAX];
    ucp_match_t match;
    ucs_mpool_t descs;

    ucs_list_link_t due_lanes; /* To drain, or to close because they failed. */
    ucs_list_link_t due_eps;   /* To report as failed, or to close. */
    ucs_list_link_t reading;   /* Rendezvous receives that this CPU is copying. */
    ucs_list_link_t helping;   /* Rendezvous sends that it may help with. */

    uint64_t fences;            /* How many times ucp_worker_fence has been called. */
    bool faulted;               /* Some endpoint may have a `fault`. */
    struct ucp_rma_worker *rma; /* NULL until a one-sided operation needs it. */

    /* Flow control. */
    size_t stored;          /* What unexpected payloads cost. */
    ucs_list_link_t denied; /* Lanes that are owed a grant when that falls. */
    size_t lane_count;
    size_t promised; /* The sum over them. */

    ucp_lane_t *refuser; /* A closed lane, to own connections that there was no memory for. */
    bool refusing;       /* It has some. */
    ucs_list_link_t lanes;
    ucs_list_link_t peers;
    ucs_list_link_t dialling; /* Clients' endpoints that have no peer yet. */
    ucs_list_link_t listeners;
    ucs_list_link_t conn_requests;
    ucs_list_link_t readable; /* Streams with data. */
    ucs_list_link_t lent;     /* Descriptors that the user has, and may never give back. */
    ucs_hash_t peers_by_uuid;
    ucs_hash_t eps_by_id;
    ucs_hash_t requests_by_id;
    uint64_t last_request_id;
    uint32_t last_peer_index;
    uint32_t last_client_number;

    struct ucp_am_handler *am_handlers;
    unsigned am_handler_count;
    size_t am_alignment;

    /* Wakeup, if the context has that feature. */
    ucs_fd_t poller;
    ucs_fd_t notifier;
    ucs_fd_t user_poller;
    _Atomic bool signalled;

    ucp_lock_t lock;
    ucp_context_t *context;
    ucs_thread_mode_t thread_mode;
    uint64_t uuid;
    uint64_t client_id;
    char name[UCP_ENTITY_NAME_MAX];
    ucp_address_t *address;
    ucp_spares_t spares; /* For descriptors that are too large for `descs`. */
    bool staging_busy;
    uint64_t staging[UCP_STAGING_SIZE / sizeof(uint64_t)]; /* See ucp_lane_pack_streaming. */
    unsigned port_count;
    ucp_port_t ports[]; /* Lowest latency first. */
};

void ucp_lock_take(ucp_lock_t *lock);
/* Fails rather than wait, or go ahead of a thread that is waiting. */
bool ucp_lock_try(ucp_lock_t *lock);
void ucp_lock_release(ucp_lock_t *lock);

static inline void ucp_worker_enter(ucp_worker_t *worker)
{
    if (ucs_unlikely(worker->threaded)) {
        ucp_lock_take(&worker->lock);
    }
}

static inline void ucp_worker_leave(ucp_worker_t *worker)
{
    if (ucs_unlikely(worker->threaded)) {
        ucp_lock_release(&worker->lock);
    }
}

/* Wakes a thread that armed the worker before there was this to do. */
static inline void ucp_worker_rouse(ucp_worker_t *worker)
{
    if (ucs_unlikely(worker->armed)) {
        worker->armed = false;
        ucs_notifier_signal(worker->notifier);
    }
}

/* Has the next progress do its chores, and wakes the worker. Any thread may call it. */
static inline void ucp_worker_nudge(ucp_worker_t *worker)
{
    atomic_store(&worker->nudged, true);
    if (worker->notifier != UCS_FD_NONE) {
        ucs_notifier_signal(worker->notifier);
    }
}

/* Puts a link, which points to itself while it is in no list, on one of the lists of chores. */
static inline void ucp_worker_schedule(ucp_worker_t *worker, ucs_list_link_t *list,
                                       ucs_list_link_t *link)
{
    if (ucs_list_is_empty(link)) {
        ucs_list_add_tail(list, link);
    }
    worker->chores = true;
    ucp_worker_rouse(worker);
}

/* Takes such a link out of its list, if it is in one. */
static inline void ucp_unlink(ucs_list_link_t *link)
{
    ucs_list_del(link);
    ucs_list_head_init(link);
}

/* Adds a port to those that progress polls. */
void ucp_worker_poll_port(ucp_worker_t *worker, ucp_port_t *port);
/* Polls each of them once. Only for progress itself. */
unsigned ucp_worker_poll(ucp_worker_t *worker);
/* Closes the connections that the `refuser` has. */
void ucp_worker_close_refused(ucp_worker_t *worker);

/*
 * For the blocking calls: progresses until the result of a posting call has completed, and frees
 * it. Inside a callback, where progress cannot run, the operation goes on and gives UCS_INPROGRESS.
 */
ucs_status_t ucp_worker_finish(ucp_worker_t *worker, ucs_status_ptr_t posted);
bool ucp_worker_is_in_callback(ucp_worker_t *worker);

/* wakeup.c */
ucs_status_t ucp_wakeup_open(ucp_worker_t *worker, const ucp_worker_params_t *params);
void ucp_wakeup_close(ucp_worker_t *worker);

/* print.c */
void ucp_print_counters(ucp_worker_t *worker, FILE *stream);
void ucp_print_protocols(const ucp_peer_t *peer, const ucp_port_t *port, FILE *stream);

#endif
