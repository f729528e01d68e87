/*
 * Named segments as sections of the paging file, which only this user and administrators may open.
 * The first word is the owner's process id. The owner keeps the section's handle, and so its name,
 * and the others keep a handle of the owner's process.
 */
#include <ucs/sys/windows/descriptor.h>

#include <ucs/sys/host.h>
#include <ucs/sys/segment.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    PATH_SIZE = 48
};

static void format_path(uint32_t name, char path[PATH_SIZE])
{
    snprintf(path, PATH_SIZE, "Local\\weft-segment-%08" PRIx32, name);
}

static HANDLE open_section(uint32_t name)
{
    char path[PATH_SIZE];

    format_path(name, path);
    return OpenFileMappingA(FILE_MAP_WRITE, FALSE, path);
}

static _Atomic uint32_t *owner_id(const ucs_segment_t *segment)
{
    return segment->address;
}

ucs_status_t ucs_segment_create(size_t size, ucs_segment_t *segment)
{
    char path[PATH_SIZE];
    uint64_t random;

    *segment = (ucs_segment_t){.handle = UCS_FD_NONE};
    if (ucs_random_id(&random) != UCS_OK) {
        return UCS_ERR_UNSUPPORTED;
    }
    segment->name = (uint32_t)random | 1;
    format_path(segment->name, path);
    HANDLE section = CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE,
                                        (DWORD)(size >> 32), (DWORD)size, path);
    if (section == NULL) {
        return GetLastError() == ERROR_ACCESS_DENIED ? UCS_ERR_UNSUPPORTED : UCS_ERR_EXCEEDS_LIMIT;
    }
    if (GetLastError() == ERROR_ALREADY_EXISTS ||
        (segment->address = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, size)) == NULL) {
        CloseHandle(section);
        return UCS_ERR_EXCEEDS_LIMIT;
    }
    segment->handle = ucs_fd_of(section);
    atomic_store(owner_id(segment), ucs_process_id());
    return UCS_OK;
}

/* Owning one needs no thread here. */
ucs_status_t ucs_segment_create_unowned(size_t size, ucs_segment_t *segment)
{
    return ucs_segment_create(size, segment);
}

void ucs_segment_destroy(ucs_segment_t *segment)
{
    atomic_store(owner_id(segment), 0);
    ucs_segment_detach(segment);
}

ucs_status_t ucs_segment_attach(uint32_t name, size_t size, ucs_segment_t *segment)
{
    HANDLE section = open_section(name);

    *segment = (ucs_segment_t){.name = name, .handle = UCS_FD_NONE};
    if (section == NULL) {
        return UCS_ERR_UNREACHABLE;
    }
    segment->address = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, size);
    DWORD error = GetLastError();
    CloseHandle(section);
    if (segment->address == NULL) {
        /* A view past the end is "denied". */
        return error == ERROR_ACCESS_DENIED ? UCS_ERR_UNREACHABLE : UCS_ERR_EXCEEDS_LIMIT;
    }
    HANDLE owner = OpenProcess(SYNCHRONIZE, FALSE, atomic_load(owner_id(segment)));
    if (owner == NULL) {
        UnmapViewOfFile(segment->address);
        segment->address = NULL;
        return UCS_ERR_UNREACHABLE;
    }
    segment->handle = ucs_fd_of(owner);
    return UCS_OK;
}

void ucs_segment_detach(ucs_segment_t *segment)
{
    if (segment->address != NULL) {
        UnmapViewOfFile(segment->address);
        CloseHandle(ucs_fd_handle(segment->handle));
        segment->address = NULL;
    }
}

bool ucs_segment_is_owned(const ucs_segment_t *segment)
{
    if (segment->address != NULL) {
        return atomic_load(owner_id(segment)) != 0 &&
               WaitForSingleObject(ucs_fd_handle(segment->handle), 0) != WAIT_OBJECT_0;
    }
    HANDLE section = open_section(segment->name);
    if (section == NULL) {
        return GetLastError() != ERROR_FILE_NOT_FOUND;
    }
    CloseHandle(section);
    return true;
}

/* The pages stay committed, but the system may drop them without writing them out. */
void ucs_segment_discard(void *start, void *end)
{
    size_t page = ucs_page_size();
    char *first = (char *)start + -(uintptr_t)start % page;
    char *last = (char *)end - (uintptr_t)end % page;

    if (first < last) {
        VirtualAlloc(first, last - first, MEM_RESET, PAGE_READWRITE);
    }
}
