/* Connections by channels that meet a lack of descriptors, strangers, and peers that have gone. */
#include "ends_linux.h"

#include <ucs/sys/channel.h>
#include <ucs/sys/clock.h>

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    SENDERS = 20,
    DESCRIPTOR_LIMIT = 128,
    CROWD = 300 /* More strangers than a port keeps. */
};

static unsigned warnings, warnings_of_limit, polls;
static int fillers[DESCRIPTOR_LIMIT], filled;
static void (*before_next_send)(void), (*before_next_shutdown)(void);

__attribute__((visibility("default"))) int count_poll(struct pollfd *fds, nfds_t count,
                                                      int timeout_ms) __asm__("poll");
__attribute__((visibility("default"))) __typeof__(sendmsg) delay_send __asm__("sendmsg");
__attribute__((visibility("default"))) __typeof__(shutdown) delay_shutdown __asm__("shutdown");

int count_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};

    __atomic_add_fetch(&polls, 1, __ATOMIC_RELAXED);
    return ppoll(fds, count, timeout_ms < 0 ? NULL : &timeout, NULL);
}

static void run_once(void (**hook_p)(void))
{
    void (*hook)(void) = *hook_p;

    *hook_p = NULL;
    if (hook != NULL) {
        hook();
    }
}

ssize_t delay_send(int fd, const struct msghdr *message, int flags)
{
    run_once(&before_next_send);
    return syscall(SYS_sendmsg, fd, message, flags);
}

int delay_shutdown(int fd, int how)
{
    run_once(&before_next_shutdown);
    return (int)syscall(SYS_shutdown, fd, how);
}

static ucs_log_func_rc_t on_log(UCS_V_UNUSED const char *file, UCS_V_UNUSED unsigned line,
                                UCS_V_UNUSED const char *function, ucs_log_level_t level,
                                UCS_V_UNUSED const ucs_log_component_config_t *component,
                                const char *format, va_list args)
{
    char text[512];

    vsnprintf(text, sizeof(text), format, args);
    warnings += level == UCS_LOG_LEVEL_WARN;
    warnings_of_limit += level == UCS_LOG_LEVEL_WARN && strstr(text, "ulimit -n") != NULL;
    return UCS_LOG_FUNC_RC_STOP;
}

/* Returns how many turns it took. */
static unsigned sleep_a_while(end_t *end)
{
    uint64_t deadline = ucs_clock_ns() + 200 * UCS_NS_PER_MS;
    unsigned turns = 0;

    for (; ucs_clock_ns() < deadline; turns++) {
        work_or_sleep(end, 50);
    }
    return turns;
}

static void leave_descriptors(int spare)
{
    struct rlimit limit;

    ucs_log_push_handler(on_log);
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = DESCRIPTOR_LIMIT;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    while ((fillers[filled] = dup(report_fd)) >= 0) {
        filled++;
    }
    while (spare-- > 0) {
        close(fillers[--filled]);
    }
}

static void free_descriptors(void)
{
    while (filled > 0) {
        close(fillers[--filled]);
    }
}

/* Each sender is told that its message is at the receiver's host, and exits. */
static void send_and_exit(const end_t *receiver)
{
    for (uint64_t i = 1; i <= SENDERS; i++) {
        pid_t sender = spawn();
        if (sender == 0) {
            end_t own;
            open_end(&own);
            _exit(flush(say(dial(&own, receiver), i)) != UCS_OK);
        }
        CHECK(reap(sender) == 0);
    }
}

static void *free_descriptors_later(UCS_V_UNUSED void *arg)
{
    usleep(100000);
    free_descriptors();
    return NULL;
}

static void a_sleeper_with_no_descriptors_gets_all_once_it_has_some(void)
{
    end_t receiver;
    pthread_t thread;

    open_end(&receiver);
    send_and_exit(&receiver);
    leave_descriptors(0);
    CHECK(sleep_a_while(&receiver) < 1000 && receiver.received == 0);
    CHECK(pthread_create(&thread, NULL, free_descriptors_later, NULL) == 0);
    while (receiver.ended < SENDERS) {
        work_or_sleep(&receiver, -1);
    }
    CHECK(receiver.received == SENDERS && receiver.sum == SENDERS * (SENDERS + 1) / 2);
    CHECK(pthread_join(thread, NULL) == 0 && warnings == 1 && warnings_of_limit == 1);
}

static void two_descriptors_serve_any_number_of_senders_that_have_exited(void)
{
    end_t receiver;

    open_end(&receiver);
    send_and_exit(&receiver);
    leave_descriptors(2);
    while (receiver.ended < SENDERS) {
        work_or_sleep(&receiver, -1);
    }
    CHECK(receiver.received == SENDERS);
}

static void a_ring_waits_for_a_descriptor_though_its_sender_has_closed(void)
{
    end_t receiver, sender;

    open_end(&receiver);
    open_end(&sender);
    uct_conn_t *conn = dial(&sender, &receiver);
    settle(&receiver);
    md->tl->conn_close(say(conn, 7));
    leave_descriptors(0);
    CHECK(sleep_a_while(&receiver) < 1000 && receiver.received == 0 && receiver.ended == 0);
    free_descriptors();
    progress_until(&receiver, &receiver.ended, 1);
    CHECK(receiver.sum == 7 && warnings == 1 && warnings_of_limit == 1);
}

/* The service thread is what tells a busy port of its channels. */
static void a_busy_receiver_waits_without_polling_its_channels(void)
{
    end_t receiver, sender;

    open_end(&receiver);
    open_end(&sender);
    settle(&receiver);
    say(dial(&sender, &receiver), 7);
    leave_descriptors(0);
    polls = 0;
    for (uint64_t end = ucs_clock_ns() + 200 * UCS_NS_PER_MS; ucs_clock_ns() < end || !warnings;) {
        md->tl->progress(receiver.port);
    }
    CHECK(polls < 1000 && receiver.received == 0);
    free_descriptors();
    progress_until(&receiver, &receiver.received, 1);
}

static void a_message_on_a_crossed_channel_outlasts_the_shortage(void)
{
    end_t receiver, sender;

    open_end(&receiver);
    open_end(&sender);
    dial(&receiver, &sender);
    md->tl->conn_close(say(dial(&sender, &receiver), 7));
    md->tl->port_close(sender.port);
    leave_descriptors(0);
    sleep_a_while(&receiver);
    CHECK(receiver.ended == 0);
    free_descriptors();
    progress_until(&receiver, &receiver.ended, 1);
    CHECK(receiver.sum == 7);
}

static void one_peers_connections_keep_their_order_in_a_shortage(void)
{
    end_t receiver, sender;
    ucs_fd_t second;

    open_end(&receiver);
    open_end(&sender);
    uct_conn_t *conn = dial(&sender, &receiver);
    CHECK(ucs_channel_connect(receiver.address.id, &second) == UCS_OK);
    settle(&receiver);

    /* The second connection's hello is heard while the first one's ring cannot be had. */
    uct_shm_note_t hello = {.kind = UCT_SHM_HELLO, .address = sender.address};
    hello.token = receiver.address.token;
    CHECK(ucs_channel_send(second, &hello, sizeof(hello), UCS_FD_NONE) == UCS_OK);
    md->tl->conn_close(say(conn, 1));
    md->tl->conn_close(say(dial(&sender, &receiver), 2));
    say(dial(&sender, &receiver), 3);
    leave_descriptors(0);
    CHECK(sleep_a_while(&receiver) < 1000 && receiver.ended == 0);
    free_descriptors();
    progress_until(&receiver, &receiver.received, 3);
    CHECK(!receiver.out_of_order && receiver.ended == 3);
}

/* Every client knows the receiver's token, and anyone can read a port's id from its socket's name.
 */
static void a_caller_cannot_pass_for_a_port_by_its_id(void)
{
    static end_t receiver, connected, unconnected;
    const end_t *victims[] = {&connected, &unconnected};

    open_end(&receiver);
    open_end(&connected);
    open_end(&unconnected);
    uct_conn_t *conn = say(dial(&connected, &receiver), 1);
    progress_until(&receiver, &receiver.received, 1);
    for (unsigned i = 0; i < 2; i++) {
        uct_shm_note_t hello = {
            .kind = UCT_SHM_HELLO,
            .address = {.version = UCT_SHM_VERSION, .id = victims[i]->address.id},
            .token = receiver.address.token};
        const uct_conn_t *before = receiver.accepted;
        ucs_fd_t fd;
        CHECK(ucs_channel_connect(receiver.address.id, &fd) == UCS_OK);
        CHECK(ucs_channel_send(fd, &hello, sizeof(hello), UCS_FD_NONE) == UCS_OK);
        while (receiver.accepted == before && receiver.ended == 0) {
            md->tl->progress(receiver.port);
        }
        CHECK(receiver.ended == 0 && dial(&receiver, victims[i]) != receiver.accepted);
    }
    say(conn, 2);
    progress_until(&receiver, &receiver.received, 2);
}

static end_t besieged;
static ucs_fd_t slow_caller;

static void let_a_crowd_in(void)
{
    for (unsigned i = 0; i < CROWD; i++) {
        ucs_fd_t silent;
        CHECK(ucs_channel_connect(besieged.address.id, &silent) == UCS_OK);
    }
    settle(&besieged);
}

static void a_sender_evicted_before_its_hello_calls_again(void)
{
    end_t sender;

    open_end(&besieged);
    open_end(&sender);
    before_next_send = let_a_crowd_in;
    CHECK(flush(say(dial(&sender, &besieged), 7)) == UCS_OK && before_next_send == NULL);
    progress_until(&besieged, &besieged.received, 1);
}

static void say_hello_late(void)
{
    uct_shm_note_t hello = {.kind = UCT_SHM_HELLO, .address = besieged.address};

    hello.token = besieged.address.token;
    hello.address.id += 2;
    CHECK(ucs_channel_send(slow_caller, &hello, sizeof(hello), UCS_FD_NONE) == UCS_OK);
}

static void a_hello_at_the_moment_of_eviction_is_heard(void)
{
    open_end(&besieged);
    CHECK(ucs_channel_connect(besieged.address.id, &slow_caller) == UCS_OK);
    before_next_shutdown = say_hello_late;
    let_a_crowd_in();
    CHECK(besieged.accepted != NULL && ucs_channel_has_hung_up(slow_caller));
}

static unsigned calls_to_flush(uct_conn_t *conn)
{
    polls = 0;
    CHECK(flush(conn) == UCS_OK);
    return polls;
}

static void a_flush_asks_the_channel_only_after_a_send(void)
{
    end_t receiver, sender;

    open_end(&receiver);
    open_end(&sender);
    uct_conn_t *conn = dial(&sender, &receiver);
    const uct_ring_writer_t *tx = &((uct_shm_conn_t *)conn)->tx;
    settle(&sender);
    CHECK(calls_to_flush(conn) == 0 && calls_to_flush(say(conn, 1)) == 1);
    CHECK(calls_to_flush(conn) == 0);

    /* A whole lap brings the head back to where it was. */
    for (uint32_t head = tx->head; say(conn, 1) && tx->head != head;) {
        md->tl->progress(receiver.port);
    }
    CHECK(calls_to_flush(conn) == 1);
}

static void a_flush_fails_once_the_peer_is_dead(void)
{
    end_t *receiver = shared_memory(sizeof(*receiver)), sender;
    atomic_int *ready = shared_memory(sizeof(*ready));
    pid_t peer = spawn();

    if (peer == 0) {
        open_end(receiver);
        *ready = 1;
        pause();
    }
    await_flag(ready);
    open_end(&sender);
    uct_conn_t *conn = dial(&sender, receiver);
    CHECK(flush(say(conn, 1)) == UCS_OK);
    settle(&sender);
    CHECK(kill(peer, SIGKILL) == 0 && reap(peer) == -1);
    CHECK(flush(say(conn, 2)) == UCS_ERR_CONNECTION_RESET);
    progress_until(&sender, &sender.ended, 1);
    CHECK(flush(conn) == UCS_ERR_CONNECTION_RESET && !conn->peer_read_all);
}

static void closing_the_spare_of_crossed_channels_fails_no_flush(void)
{
    end_t ends[2];

    open_end(&ends[0]);
    open_end(&ends[1]);
    uct_conn_t *conns[] = {dial(&ends[0], &ends[1]), dial(&ends[1], &ends[0])};
    for (unsigned i = 0; i < 8; i++) {
        CHECK(flush(say(conns[0], i)) == UCS_OK && flush(say(conns[1], i)) == UCS_OK);
        settle(&ends[i % 2]);
    }
    md->tl->conn_close(conns[1]);
    CHECK(flush(say(conns[0], 8)) == UCS_ERR_CONNECTION_RESET);
}

static bool peer_read_all(unsigned read, unsigned unread)
{
    end_t receiver, sender;

    open_end(&receiver);
    open_end(&sender);
    uct_conn_t *conn = dial(&sender, &receiver);
    settle(&receiver);
    for (unsigned i = 1; i <= read; i++) {
        say(conn, i);
        progress_until(&receiver, &receiver.received, i);
    }
    while (unread-- > 0) {
        say(conn, 0);
    }
    md->tl->conn_close(receiver.accepted);
    progress_until(&sender, &sender.ended, 1);
    return conn->peer_read_all;
}

static void the_end_tells_whether_the_peer_read_everything(void)
{
    CHECK(peer_read_all(0, 0) && peer_read_all(1, 0) && peer_read_all(5000, 0));
    CHECK(!peer_read_all(1, 1) && !peer_read_all(5000, 1));
}

int main(void)
{
    isolate = true;
    RUN(a_sleeper_with_no_descriptors_gets_all_once_it_has_some);
    RUN(two_descriptors_serve_any_number_of_senders_that_have_exited);
    RUN(a_ring_waits_for_a_descriptor_though_its_sender_has_closed);
    RUN(a_busy_receiver_waits_without_polling_its_channels);
    RUN(a_message_on_a_crossed_channel_outlasts_the_shortage);
    RUN(one_peers_connections_keep_their_order_in_a_shortage);
    RUN(a_caller_cannot_pass_for_a_port_by_its_id);
    RUN(a_sender_evicted_before_its_hello_calls_again);
    RUN(a_hello_at_the_moment_of_eviction_is_heard);
    RUN(a_flush_asks_the_channel_only_after_a_send);
    RUN(a_flush_fails_once_the_peer_is_dead);
    RUN(closing_the_spare_of_crossed_channels_fails_no_flush);
    RUN(the_end_tells_whether_the_peer_read_everything);
    return finish_cases();
}
