/* Windows does not report unmapping, so nothing is cached there. */
#include <uct/rdma/unmap.h>

#include <ucs/sys/compiler_def.h>

const char *uct_rdma_unmap_start(const uct_rdma_unmap_user_t *user UCS_V_UNUSED)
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
