/* The ends of the spin locks that clients make and take with inline code. */
#include <ucs/compat/spinlock.h>

void ucs_spinlock_destroy(ucs_spinlock_t *lock)
{
    pthread_spin_destroy(&lock->lock);
}

void ucs_recursive_spinlock_destroy(ucs_recursive_spinlock_t *lock)
{
    ucs_spinlock_destroy(&lock->super);
}
