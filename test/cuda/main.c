/*
 * Usage: test_cuda [--ucx | --rdma | --time] [REGEX]. Tests GPU memory through UCP's public calls,
 * on the libcuda.so.1 that the loader finds. Each case runs in new processes, once for each of its
 * values of UCX_TLS.
 *
 *   --ucx    the library is UCX, so Weft's own promises are left out
 *   --rdma   runs the cases for RDMA devices, and no others
 *   --time   prints the times that test/cuda/race compares, with the parameters that UCX gets
 */
#include "pair.h"

#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAGED " sm,cuda_copy tcp,cuda_copy"
#define IPC    " sm,cuda tcp,cuda"
#define RDMA   " rc,cuda_copy"

/* ThreadSanitizer is slow, and is for the cases in which threads meet. */
#ifdef __SANITIZE_THREAD__
#define EVERY_CASE "no_context/sm|sleep/sm|unmap_in_mid_put/sm,cuda$"
#else
#define EVERY_CASE ""
#endif

enum {
    WEFT_ONLY = 1,
    STARTS_CUDA = 2, /* The case does so itself. */
    ENDS_ALONE = 4,  /* One process may be gone before the other. */
    SENDER_DIES = 8 | ENDS_ALONE,
    RECEIVER_DIES = 16 | ENDS_ALONE,
    EACH_OPERATION = 32,
    TRUSTS_CLIENTS = 64,
    TIMED = 128,
    FAILS_OVER = 256,
    OLD_DRIVER = 512,
    SECONDS_MAX = 280
};

typedef struct test {
    const char *name;
    void (*run)(void);
    unsigned flags;
    const char *transports;
} test_t;

static const test_t tests[] = {
    {"matrix", test_matrix, 0, STAGED IPC RDMA " self,cuda"},
    {"queries", test_queries, 0, "all tcp,cuda_copy ^cuda_ipc"},
    {"switched_off", test_switched_off, 0, "tcp ^cuda"},
    {"unlisted", test_unlisted, WEFT_ONLY, "sm tcp"},
    {"unlisted_late", test_unlisted, WEFT_ONLY | STARTS_CUDA, "sm tcp"},
    {"old_driver", test_old_driver, WEFT_ONLY | OLD_DRIVER, "all tcp"},
    {"old_driver_late", test_old_driver, WEFT_ONLY | OLD_DRIVER | STARTS_CUDA, "all"},
    {"reused_address", test_reused_address, 0, "sm,cuda tcp,cuda_copy"},
    {"no_context", test_no_context, WEFT_ONLY, "sm,cuda tcp,cuda_copy"},
    {"second_gpu", test_second_gpu, WEFT_ONLY | STARTS_CUDA, "sm,cuda"},
    {"reset_context", test_reset_context, WEFT_ONLY | ENDS_ALONE, "sm,cuda"},
    {"late_driver", test_late_driver, WEFT_ONLY | STARTS_CUDA, "all"},
    {"closed_library", test_closed_library, WEFT_ONLY | STARTS_CUDA | ENDS_ALONE, "all"},
    {"no_marker", test_no_marker, WEFT_ONLY | STARTS_CUDA, "all"},
    {"idle_driver", test_idle_driver, WEFT_ONLY | STARTS_CUDA, "all"},
    {"atomics", test_atomics, WEFT_ONLY, "sm,cuda tcp,cuda" RDMA},
    {"mixed_list", test_mixed_list, WEFT_ONLY, STAGED},
    {"at_once", test_at_once, WEFT_ONLY, STAGED},
    {"path", test_path, WEFT_ONLY, STAGED IPC RDMA},
    {"refused_ipc", test_refused_ipc, WEFT_ONLY, "sm,cuda"},
    {"ipc_cache", test_ipc_cache, WEFT_ONLY | ENDS_ALONE, IPC},
    {"freed_allocation", test_freed_allocation, WEFT_ONLY, "sm,cuda"},
    {"idle_importer", test_idle_importer, WEFT_ONLY, IPC},
    {"slow_close", test_slow_close, WEFT_ONLY, IPC},
    {"client", test_client, WEFT_ONLY | ENDS_ALONE, "all tcp,cuda"},
    {"trusted_client", test_client, WEFT_ONLY | ENDS_ALONE | TRUSTS_CLIENTS, "all"},
    {"stored", test_stored, WEFT_ONLY, "sm,cuda_copy"},
    {"stopped_peers", test_stopped_peers, WEFT_ONLY | ENDS_ALONE, "sm,cuda_copy"},
    {"idle_sender", test_idle_sender, WEFT_ONLY, STAGED},
    {"late_copy", test_late_copy, WEFT_ONLY, STAGED},
    {"many_at_once", test_many_at_once, WEFT_ONLY | ENDS_ALONE, STAGED},
    {"fence", test_fence, WEFT_ONLY, STAGED},
    {"sleep", test_sleep, WEFT_ONLY, STAGED IPC},
    {"hands_off", test_hands_off, WEFT_ONLY | ENDS_ALONE, STAGED},
    {"closed_stream", test_closed_stream, WEFT_ONLY, STAGED},
    {"destroyed_when_behind", test_destroyed_when_behind, WEFT_ONLY | ENDS_ALONE | FAILS_OVER,
     "tcp,cuda_copy"},
    {"withdrawn", test_withdrawn, WEFT_ONLY, IPC},
    {"unmap_in_mid_put", test_unmap_in_mid_put, WEFT_ONLY, STAGED " sm,cuda"},
    {"sender_dies_in_copy", test_sender_dies_in_copy, WEFT_ONLY | SENDER_DIES, STAGED IPC},
    {"receiver_dies_in_copy", test_receiver_dies_in_copy, WEFT_ONLY | RECEIVER_DIES, STAGED IPC},
    {"killed_sender", test_killed_sender, WEFT_ONLY | SENDER_DIES | EACH_OPERATION, STAGED IPC},
    {"killed_receiver", test_killed_receiver, WEFT_ONLY | RECEIVER_DIES | EACH_OPERATION,
     STAGED IPC},
    {"driver_errors", test_driver_errors, WEFT_ONLY | EACH_OPERATION, STAGED IPC},
    {"failed_origin", test_failed_origin, WEFT_ONLY, STAGED},
    {"untouched", test_untouched, WEFT_ONLY, "sm,cuda tcp,cuda_copy"},
    {"failed_target", test_failed_target, WEFT_ONLY, STAGED},
    {"timing", test_timing, TIMED, "sm,cuda tcp,cuda_copy"}};

enum {
    PASSED,
    FAILED,
    SKIPPED
};

static _Noreturn void run_process(const test_t *test, int socket)
{
    alarm(SECONDS_MAX);
    setenv("UCX_TLS", tls, 1);
    if (test->flags & TRUSTS_CLIENTS) {
        setenv("UCX_GPU_IPC_CLIENTS", "y", 1);
    }
    if (test->flags & FAILS_OVER) {
        setenv("UCX_FAILOVER", "y", 1);
    }
    if (test->flags & OLD_DRIVER) {
        setenv("SOFTCUDA_OLD", "y", 1);
    }
    if (!(test->flags & STARTS_CUDA)) {
        start_cuda();
    }
    pair_open(socket);
    test->run();
    if (!(test->flags & ENDS_ALONE)) {
        barrier();
    }
    pair_close();
    exit(0);
}

static int run(const test_t *test)
{
    int processes = strncmp(tls, "self", 4) == 0 ? 1 : 2, sockets[2], verdict = PASSED, status;
    pid_t pids[2] = {0};

    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);
    fflush(stdout);
    for (int i = 0; i < processes; i++) {
        if ((pids[i] = fork()) == 0) {
            is_sender = i == 0;
            is_receiver = i == processes - 1;
            run_process(test, sockets[i]);
        }
        CHECK(pids[i] > 0);
    }
    close(sockets[0]);
    close(sockets[1]);
    for (int left = processes; left > 0; left--) {
        pid_t pid = wait(&status);
        unsigned dies = pid == pids[0] ? SENDER_DIES : RECEIVER_DIES;
        bool meant =
            WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && (test->flags & dies) == dies;
        if (status == 0 || meant || verdict != PASSED) {
            continue;
        }
        verdict = WIFEXITED(status) && WEXITSTATUS(status) == 77 ? SKIPPED : FAILED;
        if (WIFSIGNALED(status)) {
            printf("the %s: %s\n", pid == pids[0] ? "sender" : "receiver",
                   strsignal(WTERMSIG(status)));
        }
        if (left == 2) {
            kill(pids[pid == pids[0]], SIGKILL);
        }
    }
    return verdict;
}

/* Runs a case with the transports in `tls`, for each of its operations whose name is wanted. */
static void run_wanted(const test_t *test, const regex_t *wanted, unsigned counts[3])
{
    static const char *const verdicts[] = {"ok  ", "FAIL", "skip"};
    static const char *const suffixes[] = {"/tag", "/active", "/stream", "/put", "/get"};
    bool each = test->flags & EACH_OPERATION;
    char name[128];

    for (operation = TAG; operation < (each ? OPERATIONS : 1); operation++) {
        snprintf(name, sizeof(name), "%s/%s%s", test->name, tls, each ? suffixes[operation] : "");
        if (regexec(wanted, name, 0, NULL, 0) == 0) {
            int verdict = run(test);
            printf("%s %s\n", verdicts[verdict], name);
            counts[verdict]++;
        }
    }
}

int main(int argc, char **argv)
{
    const char *option = argc > 1 ? argv[1] : "";
    bool rdma = strcmp(option, "--rdma") == 0, timed = strcmp(option, "--time") == 0;
    unsigned counts[3] = {0};
    char list[128], *rest;
    regex_t wanted;

    on_ucx = timed || strcmp(option, "--ucx") == 0;
    argv += rdma || on_ucx;
    CHECK(regcomp(&wanted, argv[1] != NULL ? argv[1] : EVERY_CASE, REG_EXTENDED | REG_NOSUB) == 0);
    if (!rdma) {
        setenv("UCX_NET_DEVICES", "lo", 1);
    }
    for (const test_t *test = tests; test < tests + sizeof(tests) / sizeof(*tests); test++) {
        snprintf(list, sizeof(list), "%s", test->transports);
        for (tls = strtok_r(list, " ", &rest); tls != NULL; tls = strtok_r(NULL, " ", &rest)) {
            if (rdma == (strcmp(tls, &RDMA[1]) == 0) && timed == !!(test->flags & TIMED) &&
                !(on_ucx && (test->flags & WEFT_ONLY))) {
                run_wanted(test, &wanted, counts);
            }
        }
    }
    regfree(&wanted);
    printf("%u passed, %u failed, %u skipped\n", counts[PASSED], counts[FAILED], counts[SKIPPED]);
    return counts[FAILED] != 0 ? 1 : counts[PASSED] == 0 ? 77 : 0;
}
