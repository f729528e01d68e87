/* UCX's page table, as a sorted array: its users keep only a few regions. */
#include <ucs/compat/pgtable.h>
#include <ucs/sys/host.h>

#include <stdlib.h>
#include <string.h>

/* The index of the first region that ends after an address. */
static size_t first_ending_after(const ucs_pgtable_t *table, uintptr_t address)
{
    size_t low = 0, high = table->num_regions;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (table->regions[middle]->end > address) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

ucs_status_t ucs_pgtable_init(ucs_pgtable_t *table, void *alloc_cb UCS_V_UNUSED,
                              void *release_cb UCS_V_UNUSED)
{
    *table = (ucs_pgtable_t){0};
    return UCS_OK;
}

void ucs_pgtable_cleanup(ucs_pgtable_t *table)
{
    free((void *)table->regions);
}

ucs_status_t ucs_pgtable_insert(ucs_pgtable_t *table, ucs_pgt_region_t *region)
{
    size_t i = first_ending_after(table, region->start);

    if (region->start >= region->end || (region->start | region->end) % UCS_PGT_ADDR_ALIGN != 0) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (i < table->num_regions && table->regions[i]->start < region->end) {
        return UCS_ERR_ALREADY_EXISTS;
    }
    if (table->num_regions == table->capacity) {
        size_t capacity = 2 * table->capacity + 8;
        void *larger = realloc((void *)table->regions, capacity * sizeof(void *));

        if (larger == NULL) {
            return ucs_sys_error("add a region to a page table");
        }
        table->regions = (ucs_pgt_region_t **)larger;
        table->capacity = capacity;
    }
    memmove((void *)&table->regions[i + 1], (void *)&table->regions[i],
            (table->num_regions++ - i) * sizeof(void *));
    table->regions[i] = region;
    return UCS_OK;
}

ucs_status_t ucs_pgtable_remove(ucs_pgtable_t *table, ucs_pgt_region_t *region)
{
    size_t i = first_ending_after(table, region->start);

    if (i == table->num_regions || table->regions[i] != region) {
        return UCS_ERR_NO_ELEM;
    }
    memmove((void *)&table->regions[i], (void *)&table->regions[i + 1],
            (--table->num_regions - i) * sizeof(void *));
    return UCS_OK;
}

ucs_pgt_region_t *ucs_pgtable_lookup(const ucs_pgtable_t *table, uintptr_t address)
{
    size_t i = first_ending_after(table, address);

    return i < table->num_regions && table->regions[i]->start <= address ? table->regions[i] : NULL;
}

void ucs_pgtable_search_range(const ucs_pgtable_t *table, uintptr_t first, uintptr_t last,
                              ucs_pgt_search_callback_t cb, void *arg)
{
    for (size_t i = first_ending_after(table, first);
         i < table->num_regions && table->regions[i]->start <= last; i++) {
        cb(table, table->regions[i], arg);
    }
}

void ucs_pgtable_purge(ucs_pgtable_t *table, ucs_pgt_search_callback_t cb, void *arg)
{
    ucs_pgtable_t old = *table;

    *table = (ucs_pgtable_t){0};
    for (size_t i = 0; i < old.num_regions; i++) {
        cb(table, old.regions[i], arg);
    }
    ucs_pgtable_cleanup(&old);
}
