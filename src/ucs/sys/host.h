/* Facts about this host and process, and the meaning of system errors. */
#ifndef UCS_SYS_HOST_H
#define UCS_SYS_HOST_H

#include <ucs/type/status.h>

#include <stddef.h>
#include <stdint.h>

BEGIN_C_DECLS

/* Equal in all processes that run on one kernel, whatever their namespaces. */
uint64_t ucs_host_id(void);
/* The host's name, read once. The string lasts as long as the process. */
const char *ucs_host_name(void);
/* The system's id for the calling process. */
uint32_t ucs_process_id(void);
/* The size of an ordinary page, in bytes. */
size_t ucs_page_size(void);

/* Unpredictable and never zero, so fit for ids and tokens. */
ucs_status_t ucs_random_id(uint64_t *id_p);

/* The NUMA node that the caller is running on, or -1 where that has no meaning. */
int ucs_numa_current_node(void);
/* The firmware's distance between two nodes: 10 within one, or zero if either is unknown. */
unsigned ucs_numa_distance(int node, int other);
/* Asks that the untouched pages of a page-aligned range come from `node`. Ignores -1. */
void ucs_numa_prefer(void *address, size_t length, int node);

/* Returns NULL when out of memory. */
void *ucs_aligned_alloc(size_t alignment, size_t size);
/* Frees what ucs_aligned_alloc returned. */
void ucs_aligned_free(void *memory);

/*
 * Logs "cannot <what>: <the calling thread's last system error>" as an error, adding the limit to
 * raise if one was hit, and returns the nearest status.
 */
ucs_status_t ucs_sys_error(const char *what, ...) UCS_F_PRINTF(1, 2);

END_C_DECLS

#endif
