/* Choosing a kind of GPU, and asking it about buffers once the process can have any there. */
#include <ucp/base/memtype.h>

#include <ucp/base/config_table.h>
#include <ucs/sys/module.h>

#include <stdlib.h>

static const uintptr_t ucp_never = 0, ucp_always = 1;

static bool ucp_memtype_is_selected(const uct_gpu_t *gpu, const char *part,
                                    const ucp_config_t *config)
{
    return uct_tl_is_selected(&(uct_tl_t){.name = part, .aliases = gpu->name}, &config->tls);
}

ucs_status_t ucp_memtype_open(ucp_context_t *context, const ucp_config_t *config)
{
    const uct_gpu_t *gpu;

    ucs_modules_load_gpu(); /* A list of built-in transports has loaded no module. */
    for (unsigned i = 0; (gpu = uct_gpu_at(i)) != NULL; i++) {
        bool ipc = ucp_memtype_is_selected(gpu, gpu->ipc_name, config);
        bool is_list = config->tls.mode == UCS_CONFIG_ALLOW_LIST_ALLOW;
        if (!ucp_memtype_is_selected(gpu, gpu->copy_name, config) && !(ipc && is_list)) {
            context->detector = is_list && gpu->can_detect() ? gpu : context->detector;
            continue;
        }
        const char *problem = gpu->probe();
        if (problem != NULL) {
            ucs_debug("%s memory is not used: %s", gpu->name, problem);
            context->detector = gpu->can_detect() ? gpu : context->detector;
            continue;
        }
        void *opts = calloc(1, gpu->config->size);
        ucs_status_t status = opts != NULL ? ucs_config_fill(opts, gpu->config, config->env_prefix,
                                                             config->vars, false)
                                           : ucp_no_memory("a GPU's settings");
        if (status != UCS_OK) {
            free(opts);
            return status;
        }
        context->gpu = context->detector = gpu;
        context->gpu_config = opts;
        context->gpu_ipc = ipc;
        break;
    }
    return UCS_OK;
}

void ucp_memtype_close(ucp_context_t *context)
{
    if (context->gpu != NULL) {
        ucs_config_parser_release_opts(context->gpu_config, context->gpu->config->table);
        free(context->gpu_config);
    }
}

uint64_t ucp_memtype_supported(const ucp_context_t *context)
{
    const uct_gpu_t *gpu = context->gpu;

    return UCS_BIT(UCS_MEMORY_TYPE_HOST) |
           (gpu != NULL ? UCS_BIT(gpu->device_type) | UCS_BIT(gpu->managed_type) : 0);
}

void ucp_memtype_watch(ucp_worker_t *worker)
{
    const uct_gpu_t *gpu = worker->context->detector;
    void *old = worker->gpu_watch_reference;
    const uintptr_t *watch = gpu != NULL ? gpu->watch(&worker->gpu_watch_reference) : &ucp_never;

    worker->gpu_watch = watch != NULL ? watch : &ucp_always;
    if (worker->slow_paths != &ucp_always) {
        bool always = worker->threaded || ucs_log_is_enabled(UCS_LOG_LEVEL_TRACE);
        worker->slow_paths = always ? &ucp_always : worker->gpu_watch;
    }
    if (gpu != NULL) {
        gpu->unwatch(old);
    }
}

void ucp_memtype_unwatch(ucp_worker_t *worker)
{
    if (worker->context->detector != NULL) {
        worker->context->detector->unwatch(worker->gpu_watch_reference);
    }
}

bool ucp_memtype_look_again(ucp_worker_t *worker)
{
    if (worker->gpu_watch != &ucp_always) {
        ucp_memtype_watch(worker);
    }
    return worker->gpu_watch == &ucp_always;
}

static bool ucp_memtype_is_possible(const ucp_context_t *context, ucp_worker_t *worker)
{
    return worker != NULL ? ucp_memtype_may_be_gpu(worker)
                          : context->detector != NULL && context->detector->is_started();
}

/* For memory of a kind that the context can only detect. */
static ucs_status_t ucp_memtype_refuse(const uct_gpu_t *gpu)
{
    const char *problem = gpu->probe();

    if (problem != NULL) {
        ucs_error("a buffer is in %s memory, but %s", gpu->name, problem);
    } else {
        ucs_error("a buffer is in %s memory, which UCX_TLS leaves out; add %s to UCX_TLS",
                  gpu->name, gpu->name);
    }
    return UCS_ERR_UNSUPPORTED;
}

ucs_status_t ucp_memtype_find(const ucp_context_t *context, ucp_worker_t *worker,
                              const void *address, ucs_memory_type_t *type_p)
{
    const uct_gpu_t *refused = context->gpu != context->detector ? context->detector : NULL;
    unsigned claimed = *type_p;

    if (refused != NULL && (claimed == refused->device_type || claimed == refused->managed_type)) {
        return ucp_memtype_refuse(refused);
    }
    if (!ucp_memory_is_host(context, claimed) &&
        (claimed > UCS_MEMORY_TYPE_LAST || !(ucp_memtype_supported(context) & UCS_BIT(claimed)))) {
        ucs_error("%s memory is not supported here; use host memory, or check UCX_TLS and what "
                  "ucx_info -d says of GPUs",
                  ucs_memory_type_names[ucs_min(claimed, (unsigned)UCS_MEMORY_TYPE_UNKNOWN)]);
        return UCS_ERR_UNSUPPORTED;
    }
    *type_p = ucp_memtype_is_possible(context, worker) && claimed != UCS_MEMORY_TYPE_HOST &&
                      address != NULL
                  ? context->detector->detect(address)
                  : UCS_MEMORY_TYPE_HOST;
    if (*type_p == UCS_MEMORY_TYPE_UNKNOWN) {
        return UCS_ERR_IO_ERROR;
    }
    if (refused != NULL) {
        bool is_device = *type_p == refused->device_type;
        *type_p = UCS_MEMORY_TYPE_HOST; /* As which managed memory will do. */
        return is_device ? ucp_memtype_refuse(refused) : UCS_OK;
    }
    return UCS_OK;
}

ucs_status_t ucp_memtype_find_dt(ucp_worker_t *worker, ucp_dt_t *dt, ucs_memory_type_t claimed)
{
    ucp_dt_t cursor = *dt;
    ucs_memory_type_t type;
    ucs_status_t status;
    size_t length;

    /* A generic datatype's callbacks are given host memory, wherever its data is. */
    do {
        void *span = NULL;
        length = dt->kind != UCP_DATATYPE_GENERIC ? ucp_dt_span(&cursor, &span) : 0;
        type = claimed;
        status = ucp_memtype_find(worker->context, worker, length != 0 ? span : NULL, &type);
        ucp_dt_skip(&cursor, length);
    } while (status == UCS_OK && type == UCS_MEMORY_TYPE_HOST && length != 0 &&
             ucp_dt_left(&cursor) != 0);

    ucp_dt_set_memory(dt, status == UCS_OK ? type : UCS_MEMORY_TYPE_HOST);
    return status;
}
