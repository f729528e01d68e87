/*
 * Usage: atomics ADDRESS
 * Atomics end with no progress by their target, as UCX_ATOMIC_MODE=device promises. The origin is a
 * client of a listener at that IPv4 address.
 */
#include "pair.h"

#include <arpa/inet.h>

static void on_request(ucp_conn_request_h request, void *arg)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                              .conn_request = request};

    check(ucp_ep_create(arg, &params, &eps[1]) == UCS_OK, "accept a client");
}

static ucp_listener_h dial(const char *text)
{
    struct sockaddr_in address = {AF_INET, htons(13400), {inet_addr(text)}, {0}};
    ucs_sock_addr_t sockaddr = {(struct sockaddr *)&address, sizeof(address)};
    ucp_listener_params_t server = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                  UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                    .sockaddr = sockaddr,
                                    .conn_handler = {on_request, workers[1]}};
    ucp_ep_params_t client = {.field_mask = UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS,
                              .sockaddr = sockaddr,
                              .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER};
    ucp_listener_h listener;

    check(ucp_listener_create(workers[1], &server, &listener) == UCS_OK &&
              ucp_ep_create(workers[0], &client, &eps[0]) == UCS_OK,
          "dial a listener");
    return listener;
}

int main(int argc, char **argv)
{
    static uint64_t word = 5;
    uint64_t operand = 6, old = 0;
    ucp_mem_map_params_t map = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                              UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                .address = &word,
                                .length = sizeof(word)};
    ucp_request_param_t fetch = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                 .datatype = ucp_dt_make_contig(sizeof(word)),
                                 .reply_buffer = &old};
    ucp_mem_h memh;
    ucp_rkey_h key;
    void *packed;
    size_t length;

    check(argc == 2, "do without an address");
    open_side(0);
    open_side(1);
    ucp_listener_h listener = dial(argv[1]);
    send_burst(0, 8, 1);
    send_burst(1, 8, 1);
    check(ucp_mem_map(contexts[1], &map, &memh) == UCS_OK &&
              ucp_rkey_pack(contexts[1], memh, &packed, &length) == UCS_OK &&
              ucp_ep_rkey_unpack(eps[0], packed, &key) == UCS_OK,
          "make a key");

    ucp_worker_h target = workers[1];
    workers[1] = workers[0];
    await(ucp_atomic_op_nbx(eps[0], UCP_ATOMIC_OP_XOR, &operand, 1, (uintptr_t)&word, key, &fetch));
    check(old == 5 && word == 3, "get the right result");
    workers[1] = target;

    ucp_rkey_destroy(key);
    ucp_rkey_buffer_release(packed);
    ucp_mem_unmap(contexts[1], memh);
    ucp_listener_destroy(listener);
    close_pair();
    return 0;
}
