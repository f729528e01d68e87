/*
 * A ring of messages with one writer and one reader, who may be in different processes and need
 * not trust each other. Neither uses an atomic read-modify-write.
 *
 * A record is an 8-byte header and a payload. The header is stored last, and the word where the
 * next header will go is always zero by then, so the reader polls one word and gets a small payload
 * in the same cache miss. Small records go two to a line; others end on a line boundary, and the
 * writer may leave a gap after one.
 */
#ifndef UCT_RING_H
#define UCT_RING_H

#include <ucs/arch/copy.h>
#include <ucs/arch/cpu.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <uct/base/transport.h>

#include <stdalign.h>
#include <stdatomic.h>

enum {
    UCT_RING_SIZE = 2 * 1024 * 1024,
    UCT_RING_MESSAGE_MAX = 32 * 1024,
    UCT_RING_SLOT = 32,
    /* No record ends later than this, which leaves room for the header that says "start over". */
    UCT_RING_END = UCT_RING_SIZE - UCS_CACHE_LINE,
    /* The reader gives space back in batches of this size, so only ever in whole lines. */
    UCT_RING_BATCH = 8 * 1024,
    /* How much of it a writer usually takes. The rest is untouched, and so costs no memory. */
    UCT_RING_FIRST_LAP = 256 * 1024,
    /* With `short_lap`, a ring that is read promptly starts over this soon. */
    UCT_RING_SHORT_LAP = 32 * 1024,
    UCT_RING_SMALL = 256,
    UCT_RING_GAP = 1024
};

/*
 * A header is UCT_RING_RECORD | id << 32 | stride << 16 | length, or UCT_RING_WRAP. The stride is
 * the distance to the next header. UCT_RING_LAST is for a user that moves on to another ring, and
 * looks for it when a read fails.
 */
#define UCT_RING_RECORD (UINT64_C(1) << 63)
#define UCT_RING_WRAP   (UINT64_C(1) << 62)
#define UCT_RING_LAST   (UINT64_C(1) << 61)

/* The shared part. */
typedef struct uct_ring {
    /* The reader has finished with all before this. */
    alignas(UCS_CACHE_LINE_PAIR) _Atomic uint32_t tail;
    /* Not zero: the reader wants word of the next record. */
    alignas(UCS_CACHE_LINE_PAIR) _Atomic uint32_t notify;
    _Atomic uint32_t closed; /* The reader has gone. */
    /* The writer sleeps until the tail moves. */
    alignas(UCS_CACHE_LINE_PAIR) _Atomic uint32_t wants_space;
    alignas(UCS_CACHE_LINE_PAIR) uint64_t control_block[UCT_CONTROL_BLOCK_WORDS];
    alignas(UCS_CACHE_LINE_PAIR) uint8_t data[UCT_RING_SIZE];
} uct_ring_t;

/* All zeros is a writer with no ring, for which nothing fits. */
typedef struct uct_ring_writer {
    uct_ring_t *ring;
    uint32_t head;
    uint32_t seen_tail;
    uint32_t limit;   /* A record may end here without a new look at the tail. */
    uint32_t room;    /* And a gap here. */
    uint32_t lap;     /* How much of the ring is in use. */
    uint32_t cleared; /* Every slot from the head to here, inclusive, starts with a zero. */
    bool fenced; /* The reader may sleep, so it must not miss a record after asking for word. */
} uct_ring_writer_t;

typedef struct uct_ring_reader {
    uct_ring_t *ring;
    uint32_t position;
    uint32_t returned; /* The tail as last stored. */
} uct_ring_reader_t;

static inline _Atomic uint64_t *uct_ring_header(uct_ring_t *ring, uint32_t offset)
{
    return (_Atomic uint64_t *)(ring->data + offset);
}

/* Where a record with `length` bytes of payload ends. */
static inline size_t uct_ring_end(uint32_t start, size_t length)
{
    size_t size = sizeof(uint64_t) + length;
    return size <= UCT_RING_SLOT ? start + UCT_RING_SLOT
                                 : (start + size + UCS_CACHE_LINE - 1) & -(size_t)UCS_CACHE_LINE;
}

static inline bool uct_ring_fits(const uct_ring_writer_t *writer, size_t length)
{
    return uct_ring_end(writer->head, length) <= writer->limit;
}

static inline void uct_ring_store_header(uct_ring_writer_t *writer, uint64_t header)
{
    _Atomic uint64_t *slot = uct_ring_header(writer->ring, writer->head);
    if (ucs_unlikely(writer->fenced)) {
        /* Keeps the writer's next load, of `notify`, from passing this store. */
        atomic_store_explicit(slot, header, memory_order_seq_cst);
    } else {
        /* Releases the payload, and the zero that follows it. */
        atomic_store_explicit(slot, header, memory_order_release);
    }
}

static inline void uct_ring_clear(uct_ring_writer_t *writer, uint32_t offset)
{
    atomic_store_explicit(uct_ring_header(writer->ring, offset), 0, memory_order_relaxed);
    writer->cleared = offset;
}

/*
 * Looks at the tail, and starts over if that is needed or worthwhile. Returns whether the message
 * fits now. Either way the reader may have a new header to see. The head never catches up with the
 * tail, so they are equal only in an empty ring.
 */
static inline bool uct_ring_make_room(uct_ring_writer_t *writer, size_t length, bool short_lap)
{
    /* Acquires the space. Sequentially consistent, so as not to pass a store to `wants_space`. */
    uint32_t tail = atomic_load(&writer->ring->tail) & (UCT_RING_SIZE - UCT_RING_SLOT);
    size_t end = uct_ring_end(writer->head, length);

    writer->seen_tail = tail;
    if (tail <= writer->head) {
        bool light = short_lap && end > UCT_RING_SHORT_LAP &&
                     writer->head - tail < 2 * UCT_RING_BATCH && tail > uct_ring_end(0, length);
        writer->room = writer->lap - UCS_CACHE_LINE;
        if (end <= writer->room && !light) {
            writer->limit = ucs_min((end | (UCT_RING_SHORT_LAP - 1)) + 1, (size_t)writer->room);
            return true;
        }
        if (tail < UCS_CACHE_LINE) {
            return false;
        }
        uct_ring_clear(writer, 0);
        uct_ring_store_header(writer, UCT_RING_WRAP);
        writer->head = 0;
    }
    writer->limit = writer->room = tail - UCT_RING_SLOT;
    return uct_ring_fits(writer, length);
}

/* Where the payload of a message that fits goes. */
static inline void *uct_ring_reserve(uct_ring_writer_t *writer)
{
    writer->cleared = writer->head; /* The caller may write more than it commits. */
    return writer->ring->data + writer->head + sizeof(uint64_t);
}

/*
 * For a caller who will commit all that it has reserved: clears the next header now. Waiting for
 * that line after the payload would give the reader time to take the record's first line back.
 */
static inline void uct_ring_clear_after(uct_ring_writer_t *writer, size_t length)
{
    uct_ring_clear(writer, uct_ring_end(writer->head, length));
}

/*
 * A reader's processor fetches ahead past the end of a record, and the writer then has to take
 * those lines back. This is a gap to leave after a message that fits, or zero if there is no room
 * for one.
 */
static inline uint32_t uct_ring_gap(const uct_ring_writer_t *writer, size_t length)
{
    return uct_ring_end(writer->head, length) + UCT_RING_GAP <= writer->room ? UCT_RING_GAP : 0;
}

/* Publishes a record. `gap` is zero, or from uct_ring_gap. */
static inline void uct_ring_commit(uct_ring_writer_t *writer, unsigned id, size_t length,
                                   uint32_t gap)
{
    uint32_t end = uct_ring_end(writer->head, length) + gap;

    if (end > writer->cleared) {
        uct_ring_clear(writer, end);
    }
    uct_ring_store_header(writer, UCT_RING_RECORD | (uint64_t)id << 32 |
                                      (end - writer->head) << 16 | length);
    writer->head = end;
}

/* Writes a message that fits: a word, and a payload of at most UCS_COPY_SMALL bytes. */
static UCS_F_ALWAYS_INLINE void uct_ring_write(uct_ring_writer_t *writer, unsigned id,
                                               uint64_t word, const void *payload, size_t length)
{
    uint8_t *body = writer->ring->data + writer->head + sizeof(uint64_t);
    ucs_copy_small(body + sizeof(word), payload, length);
    memcpy(body, &word, sizeof(word));
    uct_ring_commit(writer, id, sizeof(word) + length, 0);

    /* Clearing ahead now spares the next small record from waiting for a second cache line. */
    if (writer->cleared < writer->head + UCS_CACHE_LINE &&
        writer->cleared + 2 * UCS_CACHE_LINE <= writer->limit) {
        for (unsigned i = 0; i < 2 * UCS_CACHE_LINE / UCT_RING_SLOT; i++) {
            uct_ring_clear(writer, writer->cleared + UCT_RING_SLOT);
        }
    }
}

/* For the writer: whether the reader has given back every record but notices. */
static inline bool uct_ring_is_read(uct_ring_t *ring)
{
    uint32_t at = atomic_load(&ring->tail);

    for (unsigned i = 0; i < UCT_RING_BATCH / UCT_RING_SLOT; i++) {
        at &= UCT_RING_SIZE - UCT_RING_SLOT;
        uint64_t header = atomic_load(uct_ring_header(ring, at));
        if (header != UCT_RING_WRAP && (header >> 32) % UCT_ID_COUNT != UCT_ID_NOTICE) {
            return header == 0 || header == UCT_RING_LAST;
        }
        at = header != UCT_RING_WRAP ? at + (uint16_t)(header >> 16) : 0;
    }
    return false;
}

/* The next header, or zero. Acquires the record, and does not pass a store to `notify`. */
static inline uint64_t uct_ring_peek(const uct_ring_reader_t *reader)
{
    return atomic_load(uct_ring_header(reader->ring, reader->position));
}

/* Delivers the record with this header, or follows a wrap. Returns false if it is malformed. */
static UCS_F_ALWAYS_INLINE bool uct_ring_read(uct_ring_reader_t *reader, uint64_t header,
                                              uct_conn_t *conn)
{
    uint32_t start = reader->position;
    uint32_t length = (uint16_t)header, stride = header >> 16 & (uint16_t)-UCT_RING_SLOT;
    uint32_t end = start + stride;

    if (ucs_unlikely(header >> 32 >> 6 != UCT_RING_RECORD >> 32 >> 6 ||
                     length > UCT_RING_MESSAGE_MAX || sizeof(header) + length > stride ||
                     end > UCT_RING_END)) {
        reader->position = 0;
        return header == UCT_RING_WRAP && start != 0;
    }
    reader->position = end;
    conn->port->upcalls->recv[(header >> 32) % UCT_ID_COUNT](
        conn, reader->ring->data + start + sizeof(uint64_t), length);
    return true;
}

/* Whether a batch of space is ready to give back. After a wrap the difference is huge. */
static inline bool uct_ring_owes_space(const uct_ring_reader_t *reader)
{
    return reader->position - reader->returned >= UCT_RING_BATCH;
}

static inline void uct_ring_return_space(uct_ring_reader_t *reader, memory_order order)
{
    reader->returned = reader->position;
    atomic_store_explicit(&reader->ring->tail, reader->position, order);
}

#endif
