/* Shared segments as unnamed sections of the paging file, whose size can never change. */
#include <ucs/sys/windows/descriptor.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/shmem.h>

static bool create(size_t size, ucs_fd_t *segment_p)
{
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE,
                                        (DWORD)(size >> 32), (DWORD)size, NULL);

    if (section != NULL) {
        *segment_p = ucs_fd_of(section);
    }
    return section != NULL;
}

ucs_status_t ucs_shmem_create(const char *label UCS_V_UNUSED, size_t size, ucs_fd_t *segment_p)
{
    if (create(size, segment_p)) {
        return UCS_OK;
    }
    *segment_p = UCS_FD_NONE;
    ucs_warn_limited("no shared memory for messages, so they go over TCP if UCX_TLS allows: "
                     "Windows error %lu; enlarge the paging file",
                     GetLastError());
    return UCS_ERR_SHMEM_SEGMENT;
}

/* Private pages are charged to the same limit, so their failure is the one to report. */
ucs_status_t ucs_shmem_try_create(const char *label UCS_V_UNUSED, size_t size, ucs_fd_t *segment_p)
{
    return create(size, segment_p) ? UCS_OK : UCS_ERR_SHMEM_SEGMENT;
}

/* Unlike on Linux, an address that is asked for must be free, and a multiple of 64 KiB. */
ucs_status_t ucs_shmem_map(ucs_fd_t segment, uint64_t offset, size_t size, void **address_p)
{
    void *address = MapViewOfFileEx(ucs_fd_handle(segment), FILE_MAP_WRITE, (DWORD)(offset >> 32),
                                    (DWORD)offset, size, *address_p);

    if (address != NULL) {
        *address_p = address;
        return UCS_OK;
    }
    /* A view past the end is "denied". */
    DWORD error = GetLastError();
    return error == ERROR_ACCESS_DENIED || error == ERROR_INVALID_HANDLE ? UCS_ERR_SHMEM_SEGMENT
                                                                         : UCS_ERR_NO_MEMORY;
}

void ucs_shmem_unmap(void *address, size_t size UCS_V_UNUSED)
{
    UnmapViewOfFile(address);
}

/* A section's pages cannot be given back one by one, so each allocation has its own. */
uint64_t ucs_shmem_sparse_size(void)
{
    return 0;
}

void ucs_shmem_discard(ucs_fd_t segment UCS_V_UNUSED, uint64_t offset UCS_V_UNUSED,
                       uint64_t size UCS_V_UNUSED)
{
}

/* No other user can open a channel. */
bool ucs_shmem_is_open_to(ucs_fd_t channel UCS_V_UNUSED)
{
    return true;
}

/* A channel gives a section with the right to write, so readers are trusted not to. */
ucs_status_t ucs_shmem_publish(const char *label, size_t size, ucs_fd_t *segment_p,
                               void **address_p)
{
    ucs_status_t status = ucs_shmem_try_create(label, size, segment_p);

    *address_p = NULL;
    if (status == UCS_OK && (status = ucs_shmem_map(*segment_p, 0, size, address_p)) != UCS_OK) {
        ucs_fd_close(*segment_p);
    }
    return status;
}

ucs_status_t ucs_shmem_view(ucs_fd_t segment, size_t size, const void **address_p)
{
    *address_p = NULL;
    return ucs_shmem_map(segment, 0, size, (void **)address_p);
}

/* Marks serve copies between processes, which Windows does not have. */
ucs_status_t ucs_shmem_mark(ucs_fd_t segment UCS_V_UNUSED, uint64_t mark UCS_V_UNUSED,
                            void **handle_p UCS_V_UNUSED)
{
    return UCS_ERR_UNSUPPORTED;
}

void ucs_shmem_unmark(void *handle UCS_V_UNUSED)
{
}

bool ucs_shmem_is_marked(ucs_fd_t segment UCS_V_UNUSED, uint64_t mark UCS_V_UNUSED)
{
    return false;
}

ucs_status_t ucs_pages_alloc(size_t size, void **address_p)
{
    void *address = VirtualAlloc(*address_p, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);

    /* An address that is asked for is rounded down to 64 KiB. */
    if (address != NULL && *address_p != NULL && address != *address_p) {
        ucs_pages_free(address, size);
        SetLastError(ERROR_INVALID_ADDRESS);
        address = NULL;
    }
    if (address == NULL) {
        return ucs_sys_error("allocate %zu bytes", size);
    }
    *address_p = address;
    return UCS_OK;
}

void ucs_pages_free(void *address, size_t size UCS_V_UNUSED)
{
    VirtualFree(address, 0, MEM_RELEASE);
}
