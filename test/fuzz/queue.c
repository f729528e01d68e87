/*
 * Reads a shared queue while one of its writers scribbles on its own slot, cells and ring. The
 * reader may not leave the segments, another writer's messages keep coming, and nothing stays
 * taken.
 */
#include "fuzz.h"

#include <host/ends_linux.h>

static end_t receiver, good, stray;
static uct_conn_t *good_conn;
static bool spoilt;

static bool is_inside(const uint8_t *bytes, size_t length, const uint8_t *start, size_t size)
{
    return bytes > start && bytes + length <= start + size;
}

static void on_message(uct_conn_t *conn, const void *data, size_t length)
{
    const uct_shm_segment_t *peer = uct_shm_peer(inner(conn));

    require(is_inside(data, length, uct_shm_own(port_of(&receiver))->queue, UCT_SHM_QUEUE_SIZE) ||
            is_inside(data, length, peer->rings, sizeof(peer->rings)));
    if (!spoilt || inner(conn)->slots.peer_id == good.address.id) {
        on_letter(conn, data, length);
    }
}

static void set_up(void)
{
    static uct_upcalls_t upcalls;

    open_end(&receiver);
    open_end(&good);
    open_end(&stray);
    upcalls = *receiver.port->upcalls;
    for (unsigned id = 0; id < UCT_ID_COUNT; id++) {
        upcalls.recv[id] = on_message;
    }
    receiver.port->upcalls = &upcalls;
    receiver.is_spoilt = true;
    require(uct_shm_own(port_of(&receiver)) != NULL);
    good_conn = dial(&good, &receiver);
    deliver(good_conn, &good, &receiver, sizeof(letter_t));
}

/* `record` is the last that was written to a cell. The reader may have freed that since. */
static void scribble(uct_shm_conn_t *conn, unsigned what, uint32_t junk, uint32_t *record)
{
    uct_shm_slots_t *slots = &conn->slots;
    _Atomic uint64_t *state = &uct_shm_peer(conn)->cells[ucs_max(slots->cell, 0)];
    bool holds_cell = record != NULL && *state >> 32 == slots->out_index + 1;

    spoilt = true;
    if (what == 0) {
        slots->out->posted = junk;
    } else if (what == 1) {
        slots->out->entries[(junk >> 16) % UCT_SHM_ENTRIES] = junk;
    } else if (what == 2 && holds_cell) {
        *state ^= junk;
    } else if (what == 3 && holds_cell) {
        record[junk % 2] = junk / 2;
    } else if (what == 4 && conn->tx.ring != NULL) {
        *uct_ring_header(conn->tx.ring, conn->tx.head) = UCT_RING_LAST << junk % 3 | junk;
    }
    uct_shm_bits_set(&uct_shm_peer(conn)->bell, slots->out_index);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint32_t *record = NULL;
    unsigned sent = 0;

    if (good_conn == NULL) {
        set_up();
    }
    uct_conn_t *conn = dial(&stray, &receiver);
    receiver.letters[1] = receiver.ended = spoilt = 0;
    for (input_t input = {data, size}; input.left != 0 && !inner(conn)->stopped;) {
        unsigned action = take_number(&input, 1), count = action >> 3;
        if (action % 8 < 3) {
            size_t length =
                ucs_max(take_number(&input, 2) % (UCT_RING_MESSAGE_MAX + 1), sizeof(letter_t));
            for (void *buffer; count-- > 0 && conn->ops.reserve(conn, length, &buffer) == UCS_OK;) {
                record = inner(conn)->tx.ring == NULL ? (uint32_t *)buffer - 2 : NULL;
                sent += try_letter(conn, 1, sent, length);
            }
        } else if (action % 8 < 6) {
            progress(action % 8 == 3 ? &stray : &receiver);
        } else if (action % 8 == 6) {
            scribble(inner(conn), count % 5, take_number(&input, 4), record);
        } else {
            inner(good_conn)->slots.queued = 0; /* So it stays with the queue. */
            deliver(good_conn, &good, &receiver, sizeof(letter_t) + count * 8);
        }
    }
    md->tl->conn_close(conn);
    progress_until(&receiver, &receiver.ended, 1);
    require(spoilt || receiver.letters[1] == sent);
    md->tl->conn_close(receiver.accepted);
    while (progress(&stray) + progress(&receiver) != 0) {
    }
    for (unsigned cell = 0; cell < UCT_SHM_CELLS; cell++) {
        require(uct_shm_own(port_of(&receiver))->cells[cell] == 0);
    }
    return 0;
}
