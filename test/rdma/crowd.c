/*
 * One worker swaps messages with 200 others, which are in a child process on the second adapter,
 * and keeps its endpoints. Each is busy enough to be worth a reliable connection. What the worker
 * then holds of the first adapter and of the kernel must not have grown with their number.
 */
#include "pair.h"

#include <dirent.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PEERS = 200,
    LENGTH = 130 << 10,
    QUEUE_PAIRS_MAX = 80,
    DESCRIPTORS_MAX = 32
};

struct address {
    _Atomic int is_ready;
    char bytes[2048];
};

static struct address *addresses;

static char out[LENGTH], in[LENGTH];

static void serve(void)
{
    static ucp_worker_h members[PEERS];
    static void *receives[PEERS];

    /* Short queues let them all fit in the guest. */
    setenv("UCX_IB_RX_QUEUE_LEN", "16", 1);
    setenv("UCX_RC_TX_BUFFERS", "8", 1);
    setenv("UCX_RC_CQ_LEN", "128", 1);
    setenv("UCX_NET_DEVICES", "rxe1:1", 1);
    open_side(1);
    for (int i = 0; i < PEERS; i++) {
        ucp_address_t *address;
        size_t length;

        check(ucp_worker_create(contexts[1], &(ucp_worker_params_t){0}, &members[i]) == UCS_OK &&
                  ucp_worker_get_address(members[i], &address, &length) == UCS_OK,
              "create a worker");
        receives[i] = ucp_tag_recv_nbx(members[i], in, LENGTH, 0, 0, &plain);
        memcpy(addresses[i].bytes, address, length);
        addresses[i].is_ready = 1;
    }
    for (unsigned events = 0;; events = events == 0 ? usleep(2000) : 0) {
        for (int i = 0; i < PEERS; i++) {
            events += ucp_worker_progress(members[i]);
            if (receives[i] != NULL && ucp_request_check_status(receives[i]) == UCS_OK) {
                receives[i] = NULL;
                addresses[i].is_ready = memcmp(in, out, LENGTH) == 0 ? 2 : 3;
            }
        }
    }
}

static int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = -3; /* ".", ".." and the folder itself. */

    check(folder != NULL, "list descriptors");
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    return count;
}

/* Nothing else uses the first adapter, and the kernel's own queue pair is left out. */
static int count_queue_pairs(void)
{
    FILE *list = popen("rdma res show qp link rxe0/1", "r");
    char line[512];
    int count = 0;

    check(list != NULL, "list queue pairs");
    while (fgets(line, sizeof(line), list) != NULL) {
        count += strstr(line, "GSI") == NULL;
    }
    pclose(list);
    return count;
}

int main(void)
{
    addresses = mmap(NULL, PEERS * sizeof(*addresses), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(addresses != MAP_FAILED && setrlimit(RLIMIT_NOFILE, &(struct rlimit){4096, 4096}) == 0,
          "prepare");
    memset(out, 'o', LENGTH);
    pid_t child = fork();
    if (child == 0) {
        serve();
    }
    setenv("UCX_NET_DEVICES", "rxe0:1", 1);
    open_side(0);
    workers[1] = workers[0];
    while (!addresses[PEERS - 1].is_ready) {
        usleep(10000);
    }
    for (int i = 0; i < PEERS; i++) {
        ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                  .address = (ucp_address_t *)addresses[i].bytes};

        check(ucp_ep_create(workers[0], &params, &eps[0]) == UCS_OK, "create an endpoint");
        await(ucp_tag_send_nbx(eps[0], out, LENGTH, 0, &plain));
    }
    for (int i = 0; i < PEERS; i++) {
        while (addresses[i].is_ready == 1) {
            ucp_worker_progress(workers[0]);
            sched_yield();
        }
        check(addresses[i].is_ready == 2, "receive the same bytes");
    }
    int queue_pairs = count_queue_pairs(), descriptors = count_descriptors();
    printf("%d peers: %d queue pairs and %d descriptors\n", PEERS, queue_pairs, descriptors);
    fflush(stdout);
    kill(child, SIGKILL);
    _exit(queue_pairs < 2 || queue_pairs > QUEUE_PAIRS_MAX || descriptors > DESCRIPTORS_MAX);
}
