/* The life of a request, and the public calls on one. */
#include <ucp/base/request.h>

static ucp_context_t *ucp_request_pool_context(ucs_mpool_t *pool)
{
    return ucs_container_of(pool, ucp_worker_t, requests)->context;
}

static void ucp_request_construct(ucs_mpool_t *pool, void *object, UCS_V_UNUSED void *chunk)
{
    if (ucp_request_pool_context(pool)->request_init != NULL) {
        ucp_request_pool_context(pool)->request_init((ucp_request_t *)object + 1);
    }
}

static void ucp_request_destruct(ucs_mpool_t *pool, void *object)
{
    if (ucp_request_pool_context(pool)->request_cleanup != NULL) {
        ucp_request_pool_context(pool)->request_cleanup((ucp_request_t *)object + 1);
    }
}

ucs_status_t ucp_request_pool_init(ucp_worker_t *worker)
{
    static const ucs_mpool_ops_t ops = {.chunk_alloc = ucs_mpool_chunk_malloc,
                                        .chunk_release = ucs_mpool_chunk_free,
                                        .obj_init = ucp_request_construct,
                                        .obj_cleanup = ucp_request_destruct};
    ucs_mpool_params_t params;

    ucs_mpool_params_reset(&params);
    params.elem_size = sizeof(ucp_request_t) + worker->context->request_size;
    params.alignment = 16; /* As malloc would align the user's area. */
    params.align_offset = sizeof(ucp_request_t);
    params.ops = &ops;
    params.name = "requests";
    return ucs_mpool_init(&params, &worker->requests);
}

ucp_request_t *ucp_request_get_internal(ucp_worker_t *worker, ucs_mpool_t *pool,
                                        ucp_send_nbx_callback_t done, void *arg)
{
    ucp_request_t *req = ucs_mpool_get_inline(pool);
    if (req != NULL) {
        ucp_request_init(req, worker,
                         UCP_REQUEST_INTERNAL | UCP_REQUEST_RELEASED |
                             (done != NULL ? UCP_REQUEST_CALLBACK : 0));
        req->callback.send = done;
        req->user_data = arg;
    }
    return req;
}

void ucp_request_call_back(ucp_request_t *req, ucs_status_t status)
{
    /* All is read first, since a thread that sees the status may free the request. */
    uint32_t flags = req->flags;
    bool wanted = (flags & UCP_REQUEST_CALLBACK) &&
                  (ucs_likely(!req->worker->destroying) || (flags & UCP_REQUEST_INTERNAL));
    ucs_typeof(req->callback) callback = req->callback;
    ucp_tag_recv_info_t info = req->info;
    void *user_data = req->user_data;

    atomic_store_explicit(&req->status, (int8_t)status, memory_order_release);
    if (wanted && (flags & UCP_REQUEST_TAG_RECV)) {
        callback.tag(req + 1, status, &info, user_data);
    } else if (wanted && (flags & UCP_REQUEST_DATA_RECV)) {
        callback.data(req + 1, status, info.length, user_data);
    } else if (wanted) {
        callback.send(req + 1, status, user_data);
    }
    if (flags & UCP_REQUEST_RELEASED) {
        ucs_mpool_put_inline(req);
    }
}

static inline void ucp_request_complete(ucp_request_t *req)
{
    if (req->flags & UCP_REQUEST_TRACKED) {
        ucs_assert(!(req->flags & UCP_REQUEST_QUEUED) && !req->awaits && !req->unsent_on);
        ucs_list_del(&req->ep_link);
        if (req->proto->finish != NULL) {
            req->proto->finish(req);
        }
    }
    ucp_trace_request(req, "ends: %s", ucs_status_string(req->result));
    ucp_dt_finish(&req->dt);
    ucp_request_end(req, req->result);
}

void ucp_request_unref(ucp_request_t *req, ucs_status_t status)
{
    ucs_assert(req->refcount != 0);
    ucp_request_note(req, status);
    if (--req->refcount == 0) {
        ucp_request_complete(req);
    }
}

ucs_status_ptr_t ucp_request_return(ucp_request_t *req, ucs_status_t status,
                                    const ucp_request_param_t *param)
{
    if (ucs_unlikely(req == NULL)) {
        return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    }
    if (req->refcount > 1 ||
        ((param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) && status == UCS_OK)) {
        ucp_request_unref(req, status);
        return req + 1;
    }
    ucp_request_note(req, status);
    status = req->result;
    req->flags &= ~UCP_REQUEST_CALLBACK;
    req->flags |= param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST ? 0 : UCP_REQUEST_RELEASED;
    ucp_request_complete(req);
    return UCS_STATUS_PTR(status);
}

static inline ucs_status_t ucp_request_status(void *request)
{
    return (ucs_status_t)atomic_load_explicit(&ucp_request_of(request)->status,
                                              memory_order_acquire);
}

ucs_status_t ucp_request_check_status(void *request)
{
    return ucp_request_status(request);
}

int ucp_request_is_completed(void *request)
{
    return ucp_request_status(request) != UCS_INPROGRESS;
}

ucs_status_t ucp_request_test(void *request, ucp_tag_recv_info_t *info)
{
    ucs_status_t status = ucp_request_status(request);
    if (status != UCS_INPROGRESS && info != NULL &&
        (ucp_request_of(request)->flags & UCP_REQUEST_TAG_RECV)) {
        *info = ucp_request_of(request)->info;
    }
    return status;
}

ucs_status_t ucp_tag_recv_request_test(void *request, ucp_tag_recv_info_t *info)
{
    return ucp_request_test(request, info);
}

ucs_status_t ucp_stream_recv_request_test(void *request, size_t *length_p)
{
    ucs_status_t status = ucp_request_status(request);
    if (status != UCS_INPROGRESS) {
        *length_p = ucp_request_of(request)->info.length;
    }
    return status;
}

static UCS_F_NOINLINE void ucp_request_let_go(void *request, uint32_t suppressed)
{
    ucp_request_t *req = ucp_request_of(request);
    ucp_worker_t *worker = req->worker;

    ucp_worker_enter(worker);
    if (ucs_likely(req->flags & UCP_REQUEST_DONE)) {
        ucs_mpool_put_inline(req);
    } else {
        req->flags = (req->flags | UCP_REQUEST_RELEASED) & ~suppressed;
    }
    ucp_worker_leave(worker);
}

void ucp_request_free(void *request)
{
    ucp_request_t *req = ucp_request_of(request);

    if (ucs_likely(!req->worker->threaded && (req->flags & UCP_REQUEST_DONE))) {
        ucs_mpool_put_inline(req);
    } else {
        ucp_request_let_go(request, UCP_REQUEST_CALLBACK);
    }
}

void ucp_request_release(void *request)
{
    ucp_request_let_go(request, 0);
}

void *ucp_request_alloc(ucp_worker_h worker)
{
    ucp_worker_enter(worker);
    ucp_request_t *req = ucs_mpool_get_inline(&worker->requests);
    ucp_worker_leave(worker);
    if (req == NULL) {
        return NULL;
    }
    ucp_request_init(req, worker, 0);
    ucp_request_end(req, UCS_OK);
    return req + 1;
}

static const char *ucp_request_state(ucp_request_t *req)
{
    if (req->flags & UCP_REQUEST_DONE) {
        return ucs_status_string(ucp_request_status(req + 1));
    }
    if (req->flags & UCP_REQUEST_POSTED) {
        return "waiting for a message";
    }
    if (req->flags & UCP_REQUEST_TRACKED) {
        return req->awaits ? "waiting for the peer" : "waiting for the transport";
    }
    return "moving its data";
}

/* UCXX looks for "length N" and the memory type, and for "no debug info" in a stream's receive. */
static void ucp_request_describe(ucp_request_t *req, char *text, size_t size)
{
    uint32_t kind =
        req->flags & (UCP_REQUEST_MESSAGE | UCP_REQUEST_TAG_RECV | UCP_REQUEST_DATA_RECV);
    bool unbound = kind == UCP_REQUEST_DATA_RECV && !(req->flags & UCP_REQUEST_TRACKED);

    if (kind == 0) {
        snprintf(text, size, "operation: %s", ucp_request_state(req));
        return;
    }
    snprintf(text, size, "%s, length %zu, %s memory: %s%s",
             kind == UCP_REQUEST_MESSAGE ? "send" : "receive", req->dt.length,
             ucs_memory_type_names[req->dt.memory_type], ucp_request_state(req),
             unbound ? " (no debug info on its protocol)" : "");
}

ucs_status_t ucp_request_query(void *request, ucp_request_attr_t *attr)
{
    ucp_request_t *req = ucp_request_of(request);

    if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_INFO_STRING) {
        if (!(attr->field_mask & UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE)) {
            ucs_error("the size of `debug_string` is missing; set "
                      "UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE");
            return UCS_ERR_INVALID_PARAM;
        }
        ucp_worker_enter(req->worker);
        ucp_request_describe(req, attr->debug_string, attr->debug_string_size);
        ucp_worker_leave(req->worker);
    }
    if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_STATUS) {
        attr->status = ucp_request_status(request);
    }
    if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_MEM_TYPE) {
        /* One that ended with nothing to do has never had a datatype. */
        attr->mem_type =
            req->flags != UCP_REQUEST_DONE ? req->dt.memory_type : UCS_MEMORY_TYPE_HOST;
    }
    return UCS_OK;
}

bool ucp_worker_is_in_callback(ucp_worker_t *worker)
{
    ucp_worker_enter(worker);
    bool progressing = worker->progressing;
    ucp_worker_leave(worker);
    return progressing;
}

ucs_status_t ucp_request_wait(ucp_worker_t *worker, ucs_status_ptr_t posted)
{
    if (!UCS_PTR_IS_PTR(posted)) {
        return UCS_PTR_RAW_STATUS(posted);
    }

    bool nested = ucp_worker_is_in_callback(worker);
    ucs_status_t status;
    for (unsigned idle = 1; (status = ucp_request_status(posted)) == UCS_INPROGRESS && !nested;) {
        if (worker->progress(worker) == 0 && idle++ % 1024 == 0) {
            ucs_thread_yield();
        }
    }
    ucp_request_free(posted);
    return status;
}
