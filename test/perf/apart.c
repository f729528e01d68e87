/*
 * Two threads, each with two workers of one context, send messages and use one mapping. They take
 * turns, and store to `marker` before and after, so that a trace tells whose each access is.
 */
#include <ucp/api/ucp.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum {
    LONGEST = 20000,
    SHARE = 4096,
    WARM_UP = 40
};

static const ucp_request_param_t defaults;
static ucp_context_h context;
static void *key;
static _Alignas(SHARE) char window[2][SHARE];
static _Alignas(SHARE) volatile int marker[SHARE / sizeof(int)];
static pthread_barrier_t turn;

typedef struct side {
    ucp_worker_h workers[2];
    ucp_ep_h ep;
    ucp_rkey_h rkey;
    uint64_t address;
} side_t;

static void finish(const side_t *side, void *request)
{
    CHECK(!UCS_PTR_IS_ERR(request));
    while (request != NULL && ucp_request_check_status(request) == UCS_INPROGRESS) {
        ucp_worker_progress(side->workers[0]);
        ucp_worker_progress(side->workers[1]);
    }
    if (request != NULL) {
        CHECK(ucp_request_check_status(request) == UCS_OK);
        ucp_request_free(request);
    }
}

static void work(const side_t *side, size_t longest)
{
    uint64_t out[LONGEST / 8] = {1}, in[LONGEST / 8];
    ucp_request_param_t atomic = {.op_attr_mask =
                                      UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                  .datatype = ucp_dt_make_contig(8),
                                  .reply_buffer = in};

    for (size_t length = 8; length <= longest; length *= 50) {
        void *receive = ucp_tag_recv_nbx(side->workers[1], in, length, 1, 1, &defaults);
        finish(side, ucp_tag_send_nbx(side->ep, out, length, 1, &defaults));
        finish(side, receive);
        void *send = ucp_tag_send_sync_nbx(side->ep, out, length, 1, &defaults);
        ucp_worker_progress(side->workers[1]);
        finish(side, ucp_tag_recv_nbx(side->workers[1], in, length, 1, 1, &defaults));
        finish(side, send);
    }
    finish(side, ucp_put_nbx(side->ep, out, 8, side->address, side->rkey, &defaults));
    finish(side, ucp_ep_flush_nbx(side->ep, &defaults));
    finish(side, ucp_atomic_op_nbx(side->ep, UCP_ATOMIC_OP_ADD, out, 1, side->address, side->rkey,
                                   &atomic));
    finish(side, ucp_get_nbx(side->ep, in, 8, side->address, side->rkey, &defaults));
    CHECK(in[0] == 2);
}

static void *run(void *share)
{
    side_t side = {.address = (uintptr_t)share};
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_address_t *address;

    for (int i = 0; i < 2; i++) {
        CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &side.workers[i]) == UCS_OK);
    }
    CHECK(ucp_worker_get_address(side.workers[1], &address, &(size_t){0}) == UCS_OK);
    params.address = address;
    CHECK(ucp_ep_create(side.workers[0], &params, &side.ep) == UCS_OK);
    CHECK(ucp_ep_rkey_unpack(side.ep, key, &side.rkey) == UCS_OK);
    for (int i = 0; i < WARM_UP; i++) {
        work(&side, i == 0 ? LONGEST : 8);
    }
    for (int i = 0; i < 2; i++) {
        pthread_barrier_wait(&turn);
        if (share == window[i]) {
            marker[0] = 1;
            work(&side, LONGEST);
            marker[0] = 0;
        }
    }
    pthread_barrier_wait(&turn);
    return NULL;
}

int main(void)
{
    ucp_params_t params = {.field_mask =
                               UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO64,
                           .mt_workers_shared = 1};
    ucp_mem_map_params_t map = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                              UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                .address = window,
                                .length = sizeof(window)};
    pthread_t threads[2];
    ucp_mem_h memh;

    CHECK(printf("marker %08lx\n", (unsigned long)marker) > 0 && fflush(stdout) == 0);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    CHECK(ucp_mem_map(context, &map, &memh) == UCS_OK);
    CHECK(ucp_rkey_pack(context, memh, &key, &(size_t){0}) == UCS_OK);
    CHECK(pthread_barrier_init(&turn, NULL, 2) == 0);
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_create(&threads[i], NULL, run, window[i]) == 0);
    }
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_join(threads[i], NULL) == 0);
    }
    _Exit(0);
}
