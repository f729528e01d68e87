/*
 * What an address is, and which context it is used in. The driver is asked each time, so nothing
 * goes stale when memory is freed and its address is used again.
 */
#include <uct/cuda/cuda.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>

int uct_cuda_describe(const void *address, uct_cuda_pointer_t *pointer)
{
    static const int attributes[] = {CU_POINTER_TYPE,        CU_POINTER_MANAGED,
                                     CU_POINTER_CONTEXT,     CU_POINTER_BUFFER_ID,
                                     CU_POINTER_SYNC_MEMOPS, CU_POINTER_DEVICE};
    unsigned type = 0, managed = 0;
    void *values[] = {
        &type,           &managed, &pointer->context, &pointer->buffer_id, &pointer->sync_memops,
        &pointer->device};
    /* An old driver may not know the last. */
    unsigned count = ucs_static_array_size(values) - uct_cuda.is_old;

    *pointer = (uct_cuda_pointer_t){0};
    int result = uct_cuda.cuPointerGetAttributes(count, attributes, values, address);
    pointer->type = managed                  ? UCS_MEMORY_TYPE_CUDA_MANAGED
                    : type == CU_TYPE_DEVICE ? UCS_MEMORY_TYPE_CUDA
                                             : UCS_MEMORY_TYPE_HOST;
    return result;
}

ucs_memory_type_t uct_cuda_detect(const void *address)
{
    uct_cuda_pointer_t pointer;

    int result = uct_cuda_describe(address, &pointer);
    if (uct_cuda_means_stopped(result)) {
        return UCS_MEMORY_TYPE_HOST;
    }
    if (result != CU_OK) {
        uct_cuda_status(result, "tell whether a buffer is on a GPU");
        return UCS_MEMORY_TYPE_UNKNOWN;
    }
    /* Otherwise the program's cudaMemcpy to this allocation may return before its bytes land. */
    if (pointer.type == UCS_MEMORY_TYPE_CUDA && pointer.context != NULL && !pointer.sync_memops) {
        uct_cuda.cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_SYNC_MEMOPS, address);
    }
    return pointer.type;
}

/* NULL unless the program has it going. Retaining any other would start it. */
static cu_context_t *active_primary(int device)
{
    cu_context_t *context = NULL;
    int active = 0;

    if (uct_cuda.cuDevicePrimaryCtxGetState(device, &(unsigned){0}, &active) == CU_OK && active &&
        uct_cuda.cuDevicePrimaryCtxRetain(&context, device) == CU_OK) {
        uct_cuda.cuDevicePrimaryCtxRelease_v2(device);
    }
    return context;
}

/* The thread's context, or else any that the program has going, or NULL. */
static cu_context_t *any_context(void)
{
    cu_context_t *context = NULL;
    int count = 0;

    if (uct_cuda.cuCtxGetCurrent(&context) == CU_OK && context == NULL) {
        uct_cuda.cuDeviceGetCount(&count);
    }
    for (int device = 0; device < count && context == NULL; device++) {
        context = active_primary(device);
    }
    return context;
}

static int push(cu_context_t *context)
{
    return context != NULL ? uct_cuda.cuCtxPushCurrent_v2(context) : CU_BAD_CONTEXT;
}

int uct_cuda_enter(const void *address, uct_cuda_context_t *context)
{
    uct_cuda_pointer_t pointer;

    /* The program may have loaded another driver than the one that was probed. */
    if (uct_cuda.is_old) {
        return CU_NOT_SUPPORTED;
    }
    int result = uct_cuda_describe(address, &pointer);
    if (result != CU_OK || pointer.type == UCS_MEMORY_TYPE_HOST) {
        return result != CU_OK ? result : CU_BAD_VALUE;
    }
    context->handle = pointer.context != NULL ? pointer.context : active_primary(pointer.device);
    context->handle = context->handle != NULL ? context->handle : any_context();
    result = uct_cuda.cuCtxGetId(context->handle, &context->id);
    return result == CU_OK ? push(context->handle) : result;
}

bool uct_cuda_reenter(const uct_cuda_context_t *context)
{
    uint64_t id;

    return uct_cuda.cuCtxGetId(context->handle, &id) == CU_OK && id == context->id &&
           push(context->handle) == CU_OK;
}

void uct_cuda_leave(void)
{
    uct_cuda.cuCtxPopCurrent_v2(&(cu_context_t *){NULL});
}

ucs_status_t uct_cuda_mem_alloc(ucs_memory_type_t type, size_t length, void **address_p)
{
    const char *problem = uct_cuda_load();
    if (problem != NULL) {
        ucs_error("cannot allocate GPU memory: %s", problem);
        return UCS_ERR_NO_DEVICE;
    }

    int result = push(any_context());
    if (result == CU_OK) {
        result = type == UCS_MEMORY_TYPE_CUDA
                     ? uct_cuda.cuMemAlloc_v2(address_p, length)
                     : uct_cuda.cuMemAllocManaged(address_p, length, CU_ATTACH_GLOBAL);
        uct_cuda_leave();
    }
    return uct_cuda_status(result, "allocate GPU memory");
}

void uct_cuda_mem_free(void *address)
{
    /* If this fails, the memory has gone with its context. */
    if (uct_cuda_enter(address, &(uct_cuda_context_t){0}) == CU_OK) {
        uct_cuda.cuMemFree_v2(address);
        uct_cuda_leave();
    }
}

int uct_cuda_dmabuf(const void *address, size_t length, uint64_t *offset_p)
{
    uint64_t page = ucs_page_size(), start = ucs_align_down((uintptr_t)address, page);
    int fd = -1;

    *offset_p = (uintptr_t)address - start;
    if (uct_cuda_enter(address, &(uct_cuda_context_t){0}) != CU_OK) {
        return -1;
    }
    int result = uct_cuda.cuMemGetHandleForAddressRange(
        &fd, start, ucs_align_up(*offset_p + length, page), CU_HANDLE_DMA_BUF, 0);
    uct_cuda_leave();
    return result == CU_OK ? fd : -1;
}
