/* Doorbells: a descriptor that another process makes readable by name, with no connection. */
#ifndef UCS_SYS_DOORBELL_H
#define UCS_SYS_DOORBELL_H

#include <ucs/sys/poller.h>

BEGIN_C_DECLS

ucs_status_t ucs_doorbell_open(uint64_t name, ucs_fd_t *doorbell_p);
/*
 * `own` is any doorbell of the caller's. Returns false if the named one could not be rung: it has
 * gone, or is in another network namespace.
 */
bool ucs_doorbell_ring(ucs_fd_t own, uint64_t name);
/* Takes the rings that have come. */
void ucs_doorbell_drain(ucs_fd_t doorbell);

END_C_DECLS

#endif
