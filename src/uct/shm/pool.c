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
    /* What a port's segment may touch: 2 MiB, less the mailbox, the header and tables of keys. */
    UCT_SHM_BUDGET = (2048 - 64) * 1024 - UCT_SHM_MAILBOX_MAX,
    /* In units. The shortest ring holds five pieces of a long message. */
    UCT_SHM_RING_MIN = 21,
    UCT_SHM_RING_FIRST = UCT_RING_FIRST_LAP / UCT_SHM_UNIT + 1
};

/* Taking a ring back costs a system call and page faults, so it is tried at most this often. */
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

static bool uct_shm_extent_is_in_use(const uct_shm_extent_t *extent)
{
    return extent->conn != NULL && extent->conn->slots.extent == extent;
}

typedef struct uct_shm_usage {
    unsigned count, units;
    bool has_own; /* The one that is excepted has a ring, in use or not yet read to its end. */
    uct_shm_extent_t *idlest, *longest; /* Of those that may be taken back, or NULL. */
} uct_shm_usage_t;

/* Of the rings in use, but for that of `except`. */
static uct_shm_usage_t uct_shm_usage(uct_shm_port_t *port, const uct_shm_conn_t *except)
{
    uct_shm_usage_t usage = {0};

    for (uct_shm_extent_t *extent = port->extents; extent < port->extents + UCT_SHM_EXTENTS;
         extent++) {
        usage.has_own |= extent->conn == except;
        if (!uct_shm_extent_is_in_use(extent) || extent->conn == except) {
            continue;
        }
        usage.count++;
        usage.units += extent->units;
        if (!extent->conn->reserved) {
            bool first = usage.idlest == NULL;
            usage.idlest =
                first || extent->active_ns < usage.idlest->active_ns ? extent : usage.idlest;
            usage.longest = first || extent->units > usage.longest->units ? extent : usage.longest;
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
    for (uct_shm_extent_t *extent = port->extents; extent < port->extents + UCT_SHM_EXTENTS;
         extent++) {
        if (uct_shm_extent_is_in_use(extent) && extent->seen_head != extent->conn->tx.head) {
            extent->seen_head = extent->conn->tx.head;
            extent->active_ns = now_ns;
        }
    }
    return true;
}

/* Frees the rings that have been read to their end, and all those of `gone`, which may be NULL. */
void uct_shm_pool_collect(uct_shm_port_t *port, const uct_shm_conn_t *gone)
{
    for (uct_shm_extent_t *extent = port->extents; extent < port->extents + UCT_SHM_EXTENTS;
         extent++) {
        if (extent->conn == NULL || uct_shm_extent_is_in_use(extent)) {
            continue;
        }
        const uct_shm_slot_t *out = extent->conn->slots.out;
        if (extent->conn == gone || (out != NULL && atomic_load(&out->taken) > extent->entry)) {
            ucs_segment_discard(uct_shm_ring_at(uct_shm_own(port), extent->first),
                                uct_shm_ring_at(uct_shm_own(port), extent->first + extent->units));
            extent->conn = NULL;
        }
    }
}

/* Finds the lowest free run of units, and an unused extent to describe it. NULL if either lacks. */
static uct_shm_extent_t *uct_shm_place_ring(uct_shm_port_t *port, unsigned units)
{
    uct_shm_extent_t *unused = NULL;
    unsigned first = 0;

    uct_shm_pool_collect(port, NULL);
    for (unsigned i = 0; i < UCT_SHM_EXTENTS;) {
        uct_shm_extent_t *extent = &port->extents[i++];
        if (extent->conn == NULL) {
            unused = extent;
        } else if (extent->first < first + units &&
                   first < (unsigned)extent->first + extent->units) {
            first = extent->first + extent->units;
            i = 0;
        }
    }
    if (unused == NULL || first + units > UCT_SHM_UNITS) {
        return NULL;
    }
    *unused = (uct_shm_extent_t){.first = first, .units = units};
    return unused;
}

void uct_shm_pool_retire(uct_shm_conn_t *conn)
{
    uct_ring_writer_t *tx = &conn->tx;

    if (tx->ring == NULL) {
        return;
    }
    uint8_t *data = tx->ring->data;
    uint32_t tail = ucs_min(atomic_load(&tx->ring->tail), tx->lap);
    if (tail <= tx->head) {
        ucs_segment_discard(data, data + tail);
        tail = tx->lap;
    }
    ucs_segment_discard(data + tx->head + UCT_RING_SLOT, data + tail);
    uct_ring_store_header(tx, UCT_RING_LAST);
    uct_shm_signal(conn);
    *tx = (uct_ring_writer_t){.fenced = tx->fenced};
    conn->idle_head = 0;
    conn->expecting = false;
    conn->slots.extent = NULL;
}

static void uct_shm_give_ring(uct_shm_conn_t *conn, unsigned units, uint64_t now_ns)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_extent_t *extent = uct_shm_place_ring(port, units);

    if (extent == NULL) {
        return;
    }
    uct_ring_t *ring = uct_shm_ring_at(uct_shm_own(port), extent->first);
    size_t size = (size_t)units * UCT_SHM_UNIT;

    uct_shm_pool_retire(conn);
    ucs_numa_prefer(ring, size, conn->slots.numa_node);
    memset(ring, 0, offsetof(uct_ring_t, data) + sizeof(uint64_t));
    extent->conn = conn;
    extent->entry = conn->slots.posted;
    extent->active_ns = now_ns;
    conn->slots.extent = extent;
    conn->tx.ring = ring;
    conn->tx.lap = size - offsetof(uct_ring_t, data);
    conn->laps = 0;
    uct_shm_queue_post(conn, UCT_SHM_ENTRY_RING | extent->first);
    uct_shm_signal(conn);
}

/* Whether its reader has read every message in its rings, those that were taken back included. */
bool uct_shm_pool_is_read(const uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);

    for (uct_shm_extent_t *extent = port->extents; extent < port->extents + UCT_SHM_EXTENTS;
         extent++) {
        if (extent->conn == conn && extent->entry >= atomic_load(&conn->slots.out->taken) &&
            !uct_ring_is_read(uct_shm_ring_at(uct_shm_own(port), extent->first))) {
            return false;
        }
    }
    return true;
}

/*
 * Gives a connection a new ring of `least` to `most` units, within an equal share. To make room it
 * takes back rings that have been idle since `idle_ns`, and then those that have more than that.
 */
static void uct_shm_contest(uct_shm_conn_t *conn, unsigned least, unsigned most, uint64_t idle_ns,
                            uint64_t now_ns)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    unsigned budget = uct_shm_ring_budget(port);

    for (;;) {
        uct_shm_usage_t usage = uct_shm_usage(port, conn);
        unsigned share = ucs_max(budget / (usage.count + 1), (unsigned)UCT_SHM_RING_MIN);
        unsigned room = budget - ucs_min(usage.units, budget);
        if (room < most && usage.idlest != NULL && usage.idlest->active_ns < idle_ns) {
            uct_shm_pool_retire(usage.idlest->conn);
        } else if (room < least && least <= share && usage.longest != NULL &&
                   usage.longest->units > share) {
            uct_shm_pool_retire(usage.longest->conn);
        } else {
            unsigned units = ucs_min(ucs_min(most, share), room);
            if (units >= least) {
                uct_shm_give_ring(conn, units, now_ns);
            }
            return;
        }
    }
}

/* Gives a busy connection its first ring. One that is `starved` of cells takes any other's. */
void uct_shm_pool_promote(uct_shm_conn_t *conn, bool starved)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_slots_t *slots = &conn->slots;

    if (slots->in == NULL || atomic_load(&slots->out->reader) != slots->peer_serial ||
        !uct_shm_queue_may_post(conn)) {
        return;
    }
    uct_shm_pool_collect(port, NULL);
    uint64_t now_ns = ucs_clock_ns(), idle_ns = starved ? UINT64_MAX : slots->since_ns;
    unsigned budget = uct_shm_ring_budget(port);
    unsigned units = ucs_max(ucs_min(budget / port->peer_count, (unsigned)UCT_SHM_RING_FIRST),
                             (unsigned)UCT_SHM_RING_MIN);
    uct_shm_usage_t usage = uct_shm_usage(port, conn);

    slots->queued = 0;
    slots->since_ns = now_ns;
    /* A few readers that are stopped must not come to hold all the rings. */
    if (starved ||
        (!usage.has_own && (usage.units + units <= budget || uct_shm_open_contest(port, now_ns)))) {
        uct_shm_contest(conn, units, units, idle_ns, now_ns);
    }
}

/* Moves a connection that keeps lapping its ring to one that is at least twice as long. */
void uct_shm_pool_grow(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    unsigned least = 2 * conn->slots.extent->units;
    uint64_t now_ns;

    if (least <= uct_shm_ring_budget(port) && uct_shm_queue_may_post(conn) &&
        uct_shm_open_contest(port, now_ns = ucs_clock_ns())) {
        uct_shm_contest(conn, least, UCT_SHM_UNITS, now_ns - UCT_SHM_STALE_NS, now_ns);
    }
}

/* Keeps the rings within their budget, which a new peer makes smaller. */
void uct_shm_pool_trim(uct_shm_port_t *port)
{
    uct_shm_usage_t usage;

    while ((usage = uct_shm_usage(port, NULL)).units > uct_shm_ring_budget(port) &&
           usage.longest != NULL) {
        uct_shm_pool_retire(usage.longest->conn);
    }
}
