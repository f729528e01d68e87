/* Datatypes: the public calls, and the cursor. */
#include <ucp/base/dt.h>

#include <ucp/base/context.h>
#include <ucs/arch/copy.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>

#include <inttypes.h>
#include <stdlib.h>

static ucp_dt_generic_t *ucp_dt_generic(ucp_datatype_t datatype)
{
    return (ucp_dt_generic_t *)(uintptr_t)(datatype & ~(ucp_datatype_t)UCP_DATATYPE_CLASS_MASK);
}

ucs_status_t ucp_dt_create_generic(const ucp_generic_dt_ops_t *ops, void *context,
                                   ucp_datatype_t *datatype_p)
{
    ucp_dt_generic_t *type = malloc(sizeof(*type));
    if (type == NULL) {
        return ucp_no_memory("a datatype");
    }
    *type = (ucp_dt_generic_t){.ops = *ops, .context = context};
    *datatype_p = (uintptr_t)type | UCP_DATATYPE_GENERIC;
    return UCS_OK;
}

void ucp_dt_destroy(ucp_datatype_t datatype)
{
    if ((datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_GENERIC) {
        free(ucp_dt_generic(datatype));
    }
}

ucs_status_t ucp_dt_query(ucp_datatype_t datatype, ucp_datatype_attr_t *attr)
{
    if (!(attr->field_mask & UCP_DATATYPE_ATTR_FIELD_PACKED_SIZE)) {
        return UCS_OK;
    }
    bool has_buffer = attr->field_mask & UCP_DATATYPE_ATTR_FIELD_BUFFER;
    if (!has_buffer && !ucp_dt_is_contig(datatype)) {
        ucs_error("the size of this datatype depends on the data; set "
                  "UCP_DATATYPE_ATTR_FIELD_BUFFER");
        return UCS_ERR_INVALID_PARAM;
    }

    ucp_dt_t dt;
    ucs_status_t status =
        ucp_dt_start(&dt, datatype, has_buffer ? (void *)attr->buffer : NULL,
                     attr->field_mask & UCP_DATATYPE_ATTR_FIELD_COUNT ? attr->count : 1, true);
    if (status == UCS_OK) {
        attr->packed_size = dt.length;
        ucp_dt_finish(&dt);
    }
    return status;
}

ucs_status_t ucp_dt_start_other(ucp_dt_t *dt, ucp_datatype_t datatype, void *buffer, size_t count,
                                bool packing)
{
    const ucp_dt_generic_t *type = ucp_dt_generic(datatype);

    ucp_dt_start_contig(dt, NULL, 0);
    if (ucp_dt_is_contig(datatype)) {
        ucs_error("%zu elements of %" PRIu64 " bytes are more than memory holds; check the count",
                  count, datatype >> UCP_DATATYPE_SHIFT);
        return UCS_ERR_INVALID_PARAM;
    }
    if (datatype == UCP_DATATYPE_IOV) {
        const ucp_dt_iov_t *iov = buffer;
        size_t length = 0;
        for (size_t i = 0; i < count; i++) {
            if (__builtin_add_overflow(length, iov[i].length, &length)) {
                ucs_error("the lengths in an IOV add up to more than memory holds; check them");
                return UCS_ERR_INVALID_PARAM;
            }
        }
        *dt = (ucp_dt_t){.kind = UCP_DATATYPE_IOV, .length = length, .iov.entry = iov};
        return UCS_OK;
    }
    if ((datatype & UCP_DATATYPE_CLASS_MASK) != UCP_DATATYPE_GENERIC || type == NULL) {
        ucs_error("datatype 0x%" PRIx64 " cannot be used here; pass a contiguous, IOV or generic "
                  "one",
                  datatype);
        return UCS_ERR_INVALID_PARAM;
    }
    dt->kind = UCP_DATATYPE_GENERIC;
    dt->generic.type = type;
    dt->generic.state = packing ? type->ops.start_pack(type->context, buffer, count)
                                : type->ops.start_unpack(type->context, buffer, count);
    dt->length = type->ops.packed_size(dt->generic.state);
    return UCS_OK;
}

void ucp_bounce_put(ucp_bounce_t *bounce)
{
    if (bounce->free_list == NULL) {
        free(bounce);
        return;
    }
    bounce->next = *bounce->free_list;
    *bounce->free_list = bounce;
}

void ucp_dt_finish_other(ucp_dt_t *dt)
{
    if (dt->kind == UCP_DATATYPE_GENERIC) {
        dt->kind = UCP_DATATYPE_CONTIG;
        dt->generic.type->ops.finish(dt->generic.state);
    }
    while (dt->memory_type != UCS_MEMORY_TYPE_HOST && dt->bounces != NULL) {
        ucp_bounce_put(ucp_dt_pop_bounce(dt));
    }
}

size_t ucp_dt_span(ucp_dt_t *dt, void **start_p)
{
    if (dt->kind == UCP_DATATYPE_CONTIG || ucp_dt_left(dt) == 0) {
        *start_p = UCS_PTR_BYTE_OFFSET(dt->buffer, dt->offset);
        return ucp_dt_left(dt);
    }
    while (dt->iov.used == dt->iov.entry->length) {
        dt->iov.entry++;
        dt->iov.used = 0;
    }
    *start_p = UCS_PTR_BYTE_OFFSET(dt->iov.entry->buffer, dt->iov.used);
    return dt->iov.entry->length - dt->iov.used;
}

/* Moves over the next span, or over as much of it as `limit`. */
static inline size_t ucp_dt_take(ucp_dt_t *dt, size_t limit, void **start_p)
{
    size_t length = ucs_min(ucp_dt_span(dt, start_p), limit);
    dt->offset += length;
    if (dt->kind == UCP_DATATYPE_IOV) {
        dt->iov.used += length;
    }
    return length;
}

/* Copies between packed bytes and an IOV. The cursor is kept in locals, which a copy cannot alias.
 */
static UCS_F_ALWAYS_INLINE void ucp_dt_copy_iov(ucp_dt_t *dt, char *packed, size_t length,
                                                bool packing)
{
    const ucp_dt_iov_t *entry = dt->iov.entry;
    size_t used = dt->iov.used;

    dt->offset += length;
    for (;; entry++, used = 0) {
        size_t part = ucs_min(entry->length - used, length);
        char *span = UCS_PTR_BYTE_OFFSET(entry->buffer, used);
        if (packing) {
            ucs_copy(packed, span, part);
        } else if (span != packed) {
            ucs_copy(span, packed, part);
        }
        packed += part;
        length -= part;
        if (length == 0) {
            dt->iov.entry = entry;
            dt->iov.used = used + part;
            return;
        }
    }
}

size_t ucp_dt_pack_other(ucp_dt_t *dt, void *to, size_t length)
{
    if (length == 0) {
        return 0;
    }
    if (dt->kind == UCP_DATATYPE_IOV) {
        ucp_dt_copy_iov(dt, to, length, true);
        return length;
    }
    size_t packed = dt->generic.type->ops.pack(dt->generic.state, dt->offset, to, length);
    packed = ucs_min(packed, length);
    dt->offset += packed;
    return packed;
}

ucs_status_t ucp_dt_unpack(ucp_dt_t *dt, const void *from, size_t length)
{
    size_t offset = dt->offset;

    if (length == 0) {
        return UCS_OK;
    }
    if (dt->kind == UCP_DATATYPE_IOV) {
        ucp_dt_copy_iov(dt, (char *)from, length, false);
        return UCS_OK;
    }
    dt->offset += length;
    if (dt->kind == UCP_DATATYPE_GENERIC) {
        return dt->generic.type->ops.unpack(dt->generic.state, offset, from, length);
    }
    if ((char *)dt->buffer + offset != from) {
        ucs_copy((char *)dt->buffer + offset, from, length);
    }
    return UCS_OK;
}

size_t ucp_dt_list(const ucp_dt_t *dt, uct_iov_t *iov, size_t max, size_t *length_p)
{
    ucp_dt_t cursor = *dt;
    size_t count = 0, length = 0;

    for (; count < max && length < *length_p; count++) {
        iov[count] = (uct_iov_t){.count = 1};
        iov[count].length = ucp_dt_take(&cursor, *length_p - length, &iov[count].buffer);
        length += iov[count].length;
    }
    *length_p = length;
    return count;
}

void ucp_dt_skip(ucp_dt_t *dt, size_t length)
{
    for (void *span; length != 0;) {
        length -= ucp_dt_take(dt, length, &span);
    }
}
