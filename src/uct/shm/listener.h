/*
 * Takes calls on a channel's name, and gives each caller's first message, its request. One that is
 * silent gives way to later ones, and has only to call again. The user does the locking.
 */
#ifndef UCT_SHM_LISTENER_H
#define UCT_SHM_LISTENER_H

#include <ucs/sys/channel.h>

enum {
    UCT_SHM_CALLERS_MAX = 16
};

typedef struct uct_shm_listener {
    uint64_t name;
    ucs_fd_t poller; /* Reports the listener's address. The user may add members of its own. */
    unsigned sockets, count;
    /* One or two sockets, and then the callers whose requests have yet to be read, oldest first. */
    ucs_fd_t fds[2 + UCT_SHM_CALLERS_MAX + 1];
} uct_shm_listener_t;

/* It must be closed even if this fails. */
ucs_status_t uct_shm_listener_open(uct_shm_listener_t *listener, uint64_t name);
void uct_shm_listener_close(uct_shm_listener_t *listener);
/* Has the poller report its callers a little later. */
void uct_shm_listener_postpone(uct_shm_listener_t *listener);

/*
 * Takes one step. One process's requests come in the order of its calls.
 *
 *   UCS_OK               the user has a request, and closes its channel and any segment
 *   UCS_ERR_NO_PROGRESS  nobody is waiting
 *   UCS_ERR_NO_RESOURCE  somebody is, for a free descriptor, and the poller will report that again
 *   anything else        a caller has come or gone, and there may be more
 */
ucs_status_t uct_shm_listener_next(uct_shm_listener_t *listener, void *request, size_t length,
                                   ucs_fd_t *channel_p, ucs_fd_t *segment_p);

#endif
