/* Walking the two sides of a put or get together. */
#include <ucp/rma/split.h>

#include <ucp/base/request.h>

/* How many blocks a local entry has. */
static size_t ucp_split_blocks(const ucp_split_t *split, size_t index)
{
    const ucp_dt_local_sgl_t *local = split->local;
    return local != NULL && (local->field_mask & UCP_DT_LOCAL_SGL_FIELD_COUNTS)
               ? local->counts[index]
               : 1;
}

static size_t ucp_split_block_length(const ucp_split_t *split, size_t index)
{
    return split->local != NULL ? split->local->lengths[index] : split->iov[index].length;
}

static const char *ucp_split_start_local(ucp_split_t *split, const void *buffer, size_t count,
                                         ucp_datatype_t datatype, size_t *total_p)
{
    if (ucp_dt_is_contig(datatype)) {
        split->rest.buffer = (char *)buffer;
        split->rest.length = *total_p = ucp_dt_contig_length(datatype, count);
        return NULL;
    }
    if (datatype != UCP_DATATYPE_IOV && datatype != UCP_DATATYPE_SGL) {
        return "cannot use this datatype; pass a contiguous, IOV or SGL one";
    }
    if (buffer == NULL) {
        return count != 0 ? "has no list; pass one as its buffer" : NULL;
    }

    split->iov = datatype == UCP_DATATYPE_IOV ? buffer : NULL;
    split->local = datatype == UCP_DATATYPE_SGL ? buffer : NULL;
    split->local_count = count;
    if (split->local != NULL &&
        !ucs_test_all_flags(split->local->field_mask,
                            UCP_DT_LOCAL_SGL_FIELD_BUFFERS | UCP_DT_LOCAL_SGL_FIELD_LENGTHS)) {
        return "has a local list without buffers or lengths; set both fields";
    }
    for (size_t i = 0, bytes; i < count; i++) {
        if (__builtin_mul_overflow(ucp_split_block_length(split, i), ucp_split_blocks(split, i),
                                   &bytes) ||
            __builtin_add_overflow(*total_p, bytes, total_p)) {
            return "has lengths that add up to more than memory holds; check them";
        }
    }
    return NULL;
}

static const char *ucp_split_start_remote(ucp_split_t *split, const ucp_request_param_t *param,
                                          size_t total)
{
    uint32_t fields = UCP_OP_ATTR_FIELD_REMOTE | UCP_OP_ATTR_FIELD_REMOTE_COUNT;
    uint64_t arrays = UCP_DT_REMOTE_SGL_FIELD_REMOTE_ADDRS | UCP_DT_REMOTE_SGL_FIELD_LENGTHS |
                      UCP_DT_REMOTE_SGL_FIELD_RKEYS;

    if (!(param->op_attr_mask & UCP_OP_ATTR_FIELD_REMOTE_DATATYPE)) {
        split->remote_left = total;
        return NULL;
    }
    if (param->remote_datatype != UCP_DATATYPE_SGL ||
        !ucs_test_all_flags(param->op_attr_mask, fields) || param->remote == NULL ||
        !ucs_test_all_flags(((const ucp_dt_remote_sgl_t *)param->remote)->field_mask, arrays)) {
        return "has an incomplete remote list; give an SGL with its count, addresses, lengths and "
               "keys";
    }

    bool excess = false;
    split->remote = param->remote;
    split->remote_count = param->remote_count;
    for (size_t i = 0; i < split->remote_count; i++) {
        excess |= __builtin_sub_overflow(total, split->remote->lengths[i], &total);
    }
    return excess || total != 0 ? "has local and remote lists of different sizes; make them agree"
                                : NULL;
}

ucs_status_t ucp_split_start(ucp_split_t *split, const void *buffer, size_t count, uint64_t address,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    size_t total = 0;

    *split = (ucp_split_t){
        .rest = {.memh = param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH ? param->memh : NULL,
                 .address = address,
                 .rkey = rkey}};
    const char *problem =
        ucp_split_start_local(split, buffer, count, ucp_param_datatype(param), &total);
    if (problem == NULL) {
        problem = ucp_split_start_remote(split, param, total);
    }
    if (problem != NULL) {
        ucs_error("a put or get %s", problem);
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

/* Loads the next block of the current local entry, or moves to the next entry. */
static void ucp_split_load_block(ucp_split_t *split)
{
    const ucp_dt_local_sgl_t *local = split->local;
    size_t index = split->local_index, length = ucp_split_block_length(split, index);

    if (length == 0 || split->block == ucp_split_blocks(split, index)) {
        split->local_index++;
        split->block = 0;
        return;
    }
    split->rest.length = length;
    split->rest.buffer = local != NULL ? local->buffers[index] : split->iov[index].buffer;
    if (local != NULL && (local->field_mask & UCP_DT_LOCAL_SGL_FIELD_STRIDES)) {
        split->rest.buffer += split->block * local->strides[index];
    }
    if (local != NULL && (local->field_mask & UCP_DT_LOCAL_SGL_FIELD_MEMHS)) {
        split->rest.memh = local->memhs[index];
    }
    split->block++;
}

bool ucp_split_next(ucp_split_t *split, ucp_piece_t *piece)
{
    while (split->rest.length == 0 && split->local_index < split->local_count) {
        ucp_split_load_block(split);
    }
    for (; split->remote_left == 0 && split->remote_index < split->remote_count;
         split->remote_index++) {
        split->rest.address = split->remote->remote_addrs[split->remote_index];
        split->rest.rkey = split->remote->rkeys[split->remote_index];
        split->remote_left = split->remote->lengths[split->remote_index];
    }

    *piece = split->rest;
    piece->length = ucs_min(split->rest.length, split->remote_left);
    if (piece->length == 0) {
        return false;
    }
    split->rest.buffer = (char *)((uintptr_t)piece->buffer + piece->length);
    split->rest.length -= piece->length;
    split->rest.address += piece->length;
    split->remote_left -= piece->length;
    return true;
}
