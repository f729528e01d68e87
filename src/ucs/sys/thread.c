/* The part of threads and locks that is the same on every system. */
#include <ucs/sys/thread.h>

#include <ucs/sys/clock.h>

bool ucs_mutex_lock_within(ucs_mutex_t *mutex, uint64_t patience_ns)
{
    uint64_t until_ns = ucs_clock_ns() + patience_ns;

    while (!ucs_mutex_trylock(mutex)) {
        if (ucs_clock_ns() > until_ns) {
            return false;
        }
        ucs_thread_nap();
    }
    return true;
}
