/*
 * Revocable copies, as restartable sequences: a thread that has been off its processor checks the
 * permit again before it writes another byte. /proc tells whether it is off, and at what address.
 */
#include <ucs/sys/revocable.h>

#include <ucs/arch/restartable_linux.h>
#include <ucs/sys/host.h>
#include <ucs/sys/linux/fd.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POSITION_MAX = 256
};

static _Thread_local uint32_t own_thread;

static void forget_own_thread(void)
{
    own_thread = 0;
}

UCS_F_CTOR static void follow_forks(void)
{
    ucs_thread_after_fork(forget_own_thread);
}

void ucs_revocable_init(ucs_revocable_t *copy)
{
    copy->process = ucs_restartable_area() != NULL ? ucs_process_id() : 0;
}

bool ucs_revocable_prepare(ucs_revocable_t *copy)
{
    own_thread = own_thread != 0 ? own_thread : (uint32_t)syscall(SYS_gettid);
    atomic_store_explicit(&copy->thread, own_thread, memory_order_relaxed);
    return ucs_restartable_area() != NULL;
}

bool ucs_revocable_copy(ucs_revocable_t *copy, uint64_t ticket, void *to, const void *from,
                        size_t length)
{
    ucs_restartable_copy(copy, ticket, to, from, length);
    return atomic_load_explicit(&copy->finished, memory_order_relaxed) == ticket;
}

/* Reads "running", or numbers that end with the thread's stack and pc. Returns an errno, or zero.
 */
static int read_position(uint32_t thread, char line[POSITION_MAX], ucs_fd_t *fd)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%u/syscall", thread);
    ucs_fd_close(*fd);
    ucs_fd_create_begin();
    *fd = ucs_fd_create_end(open(path, O_RDONLY | O_CLOEXEC));
    ssize_t length = *fd >= 0 ? read(*fd, line, POSITION_MAX - 1) : -1;
    int error = length < 0 ? errno : 0;

    line[length > 0 ? length : 0] = '\0';
    return error;
}

bool ucs_revocable_can_watch(const ucs_revocable_t *copy, ucs_fd_t *spare)
{
    char self[16] = "", line[POSITION_MAX];

    /* A /proc from another namespace would describe other processes. */
    return copy->process != 0 && readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
           strtoul(self, NULL, 10) == ucs_process_id() &&
           read_position(copy->process, line, spare) == 0;
}

ucs_revocable_state_t ucs_revocable_watch(const ucs_revocable_t *copy, uint64_t ticket,
                                          ucs_fd_t *spare)
{
    char line[POSITION_MAX];
    int error = read_position(atomic_load(&copy->thread), line, spare);
    uint64_t copying_stack = atomic_load(&copy->stack), stack = 0, pc = 0;
    bool is_still = strchr(line, ' ') != NULL;

    for (char *next = line; is_still && next != NULL; next = strchr(next + 1, ' ')) {
        stack = pc;
        pc = strtoull(next, NULL, 16);
    }
    if (atomic_load(&copy->finished) == ticket || (is_still && pc == atomic_load(&copy->end_pc))) {
        return UCS_REVOCABLE_FINISHED;
    }
    /* A thread that has ended shows zeros. */
    if (stack != 0 && copying_stack != 0 && stack != copying_stack) {
        return UCS_REVOCABLE_INTERRUPTED;
    }
    return is_still || error == ENOENT || error == ESRCH ? UCS_REVOCABLE_CUT_OFF
                                                         : UCS_REVOCABLE_MAY_WRITE;
}
