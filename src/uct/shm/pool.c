/*
 * The private rings in a port's segment: which connections have one, and how long it is.
 *
 * The writer owns them, so it takes one back between two of its own sends, and needs neither a lock
 * nor the reader's consent. It ends the ring with a last record and goes on by the queue. The
 * ring's addresses are used again once the reader has come to that record, but its pages go at
 * once.
 */
#include <uct/shm/shm.h>

#include <ucs/sys/clock.h>

enum {
    /* What a port's segment may touch: 2 MiB, less its header and a margin for tables of keys. */
    UCT_SHM_BUDGET = (2048 - 64) * 1024,
    /* In units. The shortest ring holds five pieces of a long message. */
    UCT_SHM_RING_MIN = 21,
    UCT_SHM_RING_FIRST = UCT_RING_FIRST_LAP / UCT_SHM_UNIT + 1
};

/* Taking a ring back costs a system call and page faults, so it is tried no more often than this.
 */
#define UCT_SHM_CONTEST_NS UCS_NS_PER_MS
/* A ring that has been idle this long gives way to another's growth. */
#define UCT_SHM_STALE_NS (100 * UCS_NS_PER_MS)

/* How many units the rings may have, beside the slots and the cells that the peers can fill. */
static unsigned uct_shm_ring_budget(const uct_shm_port_t *port)
{
    /* The pages that peers have touched stay after they have gone. */
    size_t peers = ucs_max(port->peer_count, atomic_load(&uct_shm_own(port)->slot_count));
    size_t cells = ucs_min(peers * UCT_SHM_ENTRIES * (UCT_SHM_LARGE_SIZE + UCT_SHM_MEDIUM_SIZE),
                           (size_t)UCT_SHM_QUEUE_SIZE);
    size_t taken = cells + peers * (sizeof(uct_shm_slot_t) + sizeof(uint64_t));

    return ucs_max((UCT_SHM_BUDGET - ucs_min(taken, (size_t)UCT_SHM_BUDGET)) / UCT_SHM_UNIT,
                   (size_t)UCT_SHM_RING_MIN);
}

static bool uct_shm_lease_is_in_use(const uct_shm_lease_t *lease)
{
    return lease->conn != NULL && lease->conn->slots.lease == lease;
}

typedef struct uct_shm_usage {
    unsigned count, units;
    uct_shm_lease_t *idlest, *longest; /* NULL if there is no ring. */
} uct_shm_usage_t;

/* Of the rings in use, but for that of `except`. */
static uct_shm_usage_t uct_shm_usage(uct_shm_port_t *port, const uct_shm_conn_t *except)
{
    uct_shm_usage_t usage = {0};

    for (uct_shm_lease_t *lease = port->leases; lease < port->leases + UCT_SHM_LEASES; lease++) {
        if (uct_shm_lease_is_in_use(lease) && lease->conn != except) {
            bool first = usage.count++ == 0;
            usage.units += lease->units;
            usage.idlest =
                first || lease->active_ns < usage.idlest->active_ns ? lease : usage.idlest;
            usage.longest = first || lease->units > usage.longest->units ? lease : usage.longest;
        }
    }
    return usage;
}

/* Notes which rings have been written to. Returns false if that was done too lately. */
static bool uct_shm_open_contest(uct_shm_port_t *port, uint64_t now_ns)
{
    if (now_ns - port->contest_ns < UCT_SHM_CONTEST_NS) {
        return false;
    }
    port->contest_ns = now_ns;
    for (uct_shm_lease_t *lease = port->leases; lease < port->leases + UCT_SHM_LEASES; lease++) {
        if (uct_shm_lease_is_in_use(lease) && lease->seen_head != lease->conn->tx.head) {
            lease->seen_head = lease->conn->tx.head;
            lease->active_ns = now_ns;
        }
    }
    return true;
}

/* Frees the rings that have been read to their end, and all those of `gone`, which may be NULL. */
void uct_shm_pool_collect(uct_shm_port_t *port, const uct_shm_conn_t *gone)
{
    for (uct_shm_lease_t *lease = port->leases; lease < port->leases + UCT_SHM_LEASES; lease++) {
        if (lease->conn == NULL || uct_shm_lease_is_in_use(lease)) {
            continue;
        }
        const uct_shm_slot_t *out = lease->conn->slots.out;
        if (lease->conn == gone || (out != NULL && atomic_load(&out->taken) > lease->entry)) {
            ucs_segment_discard(uct_shm_ring_at(uct_shm_own(port), lease->first),
                                uct_shm_ring_at(uct_shm_own(port), lease->first + lease->units));
            lease->conn = NULL;
        }
    }
}

/* Finds the lowest free run of units, and an unused lease to describe it. NULL if either lacks. */
static uct_shm_lease_t *uct_shm_place_ring(uct_shm_port_t *port, unsigned units)
{
    uct_shm_lease_t *unused = NULL;
    unsigned first = 0;

    uct_shm_pool_collect(port, NULL);
    for (unsigned i = 0; i < UCT_SHM_LEASES;) {
        uct_shm_lease_t *lease = &port->leases[i++];
        if (lease->conn == NULL) {
            unused = lease;
        } else if (lease->first < first + units && first < (unsigned)lease->first + lease->units) {
            first = lease->first + lease->units;
            i = 0;
        }
    }
    if (unused == NULL || first + units > UCT_SHM_UNITS) {
        return NULL;
    }
    *unused = (uct_shm_lease_t){.first = first, .units = units};
    return unused;
}

void uct_shm_pool_retire(uct_shm_conn_t *conn)
{
    uct_ring_writer_t *tx = &conn->tx;

    if (tx->ring == NULL) {
        return;
    }
    if (!uct_ring_is_read(tx)) {
        conn->slots.must_take = conn->slots.lease->entry + 1;
    }
    uint8_t *data = tx->ring->data;
    uint32_t tail = ucs_min(atomic_load(&tx->ring->tail), tx->lap);
    if (tail <= tx->head) {
        ucs_segment_discard(data, data + tail);
        tail = tx->lap;
    }
    ucs_segment_discard(data + tx->head + UCT_RING_SLOT, data + tail);
    uct_shm_end_ring(conn);
    *tx = (uct_ring_writer_t){.fenced = tx->fenced};
    conn->idle_head = 0;
    conn->expecting = false;
    conn->slots.lease = NULL;
}

static void uct_shm_give_ring(uct_shm_conn_t *conn, unsigned units, uint64_t now_ns)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_lease_t *lease = uct_shm_place_ring(port, units);

    if (lease == NULL) {
        return;
    }
    uct_ring_t *ring = uct_shm_ring_at(uct_shm_own(port), lease->first);
    size_t size = (size_t)units * UCT_SHM_UNIT;

    uct_shm_pool_retire(conn);
    ucs_numa_prefer(ring, size, conn->numa_node);
    memset(ring, 0, offsetof(uct_ring_t, data) + sizeof(uint64_t));
    lease->conn = conn;
    lease->entry = conn->slots.posted;
    lease->active_ns = now_ns;
    conn->slots.lease = lease;
    conn->tx.ring = ring;
    conn->tx.lap = size - offsetof(uct_ring_t, data);
    conn->laps = 0;
    uct_shm_queue_post(conn, UCT_SHM_ENTRY_RING | lease->first);
    uct_shm_signal(conn);
}

/* Whether its reader has yet to come to the end of a ring that was taken back. */
static bool uct_shm_has_unread_ring(uct_shm_port_t *port, const uct_shm_conn_t *conn)
{
    uct_shm_pool_collect(port, NULL);
    for (uct_shm_lease_t *lease = port->leases; lease < port->leases + UCT_SHM_LEASES; lease++) {
        if (lease->conn == conn && !uct_shm_lease_is_in_use(lease)) {
            return true;
        }
    }
    return false;
}

/*
 * Gives a connection that is busy a ring, if there is room, or another has been idle all the while
 * or has more than its share. One that is `starved` of cells takes any other's.
 */
void uct_shm_pool_promote(uct_shm_conn_t *conn, bool starved)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_slots_t *slots = &conn->slots;

    if (slots->in == NULL || atomic_load(&slots->out->reader) != slots->peer_serial ||
        !uct_shm_queue_may_post(conn)) {
        return;
    }
    uint64_t now_ns = ucs_clock_ns(), since_ns = slots->since_ns;
    unsigned budget = uct_shm_ring_budget(port);
    unsigned units = ucs_min(budget / port->peer_count, (unsigned)UCT_SHM_RING_FIRST);
    uct_shm_usage_t usage = uct_shm_usage(port, conn);

    units = ucs_max(units, (unsigned)UCT_SHM_RING_MIN);
    slots->queued = 0;
    slots->since_ns = now_ns;
    if (!starved && uct_shm_has_unread_ring(port, conn)) {
        return; /* Or a few readers that are stopped could come to hold them all. */
    }
    if (usage.units + units > budget && !uct_shm_open_contest(port, now_ns) && !starved) {
        return;
    }
    while ((usage = uct_shm_usage(port, conn)).units + units > budget) {
        unsigned share = ucs_max(budget / (usage.count + 1), (unsigned)UCT_SHM_RING_MIN);
        if (starved || usage.idlest->active_ns < since_ns) {
            uct_shm_pool_retire(usage.idlest->conn);
        } else if (usage.longest->units > share) {
            uct_shm_pool_retire(usage.longest->conn);
        } else {
            return;
        }
    }
    uct_shm_give_ring(conn, units, now_ns);
}

/* Moves a connection that keeps lapping its ring to one that is at least twice as long. */
void uct_shm_pool_grow(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    unsigned budget = uct_shm_ring_budget(port), least = 2 * conn->slots.lease->units;
    uint64_t now_ns;
    uct_shm_usage_t usage;

    if (least > budget || !uct_shm_queue_may_post(conn) ||
        !uct_shm_open_contest(port, now_ns = ucs_clock_ns())) {
        return;
    }
    while ((usage = uct_shm_usage(port, conn)).count != 0 &&
           now_ns - usage.idlest->active_ns > UCT_SHM_STALE_NS) {
        uct_shm_pool_retire(usage.idlest->conn);
    }
    unsigned units = ucs_min(budget / (usage.count + 1), budget - ucs_min(usage.units, budget));
    if (units >= least) {
        uct_shm_give_ring(conn, units, now_ns);
    }
}

/* Keeps the rings within their budget, which a new peer makes smaller. */
void uct_shm_pool_trim(uct_shm_port_t *port)
{
    uct_shm_usage_t usage;

    while ((usage = uct_shm_usage(port, NULL)).units > uct_shm_ring_budget(port)) {
        uct_shm_pool_retire(usage.longest->conn);
    }
}
