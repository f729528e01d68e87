/* Spin locks, on Linux. Installed as <ucs/type/spinlock.h> too. */
#ifndef UCS_COMPAT_SPINLOCK_H
#define UCS_COMPAT_SPINLOCK_H

#include <ucs/type/status.h>

#include <pthread.h>

BEGIN_C_DECLS

enum {
    UCS_SPINLOCK_FLAG_SHARED = UCS_BIT(0) /* Between processes. */
};

typedef struct ucs_spinlock {
    pthread_spinlock_t lock;
} ucs_spinlock_t;

typedef struct ucs_recursive_spinlock {
    ucs_spinlock_t super;
    int count;
    pthread_t owner; /* Zero while it is free. */
} ucs_recursive_spinlock_t;

void ucs_spinlock_destroy(ucs_spinlock_t *lock);
void ucs_recursive_spinlock_destroy(ucs_recursive_spinlock_t *lock);

static inline ucs_status_t ucs_spinlock_init(ucs_spinlock_t *lock, int flags)
{
    int sharing =
        flags & UCS_SPINLOCK_FLAG_SHARED ? PTHREAD_PROCESS_SHARED : PTHREAD_PROCESS_PRIVATE;
    return pthread_spin_init(&lock->lock, sharing) == 0 ? UCS_OK : UCS_ERR_IO_ERROR;
}

static inline void ucs_spin_lock(ucs_spinlock_t *lock)
{
    pthread_spin_lock(&lock->lock);
}

/* Nonzero if it took the lock. */
static inline int ucs_spin_try_lock(ucs_spinlock_t *lock)
{
    return pthread_spin_trylock(&lock->lock) == 0;
}

static inline void ucs_spin_unlock(ucs_spinlock_t *lock)
{
    pthread_spin_unlock(&lock->lock);
}

static inline ucs_status_t ucs_recursive_spinlock_init(ucs_recursive_spinlock_t *lock, int flags)
{
    lock->count = 0;
    lock->owner = 0;
    return ucs_spinlock_init(&lock->super, flags);
}

/* Relaxed is enough, since no other thread ever stores the caller's id. */
static inline int ucs_recursive_spin_is_owner(const ucs_recursive_spinlock_t *lock, pthread_t self)
{
    return pthread_equal(__atomic_load_n(&lock->owner, __ATOMIC_RELAXED), self);
}

static inline int ucs_recursive_spin_trylock(ucs_recursive_spinlock_t *lock)
{
    if (!ucs_recursive_spin_is_owner(lock, pthread_self()) && !ucs_spin_try_lock(&lock->super)) {
        return 0;
    }
    __atomic_store_n(&lock->owner, pthread_self(), __ATOMIC_RELAXED);
    lock->count++;
    return 1;
}

static inline void ucs_recursive_spin_lock(ucs_recursive_spinlock_t *lock)
{
    while (!ucs_recursive_spin_trylock(lock)) {
    }
}

static inline void ucs_recursive_spin_unlock(ucs_recursive_spinlock_t *lock)
{
    if (--lock->count == 0) {
        __atomic_store_n(&lock->owner, 0, __ATOMIC_RELAXED);
        ucs_spin_unlock(&lock->super);
    }
}

END_C_DECLS

#endif
