/* A job of forked ranks on one host, each with a UCP worker. */
#ifndef TEST_HOST_RANKS_LINUX_H
#define TEST_HOST_RANKS_LINUX_H

#include "holdings_linux.h"

#include <ucp/api/ucp.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

enum {
    RANKS_MAX = 24
};

static struct {
    atomic_uint arrived;
    char addresses[RANKS_MAX][4096];
} * roll;

static const ucp_request_param_t plain;
static unsigned rank, ranks;
static bool watchful; /* Workers may sleep, and endpoints are in peer-failure mode. */
static ucp_context_h context;
static ucp_worker_h worker;
static ucp_ep_h eps[RANKS_MAX];

static inline void open_context(const char *transports)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO64 |
                                       (watchful ? UCP_FEATURE_WAKEUP : 0)};

    CHECK(setenv("UCX_TLS", transports, 1) == 0 && ucp_init(&params, NULL, &context) == UCS_OK);
}

static inline void turn(void)
{
    if (ucp_worker_progress(worker) == 0) {
        usleep(500);
    }
}

static inline void finish(void *request)
{
    CHECK(!UCS_PTR_IS_ERR(request));
    if (request != NULL) {
        while (ucp_request_check_status(request) == UCS_INPROGRESS) {
            turn();
        }
        CHECK(ucp_request_check_status(request) == UCS_OK);
        ucp_request_free(request);
    }
}

static inline void barrier(void)
{
    unsigned goal = (roll->arrived++ / ranks + 1) * ranks;

    while (roll->arrived < goal) {
        turn();
    }
}

/* Returns once every rank has one. */
static inline void open_worker(const char *transports)
{
    ucp_address_t *address;
    size_t length;

    open_context(transports);
    CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK);
    CHECK(ucp_worker_get_address(worker, &address, &length) == UCS_OK);
    memcpy(roll->addresses[rank], address, length);
    ucp_worker_release_address(worker, address);
    barrier();
}

static inline ucp_ep_h ep_to(unsigned to)
{
    ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
        .address = (ucp_address_t *)roll->addresses[to],
        .err_mode = watchful ? UCP_ERR_HANDLING_MODE_PEER : UCP_ERR_HANDLING_MODE_NONE};

    CHECK(eps[to] != NULL || ucp_ep_create(worker, &params, &eps[to]) == UCS_OK);
    return eps[to];
}

/* Each rank sends to every other, and checks what it gets. */
static inline void exchange_with_all(size_t length)
{
    char *out = malloc(2 * length + 1), *in = out + length;

    CHECK(out != NULL);
    for (unsigned step = 1; step < ranks; step++) {
        void *receive = ucp_tag_recv_nbx(worker, in, length, step, UINT64_MAX, &plain);
        memset(out, (int)step, length);
        finish(ucp_tag_send_sync_nbx(ep_to((rank + step) % ranks), out, length, step, &plain));
        finish(receive);
        CHECK(memcmp(in, out, length) == 0);
    }
    free(out);
    barrier();
}

/* A rank that returns from `body` ends with _exit, once all have. */
static inline void run_ranks(unsigned count, void (*body)(void))
{
    roll = shared_memory(sizeof(*roll));
    ranks = count;
    for (rank = 0; rank < ranks; rank++) {
        if (spawn() == 0) {
            body();
            barrier();
            _exit(0);
        }
    }
    for (int status; count > 0; count--) {
        CHECK(wait(&status) > 0 && WIFEXITED(status));
        SKIP_UNLESS(WEXITSTATUS(status) != SKIPPED);
        CHECK(WEXITSTATUS(status) == 0);
    }
}

static inline void deny_memfd(void)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};

    SKIP_UNLESS(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, program}) == 0);
}

#endif
