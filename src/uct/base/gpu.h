/*
 * What a kind of GPU memory implements: one table, which a module registers. The CPU never touches
 * such memory. Only `list_devices` and `use_device`, which are for tools, start the vendor's driver
 * or make a context. A call that fails logs why, unless its comment says otherwise.
 */
#ifndef UCT_GPU_H
#define UCT_GPU_H

#include <uct/base/transport.h>

BEGIN_C_DECLS

enum {
    UCT_GPU_MAX = 4,
    UCT_GPU_KEY_SIZE = 40,
    /*
     * For `mem_reg` and `borrow_mem` of a transport with UCT_TL_GPU_MEMORY. Such memory is then
     * used only by `put` and `get`, with its memh. They answer UCS_ERR_UNSUPPORTED, with nothing
     * done, while only the CPU could move it at either end.
     */
    UCT_MEM_FLAG_GPU = 1 << 30
};

/* Copies on one stream end in order, and do not wait for those on another. */
typedef enum {
    UCT_GPU_TO_HOST,
    UCT_GPU_FROM_HOST,
    UCT_GPU_DIRECT, /* Between two GPU buffers. */
    UCT_GPU_SHORT,  /* For copies that the caller waits for. */
    UCT_GPU_STREAMS
} uct_gpu_stream_t;

typedef struct uct_gpu_copy {
    uct_gpu_stream_t stream;
    const void *local; /* Whichever end is this process's own GPU memory. Its GPU does the work. */
    void *to;
    const void *from; /* NULL fills with zeros. */
    size_t length;
} uct_gpu_copy_t;

/* A worker's streams, events and pinned buffers. One thread uses it at a time. */
typedef struct uct_gpu_queue uct_gpu_queue_t;
/* The end of a copy. */
typedef struct uct_gpu_event uct_gpu_event_t;
/* A reference to another process's allocation. */
typedef struct uct_gpu_mapping uct_gpu_mapping_t;

typedef struct uct_gpu {
    unsigned abi; /* UCT_TL_ABI */
    /* For UCX_TLS: all of it, its detection and copies, and its sharing between processes. */
    const char *name, *copy_name, *ipc_name;
    ucs_memory_type_t device_type;
    ucs_memory_type_t managed_type; /* Which the CPU may use too, and no adapter may. */
    ucs_config_global_list_entry_t *config;

    /* NULL if this host has the driver, or else why it cannot be used. Not logged. */
    const char *(*probe)(void);
    /* Whether it has one with which `watch` and `detect` work, even if the rest does not. */
    bool (*can_detect)(void);
    /* Whether the process can have such memory. Only then may the calls from `detect` on be made.
     */
    bool (*is_started)(void);
    /*
     * NULL if that is true. Otherwise a word that is zero only while it is false, after which this
     * is to be asked again. The word lasts until `unwatch` gets *reference_p, which may be NULL.
     */
    const uintptr_t *(*watch)(void **reference_p);
    void (*unwatch)(void *reference);
    /* Returns an array to free(). With no GPU, it has one entry with the problem. Not logged. */
    ucs_status_t (*list_devices)(uct_device_t **devices_p, unsigned *count_p);
    /* Has the calling thread allocate on this one of them. */
    ucs_status_t (*use_device)(unsigned index);
    /* On the GPU that the calling thread uses, or else on one that the program does. */
    ucs_status_t (*mem_alloc)(ucs_memory_type_t type, size_t length, void **address_p);
    void (*mem_free)(void *address);

    /* One of its types, host memory, or UCS_MEMORY_TYPE_UNKNOWN if the driver has failed. */
    ucs_memory_type_t (*detect)(const void *address);

    /* `config` outlives the queue. One that is closed has no copy in progress. */
    ucs_status_t (*queue_open)(const void *config, uct_gpu_queue_t **queue_p);
    void (*queue_close)(uct_gpu_queue_t *queue);
    /* Host memory for quick copies to and from `local`, or NULL. It lasts as long as the queue. */
    void *(*pinned_alloc)(uct_gpu_queue_t *queue, const void *local, size_t length);
    /* Starts a copy, or with no `event_p` does all of it. After an error, none is in progress. */
    ucs_status_t (*copy)(uct_gpu_queue_t *queue, const uct_gpu_copy_t *copy,
                         uct_gpu_event_t **event_p);
    /*
     * UCS_INPROGRESS, unless it is to `wait`. Any other answer ends the event. The service thread
     * may call it for UCT_GPU_DIRECT, while the queue's other streams are in use.
     */
    ucs_status_t (*poll)(uct_gpu_event_t *event, bool wait);
    /* Has a notifier signalled once the copy has ended, or sooner. False if it cannot. */
    bool (*arm)(uct_gpu_event_t *event, ucs_fd_t notifier);

    /*
     * Writes a key to the allocation that holds a range, if it can be shared. Not logged. Anyone
     * may be sent the key, so it must be of no use to another user's process.
     */
    bool (*ipc_pack)(const void *address, size_t length, void *key);
    /*
     * Where a range that an untrusted key holds is in this process, for copies to and from `local`,
     * or NULL. `owner` is any number for the process that packed it. Logged as a diagnostic.
     */
    void *(*ipc_open)(uct_gpu_queue_t *queue, const void *key, uint64_t address, size_t length,
                      const void *local, uint64_t owner, uct_gpu_mapping_t **mapping_p);
    /* Drops that reference, unless it is NULL. The allocation may stay open for about a second. */
    void (*ipc_close)(uct_gpu_queue_t *queue, uct_gpu_mapping_t *mapping);
    /* The same from any thread, with no wait. It leaves the cache's bound to the next `ipc_close`.
     */
    void (*ipc_release)(uct_gpu_mapping_t *mapping);
    /* Closes those of an owner that has gone. */
    void (*ipc_forget)(uint64_t owner);

    /* A dma-buf descriptor that holds a range at *offset_p, or -1. Not logged. */
    int (*dmabuf)(const void *address, size_t length, uint64_t *offset_p);
} uct_gpu_t;

void uct_gpu_register(const uct_gpu_t *gpu);
/* The registered ones by their index, and then NULL. uct_tl_list loads their modules. */
const uct_gpu_t *uct_gpu_at(unsigned index);
/* The `dmabuf` of whichever has the range. */
int uct_gpu_dmabuf(const void *address, size_t length, uint64_t *offset_p);

END_C_DECLS

#endif
