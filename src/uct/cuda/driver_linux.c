/*
 * Finding libcuda.so.1, and learning when the program loads it. Until then no pointer is a GPU's,
 * and the driver is asked nothing.
 */
#include <uct/cuda/driver.h>

#include <ucs/sys/module.h>
#include <ucs/sys/thread.h>

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

#define UCT_CUDA_SYMBOL(name, ...) {#name, offsetof(uct_cuda_calls_t, name)},

static const char library_name[] = "libcuda.so.1";
static const char too_old[] = "NVIDIA's driver is too old; install one for CUDA 12.0 or later";
static const struct symbol {
    const char *name;
    size_t offset;
} detecting_symbols[] = {UCT_CUDA_DETECTING_CALLS(UCT_CUDA_SYMBOL){0}},
  other_symbols[] = {UCT_CUDA_CALLS(UCT_CUDA_SYMBOL){0}};

uct_cuda_calls_t uct_cuda;

static ucs_mutex_t lock; /* For setting that. It is never held in the loader. */
static atomic_bool is_bound;

UCS_FORK_GUARD(lock, NULL)

static bool bind_symbols(void *library, const struct symbol *symbol, uct_cuda_calls_t *calls)
{
    for (; symbol->name != NULL; symbol++) {
        void **call = UCS_PTR_BYTE_OFFSET(calls, symbol->offset);
        if ((*call = dlsym(library, symbol->name)) == NULL) {
            return false;
        }
    }
    return true;
}

/* Returns NULL, or why the library cannot even detect. */
static const char *bind_calls(void *library, uct_cuda_calls_t *calls)
{
    *calls = (uct_cuda_calls_t){0};
    if (library == NULL) {
        return "libcuda.so.1 cannot be loaded; install NVIDIA's driver, or give the container its "
               "GPUs";
    }
    calls->is_old = !bind_symbols(library, other_symbols, calls);
    return bind_symbols(library, detecting_symbols, calls)
               ? NULL
               : "libcuda.so.1 is not NVIDIA's driver for CUDA 7 or later; install a current one";
}

const char *uct_cuda_load(void)
{
    uct_cuda_calls_t calls;

    if (is_bound) {
        return uct_cuda.is_old ? too_old : NULL;
    }
    ucs_loader_enter();
    const char *problem = bind_calls(dlopen(library_name, RTLD_LAZY), &calls);
    dlerror(); /* So that the program does not take a failure here for its own. */
    ucs_loader_leave();

    ucs_mutex_lock(&lock);
    if (problem == NULL && !is_bound) {
        uct_cuda = calls;
        is_bound = true;
    }
    ucs_mutex_unlock(&lock);
    return problem == NULL && uct_cuda.is_old ? too_old : problem;
}

static int is_driver(struct dl_phdr_info *info, UCS_V_UNUSED size_t size, UCS_V_UNUSED void *arg)
{
    return strncmp(basename(info->dlpi_name), library_name, strlen("libcuda.so")) == 0;
}

/* Whether the program has loaded it. If so, its calls are bound. */
static bool is_loaded(void)
{
    if (is_bound) {
        return true;
    }
    ucs_loader_enter();
    bool is_listed = dl_iterate_phdr(is_driver, NULL);
    ucs_loader_leave();
    if (is_listed) {
        uct_cuda_load();
    }
    return is_bound;
}

/* Nothing in memory shows a cuInit, so until there has been one, the driver is asked each time. */
bool uct_cuda_is_started(void)
{
    static atomic_bool is_started;

    if (!is_started && is_loaded() &&
        !uct_cuda_means_stopped(uct_cuda.cuDeviceGetCount(&(int){0}))) {
        is_started = true;
    }
    return is_started;
}

static const char *check_devices(const uct_cuda_calls_t *calls)
{
    switch (calls->cuDeviceGetCount(&(int){0})) {
    case CU_STUB_LIBRARY:
        return "libcuda.so.1 is the toolkit's stub; take its folder out of LD_LIBRARY_PATH";
    case CU_NO_DEVICE:
        return "the driver finds no GPU; check CUDA_VISIBLE_DEVICES";
    default:
        return calls->is_old ? too_old : NULL;
    }
}

/* A process that does not use the library searches for it once, and lets go of it again. */
const char *uct_cuda_probe(void)
{
    static _Atomic(const char *) problem;
    static atomic_bool searched;
    uct_cuda_calls_t calls;

    if (is_loaded()) {
        return check_devices(&uct_cuda);
    }
    if (!searched) {
        ucs_loader_enter();
        void *library = dlopen(library_name, RTLD_LAZY);
        const char *unusable = bind_calls(library, &calls);
        problem = unusable != NULL ? unusable : check_devices(&calls);
        searched = true;
        if (library != NULL) {
            dlclose(library);
        }
        dlerror();
        ucs_loader_leave();
    }
    return problem;
}

bool uct_cuda_can_detect(void)
{
    const char *problem = uct_cuda_probe();

    return problem == NULL || problem == too_old;
}

const uintptr_t *uct_cuda_watch(void **reference_p)
{
    static const uintptr_t tripped = 1;
    uct_cuda_marker_t *marker = !is_loaded() ? uct_cuda_marker_get() : NULL;

    /* In this order, the driver is either seen now or comes after the marker. */
    if (marker != NULL && !is_loaded()) {
        *reference_p = marker;
        return uct_cuda_marker_next(marker);
    }
    uct_cuda_marker_put(marker);
    *reference_p = NULL;
    return is_bound && uct_cuda_is_started() ? NULL : &tripped;
}
