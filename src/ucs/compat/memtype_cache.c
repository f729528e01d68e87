/* The record of memory types, as a list: it holds one entry for each device allocation. */
#include <ucs/memory/memtype_cache.h>
#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>

typedef struct record {
    struct record *next;
    ucs_memory_info_t info;
} record_t;

static ucs_mutex_t lock;
static record_t *records;

UCS_FORK_GUARD(lock, NULL)

static bool holds(const void *start, size_t size, const void *address)
{
    return (uintptr_t)address - (uintptr_t)start < size;
}

ucs_status_t ucs_memtype_cache_lookup(const void *address, size_t size, ucs_memory_info_t *info)
{
    ucs_mutex_lock(&lock);
    const record_t *record = records;
    while (record != NULL &&
           !holds(record->info.base_address, record->info.alloc_length, address)) {
        record = record->next;
    }
    if (record != NULL) {
        *info = record->info;
        if (size > info->alloc_length - UCS_PTR_BYTE_DIFF(info->base_address, address)) {
            info->type = UCS_MEMORY_TYPE_UNKNOWN;
        }
    }
    ucs_mutex_unlock(&lock);
    return record != NULL ? UCS_OK : UCS_ERR_NO_ELEM;
}

static void replace(const void *address, size_t size, record_t *replacement)
{
    ucs_mutex_lock(&lock);
    for (record_t **at = &records; *at != NULL && size > 0;) {
        record_t *record = *at;

        if (holds(address, size, record->info.base_address) ||
            holds(record->info.base_address, record->info.alloc_length, address)) {
            *at = record->next;
            free(record);
        } else {
            at = &record->next;
        }
    }
    if (replacement != NULL) {
        replacement->next = records;
        records = replacement;
    }
    ucs_mutex_unlock(&lock);
}

void ucs_memtype_cache_update(const void *address, size_t size, ucs_memory_type_t type,
                              ucs_sys_device_t sys_dev, uint8_t mem_flags)
{
    if (size == 0) {
        return;
    }
    record_t *record = malloc(sizeof(*record));
    if (record == NULL) {
        ucs_sys_error("record a memory type");
    } else {
        record->info = (ucs_memory_info_t){.type = type,
                                           .sys_dev = sys_dev,
                                           .base_address = (void *)address,
                                           .alloc_length = size,
                                           .mem_flags = mem_flags};
    }
    replace(address, size, record);
}

void ucs_memtype_cache_remove(const void *address, size_t size)
{
    replace(address, size, NULL);
}
