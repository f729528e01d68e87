/*
 * Usage: dense RANKS BYTES
 * Forks ranks that connect all to all and exchange 8 bytes, and then BYTES, checking each
 * payload. It prints the seconds that the first exchange took, the most descriptors of any rank,
 * and the mean KiB of shared memory, private memory and page tables. It uses only UCX's public API.
 */
#include <ucp/api/ucp.h>

#include <dirent.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ADDRESS_MAX = 4096,
    BYTES_IN_FLIGHT = 1024 * 1024
};

typedef struct report {
    char address[ADDRESS_MAX];
    double seconds;
    long descriptors, shared_kib, private_kib, tables_kib;
} report_t;

static struct {
    atomic_long arrivals;
    report_t reports[];
} * job;

static long rank, ranks;
static ucp_worker_h worker;
static const ucp_request_param_t no_options;

static void expect(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "rank %ld: %s\n", rank, what);
        _exit(1);
    }
}

/* Ranks may far outnumber the cores, so one with nothing to do naps. */
static void progress(void)
{
    static unsigned idle;

    idle = ucp_worker_progress(worker) == 0 ? idle + 1 : 0;
    if (idle > 2) {
        usleep(ranks > sysconf(_SC_NPROCESSORS_ONLN) ? 100 * ranks : 1);
    }
}

static void wait_for(void *request)
{
    ucs_status_t status = UCS_PTR_STATUS(request);

    if (UCS_PTR_IS_PTR(request)) {
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
            progress();
        }
        ucp_request_free(request);
    }
    expect(status == UCS_OK, ucs_status_string(status));
}

/* Returns the time at which all had come. */
static double barrier(void)
{
    static long passed;
    struct timespec now;

    passed += ranks;
    for (job->arrivals++; job->arrivals < passed;) {
        progress();
    }
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void all_to_all(ucp_ep_h *eps, size_t size, int turn)
{
    long window = (long)(BYTES_IN_FLIGHT / size) + 1;
    window = window < ranks ? window : ranks;
    unsigned char *buffers = malloc(2 * window * size);
    void **requests = malloc(2 * window * sizeof(*requests));

    expect(buffers != NULL && requests != NULL, "out of memory");
    for (long start = 1; start < ranks; start += window) {
        long end = start + window < ranks ? start + window : ranks;
        for (long hop = start, i = 0; hop < end; hop++, i += 2) {
            requests[i] = ucp_tag_recv_nbx(worker, buffers + i * size, size, hop, -1, &no_options);
            memset(buffers + (i + 1) * size, (int)(rank + turn), size);
            requests[i + 1] = ucp_tag_send_nbx(eps[(rank + hop) % ranks], buffers + (i + 1) * size,
                                               size, hop, &no_options);
        }
        for (long hop = start, i = 0; hop < end; hop++, i += 2) {
            const unsigned char *got = buffers + i * size;
            wait_for(requests[i]);
            wait_for(requests[i + 1]);
            expect(got[0] == (unsigned char)((rank + ranks - hop) % ranks + turn) &&
                       memcmp(got, got + 1, size - 1) == 0,
                   "a payload is wrong");
        }
    }
    free(requests);
    free(buffers);
}

static long kib_in(const char *path, const char *label)
{
    FILE *file = fopen(path, "r");
    char line[128];
    long kib = -1;

    while (file != NULL && fgets(line, sizeof(line), file) != NULL) {
        if (strncmp(line, label, strlen(label)) == 0) {
            kib = strtol(line + strlen(label), NULL, 10);
        }
    }
    expect(kib >= 0 && fclose(file) == 0, label);
    return kib;
}

static void measure(report_t *report)
{
    DIR *folder = opendir("/proc/self/fd");

    expect(folder != NULL, "cannot list descriptors");
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        report->descriptors += entry->d_name[0] != '.';
    }
    closedir(folder);
    report->descriptors--; /* The listing's own. */
    report->shared_kib = kib_in("/proc/self/smaps_rollup", "Pss_Shmem:");
    report->private_kib = kib_in("/proc/self/smaps_rollup", "Pss_Anon:");
    report->tables_kib = kib_in("/proc/self/status", "VmPTE:");
}

static void run_rank(size_t size)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_ep_h *eps = calloc(ranks, sizeof(ucp_ep_h));
    report_t *report = &job->reports[rank];
    ucp_context_h context;
    ucp_address_t *address;
    size_t length;

    expect(eps != NULL && ucp_init(&params, NULL, &context) == UCS_OK &&
               ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK &&
               ucp_worker_get_address(worker, &address, &length) == UCS_OK && length <= ADDRESS_MAX,
           "cannot start");
    memcpy(report->address, address, length);

    double start = barrier();
    for (long peer = 0; peer < ranks; peer++) {
        ucp_ep_params_t ep_params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                     .address = (ucp_address_t *)job->reports[peer].address};
        expect(peer == rank || ucp_ep_create(worker, &ep_params, &eps[peer]) == UCS_OK,
               "cannot connect");
    }
    all_to_all(eps, 8, 0);
    report->seconds = barrier() - start;
    all_to_all(eps, size, 1);
    barrier();
    measure(report);
    barrier();
    _exit(0);
}

int main(int argc, char **argv)
{
    long size = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    report_t all = {.seconds = 0};

    if (size < 1 || (ranks = strtol(argv[1], NULL, 10)) < 2) {
        fprintf(stderr, "usage: dense RANKS BYTES, with at least 2 ranks and 1 byte\n");
        return 2;
    }
    job = mmap(NULL, sizeof(*job) + ranks * sizeof(report_t), PROT_READ | PROT_WRITE,
               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    expect(job != MAP_FAILED, "out of memory");
    for (rank = 0; rank < ranks; rank++) {
        pid_t child = fork();
        expect(child >= 0, "cannot fork");
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            run_rank(size);
        }
    }
    for (int status; wait(&status) > 0;) {
        if (status != 0) {
            return 1;
        }
    }
    for (const report_t *one = job->reports; one < job->reports + ranks; one++) {
        all.seconds = one->seconds > all.seconds ? one->seconds : all.seconds;
        all.descriptors = one->descriptors > all.descriptors ? one->descriptors : all.descriptors;
        all.shared_kib += one->shared_kib;
        all.private_kib += one->private_kib;
        all.tables_kib += one->tables_kib;
    }
    printf("%.2f %ld %ld %ld %ld\n", all.seconds, all.descriptors, all.shared_kib / ranks,
           all.private_kib / ranks, all.tables_kib / ranks);
    return 0;
}
