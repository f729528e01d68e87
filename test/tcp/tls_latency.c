/*
 * Usage: tls_latency KEY-FILE ROUNDS
 * An 8-byte ping-pong between processes on CPUs 0 and 1, in short rounds that are in the clear and
 * encrypted by turns, so that both meet the same load. Each line has a round's microseconds one
 * way: with the key, and without.
 */
#include "client.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

enum {
    WARM_UP = 300, /* A session counts as busy after fewer messages. */
    TRIPS = 200
};

static double now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static ucp_ep_h meet(int channel)
{
    char theirs[4096];
    ucp_address_t *mine;
    size_t length;

    start_worker();
    require(ucp_worker_get_address(worker, &mine, &length) == UCS_OK &&
                write(channel, mine, length) > 0 && read(channel, theirs, sizeof(theirs)) > 0,
            "swap addresses");
    ucp_worker_release_address(worker, mine);
    return make_ep((ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                     .address = (ucp_address_t *)theirs});
}

static double ping_pong(ucp_ep_h ep, int side, int trips)
{
    double start = now_us();
    uint64_t word = 0;

    for (int i = 0; i < 2 * trips; i++) {
        void *request = i % 2 == side ? ucp_tag_send_nbx(ep, &word, 8, 0, &defaults)
                                      : ucp_tag_recv_nbx(worker, &word, 8, 0, 0, &defaults);
        while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS) {
            ucp_worker_progress(worker);
        }
        require(finish(request) == UCS_OK, "pass a message");
    }
    return (now_us() - start) / (2 * trips);
}

int main(int argc, char **argv)
{
    ucp_worker_h workers[2];
    ucp_ep_h eps[2];
    cpu_set_t cpus = {0};
    int pair[2];

    require(argc == 3 && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0, "start");
    int side = fork() == 0;
    CPU_SET(side, &cpus);
    require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "use CPUs 0 and 1");
    for (int i = 0; i < 2; i++) {
        setenv("UCX_KEY_FILE", i == 0 ? argv[1] : "none", 1);
        eps[i] = meet(pair[side]);
        workers[i] = worker;
        ping_pong(eps[i], side, WARM_UP);
    }
    for (long i = 0; i < 2 * strtol(argv[2], NULL, 10); i++) {
        worker = workers[i % 2];
        ping_pong(eps[i % 2], side, TRIPS / 8);
        double us = ping_pong(eps[i % 2], side, TRIPS);
        if (side == 0) {
            printf("%.3f%c", us, i % 2 == 0 ? ' ' : '\n');
        }
    }
    wait(NULL);
    return 0;
}
