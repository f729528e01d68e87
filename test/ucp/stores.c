/*
 * A put of a word is one store, since a second would set a flag again that its reader has cleared.
 * The target's page is protected, and each store that faults is let through by a single step.
 */
#include "pair.h"

#include <signal.h>
#include <sys/mman.h>

#ifdef __x86_64__
enum {
    PAGE = 4096,
    SINGLE_STEP = 0x100
};

static void *watched;
static _Atomic unsigned stores;

static void count_store(int signal, UCS_V_UNUSED siginfo_t *info, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

    stores += signal == SIGSEGV;
    *flags = signal == SIGSEGV ? *flags | SINGLE_STEP : *flags & ~SINGLE_STEP;
    mprotect(watched, PAGE, signal == SIGSEGV ? PROT_READ | PROT_WRITE : PROT_READ);
}

static void put_words(const char *transports, const ucp_request_param_t *param)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA};
    const ucp_mem_map_params_t map = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                    UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                      .length = PAGE,
                                      .flags = UCP_MEM_MAP_ALLOCATE};
    ucp_mem_attr_t attr = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    ucp_context_h context;
    ucp_rkey_h key;
    ucp_mem_h memh;
    size_t size;
    void *packed;

    CHECK(setenv("UCX_TLS", transports, 1) == 0 && ucp_init(&params, NULL, &context) == UCS_OK);
    connect_pair(context, must_not_fail);
    CHECK(ucp_mem_map(context, &map, &memh) == UCS_OK && ucp_mem_query(memh, &attr) == UCS_OK);
    CHECK(ucp_rkey_pack(context, memh, &packed, &size) == UCS_OK);
    CHECK(ucp_ep_rkey_unpack(eps[0], packed, &key) == UCS_OK);
    if (ucp_rkey_ptr(key, (uintptr_t)attr.address, &watched) != UCS_OK) {
        watched = attr.address;
    }
    CHECK(mprotect(watched, PAGE, PROT_READ) == 0);
    for (size_t length = 1; length <= sizeof(uint64_t); length *= 2) {
        uint64_t value = length * UINT64_C(0x0101010101010101);

        stores = 0;
        CHECK(finish(ucp_put_nbx(eps[0], &value, length, (uintptr_t)attr.address, key, param), 0,
                     2) == UCS_OK);
        CHECK(finish(ucp_ep_flush_nbx(eps[0], &plain), 0, 2) == UCS_OK);
        CHECK(stores == 1 && memcmp(attr.address, &value, length) == 0);
    }
    ucp_rkey_destroy(key);
    ucp_rkey_buffer_release(packed);
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
    ucp_mem_unmap(context, memh);
    ucp_cleanup(context);
}

int main(void)
{
    const struct sigaction action = {.sa_sigaction = count_store, .sa_flags = SA_SIGINFO};
    const ucp_request_param_t general = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
    const char *transports[] = {"shm", "tcp"};
    unsigned passed = 0;

    setenv("UCX_NET_DEVICES", "lo", 1);
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGTRAP, &action, NULL) == 0);
    for (; passed < 2 * ucs_static_array_size(transports); passed++) {
        put_words(transports[passed / 2], passed % 2 == 0 ? &plain : &general);
    }
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
#else
int main(void)
{
    printf("this needs x86-64's single steps\n");
    return SKIPPED;
}
#endif
