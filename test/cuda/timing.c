/* The rows that test/cuda/race compares: device memory at both ends, by operation and size. */
#include "pair.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    DEPTH_MAX = 16
};

static buffer_t buffers[DEPTH_MAX];
static window_t windows[DEPTH_MAX];

/* Each step returns how many transfers it counts for. The bytes end at the receiver. */

static size_t ping_pong(size_t depth)
{
    for (int turn = 0; turn < 2; turn++) {
        CHECK(await(is_sender != turn
                        ? ucp_tag_send_nbx(ep, buffers->data, buffers->length, 1, &no_param)
                        : ucp_tag_recv_nbx(worker, buffers->data, buffers->length, 1, -1,
                                           &no_param)) == UCS_OK);
    }
    return 2 * depth;
}

static size_t await_all(void **requests, size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        CHECK(await(requests[i]) == UCS_OK);
    }
    return depth;
}

static size_t tag_stream(size_t depth)
{
    void *requests[DEPTH_MAX];

    for (size_t i = 0; i < depth; i++) {
        requests[i] = post(buffers[i]);
    }
    return await_all(requests, depth);
}

static size_t one_sided(size_t depth, bool is_put)
{
    void *requests[DEPTH_MAX];

    for (size_t i = 0; i < depth && is_sender; i++) {
        char *data = buffers[i].data;
        requests[i] = is_put ? ucp_put_nbx(ep, data, buffers[i].length, windows[i].address,
                                           windows[i].rkey, &no_param)
                             : ucp_get_nbx(ep, data, buffers[i].length, windows[i].address,
                                           windows[i].rkey, &no_param);
    }
    await_all(requests, is_sender ? depth : 0);
    CHECK(is_receiver || await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_OK);
    return depth;
}

static size_t put_stream(size_t depth)
{
    return one_sided(depth, true);
}

static size_t get_stream(size_t depth)
{
    return one_sided(depth, false);
}

static double now_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* A barrier by UCP, so that no target makes system calls as it waits. Both get the sender's word.
 */
static bool agree(bool value)
{
    bool theirs;
    void *request = ucp_tag_recv_nbx(worker, &theirs, 1, 2, -1, &no_param);

    CHECK(await(ucp_tag_send_nbx(ep, &value, 1, 2, &no_param)) == UCS_OK);
    CHECK(await(request) == UCS_OK);
    return is_sender ? value : theirs;
}

/* Nanoseconds for one transfer, from the first run that is long enough. The others warm up. */
static double time_steps(size_t (*step)(size_t), size_t depth, double least_ns)
{
    step(depth);
    agree(false);
    for (size_t steps = 1;; steps *= 2) {
        double start = now_ns();
        size_t transfers = 0;
        for (size_t i = 0; i < steps; i++) {
            transfers += step(depth);
        }
        if (agree(now_ns() - start >= least_ns)) {
            return (now_ns() - start) / (double)transfers;
        }
    }
}

static void time_row(const char *name, size_t (*step)(size_t), size_t length, double least_ns)
{
    size_t depth = step == ping_pong ? 1 : length <= MIB ? DEPTH_MAX : 2;

    for (size_t i = 0; i < depth; i++) {
        buffers[i] = buffer_new(DEVICE, length, (i + 1) * (is_sender != (step == get_stream)));
        windows[i] = window_open(buffers[i]);
    }
    double each = time_steps(step, depth, least_ns);
    for (size_t i = 0; i < depth; i++) {
        window_close(windows[i]);
        CHECK(buffer_holds(buffers[i], i + 1));
        buffer_free(buffers[i]);
    }
    if (is_sender) {
        printf("row %s %zu %.1f\n", name, length, each);
    }
}

void test_timing(void)
{
    /* The stand-in's times mean nothing, so there it only goes through the motions. */
    double least_ns = has_stand_in() ? 0 : 5e7;

    for (size_t length = 8; length <= (has_stand_in() ? 2 : 128) * MIB; length *= 8) {
        time_row("ping_pong", ping_pong, length, least_ns);
        time_row("tag_stream", tag_stream, length, least_ns);
        time_row("put_stream", put_stream, length, least_ns);
        time_row("get_stream", get_stream, length, least_ns);
    }
    if (is_sender && has_stand_in()) {
        puts("stand-in");
    }
}
