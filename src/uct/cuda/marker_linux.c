/*
 * Markers: empty libraries at the end of the loader's list, whose `next` shows with one load that
 * nothing has been added. An entry can be read only while its library is kept loaded, and keeping
 * one of the program's would defeat its dlclose. The loader takes each file once, and an idle
 * worker may keep an earlier marker, so each is a new memfd.
 */
#include <uct/cuda/driver.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/module.h>
#include <ucs/sys/poller.h>
#include <ucs/sys/thread.h>

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The least that a loader takes: no code, no symbol, and no need for an executable stack. */
typedef struct image {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[3];
    ElfW(Dyn) dynamic[6];
    ElfW(Sym) symbol;
    Elf_Symndx hash[4];
    char strings[1];
} image_t;

struct uct_cuda_marker {
    ucs_fd_t fd; /* It stays open, since the library's name has its number. */
    void *library;
    const struct link_map *entry;
    unsigned refcount;
};

/* This module's own header, which the linker defines. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static ucs_mutex_t lock; /* For these, and the counts. It is never held in the loader. */
static uct_cuda_marker_t *newest;
static uint64_t retry_ns; /* After a failure, when to try again. */

UCS_FORK_GUARD(lock, NULL)

static bool write_image(ucs_fd_t fd)
{
    const size_t dynamic = offsetof(image_t, dynamic);
    image_t image = {.header = own_header,
                     .segments = {{.p_type = PT_LOAD,
                                   .p_flags = PF_R | PF_W,
                                   .p_filesz = sizeof(image),
                                   .p_memsz = sizeof(image),
                                   .p_align = ucs_page_size()},
                                  {.p_type = PT_DYNAMIC,
                                   .p_flags = PF_R | PF_W,
                                   .p_offset = dynamic,
                                   .p_vaddr = dynamic,
                                   .p_filesz = sizeof(image.dynamic),
                                   .p_memsz = sizeof(image.dynamic)},
                                  {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
                     .dynamic = {{DT_HASH, {offsetof(image_t, hash)}},
                                 {DT_SYMTAB, {offsetof(image_t, symbol)}},
                                 {DT_SYMENT, {sizeof(image.symbol)}},
                                 {DT_STRTAB, {offsetof(image_t, strings)}},
                                 {DT_STRSZ, {sizeof(image.strings)}}},
                     .hash = {1, 1}};

    image.header.e_type = ET_DYN;
    image.header.e_phoff = offsetof(image_t, segments);
    image.header.e_phnum = ucs_static_array_size(image.segments);
    image.header.e_entry = image.header.e_shoff = image.header.e_shnum = image.header.e_shstrndx =
        0;
    return pwrite(fd, &image, sizeof(image), 0) == sizeof(image);
}

static bool load(uct_cuda_marker_t *marker)
{
    char self[16] = "", path[64];
    struct rlimit limit;

    /* The kernel would answer the write with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(image_t)) {
        return false;
    }
    marker->fd = ucs_fd_avoid_stdio(memfd_create("weft-marker", MFD_CLOEXEC));
    /* A debugger opens the library by its name too, and would take /proc/self for its own. */
    if (marker->fd < 0 || !write_image(marker->fd) ||
        readlink("/proc/self", self, sizeof(self) - 1) <= 0) {
        return false;
    }
    snprintf(path, sizeof(path), "/proc/%s/fd/%d", self, marker->fd);
    ucs_loader_enter();
    marker->library = dlopen(path, RTLD_LAZY);
    if (marker->library == NULL || dlinfo(marker->library, RTLD_DI_LINKMAP, &marker->entry) != 0) {
        dlerror(); /* So that the program does not take a failure here for its own. */
    }
    ucs_loader_leave();
    return marker->entry != NULL;
}

static void destroy(uct_cuda_marker_t *marker)
{
    if (marker->library != NULL) {
        ucs_loader_enter();
        dlclose(marker->library);
        ucs_loader_leave();
    }
    ucs_fd_close(marker->fd);
    free(marker);
}

static uct_cuda_marker_t *create(void)
{
    uct_cuda_marker_t *marker = malloc(sizeof(*marker));

    if (marker != NULL) {
        *marker = (uct_cuda_marker_t){.fd = UCS_FD_NONE, .refcount = 1};
    }
    if (marker != NULL && !load(marker)) {
        destroy(marker);
        return NULL;
    }
    return marker;
}

uct_cuda_marker_t *uct_cuda_marker_get(void)
{
    /* Workers share one, or each new one would trip all the others for ever. */
    ucs_mutex_lock(&lock);
    uct_cuda_marker_t *marker = newest != NULL && newest->entry->l_next == NULL ? newest : NULL;
    bool is_due = marker == NULL && ucs_clock_coarse_ns() >= retry_ns;
    if (marker != NULL) {
        marker->refcount++;
    }
    ucs_mutex_unlock(&lock);
    if (!is_due) {
        return marker;
    }

    marker = create();
    ucs_mutex_lock(&lock);
    bool is_first_failure = marker == NULL && retry_ns == 0;
    newest = marker;
    retry_ns = marker == NULL ? ucs_clock_coarse_ns() + UCS_NS_PER_SEC : 0;
    ucs_mutex_unlock(&lock);
    if (is_first_failure) {
        ucs_diag(
            "cannot load a memfd as a library, so each message looks for a GPU's driver; mount "
            "/proc, raise ulimit -n, or set UCX_TLS=^cuda");
    }
    return marker;
}

const uintptr_t *uct_cuda_marker_next(const uct_cuda_marker_t *marker)
{
    return (const uintptr_t *)&marker->entry->l_next;
}

void uct_cuda_marker_put(void *reference)
{
    uct_cuda_marker_t *marker = reference;

    if (marker == NULL) {
        return;
    }
    ucs_mutex_lock(&lock);
    bool is_unused = --marker->refcount == 0;
    newest = is_unused && newest == marker ? NULL : newest;
    ucs_mutex_unlock(&lock);
    if (is_unused) {
        destroy(marker);
    }
}
