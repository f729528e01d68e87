/* Two workers in one process, for tests that reach inside them. */
#ifndef TEST_UCP_PAIR_H
#define TEST_UCP_PAIR_H

#include <ucp/worker/worker.h>

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (printf("line %d: %s\n%s", __LINE__, #condition, logged), exit(1)))

enum {
    SKIPPED = 77
};

static const ucp_request_param_t plain;
static ucp_worker_h workers[2];
static ucp_ep_h eps[2];
static char logged[1024]; /* The last line, if the test keeps it. */

/* Waits for a request, with progress on the first `count` workers from `side`. */
static inline ucs_status_t finish(ucs_status_ptr_t request, unsigned side, unsigned count)
{
    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    for (unsigned turn = 0; ucp_request_check_status(request) == UCS_INPROGRESS; turn++) {
        ucp_worker_progress(workers[(side + turn % count) % 2]);
    }
    ucs_status_t status = ucp_request_check_status(request);
    ucp_request_free(request);
    return status;
}

static inline void skip_without_cma(void)
{
    if (syscall(SYS_process_vm_readv, getpid(), NULL, 0, NULL, 0, 0) != 0) {
        printf("cross-process copy is not allowed here\n");
        exit(SKIPPED);
    }
}

static inline void must_not_fail(UCS_V_UNUSED void *arg, UCS_V_UNUSED ucp_ep_h ep,
                                 ucs_status_t status)
{
    CHECK(status == UCS_OK);
}

/* The first endpoint has peer-failure handling on. */
static inline void connect_pair(ucp_context_h context, ucp_err_handler_cb_t on_failure)
{
    for (int i = 0; i < 2; i++) {
        CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[i]) == UCS_OK);
    }
    for (int i = 0; i < 2; i++) {
        ucp_ep_params_t params = {
            .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                          UCP_EP_PARAM_FIELD_ERR_HANDLER,
            .address = workers[!i]->wireup->address,
            .err_mode = i == 0 ? UCP_ERR_HANDLING_MODE_PEER : UCP_ERR_HANDLING_MODE_NONE,
            .err_handler.cb = on_failure};
        CHECK(ucp_ep_create(workers[i], &params, &eps[i]) == UCS_OK);
        void *receive = ucp_tag_recv_nbx(workers[!i], NULL, 0, 0, 0, &plain);
        CHECK(finish(ucp_tag_send_sync_nbx(eps[i], NULL, 0, 0, &plain), i, 2) == UCS_OK);
        CHECK(finish(receive, i, 2) == UCS_OK);
    }
}

#endif
