/*
 * The shared queue (src/uct/shm/queue.c, slot.c and pool.c). Its writers and its reader sleep when
 * they have nothing to do, and writer 0 may stop for good at any step, as if killed. The reader must
 * get each writer's messages in order, and all of them unless it stopped. There is one cell, so that
 * one writer can hold them all. FAULT, from 1 to 6, breaks one rule.
 *
 * With WRITERS=2 they compete for the cell, and get a ring only if they must. With WRITERS=1 a ring
 * is given and taken back between any two messages.
 */
#define SENDS_OF(w) (WRITERS == 1 -> 4 - 4 * w : 2 - w)
#define MESSAGES    SENDS_OF(w)
#define ENTRIES  2
#define NONE     255
#define RING     254
#define CELL     0
#define LAST     253
#define STOPPED  (w == 0 && stopped)
/* One indivisible step of a writer. */
#define STEP(what) d_step { !STOPPED -> what }

typedef cell_t { byte owner = NONE; bool writing; byte filled; byte data[2] }
typedef slot_t {
    byte entries[ENTRIES], posted, taken;
    bool bell, waiting;
    byte ring[8], head, tail; /* All of its rings, end to end. */
    byte offset, got;
    bool must_wake; /* The reader's count of sleeps is not the one last acted on. */
    bool woken
}

cell_t cell;
slot_t slots[2];
bool stopped, doorbell;

active proctype fate() { if :: stopped = true :: skip fi }

/* uct_shm_signal */
inline signal() {
    STEP(slots[w].bell = true);
#if FAULT == 1 /* One writer takes the request off for all, and then acts on it. */
    STEP(wake = slots[w].must_wake; slots[0].must_wake = false; slots[1].must_wake = false);
    STEP(doorbell = doorbell || wake; wake = false)
#else
    STEP(doorbell = doorbell || slots[w].must_wake; slots[w].must_wake = false)
#endif
}

/* uct_shm_queue_post */
inline post(entry) {
    STEP(slots[w].entries[slots[w].posted % ENTRIES] = entry; slots[w].posted++)
}

#define MAY_POST (slots[w].posted - slots[w].taken < ENTRIES)
#define MAY_ADD  (adding && cell.owner == w && cell.filled < 2)
#define IS_FREE  (cell.owner == NONE)

/* uct_shm_give_ring */
inline give_ring() {
    atomic { in_ring = true; adding = false };
    post(RING);
    signal()
}

inline sleep() { atomic { slots[w].woken -> slots[w].woken = false } }

proctype writer(byte w) {
    byte sent, at;
    bool adding, in_ring, wake;
end: do
    :: !STOPPED && sent < MESSAGES && in_ring ->
        STEP(slots[w].ring[slots[w].head] = sent; slots[w].head++; sent++);
        signal();
        if
        :: skip
        :: WRITERS == 1 ->
            STEP(in_ring = false;                            /* uct_shm_pool_retire */
                 if :: FAULT != 3 -> slots[w].ring[slots[w].head] = LAST; slots[w].head++ :: else fi);
            signal()
        fi
    :: !STOPPED && sent < MESSAGES && !in_ring && MAY_POST && WRITERS == 1 -> give_ring()
    :: !STOPPED && sent < MESSAGES && !in_ring ->
        if                                                    /* uct_shm_find_room */
        :: atomic { !STOPPED && MAY_ADD -> cell.writing = true; at = cell.filled }
        :: atomic { !STOPPED && !MAY_ADD && MAY_POST && IS_FREE ->
                    adding = true; cell.owner = w; cell.writing = true; at = 0 }
            post(CELL)
        :: atomic { !STOPPED && !MAY_ADD && !(MAY_POST && IS_FREE) ->
                    slots[w].waiting = true; at = NONE }      /* uct_shm_blocked_may_sleep */
            if
            :: MAY_POST && IS_FREE
            :: MAY_POST && cell.writing && FAULT != 4 -> give_ring()
            :: atomic { MAY_POST && !IS_FREE && !cell.writing -> /* uct_shm_unblock */
                        if :: FAULT != 5 -> slots[cell.owner].bell = true :: else fi }
                signal();
                sleep()
            :: else -> sleep()
            fi
        fi;
        if
        :: at != NONE ->                                      /* uct_shm_queue_commit */
            STEP(cell.data[at] = sent; sent++;
                 cell.filled = at + 1; cell.writing = false; at = 0);
            signal()
        :: else
        fi
    od
}

inline deliver(number) { assert(number == slots[s].got); slots[s].got++ }

inline wake_writers() {
    atomic { slots[0].woken = slots[0].woken || slots[0].waiting; slots[0].waiting = false;
             slots[1].woken = slots[1].woken || slots[1].waiting; slots[1].waiting = false }
}

/* uct_shm_take_entry */
inline take() { slots[s].entries[slots[s].taken % ENTRIES] = 0; slots[s].taken++; slots[s].offset = 0 }

#define ENTRY  (slots[s].entries[slots[s].taken % ENTRIES])
#define LISTED (slots[s].taken != slots[s].posted)
#define NEXT   (slots[s].ring[slots[s].tail])
#define UNREAD (LISTED && ENTRY == RING && slots[s].tail != slots[s].head)

/* uct_shm_queue_read */
inline read() {
    do
    :: atomic { UNREAD && NEXT != LAST -> deliver(NEXT); slots[s].tail++ }
    :: atomic { UNREAD && NEXT == LAST -> slots[s].tail++; take() }; wake_writers()
    :: atomic { LISTED && ENTRY == CELL ->                    /* uct_shm_read_cell */
                filled = cell.filled; writing = cell.writing;
                do
                :: slots[s].offset < filled -> deliver(cell.data[slots[s].offset]); slots[s].offset++
                :: else -> break
                od }
        if
        :: atomic { !writing && (FAULT == 2 || (!cell.writing && cell.filled == filled)) ->
                    cell.owner = NONE; cell.filled = 0; cell.writing = false;
                    cell.data[0] = 0; cell.data[1] = 0; filled = 0; take() }
            wake_writers()
        :: atomic { else -> filled = 0; writing = false;
                    if :: FAULT != 6 -> wake_writers() :: else fi; break }
        fi
    :: else -> break
    od
}

active proctype reader() {
    byte s, filled;
    bool writing;
    do
    :: atomic { slots[0].bell -> slots[0].bell = false; s = 0 }; read()
    :: atomic { slots[1].bell -> slots[1].bell = false; s = 1 }; read()
    :: atomic { else -> slots[0].must_wake = true; slots[1].must_wake = true } /* uct_shm_arm */
        if
        :: slots[0].bell || slots[1].bell
        :: else -> atomic { doorbell -> doorbell = false }
        fi
    od
}

/* Once nothing can move, everything must have come. */
init {
    atomic { run writer(0); run writer(1) };
    timeout;
    assert(slots[1].got == SENDS_OF(1) && (stopped || slots[0].got == SENDS_OF(0)))
}
