/* Runs of short rendezvous messages on one host, which share one check of who was read from. */
#include "pair.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    LENGTH = 60000,
    RUN = 4, /* So many of that length are read together. */
    COUNT = 2 * RUN + 1,
    NEVER = 1000,
    SKIPPED = 77
};

static struct kernel {
    unsigned reads, checks;
    unsigned stranger_from; /* The read from which the process id is somebody else's. */
    unsigned faulting;      /* The read that fails. */
} kernel;

static char out[COUNT][LENGTH], in[COUNT][LENGTH];
static unsigned passed;

__attribute__((visibility("default"))) ssize_t
process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                 const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    unsigned index = kernel.reads++;

    kernel.checks += remote_count == 2;
    if (index == kernel.faulting) {
        return 0;
    }
    ssize_t moved =
        syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
    for (size_t i = 0; i < local_count && index >= kernel.stranger_from; i++) {
        memset(local[i].iov_base, '?', local[i].iov_len);
    }
    return moved;
}

static void on_failure(UCS_V_UNUSED void *arg, UCS_V_UNUSED ucp_ep_h ep, ucs_status_t status)
{
    CHECK(status == UCS_OK);
}

/* Has all the messages announced before any is read, and checks that each arrives whole. */
static void transfer(ucp_context_h context, unsigned stranger_from, unsigned faulting)
{
    void *sends[COUNT], *receives[COUNT];
    ucp_tag_recv_info_t info;

    kernel = (struct kernel){.stranger_from = NEVER, .faulting = NEVER};
    connect_pair(context, on_failure);
    /* The first one-copy message finds out whether the peer can be read at all. */
    receives[0] = ucp_tag_recv_nbx(workers[1], in[0], LENGTH, 0, 0, &plain);
    CHECK(finish(ucp_tag_send_nbx(eps[0], out[0], LENGTH, 0, &plain), 0, 2) == UCS_OK);
    CHECK(finish(receives[0], 1, 2) == UCS_OK);
    kernel = (struct kernel){.stranger_from = stranger_from, .faulting = faulting};

    memset(in, 0, sizeof(in));
    for (int i = 0; i < COUNT; i++) {
        memset(out[i], 'a' + i, LENGTH);
        sends[i] = ucp_tag_send_nbx(eps[0], out[i], LENGTH, i, &plain);
    }
    while (ucp_tag_probe_nb(workers[1], COUNT - 1, UINT64_MAX, 0, &info) == NULL) {
        ucp_worker_progress(workers[0]);
        ucp_worker_progress(workers[1]);
    }
    for (int i = 0; i < COUNT; i++) {
        receives[i] = ucp_tag_recv_nbx(workers[1], in[i], LENGTH, i, UINT64_MAX, &plain);
    }
    for (int i = 0; i < COUNT; i++) {
        CHECK(finish(receives[i], 1, 2) == UCS_OK);
        CHECK(memcmp(in[i], out[i], LENGTH) == 0);
        CHECK(finish(sends[i], 0, 2) == UCS_OK);
    }
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
    passed++;
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    if (syscall(SYS_process_vm_readv, getpid(), NULL, 0, NULL, 0, 0) != 0) {
        printf("cross-process copy is not allowed here\n");
        return SKIPPED;
    }
    alarm(300);
    setenv("UCX_TLS", "sm", 1);
    setenv("UCX_RNDV_THRESH", "1000", 1);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);

    transfer(context, NEVER, NEVER);
    CHECK(kernel.reads == COUNT && kernel.checks == COUNT / RUN + 1);
    for (unsigned index = 0; index < COUNT; index++) {
        transfer(context, index, NEVER);
        CHECK(kernel.reads > index);
        transfer(context, NEVER, index);
        CHECK(kernel.reads > index);
    }
    ucp_cleanup(context);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
