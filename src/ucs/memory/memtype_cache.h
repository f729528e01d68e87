/*
 * A record of which addresses hold which kind of memory, kept for clients such as libfabric. It
 * knows only what they tell it, and Weft's own code does not consult it. It is thread safe.
 */
#ifndef UCS_MEMTYPE_CACHE_H
#define UCS_MEMTYPE_CACHE_H

#include <ucs/memory/memory_type.h>
#include <ucs/sys/topo/base/topo.h>
#include <ucs/type/status.h>

BEGIN_C_DECLS

typedef struct ucs_memory_info {
    ucs_memory_type_t type;
    ucs_sys_device_t sys_dev;
    void *base_address;
    size_t alloc_length;
    uint8_t mem_flags;
} ucs_memory_info_t;

/*
 * Returns UCS_ERR_NO_ELEM if no record holds `address`. If one holds only the start of the range,
 * the type is UCS_MEMORY_TYPE_UNKNOWN.
 */
ucs_status_t ucs_memtype_cache_lookup(const void *address, size_t size, ucs_memory_info_t *info);

/* Both first drop every record that overlaps the range. */
void ucs_memtype_cache_update(const void *address, size_t size, ucs_memory_type_t type,
                              ucs_sys_device_t sys_dev, uint8_t mem_flags);
void ucs_memtype_cache_remove(const void *address, size_t size);

END_C_DECLS

#endif
