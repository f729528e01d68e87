/* Makes each operation's UCP call in each form, and turns what comes back into completions. */
#include "session.h"

#include <stdlib.h>
#include <string.h>

enum {
    TAG = 0x7665,
    AM_ID = 3,
    OLD_AM_ID = 4
};

/* The older callbacks get only a request, so its user area holds the task. */
typedef struct user_area {
    verify_task_t *task;
} user_area_t;

/* An older receive may call back before it has returned its request. */
static verify_task_t *posting;

static bool uses_callback(const verify_task_t *task)
{
    return task->session->item.completion == VERIFY_CALLBACK;
}

static void release(verify_task_t *task)
{
    if (task->request != NULL && task->own_request == NULL) {
        ((user_area_t *)task->request)->task = NULL;
        ucp_request_free(task->request);
    }
    task->request = NULL;
}

static void on_sent(void *request UCS_V_UNUSED, ucs_status_t status, void *task)
{
    verify_task_done(task, status);
    release(task);
}

static void on_received(void *request, ucs_status_t status, size_t length, void *task)
{
    ((verify_task_t *)task)->length = length;
    on_sent(request, status, task);
}

static void on_tag(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *task)
{
    ((verify_task_t *)task)->info = *info;
    on_received(request, status, info->length, task);
}

/* Returns NULL if the task does not go by callbacks, which the older calls always take. */
static verify_task_t *task_of(void *request)
{
    verify_task_t *task = ((user_area_t *)request)->task;

    task = task != NULL ? task : posting;
    return task != NULL && uses_callback(task) ? task : NULL;
}

static void on_old_sent(void *request, ucs_status_t status)
{
    if (task_of(request) != NULL) {
        on_sent(request, status, task_of(request));
    }
}

static void on_old_received(void *request, ucs_status_t status, size_t length)
{
    if (task_of(request) != NULL) {
        on_received(request, status, length, task_of(request));
    }
}

static void on_old_tag(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    if (task_of(request) != NULL) {
        on_tag(request, status, info, task_of(request));
    }
}

/* The caller adds the callback itself. */
static ucp_request_param_t make_param(verify_task_t *task)
{
    const verify_session_t *session = task->session;
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                 .datatype = task->buffer.datatype,
                                 .user_data = task};

    if (uses_callback(task)) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    }
    if (session->item.form == VERIFY_NBR) {
        /* It arrives uninitialised, as Open MPI's do. */
        task->own_request = tool_alloc(session->request_size + sizeof(user_area_t), 1);
        memset(task->own_request, 0xcc, session->request_size);
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_REQUEST;
        param.request = task->own_request + session->request_size;
    }
    return param;
}

/* The _nbr calls take no callback, so with one the _nbx call is given the request. */
static bool uses_nbr_call(const verify_task_t *task)
{
    const verify_case_t *item = &task->session->item;

    return item->op == VERIFY_TAG && item->form == VERIFY_NBR && !uses_callback(task);
}

static void track(verify_task_t *task, ucs_status_ptr_t result)
{
    const verify_case_t *item = &task->session->item;

    posting = NULL;
    if (!UCS_PTR_IS_PTR(result)) {
        verify_task_done(task, UCS_PTR_STATUS(result));
        return;
    }
    task->request = result;
    if (task->is_done ||
        (item->op >= VERIFY_PUT && item->completion == VERIFY_FLUSH && item->form != VERIFY_NBR)) {
        release(task);
    } else if (task->own_request == NULL) {
        ((user_area_t *)result)->task = task;
    }
}

static ucs_status_ptr_t send_two_sided(verify_task_t *task, const ucp_request_param_t *param)
{
    const verify_case_t *item = &task->session->item;
    const void *data = task->buffer.address;
    size_t count = task->buffer.count;
    ucp_datatype_t type = task->buffer.datatype;
    ucp_ep_h ep = task->session->link.ep;
    bool old = item->form == VERIFY_NB;

    if (uses_nbr_call(task)) {
        ucs_status_t status = ucp_tag_send_nbr(ep, data, count, type, TAG, param->request);

        return status == UCS_INPROGRESS ? param->request : UCS_STATUS_PTR(status);
    }
    switch (item->op) {
    case VERIFY_TAG:
        return old ? ucp_tag_send_nb(ep, data, count, type, TAG, on_old_sent)
                   : ucp_tag_send_nbx(ep, data, count, TAG, param);
    case VERIFY_TAG_SYNC:
        return old ? ucp_tag_send_sync_nb(ep, data, count, type, TAG, on_old_sent)
                   : ucp_tag_send_sync_nbx(ep, data, count, TAG, param);
    case VERIFY_AM:
        return old ? ucp_am_send_nb(ep, OLD_AM_ID, data, count, type, on_old_sent, 0)
                   : ucp_am_send_nbx(ep, AM_ID, task->header, item->header, data, count, param);
    default:
        return old ? ucp_stream_send_nb(ep, data, count, type, on_old_sent, 0)
                   : ucp_stream_send_nbx(ep, data, count, param);
    }
}

static ucs_status_ptr_t send_rma(verify_task_t *task, const ucp_request_param_t *param,
                                 uint64_t remote)
{
    const verify_session_t *session = task->session;
    bool put = session->item.op == VERIFY_PUT;
    void *data = task->buffer.address;
    size_t count = task->buffer.count;
    ucp_rkey_h key = session->memory.rkey;
    ucp_ep_h ep = session->link.ep;

    switch (session->item.form) {
    case VERIFY_NBI:
        return UCS_STATUS_PTR(put ? ucp_put_nbi(ep, data, count, remote, key)
                                  : ucp_get_nbi(ep, data, count, remote, key));
    case VERIFY_NB:
        return put ? ucp_put_nb(ep, data, count, remote, key, on_old_sent)
                   : ucp_get_nb(ep, data, count, remote, key, on_old_sent);
    default:
        return put ? ucp_put_nbx(ep, data, count, remote, key, param)
                   : ucp_get_nbx(ep, data, count, remote, key, param);
    }
}

static ucs_status_ptr_t send_atomic(verify_task_t *task, ucp_request_param_t *param,
                                    uint64_t remote)
{
    /* From VERIFY_ADD on: the operation for the _nbx call, and for the older one. */
    static const struct {
        ucp_atomic_op_t op;
        unsigned old;
    } calls[] = {{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_POST_OP_ADD},
                 {UCP_ATOMIC_OP_AND, UCP_ATOMIC_POST_OP_AND},
                 {UCP_ATOMIC_OP_OR, UCP_ATOMIC_POST_OP_OR},
                 {UCP_ATOMIC_OP_XOR, UCP_ATOMIC_POST_OP_XOR},
                 {UCP_ATOMIC_OP_ADD, UCP_ATOMIC_FETCH_OP_FADD},
                 {UCP_ATOMIC_OP_AND, UCP_ATOMIC_FETCH_OP_FAND},
                 {UCP_ATOMIC_OP_OR, UCP_ATOMIC_FETCH_OP_FOR},
                 {UCP_ATOMIC_OP_XOR, UCP_ATOMIC_FETCH_OP_FXOR},
                 {UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_FETCH_OP_SWAP},
                 {UCP_ATOMIC_OP_CSWAP, UCP_ATOMIC_FETCH_OP_CSWAP}};
    const verify_case_t *item = &task->session->item;
    unsigned index = item->op - VERIFY_ADD;
    ucp_rkey_h key = task->session->memory.rkey;
    ucp_ep_h ep = task->session->link.ep;

    if (item->form == VERIFY_NBI) {
        return UCS_STATUS_PTR(
            ucp_atomic_post(ep, calls[index].old, task->operand, item->size, remote, key));
    }
    if (item->form == VERIFY_NB) {
        return ucp_atomic_fetch_nb(ep, calls[index].old, task->operand, &task->result, item->size,
                                   remote, key, on_old_sent);
    }
    param->datatype = ucp_dt_make_contig(item->size);
    param->reply_buffer = &task->result;
    param->op_attr_mask |= item->op >= VERIFY_FADD ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0;
    return ucp_atomic_op_nbx(ep, calls[index].op, &task->operand, 1, remote, key, param);
}

void verify_post_send(verify_task_t *task)
{
    const verify_session_t *session = task->session;
    uint64_t remote = session->memory.remote + verify_target_offset(session, task->index);
    ucp_request_param_t param = make_param(task);
    ucs_status_ptr_t result;

    param.cb.send = on_sent;
    posting = task;
    if (session->item.op < VERIFY_PUT) {
        result = send_two_sided(task, &param);
    } else {
        result = session->item.op < VERIFY_ADD ? send_rma(task, &param, remote)
                                               : send_atomic(task, &param, remote);
    }
    /* An _nbi call that is in progress ends with the flush. */
    if (result == UCS_STATUS_PTR(UCS_INPROGRESS)) {
        posting = NULL;
    } else {
        track(task, result);
    }
}

static ucs_status_ptr_t receive_tag(verify_task_t *task, ucp_request_param_t *param)
{
    const verify_buffer_t *buffer = &task->buffer;
    ucp_worker_h worker = task->session->link.worker;
    ucs_status_ptr_t result;

    if (uses_nbr_call(task)) {
        tool_check(ucp_tag_recv_nbr(worker, buffer->address, buffer->count, buffer->datatype, TAG,
                                    UINT64_MAX, param->request),
                   "receive");
        return param->request;
    }
    if (task->session->item.form == VERIFY_NB) {
        return ucp_tag_recv_nb(worker, buffer->address, buffer->count, buffer->datatype, TAG,
                               UINT64_MAX, on_old_tag);
    }
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_RECV_INFO;
    param->recv_info.tag_info = &task->info;
    param->cb.recv = on_tag;
    result = ucp_tag_recv_nbx(worker, buffer->address, buffer->count, TAG, UINT64_MAX, param);
    if (result == NULL) {
        task->length = task->info.length;
    }
    return result;
}

static ucs_status_ptr_t receive_stream(verify_task_t *task, ucp_request_param_t *param)
{
    const verify_buffer_t *buffer = &task->buffer;
    ucp_ep_h ep = task->session->link.ep;

    if (task->session->item.form == VERIFY_NB) {
        return ucp_stream_recv_nb(ep, buffer->address, buffer->count, buffer->datatype,
                                  on_old_received, &task->length, UCP_STREAM_RECV_FLAG_WAITALL);
    }
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    param->flags = UCP_STREAM_RECV_FLAG_WAITALL;
    param->cb.recv_stream = on_received;
    return ucp_stream_recv_nbx(ep, buffer->address, buffer->count, &task->length, param);
}

void verify_post_receive(verify_task_t *task)
{
    verify_op_t op = task->session->item.op;
    ucp_request_param_t param;

    if (op != VERIFY_AM) {
        param = make_param(task);
        posting = task;
        track(task, op == VERIFY_STREAM ? receive_stream(task, &param) : receive_tag(task, &param));
    }
}

static void take_am(verify_task_t *task, void *data)
{
    ucp_request_param_t param;

    if (task->is_rendezvous) {
        param = make_param(task);
        param.cb.recv_am = on_received;
        track(task, ucp_am_recv_data_nbx(task->session->link.worker, data, task->buffer.address,
                                         task->buffer.count, &param));
    } else {
        verify_buffer_store(&task->buffer, data);
        verify_task_done(task, UCS_OK);
    }
}

/* An unexpected message is kept past its handler, if the library allows that. */
static ucs_status_t on_any_am(verify_session_t *session, uint32_t index, void *data, size_t length,
                              bool may_keep, bool is_rendezvous)
{
    verify_task_t *task;

    if (session->receives == NULL || index >= session->count ||
        session->receives[index].has_arrived || length != session->item.size) {
        tool_die("an active message of %zu bytes arrived twice, or was never sent", length);
    }
    task = &session->receives[index];
    task->has_arrived = true;
    task->is_rendezvous = is_rendezvous;
    task->length = length;
    session->arrivals++;
    if (session->item.unexpected && may_keep && data != NULL) {
        task->am_data = data;
        return UCS_INPROGRESS;
    }
    take_am(task, data);
    return UCS_OK;
}

static ucs_status_t on_am(void *arg, const void *header, size_t header_length, void *data,
                          size_t length, const ucp_am_recv_param_t *param)
{
    verify_session_t *session = arg;
    bool is_rendezvous = param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
    uint32_t index;

    if (header_length != session->item.header || header_length < sizeof(index)) {
        tool_die("a header has %zu bytes, not %zu", header_length, session->item.header);
    }
    memcpy(&index, header, sizeof(index));
    verify_check_bytes("the header", (const uint8_t *)header + sizeof(index),
                       header_length - sizeof(index), index, sizeof(index));
    return on_any_am(session, index, data, length,
                     is_rendezvous || (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA),
                     is_rendezvous);
}

static ucs_status_t on_old_am(void *session, void *data, size_t length,
                              ucp_ep_h reply_ep UCS_V_UNUSED, unsigned flags)
{
    return on_any_am(session, ((verify_session_t *)session)->arrivals, data, length,
                     flags & UCP_CB_PARAM_FLAG_DATA, false);
}

static ucs_status_t test_request(verify_task_t *task)
{
    verify_op_t op = task->session->item.op;
    ucs_status_t status;

    if (!task->is_receive || op == VERIFY_AM) {
        return ucp_request_check_status(task->request);
    }
    if (op == VERIFY_STREAM) {
        return ucp_stream_recv_request_test(task->request, &task->length);
    }
    status = ucp_tag_recv_request_test(task->request, &task->info);
    task->length = task->info.length;
    return status;
}

void verify_poll(verify_task_t *task)
{
    void *am_data = task->am_data;
    ucs_status_t status;

    if (am_data != NULL) {
        task->am_data = NULL;
        take_am(task, am_data);
        if (!task->is_rendezvous) {
            ucp_am_data_release(task->session->link.worker, am_data);
        }
    }
    if (task->request != NULL && !uses_callback(task) &&
        (status = test_request(task)) != UCS_INPROGRESS) {
        on_sent(task->request, status, task);
    }
}

bool verify_has_arrived(verify_session_t *session)
{
    ucp_stream_poll_ep_t ready;
    ucp_tag_recv_info_t info;

    switch (session->item.op) {
    case VERIFY_AM:
        return session->arrivals > 0;
    case VERIFY_STREAM:
        return ucp_stream_worker_poll(session->link.worker, &ready, 1, 0) > 0;
    default:
        if (ucp_tag_probe_nb(session->link.worker, TAG, UINT64_MAX, 0, &info) == NULL) {
            return false;
        }
        if (info.length != session->item.size || info.sender_tag != TAG) {
            verify_fault("a probe reported the wrong tag, or a length of %zu", info.length);
        }
        return true;
    }
}

static void init_request(void *request)
{
    ((user_area_t *)request)->task = NULL;
}

void verify_session_open(verify_session_t *session, uint64_t features, bool handle_errors)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE |
                                         UCP_PARAM_FIELD_REQUEST_INIT,
                           .features = features,
                           .request_size = sizeof(user_area_t),
                           .request_init = init_request};
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE};
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = AM_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_am,
        .arg = session};

    tool_check(ucp_init(&params, NULL, &session->context), "start UCP");
    tool_check(ucp_context_query(session->context, &attr), "query the context");
    session->request_size = attr.request_size;
    link_open(&session->link, session->context, UCS_THREAD_MODE_SINGLE, handle_errors);
    if (features & UCP_FEATURE_AM) {
        tool_check(ucp_worker_set_am_recv_handler(session->link.worker, &handler), "set a handler");
        tool_check(ucp_worker_set_am_handler(session->link.worker, OLD_AM_ID, on_old_am, session,
                                             UCP_AM_FLAG_WHOLE_MSG),
                   "set a handler");
    }
    verify_buffers_init();
}

void verify_session_close(verify_session_t *session)
{
    link_close(&session->link);
    verify_buffers_cleanup();
    ucp_cleanup(session->context);
    tool_memory_stop();
}
