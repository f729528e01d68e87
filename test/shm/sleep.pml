/*
 * The ring's two sleep handshakes (src/uct/shm/poll.c and send.c), on processors that let a load
 * pass an earlier store. Both ends sleep when they have nothing to do, so a lost wake-up is a
 * deadlock. The ring holds ROOM messages. UNFENCED, from 1 to 4, weakens one of the four
 * sequentially consistent stores, and 0 none.
 */
#define MESSAGES 4

#define HEAD        0
#define NOTIFY      1
#define TAIL        2
#define WANTS_SPACE 3
#define WRITER      0
#define READER      1

byte memory[4];
bool woken[2]; /* A note waits in that end's channel. */

/* Each end has a buffer of one store, which reaches memory at any time. */
bool buffered[2];
byte place[2], value[2];

inline drain(end) {
    atomic { if :: buffered[end] -> memory[place[end]] = value[end]; buffered[end] = false
                :: else fi }
}
inline store(end, where, what, fence) {
    drain(end);
    atomic { place[end] = where; value[end] = what; buffered[end] = true }
    if :: fence != UNFENCED -> drain(end) :: else fi
}
#define load(end, where) (buffered[end] && place[end] == where -> value[end] : memory[where])

inline sleep(end) {
    atomic { woken[end] -> woken[end] = false }
}

active proctype hardware() {
end: do
    :: buffered[WRITER] -> drain(WRITER)
    :: buffered[READER] -> drain(READER)
    od
}

active proctype writer() {
    byte sent;
    do
    :: sent == MESSAGES -> break
    :: else ->
        if
        :: sent - load(WRITER, TAIL) < ROOM ->
            sent++;
            store(WRITER, HEAD, sent, 1);              /* uct_ring_store_header */
            if
            :: load(WRITER, NOTIFY) ->                 /* uct_shm_published */
                drain(WRITER); memory[NOTIFY] = 0; woken[READER] = true
            :: else
            fi
        :: else ->
            store(WRITER, WANTS_SPACE, 1, 2);          /* uct_shm_blocked_may_sleep */
            if :: sent - load(WRITER, TAIL) == ROOM -> sleep(WRITER) :: else fi
        fi
    od
}

active proctype reader() {
    byte taken;
    do
    :: taken == MESSAGES -> break
    :: else ->
        if
        :: load(READER, HEAD) > taken ->
            taken++;
            store(READER, TAIL, taken, 3);             /* uct_shm_return_space */
            if
            :: load(READER, WANTS_SPACE) ->
                store(READER, WANTS_SPACE, 0, 5); woken[WRITER] = true
            :: else
            fi
        :: else ->
            store(READER, NOTIFY, 1, 4);               /* uct_shm_ring_may_sleep */
            if :: load(READER, HEAD) == taken -> sleep(READER) :: else fi
        fi
    od
}
