/*
 * Time, and standing in for a user who is busy elsewhere. While there is traffic the service thread
 * looks at the port once a tick. When the user has made no progress between two looks, or the
 * traffic stops, it has the adapter wake it for each packet instead. So progress reads no clock, a
 * busy port takes no interrupts, and an idle one costs a wake-up a second.
 */
#include <uct/dgram/port.h>

enum {
    /* A longer gap means that this process was stopped, which is not to count against its peers. */
    GAP_MAX = UCT_DGRAM_SECOND * 3 / 2,
    LOOKS_TO_TRUST = 2
};

void uct_dgram_call(uct_dgram_port_t *port, unsigned what)
{
    atomic_fetch_or(&port->calls, what);
    if (port->is_asleep) {
        port->is_asleep = false;
        ucs_notifier_signal(port->rdma.notifier);
    }
}

static void read_clock(uct_dgram_port_t *port)
{
    uint64_t ticks = (ucs_clock_ns() - port->clock_ns) / UCT_DGRAM_TICK_NS;

    port->clock_ns += ticks * UCT_DGRAM_TICK_NS;
    port->now += (uint32_t)ucs_min(ticks, (uint64_t)GAP_MAX);
    if (port->vitals != NULL) {
        __atomic_store_n(&port->vitals->clock, port->now, __ATOMIC_RELAXED);
    }
}

void uct_dgram_start_ticking(uct_dgram_port_t *port)
{
    port->had_traffic = true;
    if (ucs_unlikely(!port->is_ticking)) {
        port->is_ticking = true;
        read_clock(port);
        ucs_timer_set(port->timer, UCT_DGRAM_TICK_NS);
    }
}

void uct_dgram_schedule(uct_dgram_conn_t *conn, uint32_t due)
{
    uct_dgram_port_t *port = conn->port;

    due = uct_dgram_is_before(port->now, due) ? due : port->now + 1;
    if (ucs_list_is_empty(&conn->timer) || uct_dgram_is_before(due, conn->due)) {
        conn->due = due;
        ucs_list_del(&conn->timer);
        ucs_list_add_tail(&port->wheel[due % UCT_DGRAM_WHEEL], &conn->timer);
    }
}

static void turn_wheel(uct_dgram_port_t *port)
{
    uint32_t turns = ucs_min(port->now - port->turned, (uint32_t)UCT_DGRAM_WHEEL);

    for (port->turned = port->now; turns > 0; turns--) {
        ucs_list_link_t *spoke = &port->wheel[(port->turned - turns + 1) % UCT_DGRAM_WHEEL];
        UCS_LIST_HEAD(conns);

        uct_rdma_take_list(&conns, spoke);
        while (!ucs_list_is_empty(&conns)) {
            uct_dgram_conn_t *conn = ucs_list_head(&conns, uct_dgram_conn_t, timer);

            uct_dgram_unlist(&conn->timer);
            if (uct_dgram_is_before(port->now, conn->due)) {
                ucs_list_add_tail(spoke, &conn->timer);
            } else {
                uct_dgram_on_timer(conn);
            }
        }
    }
}

/* The ticks until a quiet port has something to do, or zero if it never will. */
static uint32_t next_due(const uct_dgram_port_t *port)
{
    uint32_t ticks = 1;

    if (ucs_list_is_empty(&port->all)) {
        return 0;
    }
    while (uct_dgram_is_before(port->now + ticks, port->review_at) &&
           ucs_list_is_empty(&port->wheel[(port->now + ticks) % UCT_DGRAM_WHEEL])) {
        ticks++;
    }
    return ticks;
}

/* Handles all that was in the queues at the call, however fast more arrives. */
static void drain(uct_dgram_rail_t *rail)
{
    for (uint32_t total = 0, count = 1; count > 0 && total < rail->queue->recv_depth;
         total += count) {
        count = uct_dgram_rail_poll(rail, false);
    }
    uct_dgram_rail_reap(rail);
}

/* Returns whether the adapter will wake the service thread for all that matters. */
static bool arm(uct_dgram_rail_t *rail)
{
    bool wanted[] = {true, rail->transfers > 0 || !ucs_list_is_empty(&rail->starved)};

    if (rail->queue->event_fd == UCS_FD_NONE) {
        return false;
    }
    for (unsigned of_sends = 0; of_sends < 2; of_sends++) {
        if (wanted[of_sends] && !atomic_exchange(&rail->is_armed[of_sends], true)) {
            if (rail->port->backend->arm(rail->queue, of_sends) != UCS_OK) {
                atomic_store(&rail->nic->dead, true);
            }
            drain(rail); /* Only a result that comes after the arming wakes. */
        }
    }
    return true;
}

static void arm_all(uct_dgram_port_t *port)
{
    for (unsigned i = 0; i < port->rail_count; i++) {
        port->had_traffic |= !arm(&port->rails[i]);
    }
}

void uct_dgram_tick(uct_dgram_port_t *port)
{
    port->is_ticking = true;
    read_clock(port);
    for (unsigned i = 0; i < port->rail_count; i++) {
        drain(&port->rails[i]);
        if (port->rails[i].is_broken) {
            uct_dgram_rail_mend(&port->rails[i]);
            port->had_traffic = true;
        }
    }
    if (atomic_exchange(&port->has_answers, false)) {
        uct_dgram_take_answers(port);
        ucs_watch_resume(port->monitor_watch);
    }
    turn_wheel(port);
    if (!uct_dgram_is_before(port->now, port->review_at) && !ucs_list_is_empty(&port->all)) {
        port->review_at = port->now + UCT_DGRAM_SECOND;
        uct_dgram_call(port, UCT_DGRAM_CALL_REVIEW);
    }
    if (!port->had_traffic || port->attended_looks < LOOKS_TO_TRUST) {
        arm_all(port);
    }
    port->is_ticking = port->had_traffic;
    port->had_traffic = false;
    ucs_timer_set(port->timer, (port->is_ticking ? 1 : next_due(port)) * UCT_DGRAM_TICK_NS);
}

void uct_dgram_leave(uct_dgram_port_t *port)
{
    atomic_store(&port->is_attended, false);
    port->attended_looks = 0;
    arm_all(port);
}

static bool look(void *arg)
{
    uct_dgram_port_t *port = arg;

    if (!ucs_mutex_trylock(&port->lock)) {
        ucs_timer_set(port->timer, UCT_DGRAM_TICK_NS);
        atomic_fetch_or(&port->calls, UCT_DGRAM_CALL_TICK);
        return true;
    }
    port->attended_looks = atomic_exchange(&port->is_attended, false)
                               ? ucs_min(port->attended_looks + 1, (unsigned)LOOKS_TO_TRUST)
                               : 0;
    uct_dgram_tick(port);
    ucs_mutex_unlock(&port->lock);
    return true;
}

static bool on_event(void *arg)
{
    uct_dgram_rail_t *rail = arg;

    rail->port->backend->clear(rail->queue);
    atomic_store(&rail->is_armed[0], false);
    atomic_store(&rail->is_armed[1], false);
    return look(rail->port);
}

static bool on_monitor_event(void *arg)
{
    atomic_store(&((uct_dgram_port_t *)arg)->has_answers, true);
    look(arg);
    return false;
}

ucs_status_t uct_dgram_service_start(uct_dgram_port_t *port)
{
    port->clock_ns = ucs_clock_ns();
    for (unsigned i = 0; i < UCT_DGRAM_WHEEL; i++) {
        ucs_list_head_init(&port->wheel[i]);
    }
    ucs_status_t status = ucs_timer_open(&port->timer);
    if (status != UCS_OK) {
        return status;
    }
    uct_dgram_tick(port);
    status = ucs_watch_start(port->timer, look, port, &port->timer_watch);
    for (unsigned i = 0; i < port->rail_count && status == UCS_OK; i++) {
        uct_dgram_rail_t *rail = &port->rails[i];

        if (rail->queue->event_fd != UCS_FD_NONE) {
            status = ucs_watch_start(rail->queue->event_fd, on_event, rail, &rail->watch);
        }
    }
    if (status == UCS_OK && port->monitor != NULL) {
        status =
            ucs_watch_start(port->monitor->event_fd, on_monitor_event, port, &port->monitor_watch);
    }
    return status;
}

void uct_dgram_service_stop(uct_dgram_port_t *port)
{
    for (unsigned i = 0; i < port->rail_count; i++) {
        if (port->rails[i].watch != NULL) {
            ucs_watch_stop(port->rails[i].watch);
        }
    }
    if (port->timer_watch != NULL) {
        ucs_watch_stop(port->timer_watch);
    }
    if (port->monitor_watch != NULL) { /* Last, as a tick may resume it. */
        ucs_watch_stop(port->monitor_watch);
    }
    ucs_fd_close(port->timer);
}
