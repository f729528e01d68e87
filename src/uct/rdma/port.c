/* A port: its address and figures, progress, sleeping, and the tick that probes quiet peers. */
#include <uct/rdma/port.h>

#include <ucs/arch/cpu.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>
#include <string.h>

#define TICK_NS UCS_NS_PER_SEC
/* The next look at a shared receive queue that ran dry, since more may be waiting for it. */
#define SPILL_NS (10 * UCS_NS_PER_MS)
/* How long closing waits for a peer that may never have joined, and so may never answer. */
#define UNUSED_LINGER_S 0.05
/* And for one that has everything but the goodbye, and may have exited. */
#define GOODBYE_LINGER_S 1.0

/* Estimates for choosing protocols: bytes per second, and seconds. */
#define COPY_RATE     8e9
#define PIN_RATE      16e9
#define REGISTER_COST 20e-6

static void fill_caps(uct_rdma_port_t *port)
{
    const uct_rdma_md_t *md = port->md;
    const uct_rdma_nic_t *best = md->nics[port->address.nics[0].index];
    uct_caps_t *caps = &port->base.caps;
    double all_rails = 0;

    for (unsigned i = 0; i < port->address.max_rails && i < md->count; i++) {
        all_rails += md->nics[port->address.nics[i].index]->bandwidth;
    }
    /* Atomics from different origins may come in by different adapters, so GLOBAL must be all. */
    if (md->atomics == UCT_RDMA_ATOMICS_GLOBAL) {
        caps->flags |= UCT_TL_CPU_ATOMICS;
    }
    caps->max_bcopy = md->config->seg_size;
    caps->max_short = caps->max_bcopy - sizeof(uint64_t);
    caps->max_zcopy = caps->max_bcopy - UCT_ZCOPY_HEADER_MAX;
    caps->max_iov = UCT_RDMA_IOV_MAX;
    /* With its header, a piece fills whole packets. */
    caps->piece = ucs_align_down(caps->max_bcopy, 4096) - sizeof(uct_rdma_header_t);
    caps->latency = best->latency;
    caps->bandwidth = 1 / (1 / best->bandwidth + 1 / COPY_RATE);
    caps->zcopy_overhead = 2 * best->latency;
    /* Each end registers and deregisters its buffer for every transfer. */
    caps->rma_overhead = 2 * best->latency + 2 * REGISTER_COST;
    caps->rma_bandwidth = 1 / (1 / all_rails + 1 / PIN_RATE);
}

static ucs_status_t open_events(uct_rdma_port_t *port)
{
    ucs_status_t status = ucs_poller_open(&port->base.event_fd);

    if (status == UCS_OK) {
        status = ucs_notifier_open(&port->notifier);
    }
    if (status == UCS_OK) {
        status = ucs_poller_add(port->base.event_fd, port->notifier, UCS_POLL_READ, NULL);
    }
    return status;
}

ucs_status_t uct_rdma_port_open(uct_md_h md, const uct_port_params_t *params, uct_port_t **port_p)
{
    return uct_rdma_port_new(md, params, sizeof(uct_rdma_port_t), port_p);
}

ucs_status_t uct_rdma_port_new(uct_md_h md, const uct_port_params_t *params, size_t size,
                               uct_port_t **port_p)
{
    uct_rdma_port_t *port = calloc(1, size);
    if (port == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ucs_status_t status = uct_port_init(&port->base, md, params);
    if (status == UCS_OK) {
        status = uct_rdma_ops_init(&port->ops);
    }
    if (status == UCS_OK && (status = uct_rdma_keys_init(&port->keys)) != UCS_OK) {
        ucs_mpool_cleanup(&port->ops, 1);
    }
    if (status != UCS_OK) {
        free(port);
        return status;
    }

    port->md = (uct_rdma_md_t *)md;
    port->backend = port->md->backend;
    port->stride =
        ucs_align_up(sizeof(uct_rdma_header_t) + port->md->config->seg_size, UCS_CACHE_LINE);
    port->numa_node = ucs_numa_current_node();
    port->notifier = port->timer = UCS_FD_NONE;
    ucs_list_head_init(&port->all);
    ucs_list_head_init(&port->ready);
    ucs_list_head_init(&port->broken);
    uct_rdma_address_fill(port, params->max_rails);
    fill_caps(port);
    uct_rdma_exit_add(port);

    if (params->may_sleep) {
        status = open_events(port);
    }
    if (status == UCS_OK && port->backend->qp_join == NULL) {
        status = uct_rdma_dial_open(port);
    }
    if (status != UCS_OK) {
        uct_rdma_port_close(&port->base);
        return status;
    }
    *port_p = &port->base;
    return UCS_OK;
}

static bool may_linger(const uct_rdma_conn_t *conn, double waited)
{
    uct_rdma_port_t *port = uct_rdma_port_of(conn);
    double linger = port->md->config->linger;

    ucs_mutex_lock(&port->lock);
    bool is_delivering = uct_rdma_conn_is_delivering(conn, conn->lanes[0].last_copied);
    ucs_mutex_unlock(&port->lock);
    return is_delivering
               ? uct_rdma_port_may_wait(port, conn->base.device, waited)
               : waited < ucs_min(linger, conn->is_live ? GOODBYE_LINGER_S : UNUSED_LINGER_S);
}

/* Gives up on the closed connections that have had their time, and returns whether any is left. */
static bool is_lingering(uct_rdma_port_t *port, double waited)
{
    uct_rdma_conn_t *conn;

    ucs_list_for_each (conn, &port->all, all) {
        if (conn->state == UCT_RDMA_READY) {
            if (may_linger(conn, waited)) {
                return true;
            }
            uct_rdma_conn_break(conn, UCS_ERR_TIMED_OUT);
        }
    }
    return false;
}

void uct_rdma_port_close(uct_port_t *base)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)base;
    uint64_t start = ucs_clock_ns();
    uct_rdma_conn_t *conn, *next;

    uct_rdma_dial_stop_listening(port);
    ucs_list_for_each_safe (conn, next, &port->all, all) {
        if (!conn->is_closed) {
            uct_rdma_conn_close(&conn->base);
        }
    }
    while (is_lingering(port, uct_rdma_seconds_since(start))) {
        if (uct_rdma_progress(base) == 0) {
            uct_rdma_pause(uct_rdma_seconds_since(start));
        }
    }

    uct_rdma_exit_remove(port);
    if (port->timer_watch != NULL) {
        ucs_watch_stop(port->timer_watch);
    }
    ucs_list_for_each_safe (conn, next, &port->all, all) {
        uct_rdma_conn_free(conn);
    }
    if (port->cm != NULL) {
        port->backend->cm_close(port->cm);
    }
    for (unsigned i = 0; i < port->rail_count; i++) {
        uct_rdma_rail_close(port->rails[i]);
    }
    free(port->rails);
    ucs_fd_close(port->timer);
    ucs_fd_close(base->event_fd);
    ucs_fd_close(port->notifier);
    ucs_mpool_cleanup(&port->keys, 1);
    ucs_mpool_cleanup(&port->ops, 1);
    uct_port_cleanup(base);
    free(port);
}

void uct_rdma_port_address(uct_port_t *port, void *address)
{
    memcpy(address, &((uct_rdma_port_t *)port)->address, port->address_length);
}

/* The flag comes first, and `arm` looks in the other order, so no call is slept through. */
static void call(uct_rdma_port_t *port, unsigned what)
{
    atomic_fetch_or(&port->calls, what);
    if (port->notifier != UCS_FD_NONE) {
        ucs_notifier_signal(port->notifier);
    }
}

void uct_rdma_wake(uct_port_t *port)
{
    call((uct_rdma_port_t *)port, UCT_RDMA_CALL_CM);
}

/*
 * The service thread keeps the time, so that progress need not read a clock. If the last tick was
 * not taken, the port's user is busy elsewhere, and this keeps buffers posted for its peers.
 */
static bool on_timer(void *arg)
{
    uct_rdma_port_t *port = arg;
    bool has_spilled = false;

    if ((atomic_load(&port->calls) & UCT_RDMA_CALL_TICK) && ucs_mutex_trylock(&port->lock)) {
        for (unsigned i = 0; i < port->rail_count; i++) {
            has_spilled |= port->rails[i]->srq_depth > 0 && uct_rdma_backlog_spill(port->rails[i]);
        }
        ucs_mutex_unlock(&port->lock);
    }
    ucs_timer_set(port->timer, has_spilled ? SPILL_NS : TICK_NS);
    call(port, UCT_RDMA_CALL_TICK);
    return true;
}

ucs_status_t uct_rdma_port_start_ticking(uct_rdma_port_t *port)
{
    ucs_status_t status = UCS_OK;

    if (port->timer == UCS_FD_NONE) {
        status = ucs_timer_open(&port->timer);
    }
    if (status == UCS_OK && port->timer_watch == NULL) {
        status = ucs_watch_start(port->timer, on_timer, port, &port->timer_watch);
    }
    if (status == UCS_OK && !port->is_ticking) {
        port->is_ticking = true;
        ucs_timer_set(port->timer, TICK_NS);
    }
    return status;
}

/* Handles every result that was in the queues at the call, however fast more arrive. */
static unsigned drain(uct_rdma_port_t *port)
{
    unsigned total = 0;

    for (unsigned i = 0; i < port->rail_count; i++) {
        unsigned count;

        ucs_mutex_lock(&port->lock);
        size_t limit = total + port->rails[i]->backlog.count + port->rails[i]->cq_depth;
        ucs_mutex_unlock(&port->lock);
        do {
            count = uct_rdma_rail_poll(port->rails[i]);
            total += count;
        } while (count > 0 && total < limit);
    }
    return total;
}

static unsigned tick(uct_rdma_port_t *port)
{
    unsigned count = drain(port);
    uct_rdma_conn_t *conn, *next;

    ucs_list_for_each_safe (conn, next, &port->all, all) {
        uct_rdma_conn_tick(conn);
    }
    port->is_ticking = !ucs_list_is_empty(&port->all);
    ucs_timer_set(port->timer, port->is_ticking ? TICK_NS : 0);
    return count;
}

/* What arrived before a connection was halted is delivered before its owner is told. */
static unsigned end_broken(uct_rdma_port_t *port)
{
    UCS_LIST_HEAD(halted);

    uct_rdma_take_list(&halted, &port->broken);
    unsigned count = drain(port);
    for (; !ucs_list_is_empty(&halted); count++) {
        uct_rdma_conn_end(ucs_list_head(&halted, uct_rdma_conn_t, queue));
    }
    return count;
}

/* Resumes the connections of a list, in order, as long as `rail`, if given, has a slot. */
static unsigned resume(uct_rdma_port_t *port, ucs_list_link_t *list, const uct_rdma_rail_t *rail)
{
    unsigned count = 0;
    UCS_LIST_HEAD(waiting);

    uct_rdma_take_list(&waiting, list);
    while (!ucs_list_is_empty(&waiting) && (rail == NULL || rail->free_count > 0)) {
        uct_rdma_conn_t *conn = ucs_list_head(&waiting, uct_rdma_conn_t, queue);

        uct_rdma_conn_enqueue(conn, NULL);
        if (conn->op != NULL) {
            uct_rdma_op_advance(conn);
        }
        if (conn->wants_writable && conn->state == UCT_RDMA_READY) {
            conn->wants_writable = false;
            port->base.upcalls->writable(&conn->base);
        }
        count++;
    }
    /* Those that had no turn stay ahead of those that came back for more. */
    uct_rdma_take_list(&waiting, list);
    uct_rdma_take_list(list, &waiting);
    return count;
}

static bool has_slots_to_share(const uct_rdma_rail_t *rail)
{
    return rail->has_freed && !ucs_list_is_empty(&rail->starved);
}

unsigned uct_rdma_progress(uct_port_t *base)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)base;
    unsigned count = 0;

    for (unsigned i = 0; i < port->rail_count; i++) {
        uct_rdma_rail_t *rail = port->rails[i];

        count += uct_rdma_rail_poll(rail);
        if (ucs_unlikely(has_slots_to_share(rail))) {
            rail->has_freed = false;
            count += resume(port, &rail->starved, rail);
        }
    }
    if (ucs_unlikely(atomic_load_explicit(&port->calls, memory_order_relaxed) != 0)) {
        unsigned calls = atomic_exchange(&port->calls, 0);

        if ((calls & UCT_RDMA_CALL_CM) && port->cm != NULL) {
            count += uct_rdma_dial_progress(port);
        }
        if (calls & UCT_RDMA_CALL_TICK) {
            count += tick(port);
        }
    }
    if (ucs_unlikely(!ucs_list_is_empty(&port->broken))) {
        count += end_broken(port);
    }
    if (ucs_unlikely(!ucs_list_is_empty(&port->ready))) {
        count += resume(port, &port->ready, NULL);
    }
    return count;
}

static ucs_status_t arm_rail(uct_rdma_rail_t *rail)
{
    if (rail->backlog.count > 0 || has_slots_to_share(rail)) {
        return UCS_ERR_BUSY;
    }
    ucs_status_t status = rail->port->backend->cq_arm(rail->cq);
    if (status != UCS_OK) {
        return status;
    }
    /* Only a result that comes after the arming wakes. */
    uct_rdma_backlog_fill(rail);
    return rail->backlog.count > 0 ? UCS_ERR_BUSY : UCS_OK;
}

ucs_status_t uct_rdma_arm(uct_port_t *base)
{
    uct_rdma_port_t *port = (uct_rdma_port_t *)base;
    ucs_status_t status = UCS_OK;

    ucs_notifier_drain(port->notifier);
    if (atomic_load(&port->calls) != 0 || !ucs_list_is_empty(&port->broken) ||
        !ucs_list_is_empty(&port->ready)) {
        return UCS_ERR_BUSY;
    }
    ucs_mutex_lock(&port->lock);
    for (unsigned i = 0; i < port->rail_count && status == UCS_OK; i++) {
        status = arm_rail(port->rails[i]);
    }
    ucs_mutex_unlock(&port->lock);
    return status;
}
