/*
 * The service thread. It starts with the first watch and ends with the last, unless that one stops
 * itself: a thread cannot join itself, so it then idles until it is needed again.
 */
#include <ucs/datastruct/hash.h>
#include <ucs/sys/host.h>
#include <ucs/sys/lifeline.h>
#include <ucs/sys/service.h>
#include <ucs/sys/thread.h>

#include <stdatomic.h>
#include <stdlib.h>

/* Each report disarms its descriptor, so pausing a watch is simply not arming it again. */
#define WATCH_EVENTS (UCS_POLL_READ | UCS_POLL_ONCE)

typedef struct service {
    ucs_fd_t poller;
    ucs_fd_t quit; /* Its events carry no watch id. */
    ucs_thread_t *thread;
    _Atomic bool started; /* The thread holds the lifeline, if there is one. */
    uintptr_t thread_id;
    ucs_watch_t *being_run;
    ucs_hash_t watches; /* By id: an event may be read just before its watch is freed. */
    uintptr_t last_id;
    unsigned users; /* The watches that are not freed yet. */
    bool inherited; /* It is the parent's, in a forked child. */
    struct service *older;
} service_t;

struct ucs_watch {
    ucs_hash_entry_t entry;
    service_t *service;
    ucs_fd_t fd;
    ucs_watch_func_t func;
    void *arg;
    ucs_mutex_t running; /* Held while `func` runs. */
    bool stopped;
    bool stopped_itself; /* The service thread frees it when `func` returns. */
};

/* Guards all of the above. It is never held while a watch's function runs. */
static ucs_mutex_t lock;
static service_t *current;
static service_t *inherited; /* Kept, since the parent's watches point to them. */

static void *id_of(const ucs_watch_t *watch)
{
    return (void *)(uintptr_t)watch->entry.key;
}

static void arm(const ucs_watch_t *watch)
{
    if (!watch->stopped && !watch->service->inherited) {
        ucs_poller_modify(watch->service->poller, watch->fd, WATCH_EVENTS, id_of(watch));
    }
}

/* Called with the lock held. */
static void run_watch(ucs_watch_t *watch)
{
    ucs_mutex_lock(&watch->running);
    watch->service->being_run = watch;
    watch->service->thread_id = ucs_thread_id();
    ucs_mutex_unlock(&lock);
    bool go_on = watch->func(watch->arg);
    ucs_mutex_lock(&lock);
    watch->service->being_run = NULL;

    if (watch->stopped_itself) {
        watch->service->users--;
        free(watch);
        return;
    }
    if (go_on) {
        arm(watch);
    }
    ucs_mutex_unlock(&watch->running);
}

static void serve(void *arg)
{
    service_t *service = arg;

    ucs_lifeline_hold();
    atomic_store(&service->started, true);
    for (;;) {
        ucs_poll_event_t events[16];
        unsigned count = ucs_poller_wait(service->poller, events, 16, -1);

        for (unsigned i = 0; i < count; i++) {
            if (events[i].data == NULL) {
                return;
            }
            ucs_mutex_lock(&lock);
            ucs_hash_entry_t *entry = ucs_hash_find(&service->watches, (uintptr_t)events[i].data);
            if (entry != NULL) {
                run_watch(ucs_container_of(entry, ucs_watch_t, entry));
            }
            ucs_mutex_unlock(&lock);
        }
    }
}

/* Not with the lock held, if the thread was started. */
static void service_destroy(service_t *service)
{
    if (service->thread != NULL) {
        ucs_notifier_signal(service->quit);
        ucs_thread_join(service->thread);
        ucs_poller_remove(service->poller, service->quit);
        ucs_lifeline_close();
    }
    ucs_fd_close(service->poller);
    ucs_fd_close(service->quit);
    ucs_hash_cleanup(&service->watches);
    free(service);
}

static ucs_status_t service_create(void)
{
    service_t *service = malloc(sizeof(*service));

    if (service == NULL) {
        return ucs_sys_error("allocate the service thread");
    }
    *service = (service_t){.poller = UCS_FD_NONE, .quit = UCS_FD_NONE};

    ucs_status_t status = ucs_poller_open(&service->poller);
    if (status == UCS_OK) {
        status = ucs_notifier_open(&service->quit);
    }
    if (status == UCS_OK) {
        status = ucs_poller_add(service->poller, service->quit, UCS_POLL_READ, NULL);
    }
    if (status == UCS_OK) {
        ucs_lifeline_open(); /* Last, as it can do without a descriptor. */
        status = ucs_thread_start(serve, service, &service->thread);
        if (status != UCS_OK) {
            ucs_lifeline_close();
        }
    }
    if (status != UCS_OK) {
        service_destroy(service);
        return status;
    }
    while (!atomic_load(&service->started)) {
        ucs_thread_yield();
    }
    current = service;
    return UCS_OK;
}

/* Releases the lock, and ends the service if it has no users. */
static void unlock_and_reap(void)
{
    service_t *idle = current != NULL && current->users == 0 ? current : NULL;

    if (idle != NULL) {
        current = NULL;
    }
    ucs_mutex_unlock(&lock);
    if (idle != NULL) {
        service_destroy(idle);
    }
}

ucs_status_t ucs_watch_start(ucs_fd_t fd, ucs_watch_func_t func, void *arg, ucs_watch_t **watch_p)
{
    ucs_watch_t *watch = malloc(sizeof(*watch));

    if (watch == NULL) {
        return ucs_sys_error("allocate a watch");
    }

    ucs_mutex_lock(&lock);
    ucs_status_t status = current != NULL ? UCS_OK : service_create();
    if (status == UCS_OK) {
        *watch = (ucs_watch_t){.entry.key = ++current->last_id,
                               .service = current,
                               .fd = fd,
                               .func = func,
                               .arg = arg};
        status = ucs_poller_add(current->poller, fd, WATCH_EVENTS, id_of(watch));
    }
    if (status == UCS_OK) {
        ucs_hash_insert(&current->watches, &watch->entry, watch->entry.key);
        current->users++;
        /* Under the lock, so that the function can rely on it from its first run. */
        *watch_p = watch;
    } else {
        free(watch);
    }
    unlock_and_reap();
    return status;
}

void ucs_watch_resume(ucs_watch_t *watch)
{
    ucs_mutex_lock(&lock);
    arm(watch);
    ucs_mutex_unlock(&lock);
}

void ucs_watch_stop(ucs_watch_t *watch)
{
    service_t *service = watch->service;

    if (service->inherited) {
        free(watch);
        return;
    }

    ucs_mutex_lock(&lock);
    ucs_poller_remove(service->poller, watch->fd);
    ucs_hash_remove(&service->watches, &watch->entry);
    watch->stopped = true;
    bool itself = watch == service->being_run && ucs_thread_id() == service->thread_id;
    watch->stopped_itself = itself;
    ucs_mutex_unlock(&lock);
    if (itself) {
        return;
    }

    /* Nothing can find it now, so this waits for one run at most. */
    ucs_mutex_lock(&watch->running);
    ucs_mutex_lock(&lock);
    free(watch);
    service->users--;
    unlock_and_reap();
}

static void forget_parent(void)
{
    if (current != NULL) {
        current->inherited = true;
        current->older = inherited;
        inherited = current;
        current = NULL;
    }
}

UCS_FORK_GUARD(lock, forget_parent)
