/* The calls of clients that need little from Weft: async contexts, the host's id, and tracing. */
#include <ucs/async/async_fwd.h>
#include <ucs/compat/prebuilt.h>
#include <ucs/debug/log_def.h>
#include <ucs/debug/memtrack.h>
#include <ucs/sys/host.h>
#include <ucs/sys/uid.h>

#include <stdlib.h>

struct ucs_async_context {
    ucs_async_mode_t mode;
};

ucs_status_t ucs_async_context_create(ucs_async_mode_t mode, ucs_async_context_t **async_p)
{
    if ((unsigned)mode >= UCS_ASYNC_MODE_LAST) {
        ucs_error("%d is not a ucs_async_mode_t", (int)mode);
        return UCS_ERR_INVALID_PARAM;
    }
    ucs_async_context_t *async = malloc(sizeof(*async));
    if (async == NULL) {
        return ucs_sys_error("allocate an async context");
    }
    async->mode = mode;
    *async_p = async;
    return UCS_OK;
}

void ucs_async_context_destroy(ucs_async_context_t *async)
{
    free(async);
}

uint64_t ucs_get_system_id(void)
{
    return ucs_host_id();
}

void ucs_memtrack_allocated(void *address, size_t size, const char *name)
{
    ucs_trace("the client allocated %zu bytes at %p for %s", size, address, name);
}

void ucs_memtrack_releasing(void *address)
{
    ucs_trace("the client is releasing %p", address);
}

const char *ucs_profile_mode_names[] = {"accum", "log", NULL};

ucs_status_t ucs_profile_init(unsigned mode, const char *file UCS_V_UNUSED,
                              size_t max_size UCS_V_UNUSED, ucs_profile_context_t **context_p)
{
    *context_p = NULL;
    if (mode != 0) {
        ucs_error("Weft has no profiler: unset the PROFILE_MODE setting, and use perf instead");
        return UCS_ERR_UNSUPPORTED;
    }
    return UCS_OK;
}

void ucs_profile_cleanup(ucs_profile_context_t *context UCS_V_UNUSED)
{
}
