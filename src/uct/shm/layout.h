/*
 * A port's segment, which its peers of the same user attach. It has a slot for each of them, the
 * cells of the queue that they all send through, and the private rings that the port itself writes.
 *
 * A writer lists in its slot, in order, the cells and rings that hold its messages. So the reader
 * never waits for one writer before it reads another, and whatever a writer has claimed has its
 * name on it, set by the same atomic operation that claimed it.
 */
#ifndef UCT_SHM_LAYOUT_H
#define UCT_SHM_LAYOUT_H

#include <ucs/sys/revocable.h>
#include <ucs/sys/segment.h>
#include <uct/base/ring.h>

enum {
    UCT_SHM_SLOTS = 63 * 64,
    UCT_SHM_ENTRIES = 10, /* The most cells and rings that a writer may have listed. */

    /* Cells come in three sizes. The largest holds any message, or two of the usual pieces. */
    UCT_SHM_SMALL_CELLS = 512,
    UCT_SHM_SMALL_SIZE = 256,
    UCT_SHM_MEDIUM_CELLS = 32,
    UCT_SHM_MEDIUM_SIZE = 4352,
    UCT_SHM_LARGE_CELLS = 12,
    UCT_SHM_LARGE_SIZE = 33 * 1024,
    UCT_SHM_CELLS = UCT_SHM_SMALL_CELLS + UCT_SHM_MEDIUM_CELLS + UCT_SHM_LARGE_CELLS,
    UCT_SHM_QUEUE_SIZE = UCT_SHM_SMALL_CELLS * UCT_SHM_SMALL_SIZE +
                         UCT_SHM_MEDIUM_CELLS * UCT_SHM_MEDIUM_SIZE +
                         UCT_SHM_LARGE_CELLS * UCT_SHM_LARGE_SIZE,

    /* Rings are runs of units. An entry is a cell's index, or this flag and a ring's first unit. */
    UCT_SHM_UNIT = 4096,
    UCT_SHM_UNITS = 1536,
    UCT_SHM_ENTRY_RING = 0x8000,

    UCT_SHM_MAILBOX_MAX = 32 * 1024,

    /* A slot's claim is zero, or its writer's segment's name times two, plus this once it is set
     * up. */
    UCT_SHM_CLAIM_OPEN = 1
};

/* A cell's state is zero, or (its writer's slot + 1) << 32 | the bytes committed, with this flag.
 */
#define UCT_SHM_CELL_WRITING (UINT64_C(1) << 31)

/* In a bell's summary, where no slot needs it: the port has to look for peers that have gone. */
#define UCT_SHM_BELL_SWEEP (UINT64_C(1) << 63)

/* A set of slots. A bit of `summary` is set after each change to that word. */
typedef struct uct_shm_bits {
    alignas(UCS_CACHE_LINE_PAIR) _Atomic uint64_t summary;
    _Atomic uint64_t words[UCT_SHM_SLOTS / 64];
} uct_shm_bits_t;

/* Starts each message in a cell. The payload follows, padded to 8 bytes. */
typedef struct uct_shm_record {
    uint32_t length;
    uint32_t id;
} uct_shm_record_t;

/* One direction of a connection, in its reader's segment. It is all zeros while it is free. */
typedef struct uct_shm_slot {
    /* The writer's. */
    alignas(UCS_CACHE_LINE) _Atomic uint64_t posted; /* How many entries it has listed. */
    uint64_t port_id;
    uint64_t serial;  /* Numbers that port's connections. */
    uint64_t answers; /* The serial of the reader's connection that this one accepts, or zero. */
    uint16_t entries[UCT_SHM_ENTRIES];
    _Atomic uint16_t ended;    /* It writes and reads no more messages. */
    _Atomic uint16_t released; /* Nor does it touch the control blocks. */

    /* The reader's. */
    alignas(UCS_CACHE_LINE) _Atomic uint64_t taken; /* How many entries it has finished with. */
    _Atomic uint64_t delivered;                     /* Messages from cells, but for notices. */
    _Atomic uint64_t
        reader; /* The serial of its connection, once it can read the writer's rings. */
    _Atomic uint32_t closed;

    alignas(UCS_CACHE_LINE) uint64_t control_block[UCT_CONTROL_BLOCK_WORDS];
} uct_shm_slot_t;

/*
 * Where peers, one at a time, ask a port to do a put or get. See mailbox.c. A put's data starts in
 * the line of `asked`, and a get's ends in that of `answered`, so a few bytes cost no other line.
 */
typedef struct uct_shm_mailbox {
    alignas(UCS_CACHE_LINE_PAIR) _Atomic uint32_t holder; /* Its slot plus one, or zero. */
    alignas(UCS_CACHE_LINE_PAIR) ucs_revocable_t copy;

    alignas(UCS_CACHE_LINE_PAIR) _Atomic uint64_t asked; /* The last ticket. They count by two. */
    uint64_t key, address;
    uint32_t length, is_put;
    uint8_t data[UCT_SHM_MAILBOX_MAX + 88];
    _Atomic uint64_t answered; /* A ticket, plus one if it was not done. */
} uct_shm_mailbox_t;

typedef struct uct_shm_segment {
    uint8_t reserved[UCS_SEGMENT_RESERVED];
    uint64_t port_id;
    uint64_t token;
    int32_t numa_node;
    uint32_t may_sleep;
    _Atomic uint32_t slot_count; /* No later slot has been claimed. */
    _Atomic uint32_t unheard;    /* Some writer cannot ring the doorbell. */
    _Atomic uint64_t sleeps;     /* How often the port has been armed. */

    uct_shm_bits_t bell;    /* Slots with news. */
    uct_shm_bits_t waiting; /* Slots whose writers sleep until there is room. */
    _Atomic uint64_t cells[UCT_SHM_CELLS];
    alignas(UCS_CACHE_LINE_PAIR) _Atomic uint64_t claims[UCT_SHM_SLOTS];

    uct_shm_mailbox_t mailbox;
    alignas(UCT_SHM_UNIT) uint8_t queue[UCT_SHM_QUEUE_SIZE];
    alignas(UCT_SHM_UNIT) uct_shm_slot_t slots[UCT_SHM_SLOTS];
    /* A reader checks records against the longest ring, so one of those fits after any unit. */
    alignas(UCT_SHM_UNIT) uint8_t rings[(size_t)UCT_SHM_UNITS * UCT_SHM_UNIT + sizeof(uct_ring_t)];
} uct_shm_segment_t;

_Static_assert(sizeof(uct_shm_record_t) == 8 &&
                   offsetof(uct_shm_slot_t, control_block) == (size_t)2 * UCS_CACHE_LINE &&
                   offsetof(uct_shm_mailbox_t, answered) + 8 == sizeof(uct_shm_mailbox_t),
               "wire format");
_Static_assert(sizeof(uct_shm_record_t) + UCT_RING_MESSAGE_MAX <= UCT_SHM_LARGE_SIZE,
               "any message fits in a cell");

static inline void uct_shm_bits_set(uct_shm_bits_t *bits, unsigned slot)
{
    atomic_fetch_or(&bits->words[slot / 64], UCS_BIT(slot % 64));
    if (!(atomic_load(&bits->summary) & UCS_BIT(slot / 64))) {
        atomic_fetch_or(&bits->summary, UCS_BIT(slot / 64));
    }
}

static inline uct_ring_t *uct_shm_ring_at(uct_shm_segment_t *segment, unsigned unit)
{
    return (uct_ring_t *)(segment->rings + (size_t)unit * UCT_SHM_UNIT);
}

#endif
