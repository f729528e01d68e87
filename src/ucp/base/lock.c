/* The lock of a worker that several threads use. */
#include <ucp/base/worker.h>
#include <ucs/arch/cpu.h>

enum {
    UCP_LOCK_SPINS = 128 /* Most calls hold it for less time than a sleep would take. */
};

static bool ucp_lock_again(ucp_lock_t *lock, uintptr_t self)
{
    bool mine = atomic_load_explicit(&lock->owner, memory_order_relaxed) == self;
    if (mine) {
        lock->depth++;
    }
    return mine;
}

static void ucp_lock_own(ucp_lock_t *lock, uintptr_t self)
{
    atomic_store_explicit(&lock->owner, self, memory_order_relaxed);
    lock->depth = 1;
}

static void ucp_lock_wait(ucp_lock_t *lock)
{
    for (unsigned i = 0; i < UCP_LOCK_SPINS; i++) {
        ucs_cpu_relax();
        if (atomic_load_explicit(&lock->owner, memory_order_relaxed) == 0 &&
            ucs_mutex_trylock(&lock->mutex)) {
            return;
        }
    }
    ucs_mutex_lock(&lock->mutex);
}

void ucp_lock_take(ucp_lock_t *lock)
{
    uintptr_t self = ucs_thread_id();

    if (ucp_lock_again(lock, self)) {
        return;
    }
    if (!ucs_mutex_trylock(&lock->mutex)) {
        atomic_fetch_add_explicit(&lock->waiting, 1, memory_order_relaxed);
        ucp_lock_wait(lock);
        atomic_fetch_sub_explicit(&lock->waiting, 1, memory_order_relaxed);
    }
    ucp_lock_own(lock, self);
}

bool ucp_lock_try(ucp_lock_t *lock)
{
    uintptr_t self = ucs_thread_id();

    if (ucp_lock_again(lock, self)) {
        return true;
    }
    if (atomic_load_explicit(&lock->waiting, memory_order_relaxed) != 0) {
        ucs_thread_yield(); /* The waiter may need this very core. */
        return false;
    }
    if (atomic_load_explicit(&lock->owner, memory_order_relaxed) != 0 ||
        !ucs_mutex_trylock(&lock->mutex)) {
        ucs_cpu_relax();
        return false;
    }
    ucp_lock_own(lock, self);
    return true;
}

bool ucp_lock_take_within(ucp_lock_t *lock, uint64_t patience_ns)
{
    if (atomic_load_explicit(&lock->owner, memory_order_relaxed) == ucs_thread_id()) {
        return false;
    }
    atomic_fetch_add_explicit(&lock->waiting, 1, memory_order_relaxed);
    bool is_taken = ucs_mutex_lock_within(&lock->mutex, patience_ns);
    atomic_fetch_sub_explicit(&lock->waiting, 1, memory_order_relaxed);
    if (is_taken) {
        ucp_lock_own(lock, ucs_thread_id());
    }
    return is_taken;
}

void ucp_lock_release(ucp_lock_t *lock)
{
    /* A call that has made its worker `threaded` did not take the lock. */
    if (lock->depth != 0 && --lock->depth == 0) {
        atomic_store_explicit(&lock->owner, 0, memory_order_relaxed);
        ucs_mutex_unlock(&lock->mutex);
    }
}
