/*
 * Members of pollers that are silenced for a moment. A short-lived thread restores them, because
 * this is for when the process is out of descriptors, and a timer would need one.
 */
#include <ucs/sys/linux/postpone.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>
#include <time.h>

#define DELAY_NS (20 * UCS_NS_PER_MS)
/* A thread that cannot start is logged, so the next try is this much later. */
#define RESTART_NS (60 * UCS_NS_PER_SEC)

typedef struct member {
    struct member *next;
    ucs_fd_t poller, fd;
    unsigned events;
    void *data;
} member_t;

static ucs_mutex_t lock; /* Guards the two below. A thread is never joined while it is held. */
static member_t *members;
static ucs_thread_t *thread; /* Started when the list last became non-empty. */

static member_t **find(ucs_fd_t poller, ucs_fd_t fd)
{
    member_t **at = &members;

    while (*at != NULL && ((*at)->poller != poller || (*at)->fd != fd)) {
        at = &(*at)->next;
    }
    return at;
}

static void drop(member_t **at)
{
    member_t *member = *at;

    *at = member->next;
    free(member);
}

static void restore_later(void *arg UCS_V_UNUSED)
{
    nanosleep(&(struct timespec){.tv_nsec = DELAY_NS}, NULL);
    ucs_mutex_lock(&lock);
    while (members != NULL) {
        ucs_poller_modify(members->poller, members->fd, members->events, members->data);
        drop(&members);
    }
    ucs_mutex_unlock(&lock);
}

static void unlock_and_join(ucs_thread_t *finished)
{
    ucs_mutex_unlock(&lock);
    if (finished != NULL) {
        ucs_thread_join(finished);
    }
}

void ucs_poller_postpone(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data)
{
    static uint64_t next_start_ns;
    ucs_thread_t *previous = NULL;

    ucs_mutex_lock(&lock);
    if (members == NULL) {
        previous = thread;
        thread = NULL;
        if (ucs_clock_ns() >= next_start_ns &&
            ucs_thread_start(restore_later, NULL, &thread) != UCS_OK) {
            next_start_ns = ucs_clock_ns() + RESTART_NS;
        }
    }
    member_t **at = find(poller, fd);
    /* A hang-up is reported once even so. Silencing the member again would repeat that. */
    if (*at == NULL && thread != NULL && (*at = calloc(1, sizeof(**at))) != NULL) {
        ucs_poller_modify(poller, fd, UCS_POLL_ONCE, data);
    }
    if (*at != NULL) {
        **at = (member_t){(*at)->next, poller, fd, events, data};
    } else {
        ucs_poller_modify(poller, fd, events, data);
    }
    unlock_and_join(previous);
}

void ucs_postpone_cancel(ucs_fd_t poller, ucs_fd_t fd)
{
    ucs_thread_t *idle = NULL;

    ucs_mutex_lock(&lock);
    member_t **at = find(poller, fd);
    if (*at != NULL) {
        drop(at);
    }
    if (members == NULL) {
        idle = thread;
        thread = NULL;
    }
    unlock_and_join(idle);
}

static void forget_parent(void)
{
    while (members != NULL) {
        drop(&members);
    }
    thread = NULL;
}

UCS_FORK_GUARD(lock, forget_parent)
