/* Shared segments. They have no name: a descriptor, sent over a channel, is the only way in. */
#ifndef UCS_SYS_SHMEM_H
#define UCS_SYS_SHMEM_H

#include <ucs/sys/poller.h>

#include <stddef.h>

BEGIN_C_DECLS

/*
 * Makes a segment of zeros that cannot be resized. `label` is only for people who list mappings. If
 * it cannot, a warning says why, and that messages go over TCP.
 */
ucs_status_t ucs_shmem_create(const char *label, size_t size, ucs_fd_t *segment_p);
/* The same for one-sided operations, which can do without: at most one failure is ever logged. */
ucs_status_t ucs_shmem_try_create(const char *label, size_t size, ucs_fd_t *segment_p);

/*
 * Maps `size` bytes from a page-aligned offset, at *address_p unless that is NULL, and never logs.
 * The mapping outlives the descriptor. A segment that is too short, or that its maker could
 * shorten, gets UCS_ERR_SHMEM_SEGMENT.
 */
ucs_status_t ucs_shmem_map(ucs_fd_t segment, uint64_t offset, size_t size, void **address_p);
void ucs_shmem_unmap(void *address, size_t size);

/*
 * How large to make a segment that will be used in parts, of which only touched pages take memory.
 * Zero if the system charges for a whole segment, and has no limit on descriptors to speak of.
 */
uint64_t ucs_shmem_sparse_size(void);
/* Frees the pages of a part of a sparse segment. Whoever still maps it finds zeros. */
void ucs_shmem_discard(ucs_fd_t segment, uint64_t offset, uint64_t size);
/* Whether the process at a channel's other end is of a user that may open all of our segments. */
bool ucs_shmem_is_open_to(ucs_fd_t channel);

/*
 * Makes a segment as ucs_shmem_try_create does, and maps it. Where the system allows, nothing but
 * this mapping can ever change it.
 */
ucs_status_t ucs_shmem_publish(const char *label, size_t size, ucs_fd_t *segment_p,
                               void **address_p);
/* Maps a segment for reading, and never logs. */
ucs_status_t ucs_shmem_view(ucs_fd_t segment, size_t size, const void **address_p);

/*
 * Leaves a random number on a segment, as a sign of life that takes no descriptor. It goes when it
 * is unmarked, or this process ends or runs another program. A forked child has neither the mark
 * nor its handle. Silently answers UCS_ERR_UNSUPPORTED where the system has no such thing.
 */
ucs_status_t ucs_shmem_mark(ucs_fd_t segment, uint64_t mark, void **handle_p);
void ucs_shmem_unmark(void *handle);
bool ucs_shmem_is_marked(ucs_fd_t segment, uint64_t mark);

/* Zeroed pages that only this process has, at *address_p unless that is NULL. */
ucs_status_t ucs_pages_alloc(size_t size, void **address_p);
void ucs_pages_free(void *address, size_t size);

END_C_DECLS

#endif
