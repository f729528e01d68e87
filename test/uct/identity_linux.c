/*
 * Cross-process copy must notice when a process id stops meaning its peer, and must do so without
 * reading the token once it has the peer's lifeline. The kernel's reuse of an id is simulated: the
 * calls go to this process instead, which has the same addresses.
 */
#include <ucs/sys/lifeline.h>
#include <ucs/sys/service.h>
#include <ucs/sys/thread.h>
#include <uct/base/registry.h>

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

/* ThreadSanitizer allows no new thread in the child of a process that had threads. */
#ifdef __SANITIZE_THREAD__
#define MAY_FORK_WITH_THREADS false
#else
#define MAY_FORK_WITH_THREADS true
#endif

enum {
    SKIPPED = 77,
    PLENTY = 300, /* Of transfers, for a lifeline to be attached. */
    PEERS_WORD = 1,
    STRANGERS_WORD = 2
};

/* What the peer can be told to do. */
typedef enum {
    NOTHING,
    START_SERVICE,
    STOP_SERVICE,
    CLOSE_OTHER_PORT,
    CLOSE_PORT,
    EXEC,
    DIE
} order_t;

static const uct_tl_t *cma;
static uct_md_h md;
static uct_port_t *port;
static uct_conn_t *conn;
static uint64_t word;
static pid_t peer;
static int control;
static bool id_is_reused;
static bool forks_raw; /* With none of the C library's handlers. */
static order_t during_next_read, after_next_read;
static unsigned token_reads, passed, skipped;

static void order(order_t what)
{
    char byte = (char)what;

    CHECK(write(control, &byte, 1) == 1);
    id_is_reused = what == DIE || what == EXEC;
    if (what == DIE) {
        CHECK(waitpid(peer, NULL, 0) == peer);
        peer = 0;
    }
    /* An exec closes the socket, after it has ended the other threads. */
    CHECK(read(control, &byte, 1) == !id_is_reused);
}

__attribute__((visibility("default"))) __typeof__(process_vm_readv)
    read_peer __asm__("process_vm_readv"),
    write_peer __asm__("process_vm_writev");

ssize_t read_peer(pid_t pid, const struct iovec *local, unsigned long local_count,
                  const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    if (during_next_read != NOTHING) {
        order(during_next_read);
        during_next_read = NOTHING;
    }
    token_reads += remote_count == 2;
    ssize_t moved = syscall(SYS_process_vm_readv, id_is_reused ? getpid() : pid, local, local_count,
                            remote, remote_count, flags);
    if (after_next_read != NOTHING) {
        order(after_next_read);
        after_next_read = NOTHING;
    }
    return moved;
}

ssize_t write_peer(pid_t pid, const struct iovec *local, unsigned long local_count,
                   const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    return syscall(SYS_process_vm_writev, id_is_reused ? getpid() : pid, local, local_count, remote,
                   remote_count, flags);
}

static uct_port_t *open_port(void)
{
    static const uct_upcalls_t none;
    uct_port_t *opened;

    CHECK(cma->port_open(md, &(uct_port_params_t){.upcalls = &none}, &opened) == UCS_OK);
    return opened;
}

static bool note_run(void *flag)
{
    __atomic_store_n((bool *)flag, true, __ATOMIC_SEQ_CST);
    return false;
}

/* Returns once the service thread has run. */
static ucs_watch_t *start_service(void)
{
    static ucs_fd_t notifier = UCS_FD_NONE;
    static bool ran;
    ucs_watch_t *watch;

    ran = false;
    CHECK(notifier != UCS_FD_NONE || ucs_notifier_open(&notifier) == UCS_OK);
    ucs_notifier_signal(notifier);
    CHECK(ucs_watch_start(notifier, note_run, &ran, &watch) == UCS_OK);
    while (!__atomic_load_n(&ran, __ATOMIC_SEQ_CST)) {
        ucs_thread_yield();
    }
    return watch;
}

static void be_peer(void)
{
    char address[UCT_PORT_ADDRESS_MAX] = {0}, byte;
    uct_port_t *own = open_port(), *other = open_port();
    ucs_watch_t *watch = NULL;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    word = PEERS_WORD;
    cma->port_address(own, address);
    CHECK(write(control, address, sizeof(address)) == sizeof(address));
    while (read(control, &byte, 1) == 1 && byte != DIE) {
        if (byte == START_SERVICE) {
            watch = start_service();
        } else if (byte == STOP_SERVICE) {
            ucs_watch_stop(watch);
        } else if (byte == EXEC) {
            execlp("sleep", "sleep", "100", NULL);
        } else {
            cma->port_close(byte == CLOSE_PORT ? own : other);
        }
        CHECK(write(control, &byte, 1) == 1);
    }
    raise(SIGKILL);
}

static void set_up(void)
{
    char address[UCT_PORT_ADDRESS_MAX];
    int ends[2];

    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    CHECK((peer = forks_raw ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) >= 0);
    control = ends[peer == 0];
    close(ends[peer != 0]);
    if (peer == 0) {
        be_peer();
    }
    word = STRANGERS_WORD;
    id_is_reused = false;
    port = open_port();
    CHECK(read(control, address, sizeof(address)) == sizeof(address));
    CHECK(cma->connect(port, address, port->address_length, &conn) == UCS_OK);
}

static bool has_lifeline_mapped(void)
{
    char line[512];
    bool found = false;
    FILE *maps = fopen("/proc/self/maps", "re");

    CHECK(maps != NULL);
    while (fgets(line, sizeof(line), maps) != NULL) {
        found |= strstr(line, "weft-lifeline") != NULL && strstr(line, " r--s ") != NULL;
    }
    fclose(maps);
    return found;
}

static void tear_down(void)
{
    cma->conn_close(conn);
    cma->port_close(port);
    CHECK(!has_lifeline_mapped());
    CHECK(peer == 0 || (kill(peer, SIGKILL) == 0 && waitpid(peer, NULL, 0) == peer));
    close(control);
    passed++;
}

static ucs_status_t move(bool put)
{
    uint64_t local = put ? PEERS_WORD : 0;
    uct_iov_t iov = {.buffer = &local, .length = sizeof(local), .count = 1};

    ucs_status_t status = (put ? conn->ops.put : conn->ops.get)(conn, &iov, 1, (uintptr_t)&word,
                                                                UCT_INVALID_RKEY, NULL);
    CHECK(word == STRANGERS_WORD && (status != UCS_OK || local == PEERS_WORD));
    return status;
}

/* Returns how often the token was read in so many puts and gets. */
static unsigned checks_in(unsigned count)
{
    token_reads = 0;
    for (unsigned i = 0; i < count; i++) {
        CHECK(move(i % 2) == UCS_OK);
    }
    return token_reads;
}

static void attach(void)
{
    order(START_SERVICE);
    checks_in(4 * PLENTY);
    CHECK(has_lifeline_mapped() && checks_in(PLENTY) == 0);
}

static void peer_goes(order_t how, bool attached, bool midway)
{
    set_up();
    if (attached) {
        attach();
    }
    if (midway) {
        during_next_read = how;
    } else {
        order(how);
    }
    for (unsigned i = 0; i < PLENTY; i++) {
        CHECK(move((i + !midway) % 2) != UCS_OK);
    }
    tear_down();
}

static void lifeline_comes_and_goes(void)
{
    set_up();
    CHECK(checks_in(PLENTY) >= PLENTY);
    attach();
    order(CLOSE_OTHER_PORT);
    CHECK(checks_in(PLENTY) == 1);
    order(STOP_SERVICE);
    CHECK(checks_in(PLENTY) >= PLENTY);
    attach();
    tear_down();
}

/* A right token says nothing of what happened after it was read. */
static void port_closes_just_after_a_token_is_read(void)
{
    set_up();
    attach();
    order(CLOSE_OTHER_PORT);
    after_next_read = CLOSE_PORT;
    CHECK(checks_in(1) == 1);
    CHECK(move(false) != UCS_OK && move(true) != UCS_OK);
    tear_down();
}

static void parents_lifeline_is_not_the_childs(void)
{
    if (!MAY_FORK_WITH_THREADS) {
        skipped += 2;
        return;
    }
    ucs_watch_t *watch = start_service();

    forks_raw = true;
    set_up();
    forks_raw = false;
    CHECK(checks_in(PLENTY) >= PLENTY && !has_lifeline_mapped());
    tear_down();

    set_up();
    CHECK(checks_in(PLENTY) >= PLENTY && !has_lifeline_mapped());
    attach();
    order(DIE);
    CHECK(move(false) != UCS_OK);
    tear_down();
    ucs_watch_stop(watch);
}

static void forged_names_are_refused(void)
{
    ucs_watch_t *watch = start_service();
    const ucs_lifeline_name_t real = *ucs_lifeline_own_name();
    const ucs_lifeline_name_t forged[] = {{real.pid, real.fd, real.device, real.inode + 1},
                                          {real.pid, real.fd, real.device + 1, real.inode},
                                          {real.pid, STDIN_FILENO, real.device, real.inode},
                                          {-1, -1, real.device, real.inode}};

    for (size_t i = 0; i < sizeof(forged) / sizeof(*forged); i++) {
        CHECK(ucs_lifeline_attach(&forged[i]) == NULL);
    }
    const ucs_lifeline_t *line = ucs_lifeline_attach(&real);
    CHECK(ucs_lifeline_read(line) != 0);
    ucs_watch_stop(watch);
    CHECK(ucs_lifeline_read(line) == 0 && fcntl(real.fd, F_GETFD) < 0);
    ucs_lifeline_detach(line);
    passed++;
}

/* Reading a file that is too short, or is shortened later, would raise SIGBUS. */
static void unsafe_files_are_refused(void)
{
    ucs_lifeline_open();
    struct stat real, info;
    CHECK(fstat(ucs_lifeline_own_name()->fd, &real) == 0);
    ucs_lifeline_close();

    for (int flaw = 0; flaw < 3; flaw++) {
        int fd = memfd_create("forged", MFD_ALLOW_SEALING);
        CHECK(ftruncate(fd, flaw == 1 ? 0 : real.st_size) == 0 && fstat(fd, &info) == 0);
        CHECK(flaw == 2 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
        const ucs_lifeline_t *line =
            ucs_lifeline_attach(&(ucs_lifeline_name_t){getpid(), fd, info.st_dev, info.st_ino});
        CHECK((line != NULL) == (flaw == 0));
        ucs_lifeline_detach(line);
        close(fd);
    }
    passed++;
}

static bool may_inspect_a_child(void)
{
    char path[48];
    uint64_t copy;
    struct iovec local = {&copy, sizeof(copy)}, remote = {&word, sizeof(word)};
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    CHECK(child > 0);
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", child, STDOUT_FILENO);
    bool allowed = syscall(SYS_process_vm_readv, child, &local, 1, &remote, 1, 0) > 0 &&
                   access(path, F_OK) == 0;
    CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    return allowed;
}

int main(void)
{
    static const int may_attach = 1; /* The transport's one setting. */
    const uct_tl_t *tls[UCT_TL_MAX];

    if (!may_inspect_a_child()) {
        printf("cross-process copy or /proc/PID/fd is not allowed here\n");
        return SKIPPED;
    }
    alarm(120);
    for (unsigned i = uct_tl_list(NULL, tls); i-- > 0;) {
        cma = strcmp(tls[i]->name, "cma") == 0 ? tls[i] : cma;
    }
    CHECK(cma != NULL && cma->md_open(&may_attach, NULL, 1, &md) == UCS_OK);
    md->tl = cma;

    for (order_t how = CLOSE_PORT; how <= DIE; how++) {
        for (int i = 0; i < 4; i++) {
            peer_goes(how, i & 1, i & 2);
        }
    }
    lifeline_comes_and_goes();
    port_closes_just_after_a_token_is_read();
    parents_lifeline_is_not_the_childs();
    forged_names_are_refused();
    unsafe_files_are_refused();
    cma->md_close(md);
    printf("%u passed, 0 failed, %u skipped\n", passed, skipped);
    return 0;
}
