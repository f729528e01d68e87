/* Waiting for descriptors: sets of them, a descriptor to signal by hand, and a timer. */
#ifndef UCS_SYS_POLLER_H
#define UCS_SYS_POLLER_H

#include <ucs/type/status.h>

#include <stdbool.h>
#include <stdint.h>

BEGIN_C_DECLS

/* A socket, notifier, timer or poller. All are close-on-exec and non-blocking. */
typedef int ucs_fd_t;
#define UCS_FD_NONE (-1)

/* Does nothing for UCS_FD_NONE. Take a descriptor out of its pollers first. */
void ucs_fd_close(ucs_fd_t fd);

/*
 * Keeps a new descriptor off 0 to 2, which a program may print to or replace even if they were
 * closed. Returns `fd`, or a close-on-exec copy in its place, or UCS_FD_NONE with errno set and
 * `fd` closed. A negative `fd` passes through, so this can wrap the call that makes it. What UCS
 * opens needs no such call.
 */
ucs_fd_t ucs_fd_avoid_stdio(ucs_fd_t fd);

/*
 * Marks a connected or listening socket, so that a forked child does not keep it open and hide this
 * process's death from peers. Close it only with ucs_fd_close, which unmarks it.
 */
void ucs_fd_close_on_fork(ucs_fd_t fd);

enum {
    UCS_POLL_READ = 1,
    UCS_POLL_WRITE = 2,
    UCS_POLL_ERROR = 4, /* An error or a hang-up; reported without being asked for. */
    UCS_POLL_EDGE = 8,  /* Report changes only. */
    UCS_POLL_ONCE = 16  /* Report once, then nothing until ucs_poller_modify. */
};

typedef struct ucs_poll_event {
    void *data;
    unsigned events;
} ucs_poll_event_t;

/* A poller is readable while a member is ready, so it can be a member of another. */
ucs_status_t ucs_poller_open(ucs_fd_t *poller_p);
/* Makes `fd` a member. `events` are UCS_POLL_ bits, and `data` comes back with each event. */
ucs_status_t ucs_poller_add(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data);
/* Replaces a member's events and data. */
ucs_status_t ucs_poller_modify(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data);
/*
 * Silences a member that cannot be served now, and some milliseconds later gives it these events
 * and data. That takes no descriptor and no further call, so it suits a wait for a free descriptor.
 * The member may be reported early. It must be taken out before it or the poller is closed.
 */
void ucs_poller_postpone(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data);
/* Takes a member out, without closing it. */
void ucs_poller_remove(ucs_fd_t poller, ucs_fd_t fd);

/* Returns how many events it stored: none on a timeout or a signal. -1 ms waits for ever. */
unsigned ucs_poller_wait(ucs_fd_t poller, ucs_poll_event_t *events, unsigned max, int timeout_ms);

/* A notifier is readable from a signal, which any thread may send, until it is drained. */
ucs_status_t ucs_notifier_open(ucs_fd_t *notifier_p);
void ucs_notifier_signal(ucs_fd_t notifier);
/* Returns whether it had been signalled. */
bool ucs_notifier_drain(ucs_fd_t notifier);

/* A timer is readable from `delay_ns` after it is set until it is set again. Zero stops it. */
ucs_status_t ucs_timer_open(ucs_fd_t *timer_p);
void ucs_timer_set(ucs_fd_t timer, uint64_t delay_ns);

END_C_DECLS

#endif
