/* For test programs in C whose cases change the process: each runs in a child of its own. */
#ifndef TEST_UCS_CASES_LINUX_H
#define TEST_UCS_CASES_LINUX_H

#include <ucs/debug/log_def.h>
#include <uct/base/registry.h>

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)       ((condition) ? (void)0 : leave(1, __LINE__, #condition))
#define SKIP_UNLESS(condition) ((condition) ? (void)0 : leave(SKIPPED, __LINE__, #condition))
#define RUN(function)          run_case(#function, function)

/* The sanitizers' own locks and threads do not survive a fork among threads. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define MAY_FORK_AMONG_THREADS false
#else
#define MAY_FORK_AMONG_THREADS true
#endif

enum {
    SKIPPED = 77,
    PATIENCE_S = 60
};

static unsigned passed, failed, skipped;
static int report_fd = STDOUT_FILENO;

static inline _Noreturn void leave(int status, int line, const char *condition)
{
    dprintf(report_fd, "line %d: not so: %s\n", line, condition);
    _exit(status);
}

/* Forks a child that hangs for a while at most, and does not outlive its parent. */
static inline pid_t spawn(void)
{
    pid_t child = fork();

    CHECK(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(PATIENCE_S);
    }
    return child;
}

/* A child's exit status, or -1 if a signal ended it. */
static inline int reap(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Zeros that children share. */
static inline void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

static inline void await_flag(const atomic_int *flag)
{
    while (*flag == 0) {
        usleep(200);
    }
}

/* Opens a built-in transport's domain. */
static inline uct_md_h open_domain(const char *name, const void *config)
{
    const uct_tl_t *tls[UCT_TL_MAX], *tl = NULL;
    char *names[] = {(char *)name};
    ucs_config_allow_list_t wanted = {.array = {.names = names, .count = 1},
                                      .mode = UCS_CONFIG_ALLOW_LIST_ALLOW};
    uct_md_h md;

    for (unsigned i = uct_tl_list(&wanted, tls); i-- > 0;) {
        tl = strcmp(tls[i]->name, name) == 0 ? tls[i] : tl;
    }
    CHECK(tl != NULL && tl->md_open(config, NULL, 1, &md) == UCS_OK);
    md->tl = tl;
    return md;
}

static inline void run_case(const char *name, void (*function)(void))
{
#ifdef __SANITIZE_THREAD__
    int status = SKIPPED; /* It allows no new thread in the child of a process with threads. */
    (void)function;
#else
    pid_t child = spawn();

    if (child == 0) {
        report_fd = dup(STDOUT_FILENO);
        function();
        _exit(0);
    }
    int status = reap(child);
#endif
    ++*(status == 0 ? &passed : status == SKIPPED ? &skipped : &failed);
    dprintf(report_fd, "%s %s\n", status == 0 ? "ok  " : status == SKIPPED ? "skip" : "FAIL", name);
}

static inline int finish_cases(void)
{
    printf("%u passed, %u failed, %u skipped\n", passed, failed, skipped);
    return failed != 0 ? 1 : passed == 0 ? SKIPPED : 0;
}

#endif
