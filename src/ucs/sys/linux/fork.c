/* Holds the process-wide locks across a fork, so that the child gets whole state and free locks. */
#include <ucs/sys/module.h>
#include <ucs/sys/os.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <pthread.h>
#include <stddef.h>

enum {
    PATIENCE_NAPS = 200,
    LOADER_NAPS = 1000
};

static ucs_mutex_t list_lock;
static ucs_fork_guard_t first = {.lock = &list_lock};

/* For a walk that may not hold `list_lock`. The list only grows. */
static ucs_fork_guard_t *next_of(const ucs_fork_guard_t *guard)
{
    return __atomic_load_n(&guard->next, __ATOMIC_ACQUIRE);
}

/* Tries each lock but `held`. Returns NULL with all of them held, or a busy one with none held. */
static ucs_fork_guard_t *try_all(const ucs_fork_guard_t *held)
{
    ucs_fork_guard_t *busy = &first;

    while (busy != NULL && (busy == held || ucs_mutex_trylock(busy->lock))) {
        busy = next_of(busy);
    }
    if (busy == NULL) {
        return NULL;
    }
    ucs_mutex_unlock(held->lock);
    for (ucs_fork_guard_t *guard = &first; guard != busy; guard = next_of(guard)) {
        if (guard != held) {
            ucs_mutex_unlock(guard->lock);
        }
    }
    return busy;
}

/* A lock that stays taken is the log handler's own thread's, or its holder waits for such a one. */
static void lock_all_in_handler(void)
{
    ucs_mutex_lock(&list_lock);
    for (ucs_fork_guard_t *guard = first.next; guard != NULL; guard = guard->next) {
        for (unsigned naps = 0; !guard->is_skipped && !ucs_mutex_trylock(guard->lock); naps++) {
            guard->is_skipped = naps == PATIENCE_NAPS;
            ucs_thread_nap();
        }
    }
}

static _Thread_local int log_handler_depth;

void ucs_os_count_log_handler(int change)
{
    log_handler_depth += change;
}

static void lock_all(void)
{
    if (log_handler_depth != 0) {
        lock_all_in_handler();
        return;
    }
    /* It waits for a lock only while it holds none, so other threads may nest them in any order. */
    for (ucs_fork_guard_t *busy = &first; busy != NULL; busy = try_all(busy)) {
        ucs_mutex_lock(busy->lock);
    }
}

static void unlock_all(bool skipped_too)
{
    for (ucs_fork_guard_t *guard = first.next; guard != NULL; guard = guard->next) {
        if (skipped_too || !guard->is_skipped) {
            ucs_mutex_unlock(guard->lock);
        }
        guard->is_skipped = false;
    }
    ucs_mutex_unlock(&list_lock);
}

static void before_fork(void)
{
    for (unsigned naps = 0;; unlock_all(false)) {
        for (; ucs_loader_is_entered() && naps < LOADER_NAPS; naps++) {
            ucs_thread_nap();
        }
        lock_all();
        if (!ucs_loader_is_entered() || naps == LOADER_NAPS) {
            return;
        }
    }
}

static void in_parent(void)
{
    unlock_all(false);
}

static void in_child(void)
{
    int error = errno;

    unlock_all(true);
    for (ucs_fork_guard_t *guard = first.next; guard != NULL; guard = guard->next) {
        if (guard->in_child != NULL) {
            guard->in_child();
        }
    }
    errno = error;
}

void ucs_fork_guard_add(ucs_fork_guard_t *guard)
{
    ucs_fork_guard_t *last = &first;

    ucs_mutex_lock(&list_lock);
    while (last->next != NULL) {
        last = last->next;
    }
    __atomic_store_n(&last->next, guard, __ATOMIC_RELEASE);
    ucs_mutex_unlock(&list_lock);
}

void ucs_thread_after_fork(void (*reset)(void))
{
    pthread_atfork(NULL, NULL, reset);
}

UCS_F_CTOR static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
