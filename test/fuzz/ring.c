/*
 * Runs both ends of a shared-memory ring while a peer scribbles on it. Neither end may leave the
 * ring, and until the first scribble every message arrives, in order.
 */
#include "fuzz.h"

#include <uct/base/ring.h>

static uct_ring_t ring;
static uint8_t written, delivered;
static bool spoilt;
static uint32_t dirty = UCT_RING_SIZE; /* How much of the ring an input may have written. */

static void on_message(UCS_V_UNUSED uct_conn_t *conn, const void *data, size_t length)
{
    const uint8_t *bytes = data;
    require(bytes > ring.data && bytes + length <= ring.data + UCT_RING_SIZE);
    require(spoilt || (bytes[0] == delivered && bytes[length - 1] == delivered));
    delivered++;
}

static void write_some(uct_ring_writer_t *writer, size_t length, unsigned count)
{
    static uint8_t payload[UCT_RING_MESSAGE_MAX];
    for (; count > 0 &&
           (uct_ring_fits(writer, length) || uct_ring_make_room(writer, length, length % 2));
         count--, written++) {
        if (length - sizeof(uint64_t) <= UCS_COPY_SMALL && count % 2 != 0) {
            uct_ring_write(writer, 0, written * UINT64_C(0x0101010101010101),
                           memset(payload, written, length), length - sizeof(uint64_t));
        } else {
            memset(uct_ring_reserve(writer), written, length);
            uct_ring_commit(writer, 0, length, count % 3 == 0 ? uct_ring_gap(writer, length) : 0);
        }
        dirty = ucs_max(dirty, writer->cleared + UCT_RING_SLOT);
        require(writer->head < UCT_RING_SIZE && writer->cleared < UCT_RING_SIZE);
    }
}

static void read_some(uct_ring_reader_t *reader, uct_conn_t *conn, unsigned count)
{
    for (uint64_t header; count > 0 && (header = uct_ring_peek(reader)) != 0; count--) {
        require(uct_ring_read(reader, header, conn) || spoilt);
        if (uct_ring_owes_space(reader)) {
            uct_ring_return_space(reader, memory_order_release);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uct_upcalls_t upcalls;
    uct_conn_t conn = {.port = &(uct_port_t){.upcalls = &upcalls}};
    uct_ring_writer_t writer = {.ring = &ring, .lap = UCT_RING_FIRST_LAP};
    uct_ring_reader_t reader = {.ring = &ring};
    for (unsigned id = 0; id < UCT_ID_COUNT; id++) {
        upcalls.recv[id] = on_message;
    }
    memset(&ring, 0, offsetof(uct_ring_t, data) + dirty);
    dirty = written = delivered = spoilt = 0;

    for (input_t input = {data, size}; input.left != 0;) {
        unsigned action = take_number(&input, 1), count = action >> 3;
        if (action % 8 < 3) {
            write_some(&writer, take_number(&input, 2) % UCT_RING_MESSAGE_MAX + 1, count);
        } else if (action == 3) {
            writer.lap = UCT_RING_SIZE;
        } else if (action % 8 < 6) {
            read_some(&reader, &conn, count);
        } else {
            spoilt = true;
            if (action % 8 == 6) {
                *uct_ring_header(&ring, reader.position) = take_number(&input, 8);
                dirty = ucs_max(dirty, reader.position + UCT_RING_SLOT);
            } else {
                ring.tail = take_number(&input, 4);
            }
        }
    }
    read_some(&reader, &conn, UCT_RING_SIZE / UCT_RING_SLOT);
    require(spoilt || delivered == written);
    return 0;
}
