/*
 * The headers, macros and symbols that UCX's clients build against. It is compiled as C and as C++,
 * and prints "ok".
 */
#include <ucp/api/ucp.h>

/* Open MPI and MPICH get these by way of ucp.h. */
#if !defined(UCS_BIT) || !defined(UCS_MASK) || !defined(UCS_STATIC_ASSERT)
#error "ucp.h must bring in UCS_BIT, UCS_MASK and UCS_STATIC_ASSERT"
#endif

#include <ucm/api/ucm.h>
#include <ucp/api/ucp_compat.h>
#include <ucp/api/ucp_def.h>
#include <ucp/api/ucp_version.h>
#include <ucs/config/types.h>
#include <ucs/debug/log_def.h>
#include <ucs/memory/memory_type.h>
#include <ucs/memory/memtype_cache.h>
#include <ucs/type/status.h>
#include <uct/api/uct.h>
#include <uct/api/uct_def.h>
#include <uct/api/version.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if UCP_API_VERSION != UCP_VERSION(1, 22) || UCP_API_MAJOR != 1 || UCP_API_MINOR != 22
#error "the UCP version is wrong"
#endif
#if UCT_API < UCT_VERSION(1, 7) || UCT_VERNO_MAJOR != 1 || UCT_VERNO_MINOR != 22
#error "the UCT version is wrong"
#endif

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

static char logged[64];

static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function,
                                ucs_log_level_t level, const ucs_log_component_config_t *component,
                                const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)level, (void)component;
    vsnprintf(logged, sizeof logged, format, arguments);
    return UCS_LOG_FUNC_RC_STOP;
}

/* Mercury pushes its handler before main. */
__attribute__((constructor)) static void push_handler(void)
{
    ucs_log_push_handler(on_log);
}

int main(void)
{
    UCS_STATIC_ASSERT(UCS_BIT(40) == 0x10000000000 && UCS_MASK(4) == 15);
    CHECK(UCS_BIT_GET(4, 2) && !UCS_BIT_GET(4, 1));
    CHECK(ucs_unlikely(UCS_STATUS_IS_ERR(UCS_ERR_CANCELED)) && !UCS_STATUS_IS_ERR(UCS_INPROGRESS));
    CHECK(strcmp(ucs_memory_type_names[UCS_MEMORY_TYPE_HOST], "host") == 0);
    CHECK(strcmp(ucs_thread_mode_names[UCS_THREAD_MODE_MULTI], "multi") == 0);
    CHECK(ucm_test_external_events(0) == UCS_OK);

    unsigned major, minor, release;
    ucp_get_version(&major, &minor, &release);
    CHECK(major == UCP_API_MAJOR && minor == UCP_API_MINOR);

    /* As libfabric asks about a buffer. It takes one that is not listed for host memory. */
    ucs_memory_info_t info;
    ucs_status_t status = ucs_memtype_cache_lookup(logged, sizeof logged, &info);
    CHECK(status == UCS_ERR_NO_ELEM);

    static ucs_log_component_config_t component;
    component.log_level = UCS_LOG_LEVEL_WARN;
    ucs_log_dispatch(__FILE__, __LINE__, __func__, UCS_LOG_LEVEL_ERROR, &component, "n=%d", 7);
    ucs_log_pop_handler();
    CHECK(strcmp(logged, "n=7") == 0);

    puts("ok");
    return 0;
}
