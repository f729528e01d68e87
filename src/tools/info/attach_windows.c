/* A process on Windows does not listen for ucx_info --attach. */
#include "attach.h"

char *attach_ask(UCS_V_UNUSED attach_process_t *process)
{
    tool_die("--attach is not supported on Windows; set UCX_LOG_LEVEL=info or UCX_PRINT_STATS=y");
}

void attach_file_at(UCS_V_UNUSED unsigned pid, UCS_V_UNUSED uint64_t address,
                    char name[ATTACH_NAME_MAX])
{
    name[0] = '\0';
}
