/* Starting and polling a GPU's copies. From the first, the worker polls them as it does a port. */
#include <ucp/proto/gpu.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/service.h>

#include <stdlib.h>

#define UCP_GPU_TICK_NS (10 * UCS_NS_PER_MS)
#define UCP_GPU_LATE_NS UCS_NS_PER_MS /* The longest that a callback waits for a bounce buffer. */

enum {
    UCP_GPU_PINNED_MAX = 64,  /* Bounce buffers. Further ones are ordinary memory. */
    UCP_GPU_BACKLOG_MAX = 64, /* Copies from the host, at which no more is taken from the ports. */
    UCP_GPU_POLL_MAX = 32     /* Copies that one progress call ends on a stream. */
};

typedef struct ucp_gpu_op {
    ucs_list_link_t link;
    uct_gpu_copy_t copy; /* With no length, it only takes its turn. */
    bool is_unpinned;    /* So it starts once it is first, and goes by the stream's `spare`. */
    bool is_late;        /* A callback has given up waiting for it, and no other waits behind it. */
    uct_gpu_event_t *event; /* NULL until it has started. */
    ucs_status_t status;
    ucp_request_t *req;
    ucp_peer_t *peer;           /* The request's, with a reference, or NULL. */
    uct_gpu_mapping_t *mapping; /* A reference to the peer's memory until the copy ends, or NULL. */
    ucp_gpu_release_t release;  /* Only with a mapping. */
    ucp_gpu_done_t done;
    void *arg;
} ucp_gpu_op_t;

typedef struct ucp_gpu_worker {
    uct_port_t port;
    ucp_worker_t *worker;
    const uct_gpu_t *gpu;
    uct_gpu_queue_t *queue;
    ucs_mpool_t op_pool;
    ucs_list_link_t ops[UCT_GPU_SHORT]; /* By stream, in order. */
    void *spare[UCT_GPU_STREAMS];       /* A pinned buffer for each, which no peer can hold up. */

    unsigned backlog; /* The length of `ops[UCT_GPU_FROM_HOST]`. */
    bool ports_paused;
    ucp_work_t pause_work;

    /* The service thread polls too, while copies have a mapping to release. */
    ucs_mutex_t lock; /* For changing `ops`, their events, and `is_ticking`. */
    ucs_fd_t timer;
    ucs_watch_t *watch; /* NULL until it has been needed. */
    bool is_ticking;

    ucp_bounce_t *free_bounces;
    unsigned bounce_count;
    ucp_bounce_t bounces[UCP_GPU_PINNED_MAX];
} ucp_gpu_worker_t;

static ucs_status_t ucp_gpu_need_spare(ucp_gpu_worker_t *self, uct_gpu_stream_t stream,
                                       const void *local)
{
    if (self->spare[stream] == NULL) {
        self->spare[stream] = self->gpu->pinned_alloc(self->queue, local, UCP_GPU_BOUNCE_SIZE);
    }
    return self->spare[stream] != NULL ? UCS_OK : ucp_no_memory("GPU copies");
}

/* Answers UCS_INPROGRESS, or an error. */
static ucs_status_t ucp_gpu_start(ucp_gpu_worker_t *self, ucp_gpu_op_t *op)
{
    uct_gpu_copy_t copy = op->copy;

    if (op->is_unpinned && copy.stream == UCT_GPU_TO_HOST) {
        copy.to = self->spare[copy.stream];
    } else if (op->is_unpinned) {
        copy.from = memcpy(self->spare[copy.stream], copy.from, copy.length);
    }
    ucs_status_t status = self->gpu->copy(self->queue, &copy, &op->event);
    return status == UCS_OK ? UCS_INPROGRESS : status;
}

/* Needs the lock. Those before it on its stream have ended. */
static bool ucp_gpu_has_ended(ucp_gpu_worker_t *self, ucp_gpu_op_t *op, bool wait)
{
    if (op->status == UCS_INPROGRESS && op->event == NULL) {
        op->status = ucp_gpu_start(self, op);
    }
    if (op->status != UCS_INPROGRESS) {
        return true;
    }
    if ((op->status = self->gpu->poll(op->event, wait)) == UCS_INPROGRESS) {
        return false;
    }
    if (op->status == UCS_OK && op->is_unpinned && op->copy.stream == UCT_GPU_TO_HOST) {
        memcpy(op->copy.to, self->spare[UCT_GPU_TO_HOST], op->copy.length);
    }
    self->gpu->ipc_release(op->mapping);
    op->mapping = NULL;
    if (op->release != NULL) {
        op->release(op->arg);
    }
    return true;
}

/* Polls a stream's copies in order, up to `last` or to the end. Returns whether they have ended. */
static bool ucp_gpu_reach(ucp_gpu_worker_t *self, uct_gpu_stream_t stream, const ucp_gpu_op_t *last,
                          bool wait)
{
    bool ended = true;
    ucp_gpu_op_t *op;

    ucs_list_for_each (op, &self->ops[stream], link) {
        if (!(ended = ucp_gpu_has_ended(self, op, wait)) || op == last) {
            break;
        }
    }
    return ended;
}

static unsigned ucp_gpu_skip_port(UCS_V_UNUSED uct_port_t *port)
{
    return 0;
}

/*
 * What a port hands up cannot be refused, so senders are held to a slow GPU's pace by leaving their
 * bytes in the transport. The backlog needs nothing from any peer to clear.
 */
static void ucp_gpu_pause_ports(ucp_gpu_worker_t *self, bool pause)
{
    ucp_conn_worker_t *conn = self->worker->conn;

    self->ports_paused = pause;
    for (unsigned i = 0; i < conn->polled_count; i++) {
        const uct_port_t *port = conn->polled[i].port;
        conn->polled[i].progress =
            pause && port != &self->port ? ucp_gpu_skip_port : port->tl->progress;
    }
}

static unsigned ucp_gpu_review_backlog(ucp_work_t *work)
{
    ucp_gpu_worker_t *self = ucs_container_of(work, ucp_gpu_worker_t, pause_work);

    ucp_gpu_pause_ports(self, self->backlog >= UCP_GPU_BACKLOG_MAX);
    return 0;
}

/* Tells a copy's request that it has ended, if it has. */
static bool ucp_gpu_end(ucp_gpu_worker_t *self, ucp_gpu_op_t *op, bool wait)
{
    ucs_mutex_lock(&self->lock);
    bool ended = ucp_gpu_reach(self, op->copy.stream, op, wait);
    if (ended) {
        ucs_list_del(&op->link);
    }
    ucs_mutex_unlock(&self->lock);
    if (!ended) {
        return false;
    }

    if (op->copy.stream == UCT_GPU_FROM_HOST && self->backlog-- == UCP_GPU_BACKLOG_MAX) {
        ucp_gpu_pause_ports(self, false); /* A worker that lingers runs no deferred work. */
    }
    if (op->copy.stream == UCT_GPU_DIRECT) {
        self->gpu->ipc_close(self->queue, op->mapping);
    }
    ucp_request_note(op->req, op->status);
    if (op->done != NULL) {
        op->done(op->req, op->arg);
    }
    ucp_request_unref(op->req, UCS_OK);
    if (op->peer != NULL) {
        ucp_peer_unref(op->peer);
    }
    ucs_mpool_put_inline(op);
    return true;
}

static unsigned ucp_gpu_poll(ucp_gpu_worker_t *self, bool wait)
{
    unsigned count = 0;

    for (ucs_list_link_t *ops = self->ops; ops < self->ops + UCT_GPU_SHORT; ops++) {
        for (unsigned i = 0; i < UCP_GPU_POLL_MAX && !ucs_list_is_empty(ops) &&
                             ucp_gpu_end(self, ucs_list_head(ops, ucp_gpu_op_t, link), wait);
             i++) {
            count++;
        }
    }
    return count;
}

static unsigned ucp_gpu_progress(uct_port_t *port)
{
    return ucp_gpu_poll((ucp_gpu_worker_t *)port, false);
}

static ucs_status_t ucp_gpu_arm(uct_port_t *port)
{
    ucp_gpu_worker_t *self = (ucp_gpu_worker_t *)port;
    bool busy = self->ports_paused;

    ucs_mutex_lock(&self->lock);
    for (ucs_list_link_t *ops = self->ops; ops < self->ops + UCT_GPU_SHORT && !busy; ops++) {
        ucp_gpu_op_t *op = ucs_list_head(ops, ucp_gpu_op_t, link);
        busy = !ucs_list_is_empty(ops) && (ucp_gpu_has_ended(self, op, false) ||
                                           !self->gpu->arm(op->event, self->worker->notifier));
    }
    ucs_mutex_unlock(&self->lock);
    return busy ? UCS_ERR_BUSY : UCS_OK;
}

static bool ucp_gpu_on_tick(void *arg)
{
    ucp_gpu_worker_t *self = arg;

    ucs_timer_set(self->timer, UCP_GPU_TICK_NS);
    if (ucs_mutex_trylock(&self->lock)) {
        self->is_ticking = !ucp_gpu_reach(self, UCT_GPU_DIRECT, NULL, false);
        if (!self->is_ticking) {
            ucs_timer_set(self->timer, 0);
        }
        ucs_mutex_unlock(&self->lock);
    }
    return true;
}

static ucs_status_t ucp_gpu_need_timer(ucp_gpu_worker_t *self)
{
    ucs_status_t status = self->watch == NULL ? ucs_timer_open(&self->timer) : UCS_OK;

    if (self->watch == NULL && status == UCS_OK &&
        (status = ucs_watch_start(self->timer, ucp_gpu_on_tick, self, &self->watch)) != UCS_OK) {
        ucs_fd_close(self->timer);
    }
    return status;
}

/* Made at its first use. NULL if out of memory. */
static ucp_gpu_worker_t *ucp_gpu_of(ucp_worker_t *worker)
{
    static const uct_tl_t poller = {
        .name = "gpu", .progress = ucp_gpu_progress, .arm = ucp_gpu_arm};
    const uct_gpu_t *gpu = worker->context->gpu;
    ucs_mpool_params_t params;

    if (ucs_likely(worker->proto->gpu != NULL)) {
        return worker->proto->gpu;
    }
    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(ucp_gpu_op_t);
    params.name = "GPU copies";
    ucp_gpu_worker_t *self = calloc(1, sizeof(*self));
    if (self == NULL || ucs_mpool_init(&params, &self->op_pool) != UCS_OK) {
        ucp_no_memory(params.name);
        free(self);
        return NULL;
    }
    if (gpu->queue_open(worker->context->gpu_config, &self->queue) != UCS_OK) {
        ucs_mpool_cleanup(&self->op_pool, 0);
        free(self);
        return NULL;
    }
    self->worker = worker;
    self->gpu = gpu;
    self->port.tl = &poller;
    ucp_work_init(&self->pause_work, ucp_gpu_review_backlog);
    ucs_list_head_init(&self->port.conns);
    for (unsigned i = 0; i < UCT_GPU_SHORT; i++) {
        ucs_list_head_init(&self->ops[i]);
    }
    ucp_port_start_polling(&(ucp_port_t){.uct = &self->port, .worker = worker});
    return worker->proto->gpu = self;
}

/* After an error nothing has started, and none of the model's functions runs. */
static ucs_status_t ucp_gpu_enqueue(ucp_request_t *req, const ucp_gpu_op_t *model)
{
    ucp_gpu_worker_t *self = ucp_gpu_of(req->worker);
    const uct_gpu_copy_t *copy = &model->copy;
    ucp_gpu_op_t *op;

    ucs_status_t status = self == NULL         ? UCS_ERR_NO_MEMORY
                          : model->is_unpinned ? ucp_gpu_need_spare(self, copy->stream, copy->local)
                                               : UCS_OK;
    if (status != UCS_OK || (op = ucs_mpool_get_inline(&self->op_pool)) == NULL) {
        return status != UCS_OK ? status : UCS_ERR_NO_MEMORY;
    }
    *op = *model;
    op->req = req;

    ucs_mutex_lock(&self->lock);
    op->status = status = copy->length == 0 ? UCS_OK
                          : op->is_unpinned ? UCS_INPROGRESS
                                            : ucp_gpu_start(self, op);
    if (status >= 0) {
        ucs_list_add_tail(&self->ops[copy->stream], &op->link);
    }
    if (op->mapping != NULL && !self->is_ticking) {
        self->is_ticking = true;
        ucs_timer_set(self->timer, UCP_GPU_TICK_NS);
    }
    ucs_mutex_unlock(&self->lock);
    if (status < 0) {
        ucs_mpool_put_inline(op);
        return status;
    }

    if (req->flags & UCP_REQUEST_TRACKED) {
        op->peer = req->peer;
        op->peer->refcount++;
    }
    if (copy->stream == UCT_GPU_FROM_HOST && ++self->backlog >= UCP_GPU_BACKLOG_MAX) {
        ucp_work_defer(req->worker, &self->pause_work);
    }
    req->worker->proto->gpu_bytes[copy->stream] += copy->from != NULL ? copy->length : 0;
    ucp_request_ref(req);
    ucp_worker_wake(req->worker);
    return UCS_OK;
}

ucs_status_t ucp_gpu_copy_bounce(ucp_request_t *req, uct_gpu_stream_t stream, ucp_bounce_t *bounce,
                                 ucp_gpu_done_t done)
{
    bool fills = stream == UCT_GPU_TO_HOST;

    return ucp_gpu_enqueue(req,
                           &(ucp_gpu_op_t){.copy = {.stream = stream,
                                                    .local = bounce->memory,
                                                    .to = fills ? bounce->data : bounce->memory,
                                                    .from = fills ? bounce->memory : bounce->data,
                                                    .length = bounce->length},
                                           .is_unpinned = bounce->free_list == NULL,
                                           .done = done,
                                           .arg = bounce});
}

static void ucp_gpu_end_unless_late(ucp_gpu_worker_t *self, ucp_gpu_op_t *op)
{
    if (ucp_gpu_end(self, op, false)) {
        return;
    }
    /* The last poll comes after the deadline, even if this thread has been preempted. */
    for (uint64_t deadline = ucs_clock_ns() + UCP_GPU_LATE_NS; !op->is_late;) {
        op->is_late = ucs_clock_ns() > deadline;
        if (ucp_gpu_end(self, op, false)) {
            return;
        }
    }
}

void ucp_gpu_await_bounce(ucp_worker_t *worker, const ucp_bounce_t *bounce)
{
    ucp_gpu_worker_t *self = worker->proto->gpu;
    bool is_behind = false;
    ucp_gpu_op_t *op;

    ucs_list_for_each (op, &self->ops[UCT_GPU_TO_HOST], link) {
        is_behind |= op->is_late;
        if (op->arg != bounce) {
            continue;
        }
        if (!worker->progressing || is_behind) {
            ucp_gpu_end(self, op, !worker->progressing);
        } else {
            ucp_gpu_end_unless_late(self, op);
        }
        return;
    }
}

bool ucp_gpu_is_busy(const ucp_worker_t *worker, uct_gpu_stream_t stream)
{
    return worker->proto->gpu != NULL && !ucs_list_is_empty(&worker->proto->gpu->ops[stream]);
}

ucs_status_t ucp_gpu_after(ucp_request_t *req, uct_gpu_stream_t stream, ucp_gpu_done_t done)
{
    return ucp_gpu_enqueue(req, &(ucp_gpu_op_t){.copy.stream = stream, .done = done});
}

void ucp_gpu_wait_for(const ucp_request_t *req)
{
    ucp_gpu_worker_t *self = req->worker->proto->gpu;
    ucp_gpu_op_t *op;

    for (unsigned i = 0; self != NULL && i < UCT_GPU_SHORT; i++) {
        const ucp_gpu_op_t *last = NULL;
        ucs_list_for_each (op, &self->ops[i], link) {
            last = op->req == req ? op : last;
        }
        if (last != NULL) {
            ucs_mutex_lock(&self->lock);
            ucp_gpu_reach(self, i, last, true);
            ucs_mutex_unlock(&self->lock);
        }
    }
}

static ucs_status_t ucp_gpu_copy_now(ucp_worker_t *worker, char *to, const char *from,
                                     size_t length, uct_gpu_stream_t direction)
{
    ucp_gpu_worker_t *self = ucp_gpu_of(worker);
    bool reads = direction == UCT_GPU_TO_HOST;

    if (self == NULL || ucp_gpu_need_spare(self, UCT_GPU_SHORT, reads ? from : to) != UCS_OK) {
        return UCS_ERR_NO_MEMORY;
    }
    void *scratch = self->spare[UCT_GPU_SHORT];
    for (size_t done = 0; done < length; done += UCP_GPU_SHORT_MAX) {
        uct_gpu_copy_t copy = {.stream = UCT_GPU_SHORT,
                               .local = reads ? from : to,
                               .to = reads ? scratch : to + done,
                               .from = reads ? from + done : scratch,
                               .length = ucs_min(length - done, UCP_GPU_SHORT_MAX)};
        if (!reads) {
            memcpy(scratch, from + done, copy.length);
        }
        ucs_status_t status = self->gpu->copy(self->queue, &copy, NULL);
        if (status != UCS_OK) {
            return status;
        }
        if (reads) {
            memcpy(to + done, scratch, copy.length);
        }
    }
    worker->proto->gpu_bytes[direction] += length;
    return UCS_OK;
}

ucs_status_t ucp_gpu_read(ucp_worker_t *worker, void *to, const void *from, size_t length)
{
    return ucp_gpu_copy_now(worker, to, from, length, UCT_GPU_TO_HOST);
}

ucs_status_t ucp_gpu_write(ucp_worker_t *worker, void *to, const void *from, size_t length)
{
    return ucp_gpu_copy_now(worker, to, from, length, UCT_GPU_FROM_HOST);
}

/* Unpinning may wait for every kernel, so pinned ones are kept, and there is a bound on them. */
static ucp_bounce_t *ucp_gpu_get_pinned(ucp_gpu_worker_t *self, const void *local)
{
    ucp_bounce_t *bounce = self->free_bounces;

    if (bounce != NULL) {
        self->free_bounces = bounce->next;
    } else if (self->bounce_count < UCP_GPU_PINNED_MAX) {
        bounce = &self->bounces[self->bounce_count];
        bounce->data = self->gpu->pinned_alloc(self->queue, local, UCP_GPU_BOUNCE_SIZE);
        self->bounce_count += bounce->data != NULL;
    }
    return bounce != NULL && bounce->data != NULL ? bounce : NULL;
}

ucp_bounce_t *ucp_gpu_get_bounce(ucp_worker_t *worker, void *memory, size_t length, bool needed)
{
    ucp_gpu_worker_t *self = !worker->destroying ? ucp_gpu_of(worker) : NULL;
    ucp_bounce_t *bounce = self != NULL ? ucp_gpu_get_pinned(self, memory) : NULL;
    ucp_bounce_t fresh = {.memory = memory, .length = ucs_min(length, UCP_GPU_BOUNCE_SIZE)};

    if (bounce != NULL) {
        fresh.free_list = &self->free_bounces;
        fresh.data = bounce->data;
    } else if (self != NULL && needed && (bounce = malloc(sizeof(fresh) + fresh.length)) != NULL) {
        fresh.data = (char *)(bounce + 1);
    } else {
        return NULL;
    }
    *bounce = fresh;
    return bounce;
}

void *ucp_gpu_open_shared(ucp_request_t *req, const void *key, uint64_t address)
{
    ucp_gpu_worker_t *self = !req->worker->destroying ? ucp_gpu_of(req->worker) : NULL;
    void *remote = self != NULL ? self->gpu->ipc_open(self->queue, key, address, req->rndv.length,
                                                      req->dt.buffer, req->peer->uuid.key,
                                                      &req->rndv.ipc_mapping)
                                : NULL;

    if (remote != NULL && req->rndv.ipc_mapping != NULL && ucp_gpu_need_timer(self) != UCS_OK) {
        ucp_gpu_close_shared(req);
        return NULL;
    }
    return remote;
}

void ucp_gpu_copy_shared(ucp_request_t *req, void *remote, ucp_gpu_done_t done,
                         ucp_gpu_release_t release, void *arg)
{
    void *local = req->dt.buffer;
    ucp_gpu_op_t op = {.copy = {.stream = UCT_GPU_DIRECT,
                                .local = local,
                                .to = release != NULL ? remote : local,
                                .from = release != NULL ? local : remote,
                                .length = req->rndv.length},
                       .mapping = remote != NULL ? req->rndv.ipc_mapping : NULL,
                       .release = release,
                       .done = done,
                       .arg = arg};

    ucs_status_t status = !req->worker->destroying ? ucp_gpu_enqueue(req, &op) : UCS_ERR_CANCELED;
    if (status == UCS_OK) {
        return;
    }
    if (remote != NULL) {
        ucp_gpu_close_shared(req);
    }
    ucp_request_note(req, status);
    if (release != NULL) {
        release(arg);
    }
    if (done != NULL) {
        done(req, arg);
    }
}

void ucp_gpu_close_shared(ucp_request_t *req)
{
    const ucp_gpu_worker_t *self = req->worker->proto->gpu;

    self->gpu->ipc_close(self->queue, req->rndv.ipc_mapping);
}

void ucp_gpu_on_lane_ended(const ucp_lane_t *lane)
{
    ucp_gpu_worker_t *self = lane->worker->proto->gpu;

    if (self != NULL && lane->peer != NULL) {
        self->gpu->ipc_forget(lane->peer->uuid.key);
        /* Wireup is about to poll for the peer's last messages. */
        ucp_gpu_pause_ports(self, false);
        ucp_work_defer(self->worker, &self->pause_work);
    }
}

void ucp_gpu_drain(ucp_worker_t *worker)
{
    while (worker->proto->gpu != NULL && ucp_gpu_poll(worker->proto->gpu, true) != 0) {
    }
}

void ucp_gpu_cleanup(ucp_worker_t *worker)
{
    ucp_gpu_worker_t *self = worker->proto->gpu;

    if (self == NULL) {
        return;
    }
    if (self->watch != NULL) {
        ucs_watch_stop(self->watch);
        ucs_fd_close(self->timer);
    }
    ucs_list_del(&self->pause_work.link);
    self->gpu->queue_close(self->queue);
    ucs_mpool_cleanup(&self->op_pool, 1);
    free(self);
}
