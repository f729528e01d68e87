/*
 * Usage: steady ROUNDS. Two workers pass 8-byte tagged messages to and fro in one thread, so that
 * the work is the same on every run. What counts is the function `measured`.
 */
#include <ucp/api/ucp.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

static const ucp_request_param_t defaults;
static ucp_worker_h workers[2];
static ucp_ep_h eps[2];

static void pass_message(int from, uint64_t value)
{
    uint64_t got = 0;
    void *receive = ucp_tag_recv_nbx(workers[!from], &got, sizeof got, 1, UINT64_MAX, &defaults);
    void *send = ucp_tag_send_nbx(eps[from], &value, sizeof value, 1, &defaults);
    CHECK(UCS_PTR_IS_PTR(receive) && !UCS_PTR_IS_ERR(send));
    do {
        ucp_worker_progress(workers[!from]);
        if (send != NULL) {
            ucp_worker_progress(workers[from]);
        }
    } while (ucp_request_check_status(receive) == UCS_INPROGRESS);
    ucp_request_free(receive);
    if (send != NULL) {
        ucp_request_free(send);
    }
    CHECK(got == value);
}

static void run(long rounds)
{
    for (long i = 0; i < 2 * rounds; i++) {
        pass_message(i & 1, i + 1);
    }
}

static __attribute__((noinline, used)) void measured(long rounds)
{
    run(rounds);
    __asm__ volatile("" ::: "memory");
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    long rounds = strtol(argv[1], NULL, 10);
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
