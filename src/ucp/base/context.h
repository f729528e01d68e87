/* A context: the settings, and the memory domains that its workers share. */
#ifndef UCP_CONTEXT_H
#define UCP_CONTEXT_H

#include <ucp/base/config.h>
#include <ucp/base/types.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/thread.h>
#include <uct/base/gpu.h>

struct ucp_context {
    uint64_t features;
    size_t request_size; /* Of the user's area. */
    ucp_request_init_callback_t request_init;
    ucp_request_cleanup_callback_t request_cleanup;
    size_t estimated_num_eps;         /* At least one. */
    bool shared;                      /* Its workers may run in different threads. */
    ucs_memory_type_t unknown_memory; /* UCS_MEMORY_TYPE_UNKNOWN in the program's headers. */
    char name[UCP_ENTITY_NAME_MAX];
    ucp_settings_t settings;
    unsigned transport_count;
    ucp_transport_t transports[UCT_TL_MAX];
    const uct_gpu_t *gpu; /* NULL if it has only host memory. See memtype.h. */
    /* What is asked about buffers: that, or one that UCX_TLS forgot, to refuse its memory. */
    const uct_gpu_t *detector;
    void *gpu_config;
    bool gpu_ipc; /* GPU memory may be shared with the processes of this host. */

    ucs_mutex_t lock;                         /* For changing these two. */
    _Atomic(struct ucp_mem_table *) mappings; /* NULL until memory is first mapped. */
    ucs_list_link_t rma_workers;              /* The workers' one-sided state. */
};

static inline bool ucp_memory_is_host(const ucp_context_t *context, ucs_memory_type_t type)
{
    return type == UCS_MEMORY_TYPE_HOST || type == UCS_MEMORY_TYPE_UNKNOWN ||
           type == context->unknown_memory;
}

static inline ucs_status_t ucp_no_memory(const char *what)
{
    ucs_error("out of memory for %s; free some, or raise the process's limit", what);
    return UCS_ERR_NO_MEMORY;
}

#endif
