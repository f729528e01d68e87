/* One of a case's two processes. */
#include "pair.h"

#include <ucs/debug/log_def.h>

#include <arpa/inet.h>
#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GUARD = 77,
    BLOB_MAX = 2048
};

bool is_sender, is_receiver, on_ucx, peer_has_failed;
operation_t operation;
const char *tls;
char doing[128], last_line[512];
ucp_context_h context;
ucp_worker_h worker;
ucp_ep_h ep;
const ucp_request_param_t no_param;
unsigned logged_lines;

static int other;
static char other_address[BLOB_MAX];

void fail(const char *file, int line, const char *condition)
{
    printf("%s:%d: the %s fails '%s' %s\n", file, line, is_sender ? "sender" : "receiver",
           condition, doing);
    printf("%s%s", last_line, *last_line != '\0' ? "\n" : "");
    fflush(stdout);
    _exit(1);
}

void skip(const char *reason)
{
    if (is_sender) {
        puts(reason);
        fflush(stdout);
    }
    _exit(77);
}

static void *driver(void)
{
    static void *library;

    if (library == NULL && (library = dlopen("libcuda.so.1", RTLD_NOW)) == NULL) {
        skip("there is no CUDA driver");
    }
    return library;
}

void *driver_symbol(const char *name)
{
    void *symbol = dlsym(driver(), name);

    CHECK(symbol != NULL);
    return symbol;
}

bool driver_has(const char *name)
{
    return dlsym(driver(), name) != NULL;
}

bool has_stand_in(void)
{
    return driver_has("softcuda_count");
}

void need_stand_in(void)
{
    if (!has_stand_in()) {
        skip("it needs the stand-in's controls");
    }
}

void start_cuda(void)
{
    CUcontext first;

    if (CU(cuInit)(0) != 0) {
        skip("there is no GPU");
    }
    CHECK(CU(cuDevicePrimaryCtxRetain)(&first, 0) == 0 && CU(cuCtxSetCurrent)(first) == 0);
}

void progress(void)
{
    if (ucp_worker_progress(worker) == 0) {
        sched_yield();
    }
}

void exchange(const void *mine, void *theirs, size_t length)
{
    struct pollfd readable = {.fd = other, .events = POLLIN};

    if (is_sender && is_receiver) {
        memmove(theirs, mine, length);
        return;
    }
    CHECK(write(other, mine, length) == (ssize_t)length);
    while (poll(&readable, 1, worker != NULL ? 0 : -1) == 0) {
        progress();
    }
    CHECK(read(other, theirs, length) == (ssize_t)length);
}

void barrier(void)
{
    exchange(&(char){0}, &(char){0}, 1);
}

void barrier_with_idle_sender(void)
{
    ucp_worker_h kept = worker;

    worker = is_sender ? NULL : worker;
    barrier();
    worker = kept;
}

bool is_pending(void *request)
{
    return UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS;
}

ucs_status_t await(void *request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    while (is_pending(request)) {
        progress();
    }
    ucs_status_t status = ucp_request_check_status(request);
    ucp_request_free(request);
    return status;
}

static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function,
                                ucs_log_level_t level, const ucs_log_component_config_t *component,
                                const char *format, va_list args)
{
    (void)file, (void)line, (void)function, (void)component;
    if (level > UCS_LOG_LEVEL_WARN) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    logged_lines++;
    vsnprintf(last_line, sizeof(last_line), format, args);
    return UCS_LOG_FUNC_RC_STOP;
}

static void on_failure(void *arg, ucp_ep_h failed, ucs_status_t status)
{
    (void)arg, (void)failed, (void)status;
    peer_has_failed = true;
}

static void create_ep(ucp_ep_params_t params)
{
    /* UCX's shared memory does not have the peer-failure mode. */
    if (!on_ucx || strstr(tls, "tcp") != NULL) {
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
    }
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler.cb = on_failure;
    CHECK(ucp_ep_create(worker, &params, &ep) == UCS_OK);
    CHECK(await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_OK);
    barrier();
}

void pair_reconnect(void)
{
    if (ep != NULL) {
        close_by_force();
    }
    create_ep((ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                .address = (ucp_address_t *)other_address});
}

static void on_client(ucp_conn_request_h request, void *params)
{
    ((ucp_ep_params_t *)params)->conn_request = request;
}

void pair_dial(void)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ucp_listener_attr_t bound = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    ucp_ep_params_t params = {.field_mask = is_sender ? UCP_EP_PARAM_FIELD_SOCK_ADDR |
                                                            UCP_EP_PARAM_FIELD_FLAGS
                                                      : UCP_EP_PARAM_FIELD_CONN_REQUEST,
                              .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                              .sockaddr = {(struct sockaddr *)&bound.sockaddr, sizeof(loopback)}};
    ucp_listener_params_t listening = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                     UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                       .sockaddr = {(struct sockaddr *)&loopback, sizeof(loopback)},
                                       .conn_handler = {on_client, &params}};
    ucp_listener_h listener = NULL;

    close_by_force();
    CHECK(is_sender || (ucp_listener_create(worker, &listening, &listener) == UCS_OK &&
                        ucp_listener_query(listener, &bound) == UCS_OK));
    exchange(&bound, &bound, sizeof(bound));
    while (is_receiver && params.conn_request == NULL) {
        progress();
    }
    create_ep(params);
    if (listener != NULL) {
        ucp_listener_destroy(listener);
    }
}

void pair_open(int socket)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM |
                                       UCP_FEATURE_RMA |
                                       (on_ucx ? 0 : UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP)};
    ucp_worker_params_t serialized = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                      .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    char mine[BLOB_MAX] = "";
    ucp_address_t *address;
    size_t length;

    other = socket;
    ucs_log_push_handler(on_log);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    CHECK(ucp_worker_create(context, &serialized, &worker) == UCS_OK);
    CHECK(ucp_worker_get_address(worker, &address, &length) == UCS_OK && length <= BLOB_MAX);
    exchange(memcpy(mine, address, length), other_address, BLOB_MAX);
    ucp_worker_release_address(worker, address);
    pair_reconnect();
}

void close_by_force(void)
{
    ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};

    await(ucp_ep_close_nbx(ep, &force));
    ep = NULL;
}

void pair_close(void)
{
    if (worker != NULL) {
        ucp_worker_destroy(worker);
    }
    ucp_cleanup(context);
    CHECK(on_ucx || logged_lines == 0);
}

/* The bytes of a buffer and its guards, to free(). */
static char *pattern(size_t length, unsigned seed)
{
    uint32_t *words = malloc(length + 2 * GUARD + sizeof(*words));

    CHECK(words != NULL);
    for (size_t i = 0; i <= (length + GUARD) / sizeof(*words); i++) {
        words[i] = seed * 2654435761u * (uint32_t)(2 * i + 1);
    }
    memset(words, 'g', GUARD);
    memset((char *)words + GUARD + length, 'g', GUARD);
    return (char *)words;
}

static void copy(kind_t kind, void *to, const void *from, size_t length)
{
    if (kind == HOST) {
        memcpy(to, from, length);
    } else {
        CHECK(CU(cuMemcpyAsync)((uintptr_t)to, (uintptr_t)from, length, NULL) == 0 &&
              CU(cuStreamSynchronize)(NULL) == 0);
    }
}

static char *allocate(kind_t kind, size_t length)
{
    CUdeviceptr address = 0;
    CUcontext second;
    int count;

    switch (kind) {
    case HOST:
        return malloc(length);
    case DEVICE:
        CHECK(CU(cuMemAlloc_v2)(&address, length) == 0);
        break;
    case MANAGED:
        CHECK(CU(cuMemAllocManaged)(&address, length, 1) == 0);
        break;
    case POOLED:
        CHECK(CU(cuMemAllocAsync)(&address, length, NULL) == 0);
        break;
    case SECOND_GPU:
        CHECK(CU(cuDeviceGetCount)(&count) == 0 &&
              CU(cuDevicePrimaryCtxRetain)(&second, count > 1) == 0 &&
              CU(cuCtxPushCurrent_v2)(second) == 0 && CU(cuMemAlloc_v2)(&address, length) == 0 &&
              CU(cuCtxPopCurrent_v2)(&second) == 0);
    }
    return (char *)(uintptr_t)address;
}

buffer_t buffer_new(kind_t kind, size_t length, unsigned seed)
{
    char *start = allocate(kind, length + 2 * GUARD), *bytes = pattern(length, seed);

    CHECK(start != NULL);
    copy(kind, start, bytes, length + 2 * GUARD);
    free(bytes);
    return (buffer_t){.kind = kind, .data = start + GUARD, .length = length};
}

bool buffer_holds(buffer_t buffer, unsigned seed)
{
    size_t size = buffer.length + 2 * GUARD;
    char *expected = pattern(buffer.length, seed), *found = malloc(size);

    CHECK(found != NULL);
    copy(buffer.kind, found, buffer.data - GUARD, size);
    bool same = memcmp(found, expected, size) == 0;
    free(expected);
    free(found);
    return same;
}

void buffer_free(buffer_t buffer)
{
    if (buffer.kind == HOST) {
        free(buffer.data - GUARD);
    } else {
        CHECK(CU(cuMemFree_v2)((uintptr_t)buffer.data - GUARD) == 0);
    }
}

bool is_busy(buffer_t buffer)
{
    return CU(softcuda_is_busy)(buffer.data, buffer.length);
}

window_t window_open(buffer_t buffer)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = buffer.data,
                                   .length = buffer.length};
    struct {
        uint64_t address;
        char key[BLOB_MAX];
    } offer = {.address = (uintptr_t)buffer.data};
    window_t window = {0};
    void *packed;
    size_t length;

    if (is_receiver) {
        CHECK(ucp_mem_map(context, &params, &window.memh) == UCS_OK);
        CHECK(ucp_rkey_pack(context, window.memh, &packed, &length) == UCS_OK);
        CHECK(length <= BLOB_MAX);
        memcpy(offer.key, packed, length);
        ucp_rkey_buffer_release(packed);
    }
    exchange(&offer, &offer, sizeof(offer));
    window.address = offer.address;
    CHECK(!is_sender || ucp_ep_rkey_unpack(ep, offer.key, &window.rkey) == UCS_OK);
    return window;
}

void window_close(window_t window)
{
    if (window.rkey != NULL) {
        ucp_rkey_destroy(window.rkey);
    }
    barrier();
    CHECK(window.memh == NULL || ucp_mem_unmap(context, window.memh) == UCS_OK);
}

void *post(buffer_t buffer)
{
    return is_sender ? ucp_tag_send_nbx(ep, buffer.data, buffer.length, 1, &no_param)
                     : ucp_tag_recv_nbx(worker, buffer.data, buffer.length, 1, -1, &no_param);
}

void *post_stream(buffer_t buffer)
{
    ucp_request_param_t all = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                               .flags = UCP_STREAM_RECV_FLAG_WAITALL};

    return is_sender ? ucp_stream_send_nbx(ep, buffer.data, buffer.length, &no_param)
                     : ucp_stream_recv_nbx(ep, buffer.data, buffer.length, &(size_t){0}, &all);
}

void set_handler(ucp_am_recv_callback_t callback, void *arg)
{
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                      UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS,
        .flags = UCP_AM_FLAG_PERSISTENT_DATA,
        .cb = callback,
        .arg = arg};

    CHECK(ucp_worker_set_am_recv_handler(worker, &handler) == UCS_OK);
}

void pass(kind_t from, kind_t to, size_t length)
{
    static unsigned seed;
    buffer_t buffer = buffer_new(is_sender ? from : to, length, ++seed * is_sender);

    CHECK(await(post(buffer)) == UCS_OK && buffer_holds(buffer, seed));
    buffer_free(buffer);
}
