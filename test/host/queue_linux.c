/* Connections by slots: the shared queue, rings that come and go, and writers that stop or die. */
#include "ends_linux.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>

enum {
    PIECE = 16384,
    RECEIVERS = 24, /* More than can have a ring. */
    IDLE_PEERS = 500,
    NOBODY = 65534
};

static end_t receiver, sender;

static uint32_t next_random(void)
{
    static uint64_t count;
    return (uint32_t)ucs_hash_mix(++count);
}

static uct_conn_t *open_pair(void)
{
    open_end(&receiver);
    SKIP_UNLESS(uct_shm_own(port_of(&receiver)) != NULL);
    open_end(&sender);
    uct_conn_t *conn = dial(&sender, &receiver);
    deliver(conn, &sender, &receiver, sizeof(letter_t));
    CHECK(inner(conn)->by_slots);
    return conn;
}

static unsigned count_set(const _Atomic uint64_t *words, unsigned count)
{
    unsigned set = 0;

    while (count-- > 0) {
        set += words[count] != 0;
    }
    return set;
}

/* Polls until only `slots` slots, and no cell, are taken. */
static void await_freed(end_t *end, unsigned slots)
{
    uct_shm_segment_t *own = uct_shm_own(port_of(end));

    while (count_set(own->claims, UCT_SHM_SLOTS) != slots || count_set(own->cells, UCT_SHM_CELLS)) {
        own->bell.summary |= UCT_SHM_BELL_SWEEP; /* Sooner than the timer would. */
        progress(end);
        usleep(1000);
    }
}

static size_t resident_bytes(const end_t *end)
{
    static unsigned char pages[sizeof(uct_shm_segment_t) / 4096 + 1];
    size_t count = 0;

    memset(pages, 0, sizeof(pages));
    CHECK(mincore(uct_shm_own(port_of(end)), sizeof(uct_shm_segment_t), pages) == 0);
    for (size_t i = 0; i < sizeof(pages); i++) {
        count += pages[i] & 1;
    }
    return count * ucs_page_size();
}

static bool has_extent(uct_conn_t *conn)
{
    const uct_shm_extent_t *extent = port_of(&sender)->extents, *end = extent + UCT_SHM_EXTENTS;

    while (extent < end && extent->conn != inner(conn)) {
        extent++;
    }
    return extent < end;
}

/* The receivers read at random, so rings are taken back while they hold anything. */
static void order_holds_while_rings_are_given_and_taken_back(void)
{
    static end_t ends[RECEIVERS];
    uct_conn_t *conns[RECEIVERS];
    unsigned sent[RECEIVERS] = {0}, given = 0, taken_unread = 0;

    open_pair();
    for (unsigned i = 0; i < RECEIVERS; i++) {
        open_end(&ends[i]);
        conns[i] = dial(&sender, &ends[i]);
    }
    while (given < 100 || taken_unread < 20) {
        unsigned to = next_random() % RECEIVERS, most = 8u << next_random() % 13;
        bool had_ring = inner(conns[to])->tx.ring != NULL;
        taken_unread += !had_ring && has_extent(conns[to]) && ends[to].letters[0] != sent[to];
        for (unsigned burst = next_random() % 100; burst > 0; burst--) {
            sent[to] += try_letter(conns[to], 0, sent[to], 8 + next_random() % (most - 7));
            progress(next_random() % 8 == 0 ? &ends[to] : &sender);
        }
        given += !had_ring && inner(conns[to])->tx.ring != NULL;
    }
    for (unsigned i = 0; i < RECEIVERS; i++) {
        progress_until(&ends[i], &ends[i].letters[0], sent[i]);
        settle(&ends[i]);
    }
    uct_shm_own(port_of(&sender))->bell.summary |= UCT_SHM_BELL_SWEEP;
    progress(&sender);
    CHECK(ucs_page_size() > UCT_SHM_UNIT || resident_bytes(&sender) <= 2 * UCS_MBYTE);
}

static void a_new_busy_peer_gets_a_ring_from_one_that_makes_no_progress(void)
{
    static end_t ends[RECEIVERS];
    uct_conn_t *conns[RECEIVERS];

    open_pair();
    for (unsigned i = 0; i < RECEIVERS; i++) {
        open_end(&ends[i]);
        conns[i] = dial(&sender, &ends[i]);
    }
    for (unsigned i = 0; i < RECEIVERS; i++) {
        while (inner(conns[i])->tx.ring == NULL) {
            deliver(conns[i], &sender, &ends[i], 64);
        }
    }
    /* And in the end a long one. */
    while (inner(conns[0])->tx.lap < UCS_MBYTE) {
        deliver(conns[0], &sender, &ends[0], PIECE);
    }
}

/* Starts a traced child, which stops itself where the part to be stepped through begins. */
static pid_t spawn_traced(void (*body)(void))
{
    int status;
    pid_t child = spawn();

    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) {
            _exit(SKIPPED);
        }
        body();
        _exit(0);
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        work_or_sleep(&receiver, 0);
        sched_yield();
    }
    SKIP_UNLESS(!WIFEXITED(status) || WEXITSTATUS(status) != SKIPPED);
    CHECK(WIFSTOPPED(status));
    return child;
}

/* Runs one instruction. Returns false once the child has stopped itself again. */
static bool step(pid_t child)
{
    int status;

    CHECK(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFSTOPPED(status));
    return WSTOPSIG(status) == SIGTRAP;
}

static void end_child(pid_t child)
{
    CHECK(kill(child, SIGKILL) == 0 && reap(child) == -1);
}

/* Sends by the queue, gets a ring, sends by it, and ends it by closing. */
static void write_by_queue_and_ring(void)
{
    end_t own;
    unsigned number = 0;

    open_end(&own);
    uct_conn_t *conn = dial(&own, &receiver);
    while (inner(conn)->slots.in == NULL) {
        progress(&own);
        sched_yield();
    }
    for (; number < 15; number++) {
        CHECK(try_letter(conn, 1, number, 16));
    }
    raise(SIGSTOP);
    for (; number < 18; number++) {
        CHECK(try_letter(conn, 1, number, 16));
    }
    CHECK(inner(conn)->tx.ring != NULL);
    md->tl->conn_close(conn);
    raise(SIGSTOP);
}

static void connect_and_write(void)
{
    end_t own;

    open_end(&own);
    raise(SIGSTOP);
    CHECK(try_letter(dial(&own, &receiver), 1, 0, 16));
    raise(SIGSTOP);
}

/* Sends to the receiver by the queue while it sleeps, and has that wake it. */
static void wake_with_a_letter(uct_conn_t *conn)
{
    unsigned number = receiver.letters[0];

    while (progress(&receiver) != 0 || md->tl->arm(receiver.port) != UCS_OK) {
    }
    inner(conn)->slots.queued = 0;
    CHECK(try_letter(conn, 0, number, 16));
    CHECK(poll(&(struct pollfd){.fd = receiver.port->event_fd, .events = POLLIN}, 1, 0) == 1);
    progress_until(&receiver, &receiver.letters[0], number + 1);
}

/* Returns how many instructions the child ran. */
static unsigned stop_everywhere(uct_conn_t *conn, void (*body)(void), unsigned letters)
{
    unsigned steps = 0;

    receiver.letters[1] = 0;
    pid_t child = spawn_traced(body);
    for (; step(child); steps++) {
        wake_with_a_letter(conn);
    }
    progress_until(&receiver, &receiver.letters[1], letters);
    end_child(child);
    return steps;
}

static void a_writer_stopped_at_any_instruction_holds_up_no_other(void)
{
    uct_conn_t *conn = open_pair();

    SKIP_UNLESS(MAY_FORK_AMONG_THREADS);
    CHECK(stop_everywhere(conn, connect_and_write, 1) > 100);
    CHECK(stop_everywhere(conn, write_by_queue_and_ring, 18) > 100);
}

static uint64_t digest(const void *bytes, size_t size, uint64_t sum)
{
    for (size_t i = 0; i < size / sizeof(sum); i++) {
        sum = sum * 31 + ((const volatile uint64_t *)bytes)[i];
    }
    return sum;
}

/* Changes whenever a writer stores to the bell, a cell's state, a claim or a slot's header. */
static uint64_t digest_of_receiver(void)
{
    const uct_shm_segment_t *own = uct_shm_own(port_of(&receiver));

    return digest(own, offsetof(uct_shm_segment_t, claims[8]),
                  digest(own->slots, 8 * sizeof(own->slots[0]), 0));
}

static void close_all_but(uct_conn_t *kept)
{
    uct_conn_t *conn, *next;

    ucs_list_for_each_safe (conn, next, &receiver.port->conns, link) {
        if (conn != kept) {
            while (!inner(conn)->stopped) {
                progress(&receiver);
            }
            md->tl->conn_close(conn);
        }
    }
}

/* Kills a writer after its first store to what is shared, the next after its second, and so on. */
static unsigned kill_everywhere(uct_conn_t *conn, void (*body)(void))
{
    uct_conn_t *kept = ucs_list_head(&receiver.port->conns, uct_conn_t, link);
    unsigned stores = 0;

    for (bool running = true; running; stores++) {
        receiver.letters[1] = 0;
        pid_t child = spawn_traced(body);
        for (unsigned left = stores; left > 0 && running;) {
            uint64_t before = digest_of_receiver();
            running = step(child);
            left -= digest_of_receiver() != before;
        }
        end_child(child);

        /* The next to connect makes the receiver look at slots that were never finished. */
        end_t next;
        open_end(&next);
        md->tl->conn_close(say(dial(&next, &receiver), 0));
        md->tl->port_close(next.port);
        wake_with_a_letter(conn);
        close_all_but(kept);
        await_freed(&receiver, 1);
    }
    return stores;
}

static void a_writer_killed_after_any_store_spoils_and_keeps_nothing(void)
{
    uct_conn_t *conn = open_pair();

    SKIP_UNLESS(MAY_FORK_AMONG_THREADS);
    CHECK(kill_everywhere(conn, connect_and_write) > 8);
    CHECK(kill_everywhere(conn, write_by_queue_and_ring) > 5);
}

static void writers_that_stop_in_every_cell_hold_up_no_other(void)
{
    static end_t stopped[UCT_SHM_LARGE_CELLS];
    uct_conn_t *conn = open_pair();
    void *buffer;

    for (unsigned i = 0; i < UCT_SHM_LARGE_CELLS; i++) {
        open_end(&stopped[i]);
        uct_conn_t *other = dial(&stopped[i], &receiver);
        CHECK(other->ops.reserve(other, PIECE, &buffer) == UCS_OK);
    }
    deliver(conn, &sender, &receiver, PIECE);
    CHECK(inner(conn)->tx.ring != NULL);
}

static unsigned peers_to_open;

static void poll_among_idle_peers(void)
{
    static end_t peers[IDLE_PEERS];
    end_t own;

    open_end(&own);
    for (unsigned i = 0; i < peers_to_open; i++) {
        open_end(&peers[i]);
        say(dial(&peers[i], &own), 0);
    }
    progress_until(&own, &own.received, peers_to_open);
    settle(&own);
    port_of(&own)->polls = 0;
    raise(SIGSTOP);
    for (unsigned i = 0; i < 10; i++) {
        progress(&own);
    }
    raise(SIGSTOP);
}

static unsigned instructions_to_poll(unsigned peers)
{
    unsigned steps = 0;

    peers_to_open = peers;
    pid_t child = spawn_traced(poll_among_idle_peers);
    while (step(child)) {
        steps++;
    }
    end_child(child);
    return steps;
}

static void an_idle_poll_costs_the_same_with_500_peers_as_with_one(void)
{
    struct rlimit limit;

    SKIP_UNLESS(MAY_FORK_AMONG_THREADS && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
                limit.rlim_max >= (rlim_t)5 * IDLE_PEERS);
    limit.rlim_cur = limit.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    open_pair();
    CHECK(instructions_to_poll(IDLE_PEERS) == instructions_to_poll(1));
}

static void connections_keep_their_order_and_leave_nothing(void)
{
    uct_conn_t *conn = open_pair();

    /* The receiver frees the first slot only, so the later connections' slots are out of order. */
    md->tl->conn_close(conn);
    progress_until(&receiver, &receiver.ended, 1);
    md->tl->conn_close(say(dial(&sender, &receiver), 1));
    md->tl->conn_close(receiver.accepted);
    md->tl->conn_close(say(dial(&sender, &receiver), 2));
    conn = say(dial(&sender, &receiver), 3);
    progress_until(&receiver, &receiver.received, 3);
    CHECK(!receiver.out_of_order && receiver.ended == 3 && flush(conn) == UCS_OK);

    while (inner(conn)->tx.ring == NULL) {
        deliver(conn, &sender, &receiver, PIECE);
    }
    md->tl->conn_close(conn);
    close_all_but(NULL);
    await_freed(&sender, 0);
    await_freed(&receiver, 0);
    CHECK(ucs_list_is_empty(&port_of(&sender)->watched));
    CHECK(ucs_list_is_empty(&port_of(&receiver)->watched));
    for (unsigned i = 0; i < UCT_SHM_EXTENTS; i++) {
        CHECK(port_of(&sender)->extents[i].conn == NULL);
    }
}

static void the_end_tells_whether_the_peer_read_the_queue_and_the_ring(void)
{
    for (unsigned turn = 0; turn < 4; turn++) {
        uct_conn_t *conn = open_pair();
        while (turn / 2 && inner(conn)->tx.ring == NULL) {
            deliver(conn, &sender, &receiver, 16);
        }
        CHECK(turn % 2 == 0 || try_letter(conn, 0, 0, 16));
        md->tl->conn_close(receiver.accepted);
        CHECK(flush(conn) == UCS_ERR_CONNECTION_RESET);
        progress_until(&sender, &sender.ended, 1);
        CHECK(conn->peer_read_all == (turn % 2 == 0));
    }
}

/* Both sleep whenever they can, so a lost wake-up is a hang. Returns whether it went by slots. */
static bool stream_between_sleepers(bool (*confine)(void))
{
    const unsigned count = 200;

    open_pair();
    pid_t child = spawn();
    if (child == 0) {
        end_t own;
        if (!confine()) {
            _exit(SKIPPED);
        }
        open_end(&own);
        usleep(20000);
        send_letters_or_sleep(dial(&own, &receiver), &own, count);
        _exit(0);
    }
    siginfo_t end = {0};
    while (receiver.ended == 0 && end.si_status != SKIPPED) {
        work_or_sleep(&receiver, receiver.letters[1] != 0 ? -1 : 1000);
        CHECK(waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) == 0);
    }
    SKIP_UNLESS(reap(child) != SKIPPED);
    CHECK(receiver.letters[1] == count);
    return inner(receiver.accepted)->by_slots;
}

static bool leave_the_network(void)
{
    return unshare(CLONE_NEWNET) == 0;
}

static void sleepers_wake_each_other_across_network_namespaces(void)
{
    CHECK(stream_between_sleepers(leave_the_network));
}

static bool become_another_user(void)
{
    if (getuid() != 0 || setuid(NOBODY) != 0) {
        return false;
    }
    CHECK((intptr_t)shmat((int)receiver.address.segment - 1, NULL, SHM_RDONLY) == -1);
    return true;
}

static void another_user_is_kept_out_of_the_segment(void)
{
    CHECK(!stream_between_sleepers(become_another_user));
}

static void an_isolated_peer_does_not_attach_the_segment(void)
{
    struct shmid_ds info;
    end_t client;

    open_pair();
    isolate = true;
    open_end(&client);
    deliver(dial(&client, &receiver), &client, &receiver, PIECE);
    say(receiver.accepted, 1);
    progress_until(&client, &client.received, 1);
    CHECK(shmctl((int)receiver.address.segment - 1, IPC_STAT, &info) == 0 && info.shm_nattch == 2);
    CHECK(shmctl((int)client.address.segment - 1, IPC_STAT, &info) == 0 && info.shm_nattch == 1);
}

static void ends_that_choose_different_kinds_hear_each_other(void)
{
    end_t client;

    open_pair();
    isolate = true;
    open_end(&client);
    uct_conn_t *conns[] = {say(dial(&client, &receiver), 1), say(dial(&receiver, &client), 1)};
    progress_until(&receiver, &receiver.received, 1);
    progress_until(&client, &client.received, 1);
    CHECK(flush(conns[0]) == UCS_OK && flush(conns[1]) == UCS_OK);
}

static void ignore(UCS_V_UNUSED uct_conn_t *conn, const void *data, size_t length)
{
    const uint8_t *queue = uct_shm_own(port_of(&receiver))->queue;

    CHECK((const uint8_t *)data > queue &&
          (const uint8_t *)data + length <= queue + UCT_SHM_QUEUE_SIZE);
}

/* A writer's stray stores to its own slot and cell cost only its own connection. */
static void a_malformed_slot_or_cell_fails_only_its_connection(void)
{
    uct_conn_t *good = open_pair(), *kept = receiver.accepted;
    const uct_upcalls_t *checking = receiver.port->upcalls;
    uct_upcalls_t ignoring = *checking;
    end_t stray;
    void *buffer;

    for (unsigned id = 0; id < UCT_ID_COUNT; id++) {
        ignoring.recv[id] = ignore;
    }
    ucs_global_opts.log_component.log_level = UCS_LOG_LEVEL_ERROR;
    receiver.is_spoilt = true;
    open_end(&stray);
    for (unsigned turn = 0; turn < 400; turn++) {
        uct_conn_t *conn = dial(&stray, &receiver);
        uct_shm_slots_t *slots = &inner(conn)->slots;
        uint32_t junk = next_random() >> next_random() % 32;
        CHECK(conn->ops.reserve(conn, 64, &buffer) == UCS_OK);
        CHECK(conn->ops.commit(conn, 0, 64) == UCS_OK);
        if (turn % 4 == 0) {
            ((uint32_t *)buffer)[-1 - (int)(turn / 4 % 2)] = junk;
        } else if (turn % 4 == 1) {
            slots->out->posted = junk;
        } else if (turn % 4 == 2) {
            slots->out->entries[0] = junk;
        } else {
            uct_shm_peer(inner(conn))->cells[slots->cell] ^= junk;
        }
        md->tl->conn_close(conn);
        receiver.port->upcalls = &ignoring;
        progress_until(&receiver, &receiver.ended, turn + 1);
        receiver.port->upcalls = checking;
        close_all_but(kept);
        deliver(good, &sender, &receiver, 16);
    }
    await_freed(&receiver, 1);
}

int main(void)
{
    RUN(order_holds_while_rings_are_given_and_taken_back);
    RUN(a_new_busy_peer_gets_a_ring_from_one_that_makes_no_progress);
    RUN(a_writer_stopped_at_any_instruction_holds_up_no_other);
    RUN(a_writer_killed_after_any_store_spoils_and_keeps_nothing);
    RUN(writers_that_stop_in_every_cell_hold_up_no_other);
    RUN(an_idle_poll_costs_the_same_with_500_peers_as_with_one);
    RUN(connections_keep_their_order_and_leave_nothing);
    RUN(the_end_tells_whether_the_peer_read_the_queue_and_the_ring);
    RUN(sleepers_wake_each_other_across_network_namespaces);
    RUN(another_user_is_kept_out_of_the_segment);
    RUN(an_isolated_peer_does_not_attach_the_segment);
    RUN(ends_that_choose_different_kinds_hear_each_other);
    RUN(a_malformed_slot_or_cell_fails_only_its_connection);
    return finish_cases();
}
