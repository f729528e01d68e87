/* Connections by channels that meet a lack of descriptors, strangers, and peers that have gone. */
#include "ends_linux.h"
#include "holdings_linux.h"

#include <ucs/sys/channel.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/shmem.h>

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    SENDERS = 20,
    DESCRIPTOR_LIMIT = 128,
    CROWD = 2 * UCT_SHM_CALLERS_MAX,
    NOBODY = 65534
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

static ucs_fd_t call(const end_t *to)
{
    ucs_fd_t channel;

    CHECK(ucs_channel_connect(to->address.id, 0, &channel) == UCS_OK);
    return channel;
}

/* Does what a port does, with a number in the ring. */
static void say_hello(ucs_fd_t channel, const uct_shm_address_t *from, const end_t *to,
                      uint64_t number)
{
    uct_shm_hello_t hello = {.address = *from, .token = to->address.token};
    void *duplex = NULL;
    ucs_fd_t segment;

    CHECK(ucs_shmem_create("rings", sizeof(uct_shm_duplex_t), &segment) == UCS_OK);
    CHECK(ucs_shmem_map(segment, 0, sizeof(uct_shm_duplex_t), &duplex) == UCS_OK);
    uct_ring_write(&(uct_ring_writer_t){.ring = &((uct_shm_duplex_t *)duplex)->forth}, 0, number,
                   "", 0);
    CHECK(ucs_channel_send(channel, &hello, sizeof(hello), segment) == UCS_OK);
    ucs_fd_close(segment);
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
    ucs_fd_t channel = call(&receiver);
    settle(&receiver);
    say_hello(channel, &sender.address, &receiver, 7);
    ucs_fd_close(channel);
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

    open_end(&receiver);
    open_end(&sender);
    ucs_fd_t first = call(&receiver), second = call(&receiver);
    settle(&receiver);

    /* Two calls have been accepted and a third has not, and the rings of none can be had. */
    say_hello(first, &sender.address, &receiver, 1);
    ucs_fd_close(first);
    say_hello(second, &sender.address, &receiver, 2);
    ucs_fd_close(second);
    say(dial(&sender, &receiver), 3);
    leave_descriptors(0);
    CHECK(sleep_a_while(&receiver) < 1000 && receiver.received == 0);
    free_descriptors();
    progress_until(&receiver, &receiver.received, 3);
    CHECK(!receiver.out_of_order && receiver.ended == 2);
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
        uct_shm_address_t forged = {.version = UCT_SHM_VERSION, .id = victims[i]->address.id};
        const uct_conn_t *before = receiver.accepted;
        say_hello(call(&receiver), &forged, &receiver, 1);
        while (receiver.accepted == before && receiver.ended == 0) {
            md->tl->progress(receiver.port);
        }
        CHECK(receiver.ended == 0 && dial(&receiver, victims[i]) != receiver.accepted);
    }
    say(conn, 2);
    progress_until(&receiver, &receiver.received, 4);
}

static end_t besieged;
static ucs_fd_t slow_caller;

static void let_a_crowd_in(void)
{
    for (unsigned i = 0; i < CROWD; i++) {
        call(&besieged);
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
    say_hello(slow_caller, &(uct_shm_address_t){.version = UCT_SHM_VERSION, .id = 1}, &besieged, 1);
}

static void a_hello_at_the_moment_of_eviction_is_heard(void)
{
    open_end(&besieged);
    slow_caller = call(&besieged);
    before_next_shutdown = say_hello_late;
    let_a_crowd_in();
    CHECK(besieged.accepted != NULL && ucs_channel_has_hung_up(slow_caller));
}

/* The kernel lets a user have only `ulimit -n` descriptors in flight. */
static void a_stopped_peer_that_has_too_many_descriptors_coming_is_one_line(void)
{
    end_t receiver, sender;
    ucs_status_t status = UCS_OK;
    uct_conn_t *conn;

    CHECK(getuid() != 0 || setuid(NOBODY) == 0);
    open_end(&receiver);
    open_end(&sender);
    leave_descriptors(8);
    for (unsigned i = 0; i < 2 * DESCRIPTOR_LIMIT; i++) {
        status = md->tl->connect(sender.port, &receiver.address, sizeof(receiver.address), &conn);
        if (status == UCS_OK) {
            md->tl->conn_close(conn);
        }
    }
    SKIP_UNLESS(status != UCS_OK); /* An emulator may not pass the limit on. */
    CHECK(status == UCS_ERR_UNREACHABLE && warnings == 1 && warnings_of_limit == 1);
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
    CHECK(ends[0].received == 7 && ends[1].received == 8);
    for (unsigned i = 0; i < 2; i++) {
        CHECK(((uct_shm_conn_t *)conns[i])->channel.spare == UCS_FD_NONE &&
              ends[i].accepted == NULL);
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

static void a_sleeper_with_no_address_space_gets_all_once_it_has_some(void)
{
    end_t receiver, sender;
    struct rlimit limit;

    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    open_end(&receiver);
    open_end(&sender);
    CHECK(flush(say(dial(&sender, &receiver), 7)) == UCS_OK);
    ucs_log_push_handler(on_log);
    limit_address_space(sizeof(uct_shm_duplex_t) * 3 / 4);
    CHECK(sleep_a_while(&receiver) < 1000 && receiver.received == 0);
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    while (receiver.received == 0) {
        work_or_sleep(&receiver, -1);
    }
    CHECK(receiver.sum == 7 && warnings == 1);
}

static void only_the_user_in_an_address_is_called(void)
{
    end_t receiver, sender;
    uct_conn_t *conn;
    ucs_fd_t listener;

    SKIP_UNLESS(getuid() == 0 && seteuid(NOBODY) == 0);
    open_end(&receiver);
    CHECK(seteuid(0) == 0);
    open_end(&sender);
    md->tl->conn_close(say(dial(&sender, &receiver), 1));
    progress_until(&receiver, &receiver.ended, 1);
    md->tl->conn_close(receiver.accepted);
    md->tl->port_close(receiver.port);

    CHECK(seteuid(NOBODY - 1) == 0 && ucs_channel_listen(receiver.address.id, &listener) == UCS_OK);
    CHECK(seteuid(0) == 0 && receiver.received == 1);
    CHECK(md->tl->connect(sender.port, &receiver.address, sizeof(receiver.address), &conn) ==
          UCS_ERR_UNREACHABLE);
}

static void rings_that_can_never_be_mapped_hold_up_nobody(void)
{
    end_t receiver, sender;

    open_end(&receiver);
    open_end(&sender);
    ucs_log_push_handler(on_log);
    uct_shm_hello_t hello = {{.version = UCT_SHM_VERSION, .id = 1}, receiver.address.token};
    for (unsigned huge = 0; huge < 2; huge++) {
        int segment = memfd_create("rings", MFD_ALLOW_SEALING | (huge ? MFD_HUGETLB : 0));
        if (ftruncate(segment, 1 << 30) == 0 &&
            fcntl(segment, F_ADD_SEALS, F_SEAL_SHRINK | (huge ? 0 : F_SEAL_WRITE)) == 0) {
            CHECK(ucs_channel_send(call(&receiver), &hello, sizeof(hello), segment) == UCS_OK);
        }
    }
    say(dial(&sender, &receiver), 7);
    settle(&receiver);
    CHECK(receiver.sum == 7 && warnings != 0);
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
    RUN(a_stopped_peer_that_has_too_many_descriptors_coming_is_one_line);
    RUN(a_flush_fails_once_the_peer_is_dead);
    RUN(closing_the_spare_of_crossed_channels_fails_no_flush);
    RUN(the_end_tells_whether_the_peer_read_everything);
    RUN(a_sleeper_with_no_address_space_gets_all_once_it_has_some);
    RUN(only_the_user_in_an_address_is_called);
    RUN(rings_that_can_never_be_mapped_hold_up_nobody);
    return finish_cases();
}
