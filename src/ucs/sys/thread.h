/* Threads and locks. */
#ifndef UCS_SYS_THREAD_H
#define UCS_SYS_THREAD_H

#include <ucs/type/status.h>

#include <stdbool.h>
#include <stdint.h>

BEGIN_C_DECLS

/* A sleeping lock, not recursive. All zeros is an unlocked one, and it needs no clean-up. */
typedef struct ucs_mutex {
    uintptr_t state;
} ucs_mutex_t;

/* Waits for the lock, and takes it. */
void ucs_mutex_lock(ucs_mutex_t *mutex);
/* Takes the lock if it is free, and returns whether it did. */
bool ucs_mutex_trylock(ucs_mutex_t *mutex);
/* Releases a lock that the caller holds. */
void ucs_mutex_unlock(ucs_mutex_t *mutex);

typedef struct ucs_thread ucs_thread_t;

/* Starts a thread with every signal blocked. */
ucs_status_t ucs_thread_start(void (*run)(void *arg), void *arg, ucs_thread_t **thread_p);
/* Waits for a thread to end, and frees it. */
void ucs_thread_join(ucs_thread_t *thread);

/* A static lock that `fork` waits for and holds. See UCS_FORK_GUARD. */
typedef struct ucs_fork_guard {
    ucs_mutex_t *lock;
    void (*in_child)(void);
    struct ucs_fork_guard *next;
} ucs_fork_guard_t;

/* Adds a guard for the life of the process. */
void ucs_fork_guard_add(ucs_fork_guard_t *guard);

/*
 * At file scope, makes a static ucs_mutex_t safe across `fork`: the child finds it free, and what
 * it guards whole. `reset`, unless NULL, then runs in the child with no lock held, to drop what
 * belongs to the parent. Guarded locks may nest in any order. A holder must not fork, nor wait for
 * a peer.
 */
#define UCS_FORK_GUARD(mutex, reset)                                                               \
    UCS_F_CTOR static void mutex##_guard_forks(void)                                               \
    {                                                                                              \
        static ucs_fork_guard_t guard = {&(mutex), (reset), 0};                                    \
        ucs_fork_guard_add(&guard);                                                                \
    }

/* Runs `reset` in each forked child, where only the forking thread lives on. */
void ucs_thread_after_fork(void (*reset)(void));

/* Never zero, and different in each live thread of the process. */
uintptr_t ucs_thread_id(void);
/* Lets another thread have the processor. */
void ucs_thread_yield(void);
/* Sleeps for about a millisecond. */
void ucs_thread_nap(void);

END_C_DECLS

#endif
