/* Closing descriptors of any kind, and the two simple kinds: notifiers and timers. */
#include <ucs/sys/windows/descriptor.h>

#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>

/* MinGW-w64 10 does not have it. */
#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 2
#endif

static ucs_mutex_t lock;
static ucs_hash_t descriptors;

void ucs_descriptor_attach(ucs_descriptor_t *self, ucs_fd_t fd, void (*close)(ucs_descriptor_t *))
{
    self->close = close;
    ucs_mutex_lock(&lock);
    ucs_hash_insert(&descriptors, &self->entry, fd);
    ucs_mutex_unlock(&lock);
}

ucs_descriptor_t *ucs_descriptor_find(ucs_fd_t fd, void (*close)(ucs_descriptor_t *))
{
    ucs_mutex_lock(&lock);
    ucs_descriptor_t *found = (ucs_descriptor_t *)ucs_hash_find(&descriptors, fd);
    ucs_mutex_unlock(&lock);
    if (found == NULL || found->close != close) {
        SetLastError(ERROR_INVALID_HANDLE);
        return NULL;
    }
    return found;
}

void ucs_fd_close(ucs_fd_t fd)
{
    if (fd == UCS_FD_NONE) {
        return;
    }
    DWORD error = GetLastError();
    ucs_poller_forget(fd);

    ucs_mutex_lock(&lock);
    ucs_descriptor_t *state = (ucs_descriptor_t *)ucs_hash_find(&descriptors, fd);
    if (state != NULL) {
        ucs_hash_remove(&descriptors, &state->entry);
    }
    ucs_mutex_unlock(&lock);
    if (state != NULL) {
        state->close(state);
    }
    if (closesocket(fd) != 0) {
        CloseHandle(ucs_fd_handle(fd));
    }
    SetLastError(error);
}

/* Handles are apart from the C library's descriptors. */
ucs_fd_t ucs_fd_avoid_stdio(ucs_fd_t fd)
{
    return fd;
}

/* There is no fork, and no handle made here can be inherited. */
void ucs_fd_close_on_fork(ucs_fd_t fd UCS_V_UNUSED)
{
}

ucs_status_t ucs_notifier_open(ucs_fd_t *notifier_p)
{
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);

    if (event == NULL) {
        return ucs_sys_error("create an event");
    }
    *notifier_p = ucs_fd_of(event);
    return UCS_OK;
}

void ucs_notifier_signal(ucs_fd_t notifier)
{
    SetEvent(ucs_fd_handle(notifier));
    /* The thread pool would do this too, but later. */
    ucs_poller_recheck(notifier);
}

bool ucs_notifier_drain(ucs_fd_t notifier)
{
    bool signalled = WaitForSingleObject(ucs_fd_handle(notifier), 0) == WAIT_OBJECT_0;

    if (signalled) {
        ResetEvent(ucs_fd_handle(notifier));
    }
    /* Whoever drains is about to sleep, and may do so on a poller's handle without our help. */
    ucs_poller_settle(notifier);
    return signalled;
}

ucs_status_t ucs_timer_open(ucs_fd_t *timer_p)
{
    HANDLE timer = CreateWaitableTimerExW(
        NULL, NULL, CREATE_WAITABLE_TIMER_MANUAL_RESET | CREATE_WAITABLE_TIMER_HIGH_RESOLUTION,
        TIMER_ALL_ACCESS);

    if (timer == NULL) {
        return ucs_sys_error("create a timer");
    }
    *timer_p = ucs_fd_of(timer);
    return UCS_OK;
}

void ucs_timer_set(ucs_fd_t timer, uint64_t delay_ns)
{
    /*
     * Negative means from now, in units of 100 ns. Cancelling would leave the timer signalled, so
     * stopping sets it too: zero wraps around to 584 years.
     */
    LARGE_INTEGER due = {.QuadPart = -(int64_t)((delay_ns - 1) / 100 + 1)};

    SetWaitableTimer(ucs_fd_handle(timer), &due, 0, NULL, NULL, FALSE);
}
