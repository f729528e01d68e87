/*
 * A process for ucx_info --attach to look at. Worker "near" waits in every way that it can for
 * worker "far", which makes no progress. Then the thread gets stuck in the way that argv[1] names.
 */
#include <ucp/api/ucp.h>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

enum {
    NEAR,
    FAR,
    LARGE = 1 << 20,
    DEEP = 300, /* Enough receives for the queue to be indexed, in a table that is read in parts. */
    PAUSE_US = 300000
};

static const ucp_request_param_t plain;
static ucp_context_h context;
static ucp_worker_h workers[2];
static ucp_ep_h eps[2];
static char payload[LARGE], sink[LARGE];

static void progress_both(void)
{
    ucp_worker_progress(workers[NEAR]);
    ucp_worker_progress(workers[FAR]);
}

static void finish(ucs_status_ptr_t request)
{
    CHECK(!UCS_PTR_IS_ERR(request));
    while (request != NULL && ucp_request_check_status(request) == UCS_INPROGRESS) {
        progress_both();
    }
}

static void connect_workers(ucs_thread_mode_t mode)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_STREAM | UCP_FEATURE_AM |
                                       UCP_FEATURE_RMA | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP};
    ucp_address_t *address;
    size_t length;

    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    for (int i = 0; i < 2; i++) {
        ucp_worker_params_t named = {.field_mask = UCP_WORKER_PARAM_FIELD_NAME |
                                                   UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                     .thread_mode = mode,
                                     .name = i == NEAR ? "near" : "far \"\\\t\033"};
        CHECK(ucp_worker_create(context, &named, &workers[i]) == UCS_OK);
    }
    for (int i = 0; i < 2; i++) {
        CHECK(ucp_worker_get_address(workers[!i], &address, &length) == UCS_OK);
        ucp_ep_params_t to = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
        CHECK(ucp_ep_create(workers[i], &to, &eps[i]) == UCS_OK);
        ucp_worker_release_address(workers[!i], address);
        finish(ucp_ep_flush_nbx(eps[i], &plain));
    }
}

static void post_atomic(void)
{
    static uint64_t target, operand, earlier;
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = &target,
                                   .length = sizeof(target)};
    ucp_request_param_t fetching = {.op_attr_mask =
                                        UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                    .datatype = ucp_dt_make_contig(sizeof(target)),
                                    .reply_buffer = &earlier};
    ucp_rkey_h rkey;
    ucp_mem_h memh;
    size_t length;
    void *packed;

    CHECK(ucp_mem_map(context, &params, &memh) == UCS_OK);
    CHECK(ucp_rkey_pack(context, memh, &packed, &length) == UCS_OK);
    CHECK(ucp_ep_rkey_unpack(eps[NEAR], packed, &rkey) == UCS_OK);
    ucp_atomic_op_nbx(eps[NEAR], UCP_ATOMIC_OP_ADD, &operand, 1, (uintptr_t)&target, rkey,
                      &fetching);
}

static void post_all(void)
{
    ucp_tag_recv_info_t info;
    size_t length;

    for (size_t i = 0; i < sizeof(payload); i++) {
        payload[i] = "SECRET42"[i % 8];
    }
    ucp_tag_recv_nbx(workers[NEAR], sink, 64, 0x7, UINT64_MAX, &plain);
    for (ucp_tag_t i = 0; i < DEEP; i++) {
        ucp_tag_recv_nbx(workers[NEAR], sink, 8, 0x1000 + i, UINT64_MAX, &plain);
    }
    ucp_stream_recv_nbx(eps[NEAR], sink, 100, &length, &plain);
    ucp_tag_send_nbx(eps[FAR], payload, 64, 0x8, &plain);
    ucp_tag_send_nbx(eps[FAR], payload, LARGE, 0x9, &plain);
    ucp_tag_send_nbx(eps[FAR], payload, 16, 0xa, &plain);
    while (ucp_tag_probe_nb(workers[NEAR], 0xa, UINT64_MAX, 1, &info) == NULL) {
        progress_both();
    }

    /* From here the far worker is left alone. A receive that is posted later is younger. */
    usleep(PAUSE_US);
    for (int i = 0; i < 1000; i++) {
        ucp_worker_progress(workers[NEAR]);
    }
    ucp_tag_recv_nbx(workers[NEAR], sink, 32, 0xb00, 0xff00, &plain);
    ucp_tag_send_sync_nbx(eps[NEAR], payload, 24, 0xc, &plain);
    post_atomic();
    for (int i = 0; i < 4; i++) {
        ucp_tag_send_nbx(eps[NEAR], payload, 200000, 0xd,
                         &plain); /* More than it has credit for. */
    }
    ucp_ep_flush_nbx(eps[NEAR], &plain);
    for (int i = 0; i < 1000; i++) {
        ucp_worker_progress(workers[NEAR]);
    }
}

static void say_ready(void)
{
    printf("ready\n");
    fflush(stdout);
}

static _Noreturn void stay(void)
{
    say_ready();
    for (;;) {
        pause();
    }
}

static void stay_in_callback(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                             void *user_data)
{
    (void)request, (void)status, (void)info, (void)user_data;
    sleep(1); /* After which the worker no longer counts as active. */
    usleep(PAUSE_US);
    stay();
}

/* As a sandbox might, for every thread that is started from here on. */
static void die_on_cross_process_copy(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {.len = sizeof(steps) / sizeof(steps[0]), .filter = steps};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void use_up_descriptors(void)
{
    struct rlimit limit;

    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = 64;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    ucp_request_param_t staying = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK,
                                   .cb.recv = stay_in_callback};

    if (strcmp(way, "sandboxed") == 0) {
        die_on_cross_process_copy();
    }
    connect_workers(strcmp(way, "locked") == 0 ? UCS_THREAD_MODE_MULTI : UCS_THREAD_MODE_SINGLE);
    post_all();
    if (strcmp(way, "locked") == 0) {
        ucp_tag_recv_nbx(workers[NEAR], sink, 8, 0xe, UINT64_MAX, &staying);
        ucp_tag_send_nbx(eps[FAR], payload, 8, 0xe, &plain);
    } else if (strcmp(way, "spinning") == 0) {
        say_ready();
    } else if (strcmp(way, "armed") == 0) {
        while (ucp_worker_arm(workers[NEAR]) != UCS_OK) {
            ucp_worker_progress(workers[NEAR]);
        }
        stay();
    } else {
        if (strcmp(way, "short") == 0) {
            use_up_descriptors();
        }
        stay();
    }
    for (;;) {
        ucp_worker_progress(workers[NEAR]);
    }
}
