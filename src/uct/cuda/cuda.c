/* CUDA memory, through the driver API: the table, the settings, the devices and the errors. */
#include <uct/cuda/cuda.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>

#include <stdatomic.h>
#include <stdlib.h>

const char *uct_cuda_result_text(int result)
{
    const char *text = NULL;

    uct_cuda.cuGetErrorString(result, &text);
    return text != NULL ? text : "unknown";
}

static const char *advice_for(int result)
{
    switch (result) {
    case CU_NO_MEMORY:
        return "free some of the GPU's memory";
    case CU_BAD_VALUE:
        return "check that all of the buffer is allocated";
    case CU_NOT_STARTED:
    case CU_BAD_CONTEXT:
        return "choose a GPU first, as cudaSetDevice does";
    case CU_NOT_SUPPORTED:
        return "install NVIDIA's driver for CUDA 12.0 or later";
    default:
        return result >= CU_ILLEGAL_ADDRESS
                   ? "a kernel may have failed, which compute-sanitizer can find"
                   : "see the kernel's log for the driver's faults";
    }
}

ucs_status_t uct_cuda_status(int result, const char *what)
{
    /* A context that has failed gives the same error for everything that is in progress. */
    static atomic_int last;

    if (atomic_load(&last) != result && atomic_exchange(&last, result) != result &&
        result != CU_OK) {
        ucs_error("cannot %s: CUDA error %d (%s); %s", what, result, uct_cuda_result_text(result),
                  advice_for(result));
    }
    return result == CU_OK ? UCS_OK : result == CU_NO_MEMORY ? UCS_ERR_NO_MEMORY : UCS_ERR_IO_ERROR;
}

static ucs_status_t list_devices(uct_device_t **devices_p, unsigned *count_p)
{
    const char *problem = uct_cuda_load();
    int count = 0, result = problem == NULL ? uct_cuda.cuInit(0) : CU_OK;

    if (problem == NULL && result == CU_OK) {
        result = uct_cuda.cuDeviceGetCount(&count);
    }
    *count_p = ucs_max(count, 1);
    uct_device_t *devices = *devices_p = calloc(*count_p, sizeof(*devices));
    if (devices == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    for (int i = 0; i < count; i++) {
        uct_cuda.cuDeviceGetName(devices[i].name, sizeof(devices[i].name) - 1, i);
    }
    if (problem != NULL) {
        snprintf(devices->problem, sizeof(devices->problem), "%s", problem);
    } else if (count == 0) {
        snprintf(devices->problem, sizeof(devices->problem),
                 "CUDA error %d (%s); check nvidia-smi and CUDA_VISIBLE_DEVICES", result,
                 uct_cuda_result_text(result));
    }
    return UCS_OK;
}

static ucs_status_t use_device(unsigned index)
{
    cu_context_t *context;

    int result = uct_cuda.cuDevicePrimaryCtxRetain(&context, index);
    return uct_cuda_status(result == CU_OK ? uct_cuda.cuCtxSetCurrent(context) : result,
                           "start using a GPU");
}

static ucs_config_field_t uct_cuda_table[] = {
    {"IPC_CACHE_MAX_REGIONS", "64",
     "How many of other processes' GPU allocations stay open for the next transfer, each for about "
     "a second. 0 closes each after use.",
     offsetof(uct_cuda_config_t, ipc_cache_max), UCS_CONFIG_TYPE_ULUNITS},
    {0}};
UCS_CONFIG_DECLARE_TABLE(uct_cuda_table, "CUDA memory", "CUDA_", uct_cuda_config_t)

static const uct_gpu_t uct_cuda_gpu = {.abi = UCT_TL_ABI,
                                       .name = "cuda",
                                       .copy_name = "cuda_copy",
                                       .ipc_name = "cuda_ipc",
                                       .device_type = UCS_MEMORY_TYPE_CUDA,
                                       .managed_type = UCS_MEMORY_TYPE_CUDA_MANAGED,
                                       .config = UCS_CONFIG_GET_TABLE(uct_cuda_table),
                                       .probe = uct_cuda_probe,
                                       .can_detect = uct_cuda_can_detect,
                                       .is_started = uct_cuda_is_started,
                                       .watch = uct_cuda_watch,
                                       .unwatch = uct_cuda_marker_put,
                                       .list_devices = list_devices,
                                       .use_device = use_device,
                                       .mem_alloc = uct_cuda_mem_alloc,
                                       .mem_free = uct_cuda_mem_free,
                                       .detect = uct_cuda_detect,
                                       .queue_open = uct_cuda_queue_open,
                                       .queue_close = uct_cuda_queue_close,
                                       .pinned_alloc = uct_cuda_pinned_alloc,
                                       .copy = uct_cuda_copy,
                                       .poll = uct_cuda_poll,
                                       .arm = uct_cuda_arm,
                                       .ipc_pack = uct_cuda_ipc_pack,
                                       .ipc_open = uct_cuda_ipc_open,
                                       .ipc_close = uct_cuda_ipc_close,
                                       .ipc_release = uct_cuda_ipc_release,
                                       .ipc_forget = uct_cuda_ipc_forget,
                                       .dmabuf = uct_cuda_dmabuf};

UCS_F_CTOR static void register_gpu(void)
{
    uct_gpu_register(&uct_cuda_gpu);
}
