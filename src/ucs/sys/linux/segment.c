/*
 * Named segments in System V shared memory, which has no file and no mount to fill, and is shared
 * by containers that share IPC. Linux lets a removed segment be attached while it is in use.
 */
#include <ucs/sys/segment.h>

#include <ucs/datastruct/hash.h>
#include <ucs/sys/host.h>
#include <ucs/sys/lifeline.h>

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

_Static_assert(sizeof(ucs_lifeline_tie_t) <= UCS_SEGMENT_RESERVED, "the tie starts a segment");

enum {
    /* Of `ulimit -v`, peers' segments leave this much for the program and for other transports. */
    SPARE_BYTES = 32 << 20,
    /* Each start looks at this many segments, or a job would pay for the square of its ranks. */
    SWEEP_MAX = 8
};

static int id_of(uint32_t name)
{
    return name - 1 <= INT_MAX ? (int)(name - 1) : -1;
}

static ucs_status_t map(ucs_segment_t *segment)
{
    void *address = shmat(id_of(segment->name), NULL, 0);

    if ((intptr_t)address == -1) {
        return errno == ENOMEM ? UCS_ERR_EXCEEDS_LIMIT : UCS_ERR_UNREACHABLE;
    }
    segment->address = address;
    return UCS_OK;
}

/* Removes the empty segments of this user's processes that were killed as they made them. */
static void remove_abandoned(size_t size, unsigned first, unsigned most)
{
    struct shminfo limits;
    struct shmid_ds info;
    unsigned count = shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) + 1;

    for (unsigned i = 0; i < count && i < most; i++) {
        int id = shmctl((int)((first + i) % count), SHM_STAT, &info);
        if (id >= 0 && info.shm_perm.__key == IPC_PRIVATE && info.shm_segsz == size &&
            info.shm_perm.cuid == geteuid() && info.shm_nattch == 0 && info.shm_cpid > 0 &&
            kill(info.shm_cpid, 0) != 0 && errno == ESRCH) {
            shmctl(id, IPC_RMID, NULL);
        }
    }
}

ucs_status_t ucs_segment_create_unowned(size_t size, ucs_segment_t *segment)
{
    const int flags = IPC_CREAT | SHM_NORESERVE | 0600;
    int id = shmget(IPC_PRIVATE, size, flags);

    if (id < 0 && errno == ENOSPC) {
        remove_abandoned(size, 0, UINT_MAX);
        id = shmget(IPC_PRIVATE, size, flags);
    }
    *segment = (ucs_segment_t){.name = (uint32_t)id + 1, .handle = UCS_FD_NONE};
    if (id < 0) {
        return errno == ENOSYS || errno == EPERM || errno == EACCES ? UCS_ERR_UNSUPPORTED
                                                                    : UCS_ERR_EXCEEDS_LIMIT;
    }
    ucs_status_t status = map(segment);
    shmctl(id, IPC_RMID, NULL);
    remove_abandoned(size, ucs_hash_mix(id) >> 33, SWEEP_MAX);
    if (status == UCS_OK) {
        /* Where huge pages are the default, they would make all of it take memory. */
        madvise(segment->address, size, MADV_NOHUGEPAGE);
        return UCS_OK;
    }
    return status == UCS_ERR_EXCEEDS_LIMIT ? status : UCS_ERR_UNSUPPORTED;
}

ucs_status_t ucs_segment_create(size_t size, ucs_segment_t *segment)
{
    ucs_status_t status = ucs_segment_create_unowned(size, segment);

    if (status == UCS_OK && !ucs_lifeline_tie(segment->address)) {
        ucs_segment_detach(segment);
        return UCS_ERR_UNSUPPORTED;
    }
    return status;
}

void ucs_segment_destroy(ucs_segment_t *segment)
{
    ucs_lifeline_untie(segment->address);
    ucs_segment_detach(segment);
}

static bool has_address_space(size_t size)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return true;
    }
    void *trial = mmap(NULL, size + SPARE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, size + SPARE_BYTES) == 0;
}

ucs_status_t ucs_segment_attach(uint32_t name, size_t size, ucs_segment_t *segment)
{
    struct shmid_ds info;

    *segment = (ucs_segment_t){.name = name, .handle = UCS_FD_NONE};
    if (shmctl(id_of(name), IPC_STAT, &info) != 0 || info.shm_segsz != size ||
        info.shm_perm.cuid != geteuid()) {
        return UCS_ERR_UNREACHABLE;
    }
    ucs_status_t status = has_address_space(size) ? map(segment) : UCS_ERR_EXCEEDS_LIMIT;
    if (status == UCS_OK) {
        madvise(segment->address, size, MADV_NOHUGEPAGE);
        /* A core file would have every page of every peer's. */
        madvise(segment->address, size, MADV_DONTDUMP);
    }
    return status;
}

void ucs_segment_detach(ucs_segment_t *segment)
{
    if (segment->address != NULL) {
        shmdt(segment->address);
        segment->address = NULL;
    }
}

bool ucs_segment_is_owned(const ucs_segment_t *segment)
{
    struct shmid_ds info;

    if (segment->address != NULL) {
        return ucs_lifeline_is_tied(segment->address);
    }
    return shmctl(id_of(segment->name), IPC_STAT, &info) == 0 ||
           (errno != EINVAL && errno != EIDRM);
}

void ucs_segment_discard(void *start, void *end)
{
    size_t page = ucs_page_size();
    char *first = (char *)start + -(uintptr_t)start % page;
    char *last = (char *)end - (uintptr_t)end % page;

    if (first < last) {
        madvise(first, last - first, MADV_REMOVE);
    }
}
