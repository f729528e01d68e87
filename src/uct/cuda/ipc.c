/*
 * Sharing device memory between processes. Opening a handle is slow, so the process keeps those it
 * has used lately. An entry is found by the allocation's buffer id, which is never used again.
 *
 * Memory that its owner frees is not released while it is open here, and nothing tells of a free.
 * So a thread closes those that are idle. A close may wait for the GPU, which the service thread
 * must not.
 */
#include <uct/cuda/cuda.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/thread.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define IDLE_NS      UCS_NS_PER_SEC
#define EXIT_WAIT_NS UCS_NS_PER_SEC

enum {
    TICK_MS = 250
};

struct uct_gpu_mapping {
    ucs_list_link_t link;
    uct_cuda_key_t key; /* With the size that the driver gives. */
    uct_cuda_context_t context;
    char *base; /* NULL if it could not be opened, which is remembered too. */
    uint64_t owner;
    atomic_uint refcount; /* It rises only with the lock held. */
    _Atomic uint64_t used_ns;
    bool is_stale; /* It is closed as soon as it is unused. */
};

/* The thread that closes idle ones. It lasts from the first open until the last queue closes. */
typedef struct closer {
    ucs_thread_t *thread;
    ucs_fd_t notifier, poller;
} closer_t;

static ucs_mutex_t lock;
static UCS_LIST_HEAD(cache); /* The most recently used first. */
static unsigned queue_count;
static closer_t *closer;
static ucs_mutex_t closing; /* Held by that thread while it is in the driver, in place of `lock`. */
static atomic_bool is_exiting;

static void forget_closer(void)
{
    closer = NULL;
    closing = (ucs_mutex_t){0};
}

UCS_FORK_GUARD(lock, forget_closer)

static bool key_holds(const uct_cuda_key_t *key, uint64_t address, size_t length)
{
    return length <= key->size && address - key->base <= key->size - length;
}

/* Fills in what the driver knows of an allocation of this process. Its context is current. */
static bool describe(const void *address, uct_cuda_key_t *key)
{
    uct_cuda_pointer_t pointer;
    size_t size = 0;

    bool known = uct_cuda_describe(address, &pointer) == CU_OK &&
                 pointer.type == UCS_MEMORY_TYPE_CUDA && pointer.context != NULL &&
                 uct_cuda.cuMemGetAddressRange_v2(&key->base, &size, address) == CU_OK;
    key->buffer_id = pointer.buffer_id;
    key->size = size;
    return known;
}

bool uct_cuda_ipc_pack(const void *address, size_t length, void *packed)
{
    uct_cuda_key_t key = {0};

    if (uct_cuda_enter(address, &(uct_cuda_context_t){0}) != CU_OK) {
        return false;
    }
    bool shared = describe(address, &key) && key_holds(&key, (uintptr_t)address, length) &&
                  uct_cuda_export(&key);
    uct_cuda_leave();
    if (shared) {
        memcpy(packed, &key, sizeof(key));
    }
    return shared;
}

static void destroy(uct_gpu_mapping_t *mapping)
{
    if (mapping->base != NULL && uct_cuda_reenter(&mapping->context)) {
        uct_cuda.cuIpcCloseMemHandle(mapping->base);
        uct_cuda_leave();
    }
    free(mapping);
}

/* Closes the unused ones that are stale, or beyond the `limit` most recent. */
static void trim(size_t limit)
{
    uct_gpu_mapping_t *mapping, *next;
    size_t kept = 0;

    ucs_list_for_each_safe (mapping, next, &cache, link) {
        if (mapping->refcount == 0 && (mapping->is_stale || kept++ >= limit)) {
            ucs_list_del(&mapping->link);
            destroy(mapping);
        }
    }
}

static uct_gpu_mapping_t *find_idle(void)
{
    uint64_t now = ucs_clock_coarse_ns();
    uct_gpu_mapping_t *mapping;

    ucs_list_for_each (mapping, &cache, link) {
        if (mapping->refcount == 0 && mapping->used_ns + IDLE_NS <= now) {
            return mapping;
        }
    }
    return NULL;
}

static void close_idle(void *arg)
{
    const closer_t *self = arg;

    /* Or a close would spoil a graph that any thread is capturing. */
    uct_cuda.cuThreadExchangeStreamCaptureMode(&(int){CU_CAPTURE_RELAXED});
    for (ucs_mutex_lock(&lock); closer == self; ucs_mutex_lock(&lock)) {
        uct_gpu_mapping_t *mapping = find_idle();
        int timeout_ms = ucs_list_is_empty(&cache) ? -1 : TICK_MS;

        ucs_mutex_lock(&closing);
        bool closes = mapping != NULL && !is_exiting;
        if (closes) {
            ucs_list_del(&mapping->link);
        }
        ucs_mutex_unlock(&lock);
        if (closes) {
            destroy(mapping);
        }
        ucs_mutex_unlock(&closing);
        if (!closes) {
            ucs_poller_wait(self->poller, &(ucs_poll_event_t){0}, 1, timeout_ms);
            ucs_notifier_drain(self->notifier);
        }
    }
    ucs_mutex_unlock(&lock);
}

/* Keeps the thread out of a driver that is shutting down. A kernel may never let its close end. */
static void halt_closer(void)
{
    is_exiting = true;
    if (ucs_mutex_lock_within(&closing, EXIT_WAIT_NS)) {
        ucs_mutex_unlock(&closing);
    }
}

/* It is not `closer`. If it has a thread, the lock is not held. */
static void destroy_closer(closer_t *self)
{
    if (self->thread != NULL) {
        ucs_notifier_signal(self->notifier);
        ucs_thread_join(self->thread);
        ucs_poller_remove(self->poller, self->notifier);
    }
    ucs_fd_close(self->poller);
    ucs_fd_close(self->notifier);
    free(self);
}

static bool need_closer(void)
{
    static bool halts_at_exit;
    closer_t *self;

    /* This comes after the program has started the driver, so it runs before that is shut down. */
    halts_at_exit = halts_at_exit || atexit(halt_closer) == 0;
    if (closer != NULL || (self = malloc(sizeof(*self))) == NULL) {
        return closer != NULL;
    }
    *self = (closer_t){.notifier = UCS_FD_NONE, .poller = UCS_FD_NONE};
    if (ucs_notifier_open(&self->notifier) != UCS_OK || ucs_poller_open(&self->poller) != UCS_OK ||
        ucs_poller_add(self->poller, self->notifier, UCS_POLL_READ, NULL) != UCS_OK ||
        ucs_thread_start(close_idle, self, &self->thread) != UCS_OK) {
        destroy_closer(self);
        return false;
    }
    closer = self;
    return true;
}

static uct_gpu_mapping_t *find(const uct_cuda_key_t *key, const uct_cuda_context_t *context)
{
    uct_gpu_mapping_t *mapping;

    ucs_list_for_each (mapping, &cache, link) {
        if (mapping->key.process == key->process && mapping->key.buffer_id == key->buffer_id &&
            mapping->context.id == context->id) {
            return mapping;
        }
    }
    return NULL;
}

/* Closes the allocations that a key's process has freed: it says so, or uses their addresses again.
 */
static void close_freed(const uct_cuda_exports_t *table, const uct_cuda_key_t *key)
{
    uct_gpu_mapping_t *mapping;
    cu_ipc_handle_t unused;

    ucs_list_for_each (mapping, &cache, link) {
        const uct_cuda_key_t *old = &mapping->key;
        if (old->process == key->process && old->buffer_id != key->buffer_id) {
            mapping->is_stale |= !uct_cuda_exports_find(table, old, &unused) ||
                                 old->base - key->base < key->size ||
                                 key->base - old->base < old->size;
        }
    }
    trim(SIZE_MAX);
}

/* In the mapping's context, which is current. */
static void open_handle(uct_gpu_mapping_t *mapping, const cu_ipc_handle_t *handle)
{
    uint64_t start = 0;
    size_t size = 0;
    void *base = NULL;

    int result = uct_cuda.cuIpcOpenMemHandle_v2(&base, *handle, CU_IPC_ENABLE_PEER_ACCESS);
    if (result == CU_OK) {
        mapping->base = base;
        result = uct_cuda.cuMemGetAddressRange_v2(&start, &size, base);
    }
    if (result != CU_OK) {
        ucs_diag("cannot open a peer's GPU memory: CUDA error %d (%s); it goes through the host",
                 result, uct_cuda_result_text(result));
    }
    mapping->key.size = result == CU_OK ? start + size - (uintptr_t)base : 0;
}

static uct_gpu_mapping_t *import(const uct_cuda_key_t *key, const uct_cuda_context_t *context)
{
    uct_gpu_mapping_t *mapping = need_closer() ? malloc(sizeof(*mapping)) : NULL;
    cu_ipc_handle_t handle;

    if (mapping == NULL) {
        return NULL;
    }
    *mapping = (uct_gpu_mapping_t){.key = *key, .context = *context};
    const uct_cuda_exports_t *table = uct_cuda_exports_open(key);
    if (table != NULL && uct_cuda_exports_find(table, key, &handle)) {
        close_freed(table, key);
        ucs_mutex_lock(&closing); /* That may be of this allocation, or of one that was there. */
        open_handle(mapping, &handle);
        ucs_mutex_unlock(&closing);
    } else {
        ucs_diag("cannot get the handle to a peer's GPU memory, so it goes through the host; the "
                 "peer must be this user's, and in this IPC namespace");
    }
    uct_cuda_exports_close(table);
    if (ucs_list_is_empty(&cache)) {
        ucs_notifier_signal(closer->notifier);
    }
    ucs_list_add_head(&cache, &mapping->link);
    return mapping;
}

/* A process cannot open its own handles, and has no need to. */
static void *open_own(const uct_cuda_key_t *key, uint64_t address, size_t length)
{
    void *pointer = (void *)(uintptr_t)address;
    uct_cuda_key_t now;

    return uct_cuda_ipc_pack(pointer, length, &now) && now.buffer_id == key->buffer_id ? pointer
                                                                                       : NULL;
}

void *uct_cuda_ipc_open(uct_gpu_queue_t *queue, const void *packed, uint64_t address, size_t length,
                        const void *local, uint64_t owner, uct_gpu_mapping_t **mapping_p)
{
    uct_gpu_mapping_t *mapping = NULL;
    uct_cuda_context_t context;
    uct_cuda_key_t key;

    memcpy(&key, packed, sizeof(key));
    *mapping_p = NULL;
    if (uct_cuda_is_own(&key)) {
        return open_own(&key, address, length);
    }
    if (uct_cuda_enter(local, &context) != CU_OK) {
        return NULL;
    }
    ucs_mutex_lock(&lock);
    if ((mapping = find(&key, &context)) != NULL || (mapping = import(&key, &context)) != NULL) {
        ucs_list_del(&mapping->link);
        ucs_list_add_head(&cache, &mapping->link);
        mapping->owner = owner;
        mapping->refcount++;
    }
    ucs_mutex_unlock(&lock);
    uct_cuda_leave();

    if (mapping == NULL || mapping->base == NULL || !key_holds(&mapping->key, address, length)) {
        uct_cuda_ipc_close(queue, mapping);
        return NULL;
    }
    *mapping_p = mapping;
    return mapping->base + (address - mapping->key.base);
}

void uct_cuda_ipc_release(uct_gpu_mapping_t *mapping)
{
    if (mapping != NULL) {
        mapping->used_ns = ucs_clock_coarse_ns();
        mapping->refcount--;
    }
}

void uct_cuda_ipc_close(uct_gpu_queue_t *queue, uct_gpu_mapping_t *mapping)
{
    uct_cuda_ipc_release(mapping);
    ucs_mutex_lock(&lock);
    trim(queue->config->ipc_cache_max);
    ucs_mutex_unlock(&lock);
}

void uct_cuda_ipc_forget(uint64_t owner)
{
    uct_gpu_mapping_t *mapping;

    ucs_mutex_lock(&lock);
    ucs_list_for_each (mapping, &cache, link) {
        mapping->is_stale |= mapping->owner == owner;
    }
    trim(SIZE_MAX);
    ucs_mutex_unlock(&lock);
}

void uct_cuda_ipc_count_queue(int change)
{
    ucs_mutex_lock(&lock);
    queue_count += change;
    trim(queue_count != 0 ? SIZE_MAX : 0);
    closer_t *unused = queue_count == 0 ? closer : NULL;
    closer = queue_count == 0 ? NULL : closer;
    ucs_mutex_unlock(&lock);
    if (unused != NULL) {
        destroy_closer(unused);
    }
}
