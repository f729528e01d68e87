/* The index of a device on the system's buses. Weft reports every device's as unknown. */
#ifndef UCS_TOPO_H
#define UCS_TOPO_H

#include <stdint.h>

typedef uint8_t ucs_sys_device_t;

#define UCS_SYS_DEVICE_ID_MAX     UINT8_MAX
#define UCS_SYS_DEVICE_ID_UNKNOWN UINT8_MAX

/* Seconds, and bytes per second. */
typedef struct ucs_sys_dev_distance {
    double latency;
    double bandwidth;
} ucs_sys_dev_distance_t;

#endif
