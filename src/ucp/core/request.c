/* The life of a request, and the public calls on one. */
#include <ucp/core/request.h>

#include <ucp/proto/lane.h>
#include <ucp/stream/stream.h>
#include <ucs/debug/log_def.h>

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

ucp_request_t *ucp_request_get_internal(ucp_worker_t *worker, ucp_send_nbx_callback_t done,
                                        void *arg)
{
    ucp_request_t *req = ucs_mpool_get_inline(&worker->requests);
    if (req != NULL) {
        ucp_request_init(req, worker,
                         UCP_REQUEST_INTERNAL | UCP_REQUEST_RELEASED |
                             (done != NULL ? UCP_REQUEST_CALLBACK : 0));
        req->callback.send = done;
        req->user_data = arg;
        req->ep = NULL;
    }
    return req;
}

ucs_status_t ucp_request_refuse_memory_type(const ucp_request_param_t *param)
{
    ucs_error("memory type %d is not supported; use host memory", (int)param->memory_type);
    return UCS_ERR_UNSUPPORTED;
}

void ucp_request_call_back(ucp_request_t *req, ucs_status_t status)
{
    /* The callback may free the request, and so may a thread that sees the status. */
    uint32_t flags = req->flags;
    bool wanted = (flags & UCP_REQUEST_CALLBACK) &&
                  (ucs_likely(!req->worker->destroying) || (flags & UCP_REQUEST_INTERNAL));

    atomic_store_explicit(&req->status, (int8_t)status, memory_order_release);
    if (wanted && (flags & UCP_REQUEST_TAG_RECV)) {
        req->callback.tag(req + 1, status, &req->recv.info, req->user_data);
    } else if (wanted && (flags & UCP_REQUEST_DATA_RECV)) {
        req->callback.data(req + 1, status, req->recv.info.length, req->user_data);
    } else if (wanted) {
        req->callback.send(req + 1, status, req->user_data);
    }
    if (flags & UCP_REQUEST_RELEASED) {
        ucs_mpool_put_inline(req);
    }
}

void ucp_request_drop(ucp_request_t *req, ucs_status_t status)
{
    ucp_request_note(req, status);
    if (--req->holds == 0) {
        ucp_request_complete(req, req->result);
    }
}

ucs_status_ptr_t ucp_request_return(ucp_request_t *req, ucs_status_t status,
                                    const ucp_request_param_t *param)
{
    bool refused = status != UCS_OK;

    ucp_request_note(req, status);
    if (--req->holds != 0) {
        return req + 1;
    }
    status = req->result;
    if ((param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) && !refused) {
        ucp_request_complete(req, status);
        return req + 1;
    }
    req->flags &= ~UCP_REQUEST_CALLBACK;
    ucp_request_complete(req, status);
    if (!(param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST)) {
        ucs_mpool_put_inline(req);
    }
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
        *info = ucp_request_of(request)->recv.info;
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
        *length_p = ucp_request_of(request)->recv.info.length;
    }
    return status;
}

static UCS_F_NOINLINE void ucp_request_give_up(void *request, uint32_t suppressed)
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
        ucp_request_give_up(request, UCP_REQUEST_CALLBACK);
    }
}

void ucp_request_release(void *request)
{
    ucp_request_give_up(request, 0);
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
    ucp_request_complete(req, UCS_OK);
    return req + 1;
}

void ucp_request_cancel(ucp_worker_h worker, void *request)
{
    ucp_request_t *req = ucp_request_of(request);

    ucp_worker_enter(worker);
    if (req->flags & UCP_REQUEST_POSTED) {
        req->flags &= ~UCP_REQUEST_POSTED;
        req->recv.info = (ucp_tag_recv_info_t){0};
        ucp_match_unpost(&worker->match, &req->recv.posted);
        ucp_request_drop(req, UCS_ERR_CANCELED);
    } else if (req->flags & UCP_REQUEST_STREAM) {
        ucp_stream_cancel(req);
    }
    ucp_worker_leave(worker);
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
        uint32_t flags = req->flags;
        ucp_worker_leave(req->worker);

        const char *state = "moving its data";
        if (flags & UCP_REQUEST_DONE) {
            state = ucs_status_string(ucp_request_status(request));
        } else if (flags & (UCP_REQUEST_POSTED | UCP_REQUEST_STREAM)) {
            state = "waiting for a message";
        } else if (flags & (UCP_REQUEST_QUEUED | UCP_REQUEST_HELD)) {
            state = "waiting for the transport";
        } else if (flags & UCP_REQUEST_AWAITING) {
            state = "waiting for the peer";
        }
        snprintf(attr->debug_string, attr->debug_string_size, "%s: %s",
                 flags & (UCP_REQUEST_TAG_RECV | UCP_REQUEST_DATA_RECV) ? "receive" : "operation",
                 state);
    }
    if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_STATUS) {
        attr->status = ucp_request_status(request);
    }
    if (attr->field_mask & UCP_REQUEST_ATTR_FIELD_MEM_TYPE) {
        attr->mem_type = UCS_MEMORY_TYPE_HOST;
    }
    return UCS_OK;
}
