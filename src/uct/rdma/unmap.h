/* Notice from the system that memory was unmapped or discarded. There is one monitor a process. */
#ifndef UCT_RDMA_UNMAP_H
#define UCT_RDMA_UNMAP_H

#include <stdbool.h>
#include <stdint.h>

/*
 * `gone` runs on another thread, between `hold` and `release`, and the unmapping call cannot return
 * before `hold` has. That call waits, perhaps inside the allocator, so whoever has a lock that
 * `hold` takes may not allocate, free or unmap.
 */
typedef struct uct_rdma_unmap_user {
    void (*hold)(void);
    void (*gone)(uintptr_t start, uintptr_t end);
    void (*release)(void);
    void (*forked)(void); /* Runs in a child, where the monitor has stopped. */
} uct_rdma_unmap_user_t;

/* Starts the monitor or counts one more use of it, and returns NULL, or why there can be none. */
const char *uct_rdma_unmap_start(const uct_rdma_unmap_user_t *user);
void uct_rdma_unmap_stop(void);

/* The ranges below are whole pages. Whether pinned ones can change only in ways that are seen. */
bool uct_rdma_unmap_is_visible(uintptr_t start, uintptr_t end);
/* Extends a range to whole mappings. It allocates. */
bool uct_rdma_unmap_widen(uintptr_t *start_p, uintptr_t *end_p);
/*
 * Takes whole mappings: a watch on a part would split one, and mremap refuses a range that is
 * split. The watch lasts until they are unmapped, or the monitor stops.
 */
bool uct_rdma_unmap_watch(uintptr_t start, uintptr_t end);

/*
 * True if whoever next takes one of those locks will find every earlier unmapping reported. While
 * one thread is inside munmap, another can already have been given the same addresses.
 */
bool uct_rdma_unmap_is_settled(void);

#endif
