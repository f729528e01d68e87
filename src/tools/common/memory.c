/* Finds the kind of GPU that has a memory type, and allocates and copies with it. */
#include "memory.h"

#include <ucs/sys/thread.h>
#include <uct/base/gpu.h>

#include <stdlib.h>

const char *const tool_memory_names[] = {"host", "cuda", "cuda-managed", NULL};

static const uct_gpu_t *gpu;
static uct_gpu_queue_t *queue;
static void *config;
static ucs_mutex_t lock; /* For the queue. */

static const char *start_gpu(const uct_gpu_t *kind, unsigned side)
{
    static uct_device_t first;
    uct_device_t *devices;
    unsigned count;

    tool_check(kind->list_devices(&devices, &count), "list the GPUs");
    first = *devices;
    free(devices);
    if (first.problem[0] != '\0') {
        return first.problem;
    }
    config = tool_alloc(1, kind->config->size);
    tool_check(kind->use_device(side % count), "use a GPU");
    tool_check(kind->queue_open(config, &queue), "use a GPU");
    gpu = kind;
    return NULL;
}

const char *tool_memory_start(ucp_context_h context, ucs_memory_type_t type, unsigned side)
{
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    const char *problem = NULL;
    const uct_gpu_t *kind;

    for (unsigned i = 0; gpu == NULL && (kind = uct_gpu_at(i)) != NULL; i++) {
        if (type == kind->device_type || type == kind->managed_type) {
            problem = start_gpu(kind, side);
        }
    }
    tool_check(ucp_context_query(context, &attr), "query the context");
    return problem != NULL || (attr.memory_types & UCS_BIT(type))
               ? problem
               : "UCP has no GPU memory here: add cuda to UCX_TLS, and see ucx_info -d";
}

void tool_memory_stop(void)
{
    if (gpu != NULL) {
        gpu->queue_close(queue);
        free(config);
        gpu = NULL;
    }
}

void *tool_memory_alloc(ucs_memory_type_t type, size_t length)
{
    void *memory = NULL;

    if (type == UCS_MEMORY_TYPE_HOST) {
        return tool_alloc(length, 1);
    }
    tool_check(gpu->mem_alloc(type, length, &memory), "allocate GPU memory");
    return memory;
}

void tool_memory_free(ucs_memory_type_t type, void *memory)
{
    if (type == UCS_MEMORY_TYPE_HOST || memory == NULL) {
        free(memory);
    } else {
        gpu->mem_free(memory);
    }
}

static void copy(const void *local, void *to, const void *from, size_t length)
{
    uct_gpu_copy_t whole = {
        .stream = UCT_GPU_SHORT, .local = local, .to = to, .from = from, .length = length};

    if (local != NULL && length != 0) {
        ucs_mutex_lock(&lock);
        tool_check(gpu->copy(queue, &whole, NULL), "copy GPU memory");
        ucs_mutex_unlock(&lock);
    }
}

void tool_memory_upload(void *memory, const void *host, size_t length)
{
    copy(memory, memory, host, length);
}

void tool_memory_download(const void *memory, void *host, size_t length)
{
    copy(memory, host, memory, length);
}
