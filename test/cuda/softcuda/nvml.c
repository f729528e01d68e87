/* The one call of libnvidia-ml.so.1 that UCX binds when it loads. */
#include "softcuda.h"

EXPORT const char *nvmlErrorString(void)
{
    return "softcuda has no NVML";
}
