/* Windows does not report unmapping, so nothing is cached there. */
#include <uct/rdma/unmap.h>

const char *uct_rdma_unmap_start(ucs_mutex_t *lock UCS_V_UNUSED,
                                 void (*gone)(uintptr_t start, uintptr_t end) UCS_V_UNUSED)
{
    return "Windows does not report unmapping";
}

void uct_rdma_unmap_stop(void)
{
}

bool uct_rdma_unmap_is_visible(uintptr_t start UCS_V_UNUSED, uintptr_t end UCS_V_UNUSED)
{
    return false;
}

bool uct_rdma_unmap_widen(uintptr_t *start_p UCS_V_UNUSED, uintptr_t *end_p UCS_V_UNUSED)
{
    return false;
}

bool uct_rdma_unmap_watch(uintptr_t start UCS_V_UNUSED, uintptr_t end UCS_V_UNUSED)
{
    return false;
}

bool uct_rdma_unmap_is_settled(void)
{
    return false;
}
