/* A process on Windows does not listen for `ucx_info --attach`, which says so. */
#include <ucs/sys/inspect.h>

void ucs_inspect_add(UCS_V_UNUSED ucs_subject_t *subject)
{
}

void ucs_inspect_remove(UCS_V_UNUSED ucs_subject_t *subject)
{
}
