/* The steps of a test as UCT calls. */
#include "run.h"

#include <tools/common/control.h>
#include <tools/common/resources.h>

#include <ucs/async/async_fwd.h>

#include <stdlib.h>
#include <string.h>

enum {
    AM_DATA = 1,
    AM_CREDIT = 2 /* Carries how many messages have been received. */
};

typedef struct driver {
    const perf_params_t *params;
    char problem[TOOL_LINE_MAX];
    ucs_async_context_t *async;
    uct_worker_h worker;
    uct_component_h component;
    uct_md_h md;
    uct_tl_resource_desc_t resource;
    uct_iface_h iface;
    uct_iface_attr_t attr;
    uct_ep_h ep;
    bool closing;

    uct_allocated_memory_t memory;
    bool has_key;
    uct_rkey_bundle_t key;
    uint64_t remote;

    uct_completion_t *completions;
    uct_iov_t iov[PERF_PIECES_MAX];
    uint64_t arrived, credited;
} driver_t;

typedef struct span {
    const void *data;
    size_t length;
} span_t;

static unsigned progress(perf_thread_t *thread)
{
    return uct_worker_progress(((driver_t *)thread->state)->worker);
}

static size_t pack(void *to, void *arg)
{
    const span_t *span = arg;

    memcpy(to, span->data, span->length);
    return span->length;
}

static void unpack(void *to, const void *data, size_t length)
{
    memcpy(to, data, length);
}

static ucs_status_t status_of_length(ssize_t length)
{
    return length < 0 ? (ucs_status_t)length : UCS_OK;
}

/* Lists a slot's pieces, less the first `skip` bytes, in driver->iov. Returns how many. */
static size_t list_pieces(driver_t *driver, const perf_shape_t *shape, uint8_t *slot, size_t skip)
{
    for (unsigned i = 0; i < shape->count; i++) {
        driver->iov[i] = (uct_iov_t){.buffer = slot + shape->pieces[i].offset + skip,
                                     .length = shape->pieces[i].length - skip,
                                     .memh = driver->memory.memh,
                                     .count = 1};
        skip = 0;
    }
    return shape->count;
}

static ucs_status_t try_am(perf_thread_t *thread, uct_completion_t *comp)
{
    const perf_run_t *run = thread->run;
    driver_t *driver = thread->state;
    uint8_t *slot = thread->memory + perf_send_offset(run, thread->sent);
    span_t span = {slot, run->params.size};

    switch (run->params.send_layout) {
    case PERF_SHORT:
        return uct_ep_am_short(driver->ep, AM_DATA, *(uint64_t *)slot, slot + 8, span.length - 8);
    case PERF_SHORT_IOV:
        return uct_ep_am_short_iov(driver->ep, AM_DATA, driver->iov,
                                   list_pieces(driver, &run->send_shape, slot, 0));
    case PERF_BCOPY:
        return status_of_length(uct_ep_am_bcopy(driver->ep, AM_DATA, pack, &span, 0));
    default:
        return uct_ep_am_zcopy(driver->ep, AM_DATA, slot, run->params.header, driver->iov,
                               list_pieces(driver, &run->send_shape, slot, run->params.header), 0,
                               comp);
    }
}

static ucs_status_t try_put(perf_thread_t *thread, uct_completion_t *comp)
{
    const perf_run_t *run = thread->run;
    driver_t *driver = thread->state;
    uint8_t *slot = thread->memory + perf_send_offset(run, thread->sent);
    uint64_t remote = driver->remote + perf_recv_offset(run, thread->sent);
    span_t span = {slot, run->params.size};

    switch (run->params.send_layout) {
    case PERF_SHORT:
        return uct_ep_put_short(driver->ep, slot, span.length, remote, driver->key.rkey);
    case PERF_BCOPY:
        return status_of_length(
            uct_ep_put_bcopy(driver->ep, pack, &span, remote, driver->key.rkey));
    default:
        return uct_ep_put_zcopy(driver->ep, driver->iov,
                                list_pieces(driver, &run->send_shape, slot, 0), remote,
                                driver->key.rkey, comp);
    }
}

static ucs_status_t try_get(perf_thread_t *thread, uct_completion_t *comp)
{
    const perf_run_t *run = thread->run;
    driver_t *driver = thread->state;
    uint8_t *slot = thread->memory + perf_recv_offset(run, thread->sent);
    uint64_t remote = driver->remote + perf_send_offset(run, thread->sent);

    switch (run->params.send_layout) {
    case PERF_SHORT:
        return uct_ep_get_short(driver->ep, slot, run->params.size, remote, driver->key.rkey);
    case PERF_BCOPY:
        return uct_ep_get_bcopy(driver->ep, unpack, slot, run->params.size, remote,
                                driver->key.rkey, comp);
    default:
        return uct_ep_get_zcopy(driver->ep, driver->iov,
                                list_pieces(driver, &run->recv_shape, slot, 0), remote,
                                driver->key.rkey, comp);
    }
}

static uct_atomic_op_t atomic_of(perf_op_t op)
{
    if (op == PERF_CSWAP) {
        return UCT_ATOMIC_OP_CSWAP;
    }
    return op == PERF_SWAP ? UCT_ATOMIC_OP_SWAP : UCT_ATOMIC_OP_ADD;
}

static ucs_status_t try_atomic(perf_thread_t *thread, uct_completion_t *comp)
{
    const driver_t *driver = thread->state;
    perf_operands_t *operands = &thread->operands[thread->sent & thread->run->ring_mask];
    uint64_t remote = driver->remote + perf_recv_offset(thread->run, 0);
    uint64_t value = operands->value, *result = &operands->result;
    perf_op_t op = driver->params->kind->op;
    bool wide = driver->params->size == 8;
    uct_rkey_t key = driver->key.rkey;
    uct_ep_h ep = driver->ep;

    if (op == PERF_ADD) {
        return wide ? uct_ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, value, remote, key)
                    : uct_ep_atomic32_post(ep, UCT_ATOMIC_OP_ADD, value, remote, key);
    }
    if (op == PERF_CSWAP) {
        return wide ? uct_ep_atomic_cswap64(ep, value, *result, remote, key, result, comp)
                    : uct_ep_atomic_cswap32(ep, value, *result, remote, key, (uint32_t *)result,
                                            comp);
    }
    return wide ? uct_ep_atomic64_fetch(ep, atomic_of(op), value, result, remote, key, comp)
                : uct_ep_atomic32_fetch(ep, atomic_of(op), value, (uint32_t *)result, remote, key,
                                        comp);
}

static ucs_status_t try_post(perf_thread_t *thread, uct_completion_t *comp)
{
    switch (thread->run->params.kind->op) {
    case PERF_AM:
        return try_am(thread, comp);
    case PERF_PUT:
        return try_put(thread, comp);
    case PERF_GET:
        return try_get(thread, comp);
    default:
        return try_atomic(thread, comp);
    }
}

static void on_completion(uct_completion_t *comp)
{
    tool_check(comp->status, "complete an operation");
}

static bool uses_credits(const perf_run_t *run)
{
    return run->params.kind->op == PERF_AM && run->params.kind->pattern == PERF_FLOW &&
           run->role != PERF_BOTH;
}

static void post(perf_thread_t *thread)
{
    driver_t *driver = thread->state;
    uct_completion_t *comp = &driver->completions[thread->sent & thread->run->ring_mask];
    ucs_status_t status;

    while (thread->sent - driver->credited >= driver->params->credits &&
           uses_credits(thread->run)) {
        perf_poll(thread);
    }
    *comp = (uct_completion_t){.func = on_completion, .count = 1};
    while ((status = try_post(thread, comp)) == UCS_ERR_NO_RESOURCE) {
        perf_poll(thread);
    }
    if (status != UCS_INPROGRESS) {
        tool_check(status, "send");
        comp->count = 0;
    }
}

static void retire(perf_thread_t *thread)
{
    const driver_t *driver = thread->state;

    while (driver->completions[thread->retired & thread->run->ring_mask].count != 0) {
        perf_poll(thread);
    }
}

static ucs_status_t on_data(void *arg, void *data, size_t length, unsigned flags UCS_V_UNUSED)
{
    perf_thread_t *thread = arg;
    uint64_t number = ((driver_t *)thread->state)->arrived++;

    perf_check_length(length, thread->run->params.size, number);
    if (thread->run->verify) {
        perf_check(data, length, number, 0);
    }
    return UCS_OK;
}

static ucs_status_t on_credit(void *arg, void *data, size_t length, unsigned flags UCS_V_UNUSED)
{
    driver_t *driver = arg;

    perf_check_length(length, sizeof(driver->credited), driver->credited);
    memcpy(&driver->credited, data, length);
    return UCS_OK;
}

static void receive(perf_thread_t *thread)
{
    driver_t *driver = thread->state;
    uint64_t count = thread->received + 1;
    span_t span = {&count, sizeof(count)};
    ssize_t length;

    while (driver->arrived < count) {
        perf_poll(thread);
    }
    if (uses_credits(thread->run) &&
        (count - driver->credited > driver->params->credits / 2 || count == thread->limit)) {
        while ((length = uct_ep_am_bcopy(driver->ep, AM_CREDIT, pack, &span, 0)) ==
               UCS_ERR_NO_RESOURCE) {
            perf_poll(thread);
        }
        tool_check(status_of_length(length), "send");
        driver->credited = count;
    }
}

static void await_acknowledgement(perf_thread_t *thread)
{
    while (((driver_t *)thread->state)->credited != thread->sent) {
        perf_poll(thread);
    }
}

static void flush(perf_thread_t *thread)
{
    uct_completion_t comp = {.func = on_completion, .count = 1};
    ucs_status_t status;

    while ((status = uct_ep_flush(((driver_t *)thread->state)->ep, 0, &comp)) ==
           UCS_ERR_NO_RESOURCE) {
        perf_poll(thread);
    }
    while (status == UCS_INPROGRESS && comp.count != 0) {
        perf_poll(thread);
    }
    tool_check(status == UCS_INPROGRESS ? UCS_OK : status, "flush");
}

static void idle(void *thread)
{
    perf_poll(thread);
}

/* Sends and frees `mine`. */
static void *swap(perf_thread_t *thread, void *mine, size_t length)
{
    void *theirs = control_swap(mine, length, idle, thread);

    free(mine);
    return theirs;
}

static void open_endpoint(perf_thread_t *thread)
{
    driver_t *driver = thread->state;
    const uct_iface_attr_t *attr = &driver->attr;
    uct_ep_params_t params = {.field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = driver->iface};
    void *device = tool_alloc(attr->device_addr_len, 1);
    void *address = tool_alloc(tool_max(attr->iface_addr_len, attr->ep_addr_len), 1);

    tool_check(uct_iface_get_device_address(driver->iface, device), "get the device's address");
    device = swap(thread, device, attr->device_addr_len);
    if (attr->cap.flags & UCT_IFACE_FLAG_CONNECT_TO_IFACE) {
        tool_check(uct_iface_get_address(driver->iface, address), "get the interface's address");
        address = swap(thread, address, attr->iface_addr_len);
        if (!uct_iface_is_reachable(driver->iface, device, address)) {
            tool_die("%s does not reach the other side: choose another transport with -x",
                     driver->resource.tl_name);
        }
        params.field_mask |= UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR;
        params.dev_addr = device;
        params.iface_addr = address;
        tool_check(uct_ep_create(&params, &driver->ep), "create an endpoint");
    } else {
        tool_check(uct_ep_create(&params, &driver->ep), "create an endpoint");
        tool_check(uct_ep_get_address(driver->ep, address), "get the endpoint's address");
        address = swap(thread, address, attr->ep_addr_len);
        tool_check(uct_ep_connect_to_ep(driver->ep, device, address), "connect the endpoint");
    }
    free(device);
    free(address);
}

static void open_memory(perf_thread_t *thread)
{
    driver_t *driver = thread->state;
    unsigned flags = driver->params->flags & PERF_NONBLOCK ? UCT_MD_MEM_FLAG_NONBLOCK : 0;
    uct_md_attr_t attr;

    tool_check(uct_iface_mem_alloc(driver->iface, thread->run->memory_size,
                                   flags | UCT_MD_MEM_ACCESS_ALL, tool_name, &driver->memory),
               "allocate buffers");
    thread->memory = driver->memory.address;
    driver->remote = control_swap_number((uintptr_t)thread->memory, idle, thread);

    tool_check(uct_md_query(driver->md, &attr), "query the memory domain");
    driver->has_key = driver->params->kind->op != PERF_AM && attr.rkey_packed_size > 0 &&
                      driver->memory.memh != UCT_MEM_HANDLE_NULL;
    if (driver->has_key) {
        void *key = tool_alloc(attr.rkey_packed_size, 1);

        tool_check(uct_md_mkey_pack(driver->md, driver->memory.memh, key), "pack a key");
        key = swap(thread, key, attr.rkey_packed_size);
        tool_check(uct_rkey_unpack(driver->component, key, &driver->key), "unpack a key");
        free(key);
    }
}

static void connect_thread(perf_thread_t *thread)
{
    driver_t *driver = thread->run->state;

    thread->state = driver;
    driver->completions = tool_alloc(thread->run->ring_mask + 1, sizeof(*driver->completions));
    if (driver->params->kind->op == PERF_AM) {
        tool_check(uct_iface_set_am_handler(driver->iface, AM_DATA, on_data, thread, 0),
                   "set a handler");
        tool_check(uct_iface_set_am_handler(driver->iface, AM_CREDIT, on_credit, driver, 0),
                   "set a handler");
    }
    uct_iface_progress_enable(driver->iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    open_endpoint(thread);
    open_memory(thread);
}

static void disconnect_thread(perf_thread_t *thread)
{
    driver_t *driver = thread->state;

    flush(thread);
    driver->closing = true;
    control_swap_number(0, idle, thread);
    if (driver->has_key) {
        uct_rkey_release(driver->component, &driver->key);
    }
    uct_ep_destroy(driver->ep);
    uct_iface_mem_free(&driver->memory);
    free(driver->completions);
}

static void name_protocol(perf_thread_t *thread, char *name, size_t size)
{
    const driver_t *driver = thread->state;

    tool_append(name, size, "%s on %s/%s", perf_layout_names[driver->params->send_layout],
                driver->resource.tl_name, driver->resource.dev_name);
}

typedef struct limits {
    uint64_t flags[3]; /* For short, bcopy and zcopy, as are the sizes. */
    size_t max[3];
    size_t min_zcopy, max_iov;
} limits_t;

static limits_t limits_of(const uct_iface_attr_t *attr, perf_op_t op)
{
    if (op == PERF_AM) {
        return (limits_t){
            {UCT_IFACE_FLAG_AM_SHORT, UCT_IFACE_FLAG_AM_BCOPY, UCT_IFACE_FLAG_AM_ZCOPY},
            {attr->cap.am.max_short, attr->cap.am.max_bcopy, attr->cap.am.max_zcopy},
            attr->cap.am.min_zcopy,
            attr->cap.am.max_iov};
    }
    if (op == PERF_PUT) {
        return (limits_t){
            {UCT_IFACE_FLAG_PUT_SHORT, UCT_IFACE_FLAG_PUT_BCOPY, UCT_IFACE_FLAG_PUT_ZCOPY},
            {attr->cap.put.max_short, attr->cap.put.max_bcopy, attr->cap.put.max_zcopy},
            attr->cap.put.min_zcopy,
            attr->cap.put.max_iov};
    }
    return (limits_t){
        {UCT_IFACE_FLAG_GET_SHORT, UCT_IFACE_FLAG_GET_BCOPY, UCT_IFACE_FLAG_GET_ZCOPY},
        {attr->cap.get.max_short, attr->cap.get.max_bcopy, attr->cap.get.max_zcopy},
        attr->cap.get.min_zcopy,
        attr->cap.get.max_iov};
}

static bool has_atomic(const uct_iface_attr_t *attr, perf_op_t op, size_t size)
{
    uint64_t posts = size == 4 ? attr->cap.atomic32.op_flags : attr->cap.atomic64.op_flags;
    uint64_t fetches = size == 4 ? attr->cap.atomic32.fop_flags : attr->cap.atomic64.fop_flags;

    return (op == PERF_ADD ? posts : fetches) & UCS_BIT(atomic_of(op));
}

/* Writes in driver->problem what the interface lacks, if anything. */
static void judge_interface(driver_t *driver)
{
    const perf_params_t *params = driver->params;
    const uct_iface_attr_t *attr = &driver->attr;
    const char *name = driver->resource.tl_name, *layout = perf_layout_names[params->send_layout];
    unsigned way = params->send_layout < PERF_BCOPY ? 0 : 1 + params->send_layout - PERF_BCOPY;
    bool zcopy = params->send_layout == PERF_ZCOPY;
    limits_t limits = limits_of(attr, params->kind->op);
    size_t min = zcopy ? limits.min_zcopy : 0;

    if (params->kind->op >= PERF_ADD) {
        if (!has_atomic(attr, params->kind->op, params->size)) {
            tool_append(driver->problem, TOOL_LINE_MAX, "%s cannot do %s on %zu bytes", name,
                        params->kind->name, params->size);
        }
    } else if (!(attr->cap.flags & limits.flags[way])) {
        tool_append(driver->problem, TOOL_LINE_MAX, "%s cannot do %s with -D %s", name,
                    params->kind->name, layout);
    } else if (params->size > limits.max[way] || params->size < min) {
        tool_append(driver->problem, TOOL_LINE_MAX, "with -D %s, %s takes %zu to %zu bytes", layout,
                    name, min, limits.max[way]);
    } else if (zcopy && params->header > attr->cap.am.max_hdr) {
        tool_append(driver->problem, TOOL_LINE_MAX, "%s takes a header of up to %zu bytes", name,
                    attr->cap.am.max_hdr);
    } else if (zcopy && params->piece_count > limits.max_iov) {
        tool_append(driver->problem, TOOL_LINE_MAX, "%s takes up to %zu pieces", name,
                    limits.max_iov);
    }
}

static bool take_if_named(const tool_domain_t *domain, void *arg)
{
    driver_t *driver = arg;
    const perf_params_t *params = driver->params;
    const uct_tl_t *wanted = tool_find_transport(params->transport);

    for (unsigned i = 0; i < domain->count; i++) {
        const uct_tl_resource_desc_t *resource = &domain->resources[i];

        if (wanted != NULL && strcmp(resource->tl_name, wanted->name) == 0 &&
            (params->device[0] == '\0' || strcmp(resource->dev_name, params->device) == 0)) {
            driver->component = domain->component;
            driver->md = domain->md;
            driver->resource = *resource;
            return true;
        }
        tool_append(driver->problem, TOOL_LINE_MAX, " %s/%s", resource->tl_name,
                    resource->dev_name);
    }
    return false;
}

static void close_interface(perf_run_t *run)
{
    driver_t *driver = run->state;

    uct_iface_close(driver->iface);
    uct_worker_destroy(driver->worker);
    ucs_async_context_destroy(driver->async);
    uct_md_close(driver->md);
}

static const char *open_interface(perf_run_t *run)
{
    /* One test runs at a time, and `problem` must outlive it. */
    static driver_t driver;

    driver = (driver_t){.params = &run->params};
    run->state = &driver;
    tool_append(driver.problem, TOOL_LINE_MAX,
                "there is no %s%s%s; -x and -d can be:", run->params.transport,
                run->params.device[0] == '\0' ? "" : "/", run->params.device);
    if (!tool_each_domain(take_if_named, &driver)) {
        return driver.problem;
    }
    tool_check(ucs_async_context_create(run->params.async_mode, &driver.async),
               "use that asynchronous mode (-A)");
    tool_check(uct_worker_create(driver.async, UCS_THREAD_MODE_SINGLE, &driver.worker),
               "create a worker");
    tool_check(
        tool_open_iface(driver.md, driver.worker, &driver.resource, &driver.closing, &driver.iface),
        "open the interface");
    tool_check(uct_iface_query(driver.iface, &driver.attr), "query the interface");

    driver.problem[0] = '\0';
    judge_interface(&driver);
    if (driver.problem[0] == '\0') {
        return NULL;
    }
    tool_append(driver.problem, TOOL_LINE_MAX, "; ucx_info -d shows what each transport can do");
    close_interface(run);
    return driver.problem;
}

const perf_driver_t perf_uct_driver = {.open = open_interface,
                                       .close = close_interface,
                                       .connect = connect_thread,
                                       .disconnect = disconnect_thread,
                                       .name_protocol = name_protocol,
                                       .progress = progress,
                                       .post = post,
                                       .retire = retire,
                                       .receive = receive,
                                       .await_acknowledgement = await_acknowledgement,
                                       .flush = flush};
