/*
 * Making and ending connections by slots, and answering the segment's bell.
 *
 * To connect, a port attaches the peer's segment and claims a slot there. The peer does the same
 * when it meets that slot, unless it has already. Each end frees the slot in its own segment, once
 * both have closed or the other is dead, and until then a closed connection lingers.
 */
#include <uct/shm/shm.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/doorbell.h>

#include <stdlib.h>

/* What a dead peer held is left alone this long, since its threads do not all stop at once. */
#define UCT_SHM_GRACE_NS (10 * UCS_NS_PER_MS)

typedef unsigned (*uct_shm_slot_func_t)(uct_shm_port_t *port, unsigned index);

/* Runs `func` for each slot in the words that `summary` names, and empties them. */
static unsigned uct_shm_take_bits(uct_shm_port_t *port, uct_shm_bits_t *bits, uint64_t summary,
                                  uct_shm_slot_func_t func)
{
    unsigned count = 0;

    for (summary &= ~UCT_SHM_BELL_SWEEP; summary != 0; summary &= summary - 1) {
        unsigned word = __builtin_ctzll(summary);
        for (uint64_t set = atomic_exchange(&bits->words[word], 0); set != 0; set &= set - 1) {
            count += func(port, word * 64 + __builtin_ctzll(set));
        }
    }
    return count;
}

static uct_shm_conn_t *uct_shm_conn_at(const uct_shm_port_t *port, unsigned index)
{
    ucs_hash_entry_t *entry = ucs_hash_find(&port->by_slot, index);

    return entry != NULL ? ucs_container_of(entry, uct_shm_conn_t, slots.in_index) : NULL;
}

/*
 * Rings the peer's bell, and wakes it if it may be asleep. Each writer does that for itself, once a
 * sleep: one that took the request off for all could be stopped before it had acted on it.
 */
void uct_shm_signal(uct_shm_conn_t *conn)
{
    uct_shm_slots_t *slots = &conn->slots;
    uct_shm_segment_t *peer = uct_shm_peer(conn);

    if (slots->out == NULL) {
        return;
    }
    /* The peer counts a sleep and then looks at its bell, so one of us sees the other. */
    uct_shm_bits_set(&peer->bell, slots->out_index);
    uint64_t sleeps = atomic_load(&peer->sleeps);
    if (sleeps != slots->woken) {
        slots->woken = sleeps;
        if (!ucs_doorbell_ring(uct_shm_port_of(conn)->doorbell, slots->peer_id)) {
            atomic_store(&peer->unheard, 1);
        }
    }
}

static unsigned uct_shm_wake_writer(uct_shm_port_t *port, unsigned index)
{
    uct_shm_conn_t *conn = uct_shm_conn_at(port, index);

    if (conn != NULL && conn->conn.receive_only) {
        ucs_doorbell_ring(port->doorbell, conn->slots.peer_id);
    } else if (conn != NULL && !conn->stopped) {
        uct_shm_signal(conn);
    }
    return 0;
}

/* A writer that has not been met yet is woken when it is. */
void uct_shm_wake_writers(uct_shm_port_t *port)
{
    uct_shm_bits_t *waiting = &uct_shm_own(port)->waiting;

    if (atomic_load(&waiting->summary) != 0) {
        uct_shm_take_bits(port, waiting, atomic_exchange(&waiting->summary, 0),
                          uct_shm_wake_writer);
    }
}

/* Whether its peer has died or stopped reading. The service thread asks too. */
bool uct_shm_slot_needs_sweep(const uct_shm_conn_t *conn)
{
    return !ucs_segment_is_owned(&conn->slots.peer) ||
           (conn->slots.out != NULL && atomic_load(&conn->slots.out->closed));
}

static ucs_status_t uct_shm_attach(uct_shm_conn_t *conn, uint32_t name)
{
    ucs_segment_t *segment = &conn->slots.peer;
    ucs_status_t status = ucs_segment_attach(name, sizeof(uct_shm_segment_t), segment);

    if (status == UCS_ERR_EXCEEDS_LIMIT) {
        uct_shm_warn_of_shortage(uct_shm_port_of(conn), UCT_SHM_NO_ADDRESS_SPACE);
    } else if (status == UCS_OK && uct_shm_peer(conn)->port_id != conn->slots.peer_id) {
        ucs_segment_detach(segment);
        segment->name = 0; /* The peer's has gone, and the name is another's now. */
    }
    return status == UCS_OK && !ucs_segment_is_owned(segment) ? UCS_ERR_UNREACHABLE : status;
}

/* `key` is zero for a connection that is not to be found. */
static uct_shm_conn_t *uct_shm_slot_conn_create(uct_shm_port_t *port, uint64_t peer_id,
                                                uint64_t key)
{
    uct_shm_conn_t *conn = uct_shm_conn_create(port, key, true);

    if (conn != NULL) {
        conn->slots =
            (uct_shm_slots_t){.peer_id = peer_id, .serial = ++port->last_serial, .cell = -1};
        ucs_list_head_init(&conn->slots.link);
        port->peer_count++;
    }
    return conn;
}

/* Claims the lowest free slot of the peer's, and sets it up. */
static bool uct_shm_claim_slot(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_segment_t *peer = uct_shm_peer(conn);
    uint64_t claim = (uint64_t)port->segment.name << 1;
    uint32_t index, count = 0;

    for (index = 0; index < UCT_SHM_SLOTS; index++) {
        uint64_t seen = atomic_load(&peer->claims[index]);
        if (seen == 0 && atomic_compare_exchange_strong(&peer->claims[index], &seen, claim)) {
            break;
        }
    }
    if (index == UCT_SHM_SLOTS) {
        return false;
    }
    while (count <= index && !atomic_compare_exchange_weak(&peer->slot_count, &count, index + 1)) {
    }
    uct_shm_slot_t *out = &peer->slots[index];
    out->port_id = port->port.id;
    out->serial = conn->slots.serial;
    out->answers = conn->slots.peer_serial;
    atomic_store(&peer->claims[index], claim | UCT_SHM_CLAIM_OPEN);

    conn->slots.out = out;
    conn->slots.out_index = index;
    conn->conn.control_block.local = out->control_block;
    conn->tx.fenced = peer->may_sleep;
    conn->slots.numa_node = peer->numa_node;
    uct_shm_pool_trim(port);
    return true;
}

ucs_status_t uct_shm_slot_connect(uct_shm_port_t *port, const uct_shm_address_t *address,
                                  uct_shm_conn_t **conn_p)
{
    uct_shm_conn_t *conn =
        uct_shm_slot_conn_create(port, address->id, uct_shm_slot_key(address->id));
    if (conn == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ucs_status_t status = uct_shm_attach(conn, address->segment);
    if (status != UCS_OK || uct_shm_peer(conn)->token != address->token ||
        !uct_shm_claim_slot(conn)) {
        uct_shm_conn_close(&conn->conn);
        return status != UCS_OK ? status : UCS_ERR_UNREACHABLE;
    }
    uct_shm_timer_watch(conn);
    uct_shm_signal(conn);
    *conn_p = conn;
    return UCS_OK;
}

/* Ending. */

static bool uct_shm_is_inherited(const uct_shm_conn_t *conn)
{
    return uct_shm_port_of(conn)->process != ucs_process_id();
}

void uct_shm_slot_stop(uct_shm_conn_t *conn)
{
    uct_shm_slots_t *slots = &conn->slots;

    uct_shm_port_of(conn)->peer_count--;
    uct_shm_timer_unwatch(conn);
    if (uct_shm_is_inherited(conn)) {
        return;
    }
    if (slots->in != NULL) {
        atomic_store(&slots->in->closed, 1);
        uct_shm_queue_discard(conn, false);
    }
    if (slots->out != NULL) {
        uct_shm_pool_retire(conn);
        atomic_store(&slots->out->ended, 1);
        uct_shm_signal(conn);
    }
}

static void uct_shm_slot_forget(uct_shm_conn_t *conn)
{
    uct_shm_timer_unwatch(conn);
    if (conn->slots.in != NULL) {
        ucs_hash_remove(&uct_shm_port_of(conn)->by_slot, &conn->slots.in_index);
    }
    ucs_segment_detach(&conn->slots.peer);
    free(conn);
}

static void uct_shm_free_slot(uct_shm_segment_t *own, unsigned index)
{
    uint32_t holder = index + 1; /* If it died with the mailbox. */

    atomic_compare_exchange_strong(&own->mailbox.holder, &holder, 0);
    memset(&own->slots[index], 0, sizeof(own->slots[index]));
    atomic_store(&own->claims[index], 0);
}

/* Frees a closed connection, unless its peer may still use its slot or rings. */
static bool uct_shm_reclaim(uct_shm_conn_t *conn)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_slots_t *slots = &conn->slots;

    if (!atomic_load(&slots->in->released)) {
        if (ucs_segment_is_owned(&slots->peer)) {
            return false;
        }
        uint64_t now_ns = ucs_clock_ns();
        slots->dead_ns = slots->dead_ns != 0 ? slots->dead_ns : now_ns;
        if (now_ns - slots->dead_ns < UCT_SHM_GRACE_NS) {
            return false;
        }
    }
    uct_shm_queue_discard(conn, true);
    uct_shm_pool_collect(port, conn);
    uct_shm_free_slot(uct_shm_own(port), slots->in_index.key);
    uct_shm_slot_forget(conn);
    return true;
}

void uct_shm_slot_release(uct_shm_conn_t *conn)
{
    uct_shm_slots_t *slots = &conn->slots;
    bool inherited = uct_shm_is_inherited(conn);

    slots->closed = true;
    if (slots->out != NULL && !inherited) {
        atomic_store(&slots->out->released, 1);
        uct_shm_signal(conn);
        slots->out = NULL; /* It may be another's now. */
    }
    if (slots->in == NULL || inherited) {
        uct_shm_slot_forget(conn);
    } else if (!uct_shm_reclaim(conn)) {
        uct_shm_timer_watch(conn);
    }
}

/* Leaves the rings as they are, since their readers keep the segment. */
void uct_shm_slot_cleanup(uct_shm_port_t *port)
{
    uct_shm_conn_t *conn, *next;

    ucs_list_for_each_safe (conn, next, &port->watched, slots.link) {
        uct_shm_slot_forget(conn);
    }
    ucs_hash_cleanup(&port->by_slot);
}

/* Meeting new slots. */

static unsigned uct_shm_hear(uct_shm_conn_t *conn)
{
    if (conn->stopped) {
        uct_shm_queue_discard(conn, false);
        return conn->slots.closed && uct_shm_reclaim(conn);
    }
    if (conn->status != UCS_OK || atomic_load(&conn->slots.in->ended)) {
        uct_shm_conn_end(conn);
        return 1;
    }
    return conn->hot ? 0 : uct_shm_visit(conn);
}

static void uct_shm_pair(uct_shm_conn_t *conn, unsigned index)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_slot_t *in = &uct_shm_own(port)->slots[index];

    conn->slots.in = in;
    conn->slots.peer_serial = in->serial;
    conn->conn.control_block.remote = in->control_block;
    ucs_hash_insert(&port->by_slot, &conn->slots.in_index, index);
    if (uct_shm_peer(conn) != NULL) {
        atomic_store(&in->reader, conn->slots.serial);
    }
}

/* Makes a connection for a slot. If the caller has gone, it only delivers what has come. */
static bool uct_shm_accept_slot(uct_shm_port_t *port, unsigned index, uint64_t claim)
{
    const uct_shm_slot_t *in = &uct_shm_own(port)->slots[index];
    bool is_new = in->answers == 0; /* Or it answers one that has been closed since. */

    uct_shm_conn_t *conn =
        uct_shm_slot_conn_create(port, in->port_id, is_new ? uct_shm_slot_key(in->port_id) : 0);
    if (conn == NULL) {
        return false;
    }
    ucs_status_t status = uct_shm_attach(conn, claim >> 1);
    uct_shm_pair(conn, index);
    if (!is_new) {
        uct_shm_conn_close(&conn->conn);
        return true;
    }
    if (!ucs_segment_is_owned(&conn->slots.peer) || atomic_load(&in->ended)) {
        conn->status = UCS_ERR_CONNECTION_RESET;
    } else if (status != UCS_OK || !uct_shm_claim_slot(conn)) {
        conn->conn.receive_only = true;
        if (status == UCS_ERR_UNREACHABLE) {
            uct_shm_warn_of_shortage(port, "one has changed its user; make workers after that");
        }
    }
    uct_shm_timer_watch(conn);
    uct_shm_signal(conn);
    port->port.upcalls->accepted(&conn->conn);
    uct_shm_hear(conn);
    return true;
}

/* Gives a slot to its connection: one that it answers or has crossed, or a new one. */
static bool uct_shm_admit(uct_shm_port_t *port, unsigned index, uint64_t claim)
{
    uct_shm_segment_t *own = uct_shm_own(port);
    const uct_shm_slot_t *in = &own->slots[index];
    uct_shm_conn_t *conn = uct_shm_conn_find(port, uct_shm_slot_key(in->port_id));

    if (conn != NULL && conn->slots.in != NULL && in->answers == 0) {
        uct_shm_conn_end(conn); /* The peer has started anew. The upcalls may connect again. */
        conn = uct_shm_conn_find(port, uct_shm_slot_key(in->port_id));
    }
    if (conn == NULL || conn->slots.in != NULL ||
        (in->answers != 0 && in->answers != conn->slots.serial)) {
        return uct_shm_accept_slot(port, index, claim);
    }
    uct_shm_pair(conn, index);
    if (uct_shm_peer(conn)->may_sleep) {
        uct_shm_signal(conn); /* It may be waiting for room, or for leave to use a ring. */
    }
    uct_shm_hear(conn);
    return true;
}

/* A slot that has not been met may be one whose writer was killed before it rang the bell. */
static void uct_shm_check_claim(uct_shm_segment_t *own, unsigned index, uint64_t claim)
{
    if (claim & UCT_SHM_CLAIM_OPEN) {
        uct_shm_bits_set(&own->bell, index);
    } else if (!ucs_segment_is_owned(&(ucs_segment_t){.name = claim >> 1}) &&
               atomic_load(&own->claims[index]) == claim) {
        uct_shm_free_slot(own, index);
    }
}

/* Admits the new slots with this claim, oldest first. Returns false if out of memory. */
static bool uct_shm_admit_all(uct_shm_port_t *port, uint64_t claim)
{
    uct_shm_segment_t *own = uct_shm_own(port);
    unsigned oldest, found;

    do {
        unsigned count = ucs_min(atomic_load(&own->slot_count), (unsigned)UCT_SHM_SLOTS);
        oldest = found = 0;
        for (unsigned index = 0; index < count; index++) {
            uint64_t seen = atomic_load(&own->claims[index]);
            if (seen == 0 || uct_shm_conn_at(port, index) != NULL) {
                continue;
            }
            if (seen != claim) {
                uct_shm_check_claim(own, index, seen);
            } else if (found++ == 0 || own->slots[index].serial < own->slots[oldest].serial) {
                oldest = index;
            }
        }
        if (found != 0 && !uct_shm_admit(port, oldest, claim)) {
            return false;
        }
    } while (found > 1);
    return true;
}

static unsigned uct_shm_answer(uct_shm_port_t *port, unsigned index)
{
    uct_shm_segment_t *own = uct_shm_own(port);
    uct_shm_conn_t *conn = uct_shm_conn_at(port, index);

    if (conn != NULL) {
        return uct_shm_hear(conn);
    }
    uint64_t claim = atomic_load(&own->claims[index]);
    if (!(claim & UCT_SHM_CLAIM_OPEN)) {
        return 0;
    }
    if (!uct_shm_admit_all(port, claim)) {
        uct_shm_bits_set(&own->bell, index);
    }
    return 1;
}

static uct_shm_conn_t *uct_shm_first_to_end(const uct_shm_port_t *port)
{
    uct_shm_conn_t *conn;

    ucs_list_for_each (conn, &port->watched, slots.link) {
        if (!conn->stopped && uct_shm_slot_needs_sweep(conn)) {
            return conn;
        }
    }
    return NULL;
}

/* Ends the connections whose peers have gone, and frees what is no longer in use. */
unsigned uct_shm_sweep(uct_shm_port_t *port)
{
    uct_shm_conn_t *conn, *next;
    unsigned count = 0;

    port->reviews = 0;
    /* From the start each time, since ending one can change the list anywhere. */
    for (; (conn = uct_shm_first_to_end(port)) != NULL; count++) {
        /* What it sent may be in a slot that has not been met yet. */
        if (conn->slots.in == NULL &&
            !uct_shm_admit_all(port, (uint64_t)conn->slots.peer.name << 1 | UCT_SHM_CLAIM_OPEN)) {
            break;
        }
        uct_shm_conn_end(conn);
    }
    ucs_list_for_each_safe (conn, next, &port->watched, slots.link) {
        if (conn->slots.closed) {
            uct_shm_reclaim(conn);
        }
    }
    uct_shm_pool_collect(port, NULL);
    return count;
}

unsigned uct_shm_serve_slots(uct_shm_port_t *port)
{
    uct_shm_bits_t *bell = &uct_shm_own(port)->bell;
    uint64_t summary = atomic_exchange(&bell->summary, 0);
    unsigned count = uct_shm_take_bits(port, bell, summary, uct_shm_answer);

    return count + (summary & UCT_SHM_BELL_SWEEP ? uct_shm_sweep(port) : 0);
}
