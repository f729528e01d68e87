/* Short puts and gets that a polling target does, and the copies that an origin can revoke. */
#include "ranks_linux.h"

#include <ucs/sys/revocable.h>

#include <sched.h>
#include <stdalign.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <time.h>

enum {
    WINDOW = 40000,
    STOPS = 300,
    KILLS = 6,
    TICKET = 2
};

static struct {
    ucs_revocable_t copy;
    pid_t pids[RANKS_MAX];
    char key[1024];
    atomic_int is_over, is_served, is_paused, origin;
    alignas(128) atomic_uint rounds, pauses;
    alignas(128) atomic_uint polls;
} * shared;

static unsigned kernel_copies;
static ucp_rkey_h rkey;
static ucs_fd_t spare = UCS_FD_NONE;
static bool can_revoke;

__attribute__((visibility("default"))) ssize_t
process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                 const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    kernel_copies++;
    return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

__attribute__((visibility("default"))) ssize_t
process_vm_writev(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                  const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    kernel_copies++;
    return syscall(SYS_process_vm_writev, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

static void set_up(void)
{
    shared = shared_memory(sizeof(*shared));
    ucs_revocable_init(&shared->copy);
    can_revoke = ucs_revocable_can_watch(&shared->copy, &spare);
}

/* Revocable copies. The second page of the target is protected, which stops the copier there. */

static char *pages;
static size_t page;

static void stop_at_fault(UCS_V_UNUSED int signal)
{
    raise(SIGSTOP);
    mprotect(pages + page, page, PROT_READ | PROT_WRITE); /* NOLINT: it is a plain system call. */
}

static pid_t stop_a_copy(bool expected)
{
    int status;

    set_up();
    SKIP_UNLESS(can_revoke);
    page = (size_t)sysconf(_SC_PAGESIZE);
    pages = shared_memory(4 * page);
    memset(pages + 2 * page, 1, 2 * page);
    shared->copy.permit = TICKET;
    pid_t child = spawn();
    if (child == 0) {
        CHECK(signal(SIGSEGV, stop_at_fault) != SIG_ERR && ucs_revocable_prepare(&shared->copy));
        CHECK(mprotect(pages + page, page, PROT_NONE) == 0);
        _exit(ucs_revocable_copy(&shared->copy, TICKET, pages, pages + 2 * page, 2 * page) !=
              expected);
    }
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    CHECK(pages[0] == 1 && pages[page] == 0);
    pages[0] = 2;
    return child;
}

static void interrupted_copy_writes_each_byte_once(void)
{
    pid_t child = stop_a_copy(true);

    CHECK(kill(child, SIGCONT) == 0 && reap(child) == 0);
    CHECK(pages[0] == 2 && memcmp(pages + 1, pages + 2 * page, 2 * page - 1) == 0);
    CHECK(ucs_revocable_watch(&shared->copy, TICKET, &spare) == UCS_REVOCABLE_FINISHED);
}

static ucs_revocable_state_t watch_until_still(void)
{
    ucs_revocable_state_t state;

    while ((state = ucs_revocable_watch(&shared->copy, TICKET, &spare)) ==
           UCS_REVOCABLE_MAY_WRITE) {
        usleep(200);
    }
    return state;
}

static void revoked_copy_writes_no_more(void)
{
    pid_t child = stop_a_copy(false);

    shared->copy.permit = TICKET + 1;
    CHECK(watch_until_still() == UCS_REVOCABLE_INTERRUPTED);
    CHECK(kill(child, SIGCONT) == 0 && reap(child) == 0);
    CHECK(pages[0] == 2 && pages[page] == 0 && pages[2 * page - 1] == 0);
    CHECK(ucs_revocable_watch(&shared->copy, TICKET, &spare) == UCS_REVOCABLE_CUT_OFF);
}

/* A breakpoint holds the copier between its last byte and its note of that. */
static void copy_stopped_at_its_end_has_finished(void)
{
#ifdef __x86_64__
    pid_t child = stop_a_copy(true);
    void *end = (void *)(uintptr_t)shared->copy.end_pc;
    struct user_regs_struct registers;
    int status;

    SKIP_UNLESS(ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0);
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(ptrace(PTRACE_POKETEXT, child, end, (void *)0xcc) == 0);
    do {
        CHECK(ptrace(PTRACE_CONT, child, NULL, NULL) == 0);
        CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
    } while (WSTOPSIG(status) != SIGTRAP);
    CHECK(ptrace(PTRACE_GETREGS, child, NULL, &registers) == 0);
    registers.rip--;
    CHECK(ptrace(PTRACE_SETREGS, child, NULL, &registers) == 0);

    shared->copy.permit = TICKET + 1;
    CHECK(shared->copy.finished != TICKET && pages[2 * page - 1] == 1);
    CHECK(watch_until_still() == UCS_REVOCABLE_FINISHED);
    CHECK(kill(child, SIGKILL) == 0 && reap(child) == -1);
#else
    SKIP_UNLESS(false);
#endif
}

/* Jobs, in which rank 0 is the target. */

static _Atomic uint64_t window[WINDOW / 8];

static void join(void)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = (void *)window,
                                   .length = WINDOW};
    ucp_mem_h memh;
    size_t length;
    void *key;

    shared->pids[rank] = getpid();
    open_worker("sm");
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    if (rank == 0) {
        CHECK(ucp_mem_map(context, &params, &memh) == UCS_OK);
        CHECK(ucp_rkey_pack(context, memh, &key, &length) == UCS_OK);
        memcpy(shared->key, key, length);
    }
    barrier();
    if (rank != 0) {
        CHECK(ucp_ep_rkey_unpack(ep_to(0), shared->key, &rkey) == UCS_OK);
        finish(ucp_get_nbx(ep_to(0), &length, 8, (uintptr_t)window, rkey, &plain));
    }
    barrier();
}

/* Puts a number all over a range, and gets it back. Returns whether the target did all that it can.
 */
static bool put_and_get(uint64_t number, size_t offset, size_t length)
{
    static uint64_t out[WINDOW / 8], in[WINDOW / 8];
    unsigned before = kernel_copies;

    for (size_t i = 0; i < (length + 7) / 8; i++) {
        out[i] = number;
    }
    CHECK(ucp_put_nbx(eps[0], out, length, (uintptr_t)window + offset, rkey, &plain) == NULL);
    before = can_revoke ? before : kernel_copies;
    CHECK(ucp_get_nbx(eps[0], in, length, (uintptr_t)window + offset, rkey, &plain) == NULL);
    CHECK(memcmp(in, out, length) == 0);
    return kernel_copies == before;
}

static void poll_to_the_end(void)
{
    while (!shared->is_over) {
        ucp_worker_progress(worker);
        shared->polls += rank == 0;
    }
}

static void ask_for_each_length(void)
{
    const size_t lengths[] = {1, 4, 8, 12, 31, 32, 33, 56, 57, 4096, 32767, 32768};
    uint64_t number = UINT64_C(0x0102030405060708);

    join();
    for (size_t i = 0; rank != 0 && i < 2 * sizeof(lengths) / sizeof(*lengths); i++) {
        while (!put_and_get(number += UINT64_C(0x0101010101010101), i % 2 * 3, lengths[i / 2])) {
        }
    }
    CHECK(rank == 0 || !put_and_get(1, 0, WINDOW));
    if (rank != 0) {
        shared->is_over = true;
    }
    poll_to_the_end();
}

static void need_two_cores_and_cma(void)
{
    cpu_set_t allowed;
    int status;

    set_up();
    SKIP_UNLESS(sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) > 1);
    prctl(PR_SET_PTRACER, getpid(), 0, 0, 0);
    pid_t parent = getpid(), child = spawn();
    if (child == 0) {
        struct iovec own = {&status, sizeof(status)};
        _exit(process_vm_readv(parent, &own, 1, &own, 1, 0) < 0);
    }
    SKIP_UNLESS(reap(child) == 0);
}

static void polling_target_needs_no_system_call(void)
{
    need_two_cores_and_cma();
    run_ranks(2, ask_for_each_length);
}

static void hold_the_store(UCS_V_UNUSED int signal)
{
    CHECK(mprotect(pages, page, PROT_READ | PROT_WRITE) == 0);
    char before = *(volatile char *)pages;
    usleep(100000);
    await_flag(&shared->is_paused);
    CHECK(*(volatile char *)pages == before);
    shared->is_over = true;
}

/* The origin cannot see whether the store was made. So its call returns, and its flush waits. */
static void put_to_one_in_a_handler(void)
{
    page = (size_t)sysconf(_SC_PAGESIZE);
    pages = (char *)window + -(uintptr_t)window % page;
    join();
    if (rank != 0) {
        uint64_t number = 0, found;
        while (!shared->is_over) {
            number++;
            ucp_put_nbx(eps[0], &number, sizeof(number), (uintptr_t)pages, rkey, &plain);
            shared->is_paused = true;
            finish(ucp_ep_flush_nbx(eps[0], &plain));
            shared->is_paused = false;
        }
        finish(ucp_get_nbx(eps[0], &found, sizeof(found), (uintptr_t)pages, rkey, &plain));
        CHECK(found == number);
    } else {
        CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = hold_the_store}, NULL) == 0);
        CHECK(mprotect(pages, page, PROT_READ) == 0);
        poll_to_the_end();
    }
}

static void word_is_not_put_again_behind_a_signal_handler(void)
{
    need_two_cores_and_cma();
    SKIP_UNLESS(can_revoke);
    ucs_log_push_handler(count_line); /* The kernel refuses the protected page. */
    run_ranks(2, put_to_one_in_a_handler);
}

static void await_count(const atomic_uint *count, unsigned more)
{
    for (unsigned start = *count; *count - start < more;) {
        usleep(50);
    }
}

static void stop_the_target(void)
{
    while (!shared->is_served) {
        usleep(50);
    }
    CHECK(kill(shared->pids[0], SIGSTOP) == 0);
    do {
        await_count(&shared->rounds, 3);
    } while (shared->is_served);

    /* Whatever the target was writing, it must leave the origin's last put as it is. */
    unsigned pauses = shared->pauses;
    for (shared->is_paused = true; shared->pauses == pauses;) {
        usleep(50);
    }
    CHECK(kill(shared->pids[0], SIGCONT) == 0);
    await_count(&shared->polls, 2);
    shared->is_paused = false;
    await_count(&shared->rounds, 1);
}

static void stream_puts(void)
{
    static uint64_t in[WINDOW / 8];
    const struct rlimit few = {DESCRIPTORS_SEEN / 8, DESCRIPTORS_SEEN / 8};

    /* It has no descriptor left to look at a stopped target with. */
    while (!put_and_get(0, 0, 8)) {
    }
    CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
    while (dup(STDOUT_FILENO) >= 0) {
    }
    for (uint64_t number = 1; !shared->is_over; number++) {
        size_t length = (size_t)8 << shared->pauses % 13;
        shared->is_served = put_and_get(number, 0, length);
        shared->rounds++;
        if (shared->is_paused) {
            for (shared->pauses++; shared->is_paused;) {
                usleep(50);
            }
            finish(ucp_get_nbx(eps[0], in, length, (uintptr_t)window, rkey, &plain));
            CHECK(in[0] == number && in[length / 8 - 1] == number);
        }
    }
}

static void stream_through_stops(void)
{
    join();
    if (rank == 1) {
        stream_puts();
    }
    /* A busy host gets fewer. */
    for (time_t end = time(NULL) + 3; rank == 2 && shared->pauses < STOPS && time(NULL) <= end;) {
        stop_the_target();
    }
    if (rank == 2) {
        shared->is_over = true;
    }
    poll_to_the_end();
}

static void stopped_target_holds_up_and_spoils_nothing(void)
{
    need_two_cores_and_cma();
    run_ranks(3, stream_through_stops);
}

/* Each origin spends most of its time in the mailbox, and is killed once it has been served. */
static void origin_that_is_killed_frees_the_mailbox(void)
{
    need_two_cores_and_cma();
    roll = shared_memory(sizeof(*roll));
    ranks = KILLS + 1;
    for (rank = 0; rank < ranks; rank++) {
        if (spawn() != 0) {
            continue;
        }
        join();
        while (rank != 0 && shared->origin != (int)rank) {
            usleep(1000);
        }
        for (uint64_t number = 1; rank != 0; number++) {
            shared->is_served |= put_and_get(number, 0, 8);
        }
        poll_to_the_end();
        _exit(0);
    }
    for (shared->origin = 1; shared->origin <= KILLS; shared->origin++) {
        await_flag(&shared->is_served);
        CHECK(kill(shared->pids[shared->origin], SIGKILL) == 0);
        CHECK(reap(shared->pids[shared->origin]) == -1);
        shared->is_served = false;
    }
    shared->is_over = true;
    CHECK(reap(shared->pids[0]) == 0);
}

static void put_until_refused(void)
{
    static char out[32768];
    void *result = NULL;

    join();
    while (rank == 1 && !UCS_PTR_IS_ERR(result)) {
        unsigned before = kernel_copies;
        result = ucp_put_nbx(eps[0], out, sizeof(out), (uintptr_t)window, rkey, &plain);
        shared->is_served |= kernel_copies == before;
    }
    if (rank == 1) {
        _exit(UCS_PTR_STATUS(result) != UCS_ERR_CONNECTION_RESET);
    }
    poll_to_the_end();
}

/* The target is not reaped until the origin has ended. */
static void target_that_is_killed_fails_the_put(void)
{
    need_two_cores_and_cma();
    SKIP_UNLESS(can_revoke);
    ranks = 2;
    for (unsigned i = 0; i < KILLS; i++) {
        roll = shared_memory(sizeof(*roll));
        shared->is_served = false;
        for (rank = 0; rank < ranks; rank++) {
            if (spawn() == 0) {
                put_until_refused();
            }
        }
        await_flag(&shared->is_served);
        CHECK(kill(shared->pids[0], SIGKILL) == 0);
        CHECK(reap(shared->pids[1]) == 0 && reap(shared->pids[0]) == -1);
    }
}

int main(void)
{
    RUN(interrupted_copy_writes_each_byte_once);
    RUN(revoked_copy_writes_no_more);
    RUN(copy_stopped_at_its_end_has_finished);
    RUN(polling_target_needs_no_system_call);
    RUN(word_is_not_put_again_behind_a_signal_handler);
    RUN(stopped_target_holds_up_and_spoils_nothing);
    RUN(origin_that_is_killed_frees_the_mailbox);
    RUN(target_that_is_killed_fails_the_put);
    return finish_cases();
}
