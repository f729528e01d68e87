/* The status of a cross-process copy, or a connect, whose peer has gone in one way or another. */
#include <ucs/cases_linux.h>

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>

typedef enum {
    UNMAP = 1,
    CLOSE_AND_UNMAP,
    END_FIRST_THREAD
} order_t;

static struct {
    atomic_int ready, order, done;
    char address[UCT_PORT_ADDRESS_MAX];
    void *page;
} * shared;

static uct_md_h md;
static uct_conn_t *conn;
static pid_t peer;
static bool is_denied; /* As by a sandbox, which does not look at the process. */
static order_t before_next_write;

static void order(order_t what)
{
    shared->order = what;
    await_flag(&shared->done);
}

__attribute__((visibility("default"))) __typeof__(process_vm_readv)
    read_peer __asm__("process_vm_readv"),
    write_peer __asm__("process_vm_writev");

ssize_t read_peer(pid_t pid, const struct iovec *local, unsigned long local_count,
                  const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    errno = EPERM;
    return is_denied ? -1
                     : syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count,
                               flags);
}

ssize_t write_peer(pid_t pid, const struct iovec *local, unsigned long local_count,
                   const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    if (before_next_write != 0) {
        order(before_next_write);
    }
    return syscall(SYS_process_vm_writev, pid, local, local_count, remote, remote_count, flags);
}

static uct_port_t *open_port(void)
{
    static const uct_upcalls_t none;
    uct_port_t *port;

    CHECK(md->tl->port_open(md, &(uct_port_params_t){.upcalls = &none}, &port) == UCS_OK);
    return port;
}

static void *outlive(UCS_V_UNUSED void *arg)
{
    shared->done = 1;
    pause();
    return NULL;
}

static void be_peer(void)
{
    pthread_t second;
    uct_port_t *port = open_port();

    md->tl->port_address(port, shared->address);
    shared->page = shared_memory(1);
    shared->ready = 1;
    await_flag(&shared->order);
    if (shared->order == END_FIRST_THREAD) {
        pthread_create(&second, NULL, outlive, NULL);
        pthread_exit(NULL);
    }
    if (shared->order == CLOSE_AND_UNMAP) {
        md->tl->port_close(port);
    }
    munmap(shared->page, 1);
    shared->done = 1;
    pause();
}

static ucs_status_t connect_anew(uct_conn_t **conn_p)
{
    uct_port_t *port = open_port();

    return md->tl->connect(port, shared->address, port->address_length, conn_p);
}

static ucs_status_t copy(bool put)
{
    uint64_t word = 0;
    uct_iov_t iov = {.buffer = &word, .length = sizeof(word), .count = 1};

    return (put ? conn->ops.put : conn->ops.get)(conn, &iov, 1, (uintptr_t)shared->page,
                                                 UCT_INVALID_RKEY, NULL);
}

static void set_up(void)
{
    static const int may_attach = 1; /* The transport's one setting. */

    shared = shared_memory(sizeof(*shared));
    md = open_domain("cma", &may_attach);
    if ((peer = spawn()) == 0) {
        be_peer();
    }
    await_flag(&shared->ready);
    SKIP_UNLESS(connect_anew(&conn) == UCS_OK && access("/proc/self/ns/pid", F_OK) == 0);
    CHECK(copy(true) == UCS_OK && copy(false) == UCS_OK);
}

static bool all_give(ucs_status_t of_copy, ucs_status_t of_connect)
{
    uct_conn_t *another;

    return copy(true) == of_copy && copy(false) == of_copy && connect_anew(&another) == of_connect;
}

static void die(void)
{
    siginfo_t info;

    CHECK(kill(peer, SIGKILL) == 0 && waitid(P_PID, peer, &info, WEXITED | WNOWAIT) == 0);
    SKIP_UNLESS(syscall(SYS_pidfd_open, peer, 0) >= 0);
    CHECK(all_give(UCS_ERR_CONNECTION_RESET, UCS_ERR_CONNECTION_RESET));
    CHECK(reap(peer) == -1 && all_give(UCS_ERR_CONNECTION_RESET, UCS_ERR_CONNECTION_RESET));
}

static void a_zombie_and_a_reaped_peer_have_reset(void)
{
    set_up();
    die();
}

static void a_refusal_does_not_hide_a_death(void)
{
    set_up();
    is_denied = true;
    CHECK(all_give(UCS_ERR_UNSUPPORTED, UCS_ERR_UNREACHABLE));
    die();
}

static void a_live_peers_missing_page_is_a_bad_address(void)
{
    set_up();
    order(UNMAP);
    CHECK(all_give(UCS_ERR_INVALID_ADDR, UCS_OK));
}

static void a_peer_that_closed_and_freed_its_memory_has_reset(void)
{
    set_up();
    before_next_write = CLOSE_AND_UNMAP;
    CHECK(all_give(UCS_ERR_CONNECTION_RESET, UCS_ERR_CONNECTION_RESET));
}

static char state_of_peer(void)
{
    char path[32], state = '\0';

    snprintf(path, sizeof(path), "/proc/%d/stat", peer);
    FILE *file = fopen(path, "re");
    CHECK(file != NULL && fscanf(file, "%*[^)]) %c", &state) == 1 && fclose(file) == 0);
    return state;
}

static void a_peer_without_its_first_thread_is_not_taken_for_dead(void)
{
    uct_conn_t *another;

    set_up();
    order(END_FIRST_THREAD);
    while (state_of_peer() != 'Z') {
        usleep(1000);
    }
    CHECK(connect_anew(&another) != UCS_ERR_CONNECTION_RESET);
}

int main(void)
{
    RUN(a_zombie_and_a_reaped_peer_have_reset);
    RUN(a_refusal_does_not_hide_a_death);
    RUN(a_live_peers_missing_page_is_a_bad_address);
    RUN(a_peer_that_closed_and_freed_its_memory_has_reset);
    RUN(a_peer_without_its_first_thread_is_not_taken_for_dead);
    return finish_cases();
}
