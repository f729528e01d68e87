/* Entering the driver, its devices and their primary contexts, and the counts and faults. */
#include "softcuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STACK_MAX = 8,
    NAMES_MAX = 128
};

typedef struct record {
    const char *name;
    long count;
    unsigned skip;
    int fault;
} record_t;

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
_Thread_local bool in_callback;

static _Thread_local CUcontext stack[STACK_MAX];
static _Thread_local unsigned depth;
static struct context primaries[DEVICES] = {{.device = 0}, {.device = 1}};
static record_t records[NAMES_MAX];
static uint64_t last_context_id;
static bool initialized, forked;

void breach(const char *what)
{
    fprintf(stderr, "softcuda: %s\n", what);
    abort();
}

static record_t *record_of(const char *name)
{
    record_t *record = records;

    while (record->name != NULL && record->name != name && strcmp(record->name, name) != 0) {
        record++;
    }
    record->name = record->name != NULL ? record->name : name;
    return record;
}

void add_count(const char *name, long amount)
{
    record_of(name)->count += amount;
}

int take_fault(const char *name)
{
    record_t *record = record_of(name);
    int fault = record->fault;

    if (fault == 0 || record->skip-- != 0) {
        return 0;
    }
    record->fault = 0;
    return fault;
}

long softcuda_count(const char *name)
{
    pthread_mutex_lock(&lock);
    long count = record_of(name)->count;
    pthread_mutex_unlock(&lock);
    return count;
}

void softcuda_fail(const char *name, unsigned skip, int error)
{
    pthread_mutex_lock(&lock);
    record_of(name)->skip = skip;
    record_of(name)->fault = error;
    pthread_mutex_unlock(&lock);
}

CUcontext current(void)
{
    return depth != 0 ? stack[depth - 1] : NULL;
}

int enter(const char *name, needs_t needs)
{
    require(!in_callback, "a stream's callback called the driver");
    pthread_mutex_lock(&lock);
    add_count("any", 1);
    add_count(name, 1);
    if (forked || (needs != NEEDS_NOTHING && !initialized)) {
        return CUDA_NOT_INITIALIZED;
    }
    if (needs == NEEDS_CONTEXT && current() == NULL) {
        return CUDA_INVALID_CONTEXT;
    }
    if (needs == NEEDS_CONTEXT && (current()->id == 0 || current()->error != 0)) {
        return current()->id == 0 ? CUDA_CONTEXT_DESTROYED : current()->error;
    }
    return take_fault(name);
}

int leave(int error)
{
    pthread_mutex_unlock(&lock);
    return error;
}

static void after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    forked = true;
}

int cuInit(unsigned flags)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int error = enter(__func__, NEEDS_NOTHING);

    if (error == 0 && (flags != 0 || (visible != NULL && *visible == '\0'))) {
        error = flags != 0 ? CUDA_INVALID_VALUE : CUDA_NO_DEVICE;
    }
    if (error == 0 && !initialized) {
        initialized = true;
        pthread_atfork(NULL, NULL, after_fork);
    }
    return leave(error);
}

EXPORT int cuGetErrorString(int error, const char **text_p)
{
    *text_p = error == CUDA_OUT_OF_MEMORY     ? "out of memory"
              : error == CUDA_NO_DEVICE       ? "no CUDA-capable device is detected"
              : error == CUDA_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                              : "refused by softcuda";
    return 0;
}

static int enter_device(const char *name, int device)
{
    int error = enter(name, NEEDS_INIT);
    return error == 0 && (device < 0 || device >= DEVICES) ? CUDA_INVALID_DEVICE : error;
}

int cuDeviceGetCount(int *count_p)
{
    *count_p = DEVICES;
    return leave(enter(__func__, NEEDS_INIT));
}

EXPORT int cuDeviceGet(int *device_p, int ordinal)
{
    *device_p = ordinal;
    return leave(enter_device(__func__, ordinal));
}

EXPORT int cuDeviceGetAttribute(int *value_p, int attribute, int device)
{
    enum {
        PCI_BUS = 33,
        UNIFIED_ADDRESSING = 41,
        MANAGED_MEMORY = 83,
        CONCURRENT_MANAGED_ACCESS = 89,
        DMA_BUF = 124
    };

    *value_p = attribute == PCI_BUS
                   ? 0x40 + device
                   : attribute == UNIFIED_ADDRESSING || attribute == MANAGED_MEMORY ||
                         attribute == CONCURRENT_MANAGED_ACCESS || attribute == DMA_BUF;
    return leave(enter_device(__func__, device));
}

EXPORT int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, size, "softcuda");
    return leave(enter_device(__func__, device));
}

EXPORT int cuDeviceGetPCIBusId(char *text, int size, int device)
{
    snprintf(text, size, "0000:%02x:00.0", 0x40 + device);
    return leave(enter_device(__func__, device));
}

EXPORT int cuDeviceGetUuid_v2(char uuid[16], int device)
{
    memset(uuid, 'a' + device, 16);
    return leave(enter_device(__func__, device));
}

EXPORT int cuDeviceTotalMem_v2(size_t *bytes_p, int device)
{
    *bytes_p = (size_t)16 << 30;
    return leave(enter_device(__func__, device));
}

EXPORT int cuDeviceCanAccessPeer(int *can_p, int device, int peer)
{
    *can_p = device != peer;
    return leave(enter_device(__func__, device));
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags_p, int *active_p)
{
    int error = enter_device(__func__, device);

    *flags_p = 0;
    *active_p = error == 0 && primaries[device].id != 0;
    return leave(error);
}

int cuDevicePrimaryCtxRetain(CUcontext *context_p, int device)
{
    int error = enter_device(__func__, device);

    if (error == 0) {
        CUcontext context = *context_p = &primaries[device];
        context->id = context->id != 0 ? context->id : ++last_context_id;
        context->retained++;
    }
    return leave(error);
}

static void destroy(CUcontext context)
{
    finish_copies_of(context);
    free_memory_of(context);
    *context = (struct context){.device = context->device, .retained = context->retained};
}

EXPORT int cuDevicePrimaryCtxRelease_v2(int device)
{
    int error = enter_device(__func__, device);

    if (error == 0 && primaries[device].retained == 0) {
        error = CUDA_INVALID_CONTEXT;
    } else if (error == 0 && --primaries[device].retained == 0) {
        destroy(&primaries[device]);
    }
    return leave(error);
}

int cuDevicePrimaryCtxReset_v2(int device)
{
    int error = enter_device(__func__, device);

    if (error == 0) {
        destroy(&primaries[device]);
    }
    return leave(error);
}

int cuCtxGetCurrent(CUcontext *context_p)
{
    *context_p = current();
    return leave(enter(__func__, NEEDS_INIT));
}

int cuCtxSetCurrent(CUcontext context)
{
    int error = enter(__func__, NEEDS_INIT);

    depth -= error == 0 && depth != 0;
    if (error == 0 && context != NULL) {
        stack[depth++] = context;
    }
    return leave(error);
}

int cuCtxPushCurrent_v2(CUcontext context)
{
    int error = enter(__func__, NEEDS_INIT);

    if (error != 0 || context == NULL) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    require(depth < STACK_MAX, "contexts are pushed and never popped");
    stack[depth++] = context;
    return leave(0);
}

int cuCtxPopCurrent_v2(CUcontext *context_p)
{
    int error = enter(__func__, NEEDS_INIT);

    if (error != 0 || depth == 0) {
        return leave(error != 0 ? error : CUDA_INVALID_CONTEXT);
    }
    if (context_p != NULL) {
        *context_p = current();
    }
    depth--;
    return leave(0);
}

EXPORT int cuCtxGetDevice(int *device_p)
{
    *device_p = current() != NULL ? current()->device : -1;
    return leave(enter(__func__, NEEDS_CONTEXT));
}

static int get_context_id(CUcontext context, uint64_t *id_p)
{
    int error = enter("cuCtxGetId", NEEDS_INIT);

    context = context != NULL ? context : current();
    if (error != 0 || context == NULL) {
        return leave(error != 0 ? error : CUDA_INVALID_CONTEXT);
    }
    *id_p = context->id;
    return leave(context->id != 0 ? 0 : CUDA_CONTEXT_DESTROYED);
}

#ifdef __GLIBC__
/* With SOFTCUDA_OLD set, dlsym does not find it, as in a driver for CUDA 11. */
__attribute__((used)) static __typeof__(&get_context_id) find_get_context_id(void)
{
    return getenv("SOFTCUDA_OLD") != NULL ? NULL : get_context_id;
}

EXPORT __typeof__(get_context_id) cuCtxGetId __attribute__((ifunc("find_get_context_id")));
#else
EXPORT __typeof__(get_context_id) cuCtxGetId __attribute__((alias("get_context_id")));
#endif
