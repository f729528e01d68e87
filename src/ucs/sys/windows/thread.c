/* Threads, waits in the system's pool of them, and slim reader/writer locks as the one-word lock.
 */
#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>
#include <ucs/sys/windows/system.h>

#include <stdlib.h>

_Static_assert(sizeof(ucs_mutex_t) == sizeof(SRWLOCK), "a mutex is a slim lock");

struct ucs_thread {
    HANDLE handle;
    void (*run)(void *arg);
    void *arg;
};

void ucs_mutex_lock(ucs_mutex_t *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

bool ucs_mutex_trylock(ucs_mutex_t *mutex)
{
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void ucs_mutex_unlock(ucs_mutex_t *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

static DWORD WINAPI thread_main(void *arg)
{
    const ucs_thread_t *thread = arg;

    thread->run(thread->arg);
    return 0;
}

ucs_status_t ucs_thread_start(void (*run)(void *arg), void *arg, ucs_thread_t **thread_p)
{
    ucs_thread_t *thread = malloc(sizeof(*thread));

    if (thread != NULL) {
        *thread = (ucs_thread_t){.run = run, .arg = arg};
        thread->handle = CreateThread(NULL, 0, thread_main, thread, 0, NULL);
    }
    if (thread == NULL || thread->handle == NULL) {
        ucs_status_t status = ucs_sys_error("start a thread");
        free(thread);
        return status;
    }
    *thread_p = thread;
    return UCS_OK;
}

void ucs_thread_join(ucs_thread_t *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    free(thread);
}

/* There is no fork. */
void ucs_fork_guard_add(ucs_fork_guard_t *guard UCS_V_UNUSED)
{
}

void ucs_thread_after_fork(void (*reset)(void) UCS_V_UNUSED)
{
}

uintptr_t ucs_thread_id(void)
{
    return GetCurrentThreadId();
}

void ucs_thread_nap(void)
{
    Sleep(1);
}

void ucs_thread_yield(void)
{
    SwitchToThread();
}

/* Without a group, Wine may still start a callback after the wait was cleared and waited for. */
bool ucs_pool_wait_open(ucs_pool_wait_t *self, PTP_WAIT_CALLBACK callback, void *arg)
{
    TP_CALLBACK_ENVIRON environment;

    *self = (ucs_pool_wait_t){.group = CreateThreadpoolCleanupGroup()};
    if (self->group != NULL) {
        InitializeThreadpoolEnvironment(&environment);
        SetThreadpoolCallbackCleanupGroup(&environment, self->group, NULL);
        self->wait = CreateThreadpoolWait(callback, arg, &environment);
    }
    return self->wait != NULL;
}

void ucs_pool_wait_close(ucs_pool_wait_t *self)
{
    if (self->wait != NULL) {
        SetThreadpoolWait(self->wait, NULL, NULL);
    }
    if (self->group != NULL) {
        CloseThreadpoolCleanupGroupMembers(self->group, TRUE, NULL);
        CloseThreadpoolCleanupGroup(self->group);
    }
    *self = (ucs_pool_wait_t){0};
}
