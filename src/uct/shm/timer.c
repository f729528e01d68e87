/*
 * What the service thread does for connections by slots, which have no descriptor to wait on. It
 * looks for peers that have died, and wakes the port for writers that cannot ring its doorbell.
 */
#include <uct/shm/shm.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/doorbell.h>
#include <ucs/sys/thread.h>

/* Between looks at the peers. Each adds a little, so that the cost is flat. */
#define UCT_SHM_SCAN_NS          (100 * UCS_NS_PER_MS)
#define UCT_SHM_SCAN_NS_PER_PEER UCS_NS_PER_MS
/* Between looks at a sleeper's bell, once it is known to have such writers. */
#define UCT_SHM_UNHEARD_NS UCS_NS_PER_MS

static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

static void uct_shm_scan(uct_shm_port_t *port, uint64_t now_ns)
{
    uct_shm_conn_t *conn;
    bool sweep = false;

    port->scan_ns = now_ns + UCT_SHM_SCAN_NS;
    ucs_list_for_each (conn, &port->watched, slots.link) {
        port->scan_ns += UCT_SHM_SCAN_NS_PER_PEER;
        sweep = sweep || uct_shm_slot_needs_sweep(conn);
    }
    if (sweep) {
        uct_shm_request_sweep(port);
    }
}

static bool uct_shm_on_timer(void *arg)
{
    uct_shm_port_t *port = arg;
    uint64_t now_ns = ucs_clock_ns();

    ucs_mutex_lock(&lock);
    uct_shm_segment_t *own = uct_shm_own(port);
    if (now_ns >= port->scan_ns) {
        uct_shm_scan(port, now_ns);
    }
    uint64_t sleeps = atomic_load(&own->sleeps);
    if (sleeps != port->woken && atomic_load(&own->bell.summary) != 0 &&
        ucs_doorbell_ring(port->doorbell, port->port.id)) {
        port->woken = sleeps;
    }
    bool must_poll = sleeps != port->woken && atomic_load(&own->unheard);
    ucs_timer_set(port->timer, must_poll ? UCT_SHM_UNHEARD_NS : port->scan_ns - now_ns);
    ucs_mutex_unlock(&lock);
    return true;
}

ucs_status_t uct_shm_timer_open(uct_shm_port_t *port)
{
    ucs_status_t status = ucs_timer_open(&port->timer);

    if (status != UCS_OK) {
        return status;
    }
    ucs_timer_set(port->timer, UCT_SHM_SCAN_NS);
    return ucs_watch_start(port->timer, uct_shm_on_timer, port, &port->timer_watch);
}

void uct_shm_timer_close(uct_shm_port_t *port)
{
    if (port->timer_watch != NULL) {
        ucs_watch_stop(port->timer_watch);
    }
    ucs_fd_close(port->timer);
}

/* From here until it is unwatched, what uct_shm_slot_needs_sweep reads must not change. */
void uct_shm_timer_watch(uct_shm_conn_t *conn)
{
    ucs_mutex_lock(&lock);
    ucs_list_add_tail(&uct_shm_port_of(conn)->watched, &conn->slots.link);
    ucs_mutex_unlock(&lock);
}

void uct_shm_timer_unwatch(uct_shm_conn_t *conn)
{
    ucs_mutex_lock(&lock);
    uct_shm_unlink(&conn->slots.link);
    ucs_mutex_unlock(&lock);
}

/* Counts a sleep, after which each writer rings the doorbell once. */
void uct_shm_timer_arm(uct_shm_port_t *port)
{
    uct_shm_segment_t *own = uct_shm_own(port);

    atomic_fetch_add(&own->sleeps, 1);
    if (atomic_load(&own->unheard)) {
        ucs_mutex_lock(&lock);
        ucs_timer_set(port->timer, UCT_SHM_UNHEARD_NS);
        ucs_mutex_unlock(&lock);
    }
}
