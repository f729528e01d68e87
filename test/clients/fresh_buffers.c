/*
 * Moves large payloads between two workers, into memory that nothing has initialised, and checks
 * every byte. Under valgrind that shows any write by a peer that the library has not owned up to.
 */
#include <ucp/api/ucp.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum {
    SIZE = 1024 * 1024
};

static const ucp_request_param_t plain;
static ucp_context_h context;
static ucp_worker_h workers[2];
static ucp_ep_h eps[2];
static char payload[SIZE];

static void finish(ucs_status_ptr_t request)
{
    CHECK(!UCS_PTR_IS_ERR(request));
    if (request != NULL) {
        while (ucp_request_check_status(request) == UCS_INPROGRESS) {
            ucp_worker_progress(workers[0]);
            ucp_worker_progress(workers[1]);
        }
        CHECK(ucp_request_check_status(request) == UCS_OK);
        ucp_request_free(request);
    }
}

static void check_and_free(char *buffer)
{
    CHECK(memcmp(buffer, payload, SIZE) == 0);
    free(buffer);
}

static void send_messages(void)
{
    const ucp_request_param_t whole = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_STREAM_RECV_FLAG_WAITALL};
    char *tagged = malloc(SIZE), *streamed = malloc(SIZE);
    size_t length;

    void *send = ucp_tag_send_nbx(eps[0], payload, SIZE, 1, &plain);
    finish(ucp_tag_recv_nbx(workers[1], tagged, SIZE, 1, UINT64_MAX, &plain));
    finish(send);
    check_and_free(tagged);

    send = ucp_stream_send_nbx(eps[0], payload, SIZE, &plain);
    finish(ucp_stream_recv_nbx(eps[1], streamed, SIZE, &length, &whole));
    finish(send);
    check_and_free(streamed);
}

static void put_and_get(void)
{
    char *target = malloc(SIZE), *got = malloc(SIZE);
    ucp_mem_map_params_t map = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                              UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                .address = target,
                                .length = SIZE};
    ucp_mem_h memory;
    ucp_rkey_h key;
    void *packed;
    size_t length;

    CHECK(ucp_mem_map(context, &map, &memory) == UCS_OK);
    CHECK(ucp_rkey_pack(context, memory, &packed, &length) == UCS_OK);
    CHECK(ucp_ep_rkey_unpack(eps[0], packed, &key) == UCS_OK);
    finish(ucp_put_nbx(eps[0], payload, SIZE, (uintptr_t)target, key, &plain));
    finish(ucp_ep_flush_nbx(eps[0], &plain));
    finish(ucp_get_nbx(eps[0], got, SIZE, (uintptr_t)target, key, &plain));
    ucp_rkey_destroy(key);
    ucp_rkey_buffer_release(packed);
    CHECK(ucp_mem_unmap(context, memory) == UCS_OK);
    check_and_free(target);
    check_and_free(got);
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_STREAM | UCP_FEATURE_RMA};

    memset(payload, 'x', SIZE);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    for (int i = 0; i < 2; i++) {
        CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[i]) == UCS_OK);
    }
    for (int i = 0; i < 2; i++) {
        ucp_address_t *address;
        size_t length;

        CHECK(ucp_worker_get_address(workers[1 - i], &address, &length) == UCS_OK);
        ucp_ep_params_t to = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
        CHECK(ucp_ep_create(workers[i], &to, &eps[i]) == UCS_OK);
        ucp_worker_release_address(workers[1 - i], address);
    }
    for (int round = 0; round < 2; round++) {
        send_messages();
        put_and_get();
    }
    for (int i = 0; i < 2; i++) {
        finish(ucp_ep_close_nbx(eps[i], &plain));
    }
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
    ucp_cleanup(context);
    puts("ok");
    return 0;
}
