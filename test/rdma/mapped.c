/*
 * Through UCP on an adapter: a buffer that comes with its memh is neither registered again nor
 * copied, and a small put completes at once. It stands in front of libibverbs to count.
 */
#include "pair.h"

#include <dlfcn.h>

enum {
    SIZE = 1 << 20,
    EAGER = 64 << 10
};

typedef void *(*reg_mr_t)(void *pd, char *address, size_t length, uint64_t iova, unsigned access);

static char buffers[2][SIZE];
static ucp_request_param_t mapped[2];
static unsigned registrations;

void *ibv_reg_mr_iova2(void *pd, char *address, size_t length, uint64_t iova, unsigned access)
{
    reg_mr_t real = (reg_mr_t)dlsym(dlopen("libibverbs.so.1", RTLD_NOW), __func__);

    registrations += (uintptr_t)address - (uintptr_t)buffers < sizeof(buffers);
    return real(pd, address, length, iova, access);
}

/* Returns whether the send completed at once, as one that is copied does. */
static int send_mapped(size_t length, char value)
{
    memset(buffers[0], value, length);
    void *receive = ucp_tag_recv_nbx(workers[1], buffers[1], length, 0, 0, &mapped[1]);
    void *send = ucp_tag_send_nbx(eps[0], buffers[0], length, 0, &mapped[0]);

    await(send);
    await(receive);
    check(memcmp(buffers[0], buffers[1], length) == 0, "receive the same bytes");
    return send == NULL;
}

static void put_small(void)
{
    const ucp_request_param_t forced = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    ucp_rkey_h key;
    size_t length;
    void *packed;

    check(ucp_rkey_pack(contexts[1], mapped[1].memh, &packed, &length) == UCS_OK &&
              ucp_ep_rkey_unpack(eps[0], packed, &key) == UCS_OK,
          "make a key");
    ucp_rkey_buffer_release(packed);
    await(ucp_ep_flush_nbx(eps[0], &plain));
    for (char i = 0; i < 8; i++) {
        check(ucp_put_nbx(eps[0], &i, 1, (uintptr_t)buffers[1] + i, key,
                          i % 2 ? &plain : &forced) == NULL,
              "put at once");
    }
    await(ucp_ep_flush_nbx(eps[0], &plain));
    check(memcmp(buffers[1], "\0\1\2\3\4\5\6\7", 8) == 0, "see the puts after a flush");
    ucp_rkey_destroy(key);
}

/* The receiver matches it only once its endpoint is closed and its memory unmapped. */
static void cancel_and_unmap(void)
{
    const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucp_ep_h ep = connect_to(workers[0], workers[1]);
    void *send = ucp_tag_send_nbx(ep, buffers[0], SIZE, 0, &mapped[0]);

    await(ucp_ep_close_nbx(ep, &force));
    check(ucp_request_check_status(send) == UCS_ERR_CANCELED, "cancel a send");
    check(ucp_mem_unmap(contexts[0], mapped[0].memh) == UCS_OK, "unmap memory");
    void *receive = ucp_tag_recv_nbx(workers[1], buffers[1], SIZE, 0, 0, &mapped[1]);
    settle();
    check(ucp_request_check_status(receive) == UCS_ERR_CANCELED, "see it cancelled");
    ucp_request_free(send);
    ucp_request_free(receive);
    send_burst(0, 8, 1);
}

int main(void)
{
    open_pair();
    send_burst(0, 8, 1);
    settle();
    for (int i = 0; i < 2; i++) {
        ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                     UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                       .address = buffers[i],
                                       .length = SIZE};

        mapped[i].op_attr_mask = UCP_OP_ATTR_FIELD_MEMH;
        check(ucp_mem_map(contexts[i], &params, &mapped[i].memh) == UCS_OK, "map memory");
    }
    unsigned before = registrations;
    check(before > 0, "count registrations");
    check(!send_mapped(EAGER, 'e'), "send with no copy");
    send_mapped(SIZE, 'r');
    check(registrations == before, "do without more registrations");
    put_small();
    cancel_and_unmap();
    check(ucp_mem_unmap(contexts[1], mapped[1].memh) == UCS_OK, "unmap memory");
    close_pair();
    return 0;
}
