/* What the programs of the tcp scripts share: a UCP worker that sleeps while it waits. */
#ifndef TEST_TCP_CLIENT_H
#define TEST_TCP_CLIENT_H

#include <ucp/api/ucp.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const ucp_request_param_t defaults;
static ucp_context_h context;
static ucp_worker_h worker;
static ucs_status_t failure;

static inline void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

static inline void start_worker(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP};
    ucp_worker_params_t worker_params = {0};

    require(ucp_init(&params, NULL, &context) == UCS_OK, "make a context");
    require(ucp_worker_create(context, &worker_params, &worker) == UCS_OK, "make a worker");
}

static inline void stop_worker(void)
{
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
}

static inline void step(void)
{
    if (ucp_worker_progress(worker) == 0) {
        require(ucp_worker_wait(worker) == UCS_OK, "wait");
    }
}

static inline ucs_status_t finish(ucs_status_ptr_t request)
{
    ucs_status_t status = UCS_PTR_STATUS(request);

    if (UCS_PTR_IS_PTR(request)) {
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
            step();
        }
        ucp_request_free(request);
    }
    return status;
}

static inline void on_failure(void *arg, ucp_ep_h ep, ucs_status_t status)
{
    (void)arg, (void)ep;
    failure = status;
}

static inline ucp_ep_h make_ep(ucp_ep_params_t params)
{
    ucp_ep_h ep;

    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler.cb = on_failure;
    require(ucp_ep_create(worker, &params, &ep) == UCS_OK, "make an endpoint");
    return ep;
}

#endif
