/* A cursor over the user's data, whatever its datatype. It only moves forward. */
#ifndef UCP_DT_H
#define UCP_DT_H

#include <ucp/base/types.h>
#include <ucs/arch/copy.h>
#include <uct/api/uct.h>

typedef struct ucp_dt_generic {
    ucp_generic_dt_ops_t ops;
    void *context;
} ucp_dt_generic_t;

/* A host buffer that stands for a piece of GPU memory. See proto/staged.c. */
typedef struct ucp_bounce {
    struct ucp_bounce *next;
    struct ucp_bounce **free_list; /* NULL if it is not pinned, and is to be freed. */
    char *data;
    void *memory;
    size_t length;
    size_t used;   /* Sent from it, or received into it. */
    bool is_ready; /* To be sent from. */
} ucp_bounce_t;

typedef struct ucp_dt {
    uint8_t kind;          /* An enum ucp_dt_type. */
    uint8_t memory_type;   /* A ucs_memory_type_t. Only host memory is packed and unpacked here. */
    bool must_end_at_once; /* For GPU memory: every copy is to be waited for. */
    size_t length;         /* Packed, in bytes. */
    size_t offset;
    union {
        struct {
            void *buffer;
            ucp_mem_h memh; /* The mapping that the user says it is in, or NULL. */
        };
        struct {
            const ucp_dt_iov_t *entry;
            size_t used; /* Of that entry. */
        } iov;
        struct {
            const ucp_dt_generic_t *type;
            void *state;
        } generic;
    };
    ucp_bounce_t *bounces; /* For GPU memory: those of the bytes at the cursor, in order. */
} ucp_dt_t;

static inline bool ucp_dt_is_contig(ucp_datatype_t datatype)
{
    return (datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG;
}

/* Saturates, so that a product too large to be real is refused for its size. */
static inline size_t ucp_dt_contig_length(ucp_datatype_t datatype, size_t count)
{
    size_t length;
    return __builtin_mul_overflow(datatype >> UCP_DATATYPE_SHIFT, count, &length) ? SIZE_MAX
                                                                                  : length;
}

static inline void ucp_dt_start_contig(ucp_dt_t *dt, void *buffer, size_t length)
{
    dt->kind = UCP_DATATYPE_CONTIG;
    dt->memory_type = UCS_MEMORY_TYPE_HOST;
    dt->length = length;
    dt->offset = 0;
    dt->buffer = buffer;
    dt->memh = NULL;
}

static inline void ucp_dt_set_memory(ucp_dt_t *dt, ucs_memory_type_t type)
{
    dt->memory_type = type;
    dt->must_end_at_once = false;
    dt->bounces = NULL;
}

/* Whether it is one run of bytes that the CPU can use. */
static inline bool ucp_dt_is_plain(const ucp_dt_t *dt)
{
    return dt->kind == UCP_DATATYPE_CONTIG && dt->memory_type == UCS_MEMORY_TYPE_HOST;
}

static inline ucp_bounce_t *ucp_dt_pop_bounce(ucp_dt_t *dt)
{
    ucp_bounce_t *bounce = dt->bounces;

    dt->bounces = bounce->next;
    return bounce;
}

void ucp_bounce_put(ucp_bounce_t *bounce);

ucs_status_t ucp_dt_start_other(ucp_dt_t *dt, ucp_datatype_t datatype, void *buffer, size_t count,
                                bool packing);

/* After success, ucp_dt_finish must follow. After failure it may. */
static inline ucs_status_t ucp_dt_start(ucp_dt_t *dt, ucp_datatype_t datatype, void *buffer,
                                        size_t count, bool packing)
{
    size_t length;

    if (ucs_unlikely(!ucp_dt_is_contig(datatype) ||
                     __builtin_mul_overflow(datatype >> UCP_DATATYPE_SHIFT, count, &length))) {
        return ucp_dt_start_other(dt, datatype, buffer, count, packing);
    }
    ucp_dt_start_contig(dt, buffer, length);
    return UCS_OK;
}

void ucp_dt_finish_other(ucp_dt_t *dt);

static inline void ucp_dt_finish(ucp_dt_t *dt)
{
    if (ucs_unlikely(!ucp_dt_is_plain(dt))) {
        ucp_dt_finish_other(dt);
    }
}

static inline size_t ucp_dt_left(const ucp_dt_t *dt)
{
    return dt->length - dt->offset;
}

size_t ucp_dt_pack_other(ucp_dt_t *dt, void *to, size_t length);

/*
 * Packing and unpacking move on. `length` is at most what is left, and only a generic datatype may
 * pack less.
 */
static inline size_t ucp_dt_pack(ucp_dt_t *dt, void *to, size_t length)
{
    if (dt->kind != UCP_DATATYPE_CONTIG) {
        return ucp_dt_pack_other(dt, to, length);
    }
    const void *from = UCS_PTR_BYTE_OFFSET(dt->buffer, dt->offset);
    dt->offset += length;
    ucs_copy(to, from, length);
    return length;
}

/* Bytes that are already where ucp_dt_span said they belong are not copied. */
ucs_status_t ucp_dt_unpack(ucp_dt_t *dt, const void *from, size_t length);

/* These are not for generic datatypes. The unbroken run of bytes at the cursor: */
size_t ucp_dt_span(ucp_dt_t *dt, void **start_p);
/* Lists up to *length_p bytes in up to `max` entries, stores their sum, and returns the count. */
size_t ucp_dt_list(const ucp_dt_t *dt, uct_iov_t *iov, size_t max, size_t *length_p);
void ucp_dt_skip(ucp_dt_t *dt, size_t length);

#endif
