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
/* For an exit, which may have interrupted the holder: gives up after so long. */
bool ucs_mutex_lock_within(ucs_mutex_t *mutex, uint64_t patience_ns);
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
    bool is_skipped; /* By the fork in progress. */
} ucs_fork_guard_t;

/* Adds a guard for the life of the process. */
void ucs_fork_guard_add(ucs_fork_guard_t *guard);

/*
 * At file scope, makes a static ucs_mutex_t safe across `fork`: the child finds it free, and what
 * it guards whole. `reset`, unless NULL, then runs in the child with no lock held, to drop what
 * belongs to the parent. Guarded locks may nest in any order. A holder must not wait for a peer,
 * nor fork except in a log handler.
 */
#define UCS_FORK_GUARD(mutex, reset)                                                               \
    UCS_F_CTOR static void mutex##_guard_forks(void)                                               \
    {                                                                                              \
        static ucs_fork_guard_t guard = {&(mutex), (reset), 0, false};                             \
        ucs_fork_guard_add(&guard);                                                                \
    }

/* Runs `reset` in each forked child, where only the forking thread lives on. */
void ucs_thread_after_fork(void (*reset)(void));

/* At file scope, has `exit` run a function while the other threads and libraries are still there.
 */
#ifdef _WIN32
/* A DLL's destructors, and its `atexit`, come after that. The C runtime's own list comes before. */
#ifdef _UCRT
extern int ucs_runtime_atexit(void (*func)(void)) __asm__("_crt_atexit");
#else
extern int (*ucs_runtime_atexit)(void (*func)(void)) __asm__("__imp_atexit");
#endif
#define UCS_AT_EXIT(func)                                                                          \
    UCS_F_CTOR static void func##_register(void)                                                   \
    {                                                                                              \
        ucs_runtime_atexit(func);                                                                  \
    }
#else
#define UCS_AT_EXIT(func)                                                                          \
    UCS_F_DTOR static void func##_run(void)                                                        \
    {                                                                                              \
        func();                                                                                    \
    }
#endif

/* Never zero, and different in each live thread of the process. */
uintptr_t ucs_thread_id(void);
/* Lets another thread have the processor. */
void ucs_thread_yield(void);
/* Sleeps for about a millisecond. */
void ucs_thread_nap(void);

END_C_DECLS

#endif
