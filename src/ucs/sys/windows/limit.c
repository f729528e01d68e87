/* The limit on a process's memory. */
#include <ucs/sys/limit.h>

#include <ucs/sys/windows/system.h>

size_t ucs_memory_limit(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof(status)};

    /* The second is the commit limit, which a job object lowers. */
    GlobalMemoryStatusEx(&status);
    return status.ullTotalPhys < status.ullTotalPageFile ? status.ullTotalPhys
                                                         : status.ullTotalPageFile;
}
