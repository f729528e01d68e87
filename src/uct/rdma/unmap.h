/* Notice from the system that memory was unmapped or discarded. There is one monitor a process. */
#ifndef UCT_RDMA_UNMAP_H
#define UCT_RDMA_UNMAP_H

#include <ucs/sys/thread.h>

/*
 * Starts the monitor or adds a user, and returns NULL, or why there can be none. `gone` runs on
 * another thread with `lock` held, which was taken before the unmapping call could return. That
 * call waits, perhaps inside the allocator, so no holder of `lock` may allocate, free or unmap.
 */
const char *uct_rdma_unmap_start(ucs_mutex_t *lock, void (*gone)(uintptr_t start, uintptr_t end));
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
 * True if whoever takes `lock` next will find every earlier unmapping reported. While one thread
 * is inside munmap, another can already have been given the same addresses.
 */
bool uct_rdma_unmap_is_settled(void);

#endif
