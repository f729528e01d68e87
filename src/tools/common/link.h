/* UCP workers and endpoints that face the other side of the control connection. */
#ifndef TOOL_LINK_H
#define TOOL_LINK_H

#include "tool.h"

#include <ucp/api/ucp.h>

typedef struct link {
    ucp_worker_h worker;
    ucp_ep_h ep;
    bool closing; /* The other side may go first now. */
} link_t;

/* Registered memory, and the key to the other side's. */
typedef struct link_memory {
    ucp_mem_h memh;
    uint8_t *local;
    uint64_t remote;
    ucp_rkey_h rkey;
} link_memory_t;

/* A row of an endpoint's protocol table. It starts after the row before. */
typedef struct link_protocol {
    size_t last_size;
    char name[96];
} link_protocol_t;

ucp_context_h link_context(uint64_t features, bool shared_by_threads);

/* Both sides call these together. */
void link_open(link_t *link, ucp_context_h context, ucs_thread_mode_t mode, bool handle_errors);
void link_close(link_t *link);
void link_barrier(link_t *link);
void link_memory_swap(link_t *link, ucp_context_h context, link_memory_t *memory);

/* With a NULL address the library allocates. */
void link_memory_map(ucp_context_h context, void *address, size_t length, ucs_memory_type_t type,
                     unsigned flags, link_memory_t *memory);
void link_memory_unmap(ucp_context_h context, link_memory_t *memory);

/* Progresses a link_t, and yields if there was no work. */
void link_idle(void *link);
/* Waits for what a call returned, and dies if it failed. */
void link_wait(link_t *link, ucs_status_ptr_t request, const char *what);
void link_flush(link_t *link);

/* The first table whose heading has these words in it. Returns how many rows it stored. */
unsigned link_protocols(const link_t *link, const char *heading, link_protocol_t *rows,
                        unsigned max);

#endif
