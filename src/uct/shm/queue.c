/*
 * The shared queue: writing to cells of a peer's segment, and reading those of the port's own.
 *
 * A writer claims a cell, lists it in its slot, and adds messages to it for as long as it has room.
 * The reader frees a cell as soon as it has caught up, so an idle writer holds none. Each changes
 * the cell's state by compare-and-swap, so a cell is not freed while it is being written, nor
 * written once it is free. A writer that stops in between keeps that one cell, and nothing else.
 */
#include <uct/shm/shm.h>

#include <ucs/debug/assert.h>

enum {
    UCT_SHM_BUSY_MESSAGES = 16, /* After this many, a connection asks for a ring. */
    UCT_SHM_REFUSALS = 256      /* Between a blocked writer's looks at who holds the cells. */
};

typedef struct uct_shm_class {
    unsigned first, count;
    uint32_t size, offset;
} uct_shm_class_t;

static const uct_shm_class_t classes[] = {
    {0, UCT_SHM_SMALL_CELLS, UCT_SHM_SMALL_SIZE, 0},
    {UCT_SHM_SMALL_CELLS, UCT_SHM_MEDIUM_CELLS, UCT_SHM_MEDIUM_SIZE,
     UCT_SHM_SMALL_CELLS *UCT_SHM_SMALL_SIZE},
    {UCT_SHM_CELLS - UCT_SHM_LARGE_CELLS, UCT_SHM_LARGE_CELLS, UCT_SHM_LARGE_SIZE,
     UCT_SHM_QUEUE_SIZE - UCT_SHM_LARGE_CELLS *UCT_SHM_LARGE_SIZE}};

enum {
    UCT_SHM_CLASSES = ucs_static_array_size(classes)
};

static unsigned uct_shm_class_of(unsigned cell)
{
    return (cell >= classes[1].first) + (cell >= classes[2].first);
}

static uint8_t *uct_shm_cell_bytes(uct_shm_segment_t *segment, unsigned cell)
{
    const uct_shm_class_t *class = &classes[uct_shm_class_of(cell)];

    return segment->queue + class->offset + (size_t)(cell - class->first) * class->size;
}

static uint64_t uct_shm_cell_state(uint64_t slot, uint32_t filled)
{
    return (slot + 1) << 32 | filled;
}

static size_t uct_shm_record_size(size_t length)
{
    return sizeof(uct_shm_record_t) + ucs_align_up(length, sizeof(uint64_t));
}

/* The writer's side. */

static void uct_shm_stop_writing(uct_shm_conn_t *conn)
{
    uct_shm_slots_t *slots = &conn->slots;

    slots->writing = false;
    /* Releases the records. */
    atomic_store_explicit(&uct_shm_peer(conn)->cells[slots->cell],
                          uct_shm_cell_state(slots->out_index, slots->filled),
                          memory_order_release);
    uct_shm_signal(conn);
}

bool uct_shm_queue_may_post(const uct_shm_conn_t *conn)
{
    return conn->slots.posted - atomic_load(&conn->slots.out->taken) < UCT_SHM_ENTRIES;
}

/* Lists a cell or a ring. Nothing more goes in the cell before it. */
void uct_shm_queue_post(uct_shm_conn_t *conn, unsigned entry)
{
    uct_shm_slots_t *slots = &conn->slots;

    if (slots->writing) {
        uct_shm_stop_writing(conn);
    }
    slots->cell = -1;
    slots->out->entries[slots->posted++ % UCT_SHM_ENTRIES] = entry;
    atomic_store_explicit(&slots->out->posted, slots->posted, memory_order_release);
}

/* Whether a cell is in this state. With `claim`, it is then flagged as this connection's to write.
 */
static bool uct_shm_try_cell(uct_shm_conn_t *conn, unsigned cell, uint64_t state, bool claim)
{
    _Atomic uint64_t *word = &uct_shm_peer(conn)->cells[cell];
    uint64_t mine = uct_shm_cell_state(conn->slots.out_index, (uint32_t)state);

    return atomic_load(word) == state &&
           (!claim || atomic_compare_exchange_strong(word, &state, mine | UCT_SHM_CELL_WRITING));
}

/* Finds a free cell with room, trying class `preferred` first. Returns a negative if there is none.
 */
static int uct_shm_find_cell(uct_shm_conn_t *conn, size_t size, unsigned preferred, bool claim)
{
    for (unsigned turn = 0; turn < UCT_SHM_CLASSES; turn++) {
        const uct_shm_class_t *class = &classes[(preferred + turn) % UCT_SHM_CLASSES];
        unsigned at = conn->slots.out_index % class->count;

        for (unsigned left = size <= class->size ? class->count : 0; left > 0; left--) {
            if (uct_shm_try_cell(conn, class->first + at, 0, claim)) {
                return (int)(class->first + at);
            }
            at = at + 1 < class->count ? at + 1 : 0;
        }
    }
    return -1;
}

/*
 * For a writer that finds no free cell, since those that hold them may all be stopped. It rings the
 * bell for one that has finished writing, who may not have. If none has, it takes a ring.
 */
static void uct_shm_unblock(uct_shm_conn_t *conn, size_t size)
{
    uct_shm_segment_t *peer = uct_shm_peer(conn);

    for (unsigned cell = UCT_SHM_CELLS;
         cell-- > 0 && size <= classes[uct_shm_class_of(cell)].size;) {
        uint64_t state = atomic_load(&peer->cells[cell]);
        if (!(state & UCT_SHM_CELL_WRITING)) {
            uct_shm_bits_set(&peer->bell, (uint32_t)((state >> 32) - 1) % UCT_SHM_SLOTS);
            uct_shm_signal(conn);
            return;
        }
    }
    uct_shm_pool_promote(conn, true);
}

static bool uct_shm_find_room(uct_shm_conn_t *conn, size_t size, bool claim)
{
    uct_shm_slots_t *slots = &conn->slots;
    unsigned preferred = 0;

    if (slots->cell >= 0) {
        unsigned class = uct_shm_class_of(slots->cell);
        bool fits = slots->filled + size <= classes[class].size;
        if (slots->writing ||
            uct_shm_try_cell(conn, slots->cell, uct_shm_cell_state(slots->out_index, slots->filled),
                             claim && fits)) {
            if (fits) {
                slots->writing |= claim;
                return true;
            }
            /* The reader is behind, so larger cells make the entries go further. */
            preferred = ucs_min(class + 1, UCT_SHM_CLASSES - 1u);
        }
        if (slots->writing) {
            uct_shm_stop_writing(conn);
        }
    }
    int cell = uct_shm_queue_may_post(conn) ? uct_shm_find_cell(conn, size, preferred, claim) : -1;
    if (cell >= 0 && claim) {
        uct_shm_queue_post(conn, cell);
        slots->cell = cell;
        slots->filled = 0;
        slots->writing = true;
    }
    return cell >= 0;
}

/* It may give the connection a ring instead. With a NULL `buffer_p` it claims no cell. */
ucs_status_t uct_shm_queue_reserve(uct_shm_conn_t *conn, size_t length, void **buffer_p)
{
    uct_shm_slots_t *slots = &conn->slots;
    size_t size = uct_shm_record_size(length);

    if (conn->conn.receive_only) {
        return UCS_ERR_UNREACHABLE;
    }
    if (slots->queued >= UCT_SHM_BUSY_MESSAGES) {
        uct_shm_pool_promote(conn, false);
    }
    if (conn->tx.ring != NULL) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (!uct_shm_find_room(conn, size, buffer_p != NULL)) {
        if (slots->refusals++ % UCT_SHM_REFUSALS == 0 && uct_shm_queue_may_post(conn)) {
            uct_shm_unblock(conn, size);
        }
        return UCS_ERR_NO_RESOURCE;
    }
    if (buffer_p != NULL) {
        *buffer_p = uct_shm_cell_bytes(uct_shm_peer(conn), slots->cell) + slots->filled +
                    sizeof(uct_shm_record_t);
    }
    return UCS_OK;
}

ucs_status_t uct_shm_queue_commit(uct_shm_conn_t *conn, unsigned id, size_t length)
{
    uct_shm_slots_t *slots = &conn->slots;
    uct_shm_record_t record = {.length = length, .id = id};

    ucs_assert(slots->writing);
    memcpy(uct_shm_cell_bytes(uct_shm_peer(conn), slots->cell) + slots->filled, &record,
           sizeof(record));
    slots->filled += uct_shm_record_size(length);
    slots->sent += id != UCT_ID_NOTICE;
    slots->queued++;
    uct_shm_stop_writing(conn);
    return UCS_OK;
}

/* The reader's side. */

static void uct_shm_take_entry(uct_shm_conn_t *conn)
{
    conn->slots.offset = 0;
    /* The writer sets its bit in `waiting` and then looks for room, so one of us sees the other. */
    atomic_store(&conn->slots.in->taken, ++conn->slots.taken);
    uct_shm_wake_writers(uct_shm_port_of(conn));
}

/* Delivers a cell's records up to `filled`. Returns false at one that is malformed. */
static bool uct_shm_deliver(uct_shm_conn_t *conn, const uint8_t *bytes, uint32_t filled,
                            unsigned *count_p)
{
    uct_shm_slots_t *slots = &conn->slots;

    while (slots->offset < filled) {
        const uint8_t *start = bytes + slots->offset;
        uct_shm_record_t record = *(const volatile uct_shm_record_t *)start;
        if (record.id >= UCT_ID_COUNT || record.length > UCT_RING_MESSAGE_MAX ||
            uct_shm_record_size(record.length) > filled - slots->offset) {
            return false;
        }
        slots->offset += uct_shm_record_size(record.length);
        conn->conn.port->upcalls->recv[record.id](&conn->conn, start + sizeof(record),
                                                  record.length);
        slots->delivered += record.id != UCT_ID_NOTICE;
        atomic_store_explicit(&slots->in->delivered, slots->delivered, memory_order_relaxed);
        ++*count_p;
    }
    return slots->offset == filled;
}

/* Reads a cell, and returns whether it has freed it. If not, its writer will ring the bell. */
static bool uct_shm_read_cell(uct_shm_conn_t *conn, unsigned cell, unsigned *count_p)
{
    uct_shm_segment_t *own = uct_shm_own(uct_shm_port_of(conn));
    uint64_t state = cell < UCT_SHM_CELLS ? atomic_load(&own->cells[cell]) : 0;
    uint64_t filled =
        (state & ~UCT_SHM_CELL_WRITING) ^ uct_shm_cell_state(conn->slots.in_index.key, 0);

    if (filled > classes[uct_shm_class_of(cell)].size ||
        !uct_shm_deliver(conn, uct_shm_cell_bytes(own, cell), filled, count_p)) {
        uct_shm_conn_corrupt(conn);
        return false;
    }
    if (!(state & UCT_SHM_CELL_WRITING) &&
        atomic_compare_exchange_strong(&own->cells[cell], &state, 0)) {
        return true;
    }
    uct_shm_wake_writers(uct_shm_port_of(conn)); /* One may have counted on this cell. */
    return false;
}

/* Reads what the slot lists, as far as a ring, which it starts to poll. */
unsigned uct_shm_queue_read(uct_shm_conn_t *conn)
{
    uct_shm_slots_t *slots = &conn->slots;
    uint64_t posted = atomic_load(&slots->in->posted);
    unsigned count = 0;

    while (slots->taken != posted) {
        unsigned entry = ((volatile uint16_t *)slots->in->entries)[slots->taken % UCT_SHM_ENTRIES];
        unsigned unit = entry ^ UCT_SHM_ENTRY_RING;
        if (unit < UCT_SHM_UNITS && uct_shm_peer(conn) != NULL) {
            conn->rx = (uct_ring_reader_t){.ring = uct_shm_ring_at(uct_shm_peer(conn), unit)};
            uct_shm_heat(conn);
            break;
        }
        if (posted - slots->taken > UCT_SHM_ENTRIES) {
            uct_shm_conn_corrupt(conn);
        }
        if (conn->stopped || !uct_shm_read_cell(conn, entry, &count)) {
            break;
        }
        uct_shm_take_entry(conn);
    }
    return count + (conn->stopped || conn->hot);
}

/* Follows a ring's last record. The next progress reads on. */
void uct_shm_queue_leave_ring(uct_shm_conn_t *conn)
{
    uct_shm_stop_polling(conn);
    conn->rx = (uct_ring_reader_t){0};
    uct_shm_take_entry(conn);
    uct_shm_bits_set(&uct_shm_own(uct_shm_port_of(conn))->bell, conn->slots.in_index.key);
}

/* Frees the cells of a connection that has stopped, whether its writer has listed them or not. */
void uct_shm_queue_discard(uct_shm_conn_t *conn, bool even_writing)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    _Atomic uint64_t *cells = uct_shm_own(port)->cells;

    for (unsigned cell = 0; cell < UCT_SHM_CELLS; cell++) {
        uint64_t state = atomic_load(&cells[cell]);
        if (state >> 32 == conn->slots.in_index.key + 1 &&
            (even_writing || !(state & UCT_SHM_CELL_WRITING))) {
            atomic_compare_exchange_strong(&cells[cell], &state, 0);
        }
    }
    uct_shm_wake_writers(port);
}
