/* Requests that are cut short: by a close, an unmap, a death or the driver. */
#include "pair.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void *start_put(buffer_t buffer, window_t window)
{
    return ucp_put_nbx(ep, buffer.data, buffer.length, window.address, window.rkey, &no_param);
}

static void await_copy(buffer_t buffer)
{
    while (!is_busy(buffer)) {
        progress();
    }
}

/* A send that is cancelled, and a worker that is destroyed, both outlast the GPU's copies. */
void test_hands_off(void)
{
    buffer_t first = buffer_new(DEVICE, 200 * KIB, is_sender);
    buffer_t second = buffer_new(DEVICE, 2 * MIB, is_sender);

    need_stand_in();
    if (is_receiver) {
        CU(softcuda_hold)(true);
        ucp_request_free(post(first));
        void *request = post(second);
        CHECK(await(request) != UCS_OK && is_busy(first));
        barrier();
        CU(softcuda_hold)(false);
        ucp_worker_destroy(worker);
        worker = NULL;
    } else {
        CHECK(await(post(first)) == UCS_OK);
        CU(softcuda_hold)(true);
        void *request = post(second);
        await_copy(second);
        close_by_force();
        barrier();
        CHECK(is_pending(request));
        CU(softcuda_hold)(false);
        CHECK(await(request) == UCS_ERR_CANCELED);
    }
    CHECK(!is_busy(first) && !is_busy(second));
    buffer_free(first);
    buffer_free(second);
}

/* So does a stream's receive, whose endpoint is closed while a message is going straight into it.
 */
void test_closed_stream(void)
{
    buffer_t buffer = buffer_new(is_sender ? HOST : DEVICE, 200 * KIB, is_sender);
    void *request = is_receiver ? post_stream(buffer) : NULL;

    need_stand_in();
    CU(softcuda_hold)(true);
    barrier();
    if (is_sender) {
        CHECK(await(post_stream(buffer)) == UCS_OK);
    } else {
        await_copy(buffer);
        close_by_force();
        progress();
        CHECK(is_pending(request));
        CU(softcuda_hold)(false);
        CHECK(await(request) == UCS_ERR_CANCELED && !is_busy(buffer));
    }
    buffer_free(buffer);
}

/* Resets this process's TCP connections, as a broken path does. */
static void reset_connections(void)
{
    struct sockaddr address = {0};

    for (int fd = 0; fd < 1024; fd++) {
        if (getpeername(fd, &address, &(socklen_t){sizeof(address)}) == 0 &&
            address.sa_family == AF_INET) {
            CHECK(connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(address)) == 0);
        }
    }
}

/* A worker that has stopped polling its ports for the GPU's sake still fails over as it goes. */
void test_destroyed_when_behind(void)
{
    enum {
        BACKLOG = 64
    };
    buffer_t buffer = buffer_new(is_sender ? HOST : DEVICE, 100 * KIB, is_sender);
    char word = is_receiver;

    need_stand_in();
    CU(softcuda_hold)(true);
    for (int i = 0; i < BACKLOG && is_receiver; i++) {
        ucp_request_free(post(buffer));
    }
    barrier();
    if (is_sender) {
        for (int i = 0; i < BACKLOG; i++) {
            CHECK(await(post(buffer)) == UCS_OK);
        }
        CHECK(await(ucp_tag_recv_nbx(worker, &word, 1, 2, -1, &no_param)) == UCS_OK && word == 1);
        barrier();
        close_by_force();
    } else {
        while (CU(softcuda_count)("cuEventRecord") < BACKLOG) {
            progress();
        }
        reset_connections();
        ucp_tag_send_nbx(ep, &word, 1, 2, &no_param);
        CU(softcuda_hold)(false);
    }
    ucp_worker_destroy(worker);
    worker = NULL;
    if (is_receiver) {
        barrier();
    }
    CHECK(strstr(last_line, "gave up") == NULL);
    logged_lines = 0; /* The broken path may have been logged. */
    buffer_free(buffer);
}

/* What was read from a buffer that its sender has taken back is not delivered. */
void test_withdrawn(void)
{
    buffer_t buffer = buffer_new(DEVICE, MIB, 1 + is_sender);

    need_stand_in();
    CU(softcuda_hold)(true);
    void *request = post(buffer);
    if (is_receiver) {
        await_copy(buffer);
    }
    barrier();
    if (is_sender) {
        close_by_force();
        CHECK(await(request) == UCS_ERR_CANCELED);
    }
    barrier();
    CU(softcuda_hold)(false);
    long waits = CU(softcuda_count)("cuStreamSynchronize");
    CHECK(is_sender ||
          (await(request) == UCS_ERR_CANCELED && !is_busy(buffer) &&
           CU(softcuda_count)("cuStreamSynchronize") == waits && buffer_holds(buffer, 0)));
    barrier();
    buffer_free(buffer);
}

/*
 * Nothing lands after an unmap. A staged put is cut off. One from GPU to GPU is waited for, which
 * needs no progress by its origin.
 */
void test_unmap_in_mid_put(void)
{
    bool by_ipc = strstr(tls, "cuda_copy") == NULL;
    buffer_t buffer = buffer_new(DEVICE, 8 * MIB, is_sender);
    window_t window = window_open(buffer);

    need_stand_in();
    CU(softcuda_hold)(is_sender == by_ipc);
    barrier();
    if (is_sender) {
        void *put = start_put(buffer, window);
        if (by_ipc) {
            barrier();
            usleep(50000);
            CU(softcuda_hold)(false);
            barrier_with_idle_sender();
            CHECK(await(put) == UCS_OK);
            put = start_put(buffer, window);
        }
        ucs_status_t status = await(put);
        status = status != UCS_OK ? status : await(ucp_ep_flush_nbx(ep, &no_param));
        CHECK(status == UCS_ERR_INVALID_ADDR && logged_lines-- == 1);
    } else {
        by_ipc ? barrier() : await_copy(buffer);
        CU(softcuda_hold)(false);
        CHECK(ucp_mem_unmap(context, window.memh) == UCS_OK);
        CHECK(by_ipc ? buffer_holds(buffer, 1) : !is_busy(buffer));
        window.memh = NULL;
        if (by_ipc) {
            barrier();
        }
    }
    window_close(window);
    buffer_free(buffer);
}

/* The victim dies with the transfer begun, and before it can have ended. */
static void survive(bool is_victim)
{
    buffer_t buffer = buffer_new(DEVICE, 32 * MIB, is_sender);
    bool reads_alone = strstr(tls, "cuda_copy") == NULL;
    bool waits_for_gpu = reads_alone ? is_receiver : is_victim;

    need_stand_in();
    CU(softcuda_hold)(waits_for_gpu);
    void *request = post(buffer);
    if (waits_for_gpu) {
        await_copy(buffer);
    }
    if (reads_alone) {
        barrier();
    }
    if (is_victim) {
        raise(SIGKILL);
    }
    while (reads_alone && await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_OK) {
        progress();
    }
    CU(softcuda_hold)(false);
    CHECK(await(request) != UCS_OK && !is_busy(buffer));
    buffer_free(buffer);
}

void test_sender_dies_in_copy(void)
{
    survive(is_sender);
}

void test_receiver_dies_in_copy(void)
{
    survive(is_receiver);
}

/* The origin of a put or get hears of a failure at its target. */
void test_failed_target(void)
{
    buffer_t buffer = buffer_new(is_sender ? HOST : DEVICE, MIB, 0);
    window_t window = window_open(buffer);

    need_stand_in();
    CU(softcuda_fail)("copy", 0, CUDA_ILLEGAL_ADDRESS);
    barrier();
    for (size_t length = MIB; is_sender && length != 0; length /= KIB) {
        CHECK(await(ucp_put_nbx(ep, buffer.data, length, window.address, window.rkey, &no_param)) ==
              UCS_OK);
        CHECK(await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_ERR_IO_ERROR);
        CHECK(await(ucp_get_nbx(ep, buffer.data, length, window.address, window.rkey, &no_param)) ==
              UCS_ERR_IO_ERROR);
    }
    window_close(window);
    CHECK(is_sender || logged_lines-- == 1);
    buffer_free(buffer);
}

/* A put that fails at its origin is reported once, and can be tried again. */
void test_failed_origin(void)
{
    buffer_t buffer = buffer_new(DEVICE, 3 * MIB, is_sender);
    window_t window = window_open(buffer);

    need_stand_in();
    if (is_sender) {
        CU(softcuda_fail)("cuMemcpyAsync", 5, CUDA_INVALID_VALUE);
        CHECK(await(start_put(buffer, window)) == UCS_ERR_IO_ERROR && logged_lines-- == 1);
        CHECK(!is_busy(buffer) && await(start_put(buffer, window)) == UCS_OK);
        CHECK(await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_OK);
    }
    window_close(window);
    CHECK(buffer_holds(buffer, 1));
    buffer_free(buffer);
}

/* A buffer whose type the driver cannot tell is not touched, and one that is too short neither. */
void test_untouched(void)
{
    need_stand_in();
    for (size_t length = 100; length < 2 * MIB; length *= 100) {
        buffer_t buffer = buffer_new(DEVICE, length - is_receiver, 1 + is_sender);
        CU(softcuda_fail)("cuPointerGetAttributes", 0, CUDA_ILLEGAL_ADDRESS + length % 7);
        CHECK(await(post(buffer)) == UCS_ERR_IO_ERROR && logged_lines-- == 1);
        CHECK(await(post(buffer)) == (is_sender ? UCS_OK : UCS_ERR_MESSAGE_TRUNCATED));
        CHECK(buffer_holds(buffer, 1 + is_sender));
        buffer_free(buffer);
    }
}
