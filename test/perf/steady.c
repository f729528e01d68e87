/*
 * Usage: steady ROUNDS [depth|endpoints|stored COUNT]. Two workers pass tagged messages in one
 * thread, so that the work is the same on every run. What counts is the function `measured`.
 *
 *   depth       so many receives, and then messages, wait at once and are matched out of order
 *   endpoints   so many are made, used once and closed
 *   stored      messages of so many bytes arrive before their receives
 */
#include <ucp/api/ucp.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum {
    COUNT_MAX = 10000,
    EARLY = 100
};

static const ucp_request_param_t defaults;
static ucp_worker_h workers[2];
static ucp_ep_h eps[2];
static long depth, endpoints, stored;
static ucp_address_t *addresses[2];

static void finish(int side, void *request)
{
    CHECK(!UCS_PTR_IS_ERR(request));
    while (request != NULL && ucp_request_check_status(request) == UCS_INPROGRESS) {
        ucp_worker_progress(workers[!side]);
        ucp_worker_progress(workers[side]);
    }
    if (request != NULL) {
        CHECK(ucp_request_check_status(request) == UCS_OK);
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
    static uint64_t got[COUNT_MAX];
    static void *receives[COUNT_MAX];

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

static void pass_early(void)
{
    static char out[COUNT_MAX], in[COUNT_MAX];

    for (int i = 0; i < EARLY; i++) {
        out[stored - 1] = (char)i;
        finish(0, ucp_tag_send_nbx(eps[0], out, stored, 1, &defaults));
        ucp_worker_progress(workers[1]);
    }
    for (int i = 0; i < EARLY; i++) {
        finish(1, ucp_tag_recv_nbx(workers[1], in, stored, 1, UINT64_MAX, &defaults));
        CHECK(in[stored - 1] == (char)i);
    }
}

static ucp_ep_h connect_from(int side)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = addresses[!side]};
    ucp_ep_h ep;
    CHECK(ucp_ep_create(workers[side], &params, &ep) == UCS_OK);
    return ep;
}

static void pass_by_new_endpoints(void)
{
    static ucp_ep_h made[COUNT_MAX];

    for (long i = 0; i < endpoints; i++) {
        eps[0] = made[i] = connect_from(0);
        pass_message(0, i + 1);
    }
    for (long i = 0; i < endpoints; i++) {
        finish(0, ucp_ep_close_nbx(made[i], &defaults));
    }
}

static void run(long rounds)
{
    for (long i = 0; i < 2 * rounds && depth + endpoints + stored == 0; i++) {
        pass_message(i & 1, i + 1);
    }
    for (long i = 0; i < rounds && depth != 0; i += depth) {
        pass_queue(true);
        pass_queue(false);
    }
    for (long i = 0; i < 2 * rounds && endpoints != 0; i += endpoints) {
        pass_by_new_endpoints();
    }
    for (long i = 0; i < 2 * rounds && stored != 0; i += EARLY) {
        pass_early();
    }
}

static __attribute__((noinline, used)) void measured(long rounds)
{
    run(rounds);
    __asm__ volatile("" ::: "memory");
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 || argc == 4);
    long rounds = strtol(argv[1], NULL, 10);
    if (argc == 4) {
        long count = strtol(argv[3], NULL, 10);
        CHECK(count > 0 && count <= COUNT_MAX);
        *(argv[2][0] == 'd' ? &depth : argv[2][0] == 'e' ? &endpoints : &stored) = count;
    }
    ucp_context_h context;
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    for (int i = 0; i < 2; i++) {
        CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[i]) == UCS_OK);
        CHECK(ucp_worker_get_address(workers[i], &addresses[i], &(size_t){0}) == UCS_OK);
    }
    eps[0] = connect_from(0);
    eps[1] = connect_from(1);
    run(rounds);

    /* A system call that nothing else makes marks each end of the steady part. */
    getppid();
    measured(rounds);
    getppid();

    for (int i = 0; i < 2; i++) {
        ucp_worker_release_address(workers[i], addresses[i]);
        ucp_worker_destroy(workers[i]);
    }
    ucp_cleanup(context);
    return 0;
}
