/*
 * Sends a small and a large tagged message each way between two contexts, checks them, and prints
 * the transport and device that carried them.
 */
#include <ucp/api/ucp.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST = 4 << 20
};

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

int main(void)
{
    static char sent[LONGEST], received[LONGEST];
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    const ucp_worker_params_t worker_params = {0};
    const ucp_request_param_t plain = {0};

    for (int i = 0; i < 2; i++) {
        check(ucp_init(&params, NULL, &contexts[i]) == UCS_OK, "create a context");
        check(ucp_worker_create(contexts[i], &worker_params, &workers[i]) == UCS_OK,
              "create a worker");
    }
    ucp_ep_h eps[] = {connect_to(workers[0], workers[1]), connect_to(workers[1], workers[0])};
    for (int round = 0; round < 4; round++) {
        size_t length = round < 2 ? 8 : LONGEST;

        memset(sent, round + 1, length);
        void *receive = ucp_tag_recv_nbx(workers[!(round % 2)], received, length, 0, 0, &plain);
        await(ucp_tag_send_nbx(eps[round % 2], sent, length, 0, &plain));
        await(receive);
        check(memcmp(sent, received, length) == 0, "receive the same bytes");
    }

    ucp_transport_entry_t entry;
    ucp_ep_attr_t attr = {
        .field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS,
        .transports = {.entries = &entry, .num_entries = 1, .entry_size = sizeof(entry)}};
    check(ucp_ep_query(eps[0], &attr) == UCS_OK, "query an endpoint");
    printf("%s/%s\n", entry.transport_name, entry.device_name);

    for (int i = 0; i < 2; i++) {
        await(ucp_ep_close_nbx(eps[i], &plain));
    }
    for (int i = 0; i < 2; i++) {
        ucp_worker_destroy(workers[i]);
        ucp_cleanup(contexts[i]);
    }
    return 0;
}
