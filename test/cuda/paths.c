/* Which way the bytes go, and what each way holds on to. The stand-in counts both. */
#include "pair.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long count(const char *name)
{
    return CU(softcuda_count)(name);
}

static double seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* With no call of the library's. */
static void await_count(const char *name, long value)
{
    for (double start = seconds(); count(name) != value; usleep(1000)) {
        CHECK(seconds() - start < 10);
    }
}

typedef struct copied {
    long staged, direct, pageable, copies;
} copied_t;

static copied_t copied_since(copied_t before)
{
    return (copied_t){count("bytes to host") + count("bytes to device") - before.staged,
                      count("bytes between devices") - before.direct,
                      count("pageable copies") - before.pageable,
                      count("cuMemcpyAsync") - before.copies};
}

/* Passes a long message and then a put, and checks how this process has copied each. */
static void check_copies(bool staged, bool message_by_ipc, bool put_by_ipc)
{
    const long length = 2 * MIB;

    for (int putting = 0; putting < 2; putting++) {
        buffer_t buffer = buffer_new(DEVICE, length, is_sender);
        window_t window = window_open(buffer);
        copied_t copied = copied_since((copied_t){0});
        bool by_ipc = putting ? put_by_ipc : message_by_ipc;

        barrier();
        if (!putting) {
            CHECK(await(post(buffer)) == UCS_OK);
        } else if (is_sender) {
            CHECK(await(ucp_put_nbx(ep, buffer.data, length, window.address, window.rkey,
                                    &no_param)) == UCS_OK);
            CHECK(await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_OK);
        }
        window_close(window);
        copied = copied_since(copied);
        CHECK(copied.direct == (by_ipc && is_sender == putting ? length : 0));
        CHECK(copied.staged == (by_ipc || !staged ? 0 : length));
        CHECK(copied.pageable == 0 && copied.copies <= 8 && buffer_holds(buffer, 1));
        buffer_free(buffer);
    }
}

void test_path(void)
{
    bool ipc = strstr(tls, "cuda_copy") == NULL;

    need_stand_in();
    bool by_adapter = getenv("SOFTCUDA_RDMA") != NULL;

    /* Verbs make a reliable connection only once a peer is busy. */
    for (int i = 0; by_adapter && i < 4; i++) {
        pass(DEVICE, DEVICE, MIB);
    }
    check_copies(!by_adapter, ipc, ipc && strstr(tls, "sm") != NULL);
}

void test_refused_ipc(void)
{
    need_stand_in();
    CU(softcuda_fail)("cuIpcOpenMemHandle_v2", 0, CUDA_NO_PEER_ACCESS);
    check_copies(true, false, false);
    CU(softcuda_fail)("cuIpcGetMemHandle", is_sender ? 0 : 1, CUDA_NOT_SUPPORTED);
    check_copies(true, false, false);
}

/* A listener and its clients share no allocation, unless a setting says that they may. */
void test_client(void)
{
    bool ipc = getenv("UCX_GPU_IPC_CLIENTS") != NULL;

    need_stand_in();
    pair_dial();
    check_copies(true, ipc, ipc);
}

/* What its owner has freed is closed when that next shares an allocation, wherever that is. */
void test_freed_allocation(void)
{
    buffer_t first = buffer_new(DEVICE, MIB, is_sender),
             second = buffer_new(DEVICE, MIB, is_sender);

    need_stand_in();
    CHECK(await(post(first)) == UCS_OK);
    buffer_free(first);
    CHECK(await(post(second)) == UCS_OK && buffer_holds(second, 1));
    CHECK(is_sender || (count("cuIpcOpenMemHandle_v2") == 2 && count("open handles") == 1));
    barrier();
    buffer_free(second);
}

/* A process that calls nothing closes what it has open, even for a request that it has not ended.
 */
void test_idle_importer(void)
{
    buffer_t buffer = buffer_new(DEVICE, MIB, is_sender);

    need_stand_in();
    CHECK(await(post(buffer)) == UCS_OK);
    CHECK(is_sender || count("cuIpcOpenMemHandle_v2") == 1);
    await_count("open handles", 0);

    window_t window = window_open(buffer);
    for (int i = 0; i < 2 && is_sender && strstr(tls, "sm") != NULL; i++) {
        void *request =
            i == 0 ? ucp_put_nbx(ep, buffer.data, MIB, window.address, window.rkey, &no_param)
                   : ucp_get_nbx(ep, buffer.data, MIB, window.address, window.rkey, &no_param);
        CHECK(is_pending(request) && count("cuIpcOpenMemHandle_v2") == i + 1);
        await_count("open handles", 0);
        CHECK(await(request) == UCS_OK);
    }
    window_close(window);
    CHECK(buffer_holds(buffer, 1));
    buffer_free(buffer);
}

/* A close that waits for the GPU holds up neither progress, the service thread nor an exit. */
void test_slow_close(void)
{
    buffer_t buffer = buffer_new(DEVICE, MIB, is_sender), host = buffer_new(HOST, 8, 0);

    need_stand_in();
    CHECK(await(post(buffer)) == UCS_OK);
    if (is_receiver) {
        CU(softcuda_hold)(true);
        CU(softcuda_fail)("slow close", 0, 1);
        await_count("blocked closes", 1);
    }
    pair_reconnect();
    window_close(window_open(host));
    pass(DEVICE, DEVICE, 8);
    buffer_free(host);
    barrier();
    exit(0);
}

void test_ipc_cache(void)
{
    enum {
        BOUND = 64, /* The default. */
        BUFFERS = BOUND + 6
    };
    buffer_t buffers[BUFFERS];

    need_stand_in();
    double start = seconds();
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i] = buffer_new(DEVICE, 512 * KIB, is_sender * (i + 1));
        for (int round = 0; round < 3; round++) {
            CHECK(await(post(buffers[i])) == UCS_OK);
        }
        CHECK(buffer_holds(buffers[i], i + 1));
    }
    /* On a slow host, some have been idle for long enough to be closed. */
    CHECK(count("open handles") <= BOUND);
    CHECK(is_sender ||
          (count("cuIpcOpenMemHandle_v2") == BUFFERS && count("open handles") == BOUND) ||
          seconds() - start > 0.9);
    for (int i = 0; i < BUFFERS; i++) {
        buffer_free(buffers[i]);
    }

    /* What was kept for a peer goes with it. */
    if (is_sender) {
        ucp_worker_destroy(worker);
        worker = NULL;
    }
    while (count("open handles") != 0) {
        progress();
    }
}

/* How often this process has waited for the GPU. */
static long waits(void)
{
    return count("cuStreamSynchronize") + count("cuEventSynchronize") + count("pageable copies");
}

/* A receiver whose GPU ends no copy neither waits for it, nor takes in all that is sent. */
void test_many_at_once(void)
{
    enum {
        MESSAGES = 160,
        PINNED = 64
    };
    buffer_t buffers[MESSAGES];
    void *requests[MESSAGES];

    need_stand_in();
    for (int i = 0; i < MESSAGES; i++) {
        buffers[i] = buffer_new(is_sender ? HOST : DEVICE, 200 * KIB, is_sender * (i + 1));
    }
    long before = waits();
    CU(softcuda_hold)(true);
    /* The receives come first, since a message that is partly stored takes two copies. */
    if (is_sender) {
        barrier();
    }
    for (int i = 0; i < MESSAGES; i++) {
        requests[i] = post(buffers[i]);
    }
    void *last = post((buffer_t){0});
    if (is_receiver) {
        barrier();
    }
    while (is_receiver && !is_busy(buffers[PINNED - 1])) {
        progress();
    }
    for (int i = 0; i < 300; i++) {
        barrier();
    }
    CHECK(is_sender || (is_pending(last) && ucp_worker_arm(worker) == UCS_ERR_BUSY));
    CU(softcuda_hold)(false);
    /* The bytes in a message's first frame are a short copy. */
    CHECK(await(last) == UCS_OK && waits() <= before + MESSAGES);
    CHECK(count("pinned bytes") <= (long)(17 * MIB));
    for (int i = 0; i < MESSAGES; i++) {
        CHECK(await(requests[i]) == UCS_OK && buffer_holds(buffers[i], i + 1));
        buffer_free(buffers[i]);
    }
    barrier();
    ucp_worker_destroy(worker);
    worker = NULL;
    CHECK(count("pinned bytes") == 0);
}

/* Nor does one that takes a stored message which is larger than all of its pinned buffers. */
void test_stored(void)
{
    buffer_t buffer = buffer_new(is_sender ? HOST : DEVICE, 20 * MIB + 1000, is_sender);

    need_stand_in();
    CHECK(is_receiver || await(post_stream(buffer)) == UCS_OK);
    pass(HOST, HOST, 8);
    if (is_receiver) {
        CU(softcuda_hold)(true);
        long before = waits();
        void *request = post_stream(buffer);
        progress();
        CHECK(is_pending(request));
        CU(softcuda_hold)(false);
        /* The last 1000 bytes are a short copy. */
        CHECK(await(request) == UCS_OK && waits() == before + 1 && buffer_holds(buffer, 1));
    }
    buffer_free(buffer);
}

/* Sends to workers that make no progress keep every pinned buffer, and hold up nobody else. */
void test_stopped_peers(void)
{
    enum {
        PEERS = 24
    };
    ucp_request_param_t eager = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_AM_SEND_FLAG_EAGER};
    buffer_t stuck = buffer_new(DEVICE, 9 * MIB, 0),
             buffer = buffer_new(DEVICE, 3 * MIB, is_sender);
    ucp_worker_h stopped[PEERS];

    need_stand_in();
    for (int i = 0; i < PEERS; i++) {
        ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
        ucp_address_t *address;
        ucp_ep_h to;
        CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &stopped[i]) == UCS_OK &&
              ucp_worker_get_address(stopped[i], &address, &(size_t){0}) == UCS_OK);
        params.address = address;
        CHECK(ucp_ep_create(worker, &params, &to) == UCS_OK);
        ucp_worker_release_address(stopped[i], address);
        void *request = ucp_am_send_nbx(to, 0, NULL, 0, stuck.data, stuck.length, &eager);
        CHECK(is_pending(request));
        ucp_request_free(request);
    }
    while (count("pinned bytes") < (long)(16 * MIB) || is_busy(stuck)) {
        progress();
    }
    long before = waits();
    CHECK(await(post(buffer)) == UCS_OK && waits() == before && buffer_holds(buffer, 1));
    CHECK(count("pinned bytes") <= (long)(17 * MIB));
    barrier();
    ucp_worker_destroy(worker);
    worker = NULL;
    for (int i = 0; i < PEERS; i++) {
        ucp_worker_destroy(stopped[i]);
    }
    buffer_free(stuck);
    buffer_free(buffer);
}

typedef struct posting {
    operation_t operation;
    buffer_t buffer;
    window_t window;
    void *request;
    bool is_posted;
} posting_t;

static void post_now(posting_t *posting)
{
    buffer_t buffer = posting->buffer;

    posting->request = posting->operation == TAG      ? post(buffer)
                       : posting->operation == STREAM ? post_stream(buffer)
                       : is_sender
                           ? ucp_put_nbx(ep, buffer.data, buffer.length, posting->window.address,
                                         posting->window.rkey, &no_param)
                           : NULL;
    posting->is_posted = true;
}

static ucs_status_t on_trigger(void *posting, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *param)
{
    (void)header, (void)header_length, (void)data, (void)length, (void)param;
    post_now(posting);
    return UCS_OK;
}

/* The sender posts from an active message's handler, in the last progress call that it makes. */
static void post_in_callback(posting_t *posting)
{
    set_handler(on_trigger, posting);
    barrier_with_idle_sender();
    if (is_receiver) {
        CHECK(await(ucp_am_send_nbx(ep, 0, NULL, 0, NULL, 0, &no_param)) == UCS_OK);
        post_now(posting);
    }
    while (!posting->is_posted) {
        progress();
    }
}

static void check_idle_sender(void (*start)(posting_t *))
{
    static const operation_t operations[] = {TAG, STREAM, PUT};

    for (int i = 0; i < 3; i++) {
        buffer_t buffer = buffer_new(DEVICE, 70 * KIB, is_sender);
        posting_t posting = {
            .operation = operations[i], .buffer = buffer, .window = window_open(buffer)};
        start(&posting);
        for (double since = seconds();
             is_receiver && (is_pending(posting.request) || !buffer_holds(buffer, 1)); progress()) {
            CHECK(seconds() - since < 10);
        }
        barrier_with_idle_sender();
        CHECK(await(posting.request) == UCS_OK && await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_OK);
        window_close(posting.window);
        buffer_free(buffer);
    }
}

/* What there is room for arrives with no further call by its sender. */
void test_idle_sender(void)
{
    check_idle_sender(post_now);
    check_idle_sender(post_in_callback);
}

/* But progress does not wait for a GPU that is late with a callback's send. */
void test_late_copy(void)
{
    posting_t posting = {.operation = TAG, .buffer = buffer_new(DEVICE, 70 * KIB, is_sender)};

    need_stand_in();
    CU(softcuda_hold)(is_sender);
    post_in_callback(&posting);
    CHECK(is_receiver || (is_pending(posting.request) && is_busy(posting.buffer)));
    CU(softcuda_hold)(false);
    CHECK(await(posting.request) == UCS_OK && buffer_holds(posting.buffer, 1));
    buffer_free(posting.buffer);
}

/* Neither a flag after a fence nor a flush passes a put that the target's GPU has yet to copy. */
void test_fence(void)
{
    buffer_t data = buffer_new(is_sender ? HOST : DEVICE, 200 * KIB, is_sender);
    buffer_t flag = buffer_new(HOST, 8, is_sender);
    window_t to_data = window_open(data), to_flag = window_open(flag);
    void *flush = NULL;

    need_stand_in();
    CU(softcuda_hold)(true);
    barrier();
    if (is_sender) {
        CHECK(ucp_put_nbi(ep, data.data, data.length, to_data.address, to_data.rkey) >= 0);
        CHECK(ucp_worker_fence(worker) == UCS_OK);
        CHECK(ucp_put_nbi(ep, flag.data, flag.length, to_flag.address, to_flag.rkey) >= 0);
        flush = ucp_ep_flush_nbx(ep, &no_param);
    }
    while (is_receiver && !is_busy(data)) {
        progress();
    }
    for (int i = 0; i < 20; i++) {
        barrier();
    }
    CHECK(is_sender ? is_pending(flush) : buffer_holds(flag, 0));
    barrier();
    CU(softcuda_hold)(false);
    CHECK(await(flush) == UCS_OK);
    window_close(to_data);
    window_close(to_flag);
    CHECK(buffer_holds(data, 1) && buffer_holds(flag, 1));
    buffer_free(data);
    buffer_free(flag);
}

/* A worker can sleep while it waits only for the GPU, which then wakes it. */
void test_sleep(void)
{
    buffer_t buffer = buffer_new(DEVICE, 3 * MIB, is_sender);
    struct pollfd readable = {.events = POLLIN};
    bool copies = is_receiver || strstr(tls, "cuda_copy") != NULL;

    need_stand_in();
    CHECK(ucp_worker_get_efd(worker, &readable.fd) == UCS_OK);
    CU(softcuda_hold)(true);
    void *request = post(buffer);
    while (copies &&
           (!is_busy(buffer) || ucp_worker_arm(worker) != UCS_OK || poll(&readable, 1, 20) != 0)) {
        progress();
    }
    CU(softcuda_hold)(false);
    CHECK(!copies || poll(&readable, 1, -1) == 1);
    while (is_pending(request)) {
        CHECK(ucp_worker_progress(worker) != 0 || ucp_worker_wait(worker) == UCS_OK);
    }
    CHECK(await(request) == UCS_OK && buffer_holds(buffer, 1));
    buffer_free(buffer);
}
