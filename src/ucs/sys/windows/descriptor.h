/*
 * On Windows a descriptor is the value of a handle, of which only 32 bits ever count. It is a
 * socket, or something that stays signalled while it is readable, like a manual-reset event.
 */
#ifndef UCS_SYS_WINDOWS_DESCRIPTOR_H
#define UCS_SYS_WINDOWS_DESCRIPTOR_H

#include <ucs/datastruct/hash.h>
#include <ucs/sys/poller.h>
#include <ucs/sys/sockaddr.h>

static inline HANDLE ucs_fd_handle(ucs_fd_t fd)
{
    return (HANDLE)(intptr_t)fd;
}

static inline ucs_fd_t ucs_fd_of(HANDLE handle)
{
    return (ucs_fd_t)(intptr_t)handle;
}

/* The start of the state behind a descriptor that is more than its handle. */
typedef struct ucs_descriptor {
    ucs_hash_entry_t entry;
    void (*close)(struct ucs_descriptor *self); /* Runs before the handle is closed. */
} ucs_descriptor_t;

/* Has ucs_fd_close call `close`, which also tells one kind of state from another. */
void ucs_descriptor_attach(ucs_descriptor_t *self, ucs_fd_t fd, void (*close)(ucs_descriptor_t *));
/* Returns NULL, and sets the last error, if the descriptor has no state of that kind. */
ucs_descriptor_t *ucs_descriptor_find(ucs_fd_t fd, void (*close)(ucs_descriptor_t *));

/* Takes a descriptor out of every poller, and empties it if it is one. */
void ucs_poller_forget(ucs_fd_t fd);
/* Sets the handles of the pollers that hold a descriptor, if it has turned ready. */
void ucs_poller_recheck(ucs_fd_t fd);
/* Resets the handles of the pollers that hold a descriptor, unless they are still readable. */
void ucs_poller_settle(ucs_fd_t fd);

#endif
