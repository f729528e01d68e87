/* Two workers in one thread, with an endpoint each way, for programs that use only the UCP API. */
#ifndef TEST_RDMA_PAIR_H
#define TEST_RDMA_PAIR_H

#include <ucp/api/ucp.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const ucp_request_param_t plain;
static ucp_ep_h eps[2];
static ucp_context_h contexts[2];
static ucp_worker_h workers[2];

static void check(int condition, const char *what)
{
    if (!condition) {
        printf("cannot %s\n", what);
        exit(1);
    }
}

static void await(ucs_status_ptr_t request)
{
    check(!UCS_PTR_IS_ERR(request), "post");
    if (request != NULL) {
        while (ucp_request_check_status(request) == UCS_INPROGRESS) {
            if (ucp_worker_progress(workers[0]) + ucp_worker_progress(workers[1]) == 0) {
                sched_yield();
            }
        }
        check(ucp_request_check_status(request) == UCS_OK, "complete");
        ucp_request_free(request);
    }
}

static ucp_ep_h connect_to(ucp_worker_h from, ucp_worker_h to)
{
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucp_ep_h ep;

    check(ucp_worker_query(to, &attr) == UCS_OK, "get an address");
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = attr.address};
    check(ucp_ep_create(from, &params, &ep) == UCS_OK, "create an endpoint");
    ucp_worker_release_address(to, attr.address);
    return ep;
}

static void open_side(int side)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO64};
    const ucp_worker_params_t worker_params = {0};

    check(ucp_init(&params, NULL, &contexts[side]) == UCS_OK, "create a context");
    check(ucp_worker_create(contexts[side], &worker_params, &workers[side]) == UCS_OK,
          "create a worker");
}

static void open_pair(void)
{
    const char *peer_devices = getenv("WEFT_TEST_PEER_NET_DEVICES");

    open_side(0);
    if (peer_devices != NULL) {
        setenv("UCX_NET_DEVICES", peer_devices, 1);
    }
    open_side(1);
    for (int i = 0; i < 2; i++) {
        eps[i] = connect_to(workers[i], workers[!i]);
    }
}

static void close_pair(void)
{
    for (int i = 0; i < 2; i++) {
        await(ucp_ep_close_nbx(eps[i], &plain));
    }
    for (int i = 0; i < 2; i++) {
        ucp_worker_destroy(workers[i]);
        ucp_cleanup(contexts[i]);
    }
}

/* Long enough for the two to make a reliable connection, if they are going to. */
static void settle(void)
{
    for (time_t start = time(NULL); time(NULL) - start < 2; sched_yield()) {
        ucp_worker_progress(workers[0]);
        ucp_worker_progress(workers[1]);
    }
}

enum {
    BURST_MAX = 64,
    BYTES_MAX = 4 << 20
};

/* Sends a burst from one side, waits for it, and checks it. */
static void send_burst(int from, size_t length, size_t count)
{
    static char sent[BYTES_MAX], received[BYTES_MAX], value;
    void *sends[BURST_MAX], *receives[BURST_MAX];

    memset(sent, ++value, length * count);
    for (size_t i = 0; i < count; i++) {
        receives[i] = ucp_tag_recv_nbx(workers[!from], received + i * length, length, 0, 0, &plain);
    }
    for (size_t i = 0; i < count; i++) {
        sends[i] = ucp_tag_send_nbx(eps[from], sent + i * length, length, 0, &plain);
    }
    for (size_t i = 0; i < count; i++) {
        await(sends[i]);
        await(receives[i]);
    }
    check(memcmp(sent, received, length * count) == 0, "receive the same bytes");
}

#endif
