/* The answers to the memory-event calls. ucm/api/ucm.h says why they need do nothing. */
#include <ucm/api/ucm.h>
#include <ucs/debug/log_def.h>

ucs_status_t ucm_test_events(int events UCS_V_UNUSED)
{
    return UCS_OK;
}

ucs_status_t ucm_test_external_events(int events UCS_V_UNUSED)
{
    return UCS_OK;
}

ucs_status_t ucm_set_event_handler(int events, int priority UCS_V_UNUSED,
                                   ucm_event_callback_t cb UCS_V_UNUSED, void *arg UCS_V_UNUSED)
{
    ucs_diag("no handler can be set for memory events 0x%x: Weft installs no memory hooks", events);
    return UCS_ERR_UNSUPPORTED;
}

void ucm_unset_event_handler(int events UCS_V_UNUSED, ucm_event_callback_t cb UCS_V_UNUSED,
                             void *arg UCS_V_UNUSED)
{
}

void ucm_set_external_event(int events UCS_V_UNUSED)
{
}

void ucm_unset_external_event(int events UCS_V_UNUSED)
{
}

void ucm_vm_mmap(void *address UCS_V_UNUSED, size_t length UCS_V_UNUSED)
{
}

void ucm_vm_munmap(void *address UCS_V_UNUSED, size_t length UCS_V_UNUSED)
{
}
