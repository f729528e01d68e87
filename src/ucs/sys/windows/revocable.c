/* Windows cannot revoke a copy, so none starts. */
#include <ucs/sys/revocable.h>

void ucs_revocable_init(ucs_revocable_t *copy)
{
    copy->process = 0;
}

bool ucs_revocable_prepare(UCS_V_UNUSED ucs_revocable_t *copy)
{
    return false;
}

bool ucs_revocable_copy(UCS_V_UNUSED ucs_revocable_t *copy, UCS_V_UNUSED uint64_t ticket,
                        UCS_V_UNUSED void *to, UCS_V_UNUSED const void *from,
                        UCS_V_UNUSED size_t length)
{
    return false;
}

bool ucs_revocable_can_watch(UCS_V_UNUSED const ucs_revocable_t *copy, UCS_V_UNUSED ucs_fd_t *spare)
{
    return false;
}

ucs_revocable_state_t ucs_revocable_watch(UCS_V_UNUSED const ucs_revocable_t *copy,
                                          UCS_V_UNUSED uint64_t ticket,
                                          UCS_V_UNUSED ucs_fd_t *spare)
{
    return UCS_REVOCABLE_CUT_OFF;
}
