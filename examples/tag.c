/*
 * A tagged message from one process to another.
 *
 *   cc tag.c $(pkg-config --cflags --libs ucx) -o tag && ./tag
 *
 * A sender needs the address of the receiver's worker. Here that travels through a pipe.
 */
#include <ucp/api/ucp.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TAG = 42
};

static ucp_context_h context;
static ucp_worker_h worker;

static void check(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        fprintf(stderr, "%s: %s\n", what, ucs_status_string(status));
        exit(1);
    }
}

/* An operation returns NULL if it is done, an error, or a request that progress will complete. */
static ucs_status_t wait_for(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        ucp_worker_progress(worker);
    }
    ucp_request_free(request);
    return status;
}

static void receiver(int pipe_fd)
{
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    check(ucp_worker_query(worker, &attr), "ucp_worker_query");
    check(write(pipe_fd, attr.address, attr.address_length) > 0 ? UCS_OK : UCS_ERR_IO_ERROR,
          "write");
    ucp_worker_release_address(worker, attr.address);

    char text[64] = "";
    ucp_request_param_t defaults = {.op_attr_mask = 0};
    check(wait_for(ucp_tag_recv_nbx(worker, text, sizeof text - 1, TAG, UINT64_MAX, &defaults)),
          "receive");
    printf("received: %s\n", text);
}

static void sender(int pipe_fd)
{
    char address[4096];
    check(read(pipe_fd, address, sizeof address) > 0 ? UCS_OK : UCS_ERR_IO_ERROR, "read");

    ucp_ep_h ep;
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = (ucp_address_t *)address};
    check(ucp_ep_create(worker, &params, &ep), "ucp_ep_create");

    static const char text[] = "hello";
    ucp_request_param_t defaults = {.op_attr_mask = 0};
    check(wait_for(ucp_tag_send_nbx(ep, text, sizeof text, TAG, &defaults)), "send");
    /* The receiver may have gone by now, which is no fault. */
    wait_for(ucp_ep_close_nbx(ep, &defaults));
}

int main(void)
{
    int fds[2], status = 0;
    pid_t child = pipe(fds) == 0 ? fork() : -1;
    check(child >= 0 ? UCS_OK : UCS_ERR_IO_ERROR, "fork");
    close(fds[child == 0]);

    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_worker_params_t worker_params = {.field_mask = 0};
    check(ucp_init(&params, NULL, &context), "ucp_init");
    check(ucp_worker_create(context, &worker_params, &worker), "ucp_worker_create");

    if (child == 0) {
        sender(fds[0]);
    } else {
        receiver(fds[1]);
    }

    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    return child != 0 && (wait(&status) != child || status != 0);
}
