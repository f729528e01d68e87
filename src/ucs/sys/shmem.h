/* Shared segments. They have no name: a descriptor, sent over a channel, is the only way in. */
#ifndef UCS_SYS_SHMEM_H
#define UCS_SYS_SHMEM_H

#include <ucs/sys/poller.h>

#include <stddef.h>

BEGIN_C_DECLS

/* Makes a segment of zeros that cannot be resized. `label` is only for people who list mappings. */
ucs_status_t ucs_shmem_create(const char *label, size_t size, ucs_fd_t *segment_p);

/*
 * Maps a segment, at *address_p unless that is NULL. The mapping outlives the descriptor. A segment
 * that is too short, or that its maker could shorten, gets UCS_ERR_SHMEM_SEGMENT and no log line.
 */
ucs_status_t ucs_shmem_map(ucs_fd_t segment, size_t size, void **address_p);
void ucs_shmem_unmap(void *address, size_t size);

END_C_DECLS

#endif
