/* The pool allocator's slow paths: making, growing and releasing a pool. */
#include <ucs/arch/cpu.h>
#include <ucs/datastruct/mpool.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/string.h>

#include <limits.h>
#include <stdlib.h>

struct ucs_mpool_chunk {
    ucs_mpool_chunk_t *next;
    char *elems;
    unsigned count;
};

static const ucs_mpool_ops_t heap_ops = {.chunk_alloc = ucs_mpool_chunk_malloc,
                                         .chunk_release = ucs_mpool_chunk_free};

void ucs_mpool_params_reset(ucs_mpool_params_t *params)
{
    *params = (ucs_mpool_params_t){.alignment = UCS_CACHE_LINE,
                                   .elems_per_chunk = 8,
                                   .max_chunk_size = UCS_MBYTE,
                                   .max_elems = UINT_MAX,
                                   .grow_factor = 2,
                                   .ops = &heap_ops,
                                   .name = ""};
}

ucs_status_t ucs_mpool_init(const ucs_mpool_params_t *params, ucs_mpool_t *mp)
{
    const char *name = params->name == NULL ? "" : params->name;
    const ucs_mpool_ops_t *ops = params->ops;
    const size_t limit = SIZE_MAX / 8;

    if (params->elem_size == 0 || params->elem_size > limit || params->priv_size > limit ||
        !ucs_is_pow2(params->alignment) || params->alignment > limit ||
        params->align_offset > params->elem_size || params->elems_per_chunk == 0 ||
        !(params->grow_factor >= 1) || ops == NULL || ops->chunk_alloc == NULL ||
        ops->chunk_release == NULL) {
        ucs_error("pool '%s' needs an object size, a power-of-two alignment inside the object, "
                  "objects per chunk, a growth factor of 1 or more, and a chunk allocator",
                  name);
        return UCS_ERR_INVALID_PARAM;
    }

    size_t name_size = strlen(name) + 1;
    ucs_mpool_data_t *data = malloc(sizeof(*data) + params->priv_size + name_size);
    if (data == NULL) {
        return ucs_sys_error("allocate the pool '%s'", name);
    }
    *data =
        (ucs_mpool_data_t){.elem_size = sizeof(ucs_mpool_elem_t) + params->elem_size,
                           .alignment = params->alignment,
                           .align_offset = sizeof(ucs_mpool_elem_t) + params->align_offset,
                           .grow_factor = params->grow_factor,
                           .max_chunk_size = params->max_chunk_size,
                           .elems_per_chunk = params->elems_per_chunk,
                           .quota = params->max_elems,
                           .ops = ops,
                           .name = memcpy((char *)(data + 1) + params->priv_size, name, name_size)};
    *mp = (ucs_mpool_t){.data = data};
    return UCS_OK;
}

/* The word in front of each object is a pointer, so that much alignment is always kept. */
static size_t alignment_of(const ucs_mpool_data_t *data)
{
    return ucs_max(data->alignment, sizeof(ucs_mpool_elem_t));
}

static size_t stride_of(const ucs_mpool_data_t *data)
{
    return ucs_align_up(data->elem_size, alignment_of(data));
}

static ucs_mpool_elem_t *elem_at(const ucs_mpool_t *mp, const ucs_mpool_chunk_t *chunk, unsigned i)
{
    return (ucs_mpool_elem_t *)(chunk->elems + i * stride_of(mp->data));
}

void ucs_mpool_cleanup(ucs_mpool_t *mp, int leak_check)
{
    ucs_mpool_data_t *data = mp->data;
    size_t in_use = 0;

    for (ucs_mpool_chunk_t *chunk = data->chunks; chunk != NULL; chunk = chunk->next) {
        for (unsigned i = 0; i < chunk->count; i++) {
            ucs_mpool_elem_t *elem = elem_at(mp, chunk, i);

            in_use += elem->mpool == mp;
            UCS_MPOOL_UNPOISON(mp, elem + 1);
            if (data->ops->obj_cleanup != NULL) {
                data->ops->obj_cleanup(mp, elem + 1);
            }
        }
    }
    if (leak_check && in_use > 0) {
        ucs_warn("%zu objects were not returned to the pool '%s'", in_use, data->name);
    }
    for (ucs_mpool_chunk_t *chunk = data->chunks, *next; chunk != NULL; chunk = next) {
        next = chunk->next;
        data->ops->chunk_release(mp, chunk);
    }
    free(data);
    *mp = (ucs_mpool_t){0};
}

static void add_chunk(ucs_mpool_t *mp)
{
    ucs_mpool_data_t *data = mp->data;
    size_t stride = stride_of(data), alignment = alignment_of(data);
    size_t overhead = sizeof(ucs_mpool_chunk_t) + alignment;
    size_t most = ucs_max(ucs_min(data->max_chunk_size, SIZE_MAX / 2) / stride, (size_t)1);
    size_t wanted = ucs_min((size_t)ucs_min(data->elems_per_chunk, data->quota), most);
    size_t size = overhead + wanted * stride;
    void *memory;

    ucs_status_t status = data->ops->chunk_alloc(mp, &size, &memory);
    if (status != UCS_OK) {
        ucs_error("cannot add %zu bytes to the pool '%s': %s", size, data->name,
                  ucs_status_string(status));
        return;
    }

    ucs_mpool_chunk_t *chunk = memory;
    uintptr_t aligned = ucs_align_up((uintptr_t)(chunk + 1) + data->align_offset, alignment);
    *chunk = (ucs_mpool_chunk_t){.next = data->chunks,
                                 .elems = (char *)(aligned - data->align_offset),
                                 .count = ucs_min((size - overhead) / stride, (size_t)data->quota)};
    data->chunks = chunk;
    if (data->quota != UINT_MAX) {
        data->quota -= chunk->count;
    }
    data->elems_per_chunk = (unsigned)ucs_min((double)wanted * data->grow_factor, (double)INT_MAX);

    /* Backwards, so that they are handed out in the order of their addresses. */
    for (unsigned i = chunk->count; i-- > 0;) {
        ucs_mpool_elem_t *elem = elem_at(mp, chunk, i);

        elem->mpool = mp;
        if (data->ops->obj_init != NULL) {
            data->ops->obj_init(mp, elem + 1, chunk);
        }
        ucs_mpool_put_inline(elem + 1);
    }
}

bool ucs_mpool_sort(ucs_mpool_t *mp, size_t most)
{
    size_t count = 0;

    for (ucs_mpool_chunk_t *chunk = mp->data->chunks; chunk != NULL; chunk = chunk->next) {
        count += chunk->count;
        if (count > most) {
            return false;
        }
    }
    ucs_mpool_elem_t *first = NULL;
    for (ucs_mpool_chunk_t *chunk = mp->data->chunks; chunk != NULL; chunk = chunk->next) {
        for (unsigned i = chunk->count; i-- > 0;) {
            ucs_mpool_elem_t *elem = elem_at(mp, chunk, i);
            if (elem->mpool != mp) {
                elem->next = first;
                first = elem;
            }
        }
    }
    mp->freelist = first;
    return true;
}

void *ucs_mpool_get_grow(ucs_mpool_t *mp)
{
    if (mp->data->quota > 0) {
        add_chunk(mp);
    }
    return mp->freelist == NULL ? NULL : ucs_mpool_get_inline(mp);
}

void *ucs_mpool_get(ucs_mpool_t *mp)
{
    return ucs_mpool_get_inline(mp);
}

void ucs_mpool_put(void *obj)
{
    ucs_mpool_put_inline(obj);
}

const char *ucs_mpool_name(ucs_mpool_t *mp)
{
    return mp->data->name;
}

void *ucs_mpool_priv(ucs_mpool_t *mp)
{
    return mp->data + 1;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other allocators change the size. */
ucs_status_t ucs_mpool_chunk_malloc(ucs_mpool_t *mp UCS_V_UNUSED, size_t *size_p, void **chunk_p)
{
    *chunk_p = malloc(*size_p);
    return *chunk_p == NULL ? UCS_ERR_NO_MEMORY : UCS_OK;
}

void ucs_mpool_chunk_free(ucs_mpool_t *mp UCS_V_UNUSED, void *chunk)
{
    free(chunk);
}

ucs_status_t ucs_mpool_hugetlb_malloc(ucs_mpool_t *mp, size_t *size_p, void **chunk_p)
{
    return ucs_mpool_chunk_malloc(mp, size_p, chunk_p);
}

void ucs_mpool_hugetlb_free(ucs_mpool_t *mp, void *chunk)
{
    ucs_mpool_chunk_free(mp, chunk);
}
