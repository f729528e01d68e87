/* A port: opening it, progress, sleeping, and the wait when it closes or the process exits. */
#include <uct/dgram/port.h>

#include <ucs/sys/string.h>

#include <stdlib.h>

/* How long closing waits for what matters less than a message. Its peer may have exited. */
#define GOODBYE_LINGER_S 1.0
/* Estimates for choosing protocols. */
#define PACKET_COST 0.3e-6

enum {
    /* A review looks at this many connections, or at this part of them if that is more. */
    REVIEW_MIN = 1024,
    REVIEW_PART = 16,
    FEW_PEERS = 1024 /* A port with more suspends those that are idle. */
};

ucs_config_field_t uct_dgram_config_table[] = {
    {"", "", NULL, 0, UCS_CONFIG_TYPE_TABLE(uct_rdma_config_table)},
    {"RC_POOL_SIZE", "64",
     "How many peers of a worker may have a reliable connection at once. The others are reached\n"
     "by datagrams. With inf, rc_verbs sends no datagrams, and sets every peer up over TCP,\n"
     "unless ATOMIC_MODE is device.",
     offsetof(uct_dgram_config_t, pool_size), UCS_CONFIG_TYPE_ULUNITS},
    {"UD_TIMEOUT", "30s",
     "How long datagrams may fail to reach a peer before it counts as dead. One that computes or\n"
     "is stopped is waited for with no limit. A new peer has half of this.",
     offsetof(uct_dgram_config_t, timeout), UCS_CONFIG_TYPE_TIME},
    {0}};

ucs_status_t uct_dgram_md_open(const uct_tl_t *tl, const uct_rdma_backend_t *nics,
                               const uct_dgram_backend_t *queues, bool pins, const void *config,
                               const uct_device_t *devices, unsigned count, uct_md_h *md_p)
{
    const uct_dgram_config_t *settings = config;

    if (settings->pool_size != UCS_ULUNITS_INF &&
        !uct_rdma_setting_in_range("RC_POOL_SIZE", settings->pool_size, 0, UCS_MBYTE)) {
        return UCS_ERR_INVALID_PARAM;
    }
    ucs_status_t status = uct_rdma_md_open(tl, nics, config, devices, count, md_p);
    if (status == UCS_OK) {
        uct_rdma_md_t *md = (uct_rdma_md_t *)*md_p;

        md->datagrams = queues;
        md->pins = pins;
        /* With no reliable connections, every atomic is done by the target's CPU. */
        md->base.cpu_atomics |= tl->conn_join == NULL;
    }
    return status;
}

ucs_status_t uct_dgram_borrow_mem(uct_port_t *base, void *address, size_t length, unsigned flags,
                                  uct_mem_h *memh_p)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    unsigned nics = atomic_load(&port->active) | uct_rdma_port_nics(&port->rdma) |
                    (port->pool.port != NULL ? uct_rdma_port_nics(port->pool.port) : 0);

    return uct_rdma_borrow_for(port->rdma.md, nics, address, length, flags, memh_p);
}

/* The figures of a port that has only datagrams. */
static void fill_caps(uct_dgram_port_t *port)
{
    const uct_dgram_rail_t *best = &port->rails[port->rdma.address.nics[0].index];
    uct_caps_t *caps = &port->rdma.base.caps;

    if (port->config->rdma.atomic_mode != UCT_RDMA_ATOMIC_MODE_CPU) {
        caps->flags |= UCT_TL_CPU_ATOMICS;
    }
    caps->max_zcopy = 0;
    caps->piece =
        ucs_align_down(best->queue->address.mtu, sizeof(uint64_t)) - sizeof(uct_dgram_header_t);
    caps->latency += PACKET_COST;
    caps->bandwidth = 1 / (1 / caps->bandwidth + PACKET_COST / (double)caps->piece);
    if (best->queue->max_read == 0) {
        caps->rma_bandwidth = caps->bandwidth;
    }
}

static void close_rails(uct_dgram_port_t *port)
{
    for (unsigned i = 0; i < port->rdma.address.count; i++) {
        uct_dgram_rail_close(&port->rails[i]);
        memset(port->rdma.address.nics[i].datagram, 0, UCT_RDMA_DATAGRAM_SIZE);
    }
    port->rail_count = 0;
    if (port->monitor != NULL) {
        port->backend->monitor->close(port->monitor);
        port->monitor = NULL;
    }
}

/* All or none, so that two ports agree on how they are to connect. */
static ucs_status_t open_rails(uct_dgram_port_t *port)
{
    uct_rdma_port_address_t *address = &port->rdma.address;

    port->monitor = port->backend->monitor != NULL ? port->backend->monitor->open() : NULL;
    for (unsigned i = 0; i < address->count; i++) {
        ucs_status_t status = uct_dgram_rail_open(port, &address->nics[i]);

        if (status == UCS_ERR_UNSUPPORTED) {
            ucs_log(port->rdma.base.tl->conn_join != NULL ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_WARN,
                    "%s has no datagrams: leave it out of UCX_NET_DEVICES, or do without them",
                    port->rdma.md->devices[address->nics[i].index]->name);
        }
        if (status != UCS_OK) {
            close_rails(port);
            return status;
        }
    }
    port->rail_count = address->count;
    return UCS_OK;
}

static bool is_monitored(const uct_dgram_port_t *port)
{
    for (unsigned i = 0; i < port->rail_count; i++) {
        if (port->rails[i].queue->address.service == 0) {
            return false;
        }
    }
    return true;
}

/* Returns whether a port that can do without datagrams has them. */
static bool try_rails(uct_dgram_port_t *port, bool needs_datagrams)
{
    static atomic_bool has_told;

    if ((port->config->pool_size == UCS_ULUNITS_INF && !needs_datagrams) ||
        open_rails(port) != UCS_OK) {
        return false;
    }
    if (needs_datagrams || port->backend->monitor == NULL || is_monitored(port)) {
        return true;
    }
    if (!atomic_exchange(&has_told, true)) {
        ucs_warn("%s sends no datagrams, so each peer takes a queue pair and a socket: without "
                 "rdma_cm a stopped peer would look dead; provide /dev/infiniband/rdma_cm (the "
                 "rdma_ucm module), or set UCX_RC_POOL_SIZE=inf to silence this",
                 port->rdma.base.tl->name);
    }
    close_rails(port);
    return false;
}

/* Whether what was reported sent, or at first anything else, may yet arrive. */
static bool is_delivering(uct_dgram_port_t *port, double waited)
{
    bool is_early = waited < GOODBYE_LINGER_S, waits = false;
    const uct_dgram_conn_t *late = NULL;
    uct_dgram_conn_t *conn;

    uct_dgram_tick(port);
    ucs_list_for_each (conn, &port->all, all) {
        if (conn->status != UCS_OK || !conn->is_open) {
            continue;
        }
        if (conn->delivered < conn->needed) {
            late = conn;
            continue;
        }
        if (port->is_exiting && !conn->has_said_leaving) {
            conn->has_said_leaving = true;
            conn->must_say_leaving = UCT_DGRAM_LAST_WORDS;
            uct_dgram_pump(conn);
        }
        waits |= is_early && !conn->is_leaving &&
                 (conn->unacked.first != NULL || conn->must_say_leaving);
    }
    for (unsigned i = 0; i < port->rail_count; i++) {
        waits |= is_early && port->rails[i].in_flight > 0;
    }
    return late != NULL
               ? uct_rdma_port_may_wait(&port->rdma, uct_dgram_rail_name(late->rail), waited)
               : waits;
}

static bool holds_up_exit(uct_rdma_port_t *base, double waited)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;

    if (!uct_rdma_lock_patiently(&port->lock)) {
        return false;
    }
    port->is_exiting = true;
    bool waits = is_delivering(port, waited);
    ucs_mutex_unlock(&port->lock);
    return waits;
}

ucs_status_t uct_dgram_port_open(uct_md_h md, const uct_port_params_t *params, uct_port_t **port_p)
{
    bool has_pool = md->tl->conn_join != NULL;
    uct_port_t *base;

    ucs_status_t status = uct_rdma_port_new(md, params, sizeof(uct_dgram_port_t), &base);
    if (status != UCS_OK) {
        return status;
    }
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    port->backend = port->rdma.md->datagrams;
    port->config = (const uct_dgram_config_t *)port->rdma.md->config;
    double ticks = port->config->timeout * UCT_DGRAM_SECOND;
    port->timeout = ticks < INT32_MAX ? (uint32_t)ticks : UINT32_MAX;
    port->timer = UCS_FD_NONE;
    ucs_list_head_init(&port->all);
    ucs_list_head_init(&port->ready);
    ucs_list_head_init(&port->suspended.all);
    ucs_list_head_init(&port->pool.links);

    /* Only the datagram engine does every atomic with no progress by its target. */
    bool needs_datagrams = port->config->rdma.atomic_mode == UCT_RDMA_ATOMIC_MODE_DEVICE;

    /* Without datagrams it is just a port of the reliable engine. */
    if (has_pool && (!params->may_skip_join || !try_rails(port, needs_datagrams))) {
        *port_p = base;
        return UCS_OK;
    }
    status = has_pool ? uct_dgram_pool_open(port, params) : open_rails(port);
    if (status == UCS_OK) {
        status = uct_dgram_service_start(port);
    }
    if (status != UCS_OK) {
        uct_dgram_port_close(base);
        return status;
    }
    base->caps.flags |= needs_datagrams ? UCT_TL_PREFERS_CONNECT : 0;
    if (!has_pool) {
        fill_caps(port);
    }
    if (port->rails[0].queue->max_read > 0) {
        uct_dgram_lifeline_pack(port, &port->lifeline);
    }
    atomic_store(&port->rdma.holds_up_exit, holds_up_exit);
    *port_p = base;
    return UCS_OK;
}

static void close_conns(uct_dgram_port_t *port)
{
    uct_dgram_conn_t *conn, *next;
    uct_conn_t *owned, *following;

    ucs_list_for_each_safe (owned, following, &port->rdma.base.conns, link) {
        uct_dgram_conn_close(owned);
    }
    ucs_mutex_lock(&port->lock);
    port->is_closing = true;
    uct_dgram_forget_suspended(port);
    ucs_list_for_each_safe (conn, next, &port->all, all) {
        if (!conn->is_owned) {
            uct_dgram_send_reset(conn);
            uct_dgram_conn_free(conn);
        }
    }
    ucs_mutex_unlock(&port->lock);
}

static void linger(uct_dgram_port_t *port, uint64_t start)
{
    for (bool waits = true; waits;) {
        double waited = uct_rdma_seconds_since(start);

        ucs_mutex_lock(&port->lock);
        waits = is_delivering(port, waited);
        ucs_mutex_unlock(&port->lock);
        if (waits) {
            uct_rdma_pause(waited);
        }
    }
}

void uct_dgram_port_close(uct_port_t *base)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    uint64_t start = ucs_clock_ns();

    close_conns(port);
    uct_dgram_pool_close(port);
    if (port->timer_watch != NULL) {
        linger(port, start);
    }
    uct_rdma_exit_remove(&port->rdma);
    uct_dgram_lifeline_close(port);
    uct_dgram_service_stop(port);
    while (!ucs_list_is_empty(&port->all)) {
        uct_dgram_conn_free(ucs_list_head(&port->all, uct_dgram_conn_t, all));
    }
    close_rails(port);
    ucs_hash_cleanup(&port->by_id);
    ucs_hash_cleanup(&port->by_port);
    free(port->reserved);
    uct_rdma_port_close(base);
}

static bool is_watched(uct_dgram_conn_t *conn)
{
    const uct_upcalls_t *upcalls = conn->base.port->upcalls;

    if (conn->is_leaving || conn->ops != NULL || upcalls->is_watched == NULL) {
        return true;
    }
    uct_dgram_unlock(conn);
    bool answer = upcalls->is_watched(&conn->base);
    uct_dgram_lock(conn);
    return answer;
}

/* Probes the silent peers that something waits for, and suspends others. They take turns. */
static void review(uct_dgram_port_t *port)
{
    uint32_t count = port->by_id.count;

    for (count = ucs_min(count, ucs_max(count / REVIEW_PART, (uint32_t)REVIEW_MIN));
         count > 0 && !ucs_list_is_empty(&port->all); count--) {
        uct_dgram_conn_t *conn = ucs_list_head(&port->all, uct_dgram_conn_t, all);
        bool is_silent = !conn->was_heard && !conn->is_timing;

        ucs_list_add_tail(&port->all, ucs_list_pop(&port->all));
        conn->was_heard = false;
        if (!is_silent || !conn->is_announced || conn->is_closed || conn->status != UCS_OK) {
            continue;
        }
        if (is_watched(conn)) {
            uct_dgram_probe(conn);
        } else if (port->by_id.count + port->suspended.by_id.count > FEW_PEERS) {
            uct_dgram_suspend(conn);
        }
    }
    uct_dgram_pool_review(port);
}

static unsigned answer_calls(uct_dgram_port_t *port)
{
    unsigned calls = atomic_exchange(&port->calls, 0), count = 0;
    UCS_LIST_HEAD(ready);

    if (calls & UCT_DGRAM_CALL_TICK) {
        uct_dgram_tick(port);
    }
    if (calls & UCT_DGRAM_CALL_REVIEW) {
        review(port);
    }
    uct_rdma_take_list(&ready, &port->ready);
    for (; !ucs_list_is_empty(&ready); count++) {
        uct_dgram_conn_t *conn = ucs_list_head(&ready, uct_dgram_conn_t, ready);

        uct_dgram_unlist(&conn->ready);
        uct_dgram_conn_serve(conn);
    }
    return count;
}

unsigned uct_dgram_progress(uct_port_t *base)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    unsigned active = atomic_load_explicit(&port->active, memory_order_relaxed);
    unsigned count = uct_rdma_progress(base);

    /* Until it has a peer, the service thread listens for one. */
    if (active == 0 && atomic_load_explicit(&port->calls, memory_order_relaxed) == 0) {
        return count;
    }
    atomic_store_explicit(&port->is_attended, true, memory_order_relaxed);
    if (port->pool.port != NULL) {
        count += uct_rdma_progress(&port->pool.port->base);
    }
    ucs_mutex_lock(&port->lock);
    for (; active != 0; active &= active - 1) {
        uct_dgram_rail_t *rail = &port->rails[__builtin_ctz(active)];

        count += uct_dgram_rail_poll(rail, true);
        if (ucs_unlikely(rail->transfers > 0 || !ucs_list_is_empty(&rail->starved))) {
            count += uct_dgram_rail_reap(rail);
        }
    }
    if (atomic_load_explicit(&port->calls, memory_order_relaxed) != 0) {
        count += answer_calls(port);
    }
    ucs_mutex_unlock(&port->lock);
    return ucs_unlikely(port->pool.is_changing) ? count + uct_dgram_pool_advance(port) : count;
}

ucs_status_t uct_dgram_arm(uct_port_t *base)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    ucs_status_t status = uct_rdma_arm(base);

    if (status == UCS_OK && port->pool.port != NULL) {
        status = uct_rdma_arm(&port->pool.port->base);
    }
    if (status != UCS_OK || port->rail_count == 0) {
        return status;
    }
    ucs_mutex_lock(&port->lock);
    uct_dgram_leave(port);
    port->is_asleep = atomic_load(&port->calls) == 0;
    status = port->is_asleep ? UCS_OK : UCS_ERR_BUSY;
    ucs_mutex_unlock(&port->lock);
    return status;
}
