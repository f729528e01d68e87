/*
 * Measures any libucp over verbs. For each pattern it prints, per message and for both sides
 * together: microseconds, send work requests, signalled ones, and calls that post receives.
 * Link it with -rdynamic, so that its ibv_open_device comes before libibverbs'.
 */
#include "pair.h"

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <time.h>

static struct ibv_context_ops provider;
static struct counts {
    double works, signalled, receive_posts;
} counts;

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    for (const struct ibv_send_wr *each = wr; each != NULL; each = each->next) {
        counts.works++;
        counts.signalled += (each->send_flags & IBV_SEND_SIGNALED) != 0;
    }
    return provider.post_send(qp, wr, bad_wr);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    counts.receive_posts++;
    return provider.post_srq_recv(srq, wr, bad_wr);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    void *library = dlopen("libibverbs.so.1", RTLD_NOW);
    struct ibv_context *(*real)(struct ibv_device *) = dlsym(library, "ibv_open_device");
    struct ibv_context *context = real(device);

    if (context != NULL) {
        provider = context->ops;
        context->ops.post_send = post_send;
        context->ops.post_srq_recv = post_srq_recv;
    }
    return context;
}

static double now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

/* Single messages go to and fro, and bursts go one way. */
static void measure(size_t length, size_t burst, int rounds)
{
    double messages = (double)burst * rounds, start = 0;

    for (int round = -4; round < rounds; round++) {
        if (round == 0) {
            counts = (struct counts){0};
            start = now_us();
        }
        send_burst(burst == 1 && round % 2 != 0, length, burst);
    }
    printf("%zux%zu %.0f %.3f %.3f %.3f\n", burst, length, (now_us() - start) / messages,
           counts.works / messages, counts.signalled / messages, counts.receive_posts / messages);
}

int main(void)
{
    open_pair();
    send_burst(0, 8, 1);
    send_burst(1, 8, 1);
    /* Weft reads the socket that carried the wireup for 65,536 calls, which takes seconds here. */
    for (int i = 0; i < 2 * 70000; i++) {
        ucp_worker_progress(workers[i % 2]);
    }
    measure(8, 1, 1024);
    measure(8, BURST_MAX, 16);
    measure(4096, 1, 512);
    measure(32 << 10, 1, 64);
    measure(1 << 20, 1, 4);
    close_pair();
    return 0;
}
