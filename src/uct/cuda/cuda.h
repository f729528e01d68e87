/* What the files of the CUDA module share. See uct_gpu_t for the calls that fill its table. */
#ifndef UCT_CUDA_H
#define UCT_CUDA_H

#include <uct/base/gpu.h>
#include <uct/cuda/driver.h>

typedef struct uct_cuda_config {
    unsigned long ipc_cache_max;
} uct_cuda_config_t;

/* A context may be destroyed and its handle used again, but its id never is. */
typedef struct uct_cuda_context {
    cu_context_t *handle;
    uint64_t id;
} uct_cuda_context_t;

/* What the driver knows of an address. */
typedef struct uct_cuda_pointer {
    ucs_memory_type_t type;
    cu_context_t *context; /* NULL for a pool's memory, or virtual memory. */
    int device;
    uint64_t buffer_id;
    unsigned sync_memops;
} uct_cuda_pointer_t;

/* Names a whole allocation. */
typedef struct uct_cuda_key {
    uint64_t process; /* Random. */
    uint64_t buffer_id;
    uint64_t base, size;
    uint32_t table; /* Where its handle is. See exports_linux.c. */
    uint32_t slot;
} uct_cuda_key_t;

UCS_STATIC_ASSERT(sizeof(uct_cuda_key_t) == UCT_GPU_KEY_SIZE);

typedef struct uct_cuda_exports uct_cuda_exports_t;

struct uct_gpu_queue {
    const uct_cuda_config_t *config;
    struct uct_cuda_streams *streams; /* A set for each context that it has copied in. */
    struct uct_cuda_pinned *pinned;
};

/* cuda.c */

const char *uct_cuda_result_text(int result);
/* Logs a failure to do `what`, unless it repeats the last one with no success since. */
ucs_status_t uct_cuda_status(int result, const char *what);

/* memory.c. These return CU_ results. */

int uct_cuda_describe(const void *address, uct_cuda_pointer_t *pointer);
/* Makes the context of some GPU memory current, until uct_cuda_leave. */
int uct_cuda_enter(const void *address, uct_cuda_context_t *context);
/* The same for one that was entered before. False if it has gone, with all that was made in it. */
bool uct_cuda_reenter(const uct_cuda_context_t *context);
void uct_cuda_leave(void);

ucs_memory_type_t uct_cuda_detect(const void *address);
ucs_status_t uct_cuda_mem_alloc(ucs_memory_type_t type, size_t length, void **address_p);
void uct_cuda_mem_free(void *address);
int uct_cuda_dmabuf(const void *address, size_t length, uint64_t *offset_p);

/* copy.c */

ucs_status_t uct_cuda_queue_open(const void *config, uct_gpu_queue_t **queue_p);
void uct_cuda_queue_close(uct_gpu_queue_t *queue);
void *uct_cuda_pinned_alloc(uct_gpu_queue_t *queue, const void *local, size_t length);
ucs_status_t uct_cuda_copy(uct_gpu_queue_t *queue, const uct_gpu_copy_t *copy,
                           uct_gpu_event_t **event_p);
ucs_status_t uct_cuda_poll(uct_gpu_event_t *event, bool wait);
bool uct_cuda_arm(uct_gpu_event_t *event, ucs_fd_t notifier);

/* exports_linux.c */

/* Completes a key that has its allocation's id, base and size. Its context is current. */
bool uct_cuda_export(uct_cuda_key_t *key);
bool uct_cuda_is_own(const uct_cuda_key_t *key);
/* The table that an untrusted key names, or NULL. */
const uct_cuda_exports_t *uct_cuda_exports_open(const uct_cuda_key_t *key);
/* False if a key's allocation is not in it, as when that has been freed. */
bool uct_cuda_exports_find(const uct_cuda_exports_t *table, const uct_cuda_key_t *key,
                           cu_ipc_handle_t *handle);
void uct_cuda_exports_close(const uct_cuda_exports_t *table);

/* ipc.c */

bool uct_cuda_ipc_pack(const void *address, size_t length, void *packed);
void *uct_cuda_ipc_open(uct_gpu_queue_t *queue, const void *packed, uint64_t address, size_t length,
                        const void *local, uint64_t owner, uct_gpu_mapping_t **mapping_p);
void uct_cuda_ipc_close(uct_gpu_queue_t *queue, uct_gpu_mapping_t *mapping);
void uct_cuda_ipc_release(uct_gpu_mapping_t *mapping);
void uct_cuda_ipc_forget(uint64_t owner);
/* Counts a queue that opens or closes. The cache is emptied with the last. */
void uct_cuda_ipc_count_queue(int change);

#endif
