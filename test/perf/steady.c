/*
 * Usage: steady ROUNDS [DEPTH]. Two workers pass 8-byte tagged messages to and fro in one thread,
 * so that the work is the same on every run. What counts is the function `measured`. With DEPTH,
 * that many receives, and then that many messages, wait at once and are matched out of order.
 */
#include <ucp/api/ucp.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum {
    DEPTH_MAX = 20000
};

static const ucp_request_param_t defaults;
static ucp_worker_h workers[2];
static ucp_ep_h eps[2];
static long depth;

static void finish(int side, void *request)
{
    CHECK(!UCS_PTR_IS_ERR(request));
    while (request != NULL && ucp_request_check_status(request) == UCS_INPROGRESS) {
        ucp_worker_progress(workers[!side]);
        ucp_worker_progress(workers[side]);
    }
    if (request != NULL) {
        ucp_request_free(request);
    }
}

static void pass_message(int from, uint64_t value)
{
    uint64_t got = 0;
    void *receive = ucp_tag_recv_nbx(workers[!from], &got, sizeof got, 1, UINT64_MAX, &defaults);
    void *send = ucp_tag_send_nbx(eps[from], &value, sizeof value, 1, &defaults);
    CHECK(UCS_PTR_IS_PTR(receive));
    if (send != NULL) {
        finish(from, send);
    }
    do {
        ucp_worker_progress(workers[!from]);
    } while (ucp_request_check_status(receive) == UCS_INPROGRESS);
    ucp_request_free(receive);
    CHECK(got == value);
}

/* The low byte of a tag is a wildcard. */
static void pass_queue(bool posted_first)
{
    static uint64_t got[DEPTH_MAX];
    static void *receives[DEPTH_MAX];

    for (int turn = 0; turn < 2; turn++) {
        for (long i = 0; i < depth && turn != posted_first; i++) {
            got[i] = UINT64_MAX;
            receives[i] = ucp_tag_recv_nbx(workers[1], &got[i], 8, i << 8, ~0xffull, &defaults);
        }
        for (long i = 0; i < depth && turn == posted_first; i++) {
            uint64_t value = (i * 7919 + depth / 2) % depth;
            finish(0, ucp_tag_send_nbx(eps[0], &value, 8, value << 8 | i % 256, &defaults));
            ucp_worker_progress(workers[1]);
        }
    }
    for (long i = 0; i < depth; i++) {
        finish(1, receives[i]);
        CHECK(got[i] == (uint64_t)i);
    }
}

static void run(long rounds)
{
    for (long i = 0; i < 2 * rounds && depth == 0; i++) {
        pass_message(i & 1, i + 1);
    }
    for (long i = 0; i < rounds && depth != 0; i += depth) {
        pass_queue(true);
        pass_queue(false);
    }
}

static __attribute__((noinline, used)) void measured(long rounds)
{
    run(rounds);
    __asm__ volatile("" ::: "memory");
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 || argc == 3);
    long rounds = strtol(argv[1], NULL, 10);
    depth = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    CHECK(depth >= 0 && depth <= DEPTH_MAX);
    ucp_context_h context;
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    for (int i = 0; i < 2; i++) {
        CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[i]) == UCS_OK);
    }
    for (int i = 0; i < 2; i++) {
        ucp_address_t *address;
        size_t length;
        CHECK(ucp_worker_get_address(workers[!i], &address, &length) == UCS_OK);
        ucp_ep_params_t ep = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
        CHECK(ucp_ep_create(workers[i], &ep, &eps[i]) == UCS_OK);
        ucp_worker_release_address(workers[!i], address);
    }
    run(rounds);

    /* A system call that nothing else makes marks each end of the steady part. */
    getppid();
    measured(rounds);
    getppid();

    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
    ucp_cleanup(context);
    return 0;
}
