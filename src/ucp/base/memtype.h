/* Which kind of memory a buffer is in, and the context's choice of a kind of GPU. */
#ifndef UCP_MEMTYPE_H
#define UCP_MEMTYPE_H

#include <ucp/base/dt.h>
#include <ucp/base/worker.h>

/* Takes the first kind of GPU that UCX_TLS selects and this host has a driver for, if any. */
ucs_status_t ucp_memtype_open(ucp_context_t *context, const ucp_config_t *config);
void ucp_memtype_close(ucp_context_t *context);
/* As bits. */
uint64_t ucp_memtype_supported(const ucp_context_t *context);

/* Sets a worker's `gpu_watch` and `slow_paths`, again if the first has tripped. */
void ucp_memtype_watch(ucp_worker_t *worker);
/* Neither may be read after this. */
void ucp_memtype_unwatch(ucp_worker_t *worker);

/*
 * Takes what the user says a buffer is, and stores what it is: only "host" is taken on trust. A
 * type that the context does not have is refused. `worker` may be NULL.
 */
ucs_status_t ucp_memtype_find(const ucp_context_t *context, ucp_worker_t *worker,
                              const void *address, ucs_memory_type_t *type_p);
/* The same for a cursor that has not moved. A list is GPU memory if any of its entries is. */
ucs_status_t ucp_memtype_find_dt(ucp_worker_t *worker, ucp_dt_t *dt, ucs_memory_type_t claimed);

/* For a worker whose `gpu_watch` has tripped: whether the process can have GPU memory now. */
bool ucp_memtype_look_again(ucp_worker_t *worker);

/* If not, whatever the user gives no GPU's type for is host memory. Needs the worker's lock. */
static inline bool ucp_memtype_may_be_gpu(ucp_worker_t *worker)
{
    return ucp_watch_has_tripped(worker->gpu_watch) && ucp_memtype_look_again(worker);
}

/* Whether the CPU faults on a type that the context has. */
static inline bool ucp_memtype_is_device(const ucp_context_t *context, ucs_memory_type_t type)
{
    return type != UCS_MEMORY_TYPE_HOST && type == context->gpu->device_type;
}

/* Whether a transport's adapter may be able to reach such memory. */
static inline bool ucp_memtype_suits(const ucp_context_t *context, ucs_memory_type_t type,
                                     const uct_tl_t *tl)
{
    return type == UCS_MEMORY_TYPE_HOST ||
           (ucp_memtype_is_device(context, type) && (tl->flags & UCT_TL_GPU_MEMORY));
}

/* What is added to the flags that it is registered with. A GPU has no read-only memory. */
static inline unsigned ucp_memtype_flags(ucs_memory_type_t type)
{
    return type != UCS_MEMORY_TYPE_HOST ? UCT_MEM_FLAG_GPU | UCT_MD_MEM_ACCESS_LOCAL_WRITE : 0;
}

#endif
