/* Shared segments as unnamed sections of the paging file, whose size can never change. */
#include <ucs/sys/windows/descriptor.h>

#include <ucs/sys/host.h>
#include <ucs/sys/shmem.h>

ucs_status_t ucs_shmem_create(const char *label UCS_V_UNUSED, size_t size, ucs_fd_t *segment_p)
{
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE,
                                        (DWORD)(size >> 32), (DWORD)size, NULL);

    if (section == NULL) {
        return ucs_sys_error("create a shared segment of %zu bytes", size);
    }
    *segment_p = ucs_fd_of(section);
    return UCS_OK;
}

/* Unlike on Linux, an address that is asked for must be free, and a multiple of 64 KiB. */
ucs_status_t ucs_shmem_map(ucs_fd_t segment, size_t size, void **address_p)
{
    void *address = MapViewOfFileEx(ucs_fd_handle(segment), FILE_MAP_WRITE, 0, 0, size, *address_p);

    if (address != NULL) {
        *address_p = address;
        return UCS_OK;
    }
    /* A view past the end is "denied". */
    DWORD error = GetLastError();
    return error == ERROR_ACCESS_DENIED || error == ERROR_INVALID_HANDLE
               ? UCS_ERR_SHMEM_SEGMENT
               : ucs_sys_error("map a shared segment of %zu bytes", size);
}

void ucs_shmem_unmap(void *address, size_t size UCS_V_UNUSED)
{
    UnmapViewOfFile(address);
}
