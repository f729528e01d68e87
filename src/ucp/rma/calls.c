/* The public puts, gets and atomics: checking their arguments, and making accesses of them. */
#include <ucp/rma/rma.h>

#include <ucp/rma/split.h>

#include <inttypes.h>

/* Stands for the parameters of a call with no request, whose outcome a flush tells. */
static const ucp_request_param_t ucp_rma_implicit;

/* A posting call. It takes a request only when some access needs one. */
typedef struct ucp_call {
    ucp_ep_t *ep;
    const ucp_request_param_t *param;
    ucp_request_t *req;
    bool unfinished; /* Implicit, and something became an operation. */
} ucp_call_t;

static UCS_F_NOINLINE ucs_status_t ucp_call_refuse(const ucp_access_t *access)
{
    const ucp_rkey_t *rkey = access->rkey;
    const char *name = access->kind == UCP_RMA_PUT   ? "a put"
                       : access->kind == UCP_RMA_GET ? "a get"
                                                     : "an atomic";

    if (rkey == NULL) {
        ucs_error("%s has no key; unpack one with ucp_ep_rkey_unpack", name);
        return UCS_ERR_INVALID_PARAM;
    }
    if (!ucp_range_holds(&rkey->range, access->address, access->length)) {
        ucs_error("%s of %zu bytes at 0x%" PRIx64 " is outside its key, which has %" PRIu64
                  " bytes at 0x%" PRIx64 "; check the address and the length",
                  name, access->length, access->address, rkey->range.length, rkey->range.address);
    } else {
        ucs_error("%s is not allowed by its key; map the memory with the UCP_MEM_MAP_PROT_REMOTE_ "
                  "rights that it needs",
                  name);
    }
    return UCS_ERR_INVALID_ADDR;
}

static inline ucs_status_t ucp_call_check(const ucp_access_t *access)
{
    bool allowed = access->rkey != NULL &&
                   ucp_range_allows(&access->rkey->range, access->address, access->length,
                                    ucp_rma_rights(access->kind, access->buffer != NULL));
    return ucs_likely(allowed) ? UCS_OK : ucp_call_refuse(access);
}

static UCS_F_NOINLINE ucs_status_t ucp_call_post(ucp_call_t *call, const ucp_access_t *access)
{
    if (call->param == &ucp_rma_implicit) {
        call->unfinished = true;
    } else if (call->param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) {
        return UCS_ERR_NO_RESOURCE;
    } else if (call->req == NULL &&
               (call->req = ucp_request_get(call->ep->worker, call->param, 0)) == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    return ucp_rma_post(call->ep, access, call->req);
}

static inline void ucp_call_count(ucp_ep_t *ep, ucp_rma_kind_t kind, size_t length)
{
    _Static_assert(UCP_COUNT_ATOMIC - UCP_COUNT_PUT == UCP_RMA_ATOMIC && UCP_RMA_PUT == 0,
                   "the two lists are in the same order");
    ucp_counters_add(ep->counters, (ucp_count_t)(UCP_COUNT_PUT + kind), length);
}

static UCS_F_ALWAYS_INLINE ucs_status_t ucp_call_access(ucp_call_t *call,
                                                        const ucp_access_t *access)
{
    ucs_status_t status;

    if (ucs_unlikely((status = ucp_call_check(access)) != UCS_OK ||
                     (status = ucp_ep_use(call->ep)) != UCS_OK)) {
        return status;
    }
    status = ucp_rma_try(call->ep, access);
    if (ucs_unlikely(status == UCS_ERR_NO_RESOURCE)) {
        status = ucp_call_post(call, access);
    }
    if (ucs_likely(status == UCS_OK)) {
        ucp_call_count(call->ep, access->kind, access->length);
    }
    return status;
}

static UCS_F_ALWAYS_INLINE ucp_call_t ucp_call_begin(ucp_ep_t *ep, const ucp_request_param_t *param)
{
    ucp_worker_enter(ep->worker);
    return (ucp_call_t){.ep = ep, .param = param};
}

static UCS_F_ALWAYS_INLINE ucs_status_ptr_t ucp_call_end(ucp_call_t *call, ucs_status_t status)
{
    ucp_worker_t *worker = call->ep->worker;
    ucs_status_ptr_t result;

    if (ucs_unlikely(call->param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) &&
        call->req == NULL && status == UCS_OK) {
        call->req = ucp_request_get(worker, call->param, 0);
        status = call->req != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
    }
    if (call->req != NULL) {
        result = ucp_request_return(call->req, status, call->param);
    } else {
        status = call->unfinished && status == UCS_OK ? UCS_INPROGRESS : status;
        result = ucp_request_none(worker, status, call->param);
    }
    ucp_worker_leave(worker);
    return result;
}

static ucs_status_t ucp_call_find_type(const ucp_call_t *call, const void *buffer,
                                       ucs_memory_type_t *type_p)
{
    *type_p = ucp_param_memory_type(call->param);
    return ucp_memtype_find(call->ep->worker->context, call->ep->worker, buffer, type_p);
}

/* Puts and gets. */

static bool ucp_call_next(ucp_split_t *split, ucp_access_t *access)
{
    ucp_piece_t piece;
    bool found = ucp_split_next(split, &piece);

    *access = (ucp_access_t){.kind = access->kind,
                             .buffer = piece.buffer,
                             .length = piece.length,
                             .memh = piece.memh,
                             .address = piece.address,
                             .rkey = piece.rkey};
    return found;
}

/* For any datatype: `access` has the call's own buffer and count. */
static UCS_F_NOINLINE ucs_status_t ucp_call_list(ucp_call_t *call, ucp_access_t access)
{
    ucp_split_t split;
    size_t pieces = 0;

    ucs_status_t status = ucp_split_start(&split, access.buffer, access.length, access.address,
                                          access.rkey, call->param);

    /* A list with one bad piece does nothing. */
    for (ucp_split_t trial = split; status == UCS_OK && ucp_call_next(&trial, &access); pieces++) {
        status = ucp_call_check(&access);
    }
    if (status == UCS_OK && pieces > 1 &&
        (call->param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)) {
        return UCS_ERR_NO_RESOURCE;
    }
    while (status == UCS_OK && ucp_call_next(&split, &access)) {
        status = ucp_call_find_type(call, access.buffer, &access.memory_type);
        status = status == UCS_OK ? ucp_call_access(call, &access) : status;
    }
    return status;
}

static UCS_F_NOINLINE ucs_status_ptr_t ucp_call_transfer(ucp_ep_t *ep, ucp_rma_kind_t kind,
                                                         const void *buffer, size_t count,
                                                         uint64_t address, ucp_rkey_t *rkey,
                                                         const ucp_request_param_t *param)
{
    ucp_access_t access = {
        .kind = kind, .buffer = (void *)buffer, .length = count, .address = address, .rkey = rkey};
    ucp_call_t call = ucp_call_begin(ep, param);

    if (ucs_unlikely(ucp_param_datatype(param) != ucp_dt_make_contig(1) || count == 0 ||
                     ucp_param_may_be_gpu(ep->worker, param) ||
                     (param->op_attr_mask & UCP_OP_ATTR_FIELD_REMOTE_DATATYPE))) {
        return ucp_call_end(&call, ucp_call_list(&call, access));
    }
    access.memh = param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH ? param->memh : NULL;
    return ucp_call_end(&call, ucp_call_access(&call, &access));
}

/* A plain copy to or from a mapped segment costs less than the general path would add to it. */
static UCS_F_ALWAYS_INLINE ucs_status_ptr_t ucp_call_move(ucp_ep_t *ep, ucp_rma_kind_t kind,
                                                          const void *buffer, size_t count,
                                                          uint64_t address, ucp_rkey_t *rkey,
                                                          const ucp_request_param_t *param)
{
    uint32_t special = UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_REMOTE_DATATYPE |
                       UCP_OP_ATTR_FLAG_NO_IMM_CMPL;

    if (ucp_watch_has_tripped(ep->worker->slow_paths) || rkey == NULL || rkey->mapped == NULL ||
        (param->op_attr_mask & special) || ucp_param_datatype(param) != ucp_dt_make_contig(1) ||
        !ucp_param_is_host(ep->worker, param) || ep->connected == NULL || !ucp_rma_is_clear(ep) ||
        !ucp_range_allows(&rkey->range, address, count, ucp_rma_rights(kind, false)) ||
        !uct_lease_is_valid(&rkey->lease)) {
        return ucp_call_transfer(ep, kind, buffer, count, address, rkey, param);
    }
    char *memory = rkey->mapped + (address - rkey->range.address);
    if (kind == UCP_RMA_PUT) {
        ucs_copy_watched(memory, buffer, count);
    } else {
        ucs_copy((void *)buffer, memory, count);
    }
    if (kind == UCP_RMA_GET && ucs_unlikely(!uct_lease_held(&rkey->lease))) {
        /* The owner freed the pages meanwhile, and the general path refuses that. */
        return ucp_call_transfer(ep, kind, buffer, count, address, rkey, param);
    }
    ep->connected->unflushed = true;
    ucp_call_count(ep, kind, count);
    return NULL;
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    return ucp_call_move(ep, UCP_RMA_PUT, buffer, count, remote_addr, rkey, param);
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    return ucp_call_move(ep, UCP_RMA_GET, buffer, count, remote_addr, rkey, param);
}

ucs_status_ptr_t ucp_put_nb(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
                            ucp_rkey_h rkey, ucp_send_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, ucp_dt_make_contig(1), UCP_OLD_CALLBACK(cb), 0);
    return ucp_put_nbx(ep, buffer, length, remote_addr, rkey, &param);
}

ucs_status_ptr_t ucp_get_nb(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
                            ucp_rkey_h rkey, ucp_send_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, ucp_dt_make_contig(1), UCP_OLD_CALLBACK(cb), 0);
    return ucp_get_nbx(ep, buffer, length, remote_addr, rkey, &param);
}

ucs_status_t ucp_put_nbi(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
                         ucp_rkey_h rkey)
{
    return UCS_PTR_RAW_STATUS(
        ucp_call_move(ep, UCP_RMA_PUT, buffer, length, remote_addr, rkey, &ucp_rma_implicit));
}

ucs_status_t ucp_get_nbi(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
                         ucp_rkey_h rkey)
{
    return UCS_PTR_RAW_STATUS(
        ucp_call_move(ep, UCP_RMA_GET, buffer, length, remote_addr, rkey, &ucp_rma_implicit));
}

/* A blocking call cannot wait inside a callback, and must not leave the caller's buffer in use. */
static ucp_request_param_t ucp_call_blocking(ucp_worker_t *worker)
{
    return (ucp_request_param_t){
        .op_attr_mask = ucp_worker_is_in_callback(worker) ? UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL : 0};
}

static ucs_status_t ucp_call_wait(ucp_worker_t *worker, ucs_status_ptr_t posted)
{
    if (posted == UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE)) {
        ucs_error("a blocking put, get or atomic cannot wait inside a callback; use its _nbx form");
    }
    return ucp_request_wait(worker, posted);
}

ucs_status_t ucp_put(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
                     ucp_rkey_h rkey)
{
    ucp_worker_t *worker = ep->worker;
    ucp_request_param_t param = ucp_call_blocking(worker);
    return ucp_call_wait(worker, ucp_put_nbx(ep, buffer, length, remote_addr, rkey, &param));
}

ucs_status_t ucp_get(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
                     ucp_rkey_h rkey)
{
    ucp_worker_t *worker = ep->worker;
    ucp_request_param_t param = ucp_call_blocking(worker);
    return ucp_call_wait(worker, ucp_get_nbx(ep, buffer, length, remote_addr, rkey, &param));
}

/* Atomics. */

static uint64_t ucp_call_load(const void *from, size_t size)
{
    uint64_t wide;
    uint32_t narrow;

    if (size == sizeof(narrow)) {
        memcpy(&narrow, from, sizeof(narrow));
        return narrow;
    }
    memcpy(&wide, from, sizeof(wide));
    return wide;
}

static const char *ucp_call_atomic_problem(const ucp_access_t *access)
{
    if ((unsigned)access->opcode >= UCP_ATOMIC_OP_LAST) {
        return "has an unknown opcode; use one that its header lists";
    }
    if (access->length != sizeof(uint32_t) && access->length != sizeof(uint64_t)) {
        return "needs one word of 4 or 8 bytes; check its count, and its datatype or size";
    }
    if ((access->address & (access->length - 1)) != 0) {
        return "is misaligned; make its address a multiple of its size";
    }
    return access->buffer == NULL &&
                   (access->opcode == UCP_ATOMIC_OP_SWAP || access->opcode == UCP_ATOMIC_OP_CSWAP)
               ? "that swaps has nowhere for the earlier value; give it a reply buffer"
               : NULL;
}

/* The CPU does its part of an atomic at each end. */
static ucs_status_t ucp_call_check_atomic_memory(const ucp_call_t *call, const ucp_access_t *access,
                                                 const void *operand)
{
    const void *buffers[] = {operand, access->buffer};
    bool on_device = access->rkey != NULL && access->rkey->is_device;
    ucs_memory_type_t type;

    for (size_t i = 0; i < ucs_static_array_size(buffers); i++) {
        ucs_status_t status = ucp_call_find_type(call, buffers[i], &type);
        if (status != UCS_OK) {
            return status;
        }
        on_device |= ucp_memtype_is_device(call->ep->worker->context, type);
    }
    if (on_device) {
        ucs_error("an atomic cannot use a GPU's device memory; keep its target, operand and reply "
                  "in host or managed memory");
        return UCS_ERR_UNSUPPORTED;
    }
    return UCS_OK;
}

/* The operand is at `operand`, or else in `access->value` already. */
static ucs_status_ptr_t ucp_call_atomic(ucp_ep_t *ep, ucp_access_t *access, const void *operand,
                                        const ucp_request_param_t *param)
{
    const char *problem = ucp_call_atomic_problem(access);
    ucp_call_t call = ucp_call_begin(ep, param);

    if (ucs_unlikely(problem != NULL)) {
        ucs_error("an atomic %s", problem);
        return ucp_call_end(&call, UCS_ERR_INVALID_PARAM);
    }
    if (ucs_unlikely(ucp_param_may_be_gpu(ep->worker, param) ||
                     (access->rkey != NULL && access->rkey->is_device))) {
        ucs_status_t status = ucp_call_check_atomic_memory(&call, access, operand);
        if (status != UCS_OK) {
            return ucp_call_end(&call, status);
        }
    }
    access->kind = UCP_RMA_ATOMIC;
    if (operand != NULL) {
        access->value = ucp_call_load(operand, access->length);
    }
    if (access->opcode == UCP_ATOMIC_OP_CSWAP) {
        access->compare = access->value;
        access->value = ucp_call_load(access->buffer, access->length);
    }
    return ucp_call_end(&call, ucp_call_access(&call, access));
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void *buffer,
                                   size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                                   const ucp_request_param_t *param)
{
    ucp_datatype_t datatype = ucp_param_datatype(param);
    bool is_word = count == 1 && buffer != NULL && ucp_dt_is_contig(datatype);
    ucp_access_t access = {
        .opcode = opcode,
        .buffer = param->op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER ? param->reply_buffer : NULL,
        .length = is_word ? ucp_dt_contig_length(datatype, 1) : 0,
        .address = remote_addr,
        .rkey = rkey};

    return ucp_call_atomic(ep, &access, buffer, param);
}

ucs_status_t ucp_atomic_post(ucp_ep_h ep, ucp_atomic_post_op_t opcode, uint64_t value,
                             size_t op_size, uint64_t remote_addr, ucp_rkey_h rkey)
{
    static const ucp_atomic_op_t opcodes[] = {UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND,
                                              UCP_ATOMIC_OP_OR, UCP_ATOMIC_OP_XOR};
    ucp_access_t access = {
        .opcode = (unsigned)opcode < UCP_ATOMIC_POST_OP_LAST ? opcodes[opcode] : UCP_ATOMIC_OP_LAST,
        .length = op_size,
        .address = remote_addr,
        .rkey = rkey,
        .value = value};

    /* It has no buffer to wait for. */
    ucs_status_t status = UCS_PTR_RAW_STATUS(ucp_call_atomic(ep, &access, NULL, &ucp_rma_implicit));
    return status == UCS_INPROGRESS ? UCS_OK : status;
}

_Static_assert((int)UCP_ATOMIC_FETCH_OP_CSWAP == UCP_ATOMIC_OP_CSWAP &&
                   (int)UCP_ATOMIC_FETCH_OP_LAST == UCP_ATOMIC_OP_LAST,
               "the two lists of opcodes are in the same order");

static ucs_status_ptr_t ucp_call_fetch_nbx(ucp_ep_t *ep, ucp_atomic_fetch_op_t opcode,
                                           uint64_t value, void *result, size_t op_size,
                                           uint64_t remote_addr, ucp_rkey_t *rkey,
                                           const ucp_request_param_t *param)
{
    ucp_access_t access = {.opcode = (ucp_atomic_op_t)opcode,
                           .buffer = result,
                           .length = op_size,
                           .address = remote_addr,
                           .rkey = rkey,
                           .value = value};
    return ucp_call_atomic(ep, &access, NULL, param);
}

ucs_status_ptr_t ucp_atomic_fetch_nb(ucp_ep_h ep, ucp_atomic_fetch_op_t opcode, uint64_t value,
                                     void *result, size_t op_size, uint64_t remote_addr,
                                     ucp_rkey_h rkey, ucp_send_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, 0, UCP_OLD_CALLBACK(cb), 0);
    return ucp_call_fetch_nbx(ep, opcode, value, result, op_size, remote_addr, rkey, &param);
}

ucs_status_t ucp_atomic_add32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey)
{
    return ucp_atomic_post(ep, UCP_ATOMIC_POST_OP_ADD, add, sizeof(add), remote_addr, rkey);
}

ucs_status_t ucp_atomic_add64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey)
{
    return ucp_atomic_post(ep, UCP_ATOMIC_POST_OP_ADD, add, sizeof(add), remote_addr, rkey);
}

static ucs_status_t ucp_call_fetch(ucp_ep_t *ep, ucp_atomic_fetch_op_t opcode, uint64_t value,
                                   void *result, size_t size, uint64_t address, ucp_rkey_t *rkey)
{
    ucp_worker_t *worker = ep->worker;
    ucp_request_param_t param = ucp_call_blocking(worker);
    return ucp_call_wait(
        worker, ucp_call_fetch_nbx(ep, opcode, value, result, size, address, rkey, &param));
}

static ucs_status_t ucp_call_cswap(ucp_ep_t *ep, uint64_t compare, uint64_t swap, void *result,
                                   size_t size, uint64_t address, ucp_rkey_t *rkey)
{
    ucp_call_t call = ucp_call_begin(ep, &ucp_rma_implicit);
    ucs_status_t status =
        ucp_call_check_atomic_memory(&call, &(ucp_access_t){.buffer = result}, NULL);

    ucp_worker_leave(ep->worker);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(result, &swap, size); /* Its low bytes come first. */
    return ucp_call_fetch(ep, UCP_ATOMIC_FETCH_OP_CSWAP, compare, result, size, address, rkey);
}

ucs_status_t ucp_atomic_fadd32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint32_t *result)
{
    return ucp_call_fetch(ep, UCP_ATOMIC_FETCH_OP_FADD, add, result, sizeof(add), remote_addr,
                          rkey);
}

ucs_status_t ucp_atomic_swap32(ucp_ep_h ep, uint32_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint32_t *result)
{
    return ucp_call_fetch(ep, UCP_ATOMIC_FETCH_OP_SWAP, swap, result, sizeof(swap), remote_addr,
                          rkey);
}

ucs_status_t ucp_atomic_cswap32(ucp_ep_h ep, uint32_t compare, uint32_t swap, uint64_t remote_addr,
                                ucp_rkey_h rkey, uint32_t *result)
{
    return ucp_call_cswap(ep, compare, swap, result, sizeof(swap), remote_addr, rkey);
}

ucs_status_t ucp_atomic_fadd64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint64_t *result)
{
    return ucp_call_fetch(ep, UCP_ATOMIC_FETCH_OP_FADD, add, result, sizeof(add), remote_addr,
                          rkey);
}

ucs_status_t ucp_atomic_swap64(ucp_ep_h ep, uint64_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint64_t *result)
{
    return ucp_call_fetch(ep, UCP_ATOMIC_FETCH_OP_SWAP, swap, result, sizeof(swap), remote_addr,
                          rkey);
}

ucs_status_t ucp_atomic_cswap64(ucp_ep_h ep, uint64_t compare, uint64_t swap, uint64_t remote_addr,
                                ucp_rkey_h rkey, uint64_t *result)
{
    return ucp_call_cswap(ep, compare, swap, result, sizeof(swap), remote_addr, rkey);
}
