/*
 * The inside of ucx_info --attach, for the sanitizers: a process is asked without pause while its
 * workers, endpoints and messages come and go. And who may ask, in which process.
 */
#include <ucp/pair.h>

#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

enum {
    ROUNDS = 20,
    ANSWERS = 300,
    MESSAGES = 64,
    STRANGER = 12345
};

static atomic_uint answers, unexpected_seen;
static atomic_bool done;

/* Connects to a process's socket, or returns -1. */
static int call(pid_t pid)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    FILE *sockets = fopen("/proc/net/unix", "r");
    char line[256], prefix[32];
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    const char *name = NULL;

    CHECK(sockets != NULL && fd >= 0);
    snprintf(prefix, sizeof(prefix), "weft-attach-%d-", pid);
    while (name == NULL && fgets(line, sizeof(line), sockets) != NULL) {
        name = strstr(line, prefix);
    }
    fclose(sockets);
    size_t length = name != NULL ? strcspn(name, "\n") : 0;
    memcpy(address.sun_path + 1, name != NULL ? name : "", length);
    if (name == NULL || connect(fd, (struct sockaddr *)&address,
                                offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Returns the answer, which is empty if it is refused, or NULL if nothing listens. */
static const char *ask(pid_t pid)
{
    static char answer[1 << 20];
    int fd = call(pid);
    size_t length = 0;

    if (fd < 0) {
        return NULL;
    }
    for (ssize_t got; (got = read(fd, answer + length, sizeof(answer) - 1 - length)) > 0;) {
        length += got;
    }
    close(fd);
    answer[length] = '\0';
    return answer;
}

static void *keep_asking(UCS_V_UNUSED void *arg)
{
    while (!done) {
        const char *answer = ask(getpid());
        if (answer != NULL) {
            /* The payload, as text, in hexadecimal and in decimal. */
            CHECK(!strstr(answer, "ZZZZ") && !strstr(answer, "5a5a5a5a5a5a") &&
                  !strstr(answer, "6510615555426900570"));
            answers += strstr(answer, "\nend\n") != NULL;
            unexpected_seen += strstr(answer, "\nunexpected\t") != NULL;
        }
    }
    return NULL;
}

/* Stores messages of many sizes, so that what is freed soon holds a payload, and receives them. */
static void exchange(void)
{
    static char payload[1 << 14], sink[sizeof(payload)];
    ucp_tag_recv_info_t info;

    memset(payload, 'Z', sizeof(payload));
    for (unsigned i = 0; i < MESSAGES; i++) {
        CHECK(finish(ucp_tag_send_nbx(eps[0], payload, (size_t)i * i, i, &plain), 0, 2) == UCS_OK);
    }
    while (ucp_tag_probe_nb(workers[1], MESSAGES - 1, UINT64_MAX, 0, &info) == NULL) {
        ucp_worker_progress(workers[0]);
        ucp_worker_progress(workers[1]);
    }
    ucs_thread_yield();
    for (unsigned i = MESSAGES; i-- > 0;) {
        CHECK(finish(ucp_tag_recv_nbx(workers[1], sink, sizeof(sink), i, UINT64_MAX, &plain), 1,
                     2) == UCS_OK);
    }
}

static void destroy_pair(void)
{
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
}

static void survives_being_asked(ucp_context_h context)
{
    pthread_t asker;

    CHECK(pthread_create(&asker, NULL, keep_asking, NULL) == 0);
    for (unsigned round = 0; round < ROUNDS || answers < ANSWERS || unexpected_seen == 0; round++) {
        connect_pair(context, must_not_fail);
        for (int i = 0; i < 8; i++) {
            exchange();
        }
        destroy_pair();
    }
    done = true;
    pthread_join(asker, NULL);
    CHECK(ask(getpid()) == NULL);
}

/* A caller that reads nothing of a long answer does not hold up the worker's end. */
static void outlives_a_deaf_caller(ucp_context_h context)
{
    char first;

    connect_pair(context, must_not_fail);
    for (ucp_tag_t tag = 0; tag < 20000; tag++) {
        ucp_request_free(ucp_tag_recv_nbx(workers[0], NULL, 0, tag, UINT64_MAX, &plain));
    }
    int fd = call(getpid());
    CHECK(fd >= 0 && read(fd, &first, 1) == 1);
    exchange();
    destroy_pair();
    close(fd);
}

static void answers_only_its_own_user(ucp_context_h context)
{
    pid_t parent = getpid();
    int status;

    connect_pair(context, must_not_fail);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        CHECK(ask(getpid()) == NULL && strstr(ask(parent), "\nworker\t") != NULL);
        if (syscall(SYS_setresuid, STRANGER, STRANGER, STRANGER) != 0) {
            _exit(SKIPPED);
        }
        const char *answer = ask(parent);
        _exit(answer != NULL && *answer == '\0' ? 0 : 1);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    CHECK(WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == SKIPPED);
    if (WEXITSTATUS(status) == SKIPPED) {
        printf("skip another user's call, as this one cannot become another\n");
    }
    destroy_pair();
}

/* Of what was posted before, during and after a long time with no reading of the clock. */
static void bounds_each_age(void)
{
    ucp_time_t now = ucp_time_now();
    ucp_worker_t worker = {.clock = now - 5000};

    ucp_worker_read_clock(&worker);
    ucp_time_t later = worker.clock + 100;
    ucp_age_t before = ucp_worker_age(&worker, now - 5001, later);
    ucp_age_t during = ucp_worker_age(&worker, now - 5000, later);
    ucp_age_t after = ucp_worker_age(&worker, worker.clock, later);
    CHECK(before.least == later - (now - 5001) && before.most == before.least);
    CHECK(during.least == 100 && during.most == later - (now - 5000));
    CHECK(after.least == 0 && after.most == 100);
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    setenv("UCX_TLS", "sm", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    bounds_each_age();
    answers_only_its_own_user(context);
    outlives_a_deaf_caller(context);
    survives_being_asked(context);
    ucp_cleanup(context);
    return 0;
}
