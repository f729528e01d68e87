/* What peers that left or stopped may keep of a port's segment and rings, and what they may not. */
#include "ends_linux.h"
#include "holdings_linux.h"

#include <sched.h>
#include <sys/shm.h>

static end_t receiver, sender;

/* Returns a connection that has been given a ring. */
static uct_shm_conn_t *open_busy_pair(void)
{
    open_end(&receiver);
    SKIP_UNLESS(uct_shm_own((uct_shm_port_t *)receiver.port) != NULL);
    open_end(&sender);
    uct_shm_conn_t *conn = (uct_shm_conn_t *)dial(&sender, &receiver);
    for (unsigned sent = 1; sent < 100; sent++) {
        say(&conn->conn, sent);
        progress_until(&receiver, &receiver.received, sent);
        md->tl->progress(sender.port);
    }
    CHECK(conn->tx.ring != NULL);
    return conn;
}

/* A new connection trims the rings, here to the least budget that there can be. */
static void trim(void)
{
    static end_t third;
    uct_shm_segment_t *own = uct_shm_own((uct_shm_port_t *)sender.port);
    uint32_t count = atomic_exchange(&own->slot_count, UINT16_MAX);

    open_end(&third);
    dial(&sender, &third);
    own->slot_count = count;
}

static void take_back(const uct_shm_conn_t *conn)
{
    trim();
    CHECK(conn->tx.ring == NULL);
}

/* As when a pack callback sends on another endpoint. */
static void a_ring_is_not_taken_back_while_a_buffer_in_it_is_lent(void)
{
    uct_shm_conn_t *conn = open_busy_pair();
    void *buffer;

    CHECK(conn->conn.ops.reserve(&conn->conn, sizeof(uint64_t), &buffer) == UCS_OK);
    *(uint64_t *)buffer = 1000;
    trim();
    CHECK(conn->conn.ops.commit(&conn->conn, 0, sizeof(uint64_t)) == UCS_OK);
    take_back(conn);
    progress_until(&receiver, &receiver.received, 100);
    CHECK(receiver.last == 1000);
}

static void an_unread_message_in_a_ring_that_was_taken_back_is_a_loss(void)
{
    uct_shm_conn_t *conn = open_busy_pair();

    say(&conn->conn, 100);
    take_back(conn);
    md->tl->conn_close(receiver.accepted);
    progress_until(&sender, &sender.ended, 1);
    CHECK(!conn->conn.peer_read_all);
}

static void an_unread_notice_in_a_ring_that_was_taken_back_is_no_loss(void)
{
    uct_shm_conn_t *conn = open_busy_pair();

    CHECK(conn->conn.ops.send_short(&conn->conn, UCT_ID_NOTICE, 0, "", 0) == UCS_OK);
    take_back(conn);
    md->tl->conn_close(receiver.accepted);
    progress_until(&sender, &sender.ended, 1);
    CHECK(conn->conn.peer_read_all);
}

static void a_reader_that_is_stopped_holds_one_ring(void)
{
    uct_shm_conn_t *conn = open_busy_pair();
    unsigned sent = receiver.received;

    take_back(conn);
    for (unsigned i = 0; i < 100; i++) {
        say(&conn->conn, ++sent);
    }
    CHECK(conn->tx.ring == NULL);
    for (unsigned i = 0; i < 100; i++) {
        progress_until(&receiver, &receiver.received, sent);
        say(&conn->conn, ++sent);
    }
    CHECK(conn->tx.ring != NULL);
}

static void start_after_a_kill_that_left_a_segment(const char *most_segments)
{
    SKIP_UNLESS(unshare(CLONE_NEWIPC) == 0);
    FILE *limit = fopen("/proc/sys/kernel/shmmni", "w");
    SKIP_UNLESS(limit != NULL && fputs(most_segments, limit) >= 0 && fclose(limit) == 0);

    pid_t child = spawn();
    if (child == 0) {
        _exit(shmget(IPC_PRIVATE, sizeof(uct_shm_segment_t), IPC_CREAT | 0600) < 0);
    }
    SKIP_UNLESS(reap(child) == 0);
    open_end(&receiver);
    struct shm_info totals;
    CHECK(uct_shm_own(port_of(&receiver)) != NULL);
    CHECK(shmctl(0, SHM_INFO, (struct shmid_ds *)&totals) >= 0 && totals.used_ids == 1);
}

static void a_segment_that_a_killed_process_left_gives_way(void)
{
    start_after_a_kill_that_left_a_segment("1");
    start_after_a_kill_that_left_a_segment("4096");
}

/* Both sleep whenever they can, so a lost wake-up is a hang. */
static void stream_to_a_port_that_cannot_answer(int namespaces)
{
    const unsigned count = 30;

    open_end(&receiver);
    SKIP_UNLESS(uct_shm_own(port_of(&receiver)) != NULL);
    pid_t child = spawn();
    if (child == 0) {
        CHECK(unshare(namespaces) == 0);
        open_end(&sender);
        send_letters_or_sleep(dial(&sender, &receiver), &sender, count);
        pause();
    }
    ucs_log_push_handler(count_line);
    limit_address_space(TOO_LITTLE_FOR_A_SEGMENT);
    while (receiver.letters[1] < count) {
        work_or_sleep(&receiver, -1);
    }
    CHECK(receiver.accepted->receive_only && receiver.ended == 0 && lines == 1);
    CHECK(kill(child, SIGKILL) == 0 && reap(child) == -1);
    progress_until(&receiver, &receiver.ended, 1);
}

static void a_port_that_cannot_map_a_caller_still_hears_it(void)
{
    stream_to_a_port_that_cannot_answer(0);
}

static void it_does_so_from_another_network_namespace(void)
{
    SKIP_UNLESS(unshare(CLONE_NEWNET) == 0);
    stream_to_a_port_that_cannot_answer(CLONE_NEWNET);
}

static void a_port_that_is_refused_a_callers_segment_still_hears_it(void)
{
    SKIP_UNLESS(getuid() == 0);
    open_end(&sender);
    SKIP_UNLESS(uct_shm_own(port_of(&sender)) != NULL && seteuid(65534) == 0);
    open_end(&receiver);
    ucs_log_push_handler(count_line);
    uct_conn_t *conn = say(dial(&sender, &receiver), 1);
    progress_until(&receiver, &receiver.received, 1);
    CHECK(receiver.accepted->receive_only && receiver.ended == 0 && lines == 1);
    CHECK(flush(say(conn, 2)) == UCS_OK);
    progress_until(&receiver, &receiver.received, 2);
}

static void an_id_without_its_token_finds_no_connection(void)
{
    uct_conn_t *conn;

    open_busy_pair();
    sender.address.token++;
    CHECK(md->tl->connect(receiver.port, &sender.address, sizeof(sender.address), &conn) ==
          UCS_ERR_UNREACHABLE);
}

int main(void)
{
    RUN(a_ring_is_not_taken_back_while_a_buffer_in_it_is_lent);
    RUN(an_unread_message_in_a_ring_that_was_taken_back_is_a_loss);
    RUN(an_unread_notice_in_a_ring_that_was_taken_back_is_no_loss);
    RUN(a_reader_that_is_stopped_holds_one_ring);
    RUN(a_segment_that_a_killed_process_left_gives_way);
    RUN(a_port_that_cannot_map_a_caller_still_hears_it);
    RUN(it_does_so_from_another_network_namespace);
    RUN(a_port_that_is_refused_a_callers_segment_still_hears_it);
    RUN(an_id_without_its_token_finds_no_connection);
    return finish_cases();
}
