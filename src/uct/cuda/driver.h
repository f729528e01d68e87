/* The part of CUDA's driver API that the module uses, so that building it needs no toolkit. */
#ifndef UCT_CUDA_DRIVER_H
#define UCT_CUDA_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cu_context cu_context_t;
typedef struct cu_stream cu_stream_t;
typedef struct cu_event cu_event_t;
typedef void (*cu_callback_t)(cu_stream_t *stream, int result, void *arg);

typedef struct cu_ipc_handle {
    char bytes[64];
} cu_ipc_handle_t;

enum {
    CU_OK = 0,
    CU_BAD_VALUE = 1,
    CU_NO_MEMORY = 2,
    CU_NOT_STARTED = 3,
    CU_SHUTTING_DOWN = 4,
    CU_STUB_LIBRARY = 34,
    CU_NO_DEVICE = 100,
    CU_BAD_CONTEXT = 201,
    CU_NOT_READY = 600,
    CU_ILLEGAL_ADDRESS = 700,
    CU_NOT_SUPPORTED = 801
};

/* Whether a result says that the driver is not running, so that it has no memory. */
static inline bool uct_cuda_means_stopped(int result)
{
    return result == CU_NOT_STARTED || result == CU_SHUTTING_DOWN || result == CU_NO_DEVICE ||
           result == CU_STUB_LIBRARY;
}

/* What can be asked of a pointer. */
enum {
    CU_POINTER_CONTEXT = 1,
    CU_POINTER_TYPE = 2,
    CU_POINTER_SYNC_MEMOPS = 6,
    CU_POINTER_BUFFER_ID = 7,
    CU_POINTER_MANAGED = 8,
    CU_POINTER_DEVICE = 9
};

/* Values and flags, each of one call. */
enum {
    CU_TYPE_DEVICE = 2,
    CU_ATTACH_GLOBAL = 1,
    CU_PINNED_FOR_ALL_CONTEXTS = 1,
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_NO_TIMING = 2,
    CU_CAPTURE_RELAXED = 2,
    CU_IPC_ENABLE_PEER_ACCESS = 1,
    CU_HANDLE_DMA_BUF = 1
};

/*
 * Each call's symbol, and what it takes. All return a CU_ result. Addresses are 64 bits. The first
 * list tells GPU memory from the host's, and has been in every driver since CUDA 7.
 */
#define UCT_CUDA_DETECTING_CALLS(CALL)                                                             \
    CALL(cuGetErrorString, int, const char **)                                                     \
    CALL(cuDeviceGetCount, int *)                                                                  \
    CALL(cuPointerGetAttributes, unsigned, const int *, void **, const void *)                     \
    CALL(cuPointerSetAttribute, const void *, int, const void *)

#define UCT_CUDA_CALLS(CALL)                                                                       \
    CALL(cuInit, unsigned)                                                                         \
    CALL(cuDeviceGetName, char *, int, int)                                                        \
    CALL(cuDevicePrimaryCtxGetState, int, unsigned *, int *)                                       \
    CALL(cuDevicePrimaryCtxRetain, cu_context_t **, int)                                           \
    CALL(cuDevicePrimaryCtxRelease_v2, int)                                                        \
    CALL(cuCtxGetCurrent, cu_context_t **)                                                         \
    CALL(cuCtxSetCurrent, cu_context_t *)                                                          \
    CALL(cuCtxGetId, cu_context_t *, uint64_t *)                                                   \
    CALL(cuCtxPushCurrent_v2, cu_context_t *)                                                      \
    CALL(cuCtxPopCurrent_v2, cu_context_t **)                                                      \
    CALL(cuMemGetAddressRange_v2, uint64_t *, size_t *, const void *)                              \
    CALL(cuMemAlloc_v2, void **, size_t)                                                           \
    CALL(cuMemAllocManaged, void **, size_t, unsigned)                                             \
    CALL(cuMemFree_v2, void *)                                                                     \
    CALL(cuMemHostRegister_v2, void *, size_t, unsigned)                                           \
    CALL(cuMemHostUnregister, void *)                                                              \
    CALL(cuMemcpyAsync, void *, const void *, size_t, cu_stream_t *)                               \
    CALL(cuMemsetD8Async, void *, unsigned char, size_t, cu_stream_t *)                            \
    CALL(cuStreamCreate, cu_stream_t **, unsigned)                                                 \
    CALL(cuStreamSynchronize, cu_stream_t *)                                                       \
    CALL(cuStreamAddCallback, cu_stream_t *, cu_callback_t, void *, unsigned)                      \
    CALL(cuStreamDestroy_v2, cu_stream_t *)                                                        \
    CALL(cuThreadExchangeStreamCaptureMode, int *)                                                 \
    CALL(cuEventCreate, cu_event_t **, unsigned)                                                   \
    CALL(cuEventRecord, cu_event_t *, cu_stream_t *)                                               \
    CALL(cuEventQuery, cu_event_t *)                                                               \
    CALL(cuEventSynchronize, cu_event_t *)                                                         \
    CALL(cuEventDestroy_v2, cu_event_t *)                                                          \
    CALL(cuIpcGetMemHandle, cu_ipc_handle_t *, uint64_t)                                           \
    CALL(cuIpcOpenMemHandle_v2, void **, cu_ipc_handle_t, unsigned)                                \
    CALL(cuIpcCloseMemHandle, void *)                                                              \
    CALL(cuMemGetHandleForAddressRange, int *, uint64_t, size_t, int, unsigned long long)

#define UCT_CUDA_MEMBER(name, ...) int (*(name))(__VA_ARGS__);

typedef struct uct_cuda_calls {
    bool is_old; /* It has only the calls that detect. */
    UCT_CUDA_DETECTING_CALLS(UCT_CUDA_MEMBER)
    UCT_CUDA_CALLS(UCT_CUDA_MEMBER)
} uct_cuda_calls_t;

/* Set once uct_cuda_load has succeeded, or uct_cuda_is_started is true. */
extern uct_cuda_calls_t uct_cuda;

/* Loads the driver's library for good. Returns NULL, or why it cannot. */
const char *uct_cuda_load(void);
/* See uct_gpu_t. */
const char *uct_cuda_probe(void);
bool uct_cuda_can_detect(void);
bool uct_cuda_is_started(void);
const uintptr_t *uct_cuda_watch(void **reference_p);

/* marker_linux.c */

typedef struct uct_cuda_marker uct_cuda_marker_t;

/* A reference to a library of the module's own that is last in the loader's list, or NULL. */
uct_cuda_marker_t *uct_cuda_marker_get(void);
/* A word that is zero while it is last. */
const uintptr_t *uct_cuda_marker_next(const uct_cuda_marker_t *marker);
/* Drops a reference, which may be NULL. */
void uct_cuda_marker_put(void *reference);

#endif
