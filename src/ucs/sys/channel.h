/*
 * Channels between processes on one host. They carry small messages whole and in order, each with
 * a shared segment if wanted, and they turn readable when the other end closes or dies. Only
 * ucs_channel_wait blocks.
 */
#ifndef UCS_SYS_CHANNEL_H
#define UCS_SYS_CHANNEL_H

#include <ucs/sys/poller.h>

#include <stddef.h>

BEGIN_C_DECLS

ucs_status_t ucs_channel_listen(uint64_t name, ucs_fd_t *listener_p);
/* The user that callers see for a listener made now. Zero is root, and everyone on Windows. */
uint32_t ucs_channel_user(void);

/*
 * In a container with its own IPC, makes a second listener for a name: a file, by which this user's
 * other containers can call if they share /dev/shm. Elsewhere, or if it cannot, it returns
 * UCS_FD_NONE. It also removes the files that killed processes have left.
 */
ucs_fd_t ucs_channel_file_listen(uint64_t name);
/* Removes that file, if this process made one. So does its exit. */
void ucs_channel_file_remove(uint64_t name);

/*
 * Needs nothing from the listening process. Silently answers UCS_ERR_UNREACHABLE if it cannot be
 * seen from here, or has a full backlog. Anyone can take a name that is free, so it does so too
 * unless the listener is this user's, root's or that of `user`.
 */
ucs_status_t ucs_channel_connect(uint64_t name, uint32_t user, ucs_fd_t *channel_p);

/*
 * UCS_ERR_NO_PROGRESS if nobody is waiting. UCS_ERR_NO_RESOURCE if the caller has to stay in the
 * backlog for lack of descriptors, of which one warning tells.
 */
ucs_status_t ucs_channel_accept(ucs_fd_t listener, ucs_fd_t *channel_p);

/*
 * `segment` may be UCS_FD_NONE, and stays the caller's. Silently answers UCS_ERR_NO_RESOURCE if it
 * is worth trying later, and UCS_ERR_CONNECTION_RESET if the other end is gone.
 */
ucs_status_t ucs_channel_send(ucs_fd_t channel, const void *data, size_t length, ucs_fd_t segment);

/*
 * Takes a message of exactly `length` bytes. The caller closes *segment_p, which is UCS_FD_NONE if
 * none came; with a NULL `segment_p` any segment is dropped. Silently answers UCS_ERR_NO_PROGRESS
 * if there is no message, UCS_ERR_INVALID_PARAM if it has another length, and
 * UCS_ERR_CONNECTION_RESET after the last one. With no descriptor for its segment, the message
 * stays, and the answer is UCS_ERR_NO_RESOURCE as from ucs_channel_accept.
 */
ucs_status_t ucs_channel_recv(ucs_fd_t channel, void *data, size_t length, ucs_fd_t *segment_p);

/* Waits until a message or a hang-up may have come, or the time has passed. */
void ucs_channel_wait(ucs_fd_t channel, int timeout_ms);

/* Whether the other end has closed or died, even if messages from it are still to be read. */
bool ucs_channel_has_hung_up(ucs_fd_t channel);

/*
 * Takes a message as ucs_channel_recv does, and hangs up if there is none. So a message that its
 * sender was told is sent is never lost between the two. The channel must still be closed. Where
 * the system cannot do that, it is ucs_channel_recv.
 */
ucs_status_t ucs_channel_recv_or_hang_up(ucs_fd_t channel, void *data, size_t length,
                                         ucs_fd_t *segment_p);

END_C_DECLS

#endif
