/*
 * A pool of objects of one size, carved from chunks that are kept until it is cleaned up. It is not
 * thread safe, and must not move. A free object keeps its contents, but touching them is an error,
 * which AddressSanitizer reports.
 */
#ifndef UCS_MPOOL_H
#define UCS_MPOOL_H

#include <ucs/type/status.h>

#include <stdbool.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define UCS_POISON(start, size)   ASAN_POISON_MEMORY_REGION(start, size)
#define UCS_UNPOISON(start, size) ASAN_UNPOISON_MEMORY_REGION(start, size)
#else
#define UCS_POISON(start, size)   ((void)0)
#define UCS_UNPOISON(start, size) ((void)0)
#endif
#define UCS_MPOOL_POISON(mp, obj)   UCS_POISON(obj, ucs_mpool_obj_size(mp))
#define UCS_MPOOL_UNPOISON(mp, obj) UCS_UNPOISON(obj, ucs_mpool_obj_size(mp))

BEGIN_C_DECLS

typedef struct ucs_mpool ucs_mpool_t;
typedef struct ucs_mpool_chunk ucs_mpool_chunk_t;

/* The word in front of each object. */
typedef union ucs_mpool_elem {
    union ucs_mpool_elem *next; /* While it is free. */
    ucs_mpool_t *mpool;         /* While it is in use. */
} ucs_mpool_elem_t;

typedef struct ucs_mpool_ops {
    /* May raise *size_p to what it really allocated. */
    ucs_status_t (*chunk_alloc)(ucs_mpool_t *mp, size_t *size_p, void **chunk_p);
    void (*chunk_release)(ucs_mpool_t *mp, void *chunk);
    /* Optional. They run once per object: when its chunk is made, and before it is released. */
    void (*obj_init)(ucs_mpool_t *mp, void *obj, void *chunk);
    void (*obj_cleanup)(ucs_mpool_t *mp, void *obj);
    void (*obj_str)(ucs_mpool_t *mp, void *obj, void *text); /* Not used. */
} ucs_mpool_ops_t;

typedef struct ucs_mpool_params {
    size_t priv_size; /* Bytes for the owner, at ucs_mpool_priv. */
    size_t elem_size;
    size_t align_offset; /* The byte of an object that is aligned. */
    size_t alignment;    /* A power of two. */
    int malloc_safe;     /* Not used. */
    unsigned elems_per_chunk;
    size_t max_chunk_size;
    unsigned max_elems;
    double grow_factor; /* Each chunk has this many times the objects of the one before. */
    const ucs_mpool_ops_t *ops;
    const char *name;
} ucs_mpool_params_t;

/* Clients read `ops` from here, so the layout is UCX's. */
typedef struct ucs_mpool_data {
    size_t elem_size; /* With the word in front. */
    size_t alignment;
    size_t align_offset;
    double grow_factor;
    size_t max_chunk_size;
    unsigned elems_per_chunk;
    unsigned quota;
    int malloc_safe;
    ucs_mpool_elem_t *tail; /* Not used. */
    ucs_mpool_chunk_t *chunks;
    const ucs_mpool_ops_t *ops;
    char *name;
} ucs_mpool_data_t;

struct ucs_mpool {
    ucs_mpool_elem_t *freelist;
    ucs_mpool_data_t *data;
};

/*
 * Sets the defaults: objects on cache lines, from the heap, with no limit, in chunks that start at
 * 8 objects and double up to 1 MiB. Only `elem_size` must then be set.
 */
void ucs_mpool_params_reset(ucs_mpool_params_t *params);

/* Allocates no chunk yet. */
ucs_status_t ucs_mpool_init(const ucs_mpool_params_t *params, ucs_mpool_t *mp);

/* Releases every object. With `leak_check` it warns if some are still in use. */
void ucs_mpool_cleanup(ucs_mpool_t *mp, int leak_check);

/* The pool's own copy of the name that it was given. */
const char *ucs_mpool_name(ucs_mpool_t *mp);
/* The owner's `priv_size` bytes. */
void *ucs_mpool_priv(ucs_mpool_t *mp);

/* Returns NULL at the pool's limit or, having logged it, when out of memory. */
void *ucs_mpool_get(ucs_mpool_t *mp);
/* Gives an object back to the pool that it came from. */
void ucs_mpool_put(void *obj);

/*
 * Has the free objects handed out in the order of their addresses, as a new pool's are. That visits
 * every object, so a pool of more than `most` is left as it is, and false is returned.
 */
bool ucs_mpool_sort(ucs_mpool_t *mp, size_t most);

/* The slow path of ucs_mpool_get: adds a chunk first. */
void *ucs_mpool_get_grow(ucs_mpool_t *mp);

/* For `ops`: chunks from the heap. The "hugetlb" pair is the same, and asks for no huge pages. */
ucs_status_t ucs_mpool_chunk_malloc(ucs_mpool_t *mp, size_t *size_p, void **chunk_p);
void ucs_mpool_chunk_free(ucs_mpool_t *mp, void *chunk);
ucs_status_t ucs_mpool_hugetlb_malloc(ucs_mpool_t *mp, size_t *size_p, void **chunk_p);
void ucs_mpool_hugetlb_free(ucs_mpool_t *mp, void *chunk);

/* The size of an object, without the word in front. */
static inline size_t ucs_mpool_obj_size(const ucs_mpool_t *mp)
{
    return mp->data->elem_size - sizeof(ucs_mpool_elem_t);
}

/* The pool that an object in use came from. */
static inline ucs_mpool_t *ucs_mpool_obj_owner(void *obj)
{
    return ((ucs_mpool_elem_t *)obj - 1)->mpool;
}

/* ucs_mpool_get, with no call while an object is free. */
static inline void *ucs_mpool_get_inline(ucs_mpool_t *mp)
{
    ucs_mpool_elem_t *elem = mp->freelist;

    if (ucs_unlikely(elem == NULL)) {
        return ucs_mpool_get_grow(mp);
    }
    mp->freelist = elem->next;
    elem->mpool = mp;
    UCS_MPOOL_UNPOISON(mp, elem + 1);
    return elem + 1;
}

/* ucs_mpool_put, with no call. */
static inline void ucs_mpool_put_inline(void *obj)
{
    ucs_mpool_elem_t *elem = (ucs_mpool_elem_t *)obj - 1;
    ucs_mpool_t *mp = elem->mpool;

    UCS_MPOOL_POISON(mp, obj);
    elem->next = mp->freelist;
    mp->freelist = elem;
}

END_C_DECLS

#endif
