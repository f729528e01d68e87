/* Threads by pthreads, and a one-word lock by futex. */
#include <ucs/arch/cpu.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Well under a huge page, so that a stack never costs one. */
#define STACK_SIZE (512 * UCS_KBYTE)

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED
};

struct ucs_thread {
    pthread_t id;
    void (*run)(void *arg);
    void *arg;
};

/* A futex is 32 bits wide, so only that much of the state is used. */
typedef uint32_t UCS_S_MAY_ALIAS futex_t;

bool ucs_mutex_trylock(ucs_mutex_t *mutex)
{
    uint32_t expected = UNLOCKED;

    return __atomic_compare_exchange_n((futex_t *)&mutex->state, &expected, LOCKED, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static void futex(futex_t *word, int operation, uint32_t value)
{
    int error = errno;

    syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
    errno = error;
}

void ucs_mutex_lock(ucs_mutex_t *mutex)
{
    futex_t *word = (futex_t *)&mutex->state;

    if (ucs_likely(ucs_mutex_trylock(mutex))) {
        return;
    }
    /* Most holders leave sooner than a sleep and a wake-up would take. */
    for (int spin = 0; spin < 64; spin++) {
        ucs_cpu_relax();
        if (__atomic_load_n(word, __ATOMIC_RELAXED) == UNLOCKED && ucs_mutex_trylock(mutex)) {
            return;
        }
    }
    while (__atomic_exchange_n(word, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED) {
        futex(word, FUTEX_WAIT_PRIVATE, CONTENDED);
    }
}

void ucs_mutex_unlock(ucs_mutex_t *mutex)
{
    futex_t *word = (futex_t *)&mutex->state;

    if (__atomic_exchange_n(word, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED) {
        futex(word, FUTEX_WAKE_PRIVATE, 1);
    }
}

static void *thread_main(void *arg)
{
    ucs_thread_t *thread = arg;

    thread->run(thread->arg);
    return NULL;
}

/* Returns an errno, or zero. */
static int thread_create(ucs_thread_t *thread)
{
    pthread_attr_t attr;

    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, STACK_SIZE);
    int error = pthread_create(&thread->id, &attr, thread_main, thread);
    pthread_attr_destroy(&attr);

    /* The program's thread-local data is carved from the stack, and may not fit a small one. */
    return error == EINVAL ? pthread_create(&thread->id, NULL, thread_main, thread) : error;
}

/* A real-time thread that polls would never give its core to a helper of the same priority. */
static void thread_outrank_creator(pthread_t id)
{
    struct sched_param param;
    int policy;

    if (pthread_getschedparam(id, &policy, &param) == 0 &&
        (policy == SCHED_FIFO || policy == SCHED_RR)) {
        pthread_setschedprio(id, param.sched_priority + 1);
    }
}

ucs_status_t ucs_thread_start(void (*run)(void *arg), void *arg, ucs_thread_t **thread_p)
{
    ucs_thread_t *thread = malloc(sizeof(*thread));
    sigset_t all, old_mask;

    if (thread == NULL) {
        return ucs_sys_error("allocate a thread");
    }
    *thread = (ucs_thread_t){.run = run, .arg = arg};

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old_mask);
    int error = thread_create(thread);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);

    if (error != 0) {
        free(thread);
        errno = error;
        return ucs_sys_error("start a thread (see ulimit -u, and the cgroup's pids.max)");
    }
    thread_outrank_creator(thread->id);
    *thread_p = thread;
    return UCS_OK;
}

void ucs_thread_join(ucs_thread_t *thread)
{
    pthread_join(thread->id, NULL);
    free(thread);
}

uintptr_t ucs_thread_id(void)
{
    return (uintptr_t)pthread_self();
}

void ucs_thread_nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = UCS_NS_PER_MS}, NULL);
}

void ucs_thread_yield(void)
{
    sched_yield();
}
