/* Sleeping until a worker has something to do. Its descriptor is a poller over its ports' own. */
#include <ucp/worker/worker.h>

#include <ucs/arch/cpu.h>
#include <ucs/sys/clock.h>

ucs_status_t ucp_wakeup_open(ucp_full_worker_t *full, const ucp_worker_params_t *params)
{
    ucs_fd_t fd;
    ucs_status_t status;

    if (!(full->base.context->features & UCP_FEATURE_WAKEUP)) {
        return UCS_OK;
    }
    if ((status = ucs_poller_open(&fd)) != UCS_OK) {
        return status;
    }
    full->poller = fd;
    if ((status = ucs_notifier_open(&fd)) != UCS_OK) {
        return status;
    }
    full->base.notifier = fd;

    status = ucs_poller_add(full->poller, fd, UCS_POLL_READ, NULL);
    for (unsigned i = 0; i < full->conn.port_count && status == UCS_OK; i++) {
        fd = full->ports[i].uct->event_fd;
        status = fd != UCS_FD_NONE ? ucs_poller_add(full->poller, fd, UCS_POLL_READ, NULL) : UCS_OK;
    }

    uint64_t fields = params->field_mask;
    if (status == UCS_OK && (fields & UCP_WORKER_PARAM_FIELD_EVENT_FD)) {
        bool edge = (fields & UCP_WORKER_PARAM_FIELD_EVENTS) && (params->events & UCP_WAKEUP_EDGE);
        status = ucs_poller_add(
            params->event_fd, full->poller, UCS_POLL_READ | (edge ? UCS_POLL_EDGE : 0),
            fields & UCP_WORKER_PARAM_FIELD_USER_DATA ? params->user_data : NULL);
        full->user_poller = status == UCS_OK ? params->event_fd : UCS_FD_NONE;
    }
    return status;
}

void ucp_wakeup_close(ucp_full_worker_t *full)
{
    if (full->user_poller != UCS_FD_NONE) {
        ucs_poller_remove(full->user_poller, full->poller);
    }
    ucs_fd_close(full->poller);
    ucs_fd_close(full->ticker);
    ucs_fd_close(full->base.notifier);
}

static ucs_status_t ucp_wakeup_check(const ucp_worker_t *worker)
{
    if (worker->notifier == UCS_FD_NONE) {
        ucs_error("the worker cannot sleep or be woken; pass UCP_FEATURE_WAKEUP to ucp_init");
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

ucs_status_t ucp_worker_get_efd(ucp_worker_h worker, int *fd)
{
    *fd = ucp_full_worker(worker)->poller;
    return ucp_wakeup_check(worker);
}

ucs_status_t ucp_worker_signal(ucp_worker_h worker)
{
    ucs_status_t status = ucp_wakeup_check(worker);
    if (status == UCS_OK) {
        atomic_store(&ucp_full_worker(worker)->signalled, true);
        ucs_notifier_signal(worker->notifier);
    }
    return status;
}

/* Has the worker woken for its periodic work, if it has any. Returns false if it cannot. */
static bool ucp_wakeup_set_ticker(ucp_full_worker_t *full)
{
    bool wanted = full->base.periodic != NULL || ucp_failover_needs_ticks(&full->base);
    ucs_fd_t fd;

    if (wanted && full->ticker == UCS_FD_NONE && ucs_timer_open(&fd) == UCS_OK) {
        if (ucs_poller_add(full->poller, fd, UCS_POLL_READ, NULL) == UCS_OK) {
            full->ticker = fd;
        } else {
            ucs_fd_close(fd);
        }
    }
    if (full->ticker != UCS_FD_NONE) {
        ucs_timer_set(full->ticker, wanted ? UCP_TICK_NS : 0);
    }
    return !wanted || full->ticker != UCS_FD_NONE;
}

static ucs_status_t ucp_wakeup_arm(ucp_worker_t *worker)
{
    ucp_full_worker_t *full = ucp_full_worker(worker);

    /* In this order, a signal either is seen here or leaves the notifier readable. */
    ucs_notifier_drain(worker->notifier);
    if (atomic_exchange(&full->signalled, false) || atomic_load(&worker->nudged) ||
        !ucs_list_is_empty(&worker->deferred) || !ucp_wakeup_set_ticker(full)) {
        return UCS_ERR_BUSY;
    }
    for (unsigned i = 0; i < full->conn.polled_count; i++) {
        uct_port_t *port = full->conn.polled[i].port;
        ucs_status_t status = port->tl->arm != NULL ? port->tl->arm(port) : UCS_ERR_BUSY;
        if (status != UCS_OK) {
            return status;
        }
    }
    ucp_worker_read_clock_twice(worker);
    worker->armed = true;
    return UCS_OK;
}

ucs_status_t ucp_worker_arm(ucp_worker_h worker)
{
    ucs_status_t status = ucp_wakeup_check(worker);
    if (status == UCS_OK) {
        ucp_worker_enter(worker);
        status = ucp_wakeup_arm(worker);
        ucp_worker_leave(worker);
    }
    return status;
}

/* Whether any connection is in use, and every port that has one can be watched without a call. */
static bool ucp_wakeup_can_spin(const ucp_worker_t *worker)
{
    bool connected = false;

    for (unsigned i = 0; i < worker->conn->polled_count; i++) {
        const uct_port_t *port = worker->conn->polled[i].port;
        if (!ucs_list_is_empty(&port->conns) && port->tl->peek == NULL) {
            return false;
        }
        connected |= !ucs_list_is_empty(&port->conns);
    }
    return connected && ucs_list_is_empty(&worker->deferred);
}

/* An answer from this host often comes sooner than a sleep and a wake-up would take. */
static bool ucp_wakeup_spin(ucp_worker_t *worker)
{
    double seconds = worker->context->settings.wait_spin;
    /* This takes no lock, so it must not look at a worker that other threads may be changing. */
    if (seconds <= 0 || worker->threaded || !ucp_wakeup_can_spin(worker)) {
        return false;
    }

    uint64_t deadline = ucs_clock_ns() + (uint64_t)(seconds * UCS_NS_PER_SEC);
    for (unsigned spins = 1; spins % 64 != 0 || ucs_clock_ns() < deadline; spins++) {
        for (unsigned i = 0; i < worker->conn->polled_count; i++) {
            uct_port_t *port = worker->conn->polled[i].port;
            if (port->tl->peek != NULL && port->tl->peek(port)) {
                return true;
            }
        }
    }
    return false;
}

ucs_status_t ucp_worker_wait(ucp_worker_h worker)
{
    ucs_poll_event_t event;

    ucs_status_t status = ucp_wakeup_check(worker);
    if (status != UCS_OK || ucp_wakeup_spin(worker)) {
        return status;
    }
    status = ucp_worker_arm(worker);
    if (status == UCS_OK) {
        while (ucs_poller_wait(ucp_full_worker(worker)->poller, &event, 1, -1) == 0) {
        }
    }
    return status == UCS_ERR_BUSY ? UCS_OK : status;
}

void ucp_worker_wait_mem(UCS_V_UNUSED ucp_worker_h worker, UCS_V_UNUSED void *address)
{
    /* It may return at any time, and the caller looks at the memory again. */
    ucs_cpu_relax();
}
