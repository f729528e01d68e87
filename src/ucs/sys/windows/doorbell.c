/* Doorbells as named events, which are notifiers to their owners. */
#include <ucs/sys/windows/descriptor.h>

#include <ucs/sys/doorbell.h>
#include <ucs/sys/host.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    PATH_SIZE = 48
};

static void format_path(uint64_t name, char path[PATH_SIZE])
{
    snprintf(path, PATH_SIZE, "Local\\weft-doorbell-%016" PRIx64, name);
}

ucs_status_t ucs_doorbell_open(uint64_t name, ucs_fd_t *doorbell_p)
{
    char path[PATH_SIZE];

    format_path(name, path);
    HANDLE event = CreateEventA(NULL, TRUE, FALSE, path);
    if (event == NULL) {
        return ucs_sys_error("create a named event");
    }
    *doorbell_p = ucs_fd_of(event);
    return UCS_OK;
}

bool ucs_doorbell_ring(UCS_V_UNUSED ucs_fd_t own, uint64_t name)
{
    char path[PATH_SIZE];

    format_path(name, path);
    HANDLE event = OpenEventA(EVENT_MODIFY_STATE, FALSE, path);
    if (event == NULL) {
        return false;
    }
    SetEvent(event);
    CloseHandle(event);
    return true;
}

void ucs_doorbell_drain(ucs_fd_t doorbell)
{
    ucs_notifier_drain(doorbell);
}
