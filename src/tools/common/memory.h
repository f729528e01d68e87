/*
 * Buffers of any memory type. A tool writes and checks its bytes in host memory, and copies them to
 * and from a GPU's by the library's own table for it.
 */
#ifndef TOOL_MEMORY_H
#define TOOL_MEMORY_H

#include "tool.h"

#include <ucp/api/ucp.h>

/* The names of the types that the tools can use, by their values, and then NULL. */
extern const char *const tool_memory_names[];

/*
 * Readies a type for a context, on the first GPU for side 0 and on the next, if there is one, for
 * side 1. Returns why it cannot, or NULL.
 */
const char *tool_memory_start(ucp_context_h context, ucs_memory_type_t type, unsigned side);
void tool_memory_stop(void);

/* Never NULL. */
void *tool_memory_alloc(ucs_memory_type_t type, size_t length);
void tool_memory_free(ucs_memory_type_t type, void *memory);
/* Each copies between GPU memory and its host copy, unless the first is NULL. */
void tool_memory_upload(void *memory, const void *host, size_t length);
void tool_memory_download(const void *memory, void *host, size_t length);

#endif
