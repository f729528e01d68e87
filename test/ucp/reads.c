/* Reads of announced messages on one host: from whom, how much, and if the send still stood. */
#include "pair.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    LENGTH = 60000,
    COUNT = 4,
    NEVER = 1000
};

static struct kernel {
    unsigned reads;
    unsigned stranger_from; /* The read from which the process id is somebody else's. */
    unsigned faulting;      /* The read that fails. */
} kernel;

static char out[COUNT][LENGTH], in[COUNT][LENGTH];
static unsigned passed;

__attribute__((visibility("default"))) __typeof__(process_vm_readv)
    read_peer __asm__("process_vm_readv");

ssize_t read_peer(pid_t pid, const struct iovec *local, unsigned long local_count,
                  const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    ssize_t moved =
        syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);

    if (remote[0].iov_len == 0) {
        return moved; /* A connection is being made. */
    }
    unsigned index = kernel.reads++;
    for (size_t i = 0;
         i < local_count && (index >= kernel.stranger_from || index == kernel.faulting); i++) {
        memset(local[i].iov_base, '?', local[i].iov_len);
    }
    return index == kernel.faulting ? 0 : moved;
}

/* Returns an endpoint from the second worker to itself. */
static ucp_ep_h set_up(ucp_context_h context)
{
    ucp_ep_h loop;

    connect_pair(context, must_not_fail);
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = workers[1]->wireup->address};
    CHECK(ucp_ep_create(workers[1], &params, &loop) == UCS_OK);
    return loop;
}

static void tear_down(void)
{
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
    passed++;
}

static void *announce(ucp_ep_h ep, const void *buffer, size_t length, ucp_tag_t tag)
{
    ucp_tag_recv_info_t info;
    void *send = ucp_tag_send_nbx(ep, buffer, length, tag, &plain);

    while (ucp_tag_probe_nb(workers[1], tag, UINT64_MAX, 0, &info) == NULL) {
        ucp_worker_progress(workers[0]);
        ucp_worker_progress(workers[1]);
    }
    return send;
}

/* Has all the messages announced before any is read, and checks that each arrives whole. */
static void transfer(ucp_context_h context, unsigned stranger_from, unsigned faulting)
{
    void *sends[COUNT], *receives[COUNT];

    set_up(context);
    kernel = (struct kernel){.stranger_from = stranger_from, .faulting = faulting};
    memset(in, 0, sizeof(in));
    for (int i = 0; i < COUNT; i++) {
        memset(out[i], 'a' + i, LENGTH);
        sends[i] = announce(eps[0], out[i], LENGTH, i);
    }
    for (int i = 0; i < COUNT; i++) {
        receives[i] = ucp_tag_recv_nbx(workers[1], in[i], LENGTH, i, UINT64_MAX, &plain);
    }
    for (int i = 0; i < COUNT; i++) {
        CHECK(finish(receives[i], 1, 2) == UCS_OK);
        CHECK(memcmp(in[i], out[i], LENGTH) == 0);
        CHECK(finish(sends[i], 0, 2) == UCS_OK);
    }
    tear_down();
}

/* A worker reads its own messages with no kernel to turn a bad address into an error. */
static void withdraw_from_self(ucp_context_h context, size_t length, int turns_before)
{
    static const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                              .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucp_ep_h loop = set_up(context);
    char *from = mmap(NULL, 2 * length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(from != MAP_FAILED);
    void *send = announce(loop, from, length, 0);
    void *receive = ucp_tag_recv_nbx(workers[1], from + length, length, 0, UINT64_MAX, &plain);
    for (int i = 0; i < turns_before; i++) {
        ucp_worker_progress(workers[1]);
    }
    void *close = ucp_ep_close_nbx(loop, &force);
    CHECK(finish(send, 1, 1) == UCS_ERR_CANCELED);
    CHECK(mprotect(from, length, PROT_NONE) == 0);
    CHECK(finish(receive, 1, 1) == UCS_ERR_CANCELED);
    CHECK(finish(close, 1, 1) == UCS_OK);
    munmap(from, 2 * length);
    tear_down();
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    skip_without_cma();
    alarm(300);
    setenv("UCX_TLS", "sm,self", 1);
    setenv("UCX_RNDV_THRESH", "1000", 1);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);

    transfer(context, NEVER, NEVER);
    CHECK(kernel.reads == COUNT);
    for (unsigned index = 0; index < COUNT; index++) {
        transfer(context, index, NEVER);
        CHECK(kernel.reads > index);
        transfer(context, NEVER, index);
        CHECK(kernel.reads > index);
    }
    withdraw_from_self(context, 64 << 10, 0);
    withdraw_from_self(context, 16 << 20, 0);
    withdraw_from_self(context, 16 << 20, 1);
    ucp_cleanup(context);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
