/* What every layer may use of a worker: its lock, its deferred work, and where their state is. */
#ifndef UCP_BASE_WORKER_H
#define UCP_BASE_WORKER_H

#include <ucp/base/age.h>
#include <ucp/base/context.h>
#include <ucs/datastruct/mpool.h>
#include <ucs/debug/assert.h>
#include <ucs/sys/math.h>

#include <stdatomic.h>

/* How often a sleeping worker is woken while it has periodic work. */
#define UCP_TICK_NS UINT64_C(250000000)

/* A recursive lock, so that callbacks can call the API. */
typedef struct ucp_lock {
    ucs_mutex_t mutex;
    _Atomic uintptr_t owner;
    _Atomic unsigned waiting;
    unsigned depth;
} ucp_lock_t;

/* Something for progress to do after polling, when connections may be closed and objects freed. */
typedef struct ucp_work {
    ucs_list_link_t link;
    unsigned (*run)(struct ucp_work *work); /* Returns zero if it only waited. */
} ucp_work_t;

struct ucp_worker {
    bool threaded;    /* Every call takes the lock. */
    bool progressing; /* Inside progress, where nothing may be freed or closed at once. */
    bool armed;       /* A thread may be asleep, and must be told of new work. */
    bool destroying;
    uint8_t polls_to_clock; /* Progress calls until `clock` is set again. */
    _Atomic bool has_work;  /* One of the next three is set. */
    _Atomic bool nudged;    /* Another worker has given back a connection request. */
    /* Each points to a word that is zero until it trips. See memtype.h. */
    const uintptr_t *gpu_watch;  /* A buffer may be a GPU's. */
    const uintptr_t *slow_paths; /* That, or it is threaded or traced: no inline path will do. */
    ucs_list_link_t deferred;
    ucp_work_t *periodic; /* Runs in every progress call, but does not keep the worker awake. */
    ucs_mpool_t requests;
    ucp_time_t clock; /* The last reading. See age.h. */
    uint8_t clock_stride;

    /* Each layer's own state. */
    struct ucp_conn_worker *conn;
    struct ucp_proto_worker *proto;
    struct ucp_match *tag;
    struct ucp_am_worker *am;
    ucs_list_link_t *readable_streams;
    struct ucp_rma_worker *rma; /* NULL until a one-sided operation needs it. */
    struct ucp_wireup_worker *wireup;

    ucp_lock_t lock;
    ucs_fd_t notifier; /* Wakes a sleeper. UCS_FD_NONE without UCP_FEATURE_WAKEUP. */
    unsigned (*progress)(ucp_worker_t *worker); /* For the blocking calls. */
    ucp_context_t *context;
    uint64_t uuid;
    ucs_list_link_t unowned; /* Tracked requests that are in no endpoint's `requests`. */
    ucp_gaps_t gaps;
    void *gpu_watch_reference; /* What keeps `gpu_watch` valid. */
};

void ucp_lock_take(ucp_lock_t *lock);
/* Fails rather than wait, or go ahead of a thread that is waiting. */
bool ucp_lock_try(ucp_lock_t *lock);
/* Fails if the caller has it already, or if it stays taken for so long. */
bool ucp_lock_take_within(ucp_lock_t *lock, uint64_t patience_ns);
void ucp_lock_release(ucp_lock_t *lock);

static inline bool ucp_watch_has_tripped(const uintptr_t *word)
{
    return ucs_unlikely(*word != 0);
}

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
static inline void ucp_worker_wake(ucp_worker_t *worker)
{
    if (ucs_unlikely(worker->armed)) {
        worker->armed = false;
        ucs_notifier_signal(worker->notifier);
    }
}

/* From here it calls nobody back, and a thread that unmaps memory leaves its transfers alone. */
static inline void ucp_worker_begin_ending(ucp_worker_t *worker)
{
    ucs_mutex_lock(&worker->context->lock);
    worker->destroying = true;
    ucs_mutex_unlock(&worker->context->lock);
    worker->progressing = true;
    worker->armed = false;
}

/* Takes a link out of its list, if it is in one. It points to itself while it is in none. */
static inline void ucp_unlink(ucs_list_link_t *link)
{
    ucs_list_del(link);
    ucs_list_head_init(link);
}

static inline void ucp_work_init(ucp_work_t *work, unsigned (*run)(ucp_work_t *work))
{
    ucs_list_head_init(&work->link);
    work->run = run;
}

/* Has the next progress run it once, after all that is deferred so far. */
static inline void ucp_work_defer(ucp_worker_t *worker, ucp_work_t *work)
{
    ucs_list_del(&work->link);
    ucs_list_add_tail(&worker->deferred, &work->link);
    atomic_store_explicit(&worker->has_work, true, memory_order_relaxed);
    ucp_worker_wake(worker);
}

#endif
