/*
 * Calls that UCX and Open MPI bind when they load, and can do without: those on virtual memory and
 * pools. They ignore their arguments, as the calling conventions allow.
 */
#include "softcuda.h"

#define ABSENT(name)                                                                               \
    EXPORT int name(void)                                                                          \
    {                                                                                              \
        return CUDA_NOT_SUPPORTED;                                                                 \
    }

ABSENT(cuMemAddressFree)
ABSENT(cuMemAddressReserve)
ABSENT(cuMemCreate)
ABSENT(cuMemExportToShareableHandle)
ABSENT(cuMemGetAccess)
ABSENT(cuMemGetAllocationGranularity)
ABSENT(cuMemGetAllocationPropertiesFromHandle)
ABSENT(cuMemImportFromShareableHandle)
ABSENT(cuMemMap)
ABSENT(cuMemPoolDestroy)
ABSENT(cuMemPoolExportPointer)
ABSENT(cuMemPoolExportToShareableHandle)
ABSENT(cuMemPoolGetAccess)
ABSENT(cuMemPoolImportFromShareableHandle)
ABSENT(cuMemPoolImportPointer)
ABSENT(cuMemPoolSetAccess)
ABSENT(cuMemRelease)
ABSENT(cuMemSetAccess)
ABSENT(cuMemUnmap)

/* No pointer is of virtual memory. */
EXPORT int cuMemRetainAllocationHandle(void)
{
    return CUDA_INVALID_VALUE;
}

EXPORT int cuGetProcAddress_v2(const char *name, void **function_p, int version, uint64_t flags,
                               int *result_p)
{
    (void)name, (void)version, (void)flags;
    *function_p = NULL;
    if (result_p != NULL) {
        *result_p = 1; /* Not found. */
    }
    return 0;
}
