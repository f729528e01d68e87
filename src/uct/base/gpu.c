/* Keeps the registered kinds of GPU memory. */
#include <uct/base/gpu.h>

#include <ucs/debug/log_def.h>

#include <stdatomic.h>

static _Atomic(const uct_gpu_t *) gpus[UCT_GPU_MAX];

void uct_gpu_register(const uct_gpu_t *gpu)
{
    for (unsigned i = 0; i < UCT_GPU_MAX && gpu->abi == UCT_TL_ABI; i++) {
        const uct_gpu_t *none = NULL;

        if (atomic_compare_exchange_strong(&gpus[i], &none, gpu)) {
            ucs_config_register(gpu->config);
            return;
        }
    }
    ucs_warn("%s memory is not used: %s", gpu->name,
             gpu->abi == UCT_TL_ABI
                 ? "too many kinds are loaded; remove modules that are not needed"
                 : "it was built for another version of Weft; rebuild it");
}

const uct_gpu_t *uct_gpu_at(unsigned index)
{
    return index < UCT_GPU_MAX ? atomic_load(&gpus[index]) : NULL;
}

int uct_gpu_dmabuf(const void *address, size_t length, uint64_t *offset_p)
{
    const uct_gpu_t *gpu;

    for (unsigned i = 0; (gpu = uct_gpu_at(i)) != NULL; i++) {
        if (gpu->is_started() && gpu->detect(address) == gpu->device_type) {
            return gpu->dmabuf(address, length, offset_p);
        }
    }
    return -1;
}
