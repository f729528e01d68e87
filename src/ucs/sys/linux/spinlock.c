/* The ends of the spin locks that UCC makes and takes with inline code of its own. */
#include <ucs/compat/prebuilt.h>

#include <pthread.h>

void ucs_spinlock_destroy(void *lock)
{
    pthread_spin_destroy(lock);
}

void ucs_recursive_spinlock_destroy(void *lock)
{
    ucs_spinlock_destroy(lock);
}
