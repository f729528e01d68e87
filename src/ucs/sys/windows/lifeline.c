/* On Windows nothing reaches a process by its id, so no process has a lifeline. */
#include <ucs/sys/lifeline.h>

#include <stddef.h>

void ucs_lifeline_open(void)
{
}

void ucs_lifeline_close(void)
{
}

void ucs_lifeline_hold(void)
{
}

const ucs_lifeline_name_t *ucs_lifeline_own_name(void)
{
    static const ucs_lifeline_name_t none;
    return &none;
}

void ucs_lifeline_tug(void)
{
}

const ucs_lifeline_t *ucs_lifeline_attach(UCS_V_UNUSED const ucs_lifeline_name_t *name)
{
    return NULL;
}

void ucs_lifeline_detach(UCS_V_UNUSED const ucs_lifeline_t *line)
{
}

uint64_t ucs_lifeline_read(UCS_V_UNUSED const ucs_lifeline_t *line)
{
    return 0;
}
