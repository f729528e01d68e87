/*
 * A copy that another process can revoke, even if the thread that makes it is stopped halfway.
 * Where the system cannot do that, no such copy starts.
 */
#ifndef UCS_SYS_REVOCABLE_H
#define UCS_SYS_REVOCABLE_H

#include <ucs/sys/poller.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In shared memory. It serves one copy at a time, and each has a ticket of its own. */
typedef struct ucs_revocable {
    _Atomic uint64_t permit;   /* The ticket. Any other value revokes the copy. */
    _Atomic uint64_t finished; /* The ticket, from one instruction after the copy's last. */
    _Atomic uint64_t end_pc;   /* The address of that instruction. */
    _Atomic uint64_t stack;    /* The stack pointer from just before the copy to just after it. */
    _Atomic uint32_t thread;
    uint32_t process; /* Zero if it makes no such copies. */
} ucs_revocable_t;

typedef enum {
    UCS_REVOCABLE_MAY_WRITE,
    UCS_REVOCABLE_FINISHED,
    UCS_REVOCABLE_CUT_OFF,    /* It will write no more, and has not finished. */
    UCS_REVOCABLE_INTERRUPTED /* It will write no more. A signal handler hides how far it was. */
} ucs_revocable_state_t;

BEGIN_C_DECLS

/* For the process that copies. */

void ucs_revocable_init(ucs_revocable_t *copy);
/* Names the calling thread, before it sets `permit`. Returns whether it can make the copy. */
bool ucs_revocable_prepare(ucs_revocable_t *copy);
/* Returns false if it was revoked before its end. `length` is not zero. */
bool ucs_revocable_copy(ucs_revocable_t *copy, uint64_t ticket, void *to, const void *from,
                        size_t length);

/*
 * For a process of the same pid namespace, which may trace that one. These make system calls.
 * `spare` starts as UCS_FD_NONE, and then keeps a descriptor so that they never lack one.
 */

bool ucs_revocable_can_watch(const ucs_revocable_t *copy, ucs_fd_t *spare);
/* Once it has changed `permit`. A thread that is running may go on until the end of its copy. */
ucs_revocable_state_t ucs_revocable_watch(const ucs_revocable_t *copy, uint64_t ticket,
                                          ucs_fd_t *spare);

END_C_DECLS

#endif
