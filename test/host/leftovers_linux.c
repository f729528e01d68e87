/* What peers that left or stopped may keep of a port's segment and rings, and what they may not. */
#include "ends_linux.h"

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
static void take_back(const uct_shm_conn_t *conn)
{
    static end_t third;
    uct_shm_segment_t *own = uct_shm_own((uct_shm_port_t *)sender.port);
    uint32_t count = atomic_exchange(&own->slot_count, UINT16_MAX);

    open_end(&third);
    dial(&sender, &third);
    own->slot_count = count;
    CHECK(conn->tx.ring == NULL);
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

static void a_segment_that_a_killed_process_left_gives_way(void)
{
    SKIP_UNLESS(unshare(CLONE_NEWIPC) == 0);
    FILE *limit = fopen("/proc/sys/kernel/shmmni", "w");
    SKIP_UNLESS(limit != NULL && fputs("1", limit) >= 0 && fclose(limit) == 0);

    pid_t child = spawn();
    if (child == 0) {
        _exit(shmget(IPC_PRIVATE, sizeof(uct_shm_segment_t), IPC_CREAT | 0600) < 0);
    }
    SKIP_UNLESS(reap(child) == 0);
    open_end(&receiver);
    CHECK(uct_shm_own((uct_shm_port_t *)receiver.port) != NULL);
}

int main(void)
{
    RUN(an_unread_notice_in_a_ring_that_was_taken_back_is_no_loss);
    RUN(a_reader_that_is_stopped_holds_one_ring);
    RUN(a_segment_that_a_killed_process_left_gives_way);
    return finish_cases();
}
