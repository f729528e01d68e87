/*
 * The calls of the CUDA driver that the tests use, and the controls that only the stand-in has. It
 * is written apart from the module's own list, so that a slip in one shows against the other.
 */
#ifndef TEST_CUDA_DRIVER_H
#define TEST_CUDA_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct context *CUcontext;
typedef struct stream *CUstream;
typedef struct event *CUevent;
typedef uint64_t CUdeviceptr;

enum {
    CUDA_INVALID_VALUE = 1,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_NOT_INITIALIZED = 3,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_DEVICE = 101,
    CUDA_INVALID_CONTEXT = 201,
    CUDA_NO_PEER_ACCESS = 217,
    CUDA_INVALID_HANDLE = 400,
    CUDA_NOT_FOUND = 500,
    CUDA_NOT_READY = 600,
    CUDA_ILLEGAL_ADDRESS = 700,
    CUDA_CONTEXT_DESTROYED = 709,
    CUDA_ALREADY_REGISTERED = 712,
    CUDA_NOT_REGISTERED = 713,
    CUDA_NOT_SUPPORTED = 801
};

#pragma GCC visibility push(default)

int cuInit(unsigned flags);
int cuDeviceGetCount(int *count_p);
int cuDevicePrimaryCtxGetState(int device, unsigned *flags_p, int *active_p);
int cuDevicePrimaryCtxRetain(CUcontext *context_p, int device);
int cuDevicePrimaryCtxReset_v2(int device);
int cuCtxGetCurrent(CUcontext *context_p);
int cuCtxSetCurrent(CUcontext context);
int cuCtxPushCurrent_v2(CUcontext context);
int cuCtxPopCurrent_v2(CUcontext *context_p);
int cuMemAlloc_v2(CUdeviceptr *address_p, size_t length);
int cuMemAllocManaged(CUdeviceptr *address_p, size_t length, unsigned flags);
int cuMemAllocAsync(CUdeviceptr *address_p, size_t length, CUstream stream);
int cuMemFree_v2(CUdeviceptr address);
int cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t length, CUstream stream);
int cuStreamSynchronize(CUstream stream);

/*
 * How often a call has been made. Beside the calls' own names there are "any", "bytes to host",
 * "bytes to device", "bytes between devices", "pageable copies", "pinned bytes" and "open handles".
 */
long softcuda_count(const char *name);
/*
 * Has a call fail once, after `skip` more. "copy" is a copy that has begun, and fails its context.
 * "slow close" has cuIpcCloseMemHandle wait while copies are held, and count in "blocked closes".
 */
void softcuda_fail(const char *name, unsigned skip, int error);
/* While it is held, no copy of over 64 KiB ends, and waiting for one aborts the process. */
void softcuda_hold(bool hold);
/* Whether an unfinished copy reads or writes in a range. */
bool softcuda_is_busy(const void *address, size_t length);
/*
 * For an adapter's driver: where the bytes of device memory are, or NULL. `fd` is what
 * cuMemGetHandleForAddressRange gave for it, in which it is at `offset`, or else -1.
 */
void *softcuda_pages(CUdeviceptr address, size_t length, int fd, uint64_t offset);

#pragma GCC visibility pop

#endif
