/*
 * A library to preload, which reports Soft-RoCE's atomics as atomic against the CPU, so that UCP
 * uses them. That holds for programs that touch a word in one way at a time. A process that posts
 * one says so.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>

static int (*provider_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    static bool was_seen[2];
    bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

    if ((swaps || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) && !was_seen[swaps]) {
        was_seen[swaps] = true;
        fprintf(stderr, "the adapter %s\n", swaps ? "swaps" : "adds");
    }
    return provider_post_send(qp, wr, bad_wr);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    int (*real)(struct ibv_context *, struct ibv_device_attr *) =
        dlsym(dlopen("libibverbs.so.1", RTLD_NOW), "ibv_query_device");
    int error = real(context, device_attr);

    device_attr->atomic_cap = IBV_ATOMIC_GLOB;
    if (context->ops.post_send != post_send) {
        provider_post_send = context->ops.post_send;
        context->ops.post_send = post_send;
    }
    return error;
}
