/* The steps of a test as UCP calls. */
#include "run.h"

#include <tools/common/link.h>
#include <tools/common/pattern.h>

#include <ucs/sys/host.h>

#include <stdlib.h>
#include <string.h>

enum {
    TAG = 0x5745,
    AM_DATA = 1,
    AM_ACK = 2
};

/* The requests of one direction, and the parameters to post them with. */
typedef struct direction {
    void **requests;
    ucp_dt_iov_t *iov; /* A list for each slot, or NULL if contiguous. */
    size_t count;
    ucp_request_param_t param;
} direction_t;

typedef struct driver {
    link_t link;
    /* For the slots to send from and to receive into, unless the heap serves. They may be one. */
    link_memory_t mapped[2];
    direction_t send, recv;
    uint64_t expected; /* Receives posted, or active messages that have reached the handler. */
    uint64_t arrived;  /* Active messages that are whole, or bytes read in place from a stream. */
    bool acknowledged;
    uint8_t *header, *heap;
} driver_t;

/* An active message that is being fetched to be checked. Any number of them can be. */
typedef struct fetch {
    perf_thread_t *thread;
    uint64_t number;
    uint8_t data[];
} fetch_t;

static unsigned progress(perf_thread_t *thread)
{
    return ucp_worker_progress(((driver_t *)thread->state)->link.worker);
}

static void wait_step(perf_thread_t *thread)
{
    if (!thread->run->params.sleep) {
        perf_poll(thread);
    } else if (progress(thread) == 0) {
        tool_check(ucp_worker_wait(((driver_t *)thread->state)->link.worker), "wait for events");
    }
}

static void finish(perf_thread_t *thread, ucs_status_ptr_t request, const char *what)
{
    ucs_status_t status = UCS_PTR_STATUS(request);

    if (UCS_PTR_IS_PTR(request)) {
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
            wait_step(thread);
        }
        ucp_request_free(request);
    }
    tool_check(status, what);
}

static void *send_buffer(const perf_thread_t *thread, uint64_t number)
{
    const direction_t *send = &((driver_t *)thread->state)->send;

    return send->iov == NULL ? (void *)perf_address(thread, perf_send_offset(thread->run, number))
                             : &send->iov[(number & thread->run->slot_mask) * send->count];
}

static void *recv_buffer(const perf_thread_t *thread, uint64_t number)
{
    const direction_t *recv = &((driver_t *)thread->state)->recv;

    return recv->iov == NULL ? (void *)perf_address(thread, perf_recv_offset(thread->run, number))
                             : &recv->iov[(number & thread->run->slot_mask) * recv->count];
}

static ucs_status_ptr_t post_atomic(perf_thread_t *thread, ucp_atomic_op_t op)
{
    driver_t *driver = thread->state;
    perf_operands_t *operands = &thread->operands[thread->sent & thread->run->ring_mask];

    driver->send.param.reply_buffer = &operands->result;
    return ucp_atomic_op_nbx(driver->link.ep, op, &operands->value, 1,
                             driver->mapped[1].remote + perf_recv_offset(thread->run, 0),
                             driver->mapped[1].rkey, &driver->send.param);
}

static ucs_status_ptr_t start(perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;
    driver_t *driver = thread->state;
    const ucp_request_param_t *param = &driver->send.param;
    const void *buffer = send_buffer(thread, thread->sent);
    size_t count = driver->send.count;
    ucp_ep_h ep = driver->link.ep;

    switch (run->params.kind->op) {
    case PERF_TAG:
        return ucp_tag_send_nbx(ep, buffer, count, TAG, param);
    case PERF_TAG_SYNC:
        return ucp_tag_send_sync_nbx(ep, buffer, count, TAG, param);
    case PERF_AM:
        return ucp_am_send_nbx(ep, AM_DATA, driver->header, run->params.header, buffer, count,
                               param);
    case PERF_STREAM:
        return ucp_stream_send_nbx(ep, buffer, count, param);
    case PERF_PUT:
        return ucp_put_nbx(ep, buffer, count,
                           driver->mapped[1].remote + perf_recv_offset(run, thread->sent),
                           driver->mapped[1].rkey, param);
    case PERF_GET:
        return ucp_get_nbx(ep, recv_buffer(thread, thread->sent), driver->recv.count,
                           driver->mapped[0].remote + perf_send_offset(run, thread->sent),
                           driver->mapped[0].rkey, &driver->recv.param);
    case PERF_SWAP:
        return post_atomic(thread, UCP_ATOMIC_OP_SWAP);
    case PERF_CSWAP:
        return post_atomic(thread, UCP_ATOMIC_OP_CSWAP);
    default:
        return post_atomic(thread, UCP_ATOMIC_OP_ADD);
    }
}

static void post(perf_thread_t *thread)
{
    ((driver_t *)thread->state)->send.requests[thread->sent & thread->run->ring_mask] =
        start(thread);
}

static void retire(perf_thread_t *thread)
{
    void *request =
        ((driver_t *)thread->state)->send.requests[thread->retired & thread->run->ring_mask];

    if (request != NULL) {
        finish(thread, request, "send");
    }
}

static ucp_tag_t tag_mask(const perf_thread_t *thread)
{
    return thread->run->params.flags & PERF_WILDCARD ? 0 : UINT64_MAX;
}

static void post_receive(perf_thread_t *thread)
{
    driver_t *driver = thread->state;
    direction_t *recv = &driver->recv;
    void *buffer = recv_buffer(thread, driver->expected);
    size_t length;

    recv->requests[driver->expected++ & thread->run->ring_mask] =
        thread->run->params.kind->op == PERF_STREAM
            ? ucp_stream_recv_nbx(driver->link.ep, buffer, recv->count, &length, &recv->param)
            : ucp_tag_recv_nbx(driver->link.worker, buffer, recv->count, TAG, tag_mask(thread),
                               &recv->param);
}

static bool receives_ahead(const perf_params_t *params)
{
    return params->kind->op == PERF_STREAM
               ? !params->recv_data
               : params->kind->op != PERF_AM && !(params->flags & PERF_UNEXPECTED);
}

static void expect(perf_thread_t *thread)
{
    const driver_t *driver = thread->state;
    uint64_t end = tool_min(thread->limit, thread->received + thread->run->params.window);

    while (driver->expected < end && receives_ahead(&thread->run->params)) {
        post_receive(thread);
    }
}

static void read_stream_in_place(perf_thread_t *thread)
{
    driver_t *driver = thread->state;
    size_t size = thread->run->params.size;

    while (driver->arrived < (thread->received + 1) * size) {
        size_t length;
        uint8_t *data = ucp_stream_recv_data_nb(driver->link.ep, &length);

        if (!UCS_PTR_IS_PTR(data)) {
            tool_check(UCS_PTR_STATUS(data), "receive");
            wait_step(thread);
            continue;
        }
        for (size_t done = 0, part; thread->run->verify && done < length; done += part) {
            uint64_t at = driver->arrived + done;

            part = tool_min(length - done, size - (at % size));
            perf_check(data + done, part, at / size, at % size);
        }
        driver->arrived += length;
        ucp_stream_data_release(driver->link.ep, data);
    }
}

static void receive(perf_thread_t *thread)
{
    const perf_params_t *params = &thread->run->params;
    driver_t *driver = thread->state;
    ucp_tag_recv_info_t info;

    if (params->kind->op == PERF_AM) {
        while (driver->arrived <= thread->received) {
            wait_step(thread);
        }
        return;
    }
    if (receives_ahead(params)) {
        expect(thread);
    } else if (params->kind->op == PERF_STREAM) {
        read_stream_in_place(thread);
        return;
    } else {
        while (ucp_tag_probe_nb(driver->link.worker, TAG, tag_mask(thread), 0, &info) == NULL) {
            wait_step(thread);
        }
        post_receive(thread);
    }
    finish(thread, driver->recv.requests[thread->received & thread->run->ring_mask], "receive");
    if (thread->run->verify) {
        perf_check_slot(thread, thread->received);
    }
}

static void on_fetched(void *request, ucs_status_t status, size_t length UCS_V_UNUSED, void *thread)
{
    tool_check(status, "receive");
    ((driver_t *)((perf_thread_t *)thread)->state)->arrived++;
    if (request != NULL) {
        ucp_request_free(request);
    }
}

static void on_fetched_to_check(void *request, ucs_status_t status, size_t length, void *arg)
{
    fetch_t *fetch = arg;

    on_fetched(request, status, length, fetch->thread);
    perf_check(fetch->data, fetch->thread->run->params.size, fetch->number, 0);
    free(fetch);
}

static void fetch_am(perf_thread_t *thread, void *descriptor, size_t length, uint64_t number)
{
    driver_t *driver = thread->state;
    ucp_request_param_t param = driver->recv.param;
    void *buffer = recv_buffer(thread, number);
    size_t count = driver->recv.count;
    ucs_status_ptr_t request;

    param.cb.recv_am = on_fetched;
    param.user_data = thread;
    if (thread->run->verify) {
        fetch_t *fetch = tool_alloc(1, sizeof(*fetch) + length);

        *fetch = (fetch_t){.thread = thread, .number = number};
        param = (ucp_request_param_t){.cb.recv_am = on_fetched_to_check, .user_data = fetch};
        buffer = fetch->data;
        count = length;
    }
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    request = ucp_am_recv_data_nbx(driver->link.worker, descriptor, buffer, count, &param);
    if (!UCS_PTR_IS_PTR(request)) {
        param.cb.recv_am(NULL, UCS_PTR_STATUS(request), length, param.user_data);
    }
}

static ucs_status_t on_am(void *arg, const void *header, size_t header_length, void *data,
                          size_t length, const ucp_am_recv_param_t *param)
{
    perf_thread_t *thread = arg;
    const perf_run_t *run = thread->run;
    driver_t *driver = thread->state;
    uint64_t number = driver->expected++;

    perf_check_length(length, run->params.size, number);
    if (run->verify) {
        perf_check_length(header_length, run->params.header, number);
        perf_check(header, header_length, 0, 0);
    }
    if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        fetch_am(thread, data, length, number);
        return UCS_OK;
    }
    if ((run->params.flags & PERF_AM_COPY) && length > 0) {
        memcpy(thread->memory + perf_recv_offset(run, number), data, length);
        perf_upload(thread, perf_recv_offset(run, number), length);
    }
    if (run->verify) {
        perf_check(data, length, number, 0);
    }
    driver->arrived++;
    return UCS_OK;
}

static ucs_status_t on_am_ack(void *thread, const void *header UCS_V_UNUSED,
                              size_t header_length UCS_V_UNUSED, void *data UCS_V_UNUSED,
                              size_t length UCS_V_UNUSED,
                              const ucp_am_recv_param_t *param UCS_V_UNUSED)
{
    ((driver_t *)((perf_thread_t *)thread)->state)->acknowledged = true;
    return UCS_OK;
}

static void acknowledge(perf_thread_t *thread)
{
    static const ucp_request_param_t plain;
    ucp_ep_h ep = ((driver_t *)thread->state)->link.ep;
    perf_op_t op = thread->run->params.kind->op;

    if (op == PERF_AM) {
        finish(thread, ucp_am_send_nbx(ep, AM_ACK, NULL, 0, NULL, 0, &plain), "send");
    } else if (op == PERF_STREAM) {
        finish(thread, ucp_stream_send_nbx(ep, "", 1, &plain), "send");
    } else {
        finish(thread, ucp_tag_send_nbx(ep, "", 1, TAG, &plain), "send");
    }
}

static void await_acknowledgement(perf_thread_t *thread)
{
    static const ucp_request_param_t plain;
    driver_t *driver = thread->state;
    perf_op_t op = thread->run->params.kind->op;
    size_t length;
    char byte;

    if (op == PERF_AM) {
        while (!driver->acknowledged) {
            wait_step(thread);
        }
        driver->acknowledged = false;
    } else if (op == PERF_STREAM) {
        finish(thread, ucp_stream_recv_nbx(driver->link.ep, &byte, 1, &length, &plain), "receive");
    } else {
        finish(thread, ucp_tag_recv_nbx(driver->link.worker, &byte, 1, TAG, UINT64_MAX, &plain),
               "receive");
    }
}

static void flush(perf_thread_t *thread)
{
    finish(thread,
           ucp_ep_flush_nbx(((driver_t *)thread->state)->link.ep, &(ucp_request_param_t){0}),
           "flush");
}

static void open_direction(perf_thread_t *thread, direction_t *direction, perf_layout_t layout,
                           const perf_shape_t *shape, bool receives)
{
    const perf_run_t *run = thread->run;
    uint8_t *slots = perf_address(thread, receives ? perf_recv_offset(run, 0) : 0);

    direction->requests = (void **)tool_alloc(run->ring_mask + 1, sizeof(void *));
    direction->count = run->params.size;
    if (layout == PERF_IOV) {
        size_t total = (size_t)(run->slot_mask + 1) * shape->count;

        direction->param.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
        direction->param.datatype = ucp_dt_make_iov();
        direction->count = shape->count;
        direction->iov = tool_alloc(total, sizeof(ucp_dt_iov_t));
        for (size_t i = 0; i < total; i++) {
            direction->iov[i].buffer = slots + (i / shape->count * run->slot_size) +
                                       shape->pieces[i % shape->count].offset;
            direction->iov[i].length = shape->pieces[i % shape->count].length;
        }
    } else if (run->params.flags & PERF_MEMH) {
        direction->param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMH;
        direction->param.memh = ((driver_t *)thread->state)->mapped[receives].memh;
    }
}

static void set_handler(perf_thread_t *thread, unsigned id, ucp_am_recv_callback_t func)
{
    ucp_am_handler_param_t param = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                  UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                  UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                    .id = id,
                                    .cb = func,
                                    .arg = thread};

    tool_check(ucp_worker_set_am_recv_handler(((driver_t *)thread->state)->link.worker, &param),
               "set an active message handler");
}

static void open_memory(perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;
    driver_t *driver = thread->state;
    const ucs_memory_type_t *types = run->params.memory_types;
    bool one_sided = run->params.kind->op >= PERF_PUT;

    for (unsigned i = 0; i < 2; i++) {
        bool on_gpu = types[i] != UCS_MEMORY_TYPE_HOST;

        if (i == 1 && types[1] == types[0]) {
            driver->mapped[1] = driver->mapped[0];
        } else if (on_gpu || one_sided || (run->params.flags & (PERF_MEMH | PERF_NONBLOCK))) {
            link_memory_map(run->state, NULL, run->memory_size, types[i],
                            run->params.flags & PERF_NONBLOCK ? UCP_MEM_MAP_NONBLOCK : 0,
                            &driver->mapped[i]);
            if (one_sided) {
                link_memory_swap(&driver->link, run->state, &driver->mapped[i]);
            }
        }
        *(on_gpu ? &thread->gpu_memory[i] : &thread->memory) = driver->mapped[i].local;
    }
    if (thread->memory == NULL && (thread->memory = driver->heap = ucs_aligned_alloc(
                                       ucs_page_size(), run->memory_size)) == NULL) {
        tool_die("out of memory for %zu bytes of buffers: lower -s", run->memory_size);
    }
}

static void connect_thread(perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;
    const perf_params_t *params = &run->params;
    driver_t *driver = tool_alloc(1, sizeof(*driver));
    perf_op_t op = params->kind->op;

    thread->state = driver;
    /* The main thread sets up the workers that other threads then use. */
    link_open(&driver->link, run->state,
              tool_max(params->thread_mode,
                       params->threads > 1 ? UCS_THREAD_MODE_SERIALIZED : UCS_THREAD_MODE_SINGLE),
              params->flags & PERF_ERRORS);
    open_memory(thread);
    open_direction(thread, &driver->send, op == PERF_GET ? PERF_CONTIG : params->send_layout,
                   &run->send_shape, false);
    open_direction(thread, &driver->recv, params->recv_layout, &run->recv_shape, true);
    if (op == PERF_AM) {
        driver->header = tool_alloc(params->header, 1);
        pattern_fill(driver->header, params->header, 0, 0);
        set_handler(thread, AM_DATA, on_am);
        set_handler(thread, AM_ACK, on_am_ack);
    } else if (op == PERF_STREAM) {
        driver->recv.param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
        driver->recv.param.flags = UCP_STREAM_RECV_FLAG_WAITALL;
    } else if (op >= PERF_ADD) {
        driver->send.param = (ucp_request_param_t){
            .op_attr_mask =
                UCP_OP_ATTR_FIELD_DATATYPE | (op == PERF_ADD ? 0 : UCP_OP_ATTR_FIELD_REPLY_BUFFER),
            .datatype = ucp_dt_make_contig(params->size)};
    }
    if (params->kind->pattern == PERF_FLOW && params->window > 1) {
        driver->send.param.op_attr_mask |= UCP_OP_ATTR_FLAG_MULTI_SEND;
    }
}

static void disconnect_thread(perf_thread_t *thread)
{
    driver_t *driver = thread->state;

    link_flush(&driver->link);
    link_barrier(&driver->link);
    for (unsigned i = driver->mapped[0].memh == driver->mapped[1].memh; i < 2; i++) {
        if (driver->mapped[i].memh != NULL) {
            link_memory_unmap(thread->run->state, &driver->mapped[i]);
        }
    }
    ucs_aligned_free(driver->heap);
    link_close(&driver->link);
    free((void *)driver->send.requests);
    free((void *)driver->recv.requests);
    free(driver->send.iov);
    free(driver->recv.iov);
    free(driver->header);
    free(driver);
}

static void name_one_sided(const driver_t *driver, char *name, size_t size)
{
    ucp_transport_entry_t first;
    ucp_ep_attr_t attr = {.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS,
                          .transports = {&first, 1, sizeof(first)}};
    void *pointer;

    if (ucp_rkey_ptr(driver->mapped->rkey, driver->mapped->remote, &pointer) == UCS_OK) {
        tool_append(name, size, "one-sided, on mapped memory");
    } else if (ucp_ep_query(driver->link.ep, &attr) == UCS_OK && attr.transports.num_entries > 0) {
        tool_append(name, size, "one-sided on %s/%s", first.transport_name, first.device_name);
    }
}

static void name_protocol(perf_thread_t *thread, char *name, size_t size)
{
    static const char *const headings[] = {"tagged message", "tagged message", "active message",
                                           "stream",         "put and get",    "put and get"};
    const perf_params_t *params = &thread->run->params;
    ucs_memory_type_t type = params->memory_types[0];
    link_protocol_t rows[16];
    char heading[64] = "";
    unsigned count;

    /* There are tables only for one type at both ends. */
    if (params->memory_types[1] != type) {
        return;
    }
    if (type != UCS_MEMORY_TYPE_HOST) {
        tool_append(heading, sizeof(heading), "%s memory at both ends: ", tool_memory_names[type]);
    } else if (params->kind->op >= PERF_PUT) {
        name_one_sided(thread->state, name, size);
        return;
    }
    tool_append(heading, sizeof(heading), "%s", headings[params->kind->op]);
    count = link_protocols(&((driver_t *)thread->state)->link, heading, rows, TOOL_COUNT(rows));
    for (unsigned i = 0; i < count; i++) {
        if (params->size + params->header <= rows[i].last_size) {
            /* The tables are for contiguous data. Only their rendezvous differs for a list. */
            bool is_listed = params->send_layout == PERF_IOV || params->recv_layout == PERF_IOV;
            bool in_segments = is_listed && strstr(rows[i].name, "rendezvous") != NULL;

            tool_append(name, size, "%s",
                        in_segments ? "rendezvous, sent in segments" : rows[i].name);
            return;
        }
    }
}

static void close_context(perf_run_t *run)
{
    ucp_cleanup(run->state);
    tool_memory_stop();
}

static const char *open_context(perf_run_t *run)
{
    static const uint64_t features[] = {UCP_FEATURE_TAG,    UCP_FEATURE_TAG, UCP_FEATURE_AM,
                                        UCP_FEATURE_STREAM, UCP_FEATURE_RMA, UCP_FEATURE_RMA};
    const perf_params_t *params = &run->params;
    uint64_t wanted = params->size == 4 ? UCP_FEATURE_AMO32 : UCP_FEATURE_AMO64;

    if (params->kind->op < PERF_ADD) {
        wanted = features[params->kind->op];
    }
    if (params->sleep || (params->flags & PERF_WAKEUP)) {
        wanted |= UCP_FEATURE_WAKEUP;
    }
    run->state = link_context(wanted, params->threads > 1);
    for (unsigned i = 0; i < 2; i++) {
        const char *problem =
            tool_memory_start(run->state, params->memory_types[i], run->role == PERF_SERVER);
        if (problem != NULL) {
            close_context(run);
            return problem;
        }
    }
    return NULL;
}

const perf_driver_t perf_ucp_driver = {.open = open_context,
                                       .close = close_context,
                                       .connect = connect_thread,
                                       .disconnect = disconnect_thread,
                                       .name_protocol = name_protocol,
                                       .progress = progress,
                                       .post = post,
                                       .retire = retire,
                                       .expect = expect,
                                       .receive = receive,
                                       .acknowledge = acknowledge,
                                       .await_acknowledgement = await_acknowledgement,
                                       .flush = flush};
